//! Function bodies: an arena of instructions, threaded into blocks.
//!
//! A body lives apart from its [`Module`], so that each thread can own one while all share the module.
//! Ids are never reused: removing an instruction only unlinks it. Nothing here allocates per instruction,
//! and [`Function::reset`] keeps every buffer.

mod renumber;

use smallvec::SmallVec;

pub use self::renumber::Numbering;
use crate::annotation::Annotations;
use crate::intrinsic::may_be_invoked;
use crate::view::{Call, Switch};
use crate::{
    AttrKind, AttrListId, BlockId, CallId, CallSite, Constant, Flags, Global, GlobalId, Id, IdVec, InstId, Intrinsic,
    MdId, MdKind, Module, Op, TailKind, Type, Value,
};

/// One instruction. Up to two operands are kept in the record, and more in the function's pool.
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    /// The result's type, `void` if there is none.
    pub ty: Type,
    pub flags: Flags,
    /// The number of operands, or `POOLED`.
    inline_len: u8,
    /// The operands, or their start in the pool and their number.
    slots: [Value; 2],
}

/// A search that finds an instruction makes room for one in so many of the rest.
const FOUND_SHARE: usize = 4;
const POOLED: u8 = u8::MAX;
const _: () = assert!(size_of::<Inst>() == 24);

impl Inst {
    /// The operands if there are one or two, and else none. A match on these is quicker than one on them all.
    #[inline(always)]
    pub fn few_operands(&self) -> &[Value] {
        self.slots.get(..usize::from(self.inline_len)).unwrap_or_default()
    }

    #[inline]
    fn pool_range(&self) -> std::ops::Range<usize> {
        let [start, len] = self.slots.map(|slot| slot.bits() as usize);
        start..start + len
    }
}

/// Where an instruction stands.
#[derive(Clone, Copy, Default)]
struct Place {
    block: Option<BlockId>,
    prev: Option<InstId>,
    next: Option<InstId>,
}

/// The two are kept together, since every walk needs both.
#[derive(Clone, Copy)]
struct Node {
    inst: Inst,
    place: Place,
}

#[derive(Clone, Copy, Default)]
struct Block {
    first: Option<InstId>,
    last: Option<InstId>,
}

/// The body of a function. Its parameters are its first instructions.
#[derive(Clone)]
pub struct Function {
    pub id: GlobalId,
    /// The blocks that belong to the function, entry first.
    pub block_order: Vec<BlockId>,
    pub notes: Annotations,
    param_count: usize,
    nodes: IdVec<InstId, Node>,
    blocks: IdVec<BlockId, Block>,
    pool: Vec<Value>,
    calls: IdVec<CallId, CallSite>,
}

impl Default for Function {
    fn default() -> Self {
        Self {
            id: GlobalId::new(0),
            block_order: Vec::new(),
            notes: Annotations::default(),
            param_count: 0,
            nodes: IdVec::default(),
            blocks: IdVec::default(),
            pool: Vec::new(),
            calls: IdVec::default(),
        }
    }
}

impl std::ops::Index<InstId> for Function {
    type Output = Inst;

    #[inline]
    fn index(&self, id: InstId) -> &Inst {
        &self.nodes[id].inst
    }
}

impl std::ops::IndexMut<InstId> for Function {
    #[inline]
    fn index_mut(&mut self, id: InstId) -> &mut Inst {
        &mut self.nodes[id].inst
    }
}

/// Reading.
impl Function {
    /// One more than the largest instruction id: the length of a side table.
    #[inline]
    pub fn inst_capacity(&self) -> usize {
        self.nodes.len()
    }

    /// One more than the largest block id: the length of a side table.
    #[inline]
    pub fn block_capacity(&self) -> usize {
        self.blocks.len()
    }

    pub fn params(&self) -> impl DoubleEndedIterator<Item = InstId> + ExactSizeIterator + use<> {
        (0..self.param_count).map(InstId::new)
    }

    #[inline]
    pub fn entry(&self) -> BlockId {
        self.block_order[0]
    }

    #[inline]
    pub fn operands(&self, id: InstId) -> &[Value] {
        let inst = &self.nodes[id].inst;
        match inst.slots.get(..usize::from(inst.inline_len)) {
            Some(operands) => operands,
            // The range is always there. With no panic in it, this is left out wherever the opcode has settled a match.
            None => self.pool.get(inst.pool_range()).unwrap_or_default(),
        }
    }

    /// Quicker than a loop over [`Self::operands`], as most instructions have one or two.
    #[inline(always)]
    pub fn for_each_operand(&self, id: InstId, mut visit: impl FnMut(Value)) {
        let inst = &self[id];
        match inst.inline_len {
            1 => visit(inst.slots[0]),
            2 => {
                visit(inst.slots[0]);
                visit(inst.slots[1]);
            }
            _ => self.operands(id).iter().copied().for_each(visit),
        }
    }

    #[inline]
    pub fn operand(&self, id: InstId, index: usize) -> Value {
        match self[id].few_operands().get(index) {
            Some(&operand) => operand,
            None => self.operands(id)[index],
        }
    }

    #[inline(always)]
    pub fn type_of(&self, module: &Module, value: Value) -> Type {
        match self.nodes.get(value.local_index()) {
            Some(node) => node.inst.ty,
            None => module.type_of(value),
        }
    }

    /// The block that holds an instruction; `None` for a parameter or one that is not linked in.
    #[inline]
    pub fn block_of(&self, id: InstId) -> Option<BlockId> {
        self.nodes[id].place.block
    }

    #[inline]
    pub fn next(&self, id: InstId) -> Option<InstId> {
        self.nodes[id].place.next
    }

    #[inline]
    pub fn prev(&self, id: InstId) -> Option<InstId> {
        self.nodes[id].place.prev
    }

    #[inline]
    pub fn first(&self, block: BlockId) -> Option<InstId> {
        self.blocks[block].first
    }

    /// A block's last instruction, which in verified IR is its terminator.
    #[inline]
    pub fn last(&self, block: BlockId) -> Option<InstId> {
        self.blocks[block].last
    }

    #[inline]
    pub fn insts(&self, block: BlockId) -> impl Iterator<Item = InstId> + Clone {
        std::iter::successors(self.first(block), |&id| self.next(id))
    }

    #[inline]
    pub fn insts_backward(&self, block: BlockId) -> impl Iterator<Item = InstId> + Clone {
        std::iter::successors(self.last(block), |&id| self.prev(id))
    }

    /// Every instruction of every block, in order.
    pub fn all_insts(&self) -> impl Iterator<Item = InstId> {
        self.block_order.iter().flat_map(|&block| self.insts(block))
    }

    /// The instructions with an opcode that is `wanted`, in the order of their ids. It is quicker than a walk of the blocks.
    #[inline]
    pub fn find_all(&self, wanted: impl Fn(Op) -> bool) -> Vec<InstId> {
        self.find_all_where(|inst| wanted(inst.op))
    }

    /// The same for any test of an instruction's record.
    #[inline]
    pub fn find_all_where(&self, wanted: impl Fn(&Inst) -> bool) -> Vec<InstId> {
        let mut found = Vec::new();
        for (index, Node { inst, place }) in self.nodes.iter().enumerate() {
            if place.block.is_some() && wanted(inst) {
                if found.is_empty() {
                    found.reserve((self.nodes.len() - index) / FOUND_SHARE);
                }
                found.push(InstId::new(index));
            }
        }
        found
    }

    /// The global that each call names directly, in the order of their ids.
    #[inline]
    pub fn callees(&self) -> impl Iterator<Item = GlobalId> {
        let calls =
            self.nodes.iter().zip(0..).filter(|(node, _)| node.inst.op.call().is_some() && node.place.block.is_some());
        calls.filter_map(|(_, index)| self.operand(InstId::new(index), Call::CALLEE).as_global())
    }

    #[inline]
    pub fn phis(&self, block: BlockId) -> impl Iterator<Item = InstId> + Clone {
        self.insts(block).take_while(|&id| matches!(self[id].op, Op::Phi))
    }

    /// A phi's values, each with the block that it comes from.
    #[inline]
    pub fn incoming(&self, phi: InstId) -> impl Iterator<Item = (Value, BlockId)> + Clone {
        Self::pairs(self.operands(phi))
    }

    /// A switch's constants, each with the block that it leads to.
    pub fn cases(&self, switch: InstId) -> impl Iterator<Item = (Value, BlockId)> + Clone {
        Self::pairs(&self.operands(switch)[Switch::DEFAULT + 1..])
    }

    #[inline]
    fn pairs(operands: &[Value]) -> impl Iterator<Item = (Value, BlockId)> + Clone {
        operands.as_chunks().0.iter().filter_map(|&[value, block]| Some((value, block.as_block()?)))
    }

    /// The target of each edge that leaves a block, repeats included.
    #[inline(always)]
    pub fn successors(&self, block: BlockId) -> impl DoubleEndedIterator<Item = BlockId> + Clone {
        let operands = match self.last(block).map(|id| (id, self[id].op)) {
            Some((id, Op::Invoke(call) | Op::CallBr(call))) => {
                self.operands(id).get(Call::arg_position(self.calls[call].arg_count as usize)..).unwrap_or_default()
            }
            Some((id, op)) if op.is_terminator() => self.operands(id),
            _ => &[],
        };
        operands.iter().filter_map(|operand| operand.as_block())
    }

    /// Quicker than a loop over [`Self::successors`], as most blocks end in a `br`.
    #[inline(always)]
    pub fn for_each_successor(&self, block: BlockId, mut visit: impl FnMut(BlockId)) {
        let Some(last) = self.last(block) else { return };
        let inst = &self[last];
        match inst.op {
            Op::Br if let (1, Some(target)) = (inst.inline_len, inst.slots[0].as_block()) => visit(target),
            Op::CondBr | Op::Invoke(_)
                if let &[.., _, first, second] = self.operands(last)
                    && let (Some(first), Some(second)) = (first.as_block(), second.as_block()) =>
            {
                visit(first);
                visit(second);
            }
            Op::Ret | Op::Unreachable => {}
            _ => self.successors(block).for_each(visit),
        }
    }

    #[inline]
    pub fn call_site(&self, call: CallId) -> &CallSite {
        &self.calls[call]
    }

    /// The arguments of a call of any kind; empty for any other instruction.
    #[inline]
    pub fn args(&self, id: InstId) -> &[Value] {
        let Some(call) = self[id].op.call() else { return &[] };
        &self.operands(id)[Call::arg_position(0)..][..self.calls[call].arg_count as usize]
    }

    /// The global that a call of any kind names directly.
    #[inline]
    pub fn callee(&self, id: InstId) -> Option<GlobalId> {
        if self[id].op.call().is_some() { self.operand(id, Call::CALLEE).as_global() } else { None }
    }

    /// The attributes of a call, then those of its callee if the call is direct and has the callee's type.
    #[inline]
    pub fn call_attrs(&self, module: &Module, id: InstId) -> [AttrListId; 2] {
        let Some(call) = self[id].op.call() else { return [AttrListId::EMPTY; 2] };
        let site = &self.calls[call];
        let callee = self.operand(id, Call::CALLEE).as_global().map(|callee| module.global(callee));
        let header = callee.filter(|callee| callee.value_type == site.signature).and_then(Global::as_function);
        [site.attrs, header.map_or(AttrListId::EMPTY, |header| header.attrs)]
    }

    /// Whether an `alloca` is part of the frame, and so lasts until the function returns.
    #[inline]
    pub fn is_static_alloca(&self, id: InstId) -> bool {
        matches!(self[id].op, Op::Alloca(_, _, kind) if !kind.inalloca)
            && self.block_of(id) == Some(self.entry())
            && self.operand(id, 0).as_small_int().is_some()
    }

    /// What is attached to the function itself. A reader finds some of that with the body, and some with the header.
    pub fn own_attachment(&self, module: &Module, kind: MdKind) -> Option<MdId> {
        let mut attachments = self.notes.function_attachments.iter().chain(&module.global(self.id).attachments);
        attachments.find(|attachment| attachment.0 == kind).map(|&(_, node)| node)
    }

    /// Whether an instruction is a call with operand bundles, whose operands follow its arguments.
    #[inline]
    pub fn has_bundles(&self, id: InstId) -> bool {
        self[id].op.call().is_some_and(|call| !self.calls[call].bundles.is_empty())
    }

    /// Whether an instruction is a call that has to be followed by a `ret` of its result.
    pub fn must_precede_return(&self, module: &Module, id: InstId) -> bool {
        let Op::Call(call) = self[id].op else { return false };
        self.calls[call].tail == TailKind::MustTail
            || self.callee(id).is_some_and(|it| module.global(it).name.starts_with(b"llvm.experimental.deoptimize."))
    }

    /// Whether an instruction is a `call` that has to become an `invoke` for a handler to see all exceptions.
    pub fn may_unwind_to_handler(&self, module: &Module, id: InstId) -> bool {
        if !matches!(self[id].op, Op::Call(_)) {
            return false;
        }
        let may_unwind = match (module.constant(self.operand(id, Call::CALLEE)), self.callee(id)) {
            (Some(Constant::InlineAsm(asm)), _) => asm.unwind,
            (_, Some(callee)) => may_be_invoked(&module.global(callee).name),
            _ => true,
        };
        may_unwind
            && !self.call_attrs(module, id).iter().any(|&list| module.attrs.function(list).has(AttrKind::NoUnwind))
    }

    /// How often each edge of a terminator is taken, if its `!prof` says so for each.
    pub fn edge_weights(&self, module: &Module, terminator: InstId) -> Option<SmallVec<[u32; 2]>> {
        let metadata = &module.metadata;
        let node = metadata.node(self.notes.attachment(terminator, MdKind::PROF)?)?;
        if metadata.string(node.operand(0)?)? != "branch_weights" {
            return None;
        }
        let weight = |id| Some(module.as_u64(metadata.value(id)?)? as u32);
        let weights: SmallVec<_> = node.references().filter_map(weight).collect();
        let edges = self.operands(terminator).iter().filter(|operand| operand.as_block().is_some()).count();
        (weights.len() == edges).then_some(weights)
    }

    /// The intrinsic that an instruction calls.
    #[inline]
    pub fn intrinsic(&self, module: &Module, id: InstId) -> Option<Intrinsic> {
        module.global(self.callee(id)?).as_function()?.intrinsic
    }
}

/// Building and changing. None of this keeps use lists; the optimiser's editor does.
impl Function {
    /// Empties the body, and gives it its parameters.
    pub fn reset(&mut self, id: GlobalId, params: &[Type]) {
        self.id = id;
        self.block_order.clear();
        self.notes.clear();
        self.nodes.clear();
        self.blocks.clear();
        self.pool.clear();
        self.calls.clear();
        self.param_count = params.len();
        for &ty in params {
            self.create(Op::Param, Flags::empty(), ty, &[]);
        }
    }

    /// Prepares for about so many instructions. A [`reset`](Self::reset) has to follow.
    #[inline]
    pub fn make_room(&mut self, instructions: usize) {
        crate::renew(&mut self.nodes, instructions);
    }

    /// Becomes a copy of another body, in the buffers that it has.
    pub fn copy_from(&mut self, other: &Self) {
        let Self { id, block_order, notes, param_count, nodes, blocks, pool, calls } = other;
        (self.id, self.param_count) = (*id, *param_count);
        self.block_order.clone_from(block_order);
        self.notes.copy_from(notes);
        self.nodes.copy_from(nodes);
        self.blocks.copy_from(blocks);
        self.pool.clone_from(pool);
        self.calls.copy_from(calls);
    }

    /// A new empty block, which is not yet in `block_order`.
    #[inline]
    pub fn create_block(&mut self) -> BlockId {
        self.blocks.add(Block::default())
    }

    /// A new empty block at the end of the function.
    #[inline]
    pub fn append_block(&mut self) -> BlockId {
        let block = self.create_block();
        self.block_order.push(block);
        block
    }

    #[inline]
    pub fn add_call_site(&mut self, site: CallSite) -> CallId {
        self.calls.add(site)
    }

    /// Every call site. Several instructions may share one, and some may have none.
    pub fn call_sites_mut(&mut self) -> &mut [CallSite] {
        &mut self.calls
    }

    /// A new instruction, which is not yet in a block.
    #[inline]
    pub fn create(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> InstId {
        self.create_at(Place::default(), op, flags, ty, operands)
    }

    /// A new instruction at the end of `block`.
    #[inline(always)]
    pub fn append(&mut self, block: BlockId, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> InstId {
        let (id, ends) = (InstId::new(self.nodes.len()), &mut self.blocks[block]);
        let prev = ends.last.replace(id);
        match prev {
            Some(prev) => self.nodes[prev].place.next = Some(id),
            None => ends.first = Some(id),
        }
        self.create_at(Place { block: Some(block), prev, next: None }, op, flags, ty, operands);
        id
    }

    #[inline(always)]
    fn create_at(&mut self, place: Place, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> InstId {
        let (inline_len, slots) = self.store(operands);
        self.nodes.add(Node { inst: Inst { op, ty, flags, inline_len, slots }, place })
    }

    #[inline(always)]
    fn store(&mut self, operands: &[Value]) -> (u8, [Value; 2]) {
        match *operands {
            [] => (0, [Value::NULL; 2]),
            [only] => (1, [only; 2]),
            [first, second] => (2, [first, second]),
            _ => {
                let slots = [self.pool.len(), operands.len()].map(|number| Value::from_bits(number as u32));
                // A copy of a known length needs no call.
                match operands.as_array::<3>() {
                    Some(three) => self.pool.extend_from_slice(three),
                    None => self.pool.extend_from_slice(operands),
                }
                (POOLED, slots)
            }
        }
    }

    #[inline]
    pub fn operands_mut(&mut self, id: InstId) -> &mut [Value] {
        let inst = &mut self.nodes[id].inst;
        match inst.inline_len {
            POOLED => &mut self.pool[inst.pool_range()],
            len => &mut inst.slots[..usize::from(len)],
        }
    }

    /// Replaces all operands. A longer list than before takes fresh room in the pool.
    pub fn set_operands(&mut self, id: InstId, operands: &[Value]) {
        if operands.len() <= self.operands(id).len() {
            self.truncate_operands(id, operands.len());
            self.operands_mut(id).copy_from_slice(operands);
        } else {
            (self.nodes[id].inst.inline_len, self.nodes[id].inst.slots) = self.store(operands);
        }
    }

    /// Keeps the first `len` operands. They keep their room, so a later call may bring the length back up.
    pub fn truncate_operands(&mut self, id: InstId, len: usize) {
        let inst = &mut self.nodes[id].inst;
        match inst.inline_len {
            POOLED => inst.slots[1] = Value::from_bits(len as u32),
            _ => inst.inline_len = len as u8,
        }
    }

    /// Links a loose instruction into `block`, before `next` or else at the end.
    pub fn insert(&mut self, id: InstId, block: BlockId, next: Option<InstId>) {
        let prev = self.link_before(block, next).replace(id);
        *self.link_after(block, prev) = Some(id);
        self.nodes[id].place = Place { block: Some(block), prev, next };
    }

    /// Unlinks an instruction from its block, if it is in one.
    pub fn remove(&mut self, id: InstId) {
        if let Place { block: Some(block), prev, next } = std::mem::take(&mut self.nodes[id].place) {
            *self.link_after(block, prev) = next;
            *self.link_before(block, next) = prev;
        }
    }

    #[inline]
    fn link_after(&mut self, block: BlockId, prev: Option<InstId>) -> &mut Option<InstId> {
        match prev {
            Some(prev) => &mut self.nodes[prev].place.next,
            None => &mut self.blocks[block].first,
        }
    }

    #[inline]
    fn link_before(&mut self, block: BlockId, next: Option<InstId>) -> &mut Option<InstId> {
        match next {
            Some(next) => &mut self.nodes[next].place.prev,
            None => &mut self.blocks[block].last,
        }
    }
}
