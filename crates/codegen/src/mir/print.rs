//! Machine IR as text, for `--print-after`.

use std::fmt::{self, Write};

use ir::Id;

use super::{Bank, Exit, Inst, Label, Mir, Opcode, Reg, RegSet};

/// A register as it is printed. A virtual one says its bank, by `r`, `v` or `k`, and its bytes: `%7:r4`.
pub struct Named<'a, Op> {
    mir: &'a Mir<Op>,
    reg: Reg,
}

impl<Op: Opcode> fmt::Display for Named<'_, Op> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.reg.is_physical() {
            return Op::write_register(self.reg, out);
        }
        if !self.reg.is_some() {
            return out.write_char('_');
        }
        let class = self.mir.regs[self.reg].class;
        let bank = match class.bank {
            Bank::General => 'r',
            Bank::Vector => 'v',
            Bank::Mask => 'k',
        };
        write!(out, "%{}:{bank}{}", self.reg.index() - Reg::FIRST_VIRTUAL, class.bytes)
    }
}

impl fmt::Display for Label {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "b{}", self.index())
    }
}

impl fmt::Display for super::SlotId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "slot{}", self.index())
    }
}

impl<Op: Opcode> Mir<Op> {
    pub fn named(&self, reg: Reg) -> Named<'_, Op> {
        Named { mir: self, reg }
    }

    /// The slots, and then the blocks in their order. Without a module, a global goes by its number.
    pub fn print(&self, module: Option<&ir::Module>) -> String {
        let mut text = String::new();
        self.write(module, &mut text).expect("a string takes every write");
        text
    }

    fn write(&self, module: Option<&ir::Module>, out: &mut String) -> fmt::Result {
        for id in self.slots.ids().filter(|&id| self.slots[id].size > 0) {
            writeln!(out, "  {id}: {} bytes, align {}", self.slots[id].size, self.slots[id].align.bytes())?;
        }
        for &label in &self.order {
            match self.blocks[label].frequency {
                0.0 => writeln!(out, "{label}:")?,
                frequency => writeln!(out, "{label}:  ; frequency {frequency:.3}")?,
            }
            for inst in self.insts_of(label) {
                self.write_inst(module, inst, out)?;
            }
            self.write_exit(label, out)?;
        }
        Ok(())
    }

    fn write_inst(&self, module: Option<&ir::Module>, inst: &Inst<Op>, out: &mut String) -> fmt::Result {
        out.push_str("  ");
        if inst.second_def.is_some() {
            write!(out, "{}, {} = ", self.named(inst.def), self.named(inst.second_def))?;
        } else if inst.def.is_some() {
            write!(out, "{} = ", self.named(inst.def))?;
        }
        Op::write(inst, self, module, out)?;
        let implicit = self.implicit(inst);
        for (verb, regs) in [("reads", implicit.reads), ("writes", implicit.writes), ("truncates", implicit.truncates)]
        {
            if !regs.is_empty() {
                write!(out, "  ; {verb}")?;
                self.write_set(regs, out)?;
            }
        }
        writeln!(out)
    }

    /// A long run of neighbours is written as a range.
    fn write_set(&self, regs: RegSet, out: &mut String) -> fmt::Result {
        const LONG_RUN: usize = 5;
        for run in Vec::from_iter(regs.iter()).chunk_by(|before, after| before.plus(1) == *after) {
            if run.len() >= LONG_RUN {
                write!(out, " {}..{}", self.named(run[0]), self.named(run[run.len() - 1]))?;
                continue;
            }
            for &reg in run {
                write!(out, " {}", self.named(reg))?;
            }
        }
        Ok(())
    }

    fn write_exit(&self, label: Label, out: &mut String) -> fmt::Result {
        let targets = || Vec::from_iter(self.successors(label).iter().map(Label::to_string)).join(", ");
        match self.blocks[label].exit {
            Exit::None => Ok(()),
            Exit::Jump(target) => writeln!(out, "  goto {target}"),
            Exit::Branch(cond, [taken, otherwise], _) | Exit::BranchOnRegister(cond, [taken, otherwise], _) => {
                writeln!(out, "  if {} goto {taken} else {otherwise}", Op::condition_name(cond))
            }
            Exit::Invoke([onward, pad], _) => writeln!(out, "  goto {onward} unwind {pad}"),
            Exit::Computed(_) | Exit::Assembly(_) => writeln!(out, "  goto one of {}", targets()),
        }
    }
}
