//! One command of the plan that `clang -###` prints, and what its flags ask of a code generator.

use std::ffi::{OsStr, OsString};
use std::io::BufRead;
use std::path::Path;
use std::process::Command;

use super::flag_list::FlagList;
use super::lto::Link;
use crate::os;

/// How some refused flags start, with what the user wrote to get them.
const ORIGINS: [(&str, &str); 15] = [
    ("-fsanitize-coverage-", "-fsanitize-coverage"),
    ("-fprofile-instrument=", "-fprofile-generate"),
    ("-fprofile-instrument-use=", "-fprofile-use` with a profile of `-fprofile-generate"),
    ("-fsplit-lto-unit", "-fwhole-program-vtables"),
    ("-coverage-", "--coverage"),
    ("-fprofile-arcs", "--coverage"),
    ("-ftest-coverage", "--coverage"),
    ("-stack-usage-file", "-fstack-usage"),
    ("-opt-record-", "-fsave-optimization-record"),
    ("-debug-info-macro", "-fdebug-macro"),
    ("-enable-tlsdesc", "-mtls-dialect"),
    ("--compress-debug-sections", "-gz"),
    ("-compress-debug-sections", "-gz"),
    ("-mllvm=-generate-type-units", "-fdebug-types-section"),
    ("-mllvm=-generate-arange-section", "-gdwarf-aranges"),
];

/// Flags that ask for what is the only way on some targets, each with a word of their triples.
const OWN_WAYS: [(&str, &str); 5] = [
    ("-enable-tlsdesc", "aarch64"),
    ("-enable-tlsdesc", "arm64"),
    ("-exception-model=seh", "windows"),
    ("-fno-use-init-array", "windows"),
    ("-gcodeview", "windows"),
];

/// The first clang whose runtime for profiles reads the records that coldcast writes.
const FIRST_PROFILE_VERSION: u32 = 19;

pub struct Step(pub Vec<OsString>);

/// Splits what `-###` prints into commands, whose words are all in double quotes, and other lines.
pub fn parse_plan(mut text: &[u8]) -> (Vec<Step>, Vec<String>) {
    let (mut steps, mut remarks) = (Vec::new(), Vec::new());
    while !text.is_empty() {
        let mut words = Vec::new();
        while let Some(rest) = text.strip_prefix(b" \"") {
            let (word, after) = quoted_word(rest);
            words.push(word);
            text = after;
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

/// Reads what a running driver prints under `CC_PRINT_OPTIONS`, up to its first step. The other lines are its warnings.
pub fn read_first_step(log: &mut impl BufRead) -> Option<(Step, Vec<String>)> {
    let mut warnings = Vec::new();
    for line in log.split(b'\n') {
        let (mut steps, remarks) = parse_plan(&line.ok()?);
        if let Some(step) = steps.pop() {
            return Some((step, warnings));
        }
        warnings
            .extend(remarks.into_iter().filter(|line| line != "[Logging clang options]" && line != " (in-process)"));
    }
    None
}

/// Reads up to the closing quote, and gives the text after that too.
fn quoted_word(text: &[u8]) -> (OsString, &[u8]) {
    let (mut bytes, mut word) = (text.iter(), Vec::new());
    while let Some(&byte) = bytes.next() {
        match byte {
            b'"' => break,
            b'\\' => word.extend(bytes.next()),
            _ => word.push(byte),
        }
    }
    (os::string_from_bytes(word), bytes.as_slice())
}

impl Step {
    fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|word| word == flag)
    }

    /// The rest of each word that starts with `prefix`.
    fn values<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter_map(move |word| word.to_str()?.strip_prefix(prefix))
    }

    /// The word after a flag.
    pub fn after(&self, flag: &str) -> Option<&OsStr> {
        self.after_each(flag).last()
    }

    fn after_each<'a>(&'a self, flag: &str) -> impl Iterator<Item = &'a OsStr> {
        self.0.windows(2).filter(move |pair| pair[0] == flag).map(|pair| &*pair[1])
    }

    pub fn generates_code(&self) -> bool {
        self.has("-cc1") && (self.has("-emit-obj") || self.has("-S"))
    }

    pub fn links(&self) -> bool {
        !self.has("-cc1") && !self.has("-cc1as") && self.has("-m") && self.has("-o") && !self.has("i386pep")
    }

    /// The same step, without the options for LLVM's plug-in, which is not loaded.
    pub fn as_link(&self) -> Link {
        let is_for_plugin = |arg: &OsStr| {
            arg.as_encoded_bytes()
                .trim_ascii()
                .strip_prefix(b"-")
                .is_some_and(|name| name.strip_prefix(b"-").unwrap_or(name).starts_with(b"plugin-opt="))
        };
        Link::new(self.0[0].clone(), self.0[1..].iter().filter(|arg| !is_for_plugin(arg)).cloned().collect())
    }

    /// Whether its IR says all that its code has to be like.
    pub fn can_be_linked_as_ir(&self) -> bool {
        let needs_flag = ["-S", "-x86-asm-syntax=intel", "-fno-zero-initialized-in-bss", "-fprofile-instrument=clang"];
        !needs_flag.iter().any(|flag| self.has(flag)) && self.after("-x").is_none_or(|language| language != "ir")
    }

    /// The major version of clang, from the folder that it keeps its own files in.
    fn version(&self) -> Option<u32> {
        Path::new(self.after("-resource-dir")?).file_name()?.to_str()?.split('.').next()?.parse().ok()
    }

    /// Whether it would make `output` from `source`, and nothing else of it depends on `output`'s being in `folder`.
    pub fn is_whole_job(&self, source: &Path, output: &Path, folder: &Path) -> bool {
        let folder = folder.file_name().unwrap_or_default().to_string_lossy();
        let mentions = self.0.iter().filter(|word| word.to_string_lossy().contains(&*folder)).count();
        self.has("-cc1")
            && self.has("-emit-obj")
            && self.after("-o") == Some(output.as_os_str())
            && self.0.last().is_some_and(|input| input == source)
            && mentions == 1
    }

    pub fn is_for_i686(&self) -> bool {
        self.after("-target-cpu").is_some_and(|cpu| cpu == "i686")
    }

    /// Whether its triple has this word in it.
    pub fn is_for(&self, word: &str) -> bool {
        self.after("-triple").is_some_and(|triple| triple.to_string_lossy().contains(word))
    }

    pub fn asks_for_intel_text(&self) -> bool {
        self.has("-S") && self.has("-x86-asm-syntax=intel")
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]);
        command
    }

    /// The first flag that coldcast would have to act on and cannot, in words for a message.
    pub fn refused_flag(&self) -> Option<String> {
        if !self.generates_code() {
            // Bitcode that stands in for an object would be compiled by LLVM, in the linker.
            let is_for_linker = self.has("-cc1") && self.has("-emit-llvm-bc") && self.values("-flto=").next().is_some();
            return is_for_linker.then(|| "`-flto`".into());
        }
        let understood = FlagList::parse(include_str!("clang.flags"));
        let mut words = self.0[1..].iter().map(|word| word.to_string_lossy());
        let mut refused = Vec::new();
        while let Some(mut flag) = words.next() {
            // The input, or the value of a flag.
            if !flag.starts_with('-') || flag == "-" {
                continue;
            }
            if OWN_WAYS.iter().any(|&(own, target)| flag == own && self.is_for(target)) {
                continue;
            }
            if understood.takes_next_word(&flag) {
                flag = format!("{flag}={}", words.next().unwrap_or_default()).into();
            }
            if let Some(checks) = flag.strip_prefix("-fsanitize=") {
                let is_refused = |check: &&str| !understood.contains(&format!("-fsanitize={check}"));
                refused.extend(checks.split(',').filter(is_refused).map(|check| format!("`-fsanitize={check}`")));
            } else if flag == "-fprofile-instrument=clang"
                && self.version().is_some_and(|version| version < FIRST_PROFILE_VERSION)
            {
                refused.push(format!("`-fprofile-instr-generate` with a clang before {FIRST_PROFILE_VERSION}"));
            } else if !understood.contains(&flag) && !understood.contains(&flag.replacen("no-", "", 1)) {
                let origin = ORIGINS.iter().find(|(start, _)| flag.starts_with(start));
                refused
                    .push(origin.map_or_else(|| format!("`{flag}`"), |(_, written)| format!("`{written}` (`{flag}`)")));
            }
        }
        // One flag of the user's may have become several.
        (!refused.is_empty()).then(|| refused.join(" with "))
    }

    /// The flags of `coldcast compile` that ask for the same.
    pub fn compile_flags(&self) -> Vec<OsString> {
        let optimizes = self.values("-O").last().is_some_and(|level| level != "0" && level != "g");
        let model = match self.after("-mrelocation-model").and_then(OsStr::to_str) {
            Some("static" | "dynamic-no-pic") => "static",
            _ if self.has("-pic-is-pie") => "pie",
            _ => "pic",
        };
        let mut flags: Vec<OsString> = vec![
            if optimizes { "-O2" } else { "-O0" }.into(),
            format!("--relocation-model={model}").into(),
            format!("--on-marked-call={}", self.reaction_to("attribute-warning")).into(),
            format!("--on-large-frame={}", self.reaction_to("frame-larger-than")).into(),
        ];
        for (theirs, ours) in [
            ("-S", "--emit=asm"),
            ("-ffunction-sections", "--function-sections"),
            ("-fdata-sections", "--data-sections"),
            ("-fno-unique-section-names", "--plain-section-names"),
            ("-fno-zero-initialized-in-bss", "--zeros-in-data"),
            ("-x86-asm-syntax=intel", "--intel-syntax"),
            ("-fno-unroll-loops", "--no-unroll"),
            ("-fprofile-update=atomic", "--atomic-counters"),
        ] {
            if self.has(theirs) {
                flags.push(ours.into());
            }
        }
        for (theirs, ours) in [("-vectorize-loops", "--no-vectorize"), ("-vectorize-slp", "--no-slp-vectorize")] {
            if !self.has(theirs) {
                flags.push(ours.into());
            }
        }
        // The reason why something was not done is part of saying so.
        for (theirs, ours) in
            [("-Rpass", "--remarks"), ("-Rpass-analysis", "--missed-remarks"), ("-Rpass-missed", "--missed-remarks")]
        {
            let patterns =
                self.values(theirs).filter_map(|rest| if rest.is_empty() { Some("") } else { rest.strip_prefix('=') });
            flags.extend(patterns.last().map(|pattern| format!("{ours}={pattern}").into()));
        }
        let mut add = |ours: &str, value: &OsStr| flags.push([ours.as_ref(), value].into_iter().collect());
        for folder in ["-I", "-iquote", "-isystem"].into_iter().flat_map(|flag| self.after_each(flag)) {
            add("--include=", folder);
        }
        if let Some(pattern) = self.values("-fprofile-instrument-path=").last() {
            add("--profile-file=", pattern.as_ref());
        }
        if let Some(path) = self.after("-split-dwarf-output") {
            add("--split-debug=", "file".as_ref());
            add("--split-debug-output=", path);
        } else if self.has("-split-dwarf-file") {
            add("--split-debug=", "object".as_ref());
        }
        // The front end leaves these out of the functions that it is given as IR.
        if self.after("-x").is_some_and(|language| language == "ir") {
            add("--cpu=", self.after("-target-cpu").unwrap_or_default());
            add("--features=", &self.after_each("-target-feature").collect::<Vec<_>>().join(",".as_ref()));
        }
        flags
    }

    /// What the `-W` flags make of a warning that is on by default.
    fn reaction_to(&self, warning: &str) -> &'static str {
        let (mut is_on, mut all_are_errors, mut is_error) = (true, false, None);
        for flag in self.values("-W") {
            // One of them is also spelled with a `=` at its end.
            match flag.trim_end_matches('=').strip_suffix(warning) {
                Some("") => is_on = true,
                Some("no-") => is_on = false,
                Some("error=") => (is_on, is_error) = (true, Some(true)),
                Some("no-error=") => is_error = Some(false),
                _ if flag == "error" || flag == "no-error" => all_are_errors = flag == "error",
                _ if flag == "no-everything" => is_on = false,
                _ => {}
            }
        }
        match is_error.unwrap_or(all_are_errors) {
            _ if !is_on || self.has("-w") => "allow",
            true => "deny",
            false => "warn",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Step;

    fn step(flags: &str) -> Step {
        Step(format!("clang -cc1 -emit-obj {flags}").split(' ').map(Into::into).collect())
    }

    #[test]
    fn a_flag_that_is_not_listed_is_refused_and_a_value_is_no_flag() {
        assert_eq!(step("-target-feature -sse -fno-rtti -mrelocation-model pic -o -odd -x c -").refused_flag(), None);
        for (flags, name) in [
            ("-fnovel", "`-fnovel`"),
            ("-fno-use-init-array", "`-fno-use-init-array`"),
            ("-mllvm -O1", "`-mllvm=-O1`"),
            ("-stack-usage-file a.su", "`-fstack-usage` (`-stack-usage-file`)"),
        ] {
            assert_eq!(step(flags).refused_flag().as_deref(), Some(name));
        }
    }

    #[test]
    fn a_warnings_own_flag_wins_over_the_general_one() {
        for (flags, reaction) in
            [("-Wall", "warn"), ("-Werror", "deny"), ("-Wno-error=own -Werror", "warn"), ("-Werror -Wno-own", "allow")]
        {
            assert_eq!(step(flags).reaction_to("own"), reaction, "{flags}");
        }
    }

    #[test]
    fn a_plan_keeps_odd_words_whole() {
        let (steps, remarks) =
            super::parse_plan(b"clang version 22\n \"cc\" \"a \\\"b\\\" \\$c\" \"two\nlines\" \"\"\n");
        assert_eq!(remarks, ["clang version 22"]);
        assert_eq!(steps[0].0, ["cc", "a \"b\" $c", "two\nlines", ""]);
    }
}
