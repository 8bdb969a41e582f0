//! What a COFF object tells the linker in the words of its command line.

use super::section::DIRECTIVES;
use crate::{Binding, Definition, Object, Request, Section, SectionKind, SectionName, Symbol, SymbolKind, Visibility};

/// Adds them to any that assembly has written.
pub fn add(object: &mut Object) -> Result<(), String> {
    let (mut text, is_mingw) = (Vec::new(), object.target.is_mingw());
    for word in object.linking.options.iter().flatten() {
        text.push(b' ');
        text.extend(word);
    }
    for &(id, request) in &object.linking.requests {
        let symbol = &object[id];
        let is_code = symbol.kind == SymbolKind::Function;
        match (request, is_mingw) {
            (Request::Export, true) => push("-export:", symbol, if is_code { "" } else { ",data" }, &mut text)?,
            (Request::Export, false) => push("/EXPORT:", symbol, if is_code { "" } else { ",DATA" }, &mut text)?,
            (Request::Keep, false) if symbol.binding != Binding::Local => push("/INCLUDE:", symbol, "", &mut text)?,
            _ => {}
        }
    }
    for symbol in object.symbols.iter().filter(|symbol| is_mingw && symbol.binding != Binding::Local) {
        if let Definition::Common { align } = symbol.definition {
            push("-aligncomm:", symbol, &format!(",{}", align.ilog2()), &mut text)?;
        }
        // MinGW's linkers export everything from a DLL that asks for nothing in particular.
        if symbol.visibility == Visibility::Hidden && symbol.definition != Definition::Undefined {
            push("-exclude-symbols:", symbol, "", &mut text)?;
        }
    }
    if text.is_empty() {
        return Ok(());
    }
    let is_directives =
        |section: &&mut Section| matches!(&section.name, SectionName::Given(name) if name == DIRECTIVES);
    if let Some(section) = object.sections.iter_mut().find(is_directives) {
        section.bytes.extend(text);
    } else {
        object.add_section(Section { bytes: text, ..Section::named(DIRECTIVES, SectionKind::Unloaded) });
    }
    Ok(())
}

fn push(option: &str, symbol: &Symbol, suffix: &str, text: &mut Vec<u8>) -> Result<(), String> {
    // The linker takes the quotes off before it looks for its own separators.
    if symbol.name.iter().any(|byte| b"\"\\,=".contains(byte) || byte.is_ascii_control()) {
        return Err(format!("`{}`, whose name cannot be written in the linker's option `{option}`", symbol.shown()));
    }
    let is_plain = symbol.name.iter().all(|&byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'@'));
    let quote: &[u8] = if is_plain { b"" } else { b"\"" };
    for piece in [b" ", option.as_bytes(), quote, &symbol.name, quote, suffix.as_bytes()] {
        text.extend_from_slice(piece);
    }
    Ok(())
}
