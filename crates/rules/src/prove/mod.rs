//! Proves that a rule's result refines its pattern, with an SMT solver, one choice of types at a time.
//!
//! Types are tried from the narrowest up. The solver's effort is counted in its own steps, not in time, so a given
//! solver always proves the same widths. A query that it gives up on proves nothing, and ends the climb.
//! [`prove_at`] takes far longer over one choice of types.

mod arithmetic;
mod encode;
mod integers;
mod record;
mod sample;
mod solver;
mod symmetry;
mod term;
#[cfg(test)]
mod tests;
mod thorough;
mod widths;

use std::io;

pub use arithmetic::function;
use encode::{Query, Reading};
pub use record::Record;
use solver::Answer;
pub use solver::Solver;
pub use thorough::{Outcome, prove_at, try_at};
pub use widths::{Scalar, common_choices};

use crate::{Class, Kind, Rule};

/// The solver's steps for a query. A rule that is not yet proved at any useful width gets `PATIENCE` times as many.
const EFFORT: u64 = 400_000;
const PATIENCE: u64 = 25;
/// What a [`Record`] says of a choice of types at which its rule holds.
const PROVED: &str = "proved";

#[derive(Debug)]
pub enum Verdict {
    /// It holds for each of `types`. If that is not all that were asked for, the solver's effort ran out.
    Proved {
        types: Vec<String>,
        complete: bool,
    },
    Refuted(Counterexample),
    /// No types and no values meet its conditions.
    NeverApplies,
    /// The solver gave up before any proof.
    Unknown,
}

/// Values, as IR, on which a rule is wrong.
#[derive(Debug)]
pub struct Counterexample {
    pub inputs: Vec<(String, String)>,
    pub before: String,
    pub after: String,
}

/// Proves a rule for integers of at most `max_bits` bits, or for the narrowest that it applies to.
pub fn prove(rule: &Rule, solver: &mut Solver, max_bits: u32, record: &mut Record) -> io::Result<Verdict> {
    let question = format!("up to {max_bits} bits");
    if let Some((complete, types)) = record.answer(&question).and_then(|answer| answer.split_once(' ')) {
        return Ok(Verdict::Proved {
            types: types.split(' ').map(String::from).collect(),
            complete: complete == "true",
        });
    }
    let verdict = climb(rule, solver, max_bits)?;
    if let Verdict::Proved { types, complete } = &verdict {
        for proved in types {
            record.keep(proved, PROVED);
        }
        record.keep(&question, &format!("{complete} {}", types.join(" ")));
    }
    Ok(verdict)
}

fn climb(rule: &Rule, solver: &mut Solver, max_bits: u32) -> io::Result<Verdict> {
    let (mut proved, mut applies, mut complete) = (Vec::new(), false, true);
    for types in widths::choices(rule) {
        let widest = widths::widest(rule, &types);
        if applies && widest > max_bits {
            break;
        }
        let effort = if !applies || widest <= widths::ESSENTIAL { EFFORT * PATIENCE } else { EFFORT };
        let mut spent = 0;
        for reading in [Reading::Exact, Reading::WithUndef] {
            if reading == Reading::WithUndef
                && !(reads_an_input_twice(rule) && (!applies || widest <= widths::ESSENTIAL))
            {
                break;
            }
            let query = Query::new(rule, &types, reading);
            match solver.check(&query.refutation(), effort)? {
                Answer::Sat => {
                    let found = query.counterexample(solver)?;
                    let is_real = types.iter().all(|ty| ty.is_real());
                    let better = if is_real { None } else { refute_in_real_types(rule, solver, reading)? };
                    return Ok(Verdict::Refuted(better.unwrap_or(found)));
                }
                Answer::Unsat { steps } => spent = spent.max(steps),
                Answer::Unknown if applies => return Ok(Verdict::Proved { types: proved, complete: false }),
                Answer::Unknown => return Ok(Verdict::Unknown),
            }
        }
        applies =
            applies || solver.check(&Query::new(rule, &types, Reading::Exact).application(), effort)? == Answer::Sat;
        proved.push(describe(rule, &types));
        // The next width would almost surely use up its effort for nothing.
        if applies && widest > widths::ESSENTIAL && spent > EFFORT / 2 {
            complete = proved.len() == widths::choices(rule).len();
            break;
        }
    }
    Ok(if applies { Verdict::Proved { types: proved, complete } } else { Verdict::NeverApplies })
}

/// A counterexample in a miniature float format cannot be pasted into a test, so this looks for one that can.
fn refute_in_real_types(rule: &Rule, solver: &mut Solver, reading: Reading) -> io::Result<Option<Counterexample>> {
    for types in widths::choices(rule).iter().filter(|types| types.iter().all(|ty| ty.is_real())) {
        let query = Query::new(rule, types, reading);
        match solver.check(&query.refutation(), EFFORT * 10)? {
            Answer::Sat => return query.counterexample(solver).map(Some),
            Answer::Unsat { .. } => {}
            Answer::Unknown => break,
        }
    }
    Ok(None)
}

fn reads_an_input_twice(rule: &Rule) -> bool {
    rule.ids().any(|id| rule.node(id).kind == Kind::Input && rule.reads(rule.result, id) > 1)
}

/// The types that the rule leaves open, in the order of the pattern, as in `i32/i8`.
pub fn describe(rule: &Rule, types: &[Scalar]) -> String {
    let open = types.iter().zip(&rule.types).filter(|(_, class)| !matches!(class, Class::Fixed(_)));
    let names: Vec<String> = open.map(|(ty, _)| ty.to_string()).collect();
    if names.is_empty() { types[0].to_string() } else { names.join("/") }
}
