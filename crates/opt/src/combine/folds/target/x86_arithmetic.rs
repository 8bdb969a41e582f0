//! The x86 intrinsics that compute: shifts, packs, products and logic.

use ir::apint::low_mask;
use ir::{ApInt, Builder, InstId, Intrinsic, Op, Type, Value};

use super::super::vector::Mask;
use super::x86::Count;
use crate::combine::Combiner;

impl Combiner<'_, '_> {
    /// A count that is too large gives zero, or copies of the sign, where a plain shift would give poison.
    pub(super) fn x86_shift(&mut self, id: InstId, op: Op, form: Count) -> Option<Value> {
        let (module, [value, count], ty) = (self.module, self.args(id)?, self.ed[id].ty);
        let (lanes, width) = (self.lanes(ty)?, self.int_width(ty)?);
        if self.ed.ty(value) != ty {
            return None;
        }
        let (lane_type, count_type) = (Type::int(width), self.ed.ty(count));
        let (least, most) = match form {
            Count::Immediate if !count_type.is_int() => return None,
            Count::Immediate => self.ed.known(count).map(|known| (known.umin, known.umax))?,
            Count::Low => {
                if self.lanes(count_type)? * width != 128 || module.types.scalar(count_type) != lane_type {
                    return None;
                }
                (0..64 / width).try_fold((0, 0), |(least, most), lane| {
                    let known = self.known_lane(count, lane)?;
                    Some((least | known.umin << (lane * width), most | known.umax << (lane * width)))
                })?
            }
            Count::PerLane if count_type != ty => return None,
            Count::PerLane => match self.lane_bits(count) {
                Some(counts) => return self.x86_shift_by_constants(op, value, &counts),
                None => self.ed.known(count).map(|known| (known.umin, known.umax))?,
            },
        };
        let amount = match form {
            _ if most == 0 || module.is_zero(value) => return Some(value),
            _ if least >= width.into() && op != Op::AShr => return Some(module.zero(ty)),
            _ if least >= width.into() || least == most => self.int(ty, least.min((width - 1).into())),
            _ if most >= width.into() => return None,
            Count::Immediate => {
                let scalar = self.builder().resize(Op::ZExt, count, lane_type);
                self.splat(scalar, ty)
            }
            Count::Low => self.shuffle(count, None, &Mask::from_elem(Some(0), lanes as usize)),
            Count::PerLane => count,
        };
        Some(self.builder().binary(op, value, amount))
    }

    fn x86_shift_by_constants(&mut self, op: Op, value: Value, counts: &[Option<ApInt>]) -> Option<Value> {
        let (ty, width) = (self.ed.ty(value), self.int_width(self.ed.ty(value))?);
        let counts: Vec<_> = counts.iter().map(|count| count.as_ref().map(|count| count.at_most(width))).collect();
        if op != Op::AShr && counts.contains(&Some(width)) {
            return counts.iter().flatten().all(|&count| count == width).then(|| self.module.zero(ty));
        }
        let lanes: Vec<_> =
            counts.iter().map(|count| self.int(Type::int(width), count.unwrap_or(0).min(width - 1).into())).collect();
        let amounts = self.module.aggregate(ty, &lanes);
        Some(self.builder().binary(op, value, amounts))
    }

    /// Arithmetic, or else a square root, in the lowest lane.
    pub(super) fn x86_low_arithmetic(&mut self, id: InstId, op: Option<Op>) -> Option<Value> {
        let (args, ty) = (self.ed.args(id), self.ed[id].ty);
        let lane_type = self.module.types.scalar(ty);
        if !lane_type.is_float() || !ty.is_vector() || !self.are_all(ty, args) {
            return None;
        }
        let (&a, &b) = (args.first()?, args.last()?);
        let first = self.extract(a, 0);
        let low = match op {
            Some(op) => {
                let second = self.extract(b, 0);
                self.builder().binary(op, first, second)
            }
            None => self.builder().intrinsic(Intrinsic::Sqrt, &[lane_type], lane_type, &[first]),
        };
        Some(self.insert(a, low, 0))
    }

    /// A pack of constants. Each 128 bits of the result take 128 bits of either argument.
    pub(super) fn x86_pack(&mut self, id: InstId, unsigned: bool) -> Option<Value> {
        let ([a, b], ty) = (self.args(id)?, self.ed[id].ty);
        let (count, width) = (self.lanes(ty)?, self.int_width(ty).filter(|width| matches!(width, 8 | 16))?);
        let fits = |side| self.shape(self.ed.ty(side)) == Some((count / 2, 2 * width)) && count * width % 128 == 0;
        if !fits(a) || !fits(b) {
            return None;
        }
        let sides = [self.lane_bits(a)?, self.lane_bits(b)?];
        let (least, most) = if unsigned { (0, (1 << width) - 1) } else { (-1 << (width - 1), (1 << (width - 1)) - 1) };
        let group = 64 / u64::from(width);
        self.folder.build(ty, |lane| {
            let source = &sides[(lane / group % 2) as usize][(lane / group / 2 * group + lane % group) as usize];
            let number = source.as_ref().and_then(ApInt::to_i64).unwrap_or(0);
            Some(self.module.int(Type::int(width), number.clamp(least, most)))
        })
    }

    pub(super) fn x86_multiply_even(&mut self, id: InstId, extension: Op) -> Option<Value> {
        let (args, ty) = (self.args(id)?, self.ed[id].ty);
        let count = self.lanes(ty)?;
        if self.int_width(ty) != Some(64) || !args.iter().all(|&arg| self.has_bits(arg, 64 * count)) {
            return None;
        }
        let b = self.builder();
        let [left, right] = args.map(|arg| {
            let wide = b.bitcast(arg, ty);
            if extension == Op::ZExt { b.and_mask(wide, low_mask(32)) } else { b.ashr_by(b.shl_by(wide, 32), 32) }
        });
        Some(b.mul(left, right))
    }

    /// BMI's operations, where the control is constant and a shift and a mask can do them.
    pub(super) fn x86_bits(&mut self, id: InstId, name: &str) -> Option<Value> {
        let ([value, control], ty) = (self.args(id)?, self.ed[id].ty);
        let width = ty.int_width().filter(|&width| width <= 64 && self.ed.ty(value) == ty)?;
        let control = u128::from(self.module.as_u64(control)?) & low_mask(width);
        let (start, length) = (control.trailing_zeros().min(width - 1), control.count_ones());
        let (op, amount, mask) = match name {
            "bzhi" => (Op::LShr, 0, low_mask((control as u32 & 255).min(width))),
            "bextr" | "bextri" if control as u32 & 255 >= width => (Op::LShr, 0, 0),
            "bextr" | "bextri" => (Op::LShr, control as u32 & 255, low_mask((control as u32 >> 8 & 255).min(width))),
            _ if control >> start == low_mask(length) && name == "pext" => (Op::LShr, start, low_mask(length)),
            _ if control >> start == low_mask(length) => (Op::Shl, start, control),
            _ => {
                let (bits, positions) =
                    (self.module.as_u64(value)?, (0..width).filter(|position| control >> position & 1 != 0).zip(0..));
                let moves =
                    positions.map(|(position, rank)| if name == "pext" { (position, rank) } else { (rank, position) });
                return Some(self.int(ty, moves.fold(0, |all, (from, to)| all | u128::from(bits >> from & 1) << to)));
            }
        };
        let b = self.builder();
        Some(b.and_mask(b.binary(op, value, b.like(value, amount.into())), mask))
    }

    /// `vpternlog`, where its table reads one argument or none, once the constant ones are put in.
    pub(super) fn x86_ternary_logic(&mut self, id: InstId) -> Option<Value> {
        let ([x, y, z, table], ty) = (self.args(id)?, self.ed[id].ty);
        let table = self.module.as_u64(table)?;
        if self.int_width(ty).is_none() || !self.are_all(ty, &[x, y, z]) {
            return None;
        }
        let reads = |position: u32| (0..8).any(|row| (table >> row ^ table >> (row ^ 4 >> position)) & 1 != 0);
        let mut variables =
            [x, y, z].into_iter().zip(0..).filter(|&(arg, position)| reads(position) && !self.is_immediate(arg));
        let variable = variables.next().map(|found| found.0);
        if variables.any(|other| Some(other.0) != variable) {
            return None;
        }
        drop(variables);
        // The result where the variable's bit is clear, and where it is set.
        let (zeros, ones) = (self.module.zero(ty), self.module.int(ty, -1));
        let args = [x, y, z].map(|arg| (arg, self.is_immediate(arg)));
        let b = self.builder();
        let [clear, set] = [zeros, ones].map(|assumed| {
            let inputs = args.map(|(arg, is_immediate)| if is_immediate { b.freeze(arg) } else { assumed });
            (0..8).filter(|row| table >> row & 1 != 0).fold(zeros, |sum, row| {
                let term = inputs.iter().zip(0..).fold(ones, |term, (&input, position)| {
                    b.and(term, if row & 4 >> position == 0 { b.not(input) } else { input })
                });
                b.or(sum, term)
            })
        });
        Some(b.xor(b.and(variable.unwrap_or(ones), b.xor(clear, set)), clear))
    }
}
