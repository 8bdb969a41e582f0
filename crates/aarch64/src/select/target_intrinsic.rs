//! The `llvm.aarch64.*` intrinsics. Nothing has verified their signatures, so each method gives `None` for one that is wrong.
//!
//! A vector of 64 bits has become a `double` by now. Its lanes are those that the intrinsic is declared with.

use codegen::mir::{Bank, Implicit, Reg, RegSet};
use codegen::select::prelude::*;
use ir::{AttrKind, InstId, Type, Value};

use super::Selector;
use super::is_register_access;
use super::vector::{lane_field, place_field};
use crate::assembly::forms::{self, Form};
use crate::assembly::operand::{Piece, Register};
use crate::immediate::low_bits;
use crate::inst::{Address, Inst, Operands, inst, shaped};
use crate::intrinsics::{Lowering, lowering};
use crate::registers::{QUAD, SCALAR, code, span, v};
use crate::table::{self as a64, Shape, Traits, letter};

/// An argument or the result, as the intrinsic is declared with it.
#[derive(Clone, Copy)]
struct Declared {
    shape: Shape,
    /// Whether it is in a general register.
    is_general: bool,
}

/// A call, with its callee's own types.
struct Call<'c> {
    id: InstId,
    args: &'c [Value],
    params: Vec<Declared>,
    results: Vec<Declared>,
}

/// The shape of a register in the syntax.
fn shape_in(register: &Register) -> Option<Shape> {
    let bytes_of = |letter| "bhsdq".find(letter).map(|log| 1 << log);
    match (register.prefix, register.suffix.strip_prefix('.')) {
        ('w', _) => Some(Shape::scalar(4)),
        ('x', _) => Some(Shape::scalar(8)),
        (_, Some(lanes)) => {
            let lane = bytes_of(lanes.chars().next_back()?)?;
            Some(Shape { lane, bytes: lane * lanes[..lanes.len() - 1].parse::<u8>().unwrap_or(16 / lane) })
        }
        (prefix, None) => bytes_of(prefix).map(Shape::scalar),
    }
}

impl Selector<'_> {
    pub(super) fn target_intrinsic(&mut self, id: InstId) -> Option<()> {
        let callee = self.module.global(self.f.callee(id)?);
        if is_register_access(&callee.name) {
            return self.access_register(id);
        }
        let lowering = lowering(str::from_utf8(&callee.name).ok()?.strip_prefix("llvm.aarch64.")?)?;
        if let Lowering::Assembly(template, constraints) = lowering {
            return self.templated(id, template, constraints);
        }
        let (signature, args) = (self.module.types.as_function(callee.value_type)?, self.f.args(id));
        let declare = |declared: &[Type], legal: &[Type]| {
            if declared.len() != legal.len() {
                return None;
            }
            declared
                .iter()
                .zip(legal)
                .map(|(&declared, &legal)| self.declared(declared, legal))
                .collect::<Option<Vec<_>>>()
        };
        let params = declare(&signature.params, &Vec::from_iter(args.iter().map(|&arg| self.type_of(arg))))?;
        let call = Call {
            id,
            args,
            params,
            results: declare(self.parts_of(&signature.result), self.parts_of(&self.f[id].ty))?,
        };
        match lowering {
            Lowering::Instruction(mnemonic, bits) => self.by_form(&call, mnemonic, false, bits),
            Lowering::BySize(mnemonic) => self.by_form(&call, mnemonic, true, 0),
            Lowering::Across { mnemonic, on_pairs, signed } => self.across(&call, mnemonic, on_pairs, signed),
            Lowering::ByLane(mnemonic) => self.by_lane(&call, mnemonic),
            Lowering::Table { extends, count } => self.look_up_in_list(&call, extends, count),
            Lowering::Structures { loads, mnemonic, count, is_one_lane } => {
                self.structures(&call, loads, mnemonic, count, is_one_lane)
            }
            Lowering::Assembly(..) => None,
        }
    }

    fn declared(&self, declared: Type, legal: Type) -> Option<Declared> {
        let types = &self.module.types;
        let [lane, bytes] =
            [types.scalar_bits(declared)?.into(), types.bits(declared)?].map(|bits: u64| (bits / 8) as u8);
        let fits = lane.is_power_of_two() && bytes == self.bytes_of(legal) && (lane == bytes || bytes >= 8);
        fits.then_some(Declared { shape: Shape { lane, bytes }, is_general: self.class_of(legal).is_general() })
    }

    fn templated(&mut self, id: InstId, template: &str, constraints: &str) -> Option<()> {
        let attrs = self.f.as_call(id)?.site.attrs;
        let accessed = (0..self.f.args(id).len())
            .find_map(|index| self.module.attrs.param(attrs, index).ty(AttrKind::ElementType));
        let (size, register) = match accessed.map(|ty| self.module.types.store_size(ty)) {
            Some(1) => ("b", "w"),
            Some(2) => ("h", "w"),
            Some(4) => ("", "w"),
            Some(8) => ("", "x"),
            _ if template.contains('?') => return None,
            _ => ("", ""),
        };
        self.as_assembly(id, &template.replace('?', size).replace('!', register), constraints)
    }

    /// A register of either bank for an argument.
    fn reg_in(&mut self, bank: Bank, value: Value) -> Reg {
        let (ty, reg) = (self.type_of(value), self.reg(value));
        if self.class_of(ty).bank == bank {
            reg
        } else {
            self.compute(SCALAR, self.transfer(bank, self.bytes_of(ty)).first(reg))
        }
    }

    /// Adds an instruction whose result is in a vector register, and is wanted in whichever its type has.
    fn finish_in_vector(&mut self, call: &Call, last: Inst) {
        let Some(def) = self.wanted(call.id, 0) else { return };
        match call.results[0] {
            Declared { is_general: true, shape } => {
                let transfer = self.transfer(Bank::General, shape.bytes).first(self.step(last));
                self.push(transfer.def(def));
            }
            _ => self.push(last.def(def)),
        }
    }

    fn by_form(&mut self, call: &Call, mnemonic: &str, is_by_size: bool, bits: u32) -> Option<()> {
        let &[result] = &call.results[..] else { return None };
        // What is computed from a `half`, or makes one, is declared as `i32`, though the instruction has it in 16 bits.
        let half = Shape::scalar(2);
        let is_on_halves = call.params.iter().chain([&result]).any(|own| own.shape == half && !own.is_general);
        let suits = |register: &Register, declared: Declared, is_result: bool| match shape_in(register) {
            _ if register.is_general() && !declared.is_general => false,
            Some(own) if is_by_size => !is_result || own.bytes == declared.shape.bytes,
            Some(own) if own == half && is_on_halves && declared.is_general => declared.shape.bytes <= 4,
            Some(own) => own == declared.shape,
            None => false,
        };
        let mut forms = forms::named(mnemonic);
        forms.sort_by_key(|form| !form.registers().any(Register::is_general));
        let (form, fields) = forms.iter().find_map(|form| Some((form, self.fields_for(form, call, result, suits)?)))?;
        let registers = Vec::from_iter(form.registers());
        let inputs = &registers[usize::from(!form.row.has(Traits::TIED))..];
        let mut last = shaped(form.row, form.shape).with(form.bits | fields | bits);
        for (position, (register, &arg)) in inputs.iter().zip(call.args).enumerate() {
            last.uses[position] = self.reg_in(if register.is_general() { Bank::General } else { Bank::Vector }, arg);
        }
        match self.wanted(call.id, 0) {
            Some(def) if registers[0].is_general() => self.push(last.def(def)),
            _ => self.finish_in_vector(call, last),
        }
        Some(())
    }

    /// The bits for the numbers among a call's arguments, if the form takes those and its registers.
    fn fields_for(
        &self,
        form: &Form,
        call: &Call,
        result: Declared,
        suits: impl Fn(&Register, Declared, bool) -> bool,
    ) -> Option<u32> {
        let (mut registers, mut params) = (form.registers(), call.params.iter().zip(call.args));
        let first = registers.next()?;
        if form.is_synonym || !suits(first, result, true) {
            return None;
        }
        for register in form.row.has(Traits::TIED).then_some(first).into_iter().chain(registers) {
            if !suits(register, *params.next()?.0, false) {
                return None;
            }
        }
        // A rotation is part of the intrinsic's name.
        let numbers =
            form.pieces.iter().filter_map(|piece| if let Piece::Number(number) = piece { Some(number) } else { None });
        let mut fields = 0;
        for number in numbers.filter(|_| !form.mnemonic.starts_with("fc") || form.mnemonic.starts_with("fcvt")) {
            let (declared, &arg) = params.next()?;
            fields |= number
                .encode((self.constant_bits(arg)? as u64 & low_bits(8 * u32::from(declared.shape.lane))) as i64)?;
        }
        params.next().is_none().then_some(fields)
    }

    fn across(&mut self, call: &Call, mnemonic: &str, on_pairs: &str, signed: bool) -> Option<()> {
        let (&[vector], &[Declared { shape, is_general: false }], &[result]) =
            (call.args, &call.params[..], &call.results[..])
        else {
            return None;
        };
        let with_shape =
            |mnemonic| forms::named(mnemonic).into_iter().find(|form| form.shape == shape && !shape.is_scalar());
        let (form, rounds) = match with_shape(mnemonic) {
            Some(form) => (form, 1),
            None => (with_shape(on_pairs)?, shape.lanes().ilog2()),
        };
        let (lane, has_two_inputs) = (shape_in(form.registers().next()?)?.lane, form.registers().count() == 3);
        let round = |reg| shaped(form.row, shape).first(reg).second(if has_two_inputs { reg } else { Reg::NONE });
        let mut last = round(self.reg(vector));
        for _ in 1..rounds {
            last = round(self.step(last));
        }
        if let (Some(def), true) = (self.wanted(call.id, 0), result.is_general && lane < result.shape.bytes) {
            let extension = inst(if signed { &a64::SMOV_X } else { &a64::UMOV_W }, lane).first(self.step(last));
            self.push(extension.def(def));
        } else {
            self.finish_in_vector(call, last);
        }
        Some(())
    }

    fn by_lane(&mut self, call: &Call, mnemonic: &str) -> Option<()> {
        let (&[left, right, index], &[result]) = (call.args, &call.results[..]) else { return None };
        let (shape, source) = (result.shape, call.params[1]);
        let index = self.number_of(index).filter(|index| (0..source.shape.lanes().into()).contains(index))?;
        let form = forms::named(mnemonic).into_iter().find(|form| form.shape == shape)?;
        if call.params[0].shape != shape || source.shape.lane != shape.lane || shape.is_scalar() || source.is_general {
            return None;
        }
        let factors = shaped(&a64::DUP_LANE, shape).first(self.reg(right)).with(lane_field(index as u32, shape.lane));
        let product = shaped(form.row, shape).first(self.reg(left)).second(self.step(factors));
        self.finish_in_vector(call, product);
        Some(())
    }

    /// Registers in a row for one instruction. Each list takes the next four of those that no call preserves, so that values
    /// can stay where they were loaded.
    pub(super) fn new_list(&mut self, count: u8) -> (Reg, RegSet) {
        self.lists = (self.lists + 1) % 4;
        let first = v(32 - 4 * (self.lists + 1));
        (first, span(first, first.plus(usize::from(count) - 1)))
    }

    pub(super) fn fill_list(&mut self, list: RegSet, values: &[Value]) {
        let regs = Vec::from_iter(values.iter().map(|&value| self.reg(value)));
        for (to, from) in list.iter().zip(regs) {
            self.copy(to, from);
        }
    }

    fn look_up_in_list(&mut self, call: &Call, extends: bool, count: u8) -> Option<()> {
        let (&[result], (&indices, rest)) = (&call.results[..], call.args.split_last()?) else { return None };
        let (kept, tables) = rest.split_at_checked(extends.into())?;
        let is_bytes = |declared: &Declared| declared.shape.lane == 1 && !declared.is_general;
        if tables.len() != count.into()
            || !call.params.iter().chain([&result]).all(is_bytes)
            || tables.iter().any(|&table| self.class_of(self.type_of(table)) != QUAD)
        {
            return None;
        }
        let Some(def) = self.wanted(call.id, 0) else { return Some(()) };
        let (mut look_up, indices) =
            (shaped(if extends { &a64::TBX } else { &a64::TBL }, result.shape).def(def), self.reg(indices));
        let table_input = usize::from(extends);
        look_up.uses[table_input + 1] = indices;
        if let &[kept] = kept {
            look_up.uses[0] = self.reg(kept);
        }
        if let &[table] = tables {
            look_up.uses[table_input] = self.reg(table);
            self.push(look_up);
        } else {
            let (first, list) = self.new_list(count);
            self.fill_list(list, tables);
            // The copy that comes before an instruction which works in place must not overwrite the table.
            let implicit = Implicit::new(list, if extends { list } else { RegSet::EMPTY });
            self.push_with(look_up.with(u32::from(count - 1) << 13 | code(first) << 5), implicit);
        }
        Some(())
    }

    fn structures(&mut self, call: &Call, loads: bool, mnemonic: &str, count: u8, is_one_lane: bool) -> Option<()> {
        let (&pointer, rest) = call.args.split_last().filter(|&(&pointer, _)| self.type_of(pointer).is_ptr())?;
        let (inputs, index) = rest.split_at_checked(if loads && !is_one_lane { 0 } else { count.into() })?;
        let vectors = Vec::from_iter(call.results.iter().chain(&call.params[..inputs.len()]));
        let shape = vectors.first()?.shape;
        let is_whole = vectors.iter().all(|vector| vector.shape == shape && !vector.is_general) && shape.bytes >= 8;
        if !is_whole || call.results.len() != if loads { count.into() } else { 0 } || index.len() != is_one_lane.into()
        {
            return None;
        }
        // Vectors of one lane lie in memory one after the other, however they are interleaved.
        let one_by_one = format!("{}1", &mnemonic[..2]);
        let mnemonic = if shape.is_scalar() && !is_one_lane && mnemonic.len() == 3 { &one_by_one } else { mnemonic };
        let suffix = if is_one_lane {
            format!(".{}", letter(shape.lane))
        } else {
            format!(".{}{}", shape.lanes(), letter(shape.lane))
        };
        let has_list =
            |form: &Form| form.registers().next().is_some_and(|list| list.count == count && list.suffix == suffix);
        let form = forms::named(mnemonic).into_iter().find(has_list)?;
        let place = match index {
            &[index] => place_field(
                self.number_of(index).filter(|index| (0..shape.lanes().into()).contains(index))? as u32,
                shape.lane,
            ),
            _ => 0,
        };
        let (address, (first, list)) = (Address::based(self.reg(pointer), 0), self.new_list(count));
        self.fill_list(list, inputs);
        let access = Inst {
            overlap: codegen::mir::Overlap::Any,
            ..shaped(form.row, form.shape).memory(address).with(place | code(first))
        };
        let implicit = Implicit::new(
            if inputs.is_empty() { RegSet::EMPTY } else { list },
            if loads { list } else { RegSet::EMPTY },
        );
        self.push_with(access, implicit);
        for (part, reg) in list.iter().enumerate().take(call.results.len()) {
            self.take(self.wanted(call.id, part), reg);
        }
        Some(())
    }
}
