//! Tests coldcast on random programs. This crate is a tool for its developers, and is not published.
//!
//! The interpreter says what each program must leave in its buffer. A [`Stage`] sends the program through the
//! `coldcast` command, and what comes out, interpreted again or run natively, must leave the same. Interpreted, it must
//! also be free of undefined behaviour, as the program was.

mod arithmetic;
mod coverage;
mod dice;
pub mod expansion;
mod funclets;
mod loops;
mod memory;
mod oracle;
mod program;
mod reshape;
mod shrink;
pub mod snippet;
mod target;

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use assert_cmd::Command;

pub use self::coverage::Transformation;
use self::oracle::{Ending, Oracle};
pub use self::program::Family;
use self::program::Program;
pub use self::reshape::Shape;
pub use self::target::Target;

/// How many programs share one module, and so one start of each tool.
const BATCH: usize = 25;
/// A tool that takes longer than this has hung.
const TOOL_PATIENCE: Duration = Duration::from_secs(60);
const PROGRAM_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub enum Stage<'a> {
    /// `coldcast opt` with these arguments, then the interpreter.
    Optimize(&'a [&'a str]),
    /// `coldcast compile` with these arguments on the module in this shape, then `cc`, then the processor.
    Run(Shape, &'a [&'a str]),
}

pub struct Hunt<'a> {
    coldcast: &'a Path,
    target: Target,
    family: Family,
    stages: &'a [Stage<'a>],
    /// `--verify-each`, unless the command is too old to have it.
    checks: &'static [&'static str],
}

/// A program that coldcast gets wrong.
pub struct Finding {
    pub seed: u64,
    /// The index of the stage. `None` if the fault is the generator's.
    pub stage: Option<usize>,
    pub complaint: String,
    /// More than one if none of them fails alone.
    cases: Vec<Case>,
}

impl Finding {
    /// The complaint without its particulars.
    pub fn symptom(&self) -> &str {
        symptom(&self.complaint)
    }
}

fn symptom(complaint: &str) -> &str {
    complaint.split(':').next().unwrap_or(complaint)
}

/// A program, and how it must end on each of its inputs.
#[derive(Clone)]
struct Case {
    program: Program,
    expected: Vec<Ending>,
}

impl<'a> Hunt<'a> {
    pub fn new(coldcast: &'a Path, target: Target, family: Family, stages: &'a [Stage<'a>]) -> Self {
        let help = output(Command::new(coldcast).args(["opt", "--help"]), TOOL_PATIENCE).unwrap_or_default();
        let can_verify = String::from_utf8_lossy(&help).contains("--verify-each");
        Self { coldcast, target, family, stages, checks: if can_verify { &["--verify-each"] } else { &[] } }
    }

    /// Tests the programs with these seeds at every stage.
    pub fn search(&self, seeds: Range<u64>) -> Vec<Finding> {
        let (seeds, mut findings): (Vec<_>, _) = (seeds.collect(), Vec::new());
        for batch in seeds.chunks(BATCH) {
            let mut cases = Vec::new();
            for &seed in batch {
                let program = self.family.generate(seed, self.target);
                match self.expect(&program) {
                    Ok(expected) => cases.push(Case { program, expected }),
                    Err(complaint) => {
                        let cases = vec![Case { program, expected: Vec::new() }];
                        findings.push(Finding { seed, stage: None, complaint, cases });
                    }
                }
            }
            for stage in 0..self.stages.len() {
                findings.extend(self.failures(stage, &cases));
            }
        }
        findings
    }

    /// How often each of the family's transformations fires when the programs with these seeds are optimised.
    pub fn count_transformations(&self, seeds: Range<u64>) -> Vec<u64> {
        let programs: Vec<_> = seeds.map(|seed| self.family.generate(seed, self.target)).collect();
        let mut explanation = String::new();
        for batch in programs.chunks(BATCH) {
            let module = program::module(self.target, &batch.iter().collect::<Vec<_>>());
            let mut command = Command::new(self.coldcast);
            command.args(["opt", "-", "-O2", "--explain"]).write_stdin(module).timeout(TOOL_PATIENCE);
            // To report a command that fails is the work of the stages.
            if let Ok(output) = command.output() {
                explanation += &String::from_utf8_lossy(&output.stderr);
            }
        }
        self.family.transformations().iter().map(|transformation| transformation.count(&explanation)).collect()
    }

    /// Makes a finding's program small, for as long as it has the same symptom.
    pub fn shrink(&self, finding: &mut Finding) {
        let (Some(stage), [case]) = (finding.stage, &mut finding.cases[..]) else { return };
        let original = symptom(&finding.complaint).to_owned();
        shrink::shrink(case.program.clone(), |smaller| {
            let Ok(expected) = self.expect(smaller) else { return false };
            let candidate = Case { program: smaller.clone(), expected };
            let Some(failure) = self.failures(stage, std::slice::from_ref(&candidate)).pop() else { return false };
            if failure.symptom() != original {
                return false;
            }
            (*case, finding.complaint) = (candidate, failure.complaint);
            true
        });
    }

    /// A finding's module, with a `main` that prints its buffers. Pieces follow each other.
    pub fn text(&self, finding: &Finding) -> String {
        let whole = self.module(&finding.cases) + &main(&finding.cases);
        match finding.stage.map(|stage| self.stages[stage]) {
            Some(Stage::Run(shape, _)) => shape.apply(&whole).join("\n; The next piece.\n"),
            Some(Stage::Optimize(_)) => reshape::for_passes(&whole),
            None => whole,
        }
    }

    fn module(&self, cases: &[Case]) -> String {
        program::module(self.target, &cases.iter().map(|case| &case.program).collect::<Vec<_>>())
    }

    fn expect(&self, program: &Program) -> Result<Vec<Ending>, String> {
        Oracle::read(program::module(self.target, &[program]).as_bytes())?.expect(program)
    }

    fn failures(&self, stage: usize, cases: &[Case]) -> Vec<Finding> {
        let finding = |cases: &[Case], complaint| Finding {
            seed: cases[0].program.seed,
            stage: Some(stage),
            complaint,
            cases: cases.to_vec(),
        };
        let verdicts = match self.stages[stage] {
            _ if cases.is_empty() => return Vec::new(),
            Stage::Optimize(arguments) => self.optimize(cases, arguments),
            Stage::Run(shape, arguments) => self.run(cases, shape, arguments),
        };
        match verdicts {
            Ok(verdicts) => {
                let judged = cases.chunks(1).zip(verdicts);
                judged.filter_map(|(case, verdict)| Some(finding(case, verdict.err()?))).collect()
            }
            Err(complaint) if cases.len() == 1 => vec![finding(cases, complaint)],
            Err(complaint) => {
                let (first, second) = cases.split_at(cases.len() / 2);
                let found: Vec<_> = [first, second].into_iter().flat_map(|half| self.failures(stage, half)).collect();
                if found.is_empty() { vec![finding(cases, complaint)] } else { found }
            }
        }
    }

    /// The verdict on each case, unless the module fails as a whole.
    fn optimize(&self, cases: &[Case], arguments: &[&str]) -> Result<Vec<Result<(), String>>, String> {
        let mut opt = self.coldcast("opt", arguments);
        let oracle =
            Oracle::read(&output(opt.arg("-").write_stdin(reshape::for_passes(&self.module(cases))), TOOL_PATIENCE)?)?;
        Ok(cases.iter().map(|case| oracle.judge(&case.program, &case.expected)).collect())
    }

    fn run(&self, cases: &[Case], shape: Shape, arguments: &[&str]) -> Result<Vec<Result<(), String>>, String> {
        let directory = tempfile::tempdir().map_err(|error| error.to_string())?;
        let (object, executable) = (directory.path().join("test.o"), directory.path().join("test"));
        let mut compile = self.coldcast("compile", arguments);
        for (number, text) in shape.apply(&(self.module(cases) + &main(cases))).into_iter().enumerate() {
            let path = directory.path().join(format!("{number}.ll"));
            std::fs::write(&path, text).map_err(|error| error.to_string())?;
            compile.arg(path);
        }
        if shape == Shape::Pieces {
            compile.arg("--export=main");
        }
        output(compile.arg("-o").arg(&object), TOOL_PATIENCE)?;
        let mut linker = Command::from_std(self.target.linker());
        output(linker.arg(&object).args(self.target.libraries()).arg("-o").arg(&executable), TOOL_PATIENCE)?;
        let printed = output(&mut Command::from_std(self.target.runner(&executable)), PROGRAM_PATIENCE)?;

        let (mut rest, mut verdicts) = (&printed[..], Vec::new());
        for case in cases {
            let mut verdict = Ok(());
            for expected in case.expected.iter().filter(|ending| !matches!(ending, Ending::Endless)) {
                let buffer = rest.split_off(..case.program.buffer_bytes).ok_or("too few bytes come out")?;
                verdict = verdict.and(expected.admit(&Ending::Returned(buffer.iter().copied().map(Some).collect())));
            }
            verdicts.push(verdict);
        }
        Ok(verdicts)
    }

    fn coldcast(&self, subcommand: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.coldcast);
        command.arg(subcommand).args(self.checks).args(arguments);
        command
    }
}

/// A `main` that makes every run that ends.
fn main(cases: &[Case]) -> String {
    program::main(cases.iter().flat_map(|case| {
        let inputs = case.program.inputs.iter().enumerate();
        let ending = inputs.filter(|&(index, _)| !matches!(case.expected.get(index), Some(Ending::Endless)));
        ending.map(|(_, input)| (&case.program, &input[..]))
    }))
}

fn output(command: &mut Command, patience: Duration) -> Result<Vec<u8>, String> {
    let output = command.timeout(patience).output().map_err(|error| error.to_string())?;
    let name = Path::new(command.get_program()).file_name().unwrap_or_default().display();
    let complaint = || format!("`{name}` failed: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    if output.status.success() { Ok(output.stdout) } else { Err(complaint()) }
}
