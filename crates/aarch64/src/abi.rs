//! The calling conventions: AAPCS64 as LLVM has it, and those that differ from it only in a few registers.
//!
//! Apple's variant packs the arguments on the stack, puts all variadic ones there, and starts a wide integer at any register.

use codegen::mir::{Implicit, Reg, RegSet};
use codegen::select::{self, ArgumentLocation, Passing, ResultLocation};
use ir::{Align, AttrKind, AttrSet, CallConv, Module, Type};
use legalize::Group;
use target::Target;

use crate::registers::{GENERAL, LR, SCRATCH, SPARE, VECTOR, span, v, x};

/// How many registers of each bank hold arguments, and results.
pub const ARGUMENT_REGISTERS: u8 = 8;
/// Where the address for a result goes, and the static chain.
pub const RESULT_POINTER: Reg = x(8);
pub const CHAIN: Reg = x(15);

const SWIFT_SELF: u8 = 20;
const SWIFT_ERROR: u8 = 21;
const USUAL_ARGUMENTS: [u8; 8] = [0, 1, 2, 3, 4, 5, 6, 7];
/// `preserve_none` starts with those that C preserves, so that arguments survive calls of C.
const MANY_ARGUMENTS: [u8; 24] =
    [20, 21, 22, 23, 24, 25, 26, 27, 28, 0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12, 13, 14, 9, 15];
const HASKELL_ARGUMENTS: [u8; 10] = [19, 20, 21, 22, 23, 24, 25, 26, 27, 28];
/// The first register and the count for GHC's floats, its doubles and its vectors.
const HASKELL_VECTORS: [(u8, u8); 3] = [(8, 4), (12, 4), (4, 2)];

#[derive(Clone, Copy)]
pub struct Convention {
    general_arguments: &'static [u8],
    /// Besides the frame pointer.
    pub preserved: RegSet,
    /// Whether all of each preserved vector register is, and not only its low half.
    pub keeps_whole_vectors: bool,
    /// Whether the callee takes its arguments off the stack.
    pub pops: bool,
    /// Whether it is GHC's, which has registers for each type and no room on the stack.
    is_haskell: bool,
    is_apples: bool,
}

pub const STANDARD: Convention = Convention {
    general_arguments: &USUAL_ARGUMENTS,
    preserved: RegSet(span(x(19), x(28)).0 | span(v(8), v(15)).0),
    keeps_whole_vectors: false,
    pops: false,
    is_haskell: false,
    is_apples: false,
};

impl Convention {
    #[inline]
    pub fn of(target: Target, conv: CallConv) -> Option<Self> {
        if !target.is_macos() {
            return Self::of_any_system(conv);
        }
        // The functions that find C++'s thread-local variables keep nearly every register.
        let nearly_all = STANDARD.preserved | span(x(1), x(8)) | span(x(10), x(14)) | VECTOR;
        let convention = match conv {
            CallConv::CXX_FAST_TLS => Self { preserved: nearly_all, ..STANDARD },
            _ => Self::of_any_system(conv)?,
        };
        Some(Self { is_apples: true, ..convention })
    }

    #[inline]
    fn of_any_system(conv: CallConv) -> Option<Self> {
        let most = STANDARD.preserved | span(x(9), x(15));
        Some(match conv {
            CallConv::C | CallConv::FAST | CallConv::COLD | CallConv::SWIFT => STANDARD,
            CallConv::GHC => {
                Self { general_arguments: &HASKELL_ARGUMENTS, preserved: RegSet::EMPTY, is_haskell: true, ..STANDARD }
            }
            CallConv::TAIL => Self { pops: true, ..STANDARD },
            CallConv::PRESERVE_MOST => Self { preserved: most, ..STANDARD },
            CallConv::PRESERVE_ALL => {
                Self { preserved: most | span(v(8), v(31)), keeps_whole_vectors: true, ..STANDARD }
            }
            CallConv::PRESERVE_NONE => {
                Self { general_arguments: &MANY_ARGUMENTS, preserved: RegSet::EMPTY, ..STANDARD }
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
            general: if is_variadic { &USUAL_ARGUMENTS } else { self.general_arguments },
            pops: self.pops,
            integers: 0,
            vectors: 0,
            taken: RegSet::EMPTY,
            stack_end: 0,
            stack_align: Align::covering(16),
            packed: 0,
            haskell_vectors: self.is_haskell.then_some([0; 3]),
            // As in LLVM, what `preserve_none` leaves over goes where the standard puts it, unless the call is variadic.
            is_apples: self.is_apples && (is_variadic || self.general_arguments.len() != MANY_ARGUMENTS.len()),
            named: u32::MAX,
            unplaced: None,
        }
    }

    #[inline]
    fn results(self) -> Results {
        Results::default()
    }

    #[inline]
    fn clobbers(&self) -> Implicit {
        let truncates = if self.keeps_whole_vectors { RegSet::EMPTY } else { self.preserved & VECTOR };
        let writes = (GENERAL | VECTOR | RegSet::of(&[SCRATCH, SPARE, LR])) - self.preserved;
        Implicit { reads: RegSet::EMPTY, writes, truncates }
    }

    fn returned_pointer(&self) -> Option<Reg> {
        None
    }

    fn preserved(&self) -> RegSet {
        self.preserved
    }

    fn guarantees_tail_calls(&self) -> bool {
        self.pops || self.is_haskell
    }

    fn can_return_for(&self, other: &Self) -> bool {
        (self.preserved, self.pops, self.is_haskell) == (other.preserved, other.pops, other.is_haskell)
            // The epilogue would overwrite an argument in a register that it restores.
            && !self.preserved.contains(x(1))
    }

    fn jump_register(&self, _: RegSet) -> Option<Reg> {
        // A function that is marked for indirect calls takes a jump only through this or the scratch register.
        Some(SPARE)
    }
}

#[derive(Clone, Copy)]
pub struct Arguments {
    general: &'static [u8],
    pops: bool,
    /// How many registers of each bank are taken.
    pub integers: u8,
    pub vectors: u8,
    /// The same for `preserve_none`, which does not take its general registers in one order.
    taken: RegSet,
    stack_end: u32,
    stack_align: Align,
    /// How many members of an array have yet to follow each other on the stack, with no room between.
    packed: u32,
    /// In GHC's convention, how many of each kind of [`HASKELL_VECTORS`] are taken.
    haskell_vectors: Option<[u8; 3]>,
    is_apples: bool,
    /// In Apple's variant, how many arguments are still to come before the variadic ones.
    named: u32,
    unplaced: Option<&'static str>,
}

impl Arguments {
    /// Where a further argument on the stack would start.
    pub fn stack_end(&self) -> u32 {
        self.stack_end.next_multiple_of(8)
    }

    fn push(&mut self, size: u64, align: u64) -> ArgumentLocation {
        let fit = |bytes: u64| bytes.min(1 << 30) as u32;
        let offset = fit(u64::from(self.stack_end).next_multiple_of(align));
        self.stack_end = fit(u64::from(offset) + size.min(1 << 30));
        if self.stack_end == fit(u64::MAX) {
            self.unplaced = Some("arguments that take 1 GiB of stack or more");
        }
        ArgumentLocation::Stack(offset)
    }

    #[cold]
    fn next_for_swift(&mut self, ty: Type, attrs: &AttrSet) -> (ArgumentLocation, Passing) {
        if self.general.contains(&SWIFT_SELF) || !(ty.is_ptr() || ty == Type::I64) {
            self.unplaced = Some("`swiftself` or `swifterror` where no register is kept for it");
        }
        if attrs.has(AttrKind::SwiftSelf) {
            (ArgumentLocation::Reg(x(SWIFT_SELF)), Passing::Value)
        } else {
            (ArgumentLocation::Reg(x(SWIFT_ERROR)), Passing::InAndOut)
        }
    }

    #[cold]
    fn next_for_haskell(&mut self, ty: Type, attrs: &AttrSet) -> Option<Reg> {
        let kind = match ty {
            _ if attrs.has(AttrKind::ByVal) => return None,
            _ if ty.is_int() || ty.is_ptr() => {
                let number = *self.general.get(usize::from(self.integers))?;
                self.integers += 1;
                return Some(x(number));
            }
            Type::FLOAT => 0,
            Type::DOUBLE => 1,
            Type::HALF | Type::BFLOAT => return None,
            _ => 2,
        };
        let ((first, count), taken) = (HASKELL_VECTORS[kind], &mut self.haskell_vectors.as_mut()?[kind]);
        if *taken == count {
            return None;
        }
        *taken += 1;
        Some(v(first + *taken - 1))
    }

    /// Under `preserve_none`, a whole argument that is narrower than a word still goes where C would put it.
    #[cold]
    fn next_of_many(&mut self, ty: Type, attrs: &AttrSet) -> ArgumentLocation {
        let stack_align = attrs.int(AttrKind::AlignStack);
        let choices = if ty.int_width().is_some_and(|width| width < 32) && stack_align.is_none() {
            &USUAL_ARGUMENTS[..]
        } else {
            self.general
        };
        let Some(reg) = choices.iter().map(|&number| x(number)).find(|&reg| !self.taken.contains(reg)) else {
            return self.push(8, stack_align.unwrap_or(8).max(8));
        };
        self.taken = self.taken.with(reg);
        ArgumentLocation::Reg(reg)
    }

    /// Each has a word, or two. The members of an array share theirs.
    #[cold]
    fn next_variadic_for_apple(&mut self, module: &Module, ty: Type, attrs: &AttrSet) -> (ArgumentLocation, Passing) {
        let size = module.types.store_size(ty);
        if let Some(group) = Group::of(attrs) {
            self.push(0, attrs.int(AttrKind::AlignStack).unwrap_or(8).max(8));
            self.packed = if let Group::Array(count) = group { count } else { 0 };
        }
        if self.packed > 0 {
            self.packed -= 1;
            return (self.push(size, size), Passing::Packed);
        }
        let is_narrow_float = matches!(ty, Type::HALF | Type::FLOAT);
        if ty == Type::BFLOAT {
            self.unplaced = Some("a `bfloat` among variadic arguments on macOS");
        }
        (self.push(size.max(8), size.max(8)), if is_narrow_float { Passing::Promoted } else { Passing::Value })
    }

    /// An array is all in registers or all on the stack, and a wide integer starts at an even register.
    fn start_group(&mut self, group: Group, is_general: bool, align: u64) {
        let (taken, limit) = if is_general {
            (&mut self.integers, self.general.len() as u8)
        } else {
            (&mut self.vectors, ARGUMENT_REGISTERS)
        };
        match group {
            Group::Integer if self.is_apples => *taken += u8::from(*taken + 1 == limit),
            Group::Integer => *taken += *taken % 2,
            Group::Array(count) if u32::from(*taken) + count > limit.into() => (*taken, self.packed) = (limit, count),
            Group::Array(_) => return,
        }
        if *taken == limit {
            self.push(0, align);
        }
    }
}

impl select::Arguments for Arguments {
    #[inline]
    fn foresee<'m>(&mut self, _: impl Iterator<Item = (Type, &'m AttrSet)>, named: usize) {
        self.named = named.try_into().unwrap_or(u32::MAX);
    }

    #[inline]
    fn next(&mut self, module: &Module, ty: Type, attrs: &AttrSet) -> (ArgumentLocation, Passing) {
        const SWIFT: u128 = AttrKind::mask(&[AttrKind::SwiftSelf, AttrKind::SwiftError]);
        const PLACING: u128 =
            AttrKind::mask(&[AttrKind::StructRet, AttrKind::Nest, AttrKind::ByVal, AttrKind::AlignStack]);
        if self.is_apples && self.named == 0 && !attrs.has(AttrKind::ByVal) {
            return self.next_variadic_for_apple(module, ty, attrs);
        }
        self.named = self.named.saturating_sub(1);
        if attrs.kinds() & SWIFT != 0 {
            return self.next_for_swift(ty, attrs);
        }
        if self.haskell_vectors.is_some() {
            let reg = self.next_for_haskell(ty, attrs);
            if reg.is_none() {
                self.unplaced = Some("more arguments than `ghccc` has registers for");
            }
            return (reg.map_or(ArgumentLocation::Stack(0), ArgumentLocation::Reg), Passing::Value);
        }
        let is_general = ty.is_int() || ty.is_ptr();
        if self.general.len() == MANY_ARGUMENTS.len() && is_general && !attrs.has(AttrKind::ByVal) {
            return (self.next_of_many(ty, attrs), Passing::Value);
        }
        if attrs.kinds() & PLACING != 0 {
            let stack_align = attrs.int(AttrKind::AlignStack);
            if attrs.has(AttrKind::StructRet) || attrs.has(AttrKind::Nest) {
                let reg = if attrs.has(AttrKind::Nest) { CHAIN } else { RESULT_POINTER };
                return (ArgumentLocation::Reg(reg), Passing::Value);
            } else if let Some(pointee) = attrs.ty(AttrKind::ByVal) {
                let natural = module.types.align_of(pointee).bytes();
                let align = stack_align.or(attrs.int(AttrKind::Align)).unwrap_or(natural).max(8);
                let size = module.types.size_of(pointee).min(1 << 30);
                self.stack_align = self.stack_align.max(Align::covering(align));
                return (self.push(size.max(8).next_multiple_of(8), align), Passing::Pointee(size as u32));
            } else if let Some(group) = Group::of(attrs) {
                self.start_group(group, is_general, stack_align.unwrap_or(8));
            }
        }
        let location = if is_general && let Some(&number) = self.general.get(usize::from(self.integers)) {
            self.integers += 1;
            ArgumentLocation::Reg(x(number))
        } else if !is_general && self.vectors < ARGUMENT_REGISTERS {
            self.vectors += 1;
            ArgumentLocation::Reg(v(self.vectors - 1))
        } else if self.is_apples && is_general && attrs.int(AttrKind::AlignStack) == Some(4) {
            self.push(module.types.store_size(ty).max(4), 4)
        } else if self.is_apples {
            let size = module.types.store_size(ty);
            return (self.push(size, size), Passing::Packed);
        } else if self.packed > 0 {
            self.packed -= 1;
            self.push(module.types.store_size(ty), 1)
        } else {
            let size = module.types.store_size(ty).max(8);
            self.push(size, size)
        };
        (location, Passing::Value)
    }

    fn stack_size(&self) -> u32 {
        self.stack_end.next_multiple_of(if self.pops { 16 } else { 8 })
    }

    fn stack_align(&self) -> Align {
        self.stack_align
    }

    fn popped(&self) -> u32 {
        if self.pops { self.stack_size() } else { 0 }
    }

    fn unplaced(&self) -> Option<&'static str> {
        self.unplaced
    }
}

#[derive(Default)]
pub struct Results {
    integers: u8,
    vectors: u8,
}

impl select::Results for Results {
    #[inline]
    fn next(&mut self, ty: Type) -> Option<ResultLocation> {
        let (taken, first) =
            if ty.is_int() || ty.is_ptr() { (&mut self.integers, x(0)) } else { (&mut self.vectors, v(0)) };
        if *taken == ARGUMENT_REGISTERS {
            return None;
        }
        *taken += 1;
        Some(ResultLocation::Reg(first.plus(usize::from(*taken) - 1)))
    }
}
