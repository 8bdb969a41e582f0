//! The pieces in which LLVM passes and returns a vector.

use ir::fold::Folder;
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
    /// Each lane as a vector of that one lane would be.
    SingleLanes,
}

/// The width of a vector that takes half a register.
const SHORT: u32 = NARROW / 2;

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

    /// The same on a processor that also passes vectors in half a register.
    fn passing_with_short(&self, ty: Type) -> Passing {
        let types = &self.module.types;
        let VectorType { lanes, element, .. } = types.as_vector(ty).expect("a vector");
        let (width, padded) = (types.scalar_bits(element).unwrap_or(0), lanes.next_power_of_two());
        let is_whole_bytes = matches!(width, 8 | 16 | 32 | 64);
        let fills_register = |bits| matches!(bits, SHORT | NARROW);
        let wider = [8, 16, 32, 64].into_iter().find(|&wider| wider > width && fills_register(lanes * wider));
        if lanes == 1 && is_narrow(element) {
            Passing::Lanes
        } else if is_whole_bytes && (lanes == 1 || padded * width == SHORT || (lanes == 2 && is_narrow(element))) {
            Passing::Padded(types.vector(SHORT / width, element))
        } else if is_whole_bytes && (padded * width == NARROW || (lanes == padded && lanes * width > NARROW)) {
            Passing::Registers
        } else if let Some(wider) = wider.filter(|_| lanes > 1 && lanes == padded) {
            Passing::Promoted(Type::int(wider))
        } else if width == SHORT {
            Passing::SingleLanes
        } else {
            Passing::Lanes
        }
    }

    fn passing_of(&self, ty: Type) -> Passing {
        let can = self.subset.can;
        if can.passes_short_vectors { self.passing_with_short(ty) } else { self.passing_with(ty, can.vector_bits) }
    }

    fn is_short(&self, ty: Type) -> bool {
        self.subset.can.passes_short_vectors && self.module.types.bits(ty) == Some(SHORT.into())
    }

    /// The pieces of a vector that fills its registers, or half of one.
    fn register_pieces(&self, vector: Value) -> Values {
        if self.is_short(self.ty(vector)) { Values::from_elem(self.as_double(vector), 1) } else { self.parts(vector) }
    }

    fn register_piece_types(&self, ty: Type) -> PartTypes {
        if self.is_short(ty) { PartTypes::from_elem(Type::DOUBLE, 1) } else { self.part_types(ty) }
    }

    /// A constant stays one, since an intrinsic may need it so.
    fn as_double(&self, value: Value) -> Value {
        if value.is_constant()
            && let Some(double) = Folder::new(self.module, self.f().id).read(value, 0, Type::DOUBLE)
        {
            return double;
        }
        self.bitcast(if self.lane_type(value).is_ptr() { self.bits(value) } else { value }, Type::DOUBLE)
    }

    fn double_as(&self, double: Value, ty: Type) -> Value {
        let (types, lane) = (&self.module.types, self.module.types.scalar(ty));
        if lane.is_ptr() {
            return self.bits_as(self.bitcast(double, types.with_scalar(ty, Type::I64)), lane);
        }
        self.bitcast(double, ty)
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

    fn resized(&self, vector: Value, ty: Type) -> Value {
        if self.ty(vector) == ty { vector } else { self.slice(vector, 0, self.element_count(ty) as usize) }
    }

    pub fn piece_types_of_vector(&self, ty: Type) -> PartTypes {
        match self.passing_of(ty) {
            Passing::Registers => self.part_types(ty),
            Passing::Padded(longer) => self.register_piece_types(longer),
            Passing::Promoted(lane) => self.register_piece_types(self.module.types.with_scalar(ty, lane)),
            Passing::SingleLanes => PartTypes::from_elem(Type::DOUBLE, self.element_count(ty) as usize),
            Passing::Lanes => self.elements(ty).flat_map(|lane| self.piece_types(lane)).collect(),
        }
    }

    pub fn pieces_of_vector(&self, vector: Value) -> Values {
        match self.passing_of(self.ty(vector)) {
            Passing::Registers => self.parts(vector),
            Passing::Padded(longer) => self.register_pieces(self.resized(vector, longer)),
            Passing::Promoted(lane) => self.register_pieces(self.sext(vector, lane)),
            Passing::SingleLanes => self.lanes(vector).into_iter().map(|lane| self.as_double(lane)).collect(),
            Passing::Lanes => {
                self.lanes(vector).into_iter().flat_map(|lane| self.pieces(lane, &AttrSet::default())).collect()
            }
        }
    }

    pub fn assemble_vector(&self, ty: Type, pieces: &mut impl Iterator<Item = Value>) -> Value {
        let types = &self.module.types;
        let mut take = |ty| {
            let pieces: Values = pieces.take(self.register_piece_types(ty).len()).collect();
            if self.is_short(ty) { self.double_as(pieces[0], ty) } else { self.join(ty, &pieces) }
        };
        match self.passing_of(ty) {
            Passing::Registers => take(ty),
            Passing::Padded(longer) => self.resized(take(longer), ty),
            Passing::SingleLanes => {
                let lanes = self.elements(ty).zip(pieces).map(|(lane, double)| self.double_as(double, lane));
                self.vector_of(ty, &lanes.collect::<Values>())
            }
            Passing::Promoted(lane) => self.trunc(take(types.with_scalar(ty, lane)), types.scalar(ty)),
            Passing::Lanes => {
                self.vector_of(ty, &self.elements(ty).map(|lane| self.assemble(lane, pieces)).collect::<Values>())
            }
        }
    }
}
