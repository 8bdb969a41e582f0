//! Shorthands for the instructions that passes make most often. Each goes just before `next`.

use ir::metadata::{Md, Node};
use ir::{Access, Align, AllocaKind, Flags, InstId, IntPredicate, Intrinsic, MdKind, Op, Type, Value};
use smallvec::SmallVec;

use super::Editor;
use crate::Change;

impl Editor<'_> {
    /// The result of a pure operation: a constant if it folds, or else a new instruction.
    pub fn compute(&mut self, next: InstId, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let foldable = operands.iter().any(|operand| operand.is_constant());
        let folded = foldable.then(|| self.folder().op(op, flags, ty, operands)).flatten();
        folded.unwrap_or_else(|| self.insert_before(next, op, flags, ty, operands).into())
    }

    pub fn new_binary(&mut self, next: InstId, op: Op, a: Value, b: Value) -> Value {
        self.compute(next, op, Flags::empty(), self.ty(a), &[a, b])
    }

    /// A cast, unless the value has the type already.
    pub fn new_cast(&mut self, next: InstId, op: Op, value: Value, to: Type) -> Value {
        if self.ty(value) == to { value } else { self.compute(next, op, Flags::empty(), to, &[value]) }
    }

    /// A scalar integer, truncated or extended with zeros.
    pub fn new_resize(&mut self, next: InstId, value: Value, to: Type) -> Value {
        let op = if self.ty(value).int_width() < to.int_width() { Op::ZExt } else { Op::Trunc };
        self.new_cast(next, op, value, to)
    }

    /// A comparison of scalars.
    pub fn new_compare(&mut self, next: InstId, predicate: IntPredicate, a: Value, b: Value) -> Value {
        self.compute(next, Op::ICmp(predicate), Flags::empty(), Type::I1, &[a, b])
    }

    pub fn new_select(&mut self, next: InstId, condition: Value, a: Value, b: Value) -> Value {
        if a == b { a } else { self.compute(next, Op::Select, Flags::empty(), self.ty(a), &[condition, a, b]) }
    }

    /// The integer type in which offsets from a scalar pointer are computed.
    pub fn offset_type(&self, pointer: Value) -> Type {
        Type::int(self.module.types.data_layout().pointer(self.ty(pointer).address_space().unwrap_or(0)).index_bits)
    }

    /// The address `offset` bytes past `pointer`, within the same object.
    pub fn new_offset(&mut self, next: InstId, pointer: Value, offset: i64) -> Value {
        self.new_step(next, pointer, offset, Flags::INBOUNDS | Flags::NSW)
    }

    /// Like [`Self::new_offset`], for a pointer that may lie outside the object.
    pub fn new_wrapping_offset(&mut self, next: InstId, pointer: Value, offset: i64) -> Value {
        self.new_step(next, pointer, offset, Flags::empty())
    }

    fn new_step(&mut self, next: InstId, pointer: Value, offset: i64, flags: Flags) -> Value {
        if offset == 0 {
            return pointer;
        }
        let operands = [pointer, self.module.int(self.offset_type(pointer), offset)];
        self.compute(next, Op::Gep(Type::I8), flags, self.ty(pointer), &operands)
    }

    pub fn new_load(&mut self, next: InstId, ty: Type, pointer: Value, align: Align) -> InstId {
        self.insert_before(next, Op::Load(Access::plain(align)), Flags::empty(), ty, &[pointer])
    }

    pub fn new_store(&mut self, next: InstId, value: Value, pointer: Value, align: Align) -> InstId {
        self.insert_before(next, Op::Store(Access::plain(align)), Flags::empty(), Type::VOID, &[value, pointer])
    }

    /// A stack slot at the top of the entry block.
    pub fn new_slot(&mut self, ty: Type, align: Align) -> InstId {
        let pointer = Type::ptr(self.module.types.data_layout().alloca_space);
        let op = Op::Alloca(ty, align, AllocaKind::default());
        let id = self.insert_before(self.first_non_phi(self.entry()), op, Flags::empty(), pointer, &[self.i32(1)]);
        self.f.notes.set_debug_loc(id, None);
        id
    }

    /// Moves a stack slot to the top of the entry block, where it comes before any use.
    pub fn move_to_top(&mut self, slot: InstId) {
        if let Some(top) = self.first(self.entry()).filter(|&top| top != slot) {
            self.move_before(slot, top);
        }
    }

    /// A `lifetime.start` or a `lifetime.end`.
    pub fn new_marker(&mut self, next: InstId, marker: Intrinsic, slot: InstId) -> InstId {
        self.call_intrinsic(next, marker, &[self.f[slot].ty], Type::VOID, &[slot.into()])
    }

    /// A `memcpy`, a `memmove` or, with a byte for its source, a `memset`.
    pub fn new_transfer(&mut self, next: InstId, kind: Intrinsic, target: Value, source: Value, len: Value) -> InstId {
        let types = [target, source, len].map(|value| self.ty(value));
        let overloads: &[Type] = if kind == Intrinsic::Memset { &[types[0], types[2]] } else { &types };
        self.call_intrinsic(next, kind, overloads, Type::VOID, &[target, source, len, Value::FALSE])
    }

    /// A copy of an instruction with other operands, and with its attachments and its debug location.
    pub fn new_copy(&mut self, next: InstId, original: InstId, operands: &[Value]) -> InstId {
        let inst = self.f[original];
        let id = self.insert_before(next, inst.op, inst.flags, inst.ty, operands);
        self.copy_notes(original, id);
        id
    }

    pub fn copy_notes(&mut self, from: InstId, to: InstId) {
        self.inherit_attachments(from, to, Change::Copied);
        self.copy_location(from, to);
    }

    pub fn copy_location(&mut self, from: InstId, to: InstId) {
        let location = self.f.notes.debug_loc(from);
        self.f.notes.set_debug_loc(to, location);
    }

    fn i32(&self, value: i64) -> Value {
        self.module.int(Type::I32, value)
    }

    /// How often each edge of a branch or a switch is taken, if it says.
    pub fn edge_weights(&self, terminator: InstId) -> Option<SmallVec<[u32; 2]>> {
        self.f.edge_weights(self.module, terminator)
    }

    pub fn set_edge_weights(&mut self, terminator: InstId, weights: &[u32]) {
        let metadata = &self.module.metadata;
        let weights = weights.iter().map(|&weight| metadata.add(Md::Value(self.i32(weight.into()))));
        let operands = std::iter::once(metadata.add_string(b"branch_weights")).chain(weights);
        let node = metadata.add_node(Node::tuple(operands.map(Some).collect::<Vec<_>>()));
        self.f.notes.attach(terminator, MdKind::PROF, node);
    }

    pub fn drop_attachment(&mut self, id: InstId, kind: MdKind) {
        self.f.notes.retain_attachments(id, |other, _| other != kind);
    }
}
