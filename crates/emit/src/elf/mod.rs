//! ELF: its names and numbers for what an object has, and relocatable files.

mod read;
mod records;
mod relocation;
mod section;
mod strings;
mod write;

use std::borrow::Cow;

use object::write::WritableBuffer;

pub use self::read::read;
pub use self::relocation::relocation_type;
pub use self::section::{section_name, section_type_and_flags, sections};
pub use self::write::loaded_image;
use crate::{ComdatSupport, Object, ObjectFormat, SectionKind, SectionName, Selection};

pub(crate) struct Elf;

impl ObjectFormat for Elf {
    fn name(&self) -> &'static str {
        "ELF"
    }

    fn mangle<'a>(&self, name: &'a [u8]) -> Cow<'a, [u8]> {
        name.into()
    }

    fn private_prefix(&self) -> &'static [u8] {
        b".L"
    }

    fn kind_by_name(&self, name: &[u8]) -> Option<SectionKind> {
        section::kind_by_name(name)
    }

    fn identify(&self, name: &[u8], kind: SectionKind) -> (SectionName, SectionKind) {
        section::identify(name, kind)
    }

    fn large_section(&self, kind: SectionKind) -> &'static [u8] {
        section::large_stem(kind).as_bytes()
    }

    fn is_large_section(&self, name: &[u8]) -> bool {
        section::is_large(name)
    }

    fn comdat_support(&self, selection: Selection) -> ComdatSupport {
        match selection {
            // A linker that drops unused sections keeps or drops a group whole, even one that is no comdat.
            Selection::Any | Selection::All => ComdatSupport::Grouped,
            Selection::ExactMatch | Selection::Largest | Selection::SameSize => ComdatSupport::Missing,
        }
    }

    fn write(&self, object: &Object, out: &mut dyn WritableBuffer) -> object::write::Result<()> {
        write::write(object, &[], out);
        Ok(())
    }
}
