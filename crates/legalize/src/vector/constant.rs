//! Folds the operations on constant vectors that expansions make. A lane that may be anything is taken as zero.

use ir::fold::int_binary;
use ir::{ApInt, Builder, Flags, Op, Type, Value};

use crate::rewriter::{Rewriter, Values};

impl Rewriter<'_> {
    /// The bits of each lane of a constant.
    fn known_lanes(&self, vector: Value) -> Option<Vec<ApInt>> {
        if !vector.is_constant() {
            return None;
        }
        let (module, width) = (self.module, self.width(vector));
        let bits = |index: usize| match module.element(vector, index as u64)? {
            lane if module.is_undef_or_poison(lane) => Some(ApInt::zero(width)),
            lane => module.as_int(lane).or_else(|| Some(ApInt::from_u128(width, module.as_float(lane)?.bits))),
        };
        (0..self.lane_count(vector)).map(bits).collect()
    }

    pub(super) fn fold_lanes(&self, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
        if !operands.iter().all(|operand| operand.is_constant()) {
            return None;
        }
        let (width, first) = (self.module.types.scalar(ty).int_width()?, self.known_lanes(operands[0])?);
        let lanes: Vec<ApInt> = match op {
            Op::Trunc | Op::ZExt => first.iter().map(|lane| lane.resize(width)).collect(),
            Op::SExt => first.iter().map(|lane| lane.resize_signed(width)).collect(),
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr => {
                let apply = |(a, b)| int_binary(op, Flags::empty(), a, &b).unwrap_or(ApInt::zero(width));
                first.iter().zip(self.known_lanes(operands[1])?).map(apply).collect()
            }
            _ => return None,
        };
        Some(self.module.aggregate(ty, &lanes.into_iter().map(|lane| self.module.ap_int(lane)).collect::<Values>()))
    }

    /// A `bitcast` from one constant register to another.
    pub fn fold_bitcast(&self, vector: Value, ty: Type) -> Option<Value> {
        if !vector.is_constant() || ![ty, self.ty(vector)].iter().all(|&ty| ty.is_vector() && self.subset.has_type(ty))
        {
            return None;
        }
        if self.module.is_poison(vector) {
            return Some(self.module.poison(ty));
        }
        let size = self.width(vector) as usize / 8;
        let lanes = self.known_lanes(vector)?;
        Some(
            self.module
                .data(ty, lanes.iter().flat_map(|lane| lane.low_u64().to_le_bytes().into_iter().take(size)).collect()),
        )
    }
}
