//! The instructions that a builder adds.

use context::Call;
use ir::{Flags, Op};

use super::{BinaryOp, Block, Builder, CastOp, FloatPredicate, IntPredicate, Type, Value};
use crate::Error;

impl Builder {
    fn add<V: Into<ir::Value>>(
        &mut self,
        build: impl FnOnce(&mut context::Builder) -> context::Result<V>,
    ) -> Result<Value, Error> {
        let mut builder = context::Builder::new(&mut self.context, self.cursor);
        builder.position()?;
        let id = build(&mut builder)?;
        Ok(self.value(id))
    }

    fn operation(&mut self, op: Op, flags: Flags, operands: &[Value]) -> Result<Value, Error> {
        let operands = self.value_ids(operands)?;
        self.add(|b| b.operation(op, flags, &operands))
    }

    fn index(&self, index: u32) -> Result<Value, Error> {
        self.int(Type::I32, index.into())
    }
}

/// Arithmetic. Integers wrap, and floats are IEEE's.
impl Builder {
    /// `add`, `fmul` and the rest.
    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Result<Value, Error> {
        self.operation(op.into(), Flags::empty(), &[left, right])
    }

    /// `fneg`
    pub fn fneg(&mut self, value: Value) -> Result<Value, Error> {
        self.operation(Op::FNeg, Flags::empty(), &[value])
    }

    /// `icmp`
    pub fn icmp(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Result<Value, Error> {
        self.operation(Op::ICmp(predicate.into()), Flags::empty(), &[left, right])
    }

    /// `fcmp`
    pub fn fcmp(&mut self, predicate: FloatPredicate, left: Value, right: Value) -> Result<Value, Error> {
        self.operation(Op::FCmp(predicate.into()), Flags::empty(), &[left, right])
    }

    /// `select`
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Result<Value, Error> {
        self.operation(Op::Select, Flags::empty(), &[condition, if_true, if_false])
    }

    /// It gives the value itself if that has the type already.
    pub fn cast(&mut self, op: CastOp, value: Value, ty: Type) -> Result<Value, Error> {
        let (value, ty) = (self.id(value.0)?, self.id(ty.0)?);
        self.add(|b| b.cast(op.into(), value, ty))
    }

    /// A field of a struct, or an element of an array.
    pub fn extract_value(&mut self, aggregate: Value, index: u32) -> Result<Value, Error> {
        self.operation(Op::ExtractValue, Flags::empty(), &[aggregate, self.index(index)?])
    }

    /// A copy of a struct or an array, with one part changed.
    pub fn insert_value(&mut self, aggregate: Value, part: Value, index: u32) -> Result<Value, Error> {
        self.operation(Op::InsertValue, Flags::empty(), &[aggregate, part, self.index(index)?])
    }

    /// A lane of a vector.
    pub fn extract_element(&mut self, vector: Value, index: Value) -> Result<Value, Error> {
        self.operation(Op::ExtractElement, Flags::empty(), &[vector, index])
    }

    /// A copy of a vector, with one lane changed.
    pub fn insert_element(&mut self, vector: Value, lane: Value, index: Value) -> Result<Value, Error> {
        self.operation(Op::InsertElement, Flags::empty(), &[vector, lane, index])
    }

    /// The lanes of two vectors that a constant vector of `i32` picks.
    pub fn shuffle(&mut self, first: Value, second: Value, mask: Value) -> Result<Value, Error> {
        self.operation(Op::ShuffleVector, Flags::empty(), &[first, second, mask])
    }
}

/// Memory. An access is taken to be aligned as its type is.
impl Builder {
    /// A slot on the stack. One in the entry block lasts the whole call, and the optimiser keeps it in a register.
    pub fn alloca(&mut self, ty: Type) -> Result<Value, Error> {
        let ty = self.id(ty.0)?;
        self.add(|b| b.alloca(ty, None))
    }

    /// `load`
    pub fn load(&mut self, ty: Type, pointer: Value) -> Result<Value, Error> {
        let (ty, pointer) = (self.id(ty.0)?, self.id(pointer.0)?);
        self.add(|b| b.load(ty, pointer))
    }

    /// `store`
    pub fn store(&mut self, value: Value, pointer: Value) -> Result<(), Error> {
        let (value, pointer) = (self.id(value.0)?, self.id(pointer.0)?);
        self.add(|b| b.store(value, pointer)).map(drop)
    }

    /// `getelementptr`: the first index steps over values of `ty`, and each further one goes into a part of that.
    pub fn element_address(&mut self, ty: Type, base: Value, indices: &[Value]) -> Result<Value, Error> {
        self.operation(Op::Gep(self.id(ty.0)?), Flags::empty(), &[&[base], indices].concat())
    }

    /// The address of a field of the struct at `base`.
    pub fn field_address(&mut self, ty: Type, base: Value, index: u32) -> Result<Value, Error> {
        let (ty, base) = (self.id(ty.0)?, self.id(base.0)?);
        self.add(|b| b.field_address(ty, base, index))
    }
}

/// Calls and control flow. Each block has to end in one of [`jump`](Self::jump), [`branch`](Self::branch),
/// [`switch`](Self::switch), [`ret`](Self::ret) and [`unreachable`](Self::unreachable).
impl Builder {
    /// Calls a function of this module.
    pub fn call(&mut self, function: Value, args: &[Value]) -> Result<Value, Error> {
        let signature = self.context.store.global(self.function_id(function)?).value_type;
        self.call_indirect(self.ty(signature), function, args)
    }

    /// Calls a pointer to a function of this type.
    pub fn call_indirect(&mut self, signature: Type, callee: Value, args: &[Value]) -> Result<Value, Error> {
        let (signature, callee, args) = (self.id(signature.0)?, self.id(callee.0)?, self.value_ids(args)?);
        self.add(|b| b.call(&Call { signature, callee, args: &args, bundles: &[] }))
    }

    /// Calls an intrinsic such as `llvm.sqrt`. `overloads` are the types that its whole name would end in.
    pub fn call_intrinsic(&mut self, name: &str, overloads: &[Type], args: &[Value]) -> Result<Value, Error> {
        let (overloads, args) = (self.type_ids(overloads)?, self.value_ids(args)?);
        self.add(|b| b.intrinsic(name, &overloads, &args))
    }

    /// A phi, which needs a value for each edge into its block: see [`add_incoming`](Self::add_incoming).
    pub fn phi(&mut self, ty: Type) -> Result<Value, Error> {
        let ty = self.id(ty.0)?;
        self.add(|b| b.phi(ty))
    }

    /// Says what a phi is when control comes from a block.
    pub fn add_incoming(&mut self, phi: Value, value: Value, from: Block) -> Result<(), Error> {
        let id = self.expected(self.id(phi.0)?.as_local(), phi, "a phi")?;
        Ok(self.context.add_incoming(id, self.id(value.0)?, self.id(from.0)?)?)
    }

    /// `br`, with no condition.
    pub fn jump(&mut self, target: Block) -> Result<(), Error> {
        let target = self.id(target.0)?;
        self.add(|b| b.leave(Op::Br, &[target.into()])).map(drop)
    }

    /// `br` on an `i1`.
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) -> Result<(), Error> {
        let (condition, if_true, if_false) = (self.id(condition.0)?, self.id(if_true.0)?, self.id(if_false.0)?);
        self.add(|b| b.branch(condition, if_true, if_false)).map(drop)
    }

    /// `switch` on an integer.
    pub fn switch(&mut self, value: Value, default: Block, cases: &[(i64, Block)]) -> Result<(), Error> {
        let mut operands = vec![self.id(value.0)?, self.id(default.0)?.into()];
        for &(number, target) in cases {
            operands.extend([self.context.int_like(operands[0], number)?, self.id(target.0)?.into()]);
        }
        self.add(|b| b.leave(Op::Switch, &operands)).map(drop)
    }

    /// `ret`, with no value in a function that returns `void`.
    pub fn ret(&mut self, value: Option<Value>) -> Result<(), Error> {
        let operands = self.value_ids(value.as_slice())?;
        self.add(|b| b.leave(Op::Ret, &operands)).map(drop)
    }

    /// Says that control never gets here.
    pub fn unreachable(&mut self) -> Result<(), Error> {
        self.add(|b| b.leave(Op::Unreachable, &[])).map(drop)
    }
}
