//! Words, numbers, strings and names. Each method leaves the parser at the start of the next token.

use std::borrow::Cow;

use bstr::ByteSlice;

use super::names::Name;
use super::{Fault, Parser, Result};
use crate::{Diagnostic, Span};

/// White space, or what may start a comment.
const TRIVIA: u8 = 1;
const KEYWORD: u8 = 2;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b' ' | b'\t' | b'\n' | b'\r' | b';' | b'/' => TRIVIA,
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => KEYWORD,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[inline(always)]
fn is(class: u8, byte: u8) -> bool {
    CLASSES[usize::from(byte)] & class != 0
}

#[inline(always)]
pub fn byte_at(text: &[u8], at: usize) -> u8 {
    text.get(at).copied().unwrap_or(0)
}

#[inline(always)]
pub fn is_in_name(byte: u8) -> bool {
    is_in_keyword(byte) | (byte.wrapping_sub(b'-') < 2) | (byte == b'$')
}

/// The first byte from `at` on that is wanted. The compiler turns the test of a chunk into vector instructions.
#[inline(always)]
pub fn find(text: &[u8], mut at: usize, is_wanted: impl Fn(u8) -> bool) -> Option<usize> {
    while let Some(chunk) = text.get(at..)?.first_chunk::<16>() {
        let mut marks = [0; 16];
        for (mark, &byte) in marks.iter_mut().zip(chunk) {
            *mark = if is_wanted(byte) { 0xff } else { 0 };
        }
        let found = u128::from_le_bytes(marks);
        if found != 0 {
            return Some(at + found.trailing_zeros() as usize / 8);
        }
        at += 16;
    }
    Some(at + text[at..].iter().position(|&byte| is_wanted(byte))?)
}

#[inline(always)]
fn is_in_keyword(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10) | (byte == b'_')
}

#[inline(always)]
fn keyword_end(text: &[u8], at: usize) -> usize {
    find(text, at, |byte| !is_in_keyword(byte)).unwrap_or(text.len().max(at))
}

/// The end of a name without quotes.
#[inline]
pub fn name_end(text: &[u8], at: usize) -> usize {
    find(text, at, |byte| !is_in_name(byte)).unwrap_or(text.len().max(at))
}

/// Where the next token starts.
#[inline]
pub fn skip_trivia(text: &[u8], mut at: usize) -> usize {
    loop {
        at = match byte_at(text, at) {
            b' ' | b'\t' | b'\n' | b'\r' => at + 1,
            b';' | b'/' => match comment_end(text, at) {
                Some(end) => end,
                None => return at,
            },
            _ => return at,
        };
    }
}

/// The end of the comment at `at`, unless none starts there or it never ends.
#[inline(never)]
pub fn comment_end(text: &[u8], at: usize) -> Option<usize> {
    match &text[at..] {
        [b';', ..] => Some(line_end(text, at)),
        [b'/', b'*', rest @ ..] => Some(at + rest.find("*/")? + 4),
        _ => None,
    }
}

pub fn line_end(text: &[u8], at: usize) -> usize {
    memchr::memchr2(b'\n', b'\r', &text[at..]).map_or(text.len(), |length| at + length)
}

/// The end of the string whose opening quote is at `at`.
#[inline]
pub fn string_end(text: &[u8], at: usize) -> Option<usize> {
    Some(at + memchr::memchr(b'"', &text[at + 1..])? + 2)
}

/// The token at `at`.
pub fn token_at(text: &[u8], at: usize) -> Span {
    let start = at + usize::from(matches!(byte_at(text, at), b'%' | b'@' | b'!' | b'#' | b'$' | b'^'));
    let end = match byte_at(text, start) {
        b'"' => string_end(text, start).unwrap_or(start + 1),
        _ => name_end(text, start),
    };
    at..if end > at { end } else { at + bstr::decode_utf8(&text[at..]).1 }
}

/// The bytes that the inside of a string stands for.
#[inline]
fn unescape(text: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(b'\\', text).is_none() {
        return text.into();
    }
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let (mut bytes, mut rest) = (Vec::with_capacity(text.len()), text);
    loop {
        let (byte, length) = match *rest {
            [] => return bytes.into(),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] => digit(high).zip(digit(low)).map_or((b'\\', 1), |(h, l)| ((h << 4 | l) as u8, 3)),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

/// The name that starts at `at`, after its sigil, and its end.
#[inline(always)]
pub fn name_at(text: &[u8], at: usize) -> Option<(Name<'_>, usize)> {
    let first = byte_at(text, at);
    if first.is_ascii_digit() {
        let (number, end) = digits_at(text, at);
        if !is_in_name(byte_at(text, end)) {
            const MOST_DIGITS: usize = 10;
            if end - at > MOST_DIGITS {
                return None;
            }
            return Some((Name::Number(u32::try_from(number).ok()?), end));
        }
    } else if first == b'"' {
        let end = string_end(text, at)?;
        return Some((Name::Text(unescape(&text[at + 1..end - 1])), end));
    }
    let end = name_end(text, at);
    (end > at).then(|| (Name::Text(text[at..end].into()), end))
}

/// The value of the digits at `at`, which wraps if there are more than 19, and their end.
#[inline(always)]
pub fn digits_at(text: &[u8], mut at: usize) -> (u64, usize) {
    let mut value = 0u64;
    while let digit @ 0..=9 = byte_at(text, at).wrapping_sub(b'0') {
        value = value.wrapping_mul(10).wrapping_add(digit.into());
        at += 1;
    }
    (value, at)
}

impl<'a> Parser<'a> {
    /// Moves to the first token at or after `at`.
    #[inline(always)]
    pub(super) fn seek(&mut self, mut at: usize) {
        let mut next = byte_at(self.text, at);
        if next == b' ' {
            at += 1;
            next = byte_at(self.text, at);
        }
        (self.at, self.next) = (at, next);
        if is(TRIVIA, next) {
            self.skip_trivia();
        }
    }

    #[inline(never)]
    fn skip_trivia(&mut self) {
        // Most is the end of a line and the indentation of the next.
        if let Some(&[b'\n', b' ', b' ', next]) = self.text.get(self.at..).and_then(<[u8]>::first_chunk)
            && !is(TRIVIA, next)
        {
            (self.at, self.next) = (self.at + 3, next);
            return;
        }
        self.at = skip_trivia(self.text, self.at);
        self.next = byte_at(self.text, self.at);
    }

    /// The byte after the next.
    #[inline(always)]
    pub(super) fn second(&self) -> u8 {
        byte_at(self.text, self.at + 1)
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    pub(super) fn expect_end(&self) -> Result<()> {
        if self.is_at_end() { Ok(()) } else { Err(self.error(self.at, format!("unexpected {}", self.found()))) }
    }

    #[inline(always)]
    pub(super) fn eat(&mut self, punctuation: u8) -> bool {
        let found = self.next == punctuation;
        if found {
            self.seek(self.at + 1);
        }
        found
    }

    #[inline(always)]
    pub(super) fn expect(&mut self, punctuation: u8) -> Result<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected_exactly(&[punctuation])) }
    }

    #[inline(always)]
    fn eat_ellipsis(&mut self) -> bool {
        let found = self.next == b'.' && self.text[self.at..].starts_with(b"...");
        if found {
            self.seek(self.at + 3);
        }
        found
    }

    #[inline(always)]
    pub(super) fn sees(&self, keyword: &str) -> bool {
        let end = self.at + keyword.len();
        self.next == keyword.as_bytes()[0]
            && self.text.get(self.at..end) == Some(keyword.as_bytes())
            && !is(KEYWORD, byte_at(self.text, end))
    }

    #[inline(always)]
    pub(super) fn eat_word(&mut self, keyword: &str) -> bool {
        let found = self.sees(keyword);
        if found {
            self.seek(self.at + keyword.len());
        }
        found
    }

    #[inline(always)]
    pub(super) fn expect_word(&mut self, keyword: &str) -> Result<()> {
        if self.eat_word(keyword) { Ok(()) } else { Err(self.expected_exactly(keyword.as_bytes())) }
    }

    /// The keyword that comes next, which may be empty.
    #[inline(always)]
    pub(super) fn peek_word(&self) -> &'a [u8] {
        &self.text[self.at..keyword_end(self.text, self.at)]
    }

    #[inline(always)]
    pub(super) fn word(&mut self) -> &'a [u8] {
        let word = self.peek_word();
        self.seek(self.at + word.len());
        word
    }

    /// Takes the next keyword if it has a meaning.
    #[inline(always)]
    pub(super) fn eat_keyword<T>(&mut self, meaning: impl FnOnce(&'a [u8]) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        let found = meaning(word)?;
        self.seek(self.at + word.len());
        Some(found)
    }

    #[inline(always)]
    pub(super) fn keyword<T>(&mut self, what: &str, meaning: impl FnOnce(&'a [u8]) -> Option<T>) -> Result<T> {
        self.eat_keyword(meaning).ok_or_else(|| self.expected(what))
    }

    /// A number without a sign.
    #[inline(always)]
    pub(super) fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let start = self.at;
        let (mut value, end) = digits_at(self.text, start);
        match end - start {
            1..=19 => self.seek(end),
            _ => value = self.long_number()?,
        }
        T::try_from(value).map_err(|_| self.out_of_range(start))
    }

    #[cold]
    fn long_number(&mut self) -> Result<u64> {
        let start = self.at;
        let (digits, radix) = match self.peek_word() {
            [b'u', b'0', b'x', digits @ ..] => (digits, 16),
            digits @ [b'0'..=b'9', ..] => (digits, 10),
            _ => return Err(self.expected("a number without a sign")),
        };
        self.word();
        u64::from_str_radix(&digits.to_str_lossy(), radix).map_err(|_| self.out_of_range(start))
    }

    pub(super) fn signed_number(&mut self) -> Result<i64> {
        let start = self.at;
        let sign = if self.eat(b'-') { -1 } else { 1 };
        (sign * i128::from(self.number::<u64>()?)).try_into().map_err(|_| self.out_of_range(start))
    }

    #[cold]
    pub(super) fn out_of_range(&self, at: usize) -> Fault {
        self.error(at, format!("{} is out of range here", self.quote(at)))
    }

    pub(super) fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        let start = self.at;
        let end = (self.next == b'"').then(|| string_end(self.text, start)).flatten();
        let end = end.ok_or_else(|| self.expected("a string in quotes"))?;
        self.seek(end);
        Ok(unescape(&self.text[start + 1..end - 1]))
    }

    /// A name, of which the sigil comes next.
    #[inline(always)]
    pub(super) fn name(&mut self) -> Result<Name<'a>> {
        let (name, end) = name_at(self.text, self.at + 1).ok_or_else(|| self.expected("a name"))?;
        self.seek(end);
        Ok(name)
    }

    pub(super) fn name_after(&mut self, sigil: u8, what: &str) -> Result<Name<'a>> {
        if self.next == sigil { self.name() } else { Err(self.expected(what)) }
    }

    /// `!name`, which has escapes where other names have quotes.
    #[inline]
    pub(super) fn metadata_name(&mut self) -> Result<Cow<'a, [u8]>> {
        let start = self.at + 1;
        let end = metadata_name_end(self.text, start);
        if self.next != b'!' || end == start || self.second().is_ascii_digit() {
            return Err(self.expected("the name of a kind of metadata"));
        }
        self.seek(end);
        Ok(unescape(&self.text[start..end]))
    }

    #[inline]
    pub(super) fn in_parens<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(b'(')?;
        let inside = read(self)?;
        self.expect(b')')?;
        Ok(inside)
    }

    /// Reads items with commas between them, and then the closing bracket.
    #[inline(always)]
    pub(super) fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.next != close {
            loop {
                item(self)?;
                if !self.eat(b',') {
                    break;
                }
            }
        }
        if self.eat(close) { Ok(()) } else { Err(self.expected(&format!("`,` or `{}`", char::from(close)))) }
    }

    /// Reads a list and its `)`, and returns whether the last item is `...`.
    #[inline(always)]
    pub(super) fn variadic_list(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<bool> {
        let mut variadic = false;
        self.list(b')', |parser| {
            if variadic {
                return Err(parser.expected("`)` after `...`"));
            }
            variadic = parser.eat_ellipsis();
            if variadic { Ok(()) } else { item(parser) }
        })?;
        Ok(variadic)
    }

    /// Takes a comma, unless what follows it is an attachment.
    #[inline(always)]
    pub(super) fn more(&mut self) -> bool {
        let comma = self.at;
        if !self.eat(b',') {
            return false;
        }
        if self.next == b'!' {
            (self.at, self.next) = (comma, b',');
            return false;
        }
        true
    }

    /// Steps over the brackets that come next, and all that is in them.
    pub(super) fn skip_group(&mut self) -> Result<()> {
        self.seek(super::index::group_end(self.text, self.at)?);
        Ok(())
    }

    #[cold]
    pub(super) fn error(&self, at: usize, message: impl Into<String>) -> Fault {
        Diagnostic::at(token_at(self.source.text, at), message).into()
    }

    /// An error with a second place.
    #[cold]
    pub(super) fn conflict(&self, at: usize, message: String, other: usize, label: impl Into<String>) -> Fault {
        self.error(at, message).0.with_label(token_at(self.source.text, other), label).into()
    }

    #[cold]
    pub(super) fn expected(&self, what: &str) -> Fault {
        self.error(self.at, format!("expected {what}, found {}", self.found()))
    }

    #[cold]
    fn expected_exactly(&self, text: &[u8]) -> Fault {
        self.expected(&format!("`{}`", text.as_bstr()))
    }

    fn found(&self) -> String {
        if self.at < self.source.text.len() { self.quote(self.at) } else { "the end of the file".into() }
    }

    #[cold]
    pub(super) fn quote(&self, at: usize) -> String {
        quote(self.source.text, at)
    }
}

#[inline]
pub fn metadata_name_end(text: &[u8], mut at: usize) -> usize {
    loop {
        at = name_end(text, at);
        if byte_at(text, at) != b'\\' {
            return at;
        }
        at += 1;
    }
}

/// The token at `at` in backquotes, kept short and to one line.
pub fn quote(text: &[u8], at: usize) -> String {
    const MOST: usize = 100;
    let token = &text[token_at(text, at)];
    let is_invisible =
        |c: char| c.is_control() || (c != ' ' && c.is_whitespace()) || matches!(c, '\u{feff}' | '\u{200b}');
    let printable = |c: char| if is_invisible(c) { c.escape_default().to_string() } else { c.to_string() };
    let shown: String = token.chars().take(MOST).map(printable).collect();
    format!("`{shown}{}`", if token.chars().nth(MOST).is_some() { "..." } else { "" })
}
