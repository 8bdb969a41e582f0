//! AltiVec, VSX and QPX: loads, stores and `vperm`.

use ir::{Align, Builder, InstId, Op, Type, Value};

use super::super::vector::Mask;
use crate::combine::{Combiner, Fold, fold};

impl Combiner<'_, '_> {
    pub(super) fn simplify_powerpc(&mut self, id: InstId, name: &str) -> Option<Fold> {
        // These accesses clear the low bits of the address, so they are plain only where those are zero already.
        let (align, in_floats) = match name {
            "altivec.vperm" => return self.permute_bytes(id),
            "altivec.lvx" | "altivec.lvxl" | "altivec.stvx" | "altivec.stvxl" => (16, false),
            "vsx.lxvw4x" | "vsx.lxvd2x" | "vsx.stxvw4x" | "vsx.stxvd2x" => (1, false),
            "qpx.qvlfs" | "qpx.qvstfs" => (16, true),
            "qpx.qvlfd" | "qpx.qvstfd" => (32, false),
            _ => return None,
        };
        let (stored, pointer) = match *self.ed.args(id) {
            [pointer] => (None, pointer),
            [value, pointer] if self.ed[id].ty == Type::VOID => (Some(value), pointer),
            _ => return None,
        };
        let (types, ty) = (&self.module.types, stored.map_or(self.ed[id].ty, |value| self.ed.ty(value)));
        let align = Align::from_bytes(align)?;
        let fits = self.ed.ty(pointer).is_ptr() && ty.is_vector() && (!in_floats || types.scalar(ty) == Type::DOUBLE);
        if !fits || !self.enforce_alignment(pointer, align) {
            return None;
        }
        let in_memory = if in_floats { types.with_scalar(ty, Type::FLOAT) } else { ty };
        let b = self.builder();
        let Some(value) = stored else {
            let value = b.cast(Op::FpExt, b.load(in_memory, pointer, align), ty);
            self.ed.replace(id, value);
            return fold("plain-vector-load", id);
        };
        b.store(b.cast(Op::FpTrunc, value, in_memory), pointer, align);
        self.erase("plain-vector-store", id)
    }

    /// Whether a pointer is aligned, after raising the alignment of its stack slot if that helps.
    fn enforce_alignment(&mut self, pointer: Value, align: Align) -> bool {
        let (base, offset) = self.base_and_offset(pointer);
        if let Some((slot, Op::Alloca(ty, own, kind))) = self.ed.def(base)
            && align.at_offset(offset as u64) == align
        {
            self.ed.set_op(slot, Op::Alloca(ty, own.max(align), kind));
            return true;
        }
        self.ed.known_alignment(pointer) >= align
    }

    /// The instruction numbers bytes from the big end, which on a little-endian target is the last lane.
    fn permute_bytes(&mut self, id: InstId) -> Option<Fold> {
        let ([a, b, control], ty) = (self.args(id)?, self.ed[id].ty);
        let indices = self.lane_bits(control).filter(|indices| indices.len() == 16)?;
        if ![a, b, id.into()].iter().all(|&value| self.has_bits(value, 128)) {
            return None;
        }
        let big_endian = self.module.types.data_layout().big_endian;
        let choose = |index: Option<ir::ApInt>| {
            Some(index.map_or(0, |index| index.low_u64() as u32 % 32) ^ if big_endian { 0 } else { 31 })
        };
        let mask: Mask = indices.into_iter().map(choose).collect();
        let [first, second] = if big_endian { [a, b] } else { [b, a] }.map(|side| self.as_bytes(side));
        let bytes = self.shuffle(first, Some(second), &mask);
        let value = self.builder().bitcast(bytes, ty);
        self.ed.replace(id, value);
        fold("constant-vperm", id)
    }
}
