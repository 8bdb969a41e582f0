//! Jump threading: when the edge into a small block settles the branch that ends it, that edge gets a copy of the block
//! that jumps straight on. Loop headers are left alone, so no loop gains a second entry.
//!
//! Everything is planned on the function as it stands, then done, then repaired once.
//!
//! Needs the order of the blocks, and keeps no analysis. Linear, with capped questions.

use ir::{BlockId, IdVec, Op, Type, Value};
use smallvec::SmallVec;

use super::{Duplicator, branch, duplication_cost, taken_target};
use crate::analysis::Known;
use crate::{Editor, Use};

/// The largest block that is copied, by [`crate::cost::size`], its condition included.
const MAX_COPIED: u32 = 7;
const MAX_COPIED_WHEN_SMALL: u32 = 2;
/// How many instructions are looked through from a condition, and how many branches back from an edge.
const MAX_DEPTH: usize = 3;
/// Each edge into a block may search all the operands of its terminator, so the product of the two has a cap.
const MAX_SEARCH: usize = 1 << 16;

/// An edge into `block` that is sure to go on to `target`.
#[derive(Clone, Copy)]
struct Plan {
    block: BlockId,
    edge: Use,
    target: BlockId,
}

#[derive(Default)]
pub struct JumpThreading {
    duplicator: Duplicator,
    plans: Vec<Plan>,
    has_plans: IdVec<BlockId, bool>,
}

impl JumpThreading {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        let cfg = ed.cfg();
        self.has_plans.reset(ed.block_capacity(), false);
        for &block in cfg.rpo() {
            let last = ed.terminator(block);
            if ed.predecessor_count(block) > 1
                && let Some(condition) = ed.tested_value(last)
                && ed.predecessor_count(block) * ed.operands(last).len() < MAX_SEARCH
                && cfg.predecessors(block).iter().all(|&source| cfg.rpo_index(source) < cfg.rpo_index(block))
                && duplication_cost(ed, block, most_copied(ed)).is_some()
            {
                self.plan(ed, block, condition);
            }
        }

        drop(cfg);
        let mut folds = Vec::new();
        for plans in self.plans.chunk_by(|a, b| (a.block, a.target) == (b.block, b.target)) {
            if !ed.spend_fuel() {
                break;
            }
            let Plan { block, target, .. } = plans[0];
            let edges: SmallVec<[Use; 4]> = plans.iter().map(|plan| plan.edge).collect();
            if edges.len() == ed.predecessor_count(block) {
                folds.push((ed.terminator(block), target));
            } else {
                self.duplicator.duplicate(ed, block, &edges, Some(target));
            }
        }
        self.plans.clear();
        self.duplicator.repair(ed);
        for (terminator, target) in folds {
            branch::fold(ed, terminator, target);
        }
    }

    fn plan(&mut self, ed: &Editor<'_>, block: BlockId, condition: Value) {
        let first = self.plans.len();
        // A branch that is itself about to be threaded waits for the next run.
        let may_move = |edge: &Use| {
            matches!(ed[edge.user].op, Op::Br | Op::CondBr | Op::Switch | Op::Invoke(_))
                && !self.has_plans[ed.block(edge.user)]
        };
        for edge in ed.edges_into(block).filter(may_move) {
            let arrival = Arrival { ed, block, edge };
            if let Some(constant) = arrival.constant(condition, MAX_DEPTH)
                && let Some(target) = taken_target(ed.module, ed, ed.terminator(block), constant)
                && target != block
            {
                self.plans.push(Plan { block, edge, target });
            }
        }
        self.has_plans[block] = self.plans.len() > first;
        self.plans[first..].sort_by_key(|plan| ir::Id::index(plan.target));
    }
}

/// One way into a block.
#[derive(Clone, Copy)]
struct Arrival<'a, 'm> {
    ed: &'a Editor<'m>,
    block: BlockId,
    edge: Use,
}

impl Arrival<'_, '_> {
    /// The branches that lead here, as far back as there is only one way.
    fn edges(self) -> impl Iterator<Item = Use> {
        let ed = self.ed;
        let before = move |edge: &Use| ed.only_edge_into(ed.block(edge.user));
        std::iter::successors(Some(self.edge), before).take(MAX_DEPTH)
    }

    fn conditions(self) -> impl Iterator<Item = (Value, bool)> {
        self.edges().filter_map(move |edge| self.ed.edge_condition(edge))
    }

    fn translated(self, value: Value) -> Value {
        self.ed.value_from(value, self.block, self.ed.block(self.edge.user))
    }

    /// The constant that a value is when the block is entered this way.
    fn constant(self, value: Value, depth: usize) -> Option<Value> {
        let (ed, value) = (self.ed, self.translated(value));
        let Some((id, op)) = ed.def(value) else { return Some(value) };
        if let Some((_, constant)) =
            self.edges().filter_map(|edge| ed.edge_case(edge)).find(|&(tested, _)| tested == value)
        {
            return Some(constant);
        }
        if ed[id].ty == Type::I1
            && let Some(truth) =
                self.conditions().find_map(|(condition, truth)| ed.plainly_implied(condition, truth, value))
        {
            return Some(Value::bool(truth));
        }
        // The copy of a `freeze` need not pick what folding would.
        if !op.is_pure() || depth == 0 || (op == Op::Freeze && !ed.is_noundef(self.translated(ed.only_operand(id)))) {
            return None;
        }
        let mut operands = SmallVec::<[Value; 3]>::from_slice(ed.operands(id));
        for operand in operands.iter_mut().filter(|operand| !operand.is_constant()) {
            *operand = self.constant(*operand, depth - 1).unwrap_or(*operand);
        }
        let folded =
            ed.folder().op_as_run(op, ed[id].flags, ed[id].ty, &operands).filter(|folded| folded.is_constant());
        folded.or_else(|| match (op, &operands[..]) {
            (Op::ICmp(predicate), &[left, right])
                if ed.block_of(id) == Some(self.block) && right.is_constant() && ed[id].ty.is_int() =>
            {
                self.known(left)?.compare(predicate, &ed.known(right)?).map(Value::bool)
            }
            (Op::And, &[a, b]) if a == Value::FALSE || b == Value::FALSE => Some(Value::FALSE),
            (Op::Or, &[a, b]) if a == Value::TRUE || b == Value::TRUE => Some(Value::TRUE),
            _ => None,
        })
    }

    fn known(self, phi: Value) -> Option<Known> {
        let value = self.translated(phi);
        if value == phi {
            return None;
        }
        let narrow = |known, (condition, truth)| self.ed.known_given(value, known, condition, truth);
        Some(self.conditions().fold(self.ed.known(value)?, narrow))
    }
}

fn most_copied(ed: &Editor<'_>) -> u32 {
    if ed.is_optimized_for_size() { MAX_COPIED_WHEN_SMALL } else { MAX_COPIED }
}
