//! What only Windows needs: imports, its thread-local storage, and the limits of a function with funclets.

use codegen::mir::Reg;
use codegen::select::Input;
use codegen::select::prelude::*;
use emit::RelocationKind;
use ir::{DllStorage, Global, GlobalId, Linkage};

use super::Selector;
use crate::abi::MICROSOFT;
use crate::inst::{Address, Anchor, Operands, inst};
use crate::registers::{DWORD, GENERAL};
use crate::table as x86;

/// Whether a global's address has to be loaded from a pointer that the linker or the loader fills in: it is imported, it may
/// be null, or it is a variable that MinGW may import of its own accord. COFF has no other way to reach outside an image.
#[inline]
pub fn is_behind_pointer(input: &Input, global: &Global) -> bool {
    let is_elsewhere = global.is_declaration() || global.linkage == Linkage::AvailableExternally;
    let may_be_imported = is_elsewhere && global.as_variable().is_some() && input.settings.target.is_mingw();
    (is_elsewhere && global.dll_storage == Some(DllStorage::Import))
        || global.linkage == Linkage::ExternWeak
        || (may_be_imported && !global.is_dso_local())
}

impl Selector<'_> {
    /// Each thread has a table of blocks, and each image its index there.
    pub(super) fn windows_thread_local(&mut self, def: Reg, id: GlobalId) {
        let index = Address::at(Anchor::Global(self.routine("_tls_index"), RelocationKind::Relative32), 0);
        let index = self.compute(DWORD, inst(&x86::MOV, 4).memory(index));
        let table = self.compute_pointer(inst(&x86::MOV, 8).memory(self.mode.thread_pointer));
        let base = self.compute_pointer(inst(&x86::MOV, 8).memory(Address::indexed(table, index, 8)));
        let variable = Address { base, ..Address::at(Anchor::Global(id, RelocationKind::TlsOffset32), 0) };
        self.push(inst(&x86::LEA, 8).def(def).memory(variable));
    }

    /// A funclet's frame is found from its stack pointer, so that cannot move.
    pub(super) fn refuse_in_funclet(&mut self, what: &str) {
        let block = self.f.block_of(self.b.root());
        if self.entry.funclets.zip(block).is_some_and(|(funclets, block)| funclets.owners[block] != 0) {
            self.refuse(format!("{what} in a funclet"));
        }
    }

    pub(super) fn finish_for_windows(&mut self) {
        let (convention, attrs) = (self.incoming.convention, self.attrs());
        if self.entry.funclets.is_some() && (self.b.needs.realign || self.variadic.forwards) {
            self.refuse("funclets in a function that realigns its stack or passes on its variable arguments");
        }
        self.out.keeps_whole_vectors = convention.keeps_whole_vectors();
        // The routine takes `rax`, and may overwrite `r10` and `r11`. The JIT has no library to find it in.
        self.out.may_call_probe = convention.windows
            && convention.preserved & GENERAL == MICROSOFT.preserved & GENERAL
            && self.incoming.position_in(convention.chain).is_none()
            && ["probe-stack", "no-stack-arg-probe"].iter().all(|&key| attrs.string(key).is_none())
            && !self.settings.in_memory;
    }
}
