//! Data layouts that are missing, or that a later release has added to.

use bstr::ByteSlice;
use ir::{DataLayout, Module};

const MIXED_POINTERS: &str = "p270:32:32-p271:32:32-p272:64:64";

enum Family {
    X86,
    X86_64,
    AArch64,
}

fn family(triple: &[u8]) -> Option<Family> {
    match triple.split_str("-").next()? {
        b"x86_64" | b"amd64" => Some(Family::X86_64),
        b"i386" | b"i486" | b"i586" | b"i686" => Some(Family::X86),
        b"aarch64" | b"arm64" => Some(Family::AArch64),
        _ => None,
    }
}

/// The layout that a module without one has on its target, where that is x86 and so may decide alignments.
pub fn imply_data_layout(triple: &[u8]) -> Option<DataLayout> {
    let is_any = |names: &[&str]| names.iter().any(|name| triple.contains_str(name));
    let mangling = match () {
        () if is_any(&["darwin", "macos"]) => 'o',
        () if is_any(&["win", "mingw", "uefi"]) => 'w',
        () => 'e',
    };
    let text = match family(triple)? {
        Family::X86_64 if !triple.ends_with(b"x32") => {
            format!("e-m:{mangling}-{MIXED_POINTERS}-i64:64-i128:128-f80:128-n8:16:32:64-S128")
        }
        Family::X86 if mangling == 'e' && !triple.contains_str("iamcu") => {
            format!("e-m:e-p:32:32-{MIXED_POINTERS}-i128:128-f64:32:64-f80:32-n8:16:32-S128")
        }
        _ => return None,
    };
    DataLayout::parse(text.as_bytes()).ok()
}

/// Adds what LLVM adds when it reads old bitcode, above all the alignment of `i128` that LLVM 18 corrected.
pub fn update_data_layout(module: &mut Module) {
    let Some(family) = family(&module.triple) else { return };
    let text = module.types.data_layout().text.to_string();
    let mut parts: Vec<_> = text.split('-').collect();
    let (before, has) = (parts.len(), |prefix: &str| text.split('-').any(|part| part.starts_with(prefix)));
    if !has("p270:") && parts.len() > 2 && parts[1].starts_with("m:") {
        parts.insert(if parts[2] == "p:32:32" { 3 } else { 2 }, MIXED_POINTERS);
    }
    let is_early = |part: &&str| part.starts_with(['m', 'p', 'i']);
    let late = 1 + parts[1..].iter().copied().take_while(is_early).count();
    match family {
        Family::AArch64 if !text.is_empty() && !has("Fn32") => parts.push("Fn32"),
        Family::X86 | Family::X86_64 if parts[0] == "e" && !has("i128:") && !parts[late..].iter().any(is_early) => {
            parts.insert(late, "i128:128");
        }
        _ => {}
    }
    if parts.len() > before
        && let Ok(layout) = DataLayout::parse(parts.join("-").as_bytes())
    {
        module.types.set_data_layout(layout);
    }
}
