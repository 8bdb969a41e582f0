//! ELF: its names and numbers for what an object has, and relocatable files.

mod read;
mod records;
mod relocation;
mod section;
mod strings;
mod write;

use std::borrow::Cow;

use object::elf::{EM_386, EM_AARCH64, EM_X86_64};
use object::write::WritableBuffer;
use target::Architecture;

pub use self::read::read;
pub use self::relocation::{relocation_kind, relocation_type};
pub use self::section::{is_large, large_stem, section_name, section_type_and_flags, sections};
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

    fn comdat_support(&self, selection: Selection) -> ComdatSupport {
        match selection {
            // A linker that drops unused sections keeps or drops a group whole, even one that is no comdat.
            Selection::Any | Selection::All => ComdatSupport::Grouped,
            Selection::ExactMatch | Selection::Largest | Selection::SameSize => ComdatSupport::Missing,
        }
    }

    fn finish(&self, _: &mut Object) -> Result<(), String> {
        Ok(())
    }

    fn write(&self, object: &Object, out: &mut dyn WritableBuffer) {
        write::write(object, &[], out);
    }
}

const MACHINES: [(Architecture, u16); 3] =
    [(Architecture::X86_64, EM_X86_64), (Architecture::I686, EM_386), (Architecture::Aarch64, EM_AARCH64)];

fn machine(architecture: Architecture) -> u16 {
    MACHINES.iter().find(|known| known.0 == architecture).expect("each architecture has a number").1
}

/// What a file's `e_machine` stands for.
pub fn architecture_of(machine: u16) -> Option<Architecture> {
    MACHINES.iter().find(|known| known.1 == machine).map(|known| known.0)
}
