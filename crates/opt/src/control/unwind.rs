//! Removes exception edges that are never taken, or that lead to nothing worth doing.

use ir::view::Invoke;
use ir::{BlockId, Flags, InstId, Op, Type, Value};
use smallvec::SmallVec;

use super::jump_target;
use crate::Editor;
use crate::memory::is_marker;

/// How many blocks and instructions are followed from a landing pad to its `resume`.
const MAX_STEPS: usize = 64;

pub fn simplify_invoke(ed: &mut Editor<'_>, id: InstId) {
    let Some(Invoke { normal, unwind: pad }) = ed.as_invoke(id) else { return };
    if !ed.is_dead_end(normal) && ed.never_returns(id) && ed.spend_fuel() {
        let end = ed.add_block();
        ed.append(end, Op::Unreachable, Flags::empty(), Type::VOID, &[]);
        ed.set_operand(id, ed.normal_position(id), end.into());
        ed.remove_incoming(normal, ed.block(id));
    }
    if !ed.may_unwind(id) && is_synchronous(ed, pad) && ed.spend_fuel() {
        ed.invoke_to_call(id);
    }
}

/// Whether only what is thrown reaches a pad. Some personality routines with funclets catch the processor's faults too.
fn is_synchronous(ed: &Editor<'_>, pad: BlockId) -> bool {
    let name = || Some(&ed.module.global(ed.personality()?.as_global()?).name);
    matches!(ed[ed.first_non_phi(pad)].op, Op::LandingPad(_))
        || (name().is_some_and(|name| name == "__CxxFrameHandler3")
            && ed.module.metadata.module_flag("eh-asynch").is_none())
}

/// Has exceptions go past a funclet that does nothing but pass them on.
pub fn remove_idle_cleanup(ed: &mut Editor<'_>, block: BlockId) {
    let (exit, Some(pad)) = (ed.terminator(block), ed.first(block)) else { return };
    let is_idle = ed[pad].op == Op::CleanupPad
        && ed.only_user(pad) == Some(exit)
        && ed.insts(block).all(|id| id == pad || id == exit || is_marker(ed, id));
    let next = ed.unwind_target(exit);
    if !is_idle || next == Some(block) || !ed.spend_fuel() {
        return;
    }
    let phis = next.into_iter().flat_map(|next| ed.phis(next));
    let arriving = SmallVec::<[_; 4]>::from_iter(phis.map(|phi| (phi, ed.incoming_value(phi, block))));
    while let Some(edge) = { ed.edges_into(block).next() } {
        match (next, ed[edge.user].op) {
            (Some(next), _) => {
                ed.set_operand(edge.user, edge.index, next.into());
                for &(phi, value) in &arriving {
                    ed.push_operands(phi, &[value, ed.block(edge.user).into()]);
                }
            }
            (None, Op::Invoke(_)) => ed.invoke_to_call(edge.user),
            (None, op) => {
                ed.truncate_operands(edge.user, edge.index);
                ed.set_op(edge.user, if op == Op::CleanupRet { op } else { Op::CatchSwitch(false) });
            }
        }
    }
    if let Some(next) = next {
        ed.remove_incoming(next, block);
    }
    ed.erase_block(block);
}

/// Turns the invokes of a clean-up that does nothing into calls.
pub fn remove_idle_pad(ed: &mut Editor<'_>, block: BlockId) {
    let Some(edge) = ed.edges_into(block).next() else { return };
    if !matches!(ed[edge.user].op, Op::Invoke(_)) {
        return;
    }
    let pad = ed.first_non_phi(block);
    if ed[pad].op == Op::LandingPad(true) && ed.operands(pad).is_empty() && only_resumes(ed, pad) && ed.spend_fuel() {
        while let Some(edge) = { ed.edges_into(block).next() } {
            ed.invoke_to_call(edge.user);
        }
        ed.erase_block(block);
    }
}

/// Whether the path from a pad has no effect but to throw the same exception on, or cannot be taken.
fn only_resumes(ed: &Editor<'_>, pad: InstId) -> bool {
    // The values that hold the exception, whole or as its pointer.
    let mut carriers: SmallVec<[Value; 8]> = smallvec::smallvec![pad.into()];
    let (mut source, mut next) = (ed.block(pad), ed.next(pad));
    for _ in 0..MAX_STEPS {
        let Some(id) = next else { break };
        next = ed.next(id);
        let carried = match (ed[id].op, ed.operands(id)) {
            (Op::Resume, &[exception]) => return carriers.contains(&exception),
            (Op::Unreachable, _) => return true,
            (Op::Br, _) => {
                source = ed.block(id);
                next = jump_target(ed, source).and_then(|target| ed.first(target));
                continue;
            }
            (Op::Phi, _) => ed.incoming_value(id, source),
            (Op::ExtractValue, &[whole, index]) if ed.module.is_zero(index) => whole,
            (Op::InsertValue, &[_, part, index]) if ed.module.is_zero(index) => part,
            (Op::InsertValue, &[whole, _, _]) => whole,
            (op, _) if op.is_pure() || is_marker(ed, id) => continue,
            _ => break,
        };
        if carriers.contains(&carried) {
            carriers.push(id.into());
        }
    }
    false
}
