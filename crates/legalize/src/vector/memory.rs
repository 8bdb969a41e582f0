//! Vectors in memory, and as bits. Lanes are packed with no padding, the first lowest.

use ir::{Type, Value};

use crate::memory::Place;
use crate::rewriter::{Rewriter, Values};

impl Rewriter<'_> {
    fn packed_type(&self, ty: Type) -> Type {
        Type::int(self.module.types.bits(ty).unwrap_or(0) as u32)
    }

    pub fn load_vector(&self, place: Place, ty: Type) -> Value {
        let lane_bits = u64::from(self.module.types.scalar_bits(ty).unwrap_or(0));
        if lane_bits % 8 != 0 {
            return self.bitcast(self.load_at(place, 0, self.packed_type(ty)), ty);
        }
        let load = |(lane, index): (Type, u64)| self.load_at(place, index * lane_bits / 8, lane);
        self.vector_of(ty, &self.elements(ty).zip(0..).map(load).collect::<Values>())
    }

    pub fn store_vector(&self, place: Place, vector: Value) {
        let lane_bits = u64::from(self.width(vector));
        if lane_bits % 8 != 0 {
            return self.store_at(place, 0, self.bitcast(vector, self.packed_type(self.ty(vector))));
        }
        self.lanes(vector)
            .into_iter()
            .zip(0..)
            .for_each(|(lane, index)| self.store_at(place, index * lane_bits / 8, lane));
    }

    /// A `bitcast` from a vector, to a vector, or both.
    pub fn reinterpret_vector(&self, value: Value, ty: Type) -> Value {
        let pieces = if self.ty(value).is_vector() { self.lanes(value) } else { Values::from_elem(value, 1) };
        let words =
            self.words(self.concatenate_bits(&pieces.iter().map(|&piece| self.bits(piece)).collect::<Values>()));
        let (lane, width) = (self.module.types.scalar(ty), self.module.types.scalar_bits(ty).unwrap_or(0));
        let extract = |index: u64| self.bits_as(self.extract_bits(&words, index as u32 * width, width), lane);
        if !ty.is_vector() {
            return extract(0);
        }
        self.vector_of(ty, &(0..self.element_count(ty)).map(extract).collect::<Values>())
    }
}
