//! Counter simplification: settles the comparisons that the counts and the conditions on the way decide, makes one of
//! counters that move in step, and gives one that is extended to index memory the width of an index.
//!
//! Needs the loops and the dominator tree, and keeps the control flow but for preheaders. Linear, with a capped proof
//! for each comparison.

use ir::{BlockId, Builder, Flags, InstId, Op, Type, Value};
use smallvec::SmallVec;

use super::model::{Model, Sum, View, relations};
use super::{Canonical, Loops};
use crate::{Editor, Pass};

/// How many dominators of a comparison, within its loop, are asked for their conditions.
const MAX_CLIMB: usize = 6;
/// The most comparisons and counters of one loop that are looked at.
const MAX_COMPARISONS: usize = 48;
const MAX_COUNTERS: usize = 12;

#[derive(Default)]
pub struct Counters;

impl Counters {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        let Some(loops) = Loops::with_preheaders(ed) else { return };
        for this in loops.all() {
            let Some(this) = this.canonical_if_due(ed) else { continue };
            let comparisons = open_comparisons(ed, this);
            let increments = ed.phis(this.header).filter_map(|phi| this.increment(ed, phi));
            let increments: SmallVec<[_; 4]> = increments.take(MAX_COUNTERS).collect();
            let is_narrow = |&id: &InstId| ed[id].ty != ed.offset_type(Value::NULL);
            let may_wrap = increments.iter().any(|id| is_narrow(id) && !ed[*id].flags.contains(Flags::NSW));
            let model = &mut match increments.len() {
                _ if may_wrap || !comparisons.is_empty() => Model::new(ed, this),
                0 | 1 if !increments.iter().any(is_narrow) => continue,
                _ => Model::without_counts(ed, this),
            };
            settle_comparisons(ed, model, &comparisons);
            simplify_counters(ed, model);
        }
    }
}

/// The comparisons of what may be affine, but for the test of a loop that has no other.
fn open_comparisons(ed: &Editor<'_>, this: Canonical<'_>) -> SmallVec<[InstId; 8]> {
    let is_open = |&id: &InstId| {
        matches!(ed[id].op, Op::ICmp(_)) && ed.operands(id).iter().all(|&it| this.may_be_affine(ed, it, &mut |_| {}))
    };
    let insts = this.own_blocks().flat_map(|block| ed.insts(block));
    let mut comparisons: SmallVec<[_; 8]> = insts.filter(is_open).take(MAX_COMPARISONS).collect();
    if matches!(comparisons[..], [only] if ed.tested_value(this.back_edge.user) == Some(only.into())) {
        comparisons.clear();
    }
    comparisons
}

fn settle_comparisons(ed: &mut Editor<'_>, model: &mut Model<'_>, comparisons: &[InstId]) {
    let this = model.this;
    for &id in comparisons {
        let (Op::ICmp(predicate), operands) = (ed[id].op, [ed.lhs(id), ed.rhs(id)]) else { continue };
        // What bounds the iterations is not passed in the last of them.
        let is_only_test = model.only_count().is_some_and(|(test, _)| test.condition == id.into());
        if is_only_test || operands.iter().any(|&operand| model.sum(ed, operand, View::Wrapped).is_none()) {
            continue;
        }
        let given = conditions_within(ed, model, ed.block(id));
        if let Some(truth) = model.decide(ed, predicate, operands, &given)
            && ed.spend_fuel()
        {
            this.explain(ed, Pass::IndVars, || "settled a comparison".to_owned());
            ed.replace(id, Value::bool(truth));
        }
    }
}

/// The sums that the branches between the loop's header and a block show not to be negative there.
fn conditions_within(ed: &Editor<'_>, model: &mut Model<'_>, block: BlockId) -> SmallVec<[Sum; 2]> {
    let this = model.this;
    let dominators = std::iter::successors(Some(block), |&block| this.tree.idom(block));
    let mut given = SmallVec::new();
    for block in dominators.take_while(|&block| block != this.header).take(MAX_CLIMB) {
        let Some((condition, truth)) = ed.only_edge_into(block).and_then(|edge| ed.edge_condition(edge)) else {
            continue;
        };
        for relation in relations(ed, condition, truth).into_iter().filter(|it| !it.predicate.is_equality()) {
            given.extend(model.slack(ed, relation.predicate, relation.operands));
        }
    }
    given
}

fn simplify_counters(ed: &mut Editor<'_>, model: &mut Model<'_>) {
    let this = model.this;
    let mut counters = SmallVec::<[(InstId, Sum); 4]>::new();
    for phi in ed.phis(this.header).filter(|&phi| ed[phi].ty.is_int()) {
        if let Some(sum) = model.varying(ed, phi.into()).filter(|_| counters.len() < MAX_COUNTERS) {
            counters.push((phi, sum));
        }
    }
    // All questions come before the first change, which would hide how the counters advance.
    let widenings: SmallVec<[_; 4]> = counters.iter().map(|&(phi, _)| Widening::of(ed, model, phi)).collect();
    let mut kept = SmallVec::<[(InstId, Sum); 4]>::new();
    for ((phi, sum), widening) in counters.into_iter().zip(widenings) {
        let (phi, sum) = match widening {
            Some(widening) if ed.spend_fuel() => (widening.apply(ed, model), widening.sum),
            _ => (phi, sum),
        };
        let is_in_step = |&&(other, other_sum): &&(InstId, Sum)| {
            ed[other].ty == ed[phi].ty && other_sum.symbolic() == sum.symbolic() && this.increment(ed, other).is_some()
        };
        match kept.iter().find(is_in_step) {
            Some(&(leader, leader_sum)) if ed.spend_fuel() => {
                follow(ed, model, (phi, sum), (leader, leader_sum));
            }
            _ => kept.push((phi, sum)),
        }
    }
}

/// Replaces a counter by its leader and a constant.
fn follow(ed: &mut Editor<'_>, model: &mut Model<'_>, (phi, sum): (InstId, Sum), (leader, leader_sum): (InstId, Sum)) {
    let (this, distance) = (model.this, sum.constant - leader_sum.constant);
    let Some(top) = ed.insertion_point(this.header) else { return };
    let starts_alike = this.start(ed, phi) == this.start(ed, leader);
    // The leader must not be poison where the follower was not.
    if !starts_alike && !ed.is_never_poison(this.start(ed, leader)) {
        return;
    }
    if let Some(increment) = this.increment(ed, leader) {
        let shared = this.increment(ed, phi).filter(|_| starts_alike).map_or(Flags::empty(), |own| ed[own].flags);
        ed.set_flags(increment, ed[increment].flags & shared);
        model.respell_step(ed, increment, &leader_sum.step());
    }
    let b = ed.before(top);
    let value = b.add(leader.into(), b.like(leader.into(), distance as i64));
    ed.replace(phi, value);
    this.explain(ed, Pass::IndVars, || "merged two counters".to_owned());
}

/// A narrow counter that never wraps, and that the loop extends.
#[derive(Clone, Copy)]
struct Widening {
    phi: InstId,
    next: InstId,
    is_signed: bool,
    sum: Sum,
    /// Whether its last increment does not wrap either.
    is_next_exact: bool,
}

impl Widening {
    fn of(ed: &Editor<'_>, model: &mut Model<'_>, phi: InstId) -> Option<Self> {
        if 2 * ed[phi].ty.int_width()? > model.word_width() {
            return None;
        }
        let next = model.this.increment(ed, phi)?;
        let sources = ed.users(phi).filter(|&user| offset_from(ed, user, phi).is_some()).chain([phi]);
        let is_extension = |&user: &InstId| matches!(ed[user].op, Op::SExt | Op::ZExt) && ed[user].ty == model.word;
        let extension = sources.flat_map(|source| ed.users(source)).find(is_extension)?;
        let prefers_sign = ed[extension].op == Op::SExt || ed[extension].flags.contains(Flags::NNEG);
        [prefers_sign, !prefers_sign].into_iter().find_map(|is_signed| {
            let view = View::exact(is_signed);
            let sum = model.sum(ed, phi.into(), view)?;
            let is_next_exact = model.sum(ed, next.into(), view) == Some(sum.plus(&sum.step())?);
            let widening = Self { phi, next, is_signed, sum, is_next_exact };
            Some(widening).filter(|widening| !widening.extensions(ed, model).is_empty())
        })
    }

    /// Gives the wide counter. The narrow one becomes a truncation of it, which is free.
    fn apply(self, ed: &mut Editor<'_>, model: &mut Model<'_>) -> InstId {
        let Self { phi, next, is_signed, sum, is_next_exact } = self;
        let (this, wide, narrow) = (model.this, model.word, ed[phi].ty);
        let extensions = self.extensions(ed, model);

        let (entering, start) = (this.entering(ed), this.start(ed, phi));
        let start = ed.before(entering).extend(start, wide, is_signed);
        let step = model.expand(ed, &sum.step(), wide);
        let counter = ed.insert_phi(this.header, wide, &[start, this.preheader.into()]);
        let counts_up =
            sum.constant_step().is_some_and(|step| step > 0) && ed.known(start).is_some_and(|it| it.is_nonnegative());
        let flags = if counts_up { Flags::NSW | Flags::NUW } else { Flags::NSW };
        let wide_next = ed.before(next).emit(Op::Add, flags, wide, &[counter.into(), step]);
        ed.push_operands(counter, &[wide_next, this.latch.into()]);

        for (extension, source, offset) in extensions {
            let b = ed.before(extension);
            let value = match source {
                _ if source == next => wide_next,
                _ if offset == 0 => counter.into(),
                _ => b.emit(Op::Add, Flags::NSW, wide, &[counter.into(), b.like(counter.into(), offset)]),
            };
            ed.replace(extension, value);
        }
        self.widen_comparisons(ed, model, phi, counter.into());
        if is_next_exact {
            self.widen_comparisons(ed, model, next, wide_next);
        }
        let fits = if is_signed { Flags::NSW } else { Flags::NUW };
        let next_fits = if is_next_exact { fits } else { Flags::empty() };
        let narrow_next = ed.before(next).emit(Op::Trunc, next_fits, narrow, &[wide_next]);
        ed.replace(next, narrow_next);
        let top = ed.first_non_phi(this.header);
        let narrow_counter = ed.before(top).emit(Op::Trunc, fits, narrow, &[counter.into()]);
        ed.replace(phi, narrow_counter);
        this.explain(ed, Pass::IndVars, || "widened a counter".to_owned());
        counter
    }

    /// The extensions that are the wide counter plus a constant, each with what it extends and that constant.
    fn extensions(self, ed: &Editor<'_>, model: &mut Model<'_>) -> SmallVec<[(InstId, InstId, i64); 4]> {
        let mut found = SmallVec::new();
        let sums = ed.users(self.phi).filter(|&user| user == self.next || offset_from(ed, user, self.phi).is_some());
        for source in sums.chain([self.phi]) {
            for user in ed.users(source) {
                let view = match ed[user].op {
                    _ if ed[user].ty != model.word => continue,
                    Op::ZExt if self.is_signed && ed[user].flags.contains(Flags::NNEG) => View::Signed,
                    Op::ZExt => View::Unsigned,
                    Op::SExt => View::Signed,
                    _ => continue,
                };
                let offset = model.sum(ed, source.into(), view).and_then(|sum| sum.minus(&self.sum));
                match offset {
                    Some(offset) if source == self.next && offset == self.sum.step() => found.push((user, source, 0)),
                    Some(offset) if source != self.next => {
                        found.extend(offset.as_constant().map(|offset| (user, source, offset as i64)));
                    }
                    _ => {}
                }
            }
        }
        found
    }

    /// Makes the comparisons of `narrow` with invariants compare `wide`, so that nothing needs the narrow one.
    fn widen_comparisons(self, ed: &mut Editor<'_>, model: &Model<'_>, narrow: InstId, wide: Value) {
        let (this, ty): (_, Type) = (model.this, model.word);
        for at in ed.uses(narrow).collect::<SmallVec<[_; 4]>>() {
            let Op::ICmp(predicate) = ed[at.user].op else { continue };
            let bound = ed.operand(at.user, 1 - at.index);
            // Extension by the sign keeps both orders.
            let keeps_order = self.is_signed || !predicate.is_signed();
            if keeps_order && this.contains(ed.block(at.user)) && this.is_invariant(ed, bound) {
                let entering = this.entering(ed);
                let bound = ed.before(entering).extend(bound, ty, self.is_signed);
                let operands = if at.index == 0 { [wide, bound] } else { [bound, wide] };
                ed.rewrite(at.user, Op::ICmp(predicate), Flags::empty(), &operands);
            }
        }
    }
}

/// The constant that an instruction adds to a phi.
fn offset_from(ed: &Editor<'_>, id: InstId, phi: InstId) -> Option<i64> {
    let adds = ed[id].op == Op::Add || (ed[id].op == Op::Or && ed[id].flags.contains(Flags::DISJOINT));
    if adds && ed.lhs(id) == phi.into() { ed.module.as_i64(ed.rhs(id)) } else { None }
}
