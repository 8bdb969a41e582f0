//! The x86 intrinsics that are newer than AVX2, in terms of plain vector operations and of AVX2's own intrinsics.
//!
//! Libraries choose among their versions of a function at run time, so an ordinary program holds some AVX-512. It gives
//! the same bits here, though more slowly. Nothing has verified these calls, so each expansion checks its own operands,
//! and gives `None` if it does not know the call.

mod float;
mod integer;
mod movement;

use std::ops::Deref;

use ir::{Builder, Type, Value};
use legalize::{Expander, TargetCall};

/// The part of a name that says what is done, if the intrinsic is one of this module's.
pub fn operation(name: &[u8]) -> Option<&str> {
    let name = str::from_utf8(name.strip_prefix(b"llvm.x86.")?).ok()?;
    let is_new = name.ends_with(".512") || ["avx512", "avx2.vpdp", "vgf2p8"].iter().any(|new| name.starts_with(new));
    let name = ["avx512.", "avx2."].iter().find_map(|family| name.strip_prefix(family)).unwrap_or(name);
    is_new.then(|| [".128", ".256", ".512"].iter().find_map(|width| name.strip_suffix(width)).unwrap_or(name))
}

/// The error is what to refuse.
pub fn expand(expander: Expander, call: &TargetCall) -> Result<Value, String> {
    let (expansion, TargetCall { name, result, args, is_strict }) = (Expansion(expander), *call);
    let unknown = || format!("the intrinsic `{name}`");
    let operation = operation(name.as_bytes()).ok_or_else(unknown)?;
    if is_strict && expansion.suppresses_exceptions(operation, args) {
        return Err(format!("the intrinsic `{name}` with a mask or without exceptions, in a `strictfp` function"));
    }
    match expansion.any_operation(operation, result, args) {
        Some(value) if result == Type::VOID || expander.ty(value) == result => Ok(value),
        _ => Err(unknown()),
    }
}

struct Expansion<'r, 'a>(Expander<'r, 'a>);

impl<'r, 'a> Deref for Expansion<'r, 'a> {
    type Target = Expander<'r, 'a>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Expansion<'_, '_> {
    fn any_operation(&self, operation: &str, ty: Type, args: &[Value]) -> Option<Value> {
        let is_mask_or_register = |ty: Type| match self.module().types.scalar(ty) {
            Type::I1 => matches!(self.element_count(ty), 2 | 4 | 8 | 16 | 32 | 64),
            Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::FLOAT | Type::DOUBLE => {
                matches!(self.size(ty), 16 | 32 | 64)
            }
            _ => false,
        };
        if !args.iter().map(|&arg| self.ty(arg)).chain([ty]).filter(|ty| ty.is_vector()).all(is_mask_or_register) {
            return None;
        }
        let words = Vec::from_iter(operation.split('.'));
        self.moving_operation(&words, ty, args)
            .or_else(|| self.integer_operation(&words, ty, args))
            .or_else(|| self.float_operation(&words, ty, args))
    }

    fn element_count(&self, ty: Type) -> u64 {
        self.module().types.element_count(ty).unwrap_or(0)
    }

    fn size(&self, ty: Type) -> u64 {
        self.module().types.store_size(ty)
    }

    /// Whether a type is a vector of `lane`, and all these values have it.
    fn are_vectors(&self, ty: Type, lane: Type, values: &[Value]) -> bool {
        ty.is_vector() && self.module().types.scalar(ty) == lane && values.iter().all(|&value| self.ty(value) == ty)
    }

    /// The same bits in lanes of another type.
    fn in_lanes(&self, vector: Value, lane: Type) -> Value {
        self.bitcast(vector, self.module().types.vector((self.size(self.ty(vector)) / self.size(lane)) as u32, lane))
    }

    /// The first `count` bits of a mask, which may be given as an integer.
    fn lanes_of_mask(&self, mask: Value, count: usize) -> Option<Value> {
        let mask = match self.ty(mask) {
            Type::I8 | Type::I16 | Type::I32 | Type::I64 => {
                self.bitcast(mask, self.module().types.vector(self.width(mask), Type::I1))
            }
            ty if self.are_vectors(ty, Type::I1, &[]) => mask,
            _ => return None,
        };
        (count <= self.lane_count(mask)).then(|| self.slice(mask, 0, count))
    }

    /// `result` where the mask is set, `otherwise` where it is not, and zero in any further lanes that `otherwise` has.
    fn merged(&self, result: Value, otherwise: Value, mask: Value) -> Option<Value> {
        let (count, ty) = (self.lane_count(result), self.ty(otherwise));
        if !self.are_vectors(ty, self.lane_type(result), &[]) || self.lane_count(otherwise) < count {
            return None;
        }
        let merged = self.select(self.lanes_of_mask(mask, count)?, result, self.slice(otherwise, 0, count));
        Some(self.padded(merged, self.lane_count(otherwise)))
    }

    fn padded(&self, vector: Value, lanes: usize) -> Value {
        let (count, zero) = (self.lane_count(vector), self.module().zero(self.ty(vector)));
        self.shuffle(vector, zero, (0..lanes).map(|index| index.min(count)))
    }

    /// Calls an older intrinsic, on each half in turn if the first argument has 512 bits. The selector checks the call.
    fn older(&self, name: &str, ty: Type, args: &[Value]) -> Option<Value> {
        let (name, first) = (format!("llvm.x86.{name}"), self.ty(*args.first()?));
        if !first.is_vector() || !ty.is_vector() {
            return None;
        } else if self.size(first) < 64 {
            return Some(self.call_named(&name, ty, args));
        }
        let lanes = self.element_count(ty) as u32 / 2;
        let [low, high] = [0, 1].map(|side| {
            let half = |&arg: &Value| match self.ty(arg).is_vector().then(|| self.lane_count(arg) / 2) {
                Some(count) => self.slice(arg, side * count, count),
                None => arg,
            };
            let ty = self.module().types.vector(lanes, self.module().types.scalar(ty));
            self.call_named(&name, ty, &args.iter().map(half).collect::<Vec<_>>())
        });
        Some(self.shuffle(low, high, 0..2 * lanes as usize))
    }
}
