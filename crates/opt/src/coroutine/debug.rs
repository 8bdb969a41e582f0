//! Debug info for a coroutine's three functions: variables that are in the frame, and a subprogram for each.

use ir::metadata::{DebugOperand, DebugRecordKind, Field as MdField, Key, Md, Node, NodeKind};
use ir::{Builder, DebugLoc, DebugRecord, Function, GlobalId, InstId, MdId, MdKind, Module, Type, Value};
use rustc_hash::FxHashMap;

use super::frame::{Field, Frame};
use super::resumed::{frame_parameter, original_of};
use crate::Editor;
use ir::expression::{self, op};

/// How many scopes and inlined calls a location is followed out through.
const MAX_DEPTH: usize = 256;

/// Keeps the frame's address on the stack, where it outlasts any register. The optimiser takes that away again.
fn keep_address(ed: &mut Editor<'_>, frame: Value, next: InstId) -> InstId {
    let align = ed.module.types.align_of(Type::PTR);
    let slot = ed.new_slot(Type::PTR, align);
    ed.before(next).store(frame, slot.into(), align);
    slot
}

/// Takes out the declarations of slots that are in the frame, and with `constants` the records of variables that only ever
/// have one value, which is there too. Gives declarations to stand in their place.
fn redeclare(
    ed: &mut Editor<'_>,
    kept: InstId,
    field_of: impl Fn(Value) -> Option<Field>,
    constants: bool,
) -> Vec<DebugRecord> {
    let (module, mut counts, mut declarations) = (ed.module, FxHashMap::<_, usize>::default(), Vec::new());
    for record in ed.notes.debug_records.values().flatten() {
        *counts.entry(record.variable).or_default() += 1;
    }
    for id in Vec::from_iter(ed.all_insts().filter(|id| ed.notes.debug_records.contains_key(id))) {
        let mut records = ed.notes_mut().debug_records.remove(&id).unwrap_or_default();
        records.retain(|record| {
            let DebugOperand::Value(value) = record.operand else { return true };
            let Some(field) = field_of(value) else { return true };
            let is_slot = matches!(ed.def(value), Some((_, ir::Op::Alloca(..))));
            let is_whole = expression::steps(module, record.expression).is_empty();
            let is_declared = match record.kind {
                DebugRecordKind::Declare => is_slot,
                DebugRecordKind::Value => constants && !is_slot && is_whole && counts[&record.variable] == 1,
                _ => false,
            };
            if is_declared {
                let expression = Some(expression::prepend(module, &path_to(field), record.expression));
                let (kind, operand) = (DebugRecordKind::Declare, DebugOperand::Value(kept.into()));
                declarations.push(DebugRecord { kind, operand, expression, ..record.clone() });
            }
            !is_declared
        });
        if !records.is_empty() {
            ed.notes_mut().debug_records.insert(id, records);
        }
    }
    declarations
}

/// The steps from the place where the frame's address is kept to a field.
fn path_to(Field { offset, align, is_rounded }: Field) -> Vec<u64> {
    if !is_rounded {
        return vec![op::DEREF, op::PLUS_UCONST, offset];
    }
    let mask = align.bytes() - 1;
    vec![op::DEREF, op::PLUS_UCONST, offset + mask, op::CONSTU, !mask, op::AND]
}

fn add_records(ed: &mut Editor<'_>, next: InstId, records: Vec<DebugRecord>) {
    if !records.is_empty() {
        ed.notes_mut().debug_records.entry(next).or_default().extend(records);
    }
}

pub fn describe_ramp(ed: &mut Editor<'_>, frame: &Frame, handle: Value, start: InstId) {
    let kept = keep_address(ed, handle, start);
    let declarations = redeclare(ed, kept, |value| frame.field(value.as_local()?), false);
    add_records(ed, start, declarations);
}

/// `top` is the first instruction of the copy.
pub fn describe_resumed(ed: &mut Editor<'_>, frame: &Frame, top: InstId) {
    let kept = keep_address(ed, frame_parameter(), top);
    let declarations = redeclare(ed, kept, |value| frame.field(original_of(value.as_local()?)?), true);
    add_records(ed, ed.terminator(ed.entry()), declarations);
}

/// Makes a copy of the ramp's code that of the function `id`, which gets a subprogram, scopes and variables of its own.
pub fn move_to_own_subprogram(module: &Module, f: &mut Function, id: GlobalId) {
    let metadata = &module.metadata;
    let attached = f.own_attachment(module, MdKind::DBG);
    f.notes.function_attachments.clear();
    let Some((old, node)) = attached.and_then(|old| Some((old, metadata.node(old)?))) else { return };
    let new = metadata.reserve();
    let mut scopes = Scopes { module, copies: FxHashMap::from_iter([(old, new)]) };
    let retained = node.field(Key::retainedNodes).id().and_then(|list| metadata.node(list)).map(|list| {
        let variables =
            Vec::from_iter(list.references().filter_map(|old| Some(scopes.copy(old, 0)).filter(|&new| new != old)));
        metadata.add_node(Node::tuple(variables.into_iter().map(Some)))
    });
    let name = MdField::Ref(metadata.add_string(&module.global(id).name));
    let node = with_field(&with_field(node, Key::retainedNodes, retained.into()), Key::linkageName, name);
    metadata.define(new, Md::Node(node));
    f.notes.function_attachments.push((MdKind::DBG, new));

    for inst in Vec::from_iter(f.all_insts()) {
        let location = f.notes.debug_loc(inst).map(|location| match location.inlined_at {
            Some(call) => DebugLoc { inlined_at: Some(scopes.copy(call, 0)), ..location },
            None => DebugLoc { scope: scopes.copy(location.scope, 0), ..location },
        });
        f.notes.set_debug_loc(inst, location);
    }
    for record in f.notes.debug_records.values_mut().flatten() {
        (record.variable, record.location) = (scopes.copy(record.variable, 0), scopes.copy(record.location, 0));
    }
}

fn with_field(node: &Node, key: Key, field: MdField) -> Node {
    node.edited(|fields| {
        if let Some(index) = node.kind.field_index(key) {
            fields[index] = field;
        }
    })
}

/// Copies of the nodes that lie within one subprogram.
struct Scopes<'m> {
    module: &'m Module,
    copies: FxHashMap<MdId, MdId>,
}

impl Scopes<'_> {
    /// Any other node is its own copy.
    fn copy(&mut self, id: MdId, depth: usize) -> MdId {
        if let Some(&known) = self.copies.get(&id) {
            return known;
        }
        let metadata = &self.module.metadata;
        let (Some(node), ..MAX_DEPTH) = (metadata.node(id), depth) else { return id };
        let link = match node.kind {
            NodeKind::Location if node.field(Key::inlinedAt).id().is_some() => Key::inlinedAt,
            NodeKind::Location | NodeKind::LexicalBlock | NodeKind::LexicalBlockFile => Key::scope,
            NodeKind::LocalVariable | NodeKind::Label => Key::scope,
            _ => return id,
        };
        let Some(outer) = node.field(link).id() else { return id };
        let copy = match self.copy(outer, depth + 1) {
            same if same == outer => id,
            new => metadata.add_node(with_field(node, link, MdField::Ref(new))),
        };
        self.copies.insert(id, copy);
        copy
    }
}
