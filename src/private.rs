//! What the `coldcast` command needs beyond the library's interface.
//!
//! **This module is private.** It changes in any release, and nothing else may use it.

#![allow(missing_docs)]

use std::time::Duration;

use ir::{Function, Module};
use opt::Pass;

use crate::{Error, Optimized, Options};

pub fn internals(options: &mut Options) -> &mut Internals {
    &mut options.internals
}

/// Compiles a module, and shows `work` the result before it is written as ELF.
pub fn with_object<T>(
    module: &crate::Module,
    options: &Options,
    work: impl FnOnce(&emit::Object) -> T,
) -> Result<T, Error> {
    let (internals, mut skeleton) = (&options.internals, None);
    let mut stopwatch = driver::Stopwatch::new(internals.time_report);
    let object = module.generate(&mut skeleton, internals.settings.clone(), None, options, &mut stopwatch)?;
    let result = work(&object);
    stopwatch.lap("write");
    internals.report("", stopwatch.laps());
    internals.discard(object);
    internals.discard(skeleton);
    Ok(result)
}

pub fn contents(optimized: &Optimized) -> (&Module, &[Function]) {
    (&optimized.module, &optimized.bodies)
}

#[derive(Clone, Default)]
pub struct Internals {
    pub settings: driver::Settings,
    /// Writes a line to standard error. With it, diagnostics have colours, a panic is not caught, and a compilation
    /// leaves its memory to the end of the process, which frees it much more quickly.
    pub command: Option<fn(&str)>,
    /// What [`crate::Module::optimize`] runs, in place of the level's pipeline.
    pub passes: Option<Vec<Pass>>,
    pub print_after: Vec<Pass>,
    pub fuel: Option<u64>,
    pub explain: bool,
    pub time_report: bool,
    pub verify_each: bool,
    /// The `argv` that a JIT gives to constructors, with its final null pointer, as exposed addresses.
    pub arguments: Vec<usize>,
}

impl Internals {
    /// Gives `work` the ways of watching the optimiser that were asked for.
    pub(crate) fn watching<T>(&self, work: impl FnOnce(opt::Options) -> T) -> T {
        let dump = |pass: Pass, module: &Module, function: &Function| {
            if self.print_after.contains(&pass) {
                self.say(&format!("; after {}\n{}", pass.name(), ir::print::function(module, function)));
            }
        };
        let Self { fuel, explain, verify_each, .. } = *self;
        let mut options = opt::Options { fuel, timed: self.time_report, verify_each, explain, after_pass: None };
        if !self.print_after.is_empty() {
            options.after_pass = Some(&dump);
        }
        work(options)
    }

    /// Reports what was asked for.
    pub(crate) fn report<'a>(&self, explanation: &str, times: impl IntoIterator<Item = (&'a str, Duration)>) {
        explanation.lines().for_each(|line| self.say(line));
        for (phase, time) in times.into_iter().filter(|_| self.time_report) {
            self.say(&format!("{phase:20} {:10.2} ms", time.as_secs_f64() * 1e3));
        }
    }

    pub(crate) fn discard<T>(&self, value: T) {
        if self.command.is_some() {
            std::mem::forget(value);
        }
    }

    fn say(&self, line: &str) {
        self.command.inspect(|say| say(line));
    }
}
