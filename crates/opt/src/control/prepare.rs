//! The last changes before selection, which would only hinder the other passes: hints go, a branch on two conditions
//! becomes two branches, a switch that picks constants becomes a table, and square roots are taken in line.
//!
//! Needs no analysis, and keeps none. Linear.

use ir::view::Branch;
use ir::{InstId, Intrinsic, MdKind, Op};

use super::{simplify, table};
use crate::Editor;
use crate::editor::target_position;
use crate::scalar::{inline_square_root, is_square_root};

#[derive(Default)]
pub struct PrepareForSelection;

impl PrepareForSelection {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        ed.retain_scopes(0);
        let (mut terminators, mut roots) = (Vec::new(), Vec::new());
        ed.for_each_inst(|ed, id| {
            let op = ed[id].op;
            match op {
                Op::Call(_) if ed.intrinsic(id) == Some(Intrinsic::Assume) && ed.spend_fuel() => ed.erase(id),
                Op::Call(_) if is_square_root(ed, id) => roots.push(id),
                Op::CondBr | Op::Switch => terminators.push(id),
                _ => {}
            }
        });
        let mut has_tables = false;
        while let Some(id) = terminators.pop() {
            if ed[id].op == Op::Switch {
                table::convert(ed, id);
                has_tables |= ed[id].op != Op::Switch;
            } else if let Some(second) = split_branch(ed, id) {
                terminators.extend([second, id]);
            }
        }
        // The last first, so that no instruction moves to a new block twice.
        for call in roots.into_iter().rev() {
            inline_square_root(ed, call);
        }
        if has_tables {
            simplify::tidy(ed);
        }
    }
}

/// Tests the two halves of an `and` or an `or` one after the other, and gives the second branch.
fn split_branch(ed: &mut Editor<'_>, id: InstId) -> Option<InstId> {
    let branch @ Branch { condition, if_true, if_false } = ed.as_branch(id)?;
    // The second half is needed only if the first has this truth.
    let (goes_on, [first_half, second_half]) = ed.as_conjunction(condition)?;
    // A half may be `undef` where the whole is not. To the back end that is any value, but no pass must see it.
    if first_half.is_constant() || second_half.is_constant() {
        return None;
    }
    let is_test = |half| matches!(ed.def(half), Some((_, Op::ICmp(_) | Op::FCmp(_) | Op::And | Op::Or | Op::Select)));
    let is_plain = ed.notes.attachment(id, MdKind::UNPREDICTABLE).is_none() && if_true != if_false;
    let (block, joined) = (ed.block(id), condition.as_local()?);
    let is_local = ed.has_one_use(condition) && ed.block(joined) == block;
    if !is_local || !is_plain || !(is_test(first_half) || is_test(second_half)) || !ed.spend_fuel() {
        return None;
    }

    let middle = ed.split_edge(id, target_position(goes_on));
    let second = ed.terminator(middle);
    ed.rewrite(second, Op::CondBr, ed[id].flags, &[second_half, if_true.into(), if_false.into()]);
    ed.copy_notes(id, second);
    ed.copy_incoming(branch.target(!goes_on), block, middle);
    ed.set_operand(id, Branch::CONDITION, first_half);
    ed.erase(joined);
    if let Some((half, op)) = ed.def(second_half)
        && ed.use_count(half) == 1
        && op.is_pure()
        && ed.block(half) == block
    {
        ed.move_before(half, second);
    }
    Some(second)
}
