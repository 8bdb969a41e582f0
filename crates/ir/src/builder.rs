//! The one vocabulary in which new instructions are written.
//!
//! An implementation of [`Builder`] says where an instruction goes and what becomes of it on the way: a [`Cursor`] adds it
//! as it stands, the optimiser folds it and keeps its use lists, and the legaliser expands it. Methods take `&self`, so
//! that code can be written as nested expressions. Each takes any type that its instruction does, vectors included.

use std::cell::RefCell;

use smallvec::SmallVec;

use crate::{
    Access, Align, ApInt, BlockId, CallId, CallSite, DebugLoc, Flags, Float, FloatPredicate, Function, InstId,
    IntPredicate, Module, Op, Type, Value,
};

macro_rules! binary {
    ($($name:ident = $op:ident),*) => {$(
        fn $name(&self, left: Value, right: Value) -> Value {
            self.binary(Op::$op, left, right)
        }
    )*};
}

macro_rules! shift_by {
    ($($name:ident = $op:ident),*) => {$(
        fn $name(&self, value: Value, amount: u32) -> Value {
            self.binary(Op::$op, value, self.like(value, amount.into()))
        }
    )*};
}

pub trait Builder {
    fn module(&self) -> &Module;

    fn ty(&self, value: Value) -> Type;

    /// Adds an instruction, or whatever has the same effect, and gives its result.
    fn emit(&self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value;

    fn add_call_site(&self, site: CallSite) -> CallId;

    /// An instruction with no flags.
    fn op(&self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.emit(op, Flags::empty(), ty, operands)
    }

    // Arithmetic.

    fn binary(&self, op: Op, left: Value, right: Value) -> Value {
        self.op(op, self.ty(left), &[left, right])
    }

    binary!(add = Add, sub = Sub, mul = Mul, and = And, or = Or, xor = Xor, shl = Shl, lshr = LShr);
    binary!(fadd = FAdd, fsub = FSub, fmul = FMul);
    shift_by!(shl_by = Shl, lshr_by = LShr, ashr_by = AShr);

    fn not(&self, value: Value) -> Value {
        self.xor(value, self.like(value, -1))
    }

    fn neg(&self, value: Value) -> Value {
        self.sub(self.like(value, 0), value)
    }

    // Comparisons.

    fn icmp(&self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.op(Op::ICmp(predicate), self.with_lanes(left, Type::I1), &[left, right])
    }

    fn icmp_to(&self, predicate: IntPredicate, value: Value, number: i64) -> Value {
        self.icmp(predicate, value, self.like(value, number))
    }

    fn fcmp(&self, predicate: FloatPredicate, left: Value, right: Value) -> Value {
        self.op(Op::FCmp(predicate), self.with_lanes(left, Type::I1), &[left, right])
    }

    fn select(&self, condition: Value, if_true: Value, if_false: Value) -> Value {
        if if_true == if_false {
            return if_true;
        }
        self.op(Op::Select, self.ty(if_true), &[condition, if_true, if_false])
    }

    // Casts. Each gives the value itself if it has the type already.

    fn cast(&self, op: Op, value: Value, ty: Type) -> Value {
        if ty == self.ty(value) { value } else { self.op(op, ty, &[value]) }
    }

    /// Casts each lane to `lane`.
    fn cast_lanes(&self, op: Op, value: Value, lane: Type) -> Value {
        self.cast(op, value, self.with_lanes(value, lane))
    }

    /// Extends or truncates each lane to `lane`.
    fn extend(&self, value: Value, lane: Type, signed: bool) -> Value {
        let widen = if signed { Op::SExt } else { Op::ZExt };
        self.cast_lanes(if lane.int_width() < Some(self.width(value)) { Op::Trunc } else { widen }, value, lane)
    }

    /// [`Self::extend`] with zeros.
    fn zext(&self, value: Value, lane: Type) -> Value {
        self.extend(value, lane, false)
    }

    /// [`Self::extend`] with the sign.
    fn sext(&self, value: Value, lane: Type) -> Value {
        self.extend(value, lane, true)
    }

    fn trunc(&self, value: Value, lane: Type) -> Value {
        self.cast_lanes(Op::Trunc, value, lane)
    }

    fn bitcast(&self, value: Value, ty: Type) -> Value {
        self.cast(Op::Bitcast, value, ty)
    }

    // Memory.

    /// The address of element `index` of an array at `pointer`.
    fn index(&self, element: Type, pointer: Value, index: Value) -> Value {
        self.op(Op::Gep(element), self.ty(pointer), &[pointer, index])
    }

    /// The address that is `bytes` past a scalar pointer. The flags are those of a `getelementptr`.
    fn offset(&self, pointer: Value, bytes: i64, flags: Flags) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let (module, ty) = (self.module(), self.ty(pointer));
        let index_bits = module.types.data_layout().pointer(ty.address_space().unwrap_or(0)).index_bits;
        self.emit(Op::Gep(Type::I8), flags, ty, &[pointer, module.int(Type::int(index_bits), bytes)])
    }

    fn load(&self, ty: Type, pointer: Value, align: Align) -> Value {
        self.op(Op::Load(Access::plain(align)), ty, &[pointer])
    }

    fn store(&self, value: Value, pointer: Value, align: Align) -> Value {
        self.op(Op::Store(Access::plain(align)), Type::VOID, &[value, pointer])
    }

    // Calls.

    /// The type of a function that takes these arguments.
    fn signature(&self, result: Type, args: &[Value]) -> Type {
        let params: SmallVec<[Type; 4]> = args.iter().map(|&arg| self.ty(arg)).collect();
        self.module().types.function(result, &params, false)
    }

    /// A C call with no attributes.
    fn call(&self, callee: Value, result: Type, args: &[Value]) -> Value {
        let site = self.add_call_site(CallSite::plain(self.signature(result, args), args.len()));
        let operands: SmallVec<[Value; 4]> = std::iter::once(callee).chain(args.iter().copied()).collect();
        self.op(Op::Call(site), result, &operands)
    }

    /// Calls a function by its name, and declares it if the module does not.
    fn call_named(&self, name: &str, result: Type, args: &[Value]) -> Value {
        let callee = self.module().declare(name.as_bytes(), self.signature(result, args), Default::default());
        self.call(callee.into(), result, args)
    }

    // Types and constants.

    fn lane_type(&self, value: Value) -> Type {
        self.module().types.scalar(self.ty(value))
    }

    /// The width of a scalar, or of one lane.
    fn width(&self, value: Value) -> u32 {
        self.module().types.scalar_bits(self.ty(value)).unwrap_or(0)
    }

    /// The type that has the shape of `value` and lanes of type `lane`.
    fn with_lanes(&self, value: Value, lane: Type) -> Type {
        self.module().types.with_scalar(self.ty(value), lane)
    }

    fn i32(&self, number: i64) -> Value {
        self.module().int(Type::I32, number)
    }

    /// An integer of the same type as `model`.
    fn like(&self, model: Value, number: i64) -> Value {
        self.module().int(self.ty(model), number)
    }

    /// An integer of the same type as `model`, made from its width.
    fn pattern(&self, model: Value, make: impl FnOnce(u32) -> ApInt) -> Value {
        self.module().splat(self.ty(model), self.module().ap_int(make(self.width(model))))
    }

    /// `number` times two to the `exponent`, as a float of the same type as `model`.
    fn float_like(&self, model: Value, number: i64, exponent: u32) -> Value {
        let format = self.lane_type(model).float_format().expect("a float");
        self.module().float(self.ty(model), Float::from_i64(format, number).scaled(exponent as i32).bits)
    }
}

/// A place in a function, at which instructions are added just as they are given.
pub struct Cursor<'a> {
    module: &'a Module,
    f: RefCell<&'a mut Function>,
    block: BlockId,
    next: Option<InstId>,
    location: Option<DebugLoc>,
}

impl<'a> Cursor<'a> {
    pub fn at_end(module: &'a Module, f: &'a mut Function, block: BlockId) -> Self {
        Self { module, f: RefCell::new(f), block, next: None, location: None }
    }

    /// What is added takes the debug location of `next`, which must be in a block.
    pub fn before(module: &'a Module, f: &'a mut Function, next: InstId) -> Self {
        let block = f.block_of(next).expect("a cursor is in a block");
        let location = f.notes.debug_loc(next);
        Self { module, f: RefCell::new(f), block, next: Some(next), location }
    }

    /// Gives what is added this debug location instead.
    pub fn with_location(self, location: Option<DebugLoc>) -> Self {
        Self { location, ..self }
    }
}

impl Builder for Cursor<'_> {
    fn module(&self) -> &Module {
        self.module
    }

    fn ty(&self, value: Value) -> Type {
        self.f.borrow().type_of(self.module, value)
    }

    fn emit(&self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let mut f = self.f.borrow_mut();
        let id = f.create(op, flags, ty, operands);
        f.insert(id, self.block, self.next);
        f.notes.set_debug_loc(id, self.location);
        id.into()
    }

    fn add_call_site(&self, site: CallSite) -> CallId {
        self.f.borrow_mut().add_call_site(site)
    }
}
