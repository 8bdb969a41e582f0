//! Terminators. These folds keep every edge.

use ir::view::{Branch, Select, Switch};
use ir::{BlockId, Flags, InstId, MdKind, Op, Value};
use smallvec::SmallVec;

use crate::Use;
use crate::combine::{Combiner, Fold, fold};
use crate::editor::case_position;

/// The most uses of a condition, and of a select on it, that are looked at.
const MAX_USES: usize = 12;

impl Combiner<'_, '_> {
    pub(super) fn simplify_branch(&mut self, id: InstId) -> Option<Fold> {
        let Branch { condition, if_true, if_false } = self.ed.as_branch(id)?;
        if condition.is_constant() {
            return None;
        }
        if if_true == if_false {
            self.ed.set_operand(id, Branch::CONDITION, Value::FALSE);
            return fold("branch-to-one-target", id);
        }
        let Some(inner) = self.ed.as_not(condition) else {
            return self.settle_condition(id).or_else(|| self.choose_past_branch(id, condition));
        };
        self.branch_on_opposite(id, inner);
        fold("branch-on-not", id)
    }

    pub(super) fn branch_on_opposite(&mut self, id: InstId, opposite: Value) {
        self.ed.invert_branch(id, opposite);
        let metadata = &self.module.metadata;
        if let Some(weights) = self.ed.notes.attachment(id, MdKind::PROF).and_then(|node| metadata.node(node))
            && let count @ 3.. = weights.fields.len()
        {
            let swapped = weights.edited(|fields| fields.swap(count - 2, count - 1));
            self.ed.notes_mut().attach(id, MdKind::PROF, metadata.add_node(swapped));
        }
    }

    /// Where a branch has settled the condition of a select, uses the arm instead. `id` is either of the two.
    pub(super) fn choose_past_branch(&mut self, id: InstId, condition: Value) -> Option<Fold> {
        let condition = condition.as_local().filter(|&id| (2..=MAX_USES).contains(&self.ed.use_count(id)))?;
        let ed = &*self.ed;
        let branch = ed.users(condition).find_map(|user| Some((ed.block(user), ed.as_branch(user)?)))?;
        let chooses = |&user: &InstId| {
            ed.as_select(user).is_some_and(|it| it.condition == condition.into()) && ed.use_count(user) <= MAX_USES
        };
        let selects: SmallVec<[InstId; 4]> = ed.users(condition).filter(chooses).collect();
        if selects.is_empty() || branch.1.if_true == branch.1.if_false {
            return None;
        }
        let (tree, (source, branch)) = (&*self.dominators, branch);
        let ed = &*self.ed;
        let follows = |at: Use, target: BlockId| match ed.incoming_block(at) {
            Some(from) if from == source => ed.block(at.user) == target,
            from => ed.predecessor_count(target) == 1 && tree.dominates(target, from.unwrap_or(ed.block(at.user))),
        };
        let mut changes = SmallVec::<[(Use, Value); 4]>::new();
        for select in selects {
            let Select { if_true, if_false, .. } = ed.as_select(select)?;
            for at in ed.uses(select) {
                let mut arms = [(branch.if_true, if_true), (branch.if_false, if_false)].into_iter();
                changes.extend(arms.find(|&(target, _)| follows(at, target)).map(|(_, arm)| (at, arm)));
            }
        }
        if changes.is_empty() {
            return None;
        }
        for (at, arm) in changes {
            self.ed.set_operand(at.user, at.index, arm);
        }
        fold("choice-past-branch", id)
    }

    /// Switches on the operand of an invertible operation, with the inverse applied to each case.
    pub(super) fn simplify_switch(&mut self, id: InstId) -> Option<Fold> {
        let (source, op) = self.ed.def(self.ed.as_switch(id)?.value)?;
        if !op.is_binary() && !op.is_cast() {
            return None;
        }
        let (operands, flags) = (self.ed.operands(source), self.ed[source].flags);
        let mut variables = operands.iter().filter(|operand| !operand.is_constant());
        let (Some(&value), None) = (variables.next(), variables.next()) else { return None };
        let ty = self.ed.ty(value);
        let apply = |op, flags, operands: &[Value]| {
            self.folder.op(op, flags, ty, operands).filter(|&case| self.module.as_int(case).is_some())
        };
        let inverse = |case: Value| match (op, operands) {
            (Op::ZExt | Op::SExt, _) => self.narrowed_constant(op, case, ty),
            (Op::Trunc, _) if flags.contains(Flags::NUW) => apply(Op::ZExt, Flags::empty(), &[case]),
            (Op::Add, &[x, constant]) if x == value => apply(Op::Sub, Flags::empty(), &[case, constant]),
            (Op::Sub, &[constant, x]) if x == value => apply(Op::Sub, Flags::empty(), &[constant, case]),
            (Op::Shl, &[x, amount]) if x == value && flags.contains(Flags::NUW) => {
                apply(Op::LShr, Flags::EXACT, &[case, amount])
            }
            (Op::Shl, &[x, amount]) if x == value && flags.contains(Flags::NSW) => {
                apply(Op::AShr, Flags::EXACT, &[case, amount])
            }
            _ => None,
        };
        let cases: Vec<Value> = self.ed.cases(id).map(|(case, _)| inverse(case)).collect::<Option<_>>()?;
        if cases.is_empty() {
            return None;
        }
        self.ed.set_operand(id, Switch::VALUE, value);
        for (case, constant) in cases.into_iter().enumerate() {
            self.ed.set_operand(id, case_position(case), constant);
        }
        fold("switch-on-source", id)
    }

    /// What is sure to run into `unreachable` does not run either.
    pub(super) fn clear_before_unreachable(&mut self, id: InstId) -> Option<Fold> {
        let doomed = |c: &Self| c.ed.prev(id).filter(|&last| c.ed.is_doomed_by_next(last));
        doomed(self)?;
        while let Some(last) = doomed(self) {
            self.ed.erase(last);
        }
        fold("before-unreachable", id)
    }
}
