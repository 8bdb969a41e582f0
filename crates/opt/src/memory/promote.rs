//! Promotion: turns stack slots that are only loaded and stored whole into SSA values.
//!
//! Many slots that meet at a block with many edges would need the square of that in phi entries, so past a budget they
//! stay in memory.
//!
//! Needs the dominator tree, and keeps it. One walk over the function, then the cost of [`SsaBuilder`] for each slot.

use ir::expression;
use ir::metadata::{DebugOperand, DebugRecordKind};
use ir::view::Store;
use ir::{BlockId, Builder, DebugRecord, IdVec, InstId, Intrinsic, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::slot_type;
use crate::Editor;
use crate::control::for_each_cyclic_block;
use crate::ssa::SsaBuilder;

const NOT_PROMOTED: u32 = u32::MAX;
/// A function may come to have this many operands of phis for each instruction, and the spare ones, over all runs.
const PHI_OPERANDS_PER_INSTRUCTION: usize = 8;
const SPARE_PHI_OPERANDS: usize = 1 << 16;

#[derive(Default)]
pub struct Promote {
    ssa: SsaBuilder,
    variables: Vec<Variable>,
    variable_of: IdVec<InstId, u32>,
    definitions: Vec<Definition>,
    /// The loads that nothing in their own block answers, in reverse post-order, and what reaches each.
    exposed: Vec<(u32, InstId)>,
    answers: IdVec<InstId, Option<Value>>,
    /// The `#dbg_declare`s of each slot, as the `#dbg_value`s that follow its stores.
    described: FxHashMap<InstId, Vec<DebugRecord>>,
}

/// A variable's value at the end of a block that sets it.
#[derive(Clone, Copy)]
struct Definition {
    variable: u32,
    block: BlockId,
    value: Value,
}

struct Variable {
    slot: InstId,
    ty: Type,
    /// Its latest entry in `definitions`.
    latest: usize,
    stays_in_memory: bool,
}

impl Promote {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        let slots: Vec<_> = ed.insts(ed.entry()).filter_map(|id| Some((id, promotable_type(ed, id)?))).collect();
        if !slots.is_empty() && may_promote(ed) {
            self.promote(ed, &slots);
        }
    }

    /// Promotes slots, each with the type that [`promotable_type`] gave.
    pub fn promote(&mut self, ed: &mut Editor<'_>, slots: &[(InstId, Type)]) {
        if !slots.is_empty() && ed.spend_fuel() {
            self.promote_without_fuel(ed, slots);
        }
    }

    /// The same, for a lowering that is wrong without it.
    pub fn promote_without_fuel(&mut self, ed: &mut Editor<'_>, slots: &[(InstId, Type)]) {
        self.variable_of.reset(ed.inst_capacity(), NOT_PROMOTED);
        for (&(slot, ty), index) in slots.iter().zip(0..) {
            self.variable_of[slot] = index;
            self.variables.push(Variable { slot, ty, latest: usize::MAX, stays_in_memory: false });
        }
        self.take_declarations(ed);
        for &block in ed.cfg().rpo() {
            self.scan(ed, block);
        }
        if !self.exposed.is_empty() {
            self.answer_exposed_loads(ed);
        }
        for Variable { slot, .. } in self.variables.drain(..).filter(|variable| !variable.stays_in_memory) {
            // What is left is unreachable.
            while let Some(user) = { ed.users(slot).next() } {
                ed.erase(user);
            }
            ed.erase(slot);
        }
        self.definitions.clear();
        self.described.clear();
    }

    fn variable(&self, pointer: Value) -> Option<u32> {
        self.variable_of.at(pointer.as_local()?).copied().filter(|&index| index != NOT_PROMOTED)
    }

    /// Removes a block's stores, and the loads that follow them.
    fn scan(&mut self, ed: &mut Editor<'_>, block: BlockId) {
        let mut next = ed.first(block);
        while let Some(id) = next {
            next = ed.next(id);
            let pointer = match (ed[id].op, ed.operands(id)) {
                (Op::Load(_), &[pointer]) | (Op::Store(_) | Op::Call(_), &[_, pointer]) => pointer,
                _ => continue,
            };
            let Some(index) = self.variable(pointer) else { continue };
            let variable = &mut self.variables[index as usize];
            let current = self.definitions.get_mut(variable.latest).filter(|definition| definition.block == block);
            let value = match (ed[id].op, &current) {
                (Op::Load(_), Some(definition)) => {
                    ed.replace(id, definition.value);
                    continue;
                }
                (Op::Load(_), None) => {
                    self.exposed.push((index, id));
                    continue;
                }
                (Op::Store(_), _) => ed.operand(id, Store::VALUE),
                _ if ed.intrinsic(id) == Some(Intrinsic::LifetimeStart) => ed.module.undef(variable.ty),
                _ => {
                    ed.erase(id);
                    continue;
                }
            };
            match current {
                Some(definition) => definition.value = value,
                None => {
                    variable.latest = self.definitions.len();
                    self.definitions.push(Definition { variable: index, block, value });
                }
            }
            let slot = variable.slot;
            self.describe(ed, slot, value, id);
            ed.erase(id);
        }
    }

    fn answer_exposed_loads(&mut self, ed: &mut Editor<'_>) {
        self.answers.reset(ed.inst_capacity(), None);
        let mut by_variable = self.exposed.clone();
        by_variable.sort_by_key(|load| load.0);
        self.definitions.sort_by_key(|definition| definition.variable);
        self.ssa.open(ed);
        let phis = ed.block_order.iter().flat_map(|&block| ed.phis(block));
        let spent: usize = phis.map(|phi| ed.operands(phi).len()).sum();
        let mut budget = (PHI_OPERANDS_PER_INSTRUCTION * ed.inst_capacity() + SPARE_PHI_OPERANDS).saturating_sub(spent);
        for loads in by_variable.chunk_by(|a, b| a.0 == b.0) {
            let index = loads[0].0;
            let Variable { slot, ty, .. } = self.variables[index as usize];
            let first = self.definitions.partition_point(|definition| definition.variable < index);
            let definitions = self.definitions[first..].iter().take_while(|definition| definition.variable == index);
            if budget == 0 {
                let Op::Alloca(_, align, _) = ed[slot].op else { unreachable!("a slot is an alloca") };
                for &Definition { block, value, .. } in definitions {
                    ed.before(ed.terminator(block)).store(value, slot.into(), align);
                }
                for marker in ed.users(slot).filter(|&user| super::is_marker(ed, user)).collect::<Vec<_>>() {
                    ed.erase(marker);
                }
                self.variables[index as usize].stays_in_memory = true;
                continue;
            }
            self.ssa.start(ty);
            for definition in definitions {
                self.ssa.define(definition.block, definition.value);
            }
            for &(_, load) in loads {
                self.answers[load] = Some(self.ssa.value_at_start(ed, ed.block(load)));
            }
            budget = budget.saturating_sub(self.ssa.phis.iter().map(|&phi| ed.operands(phi).len()).sum());
            if self.described.is_empty() {
                continue;
            }
            for &phi in &self.ssa.phis {
                if let Some(next) = ed.insertion_point(ed.block(phi)) {
                    self.describe(ed, slot, phi.into(), next);
                }
            }
        }
        self.ssa.close();

        // An answer may be another exposed load. That one dominates this, so it has had its turn.
        for (_, load) in self.exposed.drain(..) {
            let Some(answer) = self.answers[load] else { continue };
            let answer = answer.as_local().and_then(|id| *self.answers.at(id)?).unwrap_or(answer);
            self.answers[load] = Some(answer);
            ed.replace(load, answer);
        }
    }

    fn take_declarations(&mut self, ed: &mut Editor<'_>) {
        if ed.notes.debug_records.is_empty() {
            return;
        }
        let module = ed.module;
        for id in ed.all_insts().collect::<Vec<_>>() {
            let Some(records) = ed.notes_mut().debug_records.get_mut(&id) else { continue };
            records.retain(|record| match (record.kind, record.operand.values()) {
                (DebugRecordKind::Declare, &[pointer]) if let Some(index) = self.variable(pointer) => {
                    let expression = expression::of_contents(module, record.expression);
                    let value = DebugRecord { kind: DebugRecordKind::Value, expression, ..record.clone() };
                    self.described.entry(self.variables[index as usize].slot).or_default().push(value);
                    false
                }
                _ => true,
            });
        }
    }

    /// Tells the debugger that what lived in `slot` is `value`, from just before `next`.
    #[inline]
    fn describe(&self, ed: &mut Editor<'_>, slot: InstId, value: Value, next: InstId) {
        for record in self.described.get(&slot).into_iter().flatten() {
            let record = DebugRecord { operand: DebugOperand::Value(value), ..record.clone() };
            ed.notes_mut().debug_records.entry(next).or_default().push(record);
        }
    }
}

/// Whether slots may become values. They may not if a `setjmp` is in a loop: a variable that does not change after it
/// could become a value that does, and that would show after `longjmp`.
pub fn may_promote(ed: &mut Editor<'_>) -> bool {
    if !ed.has_second_returns() {
        return true;
    }
    let mut is_repeated = false;
    for_each_cyclic_block(&ed.cfg(), |block| is_repeated |= ed.insts(block).any(|id| ed.returns_twice(id)));
    !is_repeated
}

/// The one type that a slot is loaded and stored as, if only that and lifetime markers use it.
pub fn promotable_type(ed: &Editor<'_>, slot: InstId) -> Option<Type> {
    let own = slot_type(ed, slot)?;
    let mut accessed = None;
    for at in ed.uses(slot) {
        let ty = match ed[at.user].op {
            Op::Load(_) if ed.is_simple(at.user) => ed[at.user].ty,
            Op::Store(_) if at.index == Store::POINTER && ed.is_simple(at.user) => ed.accessed_type(at.user),
            Op::Call(_) if super::is_marker(ed, at.user) => continue,
            _ => return None,
        };
        if *accessed.get_or_insert(ty) != ty {
            return None;
        }
    }
    Some(accessed.unwrap_or(own))
}
