//! The instructions that only an `llvm.x86` intrinsic asks for.

use crate::registers::xmm;

super::rows! {
    SPECIAL_ROWS;

    CRC32 = "crc32 r32, r/m", "F2 0F 38 F1 /r", [SIZED | BYTE | TIED];
    PDEP = "pdep r, r, r/m", "F2 0F 38 F5 /r", [SIZED | TIED | VEX];
    PEXT = "pext r, r, r/m", "F3 0F 38 F5 /r", [SIZED | TIED | VEX];
    /// Here `first` says which bits.
    BEXTR = "bextr r, r/m, r", "0F 38 F7 /r", [SIZED | TIED | VEX | FLAGS];
    BZHI = "bzhi r, r/m, r", "0F 38 F5 /r", [SIZED | TIED | VEX | FLAGS];

    PAUSE = "pause", "F3 90";
    LFENCE = "lfence", "0F AE E8";
    SFENCE = "sfence", "0F AE F8";
    CLFLUSH = "clflush m8", "0F AE /7";
    CLFLUSHOPT = "clflushopt m8", "66 0F AE /7";
    CLWB = "clwb m8", "66 0F AE /6";
    FXSAVE = "fxsave m", "0F AE /0";
    FXSAVE64 = "fxsave64 m", "W 0F AE /0";
    FXRSTOR = "fxrstor m", "0F AE /1";
    FXRSTOR64 = "fxrstor64 m", "W 0F AE /1";

    RCPPS = "rcpps xmm, xmm/m", "0F 53 /r", [SSE];
    RCPSS = "rcpss xmm, xmm/m32", "F3 0F 53 /r", [SSE | TIED];
    RSQRTPS = "rsqrtps xmm, xmm/m", "0F 52 /r", [SSE];
    RSQRTSS = "rsqrtss xmm, xmm/m32", "F3 0F 52 /r", [SSE | TIED];
    COMISS = "comiss xmm, xmm/m32", "0F 2F /r", [SSE | FLAGS];
    COMISD = "comisd xmm, xmm/m64", "66 0F 2F /r", [SSE | FLAGS];
    CVTPS2DQ = "cvtps2dq xmm, xmm/m", "66 0F 5B /r", [SSE];
    CVTPD2DQ = "cvtpd2dq xmm, xmm/m", "F2 0F E6 /r", [SSE];
    HADDPS = "haddps xmm, xmm/m", "F2 0F 7C /r", [SSE | TIED];
    HADDPD = "haddpd xmm, xmm/m", "66 0F 7C /r", [SSE | TIED];
    HSUBPS = "hsubps xmm, xmm/m", "F2 0F 7D /r", [SSE | TIED];
    HSUBPD = "hsubpd xmm, xmm/m", "66 0F 7D /r", [SSE | TIED];
    DPPS = "dpps xmm, xmm/m, imm8", "66 0F 3A 40 /r ib", [SSE | TIED];
    DPPD = "dppd xmm, xmm/m, imm8", "66 0F 3A 41 /r ib", [SSE | TIED];
    VFMADDSUB231PS = "vfmaddsub231ps xmm, xmm, xmm/m", "66 0F 38 B6 /r", [VEX | TIED | ACCUMULATES];
    VFMADDSUB231PD = "vfmaddsub231pd xmm, xmm, xmm/m", "66 W 0F 38 B6 /r", [VEX | TIED | ACCUMULATES];
    VPERMILPS = "vpermilps xmm, xmm, xmm/m", "66 0F 38 0C /r", [VEX | TIED];
    VPERMILPD = "vpermilpd xmm, xmm, xmm/m", "66 0F 38 0D /r", [VEX | TIED];
    VPERMPS = "vpermps ymm, ymm, ymm/m", "66 0F 38 16 /r", [VEX | TIED];
    PTEST = "ptest xmm, xmm/m", "66 0F 38 17 /r", [SSE | FLAGS];
    VTESTPS = "vtestps xmm, xmm/m", "66 0F 38 0E /r", [VEX | FLAGS];
    VTESTPD = "vtestpd xmm, xmm/m", "66 0F 38 0F /r", [VEX | FLAGS];

    PMADDUBSW = "pmaddubsw xmm, xmm/m", "66 0F 38 04 /r", [SSE | TIED];
    MPSADBW = "mpsadbw xmm, xmm/m, imm8", "66 0F 3A 42 /r ib", [SSE | TIED];
    PHADDW = "phaddw xmm, xmm/m", "66 0F 38 01 /r", [SSE | TIED];
    PHADDD = "phaddd xmm, xmm/m", "66 0F 38 02 /r", [SSE | TIED];
    PHADDSW = "phaddsw xmm, xmm/m", "66 0F 38 03 /r", [SSE | TIED];
    PHSUBW = "phsubw xmm, xmm/m", "66 0F 38 05 /r", [SSE | TIED];
    PHSUBD = "phsubd xmm, xmm/m", "66 0F 38 06 /r", [SSE | TIED];
    PHSUBSW = "phsubsw xmm, xmm/m", "66 0F 38 07 /r", [SSE | TIED];
    PSIGNB = "psignb xmm, xmm/m", "66 0F 38 08 /r", [SSE | TIED];
    PSIGNW = "psignw xmm, xmm/m", "66 0F 38 09 /r", [SSE | TIED];
    PSIGND = "psignd xmm, xmm/m", "66 0F 38 0A /r", [SSE | TIED];
    PHMINPOSUW = "phminposuw xmm, xmm/m", "66 0F 38 41 /r", [SSE];

    LDDQU = "lddqu xmm, m", "F2 0F F0 /r", [SSE];
    VPMASKMOVD = "vpmaskmovd xmm, xmm, m", "66 0F 38 8C /r", [VEX | TIED];
    VPMASKMOVQ = "vpmaskmovq xmm, xmm, m", "66 W 0F 38 8C /r", [VEX | TIED];
    VPMASKMOVD_STORE = "vpmaskmovd m, xmm, xmm", "66 0F 38 8E /r", [VEX | TIED];
    VPMASKMOVQ_STORE = "vpmaskmovq m, xmm, xmm", "66 W 0F 38 8E /r", [VEX | TIED];

    AESENC = "aesenc xmm, xmm/m", "66 0F 38 DC /r", [SSE | TIED];
    AESENCLAST = "aesenclast xmm, xmm/m", "66 0F 38 DD /r", [SSE | TIED];
    AESDEC = "aesdec xmm, xmm/m", "66 0F 38 DE /r", [SSE | TIED];
    AESDECLAST = "aesdeclast xmm, xmm/m", "66 0F 38 DF /r", [SSE | TIED];
    AESIMC = "aesimc xmm, xmm/m", "66 0F 38 DB /r", [SSE];
    AESKEYGENASSIST = "aeskeygenassist xmm, xmm/m, imm8", "66 0F 3A DF /r ib", [SSE];
    PCLMULQDQ = "pclmulqdq xmm, xmm/m, imm8", "66 0F 3A 44 /r ib", [SSE | TIED];
    SHA1RNDS4 = "sha1rnds4 xmm, xmm/m128, imm8", "0F 3A CC /r ib", [TIED];
    SHA1NEXTE = "sha1nexte xmm, xmm/m128", "0F 38 C8 /r", [TIED];
    SHA1MSG1 = "sha1msg1 xmm, xmm/m128", "0F 38 C9 /r", [TIED];
    SHA1MSG2 = "sha1msg2 xmm, xmm/m128", "0F 38 CA /r", [TIED];
    SHA256RNDS2 = "sha256rnds2 xmm, xmm/m128", "0F 38 CB /r", [TIED], reads [xmm(0)], writes [xmm(0)];
    SHA256MSG1 = "sha256msg1 xmm, xmm/m128", "0F 38 CC /r", [TIED];
    SHA256MSG2 = "sha256msg2 xmm, xmm/m128", "0F 38 CD /r", [TIED];
}
