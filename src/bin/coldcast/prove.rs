//! `coldcast prove`

use std::path::{Path, PathBuf};

use coldcast::{Error, Options, Proof, Prover, Rule};
use indicatif::ProgressBar;

use crate::report::{self, Outcome};
use crate::rules::{RuleFiles, caching_prover};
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
    /// Take the time to prove each rule at 32 and 64 bits; if it is stopped, the next run goes on from there
    #[arg(long)]
    thorough: bool,
    #[command(flatten)]
    jobs: Jobs,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let options = arguments.jobs.options();
    let mut rules = if arguments.files.is_empty() {
        Rule::built_in()
    } else {
        RuleFiles::load(&arguments.files)?.parse(&options)?
    };
    if let Some(text) = &arguments.only {
        rules.retain(|rule| rule.name().contains(text));
    }
    if rules.is_empty() {
        return Err(report::error("there is no rule to prove"));
    }
    let prover = if arguments.thorough { caching_prover().thorough(true) } else { Prover::new() };
    let verdicts = prove(&rules, prover.max_bits(arguments.max_bits), &options)?;

    let (mut table, mut proofs, mut outcome) = (String::new(), Vec::new(), Ok(()));
    for (rule, verdict) in rules.iter().zip(verdicts) {
        match verdict {
            Ok(proof) => {
                table += &format!("{rule}: {}{}\n", proof.types().join(" "), remark(&proof, arguments.thorough));
                proofs.push(proof);
            }
            Err(error) => outcome = Err(report::failure(error)),
        }
    }
    let count = |test: fn(&Proof) -> bool| proofs.iter().filter(|proof| test(proof)).count();
    let reach = if arguments.thorough {
        format!("{} at 32 bits, {} at 64 bits", count(|proof| proof.holds_at(32)), count(|proof| proof.holds_at(64)))
    } else {
        format!("{} at every width tried", count(Proof::is_complete))
    };
    output::write(Path::new("-"), |out| {
        writeln!(out, "{table}proved {} of {} rules, {reach}", proofs.len(), rules.len())
    })?;
    outcome
}

/// What is not proved.
fn remark(proof: &Proof, is_thorough: bool) -> String {
    if !is_thorough && !proof.is_complete() {
        return " (out of effort)".into();
    }
    proof.tests().iter().map(|(types, count)| format!(" (at {types} only tested, on {count} values)")).collect()
}

fn prove(rules: &[Rule], prover: Prover, options: &Options) -> Outcome<Vec<Result<Proof, Error>>> {
    let progress = ProgressBar::new(rules.len() as u64);
    let same_bar = progress.clone();
    let verdicts = prover.on_rule(move |_| same_bar.inc(1)).prove(rules, options);
    progress.finish_and_clear();
    verdicts.map_err(|error| report::error(report::cause(&error)))
}
