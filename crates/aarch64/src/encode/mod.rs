//! Allocated instructions as bytes.

mod exclusive;
mod expand;
mod fuse;
mod hardening;
mod instruction;
mod jump;
mod prologue;

use codegen::Policy;
use codegen::encode::{Encode, Text};
use codegen::mir::{Cond, Exit, Label, Mir};

pub use self::exclusive::Exclusive;
pub use self::fuse::{may_pair, step_of};
pub use self::hardening::cleared;
pub use self::instruction::{in_page, with_registers};
pub use self::jump::Jump;
use crate::frame::Frame;
use crate::inst::{Inst, Op, Operands, inst};
use crate::select::Selected;
use crate::table as a64;

/// The number in the `brk` that `llvm.trap` is.
pub const TRAP: u32 = 1;

pub struct Encoder<'a> {
    mir: &'a Mir<Op>,
    frame: &'a Frame,
    selected: &'a Selected,
    text: &'a mut Text<Jump>,
    policy: &'a Policy,
    /// How many of the next instructions have been written already, as part of another.
    fused: usize,
}

impl<'a> Encoder<'a> {
    pub fn new(
        mir: &'a Mir<Op>,
        frame: &'a Frame,
        selected: &'a Selected,
        text: &'a mut Text<Jump>,
        policy: &'a Policy,
    ) -> Self {
        Self { mir, frame, selected, text, policy, fused: 0 }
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
        2
    }

    /// As in LLVM's code for no processor in particular.
    fn loop_align(&self) -> Option<u16> {
        None
    }

    fn prologue(&mut self) {
        self.instrument_entry();
        self.build_frame();
    }

    #[inline(always)]
    fn instruction(&mut self, inst: &Inst, rest: &[Inst], _: &Exit) {
        if self.fused > 0 {
            self.fused -= 1;
            return;
        }
        // At `-O0` a debugger is to see each statement's effects in turn.
        if let Some(next) = rest.first()
            && (self.policy.optimize || (inst.op.is(next.op.row) && inst.origin == next.origin))
        {
            self.fused = self.fuse(inst, rest);
            if self.fused > 0 {
                return;
            }
        }
        self.encode(inst);
    }

    #[inline]
    fn jump(&mut self, target: Label) {
        self.text.jump(Jump::always(), target);
    }

    #[inline]
    fn branch(&mut self, cond: Cond, test: Option<&Inst>, taken: Label, _: Label) {
        self.text.jump(test.map_or(Jump::on_flags(cond), |test| Jump::on_register(cond, test)), taken);
    }

    fn landing_mark(&mut self) {
        self.plain(inst(&a64::BTI_JUMP, 8));
    }

    fn trap(&mut self) {
        self.plain(inst(&a64::BRK, 8).with(TRAP << 5));
    }
}
