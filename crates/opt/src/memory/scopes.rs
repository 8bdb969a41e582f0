//! Where the input's alias scopes come from, and the removal of those that are of no use. `editor/scopes.rs` says what
//! a scope is.
//!
//! Both need the order of the blocks, and the second the loops if a scope has a start. Both keep the control flow, and
//! are linear.

use ir::{Constant, IdVec, InstId, Intrinsic, MdId, MdKind, ScopeSet, Scopes};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Transfer;
use crate::Editor;
use crate::control::for_each_cyclic_block;

/// How many of the input's scopes a function keeps. The other bits are for what it inlines.
const MAX_IMPORTED: usize = 40;
/// A longer `!alias.scope` is ignored.
const MAX_LISTED: usize = 16;
/// Where a scope's node names its domain.
const DOMAIN: usize = 1;

/// Numbers the scopes of `!alias.scope` and `!noalias`, and gives one that is declared in a loop a start there.
pub fn import_scopes(ed: &mut Editor<'_>) {
    if !ed.notes.may_have(MdKind::ALIAS_SCOPE) || ed.notes.used_scopes() != 0 {
        return;
    }
    if ed.has_second_returns() || !ed.spend_fuel() {
        return;
    }
    let mut numbering = Numbering::default();
    let is_call = |id| ed[id].op.call().is_some() && (ed.intrinsic(id).is_none() || Transfer::of(ed, id).is_some());
    let is_access = |&id: &InstId| ed.is_simple(id) || is_call(id);
    let accesses: Vec<_> = ed.all_insts().filter(is_access).collect();
    for &id in &accesses {
        let Some(list) = ed.notes.attachment(id, MdKind::ALIAS_SCOPE) else { continue };
        let within = numbering.within(ed, list);
        ed.notes_mut().set_scopes(id, Scopes { within, outside: 0 });
    }
    for &id in &accesses {
        let Some(list) = ed.notes.attachment(id, MdKind::NOALIAS) else { continue };
        let scopes = Scopes { outside: numbering.listed(ed, list), ..ed.notes.scopes(id) };
        ed.notes_mut().set_scopes(id, scopes);
    }
    for_each_cyclic_block(&ed.cfg(), |block| {
        ed.for_each_in(block, |ed, id| {
            if ed.intrinsic(id) == Some(Intrinsic::NoaliasScopeDecl)
                && let Some(&Constant::Metadata(list)) = ed.module.constant(ed.arg(id, 0))
                && let started @ 1.. = numbering.listed(ed, list)
            {
                ed.notes_mut().set_scopes(id, Scopes { within: started, outside: 0 });
            }
        });
    });
}

#[derive(Default)]
struct Numbering {
    bits: FxHashMap<MdId, ScopeSet>,
    /// The answers for the lists that have been seen.
    within: FxHashMap<MdId, ScopeSet>,
    listed: FxHashMap<MdId, ScopeSet>,
}

impl Numbering {
    /// The scopes of an `!alias.scope` that are alone in their domain. Of two in one domain, the access may be in either.
    fn within(&mut self, ed: &Editor<'_>, list: MdId) -> ScopeSet {
        if let Some(&known) = self.within.get(&list) {
            return known;
        }
        let scopes: SmallVec<[MdId; 8]> = members(ed, list).take(MAX_LISTED + 1).collect();
        if scopes.len() > MAX_LISTED {
            return 0;
        }
        let domain = |scope| ed.module.metadata.node(scope).and_then(|node| node.operand(DOMAIN));
        let mut within = 0;
        for &scope in &scopes {
            let is_alone = scopes.iter().all(|&other| other == scope || domain(other) != domain(scope));
            if !is_alone || domain(scope).is_none() {
                continue;
            }
            let count = self.bits.len();
            if count < MAX_IMPORTED {
                self.bits.entry(scope).or_insert(1 << count);
            }
            within |= self.bits.get(&scope).unwrap_or(&0);
        }
        self.within.insert(list, within);
        within
    }

    /// The scopes of a list that some access is within.
    fn listed(&mut self, ed: &Editor<'_>, list: MdId) -> ScopeSet {
        let bits = members(ed, list).filter_map(|scope| self.bits.get(&scope));
        *self.listed.entry(list).or_insert_with(|| bits.fold(0, |all, bit| all | bit))
    }
}

fn members<'m>(ed: &Editor<'m>, list: MdId) -> impl Iterator<Item = MdId> + use<'m> {
    ed.module.metadata.node(list).into_iter().flat_map(|node| node.references())
}

/// Drops the scopes that keep no write apart from another access, which frees their bits. Drops those that start in an
/// innermost loop too, as they hold in no loop and their start is in the way.
#[derive(Default)]
pub struct PruneScopes;

impl PruneScopes {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        if ed.notes.used_scopes() == 0 {
            return;
        }
        let (mut tally, mut starts) = (Tally::default(), Vec::new());
        for id in ed.all_insts().filter(|&id| ed.notes.scopes(id) != Scopes::NONE) {
            if ed.is_scope_start(id) {
                starts.push(id);
            } else {
                tally.add(ed.notes.scopes(id), ed.may_write(id));
            }
        }
        let mut kept = tally.useful();
        if starts.iter().any(|&start| ed.scopes_started_by(start) & kept != 0) {
            let forest = ed.loops();
            let mut is_outer = IdVec::default();
            is_outer.reset(forest.loops.len(), false);
            for parent in forest.loops.iter().filter_map(|inner| inner.parent) {
                is_outer[parent] = true;
            }
            for start in starts {
                if forest.innermost(ed.block(start)).is_some_and(|around| !is_outer[around]) {
                    kept &= !ed.scopes_started_by(start);
                }
            }
        }
        if ed.notes.used_scopes() & !kept != 0 && ed.spend_fuel() {
            ed.retain_scopes(kept);
        }
    }
}

/// The scopes of some accesses, together.
#[derive(Default)]
pub struct Tally {
    all: Scopes,
    writes: Scopes,
}

impl Tally {
    pub fn add(&mut self, scopes: Scopes, writes: bool) {
        self.all = self.all.and(scopes);
        if writes {
            self.writes = self.writes.and(scopes);
        }
    }

    /// Those that keep some write apart from another access.
    pub fn useful(&self) -> ScopeSet {
        self.writes.between(self.all)
    }
}
