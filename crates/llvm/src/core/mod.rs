//! What `Core.h` declares, but for the builder.

mod attribute;
pub mod block;
pub mod call;
mod classes;
mod constant;
mod context;
mod expression;
pub mod function;
mod global;
mod instruction;
pub mod metadata;
mod module;
pub mod numbers;
mod operand;
mod terminator;
mod types;
mod value;

use crate::prelude::*;

/// The failure for a value that is not of the kind that a function is for.
#[cold]
pub fn not_a(cx: &::context::Context, value: impl Into<Value>, kind: &str) -> Misuse {
    Misuse::new(format_args!("it needs {kind}, and was given {}", cx.describe(value.into())))
}

/// The item at an index that C has given.
pub fn nth<T>(mut items: impl Iterator<Item = T>, index: u32) -> Result<T> {
    items.nth(index as usize).ok_or_else(|| Misuse::new(format_args!("the index {index} is out of range")))
}

/// Gives text that is lent, and its length apart.
pub unsafe fn with_length<N: TryFrom<usize> + Default + crate::boundary::IntoC>(
    (text, length): (Lent, usize),
    out: &Out<N>,
) -> Lent {
    out.set(length.try_into().unwrap_or_default());
    text
}
