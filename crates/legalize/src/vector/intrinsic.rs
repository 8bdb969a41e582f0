//! Intrinsics on vectors.

use ir::Intrinsic::{self, *};
use ir::fold::reduction_step;
use ir::{Builder, Flags, IntPredicate, Op, Type, Value};

use crate::VectorOp;
use crate::float::is_narrow;
use crate::rewriter::{Rewriter, Values};

impl Rewriter<'_> {
    pub fn vector_intrinsic(&self, intrinsic: Intrinsic, flags: Flags, ty: Type, args: &[Value]) -> Value {
        let (types, count) = (&self.module.types, self.element_count(ty) as usize);
        let position = |value| self.module.as_u64(value).unwrap_or(0) as usize;
        let steps = |lane| {
            let steps: Values = (0..count).map(|index| self.module.int(lane, index as i64)).collect();
            self.module.aggregate(types.with_scalar(ty, lane), &steps)
        };
        match intrinsic {
            _ if let Some(step) = reduction_step(intrinsic) => self.reduce(intrinsic, step, flags, args),
            MaskedLoad | MaskedGather | MaskedExpandload | MaskedStore | MaskedScatter | MaskedCompressstore => {
                self.masked_access(intrinsic, ty, args)
            }
            VectorReverse => self.shuffle(args[0], args[0], (0..count).rev()),
            VectorExtract => self.slice(args[0], position(args[1]), count),
            VectorInsert => {
                let inserted = position(args[2])..position(args[2]) + self.lane_count(args[1]);
                let source = |index| if inserted.contains(&index) { count + index - inserted.start } else { index };
                self.shuffle(args[0], self.slice(args[1], 0, count), (0..count).map(source))
            }
            Stepvector => steps(types.scalar(ty)),
            GetActiveLaneMask => {
                let room =
                    self.zext(self.compute(UsubSat, &[args[1], args[0]]), Type::int(self.width(args[0]).max(32)));
                let room = self.trunc(self.compute(Umin, &[room, self.like(room, count as i64)]), Type::I32);
                self.icmp(IntPredicate::Slt, steps(Type::I32), self.splat(types.with_scalar(ty, Type::I32), room))
            }
            _ => self.in_registers(intrinsic, ty, args).unwrap_or_else(|| self.in_each_lane(intrinsic, ty, args)),
        }
    }

    /// An intrinsic that treats each lane alike, unless it takes a call or much work for each.
    fn in_registers(&self, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Option<Value> {
        self.register_type(self.ty(args[0]))?;
        let stays_in_registers = match intrinsic {
            Abs | Smax | Smin | Umax | Umin | Scmp | Ucmp | Bswap | Bitreverse | Ctpop | Ctlz | Cttz | Fshl | Fshr => {
                true
            }
            SaddWithOverflow | UaddWithOverflow | SsubWithOverflow | UsubWithOverflow | SaddSat | UaddSat => true,
            SsubSat | UsubSat | Ptrmask | Fabs | Copysign | IsFpclass | Fmuladd | Canonicalize => true,
            Minnum | Maxnum | Minimum | Maximum | Minimumnum | Maximumnum | FptosiSat | FptouiSat => {
                !is_narrow(self.lane_type(args[0]))
            }
            _ => false,
        };
        let is_plain = ty == self.ty(args[0]);
        let native = if is_plain { self.native(VectorOp::Intrinsic(intrinsic), ty, args) } else { None };
        native.or_else(|| self.by_neighbours(intrinsic, args)).or_else(|| match intrinsic {
            Bswap => {
                let (size, bytes) = (self.width(args[0]) as usize / 8, self.module.types.store_size(ty));
                let all = self.bitcast(args[0], self.module.types.vector(bytes as u32, Type::I8));
                Some(self.bitcast(self.shuffle(all, all, (0..bytes as usize).map(|index| index ^ (size - 1))), ty))
            }
            _ => stays_in_registers.then(|| self.expand_lanewise(intrinsic, ty, args)),
        })
    }

    /// An intrinsic on integers that the machine lacks, by way of related instructions that it has.
    fn by_neighbours(&self, intrinsic: Intrinsic, args: &[Value]) -> Option<Value> {
        let (a, b) = (args[0], args[args.len().min(2) - 1]);
        let has = |other| self.native_register(VectorOp::Intrinsic(other), a).is_some();
        Some(match intrinsic {
            Abs if has(Smax) => self.compute(Smax, &[self.neg(a), a]),
            Abs if has(Umin) => self.compute(Umin, &[self.neg(a), a]),
            Umin if has(UsubSat) => self.sub(a, self.compute(UsubSat, &[a, b])),
            Umax if has(UsubSat) => self.add(self.compute(UsubSat, &[a, b]), b),
            UsubSat if has(Umax) => self.sub(self.compute(Umax, &[a, b]), b),
            UaddSat if has(Umin) => self.add(self.compute(Umin, &[a, self.not(b)]), b),
            Ctpop => self.count_ones(a)?,
            Fshl | Fshr if a == b && self.looks_up_bytes() => {
                let (amount, size) = (self.as_splat(args[2])?.low_u64() as usize, self.width(a) as usize / 8);
                if !amount.is_multiple_of(8) {
                    return None;
                }
                let right = if intrinsic == Fshr { amount / 8 % size } else { size - amount / 8 % size };
                self.in_lanes_of(Type::I8, [a], |[bytes]| {
                    let source = |index: usize| index / size * size + (index + right) % size;
                    self.shuffle(bytes, bytes, (0..self.lane_count(bytes)).map(source))
                })
            }
            _ => return None,
        })
    }

    /// Counts the ones of each byte, and adds those up.
    fn count_ones(&self, a: Value) -> Option<Value> {
        let (width, bytes) = (self.width(a), self.module.poison(self.with_lanes(a, Type::I8)));
        let sums_bytes = width == 64 && self.native_register(VectorOp::Intrinsic(SumDifferences), bytes).is_some();
        if !sums_bytes && !self.looks_up_bytes() {
            return None;
        }
        let counts = self.in_lanes_of(Type::I8, [a], |[bytes]| {
            let ty = self.ty(bytes);
            let ones = |index: usize| self.module.int(Type::I8, (index % 16).count_ones().into());
            let table = self.module.aggregate(ty, &(0..self.lane_count(bytes)).map(ones).collect::<Values>());
            let look_up = |nibbles| self.native(VectorOp::Intrinsic(LookUp), ty, &[table, nibbles]);
            let counts = match [self.and(bytes, self.like(bytes, 15)), self.lshr_by(bytes, 4)].map(look_up) {
                [Some(low), Some(high)] => self.add(low, high),
                _ => self.expand_lanewise(Ctpop, ty, &[bytes]),
            };
            if sums_bytes { self.widening(SumDifferences, counts, self.like(counts, 0), Type::I64) } else { counts }
        });
        if sums_bytes {
            return Some(counts);
        }
        let sums = (3..width.ilog2()).fold(counts, |sums, log| self.add(sums, self.shl_by(sums, 1 << log)));
        Some(self.lshr_by(sums, width - 8))
    }

    fn in_each_lane(&self, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Value {
        let (types, count) = (&self.module.types, self.lane_count(args[0]));
        if !ty.is_struct() {
            return self.vector_of(
                ty,
                &self.map_lanes(count, args, |lanes| self.intrinsic(intrinsic, types.scalar(ty), lanes)),
            );
        }
        let pair = types.structure(&Vec::from_iter(self.elements(ty).map(|field| types.scalar(field))), false);
        let pairs = self.map_lanes(count, args, |lanes| self.intrinsic(intrinsic, pair, lanes));
        let gather = |(field, index)| {
            self.vector_of(field, &pairs.iter().map(|&pair| self.field(pair, index)).collect::<Values>())
        };
        self.compose(ty, &self.elements(ty).zip(0..).map(gather).collect::<Values>())
    }

    /// Folds the vector in half for as long as the order is free, and then goes from lane to lane.
    fn reduce(&self, reduction: Intrinsic, step: Result<Op, Intrinsic>, flags: Flags, args: &[Value]) -> Value {
        let (&(mut vector), start) = args.split_last().expect("an argument");
        if self.is_mask(self.ty(vector)) {
            let (lanes, is_all) = (self.mask_lanes(vector), matches!(step, Ok(Op::And | Op::Mul) | Err(Umin | Smax)));
            let extreme = if is_all { VectorReduceUmin } else { VectorReduceUmax };
            if !matches!(step, Ok(Op::Xor | Op::Add))
                && self.native_register(VectorOp::Intrinsic(extreme), lanes).is_some()
            {
                return self.trunc(self.intrinsic(extreme, self.lane_type(lanes), &[lanes]), Type::I1);
            }
            let bits = self.mask_to_bits(vector);
            return match step {
                _ if is_all => self.icmp_to(IntPredicate::Eq, bits, -1),
                Ok(Op::Xor | Op::Add) => self.trunc(self.compute(Ctpop, &[bits]), Type::I1),
                _ => self.icmp_to(IntPredicate::Ne, bits, 0),
            };
        }
        let combine = |a, b| match step {
            Ok(op) => self.binary(op, a, b),
            Err(intrinsic) => self.intrinsic_with(intrinsic, flags, self.ty(a), &[a, b]),
        };
        let mut rest = Values::from_slice(start);
        while (start.is_empty() || flags.contains(Flags::REASSOC)) && self.register_type(self.ty(vector)).is_some() {
            let (count, half) = (self.lane_count(vector), self.lane_count(vector) / 2);
            if self.subset.has_type(self.ty(vector))
                && self.native_register(VectorOp::Intrinsic(reduction), vector).is_some()
            {
                let whole = self.insert_intrinsic(reduction, &[self.ty(vector)], self.lane_type(vector), &[vector]);
                return rest.into_iter().fold(whole, combine);
            }
            if count == 2 && self.lane_type(vector).is_int() && step.is_ok_and(|op| op != Op::Mul) {
                // One lane is then moved to a general register, and not two.
                let both = combine(vector, self.slice(vector, 1, 2));
                return rest.into_iter().fold(self.extract_element(both, self.i32(0)), combine);
            }
            if count % 2 == 1 {
                rest.push(self.extract_element(vector, self.i32(count as i64 - 1)));
            }
            vector = combine(self.slice(vector, 0, half), self.slice(vector, half, half));
        }
        rest.into_iter().chain(self.lanes(vector)).reduce(combine).expect("a vector has lanes")
    }
}
