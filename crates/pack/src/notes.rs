//! The sections and symbols that speak only to the linker and to other tools.

use codegen::module_flag;
use emit::{Binding, Definition, Object, Protection, Section, SectionId, SectionKind, Symbol, SymbolKind, Visibility};
use ir::Module;
use target::Architecture;

pub fn add(module: &Module, object: &mut Object) {
    let is_set = |flag| module_flag(module, flag).is_some_and(|value| value > 0);
    let protection = match object.target.architecture {
        Architecture::X86_64 | Architecture::I686 => Protection {
            branches: is_set("cf-protection-branch"),
            shadow_stack: is_set("cf-protection-return"),
            signed_returns: false,
        },
        Architecture::Aarch64 => Protection {
            branches: is_set("branch-target-enforcement"),
            shadow_stack: is_set("guarded-control-stack"),
            signed_returns: is_set("sign-return-address"),
        },
    };
    if protection != Protection::default() {
        object.add_section(Section::usual(SectionKind::Protection(protection)));
    }
    mark_code(object);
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

fn mark_code(object: &mut Object) {
    let Some(name) = object.target.code_mark() else { return };
    for (section, number) in object.sections.iter().zip(0..) {
        if section.kind == SectionKind::Text && !section.bytes.is_empty() {
            object.symbols.push(Symbol {
                name: name.into(),
                definition: Definition::At(SectionId(number), 0),
                size: 0,
                kind: SymbolKind::Unknown,
                binding: Binding::Local,
                visibility: Visibility::Default,
            });
        }
    }
}
