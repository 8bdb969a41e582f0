//! The half of the back end that knows no target. This crate is a private part of coldcast and has no stable interface.
//!
//! A target turns a legal function into [`mir`] with a [`select::Builder`], has [`allocate`] give it registers and
//! [`layout`] order its blocks, and encodes it as [`Code`]. [`object`] joins that with the module's data.

pub mod allocate;
mod code;
pub mod exceptions;
pub mod frequency;
pub mod layout;
pub mod mir;
pub mod object;
mod segments;
pub mod select;
mod settings;
mod slots;
pub mod switch;
pub mod symbolic;
pub mod trace;

pub use code::{Assembly, Code, Fragment, Reference, Referent};
pub use legalize::Unsupported;
pub use settings::{Reaction, Settings, StackGuard, module_flag, module_flag_text};

/// A refusal that no one instruction is the cause of.
pub fn unsupported(what: impl Into<String>) -> Unsupported {
    Unsupported { what: what.into(), inst: None }
}
