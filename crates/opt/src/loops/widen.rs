//! Counter widening: a counter that cannot wrap, and that is sign-extended to index memory, gets the width of an index.
//!
//! The loop then extends nothing, and the narrow counter becomes a truncation, which is free.
//!
//! Needs the order of the blocks, and keeps the control flow. Linear in the uses of the headers' phis.

use ir::view::Phi;
use ir::{BlockId, Builder, Flags, InstId, Op, Type, Value};
use smallvec::SmallVec;

use super::has_cycle;
use crate::Editor;

#[derive(Default)]
pub struct Widen;

impl Widen {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        if !has_cycle(ed) {
            return;
        }
        let wide = ed.offset_type(Value::NULL);
        for &block in ed.cfg().rpo() {
            ed.for_each_phi(block, |ed, phi| {
                if let Some(counter) = Counter::of(ed, phi) {
                    widen(ed, counter, wide);
                }
            });
        }
    }
}

/// A phi of two entries that starts at some value, and then adds a constant without signed overflow.
#[derive(Clone, Copy)]
struct Counter {
    phi: InstId,
    start: Value,
    /// The block that brings `start`.
    entry: BlockId,
    /// The counter's value in the next iteration.
    next: InstId,
    latch: BlockId,
    /// The phi's entry for `next`.
    latch_entry: usize,
}

impl Counter {
    fn of(ed: &Editor<'_>, phi: InstId) -> Option<Self> {
        let entries = ed.as_phi(phi)?;
        if entries.entry_count() != 2 || !ed[phi].ty.is_int() {
            return None;
        }
        let latch_entry = entries.values().position(|value| offset_from(ed, value, phi).is_some())?;
        let start_entry = 1 - latch_entry;
        Some(Self {
            phi,
            start: entries.value(start_entry),
            entry: entries.block(start_entry),
            next: entries.value(latch_entry).as_local()?,
            latch: entries.block(latch_entry),
            latch_entry,
        })
    }

    /// The sign extensions to `wide` of the counter and of each sum of it and a constant, with what each extends.
    fn extensions(self, ed: &Editor<'_>, wide: Type) -> SmallVec<[(InstId, InstId); 4]> {
        let keeps_sign =
            |id: InstId| ed[id].op == Op::SExt || (ed[id].op == Op::ZExt && ed[id].flags.contains(Flags::NNEG));
        let sums = ed.users(self.phi).filter(|&user| offset_from(ed, user.into(), self.phi).is_some());
        let uses = sums.chain([self.phi]).flat_map(|source| ed.users(source).map(move |user| (user, source)));
        uses.filter(|&(user, _)| ed[user].ty == wide && keeps_sign(user)).collect()
    }
}

fn widen(ed: &mut Editor<'_>, counter: Counter, wide: Type) {
    let Counter { phi, start, entry, next, latch, latch_entry } = counter;
    let (header, narrow) = (ed.block(phi), ed[phi].ty);
    if narrow.int_width() >= wide.int_width() || start == next.into() {
        return;
    }
    let Some(top) = ed.insertion_point(header) else { return };
    let entering = ed.terminator(entry);
    // The result of an `invoke` does not exist before it.
    let may_extend_start = matches!(ed[entering].op, Op::Br | Op::CondBr | Op::Switch) || start.is_constant();
    let extensions = counter.extensions(ed, wide);
    if extensions.is_empty() || !may_extend_start || !ed.spend_fuel() {
        return;
    }

    let wide_start = ed.before(entering).sext(start, wide);
    let mut entries = [[wide_start, entry.into()]; 2];
    // A stand-in for the wide sum, which needs the phi.
    entries[latch_entry] = [next.into(), latch.into()];
    let wide_phi = ed.insert_phi(header, wide, entries.as_flattened());
    let widened = |ed: &mut Editor<'_>, source: InstId, before: InstId| {
        let Some(offset) = offset_from(ed, source.into(), phi) else { return wide_phi.into() };
        let offset = ed.module.int(wide, offset);
        ed.before(before).emit(Op::Add, Flags::NSW, wide, &[wide_phi.into(), offset])
    };
    let wide_next = widened(ed, next, next);
    ed.set_operand(wide_phi, Phi::value_position(latch_entry), wide_next);
    let narrow_phi = ed.before(top).trunc(wide_phi.into(), narrow);
    for (extension, source) in extensions {
        let value = if source == next { wide_next } else { widened(ed, source, extension) };
        ed.replace(extension, value);
    }
    let narrow_next = ed.before(next).trunc(wide_next, narrow);
    ed.replace(next, narrow_next);
    ed.replace(phi, narrow_phi);
}

/// The constant in `add nsw phi, constant`.
fn offset_from(ed: &Editor<'_>, value: Value, phi: InstId) -> Option<i64> {
    let (sum, Op::Add) = ed.def(value)? else { return None };
    match *ed.operands(sum) {
        [base, offset] if base == phi.into() && ed[sum].flags.contains(Flags::NSW) => ed.module.as_i64(offset),
        _ => None,
    }
}
