//! The names and the flags that COFF gives to each kind of section.

use std::borrow::Cow;

use object::pe;
use target::Target;

use crate::{Section, SectionKind, SectionName};

/// The section of options for the linker.
pub(super) const DIRECTIVES: &[u8] = b".drectve";
/// The priority of a constructor that states none.
const LAST_PRIORITY: u32 = 65535;

/// A kind's name, where that does not depend on the C library.
pub(super) fn stem(kind: SectionKind) -> &'static str {
    use SectionKind::*;
    match kind {
        Text => ".text",
        Data => ".data",
        Zeroed => ".bss",
        ThreadData | ThreadZeroed => ".tls$",
        ExceptionTables => ".xdata",
        FunctionTable => ".pdata",
        Debug(table) => table.name(),
        _ => ".rdata",
    }
}

/// The linker sorts the lists of constructors by name. MinGW runs them backward.
fn list_name(target: Target, are_constructors: bool, priority: Option<u32>) -> String {
    if target.is_mingw() {
        let stem = if are_constructors { ".ctors" } else { ".dtors" };
        return priority
            .map_or(stem.into(), |priority| format!("{stem}.{:05}", LAST_PRIORITY.saturating_sub(priority)));
    }
    let stem = if are_constructors { ".CRT$XC" } else { ".CRT$XT" };
    // 200 and 400 stand for `init_seg(compiler)` and `init_seg(lib)`.
    match priority {
        None => format!("{stem}{}", if are_constructors { 'U' } else { 'X' }),
        Some(200) => format!("{stem}C"),
        Some(400) => format!("{stem}L"),
        Some(priority @ ..200) => format!("{stem}A{priority:05}"),
        Some(priority @ ..400) => format!("{stem}C{priority:05}"),
        Some(priority) => format!("{stem}T{priority:05}"),
    }
}

/// A section's name, less that of any symbol which it is named after.
pub fn section_name(target: Target, section: &Section) -> Cow<'_, [u8]> {
    match (&section.name, section.kind) {
        (SectionName::Given(name), _) => name.into(),
        (_, SectionKind::Constructors(priority)) => list_name(target, true, priority).into_bytes().into(),
        (_, SectionKind::Destructors(priority)) => list_name(target, false, priority).into_bytes().into(),
        (_, kind) => stem(kind).as_bytes().into(),
    }
}

pub(super) fn kind_by_name(name: &[u8]) -> Option<SectionKind> {
    match name {
        DIRECTIVES => Some(SectionKind::Unloaded),
        b".bss" => Some(SectionKind::Zeroed),
        _ => None,
    }
}

pub(super) fn identify(name: &[u8], kind: SectionKind) -> (SectionName, SectionKind) {
    let kind = if kind == SectionKind::Relocated { SectionKind::ReadOnly } else { kind };
    let is_usual = name == stem(kind).as_bytes() && !kind.lists_functions();
    (if is_usual { SectionName::Usual } else { SectionName::Given(name.into()) }, kind)
}

/// All but its alignment and its comdat.
pub fn characteristics(target: Target, section: &Section) -> u32 {
    use SectionKind::*;
    const READ: u32 = pe::IMAGE_SCN_CNT_INITIALIZED_DATA | pe::IMAGE_SCN_MEM_READ;
    let flags = match section.kind {
        Text => pe::IMAGE_SCN_CNT_CODE | pe::IMAGE_SCN_MEM_EXECUTE | pe::IMAGE_SCN_MEM_READ,
        Zeroed => pe::IMAGE_SCN_CNT_UNINITIALIZED_DATA | pe::IMAGE_SCN_MEM_READ | pe::IMAGE_SCN_MEM_WRITE,
        Data | ThreadData | ThreadZeroed => READ | pe::IMAGE_SCN_MEM_WRITE,
        Constructors(_) | Destructors(_) if target.is_mingw() => READ | pe::IMAGE_SCN_MEM_WRITE,
        Unloaded if matches!(&section.name, SectionName::Given(name) if name == DIRECTIVES) => {
            pe::IMAGE_SCN_LNK_INFO | pe::IMAGE_SCN_LNK_REMOVE
        }
        Debug(_) | Unloaded | UnloadedNote => READ | pe::IMAGE_SCN_MEM_DISCARDABLE,
        _ => READ,
    };
    if section.exclude { flags | pe::IMAGE_SCN_LNK_REMOVE | pe::IMAGE_SCN_MEM_DISCARDABLE } else { flags }
}
