//! Scalar floating point, in SSE and on the x87 stack, and the moves of whole vector registers.

super::rows! {
    FLOAT_ROWS;

    MOVAPS = "movaps xmm, xmm/m", "0F 28 /r", [SSE];
    MOVUPS = "movups xmm, xmm/m", "0F 10 /r", [SSE];
    MOVUPS_STORE = "movups xmm/m, xmm", "0F 11 /r", [SSE];
    MOVSS = "movss xmm, m32", "F3 0F 10 /r", [SSE];
    MOVSS_STORE = "movss m32, xmm", "F3 0F 11 /r", [SSE];
    MOVSD = "movsd xmm, m64", "F2 0F 10 /r", [SSE];
    MOVSD_STORE = "movsd m64, xmm", "F2 0F 11 /r", [SSE];
    MOVD = "movd xmm, r/m32", "66 0F 6E /r", [SSE];
    MOVD_STORE = "movd r/m32, xmm", "66 0F 7E /r", [SSE];
    MOVQ = "movq xmm, r/m64", "66 W 0F 6E /r", [SSE];
    MOVQ_STORE = "movq r/m64, xmm", "66 W 0F 7E /r", [SSE];
    PINSRW = "pinsrw xmm, r32/m16, imm8", "66 0F C4 /r ib", [SSE | TIED];
    PEXTRW = "pextrw r32, xmm, imm8", "66 0F C5 /r ib", [SSE | REGISTER_ONLY];
    VZEROUPPER = "vzeroupper", "0F 77", [VEX];

    ANDPS = "andps xmm, xmm/m", "0F 54 /r", [SSE | TIED | COMMUTES];
    ORPS = "orps xmm, xmm/m", "0F 56 /r", [SSE | TIED | COMMUTES];
    XORPS = "xorps xmm, xmm/m", "0F 57 /r", [SSE | TIED | COMMUTES];

    ADDSS = "addss xmm, xmm/m32", "F3 0F 58 /r", [SSE | TIED | COMMUTES];
    ADDSD = "addsd xmm, xmm/m64", "F2 0F 58 /r", [SSE | TIED | COMMUTES];
    MULSS = "mulss xmm, xmm/m32", "F3 0F 59 /r", [SSE | TIED | COMMUTES];
    MULSD = "mulsd xmm, xmm/m64", "F2 0F 59 /r", [SSE | TIED | COMMUTES];
    SUBSS = "subss xmm, xmm/m32", "F3 0F 5C /r", [SSE | TIED];
    SUBSD = "subsd xmm, xmm/m64", "F2 0F 5C /r", [SSE | TIED];
    DIVSS = "divss xmm, xmm/m32", "F3 0F 5E /r", [SSE | TIED];
    DIVSD = "divsd xmm, xmm/m64", "F2 0F 5E /r", [SSE | TIED];
    MINSS = "minss xmm, xmm/m32", "F3 0F 5D /r", [SSE | TIED];
    MINSD = "minsd xmm, xmm/m64", "F2 0F 5D /r", [SSE | TIED];
    MAXSS = "maxss xmm, xmm/m32", "F3 0F 5F /r", [SSE | TIED];
    MAXSD = "maxsd xmm, xmm/m64", "F2 0F 5F /r", [SSE | TIED];
    CMPSS = "cmpss xmm, xmm/m32, imm8", "F3 0F C2 /r ib", [SSE | TIED];
    CMPSD = "cmpsd xmm, xmm/m64, imm8", "F2 0F C2 /r ib", [SSE | TIED];
    UCOMISS = "ucomiss xmm, xmm/m32", "0F 2E /r", [SSE | FLAGS];
    UCOMISD = "ucomisd xmm, xmm/m64", "66 0F 2E /r", [SSE | FLAGS];

    // These keep the upper lanes of `first`, and so wait for it.
    SQRTSS = "sqrtss xmm, xmm/m32", "F3 0F 51 /r", [SSE | TIED];
    SQRTSD = "sqrtsd xmm, xmm/m64", "F2 0F 51 /r", [SSE | TIED];
    ROUNDSS = "roundss xmm, xmm/m32, imm8", "66 0F 3A 0A /r ib", [SSE | TIED];
    ROUNDSD = "roundsd xmm, xmm/m64, imm8", "66 0F 3A 0B /r ib", [SSE | TIED];
    CVTSS2SD = "cvtss2sd xmm, xmm/m32", "F3 0F 5A /r", [SSE | TIED];
    CVTSD2SS = "cvtsd2ss xmm, xmm/m64", "F2 0F 5A /r", [SSE | TIED];
    CVTSI2SS = "cvtsi2ss xmm, r/m", "F3 0F 2A /r", [SSE | SIZED | TIED];
    CVTSI2SD = "cvtsi2sd xmm, r/m", "F2 0F 2A /r", [SSE | SIZED | TIED];
    CVTSS2SI = "cvtss2si r, xmm/m32", "F3 0F 2D /r", [SSE | SIZED];
    CVTSD2SI = "cvtsd2si r, xmm/m64", "F2 0F 2D /r", [SSE | SIZED];
    CVTTSS2SI = "cvttss2si r, xmm/m32", "F3 0F 2C /r", [SSE | SIZED];
    CVTTSD2SI = "cvttsd2si r, xmm/m64", "F2 0F 2C /r", [SSE | SIZED];

    FLD_32 = "fld m32", "D9 /0";
    FLD_64 = "fld m64", "DD /0";
    FLD_80 = "fld m80", "DB /5";
    FSTP_32 = "fstp m32", "D9 /3";
    FSTP_64 = "fstp m64", "DD /3";
    FSTP_80 = "fstp m80", "DB /7";
    FILD_32 = "fild m32", "DB /0";
    FILD_64 = "fild m64", "DF /5";
    FISTP_64 = "fistp m64", "DF /7";
    FNSTCW = "fnstcw m16", "D9 /7";
    FLDCW = "fldcw m16", "D9 /5";
    FADDP = "faddp", "DE C1";
    FMULP = "fmulp", "DE C9";
    FSUBP = "fsubp", "DE E9";
    FDIVP = "fdivp", "DE F9";
    FSQRT = "fsqrt", "D9 FA";
    FUCOMIP = "fucomip", "DF E9", [FLAGS];
    /// Drops the top of the stack.
    FSTP = "fstp", "DD D8";
    LDMXCSR = "ldmxcsr m32", "0F AE /2", [SSE];
    STMXCSR = "stmxcsr m32", "0F AE /3", [SSE];
}
