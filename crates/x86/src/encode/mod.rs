//! Allocated instructions as bytes.

mod expand;
mod halves;
mod hardening;
mod instruction;
mod jump;
mod prologue;
#[cfg(test)]
mod tests;
mod veneer;
mod windows;

use codegen::encode::{Encode, Text};
use codegen::mir::{Cond, Exit, Label, Mir};
use codegen::{Policy, Settings};

pub use self::hardening::{Cleared, NOP};
pub use self::jump::{Jump, push_nops};
pub use self::veneer::add_veneers;
use crate::features::Features;
use crate::frame::Frame;
use crate::inst::{Inst, Op, inst};
use crate::registers::cc;
use crate::select::Selected;
use crate::table::{self as x86, Row, Traits};

/// What functions and loops are aligned to, where speed matters.
const FETCH_BYTES: u16 = 16;
/// How far ahead to look for a use of the condition flags, before assuming that there is one.
const FLAGS_LOOKAHEAD: usize = 8;

pub struct Encoder<'a> {
    mir: &'a Mir<Op>,
    frame: &'a Frame,
    selected: &'a Selected,
    text: &'a mut Text<Jump>,
    is_64: bool,
    avoids_stubs: bool,
    aligns_loops: bool,
    marks_entry: bool,
    patch_bytes: u16,
    /// The rows that take a VEX prefix.
    vex_rows: Traits,
    /// The number of the funclet that is being written. The function itself is the first.
    funclet: usize,
}

impl<'a> Encoder<'a> {
    pub fn new(
        mir: &'a Mir<Op>,
        frame: &'a Frame,
        selected: &'a Selected,
        text: &'a mut Text<Jump>,
        settings: &Settings,
        policy: &Policy,
    ) -> Self {
        let processor = selected.processor;
        // Not every processor before SSE2 has the long forms of `nop`.
        let has_long_nops = processor.mode.is_64() || processor.has(Features::SSE2);
        let aligns_loops = policy.optimize && !policy.is_small && has_long_nops;
        let vex_rows = if processor.has(Features::AVX) { Traits::VEX | Traits::SSE } else { Traits::VEX };
        Self {
            mir,
            frame,
            selected,
            text,
            is_64: processor.mode.is_64(),
            avoids_stubs: settings.avoids_stubs,
            aligns_loops,
            marks_entry: policy.marks_entry,
            patch_bytes: policy.patch_after,
            vex_rows,
            funclet: 0,
        }
    }

    #[inline]
    fn uses_vex(&self, row: &Row) -> bool {
        row.has(self.vex_rows)
    }

    /// An instruction that works on whole pointers.
    fn on_words(&self, row: &'static Row) -> Inst {
        inst(row, self.frame.mode.word)
    }
}

impl Encode for Encoder<'_> {
    type Op = Op;
    type Jump = Jump;

    #[inline]
    fn text(&mut self) -> &mut Text<Jump> {
        self.text
    }

    fn function_align(&self) -> u8 {
        // A C++ pointer to a member function keeps a flag in the lowest bit.
        if self.aligns_loops { FETCH_BYTES.ilog2() as u8 } else { 1 }
    }

    fn loop_align(&self) -> Option<u16> {
        self.aligns_loops.then_some(FETCH_BYTES)
    }

    fn prologue(&mut self) {
        if self.frame.mode.is_windows {
            self.build_windows_frame();
        } else {
            self.instrument_entry();
            self.build_frame();
        }
        for &halves in &self.selected.halved_parameters {
            self.split_halves(halves);
        }
    }

    #[inline(always)]
    fn instruction(&mut self, inst: &Inst, rest: &[Inst], exit: &Exit) {
        if !self.encode_move(inst) {
            let keeps_flags = expand::has_choice(inst) && are_flags_live(rest, exit);
            self.expand(inst, keeps_flags);
        }
    }

    #[inline]
    fn jump(&mut self, target: Label) {
        self.text.jump(Jump(None), target);
    }

    /// Every condition is on the flags.
    #[inline]
    fn branch(&mut self, cond: Cond, _: Option<&Inst>, taken: Label, otherwise: Label) {
        let mut branch = |cond, target| self.text.jump(Jump(Some(cond)), target);
        match cond {
            cc::NE_OR_P => {
                branch(cc::NE, taken);
                branch(cc::P, taken);
            }
            cc::E_AND_NP => {
                branch(cc::NE, otherwise);
                branch(cc::NP, taken);
            }
            _ => branch(cond, taken),
        }
    }

    fn landing_mark(&mut self) {
        self.encode(&inst(self.frame.mode.landing, 4));
    }

    fn trap(&mut self) {
        self.encode(&inst(&x86::UD2, 4));
    }
}

/// Whether the condition flags are read by the rest of a block before they are set.
pub fn are_flags_live(rest: &[Inst], exit: &Exit) -> bool {
    match rest.iter().take(FLAGS_LOOKAHEAD).find(|inst| inst.op.row.has(Traits::TESTS | Traits::FLAGS)) {
        Some(inst) => inst.op.row.has(Traits::TESTS),
        None => rest.len() > FLAGS_LOOKAHEAD || matches!(exit, Exit::Branch(..)),
    }
}
