//! Functions, their parameters, and intrinsics.

use std::ffi::CString;
use std::sync::LazyLock;

use context::{Context, Definition, KnownIntrinsic};
use ir::{CallConv, FunctionHeader, GlobalKind};

use super::global::find;
use super::{not_a, nth, with_length};
use crate::prelude::*;

pub fn header(cx: &Context, id: GlobalId) -> Result<&FunctionHeader> {
    cx.store.global(id).as_function().ok_or_else(|| not_a(cx, id, "a function"))
}

pub fn edit_header(cx: Cx, id: GlobalId, edit: impl FnOnce(&mut FunctionHeader)) -> Result<()> {
    header(cx, id)?;
    cx.edit_operands(id, |kind| {
        if let GlobalKind::Function(header) = kind {
            edit(header);
        }
    })
}

pub fn convention(number: u32) -> Result<CallConv> {
    require!(u64::from(number) <= read::codes::CONVENTION_MASK, "{number} is no calling convention");
    Ok(CallConv(number as u16))
}

fn params(cx: &Context, function: GlobalId) -> Result<impl DoubleEndedIterator<Item = Value>> {
    header(cx, function)?;
    Ok(cx.params(function).iter().map(|&param| param.into()))
}

/// A parameter's function, and its position there.
pub fn place_of_param(cx: &Context, param: Value) -> Result<(GlobalId, usize)> {
    param.as_local().and_then(|id| cx.insts[id].as_param()).ok_or_else(|| not_a(cx, param, "a parameter"))
}

fn intrinsic(number: u32) -> Result<KnownIntrinsic> {
    let found = KnownIntrinsic::all().find(|known| known.number == number);
    found.ok_or_else(|| Misuse::new(format_args!("{number} is no number that LLVMLookupIntrinsicID gives")))
}

/// LLVM pays no heed to types that are given for an intrinsic that is not overloaded.
unsafe fn overloads(cx: &Session, known: KnownIntrinsic, types: &Array<Type>, count: usize) -> Result<Vec<Type>> {
    types.read(cx, if known.overload_count() == 0 { 0 } else { count })
}

macro_rules! constants {
    ($($field:ident: $has:ident $get:ident $set:ident,)*) => {$(
        in_context!(
            fn $has(cx: Cx, function: GlobalId) -> bool {
                header(cx, function)?.$field.is_some()
            }

            fn $get(cx: Cx, function: GlobalId) -> Option<Value> {
                header(cx, function)?.$field
            }

            fn $set(cx: Cx, function: GlobalId, value: Option<Value>) {
                edit_header(cx, function, |header| header.$field = value)?;
            }
        );
    )*};
}

constants! {
    personality: LLVMHasPersonalityFn LLVMGetPersonalityFn LLVMSetPersonalityFn,
    prefix: LLVMHasPrefixData LLVMGetPrefixData LLVMSetPrefixData,
    prologue: LLVMHasPrologueData LLVMGetPrologueData LLVMSetPrologueData,
}

in_context!(
    fn LLVMAddFunction(cx: Cx, module: ModuleId, name: Text, signature: Type) -> GlobalId {
        cx.add_function(module, &name, signature)?
    }

    fn LLVMGetOrInsertFunction(cx: Cx, module: ModuleId, name: Chars, length: usize, signature: Type) -> GlobalId {
        cx.declare_function(module, name.of(length), signature)?
    }

    fn LLVMGetNamedFunction(cx: Cx, module: ModuleId, name: Text) -> Option<GlobalId> {
        find(cx, module, &name, Definition::Function)
    }

    fn LLVMDeleteFunction(cx: Cx, function: GlobalId) {
        cx.erase_global(function)?;
    }

    fn LLVMGetFunctionCallConv(cx: Cx, function: GlobalId) -> u32 {
        header(cx, function)?.conv.0.into()
    }

    fn LLVMSetFunctionCallConv(cx: Cx, function: GlobalId, number: u32) {
        let conv = convention(number)?;
        edit_header(cx, function, |header| header.conv = conv)?;
    }

    fn LLVMGetGC(cx: Cx, function: GlobalId) -> Lent {
        match cx.lend(function, |cx| Ok(header(cx, function)?.gc.as_deref().unwrap_or_default()))? {
            (_, 0) => std::ptr::null(),
            (name, _) => name,
        }
    }

    fn LLVMSetGC(cx: Cx, function: GlobalId, name: Text) {
        edit_header(cx, function, |header| header.gc = (!name.is_empty()).then(|| name[..].into()))?;
    }

    fn LLVMCountParams(cx: Cx, function: GlobalId) -> u32 {
        params(cx, function)?.count() as u32
    }

    fn LLVMGetParams(cx: Cx, function: GlobalId, all: Out<Value>) {
        all.fill(params(cx, function)?);
    }

    fn LLVMGetParam(cx: Cx, function: GlobalId, index: u32) -> InstId {
        *nth(cx.params(function).iter(), index)?
    }

    fn LLVMGetFirstParam(cx: Cx, function: GlobalId) -> Option<Value> {
        params(cx, function)?.next()
    }

    fn LLVMGetLastParam(cx: Cx, function: GlobalId) -> Option<Value> {
        params(cx, function)?.next_back()
    }

    fn LLVMGetNextParam(cx: Cx, param: Value) -> Option<InstId> {
        let (function, position) = place_of_param(cx, param)?;
        cx.params(function).get(position + 1).copied()
    }

    fn LLVMGetPreviousParam(cx: Cx, param: Value) -> Option<InstId> {
        let (function, position) = place_of_param(cx, param)?;
        cx.params(function)[..position].last().copied()
    }

    fn LLVMGetParamParent(cx: Cx, param: Value) -> GlobalId {
        place_of_param(cx, param)?.0
    }

    fn LLVMGetIntrinsicID(cx: Cx, function: Value) -> u32 {
        let name = function.as_global().map(|id| cx.name(id.into()));
        name.and_then(KnownIntrinsic::find).map_or(0, |known| known.number)
    }

    fn LLVMGetIntrinsicDeclaration(
        cx: Cx,
        module: ModuleId,
        number: u32,
        types: Array<Type>,
        count: usize,
    ) -> GlobalId {
        let known = intrinsic(number)?;
        let types = overloads(cx, known, &types, count)?;
        cx.declare_intrinsic(module, known, &types)?
    }

    fn LLVMIntrinsicGetType(cx: Cx, _context: ContextRef, number: u32, types: Array<Type>, count: usize) -> Type {
        let known = intrinsic(number)?;
        let types = overloads(cx, known, &types, count)?;
        cx.intrinsic_type(known, &types)?
    }

    fn LLVMIntrinsicCopyOverloadedName2(
        cx: Cx,
        _module: ModuleId,
        number: u32,
        types: Array<Type>,
        count: usize,
        length: Out<usize>,
    ) -> Message {
        let name = cx.intrinsic_name(intrinsic(number)?, &types.read(cx, count)?);
        length.set(name.len());
        Message(name)
    }
);

standalone!(
    fn LLVMLookupIntrinsicID(name: Chars, length: usize) -> u32 {
        KnownIntrinsic::find(name.of(length)).map_or(0, |known| known.number)
    }

    fn LLVMIntrinsicIsOverloaded(number: u32) -> bool {
        intrinsic(number)?.overload_count() > 0
    }

    fn LLVMIntrinsicGetName(number: u32, length: Out<usize>) -> Lent {
        static NAMES: LazyLock<Vec<CString>> = LazyLock::new(|| {
            KnownIntrinsic::all().filter_map(|known| CString::new(format!("llvm.{}", known.stem)).ok()).collect()
        });
        let name = &NAMES[intrinsic(number)?.number as usize - 1];
        with_length((name.as_ptr(), name.count_bytes()), &length)
    }
);
