//! Coroutines in LLVM's switched form, which C++20 uses.
//!
//! A coroutine becomes three functions. The *ramp* is the original, and runs up to the first suspension. The other two
//! take the *frame*, and go on from the suspension that it names: one resumes, and one destroys.
//!
//! Both start as one [copy](resumed) of the coroutine, which is entered at its suspensions. A value lives across a
//! suspension exactly if, in that copy, its definition no longer dominates a use. It is then stored in the frame where it
//! is defined, and loaded at the top of each such use's block. The ramp never has to load one. [`slots`] says which stack
//! slots move to the frame, and [`frame`] lays it out.
//!
//! Keeps no analysis. Linear in the function, but for the search of lifetimes, which has a budget.

mod debug;
mod fault;
mod frame;
mod handle;
mod resumed;
mod slots;
mod step;
mod suspend;

use ir::attribute::{AttrList, AttrSlot};
use ir::{
    AttrKind, Attribute, Builder, CallConv, Function, FunctionHeader, InstId, Intrinsic, Op, OpClass, Type, Value,
};

pub use self::fault::fault;
use self::frame::Frame;
use self::resumed::Resumed;
use self::step::Step;
pub use self::step::{is_intrinsic, is_on_handle, suspends_by_intrinsic};
use self::suspend::Coroutine;
use crate::control::taken_target;
use crate::memory::is_marker;
use crate::worker::Session;
use crate::{Editor, Use};

/// The convention of the two functions that a frame points to. Other modules call them, so it has to be LLVM's.
const CONVENTION: CallConv = CallConv::FAST;

/// What the ramp may promise, and the other two cannot.
const RAMP_ONLY: [AttrKind; 9] = {
    use AttrKind::*;
    [AllocKind, AllocSize, AlwaysInline, Memory, NoFree, NoRecurse, NoReturn, NoSync, WillReturn]
};

/// Splits a coroutine, and lowers what any function does with a coroutine's handle.
#[derive(Default)]
pub struct Split;

impl Split {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        ed.settle();
        // What has a fault keeps its intrinsics, which the back end refuses.
        if is_unsplit(ed) && fault(ed.module, ed).is_none() {
            let attrs = &ed.module.attrs;
            ed.set_own_attrs(
                attrs.edit(ed.own_attrs(), AttrSlot::Function, |set| set.remove(AttrKind::PresplitCoroutine)),
            );
            if let Some(coroutine) = Coroutine::prepare(ed) {
                split(ed, &coroutine);
            }
        }
        handle::lower_all(ed);
    }
}

pub fn is_unsplit(ed: &Editor<'_>) -> bool {
    ed.module.attrs.function(ed.own_attrs()).has(AttrKind::PresplitCoroutine)
}

/// Lets `shrink` work on a function before it is split, and tells whether its work stands.
///
/// A coroutine that an exception has left is destroyed by the code that follows its final suspension. So that code has to
/// stay, even if inlining shows that the coroutine never gets there.
pub fn shrink_before_split<'m, 'w>(session: &mut Session<'m, 'w>, shrink: impl FnOnce(&mut Session<'m, 'w>)) -> bool {
    if !is_unsplit(&session.ed) || !reaches_final_suspension(&mut session.ed) {
        shrink(session);
        return true;
    }
    session.ed.settle();
    let original = Function::clone(&session.ed);
    shrink(session);
    let ed = &mut session.ed;
    let unwinds =
        Step::all(ed.module, ed).into_iter().any(|(id, step)| step == Step::End && step::is_unwinding(ed, id));
    if !unwinds || reaches_final_suspension(ed) {
        return true;
    }
    ed.change_directly(|f| *f = original);
    ed.for_each_inst(|ed, id| ed.touch(id));
    false
}

fn reaches_final_suspension(ed: &mut Editor<'_>) -> bool {
    let cfg = ed.cfg();
    Step::all(ed.module, ed).into_iter().any(|(id, step)| {
        step == Step::Suspend && ed.arg(id, step::IS_FINAL) == Value::TRUE && cfg.is_reachable(ed.block(id))
    })
}

fn split(ed: &mut Editor<'_>, coroutine: &Coroutine) {
    let mut resumed = Resumed::copy_of(ed, coroutine);
    let crossings = resumed.find_crossings(coroutine);
    let slots = slots::for_frame(ed, coroutine, &resumed, &crossings.spilled);
    let frame = Frame::lay_out(ed, coroutine, &slots, &crossings.spilled);
    ed.explain(|ed| format!("coro-split: @{} has a frame of {} bytes", ed.module.global(ed.id).name, frame.size));
    resumed.use_frame(ed, coroutine, &frame, &crossings);

    let handle = Value::from(coroutine.begin);
    let start = ed.terminator(coroutine.started);
    for (role, offset, is_destroying) in [("resume", 0, false), ("destroy", frame::word(ed), true)] {
        let id = ed.declare_function(role, handle::signature(ed.module), header(ed, &frame)).id;
        ed.define_function(resumed.specialised(id, is_destroying));
        let (align, b) = (ed.module.types.align_of(Type::PTR), ed.before(start));
        b.store(id.into(), b.offset_in_bounds(handle, offset as i64), align);
    }
    debug::describe_ramp(ed, &frame, handle, start);
    for &value in &crossings.spilled {
        spill_in_ramp(ed, coroutine, &frame, value, start);
    }
    for slot in &slots {
        move_to_frame(ed, coroutine, &frame, slot, start);
    }
    finish_ramp(ed, coroutine, &frame);
}

fn header(ed: &Editor<'_>, frame: &Frame) -> FunctionHeader {
    let table = &ed.module.attrs;
    let mut own = table.function(ed.own_attrs()).clone();
    for kind in RAMP_ONLY {
        own.remove(kind);
    }
    let parameter = [
        Attribute::Enum(AttrKind::NonNull),
        Attribute::Enum(AttrKind::NoUndef),
        Attribute::Int(AttrKind::Dereferenceable, frame.size),
    ];
    let (function, params) = (table.add_set(own), vec![table.add_set(parameter.into_iter().collect())]);
    let attrs = table.add_list(AttrList { function, params, ..Default::default() });
    let gc = ed.module.global(ed.id).as_function().and_then(|header| header.gc.clone());
    FunctionHeader { conv: CONVENTION, attrs, personality: ed.personality(), gc, ..FunctionHeader::default() }
}

/// What is defined before there is a frame is stored at `start`, as soon as there is one.
fn spill_in_ramp(ed: &mut Editor<'_>, coroutine: &Coroutine, frame: &Frame, value: InstId, start: InstId) {
    let dominators = &coroutine.dominators;
    let is_early = ed
        .block_of(value)
        .is_none_or(|block| block != coroutine.started && dominators.dominates(block, coroutine.started));
    let places = if is_early { vec![start] } else { places_after(ed, value) };
    for next in places {
        frame.spill(&ed.before(next), coroutine.begin.into(), value, value.into());
    }
}

/// The instructions before which a result is first there. A terminator's edges are split for this.
fn places_after(ed: &mut Editor<'_>, id: InstId) -> Vec<InstId> {
    let edges: Vec<_> = match ed[id].op {
        Op::Invoke(_) => vec![ed.normal_position(id)],
        Op::CallBr(_) => (0..ed.operands(id).len()).filter(|&at| ed.operand(id, at).as_block().is_some()).collect(),
        op if op == Op::Phi || op.class() == OpClass::Pad => return Vec::from_iter(ed.insertion_point(ed.block(id))),
        _ => return Vec::from_iter(ed.next(id)),
    };
    let split = |edge| {
        let middle = ed.split_edge(id, edge);
        ed.terminator(middle)
    };
    edges.into_iter().map(split).collect()
}

/// Makes the ramp use a slot's place in the frame from `start` on. What it has put in the slot by then is copied.
fn move_to_frame(ed: &mut Editor<'_>, coroutine: &Coroutine, frame: &Frame, slot: &slots::Slot, start: InstId) {
    erase_markers(ed, slot.id);
    let address = frame.address(&ed.before(start), coroutine.begin.into(), slot.id);
    let mut may_hold_data = ed[slot.id].op == Op::Param;
    let mut pending = vec![(slot.id, address)];
    while let Some((old, new)) = pending.pop() {
        for at @ Use { user, index } in Vec::from_iter(ed.uses(old)) {
            if !coroutine.is_before_frame(ed.incoming_block(at).unwrap_or(ed.block(user))) {
                ed.set_operand(user, index, new);
            } else if matches!(ed[user].op, Op::Gep(_) | Op::Bitcast)
                && coroutine.dominators.dominates(ed.block(user), coroutine.started)
            {
                let mut operands = ed.operands(user).to_vec();
                operands[index] = new;
                pending.push((user, ed.new_copy(start, user, &operands).into()));
            } else {
                may_hold_data = true;
            }
        }
    }
    if may_hold_data {
        let len = ed.module.int(ed.offset_type(address), slot.size as i64);
        ed.new_transfer(start, Intrinsic::Memcpy, address, slot.id.into(), len);
    } else if ed.use_count(slot.id) == 0 {
        ed.erase(slot.id);
    }
}

fn erase_markers(ed: &mut Editor<'_>, slot: InstId) {
    for marker in Vec::from_iter(ed.users(slot).filter(|&user| is_marker(ed, user))) {
        ed.erase(marker);
    }
}

fn finish_ramp(ed: &mut Editor<'_>, coroutine: &Coroutine, frame: &Frame) {
    for &(id, step) in &coroutine.steps {
        match step {
            Step::Begin => ed.replace(id, ed.arg(id, step::MEMORY)),
            Step::Size | Step::Align => ed.replace(id, frame.measure(ed, id, step)),
            Step::Suspend => settle(ed, id, ed.module.int(Type::I8, step::SUSPENDED)),
            Step::IsInRamp => settle(ed, id, Value::TRUE),
            Step::End => settle(ed, id, Value::FALSE),
            _ => {}
        }
    }
    erase_unreachable(ed);
}

/// Puts a constant in the place of an instruction, and folds the branches on it.
fn settle(ed: &mut Editor<'_>, id: InstId, constant: Value) {
    let branches = Vec::from_iter(ed.users(id).filter(|&user| matches!(ed[user].op, Op::CondBr | Op::Switch)));
    ed.replace(id, constant);
    for branch in branches {
        if let Some(target) = taken_target(ed.module, ed, branch, constant) {
            ed.fold_to_jump(branch, target);
        }
    }
}

fn erase_unreachable(ed: &mut Editor<'_>) {
    let cfg = ed.cfg();
    for block in Vec::from_iter(ed.block_order.iter().copied().filter(|&block| !cfg.is_reachable(block))) {
        ed.erase_block(block);
    }
}
