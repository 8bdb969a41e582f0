//! The layout of a frame.
//!
//! It starts with the function that resumes, which is null once the coroutine is done, then the function that destroys,
//! then the promise. Code from any compiler finds those there. The rest is the coroutine's own.

use std::cmp::Reverse;
use std::ops::Range;

use ir::{Align, Builder, InstId, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::slots::Slot;
use super::step::Step;
use super::suspend::Coroutine;
use crate::{Cursor, Editor};

pub struct Frame {
    pub size: u64,
    align: Align,
    /// For each slot and each value, by its id in the ramp.
    fields: FxHashMap<InstId, Field>,
}

#[derive(Clone, Copy)]
pub struct Field {
    pub offset: u64,
    pub align: Align,
    /// Whether that is more than the allocator gives, so that the address is rounded up as the program runs.
    pub is_rounded: bool,
}

/// What shares one field.
struct Tenants {
    ids: Vec<InstId>,
    size: u64,
    align: Align,
}

pub fn word(ed: &Editor<'_>) -> u64 {
    ed.module.types.size_of(Type::PTR)
}

pub fn promise_offset(ed: &Editor<'_>, align: u64) -> u64 {
    (2 * word(ed)).next_multiple_of(align.clamp(1, u32::MAX.into()))
}

impl Frame {
    pub fn lay_out(ed: &Editor<'_>, coroutine: &Coroutine, slots: &[Slot], spilled: &[InstId]) -> Self {
        let types = &ed.module.types;
        let within_limit = |align: Align| coroutine.allocated_align.map_or(align, |limit| align.min(limit));
        let mut frame = Self { size: 2 * word(ed), align: types.align_of(Type::PTR), fields: FxHashMap::default() };
        let (promise, others): (Vec<_>, Vec<_>) = slots.iter().partition(|slot| Some(slot.id) == coroutine.promise);
        if let [promise] = promise[..] {
            let offset = promise_offset(ed, promise.align.bytes());
            frame.fields.insert(promise.id, Field { offset, align: promise.align, is_rounded: false });
            (frame.size, frame.align) = (offset + promise.size, frame.align.max(promise.align));
        }
        let mut fields = share(others);
        fields.extend(spilled.iter().map(|&id| Tenants {
            ids: vec![id],
            size: types.store_size(ed[id].ty),
            align: within_limit(types.align_of(ed[id].ty)),
        }));
        fields.sort_by_key(|tenants| Reverse(tenants.align));
        let mut gap = 0..0;
        for Tenants { ids, size, align } in fields {
            let given = within_limit(align);
            // Distinct slots have distinct addresses.
            let offset = frame.reserve(size.max(1) + align.bytes() - given.bytes(), given, &mut gap);
            frame.fields.extend(ids.into_iter().map(|id| (id, Field { offset, align, is_rounded: given < align })));
        }
        frame.size = frame.size.next_multiple_of(within_limit(frame.align).bytes());
        frame
    }

    /// `gap` is the largest stretch that padding has left.
    fn reserve(&mut self, size: u64, align: Align, gap: &mut Range<u64>) -> u64 {
        self.align = self.align.max(align);
        let in_gap = gap.start.next_multiple_of(align.bytes());
        if in_gap + size <= gap.end {
            gap.start = in_gap + size;
            return in_gap;
        }
        let offset = self.size.next_multiple_of(align.bytes());
        if offset - self.size > gap.end - gap.start {
            *gap = self.size..offset;
        }
        self.size = offset + size;
        offset
    }

    pub fn field(&self, id: InstId) -> Option<Field> {
        self.fields.get(&id).copied()
    }

    pub fn holds(&self, id: InstId) -> bool {
        self.fields.contains_key(&id)
    }

    /// The answer to `llvm.coro.size` or `llvm.coro.align`.
    pub fn measure(&self, ed: &Editor<'_>, call: InstId, step: Step) -> Value {
        ed.module.int(ed[call].ty, if step == Step::Size { self.size } else { self.align.bytes() } as i64)
    }

    pub fn address(&self, b: &Cursor<'_, '_>, frame: Value, id: InstId) -> Value {
        let Field { offset, align, is_rounded } = self.fields[&id];
        let address = b.offset_in_bounds(frame, offset as i64);
        if !is_rounded {
            return address;
        }
        let word = Type::int(b.module().types.data_layout().pointer(0).index_bits);
        let padding = b.and_mask(b.neg(b.cast(Op::PtrToInt, address, word)), (align.bytes() - 1).into());
        b.index(Type::I8, address, padding)
    }

    /// Stores `value`, which is the ramp's `id` or its copy.
    pub fn spill(&self, b: &Cursor<'_, '_>, frame: Value, id: InstId, value: Value) {
        b.store(value, self.address(b, frame, id), self.fields[&id].align);
    }

    pub fn reload(&self, b: &Cursor<'_, '_>, frame: Value, id: InstId, ty: Type) -> Value {
        b.load(ty, self.address(b, frame, id), self.fields[&id].align)
    }
}

/// Puts each slot, from the largest down, with the first others that are never alive when it is.
fn share(mut slots: Vec<&Slot>) -> Vec<Tenants> {
    slots.sort_by_key(|slot| Reverse(slot.size));
    let mut rivals = FxHashMap::<InstId, Vec<InstId>>::default();
    for slot in &slots {
        for &other in slot.overlaps.iter().flatten() {
            rivals.entry(slot.id).or_default().push(other);
            rivals.entry(other).or_default().push(slot.id);
        }
    }
    let (mut shared, mut alone, mut homes) = (Vec::<Tenants>::new(), Vec::new(), FxHashMap::default());
    for &Slot { id, size, align, ref overlaps } in slots {
        if overlaps.is_none() {
            alone.push(Tenants { ids: vec![id], size, align });
            continue;
        }
        let taken =
            FxHashSet::from_iter(rivals.get(&id).into_iter().flatten().filter_map(|rival| homes.get(rival).copied()));
        let home = (0..shared.len()).find(|home| !taken.contains(home)).unwrap_or(shared.len());
        if home == shared.len() {
            shared.push(Tenants { ids: Vec::new(), size, align });
        }
        shared[home].ids.push(id);
        shared[home].align = shared[home].align.max(align);
        homes.insert(id, home);
    }
    shared.into_iter().chain(alone).collect()
}
