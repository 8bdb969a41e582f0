//! Reads the object that an assembler wrote.

use std::error::Error;

use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, Rela, SectionHeader, Sym};
use object::{LittleEndian as LE, SectionIndex};

use super::relocation_type;
use crate::{
    Binding, Definition, Object, Relocation, RelocationKind, Section, SectionId, SectionKind, Symbol, SymbolId,
    SymbolKind, Target, Visibility,
};

/// Sections and symbols keep their order. What an [`Object`] cannot express is an error.
pub fn read(file: &[u8]) -> Result<Object<'static>, String> {
    parse(file).map_err(|error| error.to_string())
}

fn parse(file: &[u8]) -> Result<Object<'static>, Box<dyn Error>> {
    let table = FileHeader64::<LE>::parse(file)?.sections(LE, file)?;
    let (mut object, mut ids) = (Object::default(), vec![None; table.len()]);
    for (index, header) in table.enumerate() {
        use elf::{SHT_GROUP, SHT_NULL, SHT_RELA, SHT_STRTAB, SHT_SYMTAB, SHT_SYMTAB_SHNDX};
        if let SHT_NULL | SHT_RELA | SHT_SYMTAB | SHT_SYMTAB_SHNDX | SHT_STRTAB | SHT_GROUP = header.sh_type(LE) {
            continue;
        }
        let (name, flags) = (table.section_name(LE, header)?, header.sh_flags(LE) as u32);
        let kind = section_kind(name, header.sh_type(LE), flags)
            .ok_or_else(|| format!("the type and flags of section `{}`", String::from_utf8_lossy(name)))?;
        let mut section = Section { bytes: header.data(LE, file)?.to_vec(), ..Section::new(name, kind) };
        section.reserve(header.sh_size(LE) - section.size(), 1);
        section.align = header.sh_addralign(LE).max(1);
        (section.retain, section.exclude) = (flags & elf::SHF_GNU_RETAIN != 0, flags & elf::SHF_EXCLUDE != 0);
        ids[index.0] = Some(object.add_section(section));
    }
    let id_of = |index: SectionIndex| -> Result<SectionId, &str> {
        ids.get(index.0).copied().flatten().ok_or("a reference to a table of the object's own")
    };

    let (symbols, mut targets) = (table.symbols(LE, file, elf::SHT_SYMTAB)?, Vec::new());
    for (index, symbol) in symbols.enumerate() {
        let value = symbol.st_value(LE);
        let definition = match (symbols.symbol_section(LE, symbol, index)?, symbol.st_shndx(LE)) {
            (Some(section), _) => Definition::At(id_of(section)?, value),
            (_, elf::SHN_ABS) => Definition::Absolute(value),
            (_, elf::SHN_COMMON) => Definition::Common { align: value },
            _ => Definition::Undefined,
        };
        let kind = match symbol.st_type() {
            elf::STT_FUNC => SymbolKind::Function,
            elf::STT_OBJECT => SymbolKind::Data,
            elf::STT_TLS => SymbolKind::ThreadLocal,
            elf::STT_GNU_IFUNC => SymbolKind::Resolver,
            _ => SymbolKind::Unknown,
        };
        let binding = match symbol.st_bind() {
            elf::STB_LOCAL => Binding::Local,
            elf::STB_WEAK | elf::STB_GNU_UNIQUE => Binding::Weak,
            _ => Binding::Global,
        };
        let visibility = match symbol.st_visibility() {
            elf::STV_DEFAULT => Visibility::Default,
            elf::STV_PROTECTED => Visibility::Protected,
            _ => Visibility::Hidden,
        };
        let name = if symbol.st_type() == elf::STT_FILE { &[] } else { symbols.symbol_name(LE, symbol)? };
        let (name, size) = (name.to_vec().into(), symbol.st_size(LE));
        let id = object.add_symbol(Symbol { name, definition, size, kind, binding, visibility });
        targets.push(match (symbol.st_type(), definition) {
            (elf::STT_SECTION, Definition::At(section, _)) => Target::Section(section),
            _ => Target::Symbol(id),
        });
    }

    for header in table.iter() {
        if let Some((relocations, _)) = header.rela(LE, file)? {
            let section = id_of(header.info_link(LE))?;
            for relocation in relocations {
                let number = relocation.r_type(LE, false);
                let kind = relocation_kind(number).ok_or_else(|| format!("a relocation of type {number}"))?;
                let target = *targets.get(relocation.r_sym(LE, false) as usize).ok_or("a relocation with no symbol")?;
                let (offset, addend) = (relocation.r_offset(LE), relocation.r_addend(LE));
                object[section].relocations.push(Relocation { offset, kind, target, addend });
            }
        } else if let Some((_, members)) = header.group(LE, file)? {
            let group = object.add_group(SymbolId(header.sh_info(LE)));
            for member in members.iter().filter_map(|member| id_of(SectionIndex(member.get(LE) as usize)).ok()) {
                object[member].group = Some(group);
            }
        }
    }
    Ok(object)
}

fn section_kind(name: &[u8], sh_type: u32, flags: u32) -> Option<SectionKind> {
    let [loaded, written, run, per_thread] =
        [elf::SHF_ALLOC, elf::SHF_WRITE, elf::SHF_EXECINSTR, elf::SHF_TLS].map(|flag| flags & flag != 0);
    Some(match sh_type {
        _ if (written && run) || flags & elf::SHF_LINK_ORDER != 0 => return None,
        _ if name == b".eh_frame" => SectionKind::Unwind,
        elf::SHT_INIT_ARRAY => SectionKind::InitArray,
        elf::SHT_FINI_ARRAY => SectionKind::FiniArray,
        elf::SHT_PREINIT_ARRAY => SectionKind::PreinitArray,
        elf::SHT_NOTE if loaded => SectionKind::Note,
        elf::SHT_NOTE => SectionKind::UnloadedNote,
        elf::SHT_NOBITS if per_thread => SectionKind::ThreadZeroed,
        elf::SHT_NOBITS => SectionKind::Zeroed,
        elf::SHT_PROGBITS if run => SectionKind::Text,
        elf::SHT_PROGBITS if !loaded => SectionKind::Unloaded,
        elf::SHT_PROGBITS if per_thread => SectionKind::ThreadData,
        elf::SHT_PROGBITS if written => SectionKind::Data,
        elf::SHT_PROGBITS => SectionKind::ReadOnly,
        _ => return None,
    })
}

fn relocation_kind(number: u32) -> Option<RelocationKind> {
    use RelocationKind::*;
    let absolute = [Absolute8, Absolute16, Absolute32, Absolute32Signed, Absolute64];
    let relative = [Relative32, Relative64, Call, Got, GotCall, GotLoad];
    let per_thread = [TlsIndex, TlsModuleIndex, TlsOffset32, TlsOffset64, GotThreadOffset, ThreadOffset];
    absolute.into_iter().chain(relative).chain(per_thread).find(|&kind| relocation_type(kind) == number)
}
