//! What only shows in whole objects: linking in several ways, very many sections, and reproducibility.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use tempfile::TempDir;

fn compile(folder: &Path, name: &str, text: &str, flags: &[&str]) -> PathBuf {
    let object = folder.join(name).with_extension("o");
    let mut command = Command::new(env!("CARGO_BIN_EXE_coldcast"));
    command.args(["compile", "-", "-o"]).arg(&object).args(flags).write_stdin(text).assert().success();
    object
}

fn link(folder: &Path, name: &str, inputs: &[&Path], flags: &[&str]) -> PathBuf {
    let output = folder.join(name);
    Command::new("cc").args(inputs).arg("-o").arg(&output).arg("-Wl,--fatal-warnings").args(flags).assert().success();
    output
}

const LIBRARY: &str = "
@general = thread_local global i32 1
@local = internal thread_local global [2 x i32] [i32 0, i32 2]
@initial = thread_local(initialexec) global i32 0
@plain = global i32 8

define dso_local i32 @unreplaceable() noinline { ret i32 16 }

define i32 @bump() {
  %a = atomicrmw add ptr @general, i32 100 monotonic
  %b = load volatile i32, ptr getelementptr (i32, ptr @local, i64 1)
  %place = call ptr @llvm.threadlocal.address(ptr @initial)
  %c = load i32, ptr %place
  %d = load i32, ptr @plain
  %e = call i32 @unreplaceable()
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %abcd = add i32 %ab, %cd
  %sum = add i32 %abcd, %e
  ret i32 %sum
}";

const PROGRAM: &str = "
@initial = external thread_local global i32
@own = dso_local thread_local global i32 32
declare i32 @bump()
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(i64, ptr)

define ptr @other(ptr) {
  call i32 @bump()
  store i32 0, ptr @own
  ret ptr null
}

define i32 @main() {
  %handle = alloca i64
  store i32 4, ptr @initial
  call i32 @pthread_create(ptr %handle, ptr null, ptr @other, ptr null)
  %thread = load i64, ptr %handle
  call i32 @pthread_join(i64 %thread, ptr null)
  %theirs = call i32 @bump()
  %own = load i32, ptr @own
  %sum = add i32 %theirs, %own
  ret i32 %sum
}";

#[test]
fn every_model_of_thread_local_storage_links_and_is_private_to_its_thread() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    for level in ["-O0", "-O2"] {
        let library = compile(folder, "library", LIBRARY, &[level]);
        let shared = link(folder, "library.so", &[&library], &["-shared"]);
        for (model, flag) in [("pic", "-pie"), ("pie", "-pie"), ("static", "-no-pie")] {
            let program = compile(folder, "program", PROGRAM, &[level, "--relocation-model", model]);
            for library in [&library, &shared] {
                Command::new(link(folder, "program", &[&program, library], &[flag, "-pthread"])).assert().code(63);
            }
        }
    }
}

/// `count` functions, each of which calls one before it. The last returns 5.
fn chain(count: usize) -> String {
    let mut text = String::from("define i32 @f0(i32 %x) { ret i32 %x }\n");
    for number in 1..count {
        let callee = number / 2;
        writeln!(text, "define i32 @f{number}(i32 %x) {{\n%y = call i32 @f{callee}(i32 %x)\nret i32 %y\n}}").unwrap();
    }
    text + &format!("define i32 @main() {{\n%y = call i32 @f{}(i32 5)\nret i32 %y\n}}", count - 1)
}

#[test]
fn more_sections_than_sixteen_bits_can_number() {
    let folder = TempDir::new().unwrap();
    let object = compile(folder.path(), "many", &chain(33_000), &["-O0", "--function-sections"]);
    assert_eq!(fs::read(&object).unwrap()[60..62], [0, 0], "the header's own count is too small, and so left at zero");
    Command::new(link(folder.path(), "many", &[&object], &["-Wl,--gc-sections"])).assert().code(5);
}

#[test]
fn the_number_of_threads_changes_no_byte() {
    let folder = TempDir::new().unwrap();
    // These declare routines while they are compiled, in whatever order the threads get to them.
    let mut text = chain(2000);
    for (number, operation) in ["frem", "fadd", "fmul", "fdiv"].iter().cycle().take(200).enumerate() {
        let body = format!("%y = {operation} fp128 %x, 0xL{number:016X}4000000000000000\nret fp128 %y");
        writeln!(text, "\ndefine fp128 @g{number}(fp128 %x) {{\n{body}\n}}").unwrap();
    }
    for level in ["-O0", "-O2"] {
        let bytes = |jobs| fs::read(compile(folder.path(), "same", &text, &[level, jobs])).unwrap();
        assert!(bytes("-j1") == bytes("-j4"), "{level}");
    }
}

/// A linker rewrites the sequences for thread-local storage by their exact bytes, which assembly text must keep too.
#[test]
fn thread_local_storage_is_found_without_stubs() {
    let folder = TempDir::new().unwrap();
    let text = "@general = thread_local global i32 3
                @local = internal thread_local global i32 4
                define i32 @main() {
                  %a = load volatile i32, ptr @general
                  %b = load volatile i32, ptr @local
                  %sum = add i32 %a, %b
                  ret i32 %sum
                }
                !llvm.module.flags = !{!0}
                !0 = !{i32 7, !\"RtLibUseGOT\", i32 1}";
    let listing = folder.path().join("listing.s");
    fs::rename(compile(folder.path(), "listing", text, &["--emit=asm"]), &listing).unwrap();
    for input in [compile(folder.path(), "object", text, &[]), listing] {
        Command::new(link(folder.path(), "program", &[&input], &[])).assert().code(7);
    }
}
