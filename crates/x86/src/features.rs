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

const V2: &str = "+sse4.2,+popcnt,+cx16";
const V3: &str = "+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+popcnt,+cx16";

/// The features of processors that have more than the baseline.
const PROCESSORS: [(&str, &str); 10] = [
    ("nocona prescott yonah k8-sse3 opteron-sse3 athlon64-sse3", "+sse3,+cx16"),
    ("amdfam10 barcelona", "+sse3,+cx16,+popcnt,+lzcnt"),
    ("core2 bonnell atom btver1", "+ssse3,+cx16"),
    ("penryn", "+sse4.1,+cx16"),
    ("x86-64-v2 nehalem corei7 westmere silvermont slm goldmont goldmont-plus tremont", V2),
    ("sandybridge corei7-avx bdver1", "+avx,+popcnt,+cx16"),
    ("ivybridge core-avx-i btver2", "+f16c,+popcnt,+cx16"),
    ("bdver2 bdver3", "+fma,+f16c,+bmi,+lzcnt,+popcnt,+cx16"),
    (
        "x86-64-v3 haswell core-avx2 broadwell skylake alderlake raptorlake meteorlake arrowlake arrowlake-s lunarlake \
         pantherlake gracemont sierraforest grandridge clearwaterforest bdver4 znver1 znver2 znver3",
        V3,
    ),
    (
        "x86-64-v4 knl knm skylake-avx512 skx cascadelake cooperlake cannonlake icelake-client icelake-server tigerlake \
         rocketlake sapphirerapids emeraldrapids graniterapids graniterapids-d diamondrapids znver4 znver5",
        "+avx512f,+bmi,+bmi2,+lzcnt,+popcnt,+cx16",
    ),
];

impl Features {
    /// A processor that is not known gets the baseline, SSE2, which coldcast expects of an i686 too.
    pub fn of(cpu: &[u8], changes: &[u8]) -> Self {
        let mut features = Self::SSE2;
        if let Some((_, list)) =
            PROCESSORS.iter().find(|(names, _)| names.split(' ').any(|name| name.as_bytes() == cpu))
        {
            features.apply(list.as_bytes());
        }
        features.apply(changes);
        features
    }

    fn apply(&mut self, changes: &[u8]) {
        for change in changes.split_str(",") {
            match change.trim_ascii() {
                b"-sse" | b"+soft-float" => self.disable(Self::SSE2),
                [b'+', name @ ..] => self.enable(Self::named(name)),
                [b'-', name @ ..] => self.disable(Self::named(name)),
                _ => {}
            }
        }
    }

    fn named(name: &[u8]) -> Self {
        let spelling = name.to_ascii_uppercase().replace(".", "_");
        spelling.to_str().ok().and_then(Self::from_name).unwrap_or_default()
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
    }
}
