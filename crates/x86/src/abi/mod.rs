//! Calling conventions, as LLVM implements them: where the legal parts of arguments and results go.

mod places;

use codegen::mir::{Implicit, Reg, RegSet};
use codegen::select;
use ir::{AttrKind, AttrSet, CallConv};

use self::places::{Arguments, Results};
use crate::mode::{I686, Mode, WINDOWS, X86_64};
use crate::registers::*;

const PRESERVE_NONE: CallConv = CallConv(21);
const STDCALL: CallConv = CallConv(64);
const FASTCALL: CallConv = CallConv(65);
const THISCALL: CallConv = CallConv(70);
/// On Windows, each of the four arguments in registers has a place on the stack too.
pub const WINDOWS_HOME_BYTES: u32 = 4 * 8;
/// There, a callee leaves the low 128 bits of these as they were.
const WINDOWS_VECTORS: RegSet = RegSet(0xffc0 << 16);

#[derive(Clone, Copy)]
pub struct Convention {
    pub mode: &'static Mode,
    pub integer_args: &'static [Reg],
    /// Whether those are only for arguments that are marked `inreg`.
    only_when_marked: bool,
    /// Whether the last of them only takes an integer of up to 16 bits.
    last_is_short: bool,
    /// Whether one of them may take the pointer that says where a result goes.
    passes_result_pointer: bool,
    /// Whether an `i128` is passed as a whole, and aligned on the stack.
    joins_i128: bool,
    /// The vector registers for arguments are those from the first number up to the second.
    first_vector_arg: u8,
    pub vector_args: u8,
    /// Whether a `float` or a `double` may be passed in one of those, and how many may hold one that is returned.
    float_args: bool,
    float_results: u8,
    /// The register for the argument that is marked `nest`.
    pub chain: Reg,
    /// What a callee leaves as it was, unless its result is there.
    pub preserved: RegSet,
    pub pops: Pops,
    /// Whether each argument has a position of its own, in one kind of register or the other and on the stack.
    pub windows: bool,
    /// Whether it passes vectors in registers all the same, and structs of them in those that are left.
    is_vectorcall: bool,
    /// Whether it has Swift's further registers for results, and takes the address for one in `rax`.
    is_swift: bool,
    /// Whether all arguments have to be in registers, so that any tail call can be one.
    has_no_stack: bool,
}

/// What a callee takes off the stack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pops {
    Nothing,
    /// Its first argument, if that says where its result goes.
    ResultPointer,
    Arguments,
    /// Its arguments, and enough more to keep the stack aligned. That lets any tail call be one.
    AlignedArguments,
}

/// The numbers of the two registers for a vector of 512 bits. It is all in the low one as it goes from one function to another.
#[derive(Clone, Copy)]
pub struct Halves {
    pub low: u8,
    pub high: u8,
}

impl Halves {
    pub const OF_RESULT: Self = Self { low: 0, high: 1 };

    /// Whether the legaliser has marked a piece as the first of two.
    #[inline]
    pub fn are_asked_by(attrs: &AttrSet) -> bool {
        attrs.has(AttrKind::AlignStack) && attrs.int(AttrKind::AlignStack) == Some(64)
    }

    pub fn registers(self) -> RegSet {
        RegSet::of(&[xmm(self.low), xmm(self.high)])
    }

    pub fn immediate(self) -> i32 {
        i32::from_le_bytes([self.low, self.high, 0, 0])
    }

    pub fn from_immediate(immediate: i32) -> Self {
        let [low, high, ..] = immediate.to_le_bytes();
        Self { low, high }
    }

    /// The high one is a register that no argument has.
    fn of_argument(mode: &Mode, number: u8) -> Self {
        Self { low: number, high: number + if mode.is_64() { 8 } else { 4 } }
    }
}

/// Where the parts of a result go that are integers or pointers.
pub const INTEGER_RESULTS: [Reg; 3] = [RAX, RDX, RCX];

pub const SYSTEM_V: Convention = Convention {
    mode: &X86_64,
    integer_args: &[RDI, RSI, RDX, RCX, R8, R9],
    only_when_marked: false,
    last_is_short: false,
    passes_result_pointer: true,
    joins_i128: true,
    first_vector_arg: 0,
    vector_args: 8,
    float_args: true,
    float_results: 2,
    chain: R10,
    preserved: RegSet::of(&[RBX, RBP, R12, R13, R14, R15]),
    pops: Pops::Nothing,
    windows: false,
    is_vectorcall: false,
    is_swift: false,
    has_no_stack: false,
};

pub const MICROSOFT: Convention = Convention {
    mode: &WINDOWS,
    integer_args: &[RCX, RDX, R8, R9],
    vector_args: 4,
    preserved: RegSet(RegSet::of(&[RBX, RBP, RSI, RDI, R12, R13, R14, R15]).0 | WINDOWS_VECTORS.0),
    windows: true,
    ..SYSTEM_V
};

const CDECL: Convention = Convention {
    mode: &I686,
    integer_args: &[RAX, RDX, RCX],
    only_when_marked: true,
    last_is_short: false,
    passes_result_pointer: true,
    joins_i128: true,
    first_vector_arg: 0,
    vector_args: 3,
    float_args: false,
    float_results: 0,
    chain: RCX,
    preserved: RegSet::of(&[RBX, RBP, RSI, RDI]),
    pops: Pops::ResultPointer,
    windows: false,
    is_vectorcall: false,
    is_swift: false,
    has_no_stack: false,
};

impl Convention {
    #[inline]
    pub fn c(mode: &Mode) -> Self {
        match mode {
            Mode { is_windows: true, .. } => MICROSOFT,
            Mode { word: 8, .. } => SYSTEM_V,
            _ => CDECL,
        }
    }

    #[inline]
    pub fn of(mode: &Mode, conv: CallConv) -> Option<Self> {
        match mode {
            Mode { is_windows: true, .. } => Self::of_windows(conv),
            Mode { word: 8, .. } => Self::of_x86_64(conv),
            _ => Self::of_i686(conv),
        }
    }

    /// Whether a callee keeps all of each vector register that it preserves, and not only the low 128 bits.
    pub fn keeps_whole_vectors(&self) -> bool {
        !self.mode.is_windows || self.preserved.contains(xmm(0))
    }

    /// Whether it passes vectors by value, and leaves registers free for their [`Halves`].
    pub fn takes_halves(&self) -> bool {
        (self.preserved & VECTOR).is_empty()
    }

    /// Whether it passes an argument in the frame pointer.
    pub fn takes_frame_pointer(&self) -> bool {
        self.has_no_stack
    }

    pub fn preserving(self, preserved: RegSet) -> Self {
        Self { preserved, ..self }
    }

    #[inline]
    fn of_x86_64(conv: CallConv) -> Option<Self> {
        Some(match conv {
            CallConv::C | CallConv::X86_64_SYSV | STDCALL | FASTCALL | THISCALL => SYSTEM_V,
            CallConv::FAST => Self { float_results: 3, ..SYSTEM_V },
            CallConv::TAIL => Self { pops: Pops::AlignedArguments, float_results: 3, ..SYSTEM_V },
            CallConv::COLD => Self { preserved: GENERAL.without(RAX) | VECTOR, ..SYSTEM_V },
            CallConv::PRESERVE_MOST => Self { preserved: GENERAL.without(R11), ..SYSTEM_V },
            CallConv::PRESERVE_ALL => Self { preserved: GENERAL.without(R11) | VECTOR, ..SYSTEM_V },
            PRESERVE_NONE => Self {
                integer_args: &[R12, R13, R14, R15, RDI, RSI, RDX, RCX, R8, R9, R11, RAX],
                preserved: RegSet::of(&[RBP]),
                ..SYSTEM_V
            },
            CallConv::SWIFT => Self { is_swift: true, float_results: 4, ..SYSTEM_V },
            CallConv::GHC => Self {
                integer_args: &[R13, RBP, R12, RBX, R14, RSI, RDI, R8, R9, R15],
                joins_i128: false,
                first_vector_arg: 1,
                vector_args: 7,
                preserved: RegSet::EMPTY,
                has_no_stack: true,
                ..SYSTEM_V
            },
            CallConv::WIN64 => Self { mode: &X86_64, ..MICROSOFT },
            _ => return None,
        })
    }

    #[inline(never)]
    fn of_windows(conv: CallConv) -> Option<Self> {
        Some(match conv {
            CallConv::C | CallConv::WIN64 | STDCALL | FASTCALL | THISCALL => MICROSOFT,
            CallConv::FAST => Self { float_results: 3, ..MICROSOFT },
            CallConv::TAIL => Self { pops: Pops::AlignedArguments, float_results: 3, ..MICROSOFT },
            CallConv::VECTORCALL => Self { is_vectorcall: true, vector_args: 6, float_results: 4, ..MICROSOFT },
            CallConv::COLD | CallConv::PRESERVE_ALL => MICROSOFT.preserving(Self::of_x86_64(conv)?.preserved),
            CallConv::PRESERVE_MOST => MICROSOFT.preserving(GENERAL.without(R11) | WINDOWS_VECTORS),
            CallConv::SWIFT => Self { is_swift: true, float_results: 4, ..MICROSOFT },
            CallConv::X86_64_SYSV | PRESERVE_NONE | CallConv::GHC => Self { mode: &WINDOWS, ..Self::of_x86_64(conv)? },
            _ => return None,
        })
    }

    fn of_i686(conv: CallConv) -> Option<Self> {
        let fastcall =
            Self { integer_args: &[RCX, RDX], joins_i128: false, chain: RAX, pops: Pops::Arguments, ..CDECL };
        let fast =
            Self { only_when_marked: false, float_args: true, float_results: 3, pops: Pops::Nothing, ..fastcall };
        Some(match conv {
            CallConv::C | CallConv::COLD => CDECL,
            CallConv::FAST => fast,
            CallConv::TAIL => Self { pops: Pops::AlignedArguments, ..fast },
            STDCALL => Self { pops: Pops::Arguments, ..CDECL },
            FASTCALL => Self { integer_args: &[RCX, RDX, RAX], last_is_short: true, ..fastcall },
            THISCALL => {
                Self { integer_args: &[RCX], only_when_marked: false, passes_result_pointer: false, ..fastcall }
            }
            _ => return None,
        })
    }
}

impl select::Convention for Convention {
    type Arguments = Arguments;
    type Results = Results;

    #[inline]
    fn arguments(self, is_variadic: bool) -> Arguments {
        Arguments::new(self, is_variadic)
    }

    #[inline]
    fn results(self) -> Results {
        Results::new(self)
    }

    /// No convention is trusted with the two registers that the stubs of dynamic linking use, nor with the whole of a vector
    /// register. Only Windows is trusted with a part of one.
    #[inline]
    fn clobbers(&self) -> Implicit {
        let truncates = if self.mode.is_windows { self.preserved & WINDOWS_VECTORS } else { RegSet::EMPTY };
        let writes = (GENERAL - self.preserved) | RegSet::of(&[RAX, R10, R11]) | (VECTOR - truncates);
        Implicit { reads: RegSet::EMPTY, writes, truncates }
    }

    fn returned_pointer(&self) -> Option<Reg> {
        if self.is_swift { None } else { Some(RAX) }
    }

    fn preserved(&self) -> RegSet {
        self.preserved
    }

    fn guarantees_tail_calls(&self) -> bool {
        self.pops == Pops::AlignedArguments || self.has_no_stack
    }

    fn can_return_for(&self, other: &Self) -> bool {
        // The epilogue would overwrite an argument in a register that it restores.
        self.guarantees_tail_calls() == other.guarantees_tail_calls()
            && (self.has_no_stack, self.is_swift) == (other.has_no_stack, other.is_swift)
            && self.windows == other.windows
            && (self.keeps_whole_vectors() || !other.keeps_whole_vectors())
            && (other.preserved - self.preserved).is_empty()
            && self.integer_args.iter().all(|&reg| !other.preserved.contains(reg))
    }

    fn jump_register(&self, arguments: RegSet) -> Option<Reg> {
        self.mode.for_jumps.into_iter().find(|&reg| !arguments.contains(reg))
    }
}
