//! Scalar replacement: turns stack slots whose address never escapes into SSA values.
//!
//! A slot is cut at every offset where an access starts or ends, unless a load or a store straddles it, so a `memcpy`
//! of a struct becomes one copy per field. Each piece becomes a slot of its own, with one type; accesses of other types
//! become casts and shifts. Then the pieces are promoted, except long ones that are only ever copied.
//! A slot whose address was only stored in those has its turn after them.
//!
//! Needs the dominator tree, and keeps it. Linear in the slots' uses, times the pieces that one use may cover, which is
//! capped, plus the phis that it adds.

use std::collections::VecDeque;

use ir::metadata::{DebugOperand, DebugRecordKind, Field, Node, NodeKind};
use ir::view::{Call, Store};
use ir::{Align, Builder, DebugRecord, Flags, IdVec, InstId, Intrinsic, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::aggregates::{access_by_field, fields};
use super::promote::{may_promote, promotable_type};
use super::reshape::{self, fills_its_bytes, has_bits, int_of_bytes};
use super::{
    Promote, Transfer, access_size, argument_align, constant_step, is_dereferenceable, is_marker, object_of, slot_type,
};
use crate::{Editor, Use};

/// A range between fields that is only copied is cut into words and promoted if it is no longer than this.
const MAX_COPIED_BYTES: u64 = 16;
/// How many accesses a slot may be left with: this many for each that it had, and the spare ones.
const ACCESSES_PER_SLICE: usize = 4;
const SPARE_ACCESSES: usize = 1024;
/// The longest piece of which a load or a store may cover only a part.
const MAX_SHARED_BYTES: u64 = 64;
/// A word has up to two to this power of bytes.
const LOG2_WORD_BYTES: u32 = 3;
/// Loads move before a phi or a select if there are at most this many, and it has at most this many entries.
const MAX_MOVED_LOADS: usize = 8;
const MAX_ENTRIES: usize = 8;
/// How far after its phi such a load may be.
const MAX_LOAD_DISTANCE: usize = 32;
/// How often a slot is looked at again because a copy to or from it was cut up.
const MAX_VISITS: u8 = 6;
/// How many slots deep an address is followed, when one slot holds that of another.
const MAX_ROUNDS: usize = 4;

#[derive(Default)]
pub struct Sroa {
    promote: Promote,
    promotable: Vec<(InstId, Type)>,
    queue: VecDeque<InstId>,
    states: IdVec<InstId, State>,
    slices: Vec<Slice>,
    markers: Vec<InstId>,
    /// The `getelementptr`s between the slot and its accesses, each after its base.
    steps: Vec<(InstId, i64)>,
    /// Uses that must be rewritten before the slot can be cut.
    obstacles: Vec<InstId>,
    /// The slots whose address is stored, perhaps only in another that is about to be promoted.
    held: Vec<InstId>,
    cuts: Vec<u64>,
    pieces: Vec<Piece>,
    /// The `#dbg_declare`s of each slot.
    declared: FxHashMap<InstId, Vec<DebugRecord>>,
}

#[derive(Clone, Copy, Default)]
struct State {
    /// It is in the queue, or settled for good.
    closed: bool,
    visits: u8,
}

/// One access to the bytes `start..end`.
#[derive(Clone, Copy)]
struct Slice {
    start: u64,
    end: u64,
    user: InstId,
    writes: bool,
    /// The type that is loaded or stored; `None` for a transfer.
    ty: Option<Type>,
    may_be_cut: bool,
}

#[derive(Clone, Copy)]
struct Piece {
    start: u64,
    end: u64,
    /// The type that it is promoted as; `None` if it stays in memory.
    ty: Option<Type>,
    read: bool,
    written: bool,
    /// `None` if it is never read or never written.
    slot: Option<(InstId, Align)>,
}

impl Sroa {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        self.queue.extend(ed.insts(ed.entry()).filter(|&id| slot_type(ed, id).is_some()));
        if self.queue.is_empty() || !may_promote(ed) {
            return self.queue.clear();
        }
        self.states.clear();
        self.find_declarations(ed);
        for _ in 0..MAX_ROUNDS {
            self.empty_queue(ed);
            if self.promotable.is_empty() {
                break;
            }
            self.promote.promote(ed, &self.promotable);
            self.promotable.clear();
            // A slot that was visited again may have been listed again, or been settled after all.
            for slot in self.held.drain(..) {
                if !std::mem::replace(&mut self.states[slot].closed, true) {
                    self.queue.push_back(slot);
                }
            }
        }
        self.queue.clear();
        self.held.clear();
    }

    fn empty_queue(&mut self, ed: &mut Editor<'_>) {
        for &slot in &self.queue {
            self.states.grow_to(slot).closed = true;
        }
        // Slots that are only copied go last, to learn their fields from the other end of each copy.
        let mut patient = self.queue.len();
        while let Some(slot) = self.queue.pop_front() {
            self.visit(ed, slot, patient > 0);
            patient = patient.saturating_sub(1);
        }
    }

    fn visit(&mut self, ed: &mut Editor<'_>, slot: InstId, may_wait: bool) {
        if let Some(ty) = promotable_type(ed, slot).filter(|ty| !ty.is_aggregate()) {
            return self.promotable.push((slot, ty));
        }
        self.states[slot].closed = false;
        if !self.collect(ed, slot) {
            return;
        }
        // What is copied would become integers.
        let is_opaque = || slot_type(ed, slot).is_some_and(|ty| reshape::holds_opaque_pointer(ed, ty));
        if self.slices.iter().any(|slice| slice.ty.is_none()) && is_opaque() {
            return;
        }
        if !self.obstacles.is_empty() {
            if self.remove_obstacles(ed) {
                self.revisit(ed, slot.into());
            }
        } else if may_wait && self.slices.iter().all(|slice| slice.ty.is_none()) {
            self.revisit(ed, slot.into());
        } else if self.plan(ed) && ed.spend_fuel() {
            self.states[slot].closed = true;
            self.cut(ed, slot);
        }
    }

    fn revisit(&mut self, ed: &Editor<'_>, pointer: Value) {
        let Some(slot) = object_of(ed, pointer).as_local().filter(|&id| slot_type(ed, id).is_some()) else { return };
        let state = self.states.grow_to(slot);
        if !state.closed && state.visits < MAX_VISITS {
            *state = State { closed: true, visits: state.visits + 1 };
            self.queue.push_back(slot);
        }
    }

    /// Finds every access to a slot, and tells whether it could: not if its address escapes or is not constant.
    fn collect(&mut self, ed: &Editor<'_>, slot: InstId) -> bool {
        let layout = slot_type(ed, slot).and_then(|ty| ed.module.types.layout(ty));
        let Some(ir::Layout { size, scalable: false, .. }) = layout else { return false };
        let Self { slices, markers, steps, obstacles, held, .. } = self;
        slices.clear();
        markers.clear();
        steps.clear();
        obstacles.clear();
        steps.push((slot, 0));
        let mut visited = 0;
        while let Some(&(pointer, offset)) = steps.get(visited) {
            visited += 1;
            for at @ Use { user, .. } in ed.uses(pointer) {
                match ed[user].op {
                    Op::Call(_) if is_marker(ed, user) => markers.push(user),
                    Op::Phi | Op::Select => obstacles.push(user),
                    Op::Store(_) if at.index == Store::VALUE => {
                        held.push(slot);
                        return false;
                    }
                    Op::Gep(_) => match constant_step(ed, user).and_then(|step| offset.checked_add(step)) {
                        Some(offset) => steps.push((user, offset)),
                        None => return false,
                    },
                    _ => match Slice::of(ed, slot, at, offset) {
                        Some(slice) if slice.end <= size => {
                            if slice.ty.is_some_and(Type::is_aggregate) {
                                obstacles.push(user);
                            }
                            slices.push(slice);
                        }
                        _ => return false,
                    },
                }
            }
        }
        true
    }

    fn remove_obstacles(&mut self, ed: &mut Editor<'_>) -> bool {
        let removable = |&id: &InstId| match ed[id].op {
            Op::Load(_) | Op::Store(_) => fields(ed, ed.accessed_type(id)).is_some(),
            _ => loads_through(ed, id).is_some(),
        };
        if !self.obstacles.iter().all(removable) || !ed.spend_fuel() {
            return false;
        }
        while let Some(id) = self.obstacles.pop() {
            match ed[id].op {
                _ if ed.is_erased(id) => {}
                Op::Load(_) | Op::Store(_) => access_by_field(ed, id),
                _ => {
                    for index in 0..ed.operands(id).len() {
                        self.revisit(ed, ed.operand(id, index));
                    }
                    load_before_choosing(ed, id);
                }
            }
        }
        true
    }

    fn max_accesses(&self) -> usize {
        ACCESSES_PER_SLICE * self.slices.len() + SPARE_ACCESSES
    }

    /// Decides on the pieces, and tells whether there is anything to gain.
    fn plan(&mut self, ed: &Editor<'_>) -> bool {
        self.slices.sort_by_key(|slice| slice.start);
        self.find_cuts(ed);
        self.pieces.clear();
        let bare =
            |cut: &[u64]| Piece { start: cut[0], end: cut[1], ty: None, read: false, written: false, slot: None };
        self.pieces.extend(self.cuts.windows(2).map(bare));
        if !self.choose_types(ed) {
            return false;
        }
        self.cut_into_words();
        let gains = |piece: &Piece| piece.ty.is_some() || piece.read != piece.written;
        self.pieces.is_empty() || self.pieces.iter().any(gains)
    }

    /// Gives each piece that is loaded or stored a type, and tells whether one suits all its accesses.
    fn choose_types(&mut self, ed: &Editor<'_>) -> bool {
        let mut allowance = self.max_accesses();
        for slice in &self.slices {
            let covered = covered(&self.pieces, slice);
            if covered.len() > allowance {
                return false;
            }
            allowance -= covered.len();
            for piece in &mut self.pieces[covered] {
                piece.written |= slice.writes;
                piece.read |= !slice.writes;
                let Some(ty) = slice.ty else { continue };
                let (size, is_whole) = (piece.end - piece.start, (slice.start, slice.end) == (piece.start, piece.end));
                if !is_whole && (size > MAX_SHARED_BYTES || !has_bits(ed, ty)) {
                    return false;
                }
                piece.ty = common_type(ed, piece.ty, if is_whole { ty } else { int_of_bytes(size) });
                if piece.ty.is_none() {
                    return false;
                }
            }
        }
        // A transfer may cover part of a piece, or fill it with a byte.
        let in_bits = |piece: &Piece| piece.ty.is_none_or(|ty| has_bits(ed, ty));
        if self.slices.iter().any(|slice| slice.ty.is_none()) {
            if !self.pieces.iter().all(in_bits) {
                return false;
            }
            // It moves all the bits of a byte, though a load may want only some.
            for piece in self.pieces.iter_mut().filter(|piece| piece.ty.is_some_and(|ty| !fills_its_bytes(ed, ty))) {
                piece.ty = Some(int_of_bytes(piece.end - piece.start));
            }
        }
        true
    }

    /// Bytes between fields go with the fields. With no field at all, several words gain nothing over one copy.
    fn cut_into_words(&mut self) {
        let has_fields = self.pieces.iter().any(|piece| piece.ty.is_some());
        for piece in std::mem::take(&mut self.pieces) {
            let size = piece.end - piece.start;
            let becomes_words = if has_fields { size <= MAX_COPIED_BYTES } else { matches!(size, 1 | 2 | 4 | 8) };
            if piece.ty.is_some() || !becomes_words {
                self.pieces.push(piece);
                continue;
            }
            let mut start = piece.start;
            while start < piece.end {
                let left = piece.end - start;
                let aligned =
                    if left.is_power_of_two() { LOG2_WORD_BYTES } else { start.trailing_zeros().min(LOG2_WORD_BYTES) };
                let size = 1 << left.ilog2().min(aligned);
                self.pieces.push(Piece { start, end: start + size, ty: Some(int_of_bytes(size)), ..piece });
                start += size;
            }
        }
    }

    /// An integer that holds a field beyond its first byte is taken to be a packed struct, and may be cut.
    /// One that is only ever read shorter is taken to be a union.
    fn find_cuts(&mut self, ed: &Editor<'_>) {
        let mut next_field_end = u64::MAX;
        for group in self.slices.chunk_by_mut(|a, b| a.start == b.start).rev() {
            for slice in group.iter_mut() {
                let packed = |ty: Type| ty == int_of_bytes(slice.end - slice.start) && has_bits(ed, ty);
                slice.may_be_cut |= next_field_end <= slice.end && slice.ty.is_some_and(|ty| ty.is_int() && packed(ty));
            }
            if let Some(end) = group.iter().filter(|slice| slice.ty.is_some()).map(|slice| slice.end).min() {
                next_field_end = end;
            }
        }
        self.cuts.clear();
        self.cuts.extend(self.slices.iter().flat_map(|slice| [slice.start, slice.end]));
        self.cuts.sort_unstable();
        self.cuts.dedup();
        let mut whole = self.slices.iter().filter(|slice| !slice.may_be_cut).peekable();
        let mut reach = 0;
        self.cuts.retain(|&cut| {
            while let Some(slice) = whole.next_if(|slice| slice.start < cut) {
                reach = reach.max(slice.end);
            }
            cut >= reach
        });
    }

    fn cut(&mut self, ed: &mut Editor<'_>, slot: InstId) {
        let Op::Alloca(whole, align, _) = ed[slot].op else { unreachable!("a slot is an alloca") };
        let size = ed.module.types.size_of(whole);
        let declarations = self.declared.remove(&slot).unwrap_or_default();
        // A piece with no markers lives throughout, which is always right.
        let keeps_markers = self.markers.len() * self.pieces.len() <= self.max_accesses();
        for piece in self.pieces.iter_mut().filter(|piece| piece.read && piece.written) {
            let ty = piece.ty.unwrap_or_else(|| ed.module.types.array(piece.end - piece.start, Type::I8));
            let part = ed.new_slot(ty, align.at_offset(piece.start));
            if ed[part].ty != ed[slot].ty {
                ed.set_type(part, ed[slot].ty);
            }
            piece.slot = Some((part, align.at_offset(piece.start)));
            self.states.grow_to(part).closed = piece.ty.is_some();
            self.promotable.extend(piece.ty.map(|ty| (part, ty)));
            for record in
                declarations.iter().filter_map(|record| declare_piece(ed, record, piece, size)).collect::<Vec<_>>()
            {
                ed.notes_mut().debug_records.entry(slot).or_default().push(record);
            }
            if !keeps_markers {
                continue;
            }
            for &marker in &self.markers {
                if piece.ty.is_none() || ed.intrinsic(marker) == Some(Intrinsic::LifetimeStart) {
                    let mut operands = SmallVec::<[Value; 2]>::from_slice(ed.operands(marker));
                    operands[Call::arg_position(0)] = part.into();
                    ed.new_copy(marker, marker, &operands);
                }
            }
        }

        for index in 0..self.slices.len() {
            let slice = self.slices[index];
            let pieces = &self.pieces[covered(&self.pieces, &slice)];
            match (slice.ty, Transfer::of(ed, slice.user)) {
                (Some(ty), _) if !slice.writes => {
                    let value = load_pieces(ed, &slice, pieces, ty);
                    ed.replace(slice.user, value);
                }
                (_, Some(transfer)) => {
                    transfer_pieces(ed, &slice, pieces, transfer);
                    ed.erase(slice.user);
                    self.revisit(ed, if slice.writes { transfer.source } else { transfer.target });
                }
                _ => {
                    store_pieces(ed, &slice, pieces);
                    ed.erase(slice.user);
                }
            }
        }
        for &id in self.markers.iter().chain(self.steps.iter().rev().map(|step| &step.0)) {
            ed.erase(id);
        }
    }

    fn find_declarations(&mut self, ed: &Editor<'_>) {
        self.declared.clear();
        if ed.notes.debug_records.is_empty() {
            return;
        }
        for record in ed.all_insts().filter_map(|id| ed.notes.debug_records.get(&id)).flatten() {
            if let (DebugRecordKind::Declare, &[pointer]) = (record.kind, record.operand.values())
                && let Some(slot) = pointer.as_local()
            {
                self.declared.entry(slot).or_default().push(record.clone());
            }
        }
    }
}

impl Slice {
    /// The access that a use of the address `offset` bytes into `slot` makes, if it is a plain one of known length.
    #[inline]
    fn of(ed: &Editor<'_>, slot: InstId, Use { user, index }: Use, offset: i64) -> Option<Self> {
        let (ty, writes) = match ed[user].op {
            Op::Load(_) if ed.is_simple(user) => (Some(ed[user].ty), false),
            Op::Store(_) if index == Store::POINTER && ed.is_simple(user) => (Some(ed.accessed_type(user)), true),
            Op::Call(_) => (None, index == Call::arg_position(Transfer::TARGET)),
            _ => return None,
        };
        let len = match ty {
            Some(ty) => access_size(ed, ty)?,
            None => {
                let transfer = Transfer::of(ed, user)?;
                let (own, other) =
                    if writes { (transfer.target, transfer.source) } else { (transfer.source, transfer.target) };
                // A copy within the slot would be cut up from both of its ends.
                if object_of(ed, own) != slot.into() || object_of(ed, other) == slot.into() {
                    return None;
                }
                transfer.len?
            }
        };
        let start = u64::try_from(offset).ok()?;
        Some(Self { start, end: start.checked_add(len)?, user, writes, ty, may_be_cut: ty.is_none() })
    }
}

/// The pieces that a slice touches.
fn covered(pieces: &[Piece], slice: &Slice) -> std::ops::Range<usize> {
    let first = pieces.partition_point(|piece| piece.end <= slice.start);
    let count = pieces[first..].partition_point(|piece| piece.start < slice.end);
    first..first + if slice.start == slice.end { 0 } else { count }
}

/// The type for a piece that is accessed as both. A pointer wins, so as not to hide what it points to. Of two vectors,
/// the one with more lanes wins, as it can hold the other with nothing frozen.
fn common_type(ed: &Editor<'_>, known: Option<Type>, ty: Type) -> Option<Type> {
    let Some(known) = known.filter(|&known| known != ty) else { return Some(ty) };
    let types = &ed.module.types;
    let rank = |ty: Type| (types.bits(ty), ty.is_ptr(), types.as_vector(ty).map(|it| it.lanes), ty.is_float());
    let best = if rank(ty) > rank(known) { ty } else { known };
    if !has_bits(ed, known) || !has_bits(ed, ty) {
        return None;
    }
    Some(if fills_its_bytes(ed, best) { best } else { int_of_bytes(types.store_size(best)) })
}

impl Piece {
    /// The bytes that it shares with a slice, as offsets into each, and the type to move them as.
    fn shared_with(&self, ed: &Editor<'_>, slice: &Slice) -> (u64, u64, Option<Type>) {
        let (start, end) = (self.start.max(slice.start), self.end.min(slice.end));
        let ty = match slice.ty {
            Some(ty) if (start, end) == (slice.start, slice.end) => Some(ty),
            _ if (start, end) == (self.start, self.end) => self.ty,
            _ => self.ty.map(|whole| reshape::part_type(ed, whole, start - self.start, end - start)),
        };
        (start - self.start, start - slice.start, ty)
    }

    fn load(&self, ed: &mut Editor<'_>, next: InstId, offset: u64, ty: Type) -> Value {
        let (Some((slot, align)), Some(own)) = (self.slot, self.ty) else { return ed.module.undef(ty) };
        let mut whole = ed.before(next).load(own, slot.into(), align);
        if ed.is_bytewise(next) {
            whole = reshape::kept_apart(ed, next, whole, offset, ty);
        }
        reshape::extract(ed, next, whole, offset, ty)
    }

    fn store(&self, ed: &mut Editor<'_>, next: InstId, offset: u64, value: Value) {
        let (Some((slot, align)), Some(own)) = (self.slot, self.ty) else { return };
        let whole = if ed.module.types.store_size(ed.ty(value)) == self.end - self.start {
            let value = reshape::kept_apart(ed, next, value, 0, own);
            reshape::extract(ed, next, value, 0, own)
        } else {
            let old = ed.before(next).load(own, slot.into(), align);
            reshape::overwrite(ed, next, old, offset, value)
        };
        ed.before(next).store(whole, slot.into(), align);
    }
}

fn load_pieces(ed: &mut Editor<'_>, slice: &Slice, pieces: &[Piece], ty: Type) -> Value {
    if let [piece] = pieces {
        return piece.load(ed, slice.user, slice.start - piece.start, ty);
    }
    pieces.iter().filter(|piece| piece.slot.is_some()).fold(ed.module.zero(ty), |whole, piece| {
        let (in_piece, in_slice, Some(part)) = piece.shared_with(ed, slice) else { return whole };
        let mut part = piece.load(ed, slice.user, in_piece, part);
        if ed.is_bytewise(slice.user) {
            part = reshape::frozen(ed, slice.user, part);
        }
        reshape::insert(ed, slice.user, whole, in_slice, part)
    })
}

fn store_pieces(ed: &mut Editor<'_>, slice: &Slice, pieces: &[Piece]) {
    for piece in pieces.iter().filter(|piece| piece.slot.is_some()) {
        let (in_piece, in_slice, Some(part)) = piece.shared_with(ed, slice) else { continue };
        let stored = reshape::kept_apart(ed, slice.user, ed.accessed_value(slice.user), in_slice, part);
        let part = reshape::extract(ed, slice.user, stored, in_slice, part);
        piece.store(ed, slice.user, in_piece, part);
    }
}

fn transfer_pieces(ed: &mut Editor<'_>, slice: &Slice, pieces: &[Piece], transfer: Transfer) {
    let next = slice.user;
    let (other, other_index) =
        if slice.writes { (transfer.source, Transfer::SOURCE) } else { (transfer.target, Transfer::TARGET) };
    for piece in pieces {
        let Some((slot, _)) = piece.slot else { continue };
        let (in_piece, in_slice, ty) = piece.shared_with(ed, slice);
        let other = if transfer.is_copy() { ed.before(next).offset_in_bounds(other, in_slice as i64) } else { other };
        let align = argument_align(ed, next, other_index).at_offset(in_slice);
        match ty {
            Some(ty) if slice.writes => {
                let value = if transfer.is_copy() {
                    ed.before(next).load_bytewise(ty, other, align)
                } else {
                    reshape::repeat(ed, next, other, ty)
                };
                piece.store(ed, next, in_piece, value);
            }
            Some(ty) => {
                let value = piece.load(ed, next, in_piece, ty);
                ed.before(next).store(value, other, align);
            }
            None => {
                let len = ed.module.int(ed.ty(ed.arg(next, Transfer::LEN)), (piece.end - piece.start) as i64);
                let (target, source) = if slice.writes { (slot.into(), other) } else { (other, slot.into()) };
                let part =
                    ed.new_copy(next, next, &[ed.operand(next, Call::CALLEE), target, source, len, Value::FALSE]);
                ed.weaken(part, crate::Change::Revalued);
            }
        }
    }
}

/// The record that places part of a variable in a piece of the slot that held all of it.
fn declare_piece(ed: &Editor<'_>, record: &DebugRecord, piece: &Piece, size: u64) -> Option<DebugRecord> {
    let metadata = &ed.module.metadata;
    if !metadata.node(record.expression?)?.fields.is_empty() {
        return None;
    }
    let fragment = [ir::expression::op::FRAGMENT, 8 * piece.start, 8 * (piece.end - piece.start)].map(Field::Int);
    let fields = if piece.end - piece.start == size { &[] } else { &fragment[..] };
    let expression = Some(metadata.add_node(Node::new(NodeKind::Expression, false, fields)));
    Some(DebugRecord { operand: DebugOperand::Value(piece.slot?.0.into()), expression, ..record.clone() })
}

/// The loads, with their offsets, that are all that use a phi or a select, if each could load every choice instead.
fn loads_through(ed: &Editor<'_>, choice: InstId) -> Option<SmallVec<[(InstId, i64); 4]>> {
    if ed.use_count(choice) > MAX_MOVED_LOADS || ed.entry_count(choice) > MAX_ENTRIES {
        return None;
    }
    let mut loads = SmallVec::<[(InstId, i64); 4]>::new();
    for user in ed.users(choice) {
        match constant_step(ed, user) {
            Some(offset) => loads.extend(ed.users(user).take(MAX_MOVED_LOADS + 1).map(|load| (load, offset))),
            None => loads.push((user, 0)),
        }
    }
    let is_phi = ed[choice].op == Op::Phi;
    let undisturbed = |load: InstId| {
        let before = std::iter::successors(ed.prev(load), |&id| ed.prev(id)).take(MAX_LOAD_DISTANCE);
        before.take_while(|&id| !ed.may_write(id) && ed.always_continues(id)).any(|id| id == choice)
    };
    let movable = |&(load, offset): &(InstId, i64)| {
        let (Op::Load(access), Some(size)) = (ed[load].op, access_size(ed, ed[load].ty)) else { return false };
        let safe = |pointer: Value| {
            offset >= 0
                && access.align.at_offset(offset as u64) == access.align
                && is_dereferenceable(ed, pointer, offset as u64 + size, access.align)
        };
        let arrives = |(pointer, source): (Value, ir::BlockId)| match ed[ed.terminator(source)].op {
            Op::Br => true,
            Op::CondBr => safe(pointer) && ed.successors(source).any(|other| other != ed.block(choice)),
            _ => false,
        };
        ed.is_simple(load)
            && if is_phi { undisturbed(load) && ed.incoming(choice).all(arrives) } else { ed.arms(choice).all(safe) }
    };
    (loads.len() <= MAX_MOVED_LOADS && loads.iter().all(movable)).then_some(loads)
}

/// Turns loads of a chosen address into choices of loaded values.
fn load_before_choosing(ed: &mut Editor<'_>, choice: InstId) {
    for (load, offset) in loads_through(ed, choice).unwrap_or_default() {
        let ir::Inst { op, flags, ty, .. } = ed[load];
        let mut operands: SmallVec<[Value; 8]> = ed.operands(choice).into();
        for index in ed.arm_positions(choice) {
            let source = ed.incoming_block(Use { user: choice, index });
            let b = ed.before(source.map_or(load, |source| ed.terminator(source)));
            operands[index] = b.emit(op, flags, ty, &[b.offset(operands[index], offset, Flags::empty())]);
        }
        let value = if ed[choice].op == Op::Phi {
            ed.insert_phi(ed.block(choice), ty, &operands)
        } else {
            ed.insert_before(load, Op::Select, Flags::empty(), ty, &operands)
        };
        ed.replace_uses(load, value.into());
        let pointer = ed.accessed_pointer(load);
        ed.erase(load);
        if let Some(step) = pointer.as_local()
            && step != choice
            && ed.use_count(step) == 0
        {
            ed.erase(step);
        }
    }
    if ed.use_count(choice) == 0 {
        ed.erase(choice);
    }
}
