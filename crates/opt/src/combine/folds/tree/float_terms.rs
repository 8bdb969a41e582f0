//! Sums and products of floats that `reassoc` lets be regrouped: like terms meet, and so do like factors.
//!
//! Every instruction that takes part must have the flag, and in a sum `nsz` too. The new ones get the flags that all had.

use ir::{Builder, Flags, Float, InstId, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use super::{MAX_NODES, Nodes};
use crate::combine::{Combiner, Fold, fold};

const DEPTH: u32 = 4;

/// A sum of leaves times coefficients, or a product of leaves to powers. A constant is a value, so its lanes may differ.
struct Terms<Weight> {
    leaves: SmallVec<[(Value, Weight); 6]>,
    constant: Option<Value>,
    nodes: Nodes,
    flags: Flags,
}

impl<Weight> Terms<Weight> {
    fn new() -> Self {
        Self { leaves: SmallVec::new(), constant: None, nodes: Nodes::new(), flags: Flags::FAST }
    }

    fn add_node(&mut self, id: InstId, flags: Flags) {
        self.flags &= flags;
        if !self.nodes.contains(&id) {
            self.nodes.push(id);
        }
    }
}

impl Combiner<'_, '_> {
    pub(in super::super) fn regroup_floats(&mut self, id: InstId) -> Option<Fold> {
        if !self.ed[id].flags.contains(Flags::REASSOC) {
            return None;
        }
        self.regroup_sum(id).or_else(|| self.regroup_product(id)).or_else(|| self.factor_floats(id))
    }

    pub(in super::super) fn float(&self, ty: Type, number: i64) -> Option<Value> {
        Some(self.module.float(ty, Float::from_i64(self.module.types.scalar(ty).float_format()?, number).bits))
    }

    pub(in super::super) fn is_float(&self, value: Value, number: i64) -> bool {
        self.ed.uniform_float(value).is_some_and(|float| {
            float.compare(Float::from_i64(float.format, number)).is_some_and(|order| order.is_eq())
        })
    }

    /// Arithmetic on two constants, unless it leaves the normal numbers, where regrouping would do real harm.
    fn tame(&self, op: Op, a: Value, b: Value) -> Option<Value> {
        use crate::analysis::FloatClasses as Classes;
        let result = self.folder.op(op, Flags::empty(), self.ed.ty(a), &[a, b])?;
        let allowed = if op == Op::FAdd { Classes::NORMAL | Classes::ZERO } else { Classes::NORMAL };
        allowed.contains(self.ed.float_classes(result)).then_some(result)
    }

    fn gather_addends(&self, sum: &mut Terms<Value>, value: Value, factor: Value, depth: u32) -> Option<()> {
        if self.is_immediate(value) {
            if !self.is_float(value, 0) {
                let term = self.tame(Op::FMul, value, factor)?;
                sum.constant = Some(sum.constant.map_or(Some(term), |earlier| self.tame(Op::FAdd, earlier, term))?);
            }
            return Some(());
        }
        let negated = || self.folder.op(Op::FNeg, Flags::empty(), self.ed.ty(factor), &[factor]);
        let is_open = |&(id, op): &(InstId, Op)| {
            depth > 0
                && sum.nodes.len() < MAX_NODES
                && (op == Op::FNeg || self.ed[id].flags.contains(Flags::REASSOC | Flags::NSZ))
        };
        match self.ed.def(value).filter(is_open) {
            Some((id, op @ (Op::FAdd | Op::FSub))) => {
                self.gather_addends(sum, self.ed.lhs(id), factor, depth - 1)?;
                self.gather_addends(sum, self.ed.rhs(id), if op == Op::FAdd { factor } else { negated()? }, depth - 1)?;
                sum.add_node(id, self.ed[id].flags);
            }
            Some((id, Op::FMul)) if self.is_immediate(self.ed.rhs(id)) => {
                self.gather_addends(sum, self.ed.lhs(id), self.tame(Op::FMul, self.ed.rhs(id), factor)?, depth - 1)?;
                sum.add_node(id, self.ed[id].flags);
            }
            Some((id, Op::FNeg)) => {
                self.gather_addends(sum, self.ed.only_operand(id), negated()?, depth - 1)?;
                sum.add_node(id, Flags::FAST);
            }
            _ => match sum.leaves.iter_mut().find(|(leaf, _)| *leaf == value) {
                Some((_, coefficient)) => *coefficient = self.tame(Op::FAdd, *coefficient, factor)?,
                None => sum.leaves.push((value, factor)),
            },
        }
        Some(())
    }

    fn dying_floats<Weight>(&self, terms: &Terms<Weight>) -> usize {
        self.dying(&terms.nodes, &terms.leaves.iter().map(|(leaf, _)| *leaf).collect::<SmallVec<[Value; 6]>>()).len()
    }

    fn regroup_sum(&mut self, id: InstId) -> Option<Fold> {
        let (ty, mut sum) = (self.ed[id].ty, Terms::new());
        self.gather_addends(&mut sum, id.into(), self.float(ty, 1)?, DEPTH)?;
        sum.leaves.retain(|(_, coefficient)| !self.is_float(*coefficient, 0));
        // An infinity less itself is no number.
        if sum.nodes.len() < 2 || sum.leaves.is_empty() && !sum.flags.contains(Flags::NNAN) {
            return None;
        }
        let mut constant = sum.constant.filter(|&constant| !self.is_float(constant, 0));
        let (subtracted, added): (Vec<_>, Vec<_>) =
            sum.leaves.iter().partition(|&&(_, weight)| self.is_float(weight, -1));
        let products = added.iter().filter(|&&(_, weight)| !self.is_float(weight, 1)).count();
        let cost = products + sum.leaves.len() + usize::from(constant.is_some() || added.is_empty()) - 1;
        if cost >= self.dying_floats(&sum) {
            return None;
        }
        let mut total = if added.is_empty() { constant.take() } else { None };
        for (leaf, weight) in added {
            let term = if self.is_float(weight, 1) {
                leaf
            } else {
                self.builder().emit(Op::FMul, sum.flags, ty, &[leaf, weight])
            };
            total = Some(total.map_or(term, |total| self.builder().emit(Op::FAdd, sum.flags, ty, &[total, term])));
        }
        let b = self.builder();
        for (leaf, _) in subtracted {
            total = Some(total.map_or_else(
                || b.emit(Op::FNeg, sum.flags, ty, &[leaf]),
                |total| b.emit(Op::FSub, sum.flags, ty, &[total, leaf]),
            ));
        }
        let total = total.unwrap_or_else(|| b.module().zero(ty));
        fold("like-terms", constant.map_or(total, |constant| b.emit(Op::FAdd, sum.flags, ty, &[total, constant])))
    }

    fn gather_factors(&self, product: &mut Terms<i32>, value: Value, power: i32, depth: u32) -> Option<()> {
        let ty = self.ed.ty(value);
        if self.is_immediate(value) && power.abs() == 1 {
            let earlier = product.constant.or_else(|| self.float(ty, 1))?;
            product.constant = Some(self.tame(if power == 1 { Op::FMul } else { Op::FDiv }, earlier, value)?);
            return Some(());
        }
        let is_open = |&(id, op): &(InstId, Op)| {
            depth > 0
                && product.nodes.len() < MAX_NODES
                && (op == Op::FNeg || self.ed[id].flags.contains(Flags::REASSOC))
        };
        match self.ed.def(value).filter(is_open) {
            Some((id, op @ (Op::FMul | Op::FDiv))) => {
                self.gather_factors(product, self.ed.lhs(id), power, depth - 1)?;
                self.gather_factors(product, self.ed.rhs(id), if op == Op::FMul { power } else { -power }, depth - 1)?;
                product.add_node(id, self.ed[id].flags);
            }
            Some((id, Op::FNeg)) if power.abs() == 1 => {
                self.gather_factors(product, self.float(ty, -1)?, 1, 0)?;
                self.gather_factors(product, self.ed.only_operand(id), power, depth - 1)?;
                product.add_node(id, Flags::FAST);
            }
            Some((id, Op::Call(_)))
                if self.ed.intrinsic(id) == Some(Intrinsic::Powi) && self.ed.arg(id, 1).is_constant() =>
            {
                let exponent = i16::try_from(self.module.as_i64(self.ed.arg(id, 1))?).ok()?;
                self.gather_factors(product, self.ed.arg(id, 0), power * i32::from(exponent), 0)?;
                product.add_node(id, self.ed[id].flags);
            }
            _ => match product.leaves.iter_mut().find(|(leaf, _)| *leaf == value) {
                // Zero over zero is no number.
                Some((_, earlier))
                    if earlier.signum() != power.signum() && !self.ed[self.at].flags.contains(Flags::NNAN) =>
                {
                    return None;
                }
                Some((_, earlier)) => *earlier += power,
                None => product.leaves.push((value, power)),
            },
        }
        Some(())
    }

    fn regroup_product(&mut self, id: InstId) -> Option<Fold> {
        let (ty, mut product) = (self.ed[id].ty, Terms::new());
        self.gather_factors(&mut product, id.into(), 1, DEPTH)?;
        product.leaves.retain(|(_, power)| *power != 0);
        let constant = product.constant.filter(|&constant| !self.is_float(constant, 1));
        let has_powi = product.nodes.iter().any(|&node| self.ed[node].op.call().is_some());
        let raising =
            |power: i32| if has_powi { usize::from(power.abs() > 1) } else { power.unsigned_abs() as usize - 1 };
        let starts_with_one = product.leaves.iter().all(|&(_, power)| power < 0);
        let cost = product.leaves.iter().map(|&(_, power)| raising(power) + 1).sum::<usize>()
            + usize::from(constant.is_some() || starts_with_one)
            - 1;
        if product.nodes.len() < 2 || cost >= self.dying_floats(&product) {
            return None;
        }
        let (flags, one) = (product.flags, self.float(ty, 1)?);
        let (mut above, mut below) = (None, None);
        for (leaf, power) in product.leaves.into_iter().chain(constant.map(|constant| (constant, 1))) {
            let mut factor = leaf;
            if has_powi && power.abs() > 1 {
                let exponent = self.module.int(Type::I32, power.abs().into());
                factor = self.call_math(Intrinsic::Powi, flags, &[leaf, exponent]);
            } else {
                for _ in 1..power.abs() {
                    factor = self.builder().emit(Op::FMul, flags, ty, &[factor, leaf]);
                }
            }
            let side = if power > 0 { &mut above } else { &mut below };
            *side = Some(side.map_or(factor, |earlier| self.builder().emit(Op::FMul, flags, ty, &[earlier, factor])));
        }
        let above = above.unwrap_or(one);
        fold("like-factors", below.map_or(above, |below| self.builder().emit(Op::FDiv, flags, ty, &[above, below])))
    }

    /// A sum of two products with a common factor, or of two quotients with a common divisor.
    fn factor_floats(&mut self, id: InstId) -> Option<Fold> {
        let ir::Inst { op: op @ (Op::FAdd | Op::FSub), ty, flags, .. } = self.ed[id] else { return None };
        let [left, right] = self.operands(id)?;
        let (first, inner @ (Op::FMul | Op::FDiv)) = self.ed.def(left)? else { return None };
        let ([a, b], [c, d]) = (self.sole(left, inner)?, self.sole(right, inner)?);
        let flags = flags & self.ed[first].flags & self.ed[right.as_local()?].flags;
        let pairings = [(b, a, d, c), (a, b, c, d), (a, b, d, c), (b, a, c, d)];
        let pairings = &pairings[..if inner == Op::FMul { 4 } else { 1 }];
        let &(common, x, _, y) = pairings.iter().find(|(common, _, other, _)| common == other)?;
        if !flags.contains(Flags::REASSOC | Flags::NSZ) {
            return None;
        }
        let b = self.builder();
        fold("common-factor", b.emit(inner, flags, ty, &[b.emit(op, flags, ty, &[x, y]), common]))
    }
}
