//! Which of LLVM's classes a value would belong to.

use context::{Context, Definition};
use ir::metadata::Md;
use ir::{Constant, Intrinsic, Op, ValueKind};

use crate::prelude::*;

/// With the numbers of `LLVMValueKind`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Argument = 0,
    Block = 1,
    Function = 5,
    Alias,
    IFunc,
    Variable,
    BlockAddress,
    Expression,
    Array,
    Struct,
    Vector,
    Undef,
    AggregateZero,
    DataArray,
    DataVector,
    Int,
    Float,
    NullPointer,
    NoToken,
    Metadata,
    Assembly,
    Instruction,
    Poison,
    NoTargetValue,
    PtrAuth,
}

pub fn kind(cx: &Context, value: Value) -> Kind {
    match value.kind() {
        ValueKind::Local(id) if cx.insts[id].op == Op::Param => Kind::Argument,
        ValueKind::Local(_) | ValueKind::Placeholder(_) => Kind::Instruction,
        ValueKind::Block(_) => Kind::Block,
        ValueKind::Global(id) => match Definition::of(cx.store.global(id)) {
            Definition::Variable => Kind::Variable,
            Definition::Alias => Kind::Alias,
            Definition::IFunc => Kind::IFunc,
            Definition::Function => Kind::Function,
        },
        ValueKind::SmallInt { .. } | ValueKind::Constant(_) => kind_of_constant(cx, value),
    }
}

fn kind_of_constant(cx: &Context, value: Value) -> Kind {
    let (store, ty) = (&cx.store, cx.type_of(value));
    let is_number = |part| store.as_int(part).is_some() || store.as_float(part).is_some();
    let is_data = || {
        let width = store.types.element(ty, 0).and_then(|element| element.int_width().or(element.float_width()));
        matches!(width, Some(8 | 16 | 32 | 64)) && store.constant_operands(value).all(is_number)
    };
    match store.constant(value) {
        None | Some(Constant::Int(_)) => Kind::Int,
        Some(Constant::Float(..)) => Kind::Float,
        Some(Constant::Zero(Type::TOKEN)) => Kind::NoToken,
        Some(Constant::Zero(_)) if ty.is_ptr() => Kind::NullPointer,
        Some(Constant::Zero(_)) if ty.is_aggregate() || ty.is_vector() => Kind::AggregateZero,
        Some(Constant::Zero(_)) => Kind::NoTargetValue,
        Some(Constant::Undef(_)) => Kind::Undef,
        Some(Constant::Poison(_)) => Kind::Poison,
        Some(Constant::Splat(..) | Constant::Aggregate(..) | Constant::Data(..)) => {
            match (ty.is_vector(), ty.is_array()) {
                (true, _) if is_data() => Kind::DataVector,
                (true, _) => Kind::Vector,
                (_, true) if is_data() => Kind::DataArray,
                (_, true) => Kind::Array,
                _ => Kind::Struct,
            }
        }
        Some(Constant::Expr(_)) => Kind::Expression,
        Some(Constant::BlockAddress(..)) => Kind::BlockAddress,
        // LLVM's own numbers end before these two, and it says the same of them.
        Some(Constant::DsoLocalEquivalent(_) | Constant::NoCfi(_)) => Kind::Instruction,
        Some(Constant::PtrAuth(_)) => Kind::PtrAuth,
        Some(Constant::InlineAsm(_)) => Kind::Assembly,
        Some(Constant::Metadata(_)) => Kind::Metadata,
    }
}

fn op(cx: &Context, value: Value) -> Option<Op> {
    Some(cx.insts[value.as_local()?].op).filter(|&op| op != Op::Param)
}

fn intrinsic(cx: &Context, value: Value) -> Option<Intrinsic> {
    let (Some(id), Some(Op::Call(_))) = (value.as_local(), op(cx, value)) else { return None };
    cx.store.global(cx.operand(id, ir::view::Call::CALLEE).as_global()?).as_function()?.intrinsic
}

fn metadata(cx: &Context, value: Value) -> Option<&Md> {
    let &Constant::Metadata(id) = cx.store.constant(value)? else { return None };
    Some(cx.nodes.get(id))
}

fn is_constant(cx: &Context, value: Value) -> Option<bool> {
    Some(cx.is_constant(value))
}

fn any_kind(cx: &Context, value: Value) -> Option<Kind> {
    Some(kind(cx, value))
}

/// Each function gives the value back if what `look` sees of it fits the pattern.
macro_rules! classes {
    ($($look:ident { $($name:ident: $pattern:pat $(if $guard:expr)?,)* })*) => {$($(
        in_context!(
            #[allow(clippy::redundant_pattern_matching)]
            fn $name(cx: Cx, value: Option<Value>) -> Option<Value> {
                value.filter(|&value| matches!($look(cx, value), Some($pattern) $(if $guard)?))
            }
        );
    )*)*};
}

classes! {
    is_constant {
        LLVMIsAConstant: true,
    }
    any_kind {
        LLVMIsAArgument: Kind::Argument,
        LLVMIsABasicBlock: Kind::Block,
        LLVMIsAInlineAsm: Kind::Assembly,
        LLVMIsAUser: kind if !matches!(kind, Kind::Argument | Kind::Block | Kind::Assembly | Kind::Metadata),
        LLVMIsABlockAddress: Kind::BlockAddress,
        LLVMIsAConstantAggregateZero: Kind::AggregateZero,
        LLVMIsAConstantArray: Kind::Array,
        LLVMIsAConstantDataSequential: Kind::DataArray | Kind::DataVector,
        LLVMIsAConstantDataArray: Kind::DataArray,
        LLVMIsAConstantDataVector: Kind::DataVector,
        LLVMIsAConstantExpr: Kind::Expression,
        LLVMIsAConstantFP: Kind::Float,
        LLVMIsAConstantInt: Kind::Int,
        LLVMIsAConstantPointerNull: Kind::NullPointer,
        LLVMIsAConstantStruct: Kind::Struct,
        LLVMIsAConstantTokenNone: Kind::NoToken,
        LLVMIsAConstantVector: Kind::Vector,
        LLVMIsAConstantPtrAuth: Kind::PtrAuth,
        LLVMIsAGlobalValue: Kind::Function | Kind::Variable | Kind::Alias | Kind::IFunc,
        LLVMIsAGlobalObject: Kind::Function | Kind::Variable | Kind::IFunc,
        LLVMIsAGlobalAlias: Kind::Alias,
        LLVMIsAFunction: Kind::Function,
        LLVMIsAGlobalVariable: Kind::Variable,
        LLVMIsAGlobalIFunc: Kind::IFunc,
        LLVMIsAUndefValue: Kind::Undef | Kind::Poison,
        LLVMIsAPoisonValue: Kind::Poison,
    }
    op {
        LLVMIsAInstruction: _,
        LLVMIsATerminatorInst: op if op.is_terminator(),
        LLVMIsAUnaryOperator: Op::FNeg,
        LLVMIsABinaryOperator: op if op.is_binary(),
        LLVMIsACallInst: Op::Call(_),
        LLVMIsACmpInst: Op::ICmp(_) | Op::FCmp(_),
        LLVMIsAFCmpInst: Op::FCmp(_),
        LLVMIsAICmpInst: Op::ICmp(_),
        LLVMIsAExtractElementInst: Op::ExtractElement,
        LLVMIsAGetElementPtrInst: Op::Gep(_),
        LLVMIsAInsertElementInst: Op::InsertElement,
        LLVMIsAInsertValueInst: Op::InsertValue,
        LLVMIsALandingPadInst: Op::LandingPad(_),
        LLVMIsAPHINode: Op::Phi,
        LLVMIsASelectInst: Op::Select,
        LLVMIsAShuffleVectorInst: Op::ShuffleVector,
        LLVMIsAStoreInst: Op::Store(_),
        LLVMIsABranchInst: Op::Br | Op::CondBr,
        LLVMIsAIndirectBrInst: Op::IndirectBr,
        LLVMIsAInvokeInst: Op::Invoke(_),
        LLVMIsAReturnInst: Op::Ret,
        LLVMIsASwitchInst: Op::Switch,
        LLVMIsAUnreachableInst: Op::Unreachable,
        LLVMIsAResumeInst: Op::Resume,
        LLVMIsACleanupReturnInst: Op::CleanupRet,
        LLVMIsACatchReturnInst: Op::CatchRet,
        LLVMIsACatchSwitchInst: Op::CatchSwitch(_),
        LLVMIsACallBrInst: Op::CallBr(_),
        LLVMIsAFuncletPadInst: Op::CatchPad | Op::CleanupPad,
        LLVMIsACatchPadInst: Op::CatchPad,
        LLVMIsACleanupPadInst: Op::CleanupPad,
        LLVMIsAUnaryInstruction: op if op.is_cast() || matches!(op, Op::FNeg | Op::Alloca(..) | Op::Load(_) | Op::VaArg | Op::ExtractValue | Op::Freeze),
        LLVMIsAAllocaInst: Op::Alloca(..),
        LLVMIsACastInst: op if op.is_cast(),
        LLVMIsAAddrSpaceCastInst: Op::AddrSpaceCast,
        LLVMIsABitCastInst: Op::Bitcast,
        LLVMIsAFPExtInst: Op::FpExt,
        LLVMIsAFPToSIInst: Op::FpToSi,
        LLVMIsAFPToUIInst: Op::FpToUi,
        LLVMIsAFPTruncInst: Op::FpTrunc,
        LLVMIsAIntToPtrInst: Op::IntToPtr,
        LLVMIsAPtrToIntInst: Op::PtrToInt,
        LLVMIsASExtInst: Op::SExt,
        LLVMIsASIToFPInst: Op::SiToFp,
        LLVMIsATruncInst: Op::Trunc,
        LLVMIsAUIToFPInst: Op::UiToFp,
        LLVMIsAZExtInst: Op::ZExt,
        LLVMIsAExtractValueInst: Op::ExtractValue,
        LLVMIsALoadInst: Op::Load(_),
        LLVMIsAVAArgInst: Op::VaArg,
        LLVMIsAFreezeInst: Op::Freeze,
        LLVMIsAAtomicCmpXchgInst: Op::CmpXchg(..),
        LLVMIsAAtomicRMWInst: Op::AtomicRmw(..),
        LLVMIsAFenceInst: Op::Fence(..),
    }
    intrinsic {
        LLVMIsAIntrinsicInst: _,
        LLVMIsADbgInfoIntrinsic: Intrinsic::DbgDeclare | Intrinsic::DbgValue | Intrinsic::DbgAssign | Intrinsic::DbgLabel,
        LLVMIsADbgVariableIntrinsic: Intrinsic::DbgDeclare | Intrinsic::DbgValue | Intrinsic::DbgAssign,
        LLVMIsADbgDeclareInst: Intrinsic::DbgDeclare,
        LLVMIsADbgLabelInst: Intrinsic::DbgLabel,
        LLVMIsAMemIntrinsic: Intrinsic::Memcpy | Intrinsic::MemcpyInline | Intrinsic::Memmove | Intrinsic::Memset | Intrinsic::MemsetInline,
        LLVMIsAMemCpyInst: Intrinsic::Memcpy | Intrinsic::MemcpyInline,
        LLVMIsAMemMoveInst: Intrinsic::Memmove,
        LLVMIsAMemSetInst: Intrinsic::Memset | Intrinsic::MemsetInline,
    }
    metadata {
        LLVMIsAMDNode: Md::Node(_) | Md::Value(_),
        LLVMIsAValueAsMetadata: Md::Value(_),
        LLVMIsAMDString: Md::String(_),
    }
}
