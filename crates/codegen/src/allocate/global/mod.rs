//! The global allocator.
//!
//! The instructions stand on a [`line`] of numbered points, and [`liveness`] gives each virtual register its segments of
//! that line. Registers that are joined by a copy and never live at once are [`coalesce`]d into one *bundle*.
//!
//! A bundle starts as one *piece*, and a piece gets one physical register or none. Long pieces choose first ([`assign`]).
//! One that finds nothing free may evict pieces that are used less densely. Failing that, it waits until all others have
//! chosen and is then [`split`]: first into a piece for each loop that uses it, then along the region in which some
//! register is free and worth having. What is left is spilled: its instructions use memory where they can, and the rest
//! get tiny pieces that nothing can evict.
//!
//! Wherever no piece holds a register, a bundle is in its stack slot. [`rewrite`] adds the moves at the borders between
//! pieces, and [`check`] can prove the result right by running it symbolically.

mod assign;
mod check;
mod coalesce;
mod line;
mod liveness;
mod occupancy;
mod rewrite;
mod split;

use self::assign::Assignment;
use self::coalesce::Coalescer;
use self::line::Line;
use self::liveness::{Liveness, Mentions};
use self::rewrite::Rewriter;
use crate::mir::{Mir, Opcode, Registers};

pub struct Global<Op> {
    line: Line,
    mentions: Mentions,
    liveness: Liveness,
    coalescer: Coalescer,
    assignment: Assignment,
    rewriter: Rewriter<Op>,
}

impl<Op> Default for Global<Op> {
    fn default() -> Self {
        let (line, mentions, liveness, coalescer, assignment) = Default::default();
        Self { line, mentions, liveness, coalescer, assignment, rewriter: Rewriter::default() }
    }
}

impl<Op: Opcode> Global<Op> {
    /// Gives up, with the function unchanged, if liveness would take more than linear time.
    pub fn run(&mut self, mir: &mut Mir<Op>, registers: &Registers, check: bool) -> bool {
        self.line.compute(mir);
        self.mentions.collect(mir, &self.line);
        if !self.liveness.compute(&self.line, &self.mentions) {
            return false;
        }
        let original = check.then(|| mir.insts.clone());
        self.coalescer.run(mir, &self.line, &mut self.liveness);
        self.mentions.collect(mir, &self.line);
        self.assignment.run(mir, registers, &self.line, &self.liveness, &self.mentions);
        let trace = self.rewriter.run(mir, &self.line, &self.liveness, &mut self.assignment, check);
        if let Some(original) = original
            && let Err(fault) = check::run(mir, &original, &trace)
        {
            panic!("the register allocation is wrong: {fault}\n{}", mir.print(None));
        }
        true
    }
}
