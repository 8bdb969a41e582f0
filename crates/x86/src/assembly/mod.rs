//! The assembler, for inline and module-level assembly in AT&T and Intel syntax.
//!
//! The built-in one knows the instruction table and the common directives, and gives up on whatever it is not sure of.
//! The whole text then goes to the system's `as`, which either assembles it or says what is wrong. Both make an
//! [`Object`] whose first section is the one that the text starts in.

mod directive;
mod expression;
mod forms;
mod instruction;
mod operand;
mod passes;
mod source;
mod system;
mod template;
#[cfg(test)]
mod tests;
mod unwind;

use codegen::{Assembly, Settings, Unsupported, unsupported};
use emit::unwind::Steps;
use ir::{GlobalId, Module};

pub use self::operand::{Bank, Register, condition_name, condition_named};
use self::passes::Assembler;
use self::source::Cursor;
pub use self::template::{Argument, Statement};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Att,
    Intel,
}

/// Each step of the built-in assembler gives `None` if the text is beyond it. This is that for a condition.
fn require(condition: bool) -> Option<()> {
    if condition { Some(()) } else { None }
}

pub fn assemble_module(module: &Module, settings: &Settings) -> Result<Assembly, Unsupported> {
    let syntax = if settings.intel_syntax { Syntax::Intel } else { Syntax::Att };
    match assemble(module, settings, &module.assembly, syntax, None) {
        Ok((assembly, _)) => Ok(assembly),
        Err(why) => Err(unsupported(format!("module-level assembly: {why}"))),
    }
}

/// Inline assembly has a `depth`: how far its function's frame is above the register that it is found from.
fn assemble(
    module: &Module,
    settings: &Settings,
    text: &[u8],
    syntax: Syntax,
    depth: Option<u32>,
) -> Result<(Assembly, Steps), String> {
    let mut assembly = Assembly::default();
    let text = source::statement_lines(text);
    let mut statements = Vec::new();
    for statement in text.lines().map(str::trim).filter(|statement| !statement.is_empty()) {
        match other_name(module, statement) {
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
    (assembly.object, steps) = match Assembler::run(settings.target, &statements, syntax, depth) {
        Ok(assembled) => assembled,
        Err(beyond) => {
            (system::assemble(module, settings, &statements, syntax, depth.is_some(), beyond)?, Steps::new())
        }
    };
    Ok((assembly, steps))
}

/// A statement that gives another name to something of the module's, which no assembler could see.
enum OtherName<'a> {
    Version(&'a str, &'a str),
    Alias(&'a str, GlobalId),
}

fn other_name<'a>(module: &Module, statement: &'a str) -> Option<OtherName<'a>> {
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
    let target = module.find_global(other.as_bytes()).filter(|&id| !module.global(id).is_declaration())?;
    Some(OtherName::Alias(name, target))
}
