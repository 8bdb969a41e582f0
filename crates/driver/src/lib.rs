//! From a module to an object. This crate is a private part of coldcast and has no stable interface.
//!
//! At `-O0` each function is read, compiled and forgotten in turn, so only its code stays in memory. At `-O2` the
//! optimiser holds every body that matters, and code is generated once it is done.

mod adopt;
mod adviser;
mod alarms;
mod audit;
mod backends;
mod export;
pub mod lazy;
mod memory;
mod on_demand;
mod progress;
mod stopwatch;
mod worker;

use std::sync::Mutex;
use std::time::{Duration, Instant};

use codegen::{Code, Unsupported};
use emit::Object;
use ir::verify::{Place, Problem};
use ir::{Function, GlobalId, Module, Value};
use pack::is_left_out;
use read::{Detail, Diagnostic, KeptMetadata, Source};
use threads::{Threads, WorkingOn, lock};

use self::audit::Audit;
use self::progress::Progress;
use self::worker::Worker;

pub use adviser::Adviser;
pub use backends::{backend_for, write_assembly};
pub use codegen::{Reaction, Settings, SplitDebug, Stage};
pub use export::{Exports, restrict};
pub use progress::Printer;
pub use stopwatch::Stopwatch;
pub use worker::Spare;

const READING: &str = "read and verify";

type Errors = Vec<Diagnostic>;
/// The boxes keep this list small, for it is copied as threads' results are joined.
type Compiled = Vec<(GlobalId, Box<Code>)>;

/// How a function has come to a worker.
enum Loaded {
    AsRead,
    /// With the personality that it now has, if that is not its header's.
    Changed {
        personality: Option<Value>,
    },
}

/// How much of the input has to be read.
pub fn detail(settings: &Settings) -> Detail {
    let metadata = KeptMetadata { hints: settings.optimize, debug_info: !settings.strip_debug, others: false };
    Detail { metadata, ..Detail::CODE }
}

/// One compilation.
pub struct Job<'a> {
    settings: Settings,
    threads: &'a Threads,
    pub spare: Option<&'a Spare>,
    pub watch: opt::Options<'a>,
    /// The IR has been optimised already, so the level only says how hard the back end works.
    pub skips_optimizer: bool,
    /// With one of these, the back end runs on one thread, so that functions come in one order.
    pub after_stage: Option<Printer<'a>>,
    pub stopwatch: Stopwatch,
    /// What the optimiser had to say, if it was asked to explain.
    pub explanation: String,
    pub warnings: Vec<Diagnostic>,
    has_alarms: bool,
}

impl<'a> Job<'a> {
    pub fn new(settings: Settings, threads: &'a Threads) -> Self {
        let (spare, watch, after_stage, stopwatch, explanation, warnings, has_alarms) = Default::default();
        Self {
            settings,
            threads,
            spare,
            watch,
            after_stage,
            stopwatch,
            explanation,
            warnings,
            has_alarms,
            skips_optimizer: false,
        }
    }

    /// Everything that is wrong with a module, or that could not be compiled.
    pub fn check(&mut self, module: &mut Module, bodies: &dyn Source) -> Errors {
        let mut errors = Errors::new();
        let is_for_us =
            adopt::target(module, &mut self.settings).map_err(|foreign| errors.push(Diagnostic::new(foreign))).is_ok();
        let shared = &*module;
        let verify = |(scratch, f): &mut (read::Scratch, Function), id| bodies.read(shared, id, scratch, f).err();
        let ids = module.globals().filter(|&id| module.global(id).has_body()).collect::<Vec<_>>();
        errors.splice(..0, self.threads.map(ids, Default::default, verify).into_iter().flatten().flatten());
        let can_compile = errors.is_empty();
        if is_for_us {
            errors.extend(self.adopt_settings(module, bodies).err().unwrap_or_default());
        }
        if can_compile {
            let packed = self.lower(module, bodies).and_then(|functions| self.pack(module, bodies, functions));
            errors.extend(packed.err().unwrap_or_default());
        }
        errors
    }

    pub fn compile<'m>(&mut self, module: &'m mut Module, bodies: &dyn Source) -> Result<Object<'m>, Errors> {
        adopt::target(module, &mut self.settings).map_err(|foreign| vec![Diagnostic::new(foreign)])?;
        self.adopt_settings(module, bodies)?;
        if self.settings.in_memory {
            memory::assume_nothing_is_near(module);
        }
        let functions = if self.settings.optimize && !self.skips_optimizer {
            self.optimize(module, bodies)
        } else {
            self.lower(module, bodies)
        };
        self.pack(module, bodies, functions?)
    }

    /// Like [`Self::compile`], but runs no optimiser: the level only says how hard the back end works.
    pub fn compile_as_it_is<'m>(&mut self, module: &'m Module, bodies: &dyn Source) -> Result<Object<'m>, Errors> {
        adopt::target(module, &mut self.settings).map_err(|foreign| vec![Diagnostic::new(foreign)])?;
        self.adopt_settings(module, bodies)?;
        let functions = self.stream(module, bodies)?;
        self.pack(module, bodies, functions)
    }

    fn adopt_settings(&mut self, module: &Module, bodies: &dyn Source) -> Result<(), Errors> {
        let audit = Audit::of(module, &self.settings);
        self.warnings.extend(audit.warnings.into_iter().map(Diagnostic::new));
        self.has_alarms = audit.has_alarms;
        self.settings.has_far_data = audit.has_large_variables;
        self.settings.adopt_flags(module);
        if audit.refusals.is_empty() { Ok(()) } else { Err(bodies.explain(module, None, audit.refusals)) }
    }

    fn lower(&mut self, module: &mut Module, bodies: &dyn Source) -> Result<Compiled, Errors> {
        let read = |module: &Module, id, scratch: &mut _, f: &mut _| bodies.read(module, id, scratch, f);
        opt::declare_root_chain(module);
        opt::declare_counters(module, self.threads, self.watch.counting, &read)?;
        self.stream(module, bodies)
    }

    fn stream(&mut self, module: &Module, bodies: &dyn Source) -> Result<Compiled, Errors> {
        let defined = module.globals().filter(|&id| module.global(id).has_body() && !is_left_out(module, id));
        let (mut waiting, mut ids): (Vec<_>, Vec<_>) = defined.partition(|&id| on_demand::applies_to(module, id));
        let required = opt::RequiredLowering::for_module(module, &self.watch);
        let read = |module: &Module, id, scratch: &mut _, f: &mut _| read_body(module, bodies, id, scratch, f);
        let mut functions = Vec::new();
        loop {
            let compiled = self.generate(
                module,
                bodies,
                ids,
                |&id| bodies.size(id),
                |Worker { reader, function, lowering, .. }, id| {
                    read(module, id, reader, function)?;
                    let Some(required) = required.as_ref().filter(|required| required.is_needed_by(function)) else {
                        return Ok(Loaded::AsRead);
                    };
                    let personality =
                        required.run(lowering.get_or_insert_default(), module, function, reader, &read)?;
                    Ok(Loaded::Changed { personality })
                },
            )?;
            ids = on_demand::take_wanted(module, &mut waiting, &compiled);
            functions.extend(compiled);
            if ids.is_empty() {
                return Ok(functions);
            }
        }
    }

    fn optimize(&mut self, module: &mut Module, bodies: &dyn Source) -> Result<Compiled, Errors> {
        let (timed, reading) = (self.watch.timed, Mutex::new(Duration::ZERO));
        let read = |module: &Module, id, scratch: &mut _, f: &mut _| {
            let start = timed.then(Instant::now);
            read_body(module, bodies, id, scratch, f)?;
            if let Some(start) = start {
                *lock(&reading) += start.elapsed();
            }
            Ok::<_, Errors>(())
        };
        let adviser = Adviser::for_module(module, &self.settings);
        let options = opt::Options { machine: adviser.as_ref().map(|adviser| adviser as _), ..self.watch };
        let mut optimized = opt::optimize(module, opt::Pipeline::O2, self.threads, options, read)?;
        self.stopwatch.adopt([(READING, *lock(&reading))]);
        self.stopwatch.adopt(optimized.times.iter().map(|&(pass, time)| (pass.name(), time)));
        self.explanation = optimized.explanation;
        optimized.bodies.retain(|f| !is_left_out(module, f.id));
        self.generate(module, bodies, optimized.bodies, Function::inst_capacity, |worker, f| {
            worker.function = f;
            Ok(Loaded::Changed { personality: None })
        })
    }

    /// Compiles, for each item, the function that `load` gives the worker.
    /// Any that lowering has made for it come straight after it.
    fn generate<T: Send>(
        &mut self,
        module: &Module,
        bodies: &dyn Source,
        items: Vec<T>,
        size: impl Fn(&T) -> usize,
        load: impl Fn(&mut Worker, T) -> Result<Loaded, Errors> + Sync,
    ) -> Result<Compiled, Errors> {
        let (settings, timed, printer) = (&self.settings, self.watch.timed, self.after_stage);
        let (own, one) = (Spare::default(), Threads::one());
        let workers = &self.spare.unwrap_or(&own).0;
        let threads = if printer.is_some() { &one } else { self.threads };
        let has_hooks = opt::Hooks::LATE.occur_in(module);
        let lease = || {
            let mut worker = workers.lease();
            worker.forget_module();
            worker
        };
        let results = threads.map_large_first(items, size, lease, |worker, item| {
            let mut progress = Progress { stopwatch: Stopwatch::new(timed), printer };
            let loaded = load(worker, item)?;
            progress.stopwatch.lap(READING);

            let Worker { reader, function, lowering, compiler } = &mut ***worker;
            let mut compile = |f: &mut Function, mut census, personality| {
                if has_hooks {
                    opt::Hooks::LATE.call(module, f);
                    census = None;
                }
                let _named = WorkingOn(&module.global(f.id).name);
                match compiler.get(settings.target).compile(module, f, census, settings, &mut progress) {
                    Ok(code) => Ok((f.id, Box::new(Code { personality, ..code }))),
                    Err(refusal) => Err(bodies.explain(module, Some(f), vec![problem(Some(f.id), refusal)])),
                }
            };
            let created = lowering.as_mut().map_or_else(Vec::new, |lowering| lowering.take_created());
            let (census, personality) = match loaded {
                Loaded::AsRead => (reader.census(function), None),
                Loaded::Changed { personality } => (None, personality),
            };
            let first = compile(function, census, personality)?;
            let others: Result<Compiled, _> =
                created.into_iter().map(|mut made| compile(&mut made.f, None, made.personality)).collect();
            Ok::<_, Errors>((first, others?, progress.stopwatch))
        });
        let (mut functions, mut errors) = (Vec::with_capacity(results.len()), Errors::new());
        for result in results {
            match result {
                Ok((first, others, stopwatch)) => {
                    self.stopwatch.adopt(stopwatch.laps());
                    functions.push(first);
                    functions.extend(others);
                }
                Err(more) => errors.extend(more),
            }
        }
        if errors.is_empty() { Ok(functions) } else { Err(errors) }
    }

    fn raise_alarms(&mut self, module: &Module, bodies: &dyn Source, functions: &Compiled) -> Result<(), Errors> {
        if !self.has_alarms {
            return Ok(());
        }
        let (mut warnings, mut errors) = (Vec::new(), Vec::new());
        for (reaction, alarm) in
            functions.iter().flat_map(|(id, code)| alarms::raised_by(module, &self.settings, *id, code))
        {
            match reaction {
                Reaction::Allow => {}
                Reaction::Warn => warnings.push(alarm),
                Reaction::Deny => errors.push(alarm),
            }
        }
        self.warnings.extend(bodies.explain(module, None, warnings));
        if errors.is_empty() { Ok(()) } else { Err(bodies.explain(module, None, errors)) }
    }

    fn pack<'m>(&mut self, module: &'m Module, bodies: &dyn Source, functions: Compiled) -> Result<Object<'m>, Errors> {
        if let Some(refusal) = audit::calls(module) {
            return Err(bodies.explain(module, None, vec![refusal]));
        }
        self.raise_alarms(module, bodies, &functions)?;
        let descriptions = functions.iter().filter_map(|(_, code)| code.description.as_deref());
        self.warnings.extend(debug::faults(module, descriptions).into_iter().map(Diagnostic::new));
        let assemble = || backend_for(self.settings.target).assemble_module(module, &self.settings);
        let object = pack::pack(module, &self.settings, functions, assemble).map_err(|refusals| {
            bodies.explain(module, None, refusals.into_iter().map(|(id, refusal)| problem(id, refusal)).collect())
        })?;
        self.stopwatch.lap("lay out");
        Ok(object)
    }
}

fn read_body(
    module: &Module,
    bodies: &dyn Source,
    id: GlobalId,
    scratch: &mut read::Scratch,
    f: &mut Function,
) -> Result<(), Errors> {
    bodies.read(module, id, scratch, f)?;
    audit::body(module, f).map_or(Ok(()), |refusal| Err(bodies.explain(module, Some(f), vec![refusal])))
}

fn problem(global: Option<GlobalId>, Unsupported { what, inst }: Unsupported) -> Problem {
    Problem {
        message: format!("cannot compile {what}"),
        place: global.map_or(Place::Module, |global| inst.map_or(Place::Global(global), Place::Inst)),
        related: None,
    }
}
