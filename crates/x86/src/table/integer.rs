//! The general-purpose instructions.

use crate::registers::{RAX, RBX, RCX, RDI, RDX, RSI};

super::rows! {
    INTEGER_ROWS;

    MOV = "mov r, r/m", "8B /r", [SIZED | BYTE | MOVES];
    MOV_STORE = "mov r/m, r", "89 /r", [SIZED | BYTE | MOVES];
    MOV_IMM = "mov r/m, imm", "C7 /0 iz", [SIZED | BYTE];
    MOVZX_8 = "movzx r, r/m8", "0F B6 /r", [SIZED];
    MOVZX_16 = "movzx r, r/m16", "0F B7 /r", [SIZED];
    MOVSX_8 = "movsx r, r/m8", "0F BE /r", [SIZED];
    MOVSX_16 = "movsx r, r/m16", "0F BF /r", [SIZED];
    MOVSXD = "movsxd r64, r/m32", "W 63 /r";
    LEA = "lea r, m", "8D /r", [SIZED | MOVES];
    CMOV = "cmovcc r, r/m", "0F 40 +cc /r", [SIZED | TIED | COMMUTES];
    SET = "setcc r/m8", "0F 90 +cc /0";
    XCHG = "xchg r/m, r", "87 /r", [SIZED | BYTE | TIED];
    PUSH = "push r64", "50 +r";
    POP = "pop r64", "58 +r";

    ADD = "add r, r/m", "03 /r", [SIZED | BYTE | TIED | COMMUTES | FLAGS];
    OR = "or r, r/m", "0B /r", [SIZED | BYTE | TIED | COMMUTES | FLAGS];
    AND = "and r, r/m", "23 /r", [SIZED | BYTE | TIED | COMMUTES | FLAGS];
    SUB = "sub r, r/m", "2B /r", [SIZED | BYTE | TIED | FLAGS];
    XOR = "xor r, r/m", "33 /r", [SIZED | BYTE | TIED | COMMUTES | FLAGS];
    CMP = "cmp r, r/m", "3B /r", [SIZED | BYTE | FLAGS];
    ADC = "adc r, r/m", "13 /r", [SIZED | BYTE | TIED | COMMUTES | TESTS | FLAGS];
    SBB = "sbb r, r/m", "1B /r", [SIZED | BYTE | TIED | TESTS | FLAGS];
    ADD_STORE = "add r/m, r", "01 /r", [SIZED | BYTE | FLAGS];
    OR_STORE = "or r/m, r", "09 /r", [SIZED | BYTE | FLAGS];
    AND_STORE = "and r/m, r", "21 /r", [SIZED | BYTE | FLAGS];
    SUB_STORE = "sub r/m, r", "29 /r", [SIZED | BYTE | FLAGS];
    XOR_STORE = "xor r/m, r", "31 /r", [SIZED | BYTE | FLAGS];
    CMP_STORE = "cmp r/m, r", "39 /r", [SIZED | BYTE | FLAGS];
    ADD_IMM = "add r/m, imm", "81 /0 iz", [SIZED | BYTE | SHORT | TIED | FLAGS];
    OR_IMM = "or r/m, imm", "81 /1 iz", [SIZED | BYTE | SHORT | TIED | FLAGS];
    AND_IMM = "and r/m, imm", "81 /4 iz", [SIZED | BYTE | SHORT | TIED | FLAGS];
    SUB_IMM = "sub r/m, imm", "81 /5 iz", [SIZED | BYTE | SHORT | TIED | FLAGS];
    XOR_IMM = "xor r/m, imm", "81 /6 iz", [SIZED | BYTE | SHORT | TIED | FLAGS];
    CMP_IMM = "cmp r/m, imm", "81 /7 iz", [SIZED | BYTE | SHORT | FLAGS];
    TEST = "test r/m, r", "85 /r", [SIZED | BYTE | FLAGS];
    TEST_IMM = "test r/m, imm", "F7 /0 iz", [SIZED | BYTE | FLAGS];
    NOT = "not r/m", "F7 /2", [SIZED | BYTE | TIED];
    NEG = "neg r/m", "F7 /3", [SIZED | BYTE | TIED | FLAGS];

    IMUL = "imul r, r/m", "0F AF /r", [SIZED | TIED | COMMUTES | FLAGS];
    IMUL_IMM = "imul r, r/m, imm", "69 /r iz", [SIZED | SHORT | FLAGS];
    MUL_WIDE = "mul r/m", "F7 /4", [SIZED | BYTE | FLAGS], reads [RAX], writes [RAX, RDX];
    IMUL_WIDE = "imul r/m", "F7 /5", [SIZED | BYTE | FLAGS], reads [RAX], writes [RAX, RDX];
    DIV = "div r/m", "F7 /6", [SIZED | FLAGS], reads [RAX, RDX], writes [RAX, RDX];
    IDIV = "idiv r/m", "F7 /7", [SIZED | FLAGS], reads [RAX, RDX], writes [RAX, RDX];
    CDQ = "cdq", "99", reads [RAX], writes [RDX];
    CQO = "cqo", "W 99", reads [RAX], writes [RDX];

    // Those that count by `cl` claim to write it, which keeps their result out of it.
    ROL = "rol r/m, cl", "D3 /0", [SIZED | BYTE | TIED | FLAGS], reads [RCX], writes [RCX];
    ROR = "ror r/m, cl", "D3 /1", [SIZED | BYTE | TIED | FLAGS], reads [RCX], writes [RCX];
    SHL = "shl r/m, cl", "D3 /4", [SIZED | BYTE | TIED | FLAGS], reads [RCX], writes [RCX];
    SHR = "shr r/m, cl", "D3 /5", [SIZED | BYTE | TIED | FLAGS], reads [RCX], writes [RCX];
    SAR = "sar r/m, cl", "D3 /7", [SIZED | BYTE | TIED | FLAGS], reads [RCX], writes [RCX];
    SHLD = "shld r/m, r, cl", "0F A5 /r", [SIZED | TIED | FLAGS], reads [RCX], writes [RCX];
    SHRD = "shrd r/m, r, cl", "0F AD /r", [SIZED | TIED | FLAGS], reads [RCX], writes [RCX];
    ROL_IMM = "rol r/m, imm8", "C1 /0 ib", [SIZED | BYTE | TIED | FLAGS];
    ROR_IMM = "ror r/m, imm8", "C1 /1 ib", [SIZED | BYTE | TIED | FLAGS];
    SHL_IMM = "shl r/m, imm8", "C1 /4 ib", [SIZED | BYTE | TIED | FLAGS];
    SHR_IMM = "shr r/m, imm8", "C1 /5 ib", [SIZED | BYTE | TIED | FLAGS];
    SAR_IMM = "sar r/m, imm8", "C1 /7 ib", [SIZED | BYTE | TIED | FLAGS];
    SHLD_IMM = "shld r/m, r, imm8", "0F A4 /r ib", [SIZED | TIED | FLAGS];
    SHRD_IMM = "shrd r/m, r, imm8", "0F AC /r ib", [SIZED | TIED | FLAGS];
    /// Here `first` is the count.
    SHLX = "shlx r, r/m, r", "66 0F 38 F7 /r", [SIZED | TIED | VEX];
    SHRX = "shrx r, r/m, r", "F2 0F 38 F7 /r", [SIZED | TIED | VEX];
    SARX = "sarx r, r/m, r", "F3 0F 38 F7 /r", [SIZED | TIED | VEX];

    BT = "bt r/m, r", "0F A3 /r", [SIZED | FLAGS | REGISTER_ONLY];
    BSF = "bsf r, r/m", "0F BC /r", [SIZED | FLAGS];
    BSR = "bsr r, r/m", "0F BD /r", [SIZED | FLAGS];
    /// A processor without BMI runs this as `bsf`.
    TZCNT = "tzcnt r, r/m", "F3 0F BC /r", [SIZED | FLAGS];
    LZCNT = "lzcnt r, r/m", "F3 0F BD /r", [SIZED | FLAGS];
    POPCNT = "popcnt r, r/m", "F3 0F B8 /r", [SIZED | FLAGS];
    BSWAP = "bswap r", "0F C8 +r", [SIZED | TIED];

    LOCK_XADD = "xadd m, r", "F0 0F C1 /r", [SIZED | BYTE | TIED | FLAGS];
    LOCK_CMPXCHG = "cmpxchg m, r", "F0 0F B1 /r", [SIZED | BYTE | FLAGS], reads [RAX], writes [RAX];
    LOCK_CMPXCHG16B = "cmpxchg16b m128", "F0 W 0F C7 /1", [FLAGS], reads [RAX, RDX, RBX, RCX], writes [RAX, RDX];
    LOCK_CMPXCHG8B = "cmpxchg8b m64", "F0 0F C7 /1", [FLAGS], reads [RAX, RDX, RBX, RCX], writes [RAX, RDX];
    MFENCE = "mfence", "0F AE F0";
    REP_MOVSB = "movsb", "F3 A4", reads [RDI, RSI, RCX], writes [RDI, RSI, RCX];
    REP_STOSB = "stosb", "F3 AA", reads [RDI, RAX, RCX], writes [RDI, RCX];
    PREFETCHNTA = "prefetchnta m8", "0F 18 /0";
    PREFETCHT0 = "prefetcht0 m8", "0F 18 /1";
    PREFETCHT1 = "prefetcht1 m8", "0F 18 /2";
    PREFETCHT2 = "prefetcht2 m8", "0F 18 /3";

    CALL = "call rel32", "E8 cd", [FLAGS | CALLS];
    CALL_INDIRECT = "call r/m64", "FF /2", [FLAGS | CALLS];
    JMP = "jmp rel32", "E9 cd";
    JMP_INDIRECT = "jmp r/m64", "FF /4";
    RET = "ret", "C3";
    LEAVE = "leave", "C9";
    UD2 = "ud2", "0F 0B";
    INT3 = "int3", "CC";
    ENDBR64 = "endbr64", "F3 0F 1E FA";
    ENDBR32 = "endbr32", "F3 0F 1E FB";
    RDTSC = "rdtsc", "0F 31", writes [RAX, RDX];
}
