//! The addresses of functions, of variables and of thread-local storage.

use codegen::Referent;
use codegen::constant::Symbolic;
use codegen::mir::{Implicit, Reg, RegSet};
use codegen::select::prelude::*;
use emit::RelocationKind;
use ir::{GlobalId, Id, Linkage, TlsModel, Value};

use super::Selector;
use crate::encode::in_page;
use crate::inst::{Address, Anchor, Inst, Operands, inst};
use crate::registers::{LR, SCRATCH, SPARE, X, x};
use crate::table::{self as a64, THREAD_POINTER};

/// An offset up to this is left to the linker. A larger one may be out of the reach of an object that is not.
const MOST_OFFSET: i64 = 1 << 20;

pub fn thread_pointer() -> Inst {
    inst(&a64::MRS, 8).with(THREAD_POINTER)
}

impl Selector<'_> {
    /// Whether a global is at a fixed distance from the code, and near enough.
    #[inline]
    fn is_near_code(&self, id: GlobalId) -> bool {
        let (module, global) = (self.module, self.module.global(id));
        // In Mach-O, no other library's definition takes the place of one that is not weak.
        let is_sure =
            || self.settings.target.is_macos() && global.linkage == Linkage::External && !global.is_declaration();
        (global.is_dso_local() || is_sure())
            && global.tls.is_none()
            && global.linkage != Linkage::ExternWeak
            && !module.is_anywhere(id)
            && !self.settings.is_far(module, global)
    }

    /// The global that a constant points into and the offset there, if it needs no GOT entry.
    #[inline]
    fn direct_place(&self, pointer: Value) -> Option<(GlobalId, i64)> {
        match Symbolic::of(self.module, pointer)? {
            Symbolic { plus: Some(Referent::Global(id)), minus: None, offset } if self.is_near_code(id) => {
                Some((id, offset))
            }
            _ => None,
        }
    }

    pub(super) fn is_direct(&self, pointer: Value) -> bool {
        self.direct_place(pointer).is_some()
    }

    /// Finds the page of a variable, if the rest of its address can be part of an access.
    pub(super) fn global_access(&mut self, pointer: Value, offset: i64, bytes: u8) -> Option<Address> {
        let (id, inner) = self.direct_place(pointer)?;
        let (global, offset) = (self.module.global(id), inner.wrapping_add(offset));
        let align = if global.as_variable().is_some() { global.align.map_or(1, |align| align.bytes()) } else { 1 };
        if align < bytes.into() || offset % i64::from(bytes) != 0 || !(0..MOST_OFFSET).contains(&offset) {
            return None;
        }
        let at = |kind| Address::global(id, kind).plus(offset as i32);
        let page = self.compute(X, inst(&a64::ADRP, 8).memory(at(RelocationKind::Page)));
        Some(Address { base: page, ..at(in_page(bytes)) })
    }

    /// Puts a constant address plus `further` in a register.
    pub(super) fn symbol_address(&mut self, def: Reg, value: Value, further: i64) {
        let (id, offset) = match Symbolic::of(self.module, value) {
            Some(Symbolic { plus: Some(Referent::Global(id)), minus: None, offset }) => {
                (id, offset.wrapping_add(further))
            }
            Some(Symbolic { plus: Some(Referent::Block(function, block)), minus: None, offset })
                if let Ok(offset) = i32::try_from(offset.wrapping_add(further)) =>
            {
                let address = Address::at(Anchor::Block(function), offset);
                return self.push(inst(&a64::ADDRESS, 8).def(def).memory(address).with(block.index() as u32));
            }
            _ => return self.refuse("a constant that is neither a number nor an address"),
        };
        let is_near = self.is_near_code(id);
        if is_near && (0..MOST_OFFSET).contains(&offset) {
            return self.point_to(def, Address::global(id, RelocationKind::Page).plus(offset as i32));
        }
        let base = if offset == 0 { def } else { self.b.temp(X) };
        match self.settings.tls_model(self.module.global(id)) {
            Some(_) if self.settings.target.is_macos() => self.thread_local_address_for_apple(base, id),
            Some(model) => self.thread_local_address(base, id, model),
            None => self.point_to(
                base,
                Address::global(id, if is_near { RelocationKind::Page } else { RelocationKind::GotPage }),
            ),
        }
        if offset != 0 {
            let sum = self.add_number(base, 8, offset);
            self.push(sum.def(def));
        }
    }

    fn thread_local_address(&mut self, def: Reg, id: GlobalId, model: TlsModel) {
        let offset = match model {
            TlsModel::LocalExec => {
                let add = |kind| inst(&a64::ADD_IMM, 8).memory(Address::global(id, kind));
                let start = self.compute(X, thread_pointer());
                let high = self.compute(X, add(RelocationKind::ThreadOffsetHigh).first(start).with(1 << 22));
                return self.push(add(RelocationKind::ThreadOffsetLow).def(def).first(high));
            }
            TlsModel::InitialExec => {
                self.compute(X, inst(&a64::ADDRESS, 8).memory(Address::global(id, RelocationKind::GotThreadOffsetPage)))
            }
            // A descriptor's routine preserves every other register.
            TlsModel::GeneralDynamic | TlsModel::LocalDynamic => {
                let call = inst(&a64::THREAD_LOCAL, 8).memory(Address::global(id, RelocationKind::TlsDescriptorPage));
                self.b.needs.calls = true;
                self.push_with(call, Implicit::writing(RegSet::of(&[x(0), x(1), LR])));
                let offset = self.b.temp(X);
                self.copy(offset, x(0));
                offset
            }
        };
        let start = self.compute(X, thread_pointer());
        self.push(inst(&a64::ADD, 8).def(def).first(start).second(offset));
    }

    /// The first word of a variable's descriptor is a routine that gives its address, and preserves every other register.
    fn thread_local_address_for_apple(&mut self, def: Reg, id: GlobalId) {
        let descriptor = Address::global(id, RelocationKind::TlsDescriptorPage);
        let descriptor = self.compute(X, inst(&a64::ADDRESS, 8).memory(descriptor));
        let routine = self.compute(X, inst(&a64::LDR, 8).memory(Address::based(descriptor, 0)));
        self.b.needs.calls = true;
        self.copy(x(0), descriptor);
        let implicit = Implicit::new(RegSet::only(x(0)), RegSet::of(&[x(0), SCRATCH, SPARE, LR]));
        self.push_with(inst(&a64::BLR, 8).first(routine), implicit);
        self.copy(def, x(0));
    }

    /// The global that a call can name, leaving any stub to the linker.
    #[inline]
    pub(super) fn direct_callee(&self, callee: Value) -> Option<GlobalId> {
        let (id, global) = callee.as_global().map(|id| (id, self.module.global(id)))?;
        (self.module.is_called_by_name(id) && !self.settings.binds_eagerly(self.module, global)).then_some(id)
    }
}
