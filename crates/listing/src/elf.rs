//! ELF's directives.

use std::io::{self, Write};

use emit::elf::{relocation_type, section_name, section_type_and_flags};
use emit::{Binding, Comdat, Definition, Relocation, RelocationKind, Section, Selection, SymbolKind, Visibility};
use object::elf;

use crate::{Directives, Listing, name};

pub struct Elf;

impl Directives for Elf {
    fn symbol(&self, listing: &Listing, number: usize, out: &mut dyn Write) -> io::Result<()> {
        let (symbol, name) = (&listing.object.symbols[number], &listing.names[number]);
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

    fn heading(&self, listing: &Listing, section: &Section, number: u32, out: &mut dyn Write) -> io::Result<()> {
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
        let (kind, flags) = section_type_and_flags(listing.object.target.architecture, section);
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
            let Comdat { signature, selection } = listing.object.comdats[comdat.0 as usize];
            write!(
                out,
                ", {}{}",
                listing.names[signature.0 as usize],
                if selection == Selection::All { "" } else { ", comdat" }
            )?;
        }
        // A section that shares its name with another would otherwise be taken to continue it.
        let is_usual = [&b".text"[..], b".data", b".bss", b".eh_frame", b".note.GNU-stack"].contains(&&*own_name);
        let is_namesake = |other: &Section| other.comdat.is_none() && section_name(other) == own_name;
        let is_second = is_usual
            && is_namesake(section)
            && listing.sections[..number as usize].iter().any(|other| is_namesake(other));
        if !is_usual || is_second || section.retain {
            write!(out, ", unique, {number}")?;
        }
        writeln!(out)
    }

    fn field(&self, listing: &Listing, Relocation { kind, target, addend, .. }: Relocation) -> String {
        let value = |operator| listing.expression(target, addend, operator);
        match kind {
            RelocationKind::SectionOffset32 => format!(".long\t{}", value("")),
            RelocationKind::TlsOffset32 => format!(".long\t{}", value("@dtpoff")),
            _ => {
                let architecture = listing.object.target.architecture;
                let (_, name) = relocation_type(architecture, kind).expect("no other is made for this target");
                format!(".reloc\t., {name}, {}\n\t.byte\t{}", value(""), vec!["0"; kind.size() as usize].join(", "))
            }
        }
    }
}
