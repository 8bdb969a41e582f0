//! Reads back a script of the prover's own, as trees.

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term<'a> {
    Word(&'a str),
    List(Vec<Term<'a>>),
}

impl<'a> Term<'a> {
    /// A list is no word.
    pub fn word(&self) -> &'a str {
        match self {
            Self::Word(word) => word,
            Self::List(_) => "",
        }
    }

    /// A word has no items.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::Word(_) => &[],
            Self::List(items) => items,
        }
    }
}

/// The commands of a script. It has no strings, quoted symbols or comments.
pub fn parse(script: &str) -> Vec<Term<'_>> {
    let (mut open, mut items) = (Vec::new(), Vec::new());
    for piece in script.split_inclusive(['(', ')']) {
        items.extend(piece.trim_end_matches(['(', ')']).split_whitespace().map(Term::Word));
        if piece.ends_with('(') {
            open.push(std::mem::take(&mut items));
        } else if piece.ends_with(')') {
            let list = std::mem::replace(&mut items, open.pop().expect("the parentheses balance"));
            items.push(Term::List(list));
        }
    }
    items
}
