//! Changes of order that let the encoder [fuse](crate::encode) neighbours. Only at `-O2`.
//!
//! Accesses only ever move within a few instructions of one block, and never past a call, a volatile or atomic access,
//! assembly or a change of the stack pointer. So `setjmp`, unwinding and `stackrestore` see memory as they would have.

use codegen::mir::{Mir, Reg};

use crate::encode::{may_pair, step_of};
use crate::inst::{Anchor, BASE, INDEX, Inst, Op};
use crate::registers::SP;
use crate::table::Traits;

/// How many instructions one may be moved past.
const WINDOW: usize = 12;

fn for_each_block(mir: &mut Mir<Op>, change: impl Fn(&mut [Inst])) {
    for &label in &mir.order {
        let insts = &mir.blocks[label].insts;
        change(&mut mir.insts[insts.start as usize..insts.end as usize]);
    }
}

/// Puts accesses to neighbouring places next to each other. This comes before allocation, which then keeps both values in
/// registers at once.
pub fn bring_pairs_together(mir: &mut Mir<Op>) {
    for_each_block(mir, |insts| {
        let mut is_paired = vec![false; insts.len()];
        for later in 1..insts.len() {
            let Some(earlier) = partner(insts, &is_paired, later) else { continue };
            // A load goes up to its partner, and a store comes down to its own.
            let first = if insts[later].op.row.has(Traits::LOADS) {
                insts[earlier + 1..=later].rotate_right(1);
                is_paired[earlier + 1..=later].rotate_right(1);
                earlier
            } else {
                insts[earlier..later].rotate_left(1);
                is_paired[earlier..later].rotate_left(1);
                later - 1
            };
            is_paired[first..first + 2].fill(true);
        }
    });
}

/// An earlier access that makes a pair with this one, if nothing between them keeps them apart.
fn partner(insts: &[Inst], is_paired: &[bool], later: usize) -> Option<usize> {
    let own = &insts[later];
    if !may_pair(own) || own.def.is_physical() {
        return None;
    }
    let is_neighbour = |other: &Inst| {
        has_same_base(own, other)
            && (other.op.bits, other.op.is_volatile) == (own.op.bits, false)
            && other.op.displacement.abs_diff(own.op.displacement) == own.op.size.into()
    };
    let earlier =
        (later.saturating_sub(WINDOW)..later).rfind(|&index| !is_paired[index] && is_neighbour(&insts[index]))?;
    let moved = if own.op.row.has(Traits::LOADS) { own } else { &insts[earlier] };
    insts[earlier + 1..later].iter().all(|other| may_pass(moved, other)).then_some(earlier)
}

/// Whether two addresses differ only in their displacements.
fn has_same_base(a: &Inst, b: &Inst) -> bool {
    let has_index = a.uses[INDEX].is_some() || b.uses[INDEX].is_some();
    (a.op.anchor, a.uses[BASE]) == (b.op.anchor, b.uses[BASE]) && !has_index
}

fn may_pass(access: &Inst, other: &Inst) -> bool {
    let (op, row) = (other.op, other.op.row);
    let changes = |reg: &Reg| reg.is_some() && *reg == other.def;
    let shares_result = access.def.is_some() && (other.def == access.def || other.uses.contains(&access.def));
    if row.has(Traits::EFFECT) || op.is_volatile || other.implicit.is_some() || other.def == SP {
        return false;
    }
    if access.uses.iter().any(changes) || shares_result {
        return false;
    }
    let both_load = access.op.row.has(Traits::LOADS) && row.has(Traits::LOADS);
    if both_load || !row.has(Traits::LOADS | Traits::STORES) || op.anchor == Anchor::Pool {
        return true;
    }
    let (start, other_start) = (access.op.displacement, op.displacement);
    let are_apart = start + i32::from(access.op.size) <= other_start || other_start + i32::from(op.size) <= start;
    has_same_base(access, other) && !row.has(Traits::BARE) && are_apart
}

/// Moves the step of a pointer up to the last access through it, which can then take the step too.
pub fn bring_steps_to_accesses(mir: &mut Mir<Op>) {
    for_each_block(mir, |insts| {
        for position in 1..insts.len() {
            let Some((pointer, step)) = step_of(&insts[position]) else { continue };
            let matters = |inst: &Inst| {
                inst.def == pointer
                    || inst.uses.contains(&pointer)
                    || inst.implicit.is_some()
                    || inst.op.row.has(Traits::EFFECT)
            };
            let Some(last) = (position.saturating_sub(WINDOW)..position).rfind(|&index| matters(&insts[index])) else {
                continue;
            };
            let (op, base) = (insts[last].op, insts[last].uses[BASE]);
            let is_plain_access = op.row.has(Traits::LOADS | Traits::STORES) && !op.row.has(Traits::EFFECT);
            if is_plain_access && op.anchor == Anchor::Zero && base == pointer && op.displacement.abs() <= step.abs() {
                insts[last + 1..=position].rotate_right(1);
            }
        }
    });
}
