//! Loads and stores of one block that lie side by side, and whether they can be made at once.

use ir::attribute::Access;
use ir::{Align, BlockId, Flags, IdVec, InstId, Intrinsic, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Editor;
use crate::memory::{Alias, Location, access_size, split_offset, wrapped_offset};

/// The most instructions that an access is moved past.
const MAX_DISTANCE: usize = 768;
/// The most accesses among them.
const MAX_CROSSED: usize = 192;

/// An address as a constant, and all the rest.
#[derive(Clone, Copy)]
pub struct Place {
    pub origin: Origin,
    pub offset: i64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Origin {
    base: Value,
    /// An index, its scale, and how it is extended.
    index: Option<(Value, u64, Option<Op>)>,
}

impl Place {
    pub fn of(ed: &Editor<'_>, access: InstId) -> Self {
        let (base, offset) = split_offset(ed, ed.accessed_pointer(access));
        let whole = Self { origin: Origin { base, index: None }, offset };
        let Some((gep, Op::Gep(element))) = ed.def(base) else { return whole };
        let (&[index], Some(layout)) = (ed.gep_indices(gep), ed.module.types.layout(element)) else { return whole };
        if layout.scalable || ed.ty(index) != ed.offset_type(base) {
            return whole;
        }
        let (index, extension, no_wrap) = match ed.def(index) {
            Some((id, Op::ZExt)) if !ed[id].flags.contains(Flags::NNEG) => {
                (ed.only_operand(id), Some(Op::ZExt), Flags::NUW)
            }
            Some((id, Op::SExt | Op::ZExt)) => (ed.only_operand(id), Some(Op::SExt), Flags::NSW),
            _ => (index, None, Flags::empty()),
        };
        let adds = |id: InstId, op| match op {
            Op::Add => ed[id].flags.contains(no_wrap),
            _ => op == Op::Or && ed[id].flags.contains(Flags::DISJOINT),
        };
        let (index, added) = match ed.def(index) {
            Some((id, op))
                if adds(id, op)
                    && let Some(added) = ed.module.as_i64(ed.rhs(id))
                    && (added >= 0 || no_wrap != Flags::NUW) =>
            {
                (ed.lhs(id), added)
            }
            _ => (index, 0),
        };
        let (scale, (base, inner)) = (ed.module.types.size_of(element), split_offset(ed, ed.gep_base(gep)));
        let offset = offset.wrapping_add(inner).wrapping_add(added.wrapping_mul(scale as i64));
        Self {
            origin: Origin { base, index: Some((index, scale, extension)) },
            offset: wrapped_offset(ed, base, offset),
        }
    }

    /// How many bytes past this place another is, if that is a constant.
    pub fn distance_to(self, other: Self) -> Option<i64> {
        (self.origin == other.origin).then(|| other.offset.wrapping_sub(self.offset))
    }
}

pub fn stated_align(ed: &Editor<'_>, access: InstId) -> Align {
    match ed[access].op {
        Op::Load(access) | Op::Store(access) => access.align,
        _ => Align::default(),
    }
}

/// Plain stores, in the order of their addresses, each of which starts where the one before ends.
pub type Chain = SmallVec<[InstId; 8]>;

/// The order of one block's instructions.
#[derive(Default)]
pub struct Schedule {
    pub alias: Alias,
    positions: IdVec<InstId, u32>,
    /// For each origin, the stores there with their offsets.
    stores: Vec<SmallVec<[(i64, InstId); 4]>>,
    origins: FxHashMap<Origin, usize>,
}

impl Schedule {
    pub fn number(&mut self, ed: &Editor<'_>, block: BlockId) {
        for (id, position) in ed.insts(block).zip(1..) {
            *self.positions.grow_to(id) = position;
        }
    }

    pub fn position(&self, id: InstId) -> u32 {
        self.positions[id]
    }

    pub fn set_position(&mut self, id: InstId, position: u32) {
        *self.positions.grow_to(id) = position;
    }

    pub fn last(&self, insts: &[InstId]) -> InstId {
        *insts.iter().max_by_key(|&&id| self.position(id)).expect("there is an instruction")
    }

    /// The chains of two or more among a block's stores of the types that are `wanted`.
    pub fn store_chains(&mut self, ed: &Editor<'_>, block: BlockId, wanted: impl Fn(Type) -> bool) -> Vec<Chain> {
        let is_wanted =
            |&id: &InstId| matches!(ed[id].op, Op::Store(_)) && ed.is_simple(id) && wanted(ed.accessed_type(id));
        let mut chains = Vec::new();
        if ed.insts(block).filter(is_wanted).nth(1).is_none() {
            return chains;
        }
        self.stores.clear();
        self.origins = FxHashMap::default();
        for id in ed.insts(block).filter(is_wanted) {
            let place = Place::of(ed, id);
            let index = *self.origins.entry(place.origin).or_insert(self.stores.len());
            if index == self.stores.len() {
                self.stores.push(SmallVec::new());
            }
            self.stores[index].push((place.offset, id));
        }
        for stores in self.stores.iter_mut().filter(|stores| stores.len() > 1) {
            stores.sort_by_key(|store| store.0);
            let follows = |a: &(i64, InstId), b: &(i64, InstId)| {
                access_size(ed, ed.accessed_type(a.1)) == Some(b.0.abs_diff(a.0))
            };
            let runs = stores.chunk_by(follows).filter(|run| run.len() > 1);
            chains.extend(runs.map(|run| run.iter().map(|store| store.1).collect::<Chain>()));
        }
        chains
    }

    /// Whether some loads, or some stores, may all wait for the last of them. The stores in `waiting` wait longer still.
    pub fn may_wait(&mut self, ed: &Editor<'_>, accesses: &[InstId], waiting: &[InstId]) -> bool {
        let first = *accesses.iter().min_by_key(|&&id| self.position(id)).expect("there is an access");
        let (last, are_stores) = (self.last(accesses), matches!(ed[first].op, Op::Store(_)));
        let mut moving = SmallVec::<[(InstId, Place, Location); 8]>::new();
        let (mut id, mut crossed) = (first, 0);
        for _ in 0..MAX_DISTANCE {
            if id == last {
                return true;
            }
            if accesses.contains(&id) {
                moving.push((id, Place::of(ed, id), Location::of(ed, id)));
            } else if !ed[id].op.is_pure() && !waiting.contains(&id) && (are_stores || ed.may_write(id)) {
                crossed += 1;
                // Whoever catches an exception, or is left behind by a call that never returns, must find the stores made.
                let is_barrier =
                    (are_stores && !ed.always_continues(id)) || ed.intrinsic(id) == Some(Intrinsic::NoaliasScopeDecl);
                if is_barrier || crossed > MAX_CROSSED || moving.iter().any(|access| self.conflict(ed, access, id)) {
                    return false;
                }
            }
            id = ed.next(id).expect("the last access is still to come");
        }
        false
    }

    /// Whether an access has to stay ahead of another instruction.
    fn conflict(
        &mut self,
        ed: &Editor<'_>,
        &(access, place, location): &(InstId, Place, Location),
        other: InstId,
    ) -> bool {
        if ed.are_apart(access, other, ed.notes.used_scopes()) {
            return false;
        }
        if ed.is_simple(other)
            && let Some(distance) = place.distance_to(Place::of(ed, other))
            && let Some(size) = access_size(ed, ed.accessed_type(other))
        {
            return distance.unsigned_abs() < if distance < 0 { size } else { location.size };
        }
        // Types only let a load go ahead of a store.
        let is_store = matches!(ed[access].op, Op::Store(_));
        self.alias.may_access(ed, other, &Location { tag: None, ..location }, Access::WRITE)
            || (is_store && self.alias.may_access(ed, other, &location, Access::READ))
    }
}
