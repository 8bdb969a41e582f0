//! Folds that follow from the classes of floats: tests of them, and results that may only have some.

use ir::attribute::AttrSlot;
use ir::view::{Call, Select};
use ir::{AttrKind, Builder, Float, FloatPredicate, InstId, Intrinsic, Op, Type, Value};

use crate::Change;
use crate::analysis::{ClassTest, FloatClasses as Classes};
use crate::combine::{Combiner, Fold, fold};

/// How many instructions up a demand for some classes flows.
const DEPTH: u32 = 4;

/// A comparison of a float, or of its magnitude, with a constant.
struct Comparison {
    predicate: FloatPredicate,
    of_magnitude: bool,
    bound: Float,
}

impl Combiner<'_, '_> {
    /// A comparison or a test of a class that the classes of its operand settle.
    pub(super) fn settle_class_test(&mut self, id: InstId) -> Option<Fold> {
        let test = self.ed.class_test(id.into())?;
        let possible = self.classes_here(test.value);
        let operand = *self.ed.inputs(id).first()?;
        let answer = test.settled_by(possible).or_else(|| {
            let known = self.ed.float_classes(operand);
            let is_ordered = matches!(self.ed[id].op, Op::FCmp(FloatPredicate::Ord));
            (is_ordered && !known.intersects(Classes::NAN)).then_some(true)
        });
        if let Some(answer) = answer {
            return fold("settled-class", self.int(self.ed[id].ty, answer.into()));
        }
        // A magnitude may be all that a comparison needs, but not always.
        let plain =
            self.as_comparison(test.value, test.if_true, possible).filter(|it| test.is_exact() && !it.of_magnitude);
        if operand != test.value && matches!(self.ed[id].op, Op::FCmp(_)) {
            return fold("class-as-comparison", self.build_comparison(test.value, &plain?));
        }
        None
    }

    pub(super) fn simplify_class_test(&mut self, id: InstId) -> Option<Fold> {
        if let Some(found) = self.settle_class_test(id) {
            return Some(found);
        }
        let ClassTest { value, if_true, .. } = self.ed.class_test(id.into())?;
        if !self.ed.call_has(id, AttrSlot::Function, AttrKind::StrictFp)
            && let Some(comparison) = self.as_comparison(value, if_true, self.classes_here(value))
        {
            return fold("class-as-comparison", self.build_comparison(value, &comparison));
        }
        if value == self.ed.arg(id, 0) {
            return None;
        }
        self.retest(id, value, if_true);
        fold("class-beneath-sign", id)
    }

    fn retest(&mut self, call: InstId, value: Value, classes: Classes) {
        self.ed.weaken(call, Change::Revalued);
        self.ed.set_operand(call, Call::arg_position(0), value);
        self.ed.set_operand(call, Call::arg_position(1), self.module.int(Type::I32, classes.bits().into()));
    }

    /// The comparison that is true of the `wanted` classes and of no others that are `possible`.
    fn as_comparison(&self, value: Value, wanted: Classes, possible: Classes) -> Option<Comparison> {
        let infinity = Float::infinity(self.module.types.scalar(self.ed.ty(value)).float_format()?);
        // For each constant: the classes that equal it, those above it, and those below it.
        let [top, bottom] = [Classes::POSITIVE, Classes::NEGATIVE].map(|side| side & Classes::INFINITE);
        let finite = Classes::all() - Classes::NAN - Classes::INFINITE;
        let around_zero = [Classes::ZERO, Classes::POSITIVE - Classes::ZERO, Classes::NEGATIVE - Classes::ZERO];
        let tests = [
            (Float::zero(infinity.format), false, around_zero),
            (infinity, false, [top, Classes::empty(), finite | bottom]),
            (infinity.negated(), false, [bottom, finite | top, Classes::empty()]),
            (infinity, true, [Classes::INFINITE, Classes::empty(), finite]),
        ];
        // A denormal that is flushed compares as zero.
        let first = usize::from(!self.folder.keeps_denormals());
        tests[first..].iter().find_map(|&(bound, of_magnitude, [equal, greater, less])| {
            let passing = |code: usize| {
                let outcomes = [equal, greater, less, Classes::NAN].into_iter().enumerate();
                outcomes.filter(|(bit, _)| code >> bit & 1 != 0).map(|(_, classes)| classes).collect::<Classes>()
            };
            let code = (1..15).find(|&code| passing(code) & possible == wanted & possible)?;
            Some(Comparison { predicate: FloatPredicate::ALL[code], of_magnitude, bound })
        })
    }

    fn build_comparison(&mut self, value: Value, comparison: &Comparison) -> Value {
        let ty = self.ed.ty(value);
        let bound = self.module.float(ty, comparison.bound.bits);
        let b = self.builder();
        let value = if comparison.of_magnitude { b.intrinsic(Intrinsic::Fabs, &[ty], ty, &[value]) } else { value };
        b.fcmp(comparison.predicate, value, bound)
    }

    /// Logic on tests of the class of one float is one such test.
    pub(super) fn join_class_tests(&mut self, id: InstId) -> Option<Fold> {
        let ty = self.ed[id].ty;
        if let Some(inner) = self.ed.as_not(id.into()) {
            let call = inner.as_local()?;
            if self.ed.intrinsic(call) != Some(Intrinsic::IsFpclass)
                || self.ed.use_count(call) > 1
                || self.ed.has_bundles(call)
            {
                return None;
            }
            let test = self.ed.class_test(inner)?;
            return fold("joined-classes", self.test_classes(test.value, test.if_false, ty, Some(call)));
        }
        let (op, [left, right]) = match self.ed.as_conjunction(id.into()) {
            Some((true, sides)) => (Op::And, sides),
            Some((false, sides)) => (Op::Or, sides),
            None => (Op::Xor, self.parts(id.into(), Op::Xor)?),
        };
        let (a, b) = (self.ed.class_test(left)?, self.ed.class_test(right)?);
        let (if_true, if_false) = match op {
            Op::And => (a.if_true & b.if_true, a.if_false | b.if_false),
            Op::Or => (a.if_true | b.if_true, a.if_false & b.if_false),
            _ => (a.if_true & b.if_false | a.if_false & b.if_true, a.if_true & b.if_true | a.if_false & b.if_false),
        };
        let is_strict = self.module.attrs.function(self.ed.own_attrs()).has(AttrKind::StrictFp);
        if a.value != b.value || if_true.intersects(if_false) || is_strict {
            return None;
        }
        let is_cheap = self.as_comparison(a.value, if_true, Classes::all()).is_some_and(|it| !it.of_magnitude);
        // Two plain comparisons are quicker than a test of the bits.
        let is_dear = |side: Value| {
            side.as_local().is_some_and(|id| self.ed[id].op.call().is_some() || self.ed.lhs(id) != a.value)
        };
        if !is_cheap && !(self.ed.has_one_use(left) && self.ed.has_one_use(right) && (is_dear(left) || is_dear(right)))
        {
            return None;
        }
        fold("joined-classes", self.test_classes(a.value, if_true, ty, None))
    }

    /// A new test is as strict as the `model`, if it has one.
    fn test_classes(&mut self, value: Value, classes: Classes, ty: Type, model: Option<InstId>) -> Value {
        let (number, mask) = (self.ed.ty(value), self.module.int(Type::I32, classes.bits().into()));
        match model {
            Some(model) => self.copy_with(model, &[value, mask]),
            None => self.builder().intrinsic(Intrinsic::IsFpclass, &[number], ty, &[value, mask]),
        }
    }

    /// A function that may not return some classes need not compute them.
    pub(super) fn demand_returned_classes(&mut self, id: InstId) -> Option<Fold> {
        if !self.module.types.scalar(self.ed.ty(self.ed.only_operand(id))).is_float() {
            return None;
        }
        let excluded = self.module.attrs.result(self.ed.own_attrs()).int(AttrKind::NoFpClass)?;
        if self.ed.only_operand(id).as_local().is_some_and(|call| self.ed.must_precede_return(self.module, call)) {
            return None;
        }
        let excluded = Classes::from_bits_truncate(excluded as u16);
        if self.demand_classes(id, 0, !excluded, DEPTH) { fold("demanded-classes", id) } else { None }
    }

    /// Simplifies an operand whose value does not matter unless it is of these classes. Tells whether it changed anything.
    fn demand_classes(&mut self, user: InstId, index: usize, demanded: Classes, depth: u32) -> bool {
        let value = self.ed.operand(user, index);
        let ty = self.ed.ty(value);
        if self.module.is_poison(value) {
            return false;
        }
        let Some(format) = self.module.types.scalar(ty).float_format() else {
            return false;
        };
        let left = self.classes_here(value) & demanded;
        let mut numbers =
            [Float::zero(format), Float::infinity(format)].into_iter().flat_map(|number| [number, number.negated()]);
        let only = numbers
            .find(|number| number.class() == left.bits().into())
            .map(|number| self.module.float(ty, number.bits));
        let simpler = if left.is_empty() { Some(self.module.poison(ty)) } else { only };
        if let Some(simpler) = simpler.filter(|&simpler| simpler != value) {
            self.ed.set_operand(user, index, simpler);
            return true;
        }
        let Some((id, op)) = self.ed.def(value).filter(|&(id, _)| depth > 0 && self.ed.use_count(id) == 1) else {
            return false;
        };
        let demanded = if self.ed[id].flags.contains(ir::Flags::NSZ) && demanded.intersects(Classes::ZERO) {
            demanded | Classes::ZERO
        } else {
            demanded
        };
        let first_arg = Call::arg_position(0);
        let has_changed = match (op, self.ed.intrinsic(id)) {
            (Op::FNeg, _) => self.demand_classes(id, 0, demanded.negated(), depth - 1),
            (Op::Select, _) => [Select::IF_TRUE, Select::IF_FALSE]
                .into_iter()
                .any(|arm| self.demand_classes(id, arm, demanded, depth - 1)),
            (_, Some(Intrinsic::Fabs)) => {
                self.demand_classes(id, first_arg, (demanded - Classes::NEGATIVE).with_either_sign(), depth - 1)
            }
            (_, Some(Intrinsic::Copysign)) => {
                self.demand_classes(id, first_arg, demanded.with_either_sign(), depth - 1)
            }
            (_, Some(Intrinsic::ArithmeticFence)) => self.demand_classes(id, first_arg, demanded, depth - 1),
            _ => false,
        };
        if has_changed {
            self.ed.weaken(id, Change::Revalued);
            self.ed.touch(id);
        }
        has_changed
    }
}
