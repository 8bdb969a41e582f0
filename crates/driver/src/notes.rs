//! The sections in which a module's metadata speaks to the linker and to other tools.

use emit::{Object, Section, SectionKind};
use ir::Module;

pub fn add(module: &Module, object: &mut Object) {
    add_protection(module, object);
    for (list, name, kind) in [
        ("llvm.commandline", ".GCC.command.line", SectionKind::UnloadedStrings),
        ("llvm.dependent-libraries", ".deplibs", SectionKind::Libraries),
    ] {
        let table = &module.metadata;
        let mut section = Section::new(name, kind);
        for text in table.named(list).iter().filter_map(|&id| table.string(table.node(id)?.operand(0)?)) {
            section.bytes.extend(text.iter().chain(&[0]));
        }
        if !section.bytes.is_empty() {
            object.add_section(section);
        }
    }
}

/// Tells the linker which kinds of control-flow protection the code is ready for, if the module asks for any.
fn add_protection(module: &Module, object: &mut Object) {
    const PROPERTY_NOTE: u32 = 5;
    const X86_FEATURES: u32 = 0xc000_0002;
    let is_set = |flag| u32::from(codegen::module_flag(module, flag).is_some_and(|value| value > 0));
    let features = is_set("cf-protection-branch") | is_set("cf-protection-return") << 1;
    if features != 0 {
        let mut note = Section::new(".note.gnu.property", SectionKind::Note);
        // The description is padded to a whole word.
        let word = object.target.word();
        let fields = [4, 8 + u32::from(word), PROPERTY_NOTE, u32::from_le_bytes(*b"GNU\0"), X86_FEATURES, 4, features];
        note.append(fields.map(u32::to_le_bytes).as_flattened(), word.into());
        note.reserve(0, word.into());
        object.add_section(note);
    }
}
