//! `coldcast prove`

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use read::Diagnostic;
use rules::Rule;
use rules::prove::{Counterexample, Solver, Verdict};
use threads::Threads;

use crate::input::Input;
use crate::report::{self, Outcome};
use crate::{Jobs, output};

#[derive(clap::Args)]
pub struct Arguments {
    /// Files of rules; `-` is standard input [default: the built-in rules]
    #[arg(value_name = "FILE.rules")]
    files: Vec<PathBuf>,
    /// Prove only the rules whose name contains this
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// Stop at types of this many bits, or at the narrowest that a rule applies to
    #[arg(long, value_name = "N", default_value_t = 128)]
    max_bits: u32,
    #[command(flatten)]
    jobs: Jobs,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let inputs = match &arguments.files[..] {
        [] => opt::combine::RULE_FILES.iter().map(|(name, text)| Input::built_in(name, text)).collect(),
        files => files.iter().map(|path| Input::load(path)).collect::<Outcome<Vec<_>>>()?,
    };
    let mut rules = Vec::new();
    for input in &inputs {
        rules.extend(parse(input)?.into_iter().map(|rule| (input, rule)));
    }
    rules.retain(|(_, rule)| arguments.only.as_ref().is_none_or(|text| rule.name.contains(text)));
    if rules.is_empty() {
        return Err(report::error("there is no rule to prove"));
    }
    let verdicts = prove_all(&rules, arguments).map_err(|error| match error.kind() {
        ErrorKind::NotFound => report::error("`prove` needs the solver Z3 on the PATH: try `apt-get install z3`"),
        _ => report::error(format_args!("cannot run z3: {error}")),
    })?;

    let (mut table, mut proved, mut proved_everywhere, mut outcome) = (String::new(), 0, 0, Ok(()));
    for ((input, rule), verdict) in rules.iter().zip(verdicts) {
        let name = format!("{}{}", rule.name, rule.choice);
        let (problem, notes) = match verdict {
            Verdict::Proved { types, complete } => {
                table += &format!("{name}: {}{}\n", types.join(" "), if complete { "" } else { " (out of effort)" });
                proved += 1;
                proved_everywhere += usize::from(complete);
                continue;
            }
            Verdict::Refuted(counterexample) => ("is wrong", describe(&counterexample)),
            Verdict::NeverApplies => ("never applies: no types and values meet its conditions", Vec::new()),
            Verdict::Unknown => ("is not proved: the solver gave up on its narrowest types", Vec::new()),
        };
        let error = Diagnostic::at(rule.span.clone(), format!("the rule `{name}` {problem}"));
        outcome = Err(input.report([Diagnostic { notes, ..error }]));
    }
    output::write(Path::new("-"), |out| {
        writeln!(out, "{table}proved {proved} of {} rules, {proved_everywhere} at every width tried", rules.len())
    })?;
    outcome
}

fn parse(input: &Input) -> Outcome<Vec<Rule>> {
    let text = str::from_utf8(input.bytes()).map_err(|error| {
        input.report([Diagnostic::at(error.valid_up_to()..error.valid_up_to() + 1, "rules must be text in UTF-8")])
    })?;
    rules::parse(text).map_err(|error| input.report([Diagnostic::at(error.span, error.message)]))
}

fn prove_all(rules: &[(&Input, Rule)], arguments: &Arguments) -> io::Result<Vec<Verdict>> {
    let progress = ProgressBar::new(rules.len() as u64);
    let prove = |solver: &mut Option<Solver>, (_, rule): &(&Input, Rule)| {
        let solver = match solver {
            Some(solver) => solver,
            None => solver.insert(Solver::start()?),
        };
        progress.inc(1);
        rules::prove::prove(rule, solver, arguments.max_bits)
    };
    let verdicts = Threads::for_input(arguments.jobs.jobs, usize::MAX).map(rules, || None, prove);
    progress.finish_and_clear();
    verdicts.into_iter().collect()
}

fn describe(counterexample: &Counterexample) -> Vec<String> {
    let Counterexample { inputs, before, after } = counterexample;
    let inputs = inputs.iter().map(|(name, value)| format!("{name} = {value}"));
    inputs.chain([format!("the pattern gives {before}"), format!("the result gives {after}")]).collect()
}
