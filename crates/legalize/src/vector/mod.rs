//! Vectors, lane by lane.

mod intrinsic;
mod memory;

use ir::{Flags, IntPredicate, Op, Type, Value};

use crate::rewriter::{Rewriter, Values};

impl Rewriter<'_> {
    pub fn lane_count(&self, vector: Value) -> usize {
        self.element_count(self.ty(vector)) as usize
    }

    pub fn lanes(&self, vector: Value) -> Values {
        let lane = self.lane_type(vector);
        self.parts(vector).chunks(self.part_count(lane)).map(|parts| self.join(lane, parts)).collect()
    }

    pub fn vector_of(&self, ty: Type, lanes: &[Value]) -> Value {
        self.compose(ty, lanes)
    }

    /// Applies `each` to the operands' first lanes, then to their second, and so on. A scalar stands in every lane.
    fn map_lanes(&self, count: usize, operands: &[Value], each: impl Fn(&[Value]) -> Value) -> Values {
        let spread = |&operand| {
            if self.ty(operand).is_vector() { self.lanes(operand) } else { Values::from_elem(operand, count) }
        };
        let operands: Vec<Values> = operands.iter().map(spread).collect();
        (0..count).map(|index| each(&operands.iter().map(|lanes| lanes[index]).collect::<Values>())).collect()
    }

    pub fn vector_op(&self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let (lane, count) = (self.module.types.scalar(ty), self.element_count(ty) as usize);
        let is_lane = |index: Value, number: usize| {
            let index = self.zext(index, if self.width(index) < 32 { Type::I32 } else { self.ty(index) });
            self.icmp_to(IntPredicate::Eq, index, number as i64)
        };
        let lanes: Values = match op {
            Op::ExtractElement => {
                let pick = |found, (number, lane)| self.select(is_lane(operands[1], number), lane, found);
                return self.lanes(operands[0]).into_iter().enumerate().fold(self.module.zero(ty), pick);
            }
            Op::InsertElement => {
                let pick = |(number, lane)| self.select(is_lane(operands[2], number), operands[1], lane);
                self.lanes(operands[0]).into_iter().enumerate().map(pick).collect()
            }
            Op::ShuffleVector => {
                let both: Values = self.lanes(operands[0]).into_iter().chain(self.lanes(operands[1])).collect();
                let pick =
                    |index| self.module.as_u64(index).map_or(self.module.poison(lane), |index| both[index as usize]);
                self.lanes(operands[2]).into_iter().map(pick).collect()
            }
            _ => self.map_lanes(count, operands, |lanes| self.emit(op, flags, lane, lanes)),
        };
        self.vector_of(ty, &lanes)
    }
}
