//! Finds the row of the instruction table that a mnemonic and its operands stand for.

use std::sync::LazyLock;

use codegen::mir::Cond;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::operand::{Bank, Memory, Operand, Register, condition_named};
use super::{Syntax, Value};
use crate::table::{self, Form, Row, Traits};

pub type Operands = SmallVec<[Operand; 4]>;

static ROWS: LazyLock<FxHashMap<&str, SmallVec<[&Row; 2]>>> = LazyLock::new(|| {
    let mut rows = FxHashMap::<_, SmallVec<_>>::default();
    for row in table::spelled() {
        rows.entry(row.mnemonic()).or_default().push(row);
    }
    rows
});

/// Other names for an instruction.
const ALIASES: [(&str, &str); 21] = [
    ("sal", "shl"),
    ("wait", "fwait"),
    ("ud2a", "ud2"),
    ("cbtw", "cbw"),
    ("cwtl", "cwde"),
    ("cltq", "cdqe"),
    ("cwtd", "cwd"),
    ("cltd", "cdq"),
    ("cqto", "cqo"),
    ("retq", "ret"),
    ("leaveq", "leave"),
    ("pushf", "pushfq"),
    ("popf", "popfq"),
    ("movsl", "movsd"),
    ("stosl", "stosd"),
    ("lodsl", "lodsd"),
    ("scasl", "scasd"),
    ("cmpsl", "cmpsd"),
    ("xrstorq", "xrstor64"),
    ("xsaveq", "xsave64"),
    ("movslq", "movsxd"),
];

/// A row with the operands that go in each part of its encoding.
pub struct Choice {
    pub row: &'static Row,
    pub cond: Cond,
    pub vex: bool,
    pub size: Option<u8>,
    /// Whether it works on 256 bits.
    pub is_wide: bool,
    pub reg: Option<Register>,
    pub rm: Option<Operand>,
    pub extra: Option<Register>,
    pub immediate: Option<Value>,
}

/// What a mnemonic says besides the instruction's name.
#[derive(Clone, Copy, Default)]
struct Hints {
    size: Option<u8>,
    source_bytes: Option<u8>,
    /// The size of a pointer, which a row that calls, jumps or moves the stack spells as 64 bits.
    word: u8,
}

fn suffix_bytes(letter: u8) -> Option<u8> {
    b"bwlq".iter().position(|&known| known == letter).map(|power| 1 << power)
}

/// `operands` are in Intel's order.
pub fn choose(mnemonic: &str, operands: &Operands, syntax: Syntax, word: u8) -> Option<Choice> {
    let plain = Hints { word, ..Hints::default() };
    choose_named(mnemonic, operands, plain).or_else(|| match *mnemonic.as_bytes() {
        // The x87 has suffixes of its own.
        [b'f', ..] => None,
        _ if syntax == Syntax::Intel => None,
        [b'm', b'o', b'v', sign @ (b's' | b'z'), from, to] => {
            let hints = Hints { size: Some(suffix_bytes(to)?), source_bytes: Some(suffix_bytes(from)?), word };
            choose_named(if sign == b's' { "movsx" } else { "movzx" }, operands, hints)
        }
        [.., last] => {
            let hints = Hints { size: Some(suffix_bytes(last)?), ..plain };
            choose_named(&mnemonic[..mnemonic.len() - 1], operands, hints)
        }
        [] => None,
    })
}

fn choose_named(name: &str, operands: &Operands, hints: Hints) -> Option<Choice> {
    let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |&(_, name)| name);
    let conditional = [("set", "setcc"), ("cmov", "cmovcc")]
        .into_iter()
        .find_map(|(stem, row)| Some((row, condition_named(name.strip_prefix(stem)?)?)));
    let (name, cond) = conditional.unwrap_or((name, Cond(0)));
    let mut operands = operands.clone();
    match (name, &operands[..]) {
        ("rol" | "ror" | "rcl" | "rcr" | "shl" | "shr" | "sar", [_]) => {
            operands.push(Operand::Immediate(Value::number(1)));
        }
        ("imul", &[register, Operand::Immediate(_)]) => operands.insert(0, register),
        ("xchg" | "test", [_, Operand::Memory(_)]) => operands.swap(0, 1),
        _ => {}
    }
    let rows = |name| ROWS.get(name).into_iter().flatten().copied();
    let own = rows(name).map(|row| (row, row.has(Traits::VEX)));
    let with_vex = rows(name.strip_prefix('v').unwrap_or_default()).filter(|row| row.has(Traits::SSE));
    let candidates = own.chain(with_vex.map(|row| (row, true)));
    let mut fitting = candidates.filter_map(|(row, vex)| fit(row, vex, cond, &operands, hints));
    let first = fitting.next()?;
    let has_memory = matches!(first.rm, Some(Operand::Memory(_)));
    (!has_memory || fitting.all(|other| other.row.memory_bytes == first.row.memory_bytes)).then_some(first)
}

/// Sets something that may already be known, unless it is known to be otherwise.
fn agree<T: Copy + PartialEq>(known: &mut Option<T>, value: T) -> Option<()> {
    assembler::require(*known.get_or_insert(value) == value)
}

fn fit(row: &'static Row, vex: bool, cond: Cond, operands: &Operands, hints: Hints) -> Option<Choice> {
    let mut kinds: SmallVec<[_; 4]> = row.operand_kinds().collect();
    if vex && row.has(Traits::SSE) && row.has(Traits::TIED) {
        kinds.insert(0, kinds[0]);
    }
    if kinds.len() != operands.len() {
        return None;
    }
    // The same bytes mean other things on i686.
    let is_for_words = matches!(row.mnemonic(), "push" | "pop" | "call" | "jmp");
    if hints.word == 4 && (row.mnemonic().ends_with("fq") || (kinds.contains(&"r64") && !is_for_words)) {
        return None;
    }
    let memory_bytes = if is_for_words && row.memory_bytes == 8 { hints.word } else { row.memory_bytes };
    let is_vector = kinds.iter().any(|kind| kind.contains("mm") && !kind.starts_with('i'));
    let (mut size, mut length, mut immediate, mut has_wide_index) = (hints.size, None, None, false);
    // The operands that are encoded, and which of them could have been memory.
    let (mut encoded, mut rm) = (Operands::new(), None);
    for (&kind, &operand) in kinds.iter().zip(operands) {
        let (register_kind, memory_kind) = match kind.split_once('/') {
            Some(both) => both,
            None if kind.starts_with('m') => ("", kind),
            None => (kind, ""),
        };
        let stated = (memory_bytes != 0 && !memory_kind.is_empty()).then_some(memory_bytes);
        match (register_kind, operand) {
            ("imm" | "imm8", Operand::Immediate(value)) => {
                immediate = Some(value);
                continue;
            }
            ("cl" | "ax", Operand::Register(register)) if Register::named(kind) == Some(register) => continue,
            ("r" | "r32" | "r64", Operand::Register(Register { bank: Bank::General | Bank::High, bytes, .. })) => {
                match (register_kind, stated) {
                    ("r", None) => agree(&mut size, bytes)?,
                    ("r", _) => agree(&mut { stated }, bytes)?,
                    _ => agree(&mut Some(if register_kind == "r32" { 4 } else { hints.word }), bytes)?,
                }
            }
            ("xmm", Operand::Register(Register { bank: Bank::Vector, bytes, .. })) => match stated {
                Some(_) => agree(&mut Some(16), bytes)?,
                None => agree(&mut length, bytes)?,
            },
            ("ymm", Operand::Register(Register { bank: Bank::Vector, bytes: 32, .. })) => agree(&mut length, 32)?,
            ("vsib", Operand::Memory(Memory { address, .. })) => {
                let (index, _) = address.index.filter(|(index, _)| index.bank == Bank::Vector)?;
                (rm, has_wide_index) = (Some(encoded.len()), index.bytes == 32);
            }
            (_, Operand::Memory(Memory { address: Value { index: Some((index, _)), .. }, .. }))
                if index.bank != Bank::General =>
            {
                return None;
            }
            (_, Operand::Memory(Memory { bytes, .. })) if !memory_kind.is_empty() => match (bytes, stated) {
                (None, _) => {}
                (Some(bytes), Some(_)) => agree(&mut { stated }, bytes)?,
                (Some(bytes), None) if register_kind == "r" || !is_vector => agree(&mut size, bytes)?,
                (Some(bytes), None) => agree(&mut length, bytes)?,
            },
            _ => return None,
        }
        if !memory_kind.is_empty() {
            hints.source_bytes.map_or(Some(()), |bytes| agree(&mut { stated }, bytes))?;
            rm = Some(encoded.len());
        }
        encoded.push(operand);
    }

    let sizes: &[u8] = match (row.has(Traits::SIZED), row.has(Traits::BYTE)) {
        (true, true) => &[1, 2, 4, 8],
        (true, false) if is_vector || vex || row.form == Form::InOpcode => &[4, 8],
        (true, false) => &[2, 4, 8],
        // A suffix may repeat the only size that there is.
        (false, _) if kinds.contains(&"r64") => &[hints.word],
        (false, _) => &[memory_bytes],
    };
    let has_size = size.map_or(!row.has(Traits::SIZED), |size| sizes.contains(&size));
    let is_wide = length == Some(32) || has_wide_index;
    if !has_size || !matches!(length, None | Some(16 | 32)) || (is_wide && !(vex && row.has_wide_form())) {
        return None;
    }

    let is_store = row.form == Form::Store;
    let rm = (!encoded.is_empty()).then(|| encoded.remove(rm.unwrap_or(if is_store { 0 } else { encoded.len() - 1 })));
    if is_store {
        encoded.reverse();
    }
    let mut registers = encoded.into_iter().filter_map(|operand| match operand {
        Operand::Register(register) => Some(register),
        _ => None,
    });
    let reg = if matches!(row.form, Form::Digit(_)) { None } else { registers.next() };
    let extra = registers.next();
    let immediate = registers.next().map(|last| Value::number((last.number << 4).into())).or(immediate);
    Some(Choice { row, cond, vex, size, is_wide, reg, rm, extra, immediate })
}
