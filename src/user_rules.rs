//! A user's own rules, which the optimiser applies where they are proved.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use opt::combine::{Referee, UserRules};
use rules::prove::{Outcome, Scalar, Solver};

use crate::{Error, Options, Prover, Rule};

/// Rules that have passed the quick proof, and what has since been settled at the types that they have met.
pub(crate) struct Rulebook {
    rules: Vec<Rule>,
    tables: rules::Tables,
    prover: Prover,
    /// For each rule. A thread that meets a rule waits for any other that is proving it.
    settled: Vec<Mutex<Settled>>,
}

/// For each choice of types, whether a rule is proved there, or why it is wrong.
type Settled = HashMap<Vec<Scalar>, Result<bool, Error>>;

impl Options {
    /// Has the optimiser apply these rules before its own, in place of any that were given earlier.
    ///
    /// Each is proved now, and one that is wrong is an error with a counterexample. It applies only at types for which
    /// it has a proof, so it is proved again when it first meets others: the operation then fails if the rule is wrong
    /// there, and gives a warning if the solver gives up. Rules that undo each other get a warning too.
    ///
    /// ```no_run
    /// # use coldcast::{Module, Options, Prover, Rule};
    /// let options = Options::new();
    /// let rules = Rule::parse("my.rules", "carry: icmp ult (not x), (not y) => icmp ugt x, y", &options)?;
    /// let options = options.rules(&rules, &Prover::new().cache("target/proofs"))?;
    /// let object = Module::new("f.ll", &std::fs::read("f.ll")?).compile(&options)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn rules(mut self, rules: &[Rule], prover: &Prover) -> Result<Self, Error> {
        let parsed = Vec::from_iter(rules.iter().map(|rule| rule.parsed.clone()));
        let tables =
            rules::compile(&parsed).map_err(|fault| rules[fault.rule].error(fault.message, Vec::new(), &self))?;
        let faults = Vec::from_iter(prover.prove(rules, &self)?.into_iter().filter_map(Result::err));
        if !faults.is_empty() {
            return Err(Error::new(faults, |fault| fault.diagnostics()[0].clone()));
        }
        let settled = rules.iter().map(|_| Mutex::default()).collect();
        self.rulebook = Some(Arc::new(Rulebook { rules: rules.to_vec(), tables, prover: prover.clone(), settled }));
        Ok(self)
    }
}

/// What one operation has found out about the rules. It is sorted, so that it does not depend on timing.
#[derive(Default)]
struct Findings {
    errors: BTreeMap<(usize, Vec<Scalar>), Error>,
    warnings: BTreeSet<(usize, String)>,
}

struct Operation<'a> {
    rulebook: &'a Rulebook,
    options: &'a Options,
    findings: Mutex<Findings>,
}

impl Rulebook {
    /// Lends the rules to `work`, and then reports what it has found wrong with them.
    pub fn lend<T>(&self, options: &Options, work: impl FnOnce(&UserRules) -> Result<T, Error>) -> Result<T, Error> {
        let operation = Operation { rulebook: self, options, findings: Mutex::default() };
        let result = work(&UserRules { table: self.tables.table(), referee: &operation })?;
        let Findings { errors, warnings } = std::mem::take(&mut *operation.findings());
        for (rule, message) in warnings {
            self.rules[rule].warn(message, options);
        }
        errors.into_values().next().map_or(Ok(result), Err)
    }

    fn prove_at(&self, rule: usize, types: &[Scalar], options: &Options) -> Result<bool, Error> {
        let mut settled = self.settled[rule].lock().expect("a proof does not panic");
        let rule = &self.rules[rule];
        let prove = || match self.prover.prove_at(rule, types, &mut Solver::default())? {
            Outcome::Proved => Ok(true),
            Outcome::Tested(_) => Ok(false),
            Outcome::Refuted(counterexample) => Err(rule.refutation(&counterexample, options)),
        };
        settled.entry(types.to_vec()).or_insert_with(prove).clone()
    }
}

impl Operation<'_> {
    fn findings(&self) -> std::sync::MutexGuard<'_, Findings> {
        self.findings.lock().expect("nothing panics while it is locked")
    }
}

impl Referee for Operation<'_> {
    fn is_proved(&self, index: usize, types: &[Option<Scalar>]) -> bool {
        let rule = &self.rulebook.rules[index];
        let warning = match types.iter().copied().collect::<Option<Vec<_>>>() {
            None => format!(
                "the rule `{rule}` is not applied to integers of over {} bits or to floats of over 64, which is the prover's limit",
                Scalar::MAX_BITS
            ),
            Some(types) => match self.rulebook.prove_at(index, &types, self.options) {
                Ok(true) => return true,
                Ok(false) => {
                    let types = rules::prove::describe(&rule.parsed, &types);
                    format!("the rule `{rule}` is not applied at {types}: the solver gave up on its proof")
                }
                Err(error) => {
                    self.findings().errors.insert((index, types), error);
                    return false;
                }
            },
        };
        self.findings().warnings.insert((index, warning));
        false
    }

    fn report_circle(&self, index: usize, others: Vec<String>) {
        let name = self.rulebook.rules[index].name();
        let others =
            BTreeSet::from_iter(others.iter().filter(|&other| other != name).map(|other| format!("`{other}`")));
        let warning = if others.is_empty() {
            format!("the rule `{name}` undoes itself, or never stops applying to its own result")
        } else {
            format!("the rules `{name}` and {} undo each other", Vec::from_iter(others).join(", "))
        };
        self.findings().warnings.insert((index, warning));
    }
}
