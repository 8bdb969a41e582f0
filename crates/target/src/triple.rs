//! Target triples.
//!
//! `target-lexicon` knows the words. They are handed to it one by one, because LLVM takes them in any order, with a
//! version after each and with any of them empty, and because a refusal names the part that is its cause.

use std::fmt;

use bstr::{BStr, BString, ByteSlice};
use target_lexicon::{Architecture as Machine, BinaryFormat, OperatingSystem, Vendor};

use crate::{Architecture, Environment, Format, SUPPORTED, SUPPORTED_IN_WORDS, System, Target};

/// A module's `target triple`, parsed.
#[derive(Clone, Debug)]
pub struct Triple {
    text: BString,
    machine: Machine,
    format: BinaryFormat,
    /// The error is the part that coldcast does not compile for.
    target: Result<Target, BString>,
}

/// What one part of a triple says, after the first.
enum Part {
    /// A part that says nothing about the code, as a vendor does not.
    Nothing,
    System(OperatingSystem),
    Environment(target_lexicon::Environment),
    Format(BinaryFormat),
    Vendor(Vendor),
    Unknown,
}

/// A triple that coldcast does not compile for. It displays as a refusal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnsupportedTarget<'a> {
    triple: &'a BStr,
    part: &'a BStr,
}

impl Triple {
    pub fn parse(text: impl Into<BString>) -> Self {
        let text = text.into();
        let mut words = text.split_str("-");
        let first = words.next().unwrap_or_default();
        let mut parts: Vec<_> = words.map(|word| (word, Part::parse(word))).collect();
        // Any distribution may name itself as the vendor of its Linux.
        if let [(_, vendor), (_, Part::System(OperatingSystem::Linux)), ..] = &mut parts[..] {
            *vendor = Part::Nothing;
        }
        let machine = parse_machine(first);
        let format = parts.iter().rev().find_map(|(_, part)| part.format()).unwrap_or(BinaryFormat::Elf);
        let target = supported(first, machine, &parts).map_err(BString::from);
        Self { machine: machine.unwrap_or(Machine::Unknown), format, target, text }
    }

    /// The triple as it was written.
    pub fn text(&self) -> &BStr {
        self.text.as_bstr()
    }

    pub fn target(&self) -> Result<Target, UnsupportedTarget<'_>> {
        match &self.target {
            Ok(target) => Ok(*target),
            Err(part) => Err(UnsupportedTarget { triple: self.text(), part: part.as_bstr() }),
        }
    }

    /// Whether its first part is the name of any machine at all.
    pub fn names_machine(&self) -> bool {
        self.machine != Machine::Unknown
    }

    /// The same with a vendor, if it has left that out.
    pub fn normalized(&self) -> BString {
        let mut words = Vec::from_iter(self.text.split_str("-"));
        if words
            .get(1)
            .is_some_and(|word| matches!(Part::parse(word), Part::System(_) | Part::Environment(_) | Part::Format(_)))
        {
            words.insert(1, b"");
        }
        bstr::join("-", words.into_iter().map(|word| if word.is_empty() { b"unknown" } else { word })).into()
    }

    /// Whether it names x86, of 32 or 64 bits.
    pub(crate) fn is_x86(&self) -> bool {
        matches!(self.machine, Machine::X86_64 | Machine::X86_32(_))
    }

    pub(crate) fn is_aarch64(&self) -> bool {
        self.machine == Machine::Aarch64(target_lexicon::Aarch64Architecture::Aarch64)
    }

    /// Whether its objects have comdats.
    pub fn has_comdats(&self) -> bool {
        self.format != BinaryFormat::Macho
    }

    pub(crate) fn machine(&self) -> Machine {
        self.machine
    }

    pub(crate) fn format(&self) -> BinaryFormat {
        self.format
    }
}

impl Default for Triple {
    fn default() -> Self {
        Self::parse("")
    }
}

fn parse_machine(word: &[u8]) -> Option<Machine> {
    // LLVM has a few names of its own.
    let name = match word.to_str().ok()? {
        "" => "unknown",
        "amd64" => "x86_64",
        "i486" => "i386",
        name => name,
    };
    name.parse().ok()
}

impl Part {
    fn parse(word: &[u8]) -> Self {
        let Ok(word) = word.to_str() else { return Self::Unknown };
        let unversioned = word.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
        let name = match unversioned {
            "" | "unknown" => return Self::Nothing,
            "macos" => "macosx",
            "win" | "mingw" | "cygwin" => "windows",
            name => name,
        };
        let system = name.parse().map(Self::System);
        let known = system.or(name.parse().map(Self::Environment)).or(name.parse().map(Self::Format));
        known.or_else(|()| name.parse().map(Self::Vendor)).unwrap_or(Self::Unknown)
    }

    /// The object format that this part names or implies.
    fn format(&self) -> Option<BinaryFormat> {
        match self {
            Self::Format(format) => Some(*format),
            Self::Vendor(Vendor::Apple) => Some(BinaryFormat::Macho),
            Self::System(system) if system.is_like_darwin() => Some(BinaryFormat::Macho),
            Self::System(OperatingSystem::Windows | OperatingSystem::Uefi) => Some(BinaryFormat::Coff),
            _ => None,
        }
    }
}

/// The error is the first part that coldcast does not compile for.
fn supported<'t>(first: &'t [u8], machine: Option<Machine>, parts: &[(&'t [u8], Part)]) -> Result<Target, &'t [u8]> {
    let bare = |architecture| Target { architecture, system: System::None, ..Target::default() };
    let mut target = match machine {
        Some(Machine::Unknown) => Target::default(),
        Some(Machine::X86_64) => bare(Architecture::X86_64),
        Some(Machine::X86_32(_)) => bare(Architecture::I686),
        Some(Machine::Aarch64(target_lexicon::Aarch64Architecture::Aarch64)) => bare(Architecture::Aarch64),
        _ => return Err(first),
    };
    for (word, part) in parts {
        match part {
            Part::Nothing | Part::Vendor(Vendor::Pc) | Part::System(OperatingSystem::None_) => {}
            Part::System(OperatingSystem::Linux) => target.system = System::Linux,
            Part::Environment(target_lexicon::Environment::Gnu) => target.environment = Environment::Gnu,
            Part::Environment(target_lexicon::Environment::Musl) => target.environment = Environment::Musl,
            Part::Format(BinaryFormat::Elf) => target.format = Format::Elf,
            _ => return Err(word),
        }
    }
    if SUPPORTED.contains(&(target.architecture, target.system, target.format)) { Ok(target) } else { Err(first) }
}

impl fmt::Display for UnsupportedTarget<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { triple, part } = self;
        write!(
            out,
            "the target `{triple}` is not supported, for its `{part}`: coldcast compiles for {SUPPORTED_IN_WORDS}"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn system(triple: &str) -> Result<System, String> {
        Triple::parse(triple).target().map(|target| target.system).map_err(|refusal| refusal.part.to_string())
    }

    #[test]
    fn every_part_of_a_triple_counts() {
        for triple in [
            "",
            "unknown-unknown-unknown",
            "x86_64-linux-gnu",
            "amd64-pc-linux",
            "i486-slackware-linux",
            "i586-alpine-linux-musl",
            "x86_64-unknown-linux7.3.0-gnu2.36.0",
        ] {
            assert_eq!(system(triple), Ok(System::Linux), "{triple}");
        }
        for triple in ["x86_64", "x86_64--", "i386-elf", "x86_64-unknown-none"] {
            assert_eq!(system(triple), Ok(System::None), "{triple}");
        }
        for (triple, part) in [
            ("x86_64h-unknown-linux", "x86_64h"),
            ("aarch64_be-linux-gnu", "aarch64_be"),
            ("aarch64-linux-gnu_ilp32", "gnu_ilp32"),
            ("z80-unknown-linux", "z80"),
            ("x86_64-freebsd14.1", "freebsd14.1"),
            ("x86_64-windows-gnu", "windows"),
            ("x86_64-linux-android24", "android24"),
            ("x86_64-pc-linux-gnux32", "gnux32"),
            ("i386-pc-linux-code16", "code16"),
            ("x86_64-unknown-linux-gnu-coff", "coff"),
        ] {
            assert_eq!(system(triple), Err(part.into()));
        }
    }

    #[test]
    fn a_triple_implies_the_mangling_of_its_format() {
        let mangling = |triple| Triple::parse(triple).implied_data_layout().map(|layout| &layout[2..5]);
        assert_eq!(mangling("x86_64-unknown-freebsd"), Some("m:e"));
        assert_eq!(mangling("x86_64-apple-macos13"), Some("m:o"));
        assert_eq!(mangling("x86_64-w64-mingw32"), Some("m:w"));
        assert_eq!(mangling("x86_64-pc-win32"), Some("m:w"));
        assert_eq!(mangling("x86_64-pc-windows-msvc-elf"), Some("m:e"));
        for unknown in ["", "x86_64-linux-gnux32", "i686-pc-windows-msvc", "i386-pc-elfiamcu", "aarch64_be-linux-gnu"] {
            assert_eq!(mangling(unknown), None, "{unknown}");
        }
    }
}
