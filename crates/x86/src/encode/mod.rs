//! Turns allocated machine IR into bytes and the tables that go with them.

mod assembly;
mod expand;
mod instruction;
mod prologue;
#[cfg(test)]
mod tests;
mod text;

use codegen::exceptions::Guarded;
use codegen::frequency::COLD;
use codegen::mir::{Cond, Exit, Label, Mir};
use codegen::{Code, Reference, Referent};
use emit::RelocationKind;
use emit::unwind::Step;
use ir::IdVec;
use rustc_hash::FxHashSet;

pub use self::text::push_nops;
use self::text::{Mark, Text};
use crate::features::Features;
use crate::frame::Frame;
use crate::inst::{Inst, Op, inst};
use crate::registers::cc;
use crate::select::Selected;
use crate::table::{self as x86, Row, Traits};

const LOOP_ALIGN: u16 = 16;
/// How far ahead to look for a use of the condition flags, before assuming that there is one.
const FLAGS_LOOKAHEAD: usize = 8;

/// What one thread keeps from function to function.
#[derive(Default)]
pub struct Scratch {
    text: Text,
    steps: Vec<(Mark, Step)>,
    /// For debug info: the start of each instruction and of each block's exit.
    marks: Vec<Mark>,
    guarded: Vec<(Mark, Mark, Label, u32)>,
    /// How often control jumps back to each block.
    jumps_back: IdVec<Label, Option<f32>>,
}

struct Encoder<'a> {
    mir: &'a Mir<Op>,
    frame: &'a Frame,
    selected: &'a Selected,
    text: &'a mut Text,
    steps: &'a mut Vec<(Mark, Step)>,
    marks: &'a mut Vec<Mark>,
    /// The rows that take a VEX prefix.
    vex_rows: Traits,
    last_call: (Mark, Mark),
}

impl Scratch {
    pub fn encode(&mut self, mir: &Mir<Op>, frame: &Frame, selected: &mut Selected) -> Code {
        self.text.clear(mir.blocks.len());
        self.steps.clear();
        self.marks.clear();
        self.guarded.clear();
        self.jumps_back.reset(if selected.aligns_loops { mir.blocks.len() } else { 0 }, None);
        if selected.aligns_loops {
            self.find_loops(mir);
        }
        let vex_rows = if selected.features.contains(Features::AVX) { Traits::VEX | Traits::SSE } else { Traits::VEX };
        let (text, steps, marks) = (&mut self.text, &mut self.steps, &mut self.marks);
        let mut encoder = Encoder { mir, frame, selected, text, steps, marks, vex_rows, last_call: Default::default() };
        let pads = |&label: &Label| if let Exit::Invoke([_, pad]) = mir.blocks[label].exit { Some(pad) } else { None };
        let pads: FxHashSet<_> = mir.order.iter().take_while(|_| selected.marks_landings).filter_map(pads).collect();
        if selected.marks_entry {
            encoder.landing_mark();
        }
        encoder.prologue();
        for (position, &label) in mir.order.iter().enumerate() {
            let block = &mir.blocks[label];
            if self
                .jumps_back
                .at(label)
                .copied()
                .flatten()
                .is_some_and(|back| back > 2.0 && back > block.frequency * 0.7)
            {
                encoder.text.align(LOOP_ALIGN);
            }
            encoder.text.bind(label);
            if block.pinned || (selected.marks_landings && pads.contains(&label)) {
                encoder.landing_mark();
            }
            encoder.block(label, mir.order.get(position + 1).copied());
            if let Exit::Invoke([_, pad]) = block.exit {
                let call = mir.insts_of(label).iter().rfind(|inst| inst.op.row.has(Traits::CALLS));
                let action = call.map_or(0, |call| selected.calls[call.op.immediate as usize].action);
                self.guarded.push((encoder.last_call.0, encoder.last_call.1, pad, action));
            }
        }
        if encoder.text.bytes.is_empty() {
            encoder.encode(&inst(&x86::UD2, 4));
        }
        self.finish(mir, frame, selected)
    }

    /// The offset of each mark in the code that was last encoded, and then its size.
    pub fn offsets(&self) -> Vec<u32> {
        self.marks.iter().chain([&self.text.mark()]).map(|&mark| self.text.offset(mark)).collect()
    }

    fn find_loops(&mut self, mir: &Mir<Op>) {
        for &label in mir.order.iter().filter(|&&label| mir.blocks[label].frequency >= COLD) {
            self.jumps_back[label] = Some(0.0);
            if let Exit::Jump(_) | Exit::Branch(..) = mir.blocks[label].exit {
                for (edge, &target) in mir.successors(label).iter().enumerate() {
                    self.jumps_back[target].iter_mut().for_each(|back| *back += mir.edge_frequency(label, edge));
                }
            }
        }
    }

    fn finish(&mut self, mir: &Mir<Op>, frame: &Frame, selected: &mut Selected) -> Code {
        let mut code = self.text.finish(selected.align);
        let (text, size) = (&self.text, code.bytes.len() as u32);
        let mut pool = selected.pool.take();
        for table in &selected.jump_tables {
            for (position, &entry) in table.entries.iter().enumerate() {
                let target = text.offset_of(mir.targets[entry as usize]);
                let (offset, addend) = (table.offset + 4 * position as u32, i64::from(target) + 4 * position as i64);
                pool.references.push(Reference {
                    offset,
                    kind: RelocationKind::Relative32,
                    referent: Referent::Text,
                    addend,
                });
            }
        }
        let guard = |&(start, end, pad, action)| Guarded {
            start: text.offset(start),
            end: text.offset(end),
            pad: text.offset_of(pad),
            action,
        };
        let exceptions = match self.guarded[..] {
            [] => Default::default(),
            _ => selected.exceptions.table(self.guarded.iter().map(guard), size),
        };
        let unwind = (selected.unwinds || !self.guarded.is_empty()).then(|| {
            let mut bytes = Vec::with_capacity(3 * self.steps.len());
            let steps = self.steps.iter().map(|&(mark, step)| (text.offset(mark), step));
            frame.mode.unwind.encode(steps.take_while(|&(offset, _)| offset < size), &mut bytes);
            bytes
        });
        let block_offsets = selected.addressed.iter().map(|&(block, label)| (block, text.offset_of(label))).collect();
        let assembly = assembly::linked(text, mir, selected, &mut code.align);
        let (personality, description) = (None, None);
        let frame_size = frame.pushed_depth + frame.size - u32::from(frame.mode.word);
        Code { text: code, pool, personality, exceptions, unwind, frame_size, block_offsets, assembly, description }
    }
}

impl Encoder<'_> {
    #[inline]
    fn uses_vex(&self, row: &Row) -> bool {
        row.has(self.vex_rows)
    }

    /// An instruction that works on whole pointers.
    fn on_words(&self, row: &'static Row) -> Inst {
        inst(row, self.frame.mode.word)
    }

    /// Marks a place that an indirect branch may go to, if the module asks for that.
    fn landing_mark(&mut self) {
        if self.selected.marks_landings {
            self.encode(&inst(self.frame.mode.landing, 4));
        }
    }

    #[inline]
    fn mark(&mut self) {
        if self.selected.is_described {
            self.marks.push(self.text.mark());
        }
    }

    fn block(&mut self, label: Label, next: Option<Label>) {
        let (insts, exit) = (self.mir.insts_of(label), &self.mir.blocks[label].exit);
        for (position, inst) in insts.iter().enumerate() {
            let keeps_flags = expand::has_choice(inst) && are_flags_live(&insts[position + 1..], exit);
            self.mark();
            self.instruction(inst, keeps_flags);
        }
        self.mark();
        let onward = match *exit {
            Exit::None | Exit::Computed(_) => return,
            Exit::Jump(_) | Exit::Invoke(_) | Exit::Assembly(_) => self.mir.successors(label)[0],
            Exit::Branch(_, [taken, otherwise], _) if taken == otherwise => taken,
            Exit::Branch(cond, [taken, otherwise], probability) => {
                let invert = Some(taken) == next || (Some(otherwise) != next && probability < 0.5);
                let (cond, taken, otherwise) =
                    if invert { (cond.inverse(), otherwise, taken) } else { (cond, taken, otherwise) };
                self.branch(cond, taken, otherwise);
                otherwise
            }
        };
        if Some(onward) != next {
            self.text.jump(None, onward);
        }
    }

    fn branch(&mut self, cond: Cond, taken: Label, otherwise: Label) {
        match cond {
            cc::NE_OR_P => [cc::NE, cc::P].into_iter().for_each(|cond| self.text.jump(Some(cond), taken)),
            cc::E_AND_NP => {
                self.text.jump(Some(cc::NE), otherwise);
                self.text.jump(Some(cc::NP), taken);
            }
            _ => self.text.jump(Some(cond), taken),
        }
    }
}

/// Whether the condition flags are read by the rest of a block before they are set.
fn are_flags_live(rest: &[Inst], exit: &Exit) -> bool {
    match rest.iter().take(FLAGS_LOOKAHEAD).find(|inst| inst.op.row.has(Traits::TESTS | Traits::FLAGS)) {
        Some(inst) => inst.op.row.has(Traits::TESTS),
        None => rest.len() > FLAGS_LOOKAHEAD || matches!(exit, Exit::Branch(..)),
    }
}
