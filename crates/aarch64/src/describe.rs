//! What an allocated instruction does to the places where debug info finds values.

use codegen::mir::{Location, Overlap};
use codegen::trace::Effect;

use crate::inst::{Anchor, FIRST, Inst};
use crate::registers::ZERO;
use crate::table::{self as a64, Traits};

pub fn effect(inst: &Inst) -> Effect {
    let (op, first) = (inst.op, inst.uses[FIRST]);
    let is_whole = op.displacement == 0 && op.size >= 4 && first != ZERO;
    match op.anchor {
        Anchor::None if inst.overlap == Overlap::Copy => {
            Effect::Move(Location::Reg(inst.def), Location::Reg(first), op.size)
        }
        Anchor::Slot(slot) if is_whole && (op.is(&a64::LDR) || op.is(&a64::LDR_V)) => {
            Effect::Move(Location::Reg(inst.def), Location::Slot(slot), op.size)
        }
        Anchor::Slot(slot) if is_whole && op.row.has(Traits::STORES) => {
            Effect::Move(Location::Slot(slot), Location::Reg(first), op.size)
        }
        Anchor::Slot(slot) if op.row.has(Traits::STORES) => Effect::Overwrite(slot),
        _ => Effect::None,
    }
}
