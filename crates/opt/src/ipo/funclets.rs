//! What inlining has to mend where the caller or the callee has funclets.
//!
//! The copy is nested in the funclet that holds the call, and what would unwind to its caller goes to the call's pad. All
//! the ways to unwind out of one funclet have to agree.

use ir::{BlockId, Bundle, Flags, InstId, Op, TailKind, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Summary;
use crate::Editor;

/// Whether a call is in a funclet, or unwinds to one.
#[inline]
pub fn concern(ed: &Editor<'_>, call: InstId) -> bool {
    let unwinds_to_funclet = |block| ed[ed.first_non_phi(block)].op.is_funclet_pad();
    ed.enclosing_pad(call).is_some() || ed.unwind_target(call).is_some_and(unwinds_to_funclet)
}

/// Whether the pads of a callee can be where a call is.
pub fn allow(ed: &Editor<'_>, call: InstId, callee: &Summary) -> bool {
    if !concern(ed, call) {
        return !callee.has_funclets || ed.as_invoke(call).is_none();
    }
    let mut around = std::iter::successors(ed.enclosing_pad(call), |&pad| ed.enclosing_pad(pad));
    let is_in_cleanup = around.clone().any(|pad| ed[pad].op == Op::CleanupPad);
    // A funclet's stack pointer stays put, and the runtime looks for no handler within a cleanup.
    if callee.has_landing_pads
        || (callee.moves_stack_pointer && ed.enclosing_pad(call).is_some())
        || (callee.has_handlers && is_in_cleanup)
    {
        return false;
    }
    let may_unwind_to_caller = around.all(|pad| matches!(ed[pad].op, Op::CatchPad | Op::CatchSwitch(false)));
    !callee.has_funclets || ed.as_invoke(call).is_some() || !ed.may_unwind(call) || may_unwind_to_caller
}

/// `copies` are the calls, the pads and the `cleanupret`s that have been copied for `call`. Of those, this gives the ones that
/// may unwind to the callee's caller.
pub fn nest(ed: &mut Editor<'_>, call: InstId, copies: &[InstId]) -> Vec<InstId> {
    let contained = contained_pads(ed, copies);
    let mut escaping = Vec::new();
    for &id in copies {
        let unwinds = match ed[id].op {
            Op::Call(_) => ed.may_unwind_to_handler(ed.module, id),
            Op::CatchSwitch(has_target) => !has_target,
            op => op == Op::CleanupRet && ed.unwind_target(id).is_none(),
        };
        let mut around = std::iter::successors(ed.enclosing_pad(id), |&pad| ed.enclosing_pad(pad));
        if unwinds && !around.any(|pad| contained.contains(&pad)) {
            escaping.push(id);
        }
    }
    let Some(outer) = ed.enclosing_pad(call) else { return escaping };
    for &id in copies {
        match ed[id].op {
            _ if ed.enclosing_pad(id).is_some() => {}
            Op::CleanupPad | Op::CatchSwitch(_) => ed.set_operand(id, 0, outer.into()),
            _ if ed.intrinsic(id).is_some() && !ed.may_unwind(id) => {}
            _ => add_bundle(ed, id, outer),
        }
    }
    if ed.as_invoke(call).is_none() && !ed.may_unwind(call) {
        for exit in escaping.drain(..) {
            if ed[exit].op == Op::CleanupRet {
                ed.rewrite(exit, Op::Unreachable, Flags::empty(), &[]);
            }
        }
    }
    escaping
}

/// The pads that an exception leaves for another of the callee's.
fn contained_pads(ed: &Editor<'_>, copies: &[InstId]) -> FxHashSet<InstId> {
    let mut contained = FxHashSet::default();
    for &id in copies {
        let Some(target) = ed.unwind_target(id) else { continue };
        let common = ed.enclosing_pad(ed.first_non_phi(target));
        let first = if matches!(ed[id].op, Op::CatchSwitch(_)) { Some(id) } else { ed.enclosing_pad(id) };
        contained
            .extend(std::iter::successors(first, |&pad| ed.enclosing_pad(pad)).take_while(|&pad| Some(pad) != common));
    }
    contained
}

fn add_bundle(ed: &mut Editor<'_>, call: InstId, pad: InstId) {
    let mut operands = ed.operands(call).to_vec();
    operands.insert(1 + ed.args(call).len(), pad.into());
    ed.edit_call_site(call, |site| {
        site.bundles = [Bundle { tag: "funclet".into(), len: 1 }].into_iter().chain(site.bundles.to_vec()).collect();
    });
    ed.set_operands(call, &operands);
}

/// Has a call, a `catchswitch` or a `cleanupret` that unwinds to the caller go to `pad`, whose phis get the `arriving` values.
pub fn unwind_to(ed: &mut Editor<'_>, id: InstId, pad: BlockId, arriving: &[Value]) {
    let block = ed.block(id);
    match (ed[id].op, ed.next(id)) {
        (Op::Call(site), Some(next)) => {
            let normal = ed.split_before(next);
            ed.set_op(id, Op::Invoke(site));
            if ed.call_site(site).tail != TailKind::None {
                ed.edit_call_site(id, |site| site.tail = TailKind::None);
            }
            ed.push_operands(id, &[normal.into()]);
        }
        (Op::CatchSwitch(_), _) => ed.set_op(id, Op::CatchSwitch(true)),
        _ => {}
    }
    ed.push_operands(id, &[pad.into()]);
    for (phi, &value) in SmallVec::<[_; 4]>::from_iter(ed.phis(pad).zip(arriving)) {
        ed.push_operands(phi, &[value, block.into()]);
    }
}
