//! Replaces a call by a copy of the callee's body.
//!
//! Constants fold while the body is copied, and blocks that they rule out are never made. Linear in the callee, plus
//! the instructions that follow the call in its block.

use ir::attribute::AttrSlot;
use ir::metadata::{Field, Node};
use ir::{
    AttrKind, BlockId, DebugLoc, Flags, Function, Id, IdVec, InstId, Intrinsic, MdId, Op, TailKind, Type, Value,
    ValueKind,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Summary, funclets};
use crate::control::taken_target;
use crate::loops::drop_loop_locations;
use crate::memory::{argument_align, is_marker, slot_type};
use crate::{Change, Editor};

#[derive(Default)]
pub struct Splicer {
    /// Whether the code is to be compiled as it is, so that nothing would read a lifetime marker.
    pub spares_markers: bool,
    values: IdVec<InstId, Option<Value>>,
    /// Where each live block of the callee starts in the caller, and where it ends once it is copied.
    starts: IdVec<BlockId, Option<BlockId>>,
    ends: IdVec<BlockId, Option<BlockId>>,
    /// The one target of each block whose branch was folded.
    folded: IdVec<BlockId, Option<BlockId>>,
    /// The phis to fill when every block is copied: the callee's, and the new one.
    phis: Vec<(InstId, InstId)>,
    returns: Vec<Value>,
    /// The stack slots that moved to the entry, each with a new `lifetime.start`, and those that need it.
    hoisted: Vec<(InstId, InstId)>,
    slots: Vec<InstId>,
    /// The instructions that have debug records before them, and where in the caller those go.
    described: Vec<(InstId, InstId)>,
    /// The copies of the calls that may unwind, of the landing pads and of the `resume`s.
    unwinding: Vec<InstId>,
    /// Whether the call or the callee has to do with funclets. If so, that list has all calls, pads and `cleanupret`s.
    has_funclets: bool,
    operands: Vec<Value>,
    locations: Locations,
    pub calls: Vec<CopiedCall>,
    /// The callee's instructions whose copies are just like them, and so can tell the combiner nothing new.
    is_alike: IdVec<InstId, bool>,
}

/// A call in the copy of a body.
#[derive(Clone, Copy)]
pub struct CopiedCall {
    pub call: InstId,
    /// The callee's block that held it.
    pub block: BlockId,
    /// Whether it has gained a constant or a stack slot for an operand.
    pub has_gained: bool,
}

/// What an instruction of `f` gives with these operands in place of its own, if they settle it.
#[inline]
pub fn fold_with(ed: &Editor<'_>, f: &Function, id: InstId, operands: &[Value]) -> Option<Value> {
    let inst = &f[id];
    match inst.op {
        op if op.is_pure() && operands.iter().any(|operand| operand.is_constant()) => {
            ed.folder().op_as_run(op, inst.flags, inst.ty, operands)
        }
        Op::Load(access)
            if operands[0].is_constant() && !access.is_atomic() && !inst.flags.contains(Flags::VOLATILE) =>
        {
            ed.folder().load(operands[0], inst.ty)
        }
        Op::Call(_)
            if let [_callee, args @ ..] = operands
                && args.first().is_some_and(|first| first.is_constant()) =>
        {
            match f.intrinsic(ed.module, id)? {
                Intrinsic::IsConstant => crate::scalar::is_manifest(ed.module, args[0]).then_some(Value::TRUE),
                pure if pure.effects() == ir::Effects::None => ed.folder().intrinsic(pure, inst.ty, args),
                _ => None,
            }
        }
        _ => None,
    }
}

impl Splicer {
    /// `callee` is compacted, and nothing forbids inlining it here.
    pub fn splice(&mut self, ed: &mut Editor<'_>, call: InstId, callee: &Function, summary: &Summary) {
        let unwinds = ed.may_unwind(call);
        // The pad of an invoke, with what its phis get from the call.
        let mut handler = None;
        if let Some(ir::view::Invoke { unwind: pad, .. }) = ed.as_invoke(call) {
            let arriving: SmallVec<[_; 4]> = ed.phis(pad).map(|phi| ed.incoming_value(phi, ed.block(call))).collect();
            handler = Some((pad, arriving));
        }
        self.has_funclets = summary.has_funclets || funclets::concern(ed, call);
        self.values.reset(callee.inst_capacity(), None);
        for table in [&mut self.starts, &mut self.ends, &mut self.folded] {
            table.reset(callee.block_capacity(), None);
        }
        self.is_alike.reset(callee.inst_capacity(), false);
        self.calls.clear();
        self.locations.start(ed, call);
        self.bind_parameters(ed, call, callee);
        let saved = summary.moves_stack_pointer.then(|| {
            let pointer = Type::ptr(ed.module.types.data_layout().alloca_space);
            ed.call_intrinsic(call, Intrinsic::Stacksave, &[pointer], pointer, &[])
        });

        // The call moves to a block of its own, where it keeps its edges until the body has taken them over.
        let head = ed.block(call);
        let is_straight = handler.is_none() && is_one_block(callee);
        let rest = if is_straight { head } else { ed.split_before(call) };
        self.starts[callee.entry()] = Some(head);
        for &block in &callee.block_order {
            if summary.is_irreducible && self.starts[block].is_none() {
                self.starts[block] = Some(ed.add_block());
            }
            if let Some(into) = self.starts[block] {
                self.copy_block(ed, callee, block, Destination { into, rest, call, summary, unwinds });
            }
        }
        self.fill_phis(ed, callee);
        self.copy_debug_records(ed, callee);

        let result = match self.returns[..] {
            _ if ed[call].ty == Type::VOID => None,
            [] => Some(ed.module.poison(ed[call].ty)),
            [only, _] => Some(only),
            _ => Some(ed.insert_phi(rest, ed[call].ty, &self.returns).into()),
        };
        self.returns.clear();
        if self.has_funclets {
            self.unwinding = funclets::nest(ed, call, &self.unwinding);
        }
        if let Some((pad, arriving)) = handler {
            self.connect_handler(ed, pad, &arriving);
            ed.invoke_to_call(call);
        }
        self.unwinding.clear();
        for slot in self.slots.drain(..) {
            ed.new_marker(call, Intrinsic::LifetimeEnd, slot);
        }
        if let Some(saved) = saved {
            ed.call_intrinsic(call, Intrinsic::Stackrestore, &[ed[saved].ty], Type::VOID, &[saved.into()]);
        }
        if let Some(result) = result
            && result != call.into()
        {
            ed.replace_uses(call, result);
        }
        ed.erase(call);
    }

    fn bind_parameters(&mut self, ed: &mut Editor<'_>, call: InstId, callee: &Function) {
        for param in callee.params() {
            let (index, types) = (param.index(), &ed.module.types);
            let mut argument = ed.args(call)[index];
            let sets = ed.call_attrs(call, AttrSlot::Param(index));
            if let Some(ty) = sets.iter().find_map(|set| set.ty(AttrKind::ByVal)) {
                let promised = sets[1].int(AttrKind::Align).and_then(ir::Align::from_bytes).unwrap_or_default();
                let copy = ed.new_slot(ty, types.align_of(ty).max(promised).max(argument_align(ed, call, index)));
                ed.set_type(copy, callee[param].ty);
                let len = ed.module.int(ed.offset_type(argument), types.size_of(ty) as i64);
                if !self.spares_markers {
                    ed.new_marker(call, Intrinsic::LifetimeStart, copy);
                    self.slots.push(copy);
                }
                ed.new_transfer(call, Intrinsic::Memcpy, copy.into(), argument, len);
                argument = copy.into();
            }
            self.values[param] = Some(argument);
        }
    }

    #[inline(always)]
    fn map(&mut self, ed: &mut Editor<'_>, callee: &Function, value: Value) -> Value {
        match value.kind() {
            ValueKind::Local(id) => self.values[id].unwrap_or_else(|| ed.module.poison(callee[id].ty)),
            ValueKind::Block(block) => (*self.starts[block].get_or_insert_with(|| ed.add_block())).into(),
            _ => value,
        }
    }

    /// What a value of the callee is in the caller, if that is known yet.
    fn mapped(&self, value: Value) -> Option<Value> {
        value.as_local().map_or(Some(value), |id| self.values[id])
    }

    fn copy_phi(&mut self, ed: &mut Editor<'_>, callee: &Function, phi: InstId, to: Destination<'_>) -> Value {
        if !to.summary.is_irreducible
            && let Some(only) = self.only_incoming(callee, phi)
        {
            return only;
        }
        let copy = ed.insert_phi(to.into, callee[phi].ty, &[]);
        self.phis.push((phi, copy));
        copy.into()
    }

    /// Where a branch or a switch of the callee goes, if its condition has become a constant.
    fn settled_target(&self, ed: &Editor<'_>, callee: &Function, terminator: InstId) -> Option<BlockId> {
        let condition = self.mapped(*callee.operands(terminator).first()?)?;
        taken_target(ed.module, callee, terminator, condition)
    }

    fn copy_block(&mut self, ed: &mut Editor<'_>, callee: &Function, block: BlockId, to: Destination<'_>) {
        let Destination { into, rest, call, summary, unwinds } = to;
        let emit = |ed: &mut Editor<'_>, op, flags, ty, operands: &[Value]| {
            if into == rest {
                ed.insert_before(call, op, flags, ty, operands)
            } else {
                ed.append(into, op, flags, ty, operands)
            }
        };
        self.ends[block] = Some(into);
        let mut waiting = Vec::new();
        for id in callee.insts(block) {
            let mut inst = callee[id];
            if inst.op == Op::Phi {
                self.values[id] = Some(self.copy_phi(ed, callee, id, to));
                continue;
            }
            if inst.op.is_terminator() && !summary.is_irreducible {
                self.folded[block] = self.settled_target(ed, callee, id);
            }
            let jump = self.folded[block].map(Value::from);
            let originals = if jump.is_some() { jump.as_slice() } else { callee.operands(id) };
            let mut operands = std::mem::take(&mut self.operands);
            operands.clear();
            for &operand in originals {
                operands.push(match self.values.get(operand.local_index()) {
                    Some(&Some(copy)) => copy,
                    _ => self.map(ed, callee, operand),
                });
            }

            match inst.op {
                _ if jump.is_some() => inst.op = Op::Br,
                Op::Ret => {
                    self.returns.extend(operands.first().into_iter().flat_map(|&result| [result, into.into()]));
                    operands.clear();
                    operands.push(rest.into());
                    inst.op = Op::Br;
                }
                Op::Call(site) | Op::Invoke(site) | Op::CallBr(site) => {
                    let mut site = callee.call_site(site).clone();
                    // `tail` promised to leave the callee's stack slots alone, and not the caller's.
                    if site.tail == TailKind::Tail {
                        site.tail = TailKind::None;
                    }
                    if let Op::Call(id) | Op::Invoke(id) | Op::CallBr(id) = &mut inst.op {
                        *id = ed.add_call_site(site);
                    }
                }
                _ => {}
            }
            if !callee.notes.debug_records.is_empty() && callee.notes.debug_records.contains_key(&id) {
                waiting.push(id);
            }
            self.values[id] = fold_with(ed, callee, id, &operands);
            if self.values[id].is_none() && !(inst.op == Op::Br && into == rest) {
                let new = emit(ed, inst.op, inst.flags, inst.ty, &operands);
                self.values[id] = Some(new.into());
                if jump.is_none() {
                    ed.notes_mut().import_attachments(&callee.notes, id, new);
                    ed.weaken(new, Change::Copied);
                }
                self.locations.relocate(ed, new, callee.notes.debug_loc(id));
                self.note(ed, new, block, originals, unwinds);
                if summary.is_combined && jump.is_none() && !matches!(inst.op, Op::Alloca(..)) {
                    self.is_alike[id] = true;
                    if originals.iter().all(|operand| operand.as_local().is_none_or(|id| self.is_alike[id])) {
                        ed.untouch(new);
                    }
                }
                match inst.op {
                    Op::Alloca(..) => self.hoist_slot(ed, callee, id, new),
                    _ => self.described.extend(waiting.drain(..).map(|id| (id, new))),
                }
            }
            self.operands = operands;
        }
        self.described.extend(waiting.into_iter().map(|id| (id, call)));
    }

    /// The one value that reaches a phi, if every block that it names has had its turn.
    fn only_incoming(&self, callee: &Function, phi: InstId) -> Option<Value> {
        let block = callee.block_of(phi)?;
        if callee.incoming(phi).any(|(_, source)| source.index() >= block.index()) {
            return None;
        }
        let mut live = callee.incoming(phi).filter(|&(_, source)| self.is_live(source, block));
        let first = self.mapped(live.next()?.0)?;
        live.all(|(value, _)| self.mapped(value) == Some(first)).then_some(first)
    }

    fn is_live(&self, source: BlockId, target: BlockId) -> bool {
        self.ends[source].is_some() && self.folded[source].is_none_or(|only| only == target)
    }

    /// What an instruction of the callee has become.
    pub fn copy_of(&self, id: InstId) -> Option<Value> {
        self.values[id]
    }

    /// Remembers a new instruction if it needs more work.
    #[inline]
    fn note(&mut self, ed: &mut Editor<'_>, new: InstId, block: BlockId, originals: &[Value], unwinds: bool) {
        match ed[new].op {
            Op::Call(_) if ed.intrinsic(new) == Some(Intrinsic::NoaliasScopeDecl) => {}
            Op::Call(_) | Op::Invoke(_) => {
                if self.has_funclets || (unwinds && ed.may_unwind_to_handler(ed.module, new)) {
                    self.unwinding.push(new);
                }
                let is_known = |value: Value| ed.def(value).is_none_or(|(_, op)| matches!(op, Op::Alloca(..)));
                let has_gained =
                    originals.iter().zip(ed.operands(new)).any(|(old, &new)| old.as_local().is_some() && is_known(new));
                self.calls.push(CopiedCall { call: new, block, has_gained });
            }
            Op::LandingPad(_) | Op::Resume | Op::CleanupPad | Op::CatchSwitch(_) | Op::CleanupRet => {
                self.unwinding.push(new)
            }
            _ => {}
        }
    }

    /// Moves a fixed stack slot to the caller's entry. One with no lifetime markers gets some, around the body.
    fn hoist_slot(&mut self, ed: &mut Editor<'_>, callee: &Function, original: InstId, slot: InstId) {
        if !callee.is_static_alloca(original) {
            return;
        }
        if !self.spares_markers {
            self.hoisted.push((slot, ed.new_marker(slot, Intrinsic::LifetimeStart, slot)));
        }
        ed.move_to_top(slot);
        ed.notes_mut().set_debug_loc(slot, None);
    }

    fn fill_phis(&mut self, ed: &mut Editor<'_>, callee: &Function) {
        while let Some((original, phi)) = self.phis.pop() {
            let block = callee.block_of(original).expect("the phi is in a block");
            let mut operands = SmallVec::<[Value; 8]>::new();
            for (value, source) in callee.incoming(original) {
                let Some(end) = self.ends[source] else { continue };
                if !self.is_live(source, block) {
                    continue;
                }
                // Of several edges from a switch that was folded, one is left.
                if self.folded[source].is_none() || !operands.contains(&end.into()) {
                    operands.extend([self.map(ed, callee, value), end.into()]);
                }
            }
            ed.push_operands(phi, &operands);
        }
        for (slot, start) in self.hoisted.drain(..) {
            if slot_type(ed, slot).is_some() && !ed.users(slot).any(|user| user != start && is_marker(ed, user)) {
                self.slots.push(slot);
            } else {
                ed.erase(start);
            }
        }
    }

    /// Sends the exceptions that would have left the callee to the caller's pad.
    fn connect_handler(&mut self, ed: &mut Editor<'_>, pad: BlockId, arriving: &[Value]) {
        let landing = ed.first_non_phi(pad);
        let mut resumes = SmallVec::<[InstId; 4]>::new();
        // Backwards, so that each split moves only the instructions up to the next call.
        while let Some(id) = self.unwinding.pop() {
            match ed[id].op {
                Op::Resume => resumes.push(id),
                Op::LandingPad(cleanup) => {
                    let clauses: SmallVec<[Value; 4]> = ed.operands(landing).into();
                    ed.push_operands(id, &clauses);
                    ed.set_op(id, Op::LandingPad(cleanup || ed[landing].op == Op::LandingPad(true)));
                }
                _ => funclets::unwind_to(ed, id, pad, arriving),
            }
        }
        if resumes.is_empty() {
            return;
        }

        // A `resume` joins the pad's block just after the pad, where all that came before needs a phi.
        let first = ed.next(landing).expect("a pad is no terminator");
        let body = ed.split_before(first);
        let jump = ed.append_jump(pad, body);
        ed.copy_location(landing, jump);
        let mut phis = SmallVec::<[_; 4]>::new();
        for (position, id) in ed.insts(pad).take_while(|&id| id != jump).enumerate().collect::<SmallVec<[_; 4]>>() {
            let phi = ed.insert_phi(body, ed[id].ty, &[]);
            for &resume in &resumes {
                let value = arriving.get(position).copied().unwrap_or(ed.operand(resume, 0));
                ed.push_operands(phi, &[value, ed.block(resume).into()]);
            }
            phis.push((id, phi));
        }
        // In a loop, what arrives may be one of these itself.
        for (id, phi) in phis {
            ed.replace_uses(id, phi.into());
            ed.push_operands(phi, &[id.into(), pad.into()]);
        }
        for resume in resumes {
            ed.rewrite(resume, Op::Br, Flags::empty(), &[body.into()]);
        }
    }

    fn copy_debug_records(&mut self, ed: &mut Editor<'_>, callee: &Function) {
        let described = std::mem::take(&mut self.described);
        if self.locations.call.is_none() {
            return;
        }
        for (id, new) in described {
            for mut record in callee.notes.debug_records[&id].iter().filter(|record| record.assign.is_none()).cloned() {
                for value in record.values_mut() {
                    *value = self.map(ed, callee, *value);
                }
                record.location = self.locations.nested(ed, Some(record.location), false);
                ed.notes_mut().debug_records.entry(new).or_default().push(record);
            }
        }
    }
}

fn is_one_block(callee: &Function) -> bool {
    callee.block_order.len() == 1 && callee.last(callee.entry()).is_some_and(|last| callee[last].op == Op::Ret)
}

/// Where a block is copied to. If `into` is `rest`, the copy goes just before the call.
#[derive(Clone, Copy)]
struct Destination<'a> {
    into: BlockId,
    rest: BlockId,
    call: InstId,
    summary: &'a Summary,
    unwinds: bool,
}

/// Debug locations for inlined code, whose chains of `inlinedAt` now end at the call.
#[derive(Default)]
struct Locations {
    call: Option<DebugLoc>,
    chains: FxHashMap<Option<MdId>, MdId>,
}

impl Locations {
    fn start(&mut self, ed: &Editor<'_>, call: InstId) {
        self.call = ed.notes.debug_loc(call);
        self.chains.clear();
        if let Some(location) = self.call {
            self.chains.insert(None, ed.module.metadata.add_node(Node { distinct: true, ..location.to_node() }));
        }
    }

    #[inline]
    fn relocate(&mut self, ed: &mut Editor<'_>, id: InstId, original: Option<DebugLoc>) {
        if self.call.is_none() && original.is_none() {
            return;
        }
        let location = match (original, self.call) {
            (Some(own), Some(_)) => Some(DebugLoc { inlined_at: Some(self.nested(ed, own.inlined_at, true)), ..own }),
            _ => self.call,
        };
        ed.notes_mut().set_debug_loc(id, location);
        drop_loop_locations(ed, id);
    }

    /// The copy of a `DILocation` whose chain ends at the call. With none to copy, the call itself.
    fn nested(&mut self, ed: &Editor<'_>, mut location: Option<MdId>, distinct: bool) -> MdId {
        const INLINED_AT: usize = 3;
        const MAX_CHAIN: usize = 1 << 16;
        let metadata = &ed.module.metadata;
        let mut chain = SmallVec::<[(MdId, &Node); 8]>::new();
        while let Some(link) = location
            && !self.chains.contains_key(&location)
            && chain.len() < MAX_CHAIN
        {
            let node = metadata.node(link);
            chain.extend(node.map(|node| (link, node)));
            location = node.and_then(|node| node.operand(INLINED_AT));
        }
        let mut outer = *self.chains.get(&location).unwrap_or(&self.chains[&None]);
        for (depth, (link, node)) in chain.into_iter().enumerate().rev() {
            let copy = node.edited(|fields| {
                if let Some(field) = fields.get_mut(INLINED_AT) {
                    *field = Field::Ref(outer);
                }
            });
            outer = metadata.add_node(Node { distinct: distinct || depth > 0, ..copy });
            self.chains.insert(Some(link), outer);
        }
        outer
    }
}
