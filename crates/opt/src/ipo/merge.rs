//! Merging of functions: a private function whose body is the same as another's gives way to that one.
//!
//! Calls go to the function that is kept. If the other's address is taken, which it may be only if it is
//! `unnamed_addr`, it becomes an alias. Callees go first, so that callers which differ only in those are merged too.
//!
//! Needs every body's summary, and keeps them. Linear, as a body is compared only with a few that have its hash.

use std::hash::{BuildHasher, Hash, Hasher};

use ir::{DebugLoc, Function, GlobalId, GlobalKind, Id, IdVec, InstId, MdKind, Module, UnnamedAddr, Value};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::order::post_order;
use super::reach::{for_each_global, for_each_mentioned};
use super::{Body, Summary};
use crate::FrameUse;
use crate::loops::loop_properties;
use crate::program::Program;
use crate::worker::may_optimize;

/// How many bodies with one hash are kept for others to be compared with.
const MAX_RIVALS: usize = 8;

/// The function that each has given way to.
type Replacements = IdVec<GlobalId, Option<GlobalId>>;

pub fn merge_functions(program: &mut Program<'_>) {
    program.summarise();
    let mut is_mentioned = IdVec::<GlobalId, bool>::default();
    is_mentioned.reset(program.module.global_capacity(), false);
    for_each_mentioned(program, |id| is_mentioned[id] = true);
    let summaries = program.bodies.iter().flatten().filter_map(|body| body.summary.as_ref());
    for_each_global(program.module, summaries.flat_map(|it| &it.loaded).copied(), |id| is_mentioned[id] = true);

    let mut replacements = Replacements::default();
    replacements.reset(is_mentioned.len(), None);
    let mut kept = FxHashMap::<u64, SmallVec<[GlobalId; 1]>>::default();
    let mut merged = Vec::new();
    for id in post_order(program.module, &program.bodies) {
        let module = &*program.module;
        let Some(Body { f, summary: Some(summary) }) = program.body(id) else { continue };
        // Callers check the type that such a function says it has.
        if !is_mergeable(module, id, summary) || f.own_attachment(module, MdKind::FUNC_SANITIZE).is_some() {
            continue;
        }
        let rivals = kept.entry(hash(module, f, summary, &replacements)).or_default();
        let may_go = !is_mentioned[id] || module.global(id).unnamed_addr == Some(UnnamedAddr::Global);
        let is_twin =
            |&rival: &GlobalId| program.body(rival).is_some_and(|it| are_same(module, f, &it.f, &replacements));
        let twin = if may_go { rivals.iter().copied().find(is_twin) } else { None };
        if twin.is_some() && program.workers.first().editor.spend_fuel() {
            replacements[id] = twin;
            merged.extend(twin.map(|twin| (id, twin)));
        } else if rivals.len() < MAX_RIVALS {
            rivals.push(id);
        }
    }
    if merged.is_empty() {
        return;
    }

    for (id, twin) in merged {
        program.bodies[id] = None;
        let global = program.module.global_mut(id);
        (global.kind, global.align, global.section) = (GlobalKind::Alias(twin.into()), None, None);
        global.attachments.clear();
    }
    for body in program.bodies.iter_mut().flatten() {
        redirect_calls(program.module, body, &replacements);
    }
    program.module.retain_globals(|id, _| replacements[id].is_none() || is_mentioned[id]);
}

fn is_mergeable(module: &Module, id: GlobalId, summary: &Summary) -> bool {
    let global = module.global(id);
    let is_bare =
        |header: &ir::FunctionHeader| header.prefix.is_none() && header.prologue.is_none() && header.gc.is_none();
    global.linkage.is_local()
        && global.comdat.is_none()
        && global.partition.is_none()
        && global.as_function().is_some_and(is_bare)
        && may_optimize(module, id)
        && summary.frame_use == FrameUse::None
}

/// It is taken from the summary, so that a body with no likely twin is not read at all. It tells apart most bodies that
/// name different things, and nothing depends on its value.
fn hash(module: &Module, f: &Function, summary: &Summary, replacements: &Replacements) -> u64 {
    let mut hasher = FxBuildHasher.build_hasher();
    (module.global(f.id).value_type, f.inst_capacity(), f.block_order.len(), summary.size).hash(&mut hasher);
    for value in summary.references() {
        meaning(f, value, replacements).hash(&mut hasher);
    }
    hasher.finish()
}

/// What an operand of `f` will be. `None` stands for `f` itself.
fn meaning(f: &Function, operand: Value, replacements: &Replacements) -> Option<Value> {
    match operand.as_global() {
        Some(id) if id == f.id => None,
        Some(id) => Some(replacements[id].unwrap_or(id).into()),
        None => Some(operand),
    }
}

/// Both bodies are compact, so they are the same only if they give the same ids to the same things.
fn are_same(module: &Module, a: &Function, b: &Function, replacements: &Replacements) -> bool {
    let header = |f: &Function| {
        let global = module.global(f.id);
        let own = global.as_function().map(|header| (header.conv, header.attrs, header.personality));
        (own, global.value_type, global.address_space, global.align, &global.section, f.inst_capacity())
    };
    let is_same = |id: InstId| {
        let operands = |f| Function::operands(f, id).iter().map(move |&operand| meaning(f, operand, replacements));
        (a[id].op, a[id].ty, a[id].flags, a.block_of(id)) == (b[id].op, b[id].ty, b[id].flags, b.block_of(id))
            && operands(a).eq(operands(b))
            && a[id].op.call().is_none_or(|call| a.call_site(call) == b.call_site(call))
            && promises(a, id).eq(promises(b, id))
            && a.notes.scopes(id) == b.notes.scopes(id)
            && loop_properties(module, a, id).eq(loop_properties(module, b, id))
    };
    header(a) == header(b) && (0..a.inst_capacity()).map(InstId::new).all(is_same)
}

/// The node of a loop is always its own, and has debug locations, which must not change the code.
fn promises(f: &Function, id: InstId) -> impl Iterator<Item = (MdKind, ir::MdId)> {
    f.notes.attachments(id).filter(|&(kind, _)| kind != MdKind::LOOP)
}

fn redirect_calls(module: &Module, Body { f, summary }: &mut Body, replacements: &Replacements) {
    let Some(summary) = summary else { return };
    if summary.calls.iter().all(|&callee| replacements[callee].is_none()) {
        return;
    }
    for callee in &mut summary.calls {
        *callee = replacements[*callee].unwrap_or(*callee);
    }
    for id in (0..f.inst_capacity()).map(InstId::new) {
        if let Some(twin) = f.callee(id).and_then(|callee| replacements[callee]) {
            f.operands_mut(id)[ir::view::Call::CALLEE] = twin.into();
            // The twin may have debug info where the other had none, and then a call of it needs a location.
            if f.notes.debug_loc(id).is_none() {
                f.notes.set_debug_loc(id, f.own_attachment(module, MdKind::DBG).map(|scope| DebugLoc::at(scope, 0)));
            }
        }
    }
}
