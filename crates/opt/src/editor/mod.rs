//! The editor: the one way in which passes change a function.
//!
//! It keeps the use lists, the cached control-flow analyses and the debug records true, and logs each instruction
//! that a change may have made simpler. Reading goes straight to the [`Function`], to which it dereferences.
//!
//! Opening a function is linear in its operands. An edit costs no more than the operands or uses that it names.

mod build;
mod control;
mod create;
mod cursor;
mod effects;
mod operands;
mod promises;
mod records;
mod scopes;
mod uses;

use std::ops::Deref;

use ir::{
    Annotations, AttrListId, BlockId, CallId, CallSite, Flags, Function, GlobalId, IdVec, InstId, Intrinsic, Module,
    Op, Type, Value,
};
use smallvec::SmallVec;

pub(crate) use self::control::LazyDominators;
pub use self::cursor::Cursor;
pub use self::effects::{FrameUse, has_types};
pub use self::operands::{case_position, case_target_position, target_position};
pub use self::uses::Use;
use self::uses::UseLists;
use crate::analysis::KnownCache;
use crate::loops::Agenda;
use crate::{Machine, Switches};

/// What an editor keeps from one function to the next: its buffers and its fuel.
#[derive(Default)]
pub struct EditorState {
    /// How many more changes the passes may make; `None` for no limit.
    pub fuel: Option<u64>,
    /// Where [`Editor::explain`] writes, if anyone asked.
    pub explanation: Option<String>,
    /// Whether some body of the program has a `!tbaa` tag.
    pub program_has_types: bool,
    /// Whether a pass has asked, and been told that none has.
    pub has_assumed_no_types: std::cell::Cell<bool>,
    /// How many ids of globals the input has taken. Those that follow depend on timing.
    pub input_globals: usize,
    changes: u64,
    uses: UseLists,
    flow: control::FlowCache,
    known: KnownCache,
    /// Counts the edits that can change what is known of a value.
    version: u64,
    touched: Vec<InstId>,
    is_touched: IdVec<InstId, bool>,
    /// The operands of what has just been erased, which may be dead now.
    doomed: Vec<InstId>,
    /// The values whose copies have yet to be joined with them by phis.
    /// It is empty if there are none.
    is_unrepaired: IdVec<InstId, bool>,
    fates: records::Fates,
}

impl EditorState {
    #[inline]
    pub fn spend_fuel(&mut self) -> bool {
        match &mut self.fuel {
            None => {}
            Some(0) => return false,
            Some(fuel) => *fuel -= 1,
        }
        self.changes += 1;
        true
    }

    #[inline(always)]
    fn touch(&mut self, id: InstId) {
        if !std::mem::replace(&mut self.is_touched[id], true) {
            self.touched.push(id);
        }
    }

    /// Takes a use of a local or of a block out of its list.
    #[inline(always)]
    fn release(&mut self, at: Use, value: Value, in_phi: bool) {
        let left = self.uses.unlink(at, value, in_phi);
        match value.as_local() {
            Some(id) if left <= 1 => self.touch(id),
            None if !in_phi => self.flow.invalidate(),
            _ => {}
        }
    }
}

pub struct Editor<'m> {
    pub module: &'m Module,
    pub machine: Option<&'m dyn Machine>,
    pub switches: Switches,
    pub user_rules: Option<&'m crate::combine::UserRules<'m>>,
    /// Whether the loop passes have begun, so that an empty block ahead of a loop is going to be wanted again.
    pub(crate) has_begun_loops: bool,
    /// Without one, each loop pass visits every loop.
    pub(crate) loop_agenda: Option<Agenda>,
    /// The personality that the function must be given, because of a body that it took in.
    pub(crate) adopted_personality: Option<Value>,
    f: Function,
    /// The function's attributes, which its header gets once it is closed.
    attrs: AttrListId,
    state: EditorState,
    /// How many new functions have been declared, and the bodies of those that have been defined.
    declared: usize,
    created: Vec<Function>,
    /// `lifetime.start` and `lifetime.end`, once they have been looked up.
    markers: [Option<GlobalId>; 2],
}

impl Deref for Editor<'_> {
    type Target = Function;

    #[inline]
    fn deref(&self) -> &Function {
        &self.f
    }
}

impl EditorState {
    fn start_on(&mut self, f: &Function) {
        self.uses.build(f);
        self.flow.invalidate();
        self.version += 1;
        self.touched.clear();
        self.is_touched.reset(f.inst_capacity(), false);
        self.fates.clear();
        self.is_unrepaired.clear();
    }
}

impl<'m> Editor<'m> {
    pub fn open(module: &'m Module, f: Function, mut state: EditorState) -> Self {
        state.start_on(&f);
        let attrs = module.global(f.id).as_function().map_or(AttrListId::EMPTY, |header| header.attrs);
        let (machine, switches, has_begun_loops, loop_agenda, declared, created, markers) = Default::default();
        Self {
            module,
            machine,
            switches,
            user_rules: None,
            has_begun_loops,
            loop_agenda,
            adopted_personality: None,
            f,
            attrs,
            state,
            declared,
            created,
            markers,
        }
    }

    pub fn close(mut self) -> (Function, EditorState) {
        self.settle();
        (self.f, self.state)
    }

    /// Has the function changed by code that knows no editor, and forgets all that was known of it.
    pub(crate) fn change_directly(&mut self, change: impl FnOnce(&mut Function)) {
        self.settle();
        change(&mut self.f);
        self.state.start_on(&self.f);
    }

    /// Finishes what edits leave for later, so that the function can be printed or copied.
    pub fn settle(&mut self) {
        self.sweep_blocks();
        self.settle_records();
    }

    #[inline]
    pub fn has_fuel(&self) -> bool {
        self.state.fuel != Some(0)
    }

    #[inline]
    pub(crate) fn version(&self) -> u64 {
        self.state.version
    }

    #[inline]
    pub(crate) fn known_cache(&self) -> &KnownCache {
        &self.state.known
    }

    /// Asks leave to make one change. Passes ask before each, so that a wrong one can be found by bisection.
    #[inline]
    pub fn spend_fuel(&mut self) -> bool {
        self.state.spend_fuel()
    }

    /// A count that rises whenever fuel is spent.
    pub fn changes(&self) -> u64 {
        self.state.changes
    }

    pub fn is_explaining(&self) -> bool {
        self.state.explanation.is_some()
    }

    /// Adds a line to the explanation. `line` is called only if there is one.
    #[inline]
    pub fn explain(&mut self, line: impl FnOnce(&Self) -> String) {
        if let Some(explanation) = self.state.explanation.take() {
            self.state.explanation = Some(explanation + &line(self) + "\n");
        }
    }
}

/// Values and their uses.
impl Editor<'_> {
    #[inline(always)]
    pub fn ty(&self, value: Value) -> Type {
        self.f.type_of(self.module, value)
    }

    /// The instruction or parameter that defines a value, with its opcode.
    #[inline]
    pub fn def(&self, value: Value) -> Option<(InstId, Op)> {
        value.as_local().map(|id| (id, self.f[id].op))
    }

    #[inline]
    pub fn intrinsic(&self, id: InstId) -> Option<Intrinsic> {
        self.f.intrinsic(self.module, id)
    }

    #[inline]
    pub fn is_erased(&self, id: InstId) -> bool {
        self.f.block_of(id).is_none() && !matches!(self.f[id].op, Op::Param)
    }

    /// Whether some uses of an instruction really stand for its copies too, so that nothing is known of what they get.
    #[inline]
    pub fn is_unrepaired(&self, id: InstId) -> bool {
        self.state.is_unrepaired.at(id) == Some(&true)
    }

    /// Whether a phi may bring such a value round a loop, or anything that is computed from one.
    #[inline]
    pub fn may_bring_unrepaired(&self, phi: InstId) -> bool {
        let only_counts = |value: Value| match self.def(value) {
            Some((id, Op::Add | Op::Sub | Op::Gep(_))) if !self.is_unrepaired(id) => {
                matches!(self.operands(id), &[old, step] if old == phi.into() && step.is_constant())
            }
            Some((_, op)) => op == Op::Param,
            None => true,
        };
        !self.state.is_unrepaired.is_empty() && !self.incoming(phi).all(|(value, _)| only_counts(value))
    }

    pub fn mark_unrepaired(&mut self, id: InstId) {
        self.state.version += 1;
        *self.state.is_unrepaired.grow_to(id) = true;
    }

    pub fn mark_all_repaired(&mut self) {
        self.state.version += 1;
        self.state.is_unrepaired.clear();
    }

    /// The uses of an instruction or a parameter, the latest first.
    #[inline]
    pub fn uses(&self, id: InstId) -> impl Iterator<Item = Use> + Clone {
        self.state.uses.iter(self.state.uses.insts[id].uses)
    }

    /// The user of each use, repeats included.
    #[inline]
    pub fn users(&self, id: InstId) -> impl Iterator<Item = InstId> + Clone {
        self.uses(id).map(|at| at.user)
    }

    #[inline]
    pub fn use_count(&self, id: InstId) -> usize {
        self.state.uses.insts[id].uses.len as usize
    }

    /// Whether `value` is a local with exactly one use.
    #[inline]
    pub fn has_one_use(&self, value: Value) -> bool {
        value.as_local().is_some_and(|id| self.use_count(id) == 1)
    }

    /// The user of an instruction that has exactly one use.
    #[inline]
    pub fn only_user(&self, id: InstId) -> Option<InstId> {
        if self.use_count(id) == 1 { self.users(id).next() } else { None }
    }
}

/// The log of touched instructions: those that are new, that changed, or that are down to one use or none.
/// It outlives a pass, so that the combiner can look at only what other passes have disturbed.
impl Editor<'_> {
    /// Logs an instruction, unless it is in the log already.
    #[inline]
    pub fn touch(&mut self, id: InstId) {
        self.state.touch(id);
    }

    pub fn touch_users(&mut self, id: InstId) {
        let EditorState { uses, touched, is_touched, .. } = &mut self.state;
        for Use { user, .. } in uses.iter(uses.insts[id].uses) {
            if !is_touched[user] {
                is_touched[user] = true;
                touched.push(user);
            }
        }
    }

    #[inline]
    pub fn is_touched(&self, id: InstId) -> bool {
        self.state.is_touched[id]
    }

    /// The log, oldest entry first. Some of its instructions may have been erased.
    #[inline]
    pub fn touched(&self) -> &[InstId] {
        &self.state.touched
    }

    /// Makes the entries from `start` on come out in the order in which they went in.
    pub fn reverse_touched(&mut self, start: usize) {
        self.state.touched[start..].reverse();
    }

    /// Takes an instruction out of the log, if it is the latest entry.
    #[inline]
    pub fn untouch(&mut self, id: InstId) {
        if self.state.touched.pop_if(|last| *last == id).is_some() {
            self.state.is_touched[id] = false;
        }
    }

    /// Takes the entries from `start` on out of the log, as what they tell of has been undone.
    pub fn forget_touched(&mut self, start: usize) {
        for id in self.state.touched.drain(start..) {
            self.state.is_touched[id] = false;
        }
    }

    /// Takes an instruction out of the log, wherever it is.
    pub fn untouch_anywhere(&mut self, id: InstId) {
        self.state.is_touched[id] = false;
    }

    /// Makes the log consist of these instructions, which are distinct.
    pub fn replace_touched(&mut self, ids: &mut Vec<InstId>) {
        self.forget_touched(0);
        for &id in ids.iter() {
            self.state.is_touched[id] = true;
        }
        std::mem::swap(&mut self.state.touched, ids);
    }

    /// Takes the latest entry that is still in a block out of the log.
    #[inline]
    pub fn next_touched(&mut self) -> Option<InstId> {
        loop {
            let id = self.state.touched.pop()?;
            if std::mem::take(&mut self.state.is_touched[id]) && self.f.block_of(id).is_some() {
                return Some(id);
            }
        }
    }
}

/// Adding, changing and removing instructions. None of this adjusts phis when it changes a terminator.
impl Editor<'_> {
    /// A new instruction just before `next`, whose debug location it takes.
    #[inline]
    pub fn insert_before(&mut self, next: InstId, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> InstId {
        let id = self.f.create(op, flags, ty, operands);
        self.f.insert(id, self.block(next), Some(next));
        let location = self.f.notes.debug_loc(next);
        self.f.notes.set_debug_loc(id, location);
        self.enter(id)
    }

    /// A new instruction at the very end of `block`.
    #[inline]
    pub fn append(&mut self, block: BlockId, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> InstId {
        let id = self.f.append(block, op, flags, ty, operands);
        self.enter(id)
    }

    /// A new phi at the top of `block`.
    pub fn insert_phi(&mut self, block: BlockId, ty: Type, operands: &[Value]) -> InstId {
        let id = self.f.create(Op::Phi, Flags::empty(), ty, operands);
        self.f.insert(id, block, self.f.first(block));
        self.enter(id)
    }

    /// A new call to an intrinsic just before `next`. `overloads` are the types that its name mentions.
    pub fn call_intrinsic(
        &mut self,
        next: InstId,
        intrinsic: Intrinsic,
        overloads: &[Type],
        result: Type,
        args: &[Value],
    ) -> InstId {
        let declare = |ed: &Self| {
            let params: SmallVec<[Type; 4]> = args.iter().map(|&arg| ed.ty(arg)).collect();
            ed.module.declare_intrinsic(intrinsic, overloads, ed.module.types.function(result, &params, false))
        };
        let callee = match (intrinsic, overloads) {
            (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd, [Type::PTR]) => {
                let which = usize::from(intrinsic == Intrinsic::LifetimeEnd);
                let marker = self.markers[which].unwrap_or_else(|| declare(self));
                *self.markers[which].insert(marker)
            }
            _ => declare(self),
        };
        let signature = self.module.global(callee).value_type;
        let call = self.add_call_site(CallSite::plain(signature, args.len()));
        let operands: SmallVec<[Value; 6]> = std::iter::once(callee.into()).chain(args.iter().copied()).collect();
        self.insert_before(next, Op::Call(call), Flags::empty(), result, &operands)
    }

    pub fn add_call_site(&mut self, site: CallSite) -> CallId {
        self.f.add_call_site(site)
    }

    #[inline]
    fn enter(&mut self, id: InstId) -> InstId {
        self.state.uses.insts.push(Default::default());
        self.state.uses.enter(&self.f, id);
        self.state.is_touched.push(true);
        self.state.touched.push(id);
        if self.f[id].op.is_terminator() {
            self.state.flow.invalidate();
        }
        id
    }

    #[inline]
    pub fn set_operand(&mut self, user: InstId, index: usize, value: Value) {
        self.state.version += 1;
        let at = Use { user, index };
        let old = std::mem::replace(&mut self.f.operands_mut(user)[index], value);
        if !old.is_constant() {
            self.state.release(at, old, matches!(self.f[user].op, Op::Phi));
        }
        self.acquire(at, value);
        self.touch(user);
    }

    pub fn set_operands(&mut self, id: InstId, operands: &[Value]) {
        self.rewrite(id, self.f[id].op, self.f[id].flags, operands);
    }

    /// Makes an instruction into another of the same type, in place. It keeps its uses, name and attachments.
    pub fn rewrite(&mut self, id: InstId, op: Op, flags: Flags, operands: &[Value]) {
        // A first operand that stays must not seem to lose a use, or it would be looked at again.
        let first = operands.first();
        let keeps_first = first.is_some_and(|first| first.as_local().is_some()) && self.f.operands(id).first() == first;
        let kept = usize::from(keeps_first);
        self.truncate_operands(id, kept);
        (self.f[id].op, self.f[id].flags) = (op, flags);
        self.push_operands(id, &operands[kept..]);
    }

    /// Appends operands, in amortised constant time each.
    pub fn push_operands(&mut self, user: InstId, more: &[Value]) {
        self.state.version += 1;
        let len = self.f.operands(user).len();
        let room = self.state.uses.insts[user].room as usize;
        if len == 0 && more.len() > room {
            self.f.set_operands(user, more);
            self.state.uses.make_room(user, more.len());
        } else if len + more.len() > room {
            let mut operands: SmallVec<[Value; 8]> = self.f.operands(user).into();
            self.truncate_operands(user, 0);
            operands.resize(2 * len + more.len(), Value::NULL);
            self.f.set_operands(user, &operands);
            self.state.uses.make_room(user, operands.len());
            for (index, &value) in operands[..len].iter().enumerate() {
                self.acquire(Use { user, index }, value);
            }
        }
        self.f.truncate_operands(user, len + more.len());
        self.f.operands_mut(user)[len..].copy_from_slice(more);
        for (&value, index) in more.iter().zip(len..) {
            self.acquire(Use { user, index }, value);
        }
        self.touch(user);
    }

    /// Keeps the first `len` operands.
    #[inline(always)]
    pub fn truncate_operands(&mut self, user: InstId, len: usize) {
        self.state.version += 1;
        let in_phi = matches!(self.f[user].op, Op::Phi);
        for (&value, index) in self.f.operands(user).iter().zip(0..).skip(len) {
            if !value.is_constant() {
                self.state.release(Use { user, index }, value, in_phi);
            }
        }
        self.f.truncate_operands(user, len);
    }

    #[inline]
    fn acquire(&mut self, at: Use, value: Value) {
        if !value.is_constant() {
            let in_phi = matches!(self.f[at.user].op, Op::Phi);
            self.state.uses.link(at, value, in_phi);
            if value.as_block().is_some() && !in_phi {
                self.state.flow.invalidate();
            }
        }
    }

    /// Changes the opcode or its detail, but not into or out of being a phi.
    pub fn set_op(&mut self, id: InstId, op: Op) {
        self.state.version += 1;
        self.f[id].op = op;
        self.touch(id);
    }

    pub fn set_flags(&mut self, id: InstId, flags: Flags) {
        self.state.version += u64::from(!flags.contains(self.f[id].flags));
        self.f[id].flags = flags;
    }

    /// The caller sees to it that the users agree.
    pub fn set_type(&mut self, id: InstId, ty: Type) {
        self.state.version += 1;
        self.f[id].ty = ty;
    }

    /// Gives a call of any kind a changed copy of its call site.
    pub fn edit_call_site(&mut self, id: InstId, change: impl FnOnce(&mut CallSite)) {
        self.state.version += 1;
        let Some(call) = self.f[id].op.call() else { return };
        let mut site = self.f.call_site(call).clone();
        change(&mut site);
        let changed = self.f.add_call_site(site);
        if let Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) = &mut self.f[id].op {
            *call = changed;
        }
    }

    /// Names, attachments and debug locations, none of which is a use.
    pub fn notes_mut(&mut self) -> &mut Annotations {
        self.state.version += 1;
        &mut self.f.notes
    }

    /// Makes every use of `id` a use of `value`, which must be something else.
    pub fn replace_uses(&mut self, id: InstId, value: Value) {
        assert_ne!(Value::from(id), value, "a value cannot replace itself");
        if self.use_count(id) > 0 {
            self.state.version += 1;
            self.touch(id);
        }
        while let Some(at) = self.state.uses.move_first(id, value) {
            self.f.operands_mut(at.user)[at.index] = value;
            self.touch(at.user);
        }
        self.note_replacement(id, value);
    }

    /// Replaces every use of `id`, and erases it.
    pub fn replace(&mut self, id: InstId, value: Value) {
        self.replace_uses(id, value);
        self.erase(id);
    }

    /// Removes an instruction. Any use that is left, as in unreachable code, becomes poison.
    pub fn erase(&mut self, id: InstId) {
        self.note_recipe(id);
        self.truncate_operands(id, 0);
        if self.use_count(id) > 0 {
            let ty = self.f[id].ty;
            self.replace_uses(id, if ty == Type::TOKEN { self.module.zero(ty) } else { self.module.poison(ty) });
        }
        self.leave_debug_records(id);
        self.f.remove(id);
    }

    /// Removes instructions that only use each other.
    pub fn erase_all(&mut self, ids: &[InstId]) {
        for &id in ids {
            self.note_recipe(id);
            self.truncate_operands(id, 0);
        }
        for &id in ids {
            self.erase(id);
        }
    }

    /// Erases an instruction if it is unused and removable, and then each operand that this leaves so.
    #[inline]
    pub fn erase_if_dead(&mut self, id: InstId) -> bool {
        let is_dead = self.is_dead(id);
        if is_dead {
            self.erase_with_operands(id);
        }
        is_dead
    }

    fn erase_with_operands(&mut self, first: InstId) {
        let mut pending = std::mem::take(&mut self.state.doomed);
        let mut next = Some(first);
        while let Some(id) = next {
            if self.is_dead(id) {
                self.f.for_each_operand(id, |operand| pending.extend(operand.as_local()));
                self.erase(id);
            }
            next = pending.pop();
        }
        self.state.doomed = pending;
    }

    /// Whether an instruction is in a block, unused and removable.
    #[inline(always)]
    pub fn is_dead(&self, id: InstId) -> bool {
        self.use_count(id) == 0 && self.f.block_of(id).is_some() && self.is_removable(id)
    }

    /// Moves an instruction that is not a terminator to just before `next`. It loses its alias scopes. See also
    /// [`Self::weaken`].
    pub fn move_before(&mut self, id: InstId, next: InstId) {
        self.forget_scopes(id);
        self.leave_debug_records(id);
        self.f.remove(id);
        self.f.insert(id, self.block(next), Some(next));
    }
}
