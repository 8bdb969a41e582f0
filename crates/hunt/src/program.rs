//! Generated programs, and the modules that hold them.

use std::collections::BTreeSet;

use crate::{Target, arithmetic, funclets, loops, memory};

/// What every module has once: the way to start an exception, which every landing pad receives, and a
/// flag that only `main` sets.
const RUNTIME: &str = "\
@exception = internal global [64 x i8] zeroinitializer, align 16
@is_native = global i1 false
declare i32 @_Unwind_ForcedUnwind(ptr, ptr, ptr)
declare i32 @__gcc_personality_v0(...)
define internal i32 @keep_unwinding() {
  ret i32 0
}
";

/// Which generator writes the programs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Arithmetic,
    Memory,
    Loops,
    /// Only for [`Target::Msvc`].
    Funclets,
}

impl Family {
    pub const ALL: [Self; 4] = [Self::Arithmetic, Self::Memory, Self::Loops, Self::Funclets];

    /// Those that have programs for a target.
    pub fn of(target: Target) -> &'static [Self] {
        if target == Target::Msvc { &Self::ALL } else { &[Self::Arithmetic, Self::Memory, Self::Loops] }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Arithmetic => "arithmetic",
            Self::Memory => "memory",
            Self::Loops => "loops",
            Self::Funclets => "funclets",
        }
    }

    pub(crate) fn generate(self, seed: u64, target: Target) -> Program {
        match self {
            Self::Arithmetic => arithmetic::generate(seed, target),
            Self::Memory => memory::generate(seed, target),
            Self::Loops => loops::generate(seed, target),
            Self::Funclets => funclets::generate(seed),
        }
    }
}

/// A function that takes a buffer, which starts with an input, and leaves its results there.
#[derive(Clone)]
pub struct Program {
    pub seed: u64,
    /// The definitions. The one to call is `@test` and the seed.
    pub text: String,
    pub declarations: BTreeSet<String>,
    pub inputs: Vec<Vec<u8>>,
    pub buffer_bytes: usize,
}

impl Program {
    pub fn buffer(&self, input: &[u8]) -> Vec<u8> {
        let mut buffer = input.to_vec();
        buffer.resize(self.buffer_bytes, 0);
        buffer
    }
}

pub fn module(target: Target, programs: &[&Program]) -> String {
    let mut text = target.header() + RUNTIME;
    let declarations: BTreeSet<_> = programs.iter().flat_map(|program| &program.declarations).collect();
    text.extend(declarations.into_iter().flat_map(|line| [line, "\n"]));
    text.extend(programs.iter().map(|program| &*program.text));
    if text.contains("!tbaa") {
        text += memory::TYPE_TREE;
    }
    if text.contains("!llvm.loop") {
        text += loops::HINTS;
    }
    target.adapt(&text)
}

/// A `main` that makes these runs, and writes the buffer of each to standard output.
pub fn main<'a>(runs: impl Iterator<Item = (&'a Program, &'a [u8])>) -> String {
    let (mut buffers, mut calls) = (String::new(), "  store i1 true, ptr @is_native\n".to_owned());
    for (index, (program, input)) in runs.enumerate() {
        let (size, given) = (program.buffer_bytes, input.len());
        let (rest, bytes) = (size - given, input.iter().map(|byte| format!("\\{byte:02X}")).collect::<String>());
        buffers += &format!(
            "@buffer{index} = global {{ [{given} x i8], [{rest} x i8] }} \
             {{ [{given} x i8] c\"{bytes}\", [{rest} x i8] zeroinitializer }}, align 16\n"
        );
        calls += &format!("  call void @test{}(ptr @buffer{index}) noinline\n", program.seed);
        calls += &format!("  call i32 @write(i32 1, ptr @buffer{index}, ptr inttoptr (i32 {size} to ptr))\n");
    }
    format!("{buffers}declare i32 @write(i32, ptr, ptr)\ndefine i32 @main() {{\n{calls}  ret i32 0\n}}\n")
}
