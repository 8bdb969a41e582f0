//! Imports metadata.
//!
//! A node that is not `distinct` is interned once its operands are imported, so that equal nodes of several sources become
//! one. Alias analysis needs that of the trees of `!tbaa`. Chains of nodes may be of any length, so nothing here recurses.

use rustc_hash::FxHashSet;

use super::Import;
use crate::MdId;
use crate::metadata::{Field, Md, Node};

/// The nodes that are still to be imported, on the way to one.
struct Walk<'i, I> {
    import: &'i mut I,
    /// The nodes to visit, each with whether its operands have been visited.
    stack: Vec<(MdId, bool)>,
    /// The nodes whose operands are being visited.
    open: FxHashSet<MdId>,
    /// Distinct nodes that have an id, but whose operands wait. Nearly every cycle goes through one, and is cut there.
    distinct: Vec<MdId>,
}

pub(super) fn import<'m>(import: &mut impl Import<'m>, root: MdId) -> MdId {
    let root = import.current(root);
    if let Some(&known) = import.known().metadata.get(&root) {
        return known;
    }
    let mut walk = Walk { import, stack: Vec::new(), open: FxHashSet::default(), distinct: Vec::new() };
    walk.visit(root);
    loop {
        match walk.stack.pop() {
            Some((id, false)) => walk.visit(id),
            Some((id, true)) => walk.close(id),
            None => match walk.distinct.pop() {
                Some(id) => walk.open(id),
                None => return import.known().metadata[&root],
            },
        }
    }
}

impl<'m, I: Import<'m>> Walk<'_, I> {
    fn visit(&mut self, id: MdId) {
        if self.import.known().metadata.contains_key(&id) {
            return;
        }
        let imported = match self.import.source_metadata(id) {
            Md::Node(node) if node.distinct => {
                self.distinct.push(id);
                self.import.reserve_metadata()
            }
            // It is its own operand, at some remove, and so needs an id before it can be interned.
            Md::Node(_) if self.open.contains(&id) => self.import.reserve_metadata(),
            Md::Node(_) => return self.open(id),
            &Md::Value(value) => {
                let value = self.import.mentioned_value(value);
                self.import.add_metadata(Md::Value(value))
            }
            leaf @ (Md::String(_) | Md::Integer(_)) => self.import.add_metadata(leaf.clone()),
        };
        self.import.known().metadata.insert(id, imported);
    }

    fn open(&mut self, id: MdId) {
        self.open.insert(id);
        self.stack.push((id, true));
        self.stack.extend(self.node(id).references().map(|operand| (self.import.current(operand), false)));
    }

    fn close(&mut self, id: MdId) {
        self.open.remove(&id);
        let node = self.node(id).edited(|fields| {
            for field in fields {
                if let Field::Ref(operand) = field {
                    let current = self.import.current(*operand);
                    *operand = self.import.known().metadata[&current];
                }
            }
        });
        match self.import.known().metadata.get(&id) {
            Some(&reserved) => self.import.define_metadata(reserved, Md::Node(node)),
            None => {
                let imported = self.import.add_metadata(Md::Node(node));
                self.import.known().metadata.insert(id, imported);
            }
        }
    }

    fn node(&self, id: MdId) -> &'m Node {
        let Md::Node(node) = self.import.source_metadata(id) else { unreachable!("only nodes are opened") };
        node
    }
}
