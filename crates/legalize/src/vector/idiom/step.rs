//! How the low bits of one wide instruction's lanes can be computed in narrow ones.

use ir::Intrinsic::{self, Abs, SaddSat, Smax, Smin, SsubSat, UaddSat, Umax, Umin, UsubSat};
use ir::{Op, Value};

use super::range::Range;
use super::survey::{Node, Survey};

/// Its operands are values of the input.
#[derive(Clone, Copy)]
pub enum Step {
    Extend {
        source: Value,
        signed: bool,
    },
    Splat(Value),
    /// The nearest number that fits to `source`, which is signed.
    Pack {
        source: Value,
        signed: bool,
    },
    // The operands of the rest are narrowed in their turn, all but a condition.
    Same(Value),
    Binary(Op, Value, Value),
    Shift(Op, Value, u32),
    Select(Value, Value, Value),
    Call(Intrinsic, Value, Value),
    Magnitude(Value),
    /// The greater of two unsigned numbers less the other.
    Difference(Value, Value),
    /// Half the sum of two unsigned numbers.
    Average {
        terms: [Value; 2],
        rounds_up: bool,
    },
    /// The product of two signed fractions of 15 bits, rounded to the nearest.
    RoundedProduct(Value, Value),
    /// The product at twice the width, shifted right.
    Product {
        factors: [Value; 2],
        signed: bool,
        shift: Op,
        amount: u32,
    },
}

impl Step {
    /// Whether it takes no more work than to truncate the wide result.
    pub fn is_leaf(self) -> bool {
        matches!(self, Self::Extend { .. } | Self::Splat(_))
    }

    pub fn narrowed_operands(self) -> impl Iterator<Item = Value> {
        let operands = match self {
            Self::Extend { .. } | Self::Splat(_) | Self::Pack { .. } => [None, None],
            Self::Same(only) | Self::Shift(_, only, _) | Self::Magnitude(only) => [Some(only), None],
            Self::Binary(_, left, right)
            | Self::Select(_, left, right)
            | Self::Call(_, left, right)
            | Self::Difference(left, right)
            | Self::RoundedProduct(left, right)
            | Self::Average { terms: [left, right], .. }
            | Self::Product { factors: [left, right], .. } => [Some(left), Some(right)],
        };
        operands.into_iter().flatten()
    }
}

impl Survey<'_> {
    pub fn all_fit(self, values: &[Value], width: u32, signed: bool) -> bool {
        values.iter().all(|&value| self.range(value).fits(width, signed))
    }

    /// Whether these all fit `width` bits as signed numbers or, failing that, as unsigned ones.
    pub fn common_sign(self, values: &[Value], width: u32) -> Option<bool> {
        [true, false].into_iter().find(|&signed| self.all_fit(values, width, signed))
    }

    pub(super) fn step(self, value: Value, width: u32) -> Option<Step> {
        if width >= self.width(value) {
            return None;
        }
        match self.node(value) {
            Node::Splat(lane) => Some(Step::Splat(lane)),
            Node::Unary(op @ (Op::ZExt | Op::SExt), source) if self.width(source) <= width => {
                Some(Step::Extend { source, signed: op == Op::SExt })
            }
            Node::Unary(Op::ZExt | Op::SExt | Op::Trunc, source) if matches!(self.width(source), 16 | 32 | 64) => {
                Some(Step::Same(source))
            }
            Node::Select(condition, yes, no) => Some(Step::Select(condition, yes, no)),
            Node::Binary(op @ (Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor), left, right) => {
                Some(Step::Binary(op, left, right))
            }
            Node::Binary(op @ (Op::Shl | Op::LShr | Op::AShr), source, amount) => {
                self.shift_step(op, source, self.amount(amount)?, width)
            }
            // Few machines multiply bytes.
            Node::Binary(..) if width == 8 => None,
            Node::Binary(Op::Mul, left, right) => Some(Step::Binary(Op::Mul, left, right)),
            Node::Binary(op @ (Op::UDiv | Op::SDiv | Op::URem | Op::SRem), dividend, divisor) => {
                if self.number(divisor)? <= 0 {
                    None
                } else if self.all_fit(&[dividend, divisor], width, false) {
                    Some(Step::Binary(
                        if matches!(op, Op::UDiv | Op::SDiv) { Op::UDiv } else { Op::URem },
                        dividend,
                        divisor,
                    ))
                } else if matches!(op, Op::SDiv | Op::SRem) && self.all_fit(&[dividend, divisor], width, true) {
                    Some(Step::Binary(op, dividend, divisor))
                } else {
                    None
                }
            }
            Node::Call(extreme @ (Smin | Smax | Umin | Umax), left, right) => {
                self.saturation(value, width).or_else(|| self.extreme_step(extreme, left, right, width))
            }
            Node::Call(UsubSat, left, right) if self.all_fit(&[left, right], width, false) => {
                Some(Step::Call(UsubSat, left, right))
            }
            Node::Call(Abs, source, _) => match self.node(source) {
                Node::Binary(Op::Sub, left, right) if self.all_fit(&[left, right], width, false) => {
                    Some(Step::Difference(left, right))
                }
                _ if self.all_fit(&[source], width, true) => Some(Step::Magnitude(source)),
                _ => None,
            },
            _ => None,
        }
    }

    fn shift_step(self, op: Op, source: Value, amount: u32, width: u32) -> Option<Step> {
        if op == Op::Shl {
            return (amount < width).then_some(Step::Shift(op, source, amount));
        }
        let wide = self.width(source);
        if amount < width && self.all_fit(&[source], width, false) {
            return Some(Step::Shift(Op::LShr, source, amount));
        }
        // The zeros that a logical shift brings in must stay above the narrow lane.
        if (op == Op::AShr || amount + width <= wide) && self.all_fit(&[source], width, true) {
            return Some(Step::Shift(Op::AShr, source, amount.min(width - 1)));
        }
        match self.node(source) {
            Node::Binary(Op::Add, left, right) if amount == 1 => self.average(left, right, width),
            Node::Binary(Op::Add, product, half) if (width, amount, self.number(half)) == (16, 15, Some(1 << 14)) => {
                let Node::Binary(Op::Mul, left, right) = self.node(product) else { return None };
                self.all_fit(&[left, right], width, true).then_some(Step::RoundedProduct(left, right))
            }
            Node::Binary(Op::Mul, left, right) => {
                let is_served = match width {
                    16 => amount > 0 && (amount <= width || wide == 2 * width),
                    32 => amount >= width,
                    _ => false,
                };
                let signed = self.common_sign(&[left, right], width)?;
                is_served.then_some(Step::Product { factors: [left, right], signed, shift: op, amount })
            }
            _ => None,
        }
    }

    /// Half of `left + right`, where a one may have been added at any point.
    fn average(self, left: Value, right: Value, width: u32) -> Option<Step> {
        if self.number(right) != Some(1) && self.all_fit(&[left, right], width, false) {
            return Some(Step::Average { terms: [left, right], rounds_up: false });
        }
        for (sum, third) in [(left, right), (right, left)] {
            let Node::Binary(Op::Add, first, second) = self.node(sum) else { continue };
            for (one, terms) in [(third, [first, second]), (second, [first, third])] {
                if self.number(one) == Some(1) && self.all_fit(&terms, width, false) {
                    return Some(Step::Average { terms, rounds_up: true });
                }
            }
        }
        None
    }

    /// Extending with the sign keeps both orders. Numbers that were extended with zeros have only the unsigned one.
    fn extreme_step(self, extreme: Intrinsic, left: Value, right: Value, width: u32) -> Option<Step> {
        let unsigned = if matches!(extreme, Smin | Umin) { Umin } else { Umax };
        let signed = self.common_sign(&[left, right], width)?;
        Some(Step::Call(if signed { extreme } else { unsigned }, left, right))
    }

    /// Recognises a value that is clamped to just what `width` bits hold.
    fn saturation(self, value: Value, width: u32) -> Option<Step> {
        let (source, bounds) = self.clamp(value);
        if source == value || bounds.least > bounds.most {
            return None;
        }
        let range = self.range(source).read(self.width(source), true);
        let acts_like = |other: Range| {
            bounds.least.max(range.least) == other.least.max(range.least)
                && bounds.most.min(range.most) == other.most.min(range.most)
        };
        let signed = [true, false].into_iter().find(|&signed| acts_like(Range::of_type(width, signed)))?;
        match self.node(source) {
            Node::Binary(op @ (Op::Add | Op::Sub), left, right) if self.all_fit(&[left, right], width, signed) => {
                let saturating = match (op, signed) {
                    (Op::Add, true) => SaddSat,
                    (Op::Add, false) => UaddSat,
                    (_, true) => SsubSat,
                    (_, false) => UsubSat,
                };
                (width < 32).then_some(Step::Call(saturating, left, right))
            }
            _ => (width < 32 && range.fits(32, true)).then_some(Step::Pack { source, signed }),
        }
    }

    /// What a signed value is clamped from, and to which bounds.
    fn clamp(self, mut value: Value) -> (Value, Range) {
        let width = self.width(value);
        let mut bounds = Range::any(width);
        for _ in 0..2 {
            let Node::Call(extreme, source, bound) = self.node(value) else { break };
            let Some(bound) = self.number(bound) else { break };
            match extreme {
                Smax => bounds.least = bounds.least.max(bound),
                Smin => bounds.most = bounds.most.min(bound),
                Umin if bound >= 0 && self.all_fit(&[source], width - 1, false) => bounds.most = bounds.most.min(bound),
                _ => break,
            }
            value = source;
        }
        (value, bounds)
    }
}
