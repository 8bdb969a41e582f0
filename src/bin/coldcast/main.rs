//! The `coldcast` command. Each subcommand has a file, with its arguments and a `run`.
//!
//! It uses only the public interface of the library, so whatever it does a user's program can do too.

mod check;
mod compile;
mod input;
mod opt;
mod os;
mod output;
mod prove;
mod remarks;
mod report;
mod rules;
mod run;
mod tools;
mod watch;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use coldcast::Options;

use self::tools::cc::Language;
use self::tools::{Finished, Foreign, Stopped};

const EXAMPLES: &str = "\
Examples:
  coldcast run prog.ll                       Compile into memory, and run
  coldcast compile -O0 prog.bc && cc prog.o  Compile as fast as possible
  coldcast opt --explain prog.ll             See what the optimiser does, and why
  CC=\"coldcast cc\" make                      Build a C project
  coldcast cargo build --release             Build a Rust project

Exit status: 0 done, 1 the input is wrong or unsupported, 2 the call is wrong.";

#[derive(Parser)]
#[command(
    version,
    about,
    after_help = EXAMPLES
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Compile IR to an object file
    Compile(Box<compile::Arguments>),
    /// Optimise IR, and print it as LLVM 22's text
    Opt(opt::Arguments),
    /// Verify IR, and list everything that `compile` could not handle
    Check(check::Arguments),
    /// Compile IR into memory, and call its `main`
    Run(run::Arguments),
    /// Prove the built-in rewrite rules, or files of them, with Z3
    Prove(prove::Arguments),
    /// Act as a C compiler, with clang as the front end
    Cc(Foreign),
    /// Act as a C++ compiler, with clang as the front end
    #[command(name = "c++")]
    Cxx(Foreign),
    /// Run cargo, with coldcast behind rustc
    Cargo(Foreign),
    /// Compile IR, with the flags of LLVM's llc
    Llc(Foreign),
    /// Print a script that completes coldcast's arguments in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(clap::Args)]
struct Jobs {
    /// The most threads to use [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Jobs {
    fn options(&self) -> Options {
        options(self.jobs.map_or(0, NonZeroUsize::get))
    }
}

/// The options that every subcommand starts from.
fn options(most_threads: usize) -> Options {
    Options::new()
        .threads(most_threads)
        .spread_threads(true)
        // `report::say` drops the colours unless a terminal wants them.
        .color(true)
        .on_warning(|warning| report::say(format_args!("{warning}\n")))
        // A bug must not pass for wrong input, so it keeps a panic's exit status.
        .catch_panics(false)
}

fn main() -> ExitCode {
    report::explain_panics();
    let mut command_line: Vec<_> = std::env::args_os().collect();
    let impersonated = command_line.split_first().and_then(|(program, args)| tools::impersonate(program, args));
    let finished = impersonated.unwrap_or_else(|| {
        run::set_script_arguments_apart(&mut command_line);
        dispatch(command_line)
    });
    match finished {
        Ok(()) => os::exit_at_once(),
        Err(Stopped(status)) => status,
    }
}

fn dispatch(command_line: impl IntoIterator<Item = OsString>) -> Finished {
    match Arguments::parse_from(command_line).command {
        Command::Compile(arguments) => compile::run(&arguments)?,
        Command::Opt(arguments) => opt::run(&arguments)?,
        Command::Check(arguments) => check::run(&arguments)?,
        Command::Run(arguments) => run::run(&arguments)?,
        Command::Prove(arguments) => prove::run(&arguments)?,
        Command::Cc(Foreign { args }) => tools::cc::run(Language::C, &args)?,
        Command::Cxx(Foreign { args }) => tools::cc::run(Language::Cxx, &args)?,
        Command::Cargo(Foreign { args }) => tools::cargo::run(&args)?,
        Command::Llc(Foreign { args }) => tools::llvm::llc(&args)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "coldcast", &mut script);
            output::write("-".as_ref(), |out| out.write_all(&script))?;
        }
    }
    Ok(())
}
