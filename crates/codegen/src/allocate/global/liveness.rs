//! Where each virtual register is named, and where it is live.
//!
//! Liveness is found for one register at a time, by walking back from its uses. That costs as much as there is of it,
//! which for most registers is part of one block.

use ir::{Id, IdVec};
use smallvec::SmallVec;

use super::line::Line;
use crate::mir::{Inst, Mir, Overlap, Reg};
use crate::segments::{Segment, Segments, extend};

/// How many blocks the walks may visit for each point of the function, and on top of that.
const VISITS_PER_POINT: usize = 24;
const FREE_VISITS: usize = 200_000;
/// How many values may be live at the average point, and the same allowance. Later steps take time for each.
const LIVE_PER_POINT: usize = 96;
const FREE_LIVE: usize = 2_000_000;

/// To scan this many blocks for each that is touched is quicker than to sort those.
const SCAN_PER_BLOCK: usize = 8;

/// One instruction's dealings with one register.
#[derive(Clone, Copy, Default)]
pub struct Mention {
    /// The points at which the value has to be in place. It starts at an odd point if the instruction only writes it.
    pub points: Segment,
    pub defines: bool,
    pub is_narrow: bool,
}

impl Mention {
    #[inline]
    pub fn reads(self) -> bool {
        self.points.start.is_multiple_of(2)
    }
}

#[derive(Default)]
pub struct Mentions {
    found: Vec<(Reg, Mention)>,
    sorted: Vec<Mention>,
    /// Where each register's mentions end.
    ends: Vec<u32>,
}

/// Whether an instruction copies a register to itself, as it does once both sides are in one bundle.
#[inline]
pub fn is_identity<Op>(inst: &Inst<Op>) -> bool {
    inst.overlap == Overlap::Copy && inst.def == inst.uses[0]
}

impl Mentions {
    pub fn collect<Op>(&mut self, mir: &Mir<Op>, line: &Line) {
        self.found.clear();
        for (block, &label) in line.blocks.iter().zip(&mir.order) {
            let mut point = block.points.start;
            for inst in mir.insts_of(label) {
                point += 2;
                self.note(inst, point);
            }
        }
        self.ends.clear();
        self.ends.resize(mir.regs.len(), 0);
        for (reg, _) in &self.found {
            self.ends[reg.index()] += 1;
        }
        let mut total = 0;
        for end in &mut self.ends {
            total += std::mem::replace(end, total);
        }
        self.sorted.resize(self.found.len(), Mention::default());
        for &(reg, mention) in &self.found {
            self.sorted[self.ends[reg.index()] as usize] = mention;
            self.ends[reg.index()] += 1;
        }
    }

    #[inline(always)]
    fn note<Op>(&mut self, inst: &Inst<Op>, point: u32) {
        if is_identity(inst) {
            return;
        }
        let first = self.found.len();
        for operand in 0..inst.uses.len() {
            if inst.uses[operand].is_virtual() {
                let points = Segment { start: point, end: point + 1 + u32::from(inst.reads_late(operand)) };
                self.note_one(first, inst, inst.uses[operand], points, false);
            }
        }
        for def in [inst.def, inst.second_def] {
            if def.is_virtual() {
                self.note_one(first, inst, def, Segment { start: point + 1, end: point + 2 }, true);
            }
        }
    }

    /// The mentions from `first` on are of the same instruction.
    #[inline(always)]
    fn note_one<Op>(&mut self, first: usize, inst: &Inst<Op>, reg: Reg, points: Segment, defines: bool) {
        match self.found[first..].iter_mut().find(|found| found.0 == reg) {
            Some((_, known)) => (known.points.end, known.defines) = (known.points.end.max(points.end), defines),
            None => self.found.push((reg, Mention { points, defines, is_narrow: inst.narrows(reg) })),
        }
    }

    /// In order.
    #[inline]
    pub fn of(&self, reg: Reg) -> &[Mention] {
        &self.sorted[self.ends[reg.index() - 1] as usize..self.ends[reg.index()] as usize]
    }

    pub fn regs(&self) -> impl Iterator<Item = Reg> + use<> {
        (Reg::FIRST_VIRTUAL..self.ends.len()).map(Reg::new)
    }
}

/// The last register that was found to be live into a block, live out of it, and set in it.
#[derive(Clone, Copy, Default)]
struct Marks {
    live_in: Reg,
    live_out: Reg,
    defined: Reg,
}

#[derive(Default)]
pub struct Liveness {
    pub segments: IdVec<Reg, Segments>,
    marks: Vec<Marks>,
    /// The blocks in which the present register is live or named, some more than once.
    touched: Vec<u32>,
    stack: Vec<u32>,
    joined: Vec<Segment>,
}

impl Liveness {
    /// Fails if there is too much of it.
    pub fn compute(&mut self, line: &Line, mentions: &Mentions) -> bool {
        self.segments.reset(Reg::FIRST_VIRTUAL, SmallVec::new());
        self.marks.clear();
        self.marks.resize(line.blocks.len(), Marks::default());
        let (mut visits, budget) = (0, FREE_VISITS + VISITS_PER_POINT * line.points());
        let (mut length, most_length) = (0, FREE_LIVE + LIVE_PER_POINT * line.points());
        for reg in mentions.regs() {
            let segments: Segments = match *mentions.of(reg) {
                [] => SmallVec::new(),
                [first, ref rest @ ..]
                    if let last = rest.last().unwrap_or(&first)
                        && !first.reads()
                        && last.points.end <= line.block(line.block_at(first.points.start)).points.end =>
                {
                    SmallVec::from_buf_and_len([Segment { end: last.points.end, ..first.points }; 2], 1)
                }
                ref all => {
                    visits += self.walk(line, reg, all);
                    self.join(line, reg, all)
                }
            };
            length += segments.iter().map(|segment| (segment.end - segment.start) as usize).sum::<usize>();
            self.segments.push(segments);
            if visits > budget || length > most_length {
                return false;
            }
        }
        true
    }

    /// Marks the blocks at whose borders a register is live, and says how many edges that took.
    fn walk(&mut self, line: &Line, reg: Reg, mentions: &[Mention]) -> usize {
        self.touched.clear();
        for mention in mentions {
            let block = line.block_at(mention.points.start);
            let marks = &mut self.marks[block as usize];
            if self.touched.last() != Some(&block) {
                self.touched.push(block);
                if mention.reads() {
                    marks.live_in = reg;
                    self.stack.push(block);
                }
            }
            if mention.defines {
                marks.defined = reg;
            }
        }
        let mut visits = 0;
        while let Some(block) = self.stack.pop() {
            for edge in line.edges_in(block) {
                visits += 1;
                let marks = &mut self.marks[edge.from as usize];
                marks.live_out = reg;
                if marks.defined != reg && marks.live_in != reg {
                    marks.live_in = reg;
                    self.touched.push(edge.from);
                    self.stack.push(edge.from);
                }
            }
        }
        visits
    }

    fn join(&mut self, line: &Line, reg: Reg, mut mentions: &[Mention]) -> Segments {
        let (low, high) =
            self.touched.iter().fold((u32::MAX, 0), |(low, high), &block| (low.min(block), high.max(block)));
        if (high - low) as usize <= SCAN_PER_BLOCK * self.touched.len() {
            let is_touched = |marks: Marks| marks.live_in == reg || marks.defined == reg;
            self.touched.clear();
            self.touched.extend((low..=high).filter(|&block| is_touched(self.marks[block as usize])));
        } else {
            self.touched.sort_unstable();
        }
        self.joined.clear();
        for &block in &self.touched {
            let points = line.block(block).points;
            let mut current = Segment { start: points.start, end: points.start };
            while let [mention, rest @ ..] = mentions
                && mention.points.start < points.end
            {
                if !mention.reads() {
                    extend(&mut self.joined, std::mem::replace(&mut current, mention.points));
                }
                (current.end, mentions) = (mention.points.end, rest);
            }
            if self.marks[block as usize].live_out == reg {
                current.end = points.end;
            }
            extend(&mut self.joined, current);
        }
        SmallVec::from_slice(&self.joined)
    }
}
