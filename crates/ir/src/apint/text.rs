//! Integers to and from text.

use std::fmt;

use super::{ApInt, long, word_count};

/// The most decimal digits that always fit a word.
const WORD_DIGITS: usize = 19;

impl ApInt {
    /// Reads digits with an optional `-`, and wraps the value to `width`. `None` if the text is anything else.
    pub fn parse_decimal(width: u32, text: &[u8]) -> Option<Self> {
        let digits = text.strip_prefix(b"-").unwrap_or(text);
        if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
            return None;
        }
        let value = |digits: &[u8]| digits.iter().fold(0, |value, digit| value * 10 + u64::from(digit - b'0'));
        let magnitude = if digits.len() <= WORD_DIGITS {
            Self::from_u64(width, value(digits))
        } else {
            let mut words = Vec::new();
            for chunk in digits.chunks(WORD_DIGITS) {
                let carry = long::scale(&mut words, 10u64.pow(chunk.len() as u32), value(chunk));
                if words.len() < word_count(width) {
                    words.push(carry);
                }
            }
            Self::from_words(width, &words)
        };
        Some(magnitude.negated_if(digits.len() < text.len()))
    }

    /// Reads hexadecimal digits with no prefix, and wraps the value to `width`. `None` if the text is anything else.
    pub fn parse_hex(width: u32, digits: &[u8]) -> Option<Self> {
        let word = |chunk: &[u8]| {
            chunk.iter().try_fold(0, |word, &digit| Some(word << 4 | u64::from(char::from(digit).to_digit(16)?)))
        };
        let words: Vec<u64> = digits.rchunks(16).map(word).collect::<Option<_>>()?;
        (!words.is_empty()).then(|| Self::from_words(width, &words))
    }

    /// Shows the unsigned value in decimal.
    pub fn unsigned(&self) -> impl fmt::Display {
        fmt::from_fn(|f| {
            let mut words = self.words().to_vec();
            let mut groups = Vec::new();
            while let length @ 1.. = long::significant(&words).len() {
                words.truncate(length);
                groups.push(long::divide_by_word(&mut words, 10u64.pow(WORD_DIGITS as u32)));
            }
            write!(f, "{}", groups.pop().unwrap_or(0))?;
            groups.iter().rev().try_for_each(|group| write!(f, "{group:0WORD_DIGITS$}"))
        })
    }
}

/// The signed value in decimal, as the IR prints it.
impl fmt::Display for ApInt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.to_i128() {
            Some(value) => value.fmt(f),
            None => write!(f, "{}{}", if self.is_negative() { "-" } else { "" }, self.abs().unsigned()),
        }
    }
}

impl fmt::Debug for ApInt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "i{} {self}", self.width())
    }
}
