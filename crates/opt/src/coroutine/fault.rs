//! What keeps a coroutine from being split.

use ir::flow::{Cfg, DomTree};
use ir::{BlockId, Function, IdVec, InstId, Intrinsic, Module, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::step::{self, Step};

/// How many scopes of the stack, one in another, are told apart.
const MAX_NESTING: usize = 16;

/// The first instruction of a coroutine that cannot be compiled, and words for it.
pub fn fault(module: &Module, f: &Function) -> Option<(InstId, String)> {
    let (mut cfg, mut dominators) = (Cfg::default(), DomTree::default());
    cfg.compute(f);
    dominators.compute(&cfg, f.block_capacity());
    let search = Search { module, f, cfg, dominators };
    let (id, what) = search
        .in_instructions()
        .or_else(|| search.in_funclets())
        .or_else(|| search.in_steps())
        .or_else(|| search.in_stack())?;
    Some((id, format!("a coroutine {what}")))
}

/// The stack slot that the promise of `llvm.coro.id` is, or else whatever stands there.
pub fn promise_of(module: &Module, f: &Function, id: InstId) -> Value {
    let mut promise = f.args(id)[step::PROMISE];
    while let Some(cast) = promise.as_local()
        && matches!(f[cast].op, Op::Bitcast | Op::Gep(_))
        && f.operands(cast)[1..].iter().all(|&index| module.is_zero(index))
    {
        promise = f.operand(cast, 0);
    }
    promise
}

/// The `alloca`s that run at most once and have a fixed size, wherever they stand.
pub fn fixed_slots(module: &Module, f: &Function, cfg: &Cfg) -> Vec<InstId> {
    let cyclic = cyclic_blocks(cfg);
    let is_fixed = |&id: &InstId| match f[id].op {
        Op::Alloca(ty, _, kind) => {
            let (layout, count) = (module.types.layout(ty), f.operand(id, 0).as_small_int());
            kind == ir::AllocaKind::default()
                && f[id].ty == Type::PTR
                && layout.is_some_and(|layout| !layout.scalable && layout.size <= u32::MAX.into())
                && count.is_some_and(|count| count >= 0)
        }
        _ => false,
    };
    cfg.rpo()
        .iter()
        .filter(|block| !cyclic.contains(block))
        .flat_map(|&block| f.insts(block))
        .filter(is_fixed)
        .collect()
}

/// Exactly the blocks that are in a cycle. In reverse post-order, what leads to a block and is not yet taken is its component.
fn cyclic_blocks(cfg: &Cfg) -> FxHashSet<BlockId> {
    let mut cyclic = FxHashSet::default();
    for &first in cfg.rpo() {
        let mut pending = if cyclic.contains(&first) { Vec::new() } else { vec![first] };
        while let Some(block) = pending.pop() {
            for &source in cfg.predecessors(block) {
                if cfg.is_reachable(source) && cfg.rpo_index(source) >= cfg.rpo_index(first) && cyclic.insert(source) {
                    pending.push(source);
                }
            }
        }
    }
    cyclic
}

type Fault = Option<(InstId, String)>;

struct Search<'a> {
    module: &'a Module,
    f: &'a Function,
    cfg: Cfg,
    dominators: DomTree,
}

impl Search<'_> {
    fn reachable(&self) -> impl Iterator<Item = InstId> {
        self.cfg.rpo().iter().flat_map(|&block| self.f.insts(block))
    }

    fn step(&self, id: InstId) -> Option<Step> {
        Step::of(self.module, self.f, id)
    }

    fn in_instructions(&self) -> Fault {
        let Self { module, f, .. } = *self;
        for &block in &f.block_order {
            if module.find_block_address(f.id, block).is_some() {
                return Some((f.first(block)?, "with a block whose address is taken".into()));
            }
        }
        let is_sized = |ty| ty == Type::VOID || module.types.layout(ty).is_some_and(|layout| !layout.scalable);
        for id in f.params().chain(self.reachable()).filter(|&id| self.step(id).is_none()) {
            if let Some(name) = f.callee(id).map(|callee| &module.global(callee).name)
                && name.starts_with(b"llvm.coro.")
            {
                return Some((id, format!("with this call of `{name}`")));
            }
            if !is_sized(f[id].ty) && !f[id].op.is_funclet_pad() {
                return Some((id, "with a value that has no fixed size".into()));
            }
        }
        None
    }

    /// A funclet runs on top of the runtime's frames, which do not outlast a suspension.
    fn in_funclets(&self) -> Fault {
        let f = self.f;
        let mut pending =
            Vec::from_iter(self.cfg.rpo().iter().copied().filter(|&block| f.funclet_pad(block).is_some()));
        let mut seen = FxHashSet::from_iter(pending.iter().copied());
        while let Some(block) = pending.pop() {
            if let Some(id) = f.insts(block).find(|&id| self.step(id) == Some(Step::Suspend)) {
                return Some((id, "that suspends in a funclet".into()));
            }
            // A `catchret` names its pad, which is within its `catchswitch`, which is within the funclet that goes on.
            let exit = f.last(block)?;
            let goes_on_in = || f.enclosing_pad(f.enclosing_pad(f.enclosing_pad(exit)?)?);
            if f[exit].op != Op::CatchRet || goes_on_in().is_some() {
                pending.extend(f.successors(block).filter(|&next| seen.insert(next)));
            }
        }
        None
    }

    /// In reverse post-order, what dominates a step comes before it.
    fn in_steps(&self) -> Fault {
        let Self { module, f, .. } = *self;
        let (mut has_id, mut begun, mut saves) = (false, None, FxHashSet::default());
        for (id, step) in self.reachable().filter_map(|id| Some((id, self.step(id)?))) {
            let block = f.block_of(id)?;
            let has_frame = begun.is_some_and(|begun| self.dominators.dominates(begun, block));
            let what = match step {
                Step::Id if has_id => "with a second `llvm.coro.id`",
                Step::Id if !self.is_promise(promise_of(module, f, id)) => {
                    "whose promise is not a stack slot of fixed size"
                }
                Step::Id => {
                    has_id = true;
                    continue;
                }
                Step::Begin if begun.is_some() => "with a second `llvm.coro.begin`",
                Step::Begin if !has_id => "that begins without `llvm.coro.id`",
                Step::Begin if cyclic_blocks(&self.cfg).contains(&block) => "that begins in a loop",
                Step::Begin => {
                    begun = Some(block);
                    continue;
                }
                Step::Frame | Step::Save | Step::Suspend if !has_frame => {
                    "that needs its frame before `llvm.coro.begin`"
                }
                Step::Suspend
                    if f.args(id)[step::SAVE]
                        .as_local()
                        .is_some_and(|save| self.step(save) != Some(Step::Save) || !saves.insert(save)) =>
                {
                    "with a suspension whose token is not of an `llvm.coro.save` of its own"
                }
                _ => continue,
            };
            return Some((id, what.into()));
        }
        None
    }

    fn is_promise(&self, promise: Value) -> bool {
        match promise.as_local() {
            Some(slot) => fixed_slots(self.module, self.f, &self.cfg).contains(&slot),
            None => promise == Value::NULL,
        }
    }

    /// The stack is gone at a suspension, so what moves its pointer has to be undone by then. Only the restore of an
    /// outermost scope undoes it all.
    fn in_stack(&self) -> Fault {
        let Self { module, f, .. } = *self;
        let is_save = |id| f.intrinsic(module, id) == Some(Intrinsic::Stacksave);
        let fixed = FxHashSet::from_iter(fixed_slots(module, f, &self.cfg));
        let moves = |&id: &InstId| is_save(id) || (matches!(f[id].op, Op::Alloca(..)) && !fixed.contains(&id));
        let starts = Vec::from_iter(self.reachable().filter(moves).filter_map(|id| f.next(id)));
        if starts.is_empty() {
            return None;
        }
        let mut outermost = self.restores();
        outermost.retain(|_, &mut save| is_save(save));
        for round in 1.. {
            let open = self.reached(starts.clone(), |id| outermost.contains_key(&id));
            if let Some(&suspension) = open.iter().find(|&&id| self.step(id) == Some(Step::Suspend)) {
                return Some((
                    suspension,
                    "that may be suspended with an array of variable length on its stack".into(),
                ));
            }
            let (inner, before) = (FxHashSet::from_iter(open), outermost.len());
            outermost.retain(|_, save| !inner.contains(save) && round < MAX_NESTING);
            if outermost.len() == before {
                break;
            }
        }
        None
    }

    /// Each `llvm.stackrestore`, and what defines its operand. Unoptimised code keeps that in a slot meanwhile.
    fn restores(&self) -> FxHashMap<InstId, InstId> {
        let Self { module, f, .. } = *self;
        let mut only_stored = FxHashMap::default();
        for store in self.reachable().filter_map(|id| f.as_store(id)) {
            only_stored.entry(store.pointer).and_modify(|only| *only = None).or_insert(store.value.as_local());
        }
        let source = |restore| {
            let saved = f.args(restore).first()?.as_local()?;
            f.as_load(saved).map_or(Some(saved), |load| *only_stored.get(&load.pointer)?)
        };
        let restores = self.reachable().filter(|&id| f.intrinsic(module, id) == Some(Intrinsic::Stackrestore));
        restores.filter_map(|id| Some((id, source(id)?))).collect()
    }

    /// The instructions on the paths from `pending`, as far as one that `ends` a path.
    fn reached(&self, mut pending: Vec<InstId>, ends: impl Fn(InstId) -> bool) -> Vec<InstId> {
        let (f, mut is_seen, mut reached) = (self.f, IdVec::<InstId, bool>::default(), Vec::new());
        while let Some(id) = pending.pop() {
            if std::mem::replace(is_seen.grow_to(id), true) || ends(id) {
                continue;
            }
            reached.push(id);
            match (f.next(id), f.block_of(id)) {
                (None, Some(block)) => pending.extend(f.successors(block).filter_map(|next| f.first(next))),
                (next, _) => pending.extend(next),
            }
        }
        reached
    }
}
