//! The list of back ends. Nothing else in this crate or in those that it builds on names one.

use std::io;

use codegen::Backend;
use emit::Object;
use listing::Disassembler;
use target::{Architecture, Target};

fn parts_for(target: Target) -> (&'static dyn Backend, &'static dyn Disassembler) {
    match target.architecture {
        Architecture::X86_64 | Architecture::I686 => (&x86::X86, &x86::X86),
        Architecture::Aarch64 => (&aarch64::Aarch64, &aarch64::Aarch64),
    }
}

pub fn backend_for(target: Target) -> &'static dyn Backend {
    parts_for(target).0
}

/// Writes an object as text for an assembler.
pub fn write_assembly(object: &Object, out: &mut dyn io::Write) -> io::Result<()> {
    listing::write(object, parts_for(object.target).1, out)
}
