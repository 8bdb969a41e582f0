//! The payload of the `memory` attribute: which kinds of memory a call may read or write.

use std::ops::{BitAnd, BitOr};

bitflags::bitflags! {
    /// What may be done to one kind of memory.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Access: u8 {
        const READ = 1;
        const WRITE = 2;
    }
}

/// A kind of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryLocation {
    Argument,
    Inaccessible,
    Errno,
    Other,
    Target0,
    Target1,
}

impl MemoryLocation {
    /// The locations that text can name. [`Other`](Self::Other) gets the access that is given without a name.
    pub const NAMED: [(&'static str, Self); 5] = [
        ("argmem", Self::Argument),
        ("inaccessiblemem", Self::Inaccessible),
        ("errnomem", Self::Errno),
        ("target_mem0", Self::Target0),
        ("target_mem1", Self::Target1),
    ];

    const fn shift(self) -> u32 {
        2 * self as u32
    }
}

/// An [`Access`] for each [`MemoryLocation`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryEffects(u16);

impl MemoryEffects {
    pub const NONE: Self = Self(0);
    pub const READ: Self = Self::everywhere(Access::READ);
    pub const WRITE: Self = Self::everywhere(Access::WRITE);
    pub const ANY: Self = Self::everywhere(Access::all());

    pub const fn everywhere(access: Access) -> Self {
        Self(0x555 * access.bits() as u16)
    }

    /// Any access to one location, and none to the others.
    pub const fn only(location: MemoryLocation) -> Self {
        Self::NONE.with(location, Access::all())
    }

    pub const fn from_bits(bits: u64) -> Self {
        Self(bits as u16 & Self::ANY.0)
    }

    /// Two bits for each location, as the attribute holds them.
    pub const fn bits(self) -> u64 {
        self.0 as u64
    }

    pub const fn at(self, location: MemoryLocation) -> Access {
        Access::from_bits_truncate((self.0 >> location.shift()) as u8)
    }

    pub const fn with(self, location: MemoryLocation, access: Access) -> Self {
        Self(self.0 & !(3 << location.shift()) | (access.bits() as u16) << location.shift())
    }

    pub const fn may_read(self) -> bool {
        self.0 & Self::READ.0 != 0
    }

    pub const fn may_write(self) -> bool {
        self.0 & Self::WRITE.0 != 0
    }
}

impl BitAnd for MemoryEffects {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for MemoryEffects {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
