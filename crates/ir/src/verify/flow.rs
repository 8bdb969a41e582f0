//! The walk over a body, and the checks that span blocks: edges, phis, exception pads and dominance.
//!
//! Most uses are of a value from the same block or the entry block, which one comparison shows. Most others are a few
//! blocks down a path with no joins. Only a use that is neither needs the dominator tree.

use super::{Census, Check, Context, MAX_PROBLEMS, Place, Problem, complain};
use crate::flow::{Cfg, DomTree};
use crate::{BlockId, Function, Id, IdVec, InstId, Module, Op, OpClass, Value};

/// How far up a path with no joins to look for a definition.
const NEARBY_BLOCKS: usize = 6;

/// Verifies bodies, and keeps its buffers from one to the next.
#[derive(Default)]
pub struct Verifier {
    /// The rank of the block in which each value was defined: 0 if it has not been reached, and the largest number if
    /// it is available everywhere.
    ranks: IdVec<InstId, u32>,
    /// With a census there are no ranks, and the values before this index are available everywhere.
    entry_end: usize,
    blocks: IdVec<BlockId, BlockState>,
    edges: IdVec<EdgeId, Edge>,
    /// The blocks that start with a phi or a pad.
    joins: Vec<BlockId>,
    distant: Vec<Use>,
    cfg: Cfg,
    dominators: DomTree,
    pub(super) cases: rustc_hash::FxHashSet<Value>,
    /// The function has taken a personality from a callee, which its header does not show yet.
    pub has_adopted_personality: bool,
    problems: Vec<Problem>,
}

crate::id! {
    struct EdgeId;
}

/// An item of the list of edges into a block.
#[derive(Clone, Copy)]
struct Edge {
    from: BlockId,
    next: Option<EdgeId>,
}

#[derive(Clone, Copy, Default)]
struct BlockState {
    is_listed: bool,
    first_edge: Option<EdgeId>,
    /// While a phi is checked: the edges from this block that it has not named yet, and the value that it gave.
    owed: u32,
    given: Option<Value>,
    /// Once there is a dominator tree: the edges into this block, back edges aside.
    entries: u32,
}

/// Which values are obviously above an instruction, besides those that are available everywhere.
#[derive(Clone, Copy)]
enum Near {
    Rank(u32),
    /// Those from the start of its block up to itself, by their indices.
    Between(u32, u32),
}

/// A use whose definition is not obviously above it.
#[derive(Clone, Copy)]
struct Use {
    definition: InstId,
    user: InstId,
    /// For a phi, the block that the value comes from.
    via: Option<BlockId>,
}

impl Verifier {
    pub fn function(&mut self, module: &Module, function: &Function) -> Result<(), Vec<Problem>> {
        let context = Context { module, function };
        self.start(function);
        for param in function.params() {
            self.ranks[param] = u32::MAX;
        }
        for (&block, rank) in function.block_order.iter().zip(1..) {
            self.walk(context, block, rank);
            if self.problems.len() >= MAX_PROBLEMS {
                break;
            }
        }
        self.follow_edges(context);
        self.finish(context)
    }

    /// The same, for a body that has not changed since `census` caught up with it. Completes the counts of uses.
    pub fn function_with(
        &mut self,
        module: &Module,
        function: &Function,
        census: &mut Census,
    ) -> Result<(), Vec<Problem>> {
        if !census.is_complete(function) {
            return self.function(module, function);
        }
        let context = Context { module, function };
        self.start_in_order(census.entry_end);
        self.distant.extend(census.distant.iter().map(|&(definition, user)| Use { definition, user, via: None }));
        for index in 0..census.unusual.len() {
            let id = census.unusual[index];
            census.count_uses(function.operands(id));
            let block_start = function.block_of(id).and_then(|block| function.first(block)).unwrap_or(id);
            let near = Near::Between(block_start.index() as u32, id.index() as u32);
            self.check(Place::Inst(id), |verifier| verifier.instruction(context, id, near));
        }
        // Plain branches lead to blocks of the function other than the first, so only phis and dominance need the edges.
        let needs_edges = !self.joins.is_empty()
            || !self.distant.is_empty()
            || census.unusual.iter().any(|&id| function[id].op.is_terminator());
        if needs_edges {
            self.follow_edges(context);
        }
        self.finish(context)
    }

    fn start(&mut self, function: &Function) {
        self.start_in_order(0);
        self.ranks.reset(function.inst_capacity(), 0);
    }

    fn start_in_order(&mut self, entry_end: usize) {
        self.entry_end = entry_end;
        self.ranks.clear();
        self.joins.clear();
        self.distant.clear();
    }

    fn follow_edges(&mut self, context: Context) {
        let function = context.function;
        // It needs each block and each branch to be well formed.
        if self.problems.is_empty() {
            self.list_edges(function);
            self.check(Place::Global(function.id), |verifier| verifier.ends(context));
        }
        if self.problems.is_empty() {
            for index in 0..self.joins.len() {
                self.join(context, self.joins[index]);
            }
            if !self.distant.is_empty() {
                self.dominance(context);
            }
        }
    }

    fn finish(&mut self, context: Context) -> Result<(), Vec<Problem>> {
        let function = context.function;
        if function.notes.has_attachments() {
            for id in function.all_insts() {
                self.check(Place::Inst(id), |_| context.attachments(id));
            }
        }
        if self.problems.is_empty() { Ok(()) } else { Err(std::mem::take(&mut self.problems)) }
    }

    /// Whether a value is a parameter, or comes from the entry block and not from its terminator.
    #[inline(always)]
    fn is_everywhere(&self, definition: InstId) -> bool {
        definition.index() < self.entry_end || self.ranks.at(definition) == Some(&u32::MAX)
    }

    #[inline(always)]
    fn check(&mut self, place: Place, check: impl FnOnce(&mut Self) -> Check) {
        if self.problems.len() < MAX_PROBLEMS
            && let Err(complaint) = check(self)
        {
            self.problems.push(complaint.at(place));
        }
    }

    fn walk(&mut self, context: Context, block: BlockId, rank: u32) {
        let function = context.function;
        let defined_rank = if rank == 1 { u32::MAX } else { rank };
        for id in function.insts(block) {
            self.check(Place::Inst(id), |verifier| verifier.instruction(context, id, Near::Rank(rank)));
            self.ranks[id] = defined_rank;
        }
        match function.last(block) {
            // The result of an `invoke` does not exist where it unwinds to.
            Some(last) if function[last].op.is_terminator() => self.ranks[last] = rank,
            last => self.check(last.map_or(Place::Block(block), Place::Inst), |_| {
                let name = context.name(block);
                Err(complain(format_args!("block {name} does not end in a terminator, such as `ret` or `br`")))
            }),
        }
    }

    #[inline(never)]
    fn instruction(&mut self, context: Context, id: InstId, near: Near) -> Check {
        let function = context.function;
        let (op, operands) = (function[id].op, function.operands(id));
        if matches!(op, Op::Phi | Op::LandingPad(_) | Op::CatchPad | Op::CleanupPad | Op::CatchSwitch(_)) {
            let previous = function.prev(id);
            require!(
                previous.is_none_or(|previous| matches!(function[previous].op, Op::Phi)),
                "only phis may come before a `{}` in its block",
                op.keyword()
            );
            if previous.is_none() {
                self.joins.extend(function.block_of(id));
            }
        }
        for (index, &operand) in operands.iter().enumerate() {
            match (op, operand.as_local()) {
                (Op::Phi, Some(definition)) => {
                    let via = operands.get(index + 1).and_then(|via| via.as_block());
                    self.distant.push(Use { definition, user: id, via });
                }
                (Op::Call(_) | Op::Invoke(_) | Op::CallBr(_), None)
                    if context.is_only_for_calls(id, index, operand) => {}
                _ => self.operand(context, id, operand, near)?,
            }
        }
        if op.is_terminator() {
            self.terminator(context, id, op, operands)
        } else {
            context.instruction(id, op, operands)
        }
    }

    #[inline(always)]
    fn operand(&mut self, context: Context, user: InstId, operand: Value, near: Near) -> Check {
        if let Some(definition) = operand.as_local() {
            let is_above = match near {
                Near::Rank(rank) => self.ranks[definition] >= rank,
                Near::Between(start, end) => {
                    let index = definition.index() as u32;
                    index < end && (index >= start || definition.index() < self.entry_end)
                }
            };
            if !is_above {
                self.distant.push(Use { definition, user, via: None });
            }
        } else if operand.as_small_int().is_none() && operand.as_block().is_none() {
            context.part(operand)?;
        }
        Ok(())
    }

    fn list_edges(&mut self, function: &Function) {
        self.blocks.reset(function.block_capacity(), BlockState::default());
        self.edges.clear();
        for &from in &function.block_order {
            self.blocks[from].is_listed = true;
            function.for_each_successor(from, |to| {
                let first = &mut self.blocks[to].first_edge;
                *first = Some(self.edges.add(Edge { from, next: *first }));
            });
        }
    }

    fn predecessors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(self.blocks[block].first_edge, |&edge| self.edges[edge].next)
            .map(|edge| self.edges[edge].from)
    }

    /// Checks where edges lead.
    fn ends(&self, context: Context) -> Check {
        let function = context.function;
        require!(!function.block_order.is_empty(), "a function's body needs at least one block");
        if function.block_order.len() < self.blocks.len() {
            let is_lost = |block: &BlockState| !block.is_listed && block.first_edge.is_some();
            require!(!self.blocks.iter().any(is_lost), "a branch leads to a block that is not in the function");
        }
        match self.predecessors(function.entry()).next().and_then(|from| function.last(from)) {
            Some(branch) => Err(complain(format_args!("nothing may branch to a function's first block"))
                .see(Place::Inst(branch), "this does")),
            None => Ok(()),
        }
    }

    fn join(&mut self, context: Context, block: BlockId) {
        for id in context.function.insts(block) {
            match context.function[id].op {
                Op::Phi => self.check(Place::Inst(id), |verifier| verifier.phi(context, block, id)),
                op if op.class() == OpClass::Pad || matches!(op, Op::CatchSwitch(_)) => {
                    return self.check(Place::Inst(id), |verifier| verifier.pad(context, block, op));
                }
                _ => return,
            }
        }
    }

    /// Checks that a phi names each edge into its block once.
    fn phi(&mut self, context: Context, block: BlockId, id: InstId) -> Check {
        let function = context.function;
        let mut edge = self.blocks[block].first_edge;
        while let Some(Edge { from, next }) = edge.map(|edge| self.edges[edge]) {
            self.blocks[from].owed += 1;
            self.blocks[from].given = None;
            edge = next;
        }
        let mut result = function.incoming(id).try_for_each(|(value, from)| {
            if self.blocks[from].owed == 0 {
                let (from_name, name) = (context.name(from), context.name(block));
                let is_predecessor = self.predecessors(block).any(|other| other == from);
                require!(!is_predecessor, "the phi has more values from {from_name} than there are edges from it");
                return Err(complain(format_args!(
                    "the phi has a value from {from_name}, which does not branch to {name}"
                ))
                .see(Place::Block(from), "this block is not a predecessor"));
            }
            let state = &mut self.blocks[from];
            state.owed -= 1;
            require!(*state.given.get_or_insert(value) == value, "the phi has two values from {}", context.name(from));
            Ok(())
        });
        let mut edge = self.blocks[block].first_edge;
        while let Some(Edge { from, next }) = edge.map(|edge| self.edges[edge]) {
            if std::mem::take(&mut self.blocks[from].owed) > 0 && result.is_ok() {
                let branch = function.last(from).map_or(Place::Block(from), Place::Inst);
                result = Err(complain(format_args!("the phi lacks a value for an edge from {}", context.name(from)))
                    .see(branch, "this branches to the phi's block"));
            }
            edge = next;
        }
        result
    }

    pub(super) fn has_personality(&self, context: Context) -> bool {
        let header = context.module.global(context.function.id).as_function();
        self.has_adopted_personality || header.is_some_and(|header| header.personality.is_some())
    }

    /// Checks that only exceptions arrive at a pad.
    fn pad(&self, context: Context, block: BlockId, op: Op) -> Check {
        let function = context.function;
        require!(self.has_personality(context), "a function with a `{}` needs a personality", op.keyword());
        require!(block != function.entry(), "a `{}` cannot be in the first block", op.keyword());
        for branch in self.predecessors(block).filter_map(|from| function.last(from)) {
            let unwinds = match (function[branch].op, op) {
                (Op::CatchSwitch(_), Op::CatchPad) => true,
                (_, Op::CatchPad) => false,
                (Op::Invoke(_), _) => function.operands(branch).iter().nth_back(1) != Some(&block.into()),
                (from, _) => matches!(from, Op::CatchSwitch(_) | Op::CleanupRet) && !matches!(op, Op::LandingPad(_)),
            };
            if !unwinds {
                return Err(complain(format_args!("a `{}` can only be reached by unwinding", op.keyword()))
                    .see(Place::Inst(branch), "this leads to it in another way"));
            }
        }
        Ok(())
    }

    fn dominance(&mut self, context: Context) {
        let function = context.function;
        let mut distant = std::mem::take(&mut self.distant);
        distant.retain(|&found| !self.is_nearby(function, found));
        if !distant.is_empty() {
            self.cfg.compute(function);
            self.dominators.compute(&self.cfg, function.block_capacity());
            for &block in self.cfg.rpo() {
                let enters = |from: &&BlockId| !self.dominators.dominates(block, **from);
                self.blocks[block].entries = self.cfg.predecessors(block).iter().filter(enters).count() as u32;
            }
            for &found in &distant {
                self.check(Place::Inst(found.user), |verifier| verifier.dominates(context, found));
            }
        }
        self.distant = distant;
    }

    /// Whether the only way to a use is from its definition, a few blocks up.
    fn is_nearby(&self, function: &Function, Use { definition, user, via }: Use) -> bool {
        let (Some(home), Some(block)) = (function.block_of(definition), function.block_of(user)) else {
            return self.is_everywhere(definition);
        };
        let normal = normal_successor(function, definition);
        match via {
            Some(_) if self.is_everywhere(definition) => return true,
            Some(via) if via == home => return normal.is_none_or(|normal| normal == block),
            None if block == home => return false,
            _ => {}
        }
        let mut at = via.unwrap_or(block);
        for _ in 0..NEARBY_BLOCKS {
            let Some(Edge { from, next: None }) = self.blocks[at].first_edge.map(|edge| self.edges[edge]) else {
                break;
            };
            if from == home {
                return normal.is_none_or(|normal| normal == at);
            }
            at = from;
        }
        false
    }

    fn dominates(&self, context: Context, Use { definition, user, via }: Use) -> Check {
        let function = context.function;
        let home = function.block_of(definition).filter(|&home| self.blocks[home].is_listed);
        let (Some(home), Some(block)) = (home, via.or(function.block_of(user))) else {
            return Err(complain(format_args!("an operand is the result of an instruction that was removed")));
        };
        let reaches = match normal_successor(function, definition) {
            _ if !self.cfg.is_reachable(block) => true,
            Some(normal) => {
                self.cfg.is_reachable(home)
                    && self.blocks[normal].entries == 1
                    && !self.dominators.dominates(normal, home)
                    && self.dominators.dominates(normal, block)
            }
            None => home != block && self.dominators.dominates(home, block),
        };
        if reaches {
            return Ok(());
        }
        let name = context.name(definition);
        require!(definition != user || via.is_some(), "{name} uses itself, which only a phi may do");
        let complaint = match via {
            None if home == block => complain(format_args!("{name} is used before it is defined")),
            None => complain(format_args!("{name} is not defined on every path to this use")),
            Some(via) => complain(format_args!("{name} is not defined on every path through {}", context.name(via))),
        };
        Err(complaint.see(Place::Inst(definition), "this definition does not dominate the use"))
    }
}

/// Where an `invoke` returns to, which is where its result begins to exist.
fn normal_successor(function: &Function, id: InstId) -> Option<BlockId> {
    let (Op::Invoke(_), &[.., normal, _unwind]) = (function[id].op, function.operands(id)) else { return None };
    normal.as_block()
}
