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
pub use self::triple::{Triple, UnsupportedTarget};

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
    /// Bare metal.
    None,
}

/// The C library that the code is linked with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Environment {
    Unknown,
    Gnu,
    Musl,
}

/// The format of object files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Elf,
}

/// The one list of what coldcast compiles for. Each goes with any [`Environment`].
const SUPPORTED: [(Architecture, System, Format); 6] = [
    (Architecture::X86_64, System::Linux, Format::Elf),
    (Architecture::X86_64, System::None, Format::Elf),
    (Architecture::I686, System::Linux, Format::Elf),
    (Architecture::I686, System::None, Format::Elf),
    (Architecture::Aarch64, System::Linux, Format::Elf),
    (Architecture::Aarch64, System::None, Format::Elf),
];
const SUPPORTED_IN_WORDS: &str = "x86-64, i686 and AArch64, with Linux or with no system";

impl Default for Target {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl Target {
    /// What a module that names no machine is for: Linux on the host's architecture, or else on x86-64.
    pub const DEFAULT: Self = Self {
        architecture: if cfg!(target_arch = "aarch64") { Architecture::Aarch64 } else { Architecture::X86_64 },
        system: System::Linux,
        environment: Environment::Unknown,
        format: Format::Elf,
    };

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
