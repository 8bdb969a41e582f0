//! Sorts calls of intrinsics: those that the selector keeps, and those that another module here expands.

use ir::Intrinsic::*;
use ir::metadata::Md;
use ir::{Constant, Effects, Flags, FloatPredicate, Intrinsic, Op, Type, Value};

use crate::rewriter::{NOTHING, Rewriter};

/// Whether an intrinsic is expanded unless the machine claims it. The others are always the selector's.
#[inline]
pub fn is_computation(intrinsic: Intrinsic) -> bool {
    match intrinsic {
        Expect | ExpectWithProbability | IsConstant | Objectsize | StripInvariantGroup | ThreadlocalAddress => false,
        SsaCopy | EhTypeidFor | Donothing => false,
        MaskedLoad | MaskedStore | MaskedGather | MaskedScatter | MaskedExpandload | MaskedCompressstore => true,
        LoadRelative => true,
        _ => intrinsic.effects() == Effects::None,
    }
}

impl Rewriter<'_> {
    pub fn any_call(&self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let callee = operands[0];
        let Some(intrinsic) = self.subset.intrinsic_of(callee) else {
            return self.flatten_call(op, flags, ty, operands);
        };
        let args = &operands[1..][..self.f().call_site(op.call().expect("a call")).arg_count as usize];
        let name = || self.module.global(callee.as_global().expect("an intrinsic")).name.to_string();
        let expanded = match intrinsic {
            _ if !matches!(op, Op::Call(_)) => None,
            Other if self.subset.is_target_intrinsic(callee) => None,
            Other => self.by_name(&name(), ty, args),
            Expect | ExpectWithProbability | SsaCopy | Annotation => Some(args[0]),
            IsConstant => Some(Value::bool(args[0].is_constant())),
            Assume | FakeUse => Some(NOTHING),
            _ if is_computation(intrinsic) => Some(self.intrinsic_with(intrinsic, flags, ty, args)),
            _ => None,
        };
        expanded.unwrap_or_else(|| self.flatten_call(op, flags, ty, operands))
    }

    /// An intrinsic whose result has the type of its first argument.
    pub fn compute(&self, intrinsic: Intrinsic, args: &[Value]) -> Value {
        self.intrinsic(intrinsic, self.ty(args[0]), args)
    }

    pub fn intrinsic(&self, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Value {
        self.intrinsic_with(intrinsic, Flags::empty(), ty, args)
    }

    /// Emits an intrinsic that computes, on any types.
    pub fn intrinsic_with(&self, intrinsic: Intrinsic, flags: Flags, ty: Type, args: &[Value]) -> Value {
        let first = args.first().map_or(Type::VOID, |&first| self.ty(first));
        if self.subset.has_computation(intrinsic, ty, first)
            && args.iter().all(|&arg| self.subset.has_type(self.ty(arg)))
        {
            return self.insert_intrinsic(intrinsic, &[first], ty, args);
        }
        match intrinsic {
            ArithmeticFence => args[0],
            LoadRelative => self.index(Type::I8, args[0], self.load(Type::I32, self.index(Type::I8, args[0], args[1]))),
            Vscale => self.refuse(ty, "llvm.vscale"),
            _ if ty.is_vector() || args.iter().any(|&arg| self.ty(arg).is_vector()) => {
                self.vector_intrinsic(intrinsic, flags, ty, args)
            }
            _ => self.expand_lanewise(intrinsic, ty, args),
        }
    }

    /// Expands an intrinsic that treats each lane alike into simpler operations on the same shape.
    pub fn expand_lanewise(&self, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Value {
        let expanded = if intrinsic == Ptrmask {
            Some(self.bits_as(self.and(self.bits(args[0]), args[1]), self.lane_type(args[0])))
        } else if self.lane_type(args[0]).is_float() || intrinsic == ConvertFromFp16 {
            self.float_intrinsic(intrinsic, ty, args)
        } else {
            self.int_intrinsic(intrinsic, ty, args)
        };
        expanded.unwrap_or_else(|| self.refuse(ty, format!("llvm.{}", intrinsic.stem())))
    }

    /// Adds a call of an intrinsic as it stands.
    pub fn insert_intrinsic(&self, intrinsic: Intrinsic, overloads: &[Type], ty: Type, args: &[Value]) -> Value {
        let signature = self.signature(ty, args);
        let callee = self.module.declare_intrinsic(intrinsic, overloads, signature);
        let (op, operands) = self.plain_call(callee.into(), signature, args);
        self.insert(op, Flags::empty(), ty, &operands)
    }

    /// Expands one of the intrinsics that the optimiser need not know.
    fn by_name(&self, name: &str, ty: Type, args: &[Value]) -> Option<Value> {
        let name = name.strip_prefix("llvm.")?;
        let is = |stem: &str| name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        if let Some(name) = name.strip_prefix("experimental.constrained.") {
            self.constrained(name.split('.').next()?, ty, args)
        } else if is("sdiv.fix") || is("udiv.fix") {
            self.fixed_point_quotient(args, is("sdiv.fix"), name.contains(".sat"))
        } else {
            self.vector_intrinsic_by_name(is, ty, args)
        }
    }

    /// A constrained operation is the plain one, since nothing from here on folds or reorders floats.
    fn constrained(&self, stem: &str, ty: Type, args: &[Value]) -> Option<Value> {
        let (args, notes) = args.split_at(args.iter().position(|&arg| self.ty(arg) == Type::METADATA)?);
        let op = match stem {
            "fadd" => Op::FAdd,
            "fsub" => Op::FSub,
            "fmul" => Op::FMul,
            "fdiv" => Op::FDiv,
            "frem" => Op::FRem,
            "fptosi" => Op::FpToSi,
            "fptoui" => Op::FpToUi,
            "sitofp" => Op::SiToFp,
            "uitofp" => Op::UiToFp,
            "fptrunc" => Op::FpTrunc,
            "fpext" => Op::FpExt,
            "fcmp" | "fcmps" => {
                let &Constant::Metadata(note) = self.module.constant(notes[0])? else { return None };
                let Md::String(predicate) = self.module.metadata.get(note) else { return None };
                Op::FCmp(FloatPredicate::from_keyword(predicate)?)
            }
            _ => {
                let intrinsic = Some(Intrinsic::from_stem(stem)).filter(|&found| is_computation(found))?;
                return Some(self.intrinsic(intrinsic, ty, args));
            }
        };
        Some(self.op(op, ty, args))
    }
}
