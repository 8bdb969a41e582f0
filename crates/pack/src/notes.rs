//! The sections in which a module's metadata speaks to the linker and to other tools.

use codegen::module_flag;
use emit::{Object, Protection, Section, SectionKind};
use ir::Module;

pub fn add(module: &Module, object: &mut Object) {
    let is_set = |flag| module_flag(module, flag).is_some_and(|value| value > 0);
    let protection = Protection { branches: is_set("cf-protection-branch"), returns: is_set("cf-protection-return") };
    if protection.branches || protection.returns {
        object.add_section(Section::usual(SectionKind::Protection(protection)));
    }
    for (list, kind) in
        [("llvm.commandline", SectionKind::CommandLines), ("llvm.dependent-libraries", SectionKind::Libraries)]
    {
        let (table, mut section) = (&module.metadata, Section::usual(kind));
        for text in table.named(list).iter().filter_map(|&id| table.string(table.node(id)?.operand(0)?)) {
            section.bytes.extend(text.iter().chain(&[0]));
        }
        if !section.bytes.is_empty() {
            object.add_section(section);
        }
    }
}
