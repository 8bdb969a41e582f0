//! What instructions cost, in units of one simple machine instruction.

use ir::{Effects, Function, InstId, Intrinsic, Module, Op};

use crate::Editor;
use crate::memory::{access_size, is_dereferenceable, split_offset};

/// What a call costs beyond its arguments: itself, and the registers that it clobbers.
pub const CALL: u32 = 4;

/// How much code an instruction makes.
#[inline]
pub fn size(module: &Module, f: &Function, id: InstId) -> u32 {
    match f[id].op {
        Op::Phi | Op::Alloca(..) | Op::Br | Op::Ret | Op::Unreachable | Op::Freeze => 0,
        Op::Trunc | Op::Bitcast | Op::PtrToInt | Op::IntToPtr | Op::ExtractValue | Op::InsertValue => 0,
        Op::Gep(_) => f.operands(id)[1..].iter().filter(|index| !index.is_constant()).count() as u32,
        Op::Switch => 2 + f.operands(id).len() as u32 / 2,
        Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => match f.intrinsic(module, id) {
            Some(Intrinsic::IsConstant | Intrinsic::Objectsize | Intrinsic::Expect) => 0,
            Some(Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset) => CALL,
            Some(intrinsic) => u32::from(intrinsic.effects() != Effects::Hint),
            None => CALL + f.args(id).len() as u32,
        },
        _ => 1,
    }
}

/// How long an instruction takes, if it is cheap and may run where it did not before.
pub fn speculation_cost(ed: &Editor<'_>, id: InstId) -> Option<u32> {
    use Intrinsic::*;
    match ed[id].op {
        Op::Load(access) => {
            let size = access_size(ed, ed[id].ty).filter(|_| ed.is_simple(id) && ed[id].ty.is_scalar())?;
            // What a load beside this one says of its result does not hold once both have moved.
            let is_near = |(base, op)| matches!(op, Op::Load(_)) && ed.block(base) == ed.block(id);
            let is_settled = !ed.def(split_offset(ed, ed.operand(id, 0)).0).is_some_and(is_near);
            (is_settled && is_dereferenceable(ed, ed.operand(id, 0), size, access.align)).then_some(2)
        }
        Op::Call(_) => {
            matches!(ed.intrinsic(id)?, Abs | Smax | Smin | Umax | Umin | Bswap | Fshl | Fshr | Fabs).then_some(2)
        }
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem | Op::FDiv | Op::FRem => None,
        Op::Mul | Op::FAdd | Op::FSub | Op::FMul | Op::SiToFp | Op::UiToFp | Op::FpToSi | Op::FpToUi => Some(2),
        op => op.is_pure().then(|| size(ed.module, ed, id)),
    }
}
