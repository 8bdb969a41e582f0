//! Whether the attributes of two functions let one hold the other's code, by the table in [`crate::roles`].

use ir::{AttrKind, AttrSet, Attribute};

use super::Summary;
use crate::roles::Inlining;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Consent {
    Never,
    /// Only to a call that is `alwaysinline`.
    IfRequired,
    Always,
}

#[derive(Clone, Copy, Debug)]
pub struct Agreement {
    to_code: Consent,
    /// To a callee that has something on the stack.
    to_frame: Consent,
    /// The most bytes of a vector that the two pass to a call in the same way.
    vector_bytes: u64,
    /// The callee's calls must go on meaning nothing but calls.
    pub marks_calls: bool,
    /// The caller promises something of its code that the callee does not.
    pub weakens_caller: bool,
}

impl Agreement {
    pub fn between(caller: &AttrSet, callee: &AttrSet) -> Self {
        let mut agreement = Self {
            to_code: Consent::Always,
            to_frame: Consent::Always,
            vector_bytes: u64::MAX,
            marks_calls: false,
            weakens_caller: false,
        };
        for attribute in unmatched(callee, caller) {
            match Inlining::of(attribute) {
                Inlining::Own | Inlining::Shared | Inlining::Compared | Inlining::Barrier => {}
                Inlining::Equal | Inlining::Needed => agreement.limit(Consent::Never),
                Inlining::NeededByFrame => agreement.to_frame = Consent::Never,
                Inlining::Wanted | Inlining::Alike => agreement.limit(Consent::IfRequired),
                Inlining::KeptByCalls => {
                    agreement.limit(Consent::IfRequired);
                    agreement.marks_calls = true;
                }
            }
        }
        for attribute in unmatched(caller, callee) {
            match Inlining::of(attribute) {
                Inlining::Equal => agreement.limit(Consent::Never),
                Inlining::Alike => agreement.limit(Consent::IfRequired),
                _ => agreement.weakens_caller |= is_lost(attribute, callee),
            }
        }
        if callee.iter().any(|attribute| Inlining::of(attribute) == Inlining::Barrier) {
            agreement.limit(Consent::Never);
        }
        agreement.compare_protectors(caller, callee);
        agreement.compare_features(caller, callee);
        agreement
    }

    pub fn allows(self, callee: &Summary, is_required: bool) -> bool {
        let consent = if callee.has_frame() { self.to_code.min(self.to_frame) } else { self.to_code };
        let needed = if is_required { Consent::IfRequired } else { Consent::Always };
        consent >= needed && callee.widest_passed <= self.vector_bytes
    }

    fn limit(&mut self, consent: Consent) {
        self.to_code = self.to_code.min(consent);
    }

    fn compare_protectors(&mut self, caller: &AttrSet, callee: &AttrSet) {
        let levels = [AttrKind::StackProtect, AttrKind::StackProtectStrong, AttrKind::StackProtectReq];
        let level = |set: &AttrSet| levels.iter().rposition(|&kind| set.has(kind));
        if level(callee) > level(caller) {
            // A caller with none may run before there is a guard, and then wants none in what it forces inline.
            let consent = if level(caller).is_none() { Consent::IfRequired } else { Consent::Never };
            self.to_frame = self.to_frame.min(consent);
        }
    }

    fn compare_features(&mut self, caller: &AttrSet, callee: &AttrSet) {
        let (has, needs) = (features(caller, b'+'), features(callee, b'+'));
        let (forbids, avoids) = (features(caller, b'-'), features(callee, b'-'));
        let is_subset = |part: &[&[u8]], whole: &[&[u8]]| part.iter().all(|feature| whole.contains(feature));
        if !is_subset(&needs, &has) || !is_subset(&forbids, &avoids) {
            self.limit(Consent::IfRequired);
        }
        if has != needs || forbids != avoids || caller.string("target-cpu") != callee.string("target-cpu") {
            self.vector_bytes = vector_bytes(caller).min(vector_bytes(callee));
        }
    }
}

/// Whether a caller must give up an attribute when it takes in the body of `callee`.
pub fn is_lost(attribute: &Attribute, callee: &AttrSet) -> bool {
    // What returns makes progress.
    let is_implied = attribute.kind() == Some(AttrKind::MustProgress) && callee.has(AttrKind::WillReturn);
    Inlining::of(attribute) == Inlining::Shared && !is_implied && !callee.contains(attribute)
}

/// The attributes of `set` that are switched on, and that `other` lacks or gives another value.
fn unmatched<'a>(set: &'a AttrSet, other: &'a AttrSet) -> impl Iterator<Item = &'a Attribute> {
    let is_off = |attribute: &Attribute| matches!(attribute, Attribute::String(_, value) if value == "false");
    set.iter().filter(move |attribute| !is_off(attribute) && !other.contains(attribute))
}

fn is_x86_64(set: &AttrSet) -> bool {
    set.string("target-cpu").is_some_and(|cpu| cpu == "x86-64")
}

/// The features that a function turns on, or off, in order.
fn features(set: &AttrSet, sign: u8) -> Vec<&[u8]> {
    let listed = set.string("target-features").into_iter().flat_map(|list| list.split(|&byte| byte == b','));
    // Every x86-64 has these, and not every front end says so.
    let is_implied = |feature: &[u8]| matches!(feature, b"+sse" | b"+sse2") && is_x86_64(set);
    let mut features: Vec<_> = listed.filter(|it| it.first() == Some(&sign) && !is_implied(it)).collect();
    features.sort_unstable();
    features
}

/// How wide a function's vector registers are sure to be.
fn vector_bytes(set: &AttrSet) -> u64 {
    let features = features(set, b'+');
    let has = |family: &[u8]| features.iter().any(|feature| feature.starts_with(family));
    if has(b"+avx512") {
        64
    } else if has(b"+avx") {
        32
    } else if has(b"+sse") || is_x86_64(set) {
        16
    } else {
        0
    }
}
