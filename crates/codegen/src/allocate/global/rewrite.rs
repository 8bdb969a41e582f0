//! Puts the chosen registers into the instructions, and adds a move wherever a bundle changes its place.
//!
//! A bundle's slot is written either after each definition or wherever the value leaves a register for memory, whichever
//! happens less often. Moves on an edge go at the end of its source or the start of its target if they have that to
//! themselves, and otherwise in a new block.

use ir::Id;

use super::assign::Assignment;
use super::check::{Event, Trace};
use super::line::Line;
use super::liveness::{Liveness, is_identity};
use crate::mir::{Block, Class, Exit, Inst, Label, Location, Mir, Opcode, Reg, span};
use crate::segments::{Segment, holds};

/// When something happens between two instructions. The moves of one moment happen at once.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Moment {
    Arriving,
    Between,
    /// After the other moves, for a value that leaves its register during the instruction.
    Late,
    Leaving,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Site {
    /// Before this step. The end of a block is before the start of the next.
    Before(u32, Moment),
    OnEdge(u32),
}

/// From one register to another, where none stands for the bundle's slot.
#[derive(Clone, Copy)]
struct Move {
    site: Site,
    bundle: Reg,
    from: Reg,
    to: Reg,
}

/// A segment in which a bundle is in a register.
#[derive(Clone, Copy)]
struct Stay {
    bundle: Reg,
    points: Segment,
    reg: Reg,
    piece: u32,
}

pub struct Rewriter<Op> {
    input: Vec<Inst<Op>>,
    stays: Vec<Stay>,
    moves: Vec<Move>,
    /// The stores that one bundle may need, each with its piece and frequency.
    departures: Vec<(Move, u32, f32)>,
    definitions: Vec<Move>,
    /// Whether each piece may hold a value that the slot does not.
    dirty: Vec<bool>,
}

impl<Op> Default for Rewriter<Op> {
    fn default() -> Self {
        let (stays, moves, departures, definitions, dirty) = Default::default();
        Self { input: Vec::new(), stays, moves, departures, definitions, dirty }
    }
}

impl<Op: Opcode> Rewriter<Op> {
    /// If `traced`, says what each block now does.
    pub fn run(
        &mut self,
        mir: &mut Mir<Op>,
        line: &Line,
        liveness: &Liveness,
        assignment: &mut Assignment,
        traced: bool,
    ) -> Trace {
        self.substitute(mir, line, assignment);
        self.moves.clear();
        let stays = std::mem::take(&mut self.stays);
        for stays in stays.chunk_by(|a, b| a.bundle == b.bundle) {
            let (bundle, first) = (stays[0].bundle, self.moves.len());
            self.connect(mir, line, &liveness.segments[bundle], stays);
            self.choose_stores(line, assignment, stays);
            let uses_slot = self.moves[first..].iter().any(|step| !step.from.is_some() || !step.to.is_some());
            if uses_slot {
                assignment.slot(mir, bundle);
            }
        }
        self.stays = stays;
        self.moves.sort_by_key(|step| step.site);

        self.input.clear();
        std::mem::swap(&mut self.input, &mut mir.insts);
        let trace = Trace {
            folded: if traced { assignment.folded.iter().copied().collect() } else { Default::default() },
            ..Trace::default()
        };
        let mut output = Output { mir, assignment, trace, traced };
        output.blocks(line, &self.input, &self.moves);
        output.trace
    }

    fn substitute(&mut self, mir: &mut Mir<Op>, line: &Line, assignment: &Assignment) {
        self.stays.clear();
        self.dirty.clear();
        self.dirty.resize(assignment.pieces.len(), false);
        for (piece, id) in assignment.pieces.iter().zip(0..).filter(|(piece, _)| piece.reg.is_some()) {
            let (bundle, reg) = (piece.bundle, piece.reg);
            for mention in assignment.mentions(piece) {
                mir.insts[line.inst_at(mention.points.start)].rename(|other| if other == bundle { reg } else { other });
                self.dirty[id as usize] |= mention.defines;
            }
            if assignment.bundles[bundle].is_split {
                self.stays.extend(assignment.segments(piece).iter().map(|&points| Stay {
                    bundle,
                    points,
                    reg,
                    piece: id,
                }));
            }
        }
        self.stays.sort_unstable_by_key(|stay| (stay.bundle.index(), stay.points.start));
    }

    /// Adds the moves into a bundle's registers, and lists where it leaves them for memory.
    fn connect(&mut self, mir: &Mir<Op>, line: &Line, live: &[Segment], stays: &[Stay]) {
        let search = |point: u32| {
            stays.get(stays.partition_point(|stay| stay.points.end <= point)).filter(|stay| stay.points.start <= point)
        };
        self.departures.clear();
        for own @ &Stay { bundle, points, reg, piece } in stays {
            let stay_at =
                |point: u32| if (points.start..points.end).contains(&point) { Some(own) } else { search(point) };
            let mut arrive = |site, before: Option<&Stay>| {
                let from = before.map_or(Reg::NONE, |stay| stay.reg);
                if from != reg {
                    self.moves.push(Move { site, bundle, from, to: reg });
                }
                self.dirty[piece as usize] |= before.is_some_and(|stay| stay.piece != piece);
            };
            let mut depart = |site, frequency| {
                self.departures.push((Move { site, bundle, from: reg, to: Reg::NONE }, piece, frequency))
            };
            for block in line.blocks_of(points) {
                let (whole, frequency) = (line.block(block).points, line.block(block).frequency);
                if points.start <= whole.start {
                    for edge in line.edges_in(block) {
                        arrive(site_of_edge(mir, line, edge.number), stay_at(line.block(edge.from).points.end - 1));
                    }
                } else if points.start.is_multiple_of(2) {
                    arrive(Site::Before(points.start / 2, Moment::Between), stay_at(points.start - 1));
                }
                let goes_to_memory = |point| stay_at(point).is_none() && holds(live, point);
                if points.end >= whole.end {
                    let leaving =
                        line.edges_out(block).filter(|(_, edge)| goes_to_memory(line.block(edge.to).points.start));
                    for (number, edge) in leaving {
                        depart(site_of_edge(mir, line, number), edge.frequency);
                    }
                } else if goes_to_memory(points.end) {
                    let moment = if points.end.is_multiple_of(2) { Moment::Between } else { Moment::Late };
                    depart(Site::Before(points.end / 2, moment), frequency);
                }
            }
        }
    }

    fn choose_stores(&mut self, line: &Line, assignment: &Assignment, stays: &[Stay]) {
        /// What a store costs for being there at all, in runs for each call.
        const SIZE: f32 = 0.02;
        self.departures.retain(|&(_, piece, _)| self.dirty[piece as usize]);
        let on_departure: f32 = self.departures.iter().map(|&(_, _, frequency)| frequency + SIZE).sum();
        let mut on_definition = 0.0;
        self.definitions.clear();
        for stay in stays {
            let mentions = assignment.mentions(&assignment.pieces[stay.piece as usize]);
            let named = &mentions[mentions.partition_point(|mention| mention.points.start < stay.points.start)..];
            for mention in named
                .iter()
                .take_while(|mention| mention.points.start < stay.points.end)
                .filter(|mention| mention.defines)
            {
                on_definition += line.frequency_at(mention.points.start) + SIZE;
                let site = Site::Before(mention.points.end / 2, Moment::Between);
                self.definitions.push(Move { site, bundle: stay.bundle, from: stay.reg, to: Reg::NONE });
            }
        }
        if on_definition <= on_departure {
            self.moves.append(&mut self.definitions);
        } else {
            self.moves.extend(self.departures.iter().map(|&(store, ..)| store));
        }
    }
}

fn site_of_edge<Op>(mir: &Mir<Op>, line: &Line, number: u32) -> Site {
    let edge = line.edges[number as usize];
    if let Exit::Jump(_) = mir.blocks[mir.order[edge.from as usize]].exit {
        Site::Before(line.block(edge.from).points.end / 2, Moment::Leaving)
    } else if line.edges_in(edge.to).len() == 1 {
        Site::Before(line.block(edge.to).points.start / 2 + 1, Moment::Arriving)
    } else {
        Site::OnEdge(number)
    }
}

struct Output<'a, Op> {
    mir: &'a mut Mir<Op>,
    assignment: &'a Assignment,
    trace: Trace,
    traced: bool,
}

impl<Op: Opcode> Output<'_, Op> {
    fn blocks(&mut self, line: &Line, input: &[Inst<Op>], moves: &[Move]) {
        let mut groups = moves.chunk_by(|a, b| a.site == b.site).peekable();
        for position in 0..line.blocks.len() {
            let (label, start) = (self.mir.order[position], self.begin());
            let mut insts = span(&self.mir.blocks[label].insts);
            for step in line.blocks[position].points.start / 2 + 1.. {
                while let Some(group) = groups.next_if(|group| group[0].site <= Site::Before(step, Moment::Leaving)) {
                    self.parallel(group);
                }
                let Some(index) = insts.next() else { break };
                let is_kept = !is_identity(&input[index]);
                self.note(Event::Inst(index, is_kept.then_some(self.mir.insts.len())));
                if is_kept {
                    self.mir.insts.push(input[index]);
                }
            }
            self.end(label, start);
        }

        let mut added = Vec::new();
        for group in groups {
            let Site::OnEdge(number) = group[0].site else { continue };
            let (edge, start) = (line.edges[number as usize], self.begin());
            let (from, exit) = (self.mir.order[edge.from as usize], Exit::Jump(self.mir.order[edge.to as usize]));
            let label = self.mir.blocks.add(Block { exit, frequency: edge.frequency, ..Block::default() });
            self.mir.successors_mut(from)[(number - line.block(edge.from).edges_out.start) as usize] = label;
            self.parallel(group);
            self.end(label, start);
            added.push((edge.from, label));
        }
        self.mir.insert_blocks(added);
    }

    fn begin(&self) -> u32 {
        self.mir.insts.len() as u32
    }

    fn end(&mut self, label: Label, start: u32) {
        self.mir.blocks[label].insts = start..self.mir.insts.len() as u32;
        if self.traced {
            *self.trace.blocks.grow_to(label) = std::mem::take(&mut self.trace.pending);
        }
    }

    #[inline]
    fn note(&mut self, event: Event) {
        if self.traced {
            self.trace.pending.push(event);
        }
    }

    /// Stores first and loads last, so that neither meets a register that the moves between them have changed.
    fn parallel(&mut self, moves: &[Move]) {
        for &store in moves.iter().filter(|step| !step.to.is_some()) {
            self.single(store);
        }
        let mut rest: smallvec::SmallVec<[Move; 8]> =
            moves.iter().filter(|step| step.from.is_some() && step.to.is_some()).copied().collect();
        while let Some(&last) = rest.last() {
            if let Some(ready) = rest.iter().position(|step| rest.iter().all(|other| other.from != step.to)) {
                self.single(rest.swap_remove(ready));
                continue;
            }
            // Only cycles are left. An exchange finishes one move, and shortens its cycle.
            let widest = rest.iter().map(|step| self.mir.regs[step.bundle].class.bytes).max().unwrap_or(0);
            let class = self.mir.regs[last.bundle].class;
            self.mir.insts.push(Op::swap(last.from, last.to, Class { bytes: widest, ..class }));
            self.note(Event::Swap(last.from, last.to));
            rest.pop();
            for step in rest.iter_mut().filter(|step| step.from == last.to) {
                step.from = last.from;
            }
            rest.retain(|step| step.from != step.to);
        }
        for &load in moves.iter().filter(|step| !step.from.is_some()) {
            self.single(load);
        }
    }

    fn single(&mut self, Move { bundle, from, to, .. }: Move) {
        let class = self.mir.regs[bundle].class;
        let slot = self.assignment.bundles[bundle].slot;
        let (inst, from, to) = match (slot, from.is_some(), to.is_some()) {
            (Some(slot), false, _) => (Op::reload(to, slot, class), Location::Slot(slot), Location::Reg(to)),
            (Some(slot), _, false) => (Op::spill(slot, from, class), Location::Reg(from), Location::Slot(slot)),
            _ => (Op::copy(to, from, class), Location::Reg(from), Location::Reg(to)),
        };
        self.mir.insts.push(inst);
        self.note(Event::Move { from, to });
    }
}
