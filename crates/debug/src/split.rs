//! Split DWARF: the sections that a linker need not see, which therefore have no relocations.
//!
//! Entries there name strings, lists and addresses by number. The addresses, the line table and a *skeleton* of the unit
//! stay in the object. Version 5 is followed, and before that GNU's extension, where ranges stay in the object too.

use std::hash::BuildHasher;
use std::ops::Range;

use emit::leb128::push_unsigned;
use emit::{DebugTable, Section, SectionKind};
use gimli::constants as dw;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::expression::Expression;
use crate::sections::{Address, Offset, Part, Sections, push_string, set_length};
use crate::tree::{Header, Tree, Value};

/// Where a unit's identity is: at the end of the header, or in GNU's form as the first attribute.
const IDENTITY: Range<usize> = 12..20;

pub struct Split<'m> {
    /// What the skeleton calls the file.
    pub name: &'m [u8],
    version: u16,
    word: u8,
    addresses: Vec<Address>,
    address_numbers: FxHashMap<Address, u32>,
    strings: Table,
    ranges: Table,
    locations: Table,
}

/// Items that are found by their numbers.
#[derive(Default)]
struct Table {
    bytes: Vec<u8>,
    starts: Vec<u32>,
}

impl Table {
    /// Gives the number of what is appended next.
    fn start(&mut self) -> u32 {
        self.starts.push(self.bytes.len() as u32);
        self.starts.len() as u32 - 1
    }

    /// The header of lists, where each starts as counted from the header's end, and the lists.
    fn into_lists(self, word: u8) -> Vec<u8> {
        let count = self.starts.len() as u32;
        let mut bytes = vec![0, 0, 0, 0, 5, 0, word, 0];
        bytes.extend(count.to_le_bytes());
        bytes.extend(self.starts.iter().flat_map(|start| (4 * count + start).to_le_bytes()));
        bytes.extend(self.bytes);
        set_length(&mut bytes, 0);
        bytes
    }
}

impl<'m> Split<'m> {
    pub fn new(name: &'m [u8], sections: &Sections) -> Self {
        let (addresses, address_numbers, strings, ranges, locations) = Default::default();
        Self {
            name,
            version: sections.version,
            word: sections.word,
            addresses,
            address_numbers,
            strings,
            ranges,
            locations,
        }
    }

    pub fn string(&mut self, text: &[u8]) -> Value {
        let number = self.strings.start();
        push_string(&mut self.strings.bytes, text);
        Value::Numbered(if self.version == 5 { dw::DW_FORM_strx } else { dw::DW_FORM_GNU_str_index }, number)
    }

    pub fn address(&mut self, address: Address) -> Value {
        let form = if self.version == 5 { dw::DW_FORM_addrx } else { dw::DW_FORM_GNU_addr_index };
        Value::Numbered(form, self.address_number(address))
    }

    /// Appends the operation that pushes an address.
    pub fn push_address(&mut self, address: Address, out: &mut Expression) {
        out.op(match (address.is_thread_local, self.version) {
            (false, 5) => dw::DW_OP_addrx,
            (false, _) => dw::DW_OP_GNU_addr_index,
            (true, 5) => dw::DW_OP_constx,
            (true, _) => dw::DW_OP_GNU_const_index,
        });
        push_unsigned(out, self.address_number(address).into());
    }

    fn address_number(&mut self, address: Address) -> u32 {
        *self.address_numbers.entry(address).or_insert_with(|| {
            self.addresses.push(address);
            self.addresses.len() as u32 - 1
        })
    }

    pub fn ranges(&mut self, function: Address, code: &[Range<u32>], sections: &mut Sections) -> Value {
        if self.version < 5 {
            return Value::FixedTable(sections.ranges(function, code).distance());
        }
        let (base, number) = (self.address_number(function), self.ranges.start());
        let out = &mut self.ranges.bytes;
        out.push(dw::DW_RLE_base_addressx.0);
        push_unsigned(out, base.into());
        for code in code {
            out.push(dw::DW_RLE_offset_pair.0);
            push_unsigned(out, code.start.into());
            push_unsigned(out, code.end.into());
        }
        out.push(dw::DW_RLE_end_of_list.0);
        Value::Numbered(dw::DW_FORM_rnglistx, number)
    }

    /// Each entry has an address of its own, as gdb 13 ignores the base of a split list.
    pub fn locations(&mut self, function: Address, places: &[(Range<u32>, Expression)]) -> Value {
        let (start, number) = (self.locations.bytes.len() as u32, self.locations.start());
        for (code, place) in places {
            let Ok(length) = u16::try_from(place.bytes().len()) else { continue };
            let first = self.address_number(function.plus(code.start));
            let out = &mut self.locations.bytes;
            out.push(dw::DW_LLE_startx_length.0);
            push_unsigned(out, first.into());
            if self.version == 5 {
                push_unsigned(out, (code.end - code.start).into());
                push_unsigned(out, length.into());
            } else {
                out.extend((code.end - code.start).to_le_bytes());
                out.extend(length.to_le_bytes());
            }
            out.extend_from_slice(place.bytes());
        }
        self.locations.bytes.push(dw::DW_LLE_end_of_list.0);
        if self.version == 5 { Value::Numbered(dw::DW_FORM_loclistx, number) } else { Value::FixedTable(start) }
    }

    /// Has to be the first to set an attribute of the unit's root.
    pub fn open(&mut self, tree: &mut Tree) {
        if self.version < 5 {
            tree.set(tree.root, dw::DW_AT_GNU_dwo_id, Value::Identity(0));
        }
        let name = self.string(self.name);
        tree.set(tree.root, self.name_attribute(), name);
    }

    fn name_attribute(&self) -> gimli::DwAt {
        if self.version == 5 { dw::DW_AT_dwo_name } else { dw::DW_AT_GNU_dwo_name }
    }

    /// Writes the unit and its skeleton, whose root has the attributes that need relocations. Gives the split sections.
    pub fn finish(self, tree: &Tree, mut skeleton: Tree, sections: &mut Sections) -> Vec<Section> {
        let (version, word) = (self.version, self.word);
        let mut info = Section::usual(SectionKind::SplitDebug(DebugTable::Info));
        let header = Header { version, word, kind: dw::DW_UT_split_compile, abbreviations: None, identity: Some(0) };
        let abbreviations = tree.encode(header, &mut info);
        let identity = FxBuildHasher.hash_one((&info.bytes, &self.strings.bytes));
        info.bytes[IDENTITY].copy_from_slice(&identity.to_le_bytes());

        let (root, addresses) = (skeleton.root, Value::Table(self.write_addresses(sections)));
        skeleton.set(root, self.name_attribute(), Value::String(sections.string(self.name)));
        if version == 5 {
            skeleton.set_tag(root, dw::DW_TAG_skeleton_unit);
            skeleton.set(root, dw::DW_AT_addr_base, addresses);
        } else {
            skeleton.set(root, dw::DW_AT_GNU_dwo_id, Value::Identity(identity));
            skeleton.set(root, dw::DW_AT_GNU_addr_base, addresses);
            skeleton.set(root, dw::DW_AT_GNU_ranges_base, Value::Table(sections.end_of(Part::Ranges).1.of_section()));
        }
        skeleton.write(sections, dw::DW_UT_skeleton, Some(identity));

        let mut offsets = if version == 5 { vec![0, 0, 0, 0, 5, 0, 0, 0] } else { Vec::new() };
        offsets.extend(self.strings.starts.iter().flat_map(|start| start.to_le_bytes()));
        let mut tables = vec![(DebugTable::Abbreviations, abbreviations), (DebugTable::Strings, self.strings.bytes)];
        if version == 5 {
            set_length(&mut offsets, 0);
            let lists = [(DebugTable::RangeLists, self.ranges), (DebugTable::LocationLists, self.locations)];
            tables.extend(
                lists
                    .into_iter()
                    .filter(|(_, it)| !it.starts.is_empty())
                    .map(|(table, it)| (table, it.into_lists(word))),
            );
        } else if !self.locations.bytes.is_empty() {
            tables.push((DebugTable::Locations, self.locations.bytes));
        }
        tables.push((DebugTable::StringOffsets, offsets));
        let section = |(table, bytes)| {
            let mut section = Section::usual(SectionKind::SplitDebug(table));
            section.bytes = bytes;
            section
        };
        std::iter::once(info).chain(tables.into_iter().map(section)).collect()
    }

    /// Gives the place of the first address.
    fn write_addresses(&self, sections: &mut Sections) -> Offset {
        if self.version == 5 {
            let length = 4 + self.addresses.len() as u32 * u32::from(self.word);
            sections
                .end_of(Part::Addresses)
                .0
                .bytes
                .extend(length.to_le_bytes().into_iter().chain([5, 0, self.word, 0]));
        }
        let (out, first) = sections.end_of(Part::Addresses);
        for address in &self.addresses {
            address.write(self.word, out);
        }
        first
    }
}
