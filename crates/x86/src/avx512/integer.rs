//! Arithmetic on integers, on masks and in GF(2^8).

use ir::IntPredicate::{Eq, Ult};
use ir::{Builder, Intrinsic, Op, Type, Value};

use super::Expansion;

/// What does each half of an operation that never crosses from one to the other.
fn half_of(words: &[&str]) -> Option<String> {
    Some(match words {
        ["aesni", "aesenc" | "aesenclast" | "aesdec" | "aesdeclast"] | ["pclmulqdq"] => words.join(".") + ".256",
        ["packsswb" | "packssdw" | "packuswb" | "packusdw"]
        | ["pavg", "b" | "w"]
        | ["pmulh" | "pmulhu", "w"]
        | ["pmul", "hr", "sw"]
        | ["psad", "bw"]
        | ["pshuf", "b"] => format!("avx2.{}", words.join(".")),
        ["pmaddubs", "w"] => "avx2.pmadd.ub.sw".into(),
        ["pmaddw", "d"] => "avx2.pmadd.wd".into(),
        ["vpermilvar", format @ ("ps" | "pd")] => format!("avx.vpermilvar.{format}.256"),
        _ => return None,
    })
}

/// What x^8 is in the field of AES.
const REDUCTION: u8 = 0x1b;

/// Each byte's inverse in that field, and 0 for 0. The powers of 3 are all the others, and the 255th is 1.
fn field_inverses() -> [u8; 256] {
    let times_three = |&x: &u8| Some(x ^ x << 1 ^ ((x >> 7) * REDUCTION));
    let powers = Vec::from_iter(std::iter::successors(Some(1), times_three).take(256));
    let mut inverses = [0; 256];
    for (&power, &inverse) in powers.iter().zip(powers.iter().rev()) {
        inverses[usize::from(power)] = inverse;
    }
    inverses
}

impl Expansion<'_, '_> {
    pub(super) fn integer_operation(&self, words: &[&str], ty: Type, args: &[Value]) -> Option<Value> {
        if let Some(half) = half_of(words) {
            return self.older(&half, ty, args);
        }
        let first = *args.first()?;
        let (source, lane) = (self.ty(first), self.lane_type(first));
        let are_alike = |lane, values: &[Value]| self.are_vectors(source, lane, values);
        let computes = |values: &[Value]| lane.is_int() && lane != Type::I1 && ty == source && are_alike(lane, values);
        let as_integer = |mask| self.bitcast(mask, Type::int(self.lane_count(mask) as u32));
        let byte = |immediate| self.module().as_u64(immediate).map(|number| number as u8);
        Some(match (words, args) {
            (["pternlog", _], &[a, b, c, table]) if computes(&[b, c]) => {
                self.by_truth_table(ty, byte(table)?, &[a, b, c])
            }
            ([name, "w" | "d" | "q"], &[a, count]) if computes(&[]) => self.shift_of_any_size(name, a, count)?,
            ([name], &[sum, a, b]) if lane == Type::I32 && computes(&[]) => {
                self.dot_product(name.strip_prefix("vpdp")?, sum, [a, b])?
            }
            ([name @ ("vpmadd52l" | "vpmadd52h"), _], &[sum, a, b]) if lane == Type::I64 && computes(args) => {
                self.add(sum, self.product_of_52_bits(a, b, name.ends_with('h')))
            }
            (["conflict", _], &[a]) if computes(&[]) => self.conflicts(a),
            (["pmultishift", _], &[starts, bits]) if are_alike(Type::I8, args) => self.bytes_starting_at(starts, bits),
            (["vpshufbitqmb"], &[bits, starts]) if are_alike(Type::I8, args) => {
                self.trunc(self.bytes_starting_at(starts, bits), Type::I1)
            }
            (["kadd", _], &[a, b]) if are_alike(Type::I1, args) => {
                self.bitcast(self.add(as_integer(a), as_integer(b)), source)
            }
            ([name @ ("ktestz" | "ktestc"), _], &[a, b]) if are_alike(Type::I1, args) => {
                let a = if *name == "ktestc" { self.not(as_integer(a)) } else { as_integer(a) };
                self.zext(self.icmp_to(Eq, self.and(a, as_integer(b)), 0), Type::I32)
            }
            (["vgf2p8mulb"], &[a, b]) if are_alike(Type::I8, args) => self.field_product(a, b),
            (["vgf2p8affineqb"], &[a, matrix, addend]) if are_alike(Type::I8, &[matrix]) => {
                self.affine(a, matrix, byte(addend)?)
            }
            (["vgf2p8affineinvqb"], &[a, matrix, addend]) if are_alike(Type::I8, &[matrix]) => {
                let inverses = field_inverses().map(|inverse| self.module().int(Type::I8, inverse.into()));
                let table = self.module().aggregate(self.module().types.vector(256, Type::I8), &inverses);
                self.affine(self.look_up(table, a)?, matrix, byte(addend)?)
            }
            _ => return None,
        })
    }

    /// The first input is the highest bit of an index into the table.
    fn by_truth_table(&self, ty: Type, table: u8, inputs: &[Value]) -> Value {
        let [first, rest @ ..] = inputs else { return self.module().int(ty, -i64::from(table & 1)) };
        let flips = table ^ table >> (1 << rest.len());
        self.xor(self.by_truth_table(ty, table, rest), self.and(*first, self.by_truth_table(ty, flips, rest)))
    }

    /// A count that is too large shifts every bit out. The name ends in `i` for a scalar count, and in `v` for one in
    /// each lane. Otherwise the count is a vector's lowest 64 bits.
    fn shift_of_any_size(&self, name: &str, a: Value, count: Value) -> Option<Value> {
        let kinds = [("psll", Op::Shl), ("psrl", Op::LShr), ("psra", Op::AShr)];
        let (op, form) = kinds.into_iter().find_map(|(stem, op)| Some((op, name.strip_prefix(stem)?)))?;
        let count = match form {
            "i" if self.ty(count) == Type::I32 => count,
            "v" if self.ty(count) == self.ty(a) => count,
            "" if self.are_vectors(self.ty(count), self.lane_type(a), &[]) => {
                self.extract_element(self.in_lanes(count, Type::I64), self.i32(0))
            }
            _ => return None,
        };
        let width = i64::from(self.width(a));
        let fits = self.icmp_to(Ult, count, width);
        let amount = self.zext(self.select(fits, count, self.like(count, width - 1)), self.lane_type(a));
        let shifted = self.binary(op, a, if form == "v" { amount } else { self.splat(self.ty(a), amount) });
        Some(if op == Op::AShr { shifted } else { self.select(fits, shifted, self.like(a, 0)) })
    }

    /// The name has a letter for the factors' size, one for each one's sign, `d`, and an `s` if the sum saturates.
    fn dot_product(&self, name: &str, sum: Value, factors: [Value; 2]) -> Option<Value> {
        let &[size @ (b'b' | b'w'), left @ (b's' | b'u'), right @ (b's' | b'u'), b'd', ref rest @ ..] = name.as_bytes()
        else {
            return None;
        };
        let fits = |factor| self.ty(factor).is_vector() && self.size(self.ty(factor)) == self.size(self.ty(sum));
        if !factors.into_iter().all(fits) || !matches!(rest, b"" | b"s") {
            return None;
        }
        let (bits, [a, b]) =
            (if size == b'b' { 8 } else { 16 }, factors.map(|factor| self.in_lanes(factor, Type::I32)));
        let (lane, is_signed) = (if rest.is_empty() { Type::I32 } else { Type::I64 }, left == b's' || right == b's');
        let field = |factor, sign, start| {
            let top = self.shl_by(factor, 32 - bits - start);
            if sign == b's' { self.ashr_by(top, 32 - bits) } else { self.lshr_by(top, 32 - bits) }
        };
        let total = (0..32).step_by(bits as usize).fold(self.extend(sum, lane, is_signed), |total, start| {
            let product = self.mul(field(a, left, start), field(b, right, start));
            self.add(total, self.extend(product, lane, is_signed))
        });
        Some(if rest.is_empty() { total } else { self.saturated(total, Type::I32, is_signed) })
    }

    /// Each lane as the nearest number of a narrower type.
    pub(super) fn saturated(&self, a: Value, lane: Type, is_signed: bool) -> Value {
        let bits = 8 * self.size(lane) - u64::from(is_signed);
        let (most, least) = (self.like(a, (1 << bits) - 1), self.like(a, -1 << bits));
        let nearest = if is_signed {
            self.compute(Intrinsic::Smax, &[self.compute(Intrinsic::Smin, &[a, most]), least])
        } else {
            self.compute(Intrinsic::Umin, &[a, most])
        };
        self.trunc(nearest, lane)
    }

    /// One half of the product of the lowest 52 bits.
    fn product_of_52_bits(&self, a: Value, b: Value, is_high: bool) -> Value {
        let lowest = |value, bits: u32| self.and(value, self.like(value, (1 << bits) - 1));
        if !is_high {
            return lowest(self.mul(a, b), 52);
        }
        let [[a0, a1], [b0, b1]] = [a, b].map(|factor| [lowest(factor, 26), lowest(self.lshr_by(factor, 26), 26)]);
        let middle = self.add(self.add(self.mul(a1, b0), self.mul(a0, b1)), self.lshr_by(self.mul(a0, b0), 26));
        self.add(self.mul(a1, b1), self.lshr_by(middle, 26))
    }

    /// In each lane, a bit for each earlier lane that equals it.
    fn conflicts(&self, a: Value) -> Value {
        let count = self.lane_count(a);
        (0..count - 1).fold(self.like(a, 0), |found, earlier| {
            let bit = |index| self.module().int(self.lane_type(a), i64::from(index > earlier) << earlier);
            let bits = self.module().aggregate(self.ty(a), &(0..count).map(bit).collect::<Vec<_>>());
            let is_equal = self.icmp(Eq, a, self.shuffle(a, a, (0..count).map(|_| earlier)));
            self.or(found, self.select(is_equal, bits, self.like(a, 0)))
        })
    }

    /// For each byte of `starts`, the 8 bits from there on in the same 64 of `bits`, round the end if need be.
    fn bytes_starting_at(&self, starts: Value, bits: Value) -> Value {
        let [starts, bits] = [starts, bits].map(|vector| self.in_lanes(vector, Type::I64));
        let bytes = (0..64).step_by(8).fold(self.like(bits, 0), |bytes, position| {
            let rotated = self.compute(Intrinsic::Fshr, &[bits, bits, self.lshr_by(starts, position)]);
            self.or(bytes, self.shl_by(self.and(rotated, self.like(bits, 0xff)), position))
        });
        self.in_lanes(bytes, Type::I8)
    }

    fn field_product(&self, a: Value, b: Value) -> Value {
        let [product, _] = (0..8).fold([self.like(a, 0), b], |[product, bits], _| {
            let carry = self.and(self.sign_fill(product), self.like(a, REDUCTION.into()));
            let doubled = self.xor(self.add(product, product), carry);
            [self.xor(doubled, self.and(self.sign_fill(bits), a)), self.add(bits, bits)]
        });
        product
    }

    /// Each byte times the matrix of bits in the same 64 of `matrix`, whose first byte gives the result's highest bit.
    fn affine(&self, a: Value, matrix: Value, addend: u8) -> Value {
        let product = (0..8).fold(self.like(a, 0), |product, row| {
            let row = self.shuffle(matrix, matrix, (0..self.lane_count(a)).map(|index| index / 8 * 8 + row));
            let parity = self.and(self.compute(Intrinsic::Ctpop, &[self.and(a, row)]), self.like(a, 1));
            self.or(self.add(product, product), parity)
        });
        self.xor(product, self.like(a, addend.into()))
    }
}
