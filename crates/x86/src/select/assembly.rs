//! Inline assembly: where each operand goes, and how it gets there and back.

use std::ops::Deref;

use assembler::Inline;
use codegen::Referent;
use codegen::constant::Symbolic;
use codegen::mir::{Cond, Implicit, Reg, RegSet};
use codegen::select::Pending;
use codegen::select::assembly::{self, Claim};
use codegen::select::prelude::*;
use ir::verify::ConstraintKind;
use ir::{Align, AttrKind, BlockId, Constant, InlineAsm, InstId, Type, Value};

use super::Selector;
use super::constraint::{Allowed, Named, SCRATCH};
use crate::assembly::{Argument, Bank, Register, Statement, Syntax};
use crate::inst::{Address, Operands, inst};
use crate::registers::{DWORD, QWORD, RAX, RBP, RDX, RSP, SCALAR, VECTOR};
use crate::table::{self as x86, Row};

const FLOAT_STACK: usize = 8;
const PAIR: RegSet = RegSet::of(&[RAX, RDX]);

#[derive(Clone, Copy, PartialEq)]
enum Home {
    /// One of these registers. It is the only one once they have been handed out.
    Register(RegSet),
    High(Reg),
    /// Two words in `rax` and `rdx`.
    Pair,
    /// Memory, and one of these registers if its address needs one.
    Memory(RegSet),
    Tied(usize),
    Float(Option<u8>),
    Flag(Cond),
    Constant(Option<Referent>, i64),
    Label,
    /// An output that nothing uses, in a register that holds nothing else.
    Unused,
}

struct Operand<'a> {
    given: assembly::Operand<'a>,
    place: Home,
    address: Option<Address>,
}

impl<'a> Deref for Operand<'a> {
    type Target = assembly::Operand<'a>;

    fn deref(&self) -> &Self::Target {
        &self.given
    }
}

impl Operand<'_> {
    fn reg(&self) -> Reg {
        match self.place {
            Home::Register(only) | Home::Memory(only) => only.first().unwrap_or(Reg::NONE),
            Home::High(reg) => reg,
            Home::Pair => RAX,
            _ => Reg::NONE,
        }
    }
}

/// A statement whose operands have their places.
struct Plan<'a> {
    operands: Vec<Operand<'a>>,
    clobbered: RegSet,
    /// How many inputs it leaves on the x87 stack, under its outputs.
    floats_left: usize,
}

impl Selector<'_> {
    pub(super) fn assembly_statement(&mut self, id: InstId, asm: &InlineAsm) {
        let Some(plan) = self.plan(id, asm) else { return };
        self.run_assembly(id, asm, &plan, 0..0);
        self.take_outputs(id, &plan);
    }

    /// `callbr`.
    pub(super) fn assembly_terminator(&mut self, block: BlockId, id: InstId) {
        let Some(Constant::InlineAsm(asm)) = self.module.constant(self.f.operand(id, 0)) else { return };
        self.ask_before_edges(id);
        let Some(plan) = self.plan(id, asm) else { return };
        let has_outputs = plan.operands.iter().any(|operand| operand.is_output());
        let run = |selector: &mut Self, successors| selector.run_assembly(id, asm, &plan, successors);
        assembly::terminate(self, block, id, has_outputs, run, |selector| selector.take_outputs(id, &plan));
    }

    fn plan<'a>(&mut self, id: InstId, asm: &'a InlineAsm) -> Option<Plan<'a>> {
        self.try_plan(id, asm).map_err(|why| self.refuse(format!("inline assembly: {why}"))).ok()
    }

    fn try_plan<'a>(&mut self, id: InstId, asm: &'a InlineAsm) -> Result<Plan<'a>, String> {
        let (given, alternatives) = assembly::operands(self, id, asm)?;
        let mut operands =
            Vec::from_iter(given.into_iter().map(|given| Operand { given, place: Home::Label, address: None }));
        let (mut clobbered, mut floats_popped) = (RegSet::EMPTY, 0u8);
        for clobber in assembly::clobbers(asm) {
            match Allowed::parse(self.mode, clobber).named {
                Some(Named::Float(depth)) => floats_popped |= 1 << depth,
                named => clobbered = clobbered.with(named.map_or(Reg::NONE, Named::reg)),
            }
        }
        // The first alternative that suits every operand, with memory only for want of registers.
        let mut outcome = Ok(());
        for attempt in 0..2 * alternatives {
            let (alternative, prefers_memory) = (attempt % alternatives, attempt >= alternatives);
            outcome = self.place_operands(id, &mut operands, alternative, prefers_memory);
            outcome = outcome.and_then(|()| hand_out_registers(&mut operands, clobbered));
            if outcome.is_ok() {
                break;
            }
        }
        outcome?;
        let floats_left = stack_floats(&mut operands, floats_popped)?;
        for operand in operands.iter_mut().filter(|operand| matches!(operand.place, Home::Memory(_))) {
            operand.address = Some(match operand.pointer {
                Some(pointer) => self.fixed_address(pointer).unwrap_or_else(|| Address {
                    segment: self.segment_of(pointer),
                    ..Address::based(operand.reg(), 0)
                }),
                None => {
                    let align = self.module.types.align_of(operand.ty);
                    if align.bytes() > self.word.into() && self.frame_lacks(align) {
                        return Err("a value in memory that is more aligned than this frame of variable size".into());
                    }
                    self.new_slot(self.module.types.size_of(operand.ty), align)
                }
            });
        }
        Ok(Plan { operands, clobbered: clobbered.without(RSP), floats_left })
    }

    /// The memory that a pointer points to, if it can be named without a register.
    fn fixed_address(&self, pointer: Value) -> Option<Address> {
        let address = self.in_frame(pointer).or_else(|| match Symbolic::of(self.module, pointer)? {
            Symbolic { plus: Some(Referent::Global(id)), minus: None, offset }
                if self.word == 8 || self.settings.fixed_address =>
            {
                self.global_address(id, offset)
            }
            _ => None,
        });
        address.map(|address| Address { segment: self.segment_of(pointer), ..address })
    }

    fn place_operands(
        &self,
        id: InstId,
        operands: &mut [Operand],
        alternative: usize,
        prefers_memory: bool,
    ) -> Result<(), String> {
        // Inputs come last, and say which outputs are tied.
        let mut is_tied = vec![false; operands.len()];
        for index in
            (0..operands.len()).rev().filter(|&index| operands[index].kind != ConstraintKind::Label).collect::<Vec<_>>()
        {
            let operand = &operands[index];
            let allowed = Allowed::parse(self.mode, operand.alternative(alternative));
            let place = match allowed.tie {
                Some(output) if !operand.is_output() && operands.get(output).is_some_and(|tied| tied.is_output()) => {
                    let is_first = !std::mem::replace(&mut is_tied[output], true);
                    is_first.then_some(Home::Tied(output))
                }
                _ if allowed.named == Some(Named::Foreign) => {
                    let is_unused = operand.part.is_some_and(|part| self.wanted(id, part).is_none());
                    (is_unused && !is_tied[index]).then_some(Home::Unused)
                }
                _ => self.place(operand, allowed, is_tied[index], prefers_memory),
            };
            operands[index].place = place.ok_or_else(|| operand.unfit(index))?;
        }
        Ok(())
    }

    fn place(&self, operand: &Operand, allowed: Allowed, is_tied: bool, prefers_memory: bool) -> Option<Home> {
        let (ty, any) = (operand.ty, self.mode.general.without(RBP));
        if let Some(constant) = operand.value.and_then(|value| self.constant_place(value, allowed)) {
            return Some(constant);
        }
        let bytes = if ty.is_aggregate() || self.module.types.layout(ty).is_none() {
            u64::MAX
        } else {
            self.module.types.store_size(ty)
        };
        let is_scalar = matches!(bytes, 1 | 2 | 4 | 8) && !ty.is_vector();
        let general = match bytes {
            _ if !is_scalar || bytes > self.word.into() => RegSet::EMPTY,
            1 if allowed.named.is_none() && allowed.registers.len() > 1 => self.mode.with_byte,
            _ => self.mode.general.with(RSP),
        };
        let fills_vector = matches!(bytes, 16 | 32) && bytes <= self.processor.vector_bytes().into() && !ty.is_int();
        let vector = if fills_vector || is_scalar { self.mode.vector } else { RegSet::EMPTY };
        let own = if ty.is_int() || ty.is_ptr() { general } else { vector };
        let registers =
            [own, general, vector].map(|bank| bank & allowed.registers).into_iter().find(|set| !set.is_empty());
        let is_float = matches!(ty, Type::FLOAT | Type::DOUBLE | Type::X86_FP80);
        let in_register = match allowed.named {
            None if bytes == 16 && registers.is_none() && allowed.registers.contains(RAX) && !allowed.memory => {
                (ty.is_vector() && operand.pointer.is_none()).then_some(Home::Pair)
            }
            Some(Named::Register(reg)) => (general | vector).contains(reg).then(|| Home::Register(RegSet::of(&[reg]))),
            Some(Named::High(reg)) => (bytes == 1).then_some(Home::High(reg)),
            Some(Named::Float(depth)) => is_float.then_some(Home::Float(Some(depth))),
            Some(Named::Flag(cond)) => (operand.is_output() && ty.is_int() && !is_tied).then_some(Home::Flag(cond)),
            _ => registers.map(Home::Register).or((allowed.float && is_float).then_some(Home::Float(None))),
        };
        let needs_base = operand.pointer.is_some_and(|pointer| self.fixed_address(pointer).is_none());
        let in_memory = allowed.memory.then_some(Home::Memory(if needs_base { any } else { RegSet::EMPTY }));
        if operand.is_address() {
            in_memory
        } else if prefers_memory || (operand.pointer.is_some() && !is_tied) {
            in_memory.or(in_register)
        } else {
            in_register.or(in_memory)
        }
    }

    fn constant_place(&self, value: Value, allowed: Allowed) -> Option<Home> {
        let ty = self.type_of(value);
        if !ty.is_int() && !ty.is_ptr() {
            return None;
        }
        if let Some(signed) = self.number_of(value) {
            let unsigned = signed as u64 & u64::MAX >> (64 - ty.int_width().unwrap_or(64));
            // No instruction but `mov` takes a wider one, so a register is the safer choice where there is one.
            if i32::try_from(signed).is_err() && !allowed.registers.is_empty() {
                return None;
            }
            return Some(Home::Constant(None, allowed.constant(signed, unsigned)?));
        }
        let Symbolic { plus, minus: None, offset } = Symbolic::of(self.module, value)? else { return None };
        // An address is only an immediate in code that is not position-independent.
        let has_choice = !allowed.registers.is_empty() && (allowed.registers & VECTOR).is_empty();
        (allowed.allows_symbol() && !has_choice).then_some(Home::Constant(plus, offset))
    }

    /// Puts the inputs in their places, and adds the statement itself.
    fn run_assembly(&mut self, id: InstId, asm: &InlineAsm, plan: &Plan, successors: std::ops::Range<u32>) {
        let (mut registers, mut floats, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
        let (mut writes, mut labels) = (plan.clobbered, 0);
        for operand in &plan.operands {
            let home = if let Home::Tied(output) = operand.place { &plan.operands[output] } else { operand };
            let reg = home.reg();
            match (home.place, operand.value, operand.pointer) {
                (Home::Memory(_), Some(value), _) => self.store_input(home, value),
                (Home::Memory(_), _, Some(pointer))
                    if operand.address.is_some_and(|address| address.base.is_some()) =>
                {
                    registers.push((reg, Pending::Ready(self.reg(pointer))));
                }
                (Home::Register(_) | Home::High(_), ..) if operand.is_output() => writes = writes.with(reg),
                (Home::Register(_) | Home::High(_), ..) if reg != RSP => {
                    registers.push((reg, self.input(operand, home)))
                }
                (Home::Pair, Some(value), _) => {
                    let room = self.pair_room();
                    self.store_value(room, operand.ty, value);
                    for (reg, offset) in [(RAX, 0), (RDX, self.word.into())] {
                        let half = self.compute_pointer(inst(&x86::MOV, self.word).memory(room.plus(offset)));
                        registers.push((reg, Pending::Ready(half)));
                    }
                }
                (Home::Pair, ..) => writes |= PAIR,
                (Home::Float(depth), Some(value), _) => floats.push((depth, value)),
                _ => {}
            }
            let bytes = self.module.types.layout(home.ty).map_or(8, |layout| layout.size) as u8;
            arguments.push(match (home.place, home.address) {
                (_, Some(address)) => Argument::Memory(address),
                (Home::Register(_), _) if VECTOR.contains(reg) => {
                    Argument::Register(Register { bank: Bank::Vector, number: reg.number() & 15, bytes: bytes.max(16) })
                }
                (Home::Register(_), _) => {
                    Argument::Register(Register { bank: Bank::General, number: reg.number(), bytes })
                }
                (Home::High(_), _) => Argument::Register(Register { bank: Bank::High, number: reg.number(), bytes }),
                (Home::Pair, _) => Argument::Register(Register { bank: Bank::General, number: 0, bytes: self.word }),
                (Home::Float(Some(depth)), _) => Argument::Float(depth),
                (Home::Constant(referent, offset), _) => Argument::Constant(referent, offset),
                (Home::Label, _) => {
                    labels += 1;
                    Argument::Label(labels)
                }
                _ => Argument::None,
            });
        }
        floats.sort_by_key(|&(depth, _)| std::cmp::Reverse(depth));
        for (_, value) in floats {
            self.x87_push(value);
        }
        let (reads, writes) = (self.set_registers(&registers), writes.without(RSP));

        let is_empty = asm.template.trim_ascii().is_empty();
        if self.attrs().has(AttrKind::Naked) {
            self.out.preserved = RegSet::EMPTY;
        } else if !is_empty {
            self.b.needs.no_red_zone = true;
            self.b.needs.calls |= asm.align_stack;
        }
        self.push_with(inst(&x86::ASSEMBLY, 8).statement(self.out.assembly.len()), Implicit::new(reads, writes));
        self.out.assembly.push(Statement {
            inline: Inline::new(self.f, id, asm, arguments.iter().map(Argument::linked).collect(), successors),
            syntax: if asm.intel_dialect { Syntax::Intel } else { Syntax::Att },
            arguments,
            // An output of an empty statement is the usual way to read the frame pointer.
            overwrites_rbp: reads.contains(RBP) || (writes.contains(RBP) && !is_empty),
            has_rbp_operand: plan.operands.iter().any(|operand| operand.reg() == RBP),
        });
    }

    /// The instructions that move a word to a vector register, and from one.
    fn word_moves(&self) -> (&'static Row, &'static Row) {
        if self.word == 8 { (&x86::MOVQ, &x86::MOVQ_STORE) } else { (&x86::MOVD, &x86::MOVD_STORE) }
    }

    fn pair_room(&mut self) -> Address {
        self.new_slot(16, Align::covering(16))
    }

    fn store_input(&mut self, home: &Operand, value: Value) {
        let address = home.pointer.map(|pointer| self.address(pointer)).or(home.address);
        if let Some(address) = address {
            self.store_value(address, self.type_of(value), value);
        }
    }

    /// An input, made ready for the register of `home`.
    fn input(&mut self, operand: &Operand, home: &Operand) -> Pending {
        let class = self.class_of(operand.ty);
        let crosses = VECTOR.contains(home.reg()) != class.is_vector();
        let is_high = matches!(home.place, Home::High(_));
        let reg = match (operand.value, operand.pointer) {
            (Some(value), _) if !crosses && !is_high && !self.is_thread_local(value) => return Pending::Value(value),
            (Some(value), _) => self.reg(value),
            (_, pointer) => {
                let loaded = self.b.temp(class);
                if let Some(pointer) = pointer {
                    self.load(loaded, operand.ty, pointer);
                }
                loaded
            }
        };
        Pending::Ready(match (crosses, class.is_general()) {
            (true, true) => {
                self.compute(SCALAR, inst(if class == QWORD { &x86::MOVQ } else { &x86::MOVD }, 8).second(reg))
            }
            (true, _) => self.compute_pointer(inst(self.word_moves().1, self.word).second(reg)),
            _ if is_high => self.compute(DWORD, inst(&x86::SHL_IMM, 4).first(reg).imm(8)),
            _ => reg,
        })
    }

    fn take_outputs(&mut self, id: InstId, plan: &Plan) {
        // Everything leaves its register before any flag is read, and every flag is read before anything is computed.
        let (mut outputs, mut upper_half) = (Vec::new(), Reg::NONE);
        for operand in plan.operands.iter().filter(|operand| operand.is_output()) {
            let is_stored = operand.pointer.is_some() && operand.address.is_none();
            let def = match operand.part.and_then(|part| self.wanted(id, part)) {
                Some(def) => def,
                None if is_stored => self.temp_for(operand.ty),
                None => {
                    outputs.push((operand, Reg::NONE, Reg::NONE));
                    continue;
                }
            };
            let class = self.class_of(operand.ty);
            let is_vector = VECTOR.contains(operand.reg());
            let raw = match operand.place {
                Home::Register(_) if is_vector == class.is_vector() && operand.ty != Type::I1 => def,
                Home::Pair => {
                    upper_half = self.b.temp(self.mode.pointer);
                    self.copy(upper_half, RDX);
                    self.b.temp(self.mode.pointer)
                }
                Home::Register(_) | Home::High(_) => self.b.temp(if is_vector { SCALAR } else { self.mode.pointer }),
                _ => Reg::NONE,
            };
            self.take(Some(raw), operand.reg());
            outputs.push((operand, def, raw));
        }
        for (operand, _, raw) in outputs.iter_mut().filter(|(_, def, _)| def.is_some()) {
            if let Home::Flag(cond) = operand.place {
                *raw = self.compute(DWORD, inst(&x86::SET, 1).cond(cond));
            }
        }
        outputs.sort_by_key(|(operand, ..)| if let Home::Float(depth) = operand.place { depth } else { None });
        for (operand, def, raw) in outputs {
            let convert = |row, size| inst(row, size).def(def);
            match (operand.place, operand.address) {
                (Home::Float(_), _) => self.x87_pop(def, operand.ty),
                _ if raw == def => {}
                (_, Some(address)) => self.load_from(def, operand.ty, address),
                (Home::Pair, _) => {
                    let room = self.pair_room();
                    self.store_to(room, Type::PTR, raw);
                    self.store_to(room.plus(self.word.into()), Type::PTR, upper_half);
                    self.load_from(def, operand.ty, room);
                }
                (Home::Flag(_), _) => self.push(convert(&x86::MOVZX_8, 4).second(raw)),
                (Home::High(_), _) => self.push(convert(&x86::SHR_IMM, 4).first(raw).imm(8)),
                _ if VECTOR.contains(operand.reg()) => self.push(convert(self.word_moves().1, self.word).second(raw)),
                _ if operand.ty == Type::I1 => self.push(convert(&x86::AND_IMM, 4).first(raw).imm(1)),
                _ => self.push(convert(self.word_moves().0, self.word).second(raw)),
            }
            if def.is_some()
                && let Some(pointer) = operand.pointer
            {
                // No load may be folded into it, since the statement may have changed memory.
                let address = Address { segment: self.segment_of(pointer), ..Address::based(self.reg(pointer), 0) };
                self.store_to(address, operand.ty, def);
            }
        }
        for _ in 0..plan.floats_left {
            self.x87_pop(Reg::NONE, Type::X86_FP80);
        }
    }
}

fn hand_out_registers(operands: &mut [Operand], clobbered: RegSet) -> Result<(), String> {
    let claim = |(index, operand): (usize, &Operand)| Claim {
        choices: match operand.place {
            Home::Register(set) | Home::Memory(set) => set,
            Home::Pair => PAIR,
            _ => RegSet::of(&[operand.reg()]),
        },
        takes_all: operand.place == Home::Pair,
        is_written: operand.is_output() && !matches!(operand.place, Home::Memory(_)),
        is_tied: operands.iter().any(|other| other.place == Home::Tied(index)),
        is_early: operand.is_early,
    };
    let mut claims = Vec::from_iter(operands.iter().enumerate().map(claim));
    assembly::hand_out_registers(&mut claims, clobbered, SCRATCH)?;
    for (operand, claim) in operands.iter_mut().zip(claims) {
        if let Home::Register(set) | Home::Memory(set) = &mut operand.place {
            *set = claim.choices;
        }
    }
    Ok(())
}

/// Gives each x87 operand its depth. Returns how many inputs stay, being neither tied to an output nor `popped`.
fn stack_floats(operands: &mut [Operand], popped: u8) -> Result<usize, String> {
    let depth = |operand: &Operand| if let Home::Float(depth) = operand.place { Some(depth) } else { None };
    let mut outputs: Vec<_> = operands.iter().filter(|operand| operand.is_output()).filter_map(depth).collect();
    let tied = |operand: &Operand| if let Home::Tied(output) = operand.place { depth(&operands[output]) } else { None };
    let mut inputs: Vec<_> = operands.iter().filter_map(tied).collect();
    let mut left = 0;
    for is_free in [false, true] {
        for operand in operands.iter_mut().filter(|operand| !operand.is_output()) {
            if let Home::Float(depth) = &mut operand.place
                && depth.is_none() == is_free
            {
                let depth = *depth.get_or_insert(inputs.len().min(FLOAT_STACK) as u8);
                let is_replaced = !is_free && outputs.contains(&Some(depth));
                left += usize::from(is_free || (popped >> depth & 1 == 0 && !is_replaced));
                inputs.push(Some(depth));
            }
        }
    }
    let is_stack = |depths: &mut Vec<Option<u8>>| {
        depths.sort_unstable();
        depths.len() <= FLOAT_STACK && depths.iter().zip(0..).all(|(&depth, expected)| depth == Some(expected))
    };
    if is_stack(&mut inputs) && is_stack(&mut outputs) {
        Ok(left)
    } else {
        Err("its x87 operands do not fill the top of the stack".into())
    }
}
