//! Packed integers and floats, from SSE2 to AVX2.

use codegen::mir::Reg;

const XMM0: Reg = crate::registers::xmm(0);

super::rows! {
    VECTOR_ROWS;

    PAND = "pand xmm, xmm/m", "66 0F DB /r", [SSE | TIED | COMMUTES];
    POR = "por xmm, xmm/m", "66 0F EB /r", [SSE | TIED | COMMUTES];
    PXOR = "pxor xmm, xmm/m", "66 0F EF /r", [SSE | TIED | COMMUTES];
    PANDN = "pandn xmm, xmm/m", "66 0F DF /r", [SSE | TIED];
    ANDNPS = "andnps xmm, xmm/m", "0F 55 /r", [SSE | TIED];

    PADDB = "paddb xmm, xmm/m", "66 0F FC /r", [SSE | TIED | COMMUTES];
    PADDW = "paddw xmm, xmm/m", "66 0F FD /r", [SSE | TIED | COMMUTES];
    PADDD = "paddd xmm, xmm/m", "66 0F FE /r", [SSE | TIED | COMMUTES];
    PADDQ = "paddq xmm, xmm/m", "66 0F D4 /r", [SSE | TIED | COMMUTES];
    PADDSB = "paddsb xmm, xmm/m", "66 0F EC /r", [SSE | TIED | COMMUTES];
    PADDSW = "paddsw xmm, xmm/m", "66 0F ED /r", [SSE | TIED | COMMUTES];
    PADDUSB = "paddusb xmm, xmm/m", "66 0F DC /r", [SSE | TIED | COMMUTES];
    PADDUSW = "paddusw xmm, xmm/m", "66 0F DD /r", [SSE | TIED | COMMUTES];
    PSUBB = "psubb xmm, xmm/m", "66 0F F8 /r", [SSE | TIED];
    PSUBW = "psubw xmm, xmm/m", "66 0F F9 /r", [SSE | TIED];
    PSUBD = "psubd xmm, xmm/m", "66 0F FA /r", [SSE | TIED];
    PSUBQ = "psubq xmm, xmm/m", "66 0F FB /r", [SSE | TIED];
    PSUBSB = "psubsb xmm, xmm/m", "66 0F E8 /r", [SSE | TIED];
    PSUBSW = "psubsw xmm, xmm/m", "66 0F E9 /r", [SSE | TIED];
    PSUBUSB = "psubusb xmm, xmm/m", "66 0F D8 /r", [SSE | TIED];
    PSUBUSW = "psubusw xmm, xmm/m", "66 0F D9 /r", [SSE | TIED];
    PMULLW = "pmullw xmm, xmm/m", "66 0F D5 /r", [SSE | TIED | COMMUTES];
    PMULLD = "pmulld xmm, xmm/m", "66 0F 38 40 /r", [SSE | TIED | COMMUTES];
    PMULHW = "pmulhw xmm, xmm/m", "66 0F E5 /r", [SSE | TIED | COMMUTES];
    PMULHUW = "pmulhuw xmm, xmm/m", "66 0F E4 /r", [SSE | TIED | COMMUTES];
    PMULHRSW = "pmulhrsw xmm, xmm/m", "66 0F 38 0B /r", [SSE | TIED | COMMUTES];
    PMADDWD = "pmaddwd xmm, xmm/m", "66 0F F5 /r", [SSE | TIED | COMMUTES];
    PAVGB = "pavgb xmm, xmm/m", "66 0F E0 /r", [SSE | TIED | COMMUTES];
    PAVGW = "pavgw xmm, xmm/m", "66 0F E3 /r", [SSE | TIED | COMMUTES];
    PSADBW = "psadbw xmm, xmm/m", "66 0F F6 /r", [SSE | TIED | COMMUTES];
    PMULDQ = "pmuldq xmm, xmm/m", "66 0F 38 28 /r", [SSE | TIED | COMMUTES];
    PMULUDQ = "pmuludq xmm, xmm/m", "66 0F F4 /r", [SSE | TIED | COMMUTES];

    PMINSB = "pminsb xmm, xmm/m", "66 0F 38 38 /r", [SSE | TIED | COMMUTES];
    PMINSW = "pminsw xmm, xmm/m", "66 0F EA /r", [SSE | TIED | COMMUTES];
    PMINSD = "pminsd xmm, xmm/m", "66 0F 38 39 /r", [SSE | TIED | COMMUTES];
    PMINUB = "pminub xmm, xmm/m", "66 0F DA /r", [SSE | TIED | COMMUTES];
    PMINUW = "pminuw xmm, xmm/m", "66 0F 38 3A /r", [SSE | TIED | COMMUTES];
    PMINUD = "pminud xmm, xmm/m", "66 0F 38 3B /r", [SSE | TIED | COMMUTES];
    PMAXSB = "pmaxsb xmm, xmm/m", "66 0F 38 3C /r", [SSE | TIED | COMMUTES];
    PMAXSW = "pmaxsw xmm, xmm/m", "66 0F EE /r", [SSE | TIED | COMMUTES];
    PMAXSD = "pmaxsd xmm, xmm/m", "66 0F 38 3D /r", [SSE | TIED | COMMUTES];
    PMAXUB = "pmaxub xmm, xmm/m", "66 0F DE /r", [SSE | TIED | COMMUTES];
    PMAXUW = "pmaxuw xmm, xmm/m", "66 0F 38 3E /r", [SSE | TIED | COMMUTES];
    PMAXUD = "pmaxud xmm, xmm/m", "66 0F 38 3F /r", [SSE | TIED | COMMUTES];
    PABSB = "pabsb xmm, xmm/m", "66 0F 38 1C /r", [SSE];
    PABSW = "pabsw xmm, xmm/m", "66 0F 38 1D /r", [SSE];
    PABSD = "pabsd xmm, xmm/m", "66 0F 38 1E /r", [SSE];
    PCMPEQB = "pcmpeqb xmm, xmm/m", "66 0F 74 /r", [SSE | TIED | COMMUTES];
    PCMPEQW = "pcmpeqw xmm, xmm/m", "66 0F 75 /r", [SSE | TIED | COMMUTES];
    PCMPEQD = "pcmpeqd xmm, xmm/m", "66 0F 76 /r", [SSE | TIED | COMMUTES];
    PCMPEQQ = "pcmpeqq xmm, xmm/m", "66 0F 38 29 /r", [SSE | TIED | COMMUTES];
    PCMPGTB = "pcmpgtb xmm, xmm/m", "66 0F 64 /r", [SSE | TIED];
    PCMPGTW = "pcmpgtw xmm, xmm/m", "66 0F 65 /r", [SSE | TIED];
    PCMPGTD = "pcmpgtd xmm, xmm/m", "66 0F 66 /r", [SSE | TIED];
    PCMPGTQ = "pcmpgtq xmm, xmm/m", "66 0F 38 37 /r", [SSE | TIED];

    PSLLW = "psllw xmm, xmm/m128", "66 0F F1 /r", [SSE | TIED];
    PSLLD = "pslld xmm, xmm/m128", "66 0F F2 /r", [SSE | TIED];
    PSLLQ = "psllq xmm, xmm/m128", "66 0F F3 /r", [SSE | TIED];
    PSRLW = "psrlw xmm, xmm/m128", "66 0F D1 /r", [SSE | TIED];
    PSRLD = "psrld xmm, xmm/m128", "66 0F D2 /r", [SSE | TIED];
    PSRLQ = "psrlq xmm, xmm/m128", "66 0F D3 /r", [SSE | TIED];
    PSRAW = "psraw xmm, xmm/m128", "66 0F E1 /r", [SSE | TIED];
    PSRAD = "psrad xmm, xmm/m128", "66 0F E2 /r", [SSE | TIED];
    PSLLW_IMM = "psllw xmm, imm8", "66 0F 71 /6 ib", [SSE | TIED | REGISTER_ONLY];
    PSLLD_IMM = "pslld xmm, imm8", "66 0F 72 /6 ib", [SSE | TIED | REGISTER_ONLY];
    PSLLQ_IMM = "psllq xmm, imm8", "66 0F 73 /6 ib", [SSE | TIED | REGISTER_ONLY];
    PSRLW_IMM = "psrlw xmm, imm8", "66 0F 71 /2 ib", [SSE | TIED | REGISTER_ONLY];
    PSRLD_IMM = "psrld xmm, imm8", "66 0F 72 /2 ib", [SSE | TIED | REGISTER_ONLY];
    PSRLQ_IMM = "psrlq xmm, imm8", "66 0F 73 /2 ib", [SSE | TIED | REGISTER_ONLY];
    PSRAW_IMM = "psraw xmm, imm8", "66 0F 71 /4 ib", [SSE | TIED | REGISTER_ONLY];
    PSRAD_IMM = "psrad xmm, imm8", "66 0F 72 /4 ib", [SSE | TIED | REGISTER_ONLY];
    PSLLDQ = "pslldq xmm, imm8", "66 0F 73 /7 ib", [SSE | TIED | REGISTER_ONLY];
    PSRLDQ = "psrldq xmm, imm8", "66 0F 73 /3 ib", [SSE | TIED | REGISTER_ONLY];
    VPSLLVD = "vpsllvd xmm, xmm, xmm/m", "66 0F 38 47 /r", [VEX | TIED];
    VPSLLVQ = "vpsllvq xmm, xmm, xmm/m", "66 W 0F 38 47 /r", [VEX | TIED];
    VPSRLVD = "vpsrlvd xmm, xmm, xmm/m", "66 0F 38 45 /r", [VEX | TIED];
    VPSRLVQ = "vpsrlvq xmm, xmm, xmm/m", "66 W 0F 38 45 /r", [VEX | TIED];
    VPSRAVD = "vpsravd xmm, xmm, xmm/m", "66 0F 38 46 /r", [VEX | TIED];

    ADDPS = "addps xmm, xmm/m", "0F 58 /r", [SSE | TIED | COMMUTES];
    ADDPD = "addpd xmm, xmm/m", "66 0F 58 /r", [SSE | TIED | COMMUTES];
    MULPS = "mulps xmm, xmm/m", "0F 59 /r", [SSE | TIED | COMMUTES];
    MULPD = "mulpd xmm, xmm/m", "66 0F 59 /r", [SSE | TIED | COMMUTES];
    SUBPS = "subps xmm, xmm/m", "0F 5C /r", [SSE | TIED];
    SUBPD = "subpd xmm, xmm/m", "66 0F 5C /r", [SSE | TIED];
    ADDSUBPS = "addsubps xmm, xmm/m", "F2 0F D0 /r", [SSE | TIED];
    ADDSUBPD = "addsubpd xmm, xmm/m", "66 0F D0 /r", [SSE | TIED];
    DIVPS = "divps xmm, xmm/m", "0F 5E /r", [SSE | TIED];
    DIVPD = "divpd xmm, xmm/m", "66 0F 5E /r", [SSE | TIED];
    MINPS = "minps xmm, xmm/m", "0F 5D /r", [SSE | TIED];
    MINPD = "minpd xmm, xmm/m", "66 0F 5D /r", [SSE | TIED];
    MAXPS = "maxps xmm, xmm/m", "0F 5F /r", [SSE | TIED];
    MAXPD = "maxpd xmm, xmm/m", "66 0F 5F /r", [SSE | TIED];
    CMPPS = "cmpps xmm, xmm/m, imm8", "0F C2 /r ib", [SSE | TIED];
    CMPPD = "cmppd xmm, xmm/m, imm8", "66 0F C2 /r ib", [SSE | TIED];
    SQRTPS = "sqrtps xmm, xmm/m", "0F 51 /r", [SSE];
    SQRTPD = "sqrtpd xmm, xmm/m", "66 0F 51 /r", [SSE];
    ROUNDPS = "roundps xmm, xmm/m, imm8", "66 0F 3A 08 /r ib", [SSE];
    ROUNDPD = "roundpd xmm, xmm/m, imm8", "66 0F 3A 09 /r ib", [SSE];

    // A source that is narrower than the result has the stated size at size 16, and twice that at size 32.
    PMOVSXBW = "pmovsxbw xmm, xmm/m64", "66 0F 38 20 /r", [SSE];
    PMOVSXBD = "pmovsxbd xmm, xmm/m32", "66 0F 38 21 /r", [SSE];
    PMOVSXBQ = "pmovsxbq xmm, xmm/m16", "66 0F 38 22 /r", [SSE];
    PMOVSXWD = "pmovsxwd xmm, xmm/m64", "66 0F 38 23 /r", [SSE];
    PMOVSXWQ = "pmovsxwq xmm, xmm/m32", "66 0F 38 24 /r", [SSE];
    PMOVSXDQ = "pmovsxdq xmm, xmm/m64", "66 0F 38 25 /r", [SSE];
    PMOVZXBW = "pmovzxbw xmm, xmm/m64", "66 0F 38 30 /r", [SSE];
    PMOVZXBD = "pmovzxbd xmm, xmm/m32", "66 0F 38 31 /r", [SSE];
    PMOVZXBQ = "pmovzxbq xmm, xmm/m16", "66 0F 38 32 /r", [SSE];
    PMOVZXWD = "pmovzxwd xmm, xmm/m64", "66 0F 38 33 /r", [SSE];
    PMOVZXWQ = "pmovzxwq xmm, xmm/m32", "66 0F 38 34 /r", [SSE];
    PMOVZXDQ = "pmovzxdq xmm, xmm/m64", "66 0F 38 35 /r", [SSE];
    CVTDQ2PD = "cvtdq2pd xmm, xmm/m64", "F3 0F E6 /r", [SSE];
    CVTPS2PD = "cvtps2pd xmm, xmm/m64", "0F 5A /r", [SSE];
    CVTDQ2PS = "cvtdq2ps xmm, xmm/m", "0F 5B /r", [SSE];
    CVTTPS2DQ = "cvttps2dq xmm, xmm/m", "F3 0F 5B /r", [SSE];
    CVTTPD2DQ = "cvttpd2dq xmm, xmm/m", "66 0F E6 /r", [SSE];
    CVTPD2PS = "cvtpd2ps xmm, xmm/m", "66 0F 5A /r", [SSE];
    VCVTPH2PS = "vcvtph2ps xmm, xmm/m64", "66 0F 38 13 /r", [VEX];
    VCVTPS2PH = "vcvtps2ph xmm/m64, xmm, imm8", "66 0F 3A 1D /r ib", [VEX];
    PACKSSWB = "packsswb xmm, xmm/m", "66 0F 63 /r", [SSE | TIED];
    PACKSSDW = "packssdw xmm, xmm/m", "66 0F 6B /r", [SSE | TIED];
    PACKUSWB = "packuswb xmm, xmm/m", "66 0F 67 /r", [SSE | TIED];
    PACKUSDW = "packusdw xmm, xmm/m", "66 0F 38 2B /r", [SSE | TIED];

    PUNPCKLBW = "punpcklbw xmm, xmm/m", "66 0F 60 /r", [SSE | TIED];
    PUNPCKLWD = "punpcklwd xmm, xmm/m", "66 0F 61 /r", [SSE | TIED];
    PUNPCKLDQ = "punpckldq xmm, xmm/m", "66 0F 62 /r", [SSE | TIED];
    PUNPCKLQDQ = "punpcklqdq xmm, xmm/m", "66 0F 6C /r", [SSE | TIED];
    PUNPCKHBW = "punpckhbw xmm, xmm/m", "66 0F 68 /r", [SSE | TIED];
    PUNPCKHWD = "punpckhwd xmm, xmm/m", "66 0F 69 /r", [SSE | TIED];
    PUNPCKHDQ = "punpckhdq xmm, xmm/m", "66 0F 6A /r", [SSE | TIED];
    PUNPCKHQDQ = "punpckhqdq xmm, xmm/m", "66 0F 6D /r", [SSE | TIED];
    UNPCKLPS = "unpcklps xmm, xmm/m", "0F 14 /r", [SSE | TIED];
    UNPCKHPS = "unpckhps xmm, xmm/m", "0F 15 /r", [SSE | TIED];
    UNPCKLPD = "unpcklpd xmm, xmm/m", "66 0F 14 /r", [SSE | TIED];
    UNPCKHPD = "unpckhpd xmm, xmm/m", "66 0F 15 /r", [SSE | TIED];
    PSHUFB = "pshufb xmm, xmm/m", "66 0F 38 00 /r", [SSE | TIED];
    PSHUFD = "pshufd xmm, xmm/m, imm8", "66 0F 70 /r ib", [SSE];
    PSHUFLW = "pshuflw xmm, xmm/m, imm8", "F2 0F 70 /r ib", [SSE];
    PSHUFHW = "pshufhw xmm, xmm/m, imm8", "F3 0F 70 /r ib", [SSE];
    SHUFPS = "shufps xmm, xmm/m, imm8", "0F C6 /r ib", [SSE | TIED];
    PALIGNR = "palignr xmm, xmm/m, imm8", "66 0F 3A 0F /r ib", [SSE | TIED];
    BLENDPS = "blendps xmm, xmm/m, imm8", "66 0F 3A 0C /r ib", [SSE | TIED];
    PBLENDW = "pblendw xmm, xmm/m, imm8", "66 0F 3A 0E /r ib", [SSE | TIED];
    VPBROADCASTB = "vpbroadcastb xmm, xmm/m8", "66 0F 38 78 /r", [VEX];
    VPBROADCASTW = "vpbroadcastw xmm, xmm/m16", "66 0F 38 79 /r", [VEX];
    VPBROADCASTD = "vpbroadcastd xmm, xmm/m32", "66 0F 38 58 /r", [VEX];
    VPBROADCASTQ = "vpbroadcastq xmm, xmm/m64", "66 0F 38 59 /r", [VEX];
    VPERMQ = "vpermq ymm, ymm/m, imm8", "66 W 0F 3A 00 /r ib", [VEX];
    VPERMD = "vpermd ymm, ymm, ymm/m", "66 0F 38 36 /r", [VEX | TIED];
    VPERM2F128 = "vperm2f128 ymm, ymm, ymm/m, imm8", "66 0F 3A 06 /r ib", [VEX | TIED];
    VINSERTF128 = "vinsertf128 ymm, ymm, xmm/m128, imm8", "66 0F 3A 18 /r ib", [VEX | TIED];
    VEXTRACTF128 = "vextractf128 xmm/m128, ymm, imm8", "66 0F 3A 19 /r ib", [VEX];

    // These take `second` where the sign of `xmm0`, or of a third register, is set.
    PBLENDVB = "pblendvb xmm, xmm/m", "66 0F 38 10 /r", [TIED], reads [XMM0], writes [XMM0];
    BLENDVPS = "blendvps xmm, xmm/m", "66 0F 38 14 /r", [TIED], reads [XMM0], writes [XMM0];
    BLENDVPD = "blendvpd xmm, xmm/m", "66 0F 38 15 /r", [TIED], reads [XMM0], writes [XMM0];
    VPBLENDVB = "vpblendvb xmm, xmm, xmm/m, xmm", "66 0F 3A 4C /r is4", [VEX | TIED | REGISTER_ONLY];
    VBLENDVPS = "vblendvps xmm, xmm, xmm/m, xmm", "66 0F 3A 4A /r is4", [VEX | TIED | REGISTER_ONLY];
    VBLENDVPD = "vblendvpd xmm, xmm, xmm/m, xmm", "66 0F 3A 4B /r is4", [VEX | TIED | REGISTER_ONLY];

    PINSRB = "pinsrb xmm, r32/m8, imm8", "66 0F 3A 20 /r ib", [SSE | TIED];
    PINSRD = "pinsrd xmm, r/m32, imm8", "66 0F 3A 22 /r ib", [SSE | TIED];
    PINSRQ = "pinsrq xmm, r/m64, imm8", "66 W 0F 3A 22 /r ib", [SSE | TIED];
    PEXTRB = "pextrb r32/m8, xmm, imm8", "66 0F 3A 14 /r ib", [SSE];
    PEXTRD = "pextrd r/m32, xmm, imm8", "66 0F 3A 16 /r ib", [SSE];
    PEXTRQ = "pextrq r/m64, xmm, imm8", "66 W 0F 3A 16 /r ib", [SSE];
    INSERTPS = "insertps xmm, xmm/m32, imm8", "66 0F 3A 21 /r ib", [SSE | TIED | REGISTER_ONLY];
    EXTRACTPS = "extractps r/m32, xmm, imm8", "66 0F 3A 17 /r ib", [SSE];
    MOVHPS = "movhps xmm, m64", "0F 16 /r", [SSE | TIED];
    MOVHPS_STORE = "movhps m64, xmm", "0F 17 /r", [SSE];
    MOVSS_MERGE = "movss xmm, xmm", "F3 0F 10 /r", [SSE | TIED | REGISTER_ONLY];
    PMOVMSKB = "pmovmskb r32, xmm", "66 0F D7 /r", [SSE | REGISTER_ONLY];
    MOVMSKPS = "movmskps r32, xmm", "0F 50 /r", [SSE | REGISTER_ONLY];
    MOVMSKPD = "movmskpd r32, xmm", "66 0F 50 /r", [SSE | REGISTER_ONLY];

    // `first` is the mask.
    VMASKMOVPS = "vmaskmovps xmm, xmm, m", "66 0F 38 2C /r", [VEX | TIED];
    VMASKMOVPS_STORE = "vmaskmovps m, xmm, xmm", "66 0F 38 2E /r", [VEX | TIED];
    VMASKMOVPD = "vmaskmovpd xmm, xmm, m", "66 0F 38 2D /r", [VEX | TIED];
    VMASKMOVPD_STORE = "vmaskmovpd m, xmm, xmm", "66 0F 38 2F /r", [VEX | TIED];
}
