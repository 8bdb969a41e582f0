//! Which loops the next round of the loop passes has to visit. A loop is known by its header.

use ir::BlockId;
use ir::flow::LoopId;
use rustc_hash::FxHashSet;

use super::Loop;
use crate::Editor;

/// How far out a change to a loop is taken to matter.
const MAX_LEVELS: usize = 4;

#[derive(Default)]
pub struct Agenda {
    /// The loops that need no visit. Any other does, a new one included.
    settled: FxHashSet<BlockId>,
    /// What the present round has visited, and what it leaves for the next.
    seen: Vec<BlockId>,
    put_off: Vec<BlockId>,
}

impl Agenda {
    /// Ends a round, and tells whether another has anything to do.
    pub fn turn_page(&mut self) -> bool {
        self.settled.extend(self.seen.drain(..));
        let has_more = !self.put_off.is_empty();
        for header in self.put_off.drain(..) {
            self.settled.remove(&header);
        }
        has_more
    }
}

/// Leaves the loop with this header alone for the rest of this round, and has the next one visit it.
pub fn put_off(ed: &mut Editor<'_>, header: BlockId) {
    if let Some(agenda) = &mut ed.loop_agenda {
        agenda.settled.insert(header);
        agenda.put_off.push(header);
    }
}

impl Loop<'_> {
    /// Whether a pass is to visit the loop now.
    pub fn is_due(self, ed: &mut Editor<'_>) -> bool {
        let Some(agenda) = &mut ed.loop_agenda else { return true };
        let is_due = !agenda.settled.contains(&self.header);
        if is_due {
            agenda.seen.push(self.header);
        }
        is_due
    }

    /// Puts off the loops that this one is in, which have more to gain once it is gone or simpler.
    pub fn put_off_outer_loops(self, ed: &mut Editor<'_>) {
        let parent = |&id: &LoopId| self.forest.loops[id].parent;
        for outer in std::iter::successors(parent(&self.id), parent).take(MAX_LEVELS) {
            put_off(ed, self.forest.loops[outer].header);
        }
    }
}
