//! Chooses the section for each definition.

use emit::{GroupId, Section, SectionId, SectionKind, SymbolId};
use ir::{AttrSetId, ComdatId, ComdatKind, Global, GlobalId, GlobalKind, MdKind, Value};

use super::Builder;
use crate::constant::holds_address;
use crate::{Unsupported, unsupported};

/// The usual section for something, and its kind.
pub type Usual = (&'static str, SectionKind);

pub const TEXT: Usual = (".text", SectionKind::Text);
pub const READ_ONLY: Usual = (".rodata", SectionKind::ReadOnly);
/// Written by the loader, and read-only from then on.
pub const RELOCATED: Usual = (".data.rel.ro", SectionKind::Data);
pub const EXCEPTIONS: Usual = (".gcc_except_table", SectionKind::ReadOnly);
const DATA: Usual = (".data", SectionKind::Data);
const ZEROED: Usual = (".bss", SectionKind::Zeroed);
const THREAD_DATA: Usual = (".tdata", SectionKind::ThreadData);
const THREAD_ZEROED: Usual = (".tbss", SectionKind::ThreadZeroed);
pub const CONSTRUCTORS: Usual = (".init_array", SectionKind::InitArray);
pub const DESTRUCTORS: Usual = (".fini_array", SectionKind::FiniArray);

/// Names that decide a section's kind, whatever is put in it.
const SPECIAL: [Usual; 7] = [
    ZEROED,
    THREAD_DATA,
    THREAD_ZEROED,
    CONSTRUCTORS,
    DESTRUCTORS,
    (".preinit_array", SectionKind::PreinitArray),
    (".note", SectionKind::Note),
];

impl<'a> Builder<'a> {
    pub(super) fn usual_for_variable(&self, global: &Global, initializer: Value) -> Usual {
        let module = self.module;
        let constant =
            global.as_variable().is_some_and(|variable| variable.constant && !variable.externally_initialized);
        let may_take_no_room = global.section.is_none() && !self.settings.zeros_in_data;
        let zeroed = may_take_no_room && (module.is_zero(initializer) || module.is_undef_or_poison(initializer));
        match global.tls {
            Some(_) if zeroed => THREAD_ZEROED,
            Some(_) => THREAD_DATA,
            None if !constant && zeroed => ZEROED,
            None if !constant => DATA,
            None if holds_address(module, initializer) => RELOCATED,
            None => READ_ONLY,
        }
    }

    /// The section that an attribute names in place of the usual one, as `#pragma clang section` has it do.
    fn section_by_attribute(&self, global: &Global, usual: Usual) -> Option<&'a [u8]> {
        let table = &self.module.attrs;
        let attrs = match &global.kind {
            GlobalKind::Variable(variable) if variable.attrs != AttrSetId::EMPTY => table.set(variable.attrs),
            _ => return None,
        };
        let key = match usual {
            DATA => "data-section",
            ZEROED => "bss-section",
            READ_ONLY => "rodata-section",
            RELOCATED => "relro-section",
            _ => return None,
        };
        attrs.string(key).map(|name| &**name).filter(|name| !name.is_empty())
    }

    /// The section for a global's own bytes.
    pub(super) fn section_of(&mut self, id: GlobalId, usual: Usual) -> Result<SectionId, Unsupported> {
        let global = self.module.global(id);
        let associated =
            global.attachments.iter().find(|(kind, _)| *kind == MdKind::ASSOCIATED).and_then(|&(_, node)| {
                self.module.metadata.value(self.module.metadata.node(node)?.operand(0)?)?.as_global()
            });
        let is_excluded = global.attachments.iter().any(|(kind, _)| *kind == MdKind::EXCLUDE);
        let section = match global.section.as_deref().or_else(|| self.section_by_attribute(global, usual)) {
            Some(name) if name.contains(&0) => return Err(unsupported("a section name with a zero byte")),
            Some(name) => {
                let has_prefix = |prefix: &str| matches!(name.strip_prefix(prefix.as_bytes()), Some([] | [b'.', ..]));
                let kind = SPECIAL.iter().find(|(prefix, _)| has_prefix(prefix)).map_or(usual.1, |&(_, kind)| kind);
                if global.comdat.is_none() && !self.globals[id].retained && associated.is_none() && !is_excluded {
                    return Ok(self.shared_section(name, kind));
                }
                self.own_section(name.to_vec(), kind, global.comdat)?
            }
            // What the linker does to the section must not happen to the rest of `.data`.
            None if associated.is_some() || is_excluded => self.section_named_after(id, usual)?,
            None => self.section_for(id, usual)?,
        };
        self.object[section].retain |= self.globals[id].retained;
        self.object[section].exclude |= is_excluded;
        self.associations.extend(associated.map(|other| (section, other)));
        Ok(section)
    }

    /// A section that the linker can drop if it drops `owner`.
    pub(super) fn section_for(&mut self, owner: GlobalId, (name, kind): Usual) -> Result<SectionId, Unsupported> {
        let global = self.module.global(owner);
        let asked = if global.has_body() { self.settings.function_sections } else { self.settings.data_sections };
        if asked || self.globals[owner].retained {
            self.section_named_after(owner, (name, kind))
        } else if global.comdat.is_some() {
            // Its group sets it apart. Naming it after its owner too would take a tenth of the time for C++.
            self.own_section(name.into(), kind, global.comdat)
        } else {
            Ok(self.usual_section((name, kind)))
        }
    }

    fn section_named_after(&mut self, owner: GlobalId, (name, kind): Usual) -> Result<SectionId, Unsupported> {
        let name = match self.settings.plain_section_names {
            true => name.into(),
            false => [name.as_bytes(), b".", &self.symbol_name(owner)?].concat(),
        };
        self.own_section(name, kind, self.module.global(owner).comdat)
    }

    pub(super) fn usual_section(&mut self, (name, kind): Usual) -> SectionId {
        self.shared_section(name.as_bytes(), kind)
    }

    pub(super) fn shared_section(&mut self, name: &[u8], kind: SectionKind) -> SectionId {
        let known = self.shared.get(name).and_then(|all| all.iter().find(|&&id| self.object[id].kind == kind));
        known.copied().unwrap_or_else(|| {
            let id = self.object.add_section(Section::new(name, kind));
            self.shared.entry(name.to_vec()).or_default().push(id);
            id
        })
    }

    pub(super) fn own_section(
        &mut self,
        name: Vec<u8>,
        kind: SectionKind,
        comdat: Option<ComdatId>,
    ) -> Result<SectionId, Unsupported> {
        let id = self.object.add_section(Section::new(name, kind));
        if let Some(comdat) = comdat {
            self.object[id].group = self.group(comdat, id)?;
        }
        Ok(id)
    }

    fn group(&mut self, comdat: ComdatId, member: SectionId) -> Result<Option<GroupId>, Unsupported> {
        match self.module.comdats[comdat].kind {
            ComdatKind::Any => Ok(Some(*self.groups[comdat].get_or_insert_with(|| {
                self.group_members.push((comdat, member));
                // Its name is filled in when every symbol is defined.
                self.object.add_group(SymbolId(0))
            }))),
            ComdatKind::NoDeduplicate => Ok(None),
            kind => Err(unsupported(format!("a comdat of kind `{}`, which ELF does not have", kind.keyword()))),
        }
    }
}
