//! The constraints of inline assembly, as far as they decide the shape of a call.

use bstr::ByteSlice;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstraintKind {
    Output,
    Input,
    Label,
    Clobber,
}

/// One of the comma-separated parts of a constraint string.
#[derive(Clone, Copy, Debug)]
pub struct Constraint<'a> {
    /// The whole part, prefixes included.
    pub text: &'a [u8],
    pub kind: ConstraintKind,
    /// Whether the operand is the address of what is meant.
    pub indirect: bool,
}

impl Constraint<'_> {
    /// Whether one of the call's arguments goes with it. An output that is not indirect is part of the result.
    pub fn takes_argument(self) -> bool {
        self.kind == ConstraintKind::Input || (self.kind == ConstraintKind::Output && self.indirect)
    }
}

pub fn constraints(text: &[u8]) -> impl Iterator<Item = Constraint<'_>> {
    text.split_str(",").filter(|_| !text.is_empty()).map(|text| {
        let (kind, rest) = match text {
            [b'=', rest @ ..] => (ConstraintKind::Output, rest),
            [b'!', rest @ ..] => (ConstraintKind::Label, rest),
            [b'~', rest @ ..] => (ConstraintKind::Clobber, rest),
            _ => (ConstraintKind::Input, text),
        };
        Constraint { text, kind, indirect: rest.starts_with(b"*") }
    })
}
