//! The benchmark: coldcast beside LLVM and TPDE, as whole processes, on real programs.
//!
//! No figure is reported for code that is wrong: each program must print what LLVM's build of it prints.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection};

use crate::chart::Chart;
use crate::process::{self, Run, command, race};
use crate::program::{Flavour, Program};
use crate::table::Table;

#[derive(clap::Args)]
pub struct Options {
    /// Programs under xtask/programs [default: all]
    programs: Vec<String>,
    /// What to measure
    #[arg(long, value_delimiter = ',', default_value = "O0,O2")]
    parts: Vec<Part>,
    /// Draw compile time against run time, as SVG; needs the parts O0 and O2
    #[arg(long, value_name = "PATH")]
    chart: Option<PathBuf>,
    /// The binary to measure [default: a fresh release build]
    #[arg(long, value_name = "PATH")]
    coldcast: Option<PathBuf>,
    /// Measure TPDE too
    #[arg(long, value_name = "PATH")]
    tpde_llc: Option<PathBuf>,
    /// How often each command runs; the fastest run counts
    #[arg(long, default_value_t = 3)]
    runs: u32,
    /// Where the programs' IR and executables are kept [default: target/bench]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    /// The fast tier, on what a front end writes at -O0
    #[value(name = "O0")]
    O0,
    /// The optimising tier, on what a front end hands to LLVM's optimiser
    #[value(name = "O2")]
    O2,
    /// The fast tier, on what a front end writes at -O0 -g
    DebugInfo,
    /// Whole optimised builds from source, through `coldcast cc` and `coldcast cargo`
    Builds,
    /// cargo's builds of the Rust program, from nothing and after a change of one line
    Edits,
    /// Plain loops over arrays, with and without AVX2
    Kernels,
    /// The JIT beside llvmlite and lli
    Jit,
}

pub fn run(options: &Options) -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("");
    let cache = std::path::absolute(options.cache.clone().unwrap_or_else(|| root.join("target/bench")))?;
    let programs = Program::select(&options.programs, &cache)?;
    let coldcast = options.coldcast.clone().map_or_else(|| build_coldcast(&root), Ok)?;
    let coldcast = std::path::absolute(coldcast)?;
    let mut chart = Chart::default();
    for &part in &options.parts {
        let (level, title) = match part {
            Part::O0 => ("-O0", "`-O0`"),
            Part::O2 => ("-O2", "`-O2`"),
            Part::DebugInfo => ("-O0", "`-O0` with debug info"),
            Part::Builds => ("-O2", "`-O2`, front end included"),
            Part::Kernels => {
                crate::kernels::measure(&coldcast, &cache, options.runs)?;
                continue;
            }
            Part::Edits => {
                crate::edits::measure(&coldcast, &programs, options.runs)?;
                continue;
            }
            Part::Jit => {
                crate::jit::measure(&coldcast, &programs, options.runs)?;
                continue;
            }
        };
        let mut tables = Tables::default();
        for program in &programs {
            eprintln!("measuring {} at {title}", program.name);
            for table in [&mut tables.compile, &mut tables.phases, &mut tables.code] {
                table.column(&program.name);
            }
            let mut trial =
                Trial { options, coldcast: &coldcast, program, level, tables: &mut tables, chart: &mut chart };
            match part {
                Part::O0 => trial.baseline(),
                Part::O2 => trial.optimizing(),
                Part::DebugInfo => trial.debug_info(),
                Part::Builds => trial.whole_build(),
                Part::Edits | Part::Kernels | Part::Jit => unreachable!("they have tables of their own"),
            }?;
        }
        tables.compile.print(&format!("Compiling at {title}"));
        tables.phases.print(&format!("Time by phase at {title}, in ms on one thread"));
        tables.code.print(&format!("The code from {title}"));
    }
    if let Some(path) = &options.chart {
        fs::write(path, chart.draw()?)?;
    }
    Ok(())
}

fn build_coldcast(root: &Path) -> Result<PathBuf> {
    let target = root.join("target");
    let mut cargo = command!(env!("CARGO"), "build", "--release", "--target-dir", &target);
    process::run(cargo.args(["-p", "coldcast", "-p", "coldcast-capi", "-p", "coldcast-llvm"]).current_dir(root))?;
    Ok(target.join("release/coldcast"))
}

#[derive(Default)]
struct Tables {
    compile: Table,
    phases: Table,
    code: Table,
}

/// One program at one level.
struct Trial<'a> {
    options: &'a Options,
    coldcast: &'a Path,
    program: &'a Program,
    level: &'static str,
    tables: &'a mut Tables,
    chart: &'a mut Chart,
}

impl Trial<'_> {
    fn baseline(&mut self) -> Result<()> {
        let bitcode = self.program.bitcode(Flavour::Debug)?;
        let text = self.path("debug.ll");
        process::run(&mut command!("llvm-dis-22", &bitcode, "-o", &text))?;
        let mut commands = vec![
            self.ours(&bitcode, "-j1"),
            self.ours(&bitcode, "-j2"),
            self.llc(&bitcode, "-O0"),
            self.ours(&text, "-j1"),
            self.llc(&text, "-O0"),
        ];
        commands.extend(self.tpde(&bitcode)?);
        let runs = race(&mut commands, self.options.runs)?;
        let [one, two, llc, one_text, llc_text, tpde @ ..] = &runs[..] else { unreachable!("five commands ran") };
        self.report_threads(one, two);
        self.report_peer("`llc -O0`", llc.wall, one);
        self.tables.compile.ratio("Times faster than `llc -O0`, two threads", llc.wall.div_duration_f64(two.wall));
        self.tables.compile.figure("coldcast from text, ms", ms(one_text.wall));
        self.report_peer("`llc -O0` from text", llc_text.wall, one_text);
        self.report_memory(one, "`llc -O0`", llc.peak_bytes);
        self.report_phases(&bitcode)?;
        self.report_code(1)?;
        if let [tpde] = tpde {
            self.report_peer("`tpde-llc`", tpde.wall, one);
            self.plot("TPDE", tpde.wall, "tpde.o")?;
        }
        self.plot("coldcast -O0", one.wall, "coldcast.o")?;
        self.plot("LLVM -O0", llc.wall, "llvm.o")
    }

    fn optimizing(&mut self) -> Result<()> {
        let raw = self.program.bitcode(Flavour::Raw)?;
        let mut commands = [self.ours(&raw, "-j1"), self.ours(&raw, "-j2"), self.llc(&raw, "-O0")];
        let runs = race(&mut commands, self.options.runs)?;
        let [one, two, llc] = &runs[..] else { unreachable!("three commands ran") };
        // These take so long that one run is exact enough.
        let optimized = self.path("optimized.bc");
        let middle = process::run(&mut command!("opt-22", "-disable-verify", "-O2", &raw, "-o", &optimized))?;
        let back = process::run(&mut self.llc(&optimized, "-O2"))?;
        self.report_threads(one, two);
        self.report_peer("`llc -O0`", llc.wall, one);
        self.report_peer("LLVM `-O2`", middle.wall + back.wall, one);
        self.report_memory(one, "LLVM `-O2`", middle.peak_bytes.max(back.peak_bytes));
        self.report_phases(&raw)?;
        self.report_code(self.program.rounds())?;
        self.plot("coldcast -O2", one.wall, "coldcast.o")?;
        self.plot(Chart::REFERENCE, middle.wall + back.wall, "llvm.o")
    }

    fn debug_info(&mut self) -> Result<()> {
        let bitcode = self.program.bitcode(Flavour::DebugInfo)?;
        let mut commands = [self.ours(&bitcode, "-j1"), self.ours(&bitcode, "-j2"), self.llc(&bitcode, "-O0")];
        let runs = race(&mut commands, self.options.runs)?;
        self.report_threads(&runs[0], &runs[1]);
        self.report_peer("`llc -O0`", runs[2].wall, &runs[0]);
        self.report_memory(&runs[0], "`llc -O0`", runs[2].peak_bytes);
        self.compare_programs(1).map(drop)
    }

    /// Builds from source, once with each back end. C and C++ go file by file; cargo uses every core.
    fn whole_build(&mut self) -> Result<()> {
        let mut times = [Duration::ZERO; 2];
        let mut programs = Vec::new();
        for (is_ours, time) in [true, false].into_iter().zip(&mut times) {
            let folder = self.path(if is_ours { "coldcast-build" } else { "llvm-build" });
            if folder.exists() {
                fs::remove_dir_all(&folder)?;
            }
            fs::create_dir_all(&folder)?;
            let program = folder.join("release/driver");
            if self.program.is_rust() {
                let mut cargo = if is_ours { command!(self.coldcast, "cargo") } else { Command::new(env!("CARGO")) };
                cargo.args(["build", "--quiet", "--locked", "--release"]).env("CARGO_TARGET_DIR", &folder);
                *time = process::run(cargo.current_dir(&self.program.folder))?.wall;
            } else {
                let (sources, flags) = self.program.sources()?;
                let mut objects = Vec::new();
                for (index, source) in sources.iter().enumerate() {
                    let mut compiler = if is_ours { command!(self.coldcast, "cc") } else { Command::new("clang-22") };
                    objects.push(folder.join(format!("{index}.o")));
                    *time +=
                        process::run(compiler.args(&flags).arg("-O2").arg(source).arg("-o").arg(&objects[index]))?.wall;
                }
                fs::create_dir(folder.join("release"))?;
                link(&objects, &program)?;
            }
            programs.push(command!(program, "1"));
        }
        let runs = race(&mut programs, 1)?;
        ensure!(runs[0].output == runs[1].output, "the two builds of {} print different things", self.program.name);
        self.tables.compile.figure("With coldcast, ms", ms(times[0]));
        self.tables.compile.figure("With LLVM, ms", ms(times[1]));
        self.tables.compile.ratio("Times faster", times[1].div_duration_f64(times[0]));
        Ok(())
    }

    /// Adds a compiler to the chart, with the time that its object takes for one round.
    fn plot(&mut self, compiler: &'static str, compile_time: Duration, object: &str) -> Result<()> {
        if self.options.chart.is_some() {
            let runs = race(&mut [command!(self.executable(object)?, "1")], self.options.runs)?;
            self.chart.add(compiler, &self.program.name, compile_time, runs[0].cpu);
        }
        Ok(())
    }

    fn executable(&self, object: &str) -> Result<PathBuf> {
        let program = self.path(object).with_extension("exe");
        link(&[self.path(object)], &program).map(|()| program)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.program.cache.join(name)
    }

    fn ours(&self, module: &Path, threads: &str) -> Command {
        command!(self.coldcast, "compile", self.level, threads, module, "-o", self.path("coldcast.o"))
    }

    /// LLVM at its best: it is spared the verifier, which coldcast always runs.
    fn llc(&self, module: &Path, level: &str) -> Command {
        let object = self.path("llvm.o");
        command!("llc-22", "-filetype=obj", "-relocation-model=pic", "-disable-verify", level, module, "-o", object)
    }

    /// TPDE's command, if it was given and does not refuse this program.
    fn tpde(&self, module: &Path) -> Result<Option<Command>> {
        let Some(tpde) = &self.options.tpde_llc else { return Ok(None) };
        let mut command = command!(tpde, module, "-o", self.path("tpde.o"));
        let status = command.stderr(Stdio::null()).status();
        Ok(status.with_context(|| format!("cannot start {}", tpde.display()))?.success().then_some(command))
    }

    fn report_threads(&mut self, one: &Run, two: &Run) {
        self.tables.compile.figure("coldcast, ms", ms(one.wall));
        self.tables.compile.figure("coldcast on two threads, ms", ms(two.wall));
    }

    fn report_peer(&mut self, peer: &str, time: Duration, ours: &Run) {
        self.tables.compile.figure(&format!("{peer}, ms"), ms(time));
        self.tables.compile.ratio(&format!("Times faster than {peer}"), time.div_duration_f64(ours.wall));
    }

    fn report_memory(&mut self, ours: &Run, peer: &str, peak_bytes: u64) {
        self.tables.compile.figure("coldcast's peak memory, MiB", ours.peak_bytes as f64 / f64::from(1 << 20));
        self.tables.compile.ratio(&format!("Memory over {peer}"), ours.peak_bytes as f64 / peak_bytes as f64);
    }

    /// Adds the phases of the fastest run.
    fn report_phases(&mut self, module: &Path) -> Result<()> {
        let mut reports = Vec::new();
        for _ in 0..self.options.runs {
            let report = self.ours(module, "-j1").arg("--time-report").output()?;
            let text = String::from_utf8_lossy(&report.stderr).into_owned();
            ensure!(report.status.success(), "coldcast failed: {text}");
            reports.push(text);
        }
        let total = |report: &str| report.lines().filter_map(parse_phase).map(|(_, ms)| ms).sum::<f64>();
        let fastest = reports.iter().min_by(|a, b| total(a).total_cmp(&total(b))).context("nothing ran")?;
        for (phase, ms) in fastest.lines().filter_map(parse_phase) {
            self.tables.phases.figure(phase, ms);
        }
        Ok(())
    }

    /// Links and runs the objects that were last compiled, ours and then LLVM's.
    fn compare_programs(&self, rounds: u32) -> Result<Vec<Run>> {
        let (ours, theirs) = (self.executable("coldcast.o")?, self.executable("llvm.o")?);
        let mut commands = [&ours, &theirs].map(|program| command!(program, rounds.to_string()));
        let runs = race(&mut commands, self.options.runs)?;
        ensure!(runs[0].output == runs[1].output, "{} does not print what {} does", ours.display(), theirs.display());
        Ok(runs)
    }

    fn report_code(&mut self, rounds: u32) -> Result<()> {
        let runs = self.compare_programs(rounds)?;
        let (ours, theirs) = (code_size(&self.path("coldcast.exe"))?, code_size(&self.path("llvm.exe"))?);
        let table = &mut self.tables.code;
        table.figure("Run time, ms", ms(runs[0].cpu));
        table.ratio("Run time over LLVM's", runs[0].cpu.div_duration_f64(runs[1].cpu));
        table.figure("Machine code, KiB", ours / 1024.0);
        table.ratio("Size over LLVM's", ours / theirs);
        Ok(())
    }
}

fn ms(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// A line of `--time-report`: a phase, then its time and `ms`.
fn parse_phase(line: &str) -> Option<(&str, f64)> {
    let (phase, time) = line.split_once(" ms")?.0.rsplit_once(' ')?;
    Some((phase.trim(), time.parse().ok()?))
}

fn link(objects: &[PathBuf], program: &Path) -> Result<()> {
    process::run(command!("c++", "-o", program).args(objects).args(["-Wl,--gc-sections", "-lm", "-latomic"])).map(drop)
}

fn code_size(program: &Path) -> Result<f64> {
    let bytes = fs::read(program)?;
    Ok(object::File::parse(&*bytes)?.section_by_name(".text").context("the program has no code")?.size() as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phases_are_taken_from_the_time_report() {
        assert_eq!(parse_phase("  read bodies     12.5 ms  31%"), Some(("read bodies", 12.5)));
        assert_eq!(parse_phase("warning: something else"), None);
    }
}
