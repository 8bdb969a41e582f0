//! Moves values to variables, where no register can carry them: into funclets and out of them.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::flow::{Cfg, DomTree};
use crate::view::Phi;
use crate::{Access, Align, AllocaKind, BlockId, Flags, Function, InstId, Module, Op, Type, Value};

/// A variable that is more aligned than the stack is not at a fixed place in a frame that has funclets.
const STACK_ALIGN: Align = Align::covering(16);

/// Whether a value is the address of a variable at a fixed place in the frame.
pub fn is_in_frame(f: &Function, value: Value) -> bool {
    let Some(id) = value.as_local() else { return false };
    f.is_static_alloca(id) && matches!(f[id].op, Op::Alloca(_, align, _) if align <= STACK_ALIGN)
}

fn insert_before(f: &mut Function, next: InstId, op: Op, ty: Type, operands: &[Value]) -> Value {
    let id = f.create(op, Flags::empty(), ty, operands);
    f.insert(id, f.block_of(next).expect("an instruction in a block"), Some(next));
    id.into()
}

fn new_variable(f: &mut Function, ty: Type) -> Value {
    let first = f.first(f.entry()).expect("a block has a terminator");
    let is_word = ty.is_ptr() || ty.int_width().is_some_and(|width| width <= 64);
    let align = if is_word { Align::covering(8) } else { STACK_ALIGN };
    let one = Value::small_int(32, 1).expect("one is small");
    insert_before(f, first, Op::Alloca(ty, align, AllocaKind::default()), Type::PTR, &[one])
}

fn load_before(f: &mut Function, next: InstId, ty: Type, variable: Value) -> Value {
    insert_before(f, next, Op::Load(Access::plain(Align::ONE)), ty, &[variable])
}

fn store_before(f: &mut Function, next: InstId, value: Value, variable: Value) {
    insert_before(f, next, Op::Store(Access::plain(Align::ONE)), Type::VOID, &[value, variable]);
}

fn terminator(f: &Function, block: BlockId) -> InstId {
    f.last(block).expect("a block has a terminator")
}

/// The first instruction after a block's phis and its pad.
fn body_of(f: &Function, block: BlockId) -> InstId {
    let is_head = |op| matches!(op, Op::Phi | Op::CatchPad | Op::CleanupPad | Op::LandingPad(_));
    f.insts(block).find(|&id| !is_head(f[id].op)).expect("a block has a terminator")
}

fn is_catch_switch(f: &Function, block: BlockId) -> bool {
    matches!(f[terminator(f, block)].op, Op::CatchSwitch(_))
}

pub fn remove(f: &mut Function, id: InstId) {
    if let Some(heir) = f.next(id) {
        f.notes.hand_over_debug_records(id, heir);
    }
    f.remove(id);
}

/// Gives a block of its own to the edge that a terminator's operand names, and returns that block's jump.
pub fn split_edge(f: &mut Function, exit: InstId, position: usize) -> InstId {
    let (from, middle) = (f.block_of(exit).expect("an instruction in a block"), f.append_block());
    let target = std::mem::replace(&mut f.operands_mut(exit)[position], middle.into());
    for phi in Vec::from_iter(target.as_block().into_iter().flat_map(|target| f.phis(target))) {
        if let Some(entry) = f.as_phi(phi).and_then(|phi| phi.entry_from(from)) {
            f.operands_mut(phi)[Phi::block_position(entry)] = middle.into();
        }
    }
    f.append(middle, Op::Br, Flags::empty(), Type::VOID, &[target])
}

/// Gives each edge of a call that ends its block a block of its own, if the call's result is known there. Returns their jumps.
fn split_result_edges(f: &mut Function, call: InstId) -> Vec<InstId> {
    let mut edges = Vec::from_iter((0..f.operands(call).len()).filter(|&at| f.operand(call, at).as_block().is_some()));
    if matches!(f[call].op, Op::Invoke(_)) {
        edges.pop();
    }
    edges.into_iter().map(|position| split_edge(f, call, position)).collect()
}

/// Replaces with variables the phis of pads, of `shared` blocks, and of the blocks that those lead to.
pub fn phis(f: &mut Function, shared: &FxHashSet<BlockId>) {
    let is_demoted = |f: &Function, phi| {
        let is_own = |block| shared.contains(&block) || f.funclet_pad(block).is_some();
        f.block_of(phi).is_some_and(is_own) || f.incoming(phi).any(|(_, from)| shared.contains(&from))
    };
    let mut all = f.find_all(|op| op == Op::Phi);
    all.retain(|&phi| is_demoted(f, phi));
    if all.is_empty() {
        return;
    }
    for &phi in &all {
        for (value, from) in Vec::from_iter(f.incoming(phi)) {
            if value == terminator(f, from).into() && f.incoming(phi).any(|entry| entry == (value, from)) {
                split_result_edges(f, terminator(f, from));
            }
        }
    }
    let (mut cfg, mut dominators) = (Cfg::default(), DomTree::default());
    cfg.compute(f);
    dominators.compute(&cfg, f.block_capacity());
    let (homeless, mut housed): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|&phi| f.block_of(phi).is_some_and(|block| is_catch_switch(f, block)));
    let mut variables = FxHashMap::default();
    for &phi in &homeless {
        variables.insert(phi, hand_on(f, phi, &cfg, &dominators, &mut housed));
    }
    let arriving = Vec::from_iter(housed.iter().map(|&phi| store_incoming(f, phi, &cfg)));
    for (phi, variable) in housed.into_iter().zip(arriving) {
        let block = f.block_of(phi).expect("an instruction in a block");
        let body = body_of(f, block);
        remove(f, phi);
        f[phi].op = Op::Load(Access::plain(Align::ONE));
        f.set_operands(phi, &[variable]);
        f.insert(phi, block, Some(body));
    }
    for &phi in &homeless {
        remove(f, phi);
    }
    replace_uses(f, |f, definition, _, next| {
        Some(load_before(f, next, f[definition].ty, *variables.get(&definition)?))
    });
}

/// A `catchswitch` leaves no room to load a phi. Each pad that it leads to gets a phi for it, which is added to `phis`, and
/// puts that in the variable which this returns.
fn hand_on(f: &mut Function, phi: InstId, cfg: &Cfg, dominators: &DomTree, phis: &mut Vec<InstId>) -> Value {
    let (variable, home) = (new_variable(f, f[phi].ty), f.block_of(phi).expect("an instruction in a block"));
    let mut pending = Vec::from_iter(f.successors(home));
    while let Some(block) = pending.pop() {
        if block == home || !cfg.is_reachable(block) || !dominators.dominates(home, block) {
            continue;
        }
        if is_catch_switch(f, block) {
            pending.extend(f.successors(block).filter(|&next| !dominators.dominates(next, block)));
            continue;
        }
        let entries = Vec::from_iter(cfg.predecessors(block).iter().flat_map(|&from| [phi.into(), from.into()]));
        let own = insert_before(f, f.first(block).expect("a block has a terminator"), Op::Phi, f[phi].ty, &entries);
        store_before(f, body_of(f, block), own, variable);
        phis.extend(own.as_local());
    }
    variable
}

/// Has each edge into a phi store its value in a new variable. An edge from a `catchswitch` leaves that to the edges before it.
fn store_incoming(f: &mut Function, phi: InstId, cfg: &Cfg) -> Value {
    let (variable, mut edges) = (new_variable(f, f[phi].ty), Vec::from_iter(f.incoming(phi)));
    let mut done = FxHashSet::default();
    while let Some((value, from)) = edges.pop() {
        if !cfg.is_reachable(from) || !done.insert(from) {
            continue;
        }
        match value.as_local() {
            _ if !is_catch_switch(f, from) => store_before(f, terminator(f, from), value, variable),
            Some(inner) if f.block_of(inner) == Some(from) => edges.extend(f.incoming(inner)),
            _ => edges.extend(cfg.predecessors(from).iter().map(|&before| (value, before))),
        }
    }
    variable
}

/// Offers `reload` each use of an instruction or a parameter: its definition, the block of the use, and the instruction
/// before which another value may be made for it. A phi uses a value at the end of the block that it comes from.
fn replace_uses(f: &mut Function, mut reload: impl FnMut(&mut Function, InstId, BlockId, InstId) -> Option<Value>) {
    let mut reloaded = FxHashMap::default();
    for user in Vec::from_iter(f.all_insts()) {
        let (is_phi, Some(block)) = (f[user].op == Op::Phi, f.block_of(user)) else { continue };
        for position in 0..if f[user].op.is_funclet_pad() { 0 } else { f.operands(user).len() } {
            let Some(definition) = f.operand(user, position).as_local() else { continue };
            let from = if is_phi { f.operand(user, position + 1).as_block() } else { None };
            let (block, next) = from.map_or((block, user), |from| (from, terminator(f, from)));
            // Two entries of a phi for one block have to agree.
            let known = reloaded.get(&(definition, next)).copied();
            if let Some(value) = known.or_else(|| reload(f, definition, block, next)) {
                reloaded.insert((definition, next), value);
                f.operands_mut(user)[position] = value;
            }
        }
    }
}

/// Sends each value through a variable to those of its uses that are `apart` from it, by the blocks of the two.
pub fn values(module: &Module, f: &mut Function, are_apart: impl Fn(BlockId, BlockId) -> bool) {
    let (mut variables, mut stored) = (FxHashMap::default(), Vec::new());
    let is_fixed = |f: &Function, value: Value| value.is_constant() || is_in_frame(f, value);
    replace_uses(f, |f, definition, block, next| {
        let (home, inst) = (f.block_of(definition).unwrap_or(f.entry()), f[definition]);
        if !are_apart(home, block) || module.types.layout(inst.ty).is_none() || is_in_frame(f, definition.into()) {
            return None;
        }
        if matches!(inst.op, Op::Gep(_)) && f.operands(definition).iter().all(|&operand| is_fixed(f, operand)) {
            let operands = f.operands(definition).to_vec();
            return Some(insert_before(f, next, inst.op, inst.ty, &operands));
        }
        let variable = *variables.entry(definition).or_insert_with(|| {
            stored.push(definition);
            new_variable(f, inst.ty)
        });
        Some(load_before(f, next, inst.ty, variable))
    });
    for definition in stored {
        let variable = variables[&definition];
        let places = match (f[definition].op, f.block_of(definition)) {
            (_, None) => Vec::from_iter(variable.as_local().and_then(|variable| f.next(variable))),
            (Op::Phi, Some(block)) => vec![body_of(f, block)],
            (op, _) if op.is_terminator() => split_result_edges(f, definition),
            _ => Vec::from_iter(f.next(definition)),
        };
        for next in places {
            store_before(f, next, definition.into(), variable);
        }
    }
}
