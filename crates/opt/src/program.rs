//! A module together with its bodies, and the threads that work on them.

use std::time::{Duration, Instant};

use ir::{Function, GlobalId, GlobalKind, Id, IdVec, Module};
use rustc_hash::FxHashMap;
use threads::{Pool, Threads};

use crate::editor::has_types;
use crate::ipo::Body;
use crate::worker::{Edited, Session, Worker, assert_valid, may_optimize};
use crate::{Optimized, Options, Pass, ReadBody};

pub(crate) struct Program<'a> {
    pub module: &'a mut Module,
    pub bodies: IdVec<GlobalId, Option<Box<Body>>>,
    pub workers: Workers<'a>,
}

/// The threads and their workers, which outlive each parallel step.
pub(crate) struct Workers<'a> {
    pub options: Options<'a>,
    threads: &'a Threads,
    pool: Pool<Worker>,
    /// Whether some body that has been read has a `!tbaa` tag.
    has_types: bool,
    /// How many ids of globals the input has taken.
    input_globals: usize,
}

impl Workers<'_> {
    /// Applies `work` to every item, and returns the results in the items' order. Each thread has one `S`.
    pub fn map<I, S: Default, R: Send>(
        &self,
        items: I,
        work: impl Fn(&mut Worker, &mut S, I::Item) -> R + Sync,
    ) -> Vec<R>
    where
        I: IntoIterator<IntoIter: Send>,
    {
        let start = || {
            let mut worker = self.pool.lease();
            worker.editor.program_has_types = self.has_types;
            worker.editor.input_globals = self.input_globals;
            (worker, S::default())
        };
        let threads = if self.options.are_ordered() { &Threads::one() } else { self.threads };
        threads.map(items, start, |(worker, scratch), item| work(worker, scratch, item))
    }

    /// The worker that holds the fuel and the explanation. If there is either, it is the only one.
    pub fn first(&mut self) -> &mut Worker {
        &mut self.pool.idle()[0]
    }
}

impl<'a> Program<'a> {
    /// A program with no body read yet.
    pub fn new(module: &'a mut Module, threads: &'a Threads, options: Options<'a>) -> Self {
        let input_globals = module.global_capacity();
        let mut bodies = IdVec::default();
        bodies.resize_with(input_globals, || None);
        let mut first = Worker::default();
        first.editor.fuel = options.fuel;
        first.editor.explanation = options.explain.then(String::new);
        let mut pool = Pool::default();
        pool.idle().push(first);
        Self { module, bodies, workers: Workers { options, threads, pool, has_types: false, input_globals } }
    }

    /// Reads every body, and runs some passes.
    pub fn read_and_run<S: Default, E: Send>(&mut self, read: impl ReadBody<S, E>, passes: &[Pass]) -> Result<(), E> {
        let defined: Vec<_> = self.module.globals().filter(|&id| self.module.global(id).has_body()).collect();
        if self.workers.options.are_ordered() || passes.iter().any(|&pass| pass != Pass::Combine) {
            self.read_and_combine(&defined, &read, 0)?;
            self.run(passes);
            return Ok(());
        }
        // The combiner needs no other body and removes no block, so it can have each while it is fresh in the cache.
        // But a body without `!tbaa` tags is then taken for a part of a program that has none, which may prove wrong.
        let doubtful = self.read_and_combine(&defined, &read, passes.len())?;
        if self.workers.has_types {
            self.read_and_combine(&doubtful, &read, passes.len())?;
        }
        Ok(())
    }

    /// Reads some bodies, and runs the combiner on each at once, so many times. Gives those that it has taken to be part
    /// of a program without types.
    fn read_and_combine<S: Default, E: Send>(
        &mut self,
        ids: &[GlobalId],
        read: &impl ReadBody<S, E>,
        runs: usize,
    ) -> Result<Vec<GlobalId>, E> {
        let (module, options) = (&*self.module, &self.workers.options);
        let results = self.workers.map(ids, |worker, (scratch, f): &mut (S, Function), &id| {
            read(module, id, scratch, f)?;
            let mut created = Vec::new();
            if runs > 0 && may_optimize(module, id) {
                ((), created) = worker.edit(module, options, f, |session| {
                    for _ in 0..runs {
                        session.run(Pass::Combine);
                    }
                });
            }
            Ok((Edited { created, ..Edited::unsummarised(f.clone()) }, worker.editor.has_assumed_no_types.take()))
        });
        let mut doubtful = Vec::new();
        for result in results {
            let (edited, is_doubtful) = result?;
            if is_doubtful {
                doubtful.push(edited.id);
            }
            self.store(edited);
        }
        Ok(doubtful)
    }

    /// Keeps what `prepare` makes of some functions. Each is read first, unless a pass has made it.
    pub fn read<S: Default, E: Send>(
        &mut self,
        ids: &[GlobalId],
        read: &impl ReadBody<S, E>,
        prepare: &(impl Fn(&mut Session<'_, '_>) + Sync),
    ) -> Result<(), E> {
        let (module, options) = (&*self.module, &self.workers.options);
        let results = self.workers.map(ids, |worker, (scratch, f): &mut (S, Function), &id| {
            if let Some(body) = self.body(id)
                && self.is_created(id)
            {
                return Ok(worker.refine(module, options, body, prepare));
            }
            read(module, id, scratch, f)?;
            Ok(worker.rebuild(module, options, f, prepare))
        });
        for edited in results {
            self.store(edited?);
        }
        Ok(())
    }

    pub fn body(&self, id: GlobalId) -> Option<&Body> {
        self.bodies.at(id)?.as_deref()
    }

    /// Whether a function comes from a pass, and not from the input.
    pub fn is_created(&self, id: GlobalId) -> bool {
        id.index() >= self.workers.input_globals
    }

    /// Keeps a body and those that were made with it, and brings the function's header up to date.
    pub fn store(&mut self, Edited { id, body, attrs, personality, created }: Edited) {
        if let Some(body) = body {
            self.workers.has_types |= has_types(&body.f);
            *self.bodies.grow_to(id) = Some(body);
        }
        if (attrs.is_some() || personality.is_some())
            && let GlobalKind::Function(header) = &mut self.module.global_mut(id).kind
        {
            header.attrs = attrs.unwrap_or(header.attrs);
            header.personality = personality.or(header.personality);
        }
        self.store_all(created);
    }

    pub fn store_all(&mut self, functions: Vec<Edited>) {
        for edited in functions {
            self.store(edited);
        }
    }

    /// Compacts and summarises the bodies that have no summary.
    pub fn summarise(&mut self) {
        let (module, options) = (&*self.module, &self.workers.options);
        let stale = self.bodies.iter_mut().flatten().filter(|body| body.summary.is_none());
        let edited = self.workers.map(stale, |worker, (), body| worker.rebuild(module, options, &mut body.f, |_| {}));
        self.store_all(edited);
    }

    /// Opens each function that is `wanted`, in parallel. The results are in no meaningful order.
    pub fn edit_each<R: Send>(
        &mut self,
        wanted: impl Fn(&Module, GlobalId) -> bool + Sync,
        work: impl Fn(&mut Session<'_, '_>) -> R + Sync,
    ) -> Vec<R> {
        let (module, options) = (&*self.module, &self.workers.options);
        let bodies = self.bodies.iter_mut().flatten().filter(|body| wanted(module, body.f.id));
        let outcomes = self.workers.map(bodies, |worker, (), body| {
            body.summary = None;
            worker.edit(module, options, &mut body.f, |session| (work(session), session.header()))
        });
        let mut results = Vec::with_capacity(outcomes.len());
        for ((result, header), created) in outcomes {
            results.push(result);
            self.store(Edited { created, ..header });
        }
        results
    }

    /// Runs passes in order. Function passes that stand together share one visit to each function.
    pub fn run(&mut self, passes: &[Pass]) {
        for group in passes.chunk_by(|a, b| a.over_program().is_none() && b.over_program().is_none()) {
            match group[0].over_program() {
                Some(run) => self.run_whole(group[0], run),
                None => self.run_on_each(group),
            }
        }
    }

    /// A function that one of the passes makes gets those that follow it.
    fn run_on_each(&mut self, passes: &[Pass]) {
        let is_required = passes.iter().any(|pass| pass.is_required());
        let is_wanted = |module: &Module, id| is_required || may_optimize(module, id);
        let mut created = self.edit_each(is_wanted, |session| session.run_all(passes)).concat();
        while !created.is_empty() {
            let remaining = FxHashMap::from_iter(created);
            let catch_up = |session: &mut Session<'_, '_>| session.run_all(remaining[&session.ed.id]);
            created = self.edit_each(|_, id| remaining.contains_key(&id), catch_up).concat();
        }
    }

    fn run_whole(&mut self, pass: Pass, run: fn(&mut Self)) {
        let options = self.workers.options;
        let start = options.timed.then(Instant::now);
        run(self);
        if pass.runs_in_sessions() {
            return;
        }
        if let Some(start) = start {
            *self.workers.first().times.entry(pass).or_default() += start.elapsed();
        }
        if options.verify_each {
            for body in self.bodies.iter().flatten() {
                assert_valid(self.module, &body.f, pass.name(), false);
            }
        }
        if let Some(observe) = options.after_pass {
            for body in self.bodies.iter().flatten() {
                observe(pass, self.module, &body.f);
            }
        }
    }

    pub fn finish(mut self) -> Optimized {
        let mut bodies = Vec::with_capacity(self.bodies.iter().flatten().count());
        for id in self.module.globals() {
            if let Some(body) = self.bodies.grow_to(id).take() {
                bodies.push(body.f);
            }
        }
        let explanation = self.workers.first().editor.explanation.take().unwrap_or_default();
        let workers = self.workers.pool.idle();
        let total = |pass: Pass| workers.iter().filter_map(|worker| worker.times.get(&pass)).sum::<Duration>();
        let times = Pass::ALL.iter().map(|&pass| (pass, total(pass))).filter(|(_, time)| !time.is_zero()).collect();
        Optimized { bodies, times, explanation }
    }
}
