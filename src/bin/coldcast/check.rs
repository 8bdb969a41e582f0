//! `coldcast check`

use std::path::{Path, PathBuf};

use read::{Detail, KeptMetadata};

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
    let (module, bodies) = input.open(Detail { metadata: KeptMetadata::ALL, names: true, ..Detail::CODE })?;
    let errors = driver::check(&module, &bodies, &jobs.threads(&input));
    if errors.is_empty() { Ok(()) } else { Err(input.report(errors)) }
}
