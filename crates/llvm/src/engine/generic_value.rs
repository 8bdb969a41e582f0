//! Calling a function whose type is only known at run time.

use context::Context;
use ir::{ApInt, AttrKind, CallConv};

use crate::boundary::Boxed;
use crate::prelude::*;

/// The bits of an integer, a pointer or a float.
pub struct GenericValue {
    bits: u64,
    /// Only that of an integer matters.
    width: u32,
}

impl Boxed for GenericValue {
    const WHAT: &str = "generic value";
}

const WORD_REGISTERS: usize = 6;
const FLOAT_REGISTERS: usize = 8;

/// Both hosts' conventions count the registers for words and those for floats apart. So any function whose arguments all
/// fit registers can be called as one that takes all of those registers.
type Callee<R> = unsafe extern "C" fn(u64, u64, u64, u64, u64, u64, f64, f64, f64, f64, f64, f64, f64, f64) -> R;

#[derive(Default)]
pub struct Arguments {
    words: Vec<u64>,
    floats: Vec<f64>,
    result: Option<Type>,
}

impl GenericValue {
    pub fn word(bits: u64) -> Self {
        Self { bits, width: 64 }
    }

    pub fn int(&self, is_signed: bool) -> u64 {
        let int = ApInt::from_u64(self.width.min(64), self.bits);
        if is_signed { int.resize_signed(64) } else { int.resize(64) }.low_u64()
    }
}

impl Arguments {
    /// Values past the function's parameters are left out, as `main` may leave out its own.
    pub fn new(cx: &Context, function: GlobalId, values: &[&GenericValue]) -> Result<Self> {
        let header = crate::core::function::header(cx, function)?;
        let ty = cx.store.global(function).value_type;
        let signature = cx.store.types.as_function(ty).expect("a function has such a type");
        let is_word = |ty: Type| ty == Type::PTR || ty.int_width().is_some_and(|width| width <= 64);
        let is_plain = |ty: Type| is_word(ty) || matches!(ty, Type::FLOAT | Type::DOUBLE);
        let words = signature.params.iter().filter(|&&param| is_word(param)).count();
        let fits = signature.params.iter().all(|&param| is_plain(param))
            && (signature.result == Type::VOID || is_plain(signature.result))
            && words <= WORD_REGISTERS
            && signature.params.len() - words <= FLOAT_REGISTERS
            && !signature.variadic
            && cx.store.attrs.param_kinds(header.attrs)
                & AttrKind::mask(&[AttrKind::ByVal, AttrKind::StructRet, AttrKind::Nest])
                == 0
            && header.conv == CallConv::C;
        require!(fits, "it cannot call {}: take the function's address, and call that", cx.spell(ty));
        require!(values.len() >= signature.params.len(), "there are too few arguments for {}", cx.spell(ty));

        let mut arguments = Self { result: Some(signature.result), ..Self::default() };
        for (index, (&param, value)) in signature.params.iter().zip(values).enumerate() {
            if param.is_float() {
                arguments.floats.push(f64::from_bits(value.bits));
            } else {
                arguments.words.push(value.int(cx.store.attrs.param(header.attrs, index).has(AttrKind::SExt)));
            }
        }
        Ok(arguments)
    }

    pub unsafe fn call(&self, address: usize) -> GenericValue {
        let [a, b, c, d, e, f] = std::array::from_fn(|index| self.words.get(index).copied().unwrap_or(0));
        let [s, t, u, v, w, x, y, z] = std::array::from_fn(|index| self.floats.get(index).copied().unwrap_or(0.0));
        let (code, result) = (std::ptr::with_exposed_provenance::<()>(address), self.result.unwrap_or(Type::VOID));
        let bits = if result.is_float() {
            std::mem::transmute::<*const (), Callee<f64>>(code)(a, b, c, d, e, f, s, t, u, v, w, x, y, z).to_bits()
        } else {
            std::mem::transmute::<*const (), Callee<u64>>(code)(a, b, c, d, e, f, s, t, u, v, w, x, y, z)
        };
        GenericValue { bits: if result == Type::VOID { 0 } else { bits }, width: result.int_width().unwrap_or(64) }
    }
}

fn float_or_double() -> Misuse {
    Misuse::new("a generic value holds no float but `float` and `double`")
}

in_context!(
    fn LLVMCreateGenericValueOfInt(cx: Cx, ty: Type, bits: u64, _is_signed: bool) -> Box<GenericValue> {
        let Some(width @ ..=64) = ty.int_width() else {
            return Err(Misuse::new(format_args!(
                "it needs an integer of at most 64 bits, and was given {}",
                cx.spell(ty)
            )));
        };
        Box::new(GenericValue { bits, width })
    }

    fn LLVMCreateGenericValueOfFloat(_cx: Cx, ty: Type, number: f64) -> Box<GenericValue> {
        Box::new(GenericValue::word(match ty {
            Type::FLOAT => (number as f32).to_bits().into(),
            Type::DOUBLE => number.to_bits(),
            _ => return Err(float_or_double()),
        }))
    }

    fn LLVMGenericValueToFloat(_cx: Cx, ty: Type, value: &'static GenericValue) -> f64 {
        match ty {
            Type::FLOAT => f32::from_bits(value.bits as u32).into(),
            Type::DOUBLE => f64::from_bits(value.bits),
            _ => return Err(float_or_double()),
        }
    }
);

standalone!(
    fn LLVMCreateGenericValueOfPointer(pointer: *mut c_void) -> Box<GenericValue> {
        Box::new(GenericValue::word(pointer.expose_provenance() as u64))
    }

    fn LLVMGenericValueIntWidth(value: &'static GenericValue) -> u32 {
        value.width
    }

    fn LLVMGenericValueToInt(value: &'static GenericValue, is_signed: bool) -> u64 {
        value.int(is_signed)
    }

    fn LLVMGenericValueToPointer(value: &'static GenericValue) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(value.bits as usize)
    }

    fn LLVMDisposeGenericValue(value: Option<Box<GenericValue>>) {
        drop(value);
    }
);
