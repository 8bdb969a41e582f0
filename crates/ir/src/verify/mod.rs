//! The verifier: everything that later code takes for granted about its input.
//!
//! It always runs, so it is built to cost little: one walk over a body, or none if its reader has taken a [`Census`], with
//! no allocation and no message made until something is wrong. It checks what affects meaning: types, dominance, phis, terminators, calls, the signatures of
//! known intrinsics, atomics, attributes, linkage, and the metadata that the optimiser believes. Debug info is not
//! checked, so its users must not trust it.

/// Fails the enclosing check with a message, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::verify::complain(format_args!($($message)+)));
        }
    };
}

mod asm;
mod attribute;
mod call;
mod census;
mod flow;
mod global;
mod instruction;
mod intrinsic;
mod metadata;
mod types;

use std::fmt;
use std::sync::atomic::Ordering::Relaxed;

pub use self::asm::{Constraint, ConstraintKind, constraints};
pub use self::attribute::attribute_fits;
pub use self::census::{Census, Tally};
pub use self::flow::Verifier;
pub use self::global::module;
pub use self::types::{check_type, holds_floats};
use crate::{
    BlockId, Constant, ConstantId, Flags, Function, GlobalId, Id, InstId, Module, Op, Type, Value, ValueKind, print,
};

/// Naming a value takes time linear in its function, so the list of problems has to stop somewhere.
const MAX_PROBLEMS: usize = 20;

/// A part of a module, or of the function that is being verified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Nothing smaller than the whole module.
    Module,
    Global(GlobalId),
    Block(BlockId),
    /// An instruction or a parameter.
    Inst(InstId),
}

/// Something that makes IR invalid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub message: String,
    pub place: Place,
    /// Another place that matters, and why it does.
    pub related: Option<(Place, String)>,
}

/// Verifies one body. A [`Verifier`] is quicker for many.
pub fn function(module: &Module, function: &Function) -> Result<(), Vec<Problem>> {
    Verifier::default().function(module, function)
}

/// Whether an expression and its operands would be valid as an instruction.
pub fn is_well_typed(module: &Module, expr: &crate::ConstantExpr) -> bool {
    let context = Context { module, function: &Function::default() };
    expr.op.is_pure()
        && expr.operands.iter().all(|&operand| context.part(operand).is_ok())
        && context.operation(expr.op, expr.flags, expr.ty, &expr.operands).is_ok()
}

/// Why a computation with no effect cannot take these operands, which are `function`'s, and give this type.
pub fn operation(module: &Module, function: &Function, op: Op, ty: Type, operands: &[Value]) -> Result<(), String> {
    Context { module, function }.operation(op, Flags::empty(), ty, operands).map_err(|complaint| complaint.0.message)
}

/// A problem whose place the caller knows. It is one word, so that a `Check` stays in a register.
struct Complaint(Box<Problem>);

type Check = Result<(), Complaint>;

#[cold]
#[inline(never)]
fn complain(message: fmt::Arguments) -> Complaint {
    Complaint(Box::new(Problem { message: message.to_string(), place: Place::Module, related: None }))
}

impl Complaint {
    fn see(mut self, place: Place, why: &str) -> Self {
        self.0.related = Some((place, why.to_owned()));
        self
    }

    fn at(self, place: Place) -> Problem {
        Problem { place, ..*self.0 }
    }
}

/// What is being verified. Outside of any body, `function` is empty.
#[derive(Clone, Copy)]
struct Context<'a> {
    module: &'a Module,
    function: &'a Function,
}

impl Context<'_> {
    #[inline(always)]
    fn type_of(self, value: Value) -> Type {
        self.function.type_of(self.module, value)
    }

    #[inline(always)]
    fn is_sized(self, ty: Type) -> bool {
        ty.is_scalar() || self.module.types.is_sized(ty)
    }

    /// A type, for a message.
    #[cold]
    fn ty(self, ty: Type) -> String {
        format!("`{}`", print::ty(self.module, ty))
    }

    /// A value, for a message.
    #[cold]
    fn name(self, value: impl Into<Value>) -> String {
        format!("`{}`", print::operand(self.module, Some(self.function), value.into()))
    }

    /// Checks that `value` has the type that its `role` needs.
    #[inline(always)]
    fn expect(self, value: Value, ty: Type, role: &str) -> Check {
        if self.type_of(value) == ty { Ok(()) } else { Err(self.wrong_type(value, &self.ty(ty), role)) }
    }

    #[inline(always)]
    fn expect_pointer(self, value: Value, role: &str) -> Check {
        if self.type_of(value).is_ptr() { Ok(()) } else { Err(self.wrong_type(value, "a pointer", role)) }
    }

    #[cold]
    fn wrong_type(self, value: Value, wanted: &str, role: &str) -> Complaint {
        let (name, ty) = (self.name(value), self.ty(self.type_of(value)));
        let complaint = complain(format_args!("{role} must be {wanted}, but {name} is {ty}"));
        match value.as_local() {
            Some(id) => complaint.see(Place::Inst(id), "it is defined here"),
            None => complaint,
        }
    }

    /// Checks a constant and all that it is made of. One that passes is marked, and never looked at again.
    #[inline(always)]
    fn constant(self, id: ConstantId) -> Check {
        if self.module.constants.cache(id.index() as u32).load(Relaxed) { Ok(()) } else { self.new_constant(id) }
    }

    #[inline(never)]
    fn new_constant(self, id: ConstantId) -> Check {
        self.module.constant_operands(id.into()).try_for_each(|part| self.part(part))?;
        match self.module.constants.get(id.index() as u32) {
            Constant::Expr(expr) => {
                require!(expr.op.is_pure(), "`{}` cannot be a constant expression", expr.op.keyword());
                self.operation(expr.op, expr.flags, expr.ty, &expr.operands)?;
                require!(
                    expr.is_allowed(&self.module.types),
                    "this `{}` does not fold, and LLVM no longer has it as a constant expression",
                    expr.op.keyword()
                );
            }
            &Constant::Aggregate(ty, ref elements) => {
                let count = self.module.types.element_count(ty);
                require!(
                    count == Some(elements.len() as u64),
                    "{} does not have {} parts",
                    self.ty(ty),
                    elements.len()
                );
                for (&element, index) in elements.iter().zip(0..) {
                    let wanted = self.module.types.element(ty, index).unwrap_or(Type::VOID);
                    self.expect(element, wanted, "this part of a constant")?;
                }
            }
            &Constant::Splat(ty, lane) => self.expect(lane, self.module.types.scalar(ty), "the lane of a splat")?,
            &Constant::BlockAddress(function, _) => {
                require!(self.module.global(function).has_body(), "`blockaddress` needs a function with a body");
            }
            Constant::PtrAuth(operands) => {
                let types: Vec<_> = operands.iter().map(|&operand| self.type_of(operand)).collect();
                require!(
                    matches!(types[..], [base, Type::I32, Type::I64, address, ..] if base.is_ptr() && address.is_ptr()),
                    "`ptrauth` needs a pointer, an `i32` key, an `i64` discriminator and an address"
                );
            }
            // These stay unmarked, so that each use of one comes here. A call checks its own.
            Constant::InlineAsm(_) => require!(false, "inline assembly can only be called"),
            Constant::Metadata(_) => require!(false, "metadata can only be an argument of a call"),
            _ => {}
        }
        self.module.constants.cache(id.index() as u32).store(true, Relaxed);
        Ok(())
    }

    /// Checks a value that must be constant: a part of another constant, or of a global.
    fn part(self, value: Value) -> Check {
        match value.kind() {
            ValueKind::SmallInt { .. } => Ok(()),
            ValueKind::Constant(id) => self.constant(id),
            ValueKind::Global(id) => self.address_of(id),
            _ => Err(complain(format_args!("a constant cannot refer to a value of a function"))),
        }
    }

    #[inline]
    fn address_of(self, id: GlobalId) -> Check {
        let is_intrinsic = self.module.global(id).as_function().is_some_and(|header| header.intrinsic.is_some());
        require!(!is_intrinsic, "{} is an intrinsic, so it can be called but has no address", self.name(id));
        Ok(())
    }
}
