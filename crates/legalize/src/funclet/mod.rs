//! Funclets: the handlers and cleanups that Microsoft's runtime calls as functions of their own.
//!
//! A funclet shares its parent's frame, and none of its registers. This makes a function fit for that, so that selection and
//! allocation need not know:
//!
//! - Each block belongs to one funclet, or to the function itself. One that several reach is copied.
//! - No value lives across the start of a funclet or a `catchret`, except in a variable.
//! - No call has a `funclet` bundle, and a cleanup has no `invoke`: the runtime ends the program if a cleanup unwinds.
//!
//! Linear, but for the copies, which are limited.

mod confine;
mod states;

use ir::{BlockId, CallSite, Flags, Function, InstId, Intrinsic, Module, Op, Type, Value, demote};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::confine::confine_values;
pub use self::states::{Catch, Funclets, NO_STATE, State, Try};
use crate::Unsupported;

/// How many instructions may be copied for each that the function has.
const COPIES_PER_INST: usize = 32;

/// Whether an instruction is the selector's once its function has been [separated](separate).
pub fn concerns(op: Op) -> bool {
    op.is_funclet_pad() || matches!(op, Op::CatchRet | Op::CleanupRet)
}

fn refusal(what: &str, inst: InstId) -> Unsupported {
    Unsupported { what: what.into(), inst: Some(inst) }
}

pub fn separate(module: &Module, f: &mut Function) -> Result<(), Unsupported> {
    drop_bundles(f);
    for exit in f.find_all(|op| op == Op::CatchRet) {
        demote::split_edge(f, exit, 1);
    }
    let members = members(f)?;
    let mut seen = FxHashSet::default();
    let shared = FxHashSet::from_iter(members.iter().map(|&(block, _)| block).filter(|&block| !seen.insert(block)));
    demote::phis(f, &shared);
    if !shared.is_empty() {
        demote::values(module, f, |definition, user| definition != user && shared.contains(&definition));
    }
    // Some edges have been given blocks.
    let members = self::members(f)?;
    copy_shared_blocks(f, &members)?;
    pin_caught_objects(module, f);
    confine_values(module, f);
    Ok(())
}

fn drop_bundles(f: &mut Function) {
    for id in f.find_all(|op| op.call().is_some()) {
        let (Some(call), Some(position)) = (f.as_call(id), f.funclet_position(id)) else { continue };
        let (mut bundles, mut operands) = (call.site.bundles.to_vec(), f.operands(id).to_vec());
        operands.remove(position);
        bundles.retain(|bundle| bundle.tag != "funclet");
        let site = f.add_call_site(CallSite { bundles: bundles.into(), ..*call.site });
        f.set_operands(id, &operands);
        if let Op::Call(own) | Op::Invoke(own) | Op::CallBr(own) = &mut f[id].op {
            *own = site;
        }
    }
}

/// The block of the pad that a token stands for. No pad at all stands for the function itself.
fn home_of(f: &Function, token: Value) -> BlockId {
    token.as_local().and_then(|pad| f.block_of(pad)).unwrap_or(f.entry())
}

fn is_cleanup(f: &Function, funclet: BlockId) -> bool {
    f.funclet_pad(funclet).is_some_and(|pad| f[pad].op == Op::CleanupPad)
}

/// Whether a terminator cannot be reached as part of a funclet, since it leaves another.
fn is_foreign(f: &Function, exit: InstId, funclet: BlockId) -> bool {
    match f[exit].op {
        Op::Ret | Op::Resume => funclet != f.entry(),
        Op::CatchRet | Op::CleanupRet => home_of(f, f.operand(exit, 0)) != funclet,
        _ => false,
    }
}

/// The funclet that an edge leads into.
fn funclet_after(f: &Function, exit: InstId, funclet: BlockId, target: BlockId) -> BlockId {
    if f.funclet_pad(target).is_some() {
        return target;
    }
    if f[exit].op != Op::CatchRet {
        return funclet;
    }
    let enclosing = |token: Value| token.as_local().map_or(token, |pad| f.operand(pad, 0));
    home_of(f, enclosing(enclosing(f.operand(exit, 0))))
}

/// Each block that is reached, with each funclet that reaches it. A funclet goes by its first block.
fn members(f: &Function) -> Result<Vec<(BlockId, BlockId)>, Unsupported> {
    let mut all = vec![(f.entry(), f.entry())];
    let (mut seen, mut budget) = (FxHashSet::from_iter(all.clone()), COPIES_PER_INST * f.inst_capacity());
    let mut next = 0;
    while let Some(&(block, funclet)) = all.get(next) {
        next += 1;
        let Some(exit) = f.last(block) else { continue };
        budget = budget.checked_sub(f.insts(block).count()).ok_or_else(|| {
            refusal(
                &format!("code that funclets share, whose copies are past {COPIES_PER_INST} times the function"),
                exit,
            )
        })?;
        let edges = match f[exit].op {
            _ if is_foreign(f, exit, funclet) => 0,
            Op::Invoke(_) if is_cleanup(f, funclet) => 1,
            _ => usize::MAX,
        };
        let onward = f.successors(block).take(edges).map(|target| (target, funclet_after(f, exit, funclet, target)));
        all.extend(onward.filter(|&member| seen.insert(member)));
    }
    Ok(all)
}

/// Leaves the function with one block for each member. Shared blocks have no phis, and their values stay within them,
/// but that the result of an `invoke` is stored on its edge.
fn copy_shared_blocks(f: &mut Function, members: &[(BlockId, BlockId)]) -> Result<(), Unsupported> {
    let (mut reached, mut versions) = (FxHashSet::default(), FxHashMap::default());
    let mut copies = FxHashMap::<BlockId, FxHashMap<Value, Value>>::default();
    for &(block, funclet) in members {
        let version =
            if reached.insert(block) { block } else { copy_block(f, block, copies.entry(funclet).or_default()) };
        versions.insert((block, funclet), version);
    }
    for member @ &(_, funclet) in members {
        let Some(exit) = f.last(versions[member]) else { continue };
        if is_foreign(f, exit, funclet) {
            f[exit].op = Op::Unreachable;
            f.set_operands(exit, &[]);
        } else if let (Op::Invoke(site), Some(edges), true) = (f[exit].op, f.as_invoke(exit), is_cleanup(f, funclet)) {
            f[exit].op = Op::Call(site);
            f.truncate_operands(exit, f.operands(exit).len() - 2);
            f.append(versions[member], Op::Br, Flags::empty(), Type::VOID, &[edges.normal.into()]);
        }
        let Some(exit) = f.last(versions[member]) else { continue };
        for position in 0..f.operands(exit).len() {
            let Some(target) = f.operand(exit, position).as_block() else { continue };
            let version = versions[&(target, funclet_after(f, exit, funclet, target))];
            if version != target && matches!(f[exit].op, Op::IndirectBr) {
                return Err(refusal("an `indirectbr` to a block that several funclets share", exit));
            }
            f.operands_mut(exit)[position] = version.into();
        }
    }
    reached.extend(versions.into_values());
    for block in Vec::from_iter(f.block_order.iter().copied().filter(|block| !reached.contains(block))) {
        while let Some(last) = f.last(block) {
            f.remove(last);
        }
    }
    f.block_order.retain(|block| reached.contains(block));
    for phi in f.find_all(|op| op == Op::Phi) {
        let kept = f.incoming(phi).filter(|(_, from)| reached.contains(from));
        f.set_operands(phi, &Vec::from_iter(kept.flat_map(|(value, from)| [value, from.into()])));
    }
    Ok(())
}

fn copy_block(f: &mut Function, block: BlockId, copies: &mut FxHashMap<Value, Value>) -> BlockId {
    let copy = f.append_block();
    for id in Vec::from_iter(f.insts(block)) {
        let operands = Vec::from_iter(f.operands(id).iter().map(|operand| *copies.get(operand).unwrap_or(operand)));
        let new = f.append(copy, f[id].op, f[id].flags, f[id].ty, &operands);
        f.notes.set_debug_loc(new, f.notes.debug_loc(id));
        f.notes.copy_attachments(id, new);
        copies.insert(id.into(), new.into());
    }
    copy
}

/// The runtime fills in the variable of a `catchpad` before it runs any cleanup, so that cannot share its slot.
fn pin_caught_objects(module: &Module, f: &mut Function) {
    let pads = f.find_all(|op| op == Op::CatchPad);
    let objects = FxHashSet::from_iter(pads.iter().flat_map(|&pad| f.operands(pad)).copied());
    for id in f.find_all(|op| matches!(op, Op::Call(_))) {
        let is_marker = matches!(f.intrinsic(module, id), Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd));
        if is_marker && f.args(id).last().is_some_and(|variable| objects.contains(variable)) {
            demote::remove(f, id);
        }
    }
}
