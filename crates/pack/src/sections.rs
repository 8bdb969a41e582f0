//! Chooses the section for each definition.

use codegen::constant::holds_address;
use codegen::{Unsupported, unsupported};
use emit::{Comdat, ComdatIndex, ComdatSupport, Section, SectionId, SectionKind, SectionName, Selection, SymbolId};
use ir::{AttrSetId, ComdatId, ComdatKind, Global, GlobalId, GlobalKind, MdKind, Value};
use target::Format;

use crate::{Key, Packer};

impl<'a> Packer<'a> {
    pub(crate) fn usual_for_variable(&self, global: &Global, initializer: Value) -> SectionKind {
        let module = self.module;
        let constant =
            global.as_variable().is_some_and(|variable| variable.constant && !variable.externally_initialized);
        let may_take_no_room = global.section.is_none() && !self.settings.zeros_in_data;
        let zeroed = may_take_no_room && (module.is_zero(initializer) || module.is_undef_or_poison(initializer));
        match global.tls {
            Some(_) if zeroed => SectionKind::ThreadZeroed,
            Some(_) => SectionKind::ThreadData,
            None if !constant && zeroed => SectionKind::Zeroed,
            None if !constant => SectionKind::Data,
            None if holds_address(module, initializer) => SectionKind::Relocated,
            None => SectionKind::ReadOnly,
        }
    }

    /// The section that an attribute names in place of the usual one, as `#pragma clang section` has it do.
    fn section_by_attribute(&self, global: &Global, usual: SectionKind) -> Option<&'a [u8]> {
        let table = &self.module.attrs;
        let attrs = match &global.kind {
            GlobalKind::Variable(variable) if variable.attrs != AttrSetId::EMPTY => table.set(variable.attrs),
            _ => return None,
        };
        let key = match usual {
            SectionKind::Data => "data-section",
            SectionKind::Zeroed => "bss-section",
            SectionKind::ReadOnly => "rodata-section",
            SectionKind::Relocated => "relro-section",
            _ => return None,
        };
        attrs.string(key).map(|name| &**name).filter(|name| !name.is_empty())
    }

    pub(crate) fn has_section_attribute(&self, global: &Global, usual: SectionKind) -> bool {
        self.section_by_attribute(global, usual).is_some()
    }

    /// The section for a global's own bytes.
    pub(crate) fn section_of(&mut self, id: GlobalId, usual: SectionKind) -> Result<SectionId, Unsupported> {
        let global = self.module.global(id);
        let associated =
            global.attachments.iter().find(|(kind, _)| *kind == MdKind::ASSOCIATED).and_then(|&(_, node)| {
                self.module.metadata.value(self.module.metadata.node(node)?.operand(0)?)?.as_global()
            });
        let is_excluded = global.attachments.iter().any(|(kind, _)| *kind == MdKind::EXCLUDE);
        let section = match global.section.as_deref().or_else(|| self.section_by_attribute(global, usual)) {
            Some(name) if name.contains(&0) => return Err(unsupported("a section name with a zero byte")),
            Some(name) => {
                let (name, kind) = self.format.identify(name, self.format.kind_by_name(name).unwrap_or(usual));
                if global.comdat.is_none() && !self.globals[id].retained && associated.is_none() && !is_excluded {
                    return Ok(self.shared_section(name, kind));
                }
                self.own_section(name, kind, global.comdat)?
            }
            None if self.settings.is_large(self.module, global) => self.large_section(id, usual)?,
            // What the linker does to the section must not happen to the rest of `.data`.
            None if associated.is_some() || is_excluded => self.section_named_after(id, usual)?,
            None => self.section_for(id, usual)?,
        };
        self.object[section].retain |= self.globals[id].retained;
        self.object[section].exclude |= is_excluded;
        self.associations.extend(associated.map(|other| (section, other)));
        Ok(section)
    }

    fn large_section(&mut self, id: GlobalId, kind: SectionKind) -> Result<SectionId, Unsupported> {
        let (stem, comdat) = (emit::elf::large_stem(kind).as_bytes(), self.module.global(id).comdat);
        let kind = if kind == SectionKind::Relocated { SectionKind::Data } else { kind };
        if !self.settings.data_sections && comdat.is_none() && !self.globals[id].retained {
            return Ok(self.shared_section(SectionName::Given(stem.into()), kind));
        }
        self.own_section(SectionName::Given([stem, b".", &self.symbol_name(id)?].concat()), kind, comdat)
    }

    /// A section that the linker can drop if it drops `owner`.
    pub(crate) fn section_for(&mut self, owner: GlobalId, kind: SectionKind) -> Result<SectionId, Unsupported> {
        let global = self.module.global(owner);
        let asked = if global.has_body() { self.settings.function_sections } else { self.settings.data_sections };
        if asked || self.globals[owner].retained {
            self.section_named_after(owner, kind)
        } else if global.comdat.is_some() {
            // Its comdat sets it apart. Naming it after its owner too would take a tenth of the time for C++.
            self.own_section(SectionName::Usual, kind, global.comdat)
        } else {
            Ok(self.usual_section(kind))
        }
    }

    fn section_named_after(&mut self, owner: GlobalId, kind: SectionKind) -> Result<SectionId, Unsupported> {
        if self.settings.target.format == Format::Coff && self.module.global(owner).comdat.is_none() {
            return Ok(self.droppable_section(owner, kind));
        }
        let name = if self.settings.plain_section_names || self.settings.target.format != Format::Elf {
            SectionName::Usual
        } else {
            SectionName::After(self.symbol_name(owner)?.into())
        };
        self.own_section(name, kind, self.module.global(owner).comdat)
    }

    pub(crate) fn usual_section(&mut self, kind: SectionKind) -> SectionId {
        self.shared_section(SectionName::Usual, kind)
    }

    pub(crate) fn shared_section(&mut self, name: SectionName, kind: SectionKind) -> SectionId {
        let entry = self.shared.entry((name, kind));
        *entry.or_insert_with_key(|(name, _)| self.object.add_section(Section::new(name.clone(), kind)))
    }

    pub(crate) fn own_section(
        &mut self,
        name: SectionName,
        kind: SectionKind,
        comdat: Option<ComdatId>,
    ) -> Result<SectionId, Unsupported> {
        let id = self.object.add_section(Section::new(name, kind));
        if let Some(comdat) = comdat {
            self.object[id].comdat = Some(self.join(comdat, id)?);
        }
        Ok(id)
    }

    /// The object's comdat for one of the module's.
    fn join(&mut self, comdat: ComdatId, member: SectionId) -> Result<ComdatIndex, Unsupported> {
        let kind = self.module.comdats[comdat].kind;
        let selection = match kind {
            ComdatKind::Any => Selection::Any,
            ComdatKind::NoDeduplicate => Selection::All,
            ComdatKind::Largest => Selection::Largest,
            ComdatKind::ExactMatch => Selection::ExactMatch,
            ComdatKind::SameSize => Selection::SameSize,
        };
        // The JIT on Windows takes COFF's kinds too.
        let is_windows = self.settings.target.is_windows();
        match if is_windows { ComdatSupport::Grouped } else { self.format.comdat_support(selection) } {
            ComdatSupport::Grouped => Ok(*self.comdats[comdat].index.get_or_insert_with(|| {
                self.comdat_members.push((Key::Comdat(comdat), member));
                // Its signature is filled in when every symbol is defined.
                self.object.add_comdat(Comdat { signature: SymbolId(0), selection })
            })),
            ComdatSupport::Missing => Err(unsupported(format!(
                "a comdat of kind `{}`, which {} does not have",
                kind.keyword(),
                self.format.name()
            ))),
        }
    }
}
