//! The target-independent intrinsics that coldcast knows, with their effects.

use std::io::Write;

use bstr::ByteSlice;

use crate::{AttrListId, GlobalId, Module, Type, TypeData};

/// What a call to an intrinsic may do besides computing its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effects {
    /// Nothing: it may be dropped, moved or speculated.
    None,
    /// Nothing, but its result belongs to the function that it stands in.
    Frame,
    ReadsArguments,
    /// It reads and writes only through its pointer arguments.
    WritesArguments,
    /// It informs the optimiser or the processor, and changes no memory that the program may then rely on.
    Hint,
    Any,
}

/// Whether an `invoke` may call a function of this name. Few intrinsics allow that.
pub(crate) fn may_be_invoked(name: &[u8]) -> bool {
    const STEMS: [&[u8]; 10] = [
        b"donothing",
        b"seh.try.",
        b"seh.scope.",
        b"coro.resume",
        b"coro.destroy",
        b"coro.await.suspend.",
        b"experimental.patchpoint",
        b"experimental.gc.statepoint",
        b"wasm.throw",
        b"wasm.rethrow",
    ];
    name.strip_prefix(b"llvm.").is_none_or(|rest| STEMS.iter().any(|stem| rest.starts_with(stem)))
}

macro_rules! intrinsics {
    ($($effects:ident { $($variant:ident = $name:literal,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Intrinsic {
            $($($variant,)*)*
            /// Any other name that starts with `llvm.`, a target's own included.
            Other,
        }

        impl Intrinsic {
            /// The name without `llvm.` and without the types that it is overloaded on.
            pub const fn stem(self) -> &'static str {
                match self { $($(Self::$variant => $name,)*)* Self::Other => "" }
            }

            pub fn from_stem(stem: &str) -> Self {
                match stem { $($($name => Self::$variant,)*)* _ => Self::Other }
            }

            #[inline]
            pub const fn effects(self) -> Effects {
                match self { $($(Self::$variant)|* => Effects::$effects,)* Self::Other => Effects::Any }
            }
        }
    };
}

intrinsics! {
    None {
        Abs = "abs", Smax = "smax", Smin = "smin", Umax = "umax", Umin = "umin", Scmp = "scmp", Ucmp = "ucmp",
        Bswap = "bswap", Bitreverse = "bitreverse", Ctpop = "ctpop", Ctlz = "ctlz", Cttz = "cttz", Fshl = "fshl",
        Fshr = "fshr", SaddWithOverflow = "sadd.with.overflow", UaddWithOverflow = "uadd.with.overflow",
        SsubWithOverflow = "ssub.with.overflow", UsubWithOverflow = "usub.with.overflow",
        SmulWithOverflow = "smul.with.overflow", UmulWithOverflow = "umul.with.overflow", SaddSat = "sadd.sat",
        UaddSat = "uadd.sat", SsubSat = "ssub.sat", UsubSat = "usub.sat", SshlSat = "sshl.sat", UshlSat = "ushl.sat",
        SmulFix = "smul.fix", UmulFix = "umul.fix", SmulFixSat = "smul.fix.sat", UmulFixSat = "umul.fix.sat",
        FptosiSat = "fptosi.sat", FptouiSat = "fptoui.sat", Sqrt = "sqrt", Fabs = "fabs", Copysign = "copysign",
        Fma = "fma", Fmuladd = "fmuladd", Minnum = "minnum", Maxnum = "maxnum", Minimum = "minimum",
        Maximum = "maximum", Minimumnum = "minimumnum", Maximumnum = "maximumnum", Floor = "floor", Ceil = "ceil",
        Trunc = "trunc", Rint = "rint", Nearbyint = "nearbyint", Round = "round", Roundeven = "roundeven",
        Lround = "lround", Llround = "llround", Lrint = "lrint", Llrint = "llrint", Sin = "sin", Cos = "cos",
        Tan = "tan", Asin = "asin", Acos = "acos", Atan = "atan", Atan2 = "atan2", Sinh = "sinh", Cosh = "cosh",
        Tanh = "tanh", Sincos = "sincos", Pow = "pow", Powi = "powi", Exp = "exp", Exp2 = "exp2", Exp10 = "exp10",
        Log = "log", Log2 = "log2", Log10 = "log10", Ldexp = "ldexp", Frexp = "frexp", Modf = "modf",
        Canonicalize = "canonicalize", IsFpclass = "is.fpclass", ArithmeticFence = "arithmetic.fence",
        ConvertToFp16 = "convert.to.fp16", ConvertFromFp16 = "convert.from.fp16", Ptrmask = "ptrmask",
        Expect = "expect", ExpectWithProbability = "expect.with.probability", IsConstant = "is.constant",
        Objectsize = "objectsize", StripInvariantGroup = "strip.invariant.group",
        ThreadlocalAddress = "threadlocal.address", SsaCopy = "ssa.copy", Vscale = "vscale",
        Stepvector = "stepvector", VectorReduceAdd = "vector.reduce.add", VectorReduceMul = "vector.reduce.mul",
        VectorReduceAnd = "vector.reduce.and", VectorReduceOr = "vector.reduce.or",
        VectorReduceXor = "vector.reduce.xor", VectorReduceSmax = "vector.reduce.smax",
        VectorReduceSmin = "vector.reduce.smin", VectorReduceUmax = "vector.reduce.umax",
        VectorReduceUmin = "vector.reduce.umin", VectorReduceFadd = "vector.reduce.fadd",
        VectorReduceFmul = "vector.reduce.fmul", VectorReduceFmax = "vector.reduce.fmax",
        VectorReduceFmin = "vector.reduce.fmin", VectorReduceFmaximum = "vector.reduce.fmaximum",
        VectorReduceFminimum = "vector.reduce.fminimum", VectorReverse = "vector.reverse",
        VectorInsert = "vector.insert", VectorExtract = "vector.extract", GetActiveLaneMask = "get.active.lane.mask",
        EhTypeidFor = "eh.typeid.for", Donothing = "donothing",
        // Only the legaliser makes these. Each gives the low and the high word of a product.
        UMulWide = "coldcast.umul.wide", SMulWide = "coldcast.smul.wide",
        // Likewise. These add or subtract `first low, first high, second low, second high`.
        AddWide = "coldcast.add.wide", SubWide = "coldcast.sub.wide",
        // Likewise. The sign of each lane of a vector, as the low bits of an `i32`.
        SignBits = "coldcast.sign.bits",
        // Likewise, and on vectors too. The high half of each product, and the whole product of the lanes' low halves.
        UMulHigh = "coldcast.umul.high", SMulHigh = "coldcast.smul.high",
        UMulHalves = "coldcast.umul.halves", SMulHalves = "coldcast.smul.halves",
        // Each signed product plus a quarter of the lane's range, shifted right by one less than the width.
        RoundedProduct = "coldcast.rounded.product",
        // Half of each unsigned sum, rounded up.
        Average = "coldcast.average",
        // The sum of each two neighbouring signed products, at twice the width.
        MulAddPairs = "coldcast.mul.add.pairs",
        // The sum of each four neighbouring products of bytes, in 32 bits.
        UMulAddBytes = "coldcast.umul.add.bytes", SMulAddBytes = "coldcast.smul.add.bytes",
        // The sum of the distances between each eight unsigned bytes and the other operand's, in 64 bits.
        SumDifferences = "coldcast.sum.differences",
        // The rest treat each 128 bits apart. These give the signed lanes of both operands, saturated to half the width.
        PackSigned = "coldcast.pack.signed", PackUnsigned = "coldcast.pack.unsigned",
        // The bytes of the first operand that those of the second name. An index of -128 gives zero.
        LookUp = "coldcast.look.up",
    }
    Frame {
        Returnaddress = "returnaddress", Addressofreturnaddress = "addressofreturnaddress",
        Frameaddress = "frameaddress",
    }
    ReadsArguments {
        MaskedLoad = "masked.load", MaskedGather = "masked.gather", MaskedExpandload = "masked.expandload",
        LoadRelative = "load.relative", AdjustTrampoline = "adjust.trampoline",
    }
    WritesArguments {
        Memcpy = "memcpy", MemcpyInline = "memcpy.inline", Memmove = "memmove", Memset = "memset",
        MemsetInline = "memset.inline", MaskedStore = "masked.store", MaskedScatter = "masked.scatter",
        MaskedCompressstore = "masked.compressstore", VaStart = "va_start", VaEnd = "va_end", VaCopy = "va_copy",
        InitTrampoline = "init.trampoline",
    }
    Hint {
        Assume = "assume", LifetimeStart = "lifetime.start", LifetimeEnd = "lifetime.end",
        InvariantStart = "invariant.start", InvariantEnd = "invariant.end",
        NoaliasScopeDecl = "experimental.noalias.scope.decl", Sideeffect = "sideeffect", Prefetch = "prefetch",
        VarAnnotation = "var.annotation", FakeUse = "fake.use",
    }
    Any {
        Trap = "trap", Debugtrap = "debugtrap", Ubsantrap = "ubsantrap", Stacksave = "stacksave",
        Stackrestore = "stackrestore", Stackprotector = "stackprotector", Stackguard = "stackguard",
        LaunderInvariantGroup = "launder.invariant.group", PtrAnnotation = "ptr.annotation",
        Annotation = "annotation", Readcyclecounter = "readcyclecounter", ClearCache = "clear_cache",
        GetRounding = "get.rounding", SetRounding = "set.rounding", ThreadPointer = "thread.pointer",
        GetDynamicAreaOffset = "get.dynamic.area.offset", EhDwarfCfa = "eh.dwarf.cfa",
        EhUnwindInit = "eh.unwind.init", AllowRuntimeCheck = "allow.runtime.check",
        AllowUbsanCheck = "allow.ubsan.check", DbgDeclare = "dbg.declare", DbgValue = "dbg.value",
        DbgAssign = "dbg.assign", DbgLabel = "dbg.label",
    }
}

impl Intrinsic {
    /// The intrinsic that a function of this name is, if it is one.
    #[inline]
    pub fn from_name(name: &[u8]) -> Option<Self> {
        let name = name.strip_prefix(b"llvm.")?;
        Some(name[..stem_length(name)].to_str().map_or(Self::Other, Self::from_stem))
    }
}

/// An intrinsic's name without the types that it is overloaded on.
pub fn intrinsic_stem(name: &str) -> &str {
    &name[..stem_length(name.as_bytes())]
}

#[inline]
fn stem_length(name: &[u8]) -> usize {
    name.find_iter(".").find(|&dot| starts_with_type(&name[dot + 1..])).unwrap_or(name.len())
}

/// Whether `text` starts with the way a type is spelled in an intrinsic's name.
fn starts_with_type(text: &[u8]) -> bool {
    let letters = text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    match text.split_at(letters) {
        (b"i" | b"f" | b"bf" | b"ppcf" | b"p" | b"v" | b"nxv" | b"a", [digit, ..]) => digit.is_ascii_digit(),
        (b"s" | b"sl", [b'_', ..]) => true,
        _ => false,
    }
}

impl Module {
    /// The declaration of an intrinsic. `overloads` are the types that its name mentions.
    pub fn declare_intrinsic(&self, intrinsic: Intrinsic, overloads: &[Type], signature: Type) -> GlobalId {
        self.declare_overloaded(intrinsic.stem(), overloads, signature)
    }

    /// The same for any name that follows `llvm.`, such as that of a target's own.
    pub fn declare_overloaded(&self, stem: &str, overloads: &[Type], signature: Type) -> GlobalId {
        self.declare(&self.overloaded_name(stem, overloads), signature, AttrListId::EMPTY)
    }

    pub fn overloaded_name(&self, stem: &str, overloads: &[Type]) -> Vec<u8> {
        let mut name = Vec::with_capacity(48);
        name.extend_from_slice(b"llvm.");
        name.extend_from_slice(stem.as_bytes());
        for &ty in overloads {
            name.push(b'.');
            self.mangle(ty, &mut name);
        }
        name
    }

    /// Appends the way `ty` is spelled in an intrinsic's name.
    pub fn mangle(&self, ty: Type, name: &mut Vec<u8>) {
        let mut compound = |open: std::fmt::Arguments<'_>, parts: &[Type], close: &str| {
            name.write_fmt(open).expect("a vector accepts every write");
            for &part in parts {
                self.mangle(part, name);
            }
            name.extend_from_slice(close.as_bytes());
        };
        match self.types.data(ty) {
            Some(TypeData::Vector(vector)) => {
                let scalable = if vector.scalable { "nx" } else { "" };
                compound(format_args!("{scalable}v{}", vector.lanes), &[vector.element], "");
            }
            Some(TypeData::Array { len, element }) => compound(format_args!("a{len}"), &[*element], ""),
            Some(TypeData::Struct(body)) => compound(format_args!("sl_"), &body.fields, "s"),
            Some(TypeData::Named(_)) => {
                let name = self.types.named_struct(ty).map(|named| named.name.as_bstr()).unwrap_or_default();
                compound(format_args!("s_{name}"), &[], "s");
            }
            Some(TypeData::Function(function)) => {
                compound(format_args!("f_"), &[function.result], "");
                compound(format_args!(""), &function.params, if function.variadic { "varargf" } else { "f" });
            }
            Some(TypeData::Target { name, types, ints }) => {
                compound(format_args!("t{name}"), &[], "");
                for &ty in types {
                    compound(format_args!("_"), &[ty], "");
                }
                for int in ints {
                    compound(format_args!("_{int}"), &[], "");
                }
                compound(format_args!("t"), &[], "");
            }
            None => {
                let prefix = match ty {
                    Type::VOID => return compound(format_args!("isVoid"), &[], ""),
                    Type::METADATA => return compound(format_args!("Metadata"), &[], ""),
                    Type::X86_AMX => return compound(format_args!("x86amx"), &[], ""),
                    Type::BFLOAT => "bf",
                    Type::PPC_FP128 => "ppcf",
                    _ if ty.is_float() => "f",
                    _ if ty.is_ptr() => "p",
                    _ => "i",
                };
                let number = ty.int_width().or(ty.float_width()).or(ty.address_space()).unwrap_or(0);
                compound(format_args!("{prefix}{number}"), &[], "");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_resolve_by_their_whole_stem() {
        let resolve = |name: &str| Intrinsic::from_name(name.as_bytes());
        assert_eq!(resolve("llvm.memcpy.p0.p0.i64"), Some(Intrinsic::Memcpy));
        assert_eq!(resolve("llvm.memcpy.element.unordered.atomic.p0.p0.i32"), Some(Intrinsic::Other));
        assert_eq!(resolve("llvm.convert.to.fp16.f32"), Some(Intrinsic::ConvertToFp16));
        assert_eq!(resolve("memcpy"), None);
    }

    #[test]
    fn a_declaration_is_made_once() {
        let module = Module::default();
        let ty = module.types.vector(4, Type::I32);
        let declare = || module.declare_intrinsic(Intrinsic::Ctpop, &[ty], module.types.function(ty, &[ty], false));
        assert_eq!(declare(), declare());
        assert_eq!(module.global(declare()).name, "llvm.ctpop.v4i32");
    }
}
