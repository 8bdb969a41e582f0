//! Float arithmetic as unknown functions of magnitudes, for rules that only move signs and operands about.
//!
//! A multiplier of 53 bits is too much for a solver, but such a rule needs none. It is enough that IEEE 754 rounds to
//! nearest alike on both sides of zero, and that sums and products commute. A rule that holds for every function with
//! those laws holds for the true one. The tests below have Z3 prove that the true one has them, in small formats.

use super::Scalar;
use super::arithmetic::{Operation, float, float_literal, int};
use crate::Op;

/// An operation in terms of an unknown function.
pub struct Abstraction {
    pub function: String,
    pub arity: usize,
    /// The result, as a term of the theory of floats.
    pub term: String,
}

pub fn abstraction(operation: &Operation) -> Option<Abstraction> {
    let ([a, b, c], ty) = (operation.args, operation.to);
    let (name, arity) = match operation.op {
        Op::FAdd | Op::FSub => ("sum", 2),
        Op::FMul => ("product", 2),
        Op::FDiv => ("quotient", 2),
        Op::Fma => ("fused", 3),
        _ => return None,
    };
    let (sign, magnitude) = (int(1 << (ty.bits() - 1), ty.bits()), int(!(1 << (ty.bits() - 1)), ty.bits()));
    let [zero, one, infinity] = [0.0, 1.0, f32::INFINITY].map(|number| float_literal(number.to_bits(), ty));
    let function = format!("{name}{}_{}", ty.bits(), ty.precision());
    let b = if operation.op == Op::FSub { format!("(bvxor {b} {sign})") } else { b.to_owned() };
    let with_sign = |size: String| format!("(bvor (bvand {size} {magnitude}) differ)");
    let unless_infinite = |value: &str| format!("(ite (= large {infinity}) {magnitude} {value})");
    let bits = match operation.op {
        Op::FMul => with_sign(format!("({function} large small)")),
        Op::FDiv => {
            let of_equals = format!("(ite (= x {zero}) {magnitude} {})", unless_infinite(&one));
            with_sign(format!("(ite (= x y) {of_equals} ({function} x y))"))
        }
        Op::Fma => format!("({function} large (bvor small differ) {c})"),
        _ => {
            let leading_sign = format!("(bvand (ite (bvult x y) {b} {a}) {sign})");
            let sum = format!("(bvxor ({function} large (bvor small differ)) {leading_sign})");
            format!("(ite (and (= x y) (= differ {sign})) {} {sum})", unless_infinite(&zero))
        }
    };
    // All ones but the sign is a NaN.
    let bits = format!(
        "(let ((x (bvand {a} {magnitude})) (y (bvand {b} {magnitude})) (differ (bvand (bvxor {a} {b}) {sign}))) \
         (let ((large (ite (bvult x y) y x)) (small (ite (bvult x y) x y))) \
         (ite (bvugt large {infinity}) {magnitude} {bits})))"
    );
    Some(Abstraction { function, arity, term: float(&bits, ty) })
}

impl Abstraction {
    pub fn declaration(&self, ty: Scalar) -> String {
        let sort = format!("(_ BitVec {})", ty.bits());
        format!("(declare-fun {} ({}) {sort})\n", self.function, sort.repeat(self.arity))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prove::solver::{Answer, Solver};

    #[test]
    #[ignore = "needs z3"]
    fn the_true_operations_obey_the_laws() {
        let mut solver = Solver::default();
        let operations = [
            (Op::FAdd, "fp.add"),
            (Op::FSub, "fp.add"),
            (Op::FMul, "fp.mul"),
            (Op::FDiv, "fp.div"),
            (Op::Fma, "fp.fma"),
        ];
        for ty in [Scalar::Float(3, 3), Scalar::Float(3, 5)] {
            for (op, true_function) in operations {
                let operation = Operation { op, args: ["a", "b", "c"], from: ty, to: ty };
                let Abstraction { function, arity, term } = abstraction(&operation).unwrap();
                let sort = format!("(_ BitVec {})", ty.bits());
                let names = &["p", "q", "r"][..arity];
                let parameters = String::from_iter(names.iter().map(|name| format!("({name} {sort})")));
                let result =
                    format!("({true_function} RNE {})", String::from_iter(names.iter().map(|name| float(name, ty))));
                let bits = format!("(ite (fp.isNaN {result}) {} (fp.to_ieee_bv {result}))", int(-1, ty.bits()));
                let script = format!(
                    "(declare-const a {sort})(declare-const b {sort})(declare-const c {sort})\
                     (define-fun {function} ({parameters}) {sort} {bits})(assert (distinct {term} {}))",
                    operation.rounded().unwrap()
                );
                assert!(matches!(solver.check(&script, 0).unwrap(), Answer::Unsat { .. }), "{op:?} in {ty}");
            }
        }
    }
}
