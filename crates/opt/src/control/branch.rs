//! Simpler forms of branches and switches.

use ir::apint::low_mask;
use ir::{ApInt, BlockId, Flags, InstId, IntPredicate, MdKind, Op, Value};

use super::{as_branch, taken_target};
use crate::Editor;
use crate::analysis::Interval;

/// Simplifies a block's terminator.
pub fn simplify(ed: &mut Editor<'_>, block: BlockId) {
    let id = ed.terminator(block);
    if !matches!(ed[id].op, Op::CondBr | Op::Switch) {
        return;
    }
    let condition = ed.operand(id, 0);
    if ed.module.is_undef_or_poison(condition) {
        if ed.spend_fuel() {
            ed.cut_at(id);
        }
        return;
    }
    if ed[id].op == Op::Switch && !condition.is_constant() && branch_on_choice(ed, id).is_none() {
        simplify_switch(ed, id);
    }
    let only = || as_branch(ed, id).and_then(|(_, [yes, no])| Some(yes).filter(|_| yes == no));
    if let Some(target) = taken_target(ed.module, ed, id, condition).or_else(only).filter(|_| ed.spend_fuel()) {
        fold(ed, id, target);
    }
}

/// Makes a branch into a jump, and removes its condition if nothing else needs it.
pub fn fold(ed: &mut Editor<'_>, terminator: InstId, target: BlockId) {
    let condition = ed.operand(terminator, 0).as_local();
    ed.fold_to_jump(terminator, target);
    condition.into_iter().for_each(|id| _ = ed.erase_if_dead(id));
}

fn is_dead_end(ed: &Editor<'_>, block: Value) -> bool {
    block.as_block().and_then(|block| ed.first(block)).is_some_and(|first| ed[first].op == Op::Unreachable)
}

/// Removes the case whose constant is operand `index`.
pub fn remove_case(ed: &mut Editor<'_>, switch: InstId, index: usize) {
    if let Some(target) = ed.operand(switch, index + 1).as_block() {
        ed.remove_incoming(target, ed.block(switch));
    }
    ed.remove_pair(switch, index);
    ed.drop_attachment(switch, MdKind::PROF);
}

/// Makes a switch on a choice of two constants into a branch on the choice.
fn branch_on_choice(ed: &mut Editor<'_>, id: InstId) -> Option<()> {
    let (select, Op::Select) = ed.def(ed.operand(id, 0))? else { return None };
    let &[condition, yes, no] = ed.operands(select) else { return None };
    let targets = [taken_target(ed.module, ed, id, yes)?, taken_target(ed.module, ed, id, no)?];
    ed.spend_fuel().then_some(())?;
    let block = ed.block(id);
    targets.into_iter().for_each(|target| ed.copy_incoming(target, block, block));
    for target in ed.successors(block).collect::<Vec<_>>() {
        ed.remove_incoming(target, block);
    }
    ed.rewrite(id, Op::CondBr, Flags::empty(), &[condition, targets[0].into(), targets[1].into()]);
    ed.drop_attachment(id, MdKind::PROF);
    Some(())
}

fn simplify_switch(ed: &mut Editor<'_>, id: InstId) {
    let block = ed.block(id);
    // With only two places to go, one of them can be the default.
    if let [_, default, _, first, ..] = *ed.operands(id)
        && is_dead_end(ed, default)
        && let other = ed.operands(id)[3..].iter().step_by(2).copied().find(|&to| to != first).unwrap_or(first)
        && ed.cases(id).all(|case| [first, other].contains(&case.1.into()))
    {
        let count = |target: Value| ed.cases(id).filter(|case| target == case.1.into()).count();
        let popular = if count(first) > count(other) { first } else { other };
        if let Some(target) = popular.as_block().filter(|_| popular != default && ed.spend_fuel()) {
            ed.copy_incoming(target, block, block);
            ed.set_operand(id, 1, popular);
        }
    }
    let default = ed.operand(id, 1);
    for index in (2..ed.operands(id).len()).step_by(2).rev() {
        let target = ed.operand(id, index + 1);
        if (target == default || is_dead_end(ed, target)) && ed.spend_fuel() {
            remove_case(ed, id, index);
        }
    }

    let Some((_, target)) = ed.cases(id).next() else {
        return default.as_block().filter(|_| ed.spend_fuel()).into_iter().for_each(|to| fold(ed, id, to));
    };
    if ed.cases(id).all(|case| case.1 == target)
        && let Some(interval) = cases_as_interval(ed, id).filter(|_| ed.spend_fuel())
    {
        let weights = ed.edge_weights(id).filter(|weights| weights.len() == 2);
        (0..interval.span).for_each(|_| ed.remove_incoming(target, block));
        let condition = test_interval(ed, id, ed.operand(id, 0), interval);
        ed.rewrite(id, Op::CondBr, Flags::empty(), &[condition, target.into(), default]);
        ed.drop_attachment(id, MdKind::PROF);
        weights.into_iter().for_each(|weights| ed.set_edge_weights(id, &[weights[1], weights[0]]));
    }
}

fn cases_as_interval(ed: &Editor<'_>, switch: InstId) -> Option<Interval> {
    let width = ed.ty(ed.operand(switch, 0)).int_width().filter(|&width| width <= 128)?;
    let (mut first, mut last) = (u128::MAX, 0);
    for (constant, _) in ed.cases(switch) {
        let number = ed.module.as_int(constant)?.low_u128();
        (first, last) = (first.min(number), last.max(number));
    }
    (last - first == ed.cases(switch).count() as u128 - 1).then_some(Interval { width, first, span: last - first })
}

fn test_interval(ed: &mut Editor<'_>, next: InstId, value: Value, interval: Interval) -> Value {
    let module = ed.module;
    let constant = |number| module.ap_int(ApInt::from_u128(interval.width, number & low_mask(interval.width)));
    if interval.span == 0 {
        return ed.new_compare(next, IntPredicate::Eq, value, constant(interval.first));
    }
    let offset = ed.new_binary(next, Op::Add, value, constant(interval.first.wrapping_neg()));
    ed.new_compare(next, IntPredicate::Ule, offset, constant(interval.span))
}

/// Makes one test of two in a row that keep a value within bounds, as `c >= '0' && c <= '9'` does.
pub fn merge_range_tests(ed: &mut Editor<'_>, block: BlockId) {
    let outer = ed.terminator(block);
    let Some((condition, targets)) = as_branch(ed, outer) else { return };
    for side in 0..2 {
        let (second, shared) = (targets[side], targets[1 - side]);
        if ed.predecessor_count(second) != 1 {
            continue;
        }
        let inner = ed.terminator(second);
        let Some((inner_condition, inner_targets)) = as_branch(ed, inner) else { continue };
        let Some(inner_side) = inner_targets.iter().position(|&target| target == shared) else { continue };
        let onward = inner_targets[1 - inner_side];
        let only_tests = ed.first(second).map(Value::from) == Some(inner_condition)
            && ed.prev(inner) == ed.first(second)
            && ed.has_one_use(inner_condition);
        if !only_tests || [shared, second].contains(&onward) || second == block {
            continue;
        }
        if let Some((value, a)) = ed.tested_interval(condition, side == 1).filter(|tested| ed.ty(tested.0).is_int())
            && let Some((_, b)) = ed.tested_interval(inner_condition, inner_side == 0).filter(|it| it.0 == value)
            && let Some(either) = union(a, b).or(union(b, a))
            && ed.phis(shared).all(|phi| ed.incoming_value(phi, block) == ed.incoming_value(phi, second))
            && ed.spend_fuel()
        {
            let test = test_interval(ed, outer, value, either);
            ed.set_operands(outer, &[test, shared.into(), onward.into()]);
            ed.drop_attachment(outer, MdKind::PROF);
            ed.copy_incoming(onward, second, block);
            return ed.erase_block(second);
        }
    }
}

/// The numbers in either interval, if `b` starts within `a` or just after it and they leave some number out.
fn union(a: Interval, b: Interval) -> Option<Interval> {
    let start = b.minus(a.first).first;
    let span = start.checked_add(b.span)?.max(a.span);
    (start <= a.span.checked_add(1)? && span < low_mask(a.width)).then_some(Interval { span, ..a })
}
