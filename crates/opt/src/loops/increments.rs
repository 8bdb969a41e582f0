//! Lets a counter and its next value share a register, so that no copy is needed where the loop comes round.
//!
//! They can if nothing wants the old value once the new one is made. So the loop's test is made to look at the new one.
//! Sinking then moves the increment down.

use ir::{Builder, Flags, InstId, IntPredicate, Op, Value};

use super::Canonical;
use super::model::{Model, View};
use crate::Editor;
use crate::memory::constant_step;

pub fn test_after_step(ed: &mut Editor<'_>, this: Canonical<'_>) {
    let test = ed.tested_value(this.back_edge.user).and_then(Value::as_local);
    let Some((phi, Op::Phi)) = test.and_then(|test| ed.def(*ed.operands(test).first()?)) else { return };
    if ed.block(phi) == this.header
        && let Some((next, Op::Add | Op::Gep(_))) = ed.def(this.next(ed, phi))
        && ed.operand(next, 0) == phi.into()
    {
        test_next_value(ed, this, phi, next);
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
