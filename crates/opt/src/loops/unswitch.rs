//! Unswitching: tests an invariant condition once, ahead of the loop, and gives each outcome a loop of its own.
//!
//! Where one outcome leaves the loop, its copy is only the way from the header to that exit, so this is nearly always
//! done. Otherwise it doubles the loop, which must be a small innermost one.
//!
//! Needs the loops and the dominator tree, and keeps neither. A run changes a loop once, and only one loop of a nest.
//! It is linear, as the size of a loop is capped.

use ir::flow::LoopId;
use ir::view::Switch;
use ir::{BlockId, Builder, Flags, IdVec, InstId, IntPredicate, Op, Type, Value};
use smallvec::SmallVec;

use super::agenda::put_off;
use super::{Canonical, Loops, fork};
use crate::control::{Duplicator, move_to_copy, taken_target};
use crate::editor::case_position;
use crate::{Editor, Pass, cost};

/// The largest loop that is looked at, by [`cost::size`].
const MAX_LOOP: u32 = 400;
/// How much code may be in both versions: where one of them is no loop, where it spares a branch, and where it spares
/// only a select.
const MAX_GROWTH_AT_EXIT: u32 = 40;
const MAX_GROWTH_AT_BRANCH: u32 = 40;
const MAX_GROWTH_AT_SELECT: u32 = 16;
/// A switch is taken apart case by case, so it must have few.
const MAX_CASES: usize = 3;
/// How many conditions of one loop are weighed.
const MAX_CANDIDATES: usize = 6;

#[derive(Default)]
pub struct Unswitch {
    duplicator: Duplicator,
    holds_a_change: IdVec<LoopId, bool>,
}

/// A version of the loop for when some invariants are constants.
struct Version {
    /// The copy is entered if any of these is its constant.
    cases: SmallVec<[(Value, Value); 2]>,
    /// The blocks that run then, and the branches that are settled.
    region: SmallVec<[BlockId; 8]>,
    settled: SmallVec<[(BlockId, BlockId); 2]>,
    is_loop: bool,
}

impl Unswitch {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        let Some(loops) = Loops::with_preheaders(ed).filter(|_| !ed.is_optimized_for_size()) else { return };
        self.holds_a_change.reset(loops.all().len(), false);
        let mut chosen = Vec::new();
        for this in loops.all() {
            if !self.holds_a_change[this.id]
                && let Some(this) = this.canonical_if_due(ed)
                && let Some(version) = choose(ed, this)
            {
                chosen.push((this, version));
                self.holds_a_change[this.id] = true;
            }
            if let Some(parent) = this.forest.loops[this.id].parent {
                self.holds_a_change[parent] |= self.holds_a_change[this.id];
            }
        }
        for (this, version) in chosen {
            if ed.spend_fuel() {
                self.split(ed, this, &version);
            }
        }
        drop(loops);
        self.duplicator.repair(ed);
    }

    fn split(&mut self, ed: &mut Editor<'_>, this: Canonical<'_>, version: &Version) {
        this.explain(ed, Pass::LoopUnswitch, || match version.is_loop {
            true => "made a version for each outcome of a test".to_owned(),
            false => "tests an exit ahead of the loop".to_owned(),
        });
        let entering = this.entering(ed);
        let mut takes_copy = Value::FALSE;
        for &(value, constant) in &version.cases {
            // The loop may never have got as far as the test, and then it did not matter if that was poison.
            let is_defined = ed.is_noundef(value) || is_tested_at_once(ed, this, value);
            let b = ed.before(entering);
            let value = if is_defined { value } else { b.freeze(value) };
            takes_copy = b.or(b.icmp(IntPredicate::Eq, value, constant), takes_copy);
        }
        let edge = fork(ed, this.entry_edge(ed), takes_copy);
        let copy = self.duplicator.duplicate_region(ed, &version.region, &[edge], &version.settled);
        let latch = self.duplicator.copy_of_block(this.latch);
        put_off(ed, this.header);
        this.put_off_outer_loops(ed);
        if version.is_loop {
            put_off(ed, copy);
            let back_edge = ed.edges_into(this.header).find(|edge| ed.block(edge.user) == latch);
            move_to_copy(ed, back_edge.expect("the copy comes round"), copy);
        }

        for &(value, constant) in &version.cases {
            if let [_] = version.cases[..] {
                for &block in &version.region {
                    assume(ed, self.duplicator.copy_of_block(block), value, constant);
                }
            }
            for &block in this.blocks() {
                rule_out(ed, block, value, constant);
            }
        }
    }
}

/// Whether the header is sure to get to a branch on this value.
fn is_tested_at_once(ed: &Editor<'_>, this: Canonical<'_>, value: Value) -> bool {
    ed.tested_value(ed.terminator(this.header)) == Some(value)
        && ed.insts(this.header).all(|id| ed.always_continues(id))
}

/// Replaces a value by a constant where it decides something in a block.
fn assume(ed: &mut Editor<'_>, block: BlockId, value: Value, constant: Value) {
    ed.for_each_in(block, |ed, id| {
        for index in deciding_operands(ed, id) {
            if ed.operand(id, index) == value {
                ed.set_operand(id, index, constant);
            }
        }
    });
}

/// Makes use of a value's not being a constant in a block. No edge goes yet, for values still have to be joined.
fn rule_out(ed: &mut Editor<'_>, block: BlockId, value: Value, constant: Value) {
    if ed.ty(value) == Type::I1 {
        return assume(ed, block, value, Value::bool(constant == Value::FALSE));
    }
    let switch = ed.terminator(block);
    if ed.tested_value(switch) == Some(value)
        && let Some((case, (_, target))) = { ed.cases(switch).enumerate().find(|(_, case)| case.0 == constant) }
    {
        // The case moves to a branch ahead of the switch, which is never taken.
        let rest = ed.split_before(switch);
        ed.append(block, Op::CondBr, Flags::empty(), Type::VOID, &[Value::FALSE, target.into(), rest.into()]);
        ed.rename_incoming(target, rest, block);
        ed.remove_pair(switch, case_position(case));
        ed.drop_attachment(switch, ir::MdKind::PROF);
    }
}

/// Where an instruction has operands that, as constants, would let it fold.
fn deciding_operands(ed: &Editor<'_>, id: InstId) -> std::ops::Range<usize> {
    match ed[id].op {
        Op::And | Op::Or | Op::Select if ed[id].ty == Type::I1 => 0..ed.operands(id).len(),
        Op::CondBr | Op::Switch | Op::Select => 0..1,
        _ => 0..0,
    }
}

fn choose(ed: &Editor<'_>, this: Canonical<'_>) -> Option<Version> {
    let is_candidate = |value: Value| !value.is_constant() && ed.ty(value).is_int() && this.is_invariant(ed, value);
    let mut candidates = SmallVec::<[(InstId, Value); 4]>::new();
    for id in this.own_blocks().flat_map(|block| ed.insts(block)) {
        let operands = deciding_operands(ed, id).map(|index| ed.operand(id, index));
        candidates.extend(operands.filter(|&value| is_candidate(value)).map(|value| (id, value)));
    }
    candidates.sort_by_key(|&(user, _)| !ed[user].op.is_terminator());
    candidates.truncate(MAX_CANDIDATES);
    if candidates.is_empty() {
        return None;
    }
    let size = this.copy_size(ed, MAX_LOOP)?;
    leaving_version(ed, this, &candidates).or_else(|| {
        let versions = candidates.iter().filter(|_| this.is_innermost());
        versions.into_iter().find_map(|&(user, value)| looping_version(ed, this, user, value, size))
    })
}

/// The version for when one of the exits that every iteration passes is sure to be taken.
fn leaving_version(ed: &Editor<'_>, this: Canonical<'_>, candidates: &[(InstId, Value)]) -> Option<Version> {
    let mut best: Option<Version> = None;
    for &(user, value) in candidates.iter().filter(|&&(user, _)| this.always_runs(ed.block(user))) {
        let Some(branch) = ed.as_branch(user) else { continue };
        let Some(leaves_on) = [true, false].into_iter().find(|&truth| !this.contains(branch.target(truth))) else {
            continue;
        };
        // The copy makes the earlier tests again. If it gets past them, it was entered for this one.
        let mut version = Version::reaching(ed, this, &[(ed.block(user), branch.target(leaves_on))]);
        let earlier = best.as_ref().map_or(&[][..], |best| &best.cases);
        // A frozen test and its repetition could disagree, but then the loop had branched on poison.
        version.cases.extend(earlier.iter().copied().chain([(value, Value::bool(leaves_on))]));
        if earlier.iter().any(|case| case.0 == value) || size_of(ed, &version.region) > MAX_GROWTH_AT_EXIT {
            break;
        }
        best = Some(version);
    }
    best
}

/// The version for one outcome of a test, if the loop is small enough to have two.
fn looping_version(ed: &Editor<'_>, this: Canonical<'_>, user: InstId, value: Value, size: u32) -> Option<Version> {
    let constant = match ed.as_switch(user).map(Switch::cases) {
        Some(mut cases) if cases.len() <= MAX_CASES => cases.next()?.0,
        None if ed.ty(value) == Type::I1 => Value::TRUE,
        _ => return None,
    };
    let version_for = |constant: Value| {
        let tests = this.blocks().iter().filter(|&&block| ed.tested_value(ed.terminator(block)) == Some(value));
        let target = |&block: &BlockId| Some((block, taken_target(ed.module, ed, ed.terminator(block), constant)?));
        Version::reaching(ed, this, &tests.filter_map(target).collect::<SmallVec<[_; 2]>>())
    };
    let mut version = version_for(constant);
    let other_size = if constant == Value::TRUE { size_of(ed, &version_for(Value::FALSE).region) } else { size };
    let growth = (size_of(ed, &version.region) + other_size).saturating_sub(size);
    version.cases.push((value, constant));
    let limit = if ed[user].op.is_terminator() { MAX_GROWTH_AT_BRANCH } else { MAX_GROWTH_AT_SELECT };
    (growth <= limit).then_some(version)
}

impl Version {
    /// What the header leads to if these blocks go only to their targets.
    fn reaching(ed: &Editor<'_>, this: Canonical<'_>, settled: &[(BlockId, BlockId)]) -> Self {
        let mut reached: SmallVec<[BlockId; 8]> = smallvec::smallvec![this.header];
        let (mut visited, mut is_loop) = (0, false);
        while let Some(&block) = reached.get(visited) {
            visited += 1;
            let only = settled.iter().find(|known| known.0 == block).map(|known| known.1);
            for target in ed.successors(block).filter(|&target| only.is_none_or(|only| only == target)) {
                is_loop |= target == this.header;
                if this.contains(target) && !reached.contains(&target) {
                    reached.push(target);
                }
            }
        }
        let region = this.blocks().iter().copied().filter(|block| reached.contains(block)).collect();
        Self { cases: SmallVec::new(), region, settled: settled.into(), is_loop }
    }
}

fn size_of(ed: &Editor<'_>, blocks: &[BlockId]) -> u32 {
    blocks.iter().flat_map(|&block| ed.insts(block)).map(|id| cost::size(ed.module, ed, id)).sum()
}
