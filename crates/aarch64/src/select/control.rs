//! Branches: on the flags, on whether a register is zero, or on one of its bits.

use codegen::mir::{Cond, Exit, Label, Reg};
use codegen::select::Branches;
use codegen::select::prelude::*;
use ir::{IntPredicate, Op, Value};

use super::Selector;
use crate::immediate::low_bits;
use crate::inst::{Inst, Operands, inst};
use crate::registers::cc;
use crate::table as a64;

/// What one instruction can branch on.
#[derive(Clone, Copy)]
enum Test {
    Whole(Value),
    Bit(Value, u32),
}

pub fn bit_test(reg: Reg, bit: u32) -> Inst {
    inst(&a64::TBZ, if bit < 32 { 4 } else { 8 }).first(reg).with((bit % 32) << 19)
}

impl<'a> Branches<'a> for Selector<'a> {
    #[inline]
    fn exit_on(&mut self, condition: Value, targets: [Label; 2], taken: f32) -> Exit {
        let Some((test, cond)) = self.register_test(condition) else {
            return Exit::Branch(self.condition(condition), targets, taken);
        };
        let test = match test {
            Test::Whole(value) => inst(&a64::CBZ, self.register_size(value)).first(self.extended(value, 4, false)),
            Test::Bit(value, bit) => bit_test(self.reg(value), bit),
        };
        self.push(test);
        Exit::BranchOnRegister(cond, targets, taken)
    }

    fn lingering_condition(&mut self, value: Value) -> Option<Cond> {
        let source = self.just_computed(value)?;
        let cond = self.second_result_in_flags(source)?;
        self.ask_for_parts(source);
        Some(cond)
    }

    fn jump_to(&mut self, address: Value) {
        let jump = inst(&a64::BR, 8).first(self.reg(address));
        self.push(jump);
    }

    /// A chain saves a branch, unless a half would have taken only one instruction.
    fn tests_at_once(&self, condition: Value) -> bool {
        let needs_flags = |half: Value| self.is_near_compare(half) && self.register_test(half).is_none();
        self.last_link(condition, 2).is_some_and(|link| needs_flags(link.before) && needs_flags(link.last.into()))
    }
}

impl Selector<'_> {
    /// With it comes whether the condition holds where that is zero, or where it is not.
    #[inline]
    fn register_test(&self, condition: Value) -> Option<(Test, Cond)> {
        let id = condition.as_local()?;
        let (predicate, value, number) = match (self.f[id].op, self.f.operands(id)) {
            (Op::ICmp(predicate), &[value, number]) => (predicate, value, self.number_of(number)?),
            (Op::FCmp(_), _) => return None,
            (Op::Trunc, &[whole]) => return Some((Test::Bit(whole, 0), cc::NE)),
            _ if self.is_chain(condition) => return None,
            _ => return Some((Test::Bit(condition, 0), cc::NE)),
        };
        let (bits, on_zero) = (self.bits_of(value), if predicate == IntPredicate::Eq { cc::EQ } else { cc::NE });
        match (predicate, number) {
            (IntPredicate::Slt, 0) => Some((Test::Bit(value, bits - 1), cc::NE)),
            (IntPredicate::Sgt, -1) | (IntPredicate::Sge, 0) => Some((Test::Bit(value, bits - 1), cc::EQ)),
            (IntPredicate::Eq | IntPredicate::Ne, 0) => match self.absorb(value, Op::And) {
                Some((inner, mask)) => {
                    let mask = self.number_of(mask)? as u64 & low_bits(bits);
                    mask.is_power_of_two().then_some((Test::Bit(inner, mask.trailing_zeros()), on_zero))
                }
                None => Some((Test::Whole(value), on_zero)),
            },
            _ => None,
        }
    }
}
