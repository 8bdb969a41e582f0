//! Which values can be undef or poison, and where poison spreads.

use ir::attribute::AttrSlot;
use ir::{AttrKind, AttrSet, Constant, Flags, Id, InstId, Intrinsic, MdKind, Op, Value};

use super::{DEPTH, MAX_INCOMING};
use crate::Editor;

impl Editor<'_> {
    /// Whether no part of a value is undef or poison.
    pub fn is_noundef(&self, value: Value) -> bool {
        self.is_noundef_within(value, DEPTH - 1, true)
    }

    /// Whether no part of a value is poison. It may be undef.
    pub fn is_never_poison(&self, value: Value) -> bool {
        self.is_noundef_within(value, DEPTH - 1, false)
    }

    pub(super) fn is_noundef_within(&self, value: Value, depth: u32, undef_counts: bool) -> bool {
        let module = self.module;
        let defined = |value: Value| depth > 0 && self.is_noundef_within(value, depth - 1, undef_counts);
        let Some((id, op)) = self.def(value) else {
            return match module.constant(value) {
                Some(Constant::Poison(_)) => false,
                Some(Constant::Undef(_)) => !undef_counts,
                Some(Constant::Expr(expr)) => {
                    let (base, offset) = self.folder().address(value);
                    self.folder().size_of_global(base).is_some_and(|size| offset as u64 <= size)
                        || matches!(expr.op, Op::PtrToInt | Op::IntToPtr) && defined(expr.operands[0])
                }
                Some(Constant::Splat(..) | Constant::Aggregate(..)) => {
                    module.constant_operands(value).all(|part| part.as_small_int().is_some() || defined(part))
                }
                _ => true,
            };
        };
        let promises = |set: &AttrSet| {
            [AttrKind::NoUndef, AttrKind::Dereferenceable, AttrKind::DereferenceableOrNull]
                .iter()
                .any(|&kind| set.has(kind))
        };
        match op {
            _ if self.is_unrepaired(id) => false,
            Op::Freeze | Op::Alloca(..) => true,
            Op::Param => promises(module.attrs.param(self.own_attrs(), id.index())),
            Op::Load(_) => self.notes.attachments(id).any(|(kind, _)| {
                matches!(kind, MdKind::NOUNDEF | MdKind::DEREFERENCEABLE | MdKind::DEREFERENCEABLE_OR_NULL)
            }),
            Op::Call(_) | Op::Invoke(_) if self.call_attrs(id, AttrSlot::Result).into_iter().any(promises) => true,
            Op::Phi => {
                self.entry_count(id) <= MAX_INCOMING
                    && !self.may_bring_unrepaired(id)
                    && !self[id].flags.intersects(Flags::POISON)
                    && depth > 0
                    && self.incoming(id).all(|(incoming, _)| {
                        incoming == value || self.is_noundef_within(incoming, (depth - 1).min(1), undef_counts)
                    })
            }
            _ => !self.can_create_poison(id, true) && self.inputs(id).iter().all(|&input| defined(input)),
        }
    }

    /// The arguments of a call, or the operands of anything else.
    #[inline]
    pub fn inputs(&self, id: InstId) -> &[Value] {
        if self[id].op.call().is_some() { self.args(id) } else { self.operands(id) }
    }

    /// Whether an instruction can give undef or poison when its inputs are neither. Without `by_promise`, its flags,
    /// attributes and metadata are taken to be gone.
    pub fn can_create_poison(&self, id: InstId, by_promise: bool) -> bool {
        use Intrinsic::*;
        let (inst, module) = (&self[id], self.module);
        let inputs = self.inputs(id);
        let may_reach = |value: Value, limit: u32| match self.known_within(value, 1) {
            Some(known) => known.umax >= limit.into(),
            None => true,
        };
        let lanes = || module.types.as_vector(self.ty(inputs[0])).map_or(0, |vector| vector.lanes);
        match inst.op {
            _ if by_promise && inst.flags.intersects(Flags::POISON) => true,
            Op::Shl | Op::LShr | Op::AShr => {
                !inputs[1].is_constant() || may_reach(inputs[1], module.types.scalar_bits(inst.ty).unwrap_or(0))
            }
            Op::ExtractElement | Op::InsertElement => {
                inputs.last().is_none_or(|&index| !index.is_constant() || may_reach(index, lanes()))
            }
            Op::ShuffleVector => !self.is_noundef_within(inputs[2], 1, true),
            Op::FpToUi | Op::FpToSi | Op::AddrSpaceCast => true,
            Op::Call(call) => {
                let promises = self.call_site(call).attrs != ir::AttrListId::EMPTY
                    || self.notes.attachment(id, MdKind::RANGE).is_some();
                by_promise && promises
                    || match self.intrinsic(id) {
                        Some(Abs | Ctlz | Cttz) => inputs.get(1) != Some(&Value::FALSE),
                        Some(intrinsic) => !is_total(intrinsic),
                        None => true,
                    }
            }
            op => !op.is_pure() && op != Op::Phi,
        }
    }

    /// Whether a lane of an instruction is poison whenever that lane of its input number `index` is.
    pub fn propagates_poison(&self, id: InstId, index: usize) -> bool {
        use Intrinsic::*;
        match self[id].op {
            Op::Select => index == 0,
            Op::Bitcast => !self[id].ty.is_vector() && !self.ty(self.only_operand(id)).is_vector(),
            Op::FNeg | Op::ICmp(_) | Op::FCmp(_) | Op::Gep(_) => true,
            Op::Call(_) => {
                self.intrinsic(id).is_some_and(|found| is_total(found) || matches!(found, Abs | Ctlz | Cttz))
            }
            op => op.is_binary() || op.is_cast(),
        }
    }

    /// Whether `second` is poison whenever `first` is.
    pub fn poison_implies(&self, first: Value, second: Value) -> bool {
        self.poison_implies_within(first, second, 2)
    }

    fn poison_implies_within(&self, first: Value, second: Value, depth: u32) -> bool {
        self.poison_reaches(first, second, 2)
            || self.is_never_poison(first)
            || first.as_local().is_some_and(|id| {
                depth > 0
                    && !self.can_create_poison(id, true)
                    && (0..self.inputs(id).len())
                        .all(|index| self[id].op == Op::Select || self.propagates_poison(id, index))
                    && self.inputs(id).iter().all(|&input| self.poison_implies_within(input, second, depth - 1))
            })
    }

    fn poison_reaches(&self, source: Value, target: Value, depth: u32) -> bool {
        source == target
            || depth > 0
                && target.as_local().is_some_and(|id| {
                    let mut inputs = self.inputs(id).iter().take(MAX_INCOMING).enumerate();
                    inputs.any(|(index, &input)| {
                        self.propagates_poison(id, index) && self.poison_reaches(source, input, depth - 1)
                    })
                })
    }
}

/// Whether an intrinsic works lane by lane, and gives poison exactly when an argument is poison.
fn is_total(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(intrinsic, Smax | Smin | Umax | Umin | Scmp | Ucmp | Bswap | Bitreverse | Ctpop | Fshl | Fshr)
        || matches!(intrinsic, SaddSat | UaddSat | SsubSat | UsubSat | Fabs | Copysign | Sqrt | Floor | Ceil | Trunc)
        || matches!(intrinsic, Minnum | Maxnum | Minimum | Maximum | Round | Roundeven | Rint | Nearbyint | Fma)
        || matches!(intrinsic, SaddWithOverflow | SsubWithOverflow | SmulWithOverflow)
        || matches!(intrinsic, UaddWithOverflow | UsubWithOverflow | UmulWithOverflow)
}
