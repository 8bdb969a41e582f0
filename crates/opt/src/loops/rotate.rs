//! Loop rotation: a loop that tests at the top gets a copy of that test in front, and then tests at the bottom.
//! An iteration takes one branch fewer, and the body is sure to run once the loop is entered. Linear.

use ir::Op;

use super::{Loop, has_cycle};
use crate::Editor;
use crate::control::{Duplicator, as_branch, duplication_cost};

/// The largest header that is copied, by [`crate::cost::size`].
const MAX_HEADER: u32 = 12;

#[derive(Default)]
pub struct Rotate {
    duplicator: Duplicator,
}

impl Rotate {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        if !has_cycle(ed) {
            return;
        }
        let forest = ed.loops();
        // Outer loops first, so that a new block never lies inside a loop that is still to come.
        for this in Loop::all(ed, &forest).rev() {
            let branch = ed.terminator(this.header);
            let Some((_, targets)) = as_branch(ed, branch) else { continue };
            let (Some(inside), false) =
                (targets.iter().position(|&to| this.contains(to)), targets.iter().all(|&to| this.contains(to)))
            else {
                continue;
            };
            // A latch that leaves only to report an error is not the loop's test.
            let tests_at_bottom = |&latch: &ir::BlockId| {
                latch == this.header
                    || ed.successors(latch).any(|to| !this.contains(to) && ed[ed.terminator(to)].op != Op::Unreachable)
            };
            if !this.latches(ed).iter().any(tests_at_bottom)
                && duplication_cost(ed, this.header, MAX_HEADER).is_some()
                && let Some(entries) = this.entries(ed).filter(|_| ed.spend_fuel())
            {
                if ed.predecessor_count(targets[inside]) > 1 {
                    ed.split_edge(branch, 1 + inside);
                }
                self.duplicator.duplicate(ed, this.header, &entries, None);
            }
        }
        self.duplicator.repair(ed);
    }
}
