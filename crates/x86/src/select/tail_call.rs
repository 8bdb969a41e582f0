//! The jump that a tail call is.

use codegen::mir::Implicit;
use codegen::select::prelude::*;
use codegen::select::{Area, Pending, TailCalls};
use ir::view::Call;
use ir::{InstId, TailKind, Type};

use super::Selector;
use super::call::transfer_size;
use crate::abi::Convention;
use crate::inst::{Address, Anchor, Operands, call_row, inst};
use crate::table as x86;

impl<'a> TailCalls<'a> for Selector<'a> {
    fn tail_call(&mut self, id: InstId, convention: Convention) {
        let Some(Call { callee, site, .. }) = self.f.as_call(id) else { return };
        self.check_guard();
        // Where the callee pops its arguments, they end where this function's do, and the return address moves to suit.
        let popped = self.place_arguments(id, site, convention, |_, _, _| ()).popped();
        let (shift, word) = (self.incoming.arguments.popped() as i32 - popped as i32, i32::from(self.word));
        let return_address = (shift != 0)
            .then(|| self.compute_pointer(inst(&x86::MOV, self.word).memory(Address::at(Anchor::Incoming, -word))));
        let mut prepared = self.prepare_call(id, site, convention, Area::Incoming, shift);
        if let Some(return_address) = return_address {
            self.store_to(Address::at(Anchor::Incoming, shift - word), Type::PTR, return_address);
            self.b.needs.tail_call_room = self.b.needs.tail_call_room.max((-shift).max(0) as u32);
        }
        if site.tail == TailKind::MustTail && prepared.is_variadic {
            for (reg, copy) in self.forwarded_registers() {
                prepared.registers.push((reg, Pending::Ready(copy)));
            }
            prepared.widest_vector = prepared.widest_vector.max(self.forwarded_vectors().bytes);
        }

        let jump = inst(&x86::TAIL_CALL, transfer_size(prepared.widest_vector)).imm(shift);
        let jump = match self.direct_callee(callee) {
            // The epilogue may overwrite the register from which i686 finds a GOT entry.
            Some(address) if word == 8 || *call_row(address.anchor) == x86::CALL => jump.memory(address),
            _ => {
                let Some(free) = convention.jump_register(prepared.registers.iter().map(|&(reg, _)| reg).collect())
                else {
                    return self.refuse("a `musttail` call whose arguments leave no register for its target");
                };
                prepared.registers.push((free, Pending::Ready(self.reg(callee))));
                jump.first(free)
            }
        };
        let reads = self.set_arguments(&prepared);
        self.push_with(jump, Implicit::reading(reads));
    }
}
