//! What is known of an atom on entry to the loop: from the branches and assumptions on the way there, and from how it is
//! computed. An atom is explored when a proof first needs it.

use ir::{InstId, IntPredicate, Intrinsic, Op, Value};
use smallvec::SmallVec;

use super::{Atom, AtomId, Model, Sum, View};
use crate::Editor;

const MAX_FACTS: usize = 32;
/// How many levels of `and`, `or` and `not` a condition is taken apart through.
const MAX_DEPTH: u32 = 3;

/// A sum that is never negative, as far as its source can be trusted.
#[derive(Clone, Copy)]
pub(super) struct Fact {
    pub sum: Sum,
    pub source: Source,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    /// A branch that has been taken, so nothing in the sum is poison.
    Guard,
    /// A test that may be still to come, so the sum may yet have an atom that is poison.
    Test,
    /// How a value is computed. It holds only if that value is not poison.
    Definition(Value),
}

/// A comparison that holds.
#[derive(Clone, Copy)]
pub struct Relation {
    pub predicate: IntPredicate,
    pub operands: [Value; 2],
}

/// The comparisons that hold when a condition has this truth.
pub fn relations(ed: &Editor<'_>, condition: Value, truth: bool) -> SmallVec<[Relation; 4]> {
    let mut found = SmallVec::new();
    for_each_conjunct(ed, condition, truth, &mut |part, truth| found.extend(relation(ed, part, truth)));
    found
}

pub(super) fn relation(ed: &Editor<'_>, condition: Value, truth: bool) -> Option<Relation> {
    let (id, Op::ICmp(predicate)) = ed.def(condition)? else { return None };
    let predicate = if truth { predicate } else { predicate.inverse() };
    Some(Relation { predicate, operands: [ed.lhs(id), ed.rhs(id)] })
}

/// Visits the conditions which, each with its own truth, together give `condition` this one.
pub(super) fn for_each_conjunct(ed: &Editor<'_>, condition: Value, truth: bool, visit: &mut impl FnMut(Value, bool)) {
    let mut pending: SmallVec<[_; 4]> = smallvec::smallvec![(condition, truth, MAX_DEPTH)];
    while let Some((condition, truth, depth)) = pending.pop() {
        if depth == 0 {
            visit(condition, truth);
        } else if let Some(inner) = ed.as_not(condition) {
            pending.push((inner, !truth, depth - 1));
        } else if let Some([first, second]) = ed.conjuncts(condition, truth) {
            pending.extend([(second, truth, depth - 1), (first, truth, depth - 1)]);
        } else {
            visit(condition, truth);
        }
    }
}

impl Model<'_> {
    pub(super) fn explore(&mut self, ed: &Editor<'_>, id: AtomId) {
        let Atom::Value(value, _) = self.atoms[id].atom else { return };
        let has_twin =
            |entry: &super::AtomEntry| entry.is_explored && matches!(entry.atom, Atom::Value(it, _) if it == value);
        if self.atoms[id].is_explored || self.facts.len() >= MAX_FACTS {
            return;
        }
        let is_known = self.atoms.iter().any(has_twin);
        self.atoms[id].is_explored = true;
        let Some(inst) = value.as_local().filter(|_| !is_known) else { return };

        let mut guards = SmallVec::<[Relation; 4]>::new();
        ed.for_each_guard(value, self.this.entering(ed), &self.this.tree, |condition, truth| {
            guards.extend(relations(ed, condition, truth));
        });
        // Signs first, as they decide which atoms the rest is about, and last what only sharpens a bound.
        guards.sort_by_key(|guard| (guard.predicate == IntPredicate::Ne, !guard.predicate.is_signed()));
        let is_defined = guards.iter().any(|guard| guard.operands.contains(&value)) || ed.is_never_poison(value);
        for guard in guards {
            self.learn(ed, guard, Source::Guard);
        }
        self.learn_from_definition(ed, inst, if is_defined { Source::Guard } else { Source::Definition(value) });
    }

    fn learn(&mut self, ed: &Editor<'_>, Relation { predicate, operands }: Relation, source: Source) {
        use IntPredicate::*;
        match predicate {
            Eq => {
                for order in [Sle, Sge, Ule, Uge] {
                    self.learn(ed, Relation { predicate: order, operands }, source);
                }
            }
            Ne => {
                for order in [Sle, Sge, Ule, Uge] {
                    if let Some(slack) = self.slack(ed, order, operands)
                        && self.is_nonnegative(ed, &slack, &[])
                    {
                        self.add_fact(slack.offset(-1), source);
                    }
                }
            }
            _ => {
                let slack = self.slack(ed, predicate, operands);
                self.add_fact(slack, source);
            }
        }
    }

    pub(super) fn add_fact(&mut self, sum: Option<Sum>, source: Source) {
        if let Some(sum) = sum
            && sum.as_constant().is_none()
            && !self.facts.iter().any(|known| known.sum == sum && known.source == source)
        {
            self.facts.push(Fact { sum, source });
        }
    }

    fn learn_from_definition(&mut self, ed: &Editor<'_>, id: InstId, source: Source) {
        use IntPredicate::*;
        let (predicate, bounds) = match (ed[id].op, ed.intrinsic(id)) {
            (_, Some(Intrinsic::Umin)) => (Ule, ed.args(id)),
            (_, Some(Intrinsic::Umax)) => (Uge, ed.args(id)),
            (_, Some(Intrinsic::Smin)) => (Sle, ed.args(id)),
            (_, Some(Intrinsic::Smax)) => (Sge, ed.args(id)),
            (_, Some(Intrinsic::UsubSat)) => (Ule, &ed.args(id)[..1]),
            (Op::And, _) => (Ule, ed.operands(id)),
            (Op::URem, _) => (Ult, &ed.operands(id)[1..]),
            (Op::LShr | Op::UDiv, _) => {
                let remainder = self.remainder(ed, id);
                return self.add_fact(remainder, source);
            }
            (Op::Phi, _) => return self.learn_by_induction(ed, id, source == Source::Guard),
            _ => return,
        };
        for &bound in bounds {
            self.learn(ed, Relation { predicate, operands: [id.into(), bound] }, source);
        }
    }

    /// What a division by a constant leaves over.
    fn remainder(&mut self, ed: &Editor<'_>, quotient: InstId) -> Option<Sum> {
        let constant = ed.module.as_u64(ed.rhs(quotient))?;
        let divisor = if ed[quotient].op == Op::UDiv { constant } else { 1u64.checked_shl(constant.try_into().ok()?)? };
        let dividend = self.sum(ed, ed.lhs(quotient), View::Unsigned)?;
        dividend.plus_times(&self.sum(ed, quotient.into(), View::Unsigned)?, -i128::from(divisor))
    }

    /// The counter of an enclosing loop is within its bound if it starts so, and comes round only while it is.
    fn learn_by_induction(&mut self, ed: &Editor<'_>, phi: InstId, is_defined: bool) {
        let (header, tree) = (ed.block(phi), self.this.tree);
        let is_fixed = |value: Value| {
            let block = value.as_local().and_then(|id| ed.block_of(id));
            block.is_none_or(|block| block != header && tree.dominates(block, header))
        };
        if ed.entry_count(phi) != 2 {
            return;
        }
        let Some(start) = ed.arms(phi).find(|&value| is_fixed(value)) else { return };
        // The flags of the start are believed.
        let is_computed = matches!(ed.def(start), Some((_, op)) if op.is_pure());
        if is_computed && !is_defined && !ed.is_never_poison(start) {
            return;
        }
        for edge in ed.edges_into(header) {
            let next = ed.incoming_value(phi, ed.block(edge.user));
            let Some((condition, truth)) = ed.edge_condition(edge).filter(|_| next != start) else { continue };
            for Relation { predicate, operands: [tested, bound] } in relations(ed, condition, truth) {
                let starts_within = |model: &mut Self| model.decide(ed, predicate, [start, bound], &[]) == Some(true);
                if tested == next && is_fixed(bound) && self.strictly(starts_within) {
                    let relation = Relation { predicate, operands: [phi.into(), bound] };
                    self.strictly(|model| model.learn(ed, relation, Source::Test));
                }
            }
        }
    }
}
