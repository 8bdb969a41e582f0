//! The numbering of values: the module's globals and constants, then one function's parameters, constants and results.

use ir::{MAX_NESTING, Type, Value, ValueKind};

use super::record::missing;
use super::typed_pointers::Origin;
use super::{Fault, Result};

/// Bitcode shares equal parts, so a few records can describe a tree that nothing could print or lay out.
const MAX_PARTS: u32 = 1 << 26;

/// A value, with what decoding its users needs to know.
#[derive(Clone, Copy)]
pub struct Operand {
    pub value: Value,
    pub ty: Type,
    pub origin: Origin,
}

/// How large a type or a constant is when written out in full.
#[derive(Clone, Copy)]
pub struct Extent {
    depth: u32,
    pub parts: u32,
}

impl Extent {
    pub const LEAF: Self = Self { depth: 0, parts: 1 };

    pub fn include(&mut self, part: Self, what: &str) -> Result<()> {
        *self = Self { depth: self.depth.max(part.depth + 1), parts: self.parts + part.parts };
        if self.depth > MAX_NESTING {
            Err(Fault::new(format!("{what} nests past the limit of {MAX_NESTING}")))
        } else if self.parts > MAX_PARTS {
            Err(Fault::new(format!("{what} is past the limit of {MAX_PARTS} parts")))
        } else {
            Ok(())
        }
    }
}

/// The values of the module, or of one function.
#[derive(Default)]
pub struct ValueTable {
    pub operands: Vec<Operand>,
    /// Reaches only as far as the last constant that has parts.
    pub extents: Vec<Extent>,
}

/// The values that a record can name: those of the module, then those of the function, if there is one.
#[derive(Clone, Copy)]
pub struct Scope<'s> {
    pub outer: &'s ValueTable,
    pub inner: &'s ValueTable,
}

/// What is outside the module.
pub static NO_VALUES: ValueTable = ValueTable { operands: Vec::new(), extents: Vec::new() };

impl<'s> Scope<'s> {
    pub fn of_module(values: &'s ValueTable) -> Self {
        Self { outer: values, inner: &NO_VALUES }
    }

    /// The number that the next value will get.
    #[inline(always)]
    pub fn count(self) -> usize {
        self.outer.operands.len() + self.inner.operands.len()
    }

    #[inline(always)]
    fn locate(self, number: u64) -> (&'s ValueTable, usize) {
        match (number as usize).checked_sub(self.outer.operands.len()) {
            Some(index) => (self.inner, index),
            None => (self.outer, number as usize),
        }
    }

    /// The value with this number, if it has been defined.
    #[inline(always)]
    pub fn find(self, number: u64) -> Option<Operand> {
        let (table, index) = self.locate(number);
        table.operands.get(index).copied()
    }

    #[inline]
    pub fn get(self, number: u64) -> Result<Operand> {
        self.find(number).ok_or_else(|| missing("a value"))
    }

    /// Replaces a [`placeholder`] by the value that it stands for.
    pub fn resolve(self, value: &mut Value) -> Result<()> {
        if let ValueKind::Placeholder(number) = value.kind() {
            *value = self.get(number.into())?.value;
        }
        Ok(())
    }

    pub fn extent(self, number: u64) -> Extent {
        let (table, index) = self.locate(number);
        table.extents.get(index).copied().unwrap_or(Extent::LEAF)
    }
}

/// A stand-in for a value that is named before it is defined.
#[inline]
pub fn placeholder(number: u64) -> Result<Value> {
    if number < Value::MAX_INDEX as u64 { Ok(Value::placeholder(number as u32)) } else { Err(missing("a value")) }
}
