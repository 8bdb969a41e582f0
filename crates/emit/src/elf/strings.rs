//! The one table of names, for sections and symbols both.
//!
//! Nothing is hashed or sorted. A name is shared only where it is known to end another: `.rela.text.f` holds the name of
//! a section, that of its relocations, and that of its function.

use std::borrow::Cow;

use super::section::usual_name;
use crate::{Section, SectionKind, SectionName};

pub struct Strings<'a> {
    /// What comes before the name of a section in that of its relocations.
    relocation_prefix: &'static [u8],
    /// The table, which is never put together in memory.
    pub pieces: Vec<Cow<'a, [u8]>>,
    pub len: usize,
    usual: Vec<(SectionKind, u32)>,
}

impl<'a> Strings<'a> {
    /// A table with room for the names of so many sections and symbols.
    pub fn new(relocation_prefix: &'static [u8], sections: usize, symbols: usize) -> Self {
        let mut strings = Self {
            relocation_prefix,
            pieces: Vec::with_capacity(4 * sections + 2 * symbols + 16),
            len: 0,
            usual: Vec::new(),
        };
        strings.add(b"");
        strings
    }

    fn push(&mut self, piece: impl Into<Cow<'a, [u8]>>) -> u32 {
        let (offset, piece) = (self.len as u32, piece.into());
        self.len += piece.len();
        self.pieces.push(piece);
        offset
    }

    pub fn add(&mut self, name: &'a [u8]) -> u32 {
        let offset = self.push(name);
        self.push(b"\0");
        offset
    }

    /// Gives the offset of a section's name, and that of the symbol's name which ends it, if one does.
    pub fn add_section(&mut self, section: &'a Section) -> (u32, Option<u32>) {
        if section.name == SectionName::Usual
            && let Some(&(_, offset)) = self.usual.iter().find(|(kind, _)| *kind == section.kind)
        {
            return (offset, None);
        }
        if section.name == SectionName::Usual || !section.relocations.is_empty() {
            self.push(self.relocation_prefix);
        }
        match &section.name {
            SectionName::Given(name) => (self.add(name), None),
            SectionName::After(symbol) => {
                let offset = self.push(usual_name(section.kind));
                self.push(b".");
                (offset, Some(self.add(symbol)))
            }
            SectionName::Usual => {
                let offset = self.push(usual_name(section.kind));
                self.push(b"\0");
                // Constructors may have any number of priorities, and so of kinds.
                if !section.kind.lists_functions() {
                    self.usual.push((section.kind, offset));
                }
                (offset, None)
            }
        }
    }

    /// The name of the relocations of the section that has this name.
    pub fn of_relocations(&self, section_name: u32) -> u32 {
        section_name - self.relocation_prefix.len() as u32
    }
}
