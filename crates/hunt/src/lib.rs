//! Tests coldcast on random programs. This crate is a tool for its developers, and is not published.
//!
//! The interpreter says what each [`Program`] must leave in its buffer. A [`Stage`] sends the program through the
//! `coldcast` command, and what comes out, interpreted again or run natively, must leave the same.

mod generate;
mod shrink;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use assert_cmd::Command;
use ir::interpret::{Interpreter, Outcome, Stop};
use ir::{Function, Module};

pub use self::generate::Program;
use self::generate::{BUFFER_BYTES, INPUT_BYTES, RUNTIME};

/// How many programs share one module, and so one start of each tool.
const BATCH: usize = 20;
/// A command that takes longer than this has hung.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    X86_64,
    I686,
    /// For the optimiser alone.
    BigEndian,
}

impl Target {
    fn header(self) -> String {
        let (layout, triple) = match self {
            Self::X86_64 => ("e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128", "x86_64"),
            Self::I686 => ("e-m:e-p:32:32-i128:128-f64:32:64-f80:32-n8:16:32-S128", "i686"),
            Self::BigEndian => ("E-m:e-i64:64-n32:64", "powerpc64"),
        };
        format!("target datalayout = \"{layout}\"\ntarget triple = \"{triple}-unknown-linux-gnu\"\n")
    }
}

#[derive(Clone, Copy)]
pub enum Stage<'a> {
    /// `coldcast opt` with these arguments, then the interpreter.
    Optimize(&'a [&'a str]),
    /// `coldcast compile` with these arguments, then `cc`, then the processor.
    Run(&'a [&'a str]),
}

pub struct Hunt<'a> {
    pub coldcast: &'a Path,
    pub target: Target,
    pub stage: Stage<'a>,
}

/// A program that coldcast gets wrong, made small.
pub struct Finding {
    pub seed: u64,
    pub complaint: String,
    /// The module, with a `main` that prints the buffer.
    pub text: String,
}

enum Failure {
    /// The program is not valid, or has undefined behaviour.
    Program(String),
    Compiler(String),
}

impl Hunt<'_> {
    /// Tests the programs with these seeds, and gives the first that fails.
    pub fn search(&self, seeds: Range<u64>) -> Option<Finding> {
        let seeds: Vec<_> = seeds.collect();
        seeds.chunks(BATCH).find_map(|seeds| {
            let batch: Vec<_> = seeds.iter().map(|&seed| Program::generate(seed)).collect();
            let failure = self.check(&batch).err()?;
            let alone = |program: &Program| self.check(std::slice::from_ref(program)).err();
            let (programs, failure) = match batch.iter().find_map(|program| Some((program, alone(program)?))) {
                Some((program, Failure::Compiler(first))) => {
                    let kind = |complaint: &str| complaint.split(':').next().map(str::to_owned);
                    let fails = |smaller: &Program| matches!(alone(smaller), Some(Failure::Compiler(now)) if kind(&now) == kind(&first));
                    let small = shrink::shrink(program.clone(), fails);
                    let failure = alone(&small).unwrap_or(Failure::Compiler(first));
                    (vec![small], failure)
                }
                Some((program, failure)) => (vec![program.clone()], failure),
                None => (batch, failure),
            };
            let complaint = match failure {
                Failure::Program(why) => format!("the generator is at fault: {why}"),
                Failure::Compiler(why) => why,
            };
            Some(Finding { seed: programs[0].seed, complaint, text: self.module(&programs) + &main(&programs) })
        })
    }

    fn module(&self, programs: &[Program]) -> String {
        let header = self.target.header();
        let declarations: BTreeSet<_> = programs.iter().flat_map(|program| &program.declarations).collect();
        let declarations = declarations.into_iter().flat_map(|line| [line, "\n"]);
        [&header, RUNTIME]
            .into_iter()
            .chain(declarations)
            .chain(programs.iter().map(|program| &*program.text))
            .collect()
    }

    fn check(&self, programs: &[Program]) -> Result<(), Failure> {
        let text = self.module(programs);
        let expected = interpret(text.as_bytes(), programs).map_err(Failure::Program)?;
        if expected.iter().any(|outcome| outcome.chose) {
            return Err(Failure::Program("it has more than one right result".to_owned()));
        }
        let found = match self.stage {
            Stage::Optimize(arguments) => {
                output(Command::new(self.coldcast).args(["opt", "-"]).args(arguments).write_stdin(text))
                    .and_then(|optimized| interpret(&optimized, programs))
                    .map(|outcomes| outcomes.iter().flat_map(|outcome| outcome.buffer(0)).collect())
            }
            Stage::Run(arguments) => self.run(text + &main(programs), arguments),
        };
        let found: Vec<Option<u8>> = found.map_err(Failure::Compiler)?;
        if found.len() != expected.len() * BUFFER_BYTES {
            return Err(Failure::Compiler(format!("wrong length: {} bytes came out", found.len())));
        }
        for (expected, found) in expected.iter().zip(found.chunks(BUFFER_BYTES)) {
            let mut bytes = expected.buffer(0).zip(found).enumerate();
            if let Some((offset, (right, wrong))) =
                bytes.find(|&(_, (right, &found))| right.is_some() && right != found)
            {
                return Err(Failure::Compiler(format!(
                    "wrong result: byte {offset} is {wrong:02x?}, not {right:02x?}"
                )));
            }
        }
        Ok(())
    }

    fn run(&self, text: String, arguments: &[&str]) -> Result<Vec<Option<u8>>, String> {
        let directory = tempfile::tempdir().map_err(|error| error.to_string())?;
        let (object, program) = (directory.path().join("test.o"), directory.path().join("test"));
        output(
            Command::new(self.coldcast).args(["compile", "-"]).args(arguments).arg("-o").arg(&object).write_stdin(text),
        )?;
        let bits = if self.target == Target::I686 { "-m32" } else { "-m64" };
        output(Command::new("cc").arg(&object).args([bits, "-lm", "-o"]).arg(&program))?;
        Ok(output(&mut Command::new(&program))?.into_iter().map(Some).collect())
    }
}

fn output(command: &mut Command) -> Result<Vec<u8>, String> {
    let output = command.timeout(PATIENCE).output().map_err(|error| error.to_string())?;
    let name = Path::new(command.get_program()).file_name().unwrap_or_default().display();
    let complaint = || format!("`{name}` failed: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    if output.status.success() { Ok(output.stdout) } else { Err(complaint()) }
}

/// Runs each program on each of its inputs.
fn interpret(text: &[u8], programs: &[Program]) -> Result<Vec<Outcome>, String> {
    let (module, bodies) = read_all(text).map_err(|errors| format!("invalid IR: {errors:?}"))?;
    let runs = programs.iter().flat_map(|program| program.inputs.iter().map(|input| (program.seed, input)));
    let run = |(seed, input): (u64, &Vec<u8>)| {
        let id = module.find_global(format!("test{seed}").as_bytes());
        let test = bodies.iter().find(|body| Some(body.id) == id).ok_or("a function is lost")?;
        let mut interpreter = Interpreter::new(&module).with_bodies(&bodies);
        let buffer = interpreter.buffer(&[input, &[0; BUFFER_BYTES - INPUT_BYTES][..]].concat());
        interpreter.run(test, &[buffer]).map_err(|stop: Stop| format!("the interpreter stops with {stop:?}"))
    };
    runs.map(run).collect()
}

fn read_all(text: &[u8]) -> Result<(Module, Vec<Function>), Vec<read::Diagnostic>> {
    let (module, bodies) = read::open(text, read::Detail::HINTS)?;
    let mut scratch = read::Scratch::default();
    let read = |id| {
        let mut function = Function::default();
        bodies.read(&module, id, &mut scratch, &mut function).map(|()| function)
    };
    let functions = module.globals().filter(|&id| module.global(id).has_body()).map(read).collect::<Result<_, _>>()?;
    Ok((module, functions))
}

/// A `main` that runs each program on each of its inputs, and writes the buffers to standard output.
fn main(programs: &[Program]) -> String {
    let (mut buffers, mut calls) = (String::new(), String::new());
    let runs = programs.iter().flat_map(|program| program.inputs.iter().map(|input| (program.seed, input)));
    for (index, (seed, input)) in runs.enumerate() {
        let (rest, bytes) =
            (BUFFER_BYTES - INPUT_BYTES, input.iter().map(|byte| format!("\\{byte:02X}")).collect::<String>());
        buffers += &format!(
            "@buffer{index} = global {{ [{INPUT_BYTES} x i8], [{rest} x i8] }} \
             {{ [{INPUT_BYTES} x i8] c\"{bytes}\", [{rest} x i8] zeroinitializer }}, align 16\n"
        );
        calls += &format!("  call void @test{seed}(ptr @buffer{index}) noinline\n");
        calls += &format!("  call i32 @write(i32 1, ptr @buffer{index}, ptr inttoptr (i32 {BUFFER_BYTES} to ptr))\n");
    }
    format!("{buffers}declare i32 @write(i32, ptr, ptr)\ndefine i32 @main() {{\n{calls}  ret i32 0\n}}\n")
}
