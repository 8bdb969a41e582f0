//! Values as operands: in a register, in memory, or as an immediate.

use codegen::mir::{Class, Reg};
use codegen::select::prelude::*;
use codegen::select::{Builder, Values, integer_class};
use ir::{InstId, Intrinsic, Module, Op, Type, Value, ValueKind};

use super::Selector;
use crate::inst::{self, Address, Anchor, Inst, Operands, Source, inst, moves, number};
use crate::registers::{DWORD, SCALAR, XMMWORD, YMMWORD};
use crate::table as x86;

/// Whether the code for an instruction leaves nothing but zeros above its result.
#[inline(always)]
pub fn clears_upper_bits(inst: &ir::Inst) -> bool {
    use Op::*;
    match inst.op {
        Load(_) => true,
        Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr | UDiv | SDiv | URem | SRem | ZExt | SExt | Select => {
            inst.ty == Type::I32
        }
        _ => false,
    }
}

/// The instruction that extends an integer of `from` bytes to `to` bytes or to four, whichever is more.
#[inline(always)]
pub fn extension(from: u8, to: u8, signed: bool) -> Inst {
    let (row, size) = match (from, signed) {
        (1, true) => (&x86::MOVSX_8, to.max(4)),
        (2, true) => (&x86::MOVSX_16, to.max(4)),
        (_, true) => (&x86::MOVSXD, 8),
        (1, false) => (&x86::MOVZX_8, 4),
        (2, false) => (&x86::MOVZX_16, 4),
        (_, false) => (&x86::MOV, 4),
    };
    inst(row, size)
}

impl<'a> Values<'a> for Selector<'a> {
    type Op = inst::Op;

    #[inline(always)]
    fn builder(&self) -> &Builder<inst::Op> {
        self.b
    }

    #[inline(always)]
    fn builder_mut(&mut self) -> &mut Builder<inst::Op> {
        self.b
    }

    #[inline]
    fn class_for(module: &Module, word: u8, ty: Type) -> Class {
        match ty {
            _ if ty.is_ptr() => integer_class(word),
            _ if let Some(width) = ty.int_width() => integer_class(if width > 32 { 8 } else { 4 }),
            Type::X86_FP80 | Type::FP128 => XMMWORD,
            _ if ty.is_float() => SCALAR,
            _ if module.types.store_size(ty) > 16 => YMMWORD,
            _ => XMMWORD,
        }
    }

    #[inline]
    fn is_zero_extended(&self, value: Value) -> bool {
        let Some(id) = value.as_local() else { return false };
        clears_upper_bits(&self.f[id]) || (matches!(self.f[id].op, Op::Trunc) && self.is_whole_mask(id))
    }

    fn materialize(&mut self, def: Reg, value: Value) {
        let ty = self.type_of(value);
        let class = self.class_of(ty);
        if let Some(constant) = self.number_of(value) {
            self.push(number(def, class.bytes, constant));
        } else if let Some(address) = self.in_frame(value) {
            self.push(inst(&x86::LEA, self.word).def(def).memory(address));
        } else if class.is_general() {
            self.symbol_address(def, value);
        } else if self.module.is_zero(value) || self.module.is_undef_or_poison(value) {
            self.push(inst(&x86::ZERO, class.bytes).def(def));
        } else {
            let address = self.pooled(value);
            self.push(inst(moves(class).0, class.bytes).def(def).memory(address));
        }
    }

    fn extend(&mut self, def: Reg, value: Value, size: u8, signed: bool) {
        let (ty, size) = (self.type_of(value), size.max(4));
        if let Some(constant) = self.number_of(value) {
            let unused = 64 - ty.int_width().unwrap_or(64);
            let extended =
                if signed { constant << unused >> unused } else { ((constant as u64) << unused >> unused) as i64 };
            return self.push(number(def, size, extended));
        }
        let source = self.source(value);
        let extension = if signed && ty == Type::I1 {
            let bit = self.compute(DWORD, inst(&x86::MOVZX_8, 4).second(source));
            inst(&x86::NEG, size).first(bit)
        } else {
            extension(self.size_of(ty), size, signed).second(source)
        };
        self.push(extension.def(def));
    }
}

impl Selector<'_> {
    /// Whether a `trunc` keeps all the bits that stand for the signs of a vector's lanes.
    fn is_whole_mask(&self, trunc: InstId) -> bool {
        let Some(signs) = self.f.operand(trunc, 0).as_local() else { return false };
        self.f.intrinsic(self.module, signs) == Some(Intrinsic::SignBits)
            && self.module.types.element_count(self.type_of(self.f.args(signs)[0]))
                <= self.f[trunc].ty.int_width().map(u64::from)
    }

    /// A value as a register or, where that saves an instruction, as memory.
    #[inline]
    pub(super) fn source(&mut self, value: Value) -> Source {
        match self.memory_source(value) {
            Some(address) => address.into(),
            None => self.reg(value).into(),
        }
    }

    #[inline]
    pub(super) fn memory_source(&mut self, value: Value) -> Option<Address> {
        match self.foldable_load(value) {
            Some(pointer) => Some(self.address(pointer)),
            // A register is cleared at no cost.
            None if self.module.is_zero(value) && self.type_of(value).is_vector() => None,
            None if matches!(value.kind(), ValueKind::Constant(_))
                && self.class_of(self.type_of(value)).is_vector() =>
            {
                Some(self.pooled(value))
            }
            None => None,
        }
    }

    /// The pointer of a load that can be an operand of the root.
    #[inline]
    pub(super) fn foldable_load(&self, value: Value) -> Option<Value> {
        let (load, ty) = (self.movable_load(value)?, self.type_of(value));
        // Without AVX, a vector operand in memory has to be aligned.
        let is_aligned = !ty.is_vector() || load.access.align.bytes() >= 16 || self.processor.vector_bytes() > 16;
        (is_aligned && ty != Type::I1).then_some(load.pointer)
    }

    pub(super) fn constant(&mut self, size: u8, value: i64) -> Reg {
        self.compute(integer_class(size), number(Reg::NONE, size, value))
    }

    /// A constant that goes in a vector register, in the pool.
    pub(super) fn pooled(&mut self, value: Value) -> Address {
        Address::at(Anchor::Pool, self.pool_offset(value) as i32)
    }

    pub(super) fn pooled_bytes(&mut self, bytes: &[u8]) -> Address {
        Address::at(Anchor::Pool, self.b.pool.constant(bytes) as i32)
    }
}
