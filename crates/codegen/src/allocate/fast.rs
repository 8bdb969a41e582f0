//! The single-pass allocator.
//!
//! It walks backward, so the first mention of a value is its last use and the definition frees its register: there is
//! no liveness analysis. A value that loses its register, to a call, to a join in the control flow or to another value,
//! is reloaded at that point, and its definition stores it when the walk gets there.

use ir::{Id, IdVec};

use crate::mir::{Exit, Implicit, Inst, Label, Mir, Opcode, Overlap, Reg, RegSet, Registers, SlotId, renew, span};

#[derive(Clone, Copy, Default)]
struct Home {
    reg: Reg,
    slot: Option<SlotId>,
}

pub struct Fast<Op> {
    /// The instructions to read. Those that are written go to the function, last one first.
    input: Vec<Inst<Op>>,
    homes: IdVec<Reg, Home>,
    edges_in: IdVec<Label, u32>,
}

impl<Op> Default for Fast<Op> {
    fn default() -> Self {
        Self { input: Vec::new(), homes: IdVec::default(), edges_in: IdVec::default() }
    }
}

struct Walk<'a, Op> {
    mir: &'a mut Mir<Op>,
    registers: &'a Registers,
    homes: &'a mut IdVec<Reg, Home>,
    /// The value that later code expects in each register of `held`, and when it is next used.
    holders: [(Reg, u32); RegSet::CAPACITY],
    held: RegSet,
    /// The registers that later code reads by name.
    fixed: RegSet,
    written: RegSet,
}

impl<Op: Opcode> Fast<Op> {
    pub fn run(&mut self, mir: &mut Mir<Op>, registers: &Registers) -> RegSet {
        self.homes.reset(mir.regs.len(), Home::default());
        self.edges_in.reset(mir.blocks.len(), 0);
        for &label in &mir.order {
            for &next in mir.successors(label) {
                self.edges_in[next] += 1;
            }
        }
        renew(&mut self.input, mir.insts.len());
        std::mem::swap(&mut self.input, &mut mir.insts);

        let (held, fixed, written) = Default::default();
        let holders = [(Reg::NONE, 0); RegSet::CAPACITY];
        let mut walk = Walk { mir, registers, homes: &mut self.homes, holders, held, fixed, written };
        for position in (0..walk.mir.order.len()).rev() {
            let label = walk.mir.order[position];
            let start = walk.mir.insts.len() as u32;
            for inst in self.input[span(&walk.mir.blocks[label].insts)].iter().rev() {
                walk.visit(inst);
            }
            // Registers carry over from the block before, when that is the only way in. They do not past a branch on
            // a register, since no reload could follow that instruction.
            let before = position.checked_sub(1).map(|position| &walk.mir.blocks[walk.mir.order[position]].exit);
            let continues = match before {
                Some(Exit::Jump(next) | Exit::Invoke([next, _], _)) => *next == label,
                Some(Exit::Branch(_, targets, _)) => targets.contains(&label),
                _ => false,
            };
            if !continues || self.edges_in[label] > 1 {
                walk.evict(walk.held);
                walk.fixed = RegSet::EMPTY;
            }
            walk.mir.blocks[label].insts = start..walk.mir.insts.len() as u32;
        }
        let written = walk.written;
        mir.reverse();
        written
    }
}

impl<Op: Opcode> Walk<'_, Op> {
    #[inline]
    fn visit(&mut self, original: &Inst<Op>) {
        if original.implicit.is_none() && original.narrow == 0 && !original.second_def.is_some() {
            self.place(original, Implicit::NONE, Reg::NONE);
        } else {
            self.visit_constrained(original);
        }
    }

    fn visit_constrained(&mut self, original: &Inst<Op>) {
        let mut implicit = self.mir.implicit(original);
        if original.narrow != 0 {
            self.evict_unsuitable(original);
        }
        let mut second_def = original.second_def;
        if second_def.is_virtual() {
            second_def = self.define(second_def, original, implicit.writes.with(original.def));
        }
        // To the first result and to the inputs, that register is like any other that is overwritten.
        implicit.writes = implicit.writes.with(second_def);
        self.place(original, implicit, second_def);
    }

    /// Gives registers to an instruction's first result and to its inputs, and adds it.
    #[inline(always)]
    fn place(&mut self, original: &Inst<Op>, Implicit { reads, writes, truncates }: Implicit, second_def: Reg) {
        // What the instruction needs for itself, before and after it writes.
        let inputs = reads.with(original.uses[0]);
        let def = if original.def.is_virtual() { self.define(original.def, original, writes) } else { original.def };
        let outputs = writes.with(def);
        // A physical register cannot be read before it is set, so whoever holds one here got it afterwards.
        let mut lost = self.held & (outputs | inputs);
        if !truncates.is_empty() {
            lost |=
                (self.held & truncates).iter().filter(|reg| self.mir.is_wide(self.holders[reg.index()].0)).collect();
        }
        if !lost.is_empty() {
            self.evict(lost);
        }
        self.fixed = (self.fixed - outputs) | inputs;
        self.written |= outputs;

        // Spelled out, each operand has a branch of its own, which is much easier to predict.
        let uses = [
            self.input(original, 0, def, outputs),
            self.input(original, 1, def, outputs),
            self.input(original, 2, def, outputs),
            self.input(original, 3, def, outputs),
        ];
        if original.overlap != Overlap::Copy || def != uses[0] {
            self.mir.insts.push(Inst { def, second_def, uses, ..*original });
        }
    }

    /// Takes its register from each narrow operand that later code expects in one that will not do.
    #[cold]
    fn evict_unsuitable(&mut self, inst: &Inst<Op>) {
        let is_narrow = |reg: &Reg| inst.narrows(self.holders[reg.index()].0);
        self.evict((self.held - self.registers.narrow).iter().filter(is_narrow).collect());
    }

    /// Finds the register in which an instruction reads an input, and keeps it from earlier code.
    #[inline(always)]
    fn input(&mut self, inst: &Inst<Op>, operand: usize, def: Reg, outputs: RegSet) -> Reg {
        let value = inst.uses[operand];
        if !value.is_virtual() {
            return value;
        }
        let mut reg = self.homes[value].reg;
        if !reg.is_some() {
            let barred = if inst.reads_late(operand) { outputs } else { RegSet::EMPTY };
            reg = self.choose(value, barred, def, inst);
            self.homes[value].reg = reg;
            self.held = self.held.with(reg);
        }
        self.holders[reg.index() % RegSet::CAPACITY] = (value, self.mir.insts.len() as u32);
        reg
    }

    /// Finds the register that a result goes to, which is not among `writes`, and frees it for earlier code.
    #[inline(always)]
    fn define(&mut self, value: Reg, inst: &Inst<Op>, writes: RegSet) -> Reg {
        let source = inst.uses[0];
        if writes.contains(self.homes[value].reg) {
            self.evict(RegSet::EMPTY.with(self.homes[value].reg));
        }
        let mut reg = std::mem::take(&mut self.homes[value].reg);
        if !reg.is_some() {
            // A value that only goes to memory is stored from wherever it is copied from.
            let in_place = inst.overlap == Overlap::Copy && source.is_physical() && !self.held.contains(source);
            reg = if in_place { source } else { self.choose(value, writes, Reg::NONE, inst) };
        }
        self.held = self.held.without(reg);
        if self.homes[value].slot.is_some() || self.mir.regs[value].merged {
            let spill = Op::spill(self.slot(value), reg, self.mir.regs[value].class);
            self.mir.insts.push(Inst { origin: inst.origin, ..spill });
        }
        reg
    }

    /// A register for `value`, made free if none is.
    #[inline(always)]
    fn choose(&mut self, value: Reg, barred: RegSet, hint: Reg, inst: &Inst<Op>) -> Reg {
        let allowed = self.registers.of(self.mir.regs[value].class.bank) - barred - self.fixed;
        let allowed = if inst.narrows(value) { allowed & self.registers.narrow } else { allowed };
        let free = allowed - self.held;
        if free.contains(hint) {
            return hint;
        }
        (free - self.registers.preserved).first().or(free.first()).unwrap_or_else(|| self.make_room(allowed, inst))
    }

    /// Frees the register whose value is needed last, and not by `inst`.
    #[cold]
    fn make_room(&mut self, allowed: RegSet, inst: &Inst<Op>) -> Reg {
        let is_needed = |reg: &Reg| inst.uses.contains(&self.holders[reg.index()].0);
        let victim = allowed.iter().min_by_key(|reg| (is_needed(reg), self.holders[reg.index()].1));
        let victim = victim.expect("the selector leaves registers for every operand");
        self.evict(RegSet::EMPTY.with(victim));
        victim
    }

    /// Reloads what later code expects in these registers, so that earlier code may use them.
    fn evict(&mut self, regs: RegSet) {
        for reg in regs.iter() {
            let value = self.holders[reg.index()].0;
            self.homes[value].reg = Reg::NONE;
            let reload = Op::reload(reg, self.slot(value), self.mir.regs[value].class);
            self.mir.insts.push(reload);
            self.written = self.written.with(reg);
        }
        self.held = self.held - regs;
    }

    fn slot(&mut self, value: Reg) -> SlotId {
        *self.homes[value].slot.get_or_insert_with(|| self.mir.add_spill_slot(self.mir.regs[value].class))
    }
}
