//! The optimiser's [`Builder`]: it folds what constants settle, and enters the rest in the use lists and the log.

use std::cell::RefCell;

use ir::{Access, Align, ApInt, Builder, CallId, CallSite, Flags, InstId, Intrinsic, Module, Op, Type, Value};

use super::Editor;

/// An insertion point. What is added there takes the debug location of the instruction that follows it.
pub struct Cursor<'e, 'm> {
    module: &'m Module,
    ed: RefCell<&'e mut Editor<'m>>,
    next: InstId,
}

impl<'m> Editor<'m> {
    /// Builds just before `next`.
    #[inline]
    pub fn before(&mut self, next: InstId) -> Cursor<'_, 'm> {
        Cursor { module: self.module, ed: RefCell::new(self), next }
    }
}

impl Builder for Cursor<'_, '_> {
    #[inline]
    fn module(&self) -> &Module {
        self.module
    }

    #[inline]
    fn ty(&self, value: Value) -> Type {
        self.ed.borrow().ty(value)
    }

    fn emit(&self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let mut ed = self.ed.borrow_mut();
        if op.is_pure()
            && operands.iter().any(|operand| operand.is_constant())
            && let Some(folded) = ed.folder().op(op, flags, ty, operands)
        {
            return folded;
        }
        ed.insert_before(self.next, op, flags, ty, operands).into()
    }

    fn add_call_site(&self, site: CallSite) -> CallId {
        self.ed.borrow_mut().add_call_site(site)
    }
}

/// What only the optimiser builds.
impl Cursor<'_, '_> {
    /// An integer, or a vector of them, as type `ty`: truncated, or widened by `extension`.
    pub fn resize(&self, extension: Op, value: Value, ty: Type) -> Value {
        self.extend(value, self.module.types.scalar(ty), extension == Op::SExt)
    }

    /// The bits of an integer that are in `mask`.
    pub fn and_mask(&self, value: Value, mask: u128) -> Value {
        self.and(value, self.pattern(value, |width| ApInt::from_u128(width, mask)))
    }

    pub fn freeze(&self, value: Value) -> Value {
        self.op(Op::Freeze, self.ty(value), &[value])
    }

    /// The address that is `bytes` past `pointer`, within the same object.
    pub fn offset_in_bounds(&self, pointer: Value, bytes: i64) -> Value {
        self.offset(pointer, bytes, Flags::INBOUNDS | Flags::NSW)
    }

    /// A load that keeps each byte's poison to that byte, as a copy does.
    pub fn load_bytewise(&self, ty: Type, pointer: Value, align: Align) -> Value {
        self.emit(Op::Load(Access::plain(align)), Flags::BYTEWISE, ty, &[pointer])
    }

    /// The result of an intrinsic with no effects. `overloads` are the types that its name mentions.
    pub fn intrinsic(&self, intrinsic: Intrinsic, overloads: &[Type], ty: Type, args: &[Value]) -> Value {
        let mut ed = self.ed.borrow_mut();
        match ed.folder().intrinsic(intrinsic, ty, args) {
            Some(folded) => folded,
            None => ed.call_intrinsic(self.next, intrinsic, overloads, ty, args).into(),
        }
    }
}
