//! A file of IR or of rules.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Deref;
use std::path::Path;

use coldcast::Module;

use crate::os;
use crate::report::{self, Outcome};

/// Below this size, reading a file is quicker than mapping it.
const LEAST_MAPPED: u64 = 256 << 10;

pub struct Input {
    name: String,
    contents: Contents,
}

/// A file's bytes.
pub enum Contents {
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
        Ok(Self { name, contents })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn bytes(&self) -> &[u8] {
        &self.contents
    }

    pub fn module(&self) -> Module<'_> {
        Module::new(&self.name, self.bytes())
    }
}

impl Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Read(bytes) => bytes,
        }
    }
}

impl Contents {
    fn read(mut source: impl Read) -> io::Result<Self> {
        let mut bytes = Vec::new();
        source.read_to_end(&mut bytes)?;
        Ok(Self::Read(bytes))
    }

    pub fn of_file(file: File) -> io::Result<Self> {
        if file.metadata()?.len() < LEAST_MAPPED { Self::read(file) } else { os::map(&file).map(Self::Mapped) }
    }
}
