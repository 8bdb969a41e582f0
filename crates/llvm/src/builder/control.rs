//! Building calls, terminators, phis and the pads of exceptions.

use context::{Builder, Call};
use ir::{CallId, Flags, Op};

use super::{At, build};
use crate::core::call::Bundle;
use crate::prelude::*;

type Bundles = Array<&'static Bundle>;

/// A call of any kind, before it has its bundles and its targets.
struct Plain {
    signature: Type,
    callee: Value,
    args: Vec<Value>,
}

impl Plain {
    fn build(
        &self,
        cx: Cx,
        at: At,
        kind: fn(CallId) -> Op,
        bundles: &[&Bundle],
        targets: &[BlockId],
        name: &[u8],
    ) -> Result<Value> {
        let operands = bundles.iter().map(|bundle| bundle.operands(cx)).collect::<Result<Vec<_>>>()?;
        let bundles =
            Vec::from_iter(bundles.iter().zip(&operands).map(|(bundle, operands)| (bundle.tag(), &operands[..])));
        let call = Call { signature: self.signature, callee: self.callee, args: &self.args, bundles: &bundles };
        build(cx, at, name, |b| b.any_call(kind, &call, targets))
    }
}

fn leave(cx: Cx, at: At, op: Op, operands: &[Value]) -> Result<Value> {
    build(cx, at, b"", |b| b.leave(op, operands))
}

/// A pad with no parent belongs to the function itself.
fn pad(b: &mut Builder, op: Op, parent: Option<Value>, rest: &[Value]) -> Result<InstId> {
    let parent = parent.unwrap_or_else(|| b.context.store.zero(Type::TOKEN));
    b.add(op, Flags::empty(), Type::TOKEN, &[&[parent], rest].concat())
}

in_context!(
    fn LLVMBuildCall2(
        cx: Cx,
        at: At,
        signature: Type,
        callee: Value,
        args: Array<Value>,
        count: u32,
        name: Text,
    ) -> Value {
        Plain { signature, callee, args: args.read(cx, count)? }.build(cx, at, Op::Call, &[], &[], &name)?
    }

    fn LLVMBuildCallWithOperandBundles(
        cx: Cx,
        at: At,
        signature: Type,
        callee: Value,
        args: Array<Value>,
        count: u32,
        bundles: Bundles,
        bundle_count: u32,
        name: Text,
    ) -> Value {
        let call = Plain { signature, callee, args: args.read(cx, count)? };
        call.build(cx, at, Op::Call, &bundles.to_vec(bundle_count)?, &[], &name)?
    }

    fn LLVMBuildInvoke2(
        cx: Cx,
        at: At,
        signature: Type,
        callee: Value,
        args: Array<Value>,
        count: u32,
        normal: BlockId,
        unwind: BlockId,
        name: Text,
    ) -> Value {
        Plain { signature, callee, args: args.read(cx, count)? }.build(
            cx,
            at,
            Op::Invoke,
            &[],
            &[normal, unwind],
            &name,
        )?
    }

    fn LLVMBuildInvokeWithOperandBundles(
        cx: Cx,
        at: At,
        signature: Type,
        callee: Value,
        args: Array<Value>,
        count: u32,
        normal: BlockId,
        unwind: BlockId,
        bundles: Bundles,
        bundle_count: u32,
        name: Text,
    ) -> Value {
        let call = Plain { signature, callee, args: args.read(cx, count)? };
        call.build(cx, at, Op::Invoke, &bundles.to_vec(bundle_count)?, &[normal, unwind], &name)?
    }

    fn LLVMBuildCallBr(
        cx: Cx,
        at: At,
        signature: Type,
        callee: Value,
        default: BlockId,
        others: Array<BlockId>,
        other_count: u32,
        args: Array<Value>,
        count: u32,
        bundles: Bundles,
        bundle_count: u32,
        name: Text,
    ) -> Value {
        let call = Plain { signature, callee, args: args.read(cx, count)? };
        let targets = [vec![default], others.read(cx, other_count)?].concat();
        call.build(cx, at, Op::CallBr, &bundles.to_vec(bundle_count)?, &targets, &name)?
    }

    fn LLVMBuildPhi(cx: Cx, at: At, ty: Type, name: Text) -> Value {
        build(cx, at, &name, |b| b.phi(ty))?
    }

    fn LLVMBuildRetVoid(cx: Cx, at: At) -> Value {
        leave(cx, at, Op::Ret, &[])?
    }

    fn LLVMBuildRet(cx: Cx, at: At, value: Option<Value>) -> Value {
        leave(cx, at, Op::Ret, value.as_slice())?
    }

    fn LLVMBuildAggregateRet(cx: Cx, at: At, parts: Array<Value>, count: u32) -> Value {
        let parts = parts.read(cx, count)?;
        build(cx, at, b"", |b| {
            let function = crate::core::block::parent(b.context, b.position()?.block)?;
            let signature = b.context.store.types.as_function(b.context.store.global(function).value_type);
            let mut whole = b.context.store.poison(signature.map_or(Type::VOID, |signature| signature.result));
            for (part, index) in parts.into_iter().zip(0..) {
                whole = b.insert_value(whole, part, index)?;
                if whole.as_local().is_some() {
                    b.context.set_name(whole, b"mrv")?;
                }
            }
            b.leave(Op::Ret, &[whole])
        })?
    }

    fn LLVMBuildBr(cx: Cx, at: At, target: BlockId) -> Value {
        leave(cx, at, Op::Br, &[target.into()])?
    }

    fn LLVMBuildCondBr(cx: Cx, at: At, condition: Value, if_true: BlockId, if_false: BlockId) -> Value {
        build(cx, at, b"", |b| b.branch(condition, if_true, if_false))?
    }

    fn LLVMBuildSwitch(cx: Cx, at: At, value: Value, default: BlockId, _expected_cases: u32) -> Value {
        leave(cx, at, Op::Switch, &[value, default.into()])?
    }

    fn LLVMBuildIndirectBr(cx: Cx, at: At, address: Value, _expected_targets: u32) -> Value {
        cx.expect_pointer(address, "the address")?;
        leave(cx, at, Op::IndirectBr, &[address])?
    }

    fn LLVMBuildUnreachable(cx: Cx, at: At) -> Value {
        leave(cx, at, Op::Unreachable, &[])?
    }

    fn LLVMBuildResume(cx: Cx, at: At, exception: Value) -> Value {
        leave(cx, at, Op::Resume, &[exception])?
    }

    fn LLVMBuildLandingPad(
        cx: Cx,
        at: At,
        ty: Type,
        personality: Option<Value>,
        _expected_clauses: u32,
        name: Text,
    ) -> Value {
        if personality.is_some() {
            let block = Builder::new(cx, at.cursor).position()?.block;
            let function = crate::core::block::parent(cx, block)?;
            crate::core::function::edit_header(cx, function, |header| header.personality = personality)?;
        }
        build(cx, at, &name, |b| b.add(Op::LandingPad(false), Flags::empty(), ty, &[]))?
    }

    fn LLVMBuildCleanupRet(cx: Cx, at: At, pad: Value, target: Option<BlockId>) -> Value {
        leave(cx, at, Op::CleanupRet, &[&[pad], target.map(Value::from).as_slice()].concat())?
    }

    fn LLVMBuildCatchRet(cx: Cx, at: At, pad: Value, target: BlockId) -> Value {
        leave(cx, at, Op::CatchRet, &[pad, target.into()])?
    }

    fn LLVMBuildCatchPad(cx: Cx, at: At, parent: Value, args: Array<Value>, count: u32, name: Text) -> Value {
        let args = args.read(cx, count)?;
        build(cx, at, &name, |b| pad(b, Op::CatchPad, Some(parent), &args))?
    }

    fn LLVMBuildCleanupPad(cx: Cx, at: At, parent: Option<Value>, args: Array<Value>, count: u32, name: Text) -> Value {
        let args = args.read(cx, count)?;
        build(cx, at, &name, |b| pad(b, Op::CleanupPad, parent, &args))?
    }

    fn LLVMBuildCatchSwitch(
        cx: Cx,
        at: At,
        parent: Option<Value>,
        unwind: Option<BlockId>,
        _expected_handlers: u32,
        name: Text,
    ) -> Value {
        build(cx, at, &name, |b| pad(b, Op::CatchSwitch(unwind.is_some()), parent, unwind.map(Value::from).as_slice()))?
    }
);
