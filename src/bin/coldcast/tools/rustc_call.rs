//! One command line of rustc, with each option in one spelling.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::flag_list::FlagList;

/// The options that take a value.
const SHORT_WITH_VALUE: &str = "CZLlAWDFo";
const LONG_WITH_VALUE: &str = "--allow --cap-lints --cfg --check-cfg --codegen --color --crate-name --crate-type --deny \
    --diagnostic-width --edition --emit --env-set --error-format --explain --extern --forbid --force-warn --json \
    --out-dir --print --remap-path-prefix --remap-path-scope --sysroot --target --warn";

/// Each option is one word: `-Cname=value`, `-oFILE` or `--name=value`.
pub struct Invocation(pub Vec<OsString>);

impl Invocation {
    pub fn new(args: &[OsString]) -> Self {
        let (mut args, mut words) = (args.iter().flat_map(expand_file), Vec::new());
        while let Some(arg) = args.next() {
            match arg.as_bytes() {
                b"--" => words.extend([arg].into_iter().chain(args.by_ref())),
                b"--codegen" => words.push(short_option('C', &args.next().unwrap_or_default())),
                long if let Some(value) = long.strip_prefix(b"--codegen=") => {
                    words.push(short_option('C', OsStr::from_bytes(value)))
                }
                _ if LONG_WITH_VALUE.split(' ').any(|name| arg == name) => {
                    words.push([arg, "=".into(), args.next().unwrap_or_default()].into_iter().collect());
                }
                // Short options may be run together, as in `-gOCpanic=abort`.
                [b'-', letters @ ..] if letters.first().is_some_and(u8::is_ascii_alphabetic) => {
                    for (position, letter) in letters.iter().map(|&letter| char::from(letter)).enumerate() {
                        if SHORT_WITH_VALUE.contains(letter) {
                            let joined = OsStr::from_bytes(&letters[position + 1..]);
                            let value = if joined.is_empty() { args.next().unwrap_or_default() } else { joined.into() };
                            words.push(short_option(letter, &value));
                            break;
                        }
                        words.push(format!("-{letter}").into());
                    }
                }
                _ => words.push(arg),
            }
        }
        Self(words)
    }

    fn values<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a OsStr> {
        self.0.iter().filter_map(|word| word.as_bytes().strip_prefix(prefix.as_bytes())).map(OsStr::from_bytes)
    }

    pub fn value<'a>(&'a self, prefix: &'a str) -> Option<&'a str> {
        self.values(prefix).last()?.to_str()
    }

    fn items<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a [u8]> {
        self.values(prefix).flat_map(|list| list.as_bytes().split(|&byte| byte == b','))
    }

    /// Each kind of output, with its path if one is given.
    fn outputs(&self) -> Vec<(&[u8], Option<&Path>)> {
        let mut outputs = Vec::new();
        for item in self.items("--emit=") {
            let mut parts = item.splitn(2, |&byte| byte == b'=');
            outputs
                .push((parts.next().unwrap_or_default(), parts.next().map(|path| Path::new(OsStr::from_bytes(path)))));
        }
        if outputs.is_empty() {
            outputs.push((b"link", None));
        }
        outputs
    }

    pub fn emits(&self, kind: &str) -> bool {
        self.outputs().iter().any(|output| output.0 == kind.as_bytes())
    }

    /// Whether a plain rustc would have LLVM make machine code.
    pub fn generates_code(&self) -> bool {
        const QUESTIONS: [&str; 7] = ["-V", "--version", "-h", "--help", "-Chelp", "-Zhelp", "-Whelp"];
        // These are printed by the way, as the crate is linked.
        let is_late = |what: &OsStr| {
            [&b"link-args"[..], b"native-static-libs"].iter().any(|late| what.as_bytes().starts_with(late))
        };
        let only_asks = self.0.is_empty()
            || self.0.iter().any(|word| QUESTIONS.iter().any(|question| word == question))
            || self.value("--explain=").is_some()
            || !self.values("--print=").all(is_late);
        !only_asks && ["link", "obj", "asm"].into_iter().any(|kind| self.emits(kind))
    }

    /// The value of a `-C` option that a short flag may also set, to `by_flag`.
    fn level<'a>(&'a self, prefix: &str, flag: &str, by_flag: &'a str) -> Option<&'a str> {
        let mut words = self.0.iter().rev().filter_map(|word| word.to_str());
        words.find_map(|word| if word == flag { Some(by_flag) } else { word.strip_prefix(prefix) })
    }

    pub fn optimizes(&self) -> bool {
        self.level("-Copt-level=", "-O", "3").is_some_and(|level| level != "0")
    }

    /// The first option that coldcast would have to act on and cannot.
    pub fn refused_option(&self) -> Option<String> {
        let understood = FlagList::parse(include_str!("rustc.flags"));
        let has_debug_info = self.level("-Cdebuginfo=", "-g", "2").is_some_and(|level| level != "0" && level != "none");
        let words = self.0.iter().map(|word| word.to_string_lossy());
        let options: Vec<_> = words.filter(|word| word.starts_with("-C") || word.starts_with("-Z")).collect();
        for (position, option) in options.iter().enumerate() {
            let (name, value) = option.split_once('=').unwrap_or((option, "yes"));
            let value = match value {
                "y" | "on" | "true" => "yes",
                "n" | "false" => "no",
                "off" if name != "-Csplit-debuginfo" => "no",
                value => value,
            };
            // A later value replaces an earlier one, except in a list.
            let is_list = matches!(name, "-Cllvm-args" | "-Cpasses");
            let is_replaced =
                !is_list && options[position + 1..].iter().any(|later| later.split('=').next() == Some(name));
            let has_nothing_to_split = name == "-Csplit-debuginfo" && !has_debug_info;
            if !is_replaced && !has_nothing_to_split && !understood.contains(&format!("{name}={value}")) {
                return Some(option.to_string());
            }
        }
        for (kind, path) in self.outputs() {
            let option = format!("--emit={}", String::from_utf8_lossy(kind));
            if !understood.contains(&option) {
                return Some(option);
            }
            if kind == b"obj" && path.or(self.named_output()) == Some("-".as_ref()) {
                return Some(option + "=-");
            }
        }
        None
    }

    fn named_output(&self) -> Option<&Path> {
        self.values("-o").last().map(Path::new)
    }

    /// Every path at which it may write an archive or an object.
    pub fn products(&self) -> Vec<PathBuf> {
        let input = self.0.iter().find(|word| !word.as_bytes().starts_with(b"-")).map(Path::new);
        let stem = input.and_then(|input| input.file_stem()?.to_str()).unwrap_or("rust_out");
        let name = self.value("--crate-name=").unwrap_or(stem);
        let suffix = self.value("-Cextra-filename=").unwrap_or_default();
        let folder = Path::new(self.values("--out-dir=").last().unwrap_or_default());
        // The source may say which type it is.
        let may_be = |kind: &str| {
            self.value("--crate-type=").is_none() || self.items("--crate-type=").any(|item| item == kind.as_bytes())
        };
        let (mut products, outputs) = (Vec::new(), self.outputs());
        // With several outputs, `-o` gives only their folder and the start of their names.
        let is_alone = outputs.iter().filter(|output| output.1.is_none()).count() == 1;
        let (folder, object_name) = match self.named_output() {
            Some(path) => (path.parent().unwrap_or(folder), path.file_stem().and_then(OsStr::to_str).unwrap_or(name)),
            None => (folder, name),
        };
        for (kind, path) in outputs.into_iter().filter(|output| matches!(output.0, b"link" | b"obj")) {
            if let Some(path) = path.or(self.named_output().filter(|_| is_alone)) {
                products.push(path.into());
            } else if kind == b"obj" {
                products.push(folder.join(format!("{object_name}{suffix}.o")));
            } else {
                let archive = |extension| folder.join(format!("lib{}{suffix}.{extension}", name.replace('-', "_")));
                products.extend((may_be("lib") || may_be("rlib")).then(|| archive("rlib")));
                products.extend(may_be("staticlib").then(|| archive("a")));
            }
        }
        products
    }
}

/// `@FILE` stands for the file's lines. One that cannot be read is left for rustc to complain of.
fn expand_file(arg: &OsString) -> Vec<OsString> {
    let text = arg.as_bytes().strip_prefix(b"@").and_then(|path| fs::read_to_string(OsStr::from_bytes(path)).ok());
    text.map_or_else(|| vec![arg.clone()], |text| text.lines().map(OsString::from).collect())
}

fn short_option(letter: char, value: &OsStr) -> OsString {
    let mut word = format!("-{letter}").into_bytes();
    word.extend(value.as_bytes());
    if matches!(letter, 'C' | 'Z') {
        word.iter_mut().take_while(|byte| **byte != b'=').filter(|byte| **byte == b'_').for_each(|byte| *byte = b'-');
    }
    OsStr::from_bytes(&word).into()
}

#[cfg(test)]
mod tests {
    use super::Invocation;

    fn call(line: &str) -> Invocation {
        Invocation::new(&line.split(' ').map(Into::into).collect::<Vec<_>>())
    }

    #[test]
    fn every_spelling_of_an_option_is_judged() {
        for line in [
            "-Cprofile_use=a_b",
            "-C profile-use=a_b",
            "--codegen=profile-use=a_b",
            "--codegen profile_use=a_b",
            "-gOC profile-use=a_b",
        ] {
            assert_eq!(call(line).refused_option().as_deref(), Some("-Cprofile-use=a_b"), "{line}");
        }
        for line in [
            "-Znovel",
            "--emit asm,link",
            "-g -Csplit-debuginfo=packed",
            "-Cllvm-args=-x -Cllvm-args=",
            "-Cinstrument-coverage",
        ] {
            assert!(call(line).refused_option().is_some(), "{line}");
        }
        for line in [
            "-Csplit-debuginfo=packed",
            "-Cinstrument-coverage=off",
            "-Ccode-model=large -Ccode-model=small",
            "--cfg -Cpasses=x",
        ] {
            assert_eq!(call(line).refused_option(), None, "{line}");
        }
    }

    #[test]
    fn outputs_are_found_where_rustc_puts_them() {
        for (line, product) in [
            ("a-b.rs --crate-type rlib --out-dir out", "out/liba_b.rlib"),
            ("a.rs --crate-name b --emit=dep-info,obj -Cextra-filename=-1", "b-1.o"),
            ("a.rs --emit=obj -o c", "c"),
            ("a.rs --emit=obj,mir -o out/c", "out/c.o"),
        ] {
            assert_eq!(call(line).products(), [std::path::Path::new(product)], "{line}");
        }
    }
}
