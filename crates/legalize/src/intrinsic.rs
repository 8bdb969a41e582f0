//! Sorts calls of intrinsics: those that the selector keeps, and those that another module here expands.

use ir::Intrinsic::*;
use ir::fold::Folder;
use ir::{AttrKind, Builder, CallSite, Flags, FloatPredicate, Intrinsic, Op, Type, Value};

use crate::expander::Expander;
use crate::machine::{Handler, TargetCall};
use crate::rewriter::{NOTHING, Rewriter, Values};
use crate::subset::{is_computation, is_computed_float};

impl Rewriter<'_> {
    pub fn any_call(&self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let callee = operands[0];
        let Some(intrinsic) = self.subset.intrinsic_of(callee) else {
            return match op {
                Op::Call(_) if self.subset.is_inline(callee) => self.call_assembly(op, flags, ty, operands),
                _ => self.flatten_call(op, flags, ty, operands),
            };
        };
        let args = &operands[1..][..self.f().call_site(op.call().expect("a call")).arg_count as usize];
        let name = || self.module.global(callee.as_global().expect("an intrinsic")).name.to_string();
        let is_result = |&value: &Value| ty == Type::VOID || self.ty(value) == ty;
        let expanded = match intrinsic {
            _ if !matches!(op, Op::Call(_)) => None,
            Readcyclecounter | Other if intrinsic != Other || self.subset.is_target_intrinsic(callee) => {
                Some(self.call_assembly(op, flags, ty, operands))
            }
            Other if self.subset.handler_of(callee) == Some(Handler::Expansion) => {
                let call = TargetCall { name: &name(), result: ty, args, is_strict: self.is_strict() };
                Some(self.subset.machine.expand(Expander(self), &call).unwrap_or_else(|what| self.refuse(ty, what)))
            }
            Other => match self.by_name(&name(), ty, args).filter(is_result) {
                // The selector would refuse it too, but its fields cannot be taken until then.
                None if ty.is_aggregate() => Some(self.refuse(ty, format!("the intrinsic `{}`", name()))),
                expanded => expanded,
            },
            Expect | ExpectWithProbability | SsaCopy | Annotation => Some(args[0]),
            IsConstant => Some(Value::bool(args[0].is_constant())),
            Objectsize => Some(self.module.int(ty, if args[1] == Value::TRUE { 0 } else { -1 })),
            Assume | FakeUse | InvariantEnd => Some(NOTHING),
            InvariantStart => Some(self.module.zero(ty)),
            Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => {
                Some(self.transfer(intrinsic, args[0], args[1], self.zext(args[2], self.subset.word), args[3]))
            }
            Round
                if self.subset.optimize
                    && !self.is_strict()
                    && !args[0].is_constant()
                    && let Some(rounded) = self.round_by_truncation(args[0]) =>
            {
                Some(rounded)
            }
            _ if is_computation(intrinsic) => {
                let folded = self.folded_float(intrinsic, ty, args);
                folded.or_else(|| Some(self.intrinsic_with(intrinsic, flags, ty, args)))
            }
            _ => None,
        };
        expanded.unwrap_or_else(|| self.flatten_call(op, flags, ty, operands))
    }

    /// LLVM folds these at `-O0` too, so a program that has only `floor(0.1)` may be linked without the maths library.
    fn folded_float(&self, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Option<Value> {
        if !ty.is_float() || !args.iter().all(|arg| arg.is_constant()) || self.is_strict() {
            return None;
        }
        Folder::new(self.module, self.f().id).intrinsic(intrinsic, ty, args)
    }

    /// Whether the program may have set the rounding mode for the current instruction, or look at the exceptions it raises.
    pub fn is_strict(&self) -> bool {
        let f = self.f();
        let function = self.module.global(f.id).as_function().map(|header| header.attrs);
        let site = self.current.get().and_then(|id| f[id].op.call()).map(|call| f.call_site(call).attrs);
        function.into_iter().chain(site).any(|list| self.module.attrs.function(list).has(AttrKind::StrictFp))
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
            LoadRelative => {
                self.index(Type::I8, args[0], self.load_unaligned(Type::I32, self.index(Type::I8, args[0], args[1])))
            }
            Minnum | Maxnum if flags.contains(Flags::NNAN) && is_computed_float(self.lane_type(args[0])) => {
                let predicate = if intrinsic == Minnum { FloatPredicate::Olt } else { FloatPredicate::Ogt };
                self.select(self.fcmp(predicate, args[0], args[1]), args[0], args[1])
            }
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
            // The mask is as wide as an index. Any bits of the pointer above that are kept.
            let (bits, mask) = (self.bits(args[0]), args[1]);
            let mask = if self.width(mask) == self.width(bits) {
                mask
            } else {
                self.not(self.zext(self.not(mask), self.lane_type(bits)))
            };
            Some(self.bits_as(self.and(bits, mask), self.lane_type(args[0])))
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
        let site = self.add_call_site(CallSite::plain(signature, args.len()));
        let operands: Values = std::iter::once(callee.into()).chain(args.iter().copied()).collect();
        self.insert(Op::Call(site), Flags::empty(), ty, &operands)
    }
}
