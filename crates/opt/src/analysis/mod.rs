//! Facts about values: known bits and ranges, float classes, poison, and what one condition says of another.
//!
//! Each question is a method of the [`Editor`](crate::Editor). It looks at most [`DEPTH`] instructions up the
//! operands, so its cost has a bound. An answer may fall short of the truth, holds for every lane of a vector, and,
//! unless it is about poison, says nothing of a value that is poison.

mod class_test;
mod condition;
mod float;
mod guard;
mod integer;
mod known;
mod poison;
#[cfg(test)]
mod tests;

pub use self::class_test::ClassTest;
pub use self::condition::Interval;
pub use self::float::FloatClasses;
pub(crate) use self::integer::KnownCache;
pub use self::known::{Known, signed};

/// How far a question follows operands.
const DEPTH: u32 = 6;
/// A phi with more incoming instructions than this is not looked through.
const MAX_INCOMING: usize = 8;
