//! C programs that are compiled against LLVM's own headers, and linked with this library.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use hunt::{Family, Hunt, Shape, Stage, Target};
use tempfile::TempDir;

#[derive(Clone, Copy)]
enum Library {
    Llvm,
    Shared,
    Static,
}

fn output_of(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(status.success(), "{command:?}: {status}\n{stdout}{stderr}");
    stdout
}

fn build(source: &str, library: Library, folder: &TempDir) -> PathBuf {
    let llvm = |flag| output_of(Command::new("llvm-config-22").arg(flag)).trim().to_owned();
    // The library is built beside this test.
    let own = std::env::current_exe().unwrap().with_file_name("").display().to_string();
    let shared = |folder: &str, name| {
        vec![format!("-L{folder}"), format!("-Wl,--disable-new-dtags,-rpath,{folder}"), format!("-l{name}")]
    };
    let linked = match library {
        Library::Llvm => shared(&llvm("--libdir"), "LLVM"),
        Library::Shared => shared(&own, "coldcast_llvm"),
        Library::Static => vec![format!("{own}/libcoldcast_llvm.a"), "-lm".into(), "-Wl,--strip-debug".into()],
    };
    let (source, program) = (Path::new(env!("CARGO_MANIFEST_DIR")).join(source), folder.path().join("client"));
    let mut cc = Command::new("cc");
    cc.args(["-D_GNU_SOURCE", "-Wall", "-Werror", "-I", &llvm("--includedir")]);
    output_of(cc.arg(source).args(linked).arg("-o").arg(&program));
    program
}

/// Leaves out what only LLVM prints: comments, the attributes that an intrinsic has by its name, and some defaults.
fn essence(printed: &str) -> String {
    let defaults = [", isLocal: false", ", isDefinition: true", ", isOptimized: false", ", runtimeVersion: 0"];
    let printed = defaults.iter().fold(printed.to_owned(), |text, default| text.replace(default, ""));
    let is_own = |line: &&str| !line.starts_with("declare") || !line.contains("@llvm.");
    let lines = printed.lines().filter(is_own).filter(|line| !line.contains("{ nocallback"));
    let code = lines.map(|line| line.split_once("; ").map_or(line, |(code, _)| code).trim_end());
    code.filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect()
}

/// The client prints what it prints with LLVM, and valgrind finds nothing.
fn agrees(name: &str) {
    let (source, folder) = (format!("tests/clients/{name}.c"), TempDir::new().unwrap());
    let expected = output_of(&mut Command::new(build(&source, Library::Llvm, &folder)));
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--quiet", "--error-exitcode=9", "--leak-check=full", "--smc-check=all-non-file"]);
    let found = output_of(valgrind.arg(build(&source, Library::Shared, &folder)));
    let [expected, found] = [expected, found].map(|text| essence(&text));
    let difference = similar::TextDiff::from_lines(&expected, &found);
    assert!(found == expected, "{}", difference.unified_diff().header("LLVM", "coldcast"));
}

#[test]
#[ignore = "needs LLVM 22's headers and library, and valgrind"]
fn building_agrees_with_llvm() {
    agrees("build");
}

#[test]
#[ignore = "needs LLVM 22's headers and library, and valgrind"]
fn editing_agrees_with_llvm() {
    agrees("edit");
}

#[test]
#[ignore = "needs LLVM 22's headers and library, and valgrind"]
fn debug_info_agrees_with_llvm() {
    agrees("debug");
}

#[test]
#[ignore = "needs LLVM 22's headers and library, and valgrind"]
fn the_engines_agree_with_llvm() {
    agrees("engines");
}

#[test]
#[ignore = "needs LLVM 22's headers and library, and valgrind"]
fn names_stand_for_what_they_do_in_llvm() {
    agrees("names");
}

/// With the whole optimiser, with a few passes on each function, and with the optimising back end alone.
#[test]
#[ignore = "needs LLVM 22's headers"]
fn random_programs_keep_their_results() {
    let folder = TempDir::new().unwrap();
    let client = build("tests/clients/compile.c", Library::Shared, &folder);
    let stages = [&["-O2"], &["-Os"], &["-Oz"]].map(|level| Stage::Run(Shape::Whole, level));
    for &family in Family::of(Target::HOST) {
        let hunt = Hunt::new(&client, Target::HOST, family, &stages);
        if let Some(finding) = hunt.search(0..8).first() {
            panic!("seed {}, stage {:?}: {}", finding.seed, finding.stage, finding.complaint);
        }
    }
}

#[test]
#[ignore = "needs LLVM 22's headers"]
fn a_mistake_stops_the_program_with_its_cause() {
    let folder = TempDir::new().unwrap();
    let program = build("tests/clients/misuse.c", Library::Static, &folder);
    let messages = [
        "LLVMBuildAdd: the second operand, like the first, must be `i32`, but `0` is `i64`",
        "LLVMBuildCall2: the number of arguments for `i32 (i32)` must be 1, but is 0",
        "LLVMGetParam: the index 1 is out of range",
        "LLVMBuildLoad2: a value belongs to another context",
        "LLVMGetIntTypeWidth: it needs an integer type, and was given `double`",
        "LLVMTypeOf: it needs a value, and was given null",
        "LLVMTypeOf: it was given something that is no handle, or whose context has been disposed of",
        "LLVMGetPointerToGlobal: `@f` was added after its module was compiled",
    ];
    for (number, message) in messages.into_iter().enumerate() {
        let Output { status, stderr, .. } = Command::new(&program).arg(number.to_string()).output().unwrap();
        assert_eq!((String::from_utf8(stderr).unwrap(), status.code()), (format!("error: {message}\n"), None));
    }
}
