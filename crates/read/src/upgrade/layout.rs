//! Data layouts that a later release has added to.

use ir::{DataLayout, Module};
use target::Triple;

const MIXED_POINTERS: &str = "p270:32:32-p271:32:32-p272:64:64";

pub fn update_data_layout(module: &mut Module) {
    if let Some(text) = updated(&module.triple, &module.types.data_layout().text.to_string())
        && let Ok(layout) = DataLayout::parse(text.as_bytes())
    {
        module.types.set_data_layout(layout);
    }
}

/// What LLVM makes of the layout of old bitcode, if it adds anything: above all the alignment of `i128` that LLVM 18
/// corrected.
fn updated(triple: &Triple, text: &str) -> Option<String> {
    let (is_x86, is_aarch64) = (triple.is_x86(), triple.is_aarch64());
    if !is_x86 && !is_aarch64 {
        return None;
    }
    let mut parts: Vec<_> = text.split('-').collect();
    let (before, has) = (parts.len(), |prefix: &str| text.split('-').any(|part| part.starts_with(prefix)));
    if !has("p270:") && parts.len() > 2 && parts[1].starts_with("m:") {
        parts.insert(if parts[2] == "p:32:32" { 3 } else { 2 }, MIXED_POINTERS);
    }
    let is_early = |part: &&str| part.starts_with(['m', 'p', 'i']);
    let late = 1 + parts[1..].iter().copied().take_while(is_early).count();
    if is_aarch64 && !text.is_empty() && !has("Fn32") {
        parts.push("Fn32");
    }
    if is_x86 && parts[0] == "e" && !has("i128:") && !parts[late..].iter().any(is_early) {
        parts.insert(late, "i128:128");
    }
    (parts.len() > before).then(|| parts.join("-"))
}
