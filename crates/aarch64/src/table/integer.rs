//! Instructions on the general registers.

super::rows! {
    INTEGER_ROWS;

    ADD = "add Rd, Rn, Rm<, shift #amount>", 0x0b00_0000, General;
    ADDS = "adds Rd, Rn, Rm<, shift #amount>", 0x2b00_0000, General, [FLAGS];
    SUB = "sub Rd, Rn, Rm<, shift #amount>", 0x4b00_0000, General;
    SUBS = "subs Rd, Rn, Rm<, shift #amount>", 0x6b00_0000, General, [FLAGS];
    CMP = "cmp Rn, Rm<, shift #amount>", 0x6b00_001f, General, [FLAGS];
    CMN = "cmn Rn, Rm<, shift #amount>", 0x2b00_001f, General, [FLAGS];
    ADD_EXTENDED = "add Rd|sp, Rn|sp, extended", 0x0b20_0000, General;
    ADDS_EXTENDED = "adds Rd, Rn|sp, extended", 0x2b20_0000, General, [FLAGS];
    SUB_EXTENDED = "sub Rd|sp, Rn|sp, extended", 0x4b20_0000, General;
    SUBS_EXTENDED = "subs Rd, Rn|sp, extended", 0x6b20_0000, General, [FLAGS];
    CMP_EXTENDED = "cmp Rn|sp, extended", 0x6b20_001f, General, [FLAGS];
    ADD_IMM = "add Rd|sp, Rn|sp, addend", 0x1100_0000, General;
    ADDS_IMM = "adds Rd, Rn|sp, addend", 0x3100_0000, General, [FLAGS];
    SUB_IMM = "sub Rd|sp, Rn|sp, addend", 0x5100_0000, General;
    SUBS_IMM = "subs Rd, Rn|sp, addend", 0x7100_0000, General, [FLAGS];
    CMP_IMM = "cmp Rn|sp, addend", 0x7100_001f, General, [FLAGS];
    CMN_IMM = "cmn Rn|sp, addend", 0x3100_001f, General, [FLAGS];
    ADC = "adc Rd, Rn, Rm", 0x1a00_0000, General, [TESTS];
    SBC = "sbc Rd, Rn, Rm", 0x5a00_0000, General, [TESTS];

    AND = "and Rd, Rn, Rm<, rotate #amount>", 0x0a00_0000, General;
    BIC = "bic Rd, Rn, Rm<, rotate #amount>", 0x0a20_0000, General;
    ORR = "orr Rd, Rn, Rm<, rotate #amount>", 0x2a00_0000, General;
    ORN = "orn Rd, Rn, Rm<, rotate #amount>", 0x2a20_0000, General;
    EOR = "eor Rd, Rn, Rm<, rotate #amount>", 0x4a00_0000, General;
    EON = "eon Rd, Rn, Rm<, rotate #amount>", 0x4a20_0000, General;
    TST = "tst Rn, Rm<, rotate #amount>", 0x6a00_001f, General, [FLAGS];
    TST_NOT = "bics zero, Rn, Rm<, rotate #amount>", 0x6a20_001f, General, [FLAGS];
    AND_IMM = "and Rd|sp, Rn, #mask", 0x1200_0000, General;
    ORR_IMM = "orr Rd|sp, Rn, #mask", 0x3200_0000, General;
    EOR_IMM = "eor Rd|sp, Rn, #mask", 0x5200_0000, General;
    TST_IMM = "tst Rn, #mask", 0x7200_001f, General, [FLAGS];

    /// These take their input second.
    MOV = "mov Rd, Rm", 0x2a00_03e0, General;
    MVN = "mvn Rd, Rm<, rotate #amount>", 0x2a20_03e0, General;
    NEG = "neg Rd, Rm<, shift #amount>", 0x4b00_03e0, General;
    MOV_WIDE = "mov Rd, #wide", 0x5280_0000, General;
    MOV_INVERTED = "mov Rd, #inverted", 0x1280_0000, General;
    MOV_MASK = "mov Rd|sp, #mask", 0x3200_03e0, General, [SYNONYM];
    MOVZ = "movz Rd, #imm16<, lsl #chunk>", 0x5280_0000, General;
    MOVN = "movn Rd, #imm16<, lsl #chunk>", 0x1280_0000, General;
    MOVK = "movk Rd, #imm16<, lsl #chunk>", 0x7280_0000, General, [TIED];
    ADR = "adr Xd, label21", 0x1000_0000, One;
    ADRP = "adrp Xd, page", 0x9000_0000, One;

    SBFM = "sbfm Rd, Rn, #immr, #amount", 0x1300_0000, Bitfield;
    UBFM = "ubfm Rd, Rn, #immr, #amount", 0x5300_0000, Bitfield;
    BFM = "bfm Rd, Rn, #immr, #amount", 0x3300_0000, Bitfield, [TIED];
    EXTR = "extr Rd, Rn, Rm, #amount", 0x1380_0000, Bitfield;
    LSL = "lsl Rd, Rn, Rm", 0x1ac0_2000, General;
    LSR = "lsr Rd, Rn, Rm", 0x1ac0_2400, General;
    ASR = "asr Rd, Rn, Rm", 0x1ac0_2800, General;
    ROR = "ror Rd, Rn, Rm", 0x1ac0_2c00, General;
    RBIT = "rbit Rd, Rn", 0x5ac0_0000, General;
    REV16 = "rev16 Rd, Rn", 0x5ac0_0400, General;
    REV_W = "rev Wd, Wn", 0x5ac0_0800, One;
    REV_X = "rev Xd, Xn", 0xdac0_0c00, One;
    CLZ = "clz Rd, Rn", 0x5ac0_1000, General;

    MUL = "mul Rd, Rn, Rm", 0x1b00_7c00, General;
    MADD = "madd Rd, Rn, Rm, Ra", 0x1b00_0000, General;
    MSUB = "msub Rd, Rn, Rm, Ra", 0x1b00_8000, General;
    SMADDL = "smaddl Xd, Wn, Wm, Xa", 0x9b20_0000, One;
    SMSUBL = "smsubl Xd, Wn, Wm, Xa", 0x9b20_8000, One;
    UMADDL = "umaddl Xd, Wn, Wm, Xa", 0x9ba0_0000, One;
    UMSUBL = "umsubl Xd, Wn, Wm, Xa", 0x9ba0_8000, One;
    SMULH = "smulh Xd, Xn, Xm", 0x9b40_7c00, One;
    UMULH = "umulh Xd, Xn, Xm", 0x9bc0_7c00, One;
    UDIV = "udiv Rd, Rn, Rm", 0x1ac0_0800, General;
    SDIV = "sdiv Rd, Rn, Rm", 0x1ac0_0c00, General;

    CSEL = "csel Rd, Rn, Rm, cond", 0x1a80_0000, General, [TESTS];
    CSINC = "csinc Rd, Rn, Rm, cond", 0x1a80_0400, General, [TESTS];
    CSINV = "csinv Rd, Rn, Rm, cond", 0x5a80_0000, General, [TESTS];
    CSNEG = "csneg Rd, Rn, Rm, cond", 0x5a80_0400, General, [TESTS];
    /// These two hold the opposite of their condition.
    CSET = "cset Rd, opposite", 0x1a9f_07e0, General, [TESTS];
    CSETM = "csetm Rd, opposite", 0x5a9f_03e0, General, [TESTS];
    CCMP = "ccmp Rn, Rm, #nzcv, cond", 0x7a40_0000, General, [FLAGS | TESTS];
    CCMP_IMM = "ccmp Rn, #imm5, #nzcv, cond", 0x7a40_0800, General, [FLAGS | TESTS];
    CCMN_IMM = "ccmn Rn, #imm5, #nzcv, cond", 0x3a40_0800, General, [FLAGS | TESTS];
}
