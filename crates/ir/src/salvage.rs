//! Salvaging: has a debugger compute, from its operands, a value that the program no longer does.
//!
//! DWARF's stack holds words. Of a narrower value only the low bits count, so it is extended just before a step that
//! would see the others.

use smallvec::SmallVec;

use crate::expression::{self, op};
use crate::fold::{GepStep, gep_steps};
use crate::metadata::{DebugOperand, DebugRecordKind};
use crate::{DebugRecord, Function, InstId, IntPredicate, Module, Op, Type, Value};

/// A computation does not grow past this many numbers, or this many values.
const MAX_STEPS: usize = 64;
const MAX_VALUES: usize = 4;
/// How many instructions are undone for one record.
pub const MAX_RECIPES: usize = 12;

/// How to get an instruction's result. Its steps fetch the operands with `op::ARGUMENT`.
#[derive(Default)]
pub struct Recipe {
    pub operands: SmallVec<[Value; 2]>,
    steps: SmallVec<[u64; 6]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Extension {
    Any,
    Zero,
    Sign,
}

struct Writer<'a> {
    module: &'a Module,
    f: &'a Function,
    word: u32,
    recipe: Recipe,
}

impl Recipe {
    /// The recipe for a scalar instruction that only computes, in at most a word.
    pub fn of(module: &Module, f: &Function, id: InstId) -> Option<Self> {
        let word = module.types.data_layout().pointer(0).bits.min(u64::BITS);
        let mut writer = Writer { module, f, word, recipe: Self::default() };
        let bits = writer.bits(f[id].ty)?;
        match (f[id].op, f.operands(id)) {
            (Op::Gep(source), &[base, ref indices @ ..]) => writer.address(source, base, indices)?,
            (Op::Trunc | Op::Freeze | Op::Bitcast, &[value]) => writer.push(value, Extension::Any)?,
            (Op::ZExt | Op::PtrToInt | Op::IntToPtr, &[value]) => writer.push(value, Extension::Zero)?,
            (Op::SExt, &[value]) => writer.push(value, Extension::Sign)?,
            (Op::ICmp(predicate), &[left, right]) => {
                writer.compare(predicate, left, right)?;
                return Some(writer.recipe);
            }
            (op, &[left, right]) => writer.binary(op, bits, left, right)?,
            _ => return None,
        }
        // A debugger reads whole bytes.
        if !bits.is_multiple_of(8) {
            writer.extend(bits, Extension::Zero);
        }
        Some(writer.recipe)
    }
}

impl Writer<'_> {
    fn bits(&self, ty: Type) -> Option<u32> {
        let bits = if ty == Type::PTR { self.word } else { ty.int_width()? };
        (bits <= self.word).then_some(bits)
    }

    fn add(&mut self, steps: &[u64]) {
        self.recipe.steps.extend_from_slice(steps);
    }

    fn extend(&mut self, bits: u32, extension: Extension) {
        if bits == self.word || extension == Extension::Any {
            return;
        }
        self.add(&[op::CONSTU, (1 << bits) - 1, op::AND]);
        if extension == Extension::Sign {
            let sign = 1 << (bits - 1);
            self.add(&[op::CONSTU, sign, op::XOR, op::CONSTU, sign, op::MINUS]);
        }
    }

    fn push(&mut self, value: Value, extension: Extension) -> Option<()> {
        let bits = self.bits(self.f.type_of(self.module, value))?;
        match self.module.as_i64(value) {
            Some(number) if number < 0 && extension != Extension::Zero => self.add(&[op::CONSTS, number as u64]),
            Some(number) => self.add(&[op::CONSTU, number as u64 & u64::MAX >> (u64::BITS - bits)]),
            None => {
                self.add(&[op::ARGUMENT, self.recipe.operands.len() as u64]);
                self.recipe.operands.push(value);
                self.extend(bits, extension);
            }
        }
        Some(())
    }

    fn offset(&mut self, offset: i64) {
        match offset {
            0 => {}
            1.. => self.add(&[op::PLUS_UCONST, offset as u64]),
            ..0 => self.add(&[op::CONSTU, offset.unsigned_abs(), op::MINUS]),
        }
    }

    fn address(&mut self, source: Type, base: Value, indices: &[Value]) -> Option<()> {
        self.push(base, Extension::Any)?;
        let mut offset = 0i64;
        for step in gep_steps(self.module, source, indices) {
            match step {
                GepStep::Offset(bytes) => offset = offset.wrapping_add(bytes),
                GepStep::Scaled(index, size) => {
                    self.push(index, Extension::Sign)?;
                    if size != 1 {
                        self.add(&[op::CONSTU, size, op::MUL]);
                    }
                    self.add(&[op::PLUS]);
                }
                GepStep::Unknown => return None,
            }
        }
        self.offset(offset);
        Some(())
    }

    fn binary(&mut self, operation: Op, bits: u32, left: Value, right: Value) -> Option<()> {
        use Extension::*;
        if let (Op::Add, Some(offset)) = (operation, self.module.as_i64(right)) {
            self.push(left, Any)?;
            self.offset(offset);
            return Some(());
        }
        let (step, of_left, of_right) = match operation {
            Op::Add => (op::PLUS, Any, Any),
            Op::Sub => (op::MINUS, Any, Any),
            Op::Mul => (op::MUL, Any, Any),
            Op::And => (op::AND, Any, Any),
            Op::Or => (op::OR, Any, Any),
            Op::Xor => (op::XOR, Any, Any),
            Op::Shl => (op::SHL, Any, Zero),
            Op::LShr => (op::SHR, Zero, Zero),
            Op::AShr => (op::SHRA, Sign, Zero),
            Op::SDiv => (op::DIV, Sign, Sign),
            // DWARF's division is signed, and debuggers differ on whether its remainder is.
            Op::UDiv if bits < self.word => (op::DIV, Zero, Zero),
            Op::URem if bits < self.word => (op::MOD, Zero, Zero),
            _ => return None,
        };
        self.push(left, of_left)?;
        self.push(right, of_right)?;
        self.add(&[step]);
        Some(())
    }

    /// DWARF's comparisons are signed.
    fn compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Option<()> {
        use IntPredicate::*;
        let is_word = self.bits(self.f.type_of(self.module, left))? == self.word;
        for operand in [left, right] {
            self.push(operand, if predicate.is_signed() { Extension::Sign } else { Extension::Zero })?;
            if is_word && predicate != predicate.signed() {
                self.add(&[op::CONSTU, 1 << (self.word - 1), op::XOR]);
            }
        }
        self.add(&[match predicate {
            Eq => op::EQ,
            Ne => op::NE,
            Ugt | Sgt => op::GT,
            Uge | Sge => op::GE,
            Ult | Slt => op::LT,
            Ule | Sle => op::LE,
        }]);
        Some(())
    }
}

/// What a debug record says, in a form that recipes can be put into.
pub struct Computation {
    pub values: SmallVec<[Value; 2]>,
    /// They fetch every value with `op::ARGUMENT`.
    steps: Vec<u64>,
    /// Whether the steps give the variable itself, and not its address.
    is_value: bool,
    fragment: Option<[u64; 2]>,
    max_values: usize,
}

/// The operations of a list that is known to be well formed, each with its operands.
fn operations(mut steps: &[u64]) -> impl Iterator<Item = &[u64]> {
    std::iter::from_fn(move || steps.split_off(..1 + expression::operand_count(*steps.first()?)?))
}

impl Computation {
    /// `None` if the record has a step that is not understood.
    pub fn of(module: &Module, record: &DebugRecord) -> Option<Self> {
        let all = expression::steps(module, record.expression);
        if operations(&all).map(<[u64]>::len).sum::<usize>() != all.len() {
            return None;
        }
        let (values, is_declared) = (record.operand.values(), record.kind == DebugRecordKind::Declare);
        let (mut steps, mut is_value, mut fragment) = (Vec::with_capacity(all.len() + 2), false, None);
        if !operations(&all).any(|operation| operation[0] == op::ARGUMENT) {
            steps.extend([op::ARGUMENT, 0]);
        }
        for operation in operations(&all) {
            match *operation {
                [op::FRAGMENT, start, size] => fragment = Some([start, size]),
                [op::STACK_VALUE] => is_value = true,
                [op::ARGUMENT, index] if index >= values.len() as u64 => return None,
                _ => steps.extend(operation),
            }
        }
        is_value |= !is_declared && steps == [op::ARGUMENT, 0];
        let max_values = if is_declared { 1 } else { MAX_VALUES };
        Some(Self { values: values.into(), steps, is_value, fragment, max_values })
    }

    /// Puts a recipe in the place of a value, unless the result would be too large.
    pub fn substitute(&mut self, value: Value, recipe: &Recipe) -> bool {
        let (mut values, mut steps) = (SmallVec::<[Value; 2]>::new(), Vec::new());
        let mut copy = |operation: &[u64], inputs: &[Value]| {
            let &[op::ARGUMENT, index] = operation else { return steps.extend(operation) };
            let input = inputs[index as usize];
            if !values.contains(&input) {
                values.push(input);
            }
            steps.extend([op::ARGUMENT, values.iter().take_while(|&&other| other != input).count() as u64]);
        };
        for operation in operations(&self.steps) {
            if matches!(*operation, [op::ARGUMENT, index] if self.values[index as usize] == value) {
                for inner in operations(&recipe.steps) {
                    copy(inner, &recipe.operands);
                }
            } else {
                copy(operation, &self.values);
            }
        }
        let fits = steps.len() <= MAX_STEPS && (1..=self.max_values).contains(&values.len());
        // An address cannot come from a list.
        if !fits || (self.max_values == 1 && !is_plain(&steps)) {
            return false;
        }
        (self.values, self.steps) = (values, steps);
        true
    }

    /// The numbers of the `DIExpression`.
    pub fn expression(&self) -> impl Iterator<Item = u64> {
        let steps = if is_plain(&self.steps) { &self.steps[2..] } else { &self.steps[..] };
        let end = (self.is_value && !steps.is_empty()).then_some(op::STACK_VALUE);
        let fragment = self.fragment.map(|[start, size]| [op::FRAGMENT, start, size]);
        steps.iter().copied().chain(end).chain(fragment.into_iter().flatten())
    }

    pub fn write(&self, module: &Module, record: &mut DebugRecord) {
        record.operand = match is_plain(&self.steps) {
            true => DebugOperand::Value(self.values[0]),
            false => DebugOperand::List(self.values[..].into()),
        };
        record.expression = Some(expression::new(module, self.expression()));
    }
}

/// Whether the steps start with the first value and fetch no other, so that they need no list.
fn is_plain(steps: &[u64]) -> bool {
    steps.starts_with(&[op::ARGUMENT, 0]) && operations(&steps[2..]).all(|operation| operation[0] != op::ARGUMENT)
}
