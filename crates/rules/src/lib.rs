//! The rule language. One line of text is the source of both a rewrite and its proof.
//!
//! [`parse`] turns a file into typed [`Rule`]s. [`compile`] makes of them the [`table`] that the
//! combiner walks, and [`prove`] asks a solver whether each result refines its pattern. `docs/rules.md` is the manual.

mod check;
mod compile;
mod lex;
pub mod prove;
mod rule;
mod source;
mod syntax;
pub mod table;
mod types;
mod vocabulary;

use std::ops::Range;

pub use compile::{Tables, TooLarge, compile};
pub use rule::{Class, Constraint, Kind, Node, NodeId, Rule, TypeId};
pub use vocabulary::{Fact, Func, Op, Shape, flag, predicate};

/// What is wrong with a file of rules, and at which of its bytes.
#[derive(Debug)]
pub struct Error {
    pub message: String,
    pub span: Range<usize>,
}

fn error<T>(span: &Range<usize>, message: impl Into<String>) -> Result<T, Error> {
    Err(Error { message: message.into(), span: span.clone() })
}

/// Reads a file of rules. A rule with alternatives gives one [`Rule`] for each.
pub fn parse(text: &str) -> Result<Vec<Rule>, Error> {
    let mut definitions = syntax::Definitions::prelude();
    let mut names = std::collections::HashSet::new();
    let mut rules = Vec::new();
    for statement in lex::statements(text)? {
        let Some(name) = &statement.name else {
            definitions.define(&statement.tokens)?;
            continue;
        };
        if !names.insert(name.text) {
            return error(&name.span, format!("there is already a rule named `{}`", name.text));
        }
        for (tokens, choice) in lex::alternatives(&statement.tokens)? {
            let rule = check::rule(name, &definitions.rule(&tokens)?)?;
            rules.push(Rule { choice, ..rule });
        }
    }
    Ok(rules)
}
