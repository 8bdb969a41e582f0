//! How a value of each type is made of legal parts, and which types are refused.

use ir::{Type, VectorType};
use smallvec::SmallVec;

use crate::rewriter::Rewriter;
use crate::subset::is_computed_float;

/// The widest integer that is compiled.
const MAX_WIDTH: u32 = 1 << 16;
/// The most lanes in a vector, and the most bits.
const MAX_LANES: u32 = 1 << 14;
const MAX_VECTOR_BITS: u64 = 1 << 20;
/// An aggregate with more leaves than this stays in memory, so that no instruction on it is costly.
const MAX_LEAVES: u64 = 64;

pub type PartTypes = SmallVec<[Type; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Its own one part.
    Legal,
    /// Integers of type `part`, the lowest first. The spare bits of the last may hold anything. A foreign float is held so too.
    Int { part: Type, count: u32 },
    /// Vector registers, of which the last may have spare lanes. Pointers, `half` and `bfloat` are held as integers.
    Registers { part: VectorType, count: u32 },
    /// A vector of `i1`, with the parts of this vector, whose lanes are all ones or all zeros.
    Mask(Type),
    /// The parts of each lane in turn.
    Lanes(VectorType),
    /// The parts of each element or field in turn.
    Fields,
    /// The address of a stack slot that no other live value shares.
    InMemory,
}

impl Rewriter<'_> {
    pub fn shape(&self, ty: Type) -> Shape {
        if self.subset.has_type(ty) {
            Shape::Legal
        } else if let Some(width) = if self.is_foreign(ty) { ty.float_width() } else { ty.int_width() } {
            let part = width.next_power_of_two().clamp(8, self.subset.word_bits);
            Shape::Int { part: Type::int(part), count: width.div_ceil(part) }
        } else if let Some(vector) = self.module.types.as_vector(ty) {
            self.vector_shape(vector)
        } else if self.subset.is_flat(ty) || self.spend_leaves(ty, MAX_LEAVES).is_some() {
            Shape::Fields
        } else {
            Shape::InMemory
        }
    }

    /// The shape of a vector. A legal one is described as one register.
    pub fn vector_shape(&self, vector: VectorType) -> Shape {
        let VectorType { lanes, element, .. } = vector;
        let width = self.module.types.scalar_bits(element).unwrap_or(0);
        if lanes == 1 || self.subset.can.vector_bits == 0 || !matches!(width, 1 | 8 | 16 | 32 | 64) {
            return Shape::Lanes(vector);
        }
        if width == 1 {
            let lane = Type::int((128 / lanes.next_power_of_two()).max(8));
            return Shape::Mask(self.module.types.vector(lanes, lane));
        }
        let element = if is_computed_float(element) { element } else { Type::int(width) };
        let per_part = if lanes * width <= 128 { 128 } else { self.subset.can.vector_bits } / width;
        Shape::Registers { part: VectorType { lanes: per_part, element, ..vector }, count: lanes.div_ceil(per_part) }
    }

    /// What is left of `budget` after one is paid for each leaf. An empty aggregate is a leaf.
    pub fn spend_leaves(&self, ty: Type, budget: u64) -> Option<u64> {
        if !ty.is_aggregate() || self.element_count(ty) == 0 {
            return budget.checked_sub(1);
        }
        self.elements(ty).try_fold(budget, |budget, element| self.spend_leaves(element, budget))
    }

    pub fn element_count(&self, ty: Type) -> u64 {
        self.module.types.element_count(ty).unwrap_or(0)
    }

    /// The type of each lane, element or field.
    pub fn elements(&self, ty: Type) -> impl Iterator<Item = Type> {
        let types = &self.module.types;
        let (fields, repeated): (&[Type], _) = match types.as_struct(ty) {
            Some(body) => (&body.fields, None),
            None => {
                (&[], types.element(ty, 0).map(|element| std::iter::repeat_n(element, self.element_count(ty) as usize)))
            }
        };
        fields.iter().copied().chain(repeated.into_iter().flatten())
    }

    pub fn part_types(&self, ty: Type) -> PartTypes {
        match self.shape(ty) {
            Shape::Legal => PartTypes::from_elem(ty, 1),
            Shape::Int { part, count } => PartTypes::from_elem(part, count as usize),
            Shape::Registers { part, count } => PartTypes::from_elem(self.vector_type(part), count as usize),
            Shape::Mask(lanes) => self.part_types(lanes),
            Shape::Lanes(_) | Shape::Fields => self.elements(ty).flat_map(|element| self.part_types(element)).collect(),
            Shape::InMemory => PartTypes::from_elem(Type::PTR, 1),
        }
    }

    pub fn part_count(&self, ty: Type) -> usize {
        if self.subset.has_type(ty) { 1 } else { self.part_types(ty).len() }
    }

    /// Whether values of a type from the input can be compiled. If not, the function is refused.
    #[inline]
    pub fn admit(&self, ty: Type) -> bool {
        self.subset.has_type(ty) || self.subset.is_flat(ty) || self.admit_rare(ty)
    }

    fn admit_rare(&self, ty: Type) -> bool {
        let refusal = match (ty.int_width(), self.module.types.as_vector(ty)) {
            (Some(..=MAX_WIDTH), _) => return true,
            (Some(width), _) => format!("i{width}, which is past the limit of {MAX_WIDTH} bits"),
            (_, Some(VectorType { scalable: true, .. })) => "a scalable vector".to_owned(),
            (_, Some(vector)) if vector.lanes > MAX_LANES || self.module.types.bits(ty) > Some(MAX_VECTOR_BITS) => {
                format!("a vector that is past the limit of {MAX_LANES} lanes or {MAX_VECTOR_BITS} bits")
            }
            (_, Some(vector)) => return self.admit(vector.element),
            _ if self.module.types.layout(ty).is_some_and(|layout| layout.scalable) => "a scalable vector".to_owned(),
            _ if ty.is_aggregate() => {
                return self.shape(ty) == Shape::InMemory || self.elements(ty).all(|element| self.admit(element));
            }
            _ => match (ty.address_space(), ty.keyword()) {
                (Some(space), _) => format!("a pointer into address space {space}, whose size is not the machine's"),
                (_, Some(keyword)) => format!("the type {keyword}"),
                _ => "a target extension type".to_owned(),
            },
        };
        self.refuse(Type::VOID, refusal);
        false
    }
}
