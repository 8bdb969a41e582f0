//! The command line of a linker, or of a compiler's driver that runs one.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use coldcast::RelocationModel;

pub struct Link {
    pub program: OsString,
    pub args: Vec<OsString>,
}

impl Link {
    pub fn command(&self, args: &[OsString]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(args);
        command
    }

    /// The words that reach the linker. An option that starts with two dashes has lost one.
    fn words(&self) -> impl Iterator<Item = &[u8]> {
        let words =
            self.args.iter().map(|arg| arg.as_encoded_bytes()).filter(|&arg| arg != b"-Xlinker").flat_map(|arg| {
                let list = arg.strip_prefix(b"-Wl,");
                list.unwrap_or(arg).split(move |&byte| list.is_some() && byte == b',')
            });
        words.map(|word| if word.starts_with(b"--") { &word[1..] } else { word })
    }

    fn has(&self, options: &[&str]) -> bool {
        self.words().any(|word| options.iter().any(|option| word == option.as_bytes()))
    }

    /// Each value of an option, whether it is the next word or follows an equals sign.
    fn values(&self, option: &str) -> Vec<&[u8]> {
        let (mut words, mut values) = (self.words(), Vec::new());
        while let Some(word) = words.next() {
            match word.strip_prefix(option.as_bytes()) {
                Some([]) => values.extend(words.next()),
                Some([b'=', value @ ..]) => values.push(value),
                _ => {}
            }
        }
        values
    }

    pub fn output(&self) -> &Path {
        self.args.windows(2).rfind(|pair| pair[0] == "-o").map_or(Path::new("a.out"), |pair| pair[1].as_ref())
    }

    pub fn makes_whole_program(&self) -> bool {
        !self.has(&["-r", "-i", "-Ur", "-relocatable"])
    }

    /// Whether the user has asked for something on standard output.
    pub fn has_own_report(&self) -> bool {
        self.has(&[
            "-t",
            "-trace",
            "-M",
            "-print-map",
            "-cref",
            "-v",
            "-V",
            "-version",
            "-verbose",
            "-help",
            "-print-memory-usage",
        ])
    }

    pub fn drops_sections(&self) -> bool {
        self.has(&["-gc-sections"])
    }

    /// Code for a position-independent executable serves at a fixed address too.
    pub fn relocation_model(&self) -> RelocationModel {
        if self.has(&["-shared", "-Bshareable"]) { RelocationModel::Pic } else { RelocationModel::Pie }
    }

    /// The symbols whose references the linker sends elsewhere.
    pub fn redirected_symbols(&self) -> HashSet<&[u8]> {
        let assigned = self.values("-defsym").into_iter().filter_map(|it| it.split(|&byte| byte == b'=').next());
        assigned.map(<[u8]>::trim_ascii).chain(self.values("-wrap")).collect()
    }

    /// The arguments other than objects, and the scripts and lists of arguments that they name. Any word of those may be a symbol.
    pub fn texts(&self) -> Vec<Vec<u8>> {
        let joined = self.words().filter_map(|word| word.strip_prefix(b"-T").or(word.strip_prefix(b"@")));
        let files = joined.chain(self.values("-T")).chain(self.values("-script"));
        let scripts = files.filter_map(|path| std::fs::read(crate::os::string_from_bytes(path.to_vec())).ok());
        // A short option's value may be joined to it, as in `-umain`.
        let values = self.words().filter_map(|word| word.strip_prefix(b"-u").or(word.strip_prefix(b"-e")));
        self.words().filter(|word| !word.ends_with(b".o")).chain(values).map(Vec::from).chain(scripts).collect()
    }

    /// The arguments that may have had the linker read a file: its path, or `-l` and the name of an archive.
    pub fn arguments_for(&self, path: &Path, is_also_shared: bool) -> Vec<Range<usize>> {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let stem =
            if is_also_shared { None } else { name.strip_prefix(b"lib").and_then(|name| name.strip_suffix(b".a")) };
        let is_library = |library: &[u8]| Some(library) == stem || library.strip_prefix(b":") == Some(name);
        let mut spans = Vec::new();
        for (position, arg) in self.args.iter().enumerate() {
            let next = self.args.get(position + 1).map(|next| next.as_encoded_bytes());
            match arg.as_encoded_bytes().strip_prefix(b"-l") {
                Some([]) if next.is_some_and(is_library) => spans.push(position..position + 2),
                Some(library) if is_library(library) => spans.push(position..position + 1),
                _ if Path::new(arg) == path => spans.push(position..position + 1),
                _ => {}
            }
        }
        spans
    }
}

/// The first link has listed the files that the user knows. The second would list temporary ones.
pub fn without_dependency_file(args: Vec<OsString>) -> Vec<OsString> {
    const OPTION: &str = "--dependency-file";
    let (mut args, mut kept) = (args.into_iter(), Vec::new());
    while let Some(arg) = args.next() {
        match OsStr::as_encoded_bytes(&arg).strip_prefix(OPTION.as_bytes()) {
            Some([]) => _ = args.next(),
            Some([b'=', ..]) => {}
            _ => kept.push(arg),
        }
    }
    kept
}
