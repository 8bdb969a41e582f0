//! Simplifies the operands of an instruction that reads only some of their bits.
//!
//! The demand flows up through instructions that have one use, which may then be changed in place. One change is made
//! at a time, because what one operand may ignore depends on what is known of the other.

use ir::apint::low_mask;
use ir::view::{Call, Select};
use ir::{Flags, InstId, IntPredicate, Intrinsic, Op, Value};

use crate::analysis::{Known, signed};
use crate::combine::{Combiner, Fold, fold};

const DEPTH: u32 = 6;
/// Demand flows into this many first operands: those of a select, or a callee and two arguments.
const MAX_OPERANDS: usize = 3;

/// Every bit up to the highest of `bits`: all that can carry into them.
fn and_below(bits: u128) -> u128 {
    low_mask(128 - bits.leading_zeros())
}

/// What an instruction can be rewritten as.
struct Weaker {
    op: Op,
    flags: Flags,
    operands: smallvec::SmallVec<[Value; 2]>,
}

impl Weaker {
    fn plain(op: Op, operands: &[Value]) -> Self {
        Self { op, flags: Flags::empty(), operands: operands.into() }
    }
}

impl Combiner<'_, '_> {
    pub(super) fn demand_bits(&mut self, id: InstId) -> Option<Fold> {
        let all = low_mask(self.tracked_width(id.into())?);
        // A whole sum or product reads every bit.
        if matches!(self.ed[id].op, Op::Add | Op::Sub | Op::Mul) && all > 1 {
            return None;
        }
        if let Some(value) = self.same_in_bits(id, all) {
            return fold("demanded-bits", value);
        }
        if self.pass_demand(id, all, DEPTH) { fold("demanded-bits", id) } else { None }
    }

    /// An order against a constant ignores the low bits in which that constant is at one end.
    pub(super) fn demand_compared_bits(&mut self, id: InstId, predicate: IntPredicate) -> Option<Fold> {
        let [value, bound] = self.operands(id)?;
        let (bound, width) = (self.ed.uniform_bits(bound)?, self.tracked_width(value)?);
        let ignored = match predicate.unsigned() {
            IntPredicate::Ult => bound.trailing_zeros(),
            IntPredicate::Ugt => bound.trailing_ones(),
            _ => return None,
        };
        let demanded = low_mask(width) & !low_mask(ignored.min(width - 1));
        if self.demand_bits_of(id, 0, demanded) { fold("demanded-bits", id) } else { None }
    }

    /// Simplifies an operand of which only these bits are read, and tells whether that changed anything.
    pub(super) fn demand_bits_of(&mut self, user: InstId, index: usize, demanded: u128) -> bool {
        self.demand_of_operand(user, index, demanded, DEPTH)
    }

    fn tracked_width(&self, value: Value) -> Option<u32> {
        self.int_width(self.ed.ty(value)).filter(|&width| width <= Known::MAX_WIDTH)
    }

    fn demand_of_operand(&mut self, user: InstId, index: usize, demanded: u128, depth: u32) -> bool {
        let value = self.ed.operand(user, index);
        let (Some(id), Some(width)) = (value.as_local(), self.tracked_width(value)) else { return false };
        let demanded = demanded & low_mask(width);
        if demanded == low_mask(width) {
            return false;
        }
        let fixed = self.ed.known(value).filter(|known| demanded & !(known.zeros | known.ones) == 0);
        let simpler = fixed.map(|known| self.int(self.ed[id].ty, known.ones & demanded));
        if let Some(simpler) = simpler.or_else(|| self.same_in_bits(id, demanded)) {
            self.ed.set_operand(user, index, simpler);
        } else if depth > 0 && self.ed.use_count(id) == 1 && self.pass_demand(id, demanded, depth - 1) {
            self.ed.touch(id);
        } else {
            return false;
        }
        self.ed.weaken(user, crate::Change::Revalued);
        true
    }

    /// An existing value that agrees with an instruction in these bits.
    fn same_in_bits(&self, id: InstId, demanded: u128) -> Option<Value> {
        let op = self.ed[id].op;
        if !op.is_binary() {
            return None;
        }
        let [a, b] = self.operands(id)?;
        let known = |value| self.ed.known(value);
        let either = |keeps: &dyn Fn(Value, Value) -> Option<bool>| {
            if keeps(a, b)? { Some(a) } else { (op != Op::Sub && keeps(b, a)?).then_some(b) }
        };
        match op {
            Op::And => either(&|x, y| Some(demanded & !(known(y)?.ones | known(x)?.zeros) == 0)),
            Op::Or => either(&|x, y| Some(demanded & !(known(y)?.zeros | known(x)?.ones) == 0)),
            Op::Xor => either(&|_, y| Some(demanded & !known(y)?.zeros == 0)),
            Op::Add | Op::Sub => either(&|_, y| Some(and_below(demanded) & !known(y)?.zeros == 0)),
            Op::Mul => (self.ed.uniform_bits(b)? & and_below(demanded) == 1).then_some(a),
            Op::URem | Op::SRem => (and_below(demanded) & self.ed.uniform_bits(b)? == 0).then_some(a),
            Op::Shl | Op::LShr | Op::AShr => {
                let width = self.tracked_width(a)?;
                let amount =
                    self.ed.uniform_bits(b).filter(|&amount| amount < width.into()).map(|amount| amount as u32);
                // Among copies of the sign, a shift changes nothing.
                let lowest = demanded.trailing_zeros();
                let moved_in = if op == Op::Shl { amount? } else { 0 };
                if op != Op::LShr && lowest > 0 && lowest >= width - known(a)?.sign_bits() + moved_in {
                    return Some(a);
                }
                let (inner, inner_op) = self.ed.def(a)?;
                let undone = match (op, inner_op) {
                    (Op::Shl, Op::LShr | Op::AShr) => lowest >= amount?,
                    (Op::LShr | Op::AShr, Op::Shl) => demanded & !low_mask(width - amount?) == 0,
                    _ => false,
                };
                (undone && self.ed.rhs(inner) == b).then(|| self.ed.lhs(inner))
            }
            _ => None,
        }
    }

    /// Changes an instruction, or something that it alone uses, in bits that are not demanded.
    fn pass_demand(&mut self, id: InstId, demanded: u128, depth: u32) -> bool {
        if let Some(Weaker { op, flags, operands }) = self.weaker_form(id, demanded) {
            if self.ed[id].op.call().is_some() {
                self.ed.weaken(id, crate::Change::Revalued);
            }
            self.ed.rewrite(id, op, flags, &operands);
            return true;
        }
        for index in (0..self.ed.operands(id).len().min(MAX_OPERANDS)).rev() {
            if !self.ed.operand(id, index).is_constant()
                && let Some(bits) = self.demand_on(id, index, demanded)
                && self.demand_of_operand(id, index, bits, depth)
            {
                return true;
            }
        }
        false
    }

    /// The bits of one operand that the demanded bits of an instruction depend on, unless that may be all of them.
    fn demand_on(&self, id: InstId, index: usize, demanded: u128) -> Option<u128> {
        let width = self.tracked_width(id.into())?;
        let other = || self.ed.known(self.ed.operand(id, 1 - index));
        let amount = || self.ed.uniform_bits(self.ed.rhs(id)).filter(|&amount| amount < width.into());
        let sign_if = |condition: bool, width: u32| u128::from(condition) << (width - 1);
        Some(match (self.ed[id].op, index) {
            (Op::And, _) => demanded & !other()?.zeros,
            (Op::Or, _) => demanded & !other()?.ones,
            (Op::Xor | Op::Trunc | Op::ZExt, _) | (Op::Select, Select::IF_TRUE | Select::IF_FALSE) => demanded,
            (Op::Add | Op::Sub | Op::Mul, _) => and_below(demanded),
            (Op::Shl, 0) => amount().map_or(and_below(demanded), |amount| demanded >> amount),
            (Op::LShr, 0) => demanded << amount()?,
            (Op::AShr, 0) => demanded << amount()? | sign_if(demanded > low_mask(width) >> amount()?, width),
            (Op::SExt, _) => {
                let narrow = self.tracked_width(self.ed.only_operand(id))?;
                demanded | sign_if(demanded > low_mask(narrow), narrow)
            }
            (Op::Call(_), _) if index != Call::CALLEE => match (self.ed.intrinsic(id)?, self.ed.args(id)) {
                (Intrinsic::Bswap, _) => demanded.swap_bytes() >> (128 - width),
                (Intrinsic::Bitreverse, _) => demanded.reverse_bits() >> (128 - width),
                // A rotation is worth more than either half of it.
                (Intrinsic::Fshl, &[high, low, amount]) if high != low => {
                    let amount = (self.ed.uniform_bits(amount)? % u128::from(width)) as u32;
                    if index == Call::arg_position(0) {
                        demanded >> amount
                    } else {
                        demanded.unbounded_shl(width - amount)
                    }
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    /// A simpler opcode or constant with which an instruction gives the same in the demanded bits.
    fn weaker_form(&self, id: InstId, demanded: u128) -> Option<Weaker> {
        let ir::Inst { op, ty, flags, .. } = self.ed[id];
        let width = self.tracked_width(id.into())?;
        let mask = low_mask(width);
        let (value, constant) = match (op, self.ed.operands(id)) {
            (Op::SExt, &[source]) if demanded <= low_mask(self.tracked_width(source)?) => {
                return Some(Weaker::plain(Op::ZExt, &[source]));
            }
            (Op::Call(_), _) => return self.as_shift(id, demanded, width),
            (Op::Sub, &[zero, negated]) if self.module.is_zero(zero) && demanded == 1 => {
                return Some(Weaker::plain(Op::And, &[negated, self.int(ty, 1)]));
            }
            (_, &[value, constant]) if op.is_binary() => (value, constant),
            _ => return None,
        };
        let bits = self.ed.uniform_bits(constant)?;
        let (new_op, new_bits) = match op {
            Op::And => (op, bits & demanded & self.ed.known(value)?.possible()),
            Op::Xor if bits & demanded == demanded => (op, mask),
            Op::Or | Op::Xor => (op, bits & demanded),
            // A sum carries only upwards, so of two constants that agree low down the one nearer to zero will do.
            Op::Add if demanded != mask => (op, signed(and_below(demanded | 1).count_ones(), bits) as u128 & mask),
            Op::AShr if bits < width.into() && demanded <= mask >> bits => (Op::LShr, bits),
            _ => return None,
        };
        if (new_op, new_bits) == (op, bits) {
            return None;
        }
        Some(Weaker { flags: flags & Flags::EXACT, ..Weaker::plain(new_op, &[value, self.int(ty, new_bits)]) })
    }

    /// A byte swap or a funnel shift of which one piece is demanded only moves that piece.
    fn as_shift(&self, id: InstId, demanded: u128, width: u32) -> Option<Weaker> {
        let (source, up) = match (self.ed.intrinsic(id)?, self.ed.args(id)) {
            (Intrinsic::Bswap, &[source]) => {
                let byte = demanded.trailing_zeros() & !7;
                if demanded.checked_shr(byte)? > u8::MAX.into() {
                    return None;
                }
                (source, 2 * byte as i32 + 8 - width as i32)
            }
            (Intrinsic::Fshl, &[high, low, amount]) => match (self.ed.uniform_bits(amount)? % u128::from(width)) as u32
            {
                amount if demanded & low_mask(amount) == 0 => (high, amount as i32),
                amount if demanded & !low_mask(amount) == 0 => (low, amount as i32 - width as i32),
                _ => return None,
            },
            _ => return None,
        };
        let amount = self.int(self.ed[id].ty, up.unsigned_abs().into());
        Some(Weaker::plain(if up < 0 { Op::LShr } else { Op::Shl }, &[source, amount]))
    }
}
