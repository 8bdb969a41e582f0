//! Lists of changes to a processor's features, as in `"+avx,-sse4a"`.

use bstr::ByteSlice;

pub fn each_change(changes: &[u8]) -> impl Iterator<Item = &[u8]> {
    changes.split(|&byte| byte == b',').map(<[u8]>::trim_ascii).filter(|change| !change.is_empty())
}

impl dyn crate::Backend + '_ {
    /// A warning about each part of a choice of processor and features that has no effect because it is not known.
    pub fn misspellings(&self, cpu: &[u8], changes: &[u8]) -> Vec<String> {
        let about_feature = |change: &[u8]| match change {
            [b'+' | b'-', name @ ..] if self.is_feature(name) => None,
            [b'+' | b'-', ..] => Some(format!("the feature `{}` is not known", change.as_bstr())),
            _ => Some(format!("the feature `{}` has no `+` or `-`", change.as_bstr())),
        };
        let about_cpu = (!self.is_processor(cpu)).then(|| format!("the processor `{}` is not known", cpu.as_bstr()));
        let faults = about_cpu.into_iter().chain(each_change(changes).filter_map(about_feature));
        faults.map(|fault| fault + ", so it is ignored").collect()
    }
}

/// The first feature that the lists leave turned on, among those that cannot be compiled for.
pub fn refused_feature(changes: [&[u8]; 2], is_refused: impl Fn(&[u8]) -> bool) -> Option<String> {
    let mut refused = Vec::new();
    for change in changes.into_iter().flat_map(each_change) {
        match change {
            [b'+', name @ ..] if is_refused(name) => refused.push(name),
            [b'-', name @ ..] => refused.retain(|&earlier| earlier != name),
            _ => {}
        }
    }
    refused.first().map(|name| format!("the feature `+{}`", name.as_bstr()))
}
