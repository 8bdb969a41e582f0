//! Reads an object that an assembler or a compiler has written.

use std::error::Error;

use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{Crel, FileHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, SectionIndex};

use super::relocation::relocation_kind;
use crate::{
    Base, Binding, Comdat, Definition, Object, Relocation, Section, SectionId, SectionKind, Selection, Symbol,
    SymbolId, SymbolKind, Visibility,
};

const SHT_LLVM_ADDRSIG: u32 = 0x6fff_4c03;
const SHT_LLVM_CALL_GRAPH_PROFILE: u32 = 0x6fff_4c09;
/// No address space is as large.
const MOST_BYTES: u64 = 1 << 56;

/// Sections and symbols keep their order. What an [`Object`] cannot express is an error.
pub fn read(target: target::Target, file: &[u8]) -> Result<Object<'static>, String> {
    let parsed = if target.word() == 8 {
        parse::<FileHeader64<LE>>(target, file)
    } else {
        parse::<FileHeader32<LE>>(target, file)
    };
    parsed.map_err(|error| error.to_string())
}

fn parse<H: FileHeader<Endian = LE>>(target: target::Target, file: &[u8]) -> Result<Object<'static>, Box<dyn Error>> {
    let architecture = target.architecture;
    let header = H::parse(file)?;
    if header.e_type(LE) != elf::ET_REL || super::architecture_of(header.e_machine(LE)) != Some(architecture) {
        return Err(format!("a file that is no relocatable object for {}", architecture.name()).into());
    }
    let table = header.sections(LE, file)?;
    let (mut object, mut ids) = (Object { target, ..Object::default() }, vec![None; table.len()]);
    for (index, header) in table.enumerate() {
        use elf::{SHT_GROUP, SHT_NULL, SHT_REL, SHT_RELA, SHT_STRTAB, SHT_SYMTAB, SHT_SYMTAB_SHNDX};
        if let SHT_NULL | SHT_REL | SHT_RELA | SHT_SYMTAB | SHT_SYMTAB_SHNDX | SHT_STRTAB | SHT_GROUP =
            header.sh_type(LE)
        {
            continue;
        }
        let (name, flags) = (table.section_name(LE, header)?, header.sh_flags(LE).into() as u32);
        let kind = section_kind(name, header.sh_type(LE), flags)
            .ok_or_else(|| format!("the type and flags of section `{}`", String::from_utf8_lossy(name)))?;
        let mut section = Section { bytes: header.data(LE, file)?.to_vec(), ..Section::named(name, kind) };
        if kind.is_zeroed() {
            section.reserve(header.sh_size(LE).into().min(MOST_BYTES), 1);
        }
        section.align = header.sh_addralign(LE).into().max(1);
        if !section.align.is_power_of_two() || section.align.max(section.size()) >= MOST_BYTES {
            return Err(format!("the size or the alignment of section `{}`", String::from_utf8_lossy(name)).into());
        }
        (section.retain, section.exclude) = (flags & elf::SHF_GNU_RETAIN != 0, flags & elf::SHF_EXCLUDE != 0);
        ids[index.0] = Some(object.add_section(section));
    }
    let id_of = |index: SectionIndex| -> Result<SectionId, &str> {
        ids.get(index.0).copied().flatten().ok_or("a reference to a table of the object's own")
    };

    let (symbols, mut targets) = (table.symbols(LE, file, elf::SHT_SYMTAB)?, Vec::new());
    for (index, symbol) in symbols.enumerate() {
        let value = symbol.st_value(LE).into();
        let definition = match (symbols.symbol_section(LE, symbol, index)?, symbol.st_shndx(LE)) {
            (Some(section), _) => Definition::At(id_of(section)?, value),
            (_, elf::SHN_ABS) => Definition::Absolute(value),
            (_, elf::SHN_COMMON) if value.is_power_of_two() && value.max(symbol.st_size(LE).into()) < MOST_BYTES => {
                Definition::Common { align: value }
            }
            (_, elf::SHN_COMMON) => return Err("the size or the alignment of a common symbol".into()),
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
        let (name, size) = (name.to_vec().into(), symbol.st_size(LE).into());
        let id = object.add_symbol(Symbol { name, definition, size, kind, binding, visibility });
        targets.push(match (symbol.st_type(), definition) {
            (elf::STT_SECTION, Definition::At(section, _)) => Base::Section(section),
            _ => Base::Symbol(id),
        });
    }

    for header in table.iter() {
        let explicit = header
            .rela(LE, file)?
            .map(|(all, _)| Vec::from_iter(all.iter().map(|one| Crel::from_rela(one, LE, false))));
        let implicit =
            header.rel(LE, file)?.map(|(all, _)| Vec::from_iter(all.iter().map(|one| Crel::from_rel(one, LE))));
        let has_addends = explicit.is_some();
        if let Some(relocations) = explicit.or(implicit) {
            let section = &mut object[id_of(header.info_link(LE))?];
            for Crel { r_offset: offset, r_sym, r_type, r_addend } in relocations {
                let kind =
                    relocation_kind(architecture, r_type).ok_or_else(|| format!("a relocation of type {r_type}"))?;
                let target = *targets.get(r_sym as usize).ok_or("a relocation with no symbol")?;
                let field =
                    section.bytes.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..kind.size() as usize));
                let field = field.ok_or("a relocation outside its section")?;
                let mut addend = r_addend;
                if !has_addends {
                    addend = kind.field().read(field);
                    kind.field().patch_wrapping(field, 0);
                }
                section.relocations.push(Relocation { offset, kind, target, addend });
            }
        } else if let Some((flags, members)) = header.group(LE, file)? {
            let selection = if flags & elf::GRP_COMDAT != 0 { Selection::Any } else { Selection::All };
            if header.sh_info(LE) as usize >= object.symbols.len() {
                return Err("a group with no symbol".into());
            }
            let group = object.add_comdat(Comdat { signature: SymbolId(header.sh_info(LE)), selection });
            for member in members.iter().filter_map(|member| id_of(SectionIndex(member.get(LE) as usize)).ok()) {
                object[member].comdat = Some(group);
            }
        }
    }
    Ok(object)
}

fn section_kind(name: &[u8], sh_type: u32, flags: u32) -> Option<SectionKind> {
    let [loaded, written, run, per_thread] =
        [elf::SHF_ALLOC, elf::SHF_WRITE, elf::SHF_EXECINSTR, elf::SHF_TLS].map(|flag| flags & flag != 0);
    let priority = name.rsplit(|&byte| byte == b'.').next().and_then(|last| str::from_utf8(last).ok()?.parse().ok());
    Some(match sh_type {
        // Only a linker would read what LLVM notes of addresses and of calls.
        SHT_LLVM_ADDRSIG | SHT_LLVM_CALL_GRAPH_PROFILE => SectionKind::Unloaded,
        _ if (written && run) || flags & elf::SHF_LINK_ORDER != 0 => return None,
        _ if name == b".eh_frame" => SectionKind::EncodedFrames,
        elf::SHT_INIT_ARRAY => SectionKind::Constructors(priority),
        elf::SHT_FINI_ARRAY => SectionKind::Destructors(priority),
        elf::SHT_PREINIT_ARRAY => SectionKind::EarlyConstructors,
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
