//! The sections of DWARF in an object, and the tables that all units share: strings, ranges and locations.
//!
//! A section is added when it is first written to, so none is empty.

use std::ops::Range;

use emit::leb128::push_unsigned;
use emit::{Base, DebugTable, Object, RelocationKind, Section, SectionId, SectionKind};
use gimli::constants as dw;

use crate::expression::Expression;

/// Where a function's code or a variable is in the object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Address {
    pub target: Base,
    pub addend: i64,
    pub is_thread_local: bool,
}

impl Address {
    pub(crate) fn plus(self, offset: u32) -> Self {
        Self { addend: self.addend + i64::from(offset), ..self }
    }

    /// Appends a field of `word` bytes for it.
    pub(crate) fn write(self, word: u8, out: &mut Section) {
        let kind = match (self.is_thread_local, word) {
            (true, 4) => RelocationKind::TlsOffset32,
            (true, _) => RelocationKind::TlsOffset64,
            (false, 4) => RelocationKind::Absolute32,
            (false, _) => RelocationKind::Absolute64,
        };
        out.append_reference(kind, (self.target, self.addend));
    }
}

/// A place in one of DWARF's own sections.
#[derive(Clone, Copy)]
pub struct Offset(SectionId, u32);

impl Offset {
    /// How far it is from the start of its section.
    pub fn distance(self) -> u32 {
        self.1
    }

    pub fn of_section(self) -> Self {
        Self(self.0, 0)
    }

    pub fn write(self, out: &mut Section) {
        out.append_reference(RelocationKind::SectionOffset32, (Base::Section(self.0), self.1.into()));
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Info,
    Abbreviations,
    Strings,
    Lines,
    Ranges,
    Locations,
    Addresses,
}

pub struct Sections<'o, 'm> {
    pub version: u16,
    /// The size of an address.
    pub word: u8,
    object: &'o mut Object<'m>,
    ids: [Option<SectionId>; 7],
}

impl<'o, 'm> Sections<'o, 'm> {
    pub fn new(object: &'o mut Object<'m>, version: u16) -> Self {
        Self { version, word: object.target.word(), object, ids: [None; 7] }
    }

    /// A section, and the place of what is appended to it next.
    pub fn end_of(&mut self, part: Part) -> (&mut Section, Offset) {
        let id = self.ids[part as usize].unwrap_or_else(|| self.add(part));
        let section = &mut self.object[id];
        let end = Offset(id, section.bytes.len() as u32);
        (section, end)
    }

    fn add(&mut self, part: Part) -> SectionId {
        let table = match (part, self.version) {
            (Part::Info, _) => DebugTable::Info,
            (Part::Abbreviations, _) => DebugTable::Abbreviations,
            (Part::Strings, _) => DebugTable::Strings,
            (Part::Addresses, _) => DebugTable::Addresses,
            (Part::Lines, _) => DebugTable::Lines,
            (Part::Ranges, ..5) => DebugTable::Ranges,
            (Part::Ranges, _) => DebugTable::RangeLists,
            (Part::Locations, ..5) => DebugTable::Locations,
            (Part::Locations, _) => DebugTable::LocationLists,
        };
        let mut section = Section::usual(SectionKind::Debug(table));
        if self.has_header(part) {
            // A length, the version, the sizes of an address and a segment, and an empty table of offsets.
            section.bytes.extend([0, 0, 0, 0, 5, 0, self.word, 0, 0, 0, 0, 0]);
        }
        *self.ids[part as usize].insert(self.object.add_section(section))
    }

    fn has_header(&self, part: Part) -> bool {
        self.version == 5 && matches!(part, Part::Ranges | Part::Locations)
    }

    pub fn string(&mut self, text: &[u8]) -> Offset {
        let (out, start) = self.end_of(Part::Strings);
        push_string(&mut out.bytes, text);
        start
    }

    /// A list of whole functions, each with its size.
    pub fn functions(&mut self, functions: impl Iterator<Item = (Address, u32)>) -> Offset {
        let (version, word) = (self.version, self.word);
        let (out, start) = self.end_of(Part::Ranges);
        for (address, size) in functions {
            if version < 5 {
                address.write(word, out);
                address.plus(size).write(word, out);
            } else {
                out.bytes.push(dw::DW_RLE_start_length.0);
                address.write(word, out);
                push_unsigned(&mut out.bytes, size.into());
            }
        }
        end_list(version, word, out);
        start
    }

    /// A list of stretches of one function.
    pub fn ranges(&mut self, function: Address, code: &[Range<u32>]) -> Offset {
        self.list(Part::Ranges, dw::DW_RLE_base_address.0, function, code.iter().map(|code| (code, None)))
    }

    /// The same, with the place of a variable in each.
    pub fn locations(&mut self, function: Address, places: &[(Range<u32>, Expression)]) -> Offset {
        // DWARF 4 has two bytes for a length.
        let places = places.iter().filter(|place| u16::try_from(place.1.bytes().len()).is_ok());
        let places = places.map(|(code, place)| (code, Some(place.bytes())));
        self.list(Part::Locations, dw::DW_LLE_base_address.0, function, places)
    }

    fn list<'a>(
        &mut self,
        part: Part,
        sets_base: u8,
        base: Address,
        items: impl Iterator<Item = (&'a Range<u32>, Option<&'a [u8]>)>,
    ) -> Offset {
        let (version, word) = (self.version, self.word);
        let (out, start) = self.end_of(part);
        let number = |out: &mut Vec<u8>, number: u64, size_in_version_4: u8| match version {
            ..5 => out.extend_from_slice(&number.to_le_bytes()[..size_in_version_4.into()]),
            _ => push_unsigned(out, number),
        };
        number(&mut out.bytes, if version < 5 { u64::MAX } else { sets_base.into() }, word);
        base.write(word, out);
        for (code, place) in items {
            // Both kinds of list have the same number for this.
            if version == 5 {
                out.bytes.push(dw::DW_RLE_offset_pair.0);
            }
            number(&mut out.bytes, code.start.into(), word);
            number(&mut out.bytes, code.end.into(), word);
            if let Some(place) = place {
                number(&mut out.bytes, place.len() as u64, 2);
                out.bytes.extend_from_slice(place);
            }
        }
        end_list(version, word, out);
        start
    }

    pub fn finish(mut self) -> Result<(), String> {
        for part in [Part::Ranges, Part::Locations] {
            if self.has_header(part) && self.ids[part as usize].is_some() {
                set_length(&mut self.end_of(part).0.bytes, 0);
            }
        }
        match self.ids.into_iter().flatten().map(|id| &self.object[id]).find(|section| section.size() >= 0xffff_fff0) {
            Some(_) => Err("4 GiB or more of debug info in one section".into()),
            None => Ok(()),
        }
    }
}

fn end_list(version: u16, word: u8, out: &mut Section) {
    out.reserve(if version < 5 { 2 * u64::from(word) } else { 1 }, 1);
}

pub fn push_string(out: &mut Vec<u8>, text: &[u8]) {
    out.extend_from_slice(text);
    out.push(0);
}

/// Fills in the field at `field` with the number of bytes that follow it.
pub fn set_length(bytes: &mut [u8], field: usize) {
    let length = (bytes.len() - field - 4) as u32;
    bytes[field..][..4].copy_from_slice(&length.to_le_bytes());
}
