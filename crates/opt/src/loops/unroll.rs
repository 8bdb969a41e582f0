//! Full unrolling: replaces a loop of one block by all of its iterations, if they are few, or by nothing, if it does
//! nothing.
//!
//! The iterations are counted by running the loop on its constants.
//!
//! Needs the order of the blocks, and keeps no analysis. The work on each loop is capped.

use ir::{AttrKind, BlockId, IdVec, InstId, IntPredicate, Op, Value};
use smallvec::SmallVec;

use super::has_cycle;
use crate::Editor;
use crate::control::duplication_cost;

const MAX_ITERATIONS: u32 = 16;
/// The most that the iterations may come to, by [`crate::cost::size`], without what folds.
const MAX_SIZE: u32 = 96;

#[derive(Default)]
pub struct Unroll {
    /// What each of the loop's values is in the present iteration.
    values: IdVec<InstId, Option<Value>>,
}

#[derive(Clone, Copy)]
struct SmallLoop {
    block: BlockId,
    entry: BlockId,
    exit: BlockId,
    condition: Value,
    leaves_on: Value,
}

impl Unroll {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        if !has_cycle(ed) {
            return;
        }
        self.values.reset(ed.inst_capacity(), None);
        for &block in ed.cfg().rpo() {
            let Some(this) = SmallLoop::at(ed, block) else { continue };
            let count = if this.is_idle(ed) { Some(1) } else { self.count_iterations(ed, this) };
            if let Some(count) = count
                && ed.spend_fuel()
            {
                self.unroll(ed, this, count);
            }
        }
    }

    fn current(&self, ed: &Editor<'_>, block: BlockId, value: Value) -> Option<Value> {
        match value.as_local().filter(|&id| ed.block_of(id) == Some(block)) {
            Some(id) => *self.values.at(id)?,
            None => Some(value),
        }
    }

    /// Gives all the phis their values from `source` at once.
    fn advance(&mut self, ed: &Editor<'_>, block: BlockId, source: BlockId) {
        let arriving = |phi| (phi, self.current(ed, block, ed.incoming_value(phi, source)));
        for (phi, value) in ed.phis(block).map(arriving).collect::<SmallVec<[_; 8]>>() {
            *self.values.grow_to(phi) = value;
        }
    }

    fn count_iterations(&mut self, ed: &Editor<'_>, this: SmallLoop) -> Option<u32> {
        duplication_cost(ed, this.block, MAX_SIZE)?;
        let mut size = 0;
        for count in 1..=MAX_ITERATIONS {
            self.advance(ed, this.block, if count == 1 { this.entry } else { this.block });
            for id in ed.insts(this.block).filter(|&id| !matches!(ed[id].op, Op::Phi | Op::CondBr)) {
                let operands = ed.operands(id).iter().map(|&operand| self.current(ed, this.block, operand));
                let operands: Option<SmallVec<[_; 4]>> = if ed[id].op.is_pure() { operands.collect() } else { None };
                let is_free =
                    matches!((ed[id].op, operands.as_deref()), (Op::Gep(_), Some([_, index])) if index.is_constant());
                let value =
                    operands.and_then(|operands| ed.folder().op_as_run(ed[id].op, ed[id].flags, ed[id].ty, &operands));
                size += if value.is_some() || is_free { 0 } else { crate::cost::size(ed.module, ed, id) };
                *self.values.grow_to(id) = value;
            }
            let condition = self.current(ed, this.block, this.condition)?;
            if condition.as_small_int().is_none() || size > MAX_SIZE {
                return None;
            }
            if condition == this.leaves_on {
                return Some(count);
            }
        }
        None
    }

    /// Puts all but the last iteration in front of the block's own instructions.
    fn unroll(&mut self, ed: &mut Editor<'_>, this: SmallLoop, count: u32) {
        let body: Vec<_> = ed.insts(this.block).filter(|&id| !matches!(ed[id].op, Op::Phi | Op::CondBr)).collect();
        self.advance(ed, this.block, this.entry);
        let phis: Vec<_> = ed.phis(this.block).collect();
        for _ in 1..count {
            for &id in &body {
                let copied = |&operand: &Value| self.current(ed, this.block, operand).unwrap_or(operand);
                let operands: SmallVec<[_; 4]> = ed.operands(id).iter().map(copied).collect();
                self.values[id] = Some(ed.new_copy(body[0], id, &operands).into());
            }
            self.advance(ed, this.block, this.block);
        }
        for phi in phis {
            ed.replace(phi, self.values[phi].expect("a phi has a value in each iteration"));
        }
        ed.fold_to_jump(ed.terminator(this.block), this.exit);
    }
}

impl SmallLoop {
    fn at(ed: &Editor<'_>, block: BlockId) -> Option<Self> {
        let ir::view::Branch { condition, if_true, if_false } = ed.as_branch(ed.terminator(block))?;
        let (exit, leaves_on) = if if_false == block {
            (if_true, Value::TRUE)
        } else if if_true == block {
            (if_false, Value::FALSE)
        } else {
            return None;
        };
        let entry = ed.predecessors(block).find(|&source| source != block)?;
        (exit != block && ed.predecessor_count(block) == 2).then_some(Self { block, entry, exit, condition, leaves_on })
    }

    /// Whether the loop has no effect, gives no value, and is sure to end.
    fn is_idle(self, ed: &Editor<'_>) -> bool {
        let stays_inside = |id| ed.users(id).all(|user| ed.block(user) == self.block);
        ed.insts(self.block).all(|id| ed[id].op == Op::CondBr || (ed.is_removable(id) && stays_inside(id)))
            && (ed.module.attrs.function(ed.own_attrs()).has(AttrKind::MustProgress) || self.counts_to_bound(ed))
    }

    /// Whether the loop ends when a counter that takes every value, or that cannot wrap, equals a bound.
    fn counts_to_bound(self, ed: &Editor<'_>) -> bool {
        let Some((compare, Op::ICmp(predicate))) = ed.def(self.condition) else { return false };
        let &[counter, bound] = ed.operands(compare) else { return false };
        let Some((next, op @ (Op::Add | Op::Gep(ir::Type::I8)))) =
            ed.def(ed.value_from(counter, self.block, self.block))
        else {
            return false;
        };
        let &[phi, step] = ed.operands(next) else { return false };
        let Some(step) = ed.module.as_i64(step) else { return false };

        let is_inside = |value: Value| value.as_local().is_some_and(|id| ed.block_of(id) == Some(self.block));
        let advances = step != 0 && is_inside(phi) && ed.value_from(phi, self.block, self.block) == next.into();
        let takes_every_value = step.unsigned_abs() == 1 && op == Op::Add;
        let cannot_wrap = ed[next].flags.intersects(ir::Flags::NSW | ir::Flags::NUW);
        let ends_on_equal =
            predicate == if self.leaves_on == Value::TRUE { IntPredicate::Eq } else { IntPredicate::Ne };
        advances && (takes_every_value || cannot_wrap) && ends_on_equal && !is_inside(bound)
    }
}
