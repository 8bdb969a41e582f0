//! Type-based alias analysis, on the struct-path tags that clang writes. Any other form may alias anything.

use ir::metadata::{Md, Node};
use ir::{InstId, MdId, MdKind, Module, Op};

use crate::Editor;

/// How deep a type's ancestors and fields are followed.
const MAX_DEPTH: usize = 32;
/// How deep two nodes with different ids are compared.
const MAX_COMPARED_DEPTH: usize = 3;

/// An access of type `access`, at `offset` in an object of type `base`.
#[derive(Clone, Copy)]
struct Tag {
    base: MdId,
    access: MdId,
    offset: u64,
}

#[derive(Clone, Copy)]
struct TypeGraph<'m>(&'m Module);

pub fn may_alias(module: &Module, a: MdId, b: MdId) -> bool {
    TypeGraph(module).may_alias(a, b).unwrap_or(true)
}

/// Whether a store leaves its bytes the type that they have after `earlier`, which is a load or a store of the same.
pub fn keeps_type(ed: &Editor<'_>, earlier: InstId, store: InstId) -> bool {
    let [before, after] = [earlier, store].map(|id| ed.notes.attachment(id, MdKind::TBAA));
    if matches!(ed[earlier].op, Op::Store(_)) {
        return before.is_none() || before == after;
    }
    // A load may see memory of many types, unless it names a field of a struct.
    let names_field = |tag| TypeGraph(ed.module).tag(tag).is_some_and(|tag| tag.base != tag.access);
    !ed.writes_may_retype() || (before == after && before.is_some_and(names_field))
}

impl<'m> TypeGraph<'m> {
    fn may_alias(self, a: MdId, b: MdId) -> Option<bool> {
        let (a, b) = (self.tag(a)?, self.tag(b)?);
        let ancestors = |ty| std::iter::successors(Some(ty), move |&ty| self.ty(ty)?.operand(1)).take(MAX_DEPTH);
        let common = ancestors(a.access).find(|&ty| ancestors(b.access).any(|other| self.same(ty, other, 0)))?;
        Some(self.reaches(a, b, common)?.or(self.reaches(b, a, common)?).unwrap_or(false))
    }

    /// Whether two accesses meet, if the object of `inner` can lie on the path of `outer`.
    fn reaches(self, outer: Tag, inner: Tag, common: MdId) -> Option<Option<bool>> {
        let same = |a, b| self.same(a, b, 0);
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

    fn tag(self, id: MdId) -> Option<Tag> {
        let node = self.0.metadata.node(id)?;
        let tag = Tag { base: node.operand(0)?, access: node.operand(1)?, offset: self.number(node.operand(2)?)? };
        (self.ty(tag.base).is_some() && self.ty(tag.access).is_some()).then_some(tag)
    }

    /// A name, then each field's type and offset. A scalar's one field is its parent.
    fn ty(self, id: MdId) -> Option<&'m Node> {
        self.0
            .metadata
            .node(id)
            .filter(|node| node.operand(0).is_some_and(|name| self.0.metadata.string(name).is_some()))
    }

    fn number(self, id: MdId) -> Option<u64> {
        self.0.as_u64(self.0.metadata.value(id)?)
    }

    /// Equal nodes may have different ids. Names differ first, so this seldom goes deep, and two types that are alike
    /// so far down are taken to be one.
    fn same(self, a: MdId, b: MdId, depth: usize) -> bool {
        a == b
            || match (self.0.metadata.get(a), self.0.metadata.get(b)) {
                (Md::Node(a), Md::Node(b)) if a.fields.len() == b.fields.len() => {
                    depth > MAX_COMPARED_DEPTH
                        || a.references().zip(b.references()).all(|(a, b)| self.same(a, b, depth + 1))
                }
                (a, b) => a == b,
            }
    }
}
