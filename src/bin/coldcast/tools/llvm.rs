//! The flags of LLVM's `llc` and `opt`, which take one dash or two, and a value after `=` or as the next word.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::{Finished, Stopped};
use crate::{os, report};

const LLC_HELP: &str = "\
Usage: llc [FLAGS] [IN]

  -o OUT                  Where the result goes [default: IN with .s or .o]
  -filetype=asm|obj|null  What to write [default: asm]
  -O0, -O1, -O2, -O3      The level [default: 2]
  -mtriple, -march, -mcpu, -mattr
  -relocation-model=pic|static|dynamic-no-pic
  -frame-pointer=all|non-leaf|none
  -function-sections, -data-sections";

const OPT_HELP: &str = "\
Usage: opt [FLAGS] [IN]

  -o OUT                  Where the result goes [default: standard output]
  -passes=LIST            The passes of `coldcast opt --help`, or default<O2>
  -O0, -O1, -O2, -O3, -Os, -Oz
  -disable-output         Write nothing
  -S                      Write text, and not bitcode";

/// Flags that make no difference here.
const IGNORED: [&str; 4] = ["disable-verify", "verify-each", "verify-machineinstrs", "f"];

/// A command line as it is read.
struct Flags<'a> {
    rest: std::slice::Iter<'a, OsString>,
    help: &'static str,
    /// What came after the `=` of the present flag.
    joined: Option<&'a str>,
    input: Option<PathBuf>,
    output: Option<PathBuf>,
}

fn wrong_call(message: impl std::fmt::Display) -> Stopped {
    report::error(message);
    Stopped(ExitCode::from(2))
}

fn answer(text: &str) -> Stopped {
    println!("{text}");
    Stopped(ExitCode::SUCCESS)
}

impl<'a> Flags<'a> {
    fn new(args: &'a [OsString], help: &'static str) -> Self {
        Self { rest: args.iter(), help, joined: None, input: None, output: None }
    }

    /// The name of the next flag that is not common to both tools.
    fn next(&mut self) -> Result<Option<&'a str>, Stopped> {
        while let Some(word) = self.rest.next() {
            let Some(flag) = word.to_str().filter(|word| word.len() > 1).and_then(|word| word.strip_prefix('-')) else {
                if self.input.replace(word.into()).is_some() {
                    return Err(wrong_call(format_args!("a second input, {}", word.display())));
                }
                continue;
            };
            let flag = flag.strip_prefix('-').unwrap_or(flag);
            let (name, joined) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
            self.joined = joined;
            match name {
                "o" => self.output = Some(self.value(name)?.into()),
                "h" | "help" => return Err(answer(self.help)),
                "version" => return Err(answer(concat!("coldcast ", env!("CARGO_PKG_VERSION")))),
                _ if IGNORED.contains(&name) => {}
                _ => return Ok(Some(name)),
            }
        }
        Ok(None)
    }

    fn value(&mut self, flag: &str) -> Result<OsString, Stopped> {
        let value = self.joined.take().map(OsString::from).or_else(|| self.rest.next().cloned());
        value.ok_or_else(|| wrong_call(format_args!("-{flag} needs a value")))
    }

    fn text(&mut self, flag: &str) -> Result<String, Stopped> {
        Ok(self.value(flag)?.to_string_lossy().into_owned())
    }

    /// What stands beside the value that a flag has.
    fn choice(&mut self, flag: &str, choices: &[(&str, &'static str)]) -> Result<&'static str, Stopped> {
        let value = self.text(flag)?;
        let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        let found = choices.iter().find(|choice| choice.0 == value).map(|choice| choice.1);
        found.ok_or_else(|| wrong_call(format_args!("-{flag}={value} is not supported; there is {}", names.join(", "))))
    }

    fn is_on(&self) -> bool {
        !matches!(self.joined, Some("0" | "false"))
    }

    /// `-O2` or `-O=2`, as coldcast spells it.
    fn level(&self, flag: &str) -> Option<String> {
        let level =
            flag.strip_prefix('O').and_then(|level| if level.is_empty() { self.joined } else { Some(level) })?;
        matches!(level, "0" | "1" | "2" | "3" | "s" | "z").then(|| format!("-O{level}"))
    }

    fn unknown(&self, flag: &str) -> Stopped {
        wrong_call(format_args!("there is no flag -{flag}\n\n{}", self.help))
    }
}

pub fn llc(args: &[OsString]) -> Finished {
    let (mut flags, mut ours) = (Flags::new(args, LLC_HELP), Vec::new());
    let (mut extension, mut features, mut triple, mut machine) = ("s", Vec::new(), None, None);
    while let Some(flag) = flags.next()? {
        match flag {
            "filetype" => extension = flags.choice(flag, &[("asm", "s"), ("obj", "o"), ("null", "")])?,
            "mtriple" => triple = Some(flags.text(flag)?),
            "march" => {
                let x86 = [("x86-64", "x86_64"), ("x86_64", "x86_64"), ("x86", "i686")];
                machine =
                    Some(flags.choice(flag, &[&x86[..], &[("aarch64", "aarch64"), ("arm64", "aarch64")]].concat())?)
            }
            "mcpu" => ours.push(format!("--cpu={}", flags.text(flag)?)),
            "mattr" => {
                let signed = |name: &str| if name.starts_with(['+', '-']) { name.into() } else { format!("+{name}") };
                features.extend(flags.text(flag)?.split(',').map(signed));
            }
            "relocation-model" => {
                let model =
                    flags.choice(flag, &[("pic", "pic"), ("static", "static"), ("dynamic-no-pic", "static")])?;
                ours.push(format!("--relocation-model={model}"));
            }
            "code-model" => _ = flags.choice(flag, &[("small", "")])?,
            "frame-pointer" => ours.push(format!("--frame-pointer={}", flags.text(flag)?)),
            "function-sections" | "data-sections" => {
                if flags.is_on() {
                    ours.push(format!("--{flag}"));
                }
            }
            _ => ours.push(flags.level(flag).ok_or_else(|| flags.unknown(flag))?),
        }
    }
    if let Some(machine) = machine {
        triple = Some(with_machine(triple.as_deref().unwrap_or_default(), machine));
    }
    if let Some(triple) = triple {
        ours.push(format!("--target={triple}"));
    }
    ours.extend([
        format!("--features={}", features.join(",")),
        // Unlike `-mcpu`, these also hold in a function that names its own.
        format!("--forced-features={}", features.join(",")),
        format!("--emit={}", if extension == "s" { "asm" } else { "obj" }),
    ]);
    let input = flags.input.unwrap_or("-".into());
    let output = match flags.output {
        _ if extension.is_empty() => os::NULL_DEVICE.into(),
        Some(output) => output,
        None if input == Path::new("-") => input.clone(),
        None if input.extension().is_some_and(|own| own == "ll" || own == "bc") => input.with_extension(extension),
        None => input.with_added_extension(extension),
    };
    super::coldcast("compile", &ours, &input, &output)
}

/// `-march` replaces the first word of `-mtriple`. What any word means is left to the library, which parses the result.
fn with_machine(triple: &str, machine: &str) -> String {
    let rest = triple.split_once('-').map_or("unknown-linux-gnu", |(_, rest)| rest);
    format!("{machine}-{rest}")
}

pub fn opt(args: &[OsString]) -> Finished {
    let (mut flags, mut pipeline, mut writes) = (Flags::new(args, OPT_HELP), "--passes=".to_owned(), true);
    let mut kind = "bc";
    while let Some(flag) = flags.next()? {
        match flag {
            "S" => kind = if flags.is_on() { "ll" } else { "bc" },
            "disable-output" => writes = !flags.is_on(),
            "p" | "passes" => {
                let list = flags.text(flag)?;
                let level = list.strip_prefix("default<").and_then(|rest| flags.level(rest.strip_suffix('>')?));
                // Everything is verified anyway, and a pass runs on every function without being told to.
                let names = list
                    .split([',', '(', ')'])
                    .filter(|name| !["verify", "function", "module", "cgscc"].contains(name));
                pipeline = level.unwrap_or_else(|| format!("--passes={}", names.collect::<Vec<_>>().join(",")));
            }
            _ => pipeline = flags.level(flag).ok_or_else(|| flags.unknown(flag))?,
        }
    }
    let output = if writes { flags.output.unwrap_or("-".into()) } else { os::NULL_DEVICE.into() };
    super::coldcast("opt", &[pipeline, format!("--emit={kind}")], &flags.input.unwrap_or("-".into()), &output)
}
