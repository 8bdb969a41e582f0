//! The optimiser. This crate is a private part of coldcast and has no stable interface.
//!
//! [`optimize`] runs a [`Pipeline`] over a module. Every pass changes a function through an [`Editor`].

pub mod analysis;
pub mod combine;
mod control;
mod cost;
mod editor;
mod ipo;
mod library;
mod local_metadata;
mod loops;
mod machine;
mod memory;
mod options;
mod pass;
mod pipeline;
mod program;
mod required;
mod roles;
mod scalar;
mod ssa;
#[cfg(test)]
mod tests;
mod vector;
mod worker;

pub use editor::{Cursor, Editor, EditorState, FrameUse, Use};
pub use machine::{Machine, Switches};
pub use options::{Optimized, Options, ReadBody};
pub use pass::Pass;
pub use pipeline::{Pipeline, optimize};
pub use required::{Lowered, LoweringWorker, RequiredLowering};
pub use roles::Change;
