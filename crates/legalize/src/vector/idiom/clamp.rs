//! Computes a recognised clamp as its plain formula and a saturating pack.

use ir::Intrinsic::{MulAddPairs, SaddSat, Smax, Smin, SsubSat};
use ir::{Builder, Op, Type, Value};

use super::Idioms;
use super::curve::{Clamp, Line};
use super::range::Range;
use super::survey::Node;

impl Idioms<'_, '_> {
    /// `value` has lanes of 8 or 16 bits.
    pub(super) fn clamp(&self, value: Value) -> Option<Value> {
        let clamp = self.survey(|input| input.as_clamp(value))?;
        let in_words = if self.width(value) == 8 { self.line_in_words(&clamp) } else { None };
        let unclamped = in_words.or_else(|| self.line_in_dwords(&clamp))?;
        Some(self.saturate_lanes(unclamped, self.lane_type(value), clamp.signed))
    }

    /// The source in lanes of `width` bits, which hold it as a signed number.
    fn source_in(&self, clamp: &Clamp, width: u32) -> Value {
        if self.width(clamp.source) > width {
            return self.narrow(clamp.source, width);
        }
        self.extension(clamp.source, Type::int(width), clamp.is_source_signed)
    }

    fn along(&self, Line { factor, offset, shift }: Line, x: Value) -> Value {
        self.ashr_by(self.add(self.mul(x, self.like(x, factor as i64)), self.like(x, offset as i64)), shift)
    }

    fn line_in_words(&self, clamp: &Clamp) -> Option<Value> {
        let Clamp { line, domain, .. } = *clamp;
        // A sum that saturates is still past the bounds of a byte.
        if let Node::Binary(op @ (Op::Add | Op::Sub), left, right) = self.node(clamp.source)
            && line == (Line { factor: 1, offset: 0, shift: 0 })
            && clamp.is_source_signed
            && self.width(clamp.source) > 16
            && self.survey(|input| input.all_fit(&[left, right], 16, true))
            && self.is_cheap(&[left, right], 16)
        {
            let saturating = if op == Op::Add { SaddSat } else { SsubSat };
            return Some(self.compute(saturating, &[self.narrow(left, 16), self.narrow(right, 16)]));
        }
        if !domain.fits(16, true) || line.shift > 15 || !self.is_cheap(&[clamp.source], 16) {
            return None;
        }
        if unshifted(line, domain).fits(16, true) {
            return Some(self.along(line, self.source_in(clamp, 16)));
        }
        // So is one with the offset, after a short shift.
        if line.factor != 1 || line.shift > 7 || !Range::only(line.offset).fits(16, true) {
            return None;
        }
        let words = self.source_in(clamp, 16);
        Some(self.ashr_by(self.compute(SaddSat, &[words, self.like(words, line.offset as i64)]), line.shift))
    }

    fn line_in_dwords(&self, clamp: &Clamp) -> Option<Value> {
        let Clamp { line, domain, sloping, .. } = *clamp;
        if !domain.fits(32, true) {
            return None;
        }
        let fits = |line, domain| unshifted(line, domain).fits(32, true);
        if fits(line, domain) {
            return Some(self.along(line, self.source_in(clamp, 32)));
        }
        // The bits that the offset does not touch can be shifted out first.
        let early = line.offset.trailing_zeros().min(line.shift);
        let rest = Line { offset: line.offset >> early, shift: line.shift - early, ..line };
        if line.factor == 1 && fits(rest, domain.map(|x| x >> early)) {
            return Some(self.along(rest, self.ashr_by(self.source_in(clamp, 32), early)));
        }
        self.line_on(clamp, Range { least: sloping.least - 1, most: sloping.most + 1 })
    }

    /// Keeps the line from overflowing by first bringing the source near to `enough`, whose ends give the bounds.
    fn line_on(&self, clamp: &Clamp, enough: Range) -> Option<Value> {
        let (line, words) = (clamp.line, Range::any(16));
        let bounds = Range::of_type(clamp.width, clamp.signed);
        let reached = unshifted(line, enough).map(|y| y >> line.shift);
        if reached.least > bounds.least || reached.most < bounds.most || !enough.fits(32, true) {
            return None;
        }
        if self.has(Smin, clamp.source, 32) && unshifted(line, enough).fits(32, true) {
            let source = self.source_in(clamp, 32);
            let raised = self.compute(Smax, &[source, self.like(source, enough.least as i64)]);
            return Some(self.along(line, self.compute(Smin, &[raised, self.like(source, enough.most as i64)])));
        }
        let count = self.lane_count(clamp.source);
        if !enough.fits(16, true) || !Range::only(line.factor).fits(16, true) || !unshifted(line, words).fits(32, true)
        {
            return None;
        }
        if !count.is_multiple_of(4) || !self.has(MulAddPairs, clamp.source, 16) {
            return None;
        }
        let source = self.saturate_lanes(self.source_in(clamp, 32), Type::I16, true);
        let factors = self.zip(self.like(source, line.factor as i64), self.like(source, 0));
        let products = self.widening(MulAddPairs, self.zip(source, source), factors, Type::I32);
        Some(self.along(Line { factor: 1, ..line }, products))
    }
}

/// What a line comes to before its shift.
fn unshifted(line: Line, domain: Range) -> Range {
    domain.map(|x| line.factor * x + line.offset)
}
