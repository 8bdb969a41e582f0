//! Machine code as instructions, or as bytes where the assembler would choose an encoding of another length.

use std::collections::BTreeSet;
use std::io::{self, Write};

use emit::{Relocation, RelocationKind};
use iced_x86::{
    Code, CodeSize, ConstantOffsets, Decoder, DecoderOptions, Formatter, GasFormatter, Instruction, Mnemonic, OpKind,
    Register,
};
use listing::{Disassembler, Listing, Part};
use target::Architecture;

use crate::X86;

/// Stands in for a relocated displacement while an instruction is formatted.
const PLACEHOLDER: u32 = 0x5a5a_5a5a;

impl Disassembler for X86 {
    fn write(&self, listing: &Listing, part: Part, bytes: &[u8], out: &mut dyn Write) -> io::Result<()> {
        let mut formatter = GasFormatter::new();
        let options = formatter.options_mut();
        options.set_rip_relative_addresses(true);
        options.set_space_after_operand_separator(true);
        options.set_uppercase_hex(false);
        options.set_first_operand_char_index(8);

        let mut decoder =
            Decoder::with_ip(8 * u32::from(listing.object.target.word()), bytes, part.start, DecoderOptions::NONE);
        let mut decoded = Vec::new();
        while decoder.can_decode() {
            let inst = decoder.decode();
            // Data among the code may have a field that reaches past what looks like an instruction.
            let fields = &part.relocations[..part.relocations.partition_point(|field| field.offset < inst.next_ip())];
            let end = fields.last().map_or(0, |field| field.offset + field.kind.size()).max(inst.next_ip());
            decoded.push((inst, decoder.get_constant_offsets(&inst), end));
            decoder.set_ip(end);
            decoder.set_position(bytes.len().min((end - part.start) as usize)).map_err(io::Error::other)?;
        }
        let starts_instruction = |&offset: &u64| decoded.binary_search_by_key(&offset, |(inst, ..)| inst.ip()).is_ok();
        let is_relocated = |inst: &Instruction| {
            part.relocations.binary_search_by_key(&(inst.next_ip() - 4), |field| field.offset).is_ok()
        };
        let jumps = decoded.iter().filter(|(inst, ..)| is_branch(inst) && !(inst.is_call_near() && is_relocated(inst)));
        let labels: BTreeSet<_> =
            jumps.map(|(inst, ..)| inst.near_branch_target()).filter(starts_instruction).collect();

        let (mut rest, mut text) = (part.relocations, String::new());
        for &(mut inst, offsets, end) in &decoded {
            let own;
            (own, rest) = rest.split_at(rest.partition_point(|relocation| relocation.offset < inst.next_ip()));
            let encoded = &bytes[(inst.ip() - part.start) as usize..bytes.len().min((end - part.start) as usize)];
            if labels.contains(&inst.ip()) {
                writeln!(out, ".L{}_{:x}:", part.section, inst.ip())?;
            }
            if end > inst.next_ip() {
                listing.data(Part { start: inst.ip(), relocations: own, ..part }, encoded, out)?;
                continue;
            }
            let operand = match own {
                [] if is_branch(&inst) => {
                    let target = inst.near_branch_target();
                    labels.contains(&target).then(|| format!(".L{}_{target:x}", part.section))
                }
                [] => Some(String::new()),
                [relocation] => relocated_operand(listing, &inst, offsets, relocation),
                _ => None,
            };
            if !own.is_empty() && offsets.has_displacement() {
                let origin = if inst.is_ip_rel_memory_operand() { inst.next_ip() } else { 0 };
                inst.set_memory_displacement64(origin + u64::from(PLACEHOLDER));
            }
            if let [Relocation { kind: RelocationKind::GotBase, .. }] = own {
                inst.set_immediate32(PLACEHOLDER);
            }
            text.clear();
            if is_branch(&inst) {
                formatter.format_mnemonic(&inst, &mut text);
                text = format!("{text:7} {PLACEHOLDER:#x}");
            } else {
                formatter.format(&inst, &mut text);
            }
            match if keeps_length(&inst, offsets, encoded, !own.is_empty()) { operand } else { None } {
                Some(operand) if operand.is_empty() => writeln!(out, "\t{}{text}", pseudo_prefix(&inst, encoded))?,
                Some(operand) => {
                    // An immediate comes before the memory operand.
                    let (before, after) = text.rsplit_once(&format!("{PLACEHOLDER:#x}")).unwrap_or((&text, ""));
                    writeln!(out, "\t{}{before}{operand}{after}", pseudo_prefix(&inst, encoded))?;
                }
                None => {
                    writeln!(out, "\t# {}", text.replace(&format!("{PLACEHOLDER:#x}"), "..."))?;
                    listing.data(Part { start: inst.ip(), relocations: own, ..part }, encoded, out)?;
                }
            }
        }
        Ok(())
    }
}

/// What to write for the branch target or the displacement that a relocation fills in.
fn relocated_operand(
    listing: &Listing,
    inst: &Instruction,
    offsets: ConstantOffsets,
    relocation: &Relocation,
) -> Option<String> {
    let Relocation { offset, kind, target, addend } = *relocation;
    let is_displacement = offsets.has_displacement() && offset == inst.ip() + offsets.displacement_offset() as u64;
    let is_relative = is_displacement && inst.is_ip_rel_memory_operand();
    if listing.object.target.architecture == Architecture::I686 && !is_branch(inst) {
        let operator = match kind {
            // An assembler counts this one from the start of the instruction.
            RelocationKind::GotBase if !is_displacement => {
                return Some(listing.expression(target, addend - (offset - inst.ip()) as i64, ""));
            }
            _ if !is_displacement => return None,
            RelocationKind::Absolute32 => "",
            RelocationKind::FromGot => "@GOTOFF",
            RelocationKind::GotCall | RelocationKind::GotLoad => "@GOT",
            RelocationKind::TlsIndex => "@tlsgd",
            RelocationKind::TlsModuleIndex => "@tlsldm",
            RelocationKind::TlsOffset32 => "@dtpoff",
            RelocationKind::GotThreadOffset => "@gotntpoff",
            RelocationKind::ThreadOffset => "@ntpoff",
            _ => return None,
        };
        return Some(listing.expression(target, addend, operator));
    }
    let is_coff = listing.object.target.is_windows();
    let operator = match kind {
        RelocationKind::Call if is_coff && is_branch(inst) => "",
        RelocationKind::TlsOffset32 if is_coff && is_displacement => {
            return Some(listing.expression(target, addend, "@SECREL32"));
        }
        // The padding of a call that finds thread-local storage would be lost, and a linker counts on it.
        RelocationKind::GotCall if inst.len() > 7 => return None,
        RelocationKind::Call if is_branch(inst) && matches!(target, emit::Base::Symbol(_)) => "@PLT",
        RelocationKind::Call | RelocationKind::Relative32 if is_branch(inst) || is_relative => "",
        RelocationKind::Got | RelocationKind::GotCall | RelocationKind::GotLoad if is_relative => "@GOTPCREL",
        RelocationKind::GotThreadOffset if is_relative => "@gottpoff",
        RelocationKind::TlsModuleIndex if is_relative => "@tlsld",
        RelocationKind::ThreadOffset if is_displacement => return Some(listing.expression(target, addend, "@tpoff")),
        RelocationKind::TlsOffset32 if is_displacement => return Some(listing.expression(target, addend, "@dtpoff")),
        _ => return None,
    };
    Some(listing.expression(target, addend + (inst.next_ip() - offset) as i64, operator))
}

fn is_branch(inst: &Instruction) -> bool {
    matches!(inst.op0_kind(), OpKind::NearBranch32 | OpKind::NearBranch64)
}

/// Asks the assembler not to shorten a jump or a VEX prefix.
fn pseudo_prefix(inst: &Instruction, encoded: &[u8]) -> &'static str {
    match encoded {
        _ if inst.is_jcc_near() || inst.is_jmp_near() => "{disp32} ",
        [0xc4, second, ..] if second & 0x1f == 1 => "{vex3} ",
        _ => "",
    }
}

/// Whether the assembler encodes an instruction's text in as many bytes as it has.
fn keeps_length(inst: &Instruction, offsets: ConstantOffsets, encoded: &[u8], is_relocated: bool) -> bool {
    use Mnemonic::*;
    if is_branch(inst) {
        return matches!(encoded, [0x70..=0x7f | 0xeb, _] | [0xe8 | 0xe9, _, _, _, _] | [0x0f, _, _, _, _, _]);
    }
    let is_accumulator = |reg| matches!(reg, Register::AL | Register::AX | Register::EAX | Register::RAX);
    let immediate = offsets.has_immediate().then(|| inst.try_immediate(inst.op_count() - 1).ok()).flatten();
    let size = offsets.immediate_size();
    let could_be_byte =
        |value: u64| size > 1 && i8::try_from((value as i64) << (64 - 8 * size) >> (64 - 8 * size)).is_ok();
    let is_absolute = offsets.has_displacement() && (inst.memory_base(), inst.memory_index()) == Default::default();
    let has_shorter_form = match (inst.mnemonic(), immediate) {
        (INVALID, _) => true,
        (Nop, _) => inst.len() > 1,
        (Add | Or | Adc | Sbb | And | Sub | Xor | Cmp | Imul | Push, Some(value)) if could_be_byte(value) => true,
        (Add | Or | Adc | Sbb | And | Sub | Xor | Cmp | Test, Some(_)) => {
            let names_register = encoded[offsets.immediate_offset() - 1] >= 0xc0;
            names_register && is_accumulator(inst.op0_register()) && (size > 1 || inst.op0_register() == Register::AL)
        }
        (Rol | Ror | Rcl | Rcr | Shl | Shr | Sar, Some(count)) => count == 1,
        (Inc | Dec, _) if inst.code_size() == CodeSize::Code32 => inst.op0_register().size() > 1,
        (Mov, None) if inst.code_size() == CodeSize::Code32 && is_absolute => {
            is_accumulator(inst.op0_register()) || is_accumulator(inst.op1_register())
        }
        (Xchg, _) => is_accumulator(inst.op0_register()) || is_accumulator(inst.op1_register()),
        (Movq | Vmovq, _) => inst.op_kinds().any(|kind| kind == OpKind::Memory),
        _ => {
            matches!(inst.code(), Code::Mov_rm8_imm8 | Code::Mov_rm16_imm16 | Code::Mov_rm32_imm32)
                && inst.op0_kind() == OpKind::Register
        }
    };
    let displacement = inst.memory_displacement64() as i32;
    let has_long_displacement = !is_relocated
        && !matches!(inst.memory_base(), Register::None | Register::RIP)
        && match offsets.displacement_size() {
            1 => displacement == 0 && !matches!(inst.memory_base(), Register::EBP | Register::RBP | Register::R13),
            4 => i8::try_from(displacement).is_ok(),
            _ => false,
        };
    let has_idle_prefix = matches!(encoded, [0x66, 0x66, ..] | [0x26 | 0x2e | 0x36 | 0x3e, ..] | [0xf3, 0xc3]);
    !has_shorter_form && !has_long_displacement && !has_idle_prefix
}
