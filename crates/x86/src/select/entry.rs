//! Calls, from the callee's side: entering, the stack protector and returning.

use codegen::mir::{Implicit, Reg};
use codegen::select::prelude::*;
use codegen::select::{Incoming, Parameters, Returned};
use emit::RelocationKind;

use super::Selector;
use super::call::transfer_size;
use super::global::callee_address;
use crate::abi::{Convention, Halves, WINDOWS_HOME_BYTES};
use crate::inst::{Address, Anchor, FS, GS, Operands, inst};
use crate::registers::cc;
use crate::table as x86;

impl<'a> Parameters<'a> for Selector<'a> {
    #[inline]
    fn incoming(&self) -> &Incoming<Convention> {
        &self.incoming
    }

    fn enter(&mut self) {
        self.save_variadic_registers();
        if self.incoming.arguments.has_halves {
            self.check_halves(Some(self.incoming.convention));
            self.out.halved_parameters = self.incoming.arguments.halves().collect();
        }
        // Finding a global secret may be what needs the GOT.
        let has_global_secret = self.b.needs.guard.is_some() && self.settings.stack_guard.is_global;
        if self.word == 4 && has_global_secret && !self.settings.fixed_address {
            self.got();
        }
        self.find_got();
    }

    fn push_return(&mut self, returned: &Returned) {
        self.out.x87_results = returned.special.len() as u8;
        for &value in returned.special.iter().rev() {
            self.x87_push(value);
        }
        let reads = self.set_registers(&returned.registers);
        if Halves::are_asked_by(self.module.attrs.result(self.entry.attrs)) {
            self.check_halves(Some(self.incoming.convention));
            self.join_halves(Halves::OF_RESULT);
        }
        self.out.preserved = self.out.preserved - reads;
        let popped = self.incoming.arguments.popped();
        if popped > u16::MAX.into() {
            self.refuse(format!("{popped} bytes of arguments to pop: the limit is {}", u16::MAX));
        }
        let size = transfer_size(returned.widest_vector);
        self.push_with(inst(&x86::RETURN, size).popping(popped), Implicit::reading(reads));
    }

    fn secret(&mut self) -> Reg {
        let (guard, usual) = (&self.settings.stack_guard, self.mode.secret);
        let address = if self.settings.target.is_msvc() {
            Address::at(Anchor::Global(self.routine("__security_cookie"), RelocationKind::Relative32), 0)
        } else if self.mode.is_windows {
            // MinGW may import it.
            let entry = Address::at(Anchor::Global(self.routine("__stack_chk_guard"), RelocationKind::GotLoad), 0);
            Address::based(self.compute_pointer(inst(&x86::MOV, 8).memory(entry)), 0)
        } else if guard.is_global {
            let pointer = self.b.temp(self.mode.pointer);
            self.symbol_address(pointer, self.routine("__stack_chk_guard").into());
            Address::based(pointer, 0)
        } else {
            let segment = match &guard.register[..] {
                b"fs" => FS,
                b"gs" => GS,
                _ => usual.segment,
            };
            Address { segment, displacement: guard.offset.unwrap_or(usual.displacement), ..usual }
        };
        self.compute_pointer(inst(&x86::MOV, self.word).memory(address))
    }

    fn check_secret(&mut self, secret: Reg, copy: Address) {
        self.push(inst(&x86::CMP, self.word).first(secret).memory(copy));
        let handler = if self.settings.target.is_msvc() { "__report_gsfailure" } else { "__stack_chk_fail" };
        let handler = callee_address(self, self.routine(handler));
        if self.mode.is_windows {
            self.b.needs.outgoing = self.b.needs.outgoing.max(WINDOWS_HOME_BYTES);
        }
        self.push(inst(&x86::FAIL_IF, self.word).memory(handler).cond(cc::NE));
    }
}
