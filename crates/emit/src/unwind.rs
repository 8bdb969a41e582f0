//! `.eh_frame`, which tells an unwinder how to leave each frame.
//!
//! A function's steps are encoded by the thread that compiled it, so joining them is little more than copying.

use crate::{RelocationKind, Section, SectionKind, Target};

/// Pointer encodings.
pub const OMITTED: u8 = 0xff;
pub const ULEB128: u8 = 0x01;
pub const RELATIVE: u8 = 0x1b;
pub const INDIRECT: u8 = 0x80;

/// A change in how the caller's frame is found. Registers go by their DWARF numbers.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// The frame's address is this far above this register.
    Base(u8, u32),
    /// The same, with the register as before.
    Depth(u32),
    /// A register is saved this far below the frame's address.
    Saved(u8, u32),
    Remember,
    Recall,
    /// Part of a step that is already encoded.
    Byte(u8),
}

/// Each step with the offset of the first instruction that it holds for.
pub type Steps = Vec<(u32, Step)>;

/// What is the same for every function of a target.
#[derive(Clone, Copy)]
pub struct Convention {
    pub word: u8,
    pub return_address: u8,
    /// The state on entry.
    pub entry: &'static [Step],
}

impl Convention {
    pub fn of(architecture: target::Architecture) -> Self {
        match architecture {
            target::Architecture::X86_64 => {
                Self { word: 8, return_address: 16, entry: &[Step::Base(7, 8), Step::Saved(16, 8)] }
            }
            target::Architecture::I686 => {
                Self { word: 4, return_address: 8, entry: &[Step::Base(4, 4), Step::Saved(8, 4)] }
            }
        }
    }

    /// Encodes steps, each with the offset of the first instruction that it holds for.
    pub fn encode(&self, steps: impl IntoIterator<Item = (u32, Step)>, out: &mut Vec<u8>) {
        let mut reached = 0;
        for (offset, step) in steps {
            match offset - std::mem::replace(&mut reached, offset) {
                0 => {}
                advance @ ..0x40 => out.push(0x40 | advance as u8),
                advance @ ..0x100 => out.extend([0x02, advance as u8]),
                advance @ ..0x1_0000 => out.extend([0x03, advance as u8, (advance >> 8) as u8]),
                advance => out.extend([0x04].into_iter().chain(advance.to_le_bytes())),
            }
            let (opcode, operand): (&[u8], _) = match step {
                Step::Base(register, depth) => (&[0x0c, register], Some(depth)),
                Step::Depth(depth) => (&[0x0e], Some(depth)),
                Step::Saved(register, depth) => (&[0x80 | register], Some(depth / u32::from(self.word))),
                Step::Remember => (&[0x0a], None),
                Step::Recall => (&[0x0b], None),
                Step::Byte(byte) => (&[byte], None),
            };
            out.extend_from_slice(opcode);
            operand.into_iter().for_each(|operand| push_uleb128(out, operand.into()));
        }
    }
}

/// How a function takes part in handling an exception.
#[derive(Clone, Copy)]
pub struct Handler {
    /// A cell that holds the address of the personality routine.
    pub personality: (Target, i64),
    pub table: (Target, i64),
}

pub struct FrameTable {
    convention: Convention,
    section: Section,
    /// The offset of the common entry for each personality.
    common: Vec<(Option<(Target, i64)>, u64)>,
}

impl FrameTable {
    pub fn new(convention: Convention) -> Self {
        let section = Section { align: convention.word.into(), ..Section::new(".eh_frame", SectionKind::Unwind) };
        Self { convention, section, common: Vec::new() }
    }

    pub fn add(&mut self, start: (Target, i64), size: u32, steps: &[(u32, Step)], handler: Option<Handler>) {
        let convention = self.convention;
        let common = self.common_entry(handler.map(|handler| handler.personality));
        self.entry(|section| {
            section.bytes.extend(((section.size() - common) as u32).to_le_bytes());
            section.append_reference(RelocationKind::Relative32, start);
            section.bytes.extend(size.to_le_bytes());
            section.bytes.push(if handler.is_some() { 4 } else { 0 });
            if let Some(handler) = handler {
                section.append_reference(RelocationKind::Relative32, handler.table);
            }
            convention.encode(steps.iter().copied(), &mut section.bytes);
        });
    }

    pub fn finish(self) -> Option<Section> {
        (self.section.size() > 0).then_some(self.section)
    }

    fn common_entry(&mut self, personality: Option<(Target, i64)>) -> u64 {
        if let Some(&(_, offset)) = self.common.iter().find(|known| known.0 == personality) {
            return offset;
        }
        let (offset, convention) = (self.section.size(), self.convention);
        self.common.push((personality, offset));
        self.entry(|section| {
            section.bytes.extend([0, 0, 0, 0, 1]);
            section.bytes.extend_from_slice(if personality.is_some() { b"zPLR\0" } else { b"zR\0" });
            section.bytes.push(1);
            push_sleb128(&mut section.bytes, -i64::from(convention.word));
            section.bytes.push(convention.return_address);
            if let Some(cell) = personality {
                section.bytes.extend([7, INDIRECT | RELATIVE]);
                section.append_reference(RelocationKind::Relative32, cell);
                section.bytes.extend([RELATIVE, RELATIVE]);
            } else {
                section.bytes.extend([1, RELATIVE]);
            }
            convention.encode(convention.entry.iter().map(|&step| (0, step)), &mut section.bytes);
        });
        offset
    }

    /// Adds what `body` writes, after its length and before padding.
    fn entry(&mut self, body: impl FnOnce(&mut Section)) {
        let start = self.section.reserve(4, 1) as usize;
        body(&mut self.section);
        let length = self.section.reserve(0, 4) as usize - start - 4;
        self.section.bytes[start..start + 4].copy_from_slice(&(length as u32).to_le_bytes());
    }
}

pub fn push_uleb128(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub fn push_sleb128(out: &mut Vec<u8>, mut value: i64) {
    while !(-0x40..0x40).contains(&value) {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8 & 0x7f);
}
