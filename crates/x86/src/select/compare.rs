//! Conditions: comparing, and turning the flags into a boolean or a choice.
//!
//! A compare is repeated at each branch or `select` that uses it. That costs no more than testing a saved boolean would.

use codegen::mir::{Cond, Overlap, Reg};
use codegen::select::prelude::*;
use ir::{FloatPredicate, InstId, IntPredicate, Intrinsic, Op, Type, Value};

use super::Selector;
use crate::inst::{CMP, Inst, Operands, Source, inst};
use crate::registers::{DWORD, cc, condition_of};
use crate::table as x86;

impl Selector<'_> {
    /// Sets the flags from an `i1`, and gives the condition that holds when it is true.
    pub(super) fn condition(&mut self, value: Value) -> Cond {
        if let Some(id) = value.as_local() {
            match (self.f[id].op, self.f.operands(id)) {
                (Op::ICmp(_) | Op::FCmp(_), _) => return self.compare(id),
                (Op::Trunc, &[inner]) => return self.test_bits(inner, 1),
                _ => {}
            }
        }
        let reg = self.reg(value);
        self.push(inst(&x86::TEST, 1).first(reg).second(reg));
        cc::NE
    }

    fn compare(&mut self, id: InstId) -> Cond {
        match (self.f[id].op, self.f.operand(id, 0), self.f.operand(id, 1)) {
            (Op::ICmp(predicate), left, right) if left.is_constant() => {
                self.compare_integers(predicate.swapped(), right, left)
            }
            (Op::ICmp(predicate), left, right) => self.compare_integers(predicate, left, right),
            (Op::FCmp(predicate), left, right) => self.compare_floats(predicate, left, right),
            _ => unreachable!("only compares are passed"),
        }
    }

    fn compare_integers(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Cond {
        let (left, right) = if predicate.is_equality() { self.stepped(left, right) } else { (left, right) };
        let (size, immediate) = (self.size_of(self.type_of(left)), self.small_number(right));
        if immediate == Some(0)
            && predicate.is_equality()
            && let Some((value, mask)) = self.absorb(left, Op::And)
        {
            let any_set = self.test(size, value, mask);
            return if predicate == IntPredicate::Ne { any_set } else { any_set.inverse() };
        }
        let compare = match (self.foldable_load(left), immediate) {
            (Some(pointer), Some(immediate)) => inst(CMP.immediate, size).memory(self.address(pointer)).imm(immediate),
            (Some(pointer), None) => inst(CMP.store, size).memory(self.address(pointer)).second(self.reg(right)),
            (None, Some(0)) => {
                let reg = self.reg(left);
                inst(&x86::TEST, size).first(reg).second(reg)
            }
            (None, _) => self.arithmetic(&CMP, size, left, right),
        };
        self.push(compare);
        condition_of(predicate)
    }

    /// Gives the condition that `value & mask` is not zero.
    fn test(&mut self, size: u8, value: Value, mask: Value) -> Cond {
        let (value, mask) = self.commute(value, mask);
        if let Some(mask) = self.small_number(mask) {
            return self.test_bits(value, mask);
        }
        for (value, mask) in [(value, mask), (mask, value)] {
            if size >= 4
                && let Some((one, position)) = self.absorb(mask, Op::Shl)
                && self.number_of(one) == Some(1)
            {
                let test = inst(&x86::BT, size).first(self.reg(value)).second(self.reg(position));
                self.push(test);
                return cc::B;
            }
        }
        let test = inst(&x86::TEST, size).second(self.reg(value)).first(self.source(mask));
        self.push(test);
        cc::NE
    }

    /// The same for a constant mask, which is tested at the smallest size that holds it.
    fn test_bits(&mut self, value: Value, mask: i32) -> Cond {
        let size = self.size_of(self.type_of(value));
        let test = match (self.source(value), mask) {
            (source, 0..0x100) => inst(&x86::TEST_IMM, 1).first(source).imm(mask),
            (Source::Memory(address), 0x100..0x1_0000) if mask & 0xff == 0 => {
                inst(&x86::TEST_IMM, 1).memory(address.plus(1)).imm(mask >> 8)
            }
            (source @ Source::Reg(_), 0..) => inst(&x86::TEST_IMM, 4).first(source).imm(mask),
            (source, _) => inst(&x86::TEST_IMM, size).first(source).imm(mask),
        };
        self.push(test);
        cc::NE
    }

    /// An unordered compare sets the zero, parity and carry flags all at once.
    fn compare_floats(&mut self, predicate: FloatPredicate, left: Value, right: Value) -> Cond {
        use FloatPredicate::*;
        let cond = match predicate {
            Olt | Ole | Ugt | Uge => return self.compare_floats(predicate.swapped(), right, left),
            False | True => return self.condition(Value::bool(predicate == True)),
            Oeq => cc::E_AND_NP,
            Une => cc::NE_OR_P,
            Ogt => cc::A,
            Oge => cc::AE,
            Ult => cc::B,
            Ule => cc::BE,
            One => cc::NE,
            Ueq => cc::E,
            Ord => cc::NP,
            Uno => cc::P,
        };
        match self.type_of(left) {
            Type::X86_FP80 => self.x87_compare(left, right),
            ty => {
                let (row, size) = if ty == Type::FLOAT { (&x86::UCOMISS, 4) } else { (&x86::UCOMISD, 8) };
                let first = self.reg(left);
                // Only a NaN is unordered with a number, and it is so with itself.
                let is_number = self.module.as_float(right).is_some_and(|float| !float.is_nan());
                let second =
                    if matches!(predicate, Ord | Uno) && is_number { first.into() } else { self.source(right) };
                let compare = inst(row, size).first(first).second(second);
                self.push(compare);
            }
        }
        cond
    }

    /// The condition that holds after an instruction when the second part of its result is true.
    pub(super) fn second_result_in_flags(&self, id: InstId) -> Option<Cond> {
        use Intrinsic::*;
        match (self.f[id].op, self.f.intrinsic(self.module, id)) {
            (Op::CmpXchg(..), _) if self.f.operands(id).len() == 3 => Some(cc::E),
            (_, Some(UaddWithOverflow | UsubWithOverflow)) => Some(cc::B),
            (_, Some(SaddWithOverflow | SsubWithOverflow | SmulWithOverflow | UmulWithOverflow)) => Some(cc::O),
            _ => None,
        }
    }

    pub(super) fn boolean(&mut self, def: Reg, compare: InstId) {
        let cond = self.compare(compare);
        self.set(def, cond);
    }

    fn set(&mut self, def: Reg, cond: Cond) {
        let set = inst(&x86::SET, 1);
        let (join, first, second) = match cond {
            cc::E_AND_NP => (&x86::AND, cc::E, cc::NP),
            cc::NE_OR_P => (&x86::OR, cc::NE, cc::P),
            _ => return self.push(set.def(def).cond(cond)),
        };
        let [first, second] = [first, second].map(|cond| self.compute(DWORD, set.cond(cond)));
        self.push(inst(join, 1).def(def).first(first).second(second));
    }

    pub(super) fn select(&mut self, def: Reg, ty: Type, condition: Value, yes: Value, no: Value) {
        let class = self.class_of(ty);
        if matches!(ty, Type::FLOAT | Type::DOUBLE) && self.float_select(def, ty, condition, yes, no) {
            return;
        }
        let logic = match (yes, no) {
            (_, Value::FALSE) => Some((&x86::AND, yes)),
            (Value::TRUE, _) => Some((&x86::OR, no)),
            _ => None,
        };
        if let Some((row, other)) = logic {
            let inst = inst(row, 4).def(def).first(self.reg(condition)).second(self.reg(other));
            return self.push(inst);
        }
        let is_at_hand = |value: Value| {
            value.as_small_int().is_some()
                || (value.as_local().is_some() && ty.is_int() && self.resolve(value).as_local().is_some())
        };
        if self.policy.optimize
            && is_at_hand(yes)
            && is_at_hand(no)
            && let Some(cond) = self.lingering_condition(condition)
        {
            let choice = inst(&x86::CMOV, class.bytes).first(self.reg(no)).second(self.reg(yes));
            return self.push(choice.def(def).cond(cond));
        }
        // Both are made first, so that neither has to keep the flags.
        let (first, second) =
            (self.reg(no), if class.is_general() { self.whole_source(yes) } else { self.reg(yes).into() });
        let mut cond = self.condition(condition);
        if matches!(cond, cc::E_AND_NP | cc::NE_OR_P) {
            let holds = self.b.temp(DWORD);
            self.set(holds, cond);
            self.push(inst(&x86::TEST, 1).first(holds).second(holds));
            cond = cc::NE;
        }
        let row = if class.is_general() { &x86::CMOV } else { &x86::MOVE_IF };
        self.push(Inst {
            overlap: Overlap::Either,
            ..inst(row, class.bytes).def(def).first(first).second(second).cond(cond)
        });
    }
}
