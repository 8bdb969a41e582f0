//! The words of LLVM's text that the printer and the reader share, where no enum already carries them.

use crate::attribute::Access;
use crate::{CallConv, Flags, Op, Sanitizer};

/// The meaning of a word in one of this module's tables.
#[inline]
pub fn meaning<T: Copy>(table: &[(&str, T)], word: &[u8]) -> Option<T> {
    table.iter().find(|entry| entry.0.as_bytes() == word).map(|entry| entry.1)
}

/// The word for a value in one of this module's tables.
pub fn word<T: PartialEq>(table: &[(&'static str, T)], value: T) -> Option<&'static str> {
    table.iter().find(|entry| entry.1 == value).map(|entry| entry.0)
}

/// The words that together spell a set of bits. A word for several bits must come before those for its parts.
pub fn words(table: &[(&'static str, u64)], mut bits: u64) -> impl Iterator<Item = &'static str> {
    table.iter().filter_map(move |&(word, part)| {
        if bits & part != part {
            return None;
        }
        bits &= !part;
        Some(word)
    })
}

const fn flags(flags: Flags) -> u64 {
    flags.bits() as u64
}

const WRAP_FLAGS: &[(&str, u64)] = &[("nuw", flags(Flags::NUW)), ("nsw", flags(Flags::NSW))];

const GEP_FLAGS: &[(&str, u64)] =
    &[("inbounds", flags(Flags::INBOUNDS.union(Flags::NSW))), ("nusw", flags(Flags::NSW)), ("nuw", flags(Flags::NUW))];

pub const FAST_MATH_FLAGS: &[(&str, u64)] = &[
    ("fast", flags(Flags::FAST)),
    ("reassoc", flags(Flags::REASSOC)),
    ("nnan", flags(Flags::NNAN)),
    ("ninf", flags(Flags::NINF)),
    ("nsz", flags(Flags::NSZ)),
    ("arcp", flags(Flags::ARCP)),
    ("contract", flags(Flags::CONTRACT)),
    ("afn", flags(Flags::AFN)),
];

/// The words that may follow an opcode, each with the bits of its [`Flags`].
#[inline]
pub fn flags_of(op: Op) -> &'static [(&'static str, u64)] {
    match op {
        Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::Trunc => WRAP_FLAGS,
        Op::UDiv | Op::SDiv | Op::LShr | Op::AShr => const { &[("exact", flags(Flags::EXACT))] },
        Op::Or => const { &[("disjoint", flags(Flags::DISJOINT))] },
        Op::ZExt | Op::UiToFp => const { &[("nneg", flags(Flags::NNEG))] },
        Op::ICmp(_) => const { &[("samesign", flags(Flags::SAMESIGN))] },
        Op::Gep(_) => GEP_FLAGS,
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::FNeg | Op::FCmp(_) => FAST_MATH_FLAGS,
        Op::FpTrunc | Op::FpExt | Op::Select | Op::Phi | Op::Call(_) => FAST_MATH_FLAGS,
        Op::Load(_) | Op::Store(_) | Op::AtomicRmw(..) => const { &[("volatile", flags(Flags::VOLATILE))] },
        Op::CmpXchg(..) => const { &[("weak", flags(Flags::WEAK)), ("volatile", flags(Flags::VOLATILE))] },
        _ => &[],
    }
}

/// Any other convention is written `cc N`.
#[rustfmt::skip]
pub const CALLING_CONVENTIONS: &[(&str, u16)] = &[
    ("ccc", CallConv::C.0), ("fastcc", 8), ("coldcc", 9), ("ghccc", 10), ("anyregcc", 13), ("preserve_mostcc", 14),
    ("preserve_allcc", 15), ("swiftcc", 16), ("cxx_fast_tlscc", 17), ("tailcc", 18), ("cfguard_checkcc", 19),
    ("swifttailcc", 20), ("preserve_nonecc", 21), ("x86_stdcallcc", 64), ("x86_fastcallcc", 65), ("arm_apcscc", 66),
    ("arm_aapcscc", 67), ("arm_aapcs_vfpcc", 68), ("msp430_intrcc", 69), ("x86_thiscallcc", 70), ("ptx_kernel", 71),
    ("ptx_device", 72), ("spir_func", 75), ("spir_kernel", 76), ("intel_ocl_bicc", 77), ("x86_64_sysvcc", 78),
    ("win64cc", 79), ("x86_vectorcallcc", 80), ("hhvmcc", 81), ("hhvm_ccc", 82), ("x86_intrcc", 83),
    ("avr_intrcc", 84), ("avr_signalcc", 85), ("amdgpu_vs", 87), ("amdgpu_gs", 88), ("amdgpu_ps", 89),
    ("amdgpu_cs", 90), ("amdgpu_kernel", 91), ("x86_regcallcc", 92), ("amdgpu_hs", 93), ("amdgpu_ls", 95),
    ("amdgpu_es", 96), ("aarch64_vector_pcs", 97), ("aarch64_sve_vector_pcs", 98), ("amdgpu_gfx", 100),
    ("aarch64_sme_preservemost_from_x0", 102), ("aarch64_sme_preservemost_from_x2", 103), ("amdgpu_cs_chain", 104),
    ("amdgpu_cs_chain_preserve", 105), ("m68k_rtdcc", 106), ("graalcc", 107), ("riscv_vector_cc", 110),
    ("aarch64_sme_preservemost_from_x1", 111), ("amdgpu_gfx_whole_wave", 124), ("cheriot_compartmentcallcc", 125),
    ("cheriot_compartmentcalleecc", 126), ("cheriot_librarycallcc", 127),
];

pub const SANITIZERS: &[(&str, u64)] = &[
    ("no_sanitize_address", Sanitizer::NO_ADDRESS.bits() as u64),
    ("no_sanitize_hwaddress", Sanitizer::NO_HWADDRESS.bits() as u64),
    ("sanitize_memtag", Sanitizer::MEMTAG.bits() as u64),
    ("sanitize_address_dyninit", Sanitizer::ADDRESS_DYNINIT.bits() as u64),
];

/// The payload of `memory`.
pub const ACCESSES: &[(&str, Access)] =
    &[("none", Access::empty()), ("read", Access::READ), ("write", Access::WRITE), ("readwrite", Access::all())];

/// The payload of `allockind`.
pub const ALLOC_KINDS: &[(&str, u64)] =
    &[("alloc", 1), ("realloc", 2), ("free", 4), ("uninitialized", 8), ("zeroed", 16), ("aligned", 32)];

/// The payload of `captures`.
pub const CAPTURES: &[(&str, u64)] =
    &[("address", 3), ("address_is_null", 1), ("provenance", 12), ("read_provenance", 4)];

/// The payload of `nofpclass`.
#[rustfmt::skip]
pub const FLOAT_CLASSES: &[(&str, u64)] = &[
    ("all", 0x3ff), ("nan", 0x3), ("snan", 0x1), ("qnan", 0x2), ("inf", 0x204), ("ninf", 0x4), ("pinf", 0x200),
    ("zero", 0x60), ("nzero", 0x20), ("pzero", 0x40), ("sub", 0x90), ("nsub", 0x10), ("psub", 0x80),
    ("norm", 0x108), ("nnorm", 0x8), ("pnorm", 0x100),
];

/// Whether an alias whose target is an expression with this opcode writes no type before it.
pub fn aliasee_has_no_type(opcode: &[u8]) -> bool {
    matches!(opcode, b"getelementptr" | b"bitcast" | b"addrspacecast" | b"inttoptr")
}
