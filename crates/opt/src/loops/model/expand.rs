//! From sums back to instructions. What is invariant is computed in the preheader, once.

use ir::{Builder, Id, InstId, Intrinsic, Op, Type, Value};

use super::exits::Guard;
use super::{Atom, AtomId, Count, Model, Sum, Variable, View};
use crate::Editor;

/// How many instructions an address is followed through to where it enters the loop.
const MAX_STEPS: usize = 64;

impl Model<'_> {
    /// The low bits of a sum that does not vary, as an integer of type `ty`.
    pub fn expand(&mut self, ed: &mut Editor<'_>, sum: &Sum, ty: Type) -> Value {
        debug_assert!(!sum.varies());
        let width = ty.int_width().expect("a sum is an integer");
        let sum = sum.reduced(width);
        let constant = ed.module.int(ty, sum.constant as i64);
        if sum.as_constant().is_some() {
            return constant;
        }
        if let Some(&(.., value)) = self.expansions.iter().find(|known| known.0 == sum && known.1 == ty) {
            return value;
        }
        // The last term to be added is a negative one if there is any, so that it can be subtracted.
        let last = sum.terms().min_by_key(|&(_, factor)| factor > 0).expect("it is not a constant");
        let entering = self.this.entering(ed);
        let value = match last {
            _ if sum.constant != 0 => {
                let symbolic = self.expand(ed, &sum.symbolic(), ty);
                ed.before(entering).add(symbolic, constant)
            }
            (variable, _) if sum == Sum::from(variable).reduced(width) => {
                self.expand_atom(ed, variable.atom().expect("it does not vary"), ty)
            }
            (variable, factor) if sum.terms().len() == 1 => {
                let atom = self.expand(ed, &variable.into(), ty);
                times(&ed.before(entering), atom, factor)
            }
            (variable, factor) => {
                let term = Sum::default().with_term(variable, factor).expect("there is room for one term");
                let rest = sum.terms().filter(|other| other.0 != variable);
                let rest =
                    rest.fold(Sum::default(), |rest, (other, factor)| rest.with_term(other, factor).unwrap_or(rest));
                let (op, term) = match term.times(-1) {
                    Some(negated) if factor < 0 => (Op::Sub, negated),
                    _ => (Op::Add, term),
                };
                let [rest, term] = [rest, term].map(|part| self.expand(ed, &part, ty));
                ed.before(entering).binary(op, rest, term)
            }
        };
        self.expansions.push((sum, ty, value));
        value
    }

    fn expand_atom(&mut self, ed: &mut Editor<'_>, id: AtomId, ty: Type) -> Value {
        let entering = self.this.entering(ed);
        match self.atoms[id].atom {
            Atom::Value(value, view) => {
                let b = ed.before(entering);
                let number = if b.ty(value).is_ptr() { b.cast(Op::PtrToInt, value, self.word) } else { value };
                b.extend(number, ty, view == View::Signed)
            }
            Atom::Product(a, b) => {
                let [a, b] = [a, b].map(|factor| self.expand(ed, &Variable::of(factor).into(), ty));
                ed.before(entering).mul(a, b)
            }
        }
    }

    /// Makes an increment add a step that is poison only if an atom of it is, as is then any value with the same step.
    pub fn respell_step(&mut self, ed: &mut Editor<'_>, increment: InstId, step: &Sum) {
        if !ed.rhs(increment).is_constant() {
            let step = self.expand(ed, step, ed[increment].ty);
            ed.set_operands(increment, &[ed.lhs(increment), step]);
        }
    }

    /// Forgets the expansions whose ids are from `first` on, as they have been erased.
    pub fn forget_expansions(&mut self, first: usize) {
        self.expansions.retain(|(.., value)| value.as_local().is_none_or(|id| id.index() < first));
    }

    /// The invariant pointer that an affine address is derived from, and how far the address is from it.
    pub fn split_address(&mut self, ed: &Editor<'_>, address: Value) -> Option<(Value, Sum)> {
        let sum = self.sum(ed, address, View::Wrapped)?;
        let mut base = address;
        for _ in 0..MAX_STEPS {
            base = match ed.def(base) {
                _ if self.this.is_invariant(ed, base) => {
                    let offset = sum.minus(&self.sum(ed, base, View::Wrapped)?)?;
                    return Some((base, offset.reduced(self.word_width())));
                }
                Some((gep, Op::Gep(_))) => ed.gep_base(gep),
                // One that follows another pointer has its address, but only that one's object from then on.
                Some((phi, Op::Phi)) if self.advances_itself(ed, phi) => self.this.start(ed, phi),
                _ => return None,
            };
        }
        None
    }

    fn advances_itself(&self, ed: &Editor<'_>, phi: InstId) -> bool {
        let base = |&pointer: &Value| match ed.def(pointer)? {
            (gep, Op::Gep(_)) => Some(ed.gep_base(gep)),
            _ => None,
        };
        std::iter::successors(Some(self.this.next(ed, phi)), base).take(MAX_STEPS).any(|it| it == phi.into())
    }

    /// The pointer that is `offset` past an invariant one.
    pub fn expand_address(&mut self, ed: &mut Editor<'_>, base: Value, offset: &Sum) -> Value {
        let offset = self.expand(ed, offset, self.word);
        advance(&ed.before(self.this.entering(ed)), base, offset)
    }

    /// Whether [`Self::value_in`] can compute a value.
    pub fn has_closed_form(&mut self, ed: &Editor<'_>, value: Value) -> bool {
        match ed.ty(value) {
            Type::PTR => self.split_address(ed, value).is_some(),
            _ => self.sum(ed, value, View::Wrapped).is_some(),
        }
    }

    /// Computes, just before `next`, what a value with a closed form is in the iteration of this number.
    pub fn value_in(&mut self, ed: &mut Editor<'_>, value: Value, iteration: Value, next: InstId) -> Value {
        if ed.ty(value) == Type::PTR {
            let (base, offset) = self.split_address(ed, value).expect("it has a closed form");
            let offset = self.sum_in(ed, &offset, self.word, iteration, next);
            return advance(&ed.before(next), base, offset);
        }
        let sum = self.sum(ed, value, View::Wrapped).expect("it has a closed form");
        self.sum_in(ed, &sum, ed.ty(value), iteration, next)
    }

    /// The same for the low bits of a sum.
    pub fn sum_in(&mut self, ed: &mut Editor<'_>, sum: &Sum, ty: Type, iteration: Value, next: InstId) -> Value {
        let start = self.expand(ed, &sum.start(), ty);
        let step = self.expand(ed, &sum.step(), ty);
        // The first iteration has not added the step yet, so it is none the worse if that is poison.
        let step = self.frozen(ed, step);
        let b = ed.before(next);
        let iteration = b.zext(iteration, ty);
        let added = match b.module().as_i64(step) {
            Some(step) => times(&b, iteration, step),
            None => b.mul(iteration, step),
        };
        if b.module().is_zero(start) { added } else { b.add(added, start) }
    }

    /// An invariant, frozen in the preheader unless it is well defined as it is.
    pub fn frozen(&self, ed: &mut Editor<'_>, value: Value) -> Value {
        if ed.is_noundef(value) { value } else { ed.before(self.this.entering(ed)).freeze(value) }
    }

    /// The least of some counts, of which there is one at least. It is never poison.
    pub fn least_count(&mut self, ed: &mut Editor<'_>, counts: &[Count]) -> Value {
        let mut least = None;
        for count in counts {
            let count = self.expand_count(ed, count);
            // A test that every run of the loop gets to has a count that is well defined.
            let is_sure = self.runs_through && self.tests.len() == 1 && !self.has_other_exits;
            let count = if is_sure { count } else { self.frozen(ed, count) };
            let b = ed.before(self.this.entering(ed));
            least = Some(
                least.map_or(count, |least| b.intrinsic(Intrinsic::Umin, &[self.word], self.word, &[least, count])),
            );
        }
        least.expect("there is a count")
    }

    /// The distance that something which adds `step` in each iteration has come once a count is used up, and the
    /// iteration after that too.
    pub fn expand_span(&mut self, ed: &mut Editor<'_>, count: &Count, step: i64) -> Value {
        let is_plain = count.guard.is_none() && count.width == self.word_width();
        let (own, wanted) = (i128::from(count.step), i128::from(step));
        let is_whole = count.step.is_power_of_two() && count.distance.divided_by(own).is_some() && wanted % own == 0;
        let span = count.distance.offset(own).and_then(|distance| distance.times(wanted / own));
        if let Some(span) = span.filter(|_| is_plain && is_whole) {
            return self.expand(ed, &span, self.word);
        }
        let last = self.expand_count(ed, count);
        let b = ed.before(self.this.entering(ed));
        times(&b, b.add(last, b.like(last, 1)), step)
    }

    /// A count as a word. It is poison if its test is, in the first iteration.
    pub fn expand_count(&mut self, ed: &mut Editor<'_>, count: &Count) -> Value {
        if let Some(constant) = count.as_constant() {
            return ed.module.int(self.word, constant as i64);
        }
        let entering = self.this.entering(ed);
        let distance = self.expand(ed, &count.distance, Type::int(count.width));
        let b = ed.before(entering);
        let distance = b.zext(distance, self.word);
        let quotient = match count.step {
            1 => distance,
            step if step.is_power_of_two() => b.lshr_by(distance, step.trailing_zeros()),
            step => b.binary(Op::UDiv, distance, b.like(distance, step as i64)),
        };
        let Some(Guard { order, operands, width }) = count.guard else { return quotient };
        let [left, right] = operands.map(|operand| self.expand(ed, &operand, Type::int(width)));
        let b = ed.before(entering);
        b.select(b.icmp(order, left, right), b.add(quotient, b.like(quotient, 1)), b.like(quotient, 0))
    }
}

fn times(b: &impl Builder, value: Value, factor: i64) -> Value {
    match factor {
        0 => b.like(value, 0),
        1 => value,
        -1 => b.neg(value),
        _ if factor > 0 && factor.count_ones() == 1 => b.shl_by(value, factor.trailing_zeros()),
        _ => b.mul(value, b.like(value, factor)),
    }
}

fn advance(b: &impl Builder, pointer: Value, bytes: Value) -> Value {
    if b.module().is_zero(bytes) { pointer } else { b.index(Type::I8, pointer, bytes) }
}
