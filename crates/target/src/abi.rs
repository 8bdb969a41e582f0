//! What a target's ABI and C library settle, beyond the data layout and the calling conventions.

use crate::{Architecture, Format, System, Target};

/// The floats that the C library computes with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Single,
    Double,
    /// 80 bits.
    Extended,
    Quad,
}

/// The numbers that unwind tables know two registers by.
#[derive(Clone, Copy, Debug)]
pub struct DwarfRegisters {
    pub stack_pointer: u8,
    /// It has a number even where it is not in a register.
    pub return_address: u8,
}

impl Architecture {
    pub fn dwarf_registers(self) -> DwarfRegisters {
        match self {
            Self::X86_64 => DwarfRegisters { stack_pointer: 7, return_address: 16 },
            Self::I686 => DwarfRegisters { stack_pointer: 4, return_address: 8 },
            Self::Aarch64 => DwarfRegisters { stack_pointer: 31, return_address: 30 },
        }
    }

    /// The name of GNU's assembler for it on this host.
    pub fn assembler(self) -> &'static str {
        match self {
            Self::X86_64 | Self::I686 if cfg!(any(target_arch = "x86_64", target_arch = "x86")) => "as",
            Self::Aarch64 if cfg!(target_arch = "aarch64") => "as",
            Self::X86_64 | Self::I686 => "x86_64-linux-gnu-as",
            Self::Aarch64 => "aarch64-linux-gnu-as",
        }
    }
}

impl Target {
    pub fn long_double(self) -> Precision {
        match self.architecture {
            _ if self.is_msvc() || self.is_macos() => Precision::Double,
            Architecture::X86_64 | Architecture::I686 => Precision::Extended,
            Architecture::Aarch64 => Precision::Quad,
        }
    }

    /// The width of C's `long`.
    pub fn long_bits(self) -> u32 {
        if self.is_windows() { 32 } else { 8 * u32::from(self.word()) }
    }

    /// Whether the C library has a function, among those that a compiler knows the meaning of. If not, a program may have
    /// its own of that name.
    pub fn has_routine(self, name: &[u8]) -> bool {
        let is_like_glibc = matches!(self.system, System::Linux | System::None);
        match name {
            b"fls" | b"flsl" | b"flsll" => self.is_macos(),
            b"memrchr" | b"mempcpy" | b"__mempcpy_chk" | b"reallocarray" => is_like_glibc,
            _ if name.starts_with(b"exp10") || name.starts_with(b"roundeven") => is_like_glibc,
            b"bcmp" | b"stpcpy" | b"stpncpy" | b"__stpcpy_chk" | b"strlcpy" | b"strndup" => !self.is_windows(),
            b"ffs" | b"ffsl" | b"ffsll" | b"valloc" | b"posix_memalign" => !self.is_windows(),
            // Microsoft's headers define the first two in line, and only compilers' runtimes have the third.
            b"ldexpf" | b"frexpf" => !self.is_msvc(),
            _ if name.starts_with(b"__powi") => !self.is_msvc(),
            _ => true,
        }
    }

    /// What the C library adds to a name such as `sin`.
    pub fn math_suffix(self, precision: Precision) -> &'static str {
        match precision {
            Precision::Single => "f",
            Precision::Double => "",
            Precision::Quad if self.long_double() != Precision::Quad => "f128",
            Precision::Extended | Precision::Quad => "l",
        }
    }

    /// Whether the C library keeps the stack protector's secret beside the thread pointer, and not in a variable.
    pub fn has_thread_local_stack_guard(self) -> bool {
        self.system == System::Linux && self.architecture != Architecture::Aarch64
    }

    /// The bytes that the stack is aligned to at a call, where that is less than the architecture's usual.
    pub fn lesser_stack_align(self) -> Option<u64> {
        match (self.architecture, self.system) {
            (Architecture::I686, System::None) => Some(4),
            _ => None,
        }
    }

    /// Whether its calling conventions heed an `alignstack` on an argument.
    pub fn aligns_arguments(self) -> bool {
        self.architecture == Architecture::Aarch64
    }

    /// The alignment that other code may assume of a variable of this size, whatever its type.
    pub fn align_by_size(self, size: u64) -> u64 {
        match self.architecture {
            // Vector instructions work on large arrays.
            Architecture::X86_64 | Architecture::I686 if size >= 16 => 16,
            Architecture::X86_64 | Architecture::I686 | Architecture::Aarch64 => 1,
        }
    }

    /// The most bytes that one variable may take in memory.
    pub fn largest_variable(self) -> u64 {
        match self.architecture {
            Architecture::X86_64 | Architecture::Aarch64 => 1 << 47,
            Architecture::I686 => 1 << 31,
        }
    }

    /// Whether data can hold its distance from an entry of the global offset table.
    pub fn data_reaches_got(self) -> bool {
        self.architecture == Architecture::X86_64 || self.format == Format::MachO
    }

    /// The same for a stub that leads to a function. On i686, a stub needs a register that its caller has set up.
    pub fn data_reaches_stubs(self) -> bool {
        self.architecture != Architecture::I686 && self.format == Format::Elf
    }

    /// A byte that traps when it is run, to fill the gaps between functions.
    pub fn code_filler(self) -> u8 {
        match self.architecture {
            Architecture::X86_64 | Architecture::I686 => 0xcc,
            Architecture::Aarch64 => 0,
        }
    }

    /// The name of the local symbol that says where code starts in a section, if a linker looks for one. It works around
    /// faults of some processors only in such code.
    pub fn code_mark(self) -> Option<&'static [u8]> {
        (self.architecture == Architecture::Aarch64 && self.format == Format::Elf).then_some(b"$x")
    }

    /// Whether debug info can hold a variable's offset in its thread-local block. Not every linker for AArch64 fills that in.
    pub fn describes_thread_locals(self) -> bool {
        self.architecture != Architecture::Aarch64
    }
}
