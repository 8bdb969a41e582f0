//! Reductions: phis that gather values in a way that does not depend on the order, so that each lane can gather its own.

use ir::{Builder, Flags, FloatPredicate, InstId, IntPredicate, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use super::Obstacle;
use crate::loops::Canonical;
use crate::vector::Lanes;
use crate::{Cursor, Editor};

const NOT_A_REDUCTION: Obstacle = "an iteration needs the result of the one before";

pub struct Reduction {
    pub phi: InstId,
    pub next: InstId,
    /// All that the loop computes from the phi. Each holds a part of the result, and nothing else uses one.
    pub members: SmallVec<[InstId; 4]>,
    kind: Kind,
    /// The fast-math flags that all its steps have.
    flags: Flags,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// The intrinsic that reduces the lanes.
    Gather(Intrinsic),
    /// It becomes this invariant if any iteration says so.
    AnyOf(Value),
}

impl Reduction {
    /// Gives `None` for a phi that does not depend on itself.
    pub fn of(ed: &Editor<'_>, this: Canonical<'_>, phi: InstId) -> Result<Option<Self>, Obstacle> {
        let mut members: SmallVec<[InstId; 4]> = smallvec::smallvec![phi];
        let is_header_phi = |id: InstId| ed[id].op == Op::Phi && ed.block(id) == this.header;
        for id in this.insts(ed).filter(|&id| !is_header_phi(id)) {
            if ed.operands(id).iter().any(|operand| operand.as_local().is_some_and(|it| members.contains(&it))) {
                members.push(id);
            }
        }
        let Some(next) = this.next(ed, phi).as_local().filter(|next| members.contains(next)) else { return Ok(None) };
        // A store of the running result to one address is made once, after the loop.
        let is_final_store = |id: InstId| {
            ed.as_store(id).is_some_and(|store| store.value == next.into() && this.is_invariant(ed, store.pointer))
        };
        members.retain(|&mut id| !is_final_store(id) && ed.intrinsic(id) != Some(Intrinsic::Assume));
        let is_member = |value: Value| value.as_local().is_some_and(|id| members.contains(&id));
        if ed.phis(this.header).any(|other| other != phi && is_member(this.next(ed, other))) {
            return Err(NOT_A_REDUCTION);
        }

        let (mut kind, mut flags) = (None, Flags::FAST - Flags::NINF);
        for &id in &members[1..] {
            let Some(own) = step(ed, this, id, &is_member)? else {
                // No step may be taken at all, and then none has promised anything of the start.
                if matches!(ed[id].op, Op::Phi | Op::Select) {
                    flags &= Flags::REASSOC;
                }
                continue;
            };
            if *kind.get_or_insert(own) != own {
                return Err(NOT_A_REDUCTION);
            }
            flags &= ed[id].flags;
        }
        let kind = kind.ok_or(NOT_A_REDUCTION)?;
        let is_arithmetic = matches!(kind, Kind::Gather(Intrinsic::VectorReduceFadd | Intrinsic::VectorReduceFmul));
        if is_arithmetic && !flags.contains(Flags::REASSOC) {
            return Err("it would reorder operations on floats, which only `reassoc` allows");
        }
        Ok(Some(Self { phi, next, members, kind, flags }))
    }

    /// What the lanes start with, and what stands for `start` once they are gathered.
    pub fn begin(&self, b: &Cursor<'_, '_>, start: Value, lanes: u32) -> [Value; 2] {
        use Intrinsic::*;
        let start = if matches!(self.kind, Kind::AnyOf(_)) { b.freeze(start) } else { start };
        let neutral = match self.kind {
            Kind::Gather(VectorReduceAdd | VectorReduceXor) => b.like(start, 0),
            Kind::Gather(VectorReduceMul) => b.like(start, 1),
            Kind::Gather(VectorReduceFadd) => b.op(Op::FNeg, b.ty(start), &[b.float_like(start, 0, 0)]),
            Kind::Gather(VectorReduceFmul) => b.float_like(start, 1, 0),
            // Taking it in again changes nothing.
            _ => start,
        };
        [b.splat(neutral, lanes), start]
    }

    /// The result, from what the lanes have gathered.
    pub fn finish(&self, ed: &mut Editor<'_>, next: InstId, lanes: Value, start: Value) -> Value {
        use Intrinsic::*;
        let (vector, ty) = (ed.ty(lanes), ed.ty(start));
        let gather = match self.kind {
            Kind::Gather(gather) => gather,
            Kind::AnyOf(chosen) => {
                let b = ed.before(next);
                // A later iteration, in another lane, may have put an end to poison.
                let changed = b.freeze(b.icmp(IntPredicate::Ne, lanes, b.splat(start, b.lane_count(lanes))));
                let any = b.intrinsic(VectorReduceOr, &[b.ty(changed)], Type::I1, &[changed]);
                return b.select(any, chosen, start);
            }
        };
        let takes_start = matches!(gather, VectorReduceFadd | VectorReduceFmul);
        let total = ed.call_intrinsic(next, gather, &[vector], ty, &[start, lanes][usize::from(!takes_start)..]);
        if ty.is_float() {
            ed.set_flags(total, self.flags);
        }
        let b = ed.before(next);
        match gather {
            VectorReduceAdd => b.add(total.into(), start),
            VectorReduceXor => b.xor(total.into(), start),
            VectorReduceMul => b.mul(total.into(), start),
            _ => total.into(),
        }
    }
}

/// How a member takes in one more value. One that only chooses among members, or helps another to, takes in none.
fn step(
    ed: &Editor<'_>,
    this: Canonical<'_>,
    id: InstId,
    is_member: &impl Fn(Value) -> bool,
) -> Result<Option<Kind>, Obstacle> {
    use Intrinsic::*;
    let inputs = ed.lane_inputs(id);
    let only_member = match inputs.iter().filter(|&&input| is_member(input)).count() {
        1 => inputs.iter().position(|&input| is_member(input)),
        _ => None,
    };
    let is_unordered_choice = ed[id].flags.contains(Flags::NNAN | Flags::NSZ);
    let gather = match (ed[id].op, ed.intrinsic(id), only_member) {
        (Op::Phi, ..) if ed.arms(id).all(is_member) => return Ok(None),
        (Op::Select, ..) if !is_member(inputs[0]) && ed.arms(id).all(is_member) => return Ok(None),
        (Op::FCmp(_), _, Some(_)) if ed.only_user(id).and_then(|user| float_extreme(ed, user)).is_some() => {
            return Ok(None);
        }
        (Op::Select, ..)
            if let Some(gather) = float_extreme(ed, id)
                && !ed.arms(id).all(is_member) =>
        {
            gather
        }
        (Op::Select, _, Some(arm @ (1 | 2))) if !ed[id].ty.is_float() && this.is_invariant(ed, inputs[3 - arm]) => {
            // Two pointers with one address may differ in their objects.
            return if ed[id].ty.is_int() { Ok(Some(Kind::AnyOf(inputs[3 - arm]))) } else { Err(NOT_A_REDUCTION) };
        }
        (Op::Add, _, Some(_)) | (Op::Sub, _, Some(0)) => VectorReduceAdd,
        (Op::Mul, _, Some(_)) => VectorReduceMul,
        (Op::And, _, Some(_)) => VectorReduceAnd,
        (Op::Or, _, Some(_)) => VectorReduceOr,
        (Op::Xor, _, Some(_)) => VectorReduceXor,
        (Op::FAdd, _, Some(_)) | (Op::FSub, _, Some(0)) | (_, Some(Fmuladd), Some(2)) => VectorReduceFadd,
        (Op::FMul, _, Some(_)) => VectorReduceFmul,
        (_, Some(Smin), Some(_)) => VectorReduceSmin,
        (_, Some(Smax), Some(_)) => VectorReduceSmax,
        (_, Some(Umin), Some(_)) => VectorReduceUmin,
        (_, Some(Umax), Some(_)) => VectorReduceUmax,
        (_, Some(Minimum), Some(_)) => VectorReduceFminimum,
        (_, Some(Maximum), Some(_)) => VectorReduceFmaximum,
        (_, Some(Minnum), Some(_)) if is_unordered_choice => VectorReduceFmin,
        (_, Some(Maxnum), Some(_)) if is_unordered_choice => VectorReduceFmax,
        _ => return Err(NOT_A_REDUCTION),
    };
    Ok(Some(Kind::Gather(gather)))
}

/// The reduction of a select of the lesser or the greater of two floats, if neither NaNs nor the sign of zero matter.
fn float_extreme(ed: &Editor<'_>, id: InstId) -> Option<Intrinsic> {
    use FloatPredicate::*;
    let select = ed.as_select(id)?;
    let (compare, Op::FCmp(predicate)) = ed.def(select.condition)? else { return None };
    if !ed[id].flags.contains(Flags::NSZ) || !ed[compare].flags.contains(Flags::NNAN) {
        return None;
    }
    let predicate = match [ed.lhs(compare), ed.rhs(compare)] {
        operands if operands == [select.if_true, select.if_false] => predicate,
        operands if operands == [select.if_false, select.if_true] => predicate.swapped(),
        _ => return None,
    };
    match predicate {
        Olt | Ole | Ult | Ule => Some(Intrinsic::VectorReduceFmin),
        Ogt | Oge | Ugt | Uge => Some(Intrinsic::VectorReduceFmax),
        _ => None,
    }
}
