//! New instructions that a [`Cursor`](super::Cursor) does not make, and the notes that go with them.

use ir::metadata::{Md, Node};
use ir::{Align, AllocaKind, Flags, InstId, Intrinsic, MdKind, Op, Type, Value};
use smallvec::SmallVec;

use super::Editor;
use crate::Change;

impl Editor<'_> {
    /// The integer type in which offsets from a scalar pointer are computed.
    pub fn offset_type(&self, pointer: Value) -> Type {
        Type::int(self.module.types.data_layout().pointer(self.ty(pointer).address_space().unwrap_or(0)).index_bits)
    }

    /// A stack slot at the top of the entry block.
    pub fn new_slot(&mut self, ty: Type, align: Align) -> InstId {
        let pointer = Type::ptr(self.module.types.data_layout().alloca_space);
        let op = Op::Alloca(ty, align, AllocaKind::default());
        let one = self.module.int(Type::I32, 1);
        let id = self.insert_before(self.first_non_phi(self.entry()), op, Flags::empty(), pointer, &[one]);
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

    /// How often each edge of a branch or a switch is taken, if it says.
    pub fn edge_weights(&self, terminator: InstId) -> Option<SmallVec<[u32; 2]>> {
        self.f.edge_weights(self.module, terminator)
    }

    pub fn set_edge_weights(&mut self, terminator: InstId, weights: &[u32]) {
        let metadata = &self.module.metadata;
        let weights = weights.iter().map(|&weight| metadata.add(Md::Value(self.module.int(Type::I32, weight.into()))));
        let operands = std::iter::once(metadata.add_string(b"branch_weights")).chain(weights);
        let node = metadata.add_node(Node::tuple(operands.map(Some).collect::<Vec<_>>()));
        self.f.notes.attach(terminator, MdKind::PROF, node);
    }

    pub fn drop_attachment(&mut self, id: InstId, kind: MdKind) {
        self.f.notes.retain_attachments(id, |other, _| other != kind);
    }
}
