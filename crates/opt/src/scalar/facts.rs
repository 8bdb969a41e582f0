//! What dominating branches, assumptions and accesses say about values, during a walk down the dominator tree.
//!
//! Each value has a stack of the conditions that mention it. A question looks at the top few.

use ir::flow::DomTree;
use ir::{BlockId, Flags, IdVec, InstId, IntPredicate, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use crate::Editor;
use crate::analysis::Known;

/// How many of a value's conditions one question uses.
const MAX_CONDITIONS: usize = 6;
/// How many levels of `and`, `or` and `not` a condition is taken apart through.
const MAX_DEPTH: u32 = 3;

#[derive(Default)]
pub struct Facts {
    latest: IdVec<InstId, Option<u32>>,
    facts: Vec<Entry>,
    null_is_valid: bool,
}

#[derive(Clone, Copy)]
struct Entry {
    fact: Fact,
    /// It holds in the blocks that this one dominates.
    scope: BlockId,
    earlier: Option<u32>,
}

#[derive(Clone, Copy)]
enum Fact {
    Equals(Value),
    Condition(Value, bool),
    Dereferenced,
}

impl Facts {
    pub fn start(&mut self, ed: &Editor<'_>) {
        self.latest.reset(ed.inst_capacity(), None);
        self.facts.clear();
        self.null_is_valid = ed.folder().null_is_valid(0);
    }

    /// Learns what the one edge into a block says.
    pub fn enter(&mut self, ed: &Editor<'_>, tree: &DomTree, block: BlockId) {
        let Some(edge) = ed.only_edge_into(block) else { return };
        if let Some((condition, truth)) = ed.edge_condition(edge) {
            self.learn(ed, tree, block, condition, truth, MAX_DEPTH);
        } else if let Some((value, constant)) = ed.edge_case(edge) {
            self.add(tree, block, value, Fact::Equals(constant));
        }
    }

    fn learn(&mut self, ed: &Editor<'_>, tree: &DomTree, scope: BlockId, condition: Value, truth: bool, depth: u32) {
        let Some((id, op)) = ed.def(condition) else { return };
        self.add(tree, scope, condition, Fact::Equals(Value::bool(truth)));
        match (op, ed.operands(id)) {
            (Op::ICmp(predicate), &[left, right]) => {
                let is_equal = predicate == if truth { IntPredicate::Eq } else { IntPredicate::Ne };
                if is_equal && (ed.module.as_int(right).is_some() || (right == Value::NULL && !self.null_is_valid)) {
                    self.add(tree, scope, left, Fact::Equals(right));
                } else {
                    self.add(tree, scope, left, Fact::Condition(condition, truth));
                    self.add(tree, scope, right, Fact::Condition(condition, truth));
                }
                if right.is_constant()
                    && let Some((inner, Op::Add | Op::And)) = ed.def(left)
                {
                    self.add(tree, scope, ed.lhs(inner), Fact::Condition(condition, truth));
                }
            }
            (Op::FCmp(_), &[left, right]) => {
                self.add(tree, scope, left, Fact::Condition(condition, truth));
                self.add(tree, scope, right, Fact::Condition(condition, truth));
            }
            (Op::Trunc, &[source]) if ed[id].flags.contains(Flags::NUW) => {
                self.add(tree, scope, source, Fact::Equals(ed.module.int(ed.ty(source), truth.into())));
            }
            _ if depth == 0 => {}
            _ if let Some(inner) = ed.as_not(condition) => self.learn(ed, tree, scope, inner, !truth, depth - 1),
            _ => {
                for part in ed.conjuncts(condition, truth).into_iter().flatten() {
                    self.learn(ed, tree, scope, part, truth, depth - 1);
                }
            }
        }
    }

    fn add(&mut self, tree: &DomTree, scope: BlockId, value: Value, fact: Fact) {
        let Some(id) = value.as_local() else { return };
        let earlier = self.top(tree, scope, id);
        *self.latest.grow_to(id) = Some(self.facts.len() as u32);
        self.facts.push(Entry { fact, scope, earlier });
    }

    /// The latest fact about a value that holds in `block`. Those that no longer hold are dropped for good.
    #[inline]
    fn top(&mut self, tree: &DomTree, block: BlockId, id: InstId) -> Option<u32> {
        loop {
            let index = (*self.latest.at(id)?)?;
            let entry = self.facts[index as usize];
            if tree.dominates(entry.scope, block) {
                return Some(index);
            }
            self.latest[id] = entry.earlier;
        }
    }

    fn about(&mut self, tree: &DomTree, block: BlockId, value: Value) -> SmallVec<[Fact; MAX_CONDITIONS]> {
        let top = value.as_local().and_then(|id| self.top(tree, block, id));
        let indices = std::iter::successors(top, |&index| self.facts[index as usize].earlier);
        indices.take(MAX_CONDITIONS).map(|index| self.facts[index as usize].fact).collect()
    }

    /// Simplifies an instruction by what is known, and learns from it. Tells whether it is gone.
    #[inline]
    pub fn visit(&mut self, ed: &mut Editor<'_>, tree: &DomTree, id: InstId) -> bool {
        let (block, op) = (ed.block(id), ed[id].op);
        let (mut may_know, mut knows_some) = (false, false);
        // A constant in a phi costs an instruction, where the value was in a register already.
        if !matches!(op, Op::Phi | Op::Br) {
            ed.for_each_operand(id, |operand| {
                may_know |= matches!(self.latest.get(operand.local_index()), Some(Some(_)))
            });
        }
        let replaceable = if may_know { ed.operands(id).len() } else { 0 };
        for index in 0..replaceable {
            let Some(top) = ed.operand(id, index).as_local().and_then(|operand| self.top(tree, block, operand)) else {
                continue;
            };
            match self.facts[top as usize].fact {
                // A marker has to name its slot, even where that has been found to be null.
                Fact::Equals(constant) if !crate::memory::is_marker(ed, id) && ed.spend_fuel() => {
                    ed.set_operand(id, index, constant)
                }
                _ => knows_some = true,
            }
        }
        match op {
            Op::Load(_) | Op::Store(_) if !self.null_is_valid && ed.is_simple(id) => self.note_access(ed, tree, id),
            Op::Call(_) if ed.intrinsic(id) == Some(Intrinsic::Assume) => {
                self.learn(ed, tree, block, ed.arg(id, 0), true, MAX_DEPTH);
            }
            Op::ICmp(_) | Op::FCmp(_) if knows_some && ed[id].ty == Type::I1 => {
                if let Some(truth) = self.decide(ed, tree, id)
                    && ed.spend_fuel()
                {
                    ed.replace(id, Value::bool(truth));
                    return true;
                }
            }
            Op::SDiv | Op::SRem | Op::SExt if knows_some => self.drop_sign(ed, tree, id),
            _ => {}
        }
        false
    }

    fn note_access(&mut self, ed: &Editor<'_>, tree: &DomTree, id: InstId) {
        let pointer = ed.accessed_pointer(id);
        if ed.ty(pointer) != Type::PTR {
            return;
        }
        let base = match ed.def(pointer) {
            Some((step, Op::Gep(_))) if ed[step].flags.contains(Flags::INBOUNDS) => ed.gep_base(step),
            _ => pointer,
        };
        if base.as_local().is_some_and(|base| self.top(tree, ed.block(id), base).is_none()) {
            self.add(tree, ed.block(id), base, Fact::Dereferenced);
        }
    }

    /// The outcome of a comparison.
    fn decide(&mut self, ed: &Editor<'_>, tree: &DomTree, id: InstId) -> Option<bool> {
        let (block, left, right) = (ed.block(id), ed.lhs(id), ed.rhs(id));
        let facts = self.about(tree, block, left);
        let Op::ICmp(predicate) = ed[id].op else {
            let conditions = facts.into_iter().filter_map(|fact| match fact {
                Fact::Condition(condition, truth) => Some((condition, truth)),
                _ => None,
            });
            return ed.implied_of_floats(conditions, id);
        };
        let direct = facts.into_iter().find_map(|fact| match fact {
            Fact::Condition(condition, truth) => ed.plainly_implied(condition, truth, id.into()),
            Fact::Dereferenced if right == Value::NULL && predicate.is_equality() => {
                Some(predicate == IntPredicate::Ne)
            }
            _ => None,
        });
        if direct.is_some() || ed.ty(left).is_ptr() {
            return direct;
        }
        self.known(ed, tree, block, left)?.compare(predicate, &self.known(ed, tree, block, right)?)
    }

    fn known(&mut self, ed: &Editor<'_>, tree: &DomTree, block: BlockId, value: Value) -> Option<Known> {
        Some(self.about(tree, block, value).into_iter().fold(ed.known(value)?, |known, fact| match fact {
            Fact::Condition(condition, truth) => ed.known_given(value, known, condition, truth),
            _ => known,
        }))
    }

    /// Makes a signed operation on what cannot be negative into the cheaper unsigned one.
    fn drop_sign(&mut self, ed: &mut Editor<'_>, tree: &DomTree, id: InstId) {
        let is_natural =
            |&value: &Value| self.known(ed, tree, ed.block(id), value).is_some_and(|it| it.is_nonnegative());
        if ed.operands(id).iter().all(is_natural) && ed.spend_fuel() {
            match ed[id].op {
                Op::SDiv => ed.set_op(id, Op::UDiv),
                Op::SRem => ed.set_op(id, Op::URem),
                _ => {
                    ed.set_op(id, Op::ZExt);
                    ed.set_flags(id, Flags::NNEG);
                }
            }
        }
    }
}
