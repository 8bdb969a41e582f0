//! Whether the attributes of two functions let one hold the other's code, by the table in [`crate::roles`].

use ir::{AttrKind, AttrSet, Attribute};
use target::{Features, Triple};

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
    /// To a callee that may compute with floats.
    to_floats: Consent,
    /// The most bytes of a vector that the two pass to a call in the same way.
    vector_bytes: u64,
    /// The callee's calls must go on meaning nothing but calls.
    pub marks_calls: bool,
    /// The caller promises something of its code that the callee does not.
    pub weakens_caller: bool,
    /// The callee has processor features that the caller lacks.
    pub exceeds_features: bool,
    /// The caller has processor features that the callee lacks.
    pub adds_features: bool,
}

impl Agreement {
    pub fn between(triple: &Triple, caller: &AttrSet, callee: &AttrSet) -> Self {
        let mut agreement = Self {
            to_code: Consent::Always,
            to_frame: Consent::Always,
            to_floats: Consent::Always,
            vector_bytes: u64::MAX,
            marks_calls: false,
            weakens_caller: false,
            exceeds_features: false,
            adds_features: false,
        };
        for attribute in unmatched(callee, caller) {
            match Inlining::of(attribute) {
                Inlining::Own | Inlining::Shared | Inlining::Compared | Inlining::Barrier => {}
                Inlining::Equal | Inlining::Needed => agreement.limit(Consent::Never),
                Inlining::EqualForFloats => agreement.to_floats = Consent::Never,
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
                Inlining::EqualForFloats => agreement.to_floats = Consent::Never,
                Inlining::Alike => agreement.limit(Consent::IfRequired),
                _ => agreement.weakens_caller |= is_lost(attribute, callee),
            }
        }
        if callee.iter().any(|attribute| Inlining::of(attribute) == Inlining::Barrier) {
            agreement.limit(Consent::Never);
        }
        agreement.compare_protectors(caller, callee);
        agreement.compare_features(&features(triple, caller), &features(triple, callee));
        agreement
    }

    pub fn allows(self, callee: &Summary, is_required: bool) -> bool {
        let mut consent = self.to_code;
        if callee.has_frame() {
            consent = consent.min(self.to_frame);
        }
        if !callee.is_free_of_floats {
            consent = consent.min(self.to_floats);
        }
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

    fn compare_features(&mut self, caller: &Features<'_>, callee: &Features<'_>) {
        (self.exceeds_features, self.adds_features) = (!caller.can_hold(callee), !callee.can_hold(caller));
        if self.exceeds_features {
            self.limit(Consent::IfRequired);
        }
        if caller != callee {
            self.vector_bytes = caller.vector_bytes().min(callee.vector_bytes());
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

fn features<'a>(triple: &Triple, set: &'a AttrSet) -> Features<'a> {
    let text = |key| set.string(key).map(|text| &**text);
    triple.features(text("target-cpu"), text("target-features").unwrap_or_default())
}
