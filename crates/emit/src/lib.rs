//! Sections, symbols and relocations. This crate is a private part of coldcast and has no stable interface.
//!
//! An [`Object`] says what a linker or a loader has to know, and nothing of the IR that it came from.

pub mod elf;
pub mod unwind;

use std::borrow::Cow;

#[derive(Clone, Default)]
pub struct Object<'a> {
    pub target: target::Target,
    /// The file that local symbols are said to come from.
    pub source: &'a [u8],
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol<'a>>,
    /// The symbol that names each group. Of the groups with one name, the linker keeps one.
    pub groups: Vec<SymbolId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SectionId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SymbolId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GroupId(pub u32);

impl<'a> Object<'a> {
    pub fn add_section(&mut self, section: Section) -> SectionId {
        self.sections.push(section);
        SectionId(self.sections.len() as u32 - 1)
    }

    pub fn add_symbol(&mut self, symbol: Symbol<'a>) -> SymbolId {
        self.symbols.push(symbol);
        SymbolId(self.symbols.len() as u32 - 1)
    }

    pub fn add_group(&mut self, name: SymbolId) -> GroupId {
        self.groups.push(name);
        GroupId(self.groups.len() as u32 - 1)
    }
}

impl std::ops::Index<SectionId> for Object<'_> {
    type Output = Section;

    fn index(&self, id: SectionId) -> &Section {
        &self.sections[id.0 as usize]
    }
}

impl std::ops::IndexMut<SectionId> for Object<'_> {
    fn index_mut(&mut self, id: SectionId) -> &mut Section {
        &mut self.sections[id.0 as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SectionKind {
    Text,
    ReadOnly,
    Data,
    Zeroed,
    ThreadData,
    ThreadZeroed,
    /// Pointers to the functions that run before any constructor.
    PreinitArray,
    InitArray,
    FiniArray,
    /// `.eh_frame`.
    Unwind,
    Note,
    /// A note that only tools read.
    UnloadedNote,
    /// Not loaded, as debug information is not.
    Unloaded,
    /// Not loaded, and made of C strings that the linker may merge.
    UnloadedStrings,
    /// The names of libraries that the linker is to add, as C strings.
    Libraries,
}

impl SectionKind {
    /// Whether the section takes no room in a file.
    pub fn is_zeroed(self) -> bool {
        matches!(self, Self::Zeroed | Self::ThreadZeroed)
    }
}

#[derive(Clone)]
pub struct Section {
    pub name: Vec<u8>,
    pub kind: SectionKind,
    pub align: u64,
    /// Empty for a zeroed section.
    pub bytes: Vec<u8>,
    zeros: u64,
    pub relocations: Vec<Relocation>,
    pub group: Option<GroupId>,
    /// Whether the linker keeps it even when nothing refers to it.
    pub retain: bool,
    /// Whether the linker leaves it out of its output.
    pub exclude: bool,
    /// A section with which this one is kept or dropped.
    pub associated: Option<SectionId>,
}

impl Section {
    pub fn new(name: impl Into<Vec<u8>>, kind: SectionKind) -> Self {
        Self {
            name: name.into(),
            kind,
            align: 1,
            bytes: Vec::new(),
            zeros: 0,
            relocations: Vec::new(),
            group: None,
            retain: false,
            exclude: false,
            associated: None,
        }
    }

    pub fn size(&self) -> u64 {
        self.zeros + self.bytes.len() as u64
    }

    /// Adds `size` zero bytes, and gives their offset.
    pub fn reserve(&mut self, size: u64, align: u64) -> u64 {
        self.align = self.align.max(align);
        let offset = self.size().next_multiple_of(align);
        if self.kind.is_zeroed() {
            self.zeros = offset + size;
        } else {
            self.bytes.resize((offset + size) as usize, 0);
        }
        offset
    }

    /// Aligns the end with instructions that trap.
    pub fn pad_code(&mut self, align: u64) {
        let end = self.bytes.len();
        self.reserve(0, align);
        self.bytes[end..].fill(0xcc);
    }

    /// Adds `bytes`, and gives their offset.
    pub fn append(&mut self, bytes: &[u8], align: u64) -> u64 {
        let offset = self.reserve(0, align);
        self.bytes.extend_from_slice(bytes);
        offset
    }

    /// Adds a field that a relocation fills in.
    pub fn append_reference(&mut self, kind: RelocationKind, (target, addend): (Target, i64)) {
        let offset = self.reserve(kind.size(), 1);
        self.relocations.push(Relocation { offset, kind, target, addend });
    }
}

#[derive(Clone, Debug)]
pub struct Symbol<'a> {
    pub name: Cow<'a, [u8]>,
    pub definition: Definition,
    pub size: u64,
    pub kind: SymbolKind,
    pub binding: Binding,
    pub visibility: Visibility,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definition {
    Undefined,
    At(SectionId, u64),
    Absolute(u64),
    Common { align: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Unknown,
    Function,
    Data,
    ThreadLocal,
    /// A function that returns the address that the symbol stands for.
    Resolver,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Local,
    Global,
    Weak,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Default,
    Hidden,
    Protected,
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub kind: RelocationKind,
    pub target: Target,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Symbol(SymbolId),
    Section(SectionId),
}

/// What a field is filled with. "Relative" means less the field's own address. On i686, a cell of the global offset table
/// is always given by its distance from that table instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RelocationKind {
    Absolute8,
    Absolute16,
    Absolute32,
    /// An address that the processor extends by its sign.
    Absolute32Signed,
    Absolute64,
    Relative32,
    Relative64,
    /// Relative, to the function or to a stub that leads to it.
    Call,
    /// Relative, to a cell that holds the address.
    Got,
    /// The same in a call or a jump, which the linker may make direct.
    GotCall,
    /// The same in a load of the whole cell, which the linker may turn into arithmetic.
    GotLoad,
    /// Relative, to the global offset table itself. This and the next are only for i686.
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
    /// Relative, to a cell that holds a variable's offset from the thread pointer.
    GotThreadOffset,
    ThreadOffset,
}

impl RelocationKind {
    /// The field's size in bytes.
    pub fn size(self) -> u64 {
        match self {
            Self::Absolute8 => 1,
            Self::Absolute16 => 2,
            Self::Absolute64 | Self::Relative64 | Self::TlsOffset64 => 8,
            _ => 4,
        }
    }

    /// Whether only the target's address matters, so that a section and an offset serve as well as a symbol.
    pub fn is_by_address(self) -> bool {
        use RelocationKind::*;
        matches!(self, Absolute8 | Absolute16 | Absolute32 | Absolute32Signed | Absolute64)
            || matches!(self, Relative32 | Relative64 | Call | FromGot)
    }
}
