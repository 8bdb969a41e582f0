//! The ways in which a loop walks through an array.

use super::Kernel;
use super::function::{Type, Value};
use super::known::{Known, Op};

/// No subscript is further from zero than this before it is scaled, which keeps arrays small.
const MAX_SUBSCRIPT: i128 = 600;

/// A pointer into an array.
#[derive(Clone)]
pub struct Address {
    pub array: usize,
    pub value: Value,
    /// In bytes, at each point of the current level.
    pub offsets: Vec<i128>,
}

impl Kernel {
    pub(super) fn base(&self, array: usize) -> Address {
        Address { array, value: self.arrays[array].value.clone(), offsets: vec![0; self.points().len()] }
    }

    /// Steps over a number of values of one type.
    pub(super) fn offset(&mut self, from: &Address, unit: Type, index: &Known) -> Address {
        let may_be_unsigned = index.bits() <= 8 && !self.is_plain || self.always(index, |number| number >= 0);
        let index = if index.value.text.starts_with('%') && self.dice.percent(90) {
            self.convert(index, self.pointer_bits, !may_be_unsigned || self.dice.percent(50))
        } else {
            index.clone()
        };
        let flags = match self.dice.below(10) {
            0 => "",
            1..5 if self.always(&index, |number| number >= 0) => " inbounds nuw",
            _ => " inbounds",
        };
        let value =
            self.f.define(from.value.ty, format!("getelementptr{flags} {unit}, {}, {}", from.value, index.value));
        let steps = from.offsets.iter().zip(self.numbers(&index));
        // Where the code does not run, the index may be anything.
        let offsets = steps.map(|(offset, index)| offset.wrapping_add(index.wrapping_mul(unit.bytes()))).collect();
        let address = Address { array: from.array, value, offsets };
        self.touch(from, 0);
        self.touch(&address, 0);
        address
    }

    fn element_at(&mut self, array: usize, index: &Known) -> Address {
        self.offset(&self.base(array), self.arrays[array].element, index)
    }

    /// The address some elements further on.
    pub(super) fn neighbour(&mut self, address: &Address, distance: i128) -> Address {
        let element = self.arrays[address.array].element;
        match distance {
            0 => address.clone(),
            _ if self.dice.percent(50) => self.offset(address, element, &Known::literal(self.pointer_bits, distance)),
            _ => self.offset(address, Type::Int(8), &Known::literal(self.pointer_bits, distance * element.bytes())),
        }
    }

    fn is_small(&self, known: &Known, factor: i128) -> bool {
        self.always(known, |number| number.unsigned_abs() <= (MAX_SUBSCRIPT / factor).unsigned_abs())
    }

    /// A small number that changes with the loop at this depth. If it can be, it is the counter.
    pub(super) fn subscript_of(&mut self, depth: usize) -> Known {
        if let Some((counter, start)) = self.loops[depth].counter.clone()
            && self.dice.percent(93)
        {
            if self.is_small(&counter, 1) {
                return counter;
            }
            let distance = self.compute(Op::Sub, &counter, &start);
            if self.is_small(&distance, 1) {
                return distance;
            }
        }
        let bits = self.dice.pick(&[32, self.pointer_bits]);
        self.second_counter(depth, bits, self.dice.pick(&[0, 0, 0, 1, 7]), self.dice.pick(&[1, 1, 1, 1, 1, -1]))
    }

    /// The same for the innermost loop. Outside loops, it is a parameter or zero.
    pub(super) fn subscript(&mut self) -> Known {
        match self.loops.len() {
            0 if self.dice.percent(70) => Known::literal(self.pointer_bits, 0),
            0 => self.small_parameter(self.dice.pick(&[32, self.pointer_bits]), &[0, 1, 2, 5]),
            depth => self.subscript_of(depth - 1),
        }
    }

    pub(super) fn small_parameter(&mut self, bits: u32, choices: &[i128]) -> Known {
        self.parameter(bits, self.per_run(|_| self.dice.pick(choices)))
    }

    /// `a[i]`, `a[i * n + j]` or `*p++`.
    pub(super) fn consecutive(&mut self, array: usize) -> Address {
        if let Some(innermost) = self.loops.last() {
            if let Some(cursor) = &innermost.cursor
                && cursor.array == array
            {
                return cursor.clone();
            }
            if self.dice.percent(if innermost.cursor.is_some() { 85 } else { 6 }) {
                return self.moving_pointer(array, 1);
            }
        }
        let column = self.subscript();
        if self.loops.len() < 2 || self.dice.percent(35) {
            return self.element_at(array, &column);
        }
        let row = self.subscript_of(self.dice.below(self.loops.len() - 1));
        let row = self.convert(&row, column.bits(), true);
        // Now and then the matrix is walked by columns.
        let (row, column) = if !self.is_textbook && self.dice.percent(20) { (column, row) } else { (row, column) };
        if !self.is_small(&row, 16) {
            return self.element_at(array, &column);
        }
        let width = if self.dice.percent(60) {
            self.small_parameter(row.bits(), &[1, 4, 8, 9, 17, 33])
        } else {
            Known::literal(row.bits(), self.dice.pick(&[4, 8, 10, 32]))
        };
        let row_start = self.compute(Op::Mul, &row, &width);
        if self.dice.percent(40) {
            let row = self.element_at(array, &row_start);
            return self.offset(&row, self.arrays[array].element, &column);
        }
        let index = self.compute(Op::Add, &row_start, &column);
        self.element_at(array, &index)
    }

    /// The first of the `factor` elements that belong to this iteration.
    pub(super) fn group(&mut self, array: usize, factor: i128) -> Address {
        let index = self.subscript();
        if self.loops.is_empty() {
            return self.element_at(array, &index);
        }
        if !self.is_small(&index, (factor + 3) / 4) || self.dice.percent(20) {
            return self.moving_pointer(array, self.dice.pick(&[factor, factor, factor, -factor]));
        }
        let index = self.scaled(&index, factor);
        self.element_at(array, &index)
    }

    fn scaled(&mut self, index: &Known, factor: i128) -> Known {
        let index = if self.dice.percent(50) { self.convert(index, self.pointer_bits, true) } else { index.clone() };
        if factor.count_ones() == 1 && self.dice.percent(60) {
            return self.compute_with(Op::Shl, &index, factor.ilog2().into());
        }
        self.compute_with(Op::Mul, &index, factor)
    }

    pub(super) fn any_address(&mut self, array: usize) -> Address {
        if self.is_textbook || self.dice.percent(if self.is_plain { 55 } else { 50 }) {
            return self.consecutive(array);
        }
        let index = self.subscript();
        let bits = index.bits();
        let index = match self.dice.below(if self.is_plain { 12 } else { 20 }) {
            0..4 => self.compute_with(Op::Add, &index, self.dice.pick(&[-8, -4, -3, -2, -1, -1, 1, 1, 2, 3, 4, 8, 16])),
            4 | 5 => {
                let distance = self.small_parameter(bits, &[-5, -1, 0, 1, 2, 3, 4, 8, 31]);
                self.compute(Op::Add, &index, &distance)
            }
            6 | 7 => {
                let last = self.small_parameter(bits, &[0, 7, 31, 63]);
                self.compute(Op::Sub, &last, &index)
            }
            8 if !self.loops.is_empty() => return self.moving_pointer(array, self.dice.pick(&[-1, -1, 2, 3])),
            9 => return self.group(array, self.dice.pick(&[2, 2, 3, 4, 8])),
            10 => {
                let even = self.scaled(&index, 2);
                self.compute_with(Op::DisjointOr, &even, 1)
            }
            12 | 13 => {
                let stride = self.small_parameter(bits, &[1, 1, 1, 0, -1, 2, 3]);
                self.compute(Op::Mul, &index, &stride)
            }
            14 | 15 => {
                let loaded = self.load_known(self.dice.pick(&[Type::Int(8), Type::Int(32)]));
                self.compute_with(Op::And, &loaded, self.dice.pick(&[3, 15, 63]))
            }
            16 => self.compute_with(Op::And, &index, self.dice.pick(&[7, 31, -2])),
            17..20 => self.wrapping_subscript(&index),
            _ => self.small_parameter(bits, &[0, 1, 3, 9]),
        };
        self.element_at(array, &index)
    }

    /// One that is consecutive in some runs, and wraps around in others.
    fn wrapping_subscript(&mut self, index: &Known) -> Known {
        if self.dice.percent(50) {
            let (narrow, addend) = (self.convert(index, 8, true), self.small_parameter(8, &[0, 3, 100, 120, 250]));
            let sum = self.compute(Op::Add, &narrow, &addend);
            return self.convert(&sum, self.pointer_bits, self.dice.percent(50));
        }
        let (narrow, addend) = (self.convert(index, 32, true), self.small_parameter(32, &[0, 1, -2, -9, -20]));
        let sum = self.compute(Op::Add, &narrow, &addend);
        self.convert(&sum, self.pointer_bits, true)
    }
}
