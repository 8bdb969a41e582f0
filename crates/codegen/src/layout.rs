//! Puts blocks in their final order, once registers are allocated and it is known which are empty.
//!
//! The heaviest edges are made to fall through first, which links blocks into chains (Pettis and Hansen). The chains keep
//! the order that the blocks had, except that cold ones go to the end. A short block that is left out of all chains
//! gives way to another that is the same. Takes the time to sort the edges.

use ir::IdVec;

use crate::frequency::COLD;
use crate::mir::{Exit, Label, Mir, span};

/// A block that ends in a computed jump is copied into its predecessors if it has at most this many instructions.
/// Each copy of an interpreter's dispatch then has a history of its own in the branch predictor.
const DISPATCH_COPY_LIMIT: usize = 24;
/// A jump that falls through is gone altogether, while a branch is only cheaper, so it counts for this much more.
const JUMP_GAIN: f32 = 1.25;
/// The share of a block's runs below which an edge is seldom taken.
const SELDOM: f32 = 1.0 / 16.0;
/// The most instructions of a block that is merged with its twin, and the most blocks that are compared with it.
const MAX_TWIN_INSTS: usize = 8;
const MAX_SIBLINGS: usize = 32;

#[derive(Clone, Copy, Default)]
struct Link {
    /// Where a jump to this block may as well go.
    forward: Option<Label>,
    reached: bool,
    next: Option<Label>,
    has_previous: bool,
    /// For a block at one end of a chain, the block at its other end.
    other_end: Option<Label>,
    /// The list of the short blocks that jump here, and this one's link in such a list.
    first_jumper: Option<Label>,
    sibling: Option<Label>,
}

/// As much of a link as `-O0` needs.
#[derive(Clone, Copy, Default)]
struct Swept {
    forward: Option<Label>,
    reached: bool,
    dropped: bool,
}

#[derive(Default)]
pub struct Layout {
    sweep: IdVec<Label, Swept>,
    links: IdVec<Label, Link>,
    stack: Vec<Label>,
    edges: Vec<(f32, Label, Label)>,
}

impl Layout {
    #[inline(always)]
    pub fn run<Op: Copy + PartialEq>(&mut self, mir: &mut Mir<Op>, optimize: bool) {
        if optimize || !self.skip_and_drop_in_order(mir) {
            self.run_in_full(mir, optimize);
        }
    }

    pub(crate) fn run_in_full<Op: Copy + PartialEq>(&mut self, mir: &mut Mir<Op>, optimize: bool) {
        self.links.reset(mir.blocks.len(), Link::default());
        self.skip_empty_blocks(mir);
        if optimize {
            copy_dispatch(mir);
        }
        self.drop_unreached(mir);
        if optimize {
            self.link_chains(mir);
            self.merge_twins(mir);
            self.order_chains(mir);
        }
    }

    /// Does all that `-O0` asks in two sweeps. It gives up if a block is only reached from one that comes after it.
    fn skip_and_drop_in_order<Op>(&mut self, mir: &mut Mir<Op>) -> bool {
        if mir.order.len() == 1 {
            return true;
        }
        let Mir { blocks, order, targets, .. } = mir;
        self.sweep.reset(blocks.len(), Swept::default());
        let sweep = &mut self.sweep;
        for &label in order[1..].iter().rev() {
            if let (&Exit::Jump(target), true) = (&blocks[label].exit, blocks[label].insts.is_empty()) {
                sweep[label].forward = Some(sweep[target].forward.unwrap_or(target));
            }
        }
        sweep[order[0]].reached = true;
        for &label in order.iter() {
            if !sweep[label].reached && !blocks[label].pinned {
                sweep[label].dropped = true;
                continue;
            }
            for target in blocks[label].exit.targets_mut(targets) {
                *target = sweep[*target].forward.unwrap_or(*target);
                if sweep[*target].dropped {
                    return false;
                }
                sweep[*target].reached = true;
            }
        }
        order.retain(|&label| !sweep[label].dropped);
        true
    }

    fn skip_empty_blocks<Op>(&mut self, mir: &mut Mir<Op>) {
        // Going backward resolves a whole run of empty blocks, and leaves one standing in a cycle of them.
        let mut any = false;
        for &label in mir.order[1..].iter().rev() {
            if let (Exit::Jump(target), []) = (&mir.blocks[label].exit, mir.insts_of(label)) {
                self.links[label].forward = Some(self.links[*target].forward.unwrap_or(*target));
                any = true;
            }
        }
        if any {
            self.follow_forwards(mir);
            self.links.fill(Link::default());
        }
    }

    fn follow_forwards<Op>(&self, mir: &mut Mir<Op>) {
        for position in 0..mir.order.len() {
            for target in mir.successors_mut(mir.order[position]) {
                *target = self.links[*target].forward.unwrap_or(*target);
            }
        }
    }

    fn drop_unreached<Op>(&mut self, mir: &mut Mir<Op>) {
        self.stack.extend(mir.order.iter().filter(|&&label| mir.blocks[label].pinned).chain(&mir.order[..1]));
        // Copies of a computed jump share one list of targets, which needs following once.
        let mut followed = Vec::new();
        while let Some(label) = self.stack.pop() {
            if std::mem::replace(&mut self.links[label].reached, true) {
                continue;
            }
            if let Exit::Computed(targets) = &mir.blocks[label].exit {
                followed.resize(mir.targets.len() + 1, false);
                if std::mem::replace(&mut followed[targets.start as usize], !targets.is_empty()) {
                    continue;
                }
            }
            self.stack.extend(mir.successors(label).iter().filter(|&&next| !self.links[next].reached));
        }
        mir.order.retain(|&label| self.links[label].reached);
    }

    fn link_chains<Op>(&mut self, mir: &Mir<Op>) {
        self.edges.clear();
        for &from in &mir.order {
            let (candidates, gain) = match &mir.blocks[from].exit {
                Exit::Jump(_) | Exit::Invoke(..) | Exit::Assembly(_) => (1, JUMP_GAIN),
                Exit::Branch(..) | Exit::BranchOnRegister(..) => (2, 1.0),
                Exit::None | Exit::Computed(_) => (0, 0.0),
            };
            for (edge, &to) in mir.successors(from).iter().enumerate().take(candidates) {
                let is_cold = |label: Label| mir.blocks[label].frequency < COLD;
                let frequency = mir.edge_frequency(from, edge);
                // A block that is seldom entered from here should not come between this one and its likelier successor.
                let is_aside = frequency < mir.blocks[from].frequency * SELDOM && is_cold(to);
                if to != mir.order[0] && is_cold(from) == is_cold(to) && !is_aside {
                    self.edges.push((frequency * gain, from, to));
                }
            }
        }
        self.edges.sort_by(|a, b| b.0.total_cmp(&a.0));
        for &(_, from, to) in &self.edges {
            let (head, tail) = (self.links[from].other_end.unwrap_or(from), self.links[to].other_end.unwrap_or(to));
            if self.links[from].next.is_none() && !self.links[to].has_previous && head != to {
                (self.links[from].next, self.links[to].has_previous) = (Some(to), true);
                (self.links[head].other_end, self.links[tail].other_end) = (Some(tail), Some(head));
            }
        }
    }

    /// Most such blocks hold the moves of an edge. Nothing falls into one or out of it, so no path gets another jump.
    fn merge_twins<Op: PartialEq>(&mut self, mir: &mut Mir<Op>) {
        for &label in &mir.order[1..] {
            let (block, link) = (&mir.blocks[label], self.links[label]);
            let Exit::Jump(target) = block.exit else { continue };
            // A call keeps its own return address, which tells a backtrace the line.
            if block.insts.len() > MAX_TWIN_INSTS || mir.insts_of(label).iter().any(|inst| inst.implicit.is_some()) {
                continue;
            }
            if link.has_previous || link.next.is_some() || block.pinned {
                self.add_jumper(label, target);
            } else {
                self.stack.push(label);
            }
        }
        let mut any = false;
        while let Some(label) = self.stack.pop() {
            let target = mir.successors(label)[0];
            let siblings = std::iter::successors(self.links[target].first_jumper, |&other| self.links[other].sibling);
            let is_as_warm = |other: Label| mir.blocks[other].frequency >= COLD || mir.blocks[label].frequency < COLD;
            let is_twin = |&other: &Label| are_twins(mir, label, other) && is_as_warm(other);
            let Some(twin) = siblings.take(MAX_SIBLINGS).find(is_twin) else {
                self.add_jumper(label, target);
                continue;
            };
            // It now stands for two places in the source, and for two values.
            for (kept, gone) in span(&mir.blocks[twin].insts).zip(span(&mir.blocks[label].insts)) {
                let origin = mir.insts[gone].origin;
                mir.insts[kept].origin.take_if(|own| Some(*own) != origin);
                mir.insts[kept].tag = 0;
            }
            (self.links[label].forward, any) = (Some(twin), true);
        }
        if any {
            self.follow_forwards(mir);
            mir.order.retain(|&label| self.links[label].forward.is_none());
        }
    }

    fn add_jumper(&mut self, label: Label, target: Label) {
        self.links[label].sibling = self.links[target].first_jumper.replace(label);
    }

    fn order_chains<Op>(&mut self, mir: &mut Mir<Op>) {
        let entry = mir.order[0];
        self.stack.extend(mir.order.drain(..).filter(|&label| !self.links[label].has_previous));
        self.stack.sort_by_key(|&head| head != entry && mir.blocks[head].frequency < COLD);
        for head in self.stack.drain(..) {
            mir.order.extend(std::iter::successors(Some(head), |&label| self.links[label].next));
        }
    }
}

fn are_twins<Op: PartialEq>(mir: &Mir<Op>, first: Label, second: Label) -> bool {
    let (first, second) = (mir.insts_of(first), mir.insts_of(second));
    first.len() == second.len() && first.iter().zip(second).all(|(a, b)| mir.are_same(a, b))
}

fn copy_dispatch<Op: Copy>(mir: &mut Mir<Op>) {
    for position in 0..mir.order.len() {
        let label = mir.order[position];
        let Exit::Jump(target) = mir.blocks[label].exit else { continue };
        let dispatch = &mir.blocks[target];
        let is_warm = mir.blocks[label].frequency >= COLD * dispatch.frequency.min(1.0);
        if dispatch.is_dispatch && dispatch.insts.len() <= DISPATCH_COPY_LIMIT && is_warm {
            let start = mir.insts.len() as u32;
            mir.insts.extend_from_within(span(&mir.blocks[label].insts));
            mir.insts.extend_from_within(span(&dispatch.insts));
            (mir.blocks[label].exit, mir.blocks[label].insts) = (dispatch.exit.clone(), start..mir.insts.len() as u32);
        }
    }
}
