//! The assembler for inline and module-level assembly, but for its instructions, which are a [`Dialect`]'s. This crate is a
//! private part of coldcast and has no stable interface.
//!
//! The built-in one knows a back end's instruction table and the common directives, and gives up on whatever it is not sure
//! of. The whole text then goes to the system's `as`, which either assembles it or says what is wrong. Both make an
//! [`Object`](emit::Object) whose first section is the one that the text starts in.

mod apple;
mod constants;
mod directive;
mod expression;
mod inline;
mod passes;
mod source;
pub mod system;
mod unwind;
mod windows;

use codegen::{Assembly, Settings, Unsupported, unsupported};
use emit::unwind::Steps;
use ir::{GlobalId, Module};

pub use self::expression::{Grammar, Modifier, Value};
pub use self::inline::{Inline, Linked, with_offset};
pub use self::passes::Assembler;
pub use self::source::{Cursor, statement_lines};

/// One architecture's assembly language, and whatever state its directives change.
pub trait Dialect: Copy {
    /// A register, if its expressions may hold some.
    type Register: Copy;

    /// What starts a comment anywhere in a line. So does `//`, and so does a `#` that starts a statement.
    const COMMENT: &'static str;
    /// The size of a `.word`.
    const WORD_BYTES: u8;
    /// Whether `.align` takes a logarithm.
    const ALIGNS_BY_POWER: bool;
    /// What may follow a symbol and an `@`.
    const MODIFIERS: &'static [(&'static str, Modifier)];
    /// The mnemonic of a plain jump.
    const JUMP: &'static str;

    fn instruction(assembler: &mut Assembler<Self>, mnemonic: &str, cursor: &mut Cursor) -> Option<()>;

    /// A directive that is not common to all.
    fn directive(assembler: &mut Assembler<Self>, name: &str, cursor: &mut Cursor) -> Option<()>;

    /// Reads the name of a register, and gives its number in unwind tables.
    fn dwarf_register(self, cursor: &mut Cursor) -> Option<u8>;

    /// Pads code with instructions that do nothing, unless it is to be filled with a byte that is no such instruction.
    fn pad_code(bytes: &mut Vec<u8>, count: usize, filler: Option<i64>) -> bool;

    /// The options for the system's assembler, and what it is to read first.
    fn system_setup(self) -> (&'static [&'static str], &'static str);

    /// A statement as the system's assembler has to see it.
    fn for_system(statement: &str) -> &str {
        statement
    }
}

/// Each step of the built-in assembler gives `None` if the text is beyond it. This is that for a condition.
pub fn require(condition: bool) -> Option<()> {
    if condition { Some(()) } else { None }
}

pub fn assemble_module(module: &Module, settings: &Settings, dialect: impl Dialect) -> Result<Assembly, Unsupported> {
    match assemble(module, settings, &module.assembly, dialect, None) {
        Ok((assembly, _)) => Ok(assembly),
        Err(why) => Err(unsupported(format!("module-level assembly: {why}"))),
    }
}

/// Inline assembly has a `depth`: how far its function's frame is above the register that it is found from.
fn assemble<D: Dialect>(
    module: &Module,
    settings: &Settings,
    text: &[u8],
    dialect: D,
    depth: Option<u32>,
) -> Result<(Assembly, Steps), String> {
    let mut assembly = Assembly::default();
    let mut text = statement_lines::<D>(text, settings.target);
    if settings.target.is_macos() {
        text = Vec::from_iter(text.lines().map(str::trim).map(apple::respell)).join("\n");
    }
    let mut statements = Vec::new();
    for statement in text.lines().map(str::trim).filter(|statement| !statement.is_empty()) {
        match other_name(module, settings, statement) {
            Some(OtherName::Version(name, versioned)) => assembly.versions.push((name.into(), versioned.into())),
            Some(OtherName::Alias(name, target)) => assembly.aliases.push((name.into(), target)),
            None => statements.push(statement),
        }
    }
    if depth.is_some() {
        // The first section stands for the function's own, so what is meant to be out of line has to go elsewhere.
        for statement in &mut statements {
            let mut cursor = Cursor::new(statement);
            if cursor.word() == Some(".pushsection") && cursor.section_name() == Some(".text") {
                *statement = ".pushsection .text.unlikely";
            }
        }
    }
    let steps;
    (assembly.object, steps) = match Assembler::run(settings.target, &statements, dialect, depth) {
        Ok(assembled) => assembled,
        Err(beyond) => {
            (system::assemble(module, settings, &statements, dialect, depth.is_some(), beyond)?, Steps::new())
        }
    };
    constants::note(&statements, &mut assembly);
    Ok((assembly, steps))
}

/// A statement that gives another name to something of the module's, which no assembler could see.
enum OtherName<'a> {
    Version(&'a str, &'a str),
    Alias(&'a str, GlobalId),
}

fn other_name<'a>(module: &Module, settings: &Settings, statement: &'a str) -> Option<OtherName<'a>> {
    let mut cursor = Cursor::new(statement);
    let first = cursor.name()?;
    let (name, separator) = match first {
        ".symver" | ".set" | ".equ" => (cursor.name()?, ","),
        name => (name, "="),
    };
    cursor.expect(separator)?;
    let other = if first == ".symver" { cursor.section_name()? } else { cursor.name()? };
    if !cursor.is_empty() {
        return None;
    }
    if first == ".symver" {
        return Some(OtherName::Version(name, other));
    }
    let other = if settings.target.is_macos() { other.strip_prefix('_')? } else { other };
    let target = module.find_global(other.as_bytes()).filter(|&id| !module.global(id).is_declaration())?;
    Some(OtherName::Alias(name, target))
}
