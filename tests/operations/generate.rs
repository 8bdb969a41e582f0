//! Random functions of a few operations each, on every kind of type, and arguments near the edges of those types.

use std::fmt::{self, Write};

use fastrand::Rng;
use ir::{ApInt, Float, Module, Type, Value};

const WIDTHS: &[u32] =
    &[1, 1, 3, 7, 8, 8, 13, 16, 16, 24, 32, 32, 33, 56, 64, 64, 65, 96, 128, 128, 129, 200, 256, 600];
const FLOATS: &[Type] = &[Type::FLOAT, Type::DOUBLE, Type::HALF, Type::BFLOAT, Type::X86_FP80, Type::FP128];
const LANE_COUNTS: &[u32] = &[1, 2, 2, 3, 4, 4, 4, 5, 6, 8, 8, 8, 12, 16, 16, 17, 32, 64];

/// A scalar, or a vector if it has lanes.
#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    pub lane: Type,
    pub lanes: u32,
}

impl fmt::Display for Shape {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.lanes == 0 { write!(out, "{:?}", self.lane) } else { write!(out, "<{} x {:?}>", self.lanes, self.lane) }
    }
}

impl Shape {
    pub fn of(self, lane: Type) -> Self {
        Self { lane, ..self }
    }

    pub fn scalar(lane: Type) -> Self {
        Self { lane, lanes: 0 }
    }

    pub fn width(self) -> u32 {
        self.lane.int_width().or(self.lane.float_width()).unwrap()
    }

    /// How an intrinsic's name spells it.
    fn suffix(self) -> String {
        let kind = if self.lane == Type::BFLOAT {
            "bf"
        } else if self.lane.is_float() {
            "f"
        } else {
            "i"
        };
        format!("{}{kind}{}", if self.lanes == 0 { String::new() } else { format!("v{}", self.lanes) }, self.width())
    }
}

/// One function, without its first line.
pub struct Case {
    pub result: Shape,
    pub params: Vec<Shape>,
    pub body: String,
    /// The intrinsics that it calls.
    pub declarations: Vec<String>,
}

pub struct Builder<'a> {
    pub rng: &'a mut Rng,
    case: Case,
    names: u32,
}

pub fn case(rng: &mut Rng) -> Case {
    let lanes = if rng.bool() { 0 } else { pick(rng, LANE_COUNTS) };
    let (lane, depth) = (any_lane(rng, lanes), rng.u32(1..=2));
    let ty = Shape { lane, lanes };
    let mut builder = Builder::new(rng, ty);
    let result = builder.operation(ty, depth);
    builder.finish(ty, &result)
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn int_lane(rng: &mut Rng, lanes: u32) -> Type {
    Type::int(match lanes {
        0 => pick(rng, WIDTHS),
        1..=8 if rng.u8(..8) == 0 => pick(rng, &[7, 24, 33, 128]),
        _ => pick(rng, &[1, 8, 16, 32, 64]),
    })
}

fn float_lane(rng: &mut Rng, lanes: u32) -> Type {
    let is_rare = lanes == 0 || lanes <= 8 && rng.u8(..4) == 0;
    pick(rng, if is_rare { FLOATS } else { &FLOATS[..2] })
}

fn any_lane(rng: &mut Rng, lanes: u32) -> Type {
    if rng.u8(..3) == 0 { float_lane(rng, lanes) } else { int_lane(rng, lanes) }
}

fn edge_int(rng: &mut Rng, width: u32) -> ApInt {
    let number = match rng.u8(..6) {
        0 => ApInt::from_u64(width, rng.u64(..3)),
        1 | 2 => ApInt::from_u64(width, rng.u64(..u64::from(width))),
        3 => ApInt::one_bit(width, if rng.bool() { width - 1 } else { rng.u32(..width) })
            .sub(&ApInt::from_u64(width, rng.u64(..2))),
        kind => {
            let bits = ApInt::from_words(width, &Vec::from_iter((0..width.div_ceil(64)).map(|_| rng.u64(..))));
            bits.lshr(if kind == 4 { 0 } else { rng.u32(..width) })
        }
    };
    if rng.u8(..4) == 0 { number.neg() } else { number }
}

/// A random constant of a scalar or a vector type.
pub fn argument(rng: &mut Rng, module: &Module, ty: Type) -> Value {
    if let Some(vector) = module.types.as_vector(ty) {
        return module.aggregate(ty, &Vec::from_iter((0..vector.lanes).map(|_| argument(rng, module, vector.element))));
    }
    let Some(format) = ty.float_format() else { return module.ap_int(edge_int(rng, ty.int_width().unwrap())) };
    let width = pick(rng, &[4, 9, 17, 33, 65, 130]);
    let whole = Float::from_int(format, &edge_int(rng, width), true).0;
    let float = match rng.u8(..16) {
        0 => Float::nan(format),
        1 => Float::infinity(format).with_sign(rng.bool()),
        2 => Float::zero(format).with_sign(rng.bool()),
        3 => whole.scaled(rng.i32(-160..160)),
        4 => whole.scaled(-(format.max_exponent() as i32) - 8),
        5..10 => whole.scaled(-rng.i32(..8)),
        _ => whole,
    };
    module.float(ty, float.bits)
}

/// Each method that makes a value gives it as an operand is written, with its type.
impl<'a> Builder<'a> {
    pub fn new(rng: &'a mut Rng, result: Shape) -> Self {
        Self { rng, case: Case { result, params: Vec::new(), body: String::new(), declarations: Vec::new() }, names: 0 }
    }

    pub fn finish(mut self, result: Shape, value: &str) -> Case {
        self.line(format_args!("ret {value}"));
        Case { result, ..self.case }
    }

    pub fn line(&mut self, text: fmt::Arguments<'_>) {
        writeln!(self.case.body, "  {text}").unwrap();
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    pub fn define(&mut self, ty: impl fmt::Display, text: fmt::Arguments<'_>) -> String {
        let name = self.name();
        self.line(format_args!("%{name} = {text}"));
        format!("{ty} %{name}")
    }

    pub fn call(&mut self, result: impl fmt::Display, stem: &str, overloads: &[Shape], args: &[String]) -> String {
        let name = overloads.iter().fold(format!("@llvm.{stem}"), |name, ty| format!("{name}.{}", ty.suffix()));
        let types = Vec::from_iter(args.iter().map(|arg| split(arg).0)).join(", ");
        self.case.declarations.push(format!("declare {result} {name}({types})"));
        self.define(&result, format_args!("call {result} {name}({})", args.join(", ")))
    }

    fn value(&mut self, ty: Shape, depth: u32) -> String {
        if depth > 0 && self.rng.bool() {
            return self.operation(ty, depth);
        }
        if ty.lane.is_int() && self.rng.u8(..4) == 0 {
            let is_splat = self.rng.bool();
            let mut numbers = Vec::from_iter((0..ty.lanes.max(1)).map(|_| edge_int(self.rng, ty.width())));
            if is_splat {
                numbers = vec![numbers[0].clone(); numbers.len()];
            }
            let lanes = Vec::from_iter(numbers.iter().map(|number| format!("{:?} {number}", ty.lane)));
            return if ty.lanes == 0 { lanes.concat() } else { format!("{ty} <{}>", lanes.join(", ")) };
        }
        self.param(ty)
    }

    pub fn param(&mut self, ty: Shape) -> String {
        self.case.params.push(ty);
        format!("{ty} %p{}", self.case.params.len() - 1)
    }

    fn values<const N: usize>(&mut self, ty: Shape, depth: u32) -> [String; N] {
        [(); N].map(|()| self.value(ty, depth))
    }

    fn operation(&mut self, ty: Shape, depth: u32) -> String {
        let depth = depth - 1;
        match self.rng.u8(..20) {
            0..4 => self.cast(ty, depth),
            4..7 if ty.width() <= 1024 => self.of_lanes(ty, depth),
            7..9 => self.moved(ty, depth),
            _ if ty.lane == Type::I1 && self.rng.u8(..4) > 0 => self.condition(ty, depth),
            _ if ty.lane.is_int() => self.int_operation(ty, depth),
            _ => self.float_operation(ty, depth),
        }
    }

    fn int_operation(&mut self, ty: Shape, depth: u32) -> String {
        let [a, b] = self.values(ty, depth);
        match self.rng.u8(..12) {
            0..4 => {
                let op =
                    pick(self.rng, &["add", "sub", "mul", "mul", "and", "or", "xor", "udiv", "sdiv", "urem", "srem"]);
                self.define(ty, format_args!("{op} {a}, {}", split(&b).1))
            }
            4 | 5 => {
                let op = pick(self.rng, &["shl", "lshr", "ashr"]);
                let amount = if ty.lanes > 0 && self.rng.bool() { self.splat(ty, depth) } else { b };
                self.define(ty, format_args!("{op} {a}, {}", split(&amount).1))
            }
            6 | 7 => {
                let stems = [
                    "smin", "smax", "umin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat", "sshl.sat",
                    "ushl.sat",
                ];
                let stem = pick(self.rng, &stems);
                self.call(ty, stem, &[ty], &[a, b])
            }
            8 | 9 => match pick(self.rng, &["abs", "ctlz", "cttz", "ctpop", "bitreverse", "bswap"]) {
                stem @ ("abs" | "ctlz" | "cttz") => self.call(ty, stem, &[ty], &[a, "i1 false".into()]),
                "bswap" if !ty.width().is_multiple_of(16) => a,
                stem => self.call(ty, stem, &[ty], &[a]),
            },
            10 if self.rng.bool() => self.overflow(ty, [a, b], 0),
            10 if ty.width() > 1 => {
                let (stem, other) = (pick(self.rng, &["scmp", "ucmp"]), ty.of(int_lane(self.rng, ty.lanes)));
                let args = self.values::<2>(other, depth);
                self.call(ty, stem, &[ty, other], &args)
            }
            _ => {
                let (stem, amount) = (pick(self.rng, &["fshl", "fshr"]), self.value(ty, depth));
                let low = if self.rng.bool() { a.clone() } else { b };
                self.call(ty, stem, &[ty], &[a, low, amount])
            }
        }
    }

    fn overflow(&mut self, ty: Shape, args: [String; 2], field: u32) -> String {
        let stem = format!("{}.with.overflow", pick(self.rng, &["sadd", "uadd", "ssub", "usub", "smul", "umul"]));
        let pair = self.call(format!("{{ {ty}, {} }}", ty.of(Type::I1)), &stem, &[ty], &args);
        self.define(if field == 0 { ty } else { ty.of(Type::I1) }, format_args!("extractvalue {pair}, {field}"))
    }

    fn float_operation(&mut self, ty: Shape, depth: u32) -> String {
        let [a, b] = self.values(ty, depth);
        let extremes = ["copysign", "minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum"];
        let (op, unary, binary) = (
            pick(self.rng, &["fadd", "fsub", "fmul", "fdiv", "frem"]),
            pick(self.rng, &["fabs", "floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven", "sqrt"]),
            pick(self.rng, &extremes),
        );
        match self.rng.u8(..10) {
            0..4 => self.define(ty, format_args!("{op} {a}, {}", split(&b).1)),
            4 => self.define(ty, format_args!("fneg {a}")),
            5 | 6 => self.call(ty, unary, &[ty], &[a]),
            // These two may give either zero, so the sign is dropped.
            _ if matches!(binary, "minnum" | "maxnum") => {
                let extreme = self.call(ty, binary, &[ty], &[a, b]);
                self.call(ty, "fabs", &[ty], &[extreme])
            }
            7 => {
                let addend = self.value(ty, depth);
                self.call(ty, "fma", &[ty], &[a, b, addend])
            }
            _ => self.call(ty, binary, &[ty], &[a, b]),
        }
    }

    fn condition(&mut self, ty: Shape, depth: u32) -> String {
        let compared = ty.of(any_lane(self.rng, ty.lanes));
        let [a, b] = self.values(compared, depth);
        match (compared.lane.is_int(), self.rng.u8(..4)) {
            (true, 0) => self.overflow(compared, [a, b], 1),
            (false, 0) => {
                let classes = format!("i32 {}", self.rng.u32(..1024));
                self.call(ty, "is.fpclass", &[compared], &[a, classes])
            }
            (true, _) => {
                let predicate = pick(self.rng, ir::IntPredicate::ALL).keyword();
                self.define(ty, format_args!("icmp {predicate} {a}, {}", split(&b).1))
            }
            (false, _) => {
                let predicate = pick(self.rng, ir::FloatPredicate::ALL).keyword();
                self.define(ty, format_args!("fcmp {predicate} {a}, {}", split(&b).1))
            }
        }
    }

    fn cast(&mut self, ty: Shape, depth: u32) -> String {
        let mut from = ty.of(any_lane(self.rng, ty.lanes));
        let (bits, is_narrower) = (ty.width() * ty.lanes.max(1), from.width() < ty.width());
        let op = match (from.lane.is_int(), ty.lane.is_int()) {
            // Not every pattern of bits is an `x86_fp80`.
            _ if self.rng.u8(..4) == 0 && ty.lane != Type::X86_FP80 => {
                let is_whole = bits.is_multiple_of(from.width()) && bits / from.width() <= 64;
                from = if is_whole {
                    Shape { lanes: bits / from.width(), ..from }
                } else {
                    Shape::scalar(Type::int(bits))
                };
                from.lanes = if from.lanes == 1 { self.rng.u32(..2) } else { from.lanes };
                "bitcast"
            }
            (true, false) => pick(self.rng, &["sitofp", "uitofp"]),
            (false, true) => pick(self.rng, &["fptosi", "fptoui", "fptosi.sat", "fptoui.sat"]),
            _ if from.width() == ty.width() => "bitcast",
            (true, true) if is_narrower => pick(self.rng, &["sext", "zext"]),
            (true, true) => "trunc",
            _ if is_narrower => "fpext",
            _ => "fptrunc",
        };
        let value = self.value(from, depth);
        if op.ends_with(".sat") {
            self.call(ty, op, &[ty, from], &[value])
        } else {
            self.define(ty, format_args!("{op} {value} to {ty}"))
        }
    }

    fn splat(&mut self, ty: Shape, depth: u32) -> String {
        let lane = self.value(Shape::scalar(ty.lane), depth);
        let first = self.define(ty, format_args!("insertelement {ty} poison, {lane}, i32 0"));
        self.define(ty, format_args!("shufflevector {first}, {ty} poison, {} zeroinitializer", ty.of(Type::I32)))
    }

    /// An operation that moves data between lanes.
    fn of_lanes(&mut self, ty: Shape, depth: u32) -> String {
        let most = if ty.width() > 64 { 6 } else { LANE_COUNTS.len() };
        let source = Shape {
            lanes: if ty.lanes > 0 && self.rng.bool() { ty.lanes } else { pick(self.rng, &LANE_COUNTS[..most]) },
            ..ty
        };
        let index = |this: &mut Self, vector: Shape| {
            if this.rng.u8(..4) == 0 {
                this.value(Shape::scalar(Type::int(3)), 0)
            } else {
                format!("i32 {}", this.rng.u32(..vector.lanes))
            }
        };
        match (ty.lanes, self.rng.u8(..4)) {
            (0, 0 | 1) if ty.lane.is_int() => {
                let stem = pick(self.rng, &["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"]);
                let args = self.values::<1>(source, depth);
                self.call(ty, &format!("vector.reduce.{stem}"), &[source], &args)
            }
            (0, 0) => {
                let args = [self.value(ty, depth), self.value(source, depth)];
                self.call(ty, "vector.reduce.fadd", &[source], &args)
            }
            (0, _) => {
                let (vector, index) = (self.value(source, depth), index(self, source));
                self.define(ty, format_args!("extractelement {vector}, {index}"))
            }
            (_, 0) => {
                let (vector, lane, index) =
                    (self.value(ty, depth), self.value(Shape::scalar(ty.lane), depth), index(self, ty));
                self.define(ty, format_args!("insertelement {vector}, {lane}, {index}"))
            }
            _ => {
                let [a, b] = self.values(source, depth);
                let mask = self.shuffle_mask(ty.lanes, source.lanes);
                self.define(ty, format_args!("shufflevector {a}, {b}, {} <{mask}>", ty.of(Type::I32)))
            }
        }
    }

    /// Mostly of a kind that machines have an instruction for, since chance would never find those.
    fn shuffle_mask(&mut self, count: u32, source: u32) -> String {
        let (kind, group, start) = (self.rng.u8(..9), 1 << self.rng.u32(..5), self.rng.u32(..2 * source));
        let (limit, pattern) = (source * self.rng.u32(1..=2), Vec::from_iter((0..count).map(|_| self.rng.u32(..128))));
        let lane = |index: u32| match kind {
            0 => pattern[index as usize],
            1 => start,
            2 => start + index,
            3 => index + source * (pattern[index as usize] % 2),
            4 => 2 * index + start % 2,
            5 => index / (2 * group) * 2 * group + index % (2 * group) / 2 + start % 2 * group + index % 2 * source,
            6 => {
                index / group * group + pattern[(index % group) as usize] % group + source * (index % group * 2 / group)
            }
            7 => pattern[(index / group) as usize] * group + index % group,
            _ => index ^ (group - 1),
        };
        let spell =
            |index| if self.rng.u8(..12) == 0 { "i32 poison".into() } else { format!("i32 {}", lane(index) % limit) };
        Vec::from_iter((0..count).map(spell)).join(", ")
    }

    /// A choice between two values, which go through an aggregate, memory or a phi.
    fn moved(&mut self, ty: Shape, depth: u32) -> String {
        let [a, b] = self.values(ty, depth);
        if self.rng.bool() {
            let lanes = if self.rng.u8(..4) == 0 { 0 } else { ty.lanes };
            let condition = self.value(Shape { lane: Type::I1, lanes }, depth + 1);
            return self.define(ty, format_args!("select {condition}, {a}, {b}"));
        }
        let outer = format!("{{ i8, [{} x {{ i1, {ty} }}], {{}} }}", pick(self.rng, &[2, 2, 40]));
        let first = self.define(&outer, format_args!("insertvalue {outer} zeroinitializer, {a}, 1, 1, 1"));
        let slot = self.define("ptr", format_args!("alloca {outer}"));
        self.line(format_args!("store {first}, {slot}"));
        let first = self.define(&outer, format_args!("load {outer}, {slot}"));
        let second = self.define(&outer, format_args!("insertvalue {first}, {b}, 1, 1, 1"));

        let key = Shape::scalar(int_lane(self.rng, 0));
        let (value, [yes, no, join]) = (self.value(key, depth), [(); 3].map(|()| self.name()));
        self.line(format_args!("switch {value}, label %{no} [ {key} 0, label %{yes} {key} -1, label %{yes} ]"));
        self.line(format_args!("{yes}: br label %{join}\n  {no}: br label %{join}\n  {join}:"));
        let phi = self
            .define(&outer, format_args!("phi {outer} [{}, %{yes}], [{}, %{no}]", split(&first).1, split(&second).1));
        self.define(ty, format_args!("extractvalue {phi}, 1, 1, 1"))
    }
}

/// An operand's type, and the rest of it.
pub fn split(operand: &str) -> (&str, &str) {
    let end = operand.find(" %").or(operand.find("> ").map(|end| end + 1)).or(operand.find(' ')).unwrap();
    (&operand[..end], &operand[end + 1..])
}
