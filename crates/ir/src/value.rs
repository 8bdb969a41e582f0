//! Operands.

use std::fmt;

use crate::{BlockId, ConstantId, GlobalId, Id, InstId};

/// Anything that an instruction can name, in 32 bits: three of tag, then an index or a small integer.
///
/// Constants are interned for the whole module, so two constant values are equal exactly when their bits are,
/// and one means the same in every function. There is no `Ord`, because a constant's id depends on timing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(u32);

/// A [`Value`], unpacked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// A parameter or the result of an instruction.
    Local(InstId),
    Block(BlockId),
    /// An integer constant that needs no table, as nearly all do. `value` is sign-extended, so `true` is -1.
    SmallInt {
        width: u32,
        value: i64,
    },
    Constant(ConstantId),
    Global(GlobalId),
    /// A reader's stand-in for a value that it has not seen yet. None outlives the reader.
    Placeholder(u32),
}

const TAG_SHIFT: u32 = 29;
const LOCAL: u32 = 0;
const BLOCK: u32 = 1;
const PLACEHOLDER: u32 = 2;
const SMALL_INT: u32 = 3;
const CONSTANT: u32 = 4;
const GLOBAL: u32 = 5;

/// A small integer has its width, less one, above this many bits of value.
const SMALL_BITS: u32 = 22;

impl Value {
    /// One more than the largest index that a value can hold.
    pub const MAX_INDEX: usize = 1 << TAG_SHIFT;
    pub const FALSE: Self = Self::small_int(1, 0).unwrap();
    pub const TRUE: Self = Self::small_int(1, -1).unwrap();
    /// `ptr null`, which every module interns first.
    pub const NULL: Self = Self::new(CONSTANT, 0);

    #[inline]
    const fn new(tag: u32, payload: u32) -> Self {
        Self(tag << TAG_SHIFT | payload)
    }

    #[inline]
    fn payload_of(self, tag: u32) -> Option<usize> {
        (self.0 >> TAG_SHIFT == tag).then_some(self.0 as usize % Self::MAX_INDEX)
    }

    /// The integer `value`, wrapped or sign-extended to `width` bits, if it needs no table.
    #[inline]
    pub const fn small_int(width: u32, value: i64) -> Option<Self> {
        let value = if width < 64 { value << (64 - width) >> (64 - width) } else { value };
        if width > 128 || value << (64 - SMALL_BITS) >> (64 - SMALL_BITS) != value {
            return None;
        }
        Some(Self::new(SMALL_INT, (width - 1) << SMALL_BITS | value as u32 & ((1 << SMALL_BITS) - 1)))
    }

    #[inline]
    pub const fn bool(value: bool) -> Self {
        if value { Self::TRUE } else { Self::FALSE }
    }

    #[inline]
    pub fn placeholder(number: u32) -> Self {
        Self::new(PLACEHOLDER, number)
    }

    #[inline(always)]
    pub fn kind(self) -> ValueKind {
        let payload = self.0 % Self::MAX_INDEX as u32;
        match self.0 >> TAG_SHIFT {
            LOCAL => ValueKind::Local(InstId::new(payload as usize)),
            BLOCK => ValueKind::Block(BlockId::new(payload as usize)),
            SMALL_INT => ValueKind::SmallInt {
                width: (payload >> SMALL_BITS) + 1,
                value: i64::from((payload as i32) << (32 - SMALL_BITS) >> (32 - SMALL_BITS)),
            },
            CONSTANT => ValueKind::Constant(ConstantId::new(payload as usize)),
            GLOBAL => ValueKind::Global(GlobalId::new(payload as usize)),
            _ => ValueKind::Placeholder(payload),
        }
    }

    #[inline]
    pub fn as_local(self) -> Option<InstId> {
        self.payload_of(LOCAL).map(InstId::new)
    }

    /// The index of a local. For any other value it is [`Self::MAX_INDEX`] or more, so one comparison with the length of a
    /// side table tells both.
    #[inline]
    pub fn local_index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub fn as_block(self) -> Option<BlockId> {
        self.payload_of(BLOCK).map(BlockId::new)
    }

    #[inline]
    pub fn as_global(self) -> Option<GlobalId> {
        self.payload_of(GLOBAL).map(GlobalId::new)
    }

    #[inline]
    pub fn as_small_int(self) -> Option<i64> {
        match self.kind() {
            ValueKind::SmallInt { value, .. } => Some(value),
            _ => None,
        }
    }

    /// Whether this is a constant of any kind, the address of a global included.
    #[inline]
    pub fn is_constant(self) -> bool {
        self.0 >> TAG_SHIFT >= SMALL_INT
    }

    /// Lets an instruction record keep a pool offset where it otherwise keeps an operand, and a handle hold a value.
    #[inline]
    pub const fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        self.0
    }
}

macro_rules! value_from {
    ($($id:ty => $tag:expr),*) => {$(
        impl From<$id> for Value {
            #[inline]
            fn from(id: $id) -> Self {
                Self::new($tag, id.index() as u32)
            }
        }
    )*};
}

value_from!(InstId => LOCAL, BlockId => BLOCK, ConstantId => CONSTANT, GlobalId => GLOBAL);

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_integers_are_canonical() {
        assert_eq!(Value::small_int(8, 255), Value::small_int(8, -1));
        assert_eq!(Value::small_int(128, -5).unwrap().kind(), ValueKind::SmallInt { width: 128, value: -5 });
        assert_eq!(Value::small_int(32, 1 << 21), None);
        assert_eq!(Value::small_int(129, 0), None);
    }
}
