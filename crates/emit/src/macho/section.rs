//! Mach-O's sections. Each is in a segment and has a type, and no two have the same name.

use std::collections::HashMap;

use object::macho::*;

use super::MOST_ALIGN;
use crate::{Base, DebugTable, Definition, Object, Section, SectionId, SectionKind, SectionName};

const MOST_SECTIONS: usize = 255;
/// Addresses in relocations have 31 bits.
const MOST_BYTES: u64 = 1 << 31;
const NAME_BYTES: usize = 16;

const TYPES: [(&str, u32); 17] = [
    ("regular", S_REGULAR),
    ("zerofill", S_ZEROFILL),
    ("cstring_literals", S_CSTRING_LITERALS),
    ("4byte_literals", S_4BYTE_LITERALS),
    ("8byte_literals", S_8BYTE_LITERALS),
    ("16byte_literals", S_16BYTE_LITERALS),
    ("literal_pointers", S_LITERAL_POINTERS),
    ("non_lazy_symbol_pointers", S_NON_LAZY_SYMBOL_POINTERS),
    ("mod_init_funcs", S_MOD_INIT_FUNC_POINTERS),
    ("mod_term_funcs", S_MOD_TERM_FUNC_POINTERS),
    ("coalesced", S_COALESCED),
    ("interposing", S_INTERPOSING),
    ("thread_local_regular", S_THREAD_LOCAL_REGULAR),
    ("thread_local_zerofill", S_THREAD_LOCAL_ZEROFILL),
    ("thread_local_variables", S_THREAD_LOCAL_VARIABLES),
    ("thread_local_variable_pointers", S_THREAD_LOCAL_VARIABLE_POINTERS),
    ("thread_local_init_function_pointers", S_THREAD_LOCAL_INIT_FUNCTION_POINTERS),
];
const ATTRIBUTES: [(&str, u32); 7] = [
    ("none", 0),
    ("pure_instructions", S_ATTR_PURE_INSTRUCTIONS),
    ("no_toc", S_ATTR_NO_TOC),
    ("strip_static_syms", S_ATTR_STRIP_STATIC_SYMS),
    ("no_dead_strip", S_ATTR_NO_DEAD_STRIP),
    ("live_support", S_ATTR_LIVE_SUPPORT),
    ("debug", S_ATTR_DEBUG),
];

/// The sections that have a type or attributes by their names, and the kinds that go in them.
const USUAL: [(&str, Option<SectionKind>); 18] = [
    ("__TEXT,__text,regular,pure_instructions", Some(SectionKind::Text)),
    ("__TEXT,__const", Some(SectionKind::ReadOnly)),
    ("__DATA,__const", Some(SectionKind::Relocated)),
    ("__DATA,__data", Some(SectionKind::Data)),
    ("__DATA,__bss,zerofill", Some(SectionKind::Zeroed)),
    ("__DATA,__common,zerofill", None),
    ("__DATA,__thread_data,thread_local_regular", Some(SectionKind::ThreadData)),
    ("__DATA,__thread_bss,thread_local_zerofill", Some(SectionKind::ThreadZeroed)),
    ("__DATA,__thread_vars,thread_local_variables", None),
    ("__DATA,__mod_init_func,mod_init_funcs", Some(SectionKind::Constructors(None))),
    ("__DATA,__mod_term_func,mod_term_funcs", Some(SectionKind::Destructors(None))),
    ("__TEXT,__gcc_except_tab", Some(SectionKind::ExceptionTables)),
    ("__TEXT,__eh_frame,coalesced,no_toc+strip_static_syms+live_support", Some(SectionKind::EncodedFrames)),
    ("__LD,__compact_unwind,regular,debug", None),
    ("__TEXT,__cstring,cstring_literals", None),
    ("__TEXT,__literal4,4byte_literals", None),
    ("__TEXT,__literal8,8byte_literals", None),
    ("__TEXT,__literal16,16byte_literals", None),
];

/// `segment,section,type,attribute+attribute`, of which the last two may be left out.
#[derive(Clone, Copy)]
pub struct Specifier<'a> {
    pub segment: &'a str,
    pub section: &'a str,
    pub flags: u32,
}

impl<'a> Specifier<'a> {
    pub fn parse(text: &'a [u8]) -> Result<Self, String> {
        let refused = |why| format!("the section `{}` for Mach-O: {why}", String::from_utf8_lossy(text));
        let mut parts = str::from_utf8(text).unwrap_or_default().split(',').map(str::trim);
        let [segment, section] = [(); 2].map(|()| parts.next().unwrap_or_default());
        if ![segment, section].iter().all(|name| (1..=NAME_BYTES).contains(&name.len())) {
            return Err(refused("it has to be `segment,section`, each of up to 16 bytes"));
        }
        let Some(ty) = parts.next().filter(|ty| !ty.is_empty()) else {
            let is_namesake = |usual: &&str| usual.split(',').take(2).eq([segment, section]);
            let usual = USUAL.iter().map(|usual| usual.0).find(is_namesake).filter(|it| it.matches(',').count() > 1);
            return usual.map_or(Ok(Self { segment, section, flags: S_REGULAR }), |it| Self::parse(it.as_bytes()));
        };
        let find = |all: &[(&str, u32)], word: &str| all.iter().find(|known| known.0 == word.trim()).map(|it| it.1);
        let mut flags = find(&TYPES, ty).ok_or_else(|| refused("its type is not known"))?;
        for attribute in parts.flat_map(|list| list.split('+')) {
            flags |= find(&ATTRIBUTES, attribute).ok_or_else(|| refused("one of its attributes is not known"))?;
        }
        Ok(Self { segment, section, flags })
    }

    /// The kind that its type or its attributes decide.
    pub fn kind(self) -> Option<SectionKind> {
        match self.flags & SECTION_TYPE {
            S_ZEROFILL => Some(SectionKind::Zeroed),
            S_THREAD_LOCAL_REGULAR => Some(SectionKind::ThreadData),
            S_THREAD_LOCAL_ZEROFILL => Some(SectionKind::ThreadZeroed),
            _ if self.flags & S_ATTR_PURE_INSTRUCTIONS != 0 => Some(SectionKind::Text),
            _ => None,
        }
    }

    /// The type and the attributes, as an assembler reads them.
    pub fn spell_flags(self) -> String {
        let ty = TYPES.iter().find(|known| known.1 == self.flags & SECTION_TYPE).map_or("regular", |known| known.0);
        let attributes = Vec::from_iter(ATTRIBUTES.iter().filter(|it| self.flags & it.1 != 0).map(|it| it.0));
        if attributes.is_empty() { ty.into() } else { format!("{ty},{}", attributes.join("+")) }
    }

    /// That of a section of a finished object. One that was added later is for no linker, and may have any name.
    pub fn of(section: &'a Section) -> Self {
        let SectionName::Given(name) = &section.name else { unreachable!("the object has been finished") };
        let section = str::from_utf8(name).unwrap_or_default();
        Self::parse(name).unwrap_or(Self { segment: "__UNLINKED", section, flags: S_ATTR_DEBUG })
    }
}

fn specifier_of(section: &Section) -> Result<Vec<u8>, String> {
    let kind = match (&section.name, section.kind) {
        (SectionName::Given(name), _) if section.holds_stack_maps() => {
            return Ok([b"__LLVM_STACKMAPS,__", &name[1..]].concat());
        }
        (SectionName::Given(name), _) => return Ok(name.clone()),
        (_, SectionKind::Debug(DebugTable::StringOffsets)) => return Err("split debug info for Mach-O".into()),
        (_, SectionKind::Debug(table)) => return Ok(format!("__DWARF,__{},regular,debug", &table.name()[1..]).into()),
        (_, SectionKind::Constructors(_)) => SectionKind::Constructors(None),
        (_, SectionKind::Destructors(_)) => SectionKind::Destructors(None),
        (_, kind) => kind,
    };
    let usual = USUAL.iter().find(|usual| usual.1 == Some(kind));
    usual.map(|usual| usual.0.into()).ok_or_else(|| format!("a section for Mach-O of the kind {kind:?}"))
}

/// Where a section goes. Zeros come last, since they are not in the file, and a priority holds only within its object.
fn rank(section: &Section) -> (bool, u32) {
    match section.kind {
        SectionKind::Constructors(priority) | SectionKind::Destructors(priority) => {
            (false, priority.unwrap_or(u32::MAX))
        }
        SectionKind::Text => (false, 0),
        kind => (kind.is_zeroed(), u32::MAX),
    }
}

/// Gives each section its specifier as its name, and joins those that have the same.
pub(super) fn merge(object: &mut Object) -> Result<(), String> {
    let mut places = vec![(SectionId(0), 0); object.sections.len()];
    let mut all = Vec::from_iter(std::mem::take(&mut object.sections).into_iter().enumerate());
    all.retain(|(_, section)| !section.kind.is_for_elf());
    all.sort_by_key(|(_, section)| rank(section));
    let mut known = HashMap::new();
    for (id, mut section) in all {
        let name = specifier_of(&section)?;
        let Specifier { segment, section: own, flags } = Specifier::parse(&name)?;
        let &mut (whole, first_flags) = known
            .entry(format!("{segment},{own}"))
            .or_insert_with(|| (object.add_section(Section::named(&name[..], section.kind)), flags));
        let is_zerofill = matches!(flags & SECTION_TYPE, S_ZEROFILL | S_THREAD_LOCAL_ZEROFILL);
        if flags != first_flags || is_zerofill != section.kind.is_zeroed() {
            return Err(format!("the section `{segment},{own}` with two types or two sets of attributes"));
        }
        if section.align > MOST_ALIGN {
            return Err(format!("an alignment of {} bytes: Mach-O's limit is {MOST_ALIGN}", section.align));
        }
        let start = if is_zerofill {
            object[whole].reserve(section.size(), section.align)
        } else {
            object[whole].append_owned(std::mem::take(&mut section.bytes), section.align)
        };
        for relocation in &mut section.relocations {
            relocation.offset += start;
        }
        object[whole].relocations.append(&mut section.relocations);
        places[id] = (whole, start);
    }
    if object.sections.len() > MOST_SECTIONS {
        return Err(format!("{} sections: Mach-O's limit is {MOST_SECTIONS}", object.sections.len()));
    }
    let total: u64 = object.sections.iter().map(|section| section.bytes.len() as u64).sum();
    if total > MOST_BYTES {
        return Err(format!("{total} bytes of code and data: Mach-O's limit is {MOST_BYTES}"));
    }
    for relocation in object.sections.iter_mut().flat_map(|section| &mut section.relocations) {
        if let Base::Section(id) = relocation.target {
            let (whole, start) = places[id.0 as usize];
            (relocation.target, relocation.addend) = (Base::Section(whole), relocation.addend + start as i64);
        }
    }
    for symbol in &mut object.symbols {
        if let Definition::At(id, offset) = symbol.definition {
            let (whole, start) = places[id.0 as usize];
            symbol.definition = Definition::At(whole, start.wrapping_add(offset));
        }
    }
    Ok(())
}
