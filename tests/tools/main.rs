//! Standing in for `cc`, `cargo`, `llc` and `opt`.

mod cargo;
mod cc;
mod features;
mod lto;
mod object_cache;
mod user_rules;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use object::{Object, ObjectSection};
use tempfile::TempDir;

const COLDCAST: &str = env!("CARGO_BIN_EXE_coldcast");
const PROGRAM: &str = "define i32 @main() {\n  %a = add i32 3, 4\n  ret i32 %a\n}\n";

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::Builder::new().prefix("a \"b\" ").tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn run(folder: &TempDir, program: impl AsRef<Path>, args: &str) -> Command {
    let mut command = Command::new(program.as_ref());
    command.current_dir(folder).args(args.split_whitespace());
    command
}

/// What a command that must succeed prints.
fn output(folder: &TempDir, program: impl AsRef<Path>, args: &str) -> String {
    text(&run(folder, program, args).assert().success().get_output().stdout)
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

#[test]
fn llc_names_its_output_as_llvm_does() {
    let folder = folder_with(&[("deep/prog.ll", PROGRAM)]);
    symlink(COLDCAST, folder.path().join("llc-22")).unwrap();
    for (flags, output) in
        [("-O0 --relocation-model pic", "deep/prog.s"), ("-filetype=obj -mattr=avx2,-fma -O=3", "deep/prog.o")]
    {
        run(&folder, folder.path().join("llc-22"), flags).arg("deep/prog.ll").assert().success();
        run(&folder, "cc", output).assert().success();
        run(&folder, folder.path().join("a.out"), "").assert().code(7);
    }
    let refused = run(&folder, COLDCAST, "llc -global-isel deep/prog.ll").assert().code(2);
    assert!(text(&refused.get_output().stderr).contains("-global-isel"));
}

#[test]
fn opt_reads_standard_input_and_runs_the_passes_named() {
    let folder = folder_with(&[]);
    let opt = folder.path().join("opt");
    symlink(COLDCAST, &opt).unwrap();
    let printed = |flags| text(&run(&folder, &opt, flags).write_stdin(PROGRAM).assert().success().get_output().stdout);
    assert!(printed("-S").contains("add i32 3, 4"));
    assert!(printed("-S -passes=function(instcombine),verify").contains("ret i32 7"));
    assert!(printed("-S -passes=default<O2>").contains("ret i32 7"));
    assert_eq!(printed("-O2 -disable-output"), "");
}

#[test]
fn a_graph_keeps_names_as_text() {
    let ir = "define void @\"a\\22]\\5C\"(i1 %c) {\n  br i1 %c, label %\"x\\22y\", label %\"x\\22y\"\n\"x\\22y\":\n  ret void\n}";
    let mut opt = run(&folder_with(&[]), COLDCAST, "opt --passes= --emit dot -");
    let graph = text(&opt.current_dir("/").write_stdin(ir).assert().success().get_output().stdout);
    assert!(graph.contains(r#"label="\"x\\22y\":"#), "{graph}");
    assert_eq!(graph.matches("0 -> 1").count(), 2, "{graph}");
}

/// Every program among the file tests, through `--emit asm` and the system's assembler, has the same sections.
#[test]
fn assembly_text_assembles_to_the_same_layout() {
    let folder = folder_with(&[]);
    let sizes = |name: &str| {
        let bytes = fs::read(folder.path().join(name)).unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        let loaded =
            file.sections().filter(|section| section.size() > 0 && section.kind() != object::SectionKind::Metadata);
        let mut sizes: Vec<_> = loaded.map(|section| (section.name().unwrap().to_owned(), section.size())).collect();
        sizes.sort();
        sizes
    };
    let topics = ["calls", "cases", "linking", "select", "unwind"]
        .map(|topic| Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files").join(topic));
    let files = topics.iter().flat_map(|topic| fs::read_dir(topic).unwrap()).map(|entry| entry.unwrap().path());
    let is_for_x86 = |file: &PathBuf| !fs::read_to_string(file).unwrap().contains("triple = \"aarch64");
    for file in files.filter(|file| file.extension().unwrap() == "ll").filter(is_for_x86) {
        for flags in ["compile -o direct.o", "compile --emit asm -o text.s"] {
            run(&folder, COLDCAST, flags).arg("--target=x86_64-unknown-linux-gnu").arg(&file).assert().success();
        }
        run(&folder, "cc", "-c text.s").assert().success().stderr("");
        assert_eq!(sizes("direct.o"), sizes("text.o"), "{}", file.display());
    }
}
