//! The part of the legaliser that a back end writes its own expansions with.

use ir::{Builder, CallId, CallSite, Flags, Intrinsic, Module, Op, Type, Value};

use crate::rewriter::Rewriter;

/// A builder that takes any operation on any type, and adds legal instructions.
#[derive(Clone, Copy)]
pub struct Expander<'r, 'a>(pub(crate) &'r Rewriter<'a>);

impl Builder for Expander<'_, '_> {
    fn module(&self) -> &Module {
        self.0.module
    }

    fn ty(&self, value: Value) -> Type {
        self.0.ty(value)
    }

    fn emit(&self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        self.0.emit(op, flags, ty, operands)
    }

    fn add_call_site(&self, site: CallSite) -> CallId {
        self.0.add_call_site(site)
    }
}

impl Expander<'_, '_> {
    /// The integer type that is as wide as a pointer.
    pub fn word_type(&self) -> Type {
        self.0.subset.word
    }

    /// An intrinsic whose result has the type of its first argument.
    pub fn compute(&self, intrinsic: Intrinsic, args: &[Value]) -> Value {
        self.0.compute(intrinsic, args)
    }

    /// One of the masked intrinsics that load or store.
    pub fn masked_access(&self, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Value {
        self.0.masked_access(intrinsic, ty, args)
    }

    /// A new stack slot that holds `value`.
    pub fn spill(&self, value: Value) -> Value {
        self.0.spill(value)
    }

    /// All ones in each lane that is negative, and zero in the others.
    pub fn sign_fill(&self, value: Value) -> Value {
        self.0.sign_fill(value)
    }

    /// The bits of each lane, as an integer.
    pub fn bits(&self, value: Value) -> Value {
        self.0.bits(value)
    }

    pub fn lane_count(&self, vector: Value) -> usize {
        self.0.lane_count(vector)
    }

    pub fn splat(&self, ty: Type, lane: Value) -> Value {
        self.0.splat(ty, lane)
    }

    pub fn extract_element(&self, vector: Value, index: Value) -> Value {
        self.0.extract_element(vector, index)
    }

    pub fn shuffle(&self, first: Value, second: Value, indices: impl IntoIterator<Item = usize>) -> Value {
        self.0.shuffle(first, second, indices)
    }

    /// `count` lanes from `start` on.
    pub fn slice(&self, vector: Value, start: usize, count: usize) -> Value {
        self.0.slice(vector, start, count)
    }
}
