//! Calls, from the callee's side: entering, the stack protector and returning.

use codegen::mir::{Implicit, Reg};
use codegen::select::prelude::*;
use codegen::select::{Incoming, Parameters, Returned};
use emit::RelocationKind;
use ir::Type;

use super::Selector;
use crate::abi::Convention;
use crate::inst::{Address, Operands, inst};
use crate::registers::{X, cc};
use crate::table as a64;

impl<'a> Parameters<'a> for Selector<'a> {
    #[inline]
    fn incoming(&self) -> &Incoming<Convention> {
        &self.incoming
    }

    fn enter(&mut self) {
        self.save_variadic_registers();
    }

    fn push_return(&mut self, returned: &Returned) {
        let reads = self.set_registers(&returned.registers);
        self.out.preserved = self.out.preserved - reads;
        self.push_with(inst(&a64::RETURN, 8).with(self.incoming.arguments.popped()), Implicit::reading(reads));
    }

    fn secret(&mut self) -> Reg {
        if !self.settings.stack_guard.is_global {
            self.refuse("a stack protector whose secret is beside the thread pointer");
        }
        let (variable, secret) = (self.reg(self.routine("__stack_chk_guard").into()), self.b.temp(X));
        self.load_from(secret, Type::PTR, Address::based(variable, 0));
        secret
    }

    fn check_secret(&mut self, secret: Reg, copy: Address) {
        let copy = self.compute(X, inst(&a64::LDR, 8).memory(copy));
        self.push(inst(&a64::CMP, 8).first(secret).second(copy));
        let handler = Address::global(self.routine("__stack_chk_fail"), RelocationKind::Call26);
        self.push(inst(&a64::FAIL_IF, 8).memory(handler).cond(cc::NE));
    }
}
