//! The states by which `__CxxFrameHandler3` knows what to do with an exception.
//!
//! States form a tree, and each call is in one. The runtime unwinds from there towards the root, and runs the cleanup of each
//! state that it leaves. A `try` owns a range of states for its body, and the range after that for its handlers.

use ir::{BlockId, Function, GlobalId, IdVec, InstId, Module, Op, Value};
use rustc_hash::FxHashMap;

use super::{home_of, members, refusal};
use crate::Unsupported;
use ir::demote::is_in_frame;

/// The root: exceptions pass through.
pub const NO_STATE: i32 = -1;

pub struct State {
    pub outer: i32,
    /// The number of a funclet.
    pub cleanup: Option<usize>,
}

pub struct Try {
    /// The first state of its body, the first of its handlers, and the last of those.
    pub first: i32,
    pub first_handling: i32,
    pub last_handling: i32,
    pub catches: Vec<Catch>,
}

pub struct Catch {
    pub funclet: usize,
    /// `None` catches everything.
    pub type_descriptor: Option<GlobalId>,
    pub flags: u32,
    /// The variable that the runtime puts the exception in.
    pub object: Option<InstId>,
}

#[derive(Default)]
pub struct Funclets {
    /// Each funclet's state, in which its own plain calls are. It is `None` for a cleanup. The function itself is the first.
    pub own_states: Vec<Option<i32>>,
    /// The number of each block's funclet.
    pub owners: IdVec<BlockId, usize>,
    pub states: Vec<State>,
    /// Inner ones first.
    pub tries: Vec<Try>,
    /// The state of the `invoke` that ends a block.
    invokes: FxHashMap<BlockId, i32>,
}

/// What is left to number. Each but the last has a pad and its outer state.
enum Task {
    Pad(InstId, i32),
    Handlers(InstId, i32),
    /// The `try` with this index has no further states.
    Close(usize),
}

impl Funclets {
    /// For a function that has been separated.
    pub fn of(module: &Module, f: &Function) -> Result<Self, Unsupported> {
        let (mut funclets, members) = (Self { own_states: vec![Some(NO_STATE)], ..Self::default() }, members(f)?);
        funclets.owners.reset(f.block_capacity(), 0);
        for &(block, funclet) in &members {
            let is_catch_switch = |pad: InstId| matches!(f[pad].op, Op::CatchSwitch(_));
            if f.funclet_pad(block).is_some_and(|pad| !is_catch_switch(pad)) {
                funclets.owners[block] = funclets.own_states.len();
                funclets.own_states.push(None);
            }
            funclets.owners[block] = funclets.owners[funclet];
        }
        let pad_states = funclets.number(module, f)?;
        for &(block, funclet) in &members {
            let Some((call, edges)) = f.last(block).and_then(|id| Some((id, f.as_invoke(id)?))) else { continue };
            let state = f.funclet_pad(edges.unwind).and_then(|pad| pad_states.get(&pad));
            let &state =
                state.ok_or_else(|| refusal("an `invoke` whose pad is out of place among the funclets", call))?;
            // An exception that leaves a handler is the runtime's to take further.
            let switch = f.funclet_pad(funclet).and_then(|pad| f.enclosing_pad(pad));
            let leaves = switch.is_some_and(|switch| f.unwind_target(switch) == Some(edges.unwind));
            let own = if leaves { funclets.own_states[funclets.owners[block]] } else { None };
            funclets.invokes.insert(block, own.unwrap_or(state));
        }
        Ok(funclets)
    }

    pub fn state_of_invoke(&self, block: BlockId) -> i32 {
        self.invokes[&block]
    }

    /// Gives the state of each `cleanuppad` and `catchswitch`.
    fn number(&mut self, module: &Module, f: &Function) -> Result<FxHashMap<InstId, i32>, Unsupported> {
        let (inner, mut numbers) = (inner_pads(f), FxHashMap::default());
        let within =
            |block, state| inner.get(&block).into_iter().flatten().rev().map(move |&pad| Task::Pad(pad, state));
        let mut tasks = Vec::from_iter(within(f.entry(), NO_STATE));
        while let Some(task) = tasks.pop() {
            let state = self.states.len() as i32;
            match task {
                Task::Pad(pad, outer) => {
                    let block = home_of(f, pad.into());
                    let is_cleanup = f[pad].op == Op::CleanupPad;
                    self.states.push(State { outer, cleanup: is_cleanup.then(|| self.owners[block]) });
                    numbers.insert(pad, state);
                    tasks.extend((!is_cleanup).then_some(Task::Handlers(pad, outer)));
                    tasks.extend(within(block, state));
                }
                Task::Handlers(switch, outer) => {
                    self.states.push(State { outer, cleanup: None });
                    tasks.push(Task::Close(self.tries.len()));
                    let mut catches = Vec::new();
                    let handlers = f.successors(home_of(f, switch.into())).filter_map(|block| f.funclet_pad(block));
                    for pad in handlers.filter(|&pad| f[pad].op == Op::CatchPad) {
                        let block = home_of(f, pad.into());
                        self.own_states[self.owners[block]] = Some(state);
                        catches.push(catch(module, f, pad, self.owners[block])?);
                        tasks.extend(within(block, state));
                    }
                    self.tries.push(Try {
                        first: numbers[&switch],
                        first_handling: state,
                        last_handling: state,
                        catches,
                    });
                }
                Task::Close(index) => self.tries[index].last_handling = state - 1,
            }
        }
        let is_missed = |pad: &InstId| f[*pad].op != Op::CatchPad && !numbers.contains_key(pad);
        match f.find_all(Op::is_funclet_pad).into_iter().find(is_missed) {
            Some(pad) => Err(refusal("a pad that is within a cleanup, or that unwinds in a circle", pad)),
            None => Ok(numbers),
        }
    }
}

/// The `cleanuppad`s and `catchswitch`es whose outer state is that of the pad in a block: those that unwind to it, or else
/// that are in the handler or the function which starts there.
fn inner_pads(f: &Function) -> FxHashMap<BlockId, Vec<InstId>> {
    let exits = f.find_all(|op| op == Op::CleanupRet);
    let exits = FxHashMap::from_iter(exits.into_iter().map(|exit| (f.operand(exit, 0), exit)));
    let mut inner = FxHashMap::<_, Vec<_>>::default();
    for pad in f.find_all(|op| matches!(op, Op::CleanupPad | Op::CatchSwitch(_))) {
        let (parent, next) = (f.operand(pad, 0), f.unwind_target(exits.get(&pad.into()).copied().unwrap_or(pad)));
        let is_sibling = |&block: &BlockId| f.funclet_pad(block).is_some_and(|other| f.operand(other, 0) == parent);
        if let Some(next) = next.filter(is_sibling) {
            inner.entry(next).or_default().push(pad);
        } else if parent.as_local().is_none_or(|parent| f[parent].op == Op::CatchPad) {
            inner.entry(home_of(f, parent)).or_default().push(pad);
        }
    }
    inner
}

fn catch(module: &Module, f: &Function, pad: InstId, funclet: usize) -> Result<Catch, Unsupported> {
    let is_null = |value: Value| value.is_constant() && module.is_zero(value);
    if let &[_, descriptor, flags, object] = f.operands(pad)
        && let Some(flags) = module.as_u64(flags)
        && (is_null(descriptor) || descriptor.as_global().is_some())
        && (is_null(object) || is_in_frame(f, object))
    {
        return Ok(Catch {
            funclet,
            type_descriptor: descriptor.as_global(),
            flags: flags as u32,
            object: object.as_local(),
        });
    }
    if f.operands(pad).last().and_then(|object| object.as_local()).is_some_and(|id| matches!(f[id].op, Op::Alloca(..)))
    {
        return Err(refusal(
            "a `catchpad` whose variable is aligned to more than 16 bytes, or has no fixed place",
            pad,
        ));
    }
    Err(refusal("a `catchpad` that does not have `__CxxFrameHandler3`'s type, flags and variable in the frame", pad))
}
