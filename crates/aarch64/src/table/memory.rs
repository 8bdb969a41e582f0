//! Loads, stores and atomics.

use ir::Ordering;

use super::Row;

super::rows! {
    MEMORY_ROWS;

    /// Their bits are those for a scaled offset.
    LDR = "ldr? Rt, address", 0x3940_0000, Access, [LOADS];
    STR = "str? Rt, address", 0x3900_0000, Access, [STORES];
    LDRS_W = "ldrs? Wt, address", 0x39c0_0000, Access "BH", [LOADS];
    LDRS_X = "ldrs? Xt, address", 0x3980_0000, Access "BHS", [LOADS];
    LDR_V = "ldr Ft, address", 0x3d40_0000, Access "BHSDQ", [LOADS];
    STR_V = "str Ft, address", 0x3d00_0000, Access "BHSDQ", [STORES];
    PRFM = "prfm prefetch, address", 0x3980_0000, Access "D", [LOADS | EFFECT];

    /// Theirs have no way of addressing yet.
    LDP = "ldp Rt, Ru, pair", 0x2840_0000, Pair, [LOADS];
    STP = "stp Rt, Ru, pair", 0x2800_0000, Pair, [STORES];
    LDPSW = "ldpsw Xt, Xu, pair", 0x6840_0000, Pair "S", [LOADS];
    LDP_V = "ldp Ft, Fu, pair", 0x2c40_0000, FloatPair "SDQ", [LOADS];
    STP_V = "stp Ft, Fu, pair", 0x2c00_0000, FloatPair "SDQ", [STORES];

    LDAR = "ldar? Rt, [Xn|sp]", 0x08df_fc00, Access, [LOADS | BARE | EFFECT];
    LDAPR = "ldapr? Rt, [Xn|sp]", 0x38bf_c000, Access, [LOADS | BARE | EFFECT];
    STLR = "stlr? Rt, [Xn|sp]", 0x089f_fc00, Access, [STORES | BARE | EFFECT];
    LDXR = "ldxr? Rt, [Xn|sp]", 0x085f_7c00, Access, [EFFECT];
    LDAXR = "ldaxr? Rt, [Xn|sp]", 0x085f_fc00, Access, [EFFECT];
    STXR = "stxr? Ws, Rt, [Xn|sp]", 0x0800_7c00, Access, [EFFECT];
    STLXR = "stlxr? Ws, Rt, [Xn|sp]", 0x0800_fc00, Access, [EFFECT];
    LDXP = "ldxp Rt, Ru, [Xn|sp]", 0x087f_0000, Access "SD", [EFFECT];
    LDAXP = "ldaxp Rt, Ru, [Xn|sp]", 0x087f_8000, Access "SD", [EFFECT];
    STXP = "stxp Ws, Rt, Ru, [Xn|sp]", 0x0820_0000, Access "SD", [EFFECT];
    STLXP = "stlxp Ws, Rt, Ru, [Xn|sp]", 0x0820_8000, Access "SD", [EFFECT];

    /// The first input is the address.
    LDADD = "ldadd~? Rs, Rt, [Xn|sp]", 0x3820_0000, Access, [EFFECT];
    LDCLR = "ldclr~? Rs, Rt, [Xn|sp]", 0x3820_1000, Access, [EFFECT];
    LDEOR = "ldeor~? Rs, Rt, [Xn|sp]", 0x3820_2000, Access, [EFFECT];
    LDSET = "ldset~? Rs, Rt, [Xn|sp]", 0x3820_3000, Access, [EFFECT];
    LDSMAX = "ldsmax~? Rs, Rt, [Xn|sp]", 0x3820_4000, Access, [EFFECT];
    LDSMIN = "ldsmin~? Rs, Rt, [Xn|sp]", 0x3820_5000, Access, [EFFECT];
    LDUMAX = "ldumax~? Rs, Rt, [Xn|sp]", 0x3820_6000, Access, [EFFECT];
    LDUMIN = "ldumin~? Rs, Rt, [Xn|sp]", 0x3820_7000, Access, [EFFECT];
    SWP = "swp~? Rs, Rt, [Xn|sp]", 0x3820_8000, Access, [EFFECT];
    /// It works in place on the field `s`.
    CAS = "cas~? Rs, Rt, [Xn|sp]", 0x08a0_7c00, Access, [TIED | EFFECT];
    CASP = "casp~ Xs*2, Xt*2, [Xn|sp]", 0x4820_7c00, One, [EFFECT];

    LD1R = "ld1r {Vt*1}, lanes", 0x0d40_c000, Structures "bhsdD", [LOADS | BARE];
    LD1_LANE = "ld1 {Et*1}[place], lanes", 0x0d40_0000, Structure, [LOADS | BARE | TIED];
    ST1_LANE = "st1 {Et*1}[place], lanes", 0x0d00_0000, Structure, [STORES | BARE];
    LD2 = "ld2 {Vt*2}, registers", 0x0c40_8000, Structures, [LOADS | BARE];
    LD3 = "ld3 {Vt*3}, registers", 0x0c40_4000, Structures, [LOADS | BARE];
    LD4 = "ld4 {Vt*4}, registers", 0x0c40_0000, Structures, [LOADS | BARE];
    ST2 = "st2 {Vt*2}, registers", 0x0c00_8000, Structures, [STORES | BARE];
    ST3 = "st3 {Vt*3}, registers", 0x0c00_4000, Structures, [STORES | BARE];
    ST4 = "st4 {Vt*4}, registers", 0x0c00_0000, Structures, [STORES | BARE];
}

/// What turns a single access with a scaled offset into another. Each comes after [`SCALED`] has been taken away.
pub mod single {
    pub const SCALED: u32 = 1 << 24;
    pub const AFTER: u32 = 1 << 10;
    pub const BEFORE: u32 = 3 << 10;
    pub const INDEXED: u32 = 1 << 21 | 2 << 10;
    /// With an index: whether it is multiplied by the size of the access.
    pub const SCALES_INDEX: u32 = 1 << 12;
}

/// The ways in which a pair is addressed. The base register moves after the access, not at all, or before it.
pub mod pair {
    pub const AFTER: u32 = 1 << 23;
    pub const OFFSET: u32 = 2 << 23;
    pub const BEFORE: u32 = 3 << 23;
}

/// What a load or a store of several registers adds in order to move its base by a register, or by their size.
pub const MOVES_BY_REGISTER: u32 = 1 << 23;
pub const MOVES_BY_SIZE: u32 = MOVES_BY_REGISTER | 31 << 16;

/// How a register is extended, as an index or as an operand of a sum.
#[inline]
pub const fn extension(bytes: u8, signed: bool) -> u32 {
    (bytes.trailing_zeros() | (signed as u32) << 2) << 13
}

/// What an atomic access orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Order {
    pub acquires: bool,
    pub releases: bool,
}

impl Order {
    pub fn of(orderings: &[Ordering]) -> Self {
        let has = |own| orderings.iter().any(|&ordering| [own, Ordering::AcqRel, Ordering::SeqCst].contains(&ordering));
        Self { acquires: has(Ordering::Acquire), releases: has(Ordering::Release) }
    }

    /// Its bits in a row that has a `~`.
    pub fn bits_in(self, row: &Row) -> u32 {
        let (acquire, release) = if *row == CAS || *row == CASP { (22, 15) } else { (23, 22) };
        u32::from(self.acquires) << acquire | u32::from(self.releases) << release
    }
}
