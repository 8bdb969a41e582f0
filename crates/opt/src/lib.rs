//! The optimiser. This crate is a private part of coldcast and has no stable interface.
//!
//! [`optimize`] runs a [`Pipeline`] over a module. Every pass changes a function through an [`Editor`].

pub mod analysis;
pub mod combine;
mod control;
mod coroutine;
mod cost;
mod editor;
mod instrument;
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

pub use coroutine::fault as coroutine_fault;
pub use editor::{Cursor, Editor, EditorState, FrameUse, Use};
pub use instrument::{Counting, Hooks, declare_counters, declare_root_chain, is_hook};
pub use library::may_be_called_unasked;
pub use machine::{Machine, Size, Switches};
pub use options::{Optimized, Options, ReadBody};
pub use pass::Pass;
pub use pipeline::{Pipeline, optimize};
pub use required::{Lowered, LoweringWorker, RequiredLowering};
pub use roles::Change;
