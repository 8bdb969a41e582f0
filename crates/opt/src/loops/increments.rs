//! Lets a counter and its next value share a register, so that no copy is needed where the loop comes round.
//!
//! They can if nothing wants the old value once the new one is made. So the loop's test is made to look at the new one,
//! and the increment goes as far down the latch as it can.

use ir::{Builder, Flags, InstId, IntPredicate, Op, Value};
use smallvec::SmallVec;

use super::Canonical;
use super::model::{Model, View};
use crate::Editor;
use crate::memory::constant_step;

/// The most counters of a loop that are looked at, and the most instructions that an increment is moved past.
const MAX_COUNTERS: usize = 16;
const MAX_DISTANCE: usize = 256;

pub fn place_increments(ed: &mut Editor<'_>, this: Canonical<'_>) {
    let mut phis: SmallVec<[_; 4]> = ed.phis(this.header).take(MAX_COUNTERS).collect();
    // The counter that is tested goes last, so that its addition can set the flags for the branch.
    let test = ed.tested_value(this.back_edge.user).and_then(Value::as_local);
    let tested = test.and_then(|test| ed.operands(test).first().copied());
    phis.sort_by_key(|&phi| tested == Some(phi.into()) || tested == Some(this.next(ed, phi)));
    for phi in phis {
        let Some((next, op)) = ed.def(this.next(ed, phi)) else { continue };
        let advances = matches!(op, Op::Add | Op::Gep(_)) && ed.operand(next, 0) == phi.into();
        if advances && ed.operands(next)[1..].iter().all(|&step| this.is_invariant(ed, step)) {
            move_down(ed, this, next);
            test_next_value(ed, this, phi, next);
        }
    }
}

/// Moves an increment to just before its first user in the latch, if no other block of the loop wants it.
fn move_down(ed: &mut Editor<'_>, this: Canonical<'_>, next: InstId) {
    let is_for_latch = |at: crate::Use| {
        let block = ed.incoming_block(at).unwrap_or_else(|| ed.block(at.user));
        block == this.latch || (ed.block(next) == this.latch && !this.contains(block))
    };
    if !ed.uses(next).all(is_for_latch) || ed.use_count(next) > MAX_COUNTERS {
        return;
    }
    let (branch, own) = (this.back_edge.user, Value::from(next));
    let from = if ed.block(next) == this.latch { ed.next(next) } else { Some(ed.first_non_phi(this.latch)) };
    let is_stop = |&id: &InstId| {
        id == branch
            || ed.operands(id).contains(&own)
            || (ed.tested_value(branch) == Some(id.into()) && ed.next(id) == Some(branch))
    };
    let stop = std::iter::successors(from, |&id| ed.next(id)).take(MAX_DISTANCE).find(is_stop);
    if let Some(stop) = stop.filter(|&stop| ed.next(next) != Some(stop))
        && ed.spend_fuel()
    {
        ed.move_before(next, stop);
    }
}

/// Makes a test of the old value into one of the new.
fn test_next_value(ed: &mut Editor<'_>, this: Canonical<'_>, phi: InstId, next: InstId) {
    let branch = this.back_edge.user;
    let Some((test, Op::ICmp(predicate))) = ed.tested_value(branch).and_then(|condition| ed.def(condition)) else {
        return;
    };
    let step = if ed[next].op == Op::Add { ed.module.as_i64(ed.rhs(next)) } else { constant_step(ed, next) };
    let (Some(step), &[tested, bound]) = (step, ed.operands(test)) else { return };
    if tested != phi.into() || !this.is_invariant(ed, bound) || ed.use_count(test) > 1 {
        return;
    }
    if !(predicate.is_equality() || keeps_order(ed, this, phi, predicate, bound, step)) || !ed.spend_fuel() {
        return;
    }
    let entering = this.entering(ed);
    let b = ed.before(entering);
    let bound =
        if b.ty(bound).is_ptr() { b.offset(bound, step, Flags::empty()) } else { b.add(bound, b.like(bound, step)) };
    // The last increment, which nothing used, may have overflowed.
    ed.set_flags(next, Flags::empty());
    let condition = ed.before(branch).icmp(predicate, next.into(), bound);
    ed.replace(test, condition);
}

/// Whether adding `step` wraps neither a constant bound, nor a counter in any iteration.
fn keeps_order(
    ed: &Editor<'_>,
    this: Canonical<'_>,
    phi: InstId,
    order: IntPredicate,
    bound: Value,
    step: i64,
) -> bool {
    let Some(width) = ed[phi].ty.int_width().filter(|_| bound.is_constant()) else { return false };
    let (model, view) = (&mut Model::new(ed, this), View::exact(order.is_signed()));
    [phi.into(), bound].into_iter().all(|value| {
        let moved = model.sum(ed, value, view).and_then(|sum| sum.offset(step.into()));
        moved.is_some_and(|moved| model.stays_within(ed, &moved, &view.range(width)))
    })
}
