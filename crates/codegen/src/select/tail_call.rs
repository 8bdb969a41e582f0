//! Calls that replace the function's frame: those that must, and at `-O2` those that can.

use ir::view::Call;
use ir::{AttrKind, BlockId, Constant, Effects, InstId, Op, TailKind, Value};

use super::{ArgumentLocation, Arguments, Convention, Input, Parameters, Passing, ResultLocation, Results};
use crate::mir::RegSet;

/// How many instructions without code may stand between a call and the end of its block.
const TRAILING: usize = 12;

pub trait TailCalls<'a>: Parameters<'a> {
    /// Checks the stack protector, passes the arguments, leaves the frame and jumps.
    fn tail_call(&mut self, id: InstId, convention: Self::Convention);

    /// The call that ends a block, if the function has nothing left to do but return what that returns.
    #[inline]
    fn tail_call_ending(&self, block: BlockId) -> Option<(InstId, Self::Convention)> {
        let input @ Input { module, f, policy, .. } = **self;
        let exit = return_after(input, block)?;
        let mut before = f.insts_backward(block).skip(1).take(TRAILING);
        // A funclet cannot leave its parent's frame.
        if input.entry.funclets.is_some_and(|funclets| funclets.owners[block] != 0) {
            return None;
        }
        let id = before.find(|&id| !matches!(f[id].op, Op::ExtractValue | Op::Bitcast) && !is_hint(input, id))?;
        let call = f.as_call(id)?;
        if !matches!(call.site.tail, TailKind::Tail | TailKind::MustTail)
            || f.intrinsic(module, id).is_some()
            || matches!(module.constant(call.callee), Some(Constant::InlineAsm(_)))
        {
            return None;
        }
        let convention = self.convention(call.site.conv)?;
        if !convention.can_return_for(&self.incoming().convention)
            || !arguments_outlast_frame(self, id, call, convention)
        {
            return None;
        }
        // A call that does not return keeps its frame for a backtrace, unless it may be one of an endless chain of jumps.
        let is_wanted = call.site.tail == TailKind::MustTail
            || (convention.guarantees_tail_calls() || (policy.optimize && policy.tail_calls && f[exit].op == Op::Ret))
                && returns_result_of(self, id, convention, block, exit)
                && leaves_nothing_behind(self, id, call, convention);
        is_wanted.then_some((id, convention))
    }
}

/// The `ret` or `unreachable` that ends a block or, when optimising, that is all there is to the block which it jumps to.
#[inline]
fn return_after(input @ Input { f, policy, .. }: Input, block: BlockId) -> Option<InstId> {
    let mut last = f.last(block)?;
    if policy.optimize
        && let Some(next) = f.as_jump(last)
    {
        last = f.insts(next).take(TRAILING).find(|&id| f[id].op != Op::Phi && !is_hint(input, id))?;
    }
    matches!(f[last].op, Op::Ret | Op::Unreachable).then_some(last)
}

fn is_hint(Input { module, f, .. }: Input, id: InstId) -> bool {
    f.intrinsic(module, id).is_some_and(|intrinsic| intrinsic.effects() == Effects::Hint)
}

/// Whether `exit`, reached from `block`, returns each part of a call's result just where the call leaves it.
fn returns_result_of<'a, S: TailCalls<'a>>(
    s: &S,
    call: InstId,
    convention: S::Convention,
    block: BlockId,
    exit: InstId,
) -> bool {
    let (f, b, parts) = (s.f, s.builder(), s.parts_of(&s.f[call].ty));
    let arriving = |value: Value| match s.made_by(value, Op::Phi) {
        Some(phi) if f.block_of(phi) == f.block_of(exit) && f.block_of(exit) != Some(block) => {
            let mut inputs = b.phi_inputs(block, None).map(|number| b.phi_input(number));
            inputs.find(|input| input.phi == phi).map_or(value, |input| input.value)
        }
        _ => value,
    };
    let is_part = |part: usize, value: Value| match s.made_by(value, Op::ExtractValue).map(|id| f.operands(id)) {
        Some(&[whole, index]) => whole == call.into() && s.number_of(index) == Some(part as i64),
        _ => value == call.into(),
    };
    let (mut results, mut own) = (convention.results(), s.incoming().convention.results());
    match f.operands(exit) {
        [] => parts.iter().all(|&ty| results.next(ty) != Some(ResultLocation::Special)),
        values => {
            values.len() == parts.len()
                && parts.iter().all(|&ty| results.next(ty) == own.next(ty))
                && values.iter().enumerate().all(|(part, &value)| is_part(part, arriving(value)))
        }
    }
}

/// Whether the arguments in registers are still there after the epilogue, and nothing has to come back in one. The
/// epilogue gives a preserved register the value that it had on entry, as `swiftself` usually wants it.
fn arguments_outlast_frame<'a, S: TailCalls<'a>>(s: &S, id: InstId, call: Call, convention: S::Convention) -> bool {
    const SPECIAL: u128 = AttrKind::mask(&[AttrKind::SwiftSelf, AttrKind::SwiftError, AttrKind::Nest]);
    let incoming = s.incoming();
    let mut outlast = incoming.error.is_none();
    if s.f.call_attrs(s.module, id).iter().all(|&list| s.module.attrs.param_kinds(list) & SPECIAL == 0) {
        return outlast;
    }
    s.place_arguments(id, call.site, convention, |value, location, passing| {
        outlast &= passing != Passing::InAndOut;
        if let ArgumentLocation::Reg(reg) = location
            && incoming.convention.preserved().contains(reg)
        {
            outlast &= incoming.position_in(reg).is_some_and(|position| value == s.entry.params[position].into());
        }
    });
    outlast
}

/// Whether the callee can do all that this function has promised its caller, in the room that the caller provided.
fn leaves_nothing_behind<'a, S: TailCalls<'a>>(s: &S, id: InstId, call: Call, convention: S::Convention) -> bool {
    let (attrs, incoming) = (&s.module.attrs, s.incoming());
    let extends = [AttrKind::ZExt, AttrKind::SExt]
        .into_iter()
        .all(|kind| !attrs.result(s.entry.attrs).has(kind) || attrs.result(call.site.attrs).has(kind));
    let [own_join, join] = [s.entry.attrs, call.site.attrs].map(|list| attrs.result(list).has(AttrKind::AlignStack));
    let passes_result_pointer = incoming.result_pointer.is_none_or(|pointer| {
        call.args.first() == Some(&pointer.into()) && attrs.param(call.site.attrs, 0).has(AttrKind::StructRet)
    });
    let is_guaranteed = convention.guarantees_tail_calls();
    let (mut is_plain, mut taken) = (true, RegSet::EMPTY);
    let arguments = s.place_arguments(id, call.site, convention, |_, location, passing| {
        is_plain &= matches!(passing, Passing::Value | Passing::Packed)
            || (is_guaranteed && matches!(passing, Passing::Pointee(_)));
        if let ArgumentLocation::Reg(reg) = location {
            taken = taken.with(reg);
        }
    });
    let fits = is_guaranteed
        || (arguments.stack_size() <= incoming.arguments.stack_size()
            && arguments.stack_align() <= incoming.arguments.stack_align()
            && arguments.popped() == incoming.arguments.popped()
            && convention.jump_register(taken).is_some());
    extends && own_join == join && passes_result_pointer && is_plain && fits && !s.call_has(id, AttrKind::ReturnsTwice)
}
