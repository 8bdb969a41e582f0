//! The back end for AArch64. This crate is a private part of coldcast and has no stable interface.

mod abi;
mod assembly;
mod describe;
mod disassemble;
mod encode;
mod features;
mod frame;
mod hoist;
mod immediate;
mod inst;
mod intrinsics;
mod machine;
mod polish;
mod print;
mod registers;
mod select;
mod table;
mod time;

use codegen::encode::{Encode, Text};
use codegen::mir::{Mir, RegSet, Registers};
use codegen::select::{Builder, Input};
use codegen::trace::Effect;
use codegen::{Assembly, Backend, Code, Compiler, Isa, Pipeline, Preamble, Settings, Unsupported};
use ir::{AttrSet, Module};
use target::Target;

use self::encode::{Encoder, Jump};
use self::frame::Frame;
use self::inst::{Inst, Op, inst};
use self::machine::{Processor, Processors};
use self::registers::{FP, LR, VECTOR};
use self::select::Selected;
use self::table::Traits;

pub struct Aarch64;

impl Backend for Aarch64 {
    fn compiler(&self) -> Box<dyn Compiler> {
        Box::new(Pipeline::<Scratch>::default())
    }

    fn assemble_module(&self, module: &Module, settings: &Settings) -> Result<Assembly, Unsupported> {
        assembler::assemble_module(module, settings, assembly::Dialect)
    }

    fn is_processor(&self, cpu: &[u8]) -> bool {
        features::is_processor(cpu)
    }

    fn refused_processor(&self, _: Target, _: &[u8], changes: [&[u8]; 2]) -> Option<String> {
        features::refused(changes)
    }

    fn is_feature(&self, name: &[u8]) -> bool {
        features::is_feature(name)
    }

    fn is_stack_guard_register(&self, _: &[u8]) -> bool {
        false
    }
}

/// What one thread keeps from function to function.
#[derive(Default)]
struct Scratch {
    processors: Processors,
    selected: Selected,
    frame: Frame,
}

impl Isa for Scratch {
    type Op = Op;
    type Jump = Jump;
    type Frame = Frame;
    type Processor = Processor;

    const LARGEST_FUNCTION: usize = 1 << 27;

    fn processor(&mut self, attrs: &AttrSet, settings: &Settings) -> Processor {
        self.processors.of(attrs, settings)
    }

    fn select(&mut self, input: Input, processor: Processor, b: &mut Builder<Op>) -> Result<Registers, Unsupported> {
        select::run(input, processor, b, &mut self.selected)
    }

    fn may_start_block(insts: &[Inst]) -> bool {
        let first = insts.iter().find(|inst| inst.op.row.has(Traits::TESTS | Traits::FLAGS));
        first.is_none_or(|inst| !inst.op.row.has(Traits::TESTS))
    }

    fn polish(&self, _: Input, mir: &mut Mir<Op>) {
        polish::bring_steps_to_accesses(mir);
    }

    fn lay_out_frame(&mut self, input: Input, b: &mut Builder<Op>, written: RegSet) -> Result<(), Unsupported> {
        let Self { selected, frame, .. } = self;
        selected.cleared = input.policy.zeroing.map(|zeroing| encode::cleared(zeroing, selected, &b.mir));
        // A callee may only keep the low halves.
        let truncated = if selected.keeps_whole_vectors && b.needs.calls { VECTOR } else { RegSet::EMPTY };
        let kept = if selected.is_naked { RegSet::EMPTY } else { selected.preserved.with(FP).with(LR) };
        let saved = (written | selected.scratch | truncated) & kept;
        let vector_bytes = if selected.keeps_whole_vectors { 16 } else { 8 };
        frame.lay_out(b.needs, &b.mir.slots, saved, vector_bytes, input.settings.target.is_macos().then_some(kept))?;
        selected.assembly.iter_mut().try_for_each(|statement| statement.assemble(input.module, input.settings, frame))
    }

    fn frame(&self) -> &Frame {
        &self.frame
    }

    fn encoder<'e>(
        &'e self,
        input: Input<'e>,
        mir: &'e Mir<Op>,
        text: &'e mut Text<Jump>,
    ) -> impl Encode<Op = Op, Jump = Jump> {
        Encoder::new(mir, &self.frame, &self.selected, text, input.policy)
    }

    fn complete(&self, input: Input, mir: &Mir<Op>, text: &Text<Jump>, code: &mut Code) {
        for &(mark, number) in &text.assembly {
            self.selected.assembly[number].inline.link(text.offset(mark), &mir.targets, text, code);
        }
        code.preamble = Preamble::patch_area(input.policy, &inst(&table::NOP, 8).op.bits.to_le_bytes()).map(Box::new);
    }

    fn time(inst: &Inst) -> u32 {
        time::of(inst)
    }

    fn is_call(inst: &Inst) -> bool {
        inst.op.row.has(Traits::CALLS)
    }

    fn effect(inst: &Inst) -> Effect {
        describe::effect(inst)
    }
}
