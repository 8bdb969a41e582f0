//! The ways in which a run can end without a result.

use std::fmt;

use crate::{Op, Value};

/// Why a run gave no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The function has undefined behaviour on these arguments.
    Undefined,
    /// An exception left the function.
    Unwound,
    /// The run is in a loop that it will never leave, as it is allowed to be.
    Endless,
    Unsupported,
    StepLimit,
}

/// A kind of undefined behaviour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Undef or poison is a condition, an address, a size or a divisor.
    UndefinedOperand,
    Division,
    Unreachable,
    FalseAssumption,
    /// An access leaves the object that its pointer is based on.
    OutOfBounds,
    Misaligned,
    /// The object has been freed, its frame has gone, or its lifetime has ended.
    DeadObject,
    WriteToConstant,
    OverlappingCopy,
    /// What is freed is not the start of a live block of the heap.
    InvalidFree,
    /// The function that called `setjmp` has returned, or there was none.
    InvalidJump,
    /// A load's `!tbaa` tag cannot alias the one under which its bytes were written.
    WrongType,
    NoAlias,
    /// A value is undef, or poison, as a broken `range`, `nonnull` or `align` makes it, although it is `noundef`.
    NoUndef,
    Dereferenceable,
    /// An access is one that `memory`, `readonly` or `readnone` rules out.
    MemoryEffects,
    /// A pointer is used after the call that promised not to capture it.
    Captures,
    /// A `tail` call reaches its caller's stack.
    TailCall,
    /// A call or a return does not name the funclet that is running.
    WrongFunclet,
    NoUnwind,
    NoReturn,
    /// A call that is `willreturn` jumps away, or that or a `mustprogress` function loops for ever.
    Progress,
}

/// How control leaves an instruction, if not in the ordinary way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Undefined(Fault),
    Unwound,
    /// A `longjmp` is on its way to the jump point with this index.
    Jumped {
        point: usize,
        result: Value,
    },
    Endless,
    Unsupported,
    StepLimit,
}

impl From<Fault> for Exit {
    fn from(fault: Fault) -> Self {
        Self::Undefined(fault)
    }
}

/// Why and where a run stopped.
#[derive(Clone, Debug)]
pub struct Report {
    pub stop: Stop,
    pub fault: Option<Fault>,
    /// The name of the function, and the instruction in it.
    place: Option<(String, Op)>,
}

impl Report {
    pub(super) fn new(exit: Exit, place: Option<(String, Op)>) -> Self {
        let (stop, fault) = match exit {
            Exit::Undefined(fault) => (Stop::Undefined, Some(fault)),
            Exit::Jumped { .. } => unreachable!("a jump starts only if its target is among the calls in progress"),
            Exit::Unwound => (Stop::Unwound, None),
            Exit::Endless => (Stop::Endless, None),
            Exit::Unsupported => (Stop::Unsupported, None),
            Exit::StepLimit => (Stop::StepLimit, None),
        };
        Self { stop, fault, place }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.fault {
            Some(fault) => write!(f, "undefined behaviour ({fault:?})")?,
            None => write!(f, "the run stops ({:?})", self.stop)?,
        }
        match &self.place {
            Some((function, op)) => write!(f, ": `{}` in @{function}", op.keyword()),
            None => Ok(()),
        }
    }
}
