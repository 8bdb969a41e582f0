//! Programs for Windows and macOS, linked by their own linkers, and run by wine and by the test loader.

mod macos;
#[path = "../native/mod.rs"]
mod native;
#[cfg(target_arch = "x86_64")]
mod windows;

use std::process::Output;

use hunt::Target;

use self::native::{COLDCAST, Workspace};

const LEVELS: [&str; 2] = ["-O0", "-O2"];

fn source(name: &str) -> String {
    format!("{}/tests/systems/programs/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn printed(output: Output) -> String {
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().replace("\r\n", "\n")
}

/// What a tool prints.
fn ask(workspace: &Workspace, command: &[&str]) -> String {
    workspace.build(&[&["sh", "-c", "\"$@\" >answer", "sh"], command].concat());
    workspace.read("answer")
}

/// Writes a program's two halves as `0.ll` and `1.ll`, and `llc`'s code for them as `0.llc.o` and `1.llc.o`.
fn write_halves(workspace: &Workspace, target: Target, name: &str, flags: &[&str]) {
    let language = if name.ends_with(".c") { "-std=gnu17" } else { "-std=c++20" };
    for half in 0..2 {
        let (ir, object) = (format!("{half}.ll"), format!("{half}.llc.o"));
        let clang =
            ["clang-22", "-target", target.triple(), language, "-fcommon", &format!("-DHALF={half}"), &source(name)];
        let front_end = ["-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", &ir];
        workspace.build(&[&clang, flags, &front_end].concat());
        workspace.build(&["opt-22", "-passes=default<O0>", &ir, "-o", "split.bc"]);
        workspace.build(&["llc-22", "-O1", "-relocation-model=pic", "-filetype=obj", "split.bc", "-o", &object]);
    }
}

/// The program prints what `llc`'s code does: with either half or both from coldcast, and by way of assembly.
fn agrees_with_llvm(target: Target, name: &str, run: impl Fn(&Workspace, &[&str]) -> Output) {
    let workspace = Workspace::new();
    write_halves(&workspace, target, name, &["-g"]);
    let expected = printed(run(&workspace, &["0.llc.o", "1.llc.o"]));
    assert!(expected.len() > 30, "{name} prints only {expected:?}");
    for flags in [&["-O0"][..], &["-O2"], &["-O2", "--function-sections", "--data-sections"]] {
        for half in ["0", "1"] {
            let [ir, object, text, assembled] = ["ll", "o", "s", "s.o"].map(|suffix| format!("{half}.{suffix}"));
            let compile = [&[COLDCAST, "compile", "--verify-each", &ir], flags].concat();
            workspace.build(&[&compile[..], &["-o", &object]].concat());
            workspace.build(&[&compile[..], &["--emit=asm", "-o", &text]].concat());
            workspace.build(&["clang-22", "-target", target.triple(), "-c", &text, "-o", &assembled]);
        }
        for objects in [["0.o", "1.o"], ["0.o", "1.llc.o"], ["0.llc.o", "1.o"], ["0.s.o", "1.s.o"]] {
            assert_eq!(printed(run(&workspace, &objects)), expected, "{name} with {flags:?} from {objects:?}");
        }
    }
}
