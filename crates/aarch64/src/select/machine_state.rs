//! The rounding mode, and variables that name a register.

use codegen::mir::Reg;
use codegen::select::prelude::*;
use ir::{Constant, InstId, Type, Value};

use super::Selector;
use crate::assembly::split_register;
use crate::inst::{ADD, Operands, inst};
use crate::registers::{FP, SP, W, X, x};
use crate::table::{self as a64, FLOAT_CONTROL, system_register};

/// Where the control register has the rounding mode. Its numbers are C's less one, modulo four.
const ROUNDING: u32 = 22;

pub fn is_register_access(name: &[u8]) -> bool {
    matches!(name, b"llvm.read_register.i64" | b"llvm.read_volatile_register.i64" | b"llvm.write_register.i64")
}

impl Selector<'_> {
    pub(super) fn get_rounding(&mut self, def: Reg) {
        let control = self.compute(X, inst(&a64::MRS, 8).with(FLOAT_CONTROL));
        let next = self.add_number(control, 4, 1 << ROUNDING);
        let next = self.compute(W, next);
        self.push(inst(&a64::UBFM, 4).def(def).first(next).bitfield(ROUNDING, ROUNDING + 1));
    }

    pub(super) fn set_rounding(&mut self, mode: Value) {
        let previous = inst(ADD.negated, 4).first(self.reg(mode)).with(1 << 10);
        let (mode, control) = (self.compute(W, previous), self.compute(X, inst(&a64::MRS, 8).with(FLOAT_CONTROL)));
        let changed = self.compute(X, inst(&a64::BFM, 8).first(control).second(mode).bitfield(64 - ROUNDING, 1));
        self.push(inst(&a64::MSR, 8).first(changed).with(FLOAT_CONTROL));
    }

    /// A copy in which either register may be the stack pointer. Nothing is copied if the result is not wanted.
    pub(super) fn copy_named(&mut self, to: Reg, from: Reg) {
        if !to.is_some() {
            return;
        }
        if to == SP || from == SP {
            self.push(inst(&a64::COPY_STACK, 8).def(to).first(from));
        } else {
            self.copy(to, from);
        }
    }

    /// `None` if the call is malformed.
    pub(super) fn access_register(&mut self, id: InstId) -> Option<()> {
        let (name, value) = match (self.f.args(id), self.f[id].ty) {
            (&[name], Type::I64) => (name, None),
            (&[name, value], Type::VOID) if self.type_of(value) == Type::I64 => (name, Some(self.reg(value))),
            _ => return None,
        };
        let (&Constant::Metadata(node), metadata) = (self.module.constant(name)?, &self.module.metadata) else {
            return None;
        };
        let name = metadata.string(metadata.node(node)?.operand(0)?)?.to_string().to_ascii_lowercase();
        // Clang writes a system register's numbers with colons.
        let numbered = format!("s{}", name.replace(':', "_"));
        if let Some(system) = system_register(&name).or(system_register(&numbered)) {
            let def = self.or_temp(self.b.asked(id).unwrap_or(Reg::NONE), Type::I64);
            self.push(value.map_or(inst(&a64::MRS, 8).def(def), |value| inst(&a64::MSR, 8).first(value)).with(system));
            return Some(());
        }
        let reg = split_register(&name).filter(|&(prefix, ..)| prefix == 'x').map(|(_, number, _)| x(number as u8));
        let Some(reg) = reg.filter(|&reg| name == "sp" || reg == FP || self.processor.reserved.contains(reg)) else {
            self.refuse(format!(
                "a variable in the register `{name}`, which is neither reserved nor the stack's or the frame's"
            ));
            return Some(());
        };
        self.b.needs.pointer |= reg == FP;
        match value {
            Some(value) => {
                // Slots are then reached from the frame pointer, so they stay where they are.
                self.b.needs.dynamic |= reg == SP;
                if reg == SP && self.b.mir.slots.iter().any(|slot| slot.align.bytes() > 16) {
                    self.refuse("a write to `sp` beside a variable that is aligned to more than 16 bytes");
                }
                self.copy_named(reg, value);
            }
            None => self.copy_named(self.b.asked(id).unwrap_or(Reg::NONE), reg),
        }
        Some(())
    }
}
