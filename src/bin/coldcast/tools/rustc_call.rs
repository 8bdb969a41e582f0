//! One command line of rustc, with each option in one spelling.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::flag_list::FlagList;
use super::object_cache;

/// The options that take a value.
const SHORT_WITH_VALUE: &str = "CZLlAWDFo";
const LONG_WITH_VALUE: &str = "--allow --cap-lints --cfg --check-cfg --codegen --color --crate-name --crate-type --deny \
    --diagnostic-width --edition --emit --env-set --error-format --explain --extern --forbid --force-warn --json \
    --out-dir --print --remap-path-prefix --remap-path-scope --sysroot --target --warn";

/// Each option is one word: `-Cname=value`, `-oFILE` or `--name=value`.
pub struct Invocation(pub Vec<String>);

/// One item of `--emit`.
struct Output<'a> {
    kind: &'a str,
    path: Option<&'a Path>,
}

impl Invocation {
    pub fn new(args: &[&str]) -> Self {
        let (mut args, mut words) = (args.iter().flat_map(|arg| expand_file(arg)), Vec::new());
        while let Some(arg) = args.next() {
            if arg == "--" {
                words.push(arg);
                words.extend(args.by_ref());
            } else if arg == "--codegen" {
                words.push(short_option('C', &args.next().unwrap_or_default()));
            } else if let Some(value) = arg.strip_prefix("--codegen=") {
                words.push(short_option('C', value));
            } else if LONG_WITH_VALUE.split(' ').any(|name| arg == name) {
                words.push(format!("{arg}={}", args.next().unwrap_or_default()));
            } else if let Some(letters) = arg.strip_prefix('-')
                && letters.starts_with(|first: char| first.is_ascii_alphabetic())
            {
                push_short_options(letters, &mut args, &mut words);
            } else {
                words.push(arg);
            }
        }
        Self(words)
    }

    fn values<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter_map(move |word| word.strip_prefix(prefix))
    }

    pub fn value<'a>(&'a self, prefix: &'a str) -> Option<&'a str> {
        self.values(prefix).last()
    }

    fn items<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        self.values(prefix).flat_map(|list| list.split(','))
    }

    fn outputs(&self) -> Vec<Output<'_>> {
        let mut outputs = Vec::new();
        for item in self.items("--emit=") {
            outputs.push(match item.split_once('=') {
                Some((kind, path)) => Output { kind, path: Some(Path::new(path)) },
                None => Output { kind: item, path: None },
            });
        }
        if outputs.is_empty() {
            outputs.push(Output { kind: "link", path: None });
        }
        outputs
    }

    pub fn emits(&self, kind: &str) -> bool {
        self.outputs().iter().any(|output| output.kind == kind)
    }

    /// Whether a plain rustc would have LLVM make machine code.
    pub fn generates_code(&self) -> bool {
        const QUESTIONS: [&str; 7] = ["-V", "--version", "-h", "--help", "-Chelp", "-Zhelp", "-Whelp"];
        // These are printed by the way, as the crate is linked.
        let is_late = |what: &str| what.starts_with("link-args") || what.starts_with("native-static-libs");
        let only_asks = self.0.is_empty()
            || self.0.iter().any(|word| QUESTIONS.contains(&word.as_str()))
            || self.value("--explain=").is_some()
            || !self.values("--print=").all(is_late);
        !only_asks && ["link", "obj", "asm"].into_iter().any(|kind| self.emits(kind))
    }

    /// The value of a `-C` option that a short flag may also set, to `by_flag`.
    fn level<'a>(&'a self, prefix: &str, flag: &str, by_flag: &'a str) -> Option<&'a str> {
        self.0.iter().rev().find_map(|word| if word == flag { Some(by_flag) } else { word.strip_prefix(prefix) })
    }

    pub fn optimizes(&self) -> bool {
        self.level("-Copt-level=", "-O", "3").is_some_and(|level| level != "0")
    }

    /// Whether a `-C` option is on, if it is given.
    fn is_on(&self, name: &str) -> Option<bool> {
        Some(!matches!(self.level(&format!("{name}="), name, "yes")?, "n" | "no" | "off" | "false"))
    }

    /// Whether it is to optimise across crates as it links.
    pub fn has_lto(&self) -> bool {
        self.optimizes() && self.is_on("-Clto") == Some(true)
    }

    /// Whether a later link may want its IR. Cargo says where none does.
    pub fn keeps_ir(&self) -> bool {
        self.optimizes() && self.is_on("-Cembed-bitcode") != Some(false)
    }

    fn triple(&self) -> &str {
        self.value("--target=").unwrap_or(env!("COLDCAST_HOST"))
    }

    pub fn linker(&self) -> &str {
        let usual = if self.triple().contains("windows") { "x86_64-w64-mingw32-gcc" } else { "cc" };
        self.value("-Clinker=").unwrap_or(usual)
    }

    pub fn splits_debug_info(&self) -> bool {
        self.value("-Csplit-debuginfo=").is_some_and(|kind| kind != "off")
    }

    /// The first option that coldcast would have to act on and cannot.
    pub fn refused_option(&self) -> Option<String> {
        // Microsoft's linker is found by rustc alone, and Apple's leaves debug info in objects that do not outlast the link.
        let triple = self.triple();
        if triple.contains("msvc") || triple.contains("apple") {
            return Some(format!("--target={triple}"));
        }
        if triple.contains("windows") && self.has_lto() {
            return Some(format!("-Clto --target={triple}"));
        }
        let understood = FlagList::parse(include_str!("rustc.flags"));
        let options: Vec<_> = self.0.iter().filter(|word| word.starts_with("-C") || word.starts_with("-Z")).collect();
        for (position, option) in options.iter().enumerate() {
            let (name, value) = option.split_once('=').unwrap_or((option, "yes"));
            let value = match value {
                "y" | "on" | "true" => "yes",
                "n" | "off" | "false" => "no",
                value => value,
            };
            // A later value replaces an earlier one, except in a list.
            let is_list = matches!(name, "-Cllvm-args" | "-Cpasses");
            let is_replaced =
                !is_list && options[position + 1..].iter().any(|later| later.split('=').next() == Some(name));
            if !is_replaced && !understood.contains(&format!("{name}={value}")) {
                return Some(option.to_string());
            }
        }
        for Output { kind, path } in self.outputs() {
            let option = format!("--emit={kind}");
            if !understood.contains(&option) {
                return Some(option);
            }
            if kind == "obj" && path.or(self.named_output()) == Some("-".as_ref()) {
                return Some(option + "=-");
            }
        }
        None
    }

    fn named_output(&self) -> Option<&Path> {
        self.value("-o").map(Path::new)
    }

    fn crate_name(&self) -> &str {
        let input = self.0.iter().find(|word| !word.starts_with('-')).map(Path::new);
        let stem = input.and_then(|input| input.file_stem()?.to_str()).unwrap_or("rust_out");
        self.value("--crate-name=").unwrap_or(stem)
    }

    /// Where its objects are kept, if rustc keeps its own work. rustc names its folders there `CRATE-ID`.
    pub fn cache_folder(&self) -> Option<PathBuf> {
        let identity: Vec<_> = ["-Cmetadata=", "-Cextra-filename="].iter().flat_map(|flag| self.values(flag)).collect();
        let name = format!("{}-{:016x}", self.crate_name(), object_cache::hash(identity.join(" ").as_bytes()) as u64);
        Some(Path::new(self.value("-Cincremental=")?).join("coldcast").join(name))
    }

    /// Where it lists the crate's sources, if it is asked to in the way that cargo asks.
    pub fn dependency_file(&self) -> Option<PathBuf> {
        let is_asked = self.outputs().iter().any(|output| output.kind == "dep-info" && output.path.is_none());
        if !is_asked || self.named_output().is_some() {
            return None;
        }
        let name = format!("{}{}.d", self.value("--crate-name=")?, self.value("-Cextra-filename=").unwrap_or_default());
        Some(Path::new(self.value("--out-dir=")?).join(name))
    }

    /// Every path at which it may write an archive or an object.
    pub fn products(&self) -> Vec<PathBuf> {
        let name = self.crate_name();
        let suffix = self.value("-Cextra-filename=").unwrap_or_default();
        let folder = Path::new(self.value("--out-dir=").unwrap_or_default());
        // The source may say which type it is.
        let may_be =
            |kind: &str| self.value("--crate-type=").is_none() || self.items("--crate-type=").any(|item| item == kind);
        let (mut products, outputs) = (Vec::new(), self.outputs());
        // With several outputs, `-o` gives only their folder and the start of their names.
        let is_alone = outputs.iter().filter(|output| output.path.is_none()).count() == 1;
        let (folder, object_name) = match self.named_output() {
            Some(path) => (path.parent().unwrap_or(folder), path.file_stem().and_then(OsStr::to_str).unwrap_or(name)),
            None => (folder, name),
        };
        let sole_output = if is_alone { self.named_output() } else { None };
        for Output { kind, path } in outputs {
            match (kind, path.or(sole_output)) {
                ("link" | "obj", Some(path)) => products.push(path.into()),
                ("obj", None) => products.push(folder.join(format!("{object_name}{suffix}.o"))),
                ("link", None) => {
                    let archive = |extension| folder.join(format!("lib{}{suffix}.{extension}", name.replace('-', "_")));
                    if may_be("lib") || may_be("rlib") {
                        products.push(archive("rlib"));
                    }
                    if may_be("staticlib") {
                        products.push(archive("a"));
                    }
                }
                _ => {}
            }
        }
        products
    }
}

/// `@FILE` stands for the file's lines. One that cannot be read is left for rustc to complain of.
fn expand_file(arg: &str) -> Vec<String> {
    match arg.strip_prefix('@').map(fs::read_to_string) {
        Some(Ok(text)) => text.lines().map(String::from).collect(),
        _ => vec![arg.into()],
    }
}

/// Short options may be run together, as in `-gOCpanic=abort`. The last one's value may be the next of `args`.
fn push_short_options(letters: &str, args: &mut impl Iterator<Item = String>, words: &mut Vec<String>) {
    let mut letters = letters.chars();
    while let Some(letter) = letters.next() {
        if SHORT_WITH_VALUE.contains(letter) {
            let joined = letters.as_str();
            let value = if joined.is_empty() { args.next().unwrap_or_default() } else { joined.into() };
            words.push(short_option(letter, &value));
            return;
        }
        words.push(format!("-{letter}"));
    }
}

/// The name of a `-C` or `-Z` option may be written with underscores.
fn short_option(letter: char, value: &str) -> String {
    if !matches!(letter, 'C' | 'Z') {
        return format!("-{letter}{value}");
    }
    let (name, rest) = value.split_at(value.find('=').unwrap_or(value.len()));
    format!("-{letter}{}{rest}", name.replace('_', "-"))
}

#[cfg(test)]
mod tests {
    use super::Invocation;

    fn call(line: &str) -> Invocation {
        Invocation::new(&line.split(' ').collect::<Vec<_>>())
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
        for line in ["-Znovel", "--emit asm,link", "-Cllvm-args=-x -Cllvm-args=", "-Cprofile-generate"] {
            assert!(call(line).refused_option().is_some(), "{line}");
        }
        for line in [
            "-Csplit-debuginfo=packed",
            "-Csoft-float=off",
            "-Crelocation-model=ropi -Crelocation-model=pic",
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
