//! `coldcast run`, as the program that it runs and that program's user see it.

#![cfg(feature = "command")]

use std::fs;
use std::path::Path;

use assert_cmd::Command;

const COLDCAST: &str = env!("CARGO_BIN_EXE_coldcast");

/// Prints its last argument, and returns how many it has.
const ECHO: &str = "declare i32 @puts(ptr)
define i32 @main(i32 %argc, ptr %argv) {
  %last = sub i32 %argc, 1
  %place = getelementptr ptr, ptr %argv, i32 %last
  %word = load ptr, ptr %place
  call i32 @puts(ptr %word)
  ret i32 %argc
}";

fn run(arguments: &[&str], input: &str) -> assert_cmd::assert::Assert {
    Command::new(COLDCAST).arg("run").args(arguments).write_stdin(input).assert()
}

#[test]
fn the_program_has_its_arguments_and_its_status() {
    run(&["-", "-O0", "--", "-x", "two words"], ECHO).code(3).stdout("two words\n");
}

#[test]
fn what_follows_a_scripts_name_is_the_scripts() {
    let directory = tempfile::tempdir().unwrap();
    let script = directory.path().join("echo");
    fs::write(&script, format!("#!/usr/bin/env -S coldcast run -O0\n{ECHO}")).unwrap();
    let script = script.to_str().unwrap();
    run(&["-O0", script, "file", "--help"], "").code(3).stdout("--help\n");
    run(&[script, "--", "file"], "").code(2).stdout("file\n");
    run(&[script], "").code(1).stdout(format!("{script}\n"));
}

#[test]
fn what_is_missing_is_named() {
    for (arguments, input, words) in [
        (&["-"][..], "", "no `main`"),
        (&["-", "-l", "absent"], ECHO, "the library `absent`"),
        (&["-"], &ECHO.replace("puts", "absent"), "undefined symbol `absent`"),
    ] {
        let outcome = run(arguments, input).code(1);
        let message = String::from_utf8_lossy(&outcome.get_output().stderr);
        assert!(message.starts_with("error") && message.contains(words), "{message}");
    }
}

#[test]
fn the_example_draws_its_picture() {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/mandelbrot.ll");
    let [fast, optimised] = ["-O0", "-O2"]
        .map(|level| run(&[level, example.to_str().unwrap(), "44"], "").success().get_output().stdout.clone());
    assert!(fast == optimised && fast.contains(&b'@'));
    assert!(String::from_utf8(fast).unwrap().lines().all(|row| row.len() == 44));
}

#[test]
#[ignore = "needs gdb"]
fn gdb_sees_the_functions() {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/mandelbrot.ll");
    let mut gdb = Command::new("gdb");
    gdb.args(["-batch", "-nx"]);
    for command in ["set breakpoint pending on", "break steps", "run", "backtrace 3"] {
        gdb.args(["-ex", command]);
    }
    let output = gdb.args(["--args", COLDCAST, "run", "-O0"]).arg(example).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    let frames: Vec<_> = printed
        .lines()
        .filter(|line| line.starts_with('#'))
        .filter_map(|line| line.split_whitespace().nth(3))
        .collect();
    assert_eq!(frames, ["steps", "draw", "main"], "{printed}");
}

#[test]
fn sections_and_common_symbols_mean_what_they_do_to_a_linker() {
    let with_entry = "$entry = comdat any\n@entry = linkonce_odr global i32 1, section \"table\", comdat\n";
    let main = "@shared = common global [2 x i64] zeroinitializer
        @__start_table = external global i8
        @__stop_table = external global i8
        @seen = global ptr null
        define i32 @main() {
          store volatile ptr @shared, ptr @seen
          %address = load volatile i32, ptr @seen
          %misfit = and i32 %address, 4095
          %bytes = sub i32 ptrtoint (ptr @__stop_table to i32), ptrtoint (ptr @__start_table to i32)
          %r = add i32 %bytes, %misfit
          ret i32 %r
        }";
    let directory = tempfile::tempdir().unwrap();
    let other = directory.path().join("other.ll");
    fs::write(&other, format!("{with_entry}@shared = common global i8 0, align 4096")).unwrap();
    run(&["-O0", "-", other.to_str().unwrap()], &format!("{with_entry}{main}")).code(4);

    let with_list = format!("@start = global ptr @main, section \".ctors\"\n{ECHO}");
    let said = run(&["-"], &with_list).code(1).get_output().stderr.clone();
    assert!(String::from_utf8_lossy(&said).contains("the section `.ctors`"));
}
