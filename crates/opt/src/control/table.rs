//! Replaces a switch that only picks constants by arithmetic, or by a load from a table. Linear in the cases.

use ir::view::Switch;
use ir::{Align, BlockId, Builder, Flags, Global, GlobalKind, InstId, IntPredicate, MdKind, Op, Type, Value, Variable};
use smallvec::SmallVec;

use super::jump_target;
use crate::Editor;

const MIN_CASES: usize = 3;
/// A table may have this many entries for each case.
const MAX_SPARSENESS: usize = 3;
const MAX_TABLES: usize = 3;

/// The block where the ways out of a switch meet, and the block from which each value of the condition arrives there.
struct Plan {
    join: BlockId,
    first: i64,
    /// `None` for a value that cannot occur.
    sources: Vec<Option<BlockId>>,
}

pub fn convert(ed: &mut Editor<'_>, switch: InstId) {
    let Some(Switch { value, default, .. }) = ed.as_switch(switch) else { return };
    let Some(Plan { join, first, sources }) = plan(ed, switch) else { return };
    if !ed.spend_fuel() {
        return;
    }
    let (block, index_type) = (ed.block(switch), ed.offset_type(Value::NULL));
    let b = ed.before(switch);
    let index = if first == 0 { value } else { b.add(value, b.like(value, first.wrapping_neg())) };
    let is_inside = b.icmp_to(IntPredicate::Ule, index, sources.len() as i64 - 1);

    let lookup = ed.add_block();
    let next = ed.append_jump(lookup, join);
    ed.copy_location(switch, next);
    let index = ed.before(next).zext(index, index_type);
    ed.for_each_phi(join, |ed, phi| {
        let entry = |source: &Option<BlockId>| source.map(|source| ed.incoming_value(phi, source));
        let entries: Vec<_> = sources.iter().map(entry).collect();
        let value = compute(ed, next, index, &entries).unwrap_or_else(|| load(ed, next, index, &entries, phi));
        ed.push_operands(phi, &[value, lookup.into()]);
    });
    for (_, target) in ed.cases(switch).collect::<Vec<_>>() {
        ed.remove_incoming(target, block);
    }
    ed.rewrite(switch, Op::CondBr, Flags::empty(), &[is_inside, lookup.into(), default.into()]);
    ed.drop_attachment(switch, MdKind::PROF);
}

fn plan(ed: &Editor<'_>, switch: InstId) -> Option<Plan> {
    let (module, block) = (ed.module, ed.block(switch));
    let Switch { value, default, .. } = ed.as_switch(switch)?;
    let cases = ed.cases(switch).map(|(constant, target)| Some((module.as_i64(constant)?, target)));
    let cases: SmallVec<[_; 16]> = cases.collect::<Option<_>>()?;
    let (first, last) = (cases.iter().map(|case| case.0).min()?, cases.iter().map(|case| case.0).max()?);
    let len = usize::try_from(last.checked_sub(first)?).ok()?.checked_add(1)?;
    let refuses = module.attrs.function(ed.own_attrs()).string("no-jump-tables").is_some_and(|value| value == "true");
    let fits = ed.ty(value).int_width()? <= i64::BITS;
    if cases.len() < MIN_CASES || len > MAX_SPARSENESS * cases.len() || !fits || refuses {
        return None;
    }

    let arrival = |target: BlockId| match jump_target(ed, target) {
        Some(join) if ed.first(target) == ed.last(target) => (join, target),
        _ => (target, block),
    };
    let join = arrival(cases[0].1).0;
    let tables = ed.phis(join).take(MAX_TABLES + 1).count();
    if tables == 0 || tables > MAX_TABLES {
        return None;
    }
    let is_data = |value: Value| match value.as_global().map(|id| module.global(id)) {
        Some(global) => global.tls.is_none() && global.dll_storage.is_none(),
        None => value.is_constant() && module.constant_operands(value).next().is_none(),
    };
    let source = |target: BlockId| {
        let (to, source) = arrival(target);
        let is_constant = |phi: InstId| ed[phi].ty.is_scalar() && is_data(ed.incoming_value(phi, source));
        (to == join && ed.phis(join).all(is_constant)).then_some(source)
    };
    let has_no_holes = len == cases.len() || ed.is_dead_end(default);
    let mut sources = vec![if has_no_holes { None } else { Some(source(default)?) }; len];
    let mut direct = None;
    for &(number, target) in &cases {
        // A phi has an entry for each edge straight from the switch, so looking at it for each would be quadratic.
        let from = if target == join { *direct.get_or_insert_with(|| source(target)) } else { source(target) };
        sources[(number - first) as usize] = Some(from?);
    }
    // With two outcomes, a bit test and a branch do as well.
    let mut outcomes = sources.iter().flatten();
    let one = outcomes.next()?;
    let another = outcomes.find(|&source| source != one)?;
    if outcomes.all(|source| source == one || source == another) {
        return None;
    }
    Some(Plan { join, first, sources })
}

/// The entry at `index`, if the entries are all the same or lie on a line.
fn compute(ed: &mut Editor<'_>, next: InstId, index: Value, entries: &[Option<Value>]) -> Option<Value> {
    let (module, first) = (ed.module, entries[0]?);
    if entries.iter().flatten().all(|&entry| entry == first) {
        return Some(first);
    }
    let start = module.as_int(first)?;
    let (step, width) = (module.as_int(entries[1]?)?.sub(&start), start.width());
    let expected = |position: usize| start.add(&step.mul(&ir::ApInt::from_u64(width, position as u64)));
    let is_expected = |(position, entry): (usize, &Option<Value>)| {
        entry.is_none_or(|it| module.as_int(it) == Some(expected(position)))
    };
    if !entries.iter().enumerate().all(is_expected) {
        return None;
    }
    let b = ed.before(next);
    let (index, step) = (b.zext(index, Type::int(width)), module.ap_int(step));
    let scaled = if step == b.like(index, 1) { index } else { b.mul(index, step) };
    Some(if module.is_zero(first) { scaled } else { b.add(scaled, first) })
}

fn load(ed: &mut Editor<'_>, next: InstId, index: Value, entries: &[Option<Value>], phi: InstId) -> Value {
    let (module, ty) = (ed.module, ed[phi].ty);
    let (array, align): (Type, Align) = (module.types.array(entries.len() as u64, ty), module.types.align_of(ty));
    let entries: Vec<_> = entries.iter().map(|entry| entry.unwrap_or(module.zero(ty))).collect();
    let variable =
        Variable { initializer: Some(module.aggregate(array, &entries)), constant: true, ..Variable::default() };
    let global = Global::new(Default::default(), array, GlobalKind::Variable(variable));
    let table = ed.add_variable("switch.table", Global { align: Some(align), ..global });
    let address = ed.insert_before(next, Op::Gep(ty), Flags::INBOUNDS | Flags::NSW, Type::PTR, &[table.into(), index]);
    ed.before(next).load(ty, address.into(), align)
}
