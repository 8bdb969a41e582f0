//! Rewrite rules, and their proofs.

use std::path::PathBuf;
use std::sync::Arc;
use std::{fmt, io};

use rules::prove::{Counterexample, Outcome, Record, Scalar, Solver, Verdict};

use crate::error::Origin;
use crate::{Error, Options};

/// A rewrite rule, in the language that `docs/rules.md` describes.
///
/// One that is written with alternatives is a `Rule` for each. It displays as its name, and which alternative it is.
#[derive(Clone)]
pub struct Rule {
    file: Arc<File>,
    pub(crate) parsed: rules::Rule,
}

struct File {
    name: String,
    bytes: Vec<u8>,
}

impl File {
    fn error(&self, fault: read::Diagnostic, options: &Options) -> Error {
        self.origin().error(vec![fault], options)
    }

    fn origin(&self) -> Origin<'_> {
        Origin { name: &self.name, bytes: &self.bytes }
    }
}

impl Rule {
    /// The rules in a file. Messages call it `name`, which is usually its path.
    ///
    /// ```
    /// # use coldcast::{Options, Rule};
    /// let rules = Rule::parse("my.rules", "twice: not (not x) => x", &Options::new())?;
    /// assert_eq!(rules[0].name(), "twice");
    /// # Ok::<(), coldcast::Error>(())
    /// ```
    pub fn parse(name: &str, text: impl AsRef<[u8]>, options: &Options) -> Result<Vec<Self>, Error> {
        let file = Arc::new(File { name: name.into(), bytes: read::decode(text.as_ref()).into_owned() });
        let error_at = |span, message| file.error(read::Diagnostic::at(span, message), options);
        options.guard(|| {
            let text = str::from_utf8(&file.bytes).map_err(|error| {
                error_at(error.valid_up_to()..error.valid_up_to() + 1, "rules must be text in UTF-8".into())
            })?;
            let rules = rules::parse(text).map_err(|error| error_at(error.span, error.message))?;
            Ok(rules.into_iter().map(|parsed| Self { file: file.clone(), parsed }).collect())
        })
    }

    /// The rules that the optimiser applies. A release may add, rename and remove them.
    pub fn built_in() -> Vec<Self> {
        let parse = |&(name, text)| Self::parse(name, text, &Options::new()).expect("the build has parsed them");
        opt::combine::RULE_FILES.iter().flat_map(parse).collect()
    }

    /// The name that it is written with, which its alternatives share.
    pub fn name(&self) -> &str {
        &self.parsed.name
    }

    pub(crate) fn error(&self, message: String, notes: Vec<String>, options: &Options) -> Error {
        self.file.error(read::Diagnostic { notes, ..read::Diagnostic::at(self.parsed.span.clone(), message) }, options)
    }

    pub(crate) fn warn(&self, message: String, options: &Options) {
        self.file.origin().warn([read::Diagnostic::at(self.parsed.span.clone(), message)], options);
    }

    pub(crate) fn refutation(&self, counterexample: &Counterexample, options: &Options) -> Error {
        let Counterexample { inputs, before, after } = counterexample;
        let inputs = inputs.iter().map(|(name, value)| format!("{name} = {value}"));
        let notes = inputs.chain([format!("the pattern gives {before}"), format!("the result gives {after}")]);
        self.error(format!("the rule `{self}` is wrong"), notes.collect(), options)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.parsed.name, self.parsed.choice)
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Rule").field(&self.to_string()).finish()
    }
}

/// Proves that the result of a [`Rule`] refines its pattern. It runs the solver `z3` from the `PATH`.
///
/// ```no_run
/// use coldcast::{Options, Prover, Rule};
///
/// let options = Options::new();
/// let rules = Rule::parse("my.rules", "twice: not (not x) => x", &options)?;
/// for (rule, verdict) in rules.iter().zip(Prover::new().max_bits(32).prove(&rules, &options)?) {
///     println!("{rule} holds for {}", verdict?.types().join(" "));
/// }
/// # Ok::<(), coldcast::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Prover {
    max_bits: u32,
    is_thorough: bool,
    cache: Option<PathBuf>,
    on_rule: Option<Arc<RuleListener>>,
}

/// The widths that a thorough proof takes the time for.
const COMMON_WIDTHS: [u32; 2] = [32, 64];

type RuleListener = dyn Fn(&Rule) + Send + Sync;

impl Prover {
    /// The quick proof, with no cache.
    pub fn new() -> Self {
        Self { max_bits: 128, is_thorough: false, cache: None, on_rule: None }
    }

    /// Stops at types of this many bits, or at the narrowest that a rule applies to. The default is 128.
    pub fn max_bits(mut self, bits: u32) -> Self {
        self.max_bits = bits;
        self
    }

    /// Goes on to prove each rule at 32 and 64 bits by every means, with `cvc5` too if that is on the `PATH`, and tests it
    /// on values where that fails. This can take minutes for one rule. Off by default.
    pub fn thorough(mut self, on: bool) -> Self {
        self.is_thorough = on;
        self
    }

    /// Keeps proofs in this folder, and takes from it those that were made before. Many processes may share it.
    pub fn cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cache = Some(folder.into());
        self
    }

    /// Calls `listener` as work on each rule starts, from any thread.
    pub fn on_rule(mut self, listener: impl Fn(&Rule) + Send + Sync + 'static) -> Self {
        self.on_rule = Some(Arc::new(listener));
        self
    }

    /// A verdict for each rule, in their order: its proof, or why it has none, with a counterexample if it is wrong.
    ///
    /// The outer error means that the solver could not be run.
    pub fn prove(&self, rules: &[Rule], options: &Options) -> Result<Vec<Result<Proof, Error>>, Error> {
        let prove = |solver: &mut Solver, rule: &Rule| {
            if let Some(listener) = &self.on_rule {
                listener(rule);
            }
            self.judge(rule, solver, options)
        };
        options.guard(|| {
            // However short a rule is, its proof is worth a thread.
            let verdicts = options.threads_for(usize::MAX).map(rules, Solver::default, prove);
            verdicts.into_iter().collect::<io::Result<_>>().map_err(solver_failure)
        })
    }

    fn judge(&self, rule: &Rule, solver: &mut Solver, options: &Options) -> io::Result<Result<Proof, Error>> {
        let refuse = |problem| Ok(Err(rule.error(format!("the rule `{rule}` {problem}"), Vec::new(), options)));
        let mut record = Record::open(self.cache.as_deref(), &rule.parsed);
        let mut proof = match rules::prove::prove(&rule.parsed, solver, self.max_bits, &mut record)? {
            Verdict::Proved { types, complete } => {
                Proof { types, is_complete: complete, common_widths: Vec::new(), tests: Vec::new() }
            }
            Verdict::Refuted(counterexample) => return Ok(Err(rule.refutation(&counterexample, options))),
            Verdict::NeverApplies => return refuse("never applies: no types and values meet its conditions"),
            Verdict::Unknown => return refuse("is not proved: the solver gave up on its narrowest types"),
        };
        if !self.is_thorough {
            return Ok(Ok(proof));
        }
        for bits in COMMON_WIDTHS.into_iter().filter(|&bits| bits <= self.max_bits) {
            let open_before = proof.tests.len();
            for types in rules::prove::common_choices(&rule.parsed, bits) {
                let name = rules::prove::describe(&rule.parsed, &types);
                let settle = if proof.tests.is_empty() { rules::prove::prove_at } else { rules::prove::try_at };
                match settle(&rule.parsed, &types, solver, &mut record)? {
                    Outcome::Proved if proof.types.contains(&name) => {}
                    Outcome::Proved => proof.types.push(name),
                    Outcome::Tested(count) => proof.tests.push((name, count)),
                    Outcome::Refuted(counterexample) => return Ok(Err(rule.refutation(&counterexample, options))),
                }
            }
            if proof.tests.len() == open_before {
                proof.common_widths.push(bits);
            }
        }
        Ok(Ok(proof))
    }

    pub(crate) fn prove_at(&self, rule: &Rule, types: &[Scalar], solver: &mut Solver) -> Result<Outcome, Error> {
        let mut record = Record::open(self.cache.as_deref(), &rule.parsed);
        rules::prove::prove_at(&rule.parsed, types, solver, &mut record).map_err(solver_failure)
    }
}

fn solver_failure(error: io::Error) -> Error {
    Error::placeless(match error.kind() {
        io::ErrorKind::NotFound => {
            "to prove a rule needs the solver Z3 (`z3`) on the PATH: try `apt-get install z3`".into()
        }
        _ => format!("cannot run z3: {error}"),
    })
}

impl Default for Prover {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Prover {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Prover").field("max_bits", &self.max_bits).finish_non_exhaustive()
    }
}

/// How far a [`Rule`] is proved.
#[derive(Clone, Debug)]
pub struct Proof {
    types: Vec<String>,
    is_complete: bool,
    common_widths: Vec<u32>,
    tests: Vec<(String, usize)>,
}

impl Proof {
    /// Each choice of types for which the rule holds, such as `i32`, from the narrowest up.
    pub fn types(&self) -> &[String] {
        &self.types
    }

    /// Whether those are all that were asked for. If not, the solver's effort ran out at the next.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// Whether a [thorough](Prover::thorough) proof has shown the rule to hold at 32 bits, or at 64, or not to apply there.
    pub fn holds_at(&self, bits: u32) -> bool {
        self.common_widths.contains(&bits)
    }

    /// The types at which a thorough proof has failed, each with the number of values that the rule was tested on instead.
    pub fn tests(&self) -> &[(String, usize)] {
        &self.tests
    }
}
