//! Steps as the DWARF of `.eh_frame`.

use gimli::constants as dw;
use target::{Architecture, DwarfRegisters, Format, Target};

use super::{Frame, Step};
use crate::leb128::{push_signed, push_unsigned};
use crate::{Address, RelocationKind, Section, SectionKind};

/// How pointers are written here and in exception tables: in four bytes, as the distance from there.
const RELATIVE: u8 = dw::DW_EH_PE_pcrel.0 | dw::DW_EH_PE_sdata4.0;
pub const INDIRECT: u8 = dw::DW_EH_PE_indirect.0 | RELATIVE;

/// The numbers that fit in an opcode's own six bits.
const SHORT: u32 = 1 << 6;

/// What is the same for every function of an architecture.
#[derive(Clone, Copy)]
pub struct Convention {
    word: u8,
    registers: DwarfRegisters,
    /// How far the frame's address is above the stack pointer on entry. That is the return address, if the call pushed it.
    pub entry_depth: u32,
}

impl Convention {
    pub fn of(architecture: Architecture) -> Self {
        let word = architecture.word();
        let entry_depth = match architecture {
            Architecture::X86_64 | Architecture::I686 => word.into(),
            Architecture::Aarch64 => 0,
        };
        Self { word, registers: architecture.dwarf_registers(), entry_depth }
    }

    #[inline(always)]
    fn push_step(self, step: Step, out: &mut Vec<u8>) {
        let mut push = |opcode: dw::DwCfa, operands: &[u32]| {
            out.push(opcode.0);
            for &operand in operands {
                push_unsigned(out, operand.into());
            }
        };
        let word = u32::from(self.word);
        match step {
            Step::Base(register, depth) => push(dw::DW_CFA_def_cfa, &[register.into(), depth]),
            Step::Depth(depth) => push(dw::DW_CFA_def_cfa_offset, &[depth]),
            Step::BaseRegister(register) => push(dw::DW_CFA_def_cfa_register, &[register.into()]),
            Step::Saved(register, depth) if u32::from(register) < SHORT => {
                push(dw::DwCfa(dw::DW_CFA_offset.0 | register), &[depth / word]);
            }
            Step::Saved(register, depth) => push(dw::DW_CFA_offset_extended, &[register.into(), depth / word]),
            Step::SavedAt(register, offset) => {
                push(dw::DW_CFA_offset_extended_sf, &[register.into()]);
                push_signed(out, -i64::from(offset) / i64::from(word));
            }
            Step::SavedIn(register, other) => push(dw::DW_CFA_register, &[register.into(), other.into()]),
            Step::Restored(register) if u32::from(register) < SHORT => {
                push(dw::DwCfa(dw::DW_CFA_restore.0 | register), &[])
            }
            Step::Restored(register) => push(dw::DW_CFA_restore_extended, &[register.into()]),
            Step::Unchanged(register) => push(dw::DW_CFA_same_value, &[register.into()]),
            Step::Lost(register) => push(dw::DW_CFA_undefined, &[register.into()]),
            Step::Remember => push(dw::DW_CFA_remember_state, &[]),
            Step::Recall => push(dw::DW_CFA_restore_state, &[]),
            Step::ToggleSigning => push(dw::DW_CFA_AARCH64_negate_ra_state, &[]),
            Step::Escape(byte) => out.push(byte),
            Step::BeginPrologue | Step::EndPrologue => {}
        }
    }
}

#[inline]
fn push_advance(bytes: u32, out: &mut Vec<u8>) {
    let [first, second, third, fourth] = bytes.to_le_bytes();
    match bytes {
        0 => {}
        1..SHORT => out.push(dw::DW_CFA_advance_loc.0 | first),
        SHORT..0x100 => out.extend([dw::DW_CFA_advance_loc1.0, first]),
        0x100..0x1_0000 => out.extend([dw::DW_CFA_advance_loc2.0, first, second]),
        _ => out.extend([dw::DW_CFA_advance_loc4.0, first, second, third, fourth]),
    }
}

/// The table of these frames, as DWARF.
pub fn encode(target: Target, frames: &[Frame]) -> Section {
    let mut table = Table {
        convention: Convention::of(target.architecture),
        section: Section { align: target.word().into(), ..Section::usual(SectionKind::EncodedFrames) },
        common: Vec::new(),
        is_for_apple: target.format == Format::MachO,
    };
    for frame in frames {
        table.add(frame);
    }
    table.section
}

struct Table {
    convention: Convention,
    section: Section,
    /// The offset of the common entry for each personality.
    common: Vec<(Option<Address>, u64)>,
    /// Apple's tools expect distances of eight bytes, and a personality routine in the GOT.
    is_for_apple: bool,
}

impl Table {
    fn add(&mut self, frame: &Frame) {
        let (convention, common) =
            (self.convention, self.common_entry(frame.handler.map(|handler| handler.personality)));
        let pointer = if self.is_for_apple { RelocationKind::Relative64 } else { RelocationKind::Relative32 };
        self.entry(|section| {
            section.bytes.extend(((section.size() - common) as u32).to_le_bytes());
            section.append_reference(pointer, frame.start);
            section.bytes.extend(frame.size.to_le_bytes());
            if pointer == RelocationKind::Relative64 {
                section.bytes.extend([0; 4]);
            }
            // The size of what the common entry's letters add, and then that.
            section.bytes.push(if frame.handler.is_some() { pointer.size() as u8 } else { 0 });
            if let Some(handler) = frame.handler {
                section.append_reference(pointer, handler.table);
            }
            let mut reached = 0;
            for &(offset, step) in &frame.steps {
                push_advance(offset - reached, &mut section.bytes);
                convention.push_step(step, &mut section.bytes);
                reached = offset;
            }
        });
    }

    fn common_entry(&mut self, personality: Option<Address>) -> u64 {
        const MARK: [u8; 4] = [0; 4];
        const VERSION: u8 = 1;
        const CODE_UNIT: u8 = 1;
        if let Some(&(_, offset)) = self.common.iter().find(|known| known.0 == personality) {
            return offset;
        }
        let (offset, convention) = (self.section.size(), self.convention);
        self.common.push((personality, offset));
        let (pointers, to_personality) = if self.is_for_apple {
            (dw::DW_EH_PE_pcrel.0, RelocationKind::Got)
        } else {
            (RELATIVE, RelocationKind::Relative32)
        };
        self.entry(|section| {
            section.bytes.extend(MARK);
            section.bytes.push(VERSION);
            // The letters announce a size, a personality routine, and how tables and code are pointed to.
            section.bytes.extend_from_slice(if personality.is_some() { b"zPLR\0" } else { b"zR\0" });
            section.bytes.push(CODE_UNIT);
            push_signed(&mut section.bytes, -i64::from(convention.word));
            section.bytes.push(convention.registers.return_address);
            if let Some(personality) = personality {
                section.bytes.extend([7, INDIRECT]);
                section.append_reference(to_personality, personality);
                section.bytes.extend([pointers, pointers]);
            } else {
                section.bytes.extend([1, pointers]);
            }
            let (DwarfRegisters { stack_pointer, return_address }, depth) =
                (convention.registers, convention.entry_depth);
            convention.push_step(Step::Base(stack_pointer, depth), &mut section.bytes);
            if depth > 0 {
                convention.push_step(Step::Saved(return_address, depth), &mut section.bytes);
            }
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

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded(step: Step) -> Vec<u8> {
        let mut bytes = Vec::new();
        Convention::of(Architecture::X86_64).push_step(step, &mut bytes);
        bytes
    }

    #[test]
    fn a_register_past_63_does_not_spill_into_the_opcode() {
        assert_eq!(encoded(Step::Saved(63, 16)), [0xbf, 2]);
        assert_eq!(encoded(Step::Saved(72, 16)), [0x05, 72, 2]);
        assert_eq!(encoded(Step::Base(130, 16)), [0x0c, 0x82, 0x01, 16]);
    }
}
