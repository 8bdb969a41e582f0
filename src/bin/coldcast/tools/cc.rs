//! `coldcast cc` and `c++`: clang's driver plans the build, and coldcast takes over the steps that generate code.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Finished, cannot_start, jobserver};
use crate::report::{self, Outcome};

/// The newest clang whose bitcode coldcast reads, and the oldest.
const VERSIONS: std::ops::RangeInclusive<u32> = 14..=22;

/// Flags of the compiler proper that only LLVM's passes or back end would honour, with what the user wrote.
const REFUSED: [(&str, &str); 14] = [
    ("-fsanitize=", "-fsanitize"),
    ("-fsanitize-coverage-", "-fsanitize-coverage"),
    ("-fprofile-instrument=", "-fprofile-generate or -fprofile-instr-generate"),
    ("-coverage-notes-file", "--coverage"),
    ("-coverage-data-file", "--coverage"),
    ("-fprofile-arcs", "--coverage"),
    ("-fprofile-sample-use", "-fprofile-sample-use"),
    ("-fmemory-profile", "-fmemory-profile"),
    ("-flto", "-flto"),
    ("-fpass-plugin", "-fpass-plugin"),
    ("-fxray-instrument", "-fxray-instrument"),
    ("-split-dwarf-", "-gsplit-dwarf"),
    ("-fembed-bitcode", "-fembed-bitcode"),
    ("-mcmodel=", "-mcmodel"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
}

/// One command of the driver's plan.
struct Step(Vec<OsString>);

pub fn run(language: Language, args: &[OsString]) -> Finished {
    jobserver::connect();
    let clang = find_clang()?;
    // The assembly that is then kept is written for the GNU assembler.
    let saves_files = args.iter().any(|arg| arg.to_string_lossy().trim_start_matches('-').starts_with("save-temps"));
    let driver = || {
        let mut command = Command::new(&clang);
        command.args((language == Language::Cxx).then_some("--driver-mode=g++")).args(args);
        command.args(saves_files.then_some("-fno-integrated-as"));
        command
    };
    let folder = super::scratch_folder()?;
    let mut planner = driver();
    let plan = planner.arg("-###").env("TMPDIR", folder.path()).stdin(Stdio::null()).output();
    let plan = plan.map_err(|error| cannot_start(&planner, &error))?;
    let (steps, remarks) = parse_plan(&plan.stderr);
    for step in steps.iter().filter(|step| step.has("-cc1") && !step.has("-E")) {
        let is_refused =
            |flag: &str| step.values(flag).any(|value| (flag, value) != ("-mcmodel=", OsStr::new("small")));
        if let Some((_, name)) = REFUSED.iter().find(|(flag, _)| is_refused(flag)) {
            return Err(
                report::error(format_args!("{name} is not supported: it needs LLVM to do the compiling")).into()
            );
        }
    }
    let has_errors = remarks.iter().any(|remark| remark.contains(": error: "));
    if has_errors || args.iter().any(|arg| arg == "-###") || !steps.iter().any(Step::generates_code) {
        drop(folder);
        let mut command = driver();
        let error = command.exec();
        return Err(cannot_start(&command, &error).into());
    }

    // Build systems read the search paths and the linker's command line from what `-v` prints.
    let is_verbose = args.iter().any(|arg| arg == "-v");
    remarks.iter().filter(|remark| is_verbose || remark.contains(": warning: ")).for_each(report::say);
    for step in &steps {
        if is_verbose {
            let words: Vec<_> = step.0.iter().map(|word| word.to_string_lossy()).collect();
            report::say(format_args!(" \"{}\" {}", words[0], words[1..].join(" ")));
        }
        if step.generates_code() { step.compile(folder.path()) } else { super::run(&mut step.command()) }?;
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

/// Splits what `-###` prints into commands, whose words are all in double quotes, and other lines.
fn parse_plan(mut text: &[u8]) -> (Vec<Step>, Vec<String>) {
    let (mut steps, mut remarks) = (Vec::new(), Vec::new());
    while !text.is_empty() {
        let mut words = Vec::new();
        while let Some(rest) = text.strip_prefix(b" \"") {
            let (mut bytes, mut word) = (rest.iter(), Vec::new());
            while let Some(&byte) = bytes.next().filter(|&&byte| byte != b'"') {
                word.extend(if byte == b'\\' { bytes.next() } else { Some(&byte) });
            }
            words.push(OsString::from_vec(word));
            text = bytes.as_slice();
        }
        let line = text.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        text = &text[line.len()..];
        if words.is_empty() {
            remarks.push(String::from_utf8_lossy(line.trim_ascii_end()).into_owned());
        } else {
            steps.push(Step(words));
        }
    }
    (steps, remarks)
}

impl Step {
    fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|word| word == flag)
    }

    /// The rest of each word that starts with `prefix`.
    fn values<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a OsStr> {
        self.0.iter().filter_map(|word| word.as_bytes().strip_prefix(prefix.as_bytes())).map(OsStr::from_bytes)
    }

    /// The word after a flag.
    fn after(&self, flag: &str) -> Option<&OsStr> {
        self.0.windows(2).rfind(|pair| pair[0] == flag).map(|pair| &*pair[1])
    }

    fn generates_code(&self) -> bool {
        self.has("-cc1") && (self.has("-emit-obj") || self.has("-S"))
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]);
        command
    }

    /// Has the front end write bitcode, and compiles that to where the step would have written.
    fn compile(&self, folder: &Path) -> Finished {
        let source = self.after("-main-file-name").and_then(|name| Path::new(name).file_name());
        let bitcode =
            folder.join(source.filter(|&name| name != "-").unwrap_or("stdin".as_ref())).with_added_extension("bc");
        let words = self.0[1..].iter().filter(|&word| word != "-emit-obj" && word != "-S");
        // Of two outputs, the last one counts.
        super::run(
            Command::new(&self.0[0]).args(words).args(["-emit-llvm-bc", "-disable-llvm-passes", "-o"]).arg(&bitcode),
        )?;

        let optimizes = self.values("-O").last().is_some_and(|level| level != "0" && level != "g");
        let model = match self.after("-mrelocation-model").and_then(OsStr::to_str) {
            Some("static") => "static",
            _ if self.has("-pic-is-pie") => "pie",
            _ => "pic",
        };
        let slots = jobserver::take();
        let mut flags = vec![
            format!("-O{}", 2 * u8::from(optimizes)),
            format!("--relocation-model={model}"),
            format!("-j{}", slots.count),
        ];
        for (theirs, ours) in [
            ("-S", "--emit=asm"),
            ("-ffunction-sections", "--function-sections"),
            ("-fdata-sections", "--data-sections"),
        ] {
            flags.extend(self.has(theirs).then(|| ours.into()));
        }
        super::coldcast("compile", &flags, &bitcode, Path::new(self.after("-o").unwrap_or("-".as_ref())))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_plan_keeps_odd_words_whole() {
        let (steps, remarks) =
            super::parse_plan(b"clang version 22\n \"cc\" \"a \\\"b\\\" \\$c\" \"two\nlines\" \"\"\n");
        assert_eq!(remarks, ["clang version 22"]);
        assert_eq!(steps[0].0, ["cc", "a \"b\" $c", "two\nlines", ""]);
    }
}
