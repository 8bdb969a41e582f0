//! Metadata that can change: a node can be edited, a temporary one replaced, and a wrapped value follows its replacements.
//!
//! As in LLVM, none of it is freed before its context is.

use std::hash::BuildHasher;

use bstr::BStr;
use hashbrown::HashTable;
use ir::metadata::{Field, Md, Node};
use ir::{Constant, MdId, Value};
use rustc_hash::FxBuildHasher;

use crate::{Context, Result, User};

#[derive(Default)]
pub struct Nodes {
    entries: Vec<Entry>,
    /// All that is neither distinct nor temporary, by its contents.
    uniqued: HashTable<MdId>,
    /// The wrappers that have been made, and that are yet to become users of their values.
    new_wrappers: Vec<MdId>,
}

struct Entry {
    metadata: Md,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Lasting,
    Temporary,
    Replaced(MdId),
}

impl Nodes {
    /// What has taken the place of a temporary node, or else the metadata itself.
    pub fn current(&self, mut id: MdId) -> MdId {
        while let State::Replaced(next) = self.entries[id.index()].state {
            id = next;
        }
        id
    }

    pub fn holds(&self, id: MdId) -> bool {
        id.index() < self.entries.len()
    }

    pub fn get(&self, id: MdId) -> &Md {
        &self.entries[self.current(id).index()].metadata
    }

    pub fn node(&self, id: MdId) -> Option<&Node> {
        if let Md::Node(node) = self.get(id) { Some(node) } else { None }
    }

    pub fn string(&self, id: MdId) -> Option<&BStr> {
        if let Md::String(string) = self.get(id) { Some(string.as_ref()) } else { None }
    }

    pub fn value(&self, id: MdId) -> Option<Value> {
        if let &Md::Value(value) = self.get(id) { Some(value) } else { None }
    }

    pub fn is_temporary(&self, id: MdId) -> bool {
        self.entries[self.current(id).index()].state == State::Temporary
    }

    /// A value is added through [`Context::wrap`].
    pub fn add(&mut self, metadata: Md) -> MdId {
        if let Some(known) = self.find(&metadata) {
            return known;
        }
        let id = self.push(metadata, State::Lasting);
        self.enter(id);
        if self.value(id).is_some() {
            self.new_wrappers.push(id);
        }
        id
    }

    pub fn add_temporary(&mut self, node: Node) -> MdId {
        self.push(Md::Node(node), State::Temporary)
    }

    pub fn replace_temporary(&mut self, temporary: MdId, replacement: MdId) -> Result<()> {
        let (temporary, replacement) = (self.current(temporary), self.current(replacement));
        require!(self.is_temporary(temporary), "only a temporary node can be replaced");
        require!(temporary != replacement, "a node cannot replace itself");
        self.entries[temporary.index()] =
            Entry { metadata: Md::Node(Node::tuple([])), state: State::Replaced(replacement) };
        Ok(())
    }

    /// Changes the fields of a node. One that then refers to itself becomes distinct.
    pub fn edit(&mut self, id: MdId, edit: impl FnOnce(&mut [Field])) {
        let id = self.current(id);
        let Some(mut node) = self.node(id).map(|node| node.edited(edit)) else { return };
        let refers_to_itself = node.references().any(|operand| self.current(operand) == id);
        node.distinct |= refers_to_itself;
        self.set(id, Md::Node(node));
    }

    /// Makes a temporary node a lasting one, with these contents.
    pub fn settle(&mut self, id: MdId, metadata: Md) {
        self.entries[id.index()].state = State::Lasting;
        self.set(id, metadata);
    }

    pub(crate) fn rewrap(&mut self, wrapper: MdId, value: Value) {
        self.set(wrapper, Md::Value(value));
    }

    fn set(&mut self, id: MdId, metadata: Md) {
        let hash = FxBuildHasher.hash_one(&self.entries[id.index()].metadata);
        if let Ok(entry) = self.uniqued.find_entry(hash, |&known| known == id) {
            entry.remove();
        }
        let is_new = self.find(&metadata).is_none();
        self.entries[id.index()].metadata = metadata;
        if is_new {
            self.enter(id);
        }
    }

    fn find(&self, metadata: &Md) -> Option<MdId> {
        self.uniqued
            .find(FxBuildHasher.hash_one(metadata), |known| self.entries[known.index()].metadata == *metadata)
            .copied()
    }

    fn push(&mut self, metadata: Md, state: State) -> MdId {
        self.entries.push(Entry { metadata, state });
        MdId::from_index(self.entries.len() - 1)
    }

    fn enter(&mut self, id: MdId) {
        let entries = &self.entries;
        let Entry { metadata, state } = &entries[id.index()];
        if *state == State::Lasting && !matches!(metadata, Md::Node(Node { distinct: true, .. })) {
            let hash = |id: &MdId| FxBuildHasher.hash_one(&entries[id.index()].metadata);
            self.uniqued.insert_unique(hash(&id), id, hash);
        }
    }
}

impl Context {
    /// A value as metadata. One that stands for metadata gives that back.
    pub fn wrap(&mut self, value: Value) -> MdId {
        if let Some(&Constant::Metadata(id)) = self.store.constant(value) {
            return self.nodes.current(id);
        }
        let id = self.nodes.add(Md::Value(value));
        self.watch_wrapped_values();
        id
    }

    pub(crate) fn watch_wrapped_values(&mut self) {
        while let Some(wrapper) = self.nodes.new_wrappers.pop() {
            let Some(value) = self.nodes.value(wrapper) else { continue };
            if !value.is_constant() || self.shape(value).mentions_global {
                self.add_use(value, User::Metadata(wrapper));
            }
        }
    }

    /// Metadata as a value, which a call can take.
    pub fn metadata_as_value(&self, id: MdId) -> Value {
        self.store.intern(Constant::Metadata(self.nodes.current(id)))
    }

    /// Checks that no operand of a node is a value of a function.
    pub fn expect_shareable(&self, operands: &[Option<MdId>]) -> Result<()> {
        let mut values = operands.iter().flatten().filter_map(|&operand| self.nodes.value(operand));
        require!(values.all(Value::is_constant), "a node cannot hold a value of a function");
        Ok(())
    }
}
