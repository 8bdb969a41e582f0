//! A unit's tree of entries, and its encoding.
//!
//! Entries and attributes are added in any order, to two arenas. One walk then writes them, with an abbreviation for
//! each shape that it meets.

use emit::Section;
use emit::leb128::{push_signed, push_unsigned};
use gimli::{DwAt, DwForm, DwTag, DwUt, constants as dw};
use ir::IdVec;
use rustc_hash::FxHashMap;

use crate::expression::Expression;
use crate::sections::{Address, Offset, Part, Sections, set_length};

/// About how many attributes an entry has, and how many bytes each takes.
const ATTRIBUTES_PER_ENTRY: usize = 5;
const BYTES_PER_ATTRIBUTE: usize = 4;

ir::id! {
    pub struct EntryId;
}

ir::id! {
    struct AttributeId;
}

ir::id! {
    pub struct AddressId;
}

#[derive(Clone, Copy)]
pub enum Value {
    Flag,
    Byte(u8),
    Unsigned(u64),
    Signed(i64),
    Entry(EntryId),
    /// Text, and then at least one zero byte.
    ShortString([u8; 8]),
    String(Offset),
    /// A list, or a line table.
    Table(Offset),
    /// The same, by an offset that needs no relocation.
    FixedTable(u32),
    /// In split debug info: a string, an address or a list by its number, and what ties the unit to its skeleton.
    Numbered(DwForm, u32),
    Identity(u64),
    /// `None` is zero.
    Address(Option<AddressId>),
    /// A stretch of [`Tree::expressions`].
    Expression(u32, u32),
}

impl Value {
    fn form(self, version: u16) -> DwForm {
        match self {
            Self::Flag if version < 4 => dw::DW_FORM_flag,
            Self::Table(_) | Self::FixedTable(_) if version < 4 => dw::DW_FORM_data4,
            Self::Expression(..) if version < 4 => dw::DW_FORM_block,
            Self::Flag => dw::DW_FORM_flag_present,
            Self::Byte(_) => dw::DW_FORM_data1,
            Self::Unsigned(_) => dw::DW_FORM_udata,
            Self::Signed(_) => dw::DW_FORM_sdata,
            Self::Entry(_) => dw::DW_FORM_ref4,
            Self::ShortString(_) => dw::DW_FORM_string,
            Self::String(_) => dw::DW_FORM_strp,
            Self::Table(_) | Self::FixedTable(_) => dw::DW_FORM_sec_offset,
            Self::Numbered(form, _) => form,
            Self::Identity(_) => dw::DW_FORM_data8,
            Self::Address(_) => dw::DW_FORM_addr,
            Self::Expression(..) => dw::DW_FORM_exprloc,
        }
    }
}

/// What a unit starts with. Before version 5, its kind and its identity are not there.
pub struct Header {
    pub version: u16,
    pub word: u8,
    pub kind: DwUt,
    /// `None` if they have a section to themselves, and need no relocation.
    pub abbreviations: Option<Offset>,
    pub identity: Option<u64>,
}

struct Attribute {
    name: DwAt,
    value: Value,
    earlier: Option<AttributeId>,
}

struct Entry {
    tag: DwTag,
    last_attribute: Option<AttributeId>,
    /// The first and the last.
    children: Option<(EntryId, EntryId)>,
    sibling: Option<EntryId>,
}

pub struct Tree {
    pub root: EntryId,
    entries: IdVec<EntryId, Entry>,
    attributes: IdVec<AttributeId, Attribute>,
    addresses: IdVec<AddressId, Address>,
    expressions: Vec<u8>,
    /// Where in `expressions` an address is left out, in order.
    holes: Vec<(u32, Address)>,
}

impl Tree {
    /// A tree with room for about so many entries.
    pub fn with_room(room: usize) -> Self {
        let (mut entries, mut attributes) = (IdVec::default(), IdVec::default());
        entries.reserve(room);
        attributes.reserve(room * ATTRIBUTES_PER_ENTRY);
        let root =
            entries.add(Entry { tag: dw::DW_TAG_compile_unit, last_attribute: None, children: None, sibling: None });
        let (addresses, expressions, holes) = Default::default();
        Self { root, entries, attributes, addresses, expressions, holes }
    }

    pub fn add(&mut self, parent: EntryId, tag: DwTag) -> EntryId {
        let entry = self.entries.add(Entry { tag, last_attribute: None, children: None, sibling: None });
        match &mut self.entries[parent].children {
            Some((_, last)) => {
                let previous = std::mem::replace(last, entry);
                self.entries[previous].sibling = Some(entry);
            }
            none => *none = Some((entry, entry)),
        }
        entry
    }

    pub fn tag(&self, entry: EntryId) -> DwTag {
        self.entries[entry].tag
    }

    pub fn set_tag(&mut self, entry: EntryId, tag: DwTag) {
        self.entries[entry].tag = tag;
    }

    /// If an attribute is set twice, the later value counts.
    #[inline]
    pub fn set(&mut self, entry: EntryId, name: DwAt, value: Value) {
        let last = &mut self.entries[entry].last_attribute;
        *last = Some(self.attributes.add(Attribute { name, value, earlier: *last }));
    }

    pub fn has(&self, entry: EntryId, name: DwAt) -> bool {
        let attribute = |id: Option<AttributeId>| id.map(|id| &self.attributes[id]);
        std::iter::successors(attribute(self.entries[entry].last_attribute), move |last| attribute(last.earlier))
            .any(|attribute| attribute.name == name)
    }

    pub fn set_address(&mut self, entry: EntryId, name: DwAt, address: Address) {
        let address = self.addresses.add(address);
        self.set(entry, name, Value::Address(Some(address)));
    }

    /// Each of the `holes` is an address, and the number of the expression's bytes that come before it.
    pub fn set_expression(&mut self, entry: EntryId, name: DwAt, expression: &Expression, holes: &[(usize, Address)]) {
        let start = self.expressions.len();
        self.expressions.extend_from_slice(expression.bytes());
        self.holes.extend(holes.iter().map(|&(offset, address)| ((start + offset) as u32, address)));
        self.set(entry, name, Value::Expression(start as u32, self.expressions.len() as u32));
    }

    pub fn write(&self, sections: &mut Sections, kind: DwUt, identity: Option<u64>) {
        let abbreviations = Some(sections.end_of(Part::Abbreviations).1);
        let header = Header { version: sections.version, word: sections.word, kind, abbreviations, identity };
        let table = self.encode(header, sections.end_of(Part::Info).0);
        sections.end_of(Part::Abbreviations).0.append(&table, 1);
    }

    /// Appends the unit, and gives its table of abbreviations.
    pub fn encode(
        &self,
        Header { version, word, kind, abbreviations, identity }: Header,
        out: &mut Section,
    ) -> Vec<u8> {
        let start = out.reserve(4, 1) as usize;
        out.bytes.extend(version.to_le_bytes());
        if version == 5 {
            out.bytes.extend([kind.0, word]);
        }
        match abbreviations {
            Some(offset) => offset.write(out),
            None => out.bytes.extend([0; 4]),
        }
        if version == 5 {
            out.bytes.extend(identity.into_iter().flat_map(u64::to_le_bytes));
        } else {
            out.bytes.push(word);
        }

        let (mut shapes, mut attributes, mut references) = (Shapes::default(), Vec::new(), Vec::new());
        let mut offsets = IdVec::<EntryId, u32>::default();
        offsets.reset(self.entries.len(), 0);
        references.reserve(self.entries.len());
        out.bytes.reserve(self.attributes.len() * BYTES_PER_ATTRIBUTE);
        out.relocations.reserve(self.entries.len());
        // The entries whose children are being written.
        let (mut open, mut next) = (Vec::new(), Some(self.root));
        loop {
            let Some(id) = next else {
                let Some(parent) = open.pop() else { break };
                out.bytes.push(0);
                next = self.entries[parent].sibling;
                continue;
            };
            let entry = &self.entries[id];
            self.list_attributes(id, &mut attributes);
            offsets[id] = (out.bytes.len() - start) as u32;
            push_unsigned(&mut out.bytes, shapes.code(entry, &attributes, version));
            for attribute in attributes.iter().rev() {
                self.write_value(attribute.value, version, word, out, &mut references);
            }
            next = entry.sibling;
            if let Some((first, _)) = entry.children {
                open.push(id);
                next = Some(first);
            }
        }
        for (field, target) in references {
            out.bytes[field as usize..][..4].copy_from_slice(&offsets[target].to_le_bytes());
        }
        set_length(&mut out.bytes, start);
        shapes.table.push(0);
        shapes.table
    }

    /// Lists the attributes that count, the newest first.
    #[inline]
    fn list_attributes<'t>(&'t self, entry: EntryId, list: &mut Vec<&'t Attribute>) {
        list.clear();
        // A bit for each name, wrapping, spares nearly all searches.
        let (mut names, mut next) = (0u128, self.entries[entry].last_attribute);
        while let Some(attribute) = next.map(|id| &self.attributes[id]) {
            let bit = 1 << (attribute.name.0 % 128);
            if names & bit == 0 || list.iter().all(|newer| newer.name != attribute.name) {
                list.push(attribute);
            }
            (names, next) = (names | bit, attribute.earlier);
        }
    }

    #[inline]
    fn write_value(
        &self,
        value: Value,
        version: u16,
        word: u8,
        out: &mut Section,
        references: &mut Vec<(u32, EntryId)>,
    ) {
        match value {
            Value::Flag => out.bytes.extend((version < 4).then_some(1)),
            Value::Byte(byte) => out.bytes.push(byte),
            Value::Unsigned(number) => push_unsigned(&mut out.bytes, number),
            Value::Signed(number) => push_signed(&mut out.bytes, number),
            Value::Entry(target) => {
                references.push((out.bytes.len() as u32, target));
                out.bytes.extend([0; 4]);
            }
            Value::ShortString(text) => {
                let padding = u64::from_le_bytes(text).leading_zeros() as usize / 8 - 1;
                out.bytes.extend(text);
                out.bytes.truncate(out.bytes.len() - padding);
            }
            Value::String(offset) | Value::Table(offset) => offset.write(out),
            Value::FixedTable(offset) => out.bytes.extend(offset.to_le_bytes()),
            Value::Numbered(_, number) => push_unsigned(&mut out.bytes, number.into()),
            Value::Identity(identity) => out.bytes.extend(identity.to_le_bytes()),
            Value::Address(Some(address)) => self.addresses[address].write(word, out),
            Value::Address(None) => _ = out.reserve(word.into(), 1),
            Value::Expression(mut start, end) => {
                // An address follows its operation, so none is at the start.
                let is_past_all = self.holes.last().is_none_or(|hole| hole.0 <= start);
                let holes =
                    if is_past_all { &[] } else { &self.holes[self.holes.partition_point(|hole| hole.0 <= start)..] };
                let holes = &holes[..holes.partition_point(|hole| hole.0 <= end)];
                push_unsigned(&mut out.bytes, u64::from(end - start) + holes.len() as u64 * u64::from(word));
                for &(hole, address) in holes {
                    out.bytes.extend_from_slice(&self.expressions[start as usize..hole as usize]);
                    address.write(word, out);
                    start = hole;
                }
                out.bytes.extend_from_slice(&self.expressions[start as usize..end as usize]);
            }
        }
    }
}

/// The table of abbreviations.
#[derive(Default)]
struct Shapes {
    table: Vec<u8>,
    /// By an entry's tag and whether it has children, and then each attribute's name and form.
    codes: FxHashMap<Box<[u32]>, u64>,
    shape: Vec<u32>,
}

impl Shapes {
    /// The attributes are listed from the last to the first.
    #[inline]
    fn code(&mut self, entry: &Entry, attributes: &[&Attribute], version: u16) -> u64 {
        let pair = |first: u16, second: u16| u32::from(first) << 16 | u32::from(second);
        self.shape.clear();
        self.shape.push(pair(entry.tag.0, entry.children.is_some().into()));
        self.shape.extend(attributes.iter().rev().map(|it| pair(it.name.0, it.value.form(version).0)));
        if let Some(&code) = self.codes.get(&self.shape[..]) {
            return code;
        }
        let code = self.codes.len() as u64 + 1;
        self.codes.insert(self.shape[..].into(), code);
        let numbers = self.shape.iter().flat_map(|&pair| [pair >> 16, pair & 0xffff]).map(u64::from);
        for number in [code].into_iter().chain(numbers).chain([0, 0]) {
            push_unsigned(&mut self.table, number);
        }
        code
    }
}
