//! Writes an object as a relocatable ELF file.

mod read;
mod relocation;

use std::io;

use object::write::elf::{FileHeader, Rel, SectionHeader, SectionIndex, Sym, SymbolIndex, Writer};
use object::write::{StreamingBuffer, StringId, WritableBuffer};
use object::{Endianness, elf};

pub use self::read::read;
pub use self::relocation::relocation_type;
use crate::{Binding, Definition, Object, Section, SectionKind, Symbol, SymbolKind, Target, Visibility};
use target::Architecture;

/// A file offset needs no more alignment than this, however the section is aligned in memory.
const MAX_FILE_ALIGN: u64 = 64;

/// Where one section and its relocations went.
struct Placed {
    name: StringId,
    index: SectionIndex,
    offset: usize,
    relocations: Option<(StringId, SectionIndex)>,
    relocations_offset: usize,
}

/// No name in `object` may hold a zero byte.
pub fn to_bytes(object: &Object) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(object, &mut bytes).expect("a vector accepts every write");
    bytes
}

/// The same as [`to_bytes`], without a copy in memory. It makes many small writes.
pub fn write_to(object: &Object, out: impl io::Write) -> io::Result<()> {
    let mut buffer = StreamingBuffer::new(out);
    write(object, &mut buffer).map_err(io::Error::other)?;
    buffer.result()
}

fn write(object: &Object, buffer: &mut dyn WritableBuffer) -> object::write::Result<()> {
    let (sections, architecture) = (&object.sections, object.target.architecture);
    // A relocation for i686 has no room for its addend, which is in the field instead.
    let is_64 = architecture == Architecture::X86_64;
    let relocation_name = |section: &Section| match section.relocations[..] {
        [] => Vec::new(),
        _ => [if is_64 { &b".rela"[..] } else { b".rel" }, &section.name[..]].concat(),
    };
    let relocation_names: Vec<_> = sections.iter().map(relocation_name).collect();
    let mut writer = Writer::new(Endianness::Little, is_64, buffer);

    // The writer wants every index and offset reserved first, in the order in which things are then written.
    writer.reserve_file_header();
    writer.reserve_null_section_index();
    let group_name = writer.add_section_name(b".group");
    let mut members: Vec<Vec<SectionIndex>> = vec![Vec::new(); object.groups.len()];
    object.groups.iter().for_each(|_| _ = writer.reserve_section_index());
    let mut placed = Vec::with_capacity(sections.len());
    for (section, relocation_name) in sections.iter().zip(&relocation_names) {
        let index = writer.reserve_section_index();
        let relocations = (!relocation_name.is_empty())
            .then(|| (writer.add_section_name(relocation_name), writer.reserve_section_index()));
        if let Some(group) = section.group {
            members[group.0 as usize].extend([index].into_iter().chain(relocations.map(|(_, index)| index)));
        }
        let name = writer.add_section_name(&section.name);
        let offset = writer.reserve(section.bytes.len(), section.align.min(MAX_FILE_ALIGN) as usize);
        placed.push(Placed { name, index, offset, relocations, relocations_offset: 0 });
    }
    let group_offsets: Vec<_> = members.iter().map(|members| writer.reserve_comdat(members.len())).collect();

    let table = SymbolTable::reserve(object, &placed, &mut writer);
    let symtab = writer.reserve_symtab_section_index();
    writer.reserve_symtab();
    if writer.symtab_shndx_needed() {
        writer.reserve_symtab_shndx_section_index();
    }
    writer.reserve_symtab_shndx();
    writer.reserve_strtab_section_index();
    writer.reserve_strtab();
    for (section, placed) in sections.iter().zip(&mut placed).filter(|(_, placed)| placed.relocations.is_some()) {
        placed.relocations_offset = writer.reserve_relocations(section.relocations.len(), is_64);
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
        e_machine: if is_64 { elf::EM_X86_64 } else { elf::EM_386 },
        e_entry: 0,
        e_flags: 0,
    })?;
    for (section, placed) in sections.iter().zip(&placed) {
        writer.pad_until(placed.offset);
        if is_64 { writer.write(&section.bytes) } else { writer.write(&with_addends(section)) }
    }
    for members in &members {
        writer.write_comdat_header();
        members.iter().for_each(|&member| writer.write_comdat_entry(member));
    }
    writer.write_null_symbol();
    table.entries.iter().for_each(|entry| writer.write_symbol(entry));
    writer.write_symtab_shndx();
    writer.write_strtab();
    for section in sections.iter().filter(|section| !section.relocations.is_empty()) {
        writer.write_align_relocation();
        for relocation in &section.relocations {
            let (r_sym, r_type) = (table.index(relocation.target).0, relocation_type(architecture, relocation.kind).0);
            writer.write_relocation(
                is_64,
                &Rel { r_offset: relocation.offset, r_sym, r_type, r_addend: relocation.addend },
            );
        }
    }
    writer.write_shstrtab();

    writer.write_null_section_header();
    for ((&name, offset), members) in object.groups.iter().zip(group_offsets).zip(&members) {
        writer.write_comdat_section_header(
            group_name,
            symtab,
            table.index(Target::Symbol(name)),
            offset,
            members.len(),
        );
    }
    for (section, place) in sections.iter().zip(&placed) {
        write_headers(&mut writer, architecture, section, place, &placed, symtab);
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
        let size = relocation.kind.size() as usize;
        bytes[relocation.offset as usize..][..size].copy_from_slice(&relocation.addend.to_le_bytes()[..size]);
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
    fn reserve<'a>(object: &'a Object, placed: &[Placed], writer: &mut Writer<'a>) -> Self {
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
        for relocation in object.sections.iter().flat_map(|section| &section.relocations) {
            if let Target::Section(id) = relocation.target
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

    fn index(&self, target: Target) -> SymbolIndex {
        match target {
            Target::Symbol(id) => self.of_symbol[id.0 as usize],
            Target::Section(id) => self.of_section[id.0 as usize],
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

pub fn section_type_and_flags(architecture: Architecture, section: &Section) -> (u32, u32) {
    const WRITABLE: u32 = elf::SHF_ALLOC | elf::SHF_WRITE;
    let (sh_type, flags) = match section.kind {
        SectionKind::Text if section.name == b".note.GNU-stack" => (elf::SHT_PROGBITS, elf::SHF_EXECINSTR),
        SectionKind::Text => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
        SectionKind::Unwind if architecture == Architecture::X86_64 => (elf::SHT_X86_64_UNWIND, elf::SHF_ALLOC),
        SectionKind::ReadOnly | SectionKind::Unwind => (elf::SHT_PROGBITS, elf::SHF_ALLOC),
        SectionKind::Data => (elf::SHT_PROGBITS, WRITABLE),
        SectionKind::Zeroed => (elf::SHT_NOBITS, WRITABLE),
        SectionKind::ThreadData => (elf::SHT_PROGBITS, WRITABLE | elf::SHF_TLS),
        SectionKind::ThreadZeroed => (elf::SHT_NOBITS, WRITABLE | elf::SHF_TLS),
        SectionKind::PreinitArray => (elf::SHT_PREINIT_ARRAY, WRITABLE),
        SectionKind::InitArray => (elf::SHT_INIT_ARRAY, WRITABLE),
        SectionKind::FiniArray => (elf::SHT_FINI_ARRAY, WRITABLE),
        SectionKind::Note => (elf::SHT_NOTE, elf::SHF_ALLOC),
        SectionKind::UnloadedNote => (elf::SHT_NOTE, 0),
        SectionKind::Unloaded => (elf::SHT_PROGBITS, 0),
        SectionKind::UnloadedStrings => (elf::SHT_PROGBITS, elf::SHF_MERGE | elf::SHF_STRINGS),
        SectionKind::Libraries => (elf::SHT_LLVM_DEPENDENT_LIBRARIES, elf::SHF_MERGE | elf::SHF_STRINGS),
    };
    let flag = |holds: bool, flag: u32| if holds { flag } else { 0 };
    let flags = flags
        | flag(section.group.is_some(), elf::SHF_GROUP)
        | flag(section.retain, elf::SHF_GNU_RETAIN)
        | flag(section.exclude, elf::SHF_EXCLUDE)
        | flag(section.associated.is_some(), elf::SHF_LINK_ORDER);
    (sh_type, flags)
}

/// Writes the header of a section, and that of its relocations.
fn write_headers(
    writer: &mut Writer,
    architecture: Architecture,
    section: &Section,
    place: &Placed,
    placed: &[Placed],
    symtab: SectionIndex,
) {
    let (sh_type, flags) = section_type_and_flags(architecture, section);
    let header = SectionHeader {
        name: Some(place.name),
        sh_type,
        sh_flags: flags.into(),
        sh_addr: 0,
        sh_offset: place.offset as u64,
        sh_size: section.size(),
        sh_link: section.associated.map_or(0, |id| placed[id.0 as usize].index.0),
        sh_info: 0,
        sh_addralign: section.align,
        sh_entsize: (flags & elf::SHF_STRINGS != 0).into(),
    };
    writer.write_section_header(&header);
    if let Some((name, _)) = place.relocations {
        let (sh_type, entry_size) = match architecture {
            Architecture::X86_64 => (elf::SHT_RELA, size_of::<elf::Rela64<Endianness>>() as u64),
            Architecture::I686 => (elf::SHT_REL, size_of::<elf::Rel32<Endianness>>() as u64),
        };
        writer.write_section_header(&SectionHeader {
            name: Some(name),
            sh_type,
            sh_flags: (elf::SHF_INFO_LINK | flags & elf::SHF_GROUP).into(),
            sh_offset: place.relocations_offset as u64,
            sh_size: entry_size * section.relocations.len() as u64,
            sh_link: symtab.0,
            sh_info: place.index.0,
            sh_addralign: architecture.word().into(),
            sh_entsize: entry_size,
            ..header
        });
    }
}
