//! What a target's ABI and C library settle, beyond the data layout and the calling conventions.

use crate::{Architecture, System, Target};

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
        }
    }
}

impl Target {
    pub fn long_double(self) -> Precision {
        match self.architecture {
            Architecture::X86_64 | Architecture::I686 => Precision::Extended,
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
        self.system == System::Linux
    }

    /// The bytes that the stack is aligned to at a call, where that is less than the architecture's usual.
    pub fn lesser_stack_align(self) -> Option<u64> {
        match (self.architecture, self.system) {
            (Architecture::I686, System::None) => Some(4),
            _ => None,
        }
    }

    /// The alignment that other code may assume of a variable of this size, whatever its type.
    pub fn align_by_size(self, size: u64) -> u64 {
        match self.architecture {
            // Vector instructions work on large arrays.
            Architecture::X86_64 | Architecture::I686 if size >= 16 => 16,
            Architecture::X86_64 | Architecture::I686 => 1,
        }
    }

    /// The most bytes that one variable may take in memory.
    pub fn largest_variable(self) -> u64 {
        match self.architecture {
            Architecture::X86_64 => 1 << 47,
            Architecture::I686 => 1 << 31,
        }
    }

    /// Whether code reaches the global offset table from a register that it has set up, and not by its own address.
    /// Data then cannot refer to an entry of that table, nor to a stub that uses one.
    pub fn has_got_register(self) -> bool {
        self.architecture == Architecture::I686
    }

    /// A byte that traps when it is run, to fill the gaps between functions.
    pub fn code_filler(self) -> u8 {
        match self.architecture {
            Architecture::X86_64 | Architecture::I686 => 0xcc,
        }
    }
}
