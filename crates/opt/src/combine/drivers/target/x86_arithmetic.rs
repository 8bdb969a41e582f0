//! The x86 intrinsics that compute: shifts, packs, products and logic.

use ir::apint::low_mask;
use ir::{ApInt, InstId, Intrinsic, Op, Type, Value};

use super::super::vector::Mask;
use super::x86::Count;
use crate::combine::Combiner;

impl Combiner<'_, '_> {
    /// A count that is too large gives zero, or copies of the sign, where a plain shift would give poison.
    pub(super) fn x86_shift(&mut self, id: InstId, op: Op, form: Count) -> Option<Value> {
        let (module, [value, count], ty) = (self.module, self.args(id)?, self.ed[id].ty);
        let (lanes, width) = (self.lanes(ty)?, self.int_width(ty).filter(|_| self.ed.ty(value) == ty)?);
        let (lane_type, count_type) = (Type::int(width), self.ed.ty(count));
        let (least, most) = match form {
            Count::Immediate => {
                self.ed.known(count).filter(|_| count_type.is_int()).map(|known| (known.umin, known.umax))?
            }
            Count::Low => {
                self.lanes(count_type)
                    .filter(|&own| own * width == 128 && module.types.scalar(count_type) == lane_type)?;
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
                let scalar = self.resize(Op::ZExt, count, lane_type);
                self.splat(scalar, ty)
            }
            Count::Low => self.shuffle(count, None, &Mask::from_elem(Some(0), lanes as usize)),
            Count::PerLane => count,
        };
        Some(self.binary(op, value, amount))
    }

    fn x86_shift_by_constants(&mut self, op: Op, value: Value, counts: &[Option<ApInt>]) -> Option<Value> {
        let (ty, width) = (self.ed.ty(value), self.int_width(self.ed.ty(value))?);
        let counts: Vec<_> = counts.iter().map(|count| count.as_ref().map(|count| count.at_most(width))).collect();
        if op != Op::AShr && counts.contains(&Some(width)) {
            return counts.iter().flatten().all(|&count| count == width).then(|| self.module.zero(ty));
        }
        let lanes: Vec<_> =
            counts.iter().map(|count| self.int(Type::int(width), count.unwrap_or(0).min(width - 1).into())).collect();
        Some(self.binary(op, value, self.module.aggregate(ty, &lanes)))
    }

    /// Arithmetic, or else a square root, in the lowest lane.
    pub(super) fn x86_low_arithmetic(&mut self, id: InstId, op: Option<Op>) -> Option<Value> {
        let (args, ty) = (self.ed.args(id), self.ed[id].ty);
        let lane_type = Some(self.module.types.scalar(ty)).filter(|lane| lane.is_float() && ty.is_vector())?;
        let (&a, &b) = (args.first()?, args.last().filter(|_| args.iter().all(|&arg| self.ed.ty(arg) == ty))?);
        let first = self.extract(a, 0);
        let low = match op {
            Some(op) => {
                let second = self.extract(b, 0);
                self.binary(op, first, second)
            }
            None => self.intrinsic(Intrinsic::Sqrt, &[lane_type], lane_type, &[first]),
        };
        Some(self.insert(a, low, 0))
    }

    /// A pack of constants. Each 128 bits of the result take 128 bits of either argument.
    pub(super) fn x86_pack(&mut self, id: InstId, unsigned: bool) -> Option<Value> {
        let ([a, b], ty) = (self.args(id)?, self.ed[id].ty);
        let (count, width) = (self.lanes(ty)?, self.int_width(ty).filter(|width| matches!(width, 8 | 16))?);
        let fits = |side| self.shape(self.ed.ty(side)) == Some((count / 2, 2 * width)) && count * width % 128 == 0;
        let sides = [self.lane_bits(a).filter(|_| fits(a))?, self.lane_bits(b).filter(|_| fits(b))?];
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
        let count = self.lanes(ty).filter(|_| self.int_width(ty) == Some(64))?;
        args.iter().all(|&arg| self.has_bits(arg, 64 * count)).then_some(())?;
        let [a, b] = args.map(|arg| {
            let wide = self.cast(Op::Bitcast, arg, ty);
            if extension == Op::ZExt {
                return self.binary(Op::And, wide, self.int(ty, low_mask(32)));
            }
            let raised = self.binary(Op::Shl, wide, self.int(ty, 32));
            self.binary(Op::AShr, raised, self.int(ty, 32))
        });
        Some(self.binary(Op::Mul, a, b))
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
                let (bits, places) =
                    (self.module.as_u64(value)?, (0..width).filter(|place| control >> place & 1 != 0).zip(0..));
                let moves = places.map(|(place, rank)| if name == "pext" { (place, rank) } else { (rank, place) });
                return Some(self.int(ty, moves.fold(0, |all, (from, to)| all | u128::from(bits >> from & 1) << to)));
            }
        };
        let moved = self.binary(op, value, self.int(ty, amount.into()));
        Some(self.binary(Op::And, moved, self.int(ty, mask)))
    }

    /// `vpternlog`, where its table reads one argument or none, once the constant ones are put in.
    pub(super) fn x86_ternary_logic(&mut self, id: InstId) -> Option<Value> {
        let ([a, b, c, table], ty) = (self.args(id)?, self.ed[id].ty);
        let table = self
            .module
            .as_u64(table)
            .filter(|_| self.int_width(ty).is_some() && [a, b, c].map(|x| self.ed.ty(x)) == [ty; 3])?;
        let reads = |place: u32| (0..8).any(|row| (table >> row ^ table >> (row ^ 4 >> place)) & 1 != 0);
        let mut variables =
            [a, b, c].into_iter().zip(0..).filter(|&(arg, place)| reads(place) && !self.is_immediate(arg));
        let variable = variables.next().map(|found| found.0);
        if variables.any(|other| Some(other.0) != variable) {
            return None;
        }
        drop(variables);
        // The result where the variable's bit is clear, and where it is set.
        let ones = self.module.int(ty, -1);
        let [clear, set] = [self.module.zero(ty), ones].map(|assumed| {
            let inputs = [a, b, c].map(|arg| {
                if self.is_immediate(arg) { self.build(Op::Freeze, Default::default(), ty, &[arg]) } else { assumed }
            });
            (0..8).filter(|row| table >> row & 1 != 0).fold(self.module.zero(ty), |sum, row| {
                let term = inputs.iter().zip(0..).fold(ones, |term, (&input, place)| {
                    let factor = if row & 4 >> place == 0 { self.binary(Op::Xor, input, ones) } else { input };
                    self.binary(Op::And, term, factor)
                });
                self.binary(Op::Or, sum, term)
            })
        });
        let flips = self.binary(Op::Xor, clear, set);
        let varying = self.binary(Op::And, variable.unwrap_or(ones), flips);
        Some(self.binary(Op::Xor, varying, clear))
    }
}
