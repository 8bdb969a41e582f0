//! What an object format is, and the list of them.

use std::borrow::Cow;
use std::io;

use object::write::{StreamingBuffer, WritableBuffer};
use target::{Format, Target};

use crate::{Object, SectionKind, SectionName, Selection};

/// What a format makes of a comdat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ComdatSupport {
    /// Its sections are to be members of a [`Comdat`](crate::Comdat).
    Grouped,
    Missing,
}

/// A format's part in making an object. Only the names that users write need it before the object is written.
pub trait ObjectFormat: Sync {
    fn name(&self) -> &'static str;

    /// The symbol for a global of this name.
    fn mangle<'a>(&self, name: &'a [u8]) -> Cow<'a, [u8]>;

    /// How a label starts that an assembler leaves out of the object.
    fn private_prefix(&self) -> &'static [u8];

    /// The kind that a section has by its name, whatever is put in it.
    fn kind_by_name(&self, name: &[u8]) -> Option<SectionKind>;

    /// The one way to describe a section that a user has named, so that it is known again as one of the usual ones.
    fn identify(&self, name: &[u8], kind: SectionKind) -> (SectionName, SectionKind);

    /// The name of the section for variables that may be far from the code.
    fn large_section(&self, kind: SectionKind) -> &'static [u8];

    fn is_large_section(&self, name: &[u8]) -> bool;

    fn comdat_support(&self, selection: Selection) -> ComdatSupport;

    fn write(&self, object: &Object, out: &mut dyn WritableBuffer) -> object::write::Result<()>;
}

pub fn format_of(target: Target) -> &'static dyn ObjectFormat {
    match target.format {
        Format::Elf => &crate::elf::Elf,
    }
}

/// No name in the object may hold a zero byte.
impl Object<'_> {
    /// The file, in the target's format.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        format_of(self.target).write(self, &mut bytes).expect("a vector accepts every write");
        bytes
    }

    /// The same, without a copy in memory. It makes many small writes.
    pub fn write_to(&self, out: impl io::Write) -> io::Result<()> {
        let mut buffer = StreamingBuffer::new(out);
        format_of(self.target).write(self, &mut buffer).map_err(io::Error::other)?;
        buffer.result()
    }
}
