//! Hands out the registers and the stack of a convention, to arguments and to results.

use codegen::frame::{MAX_FRAME, STACK_ALIGN};
use codegen::mir::Reg;
use codegen::select::{self, ArgumentLocation, Passing, ResultLocation};
use ir::{Align, AttrKind, AttrSet, Module, Type};
use legalize::Group;

use super::{Convention, Halves, INTEGER_RESULTS, Pops, WINDOWS_HOME_BYTES};
use crate::registers::*;

const SWIFT_RESULTS: [Reg; 4] = [RAX, RDX, RCX, R8];
const SWIFT_SELF: Reg = R13;
const SWIFT_ERROR: Reg = R12;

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
    /// For `vectorcall`: a bit for each vector register that is left for structs, and how many members of one are to come.
    spare_vectors: u8,
    members_to_follow: u8,
    lacks_vector_register: bool,
}

impl select::Arguments for Arguments {
    #[inline]
    fn foresee<'m>(&mut self, all: impl Iterator<Item = (Type, &'m AttrSet)>, _: usize) {
        if self.convention.is_vectorcall {
            self.spare_vectors = spare_vectors(all, self.convention.vector_args);
        }
    }

    #[inline]
    fn next(&mut self, module: &Module, ty: Type, attrs: &AttrSet) -> (ArgumentLocation, Passing) {
        const SINGULAR: u128 = AttrKind::mask(&[AttrKind::Nest, AttrKind::SwiftSelf, AttrKind::SwiftError]);
        if attrs.kinds() & SINGULAR != 0 {
            return self.next_singular(ty, attrs);
        }
        if self.convention.is_swift && attrs.has(AttrKind::StructRet) && !self.convention.windows {
            return (ArgumentLocation::Reg(RAX), Passing::Value);
        }
        let by_value = if attrs.has(AttrKind::ByVal) { attrs.ty(AttrKind::ByVal) } else { None };
        let pointee_size = by_value.map(|ty| module.types.size_of(ty).min(MAX_FRAME.into()) as u32);
        let is_integer = ty.is_int() || ty.is_ptr();
        let size = if is_integer { self.word() } else { module.types.size_of(ty) as u32 };
        if !is_integer && (self.first_half.is_some() || Halves::are_asked_by(attrs)) {
            return (self.next_half(size), Passing::Value);
        }
        if self.convention.is_vectorcall
            && let Some(reg) = self.next_for_vectorcall(ty, attrs)
        {
            return (ArgumentLocation::Reg(reg), Passing::Value);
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
        let size = if self.convention.windows { self.stack.max(WINDOWS_HOME_BYTES) } else { self.stack };
        match self.convention.pops {
            Pops::AlignedArguments => (size + self.word()).next_multiple_of(STACK_ALIGN.bytes() as u32) - self.word(),
            _ => size,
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
        } else if self.lacks_vector_register {
            Some("a struct that is marked `inreg`, and for which `vectorcall` has too few registers left")
        } else if self.convention.has_no_stack && self.stack > 0 {
            Some("more arguments than `ghccc` has registers for")
        } else if self.stack >= MAX_FRAME {
            Some("arguments that take 1 GiB of stack or more")
        } else {
            None
        }
    }
}

/// Whether `vectorcall` passes a piece in a vector register.
fn is_for_vectors(ty: Type) -> bool {
    ty.is_vector() || (ty.is_float() && ty != Type::X86_FP80)
}

/// How many pieces from this one on are the members of a struct that `vectorcall` passes in vector registers.
fn member_count(ty: Type, attrs: &AttrSet) -> Option<u8> {
    let Group::Array(count) = Group::of(attrs)? else { return None };
    is_for_vectors(ty).then_some(count.min(u8::MAX.into()) as u8)
}

/// Of the first `count` vector registers, those whose position is not that of a float or a vector.
#[cold]
fn spare_vectors<'m>(mut all: impl Iterator<Item = (Type, &'m AttrSet)>, count: u8) -> u8 {
    let mut spare = (1 << count) - 1;
    for position in 0..count {
        let Some((ty, attrs)) = all.next() else { break };
        if let Some(members) = member_count(ty, attrs) {
            all.by_ref().take(usize::from(members) - 1).for_each(drop);
        } else if is_for_vectors(ty) {
            spare &= !(1 << position);
        }
    }
    spare
}

impl Arguments {
    #[inline]
    pub(super) fn new(convention: Convention, is_variadic: bool) -> Self {
        Self {
            convention,
            integers: 0,
            vectors: convention.first_vector_arg,
            stack: 0,
            align: STACK_ALIGN,
            words_to_follow: 0,
            halved: 0,
            has_halves: false,
            first_half: None,
            is_variadic,
            starts_with_result_pointer: false,
            lacks_swift_register: false,
            spare_vectors: 0,
            members_to_follow: 0,
            lacks_vector_register: false,
        }
    }

    /// A struct has one position, if that is among those of the vector registers.
    #[cold]
    fn next_for_vectorcall(&mut self, ty: Type, attrs: &AttrSet) -> Option<Reg> {
        let position = u8::try_from(self.stack / 8).ok().filter(|&position| position < self.convention.vector_args);
        if self.members_to_follow == 0 {
            let members = member_count(ty, attrs);
            if members.is_none() && !(is_for_vectors(ty) && position.is_some()) {
                return None;
            }
            self.stack += if position.is_some() { 8 } else { 0 };
            let Some(members) = members else { return position.map(xmm) };
            self.members_to_follow = members;
        }
        self.members_to_follow -= 1;
        self.lacks_vector_register |= self.spare_vectors == 0 || !is_for_vectors(ty);
        let number = self.spare_vectors.trailing_zeros() as u8;
        self.spare_vectors &= self.spare_vectors.wrapping_sub(1);
        Some(xmm(number))
    }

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
    /// Whether an `x86_fp80` may be among those.
    returns_extended: bool,
}

impl Results {
    #[inline]
    pub(super) fn new(Convention { mode, is_swift, is_vectorcall, float_results, .. }: Convention) -> Self {
        let integer_results: &[Reg] = if is_swift { &SWIFT_RESULTS } else { &INTEGER_RESULTS };
        let quad_results = match mode.is_64() {
            _ if is_swift || is_vectorcall => 4,
            true => 2,
            false => 0,
        };
        let returns_extended = !mode.is_windows;
        Self { integer_results, float_results, quad_results, integers: 0, vectors: 0, x87: 0, returns_extended }
    }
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
        let fits_x87 = matches!(ty, Type::FLOAT | Type::DOUBLE) || (ty == Type::X86_FP80 && self.returns_extended);
        (self.x87 <= 2 && fits_x87).then_some(ResultLocation::Special)
    }
}
