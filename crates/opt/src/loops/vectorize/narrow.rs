//! How few bits each lane needs. C computes bytes in `int`, and a vector of those would take four registers for one.
//!
//! An integer is computed in fewer bits if its users look only at those, or if its range shows that extending them gives
//! it back. One pass from the last instruction to the first finds both.

use ir::{InstId, IntPredicate, Intrinsic, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::Memory;
use super::reduction::Reduction;
use crate::Editor;
use crate::loops::Canonical;

#[derive(Default)]
pub struct Widths {
    /// For each value that becomes a vector, how many of its low bits matter.
    demanded: FxHashMap<InstId, u32>,
    narrowed: FxHashMap<InstId, Narrow>,
    /// The instructions that demand only some bits of their operands.
    inexact: FxHashSet<InstId>,
    /// The bits of the narrowest access. Lanes of fewer would only have to be packed, and unpacked again.
    floor: u32,
    /// The bits of the widest lanes that anything is computed in.
    widest: u32,
    /// How many instructions compute in lanes.
    pub operations: u32,
}

/// The lanes in which an instruction works.
#[derive(Clone, Copy)]
pub struct Narrow {
    pub bits: u32,
    /// Whether its operands and its result are read as signed, wherever that matters.
    pub is_signed: bool,
}

impl Widths {
    /// `wanted` are the values that later iterations, or what follows the loop, take whole.
    pub fn new(
        ed: &Editor<'_>,
        this: Canonical<'_>,
        memory: &Memory,
        reductions: &[Reduction],
        wanted: &[Value],
    ) -> Self {
        let floor = memory.accesses.iter().map(|access| 8 * access.size as u32).min().unwrap_or(0);
        // Few operations on 64 bits have a vector instruction.
        let mut widths = Self { floor: floor.min(32), ..Self::default() };
        let stored = memory.accesses.iter().filter(|access| access.is_store).map(|it| ed.accessed_value(it.id));
        let gathered = memory.accesses.iter().filter(|access| access.address.is_none()).map(|it| it.pointer);
        for value in wanted.iter().copied().chain(stored).chain(gathered) {
            widths.demand(value, u32::MAX);
        }
        for id in this.blocks().iter().rev().flat_map(|&block| ed.insts_backward(block)) {
            match ed[id].op {
                Op::Load(_) | Op::Store(_) => {}
                Op::CondBr | Op::Switch if ed.successors(ed.block(id)).all(|target| this.contains(target)) => {
                    widths.demand(ed.operand(id, 0), u32::MAX);
                }
                Op::Phi if ed.block(id) == this.header => {}
                _ if !widths.demanded.contains_key(&id) => {}
                _ => widths.visit(ed, id, reductions.iter().any(|reduction| reduction.members.contains(&id))),
            }
        }
        widths
    }

    pub fn of(&self, id: InstId) -> Option<Narrow> {
        self.narrowed.get(&id).copied()
    }

    /// Whether an instruction works in fewer bits, or on operands whose high bits may be wrong.
    pub fn is_inexact(&self, id: InstId) -> bool {
        self.narrowed.contains_key(&id) || self.inexact.contains(&id)
    }

    pub fn narrows(&self) -> bool {
        !self.narrowed.is_empty()
    }

    /// The bits of the narrowest of these types, and of the widest of them and of all that is computed.
    pub fn range(&self, ed: &Editor<'_>, types: impl Iterator<Item = Type>) -> Option<[u32; 2]> {
        let bits = types.filter_map(|ty| ed.module.types.scalar_bits(ty)).map(|bits| [bits.max(8); 2]);
        let [narrowest, widest] = bits.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
        Some([narrowest, widest.max(self.widest)])
    }

    fn demand(&mut self, value: Value, bits: u32) {
        if let Some(id) = value.as_local() {
            let demanded = self.demanded.entry(id).or_default();
            *demanded = bits.max(*demanded);
        }
    }

    fn visit(&mut self, ed: &Editor<'_>, id: InstId, stays_whole: bool) {
        let (op, inputs) = (ed[id].op, ed.lane_inputs(id));
        let own_ty = if matches!(op, Op::ICmp(_)) { ed.ty(inputs[0]) } else { ed[id].ty };
        let own = ed.module.types.scalar_bits(own_ty).unwrap_or(0);
        let demanded = self.demanded[&id].min(own);
        if matches!(op, Op::Trunc | Op::ZExt | Op::SExt) && own > 1 {
            return self.demand(inputs[0], demanded);
        }
        let choice = if own_ty.is_int() && !stays_whole { choose(ed, id, own, demanded, self.floor) } else { None };
        let narrow = choice.filter(|(narrow, _)| narrow.bits < own);
        if let Some((narrow, _)) = narrow {
            self.narrowed.insert(id, narrow);
        }
        if choice.is_some_and(|(_, wanted)| wanted < own) {
            self.inexact.insert(id);
        }
        if !matches!(op, Op::Gep(_)) {
            self.operations += 1;
            self.widest = self.widest.max(narrow.map_or(own, |(narrow, _)| narrow.bits));
        }
        for &input in inputs {
            self.demand(input, choice.map_or(u32::MAX, |(_, wanted)| wanted));
        }
    }
}

/// The narrowest lanes for an instruction of `own` bits, and how many bits of its operands then matter.
fn choose(ed: &Editor<'_>, id: InstId, own: u32, demanded: u32, floor: u32) -> Option<(Narrow, u32)> {
    use Intrinsic::*;
    let lane_for = |bits: u32| bits.max(floor).next_power_of_two().max(8);
    let inputs = ed.lane_inputs(id);
    let amount = || ed.module.as_u64(ed.rhs(id)).filter(|&amount| amount < own.into()).map(|amount| amount as u32);
    let holding = |values: &[Value], is_signed: bool| {
        let needed = values.iter().map(|&value| significant_bits(ed, value, is_signed).unwrap_or(own)).max();
        Narrow { bits: lane_for(needed.unwrap_or(own)), is_signed }
    };
    let narrower = |a: Narrow, b: Narrow| if b.bits < a.bits { b } else { a };
    let either_way = |values: &[Value]| narrower(holding(values, false), holding(values, true));
    // The low bits of the result depend only on those of the operands.
    let by_low_bits = |least: u32, mask: u32| {
        let narrow = narrower(Narrow { bits: lane_for(demanded), is_signed: false }, either_way(&[id.into()]));
        let narrow = Narrow { bits: narrow.bits.max(lane_for(least)), ..narrow };
        Some((narrow, demanded.min(narrow.bits).min(mask)))
    };
    let by_range = |narrow: Narrow| Some((narrow, narrow.bits));
    match (ed[id].op, ed.intrinsic(id)) {
        (Op::And, _) if let Some(mask) = ed.module.as_u64(ed.rhs(id)) => {
            by_low_bits(1, (u64::BITS - mask.leading_zeros()).max(1))
        }
        (Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Select | Op::Phi, _) => by_low_bits(1, own),
        (Op::Shl, _) => by_low_bits(amount()? + 1, own),
        (op @ (Op::LShr | Op::AShr), _) => {
            let (amount, is_signed) = (amount()?, op == Op::AShr);
            let whole = holding(&inputs[..1], is_signed);
            let whole = Narrow { bits: whole.bits.max(lane_for(amount + 1)), is_signed };
            let low = Narrow { bits: lane_for(demanded + amount), is_signed };
            if low.bits <= whole.bits { Some((low, demanded + amount)) } else { by_range(whole) }
        }
        (Op::UDiv | Op::URem, _) if inputs[1].is_constant() => by_range(holding(inputs, false)),
        (_, Some(Umin | Umax)) => by_range(holding(inputs, false)),
        (_, Some(Smin | Smax | Abs)) => by_range(holding(inputs, true)),
        (Op::ICmp(predicate), _) if predicate.is_signed() || predicate.is_equality() => by_range(either_way(inputs)),
        (Op::ICmp(_), _) => by_range(holding(inputs, false)),
        _ => None,
    }
}

impl Narrow {
    /// The predicate that compares such lanes as `predicate` does the whole values.
    pub fn order(self, predicate: IntPredicate) -> IntPredicate {
        if self.is_signed { predicate } else { predicate.unsigned() }
    }
}

/// The fewest bits whose extension gives a value back.
fn significant_bits(ed: &Editor<'_>, value: Value, is_signed: bool) -> Option<u32> {
    let known = ed.known(value)?;
    Some(if is_signed { known.width + 1 - known.sign_bits() } else { known.width - known.leading_zeros() })
}
