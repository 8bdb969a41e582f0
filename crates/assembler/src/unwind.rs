//! The `.cfi_` directives, which describe a frame to an unwinder.

use emit::unwind::{Convention, Frame, Step};
use emit::{Base, SectionId};

use crate::directive::list;
use crate::passes::Assembler;
use crate::source::Cursor;
use crate::{Dialect, Steps, require};

/// A function that is being described.
pub struct Procedure {
    /// `None` for the function that holds inline assembly.
    start: Option<u64>,
    section: SectionId,
    steps: Steps,
    depth: i64,
    remembered: Vec<i64>,
}

impl Procedure {
    pub fn inline(depth: u32) -> Self {
        Self { start: None, section: SectionId(0), steps: Steps::new(), depth: depth.into(), remembered: Vec::new() }
    }

    pub fn into_inline_steps(self) -> Option<Steps> {
        self.start.is_none().then_some(self.steps)
    }
}

impl<D: Dialect> Assembler<'_, D> {
    pub(crate) fn unwind_directive(&mut self, name: &str, cursor: &mut Cursor) -> Option<()> {
        let (section, offset) = (self.current[0], self.offset());
        if name == "startproc" {
            let depth = Convention::of(self.target.architecture).entry_depth;
            let procedure = Procedure { start: Some(offset), section, ..Procedure::inline(depth) };
            return require(self.procedure.replace(procedure).is_none());
        }
        let mut procedure = self.procedure.take().filter(|procedure| procedure.section == section)?;
        let offset = u32::try_from(offset - procedure.start.unwrap_or(0)).ok()?;
        if name == "endproc" {
            let start = (Base::Section(section), procedure.start? as i64);
            self.frames.push(Frame { start, size: offset, steps: procedure.steps, handler: None });
            return Some(());
        }
        let understood = if name == "escape" {
            list(cursor, |cursor| {
                procedure.steps.push((offset, Step::Escape(self.number(cursor)? as u8)));
                Some(())
            })
        } else {
            self.step(name, cursor, &mut procedure).map(|step| procedure.steps.push((offset, step)))
        };
        self.procedure = Some(procedure);
        understood
    }

    fn step(&mut self, name: &str, cursor: &mut Cursor, f: &mut Procedure) -> Option<Step> {
        Some(match name {
            "def_cfa" => {
                let register = self.register_and_comma(cursor)?;
                f.depth = self.number(cursor)?;
                Step::Base(register, f.depth.try_into().ok()?)
            }
            "def_cfa_offset" | "adjust_cfa_offset" => {
                f.depth = self.number(cursor)?.checked_add(if name == "def_cfa_offset" { 0 } else { f.depth })?;
                Step::Depth(f.depth.try_into().ok()?)
            }
            "remember_state" => {
                f.remembered.push(f.depth);
                Step::Remember
            }
            "restore_state" => {
                f.depth = f.remembered.pop()?;
                Step::Recall
            }
            "offset" | "rel_offset" => {
                let register = self.register_and_comma(cursor)?;
                let offset = self.number(cursor)?.checked_sub(if name == "offset" { 0 } else { f.depth })?;
                require(offset % i64::from(self.target.word()) == 0)?;
                Step::SavedAt(register, offset.try_into().ok()?)
            }
            "register" => Step::SavedIn(self.register_and_comma(cursor)?, self.dwarf_register(cursor)?),
            "negate_ra_state" => Step::ToggleSigning,
            "def_cfa_register" => Step::BaseRegister(self.dwarf_register(cursor)?),
            "restore" => Step::Restored(self.dwarf_register(cursor)?),
            "undefined" => Step::Lost(self.dwarf_register(cursor)?),
            "same_value" => Step::Unchanged(self.dwarf_register(cursor)?),
            _ => return None,
        })
    }

    fn register_and_comma(&mut self, cursor: &mut Cursor) -> Option<u8> {
        let register = self.dwarf_register(cursor)?;
        cursor.expect(",")?;
        Some(register)
    }

    fn dwarf_register(&mut self, cursor: &mut Cursor) -> Option<u8> {
        match cursor.attempt(|cursor| self.dialect.dwarf_register(cursor)) {
            Some(number) => Some(number),
            None => self.number(cursor)?.try_into().ok(),
        }
    }
}
