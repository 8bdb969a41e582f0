//! The command line of a linker, or of a compiler's driver that runs one.

use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use coldcast::RelocationModel;

use crate::os;

/// A file of arguments may name another, but not without end.
const MAX_NESTING: usize = 16;

pub struct Link {
    program: OsString,
    pub args: Vec<OsString>,
    /// What reaches the linker, with the contents of each `@file` in its place.
    words: Vec<Vec<u8>>,
}

pub fn path_of(word: &[u8]) -> PathBuf {
    os::string_from_bytes(word.to_vec()).into()
}

fn add_words(arg: &[u8], nesting: usize, words: &mut Vec<Vec<u8>>) {
    if let Some(list) = arg.strip_prefix(b"-Wl,") {
        list.split(|&byte| byte == b',').for_each(|word| add_words(word, nesting, words));
    } else if let Some(name) = arg.strip_prefix(b"@")
        && nesting < MAX_NESTING
        && let Ok(text) = std::fs::read(path_of(name))
    {
        let lines = text.split(|&byte| byte == b'\r').collect::<Vec<_>>().concat();
        shlex::bytes::Shlex::new(&lines).for_each(|word| add_words(&word, nesting + 1, words));
    } else if arg != b"-Xlinker" {
        words.push(arg.into());
    }
}

impl Link {
    pub fn new(program: OsString, args: Vec<OsString>) -> Self {
        let mut words = Vec::new();
        for arg in &args {
            add_words(arg.as_encoded_bytes(), 0, &mut words);
        }
        Self { program, args, words }
    }

    pub fn command(&self, args: &[OsString]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(args);
        command
    }

    /// An option that starts with two dashes has lost one.
    fn words(&self) -> impl Iterator<Item = &[u8]> {
        self.words.iter().map(|word| if word.starts_with(b"--") { &word[1..] } else { word })
    }

    fn has(&self, options: &[&str]) -> bool {
        self.words().any(|word| options.iter().any(|option| word == option.as_bytes()))
    }

    /// Each value of an option with these two names, whether it is the next word or is joined to the name.
    fn values(&self, letter: Option<u8>, name: &str) -> Vec<&[u8]> {
        let (mut words, mut values) = (self.words.iter().map(Vec::as_slice), Vec::new());
        while let Some(word) = words.next() {
            let long = word.strip_prefix(b"--").or(word.strip_prefix(b"-"));
            match (long.and_then(|long| long.strip_prefix(name.as_bytes())), word) {
                (Some([]), _) => values.extend(words.next()),
                (Some([b'=', value @ ..]), _) => values.push(value),
                (_, &[b'-', short]) if Some(short) == letter => values.extend(words.next()),
                (_, [b'-', short, value @ ..]) if Some(*short) == letter => values.push(value),
                _ => {}
            }
        }
        values
    }

    pub fn output(&self) -> PathBuf {
        path_of(self.values(Some(b'o'), "output").pop().unwrap_or(b"a.out"))
    }

    /// The scripts that options name.
    pub fn scripts(&self) -> Vec<&[u8]> {
        [self.values(Some(b'T'), "script"), self.values(None, "default-script"), self.values(None, "dT")].concat()
    }

    /// Where the linker looks for libraries and scripts.
    pub fn folders(&self) -> Vec<PathBuf> {
        self.values(Some(b'L'), "library-path").into_iter().map(path_of).collect()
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

    /// Code for a position-independent executable serves at a fixed address too.
    pub fn relocation_model(&self) -> RelocationModel {
        if self.has(&["-shared", "-Bshareable"]) { RelocationModel::Pic } else { RelocationModel::Pie }
    }

    /// The symbols whose references an option sends elsewhere.
    pub fn redirected_symbols(&self) -> Vec<&[u8]> {
        let assigned = self.values(None, "defsym").into_iter().filter_map(|it| it.split(|&byte| byte == b'=').next());
        assigned.map(<[u8]>::trim_ascii).chain(self.values(None, "wrap")).collect()
    }

    /// The arguments other than objects. Any word of those may be a symbol.
    pub fn texts(&self) -> Vec<Vec<u8>> {
        let others = self.words().filter(|word| !word.ends_with(b".o"));
        let joined = [self.values(Some(b'u'), "undefined"), self.values(Some(b'e'), "entry")].concat();
        let wrappers = self.values(None, "wrap").into_iter().map(|name| [b"__wrap_", name].concat());
        others.chain(joined).map(Vec::from).chain(wrappers).collect()
    }

    /// The nearest place, from `position` back, where an object is sure to be loaded.
    pub fn eager_position(&self, position: usize) -> usize {
        let ends_with = |arg: &OsString, option: &str| arg.as_encoded_bytes().ends_with(option.as_bytes());
        let border =
            self.args[..position].iter().rposition(|arg| ends_with(arg, "-start-lib") || ends_with(arg, "-end-lib"));
        match border {
            Some(start) if ends_with(&self.args[start], "-start-lib") => {
                start - usize::from(start > 0 && self.args[start - 1] == "-Xlinker")
            }
            _ => position,
        }
    }

    /// The arguments that may have had the linker read a file: its path, or `-l` and the name of an archive. With
    /// `has_namesake`, that may have found another file.
    pub fn arguments_for(&self, path: &Path, has_namesake: bool) -> Vec<Range<usize>> {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let stem = name.strip_prefix(b"lib").and_then(|name| name.strip_suffix(b".a"));
        let is_library =
            |library: &[u8]| !has_namesake && (Some(library) == stem || library.strip_prefix(b":") == Some(name));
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
