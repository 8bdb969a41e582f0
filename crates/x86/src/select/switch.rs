//! The code for a switch, as [`codegen::switch`] plans it.

use codegen::mir::{Cond, Exit, Label, Reg};
use codegen::switch::{self, Case, Cluster, Method};
use ir::{BlockId, InstId, Op};
use rustc_hash::FxHashMap;

use super::{JumpTable, Selector};
use crate::inst::{Address, Anchor, Operands, inst};
use crate::registers::{DWORD, cc, integer_class};
use crate::table as x86;

#[derive(Clone, Copy)]
struct Search {
    value: Reg,
    size: u8,
    /// Where a value that no case has goes, unless there is no such value.
    default: Option<Label>,
    /// What the compares so far have shown of the value.
    low: i64,
    high: i64,
    /// The probability that the default is taken from here.
    missed: f32,
}

impl Selector<'_> {
    pub(super) fn switch(&mut self, block: BlockId, id: InstId) {
        let (value, successors) = (self.f.operand(id, 0), self.f.successors(block));
        let width = self.type_of(value).int_width().unwrap_or(64);
        // A narrow value is extended with zeros, since a load has already done that.
        let (low, high) = if width < 32 { (0, (1 << width) - 1) } else { (-1 << (width - 1), !(-1 << (width - 1))) };

        let mut shares = FxHashMap::<BlockId, (f32, Option<Label>)>::default();
        successors
            .clone()
            .enumerate()
            .for_each(|(edge, to)| shares.entry(to).or_default().0 += self.probability(block, edge));
        let mut edges = self.begin_edges(block);
        let mut target = |selector: &mut Self, to| {
            let (share, known) = shares.entry(to).or_default();
            *known.get_or_insert_with(|| selector.edge(&mut edges, block, to, *share))
        };
        let Some(default) = successors.clone().next() else { return };
        let mut cases = Vec::new();
        for (edge, (constant, to)) in self.f.cases(id).enumerate().filter(|(_, (_, to))| *to != default) {
            let number = self.number_of(constant).map_or(0, |number| if width < 32 { number & high } else { number });
            let probability = self.probability(block, edge + 1);
            cases.push(Case { low: number, high: number, target: target(self, to), probability });
        }
        let is_total = !cases.is_empty()
            && self.f.first(default).is_some_and(|first| self.f[first].op == Op::Unreachable)
            && self.f.cases(id).count() == cases.len();
        let default = (!is_total).then(|| target(self, default));

        switch::merge(&mut cases);
        let size = self.size_of(self.type_of(value)).max(4);
        let value = self.extended(value, size, false);
        let search = Search { value, size, default, low, high, missed: self.probability(block, 0) };
        self.search(search, &switch::cluster(&cases, 8 * u64::from(self.word), self.processor.jump_tables));
        self.end_edges(block, edges);
    }

    fn search(&mut self, search: Search, clusters: &[Cluster]) {
        let weight = |clusters: &[Cluster]| clusters.iter().map(Cluster::probability).sum::<f32>();
        let mut rest = weight(clusters) + search.missed;
        if let Some(pivot) = switch::pivot(clusters) {
            let ((lower, upper), missed) = (clusters.split_at(pivot), search.missed / 2.0);
            let (bound, below) = (upper[0].low(), (weight(lower) + missed) / rest);
            let halves = [below, 1.0 - below].map(|share| self.b.new_label(self.b.frequency() * share));
            self.compare_with(search.value, search.size, bound);
            self.b.exit(Exit::Branch(cc::L, halves, below));
            self.b.continue_at(halves[0]);
            self.search(Search { high: bound - 1, missed, ..search }, lower);
            self.b.continue_at(halves[1]);
            return self.search(Search { low: bound, missed, ..search }, upper);
        }
        let mut clusters = smallvec::SmallVec::<[Cluster; 4]>::from_slice(clusters);
        clusters.sort_by(|a, b| b.probability().total_cmp(&a.probability()));
        for (position, cluster) in clusters.iter().enumerate() {
            let hits = (cluster.probability() / rest).clamp(0.0, 1.0);
            rest -= cluster.probability();
            if position + 1 == clusters.len() {
                let covers = cluster.low() <= search.low && cluster.high() >= search.high;
                return self.cluster(search, cluster, search.default.filter(|_| !covers), hits);
            }
            let next = self.b.new_label(self.b.frequency() * (1.0 - hits));
            self.cluster(search, cluster, Some(next), hits);
            self.b.continue_at(next);
        }
        self.b.exit(search.default.map_or(Exit::None, Exit::Jump));
    }

    fn compare_with(&mut self, value: Reg, size: u8, number: i64) {
        let compare = match i32::try_from(number) {
            Ok(0) => inst(&x86::TEST, size).second(value),
            Ok(number) => inst(&x86::CMP_IMM, size).imm(number),
            Err(_) => inst(&x86::CMP, size).second(self.constant(size, number)),
        };
        self.push(compare.first(value));
    }

    /// `outside` is where a value goes that is not within the cluster's range, if it can be.
    fn cluster(&mut self, search: Search, cluster: &Cluster, outside: Option<Label>, hits: f32) {
        let (Search { value, size, .. }, target) = (search, cluster.cases[0].target);
        // Starting from zero costs a few entries or bits, and saves a subtraction. The values that it adds go to the
        // default, so no other cluster may be left to try.
        let starts_at_zero = (outside.is_none() || outside == search.default)
            && match cluster.method {
                Method::Range => false,
                Method::Table => (0..=4).contains(&cluster.low()),
                Method::Bits => cluster.low() >= 0 && cluster.high() < 8 * i64::from(self.word),
            };
        let low = if starts_at_zero { 0 } else { cluster.low() };
        let span = cluster.high().wrapping_sub(low);
        match (cluster.method, outside) {
            (Method::Range, None) => return self.b.exit(Exit::Jump(target)),
            (Method::Range, Some(outside)) if span == 0 => {
                self.compare_with(value, size, low);
                return self.b.exit(Exit::Branch(cc::E, [target, outside], hits));
            }
            _ => {}
        }
        let index = match i32::try_from(low) {
            Ok(0) if size == self.word || cluster.method != Method::Table => value,
            Ok(0) => self.compute(DWORD, inst(&x86::MOV, 4).second(value)),
            Ok(low @ -0x7fff_ffff..) => {
                self.compute(integer_class(size), inst(&x86::ADD_IMM, size).first(value).imm(-low))
            }
            _ => {
                let low = self.constant(size, low);
                self.compute(integer_class(size), inst(&x86::SUB, size).first(value).second(low))
            }
        };
        if let Some(outside) = outside {
            self.compare_with(index, size, if size == 4 { (span as i32).into() } else { span });
            if cluster.method == Method::Range {
                return self.b.exit(Exit::Branch(cc::BE, [target, outside], hits));
            }
            self.unless(cc::A, outside, 1.0 - hits);
        }
        let gaps = search.default.unwrap_or(target);
        match cluster.method {
            Method::Table => self.jump_table(index, low, cluster, gaps),
            _ => self.bit_tests(index, low, cluster, gaps),
        }
    }

    /// Goes on in a new block, unless a condition holds.
    fn unless(&mut self, cond: Cond, target: Label, probability: f32) {
        let next = self.b.new_label(self.b.frequency() * (1.0 - probability));
        self.b.exit(Exit::Branch(cond, [target, next], probability));
        self.b.continue_at(next);
    }

    fn jump_table(&mut self, index: Reg, low: i64, cluster: &Cluster, gaps: Label) {
        let first = self.b.mir.targets.len() as u32;
        let mut numbers = FxHashMap::default();
        let mut number = |target| *numbers.entry(target).or_insert_with(|| self.b.add_targets([target]).start);
        let mut entries = Vec::new();
        for case in cluster.cases {
            if entries.len() < (case.low - low) as usize {
                entries.resize((case.low - low) as usize, number(gaps));
            }
            entries.resize((case.high - low) as usize + 1, number(case.target));
        }
        let offset = self.out.pool.reserve(4 * entries.len(), 4);
        self.out.jump_tables.push(JumpTable { offset, entries });

        let load = if self.word == 8 { &x86::MOVSXD } else { &x86::MOV };
        let table = self.compute_pointer(inst(&x86::LEA, self.word).memory(Address::at(Anchor::Pool, offset as i32)));
        let distance = self.compute_pointer(inst(load, self.word).memory(Address::indexed(table, index, 4)));
        let target = self.compute_pointer(inst(&x86::ADD, self.word).first(distance).second(table));
        self.push(inst(&x86::JMP_INDIRECT, self.word).first(target));
        self.b.exit(Exit::Computed(first..self.b.mir.targets.len() as u32));
    }

    fn bit_tests(&mut self, index: Reg, low: i64, cluster: &Cluster, gaps: Label) {
        let mut masks = smallvec::SmallVec::<[(Label, u64); 2]>::new();
        for case in cluster.cases {
            let bits = (u64::MAX >> (63 - (case.high - case.low))) << (case.low - low);
            match masks.iter_mut().find(|(target, _)| *target == case.target) {
                Some((_, mask)) => *mask |= bits,
                None => masks.push((case.target, bits)),
            }
        }
        let size = if cluster.high() - low < 32 { 4 } else { 8 };
        for (target, mask) in masks {
            let mask = self.constant(size, mask as i64);
            self.push(inst(&x86::BT, size).first(mask).second(index));
            self.unless(cc::B, target, 0.5);
        }
        self.b.exit(Exit::Jump(gaps));
    }
}
