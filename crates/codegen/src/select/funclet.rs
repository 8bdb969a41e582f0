//! The ways into and out of a funclet.
//!
//! The legaliser has left no value alive across either, so machine IR has no edge for them. A block that the runtime goes to
//! is pinned, and one that goes back to the runtime ends as the function does.

use ir::{BlockId, InstId, Op, Type, Value};

use super::{Area, Parameters, Select, label};

/// What the runtime takes to mean that it has not begun to unwind the frame.
const NOT_UNWINDING: i64 = -2;

/// What a function with funclets does on entry.
#[cold]
pub(super) fn enter_parent<'a, S: Parameters<'a>>(s: &mut S) {
    let (state, result) = (s.builder().funclet_state, s.builder().result_slot);
    if let Some(slot) = state {
        s.store_value(S::address_in(Area::Slot(slot), 0), Type::I64, s.module.int(Type::I64, NOT_UNWINDING));
    }
    if let Some((slot, pointer)) = result.zip(s.incoming().result_pointer) {
        s.store_value(S::address_in(Area::Slot(slot), 0), Type::PTR, Value::from(pointer));
    }
}

/// A pad, or a return from one.
#[cold]
pub(super) fn instruction<'a>(s: &mut impl Select<'a>, block: BlockId, id: InstId) {
    match s.f[id].op {
        Op::CatchPad | Op::CleanupPad => {
            let b = s.builder_mut();
            b.mir.blocks[label(block)].pinned = true;
            b.funclet_entries.push(label(block));
            s.enter_funclet();
        }
        Op::CatchRet if let Some(onward) = s.f.operand(id, 1).as_block() => {
            let b = s.builder_mut();
            b.mir.blocks[label(onward)].pinned = true;
            b.addressed.push((onward, label(onward)));
            s.leave_funclet(Some(onward));
        }
        Op::CleanupRet => s.leave_funclet(None),
        // The tables do the work of a `catchswitch`.
        _ => {}
    }
}
