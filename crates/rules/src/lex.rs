//! Cuts a file into statements and tokens, and expands `{a|b}` and `[a|b]` alternatives.
//!
//! A statement starts in the first column, and indented lines continue it.

use std::ops::Range;

use crate::{Error, error};

/// Longest first, so that the first match is the right one.
const PUNCTUATION: [&str; 35] = [
    "<=s ", ">=s ", "<s ", ">s ", "=>", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||", "<", ">", "=", "!", "&", "|",
    "^", "~", "+", "-", "*", "/", "%", "?", ":", ",", "(", ")", "{", "}", "[", "]",
];
const MAX_NAME: usize = 200;
const MAX_TOKENS: usize = 1000;
const MAX_ALTERNATIVES: usize = 32;

#[derive(Clone, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    pub span: Range<usize>,
    /// Whether it touches the next token, which tells `ctlz(C)` from `ctlz (not x)`.
    pub joined: bool,
}

/// A rule, or with no name a definition.
pub struct Statement<'a> {
    pub name: Option<Token<'a>>,
    pub tokens: Vec<Token<'a>>,
}

pub fn statements(text: &str) -> Result<Vec<Statement<'_>>, Error> {
    let mut statements: Vec<Statement> = Vec::new();
    let unmarked = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut next_line = text.len() - unmarked.len();
    for line in unmarked.split_inclusive(['\n', '\r']) {
        let mut at = next_line;
        next_line += line.len();
        let code = line.split('#').next().unwrap_or_default().trim_end();
        let end = at + code.len();
        if code.is_empty() {
            continue;
        }
        if !code.starts_with(char::is_whitespace) {
            let name = rule_name(code, at)?;
            at += name.as_ref().map_or(0, |name| name.text.len() + 1);
            statements.push(Statement { name, tokens: Vec::new() });
        }
        let Some(statement) = statements.last_mut() else {
            return error(&(at..end), "a rule starts in the first column");
        };
        tokenize(&text[..end], at, &mut statement.tokens)?;
    }
    match statements.iter().find(|statement| statement.tokens.is_empty()) {
        Some(Statement { name: Some(name), .. }) => error(&name.span, "expected a pattern after the rule's name"),
        _ => Ok(statements),
    }
}

fn rule_name(line: &str, at: usize) -> Result<Option<Token<'_>>, Error> {
    let length = line.find(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_').unwrap_or(line.len());
    let (text, rest) = line.split_at(length);
    if length > MAX_NAME {
        error(&(at..at + length), format!("a name has a limit of {MAX_NAME} characters"))
    } else if length > 0 && rest.starts_with(':') {
        Ok(Some(Token { text, span: at..at + length, joined: true }))
    } else if text == "let" {
        Ok(None)
    } else {
        error(&(at..at + line.len()), "expected `name: pattern => result`; indent a line to continue a rule")
    }
}

fn tokenize<'a>(text: &'a str, mut at: usize, tokens: &mut Vec<Token<'a>>) -> Result<(), Error> {
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        if first.is_whitespace() {
            at += first.len_utf8();
            continue;
        }
        let word = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '.').unwrap_or(rest.len());
        let length = match PUNCTUATION.iter().find(|mark| word == 0 && starts_with_mark(rest, mark)) {
            Some(mark) => mark.trim_end().len(),
            None if word > 0 => word,
            None => return error(&(at..at + first.len_utf8()), format!("unexpected character {first:?}")),
        };
        let span = at..at + length;
        if tokens.len() == MAX_TOKENS {
            return error(&span, format!("a rule has a limit of {MAX_TOKENS} tokens"));
        }
        let joined = rest[length..].starts_with(|c: char| !c.is_whitespace());
        tokens.push(Token { text: &rest[..length], span, joined });
        at += length;
    }
    Ok(())
}

/// A space at the end of a mark stands for anything that cannot continue a word.
fn starts_with_mark(text: &str, mark: &str) -> bool {
    let ends_word = |rest: &str| !rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
    text.strip_prefix(mark.trim_end()).is_some_and(|rest| !mark.ends_with(' ') || ends_word(rest))
}

/// Every reading of a rule, with the words that tell it from the others.
pub fn alternatives<'a>(tokens: &[Token<'a>]) -> Result<Vec<(Vec<Token<'a>>, String)>, Error> {
    let mut readings = Vec::new();
    for (tokens, outer) in expand(tokens, "{", "}")? {
        for (tokens, inner) in expand(&tokens, "[", "]")? {
            readings.push((tokens, format!("{outer}{inner}")));
        }
    }
    Ok(readings)
}

/// All groups in one kind of bracket step together, and an empty group repeats the first.
fn expand<'a>(tokens: &[Token<'a>], open: &str, close: &str) -> Result<Vec<(Vec<Token<'a>>, String)>, Error> {
    let mut readings = vec![(Vec::new(), String::new())];
    let mut first: Vec<&[Token]> = Vec::new();
    let mut rest = tokens;
    while let Some((token, after)) = rest.split_first() {
        rest = after;
        if token.text != open {
            for (reading, _) in readings.iter_mut() {
                reading.push(token.clone());
            }
            continue;
        }
        let Some(length) = rest.iter().position(|token| token.text == close) else {
            return error(&token.span, format!("this `{open}` is never closed"));
        };
        // The closing bracket may be the copy of an earlier one.
        let span = token.span.start..rest[length].span.end.max(token.span.end);
        let choices = if length == 0 { first.clone() } else { split_choices(&rest[..length]) };
        if first.is_empty() {
            if !(2..=MAX_ALTERNATIVES).contains(&choices.len()) {
                return error(&span, format!("expected from 2 alternatives up to the limit of {MAX_ALTERNATIVES}"));
            }
            let label = |choice: &[Token]| {
                let spaced = choice.iter().flat_map(|token| [token.text, if token.joined { "" } else { " " }]);
                spaced.collect::<String>().trim_end().to_owned()
            };
            let start = &readings[0].0;
            readings =
                choices.iter().map(|choice| (start.clone(), format!("{open}{}{close}", label(choice)))).collect();
            first.clone_from(&choices);
        } else if choices.len() != first.len() {
            return error(&span, format!("expected {} alternatives, as in the first `{open}{close}`", first.len()));
        }
        for ((reading, _), choice) in readings.iter_mut().zip(choices) {
            reading.extend_from_slice(choice);
            if let Some(last) = reading.last_mut() {
                last.joined = rest[length].joined && !choice.is_empty();
            }
        }
        rest = &rest[length + 1..];
    }
    Ok(readings)
}

fn split_choices<'t, 'a>(group: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let mut depth = 0;
    let at_bar = |token: &Token| {
        depth += i32::from(matches!(token.text, "(" | "[")) - i32::from(matches!(token.text, ")" | "]"));
        depth == 0 && token.text == "|"
    };
    group.split(at_bar).collect()
}
