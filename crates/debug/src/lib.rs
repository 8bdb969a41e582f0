//! DWARF 4 and 5, and the lines of CodeView. This crate is a private part of coldcast and has no stable interface.
//!
//! A target reports what it made of a function as a [`CodeMap`], after the fact, so debug info cannot change the code.
//! The same thread turns that into a [`Description`]: lines, scopes, and where each variable is. [`write`] joins the
//! descriptions with the module's types and globals.
//!
//! The verifier does not check debug metadata, so nothing here trusts it. What makes no sense is left out, and
//! [`faults`] says so. A variable whose place is in doubt has none.
//!
//! The bytes are written directly. With gimli's writer, which builds a tree first, `-O0 -g` was 5.1 times as fast as
//! `llc` where it is now 7.

mod code_view;
mod expression;
mod faults;
mod function;
mod lines;
mod module;
mod node;
mod sections;
mod split;
mod tree;
mod unit;
mod variable;

use std::ops::Range;

use ir::InstId;

pub use self::code_view::write_code_view;
pub use self::faults::faults;
pub use self::function::{Description, is_described};
pub use self::module::write;
pub use self::sections::Address;

/// How deeply scopes may nest. Deeper ones are merged into their parents.
const MAX_DEPTH: u32 = 200;

/// How a function's machine code relates to its IR. Offsets count from the start of the code.
#[derive(Default)]
pub struct CodeMap {
    pub size: u32,
    /// Where the code for each instruction starts, in order. The prologue comes before the first.
    pub origins: Vec<(u32, Option<InstId>)>,
    pub homes: Vec<Home>,
}

/// A stretch of code throughout which a value can be found.
#[derive(Clone, Debug)]
pub struct Home {
    pub value: InstId,
    pub code: Range<u32>,
    pub place: Location,
}

/// Registers go by their DWARF numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Register(u16),
    /// In memory, at an offset from a register.
    Memory(u16, i32),
    /// Nowhere, but the value is that sum, as the address of a stack slot is.
    Sum(u16, i32),
}
