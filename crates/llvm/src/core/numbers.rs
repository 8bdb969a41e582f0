//! The numbers of `Core.h`'s enums.

use ir::metadata::FlagBehaviour;
use ir::{
    Align, ComdatKind, DllStorage, Flags, FloatPredicate, IntPredicate, Linkage, Op, Ordering, RmwOp, SyncScope,
    TailKind, TlsModel, UnnamedAddr, Visibility,
};

use crate::prelude::*;

// Those that LLVM no longer has are ignored.
numbered!(Option<Linkage>, "linkage", [
    0 => Some(Linkage::External), 1 => Some(Linkage::AvailableExternally), 2 => Some(Linkage::LinkOnce),
    3 => Some(Linkage::LinkOnceOdr), 5 => Some(Linkage::Weak), 6 => Some(Linkage::WeakOdr), 7 => Some(Linkage::Appending),
    8 => Some(Linkage::Internal), 9 => Some(Linkage::Private), 12 => Some(Linkage::ExternWeak), 14 => Some(Linkage::Common),
    15 => Some(Linkage::Private), 16 => Some(Linkage::Private), 4 => None, 10 => None, 11 => None, 13 => None,
]);
numbered!(Visibility, "visibility", [0 => Self::Default, 1 => Self::Hidden, 2 => Self::Protected]);
numbered!(Option<UnnamedAddr>, "kind of unnamed address", [0 => None, 1 => Some(UnnamedAddr::Local), 2 => Some(UnnamedAddr::Global)]);
numbered!(Option<DllStorage>, "DLL storage class", [0 => None, 1 => Some(DllStorage::Import), 2 => Some(DllStorage::Export)]);
numbered!(Option<TlsModel>, "model of thread-local storage", [
    0 => None, 1 => Some(TlsModel::GeneralDynamic), 2 => Some(TlsModel::LocalDynamic), 3 => Some(TlsModel::InitialExec),
    4 => Some(TlsModel::LocalExec),
]);
numbered!(ComdatKind, "kind of comdat", [
    0 => Self::Any, 1 => Self::ExactMatch, 2 => Self::Largest, 3 => Self::NoDeduplicate, 4 => Self::SameSize,
]);
numbered!(IntPredicate, "predicate on integers", [
    32 => Self::Eq, 33 => Self::Ne, 34 => Self::Ugt, 35 => Self::Uge, 36 => Self::Ult, 37 => Self::Ule, 38 => Self::Sgt,
    39 => Self::Sge, 40 => Self::Slt, 41 => Self::Sle,
]);
numbered!(FloatPredicate, "predicate on floats", [
    0 => Self::False, 1 => Self::Oeq, 2 => Self::Ogt, 3 => Self::Oge, 4 => Self::Olt, 5 => Self::Ole, 6 => Self::One,
    7 => Self::Ord, 8 => Self::Uno, 9 => Self::Ueq, 10 => Self::Ugt, 11 => Self::Uge, 12 => Self::Ult, 13 => Self::Ule,
    14 => Self::Une, 15 => Self::True,
]);
numbered!(Ordering, "atomic ordering", [
    0 => Self::NotAtomic, 1 => Self::Unordered, 2 => Self::Monotonic, 4 => Self::Acquire, 5 => Self::Release, 6 => Self::AcqRel,
    7 => Self::SeqCst,
]);
numbered!(RmwOp, "operator of `atomicrmw`", [
    0 => Self::Xchg, 1 => Self::Add, 2 => Self::Sub, 3 => Self::And, 4 => Self::Nand, 5 => Self::Or, 6 => Self::Xor,
    7 => Self::Max, 8 => Self::Min, 9 => Self::UMax, 10 => Self::UMin, 11 => Self::FAdd, 12 => Self::FSub, 13 => Self::FMax,
    14 => Self::FMin, 15 => Self::UIncWrap, 16 => Self::UDecWrap, 17 => Self::USubCond, 18 => Self::USubSat,
    19 => Self::FMaximum, 20 => Self::FMinimum,
]);
numbered!(TailKind, "kind of tail call", [0 => Self::None, 1 => Self::Tail, 2 => Self::MustTail, 3 => Self::NoTail]);
// The headers end before the last two, though modules have them.
numbered!(FlagBehaviour, "behaviour of a module flag", [
    0 => Self::Error, 1 => Self::Warning, 2 => Self::Require, 3 => Self::Override, 4 => Self::Append, 5 => Self::AppendUnique,
    6 => Self::Max, 7 => Self::Min,
]);
// Those that need no more than their operands and a type.
numbered!(Op, "binary operator or cast", [
    8 => Self::Add, 9 => Self::FAdd, 10 => Self::Sub, 11 => Self::FSub, 12 => Self::Mul, 13 => Self::FMul, 14 => Self::UDiv,
    15 => Self::SDiv, 16 => Self::FDiv, 17 => Self::URem, 18 => Self::SRem, 19 => Self::FRem, 20 => Self::Shl, 21 => Self::LShr,
    22 => Self::AShr, 23 => Self::And, 24 => Self::Or, 25 => Self::Xor, 30 => Self::Trunc, 31 => Self::ZExt, 32 => Self::SExt,
    33 => Self::FpToUi, 34 => Self::FpToSi, 35 => Self::UiToFp, 36 => Self::SiToFp, 37 => Self::FpTrunc, 38 => Self::FpExt,
    39 => Self::PtrToInt, 40 => Self::IntToPtr, 41 => Self::Bitcast, 60 => Self::AddrSpaceCast, 69 => Self::PtrToAddr,
]);

pub fn opcode(op: Op) -> u32 {
    match op {
        Op::Ret => 1,
        Op::Br | Op::CondBr => 2,
        Op::Switch => 3,
        Op::IndirectBr => 4,
        Op::Invoke(_) => 5,
        Op::Unreachable => 7,
        Op::Alloca(..) => 26,
        Op::Load(_) => 27,
        Op::Store(_) => 28,
        Op::Gep(_) => 29,
        Op::ICmp(_) => 42,
        Op::FCmp(_) => 43,
        Op::Phi => 44,
        Op::Call(_) => 45,
        Op::Select => 46,
        Op::VaArg => 49,
        Op::ExtractElement => 50,
        Op::InsertElement => 51,
        Op::ShuffleVector => 52,
        Op::ExtractValue => 53,
        Op::InsertValue => 54,
        Op::Fence(..) => 55,
        Op::CmpXchg(..) => 56,
        Op::AtomicRmw(..) => 57,
        Op::Resume => 58,
        Op::LandingPad(_) => 59,
        Op::CleanupRet => 61,
        Op::CatchRet => 62,
        Op::CatchPad => 63,
        Op::CleanupPad => 64,
        Op::CatchSwitch(_) => 65,
        Op::FNeg => 66,
        Op::CallBr(_) => 67,
        Op::Freeze => 68,
        Op::Param => 0,
        _ => read::codes::code(<Op as crate::boundary::Numbered>::TABLE, op),
    }
}

/// The flags that the bits of a mask stand for, from the lowest on.
pub struct Mask(&'static [Flags]);

pub const FAST_MATH: Mask =
    Mask(&[Flags::REASSOC, Flags::NNAN, Flags::NINF, Flags::NSZ, Flags::ARCP, Flags::CONTRACT, Flags::AFN]);
pub const INBOUNDS: Flags = Flags::INBOUNDS.union(Flags::NSW);
pub const NO_WRAP: Mask = Mask(&[INBOUNDS, Flags::NSW, Flags::NUW]);

impl Mask {
    pub fn flags(&self, bits: u32) -> Flags {
        self.0.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1).map(|(_, &flag)| flag).collect()
    }

    pub fn bits(&self, flags: Flags) -> u32 {
        self.0.iter().enumerate().filter(|&(_, &flag)| flags.contains(flag)).map(|(bit, _)| 1 << bit).sum()
    }
}

pub fn alignment(bytes: u32) -> Result<Align> {
    Align::from_bytes(bytes.into())
        .ok_or_else(|| Misuse::new(format_args!("an alignment of {bytes} is not a power of two")))
}

/// Zero is none.
pub fn optional_alignment(bytes: u32) -> Result<Option<Align>> {
    (bytes != 0).then(|| alignment(bytes)).transpose()
}

pub fn scope_if(is_single_thread: bool) -> SyncScope {
    if is_single_thread { SyncScope::SINGLE_THREAD } else { SyncScope::SYSTEM }
}

/// Every scope, in the order of LLVM's numbers.
pub fn scopes(cx: &Session) -> impl Iterator<Item = SyncScope> + use<> {
    [SyncScope::SINGLE_THREAD, SyncScope::SYSTEM].into_iter().chain(cx.store.sync_scopes().skip(2))
}

pub fn scope_number(cx: &Session, scope: SyncScope) -> u32 {
    scopes(cx).take_while(|&known| known != scope).count() as u32
}
