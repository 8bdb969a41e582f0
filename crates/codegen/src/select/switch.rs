//! The code for a switch: a binary search among its [`clusters`], and then a test for each of the few that are left.

use ir::view::Switch;
use ir::{BlockId, IntPredicate, Op};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::clusters::{self, Case, Cluster, Method};
use super::{Branches, JumpTable};
use crate::mir::{Exit, Label, Reg};

/// A table starts from zero if that adds no more entries than this.
const SPARE_ENTRIES: i64 = 4;

/// An integer of 4 or 8 bytes in a register.
#[derive(Clone, Copy)]
pub struct Key {
    pub reg: Reg,
    pub size: u8,
}

pub trait Switches<'a>: Branches<'a> {
    /// Compares a key with a number, and gives the exit that goes to the first target if the predicate holds.
    fn exit_on_compare(
        &mut self,
        key: Key,
        predicate: IntPredicate,
        number: i64,
        targets: [Label; 2],
        taken: f32,
    ) -> Exit;

    /// The same for whether the bit of `mask` that a key numbers is set. The key is within the mask, and has its size.
    fn exit_on_bit(&mut self, mask: u64, key: Key, targets: [Label; 2], taken: f32) -> Exit;

    /// A key less `low`. For a table, the bits above it in the register have to be zero.
    fn rebased(&mut self, key: Key, low: i64, is_for_table: bool) -> Reg;

    /// Adds the instructions that jump by an entry of the [`JumpTable`] at this offset in the pool.
    fn jump_through_table(&mut self, table: u32, index: Reg);

    fn switch(&mut self, block: BlockId, switch: Switch) {
        let (f, ty) = (self.f, self.type_of(switch.value));
        let width = ty.int_width().unwrap_or(64);
        // A narrow value is extended with zeros, since a load has already done that.
        let (low, high) = if width < 32 { (0, (1 << width) - 1) } else { (-1 << (width - 1), !(-1 << (width - 1))) };

        let mut shares = FxHashMap::<BlockId, (f32, Option<Label>)>::default();
        for (edge, to) in f.successors(block).enumerate() {
            shares.entry(to).or_default().0 += self.probability(block, edge);
        }
        let mut edges = self.begin_edges(block);
        let mut target = |selector: &mut Self, to| {
            let (share, known) = shares.entry(to).or_default();
            *known.get_or_insert_with(|| selector.edge(&mut edges, block, to, *share))
        };
        let mut cases = Vec::new();
        // The default is the first edge.
        for ((constant, to), edge) in switch.cases().zip(1..).filter(|&((_, to), _)| to != switch.default) {
            let number = self.number_of(constant).map_or(0, |number| if width < 32 { number & high } else { number });
            let probability = self.probability(block, edge);
            cases.push(Case { low: number, high: number, target: target(self, to), probability });
        }
        let is_total = !cases.is_empty()
            && f.first(switch.default).is_some_and(|first| f[first].op == Op::Unreachable)
            && switch.cases().len() == cases.len();
        let default = if is_total { None } else { Some(target(self, switch.default)) };

        clusters::merge(&mut cases);
        let size = self.size_of(ty).max(4);
        let key = Key { reg: self.extended(switch.value, size, false), size };
        let start = Search { key, default, low, high, missed: self.probability(block, 0) };
        let clusters = clusters::cluster(&cases, 8 * u64::from(self.word), self.policy.jump_tables);
        search(self, start, &clusters);
        self.end_edges(block, edges);
    }
}

#[derive(Clone, Copy)]
struct Search {
    key: Key,
    /// Where a value that no case has goes, unless there is no such value.
    default: Option<Label>,
    /// What the compares so far have shown of the key.
    low: i64,
    high: i64,
    /// The probability that the default is taken from here.
    missed: f32,
}

fn search<'a>(s: &mut impl Switches<'a>, so_far: Search, clusters: &[Cluster]) {
    let weight = |clusters: &[Cluster]| clusters.iter().map(Cluster::probability).sum::<f32>();
    let mut rest = weight(clusters) + so_far.missed;
    if let Some(pivot) = clusters::pivot(clusters) {
        let ((lower, upper), missed) = (clusters.split_at(pivot), so_far.missed / 2.0);
        let (bound, below) = (upper[0].low(), (weight(lower) + missed) / rest);
        let halves = [below, 1.0 - below].map(|share| s.builder_mut().new_share(share));
        branch_if(s, so_far.key, IntPredicate::Slt, bound, halves, below);
        s.builder_mut().continue_at(halves[0]);
        search(s, Search { high: bound - 1, missed, ..so_far }, lower);
        s.builder_mut().continue_at(halves[1]);
        return search(s, Search { low: bound, missed, ..so_far }, upper);
    }
    let mut clusters = SmallVec::<[Cluster; 4]>::from_slice(clusters);
    clusters.sort_by(|a, b| b.probability().total_cmp(&a.probability()));
    for (position, cluster) in clusters.iter().enumerate() {
        let hits = (cluster.probability() / rest).clamp(0.0, 1.0);
        rest -= cluster.probability();
        if position + 1 == clusters.len() {
            let covers = cluster.low() <= so_far.low && cluster.high() >= so_far.high;
            return test_cluster(s, so_far, cluster, if covers { None } else { so_far.default }, hits);
        }
        let next = s.builder_mut().new_share(1.0 - hits);
        test_cluster(s, so_far, cluster, Some(next), hits);
        s.builder_mut().continue_at(next);
    }
    s.builder_mut().exit(so_far.default.map_or(Exit::None, Exit::Jump));
}

fn branch_if<'a>(
    s: &mut impl Switches<'a>,
    key: Key,
    predicate: IntPredicate,
    number: i64,
    targets: [Label; 2],
    taken: f32,
) {
    let exit = s.exit_on_compare(key, predicate, number, targets, taken);
    s.builder_mut().exit(exit);
}

/// `outside` is where a value goes that is not within the cluster's range, if it can be.
fn test_cluster<'a>(s: &mut impl Switches<'a>, so_far: Search, cluster: &Cluster, outside: Option<Label>, hits: f32) {
    let (key, target) = (so_far.key, cluster.cases[0].target);
    // Starting from zero costs a few entries or bits, and saves a subtraction. The values that it adds go to the
    // default, so no other cluster may be left to try.
    let starts_at_zero = (outside.is_none() || outside == so_far.default)
        && match cluster.method {
            Method::Range => false,
            Method::Table => (0..=SPARE_ENTRIES).contains(&cluster.low()),
            Method::Bits => cluster.low() >= 0 && cluster.high() < 8 * i64::from(s.word),
        };
    let low = if starts_at_zero { 0 } else { cluster.low() };
    let span = cluster.high().wrapping_sub(low);
    match (cluster.method, outside) {
        (Method::Range, None) => return s.builder_mut().exit(Exit::Jump(target)),
        (Method::Range, Some(outside)) if span == 0 => {
            return branch_if(s, key, IntPredicate::Eq, low, [target, outside], hits);
        }
        _ => {}
    }
    let index = Key { reg: s.rebased(key, low, cluster.method == Method::Table), ..key };
    if let Some(outside) = outside {
        let span = if key.size == 4 { (span as i32).into() } else { span };
        if cluster.method == Method::Range {
            return branch_if(s, index, IntPredicate::Ule, span, [target, outside], hits);
        }
        let misses = 1.0 - hits;
        let inside = s.builder_mut().new_share(1.0 - misses);
        branch_if(s, index, IntPredicate::Ugt, span, [outside, inside], misses);
        s.builder_mut().continue_at(inside);
    }
    let gaps = so_far.default.unwrap_or(target);
    match cluster.method {
        Method::Table => jump_table(s, index.reg, low, cluster, gaps),
        _ => bit_tests(s, index.reg, low, cluster, gaps),
    }
}

fn jump_table<'a>(s: &mut impl Switches<'a>, index: Reg, low: i64, cluster: &Cluster, gaps: Label) {
    let b = s.builder_mut();
    let first = b.mir.targets.len() as u32;
    let mut numbers = FxHashMap::default();
    let mut number = |target| *numbers.entry(target).or_insert_with(|| b.add_targets([target]).start);
    let mut entries = Vec::new();
    for case in cluster.cases {
        if entries.len() < (case.low - low) as usize {
            entries.resize((case.low - low) as usize, number(gaps));
        }
        entries.resize((case.high - low) as usize + 1, number(case.target));
    }
    let offset = b.pool.reserve(JumpTable::ENTRY_BYTES * entries.len(), JumpTable::ENTRY_BYTES);
    b.jump_tables.push(JumpTable { offset, entries });
    let targets = first..b.mir.targets.len() as u32;
    s.jump_through_table(offset, index);
    s.builder_mut().exit(Exit::Computed(targets));
}

fn bit_tests<'a>(s: &mut impl Switches<'a>, index: Reg, low: i64, cluster: &Cluster, gaps: Label) {
    let mut masks = SmallVec::<[(Label, u64); 2]>::new();
    for case in cluster.cases {
        let bits = (u64::MAX >> (63 - (case.high - case.low))) << (case.low - low);
        match masks.iter_mut().find(|(target, _)| *target == case.target) {
            Some((_, mask)) => *mask |= bits,
            None => masks.push((case.target, bits)),
        }
    }
    let key = Key { reg: index, size: if cluster.high() - low < 32 { 4 } else { 8 } };
    for (target, mask) in masks {
        let next = s.builder_mut().new_share(0.5);
        let exit = s.exit_on_bit(mask, key, [target, next], 0.5);
        s.builder_mut().exit(exit);
        s.builder_mut().continue_at(next);
    }
    s.builder_mut().exit(Exit::Jump(gaps));
}
