//! The `.cfi_` directives, which describe a frame to an unwinder.

use codegen::mir::Reg;
use emit::unwind::{Convention, FrameTable, Step, push_sleb128, push_uleb128};
use emit::{SectionId, Target};

use super::Steps;
use super::directive::list;
use super::operand::{Bank, Register};
use super::passes::Assembler;
use super::source::Cursor;
use crate::registers::xmm;

// DWARF's call frame instructions.
const RESTORE_EXTENDED: u8 = 0x06;
const UNDEFINED: u8 = 0x07;
const SAME_VALUE: u8 = 0x08;
const REGISTER: u8 = 0x09;
const DEF_CFA_REGISTER: u8 = 0x0d;
const OFFSET_EXTENDED_SF: u8 = 0x11;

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

impl Assembler<'_> {
    pub fn unwind_directive(&mut self, name: &str, cursor: &mut Cursor) -> Option<()> {
        let (section, offset, unwind) = (self.current[0], self.offset(), Convention::of(self.mode.architecture));
        if name == "startproc" {
            let procedure = Procedure { start: Some(offset), section, ..Procedure::inline(unwind.word.into()) };
            return self.procedure.replace(procedure).is_none().then_some(());
        }
        let mut procedure = self.procedure.take().filter(|procedure| procedure.section == section)?;
        let offset = u32::try_from(offset - procedure.start.unwrap_or(0)).ok()?;
        if name == "endproc" {
            let start = (Target::Section(section), procedure.start? as i64);
            self.frames.get_or_insert_with(|| FrameTable::new(unwind)).add(start, offset, &procedure.steps, None);
            return Some(());
        }
        let mut bytes = Vec::new();
        let step = self.step(name, cursor, &mut procedure, &mut bytes);
        let steps = bytes.into_iter().map(Step::Byte).chain(step.flatten());
        procedure.steps.extend(steps.map(|step| (offset, step)));
        self.procedure = Some(procedure);
        step.map(drop)
    }

    /// Gives the step that a directive stands for, or else encodes it in `out`.
    fn step(&mut self, name: &str, cursor: &mut Cursor, f: &mut Procedure, out: &mut Vec<u8>) -> Option<Option<Step>> {
        match name {
            "def_cfa" => {
                let register = self.dwarf_register(cursor).filter(|_| cursor.eat(","))?;
                f.depth = self.number(cursor)?;
                return Some(Some(Step::Base(register, f.depth.try_into().ok()?)));
            }
            "def_cfa_offset" | "adjust_cfa_offset" => {
                f.depth = self.number(cursor)?.checked_add(if name == "def_cfa_offset" { 0 } else { f.depth })?;
                return Some(Some(Step::Depth(f.depth.try_into().ok()?)));
            }
            "remember_state" => {
                f.remembered.push(f.depth);
                return Some(Some(Step::Remember));
            }
            "restore_state" => {
                f.depth = f.remembered.pop()?;
                return Some(Some(Step::Recall));
            }
            "offset" | "rel_offset" => {
                out.push(OFFSET_EXTENDED_SF);
                push_uleb128(out, self.dwarf_register(cursor).filter(|_| cursor.eat(","))?.into());
                let offset = self.number(cursor)?.checked_sub(if name == "offset" { 0 } else { f.depth })?;
                let word = i64::from(self.mode.word);
                (offset % word == 0).then(|| push_sleb128(out, -(offset / word)))?;
            }
            "register" => {
                out.extend([REGISTER, self.dwarf_register(cursor).filter(|_| cursor.eat(","))?]);
                out.push(self.dwarf_register(cursor)?);
            }
            "def_cfa_register" => out.extend([DEF_CFA_REGISTER, self.dwarf_register(cursor)?]),
            "restore" => out.extend([RESTORE_EXTENDED, self.dwarf_register(cursor)?]),
            "undefined" => out.extend([UNDEFINED, self.dwarf_register(cursor)?]),
            "same_value" => out.extend([SAME_VALUE, self.dwarf_register(cursor)?]),
            "escape" => list(cursor, |cursor| self.number(cursor).map(|byte| out.push(byte as u8)))?,
            _ => return None,
        }
        Some(None)
    }

    /// One that takes a single byte to encode.
    fn dwarf_register(&mut self, cursor: &mut Cursor) -> Option<u8> {
        match cursor.attempt(Register::parse_bare_if(true)) {
            Some(Register { bank: Bank::Rip, .. }) => Some(Convention::of(self.mode.architecture).return_address),
            Some(Register { bank: Bank::Vector, number, .. }) => Some(self.mode.dwarf_number(xmm(number))),
            Some(Register { number, .. }) => Some(self.mode.dwarf_number(Reg::physical(number))),
            None => self.number(cursor)?.try_into().ok().filter(|&number| number < 0x80),
        }
    }
}
