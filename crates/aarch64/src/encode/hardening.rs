//! What instrumentation and hardening add around a function's frame: a mark for indirect calls, room for a patch, a signed
//! return address, and cleared registers.

use codegen::Zeroing;
use codegen::mir::{Mir, RegSet};
use emit::unwind::Step;

use super::Encoder;
use crate::abi::RESULT_POINTER;
use crate::inst::{Inst, Op, Operands, inst, shaped};
use crate::registers::{GENERAL, SCRATCH, SPARE, VECTOR, span, v, x};
use crate::select::{Selected, Signing};
use crate::table::{self as a64, Shape, Traits};

/// The registers that are cleared when the function leaves, unless they hold what it passes on.
pub fn cleared(zeroing: Zeroing, selected: &Selected, mir: &Mir<Op>) -> RegSet {
    let own = RegSet::of(&[SCRATCH, SPARE]);
    let vectors = if zeroing.only_general { RegSet::EMPTY } else { selected.usable & VECTOR };
    let mut registers = ((selected.usable & GENERAL) | own | vectors) - selected.preserved;
    if zeroing.only_arguments {
        registers = registers & (span(x(0), RESULT_POINTER) | span(v(0), v(7)));
    }
    if zeroing.only_used {
        registers = registers & (own | mir.registers_used(|inst| inst.op.row.has(Traits::CALLS)));
    }
    registers
}

impl Encoder<'_> {
    pub(super) fn signs_return(&self) -> bool {
        match self.selected.signing {
            Signing::Never => false,
            Signing::WhereSaved => self.frame.saves_link(),
            Signing::Always => true,
        }
    }

    pub(super) fn instrument_entry(&mut self) {
        // The instruction that signs is a mark too.
        let is_patched = self.policy.patch_after > 0;
        if self.policy.marks_entry && (is_patched || !self.signs_return()) {
            self.plain(inst(&a64::BTI_CALL, 8));
        }
        for _ in 0..self.policy.patch_after {
            self.plain(inst(&a64::NOP, 8));
        }
        if self.signs_return() {
            self.plain(inst(&a64::PACIASP, 8));
            self.text.step(Step::ToggleSigning);
        }
    }

    /// Comes when the frame is gone, and before the return or the jump that `leaves`.
    pub(super) fn harden_exit(&mut self, leaves: &Inst) {
        if self.signs_return() {
            self.plain(inst(&a64::AUTIASP, 8));
            self.text.step(Step::ToggleSigning);
        }
        let Some(cleared) = self.selected.cleared else { return };
        for reg in (cleared - self.mir.implicit(leaves).reads).iter() {
            let zero = if VECTOR.contains(reg) { shaped(&a64::MOVI_MASK, Shape::full(8)) } else { inst(&a64::MOVZ, 8) };
            self.plain(zero.def(reg));
        }
    }
}
