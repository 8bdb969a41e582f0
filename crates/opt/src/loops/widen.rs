//! Widens a counter that cannot wrap and that is sign-extended to index memory, so that the loop extends nothing.
//! The narrow counter becomes a truncation, which is free. Linear in the uses of the headers' phis.

use ir::{BlockId, Flags, InstId, Op, Type, Value};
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
            ed.for_each_phi(block, |ed, phi| _ = widen(ed, block, phi, wide));
        }
    }
}

fn widen(ed: &mut Editor<'_>, block: BlockId, phi: InstId, wide: Type) -> Option<()> {
    let (narrow, operands) = (ed[phi].ty, <[Value; 4]>::try_from(ed.operands(phi)).ok()?);
    (narrow.int_width()? < wide.int_width()?).then_some(())?;
    let back = [0, 2].into_iter().find(|&index| offset_from(ed, operands[index], phi).is_some())?;
    let (next, start, entry) = (operands[back].as_local()?, operands[2 - back], operands[3 - back].as_block()?);
    let extends = |id: InstId| {
        ed[id].ty == wide && (ed[id].op == Op::SExt || (ed[id].op == Op::ZExt && ed[id].flags.contains(Flags::NNEG)))
    };
    // The counter itself, and each sum of it and a constant.
    let sums = ed.users(phi).filter(|&user| offset_from(ed, user.into(), phi).is_some());
    let family: SmallVec<[InstId; 4]> = sums.chain([phi]).collect();
    let extensions: SmallVec<[InstId; 4]> =
        family.iter().flat_map(|&id| ed.users(id)).filter(|&id| extends(id)).collect();
    let (top, before) = (ed.insertion_point(block)?, ed.terminator(entry));
    let may_extend_start = matches!(ed[before].op, Op::Br | Op::CondBr | Op::Switch) || start.is_constant();
    (!extensions.is_empty() && may_extend_start && start != next.into() && ed.spend_fuel()).then_some(())?;

    let mut wide_operands = operands;
    wide_operands[2 - back] = ed.new_cast(before, Op::SExt, start, wide);
    let counter = ed.insert_phi(block, wide, &wide_operands);
    let sum_before = |ed: &mut Editor<'_>, place: InstId, member: InstId| match offset_from(ed, member.into(), phi) {
        Some(offset) => ed.compute(place, Op::Add, Flags::NSW, wide, &[counter.into(), ed.module.int(wide, offset)]),
        None => counter.into(),
    };
    let wide_next = sum_before(ed, next, next);
    ed.set_operand(counter, back, wide_next);
    let narrow_counter = ed.new_cast(top, Op::Trunc, counter.into(), narrow);
    for extension in extensions {
        let member = ed.operand(extension, 0).as_local()?;
        let value = if member == next { wide_next } else { sum_before(ed, extension, member) };
        ed.replace(extension, value);
    }
    let narrow_next = ed.new_cast(next, Op::Trunc, wide_next, narrow);
    ed.replace(next, narrow_next);
    ed.replace(phi, narrow_counter);
    Some(())
}

/// The constant in `add nsw phi, constant`.
fn offset_from(ed: &Editor<'_>, value: Value, phi: InstId) -> Option<i64> {
    let (id, Op::Add) = ed.def(value)? else { return None };
    ed.module.as_i64(ed.operand(id, 1)).filter(|_| ed.operand(id, 0) == phi.into() && ed[id].flags.contains(Flags::NSW))
}
