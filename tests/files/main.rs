//! Runs each `.ll` file under `tests/files` as the directives in its header say. `docs/testing.md` lists them.

mod expectation;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Arc;
use std::time::Duration;

use hunt::Target;
use libtest_mimic::{Arguments, Failed, Trial};

use crate::expectation::Configuration;

const COLDCAST: &str = env!("CARGO_BIN_EXE_coldcast");
/// A command that takes longer than this has hung.
const PATIENCE: Duration = Duration::from_secs(120);

const DIRECTIVES: &[&str] =
    &["opt", "check", "compile", "select", "error", "run", "flags", "link", "stdout", "status", "needs", "linux"];

fn main() -> std::process::ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files");
    let mut trials = vec![Trial::test("expectations", || Ok(expectation::refuses_what_is_wrong()?))];
    for entry in walkdir::WalkDir::new(&root).sort_by_file_name() {
        let path = entry.expect("the tests can be listed").into_path();
        if path.extension().is_some_and(|extension| extension == "ll") {
            let name = path.strip_prefix(&root).expect("it is under the root").with_extension("");
            trials.extend(TestFile::load(path).trials(&name.to_string_lossy()));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

#[derive(Clone)]
struct TestFile {
    path: PathBuf,
    text: Arc<str>,
    directives: Vec<(String, String)>,
}

impl TestFile {
    fn load(path: PathBuf) -> Self {
        let text = String::from_utf8_lossy(&std::fs::read(&path).expect("the test can be read")).into_owned();
        let header = text.lines().map_while(|line| line.strip_prefix(';'));
        let directives = header
            .map(|line| line.split_once(':').unwrap_or((line, "")))
            .filter(|(name, _)| DIRECTIVES.contains(&name.trim()))
            .map(|(name, rest)| (name.trim().to_owned(), rest.strip_prefix(' ').unwrap_or(rest).to_owned()));
        Self { path, directives: directives.collect(), text: text.into() }
    }

    fn lines(&self, directive: &str) -> impl Iterator<Item = &str> {
        self.directives.iter().filter(move |(name, _)| name == directive).map(|(_, rest)| rest.as_str())
    }

    fn words(&self, directive: &str) -> impl Iterator<Item = &str> {
        self.lines(directive).flat_map(str::split_whitespace)
    }

    /// The directives that are subcommands, with their arguments.
    fn subcommands(&self) -> impl Iterator<Item = &(String, String)> {
        self.directives.iter().filter(|(name, _)| ["opt", "check", "compile"].contains(&name.as_str()))
    }

    fn trials(self, name: &str) -> Vec<Trial> {
        let mut trials = self.selection_trials(name);
        for level in self.words("run") {
            for &target in self.targets() {
                trials.extend(self.run_trials(name, level, target));
            }
        }
        if trials.is_empty() || self.subcommands().next().is_some() {
            let file = self.clone();
            trials.push(Trial::test(name, move || file.compare()));
        }
        let needs = self.lines("needs").next();
        let mark = |trial: Trial| match needs {
            Some(what) => trial.with_kind(format!("needs {what}")).with_ignored_flag(true),
            None => trial,
        };
        trials.into_iter().map(mark).collect()
    }

    /// Where the program runs: on the target that the file names, or else on each.
    fn targets(&self) -> &'static [Target] {
        let flag = self.words("flags").find_map(|flag| flag.strip_prefix("--target="));
        match flag.or_else(|| self.text.lines().find_map(|line| line.strip_prefix("target triple = \""))) {
            Some(triple) if triple.contains("windows-gnu") => &[Target::Mingw],
            Some(triple) if triple.contains("windows-msvc") => &[Target::Msvc],
            Some(triple) if triple.contains("apple") => &[Target::Macos],
            Some(triple) if triple.starts_with("aarch64") => &[Target::Aarch64],
            Some(_) => &[Target::X86_64],
            None if self.lines("linux").next().is_some() => &[Target::X86_64, Target::Aarch64],
            None => &[Target::X86_64, Target::Aarch64, Target::Mingw, Target::Msvc, Target::Macos],
        }
    }

    /// As a program of its own, and in memory if it can be.
    fn run_trials(&self, name: &str, level: &str, target: Target) -> Vec<Trial> {
        let is_native = target == Target::HOST;
        let name = if is_native { format!("{name}::{level}") } else { format!("{name}::{level}::{}", target.triple()) };
        let (file, flag) = (self.clone(), format!("-{level}"));
        let mut trials = vec![Trial::test(&name, move || file.run(&flag, target))];
        let names_target = self.words("flags").any(|flag| flag.starts_with("--target"));
        if !names_target
            && target != Target::Macos
            && self.words("link").all(|word| word.starts_with("-l") || word == "-pthread")
        {
            let (file, flag) = (self.clone(), format!("-{level}"));
            trials.push(Trial::test(format!("{name}::jit"), move || file.run_in_memory(&flag, target)));
        }
        let mark = |trial: Trial| {
            trial.with_kind(if target.is_windows() { "needs wine" } else { "needs qemu-user" }).with_ignored_flag(true)
        };
        if is_native { trials } else { trials.into_iter().map(mark).collect() }
    }

    /// A trial for each configuration that the file's functions name, or one that says why they cannot be checked.
    fn selection_trials(&self, name: &str) -> Vec<Trial> {
        let configurations = if self.lines("select").next().is_some() {
            expectation::parse(&self.text)
        } else if let Some(line) = expectation::first_line(&self.text) {
            Err(format!("line {line}: an expectation needs `select` in the header"))
        } else {
            Ok(Vec::new())
        };
        let trial = |configuration: Configuration| {
            let file = self.clone();
            Trial::test(format!("{name}::{}", configuration.name), move || file.select(&configuration))
        };
        match configurations {
            Ok(configurations) => configurations.into_iter().map(trial).collect(),
            Err(problem) => vec![Trial::test(format!("{name}::select"), move || Err(problem.into()))],
        }
    }

    /// Makes a command run beside the file, so that messages name it by itself.
    fn beside(&self, mut command: Command) -> Command {
        command.current_dir(self.path.parent().expect("a file is in a directory")).env("NO_COLOR", "1");
        command
    }

    fn coldcast(&self, subcommand: &str) -> Command {
        self.invoke(Command::new(COLDCAST), subcommand)
    }

    fn invoke(&self, coldcast: Command, subcommand: &str) -> Command {
        let mut command = self.beside(coldcast);
        command.arg(subcommand).arg(self.path.file_name().expect("a file has a name"));
        if subcommand != "check" {
            command.arg("--verify-each");
        }
        command
    }

    /// Compiles to assembly, and looks in each function for the instructions that it expects.
    fn select(&self, configuration: &Configuration) -> Result<(), Failed> {
        let mut compile = self.coldcast("compile");
        compile.args(self.words("select")).args(&configuration.arguments).args(["--emit=asm", "-o", "-"]);
        let assembly = expect_status(compile, &[], 0)?.stdout;
        Ok(configuration.check(&String::from_utf8_lossy(&assembly))?)
    }

    /// Runs the subcommands, and compares what they print with the `.out` file.
    fn compare(&self) -> Result<(), Failed> {
        self.subcommands().next().ok_or("the header has no `opt`, `check`, `compile`, `select` or `run`")?;
        let must_fail = self.lines("error").next().is_some();
        let mut printed = String::new();
        for (subcommand, arguments) in self.subcommands() {
            let mut command = self.coldcast(subcommand);
            command.args(arguments.split_whitespace());
            if subcommand == "compile" {
                command.args(["-o", if arguments.contains("asm") { "-" } else { "/dev/null" }]);
            }
            let output = expect_status(command, &[], must_fail.into())?;
            let messages = String::from_utf8_lossy(&output.stderr);
            let is_reported =
                |words: &&str| messages.lines().any(|line| line.starts_with("error") && line.contains(words));
            if let Some(words) = self.lines("error").find(|words| !is_reported(words)) {
                return Err(format!("no error says `{words}`:\n{messages}").into());
            }
            if subcommand == "opt" && !must_fail {
                self.check_read_back(&output.stdout)?;
            }
            printed += &(messages + String::from_utf8_lossy(&output.stdout));
        }
        let snapshot = self.path.with_extension("out");
        if !snapshot.exists() && (must_fail || printed.is_empty()) {
            return Ok(());
        } else if std::env::var_os("BLESS").is_some() {
            return Ok(std::fs::write(snapshot, printed)?);
        }
        let expected = std::fs::read_to_string(&snapshot).unwrap_or_default();
        same(&expected, &printed, &format!("{} differs; BLESS=1 updates it", snapshot.display()))
    }

    /// What `opt` prints must be valid, and print the same once more.
    fn check_read_back(&self, text: &[u8]) -> Result<(), Failed> {
        let mut command = self.beside(Command::new(COLDCAST));
        command.args(["opt", "--passes=", "-"]);
        let again = expect_status(command, text, 0)?.stdout;
        same(
            &String::from_utf8_lossy(text),
            &String::from_utf8_lossy(&again),
            "the output changes when it is read back",
        )
    }

    /// Compiles, links and runs.
    fn run(&self, level: &str, target: Target) -> Result<(), Failed> {
        let directory = tempfile::tempdir()?;
        let (object, program) = (directory.path().join("test.o"), directory.path().join("test"));
        let mut compile = self.coldcast("compile");
        if self.targets().len() > 1 {
            compile.args(["--target", target.triple()]);
        }
        compile.arg(level).args(self.words("flags")).arg("-o").arg(&object);
        expect_status(compile, &[], 0)?;
        let mut link = self.beside(target.linker());
        link.arg(&object).args(self.words("link")).args(target.libraries()).arg("-o").arg(&program);
        expect_status(link, &[], 0)?;
        self.check_program(self.beside(target.runner(&program)))
    }

    fn run_in_memory(&self, level: &str, target: Target) -> Result<(), Failed> {
        let coldcast = if target == Target::HOST { COLDCAST.into() } else { target.hosted_coldcast() };
        let mut run = self.invoke(target.runner(&coldcast), "run");
        let is_for_objects = |flag: &&str| flag.ends_with("-sections") || flag.starts_with("--relocation-model=");
        run.arg(level).args(self.words("flags").filter(|flag| !is_for_objects(flag)));
        run.args(self.words("link").filter(|word| word.starts_with("-l")));
        self.check_program(run)
    }

    fn check_program(&self, program: Command) -> Result<(), Failed> {
        let status = self.words("status").next().map_or(Ok(0), str::parse)?;
        // Windows' C library ends lines its own way.
        let printed = String::from_utf8_lossy(&expect_status(program, &[], status)?.stdout).replace("\r\n", "\n");
        let expected: String = self.lines("stdout").flat_map(|line| [line, "\n"]).collect();
        if expected.is_empty() { Ok(()) } else { same(&expected, &printed, "wrong output") }
    }
}

fn expect_status(command: Command, input: &[u8], status: i32) -> Result<Output, Failed> {
    let shown = format!("{command:?}");
    let output = assert_cmd::Command::from_std(command).write_stdin(input).timeout(PATIENCE).output()?;
    if output.status.code() == Some(status) {
        return Ok(output);
    }
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    Err(format!("{shown}\nshould exit with {status}, but ended with {}\n{stdout}{stderr}", output.status).into())
}

fn same(expected: &str, found: &str, complaint: &str) -> Result<(), Failed> {
    if expected == found {
        return Ok(());
    }
    let difference = similar::TextDiff::from_lines(expected, found);
    Err(format!("{complaint}\n{}", difference.unified_diff().header("expected", "found")).into())
}
