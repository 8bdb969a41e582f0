//! Statements that fold a value from each iteration into a variable.

use super::Kernel;
use super::address::Address;
use super::array::Role;
use super::function::{Type, Value};

impl Kernel {
    pub(super) fn reduce(&mut self) {
        match (self.any_element(), self.dice.below(10)) {
            (ty @ (Type::Float | Type::Double), 0..7) => self.reduce_whole_floats(ty),
            (ty @ (Type::Float | Type::Double), _) => self.reduce_in_order(ty),
            (Type::Int(bits @ (8 | 16 | 32)), 0..3) => self.reduce_widened(bits),
            (_, 3) => self.find(),
            (ty @ Type::Int(_), 4) if self.loops.len() == 1 => self.track_extreme(ty),
            (ty, _) => self.reduce_integers(Type::Int(ty.bits())),
        }
    }

    fn reduce_integers(&mut self, ty: Type) {
        let ops = ["add", "add", "add", "sub", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"];
        let (mut op, initial) = (self.dice.pick(&ops), self.invariant(ty));
        let variable = self.f.declare(initial, false);
        for _ in 0..self.dice.pick(&[1, 1, 1, 2, 3]) {
            let (old, term) = (self.f.get(variable), self.expression(ty, self.dice.pick(&[0, 1, 2])));
            let term = self.lasting(op, term);
            let may_swap = op != "sub" || !self.is_plain;
            let (left, right) = if may_swap && self.dice.percent(40) { (&term, &old) } else { (&old, &term) };
            let is_extreme = op.ends_with("min") || op.ends_with("max");
            let mut new = if is_extreme { self.extreme(op, left, right) } else { self.f.binary(op, left, right) };
            if self.dice.percent(15) {
                let condition = self.data_condition();
                new = self.f.select(&condition, &new, &old);
            }
            self.f.set(variable, &new);
            if self.is_plain {
                continue;
            }
            match self.dice.below(8) {
                0 => self.store_somewhere(self.dice.pick(&[&old, &new])),
                1 => self.values.push(new),
                2 => {
                    let copy = self.f.declare(ty.constant(0), false);
                    self.f.set(copy, self.dice.pick(&[&old, &new]));
                }
                3 => op = self.dice.pick(&ops),
                _ => {}
            }
        }
    }

    /// A term that does not soon make the result all zeros or all ones, which would hide a term that is lost.
    fn lasting(&mut self, op: &str, term: Value) -> Value {
        let ty = term.ty;
        if op == "mul" {
            return self.f.binary("or", &term, &ty.constant(1));
        }
        if op != "and" && op != "or" || self.dice.percent(30) {
            return term;
        }
        let low = self.f.binary("and", &term, &ty.constant(15));
        let is_rare = self.f.compare("icmp eq", &low, &ty.constant(5));
        self.f.select(&is_rare, &term, &ty.constant(if op == "and" { -1 } else { 0 }))
    }

    /// A sum, a dot product or a sum of absolute differences, in a wider type than that of the elements.
    fn reduce_widened(&mut self, bits: u32) {
        let (narrow, is_signed) = (Type::Int(bits), self.dice.percent(50));
        let wide = Type::Int(if bits == 32 || self.dice.percent(15) { 64 } else { 32 });
        let operand = |this: &mut Self| {
            let element = this.element_of(narrow, Role::Work);
            this.f.resize(&element, wide.bits(), is_signed != this.dice.percent(5))
        };
        let mut term = operand(self);
        if self.dice.percent(70) {
            let other = operand(self);
            let is_product = self.dice.percent(55);
            term =
                if is_product { self.f.binary("mul", &term, &other) } else { self.absolute_difference(&term, &other) };
        }
        // Like `char sum; sum += x`, which is narrowed in each iteration.
        let is_narrowed = self.dice.percent(15);
        let variable = self.f.declare(if is_narrowed { narrow } else { wide }.constant(0), false);
        let old = self.f.resize(&self.f.get(variable), wide.bits(), is_signed);
        let sum = self.f.binary("add", &old, &term);
        let new = self.f.resize(&sum, self.f.get(variable).ty.bits(), false);
        self.f.set(variable, &new);
    }

    /// Whether a condition ever holds, how often, or where it last does.
    fn find(&mut self) {
        let ty = self.dice.pick(&[Type::BOOL, Type::Int(8), Type::Int(32), Type::Int(64)]);
        let variable = self.f.declare(ty.constant(self.dice.pick(&[0, 0, -1, 3])), false);
        let (old, condition) = (self.f.get(variable), self.data_condition());
        let new = match self.dice.below(4) {
            0 => {
                let one = self.f.resize(&condition, ty.bits(), false);
                self.f.binary(self.dice.pick(&["add", "add", "or"]), &old, &one)
            }
            1 => {
                let place = self.counter_value(ty.bits());
                self.f.select(&condition, &place, &old)
            }
            2 => self.f.select(&condition, &old, &ty.constant(0)),
            _ => self.f.select(&condition, &ty.constant(1), &old),
        };
        self.f.set(variable, &new);
    }

    /// Keeps the address of the least or the greatest element, as `std::max_element` does.
    fn track_extreme(&mut self, ty: Type) {
        let array = self.array_for_loop(ty, Role::Work);
        let (first, own) = (self.base(array), self.consecutive(array));
        let variable = self.f.declare_address(first.value.clone(), ty);
        self.arrays[array].has_first_element = true;
        let best = Address { value: self.f.get(variable), ..first };
        let (most, element) = (self.load(&best), self.load(&own));
        let wins = self.f.compare(self.dice.pick(&["icmp slt", "icmp ugt", "icmp sge"]), &most, &element);
        if self.dice.percent(15) {
            self.store_somewhere(&most);
        }
        let better = self.f.select(&wins, &own.value, &best.value);
        self.f.set(variable, &better);
    }

    /// Every order gives the same result, so the flags may allow any.
    fn reduce_whole_floats(&mut self, ty: Type) {
        let flags = self.dice.pick(&[" fast", " fast", " reassoc", " reassoc nsz", " reassoc nnan nsz contract"]);
        let initial = self.invariant(ty);
        let variable = self.f.declare(initial, true);
        let old = self.f.get(variable);
        let kind = self.dice.below(10);
        if kind == 0 {
            let new = self.multiply_add(flags, &old);
            return self.f.set(variable, &new);
        }
        let mut term = self.element_of(ty, Role::Whole);
        if self.dice.percent(50) {
            let factor = self.element_of(ty, Role::Whole);
            term = self.f.binary(&format!("fmul{flags}"), &term, &factor);
        }
        let new = match kind {
            1 => self.f.intrinsic_with(flags, self.dice.pick(&["minnum", "maxnum"]), &[&old, &term]),
            2 => {
                let wins = self.f.compare(self.dice.pick(&["fcmp fast olt", "fcmp fast ogt"]), &term, &old);
                self.f.define(ty, format!("select fast {wins}, {term}, {old}"))
            }
            3 => {
                let is_negative = self.f.compare("fcmp olt", &term, &ty.constant(0));
                let sign = self.f.select(&is_negative, &ty.constant(-1), &ty.constant(1));
                self.f.binary(&format!("fmul{flags}"), &old, &sign)
            }
            4 => {
                let (sum, condition) = (self.f.binary(&format!("fadd{flags}"), &old, &term), self.data_condition());
                self.f.select(&condition, &sum, &old)
            }
            _ => self.f.binary(&format!("{}{flags}", self.dice.pick(&["fadd", "fadd", "fsub"])), &old, &term),
        };
        self.f.set(variable, &new);
    }

    /// Each step rounds, so another order would give another result.
    fn reduce_in_order(&mut self, ty: Type) {
        let variable = self.f.declare(ty.constant(0), false);
        let (old, term) = (self.f.get(variable), self.expression(ty, 1));
        let new = if self.dice.percent(20) {
            let wins = self.f.compare(self.dice.pick(&["fcmp olt", "fcmp ogt", "fcmp uge"]), &term, &old);
            self.f.select(&wins, &term, &old)
        } else {
            self.f.binary(self.dice.pick(&["fadd", "fadd", "fsub", "fadd nnan ninf"]), &old, &term)
        };
        self.f.set(variable, &new);
    }

    /// Sums of invariants, of counters and of other such sums, which have closed forms.
    pub(super) fn sum_counters(&mut self) {
        let ty = Type::Int(self.dice.pick(&[8, 16, 32, 32, 32, 64, 64]));
        let mut term = if self.dice.percent(40) { self.invariant(ty) } else { self.counter_value(ty.bits()) };
        if self.dice.percent(35) {
            let other = if self.dice.percent(70) { self.invariant(ty) } else { self.counter_value(ty.bits()) };
            term = self.f.binary(self.dice.pick(&["mul", "mul", "add", "sub"]), &term, &other);
        }
        for _ in 0..self.dice.pick(&[1, 1, 1, 2, 3]) {
            let initial = self.invariant(ty);
            let variable = self.f.declare(initial, false);
            let old = self.f.get(variable);
            let new = self.f.binary(self.dice.pick(&["add", "add", "add", "sub"]), &old, &term);
            self.f.set(variable, &new);
            term = self.dice.pick(&[old, new]);
        }
        self.values.push(term);
    }
}
