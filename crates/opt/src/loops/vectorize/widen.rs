//! The body of a vector loop: one block, in which each branch of the original has become a mask.
//!
//! Stores are written in their order. All else is written when something asks for it, which leaves out what only served
//! addresses and tests, and keeps few vectors alive at a time.

use ir::{BlockId, Builder, Flags, InstId, IntPredicate, Intrinsic, Op, OpClass, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Obstacle;
use super::plan::{NO_LANE_TYPE, Plan, Progress};
use crate::Editor;
use crate::loops::model::{Model, Sum, View};
use crate::vector::{Lanes, is_lane_type};

/// A vector loop that nothing leads to yet.
pub struct Stage {
    pub preheader: BlockId,
    pub body: BlockId,
    /// The condition on which it comes round.
    pub test: InstId,
    /// It ends in `unreachable`.
    pub exit: BlockId,
    pub progress: Progress,
}

pub(super) struct Widener<'w, 'm, 'a> {
    pub ed: &'w mut Editor<'m>,
    pub model: &'w mut Model<'a>,
    pub plan: &'w Plan,
    pub lanes: u32,
    /// The terminators of the preheader and of the body.
    pub ahead: InstId,
    pub end: InstId,
    /// The number of the iteration in the first lane, on entry and at present.
    pub from: Value,
    pub index: Value,
    /// Each value in lanes of some type. One that is being written has `None`.
    pub vectors: FxHashMap<(Value, Type), Option<Value>>,
    masks: FxHashMap<BlockId, Option<Value>>,
    /// For each phi that holds a value from the iteration before, the whole vector of those.
    delayed: SmallVec<[(InstId, InstId); 2]>,
    /// The accesses before this one have had their turn, or may have it now.
    pub turn: usize,
}

/// Writes a loop that goes on from `progress` until `limit` iterations are done, which is a positive multiple of `lanes` more.
pub fn vector_loop(
    ed: &mut Editor<'_>,
    model: &mut Model<'_>,
    plan: &Plan,
    lanes: u32,
    progress: &Progress,
    limit: Value,
) -> Result<Stage, Obstacle> {
    let (this, word) = (model.this, model.word);
    let [preheader, body, exit] = [(); 3].map(|()| ed.add_block());
    let ahead = ed.append_jump(preheader, body);
    let end = ed.append(body, Op::CondBr, Flags::empty(), Type::VOID, &[Value::FALSE, body.into(), exit.into()]);
    let after = ed.append(exit, Op::Unreachable, Flags::empty(), Type::VOID, &[]);
    for terminator in [ahead, end, after] {
        ed.copy_location(this.back_edge.user, terminator);
    }
    let index = ed.insert_phi(body, word, &[progress.done, preheader.into()]);
    let (vectors, masks, delayed) = Default::default();
    let (from, turn) = (progress.done, 0);
    let mut widener =
        Widener { ed, model, plan, lanes, ahead, end, from, index: index.into(), vectors, masks, delayed, turn };
    let values = widener.write(progress, after)?;

    let b = ed.before(end);
    let next = b.emit(Op::Add, Flags::NUW, word, &[index.into(), b.like(limit, lanes.into())]);
    let test = ed.insert_before(end, Op::ICmp(IntPredicate::Ne), Flags::empty(), Type::I1, &[next, limit]);
    ed.push_operands(index, &[next, body.into()]);
    let span =
        ed.module.as_i64(limit).zip(ed.module.as_i64(progress.done)).map(|(limit, done)| limit.wrapping_sub(done));
    let goes_on = if span == Some(lanes.into()) { Value::FALSE } else { test.into() };
    ed.set_operand(end, ir::view::Branch::CONDITION, goes_on);
    for id in Vec::from_iter(ed.insts_backward(body)) {
        if ed.is_dead(id) {
            ed.erase(id);
        }
    }
    // It is made of what has been combined, and has been priced as it stands.
    for id in Vec::from_iter(ed.insts(body)) {
        ed.untouch_anywhere(id);
    }
    Ok(Stage { preheader, body, test, exit, progress: Progress { done: limit, values } })
}

impl Widener<'_, '_, '_> {
    /// Writes the body and what follows it, and gives the last of each value that is carried on.
    fn write(&mut self, progress: &Progress, after: InstId) -> Result<Vec<Value>, Obstacle> {
        let (plan, this, lanes) = (self.plan, self.model.this, self.lanes);
        let mut accumulators = Vec::new();
        for (reduction, &start) in plan.reductions.iter().zip(&progress.values) {
            let [first, start] = reduction.begin(&self.ed.before(self.ahead), start, lanes);
            let phi = self.phi(first);
            self.vectors.insert((reduction.phi.into(), self.ed[reduction.phi].ty), Some(phi.into()));
            accumulators.push((phi, start));
        }
        for (&phi, &start) in plan.delays.iter().zip(&progress.values[accumulators.len()..]) {
            let b = self.ed.before(self.ahead);
            let earlier = b.insert(b.poison_lanes(b.ty(start), lanes), start, lanes - 1);
            let earlier = self.phi(earlier);
            self.delayed.push((phi, earlier));
        }

        self.make_accesses()?;

        let mut totals = Vec::new();
        for (reduction, (phi, start)) in plan.reductions.iter().zip(accumulators) {
            let gathered = self.whole(reduction.next.into())?;
            self.come_round(phi, gathered);
            totals.push((Value::from(reduction.next), reduction.finish(self.ed, after, gathered, start)));
        }
        for (phi, earlier) in self.delayed.clone() {
            // Whether or not anything wants the phi, it must not depend on itself.
            let next = self.whole(this.next(self.ed, phi))?;
            self.come_round(earlier, next);
        }
        let last = |own: &mut Self, value: Value| match totals.iter().find(|total| total.0 == value) {
            Some(&(_, total)) => Ok(total),
            None if this.is_invariant(own.ed, value) => Ok(value),
            None => own.whole(value).map(|vector| own.ed.before(after).extract(vector, lanes - 1)),
        };
        for access in plan.memory.accesses.iter().filter(|access| access.is_store && access.stride() == Some(0)) {
            let value = last(self, self.ed.accessed_value(access.id))?;
            let pointer = self.model.value_in(self.ed, access.pointer, self.from, after);
            self.ed.new_copy(after, access.id, &[value, pointer]);
        }
        plan.carried(self.ed, self.model).into_iter().map(|value| last(self, value)).collect()
    }

    fn phi(&mut self, start: Value) -> InstId {
        let [preheader, body] = [self.ahead, self.end].map(|id| self.ed.block(id));
        self.ed.insert_phi(body, self.ed.ty(start), &[start, preheader.into()])
    }

    fn come_round(&mut self, phi: InstId, next: Value) {
        self.ed.push_operands(phi, &[next, self.ed.block(phi).into()]);
    }

    /// A value's vector, in lanes of its own type.
    pub fn whole(&mut self, value: Value) -> Result<Value, Obstacle> {
        self.vector(value, self.ed.ty(value))
    }

    /// A value's vector in lanes of type `lane`, which may hold only its low bits.
    fn vector(&mut self, value: Value, lane: Type) -> Result<Value, Obstacle> {
        match self.vectors.get(&(value, lane)) {
            Some(known) => return known.ok_or("an iteration needs the result of the one before"),
            None if !is_lane_type(lane) => return Err(NO_LANE_TYPE),
            None => self.vectors.insert((value, lane), None),
        };
        let vector = match value.as_local().filter(|_| !self.model.this.is_invariant(self.ed, value)) {
            Some(id) => self.instruction(id, lane)?,
            None => {
                let b = self.ed.before(self.ahead);
                b.splat(b.trunc(value, lane), self.lanes)
            }
        };
        self.vectors.insert((value, lane), Some(vector));
        Ok(vector)
    }

    fn instruction(&mut self, id: InstId, lane: Type) -> Result<Value, Obstacle> {
        let ir::Inst { op, ty, .. } = self.ed[id];
        let is_header_phi = op == Op::Phi && self.ed.block(id) == self.model.this.header;
        match op {
            Op::Trunc | Op::ZExt | Op::SExt if ty != Type::I1 => {
                let source = self.ed.only_operand(id);
                let source_ty = self.ed.ty(source);
                let vector =
                    self.vector(source, if lane.int_width() < source_ty.int_width() { lane } else { source_ty })?;
                return Ok(self.ed.before(self.end).extend(vector, lane, op == Op::SExt));
            }
            Op::Phi if is_header_phi && self.model.has_closed_form(self.ed, id.into()) => {
                return Ok(self.counter(id, lane));
            }
            _ => {}
        }
        let narrow = self.plan.widths.of(id).filter(|_| !matches!(op, Op::ICmp(_)));
        let own = narrow.map_or(ty, |narrow| Type::int(narrow.bits));
        if lane != own {
            // The magnitude of the least number has its top bit set.
            let is_signed =
                narrow.is_some_and(|narrow| narrow.is_signed) && self.ed.intrinsic(id) != Some(Intrinsic::Abs);
            let vector = self.vector(id.into(), own)?;
            return Ok(self.ed.before(self.end).extend(vector, lane, is_signed));
        }
        match op {
            Op::Phi if is_header_phi => self.delay(id),
            Op::Phi => self.blend(id, own),
            Op::Load(_) => self.load(id),
            Op::Gep(_) => self.addresses(id),
            _ => self.operation(id, own),
        }
    }

    /// A counter has a vector phi of its own.
    fn counter(&mut self, phi: InstId, lane: Type) -> Value {
        if lane.is_ptr() {
            let (base, offset) = self.model.split_address(self.ed, phi.into()).expect("it has a closed form");
            let offsets = self.progression(&offset, self.model.word);
            let b = self.ed.before(self.end);
            return b.op(Op::Gep(Type::I8), b.with_lanes(offsets, lane), &[base, offsets]);
        }
        let sum = self.model.sum(self.ed, phi.into(), View::Wrapped).expect("it has a closed form");
        self.progression(&sum, lane)
    }

    fn progression(&mut self, sum: &Sum, lane: Type) -> Value {
        let start = self.model.sum_in(self.ed, sum, lane, self.from, self.ahead);
        let step = self.model.expand(self.ed, &sum.step(), lane);
        let (step, module, lanes) = (self.model.frozen(self.ed, step), self.ed.module, self.lanes);
        let numbers: Vec<_> = (0..lanes).map(|number| module.int(lane, number.into())).collect();
        let b = self.ed.before(self.ahead);
        let offsets = b.mul(b.splat(step, lanes), module.aggregate(module.types.vector(lanes, lane), &numbers));
        let (first, leap) =
            (b.add(b.splat(start, lanes), offsets), b.splat(b.mul(step, b.like(step, lanes.into())), lanes));
        let phi = self.phi(first);
        self.advanced_at_end(phi, leap);
        phi.into()
    }

    /// The addition goes last, when the old value is no longer needed and its register can be reused.
    fn advanced_at_end(&mut self, phi: InstId, leap: Value) {
        let next = self.ed.insert_before(self.end, Op::Add, Flags::empty(), self.ed[phi].ty, &[phi.into(), leap]);
        self.come_round(phi, next.into());
        self.end = next;
    }

    /// Each lane gets what the lane before it has computed.
    fn delay(&mut self, phi: InstId) -> Result<Value, Obstacle> {
        let &(_, earlier) = self.delayed.iter().find(|known| known.0 == phi).expect("the plan knows each phi");
        let present = self.whole(self.model.this.next(self.ed, phi))?;
        Ok(self.ed.before(self.end).shuffle(earlier.into(), present, self.lanes - 1..2 * self.lanes - 1))
    }

    fn blend(&mut self, phi: InstId, lane: Type) -> Result<Value, Obstacle> {
        let mut entries: SmallVec<[_; 4]> = self.ed.incoming(phi).collect();
        // Any other source cannot be reached.
        entries.retain(|&mut (_, source)| self.model.this.contains(source));
        // The value that comes the longest way needs no mask.
        let tree = self.model.this.tree;
        entries.sort_by_key(|&(_, source)| std::cmp::Reverse(tree.depth(source)));
        let mut blended = self.vector(entries[0].0, lane)?;
        for &(value, source) in &entries[1..] {
            let vector = self.vector(value, lane)?;
            let mask = self.edge_mask(source, self.ed.block(phi))?;
            blended = mask.map_or(vector, |mask| self.ed.before(self.end).select(mask, vector, blended));
        }
        Ok(blended)
    }

    /// A `getelementptr` whose result is used as a value.
    fn addresses(&mut self, gep: InstId) -> Result<Value, Obstacle> {
        let mut operands: SmallVec<[Value; 3]> = self.ed.operands(gep).into();
        for (position, operand) in operands.iter_mut().enumerate() {
            if position == 0 || !self.model.this.is_invariant(self.ed, *operand) {
                *operand = self.whole(*operand)?;
            }
        }
        let ir::Inst { op, flags, .. } = self.ed[gep];
        let ty = self.vector_type(Type::PTR);
        Ok(self.ed.before(self.end).emit(op, flags, ty, &operands))
    }

    pub fn vector_type(&self, lane: Type) -> Type {
        self.ed.module.types.vector(self.lanes, lane)
    }

    fn operation(&mut self, id: InstId, own: Type) -> Result<Value, Obstacle> {
        let (op, narrow) = (self.ed[id].op, self.plan.widths.of(id));
        let mut inputs: SmallVec<[Value; 3]> = self.ed.lane_inputs(id).into();
        for (position, input) in inputs.iter_mut().enumerate() {
            let is_condition = op == Op::Select && position == 0;
            *input = match narrow.filter(|_| !is_condition) {
                Some(narrow) => self.vector(*input, Type::int(narrow.bits))?,
                None => self.whole(*input)?,
            };
        }
        // A lane that would not have divided must not trap.
        if op.class() == OpClass::Division
            && !self.ed.is_speculatable(id)
            && let Some(mask) = self.block_mask(self.ed.block(id))?
        {
            let b = self.ed.before(self.end);
            inputs[1] = b.select(mask, inputs[1], b.like(inputs[1], 1));
        }
        // Parts of a result may overflow, or be infinite, where the whole does not. Fewer bits may overflow too.
        let is_partial = self.plan.reductions.iter().any(|reduction| reduction.members.contains(&id));
        let is_inexact = self.plan.widths.is_inexact(id);
        let flags = match self.ed[id].flags {
            flags if is_partial => flags & (Flags::FAST - Flags::NINF),
            flags if is_inexact => flags & Flags::FAST,
            flags => flags,
        };
        if let (Op::ICmp(predicate), Some(narrow)) = (op, narrow) {
            return Ok(self.ed.before(self.end).icmp(narrow.order(predicate), inputs[0], inputs[1]));
        }
        Ok(self.ed.widened(self.end, id, flags, self.vector_type(own), &inputs))
    }

    /// The lanes in which a block runs, unless those are all.
    pub fn block_mask(&mut self, block: BlockId) -> Result<Option<Value>, Obstacle> {
        if self.model.this.always_runs(block) {
            return Ok(None);
        }
        if let Some(&known) = self.masks.get(&block) {
            return Ok(known);
        }
        let mut sources: SmallVec<[BlockId; 2]> = self.ed.predecessors(block).collect();
        sources.retain(|source| self.model.this.contains(*source));
        let none = self.ed.module.zero(self.vector_type(Type::I1));
        let mut mask = Some(none);
        for source in sources {
            let edge = self.edge_mask(source, block)?;
            mask = mask.zip(edge).map(|(mask, edge)| self.ed.before(self.end).or(edge, mask));
        }
        self.masks.insert(block, mask);
        Ok(mask)
    }

    fn edge_mask(&mut self, source: BlockId, target: BlockId) -> Result<Option<Value>, Obstacle> {
        let (mask, terminator) = (self.block_mask(source)?, self.ed.terminator(source));
        let this = self.model.this;
        // No lane takes an exit.
        let is_only_way = self.ed.successors(source).all(|other| other == target || !this.contains(other));
        let Some(tested) = self.ed.tested_value(terminator).filter(|_| !is_only_way) else { return Ok(mask) };
        let tested = self.whole(tested)?;
        let (branch, default) =
            (self.ed.as_branch(terminator), self.ed.as_switch(terminator).map(|switch| switch.default));
        let cases: SmallVec<[_; 4]> = default.iter().flat_map(|_| self.ed.cases(terminator)).collect();
        let none = self.ed.module.zero(self.vector_type(Type::I1));
        let b = self.ed.before(self.end);
        let taken = match branch {
            Some(branch) if branch.if_true == target => tested,
            Some(_) => b.not(tested),
            None => {
                // The default is taken where no case that leads elsewhere is.
                let is_default = default == Some(target);
                let listed = cases.iter().filter(|case| (case.1 == target) != is_default);
                let is_case =
                    |&(constant, _): &(Value, _)| b.icmp(IntPredicate::Eq, tested, b.splat(constant, self.lanes));
                let any = listed.map(is_case).fold(none, |any, is_case| b.or(is_case, any));
                if is_default { b.not(any) } else { any }
            }
        };
        // Where the source does not run, its condition may be poison.
        Ok(Some(mask.map_or(taken, |mask| b.select(mask, taken, none))))
    }
}
