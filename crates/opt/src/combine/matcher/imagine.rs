//! Asks the rules about an instruction that is not there: one like a real one, with other inputs.
//!
//! This is how a fold learns what an operation would be in one arm of a select, on one edge of a phi, or with its operands
//! regrouped, without building anything that it might have to take back.

use ir::{InstId, Op, Value};
use rules::table;
use smallvec::SmallVec;

use super::attempt::Attempt;
use super::{BUILT_IN, Candidates, Slot, view};
use crate::combine::Combiner;

impl Combiner<'_, '_> {
    /// The constant or existing value that `model` would be with these inputs. It refines, so it may be less poisonous.
    pub(in crate::combine) fn simplified_with(&mut self, model: InstId, inputs: &[Value]) -> Option<Value> {
        if let Some(value) = self.constant_with(model, inputs) {
            return Some(value);
        }
        for variant in self.imagine(model, inputs) {
            let mut attempt = Attempt::new(self, &BUILT_IN, variant);
            if attempt.builds_nothing() && attempt.fits() {
                return Some(attempt.build_result());
            }
        }
        None
    }

    /// What a rule makes of `model` with these inputs, if it builds at least two instructions fewer than die with `dying`.
    pub(in crate::combine) fn rewritten_with(
        &mut self,
        model: InstId,
        inputs: &[Value],
        dying: &[Value],
    ) -> Option<Value> {
        for variant in self.imagine(model, inputs) {
            let mut attempt = Attempt::new(self, &BUILT_IN, variant);
            if attempt.fits() && attempt.built() + 2 <= attempt.dead_with(dying).len() {
                return Some(attempt.build_result());
            }
        }
        None
    }

    /// The same by constant folding and known bits.
    fn constant_with(&self, model: InstId, inputs: &[Value]) -> Option<Value> {
        let ir::Inst { op, flags, ty, .. } = self.ed[model];
        let folded = match self.ed.intrinsic(model) {
            Some(intrinsic) => self.folder.intrinsic(intrinsic, ty, inputs),
            None if op.is_pure() && inputs.iter().any(|input| input.is_constant()) => {
                self.folder.op_as_run(op, flags, ty, inputs)
            }
            None => None,
        };
        let (None, &[left, right]) = (folded, inputs) else { return folded };
        let bits = match op {
            Op::ICmp(predicate) => self.ed.known(left)?.compare(predicate, &self.ed.known(right)?)?.into(),
            _ if op.is_binary() => self.ed.known(left)?.binary(op, flags, &self.ed.known(right)?).as_constant()?,
            _ => return None,
        };
        Some(self.int(ty, bits))
    }

    /// The variants whose shape would fit. No built-in rule asks a fact of its root, so the model can stand for it.
    fn imagine(&mut self, model: InstId, inputs: &[Value]) -> Candidates {
        let (head, mut found) = (view::instruction_head(self.ed, model), Candidates::new());
        let Some(word) = rules::Op::ALL.get(usize::from(head)).filter(|word| !word.is_half()) else { return found };
        let mut inputs = SmallVec::<[Value; 3]>::from_slice(inputs);
        if word.commutes() && word.shape() != rules::Shape::Compare && inputs[0].is_constant() {
            inputs.swap(0, 1);
        }
        for (index, &input) in inputs.iter().enumerate() {
            self.positions.0[usize::from(table::operand_position(0, index))] = Slot::new(self.ed, input);
        }
        self.find_candidates(&BUILT_IN, Slot { value: model.into(), head, is_closed: false }, &mut found);
        found
    }
}
