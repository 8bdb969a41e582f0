//! Machine code as assembly, for a listing.

use std::collections::BTreeSet;
use std::io::{self, Write};

use emit::{Relocation, RelocationKind};
use listing::{Disassembler, Listing, Part};

use crate::Aarch64;
use crate::assembly::operand::{Context, Piece};
use crate::assembly::{MODIFIERS, forms};

/// Lets an assembler take every instruction of the table.
pub const ARCHITECTURE: &str = "\t.arch\tarmv8.6-a+crypto+sha3+sm4+fp16+fp16fml+rng\n";

pub fn text_of(word: u32, context: &impl Context) -> Option<String> {
    forms::matching(word).find_map(|form| form.text(word, context))
}

/// One instruction's place in a listing.
struct Line<'a> {
    /// How its section's labels start.
    prefix: &'a str,
    offset: u64,
    labels: &'a BTreeSet<u64>,
    relocated: Option<String>,
}

impl Context for Line<'_> {
    fn label(&self, distance: i64) -> String {
        match self.offset.checked_add_signed(distance) {
            Some(target) if self.labels.contains(&target) => format!("{}{target:x}", self.prefix),
            _ => format!(".{distance:+}"),
        }
    }

    fn relocated(&self) -> Option<String> {
        self.relocated.clone()
    }
}

impl Disassembler for Aarch64 {
    fn preamble(&self) -> &'static str {
        ARCHITECTURE
    }

    fn write(&self, listing: &Listing, part: Part, bytes: &[u8], out: &mut dyn Write) -> io::Result<()> {
        // Only instructions have these.
        let is_in_instruction =
            |field: &Relocation| field.kind.field().runs.first().is_none_or(|run| run.width % 16 != 0);
        if !part.start.is_multiple_of(4)
            || !bytes.len().is_multiple_of(4)
            || !part.relocations.iter().all(is_in_instruction)
        {
            return listing.data(part, bytes, out);
        }
        let words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).zip((part.start..).step_by(4));
        let relocation_at = |offset| {
            part.relocations
                .binary_search_by_key(&offset, |field| field.offset)
                .ok()
                .map(|index| part.relocations[index])
        };
        let unrelocated = words.clone().filter(|&(_, offset)| relocation_at(offset).is_none());
        let targets = unrelocated.filter_map(|(word, offset)| offset.checked_add_signed(reach(word)?.1));
        let inside = part.start..part.start + bytes.len() as u64;
        let labels =
            targets.filter(|target| target.is_multiple_of(4) && inside.contains(target)).collect::<BTreeSet<_>>();
        let prefix = &format!("{}{}_", listing.private_prefix(), part.section);
        for (word, offset) in words {
            if labels.contains(&offset) {
                writeln!(out, "{prefix}{offset:x}:")?;
            }
            let mut line = Line { prefix, offset, labels: &labels, relocated: None };
            if let Some(Relocation { kind, target, addend, .. }) = relocation_at(offset) {
                let symbol = listing.expression(target, addend, "");
                match MODIFIERS.iter().find(|known| known.0 == kind) {
                    _ if listing.object.target.is_macos() => {
                        line.relocated = Some(listing.expression(target, addend, apple_modifier(kind)));
                    }
                    _ if kind == RelocationKind::TlsDescriptorCall => writeln!(out, "\t.tlsdesccall\t{symbol}")?,
                    Some((_, modifier)) => line.relocated = Some(format!(":{modifier}:{symbol}")),
                    None => line.relocated = Some(symbol),
                }
            }
            // An assembler cannot know the distance to a page.
            let is_data = line.relocated.is_none() && matches!(reach(word), Some((RelocationKind::Page, _)));
            match text_of(word, &line) {
                Some(text) if !is_data => writeln!(out, "\t{}", text.replacen(' ', "\t", 1))?,
                _ => writeln!(out, "\t.inst\t{word:#010x}")?,
            }
        }
        Ok(())
    }
}

fn apple_modifier(kind: RelocationKind) -> &'static str {
    match kind {
        RelocationKind::Call26 | RelocationKind::Jump26 => "",
        RelocationKind::Page => "@PAGE",
        RelocationKind::GotPage => "@GOTPAGE",
        RelocationKind::GotInPage => "@GOTPAGEOFF",
        RelocationKind::TlsDescriptorPage => "@TLVPPAGE",
        RelocationKind::TlsDescriptorLoad => "@TLVPPAGEOFF",
        _ => "@PAGEOFF",
    }
}

/// The kind of label that an instruction has, and how far away that is.
fn reach(word: u32) -> Option<(RelocationKind, i64)> {
    let Piece::Label(kind) = *forms::matching(word).next()?.pieces.last()? else { return None };
    Some((kind, kind.field().read(&word.to_le_bytes())))
}
