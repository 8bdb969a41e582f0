//! Conditions: comparing, chaining comparisons, and turning the flags into a boolean or a choice.
//!
//! A compare is repeated at each branch or `select` that uses it. That costs no more than testing a saved boolean would.

use codegen::mir::{Cond, Overlap, Reg};
use codegen::select::prelude::*;
use ir::{FloatPredicate, InstId, IntPredicate, Intrinsic, Op, Type, Value};

use super::Selector;
use super::integer::TST;
use super::value::extended_number;
use crate::immediate;
use crate::inst::{CMP, Inst, Operands, inst};
use crate::registers::{QUAD, ZERO, cc, condition_of};
use crate::table::{self as a64, Row, extension};

/// How many comparisons make a chain at most.
const LONGEST_CHAIN: u32 = 4;

/// The condition after `fcmp`, for the predicates that have one of their own.
fn float_condition(predicate: FloatPredicate) -> Option<Cond> {
    use FloatPredicate::*;
    Some(match predicate {
        Oeq => cc::EQ,
        Ogt => cc::GT,
        Oge => cc::GE,
        Olt => cc::MI,
        Ole => cc::LS,
        Ord => cc::VC,
        Une | Ule | Ult | Uge | Ugt | Uno => float_condition(predicate.inverse())?.inverse(),
        One | Ueq | False | True => return None,
    })
}

/// The same test against the next number up or down, if there is one of `bits` bits.
fn against_neighbour(predicate: IntPredicate, number: i64, bits: u32) -> Option<(IntPredicate, i64)> {
    use IntPredicate::*;
    let (other, step) = match predicate {
        Slt => (Sle, -1),
        Sge => (Sgt, -1),
        Ult => (Ule, -1),
        Uge => (Ugt, -1),
        Sle => (Slt, 1),
        Sgt => (Sge, 1),
        Ule => (Ult, 1),
        Ugt => (Uge, 1),
        Eq | Ne => return None,
    };
    let next = number.checked_add(step)?;
    (extended_number(next, bits, true) == next && (next < 0) == (number < 0)).then_some((other, next))
}

impl Selector<'_> {
    /// Sets the flags from an `i1`, and gives the condition that holds when it is true.
    pub(super) fn condition(&mut self, value: Value) -> Cond {
        let mut tested = value;
        if let Some(id) = value.as_local() {
            match (self.f[id].op, self.f.operands(id)) {
                (Op::ICmp(predicate), &[left, right]) => return self.compare_integers(predicate, left, right),
                (Op::FCmp(predicate), &[left, right]) => return self.compare_floats(predicate, left, right),
                (Op::Trunc, &[whole]) => tested = whole,
                _ if let Some((inner, Value::TRUE)) = self.absorb(value, Op::Xor)
                    && self.is_near_compare(inner) =>
                {
                    return self.condition(inner).inverse();
                }
                _ if let Some(link) = self.last_link(value, LONGEST_CHAIN) => return self.chain(link),
                _ => {}
            }
        }
        let test = inst(&a64::TST_IMM, 4).first(self.reg(tested)).with(immediate::mask(1, 4).unwrap_or_default());
        self.push(test);
        cc::NE
    }

    /// Whether a value is a comparison in the root's block that nothing else uses.
    pub(super) fn is_near_compare(&self, value: Value) -> bool {
        let is_compare = |id: InstId| matches!(self.f[id].op, Op::ICmp(_) | Op::FCmp(_));
        value.as_local().is_some_and(|id| is_compare(id) && self.b.use_count(id) == 1 && self.is_near(id))
    }

    fn compare_integers(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Cond {
        let (size, bits, signed) = (self.register_size(left), self.bits_of(left), predicate.is_signed());
        let (predicate, (left, right)) = match self.commute(left, right) {
            (first, _) if first != left => (predicate.swapped(), (right, left)),
            _ if predicate.is_equality() => (predicate, self.stepped(left, right)),
            _ => (predicate, (left, right)),
        };
        let Some(number) = self.number_of(right) else {
            let compare = match self.absorb(right, Op::Sub) {
                _ if bits < 32 && !signed && self.is_zero_extended(right) => {
                    inst(&a64::CMP, 4).first(self.extended(left, 4, false)).second(self.reg(right))
                }
                _ if bits < 32 => {
                    let compare = inst(&a64::CMP_EXTENDED, 4).first(self.extended(left, 4, signed));
                    compare.second(self.reg(right)).with(extension(bits.div_ceil(8) as u8, signed))
                }
                Some((zero, negated)) if predicate.is_equality() && self.number_of(zero) == Some(0) => {
                    inst(&a64::CMN, size).first(self.reg(left)).second(self.reg(negated))
                }
                _ => self.arithmetic(&CMP, size, left, right),
            };
            self.push(compare);
            return condition_of(predicate);
        };
        if number == 0 && predicate.is_equality() {
            // Nothing above a narrow value may count, which a number for a mask sees to.
            let masked = self.absorb(left, Op::And).map(|(value, mask)| self.commute(value, mask));
            let masked = masked.filter(|&(_, mask)| bits >= 32 || self.number_of(mask).is_some());
            let narrow =
                (bits < 32 && !self.is_zero_extended(left)).then(|| (left, self.module.int(self.type_of(left), -1)));
            if let Some((value, mask)) = masked.or(narrow) {
                let test = self.logic_on(&TST, size, value, mask);
                self.push(test);
                return condition_of(predicate);
            }
        }
        let reg = self.extended(left, 4, signed);
        self.compare_with(reg, size, predicate, extended_number(number, bits, signed || bits >= 32))
    }

    /// Compares a register with a number, which is extended by its sign.
    pub(super) fn compare_with(&mut self, reg: Reg, size: u8, predicate: IntPredicate, number: i64) -> Cond {
        let mut choices = [Some((predicate, number)), against_neighbour(predicate, number, 8 * u32::from(size))]
            .into_iter()
            .flatten();
        let fitting = choices.find_map(|(predicate, number)| Some((predicate, CMP.with_number(size, number)?)));
        let (predicate, compare) =
            fitting.unwrap_or_else(|| (predicate, inst(&a64::CMP, size).second(self.constant(size, number))));
        self.push(compare.first(reg));
        condition_of(predicate)
    }

    fn compare_floats(&mut self, predicate: FloatPredicate, left: Value, right: Value) -> Cond {
        use FloatPredicate::*;
        if matches!(predicate, False | True) {
            return self.condition(Value::bool(predicate == True));
        }
        let (size, first) = (self.bytes_of(self.type_of(left)), self.reg(left));
        if let Some(cond) = float_condition(predicate) {
            // Only a NaN is unordered with a number.
            let is_number = self.module.as_float(right).is_some_and(|float| !float.is_nan());
            let compare = if self.module.is_zero(right) || (is_number && matches!(predicate, Ord | Uno)) {
                inst(&a64::FCMP_ZERO, size)
            } else {
                inst(&a64::FCMP, size).second(self.reg(right))
            };
            self.push(compare.first(first));
            return cond;
        }
        // Unordered operands are made to look equal.
        let second = self.reg(right);
        self.push(inst(&a64::FCMP, size).first(first).second(second));
        self.push(inst(&a64::FCCMP, size).first(first).second(second).cond(cc::VC).with(cc::flags_where(cc::EQ)));
        if predicate == Ueq { cc::EQ } else { cc::NE }
    }

    /// Whether a value is made of comparisons by `and` and `or`, so that each can be done on the outcome of those before it.
    #[inline]
    pub(super) fn is_chain(&self, value: Value) -> bool {
        self.last_link(value, LONGEST_CHAIN).is_some()
    }

    pub(super) fn last_link(&self, value: Value, length: u32) -> Option<Link> {
        if !self.policy.optimize || length < 2 || self.type_of(value) != Type::I1 {
            return None;
        }
        let (both, left, right) = self.logic(value)?;
        let is_conditional = |last: InstId| match self.f[last].op {
            Op::ICmp(_) => self.bits_of(self.f.operand(last, 0)) > 1,
            Op::FCmp(predicate) => float_condition(predicate).is_some(),
            _ => false,
        };
        [(left, right), (right, left)].into_iter().find_map(|(before, last)| {
            let last = last.as_local().filter(|&id| self.is_near_compare(last) && is_conditional(id))?;
            (self.is_near_compare(before) || self.last_link(before, length - 1).is_some()).then_some(Link {
                both,
                before,
                last,
            })
        })
    }

    fn chain(&mut self, Link { both, before, last }: Link) -> Cond {
        let (left, right) = (self.f.operand(last, 0), self.f.operand(last, 1));
        let (compare, cond) = match self.f[last].op {
            Op::ICmp(predicate) => {
                (self.conditional_compare(predicate.is_signed(), left, right), condition_of(predicate))
            }
            Op::FCmp(predicate) if let Some(cond) = float_condition(predicate) => (
                inst(&a64::FCCMP, self.bytes_of(self.type_of(left))).first(self.reg(left)).second(self.reg(right)),
                cond,
            ),
            _ => unreachable!("no other is a link"),
        };
        let earlier = self.condition(before);
        let (compares, otherwise) = if both { (earlier, cond.inverse()) } else { (earlier.inverse(), cond) };
        self.push(compare.cond(compares).with(cc::flags_where(otherwise)));
        cond
    }

    fn conditional_compare(&mut self, signed: bool, left: Value, right: Value) -> Inst {
        let (size, bits) = (self.register_size(left), self.bits_of(left));
        let compare = match self.number_of(right).map(|number| extended_number(number, bits, signed || bits >= 32)) {
            Some(number @ 0..32) => inst(&a64::CCMP_IMM, size).with((number as u32) << 16),
            Some(number @ -31..0) => inst(&a64::CCMN_IMM, size).with((-number as u32) << 16),
            _ => inst(&a64::CCMP, size).second(self.extended(right, 4, signed)),
        };
        compare.first(self.extended(left, 4, signed))
    }

    /// The condition that holds after an instruction when the second part of its result is true.
    pub(super) fn second_result_in_flags(&self, id: InstId) -> Option<Cond> {
        use Intrinsic::*;
        match (self.f[id].op, self.f.intrinsic(self.module, id)) {
            (Op::CmpXchg(..), _) if self.f.operands(id).len() == 3 => Some(cc::EQ),
            (_, Some(UaddWithOverflow)) => Some(cc::HS),
            (_, Some(UsubWithOverflow)) => Some(cc::LO),
            (_, Some(SaddWithOverflow | SsubWithOverflow)) => Some(cc::VS),
            (_, Some(SmulWithOverflow | UmulWithOverflow)) => Some(cc::NE),
            _ => None,
        }
    }

    pub(super) fn boolean(&mut self, def: Reg, value: Value) {
        let cond = self.condition(value);
        self.push(inst(&a64::CSET, 4).def(def).cond(cond.inverse()));
    }

    pub(super) fn select(&mut self, def: Reg, ty: Type, condition: Value, yes: Value, no: Value) {
        let logic = match (yes, no) {
            (_, Value::FALSE) => Some((&a64::AND, yes)),
            (Value::TRUE, _) => Some((&a64::ORR, no)),
            _ => None,
        };
        if let Some((row, other)) = logic.filter(|_| !self.is_near_compare(condition)) {
            let inst = inst(row, 4).def(def).first(self.reg(condition)).second(self.reg(other));
            return self.push(inst);
        }
        // Both are made first, so that neither has to keep the flags.
        let class = self.class_of(ty);
        let (choice, is_inverted) = match class {
            _ if class.is_general() => self.choice(class.bytes, yes, no),
            QUAD => (
                Inst { overlap: Overlap::Either, ..inst(&a64::MOVE_IF, 16).first(self.reg(yes)).second(self.reg(no)) },
                false,
            ),
            _ => (inst(&a64::FCSEL, 8).first(self.reg(yes)).second(self.reg(no)), false),
        };
        let keeps_flags = self.policy.optimize && !self.is_thread_local(yes) && !self.is_thread_local(no);
        let lingering = if keeps_flags { self.lingering_condition(condition) } else { None };
        let cond = lingering.unwrap_or_else(|| self.condition(condition));
        self.push(choice.def(def).cond(if is_inverted { cond.inverse() } else { cond }));
    }

    /// `csel` or one of its kin, and whether it takes the opposite condition.
    fn choice(&mut self, size: u8, yes: Value, no: Value) -> (Inst, bool) {
        let orders = [(yes, no, false), (no, yes, true)];
        for (kept, other, is_inverted) in orders {
            if let (Some(number), Some(next)) = (self.number_of(kept), self.number_of(other))
                && next == number.wrapping_add(1)
            {
                let reg = self.reg_or_zero(kept);
                return (inst(&a64::CSINC, size).first(reg).second(reg), is_inverted);
            }
        }
        for (kept, other, is_inverted) in orders {
            if let Some((row, source)) = self.variation(other) {
                let second = source.map_or(ZERO, |source| self.reg(source));
                return (inst(row, size).first(self.reg_or_zero(kept)).second(second), is_inverted);
            }
        }
        (inst(&a64::CSEL, size).first(self.reg_or_zero(yes)).second(self.reg_or_zero(no)), false)
    }

    /// The kin of `csel` that makes a value as it chooses it, and what from. That is nothing for zero.
    fn variation(&self, value: Value) -> Option<(&'static Row, Option<Value>)> {
        let with = |op, number| self.absorb(value, op).filter(|&(_, right)| self.number_of(right) == Some(number));
        // To find a thread's variable may change the flags.
        if value.as_local().is_some_and(|id| self.f.operands(id).iter().any(|&operand| self.is_thread_local(operand))) {
            return None;
        }
        match self.number_of(value) {
            Some(1) => Some((&a64::CSINC, None)),
            Some(-1) => Some((&a64::CSINV, None)),
            _ if let Some((inner, _)) = with(Op::Add, 1) => Some((&a64::CSINC, Some(inner))),
            _ if let Some((inner, _)) = with(Op::Xor, -1) => Some((&a64::CSINV, Some(inner))),
            _ => self
                .absorb(value, Op::Sub)
                .filter(|&(zero, _)| self.number_of(zero) == Some(0))
                .map(|(_, inner)| (&a64::CSNEG, Some(inner))),
        }
    }
}

/// The last comparison of a chain, what comes before it, and whether both have to hold.
pub struct Link {
    both: bool,
    pub before: Value,
    pub last: InstId,
}
