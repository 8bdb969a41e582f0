//! Splitting of aggregates: makes structs and arrays that are loaded, stored or chosen whole into their fields.
//!
//! Every store of an aggregate is split. A load, a phi or a select is split once a field of it is asked for, so one
//! that only passes from a call to a `ret` or a `resume` stays whole.
//!
//! Needs no analysis, and keeps the control flow. Linear, as the fields of a type and the search for each are capped.

use ir::view::Select;
use ir::{BlockId, Builder, Id, InstId, Op, Type, Value};
use smallvec::SmallVec;

use crate::Editor;

/// The most parts, at all depths, of an aggregate that is split.
const MAX_PARTS: u64 = 64;
/// The most entries that the phis of the fields may have together.
const MAX_ENTRIES: usize = 1024;
/// How many instructions a field is followed back through.
const MAX_STEPS: usize = 256;

type Path = SmallVec<[Value; 4]>;

#[derive(Default)]
pub struct SplitAggregates;

impl SplitAggregates {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        let mut pending = ed.find_all(|op| matches!(op, Op::ExtractValue | Op::Store(_)));
        pending.retain(|&id| ed.as_store(id).is_none_or(|store| ed.ty(store.value).is_aggregate()));
        while let Some(id) = pending.pop() {
            let first_new = ed.inst_capacity();
            match ed[id].op {
                _ if ed.is_erased(id) => {}
                Op::Store(_) => split_store(ed, id),
                _ => find_field(ed, id),
            }
            let new = (first_new..ed.inst_capacity()).map(InstId::new);
            pending.extend(new.filter(|&id| ed[id].op == Op::ExtractValue));
        }
    }
}

fn split_store(ed: &mut Editor<'_>, store: InstId) {
    if !ed.is_simple(store) || fields(ed, ed.accessed_type(store)).is_none() || !ed.spend_fuel() {
        return;
    }
    let whole = ed.accessed_value(store);
    access_by_field(ed, store);
    if let Some(whole) = whole.as_local() {
        ed.erase_if_dead(whole);
    }
}

/// Replaces an `extractvalue` by the value that was put there.
fn find_field(ed: &mut Editor<'_>, extract: InstId) {
    if ed[extract].ty.is_aggregate() {
        return;
    }
    let Some((&(mut value), path)) = ed.operands(extract).split_first() else { return };
    let mut path = Path::from(path);
    for _ in 0..MAX_STEPS {
        if path.is_empty() {
            break;
        }
        let Some((id, op)) = ed.def(value) else {
            let index = ed.module.as_u64(path[0]).expect("an index is a number");
            let Some(element) = ed.module.element(value, index) else { break };
            value = element;
            path.remove(0);
            continue;
        };
        match (op, ed.operands(id)) {
            (Op::InsertValue, [_, field, at @ ..]) if path.starts_with(at) => {
                value = *field;
                path.drain(..at.len());
            }
            (Op::InsertValue, [earlier, ..]) => value = *earlier,
            (Op::ExtractValue, [outer, at @ ..]) if path.len() < MAX_STEPS => {
                value = *outer;
                path.insert_from_slice(0, at);
            }
            _ => match split(ed, id) {
                Some(rebuilt) => value = rebuilt,
                None => break,
            },
        }
    }
    let whole = ed.operand(extract, 0);
    if value == whole || value == extract.into() || !ed.spend_fuel() {
        return;
    }
    if path.is_empty() {
        ed.replace(extract, value);
    } else {
        ed.set_operands(extract, &followed_by(&[value], &path));
    }
    if let Some(whole) = whole.as_local() {
        ed.erase_if_dead(whole);
    }
}

/// Replaces a load, a phi or a select by one for each field, and gives the aggregate that is put together from those.
fn split(ed: &mut Editor<'_>, id: InstId) -> Option<Value> {
    let may_split = match ed[id].op {
        Op::Load(_) => ed.is_simple(id),
        Op::Phi => has_room_for_fields(ed, id),
        op => op == Op::Select,
    };
    if !may_split {
        return None;
    }
    let leaves = fields(ed, ed[id].ty)?;
    if leaves.len() * ed.entry_count(id) > MAX_ENTRIES || !ed.spend_fuel() {
        return None;
    }
    // All fields must come from one arm.
    if let Some(select) = ed.as_select(id).filter(|select| leaves.len() > 1 && !ed.is_noundef(select.condition)) {
        let condition = ed.before(id).freeze(select.condition);
        ed.set_operand(id, Select::CONDITION, condition);
    }
    let parts: SmallVec<[Value; 4]> = leaves.iter().map(|leaf| copy_for_field(ed, id, leaf)).collect();
    let next = if ed[id].op == Op::Phi { ed.insertion_point(ed.block(id)).expect("there is room") } else { id };
    let whole = assemble(ed, next, ed[id].ty, &leaves, &parts);
    ed.replace(id, whole);
    Some(whole)
}

/// Whether instructions can go after a phi, and on each of its edges after the value that the edge brings.
fn has_room_for_fields(ed: &Editor<'_>, phi: InstId) -> bool {
    let has_room = |(value, source): (Value, BlockId)| {
        let last = ed.terminator(source);
        value != last.into() && !matches!(ed[last].op, Op::CatchSwitch(_))
    };
    ed.entry_count(phi) <= MAX_ENTRIES && ed.incoming(phi).all(has_room) && ed.insertion_point(ed.block(phi)).is_some()
}

/// What a load, a phi or a select does for one field.
fn copy_for_field(ed: &mut Editor<'_>, id: InstId, leaf: &Leaf) -> Value {
    if let Some(load) = ed.as_load(id) {
        let b = ed.before(id);
        let address = b.offset_in_bounds(load.pointer, leaf.offset as i64);
        return b.load(leaf.ty, address, load.access.align.at_offset(leaf.offset));
    }
    if let Some(Select { condition, if_true, if_false }) = ed.as_select(id) {
        let b = ed.before(id);
        return b.select(condition, leaf.extract(&b, if_true), leaf.extract(&b, if_false));
    }
    let phi = ed.insert_phi(ed.block(id), leaf.ty, &[]);
    for (whole, source) in ed.incoming(id).collect::<SmallVec<[_; 4]>>() {
        // All the edges from one block must bring the very same value.
        let field = match ed.incoming_index(phi, source) {
            Some(index) => ed.operand(phi, index),
            None => leaf.extract(&ed.before(ed.terminator(source)), whole),
        };
        ed.push_operands(phi, &[field, source.into()]);
    }
    phi.into()
}

fn assemble(ed: &mut Editor<'_>, next: InstId, ty: Type, leaves: &[Leaf], parts: &[Value]) -> Value {
    let mut whole = ed.module.poison(ty);
    let b = ed.before(next);
    for (leaf, &part) in leaves.iter().zip(parts) {
        whole = b.op(Op::InsertValue, ty, &followed_by(&[whole, part], &leaf.path));
    }
    whole
}

fn followed_by(head: &[Value], path: &[Value]) -> Path {
    head.iter().chain(path).copied().collect()
}

/// A scalar or a vector inside an aggregate.
pub(super) struct Leaf {
    ty: Type,
    offset: u64,
    path: Path,
}

impl Leaf {
    fn extract(&self, b: &impl Builder, whole: Value) -> Value {
        b.op(Op::ExtractValue, self.ty, &followed_by(&[whole], &self.path))
    }
}

/// The leaves of an aggregate, if they are few and each has a fixed place.
pub(super) fn fields(ed: &Editor<'_>, ty: Type) -> Option<Vec<Leaf>> {
    let types = &ed.module.types;
    if types.layout(ty)?.scalable {
        return None;
    }
    let (mut leaves, mut pending) = (Vec::new(), vec![Leaf { ty, offset: 0, path: Path::new() }]);
    let mut allowance = MAX_PARTS;
    while let Some(outer) = pending.pop() {
        if !outer.ty.is_aggregate() {
            leaves.push(outer);
            continue;
        }
        let count = types.element_count(outer.ty)?;
        allowance = allowance.checked_sub(count)?;
        for index in (0..count).rev() {
            let offset = outer.offset + types.element_offset(outer.ty, index);
            let path = followed_by(&outer.path, &[ed.module.int(Type::I32, index as i64)]);
            pending.push(Leaf { ty: types.element(outer.ty, index)?, offset, path });
        }
    }
    Some(leaves)
}

/// Replaces a load or a store of an aggregate that has [`fields`] by one for each.
pub(super) fn access_by_field(ed: &mut Editor<'_>, id: InstId) {
    let ty = ed.accessed_type(id);
    let leaves = fields(ed, ty).expect("the fields were counted");
    let Some(store) = ed.as_store(id) else {
        let parts: SmallVec<[Value; 4]> = leaves.iter().map(|leaf| copy_for_field(ed, id, leaf)).collect();
        let whole = assemble(ed, id, ty, &leaves, &parts);
        return ed.replace(id, whole);
    };
    let b = ed.before(id);
    for leaf in leaves {
        let address = b.offset_in_bounds(store.pointer, leaf.offset as i64);
        b.store(leaf.extract(&b, store.value), address, store.access.align.at_offset(leaf.offset));
    }
    ed.erase(id);
}
