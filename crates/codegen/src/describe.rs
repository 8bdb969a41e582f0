//! Tells debug info what has become of a function's instructions and values.

use debug::{CodeMap, Home};
use ir::metadata::DebugRecordKind;
use ir::salvage::Recipe;
use ir::{BlockId, DebugRecord, Function, Id, InstId, Module, Value};
use rustc_hash::FxHashSet;

use crate::Isa;
use crate::frame::Frame;
use crate::mir::{Inst, Label, Location, Mir, Reg};
use crate::select::Builder;
use crate::trace::Tracer;

/// Follows the values that debug records name, from the end of selection.
pub struct Watch {
    values: Vec<InstId>,
    pub tracer: Tracer,
}

impl Watch {
    pub fn new<Op>(module: &Module, f: &Function, b: &mut Builder<Op>) -> Self {
        let records = f.notes.debug_records.values().flatten();
        let operands =
            records.flat_map(|record| [Some(&record.operand), record.assign.as_ref().map(|assign| &assign.address)]);
        let mut values: Vec<_> =
            operands.flatten().flat_map(|operand| operand.values()).filter_map(|value| value.as_local()).collect();
        add_operands_of_folded(module, f, b, &mut values);
        // A variable may turn out to be a phi of what its records name.
        let is_followed = |record: &DebugRecord| {
            let is_in_frame = |address: Value| address.as_local().is_some_and(|id| b.slot(id).is_some());
            record.kind != DebugRecordKind::Label
                && !(record.kind == DebugRecordKind::Declare
                    && record.operand.values().iter().copied().all(is_in_frame))
        };
        if f.notes.debug_records.values().flatten().any(is_followed) {
            values.extend(f.block_order.iter().flat_map(|&block| f.phis(block)));
        }
        values.sort_unstable_by_key(|id| id.index());
        values.dedup();
        let in_registers = values.iter().filter(|&&id| b.slot(id).is_none() && !f[id].ty.is_aggregate());
        let in_registers: Vec<_> = in_registers.filter_map(|&id| Some((id, b.asked(id)?))).collect();
        let tracer = if b.is_single_pass {
            Tracer::after_single_pass(&b.mir, &b.allocator.arrivals, in_registers)
        } else {
            Tracer::new(&mut b.mir, in_registers.into_iter())
        };
        Self { tracer, values }
    }

    /// `offsets` has the start of each instruction and of each block's exit, in order, and then the code's size.
    pub fn map<T: Isa>(&self, f: &Function, b: &Builder<T::Op>, frame: &T::Frame, offsets: &[u32]) -> CodeMap {
        let (mir, size) = (&b.mir, offsets[offsets.len() - 1]);
        let number = |reg: Reg| u16::from(frame.dwarf_number(reg));
        let slots = self.values.iter().filter_map(|&id| Some((id, frame.slot(b.slot(id)?))));
        let (base, top) = frame.incoming();
        let arguments = b.stack_arguments.iter().map(|&(id, offset)| (id, (base, top + offset as i32)));
        let fixed = slots.chain(arguments).map(|(value, (base, offset))| Home {
            value,
            code: 0..size,
            place: debug::Location::Sum(number(base), offset),
        });
        let mut homes: Vec<_> = fixed.collect();

        // In a caller's frame, a debugger looks at the last byte of the call. By then the callee has used its registers.
        let call_writes =
            |inst: &Inst<T::Op>| T::is_call(inst).then(|| mir.written_by(inst) | mir.implicit(inst).truncates);
        let (traced, mut after_call) = (self.tracer.finish(mir, T::effect), vec![None]);
        if !traced.is_empty() {
            for &label in &mir.order {
                after_call.extend(mir.insts_of(label).iter().map(call_writes));
                after_call.push(None);
            }
        }
        for (value, steps, location) in traced {
            let place = match location {
                Location::Reg(reg) => debug::Location::Register(number(reg)),
                Location::Slot(slot) => debug::Location::Memory(number(frame.slot(slot).0), frame.slot(slot).1),
            };
            let is_lost = |step: usize| {
                after_call[step].map(|writes| matches!(location, Location::Reg(reg) if writes.contains(reg)))
            };
            let start = offsets[steps.start] - u32::from(is_lost(steps.start) == Some(false));
            // The prologue leaves the arguments where they are.
            let code = if steps.start == 0 { 0 } else { start }
                ..offsets[steps.end] - u32::from(is_lost(steps.end) == Some(true));
            if !code.is_empty() && !b.stack_arguments.iter().any(|argument| argument.0 == value) {
                homes.push(Home { value, code, place });
            }
        }
        CodeMap { size, origins: origins(f, mir, offsets), homes }
    }
}

/// A value that has no register of its own is described by its operands.
fn add_operands_of_folded<Op>(module: &Module, f: &Function, b: &Builder<Op>, values: &mut Vec<InstId>) {
    let (mut seen, mut next) = (FxHashSet::default(), 0);
    while let Some(&id) = values.get(next) {
        next += 1;
        if b.slot(id).is_none()
            && b.asked(id).is_none()
            && seen.insert(id)
            && let Some(recipe) = Recipe::of(module, f, id)
        {
            values.extend(recipe.operands.iter().filter_map(|operand| operand.as_local()));
        }
    }
}

fn origins<Op>(f: &Function, mir: &Mir<Op>, offsets: &[u32]) -> Vec<(u32, Option<InstId>)> {
    let (mut origins, mut offsets): (Vec<(u32, _)>, _) = (Vec::with_capacity(offsets.len()), offsets.iter());
    for &label in &mir.order {
        let insts = mir.insts_of(label);
        let exit = terminator(f, label).or_else(|| insts.iter().rev().find_map(|inst| inst.origin));
        // What an allocator adds goes with the instruction before it, or at a block's start with the one after.
        let mut origin = insts.iter().find_map(|inst| inst.origin).or(exit);
        for (own, &offset) in insts.iter().map(|inst| inst.origin).chain([exit]).zip(&mut offsets) {
            origin = own.or(origin);
            if origins.last().is_none_or(|last| last.1 != origin) {
                origins.push((offset, origin));
            }
        }
    }
    origins
}

fn terminator(f: &Function, label: Label) -> Option<InstId> {
    if label.index() < f.block_capacity() { f.last(BlockId::new(label.index())) } else { None }
}
