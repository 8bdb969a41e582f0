//! COFF's directives.

use std::io::{self, Write};

use emit::coff::{characteristics, section_name};
use emit::{Binding, Comdat, Definition, Relocation, RelocationKind, Section, SectionId, Selection, SymbolKind};
use object::pe;

use crate::{Directives, Listing, name};

pub struct Coff;

impl Directives for Coff {
    fn symbol(&self, listing: &Listing, number: usize, out: &mut dyn Write) -> io::Result<()> {
        let (object, name) = (listing.object, &listing.names[number]);
        let symbol = &object.symbols[number];
        if symbol.kind == SymbolKind::Function {
            let is_local = symbol.binding == Binding::Local;
            let class = if is_local { pe::IMAGE_SYM_CLASS_STATIC } else { pe::IMAGE_SYM_CLASS_EXTERNAL };
            writeln!(out, "\t.def\t{name}; .scl {class}; .type 32; .endef")?;
        }
        match (symbol.binding, symbol.definition) {
            (Binding::Local, _) | (Binding::Global, Definition::Undefined) | (_, Definition::Common { .. }) => {}
            (Binding::Weak, Definition::At(home, _)) if object[home].comdat.is_some() => {
                writeln!(out, "\t.globl\t{name}")?;
            }
            (Binding::Weak, _) => writeln!(out, "\t.weak\t{name}")?,
            (Binding::Global, _) => writeln!(out, "\t.globl\t{name}")?,
        }
        match symbol.definition {
            Definition::Undefined => Ok(()),
            Definition::At(..) => writeln!(out, "{name}:"),
            Definition::Absolute(value) => writeln!(out, "\t.set\t{name}, {value}"),
            Definition::Common { align } => writeln!(out, "\t.comm\t{name}, {}, {}", symbol.size, align.ilog2()),
        }
    }

    fn heading(&self, listing: &Listing, section: &Section, number: u32, out: &mut dyn Write) -> io::Result<()> {
        const LETTERS: [(u32, char); 7] = [
            (pe::IMAGE_SCN_MEM_EXECUTE, 'x'),
            (pe::IMAGE_SCN_CNT_UNINITIALIZED_DATA, 'b'),
            (pe::IMAGE_SCN_CNT_INITIALIZED_DATA, 'd'),
            (pe::IMAGE_SCN_MEM_READ, 'r'),
            (pe::IMAGE_SCN_MEM_WRITE, 'w'),
            (pe::IMAGE_SCN_LNK_REMOVE, 'n'),
            (pe::IMAGE_SCN_LNK_INFO, 'i'),
        ];
        let object = listing.object;
        let flags = characteristics(object.target, section);
        let mut letters: String = LETTERS.iter().filter(|(flag, _)| flags & flag != 0).map(|(_, it)| it).collect();
        // To an assembler, `r` means data that is initialised and cannot be written.
        if letters.contains('w') {
            letters = letters.replace('r', "");
        }
        write!(out, "\n\t.section {}, \"{letters}\"", name(&section_name(object.target, section))?)?;
        let Some(comdat) = section.comdat else { return writeln!(out) };
        let Comdat { signature, selection } = object.comdats[comdat.0 as usize];
        let leads = matches!(object[signature].definition, Definition::At(home, _) if home == SectionId(number));
        let selection = match selection {
            _ if !leads => "associative",
            Selection::Any => "discard",
            Selection::All => "one_only",
            Selection::Largest => "largest",
            Selection::ExactMatch => "same_contents",
            Selection::SameSize => "same_size",
        };
        writeln!(out, ", {selection}, {}", listing.names[signature.0 as usize])
    }

    fn field(&self, listing: &Listing, Relocation { kind, target, addend, .. }: Relocation) -> String {
        let value = listing.expression(target, addend, "");
        match kind {
            RelocationKind::ImageOffset32 => format!(".rva\t{value}"),
            RelocationKind::SectionNumber => format!(".secidx\t{}", listing.expression(target, 0, "")),
            RelocationKind::SectionOffset32 | RelocationKind::TlsOffset32 => format!(".secrel32\t{value}"),
            RelocationKind::TlsOffset64 => format!(".secrel32\t{value}\n\t.long\t0"),
            RelocationKind::Call => format!(".long\t{value} - ."),
            _ => format!(".long\t{value}"),
        }
    }
}
