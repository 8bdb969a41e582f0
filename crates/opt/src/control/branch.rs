//! Simpler forms of branches and switches.

use ir::apint::low_mask;
use ir::view::{Select, Switch};
use ir::{ApInt, BlockId, Builder, Flags, InstId, IntPredicate, MdKind, Op, Value};

use super::taken_target;
use crate::Editor;
use crate::analysis::{Interval, Known};
use crate::editor::{case_position, case_target_position};

/// Simplifies a block's terminator.
#[inline]
pub fn simplify(ed: &mut Editor<'_>, block: BlockId) {
    let id = ed.terminator(block);
    if !matches!(ed[id].op, Op::CondBr | Op::Switch) {
        return;
    }
    match (ed[id].op, ed.operands(id)) {
        (Op::CondBr, &[condition, if_true, if_false]) if !condition.is_constant() && if_true != if_false => {}
        (_, &[condition, ..]) => simplify_choice(ed, id, condition),
        _ => {}
    }
}

fn simplify_choice(ed: &mut Editor<'_>, id: InstId, condition: Value) {
    if ed.module.is_undef_or_poison(condition) {
        if ed.spend_fuel() {
            ed.cut_at(id);
        }
        return;
    }
    if ed[id].op == Op::Switch && !condition.is_constant() && !branch_on_choice(ed, id, condition) {
        simplify_switch(ed, id);
    }
    let only_target = || match ed.as_branch(id) {
        Some(branch) if branch.if_true == branch.if_false => Some(branch.if_true),
        _ => None,
    };
    if let Some(target) = taken_target(ed.module, ed, id, condition).or_else(only_target)
        && ed.spend_fuel()
    {
        fold(ed, id, target);
    }
}

/// Makes a branch into a jump, and removes its condition if nothing else needs it.
pub fn fold(ed: &mut Editor<'_>, terminator: InstId, target: BlockId) {
    let condition = ed.tested_value(terminator).and_then(Value::as_local);
    ed.fold_to_jump(terminator, target);
    if let Some(condition) = condition {
        ed.erase_if_dead(condition);
    }
}

fn as_switch<'f>(ed: &'f Editor<'_>, id: InstId) -> Switch<'f> {
    ed.as_switch(id).expect("the terminator is a switch")
}

/// Makes a switch on a choice of two constants into a branch on the choice, and tells whether it did.
fn branch_on_choice(ed: &mut Editor<'_>, id: InstId, value: Value) -> bool {
    let Some(Select { condition, if_true, if_false }) = value.as_local().and_then(|select| ed.as_select(select)) else {
        return false;
    };
    let [Some(if_true), Some(if_false)] = [if_true, if_false].map(|arm| taken_target(ed.module, ed, id, arm)) else {
        return false;
    };
    if !ed.spend_fuel() {
        return false;
    }
    let block = ed.block(id);
    ed.copy_incoming(if_true, block, block);
    ed.copy_incoming(if_false, block, block);
    for target in ed.successors(block).collect::<Vec<_>>() {
        ed.remove_incoming(target, block);
    }
    ed.rewrite(id, Op::CondBr, Flags::empty(), &[condition, if_true.into(), if_false.into()]);
    ed.drop_attachment(id, MdKind::PROF);
    true
}

fn simplify_switch(ed: &mut Editor<'_>, id: InstId) {
    replace_dead_default(ed, id);
    remove_idle_cases(ed, id);

    let block = ed.block(id);
    let Switch { value, default, .. } = as_switch(ed, id);
    let Some((_, target)) = ed.cases(id).next() else {
        if ed.spend_fuel() {
            fold(ed, id, default);
        }
        return;
    };
    if ed.cases(id).all(|(_, to)| to == target)
        && let Some(interval) = cases_as_interval(ed, id)
        && ed.spend_fuel()
    {
        let weights = ed.edge_weights(id);
        for _ in 0..interval.span {
            ed.remove_incoming(target, block);
        }
        let condition = test_interval(ed, id, value, interval);
        ed.rewrite(id, Op::CondBr, Flags::empty(), &[condition, target.into(), default.into()]);
        ed.drop_attachment(id, MdKind::PROF);
        if let Some(&[of_default, of_case]) = weights.as_deref() {
            ed.set_edge_weights(id, &[of_case, of_default]);
        }
    }
}

/// With only two places to go, the one that more cases lead to can be the default.
fn replace_dead_default(ed: &mut Editor<'_>, id: InstId) {
    let switch = as_switch(ed, id);
    let targets = || switch.cases().map(|(_, target)| target);
    let Some(first) = targets().next() else { return };
    if !ed.is_dead_end(switch.default) {
        return;
    }
    let other = targets().find(|&target| target != first).unwrap_or(first);
    if targets().any(|target| target != first && target != other) {
        return;
    }
    let count = |wanted| targets().filter(|&target| target == wanted).count();
    let popular = if count(first) > count(other) { first } else { other };
    if popular != switch.default && ed.spend_fuel() {
        let block = ed.block(id);
        ed.copy_incoming(popular, block, block);
        ed.set_operand(id, Switch::DEFAULT, popular.into());
    }
}

/// Removes the cases that lead where the default does, or nowhere.
fn remove_idle_cases(ed: &mut Editor<'_>, id: InstId) {
    let switch = as_switch(ed, id);
    let (default, count) = (switch.default, switch.cases().len());
    for case in (0..count).rev() {
        let target = ed.operand(id, case_target_position(case)).as_block().expect("a case has a target");
        if (target == default || ed.is_dead_end(target)) && ed.spend_fuel() {
            ed.remove_incoming(target, ed.block(id));
            ed.remove_pair(id, case_position(case));
            ed.drop_attachment(id, MdKind::PROF);
        }
    }
}

fn cases_as_interval(ed: &Editor<'_>, switch: InstId) -> Option<Interval> {
    let width = ed.ty(ed.tested_value(switch)?).int_width().filter(|&width| width <= Known::MAX_WIDTH)?;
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
    let b = ed.before(next);
    if interval.span == 0 {
        return b.icmp(IntPredicate::Eq, value, constant(interval.first));
    }
    let offset = b.add(value, constant(interval.first.wrapping_neg()));
    b.icmp(IntPredicate::Ule, offset, constant(interval.span))
}

/// Makes one test of two in a row that keep a value within bounds, as `c >= '0' && c <= '9'` does.
pub fn merge_range_tests(ed: &mut Editor<'_>, block: BlockId) {
    let outer = ed.terminator(block);
    let Some(branch) = ed.as_branch(outer) else { return };
    for goes_on in [true, false] {
        let (second, shared) = (branch.target(goes_on), branch.target(!goes_on));
        let Some(test) = ed.first(second).filter(|&first| matches!(ed[first].op, Op::ICmp(_))) else { continue };
        let inner = ed.terminator(second);
        if ed.next(test) != Some(inner) || ed.predecessor_count(second) != 1 {
            continue;
        }
        let Some(inner_branch) = ed.as_branch(inner) else { continue };
        let Some(leaves_on) = [true, false].into_iter().find(|&truth| inner_branch.target(truth) == shared) else {
            continue;
        };
        let onward = inner_branch.target(!leaves_on);
        let only_tests = inner_branch.condition == test.into() && ed.has_one_use(inner_branch.condition);
        if !only_tests || [shared, second].contains(&onward) || second == block {
            continue;
        }
        if let Some((value, a)) = ed.tested_interval(branch.condition, !goes_on)
            && ed.ty(value).is_int()
            && let Some((inner_value, b)) = ed.tested_interval(inner_branch.condition, leaves_on)
            && inner_value == value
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
