//! The model of one loop: which values are affine, how often each exit is passed, and which accesses meet.
//!
//! An integer or an address is *affine* if it is a [`Sum`]: `start + step × iteration`, where both are made of *atoms*,
//! which are invariant. What the model says of a value depends on the [`View`] that is asked for, and keeps to these:
//!
//! 1. A sum is a value's in each iteration in which that is computed and is not poison. So `nsw` is believed, and whoever
//!    branches on a sum before the program has used the value must freeze it.
//! 2. Each atom of a sum is defined before the preheader ends.
//! 3. A fact holds in every iteration. One that rests on a value's not being poison serves only proofs about that value.
//!
//! Nothing is kept from loop to loop, and values are looked at only on request. Every walk and every proof is capped, so
//! the cost is linear in the size of the loop.

mod access;
mod evaluate;
mod exits;
mod expand;
mod facts;
mod prove;
mod run;
mod sum;

use std::ops::RangeInclusive;

use ir::{IdVec, InstId, ScopeSet, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::access::{Access, Dependence};
pub use self::exits::{Count, Test};
use self::facts::Fact;
pub use self::facts::relations;
pub use self::sum::Sum;
use self::sum::{AtomId, Variable};
use super::Canonical;
use crate::Editor;

/// The widest integer that can be affine.
const MAX_WIDTH: u32 = 64;
/// The most atoms of one loop.
const MAX_ATOMS: usize = 256;
/// How many sums there is room for at first.
const USUAL_SUMS: usize = 28;
/// A number of iterations in which any counter wraps.
const ENDLESS: i128 = 1 << 80;
const _: () = assert!(MAX_ATOMS <= Variable::ATOMS);

/// How the bits of a value stand for a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum View {
    /// The sum has the same low bits as the value. Either may wrap.
    Wrapped,
    /// The sum equals the value, read as signed. So the value does not wrap, and extending it changes nothing.
    Signed,
    Unsigned,
}

impl View {
    pub fn exact(is_signed: bool) -> Self {
        if is_signed { Self::Signed } else { Self::Unsigned }
    }

    /// The numbers that an exact view gives so many bits.
    pub fn range(self, width: u32) -> RangeInclusive<i128> {
        let least = if self == Self::Signed { -(1 << (width - 1)) } else { 0 };
        least..=least + (1 << width) - 1
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Atom {
    /// An integer in an exact view, or the address of a pointer.
    Value(Value, View),
    Product(AtomId, AtomId),
}

struct AtomEntry {
    atom: Atom,
    /// Its least and its greatest value, once somebody has asked.
    range: Option<[i128; 2]>,
    /// Whether the conditions that mention it are among the facts.
    is_explored: bool,
}

/// What has been taken for granted, and has to be checked at run time: that a sum stays within these bounds.
#[derive(Clone, PartialEq, Eq)]
pub struct Assumption {
    pub sum: Sum,
    pub range: RangeInclusive<i128>,
}

pub struct Model<'a> {
    pub this: Canonical<'a>,
    /// The integer type of an address, in which iterations are counted.
    pub word: Type,
    /// The conditions on which the loop goes on, in order. They are all of them unless [`Self::has_other_exits`].
    pub tests: SmallVec<[Test; 2]>,
    pub has_other_exits: bool,
    /// Whether each instruction of the loop is sure to go on to the next, and no inner cycle may spin.
    pub runs_through: bool,
    /// The alias scopes that hold across all iterations.
    pub scopes: ScopeSet,
    pub assumptions: Vec<Assumption>,
    may_assume: bool,
    /// Whether proofs may not take an atom to be other than poison.
    is_strict: bool,
    atoms: IdVec<AtomId, AtomEntry>,
    sums: FxHashMap<(InstId, View), Option<Sum>>,
    facts: Vec<Fact>,
    /// The greatest number that an iteration can have.
    last_iteration: i128,
    /// The sums that the preheader computes so far.
    expansions: Vec<(Sum, Type, Value)>,
}

impl<'a> Model<'a> {
    pub fn new(ed: &Editor<'_>, this: Canonical<'a>) -> Self {
        let mut model = Self::without_counts(ed, this);
        model.count_exits(ed);
        // Now that the iterations are bounded, more can be shown not to wrap.
        model.forget_failures();
        model
    }

    /// A model that knows of no exit, and so takes only flags for proof that a value does not wrap.
    pub fn without_counts(ed: &Editor<'_>, this: Canonical<'a>) -> Self {
        Self {
            this,
            word: ed.offset_type(Value::NULL),
            tests: SmallVec::new(),
            has_other_exits: true,
            runs_through: false,
            scopes: 0,
            assumptions: Vec::new(),
            may_assume: false,
            is_strict: false,
            atoms: IdVec::default(),
            sums: FxHashMap::with_capacity_and_hasher(USUAL_SUMS, Default::default()),
            facts: Vec::new(),
            last_iteration: ENDLESS,
            expansions: Vec::new(),
        }
    }

    /// Like the wrapped [`Self::sum`], but takes for granted that narrow indices do not wrap where it cannot be shown.
    /// From then on, all that the model says rests on its [`Self::assumptions`].
    pub fn assumed_sum(&mut self, ed: &Editor<'_>, value: Value) -> Option<Sum> {
        self.forget_failures();
        let earlier = (self.sums.clone(), self.assumptions.len());
        self.may_assume = true;
        let sum = self.sum(ed, value, View::Wrapped);
        self.may_assume = false;
        if sum.is_none() {
            self.sums = earlier.0;
            self.assumptions.truncate(earlier.1);
        }
        sum
    }

    fn forget_failures(&mut self) {
        self.sums.retain(|_, sum| sum.is_some());
    }

    pub fn word_width(&self) -> u32 {
        self.word.int_width().expect("an offset is an integer")
    }

    /// The width of a type whose values can be affine.
    fn width(&self, ed: &Editor<'_>, ty: Type) -> Option<u32> {
        let width = match ty {
            Type::PTR if ed.module.types.scalar_bits(ty) == self.word.int_width() => self.word_width(),
            _ => ty.int_width()?,
        };
        (width <= MAX_WIDTH).then_some(width)
    }

    fn variable(&mut self, atom: Atom) -> Option<Variable> {
        let known = self.atoms.ids().find(|&id| self.atoms[id].atom == atom);
        if known.is_none() && self.atoms.len() == MAX_ATOMS {
            return None;
        }
        let id = known.unwrap_or_else(|| self.atoms.add(AtomEntry { atom, range: None, is_explored: false }));
        Some(Variable::of(id))
    }
}
