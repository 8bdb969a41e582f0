//! `cargo xtask hunt`

use std::path::PathBuf;

use anyhow::{Context, ensure};
use hunt::{Hunt, Stage, Target};

/// How many programs are tested between two lines of progress. One finding is reported for each such round.
const ROUND: u64 = 100;

#[derive(clap::Args)]
pub struct Options {
    /// The first seed
    #[arg(default_value_t = 0)]
    first: u64,
    /// How many programs
    #[arg(default_value_t = 1000)]
    count: u64,
    /// `O0` and `O2` run natively. `opt` is the whole optimiser, and any other name a pass; these are interpreted
    #[arg(long, value_delimiter = ',', default_value = "combine,opt,O0,O2")]
    stages: Vec<String>,
    /// Nothing runs natively on the big-endian one
    #[arg(long, default_value = "x86_64", value_parser = ["x86_64", "i686", "big-endian"])]
    target: String,
    /// The command to test
    #[arg(long, default_value = "target/release/coldcast")]
    coldcast: PathBuf,
    /// Where the shrunk programs go
    #[arg(long, default_value = "target/hunt")]
    out: PathBuf,
    /// More arguments for `coldcast compile`, such as `--cpu=x86-64-v3`
    #[arg(last = true)]
    compile: Vec<String>,
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    ensure!(
        options.coldcast.is_file(),
        "there is no {}: build it, or name it with --coldcast",
        options.coldcast.display()
    );
    let target = match &*options.target {
        "i686" => Target::I686,
        "big-endian" => Target::BigEndian,
        _ => Target::X86_64,
    };
    let (end, mut findings) = (options.first.saturating_add(options.count), 0);
    for first in (options.first..end).step_by(ROUND as usize) {
        for name in &options.stages {
            let (level, passes) = (format!("-{name}"), format!("--passes={name}"));
            let compile: Vec<&str> = [&level].into_iter().chain(&options.compile).map(String::as_str).collect();
            let stage = match &**name {
                "O0" | "O2" => Stage::Run(&compile),
                "opt" => Stage::Optimize(&["-O2"]),
                _ => Stage::Optimize(&[&*passes]),
            };
            if let Some(finding) =
                (Hunt { coldcast: &options.coldcast, target, stage }).search(first..end.min(first + ROUND))
            {
                let path = options.out.join(format!("{}-{name}.ll", finding.seed));
                std::fs::create_dir_all(&options.out)
                    .and_then(|()| std::fs::write(&path, finding.text))
                    .with_context(|| format!("cannot write {}", path.display()))?;
                println!("{}: {}", path.display(), finding.complaint.trim_end());
                findings += 1;
            }
        }
        eprintln!("{} of {} programs, {findings} findings", end.min(first + ROUND) - options.first, options.count);
    }
    ensure!(findings == 0, "coldcast gets {findings} programs wrong");
    Ok(())
}
