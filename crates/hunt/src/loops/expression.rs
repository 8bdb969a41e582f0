//! The arithmetic in a kernel. Its operands may be anything, so it never gives poison, an infinity or a NaN.

use super::Kernel;
use super::array::Role;
use super::function::{Label, Type, Value};

impl Kernel {
    /// A tree of operations that is at most this deep. For floats, a depth above 2 could overflow.
    pub(super) fn expression(&mut self, ty: Type, depth: u32) -> Value {
        if depth == 0 || self.dice.percent(15) {
            return self.leaf(ty);
        }
        if self.dice.percent(12) {
            let condition = self.data_condition();
            let (if_true, if_false) = self.operands(ty, depth - 1);
            return self.f.select(&condition, &if_true, &if_false);
        }
        match ty {
            Type::Int(8 | 16 | 32) if self.dice.percent(if ty.bits() < 32 { 35 } else { 6 }) => self.widened(ty),
            Type::Int(_) => self.integer_operation(ty, depth - 1),
            Type::Float | Type::Double => self.float_operation(ty, depth - 1),
            Type::Pointer(_) => {
                let (pointer, step) = (self.leaf(ty), self.dice.pick(&[1, 8, -4]));
                self.f.define(ty, format!("getelementptr i8, {pointer}, i32 {step}"))
            }
        }
    }

    fn operands(&mut self, ty: Type, depth: u32) -> (Value, Value) {
        let left = self.expression(ty, depth);
        (left, if self.dice.percent(30) { self.invariant(ty) } else { self.expression(ty, depth) })
    }

    pub(super) fn leaf(&mut self, ty: Type) -> Value {
        let old: Vec<_> = self.values.iter().filter(|value| value.ty == ty).cloned().collect();
        match (self.dice.below(100), ty) {
            (0..25, _) if !old.is_empty() => self.dice.pick(&old),
            (25..33, Type::Int(bits)) => self.counter_value(bits),
            _ => self.element_of(ty, if ty.is_float() { Role::Source } else { Role::Work }),
        }
    }

    /// Loads from some array. In a loop that steps a pointer, that is often the one.
    pub(super) fn element_of(&mut self, ty: Type, role: Role) -> Value {
        let array = self.array_for_loop(ty, role);
        let address = self.any_address(array);
        let value = self.load(&address);
        if role != Role::Work || !ty.is_float() {
            self.values.push(value.clone());
        }
        value
    }

    pub(super) fn array_for_loop(&mut self, ty: Type, role: Role) -> usize {
        if let Some(cursor) = self.loops.last().and_then(|innermost| innermost.cursor.as_ref())
            && (self.arrays[cursor.array].element, Role::Work) == (ty, role)
            && self.dice.percent(45)
        {
            return cursor.array;
        }
        self.array(ty, role)
    }

    /// The counter of one of the loops, as data.
    pub(super) fn counter_value(&mut self, bits: u32) -> Value {
        let counters: Vec<_> = self.loops.iter().filter_map(|it| Some(it.counter.as_ref()?.0.value.clone())).collect();
        let counter = match counters.last() {
            Some(_) if self.dice.percent(25) => self.dice.pick(&counters),
            Some(innermost) => innermost.clone(),
            None => self.subscript().value,
        };
        self.f.resize(&counter, bits, self.dice.percent(50))
    }

    /// A constant or a parameter. A float is a small whole number.
    pub(super) fn invariant(&mut self, ty: Type) -> Value {
        match ty {
            Type::Int(bits) if self.dice.percent(50) => ty.constant(self.dice.integer(bits)),
            Type::Int(bits) => self.parameter(bits, self.per_run(|_| self.dice.integer(bits))).value,
            Type::Float | Type::Double if self.dice.percent(50) => {
                let number = self.small_parameter(32, &[-7, -2, 1, 3, 5]).value;
                self.f.define_in(Label::ENTRY, ty, format!("sitofp {number} to {ty}"))
            }
            _ => ty.constant(self.dice.between(-4..=8)),
        }
    }

    /// A comparison whose outcome the generator does not know.
    pub(super) fn data_condition(&mut self) -> Value {
        let ty = self.any_element();
        let (left, right) = self.operands(ty, 0);
        if ty.is_float() {
            let predicate = self.dice.pick(&["olt", "ogt", "ole", "oge", "ult", "uge", "une", "oeq"]);
            return self.f.compare(&format!("fcmp {predicate}"), &left, &right);
        }
        self.comparison(self.any_predicate(), &left, &right)
    }

    fn integer_operation(&mut self, ty: Type, depth: u32) -> Value {
        let bits = ty.bits();
        // The later kinds are seldom worth a vector.
        let kind = self.dice.below(if self.is_textbook { 20 } else { 24 });
        if kind < 14 {
            let (left, right) = self.operands(ty, depth);
            return match kind {
                0..10 => {
                    self.f.binary(self.dice.pick(&["add", "add", "sub", "mul", "and", "or", "xor"]), &left, &right)
                }
                10 => self.f.intrinsic(self.dice.pick(&["smin", "smax", "umin", "umax"]), &[&left, &right]),
                11 => self
                    .f
                    .intrinsic(self.dice.pick(&["sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"]), &[&left, &right]),
                12 => {
                    let amount = if self.dice.percent(70) { self.invariant(ty) } else { self.leaf(ty) };
                    let low = self.dice.pick(&[&left, &right]);
                    self.f.intrinsic(self.dice.pick(&["fshl", "fshr"]), &[&left, low, &amount])
                }
                _ => {
                    let amount = self.f.binary("and", &right, &ty.constant((bits - 1).into()));
                    self.f.binary(self.dice.pick(&["shl", "lshr", "ashr"]), &left, &amount)
                }
            };
        }
        if kind < 17 {
            return self.converted(ty, depth);
        }
        let operand = self.expression(ty, depth);
        match kind {
            17..20 => {
                let amount = ty.constant(self.dice.between(1..=(bits - 1).into()));
                self.f.binary(self.dice.pick(&["shl", "lshr", "ashr"]), &operand, &amount)
            }
            20 => {
                let divisor = ty.constant(self.dice.pick(&[2, 3, 7, 8, 10, 100]));
                self.f.binary(self.dice.pick(&["udiv", "sdiv", "urem", "srem"]), &operand, &divisor)
            }
            21 | 22 => {
                self.f.intrinsic(self.dice.pick(&["abs", "abs", "ctlz", "cttz"]), &[&operand, &Type::BOOL.constant(0)])
            }
            _ if bits > 8 && self.dice.percent(50) => self.f.intrinsic("bswap", &[&operand]),
            _ => self.f.intrinsic("ctpop", &[&operand]),
        }
    }

    /// An integer that comes from a value of another type.
    fn converted(&mut self, ty: Type, depth: u32) -> Value {
        let source = match self.dice.below(6) {
            0 => self.data_condition(),
            1 => {
                let float = self.leaf(self.dice.pick(&[Type::Float, Type::Double]));
                self.f.cast("fptosi", &float, Type::Int(32))
            }
            _ => self.expression(Type::Int(self.dice.pick(&[8, 16, 32, 64])), depth),
        };
        self.f.resize(&source, ty.bits(), self.dice.percent(50))
    }

    /// Arithmetic as C does it on pixels and samples: in a wider type, and then narrowed again.
    fn widened(&mut self, ty: Type) -> Value {
        let (bits, is_signed) = (ty.bits(), self.dice.percent(40));
        let wide = Type::Int(if bits == 32 { 64 } else { 32 });
        let (left, right) = self.operands(ty, 0);
        let left = self.f.resize(&left, wide.bits(), is_signed);
        let right = self.f.resize(&right, wide.bits(), is_signed != self.dice.percent(8));
        let shift = if is_signed != self.dice.percent(10) { "ashr" } else { "lshr" };
        let result = match self.dice.below(7) {
            0 => {
                let sum = self.f.binary("add nsw", &left, &right);
                let rounded = self.f.binary("add nsw", &sum, &wide.constant(self.dice.pick(&[1, 1, 1, 0, 2])));
                self.f.binary(shift, &rounded, &wide.constant(1))
            }
            1 => {
                let product = self.f.binary("mul", &left, &right);
                self.f.binary(shift, &product, &wide.constant(i128::from(bits) + self.dice.pick(&[0, 0, 0, -1, 1])))
            }
            2 => {
                let product = self.f.binary("mul", &left, &right);
                self.f.binary(if is_signed { "sdiv" } else { "udiv" }, &product, &wide.constant(255))
            }
            3 => self.absolute_difference(&left, &right),
            4 => {
                let weighted = self.f.binary("mul nsw", &left, &wide.constant(self.dice.between(2..=200)));
                let sum = self.f.binary("add nsw", &weighted, &right);
                self.f.binary(shift, &sum, &wide.constant(self.dice.between(1..=9)))
            }
            _ => {
                let exact = self.f.binary(self.dice.pick(&["add nsw", "sub nsw", "mul"]), &left, &right);
                let low = if is_signed { -(1 << (bits - 1)) } else { 0 };
                let high = low + (1 << bits) - 1 + self.dice.pick(&[0, 0, 0, 0, 1, -1]);
                let raised = self.extreme("smax", &exact, &wide.constant(low));
                self.extreme("smin", &raised, &wide.constant(high))
            }
        };
        self.f.resize(&result, bits, false)
    }

    /// Of operands that have been widened.
    pub(super) fn absolute_difference(&mut self, left: &Value, right: &Value) -> Value {
        let difference = self.f.binary("sub nsw", left, right);
        self.f.intrinsic("abs", &[&difference, &Type::BOOL.constant(self.dice.between(0..=1))])
    }

    /// `smin`, `smax`, `umin` or `umax`, as the intrinsic or as a select.
    pub(super) fn extreme(&mut self, name: &str, left: &Value, right: &Value) -> Value {
        if self.dice.percent(60) {
            return self.f.intrinsic(name, &[left, right]);
        }
        let (sign, order) = (&name[..1], if name.ends_with("min") { "lt" } else { "gt" });
        let condition = self.f.compare(&format!("icmp {sign}{order}"), left, right);
        self.f.select(&condition, left, right)
    }

    fn float_operation(&mut self, ty: Type, depth: u32) -> Value {
        match self.dice.below(14) {
            0..7 => {
                let (left, right) = self.operands(ty, depth);
                self.f.binary(self.dice.pick(&["fadd", "fsub", "fmul"]), &left, &right)
            }
            7 => {
                let (dividend, other) = self.operands(ty, depth);
                let magnitude = self.f.intrinsic("fabs", &[&other]);
                let divisor = self.f.binary("fadd", &magnitude, &ty.constant(1));
                self.f.binary("fdiv", &dividend, &divisor)
            }
            8 if self.dice.percent(25) => {
                let mut operand = self.expression(ty, depth);
                if self.dice.percent(30) {
                    let factor = self.element_of(ty, Role::Whole);
                    operand = self.f.binary("fmul", &factor, &factor);
                }
                let name = if ty == Type::Float { "sqrtf" } else { "sqrt" };
                let root = self.f.define(ty, format!("call {ty} @{name}({operand})"));
                let is_number = self.f.compare("fcmp ord", &root, &root);
                self.f.select(&is_number, &root, &operand)
            }
            8 => {
                let operand = self.expression(ty, depth);
                let magnitude = self.f.intrinsic("fabs", &[&operand]);
                self.f.intrinsic("sqrt", &[&magnitude])
            }
            9 => {
                let operand = self.expression(ty, depth);
                match self.dice.pick(&["fneg", "fabs", "floor", "trunc"]) {
                    "fneg" => self.f.define(ty, format!("fneg {operand}")),
                    name => self.f.intrinsic(name, &[&operand]),
                }
            }
            10 | 11 => {
                let addend = self.expression(ty, depth);
                self.multiply_add("", &addend)
            }
            12 => {
                let integer = self.leaf(Type::Int(self.dice.pick(&[8, 16])));
                self.f.cast(self.dice.pick(&["sitofp", "uitofp"]), &integer, ty)
            }
            _ => {
                let (other, op) = if ty == Type::Float { (Type::Double, "fptrunc") } else { (Type::Float, "fpext") };
                let operand = self.expression(other, depth);
                self.f.cast(op, &operand, ty)
            }
        }
    }

    /// The product is exact, so it does not matter whether the operation is fused.
    pub(super) fn multiply_add(&mut self, flags: &str, addend: &Value) -> Value {
        let ty = addend.ty;
        let left = self.element_of(ty, Role::Whole);
        let right = if self.dice.percent(50) { self.invariant(ty) } else { self.element_of(ty, Role::Whole) };
        self.f.intrinsic_with(flags, "fmuladd", &[&left, &right, addend])
    }
}
