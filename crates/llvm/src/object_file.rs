//! Looking into ELF objects: their sections, symbols and relocations.

use std::ffi::CString;
use std::ops::Range;

use object::elf::{FileHeader32, FileHeader64};
use object::read::elf::{FileHeader, Rel, Rela, SectionHeader, Sym};
use object::{Endianness, FileKind};
use target::Architecture;

use crate::boundary::Boxed;
use crate::buffer::Buffer;
use crate::prelude::*;

/// Its bytes stay in the buffer that it was made from, which outlives it.
struct Binary {
    bytes: &'static [u8],
    /// Its `LLVMBinaryType`.
    kind: u32,
    architecture: Option<Architecture>,
    sections: Vec<Section>,
    symbols: Vec<Symbol>,
}

struct Section {
    name: CString,
    address: u64,
    size: u64,
    contents: Range<usize>,
    /// As in LLVM, they belong to the section that holds them, and not to the one that they change.
    relocations: Vec<Relocation>,
}

struct Symbol {
    name: CString,
    address: u64,
    size: u64,
    section: Option<usize>,
}

struct Relocation {
    offset: u64,
    symbol: usize,
    kind: u32,
}

/// A place among a file's sections or its symbols, or among the relocations of one section.
struct Cursor {
    binary: &'static Binary,
    index: usize,
    section: usize,
}

impl Boxed for Binary {
    const WHAT: &str = "binary";
}

impl Boxed for Cursor {
    const WHAT: &str = "iterator";
}

fn parse<H: FileHeader<Endian = Endianness>>(bytes: &'static [u8]) -> object::Result<Binary> {
    const ELF32_LITTLE: u32 = 6;
    let header = H::parse(bytes)?;
    let (endian, name) = (header.endian()?, |name: &[u8]| CString::new(name).unwrap_or_default());
    let (table, mut sections, mut symbols) = (header.sections(endian, bytes)?, Vec::new(), Vec::new());
    for section in table.iter() {
        let relocation =
            |offset: H::Word, symbol: u32, kind| Relocation { offset: offset.into(), symbol: symbol as usize, kind };
        let explicit = section.rela(endian, bytes)?.map_or(&[][..], |(all, _)| all).iter();
        let implicit = section.rel(endian, bytes)?.map_or(&[][..], |(all, _)| all).iter();
        let explicit =
            explicit.map(|it| relocation(it.r_offset(endian), it.r_sym(endian, false), it.r_type(endian, false)));
        let implicit = implicit.map(|it| relocation(it.r_offset(endian), it.r_sym(endian), it.r_type(endian)));
        let start = section.file_range(endian).map_or(0, |(start, _)| start as usize);
        sections.push(Section {
            name: name(table.section_name(endian, section)?),
            address: section.sh_addr(endian).into(),
            size: section.sh_size(endian).into(),
            contents: start..start + section.data(endian, bytes)?.len(),
            relocations: explicit.chain(implicit).collect(),
        });
    }
    let table = table.symbols(endian, bytes, object::elf::SHT_SYMTAB)?;
    for (index, symbol) in table.enumerate() {
        symbols.push(Symbol {
            name: name(table.symbol_name(endian, symbol)?),
            address: symbol.st_value(endian).into(),
            size: symbol.st_size(endian).into(),
            section: table.symbol_section(endian, symbol, index)?.map(|section| section.0),
        });
    }
    let kind = ELF32_LITTLE + 2 * u32::from(header.is_class_64()) + u32::from(header.is_big_endian());
    Ok(Binary { bytes, kind, architecture: emit::elf::architecture_of(header.e_machine(endian)), sections, symbols })
}

fn at_end<T>(item: Option<&T>) -> Result<&T> {
    item.ok_or_else(|| Misuse::new("the iterator is at its end"))
}

impl Cursor {
    fn new(binary: &'static Binary, index: usize) -> Box<Self> {
        Box::new(Self { binary, index, section: 0 })
    }

    fn section(&self) -> Result<&'static Section> {
        at_end(self.binary.sections.get(self.index))
    }

    fn symbol(&self) -> Result<&'static Symbol> {
        at_end(self.binary.symbols.get(self.index))
    }

    fn relocation(&self) -> Result<&'static Relocation> {
        at_end(self.binary.sections[self.section].relocations.get(self.index))
    }
}

macro_rules! cursors {
    ($($next:ident $dispose:ident,)*) => {$(
        standalone!(
            fn $next(cursor: &'static mut Cursor) {
                cursor.index += 1;
            }

            fn $dispose(cursor: Option<Box<Cursor>>) {
                drop(cursor);
            }
        );
    )*};
}

cursors! {
    LLVMMoveToNextSection LLVMDisposeSectionIterator,
    LLVMMoveToNextSymbol LLVMDisposeSymbolIterator,
    LLVMMoveToNextRelocation LLVMDisposeRelocationIterator,
}

standalone!(
    fn LLVMCreateBinary(
        buffer: &'static Buffer,
        _context: Option<ContextRef>,
        message: Out<Message>,
    ) -> Option<Box<Binary>> {
        let parsed = match FileKind::parse(buffer.bytes()) {
            Ok(FileKind::Elf32) => parse::<FileHeader32<Endianness>>(buffer.bytes()).map_err(|error| error.to_string()),
            Ok(FileKind::Elf64) => parse::<FileHeader64<Endianness>>(buffer.bytes()).map_err(|error| error.to_string()),
            _ => Err("the file is not ELF, which is the one format that is read".into()),
        };
        parsed.map_err(|cause| message.set(Message::of(cause))).ok().map(Box::new)
    }

    fn LLVMDisposeBinary(binary: Option<Box<Binary>>) {
        drop(binary);
    }

    fn LLVMBinaryGetType(binary: &'static Binary) -> u32 {
        binary.kind
    }

    fn LLVMBinaryCopyMemoryBuffer(binary: &'static Binary) -> Box<Buffer> {
        Buffer::borrowing(b"", binary.bytes)
    }

    fn LLVMObjectFileCopySectionIterator(binary: &'static Binary) -> Option<Box<Cursor>> {
        (!binary.sections.is_empty()).then(|| Cursor::new(binary, 0))
    }

    fn LLVMObjectFileIsSectionIteratorAtEnd(_binary: &'static Binary, cursor: &'static Cursor) -> bool {
        cursor.section().is_err()
    }

    fn LLVMGetSectionName(cursor: &'static Cursor) -> Lent {
        cursor.section()?.name.as_ptr()
    }

    fn LLVMGetSectionSize(cursor: &'static Cursor) -> u64 {
        cursor.section()?.size
    }

    fn LLVMGetSectionAddress(cursor: &'static Cursor) -> u64 {
        cursor.section()?.address
    }

    fn LLVMGetSectionContents(cursor: &'static Cursor) -> *const u8 {
        cursor.binary.bytes[cursor.section()?.contents.clone()].as_ptr()
    }

    fn LLVMGetSectionContainsSymbol(section: &'static Cursor, symbol: &'static Cursor) -> bool {
        symbol.symbol()?.section == Some(section.index)
    }

    fn LLVMMoveToContainingSection(section: &'static mut Cursor, symbol: &'static Cursor) {
        section.index = symbol.symbol()?.section.unwrap_or(section.binary.sections.len());
    }

    /// The first symbol stands for none.
    fn LLVMObjectFileCopySymbolIterator(binary: &'static Binary) -> Option<Box<Cursor>> {
        (binary.symbols.len() > 1).then(|| Cursor::new(binary, 1))
    }

    fn LLVMObjectFileIsSymbolIteratorAtEnd(_binary: &'static Binary, cursor: &'static Cursor) -> bool {
        cursor.symbol().is_err()
    }

    fn LLVMGetSymbolName(cursor: &'static Cursor) -> Lent {
        cursor.symbol()?.name.as_ptr()
    }

    fn LLVMGetSymbolAddress(cursor: &'static Cursor) -> u64 {
        cursor.symbol()?.address
    }

    fn LLVMGetSymbolSize(cursor: &'static Cursor) -> u64 {
        cursor.symbol()?.size
    }

    fn LLVMGetRelocations(section: &'static Cursor) -> Box<Cursor> {
        section.section()?;
        Box::new(Cursor { binary: section.binary, index: 0, section: section.index })
    }

    fn LLVMIsRelocationIteratorAtEnd(_section: &'static Cursor, cursor: &'static Cursor) -> bool {
        cursor.relocation().is_err()
    }

    fn LLVMGetRelocationOffset(cursor: &'static Cursor) -> u64 {
        cursor.relocation()?.offset
    }

    fn LLVMGetRelocationSymbol(cursor: &'static Cursor) -> Box<Cursor> {
        Cursor::new(cursor.binary, cursor.relocation()?.symbol)
    }

    fn LLVMGetRelocationType(cursor: &'static Cursor) -> u64 {
        cursor.relocation()?.kind.into()
    }

    fn LLVMGetRelocationTypeName(cursor: &'static Cursor) -> Message {
        let number = cursor.relocation()?.kind;
        let named = cursor
            .binary
            .architecture
            .and_then(|it| emit::elf::relocation_type(it, emit::elf::relocation_kind(it, number)?));
        Message::of(named.map_or("Unknown", |(_, name)| name))
    }
);
