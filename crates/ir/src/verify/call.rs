//! Calls of every kind: their arguments, bundles and tail markers.

use super::attribute::Owner;
use super::{Check, Context, Place, complain};
use crate::view::Call;
use crate::{AttrKind, CallConv, CallId, CallSite, Constant, FunctionType, InstId, Op, TailKind, Type, Value};

const SWIFT_TAIL: CallConv = CallConv(20);

impl Context<'_> {
    /// Whether an operand of a call needs no check as a constant: it may be an intrinsic, inline assembly or metadata.
    #[inline]
    pub(super) fn is_only_for_calls(self, id: InstId, index: usize, operand: Value) -> bool {
        match self.module.constant(operand) {
            None => operand.as_global().is_some() && (index == 0 || index > self.function.args(id).len()),
            Some(Constant::InlineAsm(_)) => index == 0,
            Some(constant) => index > 0 && matches!(constant, Constant::Metadata(_)),
        }
    }

    /// `operands` leaves out the blocks of an `invoke` or a `callbr`.
    #[inline(never)]
    pub(super) fn call(self, id: InstId, site: CallId, operands: &[Value]) -> Check {
        let (module, site, inst) = (self.module, self.function.call_site(site), &self.function[id]);
        let Some(signature) = module.types.as_function(site.signature) else {
            return Err(complain(format_args!("a call needs a function type, not {}", self.ty(site.signature))));
        };
        let bundled: usize = site.bundles.iter().map(|bundle| bundle.len as usize).sum();
        require!(operands.len() == 1 + site.arg_count as usize + bundled, "the call miscounts its operands");
        let callee = operands[Call::CALLEE];
        let (args, bundled) = operands[Call::arg_position(0)..].split_at(site.arg_count as usize);
        self.expect_pointer(callee, "what is called")?;
        require!(
            inst.ty == signature.result,
            "this call gives {}, not {}",
            self.ty(signature.result),
            self.ty(inst.ty)
        );
        self.fast_math(inst.op, inst.flags, inst.ty)?;
        let direct = callee.as_global().map(|id| module.global(id));
        let intrinsic = direct.and_then(|global| global.as_function()?.intrinsic);
        self.arguments(signature, args, intrinsic.is_some())?;
        self.attributes(site.attrs, site.signature, signature, Owner::Call(args))?;
        if !site.bundles.is_empty() {
            self.bundles(site, bundled)?;
        }
        if site.tail == TailKind::MustTail {
            self.must_tail(id, site, signature, intrinsic.is_some())?;
        }
        if let (Some(intrinsic), Some(declaration), Some(global)) = (intrinsic, direct, callee.as_global()) {
            if declaration.value_type != site.signature {
                let (name, called, declared) =
                    (self.name(callee), self.ty(site.signature), self.ty(declaration.value_type));
                return Err(complain(format_args!("the intrinsic {name} is {declared}, but is called as {called}"))
                    .see(Place::Global(global), "it is declared here"));
            }
            require!(
                !matches!(inst.op, Op::Invoke(_)) || crate::intrinsic::may_be_invoked(&declaration.name),
                "the intrinsic {} cannot be the callee of an `invoke`",
                self.name(callee)
            );
            return self.intrinsic(intrinsic, global, signature, args, inst.op);
        }
        require!(
            !matches!(inst.ty, Type::TOKEN | Type::X86_AMX) || direct.is_none() && inst.ty != Type::TOKEN,
            "only an intrinsic can return {}",
            self.ty(inst.ty)
        );
        match module.constant(callee) {
            Some(Constant::InlineAsm(asm)) => {
                let labels = self.function.operands(id).len() - operands.len();
                self.asm(asm, site, signature, if matches!(inst.op, Op::CallBr(_)) { labels - 1 } else { 0 })
            }
            _ => {
                require!(!matches!(inst.op, Op::CallBr(_)), "`callbr` can only call inline assembly");
                Ok(())
            }
        }
    }

    #[inline(always)]
    fn arguments(self, signature: &FunctionType, args: &[Value], is_intrinsic: bool) -> Check {
        let (wanted, given) = (signature.params.len(), args.len());
        require!(
            given == wanted || (given > wanted && signature.variadic),
            "the call has {given} arguments, but its type takes {}{wanted}",
            if signature.variadic { "at least " } else { "" }
        );
        for (index, &argument) in args.iter().enumerate() {
            let ty = self.type_of(argument);
            if let Some(&param) = signature.params.get(index).filter(|&&param| param != ty) {
                return Err(self.wrong_type(argument, &self.ty(param), &format!("argument {}", index + 1)));
            }
            if !ty.is_scalar() {
                require!(ty != Type::VOID, "argument {} has no value", index + 1);
                require!(
                    is_intrinsic || !matches!(ty, Type::METADATA | Type::TOKEN),
                    "only an intrinsic can take {}",
                    self.ty(ty)
                );
            }
        }
        Ok(())
    }

    fn bundles(self, site: &CallSite, operands: &[Value]) -> Check {
        const AT_MOST_ONCE: &[&str] =
            &["deopt", "funclet", "gc-transition", "gc-live", "cfguardtarget", "ptrauth", "kcfi", "preallocated"];
        require!(
            operands.iter().all(|&operand| self.type_of(operand) != Type::VOID),
            "a bundle's operand has no value"
        );
        for &tag in AT_MOST_ONCE {
            let count = site.bundles.iter().filter(|bundle| bundle.tag == tag).count();
            require!(count < 2, "a call can have only one \"{tag}\" bundle");
        }
        let mut rest = operands;
        for bundle in &site.bundles {
            let own = rest.split_off(..bundle.len as usize).unwrap_or_default();
            let is_constant = |value, ty| self.module.as_int(value).is_some() && self.type_of(value) == ty;
            let fits = match (bundle.tag.as_slice(), own) {
                (b"funclet", &[pad]) => self.type_of(pad) == Type::TOKEN && !pad.is_constant(),
                (b"kcfi", &[hash]) => is_constant(hash, Type::I32),
                (b"ptrauth", &[key, salt]) => is_constant(key, Type::I32) && self.type_of(salt) == Type::I64,
                (b"funclet" | b"kcfi" | b"ptrauth", _) => false,
                _ => true,
            };
            require!(fits, "the \"{}\" bundle has the wrong operands", bundle.tag);
        }
        Ok(())
    }

    /// Checks that the callee can take over the caller's frame.
    fn must_tail(self, id: InstId, site: &CallSite, signature: &FunctionType, is_intrinsic: bool) -> Check {
        use AttrKind::*;
        let (module, function) = (self.module, self.function);
        let global = module.global(function.id);
        let (Some(header), Some(own)) = (global.as_function(), module.types.as_function(global.value_type)) else {
            return Ok(());
        };
        let mut last = id;
        if let Some(next) = function.next(id).filter(|&next| matches!(function[next].op, Op::Bitcast)) {
            last = next;
        }
        let returns_it = function.next(last).is_some_and(|next| {
            let is_result = |&value: &Value| value == last.into() || module.is_undef_or_poison(value);
            matches!(function[next].op, Op::Ret) && function.operands(next).iter().all(is_result)
        });
        require!(returns_it, "a `musttail` call must be followed by a `ret` of its result");
        require!(header.conv == site.conv, "a `musttail` call must have its caller's calling convention");
        require!(
            own.result == signature.result && own.variadic == signature.variadic,
            "a `musttail` call must return what its caller does, and be variadic only if its caller is"
        );
        if site.conv == CallConv::TAIL || site.conv == SWIFT_TAIL {
            require!(!own.variadic, "a `musttail` call cannot be variadic in this calling convention");
            return Ok(());
        }
        require!(is_intrinsic || own.params == signature.params, "a `musttail` call must have its caller's parameters");
        for index in 0..own.params.len() {
            let (ours, theirs) = (module.attrs.param(header.attrs, index), module.attrs.param(site.attrs, index));
            for kind in [StructRet, ByVal, InAlloca, InReg, AlignStack, SwiftSelf, SwiftAsync, SwiftError, ByRef] {
                let (number, name) = (index + 1, kind.name());
                require!(
                    ours.get(kind) == theirs.get(kind),
                    "a `musttail` call and its caller differ in `{name}` on argument {number}"
                );
            }
        }
        Ok(())
    }
}
