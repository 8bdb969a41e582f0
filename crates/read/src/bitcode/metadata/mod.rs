//! Metadata, decoded on demand.
//!
//! A block is first only indexed: LLVM writes a table of where its records are, and without one they are skimmed. A
//! node is decoded, with all that it refers to, when something first asks for it. Debug info, which is most of a large
//! file, therefore costs a few nanoseconds a node unless it is wanted.

mod node;

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use ir::intern::lock;
use ir::metadata::Md;
use ir::{MdId, MdKind, Module};
use smallvec::SmallVec;

use super::codes::metadata::*;
use super::record::{Fields, lookup, missing, text};
use super::stream::{Bits, Block, Entry};
use super::values::Scope;
use super::{Bodies, Fault, Result};
use crate::Detail;

/// A record of a metadata block that is not itself metadata.
pub enum Mention {
    Kind(u64, Vec<u8>),
    Named(Vec<u8>, Vec<u64>),
    /// The number of a global, then pairs of a kind and a node.
    Attachments(u64, Vec<u64>),
}

/// Where a piece of metadata is in the input.
#[derive(Clone, Copy)]
enum Location<'a> {
    String(&'a [u8]),
    Record {
        position: usize,
    },
    /// A record that has been read, with its part of [`Index::saved`].
    Saved {
        code: u32,
        start: u32,
        end: u32,
    },
}

/// What is known of an entry of the [`Index`]: nothing, or its id. The id is in doubt until all that it refers to is decoded.
#[derive(Default)]
struct Slot(AtomicU32);

impl Slot {
    const IN_DOUBT: u32 = 1 << 31;

    fn settled(&self) -> Option<MdId> {
        let bits = self.0.load(Ordering::Acquire);
        (1..Self::IN_DOUBT).contains(&bits).then(|| MdId::from_index(bits as usize - 1))
    }

    fn even_in_doubt(&self) -> Option<MdId> {
        let bits = self.0.load(Ordering::Relaxed) & !Self::IN_DOUBT;
        bits.checked_sub(1).map(|index| MdId::from_index(index as usize))
    }

    fn set(&self, id: Option<MdId>, doubt: u32) {
        self.0.store(id.map_or(0, |id| (id.index() as u32 + 1) | doubt), Ordering::Release);
    }
}

/// The metadata of the module, or of one function, by number.
#[derive(Default)]
pub struct Index<'a> {
    /// In the order of their places in the input.
    blocks: Vec<Block<'a>>,
    locations: Vec<Location<'a>>,
    slots: Vec<Slot>,
    /// The fields of the records that have been skimmed, if they are likely to be wanted.
    saved: Option<Vec<u64>>,
    /// Held while decoding, so that no thread sees a node whose operands are not yet defined. It has a buffer for records.
    decoding: Mutex<Vec<u64>>,
}

/// About the fewest bytes that a function's block has for each field, and for each piece of metadata.
const BYTES_PER_FIELD: usize = 1;
const BYTES_PER_ENTRY: usize = 12;
/// The fields of a larger block are not saved, as they would take several times its size.
const MOST_SAVED_BYTES: usize = 1 << 22;

impl<'a> Index<'a> {
    /// Prepares for a block of so many bytes, all of which is going to be decoded.
    pub fn expect_use(&mut self, bytes: usize) {
        if self.blocks.is_empty() && bytes <= MOST_SAVED_BYTES {
            self.saved = Some(Vec::with_capacity(bytes / BYTES_PER_FIELD));
            self.locations.reserve(bytes / BYTES_PER_ENTRY);
        }
    }

    pub fn add_block(
        &mut self,
        mut block: Block<'a>,
        fields: &mut Vec<u64>,
        mentions: &mut Vec<Mention>,
    ) -> Result<()> {
        let (mut name, mut table_base) = (Vec::new(), 0);
        loop {
            let position = block.position();
            let code = match block.next(fields)? {
                Entry::Record(code) => code,
                Entry::End => break,
                _ => continue,
            };
            let mut rest = Fields(fields);
            match code {
                STRINGS => self.add_strings(rest.array()?, block.blob(fields)?)?,
                TABLE_OFFSET => {
                    let [low, high] = rest.array()?;
                    table_base = block.position();
                    block.skip(high << 32 | low)?;
                }
                TABLE => self.locations.extend(fields.iter().map(|&step| {
                    table_base = table_base.wrapping_add(step as usize);
                    Location::Record { position: table_base }
                })),
                NAME => name = text(fields),
                NAMED => mentions.push(Mention::Named(std::mem::take(&mut name), fields.clone())),
                KIND => mentions.push(Mention::Kind(rest.next()?, text(rest.0))),
                GLOBAL_ATTACHMENTS => mentions.push(Mention::Attachments(rest.next()?, rest.0.to_vec())),
                _ => self.locations.push(match &mut self.saved {
                    Some(saved) if saved.len() + fields.len() <= MOST_SAVED_BYTES => {
                        saved.extend_from_slice(fields);
                        Location::Saved { code, start: (saved.len() - fields.len()) as u32, end: saved.len() as u32 }
                    }
                    _ => Location::Record { position },
                }),
            }
        }
        self.blocks.push(block);
        self.slots.resize_with(self.locations.len(), Slot::default);
        Ok(())
    }

    /// The blob holds every length, and then every string.
    fn add_strings(&mut self, [count, offset]: [u64; 2], blob: &'a [u8]) -> Result<()> {
        let bad = || Fault::damaged("the strings of metadata do not fit their record");
        let (lengths, mut characters) = blob.split_at_checked(offset as usize).ok_or_else(bad)?;
        if count > offset * 8 / 6 {
            return Err(bad());
        }
        let mut lengths = Bits::new(lengths);
        for _ in 0..count {
            self.locations.push(Location::String(characters.split_off(..lengths.vbr(6) as usize).ok_or_else(bad)?));
        }
        Ok(())
    }

    /// The code of what is at a location, without decoding it.
    #[inline]
    fn code(&self, location: Location) -> Result<u32> {
        match location {
            Location::String(_) => Ok(STRINGS),
            Location::Record { position } => self.block_at(position)?.code_at(position),
            Location::Saved { code, .. } => Ok(code),
        }
    }

    /// The code and the fields of a record, which may be read into `buffer`.
    #[inline]
    fn record<'f>(&'f self, location: Location, buffer: &'f mut Vec<u64>) -> Result<(u32, &'f [u64])> {
        match (location, &self.saved) {
            (Location::Record { position }, _) => Ok((self.block_at(position)?.record_at(position, buffer)?, buffer)),
            (Location::Saved { code, start, end }, Some(saved)) => Ok((code, &saved[start as usize..end as usize])),
            _ => Err(missing("metadata")),
        }
    }

    #[inline]
    fn block_at(&self, position: usize) -> Result<&Block<'a>> {
        let index = self.blocks.partition_point(|block| block.position() <= position);
        self.blocks.get(index).ok_or_else(|| missing("metadata"))
    }
}

/// Turns numbers into metadata.
#[derive(Clone, Copy)]
pub struct Resolver<'r, 'a> {
    bodies: &'r Bodies<'a>,
    module: &'r Module,
    detail: Detail,
    values: Scope<'r>,
    /// The function's own metadata, which is numbered after the module's.
    local: Option<&'r Index<'a>>,
}

impl<'r, 'a> Resolver<'r, 'a> {
    pub fn new(
        bodies: &'r Bodies<'a>,
        module: &'r Module,
        detail: Detail,
        values: Scope<'r>,
        local: Option<&'r Index<'a>>,
    ) -> Self {
        Self { bodies, module, detail, values, local }
    }

    /// The index that has this number, and the number within it.
    #[inline(always)]
    fn locate(&self, number: u64) -> (&'r Index<'a>, u64) {
        let shared = &self.bodies.metadata;
        match (self.local, number.checked_sub(shared.slots.len() as u64)) {
            (Some(local), Some(number)) => (local, number),
            _ => (shared, number),
        }
    }

    #[inline]
    pub fn get(self, number: u64) -> Result<MdId> {
        let (index, entry) = self.locate(number);
        match lookup(&index.slots, entry, "metadata")?.settled() {
            Some(id) => Ok(id),
            None => self.decode(number),
        }
    }

    /// As [`get`](Self::get), where only a node will do.
    pub fn node(self, number: u64) -> Result<MdId> {
        let id = self.get(number)?;
        self.module.metadata.node(id).map(|_| id).ok_or_else(|| Fault::damaged("metadata is not a node, and must be"))
    }

    /// A node that has been decoded already.
    #[inline(always)]
    pub fn known_node(&self, number: u64) -> Option<MdId> {
        let (index, entry) = self.locate(number);
        let id = index.slots.get(entry as usize)?.settled()?;
        self.module.metadata.node(id).map(|_| id)
    }

    /// Calls `attach` for each pair of a kind and a node that is to be kept.
    pub fn attachments(self, pairs: &[u64], mut attach: impl FnMut(MdKind, MdId)) -> Result<()> {
        for [kind, node] in pairs.as_chunks().0 {
            let kind = *self.bodies.metadata_kinds.get(kind).ok_or_else(|| missing("a kind of metadata"))?;
            if self.detail.metadata.has(kind) && (kind != MdKind::DBG || self.bodies.keeps_debug_info(self.detail)) {
                attach(kind, self.node(*node)?);
            }
        }
        Ok(())
    }

    fn decode(mut self, number: u64) -> Result<MdId> {
        let (index, _) = self.locate(number);
        if std::ptr::eq(index, &self.bodies.metadata) {
            // What the module's metadata means must not depend on which function asks first.
            (self.local, self.values) = (None, Scope::of_module(&self.bodies.values));
        }
        let mut fields = lock(&index.decoding);
        let mut decoder = Decoder { resolver: self, index, found: SmallVec::new() };
        let result = decoder.run(number, &mut fields);
        for &(slot, id, _) in &decoder.found {
            slot.set(result.is_ok().then_some(id), 0);
        }
        result
    }
}

/// Decodes a node and all that it reaches within one index, breadth first.
struct Decoder<'r, 'a> {
    resolver: Resolver<'r, 'a>,
    index: &'r Index<'a>,
    /// Each node that has been given an id, with its number in the index.
    found: SmallVec<[(&'r Slot, MdId, u32); 8]>,
}

impl Decoder<'_, '_> {
    fn run(&mut self, number: u64, fields: &mut Vec<u64>) -> Result<MdId> {
        let root = self.reference(number)?;
        let mut done = 0;
        while let Some(&(_, id, entry)) = self.found.get(done) {
            let (code, record) = self.index.record(self.index.locations[entry as usize], fields)?;
            let node = self.node(code, record)?;
            self.resolver.module.metadata.define(id, Md::Node(node));
            done += 1;
        }
        Ok(root)
    }

    /// The id for a number. A node gets one at once, and is defined later.
    #[inline(always)]
    fn reference(&mut self, number: u64) -> Result<MdId> {
        let (index, entry) = self.resolver.locate(number);
        match index.slots.get(entry as usize).and_then(Slot::settled) {
            Some(id) => Ok(id),
            None => self.new_reference(number),
        }
    }

    #[inline(never)]
    fn new_reference(&mut self, number: u64) -> Result<MdId> {
        let (index, entry) = self.resolver.locate(number);
        if !std::ptr::eq(index, self.index) {
            return self.resolver.get(number);
        }
        let slot = lookup(&index.slots, entry, "metadata")?;
        if let Some(id) = slot.even_in_doubt() {
            return Ok(id);
        }
        let table = &self.resolver.module.metadata;
        let id = match index.locations[entry as usize] {
            Location::String(string) => table.add_string(string),
            location => match self.leaf(location)? {
                Some(leaf) => table.add(leaf),
                None => {
                    let id = table.reserve();
                    slot.set(Some(id), Slot::IN_DOUBT);
                    self.found.push((slot, id, entry as u32));
                    return Ok(id);
                }
            },
        };
        slot.set(Some(id), 0);
        Ok(id)
    }

    /// The string or the value that a record holds, unless it is a node.
    #[inline]
    fn leaf(&self, location: Location) -> Result<Option<Md>> {
        if !matches!(self.index.code(location)?, OLD_STRING | VALUE | OLD_LOCAL) {
            return Ok(None);
        }
        Ok(match self.index.record(location, &mut Vec::new())? {
            (OLD_STRING, fields) => Some(Md::String(text(fields).into())),
            (_, &[ty, number])
                if !matches!(self.resolver.bodies.types.get(ty)?, ir::Type::VOID | ir::Type::METADATA) =>
            {
                Some(Md::Value(self.resolver.values.get(number)?.value))
            }
            _ => None,
        })
    }

    /// The code of the record that a number stands for, without decoding it.
    #[inline]
    fn code(&self, number: u64) -> Result<u32> {
        let (index, entry) = self.resolver.locate(number);
        index.code(*lookup(&index.locations, entry, "metadata")?)
    }

    #[inline]
    fn is_string(&self, number: u64) -> Result<bool> {
        Ok(matches!(self.code(number)?, STRINGS | OLD_STRING))
    }
}
