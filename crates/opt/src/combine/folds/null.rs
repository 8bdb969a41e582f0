//! A choice between a pointer and null, where null is not allowed, is the pointer.

use ir::attribute::AttrSlot;
use ir::view::Call;
use ir::{AttrKind, AttrSet, Flags, InstId, Op, Value};

use crate::combine::{Combiner, Fold, fold};

impl Combiner<'_, '_> {
    /// An access through null, or through any offset from it, is undefined.
    #[inline]
    pub(super) fn drop_accessed_null(&mut self, id: InstId) -> Option<Fold> {
        self.drop_null(id, self.ed.pointer_position(id), Flags::empty())
    }

    pub(super) fn drop_returned_null(&mut self, id: InstId) -> Option<Fold> {
        if !self.ed.ty(self.ed.only_operand(id)).is_ptr()
            || !excludes_null(self.module.attrs.result(self.ed.own_attrs()))
        {
            return None;
        }
        self.drop_null(id, 0, Flags::INBOUNDS)
    }

    pub(super) fn drop_passed_null(&mut self, id: InstId) -> Option<Fold> {
        let is_doomed = |&arg: &usize| {
            self.choice_of_null(id, Call::arg_position(arg), Flags::INBOUNDS).is_some()
                && self.ed.call_attrs(id, AttrSlot::Param(arg)).into_iter().any(excludes_null)
        };
        let arg = (0..self.ed.args(id).len()).find(is_doomed)?;
        self.drop_null(id, Call::arg_position(arg), Flags::INBOUNDS)
    }

    #[inline(always)]
    fn drop_null(&mut self, user: InstId, index: usize, needed: Flags) -> Option<Fold> {
        let (at, pointer) = self.choice_of_null(user, index, needed)?;
        self.ed.set_operand(at.user, at.index, pointer);
        fold("null-not-allowed", user)
    }

    /// The use of such a choice, as an operand or as the base of an offset with these flags, and its other arm.
    #[inline(always)]
    fn choice_of_null(&self, user: InstId, index: usize, needed: Flags) -> Option<(crate::Use, Value)> {
        let at = match self.ed.def(self.ed.operand(user, index))? {
            (_, Op::Select) => crate::Use { user, index },
            (gep, Op::Gep(_)) if self.ed.use_count(gep) == 1 && self.ed[gep].flags.contains(needed) => {
                crate::Use { user: gep, index: 0 }
            }
            _ => return None,
        };
        match self.parts(self.ed.operand(at.user, at.index), Op::Select)? {
            [_, pointer, Value::NULL] | [_, Value::NULL, pointer] if !self.folder.null_is_valid(0) => {
                Some((at, pointer))
            }
            _ => None,
        }
    }
}

fn excludes_null(attributes: &AttrSet) -> bool {
    attributes.has(AttrKind::NonNull) || attributes.has(AttrKind::Dereferenceable)
}
