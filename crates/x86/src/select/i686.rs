//! What every instruction needs on i686, which has no addresses that count from the code, and only four registers with
//! a byte.
//!
//! Position-independent code finds the global offset table on entry, and keeps its address like any other value. Calls
//! go through that table's entries and not through stubs, which would want the address in `ebx`.

use codegen::mir::{Implicit, Reg, RegSet};
use codegen::select::prelude::*;
use emit::RelocationKind::{Call, Relative32, ThreadOffset, TlsIndex, TlsModuleIndex, TlsOffset32};

use super::Selector;
use crate::inst::{Anchor, BASE, FIRST, Inst, Operands, SECOND, inst};
use crate::registers::{DWORD, RAX};
use crate::table::{self as x86, Form, Traits};

impl Selector<'_> {
    pub(super) fn for_i686(&mut self, mut inst: Inst) -> Inst {
        let (row, size) = (inst.op.row, inst.op.size);
        if (size == 8 && row.has(Traits::SIZED)) || (row.has(Traits::WIDE) && !row.has(Traits::VEX)) {
            self.refuse(format!("`{}` of 64 bits, which i686 lacks", row.mnemonic()));
        }
        if size == 1 && row.has(Traits::BYTE) {
            inst.narrow = Inst::NARROW_DEF | 1 << FIRST | 1 << SECOND;
        } else if row.names_byte_register() {
            inst.narrow = if row.form == Form::Load { 1 << SECOND } else { Inst::NARROW_DEF };
        }
        let counts_from_got = match inst.op.anchor {
            Anchor::Global(_, Relative32) | Anchor::Pool | Anchor::Block(_) => !self.settings.fixed_address,
            Anchor::Global(_, kind) => !matches!(kind, Call | ThreadOffset | TlsOffset32 | TlsIndex | TlsModuleIndex),
            _ => false,
        };
        if counts_from_got {
            inst.uses[BASE] = self.got();
        }
        inst
    }

    pub(super) fn got(&mut self) -> Reg {
        *self.got.get_or_insert_with(|| self.b.temp(DWORD))
    }

    /// Sets that register, if anything has asked for it.
    pub(super) fn find_got(&mut self) {
        if let Some(got) = self.got {
            let table = self.routine("_GLOBAL_OFFSET_TABLE_");
            // It stays out of `eax`, for which assemblers disagree on the length of the addition.
            self.push_with(inst(&x86::FIND_GOT, 4).def(got).symbol(table), Implicit::writing(RegSet::of(&[RAX])));
        }
    }
}
