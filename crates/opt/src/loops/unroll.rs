//! Unrolling. A loop with a small constant count becomes all of its iterations. A small loop with any other count gets a
//! loop ahead of it that does several iterations at once, with none of the counted tests, and does only the rest itself.
//!
//! Needs the loops and the dominator tree, and keeps neither. Only innermost loops are visited, and the size of what is
//! made of each is capped.

use ir::{BlockId, Builder, InstId, IntPredicate, Intrinsic, Op, OpClass, Type, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::hints::{Hints, Product, Unrolling, mark};
use super::model::{Count, Model, Test};
use super::{Canonical, Loops, fork};
use crate::control::{Duplicator, move_to_copy};
use crate::memory::{is_immutable, object_of, slot_type};
use crate::{Editor, Pass, Use, cost};

/// The most that all iterations may come to, by [`cost::size`] and without what folds: as a rule, where branches or
/// calls stay in them, where it lets a stack slot become values and no call stays, where size matters, and where the source asks for it.
const MAX_SIZE: u64 = 96;
const MAX_SIZE_WITH_BRANCHES: u64 = 40;
const MAX_SIZE_FOR_SLOTS: u64 = 320;
const MAX_SIZE_WHEN_SMALL: u64 = 8;
const MAX_SIZE_WHEN_ASKED: u64 = 8192;
/// The most instructions that are copied for each of those units, as those that fold take time too.
const MAX_COPIES_PER_UNIT: u64 = 6;
/// The most phis that are taken to become constants.
const MAX_FOLDING_PHIS: usize = 16;
/// The largest slot that is worth it, and how many of its users are looked at.
const MAX_SLOT_BYTES: u64 = 256;
const MAX_SLOT_USERS: usize = 32;
/// A loop with this many iterations or more is first offered to the vectoriser.
const MIN_VECTORIZED: u64 = 16;
/// A processor keeps up with the branches of any loop that does more than this in an iteration, besides its counting.
const MAX_PARTIAL_WORK: u32 = 5;
const PARTIAL_TIMES: u32 = 4;
/// A function with more blocks than this has many loops that are seldom run, and none is unrolled in part. For a loop in
/// a nest the limit is higher.
const MAX_KERNEL_BLOCKS: usize = 16;

/// The early pass, which leaves long counts to the vectoriser.
#[derive(Default)]
pub struct FullUnroll(Unroller);

impl FullUnroll {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        self.0.run(ed, Pass::LoopUnroll);
    }
}

/// The late pass, which unrolls in full too where it can.
#[derive(Default)]
pub struct PartialUnroll(Unroller);

impl PartialUnroll {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        self.0.run(ed, Pass::LoopUnrollPartial);
    }
}

#[derive(Default)]
struct Unroller {
    duplicator: Duplicator,
    /// The instructions of the present loop that are constants in each iteration, or fixed addresses.
    folding: FxHashSet<InstId>,
}

/// What one iteration comes to, once it is known which it is.
struct Estimate {
    size: u64,
    insts: u64,
    indexes_slot: bool,
    has_branches: bool,
    has_calls: bool,
}

impl Unroller {
    fn run(&mut self, ed: &mut Editor<'_>, pass: Pass) {
        let Some(loops) = Loops::with_preheaders(ed) else { return };
        for this in loops.all().filter(|this| this.is_innermost()) {
            let Some(this) = this.canonical_if_due(ed) else { continue };
            let hints = Hints::of(ed, this.back_edge.user);
            let limit = match hints.unroll {
                Unrolling::Never => continue,
                Unrolling::Unsaid if !ed.switches.unroll => continue,
                Unrolling::Unsaid => MAX_SIZE_FOR_SLOTS,
                _ => MAX_SIZE_WHEN_ASKED,
            };
            let Some(size) = this.copy_size(ed, limit as u32) else { continue };
            let times = if pass == Pass::LoopUnrollPartial { partial_times(ed, this, hints, size) } else { 1 };
            if times == 1 && hints.unroll == Unrolling::Unsaid && !may_have_constant_count(ed, this) {
                continue;
            }
            let model = &mut Model::new(ed, this);
            if !self.unroll_fully(ed, model, hints, pass) && times > 1 {
                self.unroll_partly(ed, model, times);
            }
        }
        drop(loops);
        self.duplicator.repair(ed);
    }

    fn unroll_fully(&mut self, ed: &mut Editor<'_>, model: &Model<'_>, hints: Hints, pass: Pass) -> bool {
        let this = model.this;
        let last_iteration = |test: &Test| Some((test.count.filter(|count| count.is_exact)?.as_constant()?, *test));
        let Some((last, ending)) = model.tests.iter().filter_map(last_iteration).min_by_key(|pair| pair.0) else {
            return false;
        };
        let (iterations, one) = (last.saturating_add(1), self.estimate(ed, this));
        let limit = match hints.unroll {
            Unrolling::Times(times) if u64::from(times) < iterations => return false,
            Unrolling::Unsaid if ed.is_optimized_for_size() => MAX_SIZE_WHEN_SMALL,
            Unrolling::Unsaid if one.indexes_slot && !one.has_calls => MAX_SIZE_FOR_SLOTS,
            Unrolling::Unsaid if one.has_branches || one.has_calls => MAX_SIZE_WITH_BRANCHES,
            Unrolling::Unsaid => MAX_SIZE,
            _ => MAX_SIZE_WHEN_ASKED,
        };
        let fits = iterations.saturating_mul(one.size) <= limit
            && iterations.saturating_mul(one.insts) <= MAX_COPIES_PER_UNIT * limit;
        let is_for_vectorizer = hints.unroll == Unrolling::Unsaid
            && (hints.vectorize == Some(true) || (iterations >= MIN_VECTORIZED && !one.indexes_slot))
            && pass == Pass::LoopUnroll
            && ed.machine.is_some();
        if (last > 0 && (!fits || is_for_vectorizer)) || !ed.spend_fuel() {
            return false;
        }
        this.explain(ed, pass, || format!("unrolled in full, {iterations} iterations"));
        this.put_off_outer_loops(ed);
        let settled = passed_exits(ed, model, |test| test.count.and_then(|count| count.as_constant()) >= Some(last));
        let mut entry = this.entry_edge(ed);
        for _ in 0..last {
            self.duplicator.duplicate_region(ed, this.blocks(), &[entry], &settled);
            entry = self.edge_from_copy(ed, this);
        }
        // What is left of the loop is its last iteration.
        let (_, leaves_on) = ed.edge_condition(ending.exit).expect("a test is on a branch");
        ed.set_operand(ending.exit.user, ir::view::Branch::CONDITION, Value::bool(leaves_on));
        true
    }

    /// The edge on which the latest copy goes on to the loop.
    fn edge_from_copy(&self, ed: &Editor<'_>, this: Canonical<'_>) -> Use {
        let latch = self.duplicator.copy_of_block(this.latch);
        ed.edges_into(this.header).find(|edge| ed.block(edge.user) == latch).expect("the copy comes round")
    }

    fn estimate(&mut self, ed: &Editor<'_>, this: Canonical<'_>) -> Estimate {
        // A phi is taken to fold until what it gets from the latch turns out not to.
        let mut phis: SmallVec<[_; 4]> =
            ed.phis(this.header).filter(|&phi| is_fixed(ed, this.start(ed, phi))).take(MAX_FOLDING_PHIS).collect();
        loop {
            self.folding.clear();
            self.folding.extend(&phis);
            let estimate = self.estimate_with_phis(ed, this);
            let count = phis.len();
            phis.retain(|phi| self.folds(ed, this, this.next(ed, *phi)));
            if phis.len() == count {
                return estimate;
            }
        }
    }

    fn folds(&self, ed: &Editor<'_>, this: Canonical<'_>, value: Value) -> bool {
        match value.as_local() {
            Some(id) if !this.is_invariant(ed, value) => self.folding.contains(&id),
            _ => is_fixed(ed, value),
        }
    }

    fn estimate_with_phis(&mut self, ed: &Editor<'_>, this: Canonical<'_>) -> Estimate {
        let mut estimate = Estimate { size: 0, insts: 0, indexes_slot: false, has_branches: false, has_calls: false };
        for id in this.insts(ed) {
            estimate.insts += 1;
            let mut values = ed.operands(id).iter().filter(|operand| operand.as_block().is_none());
            let operands_fold = values.all(|&operand| self.folds(ed, this, operand));
            let is_access = matches!(ed[id].op, Op::Load(_) | Op::Store(_)) && ed.is_simple(id);
            let object = is_access.then(|| ed.accessed_pointer(id)).filter(|&it| self.folds(ed, this, it));
            match object.map(|pointer| (pointer, root_of(ed, this, pointer))) {
                Some((_, object)) if object.is_constant() && is_immutable(ed, object) => _ = self.folding.insert(id),
                Some((pointer, object)) if object.as_local().is_some_and(|slot| may_become_values(ed, slot)) => {
                    estimate.indexes_slot |= !this.is_invariant(ed, pointer);
                }
                _ if operands_fold && (ed.is_speculatable(id) || ed[id].op.is_terminator()) => {
                    self.folding.insert(id);
                }
                _ if matches!(ed[id].op, Op::Gep(_))
                    && ed.gep_indices(id).iter().all(|&it| self.folds(ed, this, it)) => {}
                _ => {
                    estimate.size += u64::from(cost::size(ed.module, ed, id));
                    estimate.has_branches |= ed[id].op.is_terminator();
                    estimate.has_calls |= ed[id].op.call().is_some() && ed.intrinsic(id).is_none();
                }
            }
        }
        estimate
    }

    /// Puts a loop ahead that does `times` iterations at once, for as long as they all pass the counted tests.
    fn unroll_partly(&mut self, ed: &mut Editor<'_>, model: &mut Model<'_>, times: u32) {
        let this = model.this;
        let counts: SmallVec<[Count; 2]> = model.tests.iter().filter_map(|test| test.count).collect();
        let settled = passed_exits(ed, model, |test| test.count.is_some());
        let is_worth_it = settled.iter().any(|&(block, _)| block == this.latch)
            && counts.iter().all(Count::is_cheap)
            && model.most_iterations() > 2 * u64::from(times);
        if !is_worth_it || !ed.spend_fuel() {
            return;
        }
        this.explain(ed, Pass::LoopUnrollPartial, || format!("unrolled {times} times"));
        let (entering, passed) = (this.entering(ed), model.least_count(ed, &counts));
        let b = ed.before(entering);
        let rounds = b.binary(Op::UDiv, passed, b.like(passed, times.into()));
        let is_long = b.icmp_to(IntPredicate::Ne, rounds, 0);
        // A counter that only the tests needed is not worth keeping up for the rest.
        let phis: SmallVec<[_; 4]> = ed.phis(this.header).collect();
        let mut resumed = SmallVec::<[_; 4]>::new();
        for phi in phis {
            if ed[phi].ty != model.word && ed[phi].ty.is_int() && model.has_closed_form(ed, phi.into()) {
                let b = ed.before(entering);
                let done = b.mul(rounds, b.like(rounds, times.into()));
                resumed.push((phi, model.value_in(ed, phi.into(), done, entering)));
            }
        }

        let mut entry = fork(ed, this.entry_edge(ed), is_long);
        let mut first = None;
        for _ in 0..times {
            first.get_or_insert(self.duplicator.duplicate_region(ed, this.blocks(), &[entry], &settled));
            entry = self.edge_from_copy(ed, this);
        }
        let (first, latch) = (first.expect("there is a copy"), ed.block(entry.user));
        let back_edge = fork(ed, entry, Value::TRUE);
        move_to_copy(ed, back_edge, first);
        let counter = ed.insert_phi(first, model.word, &[rounds, this.preheader.into()]);
        let b = ed.before(back_edge.user);
        let left = b.add(counter.into(), b.like(rounds, -1));
        let goes_on = b.icmp_to(IntPredicate::Ne, left, 0);
        ed.push_operands(counter, &[left, latch.into()]);
        ed.set_operand(back_edge.user, ir::view::Branch::CONDITION, goes_on);
        for (phi, value) in resumed {
            ed.set_operand(phi, ed.incoming_index(phi, latch).expect("the rest follows the latch"), value);
        }
        mark(ed, back_edge.user, Product::Unrolled);
        mark(ed, this.back_edge.user, Product::Rest);
    }
}

/// The blocks all of whose tests are passed, each with where it goes on to.
fn passed_exits(
    ed: &Editor<'_>,
    model: &Model<'_>,
    is_passed: impl Fn(&Test) -> bool,
) -> SmallVec<[(BlockId, BlockId); 2]> {
    let exits = model.tests.chunk_by(|a, b| a.exit == b.exit).filter(|tests| tests.iter().all(&is_passed));
    let way_on = |tests: &[Test]| {
        let block = ed.block(tests[0].exit.user);
        Some((block, ed.successors(block).find(|&target| model.this.contains(target))?))
    };
    exits.filter_map(way_on).collect()
}

/// How many iterations a loop of this size should do at once.
fn partial_times(ed: &Editor<'_>, this: Canonical<'_>, hints: Hints, size: u32) -> u32 {
    if let Unrolling::Times(times) = hints.unroll {
        let units = u64::from(size).max(this.insts(ed).count() as u64 / MAX_COPIES_PER_UNIT);
        return times.min((MAX_SIZE_WHEN_ASKED / units.max(1)) as u32).max(1);
    }
    let is_slow = |id: InstId| {
        let is_memory = ed[id].op.class() == OpClass::Memory && ed.intrinsic(id) != Some(Intrinsic::Assume);
        (is_memory && !ed.is_simple(id) && !ed.is_speculatable(id))
            || matches!(ed[id].op, Op::Invoke(_))
            || ed[id].ty.is_vector()
    };
    // Each branch that stays needs its own place in the predictor, and gains nothing.
    let has_inner_branch = this.blocks().iter().any(|&block| ed.predecessor_count(block) > 1 && block != this.header);
    if hints.avoids_partial_unrolling || ed.is_optimized_for_size() || has_inner_branch || this.insts(ed).any(is_slow) {
        return 1;
    }
    let is_work = |&id: &InstId| {
        let is_test = ed.only_user(id).is_some_and(|user| ed[user].op == Op::CondBr);
        let is_increment = ed.users(id).any(|user| ed[user].op == Op::Phi)
            && ed.operands(id).last().is_some_and(|it| it.is_constant());
        !matches!(ed[id].op, Op::Gep(_) | Op::CondBr | Op::ZExt | Op::SExt) && !is_test && !is_increment
    };
    let work: u32 = this.insts(ed).filter(is_work).map(|id| cost::size(ed.module, ed, id)).sum();
    let is_nested = this.forest.loops[this.id].parent.is_some();
    let may_be_hot = ed.block_order.len() <= if is_nested { 4 * MAX_KERNEL_BLOCKS } else { MAX_KERNEL_BLOCKS };
    if hints.unroll == Unrolling::Wanted || (work <= MAX_PARTIAL_WORK && may_be_hot) { PARTIAL_TIMES } else { 1 }
}

/// A test that most loops fail before they are modelled: whether a comparison on the way out has a bound that is a
/// constant, or a constant away from something.
fn may_have_constant_count(ed: &Editor<'_>, this: Canonical<'_>) -> bool {
    let is_fixed_bound = |value: Value| match ed.def(value) {
        Some((id, Op::Add | Op::Gep(_))) => {
            this.is_invariant(ed, value) && ed.operands(id)[1..].iter().all(|step| step.is_constant())
        }
        _ => value.is_constant() || matches!(ed.def(value), Some((_, Op::Alloca(..)))),
    };
    let has_fixed_bound = |exit: &Use| match ed.edge_condition(*exit).and_then(|(condition, _)| ed.def(condition)) {
        Some((id, Op::ICmp(_))) => {
            let [left, right] = [ed.lhs(id), ed.rhs(id)];
            !matches!(ed.def(left), Some((_, Op::Load(_) | Op::Call(_))))
                && (is_fixed_bound(left) || is_fixed_bound(right))
        }
        Some((_, op)) => matches!(op, Op::And | Op::Or | Op::Select | Op::Phi | Op::Trunc),
        None => false,
    };
    let starts_at_constant =
        || ed.phis(this.header).any(|phi| this.start(ed, phi).is_constant() || ed[phi].ty.is_ptr());
    starts_at_constant() && this.exits(ed).iter().any(has_fixed_bound)
}

/// Whether an invariant is a constant, or an address that offsets can be folded into.
fn is_fixed(ed: &Editor<'_>, value: Value) -> bool {
    value.is_constant() || ed.ty(value) == Type::PTR
}

/// Whether an instruction is a small stack slot that only accesses and copies touch.
fn may_become_values(ed: &Editor<'_>, slot: InstId) -> bool {
    let stays_here = |user: InstId| match ed.as_store(user) {
        Some(store) => store.value != slot.into(),
        None => ed[user].op.call().is_none() || ed.intrinsic(user).is_some(),
    };
    slot_type(ed, slot).is_some_and(|ty| ed.module.types.size_of(ty) <= MAX_SLOT_BYTES)
        && ed.users(slot).take(MAX_SLOT_USERS).all(stays_here)
}

/// The object that a pointer of the loop starts from.
fn root_of(ed: &Editor<'_>, this: Canonical<'_>, pointer: Value) -> Value {
    match ed.def(object_of(ed, pointer)) {
        Some((phi, Op::Phi)) if ed.block(phi) == this.header => object_of(ed, this.start(ed, phi)),
        _ => object_of(ed, pointer),
    }
}
