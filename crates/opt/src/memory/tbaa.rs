//! Type-based alias analysis, on the struct-path tags that clang writes. Any other form may alias anything.

use std::cell::Cell;

use ir::metadata::{Md, Node};
use ir::{InstId, MdId, MdKind, Module, Op};

use crate::Editor;

/// How deep a type's ancestors and fields are followed.
const MAX_DEPTH: usize = 32;
/// How many pairs of nodes with different ids are compared for one answer.
const MAX_COMPARED: u32 = 512;

/// An access of type `access`, at `offset` in an object of type `base`.
#[derive(Clone, Copy)]
struct Tag {
    base: MdId,
    access: MdId,
    offset: u64,
}

struct TypeGraph<'m> {
    module: &'m Module,
    compared: Cell<u32>,
}

pub fn may_alias(module: &Module, a: MdId, b: MdId) -> bool {
    let graph = TypeGraph::of(module);
    graph.may_alias(a, b).unwrap_or(true) || graph.compared.get() > MAX_COMPARED
}

/// Whether a store leaves its bytes the type that they have after `earlier`, which is a load or a store of the same.
pub fn keeps_type(ed: &Editor<'_>, earlier: InstId, store: InstId) -> bool {
    let [before, after] = [earlier, store].map(|id| ed.notes.attachment(id, MdKind::TBAA));
    if matches!(ed[earlier].op, Op::Store(_)) {
        return before.is_none() || before == after;
    }
    // A load may see memory of many types, unless it names a field of a struct.
    let names_field = |tag| TypeGraph::of(ed.module).tag(tag).is_some_and(|tag| tag.base != tag.access);
    !ed.writes_may_retype() || (before == after && before.is_some_and(names_field))
}

impl<'m> TypeGraph<'m> {
    fn of(module: &'m Module) -> Self {
        Self { module, compared: Cell::new(0) }
    }

    fn may_alias(&self, a: MdId, b: MdId) -> Option<bool> {
        let (a, b) = (self.tag(a)?, self.tag(b)?);
        let ancestors = |ty| std::iter::successors(Some(ty), move |&ty| self.ty(ty)?.operand(1)).take(MAX_DEPTH);
        let common = ancestors(a.access).find(|&ty| ancestors(b.access).any(|other| self.same(ty, other)))?;
        Some(self.reaches(a, b, common)?.or(self.reaches(b, a, common)?).unwrap_or(false))
    }

    /// Whether two accesses meet, if the object of `inner` can lie on the path of `outer`.
    fn reaches(&self, outer: Tag, inner: Tag, common: MdId) -> Option<Option<bool>> {
        let same = |a, b| self.same(a, b);
        if same(outer.base, outer.access) && same(outer.access, common) {
            return Some(Some(true));
        }
        let (mut ty, mut offset) = (outer.base, outer.offset);
        for _ in 0..MAX_DEPTH {
            if same(ty, inner.base) {
                return Some(Some(offset == inner.offset || same(ty, outer.access) || same(inner.base, inner.access)));
            }
            let node = self.ty(ty)?;
            let start = |index| node.operand(index + 1).map_or(Some(0), |start| self.number(start));
            let Some(index) =
                (1..node.fields.len()).step_by(2).take_while(|&index| start(index) <= Some(offset)).last()
            else {
                return (node.fields.len() < 2).then_some(None);
            };
            (ty, offset) = (node.operand(index)?, offset - start(index)?);
        }
        None
    }

    fn tag(&self, id: MdId) -> Option<Tag> {
        let node = self.module.metadata.node(id)?;
        let tag = Tag { base: node.operand(0)?, access: node.operand(1)?, offset: self.number(node.operand(2)?)? };
        (self.ty(tag.base).is_some() && self.ty(tag.access).is_some()).then_some(tag)
    }

    /// A name, then each field's type and offset. A scalar's one field is its parent.
    fn ty(&self, id: MdId) -> Option<&'m Node> {
        self.module
            .metadata
            .node(id)
            .filter(|node| node.operand(0).is_some_and(|name| self.module.metadata.string(name).is_some()))
    }

    fn number(&self, id: MdId) -> Option<u64> {
        self.module.as_u64(self.module.metadata.value(id)?)
    }

    /// Equal nodes may have different ids. Names differ first, so this seldom goes deep. No wrong answer is a safe one, so
    /// past the limit on comparisons the whole question has none.
    fn same(&self, a: MdId, b: MdId) -> bool {
        if a == b {
            return true;
        }
        match (self.module.metadata.get(a), self.module.metadata.get(b)) {
            (Md::Node(a), Md::Node(b)) if a.fields.len() == b.fields.len() => {
                self.compared.update(|count| count + 1);
                self.compared.get() <= MAX_COMPARED && a.references().zip(b.references()).all(|(a, b)| self.same(a, b))
            }
            (a, b) => a == b,
        }
    }
}
