//! A file of IR, and the diagnostics that point into it.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use coldcast::Module;
use read::{Diagnostic, Severity};

use crate::report::{self, Outcome, Reported};

/// Past this many, errors are only counted.
const MOST_ERRORS: usize = 20;

/// Below this size, reading a file is quicker than mapping it.
const LEAST_MAPPED: u64 = 256 << 10;

pub struct Input {
    name: String,
    contents: Contents,
}

enum Contents {
    Mapped(memmap2::Mmap),
    Read(Vec<u8>),
}

impl Input {
    /// `-` is standard input.
    pub fn load(path: &Path) -> Outcome<Self> {
        let (name, contents) = match path.to_str() {
            Some("-") => ("<stdin>".into(), Contents::read(io::stdin())),
            _ => (path.display().to_string(), File::open(path).and_then(Contents::of_file)),
        };
        let contents = contents.map_err(|error| report::error(format_args!("cannot read {name}: {error}")))?;
        let mut input = Self { name, contents };
        if let Cow::Owned(decoded) = read::decode(input.bytes()) {
            input.contents = Contents::Read(decoded);
        }
        Ok(input)
    }

    /// A file that is part of the command.
    pub fn built_in(name: &str, text: &str) -> Self {
        Self { name: name.into(), contents: Contents::Read(text.into()) }
    }

    pub fn bytes(&self) -> &[u8] {
        match &self.contents {
            Contents::Mapped(map) => map,
            Contents::Read(bytes) => bytes,
        }
    }

    pub fn module(&self) -> Module<'_> {
        Module::new(&self.name, self.bytes())
    }

    pub fn report(&self, errors: impl IntoIterator<Item = Diagnostic>) -> Reported {
        let mut errors = errors.into_iter();
        errors.by_ref().take(MOST_ERRORS).for_each(|error| self.show(Severity::Error, &error));
        if let more @ 1.. = errors.count() {
            report::say(format_args!("and {more} more in {}", self.name));
        }
        Reported
    }

    fn show(&self, severity: Severity, diagnostic: &Diagnostic) {
        report::say(format_args!("{}\n", diagnostic.render(severity, &self.name, self.bytes(), true)));
    }
}

impl Contents {
    fn read(mut source: impl Read) -> io::Result<Self> {
        let mut bytes = Vec::new();
        source.read_to_end(&mut bytes).map(|_| Self::Read(bytes))
    }

    #[expect(unsafe_code, reason = "copying a large input takes a tenth as long as compiling it")]
    fn of_file(file: File) -> io::Result<Self> {
        if file.metadata()?.len() < LEAST_MAPPED {
            return Self::read(file);
        }
        // SAFETY: sound unless another process writes to the input meanwhile, as for every compiler and linker that
        // maps its input. The command itself replaces files and never writes into one.
        unsafe { memmap2::MmapOptions::new().populate().map(&file) }.map(Self::Mapped)
    }
}
