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

const LOOPS: &[Transformation] = &[
    row("hoisted calls", "licm", "hoisted a call"),
    row("unswitched exits", "loop-unswitch", "tests an exit"),
    row("unswitched branches", "loop-unswitch", "made a version"),
    row("settled comparisons", "indvars", "settled"),
    row("merged counters", "indvars", "merged"),
    row("widened counters", "indvars", "widened"),
    row("fills", "loop-idiom", "memset"),
    row("copies", "loop-idiom", "memcpy"),
    row("moves", "loop-idiom", "memmove"),
    row("deleted loops", "loop-deletion", "deleted"),
    row("closed forms of results", "loop-deletion", "closed forms"),
    row("closed forms of counters", "loop-deletion", "a counter has"),
    row("full unrollings", "loop-unroll", "in full"),
    row("late full unrollings", "loop-unroll-partial", "in full"),
    row("partial unrollings", "loop-unroll-partial", " times"),
    row("reduced addresses", "loop-reduce", "addresses"),
    row("moved tests", "loop-reduce", "moved its test"),
    row("vector loops", "loop-vectorize", " lanes"),
    row("second vector loops", "loop-vectorize", "with a second loop"),
    row("vector loops with early exits", "loop-vectorize", "with an early exit"),
    row("vector reductions", "loop-vectorize", "with a reduction"),
    row("vectors of delayed values", "loop-vectorize", "with a value from"),
    row("vector loops with branches", "loop-vectorize", "with branches"),
    row("overlap checks", "loop-vectorize", "with an overlap check"),
    row("wrap checks", "loop-vectorize", "does not wrap"),
    row("interleaved vectors", "loop-vectorize", "with interleaved"),
    row("reversed vectors", "loop-vectorize", "with reversed"),
    row("masked vectors", "loop-vectorize", "with masked"),
    row("scattered vectors", "loop-vectorize", "lane by lane"),
    row("narrowed vectors", "loop-vectorize", "with narrowed"),
    row("loads from choices", "gvn", "a choice of values"),
    row("square roots in line", "codegenprepare", "square root"),
    row("merged loads", "merge-accesses", " loads"),
    row("merged stores", "merge-accesses", " stores"),
    row("packed stores", "slp-vectorizer", "from stores"),
    row("packed terms", "slp-vectorizer", "from terms"),
    row("packed accumulators", "slp-vectorizer", "from accumulators"),
];

impl Family {
    pub fn transformations(self) -> &'static [Transformation] {
        match self {
            Self::Arithmetic => ARITHMETIC,
            Self::Memory | Self::Funclets => MEMORY,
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
