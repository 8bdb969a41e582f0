//! Writes a module as the bitcode of LLVM 22. This crate is a private part of coldcast and has no stable interface.
//!
//! Values and metadata are numbered first, because a body counts on from the module's last. Everything else gets its number
//! when a record first mentions it, and its table is written last, though it stands first in the file. No number follows
//! the order of an id, so the bytes do not depend on the threads that read the module.
//!
//! The format's numbers are the reader's, in [`read::codes`]. Linear in the module.

mod abbreviations;
mod attributes;
mod body;
mod constants;
mod globals;
mod instruction;
mod metadata;
mod node;
mod stream;
mod table;
mod types;

use ir::attribute::AttrSlot;
use ir::{AttrListId, AttrSetId, BlockId, Function, GlobalId, IdVec, MdId, MdKind, Module, SyncScope, Type, Value};
use read::codes::{self, block, identification, version};

use self::stream::{Block, characters};
use self::table::Table;

/// What becomes of a data layout that the module did not state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ImpliedLayout {
    LeftOut,
    /// The optimiser has relied on it.
    Written,
}

/// The bitcode of a verified module. `bodies` has the body of every defined function, in any order.
pub fn bitcode(module: &Module, bodies: &[Function], implied_layout: ImpliedLayout) -> Vec<u8> {
    let mut writer = Writer::new(module, bodies);
    let module_block = writer.module(implied_layout);

    let mut producer = Block::new(block::IDENTIFICATION);
    let name = concat!("coldcast ", env!("CARGO_PKG_VERSION"));
    producer.record(identification::PRODUCER, &Vec::from_iter(characters(name.as_bytes())));
    producer.record(identification::EPOCH, &[0]);

    let mut strings = Block::new(block::STRINGS);
    strings.blob(codes::strings::BLOB, &[], &writer.strings);
    stream::file([producer, module_block, strings])
}

struct Writer<'a> {
    module: &'a Module,
    bodies: IdVec<GlobalId, Option<Body<'a>>>,
    /// The globals, the module's constants, and then those of the body that is being written.
    values: Table<Value>,
    /// The module's, and then those of the body that is being written.
    metadata: Table<MdId>,
    types: Table<Type>,
    attribute_lists: Table<AttrListId>,
    attribute_groups: Table<(AttrSlot, AttrSetId)>,
    metadata_kinds: Table<MdKind>,
    bundle_tags: Table<&'a [u8]>,
    sync_scopes: Table<SyncScope>,
    /// The names of globals and comdats, end to end.
    strings: Vec<u8>,
}

#[derive(Clone)]
struct Body<'a> {
    function: &'a Function,
    /// Where each block stands, which a `blockaddress` anywhere may ask.
    block_numbers: IdVec<BlockId, u64>,
}

impl<'a> Writer<'a> {
    fn new(module: &'a Module, functions: &'a [Function]) -> Self {
        let mut bodies = IdVec::default();
        bodies.reset(module.global_capacity(), None);
        for function in functions.iter().filter(|function| module.global(function.id).has_body()) {
            let mut block_numbers = IdVec::default();
            block_numbers.reset(function.block_capacity(), 0);
            for (&block, number) in function.block_order.iter().zip(0..) {
                block_numbers[block] = number;
            }
            bodies[function.id] = Some(Body { function, block_numbers });
        }
        Self {
            module,
            bodies,
            values: Table::default(),
            metadata: Table::default(),
            types: Table::default(),
            attribute_lists: Table::default(),
            attribute_groups: Table::default(),
            metadata_kinds: Table::default(),
            bundle_tags: Table::default(),
            sync_scopes: Table::from_iter([SyncScope::SINGLE_THREAD, SyncScope::SYSTEM]),
            strings: Vec::new(),
        }
    }

    fn module(&mut self, implied_layout: ImpliedLayout) -> Block {
        let module = self.module;
        let globals = Vec::from_iter(module.globals());
        let functions = Vec::from_iter(globals.iter().filter_map(|&id| Some(self.bodies[id].as_ref()?.function)));
        self.values = globals.iter().map(|&id| id.into()).collect();
        self.number_metadata(&globals, &functions);
        let in_metadata = self.metadata.items().iter().filter_map(|&id| module.metadata.value(id));
        let in_globals = globals.iter().flat_map(|&id| module.global(id).kind.operands());
        let constants = self.constants(in_globals.chain(in_metadata).collect());

        let records = self.global_records(&globals, implied_layout);
        let metadata = self.module_metadata(&globals);
        let bodies = Vec::from_iter(functions.iter().map(|function| self.body(function)));
        let (groups, lists) = self.attribute_tables();

        let mut out = Block::new(block::MODULE);
        out.record(codes::module::VERSION, &[version::STRING_TABLE]);
        for table in [abbreviations::info(), self.type_table(), groups, lists] {
            out.nest(table);
        }
        for (code, fields) in records {
            out.record(code, &fields);
        }
        let scopes = self.sync_scopes.items().iter().map(|&scope| module.sync_scope_name(scope));
        let scopes = names(block::SYNC_SCOPES, scopes);
        let tags = names(block::BUNDLE_TAGS, self.bundle_tags.items().iter().copied());
        for part in [constants, self.kind_table(), metadata, tags, scopes].into_iter().chain(bodies) {
            out.nest(part);
        }
        out
    }
}

fn names<'n>(id: u32, names: impl Iterator<Item = &'n [u8]>) -> Block {
    let mut out = Block::new(id);
    for name in names {
        out.record(codes::LISTED_NAME, &Vec::from_iter(characters(name)));
    }
    out
}
