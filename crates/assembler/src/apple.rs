//! Apple's spelling of assembly, which is put in that of GNU's assembler for ELF, so that either assembler can read it.

use std::borrow::Cow;

use emit::SectionKind;
use emit::macho::Specifier;

use crate::source::Cursor;

/// What follows a symbol in Apple's spelling, and what stands before it in the other.
const MODIFIERS: [(&str, &str); 4] =
    [("@GOTPAGEOFF", ":got_lo12:"), ("@GOTPAGE", ":got:"), ("@PAGEOFF", ":lo12:"), ("@PAGE", "")];

/// Gives the lines that stand for a statement.
pub fn respell(statement: &str) -> Cow<'_, str> {
    let mut cursor = Cursor::new(statement);
    let (directive, rest) = (cursor.word().unwrap_or_default(), cursor.rest());
    match directive {
        ".section" | ".pushsection" => enter_section(directive, rest).map_or(statement.into(), Cow::from),
        ".const" => ".section .rodata".into(),
        ".cstring" => respell(".section __TEXT,__cstring"),
        ".const_data" => respell(".section __DATA,__const"),
        ".private_extern" => format!(".globl {rest}\n.hidden {rest}").into(),
        ".weak_definition" | ".weak_def_can_be_hidden" | ".weak_reference" => format!(".weak {rest}").into(),
        // What is assembled stays in one piece anyway, and a hint may be left out.
        ".subsections_via_symbols" | ".alt_entry" | ".loh" | ".data_region" | ".end_data_region" => "".into(),
        _ if directive.starts_with('.') => statement.into(),
        _ => with_modifier_first(statement).map_or(statement.into(), Cow::from),
    }
}

fn enter_section(directive: &str, specifier: &str) -> Option<String> {
    if specifier.contains(['"', '\\']) {
        return None;
    }
    let parsed = Specifier::parse(specifier.as_bytes()).ok()?;
    let flags = match parsed.kind() {
        _ if (parsed.segment, parsed.section) == ("__TEXT", "__text") && directive == ".section" => {
            return Some(".text".into());
        }
        Some(SectionKind::Text) => "ax",
        Some(_) => return None,
        None if parsed.segment == "__TEXT" => "a",
        None => "aw",
    };
    Some(format!("{directive} \"{specifier}\", \"{flags}\""))
}

/// `symbol@PAGEOFF` as `:lo12:symbol`. It is always the last operand.
fn with_modifier_first(statement: &str) -> Option<String> {
    let capitals = statement.to_ascii_uppercase();
    let (at, (after, before)) = MODIFIERS.iter().find_map(|known| Some((capitals.rfind(known.0)?, known)))?;
    let (start, symbol) = statement[..at].rsplit_once(',')?;
    Some(format!("{start}, {before}{}{}", symbol.trim_start_matches([' ', '\t', '#']), &statement[at + after.len()..]))
}
