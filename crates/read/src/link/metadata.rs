//! Imports metadata.
//!
//! A node that is not `distinct` is interned once its operands are imported, so that equal nodes of several inputs become
//! one. Alias analysis needs that of the trees of `!tbaa`. Chains of nodes may be of any length, so nothing here recurses.

use ir::metadata::{Field, Md, Node};
use ir::{DebugLoc, DebugRecord, Function, Id, InstId, MdId, MdKind, Value};
use rustc_hash::FxHashSet;

use super::import::Importer;

/// The nodes that are still to be imported, on the way to one.
#[derive(Default)]
struct Walk {
    /// The nodes to visit, each with whether its operands have been visited.
    stack: Vec<(MdId, bool)>,
    /// The nodes whose operands are being visited.
    open: FxHashSet<MdId>,
    /// Distinct nodes that have an id, but whose operands wait. Nearly every cycle goes through one, and is cut there.
    distinct: Vec<MdId>,
}

impl Importer<'_> {
    pub fn metadata(&mut self, root: MdId) -> MdId {
        if let Some(&known) = self.known.metadata.get(&root) {
            return known;
        }
        let mut walk = Walk::default();
        self.visit(root, &mut walk);
        loop {
            match walk.stack.pop() {
                Some((id, false)) => self.visit(id, &mut walk),
                Some((id, true)) => self.close(id, &mut walk),
                None => match walk.distinct.pop() {
                    Some(id) => self.open(id, &mut walk),
                    None => return self.known.metadata[&root],
                },
            }
        }
    }

    fn visit(&mut self, id: MdId, walk: &mut Walk) {
        if self.known.metadata.contains_key(&id) {
            return;
        }
        let table = &self.to.metadata;
        let imported = match self.from.metadata.get(id) {
            Md::Node(node) if node.distinct => {
                walk.distinct.push(id);
                table.reserve()
            }
            // It is its own operand, at some remove, and so needs an id before it can be interned.
            Md::Node(_) if walk.open.contains(&id) => table.reserve(),
            Md::Node(_) => return self.open(id, walk),
            &Md::Value(value) => table.add(Md::Value(self.mentioned_value(value))),
            leaf @ (Md::String(_) | Md::Integer(_)) => table.add(leaf.clone()),
        };
        self.known.metadata.insert(id, imported);
    }

    fn open(&self, id: MdId, walk: &mut Walk) {
        walk.open.insert(id);
        walk.stack.push((id, true));
        walk.stack.extend(self.node(id).references().map(|operand| (operand, false)));
    }

    fn close(&mut self, id: MdId, walk: &mut Walk) {
        walk.open.remove(&id);
        let node = self.node(id).edited(|fields| {
            for field in fields {
                if let Field::Ref(operand) = field {
                    *operand = self.known.metadata[operand];
                }
            }
        });
        match self.known.metadata.get(&id) {
            Some(&reserved) => _ = self.to.metadata.define(reserved, Md::Node(node)),
            None => _ = self.known.metadata.insert(id, self.to.metadata.add_node(node)),
        }
    }

    fn node(&self, id: MdId) -> &Node {
        self.from.metadata.node(id).expect("only nodes are opened")
    }

    /// A mention in metadata is no use, so it may outlive what it names.
    fn mentioned_value(&mut self, value: Value) -> Value {
        self.value(value).unwrap_or_else(|_| self.to.poison(self.ty(self.from.type_of(value))))
    }

    pub fn attachment(&mut self, kind: MdKind, node: MdId) -> (MdKind, MdId) {
        let (from, to) = (&self.from.metadata, &self.to.metadata);
        (*self.known.kinds.entry(kind).or_insert_with(|| to.kind(from.kind_name(kind))), self.metadata(node))
    }

    /// Renumbers all that a body keeps beside its instructions.
    pub fn annotations(&mut self, function: &mut Function) {
        let (inst_count, notes) = (function.inst_capacity(), &mut function.notes);
        for (kind, node) in &mut notes.function_attachments {
            (*kind, *node) = self.attachment(*kind, *node);
        }
        notes.map_attachments(|kind, node| self.attachment(kind, node));
        for id in (0..inst_count).map(InstId::new) {
            let Some(location) = notes.debug_loc(id) else { continue };
            let (scope, inlined_at) = (self.metadata(location.scope), location.inlined_at.map(|at| self.metadata(at)));
            notes.set_debug_loc(id, Some(DebugLoc { scope, inlined_at, ..location }));
        }
        for record in notes.debug_records.values_mut().flatten() {
            self.debug_record(record);
        }
    }

    fn debug_record(&mut self, record: &mut DebugRecord) {
        for value in record.values_mut() {
            *value = self.mentioned_value(*value);
        }
        record.variable = self.metadata(record.variable);
        record.expression = record.expression.map(|expression| self.metadata(expression));
        record.location = self.metadata(record.location);
        if let Some(assign) = &mut record.assign {
            assign.id = self.metadata(assign.id);
            assign.address_expression = self.metadata(assign.address_expression);
        }
    }
}
