//! Remembers which rules have failed for an operation and a constant alone.
//!
//! Rules such as `shl x, C => poison if C >= width(x)` have the shape of every shift by a constant, and programs use the
//! same few constants over and over.

use std::hash::BuildHasher;

use ir::{InstId, Op, Value};
use rustc_hash::FxBuildHasher;

use crate::Editor;

const SLOTS: usize = 2048;

/// A variant whose pattern is one instruction, with that instruction's operation and its small integer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Misfit(u16, Op, Value);

impl Misfit {
    /// The constant is no other module's, and its type is that of both operands.
    #[inline]
    pub fn of(ed: &Editor, variant: u16, id: InstId) -> Option<Self> {
        let &[value, constant] = ed.operands(id) else { return None };
        let op = ed[id].op;
        (!value.is_constant() && constant.as_small_int().is_some() && (op.is_binary() || matches!(op, Op::ICmp(_))))
            .then_some(Self(variant, op, constant))
    }

    #[inline]
    fn slot(self) -> usize {
        FxBuildHasher.hash_one(self) as usize % SLOTS
    }
}

/// The latest for each slot.
pub struct Misfits(Box<[Option<Misfit>; SLOTS]>);

impl Default for Misfits {
    fn default() -> Self {
        Self(Box::new([None; SLOTS]))
    }
}

impl Misfits {
    #[inline]
    pub fn contains(&self, misfit: Misfit) -> bool {
        self.0[misfit.slot()] == Some(misfit)
    }

    pub fn insert(&mut self, misfit: Misfit) {
        self.0[misfit.slot()] = Some(misfit);
    }
}
