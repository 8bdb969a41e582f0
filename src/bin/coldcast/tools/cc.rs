//! `coldcast cc` and `c++`: clang's driver plans the build, and coldcast takes over the steps that generate code.

use std::ffi::OsString;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::clang_call::{Call, OneObject};
use super::clang_step::{Step, parse_plan, read_first_step};
use super::{Finished, Stopped, cannot_start, jobserver, lto, pass_on};
use crate::os;
use crate::report::{self, Outcome};

/// The newest clang whose bitcode coldcast reads, and the oldest.
const VERSIONS: std::ops::RangeInclusive<u32> = 14..=22;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
}

/// Debian makes `i686` the default for 32 bits, and coldcast has no floats without SSE2. This is clang's own default,
/// and a later `-march` of the user's overrides it.
const DEFAULT_32_BIT_PROCESSOR: &str = "-march=pentium4";

/// What makes the front end write IR as it comes, in place of an object.
const BITCODE_FLAGS: [&str; 2] = ["-emit-llvm-bc", "-disable-llvm-passes"];
const TEXT_FLAGS: [&str; 2] = ["-emit-llvm", "-disable-llvm-passes"];

/// Clang's driver, with the user's arguments.
struct Driver<'a> {
    clang: PathBuf,
    language: Language,
    args: &'a [OsString],
    is_for_32_bits: bool,
    has_lto: bool,
}

impl Driver<'_> {
    /// The user's arguments override `defaults`.
    fn command(&self, defaults: &[OsString]) -> Command {
        let mut command = Command::new(&self.clang);
        if self.language == Language::Cxx {
            command.arg("--driver-mode=g++");
        }
        if self.is_for_32_bits {
            command.arg(DEFAULT_32_BIT_PROCESSOR);
        }
        command.args(defaults).args(self.args);
        // The assembly that is then kept is written for the GNU assembler.
        if self.args.iter().any(|arg| arg.to_string_lossy().trim_start_matches('-').starts_with("save-temps")) {
            command.arg("-fno-integrated-as");
        }
        command
    }

    /// The steps that it would take, and what else it has to say.
    fn plan(&self, folder: &Path) -> Outcome<(Vec<Step>, Vec<String>)> {
        let mut planner = self.command(&[]);
        let plan = planner.arg("-###").env(os::TEMPORARY_FOLDER_VARIABLE, folder).stdin(Stdio::null()).output();
        plan.map(|plan| parse_plan(&plan.stderr)).map_err(|error| cannot_start(&planner, &error))
    }
}

pub fn run(language: Language, args: &[OsString]) -> Finished {
    jobserver::connect();
    let (args, has_lto) = without_lto_flags(args);
    let (args, call) = (&args[..], Call::read(&args));
    let is_for_32_bits = call.as_ref().is_some_and(Call::is_for_32_bits);
    let driver = Driver { clang: find_clang()?, language, args, is_for_32_bits, has_lto };
    if !has_lto && call.as_ref().is_some_and(Call::generates_no_code) {
        return Err(super::hand_over_to(&mut driver.command(&[])));
    }
    let folder = super::scratch_folder()?;
    if let Some(call) = &call
        && let Some(job) = call.one_object()
        && let Some(finished) = compile_in_one_start(&driver, call, &job, folder.path())
    {
        return finished;
    }
    follow_plan(driver, folder)
}

/// Clang would have LLVM do the optimising, so it is not told. Also gives whether the flags ask for it.
fn without_lto_flags(args: &[OsString]) -> (Vec<OsString>, bool) {
    let (mut kept, mut has_lto) = (Vec::<OsString>::new(), false);
    for arg in args {
        let is_value = kept.last().is_some_and(|last| last == "-Xlinker" || last == "-Xclang");
        match arg.to_str().map(|arg| arg.split_once('=').map_or(arg, |(name, _)| name)) {
            _ if is_value => kept.push(arg.clone()),
            Some("-flto") => has_lto = true,
            Some("-fno-lto") => has_lto = false,
            // Each is advice to LLVM's own, or asks for what is done anyway.
            Some(
                "-flto-jobs" | "-ffat-lto-objects" | "-fno-fat-lto-objects" | "-funified-lto" | "-fsplit-lto-unit",
            ) => {}
            _ => kept.push(arg.clone()),
        }
    }
    (kept, has_lto)
}

/// Has the driver run the front end within its own process, and log that step as it begins it.
///
/// If the step is not the one expected, this stops it and gives nothing. The user's output has not been touched then.
fn compile_in_one_start(driver: &Driver, call: &Call, job: &OneObject, folder: &Path) -> Option<Finished> {
    let ir = folder.join(job.source.file_name()?).with_added_extension("bc");
    let mut command = driver.command(&call.dependency_defaults(&job.object));
    for flag in BITCODE_FLAGS {
        command.args(["-Xclang", flag]);
    }
    command.arg("-o").arg(&ir).env(os::TEMPORARY_FOLDER_VARIABLE, folder);
    command.env("CC_PRINT_OPTIONS", "1").env_remove("CC_PRINT_OPTIONS_FILE");
    let mut clang = command.stderr(Stdio::piped()).spawn().ok()?;
    let mut stderr = BufReader::new(clang.stderr.take()?);

    let is_expected = |step: &Step| step.is_whole_job(job.source, &ir, folder) && !step.is_for_i686();
    let Some((mut step, remarks)) = read_first_step(&mut stderr).filter(|(step, _)| is_expected(step)) else {
        stop(clang);
        return None;
    };
    step.0.retain(|word| !BITCODE_FLAGS.iter().any(|flag| word == flag));
    if let Some(refusal) = refusal_of(driver, std::slice::from_ref(&step)) {
        stop(clang);
        return Some(Err(refusal));
    }

    let mut messages = Vec::new();
    stderr.read_to_end(&mut messages).ok()?;
    let status = clang.wait().ok()?;
    if !status.success() && is_about_assembly(&messages) {
        return None;
    }
    for remark in &remarks {
        report::say(remark);
    }
    pass_on(&messages);
    Some(super::check(status).and_then(|()| generate_code(&step, &ir, &job.object, driver.has_lto)))
}

fn stop(mut clang: Child) {
    // It may have ended by itself.
    let _ = clang.kill().and_then(|()| clang.wait());
}

/// Asks the driver what it would do, and takes those steps.
fn follow_plan(mut driver: Driver, folder: TempDir) -> Finished {
    let args = driver.args;
    let (mut steps, mut remarks) = driver.plan(folder.path())?;
    if !driver.is_for_32_bits && steps.iter().any(Step::is_for_i686) {
        driver.is_for_32_bits = true;
        (steps, remarks) = driver.plan(folder.path())?;
    }
    if let Some(refusal) = refusal_of(&driver, &steps) {
        return Err(refusal);
    }
    let is_ours = |step: &Step| step.generates_code() || (driver.has_lto && step.links());
    let has_errors = remarks.iter().any(|remark| remark.contains(": error: "));
    if has_errors || args.iter().any(|arg| arg == "-###") || !steps.iter().any(is_ours) {
        drop(folder);
        return Err(super::hand_over_to(&mut driver.command(&[])));
    }

    // Build systems read the search paths and the linker's command line from what `-v` prints.
    let is_verbose = args.iter().any(|arg| arg == "-v");
    for remark in &remarks {
        if is_verbose || remark.contains(": warning: ") {
            report::say(remark);
        }
    }
    for step in &steps {
        if is_verbose {
            let words: Vec<_> = step.0.iter().map(|word| word.to_string_lossy()).collect();
            report::say(format_args!(" \"{}\" {}", words[0], words[1..].join(" ")));
        }
        if step.generates_code() {
            compile(step, folder.path(), driver.has_lto)?;
        } else if is_ours(step) {
            lto::link(&step.as_link())?;
        } else {
            super::run(&mut step.command())?;
        }
    }
    Ok(())
}

/// Reports the first flag that coldcast would have to act on and cannot.
fn refusal_of(driver: &Driver, steps: &[Step]) -> Option<Stopped> {
    let args = driver.args;
    if driver.has_lto && steps.iter().any(|step| step.is_for("windows") || step.is_for("apple")) {
        return Some(super::refuse("`-flto` for Windows or macOS"));
    }
    if let Some(flag) = steps.iter().find_map(Step::refused_flag) {
        return Some(super::refuse(flag));
    }
    if !steps.iter().any(Step::generates_code) || args.iter().any(|arg| arg == "-###") {
        return None;
    }
    if steps.last().is_some_and(Step::asks_for_intel_text) {
        return Some(super::refuse("`-S` with `-masm=intel`"));
    }
    // The driver acts on these itself, but not when it only prints its plan.
    let is_given = |flag: &&str| args.iter().any(|arg| arg.as_encoded_bytes().starts_with(flag.as_bytes()));
    let flag = ["-MJ", "-gen-cdb-fragment-path", "-fproc-stat-report"].into_iter().find(is_given)?;
    Some(super::refuse(format_args!("`{flag}`")))
}

fn find_clang() -> Outcome<PathBuf> {
    if let Some(chosen) = std::env::var_os("COLDCAST_CLANG") {
        return Ok(chosen.into());
    }
    let mut names: Vec<_> = VERSIONS.rev().map(|version| format!("clang-{version}")).collect();
    names.insert(1, "clang".into());
    names.iter().find_map(|name| which::which(name).ok()).ok_or_else(|| {
        report::error("cannot find clang, which is the front end: install it, or set COLDCAST_CLANG to its path")
    })
}

/// Has the front end write IR, and compiles that to where the step would have written.
fn compile(step: &Step, folder: &Path, has_lto: bool) -> Finished {
    let source = step.after("-main-file-name").and_then(|name| Path::new(name).file_name());
    let ir = folder.join(source.filter(|&name| name != "-").unwrap_or("stdin".as_ref())).with_added_extension("bc");
    let front_end = |flags: [&str; 2]| {
        let mut command = Command::new(&step.0[0]);
        command.args(step.0[1..].iter().filter(|&word| word != "-emit-obj" && word != "-S"));
        // Of two outputs, the last one counts.
        command.args(flags).arg("-o").arg(&ir).stdin(Stdio::inherit()).stdout(Stdio::inherit());
        command
    };
    let mut command = front_end(BITCODE_FLAGS);
    let ran = command.output().map_err(|error| cannot_start(&command, &error))?;
    // Standard input cannot be read twice.
    if !ran.status.success() && is_about_assembly(&ran.stderr) && step.0.last().is_some_and(|input| input != "-") {
        super::run(&mut front_end(TEXT_FLAGS))?;
    } else {
        pass_on(&ran.stderr);
        super::check(ran.status)?;
    }
    generate_code(step, &ir, Path::new(step.after("-o").unwrap_or("-".as_ref())), has_lto)
}

/// For bitcode's table of symbols clang parses the assembly at file scope, and heeds neither `-I` nor `-masm` as it
/// does. Text has no such table.
fn is_about_assembly(messages: &[u8]) -> bool {
    String::from_utf8_lossy(messages).contains("<inline asm>:")
}

fn generate_code(step: &Step, ir: &Path, output: &Path, has_lto: bool) -> Finished {
    let slots = jobserver::take();
    let mut flags = step.compile_flags();
    if has_lto && step.can_be_linked_as_ir() {
        flags.push("--embed-ir".into());
    }
    flags.push(format!("-j{}", slots.count).into());
    super::coldcast("compile", &flags, ir, output)
}
