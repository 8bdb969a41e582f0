//! ELF's numbers and names for relocations.

use object::elf;
use target::Architecture;

use crate::RelocationKind;

/// Each architecture lists the kinds that it has. Where two share a number, the first is what that number means.
macro_rules! relocations {
    ($($architecture:ident { $($kind:ident = $name:ident,)* })*) => {
        /// The number and the name, if the architecture has the kind.
        #[inline]
        pub fn relocation_type(architecture: Architecture, kind: RelocationKind) -> Option<(u32, &'static str)> {
            match (architecture, kind) {
                $($((Architecture::$architecture, RelocationKind::$kind) => Some((elf::$name, stringify!($name))),)*)*
                _ => None,
            }
        }

        pub fn relocation_kind(architecture: Architecture, number: u32) -> Option<RelocationKind> {
            let kinds: &[_] = match architecture {
                $(Architecture::$architecture => &[$((elf::$name, RelocationKind::$kind)),*],)*
            };
            kinds.iter().find(|known| known.0 == number).map(|known| known.1)
        }
    };
}

relocations! {
    X86_64 {
        Absolute8 = R_X86_64_8,
        Absolute16 = R_X86_64_16,
        Absolute32 = R_X86_64_32,
        Absolute32Signed = R_X86_64_32S,
        Absolute64 = R_X86_64_64,
        SectionOffset32 = R_X86_64_32,
        Relative32 = R_X86_64_PC32,
        Relative64 = R_X86_64_PC64,
        Call = R_X86_64_PLT32,
        Got = R_X86_64_GOTPCREL,
        Got64 = R_X86_64_GOTPCREL64,
        GotCall = R_X86_64_GOTPCRELX,
        GotLoad = R_X86_64_REX_GOTPCRELX,
        TlsIndex = R_X86_64_TLSGD,
        TlsModuleIndex = R_X86_64_TLSLD,
        TlsOffset32 = R_X86_64_DTPOFF32,
        TlsOffset64 = R_X86_64_DTPOFF64,
        GotThreadOffset = R_X86_64_GOTTPOFF,
        ThreadOffset = R_X86_64_TPOFF32,
    }
    I686 {
        Absolute8 = R_386_8,
        Absolute16 = R_386_16,
        Absolute32 = R_386_32,
        Absolute32Signed = R_386_32,
        SectionOffset32 = R_386_32,
        Relative32 = R_386_PC32,
        Call = R_386_PLT32,
        Got = R_386_GOT32,
        GotCall = R_386_GOT32X,
        GotLoad = R_386_GOT32X,
        GotBase = R_386_GOTPC,
        FromGot = R_386_GOTOFF,
        TlsIndex = R_386_TLS_GD,
        TlsModuleIndex = R_386_TLS_LDM,
        TlsOffset32 = R_386_TLS_LDO_32,
        GotThreadOffset = R_386_TLS_GOTIE,
        ThreadOffset = R_386_TLS_LE,
    }
}
