//! The copy of a coroutine that is entered at its suspensions, and from which both of its new functions are made.
//!
//! Blocks keep their ids, and each instruction's is one more than the original's, as the frame's parameter comes first.
//! What only the ramp runs stays in the copy, unreachable, until the uses of its values have been given loads.

use ir::{BlockId, Builder, Flags, Function, GlobalId, Id, IdVec, InstId, Op, TailKind, Type, Value};
use rustc_hash::FxHashMap;

use super::frame::Frame;
use super::step::{self, Step};
use super::suspend::{Coroutine, Suspension};
use super::{debug, erase_markers, erase_unreachable, places_after, settle};
use crate::control::taken_target;
use crate::loops::drop_loop_locations;
use crate::memory::split_offset;
use crate::{Editor, EditorState, Use};

pub struct Resumed<'m> {
    ed: Editor<'m>,
    /// Stands for `false` in the function that resumes, and for `true` in the one that destroys.
    is_destroying: InstId,
    is_reachable: IdVec<BlockId, bool>,
}

/// What lives across a suspension.
#[derive(Default)]
pub struct Crossings {
    /// The values that need a place in the frame, by their ids in the ramp.
    pub spilled: Vec<InstId>,
    /// Each use that its definition does not dominate, with what it needs: a value or a slot, and an offset from that.
    uses: Vec<(Use, Value, i64)>,
    is_needed: IdVec<InstId, bool>,
}

pub fn copy_of(original: InstId) -> InstId {
    InstId::new(original.index() + 1)
}

pub fn original_of(copy: InstId) -> Option<InstId> {
    copy.index().checked_sub(1).map(InstId::new)
}

pub fn frame_parameter() -> Value {
    InstId::new(0).into()
}

impl<'m> Resumed<'m> {
    pub fn copy_of(ramp: &Editor<'m>, coroutine: &Coroutine) -> Self {
        let mut ed = Editor::open(ramp.module, copy_body(ramp), EditorState::default());
        // Only the ramp returns what the coroutine does. The copy has to leave at an `llvm.coro.end`.
        for exit in ed.find_all(|op| op == Op::Ret) {
            ed.rewrite(exit, Op::Unreachable, Flags::empty(), &[]);
        }
        let is_destroying = ed.append(ed.entry(), Op::Freeze, Flags::empty(), Type::I1, &[Value::FALSE]);
        let mut resumed = Self { ed, is_destroying, is_reachable: IdVec::default() };
        resumed.enter_at_suspensions(coroutine);
        for &(original, step) in &coroutine.steps {
            let (ed, id) = (&mut resumed.ed, copy_of(original));
            match step {
                Step::Begin => ed.replace(id, frame_parameter()),
                Step::IsInRamp => settle(ed, id, Value::FALSE),
                Step::End if let Some(pad) = ed.enclosing_pad(id) => leave_at(ed, id, Op::CleanupRet, &[pad.into()]),
                Step::End if step::is_unwinding(ed, id) => settle(ed, id, Value::TRUE),
                Step::End => leave_at(ed, id, Op::Ret, &[]),
                _ => {}
            }
        }
        resumed
    }

    fn enter_at_suspensions(&mut self, coroutine: &Coroutine) {
        let (entry, (state, ty)) = (self.ed.entry(), coroutine.state);
        let landings = Vec::from_iter(coroutine.suspensions.iter().map(|suspension| self.land_at(suspension)));
        let ed = &mut self.ed;
        let end = ed.append(entry, Op::Unreachable, Flags::empty(), Type::VOID, &[]);
        let Some((&last, others)) = landings.split_last() else { return };
        let align = ed.module.types.align_of(ty);
        let mut operands = vec![ed.before(end).load(ty, copy_of(state).into(), align), last.into()];
        for (&landing, number) in others.iter().zip(0..) {
            operands.extend([ed.module.int(ty, number), landing.into()]);
        }
        ed.rewrite(end, Op::Switch, Flags::empty(), &operands);
    }

    /// Gives a new block that goes on from a suspension, and has the suspension itself go the way that leaves.
    fn land_at(&mut self, suspension: &Suspension) -> BlockId {
        let (ed, id) = (&mut self.ed, copy_of(suspension.id));
        let (module, before, landing) = (ed.module, ed.block(id), ed.add_block());
        let after = ed.as_jump(ed.terminator(before)).expect("a suspension ends its block");
        let [suspended, resumed, destroyed] =
            [step::SUSPENDED, step::RESUMED, step::DESTROYED].map(|it| module.int(Type::I8, it));
        let switch = ed.first_non_phi(after);
        if ed.only_user(id) == Some(switch)
            && let [Some(if_destroyed), Some(if_resumed)] =
                [destroyed, resumed].map(|it| taken_target(module, ed, switch, it))
        {
            if suspension.is_final {
                ed.append_jump(landing, if_destroyed);
            } else {
                let operands = [self.is_destroying.into(), if_destroyed.into(), if_resumed.into()];
                ed.append(landing, Op::CondBr, Flags::empty(), Type::VOID, &operands);
                ed.copy_incoming(if_resumed, after, landing);
            }
            ed.copy_incoming(if_destroyed, after, landing);
            settle(ed, id, suspended);
        } else {
            let jump = ed.append_jump(landing, after);
            let outcome = ed.before(jump).select(self.is_destroying.into(), destroyed, resumed);
            let phi = ed.insert_phi(after, Type::I8, &[suspended, before.into(), outcome, landing.into()]);
            ed.replace(id, phi.into());
        }
        // The other coroutine takes this one's place on the stack, so a chain of them takes no more.
        if let Some(call) = suspension.transfer.map(copy_of) {
            ed.edit_call_site(call, |site| site.tail = TailKind::MustTail);
            leave_at(ed, ed.next(call).expect("a call is no terminator"), Op::Ret, &[]);
        }
        landing
    }

    /// Whether the copy of one of the ramp's blocks can run, once the crossings have been found.
    pub fn reaches(&self, block: BlockId) -> bool {
        self.is_reachable[block]
    }

    /// Follows operands back from each effect, so that what nothing needs takes no room in the frame.
    pub fn find_crossings(&mut self, coroutine: &Coroutine) -> Crossings {
        let (cfg, dominators) = (self.ed.cfg(), self.ed.dominators());
        let (ed, mut crossings) = (&self.ed, Crossings::default());
        self.is_reachable.reset(ed.block_capacity(), false);
        crossings.is_needed.reset(ed.inst_capacity(), false);
        let mut pending = vec![self.is_destroying];
        for &block in cfg.rpo() {
            self.is_reachable[block] = true;
            pending.extend(ed.insts(block).filter(|&id| !ed.is_removable(id)));
        }
        while let Some(user) = pending.pop() {
            if std::mem::replace(&mut crossings.is_needed[user], true) || !cfg.is_reachable(ed.block(user)) {
                continue;
            }
            for (index, &operand) in ed.operands(user).iter().enumerate() {
                let Some((def, home)) = operand.as_local().and_then(|def| Some((def, ed.block_of(def)?))) else {
                    continue;
                };
                let at = Use { user, index };
                let block = ed.incoming_block(at).unwrap_or(ed.block(user));
                if !cfg.is_reachable(block) {
                    continue;
                }
                if is_measure(ed, def) || (cfg.is_reachable(home) && dominators.dominates(home, block)) {
                    pending.push(def);
                    continue;
                }
                let (base, offset) = if ed[def].ty == Type::PTR { split_offset(ed, operand) } else { (operand, 0) };
                crossings.uses.push((at, base, offset));
                if let Some(base) = base.as_local()
                    && let Some(original) = original_of(base)
                    && !coroutine.is_slot(original)
                {
                    crossings.spilled.push(original);
                    pending.push(base);
                }
            }
        }
        crossings.spilled.sort_by_key(|id| id.index());
        crossings.spilled.dedup();
        crossings
    }

    /// Gives each crossing use its value from the frame, and leaves a valid function.
    pub fn use_frame(&mut self, ramp: &Editor<'_>, coroutine: &Coroutine, frame: &Frame, crossings: &Crossings) {
        let Self { ed, is_reachable, .. } = self;
        let top = self.is_destroying;
        debug::describe_resumed(ed, frame, top);
        for id in Vec::from_iter(ed.all_insts()) {
            if crossings.is_needed.at(id) == Some(&false) && is_reachable[ed.block(id)] && !is_measure(ed, id) {
                ed.erase(id);
            }
        }
        for &slot in coroutine.slots.iter().filter(|&&slot| ramp[slot].op != Op::Param) {
            if frame.holds(slot) {
                erase_markers(ed, copy_of(slot));
            } else if ed.users(copy_of(slot)).next().is_some() {
                ed.move_before(copy_of(slot), top);
            }
        }
        let mut at_top = FxHashMap::default();
        for &(at, base, offset) in &crossings.uses {
            if ed.is_erased(at.user) {
                continue;
            }
            let block = ed.incoming_block(at).unwrap_or(ed.block(at.user));
            let value = *at_top.entry((block, base, offset)).or_insert_with(|| {
                let next = if block == ed.entry() { ed.next(top) } else { ed.insertion_point(block) };
                let b = ed.before(next.expect("no phi has an edge from a `catchswitch`"));
                let base = match base.as_local().and_then(original_of) {
                    Some(slot) if coroutine.is_slot(slot) && frame.holds(slot) => {
                        frame.address(&b, frame_parameter(), slot)
                    }
                    Some(value) if frame.holds(value) => frame.reload(&b, frame_parameter(), value, b.ty(base)),
                    _ => base,
                };
                b.offset(base, offset, Flags::empty())
            });
            ed.set_operand(at.user, at.index, value);
        }
        for &value in
            crossings.spilled.iter().filter(|&&value| ramp.block_of(value).is_some_and(|block| is_reachable[block]))
        {
            for next in places_after(ed, copy_of(value)) {
                frame.spill(&ed.before(next), frame_parameter(), value, copy_of(value).into());
            }
        }
        for (id, step) in Step::all(ed.module, ed) {
            ed.replace(id, frame.measure(ed, id, step));
        }
        erase_unreachable(ed);
        for id in Vec::from_iter(ed.insts(ed.entry()).filter(|&id| matches!(ed[id].op, Op::Alloca(..)))) {
            ed.erase_if_dead(id);
        }
        ed.for_each_inst(drop_loop_locations);
        ed.settle();
    }

    /// The body of one of the two functions.
    pub fn specialised(&self, id: GlobalId, is_destroying: bool) -> Function {
        let module = self.ed.module;
        let mut ed = Editor::open(module, Function::clone(&self.ed), EditorState::default());
        settle(&mut ed, self.is_destroying, Value::bool(is_destroying));
        erase_unreachable(&mut ed);
        let (mut f, _) = ed.close();
        debug::move_to_own_subprogram(module, &mut f, id);
        f.id = id;
        f
    }
}

fn is_measure(ed: &Editor<'_>, id: InstId) -> bool {
    matches!(Step::of(ed.module, ed, id), Some(Step::Size | Step::Align))
}

/// Ends a block with a way out of the function, in place of an instruction and all that follow it.
fn leave_at(ed: &mut Editor<'_>, id: InstId, exit: Op, operands: &[Value]) {
    let block = ed.block(id);
    ed.cut_at(id);
    ed.rewrite(ed.terminator(block), exit, Flags::empty(), operands);
}

/// Its entry block is new and empty. The ramp's parameters stand in the old one, as instructions.
fn copy_body(ramp: &Editor<'_>) -> Function {
    let (module, mut f) = (ramp.module, Function::default());
    let rename = |value: Value| value.as_local().map_or(value, |id| copy_of(id).into());
    f.reset(ramp.id, &[Type::PTR]);
    for id in (0..ramp.inst_capacity()).map(InstId::new) {
        let (mut inst, mut operands) = (ramp[id], Vec::from_iter(ramp.operands(id).iter().copied().map(rename)));
        match &mut inst.op {
            Op::Param => (inst.op, operands) = (Op::Freeze, vec![module.poison(inst.ty)]),
            Op::Call(site) | Op::Invoke(site) | Op::CallBr(site) => {
                *site = f.add_call_site(ramp.call_site(*site).clone())
            }
            _ => {}
        }
        let copy = f.create(inst.op, inst.flags, inst.ty, &operands);
        f.notes.import_attachments(&ramp.notes, id, copy);
        f.notes.set_debug_loc(copy, ramp.notes.debug_loc(id));
    }
    for _ in 0..ramp.block_capacity() {
        f.create_block();
    }
    f.append_block();
    f.block_order.extend(&ramp.block_order);
    for id in ramp.params().chain(ramp.all_insts()) {
        f.insert(copy_of(id), ramp.block_of(id).unwrap_or(ramp.entry()), None);
    }
    for (&id, records) in &ramp.notes.debug_records {
        let mut records = records.clone();
        for value in records.iter_mut().flat_map(|record| record.values_mut()) {
            *value = rename(*value);
        }
        f.notes.debug_records.insert(copy_of(id), records);
    }
    f.notes.function_attachments = ramp.notes.function_attachments.clone();
    f
}
