//! Load forwarding, for value numbering: finds what a load would read from the loads and stores that come before it.
//!
//! The search runs backwards over each block's accesses and on through its predecessors, with phis where the answers
//! differ. If one way into the load's block has no answer, the load moves there. In a loop, it may also be repeated after
//! a call that only some iterations make. A load from a choice of two addresses is the same choice of their values.
//! Each search has a budget.

use std::ops::Range;

use ir::flow::Cfg;
use ir::{Align, AttrKind, BlockId, Builder, Id, IdVec, InstId, Intrinsic, MdKind, Op, ScopeSet, Scopes, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::alias::{Alias, Location, is_immutable};
use super::edge::{Edge, SplitEdges, build_address, has_address_before, rebased, translate};
use super::reshape::{self, has_bits};
use super::{Transfer, extent, is_marker, keeps_type};
use crate::control::for_each_cyclic_block;
use crate::loops::explain_at;
use crate::{Change, Editor, Pass};

/// How many steps one search may take. A load is one step, a write or a block more.
const BUDGET: u32 = 400;
const WRITE_COST: u32 = 3;
const BLOCK_COST: u32 = 8;
/// A search does not go on through a block with more predecessors than this. The load's own may have more.
const MAX_PREDECESSORS: usize = 16;
const MAX_OWN_PREDECESSORS: usize = 256;
/// A load moves to a predecessor only from among this many first instructions of its block.
const MAX_MOVED_DEPTH: usize = 32;
/// The most copies that one load gives way to.
const MAX_RELOADS: usize = 3;

#[derive(Default)]
pub struct Forwarder {
    alias: Alias,
    accesses: Vec<Access>,
    spans: IdVec<BlockId, Range<u32>>,
    /// The next of `accesses` to be visited.
    cursor: usize,
    /// In a loop's header, a load may find what the iteration before left.
    in_header: bool,
    /// It is empty until it is needed.
    is_cyclic: IdVec<BlockId, bool>,
    split_edges: SplitEdges,
    /// For each base, a bit for each word that has been accessed so far, wrapping.
    seen: FxHashMap<Value, u64>,
    /// What the present search has found at the end and at the start of blocks.
    ends: Vec<AtEnd>,
    starts: Vec<AtStart>,
    /// The edges on which it has no answer, and loads instead.
    reloads: Vec<Reload>,
    /// The selects of addresses that it has found both values of.
    choices: Vec<(Value, [Source; 2])>,
    /// It has gone back to an earlier iteration, in which the address was another element of the array.
    has_stepped: bool,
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

/// Where the wanted bytes are.
#[derive(Clone, Copy)]
enum Source {
    /// This far into an access.
    Access { index: usize, offset: u64 },
    /// One of [`Forwarder::choices`].
    Choice(usize),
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

#[derive(Clone, Copy)]
struct Reload {
    edge: Edge,
    /// Whether the original load was sure to follow.
    is_sure: bool,
}

enum Scan {
    Found(Source),
    Clobbered,
    Clear,
}

impl Forwarder {
    pub fn start(&mut self, ed: &Editor<'_>) {
        self.split_edges.clear();
        self.is_cyclic.clear();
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
        let may_find = was_seen || matches!(ed.def(location.base), Some((_, Op::Phi | Op::Select))) || self.in_header;
        (self.budget, self.has_stepped) = (BUDGET, false);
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
            && let Scan::Found(Source::Access { index: found, .. }) =
                self.scan(ed, self.spans[ed.block(id)].start as usize..index, &bytes)
            && self.accesses[found].id == load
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
        self.reloads.clear();
        self.choices.clear();
        let value = match self.search(ed, self.spans[block].start as usize..index, &location) {
            Scan::Found(source) if ed.spend_fuel() => self.value_of(ed, source, load),
            Scan::Clear if self.is_known_at_start(ed, cfg, block, location) && ed.spend_fuel() => {
                self.join(ed, block, location)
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

    /// Looks for an answer on every way into a block. Some may lack it, if the load can be repeated there.
    fn is_known_at_start(&mut self, ed: &Editor<'_>, cfg: &Cfg, block: BlockId, location: Location) -> bool {
        let (sources, mut has_answer) = (cfg.predecessors(block), false);
        if sources.len() > MAX_OWN_PREDECESSORS {
            return false;
        }
        self.starts.push(AtStart { block, location, value: None });
        for &source in sources {
            let lengths = (self.ends.len(), self.starts.len(), self.reloads.len());
            let (scopes, has_stepped, edge) = (self.scopes, self.has_stepped, Edge { source, block });
            let earlier = translate(ed, location, self.split_edges.actual(edge));
            self.has_stepped |= earlier.is_some_and(|it| it.base == location.base && it.offset != location.offset);
            let is_known = earlier.is_some_and(|earlier| self.is_known_at_end(ed, cfg, source, earlier));
            self.has_stepped = has_stepped;
            has_answer |= is_known;
            if is_known {
                continue;
            }
            self.ends.truncate(lengths.0);
            self.starts.truncate(lengths.1);
            self.reloads.truncate(lengths.2);
            self.scopes = scopes;
            if sources.len() == 1 || self.reloads.len() == MAX_RELOADS {
                return false;
            }
            let is_sure = self.may_move_to(ed, cfg, edge, location);
            if !is_sure && !earlier.is_some_and(|earlier| self.may_repeat_on(ed, cfg, edge, earlier)) {
                return false;
            }
            self.reloads.push(Reload { edge, is_sure });
        }
        has_answer
    }

    /// Whether the load may move to an edge into its own block.
    fn may_move_to(&self, ed: &Editor<'_>, cfg: &Cfg, edge: Edge, location: Location) -> bool {
        let (load, Edge { source, block }) = (self.load(), edge);
        // An edge is worth a block of its own if a loop then need not keep track of where its extreme is.
        let is_chosen = ed.has_begun_loops && is_chosen_address(ed, location.base);
        let may_split = is_chosen
            && !self.split_edges.is_full()
            && ed.as_branch(ed.terminator(source)).is_some_and(|branch| branch.if_true != branch.if_false);
        let is_open = block == ed.block(load)
            && (ed[ed.terminator(source)].op == Op::Br || may_split)
            && cfg.rpo_index(source) < cfg.rpo_index(block)
            && (is_chosen || !self.reloads.iter().any(|reload| reload.is_sure));
        let mut sure_to_run =
            ed.insts(block).take(MAX_MOVED_DEPTH).take_while(|&id| id == load || ed.always_continues(id));
        is_open && has_address_before(ed, location, block) && sure_to_run.any(|id| id == load)
    }

    /// Whether the load may run in vain after a call on a side path of its loop, such as the one that grows a vector.
    fn may_repeat_on(&mut self, ed: &Editor<'_>, cfg: &Cfg, Edge { source, block }: Edge, location: Location) -> bool {
        let (load, last) = (self.load(), ed.terminator(source));
        let is_safe = || ed.as_load(load).is_some_and(|load| outlasts_calls(ed, location, load.access.align));
        if ed.predecessor_count(source) != 1 || !is_safe() {
            return false;
        }
        if self.is_cyclic.is_empty() {
            self.is_cyclic.reset(ed.block_capacity(), false);
            for_each_cyclic_block(cfg, |block| self.is_cyclic[block] = true);
        }
        if !self.is_cyclic[ed.block(load)] || !self.is_cyclic[source] {
            return false;
        }
        let span = self.spans[source].clone();
        let is_call = |access: &Access| {
            ed[access.id].op.call().is_some() && !ed.is_erased(access.id) && ed.intrinsic(access.id).is_none()
        };
        let has_room =
            ed[last].op == Op::Br || (ed.as_invoke(last).is_some() && !ed.is_pad(block) && !self.split_edges.is_full());
        has_room
            && self.accesses[span.start as usize..span.end as usize].iter().rev().take(MAX_MOVED_DEPTH).any(is_call)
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
        let span = span.start as usize..span.end as usize;
        // A loop that keeps the address of its extreme waits until all that loads from it has been inlined.
        match if ed.has_begun_loops { self.search(ed, span, &location) } else { self.scan(ed, span, &location) } {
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
        cfg.predecessors(block).len() <= MAX_PREDECESSORS && self.is_known_at_start(ed, cfg, block, location)
    }

    fn load(&self) -> InstId {
        self.load.expect("a search is for a load")
    }

    fn spend(&mut self, cost: u32) -> bool {
        self.budget = self.budget.saturating_sub(cost);
        self.budget > 0
    }

    /// Like [`Self::scan`], but also finds an address that is a choice, if it finds each that it may be.
    #[inline]
    fn search(&mut self, ed: &Editor<'_>, indices: Range<usize>, wanted: &Location) -> Scan {
        let outcome = self.scan(ed, indices.clone(), wanted);
        let Some(select) = wanted.base.as_local().and_then(|id| ed.as_select(id)) else { return outcome };
        if matches!(outcome, Scan::Found(_)) || indices.is_empty() || !self.spend(BLOCK_COST) {
            return outcome;
        }
        let mut find = |arm: Value| {
            let at = Location::at(ed, arm, Some(wanted.size));
            let at = Location { offset: at.offset.wrapping_add(wanted.offset), tag: wanted.tag, ..at };
            if let Scan::Found(source) = self.search(ed, indices.clone(), &at) { Some(source) } else { None }
        };
        let Some(if_true) = find(select.if_true) else { return outcome };
        let Some(if_false) = find(select.if_false) else { return outcome };
        self.choices.push((select.condition, [if_true, if_false]));
        Scan::Found(Source::Choice(self.choices.len() - 1))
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
            // What a load was replaced by has kept no more scopes than that load had, but may have more than this one.
            let has_other_scopes = || ed.notes.scopes(id).shared_with(self.scopes.own) != ed.notes.scopes(id);
            // Nor can it be told any longer to keep each byte's poison apart.
            let is_coarser = || kind == Kind::Load && ed.is_bytewise(self.load()) && !ed.is_bytewise(id);
            if kind == Kind::Spent || (value.is_some() && (has_other_scopes() || is_coarser())) {
                continue;
            }
            if kind == Kind::Other {
                match self.scan_other(ed, index, wanted) {
                    Scan::Clear => continue,
                    outcome => return outcome,
                }
            }
            let location = location.unwrap_or_else(|| *self.accesses[index].location.insert(Location::of(ed, id)));
            let location = if self.has_stepped { rebased(ed, location, wanted.base) } else { location };
            // A wider load may be poison where a narrower one is not. To keep an element that the iteration before has
            // only loaded would save little, and stop the loop from being vectorised.
            if let Some(offset) = location.holds(wanted)
                && (kind == Kind::Store || (location.size == wanted.size && !self.has_stepped))
            {
                let own = ed.ty(value.unwrap_or_else(|| ed.accessed_value(id)));
                let is_plain = |ty| has_bits(ed, ty) && reshape::fills_its_bytes(ed, ty);
                let spreads_poison = || kind == Kind::Load && super::has_finer_lanes(ed.module, ty, own);
                if (own == ty && location.size == wanted.size) || (is_plain(own) && is_plain(ty) && !spreads_poison()) {
                    return Scan::Found(Source::Access { index, offset });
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
            return Scan::Found(Source::Access { index, offset: 0 });
        }
        // Reading the source of a copy may let the copy go, but only if its target is a stack slot.
        let is_useful = |transfer: Transfer| match transfer.kind {
            Intrinsic::Memset => has_bits(ed, ed[self.load()].ty),
            _ => transfer.source.is_constant() || matches!(ed.def(wanted.object), Some((_, Op::Alloca(..)))),
        };
        match location.and_then(|location| location.holds(wanted)) {
            Some(offset) if Transfer::of(ed, id).is_some_and(is_useful) => {
                Scan::Found(Source::Access { index, offset })
            }
            _ => Scan::Clobbered,
        }
    }

    /// The wanted value, converted just before `next` if it has to be.
    fn value_of(&mut self, ed: &mut Editor<'_>, source: Source, next: InstId) -> Value {
        let (index, offset) = match source {
            Source::Access { index, offset } => (index, offset),
            Source::Choice(choice) => {
                let (condition, sources) = self.choices[choice];
                let [if_true, if_false] = sources.map(|source| self.value_of(ed, source, next));
                explain_at(ed, Pass::Gvn, None, "made a load from a choice of addresses a choice of values");
                // The load in the loop and the one after it want the same, and the first has just been given it.
                let is_same =
                    |&id: &InstId| ed[id].op == Op::Select && ed.operands(id) == [condition, if_true, if_false];
                return match ed.prev(next).filter(|id| is_same(id) && ed[*id].flags.is_empty()) {
                    Some(same) => same.into(),
                    None => ed.before(next).select(condition, if_true, if_false),
                };
            }
        };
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
    fn join(&mut self, ed: &mut Editor<'_>, block: BlockId, location: Location) -> Value {
        let position = self.starts.iter().position(|known| known.block == block).expect("the search came this way");
        if let Some(value) = self.starts[position].value {
            return value;
        }
        let sources: SmallVec<[BlockId; 4]> =
            ed.predecessors(block).map(|source| self.split_edges.original(source)).collect();
        let ty = ed[self.load()].ty;
        let phi = (sources.len() > 1).then(|| ed.insert_phi(block, ty, &[]));
        self.starts[position].value = phi.map(Value::from);
        let mut given: SmallVec<[(BlockId, Value); 4]> = SmallVec::new();
        for &source in sources.iter().rev() {
            // All the edges from one block must bring the very same value.
            let value = match given.iter().find(|known| known.0 == source) {
                Some(&(_, value)) => value,
                None => self.value_on(ed, Edge { source, block }, location),
            };
            given.push((source, value));
        }
        let Some(phi) = phi else {
            self.starts[position].value = Some(given[0].1);
            return given[0].1;
        };
        for (source, value) in given {
            ed.push_operands(phi, &[value, self.split_edges.actual(Edge { source, block }).source.into()]);
        }
        phi.into()
    }

    /// What a location, as the start of a block names it, holds on an edge into that block.
    fn value_on(&mut self, ed: &mut Editor<'_>, edge: Edge, location: Location) -> Value {
        if let Some(&Reload { is_sure, .. }) = self.reloads.iter().find(|reload| reload.edge == edge) {
            let edge = self.split_edges.make_room(ed, edge);
            let pointer = build_address(ed, location, edge);
            let moved = ed.new_copy(ed.terminator(edge.source), self.load(), &[pointer]);
            // It will answer later loads too, through the phi.
            ed.weaken(moved, Change::Merged);
            if !is_sure {
                ed.weaken(moved, Change::Speculated);
            }
            return moved.into();
        }
        let location = translate(ed, location, self.split_edges.actual(edge)).expect("the search came this way");
        match self.ends.iter().find(|known| known.block == edge.source).and_then(|known| known.source) {
            Some(found) => self.value_of(ed, found, ed.terminator(edge.source)),
            None => self.join(ed, edge.source, location),
        }
    }
}

/// Whether an address is a phi to which a select leads.
fn is_chosen_address(ed: &Editor<'_>, address: Value) -> bool {
    let phi = address.as_local().and_then(|id| ed.as_phi(id));
    phi.is_some_and(|phi| phi.values().any(|value| matches!(ed.def(value), Some((_, Op::Select)))))
}

/// Whether a location may be read anywhere in the function, whatever a call has freed.
fn outlasts_calls(ed: &Editor<'_>, location: Location, align: Align) -> bool {
    let is_lasting = match ed.def(location.base) {
        Some((id, Op::Param)) => ed.module.attrs.param(ed.own_attrs(), id.index()).has(AttrKind::NoAlias),
        Some((_, op)) => matches!(op, Op::Alloca(..)),
        None => true,
    };
    let (Ok(offset), Some((size, base_align))) = (u64::try_from(location.offset), extent(ed, location.base)) else {
        return false;
    };
    is_lasting && offset.saturating_add(location.size) <= size && base_align.at_offset(offset) >= align
}

/// A bit for each word of eight bytes that a location covers, wrapping.
#[inline]
fn word_mask(location: &Location) -> u64 {
    let further_words = (location.size.saturating_sub(1) / 8).min(63);
    (u64::MAX >> (63 - further_words)).rotate_left((location.offset >> 3) as u32)
}
