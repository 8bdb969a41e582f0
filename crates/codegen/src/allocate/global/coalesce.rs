//! Merges registers that a copy joins, the most frequent copies first, wherever they are never live at once.
//!
//! Afterwards each bundle goes by the name of one of its registers, and has the segments of all.

use ir::IdVec;
use smallvec::SmallVec;

use super::line::{Line, Segment, extend};
use super::liveness::Liveness;
use crate::mir::{Mir, Overlap, Reg};

/// A bundle stops growing at this many segments, which bounds the time of a merge.
const MOST_SEGMENTS: usize = 1500;

#[derive(Default)]
pub struct Coalescer {
    parents: IdVec<Reg, Reg>,
    copies: Vec<(f32, Reg, Reg)>,
    merged: Vec<Segment>,
}

impl Coalescer {
    pub fn run<Op>(&mut self, mir: &mut Mir<Op>, line: &Line, liveness: &mut Liveness) {
        self.parents.clear();
        self.parents.extend(mir.regs.ids());
        self.copies.clear();
        for (index, point) in line.insts() {
            let inst = &mir.insts[index];
            let (def, [first, second, ..]) = (inst.def, inst.uses);
            // Within a block, an instruction that works in place is as good as a copy. Further afield it is only a hint,
            // lest a long and seldom used value drag a busy one into memory.
            let block = line.block(line.block_at(point)).points;
            let is_local = |reg: Reg| reg.is_virtual() && matches!(liveness.segments[reg][..], [only] if only.start > block.start && only.end < block.end);
            let dies = |reg: Reg| is_local(reg) && liveness.segments[reg][0].end == point + 1;
            match inst.overlap {
                Overlap::Copy if def.is_virtual() && first.is_virtual() => self.copies.push((line.frequency_at(point), def, first)),
                Overlap::First if is_local(def) && dies(first) => self.copies.push((0.0, def, first)),
                Overlap::Either if is_local(def) && dies(first) && !dies(second) => self.copies.push((0.0, def, first)),
                _ => {}
            }
        }
        self.copies.sort_by(|a, b| b.0.total_cmp(&a.0));
        for number in 0..self.copies.len() {
            let (_, to, from) = self.copies[number];
            let (to, from) = (self.find(to), self.find(from));
            let (small, large) = if liveness.segments[to].len() <= liveness.segments[from].len() { (to, from) } else { (from, to) };
            if to != from && self.merge(&mut liveness.segments, small, large) {
                self.parents[small] = large;
                mir.regs[large].class.bytes = mir.regs[large].class.bytes.max(mir.regs[small].class.bytes);
            }
        }
        for inst in &mut mir.insts {
            (inst.def, inst.uses) = (self.find(inst.def), inst.uses.map(|reg| self.find(reg)));
        }
    }

    #[inline]
    fn find(&mut self, mut reg: Reg) -> Reg {
        while self.parents[reg] != reg {
            self.parents[reg] = self.parents[self.parents[reg]];
            reg = self.parents[reg];
        }
        reg
    }

    fn merge(&mut self, segments: &mut IdVec<Reg, SmallVec<[Segment; 2]>>, small: Reg, large: Reg) -> bool {
        let (few, many) = (&segments[small], &segments[large]);
        let after = |point: u32| many.partition_point(|other| other.end <= point);
        let overlaps = |segment: &Segment| many.get(after(segment.start)).is_some_and(|other| other.start < segment.end);
        let (Some(first), Some(last)) = (few.first(), few.last()) else { return false };
        if few.len() + many.len() > MOST_SEGMENTS || few.iter().any(overlaps) {
            return false;
        }
        // Only the stretch of the longer list that the shorter one reaches into is rewritten.
        let stretch = after(first.start).saturating_sub(1)..(after(last.end) + 1).min(many.len());
        let mut others = many[stretch.clone()].iter().peekable();
        self.merged.clear();
        for &segment in few {
            while let Some(&other) = others.next_if(|other| other.start < segment.start) {
                extend(&mut self.merged, other);
            }
            extend(&mut self.merged, segment);
        }
        others.for_each(|&other| extend(&mut self.merged, other));
        segments[large].drain(stretch.clone());
        segments[large].insert_from_slice(stretch.start, &self.merged);
        segments[small].clear();
        true
    }
}
