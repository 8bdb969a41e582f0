//! ELF's numbers and names for relocations.

use target::Architecture;

use crate::RelocationKind;

mod elf {
    pub use object::elf::*;

    pub const R_AARCH64_PLT32: u32 = 314;
}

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
    Aarch64 {
        Absolute16 = R_AARCH64_ABS16,
        Absolute32 = R_AARCH64_ABS32,
        Absolute64 = R_AARCH64_ABS64,
        SectionOffset32 = R_AARCH64_ABS32,
        Relative32 = R_AARCH64_PREL32,
        Relative64 = R_AARCH64_PREL64,
        Call = R_AARCH64_PLT32,
        Call26 = R_AARCH64_CALL26,
        Jump26 = R_AARCH64_JUMP26,
        Branch19 = R_AARCH64_CONDBR19,
        Branch14 = R_AARCH64_TSTBR14,
        Literal19 = R_AARCH64_LD_PREL_LO19,
        Near21 = R_AARCH64_ADR_PREL_LO21,
        Page = R_AARCH64_ADR_PREL_PG_HI21,
        InPage = R_AARCH64_ADD_ABS_LO12_NC,
        InPage8 = R_AARCH64_LDST8_ABS_LO12_NC,
        InPage16 = R_AARCH64_LDST16_ABS_LO12_NC,
        InPage32 = R_AARCH64_LDST32_ABS_LO12_NC,
        InPage64 = R_AARCH64_LDST64_ABS_LO12_NC,
        InPage128 = R_AARCH64_LDST128_ABS_LO12_NC,
        GotPage = R_AARCH64_ADR_GOT_PAGE,
        GotInPage = R_AARCH64_LD64_GOT_LO12_NC,
        TlsDescriptorPage = R_AARCH64_TLSDESC_ADR_PAGE21,
        TlsDescriptorLoad = R_AARCH64_TLSDESC_LD64_LO12,
        TlsDescriptorAdd = R_AARCH64_TLSDESC_ADD_LO12,
        TlsDescriptorCall = R_AARCH64_TLSDESC_CALL,
        GotThreadOffsetPage = R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21,
        GotThreadOffsetInPage = R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC,
        ThreadOffsetHigh = R_AARCH64_TLSLE_ADD_TPREL_HI12,
        ThreadOffsetLow = R_AARCH64_TLSLE_ADD_TPREL_LO12_NC,
    }
}
