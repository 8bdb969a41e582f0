//! An object that carries the IR which it was compiled from, in a section that linkers leave out.
//!
//! The section starts with a hash of the object's symbols and sections. A tool that joins objects or changes them, as
//! `ld -r` and `objcopy` do, leaves IR that no longer stands for the whole, and the hash shows that.

use coldcast::Compiled;
use object::{BinaryFormat, Object, ObjectSection, ObjectSymbol, SectionKind};

use crate::tools::object_cache;

const SECTION: &str = ".coldcast.ir";

/// Code whose assembly names symbols, or reads files, means more than its IR shows. It stays a plain object, as does
/// any that is not ELF.
pub fn embed(compiled: &mut Compiled, ir: &[u8]) {
    if !compiled.is_self_contained() || compiled.has_named_assembly() {
        return;
    }
    if let Ok(object) = object::File::parse(&compiled.to_bytes()[..])
        && object.format() == BinaryFormat::Elf
    {
        compiled.add_unlinked_section(SECTION, [&fingerprint(&object, ir.len())[..], ir].concat());
    }
}

pub fn ir_of<'a>(object: &object::File<'a>) -> Option<&'a [u8]> {
    let (stated, ir) = object.section_by_name(SECTION)?.data().ok()?.split_first_chunk()?;
    (*stated == fingerprint(object, ir.len())).then_some(ir)
}

fn fingerprint(object: &object::File, ir_bytes: usize) -> [u8; 16] {
    let mut facts = (ir_bytes as u64).to_le_bytes().to_vec();
    let mut symbols = Vec::from_iter(object.symbols().filter(ObjectSymbol::is_global).map(|symbol| {
        (
            symbol.name_bytes().unwrap_or_default(),
            [symbol.is_undefined().into(), symbol.is_weak().into(), symbol.scope() as u8],
        )
    }));
    symbols.sort_unstable();
    for (name, properties) in symbols {
        facts.extend(name.iter().chain(&[0]).chain(&properties));
    }
    // The tables hold numbers of sections and of symbols, which a plain copy may change.
    let is_table = |kind| matches!(kind, SectionKind::Metadata | SectionKind::Linker);
    for section in object.sections().filter(|section| !is_table(section.kind()) && section.name() != Ok(SECTION)) {
        facts.extend(section.name_bytes().unwrap_or_default());
        facts.extend(section.size().to_le_bytes());
        facts.extend(object_cache::hash(section.data().unwrap_or_default()).to_le_bytes());
    }
    object_cache::hash(&facts).to_le_bytes()
}
