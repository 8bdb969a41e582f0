//! Gives numbers to what has no name: values, blocks, globals, structs, attribute groups and metadata nodes.
//!
//! Numbers follow the order of the text and never that of ids, which depends on timing.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::metadata::{FieldClass, Md, Node, NodeKind};
use crate::{
    AttrSetId, BlockId, Constant, DebugLoc, Function, GlobalId, GlobalKind, IdVec, InstId, MdId, Module, Type,
};

pub(super) type BlockNumbers = IdVec<BlockId, Option<u32>>;

/// The numbers of one function's values and blocks.
pub(super) struct LocalNumbers<'a> {
    pub function: &'a Function,
    pub values: IdVec<InstId, Option<u32>>,
    pub blocks: BlockNumbers,
}

impl<'a> LocalNumbers<'a> {
    pub fn new(function: &'a Function) -> Self {
        let (mut values, mut blocks) = (IdVec::default(), IdVec::default());
        values.reset(function.inst_capacity(), None);
        blocks.reset(function.block_capacity(), None);
        let mut numbers = 0..;
        let is_numbered = |&id: &InstId| function[id].ty != Type::VOID && function.notes.name(id).is_empty();
        for id in function.params().filter(is_numbered) {
            values[id] = numbers.next();
        }
        for &block in &function.block_order {
            if function.notes.block_name(block).is_empty() {
                blocks[block] = numbers.next();
            }
            for id in function.insts(block).filter(is_numbered) {
                values[id] = numbers.next();
            }
        }
        Self { function, values, blocks }
    }
}

/// A node that gets a number. An instruction keeps its location in place, with no id.
#[derive(Clone, Copy)]
pub(super) enum NumberedNode {
    Id(MdId),
    Location(DebugLoc),
}

pub(super) struct Numbering<'a> {
    pub module: &'a Module,
    /// Each body, and the numbers of its blocks once a `blockaddress` has asked for them.
    bodies: FxHashMap<GlobalId, (&'a Function, OnceLock<BlockNumbers>)>,
    structs: OnceLock<FxHashMap<Type, u32>>,
    globals: OnceLock<FxHashMap<GlobalId, u32>>,
    /// The globals that have left the module, though metadata may still mention them.
    removed: IdVec<GlobalId, bool>,
    pub groups: Vec<AttrSetId>,
    group_numbers: FxHashMap<AttrSetId, u32>,
    pub nodes: Vec<NumberedNode>,
    node_numbers: Vec<Option<u32>>,
    location_numbers: FxHashMap<DebugLoc, u32>,
    /// Nodes that were seen but have no number yet.
    stack: Vec<MdId>,
}

impl<'a> Numbering<'a> {
    /// Has no numbers for attribute groups or nodes, and finds the others on demand.
    pub fn for_messages(module: &'a Module) -> Self {
        Self {
            module,
            bodies: FxHashMap::default(),
            structs: OnceLock::new(),
            globals: OnceLock::new(),
            removed: IdVec::default(),
            groups: Vec::new(),
            group_numbers: FxHashMap::default(),
            nodes: Vec::new(),
            node_numbers: Vec::new(),
            location_numbers: FxHashMap::default(),
            stack: Vec::new(),
        }
    }

    pub fn of_function(module: &'a Module, body: &'a Function) -> Self {
        let mut numbering = Self::for_messages(module);
        numbering.bodies.insert(body.id, (body, OnceLock::new()));
        numbering
    }

    pub fn of_module(module: &'a Module, bodies: impl IntoIterator<Item = &'a Function>) -> Self {
        let mut numbering = Self::for_messages(module);
        numbering.bodies = bodies.into_iter().map(|body| (body.id, (body, OnceLock::new()))).collect();
        let globals = globals_in_text_order(module);
        numbering.removed.reset(module.global_capacity(), true);
        for &id in &globals {
            numbering.removed[id] = false;
        }
        for global in globals.iter().map(|&id| module.global(id)) {
            match &global.kind {
                GlobalKind::Function(header) => numbering.add_group(module.attrs.list(header.attrs).function),
                GlobalKind::Variable(variable) => numbering.add_group(variable.attrs),
                GlobalKind::Alias(_) | GlobalKind::IFunc(_) => {}
            }
            if global.as_function().is_none() {
                for &(_, node) in &global.attachments {
                    numbering.add_node(node);
                }
            }
        }
        for &node in module.metadata.named.iter().flat_map(|named| &named.operands) {
            numbering.add_node(node);
        }
        for id in globals {
            for &(_, node) in &module.global(id).attachments {
                numbering.add_node(node);
            }
            if let Some(body) = numbering.body(id) {
                numbering.add_body(body);
            }
        }
        numbering
    }

    fn add_body(&mut self, function: &Function) {
        let (module, notes) = (self.module, &function.notes);
        for &(_, node) in &notes.function_attachments {
            self.add_node(node);
        }
        for id in function.all_insts() {
            for record in notes.debug_records.get(&id).into_iter().flatten() {
                for node in record.nodes() {
                    self.add_node(node);
                }
            }
            if let Some(call) = function[id].op.call() {
                self.add_group(module.attrs.list(function.call_site(call).attrs).function);
                for &operand in function.operands(id) {
                    if let Some(&Constant::Metadata(node)) = module.constant(operand) {
                        self.add_node(node);
                    }
                }
            }
            if let Some(location) = notes.debug_loc(id) {
                let is_new = self.add_location(location);
                if is_new {
                    self.add_node(location.scope);
                    if let Some(inlined_at) = location.inlined_at {
                        self.add_node(inlined_at);
                    }
                }
            }
            if notes.attachments(id).next().is_some() {
                self.stack.extend(notes.attachments(id).map(|(_, node)| node));
                self.add_stacked_nodes();
            }
        }
    }

    fn add_group(&mut self, set: AttrSetId) {
        if set != AttrSetId::EMPTY {
            self.group_numbers.entry(set).or_insert_with(|| {
                self.groups.push(set);
                self.groups.len() as u32 - 1
            });
        }
    }

    /// Whether the location is new.
    fn add_location(&mut self, location: DebugLoc) -> bool {
        let next = self.nodes.len() as u32;
        let is_new = *self.location_numbers.entry(location).or_insert(next) == next;
        if is_new {
            self.nodes.push(NumberedNode::Location(location));
        }
        is_new
    }

    fn add_node(&mut self, node: MdId) {
        self.stack.push(node);
        self.add_stacked_nodes();
    }

    /// Numbers nodes depth first, each before those that it refers to.
    #[inline]
    fn add_stacked_nodes(&mut self) {
        let metadata = &self.module.metadata;
        while let Some(id) = self.stack.pop() {
            let Some(node) = metadata.node(id).filter(|node| !is_inline(node) && self.node(id).is_none()) else {
                continue;
            };
            let number = match DebugLoc::from_node(node) {
                Some(location) => {
                    self.add_location(location);
                    self.location(location)
                }
                None => {
                    self.nodes.push(NumberedNode::Id(id));
                    Some(self.nodes.len() as u32 - 1)
                }
            };
            self.node_numbers.resize(self.node_numbers.len().max(id.index() + 1), None);
            self.node_numbers[id.index()] = number;
            for (position, field) in node.fields.iter().enumerate().rev() {
                let class = node.kind.fields().get(position).map(|spec| spec.class);
                match field.id().map(|id| (id, metadata.get(id))) {
                    Some((_, Md::Node(list))) if matches!(class, Some(FieldClass::Operands)) => {
                        self.stack.extend(list.references().rev());
                    }
                    Some((id, Md::Node(_))) => self.stack.push(id),
                    _ => {}
                }
            }
        }
    }

    pub fn body(&self, id: GlobalId) -> Option<&'a Function> {
        Some(self.bodies.get(&id)?.0)
    }

    pub fn blocks(&self, id: GlobalId) -> Option<(&Function, &BlockNumbers)> {
        self.bodies.get(&id).map(|(body, numbers)| (*body, numbers.get_or_init(|| LocalNumbers::new(body).blocks)))
    }

    #[inline]
    pub fn is_removed(&self, id: GlobalId) -> bool {
        self.removed.at(id) == Some(&true)
    }

    pub fn group(&self, set: AttrSetId) -> Option<u32> {
        self.group_numbers.get(&set).copied()
    }

    pub fn node(&self, id: MdId) -> Option<u32> {
        *self.node_numbers.get(id.index())?
    }

    pub fn location(&self, location: DebugLoc) -> Option<u32> {
        self.location_numbers.get(&location).copied()
    }

    pub fn unnamed_struct(&self, ty: Type) -> Option<u32> {
        let unnamed = || self.module.types.named_structs().filter(|(_, named)| named.name.is_empty());
        self.structs.get_or_init(|| unnamed().map(|(ty, _)| ty).zip(0..).collect()).get(&ty).copied()
    }

    pub fn unnamed_global(&self, id: GlobalId) -> Option<u32> {
        let is_unnamed = |&id: &GlobalId| self.module.global(id).name.is_empty();
        let number = || globals_in_text_order(self.module).into_iter().filter(is_unnamed).zip(0..).collect();
        self.globals.get_or_init(number).get(&id).copied()
    }
}

/// Whether a node is written where it is used, and so needs no number.
pub(super) fn is_inline(node: &Node) -> bool {
    matches!(node.kind, NodeKind::Expression | NodeKind::ArgList)
}

/// Variables, aliases, ifuncs, then functions.
pub(super) fn globals_in_text_order(module: &Module) -> Vec<GlobalId> {
    let mut globals: Vec<_> = module.globals().collect();
    globals.sort_by_key(|&id| match module.global(id).kind {
        GlobalKind::Variable(_) => 0,
        GlobalKind::Alias(_) => 1,
        GlobalKind::IFunc(_) => 2,
        GlobalKind::Function(_) => 3,
    });
    globals
}
