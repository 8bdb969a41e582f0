//! Instructions.

use super::attribute::Group;
use super::{AddressSpace, CodeSpace, Quoted, Spell, Typed, Writer};
use crate::attribute::AttrSlot;
use crate::view::Call;
use crate::{
    Access, Align, CallSite, Flags, Function, InstId, Op, Ordering, SyncScope, TailKind, Type, Value, spelling,
};

impl Spell for Align {
    #[inline]
    fn spell(self, writer: &mut Writer) {
        match u32::try_from(self.bytes()) {
            Ok(bytes) => put!(writer, ", align ", bytes),
            Err(_) => put!(writer, ", align ", self.bytes()),
        }
    }
}

impl Spell for Ordering {
    #[inline]
    fn spell(self, writer: &mut Writer) {
        put!(writer, (self != Self::NotAtomic).then(|| (" ", self.keyword())));
    }
}

impl Spell for SyncScope {
    #[inline]
    fn spell(self, writer: &mut Writer) {
        if self != Self::SYSTEM {
            put!(writer, " syncscope(", Quoted(writer.module.sync_scope_name(self)), ")");
        }
    }
}

impl Spell for Access {
    #[inline]
    fn spell(self, writer: &mut Writer) {
        put!(writer, self.scope, self.ordering, self.align);
    }
}

impl Writer<'_> {
    /// The words before the operands.
    pub(super) fn opcode(&mut self, op: Op, flags: Flags) {
        let is_atomic = matches!(op, Op::Load(access) | Op::Store(access) if access.is_atomic());
        put!(self, op.keyword(), is_atomic.then_some(" atomic"));
        if !flags.is_empty() {
            for word in spelling::words(spelling::flags_of(op), flags.bits().into()) {
                put!(self, " ", word);
            }
        }
        match op {
            Op::ICmp(predicate) => put!(self, " ", predicate.keyword()),
            Op::FCmp(predicate) => put!(self, " ", predicate.keyword()),
            Op::AtomicRmw(_, operation) => put!(self, " ", operation.keyword()),
            _ => {}
        }
    }

    pub(super) fn instruction(&mut self, function: &Function, id: InstId) {
        let (inst, operands) = (&function[id], function.operands(id));
        put!(self, (inst.ty != Type::VOID).then_some((id, " = ")));
        if let Some(call) = inst.op.call() {
            return self.call(function, id, function.call_site(call));
        }
        self.opcode(inst.op, inst.flags);
        match (inst.op, operands) {
            (Op::Load(access), &[pointer]) => put!(self, " ", inst.ty, ", ", Typed(pointer), access),
            (Op::Store(access) | Op::AtomicRmw(access, _), _) => {
                self.typed_operands(operands);
                put!(self, access);
            }
            (Op::CmpXchg(access, failure), _) => {
                self.typed_operands(operands);
                put!(self, access.scope, access.ordering, failure, access.align);
            }
            (Op::Fence(ordering, scope), _) => put!(self, scope, ordering),
            (Op::Gep(ty), _) => {
                put!(self, " ", ty, ",");
                self.typed_operands(operands);
            }
            (Op::Alloca(ty, align, kind), &[count]) => {
                put!(self, kind.inalloca.then_some(" inalloca"), kind.swifterror.then_some(" swifterror"), " ", ty);
                put!(self, (Some(count) != Value::small_int(32, 1)).then_some((", ", Typed(count))), align);
                put!(self, inst.ty.address_space().filter(|&space| space != 0).map(|space| (",", AddressSpace(space))));
            }
            (Op::VaArg, &[list]) => put!(self, " ", Typed(list), ", ", inst.ty),
            (Op::Phi, _) => {
                put!(self, " ", inst.ty, " ");
                self.each(operands.as_chunks().0.iter().map(|&[value, block]| ("[ ", (value, ", ", block), " ]")));
            }
            (Op::ExtractValue, [aggregate, indices @ ..]) => self.indexed(&[*aggregate], indices),
            (Op::InsertValue, [aggregate, element, indices @ ..]) => self.indexed(&[*aggregate, *element], indices),
            (Op::Ret, []) => put!(self, " void"),
            (Op::Switch, &[value, default, ref cases @ ..]) => {
                put!(self, " ", Typed(value), ", ", Typed(default), " [");
                for &[case, block] in cases.as_chunks().0 {
                    put!(self, "\n    ", Typed(case), ", ", Typed(block));
                }
                put!(self, "\n  ]");
            }
            (Op::IndirectBr, [address, blocks @ ..]) => {
                put!(self, " ", Typed(*address));
                self.enclose(", [", blocks.iter().copied(), "]");
            }
            (Op::LandingPad(is_cleanup), _) => self.landing_pad(inst.ty, is_cleanup, operands),
            (Op::CatchPad | Op::CleanupPad | Op::CatchSwitch(_) | Op::CatchRet | Op::CleanupRet, [pad, rest @ ..]) => {
                self.funclet(inst.op, *pad, rest);
            }
            (op, &[left, right]) if op.is_binary() || matches!(op, Op::ICmp(_) | Op::FCmp(_)) => {
                put!(self, " ", Typed(left), ", ", right);
            }
            (op, _) => {
                self.typed_operands(operands);
                put!(self, op.is_cast().then_some((" to ", inst.ty)));
            }
        }
    }

    fn typed_operands(&mut self, operands: &[Value]) {
        put!(self, (!operands.is_empty()).then_some(" "));
        self.each(operands.iter().copied().map(Typed));
    }

    fn indexed(&mut self, operands: &[Value], indices: &[Value]) {
        self.typed_operands(operands);
        for &index in indices {
            put!(self, ", ", self.module.as_u64(index));
        }
    }

    fn call(&mut self, function: &Function, id: InstId, site: &CallSite) {
        let (module, inst) = (self.module, &function[id]);
        let (callee, args) = (function.operand(id, Call::CALLEE), function.args(id));
        let attrs = module.attrs.list(site.attrs);
        let is_variadic = |ty| module.types.as_function(ty).is_some_and(|signature| signature.variadic);
        match site.tail {
            TailKind::None => {}
            TailKind::Tail => put!(self, "tail "),
            TailKind::MustTail => put!(self, "musttail "),
            TailKind::NoTail => put!(self, "notail "),
        }
        self.opcode(inst.op, inst.flags);
        put!(self, site.conv, attrs.result, function.type_of(module, callee).address_space().map(CodeSpace));
        put!(self, " ", if is_variadic(site.signature) { site.signature } else { inst.ty }, " ", callee, "(");
        self.list(args.iter().enumerate(), |writer, (index, &arg)| {
            put!(writer, function.type_of(module, arg), attrs.get(AttrSlot::Param(index)), " ", arg);
        });
        let forwards_varargs = site.tail == TailKind::MustTail && is_variadic(module.global(function.id).value_type);
        self.close_params(forwards_varargs, args.len());
        put!(self, Group(attrs.function));

        let mut rest = function.operands(id)[Call::arg_position(args.len())..].iter().copied();
        if !site.bundles.is_empty() {
            put!(self, " [ ");
            self.list(&site.bundles, |writer, bundle| {
                put!(writer, Quoted(&bundle.tag));
                writer.enclose("(", rest.by_ref().take(bundle.len as usize), ")");
            });
            put!(self, " ]");
        }
        put!(self, rest.next().map(|normal| ("\n          to ", Typed(normal))));
        match inst.op {
            Op::CallBr(_) => self.enclose(" [", rest, "]"),
            _ => put!(self, rest.next().map(|unwind| (" unwind ", Typed(unwind)))),
        }
    }

    fn landing_pad(&mut self, ty: Type, is_cleanup: bool, clauses: &[Value]) {
        put!(self, " ", ty, is_cleanup.then_some("\n          cleanup"));
        for &clause in clauses {
            let word = if self.module.type_of(clause).is_array() { "filter " } else { "catch " };
            put!(self, "\n          ", word, Typed(clause));
        }
    }

    /// The instructions of Windows's exception handling, which all start with a pad.
    fn funclet(&mut self, op: Op, pad: Value, rest: &[Value]) {
        put!(self, if matches!(op, Op::CatchRet | Op::CleanupRet) { " from " } else { " within " }, pad);
        let has_unwind_block = matches!(op, Op::CatchSwitch(true) | Op::CleanupRet);
        let (listed, unwind) = rest.split_at(rest.len().saturating_sub(has_unwind_block.into()));
        match op {
            Op::CatchRet => self.enclose(" to ", listed.iter().copied(), ""),
            Op::CleanupRet => {}
            _ => self.enclose(" [", listed.iter().copied(), "]"),
        }
        match unwind {
            [block] => put!(self, " unwind ", Typed(*block)),
            _ => put!(self, matches!(op, Op::CatchSwitch(_) | Op::CleanupRet).then_some(" unwind to caller")),
        }
    }
}
