//! The shape of a function's control flow: its edges, dominators and loops.
//!
//! Each analysis is computed into a value that keeps its buffers, and none recurses.

mod cfg;
mod dominators;
mod loops;

pub use cfg::Cfg;
pub use dominators::DomTree;
pub use loops::{Loop, LoopForest, LoopId};

#[cfg(test)]
mod tests;
