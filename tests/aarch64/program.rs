//! A C and C++ program, built and linked in many ways.

use crate::native::Workspace;
use crate::{CLANG, OURS, printed};

/// The program, its library, and its part in C++.
pub fn sources() -> [String; 3] {
    ["aarch64/program.c", "aarch64/library.c", "i686/exceptions.cpp"]
        .map(|name| format!("{}/tests/{name}", env!("CARGO_MANIFEST_DIR")))
}

/// What the program prints with its library linked in, and then with a shared one.
fn build_and_run(compiler: &[&str], flags: &str, link: &str) -> [String; 2] {
    let (workspace, flags) = (Workspace::new(), Vec::from_iter(flags.split(' ')));
    let [program, library, exceptions] = sources();
    workspace.build(&[compiler, &flags, &["-c", &program, &library, &exceptions]].concat());
    workspace.build(&[compiler, &flags, &["-fuse-ld=lld", "-fPIC", "-shared", &library, "-o", "shared.so"]].concat());
    [["library.o", link], ["./shared.so", "-no-pie"]].map(|[library, link]| {
        printed(&workspace, &["program.o", "exceptions.o", library, "-lstdc++", "-Wl,--fatal-warnings", link])
    })
}

#[test]
#[ignore = "needs clang-22, lld-22 and qemu-user"]
fn the_program_prints_what_clangs_build_does() {
    let expected = build_and_run(CLANG, "-O1", "-pie");
    assert_eq!(expected[0].lines().count(), 9);
    let hardened =
        "-g -fstack-protector-all -fstack-clash-protection -mbranch-protection=standard -fomit-frame-pointer";
    let ways = [
        ("-fPIE -mno-outline-atomics", "-pie"),
        ("-fPIC -mcpu=neoverse-n1", "-pie"),
        ("-fno-pic", "-static"),
        (hardened, "-pie"),
        ("-save-temps -g -mbranch-protection=standard", "-pie"),
    ];
    for level in ["-O0", "-O2"] {
        for (flags, link) in ways {
            let flags = format!("{level} {flags}");
            assert_eq!(build_and_run(OURS, &flags, link), expected, "{flags}");
        }
    }
}

#[test]
#[ignore = "needs clang-22, lld-22, qemu-user and gdb-multiarch"]
fn gdb_finds_frames_and_variables() {
    let [program, library, exceptions] = sources();
    for level in ["-O0", "-O2"] {
        let (workspace, flags) =
            (Workspace::new(), [level, "-g", "-mbranch-protection=standard", "-fuse-ld=lld", "-static"]);
        let rest = [&program, &library, &exceptions, "-lstdc++", "-lm", "-o", "program"];
        workspace.build(&[OURS, &flags, &rest].concat());
        // Qemu does not tell gdb how to strip a signed return address, so this processor is one that signs none.
        let script = "\
            qemu-aarch64 -cpu cortex-a72 -g socket ./program >/dev/null &
            until test -S socket; do sleep 0.05; done
            gdb-multiarch -batch -nx program -ex 'target remote socket' -ex 'break grown' -ex 'break sum_of' \\
                -ex continue -ex 'print by' -ex continue -ex backtrace -ex kill >transcript 2>&1";
        workspace.build(&["sh", "-c", script]);
        let transcript = workspace.read("transcript");
        for expected in ["$1 = 2", "sum_of (", "count=300", "in frames (", "in main ("] {
            assert!(transcript.contains(expected), "{level}: no `{expected}` in\n{transcript}");
        }
    }
}
