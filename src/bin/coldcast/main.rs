//! The `coldcast` command. Each subcommand has a file, with its arguments and a `run`.

mod check;
mod compile;
mod input;
mod opt;
mod output;
mod prove;
mod report;
mod run;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use coldcast::Options;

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
    /// Compile IR into memory, and call its `main`
    Run(run::Arguments),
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
    /// The options that every subcommand starts from.
    fn options(&self) -> Options {
        let mut options = Options::new().threads(self.jobs.map_or(0, NonZeroUsize::get));
        coldcast::private::internals(&mut options).command = Some(|line| report::say(line));
        options.on_warning(|warning| report::say(format_args!("{warning}\n")))
    }
}

fn main() -> ExitCode {
    report::explain_panics();
    let mut command_line = std::env::args_os().collect();
    run::set_script_arguments_apart(&mut command_line);
    let outcome = match Arguments::parse_from(command_line).command {
        Command::Compile(arguments) => compile::run(&arguments),
        Command::Opt(arguments) => opt::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Prove(arguments) => prove::run(&arguments),
    };
    outcome.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
