//! A calling convention, as a small description: where the legal parts of arguments and results go.

use ir::{Align, AttrSet, Module, Type};

use crate::mir::{Implicit, Reg, RegSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentLocation {
    Reg(Reg),
    /// At this offset among the arguments on the stack.
    Stack(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Value,
    /// The same on the stack, where it has no more room than its type needs.
    Packed,
    /// A narrow float, as a `double`.
    Promoted,
    /// The argument is a pointer, and this many bytes from there are passed.
    Pointee(u32),
    /// What is passed is the address of a copy: of the value, or of this many bytes that it points to.
    CopyOfValue,
    CopyOfPointee(u32),
    /// The argument points to a word, which goes to the callee in a register and comes back in it, as `swifterror` has it.
    InAndOut,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultLocation {
    Reg(Reg),
    /// Somewhere that only the back end reaches, such as a stack of registers. The caller has to take it from there.
    Special,
}

pub trait Convention: Copy {
    type Arguments: Arguments;
    type Results: Results;

    fn arguments(self, is_variadic: bool) -> Self::Arguments;
    fn results(self) -> Self::Results;

    /// What a caller takes a call to overwrite and to truncate, besides its results.
    fn clobbers(&self) -> Implicit;

    /// The register in which a function gives back its `sret` pointer, if it does.
    fn returned_pointer(&self) -> Option<Reg>;

    /// The registers that a callee leaves as they were.
    fn preserved(&self) -> RegSet;
    /// Whether every call that is marked `tail` has to be one.
    fn guarantees_tail_calls(&self) -> bool;

    /// Whether a function of this convention can return to the caller of one of another, as far as registers go.
    fn can_return_for(&self, other: &Self) -> bool;

    /// The register for the target of a tail call, if its arguments leave one.
    fn jump_register(&self, arguments: RegSet) -> Option<Reg>;
}

/// Hands out locations to the arguments of one call, in order.
pub trait Arguments: Copy {
    /// Comes first, for a convention in which a location depends on later arguments, or on how many of them are `named`.
    #[inline]
    fn foresee<'m>(&mut self, _all: impl Iterator<Item = (Type, &'m AttrSet)>, _named: usize) {}

    fn next(&mut self, module: &Module, ty: Type, attrs: &AttrSet) -> (ArgumentLocation, Passing);

    /// The room on the stack that the caller provides, and its alignment.
    fn stack_size(&self) -> u32;
    fn stack_align(&self) -> Align;

    /// How much of that the callee takes off the stack.
    fn popped(&self) -> u32;
    /// What the convention had no place for, if anything. The locations then mean nothing.
    fn unplaced(&self) -> Option<&'static str>;
}

/// Hands out locations to the parts of one result, in order.
pub trait Results {
    /// `None` if no register is left, so that the whole result has to go through memory.
    fn next(&mut self, ty: Type) -> Option<ResultLocation>;
}
