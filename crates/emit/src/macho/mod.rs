//! Mach-O for AArch64: its names and numbers for what an object has, and its files.
//!
//! The linker cuts each section into *atoms* at its symbols, and moves or drops each on its own. So everything that is placed
//! has a symbol, and that is what a relocation names.

mod atoms;
mod runtime;
mod section;
mod write;

use std::borrow::Cow;

use object::macho;
use object::write::WritableBuffer;

pub use self::section::Specifier;
use crate::{Base, ComdatSupport, Definition, Object, ObjectFormat, Relocation, RelocationKind, Selection};
use crate::{SectionKind, SectionName, Symbol, SymbolKind};

/// The most that a section or a common symbol can be aligned to.
const MOST_ALIGN: u64 = 1 << 15;
/// An instruction's addend is in a relocation of its own, which has 24 bits for it.
const ADDENDS: std::ops::Range<i64> = -1 << 23..1 << 23;

pub(crate) struct MachO;

impl ObjectFormat for MachO {
    fn name(&self) -> &'static str {
        "Mach-O"
    }

    fn mangle<'a>(&self, name: &'a [u8]) -> Cow<'a, [u8]> {
        [b"_", name].concat().into()
    }

    fn private_prefix(&self) -> &'static [u8] {
        b"L"
    }

    fn kind_by_name(&self, name: &[u8]) -> Option<SectionKind> {
        Specifier::parse(name).ok()?.kind()
    }

    fn identify(&self, name: &[u8], kind: SectionKind) -> (SectionName, SectionKind) {
        (SectionName::Given(name.into()), kind)
    }

    fn comdat_support(&self, _: Selection) -> ComdatSupport {
        ComdatSupport::Missing
    }

    fn finish(&self, object: &mut Object) -> Result<(), String> {
        object.symbols.iter().try_for_each(check_symbol)?;
        runtime::add_descriptors(object);
        runtime::add_unwind_tables(object);
        section::merge(object)?;
        atoms::refer_by_symbols(object)?;
        let mut relocations = object.sections.iter().flat_map(|section| &section.relocations);
        relocations.find(|relocation| !is_expressible(relocation)).map_or(Ok(()), |it| Err(object.describe(it)))
    }

    fn write(&self, object: &Object, out: &mut dyn WritableBuffer) {
        write::write(object, out);
    }
}

/// Where a relocation has its addend.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Addend {
    InField,
    InRelocation,
    Nowhere,
}

/// The relocation, whether it is relative, and the place of its addend.
fn relocation_type(kind: RelocationKind) -> Option<(u8, bool, Addend)> {
    use RelocationKind::*;
    Some(match kind {
        Absolute32 | Absolute64 => (macho::ARM64_RELOC_UNSIGNED, false, Addend::InField),
        Subtract32 | Subtract64 => (macho::ARM64_RELOC_SUBTRACTOR, false, Addend::Nowhere),
        Call26 | Jump26 => (macho::ARM64_RELOC_BRANCH26, true, Addend::InRelocation),
        Page => (macho::ARM64_RELOC_PAGE21, true, Addend::InRelocation),
        InPage | InPage8 | InPage16 | InPage32 | InPage64 | InPage128 => {
            (macho::ARM64_RELOC_PAGEOFF12, false, Addend::InRelocation)
        }
        GotPage => (macho::ARM64_RELOC_GOT_LOAD_PAGE21, true, Addend::Nowhere),
        GotInPage => (macho::ARM64_RELOC_GOT_LOAD_PAGEOFF12, false, Addend::Nowhere),
        Got => (macho::ARM64_RELOC_POINTER_TO_GOT, true, Addend::Nowhere),
        TlsDescriptorPage => (macho::ARM64_RELOC_TLVP_LOAD_PAGE21, true, Addend::Nowhere),
        TlsDescriptorLoad => (macho::ARM64_RELOC_TLVP_LOAD_PAGEOFF12, false, Addend::Nowhere),
        _ => return None,
    })
}

fn is_expressible(relocation: &Relocation) -> bool {
    match relocation_type(relocation.kind) {
        Some((_, _, Addend::InField)) => true,
        _ if matches!(relocation.target, Base::Section(_)) => false,
        Some((_, _, Addend::InRelocation)) => ADDENDS.contains(&relocation.addend),
        Some((_, _, Addend::Nowhere)) => relocation.addend == 0,
        None => false,
    }
}

fn check_symbol(symbol: &Symbol) -> Result<(), String> {
    let what = match symbol.definition {
        _ if symbol.kind == SymbolKind::Resolver => "it is an ifunc",
        Definition::Common { align } if align > MOST_ALIGN => "it is aligned to more than 32768 bytes",
        _ => return Ok(()),
    };
    Err(format!("`{}` for Mach-O: {what}", symbol.shown()))
}
