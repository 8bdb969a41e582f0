//! The fields that a linker or a loader fills in.

use crate::{Field, Range, Run, SectionId, SymbolId};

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
    /// These two are for Windows: the number of the target's section, and its distance from the start of the image.
    SectionNumber,
    ImageOffset32,
    /// These two are for Mach-O: the target is taken from what the next relocation puts in the same field.
    Subtract32,
    Subtract64,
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
    /// The rest are fields of AArch64's instructions. These are relative, in `bl`, `b`, `b.cond` or `cbz`, `tbz`, a load
    /// and `adr`.
    Call26,
    Jump26,
    Branch19,
    Branch14,
    Literal19,
    Near21,
    /// The distance from the instruction's own page of 4 KiB to the target's.
    Page,
    /// The target's offset in that page, in a sum, and then in an access of so many bits.
    InPage,
    InPage8,
    InPage16,
    InPage32,
    InPage64,
    InPage128,
    /// The same two for a GOT entry.
    GotPage,
    GotInPage,
    /// The four instructions that call a descriptor for a variable's offset from the thread pointer. Mach-O has the first two,
    /// which find a descriptor that gives the variable's address.
    TlsDescriptorPage,
    TlsDescriptorLoad,
    TlsDescriptorAdd,
    TlsDescriptorCall,
    /// A GOT entry that holds such an offset.
    GotThreadOffsetPage,
    GotThreadOffsetInPage,
    /// The upper twelve bits of the offset itself, and the lower twelve.
    ThreadOffsetHigh,
    ThreadOffsetLow,
}

/// A field of an AArch64 instruction, in one run of bits.
const fn bits<const START: u8, const WIDTH: u8>(scale: u8, range: Range) -> Field {
    Field { bytes: 4, scale, runs: &[Run { start: START, width: WIDTH }], range }
}

/// The field of `adr` and `adrp`.
const fn split_distance(scale: u8) -> Field {
    Field { bytes: 4, scale, runs: &[Run { start: 29, width: 2 }, Run { start: 5, width: 19 }], range: Range::Signed }
}

impl RelocationKind {
    #[inline]
    pub fn field(self) -> Field {
        match self {
            Self::Absolute8 => Field::whole::<8>(Range::Either),
            Self::Absolute16 | Self::SectionNumber => Field::whole::<16>(Range::Either),
            Self::Absolute32 | Self::SectionOffset32 | Self::ImageOffset32 => Field::whole::<32>(Range::Unsigned),
            Self::Absolute64 | Self::Relative64 | Self::Got64 | Self::TlsOffset64 | Self::Subtract64 => {
                Field::whole::<64>(Range::Wrapping)
            }
            Self::Call26 | Self::Jump26 => bits::<0, 26>(2, Range::Signed),
            Self::Branch19 | Self::Literal19 => bits::<5, 19>(2, Range::Signed),
            Self::Branch14 => bits::<5, 14>(2, Range::Signed),
            Self::Near21 => split_distance(0),
            Self::Page | Self::GotPage | Self::TlsDescriptorPage | Self::GotThreadOffsetPage => split_distance(12),
            Self::InPage | Self::InPage8 | Self::TlsDescriptorAdd | Self::ThreadOffsetLow => {
                bits::<10, 12>(0, Range::Wrapping)
            }
            Self::InPage16 => bits::<10, 11>(1, Range::Wrapping),
            Self::InPage32 => bits::<10, 10>(2, Range::Wrapping),
            Self::InPage64 | Self::GotInPage | Self::TlsDescriptorLoad | Self::GotThreadOffsetInPage => {
                bits::<10, 9>(3, Range::Wrapping)
            }
            Self::InPage128 => bits::<10, 8>(4, Range::Wrapping),
            Self::ThreadOffsetHigh => bits::<10, 12>(12, Range::Unsigned),
            // It only marks its instruction.
            Self::TlsDescriptorCall => Field { bytes: 4, scale: 0, runs: &[], range: Range::Wrapping },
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
        matches!(self, Absolute8 | Absolute16 | Absolute32 | Absolute32Signed | Absolute64 | ImageOffset32)
            || self.is_relative()
    }

    /// Whether it reaches the target itself from where the code is, so that the two have to be in one library.
    pub fn is_relative(self) -> bool {
        use RelocationKind::*;
        matches!(self, Relative32 | Relative64 | Call | FromGot | Call26 | Jump26 | Branch19 | Branch14 | Literal19)
            || matches!(self, Near21 | Page | InPage | InPage8 | InPage16 | InPage32 | InPage64 | InPage128)
    }

    /// Whether its target is a thread-local variable.
    pub fn is_thread_local(self) -> bool {
        use RelocationKind::*;
        matches!(self, TlsIndex | TlsModuleIndex | TlsOffset32 | TlsOffset64 | GotThreadOffset | ThreadOffset)
            || matches!(self, TlsDescriptorPage | TlsDescriptorLoad | TlsDescriptorAdd | TlsDescriptorCall)
            || matches!(self, GotThreadOffsetPage | GotThreadOffsetInPage | ThreadOffsetHigh | ThreadOffsetLow)
    }

    /// Whether it is in an instruction that calls its target.
    pub fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::GotCall | Self::Call26 | Self::Jump26)
    }
}
