//! Finds the byte swaps and bit reversals that programs spell with shifts and masks.
//!
//! For each bit of a tree of `or`, shifts, masks and casts, it works out which bit of one source that is.

use ir::{ApInt, InstId, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use crate::analysis::Known;
use crate::combine::{Combiner, Fold, fold};

const MAX_NODES: usize = 256;
const MAX_DEPTH: u32 = 48;
/// The fewest instructions that are replaced: fewer might be what this fold itself builds. Under a byte swap, more.
const MIN_STEPS: u8 = 3;
const MIN_STEPS_UNDER_SWAP: u8 = 8;
/// The fewest that are replaced by a reversal of which only some bits are kept.
const MIN_SPARSE_STEPS: u8 = 12;
/// In place of a bit of the source.
const ZERO: u8 = u8::MAX;

#[derive(Clone)]
struct Bits {
    source: Value,
    /// From the lowest up.
    origins: SmallVec<[u8; 64]>,
    /// The instructions on the way from the source, with one that is shared counted each time.
    steps: u8,
}

impl Bits {
    fn moved(&self, width: u32, from: impl Fn(u32) -> Option<u32>) -> Self {
        let origin = |bit| from(bit).and_then(|from| self.origins.get(from as usize).copied()).unwrap_or(ZERO);
        Self { origins: (0..width).map(origin).collect(), ..*self }
    }

    fn or(&self, other: &Self) -> Option<Self> {
        let merge = |(&a, &b): (&u8, &u8)| (a == ZERO || b == ZERO || a == b).then_some(a.min(b));
        let origins = self.origins.iter().zip(&other.origins).map(merge).collect::<Option<_>>()?;
        (self.source == other.source).then_some(Self {
            origins,
            steps: self.steps.saturating_add(other.steps),
            ..*self
        })
    }
}

/// The bit that a byte swap of `width` bits moves to `bit`.
fn swapped(width: u32, bit: u32) -> u32 {
    (width - 8 - (bit & !7)) | bit & 7
}

impl Combiner<'_, '_> {
    pub(super) fn recognise_bit_order(&mut self, id: InstId) -> Option<Fold> {
        let ty = self.ed[id].ty;
        let moves_bits = |&input: &Value| {
            matches!(
                self.ed.def(input),
                Some((_, Op::Or | Op::Shl | Op::LShr | Op::And | Op::ZExt | Op::Trunc | Op::Call(_)))
            )
        };
        let is_inner = self
            .ed
            .only_user(id)
            .is_some_and(|user| self.ed[user].op == Op::Or && self.ed.operands(user).iter().all(moves_bits));
        if is_inner || !self.ed.inputs(id).iter().take(2).all(moves_bits) {
            return None;
        }
        let Bits { source, origins, steps } = self.bits_of(id.into(), &mut Vec::new(), MAX_DEPTH)?;
        let mut moves = origins
            .iter()
            .zip(0u32..)
            .filter(|&(&origin, _)| origin != ZERO)
            .map(|(&origin, bit)| (u32::from(origin), bit));
        let least = if self.ed.intrinsic(id) == Some(Intrinsic::Bswap) { MIN_STEPS_UNDER_SWAP } else { MIN_STEPS };
        if steps < least {
            return None;
        }
        let (origin, bit) = moves.clone().next()?;
        let top = moves.clone().map(|(origin, bit)| origin.max(bit)).max()?;
        let (bytes, bits) = ((origin & !7) + (bit & !7) + 8, origin + bit + 1);
        let is_dense = moves.clone().count() as u32 == bits || steps >= MIN_SPARSE_STEPS;
        let (intrinsic, width) =
            if bytes % 16 == 0 && top < bytes && moves.clone().all(|(origin, bit)| origin == swapped(bytes, bit)) {
                (Intrinsic::Bswap, bytes)
            } else if bits <= Known::MAX_WIDTH && is_dense && moves.all(|(origin, bit)| origin + bit + 1 == bits) {
                (Intrinsic::Bitreverse, bits)
            } else {
                return None;
            };
        let own = self.module.types.with_scalar(ty, Type::int(width));
        let mask = origins.iter().rfold(0, |mask, &origin| mask << 1 | u128::from(origin != ZERO));
        let b = self.builder();
        let reordered = b.intrinsic(intrinsic, &[own], own, &[b.resize(Op::ZExt, source, own)]);
        fold("bit-order", b.and_mask(b.resize(Op::ZExt, reordered, ty), mask))
    }

    /// A value that is not understood is its own source.
    fn bits_of(&self, value: Value, seen: &mut Vec<(Value, Bits)>, depth: u32) -> Option<Bits> {
        if let Some((_, bits)) = seen.iter().find(|(other, _)| *other == value) {
            return Some(bits.clone());
        }
        let width = self.int_width(self.ed.ty(value))?;
        if width > Known::MAX_WIDTH || seen.len() >= MAX_NODES {
            return None;
        }
        let traced = match value.as_local() {
            Some(id) if depth > 0 => self.traced_bits(id, width, seen, depth - 1),
            _ => None,
        };
        let bits = match traced {
            Some(bits) => Bits { steps: bits.steps.saturating_add(1), ..bits },
            None => Bits { source: value, origins: (0..width as u8).collect(), steps: 0 },
        };
        seen.push((value, bits.clone()));
        Some(bits)
    }

    fn traced_bits(&self, id: InstId, width: u32, seen: &mut Vec<(Value, Bits)>, depth: u32) -> Option<Bits> {
        let inputs = self.ed.inputs(id);
        let mut input = |index: usize| self.bits_of(*inputs.get(index)?, seen, depth);
        let constant = || self.ed.uniform_int(*inputs.last()?);
        let amount = || constant().map(|amount: ApInt| amount.at_most(width)).filter(|&amount| amount < width);
        Some(match (self.ed[id].op, self.ed.intrinsic(id)) {
            (Op::Or, _) => input(0)?.or(&input(1)?)?,
            (Op::Shl, _) => amount().and_then(|amount| Some(input(0)?.moved(width, |bit| bit.checked_sub(amount))))?,
            (Op::LShr, _) => amount().and_then(|amount| Some(input(0)?.moved(width, |bit| Some(bit + amount))))?,
            (Op::And, _) => {
                constant().and_then(|mask| Some(input(0)?.moved(width, |bit| mask.bit(bit).then_some(bit))))?
            }
            (Op::ZExt | Op::Trunc, _) => input(0)?.moved(width, Some),
            (_, Some(Intrinsic::Bswap)) => input(0)?.moved(width, |bit| Some(swapped(width, bit))),
            (_, Some(Intrinsic::Bitreverse)) => input(0)?.moved(width, |bit| Some(width - 1 - bit)),
            (_, Some(funnel @ (Intrinsic::Fshl | Intrinsic::Fshr))) => {
                let up = if funnel == Intrinsic::Fshl { amount()? } else { width - amount()? };
                input(0)?
                    .moved(width, |bit| bit.checked_sub(up))
                    .or(&input(1)?.moved(width, |bit| Some(bit + width - up)))?
            }
            _ => return None,
        })
    }
}
