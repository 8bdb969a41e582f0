//! Bitcode that coldcast writes says all that its text says, to coldcast and to LLVM.

use std::path::{Path, PathBuf};

use assert_cmd::Command;
use rayon::prelude::*;

const COLDCAST: &str = env!("CARGO_BIN_EXE_coldcast");

/// The file tests, and programs with debug info.
fn inputs() -> impl Iterator<Item = PathBuf> {
    let folders =
        ["tests/files", "crates/read/tests/bitcode"].map(|folder| format!("{}/{folder}", env!("CARGO_MANIFEST_DIR")));
    let files = folders.into_iter().flat_map(walkdir::WalkDir::new).map(|entry| entry.unwrap().into_path());
    files.filter(|path| path.extension().is_some_and(|it| it == "ll" || it == "bc"))
}

/// What a command makes of its input, unless it refuses that.
fn through(command: &[&str], input: &[u8]) -> Option<Vec<u8>> {
    let output = Command::new(command[0]).args(&command[1..]).write_stdin(input).output().unwrap();
    output.status.success().then_some(output.stdout)
}

/// Leaves out the order of the types, which in bitcode is that of their first use, and that of each block's predecessors.
fn essence(printed: &[u8]) -> String {
    let text = String::from_utf8_lossy(printed);
    // Both readers of bitcode bring the layout up to date.
    let lines = text.lines().filter(|line| !line.starts_with("target datalayout"));
    let (mut types, rest): (Vec<_>, Vec<_>) =
        lines.partition(|line| line.starts_with('%') && line.contains(" = type "));
    types.sort_unstable();
    types.into_iter().chain(rest).flat_map(|line| [line.split("; preds").next().unwrap(), "\n"]).collect()
}

/// Checks that a command prints the same for an input's text as for its bitcode. Many inputs are invalid, and give `None`.
fn compare(printer: &[&str], path: &Path) -> Option<()> {
    let input = std::fs::read(path).unwrap();
    let written = |format| through(&[COLDCAST, "opt", "--passes=", format, "-"], &input);
    let expected = essence(&through(printer, &written("--emit=ll")?)?);
    let found = written("--emit=bc").and_then(|bitcode| through(printer, &bitcode));
    let found = essence(&found.unwrap_or_else(|| panic!("{} cannot be read back", path.display())));
    let difference = similar::TextDiff::from_lines(&expected, &found);
    assert!(found == expected, "{}:\n{}", path.display(), difference.unified_diff());
    Some(())
}

fn round_trip(printer: &[&str]) {
    let compared = Vec::from_iter(inputs()).par_iter().filter_map(|path| compare(printer, path)).count();
    assert!(compared > 200, "only {compared} files were compared");
}

#[test]
fn coldcast_reads_what_it_writes() {
    round_trip(&[COLDCAST, "opt", "--passes=", "-"]);
}

#[test]
#[ignore = "needs opt-22"]
fn llvm_reads_what_coldcast_writes() {
    // LLVM upgrades some things only in bitcode, so the text goes through that too.
    round_trip(&["bash", "-o", "pipefail", "-c", "opt-22 | opt-22 -S"]);
}

#[test]
fn debug_info_without_its_units_gets_the_same_warnings_as_text() {
    let text = include_str!("files/errors/malformed_debug_info.ll").replace("!llvm.dbg.cu = !{!1}", "");
    let bitcode = through(&[COLDCAST, "opt", "--passes=", "--emit=bc", "-"], text.as_bytes()).unwrap();
    let warnings = |input: &[u8]| {
        let done =
            Command::new(COLDCAST).args(["compile", "-O0", "-", "-o", "-"]).write_stdin(input).assert().success();
        String::from_utf8(done.get_output().stderr.clone()).unwrap()
    };
    assert!(warnings(&bitcode).contains("no `unit` that is in `!llvm.dbg.cu`"));
    assert_eq!(warnings(&bitcode), warnings(text.as_bytes()));
}
