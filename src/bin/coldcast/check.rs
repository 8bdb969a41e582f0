//! `coldcast check`

use std::path::{Path, PathBuf};

use ir::{Function, Module};
use read::{Bodies, Detail, Diagnostic};
use threads::{Threads, WorkingOn};

use crate::Jobs;
use crate::input::Input;
use crate::report::Outcome;

#[derive(clap::Args)]
pub struct Arguments {
    /// Text or bitcode; `-` is standard input
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    jobs: Jobs,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let outcomes: Vec<_> = arguments.inputs.iter().map(|path| check(path, &arguments.jobs)).collect();
    outcomes.into_iter().collect()
}

fn check(path: &Path, jobs: &Jobs) -> Outcome {
    let input = Input::load(path)?;
    let (module, bodies) = input.open(Detail::ALL)?;
    let errors = errors_in_bodies(&module, &bodies, &jobs.threads(&input));
    if errors.is_empty() { Ok(()) } else { Err(input.report(errors)) }
}

/// What is wrong in every body, in the module's order.
fn errors_in_bodies(module: &Module, bodies: &Bodies, threads: &Threads) -> Vec<Diagnostic> {
    let defined: Vec<_> = module.globals().filter(|&id| module.global(id).has_body()).collect();
    let errors = threads.map(defined, <(read::Scratch, Function)>::default, |(scratch, function), id| {
        let _named = WorkingOn(&module.global(id).name);
        bodies.read(module, id, scratch, function).err().unwrap_or_default()
    });
    errors.concat()
}
