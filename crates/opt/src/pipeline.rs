//! The order in which passes run.

use ir::{AttrKind, Function, Intrinsic, Module};
use threads::Threads;

use crate::Pass::*;
use crate::instrument::{self, Instrumentation};
use crate::ipo::{self, Callees, Policy};
use crate::loops::Agenda;
use crate::program::Program;
use crate::worker::{Session, assert_valid};
use crate::{Optimized, Options, Pass, ReadBody, coroutine, local_metadata, loops, required, scalar};

/// Each run of jump threading goes one block further along a path.
const MAX_THREADINGS: usize = 3;
/// Each round of the loop passes takes one level off a nest, or one test out of a loop.
const MAX_LOOP_ROUNDS: usize = 8;
const MAX_UNSWITCHINGS: usize = 3;

#[derive(Clone, Copy, Debug)]
pub enum Pipeline<'a> {
    /// These passes and no other, on every body.
    Passes(&'a [Pass]),
    O2,
}

/// The visits that `-O2` pays a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Read,
    BottomUp,
    TopDown,
}

/// Reads the bodies that matter and optimises them. The result is the same on any number of threads.
///
/// Globals that turn out to be dead leave [`Module::globals`]. The error is the first that `read` gives.
pub fn optimize<S: Default, E: Send>(
    module: &mut Module,
    pipeline: Pipeline<'_>,
    threads: &Threads,
    options: Options<'_>,
    read: impl ReadBody<S, E>,
) -> Result<Optimized, E> {
    optimize_with(module, pipeline, threads, options, read, |_, _| {})
}

/// Like [`optimize`], and at `-O2` lets `extension` run passes of its own at the start of each visit.
pub(crate) fn optimize_with<S: Default, E: Send>(
    module: &mut Module,
    pipeline: Pipeline<'_>,
    threads: &Threads,
    options: Options<'_>,
    read: impl ReadBody<S, E>,
    extension: impl Fn(Stage, &mut Session<'_, '_>) + Sync,
) -> Result<Optimized, E> {
    let must_detach = !matches!(pipeline, Pipeline::Passes([])) && local_metadata::may_occur_in(module);
    let is_other = |&id: &_| module.global(id).as_function().is_some_and(|it| it.intrinsic == Some(Intrinsic::Other));
    let other_intrinsics = Vec::from_iter(module.globals().filter(is_other));
    let has_coroutines = other_intrinsics.iter().any(|&id| coroutine::is_intrinsic(module, id));
    let mut instrumentation = None;
    if let Pipeline::O2 = pipeline {
        options.switches.size.mark_functions(module);
        instrument::declare_root_chain(module);
        instrument::declare_counters(module, threads, options.counting, &read)?;
        instrumentation = Instrumentation::for_module(module, &other_intrinsics, options.counting);
    }
    let read = |module: &Module, id, scratch: &mut S, f: &mut Function| {
        read(module, id, scratch, f)?;
        if let Some(instrumentation) = &instrumentation {
            instrumentation.apply(module, f);
        }
        if must_detach {
            local_metadata::detach(module, f);
        }
        Ok(())
    };
    let mut program = Program::new(module, threads, options);
    match pipeline {
        Pipeline::Passes(passes) => program.read_and_run(read, passes)?,
        Pipeline::O2 => o2(&mut program, read, has_coroutines, extension)?,
    }
    let optimized = program.finish();
    if instrumentation.is_some() {
        instrument::forget_early_hooks(module);
    }
    if cfg!(debug_assertions) || options.verify_each {
        for body in &optimized.bodies {
            assert_valid(module, body, "the optimiser", false);
        }
    }
    Ok(optimized)
}

fn o2<S: Default, E: Send>(
    program: &mut Program<'_>,
    read: impl ReadBody<S, E>,
    has_coroutines: bool,
    extension: impl Fn(Stage, &mut Session<'_, '_>) + Sync,
) -> Result<(), E> {
    let has_profile = ipo::has_profile(program.module);
    let enter = |stage, f: &mut Session<'_, '_>| {
        // While a body is fresh in the cache, it loses half of its instructions, and the references in its dead
        // branches. A function that a pass has made in a later stage catches up on that.
        if stage == Stage::Read || f.is_new {
            if has_profile {
                f.run(ApplyProfile);
            }
            if has_coroutines && !coroutine::is_unsplit(&f.ed) {
                f.force(CoroSplit);
            }
            prepare(f);
        }
        extension(stage, f);
    };
    ipo::read_reachable(program, read, |f| enter(Stage::Read, f))?;
    program.run(&[GlobalOpt]);
    let is_fortified = scalar::may_ask_object_size(program.module);
    // A callee that is not inlined may still be able to check the size of the one object that it is given.
    if is_fortified {
        program.run(&[Arguments]);
    }

    // Callees first, so that the inliner weighs them as they will be, and callers know what calls do.
    ipo::bottom_up(program, |f, callees| {
        enter(Stage::BottomUp, f);
        if coroutine::is_unsplit(&f.ed) {
            split_coroutine(f, callees);
        }
        // A function that is not going to be copied can wait, and so be simplified only once.
        let is_simplified = callees.may_be_copied(&f.ed);
        if is_simplified {
            inline(f, callees, Policy::Early);
            f.recombine();
            simplify(f);
        }
        f.infer_attributes();
        // As a loop it may be inlined, and the loop passes see it.
        if is_simplified && f.run(TailRecursion) {
            f.rerun(SimplifyCfg);
            f.recombine();
        }
    });
    // So that only live callers are counted.
    program.run(&[GlobalDce]);

    let interfaces = ipo::Interfaces::narrow(program);

    // Only what survives pays for the rest. A function with one caller joins it now, all levels at once.
    ipo::top_down(program, |f, callees| {
        enter(Stage::TopDown, f);
        f.apply(Arguments, |ed| interfaces.apply_to_parameters(ed));
        inline(f, callees, Policy::Profitable);
        f.apply(Arguments, |ed| interfaces.apply_to_calls(ed));
        if !f.may_optimize {
            required::settle_constants(f);
        }
        // The size of an object is best known once its address has been followed through memory and loops.
        if is_fortified && scalar::asks_object_size(&f.ed) {
            simplify_with_loops(f);
        }
        // No argument is going to become a constant after this.
        f.force(LowerConstants);
        simplify_with_loops(f);
        f.run(Dse);
        widen(f);
        f.run(CodeGenPrepare);
        f.run(Dce);
        f.run(DivRemPairs);
        // After the branches are split, so that the second condition is computed only if it is needed.
        f.run(Sink);
        // After sinking, which would otherwise lose the blocks that have one way in.
        f.run(MergeColdBlocks);
        f.run(TailCallElim);
    });
    program.run(&[GlobalDce, MergeFunctions]);
    Ok(())
}

fn prepare(f: &mut Session<'_, '_>) {
    f.run(SplitAggregates);
    f.rerun(Sroa);
    f.run(Canonicalize);
    f.run(FoldBranches);
}

/// Awaiters are small, and once they are inlined most need no room in the frame. No other pass knows that a coroutine may
/// go on in another thread after a suspension, or not at all.
fn split_coroutine(f: &mut Session<'_, '_>, callees: &impl Callees) {
    f.may_optimize = !f.ed.module.attrs.function(f.ed.own_attrs()).has(AttrKind::OptNone);
    coroutine::shrink_before_split(f, |f| {
        prepare(f);
        if coroutine::suspends_by_intrinsic(f.ed.module, &f.ed) {
            inline(f, callees, Policy::Early);
        }
    });
    f.force(CoroSplit);
    f.may_optimize &= !coroutine::is_unsplit(&f.ed);
    f.run(Sroa);
}

fn inline(f: &mut Session<'_, '_>, callees: &impl Callees, policy: Policy) {
    // A slot whose address went to the callees may no longer escape.
    if f.inline(callees, policy) {
        f.run(SplitAggregates);
        f.rerun(Sroa);
        f.run(FoldBranches);
    }
}

/// Each of these makes work for the next.
fn simplify(f: &mut Session<'_, '_>) {
    f.rerun(Gvn);
    // A slot whose copies were shortened may now be only written, or never escape.
    if f.run(MemCpyOpt) {
        f.run(Dse);
        f.rerun(Sroa);
    }
    for round in 0..=MAX_THREADINGS {
        f.recombine();
        f.rerun(SimplifyCfg);
        if round == MAX_THREADINGS || !f.run(JumpThreading) {
            break;
        }
    }
    // After threading, which would have to copy what is sunk.
    f.run(MergeArms);
    f.run(PruneScopes);
    f.recombine();
}

fn simplify_with_loops(f: &mut Session<'_, '_>) {
    if f.recombine() {
        simplify(f);
        // The last use that let a slot's address escape may have gone.
        if f.rerun(Sroa) && f.recombine() && loops::has_cycle(&mut f.ed) {
            simplify(f);
        }
    }
    if f.combine_far() {
        f.rerun(SimplifyCfg);
        f.recombine();
    }
    if loops::has_cycle(&mut f.ed) {
        optimize_loops(f);
    }
}

/// Leaves each loop with the least that it has to do, and in the form that the vectoriser knows best.
fn optimize_loops(f: &mut Session<'_, '_>) {
    // Only in a rotated loop is the body sure to run, so that its loads may be hoisted.
    if f.run(LoopRotate) {
        f.rerun(SimplifyCfg);
    }
    // A loop that goes makes the one around it innermost, and one that is unswitched may have another test.
    f.begin_loops();
    f.ed.loop_agenda = Some(Agenda::default());
    for round in 1..=MAX_LOOP_ROUNDS {
        f.run(Licm);
        let is_unswitched = round <= MAX_UNSWITCHINGS && f.run(LoopUnswitch);
        f.run(IndVars);
        f.run(LoopIdiom);
        let is_deleted = f.run(LoopDeletion);
        let is_unrolled = f.run(LoopUnroll);
        let has_more = f.ed.loop_agenda.as_mut().is_some_and(Agenda::turn_page);
        // What is unrolled is first made one block, in which constants are followed much more quickly.
        if is_unswitched || is_deleted || is_unrolled {
            f.rerun(SimplifyCfg);
            f.recombine();
        }
        // With constant indices, a small array can become values.
        if is_unrolled {
            f.rerun(Sroa);
        }
        if !has_more {
            break;
        }
        f.rerun(SimplifyCfg);
    }
    f.ed.loop_agenda = None;
    // While each loop still has a preheader for a load to move to.
    f.rerun(Gvn);
    tidy(f);
}

/// What makes loops larger comes last, so that no other pass has to go through all the copies.
fn widen(f: &mut Session<'_, '_>) {
    f.run(MergeAccesses);
    let has_loops = loops::has_cycle(&mut f.ed);
    if has_loops && (f.run(LoopVectorize) | f.run(LoopUnrollPartial)) {
        f.rerun(SimplifyCfg);
        f.recombine();
    }
    f.run(SlpVectorizer);
    if has_loops {
        f.run(LoopReduce);
    }
}

fn tidy(f: &mut Session<'_, '_>) {
    f.recombine();
    f.rerun(SimplifyCfg);
    f.recombine();
}
