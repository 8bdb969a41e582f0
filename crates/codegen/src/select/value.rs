//! Values in registers.
//!
//! Constants and the addresses of stack slots are made afresh at each use, so they never occupy a register for long.

use std::ops::Deref;

use ir::view::Load;
use ir::{Flags, InstId, Module, Op, Type, Value, ValueKind};

use super::address::frame_place;
use super::{Builder, Input, parts_of};
use crate::constant::{Symbolic, write_constant};
use crate::mir::{Bank, Class, Opcode, Reg};
use crate::{Referent, Unsupported};

/// How many casts that need no instruction are looked through at a time.
pub const FREE_CASTS: usize = 4;
/// No register is wider.
const WIDEST_REGISTER: usize = 64;

/// The class for an integer of `size` bytes. Moving one of up to 32 bits clears the upper half of its register.
#[inline]
pub const fn integer_class(size: u8) -> Class {
    Class { bank: Bank::General, bytes: if size > 4 { 8 } else { 4 } }
}

pub trait Values<'a>: Deref<Target = Input<'a>> + Sized {
    type Op: Opcode;

    fn builder(&self) -> &Builder<Self::Op>;
    fn builder_mut(&mut self) -> &mut Builder<Self::Op>;

    /// The class for a legal type, where a pointer has `word` bytes.
    fn class_for(module: &Module, word: u8, ty: Type) -> Class;

    /// Whether every bit above an integer is zero in its register.
    fn is_zero_extended(&self, value: Value) -> bool;

    /// Whether a pointer is to a fixed place in a stack slot, near enough to be made afresh.
    #[inline]
    fn is_in_frame(&self, pointer: Value) -> bool {
        frame_place(self.module, self.f, self.builder(), pointer).is_some()
    }

    /// Makes a constant, or such a pointer.
    fn materialize(&mut self, def: Reg, value: Value);

    /// Extends an integer to `size` bytes or to four, whichever is more.
    fn extend(&mut self, def: Reg, value: Value, size: u8, signed: bool);

    #[inline]
    fn type_of(&self, value: Value) -> Type {
        self.f.type_of(self.module, value)
    }

    #[inline]
    fn class_of(&self, ty: Type) -> Class {
        Self::class_for(self.module, self.word, ty)
    }

    /// The size in bytes of a legal integer or pointer.
    #[inline]
    fn size_of(&self, ty: Type) -> u8 {
        ty.int_width().map_or(self.word, |width| width.div_ceil(8) as u8)
    }

    /// The integer type that is as wide as a pointer.
    fn word_type(&self) -> Type {
        Type::int(8 * u32::from(self.word))
    }

    /// The fields of a flat struct, or else the type itself.
    fn parts_of<'t>(&self, ty: &'t Type) -> &'t [Type]
    where
        'a: 't,
    {
        parts_of(self.module, ty)
    }

    /// An integer or pointer constant that needs no linker, extended by its sign unless it is an `i1`.
    #[inline]
    fn number_of(&self, value: Value) -> Option<i64> {
        match value.kind() {
            ValueKind::SmallInt { width, value } => Some(if width == 1 { value & 1 } else { value }),
            ValueKind::Constant(_) if value == Value::NULL => Some(0),
            ValueKind::Constant(_) if self.class_of(self.type_of(value)).is_general() => {
                Symbolic::of(self.module, value)?.as_number()
            }
            _ => None,
        }
    }

    /// Whether a value is the address of a thread-local variable. To make one may call a routine or change the flags.
    fn is_thread_local(&self, value: Value) -> bool {
        let value = self.resolve(value);
        matches!(value.kind(), ValueKind::Global(_) | ValueKind::Constant(_))
            && matches!(
                Symbolic::of(self.module, value),
                Some(Symbolic { plus: Some(Referent::Global(id)), .. }) if self.module.global(id).tls.is_some()
            )
    }

    // What may be folded.

    /// The instruction that gives a value, if it has this opcode.
    #[inline]
    fn made_by(&self, value: Value, op: Op) -> Option<InstId> {
        value.as_local().filter(|&id| self.f[id].op == op)
    }

    /// The operands of a binary instruction that only the root, or something that it absorbs, uses.
    #[inline]
    fn absorb(&self, value: Value, op: Op) -> Option<(Value, Value)> {
        let id = self.made_by(value, op).filter(|&id| self.builder().use_count(id) == 1 && self.is_near(id))?;
        Some((self.f.operand(id, 0), self.f.operand(id, 1)))
    }

    /// Whether an instruction is in the root's block.
    #[inline]
    fn is_near(&self, id: InstId) -> bool {
        self.f.block_of(id) == self.f.block_of(self.builder().root())
    }

    /// The load that gives a value, if it may as well happen at the root, and nothing else uses it.
    #[inline]
    fn movable_load(&self, value: Value) -> Option<Load> {
        let (id, b) = (value.as_local()?, self.builder());
        let is_movable = matches!(self.f[id].op, Op::Load(_))
            && b.use_count(id) == 1
            && b.sees_same_memory(id)
            && self.is_plain_access(id);
        if is_movable { self.f.as_load(id) } else { None }
    }

    /// Whether an instruction is a load or a store, and neither atomic nor volatile.
    #[inline]
    fn is_plain_access(&self, id: InstId) -> bool {
        matches!(self.f[id].op, Op::Load(access) | Op::Store(access) if !access.is_atomic())
            && !self.f[id].flags.contains(Flags::VOLATILE)
    }

    // Registers.

    /// An earlier value whose register holds this one too.
    #[inline]
    fn resolve(&self, mut value: Value) -> Value {
        let f = self.f;
        for _ in 0..FREE_CASTS {
            let Some(id) = value.as_local() else { break };
            let is_free = match f[id].op {
                Op::PtrToInt | Op::PtrToAddr | Op::IntToPtr | Op::AddrSpaceCast => true,
                Op::Bitcast => f[id].ty.is_vector(),
                Op::ShuffleVector => self.only_resizes(id),
                Op::Trunc => f[id].ty.is_int() && f[id].ty != Type::I1,
                Op::ZExt => f[id].ty.is_int() && self.is_zero_extended(f.operand(id, 0)),
                _ => false,
            };
            if !is_free {
                break;
            }
            value = f.operand(id, 0);
        }
        value
    }

    /// Whether a shuffle takes the low half of a vector, or gives it a high half that may hold anything.
    fn only_resizes(&self, shuffle: InstId) -> bool {
        let &[first, second, mask] = self.f.operands(shuffle) else { return false };
        let takes_low_half = || self.module.element(mask, 0).is_some_and(|index| self.module.is_zero(index));
        self.type_of(first) != self.f[shuffle].ty && self.module.is_undef_or_poison(second) && takes_low_half()
    }

    /// A register that holds a value. Asking is what makes its definition be compiled.
    #[inline]
    fn reg(&mut self, value: Value) -> Reg {
        let value = self.resolve(value);
        lasting_reg(self, value).unwrap_or_else(|| {
            let def = self.temp_for(self.type_of(value));
            self.materialize(def, value);
            def
        })
    }

    /// Puts a value in a given register.
    #[inline]
    fn define(&mut self, def: Reg, value: Value) {
        let value = self.resolve(value);
        match lasting_reg(self, value) {
            Some(reg) => self.copy(def, reg),
            None => self.materialize(def, value),
        }
    }

    /// A register in which an integer has been extended to at least `size` bytes.
    fn extended(&mut self, value: Value, size: u8, signed: bool) -> Reg {
        let ty = self.type_of(value);
        if (self.size_of(ty) >= size && ty != Type::I1) || (!signed && self.is_zero_extended(value)) {
            return self.reg(value);
        }
        let def = self.builder_mut().temp(integer_class(size));
        self.extend(def, value, size, signed);
        def
    }

    /// Gives registers to the parts of a result, and so makes its instruction be compiled.
    fn ask_for_parts(&mut self, id: InstId) {
        let Input { module, f, word, .. } = **self;
        self.builder_mut().ask_for_parts(module, f, id, |ty| Self::class_for(module, word, ty));
    }

    /// The register that is wanted for one part of a result, which may be its only one.
    fn wanted(&self, id: InstId, part: usize) -> Option<Reg> {
        if self.f[id].ty.is_struct() { self.builder().asked_part(id, part) } else { self.builder().asked(id) }
    }

    #[inline]
    fn temp_for(&mut self, ty: Type) -> Reg {
        let class = self.class_of(ty);
        self.builder_mut().temp(class)
    }

    /// `def`, or a register for a result that nothing wants.
    fn or_temp(&mut self, def: Reg, ty: Type) -> Reg {
        if def.is_some() { def } else { self.temp_for(ty) }
    }

    /// At least one of the registers is virtual.
    #[inline]
    fn copy(&mut self, to: Reg, from: Reg) {
        let b = self.builder_mut();
        let class = |reg: Reg| reg.is_virtual().then(|| b.mir.regs[reg].class);
        let class = match (class(to), class(from)) {
            (Some(to), Some(from)) => Class { bytes: to.bytes.min(from.bytes), ..to },
            (to, from) => to.or(from).unwrap_or_default(),
        };
        b.push(Self::Op::copy(to, from, class));
    }

    /// Copies what an instruction left in a physical register to `def`, if anything wants it.
    fn take(&mut self, def: Option<Reg>, from: Reg) {
        if let Some(def) = def
            && def.is_some()
        {
            self.copy(def, from);
        }
    }

    // What the linker provides.

    /// The offset in the pool of a constant that goes in a vector register.
    fn pool_offset(&mut self, value: Value) -> u32 {
        let ty = self.type_of(value);
        let size = (self.module.types.store_size(ty).next_power_of_two() as usize).max(self.class_of(ty).bytes.into());
        let (mut bytes, mut fields) = ([0; WIDEST_REGISTER], Vec::new());
        let written = write_constant(self.module, value, &mut bytes, 0, &mut fields);
        self.or_refuse(written, ());
        if !fields.is_empty() {
            self.refuse("a constant vector of addresses");
        }
        self.builder_mut().pool.constant(&bytes[..size])
    }

    // Refusals.

    #[cold]
    fn refuse(&mut self, what: impl Into<String>) {
        self.builder_mut().refuse(what);
    }

    /// What succeeded, or a stand-in after noting why not.
    fn or_refuse<T>(&mut self, result: Result<T, Unsupported>, stand_in: T) -> T {
        result.unwrap_or_else(|refusal| {
            self.refuse(refusal.what);
            stand_in
        })
    }
}

/// The register of a value that is not made afresh at each use.
#[inline]
fn lasting_reg<'a, S: Values<'a>>(s: &mut S, value: Value) -> Option<Reg> {
    let id = value.as_local()?;
    if let Some(reg) = s.builder().asked(id) {
        return Some(reg);
    }
    if matches!(s.f[id].op, Op::Alloca(..) | Op::Gep(_)) && s.is_in_frame(value) {
        return None;
    }
    let Input { module, f, word, .. } = **s;
    Some(s.builder_mut().ask(module, f, id, |ty| S::class_for(module, word, ty)))
}
