//! The IR. This crate is a private part of coldcast and has no stable interface.

pub mod apint;
pub mod float;

pub use apint::ApInt;
pub use float::{Float, FloatFormat};
