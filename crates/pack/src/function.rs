//! Places a function's code and its tables, and later adds their relocations.

use codegen::{Code, Fragment, Preamble, Reference, Referent, Unsupported, unsupported};
use emit::unwind::{Frame, Handler, Steps};
use emit::{Address, Base, Definition, Position, Relocation, RelocationKind, SectionId, SectionKind, SectionName};
use ir::{GlobalId, Value};
use smallvec::SmallVec;
use target::Format;

use crate::{Packer, assembly};

/// A function whose references wait for everything else to be placed.
pub(crate) struct Pending {
    pub id: GlobalId,
    size: u32,
    personality: Option<Value>,
    unwind: Option<Steps>,
    references: SmallVec<[(SectionId, u64, Vec<Reference>); 1]>,
}

fn at((section, offset): Position) -> Address {
    (Base::Section(section), offset as i64)
}

impl Packer<'_> {
    pub(crate) fn place_function(&mut self, id: GlobalId, code: Code) -> Result<(), Unsupported> {
        let global = self.module.global(id);
        let section = self.section_of(id, SectionKind::Text)?;
        if self.object[section].kind.is_zeroed() {
            return Err(crate::unsupported("a function in a zeroed section"));
        }
        let align = global.align.map_or(1, |align| align.bytes()).max(1 << code.text.align);
        self.object[section].pad(align, self.settings.target.code_filler());
        let first = self.object[section].size();
        let (prefix, prologue) = global.as_function().map_or((None, None), |header| (header.prefix, header.prologue));
        if let Some(prefix) = prefix {
            self.place_constant(id, prefix, section, 1)?;
        }
        if let Some(preamble) = &code.preamble {
            self.place_preamble(id, preamble, section)?;
        }
        let start = self.object[section].size();
        if let Some(prologue) = prologue {
            self.place_constant(id, prologue, section, 1)?;
        }

        let (size, text) = (code.text.bytes.len() as u32, self.object[section].size());
        for (offset, assembly) in code.assembly {
            self.assembly.push(assembly::Inline { function: id, place: (section, text + u64::from(offset)), assembly });
        }
        let personality = code.personality.or(global.as_function().and_then(|header| header.personality));
        let mut pending = Pending { id, size, personality, unwind: code.unwind, references: SmallVec::new() };
        let mut place = |packer: &mut Self, fragment: Fragment, section: SectionId| {
            let offset = packer.object[section].append_owned(fragment.bytes, 1 << fragment.align);
            pending.references.push((section, offset, fragment.references));
            (section, offset)
        };
        self.globals[id].text = Some(place(self, Fragment { align: 0, ..code.text }, section));
        if start > first {
            self.mark_atom("lprefix", (section, first), text + u64::from(size) - first);
        }
        if let bytes @ 1.. = code.pool.bytes.len() {
            let is_inline = self.settings.has_far_code;
            let home = if is_inline { section } else { self.section_beside(id, &code.pool, SectionKind::ReadOnly)? };
            let pool = place(self, code.pool, home);
            self.mark_atom("lCPI", pool, bytes as u64);
            self.globals[id].pool = Some(pool);
        }
        if let bytes @ 1.. = code.exceptions.bytes.len() {
            let home = self.section_beside(id, &code.exceptions, SectionKind::ExceptionTables)?;
            let table = place(self, code.exceptions, home);
            self.mark_atom("GCC_except_table", table, bytes as u64);
            self.globals[id].exceptions = Some(table);
        }
        if let Some(ranges) = code.ranges {
            let home = self.section_beside(id, &ranges, SectionKind::FunctionTable)?;
            place(self, *ranges, home);
        }
        self.functions.push(pending);
        self.descriptions.extend(code.description.map(|description| (id, *description)));
        self.stack_maps.extend(code.stack_map.map(|map| (id, *map)));
        self.block_offsets.extend(code.block_offsets.iter().map(|&(block, offset)| ((id, block), offset)));
        let placed = &mut self.globals[id];
        (placed.definition, placed.is_code) = (Definition::At(section, start), true);
        placed.size = text + u64::from(size) - start;
        Ok(())
    }

    /// In ELF, a patch area is listed in a section that the linker keeps or drops with the function.
    fn place_preamble(&mut self, id: GlobalId, preamble: &Preamble, text: SectionId) -> Result<(), Unsupported> {
        self.object[text].append(&preamble.bytes, 1);
        let global = self.module.global(id);
        let (Some(distance), Format::Elf) = (preamble.patch_area, self.settings.target.format) else { return Ok(()) };
        let attrs = self.module.attrs.function(global.as_function().map(|header| header.attrs).unwrap_or_default());
        let name = codegen::attribute_or(attrs, "patchable-function-entry-section", "__patchable_function_entries");
        let list = self.own_section(SectionName::Given(name.into()), SectionKind::Data, global.comdat)?;
        let (word, area) = (self.settings.target.word(), self.object[text].size() as i64 + i64::from(distance));
        let kind = if word == 8 { RelocationKind::Absolute64 } else { RelocationKind::Absolute32 };
        let list = &mut self.object[list];
        (list.align, list.associated) = (word.into(), Some(text));
        list.append_reference(kind, (Base::Section(text), area));
        Ok(())
    }

    /// The section for a function's table. One that refers to nothing keeps nothing alive, so it needs none of its own.
    fn section_beside(&mut self, id: GlobalId, table: &Fragment, usual: SectionKind) -> Result<SectionId, Unsupported> {
        match (self.settings.target.format, self.globals[id].text) {
            _ if table.references.is_empty() => Ok(self.usual_section(usual)),
            (Format::Coff, Some((text, _))) => Ok(self.section_with(text, usual)),
            _ => self.section_for(id, usual),
        }
    }

    pub(crate) fn refer_from(&mut self, function: Pending) -> Result<(), Unsupported> {
        let id = function.id;
        let is_coff = self.settings.target.format == Format::Coff;
        for (section, start, references) in &function.references {
            self.object[*section].relocations.reserve(references.len());
            for &Reference { offset, kind, referent, addend } in references {
                let (kind, (target, place)) = match (kind, referent) {
                    (
                        RelocationKind::Got | RelocationKind::GotCall | RelocationKind::GotLoad,
                        Referent::Global(global),
                    ) if is_coff => (RelocationKind::Relative32, (Base::Symbol(self.pointer_symbol(global)?), 0)),
                    (_, Referent::Personality { has_funclets }) => {
                        (kind, self.windows_personality(function.personality, has_funclets)?)
                    }
                    // No relocation of its own gives the distance to a GOT entry.
                    (RelocationKind::Got, Referent::Global(global)) if !self.settings.target.data_reaches_got() => {
                        (RelocationKind::Relative32, at(self.pointer_to(id, global.into())?))
                    }
                    _ => (kind, self.target(referent, kind, Some(id))?),
                };
                let (offset, addend) = (start + u64::from(offset), addend + place);
                self.object[*section].relocations.push(Relocation { offset, kind, target, addend });
            }
        }
        let Some(steps) = function.unwind else { return Ok(()) };
        let mut handler = None;
        if let Some((personality, table)) = function.personality.zip(self.globals[id].exceptions) {
            let personality =
                if self.has_atoms() { self.routine_named(personality)? } else { at(self.pointer_to(id, personality)?) };
            handler = Some(Handler { personality, table: at(table) });
        }
        let start = at(self.globals[id].text.expect("the function has been placed"));
        self.object.frames.push(Frame { start, size: function.size, steps, handler });
        Ok(())
    }

    /// The symbol of a personality routine.
    pub(crate) fn routine_named(&mut self, personality: Value) -> Result<Address, Unsupported> {
        let id = personality.as_global().ok_or_else(|| unsupported("a personality routine that is not a symbol"))?;
        Ok((Base::Symbol(self.symbol(id)?), 0))
    }

    /// A word that holds an address.
    fn pointer_to(&mut self, user: GlobalId, address: Value) -> Result<Position, Unsupported> {
        if let Some(&known) = self.pointers.get(&address) {
            return Ok(known);
        }
        let section = self.usual_section(SectionKind::Relocated);
        let offset = self.place_constant(user, address, section, self.object.target.word().into())?;
        Ok(*self.pointers.entry(address).or_insert((section, offset)))
    }
}
