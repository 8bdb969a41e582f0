//! The last changes before selection, which would only hinder the other passes: hints go, a branch on two conditions
//! becomes two branches, and a switch that picks constants becomes a table. Linear.

use ir::{InstId, Intrinsic, MdKind, Op};

use super::{as_branch, simplify, table};
use crate::Editor;

#[derive(Default)]
pub struct PrepareForSelection;

impl PrepareForSelection {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        let mut terminators = Vec::new();
        ed.for_each_inst(|ed, id| {
            let op = ed[id].op;
            match op {
                Op::Call(_) if ed.intrinsic(id) == Some(Intrinsic::Assume) && ed.spend_fuel() => ed.erase(id),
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
        if has_tables {
            simplify::tidy(ed);
        }
    }
}

/// Tests the two halves of an `and` or an `or` one after the other, and gives the second branch.
fn split_branch(ed: &mut Editor<'_>, branch: InstId) -> Option<InstId> {
    let (condition, targets) = as_branch(ed, branch)?;
    let (both, halves) = [true, false].into_iter().find_map(|truth| Some((truth, ed.conjuncts(condition, truth)?)))?;
    let is_test = |half| matches!(ed.def(half), Some((_, Op::ICmp(_) | Op::FCmp(_) | Op::And | Op::Or | Op::Select)));
    let is_plain = ed.notes.attachment(branch, MdKind::UNPREDICTABLE).is_none() && targets[0] != targets[1];
    let (block, joined) = (ed.block(branch), condition.as_local()?);
    let is_local = ed.has_one_use(condition) && ed.block(joined) == block;
    (is_local && is_plain && halves.into_iter().any(is_test) && ed.spend_fuel()).then_some(())?;

    let side = usize::from(!both);
    let middle = ed.split_edge(branch, 1 + side);
    let second = ed.terminator(middle);
    ed.rewrite(second, Op::CondBr, ed[branch].flags, &[halves[1], targets[0].into(), targets[1].into()]);
    ed.copy_notes(branch, second);
    ed.copy_incoming(targets[1 - side], block, middle);
    ed.set_operand(branch, 0, halves[0]);
    ed.erase(joined);
    if let Some(half) =
        halves[1].as_local().filter(|&id| ed.use_count(id) == 1 && ed[id].op.is_pure() && ed.block(id) == block)
    {
        ed.move_before(half, second);
    }
    Some(second)
}
