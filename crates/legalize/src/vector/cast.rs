//! Casts of vectors in registers. `None` asks for them to be done lane by lane.

use ir::{Builder, Flags, Op, Type, Value, VectorType};

use super::NARROW;
use crate::VectorOp;
use crate::rewriter::{Rewriter, Values};

impl Rewriter<'_> {
    pub(super) fn vector_cast(&self, op: Op, flags: Flags, a: Value, lane: Type) -> Option<Value> {
        let (ty, from, word) = (self.with_lanes(a, lane), self.lane_type(a), self.subset.word);
        let (from_width, width) = (self.width(a), self.module.types.scalar_bits(lane)?);
        let signed = matches!(op, Op::SExt | Op::SiToFp);
        Some(match op {
            Op::PtrToInt | Op::PtrToAddr => self.zext(self.join(self.with_lanes(a, word), &self.parts(a)), lane),
            Op::IntToPtr => self.join(ty, &self.parts(self.zext(a, word))),
            Op::AddrSpaceCast => self.join(ty, &self.parts(a)),
            Op::SExt if from == Type::I1 => self.mask_lanes_of(a, lane),
            Op::ZExt if from == Type::I1 => self.and(self.mask_lanes_of(a, lane), self.module.int(ty, 1)),
            Op::Trunc if lane == Type::I1 => self.mask(self.neg(self.and(a, self.like(a, 1)))),
            Op::Trunc => self.truncate_lanes(a, lane, flags),
            _ if let Some(converted) = self.native_cast(op, a, lane) => converted,
            Op::SExt | Op::ZExt
                if width > 2 * from_width
                    && let Some(doubled) = self.native_cast(op, a, Type::int(2 * from_width)) =>
            {
                self.cast_lanes(op, doubled, lane)
            }
            Op::SExt if from_width < 32 => {
                let filled = self.repeat_in_lanes(a, Type::int(width.min(32)));
                self.sext(self.ashr_by(filled, self.width(filled) - from_width), lane)
            }
            Op::SExt | Op::ZExt => {
                let fill = if signed { self.sext(self.is_negative(a), from) } else { self.like(a, 0) };
                self.cast_lanes(
                    op,
                    self.bitcast(self.zip(a, fill), self.with_lanes(a, Type::int(2 * from_width))),
                    lane,
                )
            }
            Op::SiToFp | Op::UiToFp if from_width < 32 => {
                self.cast_lanes(Op::SiToFp, self.extend(a, Type::I32, signed), lane)
            }
            Op::UiToFp if from_width == 32 && lane == Type::DOUBLE => {
                // The last place of 2^52 is worth one.
                let offset = self.float_like(self.module.poison(ty), 1, 52);
                self.fsub(self.bits_as(self.or(self.zext(a, Type::I64), self.bits(offset)), lane), offset)
            }
            Op::UiToFp if from_width == 32 && width >= 32 => {
                // Both halves convert exactly, so only the sum rounds.
                let [high, low] = [self.lshr_by(a, 16), self.and(a, self.like(a, 0xffff))]
                    .map(|half| self.cast_lanes(Op::SiToFp, half, lane));
                self.fadd(self.fmul(high, self.float_like(high, 1, 16)), low)
            }
            Op::FpToSi | Op::FpToUi if width < 32 => {
                let fits = if op == Op::FpToSi { Flags::NSW } else { Flags::NUW };
                self.emit(Op::Trunc, fits, ty, &[self.cast_lanes(Op::FpToSi, a, Type::I32)])
            }
            Op::FpToUi if width == 32 && from_width >= 32 => self.float_to_unsigned(a, lane),
            _ => return None,
        })
    }

    /// Whether the machine has instructions that widen lanes.
    pub(super) fn extends_lanes(&self) -> bool {
        let [bytes, words] =
            [8, 16].map(|width| VectorType { lanes: NARROW / width, element: Type::int(width), scalable: false });
        self.subset.machine.has_vector_op(VectorOp::Inst(Op::SExt), words, bytes)
    }

    /// Widens each lane to `lane` with copies of itself.
    pub(super) fn repeat_in_lanes(&self, mut a: Value, lane: Type) -> Value {
        while self.lane_type(a) != lane {
            a = self.bitcast(self.zip(a, a), self.with_lanes(a, Type::int(2 * self.width(a))));
        }
        a
    }

    /// Converts as many lanes at a time as fill a register on the wider side, if the machine can.
    fn native_cast(&self, op: Op, a: Value, lane: Type) -> Option<Value> {
        let (ty, count, types) = (self.with_lanes(a, lane), self.lane_count(a), &self.module.types);
        let (source, result) = (self.register_type(self.ty(a))?, self.register_type(ty)?);
        let wider = if self.lane_bits(source) > self.lane_bits(result) { source } else { result };
        let holding = |step: u32, element| VectorType {
            lanes: step.max(NARROW / types.scalar_bits(element).unwrap_or(1)),
            element,
            scalable: false,
        };
        let has = |&step: &u32| {
            self.subset.machine.has_vector_op(VectorOp::Inst(op), holding(step, lane), holding(step, self.lane_type(a)))
        };
        let step = self.register_and_half(wider).map(|register| register.lanes).find(has)?;
        let (source, result, step) = (holding(step, source.element), holding(step, result.element), step as usize);

        let convert = |start: usize| {
            let wanted = |lane: usize| (lane < step && start + lane < count).then_some(start + lane);
            let input = self.loaded_lanes(a, start, step.min(count - start));
            let input =
                input.unwrap_or_else(|| self.permute(a, a, &Vec::from_iter((0..source.lanes as usize).map(wanted))));
            self.insert(op, Flags::empty(), self.vector_type(result), &self.parts(input))
        };
        let registers: Values = (0..count).step_by(step).map(convert).collect();
        if result.lanes as usize == step {
            return Some(self.vector_in(ty, &registers));
        }
        let sparse = self.vector_in(types.vector(result.lanes * registers.len() as u32, lane), &registers);
        Some(self.shuffle(sparse, sparse, (0..count).map(|index| index / step * result.lanes as usize + index % step)))
    }

    /// Converts one float by an instruction that exists only for vectors. The other lanes are zero, to raise nothing.
    pub fn convert_in_vector(&self, op: Op, a: Value, ty: Type) -> Option<Value> {
        let [source, result] = [self.ty(a), ty].map(|lane| self.module.types.vector(2, lane));
        self.register_type(source).and(self.register_type(result))?;
        let converted = self.native_cast(op, self.insert_element(self.module.zero(source), a, self.i32(0)), ty)?;
        Some(self.extract_element(converted, self.i32(0)))
    }
}
