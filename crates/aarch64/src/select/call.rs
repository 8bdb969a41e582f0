//! Calls, from the caller's side.

use codegen::mir::{Implicit, Reg};
use codegen::select::Calls;
use codegen::select::prelude::*;
use emit::RelocationKind;
use ir::{CallConv, GlobalId, InlineAsm, InstId, Intrinsic, Type, Value};

use super::Selector;
use super::value::extension;
use crate::abi::Convention;
use crate::inst::{Address, Inst, Operands, inst};
use crate::registers::SCALAR;
use crate::table as a64;

pub type Prepared = codegen::select::Prepared<Convention>;

#[inline]
pub fn call_of(callee: GlobalId) -> Inst {
    inst(&a64::BL, 8).memory(Address::global(callee, RelocationKind::Call26))
}

impl<'a> Calls<'a> for Selector<'a> {
    type Convention = Convention;

    #[inline]
    fn convention(&self, conv: CallConv) -> Option<Convention> {
        // Its arguments would be in the register that is reserved.
        if matches!(conv, CallConv::PRESERVE_NONE | CallConv::GHC)
            && !(self.processor.reserved & crate::abi::STANDARD.preserved).is_empty()
        {
            return None;
        }
        Convention::of(self.settings.target, conv)
    }

    fn intrinsic(&mut self, id: InstId, intrinsic: Intrinsic) {
        self.any_intrinsic(id, intrinsic);
    }

    fn assembly(&mut self, id: InstId, asm: &InlineAsm) {
        self.assembly_statement(id, asm);
    }

    #[inline]
    fn push_call(&mut self, callee: Value, prepared: &Prepared, clobbers: Implicit) {
        let mut call = self.direct_callee(callee).map_or_else(|| inst(&a64::BLR, 8).first(self.reg(callee)), call_of);
        if let popped @ 1.. = prepared.arguments.popped() {
            (call.op.row, call.op.bits) = (&a64::POPPING_CALL, popped);
        }
        let reads = self.set_registers(&prepared.registers);
        self.push_with(call, Implicit { reads, ..clobbers });
    }

    fn push_routine_call(&mut self, routine: GlobalId, implicit: Implicit) {
        self.push_with(call_of(routine), implicit);
    }

    fn push_room(&mut self, bytes: u32, implicit: Implicit) {
        self.push_with(inst(&a64::ROOM, 8).with(bytes), implicit);
    }

    fn push_landing_mark(&mut self) {
        self.push(inst(&a64::BTI_JUMP, 8));
    }

    fn keep_lowest_bit(&mut self, def: Reg, from: Reg) {
        self.push(extension(from, 1, 4, false).def(def));
    }

    fn promoted(&mut self, value: Value) -> Reg {
        let conversion = inst(&a64::FCVT_TO_DOUBLE, self.bytes_of(self.type_of(value))).first(self.reg(value));
        self.compute(SCALAR, conversion)
    }

    fn take_special_result(&mut self, _: Reg, _: Type) {
        self.refuse("a result that does not fit in registers");
    }
}
