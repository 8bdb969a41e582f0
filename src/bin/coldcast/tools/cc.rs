//! `coldcast cc` and `c++`: clang's driver plans the build, and coldcast takes over the steps that generate code.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::clang_step::{Step, parse_plan};
use super::{Finished, cannot_start, jobserver};
use crate::os;
use crate::report::{self, Outcome};

/// The newest clang whose bitcode coldcast reads, and the oldest.
const VERSIONS: std::ops::RangeInclusive<u32> = 14..=22;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
}

pub fn run(language: Language, args: &[OsString]) -> Finished {
    jobserver::connect();
    let clang = find_clang()?;
    // The assembly that is then kept is written for the GNU assembler.
    let saves_files = args.iter().any(|arg| arg.to_string_lossy().trim_start_matches('-').starts_with("save-temps"));
    let driver = |default_processor: Option<&str>| {
        let mut command = Command::new(&clang);
        if language == Language::Cxx {
            command.arg("--driver-mode=g++");
        }
        command.args(default_processor).args(args);
        if saves_files {
            command.arg("-fno-integrated-as");
        }
        command
    };
    let folder = super::scratch_folder()?;
    let plan = |mut planner: Command| {
        let plan = planner.arg("-###").env(os::TEMPORARY_FOLDER_VARIABLE, folder.path()).stdin(Stdio::null()).output();
        plan.map(|plan| parse_plan(&plan.stderr)).map_err(|error| cannot_start(&planner, &error))
    };
    let (mut steps, mut remarks) = plan(driver(None))?;
    // Debian makes `i686` the default for 32 bits, and coldcast has no floats without SSE2. This is clang's own default,
    // and a later `-march` of the user's overrides it.
    let is_i686 = |step: &Step| step.after("-target-cpu").is_some_and(|cpu| cpu == "i686");
    let default_processor = steps.iter().any(is_i686).then_some("-march=pentium4");
    if default_processor.is_some() {
        (steps, remarks) = plan(driver(default_processor))?;
    }
    if let Some(flag) = steps.iter().find_map(Step::refused_flag) {
        return Err(super::refuse(flag));
    }
    let has_errors = remarks.iter().any(|remark| remark.contains(": error: "));
    if has_errors || args.iter().any(|arg| arg == "-###") || !steps.iter().any(Step::generates_code) {
        drop(folder);
        return Err(super::hand_over_to(&mut driver(default_processor)));
    }

    if steps.last().is_some_and(Step::asks_for_intel_text) {
        return Err(super::refuse("`-S` with `-masm=intel`"));
    }
    // The driver acts on these itself, but not when it only prints its plan.
    for flag in ["-MJ", "-gen-cdb-fragment-path", "-fproc-stat-report"] {
        if args.iter().any(|arg| arg.as_encoded_bytes().starts_with(flag.as_bytes())) {
            return Err(super::refuse(format_args!("`{flag}`")));
        }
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
        if step.generates_code() { compile(step, folder.path()) } else { super::run(&mut step.command()) }?;
    }
    Ok(())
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
fn compile(step: &Step, folder: &Path) -> Finished {
    let source = step.after("-main-file-name").and_then(|name| Path::new(name).file_name());
    let ir = folder.join(source.filter(|&name| name != "-").unwrap_or("stdin".as_ref())).with_added_extension("bc");
    let front_end = |format: &str| {
        let mut command = Command::new(&step.0[0]);
        command.args(step.0[1..].iter().filter(|&word| word != "-emit-obj" && word != "-S"));
        // Of two outputs, the last one counts.
        command.args([format, "-disable-llvm-passes", "-o"]).arg(&ir).stdin(Stdio::inherit()).stdout(Stdio::inherit());
        command
    };
    let mut command = front_end("-emit-llvm-bc");
    let ran = command.output().map_err(|error| cannot_start(&command, &error))?;
    // For bitcode's table of symbols clang parses the assembly at file scope, and heeds neither `-I` nor `-masm` as it
    // does. Text has no such table. Standard input cannot be read twice.
    let is_about_assembly = || String::from_utf8_lossy(&ran.stderr).contains("<inline asm>:");
    if !ran.status.success() && is_about_assembly() && step.0.last().is_some_and(|input| input != "-") {
        super::run(&mut front_end("-emit-llvm"))?;
    } else {
        // If standard error is closed, there is nobody to tell.
        let _ = io::stderr().write_all(&ran.stderr);
        super::check(ran.status)?;
    }

    let slots = jobserver::take();
    let mut flags = step.compile_flags();
    flags.push(format!("-j{}", slots.count).into());
    super::coldcast("compile", &flags, &ir, Path::new(step.after("-o").unwrap_or("-".as_ref())))
}
