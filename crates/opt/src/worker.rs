//! One thread's part of the work: it opens a function, runs passes on it, and says what has become of it.

use std::time::{Duration, Instant};

use ir::{AttrKind, AttrListId, Function, GlobalId, Module, Numbering, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use threads::WorkingOn;

use crate::ipo::{self, Body, Callees, Inliner, Policy, Summary};
use crate::pass::Buffers;
use crate::{Editor, EditorState, Options, Pass};

/// Whether a function's attributes let passes change its body.
pub(crate) fn may_optimize(module: &Module, id: GlobalId) -> bool {
    module.global(id).as_function().is_some_and(|header| {
        let attrs = module.attrs.function(header.attrs);
        ![AttrKind::OptNone, AttrKind::Naked, AttrKind::PresplitCoroutine].into_iter().any(|kind| attrs.has(kind))
    })
}

/// Panics if a body is invalid, which is then the fault of `culprit`.
pub(crate) fn assert_valid(module: &Module, f: &Function, culprit: &str, has_adopted_personality: bool) {
    let mut verifier = ir::verify::Verifier::default();
    verifier.has_adopted_personality = has_adopted_personality;
    if let Err(problems) = verifier.function(module, f) {
        let (name, text) = (&module.global(f.id).name, ir::print::function(module, f));
        panic!("{culprit} has made `{name}` invalid: {}\n{text}", problems[0].message);
    }
}

/// One thread's buffers and clocks.
#[derive(Default)]
pub(crate) struct Worker {
    pub editor: EditorState,
    pub times: FxHashMap<Pass, Duration>,
    buffers: Buffers,
    inliner: Inliner,
    numbering: Numbering,
    /// Where a copy of a body is edited, so that its buffers need not grow.
    working_copy: Function,
}

/// What a function's body and header must become. Only the caller's thread can change a header.
pub(crate) struct Edited {
    pub id: GlobalId,
    pub body: Option<Box<Body>>,
    pub attrs: Option<AttrListId>,
    pub personality: Option<Value>,
    /// The functions that passes have made meanwhile, in order. Each has a body with a summary.
    pub created: Vec<Edited>,
}

impl Edited {
    /// A body as it stands, with no summary.
    pub fn unsummarised(f: Function) -> Self {
        Self {
            id: f.id,
            body: Some(Box::new(Body { f, summary: None })),
            attrs: None,
            personality: None,
            created: Vec::new(),
        }
    }
}

impl Worker {
    /// Opens a function for the length of `work`. Gives its result, and the functions that it has made.
    pub fn edit<'m, R>(
        &mut self,
        module: &'m Module,
        options: &Options<'m>,
        f: &mut Function,
        work: impl FnOnce(&mut Session<'m, '_>) -> R,
    ) -> (R, Vec<Edited>) {
        let _named = WorkingOn(&module.global(f.id).name);
        let may_optimize = may_optimize(module, f.id);
        let mut ed = Editor::open(module, std::mem::take(f), std::mem::take(&mut self.editor));
        (ed.machine, ed.switches, ed.user_rules) = (options.machine, options.switches, options.user_rules);
        let mut session = Session {
            ed,
            may_optimize,
            is_new: false,
            is_combined: false,
            last_runs: SmallVec::new(),
            options,
            worker: self,
        };
        let result = work(&mut session);
        let created = session.ed.take_created();
        (*f, self.editor) = session.ed.close();
        (result, if created.is_empty() { Vec::new() } else { self.summarise_created(module, options, created) })
    }

    #[cold]
    fn summarise_created(&mut self, module: &Module, options: &Options<'_>, created: Vec<Function>) -> Vec<Edited> {
        let summarise = |mut f| {
            let mut edited = self.rebuild(module, options, &mut f, |_| {});
            if let Some(Body { summary: Some(summary), .. }) = edited.body.as_deref_mut() {
                summary.is_new = true;
            }
            edited
        };
        created.into_iter().map(summarise).collect()
    }

    /// Like [`Self::edit`], but gives a compact copy of the result, with its summary.
    pub fn rebuild<'m>(
        &mut self,
        module: &'m Module,
        options: &Options<'m>,
        f: &mut Function,
        work: impl FnOnce(&mut Session<'m, '_>),
    ) -> Edited {
        let (edited, created) = self.edit(module, options, f, |session| {
            work(session);
            Edited { body: Some(session.compact_body()), ..session.header() }
        });
        Edited { created, ..edited }
    }

    /// Like [`Self::rebuild`], but works on a copy, and gives no body if the old one and its summary still stand.
    pub fn refine<'m>(
        &mut self,
        module: &'m Module,
        options: &Options<'m>,
        body: &Body,
        work: impl FnOnce(&mut Session<'m, '_>),
    ) -> Edited {
        let mut f = std::mem::take(&mut self.working_copy);
        f.copy_from(&body.f);
        let (edited, created) = self.edit(module, options, &mut f, |session| {
            let version = session.ed.version();
            if let Some(summary) = &body.summary {
                (session.is_new, session.is_combined) = (summary.is_new, summary.is_combined);
            }
            work(session);
            if session.ed.version() == version && !session.is_combined && !session.is_new {
                return session.header();
            }
            Edited { body: Some(session.compact_body()), ..session.header() }
        });
        self.working_copy = f;
        Edited { created, ..edited }
    }
}

/// A function that is open for passes to run on. Each way to run one tells whether it changed anything.
pub(crate) struct Session<'m, 'w> {
    pub ed: Editor<'m>,
    /// If not, passes leave it alone, but for inlining that is required.
    pub may_optimize: bool,
    /// A pass has made it, and none has run on it yet.
    pub is_new: bool,
    /// The combiner has seen all but what is in the editor's log.
    is_combined: bool,
    /// The count of changes when each pass that may be run again last ended.
    last_runs: SmallVec<[(Pass, u64); 4]>,
    options: &'w Options<'w>,
    worker: &'w mut Worker,
}

impl<'m> Session<'m, '_> {
    pub fn header(&self) -> Edited {
        let (attrs, personality) = (Some(self.ed.own_attrs()), self.ed.adopted_personality);
        Edited { id: self.ed.id, body: None, attrs, personality, created: Vec::new() }
    }

    /// Ids are never reused, so editing leaves holes, and every side table would pay for them.
    ///
    /// The copy has its blocks in reverse post-order, and then those that cannot be reached. Each block's id is its place
    /// in that order, unless some block's address is taken.
    fn compact_body(&mut self) -> Box<Body> {
        let is_combined = self.is_combined && self.ed.touched().is_empty();
        let summary = Summary { is_combined, ..Summary::of(&mut self.ed) };
        let (cfg, numbering) = (self.ed.cfg(), &mut self.worker.numbering);
        self.ed.settle();
        let unreachable = self.ed.block_order.iter().filter(|&&block| !cfg.is_reachable(block));
        numbering.order.clear();
        numbering.order.extend(cfg.rpo().iter().chain(unreachable));
        numbering.keeps_block_ids = self.ed.has_taken_addresses();
        Box::new(Body { f: self.ed.renumbered(numbering), summary: Some(summary) })
    }

    pub fn run(&mut self, pass: Pass) -> bool {
        self.is_combined |= pass == Pass::Combine;
        (self.may_optimize || pass.is_required()) && self.force(pass)
    }

    /// Runs a pass, unless nothing has changed since it last ran in this way.
    pub fn rerun(&mut self, pass: Pass) -> bool {
        if self.last_runs.contains(&(pass, self.ed.changes())) {
            return false;
        }
        let has_changed = self.run(pass);
        self.last_runs.retain(|last| last.0 != pass);
        self.last_runs.push((pass, self.ed.changes()));
        has_changed
    }

    /// From here on some passes do more, so their earlier runs no longer count.
    pub fn begin_loops(&mut self) {
        self.ed.has_begun_loops = true;
        self.last_runs.clear();
    }

    /// Runs a pass that the code cannot be compiled without, even in a function that is not to be optimised.
    pub fn force(&mut self, pass: Pass) -> bool {
        self.step(pass, |ed, worker| worker.buffers.run(pass, ed))
    }

    /// Runs passes in order. Gives each function that one of them has made, with the passes that follow that one.
    pub fn run_all<'p>(&mut self, mut passes: &'p [Pass]) -> Vec<(GlobalId, &'p [Pass])> {
        let mut created = Vec::new();
        while let [pass, rest @ ..] = passes {
            let earlier = self.ed.created().len();
            self.run(*pass);
            created.extend(self.ed.created()[earlier..].iter().map(|f| (f.id, rest)));
            passes = rest;
        }
        created
    }

    /// Combines what the combiner has not seen as it now is, and tells whether there was any.
    pub fn recombine(&mut self) -> bool {
        if !self.may_optimize || (self.is_combined && self.ed.touched().is_empty()) {
            return false;
        }
        if self.is_combined {
            self.step(Pass::Combine, |ed, worker| worker.buffers.combine.run_touched(ed));
        } else {
            self.is_combined = true;
            self.step(Pass::Combine, |ed, worker| worker.buffers.combine.run_near(ed));
        }
        true
    }

    /// Tries the folds that [`Self::recombine`] leaves out.
    pub fn combine_far(&mut self) -> bool {
        self.may_optimize && self.step(Pass::Combine, |ed, worker| worker.buffers.combine.run_far(ed))
    }

    pub fn inline(&mut self, callees: &impl Callees, policy: Policy) -> bool {
        // With all of its own code in the log, the combiner can pass over what comes in combined.
        if !self.is_combined && policy != Policy::Lowering {
            self.is_combined = true;
            self.ed.for_each_inst(|ed, id| ed.touch(id));
        }
        let policy = if self.may_optimize || !policy.optimizes() { policy } else { Policy::Required };
        let pass = if policy.optimizes() { Pass::Inline } else { Pass::AlwaysInline };
        self.step(pass, |ed, worker| worker.inliner.run(ed, callees, policy))
    }

    pub fn infer_attributes(&mut self) {
        if self.may_optimize {
            self.step(Pass::FunctionAttrs, |ed, _| ipo::infer(ed));
        }
    }

    /// Does this function's part of a pass over the program.
    pub fn apply(&mut self, pass: Pass, work: impl FnOnce(&mut Editor<'m>)) {
        if self.may_optimize {
            self.step(pass, |ed, _| work(ed));
        }
    }

    /// Runs `work` under the name of a pass, whatever the function's attributes say.
    fn step(&mut self, pass: Pass, work: impl FnOnce(&mut Editor<'m>, &mut Worker)) -> bool {
        let (changes, earlier) = (self.ed.changes(), self.ed.created().len());
        let start = self.options.timed.then(Instant::now);
        work(&mut self.ed, self.worker);
        if let Some(start) = start {
            *self.worker.times.entry(pass).or_default() += start.elapsed();
        }
        if self.options.verify_each {
            self.ed.settle();
            assert_valid(self.ed.module, &self.ed, pass.name(), self.ed.adopted_personality.is_some());
            for f in &self.ed.created()[earlier..] {
                assert_valid(self.ed.module, f, pass.name(), false);
            }
        }
        if let Some(observe) = self.options.after_pass {
            self.ed.settle();
            observe(pass, self.ed.module, &self.ed);
            for f in &self.ed.created()[earlier..] {
                observe(pass, self.ed.module, f);
            }
        }
        self.ed.changes() != changes
    }
}
