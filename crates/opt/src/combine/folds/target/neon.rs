//! NEON: long products by a constant, look-ups at constant indices, and the key of an AES round.

use ir::view::Call;
use ir::{Builder, InstId, Op};

use super::super::vector::Mask;
use crate::combine::{Combiner, Fold, fold};

impl Combiner<'_, '_> {
    /// `name` follows `llvm.aarch64.` or `llvm.arm.`.
    pub(super) fn simplify_neon(&mut self, id: InstId, name: &str) -> Option<Fold> {
        let mut words = name.split('.');
        match (words.next()?, words.next()?) {
            ("neon", "smull" | "vmulls") => self.long_product(id, Op::SExt),
            ("neon", "umull" | "vmullu") => self.long_product(id, Op::ZExt),
            ("neon", "tbl1" | "vtbl1") => self.constant_look_up(id),
            ("crypto" | "neon", "aese" | "aesd") => self.keyless_round(id),
            _ => None,
        }
    }

    /// A product of two constants, or with 0 or 1.
    fn long_product(&mut self, id: InstId, extension: Op) -> Option<Fold> {
        let ([a, b], ty) = (self.args(id)?, self.ed[id].ty);
        let (count, width) = self.shape(self.ed.ty(a))?;
        let is_trivial = |factor| self.ed.uniform_bits(factor).is_some_and(|bits| bits <= 1);
        let is_well_typed = self.ed.ty(b) == self.ed.ty(a)
            && self.int_width(self.ed.ty(a)).is_some()
            && self.lanes(ty) == Some(count)
            && self.int_width(ty) == Some(2 * width);
        if !is_well_typed || !(is_trivial(a) || is_trivial(b) || self.is_immediate(a) && self.is_immediate(b)) {
            return None;
        }
        let builder = self.builder();
        let product = builder.mul(builder.cast(extension, a, ty), builder.cast(extension, b, ty));
        self.ed.replace_uses(id, product);
        self.erase("plain-long-product", id)
    }

    /// An index past the end of the table gives zero.
    fn constant_look_up(&mut self, id: InstId) -> Option<Fold> {
        let ([table, indices], ty) = (self.args(id)?, self.ed[id].ty);
        let (count, table_type) = (self.lanes_of(table)?, self.ed.ty(table));
        if self.ed.ty(indices) != ty || self.int_width(ty) != Some(8) || self.int_width(table_type) != Some(8) {
            return None;
        }
        let mask: Mask = self
            .lane_bits(indices)?
            .iter()
            .map(|index| Some(index.as_ref().map_or(count, |index| index.at_most(count))))
            .collect();
        let shuffle = self.shuffle(table, Some(self.module.zero(table_type)), &mask);
        self.ed.replace_uses(id, shuffle);
        self.erase("look-up-as-shuffle", id)
    }

    /// A round starts with the `xor` of its data and its key.
    fn keyless_round(&mut self, id: InstId) -> Option<Fold> {
        let [data, key] = self.args(id)?;
        let mixed = if self.module.is_zero(key) { data } else { self.module.is_zero(data).then_some(key)? };
        if self.ed.ty(data) != self.ed.ty(key) {
            return None;
        }
        for (index, operand) in self.parts::<2>(mixed, Op::Xor)?.into_iter().enumerate() {
            self.ed.set_operand(id, Call::arg_position(index), operand);
        }
        self.ed.weaken(id, crate::Change::Revalued);
        fold("xor-as-key", id)
    }
}
