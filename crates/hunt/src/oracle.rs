//! Runs programs in the interpreter, and compares what runs leave behind.

use ir::interpret::{Interpreter, Stop};
use ir::{Function, Module};
use read::Source;

use crate::Program;

/// The most instructions that one run of a generated program executes. Shrinking makes many loops that never end,
/// and each costs this many.
const MAX_STEPS: usize = 100_000;
/// The same once the program has been optimised.
const MAX_OPTIMISED_STEPS: usize = 10 * MAX_STEPS;

/// What one run leaves.
#[derive(Clone)]
pub enum Ending {
    /// The bytes of the buffer. `None` may be anything.
    Returned(Vec<Option<u8>>),
    Endless,
}

impl Ending {
    /// Says what is wrong if a run ends as `found` where it should end like this.
    pub fn admit(&self, found: &Self) -> Result<(), String> {
        let (expected, found) = match (self, found) {
            (Self::Returned(expected), Self::Returned(found)) => (expected, found),
            (Self::Endless, Self::Endless) => return Ok(()),
            (Self::Endless, Self::Returned(_)) => return Err("an endless loop ends".to_owned()),
            (Self::Returned(_), Self::Endless) => return Err("a loop never ends".to_owned()),
        };
        for (offset, pair) in expected.iter().zip(found).enumerate() {
            match pair {
                (Some(right), None) => return Err(format!("undefined result: byte {offset} should be {right:02x}")),
                (Some(right), Some(wrong)) if right != wrong => {
                    return Err(format!("wrong result: byte {offset} is {wrong:02x}, not {right:02x}"));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// A module that has been read and verified.
pub struct Oracle {
    pub module: Module,
    pub bodies: Vec<Function>,
}

impl Oracle {
    pub fn read(text: &[u8]) -> Result<Self, String> {
        let invalid = |errors: Vec<read::Diagnostic>| format!("invalid IR: {errors:?}");
        let (module, source) = read::open(text, read::Detail::HINTS).map_err(invalid)?;
        let (mut scratch, mut bodies) = (read::Scratch::default(), Vec::new());
        for id in module.globals().filter(|&id| module.global(id).has_body()) {
            let mut function = Function::default();
            source.read(&module, id, &mut scratch, &mut function).map_err(invalid)?;
            if let Err(problems) = ir::verify::function(&module, &function) {
                return Err(format!("invalid IR: {} in @{}", problems[0].message, module.global(id).name));
            }
            bodies.push(function);
        }
        Ok(Self { module, bodies })
    }

    /// How a program must end on each of its inputs.
    pub fn expect(&self, program: &Program) -> Result<Vec<Ending>, String> {
        let only_ending = |input: &Vec<u8>| match self.run(program, input, MAX_STEPS)? {
            (_, true) => Err("it has more than one right result".to_owned()),
            (ending, false) => Ok(ending),
        };
        program.inputs.iter().map(only_ending).collect()
    }

    /// Holds an optimised program to what was expected of the original.
    pub fn judge(&self, program: &Program, expected: &[Ending]) -> Result<(), String> {
        for (input, expected) in program.inputs.iter().zip(expected) {
            expected.admit(&self.run(program, input, MAX_OPTIMISED_STEPS)?.0)?;
        }
        Ok(())
    }

    /// Also says whether the interpreter chose among several allowed values.
    fn run(&self, program: &Program, input: &[u8], max_steps: usize) -> Result<(Ending, bool), String> {
        let id = self.module.find_global(format!("test{}", program.seed).as_bytes());
        let test = self.bodies.iter().find(|body| Some(body.id) == id).ok_or("a function is lost")?;
        let mut interpreter =
            Interpreter::new(&self.module).with_bodies(&self.bodies).with_step_limit(max_steps).with_exact_fast_math();
        let buffer = interpreter.buffer(&program.buffer(input));
        match interpreter.run_and_report(test, &[buffer]) {
            Ok(outcome) => Ok((Ending::Returned(outcome.portable_buffer(0).collect()), outcome.chose)),
            Err(report) if report.stop == Stop::Endless => Ok((Ending::Endless, false)),
            Err(report) => Err(report.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Ending, Oracle};
    use crate::{Program, Target, program};

    /// What some instructions leave in a buffer that holds the bytes 1 to 4.
    fn run(body: &str) -> Result<Vec<u8>, String> {
        let text = format!("define void @test0(ptr %buffer) {{\n{body}\nret void\n}}\n");
        let inputs = vec![vec![1, 2, 3, 4]];
        let program = Program { seed: 0, text, declarations: Default::default(), inputs, buffer_bytes: 4 };
        match &Oracle::read(program::module(Target::X86_64, &[&program]).as_bytes())?.expect(&program)?[0] {
            Ending::Returned(bytes) => Ok(bytes.iter().flatten().copied().collect()),
            Ending::Endless => Err("it never ends".to_owned()),
        }
    }

    #[test]
    fn a_lane_that_is_masked_off_may_lie_beyond_its_object() {
        let copy = |mask: &str| {
            run(&format!(
                "%last = getelementptr i8, ptr %buffer, i32 3
                 %v = call <2 x i8> @llvm.masked.load.v2i8.p0(ptr %last, <2 x i1> {mask}, <2 x i8> splat (i8 9))
                 call void @llvm.masked.store.v2i8.p0(<2 x i8> %v, ptr %buffer, <2 x i1> splat (i1 true))"
            ))
        };
        assert_eq!(copy("<i1 true, i1 false>"), Ok(vec![4, 9, 3, 4]));
        assert!(copy("<i1 true, i1 true>").is_err_and(|complaint| complaint.contains("OutOfBounds")));
    }

    #[test]
    fn a_scatter_writes_through_a_vector_of_addresses() {
        let body = "%p = getelementptr inbounds i8, ptr %buffer, <2 x i32> <i32 3, i32 0>
                    call void @llvm.masked.scatter.v2i8.v2p0(<2 x i8> <i8 7, i8 8>,
                                                             <2 x ptr> %p, <2 x i1> splat (i1 true))";
        assert_eq!(run(body), Ok(vec![8, 2, 3, 7]));
    }

    #[test]
    fn an_overlap_check_may_compare_different_objects() {
        let body = "%slot = alloca i32
                    %a = ptrtoint ptr %slot to i64
                    %b = ptrtoint ptr %buffer to i64
                    %distance = sub i64 %a, %b
                    %is_far = icmp uge i64 %distance, 4
                    %differs = icmp ne ptr %slot, %buffer
                    %both = and i1 %is_far, %differs
                    %byte = select i1 %both, i8 7, i8 0
                    store i8 %byte, ptr %buffer";
        assert_eq!(run(body), Ok(vec![7, 2, 3, 4]));
    }

    #[test]
    fn fast_math_has_one_result_only_on_whole_numbers() {
        assert!(run("%sum = fadd fast float 1.0, 2.0").is_ok());
        assert!(run("%sum = fadd fast float 1.5, 2.0").is_err());
        assert!(run("%quotient = fdiv fast float 1.0, 3.0").is_err());
    }
}
