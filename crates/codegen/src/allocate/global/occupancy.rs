//! Which registers are taken at each point, and by which piece.
//!
//! A set of registers for each point answers for all of them at once. A summary for each chunk of points makes that quick
//! over a long way.

use ir::IdVec;

use super::line::Line;
use crate::mir::{Mir, Reg, RegSet, span};
use crate::segments::Segment;

const CHUNK: usize = 32;

#[derive(Default)]
pub struct Occupancy {
    /// What instructions take by name or overwrite.
    fixed: Layer,
    /// That, and what pieces hold.
    taken: Layer,
    /// What instructions truncate. It is empty if none does.
    truncated: Layer,
    /// For each register and point, the piece that holds it and where its segment ends. Only valid where one does.
    holders: IdVec<Reg, Vec<(u32, u32)>>,
}

#[derive(Default)]
struct Layer {
    points: Vec<u64>,
    chunks: Vec<u64>,
}

#[inline(always)]
fn union(sets: &[u64]) -> u64 {
    sets.iter().fold(0, |all, set| all | set)
}

impl Layer {
    fn summarise(&mut self) {
        self.chunks.clear();
        self.chunks.extend(self.points.chunks(CHUNK).map(union));
    }

    #[inline]
    fn over(&self, segment: Segment) -> RegSet {
        let (start, end) = (segment.start as usize, segment.end as usize);
        let (first, last) = (start.div_ceil(CHUNK), end / CHUNK);
        RegSet(if first >= last {
            union(&self.points[start..end])
        } else {
            union(&self.points[start..first * CHUNK])
                | union(&self.chunks[first..last])
                | union(&self.points[last * CHUNK..end])
        })
    }
}

/// The registers that one value cannot have.
#[derive(Clone, Copy)]
pub struct Obstacles<'a> {
    occupancy: &'a Occupancy,
    minds_truncation: bool,
}

impl Obstacles<'_> {
    /// Those that are not free somewhere in a segment.
    #[inline]
    pub fn taken(self, segment: Segment) -> RegSet {
        self.occupancy.taken.over(segment) | self.truncated(segment)
    }

    /// Those among them that no eviction would free.
    #[inline]
    pub fn fixed(self, segment: Segment) -> RegSet {
        self.occupancy.fixed.over(segment) | self.truncated(segment)
    }

    #[inline]
    fn truncated(self, segment: Segment) -> RegSet {
        if self.minds_truncation { self.occupancy.truncated.over(segment) } else { RegSet::EMPTY }
    }
}

fn chunks_of(segment: Segment) -> std::ops::Range<usize> {
    segment.start as usize / CHUNK..(segment.end as usize).div_ceil(CHUNK)
}

impl Occupancy {
    pub fn start<Op>(&mut self, mir: &Mir<Op>, line: &Line) {
        let points = &mut self.fixed.points;
        points.clear();
        points.resize(line.points().next_multiple_of(CHUNK), 0);
        for (block, &label) in line.blocks.iter().zip(&mir.order) {
            let (start, steps) = points[span(&(block.points.start..block.points.end))].split_at_mut(2);
            let mut live = RegSet::EMPTY;
            for (inst, step) in mir.insts_of(label).iter().zip(steps.as_chunks_mut().0).rev() {
                let written = mir.written_by(inst);
                let before = (live - written) | mir.implicit(inst).reads.with(inst.uses[0]);
                (*step, live) = ([before.0, (live | written).0], before);
            }
            start.fill(live.0);
        }
        self.fixed.summarise();
        self.taken.points.clone_from(&self.fixed.points);
        self.taken.chunks.clone_from(&self.fixed.chunks);

        self.truncated.points.clear();
        if mir.implicits.iter().any(|implicit| !implicit.truncates.is_empty()) {
            self.truncated.points.resize(self.fixed.points.len(), 0);
            for (index, point) in line.insts() {
                self.truncated.points[point as usize + 1] = mir.implicit(&mir.insts[index]).truncates.0;
            }
            self.truncated.summarise();
        }
    }

    /// What stands in the way of a value, which may be [wide](Mir::is_wide).
    #[inline]
    pub fn obstacles(&self, is_wide: bool) -> Obstacles<'_> {
        Obstacles { occupancy: self, minds_truncation: is_wide && !self.truncated.points.is_empty() }
    }

    #[inline]
    pub fn take(&mut self, reg: Reg, segment: Segment, piece: u32) {
        let (bit, points) = (RegSet::EMPTY.with(reg).0, span(&(segment.start..segment.end)));
        for set in &mut self.taken.points[points.clone()] {
            *set |= bit;
        }
        for set in &mut self.taken.chunks[chunks_of(segment)] {
            *set |= bit;
        }
        let holders = self.holders.grow_to(reg);
        if holders.len() < self.taken.points.len() {
            holders.resize(self.taken.points.len(), (0, 0));
        }
        holders[points].fill((piece, segment.end));
    }

    pub fn release(&mut self, reg: Reg, segment: Segment) {
        let bit = RegSet::EMPTY.with(reg).0;
        for set in &mut self.taken.points[span(&(segment.start..segment.end))] {
            *set &= !bit;
        }
        for chunk in chunks_of(segment) {
            self.taken.chunks[chunk] = union(&self.taken.points[chunk * CHUNK..][..CHUNK]);
        }
    }

    /// The pieces that hold a register within a segment, where no instruction needs it. One may come up several times.
    #[inline]
    pub fn holders(&self, reg: Reg, segment: Segment) -> impl Iterator<Item = u32> {
        let (bit, mut point) = (RegSet::EMPTY.with(reg).0, segment.start as usize);
        std::iter::from_fn(move || {
            while point < segment.end as usize {
                if self.taken.chunks[point / CHUNK] & bit == 0 {
                    point = (point + 1).next_multiple_of(CHUNK);
                } else if self.taken.points[point] & bit == 0 {
                    point += 1;
                } else {
                    let (piece, end) = self.holders[reg][point];
                    point = end as usize;
                    return Some(piece);
                }
            }
            None
        })
    }
}
