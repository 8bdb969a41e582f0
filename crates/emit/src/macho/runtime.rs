//! The tables that Apple's runtime reads: descriptors of thread-local variables, and compact unwind entries.

use crate::unwind::{self, compact};
use crate::{Base, Binding, Definition, Object, RelocationKind, Section, SectionKind, Symbol, SymbolKind};

const WORD: u64 = 8;

/// A thread-local variable's symbol stands for its descriptor: a routine that gives its address, a key for that routine, and
/// the address of its first value, which gets a symbol of its own.
pub fn add_descriptors(object: &mut Object) {
    let mut table = None;
    for id in 0..object.symbols.len() {
        let symbol = &object.symbols[id];
        if symbol.kind != SymbolKind::ThreadLocal || !matches!(symbol.definition, Definition::At(..)) {
            continue;
        }
        let name = [&symbol.name[..], b"$tlv$init"].concat();
        let first_value = Symbol { size: symbol.size, ..Symbol::plain(name, symbol.definition, Binding::Local) };
        let first_value = object.add_symbol(first_value);
        let &mut (section, routine) = table.get_or_insert_with(|| {
            let routine = Symbol::plain(&b"__tlv_bootstrap"[..], Definition::Undefined, Binding::Global);
            (object.add_section(Section::named("__DATA,__thread_vars", SectionKind::Data)), object.add_symbol(routine))
        });
        let descriptors = &mut object[section];
        let start = descriptors.reserve(0, WORD);
        descriptors.append_reference(RelocationKind::Absolute64, (Base::Symbol(routine), 0));
        descriptors.reserve(WORD, 1);
        descriptors.append_reference(RelocationKind::Absolute64, (Base::Symbol(first_value), 0));
        let symbol = &mut object.symbols[id];
        (symbol.definition, symbol.size) = (Definition::At(section, start), 3 * WORD);
    }
}

/// Every frame has a compact entry. That refers to DWARF where one word cannot describe the frame.
pub fn add_unwind_tables(object: &mut Object) {
    let Some(place) = object.sections.iter().position(|section| section.kind == SectionKind::Frames) else { return };
    let mut entries = Section { align: WORD, ..Section::named("__LD,__compact_unwind", SectionKind::Unloaded) };
    let mut in_dwarf = Vec::new();
    for frame in std::mem::take(&mut object.frames) {
        let word = compact::encode(&frame.steps);
        entries.append_reference(RelocationKind::Absolute64, frame.start);
        entries.bytes.extend(frame.size.to_le_bytes());
        if let (Some(word), Some(handler)) = (word, frame.handler) {
            entries.bytes.extend((word | compact::HAS_TABLE).to_le_bytes());
            entries.append_reference(RelocationKind::Absolute64, handler.personality);
            entries.append_reference(RelocationKind::Absolute64, handler.table);
        } else {
            entries.bytes.extend(word.unwrap_or(compact::IN_DWARF).to_le_bytes());
            entries.reserve(2 * WORD, 1);
        }
        if word.is_none() {
            in_dwarf.push(frame);
        }
    }
    object.sections[place] = entries;
    if !in_dwarf.is_empty() {
        object.add_section(unwind::encode(object.target, &in_dwarf));
    }
}
