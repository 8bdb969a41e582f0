//! The block of one function: its constants, instructions, names, attachments and debug records.
//!
//! An operand that is defined later gets a placeholder, and its instruction is noted. Those instructions alone are
//! revisited at the end.

use ir::metadata::{DebugAssign, DebugOperand, DebugRecordKind};
use ir::verify::Census;
use ir::{BlockId, Bundle, Constant, DebugLoc, DebugRecord, Function, GlobalId, Id, InstId, Module, Value};

use super::codes::function::*;
use super::codes::{block, symbol, version};
use super::instruction::common::{self, Locations};
use super::metadata::{Index, Resolver};
use super::record::{Fields, lookup, missing, text};
use super::stream::{Entry, Header};
use super::typed_pointers::Origin;
use super::values::{Operand, Scope, ValueTable};
use super::{Bodies, Fault, Result, constants};
use crate::Detail;

/// About the least that a body's instructions take on average.
const BYTES_PER_INSTRUCTION: usize = 4;

/// Buffers that one thread reuses from body to body.
#[derive(Default)]
pub struct Scratch {
    fields: Vec<u64>,
    /// Metadata is indexed when the first record that names some has been read, so it needs a buffer of its own.
    metadata_fields: Vec<u64>,
    constants: constants::Scratch,
    pub(super) values: ValueTable,
    /// The operands of an instruction that may have many.
    pub(super) operands: Vec<Value>,
    /// The types of a call's arguments, where pointers have types.
    pub(super) origins: Vec<Origin>,
    /// The instructions that hold a placeholder.
    pub(super) unresolved: Vec<InstId>,
    /// Operands that are metadata: the instruction, which operand, and the metadata's number.
    pub(super) metadata_operands: Vec<(InstId, usize, u64)>,
    /// The bundles of the call that comes next. An operand is a value, or else the number of a piece of metadata.
    pub(super) bundles: Vec<Bundle>,
    pub(super) bundle_operands: Vec<std::result::Result<Value, u64>>,
    /// For each instruction that an upgrade added, how many of the file's own come before it.
    pub(super) added: Vec<usize>,
    /// Debug records, which may name later values: the instruction, the code, and the fields.
    debug_records: Vec<(InstId, u32, [u64; 7])>,
    /// What an old landing pad named.
    pub(super) personality: Option<Value>,
}

pub struct Body<'b, 'a> {
    pub bodies: &'b Bodies<'a>,
    pub module: &'b Module,
    pub scratch: &'b mut Scratch,
    pub function: &'b mut Function,
    pub keeps_debug_info: bool,
    /// Whether operands are given by their distance, as they are from LLVM 3.3 on.
    pub counts_back: bool,
    /// The index of the block that instructions go in.
    pub current: usize,
    detail: Detail,
    metadata: Index<'a>,
    /// The function's metadata, until something needs it.
    unread_metadata: Option<Header>,
    debug_loc: Option<DebugLoc>,
}

pub fn read(
    bodies: &Bodies,
    module: &Module,
    id: GlobalId,
    detail: Detail,
    scratch: &mut Scratch,
    function: &mut Function,
    census: &mut Census,
) -> Result<()> {
    let (header, signature) = bodies.block_of(id)?;
    let signature = module.types.as_function(bodies.types.get(signature)?).zip(bodies.types.parts(signature).get(1..));
    let (signature, param_ids) = signature.ok_or_else(|| missing("a function type"))?;
    function.make_room(header.bytes() / BYTES_PER_INSTRUCTION);
    function.reset(id, &signature.params);
    census.start(module, function);
    scratch.clear();
    for (param, &ty) in function.params().zip(param_ids) {
        scratch.values.operands.push(Operand { value: param.into(), ty: function[param].ty, origin: Origin::of(ty) });
    }
    let mut fields = std::mem::take(&mut scratch.fields);
    let mut body = Body {
        bodies,
        module,
        scratch,
        function,
        keeps_debug_info: bodies.keeps_debug_info(detail),
        counts_back: bodies.version >= version::RELATIVE_OPERANDS,
        current: 0,
        detail,
        metadata: Index::default(),
        unread_metadata: None,
        debug_loc: None,
    };
    body.read_entries(census, header, &mut fields)?;
    body.finish()?;
    scratch.fields = fields;
    Ok(())
}

impl Scratch {
    fn clear(&mut self) {
        self.values.operands.clear();
        self.values.extents.clear();
        self.constants.block_addresses.clear();
        self.unresolved.clear();
        self.metadata_operands.clear();
        self.bundles.clear();
        self.bundle_operands.clear();
        self.added.clear();
        self.debug_records.clear();
        self.personality = None;
    }
}

impl<'a> Body<'_, 'a> {
    #[inline(always)]
    pub fn scope(&self) -> Scope<'_> {
        Scope { outer: &self.bodies.values, inner: &self.scratch.values }
    }

    fn read_entries(&mut self, census: &mut Census, header: Header, fields: &mut Vec<u64>) -> Result<()> {
        let mut block = self.bodies.stream.enter(header);
        let (bodies, module) = (self.bodies, self.module);
        let is_recent = self.counts_back && !bodies.predates_llvm_5() && !bodies.types.has_typed_pointers;
        loop {
            if is_recent && self.scratch.bundles.is_empty() {
                let (function, values) = (&mut *self.function, &mut self.scratch.values.operands);
                census.catch_up(module, function);
                // It decodes nothing, and so needs none of the function's values.
                let known = || {
                    Resolver::new(bodies, module, self.detail, Scope::of_module(&bodies.values), Some(&self.metadata))
                };
                let locations = Locations::new(self.keeps_debug_info.then(known), &mut self.debug_loc);
                self.current =
                    common::read(&mut block, (bodies, module), function, values, census, locations, self.current);
            }
            match block.next(fields)? {
                Entry::Record(code) => {
                    if !self.instruction(code, Fields(fields))? {
                        self.other_record(code, Fields(fields), header)?;
                    }
                }
                Entry::Block(header) => self.read_block(header, fields)?,
                Entry::Abbreviation => {}
                Entry::End => return Ok(()),
            }
        }
    }

    #[inline(never)]
    fn other_record(&mut self, code: u32, mut fields: Fields, header: Header) -> Result<()> {
        match code {
            DECLARE_BLOCKS => {
                // Each block has a terminator, which takes at least two bits.
                let count = fields.next()?;
                if !self.function.block_order.is_empty() || count > header.bytes() as u64 * 4 {
                    return Err(Fault::damaged("a function miscounts its blocks"));
                }
                for _ in 0..count {
                    self.function.append_block();
                }
            }
            BUNDLE => {
                let tag = lookup(&self.bodies.bundle_tags, fields.next()?, "an operand bundle")?.clone().into();
                let len = self.bundle_operands(fields)?;
                self.scratch.bundles.push(Bundle { tag, len });
            }
            BLOCK_ADDRESS_USERS => {}
            SAME_DEBUG_LOC | DEBUG_LOC | DEBUG_VALUE..=DEBUG_DECLARE_VALUE if !self.keeps_debug_info => {}
            SAME_DEBUG_LOC | DEBUG_LOC => {
                if code == DEBUG_LOC {
                    self.debug_loc = self.read_debug_loc(fields)?;
                }
                let inst = self.last_inst()?;
                self.function.notes.set_debug_loc(inst, self.debug_loc);
            }
            DEBUG_VALUE..=DEBUG_DECLARE_VALUE => {
                let mut kept: [u64; 7] = std::array::from_fn(|_| fields.optional().unwrap_or(u64::MAX));
                if code == SIMPLE_DEBUG_VALUE {
                    let [_location, _variable, _expression, operand, ..] = &mut kept;
                    *operand = self.number(*operand);
                }
                self.scratch.debug_records.push((self.last_inst()?, code, kept));
            }
            _ => return Err(Fault::unknown("instruction", code)),
        }
        Ok(())
    }

    fn last_inst(&self) -> Result<InstId> {
        let count = self.function.inst_capacity();
        if count > self.function.params().len() { Ok(InstId::new(count - 1)) } else { Err(missing("an instruction")) }
    }

    fn read_debug_loc(&mut self, mut fields: Fields) -> Result<Option<DebugLoc>> {
        let [line, column, scope, inlined_at] = fields.array()?;
        let Some(scope) = scope.checked_sub(1) else { return Ok(None) };
        let resolver = self.resolver()?;
        Ok(Some(DebugLoc {
            line: line as u32,
            column: column.try_into().unwrap_or(0),
            scope: resolver.node(scope)?,
            inlined_at: inlined_at.checked_sub(1).map(|number| resolver.node(number)).transpose()?,
            is_implicit: fields.or_zero() != 0,
            atom_group: fields
                .or_zero()
                .try_into()
                .map_err(|_| Fault::new("an atom group is past the limit of 2^32"))?,
            atom_rank: fields.or_zero() as u8,
        }))
    }

    fn read_block(&mut self, header: Header, fields: &mut Vec<u64>) -> Result<()> {
        match header.id {
            block::CONSTANTS => {
                let Scratch { values: inner, constants: scratch, .. } = self.scratch;
                let Bodies { types, values: outer, stream, .. } = self.bodies;
                constants::Reader { module: self.module, types, outer, inner, scratch }
                    .read(stream.enter(header), fields)
            }
            block::METADATA => {
                self.index_metadata()?;
                self.unread_metadata = Some(header);
                Ok(())
            }
            block::SYMBOLS if self.detail.names => self.read_names(header, fields),
            block::ATTACHMENTS
                if self.detail.metadata.hints || self.keeps_debug_info || self.needs_attachments(header, fields)? =>
            {
                self.read_attachments(header, fields)
            }
            _ => Ok(()),
        }
    }

    fn index_metadata(&mut self) -> Result<()> {
        let Some(header) = self.unread_metadata.take() else { return Ok(()) };
        if self.keeps_debug_info {
            self.metadata.expect_use(header.bytes());
        }
        self.metadata.add_block(self.bodies.stream.enter(header), &mut self.scratch.metadata_fields, &mut Vec::new())
    }

    fn resolver(&mut self) -> Result<Resolver<'_, 'a>> {
        self.index_metadata()?;
        Ok(Resolver::new(self.bodies, self.module, self.detail, self.scope(), Some(&self.metadata)))
    }

    fn read_names(&mut self, header: Header, fields: &mut Vec<u64>) -> Result<()> {
        let mut block = self.bodies.stream.enter(header);
        while let Some(code) = block.next_record(fields)? {
            let mut fields = Fields(fields);
            let (number, name) = (fields.next()?, text(fields.0));
            if code == symbol::BLOCK {
                let block = self.block(number)?;
                self.function.notes.set_block_name(block, &name);
            } else if let Some(inst) = self.scope().get(number)?.value.as_local() {
                self.function.notes.set_name(inst, &name);
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn block(&self, number: u64) -> Result<BlockId> {
        lookup(&self.function.block_order, number, "a block").copied()
    }

    /// Whether an attachment may change the code even at `-O0`: the function's own, which come first, or a coroutine's.
    fn needs_attachments(&self, header: Header, fields: &mut Vec<u64>) -> Result<bool> {
        // An instruction's record has its number and then pairs, and the function's has only pairs.
        let stream = &self.bodies.stream;
        let may_have_own = stream.first_field_count(header).is_none_or(|count| count.is_multiple_of(2));
        let has_own =
            may_have_own && stream.enter(header).next_record(fields)?.is_some() && fields.len().is_multiple_of(2);
        let is_kept = |kind| self.bodies.metadata_kinds.get(kind).is_some_and(|&kind| self.detail.metadata.has(kind));
        Ok((has_own && fields.iter().step_by(2).any(is_kept))
            || self.module.attrs.is_used(ir::AttrKind::PresplitCoroutine))
    }

    fn read_attachments(&mut self, header: Header, fields: &mut Vec<u64>) -> Result<()> {
        self.index_metadata()?;
        let values = Scope { outer: &self.bodies.values, inner: &self.scratch.values };
        let resolver = Resolver::new(self.bodies, self.module, self.detail, values, Some(&self.metadata));
        let (first, end) = (self.function.params().len(), self.function.inst_capacity());
        let notes = &mut self.function.notes;
        let mut block = self.bodies.stream.enter(header);
        while block.next_record(fields)?.is_some() {
            if fields.len().is_multiple_of(2) {
                resolver.attachments(fields, |kind, node| notes.function_attachments.push((kind, node)))?;
                continue;
            }
            let ordinal = fields[0] as usize;
            let index = ordinal.saturating_add(first + self.scratch.added.partition_point(|&before| before < ordinal));
            if index >= end {
                return Err(missing("an instruction"));
            }
            resolver.attachments(&fields[1..], |kind, node| notes.attach(InstId::new(index), kind, node))?;
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        if self.current == 0 || self.current != self.function.block_order.len() || !self.scratch.bundles.is_empty() {
            return Err(Fault::damaged("a function ends before its last terminator"));
        }
        let values = Scope { outer: &self.bodies.values, inner: &self.scratch.values };
        for &inst in &self.scratch.unresolved {
            self.function.operands_mut(inst).iter_mut().try_for_each(|operand| values.resolve(operand))?;
        }
        for index in 0..self.scratch.metadata_operands.len() {
            let (inst, position, number) = self.scratch.metadata_operands[index];
            let id = self.resolver()?.get(number)?;
            self.function.operands_mut(inst)[position] = self.module.intern(Constant::Metadata(id));
        }
        self.function.notes.debug_records.reserve(self.scratch.debug_records.len());
        for index in 0..self.scratch.debug_records.len() {
            let (inst, code, fields) = self.scratch.debug_records[index];
            let record = self.debug_record(code, fields)?;
            self.function.notes.debug_records.entry(inst).or_default().push(record);
        }
        self.bodies.check_block_addresses(&self.scratch.constants.block_addresses)
    }

    fn debug_record(&mut self, code: u32, fields: [u64; 7]) -> Result<DebugRecord> {
        let [location, variable, expression, operand, id, address_expression, address] = fields;
        let simple = if code == SIMPLE_DEBUG_VALUE { Some(self.scope().get(operand)?) } else { None };
        let table = &self.module.metadata;
        let resolver = self.resolver()?;
        let place = |number| {
            let operand = DebugOperand::from_metadata(table, resolver.get(number)?);
            operand.ok_or_else(|| Fault::damaged("a debug record locates its variable by something that is no value"))
        };
        let kind = match code {
            DEBUG_DECLARE => DebugRecordKind::Declare,
            DEBUG_DECLARE_VALUE => DebugRecordKind::DeclareValue,
            DEBUG_ASSIGN => DebugRecordKind::Assign,
            DEBUG_LABEL => DebugRecordKind::Label,
            _ => DebugRecordKind::Value,
        };
        let (variable, location) = (resolver.node(variable)?, resolver.node(location)?);
        let mut record =
            DebugRecord { kind, operand: DebugOperand::Empty, variable, expression: None, assign: None, location };
        if code != DEBUG_LABEL {
            record.expression = Some(resolver.node(expression)?);
            record.operand = simple.map_or_else(|| place(operand), |simple| Ok(DebugOperand::Value(simple.value)))?;
        }
        if code == DEBUG_ASSIGN {
            let (id, address_expression) = (resolver.node(id)?, resolver.node(address_expression)?);
            record.assign = Some(Box::new(DebugAssign { id, address: place(address)?, address_expression }));
        }
        Ok(record)
    }
}
