//! Tests a rule that has no proof at some types, on boundary and random values that meet its conditions.
//!
//! Each draw fixes all values of the pattern but at most one, or but its constants, which the solver chooses so that the
//! rule applies and the pattern is not poison. With its values fixed, a query is only evaluated.

use std::io;

use fastrand::Rng;

use super::encode::Query;
use super::solver::Answer;
use super::thorough::Outcome;
use super::{EFFORT, Scalar, Solver};
use crate::{Kind, Rule};

const WANTED: usize = 100;
const MAX_DRAWS: usize = 600;

pub fn test(rule: &Rule, query: &Query, solver: &mut Solver) -> io::Result<Outcome> {
    let (leaves, mut rng, mut held) = (query.leaves(), Rng::with_seed(1), 0);
    let (application, refutation) = (query.defined_application(), query.refutation());
    for _ in 0..MAX_DRAWS {
        // Half the time this is past the end, and none is left open.
        let open = rng.usize(..=2 * leaves.len());
        let mut script = application.clone();
        let solves_constants = rng.usize(..3) == 0;
        for (index, &(node, ty)) in leaves.iter().enumerate() {
            if index != open && !(solves_constants && rule.node(node).kind == Kind::Constant) {
                script = query.pin(&script, node, draw(&mut rng, ty));
            }
        }
        if solver.check(&script, EFFORT / 4)? != Answer::Sat {
            continue;
        }
        let mut script = refutation.clone();
        for &(node, _) in &leaves {
            script = query.pin(&script, node, solver.value(&query.variable(node).0)?);
        }
        match solver.check(&script, EFFORT * 10)? {
            Answer::Sat => return query.counterexample(solver).map(Outcome::Refuted),
            Answer::Unsat { .. } => held += 1,
            Answer::Unknown => {}
        }
        if held == WANTED {
            break;
        }
    }
    Ok(Outcome::Tested(held))
}

/// Bits that are likely to be near some edge. The caller drops those that the type has no room for.
fn draw(rng: &mut Rng, ty: Scalar) -> u128 {
    let (bits, fraction) = (ty.bits(), ty.precision() - 1);
    let near = |rng: &mut Rng, number: u128| number.wrapping_add_signed(rng.i128(-1..=1));
    if let Scalar::Float(exponent, _) = ty {
        let exponent = [0, (1 << (exponent - 1)) - rng.u128(..4), (1 << exponent) - 1, rng.u128(..1 << exponent)];
        let digits = rng.u128(..1 << fraction) >> rng.u32(..=fraction) << rng.u32(..=fraction) & ((1 << fraction) - 1);
        return rng.u128(..2) << (bits - 1) | exponent[rng.usize(..exponent.len())] << fraction | digits;
    }
    let size = match rng.u32(..5) {
        0 => rng.u128(..=u128::from(bits)),
        1 => 1 << rng.u32(..bits),
        2 => {
            let edge = [0, bits / 2, bits - 1][rng.usize(..3)];
            near(rng, 1 << edge)
        }
        _ => rng.u128(..) >> rng.u32(128 - bits..128),
    };
    if rng.u32(..4) == 0 { size.wrapping_neg() } else { size }
}
