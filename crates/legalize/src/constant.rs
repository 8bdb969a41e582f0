//! Constants: expressions become instructions, and constants of illegal types are cut into parts.

use ir::fold::Folder;
use ir::{Builder, Constant, Type, Value};

use crate::rewriter::{Rewriter, Values};
use crate::shape::Shape;

impl Rewriter<'_> {
    /// A constant that is no expression, or else the instructions that compute it.
    pub fn constant(&self, value: Value) -> Value {
        if self.subset.has_operand(value) {
            return value;
        }
        // Expressions share their operands, so expanding each use anew could take exponential time.
        if let Some(&expanded) = self.tables().expanded.get(&value) {
            return expanded;
        }
        let simplified = Folder::new(self.module, self.f().id).simplified(value);
        let expanded = match self.module.constant(simplified) {
            _ if self.subset.has_operand(simplified) => simplified,
            Some(Constant::Expr(expr)) => {
                if !self.admit(expr.ty) || !expr.operands.iter().all(|&operand| self.admit(self.ty(operand))) {
                    return self.module.poison(expr.ty);
                }
                let operands: Values = expr.operands.iter().map(|&operand| self.constant(operand)).collect();
                self.emit(expr.op, expr.flags, expr.ty, &operands)
            }
            Some(&(Constant::Aggregate(ty, _) | Constant::Splat(ty, _))) => self.vector_of(ty, &self.lanes(simplified)),
            Some(&(Constant::DsoLocalEquivalent(global) | Constant::NoCfi(global))) => global.into(),
            _ => self.refuse(self.ty(value), "a ptrauth constant"),
        };
        self.tables().expanded.insert(value, expanded);
        expanded
    }

    /// A lane, element or field of a constant that is no expression.
    pub fn constant_element(&self, value: Value, index: u64) -> Value {
        self.constant(self.module.element(value, index).expect("a compound constant"))
    }

    pub fn constant_parts(&self, value: Value, ty: Type) -> Values {
        // Most structs are built up from poison. Zero will do for it, and needs no table.
        if let Some(fields) = self.subset.flat_fields(ty)
            && self.module.is_undef_or_poison(value)
        {
            return fields.iter().map(|&field| self.module.zero(field)).collect();
        }
        match self.shape(ty) {
            Shape::Legal => Values::from_elem(value, 1),
            Shape::Int { part, count } => {
                let bits = part.int_width().unwrap_or(0);
                let value = if self.module.as_float(value).is_some() { self.bits(value) } else { value };
                let Some(number) = self.module.as_int(value) else {
                    return Values::from_elem(self.module.zero(part), count as usize);
                };
                let number = number.resize(bits * count);
                (0..count).map(|index| self.module.ap_int(number.extract(index * bits, bits))).collect()
            }
            Shape::Registers { part, count }
                if let Some(lane) = self.module.splat_lane(value)
                    && self.ty(lane) == part.element
                    && self.subset.is_number(lane) =>
            {
                Values::from_elem(self.module.splat(self.vector_type(part), lane), count as usize)
            }
            Shape::Registers { .. } | Shape::Mask(_) => self.parts(self.vector_of(ty, &self.lanes(value))),
            Shape::Lanes(_) | Shape::Fields => {
                (0..self.element_count(ty)).flat_map(|index| self.parts(self.constant_element(value, index))).collect()
            }
            Shape::InMemory => Values::from_elem(self.spill(value), 1),
        }
    }
}
