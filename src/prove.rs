//! Rewrite rules, and their proofs.

use std::sync::Arc;
use std::{fmt, io};

use rules::prove::{Counterexample, Solver, Verdict};

use crate::error::Origin;
use crate::{Error, Options};

/// A rewrite rule, in the language that `docs/rules.md` describes.
///
/// One that is written with alternatives is a `Rule` for each. It displays as its name, and which alternative it is.
#[derive(Clone)]
pub struct Rule {
    file: Arc<File>,
    parsed: rules::Rule,
}

struct File {
    name: String,
    bytes: Vec<u8>,
}

impl File {
    fn error(&self, fault: read::Diagnostic, options: &Options) -> Error {
        Origin { name: &self.name, bytes: &self.bytes }.error(vec![fault], options)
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

    fn judge(&self, verdict: Verdict, options: &Options) -> Result<Proof, Error> {
        let (problem, notes) = match verdict {
            Verdict::Proved { types, complete } => return Ok(Proof { types, is_complete: complete }),
            Verdict::Refuted(counterexample) => ("is wrong", describe(&counterexample)),
            Verdict::NeverApplies => ("never applies: no types and values meet its conditions", Vec::new()),
            Verdict::Unknown => ("is not proved: the solver gave up on its narrowest types", Vec::new()),
        };
        let fault = read::Diagnostic::at(self.parsed.span.clone(), format!("the rule `{self}` {problem}"));
        Err(self.file.error(read::Diagnostic { notes, ..fault }, options))
    }
}

fn describe(counterexample: &Counterexample) -> Vec<String> {
    let Counterexample { inputs, before, after } = counterexample;
    let inputs = inputs.iter().map(|(name, value)| format!("{name} = {value}"));
    inputs.chain([format!("the pattern gives {before}"), format!("the result gives {after}")]).collect()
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
    on_rule: Option<Arc<RuleListener>>,
}

type RuleListener = dyn Fn(&Rule) + Send + Sync;

impl Prover {
    /// The defaults, which are the command's.
    pub fn new() -> Self {
        Self { max_bits: 128, on_rule: None }
    }

    /// Stops at types of this many bits, or at the narrowest that a rule applies to. The default is 128.
    pub fn max_bits(mut self, bits: u32) -> Self {
        self.max_bits = bits;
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
        let prove = |solver: &mut Option<Solver>, rule: &Rule| {
            let solver = match solver {
                Some(solver) => solver,
                None => solver.insert(Solver::start()?),
            };
            if let Some(listener) = &self.on_rule {
                listener(rule);
            }
            let verdict = rules::prove::prove(&rule.parsed, solver, self.max_bits)?;
            Ok(rule.judge(verdict, options))
        };
        options.guard(|| {
            // However short a rule is, its proof is worth a thread.
            let verdicts = options.threads_for(usize::MAX).map(rules, || None, prove);
            verdicts.into_iter().collect::<io::Result<_>>().map_err(solver_failure)
        })
    }
}

fn solver_failure(error: io::Error) -> Error {
    Error::placeless(match error.kind() {
        io::ErrorKind::NotFound => "`prove` needs the solver Z3 on the PATH: try `apt-get install z3`".into(),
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
}
