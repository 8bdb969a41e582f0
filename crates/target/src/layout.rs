//! Data layouts, as LLVM spells them.

use target_lexicon::{Architecture as Machine, BinaryFormat};

use crate::{Architecture, Format, Target, Triple};

/// All of x86-64's layout but its byte order and mangling.
macro_rules! x86_64 {
    ($mangling:literal) => {
        concat!("e-m:", $mangling, "-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128")
    };
}
const MIXED_POINTERS: &str = "p270:32:32-p271:32:32-p272:64:64";
const I686: &str = "e-m:e-p:32:32-p270:32:32-p271:32:32-p272:64:64-i128:128-f64:32:64-f80:32-n8:16:32-S128";

const AARCH64: &str = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32";
const APPLE: &str = "e-m:o-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-n32:64-S128-Fn32";

impl Target {
    pub const fn data_layout(self) -> &'static str {
        match (self.architecture, self.format) {
            (Architecture::X86_64, Format::Coff) => x86_64!("w"),
            (Architecture::X86_64, _) => x86_64!("e"),
            (Architecture::I686, _) => I686,
            (Architecture::Aarch64, Format::MachO) => APPLE,
            (Architecture::Aarch64, _) => AARCH64,
        }
    }
}

impl Triple {
    /// The layout of a module that states none, where this triple is known to decide alignments.
    pub fn implied_data_layout(&self) -> Option<&'static str> {
        let has_short_pointers = self.text().ends_with(b"x32") || self.text().ends_with(b"ilp32");
        let is_microcontroller = self.text().ends_with(b"iamcu");
        match (self.machine(), self.format()) {
            (Machine::X86_64, _) if has_short_pointers => None,
            (Machine::X86_64, BinaryFormat::Macho) => Some(x86_64!("o")),
            (Machine::X86_64, BinaryFormat::Coff) => Some(x86_64!("w")),
            (Machine::X86_64, _) => Some(x86_64!("e")),
            (Machine::X86_32(_), BinaryFormat::Elf) if !is_microcontroller => Some(I686),
            (_, BinaryFormat::Elf) if self.is_aarch64() && !has_short_pointers => Some(AARCH64),
            (_, BinaryFormat::Macho) if self.is_aarch64() => Some(APPLE),
            _ => None,
        }
    }

    /// What LLVM makes of the layout of old bitcode, if it adds anything: above all the alignment of `i128` that LLVM 18
    /// corrected.
    pub fn updated_data_layout(&self, text: &str) -> Option<String> {
        let (is_x86, is_aarch64) = (self.is_x86(), self.is_aarch64());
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
}
