//! Keeps apart the names that several inputs have chosen alike.

use bstr::BString;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Namespace {
    taken: FxHashSet<BString>,
    /// Each search goes on from where the last for its stem ended, so that many clashes take linear time.
    last_suffixes: FxHashMap<BString, u64>,
}

impl Namespace {
    /// Takes a name, and says whether it was free. The empty name, which stands for a number, always is.
    pub fn take(&mut self, name: &[u8]) -> bool {
        name.is_empty() || self.taken.insert(name.into())
    }

    /// Takes the next name of the form `stem.N` that is free.
    pub fn take_numbered(&mut self, stem: &[u8]) -> BString {
        let suffix = self.last_suffixes.entry(stem.into()).or_default();
        loop {
            *suffix += 1;
            let name = BString::from([stem, format!(".{suffix}").as_bytes()].concat());
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }
}

/// A name without the `.N` that was added to tell it from another.
pub fn stem(name: &[u8]) -> &[u8] {
    match name.iter().rposition(|byte| !byte.is_ascii_digit()) {
        Some(dot) if name[dot] == b'.' && dot + 1 < name.len() => &name[..dot],
        _ => name,
    }
}

/// The first of `symbols` that a piece of assembly has as a word.
pub fn mentioned(assembly: &[u8], symbols: &FxHashMap<BString, ir::GlobalId>) -> Option<ir::GlobalId> {
    let mut words = assembly.split(|byte| !byte.is_ascii_alphanumeric() && !b"_.".contains(byte));
    words.find_map(|word| symbols.get(bstr::BStr::new(word)).copied())
}
