//! The signatures of the intrinsics that coldcast knows, and which of their arguments must be constants.

use super::{Check, Context, Place, complain};
use crate::Intrinsic::{self, *};
use crate::{AttrKind, FunctionType, GlobalId, Op, Type, Value};

const VOID: Type = Type::VOID;
const I1: Type = Type::I1;
const I8: Type = Type::I8;
const I32: Type = Type::I32;
const I64: Type = Type::I64;

/// The positions of the arguments that must be plain numbers.
fn immediates(intrinsic: Intrinsic) -> &'static [usize] {
    match intrinsic {
        Returnaddress | Frameaddress | Ubsantrap | EhDwarfCfa | AllowUbsanCheck | InvariantStart => &[0],
        Abs | Ctlz | Cttz | IsFpclass | VectorExtract | InvariantEnd => &[1],
        SmulFix | UmulFix | SmulFixSat | UmulFixSat | ExpectWithProbability | VectorInsert => &[2],
        Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => &[3],
        Objectsize | Prefetch => &[1, 2, 3],
        _ => &[],
    }
}

impl Context<'_> {
    pub(super) fn intrinsic(
        self,
        intrinsic: Intrinsic,
        id: GlobalId,
        signature: &FunctionType,
        args: &[Value],
        op: Op,
    ) -> Check {
        let module = self.module;
        let (fits, form) = self.signature(intrinsic, signature.result, &signature.params);
        if !fits || (signature.variadic != (intrinsic == FakeUse) && intrinsic != Other) {
            let (name, declared) = (self.name(id), self.ty(module.global(id).value_type));
            return Err(complain(format_args!("the intrinsic {name} must have the form `{form}`, not {declared}"))
                .see(Place::Global(id), "it is declared here"));
        }
        require!(
            matches!(op, Op::Call(_)) || matches!(intrinsic, Donothing | Other),
            "the intrinsic {} needs a plain `call`",
            self.name(id)
        );
        if intrinsic == VaStart {
            let own = module.types.as_function(module.global(self.function.id).value_type);
            require!(own.is_some_and(|own| own.variadic), "`llvm.va_start` can only be called in a variadic function");
        }
        let declared = module.global(id).as_function().map(|header| header.attrs).unwrap_or_default();
        for (index, &argument) in args.iter().enumerate().filter(|(_, argument)| argument.as_small_int().is_none()) {
            let is_immediate = match intrinsic {
                Other => module.attrs.param(declared, index).has(AttrKind::ImmArg),
                _ => immediates(intrinsic).contains(&index),
            };
            require!(
                !is_immediate || module.as_int(argument).is_some() || module.as_float(argument).is_some(),
                "argument {} of {} must be a number, not {}",
                index + 1,
                self.name(id),
                self.name(argument)
            );
        }
        self.ranges(intrinsic, signature, args)
    }

    /// Checks the values of constant arguments.
    fn ranges(self, intrinsic: Intrinsic, signature: &FunctionType, args: &[Value]) -> Check {
        let number = |index: usize| self.module.as_u64(args[index]).unwrap_or(u64::MAX);
        let width = || u64::from(self.module.types.scalar_bits(signature.result).unwrap_or(0));
        let part_fits = |whole: Type, part: Type, start: u64| {
            let ((all, all_scale), (lanes, scales)) =
                (self.shape(whole).unwrap_or_default(), self.shape(part).unwrap_or_default());
            start.is_multiple_of(lanes.into())
                && (all_scale != scales || start.saturating_add(lanes.into()) <= all.into())
        };
        let fits = match intrinsic {
            Prefetch => number(1) < 2 && number(2) < 4 && number(3) < 2,
            IsFpclass => number(1) < 1 << 10,
            SmulFix | SmulFixSat => number(2) < width(),
            UmulFix | UmulFixSat => number(2) <= width(),
            VectorExtract => part_fits(signature.params[0], signature.result, number(1)),
            VectorInsert => part_fits(signature.result, signature.params[1], number(2)),
            _ => true,
        };
        require!(fits, "a constant argument of `llvm.{}` is out of range", intrinsic.stem());
        Ok(())
    }

    /// Whether an intrinsic can have this result and these parameters, and the form that it needs.
    fn signature(self, intrinsic: Intrinsic, r: Type, params: &[Type]) -> (bool, &'static str) {
        let types = &self.module.types;
        let int = |ty| types.scalar(ty).is_int();
        let float = |ty| types.scalar(ty).is_float();
        let pointers = |ty| types.scalar(ty).is_ptr();
        let alike = |a, b| self.shape(a) == self.shape(b);
        let mask = |ty| types.with_scalar(ty, I1);
        let pair = || types.as_struct(r).and_then(|body| <[Type; 2]>::try_from(&body.fields[..]).ok());
        // A parameter that is missing reads as `void`, which fits nothing.
        let [a, b, c] = std::array::from_fn(|index| params.get(index).copied().unwrap_or(VOID));
        let is = |result: Type, wanted: &[Type]| r == result && params == wanted;
        match intrinsic {
            Memcpy | MemcpyInline | Memmove => {
                (a.is_ptr() && b.is_ptr() && c.is_int() && is(VOID, &[a, b, c, I1]), "void (ptr, ptr, iN, i1)")
            }
            Memset | MemsetInline => (a.is_ptr() && c.is_int() && is(VOID, &[a, I8, c, I1]), "void (ptr, i8, iN, i1)"),
            LifetimeStart | LifetimeEnd | VaStart | VaEnd | Stackrestore => {
                (a.is_ptr() && is(VOID, &[a]), "void (ptr)")
            }
            Abs | Ctlz | Cttz => (int(r) && is(r, &[r, I1]), "iN (iN, i1)"),
            Smax | Smin | Umax | Umin | SaddSat | UaddSat | SsubSat | UsubSat | SshlSat | UshlSat | Expect => {
                (int(r) && is(r, &[r, r]), "iN (iN, iN)")
            }
            Scmp | Ucmp => {
                (int(r) && int(a) && alike(r, a) && r != mask(r) && is(r, &[a, a]), "iM (iN, iN), with M > 1")
            }
            Bswap => {
                let is_even = types.scalar(r).int_width().is_some_and(|width| width.is_multiple_of(16));
                (is_even && is(r, &[r]), "iN (iN), with an even number of bytes")
            }
            Bitreverse | Ctpop => (int(r) && is(r, &[r]), "iN (iN)"),
            Fshl | Fshr => (int(r) && is(r, &[r, r, r]), "iN (iN, iN, iN)"),
            SaddWithOverflow | UaddWithOverflow | SsubWithOverflow | UsubWithOverflow | SmulWithOverflow
            | UmulWithOverflow => (int(a) && pair() == Some([a, mask(a)]) && is(r, &[a, a]), "{ iN, i1 } (iN, iN)"),
            UMulWide | SMulWide | AddWide | SubWide | SignBits | UMulHigh | SMulHigh | UMulHalves | SMulHalves
            | RoundedProduct | Average | MulAddPairs | UMulAddBytes | SMulAddBytes | SumDifferences | PackSigned
            | PackUnsigned | LookUp => (false, "none: only coldcast itself may call it"),
            SmulFix | UmulFix | SmulFixSat | UmulFixSat => (int(r) && is(r, &[r, r, I32]), "iN (iN, iN, i32)"),
            FptosiSat | FptouiSat | Lround | Llround | Lrint | Llrint => {
                (int(r) && float(a) && alike(r, a) && is(r, &[a]), "iN (fN)")
            }
            Sqrt | Fabs | Floor | Ceil | Trunc | Rint | Nearbyint | Round | Roundeven | Sin | Cos | Tan | Asin
            | Acos | Atan | Sinh | Cosh | Tanh | Exp | Exp2 | Exp10 | Log | Log2 | Log10 | Canonicalize
            | ArithmeticFence => (float(r) && is(r, &[r]), "fN (fN)"),
            Copysign | Minnum | Maxnum | Minimum | Maximum | Minimumnum | Maximumnum | Atan2 | Pow => {
                (float(r) && is(r, &[r, r]), "fN (fN, fN)")
            }
            Fma | Fmuladd => (float(r) && is(r, &[r, r, r]), "fN (fN, fN, fN)"),
            Sincos | Modf => (float(a) && pair() == Some([a, a]) && is(r, &[a]), "{ fN, fN } (fN)"),
            Powi | Ldexp => (float(r) && int(b) && (b.is_int() || alike(r, b)) && is(r, &[r, b]), "fN (fN, iM)"),
            Frexp => {
                let fits =
                    pair().is_some_and(|[fraction, exponent]| fraction == a && int(exponent) && alike(a, exponent));
                (fits && float(a) && is(r, &[a]), "{ fN, iM } (fN)")
            }
            IsFpclass => (float(a) && is(mask(a), &[a, I32]), "i1 (fN, i32)"),
            ConvertToFp16 => (a.is_float() && is(Type::I16, &[a]), "i16 (fN)"),
            ConvertFromFp16 => (r.is_float() && is(r, &[Type::I16]), "fN (i16)"),
            Ptrmask => {
                let index = types.scalar(r).address_space().map(|space| types.data_layout().pointer(space).index_bits);
                (
                    index.is_some_and(|bits| is(r, &[r, types.with_scalar(r, Type::int(bits))])),
                    "ptr (ptr, iN), N as an index",
                )
            }
            ExpectWithProbability => (int(r) && is(r, &[r, r, Type::DOUBLE]), "iN (iN, iN, double)"),
            IsConstant => (is(I1, &[a]), "i1 (T)"),
            Objectsize => (r.is_int() && a.is_ptr() && is(r, &[a, I1, I1, I1]), "iN (ptr, i1, i1, i1)"),
            StripInvariantGroup | LaunderInvariantGroup | ThreadlocalAddress | AdjustTrampoline => {
                (r.is_ptr() && is(r, &[r]), "ptr (ptr)")
            }
            SsaCopy => (is(r, &[r]), "T (T)"),
            Vscale | GetDynamicAreaOffset => (r.is_int() && is(r, &[]), "iN ()"),
            Stepvector => (r.is_vector() && int(r) && is(r, &[]), "<L x iN> ()"),
            VectorReduceAdd | VectorReduceMul | VectorReduceAnd | VectorReduceOr | VectorReduceXor
            | VectorReduceSmax | VectorReduceSmin | VectorReduceUmax | VectorReduceUmin => {
                (a.is_vector() && int(a) && is(types.scalar(a), &[a]), "iN (<L x iN>)")
            }
            VectorReduceFadd | VectorReduceFmul => {
                (b.is_vector() && float(b) && is(types.scalar(b), &[r, b]), "fN (fN, <L x fN>)")
            }
            VectorReduceFmax | VectorReduceFmin | VectorReduceFmaximum | VectorReduceFminimum => {
                (a.is_vector() && float(a) && is(types.scalar(a), &[a]), "fN (<L x fN>)")
            }
            VectorReverse => (r.is_vector() && is(r, &[r]), "<L x T> (<L x T>)"),
            VectorInsert => {
                let fits = r.is_vector() && b.is_vector() && types.scalar(r) == types.scalar(b);
                (fits && is(r, &[r, b, I64]), "<L x T> (<L x T>, <M x T>, i64)")
            }
            VectorExtract => {
                let fits = r.is_vector() && a.is_vector() && types.scalar(r) == types.scalar(a);
                (fits && is(r, &[a, I64]), "<M x T> (<L x T>, i64)")
            }
            GetActiveLaneMask => (r.is_vector() && a.is_int() && is(mask(r), &[a, a]), "<L x i1> (iN, iN)"),
            MaskedLoad | MaskedExpandload => {
                (r.is_vector() && a.is_ptr() && is(r, &[a, mask(r), r]), "<L x T> (ptr, <L x i1>, <L x T>)")
            }
            MaskedGather => {
                let fits = r.is_vector() && pointers(a) && alike(r, a);
                (fits && is(r, &[a, mask(r), r]), "<L x T> (<L x ptr>, <L x i1>, <L x T>)")
            }
            MaskedStore | MaskedCompressstore => {
                (a.is_vector() && b.is_ptr() && is(VOID, &[a, b, mask(a)]), "void (<L x T>, ptr, <L x i1>)")
            }
            MaskedScatter => {
                let fits = a.is_vector() && pointers(b) && alike(a, b);
                (fits && is(VOID, &[a, b, mask(a)]), "void (<L x T>, <L x ptr>, <L x i1>)")
            }
            EhTypeidFor => (a.is_ptr() && is(I32, &[a]), "i32 (ptr)"),
            Donothing | Sideeffect | Trap | Debugtrap | EhUnwindInit => (is(VOID, &[]), "void ()"),
            FakeUse => (is(VOID, &[]), "void (...)"),
            Returnaddress | Frameaddress | EhDwarfCfa => (r.is_ptr() && is(r, &[I32]), "ptr (i32)"),
            Addressofreturnaddress | Stacksave | Stackguard | ThreadPointer => (r.is_ptr() && is(r, &[]), "ptr ()"),
            LoadRelative => (r.is_ptr() && b.is_int() && is(r, &[r, b]), "ptr (ptr, iN)"),
            VaCopy | Stackprotector | ClearCache => (a.is_ptr() && is(VOID, &[a, a]), "void (ptr, ptr)"),
            InitTrampoline => (a.is_ptr() && b.is_ptr() && is(VOID, &[a, b, a]), "void (ptr, ptr, ptr)"),
            Assume => (is(VOID, &[I1]), "void (i1)"),
            InvariantStart => (r.is_ptr() && b.is_ptr() && is(r, &[I64, b]), "ptr (i64, ptr)"),
            InvariantEnd => (a.is_ptr() && c.is_ptr() && is(VOID, &[a, I64, c]), "void (ptr, i64, ptr)"),
            NoaliasScopeDecl => (is(VOID, &[Type::METADATA]), "void (metadata)"),
            Prefetch => (a.is_ptr() && is(VOID, &[a, I32, I32, I32]), "void (ptr, i32, i32, i32)"),
            VarAnnotation => {
                (a.is_ptr() && b.is_ptr() && is(VOID, &[a, b, b, I32, b]), "void (ptr, ptr, ptr, i32, ptr)")
            }
            PtrAnnotation => (r.is_ptr() && b.is_ptr() && is(r, &[r, b, b, I32, b]), "ptr (ptr, ptr, ptr, i32, ptr)"),
            Annotation => (int(r) && b.is_ptr() && is(r, &[r, b, b, I32]), "iN (iN, ptr, ptr, i32)"),
            Ubsantrap => (is(VOID, &[I8]), "void (i8)"),
            Readcyclecounter => (is(I64, &[]), "i64 ()"),
            GetRounding => (is(I32, &[]), "i32 ()"),
            SetRounding => (is(VOID, &[I32]), "void (i32)"),
            AllowRuntimeCheck => (is(I1, &[Type::METADATA]), "i1 (metadata)"),
            AllowUbsanCheck => (is(I1, &[I8]), "i1 (i8)"),
            DbgDeclare | DbgValue | DbgAssign | DbgLabel => (r == VOID, "void (metadata, ...)"),
            // Whatever compiles one of these checks it.
            Other => (true, ""),
        }
    }
}
