//! Integer arithmetic and casts. Narrow operations are done at 32 bits wherever that gives the same low bits.

use codegen::mir::{Bank, Reg};
use codegen::select::integer_class;
use codegen::select::prelude::*;
use ir::{InstId, Intrinsic, Op, Type, Value};

use super::Selector;
use crate::features::Features;
use crate::inst::{ADD, AND, Address, Arithmetic, Inst, OR, Operands, SUB, Source, XOR, inst, number};
use crate::registers::{DWORD, RAX, RCX, RDX, cc};
use crate::table::{self as x86, Row, Traits};

pub fn arithmetic_forms(op: Op) -> Option<&'static Arithmetic> {
    Some(match op {
        Op::Add => &ADD,
        Op::Sub => &SUB,
        Op::And => &AND,
        Op::Or => &OR,
        Op::Xor => &XOR,
        _ => return None,
    })
}

impl Selector<'_> {
    pub(super) fn integer_binary(&mut self, def: Reg, id: InstId, left: Value, right: Value) {
        let (op, size) = (self.f[id].op, self.size_of(self.f[id].ty));
        let (left, right) = if op.is_commutative() { self.commute(left, right) } else { (left, right) };
        let wide = size.max(4);
        let single = |selector: &mut Self, row, value| inst(row, wide).def(def).first(selector.reg(value));
        let inst = match (op, self.number_of(right)) {
            (Op::Shl | Op::LShr | Op::AShr, _) => return self.shift(def, op, size, left, right),
            (Op::UDiv | Op::SDiv | Op::URem | Op::SRem, _) => return self.divide(def, op, size, left, right),
            (Op::Mul, Some(factor)) => {
                let left = self.reg(left);
                return self.multiply_by(def, wide, left, factor);
            }
            (Op::Mul, None) => inst(&x86::IMUL, wide).def(def).first(self.reg(left)).second(self.whole_source(right)),
            (Op::Xor, Some(-1)) => single(self, &x86::NOT, left),
            (Op::Sub, _) if self.number_of(left) == Some(0) => single(self, &x86::NEG, right),
            (Op::And, Some(0xff)) => inst(&x86::MOVZX_8, 4).def(def).second(self.source(left)),
            (Op::And, Some(0xffff)) => inst(&x86::MOVZX_16, 4).def(def).second(self.source(left)),
            (Op::And, Some(0xffff_ffff)) => inst(&x86::MOV, 4).def(def).second(self.source(left)),
            (Op::And, Some(mask @ 0..0xffff_ffff)) => {
                inst(&x86::AND_IMM, 4).def(def).first(self.reg(left)).imm(mask as i32)
            }
            _ if self.policy.optimize
                && self.is_sum(id)
                && let Some(sum) = self.sum_as_address(left, right) =>
            {
                inst(&x86::LEA, wide).def(def).memory(sum)
            }
            _ if self.is_sum(id) && self.is_returned(id) && self.foldable_load(right).is_none() => {
                let base = self.reg(left);
                let sum = match self.small_number(right) {
                    Some(addend) => Address::based(base, addend),
                    None => Address::indexed(base, self.reg(right), 1),
                };
                inst(&x86::LEA, wide).def(def).memory(sum)
            }
            _ => {
                let forms = if self.is_sum(id) { &ADD } else { arithmetic_forms(op).unwrap_or(&ADD) };
                let inst = self.arithmetic(forms, size, left, right).def(def);
                if inst.op.has_memory() { inst } else { Inst { op: crate::inst::Op { size: wide, ..inst.op }, ..inst } }
            }
        };
        self.push(inst);
    }

    /// Whether a sum of a parameter is returned at once. `lea` then also moves it to the result's register.
    pub(super) fn is_returned(&self, id: InstId) -> bool {
        let is_param = |operand: &Value| operand.as_local().is_some_and(|id| self.f[id].op == Op::Param);
        self.policy.optimize
            && self.mode.is_64()
            && self.f.next(id).is_some_and(|next| self.f[next].op == Op::Ret)
            && self.f.operands(id).iter().any(is_param)
    }

    /// Puts the operand that can be an immediate or memory second.
    #[inline]
    pub(super) fn commute(&self, left: Value, right: Value) -> (Value, Value) {
        let rank = |value: Value| if value.is_constant() { 2 } else { u8::from(self.foldable_load(value).is_some()) };
        if rank(left) > rank(right) { (right, left) } else { (left, right) }
    }

    /// An operation at exactly `size`, not yet given its result.
    #[inline]
    pub(super) fn arithmetic(&mut self, forms: &Arithmetic, size: u8, left: Value, right: Value) -> Inst {
        let first = self.reg(left);
        match self.small_number(right) {
            Some(immediate) => inst(forms.immediate, size).first(first).imm(immediate),
            None => inst(forms.load, size).first(first).second(self.source(right)),
        }
    }

    /// An operand for an instruction that reads at least four bytes.
    pub(super) fn whole_source(&mut self, value: Value) -> Source {
        if self.size_of(self.type_of(value)) < 4 { self.reg(value).into() } else { self.source(value) }
    }

    /// A sum that one `lea` computes in place of two instructions or three.
    fn sum_as_address(&mut self, mut left: Value, mut right: Value) -> Option<Address> {
        let scaled = |selector: &Self, value| {
            let (inner, count) = selector.absorb(value, Op::Shl)?;
            selector.small_number(count).filter(|count| (1..=3).contains(count)).map(|count| (inner, 1 << count))
        };
        let displacement = self.small_number(right);
        if displacement.is_some() {
            (left, right) = self.absorb(left, Op::Add)?;
        }
        let (base, (index, scale)) = match (scaled(self, left), scaled(self, right)) {
            (_, Some(term)) => (left, term),
            (Some(term), None) => (right, term),
            (None, None) if displacement.is_some() => (left, (right, 1)),
            (None, None) => return None,
        };
        if [base, index].iter().any(|&value| value.is_constant() || self.foldable_load(value).is_some()) {
            return None;
        }
        Some(Address::indexed(self.reg(base), self.reg(index), scale).plus(displacement.unwrap_or(0)))
    }

    pub(super) fn multiply_by(&mut self, def: Reg, size: u8, reg: Reg, factor: i64) {
        let factor = if size == 4 { (factor as i32).into() } else { factor };
        let shift = factor.trailing_zeros() as i32;
        let times = |odd: i64| inst(&x86::LEA, size).memory(Address::indexed(reg, reg, odd as u8 - 1));
        let product = match (factor.unbounded_shr(shift as u32), i32::try_from(factor)) {
            (1, _) => inst(&x86::SHL_IMM, size).first(reg).imm(shift),
            (odd @ (3 | 5 | 9), _) if shift == 0 => times(odd),
            (odd @ (3 | 5 | 9), _) if self.policy.optimize => {
                inst(&x86::SHL_IMM, size).first(self.compute(integer_class(size), times(odd))).imm(shift)
            }
            (_, Ok(factor)) => inst(&x86::IMUL_IMM, size).second(reg).imm(factor),
            (_, Err(_)) => inst(&x86::IMUL, size).first(self.constant(size, factor)).second(reg),
        };
        self.push(product.def(def));
    }

    fn shift(&mut self, def: Reg, op: Op, size: u8, value: Value, count: Value) {
        let (by_cl, by_immediate, by_any, size) = match op {
            Op::Shl => (&x86::SHL, &x86::SHL_IMM, &x86::SHLX, size.max(4)),
            Op::LShr => {
                (&x86::SHR, &x86::SHR_IMM, &x86::SHRX, if self.is_zero_extended(value) { size.max(4) } else { size })
            }
            _ => (&x86::SAR, &x86::SAR_IMM, &x86::SARX, size),
        };
        if size >= 4 && self.processor.has(Features::BMI2) && !count.is_constant() {
            let count = self.reg(self.shift_count(count, size));
            let source = self.whole_source(value);
            return self.push(inst(by_any, size).def(def).first(count).second(source));
        }
        let first = self.reg(value);
        self.counted(inst(by_cl, size).def(def).first(first), by_immediate, count);
    }

    /// Adds an instruction that counts by `cl`, or its form with an immediate.
    fn counted(&mut self, by_cl: Inst, by_immediate: &'static Row, count: Value) {
        let size = by_cl.op.size;
        if let Some(count) = self.number_of(count) {
            let shift = inst(by_immediate, size).imm(count as i32 & (8 * i32::from(size) - 1));
            return self.push(Inst { def: by_cl.def, uses: by_cl.uses, ..shift });
        }
        let count = self.reg(self.shift_count(count, size));
        self.copy(RCX, count);
        self.push(by_cl);
    }

    fn divide(&mut self, def: Reg, op: Op, size: u8, left: Value, right: Value) {
        let (signed, wide) = (matches!(op, Op::SDiv | Op::SRem), size.max(4));
        let dividend = self.extended(left, wide, signed);
        let divisor = if size < 4 { self.extended(right, 4, signed).into() } else { self.source(right) };
        self.copy(RAX, dividend);
        self.push(match (signed, wide) {
            (false, _) => number(RDX, 4, 0),
            (true, 4) => inst(&x86::CDQ, 4),
            (true, _) => inst(&x86::CQO, 8),
        });
        self.push(inst(if signed { &x86::IDIV } else { &x86::DIV }, wide).first(divisor));
        self.copy(def, if matches!(op, Op::UDiv | Op::SDiv) { RAX } else { RDX });
    }

    pub(super) fn cast(&mut self, def: Reg, op: Op, ty: Type, value: Value) {
        match op {
            Op::ZExt | Op::SExt => self.extend(def, value, self.size_of(ty), op == Op::SExt),
            Op::Trunc if ty == Type::I1 => {
                let first = self.reg(value);
                self.push(inst(&x86::AND_IMM, 4).def(def).first(first).imm(1));
            }
            Op::FpExt | Op::FpTrunc | Op::FpToSi | Op::SiToFp => self.convert(def, ty, value),
            Op::FpToUi | Op::UiToFp => self.refuse(format!("the instruction `{}`", op.keyword())),
            _ => {
                let (to, from) = (self.class_of(ty), self.class_of(self.type_of(value)));
                let transfer = match (to.bank, from.bank) {
                    (Bank::General, Bank::Vector) => {
                        inst(if to.bytes == 8 { &x86::MOVQ_STORE } else { &x86::MOVD_STORE }, to.bytes)
                    }
                    (Bank::Vector, Bank::General) => {
                        inst(if from.bytes == 8 { &x86::MOVQ } else { &x86::MOVD }, from.bytes)
                    }
                    _ => return self.define(def, value),
                };
                let source = self.reg(value);
                self.push(transfer.def(def).second(source));
            }
        }
    }

    /// An intrinsic with one integer result.
    pub(super) fn integer_intrinsic(&mut self, def: Reg, intrinsic: Intrinsic, args: &[Value]) {
        let size = self.size_of(self.type_of(args[0]));
        let (wide, class) = (size.max(4), integer_class(size));
        let result = match (intrinsic, args) {
            (Intrinsic::Ctlz | Intrinsic::Cttz, &[value, zero_is_poison]) => {
                return self.count_zeros(def, intrinsic == Intrinsic::Ctlz, value, zero_is_poison == Value::TRUE);
            }
            (Intrinsic::Fshl | Intrinsic::Fshr, &[high, low, count]) => {
                let (by_cl, by_immediate, first, second) = match (intrinsic == Intrinsic::Fshl, high == low) {
                    (true, true) => (&x86::ROL, &x86::ROL_IMM, self.reg(high), Reg::NONE),
                    (false, true) => (&x86::ROR, &x86::ROR_IMM, self.reg(low), Reg::NONE),
                    (true, false) => (&x86::SHLD, &x86::SHLD_IMM, self.reg(high), self.reg(low)),
                    (false, false) => (&x86::SHRD, &x86::SHRD_IMM, self.reg(low), self.reg(high)),
                };
                return self.counted(inst(by_cl, size).def(def).first(first).second(second), by_immediate, count);
            }
            (Intrinsic::Ctpop, &[value]) if size >= 4 => inst(&x86::POPCNT, size).second(self.source(value)),
            (Intrinsic::Ctpop, &[value]) => inst(&x86::POPCNT, wide).second(self.extended(value, 4, false)),
            (Intrinsic::Bswap, &[value]) if size == 2 => inst(&x86::ROL_IMM, 2).first(self.reg(value)).imm(8),
            (Intrinsic::Bswap, &[value]) => inst(&x86::BSWAP, size).first(self.reg(value)),
            (Intrinsic::Abs, &[value, _]) => {
                let value = self.reg(value);
                let negated = self.compute(class, inst(&x86::NEG, size).first(value));
                inst(&x86::CMOV, wide).first(negated).second(value).cond(cc::S)
            }
            (Intrinsic::Smin | Intrinsic::Smax | Intrinsic::Umin | Intrinsic::Umax, &[left, right]) => {
                let (first, second) = (self.reg(left), self.reg(right));
                self.push(inst(&x86::CMP, size).first(first).second(second));
                // These conditions read the fewest flags.
                let signed = matches!(intrinsic, Intrinsic::Smin | Intrinsic::Smax);
                let below = if signed { cc::L } else { cc::B };
                let cond = if matches!(intrinsic, Intrinsic::Smax | Intrinsic::Umax) { below } else { below.inverse() };
                inst(&x86::CMOV, wide).first(first).second(second).cond(cond)
            }
            _ => return self.refuse(format!("the intrinsic `llvm.{}`", intrinsic.stem())),
        };
        self.push(result.def(def));
    }

    fn count_zeros(&mut self, def: Reg, leading: bool, value: Value, zero_is_poison: bool) {
        let size = self.size_of(self.type_of(value));
        let (wide, class, bits) = (size.max(4), integer_class(size), 8 * i32::from(size));
        let reg = if leading { self.extended(value, 4, false) } else { self.reg(value) };
        // A scan finds nothing in zero, and says so in the flags.
        let scan = |selector: &mut Self, row, if_zero: i32| {
            let found = selector.compute(class, inst(row, wide).second(reg));
            let otherwise = selector.constant(4, if_zero.into());
            inst(&x86::CMOV, wide).first(found).second(otherwise).cond(cc::E)
        };
        let result = match (leading, self.processor.has(if leading { Features::LZCNT } else { Features::BMI })) {
            (true, true) if size >= 4 => inst(&x86::LZCNT, size).second(reg),
            (true, _) => {
                let highest = if zero_is_poison {
                    inst(&x86::BSR, wide).second(reg)
                } else {
                    scan(self, &x86::BSR, 2 * bits - 1)
                };
                inst(&x86::XOR_IMM, 4).first(self.compute(class, highest)).imm(bits - 1)
            }
            (false, _) if size < 4 => {
                inst(&x86::TZCNT, 4).second(self.compute(DWORD, inst(&x86::OR_IMM, 4).first(reg).imm(1 << bits)))
            }
            (false, has_count) if has_count || zero_is_poison => inst(&x86::TZCNT, size).second(reg),
            (false, _) => scan(self, &x86::BSF, bits),
        };
        self.push(result.def(def));
    }

    /// An intrinsic that gives a result with its overflow, or both halves of a product. It leaves the flags as it set them.
    pub(super) fn paired_arithmetic(&mut self, id: InstId, intrinsic: Intrinsic, left: Value, right: Value) {
        use Intrinsic::*;
        let ty = self.type_of(left);
        let (size, low, high) = (self.size_of(ty), self.wanted(id, 0), self.wanted(id, 1));
        let subtracts = matches!(intrinsic, SsubWithOverflow | UsubWithOverflow);
        let (left, right) = if subtracts { (left, right) } else { self.commute(left, right) };
        let operation = match intrinsic {
            SaddWithOverflow | UaddWithOverflow => self.arithmetic(&ADD, size, left, right),
            SsubWithOverflow | UsubWithOverflow => self.arithmetic(&SUB, size, left, right),
            SmulWithOverflow if size > 1 => inst(&x86::IMUL, size).first(self.reg(left)).second(self.source(right)),
            _ => {
                let (first, second) = (self.reg(left), self.source(right));
                self.copy(RAX, first);
                inst(
                    if matches!(intrinsic, SmulWithOverflow | SMulWide) { &x86::IMUL_WIDE } else { &x86::MUL_WIDE },
                    size,
                )
                .first(second)
            }
        };
        if operation.op.row.has(Traits::TIED) {
            let def = self.or_temp(low.unwrap_or(Reg::NONE), ty);
            self.push(operation.def(def));
        } else {
            self.push(operation);
            self.take(low, RAX);
        }
        match (high, self.second_result_in_flags(id)) {
            (Some(high), Some(cond)) => self.push(inst(&x86::SET, 1).def(high).cond(cond)),
            _ => self.take(high, RDX),
        }
    }

    pub(super) fn double_word_sum(&mut self, id: InstId, subtracts: bool, left: [Value; 2], right: [Value; 2]) {
        let ty = self.type_of(left[0]);
        let (forms, with_carry) = if subtracts { (&SUB, &x86::SBB) } else { (&ADD, &x86::ADC) };
        let low = self.arithmetic(forms, self.size_of(ty), left[0], right[0]);
        let high = self.wanted(id, 1).map(|def| {
            inst(with_carry, self.size_of(ty)).def(def).first(self.reg(left[1])).second(self.source(right[1]))
        });
        let def = self.or_temp(self.wanted(id, 0).unwrap_or(Reg::NONE), ty);
        self.push(low.def(def));
        if let Some(high) = high {
            self.push(high);
        }
    }
}
