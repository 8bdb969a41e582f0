//! If-conversion: runs both arms of a small conditional, and picks the results with selects.

use ir::{BlockId, Flags, InstId, MdKind, Op, Type, Value};

use super::{as_branch, is_predictable, jump_target};
use crate::cost::speculation_cost;
use crate::{Change, Editor};

/// What the arms and the selects may cost together, in simple instructions.
const BUDGET: u32 = 4;
/// A join that is no longer than this, and branches on its phi, is left for jump threading.
const MAX_THREADED: usize = 6;

/// Converts the triangle or the diamond that starts at `head`, and tells whether it did.
pub fn convert(ed: &mut Editor<'_>, head: BlockId) -> bool {
    let branch = ed.terminator(head);
    let Some((condition, targets)) = as_branch(ed, branch) else { return false };
    let exits = targets.map(|arm| jump_target(ed, arm).filter(|_| ed.predecessor_count(arm) == 1));
    // The blocks from which the two sides reach the join.
    let (join, sides) = match exits {
        [Some(a), Some(b)] if a == b => (a, targets),
        [Some(a), _] if a == targets[1] => (a, [targets[0], head]),
        [_, Some(b)] if b == targets[0] => (b, [head, targets[1]]),
        _ => return false,
    };
    let arms = || sides.into_iter().filter(|&side| side != head);
    if join == head || targets.contains(&head) || cost(ed, condition, join, sides, head).is_none() {
        return false;
    }
    if is_predictable(ed, branch)
        || awaits_threading(ed, join, sides)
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
        let chosen = ed.new_select(branch, condition, yes, no);
        match ed.incoming_index(phi, head) {
            Some(index) => ed.set_operand(phi, index, chosen),
            None => ed.push_operands(phi, &[chosen, head.into()]),
        }
    });
    ed.rewrite(branch, Op::Br, Flags::empty(), &[join.into()]);
    ed.notes_mut().retain_attachments(branch, |kind, _| kind == MdKind::LOOP);
    arms().for_each(|arm| ed.erase_block(arm));
    true
}

/// What is left of the budget, if the conversion is possible and within it.
fn cost(ed: &Editor<'_>, condition: Value, join: BlockId, sides: [BlockId; 2], head: BlockId) -> Option<u32> {
    let unpredictable = ed.notes.attachment(ed.terminator(head), MdKind::UNPREDICTABLE).is_some();
    let mut left = if unpredictable { 3 * BUDGET } else { BUDGET };
    for arm in sides.into_iter().filter(|&side| side != head) {
        for (position, id) in ed.insts(arm).take_while(|&id| ed[id].op != Op::Br).enumerate() {
            left = left.checked_sub(speculation_cost(ed, id).filter(|_| position < 4 * BUDGET as usize)?)?;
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

/// Floats have no conditional move, but a comparison of floats gives a mask.
fn select_cost(ed: &Editor<'_>, condition: Value, ty: Type) -> Option<u32> {
    match ty {
        Type::FLOAT | Type::DOUBLE => matches!(ed.def(condition), Some((_, Op::FCmp(_)))).then_some(2),
        _ if ty.is_ptr() => Some(1),
        _ => ty.int_width().map(|width| width.div_ceil(64)),
    }
}

fn awaits_threading(ed: &Editor<'_>, join: BlockId, sides: [BlockId; 2]) -> bool {
    let last = ed.terminator(join);
    let is_partly_constant = |phi: InstId| sides.iter().any(|&side| ed.incoming_value(phi, side).is_constant());
    let mut tested = ed.operands(last).first().filter(|_| matches!(ed[last].op, Op::CondBr | Op::Switch)).copied();
    for _ in 0..3 {
        match tested.and_then(|value| ed.def(value)).filter(|&(id, _)| ed.block_of(id) == Some(join)) {
            Some((phi, Op::Phi)) => {
                return is_partly_constant(phi) && ed.insts(join).nth(ed.phis(join).count() + MAX_THREADED).is_none();
            }
            Some((id, op)) if op.is_pure() && ed.operands(id)[1..].iter().all(|rest| rest.is_constant()) => {
                tested = Some(ed.operand(id, 0));
            }
            _ => break,
        }
    }
    false
}
