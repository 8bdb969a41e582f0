//! The directives that only COFF has: its sections and comdats, its kinds of symbol, and the `.seh_` ones.

use emit::unwind::{Step, windows};
use emit::{
    Base, Binding, Comdat, ComdatIndex, Definition, RelocationKind, Section, SectionId, SectionKind, Selection, Symbol,
    SymbolId, SymbolKind,
};

use crate::directive::list;
use crate::expression::Value;
use crate::passes::Assembler;
use crate::source::Cursor;
use crate::{Dialect, Steps, require};

const SELECTIONS: [(&str, Selection); 5] = [
    ("discard", Selection::Any),
    ("one_only", Selection::All),
    ("largest", Selection::Largest),
    ("same_size", Selection::SameSize),
    ("same_contents", Selection::ExactMatch),
];
const EXTERNAL_CLASS: i64 = 2;
const STATIC_CLASS: i64 = 3;
const FUNCTION_TYPE: i64 = 32;
const WORD: u32 = 8;

#[derive(Default)]
pub struct State {
    /// The symbol between `.def` and `.endef`.
    described: Option<SymbolId>,
    function: Option<Function>,
    /// `.linkonce` names no symbol: the section's first global one stands for it.
    comdats: Vec<(SectionId, Option<SymbolId>, Selection)>,
}

/// One that is between `.seh_proc` and `.seh_endproc`.
struct Function {
    section: SectionId,
    start: u64,
    steps: Steps,
    depth: u32,
}

impl<D: Dialect> Assembler<'_, D> {
    /// `None` if it is not one of these, and otherwise whether it was understood.
    pub(crate) fn coff_directive(&mut self, name: &str, cursor: &mut Cursor) -> Option<Option<()>> {
        Some(match name {
            ".def" => cursor.name().map(|name| self.windows.described = Some(self.named(name))),
            ".endef" => self.windows.described.take().map(|_| ()),
            ".scl" => self.storage_class(cursor),
            ".type" if let Some(id) = self.windows.described => self.number(cursor).map(|number| {
                self.symbol(id).kind = if number == FUNCTION_TYPE { SymbolKind::Function } else { SymbolKind::Data };
            }),
            ".rva" => self.offsets(RelocationKind::ImageOffset32, cursor),
            ".secrel32" => self.offsets(RelocationKind::SectionOffset32, cursor),
            ".linkonce" => {
                let selection = cursor.word().map_or(Some(Selection::Any), selection_named);
                selection.map(|selection| self.windows.comdats.push((self.current[0], None, selection)))
            }
            _ => self.seh_directive(name.strip_prefix(".seh_")?, cursor),
        })
    }

    fn storage_class(&mut self, cursor: &mut Cursor) -> Option<()> {
        let (class, id) = (self.number(cursor)?, self.windows.described?);
        let symbol = self.symbol(id);
        if class == EXTERNAL_CLASS && symbol.binding == Binding::Local {
            symbol.binding = Binding::Global;
        }
        require(class == EXTERNAL_CLASS || class == STATIC_CLASS)
    }

    fn offsets(&mut self, kind: RelocationKind, cursor: &mut Cursor) -> Option<()> {
        list(cursor, |cursor| match self.expression(cursor)? {
            Value { plus: Some(symbol), minus: None, modifier: None, offset, .. } => {
                self.relocate(kind, symbol, offset)
            }
            _ => None,
        })
    }

    /// Reads what follows a section's name: `"flags"`, and perhaps a selection and a symbol.
    pub(crate) fn enter_coff_section(&mut self, name: &str, cursor: &mut Cursor) -> Option<()> {
        let flags = if cursor.eat(",") { Some(cursor.string('"')?) } else { None };
        let stem = name.split('$').next().unwrap_or(name);
        let kind = match flags {
            None if stem == ".text" || stem.starts_with(".text.") => SectionKind::Text,
            None if stem == ".rdata" => SectionKind::ReadOnly,
            None if stem == ".bss" => SectionKind::Zeroed,
            None => self.section_numbers.get(name).map_or(SectionKind::Data, |&index| self.sections[index].kind),
            Some(_) if name == ".drectve" => SectionKind::Unloaded,
            Some(flags) if !flags.iter().all(|flag| b"xrwdb".contains(flag)) => return None,
            Some(flags) if flags.contains(&b'x') => require(!flags.contains(&b'w')).map(|()| SectionKind::Text)?,
            Some(flags) if flags.contains(&b'b') => SectionKind::Zeroed,
            Some(flags) if flags.contains(&b'r') && !flags.contains(&b'w') => SectionKind::ReadOnly,
            Some(_) => SectionKind::Data,
        };
        if !cursor.eat(",") {
            return self.switch_to(name, name, kind);
        }
        let (selection, signature) = (selection_named(cursor.name_and_comma()?)?, cursor.name()?);
        self.switch_to(&format!("{name}\0{signature}"), name, kind)?;
        let signature = self.named(signature);
        self.windows.comdats.push((self.current[0], Some(signature), selection));
        Some(())
    }

    fn seh_directive(&mut self, name: &str, cursor: &mut Cursor) -> Option<()> {
        let (section, here) = (self.current[0], self.offset());
        if name == "proc" {
            cursor.name()?;
            let function = Function { section, start: here, steps: vec![(0, Step::BeginPrologue)], depth: WORD };
            return require(self.windows.function.replace(function).is_none());
        }
        let mut f = self.windows.function.take().filter(|function| function.section == section)?;
        let offset = u32::try_from(here - f.start).ok()?;
        let step = match name {
            "endproc" => return self.describe(&f),
            "endprologue" => Some(Step::EndPrologue),
            // The unwinder knows an epilogue by its instructions.
            "startepilogue" | "endepilogue" => None,
            "pushreg" => {
                f.depth = f.depth.checked_add(WORD)?;
                f.steps.push((offset, Step::Depth(f.depth)));
                Some(Step::Saved(self.dialect.dwarf_register(cursor)?, f.depth))
            }
            "stackalloc" => {
                let bytes = u32::try_from(self.number(cursor)?).ok().filter(|bytes| bytes % WORD == 0)?;
                f.depth = f.depth.checked_add(bytes)?;
                Some(Step::Depth(f.depth))
            }
            "setframe" | "savexmm" => {
                let register = self.dialect.dwarf_register(cursor)?;
                cursor.expect(",")?;
                let above = u32::try_from(self.number(cursor)?).ok().filter(|above| above % 16 == 0)?;
                let depth = f.depth.checked_sub(above)?;
                Some(if name == "setframe" { Step::Base(register, depth) } else { Step::Saved(register, depth) })
            }
            _ => return None,
        };
        f.steps.extend(step.map(|step| (offset, step)));
        self.windows.function = Some(f);
        Some(())
    }

    /// Adds the tables of a function that ends here.
    fn describe(&mut self, f: &Function) -> Option<()> {
        let mut info = Section { align: 4, ..Section::usual(SectionKind::ExceptionTables) };
        windows::prologues(&f.steps)?.first()?.write(false, &mut info.bytes);
        let mut range = Section { align: 4, ..Section::usual(SectionKind::FunctionTable) };
        let info_id = SectionId(self.sections.len() as u32);
        for (section, offset) in [(f.section, f.start), (f.section, self.offset()), (info_id, 0)] {
            range.append_reference(RelocationKind::ImageOffset32, (Base::Section(section), offset as i64));
        }
        self.sections.extend([info, range].map(|table| Section { associated: Some(f.section), ..table }));
        Some(())
    }
}

impl State {
    /// Puts each section in its comdat, if it has one. A function's tables go with its section.
    pub fn finish(self, sections: &mut [Section], symbols: &[Symbol]) -> Option<Vec<Comdat>> {
        require(self.function.is_none() && self.described.is_none())?;
        let mut comdats = Vec::new();
        for (id, signature, selection) in self.comdats {
            let is_here = |symbol: &Symbol| matches!(symbol.definition, Definition::At(section, _) if section == id);
            let first = || symbols.iter().position(|symbol| is_here(symbol) && symbol.binding != Binding::Local);
            let signature = signature.or_else(|| first().map(|index| SymbolId(index as u32)))?;
            require(is_here(&symbols[signature.0 as usize]))?;
            sections[id.0 as usize].comdat.get_or_insert_with(|| {
                comdats.push(Comdat { signature, selection });
                ComdatIndex(comdats.len() as u32 - 1)
            });
        }
        for index in 0..sections.len() {
            if let Some(code) = sections[index].associated.take() {
                sections[index].comdat = sections[code.0 as usize].comdat;
            }
        }
        Some(comdats)
    }
}

fn selection_named(name: &str) -> Option<Selection> {
    SELECTIONS.iter().find(|known| known.0 == name).map(|known| known.1)
}
