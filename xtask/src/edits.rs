//! The edit loop: cargo's builds of the Rust programs, from nothing and after a change of one line.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::process::{self, command};
use crate::program::Program;
use crate::table::Table;

/// The line that an edit adds a statement to.
const EDITED: &str = "fn main() {";

pub fn measure(coldcast: &Path, programs: &[Program], runs: u32) -> Result<()> {
    let mut table = Table::default();
    for program in programs.iter().filter(|program| program.is_rust()) {
        for (profile, folder) in [("dev", "debug"), ("release", "release")] {
            eprintln!("measuring the edit loop of {} in the profile {profile}", program.name);
            table.column(&format!("{}, {folder}", program.name));
            let copies = [Checkout::new(program, Some(coldcast), profile)?, Checkout::new(program, None, profile)?];
            report(&mut table, "A clean build", [copies[0].build()?, copies[1].build()?]);
            let mut fastest = [Duration::MAX; 2];
            for edit in 0..runs {
                for (copy, fastest) in copies.iter().zip(&mut fastest) {
                    copy.edit(edit)?;
                    *fastest = copy.build()?.min(*fastest);
                }
            }
            report(&mut table, "After an edit", fastest);
            let mut drivers = copies.map(|copy| command!(copy.folder.join("target").join(folder).join("driver"), "1"));
            let runs = process::race(&mut drivers, 1)?;
            ensure!(runs[0].output == runs[1].output, "the two builds of {} print different things", program.name);
        }
    }
    table.print("The edit loop");
    Ok(())
}

fn report(table: &mut Table, build: &str, [ours, theirs]: [Duration; 2]) {
    table.figure(&format!("{build} with coldcast, ms"), ours.as_secs_f64() * 1e3);
    table.figure(&format!("{build} with LLVM, ms"), theirs.as_secs_f64() * 1e3);
    table.ratio(&format!("{build}, over LLVM's"), ours.div_duration_f64(theirs));
}

/// A copy of a program, to be edited and built with one back end.
struct Checkout<'a> {
    folder: PathBuf,
    source: String,
    coldcast: Option<&'a Path>,
    profile: &'a str,
}

impl<'a> Checkout<'a> {
    fn new(program: &Program, coldcast: Option<&'a Path>, profile: &'a str) -> Result<Self> {
        let folder = program.cache.join(if coldcast.is_some() { "coldcast-edits" } else { "llvm-edits" });
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(folder.join("src"))?;
        for file in ["Cargo.toml", "Cargo.lock", "src/main.rs"] {
            fs::copy(program.folder.join(file), folder.join(file))?;
        }
        let source = fs::read_to_string(folder.join("src/main.rs"))?;
        ensure!(source.contains(EDITED), "{} has no line `{EDITED}`", program.name);
        Ok(Self { folder, source, coldcast, profile })
    }

    fn edit(&self, number: u32) -> Result<()> {
        let edited = self.source.replace(EDITED, &format!("{EDITED} std::hint::black_box({number});"));
        Ok(fs::write(self.folder.join("src/main.rs"), edited)?)
    }

    /// Gives the processor time of cargo and of all that it starts.
    fn build(&self) -> Result<Duration> {
        let mut cargo = self.coldcast.map_or_else(|| Command::new(env!("CARGO")), |ours| command!(ours, "cargo"));
        cargo.args(["build", "--quiet", "--locked", "--profile", self.profile]);
        Ok(process::run(cargo.env("CARGO_TARGET_DIR", self.folder.join("target")).current_dir(&self.folder))?.cpu)
    }
}
