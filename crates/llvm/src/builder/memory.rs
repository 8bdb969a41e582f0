//! Building what addresses or accesses memory.

use context::Builder;
use ir::{Flags, Op, Ordering, RmwOp, SyncScope};

use super::{At, build};
use crate::boundary::Coded;
use crate::core::nth;
use crate::core::numbers::{INBOUNDS, NO_WRAP, optional_alignment, scope_if, scopes};
use crate::prelude::*;

fn address(cx: Cx, at: At, ty: Type, flags: Flags, base: Value, indices: &[Value], name: &[u8]) -> Result<Value> {
    build(cx, at, name, |b| b.operation(Op::Gep(ty), flags, &[&[base], indices].concat()))
}

fn fence(b: &mut Builder, ordering: Ordering, scope: SyncScope) -> Result<InstId> {
    b.add(Op::Fence(ordering, scope), Flags::empty(), Type::VOID, &[])
}

fn string(cx: Cx, at: At, text: &[u8], name: &[u8]) -> Result<Value> {
    build(cx, at, b"", |b| b.string([text, b"\0"].concat(), name))
}

macro_rules! copies {
    ($($name:ident = $intrinsic:literal,)*) => {$(
        in_context!(
            fn $name(cx: Cx, at: At, to: Value, to_align: u32, from: Value, from_align: u32, length: Value) -> Value {
                let alignments = [optional_alignment(to_align)?, optional_alignment(from_align)?];
                build(cx, at, b"", |b| b.block_operation($intrinsic, [to, from, length], alignments))?
            }
        );
    )*};
}

copies! {
    LLVMBuildMemCpy = "llvm.memcpy",
    LLVMBuildMemMove = "llvm.memmove",
}

in_context!(
    fn LLVMBuildMemSet(cx: Cx, at: At, to: Value, byte: Value, length: Value, align: u32) -> Value {
        build(cx, at, b"", |b| {
            b.block_operation("llvm.memset", [to, byte, length], [optional_alignment(align)?, None])
        })?
    }

    fn LLVMBuildAlloca(cx: Cx, at: At, ty: Type, name: Text) -> Value {
        build(cx, at, &name, |b| b.alloca(ty, None))?
    }

    fn LLVMBuildArrayAlloca(cx: Cx, at: At, ty: Type, count: Option<Value>, name: Text) -> Value {
        build(cx, at, &name, |b| b.alloca(ty, count))?
    }

    fn LLVMBuildMalloc(cx: Cx, at: At, ty: Type, name: Text) -> Value {
        build(cx, at, &name, |b| b.malloc(ty, None))?
    }

    fn LLVMBuildArrayMalloc(cx: Cx, at: At, ty: Type, count: Option<Value>, name: Text) -> Value {
        build(cx, at, &name, |b| b.malloc(ty, count))?
    }

    fn LLVMBuildFree(cx: Cx, at: At, pointer: Value) -> Value {
        build(cx, at, b"", |b| b.free(pointer))?
    }

    fn LLVMBuildLoad2(cx: Cx, at: At, ty: Type, pointer: Value, name: Text) -> Value {
        build(cx, at, &name, |b| b.load(ty, pointer))?
    }

    fn LLVMBuildStore(cx: Cx, at: At, value: Value, pointer: Value) -> Value {
        build(cx, at, b"", |b| b.store(value, pointer))?
    }

    fn LLVMBuildGEP2(cx: Cx, at: At, ty: Type, base: Value, indices: Array<Value>, count: u32, name: Text) -> Value {
        address(cx, at, ty, Flags::empty(), base, &indices.read(cx, count)?, &name)?
    }

    fn LLVMBuildInBoundsGEP2(
        cx: Cx,
        at: At,
        ty: Type,
        base: Value,
        indices: Array<Value>,
        count: u32,
        name: Text,
    ) -> Value {
        address(cx, at, ty, INBOUNDS, base, &indices.read(cx, count)?, &name)?
    }

    fn LLVMBuildGEPWithNoWrapFlags(
        cx: Cx,
        at: At,
        ty: Type,
        base: Value,
        indices: Array<Value>,
        count: u32,
        name: Text,
        flags: u32,
    ) -> Value {
        address(cx, at, ty, NO_WRAP.flags(flags), base, &indices.read(cx, count)?, &name)?
    }

    fn LLVMBuildStructGEP2(cx: Cx, at: At, ty: Type, base: Value, index: u32, name: Text) -> Value {
        build(cx, at, &name, |b| b.field_address(ty, base, index))?
    }

    fn LLVMBuildGlobalString(cx: Cx, at: At, text: Text, name: Text) -> Value {
        string(cx, at, &text, &name)?
    }

    fn LLVMBuildGlobalStringPtr(cx: Cx, at: At, text: Text, name: Text) -> Value {
        string(cx, at, &text, &name)?
    }

    fn LLVMBuildVAArg(cx: Cx, at: At, list: Value, ty: Type, name: Text) -> Value {
        build(cx, at, &name, |b| b.add(Op::VaArg, Flags::empty(), ty, &[list]))?
    }

    /// A fence has no result that could take the name.
    fn LLVMBuildFence(cx: Cx, at: At, ordering: Coded<Ordering>, is_single_thread: bool, _name: Text) -> Value {
        build(cx, at, b"", |b| fence(b, ordering.0, scope_if(is_single_thread)))?
    }

    fn LLVMBuildFenceSyncScope(cx: Cx, at: At, ordering: Coded<Ordering>, scope: u32, _name: Text) -> Value {
        let scope = nth(scopes(cx), scope)?;
        build(cx, at, b"", |b| fence(b, ordering.0, scope))?
    }

    fn LLVMBuildAtomicRMW(
        cx: Cx,
        at: At,
        operator: Coded<RmwOp>,
        pointer: Value,
        value: Value,
        ordering: Coded<Ordering>,
        is_single_thread: bool,
    ) -> Value {
        build(cx, at, b"", |b| {
            b.read_modify_write(operator.0, [pointer, value], ordering.0, scope_if(is_single_thread))
        })?
    }

    fn LLVMBuildAtomicRMWSyncScope(
        cx: Cx,
        at: At,
        operator: Coded<RmwOp>,
        pointer: Value,
        value: Value,
        ordering: Coded<Ordering>,
        scope: u32,
    ) -> Value {
        let scope = nth(scopes(cx), scope)?;
        build(cx, at, b"", |b| b.read_modify_write(operator.0, [pointer, value], ordering.0, scope))?
    }

    fn LLVMBuildAtomicCmpXchg(
        cx: Cx,
        at: At,
        pointer: Value,
        expected: Value,
        new: Value,
        success: Coded<Ordering>,
        failure: Coded<Ordering>,
        is_single_thread: bool,
    ) -> Value {
        build(cx, at, b"", |b| {
            b.compare_exchange([pointer, expected, new], [success.0, failure.0], scope_if(is_single_thread))
        })?
    }

    fn LLVMBuildAtomicCmpXchgSyncScope(
        cx: Cx,
        at: At,
        pointer: Value,
        expected: Value,
        new: Value,
        success: Coded<Ordering>,
        failure: Coded<Ordering>,
        scope: u32,
    ) -> Value {
        let scope = nth(scopes(cx), scope)?;
        build(cx, at, b"", |b| b.compare_exchange([pointer, expected, new], [success.0, failure.0], scope))?
    }
);
