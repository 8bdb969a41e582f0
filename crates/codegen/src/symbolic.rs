//! Constants whose value only the linker knows.

use ir::{Constant, ConstantExpr, Module, Op, Value};

use crate::Referent;

/// `plus - minus + offset`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Symbolic {
    pub plus: Option<Referent>,
    pub minus: Option<Referent>,
    pub offset: i64,
}

impl Symbolic {
    /// An integer or pointer constant in this form, if it has one. Only as many bits count as its type has.
    #[inline]
    pub fn of(module: &Module, value: Value) -> Option<Self> {
        let at = |referent| Some(Self { plus: Some(referent), ..Self::default() });
        if let Some(id) = value.as_global() {
            return at(Referent::Global(id));
        }
        if let Some(offset) = module.as_i64(value) {
            return Some(Self { offset, ..Self::default() });
        }
        match *module.constant(value)? {
            Constant::Zero(_) | Constant::Undef(_) | Constant::Poison(_) => Some(Self::default()),
            Constant::DsoLocalEquivalent(id) | Constant::NoCfi(id) => at(Referent::Global(id)),
            Constant::BlockAddress(function, block) => at(Referent::Block(function, block)),
            Constant::Expr(ref expr) => Self::of_expr(module, expr),
            _ => None,
        }
    }

    fn of_expr(module: &Module, expr: &ConstantExpr) -> Option<Self> {
        let operand = |index: usize| Self::of(module, *expr.operands.get(index)?);
        let first = operand(0)?;
        match expr.op {
            Op::PtrToInt | Op::PtrToAddr | Op::IntToPtr | Op::Bitcast | Op::AddrSpaceCast | Op::Trunc => {
                let from = module.types.scalar_bits(module.type_of(expr.operands[0]))?;
                match first.as_number() {
                    _ if module.types.scalar_bits(expr.ty)? <= from => Some(first),
                    Some(number) if from < 64 => Some(Self { offset: number & ((1 << from) - 1), ..first }),
                    _ => None,
                }
            }
            Op::Add => first.add(operand(1)?),
            Op::Sub => {
                let Self { plus, minus, offset } = operand(1)?;
                first.add(Self { plus: minus, minus: plus, offset: offset.wrapping_neg() })
            }
            Op::Xor => Some(Self { offset: first.as_number()? ^ operand(1)?.as_number()?, ..first }),
            Op::Gep(mut ty) => {
                let mut offset = first.offset;
                for position in 1..expr.operands.len() {
                    let index = operand(position)?.as_number()?;
                    offset = offset.wrapping_add(match position {
                        1 => (module.types.size_of(ty) as i64).wrapping_mul(index),
                        _ => {
                            let inner = module.types.element(ty, index as u64)?;
                            module.types.element_offset(std::mem::replace(&mut ty, inner), index as u64) as i64
                        }
                    });
                }
                Some(Self { offset, ..first })
            }
            _ => None,
        }
    }

    #[inline]
    pub fn as_number(self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.offset)
    }

    fn add(self, other: Self) -> Option<Self> {
        let either = |a: Option<Referent>, b: Option<Referent>| (a.is_none() || b.is_none()).then_some(a.or(b));
        let (plus, minus) = (either(self.plus, other.plus)?, either(self.minus, other.minus)?);
        let (plus, minus) = if plus == minus { (None, None) } else { (plus, minus) };
        Some(Self { plus, minus, offset: self.offset.wrapping_add(other.offset) })
    }
}
