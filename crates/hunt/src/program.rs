//! Generated programs, and the modules that hold them.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use crate::{arithmetic, loops, memory};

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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    X86_64,
    I686,
    /// Programs run under qemu, unless this is the host.
    Aarch64,
    /// For the optimiser alone.
    BigEndian,
}

impl Target {
    pub const HOST: Self = if cfg!(target_arch = "aarch64") { Self::Aarch64 } else { Self::X86_64 };

    pub fn triple(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64-unknown-linux-gnu",
            Self::I686 => "i686-unknown-linux-gnu",
            Self::Aarch64 => "aarch64-unknown-linux-gnu",
            Self::BigEndian => "powerpc64-unknown-linux-gnu",
        }
    }

    pub(crate) fn pointer_bits(self) -> u32 {
        if self == Self::I686 { 32 } else { 64 }
    }

    pub fn has_x87(self) -> bool {
        self != Self::Aarch64
    }

    fn is_emulated(self) -> bool {
        self == Self::Aarch64 && self != Self::HOST
    }

    /// The compiler driver that links for this target.
    pub fn linker(self) -> Command {
        let (driver, flags): (_, &[&str]) = match self {
            _ if self.is_emulated() => ("clang-22", &["--target=aarch64-linux-gnu", "-fuse-ld=lld"]),
            Self::I686 => ("cc", &["-m32"]),
            _ => ("cc", &[]),
        };
        let mut command = Command::new(driver);
        command.args(flags);
        command
    }

    /// The command that starts a program of this target.
    pub fn runner(self, program: &Path) -> Command {
        if !self.is_emulated() {
            return Command::new(program);
        }
        let mut command = Command::new("qemu-aarch64");
        command.args(["-L", "/usr/aarch64-linux-gnu"]).arg(program);
        command
    }

    fn header(self) -> String {
        let layout = match self {
            Self::X86_64 => "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128",
            Self::I686 => "e-m:e-p:32:32-i128:128-f64:32:64-f80:32-n8:16:32-S128",
            Self::Aarch64 => "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32",
            Self::BigEndian => "E-m:e-i64:64-n32:64",
        };
        format!("target datalayout = \"{layout}\"\ntarget triple = \"{}\"\n", self.triple())
    }
}

/// Which generator writes the programs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Arithmetic,
    Memory,
    Loops,
}

impl Family {
    pub const ALL: [Self; 3] = [Self::Arithmetic, Self::Memory, Self::Loops];

    pub fn name(self) -> &'static str {
        match self {
            Self::Arithmetic => "arithmetic",
            Self::Memory => "memory",
            Self::Loops => "loops",
        }
    }

    pub(crate) fn generate(self, seed: u64, target: Target) -> Program {
        match self {
            Self::Arithmetic => arithmetic::generate(seed, target),
            Self::Memory => memory::generate(seed, target),
            Self::Loops => loops::generate(seed, target),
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
    text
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
