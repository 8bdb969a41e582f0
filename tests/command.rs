//! How the command treats files, and what its exit status says.

#![cfg(feature = "command")]

use std::fs;
use std::path::Path;

use assert_cmd::assert::Assert;

const PROGRAM: &str =
    "; naïve\n@\"größe\" = global i32 7\ndefine i32 @main() {\n  %v = load i32, ptr @\"größe\"\n  ret i32 %v\n}\n";

fn coldcast(directory: &Path, arguments: &str, input: impl Into<Vec<u8>>) -> Assert {
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_coldcast"));
    command.current_dir(directory).args(arguments.split(' ')).write_stdin(input).assert()
}

fn printed(input: impl Into<Vec<u8>>) -> Vec<u8> {
    coldcast(Path::new("."), "opt --passes= -", input).success().get_output().stdout.clone()
}

#[test]
fn the_way_a_file_is_saved_means_nothing() {
    let marked = format!("\u{feff}{}", PROGRAM.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for saved in [
        marked.clone().into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        [b"; na\xefve\n", PROGRAM.as_bytes()].concat(),
        PROGRAM.replace("  ", "\t").trim_end().into(),
        PROGRAM.replace('\n', "\r").into(),
        format!("#!/usr/bin/env coldcast\n{PROGRAM}").into(),
    ] {
        assert_eq!(printed(saved), printed(PROGRAM));
    }
}

#[test]
fn text_in_an_encoding_that_is_not_marked_is_refused_by_name() {
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let run =
            coldcast(Path::new("."), "check -", PROGRAM.encode_utf16().flat_map(bytes).collect::<Vec<_>>()).code(1);
        assert!(String::from_utf8_lossy(&run.get_output().stderr).contains("UTF-16 with no byte order mark"));
    }
}

#[test]
fn output_is_replaced_whole_or_not_at_all() {
    let directory = tempfile::tempdir().unwrap();
    let (directory, out) = (directory.path(), directory.path().join("out.ll"));
    fs::write(&out, "before").unwrap();
    std::os::unix::fs::symlink("out.ll", directory.join("link.ll")).unwrap();
    coldcast(directory, "opt - -o link.ll", PROGRAM.replace("ret i32", "ret i64")).code(1);
    assert_eq!(fs::read(&out).unwrap(), b"before");
    coldcast(directory, "opt --passes= - -o link.ll", PROGRAM).success();
    coldcast(directory, "opt --passes= out.ll -o out.ll", "").success();
    assert_eq!(fs::read(&out).unwrap(), printed(PROGRAM));
    assert_eq!(fs::read_dir(directory).unwrap().count(), 2);
}

#[test]
fn a_device_or_a_pipe_is_written_to_in_place() {
    coldcast(Path::new("."), "opt - -o /dev/null", PROGRAM).success().stdout("");
    coldcast(Path::new("."), "opt --passes= - -o /dev/stdout", PROGRAM).success().stdout(printed(PROGRAM));
}

#[test]
fn the_status_tells_wrong_input_from_a_wrong_call() {
    for (arguments, status, words) in [
        ("check missing.ll -", 1, "cannot read missing.ll"),
        ("opt - -o missing/out.ll", 1, "cannot write missing/out.ll"),
        ("opt - --passes=dce,nonsense", 2, "there is no pass `nonsense`"),
        ("opt - -j0", 2, "--jobs"),
        ("check", 2, "required"),
    ] {
        let run = coldcast(Path::new("."), arguments, PROGRAM).code(status);
        let message = String::from_utf8_lossy(&run.get_output().stderr);
        assert!(message.starts_with("error") && message.contains(words), "{message}");
    }
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let function = |n| {
        format!(
            "define i{n} @f{n}(i{n} %x) {{\n  %y = call i{n} @llvm.ctpop(i{n} %x), !note !{{i32 {n}}}\n  ret i{n} %y\n}}\n"
        )
    };
    let module: String = (1..2000).map(function).collect();
    let printed =
        |arguments| coldcast(Path::new("."), arguments, module.as_str()).success().get_output().stdout.clone();
    assert!(printed("opt --passes= - -j1") == printed("opt --passes= - -j 4"));
}

/// A search that reached its cap and moved part of the way would start again from there, and so have no cap.
#[test]
fn a_long_chain_of_insertions_is_not_searched_piece_by_piece() {
    const LINKS: usize = 2000;
    for (ty, kind, index) in [("<8 x i64>", "element", "i32 "), ("[8 x i64]", "value", "")] {
        let link = |n| {
            let (next, place) = (n + 1, n % 7);
            format!(
                "%x{n} = extract{kind} {ty} %v{n}, {index}7\n%y{n} = call i64 @g(i64 %x{n}, {ty} %v{n})\n\
                 %v{next} = insert{kind} {ty} %v{n}, i64 %y{n}, {index}{place}\n"
            )
        };
        let body: String = (0..LINKS).map(link).collect();
        let module = format!("declare i64 @g(i64, {ty})\ndefine {ty} @f({ty} %v0) {{\n{body}ret {ty} %v{LINKS}\n}}");
        let run = coldcast(Path::new("."), "opt --passes=combine --explain -", module).success();
        let folds = String::from_utf8_lossy(&run.get_output().stderr).matches("extract-of-").count();
        assert!((1..LINKS).contains(&folds), "{folds} folds for {ty}");
    }
}

#[test]
fn output_goes_through_a_link() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::write(path("in.ll"), PROGRAM).unwrap();
    for (link, target) in [("descriptor", "/proc/self/fd/1"), ("dangling", "later"), ("circle", "circle")] {
        std::os::unix::fs::symlink(target, path(link)).unwrap();
    }
    coldcast(folder.path(), "opt --passes= in.ll -o dangling", "").success();
    assert!(path("dangling").is_symlink() && fs::read(path("later")).unwrap() == printed(PROGRAM));
    coldcast(folder.path(), "opt in.ll -o circle", "").code(1);

    let script = r#"{ echo first; "$0" opt --passes= in.ll -o descriptor; echo last; } > log"#;
    let mut shell = assert_cmd::Command::new("sh");
    shell.current_dir(&folder).args(["-c", script, env!("CARGO_BIN_EXE_coldcast")]).assert().success();
    assert_eq!(fs::read(path("log")).unwrap(), [&b"first\n"[..], &printed(PROGRAM), b"last\n"].concat());
}

#[test]
fn an_alignment_of_zero_from_zig_means_none() {
    let bitcode = include_bytes!("../crates/read/tests/bitcode/zig-align0.bc");
    coldcast(Path::new("."), "check -", bitcode).success();
    let text = String::from_utf8(printed(bitcode)).unwrap();
    assert!(text.contains("define") && !text.contains("align 0"));
}

#[test]
fn what_would_be_lost_or_left_out_is_refused() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    fs::write(directory.join("ir.o"), PROGRAM).unwrap();
    for (arguments, words) in [
        ("compile ir.o", "would replace the input"),
        ("compile ir.o --export mian -o out.o", "`mian`, which no input defines"),
        ("opt ir.o --print-after select", "does not reach the stage `select`"),
        ("check ir.o --target riscv64-unknown-linux-gnu", "riscv64"),
    ] {
        let said = coldcast(directory, arguments, "").code(1).get_output().stderr.clone();
        assert!(String::from_utf8_lossy(&said).contains(words), "{arguments}: {}", String::from_utf8_lossy(&said));
    }
    assert_eq!(fs::read_to_string(directory.join("ir.o")).unwrap(), PROGRAM);
    assert_eq!(fs::read_dir(directory).unwrap().count(), 1);
}
