//! Whether a module is for a target that coldcast has.

use bstr::ByteSlice;
use codegen::Settings;
use emit::Architecture;
use ir::{Align, DataLayout, Module};

/// What a target triple comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Target {
    architecture: Architecture,
    /// Without Linux there is no C library to keep the stack protector's secret, or to align the stack on i686.
    is_linux: bool,
}

impl Target {
    /// The error is the part of the triple that coldcast does not compile for.
    fn parse(triple: &[u8]) -> Result<Self, &[u8]> {
        let mut parts = triple.split_str("-").peekable();
        let (architecture, mut is_linux) = match parts.next().unwrap_or_default() {
            // A module that names no machine is for this one.
            b"" | b"unknown" => (Architecture::X86_64, true),
            b"x86_64" | b"amd64" => (Architecture::X86_64, false),
            b"i386" | b"i486" | b"i586" | b"i686" => (Architecture::I686, false),
            other => return Err(other),
        };
        let mut is_second = true;
        while let Some(part) = parts.next() {
            // Any distribution may name itself as the vendor of its Linux.
            let is_vendor =
                std::mem::take(&mut is_second) && parts.peek().is_some_and(|next| next.starts_with(b"linux"));
            match part.trim_end_with(|letter| letter.is_ascii_digit() || letter == '.') {
                b"linux" => is_linux = true,
                b"" | b"unknown" | b"pc" | b"none" | b"elf" | b"gnu" | b"musl" => {}
                _ if is_vendor => {}
                _ => return Err(part),
            }
        }
        Ok(Self { architecture, is_linux })
    }
}

/// The architecture of a target triple, if coldcast compiles for that target.
pub fn architecture_of(triple: &[u8]) -> Option<Architecture> {
    Target::parse(triple).ok().map(|target| target.architecture)
}

pub fn suits(layout: &DataLayout, architecture: Architecture) -> bool {
    let (bits, pointer) = (8 * u32::from(architecture.word()), layout.pointer(0));
    !layout.big_endian && pointer.bits == bits && pointer.index_bits == bits
}

/// Adds to `settings` what the module's target says.
pub fn adopt(module: &Module, settings: &mut Settings) -> Result<(), String> {
    let (triple, layout) = (&module.triple, module.types.data_layout());
    let Target { architecture, is_linux } = Target::parse(triple).map_err(|part| {
        let supported = "coldcast compiles for x86-64 and i686, with Linux or with no system";
        format!("the target `{triple}` is not supported, for its `{}`: {supported}", part.as_bstr())
    })?;
    let is_i686 = architecture == Architecture::I686;
    if is_i686 && settings.in_memory {
        return Err(format!("code for `{triple}` cannot run in this process of 64 bits"));
    }
    if !suits(layout, architecture) {
        let name = if is_i686 { "i686" } else { "x86-64" };
        return Err(format!("the data layout `{}` is not one for {name}", layout.text));
    }
    settings.architecture = architecture;
    settings.stack_guard.is_global = !is_linux && !settings.in_memory;
    settings.stack_align = (is_i686 && !is_linux).then_some(Align::covering(4));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_part_of_a_triple_counts() {
        let is_linux = |triple: &'static str| Target::parse(triple.as_bytes()).map(|target| target.is_linux);
        let linux = [
            "",
            "unknown-unknown-unknown",
            "x86_64-linux-gnu",
            "i586-alpine-linux-musl",
            "x86_64-unknown-linux7.3.0-gnu2.36.0",
        ];
        linux.into_iter().for_each(|triple| assert_eq!(is_linux(triple), Ok(true), "{triple}"));
        ["x86_64", "x86_64--", "i386-elf", "x86_64-unknown-none"]
            .into_iter()
            .for_each(|triple| assert_eq!(is_linux(triple), Ok(false), "{triple}"));
        for (triple, part) in [
            ("x86_64h-unknown-linux", "x86_64h"),
            ("x86_64-freebsd14.1", "freebsd14.1"),
            ("x86_64-windows-gnu", "windows"),
            ("x86_64-linux-android24", "android24"),
            ("x86_64-pc-linux-gnux32", "gnux32"),
            ("i386-pc-linux-code16", "code16"),
            ("x86_64-unknown-linux-gnu-coff", "coff"),
        ] {
            assert_eq!(is_linux(triple), Err(part.as_bytes()));
        }
    }
}
