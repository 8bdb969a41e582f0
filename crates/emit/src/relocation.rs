//! The fields that a linker or a loader fills in.

use crate::{Field, Range, SectionId, SymbolId};

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub kind: RelocationKind,
    pub target: Base,
    pub addend: i64,
}

/// What an address is counted from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    Symbol(SymbolId),
    Section(SectionId),
}

/// An address that only a linker knows: a base, and an offset from it.
pub type Address = (Base, i64);

/// What a field is filled with. "Relative" means less the field's own address. Where the target has a register
/// for the global offset table, an entry of that table is always given by its distance from the table instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RelocationKind {
    Absolute8,
    Absolute16,
    Absolute32,
    /// An address that the processor extends by its sign.
    Absolute32Signed,
    Absolute64,
    /// The offset in its own section, by which the tables of DWARF refer to each other.
    SectionOffset32,
    Relative32,
    Relative64,
    /// Relative, to the function or to a stub that leads to it.
    Call,
    /// Relative, to a GOT entry that holds the address.
    Got,
    Got64,
    /// The same in a call or a jump, which the linker may make direct.
    GotCall,
    /// The same in a load of the whole entry, which the linker may turn into arithmetic.
    GotLoad,
    /// Relative, to the global offset table itself. This and the next are only for such a target.
    GotBase,
    /// The distance from that table.
    FromGot,
    /// Relative, to the argument of `__tls_get_addr` for one variable.
    TlsIndex,
    /// Relative, to the argument of `__tls_get_addr` for the whole module.
    TlsModuleIndex,
    /// A variable's offset within its module's thread-local block.
    TlsOffset32,
    TlsOffset64,
    /// Relative, to a GOT entry that holds a variable's offset from the thread pointer.
    GotThreadOffset,
    ThreadOffset,
}

impl RelocationKind {
    #[inline]
    pub fn field(self) -> Field {
        match self {
            Self::Absolute8 => Field::whole::<8>(Range::Either),
            Self::Absolute16 => Field::whole::<16>(Range::Either),
            Self::Absolute32 | Self::SectionOffset32 => Field::whole::<32>(Range::Unsigned),
            Self::Absolute64 | Self::Relative64 | Self::Got64 | Self::TlsOffset64 => {
                Field::whole::<64>(Range::Wrapping)
            }
            _ => Field::whole::<32>(Range::Signed),
        }
    }

    /// The size in bytes of the word that holds the field.
    #[inline]
    pub fn size(self) -> u64 {
        self.field().bytes.into()
    }

    /// Whether only the target's address matters, so that a section and an offset serve as well as a symbol.
    pub fn is_by_address(self) -> bool {
        use RelocationKind::*;
        matches!(self, Absolute8 | Absolute16 | Absolute32 | Absolute32Signed | Absolute64)
            || matches!(self, Relative32 | Relative64 | Call | FromGot)
    }
}
