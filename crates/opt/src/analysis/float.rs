//! Which classes of float a value can belong to.

use ir::attribute::AttrSlot;
use ir::{AttrKind, AttrSet, Constant, Flags, Float, FloatFormat, Id, InstId, Intrinsic, Op, Value};

use super::{DEPTH, Known, MAX_INCOMING};
use crate::Editor;

bitflags::bitflags! {
    /// With the bits of `nofpclass` and `llvm.is.fpclass`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct FloatClasses: u16 {
        const NAN = 0b11;
        const INFINITE = 1 << 2 | 1 << 9;
        const NORMAL = 1 << 3 | 1 << 8;
        const DENORMAL = 1 << 4 | 1 << 7;
        const NEGATIVE_ZERO = 1 << 5;
        const POSITIVE_ZERO = 1 << 6;
        const ZERO = 0b11 << 5;
        /// Zero included.
        const NEGATIVE = 0b1111 << 2;
        /// Zero included.
        const POSITIVE = 0b1111 << 6;
    }
}

impl FloatClasses {
    pub fn negated(self) -> Self {
        self & Self::NAN | Self::from_bits_truncate((self - Self::NAN).bits().reverse_bits() >> 4)
    }

    pub fn with_either_sign(self) -> Self {
        self | self.negated()
    }

    pub fn magnitudes(self) -> Self {
        self.with_either_sign() - Self::NEGATIVE
    }

    fn without_if(self, classes: Self, condition: bool) -> Self {
        if condition { self - classes } else { self }
    }

    /// NaN and infinity if they are here, and any finite number with a sign that is here.
    fn rounded(self) -> Self {
        Self::all()
            .without_if(Self::NAN, !self.intersects(Self::NAN))
            .without_if(Self::INFINITE, !self.intersects(Self::INFINITE))
            .without_if(Self::NEGATIVE, !self.intersects(Self::NEGATIVE))
    }
}

impl Editor<'_> {
    /// The classes that a float, or any lane of a vector of floats, can belong to.
    pub fn float_classes(&self, value: Value) -> FloatClasses {
        self.float_classes_within(value, DEPTH - 2)
    }

    /// What the class of a float, or the way that it was made, shows of its bits.
    pub(super) fn known_float_bits(&self, value: Value, depth: u32) -> Option<Known> {
        let format = self.module.types.scalar(self.ty(value)).float_format()?;
        if matches!(format, FloatFormat::X87 | FloatFormat::DoubleDouble) {
            return None;
        }
        let (width, classes) = (format.bits(), self.float_classes_within(value, depth.min(DEPTH - 2)));
        let (sign, infinity) = (1 << (width - 1), Float::infinity(format).bits);
        let is_magnitude = value
            .as_local()
            .is_some_and(|id| self.intrinsic(id) == Some(Intrinsic::Fabs) && !self[id].flags.contains(Flags::NSZ));
        let lacks = |others: FloatClasses| !classes.intersects(others);
        let only = |allowed: FloatClasses| allowed.contains(classes);
        let when = |holds: bool, bits: u128| if holds { bits } else { 0 };
        let zeros = when(is_magnitude || lacks(FloatClasses::NEGATIVE | FloatClasses::NAN), sign)
            | when(only(FloatClasses::ZERO | FloatClasses::DENORMAL), infinity)
            | when(only(FloatClasses::ZERO | FloatClasses::INFINITE), (sign - 1) & !infinity);
        let ones =
            when(only(FloatClasses::NEGATIVE), sign) | when(only(FloatClasses::INFINITE | FloatClasses::NAN), infinity);
        Some(Known::from_bits(width, zeros, ones & !zeros))
    }

    fn float_classes_within(&self, value: Value, depth: u32) -> FloatClasses {
        let module = self.module;
        let Some(id) = value.as_local() else {
            return match (module.constant(value), module.as_float(value)) {
                (_, Some(float)) => FloatClasses::from_bits_truncate(float.class() as u16),
                (Some(Constant::Zero(_)), _) => FloatClasses::POSITIVE_ZERO,
                (Some(Constant::Poison(_)), _) => FloatClasses::empty(),
                (Some(Constant::Splat(..) | Constant::Aggregate(..)), _) => {
                    module.constant_operands(value).map(|lane| self.float_classes_within(lane, 0)).collect()
                }
                _ => FloatClasses::all(),
            };
        };
        if self.is_unrepaired(id) || (self[id].op == Op::Phi && self.may_bring_unrepaired(id)) {
            return FloatClasses::all();
        }
        let excluded =
            |set: &AttrSet| FloatClasses::from_bits_truncate(set.int(AttrKind::NoFpClass).unwrap_or(0) as u16);
        let excluded = match self[id].op {
            Op::Param => excluded(module.attrs.param(self.own_attrs(), id.index())),
            Op::Call(_) => self.call_attrs(id, AttrSlot::Result).into_iter().map(excluded).collect(),
            _ => FloatClasses::empty(),
        };
        let flags = self[id].flags;
        let mut classes = depth.checked_sub(1).map_or(FloatClasses::all(), |depth| self.computed_classes(id, depth));
        if flags.contains(Flags::NSZ) && classes.intersects(FloatClasses::ZERO) {
            classes |= FloatClasses::ZERO;
        }
        (classes - excluded)
            .without_if(FloatClasses::NAN, flags.contains(Flags::NNAN))
            .without_if(FloatClasses::INFINITE, flags.contains(Flags::NINF))
    }

    fn computed_classes(&self, id: InstId, depth: u32) -> FloatClasses {
        use FloatClasses as Classes;
        use Intrinsic::*;
        let (op, inputs) = (self[id].op, self.inputs(id));
        let input = |index: usize| inputs.get(index).map_or(Classes::all(), |&x| self.float_classes_within(x, depth));
        let below_zero = Classes::NEGATIVE - Classes::ZERO;
        match (op, self.intrinsic(id)) {
            (Op::FNeg, _) => input(0).negated(),
            (Op::Select, _) => {
                // The comparison and the arm can see an undef as two different numbers.
                let arm = |index: usize, truth| match self.is_noundef(inputs[index]) {
                    true => input(index) & self.classes_given(inputs[index], inputs[0], truth),
                    false => input(index),
                };
                arm(1, true) | arm(2, false)
            }
            (Op::FMul, _) if inputs[0] == inputs[1] && self.is_noundef(inputs[0]) => {
                Classes::POSITIVE | input(0).rounded() & Classes::NAN
            }
            (Op::FDiv, _) => {
                Classes::all().without_if(Classes::NEGATIVE, !(input(0) | input(1)).intersects(Classes::NEGATIVE))
            }
            (_, Some(Sin | Cos)) => (Classes::all() - Classes::INFINITE)
                .without_if(Classes::NAN, !input(0).intersects(Classes::NAN | Classes::INFINITE)),
            (_, Some(Ldexp)) => (input(0) | Classes::INFINITE & Classes::POSITIVE).rounded(),
            (_, Some(ArithmeticFence)) => input(0),
            (_, Some(Canonicalize)) => input(0).rounded(),
            (Op::ExtractElement, _) => input(0),
            (Op::InsertElement | Op::ShuffleVector, _) => input(0) | input(1),
            (Op::Phi, _) if self.entry_count(id) <= MAX_INCOMING => {
                self.incoming(id).map(|(value, _)| self.float_classes_within(value, depth.min(1))).collect()
            }
            (Op::UiToFp | Op::SiToFp, _) => {
                let types = &self.module.types;
                let exponent = types.scalar(self[id].ty).float_format().map_or(0, |format| format.max_exponent());
                let fits = types.scalar_bits(self.ty(inputs[0])).is_some_and(|width| width <= exponent);
                (Classes::INFINITE | Classes::NORMAL | Classes::POSITIVE_ZERO)
                    .without_if(Classes::INFINITE, fits)
                    .without_if(Classes::NEGATIVE, op == Op::UiToFp)
                    .without_if(
                        Classes::ZERO,
                        self.known_within(inputs[0], depth).is_some_and(|known| known.is_nonzero()),
                    )
            }
            (Op::FpExt, _) | (_, Some(Floor | Ceil | Trunc | Round | Roundeven | Rint | Nearbyint)) => {
                input(0).rounded()
            }
            (Op::FpTrunc, _) => (input(0) | Classes::INFINITE & Classes::POSITIVE).rounded(),
            (Op::FAdd | Op::FSub | Op::FMul, _) => {
                let (a, b) = (input(0), if op == Op::FSub { input(1).negated() } else { input(1) });
                let exact_zeros = op != Op::FMul && self.folder().keeps_denormals();
                Classes::all()
                    .without_if(Classes::NAN, !(a | b).intersects(Classes::NAN | Classes::INFINITE))
                    .without_if(Classes::NEGATIVE, !(a | b).intersects(Classes::NEGATIVE))
                    .without_if(Classes::NEGATIVE_ZERO, exact_zeros && !(a & b).intersects(Classes::NEGATIVE_ZERO))
            }
            (_, Some(Fabs)) => input(0).magnitudes(),
            (_, Some(Copysign)) => (input(0) | input(0).negated())
                .without_if(Classes::NEGATIVE, !input(1).intersects(Classes::NEGATIVE | Classes::NAN)),
            (_, Some(Sqrt)) => (Classes::all() - below_zero)
                .without_if(Classes::NAN, !input(0).intersects(Classes::NAN | below_zero))
                .without_if(Classes::NEGATIVE_ZERO, !input(0).intersects(Classes::NEGATIVE)),
            (_, Some(Exp | Exp2 | Exp10)) => Classes::POSITIVE | input(0).rounded() & Classes::NAN,
            (_, Some(Minnum | Maxnum | Minimum | Maximum)) => (input(0) | input(1)).rounded(),
            _ => Classes::all(),
        }
    }
}
