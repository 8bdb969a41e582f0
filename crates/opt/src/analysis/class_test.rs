//! Conditions that say which classes a float may belong to: `llvm.is.fpclass`, and comparisons with a constant.

use std::cmp::Ordering;

use super::guard::Dominators;
use ir::apint::low_mask;
use ir::{Float, FloatFormat, FloatPredicate, InstId, Intrinsic, Op, Value};

use super::FloatClasses;
use crate::Editor;

/// How many changes of sign are looked through.
const MAX_SIGN_CHANGES: usize = 3;

#[derive(Clone, Copy)]
pub struct ClassTest {
    pub value: Value,
    /// The classes with some member for which the condition may be true, and those with one for which it may be false.
    pub if_true: FloatClasses,
    pub if_false: FloatClasses,
}

impl ClassTest {
    pub fn classes(&self, truth: bool) -> FloatClasses {
        if truth { self.if_true } else { self.if_false }
    }

    /// Whether the class alone decides the condition.
    pub fn is_exact(&self) -> bool {
        !self.if_true.intersects(self.if_false)
    }

    pub fn settled_by(&self, possible: FloatClasses) -> Option<bool> {
        [true, false].into_iter().find(|&truth| !possible.intersects(self.classes(!truth)))
    }

    fn of(self, value: Value, change: impl Fn(FloatClasses) -> FloatClasses) -> Self {
        Self { value, if_true: change(self.if_true), if_false: change(self.if_false) }
    }
}

impl Editor<'_> {
    /// A float constant, or the one in every lane of a vector that is not poison.
    pub fn uniform_float(&self, value: Value) -> Option<Float> {
        let module = self.module;
        let Some(ir::Constant::Aggregate(ty, lanes)) = module.constant(value) else {
            return module.as_float(module.splat_lane(value).unwrap_or(value));
        };
        let mut lanes = lanes.iter().filter(|&&lane| !module.is_poison(lane));
        let first = lanes.next()?;
        if ty.is_vector() && lanes.all(|lane| lane == first) { module.as_float(*first) } else { None }
    }

    /// A condition as a test of one float, beneath any `fneg` and `fabs`.
    pub fn class_test(&self, condition: Value) -> Option<ClassTest> {
        let (id, op) = self.def(condition)?;
        let mut test = match (op, self.intrinsic(id)) {
            (Op::FCmp(predicate), _) => {
                self.compared_classes(self.lhs(id), predicate, self.uniform_float(self.rhs(id))?)?
            }
            (_, Some(Intrinsic::IsFpclass)) => {
                let if_true = FloatClasses::from_bits_truncate(self.module.as_u64(self.arg(id, 1))? as u16);
                ClassTest { value: self.arg(id, 0), if_true, if_false: !if_true }
            }
            _ => return None,
        };
        for _ in 0..MAX_SIGN_CHANGES {
            let Some((inner, op)) = self.def(test.value) else { break };
            test = match (op, self.intrinsic(inner)) {
                (Op::FNeg, _) => test.of(self.only_operand(inner), FloatClasses::negated),
                (_, Some(Intrinsic::Fabs)) => {
                    test.of(self.arg(inner, 0), |classes| (classes - FloatClasses::NEGATIVE).with_either_sign())
                }
                _ => break,
            };
        }
        Some(test)
    }

    fn compared_classes(&self, value: Value, predicate: FloatPredicate, bound: Float) -> Option<ClassTest> {
        let mut test = ClassTest { value, if_true: FloatClasses::empty(), if_false: FloatClasses::empty() };
        let mut note = |class: FloatClasses, outcomes: u8| {
            test.if_true.set(class, outcomes & predicate as u8 != 0);
            test.if_false.set(class, outcomes & !(predicate as u8) != 0);
        };
        const UNORDERED: u8 = 8;
        let may_flush = !self.folder().keeps_denormals();
        if bound.is_nan() || may_flush && bound.is_denormal() {
            return None;
        }
        note(FloatClasses::NAN, UNORDERED);
        for (class, [least, most]) in magnitudes(bound.format)? {
            let least = if may_flush && least.is_denormal() { Float::zero(bound.format) } else { least };
            note(class & FloatClasses::POSITIVE, outcomes(least, most, bound));
            note(class & FloatClasses::NEGATIVE, outcomes(most.negated(), least.negated(), bound));
        }
        Some(test)
    }

    /// Like [`Self::float_classes`], with what the branches and assumptions that guard `at` say of the value.
    pub fn float_classes_at(&self, value: Value, at: InstId, dominators: Dominators) -> FloatClasses {
        let mut classes = self.float_classes(value);
        self.for_each_guard(value, at, dominators, |condition, truth| {
            classes &= self.classes_given(value, condition, truth)
        });
        classes
    }

    /// The classes that `condition` leaves to `value` when it has this truth.
    pub fn classes_given(&self, value: Value, condition: Value, truth: bool) -> FloatClasses {
        let of_part = |part: Value| match (self.class_test(part), self.def(part)) {
            (Some(test), _) if test.value == value => test.classes(truth),
            (_, Some((id, Op::FCmp(predicate)))) if self.operands(id).contains(&value) => {
                let is_ordered = (predicate as u8 <= FloatPredicate::Ord as u8) == truth;
                if is_ordered { !FloatClasses::NAN } else { FloatClasses::all() }
            }
            _ => FloatClasses::all(),
        };
        match self.conjuncts(condition, truth) {
            Some([first, second]) => of_part(first) & of_part(second),
            None => of_part(condition),
        }
    }
}

/// The least and the greatest magnitude of each class, in a format whose numbers are in the order of their bits.
fn magnitudes(format: FloatFormat) -> Option<[(FloatClasses, [Float; 2]); 4]> {
    if matches!(format, FloatFormat::X87 | FloatFormat::DoubleDouble) {
        return None;
    }
    let (fraction, infinity) = (low_mask(format.precision() - 1), Float::infinity(format).bits);
    let classes = [
        (FloatClasses::ZERO, [0, 0]),
        (FloatClasses::DENORMAL, [1, fraction]),
        (FloatClasses::NORMAL, [fraction + 1, infinity - 1]),
        (FloatClasses::INFINITE, [infinity, infinity]),
    ];
    Some(classes.map(|(class, bounds)| (class, bounds.map(|bits| Float::from_bits(format, bits)))))
}

/// How the numbers of a range may compare with a bound: 1 equal, 2 greater, 4 less.
fn outcomes(least: Float, most: Float, bound: Float) -> u8 {
    let (low, high) = (least.compare(bound), most.compare(bound));
    let may_equal = low != Some(Ordering::Greater) && high != Some(Ordering::Less);
    u8::from(may_equal) | u8::from(high == Some(Ordering::Greater)) << 1 | u8::from(low == Some(Ordering::Less)) << 2
}
