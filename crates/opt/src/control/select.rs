//! If-conversion: runs both arms of a small conditional, and picks the results with selects.

use ir::view::Branch;
use ir::{BlockId, Builder, Flags, InstId, MdKind, Op, Type, Value};

use super::{is_predictable, jump_target};
use crate::cost::speculation_cost;
use crate::{Change, Editor};

/// The most instructions in an arm, those that cost nothing included.
const MAX_ARM: usize = 16;
/// How many instructions a condition is followed through to a phi, that included.
const MAX_DEPTH: usize = 3;
/// A join that is no longer than this, and branches on its phi or on the same condition, is left for jump threading.
const MAX_THREADED: usize = 6;

/// Converts the triangle or the diamond that starts at `head`, and tells whether it did.
pub fn convert(ed: &mut Editor<'_>, head: BlockId) -> bool {
    let branch = ed.terminator(head);
    let Some(Branch { condition, if_true, if_false }) = ed.as_branch(branch) else { return false };
    let exit_of = |arm| if ed.predecessor_count(arm) == 1 { jump_target(ed, arm) } else { None };
    // The blocks from which the two sides reach the join.
    let (join, sides) = match (exit_of(if_true), exit_of(if_false)) {
        (Some(a), Some(b)) if a == b => (a, [if_true, if_false]),
        (Some(exit), _) if exit == if_false => (exit, [if_true, head]),
        (_, Some(exit)) if exit == if_true => (exit, [head, if_false]),
        _ => return false,
    };
    let arms = || sides.into_iter().filter(|&side| side != head);
    if [join, if_true, if_false].contains(&head) || budget_left(ed, condition, join, sides, head).is_none() {
        return false;
    }
    if is_predictable(ed, branch)
        || awaits_threading(ed, condition, join, sides)
        || arms().any(|arm| ed.is_address_taken(arm))
        || !ed.spend_fuel()
    {
        return false;
    }

    for arm in arms() {
        while let Some(id) = ed.first(arm).filter(|&id| ed[id].op != Op::Br) {
            ed.move_before(id, branch);
            ed.weaken(id, Change::Speculated);
            ed.touch(id);
        }
    }
    ed.for_each_phi(join, |ed, phi| {
        let [yes, no] = sides.map(|side| ed.incoming_value(phi, side));
        let chosen = ed.before(branch).select(condition, yes, no);
        match ed.incoming_index(phi, head) {
            Some(index) => ed.set_operand(phi, index, chosen),
            None => ed.push_operands(phi, &[chosen, head.into()]),
        }
    });
    ed.rewrite(branch, Op::Br, Flags::empty(), &[join.into()]);
    ed.notes_mut().retain_attachments(branch, |kind, _| kind == MdKind::LOOP);
    for arm in arms() {
        ed.erase_block(arm);
    }
    true
}

/// What the arms and the selects leave of the cost of the branch, if the conversion is possible and within that.
fn budget_left(ed: &Editor<'_>, condition: Value, join: BlockId, sides: [BlockId; 2], head: BlockId) -> Option<u32> {
    let costs = ed.module.triple.costs();
    let unpredictable = ed.notes.attachment(ed.terminator(head), MdKind::UNPREDICTABLE).is_some();
    let mut left = if unpredictable { costs.unpredictable_branch } else { costs.branch };
    for arm in sides.into_iter().filter(|&side| side != head) {
        for (position, id) in ed.insts(arm).take_while(|&id| ed[id].op != Op::Br).enumerate() {
            if position == MAX_ARM {
                return None;
            }
            left = left.checked_sub(speculation_cost(ed, id)?)?;
        }
    }
    for phi in ed.phis(join) {
        let [yes, no] = sides.map(|side| ed.incoming_value(phi, side));
        if yes != no && !ed.module.is_undef_or_poison(yes) && !ed.module.is_undef_or_poison(no) {
            left = left.checked_sub(select_cost(ed, condition, ed[phi].ty)?)?;
        }
    }
    Some(left)
}

fn select_cost(ed: &Editor<'_>, condition: Value, ty: Type) -> Option<u32> {
    let costs = ed.module.triple.costs();
    match ty {
        Type::FLOAT | Type::DOUBLE if matches!(ed.def(condition), Some((_, Op::FCmp(_)))) => Some(costs.float_select),
        _ if ty.is_ptr() => Some(1),
        _ => ty.int_width().map(|width| width.div_ceil(costs.select_bits)),
    }
}

fn awaits_threading(ed: &Editor<'_>, condition: Value, join: BlockId, sides: [BlockId; 2]) -> bool {
    let is_partly_constant = |phi: InstId| sides.iter().any(|&side| ed.incoming_value(phi, side).is_constant());
    let Some(mut tested) = ed.tested_value(ed.terminator(join)) else { return false };
    let is_short = || ed.insts(join).nth(ed.phis(join).count() + MAX_THREADED).is_none();
    for _ in 0..MAX_DEPTH {
        if tested == condition {
            return is_short();
        }
        match ed.def(tested).filter(|&(id, _)| ed.block_of(id) == Some(join)) {
            Some((phi, Op::Phi)) => return is_partly_constant(phi) && is_short(),
            Some((id, op)) if op.is_pure() && ed.operands(id)[1..].iter().all(|rest| rest.is_constant()) => {
                tested = ed.operand(id, 0);
            }
            _ => break,
        }
    }
    false
}
