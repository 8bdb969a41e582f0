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

    fn comdat_support(&self, selection: Selection) -> ComdatSupport;

    /// Puts a complete object in the format's own terms. The error is what the format cannot express.
    fn finish(&self, object: &mut Object) -> Result<(), String>;

    /// Writes an object that has been finished.
    fn write(&self, object: &Object, out: &mut dyn WritableBuffer);
}

pub fn format_of(target: Target) -> &'static dyn ObjectFormat {
    match target.format {
        Format::Elf => &crate::elf::Elf,
        Format::Coff => &crate::coff::Coff,
        Format::MachO => &crate::macho::MachO,
    }
}

/// No name in the object may hold a zero byte.
impl Object<'_> {
    /// The file, in the target's format.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        format_of(self.target).write(self, &mut bytes);
        bytes
    }

    /// The same, without a copy in memory. It makes many small writes.
    pub fn write_to(&self, out: impl io::Write) -> io::Result<()> {
        let mut buffer = StreamingBuffer::new(out);
        format_of(self.target).write(self, &mut buffer);
        buffer.result()
    }
}
