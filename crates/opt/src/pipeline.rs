//! The order in which passes run.

use ir::Module;
use threads::Threads;

use crate::program::Program;
use crate::{Optimized, Options, Pass, ReadBody};

#[derive(Clone, Copy, Debug)]
pub enum Pipeline<'a> {
    /// These passes and no other, on every body.
    Passes(&'a [Pass]),
    O2,
}

/// Reads the bodies that matter and optimises them. The result is the same on any number of threads.
///
/// Globals that turn out to be dead leave [`Module::globals`]. The error is the first that `read` gives.
pub fn optimize<S: Default, E: Send>(
    module: &mut Module,
    pipeline: Pipeline<'_>,
    threads: &Threads,
    options: Options<'_>,
    read: impl ReadBody<S, E>,
) -> Result<Optimized, E> {
    let mut program = Program::new(module, threads, options);
    program.read_all(read)?;
    match pipeline {
        Pipeline::Passes(passes) => program.run(passes),
        Pipeline::O2 => program.run(&[Pass::Dce, Pass::GlobalDce]),
    }
    Ok(program.finish())
}
