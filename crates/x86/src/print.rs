//! Instructions in machine IR as text, with Intel's order of operands and brackets.

use std::fmt::{self, Write};

use codegen::mir::{Cond, Mir, Reg};
use ir::Module;

use crate::assembly::{Bank, Register, condition_name};
use crate::inst::{Anchor, BASE, FS, INDEX, Inst, Op};
use crate::registers::{VECTOR, cc};
use crate::table::{self as x86, Form, Immediate, Traits};

/// A register goes by its widest name on x86-64, or as an `xmm`.
pub fn register(reg: Reg, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    let (bank, bytes) = if VECTOR.contains(reg) { (Bank::Vector, 16) } else { (Bank::General, 8) };
    write!(out, "{}", Register { bank, number: reg.number() % 16, bytes })
}

pub fn condition(cond: Cond) -> &'static str {
    match cond {
        cc::E_AND_NP => "e-and-np",
        cc::NE_OR_P => "ne-or-p",
        _ => condition_name(cond),
    }
}

/// The mnemonic with its size in bytes, and then the registers that it reads, its memory and its immediate.
pub fn instruction(inst: &Inst, mir: &Mir<Op>, module: Option<&Module>, out: &mut String) -> fmt::Result {
    let (op, row) = (inst.op, inst.op.row);
    match row.mnemonic().strip_suffix("cc") {
        Some(stem) if row.has(Traits::CONDITIONAL) => write!(out, "{stem}{}", condition(op.cond))?,
        _ if op.is(&x86::MOVE_IF) || op.is(&x86::FAIL_IF) => write!(out, "{}-{}", row.mnemonic(), condition(op.cond))?,
        _ => out.push_str(row.mnemonic()),
    }
    write!(out, ".{}", { op.size })?;

    let named = if op.has_memory() { &inst.uses[..BASE] } else { &inst.uses[..] };
    let mut operands = Vec::from_iter(named.iter().filter(|reg| reg.is_some()).map(|&reg| mir.named(reg).to_string()));
    if op.has_memory() {
        let is_target = row.form != Form::Load && !inst.uses[crate::inst::FIRST].is_some();
        operands.insert(if is_target { 0 } else { operands.len() }, memory(inst, mir, module));
    }
    if op.is(&x86::NUMBER) {
        operands.push(if op.size > 4 { op.number() } else { op.immediate.into() }.to_string());
    } else if matches!(row.immediate, Immediate::Byte | Immediate::Full) || has_count(op) {
        operands.push({ op.immediate }.to_string());
    }
    if !operands.is_empty() {
        write!(out, " {}", operands.join(", "))?;
    }
    Ok(())
}

/// Whether its immediate is a number that is worth showing, although no encoding holds it as such.
fn has_count(op: Op) -> bool {
    let counts_bytes = [&x86::RETURN, &x86::TAIL_CALL, &x86::ALLOCATE].into_iter().any(|row| op.is(row));
    op.is(&x86::ASSEMBLY) || (op.immediate != 0 && (counts_bytes || op.row.has(Traits::CALLS)))
}

fn memory(inst: &Inst, mir: &Mir<Op>, module: Option<&Module>) -> String {
    let Op { anchor, displacement, scale, segment, .. } = inst.op;
    let mut terms = Vec::new();
    match anchor {
        Anchor::None | Anchor::Zero => {}
        Anchor::Slot(slot) => terms.push(slot.to_string()),
        Anchor::Incoming => terms.push("incoming".into()),
        Anchor::Outgoing => terms.push("outgoing".into()),
        Anchor::Pool => terms.push("pool".into()),
        Anchor::Block(_) => terms.push(codegen::select::label(inst.op.block()).to_string()),
        Anchor::Global(id, kind) => {
            let name = module.map_or_else(|| format!("{id:?}"), |module| ir::print::operand(module, None, id.into()));
            let is_plain = matches!(kind, emit::RelocationKind::Relative32 | emit::RelocationKind::Call);
            terms.push(if is_plain { name } else { format!("{kind:?}({name})") });
        }
    }
    let [base, index] = [inst.uses[BASE], inst.uses[INDEX]];
    if base.is_some() {
        terms.push(mir.named(base).to_string());
    }
    if index.is_some() {
        terms.push(format!("{}*{scale}", mir.named(index)));
    }
    if displacement != 0 || terms.is_empty() {
        terms.push(displacement.to_string());
    }
    let segment = match segment {
        0 => "",
        FS => "fs:",
        _ => "gs:",
    };
    format!("{segment}[{}]", terms.join(" + "))
}
