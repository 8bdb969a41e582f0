//! The steps of a switch.

use codegen::mir::{Exit, Label, Reg};
use codegen::select::{JumpTable, Key, Switches, integer_class};
use ir::IntPredicate;

use super::Selector;
use crate::inst::{Address, Anchor, Operands, inst};
use crate::registers::{DWORD, cc, condition_of};
use crate::table as x86;

impl<'a> Switches<'a> for Selector<'a> {
    fn exit_on_compare(
        &mut self,
        key: Key,
        predicate: IntPredicate,
        number: i64,
        targets: [Label; 2],
        taken: f32,
    ) -> Exit {
        let compare = match i32::try_from(number) {
            Ok(0) => inst(&x86::TEST, key.size).second(key.reg),
            Ok(number) => inst(&x86::CMP_IMM, key.size).imm(number),
            Err(_) => inst(&x86::CMP, key.size).second(self.constant(key.size, number)),
        };
        self.push(compare.first(key.reg));
        Exit::Branch(condition_of(predicate), targets, taken)
    }

    fn exit_on_bit(&mut self, mask: u64, key: Key, targets: [Label; 2], taken: f32) -> Exit {
        let mask = self.constant(key.size, mask as i64);
        self.push(inst(&x86::BT, key.size).first(mask).second(key.reg));
        Exit::Branch(cc::B, targets, taken)
    }

    fn rebased(&mut self, Key { reg, size }: Key, low: i64, is_for_table: bool) -> Reg {
        match i32::try_from(low).ok().and_then(i32::checked_neg) {
            Some(0) if size == self.word || !is_for_table => reg,
            Some(0) => self.compute(DWORD, inst(&x86::MOV, 4).second(reg)),
            Some(addend) => self.compute(integer_class(size), inst(&x86::ADD_IMM, size).first(reg).imm(addend)),
            None => {
                let low = self.constant(size, low);
                self.compute(integer_class(size), inst(&x86::SUB, size).first(reg).second(low))
            }
        }
    }

    fn jump_through_table(&mut self, table: u32, index: Reg) {
        let (word, scale) = (self.word, JumpTable::ENTRY_BYTES as u8);
        let load = if word == 8 { &x86::MOVSXD } else { &x86::MOV };
        let table = self.compute_pointer(inst(&x86::LEA, word).memory(Address::at(Anchor::Pool, table as i32)));
        let distance = self.compute_pointer(inst(load, word).memory(Address::indexed(table, index, scale)));
        let target = self.compute_pointer(inst(&x86::ADD, word).first(distance).second(table));
        self.push(inst(&x86::JMP_INDIRECT, word).first(target));
    }
}
