//! The `coldcast` command. Each subcommand has a file, with its arguments and a `run`.

mod check;
mod compile;
mod input;
mod opt;
mod output;
mod prove;
mod report;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use threads::Threads;

#[derive(Parser)]
#[command(
    version,
    about,
    after_help = "Exit status: 0 done, 1 the input is wrong or unsupported, 2 the call is wrong."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Compile IR to an ELF object
    Compile(compile::Arguments),
    /// Optimise IR, and print it as LLVM 22's text
    Opt(opt::Arguments),
    /// Verify IR, and list everything that `compile` could not handle
    Check(check::Arguments),
    /// Prove the built-in rewrite rules, or files of them, with Z3
    Prove(prove::Arguments),
}

#[derive(clap::Args)]
struct Jobs {
    /// The most threads to use [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Jobs {
    fn threads(&self, input: &input::Input) -> Threads {
        Threads::for_input(self.jobs, input.bytes().len())
    }
}

fn main() -> ExitCode {
    report::explain_panics();
    let outcome = match Arguments::parse().command {
        Command::Compile(arguments) => compile::run(&arguments),
        Command::Opt(arguments) => opt::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Prove(arguments) => prove::run(&arguments),
    };
    outcome.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
