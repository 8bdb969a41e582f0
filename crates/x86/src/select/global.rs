//! The addresses of functions, of variables and of thread-local storage.

use codegen::Referent;
use codegen::constant::Symbolic;
use codegen::mir::{Implicit, Reg, RegSet};
use codegen::select::Input;
use codegen::select::address::displacement;
use codegen::select::prelude::*;
use emit::RelocationKind;
use ir::{GlobalId, Linkage, TlsModel, Value, Visibility};
use target::Format;

use super::Selector;
use super::windows::is_behind_pointer;
use crate::abi::{Convention, SYSTEM_V};
use crate::inst::{Address, Anchor, Operands, inst};
use crate::registers::{RAX, RBX};
use crate::table as x86;

/// Whether a global is at a fixed distance from the code.
#[inline(always)]
pub fn is_direct(input: &Input, id: GlobalId) -> bool {
    binds_locally(input, id) && !input.settings.is_far(input.module, input.module.global(id))
}

/// Whether the linker knows where a global is in relation to the code, so that it needs no GOT entry.
#[inline(always)]
pub fn binds_locally(input: &Input, id: GlobalId) -> bool {
    let global = input.module.global(id);
    let is_near = match (input.word, input.settings.fixed_address) {
        (4, true) => return global.tls.is_none(),
        // A linker brings near what is said to be near, but on i686 its way of doing so needs the code's help.
        (4, false) => {
            let is_defined = !global.is_declaration() && global.linkage != Linkage::AvailableExternally;
            global.is_dso_local() && (is_defined || global.visibility != Visibility::Default)
        }
        _ => {
            global.is_dso_local() || (input.settings.target.format == Format::Coff && !is_behind_pointer(input, global))
        }
    };
    is_near && global.tls.is_none() && global.linkage != Linkage::ExternWeak && !input.module.is_anywhere(id)
}

/// What to call in order to reach a global: the function itself, or its GOT entry.
#[inline]
pub fn callee_address(input: &Input, id: GlobalId) -> Address {
    let global = input.module.global(id);
    let by_got = match input.word {
        4 => !is_direct(input, id),
        _ if input.settings.target.format == Format::Coff => is_behind_pointer(input, global),
        _ => input.settings.binds_eagerly(input.module, global) && !input.settings.has_far_code,
    };
    Address::at(Anchor::Global(id, if by_got { RelocationKind::GotCall } else { RelocationKind::Call }), 0)
}

impl Selector<'_> {
    pub(super) fn global_address(&self, id: GlobalId, offset: i64) -> Option<Address> {
        if !is_direct(self, id) {
            return None;
        }
        Some(Address::at(Anchor::Global(id, RelocationKind::Relative32), displacement(offset)?))
    }

    pub(super) fn symbol_address(&mut self, def: Reg, value: Value) {
        let lea = inst(&x86::LEA, self.word).def(def);
        let (id, offset) = match Symbolic::of(self.module, value) {
            Some(Symbolic { plus: Some(Referent::Global(id)), minus: None, offset }) => (id, offset),
            Some(Symbolic { plus: Some(Referent::Block(function, block)), minus: None, offset })
                if let Ok(offset) = i32::try_from(offset) =>
            {
                return self.push(lea.memory(Address::at(Anchor::Block(function), offset)).of_block(block));
            }
            _ => return self.refuse("a constant that is neither a number nor an address"),
        };
        if let Some(address) = self.global_address(id, offset) {
            return self.push(lea.memory(address));
        }
        let base = if offset == 0 { def } else { self.b.temp(self.mode.pointer) };
        match self.settings.tls_model(self.module.global(id)) {
            Some(_) if self.settings.target.format == Format::Coff => self.windows_thread_local(base, id),
            Some(model) => self.thread_local_address(base, id, model),
            None if self.settings.is_far(self.module, self.module.global(id)) => self.far_address(base, id),
            None => {
                let entry = Address::at(Anchor::Global(id, RelocationKind::GotLoad), 0);
                self.push(inst(&x86::MOV, self.word).def(base).memory(entry));
            }
        }
        if offset != 0 {
            let sum = match i32::try_from(offset) {
                Ok(offset) => Address::based(base, offset),
                Err(_) => Address::indexed(base, self.constant(self.word, offset), 1),
            };
            self.push(lea.memory(sum));
        }
    }

    fn thread_local_address(&mut self, def: Reg, id: GlobalId, model: TlsModel) {
        let anchored = |kind| Address::at(Anchor::Global(id, kind), 0);
        let (base, kind) = match model {
            TlsModel::GeneralDynamic => {
                self.find_thread_storage(anchored(RelocationKind::TlsIndex));
                return self.copy(def, RAX);
            }
            TlsModel::LocalDynamic => {
                self.find_thread_storage(anchored(RelocationKind::TlsModuleIndex));
                let base = self.b.temp(self.mode.pointer);
                self.copy(base, RAX);
                (base, RelocationKind::TlsOffset32)
            }
            TlsModel::InitialExec => {
                let offset =
                    self.compute_pointer(inst(&x86::MOV, self.word).memory(anchored(RelocationKind::GotThreadOffset)));
                return self.push(inst(&x86::ADD, self.word).def(def).first(offset).memory(self.mode.thread_pointer));
            }
            TlsModel::LocalExec => (
                self.compute_pointer(inst(&x86::MOV, self.word).memory(self.mode.thread_pointer)),
                RelocationKind::ThreadOffset,
            ),
        };
        self.push(inst(&x86::LEA, self.word).def(def).memory(Address { base, ..anchored(kind) }));
    }

    fn find_thread_storage(&mut self, index: Address) {
        let (name, reads) = match self.word {
            8 => ("__tls_get_addr", RegSet::EMPTY),
            _ => {
                let got = self.got();
                self.copy(RBX, got);
                ("___tls_get_addr", RegSet::of(&[RBX]))
            }
        };
        self.b.needs.calls = true;
        let call = inst(&x86::THREAD_LOCAL, self.word).memory(index).symbol(self.routine(name));
        // The JIT's routine has the same convention on Windows.
        let convention = if self.word == 8 { SYSTEM_V } else { Convention::c(self.mode) };
        self.push_with(call, Implicit { reads, ..convention.clobbers() });
    }
}
