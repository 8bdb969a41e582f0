//! What the bodies of loops are made of, and the statements that write arrays.

use super::Kernel;
use super::address::Address;
use super::array::Role;
use super::function::{Type, Value};

pub type Statement = fn(&mut Kernel);

/// What a vectoriser or an idiom should manage, with weights.
const PLAIN: [(usize, Statement); 15] = [
    (22, Kernel::assign),
    (7, Kernel::fill),
    (9, Kernel::copy),
    (16, Kernel::reduce),
    (5, Kernel::sum_counters),
    (4, Kernel::recurrence),
    (2, Kernel::keep_last),
    (7, Kernel::conditional),
    (4, Kernel::assign_in_both_arms),
    (4, Kernel::invariant_conditional),
    (6, Kernel::packed_stores),
    (2, Kernel::parallel_sums),
    (2, Kernel::pipelined_lanes),
    (1, Kernel::assemble_word),
    (1, Kernel::split_word),
];
/// What stands in the way of some transformation.
const OBSTACLES: [(usize, Statement); 11] = [
    (5, Kernel::bounds_check),
    (4, Kernel::search),
    (3, Kernel::invariant_exit),
    (3, Kernel::skip),
    (3, Kernel::guarded_division),
    (2, Kernel::throwing_call),
    (4, Kernel::reading_call),
    (3, Kernel::switch),
    (3, Kernel::rarely_reached_conditional),
    (2, Kernel::assume),
    (3, Kernel::update_in_place),
];
/// What an arm of a conditional may hold.
const SIMPLE: [(usize, Statement); 5] =
    [(8, Kernel::assign), (2, Kernel::fill), (2, Kernel::copy), (4, Kernel::reduce), (1, Kernel::keep_last)];

impl Kernel {
    pub(super) fn inner_body(&mut self) {
        let several = if self.is_textbook { 4 } else { 12 };
        let count = self.dice.weighted(&[(1, 0), (30, 1), (several, 2), (several / 4, 3)]);
        let mut statements: Vec<Statement> = (0..count).map(|_| self.dice.weighted(&PLAIN)).collect();
        if !self.is_plain {
            statements.extend((0..self.dice.pick(&[0, 1, 1, 1, 2])).map(|_| self.dice.weighted(&OBSTACLES)));
            self.dice.shuffle(&mut statements);
        }
        if self.dice.percent(if self.is_textbook { 10 } else { 18 }) {
            for _ in 0..self.dice.pick(&[1, 1, 2, 3]) {
                self.bounds_check();
            }
        }
        for statement in statements {
            statement(self);
        }
    }

    /// The body of a loop that has `height - 1` levels inside it.
    pub(super) fn outer_body(&mut self, height: usize) {
        if self.dice.percent(20) {
            self.simple_statement();
        }
        if !self.is_textbook && self.dice.percent(25) {
            self.dice.pick(&[Self::bounds_check, Self::bounds_check, Self::search, Self::invariant_exit])(self);
        }
        let outer_variables = self.f.variables().len();
        if !self.is_textbook && self.dice.percent(15) {
            self.conditional_nest(height - 1);
        } else {
            self.nest(height - 1);
        }
        // Like the sum in a matrix product, which is stored and starts again.
        for variable in self.f.variables().skip(outer_variables) {
            if self.dice.percent(50) {
                let result = self.f.result_of(variable);
                if [8, 16, 32, 64].contains(&result.ty.bits()) {
                    self.store_somewhere(&result);
                    self.f.reset(variable);
                }
            }
        }
        match self.dice.below(10) {
            0 => self.nest(1),
            1 => self.simple_statement(),
            _ => {}
        }
    }

    pub(super) fn simple_statement(&mut self) {
        self.dice.weighted(&SIMPLE)(self);
    }

    pub(super) fn store_somewhere(&mut self, value: &Value) {
        let array = self.array_for_loop(value.ty, Role::Work);
        let address = self.any_address(array);
        self.store(value, &address);
    }

    /// A value to store. A float may depend on what earlier iterations stored, but only so that it grows slowly.
    pub(super) fn stored_value(&mut self, ty: Type) -> Value {
        if !ty.is_float() {
            return self.expression(ty, self.dice.pick(&[1, 1, 2, 2, 3]));
        }
        match self.dice.below(10) {
            0..3 => self.expression(ty, 2),
            3 => {
                let integer = self.leaf(Type::Int(self.dice.pick(&[32, 32, 64])));
                self.f.cast(self.dice.pick(&["sitofp", "uitofp"]), &integer, ty)
            }
            4 => {
                let (left, right) = (self.element_of(ty, Role::Work), self.element_of(ty, Role::Work));
                let sum = self.f.binary("fadd", &left, &right);
                self.f.binary("fmul", &sum, &Value { ty, text: "0.5".to_owned() })
            }
            5 => {
                let old = self.element_of(ty, Role::Work);
                self.multiply_add("", &old)
            }
            _ => {
                let (old, change) = (self.element_of(ty, Role::Work), self.expression(ty, 1));
                self.f.binary(self.dice.pick(&["fadd", "fsub"]), &old, &change)
            }
        }
    }

    fn assign(&mut self) {
        if self.dice.percent(20) {
            return self.update(Self::consecutive);
        }
        let value = self.stored_value(self.any_element());
        self.store_somewhere(&value);
    }

    /// `*p += x`, or a histogram, or the same at any other address.
    fn update_in_place(&mut self) {
        self.update(|this, array| if this.dice.percent(50) { this.base(array) } else { this.any_address(array) });
    }

    /// `a[i] += x`, or `a[i] = a[i ± k] + x`.
    fn update(&mut self, locate: fn(&mut Self, usize) -> Address) {
        let ty = if self.element.is_float() { self.element } else { self.any_integer() };
        let array = self.array_for_loop(ty, Role::Work);
        let target = locate(self, array);
        let distance = if self.dice.percent(60) { 0 } else { self.dice.pick(&[1, 2, 3, 4, 5, 7, 8, 15, 16, 17, 32]) };
        let source = self.neighbour(&target, self.dice.pick(&[distance, -distance]));
        let (old, change) = (self.load(&source), self.expression(ty, 1));
        let op = if ty.is_float() { "fadd" } else { self.dice.pick(&["add", "add", "sub", "xor"]) };
        let new = self.f.binary(op, &old, &change);
        self.store(&new, &target);
    }

    fn fill(&mut self) {
        let ty = self.any_element();
        let ones = 0x0101_0101_0101_0101;
        let value = match (self.dice.below(5), ty) {
            (0, Type::Int(_)) => ty.constant(ones * self.dice.between(1..=255)),
            (1, Type::Int(bits)) => {
                let byte = self.invariant(Type::Int(8));
                let wide = self.f.resize(&byte, bits, false);
                self.f.binary("mul", &wide, &ty.constant(ones))
            }
            (0, Type::Float | Type::Double) => Value { ty, text: "-0.0".to_owned() },
            (2 | 3, _) => ty.constant(0),
            _ => self.invariant(ty),
        };
        if self.dice.percent(80) {
            return self.store_somewhere(&value);
        }
        // The fields of a struct, of which one may be left out.
        let (array, fields) = (self.array(ty, Role::Work), self.dice.between(2..=4));
        let first = self.group(array, fields);
        for field in 0..fields - i128::from(self.dice.percent(25)) {
            let address = self.neighbour(&first, field);
            self.store(&value, &address);
        }
    }

    fn copy(&mut self) {
        let ty = self.any_element();
        let array = self.array_for_loop(ty, Role::Work);
        let source = if self.dice.percent(85) { self.consecutive(array) } else { self.any_address(array) };
        let value = self.load(&source);
        if self.dice.percent(30) {
            let target = self.neighbour(&source, self.dice.pick(&[-8, -2, -1, -1, 1, 1, 2, 8]));
            self.store(&value, &target);
        } else {
            self.store_somewhere(&value);
        }
    }

    /// Uses a value of the iteration before, and sometimes of the one before that.
    fn recurrence(&mut self) {
        let ty = if self.element.is_float() { self.element } else { self.any_integer() };
        let initial = self.invariant(ty);
        let previous = self.f.declare(initial, false);
        let mut old = self.f.get(previous);
        if self.dice.percent(20) {
            let earlier = self.f.declare(ty.constant(1), false);
            let older = self.f.get(earlier);
            self.f.set(earlier, &old);
            old = older;
        }
        // A use that comes before the new value has to be moved by a vectoriser.
        match self.dice.below(10) {
            0 => self.store_somewhere(&old),
            1 | 2 => old = self.f.binary(if ty.is_float() { "fmul" } else { "mul" }, &old, &ty.constant(3)),
            _ => {}
        }
        // It has a closed form, and this iteration wants only its low byte.
        if !ty.is_float() && self.dice.percent(25) {
            let counter = self.counter_value(ty.bits());
            let new = self.f.binary("mul", &counter, &ty.constant(37));
            self.f.set(previous, &new);
            let low = self.f.resize(&new, 8, false);
            self.store_somewhere(&low);
            return self.store_somewhere(&old);
        }
        let new = self.expression(ty, self.dice.pick(&[0, 0, 1]));
        self.f.set(previous, &new);
        let difference = self.f.binary(if ty.is_float() { "fsub" } else { "sub" }, &new, &old);
        self.store_somewhere(&difference);
    }

    /// Keeps a value of the last iteration for use after the loop.
    fn keep_last(&mut self) {
        let ty = self.any_element();
        let (last, value) = (self.f.declare(ty.constant(0), false), self.expression(ty, 1));
        self.f.set(last, &value);
    }
}
