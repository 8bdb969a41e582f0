//! Which instructions and registers a function may use, from its `target-cpu` and `target-features`.
//!
//! These are the features that the compiler acts on by itself. An intrinsic or assembly may ask for any instruction.

use codegen::features::{each_change, refused_feature};
use codegen::mir::{Reg, RegSet};

use crate::registers::x;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Features: u8 {
        /// The vector registers, which floats need too.
        const NEON = 1 << 0;
        const LSE = 1 << 1;
        const RCPC = 1 << 2;
        const HALVES = 1 << 3;
        const DOT_PRODUCTS = 1 << 4;
        /// Atomics are calls of routines that use LSE if the processor has it.
        const OUTLINE_ATOMICS = 1 << 5;
    }
}

enum Meaning {
    Used(Features),
    /// A version of the architecture.
    Implies(Features),
    Reserves(Reg),
    Unused,
    Refused,
}

/// Processors, with the changes that each makes to Armv8.0.
#[rustfmt::skip]
const PROCESSORS: [(&str, &str); 8] = [
    ("a64fx apple-a11 carmel", "+lse,+fullfp16"),
    ("ampere1 ampere1a ampere1b ampere1c apple-a13 apple-a14 apple-a15 apple-a16 apple-a17 apple-a18 apple-a19 \
      apple-m1 apple-m2 apple-m3 apple-m4 apple-m5 apple-s10 apple-s6 apple-s7 apple-s8 apple-s9 c1-nano \
      c1-premium c1-pro c1-ultra cobalt-100 cortex-a320 cortex-a510 cortex-a520 cortex-a520ae cortex-a55 \
      cortex-a65 cortex-a65ae cortex-a710 cortex-a715 cortex-a720 cortex-a720ae cortex-a725 cortex-a75 \
      cortex-a76 cortex-a76ae cortex-a77 cortex-a78 cortex-a78ae cortex-a78c cortex-r82 cortex-r82ae cortex-x1 \
      cortex-x1c cortex-x2 cortex-x3 cortex-x4 cortex-x925 fujitsu-monaka gb10 grace neoverse-512tvb \
      neoverse-e1 neoverse-n1 neoverse-n2 neoverse-n3 neoverse-v1 neoverse-v2 neoverse-v3 neoverse-v3ae olympus", "+lse,+rcpc,+fullfp16,+dotprod"),
    ("apple-a10 apple-a7 apple-a8 apple-a9 cortex-a34 cortex-a35 cortex-a53 cortex-a57 cortex-a72 cortex-a73 \
      cyclone exynos-m3 falkor generic kryo thunderx thunderxt81 thunderxt83 thunderxt88", ""),
    ("apple-a12 apple-s4 apple-s5", "+lse,+rcpc,+fullfp16"),
    ("exynos-m4 exynos-m5 tsv110", "+lse,+fullfp16,+dotprod"),
    ("oryon-1 saphira", "+lse,+rcpc,+dotprod"),
    ("thunderx2t99", "+lse"),
    ("thunderx3t110", "+lse,+rcpc"),
];

/// The features that change nothing here: further instructions, and advice on speed.
#[rustfmt::skip]
const UNUSED: &str =
    "CONTEXTIDREL2 a320 a35 a510 a520 a520ae a53 a55 a57 a64fx a65 a710 a715 a72 a720 a720ae a73 a75 a76 a77 \
    a78 a78ae a78c addr-lsl-slow-14 aes aggressive-fma aggressive-interleaving all \
    alternate-sextload-cvt-f32-pattern altnzcv alu-lsl-fast am ampere1 ampere1a ampere1b ampere1c amvs \
    apple-a10 apple-a11 apple-a12 apple-a13 apple-a14 apple-a15 apple-a16 apple-a17 apple-a7 apple-m4 \
    apple-m5 arith-bcc-fusion arith-cbz-fusion ascend-store-address avoid-ldapur balance-fp-ops bf16 brbe bti \
    btie c1-nano c1-premium c1-pro c1-ultra carmel ccdp ccidx ccpp chk clrbhb cmh cmp-bcc-fusion cmpbr \
    complxnum cortex-a725 cortex-r82 cortex-r82ae cortex-x1 cortex-x2 cortex-x3 cortex-x4 cortex-x925 cpa crc \
    crypto cssc d128 disable-fast-inc-vl disable-latency-sched-heuristic disable-ldp \
    disable-maximize-scalable-bandwidth disable-stp disable-unpredicated-ld-st-lower dit ecv el2vmsa el3 \
    enable-select-opt ete execute-only exynos-cheap-as-move exynosm3 exynosm4 f16f32dot f16f32mm f16mm f32mm \
    f64mm f8f16mm f8f32mm falkor faminmax fgt flagm fmv force-32bit-jump-tables fp16fml fp8 fp8dot2 fp8dot4 \
    fp8fma fpac fprcvt fptoint fujitsu-monaka fuse-address fuse-addsub-2reg-const1 fuse-adrp-add fuse-aes \
    fuse-arith-logic fuse-crypto-eor fuse-csel fuse-cset fuse-literals gcie gcs hbc hcx i8mm ite jsconv kryo \
    ldp-aligned-only lor ls64 lscp lse128 lse2 lsfe lsui lut max-interleave-factor-4 mec mops mops-go mpam \
    mpamv2 mte mtetc neoverse512tvb neoversee1 neoversen1 neoversen2 neoversen3 neoversev1 neoversev2 \
    neoversev3 neoversev3AE nmi no-bti-at-return-twice no-neg-immediates no-sve-fp-ld1r no-zcz-fpr64 nv occmo \
    olympus oryon-1 pan pan-rwv pauth pauth-lr pcdphint perfmon poe2 pops predictable-select-expensive \
    predres prfm-slc-target rand ras rasv2 rcpc-immo rcpc3 rdm reserve-lr-for-ra rme saphira sb sel2 sha2 \
    sha3 slow-misaligned-128store slow-paired-128 slow-strqro-store sm4 sme sme-b16b16 sme-f16f16 sme-f64f64 \
    sme-f8f16 sme-f8f32 sme-fa64 sme-i16i64 sme-lutv2 sme-mop4 sme-tmop sme2 sme2p1 sme2p2 sme2p3 spe spe-eef \
    specres2 specrestrict ssbs ssve-aes ssve-bitperm ssve-fexpa ssve-fp8dot2 ssve-fp8dot4 ssve-fp8fma \
    store-pair-suppress stp-aligned-only sve sve-aes sve-aes2 sve-b16b16 sve-b16mm sve-bfscale sve-bitperm \
    sve-f16f32mm sve-sha3 sve-sm4 sve2 sve2-aes sve2-bitperm sve2-sha3 sve2-sm4 sve2p1 sve2p2 sve2p3 tev the \
    thunderx thunderx2t99 thunderx3t110 thunderxt81 thunderxt83 thunderxt88 tlb-rmi tlbid tlbiw tracev8.4 \
    trbe tsv110 uaops use-experimental-zeroing-pseudos use-fixed-over-scalable-if-equal-cost \
    use-postra-scheduler use-reciprocal-square-root use-wzr-to-vec-move vh wfxt xs zcm-fpr128 zcm-fpr32 \
    zcm-fpr64 zcm-gpr32 zcm-gpr64 zcz-fp-workaround zcz-fpr128 zcz-gpr32 zcz-gpr64";

fn is_listed(list: &str, name: &[u8]) -> bool {
    list.split(' ').any(|listed| listed.as_bytes() == name)
}

fn meaning(name: &[u8]) -> Option<Meaning> {
    let (lse, rcpc) = (Features::LSE, Features::LSE | Features::RCPC);
    Some(match name {
        b"neon" | b"fp-armv8" => Meaning::Used(Features::NEON),
        b"lse" => Meaning::Used(Features::LSE),
        b"rcpc" => Meaning::Used(Features::RCPC),
        b"fullfp16" => Meaning::Used(Features::HALVES),
        b"dotprod" => Meaning::Used(Features::DOT_PRODUCTS),
        b"outline-atomics" => Meaning::Used(Features::OUTLINE_ATOMICS),
        b"v8a" | b"v8r" => Meaning::Unused,
        b"v8.1a" | b"v8.2a" => Meaning::Implies(lse),
        b"v8.3a" => Meaning::Implies(rcpc),
        b"v9a" | [b'v', b'8', b'.', b'4'..=b'9', b'a'] | [b'v', b'9', b'.', b'1'..=b'7', b'a'] => {
            Meaning::Implies(rcpc | Features::DOT_PRODUCTS)
        }
        _ if let Some(number) = name.strip_prefix(b"reserve-x") => {
            Meaning::Reserves(x(str::from_utf8(number).ok()?.parse().ok().filter(|&number| number < 29)?))
        }
        b"strict-align" | b"tagged-globals" | b"fix-cortex-a53-835769" => Meaning::Refused,
        _ if [&b"call-saved-x"[..], b"harden-sls-", b"tpidr"].iter().any(|start| name.starts_with(start)) => {
            Meaning::Refused
        }
        _ if is_listed(UNUSED, name) => Meaning::Unused,
        _ => return None,
    })
}

fn changes_of(cpu: &[u8]) -> Option<&'static str> {
    PROCESSORS.iter().find(|(names, _)| is_listed(names, cpu)).map(|&(_, changes)| changes)
}

pub fn is_processor(cpu: &[u8]) -> bool {
    cpu.is_empty() || changes_of(cpu).is_some()
}

pub fn is_feature(name: &[u8]) -> bool {
    meaning(name).is_some()
}

/// What coldcast cannot compile for in a choice of features, if anything.
pub fn refused(changes: [&[u8]; 2]) -> Option<String> {
    refused_feature(changes, |name| match meaning(name) {
        // The others hold arguments, or are the encoder's.
        Some(Meaning::Reserves(reg)) => reg.number() < 18,
        meaning => matches!(meaning, Some(Meaning::Refused)),
    })
}

/// The features, and the registers that no code may touch.
pub fn of(cpu: &[u8], changes: [&[u8]; 2]) -> (Features, RegSet) {
    let (mut features, mut reserved) = (Features::NEON, RegSet::EMPTY);
    for change in [changes_of(cpu).unwrap_or_default().as_bytes()].into_iter().chain(changes).flat_map(each_change) {
        match (change[0], meaning(&change[1..])) {
            (b'+', Some(Meaning::Used(added) | Meaning::Implies(added))) => features |= added,
            (b'-', Some(Meaning::Used(removed))) => features -= removed,
            (b'+', Some(Meaning::Reserves(reg))) => reserved = reserved.with(reg),
            (b'-', Some(Meaning::Reserves(reg))) => reserved = reserved.without(reg),
            _ => {}
        }
    }
    (features, reserved)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_or_a_processor_implies_features_that_a_later_change_takes_away() {
        let features = |cpu: &str, changes: &str| of(cpu.as_bytes(), [changes.as_bytes(), b""]).0;
        assert_eq!(features("generic", "+v8a,+sve"), Features::NEON);
        assert_eq!(features("", "+v8.3a"), Features::NEON | Features::LSE | Features::RCPC);
        assert!(features("neoverse-n1", "").contains(Features::LSE | Features::HALVES | Features::DOT_PRODUCTS));
        assert!(!features("neoverse-n1", "-lse").contains(Features::LSE));
    }

    #[test]
    fn only_a_register_that_holds_no_argument_can_be_reserved() {
        assert_eq!(of(b"", [b"+reserve-x18,+reserve-x20", b"-reserve-x20"]).1, RegSet::only(x(18)));
        assert_eq!(refused([b"+reserve-x18", b""]), None);
        assert_eq!(refused([b"+reserve-x3", b""]).as_deref(), Some("the feature `+reserve-x3`"));
        assert_eq!(refused([b"+strict-align", b"-strict-align"]), None);
    }
}
