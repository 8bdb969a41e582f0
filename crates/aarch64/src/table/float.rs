//! Instructions on one float.

super::rows! {
    FLOAT_ROWS;

    FMOV = "fmov Fd, Fn", 0x1e20_4000, Float;
    FMOV_IMM = "fmov Fd, #float", 0x1e20_1000, Float;
    FMOV_TO_W = "fmov Wd, Sn", 0x1e26_0000, One;
    FMOV_TO_X = "fmov Xd, Dn", 0x9e66_0000, One;
    FMOV_FROM_W = "fmov Sd, Wn", 0x1e27_0000, One;
    FMOV_FROM_X = "fmov Dd, Xn", 0x9e67_0000, One;

    FABS = "fabs Fd, Fn", 0x1e20_c000, Float;
    FNEG = "fneg Fd, Fn", 0x1e21_4000, Float;
    FSQRT = "fsqrt Fd, Fn", 0x1e21_c000, Float;
    FRINTN = "frintn Fd, Fn", 0x1e24_4000, Float;
    FRINTP = "frintp Fd, Fn", 0x1e24_c000, Float;
    FRINTM = "frintm Fd, Fn", 0x1e25_4000, Float;
    FRINTZ = "frintz Fd, Fn", 0x1e25_c000, Float;
    FRINTA = "frinta Fd, Fn", 0x1e26_4000, Float;
    FRINTX = "frintx Fd, Fn", 0x1e27_4000, Float;
    FRINTI = "frinti Fd, Fn", 0x1e27_c000, Float;

    FMUL = "fmul Fd, Fn, Fm", 0x1e20_0800, Float;
    FDIV = "fdiv Fd, Fn, Fm", 0x1e20_1800, Float;
    FADD = "fadd Fd, Fn, Fm", 0x1e20_2800, Float;
    FSUB = "fsub Fd, Fn, Fm", 0x1e20_3800, Float;
    FMAX = "fmax Fd, Fn, Fm", 0x1e20_4800, Float;
    FMIN = "fmin Fd, Fn, Fm", 0x1e20_5800, Float;
    FMAXNM = "fmaxnm Fd, Fn, Fm", 0x1e20_6800, Float;
    FMINNM = "fminnm Fd, Fn, Fm", 0x1e20_7800, Float;
    FNMUL = "fnmul Fd, Fn, Fm", 0x1e20_8800, Float;
    FMADD = "fmadd Fd, Fn, Fm, Fa", 0x1f00_0000, Float;
    FMSUB = "fmsub Fd, Fn, Fm, Fa", 0x1f00_8000, Float;
    FNMADD = "fnmadd Fd, Fn, Fm, Fa", 0x1f20_0000, Float;
    FNMSUB = "fnmsub Fd, Fn, Fm, Fa", 0x1f20_8000, Float;

    FCMP = "fcmp Fn, Fm", 0x1e20_2000, Float, [FLAGS];
    FCMP_ZERO = "fcmp Fn, #0.0", 0x1e20_2008, Float, [FLAGS];
    FCCMP = "fccmp Fn, Fm, #nzcv, cond", 0x1e20_0400, Float, [FLAGS | TESTS];
    FCSEL = "fcsel Fd, Fn, Fm, cond", 0x1e20_0c00, Float, [TESTS];

    FCVT_TO_HALF = "fcvt Hd, Fn", 0x1e23_c000, Float "SD";
    FCVT_TO_SINGLE = "fcvt Sd, Fn", 0x1e22_4000, Float "HD";
    FCVT_TO_DOUBLE = "fcvt Dd, Fn", 0x1e22_c000, Float "HS";
    SCVTF = "scvtf Fd, Rn", 0x1e22_0000, Convert;
    UCVTF = "ucvtf Fd, Rn", 0x1e23_0000, Convert;
    FCVTZS = "fcvtzs Rd, Fn", 0x1e38_0000, Convert;
    FCVTZU = "fcvtzu Rd, Fn", 0x1e39_0000, Convert;
    FCVTAS = "fcvtas Rd, Fn", 0x1e24_0000, Convert;
    FCVTAU = "fcvtau Rd, Fn", 0x1e25_0000, Convert;
    FCVTPS = "fcvtps Rd, Fn", 0x1e28_0000, Convert;
    FCVTPU = "fcvtpu Rd, Fn", 0x1e29_0000, Convert;
    FCVTMS = "fcvtms Rd, Fn", 0x1e30_0000, Convert;
    FCVTMU = "fcvtmu Rd, Fn", 0x1e31_0000, Convert;
}
