//! The part of code generation that is the same for every target. This crate is a private part of coldcast and has no
//! stable interface.
//!
//! The [`Pipeline`] takes a verified function to its [`Code`]: it has it legalised, turned into [`mir`] by a back end's
//! [`select`]or, given registers by [`allocate`], put in order, and written by the back end's [`encode`]r. A back end is a
//! [`Backend`] and an [`Isa`].

pub mod allocate;
mod backend;
mod code;
pub mod constant;
mod describe;
pub mod encode;
mod exceptions;
pub mod features;
pub mod frame;
mod frequency;
pub mod hoist;
pub mod layout;
pub mod mir;
mod pipeline;
mod policy;
mod pool;
mod segments;
pub mod select;
mod settings;
mod slots;
pub mod stack_map;
mod tails;
pub mod trace;
mod windows;

pub use legalize::Unsupported;

pub use self::backend::{Backend, Compiler, Isa, Observer, Stage};
pub use self::code::{Assembly, Code, Fragment, Preamble, Reference, Referent};
pub use self::pipeline::Pipeline;
pub use self::policy::{Policy, Zeroing, attribute_or};
pub use self::settings::{Reaction, Settings, SplitDebug, StackGuard, module_flag, module_flag_text};

/// A refusal that no one instruction is the cause of.
pub fn unsupported(what: impl Into<String>) -> Unsupported {
    Unsupported { what: what.into(), inst: None }
}
