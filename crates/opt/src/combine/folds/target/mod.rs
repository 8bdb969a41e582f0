//! The intrinsics of particular processors, turned into plain IR where their controls are constant.
//!
//! They are known by name alone, so each fold checks the types that it relies on.

mod neon;
mod powerpc;
mod x86;
mod x86_arithmetic;
mod x86_lanes;

use ir::{Builder, InstId, Type, Value};

use crate::combine::{Combiner, Fold};

impl<'m> Combiner<'_, 'm> {
    /// The name of the function that an instruction calls, after `prefix`.
    pub(super) fn callee_after(&self, id: InstId, prefix: &str) -> Option<&'m str> {
        str::from_utf8(self.module.global(self.ed.callee(id)?).name.strip_prefix(prefix.as_bytes())?).ok()
    }

    pub(super) fn simplify_target_intrinsic(&mut self, id: InstId) -> Option<Fold> {
        if let Some(name) = self.callee_after(id, "llvm.aarch64.").or_else(|| self.callee_after(id, "llvm.arm.")) {
            return self.simplify_neon(id, name);
        }
        match self.callee_after(id, "llvm.ppc.") {
            Some(name) => self.simplify_powerpc(id, name),
            None => self.simplify_x86(id),
        }
    }

    /// A vector of 128 bits, as its bytes.
    fn as_bytes(&mut self, vector: Value) -> Value {
        let bytes = self.module.types.vector(16, Type::I8);
        self.builder().bitcast(vector, bytes)
    }

    /// The number and the width of the lanes of a vector of integers or floats.
    fn shape(&self, ty: Type) -> Option<(u32, u32)> {
        let lane = self.module.types.scalar(ty);
        Some((self.lanes(ty)?, lane.int_width().or(lane.float_width())?))
    }

    fn are_all(&self, ty: Type, values: &[Value]) -> bool {
        values.iter().all(|&value| self.ed.ty(value) == ty)
    }

    fn has_bits(&self, value: Value, bits: u32) -> bool {
        self.shape(self.ed.ty(value)).is_some_and(|(count, width)| count * width == bits)
    }
}
