//! Sums of variables with constant factors. None of this looks at the IR.

use ir::Id;

use crate::analysis::signed;

/// A value that takes more terms than this is not understood.
const MAX_TERMS: usize = 6;

ir::id! {
    /// Something that does not change in the loop, and that the model does not take apart.
    pub struct AtomId;
}

/// An atom, or an atom times the number of the iteration, or that number alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Variable(u16);

impl Variable {
    /// The most atoms that variables can name.
    pub const ATOMS: usize = (u16::MAX as usize >> 1) - 1;
    /// The number of the iteration, from zero.
    pub const ITERATION: Self = Self(1);

    pub fn of(atom: AtomId) -> Self {
        Self((atom.index() as u16 + 1) << 1)
    }

    pub fn atom(self) -> Option<AtomId> {
        usize::from(self.0 >> 1).checked_sub(1).map(AtomId::new)
    }

    pub fn varies(self) -> bool {
        self.0 & 1 != 0
    }

    /// The same atom, times the number of the iteration or not.
    pub fn varying(self, varies: bool) -> Self {
        Self(self.0 & !1 | u16::from(varies))
    }
}

/// `start + step × iteration`, where each is a constant plus atoms with constant factors.
///
/// The terms are in order and none is zero, so equal sums compare equal. Arithmetic is exact, and gives `None` where a
/// factor would overflow or the terms would be too many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sum {
    pub constant: i128,
    factors: [i64; MAX_TERMS],
    variables: [Variable; MAX_TERMS],
    len: u8,
}

impl From<i128> for Sum {
    fn from(constant: i128) -> Self {
        Self { constant, ..Self::default() }
    }
}

impl From<Variable> for Sum {
    fn from(variable: Variable) -> Self {
        let mut sum = Self::default();
        sum.push(variable, 1);
        sum
    }
}

impl Sum {
    pub fn terms(&self) -> impl ExactSizeIterator<Item = (Variable, i64)> + Clone + use<> {
        self.variables.into_iter().zip(self.factors).take(self.len.into())
    }

    pub fn factor_of(&self, variable: Variable) -> i64 {
        self.terms().find(|term| term.0 == variable).map_or(0, |term| term.1)
    }

    pub fn as_constant(&self) -> Option<i128> {
        (self.len == 0).then_some(self.constant)
    }

    pub fn varies(&self) -> bool {
        self.terms().any(|(variable, _)| variable.varies())
    }

    /// The sum without its constant.
    pub fn symbolic(&self) -> Self {
        Self { constant: 0, ..*self }
    }

    /// Its value in the first iteration.
    pub fn start(&self) -> Self {
        let mut start = Self::from(self.constant);
        for (variable, factor) in self.terms().filter(|(variable, _)| !variable.varies()) {
            start.push(variable, factor);
        }
        start
    }

    /// What each iteration adds.
    pub fn step(&self) -> Self {
        let mut step = Self::from(i128::from(self.factor_of(Variable::ITERATION)));
        for (variable, factor) in self.terms().filter(|(variable, _)| variable.varies() && variable.atom().is_some()) {
            step.push(variable.varying(false), factor);
        }
        step
    }

    pub fn constant_step(&self) -> Option<i64> {
        self.step().as_constant().map(|step| step as i64)
    }

    /// The sum that starts as this one and adds `step`. Neither of the two varies.
    pub fn stepping_by(&self, step: &Self) -> Option<Self> {
        let mut sum = self.with_term(Variable::ITERATION, step.constant.try_into().ok()?)?;
        for (variable, factor) in step.terms() {
            sum = sum.with_term(variable.varying(true), factor)?;
        }
        Some(sum)
    }

    pub fn offset(&self, constant: i128) -> Option<Self> {
        Some(Self { constant: self.constant.checked_add(constant)?, ..*self })
    }

    pub fn plus(&self, other: &Self) -> Option<Self> {
        self.plus_times(other, 1)
    }

    pub fn minus(&self, other: &Self) -> Option<Self> {
        self.plus_times(other, -1)
    }

    pub fn times(&self, factor: i128) -> Option<Self> {
        Self::default().plus_times(self, factor)
    }

    pub fn plus_times(&self, other: &Self, times: i128) -> Option<Self> {
        let mut sum = self.offset(other.constant.checked_mul(times)?)?;
        for (variable, factor) in other.terms() {
            sum = sum.with_term(variable, times.checked_mul(factor.into())?.try_into().ok()?)?;
        }
        Some(sum)
    }

    /// The quotient, if `divisor` divides the constant and every factor.
    pub fn divided_by(&self, divisor: i128) -> Option<Self> {
        if self.constant % divisor != 0 || self.terms().any(|(_, factor)| i128::from(factor) % divisor != 0) {
            return None;
        }
        let mut quotient = Self::from(self.constant / divisor);
        for (variable, factor) in self.terms() {
            quotient.push(variable, (i128::from(factor) / divisor) as i64);
        }
        Some(quotient)
    }

    /// The sum with the least constant and factors that has the same lowest `width` bits.
    pub fn reduced(&self, width: u32) -> Self {
        let mut reduced = Self::from(signed(width, self.constant as u128));
        for (variable, factor) in self.terms() {
            reduced.push(variable, signed(width, factor as u128) as i64);
        }
        reduced
    }

    pub fn with_term(&self, variable: Variable, factor: i64) -> Option<Self> {
        let (mut sum, len) = (*self, usize::from(self.len));
        let place = self.variables[..len].partition_point(|&other| other < variable);
        if place < len && self.variables[place] == variable {
            sum.factors[place] = self.factors[place].checked_add(factor)?;
            if sum.factors[place] == 0 {
                sum.variables[place] = Variable::default();
                sum.variables[place..len].rotate_left(1);
                sum.factors[place..len].rotate_left(1);
                sum.len -= 1;
            }
        } else if factor != 0 {
            if len == MAX_TERMS {
                return None;
            }
            sum.push(variable, factor);
            sum.variables[place..=len].rotate_right(1);
            sum.factors[place..=len].rotate_right(1);
        }
        Some(sum)
    }

    /// Adds a term at the end, unless it is zero.
    fn push(&mut self, variable: Variable, factor: i64) {
        if factor != 0 {
            (self.variables[usize::from(self.len)], self.factors[usize::from(self.len)]) = (variable, factor);
            self.len += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn atom(index: usize) -> Sum {
        Variable::of(AtomId::new(index)).into()
    }

    #[test]
    fn the_order_of_additions_makes_no_difference() {
        let (a, b, c) = (atom(0), atom(1), atom(2));
        assert_eq!(c.plus(&a).unwrap().plus(&b).unwrap().minus(&a), b.plus(&c));
        assert_eq!(a.minus(&a), Some(Sum::default()));
    }

    #[test]
    fn start_and_step_come_apart_again() {
        let (start, step) = (atom(1).offset(5).unwrap(), atom(0).times(8).unwrap().offset(-4).unwrap());
        let sum = start.stepping_by(&step).unwrap();
        assert_eq!((sum.start(), sum.step(), sum.constant_step()), (start, step, None));
    }

    #[test]
    fn what_does_not_fit_is_refused() {
        assert_eq!(atom(0).times(1 << 63), None);
        assert_eq!((0..=MAX_TERMS).try_fold(Sum::default(), |sum, index| sum.plus(&atom(index))), None);
    }

    #[test]
    fn reduction_drops_what_is_a_multiple_of_the_modulus() {
        assert_eq!(atom(0).times(256).unwrap().offset(255).unwrap().reduced(8), Sum::from(-1));
    }
}
