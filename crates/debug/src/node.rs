//! Reading debug metadata that may be malformed: a field that is missing, or of the wrong kind, reads as nothing.

use ir::metadata::{Field, Key, Node, NodeKind};
use ir::{MdId, Module};

#[derive(Clone, Copy)]
pub struct Info<'m> {
    pub module: &'m Module,
    pub id: MdId,
    pub node: &'m Node,
}

impl<'m> Info<'m> {
    #[inline]
    pub fn new(module: &'m Module, id: MdId) -> Option<Self> {
        Some(Self { module, id, node: module.metadata.node(id)? })
    }

    pub fn kind(self) -> NodeKind {
        self.node.kind
    }

    pub fn of_kind(self, kind: NodeKind) -> Option<Self> {
        (self.kind() == kind).then_some(self)
    }

    #[inline]
    pub fn follow(self, field: Field) -> Option<Self> {
        Self::new(self.module, field.id()?)
    }

    #[inline]
    pub fn get(self, key: Key) -> Option<Self> {
        self.follow(self.node.field(key))
    }

    #[inline]
    pub fn number(self, key: Key) -> u64 {
        self.node.field(key).int().unwrap_or(0)
    }

    pub fn text(self, key: Key) -> &'m [u8] {
        self.text_of(self.node.field(key))
    }

    /// DWARF's strings end at a zero byte.
    pub fn text_of(self, field: Field) -> &'m [u8] {
        let text = field.id().and_then(|id| self.module.metadata.string(id));
        text.map_or(&[], |text| &text[..memchr::memchr(0, text).unwrap_or(text.len())])
    }

    /// The nodes in a field that is a tuple.
    pub fn list(self, key: Key) -> impl Iterator<Item = Self> + use<'m> {
        let list = self.get(key).and_then(|list| list.of_kind(NodeKind::Tuple));
        list.into_iter().flat_map(|list| list.node.references()).filter_map(move |id| Self::new(self.module, id))
    }
}
