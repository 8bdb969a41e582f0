//! Allocates and lays out random functions for a machine that has all which x86 lacks: 64 registers in three banks,
//! instructions with two results, branches on a register, and calls that keep only half of some registers.
//!
//! Each function is run before and after, and has to write the same.

use std::collections::HashMap;
use std::fmt::{self, Write};

use coldcast_codegen::allocate::Allocator;
use coldcast_codegen::layout::Layout;
use coldcast_codegen::mir::{
    Bank, Block, Class, Cond, Exit, Implicit, Inst, Label, Location, Mir, Opcode, Overlap, Reg, RegSet, Registers,
    SlotId, VirtualReg,
};
use fastrand::Rng;

const WORD: Class = Class { bank: Bank::General, bytes: 8 };
const CLASSES: [Class; 4] = [
    WORD,
    Class { bank: Bank::Vector, bytes: 8 },
    Class { bank: Bank::Vector, bytes: 16 },
    Class { bank: Bank::Mask, bytes: 2 },
];

const BANKS: [RegSet; 3] =
    [RegSet(0x0000_0000_00ff_ffff), RegSet(0x00ff_ffff_ff00_0000), RegSet(0xff00_0000_0000_0000)];
/// Five of each bank, so that much is spilled.
const FEW: RegSet = RegSet(0xf800_0007_0300_7003);
const KEPT: RegSet = RegSet(0xc000_0000_00ff_f000);
const HALF_KEPT: RegSet = RegSet(0x0000_00ff_0000_0000);
const ARGUMENT: Reg = Reg::physical(0);
const NONZERO: Cond = Cond(0);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Toy {
    Copy(Class),
    Spill(SlotId, Class),
    Reload(SlotId, Class),
    Swap(Class),
    Set(u8),
    Decrement,
    /// Hashes inputs of these classes into results of those, and writes the hash out.
    Mix {
        salt: u64,
        inputs: [Class; 4],
        results: [Class; 2],
    },
    Call,
    Branch,
}

fn inst(op: Toy, def: Reg, input: Reg) -> Inst<Toy> {
    let overlap = if matches!(op, Toy::Copy(_)) { Overlap::Copy } else { Overlap::Any };
    Inst { def, uses: [input, Reg::NONE, Reg::NONE, Reg::NONE], overlap, ..Inst::new(op) }
}

impl Opcode for Toy {
    fn copy(to: Reg, from: Reg, class: Class) -> Inst<Self> {
        inst(Self::Copy(class), to, from)
    }

    fn spill(slot: SlotId, from: Reg, class: Class) -> Inst<Self> {
        inst(Self::Spill(slot, class), Reg::NONE, from)
    }

    fn reload(to: Reg, slot: SlotId, class: Class) -> Inst<Self> {
        inst(Self::Reload(slot, class), to, Reg::NONE)
    }

    fn swap(first: Reg, second: Reg, class: Class) -> Inst<Self> {
        Inst { second_def: second, ..inst(Self::Swap(class), first, Reg::NONE) }
    }

    fn fold(_: &Inst<Self>, _: Reg, _: SlotId, _: Class) -> Option<Inst<Self>> {
        None
    }

    fn write(inst: &Inst<Self>, _: &Mir<Self>, _: Option<&ir::Module>, out: &mut String) -> fmt::Result {
        write!(out, "{:?} {:?}", inst.op, inst.uses)
    }

    fn write_register(reg: Reg, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{reg:?}")
    }

    fn condition_name(cond: Cond) -> &'static str {
        if cond == NONZERO { "nonzero" } else { "zero" }
    }
}

struct Generator {
    random: Rng,
    mir: Mir<Toy>,
    current: Label,
    /// The values whose definitions dominate the end of the current block.
    known: Vec<Reg>,
}

impl Generator {
    fn function(seed: u64) -> Mir<Toy> {
        let mut mir = Mir::default();
        mir.clear();
        mir.kept_bytes = 8;
        let entry = mir.blocks.add(Block::default());
        let mut g = Self { random: Rng::with_seed(seed), mir, current: entry, known: Vec::new() };
        g.start(entry, 1.0);
        for (number, class) in CLASSES.into_iter().enumerate() {
            let value = g.define(Toy::Set(number as u8), class, Reg::NONE);
            g.known.push(value);
        }
        g.region(3);
        for _ in 0..g.random.usize(1..30) {
            g.mix();
        }
        g.end(Exit::None);
        g.mir
    }

    fn start(&mut self, label: Label, frequency: f32) {
        self.current = label;
        self.mir.order.push(label);
        self.mir.blocks[label].insts.start = self.mir.insts.len() as u32;
        self.mir.blocks[label].frequency = frequency;
    }

    fn end(&mut self, exit: Exit) {
        self.mir.blocks[self.current].insts.end = self.mir.insts.len() as u32;
        self.mir.blocks[self.current].exit = exit;
    }

    fn labels<const N: usize>(&mut self) -> [Label; N] {
        std::array::from_fn(|_| self.mir.blocks.add(Block::default()))
    }

    fn define(&mut self, op: Toy, class: Class, input: Reg) -> Reg {
        let reg = self.mir.regs.add(VirtualReg::new(class));
        self.mir.insts.push(inst(op, reg, input));
        reg
    }

    fn class(&mut self) -> Class {
        CLASSES[self.random.usize(..CLASSES.len())]
    }

    fn value(&mut self, class: Class) -> Reg {
        let fitting: Vec<_> = self.known.iter().copied().filter(|&reg| self.mir.regs[reg].class == class).collect();
        fitting[self.random.usize(..fitting.len())]
    }

    fn region(&mut self, depth: u32) {
        for _ in 0..self.random.usize(1..12) {
            match self.random.u8(..12) {
                0 if depth > 0 => self.diamond(depth - 1),
                1 if depth > 0 => self.counted_loop(depth - 1),
                2 | 3 => self.call(),
                _ => self.mix(),
            }
        }
    }

    fn mix(&mut self) {
        let (inputs, results) = ([(); 4].map(|()| self.class()), [(); 2].map(|()| self.class()));
        let mut mix = Inst::new(Toy::Mix { salt: self.random.u64(..), inputs, results });
        let count = self.random.usize(1..4);
        for (operand, &class) in mix.uses.iter_mut().zip(&inputs[..count]) {
            *operand = self.value(class);
        }
        mix.def = self.mir.regs.add(VirtualReg::new(results[0]));
        self.known.push(mix.def);
        if self.random.bool() {
            mix.second_def = self.mir.regs.add(VirtualReg::new(results[1]));
            self.known.push(mix.second_def);
        }
        mix.overlap = match self.random.u8(..3) {
            0 => Overlap::None,
            1 if inputs[0] == results[0] => Overlap::First,
            _ => Overlap::Any,
        };
        self.mir.insts.push(mix);
    }

    fn call(&mut self) {
        let argument = self.value(WORD);
        self.mir.insts.push(Toy::copy(ARGUMENT, argument, WORD));
        let implicit =
            Implicit { reads: RegSet::of(&[ARGUMENT]), writes: RegSet::ALL - KEPT - HALF_KEPT, truncates: HALF_KEPT };
        let implicit = Some(self.mir.implicits.add(implicit));
        self.mir.insts.push(Inst { implicit, ..Inst::new(Toy::Call) });
        let result = self.define(Toy::Copy(WORD), WORD, ARGUMENT);
        self.known.push(result);
    }

    fn phis(&mut self) -> Vec<Reg> {
        let classes: Vec<_> = (0..self.random.usize(..8)).map(|_| self.class()).collect();
        classes.into_iter().map(|class| self.mir.regs.add(VirtualReg::merged(class))).collect()
    }

    fn jump(&mut self, target: Label, phis: &[Reg]) {
        for &phi in phis {
            let class = self.mir.regs[phi].class;
            let value = self.value(class);
            self.mir.insts.push(Toy::copy(phi, value, class));
        }
        self.end(Exit::Jump(target));
    }

    fn receive(&mut self, phis: &[Reg]) {
        for &phi in phis {
            let class = self.mir.regs[phi].class;
            let value = self.define(Toy::Copy(class), class, phi);
            self.known.push(value);
        }
    }

    fn branch(&mut self, tested: Reg, targets: [Label; 2]) {
        self.mir.insts.push(inst(Toy::Branch, Reg::NONE, tested));
        let taken = self.random.f32();
        self.end(Exit::BranchOnRegister(NONZERO, targets, taken));
    }

    fn diamond(&mut self, depth: u32) {
        let ([first, second, join], phis) = (self.labels(), self.phis());
        let (frequency, dominating) = (self.mir.blocks[self.current].frequency, self.known.len());
        let bit = self.random.u8(..2);
        let tested = self.define(Toy::Set(bit), WORD, Reg::NONE);
        self.branch(tested, [first, second]);
        for arm in [first, second] {
            self.start(arm, frequency / 2.0);
            if self.random.bool() {
                self.region(depth);
            }
            self.jump(join, &phis);
            self.known.truncate(dominating);
        }
        self.start(join, frequency);
        self.receive(&phis);
    }

    fn counted_loop(&mut self, depth: u32) {
        let ([header, latch, after], phis) = (self.labels(), self.phis());
        let frequency = self.mir.blocks[self.current].frequency;
        let counter = self.mir.regs.add(VirtualReg::merged(WORD));
        let trips = self.define(Toy::Set(3), WORD, Reg::NONE);
        self.mir.insts.push(Toy::copy(counter, trips, WORD));
        self.jump(header, &phis);

        self.start(header, 3.0 * frequency);
        let count = self.define(Toy::Copy(WORD), WORD, counter);
        self.receive(&phis);
        self.region(depth);
        let left = self.define(Toy::Decrement, WORD, count);
        self.branch(left, [latch, after]);

        self.start(latch, 2.0 * frequency);
        self.mir.insts.push(Toy::copy(counter, left, WORD));
        self.jump(header, &phis);
        self.start(after, frequency);
    }
}

#[derive(Default)]
struct Processor {
    contents: HashMap<Location, u128>,
    written: Vec<u128>,
}

fn hash(seed: u128, value: u128) -> u128 {
    (seed.rotate_left(61) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835).rotate_left(43)
}

fn mask(class: Class) -> u128 {
    u128::MAX >> (128 - 8 * u32::from(class.bytes))
}

impl Processor {
    fn run(mir: &Mir<Toy>) -> Vec<u128> {
        let (mut processor, mut label) = (Self::default(), mir.order[0]);
        loop {
            for inst in mir.insts_of(label) {
                processor.step(mir, inst);
            }
            label = match mir.blocks[label].exit {
                Exit::Jump(target) => target,
                Exit::BranchOnRegister(cond, targets, _) => {
                    let branch = mir.insts_of(label).last().unwrap();
                    assert!(matches!(branch.op, Toy::Branch), "something follows a branch");
                    let is_nonzero = processor.get(branch.uses[0], WORD) != 0;
                    targets[usize::from(is_nonzero != (cond == NONZERO))]
                }
                _ => return processor.written,
            };
        }
    }

    fn get(&self, reg: Reg, class: Class) -> u128 {
        assert!(reg.is_virtual() || BANKS[class.bank as usize].contains(reg), "{reg:?} is not of {class:?}");
        self.contents.get(&Location::Reg(reg)).map_or(0xbad, |value| value & mask(class))
    }

    fn set(&mut self, reg: Reg, class: Class, value: u128) {
        assert!(reg.is_virtual() || BANKS[class.bank as usize].contains(reg), "{reg:?} is not of {class:?}");
        self.contents.insert(Location::Reg(reg), value & mask(class));
    }

    fn step(&mut self, mir: &Mir<Toy>, inst: &Inst<Toy>) {
        let input = inst.uses[0];
        match inst.op {
            Toy::Copy(class) => self.set(inst.def, class, self.get(input, class)),
            Toy::Spill(slot, class) => {
                assert!(mir.slots[slot].size >= class.bytes.into());
                self.contents.insert(Location::Slot(slot), self.get(input, class));
            }
            Toy::Reload(slot, class) => {
                self.set(inst.def, class, self.contents.get(&Location::Slot(slot)).copied().unwrap_or(0xbad));
            }
            Toy::Swap(class) => {
                let [first, second] = [inst.def, inst.second_def].map(|reg| self.get(reg, class));
                self.set(inst.def, class, second);
                self.set(inst.second_def, class, first);
            }
            Toy::Set(value) => drop(self.contents.insert(Location::Reg(inst.def), value.into())),
            Toy::Decrement => self.set(inst.def, WORD, self.get(input, WORD) - 1),
            Toy::Mix { salt, inputs, results } => {
                let mut mixed = u128::from(salt);
                for (operand, &reg) in inst.uses.iter().enumerate().filter(|(_, reg)| reg.is_some()) {
                    assert!(!inst.reads_late(operand) || !mir.written_by(inst).contains(reg), "{reg:?} is overwritten");
                    mixed = hash(mixed, self.get(reg, inputs[operand]));
                }
                self.written.push(mixed);
                self.set(inst.def, results[0], mixed);
                if inst.second_def.is_some() {
                    assert_ne!(inst.def, inst.second_def);
                    self.set(inst.second_def, results[1], !mixed);
                }
            }
            Toy::Call => {
                let (result, implicit) = (hash(1, self.get(ARGUMENT, WORD)), mir.implicit(inst));
                for reg in implicit.writes.iter() {
                    self.contents.remove(&Location::Reg(reg));
                }
                for reg in implicit.truncates.iter() {
                    self.contents.entry(Location::Reg(reg)).and_modify(|value| *value &= mask(WORD));
                }
                self.set(ARGUMENT, WORD, result);
            }
            Toy::Branch => {}
        }
    }
}

#[test]
fn allocation_and_layout_keep_what_a_function_writes() {
    let (mut allocator, mut layout) = (Allocator::default(), Layout::default());
    for thorough in [false, true] {
        let mut all_named = RegSet::EMPTY;
        for seed in 0..150 {
            let mut mir = Generator::function(seed);
            let expected = Processor::run(&mir);
            let usable = if seed % 2 == 0 { RegSet::ALL } else { FEW };
            let registers = Registers { banks: BANKS.map(|bank| bank & usable), preserved: KEPT, narrow: usable };
            let is_small = mir.insts.len() < 200;
            let written = allocator.run(&mut mir, &registers, thorough, is_small);
            layout.run(&mut mir, thorough);

            for inst in mir.order.iter().flat_map(|&label| mir.insts_of(label)) {
                for reg in inst.uses.into_iter().chain([inst.def, inst.second_def]).filter(|reg| reg.is_some()) {
                    assert!(usable.contains(reg), "seed {seed}: {reg:?} may not be used");
                    all_named = all_named.with(reg);
                }
                assert!((mir.written_by(inst) - written).is_empty(), "seed {seed}: a write is not reported");
            }
            assert!(Processor::run(&mir) == expected, "seed {seed}, thorough: {thorough}\n{}", mir.print(None));
        }
        assert!(all_named.contains(Reg::physical(63)) && !(all_named & HALF_KEPT).is_empty());
    }
}
