//! The back end for x86-64 and i686. This crate is a private part of coldcast and has no stable interface.

mod abi;
mod assembly;
mod avx512;
mod describe;
mod disassemble;
mod encode;
mod features;
mod frame;
mod hoist;
mod inst;
mod intrinsics;
mod machine;
mod mode;
mod polish;
mod print;
mod registers;
mod select;
mod sse4a;
mod table;
mod time;

use codegen::encode::{Encode, Text};
use codegen::mir::{Exit, Mir, RegSet, Registers};
use codegen::select::{Builder, Input};
use codegen::trace::Effect;
use codegen::{Assembly, Backend, Code, Compiler, Isa, Pipeline, Preamble, Settings, Unsupported};
use ir::{AttrSet, InstId, Module};
use target::Target;

use self::abi::MICROSOFT;
use self::encode::{Cleared, Encoder, Jump};
use self::frame::{Frame, PAGE};
use self::inst::{Inst, Op};
use self::machine::{Processor, Processors};
use self::registers::{VECTOR, XMMWORD};
use self::select::Selected;
use self::table::Traits;

pub struct X86;

impl Backend for X86 {
    fn compiler(&self) -> Box<dyn Compiler> {
        Box::new(Pipeline::<Scratch>::default())
    }

    fn assemble_module(&self, module: &Module, settings: &Settings) -> Result<Assembly, Unsupported> {
        assembly::assemble_module(module, settings)
    }

    fn is_processor(&self, cpu: &[u8]) -> bool {
        features::is_processor(cpu)
    }

    fn refused_processor(&self, target: Target, cpu: &[u8], changes: [&[u8]; 2]) -> Option<String> {
        features::refused_processor(target.architecture, cpu, changes)
    }

    fn is_feature(&self, name: &[u8]) -> bool {
        features::is_feature(name)
    }

    fn is_stack_guard_register(&self, name: &[u8]) -> bool {
        matches!(name, b"fs" | b"gs")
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

    const LARGEST_FUNCTION: usize = i32::MAX as usize;

    fn processor(&mut self, attrs: &AttrSet, settings: &Settings) -> Processor {
        self.processors.of(attrs, settings)
    }

    fn select(&mut self, input: Input, processor: Processor, b: &mut Builder<Op>) -> Result<Registers, Unsupported> {
        select::run(input, processor, b, &mut self.selected)
    }

    fn may_start_block(insts: &[Inst]) -> bool {
        !encode::are_flags_live(insts, &Exit::None)
    }

    fn polish(&self, input: Input, mir: &mut Mir<Op>) {
        polish::drop_needless_tests(mir);
        if self.selected.has_wide_vectors {
            let is_vector = |&param: &InstId| input.f[param].ty.is_vector();
            polish::spare_clearing(mir, input.entry.params.iter().any(is_vector));
        }
    }

    fn lay_out_frame(&mut self, input: Input, b: &mut Builder<Op>, written: RegSet) -> Result<(), Unsupported> {
        let Self { selected, frame, .. } = self;
        selected.cleared = input.policy.zeroing.map(|zeroing| Cleared::of(zeroing, selected, &b.mir));
        let saved = (written | selected.scratch) & selected.preserved;
        if selected.processor.mode.is_windows {
            lay_out_for_windows(input, b, selected, frame, saved)?;
        } else {
            frame.lay_out(selected.processor, b.needs, &mut b.mir.slots, saved)?;
        }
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
        Encoder::new(mir, &self.frame, &self.selected, text, input.settings, input.policy)
    }

    fn complete(&self, input: Input, mir: &Mir<Op>, text: &Text<Jump>, code: &mut Code) {
        for &(mark, number) in &text.assembly {
            self.selected.assembly[number].inline.link(text.offset(mark), &mir.targets, text, code);
        }
        code.preamble = Preamble::patch_area(input.policy, &[encode::NOP]).map(Box::new);
        if input.settings.has_far_code {
            encode::add_veneers(code);
        }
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

fn lay_out_for_windows(
    input: Input,
    b: &Builder<Op>,
    selected: &mut Selected,
    frame: &mut Frame,
    mut saved: RegSet,
) -> Result<(), Unsupported> {
    let mut vector_bytes = XMMWORD.bytes;
    if selected.keeps_whole_vectors {
        // A callee keeps only the low parts.
        saved |= if b.needs.calls { selected.preserved & VECTOR } else { RegSet::EMPTY };
        vector_bytes = selected.processor.vector_bytes();
    }
    frame.lay_out_for_windows(b.needs, &b.mir, saved, vector_bytes)?;
    if input.entry.funclets.is_some() {
        frame.lay_out_funclets(&b.mir, MICROSOFT.preserved, selected.scratch);
    }
    let is_large = (0..frame.fixed.len()).any(|funclet| frame.reach(funclet) >= PAGE);
    selected.stack_probe = (is_large && selected.may_call_probe)
        .then(|| input.routine(if input.settings.target.is_mingw() { "___chkstk_ms" } else { "__chkstk" }));
    Ok(())
}
