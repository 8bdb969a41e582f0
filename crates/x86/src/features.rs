//! Which instructions a function may use, from its `target-cpu` and `target-features`.

use bstr::ByteSlice;
use codegen::features::{each_change, refused_feature};
use target::Architecture;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Features: u32 {
        const SSE2 = 1 << 0;
        const SSE3 = 1 << 1;
        const SSSE3 = 1 << 2;
        const SSE4_1 = 1 << 3;
        const SSE4_2 = 1 << 4;
        const AVX = 1 << 5;
        const AVX2 = 1 << 6;
        const FMA = 1 << 7;
        const F16C = 1 << 8;
        const AVX512F = 1 << 9;
        const POPCNT = 1 << 10;
        const LZCNT = 1 << 11;
        const BMI = 1 << 12;
        const BMI2 = 1 << 13;
        const CX16 = 1 << 14;
        /// These are there unless they are taken away.
        const CMOV = 1 << 15;
        const CX8 = 1 << 16;
        const X87 = 1 << 17;
        const VZEROUPPER = 1 << 18;
    }
}

/// Each feature with one that it cannot be had without. A feature comes before those that it needs.
const NEEDS: [(Features, Features); 11] = [
    (Features::AVX512F, Features::AVX2),
    (Features::AVX512F, Features::FMA),
    (Features::AVX512F, Features::F16C),
    (Features::AVX2, Features::AVX),
    (Features::FMA, Features::AVX),
    (Features::F16C, Features::AVX),
    (Features::AVX, Features::SSE4_2),
    (Features::SSE4_2, Features::SSE4_1),
    (Features::SSE4_1, Features::SSSE3),
    (Features::SSSE3, Features::SSE3),
    (Features::SSE3, Features::SSE2),
];

/// What turning a feature on means to coldcast.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Meaning {
    /// One that it uses.
    Used(Features),
    /// One that only permits or tunes something, with what it cannot be had without.
    Implies(Features),
    /// Floats are computed by a library and passed in general registers.
    SoftFloat,
    /// The processor's mode, which must be that of the target.
    Mode(Architecture),
    /// It asks for code that coldcast does not generate.
    Refused,
}

/// Every feature of LLVM 22, and those of earlier versions that front ends still name.
#[rustfmt::skip]
fn meaning(name: &[u8]) -> Option<Meaning> {
    use Meaning::*;
    Some(match str::from_utf8(name).ok()? {
        "sse2" => Used(Features::SSE2), "sse3" => Used(Features::SSE3), "ssse3" => Used(Features::SSSE3),
        "sse4.1" => Used(Features::SSE4_1), "sse4.2" => Used(Features::SSE4_2), "avx" => Used(Features::AVX),
        "avx2" => Used(Features::AVX2), "fma" => Used(Features::FMA), "f16c" => Used(Features::F16C),
        "avx512f" => Used(Features::AVX512F), "popcnt" => Used(Features::POPCNT), "lzcnt" => Used(Features::LZCNT),
        "bmi" => Used(Features::BMI), "bmi2" => Used(Features::BMI2), "cx16" => Used(Features::CX16),
        "cmov" => Used(Features::CMOV), "cx8" => Used(Features::CX8), "x87" => Used(Features::X87),
        "vzeroupper" => Used(Features::VZEROUPPER),

        "avx10.1" | "avx10.1-256" | "avx10.1-512" | "avx10.2" | "avx10.2-256" | "avx10.2-512" | "avx512bf16"
        | "avx512bitalg" | "avx512bw" | "avx512cd" | "avx512dq" | "avx512er" | "avx512fp16" | "avx512ifma" | "avx512pf"
        | "avx512vbmi" | "avx512vbmi2" | "avx512vl" | "avx512vnni" | "avx512vp2intersect" | "avx512vpopcntdq" => {
            Implies(Features::AVX512F)
        }
        "avxifma" | "avxneconvert" | "avxvnni" | "avxvnniint16" | "avxvnniint8" | "sha512" | "sm4" | "vaes" => {
            Implies(Features::AVX2)
        }
        "fma4" | "sm3" | "vpclmulqdq" | "xop" => Implies(Features::AVX),
        "sse4a" => Implies(Features::SSE3),
        "aes" | "gfni" | "kl" | "pclmul" | "sha" | "widekl" => Implies(Features::SSE2),

        // Instructions that only an intrinsic or assembly brings in.
        "3dnow" | "3dnowa" | "64bit" | "adx" | "amx-avx512" | "amx-bf16" | "amx-complex" | "amx-fp16" | "amx-fp8"
        | "amx-int8" | "amx-movrs" | "amx-tf32" | "amx-tile" | "amx-transpose" | "ccmp" | "cf" | "cldemote"
        | "clflushopt" | "clwb" | "clzero" | "cmpccxadd" | "crc32" | "egpr" | "enqcmd" | "evex512" | "fsgsbase" | "fxsr"
        | "hreset" | "inline-asm-use-gpr32" | "invpcid" | "lwp" | "mmx" | "movbe" | "movdir64b" | "movdiri" | "movrs"
        | "mpx" | "mwaitx" | "ndd" | "nf" | "nopl" | "pconfig" | "pku" | "ppx" | "prefetchi" | "prefetchwt1" | "prfchw"
        | "ptwrite" | "push2pop2" | "raoint" | "rdpid" | "rdpru" | "rdrnd" | "rdseed" | "rtm" | "sahf" | "serialize"
        | "sgx" | "shstk" | "sse" | "tbm" | "tsxldtrk" | "uintr" | "usermsr" | "waitpkg" | "wbnoinvd" | "xsave"
        | "xsavec" | "xsaveopt" | "xsaves" | "zu"
        // Advice on which of several correct sequences is the fastest.
        | "allow-light-256-bit" | "branch-hint" | "branchfusion" | "ermsb" | "faster-shift-than-shuffle" | "fsrm"
        | "idivl-to-divb" | "idivq-to-divl" | "lea-sp" | "lea-uses-ag" | "macrofusion" | "pad-short-functions"
        | "sbb-dep-breaking" | "sse-unaligned-mem" | "use-glm-div-sqrt-costs" | "use-slm-arith-costs" => {
            Implies(Features::empty())
        }

        "soft-float" => SoftFloat,
        "32bit-mode" => Mode(Architecture::I686),
        "64bit-mode" => Mode(Architecture::X86_64),
        "16bit-mode" | "x32" | "harden-sls-ijmp" | "harden-sls-ret" | "lvi-cfi" | "lvi-load-hardening" | "retpoline"
        | "retpoline-external-thunk" | "retpoline-indirect-branches" | "retpoline-indirect-calls" | "seses"
        | "tagged-globals" => Refused,

        name if TUNINGS.iter().any(|family| name.starts_with(family)) => Implies(Features::empty()),
        _ => return None,
    })
}

/// How the names start of whole families of advice.
const TUNINGS: [&str; 6] = ["false-deps-", "fast-", "no-bypass-delay", "prefer-", "slow-", "tuning-"];

/// Processors without SSE2, and those among them that also lack something else that coldcast would use.
const OLD: [(&str, &str); 3] = [
    ("lakemont", "-sse2,-cmov,-x87"),
    (
        "athlon athlon-4 athlon-mp athlon-tbird athlon-xp c3-2 i686 pentium2 pentium3 pentium3m pentiumpro pentium-pro \
         pentium-ii pentium-iii pentium-iii-no-xmm-regs",
        "-sse2",
    ),
    ("c3 geode i386 i486 i586 k6 k6-2 k6-3 pentium pentium-mmx winchip-c6 winchip2", "-sse2,-cmov"),
];

const V2: &str = "+sse4.2,+popcnt,+cx16";
const V3: &str = "+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+popcnt,+cx16";

/// Processors, and what they have beyond SSE2.
const PROCESSORS: [(&str, &str); 12] = [
    ("generic x86-64 k8 opteron athlon-fx athlon64 pentium-m pentium4 pentium4m pentium-4", ""),
    ("prescott yonah pentium-4-sse3", "+sse3"),
    ("nocona k8-sse3 opteron-sse3 athlon64-sse3", "+sse3,+cx16"),
    ("amdfam10 barcelona", "+sse3,+cx16,+popcnt,+lzcnt"),
    ("core2 bonnell atom btver1 core-2-duo-ssse3", "+ssse3,+cx16"),
    ("penryn core-2-duo-sse4-1", "+sse4.1,+cx16"),
    (
        "x86-64-v2 nehalem corei7 westmere silvermont slm goldmont goldmont-plus tremont atom-sse4-2 \
         atom-sse4-2-movbe core-aes-pclmulqdq core-i7-sse4-2",
        V2,
    ),
    ("sandybridge corei7-avx bdver1 core-2nd-gen-avx", "+avx,+popcnt,+cx16"),
    ("ivybridge core-avx-i btver2 core-3rd-gen-avx", "+f16c,+popcnt,+cx16"),
    ("bdver2 bdver3", "+fma,+f16c,+bmi,+lzcnt,+popcnt,+cx16"),
    (
        "x86-64-v3 haswell core-avx2 broadwell skylake alderlake raptorlake meteorlake arrowlake arrowlake-s lunarlake \
         pantherlake wildcatlake gracemont sierraforest grandridge clearwaterforest bdver4 znver1 znver2 znver3 \
         core-4th-gen-avx core-4th-gen-avx-tsx core-5th-gen-avx core-5th-gen-avx-tsx",
        V3,
    ),
    (
        "x86-64-v4 knl knm skylake-avx512 skx cascadelake cooperlake cannonlake icelake-client icelake-server tigerlake \
         rocketlake sapphirerapids emeraldrapids graniterapids graniterapids-d diamondrapids novalake znver4 znver5 \
         mic-avx512",
        "+avx512f,+bmi,+bmi2,+lzcnt,+popcnt,+cx16",
    ),
];

fn changes_among(table: &[(&str, &'static str)], cpu: &[u8]) -> Option<&'static str> {
    if cpu.is_empty() {
        return None;
    }
    let cpu = cpu.replace("_", "-");
    table
        .iter()
        .find(|(names, _)| names.as_bytes().split(|&byte| byte == b' ').any(|name| name == cpu))
        .map(|&(_, list)| list)
}

pub fn is_processor(cpu: &[u8]) -> bool {
    cpu.is_empty() || changes_among(&PROCESSORS, cpu).or_else(|| changes_among(&OLD, cpu)).is_some()
}

pub fn is_feature(name: &[u8]) -> bool {
    meaning(name).is_some()
}

/// What coldcast cannot compile for in a choice of processor and features, if anything.
pub fn refused_processor(architecture: Architecture, cpu: &[u8], changes: [&[u8]; 2]) -> Option<String> {
    let is_refused = |name: &[u8]| match meaning(name) {
        Some(Meaning::Mode(mode)) => mode != architecture,
        meaning => matches!(meaning, Some(Meaning::Refused)),
    };
    if let refused @ Some(_) = refused_feature(changes, is_refused) {
        return refused;
    }
    // Whatever has 64 bits or SSE2 has these too.
    if architecture == Architecture::X86_64 {
        return None;
    }
    let features = Features::of(architecture, cpu, changes);
    if features.contains(Features::SSE2) || features.contains(Features::CMOV | Features::CX8) {
        return None;
    }
    Some(format!("the processor `{}` without `cmov` or `cx8`: the oldest that is supported is `i686`", cpu.as_bstr()))
}

impl Features {
    /// With no processor, or one that is not known, the baseline is SSE2 on either target.
    pub fn of(architecture: Architecture, cpu: &[u8], changes: [&[u8]; 2]) -> Self {
        let mut features = Self::SSE2 | Self::CMOV | Self::CX8 | Self::X87 | Self::VZEROUPPER;
        let own = match changes_among(&PROCESSORS, cpu) {
            None if architecture == Architecture::I686 => changes_among(&OLD, cpu),
            own => own,
        };
        let mut is_soft = false;
        for change in [own.unwrap_or_default().as_bytes()].into_iter().chain(changes).flat_map(each_change) {
            match (change[0], meaning(&change[1..])) {
                _ if change == b"-sse" => features.disable(Self::SSE2),
                (b'+', Some(Meaning::Used(added) | Meaning::Implies(added))) => features.enable(added),
                (b'-', Some(Meaning::Used(removed))) => features.disable(removed),
                (sign @ (b'+' | b'-'), Some(Meaning::SoftFloat)) => is_soft = sign == b'+',
                _ => {}
            }
        }
        if is_soft { features.with_soft_float() } else { features }
    }

    /// Takes away every register that holds a float.
    pub fn with_soft_float(mut self) -> Self {
        self.disable(Self::SSE2 | Self::X87);
        self
    }

    fn enable(&mut self, mut added: Self) {
        for (feature, needed) in NEEDS {
            added.set(needed, added.intersects(feature | needed));
        }
        *self |= added;
    }

    fn disable(&mut self, mut removed: Self) {
        for (feature, needed) in NEEDS.into_iter().rev() {
            removed.set(feature, removed.intersects(feature | needed));
        }
        *self -= removed;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn features(cpu: &str, changes: &str) -> Features {
        Features::of(Architecture::I686, cpu.as_bytes(), [changes.as_bytes(), b""])
    }

    #[test]
    fn features_bring_and_take_those_that_they_depend_on() {
        assert!(features("x86-64", "+avx2").contains(Features::SSE4_1 | Features::AVX));
        let limited = features("haswell", "-sse4.2");
        assert!(limited.contains(Features::SSE4_1 | Features::BMI2));
        assert!(!limited.intersects(Features::AVX | Features::FMA));
        assert!(features("", "+avx512bw,-avx512vl").contains(Features::AVX512F | Features::FMA));
        assert!(!features("pentium3", "+sse").contains(Features::SSE2));
        assert!(!features("haswell", "+soft-float,+sse2").contains(Features::SSE2));
    }

    #[test]
    fn only_names_that_mean_nothing_are_warned_of() {
        let misspellings = |cpu, changes| (&crate::X86 as &dyn codegen::Backend).misspellings(cpu, changes);
        assert!(misspellings(b"skylake_avx512", b"+aes, -sse4.2,+avx512vbmi2,-sse,").is_empty());
        let warnings = misspellings(b"hasswell", b"+avx9,avx2");
        assert!(warnings.iter().zip(["`hasswell`", "`+avx9`", "no `+`"]).all(|(text, part)| text.contains(part)));
        assert_eq!(warnings.len(), 3);
    }

    #[test]
    fn the_last_word_on_a_feature_counts() {
        let refused =
            |own: &str, forced: &str| refused_processor(Architecture::X86_64, b"", [own, forced].map(str::as_bytes));
        assert_eq!(refused("+retpoline,-retpoline,+64bit-mode", ""), None);
        assert_eq!(refused("-seses", "+seses").as_deref(), Some("the feature `+seses`"));
    }
}
