//! The steps of a switch.

use codegen::mir::{Exit, Label, Reg};
use codegen::select::{Key, Switches, integer_class};
use ir::IntPredicate;

use super::Selector;
use super::control::bit_test;
use crate::inst::{Address, Anchor, Operands, inst};
use crate::registers::{W, X, cc};
use crate::table::{self as a64, extension, single};

impl<'a> Switches<'a> for Selector<'a> {
    fn exit_on_compare(
        &mut self,
        key: Key,
        predicate: IntPredicate,
        number: i64,
        targets: [Label; 2],
        taken: f32,
    ) -> Exit {
        if predicate == IntPredicate::Eq && number == 0 {
            self.push(inst(&a64::CBZ, key.size).first(key.reg));
            return Exit::BranchOnRegister(cc::EQ, targets, taken);
        }
        Exit::Branch(self.compare_with(key.reg, key.size, predicate, number), targets, taken)
    }

    fn exit_on_bit(&mut self, mask: u64, key: Key, targets: [Label; 2], taken: f32) -> Exit {
        let mask = self.constant(key.size, mask as i64);
        let shifted = self.compute(integer_class(key.size), inst(&a64::LSR, key.size).first(mask).second(key.reg));
        self.push(bit_test(shifted, 0));
        Exit::BranchOnRegister(cc::NE, targets, taken)
    }

    /// A table is indexed by the low half alone.
    fn rebased(&mut self, Key { reg, size }: Key, low: i64, _: bool) -> Reg {
        if low == 0 {
            return reg;
        }
        let sum = self.add_number(reg, size, low.wrapping_neg());
        self.compute(if size == 8 { X } else { W }, sum)
    }

    fn jump_through_table(&mut self, table: u32, index: Reg) {
        let table = self.compute(X, inst(&a64::ADDRESS, 8).memory(Address::at(Anchor::Pool, table as i32)));
        let entry = Address::indexed(table, index, extension(4, false) | single::SCALES_INDEX);
        let distance = self.compute(X, inst(&a64::LDRS_X, 4).memory(entry));
        let target = self.compute(X, inst(&a64::ADD, 8).first(table).second(distance));
        self.push(inst(&a64::BR, 8).first(target));
    }
}
