//! ELF's records, of either class, on their way to a file.
//!
//! The structs are those of the `object` crate. Its writer is not used: to hash and sort the names took a tenth of a
//! compilation of C++.

use object::elf::{self, FileHeader32, FileHeader64, Ident, SectionHeader32, SectionHeader64};
use object::{I32, I64, LittleEndian};

use crate::output::{Output, half, narrow, wide};

#[derive(Clone, Copy, Default)]
pub struct SectionHeader {
    pub name: u32,
    pub kind: u32,
    pub flags: u32,
    pub address: u64,
    pub offset: u64,
    pub size: u64,
    pub link: u32,
    pub info: u32,
    pub align: u64,
    pub entry_size: u64,
}

#[derive(Clone, Copy, Default)]
pub struct SymbolEntry {
    pub name: u32,
    pub info: u8,
    pub other: u8,
    pub section: u16,
    pub value: u64,
    pub size: u64,
}

pub struct FileHeader {
    pub os_abi: u8,
    pub machine: u16,
    pub section_headers: u64,
    pub section_count: u16,
    pub names: u16,
}

/// The sizes of the records of one class.
#[derive(Clone, Copy)]
pub struct Class {
    pub is_64: bool,
    /// Whether a relocation has room for its addend. If not, that is in the field.
    pub has_addends: bool,
}

impl Class {
    fn pick<Narrow, Wide>(self) -> u64 {
        if self.is_64 { size_of::<Wide>() as u64 } else { size_of::<Narrow>() as u64 }
    }

    pub fn word(self) -> u64 {
        self.pick::<u32, u64>()
    }

    pub fn file_header(self) -> u64 {
        self.pick::<FileHeader32<LittleEndian>, FileHeader64<LittleEndian>>()
    }

    pub fn section_header(self) -> u64 {
        self.pick::<SectionHeader32<LittleEndian>, SectionHeader64<LittleEndian>>()
    }

    pub fn symbol(self) -> u64 {
        self.pick::<elf::Sym32<LittleEndian>, elf::Sym64<LittleEndian>>()
    }

    pub fn relocation(self) -> u64 {
        self.word() * if self.has_addends { 3 } else { 2 }
    }
}

/// A file of one class.
pub struct Records<'a> {
    pub class: Class,
    pub file: Output<'a>,
}

/// Adds a record whose two classes differ only in the width of some fields, for which `$word` stands.
macro_rules! put_either {
    ($output:ident, $word:ident, $narrow:ident | $wide:ident $fields:tt) => {
        if $output.class.is_64 {
            let $word = |value: u64| wide(value);
            $output.file.put(&elf::$wide $fields)
        } else {
            let $word = |value: u64| narrow(value);
            $output.file.put(&elf::$narrow $fields)
        }
    };
}

impl Records<'_> {
    pub fn number(&mut self, number: u32) {
        self.file.put(&narrow(number));
    }

    pub fn file_header(&mut self, header: FileHeader) {
        let class = self.class;
        let e_ident = Ident {
            magic: elf::ELFMAG,
            class: if class.is_64 { elf::ELFCLASS64 } else { elf::ELFCLASS32 },
            data: elf::ELFDATA2LSB,
            version: elf::EV_CURRENT,
            os_abi: header.os_abi,
            abi_version: 0,
            padding: [0; 7],
        };
        put_either!(
            self,
            word,
            FileHeader32
                | FileHeader64 {
                    e_ident,
                    e_type: half(elf::ET_REL),
                    e_machine: half(header.machine),
                    e_version: narrow(elf::EV_CURRENT),
                    e_entry: word(0),
                    e_phoff: word(0),
                    e_shoff: word(header.section_headers),
                    e_flags: narrow(0u32),
                    e_ehsize: half(class.file_header() as u16),
                    e_phentsize: half(0),
                    e_phnum: half(0),
                    e_shentsize: half(class.section_header() as u16),
                    e_shnum: half(header.section_count),
                    e_shstrndx: half(header.names),
                }
        );
    }

    #[inline]
    pub fn section_header(&mut self, header: &SectionHeader) {
        put_either!(
            self,
            word,
            SectionHeader32
                | SectionHeader64 {
                    sh_name: narrow(header.name),
                    sh_type: narrow(header.kind),
                    sh_flags: word(header.flags.into()),
                    sh_addr: word(header.address),
                    sh_offset: word(header.offset),
                    sh_size: word(header.size),
                    sh_link: narrow(header.link),
                    sh_info: narrow(header.info),
                    sh_addralign: word(header.align),
                    sh_entsize: word(header.entry_size),
                }
        );
    }

    #[inline]
    pub fn symbol(&mut self, entry: &SymbolEntry) {
        put_either!(
            self,
            word,
            Sym32
                | Sym64 {
                    st_name: narrow(entry.name),
                    st_info: entry.info,
                    st_other: entry.other,
                    st_shndx: half(entry.section),
                    st_value: word(entry.value),
                    st_size: word(entry.size),
                }
        );
    }

    #[inline]
    pub fn relocation(&mut self, offset: u64, symbol: u32, kind: u32, addend: i64) {
        if self.class.is_64 {
            let (r_offset, r_info) = (wide(offset), elf::Rel64::r_info(LittleEndian, symbol, kind));
            match self.class.has_addends {
                true => self.file.put(&elf::Rela64 { r_offset, r_info, r_addend: I64::new(LittleEndian, addend) }),
                false => self.file.put(&elf::Rel64 { r_offset, r_info }),
            }
        } else {
            let (r_offset, r_info) = (narrow(offset), elf::Rel32::r_info(LittleEndian, symbol, kind as u8));
            match self.class.has_addends {
                true => {
                    self.file.put(&elf::Rela32 { r_offset, r_info, r_addend: I32::new(LittleEndian, addend as i32) })
                }
                false => self.file.put(&elf::Rel32 { r_offset, r_info }),
            }
        }
    }
}
