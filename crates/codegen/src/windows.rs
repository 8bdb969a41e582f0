//! The tables by which Windows unwinds a function and its funclets, and what `__CxxFrameHandler3` reads.
//!
//! An address in them is an offset in the image. A place in the frame is an offset from where the stack pointer is after the
//! function's prologue.

use emit::RelocationKind::ImageOffset32;
use emit::unwind::Steps;
use emit::unwind::windows::{Prologue, prologues};
use ir::{Id, IdVec};
use legalize::Funclets;

use crate::exceptions::Guarded;
use crate::frame::Frame;
use crate::mir::{Exit, Label, Mir, SlotId};
use crate::select::{Builder, Input};
use crate::{Code, Fragment, Referent, Unsupported, unsupported};

const VERSION: i32 = 0x1993_0522;
/// Only calls throw, as under `/EHs`.
const IS_SYNCHRONOUS: i32 = 1;
/// Where a funclet keeps its parent's frame: in the home of its second argument, this far above its own frame's address.
const PARENT_HOME: u32 = 8;

/// Puts the blocks of each funclet together, in the order of their numbers, each with its entry first.
pub fn gather_funclets<Op>(mir: &mut Mir<Op>, funclets: &Funclets, entries: &[Label]) {
    let mut owners = IdVec::<Label, Option<usize>>::default();
    owners.extend(funclets.owners.iter().map(|&owner| Some(owner)));
    owners.resize(mir.blocks.len(), None);
    // A block that has been added is in the funclet of those that lead to it.
    let mut pending = Vec::from_iter(mir.order.iter().copied().filter(|label| label.index() < funclets.owners.len()));
    while let Some(label) = pending.pop() {
        let edges = if let Exit::Invoke(..) = mir.blocks[label].exit { 1 } else { usize::MAX };
        for &next in mir.successors(label).iter().take(edges) {
            if owners[next].is_none() {
                owners[next] = owners[label];
                pending.push(next);
            }
        }
    }
    let mut is_entry = IdVec::<Label, bool>::default();
    is_entry.reset(mir.blocks.len(), false);
    for &entry in entries {
        is_entry[entry] = true;
    }
    mir.order.sort_by_key(|&label| (owners[label], !is_entry[label]));
}

/// Puts Windows' tables in place of the code's steps. `guarded` are the calls that unwind to a pad.
pub fn describe<Op>(
    input: Input,
    b: &Builder<Op>,
    frame: &impl Frame,
    steps: Steps,
    guarded: impl Iterator<Item = Guarded>,
    code: &mut Code,
) -> Result<(), Unsupported> {
    let prologues = prologues(&steps).ok_or_else(|| unsupported("a prologue of more than 255 bytes on Windows"))?;
    let landing_pads = std::mem::take(&mut code.exceptions);
    let (mut table, mut ranges) =
        (Fragment { align: 2, ..Fragment::default() }, Fragment { align: 2, ..Fragment::default() });
    let funclets = input.entry.funclets;
    if let Some(funclets) = funclets {
        let above_pointer = prologues[0].pointer.map_or(0, |(_, offset)| offset as i32);
        let place = |slot| frame.slot(slot).1 + above_pointer;
        Tables { funclets, prologues: &prologues, out: &mut table }.write(b, place, guarded);
    }
    for (number, prologue) in prologues.iter().enumerate() {
        let end = prologues.get(number + 1).map_or(code.text.bytes.len() as u32, |next| next.start);
        ranges.push_reference(ImageOffset32, Referent::Text, prologue.start.into());
        ranges.push_reference(ImageOffset32, Referent::Text, end.into());
        ranges.push_reference(ImageOffset32, Referent::Exceptions, table.bytes.len() as i64);
        let has_handler = funclets.map_or(!landing_pads.bytes.is_empty(), |all| all.own_states[number].is_some());
        prologue.write(has_handler, &mut table.bytes);
        if has_handler {
            table.push_reference(ImageOffset32, Referent::Personality { has_funclets: funclets.is_some() }, 0);
        }
        if has_handler && funclets.is_some() {
            table.push_reference(ImageOffset32, Referent::Exceptions, 0);
        }
    }
    table.append(landing_pads);
    (code.exceptions, code.ranges, code.unwind) = (table, Some(Box::new(ranges)), None);
    Ok(())
}

struct Tables<'a> {
    funclets: &'a Funclets,
    prologues: &'a [Prologue],
    out: &'a mut Fragment,
}

impl Tables<'_> {
    /// A header, and then the states, the `try`s, the state at each address, and the handlers.
    fn write<Op>(mut self, b: &Builder<Op>, place: impl Fn(SlotId) -> i32, guarded: impl Iterator<Item = Guarded>) {
        const HEADER_BYTES: usize = 40;
        const PAIR_BYTES: usize = 8;
        const RECORD_BYTES: usize = 20;
        let (Funclets { states, tries, .. }, changes) = (self.funclets, self.changes_of_state(guarded));
        let tries_start = HEADER_BYTES + PAIR_BYTES * states.len();
        let changes_start = tries_start + RECORD_BYTES * tries.len();
        self.words([VERSION]);
        self.list(states.len(), HEADER_BYTES);
        self.list(tries.len(), tries_start);
        self.list(changes.len(), changes_start);
        // The zero stands for no list of the types that the function may throw.
        self.words([b.funclet_state.map_or(0, &place), 0, IS_SYNCHRONOUS]);

        for state in states {
            self.words([state.outer]);
            match state.cleanup {
                Some(funclet) => self.code(self.prologues[funclet].start),
                None => self.words([0]),
            }
        }
        let mut handlers_start = changes_start + PAIR_BYTES * changes.len();
        for block in tries {
            self.words([block.first, block.first_handling - 1, block.last_handling]);
            self.list(block.catches.len(), handlers_start);
            handlers_start += RECORD_BYTES * block.catches.len();
        }
        for (offset, state) in changes {
            self.code(offset);
            self.words([state]);
        }
        for catch in tries.iter().flat_map(|block| &block.catches) {
            self.words([catch.flags as i32]);
            match catch.type_descriptor {
                Some(descriptor) => self.out.push_reference(ImageOffset32, Referent::Global(descriptor), 0),
                None => self.words([0]),
            }
            self.words([catch.object.and_then(|variable| b.slot(variable)).map_or(0, &place)]);
            self.code(self.prologues[catch.funclet].start);
            self.words([(self.prologues[catch.funclet].depth + PARENT_HOME) as i32]);
        }
    }

    /// Each state with the first return address that is in it.
    fn changes_of_state(&self, guarded: impl Iterator<Item = Guarded>) -> Vec<(u32, i32)> {
        let (mut changes, mut guarded) = (Vec::<(u32, i32)>::new(), guarded.peekable());
        let mut change = |offset, state| {
            changes.pop_if(|last| last.0 == offset);
            if changes.last().is_none_or(|last| last.1 != state) {
                changes.push((offset, state));
            }
        };
        for (number, prologue) in self.prologues.iter().enumerate() {
            let Some(own) = self.funclets.own_states[number] else { continue };
            let end = self.prologues.get(number + 1).map_or(u32::MAX, |next| next.start);
            change(prologue.start, own);
            while let Some(call) = guarded.next_if(|call| call.start < end) {
                change(call.start + 1, call.action as i32);
                change(call.end + 1, own);
            }
        }
        changes
    }

    fn words<const N: usize>(&mut self, words: [i32; N]) {
        self.out.bytes.extend(words.map(i32::to_le_bytes).as_flattened());
    }

    fn code(&mut self, offset: u32) {
        self.out.push_reference(ImageOffset32, Referent::Text, offset.into());
    }

    /// A count, and where in these tables that many records are.
    fn list(&mut self, count: usize, start: usize) {
        self.words([count as i32]);
        match count {
            0 => self.words([0]),
            _ => self.out.push_reference(ImageOffset32, Referent::Exceptions, start as i64),
        }
    }
}
