//! The numbers of the bitcode format, by name. Nothing here reads or writes.
//!
//! Each kind of block has a module with the codes of its records and the bits of their fields. A name with `OLD` is one
//! that no recent LLVM writes. A table is data, and so serves in both directions.
//!
//! Some numbers need no table, because the IR's own type follows the format: the discriminant of an [`ir::AttrKind`], a
//! [`ir::CallConv`], the bits of [`ir::Sanitizer`], and the order of `ALL` in the enums that globals and atomic
//! operations use.

pub mod attribute;
pub mod node;
pub mod operator;

pub const MAGIC: &[u8] = b"BC\xc0\xde";

/// The header that Apple's tools put in front, in words of 32 bits.
pub mod wrapper {
    pub const MAGIC: &[u8] = b"\xde\xc0\x17\x0b";
    pub const OFFSET_WORD: usize = 2;
    pub const SIZE_WORD: usize = 3;
}

/// The ids that open the entries of any block.
pub mod entry {
    pub const END_BLOCK: u64 = 0;
    pub const ENTER_BLOCK: u64 = 1;
    pub const DEFINE_ABBREVIATION: u64 = 2;
    pub const UNABBREVIATED: u64 = 3;
    pub const FIRST_ABBREVIATION: u64 = 4;
}

/// How an abbreviation says that a field is written.
pub mod encoding {
    pub const FIXED: u64 = 1;
    pub const VBR: u64 = 2;
    pub const ARRAY: u64 = 3;
    pub const CHAR6: u64 = 4;
    pub const BLOB: u64 = 5;

    pub const CHAR6_ALPHABET: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
}

/// The ids of blocks.
pub mod block {
    pub const INFO: u32 = 0;
    pub const MODULE: u32 = 8;
    pub const ATTRIBUTE_LISTS: u32 = 9;
    pub const ATTRIBUTE_GROUPS: u32 = 10;
    pub const CONSTANTS: u32 = 11;
    pub const FUNCTION: u32 = 12;
    pub const IDENTIFICATION: u32 = 13;
    pub const SYMBOLS: u32 = 14;
    pub const METADATA: u32 = 15;
    pub const ATTACHMENTS: u32 = 16;
    pub const TYPES: u32 = 17;
    pub const BUNDLE_TAGS: u32 = 21;
    pub const METADATA_KINDS: u32 = 22;
    pub const STRINGS: u32 = 23;
    pub const SYNC_SCOPES: u32 = 26;
}

pub mod info {
    pub const SET_BLOCK_ID: u32 = 1;
}

pub mod strings {
    pub const BLOB: u32 = 1;
}

/// The one kind of record in the blocks of bundle tags and of sync scopes.
pub const LISTED_NAME: u32 = 1;

pub mod identification {
    pub const PRODUCER: u32 = 1;
    pub const EPOCH: u32 = 2;
}

/// The values of [`module::VERSION`], each named for what it brought.
pub mod version {
    /// LLVM 3.3.
    pub const RELATIVE_OPERANDS: u64 = 1;
    /// LLVM 5.
    pub const STRING_TABLE: u64 = 2;
}

pub mod module {
    pub const VERSION: u32 = 1;
    pub const TRIPLE: u32 = 2;
    pub const DATA_LAYOUT: u32 = 3;
    pub const ASSEMBLY: u32 = 4;
    pub const SECTION_NAME: u32 = 5;
    pub const OLD_LIBRARY: u32 = 6;
    pub const VARIABLE: u32 = 7;
    pub const FUNCTION: u32 = 8;
    pub const OLD_ALIAS: u32 = 9;
    pub const COLLECTOR_NAME: u32 = 11;
    pub const COMDAT: u32 = 12;
    pub const SYMBOLS_OFFSET: u32 = 13;
    pub const ALIAS: u32 = 14;
    pub const OLD_METADATA_COUNT: u32 = 15;
    pub const SOURCE_FILENAME: u32 = 16;
    pub const HASH: u32 = 17;
    pub const IFUNC: u32 = 18;

    /// The field after a variable's type.
    pub mod variable {
        pub const IS_CONSTANT: u64 = 1 << 0;
        pub const EXPLICIT_TYPE: u64 = 1 << 1;
        pub const ADDRESS_SPACE_SHIFT: u32 = 2;
    }
}

/// A calling convention takes ten bits, wherever it stands.
pub const CONVENTION_MASK: u64 = 0x3ff;

pub mod linkage {
    use ir::Linkage::{self, *};

    pub const OLD_DLL_IMPORT: u64 = 5;
    pub const OLD_DLL_EXPORT: u64 = 6;

    /// The codes that put a definition in a comdat of its own name.
    pub const OLD_WITH_COMDAT: [u64; 4] = [1, 4, 10, 11];

    /// Today's code of each linkage, and then the old ones.
    #[rustfmt::skip]
    pub const TABLE: [(u64, Linkage); 20] = [
        (0, External), (2, Appending), (3, Internal), (7, ExternWeak), (8, Common), (9, Private),
        (12, AvailableExternally), (16, Weak), (17, WeakOdr), (18, LinkOnce), (19, LinkOnceOdr),

        (1, Weak), (4, LinkOnce), (OLD_DLL_IMPORT, External), (OLD_DLL_EXPORT, External), (10, WeakOdr),
        (11, LinkOnceOdr), (13, Private), (14, Private), (15, External),
    ];
}

/// The names of values.
pub mod symbol {
    pub const VALUE: u32 = 1;
    pub const BLOCK: u32 = 2;
    /// Has the offset of the function's body before its name.
    pub const FUNCTION: u32 = 3;
}

pub mod ty {
    use ir::Type;

    pub const COUNT: u32 = 1;
    pub const OPAQUE: u32 = 6;
    pub const INTEGER: u32 = 7;
    pub const OLD_TYPED_POINTER: u32 = 8;
    pub const OLD_FUNCTION: u32 = 9;
    pub const ARRAY: u32 = 11;
    pub const VECTOR: u32 = 12;
    pub const OLD_MMX: u32 = 17;
    pub const LITERAL_STRUCT: u32 = 18;
    pub const NAME: u32 = 19;
    pub const NAMED_STRUCT: u32 = 20;
    pub const FUNCTION: u32 = 21;
    pub const POINTER: u32 = 25;
    pub const TARGET: u32 = 26;

    /// The types whose record is its code alone.
    #[rustfmt::skip]
    pub const PLAIN: [(u32, Type); 12] = [
        (2, Type::VOID), (3, Type::FLOAT), (4, Type::DOUBLE), (5, Type::LABEL), (10, Type::HALF), (13, Type::X86_FP80),
        (14, Type::FP128), (15, Type::PPC_FP128), (16, Type::METADATA), (22, Type::TOKEN), (23, Type::BFLOAT),
        (24, Type::X86_AMX),
    ];
}

pub mod constant {
    pub const SET_TYPE: u32 = 1;
    pub const NULL: u32 = 2;
    pub const UNDEF: u32 = 3;
    pub const INTEGER: u32 = 4;
    pub const WIDE_INTEGER: u32 = 5;
    pub const FLOAT: u32 = 6;
    pub const AGGREGATE: u32 = 7;
    pub const STRING: u32 = 8;
    pub const C_STRING: u32 = 9;
    pub const BINARY: u32 = 10;
    pub const CAST: u32 = 11;
    pub const OLD_GEP: u32 = 12;
    pub const SELECT: u32 = 13;
    pub const EXTRACT_ELEMENT: u32 = 14;
    pub const INSERT_ELEMENT: u32 = 15;
    pub const SHUFFLE: u32 = 16;
    pub const COMPARE: u32 = 17;
    pub const OLD_ASM: u32 = 18;
    pub const RESIZING_SHUFFLE: u32 = 19;
    pub const OLD_INBOUNDS_GEP: u32 = 20;
    pub const BLOCK_ADDRESS: u32 = 21;
    pub const DATA: u32 = 22;
    pub const OLD_ASM_WITH_DIALECT: u32 = 23;
    pub const OLD_IN_RANGE_GEP: u32 = 24;
    pub const UNARY: u32 = 25;
    pub const POISON: u32 = 26;
    pub const DSO_LOCAL_EQUIVALENT: u32 = 27;
    pub const OLD_ASM_WITH_UNWIND: u32 = 28;
    pub const NO_CFI: u32 = 29;
    pub const ASM: u32 = 30;
    pub const IN_RANGE_GEP: u32 = 31;
    pub const GEP: u32 = 32;
    pub const PTR_AUTH: u32 = 33;
    pub const PTR_AUTH_WITH_SYMBOL: u32 = 34;

    /// The flags of inline assembly.
    pub mod asm {
        pub const SIDE_EFFECTS: u64 = 1 << 0;
        pub const ALIGN_STACK: u64 = 1 << 1;
        pub const INTEL_DIALECT: u64 = 1 << 2;
        pub const UNWIND: u64 = 1 << 3;
    }
}

pub mod function {
    pub const DECLARE_BLOCKS: u32 = 1;
    pub const BINARY: u32 = 2;
    pub const CAST: u32 = 3;
    pub const OLD_GEP: u32 = 4;
    pub const OLD_SELECT: u32 = 5;
    pub const EXTRACT_ELEMENT: u32 = 6;
    pub const INSERT_ELEMENT: u32 = 7;
    pub const SHUFFLE: u32 = 8;
    pub const OLD_COMPARE: u32 = 9;
    pub const RET: u32 = 10;
    pub const BRANCH: u32 = 11;
    pub const SWITCH: u32 = 12;
    pub const INVOKE: u32 = 13;
    pub const UNREACHABLE: u32 = 15;
    pub const PHI: u32 = 16;
    pub const ALLOCA: u32 = 19;
    pub const LOAD: u32 = 20;
    pub const VA_ARG: u32 = 23;
    pub const OLD_STORE: u32 = 24;
    pub const EXTRACT_VALUE: u32 = 26;
    pub const INSERT_VALUE: u32 = 27;
    pub const COMPARE: u32 = 28;
    pub const SELECT: u32 = 29;
    pub const OLD_INBOUNDS_GEP: u32 = 30;
    pub const INDIRECT_BRANCH: u32 = 31;
    pub const SAME_DEBUG_LOC: u32 = 33;
    pub const CALL: u32 = 34;
    pub const DEBUG_LOC: u32 = 35;
    pub const FENCE: u32 = 36;
    pub const OLD_COMPARE_EXCHANGE: u32 = 37;
    pub const OLD_READ_MODIFY_WRITE: u32 = 38;
    pub const RESUME: u32 = 39;
    pub const OLD_LANDING_PAD: u32 = 40;
    pub const ATOMIC_LOAD: u32 = 41;
    pub const OLD_ATOMIC_STORE: u32 = 42;
    pub const GEP: u32 = 43;
    pub const STORE: u32 = 44;
    pub const ATOMIC_STORE: u32 = 45;
    pub const COMPARE_EXCHANGE: u32 = 46;
    pub const LANDING_PAD: u32 = 47;
    pub const CLEANUP_RET: u32 = 48;
    pub const CATCH_RET: u32 = 49;
    pub const CATCH_PAD: u32 = 50;
    pub const CLEANUP_PAD: u32 = 51;
    pub const CATCH_SWITCH: u32 = 52;
    pub const BUNDLE: u32 = 55;
    pub const UNARY: u32 = 56;
    pub const CALL_BRANCH: u32 = 57;
    pub const FREEZE: u32 = 58;
    pub const READ_MODIFY_WRITE: u32 = 59;
    pub const BLOCK_ADDRESS_USERS: u32 = 60;
    pub const DEBUG_VALUE: u32 = 61;
    pub const DEBUG_DECLARE: u32 = 62;
    pub const DEBUG_ASSIGN: u32 = 63;
    pub const SIMPLE_DEBUG_VALUE: u32 = 64;
    pub const DEBUG_LABEL: u32 = 65;
    pub const DEBUG_DECLARE_VALUE: u32 = 66;

    /// Says that the next operand of a bundle is metadata.
    pub const BUNDLE_METADATA_MARK: u64 = 0x8000_0000;

    /// Above the low 16 bits of its first field, says that a `switch` has ranges of cases.
    pub const OLD_SWITCH_RANGES_MARK: u64 = 0x4b5;

    /// The field after the attributes of a `call` or a `callbr`.
    pub mod call {
        pub const TAIL: u64 = 1 << 0;
        pub const CONVENTION_SHIFT: u32 = 1;
        pub const MUST_TAIL: u64 = 1 << 14;
        pub const EXPLICIT_TYPE: u64 = 1 << 15;
        pub const NO_TAIL: u64 = 1 << 16;
        pub const HAS_FLAGS: u64 = 1 << 17;
    }

    /// An `invoke` has no tail markers, so its bits lie lower.
    pub mod invoke {
        pub const EXPLICIT_TYPE: u64 = 1 << 13;
    }

    /// The field after the count of an `alloca`. The alignment outgrew its low bits, and goes on above the flags.
    pub mod alloca {
        pub const LOW_ALIGN_BITS: u32 = 5;
        pub const INALLOCA: u64 = 1 << 5;
        pub const EXPLICIT_TYPE: u64 = 1 << 6;
        pub const SWIFTERROR: u64 = 1 << 7;
        pub const HIGH_ALIGN_SHIFT: u32 = 8;
        pub const HIGH_ALIGN_BITS: u32 = 3;
    }
}

/// The codes of the nodes of debug info are in [`node::LAYOUTS`].
pub mod metadata {
    pub const OLD_STRING: u32 = 1;
    pub const VALUE: u32 = 2;
    pub const TUPLE: u32 = 3;
    pub const NAME: u32 = 4;
    pub const DISTINCT_TUPLE: u32 = 5;
    pub const KIND: u32 = 6;
    pub const OLD_TUPLE: u32 = 8;
    pub const OLD_LOCAL: u32 = 9;
    pub const NAMED: u32 = 10;
    pub const ATTACHMENT: u32 = 11;
    pub const EXPRESSION: u32 = 29;
    pub const STRINGS: u32 = 35;
    pub const GLOBAL_ATTACHMENTS: u32 = 36;
    pub const TABLE_OFFSET: u32 = 38;
    pub const TABLE: u32 = 39;
    pub const ARG_LIST: u32 = 46;
}

/// What a code stands for, in a table of pairs.
pub fn meaning<C: Copy + PartialEq, T: Copy>(table: &[(C, T)], code: C) -> Option<T> {
    table.iter().find(|pair| pair.0 == code).map(|pair| pair.1)
}

/// The first code in a table of pairs that stands for something. The table has one.
pub fn code<C: Copy, T: PartialEq>(table: &[(C, T)], meaning: T) -> C {
    table.iter().find(|pair| pair.1 == meaning).expect("the table is complete").0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_linkage_has_one_code_of_today_before_any_old_one() {
        let today = &linkage::TABLE[..ir::Linkage::ALL.len()];
        assert!(ir::Linkage::ALL.iter().all(|linkage| today.iter().any(|pair| pair.1 == *linkage)));
        assert!(linkage::TABLE.iter().all(|&(code, linkage)| meaning(&linkage::TABLE, code) == Some(linkage)));
    }
}
