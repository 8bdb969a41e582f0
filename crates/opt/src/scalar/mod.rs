//! Passes over the values and the memory of one function.

mod dce;

pub use self::dce::Dce;
