//! The form in which rules reach the combiner: flat tables with no pointers in them, so they cost nothing to load.
//!
//! A discrimination tree finds the rules whose shape fits an instruction. It names a value by its [`Position`], the
//! path to it from the root, so that what one branch has looked up holds in all the others.

use crate::{Class, Constraint, Node, NodeId, Op};

/// The levels of instructions in a pattern.
pub const MAX_DEPTH: usize = 6;
/// The types in one rule, the fixed ones included.
pub const MAX_TYPES: usize = 8;
/// The number of positions in a pattern of that depth.
pub const POSITIONS: usize = (3_usize.pow(MAX_DEPTH as u32 + 1) - 1) / 2;

/// The root is 0, and the rest are numbered level by level.
pub type Position = u16;

pub const fn operand_position(parent: Position, index: usize) -> Position {
    parent * 3 + 1 + index as Position
}

/// What the tree branches on: an [`Op`] by its number, or one of the three below.
pub type Head = u8;
pub const CONSTANT: Head = Op::ALL.len() as Head;
pub const POISON: Head = CONSTANT + 1;
pub const OPAQUE: Head = CONSTANT + 2;
pub const HEADS: usize = OPAQUE as usize + 1;

/// A constant that patterns name often enough for the tree to test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Literal {
    Zero,
    One,
    AllOnes,
    IntMin,
    IntMax,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Test {
    Is(Position, Literal),
    /// The comparison's predicate is in this set.
    Compares(Position, u16),
    Flagged(Position, u16),
    Same(Position, Position),
    SameType(Position, Position),
    HasWidth(Position, u16),
    OneUse(Position),
    /// It is not a constant.
    Varies(Position),
}

/// A run of entries in one of the tables: its start and its length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Run(pub u32, pub u16);

impl Run {
    #[inline]
    pub fn of<T>(self, table: &[T]) -> &[T] {
        &table[self.0 as usize..][..self.1.into()]
    }
}

/// A branch of the tree is a run of steps, and all of them are taken.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// Takes the branch for the head at this position, given the index of a row of choices and of its first branch.
    On(Position, u16, u32),
    /// The same, where only one head has a branch.
    Only(Position, Head, Run),
    If(Test, Run),
    /// The [`Variant`] with this index has the right shape. Lower indices are tried first.
    Try(u16),
}

/// A rule with one order chosen for the operands that commute.
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    pub rule: u16,
    /// Where each node of the pattern is. A predicate has the position of its comparison.
    pub positions: u32,
    /// The predicates, as bits by node, whose comparison is matched the other way round.
    pub swapped: u32,
    /// Those whose comparison is matched by its opposite, under a `select` whose arms are swapped.
    pub inverted: u32,
}

/// Which lanes of a vector constant a rule may read as copies of another lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holes {
    Never,
    PoisonOnly,
    PoisonOrUndef,
}

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub name: Run,
    pub nodes: Run,
    pub pattern_size: u8,
    /// Each type's class, and a node of the pattern that has it unless it is fixed.
    pub types: Run,
    pub constraints: Run,
    /// The equations that the tree has not tested.
    pub equations: Run,
    pub guard: Option<NodeId>,
    pub result: NodeId,
    pub holes: Holes,
    /// The instructions of the pattern, as bits by node, that the result still needs.
    pub kept: u32,
}

#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub root: Run,
    pub steps: &'a [Step],
    /// Rows of one byte for each head: which branch it takes, counting from 1, or 0 for none.
    pub choices: &'a [u8],
    pub branches: &'a [Run],
    pub variants: &'a [Variant],
    pub positions: &'a [Position],
    pub entries: &'a [Entry],
    pub nodes: &'a [Node],
    pub types: &'a [(Class, NodeId)],
    pub constraints: &'a [Constraint],
    pub equations: &'a [(NodeId, NodeId)],
    pub names: &'a str,
}

impl<'a> Table<'a> {
    /// The branch of a [`Step::On`] for this head, if it has one.
    #[inline]
    pub fn branch(&self, row: u16, first: u32, head: Head) -> Option<Run> {
        let choice = self.choices[usize::from(row) * HEADS + usize::from(head)].checked_sub(1)?;
        Some(self.branches[first as usize + usize::from(choice)])
    }

    pub fn name(&self, entry: &Entry) -> &'a str {
        &self.names[entry.name.0 as usize..][..entry.name.1.into()]
    }
}
