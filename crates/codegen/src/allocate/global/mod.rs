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

use rustc_hash::FxHashMap;

use self::assign::Assignment;
use self::coalesce::Coalescer;
use self::line::Line;
use self::liveness::{Liveness, Mentions};
use self::rewrite::Rewriter;
use crate::mir::{Location, Mir, Opcode, Reg, Registers};
use crate::segments::{Segment, holds};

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

    /// Where the last run has some registers as blocks start. A block is given by its place in the order before that run.
    pub fn locate_at_starts(&mut self, wanted: &[(u32, Reg)]) -> Vec<Option<Location>> {
        let mut stays = FxHashMap::<Reg, Vec<(Segment, Reg)>>::default();
        for &(_, reg) in wanted {
            stays.entry(self.coalescer.find(reg)).or_default();
        }
        for piece in self.assignment.pieces.iter().filter(|piece| piece.reg.is_some()) {
            if let Some(stays) = stays.get_mut(&piece.bundle) {
                stays.extend(self.assignment.segments(piece).iter().map(|&points| (points, piece.reg)));
            }
        }
        for stays in stays.values_mut() {
            stays.sort_unstable_by_key(|(points, _)| points.start);
        }
        let locate = |&(block, reg): &(u32, Reg)| {
            let (bundle, point) = (self.coalescer.find(reg), self.line.block(block).points.start);
            // With one way in, the block itself starts with the moves of that edge.
            if self.line.edges_in(block).len() < 2 || !holds(&self.liveness.segments[bundle], point) {
                return None;
            }
            let stays = &stays[&bundle];
            match stays.get(stays.partition_point(|(points, _)| points.end <= point)) {
                Some(&(points, reg)) if points.start <= point => Some(Location::Reg(reg)),
                _ => self.assignment.bundles[bundle].slot.map(Location::Slot),
            }
        };
        wanted.iter().map(locate).collect()
    }
}
