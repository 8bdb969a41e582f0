//! `coldcast prove`

use std::path::{Path, PathBuf};

use coldcast::{Error, Options, Proof, Prover, Rule};
use indicatif::ProgressBar;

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
    let options = arguments.jobs.options();
    let mut rules = if arguments.files.is_empty() { Rule::built_in() } else { read(&arguments.files, &options)? };
    if let Some(text) = &arguments.only {
        rules.retain(|rule| rule.name().contains(text));
    }
    if rules.is_empty() {
        return Err(report::error("there is no rule to prove"));
    }
    let verdicts = prove(&rules, arguments.max_bits, &options)?;

    let (mut table, mut proved, mut proved_everywhere, mut outcome) = (String::new(), 0, 0, Ok(()));
    for (rule, verdict) in rules.iter().zip(verdicts) {
        match verdict {
            Ok(proof) => {
                let remark = if proof.is_complete() { "" } else { " (out of effort)" };
                table += &format!("{rule}: {}{remark}\n", proof.types().join(" "));
                proved += 1;
                proved_everywhere += usize::from(proof.is_complete());
            }
            Err(error) => outcome = Err(report::failure(error)),
        }
    }
    output::write(Path::new("-"), |out| {
        writeln!(out, "{table}proved {proved} of {} rules, {proved_everywhere} at every width tried", rules.len())
    })?;
    outcome
}

fn read(files: &[PathBuf], options: &Options) -> Outcome<Vec<Rule>> {
    let inputs = files.iter().map(|path| Input::load(path)).collect::<Outcome<Vec<_>>>()?;
    let mut rules = Vec::new();
    for input in &inputs {
        rules.extend(Rule::parse(input.name(), input.bytes(), options).map_err(report::failure)?);
    }
    Ok(rules)
}

fn prove(rules: &[Rule], max_bits: u32, options: &Options) -> Outcome<Vec<Result<Proof, Error>>> {
    let progress = ProgressBar::new(rules.len() as u64);
    let same_bar = progress.clone();
    let verdicts = Prover::new().max_bits(max_bits).on_rule(move |_| same_bar.inc(1)).prove(rules, options);
    progress.finish_and_clear();
    verdicts.map_err(|error| report::error(report::cause(&error)))
}
