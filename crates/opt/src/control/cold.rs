//! Merging of cold blocks: keeps one of the landing pads, panics and dead ends that are the same. Inlining leaves many.
//!
//! Needs the order of the blocks, and keeps no analysis. Linear, as a block is short and is compared with only one other.

use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, Hash, Hasher};

use ir::{BlockId, InstId, Op, Type, Value};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::arms::{are_alike, is_mergeable, stand_for};
use crate::{Editor, Use};

/// A longer block is left alone, and so is one that hands values to more phis than this.
const MAX_LEN: usize = 24;

type Insts = SmallVec<[InstId; MAX_LEN]>;

/// An operand, in terms that do not depend on the block that has it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operand {
    /// The result of the instruction at this place in the block.
    Own(usize),
    Outer(Value),
}

#[derive(Default)]
pub struct MergeColdBlocks;

impl MergeColdBlocks {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        let mut kept = FxHashMap::<u64, BlockId>::default();
        // Backwards, so that blocks which lead to twins become twins.
        for &block in ed.cfg().rpo()[1..].iter().rev() {
            let Some(insts) = cold_insts(ed, block) else { continue };
            match kept.entry(hash(ed, &insts)) {
                Entry::Vacant(entry) => _ = entry.insert(block),
                Entry::Occupied(entry) => merge(ed, *entry.get(), block),
            }
        }
    }
}

fn cold_insts(ed: &Editor<'_>, block: BlockId) -> Option<Insts> {
    let (first, last) = (ed[ed.first(block)?].op, ed[ed.terminator(block)].op);
    let is_cold = matches!(first, Op::LandingPad(_)) || matches!(last, Op::Unreachable | Op::Resume);
    // A pad that yields a token belongs to one statepoint.
    if !is_cold || first == Op::Phi || ed[ed.first(block)?].ty == Type::TOKEN {
        return None;
    }
    let insts: Insts = ed.insts(block).take(MAX_LEN).collect();
    (insts.len() < MAX_LEN).then_some(insts)
}

fn operand(insts: &[InstId], value: Value) -> Operand {
    let place = value.as_local().and_then(|id| insts.iter().position(|&own| own == id));
    place.map_or(Operand::Outer(value), Operand::Own)
}

fn operands<'a>(ed: &'a Editor<'_>, insts: &'a [InstId], id: InstId) -> impl Iterator<Item = Operand> {
    ed.operands(id).iter().map(|&value| operand(insts, value))
}

/// What the phis of a block's successors get from it.
fn handed_on(ed: &Editor<'_>, insts: &[InstId]) -> SmallVec<[Operand; 4]> {
    let block = ed.block(insts[0]);
    let phis = ed.successors(block).flat_map(|successor| ed.phis(successor)).take(MAX_LEN);
    phis.map(|phi| operand(insts, ed.incoming_value(phi, block))).collect()
}

fn hash(ed: &Editor<'_>, insts: &[InstId]) -> u64 {
    let mut hasher = FxBuildHasher.build_hasher();
    for &id in insts {
        std::mem::discriminant(&ed[id].op).hash(&mut hasher);
        for operand in operands(ed, insts, id) {
            operand.hash(&mut hasher);
        }
    }
    handed_on(ed, insts).hash(&mut hasher);
    hasher.finish()
}

/// Sends the edges into `block` to `twin`, if the two are the same.
fn merge(ed: &mut Editor<'_>, twin: BlockId, block: BlockId) {
    let [kept, gone] = [twin, block].map(|block| ed.insts(block).collect::<Insts>());
    let is_same = |(&a, &b): (&InstId, &InstId)| {
        let is_plain = matches!(ed[a].op, Op::LandingPad(_) | Op::Br | Op::CondBr | Op::Unreachable | Op::Resume);
        are_alike(ed, a, b) && operands(ed, &kept, a).eq(operands(ed, &gone, b)) && (is_plain || is_mergeable(ed, a))
    };
    if kept.len() != gone.len() || !kept.iter().zip(&gone).all(is_same) {
        return;
    }
    let handed = handed_on(ed, &kept);
    if handed.len() == MAX_LEN || handed != handed_on(ed, &gone) {
        return;
    }
    let edges: SmallVec<[Use; 4]> = ed.edges_into(block).collect();
    let may_move = |edge: &Use| matches!(ed[edge.user].op, Op::Br | Op::CondBr | Op::Switch | Op::Invoke(_));
    let stays_inside = |insts: &Insts| {
        let home = ed.block(insts[0]);
        let is_inside = |at: Use| ed.incoming_block(at).unwrap_or_else(|| ed.block(at.user)) == home;
        insts.iter().all(|&id| ed.uses(id).all(is_inside))
    };
    if !stays_inside(&kept) || !stays_inside(&gone) {
        return;
    }
    if !edges.iter().all(may_move)
        || ed.is_address_taken(block)
        || ed.successors(block).any(|to| to == twin || to == block)
        || !ed.spend_fuel()
    {
        return;
    }
    for (&own, &other) in kept.iter().zip(&gone) {
        stand_for(ed, own, other);
        ed.forget_scopes(own);
    }
    for edge in edges {
        ed.set_operand(edge.user, edge.index, twin.into());
    }
    ed.erase_block(block);
}
