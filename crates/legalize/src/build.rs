//! The vocabulary that expansions are written in. Each word takes any type, vectors included.

use ir::fold::{int_binary, int_compare};
use ir::{Access, Align, AllocaKind, ApInt, CallSite, Flags, Float, FloatPredicate, IntPredicate, Op, Type, Value};

use crate::rewriter::{Rewriter, Values};
use crate::shape::PartTypes;

macro_rules! binary {
    ($($name:ident = $op:ident),*) => {$(
        pub fn $name(&self, a: Value, b: Value) -> Value {
            self.binary(Op::$op, a, b)
        }
    )*};
}

macro_rules! shift_by {
    ($($name:ident = $op:ident),*) => {$(
        pub fn $name(&self, a: Value, amount: u32) -> Value {
            self.binary(Op::$op, a, self.like(a, amount.into()))
        }
    )*};
}

impl Rewriter<'_> {
    binary!(add = Add, sub = Sub, mul = Mul, and = And, or = Or, xor = Xor, shl = Shl, lshr = LShr);
    binary!(fadd = FAdd, fsub = FSub, fmul = FMul);
    shift_by!(shl_by = Shl, lshr_by = LShr, ashr_by = AShr);

    pub fn op(&self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.emit(op, Flags::empty(), ty, operands)
    }

    pub fn binary(&self, op: Op, a: Value, b: Value) -> Value {
        self.op(op, self.ty(a), &[a, b])
    }

    pub fn not(&self, a: Value) -> Value {
        self.xor(a, self.like(a, -1))
    }

    pub fn neg(&self, a: Value) -> Value {
        self.sub(self.like(a, 0), a)
    }

    /// All ones if `a` is negative, and else zero.
    pub fn sign_fill(&self, a: Value) -> Value {
        self.ashr_by(a, self.width(a) - 1)
    }

    /// `-a` where `fill` is all ones, and `a` where it is zero.
    pub fn negate_if(&self, fill: Value, a: Value) -> Value {
        self.sub(self.xor(a, fill), fill)
    }

    pub fn icmp(&self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        self.op(Op::ICmp(predicate), self.with_lanes(a, Type::I1), &[a, b])
    }

    pub fn icmp_to(&self, predicate: IntPredicate, a: Value, number: i64) -> Value {
        self.icmp(predicate, a, self.like(a, number))
    }

    pub fn is_negative(&self, a: Value) -> Value {
        self.icmp_to(IntPredicate::Slt, a, 0)
    }

    pub fn fcmp(&self, predicate: FloatPredicate, a: Value, b: Value) -> Value {
        self.op(Op::FCmp(predicate), self.with_lanes(a, Type::I1), &[a, b])
    }

    pub fn is_nan(&self, a: Value) -> Value {
        self.fcmp(FloatPredicate::Uno, a, a)
    }

    pub fn select(&self, condition: Value, yes: Value, no: Value) -> Value {
        self.op(Op::Select, self.ty(yes), &[condition, yes, no])
    }

    /// Casts each lane to `lane`, unless it has that type already.
    pub fn cast(&self, op: Op, a: Value, lane: Type) -> Value {
        let ty = self.with_lanes(a, lane);
        if ty == self.ty(a) { a } else { self.op(op, ty, &[a]) }
    }

    /// Extends or truncates each lane to `lane`.
    pub fn extend(&self, a: Value, lane: Type, signed: bool) -> Value {
        let widen = if signed { Op::SExt } else { Op::ZExt };
        self.cast(if lane.int_width() < Some(self.width(a)) { Op::Trunc } else { widen }, a, lane)
    }

    pub fn zext(&self, a: Value, lane: Type) -> Value {
        self.extend(a, lane, false)
    }

    pub fn sext(&self, a: Value, lane: Type) -> Value {
        self.extend(a, lane, true)
    }

    pub fn trunc(&self, a: Value, lane: Type) -> Value {
        self.cast(Op::Trunc, a, lane)
    }

    pub fn bitcast(&self, a: Value, ty: Type) -> Value {
        if ty == self.ty(a) { a } else { self.op(Op::Bitcast, ty, &[a]) }
    }

    /// The bits of each lane, as an integer.
    pub fn bits(&self, a: Value) -> Value {
        let op = if self.lane_type(a).is_ptr() { Op::PtrToInt } else { Op::Bitcast };
        self.cast(op, a, Type::int(self.width(a)))
    }

    /// Undoes [`Self::bits`].
    pub fn bits_as(&self, a: Value, lane: Type) -> Value {
        self.cast(if lane.is_ptr() { Op::IntToPtr } else { Op::Bitcast }, a, lane)
    }

    /// A value of a struct or an array type.
    pub fn compose(&self, ty: Type, elements: &[Value]) -> Value {
        self.join(ty, &elements.iter().flat_map(|&element| self.parts(element)).collect::<Values>())
    }

    pub fn field(&self, aggregate: Value, index: i64) -> Value {
        self.extract_value(aggregate, &[self.i32(index)])
    }
}

/// Types and constants.
impl Rewriter<'_> {
    pub fn lane_type(&self, a: Value) -> Type {
        self.module.types.scalar(self.ty(a))
    }

    /// The width of a scalar, or of one lane.
    pub fn width(&self, a: Value) -> u32 {
        self.module.types.scalar_bits(self.ty(a)).unwrap_or(0)
    }

    /// The type that has the shape of `a` and lanes of type `lane`.
    pub fn with_lanes(&self, a: Value, lane: Type) -> Type {
        self.module.types.with_scalar(self.ty(a), lane)
    }

    pub fn i32(&self, number: i64) -> Value {
        self.module.int(Type::I32, number)
    }

    pub fn word(&self, number: i64) -> Value {
        self.module.int(self.subset.word, number)
    }

    /// An integer of the same type as `a`.
    pub fn like(&self, a: Value, number: i64) -> Value {
        self.module.int(self.ty(a), number)
    }

    /// An integer of the same type as `a`, made from its width.
    pub fn pattern(&self, a: Value, make: impl FnOnce(u32) -> ApInt) -> Value {
        self.module.splat(self.ty(a), self.module.ap_int(make(self.width(a))))
    }

    /// `number` times two to the `exponent`, as a float of the same type as `a`.
    pub fn float_like(&self, a: Value, number: i64, exponent: u32) -> Value {
        let format = self.lane_type(a).float_format().expect("a float");
        self.module.float(self.ty(a), Float::from_i64(format, number).scaled(exponent as i32).bits)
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

/// Memory and calls.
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
        self.store(value, slot);
        slot
    }

    /// The address that is `bytes` further on.
    pub fn offset(&self, pointer: Value, bytes: u64) -> Value {
        if bytes == 0 { pointer } else { self.index(Type::I8, pointer, self.word(bytes as i64)) }
    }

    pub fn index(&self, element: Type, pointer: Value, index: Value) -> Value {
        self.op(Op::Gep(element), self.ty(pointer), &[pointer, index])
    }

    /// A load that assumes no alignment.
    pub fn load(&self, ty: Type, pointer: Value) -> Value {
        self.op(Op::Load(Access::plain(Align::ONE)), ty, &[pointer])
    }

    pub fn store(&self, value: Value, pointer: Value) {
        self.op(Op::Store(Access::plain(Align::ONE)), Type::VOID, &[value, pointer]);
    }

    pub fn signature(&self, result: Type, args: &[Value]) -> Type {
        self.module.types.function(result, &args.iter().map(|&arg| self.ty(arg)).collect::<PartTypes>(), false)
    }

    /// The opcode and operands of a C call.
    pub fn plain_call(&self, callee: Value, signature: Type, args: &[Value]) -> (Op, Values) {
        let call = self.f_mut().add_call_site(CallSite::plain(signature, args.len()));
        (Op::Call(call), std::iter::once(callee).chain(args.iter().copied()).collect())
    }

    /// Calls a routine of the system's libraries.
    pub fn library_call(&self, name: &str, result: Type, args: &[Value]) -> Value {
        let signature = self.signature(result, args);
        let callee = self.module.declare(name.as_bytes(), signature, Default::default());
        let (op, operands) = self.plain_call(callee.into(), signature, args);
        self.op(op, result, &operands)
    }
}
