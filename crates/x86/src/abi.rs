//! Calling conventions, as LLVM implements them: where the legal parts of arguments and results go.

use codegen::frame::{MAX_FRAME, STACK_ALIGN};
use codegen::mir::{Implicit, Reg, RegSet};
use codegen::select::{self, ArgumentLocation, Passing, ResultLocation};
use ir::{Align, AttrKind, AttrSet, CallConv, Module, Type};

use crate::mode::{I686, Mode, X86_64};
use crate::registers::*;

const PRESERVE_NONE: CallConv = CallConv(21);
const STDCALL: CallConv = CallConv(64);
const FASTCALL: CallConv = CallConv(65);
const THISCALL: CallConv = CallConv(70);
/// On Windows, each of the four arguments in registers has a place on the stack too.
const WINDOWS_HOME_BYTES: u32 = 4 * 8;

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
const SWIFT_RESULTS: [Reg; 4] = [RAX, RDX, RCX, R8];
const SWIFT_SELF: Reg = R13;
const SWIFT_ERROR: Reg = R12;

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
    is_swift: false,
    has_no_stack: false,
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
    is_swift: false,
    has_no_stack: false,
};

impl Convention {
    #[inline]
    pub fn c(mode: &Mode) -> Self {
        if mode.is_64() { SYSTEM_V } else { CDECL }
    }

    #[inline]
    pub fn of(mode: &Mode, conv: CallConv) -> Option<Self> {
        if mode.is_64() { Self::of_x86_64(conv) } else { Self::of_i686(conv) }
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
            CallConv::WIN64 => Self {
                integer_args: &[RCX, RDX, R8, R9],
                vector_args: 4,
                preserved: SYSTEM_V.preserved | RegSet::of(&[RDI, RSI]) | (VECTOR - RegSet(0x3f << 16)),
                windows: true,
                ..SYSTEM_V
            },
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
        Arguments {
            convention: self,
            integers: 0,
            vectors: self.first_vector_arg,
            stack: 0,
            align: STACK_ALIGN,
            words_to_follow: 0,
            halved: 0,
            has_halves: false,
            first_half: None,
            is_variadic,
            starts_with_result_pointer: false,
            lacks_swift_register: false,
        }
    }

    #[inline]
    fn results(self) -> Results {
        let (integer_results, quad_results): (&[Reg], _) = match self.mode.is_64() {
            _ if self.is_swift => (&SWIFT_RESULTS, 4),
            true => (&INTEGER_RESULTS, 2),
            false => (&INTEGER_RESULTS, 0),
        };
        Results { integer_results, float_results: self.float_results, quad_results, integers: 0, vectors: 0, x87: 0 }
    }

    /// No convention is trusted with the whole of a vector register, nor with the two registers that the stubs of dynamic
    /// linking use.
    #[inline]
    fn clobbers(&self) -> Implicit {
        Implicit::writing((GENERAL - self.preserved) | RegSet::of(&[RAX, R10, R11]) | VECTOR)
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
            && (other.preserved - self.preserved).is_empty()
            && self.integer_args.iter().all(|&reg| !other.preserved.contains(reg))
    }

    fn jump_register(&self, arguments: RegSet) -> Option<Reg> {
        self.mode.for_jumps.into_iter().find(|&reg| !arguments.contains(reg))
    }
}

#[derive(Clone, Copy)]
pub struct Arguments {
    convention: Convention,
    pub integers: u8,
    pub vectors: u8,
    stack: u32,
    align: Align,
    /// How many words are still to come of an `i128` that went on the stack.
    words_to_follow: u8,
    /// A bit for each vector register that takes [`Halves`].
    halved: u8,
    pub has_halves: bool,
    /// Where the last argument went, if it was the first of two.
    first_half: Option<ArgumentLocation>,
    is_variadic: bool,
    starts_with_result_pointer: bool,
    lacks_swift_register: bool,
}

impl select::Arguments for Arguments {
    #[inline]
    fn next(&mut self, module: &Module, ty: Type, attrs: &AttrSet) -> (ArgumentLocation, Passing) {
        const SINGULAR: u128 = AttrKind::mask(&[AttrKind::Nest, AttrKind::SwiftSelf, AttrKind::SwiftError]);
        if attrs.kinds() & SINGULAR != 0 {
            return self.next_singular(ty, attrs);
        }
        if self.convention.is_swift && attrs.has(AttrKind::StructRet) {
            return (ArgumentLocation::Reg(RAX), Passing::Value);
        }
        let by_value = if attrs.has(AttrKind::ByVal) { attrs.ty(AttrKind::ByVal) } else { None };
        let pointee_size = by_value.map(|ty| module.types.size_of(ty).min(MAX_FRAME.into()) as u32);
        let is_integer = ty.is_int() || ty.is_ptr();
        let size = if is_integer { self.word() } else { module.types.size_of(ty) as u32 };
        if !is_integer && (self.first_half.is_some() || Halves::are_asked_by(attrs)) {
            return (self.next_half(size), Passing::Value);
        }
        if self.convention.windows {
            return self.next_by_position(is_integer, size, pointee_size);
        }
        if let Some((ty, size)) = by_value.zip(pointee_size) {
            let align = attrs.int(AttrKind::Align).and_then(Align::from_bytes).unwrap_or(module.types.align_of(ty));
            return (self.on_stack(size.max(1), align), Passing::Pointee(size));
        }
        let place = match self.convention.mode.is_64() {
            _ if is_integer => self.next_integer(ty, attrs),
            true => self.next_vector(ty != Type::X86_FP80 && !(self.is_variadic && size > 16), size, size),
            false if ty.is_vector() => self.next_vector(!self.is_variadic, size, size),
            false => {
                let is_usual = self.convention.float_args && matches!(ty, Type::FLOAT | Type::DOUBLE);
                let is_marked = attrs.has(AttrKind::InReg) && ty != Type::X86_FP80;
                self.next_vector((is_usual || is_marked) && !self.is_variadic, size, if is_usual { size } else { 4 })
            }
        };
        (place, Passing::Value)
    }

    #[inline]
    fn stack_size(&self) -> u32 {
        match self.convention {
            Convention { windows: true, .. } => self.stack.max(WINDOWS_HOME_BYTES),
            Convention { pops: Pops::AlignedArguments, .. } => {
                (self.stack + self.word()).next_multiple_of(STACK_ALIGN.bytes() as u32) - self.word()
            }
            _ => self.stack,
        }
    }

    #[inline]
    fn popped(&self) -> u32 {
        match self.convention.pops {
            Pops::Nothing => 0,
            Pops::AlignedArguments => self.stack_size(),
            Pops::Arguments if !self.is_variadic => self.stack_size(),
            _ => self.word() * u32::from(self.starts_with_result_pointer),
        }
    }

    #[inline]
    fn stack_align(&self) -> Align {
        self.align
    }

    #[inline]
    fn unplaced(&self) -> Option<&'static str> {
        if self.lacks_swift_register {
            Some("`swiftself` or `swifterror` where no register is kept for it")
        } else if self.convention.has_no_stack && self.stack > 0 {
            Some("more arguments than `ghccc` has registers for")
        } else {
            None
        }
    }
}

impl Arguments {
    /// An argument whose attribute gives it a register of its own.
    #[cold]
    fn next_singular(&mut self, ty: Type, attrs: &AttrSet) -> (ArgumentLocation, Passing) {
        let Convention { mode, chain, integer_args, .. } = self.convention;
        if attrs.has(AttrKind::Nest) {
            return (ArgumentLocation::Reg(chain), Passing::Value);
        }
        self.lacks_swift_register |=
            !mode.is_64() || integer_args.contains(&SWIFT_SELF) || !(ty.is_ptr() || ty == Type::I64);
        if attrs.has(AttrKind::SwiftSelf) {
            (ArgumentLocation::Reg(SWIFT_SELF), Passing::Value)
        } else {
            (ArgumentLocation::Reg(SWIFT_ERROR), Passing::InAndOut)
        }
    }

    #[inline]
    fn next_integer(&mut self, ty: Type, attrs: &AttrSet) -> ArgumentLocation {
        let Convention { mode, integer_args, only_when_marked, last_is_short, joins_i128, .. } = self.convention;
        let left = &integer_args[self.integers.into()..];
        if attrs.has(AttrKind::AlignStack) && attrs.int(AttrKind::AlignStack) == Some(16) && joins_i128 {
            let words = 16 / mode.word;
            if left.len() < words.into() {
                self.words_to_follow = words - 1;
                return self.on_stack(self.word(), Align::covering(16));
            }
        }
        let may_fit = !only_when_marked || (attrs.has(AttrKind::InReg) && !self.is_variadic);
        let may_fit = may_fit && !(last_is_short && left.len() == 1 && (ty.is_ptr() || ty == Type::I32));
        let may_fit = may_fit && (self.convention.passes_result_pointer || !attrs.has(AttrKind::StructRet));
        if let ([reg, ..], 0, true) = (left, self.words_to_follow, may_fit) {
            self.integers += 1;
            return ArgumentLocation::Reg(*reg);
        }
        self.words_to_follow = self.words_to_follow.saturating_sub(1);
        self.starts_with_result_pointer |= (self.stack, self.integers) == (0, 0) && attrs.has(AttrKind::StructRet);
        self.on_stack(self.word(), Align::ONE)
    }

    fn next_vector(&mut self, may_fit: bool, size: u32, align: u32) -> ArgumentLocation {
        if !may_fit || self.vectors == self.convention.vector_args {
            return self.on_stack(size, Align::covering(align.into()));
        }
        self.vectors += 1;
        ArgumentLocation::Reg(xmm(self.vectors - 1))
    }

    #[cold]
    fn next_half(&mut self, size: u32) -> ArgumentLocation {
        self.has_halves = true;
        let low = match self.first_half.take() {
            Some(ArgumentLocation::Reg(_)) => self.vectors - 1,
            Some(ArgumentLocation::Stack(_)) => return self.on_stack(size, Align::ONE),
            None => {
                let place = self.next_vector(!self.is_variadic, size, 2 * size);
                return *self.first_half.insert(place);
            }
        };
        self.halved |= 1 << low;
        ArgumentLocation::Reg(xmm(Halves::of_argument(self.convention.mode, low).high))
    }

    pub fn halves(&self) -> impl Iterator<Item = Halves> + use<> {
        let (mode, halved) = (self.convention.mode, self.halved);
        (0..8).filter(move |number| halved >> number & 1 != 0).map(move |number| Halves::of_argument(mode, number))
    }

    fn word(&self) -> u32 {
        self.convention.mode.word.into()
    }

    fn next_by_position(
        &mut self,
        is_integer: bool,
        size: u32,
        pointee_size: Option<u32>,
    ) -> (ArgumentLocation, Passing) {
        let position = (self.stack / 8) as usize;
        let home = self.on_stack(8, Align::ONE);
        let passing =
            pointee_size.map_or(if size > 8 { Passing::CopyOfValue } else { Passing::Value }, Passing::CopyOfPointee);
        let place = match self.convention.integer_args.get(position) {
            Some(&reg) if is_integer || passing != Passing::Value => ArgumentLocation::Reg(reg),
            Some(_) => ArgumentLocation::Reg(xmm(position as u8)),
            None => home,
        };
        (place, passing)
    }

    fn on_stack(&mut self, size: u32, align: Align) -> ArgumentLocation {
        self.align = self.align.max(align);
        let offset = self.stack.next_multiple_of(align.bytes().clamp(self.word().into(), MAX_FRAME.into()) as u32);
        self.stack = (offset + size.next_multiple_of(self.word())).min(MAX_FRAME);
        ArgumentLocation::Stack(offset.min(MAX_FRAME))
    }

    /// The offset just past the last argument on the stack.
    pub fn stack_end(&self) -> u32 {
        self.stack
    }
}

pub struct Results {
    integer_results: &'static [Reg],
    float_results: u8,
    quad_results: u8,
    integers: usize,
    vectors: u8,
    x87: u8,
}

impl select::Results for Results {
    /// What is special is on the x87 stack, under the parts before it.
    #[inline]
    fn next(&mut self, ty: Type) -> Option<ResultLocation> {
        if ty.is_int() || ty.is_ptr() {
            self.integers += 1;
            return self.integer_results.get(self.integers - 1).map(|&reg| ResultLocation::Reg(reg));
        }
        let registers = match ty {
            Type::X86_FP80 => 0,
            Type::FLOAT | Type::DOUBLE => self.float_results,
            Type::FP128 => self.quad_results,
            Type::HALF | Type::BFLOAT => 3,
            _ => 4,
        };
        if self.vectors < registers {
            self.vectors += 1;
            return Some(ResultLocation::Reg(xmm(self.vectors - 1)));
        }
        self.x87 += 1;
        (self.x87 <= 2 && matches!(ty, Type::FLOAT | Type::DOUBLE | Type::X86_FP80)).then_some(ResultLocation::Special)
    }
}
