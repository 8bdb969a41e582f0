//! An object as text for the GNU assembler. This crate is a private part of coldcast and has no stable interface.
//!
//! The text is made from the finished object, so it shows exactly what was generated. Unwind tables, jump tables and debug
//! information are plain data that counts on every offset, so each instruction is spelled in a way that keeps its length.

mod code;

use std::collections::BTreeMap;
use std::io::{self, Write};

use emit::elf::{relocation_type, section_type_and_flags};
use emit::{
    Binding, Definition, Object, Relocation, RelocationKind, Section, SectionKind, SymbolKind, Target, Visibility,
};
use object::elf;

/// The bytes of data on one line.
const LINE: usize = 64;

struct Listing<'a> {
    object: &'a Object<'a>,
    /// Each symbol as the assembler reads it.
    names: Vec<String>,
    /// The symbols that are defined at each section and offset.
    defined: BTreeMap<(u32, u64), Vec<usize>>,
}

/// Fails if a name cannot be written in assembly.
pub fn write(object: &Object, out: &mut dyn Write) -> io::Result<()> {
    let names = object.symbols.iter().map(|symbol| name(&symbol.name)).collect::<Result<_, _>>()?;
    let mut listing = Listing { object, names, defined: BTreeMap::new() };
    for (number, symbol) in object.symbols.iter().enumerate() {
        match symbol.definition {
            Definition::At(section, offset) => listing.defined.entry((section.0, offset)).or_default().push(number),
            _ => listing.symbol(number, out)?,
        }
    }
    object.sections.iter().zip(0..).try_for_each(|(section, number)| listing.section(section, number, out))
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
        binding.iter().chain(&visibility).try_for_each(|directive| writeln!(out, "\t.{directive}\t{name}"))?;
        let kind = match symbol.kind {
            SymbolKind::Unknown => None,
            SymbolKind::Function => Some("function"),
            SymbolKind::Data => Some("object"),
            SymbolKind::ThreadLocal => Some("tls_object"),
            SymbolKind::Resolver => Some("gnu_indirect_function"),
        };
        kind.iter().try_for_each(|kind| writeln!(out, "\t.type\t{name}, @{kind}"))?;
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
                Some(bytes) if section.kind == SectionKind::Text => self.code(part, bytes, out)?,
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
        write!(out, "\n\t.section {}, \"{letters}\", @{kind}", name(&section.name)?)?;
        (flags & elf::SHF_MERGE != 0).then(|| write!(out, ", 1")).transpose()?;
        section.associated.map(|other| write!(out, ", .L{}", other.0)).transpose()?;
        let group = section.group.map(|group| &self.names[self.object.groups[group.0 as usize].0 as usize]);
        group.map(|group| write!(out, ", {group}, comdat")).transpose()?;
        // A section that shares its name with another would otherwise be taken to continue it.
        let is_usual =
            [&b".text"[..], b".data", b".bss", b".eh_frame", b".note.GNU-stack"].contains(&&section.name[..]);
        let is_namesake = |other: &Section| other.group.is_none() && other.name == section.name;
        let is_second =
            is_usual && is_namesake(section) && self.object.sections[..number as usize].iter().any(is_namesake);
        (!is_usual || is_second || section.retain).then(|| write!(out, ", unique, {number}")).transpose()?;
        writeln!(out, "\n\t.balign\t{}\n.L{number}:", section.align)
    }

    /// A relocation's target plus `addend`, by the name of a local symbol if one is there.
    fn expression(&self, target: Target, addend: i64, operator: &str) -> String {
        let is_local = |&&symbol: &&usize| {
            let symbol = &self.object.symbols[symbol];
            symbol.binding == Binding::Local && matches!(symbol.kind, SymbolKind::Function | SymbolKind::Data)
        };
        let (base, offset) = match target {
            Target::Symbol(id) => (self.names[id.0 as usize].clone(), addend),
            Target::Section(id) => {
                match self.defined.get(&(id.0, addend as u64)).and_then(|all| all.iter().find(is_local)) {
                    Some(&symbol) => (self.names[symbol].clone(), 0),
                    None => (format!(".L{}", id.0), addend),
                }
            }
        };
        if offset == 0 { format!("{base}{operator}") } else { format!("{base}{operator}{offset:+}") }
    }

    fn data(&self, part: Part, bytes: &[u8], out: &mut dyn Write) -> io::Result<()> {
        let mut written = 0;
        for &Relocation { offset, kind, target, addend } in part.relocations {
            let (offset, size) = ((offset - part.start) as usize, kind.size() as usize);
            plain_data(&bytes[written..offset], out)?;
            let value = self.expression(target, addend, "");
            match kind {
                RelocationKind::Absolute64 => writeln!(out, "\t.quad\t{value}")?,
                RelocationKind::Absolute32 => writeln!(out, "\t.long\t{value}")?,
                RelocationKind::Relative32 => writeln!(out, "\t.long\t{value} - .")?,
                RelocationKind::TlsOffset32 => {
                    writeln!(out, "\t.long\t{}", self.expression(target, addend, "@dtpoff"))?
                }
                _ => {
                    let name = relocation_type(self.object.target.architecture, kind).1;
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
struct Part<'a> {
    section: u32,
    start: u64,
    relocations: &'a [Relocation],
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
