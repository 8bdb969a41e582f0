//! The folds that are not local, and so are Rust and tested rather than rules and proved.
//!
//! A driver plans first and then commits: if it answers `None`, it has changed nothing.

use ir::InstId;

use super::{Combiner, Fold};

impl Combiner<'_, '_> {
    /// The folds that see further than a rule would, and so go first.
    pub(super) fn drive_before_rules(&mut self, _id: InstId) -> Option<Fold> {
        None
    }

    /// The folds for what no rule has rewritten.
    pub(super) fn drive_after_rules(&mut self, _id: InstId) -> Option<Fold> {
        None
    }
}
