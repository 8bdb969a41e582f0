//! How a vector loop reaches memory, and whether it may do so in its own order.
//!
//! The loop makes each access for all its lanes before it makes the next. Accesses that take turns through an array make
//! one *run*, which is loaded where its first member stands and stored where its last does. A store to one address is
//! made once, after the loop. That is wrong only where it puts two accesses to one byte in another order.

use ir::{Align, InstId, Value};
use smallvec::SmallVec;

use super::Obstacle;
use super::checks::Checks;
use crate::Editor;
use crate::loops::model::{Access, Dependence, Model, Sum};
use crate::memory::{Alias, extent, split_offset};
use crate::vector::stated_align;

const MAX_ACCESSES: usize = 96;
/// The most accesses that take turns in one run.
const MAX_FACTOR: u64 = 8;
/// A load of what a store has only just written, across two of its vectors, has to wait for both. It is as slow as that
/// until this many lanes lie between them.
const STALLING_DISTANCE: i64 = 32;

pub struct Memory {
    /// In the order of the loop.
    pub accesses: Vec<Access>,
    /// For each access, its run.
    pub run_of: Vec<Option<usize>>,
    pub runs: Vec<Run>,
    pub checks: Checks,
    pub most_lanes: u32,
}

/// Accesses of one type whose addresses, over some iterations, lie side by side.
pub struct Run {
    /// Each access, with its place among the `factor` elements of an iteration.
    pub members: SmallVec<[(usize, u32); 2]>,
    pub factor: u32,
    pub is_reversed: bool,
    pub is_masked: bool,
    /// Where an iteration's first element is.
    pub base: Value,
    pub offset: Sum,
    pub align: Align,
}

impl Memory {
    pub fn new(ed: &Editor<'_>, model: &mut Model<'_>, alias: &mut Alias) -> Result<Self, Obstacle> {
        let this = model.this;
        let mut accesses = Vec::new();
        for id in this.insts(ed).filter(|&id| ed.is_simple(id)) {
            if !model.has_closed_form(ed, ed.accessed_pointer(id)) {
                model.assumed_sum(ed, ed.accessed_pointer(id));
            }
            accesses.extend(model.access(ed, id));
            if accesses.len() > MAX_ACCESSES {
                return Err("it is too large");
            }
        }
        let (run_of, runs, checks) = (vec![None; accesses.len()], Vec::new(), Checks::default());
        let mut memory = Self { accesses, run_of, runs, checks, most_lanes: u32::MAX };
        for index in 0..memory.accesses.len() {
            memory.place(ed, model, index)?;
        }
        memory.order(ed, model, alias)?;
        Ok(memory)
    }

    /// How many accesses are made lane by lane.
    pub fn scattered(&self) -> u32 {
        self.accesses
            .iter()
            .zip(&self.run_of)
            .filter(|(access, run)| run.is_none() && access.stride() != Some(0))
            .count() as u32
    }

    /// Finds the run of an access, or sees to it that it can be made without one.
    fn place(&mut self, ed: &Editor<'_>, model: &mut Model<'_>, index: usize) -> Result<(), Obstacle> {
        let access = self.accesses[index];
        if access.is_store && access.address.is_none() {
            return Err("it stores to an address that does not advance evenly");
        }
        let is_sure = model.this.always_runs(ed.block(access.id));
        let is_harmless = is_sure || (!access.is_store && self.is_readable(ed, model, &access));
        let factor = access
            .stride()
            .map(i64::unsigned_abs)
            .filter(|stride| stride % access.size == 0)
            .map(|it| it / access.size);
        self.checks.may_see_poison |= !is_sure;
        match factor {
            _ if self.run_of[index].is_some() => {}
            Some(1) => self.add_run(ed, model, &[(index, 0)], !is_harmless),
            Some(factor @ 2..=MAX_FACTOR) if is_sure => {
                let members = self.neighbours(ed, model, index, factor);
                if !access.is_store || members.iter().map(|member| u64::from(member.1)).eq(0..factor) {
                    self.add_run(ed, model, &members, false);
                }
            }
            _ if is_harmless => {}
            _ => return Err("a conditional access is not to consecutive addresses"),
        }
        Ok(())
    }

    /// Whether the bytes of a conditional load are there in every iteration.
    fn is_readable(&self, ed: &Editor<'_>, model: &mut Model<'_>, load: &Access) -> bool {
        let is_made_anyway = |other: &Access| {
            other.pointer == load.pointer && other.size >= load.size && model.this.always_runs(ed.block(other.id))
        };
        if load.address.is_some() && self.accesses.iter().any(is_made_anyway) {
            return true;
        }
        let Some((base, offset)) = model.split_address(ed, load.pointer) else { return false };
        let (object, start) = split_offset(ed, base);
        // The base may be poison if it is out of bounds, and so may a part of the offset.
        let is_defined = ed.is_never_poison(base) && offset.start().as_constant().is_some() && load.stride().is_some();
        let (Some((bytes, _)), Some(offset)) = (extent(ed, object), offset.offset(start.into())) else { return false };
        is_defined && model.stays_within(ed, &offset, &(0..=i128::from(bytes) - i128::from(load.size)))
    }

    /// The accesses that take turns with this one, by their places.
    fn neighbours(&self, ed: &Editor<'_>, model: &Model<'_>, index: usize, factor: u64) -> SmallVec<[(usize, u32); 4]> {
        let own = &self.accesses[index];
        let elements_away = |other: &Access| {
            let is_alike = other.is_store == own.is_store
                && ed.accessed_type(other.id) == ed.accessed_type(own.id)
                && other.anywhere.object == own.anywhere.object
                && model.this.always_runs(ed.block(other.id));
            let distance = other.address?.minus(&own.address?)?.divided_by(own.size.into())?.as_constant()?;
            (is_alike && distance.unsigned_abs() < factor.into()).then_some(distance)
        };
        let free = (0..self.accesses.len()).filter(|&other| self.run_of[other].is_none());
        let mut near: SmallVec<[_; 4]> =
            free.filter_map(|other| Some((elements_away(&self.accesses[other])?, other))).collect();
        near.sort_unstable();
        let lowest = near[0].0;
        near.retain(|&mut (distance, _)| distance - lowest < factor.into());
        near.iter().map(|&(distance, other)| (other, (distance - lowest) as u32)).collect()
    }

    /// `members` are in the order of their places.
    fn add_run(&mut self, ed: &Editor<'_>, model: &mut Model<'_>, members: &[(usize, u32)], is_masked: bool) {
        let lowest = self.accesses[members[0].0];
        let (Some(stride), Some((base, offset))) = (lowest.stride(), model.split_address(ed, lowest.pointer)) else {
            return;
        };
        let (factor, is_reversed) = ((stride.unsigned_abs() / lowest.size) as u32, stride < 0);
        let gap = factor - 1 - members[members.len() - 1].1;
        // The gap lies towards the iterations that are still to come.
        let shift = if is_reversed { gap } else { 0 };
        let Some(offset) = offset.offset(-i128::from(u64::from(shift) * lowest.size)) else { return };
        let align = if model.this.always_runs(ed.block(lowest.id)) { stated_align(ed, lowest.id) } else { Align::ONE };
        self.checks.reaches_next_iteration |= gap > 0;
        for &(member, _) in members {
            self.run_of[member] = Some(self.runs.len());
        }
        let members = members.iter().map(|&(member, place)| (member, place + shift)).collect();
        let align = align.at_offset(lowest.size);
        self.runs.push(Run { members, factor, is_reversed, is_masked, base, offset, align });
    }

    /// When the vector loop makes an access, as the index of the one that stands there.
    pub fn turn(&self, index: usize) -> usize {
        let access = &self.accesses[index];
        let members = self.run_of[index].iter().flat_map(|&run| &self.runs[run].members).map(|member| member.0);
        match access.is_store {
            true if access.stride() == Some(0) => self.accesses.len() + index,
            true => members.max().unwrap_or(index),
            false => members.min().unwrap_or(index),
        }
    }

    fn order(&mut self, ed: &Editor<'_>, model: &mut Model<'_>, alias: &mut Alias) -> Result<(), Obstacle> {
        let mut order: Vec<_> = (0..self.accesses.len()).map(|index| (self.turn(index), index)).collect();
        order.sort_unstable();
        for (position, &(turn, first)) in order.iter().enumerate() {
            for &(_, second) in order[position..].iter().filter(|other| other.0 != turn) {
                let (ahead, behind) = (self.accesses[first], self.accesses[second]);
                // Stores that are made after the loop keep their order.
                if turn >= self.accesses.len() {
                    continue;
                }
                // `ahead` now overtakes `behind` of so many iterations earlier, and of any more.
                let least_lag = i64::from(first < second);
                match model.dependence(ed, alias, &ahead, &behind) {
                    Dependence::None => {}
                    Dependence::Unknown => return Err("it cannot be told whether two of its accesses overlap"),
                    Dependence::Distance(distance) if let Some(stride) = ahead.stride() => {
                        let pair = Pair { stride, least_lag, sizes: [ahead.size, behind.size] };
                        match distance.as_constant() {
                            Some(distance) => self.limit_lanes(pair, distance, ahead.is_store && !behind.is_store)?,
                            None => self.checks.keep_apart(pair, distance)?,
                        }
                    }
                    // With a stride that is not known, an address may be the same in every iteration.
                    Dependence::Distance(distance) if distance == Sum::default() && least_lag == 1 => {
                        self.checks.keep_moving(&ahead, ahead.size.max(behind.size))?;
                    }
                    _ => self.checks.keep_disjoint(ed, model, [&ahead, &behind])?,
                }
            }
        }
        Ok(())
    }

    fn limit_lanes(&mut self, pair: Pair, distance: i128, may_forward: bool) -> Result<(), Obstacle> {
        let meets = |lag: i64| pair.overlaps(lag, lag).contains(&distance);
        if let Some(lag) = (pair.least_lag..super::MAX_LANES.into()).find(|&lag| meets(lag)) {
            self.most_lanes = self.most_lanes.min(lag as u32);
        }
        if let Some(lead) = (1..STALLING_DISTANCE).find(|&lead| may_forward && pair.stride != 0 && meets(-lead)) {
            self.most_lanes = self.most_lanes.min(1 << lead.trailing_zeros());
        }
        if self.most_lanes < 2 { Err("an iteration reads or writes what one just before it does") } else { Ok(()) }
    }

    pub fn index_of(&self, id: InstId) -> usize {
        self.accesses.iter().position(|access| access.id == id).expect("each access is listed")
    }
}

/// Two accesses that advance together, of which the vector loop makes the first first.
#[derive(Clone, Copy)]
pub struct Pair {
    pub stride: i64,
    /// The original loop makes the second first if its iteration is at least this much earlier.
    pub least_lag: i64,
    pub sizes: [u64; 2],
}

impl Pair {
    /// The distances from the first to the second at which they may overlap, if the second's iteration is earlier by a
    /// number between these two.
    pub fn overlaps(self, least_lag: i64, most_lag: i64) -> std::ops::Range<i128> {
        let [near, far] = [least_lag, most_lag].map(|lag| i128::from(self.stride) * i128::from(lag));
        near.min(far) - i128::from(self.sizes[1]) + 1..near.max(far) + i128::from(self.sizes[0])
    }
}
