//! Writes an object as a relocatable ELF file.
//!
//! Every index and offset is worked out first, so that the file can be written from start to end with no copy in memory.
//! The headers are those of the groups, of each section with its relocations, and of the tables.

use std::borrow::Cow;

use object::elf;
use object::write::WritableBuffer;
use target::Architecture;

use super::records::{Class, FileHeader, Records, SectionHeader, SymbolEntry};
use super::strings::Strings;
use super::{relocation_type, section_type_and_flags, sections};
use crate::output::Output;
use crate::{
    Base, Binding, Definition, Object, Section, SectionId, SectionKind, SectionName, Selection, Symbol, SymbolKind,
    Visibility,
};

/// A file offset needs no more alignment than this, however the section is aligned in memory.
const MAX_FILE_ALIGN: u64 = 64;
/// The size of an entry of a group, and of one of the table of large section numbers.
const NUMBER_BYTES: u64 = 4;

/// Where one section went. Its relocations, if it has any, have the next index.
struct Placed {
    name: u32,
    /// The name of the symbol that it is named after.
    symbol_name: Option<u32>,
    index: u32,
    offset: u64,
    address: Option<u64>,
    /// Whether its contents are left out, because they are in memory.
    is_omitted: bool,
    /// Its own symbol, or 0 if nothing refers to it.
    symbol: u32,
}

/// A file for a debugger, of an object that is in memory already. `addresses` has that of each section that is loaded.
/// Of their contents, the file has only the frames.
pub fn loaded_image(object: &Object, addresses: &[Option<u64>]) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(object, addresses, &mut bytes);
    bytes
}

pub(super) fn write(object: &Object, addresses: &[Option<u64>], file: &mut dyn WritableBuffer) {
    let sections = sections(object);
    let plan = Plan::new(object, &sections, addresses);
    let size = plan.headers_offset + u64::from(plan.count) * plan.class.section_header();
    let mut out = Records { class: plan.class, file: Output::new(file, size) };
    plan.write_file_header(&mut out);
    plan.write_contents(&mut out);
    plan.write_section_headers(&mut out);
    out.file.flush();
}

struct Plan<'a> {
    object: &'a Object<'a>,
    sections: &'a [Cow<'a, Section>],
    class: Class,
    strings: Strings<'a>,
    placed: Vec<Placed>,
    /// Each section that is in a group, after that group's number, in order.
    members: Vec<(u32, u32)>,
    symbols: SymbolTable,
    /// The names of a group, and of the tables of symbols, of their large section numbers and of strings.
    names: [u32; 4],
    /// The index of the table of symbols, and the number of headers.
    symbols_index: u32,
    count: u32,
    /// Where each part of the file starts. The table of large section numbers comes between the last two.
    groups_offset: u64,
    relocations_offset: u64,
    symbols_offset: u64,
    strings_offset: u64,
    headers_offset: u64,
}

impl<'a> Plan<'a> {
    fn new(object: &'a Object, sections: &'a [Cow<Section>], addresses: &[Option<u64>]) -> Self {
        let class = match object.target.architecture {
            Architecture::X86_64 | Architecture::Aarch64 => Class { is_64: true, has_addends: true },
            Architecture::I686 => Class { is_64: false, has_addends: false },
        };
        let mut strings =
            Strings::new(if class.has_addends { b".rela" } else { b".rel" }, sections.len(), object.symbols.len());
        let names = [&b".group"[..], b".symtab", b".symtab_shndx", b".strtab"].map(|name| strings.add(name));
        let (mut placed, mut members) = (Vec::with_capacity(sections.len()), Vec::new());
        let (mut index, mut end, mut relocations) = (1 + object.comdats.len() as u32, class.file_header(), 0);
        for (id, section) in sections.iter().enumerate() {
            let ((name, symbol_name), address) = (strings.add_section(section), addresses.get(id).copied().flatten());
            let is_omitted = address.is_some() && section.kind != SectionKind::EncodedFrames;
            let offset = end.next_multiple_of(section.align.min(MAX_FILE_ALIGN));
            end = offset + if is_omitted { 0 } else { section.bytes.len() as u64 };
            placed.push(Placed { name, symbol_name, index, offset, address, is_omitted, symbol: 0 });
            let own = index..index + if section.relocations.is_empty() { 1 } else { 2 };
            if let Some(group) = section.comdat {
                members.extend(own.clone().map(|member| (group.0, member)));
            }
            (index, relocations) = (own.end, relocations + section.relocations.len() as u64);
        }
        members.sort_by_key(|&(group, _)| group);
        let symbols = SymbolTable::new(object, sections, &mut placed, &mut strings);

        let groups_offset = end.next_multiple_of(NUMBER_BYTES);
        let groups_end = groups_offset + NUMBER_BYTES * (object.comdats.len() + members.len()) as u64;
        let relocations_offset = groups_end.next_multiple_of(class.word());
        let symbols_offset = relocations_offset + relocations * class.relocation();
        let symbol_bytes = class.symbol() + if symbols.has_large_numbers { NUMBER_BYTES } else { 0 };
        let strings_offset = symbols_offset + symbols.entries.len() as u64 * symbol_bytes;
        let headers_offset = (strings_offset + strings.len as u64).next_multiple_of(class.word());
        let count = index + 2 + u32::from(symbols.has_large_numbers);
        Self {
            object,
            sections,
            class,
            strings,
            placed,
            members,
            symbols,
            names,
            symbols_index: index,
            count,
            groups_offset,
            relocations_offset,
            symbols_offset,
            strings_offset,
            headers_offset,
        }
    }

    /// The members of each group.
    fn groups(&self) -> impl Iterator<Item = &[(u32, u32)]> {
        let mut rest = &self.members[..];
        (0..self.object.comdats.len() as u32).map(move |group| {
            let count = rest.iter().take_while(|member| member.0 == group).count();
            rest.split_off(..count).unwrap_or_default()
        })
    }

    fn symbol_index(&self, target: Base) -> u32 {
        match target {
            Base::Symbol(id) => self.symbols.indices[id.0 as usize],
            Base::Section(id) => self.placed[id.0 as usize].symbol,
        }
    }

    /// A number that does not fit here is in the first section header.
    fn write_file_header(&self, out: &mut Records) {
        let needs_gnu = self.sections.iter().any(|section| section.retain)
            || self.object.symbols.iter().any(|symbol| symbol.kind == SymbolKind::Resolver);
        out.file_header(FileHeader {
            os_abi: if needs_gnu { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
            machine: super::machine(self.object.target.architecture),
            section_headers: self.headers_offset,
            section_count: as_small(self.count).unwrap_or(0),
            names: as_small(self.count - 1).unwrap_or(elf::SHN_XINDEX),
        });
    }

    fn write_contents(&self, out: &mut Records) {
        for (section, placed) in self.sections.iter().zip(&self.placed).filter(|(_, placed)| !placed.is_omitted) {
            out.file.pad_to(placed.offset);
            if self.class.has_addends { out.file.bytes(&section.bytes) } else { out.file.bytes(&with_addends(section)) }
        }
        out.file.pad_to(self.groups_offset);
        for (comdat, members) in self.object.comdats.iter().zip(self.groups()) {
            out.number(if comdat.selection == Selection::All { 0 } else { elf::GRP_COMDAT });
            for &(_, member) in members {
                out.number(member);
            }
        }
        out.file.pad_to(self.relocations_offset);
        let architecture = self.object.target.architecture;
        for section in self.sections {
            for relocation in &section.relocations {
                let (kind, _) =
                    relocation_type(architecture, relocation.kind).expect("no other is made for this target");
                out.relocation(relocation.offset, self.symbol_index(relocation.target), kind, relocation.addend);
            }
        }
        for (entry, _) in &self.symbols.entries {
            out.symbol(entry);
        }
        if self.symbols.has_large_numbers {
            for &(_, section) in &self.symbols.entries {
                out.number(section);
            }
        }
        for piece in &self.strings.pieces {
            out.file.bytes(piece);
        }
    }

    fn write_section_headers(&self, out: &mut Records) {
        let (class, blank, strings_index) = (self.class, SectionHeader::default(), self.count - 1);
        let [group_name, symbols_name, numbers_name, strings_name] = self.names;
        let if_large = |number| if as_small(number).is_some() { 0 } else { number };
        out.file.pad_to(self.headers_offset);
        out.section_header(&SectionHeader {
            size: if_large(self.count).into(),
            link: if_large(strings_index),
            ..blank
        });

        let numbers =
            SectionHeader { link: self.symbols_index, align: NUMBER_BYTES, entry_size: NUMBER_BYTES, ..blank };
        let mut offset = self.groups_offset;
        for (comdat, members) in self.object.comdats.iter().zip(self.groups()) {
            let (size, info) =
                (NUMBER_BYTES * (1 + members.len() as u64), self.symbol_index(Base::Symbol(comdat.signature)));
            out.section_header(&SectionHeader {
                name: group_name,
                kind: elf::SHT_GROUP,
                offset,
                size,
                info,
                ..numbers
            });
            offset += size;
        }
        let mut offset = self.relocations_offset;
        for (section, placed) in self.sections.iter().zip(&self.placed) {
            self.write_headers_of(section, placed, offset, out);
            offset += section.relocations.len() as u64 * class.relocation();
        }

        let symbols = self.symbols.entries.len() as u64;
        out.section_header(&SectionHeader {
            name: symbols_name,
            kind: elf::SHT_SYMTAB,
            offset: self.symbols_offset,
            size: symbols * class.symbol(),
            link: strings_index,
            info: self.symbols.local_count,
            align: class.word(),
            entry_size: class.symbol(),
            ..blank
        });
        if self.symbols.has_large_numbers {
            let (offset, size) = (self.symbols_offset + symbols * class.symbol(), symbols * NUMBER_BYTES);
            out.section_header(&SectionHeader {
                name: numbers_name,
                kind: elf::SHT_SYMTAB_SHNDX,
                offset,
                size,
                ..numbers
            });
        }
        let (offset, size) = (self.strings_offset, self.strings.len as u64);
        out.section_header(&SectionHeader {
            name: strings_name,
            kind: elf::SHT_STRTAB,
            offset,
            size,
            align: 1,
            ..blank
        });
    }

    /// Writes the header of a section, and that of its relocations.
    fn write_headers_of(&self, section: &Section, placed: &Placed, relocations_offset: u64, out: &mut Records) {
        let (kind, flags) = section_type_and_flags(self.object.target.architecture, section);
        let header = SectionHeader {
            name: placed.name,
            kind: if placed.is_omitted { elf::SHT_NOBITS } else { kind },
            flags,
            address: placed.address.unwrap_or(0),
            offset: placed.offset,
            size: section.size(),
            link: section.associated.map_or(0, |id| self.placed[id.0 as usize].index),
            info: 0,
            align: section.align,
            entry_size: (flags & elf::SHF_STRINGS != 0).into(),
        };
        out.section_header(&header);
        if !section.relocations.is_empty() {
            out.section_header(&SectionHeader {
                name: self.strings.of_relocations(placed.name),
                kind: if self.class.has_addends { elf::SHT_RELA } else { elf::SHT_REL },
                flags: elf::SHF_INFO_LINK | flags & elf::SHF_GROUP,
                offset: relocations_offset,
                size: self.class.relocation() * section.relocations.len() as u64,
                link: self.symbols_index,
                info: placed.index,
                align: self.class.word(),
                entry_size: self.class.relocation(),
                ..header
            });
        }
    }
}

/// A section's number, if it is below those that have a meaning of their own.
fn as_small(number: u32) -> Option<u16> {
    u16::try_from(number).ok().filter(|&number| number < elf::SHN_LORESERVE)
}

fn with_addends(section: &Section) -> Vec<u8> {
    let mut bytes = section.bytes.clone();
    for relocation in &section.relocations {
        relocation.kind.field().patch_wrapping(&mut bytes[relocation.offset as usize..], relocation.addend);
    }
    bytes
}

/// The symbols in ELF's order: none, the file, the sections that are referred to, locals, then the rest.
struct SymbolTable {
    /// Each with the number of its section, if that is too large for the entry.
    entries: Vec<(SymbolEntry, u32)>,
    has_large_numbers: bool,
    local_count: u32,
    indices: Vec<u32>,
}

impl SymbolTable {
    fn new<'a>(
        object: &'a Object,
        sections: &[Cow<Section>],
        placed: &mut [Placed],
        strings: &mut Strings<'a>,
    ) -> Self {
        let (entries, indices) = (Vec::with_capacity(object.symbols.len() + 8), vec![0; object.symbols.len()]);
        let (mut table, blank) =
            (Self { entries, has_large_numbers: false, local_count: 0, indices }, SymbolEntry::default());
        table.add(blank, None);
        if !object.source.is_empty() {
            let name = strings.add(&object.source);
            table.add(SymbolEntry { name, info: elf::STT_FILE, section: elf::SHN_ABS, ..blank }, None);
        }
        for section in sections {
            for relocation in &section.relocations {
                if let Base::Section(id) = relocation.target
                    && let placed @ Placed { symbol: 0, .. } = &mut placed[id.0 as usize]
                {
                    placed.symbol = table.add(SymbolEntry { info: elf::STT_SECTION, ..blank }, Some(placed.index));
                }
            }
        }
        for local in [true, false] {
            table.local_count = table.entries.len() as u32;
            for (id, symbol) in object.symbols.iter().enumerate() {
                if (symbol.binding == Binding::Local) != local {
                    continue;
                }
                let home =
                    if let Definition::At(SectionId(id), _) = symbol.definition { Some(id as usize) } else { None };
                let name = match home.map(|home| (&sections[home].name, placed[home].symbol_name)) {
                    Some((SectionName::After(name), Some(offset))) if *name == *symbol.name => offset,
                    _ => strings.add(&symbol.name),
                };
                table.indices[id] = table.add(symbol_entry(symbol, name), home.map(|home| placed[home].index));
            }
        }
        table
    }

    fn add(&mut self, entry: SymbolEntry, section: Option<u32>) -> u32 {
        self.entries.push(match section {
            None => (entry, 0),
            Some(number) if let Some(section) = as_small(number) => (SymbolEntry { section, ..entry }, 0),
            Some(number) => {
                self.has_large_numbers = true;
                (SymbolEntry { section: elf::SHN_XINDEX, ..entry }, number)
            }
        });
        self.entries.len() as u32 - 1
    }
}

/// All of it but the section that it is defined in.
fn symbol_entry(symbol: &Symbol, name: u32) -> SymbolEntry {
    let (section, value) = match symbol.definition {
        Definition::Undefined => (elf::SHN_UNDEF, 0),
        Definition::At(_, offset) => (elf::SHN_UNDEF, offset),
        Definition::Absolute(value) => (elf::SHN_ABS, value),
        Definition::Common { align } => (elf::SHN_COMMON, align),
    };
    let binding = match symbol.binding {
        Binding::Local => elf::STB_LOCAL,
        Binding::Global => elf::STB_GLOBAL,
        Binding::Weak => elf::STB_WEAK,
    };
    let kind = match symbol.kind {
        SymbolKind::Unknown => elf::STT_NOTYPE,
        SymbolKind::Function => elf::STT_FUNC,
        SymbolKind::Data => elf::STT_OBJECT,
        SymbolKind::ThreadLocal => elf::STT_TLS,
        SymbolKind::Resolver => elf::STT_GNU_IFUNC,
    };
    let other = match symbol.visibility {
        Visibility::Default => elf::STV_DEFAULT,
        Visibility::Hidden => elf::STV_HIDDEN,
        Visibility::Protected => elf::STV_PROTECTED,
    };
    SymbolEntry { name, info: binding << 4 | kind, other, section, value, size: symbol.size }
}
