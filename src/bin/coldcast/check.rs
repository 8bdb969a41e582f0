//! `coldcast check`

use std::path::PathBuf;

use crate::Jobs;
use crate::input::Input;
use crate::report::{self, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// Text or bitcode; `-` is standard input
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    jobs: Jobs,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let options = arguments.jobs.options();
    let check = |path: &PathBuf| Input::load(path)?.module().check(&options).map_err(report::failure);
    let outcomes: Vec<_> = arguments.inputs.iter().map(check).collect();
    outcomes.into_iter().collect()
}
