//! Answers a rule's questions about values, from the analyses.

use ir::view::Select;
use ir::{ApInt, Intrinsic, Op, Value};
use rules::{Fact, NodeId};

use super::attempt::Attempt;
use crate::Editor;
use crate::analysis::FloatClasses;

/// How many instructions a `not` or a `neg` may sink through.
const SINKING_DEPTH: u32 = 4;

impl Attempt<'_, '_, '_, '_> {
    /// A fact whose answer is yes or no. One about a single value ignores the second.
    pub(super) fn confirms(&self, fact: Fact, [first, second]: [NodeId; 2]) -> bool {
        self.has_looked_further.set(true);
        let (ed, x, y) = (&*self.c.ed, self.value(first), self.value(second));
        match fact {
            Fact::NonZero => self.c.known_here(x).is_some_and(|known| known.is_nonzero()),
            Fact::AtMostOneBit => ed.has_at_most_one_bit(x),
            Fact::NeverNan => !self.c.classes_here(x).intersects(FloatClasses::NAN),
            Fact::NoUndef => ed.is_noundef(x),
            Fact::NeverPoison => ed.is_never_poison(x),
            Fact::PoisonImplies => ed.ty(x) == ed.ty(y) && ed.poison_implies(x, y),
            Fact::Implies => ed.ty(x) == ed.ty(y) && ed.implied(x, true, y) == Some(true),
            Fact::Excludes => ed.ty(x) == ed.ty(y) && ed.implied(x, true, y) == Some(false),
            Fact::OneUse => ed.has_one_use(x),
            Fact::IsConstant => x.is_constant(),
            Fact::IsVector => ed.ty(x).is_vector(),
            Fact::IsNative => ed.module.types.data_layout().native_widths.contains(&self.width(first)),
            Fact::InvertsFreely => inverts_freely(ed, x, SINKING_DEPTH),
            Fact::NegatesFreely => negates_freely(ed, x, SINKING_DEPTH),
            Fact::WidthOk => self.root.is_vector() || self.c.width_ok(self.scalar(first), self.scalar(second)),
            _ => unreachable!("{fact:?} is a number"),
        }
    }

    /// A fact whose answer is a number of `width` bits.
    pub(super) fn measure(&self, fact: Fact, subject: NodeId, width: u32) -> ApInt {
        let count = |count: u32| ApInt::from_u64(width, count.into());
        if fact == Fact::Width {
            return count(self.width(subject));
        }
        self.has_looked_further.set(true);
        match fact {
            Fact::Precision => {
                return count(self.scalar(subject).float_format().map_or(0, |format| format.precision()));
            }
            Fact::FloatClasses => return count(self.c.classes_here(self.value(subject)).bits().into()),
            _ => {}
        }
        match (fact, self.c.known_here(self.value(subject))) {
            (Fact::KnownZeros, Some(known)) => ApInt::from_u128(width, known.zeros),
            (Fact::KnownOnes, Some(known)) => ApInt::from_u128(width, known.ones),
            (Fact::UnsignedMin, Some(known)) => ApInt::from_u128(width, known.umin),
            (Fact::UnsignedMax, Some(known)) => ApInt::from_u128(width, known.umax),
            (Fact::SignedMin, Some(known)) => ApInt::from_i128(width, known.smin),
            (Fact::SignedMax, Some(known)) => ApInt::from_i128(width, known.smax),
            (Fact::SignBits, known) => count(known.map_or(1, |known| known.sign_bits())),
            (Fact::UnsignedMax, None) => ApInt::all_ones(width),
            (Fact::SignedMin, None) => ApInt::signed_min(width),
            (Fact::SignedMax, None) => ApInt::signed_max(width),
            _ => ApInt::zero(width),
        }
    }
}

fn is_number(ed: &Editor, value: Value) -> bool {
    super::view::head(ed, value) == rules::table::CONSTANT
}

/// Each case here has its rule under "Not" in `logic.rules`.
fn inverts_freely(ed: &Editor, value: Value, depth: u32) -> bool {
    let Some((id, op)) = ed.def(value) else { return is_number(ed, value) };
    if ed.as_not(value).is_some() {
        return true;
    }
    let inverts = |operand| inverts_freely(ed, operand, depth - 1);
    depth > 0
        && ed.has_one_use(value)
        && match op {
            Op::ICmp(_) | Op::FCmp(_) => true,
            Op::Add | Op::Xor => inverts(ed.rhs(id)) || inverts(ed.lhs(id)),
            Op::Sub | Op::AShr => inverts(ed.lhs(id)),
            Op::SExt => inverts(ed.only_operand(id)),
            Op::And | Op::Or => inverts(ed.lhs(id)) && inverts(ed.rhs(id)),
            Op::Select => {
                // A select of booleans is an `and` or an `or`, whose condition is one of its sides.
                let condition = ed.operand(id, Select::CONDITION);
                (ed[id].ty != ed.ty(condition) || inverts(condition)) && ed.arms(id).all(inverts)
            }
            _ => {
                use Intrinsic::{Smax, Smin, Umax, Umin};
                matches!(ed.intrinsic(id), Some(Smax | Smin | Umax | Umin)) && ed.args(id).iter().copied().all(inverts)
            }
        }
}

/// Each case here has its rule under "Negation" in `add.rules`.
fn negates_freely(ed: &Editor, value: Value, depth: u32) -> bool {
    let Some((id, op)) = ed.def(value) else { return is_number(ed, value) };
    if op == Op::Sub && ed.module.is_zero(ed.lhs(id)) {
        return true;
    }
    let negates = |operand| negates_freely(ed, operand, depth - 1);
    let bits = |value| ed.module.types.scalar_bits(ed.ty(value)).map(u128::from);
    depth > 0
        && ed.has_one_use(value)
        && match op {
            Op::Sub => true,
            Op::Add | Op::Mul => negates(ed.rhs(id)) || negates(ed.lhs(id)),
            Op::Shl => negates(ed.lhs(id)),
            Op::Trunc => negates(ed.only_operand(id)),
            Op::Select => ed.arms(id).all(negates),
            Op::ZExt | Op::SExt => bits(ed.only_operand(id)) == Some(1),
            Op::LShr | Op::AShr => ed.uniform_bits(ed.rhs(id)) == bits(value).map(|bits| bits - 1),
            _ => ed.as_not(value).is_some(),
        }
}
