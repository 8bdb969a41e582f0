//! Constants as the bytes that hold them in memory.

use ir::{ApInt, Constant, Module, Op, Type, Value};

use crate::symbolic::Symbolic;
use crate::{Unsupported, unsupported};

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
    let mut fill = |source: &[u8]| out.iter_mut().zip(source).for_each(|(byte, source)| *byte = *source);
    match module.constant(value) {
        Some(Constant::Zero(_) | Constant::Undef(_) | Constant::Poison(_)) => {}
        Some(Constant::Float(_, bits)) => fill(&bits.to_le_bytes()),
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
        _ => match (module.as_int(value), Symbolic::of(module, value).filter(|_| ty.is_scalar())) {
            (Some(int), _) => out.iter_mut().zip(int.le_bytes()).for_each(|(byte, source)| *byte = source),
            (_, Some(value)) if out.len() <= 8 => match value.as_number() {
                Some(number) => out.copy_from_slice(&number.to_le_bytes()[..out.len()]),
                None => fields.push(Field { offset, size: out.len() as u64, value }),
            },
            _ => return Err(unsupported("a constant expression that no relocation can express")),
        },
    }
    Ok(())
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
