//! Values as operands: in a register, in memory, or as an immediate.
//!
//! Constants and the addresses of stack slots are made afresh at each use, so they never occupy a register for long.

use codegen::mir::{Class, Reg};
use codegen::object::write_constant;
use codegen::symbolic::Symbolic;
use ir::{Flags, Id, InstId, Op, Type, Value, ValueKind};

use super::Selector;
use crate::inst::{Address, Operands, Source, inst, moves, number};
use crate::registers::{DWORD, SCALAR, XMMWORD, YMMWORD, integer_class};
use crate::table as x86;

/// How many casts that need no instruction are looked through at a time.
const FREE_CASTS: usize = 4;

impl Selector<'_> {
    #[inline]
    pub(super) fn type_of(&self, value: Value) -> Type {
        self.f.type_of(self.module, value)
    }

    /// The size in bytes of a legal integer or pointer.
    #[inline]
    pub(super) fn size_of(&self, ty: Type) -> u8 {
        ty.int_width().map_or(self.word, |width| width.div_ceil(8) as u8)
    }

    /// The integer type that is as wide as a pointer.
    pub(super) fn word_type(&self) -> Type {
        Type::int(8 * u32::from(self.word))
    }

    #[inline]
    pub(super) fn class_of(&self, ty: Type) -> Class {
        match ty {
            _ if ty.is_int() || ty.is_ptr() => integer_class(self.size_of(ty)),
            Type::X86_FP80 | Type::FP128 => XMMWORD,
            _ if ty.is_float() => SCALAR,
            _ if self.module.types.store_size(ty) > 16 => YMMWORD,
            _ => XMMWORD,
        }
    }

    /// The instruction that gives a value, if it has this opcode.
    #[inline]
    pub(super) fn made_by(&self, value: Value, op: Op) -> Option<InstId> {
        value.as_local().filter(|&id| self.f[id].op == op)
    }

    /// The operands of a binary instruction that only the root, or something that it absorbs, uses.
    #[inline]
    pub(super) fn absorb(&self, value: Value, op: Op) -> Option<(Value, Value)> {
        let id = self.made_by(value, op).filter(|&id| self.b.use_count(id) == 1 && self.is_near(id))?;
        Some((self.f.operand(id, 0), self.f.operand(id, 1)))
    }

    /// Whether an instruction is in the root's block.
    #[inline]
    pub(super) fn is_near(&self, id: InstId) -> bool {
        self.f.block_of(id) == self.f.block_of(self.b.root())
    }

    /// An integer or pointer constant that needs no linker, extended by its sign unless it is an `i1`.
    #[inline]
    pub(super) fn number_of(&self, value: Value) -> Option<i64> {
        match value.kind() {
            ValueKind::SmallInt { width, value } => Some(if width == 1 { value & 1 } else { value }),
            ValueKind::Constant(_) if value == Value::NULL => Some(0),
            ValueKind::Constant(_) if self.class_of(self.type_of(value)).bank == 0 => {
                Symbolic::of(self.module, value)?.as_number()
            }
            _ => None,
        }
    }

    #[inline]
    pub(super) fn immediate(&self, value: Value) -> Option<i32> {
        self.number_of(value)?.try_into().ok()
    }

    /// Whether every bit above an integer is zero in its register.
    #[inline]
    pub(super) fn is_zero_extended(&self, value: Value) -> bool {
        use Op::*;
        value.as_local().is_some_and(|id| match self.f[id].op {
            Load(_) => true,
            Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr | UDiv | SDiv | URem | SRem | ZExt | SExt | Select => {
                self.f[id].ty == Type::I32
            }
            _ => false,
        })
    }

    /// An earlier value whose register holds this one too.
    #[inline]
    pub(super) fn resolve(&self, mut value: Value) -> Value {
        for _ in 0..FREE_CASTS {
            let Some(id) = value.as_local() else { break };
            let is_free = match self.f[id].op {
                Op::PtrToInt | Op::PtrToAddr | Op::IntToPtr | Op::AddrSpaceCast => true,
                Op::Bitcast => self.f[id].ty.is_vector(),
                Op::Trunc => self.f[id].ty.is_int() && self.f[id].ty != Type::I1,
                Op::ZExt => self.f[id].ty.is_int() && self.is_zero_extended(self.f.operand(id, 0)),
                _ => false,
            };
            if !is_free {
                break;
            }
            value = self.f.operand(id, 0);
        }
        value
    }

    /// A register that holds a value. Asking is what makes its definition be compiled.
    #[inline]
    pub(super) fn reg(&mut self, value: Value) -> Reg {
        let value = self.resolve(value);
        self.lasting_reg(value).unwrap_or_else(|| {
            let def = self.b.temp(self.class_of(self.type_of(value)));
            self.materialize(def, value);
            def
        })
    }

    /// Puts a value in a given register.
    #[inline]
    pub(super) fn define(&mut self, def: Reg, value: Value) {
        let value = self.resolve(value);
        match self.lasting_reg(value) {
            Some(reg) => self.copy(def, reg),
            None => self.materialize(def, value),
        }
    }

    /// The register of a value that is not made afresh at each use.
    #[inline]
    fn lasting_reg(&mut self, value: Value) -> Option<Reg> {
        let id = value.as_local()?;
        if let Some(reg) = self.b.asked(id) {
            return Some(reg);
        }
        match self.f[id].op {
            Op::Alloca(..) | Op::Gep(_) if self.in_frame(value).is_some() => return None,
            Op::ExtractValue => return Some(self.part(id)),
            _ => {}
        }
        let class = self.class_of(self.f[id].ty);
        let reg = self.b.temp(class);
        // A phi takes its value from the next register, which each edge sets.
        if self.f[id].op == Op::Phi {
            self.b.merged_temp(class);
        }
        Some(self.b.ask(id, reg))
    }

    /// The register for the part of a result that an `extractvalue` names.
    fn part(&mut self, extract: InstId) -> Reg {
        let index = self.number_of(self.f.operand(extract, 1)).unwrap_or(0) as usize;
        let Some(whole) = self.f.operand(extract, 0).as_local() else {
            self.refuse("a part of a constant");
            return self.b.temp(DWORD);
        };
        self.ask_for_parts(whole);
        self.b.ask_part(whole, index)
    }

    /// Gives registers to the parts of a result, and so makes its instruction be compiled.
    pub(super) fn ask_for_parts(&mut self, id: InstId) {
        if self.b.asked(id).is_none() {
            let first = Reg::new(self.b.mir.regs.len());
            self.parts_of(&self.f[id].ty).iter().for_each(|&ty| _ = self.b.temp(self.class_of(ty)));
            self.b.ask(id, first);
        }
    }

    /// The register that is wanted for one part of a result, which may be its only one.
    pub(super) fn wanted(&self, id: InstId, part: usize) -> Option<Reg> {
        if self.f[id].ty.is_struct() { self.b.asked_part(id, part) } else { self.b.asked(id) }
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
            None if matches!(value.kind(), ValueKind::Constant(_)) && self.class_of(self.type_of(value)).bank == 1 => {
                Some(self.pooled(value))
            }
            None => None,
        }
    }

    /// The pointer of a load that may as well happen at the root, and that nothing else uses.
    #[inline]
    pub(super) fn foldable_load(&self, value: Value) -> Option<Value> {
        let id = value.as_local()?;
        let ty = self.f[id].ty;
        // Without AVX, a vector operand in memory has to be aligned.
        let suits = |align: ir::Align| !ty.is_vector() || align.bytes() >= 16 || self.processor.vector_bytes() > 16;
        let foldable = matches!(self.f[id].op, Op::Load(access) if suits(access.align))
            && self.b.use_count(id) == 1
            && self.b.sees_same_memory(id)
            && self.is_plain_access(id)
            && ty != Type::I1;
        foldable.then(|| self.f.operand(id, 0))
    }

    #[inline]
    pub(super) fn is_plain_access(&self, id: InstId) -> bool {
        matches!(self.f[id].op, Op::Load(access) | Op::Store(access) if !access.is_atomic())
            && !self.f[id].flags.contains(Flags::VOLATILE)
    }

    /// A register in which an integer has been extended to at least `size` bytes.
    pub(super) fn extended(&mut self, value: Value, size: u8, signed: bool) -> Reg {
        let ty = self.type_of(value);
        if (self.size_of(ty) >= size && ty != Type::I1) || (!signed && self.is_zero_extended(value)) {
            return self.reg(value);
        }
        let def = self.b.temp(integer_class(size));
        self.extend(def, value, size, signed);
        def
    }

    /// Extends an integer to `size` bytes or to four, whichever is more.
    pub(super) fn extend(&mut self, def: Reg, value: Value, size: u8, signed: bool) {
        let (ty, size) = (self.type_of(value), size.max(4));
        if let Some(constant) = self.number_of(value) {
            let unused = 64 - ty.int_width().unwrap_or(64);
            let extended =
                if signed { constant << unused >> unused } else { ((constant as u64) << unused >> unused) as i64 };
            return self.push(number(def, size, extended));
        }
        let source = self.source(value);
        let extension = match (self.size_of(ty), signed) {
            (_, true) if ty == Type::I1 => {
                let bit = self.compute(DWORD, inst(&x86::MOVZX_8, 4).second(source));
                inst(&x86::NEG, size).first(bit)
            }
            (1, true) => inst(&x86::MOVSX_8, size).second(source),
            (2, true) => inst(&x86::MOVSX_16, size).second(source),
            (_, true) => inst(&x86::MOVSXD, 8).second(source),
            (1, false) => inst(&x86::MOVZX_8, 4).second(source),
            (2, false) => inst(&x86::MOVZX_16, 4).second(source),
            (_, false) => inst(&x86::MOV, 4).second(source),
        };
        self.push(extension.def(def));
    }

    pub(super) fn constant(&mut self, size: u8, value: i64) -> Reg {
        self.compute(integer_class(size), number(Reg::NONE, size, value))
    }

    /// A constant that goes in a vector register, in the pool.
    pub(super) fn pooled(&mut self, value: Value) -> Address {
        let size = self.module.types.store_size(self.type_of(value)).next_power_of_two() as usize;
        let (mut bytes, mut fields) = ([0; 32], Vec::new());
        let written = write_constant(self.module, value, &mut bytes, 0, &mut fields);
        self.or_refuse(written, ());
        if !fields.is_empty() {
            self.refuse("a constant vector of addresses");
        }
        self.out.pool.constant(&bytes[..size.max(self.class_of(self.type_of(value)).bytes.into())])
    }

    /// Makes a constant, or an address in the frame.
    fn materialize(&mut self, def: Reg, value: Value) {
        let ty = self.type_of(value);
        let class = self.class_of(ty);
        if let Some(constant) = self.number_of(value) {
            self.push(number(def, class.bytes, constant));
        } else if let Some(address) = self.in_frame(value) {
            self.push(inst(&x86::LEA, self.word).def(def).memory(address));
        } else if class.bank == 0 {
            self.symbol_address(def, value);
        } else if self.module.is_zero(value) || self.module.is_undef_or_poison(value) {
            self.push(inst(&x86::ZERO, class.bytes).def(def));
        } else {
            let address = self.pooled(value);
            self.push(inst(moves(class).0, class.bytes).def(def).memory(address));
        }
    }
}

impl<'a> Selector<'a> {
    /// The fields of a flat struct, or else the type itself.
    pub(super) fn parts_of<'t>(&self, ty: &'t Type) -> &'t [Type]
    where
        'a: 't,
    {
        match *ty {
            Type::VOID => &[],
            _ => self.module.types.as_struct(*ty).map_or(std::slice::from_ref(ty), |body| &body.fields),
        }
    }
}
