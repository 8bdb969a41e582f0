//! Instructions in machine IR as text, in the assembler's syntax but for their results and their memory.

use std::fmt::{self, Write};

use codegen::mir::{Mir, Overlap, Reg};
use codegen::select::label;
use ir::{BlockId, Id, Module};

use crate::assembly::operand::Context;
use crate::disassemble::text_of;
use crate::encode::with_registers;
use crate::inst::{Anchor, BASE, INDEX, Inst, Op};
use crate::registers::{SP, VECTOR, ZERO, code, x};
use crate::table::{self as a64, Traits, single};

pub fn register(reg: Reg, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    match reg {
        SP => write!(out, "sp"),
        _ => write!(out, "{}{}", if VECTOR.contains(reg) { 'v' } else { 'x' }, code(reg)),
    }
}

/// The registers of an instruction, by the numbers that stand in for them.
struct StandIns(Vec<String>);

impl Context for StandIns {
    fn label(&self, _: i64) -> String {
        String::new()
    }

    fn register(&self, number: u32) -> Option<String> {
        self.0.get(number as usize).cloned()
    }
}

pub fn instruction(inst: &Inst, mir: &Mir<Op>, module: Option<&Module>, out: &mut String) -> fmt::Result {
    let (op, row) = (inst.op, inst.op.row);
    if row.pseudo.is_none()
        && op.anchor == Anchor::None
        && let Some(text) = in_syntax(inst, mir)
    {
        out.push_str(&text);
        return Ok(());
    }
    write!(out, "{}.{}", row.mnemonic().trim_end_matches(['?', '~', '^']), op.size)?;
    let named = if op.anchor == Anchor::None { &inst.uses[..] } else { &inst.uses[..BASE] };
    let name = |reg| if reg == ZERO && row.has(Traits::STORES) { "xzr".into() } else { mir.named(reg).to_string() };
    let mut operands = Vec::from_iter(named.iter().filter(|reg| reg.is_some()).map(|&reg| name(reg)));
    if op.anchor != Anchor::None {
        operands.push(memory(inst, mir, module));
    }
    if op.is(&a64::NUMBER) {
        operands.push(if op.size > 4 { op.number() as i64 } else { (op.bits as i32).into() }.to_string());
    } else if row.pseudo.is_some() && row.has(Traits::TESTS) {
        operands.push(crate::registers::cc::NAMES[usize::from(op.cond().0)].into());
    } else if row.pseudo.is_some() && op.bits != 0 && !op.is(&a64::ADDRESS) {
        operands.push((op.bits as i32).to_string());
    }
    if !operands.is_empty() {
        write!(out, " {}", operands.join(", "))?;
    }
    Ok(())
}

/// The mnemonic with its size in bytes, and then its operands but for the result.
fn in_syntax(inst: &Inst, mir: &Mir<Op>) -> Option<String> {
    let (mut regs, mut renamed) = (Vec::new(), *inst);
    renamed.rename(|reg| {
        if !reg.is_some() || reg == ZERO {
            return reg;
        }
        if !regs.contains(&reg) {
            regs.push(reg);
        }
        x(regs.iter().position(|&known| known == reg).unwrap_or(0) as u8)
    });
    let names = StandIns(regs.iter().map(|&reg| mir.named(reg).to_string()).collect());
    let text = text_of(with_registers(&renamed), &names)?;
    let (mnemonic, operands) = text.split_once(' ').unwrap_or((&text, ""));
    let mut operands = Vec::from_iter(operands.split(", ").filter(|operand| !operand.is_empty()).map(String::from));
    if inst.def.is_some() && !inst.op.row.has(Traits::EFFECT) && !operands.is_empty() {
        let result = operands.remove(0);
        if inst.overlap == Overlap::First {
            operands.insert(0, result.replacen(&names.0[0], &mir.named(inst.uses[0]).to_string(), 1));
        }
    }
    Some(format!("{mnemonic}.{} {}", inst.op.size, operands.join(", ")).trim_end().into())
}

fn memory(inst: &Inst, mir: &Mir<Op>, module: Option<&Module>) -> String {
    let Op { anchor, displacement, bits, size, .. } = inst.op;
    let mut terms = Vec::new();
    match anchor {
        Anchor::None | Anchor::Zero => {}
        Anchor::Slot(slot) => terms.push(slot.to_string()),
        Anchor::Incoming => terms.push("incoming".into()),
        Anchor::Outgoing => terms.push("outgoing".into()),
        Anchor::Pool => terms.push("pool".into()),
        Anchor::Block(_) => terms.push(label(BlockId::new(bits as usize)).to_string()),
        Anchor::Global(id, kind) => {
            let name = module.map_or_else(|| format!("{id:?}"), |module| ir::print::operand(module, None, id.into()));
            terms.push(if kind.is_relative() { name } else { format!("{kind:?}({name})") });
        }
    }
    let [base, index] = [inst.uses[BASE], inst.uses[INDEX]];
    if base.is_some() {
        terms.push(mir.named(base).to_string());
    }
    if index.is_some() {
        let extension = ["", "", "uxtw ", "", "", "", "sxtw ", ""][(bits >> 13 & 7) as usize];
        terms.push(format!(
            "{extension}{}*{}",
            mir.named(index),
            if bits & single::SCALES_INDEX == 0 { 1 } else { size }
        ));
    }
    if displacement != 0 {
        terms.push(displacement.to_string());
    }
    format!("[{}]", terms.join(" + "))
}
