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
    /// Check for this target, whatever the input says
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    #[command(flatten)]
    jobs: Jobs,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let mut options = arguments.jobs.options();
    if let Some(triple) = &arguments.target {
        options = options.target(triple);
    }
    let check = |path: &PathBuf| Input::load(path)?.module().check(&options).map_err(report::failure);
    let outcomes: Vec<_> = arguments.inputs.iter().map(check).collect();
    outcomes.into_iter().collect()
}
