//! Atomics as loops of exclusive accesses. Any other access within such a loop could make it fail for ever, so each is one
//! instruction until here, and takes no registers but its own operands and the encoder's two.

use codegen::mir::Reg;
use ir::RmwOp;

use super::{Encoder, Jump};
use crate::inst::{Inst, Operands, inst};
use crate::registers::{SCRATCH, SPARE, cc, code, x};
use crate::table::{self as a64, Order, extension};

const UPDATES: [RmwOp; 11] = {
    use RmwOp::*;
    [Xchg, Add, Sub, And, Or, Xor, Nand, Max, Min, UMax, UMin]
};

/// What a pseudo-instruction for such a loop keeps in its bits.
#[derive(Clone, Copy)]
pub struct Exclusive {
    pub update: RmwOp,
    pub order: Order,
}

impl Exclusive {
    /// The register in which the loop on a pair learns whether its store was done. The address is in the one before.
    pub const PAIR_STATUS: Reg = x(5);

    pub fn bits(self) -> u32 {
        let number =
            UPDATES.iter().position(|&known| known == self.update).expect("the legaliser has expanded the rest");
        (number as u32) << 2 | u32::from(self.order.acquires) << 1 | u32::from(self.order.releases)
    }

    fn of(inst: &Inst) -> Self {
        let bits = inst.op.bits;
        Self { update: UPDATES[bits as usize >> 2], order: Order { acquires: bits & 2 != 0, releases: bits & 1 != 0 } }
    }

    fn load(self, size: u8, def: Reg, address: Reg) -> Inst {
        inst(if self.order.acquires { &a64::LDAXR } else { &a64::LDXR }, size).def(def).first(address)
    }

    fn store(self, size: u8, value: Reg, address: Reg) -> Inst {
        inst(if self.order.releases { &a64::STLXR } else { &a64::STXR }, size).def(value).first(address).second(SPARE)
    }
}

fn if_failed(status: Reg) -> Jump {
    Jump::on_register(cc::NE, &inst(&a64::CBZ, 4).first(status))
}

impl Encoder<'_> {
    /// The second input is the operand. For a minimum or a maximum it has been extended.
    pub(super) fn update_exclusively(&mut self, original: &Inst) {
        let (exclusive, size, old, [address, value, ..]) =
            (Exclusive::of(original), original.op.size, original.def, original.uses);
        let compute = |row| inst(row, size.max(4)).def(SCRATCH).first(old).second(value);
        self.repeated_by(if_failed(SPARE), |encoder| {
            encoder.plain(exclusive.load(size, old, address));
            let mut extreme = |signed, keeps_old| {
                let compare = inst(&a64::CMP_EXTENDED, size.max(4)).first(value).second(old);
                encoder.plain(if size < 4 {
                    compare.with(extension(size, signed))
                } else {
                    inst(&a64::CMP, size).first(value).second(old)
                });
                compute(&a64::CSEL).cond(keeps_old)
            };
            let new = match exclusive.update {
                RmwOp::Xchg => return encoder.plain(exclusive.store(size, value, address)),
                RmwOp::Add => compute(&a64::ADD),
                RmwOp::Sub => compute(&a64::SUB),
                RmwOp::Or => compute(&a64::ORR),
                RmwOp::Xor => compute(&a64::EOR),
                RmwOp::Max => extreme(true, cc::LT),
                RmwOp::Min => extreme(true, cc::GT),
                RmwOp::UMax => extreme(false, cc::LO),
                RmwOp::UMin => extreme(false, cc::HI),
                _ => compute(&a64::AND),
            };
            encoder.plain(new);
            if exclusive.update == RmwOp::Nand {
                encoder.plain(inst(&a64::MVN, size.max(4)).def(SCRATCH).second(SCRATCH));
            }
            encoder.plain(exclusive.store(size, SCRATCH, address));
        });
    }

    /// The second input is what is expected, extended with zeros, and the third what is new. The flags then say whether
    /// the old value was equal.
    pub(super) fn exchange_exclusively(&mut self, original: &Inst) {
        let (exclusive, size, old, [address, expected, new, _]) =
            (Exclusive::of(original), original.op.size, original.def, original.uses);
        self.repeated_by(if_failed(SPARE), |encoder| {
            encoder.plain(exclusive.load(size, old, address));
            encoder.plain(inst(&a64::CMP, size.max(4)).first(old).second(expected));
            // It skips the store and the jump back.
            encoder.word(Jump::on_flags(cc::NE).by(12));
            encoder.plain(exclusive.store(size, new, address));
        });
    }

    /// A load of two words is only atomic if a store follows that succeeds, so what differs is stored back.
    pub(super) fn exchange_pair_exclusively(&mut self, original: &Inst) {
        let (order, [expected, new, old], address) =
            (Exclusive::of(original).order, [[x(0), x(1)], [x(2), x(3)], [SCRATCH, SPARE]], x(4));
        let on_pair = |row, [low, high]: [Reg; 2]| inst(row, 8).def(low).with(code(high) << 10).first(address);
        let store =
            |pair| on_pair(if order.releases { &a64::STLXP } else { &a64::STXP }, pair).second(Exclusive::PAIR_STATUS);
        self.repeated_by(if_failed(Exclusive::PAIR_STATUS), |encoder| {
            encoder.plain(on_pair(if order.acquires { &a64::LDAXP } else { &a64::LDXP }, old));
            encoder.plain(inst(&a64::CMP, 8).first(old[0]).second(expected[0]));
            encoder.plain(inst(&a64::CCMP, 8).first(old[1]).second(expected[1]).cond(cc::EQ));
            encoder.skipped_by(Jump::on_flags(cc::NE), |encoder| {
                encoder.plain(store(new));
                encoder.word(Jump::always().by(8));
            });
            encoder.plain(store(old));
        });
        for (to, from) in expected.into_iter().zip(old) {
            self.copy(to, from, 8);
        }
    }
}
