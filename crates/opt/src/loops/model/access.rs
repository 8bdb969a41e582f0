//! The loads and stores of a loop, and whether two of them meet.

use ir::{InstId, MdKind, Op, Value};

use super::{Model, Sum, View};
use crate::Editor;
use crate::memory::{Alias, Location, access_size};

/// A load or a store that is neither volatile nor atomic.
#[derive(Clone, Copy)]
pub struct Access {
    pub id: InstId,
    pub is_store: bool,
    pub pointer: Value,
    pub size: u64,
    /// Where it is in each iteration, if that is affine.
    pub address: Option<Sum>,
    /// All that it may touch in any iteration.
    pub anywhere: Location,
}

impl Access {
    /// The bytes from one iteration's address to the next one's, if they are a constant.
    pub fn stride(&self) -> Option<i64> {
        self.address?.constant_step()
    }
}

pub enum Dependence {
    None,
    /// They advance together, and the second is this many bytes past the first.
    Distance(Sum),
    /// Each is affine, so the ranges that they cover can be compared at run time.
    Ranges,
    Unknown,
}

impl Model<'_> {
    pub fn access(&mut self, ed: &Editor<'_>, id: InstId) -> Option<Access> {
        if !ed.is_simple(id) {
            return None;
        }
        let (pointer, size) = (ed.accessed_pointer(id), access_size(ed, ed.accessed_type(id))?);
        let address = if self.has_closed_form(ed, pointer) { self.sum(ed, pointer, View::Wrapped) } else { None };
        let anywhere = Location { tag: ed.notes.attachment(id, MdKind::TBAA), ..Location::at(ed, pointer, None) };
        Some(Access { id, is_store: matches!(ed[id].op, Op::Store(_)), pointer, size, address, anywhere })
    }

    /// What stands in the way of making `first`, of any iteration, before `second`, of any.
    pub fn dependence(&self, ed: &Editor<'_>, alias: &mut Alias, first: &Access, second: &Access) -> Dependence {
        if (!first.is_store && !second.is_store) || ed.are_apart(first.id, second.id, self.scopes) {
            return Dependence::None;
        }
        // Types only let a load go ahead of a store, not a store ahead of anything.
        let ahead = if first.is_store { Location { tag: None, ..first.anywhere } } else { first.anywhere };
        if !alias.may_overlap(ed, &ahead, &second.anywhere) {
            return Dependence::None;
        }
        let (Some(from), Some(to)) = (first.address, second.address) else { return Dependence::Unknown };
        match to.minus(&from).map(|distance| distance.reduced(self.word_width())) {
            Some(distance) if !distance.varies() => Dependence::Distance(distance),
            _ => Dependence::Ranges,
        }
    }
}
