//! Attribute inference: what a body shows of the function's effects and of its pointer parameters.
//!
//! Needs the callees to have had their turn, and changes no instruction. Linear.

use ir::attribute::{Access, AttrSlot, MemoryEffects, MemoryLocation};
use ir::{AttrKind, Attribute, Id, InstId, Linkage, Op, Value};

use crate::Editor;
use crate::memory::{Usage, is_marker, object_of};

/// The bits of `captures` that let a callee look at a pointer's address, directly or through its result.
const CAPTURES_ADDRESS: u64 = 0x33;

/// Adds what its body shows to the function's attributes, if the linker is sure to keep that body.
pub fn infer(ed: &mut Editor<'_>) {
    // An equivalent definition may have been optimised less, and so do more.
    if !matches!(ed.module.global(ed.id).linkage, Linkage::External | Linkage::Internal | Linkage::Private)
        || ed.module.is_replaceable(ed.id)
    {
        return;
    }
    let cfg = ed.cfg();
    let goes_back = |&block: &ir::BlockId| ed.successors(block).any(|to| cfg.rpo_index(to) <= cfg.rpo_index(block));
    let (mut unwinds, mut returns, mut repeats) = (false, false, cfg.rpo().iter().any(goes_back));
    let mut calls_finish = true;
    let (mut memory, mut recursive_calls) = (MemoryEffects::NONE, Vec::new());
    for id in ed.all_insts().filter(|&id| !ed[id].op.is_pure() && !ed.is_scope_start(id)) {
        let recurs = ed.direct_callee(id) == Some(ed.id);
        returns |= ed[id].op == Op::Ret;
        repeats |= recurs;
        calls_finish = calls_finish && (recurs || ed.will_return(id));
        unwinds = unwinds || (!recurs && escapes_by_unwinding(ed, id));
        if recurs && ed.as_call(id).is_some_and(|call| call.site.bundles.is_empty()) {
            recursive_calls.push(id);
        } else if memory != MemoryEffects::ANY {
            memory = memory | visible_effects(ed, id, ed.memory_effects(id));
        }
    }
    // A call of the function itself does what the rest does, but to other arguments.
    for call in recursive_calls {
        memory = memory | visible_effects(ed, call, memory);
    }

    let attrs = &ed.module.attrs;
    let mut list = attrs.list(ed.own_attrs()).clone();
    let own = attrs.set(list.function);
    memory = memory & own.memory();
    // `mustprogress` is about the function's own loops, and not about those of its callees.
    let finishes = calls_finish && (!repeats || (own.has(AttrKind::MustProgress) && !memory.may_write()));
    let found =
        [(!unwinds, AttrKind::NoUnwind), (!returns, AttrKind::NoReturn), (finishes && returns, AttrKind::WillReturn)];
    let found =
        found.into_iter().filter(|&(holds, kind)| holds && !own.has(kind)).map(|(_, kind)| Attribute::Enum(kind));
    let mut new: Vec<_> = found.collect();
    if memory != own.memory() {
        new.push(Attribute::Int(AttrKind::Memory, memory.bits()));
    }
    let mut changes = vec![(AttrSlot::Function, new)];
    for param in ed.params().filter(|&param| ed[param].ty.is_ptr()) {
        changes.push((AttrSlot::Param(param.index()), parameter_attributes(ed, param)));
    }

    changes.retain(|change| !change.1.is_empty());
    if changes.is_empty() || !ed.spend_fuel() {
        return;
    }
    for (slot, new) in changes {
        let mut set = attrs.set(list.get(slot)).clone();
        for attribute in new {
            set.insert(attribute);
        }
        list.set(slot, attrs.add_set(set));
    }
    if !memory.at(MemoryLocation::Argument).contains(Access::WRITE) {
        for set in list.params.iter_mut().filter(|set| attrs.set(**set).has(AttrKind::Writable)) {
            *set = attrs
                .add_set(attrs.set(*set).iter().filter(|it| it.kind() != Some(AttrKind::Writable)).cloned().collect());
        }
    }
    ed.set_own_attrs(attrs.add_list(list));
}

/// An invoke lets an exception through unless its pad takes every one. A clean-up does not count, because the search
/// for a handler passes it.
fn escapes_by_unwinding(ed: &Editor<'_>, id: InstId) -> bool {
    let stops_all = |&clause: &Value| clause == Value::NULL || ed.module.types.element_count(ed.ty(clause)) == Some(0);
    if let Some(invoke) = ed.as_invoke(id) {
        let pad = ed.first_non_phi(invoke.unwind);
        if matches!(ed[pad].op, Op::LandingPad(_)) && ed.operands(pad).iter().any(stops_all) {
            return false;
        }
    }
    ed.may_unwind(id)
}

/// What a caller can see of an instruction's accesses.
fn visible_effects(ed: &Editor<'_>, id: InstId, mut effects: MemoryEffects) -> MemoryEffects {
    // The caller makes the copy, whatever the callee does.
    if effects != MemoryEffects::ANY
        && (0..ed.args(id).len()).any(|index| ed.call_has(id, AttrSlot::Param(index), AttrKind::ByVal))
    {
        effects = effects | MemoryEffects::NONE.with(MemoryLocation::Argument, Access::READ);
    }
    let access = effects.at(MemoryLocation::Argument);
    let pointers = match ed[id].op {
        _ if effects == MemoryEffects::ANY || access.is_empty() => return effects,
        Op::Load(_) | Op::Store(_) => std::slice::from_ref(&ed.operands(id)[ed.pointer_position(id)]),
        _ if is_marker(ed, id) => &[],
        _ => ed.args(id),
    };
    let mut visible = effects.with(MemoryLocation::Argument, Access::empty());
    for &pointer in pointers.iter().filter(|&&pointer| ed.module.types.scalar(ed.ty(pointer)).is_ptr()) {
        let object = object_of(ed, pointer);
        let through_arguments = MemoryEffects::NONE.with(MemoryLocation::Argument, access);
        visible = visible
            | match ed.def(object) {
                Some((_, Op::Alloca(..))) => MemoryEffects::NONE,
                Some((_, Op::Param)) => through_arguments,
                None if ed.folder().contents(object).is_some() => MemoryEffects::NONE,
                _ => MemoryEffects::everywhere(access).with(MemoryLocation::Inaccessible, Access::empty()),
            };
    }
    visible
}

fn parameter_attributes(ed: &Editor<'_>, param: InstId) -> Vec<Attribute> {
    use AttrKind::*;
    let own = ed.module.attrs.param(ed.own_attrs(), param.index());
    let Some(usage) = Usage::of(ed, param) else { return Vec::new() };
    let captures = own.int(Captures).unwrap_or(u64::MAX) & if usage.compared { CAPTURES_ADDRESS } else { 0 };
    let settled =
        [ReadNone, ReadOnly, WriteOnly, Writable, InAlloca, Preallocated].into_iter().any(|kind| own.has(kind));
    let mut found = Vec::new();
    if !usage.written && !settled {
        found.push(Attribute::Enum(ReadOnly));
    }
    if own.int(Captures) != Some(captures) {
        found.push(Attribute::Int(Captures, captures));
    }
    found
}
