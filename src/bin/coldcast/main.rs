//! The `coldcast` command. Each subcommand has a file, with its arguments and a `run`.

mod check;
mod compile;
mod graph;
mod input;
mod opt;
mod output;
mod prove;
mod report;
mod run;
mod tools;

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
    /// The options that every subcommand starts from.
    fn options(&self) -> Options {
        let mut options = Options::new().threads(self.jobs.map_or(0, NonZeroUsize::get));
        coldcast::private::internals(&mut options).command = Some(|line| report::say(line));
        options.on_warning(|warning| report::say(format_args!("{warning}\n")))
    }
}

/// Touching fresh memory is a tenth of a compilation with the C library's allocator. This one asks for huge pages.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    report::explain_panics();
    let mut command_line: Vec<_> = std::env::args_os().collect();
    let impersonated = command_line.split_first().and_then(|(program, args)| tools::impersonate(program, args));
    let finished = impersonated.unwrap_or_else(|| {
        run::set_script_arguments_apart(&mut command_line);
        dispatch(command_line)
    });
    finished.map_or_else(|Stopped(status)| status, |()| exit_at_once())
}

/// Skips the allocator's farewell, in which it hands its memory back piece by piece.
#[expect(unsafe_code, reason = "that takes a twentieth as long as compiling a small module")]
fn exit_at_once() -> ! {
    // SAFETY: every output has been flushed, and a program that `run` starts leaves by `exit` and never gets here.
    unsafe { libc::_exit(0) }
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
