//! Calls in general, and the intrinsics that only inform: assumptions, lifetimes and marks on the stack.

use ir::attribute::AttrSlot;
use ir::view::Call;
use ir::{AttrKind, Attribute, Builder, Effects, InstId, IntPredicate, Intrinsic, MdKind, Op, TailKind, Type, Value};

use super::preceding;
use crate::combine::{Combiner, Fold, fold, respelled};

/// How far along its block a call looks for its partner.
const WINDOW: usize = 32;

impl Combiner<'_, '_> {
    pub(super) fn simplify_call(&mut self, id: InstId) -> Option<Fold> {
        use Intrinsic::*;
        let Some(intrinsic) = self.ed.intrinsic(id) else { return self.simplify_ordinary_call(id) };
        if !matches!(self.ed[id].op, Op::Call(_)) {
            return None;
        }
        match intrinsic {
            Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => self.simplify_transfer(id, intrinsic),
            LifetimeStart | LifetimeEnd | VaEnd => self.remove_empty_range(id, intrinsic),
            Assume => self.simplify_assumption(id),
            Stackrestore => self.simplify_stack_restore(id),
            Objectsize => fold("object-size", crate::memory::exact_bytes_left(self.ed, id)?),
            IsFpclass => self.simplify_class_test(id),
            Ptrmask => self.mask_pointer(id),
            IsConstant if self.ed.args(id).iter().all(|&arg| self.is_immediate(arg)) => {
                fold("is-constant", Value::TRUE)
            }
            IsConstant => None,
            SsaCopy => fold("copy", *self.ed.args(id).first()?),
            Frexp => self.simplify_frexp(id),
            Smin | Smax | Umin | Umax => self.simplify_integer_call(id).or_else(|| self.regroup_operands(id)),
            Abs | Scmp | Ucmp | UaddSat | UsubSat | SaddSat | SsubSat | Ctlz | Cttz | Ctpop => {
                self.simplify_integer_call(id)
            }
            LaunderInvariantGroup | StripInvariantGroup => self.simplify_invariant_group(id),
            MaskedLoad | MaskedStore | MaskedGather | MaskedScatter => self.simplify_masked(id, intrinsic),
            Other if self.callee_after(id, "llvm.experimental.gc.relocate").is_some() => self.simplify_relocation(id),
            Other => self.simplify_target_intrinsic(id),
            VectorReverse | VectorInsert | VectorExtract => self.simplify_rearrangement(id, intrinsic),
            Fshl | Fshr
                if let Some(index) = self.ed.args(id).iter().position(|&arg| self.module.is_undef_or_poison(arg)) =>
            {
                self.ed.set_operand(id, ir::view::Call::arg_position(index), self.module.zero(self.ed[id].ty));
                fold("undef-as-zero", id)
            }
            Bswap | Fshl | Fshr => self.recognise_bit_order(id).or_else(|| self.simplify_integer(id)),
            _ if ir::fold::reduction_step(intrinsic).is_some() => self.simplify_reduction(id, intrinsic),
            _ if self.ed[id].ty.is_struct() => self.with_overflow(id, intrinsic),
            _ if intrinsic.effects() == Effects::None => self
                .known_constant(id)
                .or_else(|| self.simplify_math(id, intrinsic))
                .or_else(|| self.push_into_choice(id)),
            _ => None,
        }
    }

    fn simplify_integer_call(&mut self, id: InstId) -> Option<Fold> {
        self.known_constant(id).or_else(|| self.push_into_choice(id))
    }

    fn simplify_ordinary_call(&mut self, id: InstId) -> Option<Fold> {
        if self.ed.callee(id).is_none() {
            return self.call_through_trampoline(id).or_else(|| self.infer_nounwind(id));
        }
        if !matches!(self.ed[id].op, Op::Call(_)) {
            return None;
        }
        self.simplify_allocation(id)
            .or_else(|| self.simplify_library_call(id))
            .or_else(|| self.use_returned_argument(id))
            .or_else(|| self.drop_passed_null(id))
            .or_else(|| self.infer_nounwind(id))
    }

    /// No exception leaves a `nounwind` function, so none leaves its calls. That is worth keeping when it is inlined.
    fn infer_nounwind(&mut self, id: InstId) -> Option<Fold> {
        let is_implied = self.module.attrs.function(self.ed.own_attrs()).has(AttrKind::NoUnwind);
        if !is_implied || !matches!(self.ed[id].op, Op::Call(_)) || !self.ed.may_unwind(id) {
            return None;
        }
        self.ed.add_call_attribute(id, AttrSlot::Function, Attribute::Enum(AttrKind::NoUnwind));
        // A call that only reads and cannot unwind may now be dead.
        if self.ed.is_dead(id) { fold("cannot-unwind", id) } else { respelled("cannot-unwind", id) }
    }

    fn use_returned_argument(&mut self, id: InstId) -> Option<Fold> {
        let site = self.ed.call_site(self.ed[id].op.call()?);
        let &first = self.ed.args(id).first().filter(|&&first| self.ed.ty(first) == self.ed[id].ty)?;
        if self.ed.use_count(id) == 0
            || site.tail == TailKind::MustTail
            || !self.ed.call_has(id, AttrSlot::Param(0), AttrKind::Returned)
        {
            return None;
        }
        self.ed.replace_uses(id, first);
        fold("returned-argument", id)
    }

    /// A call through a trampoline is a call to the nested function, with the chain as its `nest` argument.
    fn call_through_trampoline(&mut self, id: InstId) -> Option<Fold> {
        let adjust = self.ed.as_call(id)?.callee.as_local()?;
        if self.ed.intrinsic(adjust) != Some(Intrinsic::AdjustTrampoline) {
            return None;
        }
        let [_, function, chain] = self.args(self.trampoline_setup(adjust)?)?;
        let (module, attrs) = (self.module, &self.module.attrs);
        let nested = module.global(function.as_global()?);
        let nest_in = |list, count| (0..count).find(|&index| attrs.param(list, index).has(AttrKind::Nest));
        let site = self.ed.call_site(self.ed[id].op.call()?).clone();
        let signature = module.types.as_function(site.signature)?;
        if nest_in(site.attrs, site.arg_count as usize).is_some() || site.tail == TailKind::MustTail {
            return None;
        }
        let mut operands = self.ed.operands(id).to_vec();
        operands[Call::CALLEE] = function;
        let nested_attrs = nested.as_function()?.attrs;
        if let Some(index) = nest_in(nested_attrs, module.types.as_function(nested.value_type)?.params.len()) {
            let (mut params, mut list) = (signature.params.to_vec(), attrs.list(site.attrs).clone());
            if index > params.len() {
                return None;
            }
            params.insert(index, self.ed.ty(chain));
            list.params.resize(list.params.len().max(index), Default::default());
            list.params.insert(index, attrs.list(nested_attrs).get(AttrSlot::Param(index)));
            operands.insert(Call::arg_position(index), chain);
            self.ed.edit_call_site(id, |site| {
                site.signature = module.types.function(signature.result, &params, signature.variadic);
                site.attrs = attrs.add_list(list);
                site.arg_count += 1;
            });
        }
        self.ed.set_operands(id, &operands);
        fold("call-through-trampoline", id)
    }

    /// The `init.trampoline` that is sure to have written what `adjust` reads.
    fn trampoline_setup(&self, adjust: InstId) -> Option<InstId> {
        let [memory] = self.args(adjust)?;
        let initialises =
            |id| self.ed.intrinsic(id) == Some(Intrinsic::InitTrampoline) && self.ed.args(id).first() == Some(&memory);
        if let Some((slot, Op::Alloca(..))) = self.ed.def(memory).filter(|def| self.ed.use_count(def.0) <= WINDOW) {
            let mut writers =
                self.ed.users(slot).filter(|&user| self.ed.intrinsic(user) != Some(Intrinsic::AdjustTrampoline));
            if let (Some(only), None) = (writers.next(), writers.next()) {
                // The call could run before the one write, when the chain does not exist yet.
                let chain = *self.ed.args(only).last()?;
                let is_everywhere = chain.as_local().is_none_or(|chain| self.ed[chain].op == Op::Param);
                if initialises(only) && is_everywhere {
                    return Some(only);
                }
            }
        }
        self.earlier(adjust).find(|&id| self.ed.may_write(id)).filter(|&id| initialises(id))
    }

    fn earlier(&self, id: InstId) -> impl Iterator<Item = InstId> {
        preceding(self.ed, id).take(WINDOW)
    }

    /// The end of a lifetime or of a list of arguments, with nothing but other such marks since its start.
    fn remove_empty_range(&mut self, id: InstId, intrinsic: Intrinsic) -> Option<Fold> {
        use Intrinsic::*;
        let pointer = *self.ed.args(id).last()?;
        if intrinsic != VaEnd && self.module.is_undef_or_poison(pointer) {
            return self.erase("lifetime-of-nothing", id);
        }
        if intrinsic == LifetimeStart {
            return None;
        }
        let starts = |other| match intrinsic {
            VaEnd => matches!(self.ed.intrinsic(other), Some(VaStart | VaCopy)),
            _ => self.ed.intrinsic(other) == Some(LifetimeStart),
        };
        let own = |other| {
            self.ed.args(other).get(if intrinsic == VaEnd { 0 } else { self.ed.args(id).len() - 1 }) == Some(&pointer)
        };
        let is_mark = |other| self.ed.intrinsic(other) == Some(intrinsic) || intrinsic != VaEnd && starts(other);
        let start = self
            .earlier(id)
            .find(|&other| !is_mark(other) || own(other))
            .filter(|&other| starts(other) && own(other))?;
        let own_attrs = self.module.attrs.function(self.ed.own_attrs());
        if [AttrKind::SanitizeAddress, AttrKind::SanitizeHwAddress, AttrKind::SanitizeMemory]
            .iter()
            .any(|&kind| own_attrs.has(kind))
        {
            return None;
        }
        self.ed.erase(start);
        self.erase("empty-range", id)
    }

    fn simplify_stack_restore(&mut self, id: InstId) -> Option<Fold> {
        let moves_stack = |&other: &InstId| match self.ed[other].op {
            Op::Call(_) => self.ed.intrinsic(other).is_none_or(|found| found.effects() == Effects::Any),
            op => matches!(op, Op::Alloca(..)) || op.is_terminator(),
        };
        let [saved] = self.args(id)?;
        let just_saved = self
            .earlier(id)
            .find(moves_stack)
            .is_some_and(|last| saved == last.into() && self.ed.intrinsic(last) == Some(Intrinsic::Stacksave));
        let next = std::iter::successors(self.ed.next(id), |&id| self.ed.next(id)).take(WINDOW).find(moves_stack);
        let is_undone = next.is_some_and(|next| {
            matches!(self.ed[next].op, Op::Ret | Op::Resume) || self.ed.intrinsic(next) == Some(Intrinsic::Stackrestore)
        });
        if !just_saved && !is_undone {
            return None;
        }
        self.erase("idle-stack-restore", id)
    }

    fn simplify_assumption(&mut self, id: InstId) -> Option<Fold> {
        let Call { args: &[condition], site, .. } = self.ed.as_call(id)? else { return None };
        if site.bundles.iter().any(|bundle| bundle.len > 0) {
            return None;
        }
        let (dominators, mut is_known) = (&self.dominators, condition == Value::TRUE);
        self.ed.for_each_guard(condition, id, dominators, |guard, truth| is_known |= guard == condition && truth);
        if is_known {
            return self.erase("known-assumption", id);
        }
        let negated = self.ed.as_not(condition);
        if let Some(parts) = self.ed.conjuncts(negated.unwrap_or(condition), negated.is_none()) {
            for part in parts {
                let part = if negated.is_some() { self.builder().not(part) } else { part };
                self.ed.call_intrinsic(id, Intrinsic::Assume, &[], Type::VOID, &[part]);
            }
            return self.erase("two-assumptions", id);
        }
        let [pointer, Value::NULL] = self.parts(condition, Op::ICmp(IntPredicate::Ne))? else { return None };
        let load = pointer.as_local().filter(|&load| matches!(self.ed[load].op, Op::Load(_)))?;
        if self.earlier(id).find(|&other| other == load || !self.ed.always_continues(other)) != Some(load) {
            return None;
        }
        let empty = self.module.metadata.add_node(ir::metadata::Node::tuple([]));
        for kind in [MdKind::NONNULL, MdKind::NOUNDEF] {
            self.ed.notes_mut().attach(load, kind, empty);
        }
        self.ed.touch_users(load);
        self.erase("assumption-as-metadata", id)
    }

    fn simplify_invariant_group(&mut self, id: InstId) -> Option<Fold> {
        let [pointer] = self.args(id)?;
        if self.ed.is_invalid_address(pointer) {
            return fold("invariant-group", pointer);
        }
        let inner = pointer.as_local()?;
        if !matches!(self.ed.intrinsic(inner), Some(Intrinsic::LaunderInvariantGroup | Intrinsic::StripInvariantGroup))
        {
            return None;
        }
        self.ed.set_operand(id, Call::arg_position(0), *self.ed.args(inner).first()?);
        fold("invariant-group", id)
    }

    /// A collector moves neither null nor undef, and moves no object to null.
    fn simplify_relocation(&mut self, id: InstId) -> Option<Fold> {
        let ([token, _, index], ty) = (self.args(id)?, self.ed[id].ty);
        if self.ed.use_count(id) == 0 {
            return self.erase("unused-relocation", id);
        }
        let statepoint = token.as_local()?;
        let site = self.ed.call_site(self.ed[statepoint].op.call()?);
        let live = site.bundles.iter().position(|bundle| bundle.tag == "gc-live")?;
        let start = site.arg_count + site.bundles[..live].iter().map(|bundle| bundle.len).sum::<u32>();
        let index = self.module.as_u64(index).filter(|&index| index < site.bundles[live].len.into())?;
        let pointer = self.ed.operand(statepoint, Call::arg_position(start as usize + index as usize));
        if self.ed.ty(pointer) != ty {
            return None;
        }
        if self.module.is_zero(pointer) || self.module.is_undef_or_poison(pointer) {
            return fold("relocated-constant", pointer);
        }
        if !ty.is_ptr()
            || !self.ed.known_at(pointer, statepoint, &self.dominators)?.is_nonzero()
            || self.ed.is_nonzero(id.into())
        {
            return None;
        }
        self.ed.add_call_attribute(id, AttrSlot::Result, Attribute::Enum(AttrKind::NonNull));
        self.ed.touch_users(id);
        fold("relocated-object", id)
    }
}
