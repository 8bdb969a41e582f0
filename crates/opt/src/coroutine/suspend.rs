//! Readies a coroutine to be copied. It says at each suspension which one that is, and every step that will mean one thing
//! in the ramp and another in the copy ends its block.

use std::sync::Arc;

use ir::flow::DomTree;
use ir::view::Call;
use ir::{Align, BlockId, Builder, CallSite, Effects, Flags, Id, InstId, Op, Type, Value};

use super::fault::{fixed_slots, promise_of};
use super::step::{self, Step};
use super::{erase_unreachable, frame, handle, slots};
use crate::Editor;
use crate::control::taken_target;
use crate::memory::{Promote, is_marker, may_promote, promotable_type};

/// How far the way from a suspension to the end of the coroutine is followed.
const MAX_IDLE_STEPS: usize = 256;

pub struct Coroutine {
    pub begin: InstId,
    /// The block that follows `begin`, and is the first to have a frame. It has only a jump.
    pub started: BlockId,
    /// The steps that are left.
    pub steps: Vec<(InstId, Step)>,
    pub suspensions: Vec<Suspension>,
    /// Its `alloca`s and `byval` parameters, in the order of their ids.
    pub slots: Vec<InstId>,
    pub promise: Option<InstId>,
    /// The slot that holds the number of the last suspension, and its type.
    pub state: (InstId, Type),
    /// What the frame's memory is aligned to, unless the allocator is told what is needed.
    pub allocated_align: Option<Align>,
    /// As they were when the coroutine was ready. Edges may have been split since.
    pub dominators: Arc<DomTree>,
    first_new_block: usize,
}

pub struct Suspension {
    pub id: InstId,
    pub is_final: bool,
    /// The call that resumes another coroutine just before it.
    pub transfer: Option<InstId>,
}

impl Coroutine {
    /// `None` if it never comes to have a frame, and so is now a plain function.
    pub fn prepare(ed: &mut Editor<'_>) -> Option<Self> {
        erase_unreachable(ed);
        let cfg = ed.cfg();
        for slot in fixed_slots(ed.module, ed, &cfg).into_iter().rev() {
            ed.move_to_top(slot);
        }
        promote_temporaries(ed);
        // The block of a `catchswitch` has no room for a load from the frame, or a store to it.
        if ed.all_insts().any(|id| matches!(ed[id].op, Op::CatchSwitch(_))) {
            ed.change_directly(|f| ir::demote::phis(f, &Default::default()));
        }
        let steps = Step::all(ed.module, ed);
        let find = |wanted| steps.iter().find(|&&(_, step)| step == wanted).map(|&(id, _)| id);
        let (Some(id), Some(begin)) = (find(Step::Id), find(Step::Begin)) else {
            lower_without_frame(ed, &steps);
            return None;
        };
        let promise = promise_of(ed.module, ed, id).as_local();
        let stated = ed.module.as_u64(ed.arg(id, step::ALLOCATED_ALIGN)).and_then(Align::from_bytes);
        let allocated_align =
            find(Step::Align).is_none().then(|| stated.unwrap_or(Align::covering(2 * frame::word(ed))));
        let started = end_block_after(ed, begin);
        let rest = ed.split_before(ed.first_non_phi(started));
        ed.append_jump(started, rest);
        let (suspensions, state) = number_suspensions(ed, &steps, begin, started);
        for &(id, step) in &steps {
            match step {
                Step::Alloc => ed.replace(id, Value::TRUE),
                Step::Frame => ed.replace(id, begin.into()),
                Step::Free => ed.replace(id, ed.arg(id, step::MEMORY)),
                Step::Id | Step::Save => ed.erase(id),
                Step::Suspend => end_with_suspension(ed, id),
                Step::End => _ = end_block_after(ed, id),
                _ => {}
            }
        }
        handle::lower_all(ed);
        ed.settle();
        let (steps, dominators, first_new_block) = (Step::all(ed.module, ed), ed.dominators(), ed.block_capacity());
        let mut slots = Vec::from_iter(slots::all(ed));
        slots.sort_by_key(|slot| slot.index());
        Some(Self {
            begin,
            started,
            steps,
            suspensions,
            slots,
            promise,
            state,
            allocated_align,
            dominators,
            first_new_block,
        })
    }

    pub fn is_slot(&self, id: InstId) -> bool {
        self.slots.binary_search_by_key(&id.index(), |slot| slot.index()).is_ok()
    }

    /// Whether a block of the ramp may run before there is a frame.
    pub fn is_before_frame(&self, block: BlockId) -> bool {
        block.index() < self.first_new_block && !self.dominators.dominates(self.started, block)
    }
}

/// A front end keeps exceptions and the like in slots with no lifetime, and some are read after the frame has been freed.
fn promote_temporaries(ed: &mut Editor<'_>) {
    let has_lifetime = |slot| ed.users(slot).any(|user| is_marker(ed, user));
    let slots = ed.insts(ed.entry()).filter(|&id| !has_lifetime(id));
    let slots = Vec::from_iter(slots.filter_map(|id| Some((id, promotable_type(ed, id)?))));
    if may_promote(ed) {
        Promote::default().promote_without_fuel(ed, &slots);
    }
}

fn lower_without_frame(ed: &mut Editor<'_>, steps: &[(InstId, Step)]) {
    for &(id, step) in steps {
        match step {
            Step::Await | Step::AwaitHandle => _ = call_awaiter(ed, id, step),
            Step::Alloc | Step::IsInRamp => ed.replace(id, Value::TRUE),
            Step::Size | Step::Align => ed.replace(id, ed.module.int(ed[id].ty, frame::word(ed) as i64)),
            Step::Free => ed.replace(id, ed.arg(id, step::MEMORY)),
            _ if step.is_on_handle() => {}
            _ => ed.replace(id, Value::FALSE),
        }
    }
}

fn end_block_after(ed: &mut Editor<'_>, call: InstId) -> BlockId {
    let (block, rest) = (ed.block(call), ed.split_before(ed.next(call).expect("a call is no terminator")));
    ed.append_jump(block, rest);
    rest
}

/// Its outcome gets one user, just after it. Only an ordinary instruction's result can be kept in the frame.
fn end_with_suspension(ed: &mut Editor<'_>, id: InstId) {
    let rest = end_block_after(ed, id);
    let next = ed.first_non_phi(rest);
    if ed.users(id).any(|user| user != next) {
        let outcome = ed.insert_before(next, Op::Freeze, Flags::empty(), Type::I8, &[ed.module.poison(Type::I8)]);
        ed.replace_uses(id, outcome.into());
        ed.set_operand(outcome, 0, id.into());
    }
}

/// Gives the suspensions, and the slot in which the coroutine now keeps the number of the last.
fn number_suspensions(
    ed: &mut Editor<'_>,
    steps: &[(InstId, Step)],
    begin: InstId,
    started: BlockId,
) -> (Vec<Suspension>, (InstId, Type)) {
    let of_kind = |wanted| steps.iter().filter(move |&&(_, step)| step == wanted).map(|&(id, _)| id);
    let ty = if of_kind(Step::Suspend).count() <= 1 << u8::BITS { Type::I8 } else { Type::I32 };
    let (align, word_align) = (ed.module.types.align_of(ty), ed.module.types.align_of(Type::PTR));
    let state = ed.new_slot(ty, align);
    // A coroutine is done when it cannot be resumed.
    let stop_at = |ed: &mut Editor<'_>, next, number: Option<usize>, is_done| {
        let b = ed.before(next);
        if let Some(number) = number {
            b.store(b.module().int(ty, number as i64), state.into(), align);
        }
        if is_done {
            b.store(Value::NULL, begin.into(), word_align);
        }
    };

    let mut transfers = rustc_hash::FxHashSet::default();
    for &(id, step) in steps {
        if matches!(step, Step::Await | Step::AwaitHandle) {
            transfers.extend(call_awaiter(ed, id, step));
        }
    }
    let mut suspensions = Vec::new();
    for id in of_kind(Step::Suspend) {
        let is_final = ed.arg(id, step::IS_FINAL) == Value::TRUE;
        let save = ed.arg(id, step::SAVE).as_local();
        let is_transfer = |&call: &InstId| {
            transfers.contains(&call)
                || (Step::of(ed.module, ed, call) == Some(Step::Resume) && only_ends_after(ed, id))
        };
        let transfer = save.and(last_effect_before(ed, id)).filter(is_transfer);
        // Nothing runs after it, so whatever is computed in between goes first.
        if let Some(call) = transfer {
            ed.move_before(call, id);
        }
        stop_at(ed, save.unwrap_or(id), Some(suspensions.len()), is_final);
        suspensions.push(Suspension { id, is_final, transfer });
    }
    // A coroutine that an exception has left is destroyed as if it stood at its final suspension.
    let (last, dominators) = (suspensions.iter().position(|suspension| suspension.is_final), ed.dominators());
    for end in of_kind(Step::End) {
        if step::is_unwinding(ed, end) && dominators.dominates(started, ed.block(end)) {
            stop_at(ed, end, last, true);
        }
    }
    (suspensions, (state, ty))
}

/// Makes an `Await` the call that it stands for. Gives the call that then resumes another coroutine, if there is one.
fn call_awaiter(ed: &mut Editor<'_>, id: InstId, step: Step) -> Option<InstId> {
    let result = if step == Step::AwaitHandle { Type::PTR } else { ed[id].ty };
    let signature = ed.module.types.function(result, &[Type::PTR; 2], false);
    let mut operands = ed.operands(id).to_vec();
    operands[Call::CALLEE] = operands.remove(Call::arg_position(step::AWAITER));
    ed.set_operands(id, &operands);
    ed.edit_call_site(id, |site| *site = CallSite::plain(signature, 2));
    ed.set_type(id, result);
    if step != Step::AwaitHandle {
        return None;
    }
    let next = match ed.as_invoke(id) {
        Some(edges) if ed.predecessor_count(edges.normal) == 1 => ed.first_non_phi(edges.normal),
        _ => super::places_after(ed, id)[0],
    };
    Some(handle::resume_before(ed, next, id.into()))
}

/// The call that comes before an instruction, with nothing between them but hints and jumps that nothing else joins.
fn last_effect_before(ed: &Editor<'_>, mut id: InstId) -> Option<InstId> {
    loop {
        id = ed.prev(id).or_else(|| Some(ed.terminator(ed.only_predecessor(ed.block(id))?)))?;
        if !is_idle(ed, id) {
            return matches!(ed[id].op, Op::Call(_)).then_some(id);
        }
    }
}

/// Whether nothing but its end follows when the coroutine is suspended here.
fn only_ends_after(ed: &Editor<'_>, suspension: InstId) -> bool {
    let suspended = ed.module.int(Type::I8, step::SUSPENDED);
    let onward = |&id: &InstId| match ed[id].op {
        Op::Br => ed.first(ed.as_jump(id)?),
        Op::Switch => ed.first(taken_target(ed.module, ed, id, suspended)?),
        _ => ed.next(id),
    };
    let is_passed = |id: InstId| match ed[id].op {
        Op::Switch => ed.tested_value(id) == Some(suspension.into()),
        op => op == Op::Phi || is_idle(ed, id),
    };
    let first_effect =
        std::iter::successors(ed.next(suspension), onward).take(MAX_IDLE_STEPS).find(|&id| !is_passed(id));
    first_effect.is_some_and(|id| Step::of(ed.module, ed, id) == Some(Step::End) && !step::is_unwinding(ed, id))
}

fn is_idle(ed: &Editor<'_>, id: InstId) -> bool {
    let is_hint = ed.intrinsic(id).is_some_and(|intrinsic| intrinsic.effects() == Effects::Hint);
    is_hint || ed[id].op == Op::Br || ed[id].op.is_pure()
}
