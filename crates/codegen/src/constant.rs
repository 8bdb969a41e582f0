//! Constants as the bytes that hold them in memory, and those whose value only the linker knows.

use ir::{ApInt, Constant, ConstantExpr, Module, Op, Type, Value};

use crate::{Referent, Unsupported, unsupported};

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

/// A part of a constant that the linker has to work out.
pub struct Field {
    pub offset: u64,
    pub size: u64,
    pub value: Symbolic,
}

/// Writes a constant over zeroed `bytes`, from `offset` on.
pub fn write_constant(
    module: &Module,
    value: Value,
    bytes: &mut [u8],
    offset: u64,
    fields: &mut Vec<Field>,
) -> Result<(), Unsupported> {
    let (types, ty) = (&module.types, module.type_of(value));
    let out = &mut bytes[offset as usize..][..types.store_size(ty) as usize];
    match module.constant(value) {
        Some(Constant::Zero(_) | Constant::Undef(_) | Constant::Poison(_)) => {}
        Some(Constant::Float(_, bits)) => fill(out, bits.to_le_bytes()),
        Some(Constant::Data(_, data)) => out[..data.len()].copy_from_slice(data),
        Some(Constant::Aggregate(..) | Constant::Splat(..)) if has_ragged_lanes(module, ty) => {
            pack_lanes(module, value, ty, out);
        }
        Some(Constant::Aggregate(..) | Constant::Splat(..)) => {
            let lane_size = ty.is_vector().then(|| types.store_size(types.scalar(ty)));
            for index in 0..types.element_count(ty).unwrap_or(0) {
                let place = lane_size.map_or_else(|| types.element_offset(ty, index), |size| size * index);
                if let Some(element) = module.element(value, index) {
                    write_constant(module, element, bytes, offset + place, fields)?;
                }
            }
        }
        Some(Constant::Expr(expr)) if expr.op == Op::Bitcast => {
            write_constant(module, expr.operands[0], bytes, offset, fields)?;
        }
        _ if let Some(int) = module.as_int(value) => fill(out, int.le_bytes()),
        _ if ty.is_scalar()
            && out.len() <= 8
            && let Some(value) = Symbolic::of(module, value) =>
        {
            match value.as_number() {
                Some(number) => fill(out, number.to_le_bytes()),
                None => fields.push(Field { offset, size: out.len() as u64, value }),
            }
        }
        _ => return Err(unsupported("a constant expression that no relocation can express")),
    }
    Ok(())
}

fn fill(out: &mut [u8], bytes: impl IntoIterator<Item = u8>) {
    for (place, byte) in out.iter_mut().zip(bytes) {
        *place = byte;
    }
}

fn has_ragged_lanes(module: &Module, ty: Type) -> bool {
    ty.is_vector() && module.types.scalar(ty).int_width().is_some_and(|width| width % 8 != 0)
}

/// Lanes that are not whole bytes lie bit against bit.
fn pack_lanes(module: &Module, value: Value, ty: Type, out: &mut [u8]) {
    let width = module.types.scalar(ty).int_width().unwrap_or(1);
    for index in 0..module.types.element_count(ty).unwrap_or(0) {
        let lane = module.element(value, index).and_then(|lane| module.as_int(lane)).unwrap_or(ApInt::zero(width));
        for bit in (0..width).filter(|&bit| lane.bit(bit)) {
            let place = index as usize * width as usize + bit as usize;
            out[place / 8] |= 1 << (place % 8);
        }
    }
}

/// Whether a constant holds an address.
pub fn holds_address(module: &Module, value: Value) -> bool {
    value.as_global().is_some() || module.constant_operands(value).any(|operand| holds_address(module, operand))
}
