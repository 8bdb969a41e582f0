//! Where to cut a piece that no one register can hold throughout.
//!
//! To find a region for a register, two probabilities are estimated at the start of each block: that the value *is there*,
//! because it was named since the register was last wanted for something else, and that it *is needed* before that happens
//! again. Keeping it in the register at that point costs a load when it is not there. Leaving it in memory costs one when
//! it is needed. So it is kept where the two add up to more than one, and the loads land on the rarer edges.

use smallvec::SmallVec;

use super::line::Line;
use super::liveness::Mention;
use super::occupancy::Obstacles;
use crate::mir::{Reg, RegSet};
use crate::segments::{Segment, extend};

/// This many neighbouring registers are weighed at once. A larger bank takes several rounds.
const LANES: usize = 16;
type Lanes = [f32; LANES];

/// Going round twice lets what happens in a loop reach its start.
const SWEEPS: usize = 2;
/// Where the choice is a toss-up, memory wins: it leaves the register to others.
const MARGIN: f32 = 0.05;
/// A loop gets a piece of its own if the value is used on this share of its rounds.
const LOOP_USE: f32 = 0.2;

/// How far back from a use it is looked whether a register is taken, before the whole piece is surveyed.
const MOST_BLOCKS_BACK: usize = 24;

/// What a piece does in one block.
#[derive(Clone)]
struct Visit {
    block: u32,
    /// From the start of the block to the first mention, and from the last to its end. Both are the whole block if it has
    /// no mention. One is empty if the piece does not cover it.
    head: Segment,
    tail: Segment,
    /// The registers that are not free in them.
    head_taken: RegSet,
    tail_taken: RegSet,
    is_named: bool,
    /// The probability that the value is there at the start, and at the end.
    there: Lanes,
    there_after: Lanes,
    /// The probability at the start that it is needed.
    needed: f32,
    kept: bool,
}

#[derive(Default)]
pub struct Splitter {
    /// The result of [`Self::cut`].
    pub segments: Vec<Segment>,
    pub mentions: Vec<Mention>,
    visits: Vec<Visit>,
    /// The stretches between two mentions in a block, with the registers that are not free there.
    gaps: Vec<(Segment, RegSet)>,
    /// Each block's number among the visits, which is stale unless that visit is of the block.
    numbers: Vec<u32>,
}

/// The number of the first register that is weighed along with this one, and this one's lane.
fn round_and_lane(reg: Reg) -> (u32, usize) {
    let lane = usize::from(reg.number()) % LANES;
    (u32::from(reg.number()) - lane as u32, lane)
}

/// 1 for each register from `first` on that is free, and 0 for the others.
#[inline]
fn free_lanes(taken: RegSet, first: u32) -> Lanes {
    static BY_BYTE: [[f32; 8]; 256] = {
        let (mut table, mut bit) = ([[0.0; 8]; 256], 0);
        while bit < 8 * table.len() {
            table[bit / 8][bit % 8] = if (bit / 8) & 1 << (bit % 8) == 0 { 1.0 } else { 0.0 };
            bit += 1;
        }
        table
    };
    let bytes = (taken.0 >> first).to_le_bytes();
    std::array::from_fn(|lane| BY_BYTE[usize::from(bytes[lane / 8])][lane % 8])
}

#[inline]
fn add_scaled(sum: &mut Lanes, lanes: &Lanes, factor: f32) {
    for (sum, lane) in sum.iter_mut().zip(lanes) {
        *sum += lane * factor;
    }
}

/// Whether some candidate may leave no more than `most_loads`. None does that is taken on the likeliest way to a frequent use,
/// which a short walk back from each use shows for most pieces.
fn may_save_enough(
    line: &Line,
    obstacles: Obstacles,
    mut candidates: RegSet,
    mentions: &[Mention],
    most_loads: f32,
) -> bool {
    for (number, mention) in mentions.iter().enumerate().filter(|(_, mention)| mention.reads()) {
        let (mut block, mut end, mut earlier) = (line.block_at(mention.points.start), mention.points.end, number);
        let mut frequency = line.block(block).frequency;
        for _ in 0..MOST_BLOCKS_BACK {
            if frequency <= most_loads {
                break;
            }
            let start = line.block(block).points.start;
            let named = mentions[..earlier].last().map(|mention| mention.points.start).filter(|&point| point >= start);
            candidates = candidates - obstacles.taken(Segment { start: named.unwrap_or(start), end });
            if candidates.is_empty() {
                return false;
            }
            let forward = line.edges_in(block).iter().take(MOST_BLOCKS_BACK).filter(|edge| edge.from < block);
            let (None, Some(edge)) = (named, forward.max_by(|a, b| a.share.total_cmp(&b.share))) else { break };
            (block, end, frequency) = (edge.from, line.block(edge.from).points.end, frequency * edge.share);
            earlier = mentions[..earlier].partition_point(|mention| mention.points.start < end);
        }
    }
    !candidates.is_empty()
}

impl Splitter {
    /// Takes what of a piece is inside `region`, or what is outside. No border of it may run through a mention.
    pub fn cut(&mut self, segments: &[Segment], mentions: &[Mention], region: &[Segment], inside: bool) {
        self.segments.clear();
        self.mentions.clear();
        let mut keep = |part: Segment| {
            let from = segments.partition_point(|segment| segment.end <= part.start);
            for segment in segments[from..].iter().take_while(|segment| segment.start < part.end) {
                let mut kept = segment.within(part);
                let named = &mentions[mentions.partition_point(|mention| mention.points.start < kept.start)..];
                // A register can only be filled between instructions, unless the instruction itself does it.
                if named.first().is_none_or(|mention| mention.points.start != kept.start) {
                    kept.start = kept.start.next_multiple_of(2);
                }
                self.mentions.extend(named.iter().take_while(|mention| mention.points.start < kept.end));
                extend(&mut self.segments, kept);
            }
        };
        let mut start = 0;
        for &part in region {
            keep(if inside { part } else { Segment { start, end: part.start } });
            start = part.end;
        }
        if !inside {
            keep(Segment { start, end: u32::MAX });
        }
    }

    /// The outermost of the loops that use a piece themselves, and hold only part of it.
    pub fn loops(&self, line: &Line, segments: &[Segment], mentions: &[Mention]) -> SmallVec<[Segment; 4]> {
        let whole = Segment { start: segments[0].start, end: segments[segments.len() - 1].end };
        let mut loops = SmallVec::<[Segment; 4]>::new();
        for mention in mentions {
            let block = line.block(line.block_at(mention.points.start));
            let Some((header, last)) = block.innermost.map(|(first, last)| (line.block(first), line.block(last)))
            else {
                continue;
            };
            let points = Segment { start: header.points.start, end: last.points.end };
            let is_known = loops.last().is_some_and(|known| known.covers(points));
            if !is_known && !points.covers(whole) && block.frequency >= header.frequency * LOOP_USE {
                loops.truncate(loops.partition_point(|known| known.start < points.start));
                loops.push(points);
            }
        }
        loops
    }

    /// The register that saves the most loads, and where to keep the value in it.
    pub fn region(
        &mut self,
        line: &Line,
        obstacles: Obstacles,
        candidates: RegSet,
        segments: &[Segment],
        mentions: &[Mention],
        most_loads: f32,
    ) -> Option<(Reg, Vec<Segment>)> {
        if most_loads.is_finite() && !may_save_enough(line, obstacles, candidates, mentions, most_loads) {
            return None;
        }
        self.survey(line, obstacles, segments, mentions);
        let (reg, saved) = self.best_register(line, candidates)?;
        let reads = mentions.iter().filter(|mention| mention.reads());
        let loads: f32 = reads.map(|mention| line.frequency_at(mention.points.start)).sum();
        if saved <= loads * MARGIN || loads - saved > most_loads {
            return None;
        }

        self.decide(line, reg);
        let mut parts: Vec<_> =
            self.gaps.iter().filter(|(_, taken)| !taken.contains(reg)).map(|&(gap, _)| gap).collect();
        for visit in &self.visits {
            let is_kept_after =
                || line.edges_out(visit.block).any(|(_, edge)| self.visit(edge.to).is_some_and(|next| next.kept));
            if visit.kept {
                parts.push(visit.head);
            }
            if visit.is_named && !visit.tail_taken.contains(reg) && is_kept_after() {
                parts.push(visit.tail);
            }
        }
        parts.sort_by_key(|part| part.start);
        let mut region = Vec::new();
        for part in parts {
            extend(&mut region, part);
        }
        (!region.is_empty()).then_some((reg, region))
    }

    /// The first candidate that saves the most loads, and how many. The visits are left weighed for its round.
    fn best_register(&mut self, line: &Line, candidates: RegSet) -> Option<(Reg, f32)> {
        let (mut best, mut weighed) = (None, None);
        for reg in candidates.iter() {
            let (first, lane) = round_and_lane(reg);
            let saved = match weighed {
                Some((round, saved)) if round == first => saved,
                _ => weighed.insert((first, self.saved_loads(line, first))).1,
            };
            if best.is_none_or(|(_, most)| saved[lane] > most) {
                best = Some((reg, saved[lane]));
            }
        }
        let first = round_and_lane(best?.0).0;
        if weighed?.0 != first {
            self.find_where_there(line, first);
        }
        best
    }

    /// How many loads each register from `first` on would save.
    fn saved_loads(&mut self, line: &Line, first: u32) -> Lanes {
        self.find_where_there(line, first);
        let mut saved = [0.0; LANES];
        for visit in self.visits.iter().filter(|visit| visit.is_named) {
            add_scaled(&mut saved, &visit.there, line.block(visit.block).frequency);
        }
        for &(gap, taken) in &self.gaps {
            add_scaled(&mut saved, &free_lanes(taken, first), line.frequency_at(gap.start));
        }
        saved
    }

    #[inline]
    fn visit(&self, block: u32) -> Option<&Visit> {
        self.visits.get(self.numbers[block as usize] as usize).filter(|visit| visit.block == block)
    }

    fn survey(&mut self, line: &Line, obstacles: Obstacles, segments: &[Segment], mut mentions: &[Mention]) {
        self.visits.clear();
        self.gaps.clear();
        self.numbers.resize(self.numbers.len().max(line.blocks.len()), 0);
        for &segment in segments {
            for block in line.blocks_of(segment) {
                let points = line.block(block).points;
                let part = segment.within(points);
                let named;
                (named, mentions) =
                    mentions.split_at(mentions.iter().take_while(|mention| mention.points.start < part.end).count());
                for pair in named.windows(2).filter(|pair| pair[1].reads()) {
                    let gap = Segment { start: pair[0].points.start, end: pair[1].points.end };
                    self.gaps.push((gap, obstacles.taken(gap)));
                }
                if self.visits.last().is_none_or(|visit| visit.block != block) {
                    self.numbers[block as usize] = self.visits.len() as u32;
                    let (head, tail, is_named, there, there_after, needed, kept) = Default::default();
                    let (head_taken, tail_taken) = (RegSet::ALL, RegSet::ALL);
                    self.visits.push(Visit {
                        block,
                        head,
                        tail,
                        head_taken,
                        tail_taken,
                        is_named,
                        there,
                        there_after,
                        needed,
                        kept,
                    });
                }
                let Some(visit) = self.visits.last_mut() else { continue };
                match (named.first(), named.last()) {
                    (Some(first), Some(last)) => {
                        visit.is_named = true;
                        if part.start == points.start && first.reads() {
                            visit.head = Segment { end: first.points.end, ..part };
                            visit.head_taken = obstacles.taken(visit.head);
                        }
                        if part.end == points.end {
                            visit.tail = Segment { start: last.points.start, ..part };
                            visit.tail_taken = obstacles.taken(visit.tail);
                        }
                    }
                    _ if part == points => {
                        let taken = obstacles.taken(part);
                        (visit.head, visit.tail, visit.head_taken, visit.tail_taken) = (part, part, taken, taken);
                    }
                    _ => {}
                }
            }
        }
    }

    fn find_where_there(&mut self, line: &Line, first: u32) {
        for visit in &mut self.visits {
            visit.there_after = free_lanes(visit.tail_taken, first);
        }
        for _ in 0..SWEEPS {
            let mut comes_round = false;
            for number in 0..self.visits.len() {
                let (block, mut there) = (self.visits[number].block, [0.0; LANES]);
                for edge in line.edges_in(block) {
                    if let Some(before) = self.visit(edge.from) {
                        add_scaled(&mut there, &before.there_after, edge.share);
                        comes_round |= edge.from >= block && !before.is_named;
                    }
                }
                let visit = &mut self.visits[number];
                let free = free_lanes(visit.head_taken, first);
                visit.there = std::array::from_fn(|lane| there[lane] * free[lane]);
                if !visit.is_named {
                    visit.there_after = visit.there;
                }
            }
            if !comes_round {
                break;
            }
        }
    }

    /// Settles at the start of which blocks the value is kept in `reg`.
    fn decide(&mut self, line: &Line, reg: Reg) {
        for visit in &mut self.visits {
            visit.needed = if visit.head_taken.contains(reg) { 0.0 } else { 1.0 };
        }
        for _ in 0..SWEEPS {
            for number in (0..self.visits.len()).rev() {
                let visit = &self.visits[number];
                if !visit.is_named && !visit.head_taken.contains(reg) {
                    // An edge along which the value dies says nothing either way.
                    let onward = line
                        .edges_out(visit.block)
                        .filter_map(|(_, edge)| Some((self.visit(edge.to)?.needed, edge.frequency)));
                    let (needed, total) =
                        onward.fold((0.0, 0.0), |sums, (needed, flow)| (sums.0 + needed * flow, sums.1 + flow));
                    self.visits[number].needed = needed / total.max(f32::MIN_POSITIVE);
                }
            }
        }
        let (_, lane) = round_and_lane(reg);
        for visit in &mut self.visits {
            visit.kept = visit.there[lane] + visit.needed > 1.0 + MARGIN;
        }
    }
}
