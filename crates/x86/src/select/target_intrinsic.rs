//! The `llvm.x86` intrinsics. Nothing has verified their signatures, so each call is checked against its row.

use bstr::ByteSlice;
use codegen::mir::{Cond, Implicit, Reg};
use codegen::select::prelude::*;
use ir::{InstId, Type, Value};

use super::{Selector, StateAccess};
use crate::features::Features;
use crate::inst::{Inst, Operands, Source, inst};
use crate::intrinsics::{self, Lowering};
use crate::registers::{DWORD, VECTOR, XMMWORD, YMMWORD, cc, xmm};
use crate::table::{self as x86, Immediate, Row, Traits};

impl Selector<'_> {
    /// `None` if the intrinsic is not known, or the call is malformed.
    pub(super) fn target_intrinsic(&mut self, id: InstId) -> Option<()> {
        let name = &self.module.global(self.f.callee(id)?).name;
        if let Some(access) = StateAccess::named(name) {
            return self.access_state(id, access);
        }
        let name = name.strip_prefix(b"llvm.x86.")?;
        if self.word == 4 && name.ends_with(b"64") {
            return None;
        }
        let (lowering, args, ty) = (intrinsics::lowering(name.to_str().ok()?)?, self.f.args(id), self.f[id].ty);
        let types = || args.iter().map(|&arg| self.type_of(arg)).chain(self.parts_of(&ty).iter().copied());
        let size = if types().any(|ty| self.class_of(ty) == YMMWORD) { 32 } else { 16 };
        // A letter for each argument, then for each part of the result.
        let shape: Vec<_> = types()
            .map(|ty| {
                if ty.is_vector() {
                    b'v'
                } else if ty.is_int() {
                    b'i'
                } else if ty.is_ptr() {
                    b'p'
                } else {
                    b'?'
                }
            })
            .collect();
        let result = match (lowering, args, shape.split_at(args.len())) {
            (Lowering::Written(template, places), ..) => return self.as_vector_assembly(id, template, places),
            (Lowering::InHalves(instruction, places), ..) => return self.in_halves(id, instruction, places),
            (Lowering::Plain(row), ..) => self.plain(row, size, ty, args)?,
            (Lowering::Swapped(row), &[left, right], _) => self.plain(row, size, ty, &[right, left])?,
            (Lowering::InPlace(row), &[value], _) => self.plain(row, size, ty, &[value, value])?,
            (Lowering::Shift(by_immediate, by_register), &[value, count], (b"vi", b"v")) => {
                let shift = |row, value| inst(row, size).first(value);
                match self.number_of(count) {
                    Some(count) => shift(by_immediate, self.reg(value)).imm((count as u32).min(255) as i32),
                    None => {
                        let count = self.reg(count);
                        let count = self.compute(XMMWORD, inst(&x86::MOVD, 4).second(count));
                        shift(by_register, self.reg(value)).second(count)
                    }
                }
            }
            (Lowering::WithThird(legacy, vex), &[first, second, third], (b"vvv", b"v")) => {
                let [first, second] = [first, second].map(|value| self.reg(value));
                match vex {
                    Some(row) if self.processor.has(Features::AVX) => {
                        inst(row, size).first(first).second(second).third(self.reg(third))
                    }
                    _ => {
                        self.define(xmm(0), third);
                        inst(legacy, 16).first(first).second(second)
                    }
                }
            }
            (Lowering::Fused(row), &[left, right, addend], (b"vvv", b"v")) => {
                inst(row, size).first(self.reg(addend)).second(self.reg(left)).third(self.reg(right))
            }
            (Lowering::Test(row, cond), &[left, right], (b"vv", b"i")) => self.tested(row, size, cond, left, right),
            (Lowering::Carry(without, with), &[carry, left, right], (b"iii", b"ii")) => {
                self.with_carry(id, [without, with], carry, left, right);
                return Some(());
            }
            (Lowering::Effect(row), [], (_, b"")) if *row == x86::VZEROUPPER => {
                self.push_with(inst(row, 16), Implicit::writing(VECTOR));
                return Some(());
            }
            (Lowering::Effect(row), [], (_, b"")) if row.operand_kinds().count() == 0 => inst(row, 16),
            (Lowering::Effect(row), &[pointer, ref rest @ ..], (b"p" | b"pv" | b"pvv", results @ (b"" | b"v")))
                if row.operand_kinds().count() == args.len() + results.len() =>
            {
                let regs: Vec<_> = rest.iter().map(|&value| self.reg(value)).collect();
                let reg = |index| regs.get(index).copied().unwrap_or(Reg::NONE);
                inst(row, size).first(reg(0)).second(reg(1)).memory(self.address(pointer))
            }
            _ => return None,
        };
        let def = if ty == Type::VOID { Reg::NONE } else { self.or_temp(self.b.asked(id).unwrap_or(Reg::NONE), ty) };
        self.push(result.def(def));
        Some(())
    }

    /// A row whose operands are the arguments, in order.
    fn plain(&mut self, row: &'static Row, length: u8, ty: Type, args: &[Value]) -> Option<Inst> {
        let (immediate, args) = match row.immediate {
            Immediate::None => (0, args),
            _ => args.split_last().and_then(|(&last, rest)| Some((self.number_of(last)?, rest)))?,
        };
        let (first, second) = match (args, row.has(Traits::TIED)) {
            (&[first, second], true) => (Some(first), second),
            (&[second], false) => (None, second),
            _ => return None,
        };
        let suits = |kind: &str, ty: Type| if kind.starts_with('r') { ty.is_int() } else { ty.is_vector() };
        let mut kinds = row.operand_kinds().filter(|kind| *kind != "imm8");
        let (result_kind, source_kind) = (kinds.next()?, kinds.last()?);
        let source_type = self.type_of(second);
        if !suits(result_kind, ty)
            || !suits(source_kind, source_type)
            || first.is_some_and(|first| !suits(result_kind, self.type_of(first)))
        {
            return None;
        }
        let size = if row.has(Traits::SIZED) {
            self.size_of(if source_type.is_int() { source_type } else { ty })
        } else {
            length
        };
        let first = first.map_or(Reg::NONE, |first| self.reg(first));
        let is_folded =
            source_kind.contains("/m") && !row.has(Traits::REGISTER_ONLY) && first.is_some() == (args[0] != second);
        // These have no VEX form, and so need their memory to be aligned even where others do not.
        let is_legacy = source_type.is_vector() && !row.has(Traits::SSE | Traits::VEX);
        let second = if is_folded && !is_legacy { self.source(second) } else { Source::Reg(self.reg(second)) };
        Some(inst(row, size).first(first).second(second).imm(immediate as i32))
    }

    /// Compares two vectors, and gives the instruction that yields 1 if a condition then holds.
    fn tested(&mut self, row: &'static Row, size: u8, cond: Cond, left: Value, right: Value) -> Inst {
        // An unordered pair of floats sets the carry flag, so only "above" tells them from ordered ones.
        let (cond, left, right) = match cond {
            cc::L => (cc::A, right, left),
            cc::LE => (cc::AE, right, left),
            _ => (cond, left, right),
        };
        let test = inst(row, size).first(self.reg(left)).second(self.reg(right));
        self.push(test);
        let mut set = |cond| self.compute(DWORD, inst(&x86::SET, 1).cond(cond));
        let bit = match cond {
            cc::E_AND_NP => Err(inst(&x86::AND, 4).first(set(cc::E)).second(set(cc::NP))),
            cc::NE_OR_P => Err(inst(&x86::OR, 4).first(set(cc::NE)).second(set(cc::P))),
            _ => Ok(set(cond)),
        };
        inst(&x86::MOVZX_8, 4).second(bit.unwrap_or_else(|both| self.compute(DWORD, both)))
    }

    /// `addcarry` and `subborrow`, which yield the carry and then the value.
    fn with_carry(&mut self, id: InstId, rows: [&'static Row; 2], carry: Value, left: Value, right: Value) {
        let (ty, has_carry) = (self.type_of(left), self.number_of(carry) != Some(0));
        let arithmetic =
            inst(rows[usize::from(has_carry)], self.size_of(ty)).first(self.reg(left)).second(self.source(right));
        if has_carry {
            let carry = self.reg(carry);
            self.compute(DWORD, inst(&x86::ADD_IMM, 1).first(carry).imm(-1));
        }
        let def = self.or_temp(self.wanted(id, 1).unwrap_or(Reg::NONE), ty);
        self.push(arithmetic.def(def));
        if let Some(def) = self.wanted(id, 0) {
            self.push(inst(&x86::SET, 1).def(def).cond(cc::B));
        }
    }

    pub(super) fn in_halves(&mut self, id: InstId, instruction: &str, places: &str) -> Option<()> {
        if self.word == 4 {
            return self.as_vector_assembly(id, instruction, &format!("=A{places}"));
        }
        self.as_vector_assembly(
            id,
            &format!("{instruction}; shl $$32, %rdx; or %rdx, %rax"),
            &format!("={{ax}}{places},~{{dx}}"),
        )
    }

    /// A `~` in the template is the `v` of a mnemonic, in a function that has AVX.
    fn as_vector_assembly(&mut self, id: InstId, template: &str, places: &str) -> Option<()> {
        self.as_assembly(id, &template.replace('~', if self.processor.has(Features::AVX) { "v" } else { "" }), places)
    }
}
