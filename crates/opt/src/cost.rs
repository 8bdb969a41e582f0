//! What instructions cost, in units of one simple machine instruction. The numbers are the target's.

use ir::{Effects, Function, InstId, Intrinsic, Module, Op};

use crate::Editor;
use crate::memory::{access_size, is_dereferenceable, split_offset};

/// How much code an instruction makes.
#[inline(always)]
pub fn size(module: &Module, f: &Function, id: InstId) -> u32 {
    match f[id].op {
        Op::Phi | Op::Alloca(..) | Op::Br | Op::Ret | Op::Unreachable | Op::Freeze => 0,
        Op::Trunc | Op::Bitcast | Op::PtrToInt | Op::IntToPtr | Op::ExtractValue | Op::InsertValue => 0,
        Op::Gep(_) | Op::Switch | Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => size_by_operands(module, f, id),
        _ => 1,
    }
}

fn size_by_operands(module: &Module, f: &Function, id: InstId) -> u32 {
    let costs = module.triple.costs();
    match f[id].op {
        Op::Gep(_) => f.operands(id)[1..].iter().filter(|index| !index.is_constant()).count() as u32,
        Op::Switch => costs.switch + f.as_switch(id).map_or(0, |switch| 1 + switch.cases().len() as u32),
        _ => match f.intrinsic(module, id) {
            Some(Intrinsic::IsConstant | Intrinsic::Objectsize | Intrinsic::Expect) => 0,
            Some(Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset) => costs.call,
            Some(intrinsic) => u32::from(intrinsic.effects() != Effects::Hint),
            None => costs.call + f.args(id).len() as u32,
        },
    }
}

/// How long an instruction takes, if it is cheap and may run where it did not before.
pub fn speculation_cost(ed: &Editor<'_>, id: InstId) -> Option<u32> {
    use Intrinsic::*;
    let costs = ed.module.triple.costs();
    match ed[id].op {
        Op::Load(_) if may_load_early(ed, id) => Some(costs.load),
        Op::Call(_) => match ed.intrinsic(id)? {
            Abs | Smax | Smin | Umax | Umin | Bswap | Fshl | Fshr | Fabs => Some(costs.simple_intrinsic),
            _ => None,
        },
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem | Op::FDiv | Op::FRem => None,
        Op::Mul => Some(costs.multiply),
        Op::FAdd | Op::FSub | Op::FMul | Op::SiToFp | Op::UiToFp | Op::FpToSi | Op::FpToUi => Some(costs.float),
        op if op.is_pure() => Some(size(ed.module, ed, id)),
        _ => None,
    }
}

fn may_load_early(ed: &Editor<'_>, id: InstId) -> bool {
    let (Some(load), Some(size)) = (ed.as_load(id), access_size(ed, ed[id].ty)) else { return false };
    if !ed.is_simple(id) || !ed[id].ty.is_scalar() {
        return false;
    }
    // What a load beside this one says of its result does not hold once both have moved.
    let (base, _) = split_offset(ed, load.pointer);
    let is_loaded_here = matches!(ed.def(base), Some((base, Op::Load(_))) if ed.block(base) == ed.block(id));
    !is_loaded_here && is_dereferenceable(ed, load.pointer, size, load.access.align)
}
