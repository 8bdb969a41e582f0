//! The optimiser. This crate is a private part of coldcast and has no stable interface.
//!
//! Every pass changes a function through an [`Editor`].

pub mod combine;
mod editor;

pub use editor::{Editor, EditorState, Use};
