//! Branches, barriers, hints and the system registers.

super::rows! {
    SPECIAL_ROWS;

    B = "b label26", 0x1400_0000, One, [EFFECT];
    BL = "bl callee", 0x9400_0000, One, [CALLS | FLAGS | EFFECT];
    B_IF = "b.% label19", 0x5400_0000, One, [TESTS | EFFECT];
    /// Each of these two takes its register first, and branches on zero.
    CBZ = "cbz Rt, label19", 0x3400_0000, General, [EFFECT];
    TBZ = "tbz Rt, #bit, label14", 0x3600_0000, General, [EFFECT];
    CBNZ = "cbnz Rt, label19", 0x3500_0000, General, [EFFECT];
    TBNZ = "tbnz Rt, #bit, label14", 0x3700_0000, General, [EFFECT];
    BR = "br Xn", 0xd61f_0000, One, [EFFECT];
    BLR = "blr Xn", 0xd63f_0000, One, [CALLS | FLAGS | EFFECT];
    RET = "ret", 0xd65f_03c0, One, [EFFECT];
    BRK = "brk #imm16", 0xd420_0000, One, [EFFECT];

    NOP = "nop", 0xd503_201f, One, [EFFECT];
    BTI_CALL = "bti c", 0xd503_245f, One, [EFFECT];
    BTI_JUMP = "bti j", 0xd503_249f, One, [EFFECT];
    PACIASP = "paciasp", 0xd503_233f, One, [EFFECT];
    AUTIASP = "autiasp", 0xd503_23bf, One, [EFFECT];
    XPACLRI = "xpaclri", 0xd503_20ff, One, [EFFECT];
    DMB = "dmb barrier", 0xd503_30bf, One, [EFFECT];

    MRS = "mrs Xt, system", 0xd530_0000, One, [EFFECT];
    MSR = "msr system, Xt", 0xd510_0000, One, [EFFECT];
}

/// The barriers for all accesses within the processors that share memory, and for loads alone.
pub const ALL_ACCESSES: u32 = 0xb << 8;
pub const LOADS_ONLY: u32 = 0x9 << 8;

const fn system(op0: u32, op1: u32, n: u32, m: u32, op2: u32) -> u32 {
    (op0 - 2) << 19 | op1 << 16 | n << 12 | m << 8 | op2 << 5
}

pub const THREAD_POINTER: u32 = system(3, 3, 13, 0, 2);
pub const VIRTUAL_COUNT: u32 = system(3, 3, 14, 0, 2);
pub const FLOAT_CONTROL: u32 = system(3, 3, 4, 4, 0);

/// Those that programs name. Any other is written by its numbers.
pub const SYSTEM_REGISTERS: [(&str, u32); 28] = [
    ("tpidr_el0", THREAD_POINTER),
    ("tpidrro_el0", system(3, 3, 13, 0, 3)),
    ("tpidr2_el0", system(3, 3, 13, 0, 5)),
    ("nzcv", system(3, 3, 4, 2, 0)),
    ("daif", system(3, 3, 4, 2, 1)),
    ("dit", system(3, 3, 4, 2, 5)),
    ("fpcr", FLOAT_CONTROL),
    ("fpsr", system(3, 3, 4, 4, 1)),
    ("ctr_el0", system(3, 3, 0, 0, 1)),
    ("dczid_el0", system(3, 3, 0, 0, 7)),
    ("rndr", system(3, 3, 2, 4, 0)),
    ("rndrrs", system(3, 3, 2, 4, 1)),
    ("cntfrq_el0", system(3, 3, 14, 0, 0)),
    ("cntpct_el0", system(3, 3, 14, 0, 1)),
    ("cntvct_el0", VIRTUAL_COUNT),
    ("pmccntr_el0", system(3, 3, 9, 13, 0)),
    ("midr_el1", system(3, 0, 0, 0, 0)),
    ("mpidr_el1", system(3, 0, 0, 0, 5)),
    ("revidr_el1", system(3, 0, 0, 0, 6)),
    ("id_aa64pfr0_el1", system(3, 0, 0, 4, 0)),
    ("id_aa64pfr1_el1", system(3, 0, 0, 4, 1)),
    ("id_aa64dfr0_el1", system(3, 0, 0, 5, 0)),
    ("id_aa64isar0_el1", system(3, 0, 0, 6, 0)),
    ("id_aa64isar1_el1", system(3, 0, 0, 6, 1)),
    ("id_aa64isar2_el1", system(3, 0, 0, 6, 2)),
    ("id_aa64mmfr0_el1", system(3, 0, 0, 7, 0)),
    ("id_aa64mmfr1_el1", system(3, 0, 0, 7, 1)),
    ("id_aa64mmfr2_el1", system(3, 0, 0, 7, 2)),
];

/// A system register, by its name or as in `s3_3_c13_c0_2`. Either is in lower case.
pub fn system_register(name: &str) -> Option<u32> {
    if let Some(&(_, bits)) = SYSTEM_REGISTERS.iter().find(|&&(known, _)| known == name) {
        return Some(bits);
    }
    let numbers = name.strip_prefix('s')?.split('_').map(|part| part.trim_start_matches('c').parse().ok());
    match numbers.collect::<Option<Vec<u32>>>()?[..] {
        [op0 @ 2..4, op1 @ 0..8, n @ 0..16, m @ 0..16, op2 @ 0..8] => Some(system(op0, op1, n, m, op2)),
        _ => None,
    }
}
