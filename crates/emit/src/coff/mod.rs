//! COFF for x86-64: its names and numbers for what an object has, and its files.

mod directives;
mod section;
mod symbols;
mod write;

use std::borrow::Cow;

use object::pe;
use object::write::WritableBuffer;

pub use self::section::{characteristics, section_name};
use crate::{ComdatSupport, Definition, Object, ObjectFormat, RelocationKind, SectionKind, SectionName, Selection};
use crate::{Symbol, SymbolKind};

/// The most that a section can be aligned to, and a common symbol under Microsoft's linker.
const MOST_ALIGN: u64 = 8192;
const MOST_COMMON_ALIGN: u64 = 32;
/// Sizes and offsets have 32 bits, and an image holds no more than this.
const MOST_BYTES: u64 = 1 << 31;

pub(crate) struct Coff;

impl ObjectFormat for Coff {
    fn name(&self) -> &'static str {
        "COFF"
    }

    fn mangle<'a>(&self, name: &'a [u8]) -> Cow<'a, [u8]> {
        name.into()
    }

    fn private_prefix(&self) -> &'static [u8] {
        b".L"
    }

    fn kind_by_name(&self, name: &[u8]) -> Option<SectionKind> {
        section::kind_by_name(name)
    }

    fn identify(&self, name: &[u8], kind: SectionKind) -> (SectionName, SectionKind) {
        section::identify(name, kind)
    }

    fn comdat_support(&self, _: Selection) -> ComdatSupport {
        ComdatSupport::Grouped
    }

    fn finish(&self, object: &mut Object) -> Result<(), String> {
        check_sections(object)?;
        object.symbols.iter().try_for_each(|symbol| check_symbol(object, symbol))?;
        directives::add(object)
    }

    fn write(&self, object: &Object, out: &mut dyn WritableBuffer) {
        write::write(object, out);
    }
}

/// The relocation, and what has to be added to the addend in its field.
#[inline]
fn relocation_type(kind: RelocationKind) -> Option<(u16, i64)> {
    use RelocationKind::*;
    Some(match kind {
        // The distance is counted from the end of the field.
        Relative32 | Call => (pe::IMAGE_REL_AMD64_REL32, 4),
        Absolute64 => (pe::IMAGE_REL_AMD64_ADDR64, 0),
        Absolute32 | Absolute32Signed => (pe::IMAGE_REL_AMD64_ADDR32, 0),
        ImageOffset32 => (pe::IMAGE_REL_AMD64_ADDR32NB, 0),
        SectionOffset32 | TlsOffset32 | TlsOffset64 => (pe::IMAGE_REL_AMD64_SECREL, 0),
        SectionNumber => (pe::IMAGE_REL_AMD64_SECTION, 0),
        _ => return None,
    })
}

fn check_sections(object: &Object) -> Result<(), String> {
    let mut total = 0;
    for section in &object.sections {
        if section.align > MOST_ALIGN {
            return Err(format!("an alignment of {} bytes: COFF's limit is {MOST_ALIGN}", section.align));
        }
        if matches!(section.kind, SectionKind::Frames | SectionKind::EncodedFrames | SectionKind::SplitDebug(_)) {
            return Err("`.cfi_` directives or split debug info, which are not for Windows".into());
        }
        if let Some(refused) = section.relocations.iter().find(|it| relocation_type(it.kind).is_none()) {
            return Err(object.describe(refused));
        }
        total += section.size() + (section.relocations.len() * size_of::<pe::ImageRelocation>()) as u64;
    }
    if total > MOST_BYTES {
        return Err(format!("{total} bytes of code and data: COFF's limit is {MOST_BYTES}"));
    }
    for (comdat, index) in object.comdats.iter().zip(0..) {
        let key = &object[comdat.signature];
        if !matches!(key.definition, Definition::At(home, _) if object[home].comdat.is_some_and(|it| it.0 == index)) {
            return Err(format!("the comdat `{}`, which does not define its own name as COFF needs", key.shown()));
        }
    }
    Ok(())
}

fn check_symbol(object: &Object, symbol: &Symbol) -> Result<(), String> {
    let what = match symbol.definition {
        _ if symbol.kind == SymbolKind::Resolver => "it is an ifunc",
        Definition::Absolute(value) if u32::try_from(value).is_err() => "it is a number of more than 32 bits",
        Definition::Common { .. } if symbol.size > MOST_BYTES => "it is too large",
        Definition::Common { align } if align > MOST_COMMON_ALIGN && object.target.is_msvc() => {
            "it is common, and aligned to more than 32 bytes"
        }
        _ => return Ok(()),
    };
    Err(format!("`{}` for COFF: {what}", symbol.shown()))
}
