//! The combiner: rewrites instructions into fewer, cheaper or more canonical ones, and removes those that die.
//!
//! Each instruction is offered to constant folding, to the user's rules, to the built-in ones and to the hand-written
//! folds, which see further than a rule can. The worklist is the editor's log, seeded in reverse post-order, so operands are simplified
//! before their users and one pass reaches the fixed point.
//!
//! Needs the dominator tree, and adds and removes no edge. Every query has a cap, and the folds are
//! limited to a multiple of the function's size.

mod dead;
mod explain;
mod folds;
mod matcher;

use ir::fold::Folder;
use ir::print::Trace;
use ir::{BlockId, Id, IdVec, InstId, Intrinsic, Module, Op, Value};
use rustc_hash::FxHashSet;

use self::dead::DeadBlocks;
use self::folds::RecentAccesses;
use self::matcher::{Firings, Misfits, Positions};
pub use self::matcher::{RULE_FILES, Referee, UserRules};
use crate::editor::LazyDominators;
use crate::{Cursor, Editor};

/// Stops folds that undo each other, should there be any.
const FOLDS_PER_INSTRUCTION: usize = 16;
const SPARE_FOLDS: usize = 1024;
/// With more than one instruction in this many in the log, it is quicker to walk all blocks than to find theirs.
const WALKED_SHARE: usize = 6;
/// The most instructions in a function all of which is tried with the far folds.
const SMALL_FUNCTION: usize = 48;

/// What has made a fold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    /// The built-in rule or the hand-written fold that `--explain` calls so.
    BuiltIn(&'static str),
    /// The user's rule with this index.
    User(u16),
}

/// What became of the instruction that was visited.
#[derive(Clone, Copy)]
pub struct Fold {
    author: Author,
    /// What takes its place: another value, or the instruction itself if it was changed in place or erased.
    pub value: Value,
    /// Whether it was only respelled in place, in a way that lets no other fold apply.
    is_final: bool,
}

/// The answer of a fold that applies.
#[inline]
pub fn fold(name: &'static str, value: impl Into<Value>) -> Option<Fold> {
    Some(Fold { author: Author::BuiltIn(name), value: value.into(), is_final: false })
}

/// The answer of a fold after which neither the instruction nor its users need another visit.
#[inline]
pub fn respelled(name: &'static str, id: InstId) -> Option<Fold> {
    Some(Fold { author: Author::BuiltIn(name), value: id.into(), is_final: true })
}

/// The instructions that a run starts from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Everything,
    Touched,
}

/// Whether a run tries the far folds, which read whole trees of instructions and seldom find anything. Most code is
/// combined many times, as it is inlined again and again, so the pipeline tries them once, on what it keeps.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Near,
    Far,
}

/// The pass, with the buffers that it keeps from one function to the next.
#[derive(Default)]
pub struct Combine {
    positions: Positions,
    misfits: Misfits,
    disturbed_blocks: IdVec<BlockId, bool>,
    /// Empty between runs.
    order: Vec<InstId>,
}

impl Combine {
    pub fn run(&mut self, ed: &mut Editor) {
        self.start(ed, Reach::Far).run(Scope::Everything);
    }

    /// Leaves out the far folds.
    pub fn run_near(&mut self, ed: &mut Editor) {
        self.start(ed, Reach::Near).run(Scope::Everything);
    }

    /// The same, starting only from the editor's log, for a function that has been combined before.
    pub fn run_touched(&mut self, ed: &mut Editor) {
        if !ed.touched().is_empty() {
            self.start(ed, Reach::Near).run(Scope::Touched);
        }
    }

    /// Does what those two have left out, where it counts.
    pub fn run_far(&mut self, ed: &mut Editor) {
        let blocks = hot_blocks(ed);
        if blocks.is_empty() {
            return;
        }
        let mut combiner = self.start(ed, Reach::Far);
        combiner.try_far_folds(&blocks);
        combiner.run(Scope::Touched);
    }

    fn start<'a, 'm>(&'a mut self, ed: &'a mut Editor<'m>, reach: Reach) -> Combiner<'a, 'm> {
        Combiner {
            module: ed.module,
            folder: ed.folder(),
            at: ed.terminator(ed.entry()),
            dead: DeadBlocks::default(),
            positions: &mut self.positions,
            misfits: &mut self.misfits,
            disturbed_blocks: &mut self.disturbed_blocks,
            order: &mut self.order,
            dominators: ed.lazy_dominators(),
            reach,
            recent_accesses: RecentAccesses::default(),
            firings: Firings::default(),
            trace: ed.is_explaining().then(|| Trace::new(ed)),
            ed,
        }
    }
}

pub struct Combiner<'a, 'm> {
    pub ed: &'a mut Editor<'m>,
    pub module: &'m Module,
    pub folder: Folder<'m>,
    /// New instructions go before this one. Each visit starts with it at the instruction that is visited.
    pub at: InstId,
    dead: DeadBlocks,
    positions: &'a mut Positions,
    misfits: &'a mut Misfits,
    disturbed_blocks: &'a mut IdVec<BlockId, bool>,
    order: &'a mut Vec<InstId>,
    /// No fold changes it.
    dominators: LazyDominators,
    reach: Reach,
    recent_accesses: RecentAccesses,
    firings: Firings,
    trace: Option<Trace>,
}

/// The worklist.
impl Combiner<'_, '_> {
    fn run(mut self, scope: Scope) {
        if scope == Scope::Everything || !self.ed.touched().is_empty() {
            self.seed(scope);
            self.drain();
        }
        self.ed.keep_dominators(self.dominators);
    }

    /// What they change goes to the log.
    fn try_far_folds(&mut self, blocks: &[BlockId]) {
        // A fold may erase instructions that come after its own, by way of a phi.
        let insts = blocks.iter().flat_map(|&block| self.ed.insts(block));
        for id in Vec::from_iter(insts.filter(|&id| folds::may_fold_far(self.ed, id))) {
            let is_used = !self.ed.is_erased(id) && self.ed.use_count(id) > 0;
            if is_used && self.ed.has_fuel() && self.attempt(id, Self::fold_far) {
                self.ed.spend_fuel();
            }
        }
    }

    fn drain(&mut self) {
        let (mut folds, mut budget, capacity) = (0, usize::MAX, self.ed.inst_capacity());
        while let Some(id) = self.ed.next_touched()
            && self.ed.has_fuel()
        {
            let mark = self.ed.touched().len();
            if self.visit(id) {
                self.ed.spend_fuel();
                self.schedule(mark);
                folds += 1;
                // Few runs get this far, so only they measure the function. What they have added does not count.
                if folds == SPARE_FOLDS {
                    let size = self.ed.all_insts().filter(|id| id.index() < capacity).count() + SPARE_FOLDS;
                    budget = size * FOLDS_PER_INSTRUCTION;
                }
                debug_assert!(
                    folds < budget || self.ed.user_rules.is_some(),
                    "folds undo each other at a `{}`",
                    self.ed[id].op.keyword()
                );
                if folds == budget {
                    return self.ed.explain(|_| "gave up: the folds have used up their budget".to_owned());
                }
            }
        }
    }

    /// Fills the worklist so that it empties in reverse post-order. Going backwards finds all dead code on the way.
    fn seed(&mut self, scope: Scope) {
        let cfg = self.ed.cfg();
        if self.ed.has_fuel() && self.empty_unreachable_blocks(&cfg) {
            self.ed.spend_fuel();
        }
        let mut order = std::mem::take(self.order);
        let walks_all = scope == Scope::Everything || self.ed.touched().len() > self.ed.inst_capacity() / WALKED_SHARE;
        self.disturbed_blocks.reset(self.ed.block_capacity(), walks_all);
        let mut marked = 0;
        for &block in cfg.rpo().iter().rev() {
            if !walks_all {
                marked = self.mark_disturbed_blocks(marked);
            }
            let mut next = self.ed.last(block).filter(|_| self.disturbed_blocks[block]);
            while let Some(id) = next {
                next = self.ed.prev(id);
                if self.ed.is_dead(id) && self.ed.spend_fuel() {
                    self.ed.erase(id);
                } else if scope == Scope::Everything || self.is_disturbed(id) {
                    order.push(id);
                }
            }
        }
        self.ed.replace_touched(&mut order);
        *self.order = order;
    }

    /// Marks the blocks of the log's entries from `first` on, and of their users. Gives the length of the log.
    fn mark_disturbed_blocks(&mut self, first: usize) -> usize {
        let ed = &*self.ed;
        for &id in ed.touched()[first..].iter().filter(|&&id| ed.is_touched(id)) {
            for block in ed.users(id).chain([id]).filter_map(|id| ed.block_of(id)) {
                self.disturbed_blocks[block] = true;
            }
        }
        ed.touched().len()
    }

    fn is_disturbed(&self, id: InstId) -> bool {
        let mut is_disturbed = self.ed.is_touched(id);
        if !is_disturbed {
            self.ed.for_each_operand(id, |operand| {
                is_disturbed |= operand.as_local().is_some_and(|id| self.ed.is_touched(id))
            });
        }
        is_disturbed
    }

    /// Orders what a fold has logged since `mark`: the dead go at once, and new instructions come before their users.
    fn schedule(&mut self, mark: usize) {
        let mut next = mark;
        while let Some(&id) = self.ed.touched().get(next) {
            next += 1;
            if !self.ed.erase_if_dead(id)
                && let Some(user) = self.ed.only_user(id)
            {
                self.ed.touch(user);
            }
        }
        self.ed.reverse_touched(mark);
    }

    fn visit(&mut self, id: InstId) -> bool {
        if self.dead.contains(self.ed.block(id)) {
            return false;
        }
        if self.ed.erase_if_dead(id) {
            return true;
        }
        self.attempt(id, Self::simplify)
    }

    #[inline]
    fn attempt(&mut self, id: InstId, find: impl FnOnce(&mut Self, InstId) -> Option<Fold>) -> bool {
        self.at = id;
        let first_new = self.ed.inst_capacity();
        let before = self.spell(id).map(|text| (text, self.ed.touched().len()));
        let Some(fold) = find(self, id) else {
            debug_assert_eq!(first_new, self.ed.inst_capacity(), "a fold that does not apply builds nothing");
            return false;
        };
        self.commit(id, fold, first_new);
        self.firings.note(fold.author);
        if let Some((before, logged)) = before {
            self.explain(id, &before, fold, first_new, logged);
        }
        true
    }

    fn simplify(&mut self, id: InstId) -> Option<Fold> {
        // Half of all instructions are of kinds that no rule speaks of.
        match self.ed[id].op {
            Op::Br => return None,
            Op::Ret if self.ed.operands(id).is_empty() => return None,
            Op::CondBr | Op::Switch => return self.fold_before_rules(id).or_else(|| self.follow_constant_branch(id)),
            Op::Store(_) | Op::Alloca(..) | Op::Phi | Op::Ret => return self.fold_before_rules(id),
            _ => {}
        }
        if let Some(value) = self.folder.inst(self.ed, id) {
            return fold("constant", value);
        }
        if matches!(self.ed[id].op, Op::Load(_)) {
            return self.fold_before_rules(id);
        }
        self.order_operands(id)
            .or_else(|| self.apply_user_rules(self.ed.user_rules?, id))
            .or_else(|| self.fold_before_rules(id))
            .or_else(|| self.apply_rules(id))
            .or_else(|| self.fold_after_rules(id))
            .or_else(|| if self.reach == Reach::Far { self.fold_far(id) } else { None })
    }

    fn commit(&mut self, id: InstId, fold: Fold, first_new: usize) {
        if self.ed.is_erased(id) {
            return;
        }
        if fold.is_final {
            return self.ed.untouch(id);
        }
        if fold.value == id.into() {
            self.ed.touch(id);
            return self.ed.touch_users(id);
        }
        if let Some(new) = fold.value.as_local().filter(|&new| ir::Id::index(new) >= first_new) {
            self.ed.notes_mut().move_name(id, new);
        }
        self.ed.replace_uses(id, fold.value);
        self.ed.erase_if_dead(id);
    }

    /// Moves a constant to the right of an operation that commutes, so that rules need look only there.
    fn order_operands(&mut self, id: InstId) -> Option<Fold> {
        let (op, first) = match self.ed[id].op {
            Op::ICmp(predicate) => (Op::ICmp(predicate.swapped()), 0),
            Op::FCmp(predicate) => (Op::FCmp(predicate.swapped()), 0),
            op if op.is_commutative() => (op, 0),
            op @ Op::Call(_) if is_commutative(self.ed.intrinsic(id)?) => (op, ir::view::Call::arg_position(0)),
            _ => return None,
        };
        let &[left, right, ..] = self.ed.operands(id).get(first..)? else { return None };
        if !left.is_constant() || right.is_constant() {
            return None;
        }
        self.ed.set_op(id, op);
        self.ed.set_operand(id, first + 1, left);
        self.ed.set_operand(id, first, right);
        let attrs = &self.module.attrs;
        self.ed.edit_call_site(id, |site| {
            let mut list = attrs.list(site.attrs).clone();
            if !list.params.is_empty() {
                list.params.resize(list.params.len().max(2), Default::default());
                list.params.swap(0, 1);
                site.attrs = attrs.add_list(list);
            }
        });
        fold("constant-to-the-right", id)
    }
}

/// Whether the first two arguments of an intrinsic can change places.
fn is_commutative(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(intrinsic, Smax | Smin | Umax | Umin | SaddSat | UaddSat | Fma | Fmuladd)
        || matches!(intrinsic, Minnum | Maxnum | Minimum | Maximum | Minimumnum | Maximumnum)
        || matches!(intrinsic, SaddWithOverflow | UaddWithOverflow | SmulWithOverflow | UmulWithOverflow)
}

/// What folds work with.
impl<'m> Combiner<'_, 'm> {
    /// Builds before [`Self::at`].
    #[inline]
    pub fn builder(&mut self) -> Cursor<'_, 'm> {
        self.ed.before(self.at)
    }
}

/// The blocks in which an instruction less is worth a long search: all of a small function, or else its innermost loops.
fn hot_blocks(ed: &mut Editor) -> Vec<BlockId> {
    if ed.all_insts().nth(SMALL_FUNCTION).is_none() {
        return ed.cfg().rpo().to_vec();
    }
    if !crate::loops::has_cycle(ed) {
        return Vec::new();
    }
    let forest = ed.loops();
    let parents = FxHashSet::from_iter(forest.loops.iter().filter_map(|each| each.parent));
    let innermost = forest.loops.ids().filter(|id| !parents.contains(id));
    innermost.flat_map(|id| forest.blocks(id)).copied().collect()
}
