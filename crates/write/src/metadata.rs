//! The order of metadata, and its blocks.
//!
//! All nodes are the module's. LLVM reads them most quickly if only a distinct node refers to a later one, so the order is:
//! strings, constants, distinct nodes, and then the others, each after its operands.

use ir::metadata::{DebugOperand, Md, Node, NodeKind};
use ir::{Constant, DebugRecord, Function, GlobalId, MdId, MdKind, Module};
use read::codes::block;
use read::codes::metadata::*;
use rustc_hash::FxHashSet;

use crate::stream::{Bits, Block, characters};
use crate::{Writer, node};

/// What has been reached so far, in the four groups of the order.
struct Reached<'a> {
    module: &'a Module,
    seen: FxHashSet<MdId>,
    strings: Vec<MdId>,
    constants: Vec<MdId>,
    distinct: Vec<MdId>,
    uniqued: Vec<MdId>,
    /// Each with whether its operands have been visited. Chains of nodes may be of any length.
    stack: Vec<(MdId, bool)>,
}

impl Reached<'_> {
    /// Goes no further than the next distinct nodes.
    fn reach(&mut self, roots: impl IntoIterator<Item = MdId>) {
        self.stack.extend(roots.into_iter().map(|root| (root, false)));
        while let Some((id, is_done)) = self.stack.pop() {
            if is_done {
                self.uniqued.push(id);
                continue;
            }
            if !self.seen.insert(id) {
                continue;
            }
            match self.module.metadata.get(id) {
                Md::String(_) => self.strings.push(id),
                Md::Value(_) => self.constants.push(id),
                Md::Integer(_) => {}
                Md::Node(node) if node.distinct => self.distinct.push(id),
                Md::Node(node) => {
                    self.stack.push((id, true));
                    self.stack.extend(node::operands(self.module, node).map(|operand| (operand, false)));
                }
            }
        }
    }

    fn reach_from_body(&mut self, function: &Function) {
        let notes = &function.notes;
        self.reach(notes.function_attachments.iter().map(|&(_, node)| node));
        for id in function.all_insts() {
            self.reach(notes.attachments(id).map(|(_, node)| node));
            if let Some(location) = notes.debug_loc(id) {
                self.reach([location.scope].into_iter().chain(location.inlined_at));
            }
            for record in notes.debug_records.get(&id).into_iter().flatten() {
                self.reach(record.nodes());
                if places(record).any(|place| *place == DebugOperand::Empty) {
                    self.reach([DebugOperand::Empty.to_metadata(&self.module.metadata)]);
                }
            }
            let module = self.module;
            self.reach(operands_of_call(module, function, id).filter(|&operand| !is_local(module, operand)));
        }
    }
}

/// Whether it has to be written in the block of the function that uses it.
pub(crate) fn is_local(module: &Module, id: MdId) -> bool {
    match module.metadata.get(id) {
        Md::Value(_) => true,
        Md::Node(node) => node.kind == NodeKind::ArgList,
        Md::String(_) | Md::Integer(_) => false,
    }
}

pub(crate) fn operands_of_call(module: &Module, function: &Function, id: ir::InstId) -> impl Iterator<Item = MdId> {
    let operands = if function[id].op.call().is_some() { function.operands(id) } else { &[] };
    operands.iter().filter_map(|&operand| match module.constant(operand) {
        Some(&Constant::Metadata(node)) => Some(node),
        _ => None,
    })
}

/// Where a record says that its variable is, and its address.
pub(crate) fn places(record: &DebugRecord) -> impl Iterator<Item = &DebugOperand> {
    let own = record.expression.map(|_| &record.operand);
    own.into_iter().chain(record.assign.iter().map(|assign| &assign.address))
}

impl Writer<'_> {
    pub(crate) fn number_metadata(&mut self, globals: &[GlobalId], functions: &[&Function]) {
        let module = self.module;
        let (seen, strings, constants, distinct, uniqued, stack) = Default::default();
        let mut reached = Reached { module, seen, strings, constants, distinct, uniqued, stack };
        reached.reach(module.metadata.named.iter().flat_map(|named| named.operands.iter().copied()));
        reached.reach(globals.iter().flat_map(|&id| &module.global(id).attachments).map(|&(_, node)| node));
        for function in functions {
            reached.reach_from_body(function);
        }
        let mut done = 0;
        while let Some(node) = reached.distinct.get(done).and_then(|&id| module.metadata.node(id)) {
            reached.reach(node::operands(module, node));
            done += 1;
        }
        self.metadata =
            [reached.strings, reached.constants, reached.distinct, reached.uniqued].into_iter().flatten().collect();
    }

    /// The number of a piece of metadata that has been given one.
    pub(crate) fn node(&self, id: MdId) -> u64 {
        self.metadata.find(id).expect("metadata is numbered before it is mentioned")
    }

    pub(crate) fn nullable(&self, id: Option<MdId>) -> u64 {
        id.map_or(0, |id| 1 + self.node(id))
    }

    pub(crate) fn module_metadata(&mut self, globals: &[GlobalId]) -> Block {
        let (module, mut out) = (self.module, Block::new(block::METADATA));
        let all = self.metadata.items().to_vec();
        let strings = Vec::from_iter(all.iter().map_while(|&id| module.metadata.string(id)));
        if !strings.is_empty() {
            let mut lengths = Bits::default();
            for string in &strings {
                lengths.vbr(string.len() as u64, 6);
            }
            let mut blob = lengths.finish();
            let fields = [strings.len() as u64, blob.len() as u64];
            blob.extend(strings.iter().flat_map(|string| string.iter()));
            out.blob(STRINGS, &fields, &blob);
        }
        self.indexed_records(&all[strings.len()..], &mut out);

        for named in &module.metadata.named {
            out.record(NAME, &Vec::from_iter(characters(&named.name)));
            out.record(NAMED, &Vec::from_iter(named.operands.iter().map(|&operand| self.node(operand))));
        }
        for &id in globals {
            let global = module.global(id);
            if !global.has_body() && !global.attachments.is_empty() {
                let mut fields = vec![self.value(id.into())];
                self.attachments(global.attachments.iter().copied(), &mut fields);
                out.record(GLOBAL_ATTACHMENTS, &fields);
            }
        }
        out
    }

    /// Writes records, and a table of where each starts, with which a reader decodes only those that it needs.
    fn indexed_records(&mut self, ids: &[MdId], out: &mut Block) {
        /// So few are skimmed as quickly.
        const MOST_WITHOUT_TABLE: usize = 25;
        let has_table = ids.len() > MOST_WITHOUT_TABLE;
        if has_table {
            out.record(TABLE_OFFSET, &[0, 0]);
        }
        let start = out.position();
        let (mut previous, mut steps, mut fields) = (start, Vec::with_capacity(ids.len()), Vec::new());
        for &id in ids {
            steps.push(out.position() - previous);
            previous = out.position();
            fields.clear();
            let code = match self.module.metadata.get(id) {
                Md::Node(node) => self.node_record(node, &mut fields),
                _ => self.value_record(None, id, &mut fields),
            };
            out.record(code, &fields);
        }
        if has_table {
            out.patch_before(start, out.position() - start);
            out.record(TABLE, &steps);
        }
    }

    /// Numbers and writes the values that a body wraps in metadata, and the lists of those.
    pub(crate) fn local_metadata(&mut self, function: &Function, wanted: &[MdId]) -> Block {
        let (table, first) = (&self.module.metadata, self.metadata.count());
        for &id in wanted {
            self.metadata.extend(table.node(id).into_iter().flat_map(Node::references).chain([id]));
        }
        let (mut out, mut fields) = (Block::new(block::METADATA), Vec::new());
        for position in first..self.metadata.items().len() {
            let id = self.metadata.items()[position];
            fields.clear();
            let code = match table.node(id) {
                Some(list) => {
                    fields.extend(list.references().map(|value| self.node(value)));
                    ARG_LIST
                }
                None => self.value_record(Some(function), id, &mut fields),
            };
            out.record(code, &fields);
        }
        out
    }

    fn value_record(&mut self, function: Option<&Function>, id: MdId, fields: &mut Vec<u64>) -> u32 {
        let module = self.module;
        let value = module.metadata.value(id).expect("what is neither a string nor a node is a value");
        let ty = function.map_or_else(|| module.type_of(value), |function| function.type_of(module, value));
        let number = self.values.find(value).unwrap_or_else(|| {
            // The optimiser may have removed an instruction that a record still mentions.
            self.value(if value.is_constant() { value } else { module.poison(ty) })
        });
        fields.extend([self.ty(ty), number]);
        VALUE
    }

    pub(crate) fn attachments(&mut self, pairs: impl Iterator<Item = (MdKind, MdId)>, fields: &mut Vec<u64>) {
        for (kind, node) in pairs {
            fields.extend([self.metadata_kinds.add(kind), self.node(node)]);
        }
    }

    pub(crate) fn kind_table(&self) -> Block {
        let mut out = Block::new(block::METADATA_KINDS);
        for (&kind, number) in self.metadata_kinds.items().iter().zip(0..) {
            let name = characters(self.module.metadata.kind_name(kind));
            out.record(KIND, &Vec::from_iter([number].into_iter().chain(name)));
        }
        out
    }
}
