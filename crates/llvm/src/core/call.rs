//! Calls, and their operand bundles.

use context::Context;
use ir::view::Call;
use ir::{CallSite, Op, TailKind};

use super::function::convention;
use super::{not_a, nth, with_length};
use crate::boundary::{Boxed, Coded};
use crate::prelude::*;

pub struct Bundle {
    /// With a zero after it.
    tag: Vec<u8>,
    operands: Vec<Elsewhere<Value>>,
}

impl Boxed for Bundle {
    const WHAT: &str = "operand bundle";
}

impl Bundle {
    fn new(tag: &[u8], operands: Vec<Elsewhere<Value>>) -> Box<Self> {
        Box::new(Self { tag: [tag, b"\0"].concat(), operands })
    }

    pub fn tag(&self) -> &[u8] {
        &self.tag[..self.tag.len() - 1]
    }

    pub fn operands(&self, cx: &Session) -> Result<Vec<Value>> {
        self.operands.iter().map(|operand| operand.within(cx)).collect()
    }
}

fn site(cx: &Context, call: Value) -> Result<&CallSite> {
    call.as_local().and_then(|id| cx.insts[id].site.as_deref()).ok_or_else(|| not_a(cx, call, "a call"))
}

fn site_mut<'c>(cx: Cx<'c>, call: Value) -> Result<&'c mut CallSite> {
    site(cx, call)?;
    Ok(call.as_local().and_then(|id| cx.insts[id].site.as_deref_mut()).expect("it has just been seen to be a call"))
}

/// Where the arguments of a call or of a funclet's pad stand.
fn argument_positions(cx: &Context, id: InstId) -> Result<std::ops::Range<usize>> {
    match cx.insts[id].op {
        Op::CatchPad | Op::CleanupPad => Ok(1..cx.operands(id).len()),
        _ => Ok(Call::arg_position(0)..Call::arg_position(site(cx, id.into())?.arg_count as usize)),
    }
}

in_context!(
    fn LLVMGetNumArgOperands(cx: Cx, id: InstId) -> u32 {
        argument_positions(cx, id)?.len() as u32
    }

    fn LLVMGetArgOperand(cx: Cx, id: InstId, index: u32) -> Value {
        cx.operand(id, nth(argument_positions(cx, id)?, index)?)
    }

    fn LLVMSetArgOperand(cx: Cx, id: InstId, index: u32, value: Value) {
        let position = nth(argument_positions(cx, id)?, index)?;
        cx.set_operand(id, position, value);
    }

    fn LLVMGetCalledValue(cx: Cx, call: InstId) -> Value {
        site(cx, call.into())?;
        cx.operand(call, Call::CALLEE)
    }

    fn LLVMGetCalledFunctionType(cx: Cx, call: Value) -> Type {
        site(cx, call)?.signature
    }

    fn LLVMGetInstructionCallConv(cx: Cx, call: Value) -> u32 {
        site(cx, call)?.conv.0.into()
    }

    fn LLVMSetInstructionCallConv(cx: Cx, call: Value, number: u32) {
        site_mut(cx, call)?.conv = convention(number)?;
    }

    fn LLVMIsTailCall(cx: Cx, call: Value) -> bool {
        matches!(site(cx, call)?.tail, TailKind::Tail | TailKind::MustTail)
    }

    fn LLVMSetTailCall(cx: Cx, call: Value, is_tail: bool) {
        site_mut(cx, call)?.tail = if is_tail { TailKind::Tail } else { TailKind::None };
    }

    fn LLVMGetTailCallKind(cx: Cx, call: Value) -> Coded<TailKind> {
        Coded(site(cx, call)?.tail)
    }

    fn LLVMSetTailCallKind(cx: Cx, call: Value, kind: Coded<TailKind>) {
        site_mut(cx, call)?.tail = kind.0;
    }

    fn LLVMGetNumOperandBundles(cx: Cx, call: Value) -> u32 {
        site(cx, call)?.bundles.len() as u32
    }

    fn LLVMGetOperandBundleAtIndex(cx: Cx, call: InstId, index: u32) -> Box<Bundle> {
        let bundles = &site(cx, call.into())?.bundles;
        let bundle = nth(bundles.iter(), index)?;
        let earlier: usize = bundles[..index as usize].iter().map(|bundle| bundle.len as usize).sum();
        let operands = cx.operands(call).skip(argument_positions(cx, call)?.end + earlier).take(bundle.len as usize);
        Bundle::new(&bundle.tag, operands.map(|operand| Elsewhere::new(cx, operand)).collect())
    }
);

standalone!(
    fn LLVMCreateOperandBundle(
        tag: Chars,
        length: usize,
        operands: Array<Elsewhere<Value>>,
        count: u32,
    ) -> Box<Bundle> {
        Bundle::new(tag.of(length), operands.to_vec(count)?)
    }

    fn LLVMDisposeOperandBundle(bundle: Option<Box<Bundle>>) {
        drop(bundle);
    }

    fn LLVMGetOperandBundleTag(bundle: &'static Bundle, length: Out<usize>) -> Lent {
        with_length((bundle.tag.as_ptr().cast(), bundle.tag().len()), &length)
    }

    fn LLVMGetNumOperandBundleArgs(bundle: &'static Bundle) -> u32 {
        bundle.operands.len() as u32
    }

    fn LLVMGetOperandBundleArgAtIndex(bundle: &'static Bundle, index: u32) -> Elsewhere<Value> {
        *nth(bundle.operands.iter(), index)?
    }
);
