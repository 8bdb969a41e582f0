//! Sinking: moves a computation down to the branch that needs it, or out of the loop after which it is needed.
//!
//! Needs the dominator tree and the loops, and keeps both. Linear, as an instruction with many uses stays and the climb
//! from its uses is capped.

use ir::flow::{DomTree, LoopForest};
use ir::{BlockId, InstId, Op};

use crate::Editor;

const MAX_USES: usize = 8;
const MAX_CLIMB: usize = 32;

#[derive(Default)]
pub struct Sink;

impl Sink {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        let (cfg, tree, forest) = (ed.cfg(), ed.dominators(), ed.loops());
        for &block in cfg.rpo().iter().rev().filter(|&&block| tree.subtree(block).len() > 1) {
            let mut is_written_later = false;
            let mut next = ed.last(block);
            while let Some(id) = next {
                next = ed.prev(id);
                let is_load = matches!(ed[id].op, Op::Load(_)) && ed.is_simple(id);
                if !ed[id].op.is_pure() && !is_load {
                    is_written_later = is_written_later || ed.may_write(id);
                } else if !(is_load && is_written_later)
                    && let Some(target) = target(ed, &tree, &forest, id, is_load)
                    && let Some(top) = ed.insertion_point(target)
                    && ed.spend_fuel()
                {
                    ed.move_before(id, top);
                }
            }
        }
    }
}

/// The lowest block that dominates all uses, runs only on some condition, and is in no further loop.
fn target(ed: &Editor<'_>, tree: &DomTree, forest: &LoopForest, id: InstId, is_load: bool) -> Option<BlockId> {
    if ed.use_count(id) > MAX_USES {
        return None;
    }
    let home = ed.block(id);
    let mut climbs_left = MAX_CLIMB;
    let mut lowest = None;
    for at in ed.uses(id) {
        let block = ed.incoming_block(at).unwrap_or_else(|| ed.block(at.user));
        let lowest = lowest.get_or_insert(block);
        while *lowest != home && !tree.dominates(*lowest, block) {
            climbs_left = climbs_left.checked_sub(1)?;
            *lowest = tree.idom(*lowest)?;
        }
        if *lowest == home {
            return None;
        }
    }
    let is_outside_more_loops = |block| forest.innermost(block).is_none_or(|inner| forest.contains(inner, home));
    let is_conditional = |block| ed.only_predecessor(block).is_some_and(|source| !is_load || source == home);
    let above = std::iter::successors(lowest, |&block| tree.idom(block)).take(MAX_CLIMB);
    above
        .take_while(|&block| block != home)
        .find(|&block| is_conditional(block) && is_outside_more_loops(block) && !ed.is_pad(block))
}
