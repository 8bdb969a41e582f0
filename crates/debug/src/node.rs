//! Reading debug metadata that may be malformed: a field that is missing, or of the wrong kind, reads as nothing.

use ir::metadata::{Field, Node, NodeKind};
use ir::{MdId, Module};

#[derive(Clone, Copy)]
pub struct Info<'m> {
    pub module: &'m Module,
    pub id: MdId,
    pub node: &'m Node,
}

impl<'m> Info<'m> {
    pub fn new(module: &'m Module, id: MdId) -> Option<Self> {
        Some(Self { module, id, node: module.metadata.node(id)? })
    }

    pub fn kind(self) -> NodeKind {
        self.node.kind
    }

    pub fn of_kind(self, kind: NodeKind) -> Option<Self> {
        (self.kind() == kind).then_some(self)
    }

    pub fn follow(self, field: Field) -> Option<Self> {
        Self::new(self.module, field.id()?)
    }

    pub fn get(self, name: &str) -> Option<Self> {
        self.follow(self.node.field(name))
    }

    pub fn number(self, name: &str) -> u64 {
        self.node.field(name).int().unwrap_or(0)
    }

    pub fn text(self, name: &str) -> &'m [u8] {
        self.text_of(self.node.field(name))
    }

    /// DWARF's strings end at a zero byte.
    pub fn text_of(self, field: Field) -> &'m [u8] {
        let text = field.id().and_then(|id| self.module.metadata.string(id));
        text.and_then(|text| text.split(|&byte| byte == 0).next()).unwrap_or_default()
    }

    /// The nodes in a field that is a tuple.
    pub fn list(self, name: &str) -> impl Iterator<Item = Self> + use<'m> {
        let fields = self.get(name).and_then(|list| list.of_kind(NodeKind::Tuple)).map(|list| &list.node.fields[..]);
        fields.into_iter().flatten().filter_map(move |&field| self.follow(field))
    }
}
