//! Turns allocated machine IR into bytes and the tables that go with them. A back end encodes each instruction; this
//! walks the blocks, decides which jumps fall through, and makes the jump, exception and unwind tables.

mod text;

use emit::RelocationKind;
use ir::IdVec;
use rustc_hash::FxHashSet;

pub use self::text::{Jump, Mark, Text};
use crate::exceptions::Guarded;
use crate::frequency::COLD;
use crate::mir::{Cond, Exit, Inst, Label, Mir};
use crate::select::{Builder, Input, JumpTable};
use crate::{Code, Fragment, Reference, Referent};

/// A block is aligned if control jumps back to it more often than this for each call, and for this share of its runs.
const HOT_LOOP: f32 = 2.0;
const LOOP_SHARE: f32 = 0.7;

/// A back end's encoder, for one function.
pub trait Encode {
    type Op;
    type Jump: Jump;

    fn text(&mut self) -> &mut Text<Self::Jump>;

    /// The logarithm of the function's alignment.
    fn function_align(&self) -> u8;

    /// The alignment of a hot loop in bytes, if loops are aligned.
    fn loop_align(&self) -> Option<u16>;

    /// All that comes before the first block.
    fn prologue(&mut self);

    /// `rest` and `exit` are what follows in the block. A call tells [`Text::note_call`] where it is.
    fn instruction(&mut self, inst: &Inst<Self::Op>, rest: &[Inst<Self::Op>], exit: &Exit);

    fn jump(&mut self, target: Label);

    /// Goes to `taken` if a condition holds, of the flags or of what `test` reads. Otherwise it goes on, or to `otherwise`.
    fn branch(&mut self, cond: Cond, test: Option<&Inst<Self::Op>>, taken: Label, otherwise: Label);

    /// Marks a place that an indirect branch may go to.
    fn landing_mark(&mut self);

    fn trap(&mut self);
}

/// A call whose exceptions go to a landing pad.
struct Invocation {
    start: Mark,
    end: Mark,
    pad: Label,
    action: u32,
}

/// What one thread keeps from function to function.
#[derive(Default)]
pub(crate) struct Blocks {
    align: u8,
    /// For debug info and stack maps: the start of each instruction and of each block's exit.
    marks: Vec<Mark>,
    invocations: Vec<Invocation>,
    /// How often control jumps back to each block that is not cold.
    jumps_back: IdVec<Label, Option<f32>>,
}

impl Blocks {
    pub fn encode<E: Encode>(&mut self, input: Input, mir: &Mir<E::Op>, encoder: &mut E) {
        self.align = encoder.function_align();
        self.marks.clear();
        self.invocations.clear();
        let (loop_align, marks_landings) = (encoder.loop_align(), input.policy.marks_landings);
        if loop_align.is_some() {
            self.find_loops(mir);
        }
        let marked = if marks_landings { indirect_targets(mir) } else { FxHashSet::default() };
        let is_windows = input.settings.target.is_windows();
        let heeds_entries = marks_landings || is_windows;
        let marks = input.is_described || !input.entry.points.is_empty();
        encoder.prologue();
        for (position, &label) in mir.order.iter().enumerate() {
            let block = &mir.blocks[label];
            if let Some(align) = loop_align
                && self.jumps_back[label].is_some_and(|back| back > HOT_LOOP && back > block.frequency * LOOP_SHARE)
            {
                encoder.text().align(align);
            }
            if heeds_entries && (block.pinned || marked.contains(&label)) {
                // Windows finds a frame by its return address, which therefore cannot be the start of a funclet.
                if is_windows && encoder.text().ends_in_call() {
                    E::Jump::write_padding(1, &mut encoder.text().bytes);
                }
                encoder.text().bind(label);
                if marks_landings {
                    encoder.landing_mark();
                }
            } else {
                encoder.text().bind(label);
            }
            self.block(mir, label, mir.order.get(position + 1).copied(), marks, encoder);
            if let Exit::Invoke([_, pad], action) = block.exit {
                let (start, end) = encoder.text().last_call();
                self.invocations.push(Invocation { start, end, pad, action });
            }
        }
        // Distinct functions have distinct addresses, and on Windows distinct return addresses.
        if encoder.text().bytes.is_empty() || (is_windows && encoder.text().ends_in_call()) {
            encoder.trap();
        }
    }

    fn find_loops<Op>(&mut self, mir: &Mir<Op>) {
        self.jumps_back.reset(mir.blocks.len(), None);
        for &label in mir.order.iter().filter(|&&label| mir.blocks[label].frequency >= COLD) {
            self.jumps_back[label] = Some(0.0);
            if let Exit::Jump(_) | Exit::Branch(..) | Exit::BranchOnRegister(..) = mir.blocks[label].exit {
                for (edge, &target) in mir.successors(label).iter().enumerate() {
                    if let Some(back) = &mut self.jumps_back[target] {
                        *back += mir.edge_frequency(label, edge);
                    }
                }
            }
        }
    }

    /// `next` is the block that follows in the text.
    #[inline]
    fn block<E: Encode>(&mut self, mir: &Mir<E::Op>, label: Label, next: Option<Label>, marks: bool, encoder: &mut E) {
        let (insts, exit) = (mir.insts_of(label), &mir.blocks[label].exit);
        let (mut rest, test) = match (exit, insts) {
            (Exit::BranchOnRegister(..), [rest @ .., test]) => (rest, Some(test)),
            _ => (insts, None),
        };
        while let [inst, after @ ..] = rest {
            if marks {
                self.marks.push(encoder.text().mark());
            }
            encoder.instruction(inst, after, exit);
            rest = after;
        }
        if marks {
            self.marks.extend(std::iter::repeat_n(encoder.text().mark(), 1 + usize::from(test.is_some())));
        }
        let onward = match *exit {
            Exit::None | Exit::Computed(_) => return,
            Exit::Jump(_) | Exit::Invoke(..) | Exit::Assembly(_) => mir.successors(label)[0],
            Exit::Branch(cond, [taken, otherwise], probability)
            | Exit::BranchOnRegister(cond, [taken, otherwise], probability) => {
                if taken == otherwise {
                    taken
                } else if Some(taken) == next || (Some(otherwise) != next && probability < 0.5) {
                    encoder.branch(cond.inverse(), test, otherwise, taken);
                    taken
                } else {
                    encoder.branch(cond, test, taken, otherwise);
                    otherwise
                }
            }
        };
        if Some(onward) != next {
            encoder.jump(onward);
        }
    }

    /// Settles the text, and makes the tables that count on its offsets.
    pub fn finish<Op, J: Jump>(&self, input: Input, b: &mut Builder<Op>, text: &mut Text<J>, frame_size: u32) -> Code {
        let code = text.finish(self.align);
        let size = code.bytes.len() as u32;
        let mut pool = b.pool.take();
        for table in &b.jump_tables {
            fill_jump_table(table, |entry| text.offset_of(b.mir.targets[entry as usize]), &mut pool);
        }
        let handles_exceptions = !self.invocations.is_empty() && input.entry.funclets.is_none();
        let exceptions =
            if handles_exceptions { b.exceptions.table(self.guarded(text), size) } else { Fragment::default() };
        // A debugger finds its way up the stack by the same table.
        let unwinds = input.policy.unwinds || input.is_described || handles_exceptions;
        let unwinds = unwinds && !input.settings.target.is_windows();
        Code {
            text: code,
            pool,
            exceptions,
            ranges: None,
            personality: None,
            unwind: unwinds.then(|| text.steps_before(size)),
            frame_size,
            block_offsets: b.addressed.iter().map(|&(block, label)| (block, text.offset_of(label))).collect(),
            assembly: Vec::new(),
            description: None,
            preamble: None,
            stack_map: None,
        }
    }

    /// The calls that unwind to a pad, in the code that was last encoded.
    pub fn guarded<J: Jump>(&self, text: &Text<J>) -> impl Iterator<Item = Guarded> {
        self.invocations.iter().map(|call| Guarded {
            start: text.offset(call.start),
            end: text.offset(call.end),
            pad: text.offset_of(call.pad),
            action: call.action,
        })
    }

    /// The offset of each mark in the code that was last encoded, and then its size.
    pub fn offsets<J: Jump>(&self, text: &Text<J>) -> Vec<u32> {
        self.marks.iter().chain([&text.mark()]).map(|&mark| text.offset(mark)).collect()
    }
}

/// The landing pads, and the blocks in jump tables.
fn indirect_targets<Op>(mir: &Mir<Op>) -> FxHashSet<Label> {
    let targets = |&label: &Label| match mir.blocks[label].exit {
        Exit::Invoke(..) => &mir.successors(label)[1..],
        Exit::Computed(_) => mir.successors(label),
        _ => &[],
    };
    mir.order.iter().flat_map(targets).copied().collect()
}

/// An entry is the distance from the table's start, so it is its own distance from the target plus that from the start.
fn fill_jump_table(table: &JumpTable, offset_of: impl Fn(u32) -> u32, pool: &mut Fragment) {
    for (&entry, from_start) in table.entries.iter().zip((0u32..).step_by(JumpTable::ENTRY_BYTES)) {
        pool.references.push(Reference {
            offset: table.offset + from_start,
            kind: RelocationKind::Relative32,
            referent: Referent::Text,
            addend: i64::from(offset_of(entry)) + i64::from(from_start),
        });
    }
}
