//! Inline assembly: where each operand goes, and how it gets there and back.

use std::ops::Range;

use assembler::Inline;
use codegen::Referent;
use codegen::constant::Symbolic;
use codegen::mir::{Bank, Cond, Implicit, Reg, RegSet};
use codegen::select::Pending;
use codegen::select::assembly::{self, Claim, Operand};
use codegen::select::prelude::*;
use ir::verify::ConstraintKind;
use ir::{BlockId, Constant, InlineAsm, InstId, Type, Value};

use super::Selector;
use super::constraint::{Allowed, Named};
use crate::abi::STANDARD;
use crate::assembly::{Argument, Statement};
use crate::immediate::low_bits;
use crate::inst::{Address, Operands, inst};
use crate::registers::{FP, GENERAL, LR, SCALAR, SCRATCH, SP, SPARE, VECTOR, W, X};
use crate::table as a64;

#[derive(Clone, Copy, PartialEq)]
enum Home {
    /// One of these registers. It is the only one once they have been handed out.
    Register(RegSet),
    /// Memory that one of these points to.
    Memory(RegSet),
    Tied(usize),
    Flag(Cond),
    Constant(Option<Referent>, i64),
    Zero,
    Label,
    /// An output that nothing uses, in a register that holds nothing of coldcast's.
    Unused,
}

impl Home {
    fn choices(self) -> RegSet {
        if let Self::Register(set) | Self::Memory(set) = self { set } else { RegSet::EMPTY }
    }
}

/// A statement whose operands have their places.
struct Plan<'a> {
    operands: Vec<(Operand<'a>, Home)>,
    clobbered: RegSet,
    /// The register that stands in for the encoder's own, if an operand is to be in that.
    carrier: Option<Reg>,
    /// The slot of each operand in memory that is given as a value.
    slots: Vec<Option<Address>>,
}

impl Plan<'_> {
    /// The register in which an operand is put and found.
    fn reg(&self, home: Home) -> Reg {
        match home.choices().first() {
            Some(SCRATCH) => self.carrier.unwrap_or(SCRATCH),
            reg => reg.unwrap_or(Reg::NONE),
        }
    }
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
        let has_outputs = plan.operands.iter().any(|(operand, _)| operand.is_output());
        let run = |selector: &mut Self, successors| selector.run_assembly(id, asm, &plan, successors);
        assembly::terminate(self, block, id, has_outputs, run, |selector| selector.take_outputs(id, &plan));
    }

    fn plan<'a>(&mut self, id: InstId, asm: &'a InlineAsm) -> Option<Plan<'a>> {
        self.try_plan(id, asm).map_err(|why| self.refuse(format!("inline assembly: {why}"))).ok()
    }

    fn try_plan<'a>(&mut self, id: InstId, asm: &'a InlineAsm) -> Result<Plan<'a>, String> {
        let (operands, alternatives) = assembly::operands(self, id, asm)?;
        let named = |code| if let Some(Named::Register(reg)) = Allowed::parse(code).named { reg } else { Reg::NONE };
        let clobbered = assembly::clobbers(asm).map(named).collect::<RegSet>().without(SP);
        // The first alternative that suits every operand.
        let mut homes = self.place_operands(id, &operands, 0, clobbered);
        for alternative in 1..alternatives {
            homes = homes.or_else(|_| self.place_operands(id, &operands, alternative, clobbered));
        }
        let homes = homes?;
        let taken = homes.iter().fold(RegSet::EMPTY, |taken, home| taken | home.choices());
        let carrier = [SPARE, LR].into_iter().find(|&reg| !taken.contains(reg)).filter(|_| taken.contains(SCRATCH));
        if taken.contains(SCRATCH) && carrier.is_none() {
            return Err("it has operands in all of `x16`, `x17` and `x30`".into());
        }
        let mut slot = |(operand, home): (&Operand, &Home)| {
            let types = &self.module.types;
            (matches!(home, Home::Memory(_)) && operand.pointer.is_none())
                .then(|| self.new_slot(types.size_of(operand.ty), types.align_of(operand.ty)))
        };
        let slots = operands.iter().zip(&homes).map(&mut slot).collect();
        Ok(Plan { operands: operands.into_iter().zip(homes).collect(), clobbered, carrier, slots })
    }

    fn place_operands(
        &self,
        id: InstId,
        operands: &[Operand],
        alternative: usize,
        clobbered: RegSet,
    ) -> Result<Vec<Home>, String> {
        let allowed = Vec::from_iter(operands.iter().map(|operand| Allowed::parse(operand.alternative(alternative))));
        let is_tied = |output| allowed.iter().any(|input| input.tie == Some(output));
        let mut homes = Vec::new();
        for (index, operand) in operands.iter().enumerate() {
            let home = match allowed[index].tie {
                _ if operand.kind == ConstraintKind::Label => Some(Home::Label),
                Some(output) => {
                    let is_first = !homes.contains(&Home::Tied(output));
                    (is_first && !operand.is_output() && operands.get(output).is_some_and(Operand::is_output))
                        .then_some(Home::Tied(output))
                }
                None => self.place(operand, allowed[index], is_tied(index)).or_else(|| {
                    // Rust lists the registers of SVE and SME that a call may overwrite as outputs.
                    let is_unused = operand.part.is_some_and(|part| self.wanted(id, part).is_none()) && !is_tied(index);
                    (is_unused && allowed[index].named.is_none() && operand.alternative(alternative).starts_with(b"{"))
                        .then_some(Home::Unused)
                }),
            };
            homes.push(home.ok_or_else(|| operand.unfit(index))?);
        }
        let claim = |(index, (operand, home)): (usize, (&Operand, &Home))| Claim {
            choices: home.choices(),
            takes_all: false,
            is_written: operand.is_output() && matches!(home, Home::Register(_)),
            is_tied: is_tied(index),
            is_early: operand.is_early,
        };
        let mut claims = Vec::from_iter(operands.iter().zip(&homes).enumerate().map(claim));
        assembly::hand_out_registers(&mut claims, clobbered, RegSet::ALL - STANDARD.preserved)?;
        for (home, claim) in homes.iter_mut().zip(claims) {
            if let Home::Register(set) | Home::Memory(set) = home {
                *set = claim.choices;
            }
        }
        Ok(homes)
    }

    fn place(&self, operand: &Operand, allowed: Allowed, is_tied: bool) -> Option<Home> {
        if let Some(constant) = operand.value.and_then(|value| self.constant_place(value, allowed)) {
            return Some(constant);
        }
        let (ty, types) = (operand.ty, &self.module.types);
        let bytes = if ty.is_aggregate() || types.layout(ty).is_none() { u64::MAX } else { types.store_size(ty) };
        let general =
            if matches!(bytes, 1 | 2 | 4 | 8) && !ty.is_vector() { RegSet::ALL - VECTOR } else { RegSet::EMPTY };
        let vector = if !general.is_empty() || (bytes == 16 && !ty.is_int()) { VECTOR } else { RegSet::EMPTY };
        let own = if ty.is_int() || ty.is_ptr() { general } else { vector };
        let in_register = match allowed.named {
            Some(Named::Register(reg)) if reg == FP && (is_tied || !operand.is_output()) => None,
            Some(Named::Register(reg)) => (general | vector).contains(reg).then_some(Home::Register(RegSet::only(reg))),
            Some(Named::Flag(cond)) => (operand.is_output() && ty.is_int() && !is_tied).then_some(Home::Flag(cond)),
            None => {
                let sets = [own, general, vector].map(|bank| bank & allowed.registers & self.out.usable);
                sets.into_iter().find(|set| !set.is_empty()).map(Home::Register)
            }
        };
        let in_memory = allowed.memory.then_some(Home::Memory(GENERAL & self.out.usable));
        if operand.is_address() || (operand.pointer.is_some() && !is_tied) {
            in_memory.or(in_register)
        } else {
            in_register.or(in_memory)
        }
    }

    fn constant_place(&self, value: Value, allowed: Allowed) -> Option<Home> {
        let ty = self.type_of(value);
        if allowed.allows_zero_register() && self.module.is_zero(value) {
            return Some(Home::Zero);
        }
        if !ty.is_int() && !ty.is_ptr() {
            return None;
        }
        if let Some(signed) = self.number_of(value) {
            return Some(Home::Constant(
                None,
                allowed.constant(signed, signed as u64 & low_bits(self.bits_of(value)))?,
            ));
        }
        let Symbolic { plus, minus: None, offset } = Symbolic::of(self.module, value)? else { return None };
        // Only an instruction that is written for a symbol takes one, so a register is the safer choice where there is one.
        (allowed.allows_symbol() && (allowed.registers.is_empty() || allowed.memory))
            .then_some(Home::Constant(plus, offset))
    }

    /// Puts the inputs in their places, and adds the statement itself.
    fn run_assembly(&mut self, id: InstId, asm: &InlineAsm, plan: &Plan, successors: Range<u32>) {
        let (mut registers, mut arguments, mut labels) = (Vec::new(), Vec::new(), 0);
        let mut writes = plan.clobbered.with(plan.carrier.unwrap_or(Reg::NONE));
        for (index, &(operand, home)) in plan.operands.iter().enumerate() {
            let owner = if let Home::Tied(output) = home { output } else { index };
            let (owning, home) = plan.operands[owner];
            let reg = plan.reg(home);
            match home {
                Home::Memory(_) => {
                    let address = plan.slots[owner].or(owning.pointer.map(|pointer| self.address(pointer)));
                    if let (Some(address), Some(value)) = (address, operand.value) {
                        self.store_value(address, operand.ty, value);
                    }
                    if let (Some(address), true) = (address, owner == index) {
                        registers.push((reg, Pending::Ready(self.compute(X, inst(&a64::ADDRESS, 8).memory(address)))));
                    }
                }
                Home::Register(_) if operand.is_output() => writes = writes.with(reg),
                Home::Register(_) if reg != SP => registers.push((reg, self.input(&operand, reg))),
                _ => {}
            }
            arguments.push(match (home, home.choices().first()) {
                (Home::Memory(_), Some(reg)) => Argument::Memory(reg),
                (_, Some(reg)) => Argument::Register(reg),
                (Home::Constant(referent, offset), _) => Argument::Constant(referent, offset),
                (Home::Zero, _) => Argument::Zero,
                (Home::Label, _) => {
                    labels += 1;
                    Argument::Label(labels)
                }
                _ => Argument::None,
            });
        }
        // An output is the usual way to read the frame pointer or the stack pointer.
        self.b.needs.pointer |= (writes - plan.clobbered).contains(FP);
        let (reads, writes) = (self.set_registers(&registers), writes.without(SP));
        self.push_with(inst(&a64::ASSEMBLY, 8).with(self.out.assembly.len() as u32), Implicit::new(reads, writes));
        self.out.assembly.push(Statement {
            inline: Inline::new(self.f, id, asm, arguments.iter().map(Argument::linked).collect(), successors),
            arguments,
            carrier: plan.carrier,
            overwrites_frame_pointer: plan.clobbered.contains(FP),
        });
    }

    /// An input, made ready for a register.
    fn input(&mut self, operand: &Operand, home: Reg) -> Pending {
        let class = self.class_of(operand.ty);
        let crosses = VECTOR.contains(home) != class.is_vector();
        let reg = match (operand.value, operand.pointer) {
            (Some(value), _) if !crosses && !self.is_thread_local(value) => return Pending::Value(value),
            (Some(value), _) => self.reg(value),
            (_, pointer) => {
                let loaded = self.b.temp(class);
                if let Some(address) = pointer.map(|pointer| self.address(pointer)) {
                    self.load_from(loaded, operand.ty, address);
                }
                loaded
            }
        };
        if !crosses {
            return Pending::Ready(reg);
        }
        let other = if class.is_general() { SCALAR } else { X };
        Pending::Ready(self.compute(other, self.transfer(other.bank, self.bytes_of(operand.ty)).first(reg)))
    }

    fn take_outputs(&mut self, id: InstId, plan: &Plan) {
        // Everything leaves its register before anything is computed. Nothing here changes the flags before they are read.
        let mut outputs = Vec::new();
        for (&(operand, home), &slot) in
            plan.operands.iter().zip(&plan.slots).filter(|((operand, _), _)| operand.is_output())
        {
            let is_stored = operand.pointer.is_some() && !matches!(home, Home::Memory(_));
            let wanted = operand.part.and_then(|part| self.wanted(id, part));
            let Some(def) = wanted.or_else(|| is_stored.then(|| self.temp_for(operand.ty))) else { continue };
            let is_vector = VECTOR.contains(plan.reg(home));
            let raw = match home {
                Home::Register(_) if is_vector == self.class_of(operand.ty).is_vector() && operand.ty != Type::I1 => {
                    def
                }
                Home::Register(_) => self.b.temp(if is_vector { SCALAR } else { X }),
                _ => Reg::NONE,
            };
            self.copy_named(raw, plan.reg(home));
            outputs.push((operand, home, slot, def, raw));
        }
        for &(operand, home, slot, def, raw) in &outputs {
            let bank = self.class_of(operand.ty).bank;
            match (home, slot) {
                (Home::Flag(cond), _) => self.push(inst(&a64::CSET, 4).def(def).cond(cond.inverse())),
                (_, Some(slot)) => self.load_from(def, operand.ty, slot),
                _ if raw == def => {}
                _ if operand.ty == Type::I1 => {
                    let is_vector = VECTOR.contains(plan.reg(home));
                    let raw = if is_vector { self.compute(W, self.transfer(Bank::General, 4).first(raw)) } else { raw };
                    self.keep_lowest_bit(def, raw);
                }
                _ => self.push(self.transfer(bank, self.bytes_of(operand.ty)).def(def).first(raw)),
            }
        }
        for (operand, .., def, _) in outputs {
            // No load may be folded into it, since the statement may have changed memory.
            if let Some(address) = operand.pointer.map(|pointer| Address::based(self.reg(pointer), 0)) {
                self.store_to(address, operand.ty, def);
            }
        }
    }
}
