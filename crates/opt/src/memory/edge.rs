//! Follows an address back along an edge, for load forwarding: through a phi of pointers, or through the counter that
//! indexes an array.

use ir::{BlockId, Builder, Flags, InstId, Op, Type, Value};

use super::Location;
use crate::Editor;
use crate::editor::target_position;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Edge {
    pub source: BlockId,
    pub block: BlockId,
}

/// The edges that have got a block of their own since the control flow was analysed.
#[derive(Default)]
pub struct SplitEdges(Vec<(Edge, BlockId)>);

impl SplitEdges {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The edge that now brings what this one did.
    #[inline]
    pub fn actual(&self, edge: Edge) -> Edge {
        let middle = self.0.iter().find(|split| split.0 == edge).map(|split| split.1);
        Edge { source: middle.unwrap_or(edge.source), ..edge }
    }

    /// The predecessor that the analysis knows for this one.
    pub fn original(&self, source: BlockId) -> BlockId {
        self.0.iter().find(|split| split.1 == source).map_or(source, |split| split.0.source)
    }

    /// Whether [`Self::make_room`] may add no more blocks, as each makes every later search slower.
    pub fn is_full(&self) -> bool {
        const MAX_SPLIT: usize = 32;
        self.0.len() >= MAX_SPLIT
    }

    /// Like [`Self::actual`], for a jump, a branch or the normal edge of an `invoke`, but gives a jump.
    pub fn make_room(&mut self, ed: &mut Editor<'_>, edge: Edge) -> Edge {
        let last = ed.terminator(self.actual(edge).source);
        let position = match ed.as_branch(last) {
            _ if ed[last].op == Op::Br => return self.actual(edge),
            Some(branch) => target_position(branch.if_true == edge.block),
            None => ed.normal_position(last),
        };
        self.0.push((edge, ed.split_edge(last, position)));
        self.actual(edge)
    }
}

/// The address `array + (index + addend) * stride`, with an index of the width of an offset.
#[derive(Clone, Copy)]
struct Element {
    array: Value,
    index: Value,
    addend: i64,
    stride: u64,
}

impl Element {
    fn of(ed: &Editor<'_>, pointer: Value) -> Option<Self> {
        let (id, Op::Gep(ty)) = ed.def(pointer)? else { return None };
        let &[array, index] = ed.operands(id) else { return None };
        let layout = ed.module.types.layout(ty)?;
        if ed[id].ty != Type::PTR || ed.ty(index) != ed.offset_type(pointer) || layout.scalable {
            return None;
        }
        let (index, addend) = split_addend(ed, index);
        Some(Self { array, index, addend, stride: layout.size })
    }

    /// If a phi of `block` picks it from an array that is older than the block.
    fn counted_in(ed: &Editor<'_>, pointer: Value, block: BlockId) -> Option<(Self, InstId)> {
        let element = Self::of(ed, pointer)?;
        let (counter, Op::Phi) = ed.def(element.index)? else { return None };
        let is_counted = ed.block_of(counter) == Some(block) && !is_defined_in(ed, element.array, block);
        is_counted.then_some((element, counter))
    }

    /// The bytes in so many elements, if they are too few to wrap round even a narrow address space.
    fn bytes(self, count: i64) -> Option<i64> {
        let bytes = count.checked_mul(self.stride.try_into().ok()?)?;
        i16::try_from(bytes).ok().map(i64::from)
    }
}

fn split_addend(ed: &Editor<'_>, value: Value) -> (Value, i64) {
    match ed.def(value) {
        Some((sum, Op::Add))
            if let &[index, addend] = ed.operands(sum)
                && let Some(addend) = addend.as_small_int() =>
        {
            (index, addend)
        }
        _ => (value, 0),
    }
}

#[inline]
fn is_defined_in(ed: &Editor<'_>, value: Value, block: BlockId) -> bool {
    value.as_local().is_some_and(|id| ed.block_of(id) == Some(block))
}

/// The same bytes, as the end of an edge's source names them, if it can.
#[inline]
pub fn translate(ed: &Editor<'_>, location: Location, Edge { source, block }: Edge) -> Option<Location> {
    if !is_defined_in(ed, location.base, block) {
        return Some(location);
    }
    if let Some((phi, Op::Phi)) = ed.def(location.base) {
        let incoming = Location::at(ed, ed.incoming_value(phi, source), Some(location.size));
        return Some(Location { offset: incoming.offset.wrapping_add(location.offset), tag: location.tag, ..incoming });
    }
    // The counter's next value uses the counter, so the edge goes back, and the base is that of the iteration before.
    let (element, counter) = Element::counted_in(ed, location.base, block)?;
    let (previous, step) = split_addend(ed, ed.incoming_value(counter, source));
    if previous != counter.into() {
        return None;
    }
    Some(Location { offset: location.offset.wrapping_add(element.bytes(step)?), ..location })
}

/// The same bytes from another base, if that is an element of the same array at a known distance.
pub fn rebased(ed: &Editor<'_>, location: Location, base: Value) -> Location {
    let (Some(own), Some(other)) = (Element::of(ed, location.base), Element::of(ed, base)) else { return location };
    match own.bytes(own.addend - other.addend) {
        Some(distance) if (own.array, own.index, own.stride) == (other.array, other.index, other.stride) => {
            Location { base, offset: location.offset.wrapping_add(distance), ..location }
        }
        _ => location,
    }
}

/// Whether [`build_address`] can compute an address on the edges into a block.
pub fn has_address_before(ed: &Editor<'_>, location: Location, block: BlockId) -> bool {
    !is_defined_in(ed, location.base, block)
        || matches!(ed.def(location.base), Some((_, Op::Phi)))
        || Element::counted_in(ed, location.base, block).is_some()
}

/// Computes the address at the end of an edge's source. No step says that it is in bounds, as a base may not be.
pub fn build_address(ed: &mut Editor<'_>, location: Location, edge: Edge) -> Value {
    let next = ed.terminator(edge.source);
    if let Some(earlier) = translate(ed, location, edge) {
        return ed.before(next).offset(earlier.base, earlier.offset, Flags::empty());
    }
    let (element, counter) = Element::counted_in(ed, location.base, edge.block).expect("there is an address");
    let index = ed.incoming_value(counter, edge.source);
    let ty = ed.module.types.array(element.stride, Type::I8);
    let offset = location.offset.wrapping_add(element.addend.wrapping_mul(element.stride as i64));
    let b = ed.before(next);
    b.offset(b.index(ty, element.array, index), offset, Flags::empty())
}
