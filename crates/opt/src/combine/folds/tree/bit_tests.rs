//! Two tests of the bits of one integer, or of which bits two integers share, however each is spelled.
//!
//! A mask, a truncation, a shift and a comparison with a power of two all come to "these bits have these values".

use ir::apint::low_mask;
use ir::{Builder, InstId, IntPredicate, Op, Value};

use super::Nodes;
use crate::analysis::Known;
use crate::combine::{Combiner, Fold, fold};

/// How many masks, truncations and shifts are looked through.
const DEPTH: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
struct BitTest {
    /// The bits are those of `value`, or of its `xor` with `other`.
    value: Value,
    other: Option<Value>,
    mask: u128,
    bits: u128,
    /// Whether it holds when they all match, or else when they do not.
    is_match: bool,
}

impl BitTest {
    /// One bit that fails to match matches its opposite.
    fn holding_if(self, truth: bool) -> Self {
        match self.is_match == truth {
            false if self.mask.is_power_of_two() => Self { bits: self.bits ^ self.mask, is_match: true, ..self },
            is_match => Self { is_match, ..self },
        }
    }

    /// The test that holds where both do, if there is one. It is `None` inside if they never do.
    fn and(self, other: Self) -> Option<Option<Self>> {
        let clashing = (self.bits ^ other.bits) & self.mask & other.mask;
        let (mask, rest) = (self.mask | other.mask, other.mask & !self.mask);
        Some(match (self.is_match, other.is_match) {
            (false, true) => return other.and(self),
            (true, true) if clashing != 0 => None,
            (true, true) => Some(Self { mask, bits: self.bits | other.bits, ..self }),
            (true, false) if clashing != 0 => Some(self),
            (true, false) if rest == 0 => None,
            (true, false) if rest.is_power_of_two() => {
                Some(Self { mask, bits: self.bits | rest & !other.bits, ..self })
            }
            (false, false) if clashing == 0 && mask == other.mask => Some(self),
            (false, false) if clashing == 0 && mask == self.mask => Some(other),
            (false, false) if self.mask == other.mask && clashing.is_power_of_two() => {
                Some(Self { mask: mask & !clashing, bits: self.bits & !clashing, ..self })
            }
            _ => return None,
        })
    }
}

impl Combiner<'_, '_> {
    pub(in super::super) fn join_bit_tests(&mut self, id: InstId) -> Option<Fold> {
        let (truth, sides) = self.ed.as_conjunction(id.into())?;
        let mut nodes = Nodes::new();
        let (a, b) = (self.as_bit_test(sides[0], &mut nodes)?, self.as_bit_test(sides[1], &mut nodes)?);
        if (a.value, a.other) != (b.value, b.other) && (Some(a.value), a.other) != (b.other, Some(b.value)) {
            return None;
        }
        let Some(both) = a.holding_if(truth).and(b.holding_if(truth))? else {
            return fold("joined-bit-tests", self.int(self.ed[id].ty, (!truth).into()));
        };
        nodes.push(id);
        let ty = self.ed.ty(both.value);
        let all = low_mask(self.int_width(ty)?);
        let needs_mask = both.mask != all && !(both.bits == 0 && (all - both.mask + 1).is_power_of_two());
        let compares_both = both.mask == all && both.bits == 0;
        if 1 + usize::from(needs_mask) + usize::from(both.other.is_some() && !compares_both)
            >= self.dying(&nodes, &[]).len()
        {
            return None;
        }
        let predicate = if both.is_match == truth { IntPredicate::Eq } else { IntPredicate::Ne };
        let (mask, bits) = (self.int(ty, both.mask), self.int(ty, both.bits));
        let b = self.builder();
        let value = both.other.map_or(both.value, |other| b.xor(both.value, other));
        fold("joined-bit-tests", b.icmp(predicate, b.and(value, mask), bits))
    }

    fn as_bit_test(&self, condition: Value, nodes: &mut Nodes) -> Option<BitTest> {
        let inner = self.ed.as_not(condition);
        let (id, op) = self.ed.def(inner.unwrap_or(condition))?;
        let value = *self.ed.operands(id).first()?;
        let all = low_mask(self.int_width(self.ed.ty(value)).filter(|&width| width <= Known::MAX_WIDTH)?);
        let sign = all - (all >> 1);
        let test = |mask, bits, is_match| BitTest { value, other: None, mask, bits, is_match };
        let mut test = match op {
            Op::Trunc => test(1, 1, true),
            Op::ICmp(predicate) => match (predicate, self.ed.uniform_bits(self.ed.rhs(id))) {
                (IntPredicate::Eq | IntPredicate::Ne, Some(bits)) => test(all, bits, predicate == IntPredicate::Eq),
                (IntPredicate::Eq | IntPredicate::Ne, None) => {
                    BitTest { other: Some(self.ed.rhs(id)), ..test(all, 0, predicate == IntPredicate::Eq) }
                }
                (IntPredicate::Slt, Some(0)) => test(sign, sign, true),
                (IntPredicate::Sgt, Some(bound)) if bound == all => test(sign, 0, true),
                (IntPredicate::Ult | IntPredicate::Ugt, Some(bound)) => {
                    let is_below = predicate == IntPredicate::Ult;
                    let edge = bound.checked_add((!is_below).into())?;
                    match edge.wrapping_neg() & all {
                        high if edge.is_power_of_two() && high != 0 => test(high, 0, is_below),
                        low if low.is_power_of_two() => test(edge, edge, !is_below),
                        _ => return None,
                    }
                }
                _ => return None,
            },
            _ => return None,
        };
        // The list has each instruction after those that it reads.
        let mut found = Nodes::from_iter(inner.and(condition.as_local()).into_iter().chain([id]));
        for _ in 0..DEPTH {
            let Some(deeper) = self.beneath(test) else { break };
            found.extend([Some(test.value), test.other].into_iter().flatten().filter_map(Value::as_local));
            test = deeper;
        }
        for &node in found.iter().rev() {
            if !nodes.contains(&node) {
                nodes.push(node);
            }
        }
        Some(BitTest { is_match: test.is_match == inner.is_none(), ..test })
    }

    /// The same test, of the operands of its values.
    fn beneath(&self, test: BitTest) -> Option<BitTest> {
        let (id, op) = self.ed.def(test.value)?;
        let (&value, rest) = self.ed.operands(id).split_first()?;
        let width = self.int_width(self.ed.ty(value)).filter(|&width| width <= Known::MAX_WIDTH)?;
        let other = match test.other {
            Some(other) => {
                let (twin, twin_op) = self.ed.def(other)?;
                let (&other, twin_rest) = self.ed.operands(twin).split_first()?;
                if twin_op != op || twin_rest != rest || self.ed.ty(other) != self.ed.ty(value) {
                    return None;
                }
                Some(other)
            }
            None => None,
        };
        let (mask, bits) = match (op, rest.first().map(|&right| self.ed.uniform_bits(right))) {
            (Op::Trunc, _) => (test.mask, test.bits),
            (Op::Xor, Some(None)) if other.is_none() => return Some(BitTest { value, other: Some(rest[0]), ..test }),
            (Op::And, Some(Some(kept))) if test.bits & !kept == 0 => (test.mask & kept, test.bits),
            (Op::LShr, Some(Some(amount))) if amount < width.into() && test.bits <= low_mask(width) >> amount => {
                (test.mask << amount & low_mask(width), test.bits << amount)
            }
            _ => return None,
        };
        Some(BitTest { value, other, mask, bits, ..test })
    }
}
