//! An object as text: for GNU's assembler if it is ELF, and otherwise for LLVM's. This crate is a private part of coldcast and has no stable interface.
//!
//! The text is made from the finished object, so it shows exactly what was generated. Unwind tables, jump tables and debug
//! information are plain data that counts on every offset, so each instruction is spelled in a way that keeps its length.

mod coff;
mod elf;
mod macho;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};

use emit::{Base, Binding, Definition, Object, Relocation, RelocationKind, Section, SectionKind, SymbolKind};
use target::Format;

/// The bytes of data on one line.
const LINE: usize = 64;

/// A back end's part in a listing.
pub trait Disassembler: Sync {
    /// What an assembler has to read first.
    fn preamble(&self) -> &'static str {
        ""
    }

    /// Writes machine code as instructions, or as [data](Listing::data) where an assembler would change its length.
    fn write(&self, listing: &Listing, part: Part, bytes: &[u8], out: &mut dyn Write) -> io::Result<()>;
}

/// A format's part in a listing.
trait Directives {
    fn preamble(&self, _listing: &Listing, _out: &mut dyn Write) -> io::Result<()> {
        Ok(())
    }

    /// Says all that is known of a symbol, and defines it here if it is in a section.
    fn symbol(&self, listing: &Listing, number: usize, out: &mut dyn Write) -> io::Result<()>;

    /// Starts a section.
    fn heading(&self, listing: &Listing, section: &Section, number: u32, out: &mut dyn Write) -> io::Result<()>;

    /// The directive for a field of data that is neither a plain address nor a distance.
    fn field(&self, listing: &Listing, relocation: Relocation) -> String;
}

pub struct Listing<'a> {
    pub object: &'a Object<'a>,
    disassembler: &'a dyn Disassembler,
    directives: &'a dyn Directives,
    sections: Vec<Cow<'a, Section>>,
    /// Each symbol as the assembler reads it.
    names: Vec<String>,
    /// The symbols that are defined at each section and offset.
    defined: BTreeMap<(u32, u64), Vec<usize>>,
}

/// Fails if a name cannot be written in assembly.
pub fn write(object: &Object, disassembler: &dyn Disassembler, out: &mut dyn Write) -> io::Result<()> {
    let names = object.symbols.iter().map(|symbol| name(&symbol.name)).collect::<Result<_, _>>()?;
    let as_they_are = || object.sections.iter().map(Cow::Borrowed).collect();
    let (directives, sections): (&dyn Directives, _) = match object.target.format {
        Format::Elf => (&elf::Elf, emit::elf::sections(object)),
        Format::Coff => (&coff::Coff, as_they_are()),
        Format::MachO => (&macho::MachO, as_they_are()),
    };
    let mut listing = Listing { object, disassembler, directives, sections, names, defined: BTreeMap::new() };
    out.write_all(disassembler.preamble().as_bytes())?;
    if !object.source.is_empty() {
        writeln!(out, "\t.file {}", string(&object.source))?;
    }
    directives.preamble(&listing, out)?;
    let mut absolute = Vec::new();
    for (number, symbol) in object.symbols.iter().enumerate() {
        match symbol.definition {
            // The assembler adds these itself.
            _ if object.target.code_mark() == Some(&symbol.name) => {}
            Definition::At(section, offset) => listing.defined.entry((section.0, offset)).or_default().push(number),
            Definition::Absolute(_) => absolute.push(number),
            _ => directives.symbol(&listing, number, out)?,
        }
    }
    listing.sections.iter().zip(0..).try_for_each(|(section, number)| listing.section(section, number, out))?;
    // GNU's assembler gives no GOT entry to a symbol that it already knows to be a number.
    absolute.into_iter().try_for_each(|number| directives.symbol(&listing, number, out))
}

/// Bytes in quotes.
fn string(bytes: &[u8]) -> String {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    let escape = |&byte: &u8| if is_plain(byte) { char::from(byte).into() } else { format!("\\{byte:03o}") };
    format!("\"{}\"", bytes.iter().map(escape).collect::<String>())
}

/// A name, in quotes unless it is plain. The assembler knows no escape in a name but for a quote and a backslash.
fn name(bytes: &[u8]) -> io::Result<String> {
    let is_plain = |(position, byte): (usize, &u8)| {
        byte.is_ascii_alphabetic() || b"_.".contains(byte) || (position > 0 && (byte.is_ascii_digit() || *byte == b'$'))
    };
    match str::from_utf8(bytes) {
        Ok(text) if !text.is_empty() && text != "." && bytes.iter().enumerate().all(is_plain) => Ok(text.into()),
        Ok(text) if !text.contains(char::is_control) => {
            Ok(format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"")))
        }
        _ => Err(io::Error::other(format!("assembly cannot spell the name \"{}\"", bytes.escape_ascii()))),
    }
}

impl Listing<'_> {
    fn section(&self, section: &Section, number: u32, out: &mut dyn Write) -> io::Result<()> {
        if section.kind.is_for_elf() && self.object.target.format != Format::Elf {
            return Ok(());
        }
        self.directives.heading(self, section, number, out)?;
        writeln!(out, "\t.balign\t{}\n{}{number}:", section.align, self.private_prefix())?;
        let mut relocations = section.relocations.clone();
        relocations.sort_by_key(|relocation| relocation.offset);
        let mut start = 0;
        let stops =
            self.defined.range((number, 0)..=(number, section.size())).map(|(&(_, end), symbols)| (end, &symbols[..]));
        for (end, symbols) in stops.chain([(section.size(), &[][..])]) {
            let before = |limit| relocations.partition_point(|relocation| relocation.offset < limit);
            let part = Part { section: number, start, relocations: &relocations[before(start)..before(end)] };
            match section.bytes.get(start as usize..end as usize) {
                _ if start == end => {}
                None => writeln!(out, "\t.zero\t{}", end - start)?,
                Some(bytes) if section.kind == SectionKind::Text => self.disassembler.write(self, part, bytes, out)?,
                Some(bytes) => self.data(part, bytes, out)?,
            }
            symbols
                .iter()
                .try_for_each(|&symbol| writeln!(out).and_then(|()| self.directives.symbol(self, symbol, out)))?;
            start = end;
        }
        Ok(())
    }

    /// How a label starts that the assembler leaves out of the object.
    pub fn private_prefix(&self) -> Cow<'static, str> {
        String::from_utf8_lossy(emit::format_of(self.object.target).private_prefix())
    }

    /// A relocation's target plus `addend`, by the name of a local symbol if one is there.
    pub fn expression(&self, target: Base, addend: i64, operator: &str) -> String {
        let is_local = |&&symbol: &&usize| {
            let symbol = &self.object.symbols[symbol];
            symbol.binding == Binding::Local && matches!(symbol.kind, SymbolKind::Function | SymbolKind::Data)
        };
        let (base, offset) = match target {
            Base::Symbol(id) => (self.names[id.0 as usize].clone(), addend),
            Base::Section(id) => {
                match self.defined.get(&(id.0, addend as u64)).and_then(|all| all.iter().find(is_local)) {
                    Some(&symbol) => (self.names[symbol].clone(), 0),
                    None => (format!("{}{}", self.private_prefix(), id.0), addend),
                }
            }
        };
        if offset == 0 { format!("{base}{operator}") } else { format!("{base}{operator}{offset:+}") }
    }

    pub fn data(&self, part: Part, bytes: &[u8], out: &mut dyn Write) -> io::Result<()> {
        let (mut written, mut subtracted) = (0, String::new());
        for &relocation @ Relocation { offset, kind, target, addend } in part.relocations {
            let (offset, size) = ((offset - part.start) as usize, kind.size() as usize);
            let value = self.expression(target, addend, "");
            // It goes with the next, which has the same place.
            if matches!(kind, RelocationKind::Subtract32 | RelocationKind::Subtract64) {
                subtracted = format!(" - {value}");
                continue;
            }
            plain_data(&bytes[written..offset], out)?;
            match kind {
                RelocationKind::Absolute64 => writeln!(out, "\t.quad\t{value}{}", std::mem::take(&mut subtracted))?,
                RelocationKind::Absolute32 => writeln!(out, "\t.long\t{value}{}", std::mem::take(&mut subtracted))?,
                RelocationKind::Relative32 => writeln!(out, "\t.long\t{value} - .")?,
                _ => writeln!(out, "\t{}", self.directives.field(self, relocation))?,
            }
            written = (offset + size).min(bytes.len());
        }
        plain_data(&bytes[written..], out)
    }
}

/// Bytes of a section that no symbol divides.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub section: u32,
    pub start: u64,
    pub relocations: &'a [Relocation],
}

fn plain_data(mut bytes: &[u8], out: &mut dyn Write) -> io::Result<()> {
    let is_text = |byte: &u8| matches!(byte, b' '..=b'~' | b'\n' | b'\t');
    while !bytes.is_empty() {
        let run = |test: &dyn Fn(&u8) -> bool, most| bytes.iter().take(most).take_while(|byte| test(byte)).count();
        let taken = match (run(&|&byte| byte == 0, usize::MAX), run(&is_text, LINE)) {
            (zeros @ 8.., _) => writeln!(out, "\t.zero\t{zeros}").map(|()| zeros)?,
            (_, len @ 3..) => {
                let ends = bytes.get(len) == Some(&0);
                let text = bytes[..len].escape_ascii().to_string().replace(r"\'", "'");
                writeln!(out, "\t.{}\t\"{text}\"", if ends { "asciz" } else { "ascii" })?;
                len + usize::from(ends)
            }
            _ => {
                let len = bytes.len().min(LINE / 4);
                let numbers: Vec<_> = bytes[..len].iter().map(u8::to_string).collect();
                writeln!(out, "\t.byte\t{}", numbers.join(", ")).map(|()| len)?
            }
        };
        bytes = &bytes[taken..];
    }
    Ok(())
}
