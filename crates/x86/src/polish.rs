//! Changes to allocated code that need to see more than one instruction. Only at `-O2`.

use codegen::mir::{Exit, Label, Mir};
use ir::IdVec;

use crate::inst::{FIRST, Inst, Op, SECOND};
use crate::registers::cc;
use crate::table::{self as x86, Traits};

/// How many instructions may stand between one that sets the flags and a test of its result.
const LOOK_BACK: usize = 6;

/// Drops the test before a branch on zero where the instruction that made the value has left the same in the flags.
pub fn drop_needless_tests(mir: &mut Mir<Op>) {
    for position in 0..mir.order.len() {
        let label = mir.order[position];
        if let (Exit::Branch(cc::E | cc::NE, ..), [before @ .., test]) = (&mir.blocks[label].exit, mir.insts_of(label))
            && test.op.is(&x86::TEST)
            && test.uses[FIRST] == test.uses[SECOND]
            && has_set_flags(mir, before, test)
        {
            mir.blocks[label].insts.end -= 1;
        }
    }
}

fn has_set_flags(mir: &Mir<Op>, before: &[Inst], test: &Inst) -> bool {
    let tested = test.uses[FIRST];
    let matters =
        |inst: &&Inst| inst.op.row.has(Traits::FLAGS | Traits::TESTS) || mir.written_by(inst).contains(tested);
    let Some(setter) = before.iter().rev().take(LOOK_BACK).find(matters) else { return false };
    let rows = [&x86::ADD, &x86::ADD_IMM, &x86::SUB, &x86::SUB_IMM, &x86::AND, &x86::AND_IMM, &x86::OR, &x86::XOR];
    setter.def == tested && setter.op.size == test.op.size && rows.iter().any(|row| setter.op.is(row))
}

/// Spares the `vzeroupper` of each call and return that no wide instruction can have come before since the last.
pub fn spare_clearing(mir: &mut Mir<Op>, receives_wide_vectors: bool) {
    let leaves =
        |inst: &Inst| inst.op.row.has(Traits::CALLS) || inst.op.is(&x86::RETURN) || inst.op.is(&x86::TAIL_CALL);
    let step =
        |is_dirty: bool, inst: &Inst| inst.op.size == 32 || inst.op.is(&x86::ASSEMBLY) || (is_dirty && !leaves(inst));
    let mut starts_dirty = IdVec::<Label, bool>::default();
    starts_dirty.reset(mir.blocks.len(), false);
    starts_dirty[mir.order[0]] = receives_wide_vectors;
    // A block is visited again only when its start turns dirty, which happens once.
    let mut stale = mir.order.clone();
    while let Some(label) = stale.pop() {
        if mir.insts_of(label).iter().fold(starts_dirty[label], step) {
            stale.extend(
                mir.successors(label).iter().filter(|&&next| !std::mem::replace(&mut starts_dirty[next], true)),
            );
        }
    }
    for &label in &mir.order {
        let (insts, mut is_dirty) = (mir.blocks[label].insts.clone(), starts_dirty[label]);
        for inst in &mut mir.insts[insts.start as usize..insts.end as usize] {
            let was_dirty = is_dirty;
            is_dirty = step(was_dirty, inst);
            if leaves(inst) && !was_dirty {
                inst.op.size = 32;
            }
        }
    }
}
