//! The table of passes.

use crate::program::Program;
use crate::{Editor, combine, control, coroutine, ipo, loops, memory, scalar, vector};

macro_rules! passes {
    (
        function { $($(#[doc = $about:literal])+ $pass:ident = $($name:literal)|+, $field:ident: $state:ty $(, only in $cfg:meta)?;)* }
        module { $($(#[doc = $module_about:literal])+ $module_pass:ident = $($module_name:literal)|+, $run:path;)* }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Pass {
            $($(#[doc = $about])+ $(#[cfg($cfg)])? $pass,)*
            $($(#[doc = $module_about])+ $module_pass,)*
        }

        impl Pass {
            pub const ALL: &[Self] = &[$($(#[cfg($cfg)])? Self::$pass,)* $(Self::$module_pass,)*];

            /// Its own name, then the others that it answers to.
            pub const fn names(self) -> &'static [&'static str] {
                match self {
                    $($(#[cfg($cfg)])? Self::$pass => &[$($name),+],)*
                    $(Self::$module_pass => &[$($module_name),+],)*
                }
            }

            /// What it does, in a line.
            pub const fn summary(self) -> &'static str {
                match self {
                    $($(#[cfg($cfg)])? Self::$pass => concat!($($about),+).trim_ascii(),)*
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
        pub(crate) struct Buffers {
            $($(#[cfg($cfg)])? pub $field: $state,)*
        }

        impl Buffers {
            pub fn run(&mut self, pass: Pass, ed: &mut Editor<'_>) {
                match pass {
                    $($(#[cfg($cfg)])? Pass::$pass => self.$field.run(ed),)*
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
        Combine = "combine" | "instcombine" | "aggressive-instcombine" | "instsimplify" | "reassociate", combine: combine::Combine;
        /// Removes instructions that nothing with an effect depends on
        Dce = "dce" | "adce" | "bdce", dce: scalar::Dce;
        /// Splits address arithmetic into single steps, and turns expectations into branch weights
        Canonicalize = "canonicalize" | "lower-expect", canonicalize: scalar::Canonicalize;
        /// Marks the calls that a profile has found to be hot, and the code that it never saw run
        ApplyProfile = "apply-profile", profile: ipo::ApplyProfile;
        /// Answers llvm.is.constant and llvm.objectsize
        LowerConstants = "lower-constant-intrinsics", lower_constants: scalar::LowerConstantIntrinsics;
        /// Splits coroutines into functions that start, resume and destroy them
        CoroSplit = "coro-split", coroutines: coroutine::Split;
        /// Turns stack slots that are loaded and stored whole into values
        Mem2Reg = "mem2reg", promote: memory::Promote;
        /// Splits structs and arrays that are loaded, stored or chosen whole into their fields
        SplitAggregates = "split-aggregates", aggregates: memory::SplitAggregates;
        /// Cuts stack slots into fields, and turns those into values
        Sroa = "sroa", sroa: memory::Sroa;
        /// Folds branches, joins blocks, and turns small conditionals into selects
        SimplifyCfg = "simplifycfg", simplify_cfg: control::SimplifyCfg;
        /// Folds branches and joins blocks, and makes no select
        FoldBranches = "fold-branches", fold_branches: control::FoldBranches;
        /// Does once, before a branch or after it, what each of its arms does
        MergeArms = "merge-arms", merge_arms: control::MergeArms;
        /// Keeps one of the landing pads and dead ends that are the same
        MergeColdBlocks = "merge-cold-blocks", cold_blocks: control::MergeColdBlocks;
        /// Removes computations and loads that were done before, and tests that an earlier branch has settled
        Gvn = "gvn" | "early-cse" | "correlated-propagation" | "newgvn" | "sccp", gvn: scalar::Gvn;
        /// Sends an edge past a branch whose outcome it settles
        JumpThreading = "jump-threading", jump_threading: control::JumpThreading;
        /// Makes copies of copies read the original, and merges stack slots that one is copied between
        MemCpyOpt = "memcpyopt", copies: memory::MemCpyOpt;
        /// Drops the alias scopes that keep nothing apart, and those that start anew in an innermost loop
        PruneScopes = "prune-scopes", prune_scopes: memory::PruneScopes;
        /// Removes writes that nothing reads
        Dse = "dse", dse: memory::Dse;
        /// Moves the test of a loop from its top to its bottom
        LoopRotate = "loop-rotate", rotate: loops::Rotate;
        /// Hoists what does not change out of loops, and keeps what they store in registers
        Licm = "licm", licm: loops::Licm;
        /// Tests invariant conditions ahead of loops
        LoopUnswitch = "loop-unswitch" | "simple-loop-unswitch", unswitch: loops::Unswitch;
        /// Settles comparisons of counters, merges counters, and widens those that index memory
        IndVars = "indvars", counters: loops::Counters;
        /// Makes loops that fill or copy memory into calls of memset, memcpy and memmove
        LoopIdiom = "loop-idiom", idioms: loops::Idioms;
        /// Computes what loops leave in their counters, and removes those that then do nothing
        LoopDeletion = "loop-deletion", deletion: loops::Deletion;
        /// Unrolls loops with small constant counts in full
        LoopUnroll = "loop-unroll" | "loop-unroll-full", unroll: loops::FullUnroll;
        /// Makes loops do many iterations at once, in the lanes of vectors
        LoopVectorize = "loop-vectorize", vectorize: loops::Vectorize;
        /// Unrolls what the vectoriser has left: in full where it can, and small loops in part
        LoopUnrollPartial = "loop-unroll-partial", partial_unroll: loops::PartialUnroll;
        /// Gives loops the fewest counters that reach their addresses
        LoopReduce = "loop-reduce", reduce: loops::StrengthReduction;
        /// Makes one wide load or store of narrow ones that put a value together or take it apart
        MergeAccesses = "merge-accesses", merge_accesses: vector::MergeAccesses;
        /// Packs like operations of one block into vectors
        SlpVectorizer = "slp-vectorizer", pack: vector::Pack;
        /// Takes a remainder from the quotient, where both are wanted
        DivRemPairs = "div-rem-pairs", remainders: scalar::PairRemainders;
        /// Moves computations down to the branch that needs them
        Sink = "sink", sink: scalar::Sink;
        /// Drops assumptions, splits branches on two conditions, turns switches into tables, and inlines square roots
        CodeGenPrepare = "codegenprepare", prepare: control::PrepareForSelection;
        /// Turns tail recursion into a loop, even where the result is still added to or multiplied
        TailRecursion = "tail-recursion", tail_recursion: control::TailRecursion;
        /// Marks tail calls, and turns tail recursion into a loop
        TailCallElim = "tailcallelim", tail_calls: control::TailCalls;
        /// Moves each unsigned division to a new function
        Outline = "outline", outline: crate::tests::Outline, only in test;
    }
    module {
        /// Inlines small functions, callees first
        Inline = "inline", ipo::inline;
        /// Inlines only the functions that ask for it
        AlwaysInline = "always-inline", ipo::always_inline;
        /// Infers what functions do to memory and to their arguments, and whether they unwind or return
        FunctionAttrs = "function-attrs", ipo::infer_attributes;
        /// Propagates constant arguments and results of private functions, and passes nothing that they ignore
        Arguments = "ipsccp", ipo::propagate_arguments;
        /// Makes private variables that are only ever loaded constant
        GlobalOpt = "globalopt", ipo::find_constant_globals;
        /// Keeps one of several private functions that have the same body
        MergeFunctions = "mergefunc", ipo::merge_functions;
        /// Removes functions and variables that nothing can refer to
        GlobalDce = "globaldce", ipo::remove_dead_globals;
    }
}

impl Pass {
    pub const fn name(self) -> &'static str {
        self.names()[0]
    }

    /// Whether it runs even on a function that is not to be optimised.
    pub(crate) fn is_required(self) -> bool {
        self == Self::CoroSplit
    }

    /// Whether a pass over the program visits one function at a time, and is timed and observed there.
    pub(crate) fn runs_in_sessions(self) -> bool {
        matches!(self, Self::Inline | Self::AlwaysInline | Self::FunctionAttrs)
    }

    /// Whether it needs the whole module, and not one function at a time.
    pub fn is_for_module(self) -> bool {
        self.over_program().is_some()
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|pass| pass.names().contains(&name))
    }
}
