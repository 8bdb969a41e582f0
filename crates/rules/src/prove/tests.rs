//! The restatement in integers must never lose a solution, or a wrong rule would be proved.

use fastrand::Rng;

use super::arithmetic::int;
use super::solver::{Answer, Tactic};
use super::{EFFORT, Solver, integers};

const BINARY: [&str; 13] = [
    "bvadd", "bvsub", "bvmul", "bvudiv", "bvurem", "bvsdiv", "bvsrem", "bvshl", "bvlshr", "bvashr", "bvand", "bvor",
    "bvxor",
];
const TESTS: [&str; 10] = ["=", "distinct", "bvult", "bvule", "bvugt", "bvuge", "bvslt", "bvsle", "bvsgt", "bvsge"];

fn number(rng: &mut Rng, bits: u32) -> String {
    let edges =
        [0, 1, -1, 1 << (bits - 1), (1 << rng.u32(..bits)) - 1, -1 << rng.u32(..bits), rng.i128(..), rng.i128(0..9)];
    int(rng.choice(edges).unwrap(), bits)
}

fn term(rng: &mut Rng, bits: u32, depth: u32) -> String {
    if depth == 0 {
        return if rng.u32(..3) == 0 { number(rng, bits) } else { rng.choice(["a", "b", "c"]).unwrap().to_owned() };
    }
    let [x, y] = [depth - 1, rng.u32(..depth)].map(|depth| term(rng, bits, depth));
    let (operator, low) = (rng.choice(BINARY).unwrap(), rng.u32(..=bits));
    let extend = format!("(_ {}_extend {bits})", rng.choice(["zero", "sign"]).unwrap());
    match rng.u32(..9) {
        0 => format!("({} {x})", rng.choice(["bvneg", "bvnot"]).unwrap()),
        1 => format!("(ite ({} {x} {y}) a {y})", rng.choice(TESTS).unwrap()),
        2 => format!("((_ extract {} {low}) (concat {x} {y}))", low + bits - 1),
        3 => format!("((_ extract {} {low}) ({operator} ({extend} {x}) ({extend} {y})))", low + bits - 1),
        _ => format!("({operator} {x} {y})"),
    }
}

#[test]
#[ignore = "needs z3"]
fn integers_keep_every_solution() {
    let (mut rng, mut solver, mut kept) = (Rng::with_seed(1), Solver::default(), 0);
    for _ in 0..600 {
        let bits = rng.choice([1, 3, 4, 5, 8, 32, 64]).unwrap();
        let mut script =
            String::from_iter(["a", "b", "c"].map(|name| format!("(declare-const {name} (_ BitVec {bits}))")));
        script += "(assert true)";
        for name in ["a", "b", "c"] {
            script += &format!("(assert (= {name} {}))", number(&mut rng, bits));
        }
        let term = term(&mut rng, bits, 3);
        assert_eq!(solver.check(&script, EFFORT).unwrap(), Answer::Sat);
        script += &format!("(assert (= {term} {}))", int(solver.value(&term).unwrap() as i128, bits));
        let restated = integers::translate(&script, rng.bool()).unwrap();
        let answer = solver.check_using(Tactic::Arithmetic, &restated, EFFORT).unwrap();
        assert!(!matches!(answer, Answer::Unsat { .. }), "{script}");
        kept += usize::from(answer == Answer::Sat);
    }
    assert!(kept > 500, "only {kept} were decided");
}
