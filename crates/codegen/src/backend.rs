//! What a back end is: a [`Backend`] to the driver, and an [`Isa`] to the [`Pipeline`](crate::Pipeline).
//!
//! The first is called through a table, a few times for a module and once for a function. The second is a type
//! parameter, so that all which is done for each instruction is compiled for one back end.

use ir::verify::Census;
use ir::{AttrSet, Function, Module};
use legalize::Machine;
use target::Target;

use crate::encode::{Encode, Jump, Text};
use crate::frame::Frame;
use crate::hoist::Hoist;
use crate::mir::{Inst, Mir, RegSet, Registers};
use crate::select::{Builder, Input};
use crate::trace::Effect;
use crate::{Assembly, Code, Settings, Unsupported};

pub trait Backend: Sync {
    /// What one thread compiles functions with.
    fn compiler(&self) -> Box<dyn Compiler>;

    /// Assembles a module's own assembly, which is not empty.
    fn assemble_module(&self, module: &Module, settings: &Settings) -> Result<Assembly, Unsupported>;

    /// Whether a `target-cpu` is known.
    fn is_processor(&self, cpu: &[u8]) -> bool;

    /// What cannot be compiled for in a processor and two lists of changes to its features, if anything.
    fn refused_processor(&self, target: Target, cpu: &[u8], changes: [&[u8]; 2]) -> Option<String>;

    fn is_feature(&self, name: &[u8]) -> bool;

    /// Whether the stack protector's secret can be found from the register of this name.
    fn is_stack_guard_register(&self, name: &[u8]) -> bool;
}

/// The steps towards a function's code after which it can be printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Legalize,
    Select,
    Allocate,
    Layout,
}

impl Stage {
    pub const ALL: [Self; 4] = [Self::Legalize, Self::Select, Self::Allocate, Self::Layout];

    pub fn name(self) -> &'static str {
        match self {
            Self::Legalize => "legalize",
            Self::Select => "select",
            Self::Allocate => "allocate",
            Self::Layout => "layout",
        }
    }

    pub fn summary(self) -> &'static str {
        match self {
            Self::Legalize => "Rewrites the IR into the types and operations that the target has",
            Self::Select => "Chooses machine instructions, on virtual registers",
            Self::Allocate => "Gives each value a register or a stack slot",
            Self::Layout => "Orders the blocks, and drops those that are empty",
        }
    }
}

/// Is told of a function's progress.
pub trait Observer {
    /// `print` gives the function as it now is: as IR after the first stage, and as machine IR after the others.
    fn finished(&mut self, stage: Stage, print: &dyn Fn() -> String);
    fn encoded(&mut self);
    fn located_variables(&mut self);
}

pub trait Compiler: Send {
    /// Has to come between the functions of one module and those of another.
    fn forget_module(&mut self);

    /// The width of the vector registers that a function with these attributes has, or 0.
    fn vector_bits(&mut self, attrs: &AttrSet, settings: &Settings) -> u32;

    /// Selects instructions for a function, and adds up [`Isa::time`] for all but its first and its last block.
    fn time(&mut self, module: &Module, f: &mut Function, settings: &Settings) -> Result<u32, Unsupported>;

    /// Compiles a verified function, which is left in its legal form.
    fn compile(
        &mut self,
        module: &Module,
        f: &mut Function,
        census: Option<&Census>,
        settings: &Settings,
        observer: &mut dyn Observer,
    ) -> Result<Code, Unsupported>;
}

/// An instruction set, with what one thread keeps for it from function to function. Its methods are called in order.
pub trait Isa: Default + Send {
    type Op: Hoist + Send;
    type Jump: Jump + Send;
    type Frame: Frame;
    /// The features that one function may use.
    type Processor: Machine + Copy + Send;

    /// The most bytes of code that its jumps can span.
    const LARGEST_FUNCTION: usize;

    /// This is asked once for each set of attributes in a module.
    fn processor(&mut self, attrs: &AttrSet, settings: &Settings) -> Self::Processor;

    /// Runs a [`Select`](crate::select::Select) on a builder that has been started, and gives the registers that the
    /// function may use.
    fn select(
        &mut self,
        input: Input,
        processor: Self::Processor,
        b: &mut Builder<Self::Op>,
    ) -> Result<Registers, Unsupported>;

    /// Whether the instructions that end a block need nothing from those before them but what is in registers and memory.
    fn may_start_block(insts: &[Inst<Self::Op>]) -> bool;

    /// Improves code that has been allocated and laid out, when optimising.
    fn polish(&self, _input: Input, _mir: &mut Mir<Self::Op>) {}

    /// `written` are the registers that the allocated code overwrites.
    fn lay_out_frame(&mut self, input: Input, b: &mut Builder<Self::Op>, written: RegSet) -> Result<(), Unsupported>;

    fn frame(&self) -> &Self::Frame;

    fn encoder<'e>(
        &'e self,
        input: Input<'e>,
        mir: &'e Mir<Self::Op>,
        text: &'e mut Text<Self::Jump>,
    ) -> impl Encode<Op = Self::Op, Jump = Self::Jump>;

    /// Adds to finished code what is not among its instructions, such as what inline assembly has besides bytes.
    fn complete(&self, input: Input, mir: &Mir<Self::Op>, text: &Text<Self::Jump>, code: &mut Code);

    /// For how long a selected instruction keeps the processor busy, in units of a simple one.
    fn time(inst: &Inst<Self::Op>) -> u32;

    /// These two tell debug info what an allocated instruction does.
    fn is_call(inst: &Inst<Self::Op>) -> bool;
    fn effect(inst: &Inst<Self::Op>) -> Effect;
}
