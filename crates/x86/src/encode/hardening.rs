//! What instrumentation and hardening add around a function's frame: room for a patch, `__fentry__`, and cleared registers.

use codegen::mir::{Mir, RegSet};
use codegen::{Referent, Zeroing};
use emit::RelocationKind;

use super::Encoder;
use super::expand::CALL;
use super::jump::push_nops;
use crate::features::Features;
use crate::inst::{Inst, Op, Operands, inst};
use crate::registers::{GENERAL, VECTOR};
use crate::select::Selected;
use crate::table as x86;

pub const NOP: u8 = 0x90;
/// `fldz`, and `fstp %st(0)`.
const PUSH_ZERO: [u8; 2] = [0xd9, 0xee];
const POP_FLOAT: [u8; 2] = [0xdd, 0xd8];
const X87_REGISTERS: u8 = 8;

/// The registers that are cleared when the function leaves, unless they hold what it passes on.
#[derive(Clone, Copy, Default)]
pub struct Cleared {
    registers: RegSet,
    x87: u8,
}

impl Cleared {
    pub fn of(zeroing: Zeroing, selected: &Selected, mir: &Mir<Op>) -> Self {
        let (processor, insts) = (selected.processor, || mir.order.iter().flat_map(|&label| mir.insts_of(label)));
        let has_vectors = processor.has(Features::SSE2) && !zeroing.only_general;
        let mut registers = (processor.mode.general | if has_vectors { processor.mode.vector } else { RegSet::EMPTY })
            - selected.preserved;
        let mut clears_x87 = processor.has(Features::X87) && !zeroing.only_general && !zeroing.only_arguments;
        if zeroing.only_arguments {
            registers = registers & selected.argument_registers;
        }
        if zeroing.only_used {
            registers = registers & (selected.scratch | mir.registers_used(|inst| inst.op.row.has(x86::Traits::CALLS)));
            clears_x87 &= insts().any(|inst| inst.op.row.is_x87());
        }
        Self { registers, x87: if clears_x87 { X87_REGISTERS - selected.x87_results } else { 0 } }
    }
}

impl Encoder<'_> {
    pub(super) fn instrument_entry(&mut self) {
        if self.marks_entry {
            self.encode(&inst(self.frame.mode.landing, 4));
        }
        if self.is_64 {
            push_nops(&mut self.text.bytes, self.patch_bytes.into());
        } else {
            self.text.bytes.extend(std::iter::repeat_n(NOP, self.patch_bytes.into()));
        }
        if let Some(hook) = self.selected.entry_hook {
            self.text.bytes.push(CALL);
            self.text.refer(RelocationKind::Call, Referent::Global(hook), -4);
        }
    }

    /// Comes just before the return or the jump that `leaves`.
    #[cold]
    pub(super) fn clear_registers(&mut self, Cleared { registers, x87 }: Cleared, leaves: &Inst) {
        let free = leaves.uses.into_iter().fold(registers - self.mir.implicit(leaves).reads, RegSet::without);
        for reg in (free & GENERAL).iter() {
            self.encode(&inst(&x86::XOR, 4).def(reg).second(reg));
        }
        for reg in (free & VECTOR).iter() {
            self.encode(&inst(&x86::XORPS, 16).def(reg).first(reg).second(reg));
        }
        for bytes in [PUSH_ZERO, POP_FLOAT] {
            self.text.bytes.extend(bytes.repeat(x87.into()));
        }
    }
}
