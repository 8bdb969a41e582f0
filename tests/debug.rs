//! Debug info, as gdb, `llvm-dwarfdump` and Rust's backtraces see it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A program from `tests/debug`, as IR in a folder of its own.
struct Program {
    source: PathBuf,
    folder: tempfile::TempDir,
    link: Vec<String>,
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?} failed:\n{text}");
    text
}

fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in:\n{text}")).1);
}

impl Program {
    fn new(name: &str, front_end: &str, flags: &[&str]) -> Self {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/debug").join(name);
        let program = Self { source, folder: tempfile::tempdir().unwrap(), link: Vec::new() };
        output(Command::new(front_end).args(flags).arg(&program.source).arg("-o").arg(program.path("in.bc")));
        program
    }

    fn c(flags: &[&str]) -> Self {
        Self::new("shapes.c", "clang-22", &[flags, &["-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes"]].concat())
    }

    fn rust() -> Self {
        let folder = output(Command::new("rustc").args(["--print", "target-libdir"])).trim().to_owned();
        let files = fs::read_dir(&folder).unwrap().map(|file| file.unwrap().path().display().to_string());
        let mut link: Vec<_> = files.filter(|file| file.contains("/libstd-") && file.ends_with(".so")).collect();
        link.push(format!("-Wl,-rpath,{folder}"));
        Self {
            link,
            ..Self::new("shapes.rs", "rustc", &["--edition=2024", "-g", "-Cprefer-dynamic", "--emit=llvm-bc"])
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `file:line` for the line whose comment is `mark`.
    fn line(&self, mark: &str) -> String {
        let text = fs::read_to_string(&self.source).unwrap();
        let index = text.lines().position(|line| line.ends_with(&format!("// {mark}"))).unwrap();
        format!("{}:{}", self.source.file_name().unwrap().display(), index + 1)
    }

    fn build(&self, flags: &[&str]) -> PathBuf {
        let (object, program) = (self.path("out.o"), self.path("out"));
        let mut compile = Command::new(env!("CARGO_BIN_EXE_coldcast"));
        output(compile.arg("compile").args(flags).arg(self.path("in.bc")).arg("-o").arg(&object));
        output(Command::new("cc").arg(object).args(&self.link).arg("-o").arg(&program));
        program
    }

    /// What gdb prints for the commands, in which `@mark` stands for a line.
    fn debug(&self, level: &str, commands: &[&str]) -> String {
        let program = self.build(&[level]);
        let verdict = output(Command::new("llvm-dwarfdump-22").arg("--verify").arg(&program));
        assert!(!verdict.contains("warning"), "{verdict}");
        let mut gdb = Command::new("gdb");
        for command in commands {
            let command = command
                .split_once('@')
                .map_or(command.to_string(), |(verb, mark)| format!("{verb}{}", self.line(mark)));
            gdb.arg("-ex").arg(command);
        }
        output(gdb.args(["-nx", "-batch", "-iex", "set debuginfod enabled off"]).arg(program))
    }

    fn code(&self, flags: &[&str]) -> Vec<u8> {
        output(Command::new("objcopy").args(["-Obinary", "-j.text"]).arg(self.build(flags)).arg(self.path("text")));
        fs::read(self.path("text")).unwrap()
    }
}

#[test]
fn a_rust_backtrace_has_files_and_lines() {
    let program = Program::rust();
    for level in ["-O0", "-O2"] {
        let run = Command::new(program.build(&[level])).env("RUST_BACKTRACE", "1").output().unwrap();
        assert_in_order(
            &String::from_utf8_lossy(&run.stderr),
            &["two is 15", "stack backtrace", &program.line("panic")],
        );
    }
}

#[test]
fn debug_info_leaves_rust_s_code_as_it_is() {
    let program = Program::rust();
    for level in ["-O0", "-O2"] {
        assert!(program.code(&[level]) == program.code(&[level, "--strip-debug"]), "{level}");
    }
}

#[test]
#[ignore = "needs clang-22"]
fn debug_info_leaves_c_s_code_as_it_is() {
    for level in ["-O0", "-O2"] {
        assert!(Program::c(&[level, "-g"]).code(&[level]) == Program::c(&[level]).code(&[level]), "{level}");
    }
}

#[test]
#[ignore = "needs clang-22, llvm-22 and gdb"]
fn gdb_sees_all_of_unoptimised_c() {
    for version in ["-gdwarf-2", "-gdwarf-3", "-gdwarf-4", "-gdwarf-5"] {
        let program = Program::c(&[version]);
        #[rustfmt::skip]
        let commands = [
            "break measure", "run", "print copy", "print visits", "print calls", "next", "next", "next", "info locals",
            "break @shadow", "continue", "print scale", "step", "backtrace", "frame 2", "print row[1]", "whatis square.next",
        ];
        #[rustfmt::skip]
        let expected = [
            "measure (copy=..., scale=10, ratio=0.5)", "int total = calls++;",
            "\"square\", corners = {1.5, 2.5}, colour = BLUE, filled = 1, sides = 4, {whole = 7,", "$2 = 3", "$3 = 40",
            "// loop", "side = 0", "total = 60", "$4 = 135",
            "#0  note (value=135)", &program.line("shadow"), "in main (count=1,", &program.line("call"), "$5 = 9",
            "type = struct shape *",
        ];
        assert_in_order(&program.debug("-O0", &commands), &expected);
    }
}

#[test]
#[ignore = "needs clang-22, llvm-22 and gdb"]
fn gdb_sees_inlined_frames_and_live_variables_in_optimised_c() {
    for version in ["-gdwarf-3", "-gdwarf-4", "-gdwarf-5"] {
        let program = Program::c(&["-O2", version]);
        let commands =
            ["break note", "run", "continue", "backtrace", "frame 2", "print side", "print total", "print copy.sides"];
        #[rustfmt::skip]
        let expected = [
            "#0  note (value=11)", "twice (half=11)", &program.line("inlined"), "measure (", &program.line("loop"),
            "main (", "$1 = 1", "$2 = 60", "$3 = 4",
        ];
        assert_in_order(&program.debug("-O2", &commands), &expected);
    }
}

#[test]
#[ignore = "needs llvm-22 and gdb"]
fn gdb_sees_rust_s_enums_and_slices() {
    let program = Program::rust();
    let commands = ["break @area", "run", "print base", "print *shape", "up", "print scene.title", "print scene.focus"];
    #[rustfmt::skip]
    let expected = [
        "shapes::area (shape=", "scale=5)", "$1 = 3", "Circle{radius: 3}", &program.line("call"), "$3 = \"two\"",
        "::None",
    ];
    assert_in_order(&program.debug("-O0", &commands), &expected);
}

#[test]
#[ignore = "needs clang-22, llvm-22 and gdb"]
fn gdb_computes_the_values_that_the_optimiser_has_erased() {
    let [kept, salvaged] = ["-O0", "-O2"].map(|level| {
        let flags = [level, "-g", "-w", "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes"];
        let said = Program::new("salvage.c", "clang-22", &flags).debug(level, &["break @stop", "run", "info locals"]);
        let mut locals = Vec::from_iter(said.lines().skip_while(|line| !line.contains("// stop")).map(str::to_owned));
        locals.sort();
        locals
    });
    assert!(kept.contains(&"quotient = 333".to_owned()), "{kept:?}");
    assert_eq!(salvaged, kept);
}
