//! Blocks that cannot run. They are emptied, and what they hand to phis becomes poison, but their edges stay.
//!
//! Code that is unreachable may use its own result, so no fold ever looks at it.

use ir::flow::Cfg;
use ir::{BlockId, IdVec, InstId, Op, OpClass, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Combiner, Fold, fold};
use crate::control::taken_target;

#[derive(Default)]
pub(super) struct DeadBlocks {
    blocks: IdVec<BlockId, bool>,
    edges: FxHashSet<(BlockId, BlockId)>,
    /// For each block that has lost a way in, the sources that can still lead to it for the first time.
    ways_in: FxHashMap<BlockId, FxHashSet<BlockId>>,
}

impl DeadBlocks {
    #[inline]
    pub fn contains(&self, block: BlockId) -> bool {
        self.blocks.at(block) == Some(&true)
    }
}

impl Combiner<'_, '_> {
    pub(super) fn empty_unreachable_blocks(&mut self, cfg: &Cfg) -> bool {
        if cfg.rpo().len() == self.ed.block_order.len() {
            return false;
        }
        let mut changed = false;
        for block in self.ed.block_order.clone().into_iter().filter(|&block| !cfg.is_reachable(block)) {
            changed |= self.empty(block);
            for target in self.ed.successors(block).collect::<Vec<_>>() {
                changed |= self.poison_edge(block, target);
            }
        }
        changed
    }

    /// Empties all that a branch on a constant keeps from running.
    pub(super) fn follow_constant_branch(&mut self, id: InstId) -> Option<Fold> {
        let condition = self.ed.tested_value(id).filter(|condition| condition.is_constant())?;
        let taken = taken_target(self.module, self.ed, id, condition);
        if taken.is_none() && !self.module.is_undef_or_poison(condition) {
            return None;
        }
        let block = self.ed.block(id);
        let untaken = self.ed.successors(block).filter(|&target| Some(target) != taken);
        let mut edges: Vec<_> = untaken.map(|target| (block, target)).collect();
        let mut changed = false;
        while let Some((source, target)) = edges.pop() {
            changed |= self.poison_edge(source, target);
            if self.loses_last_way_in(source, target) {
                changed |= self.empty(target);
                edges.extend(self.ed.successors(target).map(|next| (target, next)));
            }
        }
        if changed { fold("dead-branch", id) } else { None }
    }

    fn loses_last_way_in(&mut self, source: BlockId, target: BlockId) -> bool {
        let dominators = &*self.dominators;
        if !self.dead.ways_in.contains_key(&target) {
            let sources = self.ed.predecessors(target).filter(|&from| !self.dead.contains(from));
            let sources = sources.filter(|&from| !dominators.dominates(target, from)).collect();
            self.dead.ways_in.insert(target, sources);
        }
        let ways_in = self.dead.ways_in.entry(target).or_default();
        ways_in.remove(&source);
        ways_in.is_empty() && !self.dead.contains(target)
    }

    fn poison_edge(&mut self, source: BlockId, target: BlockId) -> bool {
        let mut changed = false;
        if self.dead.edges.insert((source, target)) {
            self.ed.for_each_phi(target, |ed, phi| {
                let poison = ed.module.poison(ed[phi].ty);
                for index in ed.incoming_indices(phi, source) {
                    if ed.operand(phi, index) != poison {
                        ed.set_operand(phi, index, poison);
                        changed = true;
                    }
                }
            });
        }
        changed
    }

    /// Leaves only what the verifier needs: the terminator, a pad, and tokens.
    fn empty(&mut self, block: BlockId) -> bool {
        *self.dead.blocks.grow_to(block) = true;
        let mut changed = false;
        let mut next = self.ed.last(block);
        while let Some(id) = next {
            next = self.ed.prev(id);
            let ir::Inst { op, ty, .. } = self.ed[id];
            if ty == Type::TOKEN || matches!(op, Op::Alloca(_, _, kind) if kind.swifterror) {
                continue;
            }
            if !matches!(op.class(), OpClass::Terminator | OpClass::Pad) {
                self.ed.erase(id);
                changed = true;
            } else if self.ed.use_count(id) > 0 {
                self.ed.replace_uses(id, self.module.poison(ty));
                changed = true;
            }
            if matches!(op, Op::Ret | Op::CondBr | Op::Switch | Op::Resume)
                && let Some(&operand) = self.ed.operands(id).first().filter(|operand| !operand.is_constant())
            {
                self.ed.set_operand(id, 0, self.module.poison(self.ed.ty(operand)));
                changed = true;
            }
        }
        changed
    }
}
