//! Proves a rule at one choice of types by every means there is, the cheapest first.
//!
//! The query is tried as bits, as polynomials, cut into a case for each shift amount and each power of two, as integers,
//! and with float arithmetic left unknown. Only the bits can show that a rule is wrong, since the others may lose
//! something. What is still open at the end is tested on values.

use std::cmp::Reverse;
use std::io;

use super::arithmetic::int;
use super::encode::{Query, Reading};
use super::solver::{Answer, Tactic};
use super::{Counterexample, EFFORT, PROVED, Record, Scalar, Solver, integers, sample};
use crate::{Func, Kind, NodeId, Op, Rule};

/// The solvers' steps: for a second look, for the last one, and for cvc5.
const MORE_EFFORT: u64 = EFFORT * 8;
const MOST_EFFORT: u64 = EFFORT * 40;
const CVC5_EFFORT: u64 = 300_000;
/// How many values may be cut into cases at once.
const MAX_SPLITS: usize = 2;
const MAX_HARD_CASES: u32 = 20;

#[derive(Debug)]
pub enum Outcome {
    Proved,
    Refuted(Counterexample),
    /// There is no proof, but it held on so many values that meet its conditions.
    Tested(usize),
}

pub fn prove_at(rule: &Rule, types: &[Scalar], solver: &mut Solver, record: &mut Record) -> io::Result<Outcome> {
    settle(Attack { rule, types, solver, persists: true, cases_left: MAX_HARD_CASES }, record)
}

/// For types that are harder than some at which the rule is still open: a short try, and then the test.
pub fn try_at(rule: &Rule, types: &[Scalar], solver: &mut Solver, record: &mut Record) -> io::Result<Outcome> {
    settle(Attack { rule, types, solver, persists: false, cases_left: 0 }, record)
}

fn settle(mut attack: Attack, record: &mut Record) -> io::Result<Outcome> {
    let question = super::describe(attack.rule, attack.types);
    if record.answer(&question) == Some(PROVED) {
        return Ok(Outcome::Proved);
    }
    let given_up = |attack: &mut Attack| format!("{question} {} with {}", attack.persists, attack.solver.versions());
    if record.answer(&question).is_some()
        && let Some(Ok(count)) = record.answer(&given_up(&mut attack)).map(str::parse)
    {
        return Ok(Outcome::Tested(count));
    }
    let outcome = attack.run()?;
    match outcome {
        Outcome::Proved => record.keep(&question, PROVED),
        Outcome::Tested(count) => {
            record.keep(&question, "open");
            record.keep(&given_up(&mut attack), &count.to_string());
        }
        Outcome::Refuted(_) => {}
    }
    Ok(outcome)
}

struct Attack<'a> {
    rule: &'a Rule,
    types: &'a [Scalar],
    solver: &'a mut Solver,
    /// Whether to go on when the first try fails.
    persists: bool,
    /// How many more times the first way to settle a case may fail.
    cases_left: u32,
}

/// A value of the pattern, and the numbers that make a query simple.
struct Split {
    node: NodeId,
    cases: Vec<u128>,
}

impl Attack<'_> {
    fn run(&mut self) -> io::Result<Outcome> {
        let query = Query::new(self.rule, self.types, Reading::Exact);
        let script = query.refutation();
        let mut answer = self.solver.check(&script, EFFORT)?;
        if answer == Answer::Unknown && self.persists {
            if self.rules_out_indirectly(&query, &script)? {
                return Ok(Outcome::Proved);
            }
            answer = self.solver.check(&script, MOST_EFFORT)?;
        }
        match answer {
            Answer::Unsat { .. } => Ok(Outcome::Proved),
            Answer::Sat => query.counterexample(self.solver).map(Outcome::Refuted),
            Answer::Unknown => sample::test(self.rule, &query, self.solver),
        }
    }

    fn rules_out_indirectly(&mut self, query: &Query, script: &str) -> io::Result<bool> {
        if self.types.iter().any(|ty| matches!(ty, Scalar::Float(..))) {
            let abstracted = Query::new(self.rule, self.types, Reading::BySymmetry).refutation();
            return Ok(abstracted != script && self.rules_out(Tactic::Bits, &abstracted, MOST_EFFORT)?);
        }
        let is_signed = self.leans_signed();
        Ok(self.rules_out(Tactic::Polynomials, script, EFFORT)?
            || self.rules_out_by_cases(query, script, &self.splits())?
            || self.rules_out_in_integers(script, is_signed)?
            || self.rules_out(Tactic::Polynomials, script, MORE_EFFORT)?
            || self.rules_out_in_integers(script, !is_signed)?
            || self.cvc5_rules_out(script, is_signed)?)
    }

    fn rules_out(&mut self, tactic: Tactic, script: &str, effort: u64) -> io::Result<bool> {
        Ok(matches!(self.solver.check_using(tactic, script, effort)?, Answer::Unsat { .. }))
    }

    fn rules_out_in_integers(&mut self, script: &str, is_signed: bool) -> io::Result<bool> {
        let Some(script) = integers::translate(script, is_signed) else { return Ok(false) };
        // This search is easily led astray by what an earlier one has left.
        self.solver.forget();
        self.rules_out(Tactic::Arithmetic, &script, EFFORT * 2)
    }

    fn cvc5_rules_out(&mut self, script: &str, is_signed: bool) -> io::Result<bool> {
        let Some(script) = integers::translate(script, is_signed) else { return Ok(false) };
        self.solver.cvc5_rules_out(&script, CVC5_EFFORT)
    }

    fn leans_signed(&self) -> bool {
        self.rule.nodes.iter().any(|node| match node.kind {
            Kind::Match(op, flags, _) => matches!(op, Op::SDiv | Op::SRem | Op::AShr) || flags & crate::flag::NSW != 0,
            kind => matches!(kind, Kind::Apply(Func::SDiv | Func::SRem | Func::SMulOverflows)),
        })
    }

    /// Each case of the first split, and then all other numbers at once. A case that is too hard is split again.
    fn rules_out_by_cases(&mut self, query: &Query, script: &str, splits: &[Split]) -> io::Result<bool> {
        let [Split { node, cases }, further @ ..] = splits else { return Ok(false) };
        let (variable, bits) = query.variable(*node);
        let others = cases.iter().map(|&case| format!("(assert (distinct {variable} {}))", int(case as i128, bits)));
        let rest = format!("{script}{}", String::from_iter(others));
        let scripts = cases.iter().rev().map(|&case| query.pin(script, *node, case)).chain([rest]);
        // What has settled one case is likely to settle the next.
        let mut ways = [Way::Bits, Way::Integers, Way::Cases, Way::MoreBits];
        for script in scripts {
            let mut settled_by = None;
            for (index, way) in ways.into_iter().enumerate() {
                let is_settled = match way {
                    Way::Bits => self.rules_out(Tactic::Polynomials, &script, EFFORT)?,
                    Way::Integers => self.rules_out_in_integers(&script, self.leans_signed())?,
                    Way::Cases => self.rules_out_by_cases(query, &script, further)?,
                    Way::MoreBits => self.rules_out(Tactic::Bits, &script, MORE_EFFORT)?,
                };
                if is_settled {
                    settled_by = Some(index);
                    break;
                }
                if self.cases_left == 0 {
                    return Ok(false);
                }
                self.cases_left -= 1;
            }
            let Some(index) = settled_by else { return Ok(false) };
            ways[..=index].rotate_right(1);
        }
        Ok(true)
    }

    /// The constants whose logarithm is taken, the amounts of shifts and the conditions of selects.
    fn splits(&self) -> Vec<Split> {
        let mut splits: Vec<Split> = Vec::new();
        for node in &self.rule.nodes {
            let (subject, is_amount) = match node.kind {
                Kind::Match(Op::Shl | Op::LShr | Op::AShr, ..)
                | Kind::Build(Op::Shl | Op::LShr | Op::AShr, ..)
                | Kind::Apply(Func::Shl | Func::LShr | Func::AShr) => (node.args[1], true),
                Kind::Match(Op::Fshl | Op::Fshr, ..) => (node.args[2], true),
                Kind::Match(Op::Select, ..) => (node.args[0], true),
                Kind::Apply(Func::Cttz) => (node.args[0], false),
                _ => continue,
            };
            let leaf = self.rule.node(subject);
            if matches!(leaf.kind, Kind::Input | Kind::Constant) && splits.iter().all(|split| split.node != subject) {
                let bits = self.types[usize::from(leaf.ty)].bits();
                let numbers = 0..u128::from(if is_amount { bits.max(2) } else { bits });
                splits.push(Split {
                    node: subject,
                    cases: numbers.map(|n| if is_amount { n } else { 1 << n }).collect(),
                });
            }
        }
        splits.sort_by_key(|split| Reverse(split.cases.len()));
        splits.truncate(MAX_SPLITS);
        splits
    }
}

#[derive(Clone, Copy)]
enum Way {
    Bits,
    Integers,
    Cases,
    MoreBits,
}
