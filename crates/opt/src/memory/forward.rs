//! Load forwarding, for value numbering: finds what a load would read from the loads and stores that come before it.
//!
//! The search runs backwards over each block's accesses and on through its predecessors, with phis where the answers
//! differ. If one way into the load's block has no answer, the load moves there. Each search has a budget.

use std::ops::Range;

use ir::flow::Cfg;
use ir::{BlockId, Builder, Flags, IdVec, InstId, Intrinsic, MdKind, Op, ScopeSet, Scopes, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::alias::{Alias, Location, is_immutable};
use super::reshape::{self, has_bits};
use super::{Transfer, is_marker, keeps_type};
use crate::{Change, Editor};

/// How many steps one search may take. A load is one step, a write or a block more.
const BUDGET: u32 = 400;
const WRITE_COST: u32 = 3;
const BLOCK_COST: u32 = 8;
/// A search does not go on through a block with more predecessors than this.
const MAX_PREDECESSORS: usize = 16;
/// A load moves to a predecessor only from among this many first instructions of its block.
const MAX_MOVED_DEPTH: usize = 32;

#[derive(Default)]
pub struct Forwarder {
    alias: Alias,
    accesses: Vec<Access>,
    spans: IdVec<BlockId, Range<u32>>,
    /// The next of `accesses` to be visited.
    cursor: usize,
    /// In a loop's header, a load may find what the iteration before left.
    in_header: bool,
    /// For each base, a bit for each word that has been accessed so far, wrapping.
    seen: FxHashMap<Value, u64>,
    /// What the present search has found at the end and at the start of blocks.
    ends: Vec<AtEnd>,
    starts: Vec<AtStart>,
    budget: u32,
    /// The load that it is for.
    load: Option<InstId>,
    is_immutable: bool,
    scopes: SearchScopes,
}

/// A search may count on an alias scope, or pass its start, but not both.
#[derive(Clone, Copy, Default)]
struct SearchScopes {
    own: Scopes,
    counted_on: ScopeSet,
    started: ScopeSet,
}

impl SearchScopes {
    /// Whether a scope keeps a write from the load.
    fn passes(&mut self, write: Scopes) -> bool {
        let apart = self.own.between(write) & !self.started;
        self.counted_on |= apart;
        apart != 0
    }
}

/// A load, or anything that may write.
#[derive(Clone, Copy)]
struct Access {
    id: InstId,
    kind: Kind,
    location: Option<Location>,
    /// What a load was replaced by.
    value: Option<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Load,
    Store,
    Other,
    /// A load that is gone, and whose value may be used for no other.
    Spent,
}

/// An access that holds the wanted bytes, this far in.
#[derive(Clone, Copy)]
struct Source {
    index: usize,
    offset: u64,
}

/// What a search has found at the end of a block.
#[derive(Clone, Copy)]
struct AtEnd {
    block: BlockId,
    location: Location,
    /// `None` if the block leaves the location as it was at its start.
    source: Option<Source>,
}

/// A block whose predecessors a search has gone on to.
#[derive(Clone, Copy)]
struct AtStart {
    block: BlockId,
    location: Location,
    /// What the location holds there, once that is built.
    value: Option<Value>,
}

/// On which ways into its block the value of a load is at hand.
#[derive(Clone, Copy)]
enum Availability {
    All,
    AllBut(BlockId),
}

enum Scan {
    Found(Source),
    Clobbered,
    Clear,
}

impl Forwarder {
    pub fn start(&mut self, ed: &Editor<'_>) {
        self.alias.reset(ed);
        self.accesses.clear();
        self.seen.clear();
        self.spans.reset(ed.block_capacity(), 0..0);
        for &block in &ed.block_order {
            let start = self.accesses.len() as u32;
            for id in ed.insts(block) {
                let kind = match ed[id].op {
                    op if op.is_pure() => continue,
                    Op::Load(_) if ed.is_simple(id) => Kind::Load,
                    Op::Store(_) if ed.is_simple(id) => Kind::Store,
                    _ if ed.may_write(id) => Kind::Other,
                    _ => continue,
                };
                self.accesses.push(Access { id, kind, location: None, value: None });
            }
            self.spans[block] = start..self.accesses.len() as u32;
        }
    }

    pub fn enter(&mut self, cfg: &Cfg, block: BlockId) {
        self.in_header = cfg.predecessors(block).iter().any(|&from| cfg.rpo_index(from) >= cfg.rpo_index(block));
        self.cursor = self.spans[block].start as usize;
    }

    /// Visits the block's next instruction that is not pure. Removes it if it is a load whose value is at hand, or a
    /// store of what is there already.
    #[inline]
    pub fn visit(&mut self, ed: &mut Editor<'_>, cfg: &Cfg, id: InstId) {
        let index = self.cursor;
        let Some(&Access { kind, .. }) = self.accesses.get(index).filter(|access| access.id == id) else { return };
        self.cursor += 1;
        let location = match (kind, Transfer::of(ed, id)) {
            (Kind::Other, Some(transfer)) => Location::at(ed, transfer.target, transfer.len),
            (Kind::Other, None) => return,
            _ => Location::of(ed, id),
        };
        self.accesses[index].location = Some(location);
        let words = word_mask(&location);
        let seen = self.seen.entry(location.base).or_default();
        let was_seen = *seen & words != 0;
        *seen |= words;
        let may_find = was_seen || matches!(ed.def(location.base), Some((_, Op::Phi))) || self.in_header;
        self.budget = BUDGET;
        if kind == Kind::Load && may_find && location.is_bounded() {
            self.forward(ed, cfg, index, location);
        } else if kind == Kind::Store && was_seen {
            self.remove_idle_store(ed, index, location);
        }
    }

    fn remove_idle_store(&mut self, ed: &mut Editor<'_>, index: usize, location: Location) {
        let id = self.accesses[index].id;
        let Some((load, Op::Load(_))) = ed.def(ed.accessed_value(id)) else { return };
        (self.load, self.is_immutable, self.scopes) = (Some(load), false, SearchScopes::default());
        // A store of another type between the two may well be to the same bytes.
        let bytes = Location { tag: None, ..location };
        if Location::of(ed, load) == location
            && keeps_type(ed, load, id)
            && let Scan::Found(source) = self.scan(ed, self.spans[ed.block(id)].start as usize..index, &bytes)
            && self.accesses[source.index].id == load
            && ed.spend_fuel()
        {
            self.accesses[index] = Access { kind: Kind::Load, value: Some(load.into()), ..self.accesses[index] };
            ed.erase(id);
        }
    }

    fn forward(&mut self, ed: &mut Editor<'_>, cfg: &Cfg, index: usize, location: Location) {
        let load = self.accesses[index].id;
        let block = ed.block(load);
        self.load = Some(load);
        self.is_immutable =
            is_immutable(ed, location.object) || ed.notes.attachment(load, MdKind::INVARIANT_LOAD).is_some();
        self.scopes = SearchScopes { own: ed.notes.scopes(load), ..SearchScopes::default() };
        self.ends.clear();
        self.starts.clear();
        let value = match self.scan(ed, self.spans[block].start as usize..index, &location) {
            Scan::Found(source) if ed.spend_fuel() => self.value_of(ed, source, load),
            Scan::Clear
                if let Some(availability) = self.search(ed, cfg, load, location)
                    && ed.spend_fuel() =>
            {
                self.join(ed, block, location, availability)
            }
            _ => return,
        };
        self.accesses[index].value = Some(value);
        // It may have been speculated before it was inlined. Then its scopes are true only where its value is used.
        if self.scopes.counted_on != 0 {
            self.accesses[index].kind = Kind::Spent;
        }
        ed.replace(load, value);
    }

    /// Looks for an answer on every way into the load's block. One may lack it, if the load can move there.
    fn search(&mut self, ed: &Editor<'_>, cfg: &Cfg, load: InstId, location: Location) -> Option<Availability> {
        let block = ed.block(load);
        let sources = cfg.predecessors(block);
        if sources.is_empty() {
            return None;
        }
        self.starts.push(AtStart { block, location, value: None });
        let mut missing = None;
        for &source in sources {
            let (known_ends, known_starts, scopes) = (self.ends.len(), self.starts.len(), self.scopes);
            if self.is_known_at_end(ed, cfg, source, translate(ed, location, block, source)?) {
                continue;
            }
            let may_move = ed[ed.terminator(source)].op == Op::Br && cfg.rpo_index(source) < cfg.rpo_index(block);
            if !may_move || sources.len() == 1 || missing.is_some() {
                return None;
            }
            missing = Some(source);
            self.ends.truncate(known_ends);
            self.starts.truncate(known_starts);
            self.scopes = scopes;
        }
        let Some(missing) = missing else { return Some(Availability::All) };
        let mut sure_to_run =
            ed.insts(block).take(MAX_MOVED_DEPTH).take_while(|&id| id == load || ed.always_continues(id));
        sure_to_run.any(|id| id == load).then_some(Availability::AllBut(missing))
    }

    fn is_known_at_end(&mut self, ed: &Editor<'_>, cfg: &Cfg, block: BlockId, location: Location) -> bool {
        if let Some(known) = self.ends.iter().find(|known| known.block == block) {
            return known.location == location;
        }
        if !self.spend(BLOCK_COST)
            || !cfg.is_reachable(block)
            || matches!(ed[ed.terminator(block)].op, Op::CatchSwitch(_))
        {
            return false;
        }
        let span = self.spans[block].clone();
        match self.scan(ed, span.start as usize..span.end as usize, &location) {
            Scan::Clobbered => return false,
            Scan::Found(source) => {
                self.ends.push(AtEnd { block, location, source: Some(source) });
                return true;
            }
            Scan::Clear => self.ends.push(AtEnd { block, location, source: None }),
        }
        if let Some(known) = self.starts.iter().find(|known| known.block == block) {
            return known.location == location;
        }
        self.starts.push(AtStart { block, location, value: None });
        let sources = cfg.predecessors(block);
        let is_known = |&source: &BlockId| {
            translate(ed, location, block, source)
                .is_some_and(|location| self.is_known_at_end(ed, cfg, source, location))
        };
        !sources.is_empty() && sources.len() <= MAX_PREDECESSORS && sources.iter().all(is_known)
    }

    fn load(&self) -> InstId {
        self.load.expect("a search is for a load")
    }

    fn spend(&mut self, cost: u32) -> bool {
        self.budget = self.budget.saturating_sub(cost);
        self.budget > 0
    }

    /// Looks at a run of accesses, the last first.
    #[inline]
    fn scan(&mut self, ed: &Editor<'_>, indices: Range<usize>, wanted: &Location) -> Scan {
        let ty = ed[self.load()].ty;
        for index in indices.rev() {
            let Access { id, kind, location, value } = self.accesses[index];
            if !self.spend(if kind == Kind::Load { 1 } else { WRITE_COST }) {
                return Scan::Clobbered;
            }
            if kind == Kind::Spent {
                continue;
            }
            if kind == Kind::Other {
                match self.scan_other(ed, index, wanted) {
                    Scan::Clear => continue,
                    outcome => return outcome,
                }
            }
            let location = location.unwrap_or_else(|| *self.accesses[index].location.insert(Location::of(ed, id)));
            // A wider load may be poison where a narrower one is not.
            if let Some(offset) = location.holds(wanted)
                && (kind == Kind::Store || location.size == wanted.size)
            {
                let own = ed.ty(value.unwrap_or_else(|| ed.accessed_value(id)));
                let is_plain = |ty| has_bits(ed, ty) && reshape::fills_its_bytes(ed, ty);
                if (own == ty && location.size == wanted.size) || (is_plain(own) && is_plain(ty)) {
                    return Scan::Found(Source { index, offset });
                }
            }
            if kind == Kind::Store
                && !self.is_immutable
                && self.alias.may_overlap(ed, &location, wanted)
                && !self.scopes.passes(ed.notes.scopes(id))
            {
                return Scan::Clobbered;
            }
        }
        Scan::Clear
    }

    fn scan_other(&mut self, ed: &Editor<'_>, index: usize, wanted: &Location) -> Scan {
        let Access { id, location, .. } = self.accesses[index];
        if self.is_immutable || ed.is_erased(id) {
            return Scan::Clear;
        }
        if self.scopes.own != Scopes::NONE
            && let started @ 1.. = ed.scopes_started_by(id)
        {
            self.scopes.started |= started;
            return if self.scopes.counted_on & started == 0 { Scan::Clear } else { Scan::Clobbered };
        }
        if !self.alias.may_write(ed, id, wanted) || self.scopes.passes(ed.notes.scopes(id)) {
            return Scan::Clear;
        }
        if is_marker(ed, id) && ed.marked_object(id) == wanted.object {
            return Scan::Found(Source { index, offset: 0 });
        }
        // Reading the source of a copy may let the copy go, but only if its target is a stack slot.
        let is_useful = |transfer: Transfer| match transfer.kind {
            Intrinsic::Memset => has_bits(ed, ed[self.load()].ty),
            _ => transfer.source.is_constant() || matches!(ed.def(wanted.object), Some((_, Op::Alloca(..)))),
        };
        match location.and_then(|location| location.holds(wanted)) {
            Some(offset) if Transfer::of(ed, id).is_some_and(is_useful) => Scan::Found(Source { index, offset }),
            _ => Scan::Clobbered,
        }
    }

    /// The wanted value, converted just before `next` if it has to be.
    fn value_of(&mut self, ed: &mut Editor<'_>, Source { index, offset }: Source, next: InstId) -> Value {
        let (Access { id, kind, value, .. }, load) = (self.accesses[index], self.load());
        let ir::Inst { ty, flags, .. } = ed[load];
        let mut whole = match (kind, value) {
            (_, Some(value)) => value,
            (Kind::Store, _) => ed.accessed_value(id),
            (Kind::Load, _) => {
                ed.merge(id, load);
                id.into()
            }
            (Kind::Other | Kind::Spent, _) => {
                return match Transfer::of(ed, id) {
                    None => ed.module.undef(ty),
                    Some(transfer) if transfer.is_copy() => {
                        let align = super::argument_align(ed, id, Transfer::SOURCE).at_offset(offset);
                        let b = ed.before(id);
                        let pointer = b.offset_in_bounds(transfer.source, offset as i64);
                        b.emit(Op::Load(ir::Access::plain(align)), flags, ty, &[pointer])
                    }
                    Some(transfer) => reshape::repeat(ed, id, transfer.source, ty),
                };
            }
        };
        if ed.ty(whole) == ty {
            return whole;
        }
        if ed.is_bytewise(load) {
            whole = reshape::kept_apart(ed, next, whole, offset, ty);
        }
        reshape::extract(ed, next, whole, offset, ty)
    }

    /// The value at the start of a block, once a search has succeeded.
    fn join(&mut self, ed: &mut Editor<'_>, block: BlockId, location: Location, availability: Availability) -> Value {
        let position = self.starts.iter().position(|known| known.block == block).expect("the search came this way");
        if let Some(value) = self.starts[position].value {
            return value;
        }
        let sources: SmallVec<[BlockId; 4]> = ed.predecessors(block).collect();
        let ty = ed[self.load()].ty;
        let phi = (sources.len() > 1).then(|| ed.insert_phi(block, ty, &[]));
        self.starts[position].value = phi.map(Value::from);
        let mut given: SmallVec<[(BlockId, Value); 4]> = SmallVec::new();
        for &source in sources.iter().rev() {
            // All the edges from one block must bring the very same value.
            if let Some((phi, &(_, value))) = phi.zip(given.iter().find(|known| known.0 == source)) {
                ed.push_operands(phi, &[value, source.into()]);
                continue;
            }
            let location = translate(ed, location, block, source).expect("the search came this way");
            let found = self.ends.iter().find(|known| known.block == source).and_then(|known| known.source);
            let value = match (availability, found) {
                (Availability::AllBut(missing), _) if missing == source => {
                    let next = ed.terminator(source);
                    // The base may lie outside the object.
                    let pointer = ed.before(next).offset(location.base, location.offset, Flags::empty());
                    let moved = ed.new_copy(next, self.load(), &[pointer]);
                    // It will answer later loads too, through the phi.
                    ed.weaken(moved, Change::Merged);
                    moved.into()
                }
                (_, Some(found)) => self.value_of(ed, found, ed.terminator(source)),
                (_, None) => self.join(ed, source, location, Availability::All),
            };
            given.push((source, value));
            match phi {
                Some(phi) => ed.push_operands(phi, &[value, source.into()]),
                None => self.starts[position].value = Some(value),
            }
        }
        self.starts[position].value.expect("the block has a predecessor")
    }
}

/// A bit for each word of eight bytes that a location covers, wrapping.
#[inline]
fn word_mask(location: &Location) -> u64 {
    let further_words = (location.size.saturating_sub(1) / 8).min(63);
    (u64::MAX >> (63 - further_words)).rotate_left((location.offset >> 3) as u32)
}

/// The same bytes, as the end of `source` names them. It cannot if `block` computes their address.
#[inline]
fn translate(ed: &Editor<'_>, location: Location, block: BlockId, source: BlockId) -> Option<Location> {
    match ed.def(location.base).filter(|&(id, _)| ed.block_of(id) == Some(block)) {
        None => Some(location),
        Some((phi, Op::Phi)) => {
            let incoming = Location::at(ed, ed.incoming_value(phi, source), Some(location.size));
            Some(Location { offset: incoming.offset.wrapping_add(location.offset), tag: location.tag, ..incoming })
        }
        Some(_) => None,
    }
}
