//! Plans a switch: which cases form ranges, jump tables and bit tests, and where a search among those divides.
//!
//! Sorting aside, linear in the number of cases.

use crate::mir::Label;

/// A table must replace at least this many compares, and have at most this many entries for each.
const TABLE_MIN_CASES: usize = 4;
const TABLE_MAX_SPARSENESS: u64 = 10;
/// How far ahead a table looks past a gap that makes it too sparse.
const TABLE_LOOKAHEAD: usize = 32;
/// Up to this many clusters are tested one after another.
const LINEAR_SEARCH: usize = 3;

/// Consecutive values with one target. Values are compared as signed.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub low: i64,
    pub high: i64,
    pub target: Label,
    pub probability: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Range,
    Table,
    /// One mask for each target.
    Bits,
}

/// Neighbouring cases that are told apart in one step.
#[derive(Clone, Copy, Debug)]
pub struct Cluster<'a> {
    pub method: Method,
    pub cases: &'a [Case],
}

impl Cluster<'_> {
    pub fn low(&self) -> i64 {
        self.cases[0].low
    }

    pub fn high(&self) -> i64 {
        self.cases[self.cases.len() - 1].high
    }

    pub fn probability(&self) -> f32 {
        self.cases.iter().map(|case| case.probability).sum()
    }
}

/// Sorts cases, and joins those that are adjacent and have one target.
pub fn merge(cases: &mut Vec<Case>) {
    cases.sort_unstable_by_key(|case| case.low);
    cases.dedup_by(|next, case| {
        let adjacent = next.target == case.target && case.high.checked_add(1) == Some(next.low);
        if adjacent {
            (case.high, case.probability) = (next.high, case.probability + next.probability);
        }
        adjacent
    });
}

/// Groups merged cases. A mask has `word_bits` bits.
pub fn cluster(mut cases: &[Case], word_bits: u64, tables: bool) -> Vec<Cluster<'_>> {
    let mut clusters = Vec::new();
    while !cases.is_empty() {
        let (table, bits) = (if tables { table_len(cases) } else { 0 }, bits_len(cases, word_bits));
        let (method, len) = match table.max(bits) {
            0 => (Method::Range, 1),
            len if len == bits => (Method::Bits, len),
            len => (Method::Table, len),
        };
        clusters.push(Cluster { method, cases: &cases[..len] });
        cases = &cases[len..];
    }
    clusters
}

/// How many of the first cases are worth a table.
fn table_len(cases: &[Case]) -> usize {
    let mut len = 0;
    for (index, case) in cases.iter().enumerate() {
        if case.high.abs_diff(cases[0].low) < (index as u64 + 1) * TABLE_MAX_SPARSENESS {
            len = index + 1;
        } else if index > len + TABLE_LOOKAHEAD {
            break;
        }
    }
    if len >= TABLE_MIN_CASES { len } else { 0 }
}

/// How many of the first cases are worth bit tests.
fn bits_len(cases: &[Case], word_bits: u64) -> usize {
    let (mut targets, mut len) = (smallvec::SmallVec::<[Label; 4]>::new(), 0);
    for (index, case) in cases.iter().enumerate().take_while(|(_, case)| case.high.abs_diff(cases[0].low) < word_bits) {
        if !targets.contains(&case.target) {
            targets.push(case.target);
        }
        match targets.len() {
            1 if index >= 2 => len = index + 1,
            2 if index >= 4 => len = index + 1,
            3.. => break,
            _ => {}
        }
    }
    len
}

/// How many clusters go to the lower half of a binary search, unless there are too few for one.
pub fn pivot(clusters: &[Cluster]) -> Option<usize> {
    if clusters.len() <= LINEAR_SEARCH {
        return None;
    }
    let mut rest = clusters.iter().map(Cluster::probability).sum::<f32>() / 2.0;
    let by_weight = clusters.iter().take_while(|cluster| {
        rest -= cluster.probability();
        rest > 0.0
    });
    // Neither half may be tiny, or the search would be as deep as there are clusters.
    let least = clusters.len().div_ceil(4);
    Some((by_weight.count() + 1).clamp(least, clusters.len() - least))
}
