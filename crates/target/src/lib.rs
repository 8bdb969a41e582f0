//! What code is compiled for. This crate is a private part of coldcast and has no stable interface.
//!
//! A [`Triple`] is what a module says, for any machine at all: it can be read, optimised and printed. A [`Target`] is one
//! of the few that coldcast generates code for.

mod abi;
mod cost;
mod features;
mod host;
mod layout;
mod triple;

pub use self::abi::{DwarfRegisters, Precision};
pub use self::cost::Costs;
pub use self::features::Features;
pub use self::host::host_cpu;
pub use self::triple::{Triple, UnsupportedTarget, Version};

/// A machine and a system that coldcast generates code for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub architecture: Architecture,
    pub system: System,
    pub environment: Environment,
    pub format: Format,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    X86_64,
    I686,
    Aarch64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Linux,
    Windows,
    Macos,
    /// Bare metal.
    None,
}

/// The C library that the code is linked with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Environment {
    Unknown,
    /// On Windows, that is MinGW.
    Gnu,
    Musl,
    Msvc,
}

/// The format of object files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Elf,
    Coff,
    MachO,
}

/// The one list of what coldcast compiles for. Each goes with any [`Environment`] that its system has.
const SUPPORTED: [(Architecture, System, Format); 8] = [
    (Architecture::X86_64, System::Linux, Format::Elf),
    (Architecture::X86_64, System::None, Format::Elf),
    (Architecture::I686, System::Linux, Format::Elf),
    (Architecture::I686, System::None, Format::Elf),
    (Architecture::Aarch64, System::Linux, Format::Elf),
    (Architecture::Aarch64, System::None, Format::Elf),
    (Architecture::X86_64, System::Windows, Format::Coff),
    (Architecture::Aarch64, System::Macos, Format::MachO),
];
const SUPPORTED_IN_WORDS: &str =
    "x86-64, i686 and AArch64 with Linux or with no system, x86-64 with Windows, and AArch64 with macOS";

impl Default for Target {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl Target {
    /// What a module that names no machine is for: the host, if coldcast compiles for that, and otherwise Linux.
    pub const DEFAULT: Self = if cfg!(all(windows, target_arch = "x86_64")) {
        Self::windows(if cfg!(target_env = "msvc") { Environment::Msvc } else { Environment::Gnu })
    } else if cfg!(all(target_os = "macos", target_arch = "aarch64")) {
        Self::MACOS
    } else {
        Self::linux(if cfg!(target_arch = "aarch64") { Architecture::Aarch64 } else { Architecture::X86_64 })
    };

    const MACOS: Self = Self { system: System::Macos, format: Format::MachO, ..Self::linux(Architecture::Aarch64) };

    pub const fn linux(architecture: Architecture) -> Self {
        Self { architecture, system: System::Linux, environment: Environment::Unknown, format: Format::Elf }
    }

    const fn windows(environment: Environment) -> Self {
        Self { architecture: Architecture::X86_64, system: System::Windows, environment, format: Format::Coff }
    }

    #[inline]
    pub fn is_windows(self) -> bool {
        self.system == System::Windows
    }

    pub fn is_mingw(self) -> bool {
        self.is_windows() && self.environment == Environment::Gnu
    }

    pub fn is_msvc(self) -> bool {
        self.environment == Environment::Msvc
    }

    #[inline]
    pub fn is_macos(self) -> bool {
        self.system == System::Macos
    }

    /// The size of an address, in bytes.
    pub const fn word(self) -> u8 {
        self.architecture.word()
    }
}

impl Architecture {
    /// The size of an address, in bytes.
    pub const fn word(self) -> u8 {
        match self {
            Self::X86_64 | Self::Aarch64 => 8,
            Self::I686 => 4,
        }
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86-64",
            Self::I686 => "i686",
            Self::Aarch64 => "AArch64",
        }
    }
}
