//! The functions that the interpreter knows without a body: the intrinsics with effects, the heap, `strlen`, `sqrt`
//! without its `errno`, `setjmp` and `longjmp`, and the ways to throw and catch.

use super::Interpreter;
use super::bytes::Byte;
use super::execute::Frame;
use super::memory::{Kind, Life, Manner, ObjectId, Pointer};
use super::stop::{Exit, Fault};
use crate::{Align, InstId, Intrinsic, MdKind, Value};

const HEAP_ALIGN: Align = Align::covering(16);
/// What a call with no result gives.
const NOTHING: Value = Value::NULL;

/// A call of `setjmp`. Its buffer holds its index among these.
pub(super) struct JumpPoint {
    /// The call in progress that made it.
    pub caller: usize,
    pub inst: InstId,
    stack_height: usize,
    /// What the caller's slots held.
    slots: Vec<(ObjectId, Vec<Byte>)>,
}

impl Interpreter<'_> {
    pub(super) fn intrinsic(
        &mut self,
        frame: &Frame<'_>,
        id: InstId,
        intrinsic: Intrinsic,
        args: &[Value],
    ) -> Result<Value, Exit> {
        use Intrinsic::*;
        match (intrinsic, args) {
            (Assume, &[Value::TRUE]) => {}
            (Assume, _) => return Err(Fault::FalseAssumption.into()),
            (NoaliasScopeDecl | Prefetch, _) => {}
            (MaskedLoad | MaskedGather, &[source, mask, fallback]) => {
                return self.masked_load(frame, id, source, mask, fallback);
            }
            (MaskedStore | MaskedScatter, &[vector, target, mask]) => {
                self.masked_store(frame, id, vector, target, mask)?
            }
            (Expect, &[value, _]) => return Ok(value),
            (LifetimeStart | LifetimeEnd, &[.., slot]) if self.module.is_poison(slot) => {}
            (LifetimeStart, &[.., slot]) => self.memory.mark(self.pointer(slot)?, Life::Alive)?,
            (LifetimeEnd, &[.., slot]) => self.memory.mark(self.pointer(slot)?, Life::Dormant)?,
            // No object lies at such an address. It is one more than the height, because it must not be null.
            (Stacksave, _) => {
                return Ok(Pointer { address: self.memory.stack.len() as u64 + 1, origin: None }.value(self.module));
            }
            (Stackrestore, &[saved]) => {
                self.memory.restore_stack(self.pointer(saved)?.address.wrapping_sub(1) as usize)
            }
            (Memcpy | MemcpyInline | Memmove | Memset | MemsetInline, &[target, source, size, is_volatile]) => {
                let tag = frame.f.notes.attachment(id, MdKind::TBAA);
                let manner = Manner { tag, is_volatile: is_volatile == Value::TRUE, ..Manner::default() };
                self.transfer(intrinsic, target, source, self.size(size)?, manner)?;
            }
            _ => return frame.folder.intrinsic(intrinsic, frame.f[id].ty, args).ok_or(Exit::Unsupported),
        }
        Ok(NOTHING)
    }

    fn transfer(
        &mut self,
        kind: Intrinsic,
        target: Value,
        source: Value,
        size: u64,
        manner: Manner,
    ) -> Result<(), Exit> {
        if size == 0 {
            return Ok(());
        }
        let target = self.pointer(target)?;
        self.memory.span(target, size).ok_or(Fault::OutOfBounds)?;
        let bytes = if matches!(kind, Intrinsic::Memset | Intrinsic::MemsetInline) {
            self.encode_byte(source).repeat(size as usize)
        } else {
            let source = self.pointer(source)?;
            let distance = source.address.abs_diff(target.address);
            if kind != Intrinsic::Memmove && (1..size).contains(&distance) {
                return Err(Fault::OverlappingCopy.into());
            }
            self.memory.read(source, size, manner)?
        };
        Ok(self.memory.write(target, &bytes, manner)?)
    }

    fn encode_byte(&self, value: Value) -> [Byte; 1] {
        match self.module.as_u64(value) {
            Some(byte) => [Byte::known(byte as u8)],
            None if self.module.is_poison(value) => [Byte::POISON],
            None => [Byte::UNDEF],
        }
    }

    pub(super) fn library_call(
        &mut self,
        frame: &Frame<'_>,
        id: InstId,
        name: &[u8],
        args: &[Value],
    ) -> Result<Value, Exit> {
        match (name, args) {
            (b"malloc" | b"__cxa_allocate_exception", &[size]) => self.allocate(self.size(size)?, Byte::UNDEF),
            (b"calloc", &[count, size]) => {
                self.allocate(self.size(count)?.saturating_mul(self.size(size)?), Byte::known(0))
            }
            (b"free", &[Value::NULL]) | (b"__cxa_end_catch", []) => Ok(NOTHING),
            (b"free", &[block]) => {
                self.memory.free(self.pointer(block)?)?;
                Ok(NOTHING)
            }
            (b"strlen", &[string]) => {
                let length = self.string_length(self.pointer(string)?)?;
                Ok(self.module.int(frame.f[id].ty, length))
            }
            (b"sqrt" | b"sqrtf", [_]) => {
                frame.folder.intrinsic(Intrinsic::Sqrt, frame.f[id].ty, args).ok_or(Exit::Unsupported)
            }
            (b"setjmp" | b"_setjmp", &[buffer] | &[buffer, Value::NULL]) => {
                self.set_jump(frame, id, self.pointer(buffer)?)
            }
            (b"longjmp" | b"_longjmp", &[buffer, result]) => Err(self.long_jump(self.pointer(buffer)?, result)?),
            (b"_Unwind_ForcedUnwind" | b"__cxa_throw" | b"_CxxThrowException", &[exception, ..]) => {
                self.exception = exception;
                Err(Exit::Unwound)
            }
            (b"__cxa_begin_catch", &[exception]) => Ok(exception),
            _ => Err(Exit::Unsupported),
        }
    }

    fn allocate(&mut self, size: u64, fill: Byte) -> Result<Value, Exit> {
        Ok(self.memory.allocate(Kind::Heap, size, HEAP_ALIGN, fill)?.value(self.module))
    }

    fn string_length(&mut self, string: Pointer) -> Result<i64, Fault> {
        let mut length = 0;
        loop {
            let byte = self.memory.read(string.offset_by(self.module, length), 1, Manner::default())?[0];
            if byte.content.known().ok_or(Fault::UndefinedOperand)? == 0 {
                return Ok(length);
            }
            length += 1;
        }
    }

    fn set_jump(&mut self, frame: &Frame<'_>, inst: InstId, buffer: Pointer) -> Result<Value, Exit> {
        let index = (self.jump_points.len() as u32).to_le_bytes().map(Byte::known);
        self.memory.write(buffer, &index, Manner::default())?;
        let own = &self.memory.stack[frame.stack_base..];
        self.jump_points.push(JumpPoint {
            caller: self.current_call(),
            inst,
            stack_height: self.memory.stack.len(),
            slots: own.iter().map(|&slot| (slot, self.memory.objects[slot].bytes.clone())).collect(),
        });
        Ok(self.module.zero(frame.f[inst].ty))
    }

    /// The exit that carries a `longjmp` to its target.
    fn long_jump(&mut self, buffer: Pointer, result: Value) -> Result<Exit, Exit> {
        let mut index = [0; 4];
        for (known, byte) in index.iter_mut().zip(self.memory.read(buffer, 4, Manner::default())?) {
            *known = byte.content.known().ok_or(Fault::InvalidJump)?;
        }
        let point = u32::from_le_bytes(index) as usize;
        if !self.jump_points.get(point).is_some_and(|point| self.calls.contains(&point.caller)) {
            return Err(Fault::InvalidJump.into());
        }
        let module = self.module;
        let result = if module.is_zero(self.defined(result)?) { module.int(module.type_of(result), 1) } else { result };
        Ok(Exit::Jumped { point, result })
    }

    /// Does to memory what the second return of a `setjmp` does. A slot of its caller may have lived in a register, so
    /// what has changed in one since the first return is indeterminate, unless the change was volatile.
    pub(super) fn return_again(&mut self, point: usize) {
        let point = &self.jump_points[point];
        self.memory.cut_stack(point.stack_height);
        for (slot, before) in &point.slots {
            let object = &mut self.memory.objects[*slot];
            if object.life != Life::Alive {
                continue;
            }
            for (byte, before) in object.bytes.iter_mut().zip(before) {
                if byte.content != before.content && !byte.is_volatile {
                    *byte = Byte::UNDEF;
                }
            }
        }
    }
}
