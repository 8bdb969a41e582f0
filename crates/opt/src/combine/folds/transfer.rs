//! `llvm.memcpy`, `llvm.memmove` and `llvm.memset`.

use ir::attribute::AttrSlot;
use ir::view::Call;
use ir::{Access, AttrKind, Attribute, Flags, InstId, Intrinsic, MdId, MdKind, Op, Type, Value};

use crate::Change;
use crate::combine::{Combiner, Fold, fold};
use crate::memory::{Transfer, argument_align};

impl Combiner<'_, '_> {
    pub(super) fn simplify_transfer(&mut self, id: InstId, intrinsic: Intrinsic) -> Option<Fold> {
        let [to, from, length, volatile] = self.args(id)?;
        let fills = matches!(intrinsic, Intrinsic::Memset | Intrinsic::MemsetInline);
        if self.module.is_zero(length) {
            return self.erase("empty-transfer", id);
        }
        if volatile != Value::FALSE {
            return None;
        }
        // A move onto itself is how a program gives memory a new type.
        let is_in_place = to == from && !self.ed.writes_may_retype();
        // Writing to a constant is only allowed if it changes nothing.
        if is_in_place || self.module.is_poison(from) || self.is_read_only(to) {
            return self.erase("idle-transfer", id);
        }
        let size = self.module.as_u64(length);
        if let Some(size @ (1 | 2 | 4 | 8)) = size
            && let Some(found) = self.transfer_as_store(id, fills, size)
        {
            return Some(found);
        }
        let apart = || size.is_some_and(|size| self.are_disjoint(self.span(to, size), self.span(from, size)));
        if intrinsic == Intrinsic::Memmove && (self.is_read_only(from) || apart()) {
            let overloads = [to, from, length].map(|arg| self.ed.ty(arg));
            let signature = self.ed.call_site(self.ed[id].op.call()?).signature;
            self.ed.set_operand(
                id,
                Call::CALLEE,
                self.module.declare_intrinsic(Intrinsic::Memcpy, &overloads, signature).into(),
            );
            return fold("move-without-overlap", id);
        }
        let pointers: &[usize] = if fills { &[Transfer::TARGET] } else { &[Transfer::TARGET, Transfer::SOURCE] };
        let mut known = pointers.iter().map(|&index| (index, self.ed.known_alignment(self.ed.arg(id, index))));
        let (index, align) = known.find(|&(index, align)| align > argument_align(self.ed, id, index))?;
        self.ed.add_call_attribute(id, AttrSlot::Param(index), Attribute::Int(AttrKind::Align, align.bytes()));
        fold("known-alignment", id)
    }

    fn is_read_only(&self, pointer: Value) -> bool {
        let variable = self.origin(pointer).as_global().and_then(|id| self.module.global(id).as_variable());
        variable.is_some_and(|variable| variable.constant)
    }

    fn transfer_as_store(&mut self, id: InstId, fills: bool, size: u64) -> Option<Fold> {
        let ([to, from, _, _], ty) = (self.args(id)?, Type::int(8 * size as u32));
        // The bytes may be a pointer that a collector has to find.
        let layout = self.module.types.data_layout();
        if !fills && layout.non_integral_spaces.iter().any(|&space| u64::from(layout.pointer(space).bits) <= 8 * size) {
            return None;
        }
        let access = |c: &Self, index, pointer| {
            Access::plain(argument_align(c.ed, id, index).max(c.ed.known_alignment(pointer)))
        };
        let (value, load) = match (fills, size) {
            (true, 1) => (from, None),
            (true, _) => (self.repeated_byte(from, ty)?, None),
            (false, _) => {
                let load = self.ed.insert_before(
                    id,
                    Op::Load(access(self, Transfer::SOURCE, from)),
                    Flags::BYTEWISE,
                    ty,
                    &[from],
                );
                (load.into(), Some(load))
            }
        };
        let op = Op::Store(access(self, Transfer::TARGET, to));
        let store = self.ed.insert_before(id, op, Flags::empty(), Type::VOID, &[value, to]);
        for new in load.into_iter().chain([store]) {
            self.ed.inherit_attachments(id, new, Change::Retyped);
            self.ed.drop_attachment(new, MdKind::TBAA_STRUCT);
            if let Some(tag) = self.only_field_tag(id, size) {
                self.ed.notes_mut().attach(new, MdKind::TBAA, tag);
            }
        }
        self.erase("small-transfer", id)
    }

    /// The type tag of a copied struct that has one field, which fills it.
    fn only_field_tag(&self, id: InstId, size: u64) -> Option<MdId> {
        let metadata = &self.module.metadata;
        let fields = metadata.node(self.ed.notes.attachment(id, MdKind::TBAA_STRUCT)?)?;
        let number = |index| self.module.as_u64(metadata.value(fields.operand(index)?)?);
        // Each field has an offset, a size and a tag.
        let fills_it = fields.fields.len() == 3 && number(0)? == 0 && number(1)? == size;
        if fills_it { fields.operand(2) } else { None }
    }
}
