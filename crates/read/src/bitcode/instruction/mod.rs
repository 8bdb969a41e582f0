//! The records of instructions: how they name their operands, and those that compute a value.
//!
//! A record leaves out every type that follows from another, so the reader works out each result's type as it goes. It
//! does not check that operands fit; the verifier does.

mod call;
pub mod common;
mod control;
mod memory;

use ir::{Builder, Cursor, Flags, Id, InstId, Op, Type, Value, VectorType};

use super::body::Body;
use super::codes::function::*;
use super::codes::operator::INBOUNDS;
use super::record::{Fields, too_short};
use super::typed_pointers::Origin;
use super::values::{Operand, placeholder};
use super::{Fault, Result, operators};

/// The type of a result, as the IR and as the file know it.
type Typed = (Type, Origin);

const VOID: Typed = (Type::VOID, Origin::UNKNOWN);

impl Operand {
    #[inline(always)]
    fn typed(self) -> Typed {
        (self.ty, self.origin)
    }
}

/// Operands and results.
impl Body<'_, '_> {
    /// The number of the value that a field names. The field counts back from the next number, in 32 bits.
    #[inline(always)]
    pub fn number(&self, field: u64) -> u64 {
        let field = field as u32;
        u64::from(if self.counts_back { (self.scope().count() as u32).wrapping_sub(field) } else { field })
    }

    /// The id that the instruction being read will get.
    #[inline(always)]
    fn next_inst(&self) -> InstId {
        InstId::new(self.function.inst_capacity())
    }

    #[inline(always)]
    fn value_numbered(&mut self, number: u64) -> Result<Value> {
        match self.scope().find(number) {
            Some(operand) => Ok(operand.value),
            None => self.forward(number),
        }
    }

    #[inline(never)]
    fn forward(&mut self, number: u64) -> Result<Value> {
        let inst = self.next_inst();
        if self.scratch.unresolved.last() != Some(&inst) {
            self.scratch.unresolved.push(inst);
        }
        placeholder(number)
    }

    /// An operand whose type the record does not need to give.
    #[inline(always)]
    fn value(&mut self, fields: &mut Fields) -> Result<Value> {
        let field = fields.next()?;
        match self.recent(field) {
            Some(operand) => Ok(operand.value),
            None => self.value_numbered(self.number(field)),
        }
    }

    /// The value that a field names, if it is one of the function's own and is defined.
    #[inline(always)]
    fn recent(&self, field: u64) -> Option<Operand> {
        let own = &self.scratch.values.operands;
        let operand = *own.get(own.len().wrapping_sub(field as usize))?;
        if self.counts_back { Some(operand) } else { None }
    }

    /// An operand whose type follows it if it is not defined yet.
    #[inline(always)]
    fn operand(&mut self, fields: &mut Fields) -> Result<Operand> {
        let field = fields.next()?;
        if let Some(operand) = self.recent(field) {
            return Ok(operand);
        }
        let number = self.number(field);
        if let Some(operand) = self.scope().find(number) {
            return Ok(operand);
        }
        let (ty, origin) = self.typed(fields.next()?)?;
        Ok(Operand { value: self.forward(number)?, ty, origin })
    }

    #[inline(always)]
    fn typed(&self, id: u64) -> Result<Typed> {
        Ok((self.bodies.types.get(id)?, Origin::of(id)))
    }

    #[inline(always)]
    fn label(&self, fields: &mut Fields) -> Result<Value> {
        Ok(self.block(fields.next()?)?.into())
    }

    /// Starts a list of operands, which [`emit_listed`](Self::emit_listed) ends.
    #[inline(always)]
    fn list(&mut self, first: &[Value]) {
        self.scratch.operands.clear();
        self.scratch.operands.extend_from_slice(first);
    }

    #[inline(always)]
    fn push(&mut self, operand: Value) {
        self.scratch.operands.push(operand);
    }

    /// Lists an operand for each that is left in the record.
    #[inline(always)]
    fn list_rest(&mut self, mut fields: Fields) -> Result<()> {
        while !fields.is_empty() {
            let operand = self.operand(&mut fields)?;
            self.push(operand.value);
        }
        Ok(())
    }

    /// Appends an instruction, without giving its result a number.
    #[inline(always)]
    fn append(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Result<Value> {
        let block = self.block(self.current as u64)?;
        Ok(self.function.append(block, op, flags, ty, operands).into())
    }

    #[inline(always)]
    fn define(&mut self, value: Value, (ty, origin): Typed) {
        if ty != Type::VOID {
            self.scratch.values.operands.push(Operand { value, ty, origin });
        }
    }

    #[inline(always)]
    fn emit(&mut self, op: Op, flags: Flags, typed: Typed, operands: &[Value]) -> Result<()> {
        let value = self.append(op, flags, typed.0, operands)?;
        self.define(value, typed);
        Ok(())
    }

    #[inline]
    fn emit_listed(&mut self, op: Op, flags: Flags, typed: Typed) -> Result<()> {
        let block = self.block(self.current as u64)?;
        let inst = self.function.append(block, op, flags, typed.0, &self.scratch.operands);
        self.define(inst.into(), typed);
        Ok(())
    }

    /// Adds the second of two instructions that one old record has become. Its result is the record's.
    #[cold]
    fn synthesize(&mut self, typed: Typed, build: impl FnOnce(&Cursor) -> Value) -> Result<()> {
        let own = self.function.inst_capacity() - self.function.params().len() - self.scratch.added.len();
        self.scratch.added.push(own - 1);
        let block = self.block(self.current as u64)?;
        let value = build(&Cursor::at_end(self.module, self.function, block));
        self.define(value, typed);
        Ok(())
    }
}

impl Body<'_, '_> {
    /// Reads an instruction. Returns false if the record is of another kind.
    #[inline(always)]
    pub fn instruction(&mut self, code: u32, fields: Fields) -> Result<bool> {
        match code {
            BINARY => self.binary(fields),
            CAST => self.cast(fields),
            OLD_GEP => self.old_gep(0, fields),
            OLD_SELECT | SELECT => self.select(fields),
            EXTRACT_ELEMENT => self.extract_element(fields),
            INSERT_ELEMENT => self.insert_element(fields),
            SHUFFLE => self.shuffle(fields),
            OLD_COMPARE | COMPARE => self.compare(fields),
            RET => self.leave(Op::Ret, fields),
            BRANCH => self.branch(fields),
            SWITCH => self.switch(fields),
            INVOKE => self.invoke(fields),
            UNREACHABLE => self.leave(Op::Unreachable, fields),
            PHI => self.phi(fields),
            ALLOCA => self.alloca(fields),
            LOAD => self.load(false, fields),
            VA_ARG => self.va_arg(fields),
            OLD_STORE | OLD_ATOMIC_STORE => self.old_store(code == OLD_ATOMIC_STORE, fields),
            EXTRACT_VALUE => self.extract_value(fields),
            INSERT_VALUE => self.insert_value(fields),
            OLD_INBOUNDS_GEP => self.old_gep(INBOUNDS, fields),
            INDIRECT_BRANCH => self.indirect_branch(fields),
            CALL => self.call(fields),
            FENCE => self.fence(fields),
            OLD_COMPARE_EXCHANGE | COMPARE_EXCHANGE => self.compare_exchange(code == OLD_COMPARE_EXCHANGE, fields),
            OLD_READ_MODIFY_WRITE | READ_MODIFY_WRITE => self.read_modify_write(code == OLD_READ_MODIFY_WRITE, fields),
            RESUME => self.leave(Op::Resume, fields),
            OLD_LANDING_PAD | LANDING_PAD => self.landing_pad(code == OLD_LANDING_PAD, fields),
            ATOMIC_LOAD => self.load(true, fields),
            GEP => self.gep(fields),
            STORE | ATOMIC_STORE => self.store(code == ATOMIC_STORE, fields),
            CLEANUP_RET => self.leave_pad(Op::CleanupRet, fields),
            CATCH_RET => self.leave_pad(Op::CatchRet, fields),
            CATCH_PAD => self.pad(Op::CatchPad, fields),
            CLEANUP_PAD => self.pad(Op::CleanupPad, fields),
            CATCH_SWITCH => self.catch_switch(fields),
            UNARY => self.unary(None, fields),
            CALL_BRANCH => self.call_branch(fields),
            FREEZE => self.unary(Some(Op::Freeze), fields),
            _ => return Ok(false),
        }?;
        Ok(true)
    }

    #[inline(always)]
    fn binary(&mut self, mut fields: Fields) -> Result<()> {
        let (left, right) = (self.operand(&mut fields)?, self.value(&mut fields)?);
        let op = operators::binary(fields.next()?, self.module.types.scalar(left.ty).is_float())?;
        self.emit(op, operators::flags(op, fields.or_zero()), left.typed(), &[left.value, right])
    }

    /// Unless `op` is given, the record has it.
    fn unary(&mut self, op: Option<Op>, mut fields: Fields) -> Result<()> {
        let source = self.operand(&mut fields)?;
        let op = op.map_or_else(|| operators::unary(fields.next()?), Ok)?;
        self.emit(op, operators::flags(op, fields.or_zero()), source.typed(), &[source.value])
    }

    #[inline(always)]
    fn cast(&mut self, mut fields: Fields) -> Result<()> {
        let source = self.operand(&mut fields)?;
        let [ty, operator] = fields.array()?;
        let (result, op) = (self.typed(ty)?, operators::cast(operator)?);
        if self.bodies.predates_llvm_5()
            && op == Op::Bitcast
            && source.ty.is_ptr()
            && result.0.is_ptr()
            && source.ty != result.0
        {
            // Before `addrspacecast`, a `bitcast` could change the address space.
            let address = self.append(Op::PtrToInt, Flags::empty(), Type::I64, &[source.value])?;
            return self.synthesize(result, |b| b.cast(Op::IntToPtr, address, result.0));
        }
        self.emit(op, operators::flags(op, fields.or_zero()), result, &[source.value])
    }

    #[inline(always)]
    fn compare(&mut self, mut fields: Fields) -> Result<()> {
        let (left, right) = (self.operand(&mut fields)?, self.value(&mut fields)?);
        let op = operators::compare(fields.next()?)?;
        let ty = self.module.types.with_scalar(left.ty, Type::I1);
        self.emit(op, operators::flags(op, fields.or_zero()), (ty, Origin::UNKNOWN), &[left.value, right])
    }

    fn select(&mut self, mut fields: Fields) -> Result<()> {
        let (if_true, if_false) = (self.operand(&mut fields)?, self.value(&mut fields)?);
        let operands = [self.operand(&mut fields)?.value, if_true.value, if_false];
        self.emit(Op::Select, operators::flags(Op::Select, fields.or_zero()), if_true.typed(), &operands)
    }

    fn extract_element(&mut self, mut fields: Fields) -> Result<()> {
        let (vector, index) = (self.operand(&mut fields)?, self.operand(&mut fields)?.value);
        let origin = self.bodies.types.element(self.module, vector.origin, &[index]);
        self.emit(
            Op::ExtractElement,
            Flags::empty(),
            (self.module.types.scalar(vector.ty), origin),
            &[vector.value, index],
        )
    }

    fn insert_element(&mut self, mut fields: Fields) -> Result<()> {
        let vector = self.operand(&mut fields)?;
        let operands = [vector.value, self.value(&mut fields)?, self.operand(&mut fields)?.value];
        self.emit(Op::InsertElement, Flags::empty(), vector.typed(), &operands)
    }

    fn shuffle(&mut self, mut fields: Fields) -> Result<()> {
        let (first, second, mask) = (self.operand(&mut fields)?, self.value(&mut fields)?, self.operand(&mut fields)?);
        let types = &self.module.types;
        let (Some(VectorType { element, .. }), true) = (types.as_vector(first.ty), mask.ty.is_vector()) else {
            return Err(Fault::damaged("a shufflevector has operands that are not vectors"));
        };
        let result = (types.with_scalar(mask.ty, element), first.origin);
        self.emit(Op::ShuffleVector, Flags::empty(), result, &[first.value, second, mask.value])
    }

    fn extract_value(&mut self, mut fields: Fields) -> Result<()> {
        let aggregate = self.operand(&mut fields)?;
        self.list(&[aggregate.value]);
        self.list_indices(fields)?;
        let ty = fields.0.iter().try_fold(aggregate.ty, |ty, &index| self.module.types.element(ty, index));
        let ty = ty.ok_or_else(|| Fault::damaged("an extractvalue names a field that does not exist"))?;
        let origin = self.bodies.types.element(self.module, aggregate.origin, &self.scratch.operands[1..]);
        self.emit_listed(Op::ExtractValue, Flags::empty(), (ty, origin))
    }

    fn insert_value(&mut self, mut fields: Fields) -> Result<()> {
        let (aggregate, element) = (self.operand(&mut fields)?, self.operand(&mut fields)?);
        self.list(&[aggregate.value, element.value]);
        self.list_indices(fields)?;
        self.emit_listed(Op::InsertValue, Flags::empty(), aggregate.typed())
    }

    fn list_indices(&mut self, indices: Fields) -> Result<()> {
        if indices.is_empty() {
            return Err(too_short());
        }
        for &index in indices.0 {
            let index = u32::try_from(index).map_err(|_| Fault::damaged("the index of a field is too large"))?;
            self.push(self.module.int(Type::I32, index.into()));
        }
        Ok(())
    }
}
