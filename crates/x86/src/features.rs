//! Which instructions a function may use, from its `target-cpu` and `target-features`.

use bstr::ByteSlice;

bitflags::bitflags! {
    /// Named as in `target-features`, where a dot has no underscore.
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

/// Features that coldcast makes no use of, by what their names start with, and what they cannot be had without.
const IMPLYING: [(&str, Features); 5] = [
    ("avx512 avx10", Features::AVX512F),
    ("avxifma avxneconvert avxvnni sha512 sm4 vaes", Features::AVX2),
    ("fma4 sm3 vpclmulqdq xop", Features::AVX),
    ("sse4a", Features::SSE3),
    (
        "16bit 32bit 64bit adx aes allow- amx- branch ccmp cf cl cmov cmpccxadd crc32 cx8 egpr enqcmd ermsb evex512 \
         false-deps- fast fs fxsr gfni harden- hreset idiv inline- invpcid kl lea- lvi- lwp macrofusion mmx mov mwaitx ndd nf \
         no- nopl pad- pclmul pconfig pku ppx pref prfchw ptwrite push2pop2 raoint rd retpoline rtm sahf sbb- serialize seses \
         sgx sha shstk slow- soft-float sse- tagged- tbm tsxldtrk tuning- uintr use vzeroupper waitpkg wbnoinvd widekl x32 \
         x87 xsave zu",
        Features::empty(),
    ),
];

const V2: &str = "+sse4.2,+popcnt,+cx16";
const V3: &str = "+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+popcnt,+cx16";

/// Processors, and what they have beyond SSE2.
const PROCESSORS: [(&str, &str); 12] = [
    (
        "generic x86-64 k8 opteron athlon athlon-4 athlon-fx athlon-mp athlon-tbird athlon-xp athlon64 c3 c3-2 geode i386 i486 \
         i586 i686 k6 k6-2 k6-3 lakemont pentium pentium-m pentium-mmx pentium2 pentium3 pentium3m pentium4 pentium4m \
         pentiumpro winchip-c6 winchip2",
        "",
    ),
    ("prescott yonah", "+sse3"),
    ("nocona k8-sse3 opteron-sse3 athlon64-sse3", "+sse3,+cx16"),
    ("amdfam10 barcelona", "+sse3,+cx16,+popcnt,+lzcnt"),
    ("core2 bonnell atom btver1", "+ssse3,+cx16"),
    ("penryn", "+sse4.1,+cx16"),
    ("x86-64-v2 nehalem corei7 westmere silvermont slm goldmont goldmont-plus tremont", V2),
    ("sandybridge corei7-avx bdver1", "+avx,+popcnt,+cx16"),
    ("ivybridge core-avx-i btver2", "+f16c,+popcnt,+cx16"),
    ("bdver2 bdver3", "+fma,+f16c,+bmi,+lzcnt,+popcnt,+cx16"),
    (
        "x86-64-v3 haswell core-avx2 broadwell skylake alderlake raptorlake meteorlake arrowlake arrowlake-s lunarlake \
         pantherlake wildcatlake gracemont sierraforest grandridge clearwaterforest bdver4 znver1 znver2 znver3",
        V3,
    ),
    (
        "x86-64-v4 knl knm skylake-avx512 skx cascadelake cooperlake cannonlake icelake-client icelake-server tigerlake \
         rocketlake sapphirerapids emeraldrapids graniterapids graniterapids-d diamondrapids novalake znver4 znver5",
        "+avx512f,+bmi,+bmi2,+lzcnt,+popcnt,+cx16",
    ),
];

fn features_of_processor(cpu: &[u8]) -> Option<&'static str> {
    let cpu = cpu.replace("_", "-");
    PROCESSORS.iter().find(|(names, _)| names.split(' ').any(|name| name.as_bytes() == cpu)).map(|&(_, list)| list)
}

fn implied_by(name: &[u8]) -> Option<Features> {
    let is_among = |starts: &str| starts.split(' ').any(|start| name.starts_with_str(start));
    IMPLYING.iter().find(|(starts, _)| is_among(starts)).map(|&(_, implied)| implied)
}

/// A warning about each part of a user's choice of processor and features that has no effect because it is not known.
pub fn misspellings(cpu: &str, changes: &str) -> Vec<String> {
    let is_known = |name: &[u8]| name == b"sse" || Features::named(name).or_else(|| implied_by(name)).is_some();
    let about_feature = |change: &str| match change.as_bytes() {
        [] => None,
        [b'+' | b'-', name @ ..] => (!is_known(name)).then(|| format!("the feature `{change}` is not known")),
        _ => Some(format!("the feature `{change}` has no `+` or `-`")),
    };
    let is_misspelt = !cpu.is_empty() && features_of_processor(cpu.as_bytes()).is_none();
    let faults = is_misspelt.then(|| format!("the processor `{cpu}` is not known")).into_iter();
    let faults = faults.chain(changes.split(',').map(str::trim_ascii).filter_map(about_feature));
    faults.map(|fault| fault + ", so it is ignored").collect()
}

impl Features {
    /// A processor that is not known gets the baseline, SSE2, which coldcast expects of an i686 too.
    pub fn of(cpu: &[u8], changes: &[u8]) -> Self {
        let mut features = Self::SSE2;
        features.apply(features_of_processor(cpu).unwrap_or_default().as_bytes());
        features.apply(changes);
        features
    }

    fn apply(&mut self, changes: &[u8]) {
        for change in changes.split(|&byte| byte == b',') {
            match change.trim_ascii() {
                b"-sse" | b"+soft-float" => self.disable(Self::SSE2),
                [b'+', name @ ..] => self.enable(Self::named(name).or_else(|| implied_by(name)).unwrap_or_default()),
                [b'-', name @ ..] => self.disable(Self::named(name).unwrap_or_default()),
                _ => {}
            }
        }
    }

    fn named(name: &[u8]) -> Option<Self> {
        let spelt = |byte: &u8| if *byte == b'.' { b'_' } else { byte.to_ascii_uppercase() };
        let mut flags = <Self as bitflags::Flags>::FLAGS.iter();
        flags.find(|flag| flag.name().bytes().eq(name.iter().map(spelt))).map(|flag| *flag.value())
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

    #[test]
    fn features_bring_and_take_those_that_they_depend_on() {
        assert!(Features::of(b"x86-64", b"+avx2").contains(Features::SSE4_1 | Features::AVX));
        let limited = Features::of(b"haswell", b"-sse4.2");
        assert!(limited.contains(Features::SSE4_1 | Features::BMI2));
        assert!(!limited.intersects(Features::AVX | Features::FMA));
        assert!(Features::of(b"", b"+avx512bw,-avx512vl").contains(Features::AVX512F | Features::FMA));
    }

    #[test]
    fn only_names_that_mean_nothing_are_warned_of() {
        assert!(misspellings("skylake_avx512", "+aes, -sse4.2,+avx512vbmi2,-sse,").is_empty());
        let warnings = misspellings("hasswell", "+avx9,avx2");
        assert!(warnings.iter().zip(["`hasswell`", "`+avx9`", "no `+`"]).all(|(text, part)| text.contains(part)));
        assert_eq!(warnings.len(), 3);
    }
}
