//! The vector instructions that the compiler chooses by itself.

super::rows! {
    VECTOR_ROWS;

    // Two vectors of integers.
    SHADD = "shadd Vd, Vn, Vm", 0x0e20_0400, Lanes "bhs";
    UHADD = "uhadd Vd, Vn, Vm", 0x2e20_0400, Lanes "bhs";
    SQADD = "sqadd Vd, Vn, Vm", 0x0e20_0c00, Lanes "bhsdBHSD";
    UQADD = "uqadd Vd, Vn, Vm", 0x2e20_0c00, Lanes "bhsdBHSD";
    SRHADD = "srhadd Vd, Vn, Vm", 0x0e20_1400, Lanes "bhs";
    URHADD = "urhadd Vd, Vn, Vm", 0x2e20_1400, Lanes "bhs";
    SQSUB = "sqsub Vd, Vn, Vm", 0x0e20_2c00, Lanes "bhsdBHSD";
    UQSUB = "uqsub Vd, Vn, Vm", 0x2e20_2c00, Lanes "bhsdBHSD";
    CMGT = "cmgt Vd, Vn, Vm", 0x0e20_3400, Lanes "bhsdD";
    CMHI = "cmhi Vd, Vn, Vm", 0x2e20_3400, Lanes "bhsdD";
    CMGE = "cmge Vd, Vn, Vm", 0x0e20_3c00, Lanes "bhsdD";
    CMHS = "cmhs Vd, Vn, Vm", 0x2e20_3c00, Lanes "bhsdD";
    SSHL = "sshl Vd, Vn, Vm", 0x0e20_4400, Lanes "bhsdD";
    USHL = "ushl Vd, Vn, Vm", 0x2e20_4400, Lanes "bhsdD";
    SMAX = "smax Vd, Vn, Vm", 0x0e20_6400, Lanes "bhs";
    UMAX = "umax Vd, Vn, Vm", 0x2e20_6400, Lanes "bhs";
    SMIN = "smin Vd, Vn, Vm", 0x0e20_6c00, Lanes "bhs";
    UMIN = "umin Vd, Vn, Vm", 0x2e20_6c00, Lanes "bhs";
    SABD = "sabd Vd, Vn, Vm", 0x0e20_7400, Lanes "bhs";
    UABD = "uabd Vd, Vn, Vm", 0x2e20_7400, Lanes "bhs";
    SABA = "saba Vd, Vn, Vm", 0x0e20_7c00, Lanes "bhs", [TIED];
    UABA = "uaba Vd, Vn, Vm", 0x2e20_7c00, Lanes "bhs", [TIED];
    ADD_V = "add Vd, Vn, Vm", 0x0e20_8400, Lanes "bhsdD";
    SUB_V = "sub Vd, Vn, Vm", 0x2e20_8400, Lanes "bhsdD";
    CMTST = "cmtst Vd, Vn, Vm", 0x0e20_8c00, Lanes "bhsdD";
    CMEQ = "cmeq Vd, Vn, Vm", 0x2e20_8c00, Lanes "bhsdD";
    MLA = "mla Vd, Vn, Vm", 0x0e20_9400, Lanes "bhs", [TIED];
    MLS = "mls Vd, Vn, Vm", 0x2e20_9400, Lanes "bhs", [TIED];
    MUL_V = "mul Vd, Vn, Vm", 0x0e20_9c00, Lanes "bhs";
    ADDP = "addp Vd, Vn, Vm", 0x0e20_bc00, Lanes;
    AND_V = "and Vd, Vn, Vm", 0x0e20_1c00, Whole;
    BIC_V = "bic Vd, Vn, Vm", 0x0e60_1c00, Whole;
    ORR_V = "orr Vd, Vn, Vm", 0x0ea0_1c00, Whole;
    ORN_V = "orn Vd, Vn, Vm", 0x0ee0_1c00, Whole;
    EOR_V = "eor Vd, Vn, Vm", 0x2e20_1c00, Whole;
    BSL = "bsl Vd, Vn, Vm", 0x2e60_1c00, Whole, [TIED];
    BIT = "bit Vd, Vn, Vm", 0x2ea0_1c00, Whole, [TIED];
    BIF = "bif Vd, Vn, Vm", 0x2ee0_1c00, Whole, [TIED];
    MOV_V = "mov Vd, Vnm", 0x0ea0_1c00, Whole;

    // Two vectors of floats.
    FMAXNM_V = "fmaxnm Vd, Vn, Vm", 0x0e20_c400, Floats "hsd";
    FMLA = "fmla Vd, Vn, Vm", 0x0e20_cc00, Floats "hsd", [TIED];
    FADD_V = "fadd Vd, Vn, Vm", 0x0e20_d400, Floats "hsd";
    FADDP = "faddp Vd, Vn, Vm", 0x2e20_d400, Floats "hsd";
    FMUL_V = "fmul Vd, Vn, Vm", 0x2e20_dc00, Floats "hsd";
    FCMEQ = "fcmeq Vd, Vn, Vm", 0x0e20_e400, Floats "hsdHSD";
    FCMGE = "fcmge Vd, Vn, Vm", 0x2e20_e400, Floats "hsdHSD";
    FMAX_V = "fmax Vd, Vn, Vm", 0x0e20_f400, Floats "hsd";
    FDIV_V = "fdiv Vd, Vn, Vm", 0x2e20_fc00, Floats "hsd";
    FMINNM_V = "fminnm Vd, Vn, Vm", 0x0ea0_c400, Floats "hsd";
    FMLS = "fmls Vd, Vn, Vm", 0x0ea0_cc00, Floats "hsd", [TIED];
    FSUB_V = "fsub Vd, Vn, Vm", 0x0ea0_d400, Floats "hsd";
    FABD = "fabd Vd, Vn, Vm", 0x2ea0_d400, Floats "hsdHSD";
    FCMGT = "fcmgt Vd, Vn, Vm", 0x2ea0_e400, Floats "hsdHSD";
    FMIN_V = "fmin Vd, Vn, Vm", 0x0ea0_f400, Floats "hsd";

    // One vector.
    REV64 = "rev64 Vd, Vn", 0x0e20_0800, Lanes "bhs";
    REV32 = "rev32 Vd, Vn", 0x2e20_0800, Lanes "bh";
    REV16_V = "rev16 Vd, Vn", 0x0e20_1800, Lanes "b";
    CLZ_V = "clz Vd, Vn", 0x2e20_4800, Lanes "bhs";
    CNT = "cnt Vd, Vn", 0x0e20_5800, Lanes "b";
    ABS = "abs Vd, Vn", 0x0e20_b800, Lanes "bhsdD";
    NEG_V = "neg Vd, Vn", 0x2e20_b800, Lanes "bhsdD";
    NOT = "mvn Vd, Vn", 0x2e20_5800, Whole;
    RBIT_V = "rbit Vd, Vn", 0x2e60_5800, Whole;
    CMGT_ZERO = "cmgt Vd, Vn, #0", 0x0e20_8800, Lanes "bhsdD";
    CMGE_ZERO = "cmge Vd, Vn, #0", 0x2e20_8800, Lanes "bhsdD";
    CMEQ_ZERO = "cmeq Vd, Vn, #0", 0x0e20_9800, Lanes "bhsdD";
    CMLE_ZERO = "cmle Vd, Vn, #0", 0x2e20_9800, Lanes "bhsdD";
    CMLT_ZERO = "cmlt Vd, Vn, #0", 0x0e20_a800, Lanes "bhsdD";
    SADDLP = "saddlp Pd, Vn", 0x0e20_2800, Lanes "bhs";
    UADDLP = "uaddlp Pd, Vn", 0x2e20_2800, Lanes "bhs";
    SADALP = "sadalp Pd, Vn", 0x0e20_6800, Lanes "bhs", [TIED];
    UADALP = "uadalp Pd, Vn", 0x2e20_6800, Lanes "bhs", [TIED];
    XTN = "xtn^ Vd, Ln", 0x0e21_2800, Lanes "bhs";
    SQXTUN = "sqxtun^ Vd, Ln", 0x2e21_2800, Lanes "bhsBHS";
    SQXTN = "sqxtn^ Vd, Ln", 0x0e21_4800, Lanes "bhsBHS";
    UQXTN = "uqxtn^ Vd, Ln", 0x2e21_4800, Lanes "bhsBHS";
    FRINTN_V = "frintn Vd, Vn", 0x0e21_8800, UnaryFloats "hsd";
    FRINTA_V = "frinta Vd, Vn", 0x2e21_8800, UnaryFloats "hsd";
    FRINTM_V = "frintm Vd, Vn", 0x0e21_9800, UnaryFloats "hsd";
    FRINTX_V = "frintx Vd, Vn", 0x2e21_9800, UnaryFloats "hsd";
    SCVTF_V = "scvtf Vd, Vn", 0x0e21_d800, UnaryFloats "hsdHSD";
    UCVTF_V = "ucvtf Vd, Vn", 0x2e21_d800, UnaryFloats "hsdHSD";
    FABS_V = "fabs Vd, Vn", 0x0ea0_f800, UnaryFloats "hsd";
    FNEG_V = "fneg Vd, Vn", 0x2ea0_f800, UnaryFloats "hsd";
    FRINTP_V = "frintp Vd, Vn", 0x0ea1_8800, UnaryFloats "hsd";
    FRINTZ_V = "frintz Vd, Vn", 0x0ea1_9800, UnaryFloats "hsd";
    FRINTI_V = "frinti Vd, Vn", 0x2ea1_9800, UnaryFloats "hsd";
    FCVTZS_V = "fcvtzs Vd, Vn", 0x0ea1_b800, UnaryFloats "hsdHSD";
    FCVTZU_V = "fcvtzu Vd, Vn", 0x2ea1_b800, UnaryFloats "hsdHSD";
    FSQRT_V = "fsqrt Vd, Vn", 0x2ea1_f800, UnaryFloats "hsd";
    FCMGT_ZERO = "fcmgt Vd, Vn, #0.0", 0x0ea0_c800, UnaryFloats "hsdHSD";
    FCMGE_ZERO = "fcmge Vd, Vn, #0.0", 0x2ea0_c800, UnaryFloats "hsdHSD";
    FCMEQ_ZERO = "fcmeq Vd, Vn, #0.0", 0x0ea0_d800, UnaryFloats "hsdHSD";
    FCMLE_ZERO = "fcmle Vd, Vn, #0.0", 0x2ea0_d800, UnaryFloats "hsdHSD";
    FCMLT_ZERO = "fcmlt Vd, Vn, #0.0", 0x0ea0_e800, UnaryFloats "hsdHSD";
    FCVTL = "fcvtl^ Ld, Vn", 0x0e21_7800, NarrowFloats "hs";
    FCVTN = "fcvtn^ Vd, Ln", 0x0e21_6800, NarrowFloats "hs";

    // Lanes of two widths. The shape is the narrow one, and a full shape means the upper half.
    SADDL = "saddl^ Ld, Vn, Vm", 0x0e20_0000, Lanes "bhs";
    UADDL = "uaddl^ Ld, Vn, Vm", 0x2e20_0000, Lanes "bhs";
    SSUBL = "ssubl^ Ld, Vn, Vm", 0x0e20_2000, Lanes "bhs";
    USUBL = "usubl^ Ld, Vn, Vm", 0x2e20_2000, Lanes "bhs";
    SMLAL = "smlal^ Ld, Vn, Vm", 0x0e20_8000, Lanes "bhs", [TIED];
    UMLAL = "umlal^ Ld, Vn, Vm", 0x2e20_8000, Lanes "bhs", [TIED];
    SMLSL = "smlsl^ Ld, Vn, Vm", 0x0e20_a000, Lanes "bhs", [TIED];
    UMLSL = "umlsl^ Ld, Vn, Vm", 0x2e20_a000, Lanes "bhs", [TIED];
    SMULL = "smull^ Ld, Vn, Vm", 0x0e20_c000, Lanes "bhs";
    UMULL = "umull^ Ld, Vn, Vm", 0x2e20_c000, Lanes "bhs";
    SADDW = "saddw^ Ld, Ln, Vm", 0x0e20_1000, Lanes "bhs";
    UADDW = "uaddw^ Ld, Ln, Vm", 0x2e20_1000, Lanes "bhs";
    SSUBW = "ssubw^ Ld, Ln, Vm", 0x0e20_3000, Lanes "bhs";
    USUBW = "usubw^ Ld, Ln, Vm", 0x2e20_3000, Lanes "bhs";
    SDOT = "sdot Vd, Vn.b, Vm.b", 0x0e80_9400, Whole "s", [TIED];
    UDOT = "udot Vd, Vn.b, Vm.b", 0x2e80_9400, Whole "s", [TIED];

    // Shifts by a number.
    SSHR = "sshr Vd, Vn, #right", 0x0f00_0400, Shift "bhsdD";
    USHR = "ushr Vd, Vn, #right", 0x2f00_0400, Shift "bhsdD";
    SSRA = "ssra Vd, Vn, #right", 0x0f00_1400, Shift "bhsdD", [TIED];
    USRA = "usra Vd, Vn, #right", 0x2f00_1400, Shift "bhsdD", [TIED];
    SRI = "sri Vd, Vn, #right", 0x2f00_4400, Shift "bhsdD", [TIED];
    SHL = "shl Vd, Vn, #left", 0x0f00_5400, Shift "bhsdD";
    SLI = "sli Vd, Vn, #left", 0x2f00_5400, Shift "bhsdD", [TIED];
    SHRN = "shrn^ Vd, Ln, #right", 0x0f00_8400, Shift "bhs";
    SSHLL = "sshll^ Ld, Vn, #left", 0x0f00_a400, Shift "bhs";
    USHLL = "ushll^ Ld, Vn, #left", 0x2f00_a400, Shift "bhs";

    // By one lane of the last input.
    FMLA_LANE = "fmla Vd, Vn, Em[index]", 0x0f00_1000, FloatsByLane "hsdHSD", [TIED];
    FMLS_LANE = "fmls Vd, Vn, Em[index]", 0x0f00_5000, FloatsByLane "hsdHSD", [TIED];
    FMUL_LANE = "fmul Vd, Vn, Em[index]", 0x0f00_9000, FloatsByLane "hsdHSD";

    // From all lanes to one.
    SMAXV = "smaxv Fd, Vn", 0x0e30_a800, Across;
    UMAXV = "umaxv Fd, Vn", 0x2e30_a800, Across;
    SMINV = "sminv Fd, Vn", 0x0e31_a800, Across;
    UMINV = "uminv Fd, Vn", 0x2e31_a800, Across;
    ADDV = "addv Fd, Vn", 0x0e31_b800, Across;

    // Moving lanes.
    UZP1 = "uzp1 Vd, Vn, Vm", 0x0e00_1800, Lanes;
    TRN1 = "trn1 Vd, Vn, Vm", 0x0e00_2800, Lanes;
    ZIP1 = "zip1 Vd, Vn, Vm", 0x0e00_3800, Lanes;
    UZP2 = "uzp2 Vd, Vn, Vm", 0x0e00_5800, Lanes;
    TRN2 = "trn2 Vd, Vn, Vm", 0x0e00_6800, Lanes;
    ZIP2 = "zip2 Vd, Vn, Vm", 0x0e00_7800, Lanes;
    EXT = "ext Vd, Vn, Vm, #byte", 0x2e00_0000, Whole;
    TBL = "tbl Vd, {Vn.16b*1}, Vm", 0x0e00_0000, Whole;
    TBX = "tbx Vd, {Vn.16b*1}, Vm", 0x0e00_1000, Whole, [TIED];
    DUP = "dup Vd, Rn", 0x0e00_0c00, Duplicate;
    DUP_LANE = "dup Vd, En[lane]", 0x0e00_0400, Duplicate;
    MOV_SCALAR = "mov Fd, En[lane]", 0x5e00_0400, Indexed;
    INS = "mov Ed[lane], Rn", 0x4e00_1c00, Indexed, [TIED];
    INS_LANE = "mov Ed[lane], En[source]", 0x6e00_0400, Indexed, [TIED];
    UMOV_W = "umov Wd, En[lane]", 0x0e00_3c00, Indexed "BHS";
    UMOV_X = "umov Xd, En[lane]", 0x4e00_3c00, Indexed "D";
    SMOV_W = "smov Wd, En[lane]", 0x0e00_2c00, Indexed "BH";
    SMOV_X = "smov Xd, En[lane]", 0x4e00_2c00, Indexed "BHS";

    // Constants.
    MOVI_MASK = "movi Vd, #bytes", 0x2f00_e400, Whole "d";
    MOVI_BYTES = "movi Vd, #imm8", 0x0f00_e400, Whole;
    MOVI_HALVES = "movi Vd, #imm8<, lsl #position>", 0x0f00_8400, Whole "h";
    MOVI_WORDS = "movi Vd, #imm8<, lsl #position>", 0x0f00_0400, Whole "s";
    MVNI_HALVES = "mvni Vd, #imm8<, lsl #position>", 0x2f00_8400, Whole "h";
    MVNI_WORDS = "mvni Vd, #imm8<, lsl #position>", 0x2f00_0400, Whole "s";
    FMOV_SINGLES = "fmov Vd, #floats", 0x0f00_f400, Whole "s";
    FMOV_DOUBLES = "fmov Vd, #floats", 0x2f00_f400, Whole "d";
}
