//! The table of passes, and the worker that runs them.

use std::time::{Duration, Instant};

use ir::{AttrListId, Function, GlobalId, Module, Value};
use threads::WorkingOn;

use crate::compact::Compactor;
use crate::ipo::{Body, Callees, Inliner, Policy, Summary};
use crate::program::{Program, may_optimize};
use crate::{Editor, EditorState, Options, combine, control, ipo, loops, memory, scalar};

macro_rules! passes {
    (
        function { $($(#[doc = $about:literal])+ $pass:ident = $($name:literal)|+, $field:ident: $state:ty;)* }
        module { $($(#[doc = $module_about:literal])+ $module_pass:ident = $($module_name:literal)|+, $run:path;)* }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Pass {
            $($(#[doc = $about])+ $pass,)*
            $($(#[doc = $module_about])+ $module_pass,)*
        }

        impl Pass {
            pub const ALL: &[Self] = &[$(Self::$pass,)* $(Self::$module_pass,)*];

            /// Its own name, then the others that it answers to.
            pub const fn names(self) -> &'static [&'static str] {
                match self {
                    $(Self::$pass => &[$($name),+],)*
                    $(Self::$module_pass => &[$($module_name),+],)*
                }
            }

            /// What it does, in a line.
            pub const fn summary(self) -> &'static str {
                match self {
                    $(Self::$pass => concat!($($about),+).trim_ascii(),)*
                    $(Self::$module_pass => concat!($($module_about),+).trim_ascii(),)*
                }
            }

            /// The pass itself, if it needs the whole program.
            pub(crate) fn over_program(self) -> Option<fn(&mut Program<'_>)> {
                match self {
                    $(Self::$module_pass => Some($run),)*
                    _ => None,
                }
            }
        }

        /// What each function pass keeps from one function to the next, so as not to allocate.
        #[derive(Default)]
        struct Buffers {
            $($field: $state,)*
        }

        impl Buffers {
            fn run(&mut self, pass: Pass, ed: &mut Editor<'_>) {
                match pass {
                    $(Pass::$pass => self.$field.run(ed),)*
                    _ => unreachable!("{pass:?} needs the whole program"),
                }
            }
        }
    };
}

// A function pass is a `Default` type with a method `run(&mut self, &mut Editor)`.
passes! {
    function {
        /// Rewrites instructions into fewer, cheaper or more canonical ones
        Combine = "combine" | "instcombine", combine: combine::Combine;
        /// Removes instructions that nothing with an effect depends on
        Dce = "dce" | "adce", dce: scalar::Dce;
        /// Splits address arithmetic into single steps, and turns expectations into branch weights
        Canonicalize = "canonicalize" | "lower-expect", canonicalize: scalar::Canonicalize;
        /// Answers llvm.is.constant and llvm.objectsize
        LowerConstants = "lower-constant-intrinsics", lower_constants: scalar::LowerConstantIntrinsics;
        /// Turns stack slots that are loaded and stored whole into values
        Mem2Reg = "mem2reg", promote: memory::Promote;
        /// Cuts stack slots into fields, and turns those into values
        Sroa = "sroa", sroa: memory::Sroa;
        /// Folds branches, joins blocks, and turns small conditionals into selects
        SimplifyCfg = "simplifycfg", simplify_cfg: control::SimplifyCfg;
        /// Removes computations and loads that were done before, and tests that an earlier branch has settled
        Gvn = "gvn" | "early-cse" | "correlated-propagation", gvn: scalar::Gvn;
        /// Sends an edge past a branch whose outcome it settles
        JumpThreading = "jump-threading", jump_threading: control::JumpThreading;
        /// Makes copies of copies read the original, and merges stack slots that one is copied between
        MemCpyOpt = "memcpyopt", copies: memory::MemCpyOpt;
        /// Removes writes that nothing reads
        Dse = "dse", dse: memory::Dse;
        /// Moves the test of a loop from its top to its bottom
        LoopRotate = "loop-rotate", rotate: loops::Rotate;
        /// Hoists what does not change out of loops, and keeps what they store in registers
        Licm = "licm", licm: loops::Licm;
        /// Unrolls tiny loops in full, and removes those that do nothing
        LoopUnroll = "loop-unroll" | "loop-deletion", unroll: loops::Unroll;
        /// Widens counters that index memory
        IndVars = "indvars", widen: loops::Widen;
        /// Moves computations down to the branch that needs them
        Sink = "sink", sink: scalar::Sink;
        /// Drops assumptions, splits branches on two conditions, and turns switches into tables
        CodeGenPrepare = "codegenprepare", prepare: control::PrepareForSelection;
        /// Marks tail calls, and turns tail recursion into a loop
        TailCallElim = "tailcallelim", tail_calls: control::TailCalls;
    }
    module {
        /// Inlines small functions, callees first
        Inline = "inline", ipo::inline;
        /// Inlines only the functions that ask for it
        AlwaysInline = "always-inline", ipo::always_inline;
        /// Infers what functions do to memory and to their arguments, and whether they unwind or return
        FunctionAttrs = "function-attrs", ipo::infer_attributes;
        /// Gives a private function the constants that all its calls pass
        Arguments = "ipsccp", ipo::propagate_arguments;
        /// Makes private variables that are only ever loaded constant
        GlobalOpt = "globalopt", ipo::find_constant_globals;
        /// Removes functions and variables that nothing can refer to
        GlobalDce = "globaldce", ipo::remove_dead_globals;
    }
}

impl Pass {
    pub const fn name(self) -> &'static str {
        self.names()[0]
    }

    /// Whether a pass over the program visits one function at a time, and is timed and observed there.
    pub(crate) fn runs_in_sessions(self) -> bool {
        matches!(self, Self::Inline | Self::AlwaysInline | Self::FunctionAttrs)
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|pass| pass.names().contains(&name))
    }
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
    pub times: [Duration; Pass::ALL.len()],
    buffers: Buffers,
    inliner: Inliner,
    compactor: Compactor,
    /// Where a body is edited, so that its buffers need not grow.
    bench: Function,
}

/// What a function's body and header must become. Only the caller's thread can change a header.
pub(crate) struct Edited {
    pub id: GlobalId,
    pub body: Option<Box<Body>>,
    pub attrs: Option<AttrListId>,
    pub personality: Option<Value>,
}

impl Edited {
    pub fn unchanged(f: Function) -> Self {
        Self { id: f.id, body: Some(Box::new(Body { f, summary: None })), attrs: None, personality: None }
    }
}

impl Worker {
    /// Opens a function for the length of `work`.
    pub fn edit<'m, R>(
        &mut self,
        module: &'m Module,
        options: &Options<'_>,
        f: &mut Function,
        work: impl FnOnce(&mut Session<'m, '_>) -> R,
    ) -> R {
        let _named = WorkingOn(&module.global(f.id).name);
        let may_optimize = may_optimize(module, f.id);
        let ed = Editor::open(module, std::mem::take(f), std::mem::take(&mut self.editor));
        self.inliner.adopted = None;
        let mut session = Session { ed, may_optimize, is_combined: false, options, worker: self };
        let result = work(&mut session);
        (*f, self.editor) = session.ed.close();
        result
    }

    /// Like [`Self::edit`], but gives a compact copy of the result, with its summary.
    pub fn rebuild<'m>(
        &mut self,
        module: &'m Module,
        options: &Options<'_>,
        f: &mut Function,
        work: impl FnOnce(&mut Session<'m, '_>),
    ) -> Edited {
        self.edit(module, options, f, |session| {
            work(session);
            session.result(true)
        })
    }

    /// Like [`Self::rebuild`], but works on a copy, and gives no body if the old one and its summary still stand.
    pub fn refine<'m>(
        &mut self,
        module: &'m Module,
        options: &Options<'_>,
        body: &Body,
        work: impl FnOnce(&mut Session<'m, '_>),
    ) -> Edited {
        let mut f = std::mem::take(&mut self.bench);
        f.copy_from(&body.f);
        let edited = self.edit(module, options, &mut f, |session| {
            let version = session.ed.version();
            session.is_combined = body.summary.as_ref().is_some_and(|summary| summary.is_combined);
            work(session);
            session.result(session.ed.version() != version || session.is_combined)
        });
        self.bench = f;
        edited
    }
}

/// A function that is open for passes to run on. Each way to run one tells whether it changed anything.
pub(crate) struct Session<'m, 'w> {
    pub ed: Editor<'m>,
    /// If not, passes leave it alone, but for inlining that is required.
    pub may_optimize: bool,
    /// The combiner has seen all but what is in the editor's log.
    is_combined: bool,
    options: &'w Options<'w>,
    worker: &'w mut Worker,
}

impl<'m> Session<'m, '_> {
    fn result(&mut self, with_body: bool) -> Edited {
        let Self { ed, worker, .. } = self;
        let body = with_body.then(|| {
            let summary = Summary { is_combined: self.is_combined && ed.touched().is_empty(), ..Summary::of(ed) };
            Box::new(Body { f: worker.compactor.copy(ed), summary: Some(summary) })
        });
        Edited { id: ed.id, body, attrs: Some(ed.own_attrs()), personality: worker.inliner.adopted }
    }

    pub fn run(&mut self, pass: Pass) -> bool {
        self.is_combined |= pass == Pass::Combine;
        self.may_optimize && self.force(pass)
    }

    /// Combines what the combiner has not seen as it now is, and tells whether there was any.
    pub fn recombine(&mut self) -> bool {
        let is_due = self.may_optimize && !(self.is_combined && self.ed.touched().is_empty());
        if is_due && self.is_combined {
            self.step(Pass::Combine, |ed, worker| worker.buffers.combine.run_touched(ed));
        } else if is_due {
            self.run(Pass::Combine);
        }
        is_due
    }

    pub fn inline(&mut self, callees: &impl Callees, policy: Policy) -> bool {
        // With all of its own code in the log, the combiner can pass over what comes in combined.
        if !std::mem::replace(&mut self.is_combined, true) {
            self.ed.for_each_inst(|ed, id| ed.touch(id));
        }
        let policy = if self.may_optimize { policy } else { Policy::Required };
        let pass = if policy == Policy::Required { Pass::AlwaysInline } else { Pass::Inline };
        self.step(pass, |ed, worker| worker.inliner.run(ed, callees, policy))
    }

    pub fn adopted_personality(&self) -> Option<Value> {
        self.worker.inliner.adopted
    }

    pub fn infer_attributes(&mut self) {
        if self.may_optimize {
            self.step(Pass::FunctionAttrs, |ed, _| ipo::infer(ed));
        }
    }

    /// Runs `work` under the name of a pass, whatever the function's attributes say.
    pub fn step(&mut self, pass: Pass, work: impl FnOnce(&mut Editor<'m>, &mut Worker)) -> bool {
        let changes = self.ed.changes();
        let start = self.options.timed.then(Instant::now);
        work(&mut self.ed, self.worker);
        if let Some(start) = start {
            self.worker.times[pass as usize] += start.elapsed();
        }
        if self.options.verify_each {
            self.ed.settle();
            assert_valid(self.ed.module, &self.ed, pass.name(), self.adopted_personality().is_some());
        }
        if let Some(observe) = self.options.after_pass {
            self.ed.settle();
            observe(pass, self.ed.module, &self.ed);
        }
        self.ed.changes() != changes
    }

    /// Runs a pass that the code cannot be compiled without, even in a function that is not to be optimised.
    pub fn force(&mut self, pass: Pass) -> bool {
        self.step(pass, |ed, worker| worker.buffers.run(pass, ed))
    }
}
