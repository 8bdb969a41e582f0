//! Calling conventions, as LLVM implements them: where the legal parts of arguments and results go.

use codegen::mir::{Reg, RegSet};
use ir::{Align, AttrKind, AttrSet, CallConv, Module, Type};

use crate::registers::*;

const PRESERVE_NONE: CallConv = CallConv(21);

#[derive(Clone, Copy)]
pub struct Convention {
    pub integer_args: &'static [Reg],
    pub vector_args: u8,
    /// How many vector registers may hold a `float` or a `double` that is returned.
    pub float_results: u8,
    /// What a callee leaves as it was, unless its result is there.
    pub preserved: RegSet,
    /// Whether the callee takes its arguments off the stack, which lets any tail call be one.
    pub callee_pops: bool,
    /// Whether each argument has a position of its own, in one kind of register or the other and on the stack.
    pub windows: bool,
}

pub const SYSTEM_V: Convention = Convention {
    integer_args: &[RDI, RSI, RDX, RCX, R8, R9],
    vector_args: 8,
    float_results: 2,
    preserved: RegSet::of(&[RBX, RBP, R12, R13, R14, R15]),
    callee_pops: false,
    windows: false,
};

impl Convention {
    pub fn of(conv: CallConv) -> Option<Self> {
        Some(match conv {
            CallConv::C | CallConv::X86_64_SYSV => SYSTEM_V,
            CallConv::FAST => Self { float_results: 3, ..SYSTEM_V },
            CallConv::TAIL => Self { callee_pops: true, float_results: 3, ..SYSTEM_V },
            CallConv::COLD => Self { preserved: GENERAL.without(RAX) | VECTOR, ..SYSTEM_V },
            CallConv::PRESERVE_MOST => Self { preserved: GENERAL.without(R11), ..SYSTEM_V },
            CallConv::PRESERVE_ALL => Self { preserved: GENERAL.without(R11) | VECTOR, ..SYSTEM_V },
            PRESERVE_NONE => Self {
                integer_args: &[R12, R13, R14, R15, RDI, RSI, RDX, RCX, R8, R9, R11, RAX],
                preserved: RegSet::of(&[RBP]),
                ..SYSTEM_V
            },
            CallConv::WIN64 => Self {
                integer_args: &[RCX, RDX, R8, R9],
                vector_args: 4,
                float_results: 2,
                preserved: SYSTEM_V.preserved | RegSet::of(&[RDI, RSI]) | (VECTOR - RegSet(0x3f << 16)),
                callee_pops: false,
                windows: true,
            },
            _ => return None,
        })
    }

    /// What a caller takes a call to overwrite. No convention is trusted with the whole of a vector register, nor with
    /// the two registers that the stubs of dynamic linking use.
    pub fn clobbered(&self) -> RegSet {
        (GENERAL - self.preserved) | RegSet::of(&[RAX, R10, R11]) | VECTOR
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Reg(Reg),
    /// At this offset among the arguments on the stack.
    Stack(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Value,
    /// The argument is a pointer, and this many bytes from there are passed.
    Pointee(u32),
    /// What is passed is the address of a copy: of the value, or of this many bytes that it points to.
    CopyOfValue,
    CopyOfPointee(u32),
}

/// Hands out places to the arguments of one call, in order.
#[derive(Clone, Copy)]
pub struct Arguments {
    convention: Convention,
    pub integers: u8,
    pub vectors: u8,
    stack: u32,
    pub align: Align,
    /// Whether the next argument is the second half of one that went on the stack.
    follows_on_stack: bool,
}

/// No frame may be larger, so that any two offsets in it can be added.
pub const MAX_FRAME: u32 = 1 << 30;

impl Arguments {
    pub fn new(convention: Convention) -> Self {
        Self { convention, integers: 0, vectors: 0, stack: 0, align: Align::covering(16), follows_on_stack: false }
    }

    #[inline]
    pub fn next(&mut self, module: &Module, ty: Type, attrs: &AttrSet, variadic: bool) -> (Place, Passing) {
        if attrs.has(AttrKind::Nest) {
            return (Place::Reg(R10), Passing::Value);
        }
        let by_value = attrs.has(AttrKind::ByVal).then(|| attrs.ty(AttrKind::ByVal)).flatten();
        let pointee_size = by_value.map(|ty| module.types.size_of(ty).min(MAX_FRAME.into()) as u32);
        let is_integer = ty.is_int() || ty.is_ptr();
        let size = if is_integer { 8 } else { module.types.size_of(ty) as u32 };
        if self.convention.windows {
            return self.next_by_position(is_integer, size, pointee_size);
        }
        if let Some((ty, size)) = by_value.zip(pointee_size) {
            let align = attrs.int(AttrKind::Align).and_then(Align::from_bytes).unwrap_or(module.types.align_of(ty));
            return (self.on_stack(size.max(1), align), Passing::Pointee(size));
        }
        let place = if is_integer {
            let is_pair = attrs.has(AttrKind::AlignStack) && attrs.int(AttrKind::AlignStack) == Some(16);
            let left = &self.convention.integer_args[self.integers.into()..];
            if std::mem::take(&mut self.follows_on_stack) || left.len() <= usize::from(is_pair) {
                self.follows_on_stack = is_pair;
                self.on_stack(8, Align::covering(if is_pair { 16 } else { 8 }))
            } else {
                self.integers += 1;
                Place::Reg(left[0])
            }
        } else if ty == Type::X86_FP80 || self.vectors == self.convention.vector_args || (variadic && size > 16) {
            self.on_stack(size, Align::covering(size.into()))
        } else {
            self.vectors += 1;
            Place::Reg(xmm(self.vectors - 1))
        };
        (place, Passing::Value)
    }

    fn next_by_position(&mut self, is_integer: bool, size: u32, pointee_size: Option<u32>) -> (Place, Passing) {
        let position = (self.stack / 8) as usize;
        let home = self.on_stack(8, Align::ONE);
        let passing =
            pointee_size.map_or(if size > 8 { Passing::CopyOfValue } else { Passing::Value }, Passing::CopyOfPointee);
        let place = match self.convention.integer_args.get(position) {
            Some(&reg) if is_integer || passing != Passing::Value => Place::Reg(reg),
            Some(_) => Place::Reg(xmm(position as u8)),
            None => home,
        };
        (place, passing)
    }

    fn on_stack(&mut self, size: u32, align: Align) -> Place {
        self.align = self.align.max(align);
        let offset = self.stack.next_multiple_of(align.bytes().clamp(8, MAX_FRAME.into()) as u32);
        self.stack = (offset + size.next_multiple_of(8)).min(MAX_FRAME);
        Place::Stack(offset.min(MAX_FRAME))
    }

    /// The offset just past the last argument on the stack.
    pub fn stack_end(&self) -> u32 {
        self.stack
    }

    /// The room that the caller provides.
    pub fn stack_size(&self) -> u32 {
        match self.convention {
            Convention { windows: true, .. } => self.stack.max(32),
            Convention { callee_pops: true, .. } => (self.stack + 8).next_multiple_of(16) - 8,
            _ => self.stack,
        }
    }

    /// How much of that the callee takes off the stack.
    pub fn popped(&self) -> u32 {
        if self.convention.callee_pops { self.stack_size() } else { 0 }
    }
}

/// Hands out places to the parts of one result, in order.
pub struct Results {
    float_results: u8,
    integers: usize,
    vectors: u8,
    x87: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ResultPlace {
    Reg(Reg),
    /// On the x87 stack, under the parts before it.
    X87,
}

impl Results {
    pub fn new(convention: Convention) -> Self {
        Self { float_results: convention.float_results, integers: 0, vectors: 0, x87: 0 }
    }

    /// `None` if no register is left, so that the whole result has to go through memory.
    pub fn next(&mut self, ty: Type) -> Option<ResultPlace> {
        if ty.is_int() || ty.is_ptr() {
            self.integers += 1;
            return [RAX, RDX, RCX].get(self.integers - 1).map(|&reg| ResultPlace::Reg(reg));
        }
        let registers = match ty {
            Type::X86_FP80 => 0,
            Type::FLOAT | Type::DOUBLE => self.float_results,
            Type::FP128 => 2,
            Type::HALF | Type::BFLOAT => 3,
            _ => 4,
        };
        if self.vectors < registers {
            self.vectors += 1;
            return Some(ResultPlace::Reg(xmm(self.vectors - 1)));
        }
        self.x87 += 1;
        (self.x87 <= 2 && matches!(ty, Type::FLOAT | Type::DOUBLE | Type::X86_FP80)).then_some(ResultPlace::X87)
    }
}
