//! Mach-O's directives.

use std::io::{self, Write};

use emit::macho::Specifier;
use emit::{Binding, Definition, Relocation, Request, Section, Visibility};

use crate::{Directives, Listing, string};

pub struct MachO;

impl Directives for MachO {
    fn preamble(&self, listing: &Listing, out: &mut dyn Write) -> io::Result<()> {
        let linking = &listing.object.linking;
        let [major, minor, patch] = linking.oldest_system;
        writeln!(out, "\t.build_version macos, {major}, {minor}, {patch}\n\t.subsections_via_symbols")?;
        for option in &linking.options {
            writeln!(out, "\t.linker_option {}", Vec::from_iter(option.iter().map(|word| string(word))).join(", "))?;
        }
        for &(symbol, request) in &linking.requests {
            let directive = match request {
                Request::Keep => "no_dead_strip",
                Request::MayHide => "weak_def_can_be_hidden",
                Request::Continue => "alt_entry",
                Request::Export => continue,
            };
            writeln!(out, "\t.{directive}\t{}", listing.names[symbol.0 as usize])?;
        }
        Ok(())
    }

    fn symbol(&self, listing: &Listing, number: usize, out: &mut dyn Write) -> io::Result<()> {
        let (symbol, name) = (&listing.object.symbols[number], &listing.names[number]);
        let is_weak = symbol.binding == Binding::Weak;
        if symbol.definition == Definition::Undefined {
            return if is_weak { writeln!(out, "\t.weak_reference\t{name}") } else { Ok(()) };
        }
        if symbol.binding != Binding::Local {
            let is_hidden = symbol.visibility == Visibility::Hidden;
            writeln!(out, "\t.{}\t{name}", if is_hidden { "private_extern" } else { "globl" })?;
        }
        match symbol.definition {
            Definition::Absolute(value) => writeln!(out, "\t.set\t{name}, {value}"),
            Definition::Common { align } => writeln!(out, "\t.comm\t{name}, {}, {}", symbol.size, align.ilog2()),
            _ if is_weak => writeln!(out, "\t.weak_definition\t{name}\n{name}:"),
            _ => writeln!(out, "{name}:"),
        }
    }

    fn heading(&self, _: &Listing, section: &Section, _: u32, out: &mut dyn Write) -> io::Result<()> {
        let specifier = Specifier::of(section);
        let names = format!("{},{}", specifier.segment, specifier.section);
        if !names.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.,$".contains(&byte)) {
            return Err(io::Error::other(format!("assembly cannot spell the section \"{}\"", names.escape_default())));
        }
        writeln!(out, "\n\t.section {names},{}", specifier.spell_flags())
    }

    /// The only one is the distance to a GOT entry.
    fn field(&self, listing: &Listing, relocation: Relocation) -> String {
        format!(".long\t{} - .", listing.expression(relocation.target, 0, "@GOT"))
    }
}
