//! Loop rotation: a loop that tests at the top gets a copy of that test in front, and then tests at the bottom.
//!
//! An iteration takes one branch fewer, and the body is sure to run once the loop is entered.
//!
//! Needs the loops, and keeps no analysis. Linear, plus the phis that join the copies.

use ir::{MdKind, Op};
use smallvec::SmallVec;

use super::{Loops, has_cycle};
use crate::Editor;
use crate::control::{Duplicator, duplication_cost};
use crate::editor::target_position;

/// The largest header that is copied, by [`crate::cost::size`].
const MAX_HEADER: u32 = 12;
const MAX_HEADER_WHEN_SMALL: u32 = 3;

#[derive(Default)]
pub struct Rotate {
    duplicator: Duplicator,
}

impl Rotate {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        if !has_cycle(ed) {
            return;
        }
        let loops = Loops::find(ed);
        // Outer loops first, so that a new block never lies inside a loop that is still to come.
        for this in loops.all().rev() {
            let test = ed.terminator(this.header);
            let Some(branch) = ed.as_branch(test) else { continue };
            let stays_on = this.contains(branch.if_true);
            if this.contains(branch.if_false) == stays_on {
                continue;
            }
            // A latch that leaves only to report an error is not the loop's test.
            let tests_at_bottom = |&latch: &ir::BlockId| {
                latch == this.header
                    || ed.successors(latch).any(|to| !this.contains(to) && ed[ed.terminator(to)].op != Op::Unreachable)
            };
            if !this.latches(ed).iter().any(tests_at_bottom)
                && duplication_cost(ed, this.header, most_copied(ed)).is_some()
                && let Some(entries) = this.entries(ed)
                && ed.spend_fuel()
            {
                if ed.predecessor_count(branch.target(stays_on)) > 1 {
                    ed.split_edge(test, target_position(stays_on));
                }
                self.duplicator.duplicate(ed, this.header, &entries, None);
                // The old header is the new latch.
                let hints = |&latch: &ir::BlockId| ed.notes.attachment(ed.terminator(latch), MdKind::LOOP);
                let all: SmallVec<[_; 2]> = this.latches(ed).iter().map(hints).collect();
                if let Some(&Some(hints)) = all.first()
                    && all.iter().all(|&other| other == Some(hints))
                {
                    ed.notes_mut().attach(test, MdKind::LOOP, hints);
                }
            }
        }
        self.duplicator.repair(ed);
    }
}

fn most_copied(ed: &Editor<'_>) -> u32 {
    if ed.is_optimized_for_size() { MAX_HEADER_WHEN_SMALL } else { MAX_HEADER }
}
