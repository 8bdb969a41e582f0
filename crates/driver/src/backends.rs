//! The list of back ends. Nothing else in this crate or in those that it builds on names one.

use codegen::Backend;
use target::{Architecture, Target};

pub fn backend_for(target: Target) -> &'static dyn Backend {
    match target.architecture {
        Architecture::X86_64 | Architecture::I686 => &x86::X86,
    }
}
