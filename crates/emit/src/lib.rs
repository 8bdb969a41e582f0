//! Sections, symbols and relocations. This crate is a private part of coldcast and has no stable interface.
//!
//! An [`Object`] says what a linker or a loader has to know. It says nothing of the IR that it came from, and is in no
//! format until an [`ObjectFormat`] writes it.

pub mod coff;
pub mod elf;
mod field;
mod format;
pub mod leb128;
pub mod macho;
mod output;
mod relocation;
mod section;
pub mod unwind;

use std::borrow::Cow;

pub use self::field::{Field, OutOfRange, Range, Run};
pub use self::format::{ComdatSupport, ObjectFormat, format_of};
pub use self::relocation::{Address, Base, Relocation, RelocationKind};
pub use self::section::{DebugTable, Protection, STACK_MAPS, Section, SectionKind, SectionName};

#[derive(Clone, Default)]
pub struct Object<'a> {
    pub target: target::Target,
    /// The file that local symbols are said to come from.
    pub source: Cow<'a, [u8]>,
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol<'a>>,
    pub comdats: Vec<Comdat>,
    /// What the section of kind [`SectionKind::Frames`] stands for.
    pub frames: Vec<unwind::Frame>,
    /// Some of it came from the system's assembler, and so perhaps from files that the input only names.
    pub used_system_assembler: bool,
    /// Its assembly defines symbols or refers to them by name, which the IR does not show.
    pub has_named_assembly: bool,
    /// The debug info that the linker need not see: the name that the object knows it by, and its sections.
    pub split_debug: Option<(Vec<u8>, Vec<Section>)>,
    pub linking: Box<Linking>,
}

/// What COFF and Mach-O tell a linker besides.
#[derive(Clone, Default)]
pub struct Linking {
    pub requests: Vec<(SymbolId, Request)>,
    /// Each is the words of one option.
    pub options: Vec<Vec<Vec<u8>>>,
    /// The oldest macOS that the code runs on, and the one whose headers it was compiled with.
    pub oldest_system: target::Version,
    pub sdk: target::Version,
}

/// What is to be done with a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// Keep it even if nothing refers to it.
    Keep,
    /// Export it from a DLL.
    Export,
    /// Leave it out of a library's exports if every object says so, since each user has a copy.
    MayHide,
    /// Keep it together with what stands before it.
    Continue,
}

/// Sections that the linker keeps or drops together.
#[derive(Clone, Copy, Debug)]
pub struct Comdat {
    /// The symbol whose name it goes by.
    pub signature: SymbolId,
    pub selection: Selection,
}

/// Which of the comdats with one name the linker keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    Any,
    All,
    Largest,
    /// Any, but they have to be equal, or of one size.
    ExactMatch,
    SameSize,
}

/// A section, and an offset in it.
pub type Position = (SectionId, u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SectionId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SymbolId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ComdatIndex(pub u32);

impl<'a> Object<'a> {
    /// The same, with copies of the names that it has borrowed.
    pub fn into_owned(self) -> Object<'static> {
        let own = |symbol: Symbol| Symbol { name: symbol.name.into_owned().into(), ..symbol };
        let Self {
            target,
            source,
            sections,
            symbols,
            comdats,
            frames,
            used_system_assembler,
            has_named_assembly,
            split_debug,
            linking,
        } = self;
        let (source, symbols) = (source.into_owned().into(), symbols.into_iter().map(own).collect());
        Object {
            target,
            source,
            sections,
            symbols,
            comdats,
            frames,
            used_system_assembler,
            has_named_assembly,
            split_debug,
            linking,
        }
    }

    pub fn add_section(&mut self, section: Section) -> SectionId {
        self.sections.push(section);
        SectionId(self.sections.len() as u32 - 1)
    }

    pub fn add_symbol(&mut self, symbol: Symbol<'a>) -> SymbolId {
        self.symbols.push(symbol);
        SymbolId(self.symbols.len() as u32 - 1)
    }

    pub fn add_comdat(&mut self, comdat: Comdat) -> ComdatIndex {
        self.comdats.push(comdat);
        ComdatIndex(self.comdats.len() as u32 - 1)
    }

    /// The name that a comdat goes by.
    pub fn comdat_name(&self, comdat: ComdatIndex) -> &[u8] {
        &self.symbols[self.comdats[comdat.0 as usize].signature.0 as usize].name
    }

    /// In words: a reference that the format has no relocation for.
    pub(crate) fn describe(&self, relocation: &Relocation) -> String {
        let (kind, format) = (relocation.kind, format_of(self.target).name());
        match relocation.target {
            Base::Symbol(id) => {
                format!("a reference to `{}` that {format} cannot express ({kind:?})", self[id].shown())
            }
            Base::Section(_) => format!("a reference that {format} cannot express ({kind:?})"),
        }
    }

    /// Whether the linker may keep another object's copy of a section in its place.
    pub fn may_be_dropped(&self, section: SectionId) -> bool {
        self[section].comdat.is_some_and(|comdat| self.comdats[comdat.0 as usize].selection != Selection::All)
    }

    /// Turns the frames into DWARF now, for an unwinder in this process, or so that assembly can add its own.
    pub fn encode_frames(&mut self) {
        if let Some(section) = self.sections.iter_mut().find(|section| section.kind == SectionKind::Frames) {
            *section = unwind::encode(self.target, &std::mem::take(&mut self.frames));
        }
    }
}

impl std::ops::Index<SectionId> for Object<'_> {
    type Output = Section;

    fn index(&self, id: SectionId) -> &Section {
        &self.sections[id.0 as usize]
    }
}

impl<'a> std::ops::Index<SymbolId> for Object<'a> {
    type Output = Symbol<'a>;

    fn index(&self, id: SymbolId) -> &Symbol<'a> {
        &self.symbols[id.0 as usize]
    }
}

impl std::ops::IndexMut<SectionId> for Object<'_> {
    fn index_mut(&mut self, id: SectionId) -> &mut Section {
        &mut self.sections[id.0 as usize]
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

impl<'a> Symbol<'a> {
    /// One of no kind and no size.
    pub fn plain(name: impl Into<Cow<'a, [u8]>>, definition: Definition, binding: Binding) -> Self {
        Self {
            name: name.into(),
            definition,
            size: 0,
            kind: SymbolKind::Unknown,
            binding,
            visibility: Visibility::Default,
        }
    }

    /// Its name, for a message.
    pub(crate) fn shown(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.name)
    }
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
