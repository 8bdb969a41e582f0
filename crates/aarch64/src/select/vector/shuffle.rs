//! Shuffles of two registers. A mask is seen as bytes, so an instruction on wider lanes serves narrow ones that move together.
//! What no one instruction does is looked up in a table.

use codegen::mir::Reg;
use codegen::select::prelude::*;
use ir::{Op, Value};

use super::arithmetic::right_by;
use super::bitwise;
use super::lanes::{lane_field, source_field};
use crate::inst::{Address, Inst, Operands, inst, shaped};
use crate::select::Selector;
use crate::table::{self as a64, Row, Shape};

/// For each byte of the result, its number among those of both operands.
type Bytes = [Option<u8>; 16];

/// How to shuffle. An operand goes by its number.
#[derive(Clone, Copy)]
pub enum Plan {
    Copy(usize),
    /// A lane of this size and number is put in every lane.
    Duplicate {
        source: usize,
        lane: u8,
        index: u32,
    },
    Reverse {
        source: usize,
        row: &'static Row,
        lane: u8,
    },
    /// All lanes of this size are reversed, in each half and then by halves.
    Mirror {
        source: usize,
        lane: u8,
    },
    /// `zip`, `uzp`, `trn` or `ext`, with its fields.
    Permute {
        sources: [usize; 2],
        row: &'static Row,
        lane: u8,
        fields: u32,
    },
    /// One lane of the kept operand is replaced.
    Insert {
        kept: usize,
        source: usize,
        lane: u8,
        to: u32,
        from: u32,
    },
    Table(Bytes),
}

/// Whether a mask takes for each lane of this size the one that `source` says.
fn follows(bytes: &Bytes, lane: u8, source: impl Fn(u8) -> u8) -> bool {
    (0..).zip(bytes).all(|(byte, taken)| taken.is_none_or(|taken| taken == source(byte / lane) * lane + byte % lane))
}

impl Plan {
    pub fn of(mask: &[Option<u8>]) -> Self {
        let lane = 16 / mask.len();
        let bytes: Bytes = std::array::from_fn(|byte| Some(mask[byte / lane]? * lane as u8 + (byte % lane) as u8));
        if let Some(source) = (0..2).find(|&source| follows(&bytes, 16, |_| source)) {
            return Self::Copy(source.into());
        }
        let by_lanes = [8, 4, 2, 1].into_iter().filter_map(|lane| Self::by_pattern(&bytes, lane));
        let insertions = [8, 4, 2, 1].into_iter().filter_map(|lane| Self::insertion(&bytes, lane));
        by_lanes.chain(insertions).next().unwrap_or(Self::Table(bytes))
    }

    fn by_pattern(bytes: &Bytes, lane: u8) -> Option<Self> {
        let (count, first) = (16 / lane, bytes.iter().flatten().next()? / lane);
        let source = usize::from(first / count);
        if follows(bytes, lane, |_| first) {
            return Some(Self::Duplicate { source, lane, index: (first % count).into() });
        }
        for (row, group) in [(&a64::REV16_V, 2), (&a64::REV32, 4), (&a64::REV64, 8)] {
            if group > lane && follows(bytes, lane, |index| first / count * count + (index ^ (group / lane - 1))) {
                return Some(Self::Reverse { source, row, lane });
            }
        }
        if lane < 8 && follows(bytes, lane, |index| first / count * count + count - 1 - index) {
            return Some(Self::Mirror { source, lane });
        }
        for sources in [[0, 1], [1, 0], [0, 0], [1, 1]] {
            // The lane of the mask that is this one among those of the instruction's two inputs.
            let place = |index: u8| sources[usize::from(index / count)] as u8 * count + index % count;
            let permute = |row, fields| Some(Self::Permute { sources, row, lane, fields });
            for (second, rows) in [(0, [&a64::ZIP1, &a64::UZP1, &a64::TRN1]), (1, [&a64::ZIP2, &a64::UZP2, &a64::TRN2])]
            {
                let patterns: [&dyn Fn(u8) -> u8; 3] = [
                    &|index| index % 2 * count + second * count / 2 + index / 2,
                    &|index| 2 * index + second,
                    &|index| index % 2 * count + (index & !1) + second,
                ];
                if let Some(found) =
                    patterns.iter().position(|pattern| follows(bytes, lane, |index| place(pattern(index))))
                {
                    return permute(rows[found], 0);
                }
            }
            if lane == 1
                && let Some(start) = (1..16).find(|start| follows(bytes, 1, |index| place(start + index)))
            {
                return permute(&a64::EXT, u32::from(start) << 11);
            }
        }
        None
    }

    fn insertion(bytes: &Bytes, lane: u8) -> Option<Self> {
        let count = 16 / lane;
        (0..2).find_map(|kept: u8| {
            let (to, from) = (0..).zip(bytes).find_map(|(byte, &taken)| {
                Some((byte / lane, taken.filter(|&taken| taken != 16 * kept + byte)? / lane))
            })?;
            follows(bytes, lane, |index| if index == to { from } else { kept * count + index }).then(|| Self::Insert {
                kept: kept.into(),
                source: (from / count).into(),
                lane,
                to: to.into(),
                from: (from % count).into(),
            })
        })
    }

    /// How many instructions it takes. A table counts as one more, for the register that it needs.
    pub fn cost(&self) -> u32 {
        match self {
            Self::Copy(_) => 0,
            Self::Mirror { .. } => 2,
            Self::Table(bytes) => {
                1 + (0..2).filter(|&source| bytes.iter().flatten().any(|byte| byte / 16 == source)).count() as u32
            }
            _ => 1,
        }
    }
}

impl Selector<'_> {
    /// The operands of a shuffle, and its mask.
    fn shuffle_parts(&self, value: Value) -> Option<([Value; 2], Vec<Option<u8>>)> {
        let &[first, second, mask] = self.f.operands(self.made_by(value, Op::ShuffleVector)?) else { return None };
        Some(([first, second], self.lanes_of(first, mask)))
    }

    fn lanes_of(&self, first: Value, mask: Value) -> Vec<Option<u8>> {
        let index = |lane| Some(self.module.as_u64(self.module.element(mask, lane)?)? as u8);
        (0..self.vector_type(first).lanes.into()).map(index).collect()
    }

    /// The vector whose upper half is the low half of this one.
    pub(super) fn upper_half(&self, value: Value) -> Option<Value> {
        let ([first, _], mask) = self.shuffle_parts(self.without_cast(value))?;
        let half = mask.len() / 2;
        mask[..half]
            .iter()
            .zip(half as u8..)
            .all(|(&index, upper)| index.is_none_or(|index| index == upper))
            .then_some(first)
    }

    /// The value that has in one lane what a shuffle in the root's block puts in all, and that lane's number.
    pub(super) fn duplicated_lane(&self, value: Value) -> Option<(Value, u32)> {
        let (sources, mask) =
            self.shuffle_parts(value).filter(|_| value.as_local().is_some_and(|id| self.is_near(id)))?;
        match Plan::of(&mask) {
            Plan::Duplicate { source, lane, index } if lane == self.shape_of(value).lane => {
                Some((sources[source], index))
            }
            _ => None,
        }
    }

    pub(super) fn shuffle(&mut self, def: Reg, first: Value, second: Value, mask: Value) {
        let (operands, mask) = ([first, second], self.lanes_of(first, mask));
        let last = match Plan::of(&mask) {
            Plan::Copy(source) => return self.define(def, operands[source]),
            Plan::Duplicate { source, lane, index } => self.duplicate(operands[source], lane, index),
            Plan::Reverse { source, row, lane } => shaped(row, Shape::full(lane)).first(self.reg(operands[source])),
            Plan::Mirror { source, lane } => {
                let halves = shaped(&a64::REV64, Shape::full(lane)).first(self.reg(operands[source]));
                let halves = self.step(halves);
                bitwise(&a64::EXT).first(halves).second(halves).with(8 << 11)
            }
            Plan::Permute { sources, row, lane, fields } => {
                let sources = sources.map(|source| operands[source]);
                let narrowing = if *row == a64::UZP1 { self.shift_and_narrow(lane, sources, &mask) } else { None };
                narrowing.unwrap_or_else(|| self.binary(row, Shape::full(lane), sources[0], sources[1]).with(fields))
            }
            Plan::Insert { kept, source, lane, to, from } => {
                let insertion =
                    inst(&a64::INS_LANE, lane).first(self.reg(operands[kept])).second(self.reg(operands[source]));
                insertion.with(lane_field(to, lane) | source_field(from, lane))
            }
            Plan::Table(bytes) => self.look_up(operands, &bytes),
        };
        self.push(last.def(def));
    }

    /// Straight from a scalar, if that is where the lane comes from.
    fn duplicate(&mut self, vector: Value, lane: u8, index: u32) -> Inst {
        let shape = Shape::full(lane);
        if let Some(insertion) = self.made_by(vector, Op::InsertElement).filter(|&id| self.is_near(id))
            && let &[_, scalar, place] = self.f.operands(insertion)
            && self.number_of(place) == Some(index.into())
            && self.shape_of(vector) == shape
        {
            if let Some(load) = self.movable_load(scalar).filter(|_| self.b.use_count(insertion) == 1) {
                return shaped(&a64::LD1R, shape).memory(Address::based(self.reg(load.pointer), 0));
            }
            if !self.type_of(scalar).is_float() && self.extracted(scalar).is_none() {
                return shaped(&a64::DUP, shape).first(self.reg(scalar));
            }
        }
        shaped(&a64::DUP_LANE, shape).first(self.reg(vector)).with(lane_field(index, lane))
    }

    /// The low halves of lanes that have been shifted to the right by no more than that half.
    fn shift_and_narrow(&mut self, lane: u8, sources: [Value; 2], mask: &[Option<u8>]) -> Option<Inst> {
        let shifted = |source: Value| {
            let wide = self.without_cast(source);
            let (inner, amount) = self.shifted_lanes(wide, Op::LShr).or(self.shifted_lanes(wide, Op::AShr))?;
            (self.shape_of(wide).lane == 2 * lane && amount <= 8 * u32::from(lane)).then_some((inner, amount))
        };
        let (low, amount) = shifted(sources[0])?;
        if mask[mask.len() / 2..].iter().all(Option::is_none) {
            return Some(shaped(&a64::SHRN, Shape::half(lane)).first(self.reg(low)).with(right_by(amount, lane)));
        }
        let (high, _) = shifted(sources[1]).filter(|&(_, other)| other == amount)?;
        Some(if amount == 8 * u32::from(lane) {
            self.binary(&a64::UZP2, Shape::full(lane), low, high)
        } else {
            self.narrow_both(&a64::SHRN, lane, [low, high], right_by(amount, lane))
        })
    }

    /// An index past the table gives zero, or leaves the byte as it is. So two operands need not be in neighbouring registers.
    fn look_up(&mut self, operands: [Value; 2], bytes: &Bytes) -> Inst {
        let mut last = None;
        for (source, operand) in (0..).zip(operands) {
            let indices = bytes.map(|byte| byte.filter(|byte| byte / 16 == source).map_or(u8::MAX, |byte| byte % 16));
            if indices == [u8::MAX; 16] || self.module.is_zero(operand) {
                continue;
            }
            let indices = self.vector_constant(u128::from_le_bytes(indices));
            let (table, indices) = (self.reg(operand), self.step(indices));
            last = Some(match last {
                None => bitwise(&a64::TBL).first(table).second(indices),
                Some(before) => bitwise(&a64::TBX).first(self.step(before)).second(table).third(indices),
            });
        }
        last.unwrap_or_else(|| self.vector_constant(0))
    }
}
