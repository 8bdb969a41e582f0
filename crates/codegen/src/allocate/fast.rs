//! The single-pass allocator.
//!
//! It walks backward, so the first mention of a value is its last use and the definition frees its register: there is
//! no liveness analysis. A value that loses its register, to a call, to a join in the control flow or to another value,
//! is reloaded at that point, and its definition stores it when the walk gets there.
//!
//! Selection walks backward too, so at `-O0` it hands over each instruction as soon as it has chosen it.

use ir::{Id, InstId};

use crate::mir::{
    Bank, Exit, Implicit, Inst, Label, Mir, Opcode, Overlap, Reg, RegSet, Registers, SlotId, VirtualReg, span,
};

/// Where code that has been allocated expects a value.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Home {
    reg: Reg,
    pub slot: Option<SlotId>,
}

/// A point at which a physical register holds a value that has just been defined, or has come from the block before.
#[derive(Clone, Copy)]
pub(crate) struct Arrival {
    /// How many blocks come after its own, and how many instructions after it in that.
    pub later_blocks: u32,
    pub later_insts: u32,
    pub reg: Reg,
    pub value: Reg,
}

pub(crate) struct Fast<Op> {
    /// The instructions that have their registers, last one first.
    output: Vec<Inst<Op>>,
    /// How many of those are in the blocks that have ended, and how many such blocks there are.
    finished: u32,
    blocks: u32,
    registers: Registers,
    /// How many instructions have been given.
    clock: u32,
    /// The value that later code expects in each register of `held`, and the clock at its next use.
    holders: [(Reg, u32); RegSet::CAPACITY],
    held: RegSet,
    /// The registers that later code reads by name.
    fixed: RegSet,
    written: RegSet,
    /// For debug info, if it asks.
    pub notes_arrivals: bool,
    pub arrivals: Vec<Arrival>,
}

impl<Op> Default for Fast<Op> {
    fn default() -> Self {
        Self {
            output: Vec::new(),
            finished: 0,
            blocks: 0,
            registers: Registers::default(),
            clock: 0,
            holders: [(Reg::NONE, 0); RegSet::CAPACITY],
            held: RegSet::EMPTY,
            fixed: RegSet::EMPTY,
            written: RegSet::EMPTY,
            notes_arrivals: false,
            arrivals: Vec::new(),
        }
    }
}

/// Functions and blocks.
impl<Op: Opcode> Fast<Op> {
    /// Allocates a function that has been selected whole, and gives the registers that it writes.
    pub fn run(&mut self, mir: &mut Mir<Op>, registers: &Registers) -> RegSet {
        self.start(registers, mir.insts.len());
        for position in 0..mir.order.len() {
            mir.count_edges_from(mir.order[position]);
        }
        let input = std::mem::take(&mut mir.insts);
        for position in (0..mir.order.len()).rev() {
            let label = mir.order[position];
            for inst in input[span(&mir.blocks[label].insts)].iter().rev() {
                self.visit(mir, inst);
            }
            let before = position.checked_sub(1).map(|before| mir.order[before]);
            self.end_block(mir, label, before);
        }
        mir.insts = input;
        self.finish(mir)
    }

    /// `room` is a guess at the number of instructions.
    pub fn start(&mut self, registers: &Registers, room: usize) {
        ir::renew(&mut self.output, room);
        (self.finished, self.blocks, self.clock, self.registers) = (0, 0, 0, *registers);
        (self.held, self.fixed, self.written) = Default::default();
        self.arrivals.clear();
    }

    /// Ends a block, at its start. The one `before` it has its exit, and every edge to this one has been counted.
    #[inline(always)]
    pub fn end_block(&mut self, mir: &mut Mir<Op>, label: Label, before: Option<Label>) {
        if !self.held.is_empty() {
            self.carry_over_or_reload(mir, label, before);
        }
        self.fixed = RegSet::EMPTY;
        let end = self.output.len() as u32;
        mir.blocks[label].insts = self.finished..end;
        (self.finished, self.blocks) = (end, self.blocks + 1);
    }

    /// Registers carry over from the block before, when that is the only way in. They do not past a branch on a
    /// register, since no reload could follow that instruction.
    fn carry_over_or_reload(&mut self, mir: &mut Mir<Op>, label: Label, before: Option<Label>) {
        let follows = match before.map(|before| &mir.blocks[before].exit) {
            Some(Exit::Jump(next) | Exit::Invoke([next, _], _)) => *next == label,
            Some(Exit::Branch(_, targets, _)) => targets.contains(&label),
            _ => false,
        };
        if !follows || mir.blocks[label].edges_in > 1 {
            self.evict(mir, self.held);
        } else if self.notes_arrivals {
            for reg in self.held.iter() {
                self.note_arrival(reg, self.holders[reg.index()].0);
            }
        }
    }

    /// Gives the function its instructions, and returns the registers that they write.
    pub fn finish(&mut self, mir: &mut Mir<Op>) -> RegSet {
        std::mem::swap(&mut self.output, &mut mir.insts);
        mir.reverse();
        self.written
    }

    #[cold]
    fn note_arrival(&mut self, reg: Reg, value: Reg) {
        let later_insts = self.output.len() as u32 - self.finished;
        self.arrivals.push(Arrival { later_blocks: self.blocks, later_insts, reg, value });
    }
}

/// Instructions. Each comes before all those that have been given so far.
impl<Op: Opcode> Fast<Op> {
    #[inline(never)]
    pub fn visit(&mut self, mir: &mut Mir<Op>, inst: &Inst<Op>) {
        if inst.implicit.is_none() && inst.narrow == 0 && !inst.second_def.is_some() {
            self.place(mir, inst, Implicit::NONE);
        } else {
            self.visit_constrained(mir, inst);
        }
    }

    #[inline(never)]
    fn visit_constrained(&mut self, mir: &mut Mir<Op>, inst: &Inst<Op>) {
        let (mut implicit, mut inst, narrow) = (mir.implicit(inst), *inst, self.registers.narrow);
        let unsuitable = |value| if inst.narrows(value) { RegSet::ALL - narrow } else { RegSet::EMPTY };
        let mut barred = [RegSet::EMPTY; 5];
        if inst.narrow != 0 {
            let [first, second, third, fourth] = inst.uses;
            barred = [first, second, third, fourth, inst.def].map(unsuitable);
            // Later code may expect a narrow operand in a register that will not do.
            let is_unsuitable = |reg: &Reg| unsuitable(self.holders[reg.index()].0).contains(*reg);
            self.evict(mir, self.held.iter().filter(is_unsuitable).collect());
        }
        if inst.second_def.is_virtual() {
            let writes = implicit.writes.with(inst.def);
            inst.second_def = self.define(mir, inst.second_def, Reg::NONE, writes, RegSet::EMPTY, inst.origin);
        }
        // To the first result and to the inputs, that register is like any other that is overwritten.
        implicit.writes = implicit.writes.with(inst.second_def);
        self.place_avoiding(mir, &inst, implicit, barred);
    }

    /// Gives registers to an instruction's first result and to its inputs, and adds it.
    ///
    /// Where the instruction's form is known, all that is left of this is the work for the operands that it has.
    #[inline(always)]
    pub fn place(&mut self, mir: &mut Mir<Op>, inst: &Inst<Op>, implicit: Implicit) {
        self.place_avoiding(mir, inst, implicit, [RegSet::EMPTY; 5]);
    }

    /// `barred` has the registers that will not do for each input, and then for the result.
    #[inline(always)]
    fn place_avoiding(&mut self, mir: &mut Mir<Op>, inst: &Inst<Op>, implicit: Implicit, barred: [RegSet; 5]) {
        let Implicit { reads, writes, truncates } = implicit;
        let (first, is_copy) = (inst.uses[0], inst.overlap == Overlap::Copy);
        self.clock += 1;
        // What the instruction needs for itself, before and after it writes.
        let inputs = reads.with(first);
        let (def, outputs) = if inst.def.is_virtual() {
            let def =
                self.define(mir, inst.def, if is_copy { first } else { Reg::NONE }, writes, barred[4], inst.origin);
            (def, writes | RegSet::only(def))
        } else {
            (inst.def, writes.with(inst.def))
        };
        // A physical register cannot be read before it is set, so whoever holds one here got it afterwards.
        let mut lost = self.held & (outputs | inputs);
        if !truncates.is_empty() {
            lost |= (self.held & truncates).iter().filter(|reg| mir.is_wide(self.holders[reg.index()].0)).collect();
        }
        if !lost.is_empty() {
            self.evict(mir, lost);
        }
        self.fixed = (self.fixed - outputs) | inputs;
        self.written |= outputs;

        // Spelled out, each operand has a branch of its own, which is much easier to predict.
        let uses = [
            self.input(mir, inst, 0, def, outputs, barred[0]),
            self.input(mir, inst, 1, def, outputs, barred[1]),
            self.input(mir, inst, 2, def, outputs, barred[2]),
            self.input(mir, inst, 3, def, outputs, barred[3]),
        ];
        if !is_copy || def != uses[0] {
            self.output.push(Inst { def, uses, ..*inst });
        }
    }

    /// Finds the register in which an instruction reads an input, and keeps it from earlier code.
    #[inline(always)]
    fn input(
        &mut self,
        mir: &mut Mir<Op>,
        inst: &Inst<Op>,
        operand: usize,
        def: Reg,
        outputs: RegSet,
        barred: RegSet,
    ) -> Reg {
        let value = inst.uses[operand];
        if !value.is_virtual() {
            return value;
        }
        let VirtualReg { home: Home { mut reg, .. }, class, .. } = mir.regs[value];
        if !reg.is_some() {
            let barred = if inst.reads_late(operand) { barred | outputs } else { barred };
            reg = self.choose(mir, class.bank, barred, def);
            mir.regs[value].home.reg = reg;
            self.held |= RegSet::only(reg);
        }
        self.holders[reg.index() % RegSet::CAPACITY] = (value, self.clock);
        reg
    }

    /// Finds the register that a result goes to, which is not among `writes`, and frees it for earlier code.
    #[inline(always)]
    fn define(
        &mut self,
        mir: &mut Mir<Op>,
        value: Reg,
        copied: Reg,
        writes: RegSet,
        barred: RegSet,
        origin: Option<InstId>,
    ) -> Reg {
        if writes.contains(mir.regs[value].home.reg) {
            self.evict(mir, RegSet::only(mir.regs[value].home.reg));
        }
        let VirtualReg { home: Home { mut reg, slot }, class, merged } = mir.regs[value];
        mir.regs[value].home.reg = Reg::NONE;
        if !reg.is_some() {
            // A value that only goes to memory is stored from wherever it is copied from.
            let in_place = copied.is_physical() && !self.held.contains(copied);
            reg = if in_place { copied } else { self.choose_for_result(mir, class.bank, writes | barred) };
        }
        self.held = self.held - RegSet::only(reg);
        if slot.is_some() || merged {
            self.spill(mir, value, reg, origin);
        }
        if self.notes_arrivals {
            self.note_arrival(reg, value);
        }
        reg
    }

    /// A register of a bank, made free if none is.
    #[inline(always)]
    fn choose(&mut self, mir: &mut Mir<Op>, bank: Bank, barred: RegSet, hint: Reg) -> Reg {
        let allowed = self.registers.of(bank) - barred - self.fixed;
        let free = allowed - self.held;
        if free.contains(hint) {
            return hint;
        }
        match (free - self.registers.preserved).first() {
            Some(reg) => reg,
            None => self.choose_under_pressure(mir, allowed),
        }
    }

    #[inline(never)]
    fn choose_for_result(&mut self, mir: &mut Mir<Op>, bank: Bank, barred: RegSet) -> Reg {
        self.choose(mir, bank, barred, Reg::NONE)
    }

    /// Takes a register that has to be saved, or else frees the one whose value is needed last.
    #[cold]
    fn choose_under_pressure(&mut self, mir: &mut Mir<Op>, allowed: RegSet) -> Reg {
        if let Some(reg) = (allowed - self.held).first() {
            return reg;
        }
        let victim = allowed.iter().min_by_key(|reg| self.holders[reg.index()].1);
        let victim = victim.expect("the selector leaves registers for every operand");
        self.evict(mir, RegSet::only(victim));
        victim
    }

    #[inline(never)]
    fn spill(&mut self, mir: &mut Mir<Op>, value: Reg, reg: Reg, origin: Option<InstId>) {
        let spill = Op::spill(slot_of(mir, value), reg, mir.regs[value].class);
        self.output.push(Inst { origin, ..spill });
    }

    /// Reloads what later code expects in these registers, so that earlier code may use them.
    #[inline(never)]
    fn evict(&mut self, mir: &mut Mir<Op>, regs: RegSet) {
        for reg in regs.iter() {
            let value = self.holders[reg.index()].0;
            mir.regs[value].home.reg = Reg::NONE;
            self.output.push(Op::reload(reg, slot_of(mir, value), mir.regs[value].class));
        }
        self.written |= regs;
        self.held = self.held - regs;
    }
}

#[inline]
fn slot_of<Op>(mir: &mut Mir<Op>, value: Reg) -> SlotId {
    let slot = mir.regs[value].home.slot.unwrap_or_else(|| mir.add_spill_slot(mir.regs[value].class));
    mir.regs[value].home.slot = Some(slot);
    slot
}
