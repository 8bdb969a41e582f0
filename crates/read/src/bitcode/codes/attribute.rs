//! Attributes. The code of one that LLVM still has is the discriminant of its [`AttrKind`].

use ir::AttrKind::{self, *};

/// The records of the block of lists.
pub mod list {
    pub const OLD_BIT_MASKS: u32 = 1;
    pub const GROUPS: u32 = 2;
}

/// The one kind of record in the block of groups.
pub const GROUP: u32 = 3;

/// Where a group's attributes stand.
pub mod slot {
    pub const RESULT: u64 = 0;
    pub const FIRST_PARAM: u64 = 1;
    pub const FUNCTION: u32 = u32::MAX;
}

/// What opens each attribute of a group.
pub mod form {
    pub const ENUM: u64 = 0;
    pub const INT: u64 = 1;
    pub const STRING: u64 = 3;
    pub const STRING_WITH_VALUE: u64 = 4;
    pub const TYPE_LEFT_OUT: u64 = 5;
    pub const TYPE: u64 = 6;
    pub const RANGE: u64 = 7;
    pub const RANGE_LIST: u64 = 8;
}

// What `captures` and `memory` have replaced. A parameter may still have the last three.
pub const OLD_NO_CAPTURE: u64 = 11;
pub const OLD_ARGUMENT_MEMORY_ONLY: u64 = 45;
pub const OLD_INACCESSIBLE_MEMORY_ONLY: u64 = 49;
pub const OLD_INACCESSIBLE_OR_ARGUMENT_MEMORY_ONLY: u64 = 50;
pub const READ_NONE: u64 = ReadNone as u64;
pub const READ_ONLY: u64 = ReadOnly as u64;
pub const WRITE_ONLY: u64 = WriteOnly as u64;

/// The value of a plain `uwtable`.
pub const UWTABLE_ASYNC: u64 = 2;

/// The top byte of the value of `memory` is a version.
pub const MEMORY_VERSION_SHIFT: u32 = 56;

/// The masks in which LLVM 3.2 wrote attributes.
pub mod old_mask {
    use super::*;

    /// The attribute at each bit, but for those that the constants below place.
    #[rustfmt::skip]
    pub const BITS: [(u32, AttrKind); 25] = [
        (0, ZExt), (1, SExt), (2, NoReturn), (3, InReg), (4, StructRet), (5, NoUnwind), (6, NoAlias), (7, ByVal),
        (8, Nest), (9, ReadNone), (10, ReadOnly), (11, NoInline), (12, AlwaysInline), (13, OptSize), (14, StackProtect),
        (15, StackProtectReq), (33, NoRedZone), (34, NoImplicitFloat), (35, Naked), (36, InlineHint),
        (40, ReturnsTwice), (41, UwTable), (42, NonLazyBind), (43, SanitizeAddress), (44, MinSize),
    ];
    pub const NO_CAPTURE_BIT: u32 = 32;
    /// 16 bits of bytes.
    pub const ALIGN_SHIFT: u32 = 16;
    /// 3 bits of the logarithm plus one.
    pub const ALIGN_STACK_SHIFT: u32 = 37;
}
