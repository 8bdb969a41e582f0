//! Integer arithmetic and casts. Narrow operations are done at 32 bits wherever that gives the same low bits.
//!
//! Most methods give their last instruction without its result, for the caller to add.

use codegen::mir::{Bank, Reg};
use codegen::select::integer_class;
use codegen::select::prelude::*;
use ir::{InstId, IntPredicate, Intrinsic, Op, Type, Value};

use super::Selector;
use super::value::{Extension, extended_number};
use crate::immediate::{self, low_bits};
use crate::inst::{ADD, ADDS, Arithmetic, Inst, Operands, SUB, SUBS, inst, shaped};
use crate::registers::{SCALAR, W, ZERO, cc};
use crate::table::{self as a64, Row, Shape, extension};

/// A logical instruction: on a shifted register, on its complement, and on a mask.
pub struct Logic(pub [&'static Row; 3]);

static AND: Logic = Logic([&a64::AND, &a64::BIC, &a64::AND_IMM]);
static ORR: Logic = Logic([&a64::ORR, &a64::ORN, &a64::ORR_IMM]);
static EOR: Logic = Logic([&a64::EOR, &a64::EON, &a64::EOR_IMM]);
pub static TST: Logic = Logic([&a64::TST, &a64::TST_NOT, &a64::TST_IMM]);

impl Selector<'_> {
    pub(super) fn integer_binary(&mut self, def: Reg, id: InstId, left: Value, right: Value) {
        let (op, size) = (self.f[id].op, self.size_of(self.f[id].ty).max(4));
        let (left, right) = if op.is_commutative() { self.commute(left, right) } else { (left, right) };
        let last = match op {
            Op::Add => self.sum(size, left, right),
            Op::Sub => self.difference(size, left, right),
            Op::Mul => self.product(size, left, right),
            Op::Shl | Op::LShr | Op::AShr => self.shift(op, size, left, right),
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => self.divide(op, size, left, right),
            Op::And => {
                self.extracted_field(size, left, right).unwrap_or_else(|| self.logic_on(&AND, size, left, right))
            }
            Op::Or => self.inserted_field(size, left, right).unwrap_or_else(|| self.logic_on(&ORR, size, left, right)),
            _ if self.number_of(right) == Some(-1) => {
                let (inner, shift) = self.shifted(left, true).unwrap_or((left, 0));
                inst(&a64::MVN, size).second(self.reg(inner)).with(shift)
            }
            _ => self.logic_on(&EOR, size, left, right),
        };
        self.push(last.def(def));
    }

    /// Puts second the operand that an instruction can take more of.
    #[inline]
    pub(super) fn commute(&self, left: Value, right: Value) -> (Value, Value) {
        if right.is_constant() {
            return (left, right);
        }
        let is_absorbed = |value| {
            self.shifted(value, true).is_some() || self.widened(value).is_some() || self.complemented(value).is_some()
        };
        if left.is_constant() || (self.policy.optimize && is_absorbed(left) && !is_absorbed(right)) {
            (right, left)
        } else {
            (left, right)
        }
    }

    /// What a shift by a number shifts, and the fields that say so in an operand.
    #[inline]
    pub(super) fn shifted(&self, value: Value, may_rotate: bool) -> Option<(Value, u32)> {
        let (id, bits) = (value.as_local()?, self.bits_of(value));
        let (kind, inner, amount) = match (self.f[id].op, self.f.operands(id)) {
            (Op::Shl, &[inner, amount]) => (0, inner, self.number_of(amount)?),
            (Op::LShr, &[inner, amount]) if bits >= 32 || self.is_zero_extended(inner) => {
                (1, inner, self.number_of(amount)?)
            }
            (Op::AShr, &[inner, amount]) if bits >= 32 => (2, inner, self.number_of(amount)?),
            (Op::Call(_), _) if may_rotate => {
                let (inner, amount) = self.rotation(id)?;
                (3, inner, amount.into())
            }
            _ => return None,
        };
        let is_absorbed = self.b.use_count(id) == 1 && self.is_near(id) && (0..bits.into()).contains(&amount);
        is_absorbed.then_some((inner, kind << 22 | (amount as u32) << 10))
    }

    /// What a call rotates by a number, and how far to the right.
    fn rotation(&self, id: InstId) -> Option<(Value, u32)> {
        let (intrinsic, &[high, low, amount]) = (self.f.intrinsic(self.module, id)?, self.f.args(id)) else {
            return None;
        };
        let right = match intrinsic {
            Intrinsic::Fshr if high == low => self.number_of(amount)?,
            Intrinsic::Fshl if high == low => self.number_of(amount)?.wrapping_neg(),
            _ => return None,
        };
        Some((high, right as u32 % self.bits_of(high)))
    }

    /// The same for an extension that is not free, which may be shifted a little.
    fn widened(&self, value: Value) -> Option<(Value, u32)> {
        let (inner, amount) = match self.absorb(value, Op::Shl) {
            Some((inner, amount)) if let Some(amount @ 0..=4) = self.number_of(amount) => (inner, amount as u32),
            _ => (value, 0),
        };
        let Extension { source, bytes, signed } = self.extension_of(inner)?;
        let is_worth = self.b.use_count(inner.as_local()?) == 1
            && self.resolve(inner) == inner
            && self.movable_load(source).is_none();
        is_worth.then_some((source, extension(bytes, signed) | amount << 10))
    }

    fn complemented(&self, value: Value) -> Option<Value> {
        self.absorb(value, Op::Xor).filter(|&(_, ones)| self.number_of(ones) == Some(-1)).map(|(inner, _)| inner)
    }

    /// A sum, a difference or a comparison at `size`.
    #[inline]
    pub(super) fn arithmetic(&mut self, forms: &Arithmetic, size: u8, left: Value, right: Value) -> Inst {
        if let Some(with_number) = self.number_of(right).and_then(|number| forms.with_number(size, number)) {
            return with_number.first(self.reg(left));
        }
        if let Some((source, fields)) = self.widened(right) {
            return inst(forms.extended, size).first(self.reg(left)).second(self.reg(source)).with(fields);
        }
        let (inner, shift) = self.shifted(right, false).unwrap_or((right, 0));
        inst(forms.shifted, size).first(self.reg_or_zero(left)).second(self.reg(inner)).with(shift)
    }

    pub(super) fn add_number(&mut self, reg: Reg, size: u8, number: i64) -> Inst {
        let low = number % 0x1000;
        match [number, number - low, low].map(|part| ADD.with_number(size, part)) {
            [Some(whole), ..] => whole.first(reg),
            [_, Some(high), Some(low)] if immediate::moves(number as u64, size).len() > 1 => {
                low.first(self.compute(integer_class(size), high.first(reg)))
            }
            _ => inst(&a64::ADD, size).first(reg).second(self.constant(size, number)),
        }
    }

    fn sum(&mut self, size: u8, left: Value, right: Value) -> Inst {
        if let Some(number) = self.number_of(right) {
            let left = self.reg(left);
            return self.add_number(left, size, number);
        }
        for (addend, other) in [(left, right), (right, left)] {
            if let Some(fused) = self.multiply_add(size, other, addend, false) {
                return fused;
            }
            if let Some(condition) = self.counted_condition(other) {
                let addend = self.reg(addend);
                let cond = self.condition(condition);
                return inst(&a64::CSINC, size).first(addend).second(addend).cond(cond.inverse());
            }
        }
        self.arithmetic(&ADD, size, left, right)
    }

    /// The comparison that a value is one for where it holds, and zero where it does not.
    fn counted_condition(&self, value: Value) -> Option<Value> {
        let id = self.made_by(value, Op::ZExt).filter(|&id| self.b.use_count(id) == 1 && self.is_near(id))?;
        Some(self.f.operand(id, 0)).filter(|&condition| self.is_near_compare(condition))
    }

    fn difference(&mut self, size: u8, left: Value, right: Value) -> Inst {
        self.multiply_add(size, right, left, true).unwrap_or_else(|| self.arithmetic(&SUB, size, left, right))
    }

    /// With a number, nothing is left above a narrow result that was not in that number.
    pub(super) fn logic_on(
        &mut self,
        &Logic([plain, inverted, masked]): &Logic,
        size: u8,
        left: Value,
        right: Value,
    ) -> Inst {
        if let Some(number) = self.number_of(right) {
            let mask = number as u64 & low_bits(self.bits_of(right));
            // A write of 32 bits clears the rest.
            let size = if mask >> 32 == 0 && (*plain == a64::AND || *plain == a64::TST) { 4 } else { size };
            let first = self.reg(left);
            return match immediate::mask(mask, size) {
                Some(fields) => inst(masked, size).first(first).with(fields),
                None if mask == low_bits(32) && size == 4 && *plain == a64::AND => inst(&a64::MOV, 4).second(first),
                None if *plain == a64::TST && mask == low_bits(32) => inst(plain, 4).first(first).second(first),
                None => inst(plain, size).first(first).second(self.constant(size, mask as i64)),
            };
        }
        let (row, right) = self.complemented(right).map_or((plain, right), |inner| (inverted, inner));
        let (inner, shift) = self.shifted(right, true).unwrap_or((right, 0));
        inst(row, size).first(self.reg(left)).second(self.reg(inner)).with(shift)
    }

    fn shift(&mut self, op: Op, size: u8, value: Value, count: Value) -> Inst {
        if let Some(amount) = self.number_of(count) {
            return self.shift_by(op, size, value, amount as u32 % self.bits_of(value));
        }
        let shift = match op {
            Op::Shl => inst(&a64::LSL, size).first(self.reg(value)),
            Op::LShr => inst(&a64::LSR, size).first(self.extended(value, 4, false)),
            _ => inst(&a64::ASR, size).first(self.extended(value, 4, true)),
        };
        shift.second(self.reg(self.shift_count(count, size)))
    }

    fn divide(&mut self, op: Op, size: u8, left: Value, right: Value) -> Inst {
        let signed = matches!(op, Op::SDiv | Op::SRem);
        let [dividend, divisor] = [left, right].map(|value| self.extended(value, size, signed));
        let division = inst(if signed { &a64::SDIV } else { &a64::UDIV }, size).first(dividend).second(divisor);
        if matches!(op, Op::UDiv | Op::SDiv) {
            return division;
        }
        let quotient = self.compute(integer_class(size), division);
        inst(&a64::MSUB, size).first(quotient).second(divisor).third(dividend)
    }

    pub(super) fn cast(&mut self, def: Reg, op: Op, ty: Type, value: Value) {
        match op {
            Op::ZExt | Op::SExt => self.extend(def, value, self.size_of(ty), op == Op::SExt),
            Op::Trunc if ty == Type::I1 => {
                let whole = self.reg(value);
                self.keep_lowest_bit(def, whole);
            }
            Op::FpExt | Op::FpTrunc | Op::FpToSi | Op::FpToUi | Op::SiToFp | Op::UiToFp => {
                self.convert(def, op, ty, value)
            }
            _ if self.class_of(ty).bank == self.class_of(self.type_of(value)).bank => self.define(def, value),
            _ if let Some(load) = self.movable_load(value) => {
                let address = self.access(load.pointer, self.bytes_of(ty));
                self.load_from(def, ty, address);
            }
            _ => {
                let transfer = self.transfer(self.class_of(ty).bank, self.bytes_of(ty)).first(self.reg(value));
                self.push(transfer.def(def));
            }
        }
    }

    /// The instruction that moves a scalar to a register of this bank from one of the other.
    pub(super) fn transfer(&self, to: Bank, bytes: u8) -> Inst {
        match (to == Bank::General, bytes >= 8) {
            (true, false) => inst(&a64::FMOV_TO_W, 4),
            (true, true) => inst(&a64::FMOV_TO_X, 8),
            (false, false) => inst(&a64::FMOV_FROM_W, 4),
            (false, true) => inst(&a64::FMOV_FROM_X, 8),
        }
    }

    /// An intrinsic with one integer result.
    pub(super) fn integer_intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Option<Inst> {
        let (size, bits) = (self.register_size(args[0]), self.bits_of(args[0]));
        let (class, spare) = (integer_class(size), 8 * u32::from(size) - bits);
        Some(match (intrinsic, args) {
            (Intrinsic::Ctlz, &[value, _]) => {
                let zeros = inst(&a64::CLZ, size).first(self.extended(value, 4, false));
                if spare == 0 { zeros } else { SUB.with_number(4, spare.into())?.first(self.compute(W, zeros)) }
            }
            (Intrinsic::Cttz, &[value, _]) => {
                let mut reg = self.reg(value);
                if spare > 0 {
                    reg = self.compute(W, inst(&a64::ORR_IMM, 4).first(reg).with(immediate::mask(1 << bits, 4)?));
                }
                inst(&a64::CLZ, size).first(self.compute(class, inst(&a64::RBIT, size).first(reg)))
            }
            (Intrinsic::Bitreverse, &[value]) => {
                let reversed = inst(&a64::RBIT, size).first(self.reg(value));
                if spare == 0 {
                    reversed
                } else {
                    inst(&a64::UBFM, 4).first(self.compute(W, reversed)).bitfield(spare, 31)
                }
            }
            (Intrinsic::Bswap, &[value]) => {
                inst([&a64::REV16, &a64::REV_W, &a64::REV_X][bits.ilog2() as usize - 4], size).first(self.reg(value))
            }
            (Intrinsic::Ctpop, &[value]) => {
                let moved = self.transfer(Bank::Vector, size).first(self.extended(value, 4, false));
                let steps = [&a64::CNT, &a64::ADDV].map(|row| shaped(row, Shape::half(1)));
                let start = self.compute(SCALAR, moved);
                let sum = steps.into_iter().fold(start, |reg, step| self.compute(SCALAR, step.first(reg)));
                self.transfer(Bank::General, 4).first(sum)
            }
            (Intrinsic::Abs, &[value, _]) => {
                let value = self.extended(value, 4, true);
                self.push(inst(&a64::CMP_IMM, size).first(value));
                inst(&a64::CSNEG, size).first(value).second(value).cond(cc::PL)
            }
            (Intrinsic::Smin, &[left, right]) => self.extreme(IntPredicate::Slt, left, right),
            (Intrinsic::Smax, &[left, right]) => self.extreme(IntPredicate::Sgt, left, right),
            (Intrinsic::Umin, &[left, right]) => self.extreme(IntPredicate::Ult, left, right),
            (Intrinsic::Umax, &[left, right]) => self.extreme(IntPredicate::Ugt, left, right),
            (Intrinsic::Fshl | Intrinsic::Fshr, &[high, low, count]) => {
                self.funnel(intrinsic == Intrinsic::Fshl, high, low, count)
            }
            _ => return None,
        })
    }

    /// The operand that stands in this relation to the other.
    fn extreme(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Inst {
        let (left, right) = if left.is_constant() { (right, left) } else { (left, right) };
        let (size, signed) = (self.register_size(left), predicate.is_signed());
        let number = self
            .number_of(right)
            .map(|number| extended_number(number, self.bits_of(right), signed || self.bits_of(right) >= 32));
        let first = self.extended(left, 4, signed);
        let second = if number == Some(0) { ZERO } else { self.extended(right, 4, signed) };
        let compare = number.and_then(|number| crate::inst::CMP.with_number(size, number));
        self.push(compare.unwrap_or(inst(&a64::CMP, size).second(second)).first(first));
        inst(&a64::CSEL, size).first(first).second(second).cond(crate::registers::condition_of(predicate))
    }

    fn funnel(&mut self, is_left: bool, high: Value, low: Value, count: Value) -> Inst {
        let (size, bits) = (self.register_size(high), self.bits_of(high));
        let (class, is_rotation) = (integer_class(size), high == low);
        let high = self.reg(high);
        let low = if is_rotation { high } else { self.reg(low) };
        if let Some(count) = self.number_of(count) {
            let right = if is_left { count.wrapping_neg() } else { count } as u32 % bits;
            return inst(&a64::EXTR, size)
                .first(high)
                .second(if is_left && right == 0 { high } else { low })
                .with(right << 10);
        }
        let count = self.reg(self.shift_count(count, size));
        if is_rotation {
            let right = if is_left { self.compute(W, inst(&a64::NEG, 4).second(count)) } else { count };
            return inst(&a64::ROR, size).first(high).second(right);
        }
        // The other half moves by one and then by the rest, since it may have to move out altogether.
        let (own, other, by_one) = if is_left {
            (inst(&a64::LSL, size).first(high), &a64::LSR, inst(&a64::UBFM, size).first(low).bitfield(1, bits - 1))
        } else {
            (inst(&a64::LSR, size).first(low), &a64::LSL, inst(&a64::ADD, size).first(high).second(high))
        };
        let (rest, started) = (self.compute(W, inst(&a64::MVN, 4).second(count)), self.compute(class, by_one));
        let parts =
            [own.second(count), inst(other, size).first(started).second(rest)].map(|part| self.compute(class, part));
        inst(&a64::ORR, size).first(parts[0]).second(parts[1])
    }

    /// A sum or a difference with its overflow. It leaves the flags as it set them.
    pub(super) fn checked_sum(&mut self, id: InstId, subtracts: bool, left: Value, right: Value) {
        let (left, right) = if subtracts { (left, right) } else { self.commute(left, right) };
        let operation = self.arithmetic(if subtracts { &SUBS } else { &ADDS }, self.register_size(left), left, right);
        self.push_for_flags(operation, self.wanted(id, 0));
        self.set_overflow(id);
    }

    /// Adds an instruction that sets the flags, whether its result is wanted or not.
    fn push_for_flags(&mut self, operation: Inst, def: Option<Reg>) {
        self.push(def.map_or(operation.with(crate::registers::code(ZERO)), |def| operation.def(def)));
    }

    pub(super) fn set_overflow(&mut self, id: InstId) {
        if let (Some(def), Some(cond)) = (self.wanted(id, 1), self.second_result_in_flags(id)) {
            self.push(inst(&a64::CSET, 4).def(def).cond(cond.inverse()));
        }
    }

    pub(super) fn double_word_sum(&mut self, id: InstId, subtracts: bool, left: [Value; 2], right: [Value; 2]) {
        let (forms, with_carry) = if subtracts { (&SUBS, &a64::SBC) } else { (&ADDS, &a64::ADC) };
        let low = self.arithmetic(forms, 8, left[0], right[0]);
        let high = self.wanted(id, 1).map(|def| {
            inst(with_carry, 8).def(def).first(self.reg_or_zero(left[1])).second(self.reg_or_zero(right[1]))
        });
        self.push_for_flags(low, self.wanted(id, 0));
        if let Some(high) = high {
            self.push(high);
        }
    }
}
