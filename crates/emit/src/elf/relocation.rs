//! ELF's numbers and names for relocations.

use object::elf;

use crate::RelocationKind;
use target::Architecture;

/// Each row has a kind, its relocation on x86-64, and its relocation on i686.
macro_rules! relocations {
    ($($kind:ident: $long:ident, $short:ident;)*) => {
        const KINDS: &[RelocationKind] = &[$(RelocationKind::$kind),*];

        /// The number and the name. Where the architecture lacks the kind, they are those of the one that does nothing.
        #[inline]
        pub fn relocation_type(architecture: Architecture, kind: RelocationKind) -> (u32, &'static str) {
            match (architecture, kind) {
                $((Architecture::X86_64, RelocationKind::$kind) => (elf::$long, stringify!($long)),)*
                $((Architecture::I686, RelocationKind::$kind) => (elf::$short, stringify!($short)),)*
            }
        }
    };
}

relocations! {
    Absolute8: R_X86_64_8, R_386_8;
    Absolute16: R_X86_64_16, R_386_16;
    Absolute32: R_X86_64_32, R_386_32;
    Absolute32Signed: R_X86_64_32S, R_386_32;
    Absolute64: R_X86_64_64, R_386_NONE;
    Relative32: R_X86_64_PC32, R_386_PC32;
    Relative64: R_X86_64_PC64, R_386_NONE;
    Call: R_X86_64_PLT32, R_386_PLT32;
    Got: R_X86_64_GOTPCREL, R_386_GOT32;
    GotCall: R_X86_64_GOTPCRELX, R_386_GOT32X;
    GotLoad: R_X86_64_REX_GOTPCRELX, R_386_GOT32X;
    GotBase: R_X86_64_NONE, R_386_GOTPC;
    FromGot: R_X86_64_NONE, R_386_GOTOFF;
    TlsIndex: R_X86_64_TLSGD, R_386_TLS_GD;
    TlsModuleIndex: R_X86_64_TLSLD, R_386_TLS_LDM;
    TlsOffset32: R_X86_64_DTPOFF32, R_386_TLS_LDO_32;
    TlsOffset64: R_X86_64_DTPOFF64, R_386_NONE;
    GotThreadOffset: R_X86_64_GOTTPOFF, R_386_TLS_GOTIE;
    ThreadOffset: R_X86_64_TPOFF32, R_386_TLS_LE;
}

pub fn relocation_kind(architecture: Architecture, number: u32) -> Option<RelocationKind> {
    KINDS.iter().copied().find(|&kind| number != 0 && relocation_type(architecture, kind).0 == number)
}
