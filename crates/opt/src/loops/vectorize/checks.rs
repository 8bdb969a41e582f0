//! What has to hold at run time for a vector loop to be right. Each check works in words that may wrap.

use std::ops::Range;

use ir::{Builder, IntPredicate, Intrinsic, Value};

use super::Obstacle;
use super::memory::Pair;
use crate::Editor;
use crate::loops::model::{Access, Assumption, Model, Sum};

const MAX_CHECKS: usize = 16;
const TOO_MANY: Obstacle = "too many of its accesses may overlap";
/// Constants in the checks stay below this, so that none wraps in any word.
const MAX_BYTES: i128 = 1 << 22;
/// Distances that differ by no more than this are checked as one.
const MAX_SHARED_BYTES: i128 = 1 << 14;
/// An access that not every iteration makes may run through this many bytes in each, and still not through all addresses.
const MAX_CONDITIONAL_STRIDE: u64 = 64;

#[derive(Default)]
pub struct Checks {
    /// Whether an address may be poison, because the loop may never use it.
    pub may_see_poison: bool,
    /// Whether a run ends in a gap, which is known to be there only if another iteration follows on from it.
    pub reaches_next_iteration: bool,
    distances: Vec<Distance>,
    spans: Vec<Span>,
    disjoint: Vec<[usize; 2]>,
    /// Strides that are not constants, each with the bytes that it must step over.
    strides: Vec<(Sum, u64)>,
}

/// Pairs of accesses whose distances differ by constants.
struct Distance {
    symbolic: Sum,
    /// Each pair's distance is `sign × symbolic + constant`.
    pairs: Vec<(Pair, i128, i128)>,
}

/// Accesses whose addresses differ by constants.
struct Span {
    address: Sum,
    bytes: Range<i128>,
}

impl Checks {
    fn len(&self) -> usize {
        self.distances.len() + self.disjoint.len() + self.strides.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn has_room(&self) -> Result<(), Obstacle> {
        if self.len() > MAX_CHECKS { Err(TOO_MANY) } else { Ok(()) }
    }

    /// The two must not be so near that one vector iteration reorders them.
    pub fn keep_apart(&mut self, pair: Pair, distance: Sum) -> Result<(), Obstacle> {
        if i128::from(pair.stride).abs().max(distance.constant.abs()) >= MAX_BYTES {
            return Err(TOO_MANY);
        }
        let sign: i128 = distance.terms().next().map_or(1, |(_, factor)| factor.signum()).into();
        let symbolic = distance.symbolic().times(sign).ok_or(TOO_MANY)?;
        // One check of two pairs also fails for all that lies between them.
        let is_crowded = self.len() >= MAX_CHECKS / 2;
        let is_near = |&(_, own_sign, constant): &(Pair, i128, i128)| {
            (own_sign * constant - sign * distance.constant).abs() <= MAX_SHARED_BYTES
        };
        let may_share = |known: &Distance| known.symbolic == symbolic && (is_crowded || is_near(&known.pairs[0]));
        match self.distances.iter_mut().find(|known| may_share(known)) {
            Some(known) => known.pairs.push((pair, sign, distance.constant)),
            None => self.distances.push(Distance { symbolic, pairs: vec![(pair, sign, distance.constant)] }),
        }
        self.has_room()
    }

    /// An access must step over so many bytes, at least.
    pub fn keep_moving(&mut self, access: &Access, bytes: u64) -> Result<(), Obstacle> {
        let check = (access.address.ok_or(TOO_MANY)?.step(), bytes);
        if !self.strides.contains(&check) {
            self.strides.push(check);
        }
        self.has_room()
    }

    /// The two must have no byte in common, in all their iterations.
    pub fn keep_disjoint(
        &mut self,
        ed: &Editor<'_>,
        model: &Model<'_>,
        accesses: [&Access; 2],
    ) -> Result<(), Obstacle> {
        let mut pair = [0; 2];
        for (index, access) in pair.iter_mut().zip(accesses) {
            let is_slow = access.stride().is_some_and(|it| it.unsigned_abs() <= MAX_CONDITIONAL_STRIDE)
                && model.word_width() == 64;
            if !model.this.always_runs(ed.block(access.id)) && !is_slow && access.stride() != Some(0) {
                return Err("it cannot be told how far a conditional access reaches");
            }
            *index = self.span_of(access).ok_or(TOO_MANY)?;
        }
        pair.sort_unstable();
        if pair[0] == pair[1] {
            return Err("an iteration may read or write what another does");
        }
        if !self.disjoint.contains(&pair) {
            self.disjoint.push(pair);
        }
        self.has_room()
    }

    fn span_of(&mut self, access: &Access) -> Option<usize> {
        let address = access.address?;
        let offset_in = |span: &Span| address.minus(&span.address)?.as_constant().filter(|it| it.abs() < MAX_BYTES);
        let known = self.spans.iter().enumerate().find_map(|(index, span)| Some((index, offset_in(span)?)));
        let (index, offset) = known.unwrap_or_else(|| {
            self.spans.push(Span { address, bytes: 0..0 });
            (self.spans.len() - 1, 0)
        });
        let bytes = &mut self.spans[index].bytes;
        *bytes = bytes.start.min(offset)..bytes.end.max(offset + i128::from(access.size));
        Some(index)
    }

    /// Computes in the preheader whether all hold, for so many iterations in loops of at most so many lanes.
    pub fn expand(&self, ed: &mut Editor<'_>, model: &mut Model<'_>, iterations: Value, lanes: u32) -> Value {
        let (entering, word) = (model.this.entering(ed), model.word);
        let b = ed.before(entering);
        let last = b.add(iterations, b.like(iterations, -1));
        let mut conditions = Vec::new();
        for distance in &self.distances {
            let value = model.expand(ed, &distance.symbolic, word);
            conditions.push(is_outside(&ed.before(entering), value, distance.forbidden(lanes)));
        }
        for (stride, bytes) in &self.strides {
            let (value, bytes) = (model.expand(ed, stride, word), i128::from(*bytes));
            conditions.push(is_outside(&ed.before(entering), value, 1 - bytes..bytes));
        }
        let spans: Vec<_> = self.spans.iter().map(|span| span.expand(ed, model, last)).collect();
        for pair in &self.disjoint {
            let b = ed.before(entering);
            for [(start, len), (other, _)] in [[spans[pair[0]], spans[pair[1]]], [spans[pair[1]], spans[pair[0]]]] {
                conditions.push(b.icmp(IntPredicate::Uge, b.sub(other, start), len));
            }
        }
        for Assumption { sum, range } in model.assumptions.clone() {
            for iteration in [ed.module.int(word, 0), if self.reaches_next_iteration { iterations } else { last }] {
                let value = model.sum_in(ed, &sum, word, iteration, entering);
                let b = ed.before(entering);
                conditions.push(b.not(is_outside(&b, value, *range.start()..range.end() + 1)));
            }
            conditions.push(ed.before(entering).icmp_to(IntPredicate::Ule, last, u32::MAX.into()));
        }
        conditions.into_iter().fold(Value::TRUE, |all, condition| {
            let condition = if self.may_see_poison { model.frozen(ed, condition) } else { condition };
            ed.before(entering).and(condition, all)
        })
    }
}

impl Distance {
    /// The values of the symbolic part at which some pair is reordered.
    fn forbidden(&self, lanes: u32) -> Range<i128> {
        let ranges = self.pairs.iter().map(|&(pair, sign, constant)| {
            let Range { start, end } = pair.overlaps(pair.least_lag, i64::from(lanes) - 1);
            if sign > 0 { start - constant..end - constant } else { constant - end + 1..constant - start + 1 }
        });
        ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).expect("there is a pair")
    }
}

impl Span {
    /// Its lowest address and its length, up to the iteration `last`.
    fn expand(&self, ed: &mut Editor<'_>, model: &mut Model<'_>, last: Value) -> (Value, Value) {
        let word = model.word;
        let (start, step) =
            (model.expand(ed, &self.address.start(), word), model.expand(ed, &self.address.step(), word));
        let b = ed.before(model.this.entering(ed));
        let (travel, zero) = (b.mul(last, step), b.like(last, 0));
        let (below, length) = match self.address.constant_step() {
            Some(0..) => (zero, travel),
            Some(_) => (travel, b.neg(travel)),
            None => (
                b.intrinsic(Intrinsic::Smin, &[word], word, &[travel, zero]),
                b.intrinsic(Intrinsic::Abs, &[word], word, &[travel, Value::FALSE]),
            ),
        };
        let [first, own] =
            [self.bytes.start, self.bytes.end - self.bytes.start].map(|bytes| b.like(last, bytes as i64));
        (b.add(b.add(start, below), first), b.add(length, own))
    }
}

fn is_outside(b: &impl Builder, value: Value, range: Range<i128>) -> Value {
    let from_start = b.add(value, b.like(value, -range.start as i64));
    b.icmp_to(IntPredicate::Uge, from_start, (range.end - range.start) as i64)
}
