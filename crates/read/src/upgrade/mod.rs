//! Brings what older releases of LLVM wrote, in text or in bitcode, up to date.

use ir::{AttrListId, Constant, ConstantExpr, GlobalId, Module, Op, Type, Value};

/// A constant expression. A cast between typed pointers is no cast at all today.
pub fn expression(module: &Module, expr: ConstantExpr) -> Value {
    match *expr.operands {
        [source]
            if expr.op == Op::Bitcast
                && expr.ty.is_ptr()
                && source.as_global().is_some()
                && module.type_of(source) == expr.ty =>
        {
            source
        }
        _ => module.intern(Constant::Expr(Box::new(expr))),
    }
}

/// Declares an intrinsic that is called without a declaration.
pub fn declare_intrinsic(module: &Module, name: &[u8], signature: Type) -> GlobalId {
    module.declare(name, signature, AttrListId::EMPTY)
}
