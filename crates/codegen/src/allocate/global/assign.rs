//! Gives pieces their registers, by finding one free or by evicting, and spills what gets none.

use std::collections::BinaryHeap;
use std::ops::Range;

use ir::IdVec;
use smallvec::SmallVec;

use super::line::Line;
use super::liveness::{Liveness, Mention, Mentions};
use super::occupancy::{Obstacles, Occupancy};
use super::split::Splitter;
use crate::mir::{Mir, Opcode, Overlap, Reg, RegSet, Registers, SlotId, span};
use crate::segments::Segment;
use crate::slots::Sharing;

/// Added to a piece's length before its uses are divided by it, so that short pieces compare by their uses.
const LENGTH_BIAS: f32 = 50.0;
const MOST_VICTIMS: usize = 12;
/// After being evicted this often, a piece no longer evicts others.
const MOST_EVICTIONS: u8 = 4;
/// How many times over a bundle is split before the rest of it is spilled.
const MOST_SPLITS: u8 = 5;
/// Saving a register in the prologue and restoring it costs about as much as this many uses of memory for each call.
const SAVE_COST: f32 = 1.0;
/// In place of that, a piece is spilled if it is used less often and in few places, or split if that adds fewer loads.
const RARE_USE: f32 = SAVE_COST / 4.0;
const FEW_MENTIONS: usize = 3;
const RARE_LOADS: f32 = SAVE_COST / 8.0;
/// A piece that is used less often than this, and has so many points for each mention, is not worth the search for a region.
const COLD_USE: f32 = 1.0 / 16.0;
const LONG_PIECE: u32 = 64;

#[derive(Clone)]
pub struct Piece {
    pub bundle: Reg,
    pub reg: Reg,
    /// Its parts of the two lists in [`Assignment`].
    segments: Range<u32>,
    mentions: Range<u32>,
    length: u32,
    /// How often its instructions run, and that for each point of its length.
    cost: f32,
    weight: f32,
    evictions: u8,
    pub splits: u8,
    /// Whether it has been put off until all others have chosen.
    waited: bool,
    is_narrow: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Bundle {
    /// Its first piece, which has all of its segments.
    whole: u32,
    pub slot: Option<SlotId>,
    /// Whether it is anywhere else than in one register.
    pub is_split: bool,
    /// See [`Mir::is_wide`].
    is_wide: bool,
    /// The register that one of its pieces got last, or else one that it is copied to or from.
    likely: Reg,
}

#[derive(Default)]
pub struct Assignment {
    pub pieces: Vec<Piece>,
    pub bundles: IdVec<Reg, Bundle>,
    /// The instructions that now have a slot in place of a register.
    pub folded: Vec<(usize, SlotId)>,
    segments: Vec<Segment>,
    mentions: Vec<Mention>,
    queue: BinaryHeap<(u32, u32)>,
    occupancy: Occupancy,
    splitter: Splitter,
    sharing: Sharing,
    /// The registers that cost nothing more to use: those that need no saving, and those that are saved already.
    cheap: RegSet,
}

impl Assignment {
    #[inline]
    pub fn segments(&self, piece: &Piece) -> &[Segment] {
        &self.segments[span(&piece.segments)]
    }

    #[inline]
    pub fn mentions(&self, piece: &Piece) -> &[Mention] {
        &self.mentions[span(&piece.mentions)]
    }

    pub fn run<Op: Opcode>(
        &mut self,
        mir: &mut Mir<Op>,
        registers: &Registers,
        line: &Line,
        liveness: &Liveness,
        mentions: &Mentions,
    ) {
        self.pieces.clear();
        self.folded.clear();
        self.sharing.clear();
        self.segments.clear();
        self.mentions.clear();
        self.bundles.reset(mir.regs.len(), Bundle::default());
        self.occupancy.start(mir, line);
        self.cheap = RegSet(!registers.preserved.0);
        for inst in mir.insts.iter().filter(|inst| inst.overlap == Overlap::Copy) {
            match (inst.def, inst.uses[0]) {
                (physical, bundle) | (bundle, physical) if physical.is_physical() => {
                    self.bundles[bundle].likely = physical
                }
                _ => {}
            }
        }
        for bundle in mentions.regs().filter(|&bundle| !mentions.of(bundle).is_empty()) {
            let id = self.add(line, bundle, &liveness.segments[bundle], mentions.of(bundle), 0);
            self.bundles[bundle].whole = id;
            self.bundles[bundle].is_wide = mir.is_wide(bundle);
            self.enqueue(id);
        }
        while let Some((_, id)) = self.queue.pop() {
            self.place(mir, registers, line, !id);
        }
    }

    fn add(&mut self, line: &Line, bundle: Reg, segments: &[Segment], mentions: &[Mention], splits: u8) -> u32 {
        let length: u32 = segments.iter().map(|segment| segment.end - segment.start).sum();
        let cost: f32 =
            mentions.iter().map(|mention| line.frequency_at(mention.points.start) * uses_of(*mention)).sum();
        self.pieces.push(Piece {
            bundle,
            reg: Reg::NONE,
            segments: append(&mut self.segments, segments),
            mentions: append(&mut self.mentions, mentions),
            length,
            cost,
            weight: cost / (length as f32 + LENGTH_BIAS),
            evictions: 0,
            splits,
            waited: false,
            is_narrow: mentions.iter().any(|mention| mention.is_narrow),
        });
        self.pieces.len() as u32 - 1
    }

    #[inline]
    fn obstacles(&self, piece: &Piece) -> Obstacles<'_> {
        self.occupancy.obstacles(self.bundles[piece.bundle].is_wide)
    }

    fn enqueue(&mut self, id: u32) {
        let piece = &self.pieces[id as usize];
        // Among those that have waited, the busiest gets the pick of what is left.
        let priority = if piece.waited { piece.cost.to_bits() } else { 1 << 31 | piece.length };
        self.queue.push((priority, !id));
    }

    fn place<Op: Opcode>(&mut self, mir: &mut Mir<Op>, registers: &Registers, line: &Line, id: u32) {
        let piece = self.pieces[id as usize].clone();
        let bank = registers.of(mir.regs[piece.bundle].class.bank);
        let bank = if piece.is_narrow { bank & registers.narrow } else { bank };
        let obstacles = self.obstacles(&piece);
        let free = self.segments(&piece).iter().fold(bank, |free, &segment| free - obstacles.taken(segment));
        if !(free & self.cheap).is_empty() {
            return self.assign(id, self.best_of(free & self.cheap, mir, line, &piece));
        }
        if let Some(reg) = free.first() {
            // A value that only rare calls would overwrite, or that is hardly used, is not worth a register of its own.
            let is_spared =
                piece.weight.is_finite() && piece.splits < MOST_SPLITS && self.spare_register(mir, line, bank, id);
            return if is_spared { self.bundles[piece.bundle].is_split = true } else { self.assign(id, reg) };
        }
        if let Some(reg) = self.evict(bank, &piece) {
            return self.assign(id, reg);
        }
        assert!(piece.weight.is_finite(), "the selector leaves registers for every operand");
        if !piece.waited {
            self.pieces[id as usize].waited = true;
            return self.enqueue(id);
        }
        self.bundles[piece.bundle].is_split = true;
        if piece.splits >= MOST_SPLITS
            || piece.cost < COLD_USE && piece.length > LONG_PIECE * piece.mentions.len() as u32
            || !(self.split_by_loops(line, &piece) || self.split_by_region(line, bank, &piece, f32::INFINITY))
        {
            self.spill(mir, line, &piece);
        }
    }

    /// Does without a register that would have to be saved, if that is cheaper.
    fn spare_register<Op: Opcode>(&mut self, mir: &mut Mir<Op>, line: &Line, bank: RegSet, id: u32) -> bool {
        let piece = self.pieces[id as usize].clone();
        if piece.cost < RARE_USE && piece.mentions.len() <= FEW_MENTIONS {
            self.spill(mir, line, &piece);
            return true;
        }
        self.split_by_region(line, bank & self.cheap, &piece, RARE_LOADS)
    }

    /// The free register that saves the most moves.
    fn best_of<Op>(&self, free: RegSet, mir: &Mir<Op>, line: &Line, piece: &Piece) -> Reg {
        let mut wishes = SmallVec::<[(Reg, f32); 4]>::new();
        let mut wish = |partner: Reg, frequency: f32| {
            let reg = if partner.is_virtual() { self.bundles[partner].likely } else { partner };
            match wishes.iter_mut().find(|wish| wish.0 == reg) {
                Some(wish) => wish.1 += frequency,
                None if free.contains(reg) => wishes.push((reg, frequency)),
                None => {}
            }
        };
        if piece.splits > 0 {
            wish(piece.bundle, line.frequency_at(self.segments(piece)[0].start) / 2.0);
        }
        for mention in self.mentions(piece) {
            let (inst, frequency) =
                (&mir.insts[line.inst_at(mention.points.start)], line.frequency_at(mention.points.start));
            let sources = match inst.overlap {
                Overlap::Copy | Overlap::First => &inst.uses[..1],
                Overlap::Either => &inst.uses[..2],
                Overlap::Any | Overlap::None => continue,
            };
            if inst.def == piece.bundle {
                for &source in sources.iter().filter(|&&source| source != piece.bundle) {
                    wish(source, frequency);
                }
            } else if sources.contains(&piece.bundle) {
                wish(inst.def, frequency);
            }
        }
        let best = wishes.iter().rev().max_by(|a, b| a.1.total_cmp(&b.1)).map(|wish| wish.0);
        best.or(free.first()).unwrap_or_default()
    }

    fn assign(&mut self, id: u32, reg: Reg) {
        let piece = &mut self.pieces[id as usize];
        (piece.reg, self.bundles[piece.bundle].likely) = (reg, reg);
        self.cheap = self.cheap.with(reg);
        for &segment in &self.segments[span(&piece.segments)] {
            self.occupancy.take(reg, segment, id);
        }
    }

    /// Frees the register whose heaviest holder is the lightest, if all of them are lighter than `piece`.
    fn evict(&mut self, bank: RegSet, piece: &Piece) -> Option<Reg> {
        if piece.evictions >= MOST_EVICTIONS {
            return None;
        }
        let segments = self.segments(piece);
        let candidates = segments.iter().fold(bank, |free, &segment| free - self.obstacles(piece).fixed(segment));
        let (mut best, mut limit) = (None, piece.weight);
        'candidates: for reg in candidates.iter() {
            let (mut victims, mut heaviest) = (SmallVec::<[u32; MOST_VICTIMS]>::new(), 0f32);
            for holder in segments.iter().flat_map(|&segment| self.occupancy.holders(reg, segment)) {
                heaviest = heaviest.max(self.pieces[holder as usize].weight);
                let is_new = !victims.contains(&holder);
                if heaviest >= limit || (is_new && victims.len() == MOST_VICTIMS) {
                    continue 'candidates;
                }
                if is_new {
                    victims.push(holder);
                }
            }
            (best, limit) = (Some((reg, victims)), heaviest);
        }
        let (reg, victims) = best?;
        for id in victims {
            let victim = &mut self.pieces[id as usize];
            (victim.reg, victim.evictions) = (Reg::NONE, victim.evictions + 1);
            for &segment in &self.segments[span(&victim.segments)] {
                self.occupancy.release(reg, segment);
            }
            self.enqueue(id);
        }
        Some(reg)
    }

    fn split_by_loops(&mut self, line: &Line, piece: &Piece) -> bool {
        let mut splitter = std::mem::take(&mut self.splitter);
        let loops = splitter.loops(line, self.segments(piece), self.mentions(piece));
        for &points in &loops {
            splitter.cut(self.segments(piece), self.mentions(piece), &[points], true);
            self.add_cut(line, piece, &splitter, None);
        }
        if !loops.is_empty() {
            splitter.cut(self.segments(piece), self.mentions(piece), &loops, false);
            self.add_cut(line, piece, &splitter, None);
        }
        self.splitter = splitter;
        !loops.is_empty()
    }

    /// Gives a piece a register for as much of it as pays, unless that leaves more than `most_loads` to be done.
    fn split_by_region(&mut self, line: &Line, candidates: RegSet, piece: &Piece, most_loads: f32) -> bool {
        let mut splitter = std::mem::take(&mut self.splitter);
        let found = splitter.region(
            line,
            self.obstacles(piece),
            candidates,
            self.segments(piece),
            self.mentions(piece),
            most_loads,
        );
        if let Some((reg, region)) = &found {
            for inside in [true, false] {
                splitter.cut(self.segments(piece), self.mentions(piece), region, inside);
                self.add_cut(line, piece, &splitter, inside.then_some(*reg));
            }
        }
        self.splitter = splitter;
        found.is_some()
    }

    /// Makes a piece of what the splitter has cut out. If no instruction names it, it just stays in memory.
    fn add_cut(&mut self, line: &Line, whole: &Piece, cut: &Splitter, reg: Option<Reg>) {
        if !cut.mentions.is_empty() {
            let id = self.add(line, whole.bundle, &cut.segments, &cut.mentions, whole.splits + 1);
            match reg {
                Some(reg) => self.assign(id, reg),
                None => self.enqueue(id),
            }
        }
    }

    /// A bundle's slot, which it gets when it first needs one.
    pub fn slot<Op>(&mut self, mir: &mut Mir<Op>, bundle: Reg) -> SlotId {
        let (class, Bundle { whole, slot, .. }) = (mir.regs[bundle].class, &mut self.bundles[bundle]);
        let live = &self.segments[span(&self.pieces[*whole as usize].segments)];
        *slot.get_or_insert_with(|| {
            let shared = self.sharing.find(live, |slot| mir.slots[slot].size == class.bytes.into());
            shared.unwrap_or_else(|| self.sharing.offer(mir.add_spill_slot(class), live))
        })
    }

    fn spill<Op: Opcode>(&mut self, mir: &mut Mir<Op>, line: &Line, piece: &Piece) {
        let class = mir.regs[piece.bundle].class;
        let slot = self.slot(mir, piece.bundle);
        for number in span(&piece.mentions) {
            let mention = self.mentions[number];
            let index = line.inst_at(mention.points.start);
            let inst = &mut mir.insts[index];
            if let Some(folded) = Op::fold(inst, piece.bundle, slot, class) {
                *inst = crate::mir::Inst { origin: inst.origin, ..folded };
                self.folded.push((index, slot));
            } else {
                let id = self.add(line, piece.bundle, &[mention.points], &[mention], MOST_SPLITS);
                self.pieces[id as usize].weight = f32::INFINITY;
                self.enqueue(id);
            }
        }
    }
}

/// How many loads and stores an instruction would need if the value were in memory.
fn uses_of(mention: Mention) -> f32 {
    f32::from(u8::from(mention.reads()) + u8::from(mention.defines))
}

fn append<T: Copy>(list: &mut Vec<T>, items: &[T]) -> Range<u32> {
    list.extend_from_slice(items);
    (list.len() - items.len()) as u32..list.len() as u32
}
