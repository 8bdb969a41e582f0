//! The back end for x86-64 and i686. This crate is a private part of coldcast and has no stable interface.
//!
//! [`Compiler::compile`] is the whole pipeline for one function.

mod abi;
mod assembly;
mod avx512;
mod describe;
mod encode;
mod features;
mod frame;
mod inst;
mod intrinsics;
mod machine;
mod mode;
mod pool;
mod registers;
mod select;
mod table;

use codegen::allocate::Allocator;
use codegen::layout::Layout;
use codegen::mir::Registers;
use codegen::select::Builder;
use codegen::{Code, Settings, Unsupported};
use ir::{Function, Module};
use legalize::Legalizer;

pub use self::assembly::assemble_module;
pub use self::features::{is_processor, misspellings, refused_processor};
use self::frame::Frame;
use self::inst::Op;
use self::machine::Processors;
pub use self::mode::Mode;
use self::registers::RBP;
use self::select::Selected;

/// The steps of [`Compiler::compile`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Legalize,
    Select,
    Allocate,
    Encode,
    Describe,
}

/// What one thread keeps from function to function.
#[derive(Default)]
pub struct Compiler {
    processors: Processors,
    legalizer: Legalizer,
    builder: Builder<Op>,
    selected: Selected,
    allocator: Allocator<Op>,
    layout: Layout,
    frame: Frame,
    encoder: encode::Scratch,
}

impl Compiler {
    /// Has to come between the functions of one module and those of another.
    pub fn forget_module(&mut self) {
        self.processors.forget_module();
    }

    /// Compiles a verified function, which is left in its legal form. `finished` is told of each phase that ends.
    pub fn compile(
        &mut self,
        module: &Module,
        f: &mut Function,
        settings: &Settings,
        mut finished: impl FnMut(Phase),
    ) -> Result<Code, Unsupported> {
        let processor = self.processors.of(module, f.id, settings);
        let request = legalize::Request { target: settings.target, optimize: processor.optimize };
        let entry = self.legalizer.run(module, f, &processor, request)?;
        if settings.check && let Err(fault) = legalize::check(module, f, &entry, &processor, request) {
            panic!("{} {:?} {:?}", fault.why, f[fault.inst], f.operands(fault.inst));
        }
        finished(Phase::Legalize);

        select::run(module, f, &entry, settings, processor, &mut self.builder, &mut self.selected)?;
        finished(Phase::Select);

        let watch = self.selected.is_described.then(|| describe::Watch::new(f, &mut self.builder));
        let (mir, selected) = (&mut self.builder.mir, &mut self.selected);
        let mode = processor.mode;
        let keeps_rbp = selected.needs.has_pointer() || processor.reserves_frame_pointer;
        let general = if keeps_rbp { mode.general.without(RBP) } else { mode.general };
        let registers =
            Registers { banks: [general, mode.vector], preserved: selected.preserved, narrow: mode.with_byte };
        let written = self.allocator.run(mir, &registers, selected.allocates_globally, settings.check);
        finished(Phase::Allocate);

        self.layout.run(mir, processor.optimize);
        let saved = (written | selected.scratch) & selected.preserved;
        self.frame.lay_out(mode, selected.needs, &mut mir.slots, saved, processor.vector_bytes())?;
        selected.assembly.iter_mut().try_for_each(|statement| statement.assemble(module, settings, &self.frame))?;
        let mut code = self.encoder.encode(mir, &self.frame, selected);
        finished(Phase::Encode);

        if let Some(watch) = watch {
            let map = watch.map(f, &self.builder, &self.selected, &self.frame, &self.encoder.offsets());
            code.description = debug::Description::new(module, f, map).map(Box::new);
            finished(Phase::Describe);
        }
        Ok(code)
    }
}
