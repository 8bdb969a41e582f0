//! What a function's `"target-cpu"` and `"target-features"` mean, and the constraints of its inline assembly.
//!
//! The names of processors and features tell their architecture, so they mean the same under any triple, or under none.

use crate::Triple;

/// Processors, each with the features that it has although not every front end says so.
const IMPLIED: [(&[u8], &[&[u8]]); 1] = [(b"x86-64", &[b"sse", b"sse2"])];

/// How the names of vector features start, each with the bytes of its registers. The widest is first.
const VECTOR_FAMILIES: [(&[u8], u64); 4] = [(b"avx512", 64), (b"avx", 32), (b"sse", 16), (b"neon", 16)];

/// The letters that every architecture has for an immediate, and those of x86 and AArch64.
const IMMEDIATE_CONSTRAINTS: &[u8] = b"insXIJKLMNOSYZez";

/// The processor that one function is compiled for.
#[derive(Debug, PartialEq, Eq)]
pub struct Features<'a> {
    cpu: Option<&'a [u8]>,
    /// Sorted, and without those that the processor implies.
    enabled: Vec<&'a [u8]>,
    /// Sorted.
    disabled: Vec<&'a [u8]>,
}

impl Triple {
    /// `list` is as in `"+avx,-sse4a"`.
    pub fn features<'a>(&self, cpu: Option<&'a [u8]>, list: &'a [u8]) -> Features<'a> {
        let with_sign = |sign: &[u8]| {
            let mut names: Vec<_> = list.split(|&byte| byte == b',').filter_map(|it| it.strip_prefix(sign)).collect();
            names.sort_unstable();
            names
        };
        let mut enabled = with_sign(b"+");
        enabled.retain(|name| !implied_by(cpu).contains(name));
        Features { cpu, enabled, disabled: with_sign(b"-") }
    }

    /// Whether inline assembly with these constraints may need an operand to be a constant.
    pub fn may_need_immediate(&self, constraints: &[u8]) -> bool {
        constraints.iter().any(|letter| IMMEDIATE_CONSTRAINTS.contains(letter))
    }

    /// The most bytes of an aggregate that is passed in the same way whatever vector features are on.
    pub fn feature_free_aggregate_bytes(&self) -> u64 {
        16
    }
}

impl Features<'_> {
    /// Whether the code of `callee` may become part of a function that has these features.
    pub fn can_hold(&self, callee: &Self) -> bool {
        callee.enabled.iter().all(|name| self.enabled.contains(name))
            && self.disabled.iter().all(|name| callee.disabled.contains(name))
    }

    /// How wide the vector registers are sure to be, in bytes.
    pub fn vector_bytes(&self) -> u64 {
        let has = |family| self.enabled.iter().chain(implied_by(self.cpu)).any(|name| name.starts_with(family));
        VECTOR_FAMILIES.iter().find(|&&(family, _)| has(family)).map_or(0, |&(_, bytes)| bytes)
    }
}

fn implied_by(cpu: Option<&[u8]>) -> &'static [&'static [u8]] {
    IMPLIED.iter().find(|&&(name, _)| Some(name) == cpu).map_or(&[], |&(_, features)| features)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn features(cpu: &'static str, list: &'static str) -> Features<'static> {
        Triple::default().features(Some(cpu.as_bytes()), list.as_bytes())
    }

    #[test]
    fn order_and_implied_features_make_no_difference() {
        assert_eq!(features("x86-64", "+sse2,+cx8,+avx,+sse"), features("x86-64", "+avx,+cx8"));
        assert_ne!(features("i686", "+sse2"), features("i686", ""));
    }

    #[test]
    fn a_caller_has_what_its_callee_needs_and_forbids_no_more() {
        let [plain, with, without] = ["", "+avx", "-x87"].map(|list| features("x86-64", list));
        assert!(with.can_hold(&plain) && !plain.can_hold(&with));
        assert!(plain.can_hold(&without) && !without.can_hold(&plain));
    }

    #[test]
    fn the_widest_family_sets_the_width_of_vectors() {
        for (cpu, list, bytes) in
            [("i686", "", 0), ("x86-64", "", 16), ("i686", "+sse,+avx2", 32), ("x86-64", "+avx,+avx512f", 64)]
        {
            assert_eq!(features(cpu, list).vector_bytes(), bytes, "{cpu} {list}");
        }
    }
}
