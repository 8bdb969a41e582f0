//! Makes one wide load of narrow ones that are shifted together, and one wide store of narrow ones that take a value
//! apart or are all constants. Bytes in the other order get a byte swap.
//!
//! Needs no analysis, and keeps the control flow. Linear, as the distance between the accesses is capped.

use ir::{ApInt, BlockId, Builder, InstId, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use super::adjacent::{Place, Schedule, stated_align};
use crate::loops::explain_at;
use crate::{Editor, Pass};

/// The most instructions between the loads and the value that they make.
const MAX_STEPS: usize = 48;

#[derive(Default)]
pub struct MergeAccesses {
    schedule: Schedule,
    /// The block that the schedule is of.
    numbered: Option<BlockId>,
}

/// A load or a store of the bits of a value from `shift` up.
#[derive(Clone, Copy)]
struct Piece {
    access: InstId,
    shift: u32,
    bits: u32,
}

type Pieces = SmallVec<[Piece; 8]>;

impl MergeAccesses {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        self.schedule.alias.reset(ed);
        self.numbered = None;
        let word = ed.offset_type(Value::NULL).int_width().unwrap_or(0).min(u64::BITS);
        for position in 0..ed.block_order.len() {
            let (block, mut stores) = (ed.block_order[position], 0);
            ed.for_each_in(block, |ed, id| match ed[id].op {
                Op::Store(_) => stores += 1,
                Op::Or if ed[id].ty.is_int() && !ed.only_user(id).is_some_and(|user| is_on_the_way_up(ed, user)) => {
                    self.merge_loads(ed, id, word);
                }
                _ => {}
            });
            if stores > 1 {
                let is_narrow = |ty: Type| matches!(ty.int_width(), Some(bits @ (8 | 16 | 32)) if bits < word);
                for chain in self.schedule.store_chains(ed, block, is_narrow) {
                    self.merge_chain(ed, &chain, word);
                }
            }
        }
    }

    /// The accesses that this pass makes take the position of the last one that they replace.
    fn may_wait(&mut self, ed: &Editor<'_>, accesses: &[InstId]) -> Option<InstId> {
        let block = ed.block(accesses[0]);
        if self.numbered.replace(block) != Some(block) {
            self.schedule.number(ed, block);
        }
        self.schedule.may_wait(ed, accesses, &[]).then(|| self.schedule.last(accesses))
    }

    fn merge_loads(&mut self, ed: &mut Editor<'_>, root: InstId, word: u32) {
        let Some((mut pieces, others)) = take_apart(ed, root).filter(|(pieces, _)| pieces.len() > 1) else { return };
        pieces.sort_by_key(|piece| Place::of(ed, piece.access).offset);
        let (lowest, ty) = (pieces[0].access, ed[root].ty);
        let loads: SmallVec<[_; 8]> = pieces.iter().map(|piece| piece.access).collect();
        let follows = |pair: &[Piece]| {
            Place::of(ed, pair[0].access).distance_to(Place::of(ed, pair[1].access))
                == Some(i64::from(pair[0].bits / 8))
        };
        if pieces.windows(2).all(follows)
            && let Some(whole) = Whole::of(ed, &pieces, word)
            && let Some(last) = self.may_wait(ed, &loads)
            && ed.spend_fuel()
        {
            explain_at(ed, Pass::MergeAccesses, ed.notes.debug_loc(root), &format!("merged {} loads", loads.len()));
            let (pointer, align) = (ed.accessed_pointer(lowest), stated_align(ed, lowest));
            let loaded = ed.before(last).load(whole.ty, pointer, align);
            self.take_position(loaded, last);
            let b = ed.before(root);
            let value = b.zext(whole.in_order(&b, loaded), ty);
            let value = if whole.shift == 0 { value } else { b.shl_by(value, whole.shift) };
            let value = others.iter().fold(value, |all, &other| b.or(all, other));
            ed.replace_uses(root, value);
            ed.erase_if_dead(root);
        }
    }

    fn take_position(&mut self, access: Value, last: InstId) {
        if let Some(access) = access.as_local() {
            self.schedule.set_position(access, self.schedule.position(last));
        }
    }

    fn merge_chain(&mut self, ed: &mut Editor<'_>, mut chain: &[InstId], word: u32) {
        while chain.len() > 1 {
            let longest = chain.len().min(word as usize / 8);
            let merged = (2..=longest).rev().find(|&count| self.merge_stores(ed, &chain[..count], word));
            chain = &chain[merged.unwrap_or(1)..];
        }
    }

    fn merge_stores(&mut self, ed: &mut Editor<'_>, stores: &[InstId], word: u32) -> bool {
        let bits: u32 = stores.iter().filter_map(|&store| ed.accessed_type(store).int_width()).sum();
        if !bits.is_power_of_two() || bits > word {
            return false;
        }
        let Some((source, whole)) = joined_constants(ed, stores, bits).or_else(|| common_source(ed, stores, word))
        else {
            return false;
        };
        let Some(last) = self.may_wait(ed, stores).filter(|_| ed.spend_fuel()) else { return false };
        explain_at(ed, Pass::MergeAccesses, ed.notes.debug_loc(last), &format!("merged {} stores", stores.len()));
        let (pointer, align) = (ed.accessed_pointer(stores[0]), stated_align(ed, stores[0]));
        let b = ed.before(last);
        let source = if whole.shift == 0 { source } else { b.lshr_by(source, whole.shift) };
        let store = b.store(whole.in_order(&b, b.zext(source, whole.ty)), pointer, align);
        self.take_position(store, last);
        for &store in stores {
            ed.erase(store);
        }
        true
    }
}

/// Whether an instruction may pass an `or` of loads on to a larger one.
fn is_on_the_way_up(ed: &Editor<'_>, mut id: InstId) -> bool {
    for _ in 0..2 {
        match (ed[id].op, ed.only_user(id)) {
            (Op::Shl | Op::ZExt, Some(user)) => id = user,
            _ => break,
        }
    }
    ed[id].op == Op::Or
}

/// The loads of one block that an `or` puts together, and what else goes into it as it is.
fn take_apart(ed: &Editor<'_>, root: InstId) -> Option<(Pieces, SmallVec<[Value; 2]>)> {
    let (mut pieces, mut others, width) = (SmallVec::new(), SmallVec::new(), ed[root].ty.int_width()?);
    // Each value with how far it is shifted, and the first bit of the root that it cannot reach.
    let mut pending: SmallVec<[(Value, u32, u32); 8]> = smallvec::smallvec![(root.into(), 0, width)];
    for _ in 0..MAX_STEPS {
        let Some((value, shift, end)) = pending.pop() else { return Some((pieces, others)) };
        let bits = ed.ty(value).int_width()?;
        let is_own = |id: InstId| (id == root || ed.use_count(id) == 1) && ed.block_of(id) == ed.block_of(root);
        let end = end.min(shift + bits);
        let leads_to_load =
            |id: InstId| matches!(ed.def(ed.operand(id, 0)), Some((_, Op::Or | Op::Shl | Op::ZExt | Op::Load(_))));
        match ed.def(value).filter(|&(id, _)| is_own(id)) {
            Some((id, Op::Or)) => pending.extend([(ed.lhs(id), shift, end), (ed.rhs(id), shift, end)]),
            Some((id, Op::ZExt)) if leads_to_load(id) => pending.push((ed.only_operand(id), shift, end)),
            Some((id, Op::Shl))
                if leads_to_load(id)
                    && let Some(more) = ed.module.as_u64(ed.rhs(id))
                    && more < bits.into() =>
            {
                pending.push((ed.lhs(id), shift + more as u32, end));
            }
            Some((access, Op::Load(_)))
                if ed.is_simple(access) && bits % 8 == 0 && bits < width && end == shift + bits =>
            {
                pieces.push(Piece { access, shift, bits });
            }
            _ if shift == 0 && bits == width => others.push(value),
            _ => return None,
        }
    }
    None
}

/// The access that some pieces make together.
#[derive(Clone, Copy)]
struct Whole {
    ty: Type,
    shift: u32,
    is_swapped: bool,
}

impl Whole {
    /// `pieces` are in the order of their addresses.
    fn of(ed: &Editor<'_>, pieces: &[Piece], word: u32) -> Option<Self> {
        let bits: u32 = pieces.iter().map(|piece| piece.bits).sum();
        let rises = pieces.windows(2).all(|pair| pair[1].shift == pair[0].shift + pair[0].bits);
        let falls = pieces.windows(2).all(|pair| pair[0].shift == pair[1].shift + pair[1].bits);
        let is_swapped = rises == ed.module.types.data_layout().big_endian;
        let can_swap = !is_swapped || pieces.iter().all(|piece| piece.bits == 8);
        let shift = pieces.iter().map(|piece| piece.shift).min()?;
        ((rises || falls) && can_swap && bits.is_power_of_two() && bits <= word).then_some(Self {
            ty: Type::int(bits),
            shift,
            is_swapped,
        })
    }

    fn in_order(self, b: &crate::Cursor<'_, '_>, value: Value) -> Value {
        if self.is_swapped { b.intrinsic(Intrinsic::Bswap, &[self.ty], self.ty, &[value]) } else { value }
    }
}

fn joined_constants(ed: &Editor<'_>, stores: &[InstId], bits: u32) -> Option<(Value, Whole)> {
    let (mut number, mut filled) = (0, 0);
    for &store in stores {
        let (own, width) = (ed.module.as_u64(ed.accessed_value(store))?, ed.accessed_type(store).int_width()?);
        let shift = if ed.module.types.data_layout().big_endian { bits - filled - width } else { filled };
        (number, filled) = (number | u128::from(own) << shift, filled + width);
    }
    let whole = Whole { ty: Type::int(bits), shift: 0, is_swapped: false };
    Some((ed.module.ap_int(ApInt::from_u128(bits, number)), whole))
}

/// The value that each store takes some bits of.
fn common_source(ed: &Editor<'_>, stores: &[InstId], word: u32) -> Option<(Value, Whole)> {
    let (mut source, mut pieces) = (None, Pieces::new());
    for &access in stores {
        let (cut, Op::Trunc) = ed.def(ed.accessed_value(access))? else { return None };
        let (from, shift) = match ed.def(ed.only_operand(cut)) {
            Some((id, Op::LShr | Op::AShr)) if let Some(shift) = ed.module.as_u64(ed.rhs(id)) => {
                (ed.lhs(id), shift.try_into().ok()?)
            }
            _ => (ed.only_operand(cut), 0u32),
        };
        let bits = ed[cut].ty.int_width()?;
        if *source.get_or_insert(from) != from || shift.checked_add(bits)? > ed.ty(from).int_width()? {
            return None;
        }
        pieces.push(Piece { access, shift, bits });
    }
    Some((source?, Whole::of(ed, &pieces, word)?))
}
