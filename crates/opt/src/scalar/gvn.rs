//! Value numbering: one walk down the dominator tree, in which an instruction gives way to an equal one that dominates
//! it. The same walk forwards loads and applies the conditions of dominating branches, as each feeds the others.
//!
//! Needs the dominator tree, and keeps it unless a load moves to the edge of an `invoke`.
//! Linear, with a capped search for each load.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use ir::flow::DomTree;
use ir::{InstId, Op};
use rustc_hash::FxBuildHasher;

use super::facts::Facts;
use crate::Editor;
use crate::memory::Forwarder;

/// A table with more room than this for each instruction, and the spare entries, is made anew.
const ROOM_PER_INSTRUCTION: usize = 4;
const SPARE_ROOM: usize = 256;

#[derive(Default)]
pub struct Gvn {
    /// The latest instruction of each kind, with its hash. In preorder, one that stops dominating never does again.
    table: HashTable<(u32, InstId)>,
    facts: Facts,
    loads: Forwarder,
}

impl Gvn {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        let (cfg, tree) = (ed.cfg(), ed.dominators());
        // Clearing takes as long as the table is large.
        if self.table.capacity() > ROOM_PER_INSTRUCTION * ed.inst_capacity() + SPARE_ROOM {
            self.table = HashTable::with_capacity(ed.inst_capacity());
        }
        self.table.clear();
        self.facts.start(ed);
        self.loads.start(ed);
        for &block in tree.subtree(ed.entry()) {
            self.facts.enter(ed, &tree, block);
            self.loads.enter(&cfg, block);
            ed.for_each_in(block, |ed, id| {
                let op = ed[id].op;
                if self.facts.visit(ed, &tree, id) {
                    return;
                }
                if op.is_pure() || matches!(op, Op::Phi) || ed.is_mergeable_call(id) {
                    self.number(ed, &tree, id);
                } else {
                    self.loads.visit(ed, &cfg, id);
                }
            });
        }
    }

    #[inline]
    fn number(&mut self, ed: &mut Editor<'_>, tree: &DomTree, id: InstId) {
        if ed.is_touched(id)
            && let Some(value) = ed.folder().inst(ed, id)
            && value != id.into()
            && ed.spend_fuel()
        {
            return ed.replace(id, value);
        }
        let hash = hash(ed, id);
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        match self.table.entry(spread(hash), |&(own, other)| own == hash && are_equal(ed, id, other), |it| spread(it.0))
        {
            Entry::Vacant(entry) => _ = entry.insert((hash, id)),
            Entry::Occupied(mut entry) => {
                let earlier = entry.get().1;
                if tree.dominates(ed.block(earlier), ed.block(id)) && ed.spend_fuel() {
                    ed.merge(earlier, id);
                    ed.replace(id, earlier.into());
                } else {
                    entry.get_mut().1 = id;
                }
            }
        }
    }
}

#[inline]
fn hash(ed: &Editor<'_>, id: InstId) -> u32 {
    let hash = match (ed[id].op, ed.operands(id)) {
        (Op::Phi, operands) => FxBuildHasher.hash_one((ed.block(id), operands)),
        (Op::Call(_), operands) => FxBuildHasher.hash_one(operands),
        (op, &[a, b]) => {
            let [a, b] = [a, b].map(|operand| FxBuildHasher.hash_one(operand));
            FxBuildHasher.hash_one((std::mem::discriminant(&op), a.wrapping_add(b)))
        }
        (op, operands) => FxBuildHasher.hash_one((op, ed[id].ty, operands)),
    };
    hash as u32
}

#[inline]
fn are_equal(ed: &Editor<'_>, id: InstId, other: InstId) -> bool {
    let (a, b) = (ed.operands(id), ed.operands(other));
    let are_swapped = || a.len() == 2 && b == [a[1], a[0]];
    ed[id].ty == ed[other].ty
        && match (ed[id].op, ed[other].op) {
            (Op::Phi, Op::Phi) => a == b && ed.block_of(id) == ed.block_of(other),
            (Op::Call(own), Op::Call(site)) => a == b && ed.call_site(own) == ed.call_site(site),
            (Op::Gep(own), Op::Gep(element)) if own != element && a.len() == 2 && a == b => {
                let stride = |ty| ed.module.types.layout(ty).map(|layout| (layout.size, layout.scalable));
                stride(own) == stride(element)
            }
            (Op::ICmp(own), Op::ICmp(predicate)) if own.swapped() == predicate && are_swapped() => true,
            (own, op) => own == op && (a == b || (op.is_commutative() && are_swapped())),
        }
}
