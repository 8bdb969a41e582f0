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

/// A release of a system: its major, minor and patch number.
pub type Version = [u32; 3];

/// The first macOS that ran on AArch64.
const FIRST_MACOS: Version = [11, 0, 0];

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

    /// The oldest macOS that the code is to run on.
    pub fn macos_version(&self) -> Version {
        let mut version: Version = [0; 3];
        for word in self.text.split_str("-").filter_map(|word| word.to_str().ok()) {
            let (name, numbers) = word.split_at(unversioned(word).len());
            if !matches!(name, "macos" | "macosx" | "darwin") {
                continue;
            }
            for (part, number) in version.iter_mut().zip(numbers.split('.')) {
                *part = number.parse().unwrap_or(0);
            }
            // Darwin 20 to 24 are macOS 11 to 15, and Darwin 25 is macOS 26.
            if let ("darwin", [kernel, ..]) = (name, version) {
                version = [if kernel < 25 { kernel.saturating_sub(9) } else { kernel.saturating_add(1) }, 0, 0];
            }
        }
        version.max(FIRST_MACOS)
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

fn unversioned(word: &str) -> &str {
    word.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.')
}

impl Part {
    fn parse(word: &[u8]) -> Self {
        let Ok(word) = word.to_str() else { return Self::Unknown };
        let name = match unversioned(word) {
            // MinGW-w64 names itself as the vendor.
            "" | "unknown" | "w" => return Self::Nothing,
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
    use target_lexicon::Environment as Library;
    let bare = |architecture| Target { system: System::None, ..Target::linux(architecture) };
    let mut target = match machine {
        Some(Machine::Unknown) if parts.iter().all(|(_, part)| matches!(part, Part::Nothing)) => Target::DEFAULT,
        Some(Machine::Unknown) => Target::linux(Target::DEFAULT.architecture),
        Some(Machine::X86_64) => bare(Architecture::X86_64),
        Some(Machine::X86_32(_)) => bare(Architecture::I686),
        Some(Machine::Aarch64(target_lexicon::Aarch64Architecture::Aarch64)) => bare(Architecture::Aarch64),
        _ => return Err(first),
    };
    let (architecture, mut apple) = (target.architecture, None);
    for &(word, ref part) in parts {
        match part {
            Part::Nothing | Part::Vendor(Vendor::Pc) | Part::System(OperatingSystem::None_) => {}
            Part::Vendor(Vendor::Apple) => apple = Some(word),
            Part::System(OperatingSystem::Linux) => target.system = System::Linux,
            Part::System(OperatingSystem::Windows) if !word.starts_with(b"cygwin") => {
                let is_gnu = word.starts_with(b"mingw") || target.environment == Environment::Gnu;
                let environment = if is_gnu { Environment::Gnu } else { Environment::Msvc };
                target = Target { architecture, ..Target::windows(environment) };
            }
            Part::System(OperatingSystem::MacOSX(_) | OperatingSystem::Darwin(_)) => {
                target = Target { architecture, ..Target::MACOS };
            }
            Part::Environment(Library::Gnu) if !target.is_macos() => target.environment = Environment::Gnu,
            Part::Environment(Library::GnuLlvm) if target.is_windows() => target.environment = Environment::Gnu,
            Part::Environment(Library::Msvc) if target.is_windows() => target.environment = Environment::Msvc,
            Part::Environment(Library::Musl) if target.format == Format::Elf => target.environment = Environment::Musl,
            Part::Format(BinaryFormat::Elf) => target.format = Format::Elf,
            Part::Format(BinaryFormat::Coff) => target.format = Format::Coff,
            Part::Format(BinaryFormat::Macho) => target.format = Format::MachO,
            _ => return Err(word),
        }
        if !SUPPORTED.contains(&(architecture, target.system, target.format)) {
            return Err(word);
        }
    }
    match apple {
        Some(word) if !target.is_macos() => Err(word),
        _ => Ok(target),
    }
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
            ("i686-pc-windows-msvc", "windows"),
            ("x86_64-pc-cygwin", "cygwin"),
            ("x86_64-pc-windows-itanium", "itanium"),
            ("x86_64-pc-windows-msvc-elf", "elf"),
            ("x86_64-apple-macos13", "macos13"),
            ("arm64-apple-ios17", "ios17"),
            ("arm64e-apple-macos13", "arm64e"),
            ("arm64-apple", "apple"),
            ("x86_64-linux-android24", "android24"),
            ("x86_64-pc-linux-gnux32", "gnux32"),
            ("i386-pc-linux-code16", "code16"),
            ("x86_64-unknown-linux-gnu-coff", "coff"),
        ] {
            assert_eq!(system(triple), Err(part.into()));
        }
    }

    #[test]
    fn windows_has_two_environments() {
        let is_mingw = |triple| Triple::parse(triple).target().ok().map(Target::is_mingw);
        for triple in ["x86_64-w64-mingw32", "x86_64-w64-windows-gnu", "x86_64-pc-windows-gnullvm"] {
            assert_eq!(is_mingw(triple), Some(true), "{triple}");
        }
        for triple in ["x86_64-pc-windows-msvc19.33.0", "x86_64-pc-win32", "x86_64-windows"] {
            assert_eq!(is_mingw(triple), Some(false), "{triple}");
        }
    }

    #[test]
    fn macos_has_a_version() {
        for (triple, version) in [
            ("arm64-apple-macosx13.2.1", [13, 2, 1]),
            ("arm64-apple-macos10.15", [11, 0, 0]),
            ("aarch64-apple-darwin", [11, 0, 0]),
            ("aarch64-apple-darwin23.4.0", [14, 0, 0]),
            ("aarch64-apple-darwin25", [26, 0, 0]),
        ] {
            assert_eq!(
                (system(triple), Triple::parse(triple).macos_version()),
                (Ok(System::Macos), version),
                "{triple}"
            );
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
