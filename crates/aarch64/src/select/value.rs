//! Values as operands: in a register, extended, or as the zero register.

use codegen::constant::write_constant;
use codegen::mir::{Class, Reg};
use codegen::select::address::frame_place;
use codegen::select::prelude::*;
use codegen::select::{Builder, Values, integer_class};
use ir::{Module, Op, Type, Value};

use super::Selector;
use crate::immediate::{self, low_bits};
use crate::inst::{self, Address, Anchor, Inst, Operands, inst, number, shaped};
use crate::registers::{QUAD, SCALAR, W, X, ZERO};
use crate::table::{self as a64, Shape};

/// An integer that is made from the low bytes of another.
#[derive(Clone, Copy)]
pub struct Extension {
    pub source: Value,
    pub bytes: u8,
    pub signed: bool,
}

/// A number of `bits` bits, extended.
pub fn extended_number(number: i64, bits: u32, signed: bool) -> i64 {
    if signed { number << (64 - bits) >> (64 - bits) } else { number & low_bits(bits) as i64 }
}

/// The instruction that extends the low bits of a register to `size` bytes.
#[inline]
pub fn extension(from: Reg, bits: u32, size: u8, signed: bool) -> Inst {
    match (signed, bits) {
        (true, _) => inst(&a64::SBFM, size).first(from).bitfield(0, bits - 1),
        (false, 32) => inst(&a64::MOV, 4).second(from),
        (false, _) => inst(&a64::UBFM, 4).first(from).bitfield(0, bits - 1),
    }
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
    fn class_for(_: &Module, _: u8, ty: Type) -> Class {
        match ty {
            Type::I64 => X,
            _ if ty.is_ptr() => X,
            _ if ty.is_int() => W,
            _ if ty.is_float() && ty != Type::FP128 => SCALAR,
            _ => QUAD,
        }
    }

    #[inline]
    fn is_zero_extended(&self, value: Value) -> bool {
        use Op::*;
        let Some(id) = value.as_local() else { return false };
        match self.f[id].op {
            Load(_) | ICmp(_) | FCmp(_) | ZExt | LShr | UDiv | URem | ExtractElement => true,
            And if self.f.operand(id, 1).as_small_int().is_some() => true,
            Add | Sub | Mul | And | Or | Xor | Shl | AShr | SDiv | SRem | SExt | Select => self.f[id].ty == Type::I32,
            _ => false,
        }
    }

    fn materialize(&mut self, def: Reg, value: Value) {
        let class = self.class_of(self.type_of(value));
        if let Some(constant) = self.number_of(value) {
            self.push(number(def, class.bytes, constant));
        } else if let Some((slot, offset)) = frame_place(self.module, self.f, self.b, value) {
            self.point_to(def, Address::slot(slot).plus(offset));
        } else if class.is_general() {
            self.symbol_address(def, value, 0);
        } else {
            let constant = self.float_constant(value);
            self.push(constant.def(def));
        }
    }

    fn extend(&mut self, def: Reg, value: Value, size: u8, signed: bool) {
        let (ty, size) = (self.type_of(value), size.max(4));
        let bits = ty.int_width().unwrap_or(64);
        let extension = if let Some(constant) = self.number_of(value) {
            number(def, size, extended_number(constant, bits, signed))
        } else if signed && ty == Type::I1 && self.is_near_compare(value) {
            let cond = self.condition(value);
            inst(&a64::CSETM, size).cond(cond.inverse())
        } else if ty != Type::I1
            && let Some(load) = self.movable_load(value)
        {
            let row = match (signed, size) {
                (false, _) => &a64::LDR,
                (true, 4) => &a64::LDRS_W,
                (true, _) => &a64::LDRS_X,
            };
            let bytes = self.size_of(ty);
            inst(row, bytes).memory(self.access(load.pointer, bytes))
        } else {
            extension(self.reg(value), bits, size, signed)
        };
        self.push(extension.def(def));
    }
}

impl Selector<'_> {
    /// For an operand in which the last register's number means zero.
    #[inline]
    pub(super) fn reg_or_zero(&mut self, value: Value) -> Reg {
        if value.is_constant() && self.number_of(value) == Some(0) { ZERO } else { self.reg(value) }
    }

    pub(super) fn constant(&mut self, size: u8, value: i64) -> Reg {
        self.compute(integer_class(size), number(Reg::NONE, size, value))
    }

    /// The size at which an integer or a pointer is computed with.
    #[inline]
    pub(super) fn register_size(&self, value: Value) -> u8 {
        self.size_of(self.type_of(value)).max(4)
    }

    #[inline]
    pub(super) fn bits_of(&self, value: Value) -> u32 {
        self.type_of(value).int_width().unwrap_or(64)
    }

    /// What a value in the root's block extends, whatever else uses it.
    pub(super) fn extension_of(&self, value: Value) -> Option<Extension> {
        let id = value.as_local()?;
        let (source, bits, signed) = match (self.f[id].op, self.f.operands(id)) {
            (op @ (Op::ZExt | Op::SExt), &[source]) => (source, self.bits_of(source), op == Op::SExt),
            (Op::And, &[source, mask]) => match self.number_of(mask)? {
                0xff => (source, 8, false),
                0xffff => (source, 16, false),
                0xffff_ffff => (source, 32, false),
                _ => return None,
            },
            _ => return None,
        };
        (bits > 1 && self.is_near(id) && !source.is_constant()).then_some(Extension {
            source,
            bytes: bits as u8 / 8,
            signed,
        })
    }

    /// The bytes of a constant that goes in a vector register.
    pub(super) fn constant_bits(&self, value: Value) -> Option<u128> {
        let (mut bytes, mut fields) = ([0; 16], Vec::new());
        if !value.is_constant()
            || write_constant(self.module, value, &mut bytes, 0, &mut fields).is_err()
            || !fields.is_empty()
        {
            return None;
        }
        Some(u128::from_le_bytes(bytes))
    }

    /// The instruction that makes such a constant, not yet given its result.
    fn float_constant(&mut self, value: Value) -> Inst {
        let (ty, bytes) = (self.type_of(value), self.module.types.store_size(self.type_of(value)) as u8);
        // Where a lane may hold anything, it may as well hold what the others do.
        let filled = self.common_lane(value).map_or(value, |lane| self.module.splat(ty, lane));
        let Some(bits) = self.constant_bits(filled) else {
            return inst(&a64::LDR_V, bytes).memory(Address::at(Anchor::Pool, self.pool_offset(value) as i32));
        };
        if bytes == 16 {
            return self.vector_constant(bits);
        }
        let bits = bits as u64;
        if matches!(ty, Type::FLOAT | Type::DOUBLE)
            && let Some(byte) = immediate::float(bits, bytes)
        {
            return inst(&a64::FMOV_IMM, bytes).with(byte << 13);
        }
        if let Some((row, fields)) = immediate::vector(immediate::repeated(bits, 8 * u32::from(bytes))) {
            return shaped(row, Shape::full(8)).with(fields);
        }
        if immediate::moves(bits, 8).len() <= 2 && !(self.policy.is_small && bytes == 8) {
            return inst(&a64::FMOV_FROM_X, 8).first(self.constant(8, bits as i64));
        }
        inst(&a64::LDR_V, 8).memory(Address::at(Anchor::Pool, self.b.pool.constant(&bits.to_le_bytes()) as i32))
    }

    /// What each lane of a constant vector is, but for those that are undefined.
    pub(super) fn common_lane(&self, vector: Value) -> Option<Value> {
        let ty = self.module.types.as_vector(self.type_of(vector)).filter(|_| vector.is_constant())?;
        let lanes = (0..ty.lanes).map(|index| self.module.element(vector, index.into()));
        let mut defined = lanes.filter(|lane| lane.is_none_or(|lane| !self.module.is_undef_or_poison(lane)));
        let first = defined.next()?;
        if defined.all(|lane| lane == first) { first } else { None }
    }

    pub(super) fn vector_constant(&mut self, bits: u128) -> Inst {
        let half = bits as u64;
        if (bits >> 64) as u64 == half {
            if let Some((row, fields)) = immediate::vector(half) {
                return shaped(row, Shape::full(8)).with(fields);
            }
            let lane =
                [2, 4, 8].into_iter().find(|&lane| immediate::repeated(half, 8 * u32::from(lane)) == half).unwrap_or(8);
            let number = half & low_bits(8 * u32::from(lane));
            if immediate::moves(number, 8).len() == 1 {
                return shaped(&a64::DUP, Shape::full(lane)).first(self.constant(8, number as i64));
            }
        }
        inst(&a64::LDR_V, 16).memory(Address::at(Anchor::Pool, self.b.pool.constant(&bits.to_le_bytes()) as i32))
    }
}
