//! Runs the optimiser on a module or on a function, in place.

use context::Extent;
use opt::{Pass, Pipeline, Size, Switches};
use read::{Detail, InMemory, Source};
use target::Target;
use threads::Threads;

use crate::boundary::{Boxed, say};
use crate::error::{Failure, failure, in_words};
use crate::machine::{Machine, Outcome};
use crate::prelude::*;

#[derive(Default)]
struct PassOptions {
    switches: Switches,
    verifies_each: bool,
    logs: bool,
    merges_functions: bool,
}

impl Boxed for PassOptions {
    const WHAT: &str = "set of options";
}

/// A part of a pipeline.
enum Step {
    Passes(Vec<Pass>),
    Everything(Size),
}

/// What only says on which unit the passes inside it run. Each of coldcast's knows that itself.
const ADAPTORS: [&str; 5] = ["module", "cgscc", "function", "loop", "loop-mssa"];
/// The pipelines that take a level.
const LEVELLED: [&str; 5] = ["default", "lto", "thinlto", "lto-pre-link", "thinlto-pre-link"];

/// The error is a name that is not known. What stands in angle brackets after a pass only tunes LLVM's own.
fn parse(pipeline: &str) -> std::result::Result<Vec<Step>, &str> {
    let mut steps = Vec::new();
    for word in pipeline.split([',', '(', ')']).map(str::trim).filter(|word| !word.is_empty()) {
        let (name, parameters) = word.split_once('<').unwrap_or((word, ""));
        let pass = match (LEVELLED.contains(&name), parameters) {
            (true, "O0>") => Ok(Pass::AlwaysInline),
            (true, "O1>" | "O2>" | "O3>") => Err(Size::Any),
            (true, "Os>") => Err(Size::Small),
            (true, "Oz>") => Err(Size::Smallest),
            // A module is always verified.
            _ if name == "verify" || ADAPTORS.contains(&name) => continue,
            _ => Ok(Pass::from_name(name).ok_or(word)?),
        };
        match (pass, steps.last_mut()) {
            (Ok(pass), Some(Step::Passes(passes))) => passes.push(pass),
            (Ok(pass), _) => steps.push(Step::Passes(vec![pass])),
            (Err(size), _) => steps.push(Step::Everything(size)),
        }
    }
    Ok(steps)
}

fn run(cx: Cx, extent: Extent, mut steps: Vec<Step>, machine: Option<&Machine>, options: &PassOptions) -> Outcome<()> {
    let detail =
        Detail { default_layout: Some(Target::DEFAULT), target: machine.map(|machine| machine.target), ..Detail::ALL };
    let mut exported = cx.export(extent, detail);
    exported.verify().map_err(in_words)?;
    if steps.is_empty() {
        return Ok(());
    }
    if exported.origins.has_foreign_blocks {
        return Err("a function that holds the address of another's block can only be optimised with its module".into());
    } else if let Extent::Global(function) = extent {
        exported.isolate(cx, function);
    }
    exported.tag(cx);
    let (mut module, mut bodies) = (exported.module, exported.bodies);
    if let Some(machine) = machine {
        module.triple = machine.triple.clone();
    }
    let is_thorough = steps.iter().any(|step| matches!(step, Step::Everything(_)));
    if options.merges_functions && is_thorough {
        steps.push(Step::Passes(vec![Pass::MergeFunctions]));
    }
    let log = |pass: Pass, module: &ir::Module, f: &ir::Function| {
        say(format_args!("Running pass: {} on {}", pass.name(), module.global(f.id).name));
    };
    for step in &steps {
        let (pipeline, size) = match step {
            Step::Passes(passes) => (Pipeline::Passes(passes), Size::Any),
            &Step::Everything(size) => (Pipeline::O2, size),
        };
        let adviser = driver::Adviser::for_module(&module, &machine.map(Machine::settings).unwrap_or_default());
        let chosen = opt::Options {
            machine: adviser.as_ref().map(|adviser| adviser as _),
            switches: Switches { size, ..options.switches },
            verify_each: options.verifies_each,
            after_pass: if options.logs { Some(&log) } else { None },
            ..Default::default()
        };
        let source = InMemory::new(bodies);
        let read = |module: &ir::Module, id, scratch: &mut _, f: &mut _| source.read(module, id, scratch, f);
        bodies = opt::optimize(&mut module, pipeline, &Threads::for_input(None, source.weight()), chosen, read)
            .map_err(in_words)?
            .bodies;
    }
    cx.update(extent, &module, &bodies, &exported.origins);
    Ok(())
}

macro_rules! setters {
    ($($name:ident: $($field:ident).+,)*) => {$(
        standalone!(
            fn $name(options: &'static mut PassOptions, is_on: bool) {
                options.$($field).+ = is_on;
            }
        );
    )*};
}

setters! {
    LLVMPassBuilderOptionsSetVerifyEach: verifies_each,
    LLVMPassBuilderOptionsSetDebugLogging: logs,
    LLVMPassBuilderOptionsSetMergeFunctions: merges_functions,
    LLVMPassBuilderOptionsSetLoopVectorization: switches.vectorize_loops,
    LLVMPassBuilderOptionsSetSLPVectorization: switches.vectorize_straight_lines,
    LLVMPassBuilderOptionsSetLoopInterleaving: switches.interleave,
    LLVMPassBuilderOptionsSetLoopUnrolling: switches.unroll,
}

standalone!(
    fn LLVMCreatePassBuilderOptions() -> Box<PassOptions> {
        Box::default()
    }

    fn LLVMDisposePassBuilderOptions(options: Option<Box<PassOptions>>) {
        drop(options);
    }
);

in_context!(
    fn LLVMRunPasses(
        cx: Cx,
        module: ModuleId,
        pipeline: Text,
        machine: Option<&'static Machine>,
        options: &'static PassOptions,
    ) -> Failure {
        let pipeline = String::from_utf8_lossy(&pipeline);
        let steps = parse(&pipeline).map_err(|name| format!("unknown pass name '{name}'"));
        failure(steps.and_then(|steps| run(cx, Extent::Module(module), steps, machine, options)))
    }

    fn LLVMRunPassesOnFunction(
        cx: Cx,
        function: GlobalId,
        pipeline: Text,
        machine: Option<&'static Machine>,
        options: &'static PassOptions,
    ) -> Failure {
        crate::core::function::header(cx, function)?;
        let pipeline = String::from_utf8_lossy(&pipeline);
        let is_for_functions =
            |step: &Step| matches!(step, Step::Passes(passes) if passes.iter().all(|pass| !pass.is_for_module()));
        let steps = parse(&pipeline)
            .and_then(|steps| if steps.iter().all(is_for_functions) { Ok(steps) } else { Err(&pipeline) });
        let steps = steps.map_err(|name| format!("unknown function pass '{name}' in pipeline '{pipeline}'"));
        failure(steps.and_then(|steps| run(cx, Extent::Global(function), steps, machine, options)))
    }
);
