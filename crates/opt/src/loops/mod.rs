//! Passes over loops. Each works on a snapshot of the loops, and leaves the tidying to `simplifycfg`.

mod licm;
mod rotate;
mod unroll;
mod widen;

use ir::flow::{LoopForest, LoopId};
use ir::{BlockId, Id, InstId, Op, Value};
use smallvec::SmallVec;

pub use self::licm::Licm;
pub use self::rotate::Rotate;
pub use self::unroll::Unroll;
pub use self::widen::Widen;
use crate::{Editor, Use};

/// Whether a function has a cycle. It costs less than finding the loops.
pub fn has_cycle(ed: &mut Editor<'_>) -> bool {
    let cfg = ed.cfg();
    cfg.rpo()
        .iter()
        .any(|&block| cfg.predecessors(block).iter().any(|&from| cfg.rpo_index(from) >= cfg.rpo_index(block)))
}

/// One loop of a snapshot. Blocks that are newer than the snapshot count as outside it.
#[derive(Clone, Copy)]
struct Loop<'a> {
    forest: &'a LoopForest,
    id: LoopId,
    header: BlockId,
    known_blocks: usize,
}

impl<'a> Loop<'a> {
    /// Inner loops come before those around them.
    fn all(ed: &Editor<'_>, forest: &'a LoopForest) -> impl DoubleEndedIterator<Item = Self> + use<'a> {
        let known_blocks = ed.block_capacity();
        forest.loops.ids().map(move |id| Self { forest, id, header: forest.loops[id].header, known_blocks })
    }

    fn blocks(self) -> &'a [BlockId] {
        self.forest.blocks(self.id)
    }

    #[inline]
    fn contains(self, block: BlockId) -> bool {
        block.index() < self.known_blocks && self.forest.contains(self.id, block)
    }

    #[inline]
    fn is_invariant(self, ed: &Editor<'_>, value: Value) -> bool {
        value.as_local().and_then(|id| ed.block_of(id)).is_none_or(|block| !self.contains(block))
    }

    /// The edges into the loop, if each can be sent elsewhere.
    fn entries(self, ed: &Editor<'_>) -> Option<SmallVec<[Use; 2]>> {
        let entries: SmallVec<_> =
            ed.edges_into(self.header).filter(|edge| !self.contains(ed.block(edge.user))).collect();
        (entries.iter().all(|&edge| is_movable(ed, edge)) && !entries.is_empty()).then_some(entries)
    }

    fn latches(self, ed: &Editor<'_>) -> SmallVec<[BlockId; 2]> {
        ed.predecessors(self.header).filter(|&source| self.contains(source)).collect()
    }

    /// The jump that ends the loop's preheader: the one block outside that leads to it, and nowhere else.
    fn entering_jump(self, ed: &Editor<'_>) -> Option<InstId> {
        match self.entries(ed)?[..] {
            [only] if ed[only.user].op == Op::Br => Some(only.user),
            _ => None,
        }
    }

    fn add_preheader(self, ed: &mut Editor<'_>) {
        let Some(entries) = self.entries(ed) else { return };
        if self.entering_jump(ed).is_some() || !ed.spend_fuel() {
            return;
        }
        if let [only] = entries[..] {
            ed.split_edge(only.user, only.index);
            return;
        }
        let preheader = ed.add_block();
        ed.append_jump(preheader, self.header);
        let sources: SmallVec<[_; 4]> = entries.iter().map(|edge| ed.block(edge.user)).collect();
        ed.for_each_phi(self.header, |ed, phi| {
            let operands: SmallVec<[_; 8]> =
                sources.iter().flat_map(|&from| [ed.incoming_value(phi, from), from.into()]).collect();
            let joined = ed.insert_phi(preheader, ed[phi].ty, &operands);
            ed.push_operands(phi, &[joined.into(), preheader.into()]);
        });
        for (edge, source) in entries.into_iter().zip(sources) {
            ed.remove_incoming(self.header, source);
            ed.set_operand(edge.user, edge.index, preheader.into());
        }
    }
}

/// Whether a block may be put on an edge.
fn is_movable(ed: &Editor<'_>, edge: Use) -> bool {
    match ed[edge.user].op {
        Op::Invoke(_) => edge.index == ed.normal_position(edge.user),
        op => matches!(op, Op::Br | Op::CondBr | Op::Switch),
    }
}
