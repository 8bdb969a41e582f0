//! What has become of each old intrinsic, and the declarations that go with that.

use bstr::ByteSlice;
use ir::Intrinsic::{self, *};
use ir::{AttrListId, FunctionHeader, FunctionType, Global, GlobalId, GlobalKind, Module, RmwOp, Type, Value};

/// Old names, or their beginnings, and today's.
const RENAMED: &[(&str, &str)] = &[
    ("llvm.experimental.vector.reduce.v2.", "llvm.vector.reduce."),
    ("llvm.experimental.vector.reduce.", "llvm.vector.reduce."),
    ("llvm.experimental.vector.insert.", "llvm.vector.insert."),
    ("llvm.experimental.vector.extract.", "llvm.vector.extract."),
    ("llvm.experimental.vector.reverse.", "llvm.vector.reverse."),
    ("llvm.experimental.stepvector.", "llvm.stepvector."),
    ("llvm.invariant.group.barrier", "llvm.launder.invariant.group"),
    ("llvm.flt.rounds", "llvm.get.rounding"),
];

pub enum Successor {
    Call(NewCall),
    /// `llvm.atomic.load.*` and `llvm.atomic.swap`
    ReadModifyWrite(RmwOp),
    /// `llvm.atomic.cmp.swap`
    CompareExchange,
    /// `llvm.memory.barrier`
    Fence,
    /// `llvm.dbg.*`
    DebugRecord,
    Nothing,
}

/// A call with another name or other arguments.
pub struct NewCall {
    pub intrinsic: Intrinsic,
    pub name: Vec<u8>,
    pub signature: Type,
    /// The position of an argument that is gone.
    pub dropped: Option<usize>,
    /// If that argument was an alignment, the pointers that now have it as an attribute.
    pub aligned: &'static [usize],
    /// The arguments that are new, which come last.
    pub added: Vec<Value>,
}

/// What a function of this name and signature is today, unless it is the same or no intrinsic that is known.
pub fn successor(module: &Module, name: &[u8], signature: Type) -> Option<Successor> {
    let stem = name.strip_prefix(b"llvm.")?;
    let old = module.types.as_function(signature)?;
    let first_word = |rest: &'_ [u8]| rest.split_str(".").next().unwrap_or_default().to_vec();
    match (stem.strip_prefix(b"atomic.load."), old.params.len()) {
        (Some(rest), 2) => return RmwOp::from_keyword(&first_word(rest)).map(Successor::ReadModifyWrite),
        (_, 2) if stem.starts_with(b"atomic.swap.") => return Some(Successor::ReadModifyWrite(RmwOp::Xchg)),
        (_, 3) if stem.starts_with(b"atomic.cmp.swap.") => return Some(Successor::CompareExchange),
        _ if old.result != Type::VOID => {}
        _ if stem == b"memory.barrier" => return Some(Successor::Fence),
        _ if stem.starts_with(b"dbg.") => return Some(Successor::DebugRecord),
        _ if stem == b"stackprotectorcheck" => return Some(Successor::Nothing),
        _ => {}
    }
    let renamed =
        RENAMED.iter().find_map(|(old, new)| Some([new.as_bytes(), name.strip_prefix(old.as_bytes())?].concat()));
    // LLVM ignores how the types in a name are spelled, so people write them as they do elsewhere.
    let written = renamed.as_deref().unwrap_or(name);
    let stem = [".half", ".float", ".double", ".fp128", ".x86_fp80", ".ptr"]
        .iter()
        .find_map(|ty| written.strip_suffix(ty.as_bytes()));
    let call = new_call(module, Intrinsic::from_name(stem.unwrap_or(written))?, old)?;
    (call.name != name || call.signature != signature).then_some(Successor::Call(call))
}

fn new_call(module: &Module, intrinsic: Intrinsic, old: &FunctionType) -> Option<NewCall> {
    let (dropped, aligned, added): (_, &[usize], _) = match (intrinsic, &*old.params) {
        (Memcpy | Memmove, [_, _, _, Type::I32]) => (Some(3), &[0, 1], vec![Value::FALSE]),
        (Memset, [_, _, _, Type::I32]) => (Some(3), &[0], vec![Value::FALSE]),
        (Memcpy | Memmove, [_, _, _, Type::I32, _]) => (Some(3), &[0, 1], vec![]),
        (Memset, [_, _, _, Type::I32, _]) => (Some(3), &[0], vec![]),
        (MaskedLoad | MaskedGather, [_, Type::I32, _, _]) => (Some(1), &[0], vec![]),
        (MaskedStore | MaskedScatter, [_, _, Type::I32, _]) => (Some(2), &[1], vec![]),
        (LifetimeStart | LifetimeEnd, [Type::I64, _]) => (Some(0), &[], vec![]),
        (Ctlz | Cttz, [_]) | (Objectsize, [_, _, _]) => (None, &[], vec![Value::FALSE]),
        (Objectsize, [_, _]) => (None, &[], vec![Value::FALSE; 2]),
        (Prefetch, [_, _, _]) => (None, &[], vec![module.int(Type::I32, 1)]),
        (VarAnnotation | PtrAnnotation, [_, _, _, _]) => (None, &[], vec![Value::NULL]),
        _ => (None, &[], vec![]),
    };
    let kept = old.params.iter().enumerate().filter(|&(index, _)| Some(index) != dropped).map(|(_, &ty)| ty);
    let params: Vec<_> = kept.chain(added.iter().map(|&value| module.type_of(value))).collect();
    let result = if intrinsic == InitTrampoline { Type::VOID } else { old.result };
    let mut name = format!("llvm.{}", intrinsic.stem()).into_bytes();
    for ty in overloads(module, intrinsic, result, &params)? {
        name.push(b'.');
        module.mangle(ty, &mut name);
    }
    let signature = module.types.function(result, &params, old.variadic);
    Some(NewCall { intrinsic, name, signature, dropped, aligned, added })
}

/// The types that an intrinsic's name mentions.
fn overloads(module: &Module, intrinsic: Intrinsic, result: Type, params: &[Type]) -> Option<Vec<Type>> {
    let (has_result, positions): (_, &[usize]) = match intrinsic {
        InitTrampoline | GetRounding => (false, &[]),
        Memcpy | MemcpyInline | Memmove => (false, &[0, 1, 2]),
        Memset | MemsetInline => (false, &[0, 2]),
        MaskedStore | MaskedScatter | VarAnnotation => (false, &[0, 1]),
        VectorReduceFadd | VectorReduceFmul | InvariantStart | LoadRelative => (false, &[1]),
        InvariantEnd => (false, &[2]),
        LifetimeStart | LifetimeEnd | VaStart | VaEnd | VaCopy | Stackrestore | Prefetch | EhTypeidFor | IsConstant
        | IsFpclass | Sincos | Modf | MaskedCompressstore | SaddWithOverflow | UaddWithOverflow | SsubWithOverflow
        | UsubWithOverflow | SmulWithOverflow | UmulWithOverflow | VectorReduceAdd | VectorReduceMul
        | VectorReduceAnd | VectorReduceOr | VectorReduceXor | VectorReduceSmax | VectorReduceSmin
        | VectorReduceUmax | VectorReduceUmin | VectorReduceFmax | VectorReduceFmin | VectorReduceFmaximum
        | VectorReduceFminimum => (false, &[0]),
        Scmp | Ucmp | FptosiSat | FptouiSat | Lround | Llround | Lrint | Llrint | Objectsize | VectorExtract
        | GetActiveLaneMask | MaskedLoad | MaskedGather => (true, &[0]),
        Powi | Ldexp | Ptrmask | VectorInsert | PtrAnnotation | Annotation => (true, &[1]),
        Frexp => return Some(module.types.as_struct(result)?.fields.to_vec()),
        Abs
        | Smax
        | Smin
        | Umax
        | Umin
        | Bswap
        | Bitreverse
        | Ctpop
        | Ctlz
        | Cttz
        | Fshl
        | Fshr
        | SaddSat
        | UaddSat
        | SsubSat
        | UsubSat
        | SshlSat
        | UshlSat
        | SmulFix
        | UmulFix
        | SmulFixSat
        | UmulFixSat
        | Sqrt
        | Fabs
        | Copysign
        | Fma
        | Fmuladd
        | Minnum
        | Maxnum
        | Minimum
        | Maximum
        | Minimumnum
        | Maximumnum
        | Floor
        | Ceil
        | Trunc
        | Rint
        | Nearbyint
        | Round
        | Roundeven
        | Sin
        | Cos
        | Tan
        | Asin
        | Acos
        | Atan
        | Atan2
        | Sinh
        | Cosh
        | Tanh
        | Pow
        | Exp
        | Exp2
        | Exp10
        | Log
        | Log2
        | Log10
        | Canonicalize
        | ArithmeticFence
        | Expect
        | ExpectWithProbability
        | StripInvariantGroup
        | LaunderInvariantGroup
        | ThreadlocalAddress
        | SsaCopy
        | Vscale
        | Stepvector
        | VectorReverse
        | MaskedExpandload
        | Stacksave
        | Frameaddress
        | Addressofreturnaddress
        | ThreadPointer
        | GetDynamicAreaOffset => (true, &[]),
        _ => return None,
    };
    has_result.then_some(Some(result)).into_iter().chain(positions.iter().map(|&at| params.get(at).copied())).collect()
}

/// Takes the declarations of old intrinsics out of the module, and declares their successors after everything else, as
/// LLVM does. Returns whether there were any: the calls in every body must then be upgraded.
pub fn replace_declarations(module: &mut Module) -> bool {
    let successor_of = |id| {
        let global = module.global(id);
        global.as_function().filter(|header| header.intrinsic.is_some() && !header.has_body)?;
        Some((id, successor(module, &global.name, global.value_type)?))
    };
    let replaced: Vec<_> = module.globals().filter_map(successor_of).collect();
    if replaced.is_empty() {
        return false;
    }
    let gone: rustc_hash::FxHashSet<_> = replaced.iter().map(|&(id, _)| id).collect();
    module.retain_globals(|id, _| !gone.contains(&id));
    for (old, successor) in replaced {
        if let Successor::Call(call) = successor
            && module.find_global(&call.name).is_none()
        {
            let mut new =
                Global::new(call.name.into(), call.signature, GlobalKind::Function(FunctionHeader::default()));
            new.address_space = module.global(old).address_space;
            module.add_global(new);
        }
    }
    true
}

/// Declares an intrinsic that text calls at byte `at` with no declaration, and perhaps without the types in its name.
pub fn declare_intrinsic(module: &Module, name: &[u8], signature: Type, at: usize) -> GlobalId {
    // LLVM goes by the name as written, and then by its uses from the last to the first.
    let rank = (name, usize::MAX - at);
    match successor(module, name, signature) {
        Some(Successor::Call(call)) => module.declare_ranked(&call.name, call.signature, AttrListId::EMPTY, rank),
        _ => module.declare_ranked(name, signature, AttrListId::EMPTY, rank),
    }
}
