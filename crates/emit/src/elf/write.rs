//! Writes an object as a relocatable ELF file.

use std::borrow::Cow;

use object::write::elf::{FileHeader, Rel, SectionHeader, SectionIndex, Sym, SymbolIndex, Writer};
use object::write::{StringId, WritableBuffer};
use object::{Endianness, elf};
use target::Architecture;

use super::{relocation_type, section_name, section_type_and_flags, sections};
use crate::{Base, Binding, Definition, Object, Section, SectionKind, Symbol, SymbolKind, Visibility};

/// A file offset needs no more alignment than this, however the section is aligned in memory.
const MAX_FILE_ALIGN: u64 = 64;

/// Where one section and its relocations went.
struct Placed {
    name: StringId,
    index: SectionIndex,
    offset: usize,
    address: Option<u64>,
    /// Whether its contents are left out, because they are in memory.
    is_omitted: bool,
    relocations: Option<(StringId, SectionIndex)>,
    relocations_offset: usize,
}

/// What the container is like for an architecture.
#[derive(Clone, Copy)]
struct Machine {
    architecture: Architecture,
    number: u16,
    is_64: bool,
    /// Whether a relocation has room for its addend. If not, that is in the field.
    has_addends: bool,
}

impl Machine {
    fn of(architecture: Architecture) -> Self {
        let (number, has_addends) = match architecture {
            Architecture::X86_64 => (elf::EM_X86_64, true),
            Architecture::I686 => (elf::EM_386, false),
        };
        Self { architecture, number, is_64: architecture.word() == 8, has_addends }
    }

    /// The type of a section of relocations, and the size of each.
    fn relocations(self) -> (u32, usize) {
        match (self.has_addends, self.is_64) {
            (true, true) => (elf::SHT_RELA, size_of::<elf::Rela64<Endianness>>()),
            (true, false) => (elf::SHT_RELA, size_of::<elf::Rela32<Endianness>>()),
            (false, true) => (elf::SHT_REL, size_of::<elf::Rel64<Endianness>>()),
            (false, false) => (elf::SHT_REL, size_of::<elf::Rel32<Endianness>>()),
        }
    }
}

/// A file for a debugger, of an object that is in memory already. `addresses` has that of each section that is loaded.
/// Of their contents, the file has only the frames.
pub fn loaded_image(object: &Object, addresses: &[Option<u64>]) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(object, addresses, &mut bytes).expect("a vector accepts every write");
    bytes
}

pub(super) fn write(
    object: &Object,
    addresses: &[Option<u64>],
    buffer: &mut dyn WritableBuffer,
) -> object::write::Result<()> {
    let (sections, machine) = (&sections(object), Machine::of(object.target.architecture));
    let Machine { architecture, is_64, has_addends, .. } = machine;
    let names: Vec<_> = sections.iter().map(|section| section_name(section)).collect();
    let relocation_name = |(section, name): (&Cow<Section>, &Cow<[u8]>)| match section.relocations[..] {
        [] => Vec::new(),
        _ => [if has_addends { &b".rela"[..] } else { b".rel" }, name].concat(),
    };
    let relocation_names: Vec<_> = sections.iter().zip(&names).map(relocation_name).collect();
    let mut writer = Writer::new(Endianness::Little, is_64, buffer);

    // The writer wants every index and offset reserved first, in the order in which things are then written.
    writer.reserve_file_header();
    writer.reserve_null_section_index();
    let group_name = writer.add_section_name(b".group");
    let mut members: Vec<Vec<SectionIndex>> = vec![Vec::new(); object.comdats.len()];
    for _ in &object.comdats {
        writer.reserve_section_index();
    }
    let mut placed = Vec::with_capacity(sections.len());
    for (id, (section, relocation_name)) in sections.iter().zip(&relocation_names).enumerate() {
        let index = writer.reserve_section_index();
        let relocations = (!relocation_name.is_empty())
            .then(|| (writer.add_section_name(relocation_name), writer.reserve_section_index()));
        if let Some(group) = section.comdat {
            members[group.0 as usize].extend([index].into_iter().chain(relocations.map(|(_, index)| index)));
        }
        let (name, address) = (writer.add_section_name(&names[id]), addresses.get(id).copied().flatten());
        let is_omitted = address.is_some() && section.kind != SectionKind::EncodedFrames;
        let size = if is_omitted { 0 } else { section.bytes.len() };
        let offset = writer.reserve(size, section.align.min(MAX_FILE_ALIGN) as usize);
        placed.push(Placed { name, index, offset, address, is_omitted, relocations, relocations_offset: 0 });
    }
    let group_offsets: Vec<_> = members.iter().map(|members| writer.reserve_comdat(members.len())).collect();

    let table = SymbolTable::reserve(object, sections, &placed, &mut writer);
    let symtab = writer.reserve_symtab_section_index();
    writer.reserve_symtab();
    if writer.symtab_shndx_needed() {
        writer.reserve_symtab_shndx_section_index();
    }
    writer.reserve_symtab_shndx();
    writer.reserve_strtab_section_index();
    writer.reserve_strtab();
    for (section, placed) in sections.iter().zip(&mut placed).filter(|(_, placed)| placed.relocations.is_some()) {
        placed.relocations_offset = writer.reserve_relocations(section.relocations.len(), has_addends);
    }
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    let needs_gnu = sections.iter().any(|section| section.retain)
        || object.symbols.iter().any(|symbol| symbol.kind == SymbolKind::Resolver);
    writer.write_file_header(&FileHeader {
        os_abi: if needs_gnu { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
        abi_version: 0,
        e_type: elf::ET_REL,
        e_machine: machine.number,
        e_entry: 0,
        e_flags: 0,
    })?;
    for (section, placed) in sections.iter().zip(&placed) {
        writer.pad_until(placed.offset);
        if placed.is_omitted {
            continue;
        }
        if has_addends { writer.write(&section.bytes) } else { writer.write(&with_addends(section)) }
    }
    for members in &members {
        writer.write_comdat_header();
        for &member in members {
            writer.write_comdat_entry(member);
        }
    }
    writer.write_null_symbol();
    for entry in &table.entries {
        writer.write_symbol(entry);
    }
    writer.write_symtab_shndx();
    writer.write_strtab();
    for section in sections.iter().filter(|section| !section.relocations.is_empty()) {
        writer.write_align_relocation();
        for relocation in &section.relocations {
            let (r_type, _) = relocation_type(architecture, relocation.kind).expect("no other is made for this target");
            let r_sym = table.index(relocation.target).0;
            writer.write_relocation(
                has_addends,
                &Rel { r_offset: relocation.offset, r_sym, r_type, r_addend: relocation.addend },
            );
        }
    }
    writer.write_shstrtab();

    writer.write_null_section_header();
    for ((comdat, offset), members) in object.comdats.iter().zip(group_offsets).zip(&members) {
        writer.write_comdat_section_header(
            group_name,
            symtab,
            table.index(Base::Symbol(comdat.signature)),
            offset,
            members.len(),
        );
    }
    for (section, place) in sections.iter().zip(&placed) {
        write_headers(&mut writer, machine, section, place, &placed, symtab);
    }
    writer.write_symtab_section_header(table.local_count);
    writer.write_symtab_shndx_section_header();
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Ok(())
}

fn with_addends(section: &Section) -> Vec<u8> {
    let mut bytes = section.bytes.clone();
    for relocation in &section.relocations {
        relocation.kind.field().patch_wrapping(&mut bytes[relocation.offset as usize..], relocation.addend);
    }
    bytes
}

/// The symbols in ELF's order: the file, the sections that are referred to, locals, then the rest.
struct SymbolTable {
    entries: Vec<Sym>,
    local_count: u32,
    of_section: Vec<SymbolIndex>,
    of_symbol: Vec<SymbolIndex>,
}

impl SymbolTable {
    fn reserve<'a>(object: &'a Object, sections: &[Cow<Section>], placed: &[Placed], writer: &mut Writer<'a>) -> Self {
        let mut table = Self {
            entries: Vec::with_capacity(object.symbols.len() + 8),
            local_count: 0,
            of_section: vec![SymbolIndex(0); placed.len()],
            of_symbol: vec![SymbolIndex(0); object.symbols.len()],
        };
        let blank = Sym { name: None, section: None, st_info: 0, st_other: 0, st_shndx: 0, st_value: 0, st_size: 0 };
        writer.reserve_null_symbol_index();
        if !object.source.is_empty() {
            let name = Some(writer.add_string(object.source));
            table.add(writer, Sym { name, st_info: elf::STT_FILE, st_shndx: elf::SHN_ABS, ..blank });
        }
        for relocation in sections.iter().flat_map(|section| &section.relocations) {
            if let Base::Section(id) = relocation.target
                && table.of_section[id.0 as usize].0 == 0
            {
                let section = Some(placed[id.0 as usize].index);
                table.of_section[id.0 as usize] =
                    table.add(writer, Sym { section, st_info: elf::STT_SECTION, ..blank });
            }
        }
        for local in [true, false] {
            table.local_count = writer.symbol_count();
            for (id, symbol) in object.symbols.iter().enumerate() {
                if (symbol.binding == Binding::Local) == local {
                    let entry = symbol_entry(symbol, writer.add_string(&symbol.name), placed);
                    table.of_symbol[id] = table.add(writer, entry);
                }
            }
        }
        table
    }

    fn add(&mut self, writer: &mut Writer, entry: Sym) -> SymbolIndex {
        let index = writer.reserve_symbol_index(entry.section);
        self.entries.push(entry);
        index
    }

    fn index(&self, target: Base) -> SymbolIndex {
        match target {
            Base::Symbol(id) => self.of_symbol[id.0 as usize],
            Base::Section(id) => self.of_section[id.0 as usize],
        }
    }
}

fn symbol_entry(symbol: &Symbol, name: StringId, placed: &[Placed]) -> Sym {
    let (section, st_shndx, st_value) = match symbol.definition {
        Definition::Undefined => (None, elf::SHN_UNDEF, 0),
        Definition::At(section, offset) => (Some(placed[section.0 as usize].index), 0, offset),
        Definition::Absolute(value) => (None, elf::SHN_ABS, value),
        Definition::Common { align } => (None, elf::SHN_COMMON, align),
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
    let st_other = match symbol.visibility {
        Visibility::Default => elf::STV_DEFAULT,
        Visibility::Hidden => elf::STV_HIDDEN,
        Visibility::Protected => elf::STV_PROTECTED,
    };
    Sym { name: Some(name), section, st_info: binding << 4 | kind, st_other, st_shndx, st_value, st_size: symbol.size }
}

/// Writes the header of a section, and that of its relocations.
fn write_headers(
    writer: &mut Writer,
    machine: Machine,
    section: &Section,
    place: &Placed,
    placed: &[Placed],
    symtab: SectionIndex,
) {
    let (sh_type, flags) = section_type_and_flags(machine.architecture, section);
    let header = SectionHeader {
        name: Some(place.name),
        sh_type: if place.is_omitted { elf::SHT_NOBITS } else { sh_type },
        sh_flags: flags.into(),
        sh_addr: place.address.unwrap_or(0),
        sh_offset: place.offset as u64,
        sh_size: section.size(),
        sh_link: section.associated.map_or(0, |id| placed[id.0 as usize].index.0),
        sh_info: 0,
        sh_addralign: section.align,
        sh_entsize: (flags & elf::SHF_STRINGS != 0).into(),
    };
    writer.write_section_header(&header);
    if let Some((name, _)) = place.relocations {
        let (sh_type, entry_size) = machine.relocations();
        writer.write_section_header(&SectionHeader {
            name: Some(name),
            sh_type,
            sh_flags: (elf::SHF_INFO_LINK | flags & elf::SHF_GROUP).into(),
            sh_offset: place.relocations_offset as u64,
            sh_size: (entry_size * section.relocations.len()) as u64,
            sh_link: symtab.0,
            sh_info: place.index.0,
            sh_addralign: machine.architecture.word().into(),
            sh_entsize: entry_size as u64,
            ..header
        });
    }
}
