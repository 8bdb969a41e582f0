//! Arithmetic, extensions and conditions.

use codegen::mir::{Cond, Reg};
use ir::{InstId, Op, Type, Value};

use super::Direct;
use super::operand::{Operand, Source, size_of};
use crate::inst::{CMP, Operands, inst};
use crate::registers::{cc, condition_of};
use crate::select::integer::arithmetic_forms;
use crate::select::value::{clears_upper_bits, extension};
use crate::table as x86;

/// An instruction that sets the flags, and the condition that then holds for a true value. At most one operand is memory.
#[derive(Clone, Copy)]
pub struct Test {
    pub cond: Cond,
    /// Whether it tests the bits of a mask, and does not compare.
    masks: bool,
    size: u8,
    left: Source,
    right: Source,
}

impl Direct<'_> {
    #[inline(always)]
    pub(super) fn arithmetic(&mut self, def: Reg, id: InstId) -> bool {
        let ir::Inst { op, ty, .. } = self.f[id];
        let (&[left, right], Some(size), Some(forms)) = (self.f.operands(id), size_of(ty), arithmetic_forms(op)) else {
            return false;
        };
        let commutes =
            op.is_commutative() && (left.is_constant() || self.movable_load(left).is_some() && !right.is_constant());
        let (left, right) = if commutes { (right, left) } else { (left, right) };
        let (Some(left), Some(right)) = (self.value(left), self.source(right)) else { return false };
        let operation = match right {
            // These have shorter forms.
            Source::Number(-1) if matches!(op, Op::Xor) => return false,
            Source::Number(0xff | 0xffff) if matches!(op, Op::And) => return false,
            Source::Number(mask @ 0..) if matches!(op, Op::And) => inst(forms.immediate, 4).imm(mask),
            Source::Number(number) => inst(forms.immediate, size.max(4)).imm(number),
            Source::Value(right) => inst(forms.load, size.max(4)).second(self.ask(right)),
            Source::Memory(place) => inst(forms.load, size).memory(self.address(place)),
        };
        let first = self.ask(left);
        self.emit_any(operation.def(def).first(first));
        true
    }

    #[inline(always)]
    pub(super) fn shift(&mut self, def: Reg, id: InstId) -> bool {
        let (&[value, count], Some(size @ 4..)) = (self.f.operands(id), size_of(self.f[id].ty)) else { return false };
        let (Some(value), Some(count)) = (self.value(value), count.as_small_int()) else { return false };
        let row = match self.f[id].op {
            Op::Shl => &x86::SHL_IMM,
            Op::LShr => &x86::SHR_IMM,
            _ => &x86::SAR_IMM,
        };
        let first = self.ask(value);
        self.emit_any(inst(row, size).def(def).first(first).imm(count as i32 & (8 * i32::from(size) - 1)));
        true
    }

    #[inline(always)]
    pub(super) fn extend(&mut self, def: Reg, id: InstId) -> bool {
        let (value, signed) = (self.f.operand(id, 0), matches!(self.f[id].op, Op::SExt));
        let ty = self.f.type_of(self.module, value);
        let (Some(from), Some(to)) = (size_of(ty), size_of(self.f[id].ty)) else { return false };
        let extension = match self.source(value) {
            _ if signed && ty == Type::I1 => return false,
            Some(Source::Value(source)) => extension(from, to, signed).second(self.ask(source)),
            Some(Source::Memory(place)) => extension(from, to, signed).memory(self.address(place)),
            _ => return false,
        };
        self.emit_any(extension.def(def));
        true
    }

    #[inline(always)]
    pub(super) fn boolean(&mut self, def: Reg, id: InstId) -> bool {
        let Some(test) = self.condition(id.into()) else { return false };
        self.b.emit(inst(&x86::SET, 1).def(def).cond(test.cond));
        self.set_flags(test);
        true
    }

    /// Whether a value's register has nothing but zeros above it.
    #[inline(always)]
    pub(super) fn is_zero_extended(&self, value: Value) -> bool {
        value.as_local().is_some_and(|id| clears_upper_bits(&self.f[id]))
    }

    #[inline(always)]
    pub(super) fn condition(&self, value: Value) -> Option<Test> {
        let (f, id) = (self.f, value.as_local()?);
        let (predicate, left, right) = match (f[id].op, f.operands(id)) {
            (Op::ICmp(predicate), &[left, right]) => (predicate, left, right),
            (Op::Trunc, &[whole]) => return self.test_bits(whole, 1, cc::NE),
            (Op::Call(_) | Op::Invoke(_) | Op::Param | Op::Phi, _) => {
                let (left, right) = (Source::Value(id), Source::Number(0));
                return Some(Test { cond: cc::NE, masks: false, size: 1, left, right });
            }
            _ => return None,
        };
        let (cond, size) = (condition_of(predicate), size_of(f.type_of(self.module, left))?);
        if let Some(masked) = left.as_local()
            && matches!(f[masked].op, Op::And)
            && predicate.is_equality()
            && right.as_small_int() == Some(0)
            && self.is_absorbed(masked)
        {
            return self.test_bits(f.operand(masked, 0), f.operand(masked, 1).as_small_int()?, cond);
        }
        let left = self.source(left)?;
        let right = match (left, self.operand(right)?) {
            (Source::Number(_), _) | (_, Operand::Frame(..) | Operand::Global(_)) => return None,
            (_, Operand::Number(number)) => Source::Number(number),
            (Source::Memory(_), Operand::Value(id)) => Source::Value(id),
            (Source::Value(_), Operand::Value(_)) => self.source(right)?,
        };
        Some(Test { cond, masks: false, size, left, right })
    }

    /// Only masks within the lowest byte are taken.
    #[inline(always)]
    fn test_bits(&self, value: Value, mask: i64, cond: Cond) -> Option<Test> {
        match (self.source(value)?, mask) {
            (Source::Number(_), _) | (_, ..0 | 0x100..) => None,
            (left, _) => Some(Test { cond, masks: true, size: 1, left, right: Source::Number(mask as i32) }),
        }
    }

    #[inline(always)]
    pub(super) fn set_flags(&mut self, Test { masks, size, left, right, .. }: Test) {
        let with_number = if masks { &x86::TEST_IMM } else { CMP.immediate };
        let test = match (left, right) {
            (Source::Memory(place), Source::Number(number)) => {
                let address = self.address(place);
                return self.b.emit(inst(with_number, size).memory(address).imm(number));
            }
            (Source::Value(left), Source::Number(0)) if !masks => {
                let reg = self.ask(left);
                inst(&x86::TEST, size).first(reg).second(reg)
            }
            (Source::Value(left), Source::Number(number)) => inst(with_number, size).first(self.ask(left)).imm(number),
            (Source::Value(left), Source::Value(right)) => {
                inst(CMP.load, size).first(self.ask(left)).second(self.ask(right))
            }
            (Source::Value(left), Source::Memory(place)) => {
                inst(CMP.load, size).first(self.ask(left)).memory(self.address(place))
            }
            (Source::Memory(place), Source::Value(right)) => {
                inst(CMP.store, size).memory(self.address(place)).second(self.ask(right))
            }
            (Source::Number(_), _) | (Source::Memory(_), Source::Memory(_)) => unreachable!("no test is matched so"),
        };
        self.b.emit_any(test);
    }
}
