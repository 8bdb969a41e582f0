//! What a caller gives the optimiser, and what it gets back.

use std::time::Duration;

use ir::{Function, GlobalId, Module};

use crate::{Counting, Machine, Pass, Switches};

/// Reads one function's body over whatever the [`Function`] held. `S` is scratch space, of which each thread has one.
pub trait ReadBody<S, E>: Fn(&Module, GlobalId, &mut S, &mut Function) -> Result<(), E> + Sync {}

impl<S, E, F: Fn(&Module, GlobalId, &mut S, &mut Function) -> Result<(), E> + Sync> ReadBody<S, E> for F {}

pub type Observer<'a> = &'a (dyn Fn(Pass, &Module, &Function) + Sync);

/// What to optimise for, and ways to watch the optimiser. Each of those but `timed` and `verify_each` makes it run on one
/// thread, so that events have one order.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    pub machine: Option<&'a dyn Machine>,
    pub switches: Switches,
    /// The combiner tries these before its own.
    pub user_rules: Option<&'a crate::combine::UserRules<'a>>,
    pub counting: Counting<'a>,
    /// Stop changing the code after this many changes.
    pub fuel: Option<u64>,
    /// Fill in [`Optimized::times`].
    pub timed: bool,
    /// Verify a function each time that a pass has run on it, and panic if the pass has made it invalid.
    pub verify_each: bool,
    /// Fill in [`Optimized::explanation`].
    pub explain: bool,
    /// Sees a function each time that a pass has run on it.
    pub after_pass: Option<Observer<'a>>,
}

impl Options<'_> {
    /// Whether the order of events can be seen.
    pub(crate) fn are_ordered(&self) -> bool {
        self.fuel.is_some() || self.explain || self.after_pass.is_some()
    }
}

pub struct Optimized {
    /// The body of each function that the module now defines, in the module's order. Passes may have added some.
    pub bodies: Vec<Function>,
    /// The time that each pass took, summed over threads.
    pub times: Vec<(Pass, Duration)>,
    /// What the passes had to say, a line for each change.
    pub explanation: String,
}
