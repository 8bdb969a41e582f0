//! Assembly as statements, and a statement as words.

use target::Target;

use crate::Dialect;

/// The text without its comments, with one statement on each line.
pub fn statement_lines<D: Dialect>(text: &[u8], target: Target) -> String {
    let (mut out, mut rest) = (Vec::with_capacity(text.len()), text);
    let until = |text: &[u8], end: &[u8]| bstr::ByteSlice::find(text, end).unwrap_or(text.len());
    while let [first, after @ ..] = rest {
        let (kept, length): (&[u8], _) = match (first, after) {
            (b'/', [b'/', ..]) => (b"", until(rest, b"\n")),
            (b'#', _) if D::COMMENT == "#" || starts_statement(&out) => (b"", until(rest, b"\n")),
            (b'/', [b'*', inside @ ..]) => (b" ", until(inside, b"*/") + 4),
            (b';', _) if target.is_macos() => (b"", until(rest, b"\n")),
            (b'%', [b'%', ..]) if target.is_macos() => (b"\n", 2),
            (b';' | b'\r', _) => (b"\n", 1),
            (b'\'', [b'\\', _, b'\'', ..]) => (&rest[..4], 4),
            (b'\'', [_, b'\'', ..]) => (&rest[..3], 3),
            (b'"', _) => {
                let mut end = 1;
                while let Some(byte) = rest.get(end).filter(|&&byte| byte != b'"') {
                    match (byte, rest.get(end + 1)) {
                        (b'\\', Some(b'"' | b'\\')) => end += 2,
                        _ => end += 1,
                    }
                }
                out.extend(bstr::ByteSlice::replace(&rest[..end], "\n", "\\n"));
                (b"\"", end + 1)
            }
            _ => (&rest[..1], 1),
        };
        out.extend_from_slice(kept);
        rest = rest.get(length..).unwrap_or_default();
    }
    // Bytes that are not UTF-8 only mean something in a string, where an escape means the same.
    String::from_utf8(out).unwrap_or_else(|error| {
        let mut text = String::new();
        for chunk in error.as_bytes().utf8_chunks() {
            text += chunk.valid();
            text.extend(chunk.invalid().iter().map(|byte| format!("\\{byte:o}")));
        }
        text
    })
}

fn starts_statement(before: &[u8]) -> bool {
    before.iter().rfind(|&&byte| byte != b' ' && byte != b'\t').is_none_or(|&byte| byte == b'\n')
}

/// What is left of a statement. It never starts with a space.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self(text.trim_ascii_start())
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    pub fn rest(self) -> &'a str {
        self.0
    }

    pub fn starts_with(self, text: &str) -> bool {
        self.0.starts_with(text)
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.expect(text).is_some()
    }

    pub fn expect(&mut self, text: &str) -> Option<()> {
        *self = Self::new(self.0.strip_prefix(text)?);
        Some(())
    }

    /// Runs `parse`, and goes back if it finds nothing.
    pub fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let found = parse(&mut ahead)?;
        *self = ahead;
        Some(found)
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.attempt(|cursor| cursor.word().filter(|word| word.eq_ignore_ascii_case(keyword))).is_some()
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> Option<&'a str> {
        let (word, rest) = self.0.split_at(self.0.find(|c| !belongs(c)).unwrap_or(self.0.len()));
        *self = Self::new(rest);
        (!word.is_empty()).then_some(word)
    }

    /// A name or a number.
    pub fn word(&mut self) -> Option<&'a str> {
        self.take_while(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$' | '\u{80}'..))
    }

    /// A word, or anything in quotes.
    pub fn name(&mut self) -> Option<&'a str> {
        let Some(quoted) = self.0.strip_prefix('"') else { return self.word() };
        let (name, rest) = quoted.split_once('"').filter(|(name, _)| !name.contains(['\\', '\0']))?;
        *self = Self::new(rest);
        Some(name)
    }

    /// A name, and the comma after it.
    pub fn name_and_comma(&mut self) -> Option<&'a str> {
        let name = self.name()?;
        self.expect(",")?;
        Some(name)
    }

    pub fn section_name(&mut self) -> Option<&'a str> {
        if self.starts_with("\"") { self.name() } else { self.take_while(|c| !matches!(c, ',' | ' ' | '\t' | '\0')) }
    }

    /// The bytes between two of `quote`.
    pub fn string(&mut self, quote: char) -> Option<Vec<u8>> {
        let (mut rest, mut bytes) = (self.0.strip_prefix(quote)?.as_bytes(), Vec::new());
        while *rest.first()? != quote as u8 {
            let digits = |start: usize, most, radix| {
                let count = rest[start..].iter().take(most).take_while(|&&c| char::from(c).is_digit(radix)).count();
                let number = u32::from_str_radix(str::from_utf8(&rest[start..start + count]).ok()?, radix).ok()?;
                Some((number as u8, start + count))
            };
            let (byte, length) = match *rest {
                [b'\\', b'0'..=b'7', ..] => digits(1, 3, 8)?,
                [b'\\', b'x', ..] => digits(2, usize::MAX, 16)?,
                [b'\\', letter, ..] => (b"\n\t\r\x08\x0c\\\"'"[b"ntrbf\\\"'".iter().position(|&c| c == letter)?], 2),
                _ => (rest[0], 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
        *self = Self::new(&self.0[self.0.len() - rest.len() + 1..]);
        Some(bytes)
    }
}
