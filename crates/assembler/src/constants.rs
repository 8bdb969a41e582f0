//! What a text says of the assembler's own symbols. Each statement of inline assembly is assembled alone, so one must not
//! depend on what another has set.

use codegen::Assembly;

use crate::source::Cursor;

/// Fills in the names that `statements` assign, and those that they ask about.
pub fn note(statements: &[&str], assembly: &mut Assembly) {
    let mut counters = Vec::new();
    for statement in statements {
        let mut cursor = Cursor::new(statement);
        let assigned = match cursor.name() {
            Some(".ifdef" | ".ifndef" | ".ifnotdef") => {
                assembly.asked.extend(cursor.name().map(Vec::from));
                continue;
            }
            Some(".set" | ".equ" | ".equiv") => cursor.name_and_comma(),
            Some(name) if cursor.eat("=") => Some(name),
            _ => None,
        };
        let Some(name) = assigned else { continue };
        assembly.assigned.push(name.into());
        if cursor
            .rest()
            .split(|letter: char| !letter.is_alphanumeric() && !"_.$".contains(letter))
            .any(|word| word == name)
        {
            counters.push(name.as_bytes());
        }
    }
    // To define something unless it is defined has the same outcome alone as after another such statement.
    let is_own = |name: &[u8]| assembly.assigned.iter().any(|own| own == name) || assembly.defines(name);
    let mut asked = assembly.asked.clone();
    asked.retain(|name| counters.contains(&&name[..]) || !is_own(name));
    assembly.asked = asked;
}
