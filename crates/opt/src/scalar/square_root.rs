//! Takes square roots with the machine's instruction. The library is called only for a negative number, to set `errno`.
//!
//! Needs no analysis, and keeps none. A call costs as much as the rest of its block.

use ir::{Builder, Flags, FloatPredicate, InstId, Intrinsic, Op, Type};

use crate::library::Library;
use crate::loops::explain_at;
use crate::{Editor, Pass};

/// How often a negative number is taken to come, and how often another.
const WEIGHTS: [u32; 2] = [1, 2000];

/// Whether a call is to the library's square root, of a type for which every machine has an instruction.
pub fn is_square_root(ed: &Editor<'_>, call: InstId) -> bool {
    matches!(ed[call].ty, Type::FLOAT | Type::DOUBLE)
        && ed.library_function(call) == Some(Library::Math(Intrinsic::Sqrt))
}

pub fn inline_square_root(ed: &mut Editor<'_>, call: InstId) {
    if ed.machine.is_none() || ed.is_optimized_for_size() || !ed.spend_fuel() {
        return;
    }
    explain_at(ed, Pass::CodeGenPrepare, ed.notes.debug_loc(call), "takes a square root in line");
    let (head, ty, radicand) = (ed.block(call), ed[call].ty, ed.arg(call, 0));
    // The library may be given poison, which a branch may not.
    let radicand = if ed.is_noundef(radicand) { radicand } else { ed.before(call).freeze(radicand) };
    let root = ed.call_intrinsic(call, Intrinsic::Sqrt, &[ty], ty, &[radicand]);
    let zero = ed.module.zero(ty);
    let is_negative = ed.before(call).op(Op::FCmp(FloatPredicate::Olt), Type::I1, &[radicand, zero]);
    ed.replace_uses(call, root.into());

    let rest = ed.split_before(ed.next(call).expect("a call is no terminator"));
    let slow = ed.split_before(call);
    let jump = ed.append_jump(slow, rest);
    let branch = ed.append(head, Op::CondBr, Flags::empty(), Type::VOID, &[is_negative, slow.into(), rest.into()]);
    ed.set_edge_weights(branch, &WEIGHTS);
    for terminator in [jump, branch] {
        ed.copy_location(call, terminator);
    }
}
