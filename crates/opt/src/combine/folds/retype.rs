//! Computes the tree under a `trunc`, a `zext` or a `sext` in the cast's own type, so that casts disappear.
//!
//! The leaves are constants and casts. Every other node has one use, so the old tree dies and cannot be a cycle.

use ir::view::Call;
use ir::{ApInt, Builder, InstId, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use crate::combine::{Combiner, Fold, fold};

const MAX_NODES: u32 = 32;

struct Plan {
    cast: Op,
    /// The new type of a lane, and its width.
    lane: Type,
    width: u32,
    nodes: u32,
    /// The casts that will be gone.
    saved: u32,
}

impl Combiner<'_, '_> {
    pub(super) fn retype_tree(&mut self, id: InstId) -> Option<Fold> {
        let (ir::Inst { op: cast, ty, .. }, source) = (self.ed[id], self.ed.only_operand(id));
        let (root, op) = self.ed.def(source)?;
        if self.ed.intrinsic(root) == Some(Intrinsic::Vscale) {
            // The call is poison if the scale does not fit, so its range must fit the narrower type, sign and all.
            let narrow = ty.int_width()?.min(self.ed[root].ty.int_width()?) - u32::from(cast == Op::SExt);
            let known = self.ed.known(source)?;
            if known.umax == known.mask() || known.umax.unbounded_shr(narrow) != 0 {
                return None;
            }
            return fold("resized-vscale", self.builder().intrinsic(Intrinsic::Vscale, &[ty], ty, &[]));
        }
        if op.is_cast() || self.ed.use_count(root) > 1 || !(ty.is_vector() || self.width_ok(self.ed[root].ty, ty)) {
            return None;
        }
        // The `trunc` will take the extension with it.
        if cast != Op::Trunc && self.ed.only_user(id).is_some_and(|user| self.ed[user].op == Op::Trunc) {
            return None;
        }
        let (from, width) = (self.int_width(self.ed[root].ty)?, self.int_width(ty)?);
        let mut plan = Plan { cast, lane: Type::int(width), width, nodes: 0, saved: 0 };
        let stale = self.plan_tree(source, &mut plan)?;
        if cast == Op::SExt && plan.saved == 0 {
            return None;
        }
        let value = self.rebuild_tree(source, &plan);
        let known = self.ed.known(value);
        let value = match cast {
            Op::ZExt if known.is_none_or(|known| known.leading_zeros() < width - from + stale) => {
                let mask = self.module.splat(ty, self.module.ap_int(ApInt::low_bits(width, from - stale)));
                self.builder().and(value, mask)
            }
            Op::SExt if known.is_none_or(|known| known.sign_bits() <= width - from) => {
                let b = self.builder();
                b.ashr_by(b.shl_by(value, width - from), width - from)
            }
            _ => value,
        };
        fold(if cast == Op::Trunc { "narrow-tree" } else { "widen-tree" }, value)
    }

    /// If a value can be computed in the new type: how many of its top bits should be zero but will not be, because a
    /// wider right shift fills them from above.
    fn plan_tree(&self, value: Value, plan: &mut Plan) -> Option<u32> {
        let Some((id, op)) = self.ed.def(value) else { return self.is_immediate(value).then_some(0) };
        let (operands, once) = (self.ed.operands(id), self.ed.use_count(id) == 1 || self.is_squared(id));
        if matches!(op, Op::Trunc | Op::ZExt | Op::SExt) {
            let vanishes = self.int_width(self.ed.ty(operands[0])) == Some(plan.width);
            plan.saved += u32::from(vanishes && once);
            return (vanishes || once).then_some(0);
        }
        plan.nodes += 1;
        if !once || plan.nodes > MAX_NODES {
            return None;
        }
        let old = self.int_width(self.ed[id].ty)?;
        let known = |index: usize| self.ed.known(operands[index]);
        let narrows = plan.cast == Op::Trunc;
        let dropped = old.saturating_sub(plan.width);
        let fits = |index| Some(known(index)?.leading_zeros() >= dropped);
        let fits_signed = |index| Some(known(index)?.sign_bits() > dropped);
        let allowed = match op {
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Select | Op::Phi => true,
            Op::Shl | Op::LShr if plan.cast == Op::ZExt => {
                let amount = self.ed.uniform_bits(operands[1]).filter(|&amount| amount < old.into())? as u32;
                let stale = self.plan_tree(operands[0], plan)?;
                return Some(if op == Op::Shl { stale.saturating_sub(amount) } else { (stale + amount).min(old) });
            }
            _ if !narrows => false,
            Op::UDiv | Op::URem => fits(0)? && fits(1)?,
            Op::Shl | Op::LShr | Op::AShr => {
                known(1)?.umax < plan.width.into()
                    && (op == Op::Shl || if op == Op::LShr { fits(0)? } else { fits_signed(0)? })
            }
            Op::ShuffleVector | Op::InsertElement => true,
            Op::Call(_) => match self.ed.intrinsic(id)? {
                Intrinsic::Umin | Intrinsic::Umax => fits(Call::arg_position(0))? && fits(Call::arg_position(1))?,
                Intrinsic::Smin | Intrinsic::Smax => {
                    fits_signed(Call::arg_position(0))? && fits_signed(Call::arg_position(1))?
                }
                _ => false,
            },
            _ => false,
        };
        if !allowed {
            return None;
        }
        let mut parts = self.tree_operands(id).map(|index| self.plan_tree(operands[index], plan));
        let stale = parts.next()??;
        let all_agree = parts.try_fold(true, |agree, part| Some(agree && part? == stale))?;
        match op {
            _ if all_agree && (stale == 0 || matches!(op, Op::Select | Op::Phi | Op::And | Op::Or | Op::Xor)) => {
                Some(stale)
            }
            Op::And | Op::Or | Op::Xor if operands[1].is_constant() && known(1)?.leading_zeros() >= stale => {
                Some(if op == Op::And { 0 } else { stale })
            }
            _ => None,
        }
    }

    /// Whether the only uses of a value are the two operands of one instruction.
    fn is_squared(&self, id: InstId) -> bool {
        self.ed.use_count(id) == 2 && self.ed.users(id).all(|user| self.ed.operands(user) == [id.into(); 2])
    }

    /// The operands that change type with an instruction.
    fn tree_operands(&self, id: InstId) -> std::iter::StepBy<std::ops::Range<usize>> {
        match self.ed[id].op {
            Op::Phi | Op::Select => self.ed.arm_positions(id),
            Op::Call(_) => (Call::arg_position(0)..Call::arg_position(2)).step_by(1),
            _ => (0..2).step_by(1),
        }
    }

    fn rebuild_tree(&mut self, value: Value, plan: &Plan) -> Value {
        let ty = self.module.types.with_scalar(self.ed.ty(value), plan.lane);
        let Some((id, op)) = self.ed.def(value) else { return self.builder().cast(plan.cast, value, ty) };
        let mut operands: SmallVec<[Value; 4]> = self.ed.operands(id).into();
        if op.is_cast() {
            return self.ed.before(id).extend(operands[0], plan.lane, op == Op::SExt);
        }
        for index in self.tree_operands(id) {
            let is_repeat = index == 1 && self.ed.operands(id) == [operands[1]; 2];
            operands[index] = if is_repeat { operands[0] } else { self.rebuild_tree(operands[index], plan) };
        }
        match self.ed.intrinsic(id) {
            Some(intrinsic) => {
                self.ed.before(id).intrinsic(intrinsic, &[ty], ty, &operands[Call::arg_position(0)..][..2])
            }
            None => self.ed.before(id).op(op, ty, &operands),
        }
    }
}
