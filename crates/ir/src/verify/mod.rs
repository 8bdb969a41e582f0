//! The verifier: everything that later code takes for granted about its input.

mod asm;
mod types;

pub use self::asm::{Constraint, ConstraintKind, constraints};
pub use self::types::check_type;
use crate::{BlockId, Function, GlobalId, InstId, Module};

/// A part of a module, or of the function that is being verified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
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

/// Verifies a module's skeleton: all but the bodies of its functions.
pub fn module(_module: &Module) -> Result<(), Vec<Problem>> {
    Ok(())
}

/// Verifies bodies, and keeps its buffers from one to the next.
#[derive(Default)]
pub struct Verifier {}

impl Verifier {
    pub fn function(&mut self, _module: &Module, _function: &Function) -> Result<(), Vec<Problem>> {
        Ok(())
    }
}
