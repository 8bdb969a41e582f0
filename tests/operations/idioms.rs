//! Random functions of the kind that a vectoriser writes: narrow lanes that are widened, worked on and narrowed or summed,
//! and shuffles that take structs apart. Bounds and amounts are often just off, so that an idiom must not apply.

use fastrand::Rng;
use ir::{IntPredicate, Type};

use crate::generate::{Builder, Case, Shape, pick, split};

const LANE_COUNTS: &[u32] = &[2, 4, 4, 8, 8, 8, 12, 16, 16, 16, 32, 32, 64];

pub fn case(rng: &mut Rng) -> Case {
    let lanes = pick(rng, LANE_COUNTS);
    let wide = Shape { lane: Type::int(pick(rng, &[16, 32, 32, 32, 64])), lanes };
    let narrow = wide.of(Type::int((wide.width() >> pick(rng, &[1, 1, 2])).max(8)));
    let mut writer = Writer { narrow, signed: rng.bool(), carried: None, b: Builder::new(rng, wide) };
    let (ty, result) = match writer.b.rng.u8(..16) {
        0..5 => (narrow, writer.truncated(wide)),
        5..7 => (wide, writer.expression(wide, 3)),
        7 => {
            let term = writer.expression(wide, 1);
            (Shape::scalar(wide.lane), writer.b.call(Shape::scalar(wide.lane), "vector.reduce.add", &[wide], &[term]))
        }
        8 | 9 | 15 => (Shape::scalar(wide.lane), writer.sum(wide)),
        10 => writer.converted(wide),
        11 => writer.on_floats(lanes.min(16)),
        12 => writer.gathered(lanes.min(32)),
        13 => writer.interleaved(lanes.min(32)),
        _ => {
            let ty = writer.any_lanes(lanes.min(32));
            (ty, writer.field(ty))
        }
    };
    writer.b.finish(ty, &result)
}

struct Writer<'a> {
    b: Builder<'a>,
    /// What most operands are widened from, and how.
    narrow: Shape,
    signed: bool,
    /// In a loop, a narrow value that changes each time round.
    carried: Option<String>,
}

impl Writer<'_> {
    fn binary(&mut self, op: &str, left: &str, right: &str) -> String {
        self.b.define(split(left).0, format_args!("{op} {left}, {}", split(right).1))
    }

    fn cast(&mut self, op: &str, value: &str, ty: Shape) -> String {
        self.b.define(ty, format_args!("{op} {value} to {ty}"))
    }

    fn shuffle(&mut self, lane: Type, inputs: [&str; 2], indices: impl Iterator<Item = u32>) -> String {
        let mask = Vec::from_iter(indices.map(|index| format!("i32 {index}")));
        let ty = Shape { lane, lanes: mask.len() as u32 };
        let [first, second] = inputs;
        self.b.define(ty, format_args!("shufflevector {first}, {second}, {} <{}>", ty.of(Type::I32), mask.join(", ")))
    }

    /// `number`, or now and then a neighbour of it.
    fn near(&mut self, ty: Shape, number: i64) -> String {
        let number = if self.b.rng.u8(..8) == 0 { number.wrapping_add(pick(self.b.rng, &[-1, 1])) } else { number };
        let unused = 64 - ty.width();
        format!("{ty} splat ({:?} {})", ty.lane, number << unused >> unused)
    }

    fn any_lanes(&mut self, lanes: u32) -> Shape {
        let kinds = [Type::I8, Type::I8, Type::I16, Type::I16, Type::I32, Type::I64, Type::FLOAT, Type::DOUBLE];
        let lane = pick(self.b.rng, &kinds);
        Shape { lane, lanes: if matches!(lane, Type::I64 | Type::DOUBLE) { lanes.min(8) } else { lanes } }
    }

    /// One field of each struct in an array.
    fn field(&mut self, ty: Shape) -> String {
        let stride = pick(self.b.rng, &[2, 2, 3, 3, 4, 4, 5, 6, 8]).min(4096 / ty.width() / ty.lanes).max(2);
        let (first, total) = (self.b.rng.u32(..stride), stride * ty.lanes);
        let inputs = if total.is_multiple_of(2) && self.b.rng.u8(..4) == 0 {
            [(); 2].map(|()| self.b.param(Shape { lanes: total / 2, ..ty }))
        } else {
            let all = Shape { lanes: total, ..ty };
            [self.b.param(all), format!("{all} poison")]
        };
        self.shuffle(ty.lane, [&inputs[0], &inputs[1]], (0..ty.lanes).map(|index| first + stride * index))
    }

    fn interleaved(&mut self, lanes: u32) -> (Shape, String) {
        let (ty, factor) = (self.any_lanes(lanes), pick(self.b.rng, &[2u32, 3, 3, 4, 4, 5, 8]));
        let (stride, is_reordering) = (self.b.rng.u32(2..=4), self.b.rng.u8(..3) == 0);
        let all = Shape { lanes: stride * ty.lanes, ..ty };
        let structs = if is_reordering { self.b.param(all) } else { String::new() };
        let mut any_field = || match self.b.rng.u32(..=stride) {
            _ if !is_reordering => self.b.param(ty),
            first if first == stride => format!("{ty} zeroinitializer"),
            first => self.shuffle(
                ty.lane,
                [&structs, &format!("{all} poison")],
                (0..ty.lanes).map(|index| first + stride * index),
            ),
        };
        let padded = (0..factor.next_power_of_two())
            .map(|field| if field < factor { any_field() } else { format!("{ty} poison") });
        let (mut joined, mut length) = (Vec::from_iter(padded), ty.lanes);
        while joined.len() > 2 {
            length *= 2;
            joined = joined.chunks(2).map(|pair| self.shuffle(ty.lane, [&pair[0], &pair[1]], 0..length)).collect();
        }
        let indices = (0..factor * ty.lanes).map(|index| index % factor * ty.lanes + index / factor);
        (Shape { lanes: factor * ty.lanes, ..ty }, self.shuffle(ty.lane, [&joined[0], &joined[1]], indices))
    }

    /// A chain of insertions, which may miss a lane or name one twice.
    fn gathered(&mut self, lanes: u32) -> (Shape, String) {
        let ty = self.any_lanes(lanes);
        let mut vector = format!("{ty} {}", pick(self.b.rng, &["zeroinitializer", "poison"]));
        for index in 0..if self.b.rng.bool() { ty.lanes } else { self.b.rng.u32(1..=ty.lanes) } {
            let index = if self.b.rng.u32(..2 * ty.lanes) == 0 { self.b.rng.u32(..ty.lanes) } else { index };
            let lane = self.b.param(Shape::scalar(ty.lane));
            vector = self.b.define(ty, format_args!("insertelement {vector}, {lane}, i32 {index}"));
        }
        (ty, vector)
    }

    fn on_floats(&mut self, lanes: u32) -> (Shape, String) {
        let lanes = if self.b.rng.u8(..3) == 0 { 0 } else { lanes };
        let ty = Shape { lane: pick(self.b.rng, &[Type::FLOAT, Type::DOUBLE]), lanes };
        let [a, b, c] = [(); 3].map(|()| self.b.param(ty));
        let result = match self.b.rng.u8(..6) {
            4 => self.b.call(ty, "round", &[ty], &[a]),
            5 => {
                let integers = ty.of(Type::int(pick(self.b.rng, &[8, 16, 32, 64])));
                let stem = pick(self.b.rng, &["fptosi.sat", "fptoui.sat"]);
                return (integers, self.b.call(integers, stem, &[integers, ty], &[a]));
            }
            0 => {
                let mut args = [a, b, c];
                if self.b.rng.bool() {
                    args[0] = self.binary("fadd", &args[0], &args[2]);
                }
                for arg in &mut args {
                    if self.b.rng.bool() {
                        *arg = self.b.define(ty, format_args!("fneg {arg}"));
                    }
                }
                let fused = self.b.call(ty, "fma", &[ty], &args);
                let kept = self.b.rng.usize(..6);
                args.get(kept).map_or(fused.clone(), |kept| self.binary("fadd", &fused, kept))
            }
            1 if lanes > 0 => {
                let ops = if self.b.rng.bool() { ["fsub", "fadd"] } else { ["fadd", "fsub"] };
                let ([first, second], odd) = (ops.map(|op| self.binary(op, &a, &b)), self.b.rng.u32(..2));
                self.shuffle(ty.lane, [&first, &second], (0..lanes).map(|index| (index + odd) % 2 * lanes + index))
            }
            _ => {
                let values = [a, b, c, format!("{ty} zeroinitializer")];
                let predicate = pick(self.b.rng, ir::FloatPredicate::ALL).keyword();
                let (left, right) = (0, pick(self.b.rng, &[1, 1, 3]));
                let compared = format_args!("fcmp {predicate} {}, {}", values[left], split(&values[right]).1);
                let condition = self.b.define(ty.of(Type::I1), compared);
                let [yes, no] = pick(self.b.rng, &[[left, right], [right, left], [2, 3], [3, 2], [2, 1]]);
                self.b.define(ty, format_args!("select {condition}, {}, {}", values[yes], values[no]))
            }
        };
        (ty, result)
    }

    fn converted(&mut self, wide: Shape) -> (Shape, String) {
        let source = if self.b.rng.bool() { self.expression(wide, 2) } else { self.field(self.narrow) };
        let (ty, op) =
            (wide.of(pick(self.b.rng, &[Type::FLOAT, Type::DOUBLE])), pick(self.b.rng, &["sitofp", "uitofp"]));
        (ty, self.cast(op, &source, ty))
    }

    fn truncated(&mut self, wide: Shape) -> String {
        let value = match self.b.rng.u8(..10) {
            8 | 9 => self.scattered_clamp(wide),
            0 | 1 => self.clamped(wide, 0),
            2 => self.average(wide),
            3 => self.scaled_product(wide),
            _ => self.expression(wide, 3),
        };
        self.cast("trunc", &value, self.narrow)
    }

    /// A loop that adds up a term or two, and now and then lets one lane of its sums be seen.
    fn sum(&mut self, wide: Shape) -> String {
        let (narrow, scalar) = (self.narrow, Shape::scalar(wide.lane));
        let (start, first, rounds) =
            (self.b.param(wide), self.b.param(narrow), self.b.param(Shape::scalar(Type::int(2))));
        let [start, first, rounds] = [start, first, rounds].map(|value| split(&value).1.to_owned());
        self.b.line(format_args!("br label %before\n  before: br label %loop\n  loop:"));
        self.b.line(format_args!("%sums = phi {wide} [{start}, %before], [%next, %loop]"));
        self.b.line(format_args!("%carried = phi {narrow} [{first}, %before], [%changed, %loop]"));
        self.b.line(format_args!("%left = phi i2 [{rounds}, %before], [%fewer, %loop]"));
        self.carried = Some(format!("{narrow} %carried"));
        let mut sums = format!("{wide} %sums");
        if self.b.rng.u8(..4) == 0 {
            let term = self.expression(wide, 1);
            sums = self.binary("add", &term, &sums);
        }
        let depth = self.b.rng.u32(..3);
        let (term, op) = (self.expression(wide, depth), pick(self.b.rng, &["add", "add", "sub"]));
        self.b.line(format_args!("%next = {op} {sums}, {}", split(&term).1));
        self.b.line(format_args!("%changed = mul {narrow} %carried, splat ({:?} 77)", narrow.lane));
        self.b.line(format_args!("%fewer = sub i2 %left, 1\n  %done = icmp eq i2 %left, 0"));
        self.b.line(format_args!("br i1 %done, label %after, label %loop\n  after:"));
        let total = self.b.call(scalar, "vector.reduce.add", &[wide], &[format!("{wide} %next")]);
        if self.b.rng.u8(..6) > 0 {
            return total;
        }
        let lane = self.b.define(scalar, format_args!("extractelement {sums}, i32 1"));
        self.binary("xor", &total, &lane)
    }

    /// A widened operand.
    fn leaf(&mut self, ty: Shape) -> String {
        let signed = self.signed ^ (self.b.rng.u8(..8) == 0);
        let narrow = if self.b.rng.u8(..8) == 0 { ty.of(Type::I8) } else { self.narrow };
        let source = match (self.b.rng.u8(..16), &self.carried) {
            (0..8, Some(carried)) if narrow == self.narrow => carried.clone(),
            (0, _) => return self.b.param(ty),
            (1, _) => {
                let (whole, mask) = (self.b.param(ty), self.near(ty, (1 << narrow.width()) - 1));
                return self.binary("and", &whole, &mask);
            }
            (2, _) => {
                let scalar = self.b.param(Shape::scalar(narrow.lane));
                let lane = self.cast(if signed { "sext" } else { "zext" }, &scalar, Shape::scalar(ty.lane));
                let first = self.b.define(ty, format_args!("insertelement {ty} poison, {lane}, i32 0"));
                return self.shuffle(ty.lane, [&first, &format!("{ty} poison")], (0..ty.lanes).map(|_| 0));
            }
            (3 | 4, _) if ty.lanes <= 32 => self.field(narrow),
            (8, _) => self.mask(ty, 0),
            _ => self.b.param(narrow),
        };
        self.cast(if signed { "sext" } else { "zext" }, &source, ty)
    }

    fn mask(&mut self, ty: Shape, depth: u32) -> String {
        let (left, right) = if depth == 0 {
            (self.carried.clone().unwrap_or_else(|| self.b.param(self.narrow)), self.constant(self.narrow))
        } else {
            (self.expression(ty, depth - 1), self.operand(ty, depth - 1))
        };
        let predicate = pick(self.b.rng, IntPredicate::ALL).keyword();
        self.b.define(ty.of(Type::I1), format_args!("icmp {predicate} {left}, {}", split(&right).1))
    }

    fn constant(&mut self, ty: Shape) -> String {
        let numbers = [0, 1, 3, 6, 7, 10, 77, 127, 128, 255, 256, 298, 32767, 32768, 65535, 1 << 31, 0xffff_ffff];
        let number = pick(self.b.rng, &numbers) * pick(self.b.rng, &[1, 1, 1, -1]);
        self.near(ty, number)
    }

    fn operand(&mut self, ty: Shape, depth: u32) -> String {
        if self.b.rng.u8(..3) == 0 { self.constant(ty) } else { self.expression(ty, depth) }
    }

    fn product(&mut self, ty: Shape) -> String {
        let (left, right) = (self.leaf(ty), self.operand(ty, 0));
        self.binary("mul", &left, &right)
    }

    fn expression(&mut self, ty: Shape, depth: u32) -> String {
        if depth == 0 {
            return self.leaf(ty);
        }
        let depth = self.b.rng.u32(..depth);
        let shift = pick(self.b.rng, &["lshr", "ashr"]);
        match self.b.rng.u8(..16) {
            0..3 => {
                let (left, right) = (self.expression(ty, depth), self.operand(ty, depth));
                let op = pick(self.b.rng, &["add", "add", "sub", "sub", "mul", "and", "or", "xor"]);
                self.binary(op, &left, &right)
            }
            3 => {
                let (value, amount) = (self.expression(ty, depth), self.b.rng.i64(1..i64::from(ty.width()) - 1));
                let (op, amount) = (pick(self.b.rng, &["shl", shift, shift]), self.near(ty, amount));
                self.binary(op, &value, &amount)
            }
            4 => {
                let (value, divisor) =
                    (self.expression(ty, depth), pick(self.b.rng, &[3, 7, 10, 14, 255, 1000, 40000, -7]));
                let (op, divisor) = (pick(self.b.rng, &["udiv", "sdiv", "urem", "srem"]), self.near(ty, divisor));
                self.binary(op, &value, &divisor)
            }
            5 => {
                let args = [self.expression(ty, depth), self.operand(ty, depth)];
                let stem = pick(self.b.rng, &["smin", "smax", "umin", "umax", "usub.sat"]);
                self.b.call(ty, stem, &[ty], &args)
            }
            6..9 => self.clamped(ty, depth),
            9 => self.average(ty),
            10 => {
                let (left, right) = (self.leaf(ty), self.leaf(ty));
                let difference = self.binary("sub", &left, &right);
                if self.b.rng.u8(..3) == 0 {
                    let (other, predicate) =
                        (self.binary("sub", &right, &left), pick(self.b.rng, IntPredicate::ALL).keyword());
                    let mask =
                        self.b.define(ty.of(Type::I1), format_args!("icmp {predicate} {left}, {}", split(&right).1));
                    return self.b.define(ty, format_args!("select {mask}, {difference}, {other}"));
                }
                self.b.call(ty, "abs", &[ty], &[difference, "i1 false".into()])
            }
            11 => self.scaled_product(ty),
            12 => self.product(ty),
            13 => {
                let (left, right) = (self.product(ty), self.product(ty));
                self.binary("add", &left, &right)
            }
            _ => {
                let (mask, kept, other) = (self.mask(ty, depth), self.expression(ty, depth), self.operand(ty, 0));
                let other = match pick(self.b.rng, &["", "add", "sub", "xor"]) {
                    "" => other,
                    op if self.b.rng.bool() => self.binary(op, &kept, &other),
                    op => self.binary(op, &other, &kept),
                };
                let (yes, no) = if self.b.rng.bool() { (kept, other) } else { (other, kept) };
                self.b.define(ty, format_args!("select {mask}, {yes}, {no}"))
            }
        }
    }

    fn average(&mut self, ty: Shape) -> String {
        let shift = pick(self.b.rng, &["lshr", "ashr"]);
        let mut terms = [self.leaf(ty), self.leaf(ty), self.near(ty, 1)];
        terms.swap(self.b.rng.usize(1..3), 2);
        let mut sum = self.binary("add", &terms[0], &terms[1]);
        if self.b.rng.u8(..4) > 0 {
            sum = self.binary("add", &sum, &terms[2]);
        }
        let one = self.near(ty, 1);
        self.binary(shift, &sum, &one)
    }

    fn scaled_product(&mut self, ty: Shape) -> String {
        let shift = pick(self.b.rng, &["lshr", "ashr"]);
        let width = i64::from(self.narrow.width());
        let (mut product, amount) = (self.product(ty), pick(self.b.rng, &[width, width - 1, width - 1, width + 3, 4]));
        if self.b.rng.bool() {
            let half = self.near(ty, 1 << (amount - 1));
            product = self.binary("add", &product, &half);
        }
        let amount = self.near(ty, amount);
        self.binary(shift, &product, &amount)
    }

    /// A clamp of a shifted sum or product, written with comparisons that the combiner then moves.
    fn scattered_clamp(&mut self, ty: Shape) -> String {
        let mut value = if self.b.rng.bool() { self.b.param(ty) } else { self.expression(ty, 1) };
        let steps = [("mul", [3, 5, 298]), ("add", [4, 128, -77]), ("ashr", [1, 6, 8])];
        for (op, numbers) in steps {
            if self.b.rng.bool() {
                let (number, flag) =
                    (pick(self.b.rng, &numbers), if op != "ashr" && self.b.rng.u8(..4) > 0 { " nsw" } else { "" });
                let number = self.near(ty, number);
                value = self.binary(&format!("{op}{flag}"), &value, &number);
            }
        }
        let (width, tested) = (self.narrow.width(), value.clone());
        let least = if self.signed { -1 << (width - 1) } else { 0 };
        let mut bounds = [("slt", least), ("sgt", least + (1 << width) - 1)];
        self.b.rng.shuffle(&mut bounds);
        for (predicate, bound) in &bounds[..pick(self.b.rng, &[1, 2, 2, 2])] {
            let (limit, bound) = (self.near(ty, *bound), self.near(ty, *bound));
            let mask = self.b.define(ty.of(Type::I1), format_args!("icmp {predicate} {tested}, {}", split(&limit).1));
            value = self.b.define(ty, format_args!("select {mask}, {bound}, {value}"));
        }
        value
    }

    fn clamped(&mut self, ty: Shape, depth: u32) -> String {
        let mut value = match pick(self.b.rng, &["", "", "add", "sub"]) {
            "" if self.b.rng.bool() => self.b.param(ty),
            "" => self.expression(ty, depth + 1),
            op => {
                let left = self.leaf(ty);
                let right = if ty.width() > 16 && self.b.rng.u8(..4) == 0 {
                    let words = self.b.param(ty.of(Type::I16));
                    self.cast("sext", &words, ty)
                } else {
                    self.leaf(ty)
                };
                self.binary(op, &left, &right)
            }
        };
        let width = self.narrow.width();
        let least = if self.signed ^ (self.b.rng.u8(..4) == 0) { -1 << (width - 1) } else { 0 };
        let mut bounds = [("smax", least), (pick(self.b.rng, &["smin", "smin", "umin"]), least + (1 << width) - 1)];
        self.b.rng.shuffle(&mut bounds);
        for (stem, bound) in &bounds[..pick(self.b.rng, &[1, 2, 2, 2])] {
            let args = [value, self.near(ty, *bound)];
            value = self.b.call(ty, stem, &[ty], &args);
        }
        value
    }
}
