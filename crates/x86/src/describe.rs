//! What an allocated instruction does to the places where debug info finds values.

use codegen::mir::{Location, Overlap};
use codegen::trace::Effect;

use crate::inst::{Anchor, FIRST, Inst, SECOND};
use crate::table as x86;

pub fn effect(inst: &Inst) -> Effect {
    let (op, def) = (inst.op, inst.def);
    let is_any = |rows: [&'static x86::Row; 3]| op.displacement == 0 && rows.iter().any(|row| op.is(row));
    match op.anchor {
        Anchor::None if inst.overlap == Overlap::Copy => {
            Effect::Move(Location::Reg(def), Location::Reg(inst.uses[FIRST]), op.size)
        }
        Anchor::Slot(slot) if is_any([&x86::MOV, &x86::MOVSD, &x86::MOVUPS]) => {
            Effect::Move(Location::Reg(def), Location::Slot(slot), op.size)
        }
        Anchor::Slot(slot) if is_any([&x86::MOV_STORE, &x86::MOVSD_STORE, &x86::MOVUPS_STORE]) => {
            Effect::Move(Location::Slot(slot), Location::Reg(inst.uses[SECOND]), op.size)
        }
        Anchor::Slot(slot) if !def.is_some() => Effect::Overwrite(slot),
        _ => Effect::None,
    }
}
