//! The names, types, flags and contents that ELF gives to each kind of section.

use std::borrow::Cow;

use object::elf;
use target::{Architecture, Target};

use crate::{DebugTable, Object, Protection, Section, SectionKind, SectionName, unwind};

const SHF_X86_64_LARGE: u32 = 0x1000_0000;

/// The names that decide a section's kind, alone or before a dot.
const DECIDING: [(&str, SectionKind); 8] = [
    (".bss", SectionKind::Zeroed),
    (".lbss", SectionKind::Zeroed),
    (".tdata", SectionKind::ThreadData),
    (".tbss", SectionKind::ThreadZeroed),
    (".init_array", SectionKind::Constructors(None)),
    (".fini_array", SectionKind::Destructors(None)),
    (".preinit_array", SectionKind::EarlyConstructors),
    (".note", SectionKind::Note),
];

/// A kind's name, without any priority.
fn stem(kind: SectionKind) -> &'static str {
    match kind {
        SectionKind::Text => ".text",
        SectionKind::ReadOnly => ".rodata",
        SectionKind::Relocated => ".data.rel.ro",
        SectionKind::Data => ".data",
        SectionKind::Zeroed => ".bss",
        SectionKind::ThreadData => ".tdata",
        SectionKind::ThreadZeroed => ".tbss",
        SectionKind::EarlyConstructors => ".preinit_array",
        SectionKind::Constructors(_) => ".init_array",
        SectionKind::Destructors(_) => ".fini_array",
        SectionKind::ExceptionTables => ".gcc_except_table",
        SectionKind::Frames | SectionKind::EncodedFrames => ".eh_frame",
        SectionKind::FunctionTable => ".pdata",
        SectionKind::Debug(table) | SectionKind::SplitDebug(table) => table.name(),
        SectionKind::Stack { .. } => ".note.GNU-stack",
        SectionKind::Protection(_) => ".note.gnu.property",
        SectionKind::CommandLines => ".GCC.command.line",
        SectionKind::Libraries => ".deplibs",
        SectionKind::Note | SectionKind::UnloadedNote => ".note",
        SectionKind::Unloaded => ".comment",
    }
}

pub(super) fn usual_name(kind: SectionKind) -> Cow<'static, [u8]> {
    match kind {
        SectionKind::Constructors(Some(priority)) | SectionKind::Destructors(Some(priority)) => {
            format!("{}.{priority:05}", stem(kind)).into_bytes().into()
        }
        SectionKind::SplitDebug(_) => format!("{}.dwo", stem(kind)).into_bytes().into(),
        _ => stem(kind).as_bytes().into(),
    }
}

pub fn section_name(section: &Section) -> Cow<'_, [u8]> {
    match &section.name {
        SectionName::Usual => usual_name(section.kind),
        SectionName::After(symbol) => [&usual_name(section.kind)[..], b".", symbol].concat().into(),
        SectionName::Given(name) => name.into(),
    }
}

pub(super) fn kind_by_name(name: &[u8]) -> Option<SectionKind> {
    DECIDING.iter().find(|(stem, _)| has_stem(name, stem)).map(|&(_, kind)| kind)
}

fn has_stem(name: &[u8], stem: &str) -> bool {
    matches!(name.strip_prefix(stem.as_bytes()), Some([] | [b'.', ..]))
}

/// The name of a section that the linker puts after all others, so that its size keeps nothing else from the code.
pub fn large_stem(kind: SectionKind) -> &'static str {
    match kind {
        SectionKind::Zeroed => ".lbss",
        SectionKind::ReadOnly => ".lrodata",
        _ => ".ldata",
    }
}

pub fn is_large(name: &[u8]) -> bool {
    [SectionKind::Zeroed, SectionKind::ReadOnly, SectionKind::Data]
        .into_iter()
        .any(|kind| has_stem(name, large_stem(kind)))
}

/// To ELF's linkers, several kinds differ only by name.
pub(super) fn identify(name: &[u8], kind: SectionKind) -> (SectionName, SectionKind) {
    use SectionKind::*;
    let is_named_as = |kind| name == stem(kind).as_bytes();
    let priority = || str::from_utf8(name.rsplit(|&byte| byte == b'.').next()?).ok()?.parse().ok();
    let kind = match kind {
        Data | Relocated if name.starts_with(stem(Relocated).as_bytes()) => Relocated,
        Relocated => Data,
        ReadOnly if is_named_as(ExceptionTables) => ExceptionTables,
        Text | Unloaded if is_named_as(Stack { is_executable: false }) => Stack { is_executable: kind == Text },
        Constructors(_) => Constructors(priority()),
        Destructors(_) => Destructors(priority()),
        _ => kind,
    };
    (if *usual_name(kind) == *name { SectionName::Usual } else { SectionName::Given(name.into()) }, kind)
}

/// An object's sections, with contents for those that are only described.
pub fn sections<'o>(object: &'o Object) -> Vec<Cow<'o, Section>> {
    let filled = |section: &'o Section| match section.kind {
        SectionKind::Frames => Cow::Owned(unwind::encode(object.target, &object.frames)),
        SectionKind::Protection(protection) => Cow::Owned(property_note(object.target, protection)),
        _ => Cow::Borrowed(section),
    };
    object.sections.iter().map(filled).collect()
}

/// The linker keeps in its output the kinds of protection that every object is ready for.
fn property_note(target: Target, protection: Protection) -> Section {
    const OWNER: [u8; 4] = *b"GNU\0";
    /// The guarded control stack, which `object` has no name for.
    const GNU_PROPERTY_AARCH64_FEATURE_1_GCS: u32 = 1 << 2;
    let (property, bits) = match target.architecture {
        Architecture::X86_64 | Architecture::I686 => (
            elf::GNU_PROPERTY_X86_FEATURE_1_AND,
            [elf::GNU_PROPERTY_X86_FEATURE_1_IBT, elf::GNU_PROPERTY_X86_FEATURE_1_SHSTK, 0],
        ),
        Architecture::Aarch64 => (
            elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND,
            [
                elf::GNU_PROPERTY_AARCH64_FEATURE_1_BTI,
                GNU_PROPERTY_AARCH64_FEATURE_1_GCS,
                elf::GNU_PROPERTY_AARCH64_FEATURE_1_PAC,
            ],
        ),
    };
    let Protection { branches, shadow_stack, signed_returns } = protection;
    let present = bits.into_iter().zip([branches, shadow_stack, signed_returns]).filter(|&(_, is_ready)| is_ready);
    let features = present.map(|(bit, _)| bit).sum();
    // The description is the property, the size of its value, and the value, which is padded to a whole word.
    let (word, value_bytes) = (target.word(), 4);
    let header = [OWNER.len() as u32, 8 + u32::from(word), elf::NT_GNU_PROPERTY_TYPE_0, u32::from_le_bytes(OWNER)];
    let mut note = Section::usual(SectionKind::Protection(protection));
    note.append(header.map(u32::to_le_bytes).as_flattened(), word.into());
    note.append([property, value_bytes, features].map(u32::to_le_bytes).as_flattened(), 1);
    note.reserve(0, word.into());
    note
}

#[inline(always)]
pub fn section_type_and_flags(architecture: Architecture, section: &Section) -> (u32, u32) {
    use SectionKind::*;
    const WRITABLE: u32 = elf::SHF_ALLOC | elf::SHF_WRITE;
    const STRINGS: u32 = elf::SHF_MERGE | elf::SHF_STRINGS;
    let (sh_type, flags) = match section.kind {
        Text => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
        Frames | EncodedFrames if architecture == Architecture::X86_64 => (elf::SHT_X86_64_UNWIND, elf::SHF_ALLOC),
        ReadOnly | ExceptionTables | Frames | EncodedFrames | FunctionTable => (elf::SHT_PROGBITS, elf::SHF_ALLOC),
        Data | Relocated => (elf::SHT_PROGBITS, WRITABLE),
        Zeroed => (elf::SHT_NOBITS, WRITABLE),
        ThreadData => (elf::SHT_PROGBITS, WRITABLE | elf::SHF_TLS),
        ThreadZeroed => (elf::SHT_NOBITS, WRITABLE | elf::SHF_TLS),
        EarlyConstructors => (elf::SHT_PREINIT_ARRAY, WRITABLE),
        Constructors(_) => (elf::SHT_INIT_ARRAY, WRITABLE),
        Destructors(_) => (elf::SHT_FINI_ARRAY, WRITABLE),
        Note | Protection(_) => (elf::SHT_NOTE, elf::SHF_ALLOC),
        UnloadedNote => (elf::SHT_NOTE, 0),
        Stack { is_executable: true } => (elf::SHT_PROGBITS, elf::SHF_EXECINSTR),
        Debug(DebugTable::Strings) | CommandLines => (elf::SHT_PROGBITS, STRINGS),
        SplitDebug(DebugTable::Strings) => (elf::SHT_PROGBITS, STRINGS | elf::SHF_EXCLUDE),
        SplitDebug(_) => (elf::SHT_PROGBITS, elf::SHF_EXCLUDE),
        Debug(_) | Stack { .. } | Unloaded => (elf::SHT_PROGBITS, 0),
        Libraries => (elf::SHT_LLVM_DEPENDENT_LIBRARIES, STRINGS),
    };
    let flag = |holds: bool, flag: u32| if holds { flag } else { 0 };
    let is_large = matches!(&section.name, SectionName::Given(name) if is_large(name));
    let flags = flags
        | flag(is_large && architecture == Architecture::X86_64, SHF_X86_64_LARGE)
        | flag(section.comdat.is_some(), elf::SHF_GROUP)
        | flag(section.retain, elf::SHF_GNU_RETAIN)
        | flag(section.exclude, elf::SHF_EXCLUDE)
        | flag(section.associated.is_some(), elf::SHF_LINK_ORDER);
    (sh_type, flags)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_a_user_gives_comes_back_as_it_was() {
        use SectionKind::*;
        for (name, given, kind, is_usual) in [
            (".text", Text, Text, true),
            (".text", Data, Data, false),
            (".data.rel.ro", Data, Relocated, true),
            (".data.rel.ro.local", Data, Relocated, false),
            ("mine", Relocated, Data, false),
            (".init_array", Constructors(None), Constructors(None), true),
            (".init_array.00101", Constructors(None), Constructors(Some(101)), true),
            (".fini_array.7", Destructors(None), Destructors(Some(7)), false),
            (".note.GNU-stack", Text, Stack { is_executable: true }, true),
        ] {
            let (identified, found) = identify(name.as_bytes(), given);
            assert_eq!((found, identified == SectionName::Usual), (kind, is_usual), "{name}");
            assert_eq!(*section_name(&Section::new(identified, found)), *name.as_bytes());
        }
    }
}
