//! Turns a `DIExpression`, and the places of its operands, into a DWARF expression.

use std::ops::Range;

use emit::leb128::{push_signed, push_unsigned};
use gimli::{DwOp, constants as dw};
use ir::expression::op::{AND, ARGUMENT, CONSTU, CONVERT, FRAGMENT, MINUS, TAG_OFFSET, XOR};
use ir::metadata::{Field, NodeKind};
use smallvec::SmallVec;

use crate::Location;
use crate::node::Info;

/// A DWARF expression, encoded.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Expression(SmallVec<[u8; 16]>);

impl emit::leb128::Bytes for Expression {
    #[inline]
    fn push(&mut self, byte: u8) {
        self.0.push(byte);
    }
}

impl Expression {
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn op(&mut self, op: DwOp) {
        self.0.push(op.0);
    }

    fn op_with(&mut self, op: DwOp, operand: u64) {
        self.op(op);
        push_unsigned(self, operand);
    }

    /// An operation that has a form of one byte for each operand below 32.
    fn short_op(&mut self, first: DwOp, general: DwOp, operand: u64) {
        if operand < 32 { self.op(DwOp(first.0 + operand as u8)) } else { self.op_with(general, operand) }
    }

    pub fn constant(&mut self, value: u64) {
        self.short_op(dw::DW_OP_lit0, dw::DW_OP_constu, value);
    }

    fn sum(&mut self, register: u16, offset: i32) {
        self.short_op(dw::DW_OP_breg0, dw::DW_OP_bregx, register.into());
        push_signed(self, offset.into());
    }

    fn load(&mut self, bytes: u8) {
        self.0.extend([dw::DW_OP_deref_size.0, bytes]);
    }

    /// Ends one piece of a variable.
    pub fn piece(&mut self, bits: u64) {
        if bits.is_multiple_of(8) {
            self.op_with(dw::DW_OP_piece, bits / 8);
        } else {
            self.op_with(dw::DW_OP_bit_piece, bits);
            self.0.push(0);
        }
    }
}

/// A value that an expression starts from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Constant(u64),
    /// With its width in bits. What a register holds above that is undefined.
    At(Location, u64),
}

/// A `DIExpression`.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Formula {
    steps: Vec<(u64, u64)>,
    /// Whether the steps compute the variable's value. Otherwise they compute its address.
    is_value: bool,
    /// Whether there is a step that has no translation.
    is_opaque: bool,
    /// The bits of the variable that it describes, if not all.
    pub fragment: Option<Range<u64>>,
}

impl Formula {
    pub fn new(expression: Option<Info>) -> Self {
        match expression.and_then(|info| info.of_kind(NodeKind::Expression)) {
            Some(Info { node, .. }) if !node.fields.is_empty() => {
                Self::from_numbers(&SmallVec::<[u64; 8]>::from_iter(node.fields.iter().filter_map(Field::int)))
            }
            _ => Self::default(),
        }
    }

    pub fn from_numbers(mut numbers: &[u64]) -> Self {
        let mut formula = Self::default();
        if let [ref rest @ .., FRAGMENT, start, size] = *numbers {
            (formula.fragment, numbers) = (Some(start..start.saturating_add(size)), rest);
        }
        let mut numbers = numbers.iter().copied();
        while let Some(step) = numbers.next() {
            match (step, u8::try_from(step).map(DwOp)) {
                (TAG_OFFSET, _) => drop(numbers.next()),
                (CONVERT, _) => formula.convert(numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)),
                (_, Ok(dw::DW_OP_stack_value)) => formula.is_value = true,
                (ARGUMENT, _)
                | (_, Ok(dw::DW_OP_constu | dw::DW_OP_consts | dw::DW_OP_plus_uconst | dw::DW_OP_deref_size)) => {
                    formula.steps.push((step, numbers.next().unwrap_or(0)));
                }
                (_, Ok(op)) if takes_no_operand(op) => formula.steps.push((step, 0)),
                _ => formula.is_opaque = true,
            }
        }
        formula
    }

    /// Extends the top of the stack from its low bits. DWARF's own conversion would need a type in each unit.
    fn convert(&mut self, bits: u64, encoding: u64) {
        match bits {
            1..64 => self.steps.extend([(CONSTU, (1 << bits) - 1), (AND, 0)]),
            64 => return,
            _ => return self.is_opaque = true,
        }
        if encoding == dw::DW_ATE_signed.0.into() {
            let sign = 1 << (bits - 1);
            self.steps.extend([(CONSTU, sign), (XOR, 0), (CONSTU, sign), (MINUS, 0)]);
        }
    }

    /// Appends the location of a variable that a `#dbg_value` gives, or a `#dbg_declare` if the input `is_address`.
    pub fn locate(&self, inputs: &[Input], is_address: bool, out: &mut Expression) -> Option<()> {
        if self.is_opaque {
            return None;
        }
        let mut steps = &self.steps[..];
        if !is_address && steps.is_empty() {
            match *inputs {
                [Input::At(Location::Register(register), bits)] if bits.is_multiple_of(8) => {
                    out.short_op(dw::DW_OP_reg0, dw::DW_OP_regx, register.into())
                }
                [Input::At(Location::Memory(base, offset), bits)] if bits.is_multiple_of(8) => {
                    out.sum(base, offset);
                }
                _ => {
                    push(*inputs.first()?, out)?;
                    out.op(dw::DW_OP_stack_value);
                }
            }
            return Some(());
        }
        // A value that is loaded from an address is simply at that address.
        if !is_address && !self.is_value && steps.last() == Some(&(dw::DW_OP_deref.0.into(), 0)) {
            steps = &steps[..steps.len() - 1];
        }
        if !steps.iter().any(|step| step.0 == ARGUMENT) {
            push(*inputs.first()?, out)?;
        }
        self.apply(steps, inputs, out)
    }

    /// Appends the steps alone, for an expression that needs no input or whose input is already there.
    pub fn append(&self, out: &mut Expression) -> Option<()> {
        if self.is_opaque { None } else { self.apply(&self.steps, &[], out) }
    }

    /// Whether it gives a value with no input, as that of a constant which has no storage does.
    pub fn is_constant(&self) -> bool {
        self.is_value && self.fragment.is_none() && self.steps.len() == 1
    }

    fn apply(&self, steps: &[(u64, u64)], inputs: &[Input], out: &mut Expression) -> Option<()> {
        for &(step, operand) in steps {
            match DwOp(step as u8) {
                _ if step == ARGUMENT => push(*inputs.get(operand as usize)?, out)?,
                dw::DW_OP_constu => out.constant(operand),
                dw::DW_OP_consts => {
                    out.op(dw::DW_OP_consts);
                    push_signed(out, operand as i64);
                }
                dw::DW_OP_plus_uconst => out.op_with(dw::DW_OP_plus_uconst, operand),
                dw::DW_OP_deref_size => out.load(operand.try_into().ok()?),
                op => out.op(op),
            }
        }
        if self.is_value {
            out.op(dw::DW_OP_stack_value);
        }
        Some(())
    }
}

fn takes_no_operand(op: DwOp) -> bool {
    let within = |first: DwOp, last: DwOp| (first.0..=last.0).contains(&op.0);
    matches!(op, dw::DW_OP_deref | dw::DW_OP_push_object_address)
        || within(dw::DW_OP_dup, dw::DW_OP_over)
        || within(dw::DW_OP_swap, dw::DW_OP_plus)
        || within(dw::DW_OP_shl, dw::DW_OP_xor)
        || within(dw::DW_OP_eq, dw::DW_OP_ne)
        || within(dw::DW_OP_lit0, dw::DW_OP_lit31)
}

/// Puts a value on DWARF's stack, if it fits.
fn push(input: Input, out: &mut Expression) -> Option<()> {
    match input {
        Input::Constant(bits) => out.constant(bits),
        Input::At(_, 65..) => return None,
        Input::At(Location::Register(register), _) => out.sum(register, 0),
        Input::At(Location::Sum(base, offset), _) => out.sum(base, offset),
        Input::At(Location::Memory(base, offset), bits) => {
            out.sum(base, offset);
            out.load(bits.div_ceil(8) as u8);
        }
    }
    if let Input::At(_, bits @ ..64) = input {
        out.constant((1 << bits) - 1);
        out.op(dw::DW_OP_and);
    }
    Some(())
}
