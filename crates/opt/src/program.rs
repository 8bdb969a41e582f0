//! A module together with its bodies, and the threads that work on them.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use ir::{AttrKind, Function, GlobalId, GlobalKind, IdVec, Module};
use threads::Threads;

use crate::Pass;
use crate::editor::has_types;
use crate::ipo::Body;
use crate::pass::{Edited, Session, Worker, assert_valid};

/// Reads one function's body over whatever the [`Function`] held. `S` is scratch space, of which each thread has one.
pub trait ReadBody<S, E>: Fn(&Module, GlobalId, &mut S, &mut Function) -> Result<(), E> + Sync {}

impl<S, E, F: Fn(&Module, GlobalId, &mut S, &mut Function) -> Result<(), E> + Sync> ReadBody<S, E> for F {}

pub type Observer<'a> = &'a (dyn Fn(Pass, &Module, &Function) + Sync);

/// Ways to watch the optimiser. Each but `timed` and `verify_each` makes it run on one thread, so that events have one
/// order.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Stop changing the code after this many changes.
    pub fuel: Option<u64>,
    /// Fill in [`Optimized::times`].
    pub timed: bool,
    /// Verify a function each time that a pass has run on it, and panic if the pass has made it invalid.
    pub verify_each: bool,
    /// Fill in [`Optimized::explanation`].
    pub explain: bool,
    /// Sees a function each time that a pass has run on it.
    pub after_pass: Option<Observer<'a>>,
}

pub struct Optimized {
    /// The body of each function that the module still defines, in the module's order.
    pub bodies: Vec<Function>,
    /// The time that each pass took, summed over threads.
    pub times: Vec<(Pass, Duration)>,
    /// What the passes had to say, a line for each change.
    pub explanation: String,
    /// How much of [`Options::fuel`] is left.
    pub fuel: Option<u64>,
}

pub(crate) struct Program<'a> {
    pub module: &'a mut Module,
    pub bodies: IdVec<GlobalId, Option<Box<Body>>>,
    pub crew: Crew<'a>,
}

/// The threads and their workers, which outlive each parallel step.
pub(crate) struct Crew<'a> {
    pub options: Options<'a>,
    /// `None` to stay on the caller's thread.
    threads: Option<&'a Threads>,
    idle: Mutex<Vec<Worker>>,
    /// Whether some body that has been read has a `!tbaa` tag.
    has_types: bool,
}

/// A worker that goes back to its crew when dropped.
pub(crate) struct Hired<'c> {
    pub worker: Option<Worker>,
    idle: &'c Mutex<Vec<Worker>>,
}

impl Drop for Hired<'_> {
    fn drop(&mut self) {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).extend(self.worker.take());
    }
}

impl<'a> Crew<'a> {
    fn new(threads: &'a Threads, options: Options<'a>) -> Self {
        let mut first = Worker::default();
        first.editor.fuel = options.fuel;
        first.editor.explanation = options.explain.then(String::new);
        let ordered = options.fuel.is_some() || options.explain || options.after_pass.is_some();
        Self { options, threads: (!ordered).then_some(threads), idle: Mutex::new(vec![first]), has_types: false }
    }

    /// Applies `work` to every item, and returns the results in the items' order. Each thread has one `S`.
    pub fn map<I, S: Default, R: Send>(
        &self,
        items: I,
        work: impl Fn(&mut Worker, &mut S, I::Item) -> R + Sync,
    ) -> Vec<R>
    where
        I: IntoIterator<IntoIter: Send>,
    {
        let idle = &self.idle;
        let hire = || (Hired { worker: idle.lock().unwrap_or_else(PoisonError::into_inner).pop(), idle }, S::default());
        self.threads.unwrap_or(&Threads::one()).map(items, hire, |(hired, scratch), item| {
            let worker = hired.worker.get_or_insert_default();
            worker.editor.program_has_types = self.has_types;
            work(worker, scratch, item)
        })
    }

    /// The worker that holds the fuel.
    pub fn leader(&mut self) -> &mut Worker {
        &mut self.idle.get_mut().unwrap_or_else(PoisonError::into_inner)[0]
    }
}

impl<'a> Program<'a> {
    /// A program with no body read yet.
    pub fn new(module: &'a mut Module, threads: &'a Threads, options: Options<'a>) -> Self {
        let mut bodies = IdVec::default();
        bodies.resize_with(module.global_capacity(), || None);
        Self { module, bodies, crew: Crew::new(threads, options) }
    }

    /// Reads every body, and runs some passes.
    pub fn read_and_run<S: Default, E: Send>(&mut self, read: impl ReadBody<S, E>, passes: &[Pass]) -> Result<(), E> {
        let mut defined: Vec<_> = self.module.globals().filter(|&id| self.module.global(id).has_body()).collect();
        let is_ordered = self.crew.threads.is_none();
        if is_ordered || passes.iter().any(|&pass| pass != Pass::Combine) {
            self.read_through(&defined, &read, &[])?;
            self.run(passes);
            return Ok(());
        }
        // The combiner needs no other body and removes no block, so it can have each while it is fresh in the cache.
        // But a body without `!tbaa` tags is then taken for a part of a program that has none, which may prove wrong.
        self.read_through(&defined, &read, passes)?;
        if self.crew.has_types && !passes.is_empty() {
            defined.retain(|&id| self.body(id).is_some_and(|body| !has_types(&body.f)));
            self.read_through(&defined, &read, passes)?;
        }
        Ok(())
    }

    /// Reads some bodies, and runs function passes on each at once.
    fn read_through<S: Default, E: Send>(
        &mut self,
        ids: &[GlobalId],
        read: &impl ReadBody<S, E>,
        passes: &[Pass],
    ) -> Result<(), E> {
        let (module, options) = (&*self.module, &self.crew.options);
        let bodies = self.crew.map(ids, |worker, (scratch, f): &mut (S, Function), &id| {
            read(module, id, scratch, f)?;
            if !passes.is_empty() && may_optimize(module, id) {
                worker.edit(module, options, f, |session| passes.iter().for_each(|&pass| _ = session.run(pass)));
            }
            Ok(Edited::unchanged(f.clone()))
        });
        bodies.into_iter().try_for_each(|edited| edited.map(|edited| self.store(edited)))
    }

    /// Reads some bodies, and keeps what `prepare` makes of each.
    pub fn read<S: Default, E: Send>(
        &mut self,
        ids: &[GlobalId],
        read: &impl ReadBody<S, E>,
        prepare: &(impl Fn(&mut Session<'_, '_>) + Sync),
    ) -> Result<(), E> {
        let (module, options) = (&*self.module, &self.crew.options);
        let bodies = self.crew.map(ids, |worker, (scratch, f): &mut (S, Function), &id| {
            read(module, id, scratch, f).map(|()| worker.rebuild(module, options, f, prepare))
        });
        bodies.into_iter().try_for_each(|edited| edited.map(|edited| self.store(edited)))
    }

    pub fn body(&self, id: GlobalId) -> Option<&Body> {
        self.bodies.at(id)?.as_deref()
    }

    /// Puts a body in its place, and brings the function's header up to date.
    pub fn store(&mut self, Edited { id, body, attrs, personality }: Edited) {
        if let Some(body) = body {
            self.crew.has_types |= has_types(&body.f);
            self.bodies[id] = Some(body);
        }
        if (attrs.is_some() || personality.is_some())
            && let GlobalKind::Function(header) = &mut self.module.global_mut(id).kind
        {
            header.attrs = attrs.unwrap_or(header.attrs);
            header.personality = personality.or(header.personality);
        }
    }

    /// Compacts and summarises the bodies that have no summary.
    pub fn summarise(&mut self) {
        let (module, options) = (&*self.module, &self.crew.options);
        let stale = self.bodies.iter_mut().flatten().filter(|body| body.summary.is_none());
        let edited = self.crew.map(stale, |worker, (), body| worker.rebuild(module, options, &mut body.f, |_| {}));
        edited.into_iter().for_each(|edited| self.store(edited));
    }

    /// Opens each function that is `wanted` and may be optimised, in parallel.
    pub fn edit_each<R: Send>(
        &mut self,
        wanted: impl Fn(GlobalId) -> bool + Sync,
        work: impl Fn(&mut Session<'_, '_>) -> R + Sync,
    ) -> Vec<R> {
        let (module, options) = (&*self.module, &self.crew.options);
        let bodies =
            self.bodies.iter_mut().flatten().filter(|body| wanted(body.f.id) && may_optimize(module, body.f.id));
        self.crew.map(bodies, |worker, (), body| {
            body.summary = None;
            worker.edit(module, options, &mut body.f, &work)
        })
    }

    /// Runs passes in order. Function passes that stand together share one visit to each function.
    pub fn run(&mut self, passes: &[Pass]) {
        for group in passes.chunk_by(|a, b| a.over_program().is_none() && b.over_program().is_none()) {
            match group[0].over_program() {
                Some(run) => self.run_whole(group[0], run),
                None => _ = self.edit_each(|_| true, |session| group.iter().for_each(|&pass| _ = session.run(pass))),
            }
        }
    }

    fn run_whole(&mut self, pass: Pass, run: fn(&mut Self)) {
        let start = self.crew.options.timed.then(Instant::now);
        run(self);
        if pass.runs_in_sessions() {
            return;
        }
        if let Some(start) = start {
            self.crew.leader().times[pass as usize] += start.elapsed();
        }
        if self.crew.options.verify_each {
            for body in self.bodies.iter().flatten() {
                assert_valid(self.module, &body.f, pass.name(), false);
            }
        }
        if let Some(observe) = self.crew.options.after_pass {
            self.bodies.iter().flatten().for_each(|body| observe(pass, self.module, &body.f));
        }
    }

    pub fn finish(mut self) -> Optimized {
        let mut bodies = Vec::with_capacity(self.bodies.iter().flatten().count());
        bodies.extend(self.module.globals().filter_map(|id| Some(self.bodies.grow_to(id).take()?.f)));
        let editor = std::mem::take(&mut self.crew.leader().editor);
        let workers = self.crew.idle.into_inner().unwrap_or_else(PoisonError::into_inner);
        let total = |pass: Pass| workers.iter().map(|worker| worker.times[pass as usize]).sum::<Duration>();
        let times = Pass::ALL.iter().map(|&pass| (pass, total(pass))).filter(|(_, time)| !time.is_zero()).collect();
        Optimized { bodies, times, explanation: editor.explanation.unwrap_or_default(), fuel: editor.fuel }
    }
}

/// Whether a function's attributes let passes change its body.
pub(crate) fn may_optimize(module: &Module, id: GlobalId) -> bool {
    module.global(id).as_function().is_some_and(|header| {
        let attrs = module.attrs.function(header.attrs);
        ![AttrKind::OptNone, AttrKind::Naked, AttrKind::PresplitCoroutine].into_iter().any(|kind| attrs.has(kind))
    })
}
