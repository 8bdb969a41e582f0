//! From values to sums.
//!
//! An exact view is tried in two ways: by the flags that say that an instruction does not wrap, and then by proving that
//! the wrapped sum stays in range. An invariant that neither takes apart is an atom.

use ir::fold::{GepStep, gep_steps};
use ir::{Flags, InstId, Op, Type, Value};
use smallvec::SmallVec;

use super::{Assumption, Atom, Model, Sum, Variable, View};
use crate::Editor;
use crate::loops::Canonical;
use crate::memory::split_offset;

/// How far operands are followed, and how far once they have left the loop.
const MAX_DEPTH: u32 = 16;
const MAX_INVARIANT_DEPTH: u32 = 4;
/// An invariant with more terms than this stays whole, so that there is room for what the loop adds to it.
const MAX_INVARIANT_TERMS: usize = 3;
/// The most instructions that may advance a counter.
const MAX_INCREMENTS: usize = 16;
/// How many values are glanced at to tell that another is not affine.
const MAX_GLANCED: usize = 24;
/// A check at run time works in words, so it can see whether at most half of a word wraps.
const MAX_ASSUMED_WIDTH: u32 = 32;

impl Model<'_> {
    /// What a value is in each iteration, if it is affine.
    pub fn sum(&mut self, ed: &Editor<'_>, value: Value, view: View) -> Option<Sum> {
        self.evaluate(ed, value, view, MAX_DEPTH)
    }

    /// The wrapped sum of a value that changes from one iteration to the next.
    pub fn varying(&mut self, ed: &Editor<'_>, value: Value) -> Option<Sum> {
        if self.this.is_invariant(ed, value) {
            return None;
        }
        self.sum(ed, value, View::Wrapped).filter(Sum::varies)
    }

    fn evaluate(&mut self, ed: &Editor<'_>, value: Value, view: View, depth: u32) -> Option<Sum> {
        let width = self.width(ed, ed.ty(value))?;
        let Some(id) = value.as_local() else { return self.constant(ed, value, view) };
        let is_invariant = self.this.is_invariant(ed, value);
        if !is_invariant && !is_arithmetic(ed[id].op, false) {
            return None;
        }
        if let Some(&known) = self.sums.get(&(id, view)) {
            return known;
        }
        let depth = if is_invariant { depth.min(MAX_INVARIANT_DEPTH) } else { depth };
        let mut sum = None;
        if depth > 0 && is_arithmetic(ed[id].op, is_invariant) {
            // A phi may lead back to itself.
            if matches!(ed[id].op, Op::Phi) {
                self.sums.insert((id, view), None);
            }
            sum = self.derive(ed, id, view, width, depth - 1);
        }
        if is_invariant && sum.is_none_or(|sum| sum.terms().len() > MAX_INVARIANT_TERMS) {
            sum = self.atom(ed, value, view);
        }
        self.sums.insert((id, view), sum);
        sum
    }

    fn constant(&mut self, ed: &Editor<'_>, value: Value, view: View) -> Option<Sum> {
        if ed.module.is_undef_or_poison(value) {
            return None;
        }
        if ed.ty(value).is_ptr() && view == View::Wrapped {
            let (base, offset) = split_offset(ed, value);
            return self.atom(ed, base, view)?.offset(offset.into());
        }
        let number = match view {
            View::Unsigned => ed.module.as_u64(value).map(i128::from),
            _ => ed.module.as_i64(value).map(i128::from),
        };
        number.map(Sum::from).or_else(|| self.atom(ed, value, view))
    }

    /// An invariant as a whole. What is not negative has one atom for both views, so that they can be compared.
    fn atom(&mut self, ed: &Editor<'_>, value: Value, view: View) -> Option<Sum> {
        if ed.ty(value).is_ptr() {
            return if view == View::Signed {
                None
            } else {
                self.variable(Atom::Value(value, View::Unsigned)).map(Sum::from)
            };
        }
        let signed = Sum::from(self.variable(Atom::Value(value, View::Signed))?);
        if view != View::Unsigned || self.is_nonnegative(ed, &signed, &[]) {
            return Some(signed);
        }
        self.variable(Atom::Value(value, View::Unsigned)).map(Sum::from)
    }

    fn derive(&mut self, ed: &Editor<'_>, id: InstId, view: View, width: u32, depth: u32) -> Option<Sum> {
        let by_flags = self.by_operands(ed, id, view, width, depth);
        if view == View::Wrapped {
            return self.wrapped(ed, &by_flags?, width);
        }
        if by_flags.is_some() {
            return by_flags;
        }
        // Where the sign bit is clear, the two exact views agree.
        let other = View::exact(view == View::Unsigned);
        if ed[id].ty.is_int()
            && let Some(sum) = self.by_operands(ed, id, other, width, depth)
        {
            let slack = match other {
                View::Signed => Some(sum),
                _ => Sum::from(*view.range(width).end()).minus(&sum),
            };
            if slack.is_some_and(|slack| self.is_nonnegative(ed, &slack, &[])) {
                return Some(sum);
            }
        }
        let wrapped = self.evaluate(ed, id.into(), View::Wrapped, depth + 1)?;
        self.exact(ed, &wrapped, width, view)
    }

    /// The sum of an instruction, as far as its flags let it be found from those of its operands.
    fn by_operands(&mut self, ed: &Editor<'_>, id: InstId, view: View, width: u32, depth: u32) -> Option<Sum> {
        let (op, flags) = (ed[id].op, ed[id].flags);
        let is_inside = !self.this.is_invariant(ed, id.into());
        let mut operand = |index: usize, view: View| self.evaluate(ed, ed.operand(id, index), view, depth);
        let amount =
            || ed.module.as_u64(ed.rhs(id)).filter(|&amount| amount < width.into()).map(|amount| amount as u32);
        match op {
            Op::Add | Op::Or if is_sum(ed, id, view) => operand(0, view)?.plus(&operand(1, view)?),
            Op::Sub if cannot_wrap(flags, view) => operand(0, view)?.minus(&operand(1, view)?),
            Op::Shl if cannot_wrap(flags, view) => operand(0, view)?.times(1 << amount()?),
            Op::Mul if cannot_wrap(flags, view) && (is_inside || ed.rhs(id).is_constant()) => {
                let (left, right) = (operand(0, view)?, operand(1, view)?);
                self.product(&left, &right)
            }
            Op::Xor if ed.as_not(id.into()).is_some() => operand(1, view)?.minus(&operand(0, view)?),
            Op::Trunc if cannot_wrap(flags, view) => operand(0, view),
            Op::ZExt if flags.contains(Flags::NNEG) => operand(0, View::Signed).or_else(|| operand(0, View::Unsigned)),
            Op::ZExt => operand(0, View::Unsigned),
            Op::SExt if view != View::Unsigned => operand(0, View::Signed),
            Op::PtrToInt if ed[id].ty == ed.offset_type(Value::NULL) => operand(0, view),
            Op::Gep(_) => operand(0, view)?.plus(&self.offset(ed, id, view, depth)?),
            // These three are how the combiner spells the extension of a truncation.
            Op::And if is_inside => {
                let kept = kept_low_bits(ed, id).filter(|&kept| kept < width)?;
                let whole = operand(0, View::Wrapped)?;
                self.exact(ed, &whole, kept, View::Unsigned)
            }
            Op::LShr | Op::AShr if is_inside && (op == Op::LShr || view != View::Unsigned) => {
                let amount = amount().filter(|&amount| amount > 0)?;
                let high = operand(0, View::Wrapped)?.divided_by(1 << amount)?;
                self.exact(ed, &high, width - amount, View::exact(op == Op::AShr))
            }
            Op::Phi if ed.block(id) == self.this.header => self.recurrence(ed, id, view, depth),
            _ => None,
        }
    }

    /// What a `getelementptr` adds to its base.
    fn offset(&mut self, ed: &Editor<'_>, gep: InstId, view: View, depth: u32) -> Option<Sum> {
        let (Op::Gep(source), flags) = (ed[gep].op, ed[gep].flags) else { return None };
        let index_view = match view {
            View::Wrapped => View::Wrapped,
            View::Unsigned if flags.contains(Flags::NSW) => View::Signed,
            _ => return None,
        };
        let mut offset = Sum::default();
        for step in gep_steps(ed.module, source, ed.gep_indices(gep)) {
            offset = match step {
                GepStep::Offset(bytes) => offset.offset(bytes.into())?,
                GepStep::Scaled(index, size) if ed.ty(index).int_width() <= self.word.int_width() => {
                    let view = if ed.ty(index) == self.word { index_view } else { View::Signed };
                    offset.plus_times(&self.evaluate(ed, index, view, depth)?, size.into())?
                }
                _ => return None,
            };
        }
        Some(offset)
    }

    fn recurrence(&mut self, ed: &Editor<'_>, phi: InstId, view: View, depth: u32) -> Option<Sum> {
        let (start, next) = (self.this.start(ed, phi), self.this.next(ed, phi));
        if let Some(step) = self.increments(ed, phi, view, depth) {
            return self.evaluate(ed, start, view, depth)?.stepping_by(&step);
        }
        // It may follow another counter, one iteration behind.
        let ahead = self.evaluate(ed, next, view, depth)?;
        let mut behind = ahead.minus(&ahead.step())?;
        if view == View::Wrapped {
            behind = behind.reduced(self.width(ed, ed[phi].ty)?);
        }
        (self.evaluate(ed, start, view, depth)? == behind.start() && self.keeps_poison(ed, start, next))
            .then_some(behind)
    }

    /// Whether a phi that follows a counter stays poison if it starts so, as a counter does.
    fn keeps_poison(&self, ed: &Editor<'_>, start: Value, next: Value) -> bool {
        let leader = match ed.def(next) {
            Some((narrowed, Op::Trunc)) => ed.only_operand(narrowed),
            _ => next,
        };
        match ed.def(leader) {
            Some((leader, Op::Phi)) if ed.block(leader) == self.this.header => {
                ed.poison_implies(start, self.this.start(ed, leader))
            }
            _ => ed.is_never_poison(start),
        }
    }

    /// The sum of the invariants that an iteration adds to a phi, if that is all that it does to it.
    fn increments(&mut self, ed: &Editor<'_>, phi: InstId, view: View, depth: u32) -> Option<Sum> {
        let (this, mut step) = (self.this, Sum::default());
        let mut value = this.next(ed, phi);
        for _ in 0..MAX_INCREMENTS {
            if value == phi.into() {
                return Some(step);
            }
            let (id, op) = ed.def(value).filter(|_| !this.is_invariant(ed, value))?;
            let is_invariant = |&operand: &Value| this.is_invariant(ed, operand);
            (value, step) = match (op, ed.operands(id)) {
                (Op::Add | Op::Or, &[a, b]) if is_sum(ed, id, view) && (is_invariant(&a) || is_invariant(&b)) => {
                    let (earlier, addend) = if is_invariant(&b) { (a, b) } else { (b, a) };
                    (earlier, step.plus(&self.evaluate(ed, addend, view, depth)?)?)
                }
                (Op::Sub, &[earlier, taken]) if cannot_wrap(ed[id].flags, view) && is_invariant(&taken) => {
                    (earlier, step.minus(&self.evaluate(ed, taken, view, depth)?)?)
                }
                (Op::Gep(_), [earlier, indices @ ..]) if indices.iter().all(is_invariant) => {
                    (*earlier, step.plus(&self.offset(ed, id, view, depth)?)?)
                }
                _ => return None,
            };
        }
        None
    }

    pub(super) fn product(&mut self, left: &Sum, right: &Sum) -> Option<Sum> {
        let mut product = left.times(right.constant)?.plus_times(&right.symbolic(), left.constant)?;
        for (a, a_factor) in left.terms() {
            for (b, b_factor) in right.terms() {
                if a.varies() && b.varies() {
                    return None;
                }
                let variable = match (a.min(b).atom(), a.max(b).atom()) {
                    (Some(first), Some(second)) => self.variable(Atom::Product(first, second))?,
                    _ => a.max(b),
                };
                product =
                    product.with_term(variable.varying(a.varies() || b.varies()), a_factor.checked_mul(b_factor)?)?;
            }
        }
        Some(product)
    }

    /// The one spelling of a sum of which only the lowest `width` bits count.
    pub(super) fn wrapped(&mut self, ed: &Editor<'_>, sum: &Sum, width: u32) -> Option<Sum> {
        Some(self.in_view(ed, sum, width, View::Wrapped)?.reduced(width))
    }

    /// A sum with the same lowest `width` bits, whose atoms are in this view wherever those bits allow.
    fn in_view(&mut self, ed: &Editor<'_>, sum: &Sum, width: u32, view: View) -> Option<Sum> {
        let mut result = *sum;
        for (variable, factor) in sum.terms() {
            let Some(Atom::Value(value, own)) = variable.atom().map(|id| self.atoms[id].atom) else { continue };
            if (own == View::Unsigned) == (view == View::Unsigned) || ed.ty(value).int_width() < Some(width) {
                continue;
            }
            let (other, _) = self.atom(ed, value, view)?.terms().next()?;
            result = result.with_term(variable, factor.checked_neg()?)?;
            result = result.with_term(other.varying(variable.varies()), factor)?;
        }
        Some(result)
    }

    /// The number that the lowest `width` bits of a sum stand for in an exact view, if it never wraps.
    pub(super) fn exact(&mut self, ed: &Editor<'_>, sum: &Sum, width: u32, view: View) -> Option<Sum> {
        let mut sum = self.in_view(ed, &sum.reduced(width), width, view)?;
        let range = view.range(width);
        if sum.start().as_constant().is_some_and(|start| start < *range.start()) {
            sum = sum.offset(1 << width)?;
        }
        if self.stays_within(ed, &sum, &range) {
            return Some(sum);
        }
        let can_be_checked = width <= MAX_ASSUMED_WIDTH && self.word == Type::I64 && sum.constant_step().is_some();
        if !self.may_assume || !can_be_checked || sum.factor_of(Variable::ITERATION) == 0 {
            return None;
        }
        let assumption = Assumption { sum, range };
        if !self.assumptions.contains(&assumption) {
            self.assumptions.push(assumption);
        }
        Some(sum)
    }
}

impl Canonical<'_> {
    /// A test that needs no model, and that most values fail which are not affine. It shows `visit` the instructions of
    /// the loop that the value is made of.
    pub fn may_be_affine(&self, ed: &Editor<'_>, value: Value, visit: &mut impl FnMut(InstId)) -> bool {
        let mut pending: SmallVec<[Value; 8]> = smallvec::smallvec![value];
        for _ in 0..MAX_GLANCED {
            let Some(value) = pending.pop() else { break };
            match ed.def(value).filter(|_| !self.is_invariant(ed, value)) {
                None => {}
                Some((phi, Op::Phi)) if ed.block(phi) != self.header => return false,
                Some((phi, Op::Phi)) => match ed.def(self.next(ed, phi)) {
                    Some((next, Op::Add | Op::Sub | Op::Or | Op::Gep(_) | Op::Phi)) => visit(next),
                    _ => return false,
                },
                Some((id, op)) if is_arithmetic(op, false) => {
                    visit(id);
                    pending.extend_from_slice(ed.operands(id));
                }
                Some(_) => return false,
            }
        }
        true
    }
}

/// Whether an instruction can be anything to the model but an atom.
fn is_arithmetic(op: Op, is_invariant: bool) -> bool {
    match op {
        Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::Or | Op::Xor | Op::Gep(_) => true,
        Op::Trunc | Op::ZExt | Op::SExt => true,
        Op::And | Op::LShr | Op::AShr | Op::PtrToInt | Op::Phi => !is_invariant,
        _ => false,
    }
}

fn cannot_wrap(flags: Flags, view: View) -> bool {
    match view {
        View::Wrapped => true,
        View::Signed => flags.contains(Flags::NSW),
        View::Unsigned => flags.contains(Flags::NUW),
    }
}

/// Whether an `add` or an `or` is the sum of its operands in this view.
fn is_sum(ed: &Editor<'_>, id: InstId, view: View) -> bool {
    match ed[id].op {
        Op::Or => ed[id].flags.contains(Flags::DISJOINT),
        _ => cannot_wrap(ed[id].flags, view),
    }
}

/// How many low bits an `and` keeps, if it keeps them all and no other.
fn kept_low_bits(ed: &Editor<'_>, and: InstId) -> Option<u32> {
    let mask = ed.uniform_bits(ed.rhs(and))?;
    let kept = u128::BITS - mask.leading_zeros();
    let harmless = mask | ed.known(ed.lhs(and))?.zeros;
    (kept > 1 && harmless.trailing_ones() >= kept).then_some(kept)
}
