//! coldcast itself, built for AArch64.

use crate::native::{COLDCAST, Workspace};
use crate::program::sources;
use crate::{CLANG, printed};

/// Runs the emulated build, on a system with pages of this size.
fn emulated(workspace: &Workspace, page_bytes: &str, arguments: &[&str]) {
    let coldcast = hunt::Target::Aarch64.hosted_coldcast().to_string_lossy().into_owned();
    let qemu = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-p", page_bytes, &coldcast];
    // On such a system, `as` is the assembler for AArch64.
    let script = "PATH=/usr/aarch64-linux-gnu/bin:$PATH \"$@\" >printed";
    workspace.build(&[&["sh", "-c", script, "sh"], &qemu[..], arguments].concat());
}

#[test]
#[ignore = "needs qemu-user, and coldcast built for AArch64"]
fn it_writes_the_same_bytes() {
    let (workspace, example) = (Workspace::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/examples/mandelbrot.ll"));
    workspace.build(&[CLANG, &["-O1", "-g", "-c", "-emit-llvm", &sources()[0]]].concat());
    for level in ["-O0", "-O2"] {
        for input in [&["program.bc"][..], &[example, "--target=x86_64-unknown-linux-gnu"]] {
            workspace.build(&[&[COLDCAST, "compile", level, "-o", "here.o"], input].concat());
            emulated(&workspace, "4096", &[&["compile", level, "-o", "there.o"], input].concat());
            workspace.build(&["cmp", "here.o", "there.o"]);
        }
    }
}

#[test]
#[ignore = "needs clang-22, lld-22, qemu-user, and coldcast built for AArch64"]
fn its_jit_works_with_pages_of_any_size() {
    let (workspace, [program, library, exceptions]) = (Workspace::new(), sources());
    workspace.build(&[CLANG, &["-O1", "-c", &program, &library, &exceptions]].concat());
    workspace.build(&[CLANG, &["-O1", "-c", "-emit-llvm", &program, &library, &exceptions]].concat());
    let expected = printed(&workspace, &["program.o", "library.o", "exceptions.o", "-lstdc++"]);
    for (page_bytes, level) in [("4096", "-O0"), ("16384", "-O2"), ("65536", "-O0")] {
        emulated(&workspace, page_bytes, &["run", level, "-lstdc++", "program.bc", "library.bc", "exceptions.bc"]);
        assert_eq!(workspace.read("printed"), expected, "pages of {page_bytes} bytes");
    }
}
