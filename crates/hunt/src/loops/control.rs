//! Control flow inside the body of a loop: conditionals, early exits and calls.

use super::array::Role;
use super::function::{Edge, Label, Type, Value};
use super::known::{Known, Op, Predicate};
use super::{Kernel, RUNS};

/// What a branch tests.
enum Condition {
    Known(Known),
    Unknown(Value),
}

impl Kernel {
    /// Writes `if … else …`. `arm` is told which side it writes.
    fn diamond(&mut self, condition: &Condition, has_else: bool, mut arm: impl FnMut(&mut Self, bool)) {
        let (Condition::Known(Known { value, .. }) | Condition::Unknown(value)) = condition;
        let (then, join) = (self.f.new_block(), self.f.new_block());
        let otherwise = if has_else { self.f.new_block() } else { join };
        let fork = self.f.branch(value, then, otherwise);
        let mut edges = Vec::new();
        for (block, outcome) in [(then, true), (otherwise, false)] {
            if block == join {
                edges.push(fork.clone());
                continue;
            }
            edges.push(self.arm(&fork, block, join, |this| {
                if let Condition::Known(known) = condition {
                    this.restrict(known, outcome);
                }
                arm(this, outcome);
            }));
        }
        self.f.join(&edges, join);
    }

    /// Writes code that runs only sometimes, from `block` to `join`.
    fn arm(&mut self, fork: &Edge, block: Label, join: Label, write: impl FnOnce(&mut Self)) -> Edge {
        let (active, values) = (self.active.clone(), self.values.len());
        self.f.follow(fork, block);
        write(self);
        self.active = active;
        self.values.truncate(values);
        self.f.jump(join)
    }

    /// A parameter that is one of the numbers that a value has in each run, or sometimes none of them.
    fn threshold(&mut self, known: &Known) -> Known {
        let numbers = self.per_run(|run| match &self.numbers_in_run(known, run)[..] {
            numbers @ [_, ..] if self.dice.percent(80) => self.dice.pick(numbers),
            _ => self.dice.integer(known.bits()),
        });
        self.parameter(known.bits(), numbers)
    }

    /// A test of the counter or of an element. Arrays that are used under it end where it last holds.
    fn known_condition(&mut self) -> Known {
        let mut tested = if self.dice.percent(60) { self.load_known(self.any_integer()) } else { self.subscript() };
        if self.dice.percent(20) {
            tested = self.compute_with(Op::And, &tested, self.dice.pick(&[1, 3, 4]));
        }
        let threshold = self.threshold(&tested);
        self.test(self.any_predicate(), &tested, &threshold)
    }

    fn any_condition(&mut self) -> Condition {
        if self.dice.percent(60) {
            Condition::Known(self.known_condition())
        } else {
            Condition::Unknown(self.data_condition())
        }
    }

    pub(super) fn conditional(&mut self) {
        let condition = self.any_condition();
        self.diamond(&condition, self.dice.percent(40), |this, _| {
            if this.dice.percent(12) { this.conditional() } else { this.simple_statement() }
        });
    }

    /// A loop that runs in only some iterations of the loop around it.
    pub(super) fn conditional_nest(&mut self, height: usize) {
        let condition =
            if self.dice.percent(50) { Condition::Known(self.invariant_condition()) } else { self.any_condition() };
        self.diamond(&condition, false, |this, _| this.nest(height));
    }

    pub(super) fn assign_in_both_arms(&mut self) {
        let ty = self.any_element();
        let (condition, array) = (self.any_condition(), self.array_for_loop(ty, Role::Work));
        let address = self.consecutive(array);
        if self.dice.percent(50) {
            return self.diamond(&condition, true, |this, _| {
                let value = this.expression(ty, 1);
                this.store(&value, &address);
            });
        }
        let merged = self.f.declare(ty.constant(0), false);
        self.diamond(&condition, true, |this, _| {
            let value = this.expression(ty, 1);
            this.f.set(merged, &value);
        });
        self.store(&self.f.get(merged), &address);
        self.f.reset(merged);
    }

    /// A test of a parameter. It is poison in the runs that do not come here, so it must not be hoisted as it is.
    fn invariant_condition(&mut self) -> Known {
        // Half of the runs take each side.
        let side = self.dice.between(0..=1);
        let flag = self.parameter(32, self.per_run(|run| side ^ i128::from(run % 2 == 0)));
        if self.is_constant || self.dice.percent(50) {
            return self.test(Predicate::NE, &flag, &Known::literal(32, 0));
        }
        let amounts = self.per_run(|run| if self.numbers_in_run(&flag, run).is_empty() { 40 } else { 1 });
        let amount = self.parameter(32, amounts).value;
        let shifted = self.f.define_in(Label::ENTRY, amount.ty, format!("shl {}, {}", flag.value, amount.text));
        Known { value: self.f.define_in(Label::ENTRY, Type::BOOL, format!("icmp ne {shifted}, 0")), ..flag }
    }

    pub(super) fn invariant_conditional(&mut self) {
        let condition = self.invariant_condition();
        match self.dice.below(10) {
            0..3 => {
                let ty = self.any_element();
                let (if_true, if_false) = (self.expression(ty, 1), self.expression(ty, 1));
                let chosen = self.f.select(&condition.value, &if_true, &if_false);
                self.store_somewhere(&chosen);
            }
            3 => {
                // Only a part of this condition is invariant.
                let (other, decided) = (self.data_condition(), Type::BOOL.constant(0));
                let (first, second) = self.dice.pick(&[(&other, &condition.value), (&condition.value, &other)]);
                let both = if self.dice.percent(50) {
                    self.f.select(first, second, &decided)
                } else {
                    self.f.binary(self.dice.pick(&["and", "or"]), first, second)
                };
                self.diamond(&Condition::Unknown(both), false, |this, _| this.simple_statement());
            }
            _ => self.diamond(&Condition::Known(condition), self.dice.percent(60), |this, _| this.simple_statement()),
        }
    }

    /// An invariant conditional that some runs do not reach although they enter the loop.
    pub(super) fn rarely_reached_conditional(&mut self) {
        let element = self.load_known(self.any_integer());
        let needle = self.threshold(&element);
        let is_found = self.test(Predicate::NE.inverse(), &element, &needle);
        self.diamond(&Condition::Known(is_found), false, |this, _| this.invariant_conditional());
    }

    pub(super) fn switch(&mut self) {
        let selector = if self.dice.percent(70) {
            self.small_parameter(32, &[0, 1, 2, 3, 9])
        } else {
            let element = self.load_known(Type::Int(8));
            self.compute_with(Op::And, &element, 3)
        };
        let cases: Vec<_> = (0..self.dice.between(2..=3)).map(|number| (number, self.f.new_block())).collect();
        let table: Vec<_> =
            cases.iter().map(|(case, to)| format!("{} {case}, label {to}", selector.value.ty)).collect();
        let join = self.f.new_block();
        let fork = self.f.terminate(format!("switch {}, label {join} [ {} ]", selector.value, table.join(" ")));
        let mut edges = vec![fork.clone()];
        for (case, block) in cases {
            edges.push(self.arm(&fork, block, join, |this| {
                for (number, is_active) in this.numbers(&selector).into_iter().zip(&mut this.active) {
                    *is_active &= number == case;
                }
                this.simple_statement();
            }));
        }
        self.f.join(&edges, join);
    }

    /// A division that would trap where its guard fails.
    pub(super) fn guarded_division(&mut self) {
        let ty = self.any_integer();
        let divisor =
            if self.dice.percent(40) { self.small_parameter(ty.bits(), &[0, -1, 3, 7]).value } else { self.leaf(ty) };
        let (op, guard) = self.dice.pick(&[("udiv", "ne"), ("urem", "ne"), ("sdiv", "sgt"), ("srem", "sgt")]);
        let is_safe = self.f.compare(&format!("icmp {guard}"), &divisor, &ty.constant(0));
        let dividend = if self.dice.percent(30) { self.invariant(ty) } else { self.leaf(ty) };
        let result = self.f.declare(ty.constant(0), false);
        self.diamond(&Condition::Unknown(is_safe), false, |this, _| {
            let quotient = this.f.binary(op, &dividend, &divisor);
            this.f.set(result, &quotient);
        });
        self.store_somewhere(&self.f.get(result));
        self.f.reset(result);
    }

    /// `continue`, through a latch of its own.
    pub(super) fn skip(&mut self) {
        let condition = self.known_condition();
        let (latch, rest) = (self.f.new_block(), self.f.new_block());
        let edge = self.f.branch(&condition.value, latch, rest);
        self.f.follow(&edge, rest);
        self.innermost().skips.push((edge, latch));
        self.restrict(&condition, false);
    }

    /// Notes that the loop is left where a condition first fails, so that its arrays end there.
    fn end_unless(&mut self, condition: &Known) {
        let (level, outcomes) = (self.level(), self.numbers(condition));
        let mut left = None;
        for (index, point) in self.levels[level].points.iter_mut().enumerate() {
            if left == Some(point.parent) {
                point.is_reached = false;
                self.active[index] = false;
            } else if self.active[index] && outcomes[index] == 0 {
                left = Some(point.parent);
                self.active[index] = false;
            }
        }
    }

    /// Unless a condition holds: breaks, or reports how far the loop came and returns or throws.
    fn leave_unless(&mut self, condition: &Value) {
        let (rest, breaks) = (self.f.new_block(), self.dice.percent(35));
        let way_out = if breaks { self.innermost().exit } else { self.f.new_block() };
        let edge = self.f.branch(condition, rest, way_out);
        if breaks {
            let counter = self.innermost().phi.clone();
            self.innermost().exits.push((edge.clone(), counter));
        } else {
            self.f.follow(&edge, way_out);
            self.report_progress();
            if self.dice.percent(50) {
                self.f.terminate("ret void");
            } else {
                self.may_throw = true;
                self.f.line("call void @throw()");
                self.f.terminate("unreachable");
            }
        }
        self.f.follow(&edge, rest);
    }

    fn report_progress(&mut self) {
        let innermost = self.loops.last().expect("a loop is open");
        let (counter, array) = (innermost.phi.clone(), innermost.cursor.as_ref().map(|cursor| cursor.array));
        let start = array.map_or(counter.clone(), |array| self.base(array).value);
        let progress = self.progress(&counter, &start);
        self.report(&progress);
        self.report_variables();
    }

    /// `index < length`. The length may be the loop's own limit, or be related to it by a test before the loop.
    pub(super) fn bounds_check(&mut self) {
        let mut index = self.subscript();
        if self.dice.percent(25) {
            index = self.compute_with(Op::Add, &index, self.dice.pick(&[1, 1, -1, 2]));
        } else if self.dice.percent(10) {
            index = self.compute_with(Op::Mul, &index, self.dice.pick(&[2, 3]));
        }
        if index.bits() < self.pointer_bits && self.dice.percent(40) {
            index = self.convert(&index, self.pointer_bits, self.dice.percent(50));
        }
        // Like `row * width + i`, of which nothing is known, and which may wrap on the way.
        if self.dice.percent(20) {
            let row = self.small_parameter(index.bits(), &[0, 1, 40, -1, -3, -20]);
            index = self.compute(Op::Add, &index, &row);
        }
        let limit = self.innermost().limit.clone();
        let length = match self.dice.below(10) {
            0..2 if limit.bits() == index.bits() => limit,
            2..5 if limit.bits() == index.bits() && limit.level == 0 => self.related_length(&limit),
            _ => {
                let lengths = self.per_run(|run| {
                    let needed = self.numbers_in_run(&index, run).into_iter().max().unwrap_or(0).saturating_add(1);
                    needed.saturating_add(self.dice.pick(&[0, 0, 0, 0, 1, 9, -1, -1, -2, -needed / 2]))
                });
                self.parameter(index.bits(), lengths)
            }
        };
        let predicate = Predicate::less(self.dice.percent(15), self.dice.percent(8));
        let is_inside = self.test(predicate, &index, &length);
        self.leave_unless(&is_inside.value);
        self.end_unless(&is_inside);
    }

    /// A parameter near a limit. The kernel returns at once unless the two are in some relation.
    fn related_length(&mut self, limit: &Known) -> Known {
        let less = Predicate::less(self.dice.percent(20), self.dice.percent(70));
        let predicate = self.dice.pick(&[less, less, less, Predicate::NE.inverse(), less.swapped()]);
        let excess = |run: usize| match run {
            1 => i128::from(!predicate.holds(8, 0, 0)),
            _ => self.dice.pick(&[0, 0, 0, 0, 1, 1, -1]),
        };
        let length = self.parameter(limit.bits(), self.per_run(|run| limit.numbers[run].wrapping_add(excess(run))));
        self.preconditions.push(format!("{} {}, {}", predicate.instruction(), limit.value, length.value.text));
        length
    }

    /// An exit that is taken at the first chance or never.
    pub(super) fn invariant_exit(&mut self) {
        let stays = self.invariant_condition();
        self.leave_unless(&stays.value);
        self.end_unless(&stays);
    }

    /// An exit that depends on the data.
    pub(super) fn search(&mut self) {
        if self.dice.percent(25) {
            let element = self.leaf(self.any_integer());
            let low = self.f.binary("and", &element, &element.ty.constant(31));
            let differs = self.f.compare("icmp ne", &low, &element.ty.constant(9));
            return self.leave_unless(&differs);
        }
        let differs = self.known_mismatch();
        self.leave_unless(&differs.value);
        self.end_unless(&differs);
    }

    /// A condition that fails in few iterations.
    fn known_mismatch(&mut self) -> Known {
        let tested = if self.dice.percent(70) { self.load_known(self.any_integer()) } else { self.subscript() };
        let needle = self.threshold(&tested);
        self.test(Predicate::NE, &tested, &needle)
    }

    pub(super) fn throwing_call(&mut self) {
        let differs = self.known_mismatch();
        let call = format!("void @unwind_unless({})", differs.value);
        self.may_throw = true;
        if self.has_pads {
            let (normal, pad) = (self.f.new_block(), self.f.new_block());
            let edge = self.f.terminate(format!("invoke {call} to label {normal} unwind label {pad}"));
            self.f.follow(&edge, pad);
            let exception = self.f.fresh(self.pointer(), "e").text;
            self.f.line(format!("{exception} = landingpad {{ ptr, i32 }} cleanup"));
            self.report_progress();
            self.f.terminate(self.dice.pick(&["ret void".to_owned(), format!("resume {{ ptr, i32 }} {exception}")]));
            self.f.follow(&edge, normal);
        } else {
            self.f.line(format!("call {call}"));
        }
        self.end_unless(&differs);
    }

    /// A call with invariant arguments that only reads. The loop may write what it reads.
    pub(super) fn reading_call(&mut self) {
        if self.dice.percent(25) {
            let condition = self.any_condition();
            return self.diamond(&condition, false, |this, _| this.reading_call());
        }
        let result = if self.dice.percent(40) { self.string_length() } else { self.peek() };
        let total = self.f.declare(result.ty.constant(0), false);
        let sum = self.f.binary("add", &self.f.get(total), &result);
        self.f.set(total, &sum);
        self.values.push(result);
    }

    fn string_length(&mut self) -> Value {
        let string = self.string(self.per_run(|_| self.dice.between(4..=20)));
        let size = Type::Int(self.pointer_bits);
        let length = self.f.define(size, format!("call {size} @strlen({})", string.value));
        if self.dice.percent(40) {
            let place = self.subscript();
            let place = self.compute_with(Op::And, &place, 3);
            let (address, byte) = (self.offset(&string, Type::Int(8), &place), self.leaf(Type::Int(8)));
            let bit = self.f.binary("and", &byte, &byte.ty.constant(1));
            self.store(&bit, &address);
        }
        length
    }

    fn peek(&mut self) -> Value {
        let array = self.array(self.any_integer(), Role::Work);
        let address = self.neighbour(&self.base(array), self.dice.pick(&[0, 0, 1, 5]));
        self.touch(&address, 1);
        let callee = self.dice.pick(&["@peek_argument", "@peek_anywhere"]);
        let byte = self.f.define(Type::Int(8), format!("call i8 {callee}({})", address.value));
        if self.dice.percent(35) {
            let (value, target) = (self.leaf(self.arrays[array].element), self.consecutive(array));
            self.store(&value, &target);
        }
        byte
    }

    /// A bound on the counter or on the limit, which is tight in some run.
    pub(super) fn assume(&mut self) {
        let subject = if self.dice.percent(50) { self.innermost().limit.clone() } else { self.subscript() };
        let reached = (0..RUNS).flat_map(|run| self.numbers_in_run(&subject, run));
        let (at_most, reached) = (Predicate::less(true, true), reached.collect::<Vec<_>>());
        let (predicate, bound) =
            self.dice.pick(&[(at_most, reached.iter().max()), (at_most.swapped(), reached.iter().min())]);
        let holds = self.test(predicate, &subject, &Known::literal(subject.bits(), bound.copied().unwrap_or(0)));
        self.f.line(format!("call void @llvm.assume({})", holds.value));
    }
}
