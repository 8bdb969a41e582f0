//! How an unwinder leaves each frame: as steps, and in the three forms that those are written in.

pub(crate) mod compact;
mod dwarf;
pub mod windows;

pub use self::dwarf::{Convention, INDIRECT, encode};
use crate::Address;

/// A change in how the caller's frame is found. Registers go by their DWARF numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The frame's address is this far above this register.
    Base(u8, u32),
    /// The same, with the register as before.
    Depth(u32),
    /// The same, with the distance as before.
    BaseRegister(u8),
    /// A register is saved this far below the frame's address.
    Saved(u8, u32),
    /// The same at any offset from that address, as assembly may say.
    SavedAt(u8, i32),
    /// The first register is saved in the second.
    SavedIn(u8, u8),
    /// A register is found as it was on entry.
    Restored(u8),
    Unchanged(u8),
    Lost(u8),
    /// Puts the present state on a stack, and takes it from there.
    Remember,
    Recall,
    /// The return address is signed from here on, or no longer is.
    ToggleSigning,
    /// A byte of DWARF that assembly has spelled out.
    Escape(u8),
    /// These two are for Windows, which heeds only the steps between them. The function has one pair, and so has each funclet.
    BeginPrologue,
    EndPrologue,
}

/// Each step with the offset of the first instruction that it holds for.
pub type Steps = Vec<(u32, Step)>;

/// One function's entry in the unwind table.
#[derive(Clone)]
pub struct Frame {
    pub start: Address,
    pub size: u32,
    pub steps: Steps,
    pub handler: Option<Handler>,
}

/// How a function takes part in handling an exception.
#[derive(Clone, Copy)]
pub struct Handler {
    /// A word that holds the address of the personality routine. In Mach-O it is the routine itself.
    pub personality: Address,
    pub table: Address,
}
