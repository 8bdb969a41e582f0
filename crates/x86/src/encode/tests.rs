//! Every row of the table, at every size and with awkward registers, against a disassembler.

use codegen::encode::Text;
use codegen::mir::{Cond, Mir, Reg};
use iced_x86::{Decoder, DecoderOptions, Instruction, OpKind, Register};

use super::Encoder;
use crate::frame::Frame;
use crate::inst::{Address, Anchor, Inst, Operands, inst};
use crate::registers::*;
use crate::select::Selected;
use crate::table::{self, Form, Immediate, Row, Traits};

const CONDITIONS: [&str; 16] = ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"];

fn decode(inst: &Inst, avx: bool) -> Instruction {
    let (mir, frame, selected) = (Mir::default(), Frame::default(), Selected::default());
    let mut text = Text::default();
    let vex_rows = if avx { Traits::VEX | Traits::SSE } else { Traits::VEX };
    let (mir, frame, selected) = (&mir, &frame, &selected);
    Encoder {
        marks_entry: false,
        patch_bytes: 0,
        funclet: 0,
        mir,
        frame,
        selected,
        text: &mut text,
        is_64: frame.mode.is_64(),
        avoids_stubs: false,
        aligns_loops: false,
        vex_rows,
    }
    .encode(inst);
    let decoded = Decoder::new(64, &text.bytes, DecoderOptions::NONE).decode();
    assert!(!decoded.is_invalid() && decoded.len() == text.bytes.len(), "{inst:?} gave {:02x?}", text.bytes);
    decoded
}

fn register(decoded: Register) -> Reg {
    match decoded {
        Register::None => Reg::NONE,
        Register::AH | Register::CH | Register::DH | Register::BH => panic!("a high byte register"),
        _ if decoded.is_vector_register() => xmm(decoded.number() as u8),
        _ => Reg::physical(decoded.full_register().number() as u8),
    }
}

fn addresses() -> Vec<Address> {
    let mut all = vec![crate::mode::X86_64.secret, Address { index: R9, scale: 8, ..Address::at(Anchor::Zero, 16) }];
    for base in [RAX, RSP, RBP, R12, R13] {
        all.extend([0, -128, 128].map(|displacement| Address::based(base, displacement)));
        all.push(Address::indexed(base, R12, 4));
    }
    all
}

/// Encodes a row with `numbers` for its register operands, in the order of its syntax.
fn check(row: &'static Row, size: u8, avx: bool, numbers: [u8; 3], memory: Option<Address>) {
    let (mnemonic, operands) = row.syntax.split_once(' ').unwrap_or((row.syntax, ""));
    let mut kinds: Vec<_> =
        operands.split(", ").filter(|kind| kind.starts_with(['r', 'x', 'y', 'm']) && *kind != "rel32").collect();
    let is_memory = |kind: &str| kind.starts_with('m') || (memory.is_some() && kind.contains("/m"));
    // The third register takes the place of an address's base.
    let names_third = row.immediate == Immediate::Register;
    if kinds.iter().any(|kind| is_memory(kind)) != memory.is_some() || (names_third && memory.is_some()) {
        return;
    }
    let vex = row.has(Traits::VEX) || (avx && row.has(Traits::SSE));
    let has_extra = vex && row.has(Traits::TIED) && row.has(Traits::SSE) && !row.has(Traits::VEX);
    if has_extra {
        kinds.insert(0, kinds[0]);
    }
    let reg = |(kind, number): (&&str, u8)| match kind.as_bytes()[0] {
        _ if is_memory(kind) => Reg::NONE,
        b'x' | b'y' => xmm(number),
        _ => Reg::physical(number),
    };
    let regs: Vec<_> = kinds.iter().zip(numbers).map(reg).collect();
    let plain = inst(row, size).imm(if row.has(Traits::SHORT) && size > 1 { 300 } else { 5 }).cond(Cond(numbers[0]));
    let mut built = match (row.form, &regs[..]) {
        (Form::Relative, _) => plain.memory(Address::at(Anchor::Pool, 0)),
        (_, []) => plain,
        (Form::Digit(_), &[def, first]) => plain.def(def).first(first),
        (_, &[only]) => plain.first(only),
        (_, &[def, second]) => plain.def(def).first(def).second(second),
        (_, &[def, second, third]) if row.has(Traits::ACCUMULATES) => {
            plain.def(def).first(def).second(second).third(third)
        }
        (_, &[def, second, first]) if kinds[1].contains("/m") => plain.def(def).first(first).second(second),
        (_, &[def, first, second, ..]) => plain.def(def).first(first).second(second),
    };
    built = memory.map_or(if names_third { built.third(xmm(9)) } else { built }, |address| built.memory(address));

    let decoded = decode(&built, avx);
    let context = format!("{built:?} was read as {decoded}");
    let name =
        mnemonic.replace("cc", if row.has(Traits::CONDITIONAL) { CONDITIONS[usize::from(numbers[0])] } else { "cc" });
    let name = if vex && !row.has(Traits::VEX) { format!("v{name}") } else { name };
    assert_eq!(format!("{:?}", decoded.mnemonic()).to_lowercase(), name, "{context}");
    for (position, (&expected, kind)) in regs.iter().zip(&kinds).enumerate() {
        let found = decoded.op_register(position as u32);
        assert_eq!(register(found), expected, "{context}");
        if expected.is_some() && row.has(Traits::SIZED) && matches!(*kind, "r" | "r/m") {
            assert_eq!(found.size(), size.into(), "{context}");
        }
    }
    if let Some(address) = memory {
        let found = (register(decoded.memory_base()), register(decoded.memory_index()), decoded.memory_index_scale());
        assert_eq!(found, (address.base, address.index, address.scale.into()), "{context}");
        assert_eq!(decoded.memory_displacement64() as i32, address.displacement, "{context}");
        assert_eq!(decoded.segment_prefix() == Register::FS, address.segment != 0, "{context}");
        assert!(row.memory_bytes == 0 || decoded.memory_size().size() == row.memory_bytes.into(), "{context}");
    }
    if names_third {
        assert_eq!(decoded.op3_register(), Register::XMM9, "{context}");
    } else if row.immediate != Immediate::None {
        let last = decoded.op_count() - 1;
        assert!(
            decoded.op_kind(last) != OpKind::Register && decoded.immediate(last) == built.op.immediate as u64,
            "{context}"
        );
    }
    assert_eq!(decoded.has_lock_prefix(), row.has(Traits::LOCK), "{context}");
}

#[test]
fn every_row_is_read_back() {
    for row in table::all() {
        let sizes: &[u8] = match (row.has(Traits::SIZED), row.has(Traits::SSE | Traits::VEX)) {
            (true, false) if row.has(Traits::BYTE) => &[1, 2, 4, 8],
            (true, false) if row.form != Form::InOpcode => &[2, 4, 8],
            (true, _) => &[4, 8],
            (false, _) if row.syntax.contains("ymm") => &[32],
            (false, _) => &[16],
        };
        for (&size, avx) in sizes.iter().flat_map(|size| [(size, false), (size, true)]) {
            for numbers in [[0, 1, 2], [6, 7, 5], [12, 3, 13], [3, 15, 8]] {
                for memory in addresses().into_iter().map(Some).chain([None]) {
                    check(row, size, avx, numbers, memory);
                }
            }
        }
    }
}
