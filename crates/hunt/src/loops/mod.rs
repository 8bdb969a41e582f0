//! Generates loops, and straight-line code that could be packed into vectors, with no undefined behaviour.
//!
//! A program is a few *kernels*, each a function of its own, and a caller that gives them arrays and numbers from the
//! input. The generator knows every counter and address in every iteration of every run ([`known`]). So it sets a flag
//! such as `nsw` only where it is true, and makes each array exactly as long as the kernel needs.

mod address;
mod array;
mod caller;
mod control;
mod counter;
mod expression;
mod function;
mod known;
mod reduction;
mod runtime;
mod shape;
mod statement;
mod straight;

use self::array::{Array, Object, Touch};
use self::caller::Caller;
use self::function::{Function, Label, Type, Value};
use self::known::Level;
pub use self::shape::HINTS;
use self::shape::Loop;
use crate::dice::Dice;
use crate::{Program, Target};

/// How many inputs a program has.
const RUNS: usize = 4;
/// The room for each value that a kernel reports.
const REPORT_BYTES: usize = 16;

type PerRun<T> = [T; RUNS];

pub fn generate(seed: u64, target: Target) -> Program {
    let dice = Dice::new(seed);
    let mut caller = Caller::new(seed, target, dice.fork());
    for _ in 0..dice.pick(&[1, 2, 2, 3]) {
        let mut kernel = Kernel::new(dice.fork(), target);
        kernel.write();
        caller.call(&kernel);
    }
    caller.finish()
}

/// A kernel that is being written.
struct Kernel {
    dice: Dice,
    f: Function,
    pointer_bits: u32,
    is_big_endian: bool,

    /// It has only what a vectoriser should manage.
    is_plain: bool,
    /// It is plain, counts by one, and walks each array forwards in one way.
    is_textbook: bool,
    /// Its arguments are constants, and it may be inlined.
    is_constant: bool,
    /// Its arrays may lie in the same object.
    has_overlaps: bool,
    has_tags: bool,
    /// Its calls are `invoke`s.
    has_pads: bool,
    /// The type of most of its arrays.
    element: Type,

    /// Its integer parameters, with their arguments.
    parameters: Vec<(Value, PerRun<i128>)>,
    /// Comparisons of parameters. It returns at once unless they all hold.
    preconditions: Vec<String>,
    arrays: Vec<Array>,
    objects: Vec<Object>,
    touches: Vec<Touch>,
    /// How many values it has stored through `%out`.
    reports: usize,
    may_throw: bool,

    /// The first is the function's own, and each loop adds one.
    levels: Vec<Level>,
    /// The loops around the code that is written now, the innermost last.
    loops: Vec<Loop>,
    /// Which points of the current level may reach that code. No other does.
    active: Vec<bool>,
    /// Values that it may use again. None is poison, and no float among them is large.
    values: Vec<Value>,
}

impl Kernel {
    fn new(dice: Dice, target: Target) -> Self {
        let pointer_bits = target.pointer_bits();
        let element = dice.weighted(&[
            (5, Type::Int(8)),
            (4, Type::Int(16)),
            (7, Type::Int(32)),
            (3, Type::Int(64)),
            (4, Type::Float),
            (3, Type::Double),
            (1, Type::Pointer(pointer_bits)),
        ]);
        let difficulty = dice.below(100);
        Self {
            f: Function::new(),
            pointer_bits,
            is_big_endian: target == Target::BigEndian,
            is_plain: difficulty < 68,
            is_textbook: difficulty < 40,
            is_constant: dice.percent(15),
            has_overlaps: dice.percent(45),
            has_tags: dice.percent(30),
            has_pads: dice.percent(30),
            element,
            parameters: Vec::new(),
            preconditions: Vec::new(),
            arrays: Vec::new(),
            objects: Vec::new(),
            touches: Vec::new(),
            reports: 0,
            may_throw: false,
            levels: vec![Level::of_function()],
            loops: Vec::new(),
            active: vec![true; RUNS],
            values: Vec::new(),
            dice,
        }
    }

    fn write(&mut self) {
        let body = self.f.new_block();
        self.f.resume(body);
        for _ in 0..self.dice.pick(&[1, 1, 1, 1, 2]) {
            if self.dice.percent(15) {
                self.straight_line();
            } else {
                self.nest(self.dice.weighted(&[(15, 1), (4, 2), (1, 3)]));
            }
            self.report_variables();
            self.f.forget_variables();
        }
        self.f.terminate("ret void");

        self.f.resume(Label::ENTRY);
        for comparison in std::mem::take(&mut self.preconditions) {
            let (holds, next, refusal) =
                (self.f.define(Type::BOOL, comparison), self.f.new_block(), self.f.new_block());
            self.f.branch(&holds, next, refusal);
            self.f.resume(refusal);
            self.f.terminate("ret void");
            self.f.resume(next);
        }
        self.f.jump(body);
    }

    /// One choice for each run. Where the arguments are constants, it is the same choice.
    fn per_run<T: Copy>(&self, mut choose: impl FnMut(usize) -> T) -> PerRun<T> {
        if self.is_constant { [choose(0); RUNS] } else { std::array::from_fn(choose) }
    }

    /// The type of an array or of a reduction.
    fn any_element(&self) -> Type {
        if self.dice.percent(85) {
            return self.element;
        }
        self.dice.pick(&[Type::Int(8), Type::Int(16), Type::Int(32), Type::Int(64), Type::Float, Type::Double])
    }

    fn any_integer(&self) -> Type {
        match self.any_element() {
            ty @ Type::Int(_) => ty,
            other => Type::Int(other.bits()),
        }
    }

    /// Makes a value a part of the program's result.
    fn report(&mut self, value: &Value) {
        let value = match value.ty {
            Type::Int(bits) => self.f.resize(value, bits.next_power_of_two().max(8), false),
            _ => value.clone(),
        };
        let offset = self.reports * REPORT_BYTES;
        let slot = self.f.define(self.pointer(), format!("getelementptr i8, ptr %out, i32 {offset}"));
        self.f.line(format!("store {value}, {slot}, align 8"));
        self.reports += 1;
    }

    fn report_variables(&mut self) {
        for variable in self.f.variables() {
            if self.dice.percent(92) {
                let value = self.f.result_of(variable);
                self.report(&value);
            }
        }
    }

    fn pointer(&self) -> Type {
        Type::Pointer(self.pointer_bits)
    }
}
