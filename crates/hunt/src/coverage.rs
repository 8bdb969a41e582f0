//! The transformations that each family must reach, and how `coldcast opt --explain` shows that one has fired.

use crate::Family;

pub struct Transformation {
    pub label: &'static str,
    /// What a line of `--explain` starts with, before a colon.
    pass: &'static str,
    /// What the rest of that line contains.
    phrase: &'static str,
}

const fn row(label: &'static str, pass: &'static str, phrase: &'static str) -> Transformation {
    Transformation { label, pass, phrase }
}

const ARITHMETIC: &[Transformation] = &[row("inlined calls", "inline", " into ")];

const MEMORY: &[Transformation] = &[row("inlined calls", "inline", " into ")];

const LOOPS: &[Transformation] = &[row("inlined calls", "inline", " into ")];

impl Family {
    pub fn transformations(self) -> &'static [Transformation] {
        match self {
            Self::Arithmetic => ARITHMETIC,
            Self::Memory => MEMORY,
            Self::Loops => LOOPS,
        }
    }
}

impl Transformation {
    /// How many lines of an explanation tell of it.
    pub(crate) fn count(&self, explanation: &str) -> u64 {
        let remarks = explanation.lines().filter_map(|line| line.split_once(": "));
        remarks.filter(|&(pass, rest)| pass == self.pass && rest.contains(self.phrase)).count() as u64
    }
}

#[cfg(test)]
mod tests {
    use super::row;

    #[test]
    fn a_line_counts_if_it_has_both_the_pass_and_the_phrase() {
        let explanation = "loop-vectorize: @f: a.c:3:5: vectorised, 8 lanes; with a reduction\n\
                           loop-vectorize: @g: vectorised, 4 lanes\n\
                           slp: @g: with a reduction\n";
        assert_eq!(row("", "loop-vectorize", "with a reduction").count(explanation), 1);
        assert_eq!(row("", "loop-vectorize", "vectorised").count(explanation), 2);
        assert_eq!(row("", "loop", "").count(explanation), 0);
    }
}
