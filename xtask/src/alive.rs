//! `cargo xtask alive`

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use hunt::snippet::Form;

use crate::process::command;

/// How many snippets share a module.
const BATCH: u64 = 200;

#[derive(clap::Args)]
pub struct Options {
    /// The first seed
    #[arg(default_value_t = 0)]
    first: u64,
    /// How many snippets of each form
    #[arg(default_value_t = 1000)]
    count: u64,
    /// Which forms of snippet [default: all]
    #[arg(long, value_delimiter = ',', value_parser = Form::ALL.map(Form::name))]
    form: Vec<String>,
    /// Alive2's `alive-tv`. Without it, only the interpreter judges
    #[arg(long)]
    alive_tv: Option<PathBuf>,
    /// Judge the legaliser's expansions for x86-64, and no snippets
    #[arg(long, requires = "alive_tv")]
    expansions: bool,
    /// The command to test
    #[arg(long, default_value = "target/release/coldcast")]
    coldcast: PathBuf,
}

#[derive(Default)]
struct Tally {
    proved: usize,
    undecided: usize,
    refuted: usize,
}

pub fn run(options: &Options) -> Result<()> {
    let (folder, mut tally) = (tempfile::tempdir()?, Tally::default());
    let [before, after] = ["before.ll", "after.ll"].map(|name| folder.path().join(name));
    let coldcast = &options.coldcast;
    if options.expansions {
        fs::write(&before, hunt::expansion::module())?;
        let mut compile = command!(
            coldcast,
            "compile",
            "-O0",
            "--print-after=legalize",
            "--target=x86_64-unknown-linux-gnu",
            &before
        );
        let listing = said(compile.arg("-o").arg(&after))?;
        let (module, left_out) = hunt::expansion::as_module(&listing);
        fs::write(&after, module)?;
        println!("{left_out} functions call what Alive2 does not know");
        said(&mut command!(coldcast, "opt", "--passes=always-inline", &after, "-o", &after))?;
        ask_alive(options, &before, &after, &mut tally)?;
    } else {
        let is_wanted = |form: &Form| options.form.is_empty() || options.form.iter().any(|name| name == form.name());
        let end = options.first + options.count;
        for form in Form::ALL.into_iter().filter(is_wanted) {
            for start in (options.first..end).step_by(BATCH as usize) {
                fs::write(&before, hunt::snippet::module(form, start..end.min(start + BATCH)))?;
                for pipeline in form.pipelines() {
                    judge_snippets(options, form, pipeline, [&before, &after], &mut tally)?;
                }
            }
        }
    }
    let Tally { proved, undecided, refuted } = tally;
    println!("{refuted} refuted; Alive2 proved {proved} and left {undecided} undecided");
    ensure!(refuted == 0, "some functions are wrong");
    Ok(())
}

fn judge_snippets(
    options: &Options,
    form: Form,
    pipeline: &str,
    [before, after]: [&Path; 2],
    tally: &mut Tally,
) -> Result<()> {
    let snippets = fs::read_to_string(before)?;
    if let Err(failure) = said(&mut command!(&options.coldcast, "opt", pipeline, "--verify-each", before, "-o", after))
    {
        let failure = failure.to_string();
        let culprit = snippets.split("\n\n").find(|snippet| {
            let name = snippet.split_once('@').and_then(|(_, rest)| rest.split_once('('));
            name.is_some_and(|(name, _)| failure.contains(&format!("@{name}\n")))
        });
        println!("{failure}{}", culprit.unwrap_or_default());
        tally.refuted += 1;
        return Ok(());
    }
    for complaint in
        hunt::snippet::refutations(form, &snippets, &fs::read_to_string(after)?).map_err(anyhow::Error::msg)?
    {
        println!("{pipeline} is {complaint}");
        tally.refuted += 1;
    }
    ask_alive(options, before, after, tally)
}

/// What a command that must succeed has written to standard error.
fn said(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    let text = String::from_utf8_lossy(&output.stderr).into_owned();
    ensure!(output.status.success(), "{command:?} failed: {text}");
    Ok(text)
}

fn ask_alive(options: &Options, before: &Path, after: &Path, tally: &mut Tally) -> Result<()> {
    let Some(alive_tv) = &options.alive_tv else { return Ok(()) };
    let output = command!(alive_tv, "--smt-to=300", before, after).output().context("cannot start Alive2")?;
    let report = String::from_utf8_lossy(&output.stdout);
    ensure!(report.contains("Summary:"), "Alive2 stopped: {}", String::from_utf8_lossy(&output.stderr));
    for verdict in report.split(&"-".repeat(40)).skip(1) {
        if verdict.contains("seems to be correct") {
            tally.proved += 1;
        } else if verdict.contains("Example:") || verdict.contains("ERROR: Source is more defined") {
            println!("{verdict}");
            tally.refuted += 1;
        } else {
            tally.undecided += 1;
        }
    }
    Ok(())
}
