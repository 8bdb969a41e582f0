//! The pieces in which LLVM passes and returns a vector.

use ir::{AttrSet, Builder, Type, Value, VectorType};

use super::NARROW;
use crate::float::is_narrow;
use crate::rewriter::{Rewriter, Values};
use crate::shape::{PartTypes, Shape};

enum Passing {
    /// As its parts.
    Registers,
    /// In one register, with each lane in the low bits of a wider one of this type.
    Promoted(Type),
    /// As the start of a longer vector of this type.
    Padded(Type),
    /// Each lane as a scalar would be.
    Lanes,
}

impl Rewriter<'_> {
    /// How a vector is passed on a processor whose widest registers have `register_bits`.
    fn passing_with(&self, ty: Type, register_bits: u32) -> Passing {
        let vector @ VectorType { lanes, element, .. } = self.module.types.as_vector(ty).expect("a vector");
        if let Shape::Registers { count, .. } = self.vector_shape(vector) {
            // Other lengths are rounded up to a power of two once, and that has to make one register.
            let is_too_short = element.int_width().is_some_and(|width| lanes.next_power_of_two() * width < NARROW);
            return if lanes.is_power_of_two() || count == 1 && !is_too_short {
                Passing::Registers
            } else {
                Passing::Lanes
            };
        }
        if lanes == 1 && is_narrow(element) && register_bits > 0 {
            return Passing::Padded(self.module.types.vector(NARROW / 16, element));
        }
        let fills_register = |&width: &u32| {
            element.int_width().is_some_and(|own| own < width) && (NARROW..=register_bits).contains(&(lanes * width))
        };
        match [8, 16, 32, 64].into_iter().find(fills_register) {
            Some(width) if lanes.is_power_of_two() => Passing::Promoted(Type::int(width)),
            _ => Passing::Lanes,
        }
    }

    fn passing_of(&self, ty: Type) -> Passing {
        self.passing_with(ty, self.subset.can.vector_bits)
    }

    /// How many registers a vector fills that are twice as wide as the selector's own. Each two parts are passed in one.
    pub fn joined_registers(&self, ty: Type) -> usize {
        let (known, widest) = (self.subset.can.vector_bits, self.subset.can.passed_vector_bits);
        if widest == known || !ty.is_vector() || !self.admit(ty) || !matches!(self.passing_of(ty), Passing::Registers) {
            return 0;
        }
        self.module.types.bits(ty).map_or(0, |bits| bits / u64::from(widest)) as usize
    }

    /// Refuses any other way to exchange such a register with other compilers' code.
    pub fn check_passed_signature(&self, params: impl Iterator<Item = Type>, result: Type) {
        if self.subset.can.passed_vector_bits > self.subset.can.vector_bits {
            let result = Some(result).filter(|&ty| self.joined_registers(ty) != 1);
            self.check_passed_vectors(params.filter(|&ty| self.joined_registers(ty) == 0).chain(result));
        }
    }

    fn check_passed_vectors(&self, types: impl Iterator<Item = Type>) {
        let (known, widest) = (self.subset.can.vector_bits, self.subset.can.passed_vector_bits);
        for ty in types.filter(|&ty| widest > known && !self.subset.has_type(ty) && self.admit(ty)) {
            let passed = match self.shape(ty) {
                Shape::Fields => {
                    self.check_passed_vectors(self.elements(ty));
                    continue;
                }
                Shape::Registers { .. } => ty,
                _ if ty.is_vector()
                    && let Passing::Promoted(lane) = self.passing_with(ty, widest) =>
                {
                    self.module.types.with_scalar(ty, lane)
                }
                _ => continue,
            };
            if self.module.types.bits(passed) > Some(known.into()) {
                self.refuse(ty, format!("this way to pass a vector in a register of {widest} bits"));
            }
        }
    }

    pub fn piece_types_of_vector(&self, ty: Type) -> PartTypes {
        match self.passing_of(ty) {
            Passing::Registers => self.part_types(ty),
            Passing::Padded(longer) => self.part_types(longer),
            Passing::Promoted(lane) => self.part_types(self.module.types.with_scalar(ty, lane)),
            Passing::Lanes => self.elements(ty).flat_map(|lane| self.piece_types(lane)).collect(),
        }
    }

    pub fn pieces_of_vector(&self, vector: Value) -> Values {
        match self.passing_of(self.ty(vector)) {
            Passing::Registers => self.parts(vector),
            Passing::Padded(longer) => self.parts(self.slice(vector, 0, self.element_count(longer) as usize)),
            Passing::Promoted(lane) => self.parts(self.sext(vector, lane)),
            Passing::Lanes => {
                self.lanes(vector).into_iter().flat_map(|lane| self.pieces(lane, &AttrSet::default())).collect()
            }
        }
    }

    pub fn assemble_vector(&self, ty: Type, pieces: &mut impl Iterator<Item = Value>) -> Value {
        let types = &self.module.types;
        let mut take = |ty| self.join(ty, &pieces.take(self.part_count(ty)).collect::<Values>());
        match self.passing_of(ty) {
            Passing::Registers => take(ty),
            Passing::Padded(longer) => self.slice(take(longer), 0, 1),
            Passing::Promoted(lane) => self.trunc(take(types.with_scalar(ty, lane)), types.scalar(ty)),
            Passing::Lanes => {
                self.vector_of(ty, &self.elements(ty).map(|lane| self.assemble(lane, pieces)).collect::<Values>())
            }
        }
    }
}
