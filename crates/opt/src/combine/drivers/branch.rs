//! Terminators. These folds keep every edge.

use ir::{Flags, InstId, MdKind, Op, Value};

use crate::combine::{Combiner, Fold, fold};

impl Combiner<'_, '_> {
    pub(super) fn simplify_branch(&mut self, id: InstId) -> Option<Fold> {
        let [condition, if_true, if_false] = self.operands(id).filter(|operands| !operands[0].is_constant())?;
        if if_true == if_false {
            self.ed.set_operand(id, 0, Value::FALSE);
            return fold("branch-to-one-target", id);
        }
        let Some(inner) = self.ed.as_not(condition) else { return self.settle_condition(id) };
        self.ed.set_operands(id, &[inner, if_false, if_true]);
        let metadata = &self.module.metadata;
        if let Some(weights) = self.ed.notes.attachment(id, MdKind::PROF).and_then(|node| metadata.node(node))
            && let count @ 3.. = weights.fields.len()
        {
            let swapped = weights.edited(|fields| fields.swap(count - 2, count - 1));
            self.ed.notes_mut().attach(id, MdKind::PROF, metadata.add_node(swapped));
        }
        fold("branch-on-not", id)
    }

    /// Switches on the operand of an invertible operation, with the inverse applied to each case.
    pub(super) fn simplify_switch(&mut self, id: InstId) -> Option<Fold> {
        let (source, op) = self.ed.def(self.ed.operand(id, 0))?;
        let (operands, flags) = (self.ed.operands(source), self.ed[source].flags);
        let mut variables = operands.iter().filter(|operand| !operand.is_constant());
        let value = *variables.next().filter(|_| op.is_binary() || op.is_cast())?;
        let ty = Some(self.ed.ty(value)).filter(|_| variables.next().is_none())?;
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
        self.ed.set_operand(id, 0, value);
        cases.into_iter().enumerate().for_each(|(index, case)| self.ed.set_operand(id, 2 + 2 * index, case));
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
