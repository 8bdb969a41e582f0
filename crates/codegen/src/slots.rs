//! Lets values that are never alive at once share a stack slot: variables by their lifetime markers, and spills by their
//! liveness. A smaller frame has shorter offsets, and lets recursion go deeper.

use ir::{Align, BlockId, Function, Id, IdVec, InstId, Intrinsic, Module, Op};

use crate::mir::{Slot, SlotId};
use crate::segments::{Segment, Segments, extend, merge};

/// How many slots are tried for a value, the newest first.
const CANDIDATES: usize = 32;
/// How many blocks the walks along lifetimes may visit, for each instruction of the function.
const VISITS_PER_INST: usize = 8;

#[derive(Default)]
pub struct Sharing {
    shared: Vec<(SlotId, Segments)>,
    scratch: Vec<Segment>,
}

impl Sharing {
    pub fn clear(&mut self) {
        self.shared.clear();
    }

    /// A slot that `suits` and that is free during `live`, which it then no longer is.
    pub fn find(&mut self, live: &[Segment], suits: impl Fn(SlotId) -> bool) -> Option<SlotId> {
        let mut candidates = self.shared.iter_mut().rev().take(CANDIDATES).filter(|(slot, _)| suits(*slot));
        candidates.find_map(|(slot, taken)| merge(taken, live, &mut self.scratch).then_some(*slot))
    }

    /// Offers a slot for the time outside `live`.
    pub fn offer(&mut self, slot: SlotId, live: &[Segment]) -> SlotId {
        self.shared.push((slot, live.into()));
        slot
    }
}

#[derive(Clone, Copy)]
struct Marker {
    slot: SlotId,
    block: BlockId,
    point: u32,
    starts: bool,
}

#[derive(Clone, Copy, Default)]
struct Extent {
    points: Segment,
    /// The last variable that was found alive on entry.
    entered: Option<SlotId>,
}

/// For each variable that can use another's slot, that slot. Its own is left empty.
pub fn share_variables(
    module: &Module,
    f: &Function,
    order: &[BlockId],
    slot_of: impl Fn(InstId) -> Option<SlotId>,
    slots: &mut IdVec<SlotId, Slot>,
) -> IdVec<SlotId, Option<SlotId>> {
    let (mut markers, mut extents, mut point) = (Vec::new(), IdVec::<BlockId, Extent>::default(), 0);
    extents.reset(f.block_capacity(), Extent::default());
    for &block in order {
        let start = point;
        for id in f.insts(block).filter(|&id| matches!(f[id].op, Op::Call(_))) {
            if let Some(intrinsic @ (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)) = f.intrinsic(module, id) {
                // A marker on anything but an `alloca` could be about any of them.
                let Some(variable) = f.args(id).last().and_then(|pointer| pointer.as_local()) else { continue };
                if !matches!(f[variable].op, Op::Alloca(..)) {
                    return IdVec::default();
                }
                point += 1;
                let starts = intrinsic == Intrinsic::LifetimeStart;
                markers.extend(slot_of(variable).map(|slot| Marker { slot, block, point, starts }));
            }
        }
        point += 1;
        extents[block].points = Segment { start, end: point };
    }
    markers.sort_by_key(|marker| (std::cmp::Reverse(slots[marker.slot].size), marker.slot.index()));

    let (mut sharing, mut hosts) = (Sharing::default(), IdVec::default());
    let mut budget = VISITS_PER_INST * f.inst_capacity();
    for markers in markers.chunk_by(|a, b| a.slot == b.slot) {
        let (own, live) = (markers[0].slot, lifetime(f, markers, &mut extents));
        let Some(left) = budget.checked_sub(live.len()) else { break };
        budget = left;
        let mut joined = Vec::new();
        for segment in live {
            extend(&mut joined, segment);
        }
        match sharing.find(&joined, |_| true) {
            Some(host) => {
                slots[host].align = slots[host].align.max(slots[own].align);
                (slots[own], *hosts.grow_to(own)) = (Slot { size: 0, align: Align::ONE }, Some(host));
            }
            None if joined.is_empty() => {}
            None => _ = sharing.offer(own, &joined),
        }
    }
    hosts
}

/// Everything that can be reached from a start without passing an end, sorted. `markers` are one variable's, in order.
fn lifetime(f: &Function, markers: &[Marker], extents: &mut IdVec<BlockId, Extent>) -> Vec<Segment> {
    let mut pending: Vec<_> =
        markers.iter().filter(|marker| marker.starts).map(|marker| (marker.block, marker.point)).collect();
    let mut live = Vec::new();
    while let Some((block, start)) = pending.pop() {
        let end = extents[block].points.end;
        // A later start in the block is followed in its own turn.
        let next =
            markers.get(markers.partition_point(|marker| marker.point <= start)).filter(|marker| marker.point < end);
        live.push(Segment { start, end: next.map_or(end, |marker| marker.point) });
        if next.is_some() {
            continue;
        }
        for successor in f.successors(block) {
            if extents[successor].entered.replace(markers[0].slot) != Some(markers[0].slot) {
                pending.push((successor, extents[successor].points.start));
            }
        }
    }
    live.sort_unstable_by_key(|segment| segment.start);
    live
}
