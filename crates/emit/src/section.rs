//! Sections, by what they hold. Their names and flags are a format's business.

use crate::{Address, ComdatIndex, Relocation, RelocationKind, SectionId};

/// The section in which collectors look for the places of pointers.
pub const STACK_MAPS: &[u8] = b".llvm_stackmaps";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SectionKind {
    Text,
    ReadOnly,
    /// Written by the loader, and read-only from then on.
    Relocated,
    Data,
    Zeroed,
    ThreadData,
    ThreadZeroed,
    /// Pointers to the functions that run before any constructor.
    EarlyConstructors,
    /// Pointers to functions, with their priority. Constructors run from the lowest to those that have none, and destructors
    /// the other way.
    Constructors(Option<u32>),
    Destructors(Option<u32>),
    /// What personality routines read.
    ExceptionTables,
    /// It has no bytes until it is written, and stands for the object's [`frames`](crate::Object::frames).
    Frames,
    /// The same as DWARF.
    EncodedFrames,
    /// Windows' list of functions, each with its end and with its entry among the exception tables.
    FunctionTable,
    Debug(DebugTable),
    /// The same, for a debugger alone: the linker leaves it out.
    SplitDebug(DebugTable),
    /// It is empty, and tells the linker whether code will run on the stack.
    Stack {
        is_executable: bool,
    },
    /// It has no bytes until it is written.
    Protection(Protection),
    /// The commands that made the object, as C strings.
    CommandLines,
    /// The names of libraries that the linker is to add, as C strings.
    Libraries,
    /// The rest are only made for a user who names them.
    Note,
    UnloadedNote,
    Unloaded,
}

/// The sections of debug info. DWARF 5 has lists in place of plain ranges and locations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DebugTable {
    Info,
    Abbreviations,
    Strings,
    Lines,
    Ranges,
    RangeLists,
    Locations,
    LocationLists,
    /// These two are for split debug info.
    Addresses,
    StringOffsets,
    /// All of CodeView.
    CodeView,
}

impl DebugTable {
    /// As in ELF and COFF.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Info => ".debug_info",
            Self::Abbreviations => ".debug_abbrev",
            Self::Strings => ".debug_str",
            Self::Lines => ".debug_line",
            Self::Ranges => ".debug_ranges",
            Self::RangeLists => ".debug_rnglists",
            Self::Locations => ".debug_loc",
            Self::LocationLists => ".debug_loclists",
            Self::Addresses => ".debug_addr",
            Self::StringOffsets => ".debug_str_offsets",
            Self::CodeView => ".debug$S",
        }
    }
}

/// The kinds of control-flow protection that an object's code is ready for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Protection {
    pub branches: bool,
    pub shadow_stack: bool,
    pub signed_returns: bool,
}

impl SectionKind {
    /// Whether the section takes no room in a file.
    pub fn is_zeroed(self) -> bool {
        matches!(self, Self::Zeroed | Self::ThreadZeroed)
    }

    /// Whether it is only a note to ELF's tools, which other formats have no place for.
    pub fn is_for_elf(self) -> bool {
        matches!(self, Self::Stack { .. } | Self::Protection(_) | Self::CommandLines | Self::Libraries)
    }

    /// Whether it lists functions that run at the start or at the end.
    pub fn lists_functions(self) -> bool {
        matches!(self, Self::EarlyConstructors | Self::Constructors(_) | Self::Destructors(_))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SectionName {
    /// Whatever the format calls its kind.
    Usual,
    /// That, and then the name of the one symbol in it.
    After(Vec<u8>),
    /// As a user wrote it.
    Given(Vec<u8>),
}

#[derive(Clone)]
pub struct Section {
    pub name: SectionName,
    pub kind: SectionKind,
    pub align: u64,
    /// Empty for a zeroed section.
    pub bytes: Vec<u8>,
    /// The size of a zeroed section.
    pub zeros: u64,
    pub relocations: Vec<Relocation>,
    pub comdat: Option<ComdatIndex>,
    /// Whether the linker keeps it even when nothing refers to it.
    pub retain: bool,
    /// Whether the linker leaves it out of its output.
    pub exclude: bool,
    /// A section with which this one is kept or dropped.
    pub associated: Option<SectionId>,
}

impl Section {
    pub fn new(name: SectionName, kind: SectionKind) -> Self {
        Self {
            name,
            kind,
            align: 1,
            bytes: Vec::new(),
            zeros: 0,
            relocations: Vec::new(),
            comdat: None,
            retain: false,
            exclude: false,
            associated: None,
        }
    }

    pub fn usual(kind: SectionKind) -> Self {
        Self::new(SectionName::Usual, kind)
    }

    pub fn named(name: impl Into<Vec<u8>>, kind: SectionKind) -> Self {
        Self::new(SectionName::Given(name.into()), kind)
    }

    /// Its name, if C can spell that, and so can ask for its start and its end.
    pub fn identifier(&self) -> Option<&[u8]> {
        match &self.name {
            SectionName::Given(name) if name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_') => {
                Some(name)
            }
            _ => None,
        }
    }

    pub fn holds_stack_maps(&self) -> bool {
        matches!(&self.name, SectionName::Given(name) if name == STACK_MAPS)
    }

    pub fn size(&self) -> u64 {
        self.zeros + self.bytes.len() as u64
    }

    /// Adds `size` zero bytes, and gives their offset.
    pub fn reserve(&mut self, size: u64, align: u64) -> u64 {
        self.align = self.align.max(align);
        let offset = if align == 1 { self.size() } else { self.size().next_multiple_of(align) };
        if self.kind.is_zeroed() {
            self.zeros = offset + size;
        } else {
            self.bytes.resize((offset + size) as usize, 0);
        }
        offset
    }

    /// Aligns the end with copies of `filler`.
    pub fn pad(&mut self, align: u64, filler: u8) {
        let end = self.bytes.len();
        self.reserve(0, align);
        self.bytes[end..].fill(filler);
    }

    /// Adds `bytes`, and gives their offset.
    pub fn append(&mut self, bytes: &[u8], align: u64) -> u64 {
        let offset = self.reserve(0, align);
        self.bytes.extend_from_slice(bytes);
        offset
    }

    /// The same for bytes that need no copy if they are the first, as they are in a function's own section.
    pub fn append_owned(&mut self, bytes: Vec<u8>, align: u64) -> u64 {
        if self.bytes.capacity() > 0 {
            return self.append(&bytes, align);
        }
        (self.bytes, self.align) = (bytes, self.align.max(align));
        0
    }

    /// Adds a field that a relocation fills in.
    #[inline]
    pub fn append_reference(&mut self, kind: RelocationKind, (target, addend): Address) {
        let offset = self.bytes.len();
        self.bytes.extend([0; 8]);
        self.bytes.truncate(offset + kind.size() as usize);
        let offset = offset as u64;
        self.relocations.push(Relocation { offset, kind, target, addend });
    }
}
