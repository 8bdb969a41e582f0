//! Random values of a given type. Each is a small tree whose leaves are constants, inputs and earlier values.

use super::types::{Lane, Ty};
use super::{Generator, INPUT_BYTES, SCRATCH_BYTES, Value};

/// What is asked of an expression.
#[derive(Clone, Copy)]
struct Want {
    ty: Ty,
    sure: bool,
    depth: u32,
}

impl Generator {
    /// A value that exists, or else a simple new one.
    pub(super) fn operand(&mut self, ty: Ty, sure: bool) -> Value {
        let fitting: Vec<_> = self.body.scope.iter().filter(|value| value.ty == ty && (value.sure || !sure)).collect();
        if fitting.is_empty() || self.rng.u32(..8) == 0 {
            return if self.one_in(2) { self.input(ty) } else { self.expression(ty, sure, 0) };
        }
        let count = fitting.len();
        let value = fitting[count - 1 - self.rng.usize(..count).min(self.rng.usize(..count.min(6)))].clone();
        self.body.unused.retain(|other| other.name != value.name);
        value
    }

    fn constant(&mut self, ty: Ty) -> Value {
        Value { name: ty.constant(&mut self.rng), ty, sure: true }
    }

    fn input(&mut self, ty: Ty) -> Value {
        if !ty.fills_bytes() {
            let whole = self.input(ty.with_width(ty.width().next_multiple_of(8)));
            return self.convert(whole, ty, true);
        }
        let offset = 4 * self.rng.usize(..(INPUT_BYTES - ty.bits() as usize / 8) / 4);
        let address = self.temporary(format_args!("getelementptr inbounds i8, ptr %buffer, i32 {offset}"));
        let loaded = self.define(ty, true, format_args!("load {ty}, ptr {address}, align 4"));
        self.without_nan(loaded)
    }

    /// An operand of a type, for an expression that is wanted so.
    fn part(&mut self, ty: Ty, want: Want) -> Value {
        match self.rng.u32(..8) {
            0 => self.constant(ty),
            1..5 if want.depth > 0 => self.expression(ty, want.sure, want.depth - 1),
            _ if want.depth == 0 && self.body.scope.iter().all(|value| value.ty != ty) => self.input(ty),
            _ => self.operand(ty, want.sure),
        }
    }

    /// Two operands, the second often a constant.
    fn pair(&mut self, ty: Ty, want: Want) -> [Value; 2] {
        [self.part(ty, want), if self.one_in(3) { self.constant(ty) } else { self.part(ty, want) }]
    }

    /// Some of the flags that can make a result poison, if that is allowed.
    fn flags(&mut self, want: Want, flags: &[&str]) -> String {
        let mut chosen = String::new();
        for flag in flags {
            if !want.sure && self.one_in(3) {
                chosen += &format!("{flag} ");
            }
        }
        chosen
    }

    pub(super) fn expression(&mut self, ty: Ty, sure: bool, depth: u32) -> Value {
        let want = Want { ty, sure, depth };
        match self.rng.u32(..24) {
            0 if ty.is_int() && ty.width() > 1 => {
                let truth = self.comparison(Want { ty: ty.with_width(1), ..want });
                self.convert(truth, ty, sure)
            }
            0..4 => {
                let lane = if self.one_in(4) { Lane::Int(self.rng.u32(1..=72)) } else { self.any_type().lane };
                let from = Some(Ty { lane, ..ty })
                    .filter(|from| from.bits() <= 1024 && (from.lanes.is_none() || from.width() != 80));
                let source = self.part(from.unwrap_or(ty), want);
                self.convert(source, ty, sure)
            }
            4..7 => {
                let shape = if self.one_in(4) { Ty::BOOL } else { ty.with_width(1) };
                let ([a, b], condition) = (self.pair(ty, want), self.part(shape, want));
                self.define(
                    ty,
                    sure,
                    format_args!("select {shape} {}, {ty} {}, {ty} {}", condition.name, a.name, b.name),
                )
            }
            7 => self.reinterpret(want),
            8 if ty.fills_bytes() && ty.bits() <= 8 * SCRATCH_BYTES => {
                let address = self.scratch_address(ty.bits() / 8);
                let loaded = self.define(ty, true, format_args!("load {ty}, ptr {address}, align 1"));
                self.without_nan(loaded)
            }
            9..13 if self.palette.iter().any(|other| other.lanes.is_some() && other.lane == ty.lane) => {
                self.move_lanes(want)
            }
            13.. if ty.width() == 1 && !self.one_in(3) => self.comparison(want),
            _ if !ty.is_int() => self.float_operation(want),
            21.. => self.integer_intrinsic(want),
            _ => self.integer_operation(want),
        }
    }

    pub(super) fn cast(&mut self, op: &str, value: &Value, ty: Ty) -> Value {
        self.define(ty, value.sure, format_args!("{op} {} {} to {ty}", value.ty, value.name))
    }

    /// A cast to a type with as many lanes.
    fn convert(&mut self, value: Value, ty: Ty, sure: bool) -> Value {
        let (from, want) = (value.ty, Want { ty, sure, depth: 0 });
        let op = match (from.is_int(), ty.is_int(), from.width() < ty.width()) {
            _ if from == ty => return value,
            (true, true, true) if self.one_in(2) => "sext".to_owned(),
            (true, true, true) => format!("zext {}", self.flags(want, &["nneg"])),
            (true, true, false) => format!("trunc {}", self.flags(want, &["nuw", "nsw"])),
            (true, false, _) => self.pick(&["uitofp", "sitofp"]).to_owned(),
            (false, true, _) if sure => {
                let stem = self.pick(&["fptoui.sat", "fptosi.sat"]);
                return self.intrinsic(want, &format!("{stem}.{}.{}", ty.mangled(), from.mangled()), &[value]);
            }
            (false, true, _) => self.pick(&["fptoui", "fptosi"]).to_owned(),
            (false, false, wider) => if wider { "fpext" } else { "fptrunc" }.to_owned(),
        };
        self.cast(op.trim_end(), &Value { sure, ..value }, ty)
    }

    /// The bits of a NaN are the target's choice, so none may be seen.
    pub(super) fn without_nan(&mut self, value: Value) -> Value {
        let Value { name, ty, sure } = &value;
        if ty.is_int() {
            return value;
        }
        let is_nan = self.temporary(format_args!("fcmp uno {ty} {name}, zeroinitializer"));
        self.define(*ty, *sure, format_args!("select {} {is_nan}, {ty} zeroinitializer, {ty} {name}", ty.with_width(1)))
    }

    fn reinterpret(&mut self, want: Want) -> Value {
        let bits = want.ty.bits();
        let grouped = |lane: Lane| {
            let count = bits / Ty { lane, lanes: None }.width();
            Ty { lane, lanes: (count > 1).then_some(count) }
        };
        let lanes = self.palette.iter().map(|ty| ty.lane).chain([Lane::Int(bits.min(256)), Lane::Int(8)]);
        let choices: Vec<_> =
            lanes.map(grouped).filter(|ty| ty.bits() == bits && ty.count() <= 32 && ty.width() != 80).collect();
        if choices.is_empty() || want.ty.width() == 80 {
            return self.input(want.ty);
        }
        let from = self.pick(&choices);
        let source = self.part(from, want);
        let source = self.without_nan(source);
        let result = self.cast("bitcast", &source, want.ty);
        self.without_nan(result)
    }

    fn move_lanes(&mut self, want: Want) -> Value {
        let ty = want.ty;
        let from = Ty { lanes: self.palette.iter().find_map(|other| other.lanes), ..ty };
        let mut index = self.rng.u32(..ty.lanes.unwrap_or(from.count())).to_string();
        if self.one_in(5) {
            let value = self.part(Ty::int(32), want).name;
            index = self.temporary(format_args!("urem i32 {value}, {}", ty.lanes.unwrap_or(from.count())));
        }
        let text = if ty.lanes.is_none() {
            format!("extractelement {from} {}, i32 {index}", self.part(from, want).name)
        } else if self.one_in(2) {
            let (vector, scalar) = (self.part(ty, want), self.part(ty.scalar(), want));
            format!("insertelement {ty} {}, {} {}, i32 {index}", vector.name, scalar.ty, scalar.name)
        } else {
            let from = if self.one_in(3) { Ty { lanes: Some(self.pick(&[2, 4, 8])), ..ty } } else { ty };
            let ([a, mut b], count, style) = (self.pair(from, want), from.count(), self.rng.u32(..5));
            if style < 3 && self.one_in(2) {
                b.name = "poison".to_owned();
            }
            let mut choice = |lane: u32| match style {
                _ if !want.sure && self.one_in(8) => "i32 poison".to_owned(),
                0 => "i32 0".to_owned(),
                1 => format!("i32 {}", count - 1 - lane % count),
                2 => format!("i32 {}", self.rng.u32(..count)),
                3 => format!("i32 {}", lane % count + count * self.rng.u32(..2)),
                _ => format!("i32 {}", self.rng.u32(..2 * count)),
            };
            let mask = (0..ty.count()).map(&mut choice).collect::<Vec<_>>().join(", ");
            format!("shufflevector {from} {}, {from} {}, {} <{mask}>", a.name, b.name, ty.with_width(32))
        };
        self.define(ty, want.sure, text)
    }

    fn comparison(&mut self, want: Want) -> Value {
        let of =
            Some(Ty { lanes: want.ty.lanes, ..self.any_type() }).filter(|of| of.lanes.is_none() || of.width() <= 64);
        let of = of.unwrap_or(want.ty);
        let text = if want.ty == Ty::BOOL && self.one_in(12) {
            let [a, b] = [(); 2].map(|()| self.scratch_address(1));
            format!("icmp {} ptr {a}, {b}", self.pick(&["eq", "ne", "ult", "uge"]))
        } else if of.is_int() {
            let ([a, b], predicate) = (self.pair(of, want), self.pick(ir::IntPredicate::ALL).keyword());
            format!("icmp {}{predicate} {of} {}, {}", self.flags(want, &["samesign"]), a.name, b.name)
        } else {
            let ([a, b], predicate) = (self.pair(of, want), self.pick(ir::FloatPredicate::ALL).keyword());
            format!("fcmp {}{predicate} {of} {}, {}", self.flags(want, &["nnan"]), a.name, b.name)
        };
        self.define(want.ty, want.sure, text)
    }

    fn integer_operation(&mut self, want: Want) -> Value {
        let (ty, width) = (want.ty, want.ty.width());
        let op = self
            .pick(&["add", "add", "sub", "mul", "and", "and", "or", "or", "xor", "shl", "shl", "lshr", "ashr", "div"]);
        let op = if op == "div" && width > 2 {
            self.pick(&["udiv", "sdiv", "urem", "srem"])
        } else {
            op.trim_start_matches("div")
        };
        let [a, Value { name: mut b, .. }] = self.pair(ty, want);
        let flags = match op {
            "" => return self.define(ty, want.sure, format_args!("xor {ty} {}, {}", a.name, ty.splat(-1))),
            "add" | "sub" | "mul" | "shl" => self.flags(want, &["nuw", "nsw"]),
            "lshr" | "ashr" | "udiv" | "sdiv" => self.flags(want, &["exact"]),
            "or" => self.flags(want, &["disjoint"]),
            _ => String::new(),
        };
        if op.contains("sh") {
            b = match self.rng.u32(..4) {
                0 if width > 1 && width.is_power_of_two() => {
                    self.temporary(format_args!("and {ty} {b}, {}", ty.splat(width - 1)))
                }
                0 if width > 1 => self.temporary(format_args!("urem {ty} {b}, {}", ty.splat(width))),
                1 if !want.sure => b,
                _ => ty.constant_of(&mut self.rng, |rng| {
                    [rng.u32(..width), rng.u32(..width) & !7, width - 1][rng.usize(..3)].to_string()
                }),
            };
        } else if op.contains("div") || op.contains("rem") {
            // Neither zero nor -1.
            b = if self.one_in(2) {
                ty.constant_of(&mut self.rng, |rng| {
                    [2, 3, 7, 10, 16, 100, -3, -4, 641][rng.usize(..if width > 10 { 9 } else { 2 })].to_string()
                })
            } else {
                let divisor = self.part(ty, Want { sure: true, ..want }).name;
                let odd = self.temporary(format_args!("or {ty} {divisor}, {}", ty.splat(1)));
                self.temporary(format_args!("and {ty} {odd}, {}", ty.splat(-3)))
            };
        }
        self.define(ty, want.sure, format_args!("{op} {flags}{ty} {}, {b}", a.name))
    }

    fn call_text(&mut self, result: &str, name: &str, args: &[Value]) -> String {
        let list = |show: fn(&Value) -> String| args.iter().map(show).collect::<Vec<_>>().join(", ");
        self.program.declarations.insert(format!("declare {result} @llvm.{name}({})", list(|arg| arg.ty.to_string())));
        format!("call {result} @llvm.{name}({})", list(|arg| format!("{} {}", arg.ty, arg.name)))
    }

    fn intrinsic(&mut self, want: Want, name: &str, args: &[Value]) -> Value {
        let text = self.call_text(&want.ty.to_string(), name, args);
        self.define(want.ty, want.sure, text)
    }

    fn integer_intrinsic(&mut self, want: Want) -> Value {
        let (ty, mut args) = (want.ty, Vec::from(self.pair(want.ty, want)));
        let stem = match self.rng.u32(..8) {
            0 | 1 => self.pick(&["umin", "umax", "smin", "smax"]),
            2 => self.pick(&["uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"]),
            3 => {
                args[1] = Value { name: (!want.sure && self.one_in(2)).to_string(), ty: Ty::BOOL, sure: true };
                self.pick(&["abs", "ctlz", "cttz"])
            }
            4 => {
                args.pop();
                self.pick(&["ctpop", "bitreverse", if ty.width().is_multiple_of(16) { "bswap" } else { "ctpop" }])
            }
            5 => {
                args[1] = args[self.rng.usize(..2)].clone();
                let [_, amount] = self.pair(ty, want);
                args.push(amount);
                self.pick(&["fshl", "fshr"])
            }
            6 if ty.lanes.is_none() && ty.width() <= 64 => {
                let (vector, stem) = (
                    Ty { lanes: Some(self.pick(&[2, 4, 8])), ..ty },
                    self.pick(&["add", "or", "and", "xor", "mul", "smax", "umin"]),
                );
                let lanes = self.part(vector, want);
                return self.intrinsic(want, &format!("vector.reduce.{stem}.{}", vector.mangled()), &[lanes]);
            }
            _ => {
                let (stem, flag) = (self.pick(&["uadd", "sadd", "usub", "ssub", "umul", "smul"]), ty.with_width(1));
                let pair = format!("{{ {ty}, {flag} }}");
                let call = self.call_text(&pair, &format!("{stem}.with.overflow.{}", ty.mangled()), &args);
                let both = self.temporary(call);
                let overflow = self.define(flag, want.sure, format_args!("extractvalue {pair} {both}, 1"));
                self.body.unused.extend(self.rng.bool().then_some(overflow));
                return self.define(ty, want.sure, format_args!("extractvalue {pair} {both}, 0"));
            }
        };
        self.intrinsic(want, &format!("{stem}.{}", ty.mangled()), &args)
    }

    fn float_operation(&mut self, want: Want) -> Value {
        let (ty, [a, b]) = (want.ty, self.pair(want.ty, want));
        let (stem, args) = match self.rng.u32(..10) {
            0 => return self.define(ty, want.sure, format_args!("fneg {ty} {}", a.name)),
            1 => (self.pick(&["fabs", "floor", "ceil", "trunc", "round", "rint"]), vec![a]),
            2 if ty.width() <= 64 => (self.pick(&["fabs", "sqrt"]), vec![a]),
            3 => ("copysign", [a, b].map(|value| self.without_nan(value)).into()),
            4 => (self.pick(&["minimum", "maximum"]), vec![a, b]),
            _ => {
                let (op, flags) = (self.pick(&["fadd", "fsub", "fmul", "fdiv"]), self.flags(want, &["nnan", "ninf"]));
                return self.define(ty, want.sure, format_args!("{op} {flags}{ty} {}, {}", a.name, b.name));
            }
        };
        self.intrinsic(want, &format!("{stem}.{}", ty.mangled()), &args)
    }
}
