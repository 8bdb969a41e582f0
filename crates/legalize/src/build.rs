//! The words that expansions need beyond those of [`Builder`]. Each takes any type, vectors included.

use ir::fold::{int_binary, int_compare};
use ir::{Align, AllocaKind, ApInt, Builder, Flags, FloatPredicate, IntPredicate, Op, Type, Value};

use crate::rewriter::{Rewriter, Values};

impl Rewriter<'_> {
    /// All ones if `a` is negative, and else zero.
    pub fn sign_fill(&self, a: Value) -> Value {
        self.ashr_by(a, self.width(a) - 1)
    }

    /// `-a` where `fill` is all ones, and `a` where it is zero.
    pub fn negate_if(&self, fill: Value, a: Value) -> Value {
        self.sub(self.xor(a, fill), fill)
    }

    pub fn is_negative(&self, a: Value) -> Value {
        self.icmp_to(IntPredicate::Slt, a, 0)
    }

    pub fn is_nan(&self, a: Value) -> Value {
        self.fcmp(FloatPredicate::Uno, a, a)
    }

    /// The bits of each lane, as an integer.
    pub fn bits(&self, a: Value) -> Value {
        let op = if self.lane_type(a).is_ptr() { Op::PtrToInt } else { Op::Bitcast };
        self.cast_lanes(op, a, Type::int(self.width(a)))
    }

    /// Undoes [`Self::bits`].
    pub fn bits_as(&self, a: Value, lane: Type) -> Value {
        self.cast_lanes(if lane.is_ptr() { Op::IntToPtr } else { Op::Bitcast }, a, lane)
    }

    /// A value of a struct or an array type.
    pub fn compose(&self, ty: Type, elements: &[Value]) -> Value {
        self.join(ty, &elements.iter().flat_map(|&element| self.parts(element)).collect::<Values>())
    }

    pub fn field(&self, aggregate: Value, index: i64) -> Value {
        self.extract_value(aggregate, &[self.i32(index)])
    }
}

/// Constants.
impl Rewriter<'_> {
    pub fn word(&self, number: i64) -> Value {
        self.module.int(self.subset.word, number)
    }

    /// A scalar integer constant, or the one in every lane of a vector.
    pub fn as_splat(&self, a: Value) -> Option<ApInt> {
        self.module.as_int(self.module.splat_lane(a).unwrap_or(a))
    }

    /// Settles what is obvious about integers, which spares expansions the special cases of parts that are constant.
    /// Poison is left alone, because it must not spread from one part to the next.
    pub fn fold(&self, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
        let module = self.module;
        let known = |index: usize| module.as_int(operands[index]);
        match op {
            Op::Select if operands[0] == Value::TRUE || operands[1] == operands[2] => Some(operands[1]),
            Op::Select if operands[0] == Value::FALSE => Some(operands[2]),
            Op::Bitcast if module.is_zero(operands[0]) => Some(module.zero(ty)),
            Op::Bitcast => self.fold_bitcast(operands[0], ty),
            Op::Trunc | Op::ZExt => Some(module.ap_int(known(0)?.resize(ty.int_width()?))),
            Op::SExt => Some(module.ap_int(known(0)?.resize_signed(ty.int_width()?))),
            Op::ICmp(predicate) => Some(Value::bool(int_compare(predicate, &known(0)?, &known(1)?))),
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr => {
                let (a, b) = (operands[0], operands[1]);
                let (a, b) = if op.is_commutative() && a.is_constant() { (b, a) } else { (a, b) };
                match (op, module.as_int(a), self.as_splat(b)) {
                    (_, Some(a), Some(b)) => Some(module.ap_int(int_binary(op, Flags::empty(), &a, &b)?)),
                    (Op::Mul | Op::And, _, Some(known)) if known.is_zero() => Some(b),
                    (_, _, Some(known)) if known.is_zero() => Some(a),
                    (Op::Mul, _, Some(known)) if known.is_one() => Some(a),
                    (Op::And, _, Some(known)) if known.is_all_ones() => Some(a),
                    (Op::Shl | Op::LShr | Op::AShr, Some(known), _) if known.is_zero() => Some(a),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

/// Memory.
impl Rewriter<'_> {
    /// A new stack slot.
    pub fn slot(&self, ty: Type) -> Value {
        let op = Op::Alloca(ty, self.slot_align(ty), AllocaKind::default());
        let mut f = self.f_mut();
        let (id, entry) = (f.create(op, Flags::empty(), Type::PTR, &[self.i32(1)]), f.entry());
        let first = f.first(entry);
        f.insert(id, entry, first);
        id.into()
    }

    pub fn slot_align(&self, ty: Type) -> Align {
        self.module.types.align_of(ty)
    }

    /// A new stack slot that holds `value`.
    pub fn spill(&self, value: Value) -> Value {
        let slot = self.slot(self.ty(value));
        self.store_unaligned(value, slot);
        slot
    }

    /// The address that is `bytes` further on.
    pub fn at_offset(&self, pointer: Value, bytes: u64) -> Value {
        if bytes == 0 { pointer } else { self.index(Type::I8, pointer, self.word(bytes as i64)) }
    }

    pub fn load_unaligned(&self, ty: Type, pointer: Value) -> Value {
        self.load(ty, pointer, Align::ONE)
    }

    pub fn store_unaligned(&self, value: Value, pointer: Value) {
        self.store(value, pointer, Align::ONE);
    }
}
