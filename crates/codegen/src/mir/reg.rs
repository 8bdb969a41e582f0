//! Registers, and sets and classes of them.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

/// A physical register, a virtual one, or none.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Reg(u32);

impl Reg {
    pub const NONE: Self = Self(RegSet::CAPACITY as u32);
    pub(crate) const FIRST_VIRTUAL: usize = RegSet::CAPACITY + 1;

    pub const fn physical(number: u8) -> Self {
        Self(number as u32)
    }

    #[inline]
    pub const fn is_physical(self) -> bool {
        self.0 < Self::NONE.0
    }

    #[inline]
    pub const fn is_virtual(self) -> bool {
        self.0 > Self::NONE.0
    }

    #[inline]
    pub const fn is_some(self) -> bool {
        self.0 != Self::NONE.0
    }

    /// The register that was made this many after this one.
    #[inline]
    pub const fn plus(self, count: usize) -> Self {
        Self(self.0 + count as u32)
    }

    /// The number of a physical register.
    #[inline]
    pub const fn number(self) -> u8 {
        self.0 as u8
    }
}

impl ir::Id for Reg {
    #[inline]
    fn new(index: usize) -> Self {
        Self(index as u32)
    }

    #[inline]
    fn index(self) -> usize {
        self.0 as usize
    }
}

impl Default for Reg {
    #[inline]
    fn default() -> Self {
        Self::NONE
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NONE => write!(out, "_"),
            Self(number) => write!(out, "{}{number}", if self.is_physical() { 'p' } else { 'v' }),
        }
    }
}

/// A set of physical registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet(pub u64);

impl RegSet {
    pub const CAPACITY: usize = 64;
    pub const EMPTY: Self = Self(0);
    pub const ALL: Self = Self(u64::MAX);

    #[inline]
    pub const fn of(mut regs: &[Reg]) -> Self {
        let mut set = Self::EMPTY;
        while let [first, rest @ ..] = regs {
            (set, regs) = (set.with(*first), rest);
        }
        set
    }

    /// `reg` is physical.
    #[inline]
    pub const fn only(reg: Reg) -> Self {
        Self(1u64.wrapping_shl(reg.0))
    }

    /// Adding a register that is not physical changes nothing.
    #[inline]
    pub const fn with(self, reg: Reg) -> Self {
        if reg.is_physical() { Self(self.0 | 1 << reg.0) } else { self }
    }

    #[inline]
    pub const fn without(self, reg: Reg) -> Self {
        Self(self.0 & !Self::EMPTY.with(reg).0)
    }

    #[inline]
    pub const fn contains(self, reg: Reg) -> bool {
        self.0 & Self::EMPTY.with(reg).0 != 0
    }

    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub const fn len(self) -> u32 {
        self.0.count_ones()
    }

    /// The member with the lowest number.
    #[inline]
    pub fn first(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg(self.0.trailing_zeros()))
    }

    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Reg> + Clone {
        std::iter::from_fn(move || {
            let first = self.first()?;
            self.0 &= self.0 - 1;
            Some(first)
        })
    }

    #[inline]
    pub fn iter_backward(mut self) -> impl Iterator<Item = Reg> {
        std::iter::from_fn(move || {
            let last = self.0.checked_ilog2()?;
            self.0 ^= 1 << last;
            Some(Reg::physical(last as u8))
        })
    }
}

impl FromIterator<Reg> for RegSet {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Reg>>(regs: I) -> Self {
        regs.into_iter().fold(Self::EMPTY, Self::with)
    }
}

impl BitOr for RegSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for RegSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for RegSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for RegSet {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

/// Registers that can stand in for each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Bank {
    #[default]
    General,
    Vector,
    /// A bit for each lane of a vector.
    Mask,
}

impl Bank {
    pub const COUNT: usize = 3;
}

/// The kind of register that a value needs, and how many of its bytes have to survive a move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Class {
    pub bank: Bank,
    pub bytes: u8,
}

impl Class {
    #[inline]
    pub fn is_general(self) -> bool {
        self.bank == Bank::General
    }

    #[inline]
    pub fn is_vector(self) -> bool {
        self.bank == Bank::Vector
    }
}

/// The registers that one function may use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Registers {
    /// In the order of [`Bank`].
    pub banks: [RegSet; Bank::COUNT],
    /// Those that the function has to save before it uses them.
    pub preserved: RegSet,
    /// Those that may stand for an operand in [`super::Inst::narrow`].
    pub narrow: RegSet,
}

impl Registers {
    #[inline]
    pub fn of(&self, bank: Bank) -> RegSet {
        self.banks[bank as usize]
    }
}
