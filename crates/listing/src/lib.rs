//! An object as text for the GNU assembler. This crate is a private part of coldcast and has no stable interface.
//!
//! The text is made from the finished object, so it shows exactly what was generated. Unwind tables, jump tables and debug
//! information are plain data that counts on every offset, so each instruction is spelled in a way that keeps its length.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};

use emit::elf::{relocation_type, section_name, section_type_and_flags};
use emit::{
    Base, Binding, Comdat, Definition, Object, Relocation, RelocationKind, Section, SectionKind, Selection, SymbolKind,
    Visibility,
};
use object::elf;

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

pub struct Listing<'a> {
    pub object: &'a Object<'a>,
    disassembler: &'a dyn Disassembler,
    sections: Vec<Cow<'a, Section>>,
    /// Each symbol as the assembler reads it.
    names: Vec<String>,
    /// The symbols that are defined at each section and offset.
    defined: BTreeMap<(u32, u64), Vec<usize>>,
}

/// Fails if a name cannot be written in assembly.
pub fn write(object: &Object, disassembler: &dyn Disassembler, out: &mut dyn Write) -> io::Result<()> {
    let names = object.symbols.iter().map(|symbol| name(&symbol.name)).collect::<Result<_, _>>()?;
    let mut listing =
        Listing { object, disassembler, sections: emit::elf::sections(object), names, defined: BTreeMap::new() };
    out.write_all(disassembler.preamble().as_bytes())?;
    if !object.source.is_empty() {
        let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
        let escape = |&byte: &u8| if is_plain(byte) { char::from(byte).into() } else { format!("\\{byte:03o}") };
        writeln!(out, "\t.file \"{}\"", object.source.iter().map(escape).collect::<String>())?;
    }
    let mut absolute = Vec::new();
    for (number, symbol) in object.symbols.iter().enumerate() {
        match symbol.definition {
            // The assembler adds these itself.
            _ if object.target.code_mark() == Some(&symbol.name) => {}
            Definition::At(section, offset) => listing.defined.entry((section.0, offset)).or_default().push(number),
            Definition::Absolute(_) => absolute.push(number),
            _ => listing.symbol(number, out)?,
        }
    }
    listing.sections.iter().zip(0..).try_for_each(|(section, number)| listing.section(section, number, out))?;
    // GNU's assembler gives no GOT entry to a symbol that it already knows to be a number.
    absolute.into_iter().try_for_each(|number| listing.symbol(number, out))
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
    fn symbol(&self, number: usize, out: &mut dyn Write) -> io::Result<()> {
        let (symbol, name) = (&self.object.symbols[number], &self.names[number]);
        let binding = match symbol.binding {
            Binding::Global if symbol.definition != Definition::Undefined => Some("globl"),
            Binding::Weak => Some("weak"),
            _ => None,
        };
        let visibility = match symbol.visibility {
            Visibility::Default => None,
            Visibility::Hidden => Some("hidden"),
            Visibility::Protected => Some("protected"),
        };
        for directive in binding.iter().chain(&visibility) {
            writeln!(out, "\t.{directive}\t{name}")?;
        }
        let kind = match symbol.kind {
            SymbolKind::Unknown => None,
            SymbolKind::Function => Some("function"),
            SymbolKind::Data => Some("object"),
            SymbolKind::ThreadLocal => Some("tls_object"),
            SymbolKind::Resolver => Some("gnu_indirect_function"),
        };
        if let Some(kind) = kind {
            writeln!(out, "\t.type\t{name}, @{kind}")?;
        }
        match symbol.definition {
            Definition::Undefined => Ok(()),
            Definition::At(..) => writeln!(out, "\t.size\t{name}, {}\n{name}:", symbol.size),
            Definition::Absolute(value) => writeln!(out, "\t.set\t{name}, {value}"),
            Definition::Common { align } => writeln!(out, "\t.comm\t{name}, {}, {align}", symbol.size),
        }
    }

    fn section(&self, section: &Section, number: u32, out: &mut dyn Write) -> io::Result<()> {
        self.heading(section, number, out)?;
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
            symbols.iter().try_for_each(|&symbol| writeln!(out).and_then(|()| self.symbol(symbol, out)))?;
            start = end;
        }
        Ok(())
    }

    fn heading(&self, section: &Section, number: u32, out: &mut dyn Write) -> io::Result<()> {
        const LETTERS: [(u32, char); 10] = [
            (elf::SHF_ALLOC, 'a'),
            (elf::SHF_WRITE, 'w'),
            (elf::SHF_EXECINSTR, 'x'),
            (elf::SHF_MERGE, 'M'),
            (elf::SHF_STRINGS, 'S'),
            (elf::SHF_TLS, 'T'),
            (elf::SHF_LINK_ORDER, 'o'),
            (elf::SHF_GROUP, 'G'),
            (elf::SHF_GNU_RETAIN, 'R'),
            (elf::SHF_EXCLUDE, 'e'),
        ];
        let (kind, flags) = section_type_and_flags(self.object.target.architecture, section);
        let letters: String = LETTERS.iter().filter(|(flag, _)| flags & flag != 0).map(|(_, letter)| letter).collect();
        let kind = match kind {
            elf::SHT_PROGBITS => "progbits".into(),
            elf::SHT_NOBITS => "nobits".into(),
            other => format!("{other:#x}"),
        };
        let own_name = section_name(section);
        write!(out, "\n\t.section {}, \"{letters}\", @{kind}", name(&own_name)?)?;
        if flags & elf::SHF_MERGE != 0 {
            write!(out, ", 1")?;
        }
        if let Some(other) = section.associated {
            write!(out, ", .L{}", other.0)?;
        }
        if let Some(comdat) = section.comdat {
            let Comdat { signature, selection } = self.object.comdats[comdat.0 as usize];
            write!(
                out,
                ", {}{}",
                self.names[signature.0 as usize],
                if selection == Selection::All { "" } else { ", comdat" }
            )?;
        }
        // A section that shares its name with another would otherwise be taken to continue it.
        let is_usual = [&b".text"[..], b".data", b".bss", b".eh_frame", b".note.GNU-stack"].contains(&&*own_name);
        let is_namesake = |other: &Section| other.comdat.is_none() && section_name(other) == own_name;
        let is_second =
            is_usual && is_namesake(section) && self.sections[..number as usize].iter().any(|other| is_namesake(other));
        if !is_usual || is_second || section.retain {
            write!(out, ", unique, {number}")?;
        }
        writeln!(out, "\n\t.balign\t{}\n.L{number}:", section.align)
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
                    None => (format!(".L{}", id.0), addend),
                }
            }
        };
        if offset == 0 { format!("{base}{operator}") } else { format!("{base}{operator}{offset:+}") }
    }

    pub fn data(&self, part: Part, bytes: &[u8], out: &mut dyn Write) -> io::Result<()> {
        let mut written = 0;
        for &Relocation { offset, kind, target, addend } in part.relocations {
            let (offset, size) = ((offset - part.start) as usize, kind.size() as usize);
            plain_data(&bytes[written..offset], out)?;
            let value = self.expression(target, addend, "");
            match kind {
                RelocationKind::Absolute64 => writeln!(out, "\t.quad\t{value}")?,
                RelocationKind::Absolute32 | RelocationKind::SectionOffset32 => writeln!(out, "\t.long\t{value}")?,
                RelocationKind::Relative32 => writeln!(out, "\t.long\t{value} - .")?,
                RelocationKind::TlsOffset32 => {
                    writeln!(out, "\t.long\t{}", self.expression(target, addend, "@dtpoff"))?
                }
                _ => {
                    let (_, name) = relocation_type(self.object.target.architecture, kind)
                        .expect("no other is made for this target");
                    writeln!(out, "\t.reloc\t., {name}, {value}\n\t.byte\t{}", vec!["0"; size].join(", "))?;
                }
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
