//! Strength reduction: gives an innermost loop the fewest counters from which the target's addressing modes reach all its
//! affine addresses, and moves its test to one of them if that frees another.
//!
//! Addresses that differ by a constant share a base. Bases that move at related speeds share an index, and a base with a
//! speed of its own becomes a pointer that is advanced. The loop is changed only if it then has fewer instructions.
//!
//! Needs the loops and the dominator tree, and keeps both. The size of a loop is capped. The combiner would undo its
//! work, so it runs last.

use ir::{Builder, Flags, InstId, IntPredicate, Intrinsic, Op, Type, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::hints::Hints;
use super::increments::test_after_step;
use super::model::{Count, Model, Sum, Test};
use super::{Canonical, Loops};
use crate::memory::{access_size, constant_step};
use crate::{Editor, Pass, Use};

const MAX_BLOCKS: usize = 32;
const MAX_ADDRESSES: usize = 256;
/// Each base takes a register. With more than this many, spills would cost what was saved.
const MAX_BASES: usize = 12;
/// Addresses share a base only if they are this near.
const MAX_DISPLACEMENT: i128 = 1 << 20;

#[derive(Default)]
pub struct StrengthReduction {
    /// The affine instructions of the present loop, and those of them that are needed whatever becomes of its addresses.
    affine: Vec<InstId>,
    needed: FxHashSet<InstId>,
}

/// Addresses that are a constant apart.
struct Group {
    base: Value,
    /// How far the first is from `base`.
    offset: Sum,
    /// Each with its distance from the first.
    uses: SmallVec<[(Use, i64); 2]>,
    is_in_every_iteration: bool,
}

/// What a loop advances to reach some groups.
struct Counter {
    step: Sum,
    /// One that the loop has anyway, with its sum.
    existing: Option<(InstId, Sum)>,
    /// Each with the scale of the index.
    groups: SmallVec<[(usize, i64); 2]>,
}

impl StrengthReduction {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        let Some(loops) = Loops::with_preheaders(ed) else { return };
        for this in loops.all() {
            let Some(this) = this.canonical(ed) else { continue };
            // A few iterations would not repay the setting up.
            let is_rest = Hints::of(ed, this.back_edge.user).is_rest;
            if this.blocks().len() <= MAX_BLOCKS && this.is_innermost() && !is_rest && may_gain(ed, this) {
                let model = &mut Model::new(ed, this);
                self.reduce(ed, model);
            }
            test_after_step(ed, this);
        }
    }

    fn reduce(&mut self, ed: &mut Editor<'_>, model: &mut Model<'_>) {
        let this = model.this;
        self.affine.clear();
        self.affine.extend(this.insts(ed).filter(|&id| model.varying(ed, id.into()).is_some()));
        let mut addresses: Vec<Use> = this.insts(ed).filter_map(|id| address_of(ed, id)).collect();
        addresses
            .retain(|&at| model.varying(ed, operand(ed, at)).is_some() && model.has_closed_form(ed, operand(ed, at)));
        if addresses.is_empty() || addresses.len() > MAX_ADDRESSES {
            return;
        }
        let movable_test = model.only_count().filter(|(test, count)| may_test_another_counter(ed, model, test, count));
        let mut best: Option<(u32, _)> = None;
        for test in [None, movable_test].into_iter().take(1 + usize::from(movable_test.is_some())) {
            self.find_needed(ed, model, &addresses, test.map(|(test, _)| test));
            let rewritten: Vec<_> = addresses.iter().copied().filter(|&at| !self.is_free(ed, model, at)).collect();
            let groups = group(ed, model, &rewritten);
            let counters = self.choose_counters(ed, model, &groups);
            let saved: u32 =
                self.affine.iter().filter(|id| !self.needed.contains(id)).map(|&id| work(ed, this, id)).sum();
            let added = counters.iter().filter(|counter| counter.existing.is_none()).count() as u32;
            let can_test = test.is_none() || counters.iter().any(|counter| counter.can_end_loop(model, &groups));
            if groups.len() <= MAX_BASES && can_test && saved > added + best.as_ref().map_or(0, |best| best.0) {
                best = Some((saved - added, (groups, counters, test)));
            }
        }
        if let Some((_, (groups, counters, test))) = best
            && ed.spend_fuel()
        {
            this.explain(ed, Pass::LoopReduce, || match test {
                Some(_) => "reduced its addresses; moved its test".to_owned(),
                None => "reduced its addresses".to_owned(),
            });
            rewrite(ed, model, &groups, &counters, test);
        }
    }

    /// Finds the affine instructions that something other than these addresses and this test depends on.
    fn find_needed(&mut self, ed: &Editor<'_>, model: &mut Model<'_>, addresses: &[Use], test: Option<Test>) {
        let this = model.this;
        let mut pending: SmallVec<[InstId; 8]> = SmallVec::new();
        for &id in &self.affine {
            let is_replaced = |at: Use| {
                address_of(ed, at.user) == Some(at) && addresses.contains(&at)
                    || test.is_some_and(|test| test.condition == at.user.into())
            };
            let mut is_kept = |user: InstId| !this.contains(ed.block(user)) || model.varying(ed, user.into()).is_none();
            if ed.uses(id).any(|at| !is_replaced(at) && is_kept(at.user)) {
                pending.push(id);
            }
        }
        self.needed.clear();
        while let Some(id) = pending.pop() {
            if !this.is_invariant(ed, id.into()) && self.needed.insert(id) {
                pending.extend(ed.operands(id).iter().filter_map(|operand| operand.as_local()));
            }
        }
    }

    /// Whether an addressing mode makes an address from what is needed anyway.
    fn is_free(&self, ed: &Editor<'_>, model: &Model<'_>, address: Use) -> bool {
        let is_at_hand = |value: Value| {
            model.this.is_invariant(ed, value) || value.as_local().is_some_and(|id| self.needed.contains(&id))
        };
        let mut pointer = operand(ed, address);
        while let Some(gep) = pointer.as_local().filter(|&id| !is_at_hand(pointer) && constant_step(ed, id).is_some()) {
            pointer = ed.gep_base(gep);
        }
        is_at_hand(pointer)
            || pointer
                .as_local()
                .is_some_and(|gep| is_scaled_index(ed, gep) && ed.operands(gep).iter().all(|&it| is_at_hand(it)))
    }

    fn choose_counters(&self, ed: &Editor<'_>, model: &mut Model<'_>, groups: &[Group]) -> SmallVec<[Counter; 2]> {
        let mut counters = SmallVec::<[Counter; 2]>::new();
        let this = model.this;
        for phi in ed.phis(this.header).filter(|phi| self.needed.contains(phi)) {
            // An address that did not depend on the counter must not be poison with it, nor read an undef twice.
            let is_plain = ed[phi].ty == model.word && this.increment(ed, phi).is_some();
            if let Some(sum) = model.varying(ed, phi.into()).filter(|_| is_plain && ed.is_noundef(this.start(ed, phi)))
            {
                counters.push(Counter { step: sum.step(), existing: Some((phi, sum)), groups: SmallVec::new() });
            }
        }
        // The slowest first, as an index can be scaled up but not down.
        let mut order: SmallVec<[usize; 8]> = (0..groups.len()).collect();
        order.sort_by_key(|&index| groups[index].offset.constant_step().map(i64::unsigned_abs));
        let scales = ed.module.triple.costs().index_scales;
        for index in order {
            let step = groups[index].offset.step();
            let scale_for =
                |counter: &Counter| scales.iter().copied().find(|&it| counter.step.times(it.into()) == Some(step));
            match counters.iter_mut().find_map(|counter| Some((scale_for(counter)?, counter))) {
                Some((scale, counter)) => counter.groups.push((index, scale)),
                None => counters.push(Counter { step, existing: None, groups: smallvec::smallvec![(index, 1)] }),
            }
        }
        counters.retain(|counter| !counter.groups.is_empty());
        counters
    }
}

impl Counter {
    /// Whether it never has the same value twice, even in iterations that a call keeps from running. So it is if they are
    /// few enough, or if all do run and each uses the address: small steps cannot go all round the address space.
    fn can_end_loop(&self, model: &Model<'_>, groups: &[Group]) -> bool {
        let Some(step) = self.step.as_constant().filter(|_| self.existing.is_none()) else { return false };
        let is_used = self.groups.iter().any(|&(index, _)| groups[index].is_in_every_iteration);
        let span = step.unsigned_abs() * u128::from(model.most_iterations());
        span < 1 << (model.word_width() - 1) || (is_used && model.runs_through && step.abs() < MAX_DISPLACEMENT)
    }
}

fn operand(ed: &Editor<'_>, at: Use) -> Value {
    ed.operand(at.user, at.index)
}

/// The operand of an instruction that takes an addressing mode.
fn address_of(ed: &Editor<'_>, user: InstId) -> Option<Use> {
    let index = match ed[user].op {
        Op::Load(_) | Op::Store(_) => ed.pointer_position(user),
        Op::Call(_) => match ed.intrinsic(user)? {
            Intrinsic::MaskedLoad | Intrinsic::Prefetch => ir::view::Call::arg_position(0),
            Intrinsic::MaskedStore => ir::view::Call::arg_position(1),
            _ => return None,
        },
        _ => return None,
    };
    Some(Use { user, index })
}

/// Whether an instruction adds one index to a pointer, at a scale that an addressing mode has.
fn is_scaled_index(ed: &Editor<'_>, id: InstId) -> bool {
    let (Op::Gep(element), [_, _]) = (ed[id].op, ed.operands(id)) else { return false };
    ed.module.triple.costs().index_scales.contains(&(ed.module.types.size_of(element) as i64))
}

/// Whether a loop's addresses and its test seem to take more than the one addition that any loop needs.
fn may_gain(ed: &Editor<'_>, this: Canonical<'_>) -> bool {
    let (mut counted, mut total) = (SmallVec::<[InstId; 16]>::new(), 0);
    let mut add = |value: Value| {
        let mut insts = SmallVec::<[InstId; 8]>::new();
        if this.may_be_affine(ed, value, &mut |id| insts.push(id)) {
            for id in insts {
                let cost = work(ed, this, id);
                if cost > 0 && !counted.contains(&id) {
                    counted.push(id);
                    total += cost;
                }
            }
        }
        total
    };
    let mut for_addresses = 0;
    for at in this.insts(ed).filter_map(|id| address_of(ed, id)) {
        for_addresses = add(operand(ed, at));
        if for_addresses > 1 {
            return true;
        }
    }
    let test = ed.tested_value(this.back_edge.user).and_then(|condition| ed.def(condition));
    for_addresses > 0 && matches!(test, Some((test, Op::ICmp(_))) if add(ed.lhs(test)) > 1)
}

/// How many machine instructions an affine instruction takes.
fn work(ed: &Editor<'_>, this: Canonical<'_>, id: InstId) -> u32 {
    let is_increment = ed.users(id).any(|user| ed[user].op == Op::Phi);
    let is_index = || ed.users(id).all(|user| matches!(ed[user].op, Op::Gep(_)));
    match ed[id].op {
        Op::Phi | Op::Trunc | Op::PtrToInt => 0,
        _ if is_increment => 1,
        Op::Gep(_) if constant_step(ed, id).is_some() => 0,
        Op::Gep(_) if is_scaled_index(ed, id) && this.is_invariant(ed, ed.gep_base(id)) => 0,
        Op::Add | Op::Or if ed.rhs(id).is_constant() && ed.use_count(id) == 1 && is_index() => 0,
        Op::Mul => ed.module.triple.costs().multiply,
        _ => 1,
    }
}

/// Whether the loop's test can as well be of any other counter.
fn may_test_another_counter(ed: &Editor<'_>, model: &Model<'_>, test: &Test, count: &Count) -> bool {
    let branch = test.exit.user;
    ed.block(branch) == model.this.latch
        && ed.tested_value(branch) == Some(test.condition)
        && ed.has_one_use(test.condition)
        && count.is_cheap()
}

fn group(ed: &Editor<'_>, model: &mut Model<'_>, addresses: &[Use]) -> Vec<Group> {
    let mut groups = Vec::<Group>::new();
    for &at in addresses {
        let (base, offset) = model.split_address(ed, operand(ed, at)).expect("it has a closed form");
        let is_sure = ed.is_simple(at.user)
            && access_size(ed, ed.accessed_type(at.user)) > Some(0)
            && model.this.always_runs(ed.block(at.user));
        let is_near = |group: &&mut Group| {
            group.base == base
                && group.offset.symbolic() == offset.symbolic()
                && (offset.constant - group.offset.constant).abs() < MAX_DISPLACEMENT
        };
        if let Some(group) = groups.iter_mut().find(is_near) {
            group.uses.push((at, (offset.constant - group.offset.constant) as i64));
            group.is_in_every_iteration |= is_sure;
        } else if groups.len() <= MAX_BASES {
            groups.push(Group { base, offset, uses: smallvec::smallvec![(at, 0)], is_in_every_iteration: is_sure });
        }
    }
    groups
}

fn rewrite(
    ed: &mut Editor<'_>,
    model: &mut Model<'_>,
    groups: &[Group],
    counters: &[Counter],
    mut test: Option<(Test, Count)>,
) {
    let (this, word) = (model.this, model.word);
    for counter in counters {
        let is_pointer = counter.existing.is_none() && counter.groups.len() == 1;
        let first = &groups[counter.groups[0].0];
        let start = if is_pointer {
            let start = model.expand_address(ed, first.base, &first.offset.start());
            // The loop may be going to branch on an address that it never uses.
            if test.is_some() && !first.is_in_every_iteration { model.frozen(ed, start) } else { start }
        } else {
            ed.module.int(word, 0)
        };
        let (phi, index_start) = match counter.existing {
            Some((phi, sum)) => (phi, sum.start()),
            None => (ed.insert_phi(this.header, ed.ty(start), &[start, this.preheader.into()]), Sum::default()),
        };
        for &(group, scale) in &counter.groups {
            let Group { base, offset, ref uses, .. } = groups[group];
            let Some(offset) = offset.start().plus_times(&index_start, (-scale).into()) else { continue };
            // A constant is left to the displacement, where it needs no register.
            let constant = Some(offset.constant).filter(|it| !is_pointer && it.abs() < MAX_DISPLACEMENT).unwrap_or(0);
            let base = if is_pointer {
                base
            } else {
                model.expand_address(ed, base, &offset.offset(-constant).unwrap_or(offset))
            };
            let element = if scale == 1 { Type::I8 } else { ed.module.types.array(scale as u64, Type::I8) };
            for &(at, distance) in uses {
                let b = ed.before(at.user);
                let indexed = if is_pointer { phi.into() } else { b.index(element, base, phi.into()) };
                let address = b.offset(indexed, distance + constant as i64, Flags::empty());
                ed.set_operand(at.user, at.index, address);
            }
        }
        if let Some(increment) = counter.existing.and_then(|_| this.increment(ed, phi)) {
            ed.set_flags(increment, Flags::empty());
            model.respell_step(ed, increment, &counter.step);
            continue;
        }
        let advance = |ed: &mut Editor<'_>, next: InstId, from: Value, by: Value| match is_pointer {
            true => ed.before(next).index(Type::I8, from, by),
            false => ed.before(next).add(from, by),
        };
        let step = model.expand(ed, &counter.step, word);
        let next = advance(ed, end_of_latch(ed, this.back_edge.user), phi.into(), step);
        ed.push_operands(phi, &[next, this.latch.into()]);
        if let Some((test, count)) = test.take_if(|_| counter.can_end_loop(model, groups)) {
            let span = model.expand_span(ed, &count, counter.step.constant as i64);
            let end = if ed.module.is_zero(start) && !is_pointer {
                span
            } else {
                advance(ed, this.entering(ed), start, span)
            };
            let predicate = if test.stays_on { IntPredicate::Ne } else { IntPredicate::Eq };
            let condition = ed.before(test.exit.user).icmp(predicate, next, end);
            ed.set_operand(test.exit.user, ir::view::Branch::CONDITION, condition);
        }
    }
}

/// The last place in a latch that does not come between its branch and the comparison for that.
fn end_of_latch(ed: &Editor<'_>, branch: InstId) -> InstId {
    ed.prev(branch).filter(|&id| ed.tested_value(branch) == Some(id.into()) && ed[id].op != Op::Phi).unwrap_or(branch)
}
