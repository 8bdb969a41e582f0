//! Merges registers that a copy joins, the most frequent copies first, wherever they are never live at once.
//!
//! Afterwards each bundle goes by the name of one of its registers, and has the segments of all.

use ir::{Id, IdVec};

use super::line::Line;
use super::liveness::Liveness;
use crate::mir::{Mir, Overlap, Reg};
use crate::segments::{Segment, merge};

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
            if matches!(inst.overlap, Overlap::Any | Overlap::None) || !def.is_virtual() || !first.is_virtual() {
                continue;
            }
            // Within a block, an instruction that works in place is as good as a copy. Further afield it is only a hint,
            // lest a long and seldom used value drag a busy one into memory.
            let block = line.block(line.block_at(point)).points;
            let is_local = |reg: Reg| {
                reg.is_virtual()
                    && matches!(liveness.segments[reg][..], [only] if only.start > block.start && only.end < block.end)
            };
            let dies = |reg: Reg| is_local(reg) && liveness.segments[reg][0].end == point + 1;
            match inst.overlap {
                Overlap::Copy => self.copies.push((line.frequency_at(point), def, first)),
                Overlap::First if is_local(def) && dies(first) => self.copies.push((0.0, def, first)),
                Overlap::Either if is_local(def) && dies(first) && !dies(second) => self.copies.push((0.0, def, first)),
                _ => {}
            }
        }
        self.copies.sort_by(|a, b| b.0.total_cmp(&a.0));
        for number in 0..self.copies.len() {
            let (_, to, from) = self.copies[number];
            let (to, from) = (self.find(to), self.find(from));
            let (small, large) =
                if liveness.segments[to].len() <= liveness.segments[from].len() { (to, from) } else { (from, to) };
            let Ok([few, many]) = liveness.segments.get_disjoint_mut([small.index(), large.index()]) else { continue };
            if merge(many, few, &mut self.merged) {
                few.clear();
                self.parents[small] = large;
                mir.regs[large].class.bytes = mir.regs[large].class.bytes.max(mir.regs[small].class.bytes);
            }
        }
        for inst in &mut mir.insts {
            inst.rename(|reg| self.find(reg));
        }
    }

    #[inline]
    pub fn find(&mut self, mut reg: Reg) -> Reg {
        while self.parents[reg] != reg {
            self.parents[reg] = self.parents[self.parents[reg]];
            reg = self.parents[reg];
        }
        reg
    }
}
