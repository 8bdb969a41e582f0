//! The jump that a tail call is.

use codegen::mir::Implicit;
use codegen::select::prelude::*;
use codegen::select::{Area, Pending, TailCalls};
use emit::RelocationKind;
use ir::view::Call;
use ir::{InstId, TailKind};

use super::Selector;
use crate::abi::Convention;
use crate::inst::{Address, Operands, inst};
use crate::registers::SPARE;
use crate::table as a64;

impl<'a> TailCalls<'a> for Selector<'a> {
    fn tail_call(&mut self, id: InstId, convention: Convention) {
        let Some(Call { callee, site, .. }) = self.f.as_call(id) else { return };
        self.check_guard();
        // Where the callee pops its arguments, they end where this function's do.
        let popped = self.place_arguments(id, site, convention, |_, _, _| ()).popped();
        let shift = self.incoming.arguments.popped() as i32 - popped as i32;
        // The signature is checked with the stack pointer as it was on entry, and a signal would overwrite what is below.
        if shift < 0 && !matches!(self.out.signing, super::Signing::Never) {
            self.refuse("a tail call that needs more stack than its caller, whose return address is signed");
        }
        self.b.needs.tail_call_room = self.b.needs.tail_call_room.max((-shift).max(0) as u32);
        let mut prepared = self.prepare_call(id, site, convention, Area::Incoming, shift);
        if site.tail == TailKind::MustTail && prepared.is_variadic {
            let forwarded = self.forwarded_registers();
            prepared.registers.extend(forwarded.into_iter().map(|(reg, copy)| (reg, Pending::Ready(copy))));
        }
        let jump = inst(&a64::TAIL_CALL, 8).with(shift as u32);
        let jump = match self.direct_callee(callee) {
            Some(callee) => jump.memory(Address::global(callee, RelocationKind::Jump26)),
            None => {
                prepared.registers.push((SPARE, Pending::Ready(self.reg(callee))));
                jump.first(SPARE)
            }
        };
        let reads = self.set_registers(&prepared.registers);
        self.push_with(jump, Implicit::reading(reads));
    }
}
