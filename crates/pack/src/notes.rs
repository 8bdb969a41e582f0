//! The sections and symbols that speak only to the linker and to other tools.

use codegen::{Unsupported, module_flag, unsupported};
use emit::{Binding, Definition, Object, Protection, Request, Section, SectionId, SectionKind, Symbol};
use ir::{DllStorage, Linkage, Module};
use target::Architecture;

use crate::Packer;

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
            object.symbols.push(Symbol::plain(name, Definition::At(SectionId(number), 0), Binding::Local));
        }
    }
}

impl Packer<'_> {
    /// Adds what only COFF and Mach-O can say.
    pub(crate) fn add_requests(&mut self) -> Result<(), Unsupported> {
        let module = self.module;
        for id in module.globals() {
            let (global, placed) = (module.global(id), &self.globals[id]);
            if placed.definition == Definition::Undefined {
                continue;
            }
            let is_constant = global.as_variable().is_none_or(|variable| variable.constant);
            let has_no_identity = global.unnamed_addr.is_some_and(|it| it == ir::UnnamedAddr::Global || is_constant);
            let may_hide = global.linkage == Linkage::LinkOnceOdr && has_no_identity && self.has_atoms();
            for (request, is_made) in [
                (Request::Keep, placed.retained),
                (Request::Export, global.dll_storage == Some(DllStorage::Export)),
                (Request::MayHide, may_hide && global.visibility == ir::Visibility::Default),
            ] {
                if is_made {
                    let symbol = self.symbol(id)?;
                    self.object.linking.requests.push((symbol, request));
                }
            }
        }
        self.add_linker_options()?;
        let linking = &mut self.object.linking;
        linking.oldest_system = module.triple.macos_version();
        if let Some(sdk) = module.metadata.module_flag("SDK Version").and_then(|flag| module.metadata.value(flag)) {
            for (part, index) in
                linking.sdk.iter_mut().zip(0..module.types.element_count(module.type_of(sdk)).unwrap_or(0))
            {
                *part = module.element(sdk, index).and_then(|number| module.as_u64(number)).unwrap_or(0) as u32;
            }
        }
        Ok(())
    }

    fn add_linker_options(&mut self) -> Result<(), Unsupported> {
        let table = &self.module.metadata;
        for option in table.named("llvm.linker.options").iter().filter_map(|&id| table.node(id)) {
            let words = option.references().map(|word| table.string(word).filter(|word| !word.contains(&0)));
            let words: Option<_> = words.map(|word| word.map(|word| word.to_vec())).collect();
            self.object.linking.options.push(words.ok_or_else(|| unsupported("a linker option that is not text"))?);
        }
        Ok(())
    }
}
