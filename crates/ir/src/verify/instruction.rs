//! The operands and the result that each opcode needs.

use super::types::holds_floats;
use super::{Check, Complaint, Context, Place, Verifier, complain};
use crate::{Access, Constant, Flags, Inst, InstId, Op, OpClass, Ordering, RmwOp, Type, Value};

#[cold]
fn miscounted(op: Op) -> Complaint {
    complain(format_args!("`{}` has the wrong number of operands", op.keyword()))
}

/// Whether an instruction can pass a value of this type along.
#[inline]
fn is_ordinary(ty: Type) -> bool {
    !matches!(ty, Type::VOID | Type::LABEL | Type::METADATA | Type::TOKEN)
}

impl Context<'_> {
    /// Checks any instruction but a terminator.
    #[inline(always)]
    pub(super) fn instruction(self, id: InstId, op: Op, operands: &[Value]) -> Check {
        let Inst { ty, flags, .. } = self.function[id];
        match (op, operands) {
            (Op::Load(access), &[pointer]) => {
                self.expect_pointer(pointer, "the address of a `load`")?;
                self.access(op, access, ty, Ordering::Release)
            }
            (Op::Store(access), &[value, pointer]) => {
                self.expect_pointer(pointer, "the address of a `store`")?;
                self.access(op, access, self.type_of(value), Ordering::Acquire)
            }
            (Op::Alloca(element, ..), &[count]) => {
                require!(
                    self.is_sized(element),
                    "`alloca` needs a type with a size, and {} has none",
                    self.ty(element)
                );
                require!(self.type_of(count).is_int() && ty.is_ptr(), "the count of an `alloca` must be an integer");
                Ok(())
            }
            (Op::Call(site), _) => self.call(id, site, operands),
            _ if op.is_pure() => self.operation(op, flags, ty, operands),
            _ => self.rare_instruction(op, flags, ty, operands),
        }
    }

    #[inline(always)]
    fn access(self, op: Op, access: Access, ty: Type, forbidden: Ordering) -> Check {
        require!(self.is_sized(ty), "`{}` needs a type with a size, and {} has none", op.keyword(), self.ty(ty));
        if !access.is_atomic() {
            return Ok(());
        }
        let ordering = access.ordering;
        require!(
            ordering != forbidden && ordering != Ordering::AcqRel,
            "a `{}` cannot be `{}`",
            op.keyword(),
            ordering.keyword()
        );
        self.atomic(op, ty)
    }

    fn atomic(self, op: Op, ty: Type) -> Check {
        require!(
            self.module.types.bits(ty).is_some_and(|bits| bits >= 8 && bits.is_power_of_two()),
            "an atomic `{}` needs a scalar or a vector whose size is a power of two bytes, not {}",
            op.keyword(),
            self.ty(ty)
        );
        Ok(())
    }

    #[inline(never)]
    fn rare_instruction(self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Check {
        let types = &self.module.types;
        let is_ordered = |ordering| !matches!(ordering, Ordering::NotAtomic | Ordering::Unordered);
        match (op, operands) {
            (Op::Phi, _) if operands.len().is_multiple_of(2) => {
                require!(is_ordinary(ty) && types.as_function(ty).is_none(), "a phi cannot be {}", self.ty(ty));
                for &[value, block] in operands.as_chunks().0 {
                    self.expect(value, ty, "each value of this phi")?;
                    self.label(block)?;
                }
                self.fast_math(op, flags, ty)
            }
            (Op::CmpXchg(access, failure), &[pointer, expected, new]) => {
                let old = self.type_of(expected);
                self.expect_pointer(pointer, "the address of a `cmpxchg`")?;
                self.expect(new, old, "the new value of this `cmpxchg`")?;
                require!(old.is_int() || old.is_ptr(), "`cmpxchg` needs integers or pointers, not {}", self.ty(old));
                require!(is_ordered(access.ordering) && is_ordered(failure), "`cmpxchg` must be at least `monotonic`");
                require!(
                    !matches!(failure, Ordering::Release | Ordering::AcqRel),
                    "a `cmpxchg` that fails stores nothing, so it cannot be `{}`",
                    failure.keyword()
                );
                self.result(op, ty, types.structure(&[old, Type::I1], false))?;
                self.atomic(op, old)
            }
            (Op::AtomicRmw(access, operator), &[pointer, value]) => {
                use RmwOp::*;
                self.expect_pointer(pointer, "the address of an `atomicrmw`")?;
                self.expect(value, ty, "the operand of this `atomicrmw`")?;
                require!(is_ordered(access.ordering), "`atomicrmw` must be at least `monotonic`");
                let fits = match operator {
                    Xchg => ty.is_scalar(),
                    FAdd | FSub | FMax | FMin | FMaximum | FMinimum => {
                        types.scalar(ty).is_float() && types.as_vector(ty).is_none_or(|vector| !vector.scalable)
                    }
                    _ => ty.is_int(),
                };
                require!(fits, "`atomicrmw {}` does not work on {}", operator.keyword(), self.ty(ty));
                self.atomic(op, ty)
            }
            (Op::Fence(ordering, _), []) => {
                require!(
                    is_ordered(ordering) && ordering != Ordering::Monotonic,
                    "a `fence` must be `acquire`, `release`, `acq_rel` or `seq_cst`"
                );
                Ok(())
            }
            (Op::VaArg, &[list]) => {
                require!(self.is_sized(ty), "`va_arg` needs a type with a size, and {} has none", self.ty(ty));
                self.expect_pointer(list, "the list of a `va_arg`")
            }
            (Op::LandingPad(is_cleanup), clauses) => {
                require!(is_cleanup || !clauses.is_empty(), "a `landingpad` needs a clause, or must be a `cleanup`");
                require!(ty == Type::TOKEN || self.is_sized(ty), "a `landingpad` cannot be {}", self.ty(ty));
                let is_clause = |ty: Type| ty.is_ptr() || ty.is_array();
                require!(
                    clauses.iter().all(|&clause| clause.is_constant() && is_clause(self.type_of(clause))),
                    "each clause of a `landingpad` must be a constant: a pointer to catch, or an array to filter"
                );
                Ok(())
            }
            (Op::CatchPad, &[parent, ..]) => {
                self.parent(op, parent, |parent| matches!(parent, Some(Op::CatchSwitch(_))))
            }
            (Op::CleanupPad, &[parent, ..]) => self.parent(op, parent, is_funclet),
            _ => Err(miscounted(op)),
        }
    }

    /// Checks the pad that a funclet instruction belongs to.
    fn parent(self, op: Op, parent: Value, fits: fn(Option<Op>) -> bool) -> Check {
        self.expect(parent, Type::TOKEN, "the parent of a pad")?;
        let parent_op = parent.as_local().map(|id| self.function[id].op);
        require!(fits(parent_op), "a `{}` cannot belong to {}", op.keyword(), self.name(parent));
        Ok(())
    }

    /// Checks a computation with no effect, as an instruction or as a constant expression.
    #[inline(always)]
    pub(super) fn operation(self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Check {
        let types = &self.module.types;
        match (op, operands) {
            (Op::Gep(source), &[base, ref indices @ ..]) => self.gep(source, ty, base, indices),
            (Op::ICmp(_) | Op::FCmp(_), &[left, right]) => {
                let compared = self.type_of(left);
                self.expect(right, compared, "the second operand, like the first,")?;
                let lane = types.scalar(compared);
                let fits = if matches!(op, Op::ICmp(_)) { lane.is_int() || lane.is_ptr() } else { lane.is_float() };
                require!(fits, "`{}` cannot compare {}", op.keyword(), self.ty(compared));
                self.result(op, ty, types.with_scalar(compared, Type::I1))
            }
            (_, &[left, right]) if op.is_binary() => {
                self.expect(left, ty, "the first operand")?;
                self.expect(right, ty, "the second operand, like the first,")?;
                if matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem) {
                    require!(types.scalar(ty).is_float(), "`{}` needs floats, not {}", op.keyword(), self.ty(ty));
                } else {
                    require!(types.scalar(ty).is_int(), "`{}` needs integers, not {}", op.keyword(), self.ty(ty));
                }
                Ok(())
            }
            (_, &[source]) if op.class() == OpClass::Cast => self.cast(op, self.type_of(source), ty),
            _ => self.rare_operation(op, flags, ty, operands),
        }
    }

    #[inline(always)]
    fn result(self, op: Op, ty: Type, wanted: Type) -> Check {
        require!(ty == wanted, "this `{}` gives {}, not {}", op.keyword(), self.ty(wanted), self.ty(ty));
        Ok(())
    }

    /// The number of lanes and whether it scales, for a vector.
    #[inline]
    pub(super) fn shape(self, ty: Type) -> Option<(u32, bool)> {
        if !ty.is_vector() {
            return None;
        }
        self.module.types.as_vector(ty).map(|vector| (vector.lanes, vector.scalable))
    }

    #[inline]
    fn cast(self, op: Op, source: Type, target: Type) -> Check {
        let types = &self.module.types;
        let (from, to) = (types.scalar(source), types.scalar(target));
        let ints = from.int_width().zip(to.int_width());
        let floats = || from.float_width().zip(to.float_width());
        let (fits, job) = match op {
            Op::Trunc => (ints.is_some_and(|(from, to)| from > to), "makes an integer narrower"),
            Op::ZExt | Op::SExt => (ints.is_some_and(|(from, to)| from < to), "makes an integer wider"),
            Op::FpTrunc => (floats().is_some_and(|(from, to)| from > to), "makes a float narrower"),
            Op::FpExt => (floats().is_some_and(|(from, to)| from < to), "makes a float wider"),
            Op::FpToUi | Op::FpToSi => (from.is_float() && to.is_int(), "turns a float into an integer"),
            Op::UiToFp | Op::SiToFp => (from.is_int() && to.is_float(), "turns an integer into a float"),
            Op::PtrToInt => (from.is_ptr() && to.is_int(), "turns a pointer into an integer"),
            Op::IntToPtr => (from.is_int() && to.is_ptr(), "turns an integer into a pointer"),
            Op::PtrToAddr => {
                let address =
                    from.address_space().map(|space| Type::int(types.data_layout().pointer(space).index_bits));
                (address == Some(to), "turns a pointer into an integer as wide as its address")
            }
            Op::AddrSpaceCast => (from.is_ptr() && to.is_ptr() && from != to, "changes a pointer's address space"),
            _ => (self.can_bitcast(source, target), "keeps the size, and neither makes nor changes a pointer"),
        };
        let names = || format!("`{}` cannot turn {} into {}", op.keyword(), self.ty(source), self.ty(target));
        require!(fits, "{}: it {job}", names());
        require!(
            self.shape(source) == self.shape(target) || matches!(op, Op::Bitcast),
            "{}: it keeps the number of lanes",
            names()
        );
        Ok(())
    }

    fn can_bitcast(self, source: Type, target: Type) -> bool {
        let types = &self.module.types;
        let size = |ty| {
            let bits = if ty == Type::X86_AMX { Some(8192) } else { types.bits(ty) };
            bits.zip(Some(self.shape(ty).is_some_and(|(_, scalable)| scalable)))
        };
        let (from, to) = (types.scalar(source), types.scalar(target));
        let is_same_size = size(source).is_some() && size(source) == size(target);
        (is_same_size && (from == to || !(from.is_ptr() || to.is_ptr())))
            || (source == target && !source.is_aggregate() && self.is_sized(source))
    }

    #[inline]
    fn gep(self, source: Type, ty: Type, base: Value, indices: &[Value]) -> Check {
        let (module, base_type) = (self.module, self.type_of(base));
        let pointer = module.types.scalar(base_type);
        if !pointer.is_ptr() {
            return Err(self.wrong_type(base, "a pointer", "the base of a `getelementptr`"));
        }
        require!(
            self.is_sized(source) || indices.is_empty(),
            "`getelementptr` needs a type with a size, and {} has none",
            self.ty(source)
        );
        let (mut shape, mut reached) = (self.shape(base_type), source);
        for (position, &index) in indices.iter().enumerate() {
            let index_type = self.type_of(index);
            if !index_type.is_int() {
                if !module.types.scalar(index_type).is_int() {
                    return Err(self.wrong_type(index, "an integer", "an index"));
                }
                let lanes = self.shape(index_type);
                require!(shape.or(lanes) == lanes, "the vectors of a `getelementptr` must have as many lanes each");
                shape = lanes;
            }
            if position > 0 {
                reached = self.step(reached, index, index_type)?;
            }
        }
        require!(
            module.types.scalar(ty) == pointer && self.shape(ty) == shape,
            "this `getelementptr` does not give {}",
            self.ty(ty)
        );
        Ok(())
    }

    /// The type that an index of a `getelementptr` leads to.
    #[inline]
    fn step(self, outer: Type, index: Value, index_type: Type) -> Result<Type, Complaint> {
        let module = self.module;
        if outer.is_struct() {
            let constant = index.as_small_int().or_else(|| module.as_i64(module.splat_lane(index).unwrap_or(index)));
            let is_i32 = module.types.scalar(index_type) == Type::I32;
            require!(
                is_i32 && constant.is_some(),
                "an index into a struct must be a constant `i32`, not {}",
                self.name(index)
            );
            let field = module.types.field(outer, constant.unwrap_or(0) as u64);
            return field.map(|(ty, _)| ty).ok_or_else(|| self.no_part(outer, index));
        }
        module.types.element(outer, 0).ok_or_else(|| self.no_part(outer, index))
    }

    #[cold]
    fn no_part(self, outer: Type, index: Value) -> Complaint {
        complain(format_args!("{} has no part with index {}", self.ty(outer), self.name(index)))
    }

    #[inline(never)]
    fn rare_operation(self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Check {
        let types = &self.module.types;
        let lane_of = |vector: Value, index: Value| {
            let Some(found) = types.as_vector(self.type_of(vector)) else {
                return Err(self.wrong_type(vector, "a vector", "the first operand"));
            };
            if self.type_of(index).is_int() {
                Ok(found.element)
            } else {
                Err(self.wrong_type(index, "an integer", "an index"))
            }
        };
        match (op, operands) {
            (Op::FNeg, &[source]) => {
                require!(types.scalar(ty).is_float(), "`fneg` needs a float, not {}", self.ty(ty));
                self.expect(source, ty, "the operand")
            }
            (Op::Freeze, &[source]) => {
                require!(is_ordinary(ty), "`freeze` does not work on {}", self.ty(ty));
                self.expect(source, ty, "the operand")
            }
            (Op::Select, &[condition, if_true, if_false]) => {
                require!(is_ordinary(ty), "`select` does not work on {}", self.ty(ty));
                self.expect(if_true, ty, "the first choice")?;
                self.expect(if_false, ty, "the second choice, like the first,")?;
                if self.type_of(condition) != Type::I1 {
                    self.expect(condition, types.with_scalar(ty, Type::I1), "the condition of this `select`")?;
                }
                self.fast_math(op, flags, ty)
            }
            (Op::ExtractElement, &[vector, index]) => self.result(op, ty, lane_of(vector, index)?),
            (Op::InsertElement, &[vector, element, index]) => {
                self.expect(element, lane_of(vector, index)?, "the new lane")?;
                self.result(op, ty, self.type_of(vector))
            }
            (Op::ShuffleVector, &[first, second, mask]) => {
                let lane = lane_of(first, Value::FALSE)?;
                self.expect(second, self.type_of(first), "the second vector, like the first,")?;
                self.mask(mask, self.type_of(first))?;
                self.result(op, ty, types.with_scalar(self.type_of(mask), lane))
            }
            (Op::ExtractValue, &[aggregate, ref path @ ..]) => self.result(op, ty, self.field(aggregate, path)?),
            (Op::InsertValue, &[aggregate, element, ref path @ ..]) => {
                self.expect(element, self.field(aggregate, path)?, "the new field")?;
                self.result(op, ty, self.type_of(aggregate))
            }
            _ => Err(miscounted(op)),
        }
    }

    fn mask(self, mask: Value, source: Type) -> Check {
        let (module, ty) = (self.module, self.type_of(mask));
        let (lanes, scalable) = self.shape(source).unwrap_or_default();
        let picks = |&lane: &Value| {
            module.is_undef_or_poison(lane) || module.as_u64(lane).is_some_and(|lane| lane < 2 * u64::from(lanes))
        };
        let fits = match module.constant(mask) {
            Some(Constant::Zero(_) | Constant::Undef(_) | Constant::Poison(_)) => true,
            Some(Constant::Splat(_, lane)) => !scalable && picks(lane),
            Some(Constant::Aggregate(_, lanes)) => lanes.iter().all(picks),
            _ => false,
        };
        require!(
            fits && module.types.scalar(ty) == Type::I32 && self.shape(ty).is_some_and(|shape| shape.1 == scalable),
            "the mask of a `shufflevector` must be a constant vector of `i32` that picks lanes of its operands"
        );
        Ok(())
    }

    /// The type of the field that `extractvalue` or `insertvalue` names.
    fn field(self, aggregate: Value, path: &[Value]) -> Result<Type, Complaint> {
        let types = &self.module.types;
        require!(!path.is_empty(), "a field needs at least one index");
        path.iter().try_fold(self.type_of(aggregate), |outer, &index| {
            let inner = match self.module.as_u64(index) {
                Some(number) if outer.is_aggregate() && Some(number) < types.element_count(outer) => {
                    types.element(outer, number)
                }
                _ => None,
            };
            inner.ok_or_else(|| self.no_part(outer, index))
        })
    }

    /// Checks the flags of a `select`, a phi or a call.
    #[inline]
    pub(super) fn fast_math(self, op: Op, flags: Flags, ty: Type) -> Check {
        require!(
            !flags.intersects(Flags::FAST) || holds_floats(&self.module.types, ty),
            "fast-math flags need floats, and this `{}` gives {}",
            op.keyword(),
            self.ty(ty)
        );
        Ok(())
    }

    #[inline(always)]
    pub(super) fn label(self, value: Value) -> Check {
        if value.as_block().is_some() { Ok(()) } else { Err(self.wrong_type(value, "a block", "this operand")) }
    }

    /// Checks that exceptions can arrive at a block.
    fn unwinds_to(self, value: Value) -> Check {
        let function = self.function;
        let Some(block) = value.as_block() else { return self.label(value) };
        let first = function.insts(block).map(|id| function[id].op).find(|op| !matches!(op, Op::Phi));
        if first.is_some_and(|op| op.class() == OpClass::Pad || matches!(op, Op::CatchSwitch(_))) {
            return Ok(());
        }
        Err(complain(format_args!("exceptions unwind to {}, so it must start with a `landingpad`", self.name(block)))
            .see(Place::Block(block), "this block has none; exception handling from before LLVM 3.0 is not supported"))
    }

    fn ret(self, operands: &[Value]) -> Check {
        let global = self.module.global(self.function.id);
        let wanted = self.module.types.as_function(global.value_type).map_or(Type::VOID, |signature| signature.result);
        let given = operands.first().map_or(Type::VOID, |&value| self.type_of(value));
        if given == wanted && operands.len() == usize::from(wanted != Type::VOID) {
            return Ok(());
        }
        Err(complain(format_args!("the function returns {}, but this `ret` gives {}", self.ty(wanted), self.ty(given)))
            .see(Place::Global(self.function.id), "its result is declared here"))
    }
}

/// Whether an instruction opens a funclet. None at all stands for the function itself.
fn is_funclet(op: Option<Op>) -> bool {
    matches!(op, None | Some(Op::CatchPad | Op::CleanupPad))
}

impl Verifier {
    #[inline(never)]
    pub(super) fn terminator(&mut self, context: Context, id: InstId, op: Op, operands: &[Value]) -> Check {
        require!(context.function.next(id).is_none(), "`{}` is a terminator, so it must end its block", op.keyword());
        match (op, operands) {
            (Op::Br, &[target]) => context.label(target),
            (Op::CondBr, &[condition, if_true, if_false]) => {
                context.expect(condition, Type::I1, "the condition of a `br`")?;
                context.label(if_true)?;
                context.label(if_false)
            }
            (Op::Ret, _) => context.ret(operands),
            (Op::Unreachable, []) => Ok(()),
            (Op::Switch, &[value, default, ref cases @ ..]) if cases.len().is_multiple_of(2) => {
                context.label(default)?;
                self.switch(context, value, cases.as_chunks().0)
            }
            (Op::IndirectBr, &[address, ref targets @ ..]) => {
                context.expect_pointer(address, "the address of an `indirectbr`")?;
                targets.iter().try_for_each(|&target| context.label(target))
            }
            (Op::Invoke(site), &[ref call @ .., normal, unwind]) => {
                context.call(id, site, call)?;
                context.label(normal)?;
                context.unwinds_to(unwind)
            }
            (Op::CallBr(site), _) => {
                let labels = operands.iter().rev().take_while(|operand| operand.as_block().is_some()).count();
                require!(labels > 0, "`callbr` needs a block to fall through to");
                context.call(id, site, &operands[..operands.len() - labels])
            }
            (Op::Resume, &[exception]) => {
                require!(self.has_personality(context), "`resume` needs a personality");
                require!(context.is_sized(context.type_of(exception)), "`resume` needs what a `landingpad` gave");
                Ok(())
            }
            (Op::CatchSwitch(unwinds), &[parent, ref targets @ ..]) if targets.len() > usize::from(unwinds) => {
                context.parent(op, parent, is_funclet)?;
                targets.iter().try_for_each(|&target| context.unwinds_to(target))
            }
            (Op::CatchRet, &[pad, target]) => {
                context.parent(op, pad, |pad| matches!(pad, Some(Op::CatchPad)))?;
                context.label(target)
            }
            (Op::CleanupRet, &[pad, ref target @ ..]) if target.len() < 2 => {
                context.parent(op, pad, |pad| matches!(pad, Some(Op::CleanupPad)))?;
                target.iter().try_for_each(|&target| context.unwinds_to(target))
            }
            _ => Err(miscounted(op)),
        }
    }

    fn switch(&mut self, context: Context, value: Value, cases: &[[Value; 2]]) -> Check {
        let ty = context.type_of(value);
        if !ty.is_int() {
            return Err(context.wrong_type(value, "an integer", "the operand of a `switch`"));
        }
        // Clearing takes as long as the set is large, so one that a huge switch has grown must not stay.
        self.cases.clear();
        self.cases.shrink_to(cases.len().max(256));
        for &[case, target] in cases {
            context.expect(case, ty, "each case of this `switch`")?;
            let is_number =
                case.as_small_int().is_some() || matches!(context.module.constant(case), Some(Constant::Int(_)));
            require!(is_number, "a case of a `switch` must be a number, not {}", context.name(case));
            require!(self.cases.insert(case), "the `switch` has two cases for {}", context.name(case));
            context.label(target)?;
        }
        Ok(())
    }
}
