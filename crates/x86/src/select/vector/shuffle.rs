//! Plans for shuffles. A shuffle is seen as one of bytes, whatever its lanes are, and then in the widest groups that
//! move together. Any shuffle of 16 bytes has a plan, even with SSE2 alone.

use std::cmp;

use ir::VectorType;
use smallvec::SmallVec;

use super::recipe::bytes_of;
use crate::features::Features;
use crate::table::{self as x86, Row};

/// Where each part of the result comes from, counting through the first input and then the second.
type Mask = SmallVec<[Option<u8>; 32]>;

/// A tree of instructions. A constant of 16 bytes is repeated to fill the register.
#[derive(Clone, Debug)]
pub enum Plan {
    Input(usize),
    Constant(Vec<u8>),
    /// With its immediate.
    Unary(&'static Row, u8, Box<Plan>),
    /// Its immediate is ignored by a row that has none.
    Binary(&'static Row, u8, Box<[Plan; 2]>),
    /// Makes the first plan's result the only input of the second.
    Then(Box<[Plan; 2]>),
}

const FIRST: Plan = Plan::Input(0);

impl Plan {
    /// The number of its instructions.
    pub fn cost(&self) -> u32 {
        match self {
            Self::Input(_) | Self::Constant(_) => 0,
            Self::Unary(_, _, input) => 1 + input.cost(),
            Self::Binary(_, _, inputs) => 1 + inputs[0].cost() + inputs[1].cost(),
            Self::Then(plans) => plans[0].cost() + plans[1].cost(),
        }
    }

    fn unary(self, row: &'static Row, immediate: u8) -> Self {
        Self::Unary(row, immediate, Box::new(self))
    }

    fn binary(self, row: &'static Row, immediate: u8, second: Self) -> Self {
        Self::Binary(row, immediate, Box::new([self, second]))
    }

    fn then(self, next: Self) -> Self {
        Self::Then(Box::new([self, next]))
    }
}

/// The same shuffle in groups of `size`, if they stay together.
fn grouped(mask: &[Option<u8>], size: u8) -> Option<Mask> {
    let group = |parts: &[Option<u8>]| {
        let source = parts.iter().flatten().next().map(|index| index / size);
        fits(parts, |part| source.unwrap_or(0) * size + part).then_some(source)
    };
    mask.chunks(size.into()).map(group).collect()
}

/// Undoes [`grouped`].
fn ungrouped(mask: &[Option<u8>], size: u8) -> Mask {
    mask.iter().flat_map(|&group| (0..size).map(move |part| Some(group? * size + part))).collect()
}

/// Whether the mask agrees with `pattern` wherever it cares.
fn fits(mask: &[Option<u8>], pattern: impl Fn(u8) -> u8) -> bool {
    mask.iter().zip(0..).all(|(index, position)| index.is_none_or(|index| index == pattern(position)))
}

/// Four fields of two bits.
fn selector(mask: &[Option<u8>]) -> u8 {
    mask.iter().zip(0..).map(|(index, position)| (index.unwrap_or(position) % 4) << (2 * position)).sum()
}

/// The part of a shuffle that comes from one input, as a shuffle of that input alone.
fn from_input(mask: &[Option<u8>], input: u8) -> Mask {
    let len = mask.len() as u8;
    mask.iter().map(|index| index.filter(|index| index / len == input).map(|index| index % len)).collect()
}

/// The one input that some indices name, or the first if they name none.
fn only_input(indices: &[Option<u8>], len: u8) -> Option<u8> {
    let mut inputs = indices.iter().flatten().map(|index| index / len);
    let first = inputs.next().unwrap_or(0);
    inputs.all(|input| input == first).then_some(first)
}

/// The inputs with which an instruction that shuffles as `pattern` says would do for `mask`.
fn operands_for(mask: &[Option<u8>], pattern: impl Fn(u8) -> u8) -> Option<[Plan; 2]> {
    let len = mask.len() as u8;
    let does = |inputs: &[u8; 2]| fits(mask, |at| inputs[usize::from(pattern(at) / len)] * len + pattern(at) % len);
    [[0, 0], [0, 1], [1, 0]].into_iter().find(does).map(|inputs| inputs.map(|input| Plan::Input(input.into())))
}

pub fn has_plan(features: Features, ty: VectorType, mask: &[Option<u8>]) -> bool {
    bytes_of(ty) == 16 || plan(features, ty, mask).is_some()
}

/// A plan for a shuffle of two registers, if there is a good one.
pub fn plan(features: Features, ty: VectorType, mask: &[Option<u8>]) -> Option<Plan> {
    let planner = Planner { features, floats: ty.element.is_float(), in_halves: false };
    let bytes = ungrouped(mask, bytes_of(ty) / ty.lanes as u8);
    if bytes.len() == 16 { Some(planner.narrow(&bytes)) } else { planner.wide(&bytes) }
}

#[derive(Clone, Copy)]
struct Planner {
    features: Features,
    /// Whether to keep to the instructions for floats, where there is a choice.
    floats: bool,
    /// Whether the plan is for each half of a wide register.
    in_halves: bool,
}

impl Planner {
    fn has(self, features: Features) -> bool {
        self.features.contains(features)
    }

    fn narrow(self, bytes: &[Option<u8>]) -> Plan {
        match only_input(bytes, 16) {
            Some(0) => self.of_one(bytes),
            Some(_) => Plan::Input(1).then(self.of_one(&from_input(bytes, 1))),
            None => self.of_two(bytes),
        }
    }

    fn of_one(self, bytes: &[Option<u8>]) -> Plan {
        if fits(bytes, |at| at) {
            return FIRST;
        }
        if let Some(broadcast) = self.broadcast(bytes) {
            return broadcast;
        }
        if let Some(dwords) = grouped(bytes, 4) {
            let order = selector(&dwords);
            return if self.floats {
                FIRST.binary(&x86::SHUFPS, order, FIRST)
            } else {
                FIRST.unary(&x86::PSHUFD, order)
            };
        }
        let words = grouped(bytes, 2);
        let shifted = (1..16).find_map(|by| {
            let right = fits(bytes, |at| if at + by < 16 { at + by } else { u8::MAX }).then_some(&x86::PSRLDQ);
            let left = fits(bytes, |at| at.wrapping_sub(by)).then_some(&x86::PSLLDQ);
            Some(FIRST.unary(right.or(left)?, by))
        });
        if let Some(plan) = shifted.or_else(|| self.unpack(bytes)).or_else(|| Self::words_in_halves(words.as_ref()?)) {
            plan
        } else if self.has(Features::SSSE3) {
            Self::look_up(FIRST, bytes)
        } else {
            let by_kind = match words {
                Some(words) => self.words_without_look_up(&words),
                None => self.pack(bytes).unwrap_or_else(|| self.bytes_without_look_up(bytes)),
            };
            cmp::min_by_key(by_kind, Self::by_distances(bytes), Plan::cost)
        }
    }

    /// Shifts the whole register once for each distance that some bytes move, and keeps those.
    fn by_distances(bytes: &[Option<u8>]) -> Plan {
        let distance = |at: usize| bytes[at].map(|index| index as i8 - at as i8);
        let mut distances = Vec::from_iter((0..16).filter_map(distance));
        distances.sort_unstable();
        distances.dedup();
        let moved = |by: i8| {
            let row = if by > 0 { &x86::PSRLDQ } else { &x86::PSLLDQ };
            let shifted = if by == 0 { FIRST } else { FIRST.unary(row, by.unsigned_abs()) };
            let kept = (0..16).map(|at| if distance(at) == Some(by) { 0xff } else { 0 });
            shifted.binary(&x86::PAND, 0, Plan::Constant(kept.collect()))
        };
        distances.into_iter().map(moved).reduce(|all, more| all.binary(&x86::POR, 0, more)).unwrap_or(FIRST)
    }

    fn broadcast(self, bytes: &[Option<u8>]) -> Option<Plan> {
        if !self.has(Features::AVX2) || self.in_halves {
            return None;
        }
        let rows = [(1, &x86::VPBROADCASTB), (2, &x86::VPBROADCASTW), (4, &x86::VPBROADCASTD), (8, &x86::VPBROADCASTQ)];
        rows.into_iter().find(|&(size, _)| fits(bytes, |at| at % size)).map(|(_, row)| FIRST.unary(row, 0))
    }

    /// `pshufb`, which clears the bytes that have no index.
    fn look_up(input: Plan, bytes: &[Option<u8>]) -> Plan {
        input.binary(
            &x86::PSHUFB,
            0,
            Plan::Constant(bytes.iter().map(|index| index.map_or(0x80, |index| index % 16)).collect()),
        )
    }

    /// Words that each stay in their half of the register.
    fn words_in_halves(words: &[Option<u8>]) -> Option<Plan> {
        let half = |plan: Plan, (half, row): (u8, &'static Row)| {
            let words = &words[usize::from(4 * half)..][..4];
            let stays = words.iter().flatten().all(|index| index / 4 == half);
            stays.then(|| if fits(words, |at| 4 * half + at) { plan } else { plan.unary(row, selector(words)) })
        };
        [(0, &x86::PSHUFLW), (1, &x86::PSHUFHW)].into_iter().try_fold(FIRST, half)
    }

    /// Brings each half of the result the half of the input that it needs. If it needs both, that is done twice.
    fn words_without_look_up(self, words: &[Option<u8>]) -> Plan {
        if let (Some(low), Some(high)) = (only_input(&words[..4], 4), only_input(&words[4..], 4)) {
            let local: Mask = words.iter().zip(0..).map(|(&index, at)| Some(index? % 4 + (at & 4))).collect();
            let halves = self.of_one(&ungrouped(&[Some(low), Some(high)], 8));
            return halves.then(Self::words_in_halves(&local).expect("each word is in its half"));
        }
        let from_half = |half| Mask::from_iter(words.iter().map(|index| index.filter(|index| index / 4 == half)));
        let [low, high] = [0, 1].map(|half| self.words_without_look_up(&from_half(half)));
        self.merge(low, high, &ungrouped(&from_half(1), 2))
    }

    /// Doubles each byte into a word, and shuffles words.
    fn bytes_without_look_up(self, bytes: &[Option<u8>]) -> Plan {
        let swapped: Mask = bytes.iter().map(|&index| Some(index? ^ 1)).collect();
        if grouped(&swapped, 2).is_some() {
            let swap = FIRST.unary(&x86::PSLLW_IMM, 8).binary(&x86::POR, 0, FIRST.unary(&x86::PSRLW_IMM, 8));
            return swap.then(self.of_one(&swapped));
        }
        let pick = |words: &[Option<u8>]| {
            let [low, high] = [(0, &x86::PUNPCKLBW), (1, &x86::PUNPCKHBW)].map(|(half, row)| {
                FIRST.binary(row, 0, FIRST).then(self.of_one(&ungrouped(&from_input(words, half), 2)))
            });
            match only_input(words, 8) {
                Some(0) => low,
                Some(_) => high,
                None => self.merge(low, high, &ungrouped(&from_input(words, 1), 2)),
            }
        };
        let [even, odd] = [0, 1].map(|first| Mask::from_iter(bytes.iter().copied().skip(first).step_by(2)));
        if even == odd {
            return pick(&even);
        }
        self.merge(pick(&even), pick(&odd), &Mask::from_iter((0..16).map(|at| (at % 2 == 1).then_some(at))))
    }

    fn of_two(self, bytes: &[Option<u8>]) -> Plan {
        let dwords = grouped(bytes, 4);
        let by_halves = dwords.as_ref().and_then(|dwords| {
            let (low, high) = (only_input(&dwords[..2], 4)?, only_input(&dwords[2..], 4)?);
            Some(Plan::Input(low.into()).binary(&x86::SHUFPS, selector(dwords), Plan::Input(high.into())))
        });
        let lowest_replaced = || {
            if self.has(Features::AVX) {
                return None;
            }
            let [kept, new] = operands_for(dwords.as_ref()?, |at| if at == 0 { 4 } else { at })?;
            Some(kept.binary(&x86::MOVSS_MERGE, 0, new))
        };
        let [first, second] = [0, 1].map(|input| from_input(bytes, input));
        let is_blend = fits(&first, |at| at) && fits(&second, |at| at);
        let merged = || self.merge(self.of_one(&first), Plan::Input(1).then(self.of_one(&second)), &second);
        if is_blend && self.has(Features::SSE4_1) {
            return merged();
        }
        if let Some(plan) = self.unpack(bytes).or(by_halves).or_else(lowest_replaced) {
            return plan;
        }
        if let Some(dwords) = dwords {
            let rotated = if self.floats { None } else { self.rotate(bytes) };
            let others = [rotated, self.has(Features::SSE4_1).then(merged)].into_iter().flatten();
            return others.chain([self.two_rounds(&dwords)]).min_by_key(Plan::cost).expect("there is a plan");
        }
        if let Some(plan) = self.rotate(bytes).or_else(|| self.pack(bytes)) {
            return plan;
        }
        if !is_blend && self.has(Features::SSSE3) {
            return Self::look_up(FIRST, &first).binary(&x86::POR, 0, Self::look_up(Plan::Input(1), &second));
        }
        merged()
    }

    /// Any four lanes of two inputs. One `shufps` brings together those that then have to share a half.
    fn two_rounds(self, dwords: &[Option<u8>]) -> Plan {
        let places =
            |input: u8| Vec::from_iter((0..4).filter(|&at| dwords[at].is_some_and(|index| index / 4 == input)));
        let (first, second) = (places(0), places(1));
        if first.len() <= 2 && second.len() <= 2 {
            let (mut gathered, mut order) = ([None; 4], [None; 4]);
            for (slot, &at) in (0..).zip(&first).chain((2..).zip(&second)) {
                (gathered[usize::from(slot)], order[at]) = (dwords[at], Some(slot));
            }
            return FIRST
                .binary(&x86::SHUFPS, selector(&gathered), Plan::Input(1))
                .then(self.of_one(&ungrouped(&order, 4)));
        }
        let (odd_one, lone) = if first.len() == 1 { (0, first[0]) } else { (1, second[0]) };
        let (own, rest) = (Plan::Input(odd_one), Plan::Input(1 - odd_one));
        let pair = own.binary(&x86::SHUFPS, selector(&[dwords[lone], None, dwords[lone ^ 1], None]), rest.clone());
        let mut order = Mask::from_slice(dwords);
        (order[lone], order[lone ^ 1]) = (Some(0), Some(2));
        let [low, high] = if lone < 2 { [pair, rest] } else { [rest, pair] };
        low.binary(&x86::SHUFPS, selector(&order), high)
    }

    fn unpack(self, bytes: &[Option<u8>]) -> Option<Plan> {
        let [quads, dwords] = match self.floats {
            true => [[&x86::UNPCKLPD, &x86::UNPCKHPD], [&x86::UNPCKLPS, &x86::UNPCKHPS]],
            false => [[&x86::PUNPCKLQDQ, &x86::PUNPCKHQDQ], [&x86::PUNPCKLDQ, &x86::PUNPCKHDQ]],
        };
        let sizes =
            [(8, quads), (4, dwords), (2, [&x86::PUNPCKLWD, &x86::PUNPCKHWD]), (1, [&x86::PUNPCKLBW, &x86::PUNPCKHBW])];
        sizes.into_iter().find_map(|(size, rows)| {
            let (mask, len) = (grouped(bytes, size)?, 16 / size);
            rows.into_iter().zip([0, len / 2]).find_map(|(row, start)| {
                let [first, second] = operands_for(&mask, |at| start + at / 2 + at % 2 * len)?;
                Some(first.binary(row, 0, second))
            })
        })
    }

    /// The end of one input and then the start of the other.
    fn rotate(self, bytes: &[Option<u8>]) -> Option<Plan> {
        let by =
            bytes.iter().zip(0..).find_map(|(&index, at)| Some(index?.wrapping_sub(at) % 16)).filter(|&by| by > 0)?;
        let [low, high] = operands_for(bytes, |at| at + by)?;
        Some(if self.has(Features::SSSE3) {
            high.binary(&x86::PALIGNR, by, low)
        } else {
            low.unary(&x86::PSRLDQ, by).binary(&x86::POR, 0, high.unary(&x86::PSLLDQ, 16 - by))
        })
    }

    /// Every other byte or word, of one input and then of the other.
    fn pack(self, bytes: &[Option<u8>]) -> Option<Plan> {
        let choices = [1, 2].into_iter().flat_map(|size| [[0, 0], [1, 1], [0, 1]].map(|odd| (size, odd)));
        choices.into_iter().find_map(|(size, odd): (u8, [u8; 2])| {
            let inputs = operands_for(&grouped(bytes, size)?, |at| 2 * at + odd[usize::from(at * size / 8)])?;
            let is_unsigned = size == 1 || self.has(Features::SSE4_1);
            let fit = |input: Plan, odd: u8| match (is_unsigned, odd) {
                (true, 0) => {
                    let kept = (0..16).map(|at| if at / size % 2 == 0 { 0xff } else { 0 });
                    input.binary(&x86::PAND, 0, Plan::Constant(kept.collect()))
                }
                (true, _) => input.unary(if size == 1 { &x86::PSRLW_IMM } else { &x86::PSRLD_IMM }, 8 * size),
                (false, 0) => input.unary(&x86::PSLLD_IMM, 16).unary(&x86::PSRAD_IMM, 16),
                (false, _) => input.unary(&x86::PSRAD_IMM, 16),
            };
            let pack = match (size, is_unsigned) {
                (1, _) => &x86::PACKUSWB,
                (_, true) => &x86::PACKUSDW,
                (_, false) => &x86::PACKSSDW,
            };
            Some(match inputs {
                [Plan::Input(0), Plan::Input(0)] if odd[0] == odd[1] => {
                    fit(FIRST, odd[0]).then(FIRST.binary(pack, 0, FIRST))
                }
                [first, second] => fit(first, odd[0]).binary(pack, 0, fit(second, odd[1])),
            })
        })
    }

    /// The bytes of `second` where `chosen` has an index, and those of `first` elsewhere.
    fn merge(self, first: Plan, second: Plan, chosen: &[Option<u8>]) -> Plan {
        let flags = |size: usize| {
            let uniform =
                chosen.chunks(size).all(|group| group.iter().all(|byte| byte.is_some() == group[0].is_some()));
            let flags = chosen.iter().step_by(size).rfold(0u8, |flags, byte| flags << 1 | u8::from(byte.is_some()));
            // Four flags are given twice, in case the plan is for each half of a wide register.
            let flags = if chosen.len() == 4 * size { flags * 0x11 } else { flags };
            (uniform && chosen.len() <= 8 * size && self.has(Features::SSE4_1)).then_some(flags)
        };
        if let Some((row, flags)) =
            [(&x86::BLENDPS, 4), (&x86::PBLENDW, 2)].into_iter().find_map(|(row, size)| Some((row, flags(size)?)))
        {
            return first.binary(row, flags, second);
        }
        let keep = |plan: Plan, wanted: bool| {
            let bytes = chosen.iter().map(|byte| if byte.is_some() == wanted { 0xff } else { 0 });
            plan.binary(&x86::ANDPS, 0, Plan::Constant(bytes.collect()))
        };
        keep(first, false).binary(&x86::ORPS, 0, keep(second, true))
    }

    /// Most instructions on 32 bytes do the same to each half, and few cross between the halves.
    fn wide(self, bytes: &[Option<u8>]) -> Option<Plan> {
        let (has_integers, dwords) = (self.has(Features::AVX2), grouped(bytes, 4));
        if let Some(halves) = grouped(bytes, 16) {
            let order = halves[0].unwrap_or(0) | halves[1].unwrap_or(0) << 4;
            return Some(if fits(&halves, |at| at) {
                FIRST
            } else if let Some([low, high]) = operands_for(&halves, |at| 3 * at) {
                low.binary(&x86::BLENDPS, 0xf0, high)
            } else if has_integers && only_input(&halves, 2) == Some(0) {
                FIRST.unary(&x86::VPERMQ, selector(&ungrouped(&halves, 2)))
            } else {
                FIRST.binary(&x86::VPERM2F128, order, Plan::Input(1))
            });
        }
        if let Some(repeated) = Self::repeated(bytes).filter(|repeated| has_integers || grouped(repeated, 4).is_some())
        {
            return Some(Self { floats: self.floats || !has_integers, in_halves: true, ..self }.narrow(&repeated));
        }
        if only_input(bytes, 32) != Some(0) {
            return self.wide_of_two(bytes);
        }
        if !has_integers {
            None
        } else if let Some(broadcast) = self.broadcast(bytes) {
            Some(broadcast)
        } else if let Some(quads) = grouped(bytes, 8) {
            Some(FIRST.unary(&x86::VPERMQ, selector(&quads)))
        } else if let Some(dwords) = dwords {
            let indices = dwords.iter().flat_map(|index| u32::from(index.unwrap_or(0)).to_le_bytes());
            Some(Plan::Constant(indices.collect()).binary(&x86::VPERMD, 0, FIRST))
        } else {
            let halves = [only_input(&bytes[..16], 16)?, only_input(&bytes[16..], 16)?];
            Some(Self::look_up(self.wide(&ungrouped(&halves.map(Some), 16))?, bytes))
        }
    }

    /// A shuffle of two wide inputs that is not the same in each half.
    fn wide_of_two(self, bytes: &[Option<u8>]) -> Option<Plan> {
        let [first, second] = [0, 1].map(|input| from_input(bytes, input));
        let merged = match (self.wide(&first), self.wide(&second)) {
            (Some(low), Some(high)) => Some(self.merge(low, Plan::Input(1).then(high), &second)),
            _ => None,
        };
        if !self.has(Features::AVX2) {
            return merged;
        }
        // What works on each half apart leaves the second and the third quarter exchanged.
        const EXCHANGED: [u8; 4] = [0, 2, 1, 3];
        let exchanged: Mask =
            EXCHANGED.iter().flat_map(|&quarter| &bytes[8 * usize::from(quarter)..][..8]).copied().collect();
        let mended = Self::repeated(&exchanged).map(|repeated| {
            Self { in_halves: true, ..self }.narrow(&repeated).unary(&x86::VPERMQ, selector(&EXCHANGED.map(Some)))
        });
        let spliced = (1..32).find(|&by| fits(bytes, |at| at + by)).map(|by| {
            let middle = FIRST.binary(&x86::VPERM2F128, 0x21, Plan::Input(1));
            let [low, high] = if by < 16 { [FIRST, middle] } else { [middle, Plan::Input(1)] };
            high.binary(&x86::PALIGNR, by % 16, low)
        });
        [merged, mended, spliced].into_iter().flatten().min_by_key(Plan::cost)
    }

    /// The shuffle of 16 bytes that a wide one does in each half, if there is one.
    fn repeated(bytes: &[Option<u8>]) -> Option<Mask> {
        let local = |half: u8, at: usize| match bytes[16 * usize::from(half) + at] {
            Some(index) => (index / 16 % 2 == half).then_some(Some(index / 32 * 16 + index % 16)),
            None => Some(None),
        };
        let both = |at| match (local(0, at)?, local(1, at)?) {
            (Some(low), Some(high)) if low != high => None,
            (low, high) => Some(low.or(high)),
        };
        (0..16).map(both).collect()
    }
}
