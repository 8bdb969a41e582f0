//! Standing in for other tools: `cc`, `c++`, `cargo`, `llc` and `opt`.
//!
//! Each works out what its caller wants, and says it in the words of `coldcast compile` or `coldcast opt`.

pub mod cargo;
mod cargo_config;
pub mod cc;
mod clang_call;
mod clang_step;
mod flag_list;
mod jobserver;
pub mod llvm;
pub mod lto;
mod object_cache;
mod rust_objects;
pub mod rustc;
mod rustc_call;

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};

use crate::os;
use crate::report::{self, Outcome};

/// The arguments of another tool, which coldcast does not parse as its own.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Foreign {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "ARGS")]
    pub args: Vec<OsString>,
}

/// Why a tool's work ended early: the status to exit with.
pub struct Stopped(pub ExitCode);

impl From<report::Reported> for Stopped {
    fn from(_: report::Reported) -> Self {
        Self(ExitCode::FAILURE)
    }
}

pub type Finished = Result<(), Stopped>;

/// Acts as the tool that coldcast was called as, if it was not called as itself.
pub fn impersonate(program: &OsStr, args: &[OsString]) -> Option<Finished> {
    let name = os::program_name(program.as_ref())?.to_str()?;
    // Distributions add the version, as in `llc-22`.
    let name = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '-');
    Some(match name.strip_prefix("coldcast-").unwrap_or(name) {
        "llc" => llvm::llc(args),
        "opt" => llvm::opt(args),
        "cc" => cc::run(cc::Language::C, args),
        "c++" => cc::run(cc::Language::Cxx, args),
        _ => return rustc::wrap(args).or_else(|| rustc::link(args)),
    })
}

/// Runs a program to its end, and stops with its status unless that is success.
fn run(command: &mut Command) -> Finished {
    check(command.status().map_err(|error| cannot_start(command, &error))?)
}

fn check(status: ExitStatus) -> Finished {
    match os::exit_code(status) {
        0 => Ok(()),
        code => Err(Stopped(code.into())),
    }
}

/// Leaves the rest to another program. It returns only if that cannot be started.
fn hand_over_to(command: &mut Command) -> Stopped {
    let error = os::hand_over_to(command);
    cannot_start(command, &error).into()
}

/// Repeats what another program has said.
fn pass_on(messages: &[u8]) {
    // If standard error is closed, there is nobody to tell.
    let _ = std::io::stderr().write_all(messages);
}

fn cannot_start(command: &Command, error: &std::io::Error) -> report::Reported {
    report::error(format_args!("cannot run {}: {error}", command.get_program().display()))
}

/// `setting` is another tool's, as its user would write it.
fn refuse(setting: impl std::fmt::Display) -> Stopped {
    report::error(format_args!("{setting} is not supported: it needs LLVM to do the compiling")).into()
}

fn scratch_folder() -> Outcome<tempfile::TempDir> {
    tempfile::tempdir().map_err(|error| report::error(format_args!("cannot make a temporary folder: {error}")))
}

/// Runs a subcommand of coldcast's own, in this process, with the rules that the environment names.
fn coldcast(subcommand: &str, flags: &[impl AsRef<OsStr>], input: &Path, output: &Path) -> Finished {
    let words = ["coldcast", subcommand].into_iter().map(OsString::from).chain(flags.iter().map(OsString::from));
    let mut output_flag = OsString::from("--output=");
    output_flag.push(output);
    let rules = crate::rules::named_by_variable().into_iter().flat_map(|file| ["--rules".into(), file.into()]);
    crate::dispatch(words.chain(rules).chain([output_flag, "--".into(), input.into()]))
}
