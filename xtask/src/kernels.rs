//! The benchmark's figures for plain loops over arrays: their run time over that of clang's `-O2`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};

use crate::process::{self, command};
use crate::table::{Table, geometric_mean};

/// A line of the driver's output.
#[derive(Debug, PartialEq)]
struct Timing {
    kernel: String,
    digest: String,
    nanoseconds: f64,
}

pub fn measure(coldcast: &Path, cache: &Path, runs: u32) -> Result<()> {
    fs::create_dir_all(cache)?;
    let mut table = Table::default();
    for processor in ["x86-64", "x86-64-v3"] {
        eprintln!("measuring the kernels for {processor}");
        let ours = build(command!(coldcast, "cc"), processor, cache.join("coldcast-kernels"))?;
        let theirs = build(Command::new("clang-22"), processor, cache.join("llvm-kernels"))?;
        let mut best = [time(&ours)?, time(&theirs)?];
        for _ in 1..runs {
            for (program, best) in [&ours, &theirs].into_iter().zip(&mut best) {
                for (timing, best) in time(program)?.into_iter().zip(best) {
                    best.nanoseconds = best.nanoseconds.min(timing.nanoseconds);
                }
            }
        }
        table.column(&format!("`{processor}`"));
        let mut ratios = Vec::new();
        for (ours, theirs) in best[0].iter().zip(&best[1]) {
            ensure!(ours.digest == theirs.digest, "{} computes something else than with clang", ours.kernel);
            let ratio = ours.nanoseconds / theirs.nanoseconds;
            table.figure(&format!("`{}`", ours.kernel), ratio);
            ratios.push(ratio);
        }
        table.figure("Geometric mean", geometric_mean(ratios.into_iter()));
    }
    table.print("Kernels: run time over LLVM's");
    Ok(())
}

/// The driver is always clang's work, and never sees inside a kernel.
fn build(mut compiler: Command, processor: &str, program: PathBuf) -> Result<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels");
    let object = program.with_extension("o");
    compiler.args(["-O2", "-ffp-contract=off", &format!("-march={processor}"), "-c"]);
    process::run(compiler.arg(folder.join("kernels.c")).arg("-o").arg(&object))?;
    process::run(&mut command!("clang-22", "-O2", folder.join("driver.c"), object, "-o", &program))?;
    Ok(program)
}

fn time(program: &Path) -> Result<Vec<Timing>> {
    String::from_utf8(process::run(&mut command!(program))?.output)?.lines().map(parse_timing).collect()
}

fn parse_timing(line: &str) -> Result<Timing> {
    let [kernel, digest, time] = line.split(' ').collect::<Vec<_>>()[..] else { bail!("not a timing: {line}") };
    Ok(Timing { kernel: kernel.to_owned(), digest: digest.to_owned(), nanoseconds: time.parse()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timing_has_three_words() {
        let expected = Timing { kernel: "relax".into(), digest: "1f".into(), nanoseconds: 250.0 };
        assert_eq!(parse_timing("relax 1f 250").unwrap(), expected);
        assert!(parse_timing("relax 250").is_err());
    }
}
