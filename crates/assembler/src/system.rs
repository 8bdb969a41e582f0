//! The system's `as`, for what the built-in assembler lacks. Whatever the target is, it is one that writes ELF.

use std::process::Command;

use codegen::Settings;
use emit::{Binding, Definition, Object};
use ir::Module;
use rustc_hash::FxHashSet;
use target::Target;

use crate::Dialect;
use crate::directive::list;
use crate::source::{Cursor, statement_lines};

/// `beyond` is the statement that the built-in assembler gave up on.
pub fn assemble<D: Dialect>(
    module: &Module,
    settings: &Settings,
    statements: &[&str],
    dialect: D,
    is_inline: bool,
    beyond: &str,
) -> Result<Object<'static>, String> {
    if cfg!(any(windows, target_os = "macos")) {
        return Err(format!("`{beyond}` is beyond the built-in assembler, and this system has none for ELF"));
    }
    let mut text = if is_inline { macros_of::<D>(module, settings.target) } else { String::new() };
    let (options, preamble) = dialect.system_setup();
    text += preamble;
    let mut exported = FxHashSet::default();
    for &statement in statements {
        text += D::for_system(statement);
        text += "\n";
        let mut cursor = Cursor::new(statement);
        if let Some(".globl" | ".global") = cursor.word() {
            list(&mut cursor, |cursor| cursor.name().map(|name| _ = exported.insert(name.as_bytes().to_vec())));
        }
    }
    // A subsection is put after the rest of its section, where the function goes on.
    if is_inline && text.contains(".subsection") {
        text += &format!("{} 8191f\n.subsection 8191\n8191:\n", D::JUMP);
    }
    let program = settings.target.architecture.assembler();
    let file = run(program, options, settings, &text)
        .map_err(|error| format!("`{beyond}` needs the system's `{program}`, which cannot be run: {error}"))??;
    let mut object = emit::elf::read(settings.target, &file)?;
    object.used_system_assembler = true;
    for symbol in &mut object.symbols {
        // Each function's section gets one mark of its own.
        if settings.target.code_mark().is_some() && matches!(&*symbol.name, b"$x" | b"$d") {
            symbol.name = Default::default();
        }
        // ELF has no way to say that a name was only mentioned.
        if (symbol.definition, symbol.binding) == (Definition::Undefined, Binding::Global)
            && !exported.contains(&*symbol.name)
        {
            symbol.binding = Binding::Local;
        }
    }
    Ok(object)
}

/// The macros that a module's own assembly defines, which inline assembly may use.
fn macros_of<D: Dialect>(module: &Module, target: Target) -> String {
    let (mut macros, mut nesting) = (String::new(), 0u32);
    for statement in statement_lines::<D>(&module.assembly, target).lines() {
        let word = Cursor::new(statement).word();
        nesting += u32::from(word == Some(".macro"));
        if nesting > 0 {
            macros.extend([statement, "\n"]);
            nesting -= u32::from(word == Some(".endm"));
        }
    }
    macros
}

/// Gives the object, or the first complaint about the text.
fn run(program: &str, options: &[&str], settings: &Settings, text: &str) -> std::io::Result<Result<Vec<u8>, String>> {
    let directory = tempfile::tempdir()?;
    let (input, output) = (directory.path().join("in.s"), directory.path().join("out.o"));
    std::fs::write(&input, text)?;
    let folders = settings.include_folders.iter().flat_map(|folder| ["-I".as_ref(), folder.as_path()]);
    let ran = Command::new(program)
        .env("LC_ALL", "C")
        .args(folders)
        .args(options)
        .args(["--keep-locals", "-o"])
        .arg(&output)
        .arg(&input)
        .output()?;
    if ran.status.success() {
        return std::fs::read(output).map(Ok);
    }
    let messages = String::from_utf8_lossy(&ran.stderr);
    let Some((place, message)) = messages.lines().find_map(|line| line.split_once(": Error: ")) else {
        return Ok(Err(format!("`{program}` failed: {}", messages.trim())));
    };
    let line = place.rsplit(':').next().and_then(|line| text.lines().nth(line.parse::<usize>().ok()?.checked_sub(1)?));
    Ok(Err(line.map_or_else(|| message.to_owned(), |line| format!("{message}, in `{line}`"))))
}
