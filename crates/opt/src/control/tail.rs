//! Tail calls: marks the calls after which a function only returns, if they cannot reach its frame, and turns those to
//! the function itself into a loop.
//!
//! A jump to a shared `ret` becomes a `ret` of its own first.
//!
//! Needs no analysis, and keeps none. Linear.

use ir::{AttrKind, BlockId, Flags, Id, InstId, Op, TailKind, Value};
use smallvec::SmallVec;

use super::accumulate::Accumulation;
use super::jump_target;
use crate::memory::{Usage, is_marker, object_of};
use crate::{Editor, FrameUse};

#[derive(Default)]
pub struct TailCalls;

impl TailCalls {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        let calls: SmallVec<[_; 8]> = ed.block_order.iter().filter_map(|&block| last_call(ed, block)).collect();
        if calls.is_empty() {
            return;
        }
        let Some(has_frame) = has_private_frame(ed) else { return };
        let mut recursive = SmallVec::<[InstId; 4]>::new();
        for call in calls {
            let is_outside = |&argument: &Value| {
                let object = ed.def(object_of(ed, argument));
                !ed.ty(argument).is_ptr()
                    || object
                        .is_none_or(|(id, op)| matches!(op, Op::Load(_)) || (op == Op::Param && !is_copied(ed, id)))
            };
            if (has_frame && !ed.args(call).iter().all(is_outside)) || !ed.spend_fuel() {
                continue;
            }
            return_at_once(ed, call);
            ed.edit_call_site(call, |site| site.tail = TailKind::Tail);
            if ed.direct_callee(call) == Some(ed.id) {
                recursive.push(call);
            }
        }
        if !recursive.is_empty() && !has_frame && may_loop(ed) && ed.spend_fuel() {
            loop_instead(ed, &recursive);
        }
    }
}

/// Makes a loop of a function's last calls of itself, with an accumulator if they need one, and marks no other call.
#[derive(Default)]
pub struct TailRecursion;

impl TailRecursion {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        let mut calls = ed.find_all(|op| matches!(op, Op::Call(_)));
        calls.retain(|&call| ed.callee(call) == Some(ed.id) && ed.direct_callee(call).is_some());
        if calls.is_empty() || has_private_frame(ed) != Some(false) || !may_loop(ed) {
            return;
        }
        let is_last = |&call: &InstId| last_call(ed, ed.block(call)) == Some(call);
        let mut last: SmallVec<[InstId; 4]> = calls.iter().copied().filter(is_last).collect();
        let accumulation = Accumulation::find(ed, &calls);
        if (last.is_empty() && accumulation.is_none()) || !ed.spend_fuel() {
            return;
        }
        let terms = accumulation.map(|accumulation| accumulation.detach(ed));
        last.extend(terms.iter().flat_map(|terms| terms.calls()));
        for &call in &last {
            return_at_once(ed, call);
        }
        let header = loop_instead(ed, &last);
        if let Some(terms) = terms {
            terms.accumulate(ed, header);
        }
    }
}

/// If a block ends with a `ret` or leads straight to one, what is returned from it.
pub(super) fn returned_from(ed: &Editor<'_>, block: BlockId) -> Option<Option<Value>> {
    let last = ed.last(block)?;
    let (exit, ret) = match jump_target(ed, block) {
        Some(exit) if ed.prev(ed.terminator(exit)).is_none_or(|id| ed[id].op == Op::Phi) => (exit, ed.terminator(exit)),
        Some(_) => return None,
        None => (block, last),
    };
    if ed[ret].op != Op::Ret {
        return None;
    }
    let result = ed.operands(ret).first();
    Some(result.map(|&result| if exit == block { result } else { ed.value_from(result, exit, block) }))
}

/// Whether nothing about the way a call is made keeps it from being a tail call.
pub(super) fn is_plain_call(ed: &Editor<'_>, call: InstId) -> bool {
    let Some(ir::view::Call { callee, site, .. }) = ed.as_call(call) else { return false };
    let is_assembly = matches!(ed.module.constant(callee), Some(ir::Constant::InlineAsm(_)));
    matches!(site.tail, TailKind::None | TailKind::Tail)
        && site.bundles.is_empty()
        && ed.intrinsic(call).is_none()
        && !is_assembly
}

/// The call whose result, or nothing, is returned right after it.
pub(super) fn last_call(ed: &Editor<'_>, block: BlockId) -> Option<InstId> {
    let result = returned_from(ed, block)?;
    let call = ed.insts_backward(block).skip(1).find(|&id| !is_marker(ed, id))?;
    (is_plain_call(ed, call) && result.is_none_or(|result| result == call.into())).then_some(call)
}

fn is_copied(ed: &Editor<'_>, param: InstId) -> bool {
    let attrs = ed.module.attrs.param(ed.own_attrs(), param.index());
    [AttrKind::ByVal, AttrKind::InAlloca, AttrKind::Preallocated].into_iter().any(|kind| attrs.has(kind))
}

/// Whether the function keeps anything in its frame, provided that no callee can find it unless it is an argument.
fn has_private_frame(ed: &Editor<'_>) -> Option<bool> {
    if ed.module.attrs.function(ed.own_attrs()).string("disable-tail-calls").is_some_and(|value| value == "true") {
        return None;
    }
    let mut has_frame = false;
    for id in ed.params().filter(|&param| is_copied(ed, param)).chain(ed.all_insts()) {
        match ed[id].op {
            Op::Param | Op::Alloca(..) if Usage::of(ed, id).is_none() => return None,
            Op::Param | Op::Alloca(..) => has_frame = true,
            Op::Call(_) | Op::Invoke(_) if ed.frame_use(id) != FrameUse::None => return None,
            _ => {}
        }
    }
    Some(has_frame)
}

fn return_at_once(ed: &mut Editor<'_>, call: InstId) {
    let block = ed.block(call);
    let last = ed.terminator(block);
    while let Some(marker) = ed.next(call).filter(|&id| id != last) {
        ed.erase(marker);
    }
    if let Some(exit) = jump_target(ed, block) {
        let result = ed.operands(ed.terminator(exit)).first().map(|_| Value::from(call));
        ed.remove_incoming(exit, block);
        ed.rewrite(last, Op::Ret, Flags::empty(), result.as_slice());
        if ed.predecessor_count(exit) == 0 {
            ed.erase_block(exit);
        }
    }
}

/// What a parameter promises for one call it does not promise for a whole loop.
fn may_loop(ed: &Editor<'_>) -> bool {
    let is_variadic = ed.module.types.as_function(ed.module.global(ed.id).value_type).is_none_or(|ty| ty.variadic);
    let promises = [AttrKind::NoAlias, AttrKind::SwiftError];
    let is_plain = |param: InstId| {
        !promises.into_iter().any(|kind| ed.module.attrs.param(ed.own_attrs(), param.index()).has(kind))
    };
    !is_variadic && !ed.module.is_replaceable(ed.id) && ed.params().all(is_plain)
}

/// Gives the loop's header.
fn loop_instead(ed: &mut Editor<'_>, calls: &[InstId]) -> BlockId {
    // A scope that held for one call does not hold for them all.
    ed.retain_scopes(0);
    let entry = ed.entry();
    let header = ed.split_before(ed.first_non_phi(entry));
    ed.append_jump(entry, header);
    for param in ed.params() {
        let phi = ed.insert_phi(header, ed[param].ty, &[]);
        ed.replace_uses(param, phi.into());
        ed.push_operands(phi, &[param.into(), entry.into()]);
        for &call in calls.iter() {
            ed.push_operands(phi, &[ed.args(call)[param.index()], ed.block(call).into()]);
        }
    }
    for &call in calls {
        ed.rewrite(ed.terminator(ed.block(call)), Op::Br, Flags::empty(), &[header.into()]);
        ed.erase(call);
    }
    header
}
