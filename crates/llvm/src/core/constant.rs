//! Constants that are no expressions, and inline assembly.

use context::Context;
use ir::{ApInt, Constant, Float, FloatFormat, InlineAsm, TypeData, VectorType};

use super::classes::{Kind, kind};
use super::types::{literal_struct, wrong_type};
use super::{not_a, nth, with_length};
use crate::prelude::*;

fn int_width(cx: &Context, ty: Type) -> Result<u32> {
    cx.store.types.scalar(ty).int_width().ok_or_else(|| wrong_type(cx, ty, "an integer type"))
}

fn float_format(cx: &Context, ty: Type) -> Result<FloatFormat> {
    cx.store.types.scalar(ty).float_format().ok_or_else(|| wrong_type(cx, ty, "a type of floats"))
}

fn int(cx: &Context, ty: Type, value: ApInt) -> Value {
    cx.store.splat(ty, cx.store.ap_int(value))
}

fn parse_int(cx: &Context, ty: Type, text: &[u8], radix: u8) -> Result<Value> {
    let width = int_width(cx, ty)?;
    require!(matches!(radix, 2 | 8 | 10 | 16 | 36), "the radix must be 2, 8, 10, 16 or 36, and not {radix}");
    let digits = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
    let (radix_wide, mut value) = (ApInt::from_u64(width, radix.into()), ApInt::zero(width));
    require!(!digits.is_empty(), "a number needs a digit");
    for &digit in digits {
        let known = char::from(digit).to_digit(radix.into());
        let digit = known
            .ok_or_else(|| Misuse::new(format_args!("`{}` is no digit in radix {radix}", digit.escape_ascii())))?;
        value = value.mul(&radix_wide).add(&ApInt::from_u64(width, digit.into()));
    }
    Ok(int(cx, ty, if text.starts_with(b"-") { value.neg() } else { value }))
}

fn parse_float(cx: &Context, ty: Type, text: &[u8]) -> Result<Value> {
    let text = String::from_utf8_lossy(text);
    let float =
        Float::parse(float_format(cx, ty)?, &text).ok_or_else(|| Misuse::new(format_args!("`{text}` is no float")))?;
    Ok(cx.store.float(ty, float.bits))
}

fn as_int(cx: &Context, value: Value) -> Result<ApInt> {
    cx.store.as_int(value).ok_or_else(|| not_a(cx, value, "a constant integer"))
}

fn too_wide() -> Misuse {
    Misuse::new("the integer does not fit 64 bits")
}

fn string(cx: &Context, text: &[u8], is_bare: bool) -> Value {
    cx.bytes([text, if is_bare { b"" } else { b"\0" }].concat())
}

fn literal(cx: Cx, fields: &[Value], packed: bool) -> Result<Value> {
    let ty = literal_struct(cx, fields.iter().map(|&field| cx.type_of(field)).collect(), packed)?;
    cx.aggregate(ty, fields)
}

fn array(cx: Cx, element: Type, elements: &[Value]) -> Result<Value> {
    let ty = cx.compound_type(TypeData::Array { len: elements.len() as u64, element })?;
    cx.aggregate(ty, elements)
}

/// The bytes of an array or a vector of numbers.
unsafe fn raw_data(cx: Cx, value: Value, length: &Out<usize>) -> Result<Lent> {
    if let Some(Constant::Data(_, bytes)) = cx.store.constant(value) {
        return Ok(with_length((bytes.as_ptr().cast(), bytes.len()), length));
    }
    if !matches!(kind(cx, value), Kind::DataArray | Kind::DataVector) {
        return Err(not_a(cx, value, "an array or a vector of numbers"));
    }
    let (store, mut bytes) = (&cx.store, Vec::new());
    for part in
        (0..store.types.element_count(cx.type_of(value)).unwrap_or(0)).filter_map(|index| store.element(value, index))
    {
        let bits = store.as_u64(part).or(store.as_float(part).map(|float| float.bits as u64)).unwrap_or(0);
        bytes.extend_from_slice(&bits.to_le_bytes()[..store.types.store_size(store.type_of(part)) as usize]);
    }
    Ok(with_length((cx.lend_made(value, &bytes), bytes.len()), length))
}

fn element(cx: &Context, aggregate: Value, index: u32) -> Option<Value> {
    let count = cx.store.types.element_count(cx.type_of(aggregate))?;
    if u64::from(index) < count { cx.store.element(aggregate, index.into()) } else { None }
}

fn inline_asm(cx: &Context, asm: InlineAsm) -> Result<Value> {
    require!(cx.store.types.as_function(asm.signature).is_some(), "{} is no function type", cx.spell(asm.signature));
    Ok(cx.store.intern(Constant::InlineAsm(Box::new(asm))))
}

fn as_asm(cx: &Context, value: Value) -> Result<&InlineAsm> {
    if let Some(Constant::InlineAsm(asm)) = cx.store.constant(value) {
        Ok(asm)
    } else {
        Err(not_a(cx, value, "inline assembly"))
    }
}

fn as_block_address(cx: &Context, value: Value) -> Result<(GlobalId, BlockId)> {
    let Some(&Constant::BlockAddress(function, block)) = cx.store.constant(value) else {
        return Err(not_a(cx, value, "a block's address"));
    };
    Ok((function, block))
}

fn part_of_ptrauth(cx: &Context, value: Value, index: u32) -> Result<Value> {
    let Some(Constant::PtrAuth(parts)) = cx.store.constant(value) else { return Err(not_a(cx, value, "a `ptrauth`")) };
    nth(parts.iter().copied(), index)
}

in_context!(
    fn LLVMConstNull(cx: Cx, ty: Type) -> Value {
        cx.expect_value_type(ty)?;
        cx.store.zero(ty)
    }

    fn LLVMConstPointerNull(cx: Cx, ty: Type) -> Value {
        if ty.is_ptr() { cx.store.zero(ty) } else { return Err(wrong_type(cx, ty, "a pointer type")) }
    }

    fn LLVMConstAllOnes(cx: Cx, ty: Type) -> Value {
        match cx.store.types.scalar(ty).float_width() {
            Some(width) => cx.store.float(ty, ir::apint::low_mask(width)),
            None => int(cx, ty, ApInt::all_ones(int_width(cx, ty)?)),
        }
    }

    fn LLVMGetUndef(cx: Cx, ty: Type) -> Value {
        cx.store.undef(ty)
    }

    fn LLVMGetPoison(cx: Cx, ty: Type) -> Value {
        cx.store.poison(ty)
    }

    fn LLVMConstInt(cx: Cx, ty: Type, bits: u64, is_signed: bool) -> Value {
        let width = int_width(cx, ty)?;
        if is_signed || width <= 64 { cx.store.int(ty, bits as i64) } else { int(cx, ty, ApInt::from_u64(width, bits)) }
    }

    fn LLVMConstIntOfArbitraryPrecision(cx: Cx, ty: Type, count: u32, words: Array<u64>) -> Value {
        int(cx, ty, ApInt::from_words(int_width(cx, ty)?, &words.to_vec(count)?))
    }

    fn LLVMConstIntOfString(cx: Cx, ty: Type, text: Text, radix: u8) -> Value {
        parse_int(cx, ty, &text, radix)?
    }

    fn LLVMConstIntOfStringAndSize(cx: Cx, ty: Type, text: Chars, length: u32, radix: u8) -> Value {
        parse_int(cx, ty, text.of(length as usize), radix)?
    }

    fn LLVMConstIntGetZExtValue(cx: Cx, value: Value) -> u64 {
        as_int(cx, value)?.to_u64().ok_or_else(too_wide)?
    }

    fn LLVMConstIntGetSExtValue(cx: Cx, value: Value) -> i64 {
        as_int(cx, value)?.to_i64().ok_or_else(too_wide)?
    }

    fn LLVMConstReal(cx: Cx, ty: Type, number: f64) -> Value {
        let (format, float) = (float_format(cx, ty)?, Float::from_f64(number));
        cx.store.float(ty, if format == float.format { float } else { float.convert(format).0 }.bits)
    }

    fn LLVMConstRealOfString(cx: Cx, ty: Type, text: Text) -> Value {
        parse_float(cx, ty, &text)?
    }

    fn LLVMConstRealOfStringAndSize(cx: Cx, ty: Type, text: Chars, length: u32) -> Value {
        parse_float(cx, ty, text.of(length as usize))?
    }

    fn LLVMConstFPFromBits(cx: Cx, ty: Type, words: Array<u64>) -> Value {
        let width = float_format(cx, ty)?.bits();
        cx.store.float(ty, ApInt::from_words(width, &words.to_vec(width.div_ceil(64))?).low_u128())
    }

    fn LLVMConstRealGetDouble(cx: Cx, value: Value, is_rounded: Out<bool>) -> f64 {
        let float = cx.store.as_float(value).ok_or_else(|| not_a(cx, value, "a constant float"))?;
        let (double, is_exact) = float.convert(FloatFormat::Double);
        is_rounded.set(!is_exact && float.format.bits() > 64);
        f64::from_bits(if float.format == FloatFormat::Double { float } else { double }.bits as u64)
    }

    fn LLVMConstString(cx: Cx, text: Chars, length: u32, is_bare: bool) -> Value {
        string(cx, text.of(length as usize), is_bare)
    }

    fn LLVMConstStringInContext(cx: Cx, _context: ContextRef, text: Chars, length: u32, is_bare: bool) -> Value {
        string(cx, text.of(length as usize), is_bare)
    }

    fn LLVMConstStringInContext2(cx: Cx, _context: ContextRef, text: Chars, length: usize, is_bare: bool) -> Value {
        string(cx, text.of(length), is_bare)
    }

    fn LLVMIsConstantString(cx: Cx, value: Value) -> bool {
        kind(cx, value) == Kind::DataArray && cx.store.types.element(cx.type_of(value), 0) == Some(Type::I8)
    }

    fn LLVMGetAsString(cx: Cx, value: Value, length: Out<usize>) -> Lent {
        raw_data(cx, value, &length)?
    }

    fn LLVMGetRawDataValues(cx: Cx, value: Value, length: Out<usize>) -> Lent {
        raw_data(cx, value, &length)?
    }

    fn LLVMConstDataArray(cx: Cx, element: Type, bytes: Chars, length: usize) -> Value {
        let Some(width @ (8 | 16 | 32 | 64)) = element.int_width().or(element.float_width()) else {
            return Err(wrong_type(cx, element, "integers or floats of 8, 16, 32 or 64 bits"));
        };
        let size = width as usize / 8;
        require!(length.is_multiple_of(size), "{length} bytes are no whole number of elements");
        cx.store.data(cx.store.types.array((length / size) as u64, element), bytes.of(length).into())
    }

    fn LLVMConstStruct(cx: Cx, fields: Array<Value>, count: u32, packed: bool) -> Value {
        literal(cx, &fields.read(cx, count)?, packed)?
    }

    fn LLVMConstStructInContext(cx: Cx, _context: ContextRef, fields: Array<Value>, count: u32, packed: bool) -> Value {
        literal(cx, &fields.read(cx, count)?, packed)?
    }

    fn LLVMConstNamedStruct(cx: Cx, ty: Type, fields: Array<Value>, count: u32) -> Value {
        let fields = fields.read(cx, count)?;
        cx.aggregate(ty, &fields)?
    }

    fn LLVMConstArray(cx: Cx, element: Type, elements: Array<Value>, count: u32) -> Value {
        array(cx, element, &elements.read(cx, count)?)?
    }

    fn LLVMConstArray2(cx: Cx, element: Type, elements: Array<Value>, count: u64) -> Value {
        array(cx, element, &elements.read(cx, count)?)?
    }

    fn LLVMGetAggregateElement(cx: Cx, aggregate: Value, index: u32) -> Option<Value> {
        element(cx, aggregate, index)
    }

    fn LLVMGetElementAsConstant(cx: Cx, aggregate: Value, index: u32) -> Value {
        nth(element(cx, aggregate, index).into_iter(), 0)
            .map_err(|_| not_a(cx, aggregate, "a constant with such an element"))?
    }

    fn LLVMBlockAddress(cx: Cx, function: GlobalId, block: BlockId) -> Value {
        cx.block_address(function, block)
    }

    fn LLVMGetBlockAddressFunction(cx: Cx, address: Value) -> GlobalId {
        as_block_address(cx, address)?.0
    }

    fn LLVMGetBlockAddressBasicBlock(cx: Cx, address: Value) -> BlockId {
        as_block_address(cx, address)?.1
    }

    fn LLVMConstantPtrAuth(cx: Cx, pointer: Value, key: Value, discriminator: Value, address: Value) -> Value {
        let parts = [pointer, key, discriminator, address];
        cx.expect_constants(&parts)?;
        cx.store.intern(Constant::PtrAuth(parts.into()))
    }

    fn LLVMGetConstantPtrAuthPointer(cx: Cx, signed: Value) -> Value {
        part_of_ptrauth(cx, signed, 0)?
    }

    fn LLVMGetConstantPtrAuthKey(cx: Cx, signed: Value) -> Value {
        part_of_ptrauth(cx, signed, 1)?
    }

    fn LLVMGetConstantPtrAuthDiscriminator(cx: Cx, signed: Value) -> Value {
        part_of_ptrauth(cx, signed, 2)?
    }

    fn LLVMGetConstantPtrAuthAddrDiscriminator(cx: Cx, signed: Value) -> Value {
        part_of_ptrauth(cx, signed, 3)?
    }

    fn LLVMGetInlineAsm(
        cx: Cx,
        signature: Type,
        template: Chars,
        template_length: usize,
        constraints: Chars,
        constraints_length: usize,
        side_effects: bool,
        align_stack: bool,
        intel_dialect: bool,
        unwind: bool,
    ) -> Value {
        let (template, constraints) = (template.of(template_length).into(), constraints.of(constraints_length).into());
        inline_asm(
            cx,
            InlineAsm { signature, template, constraints, side_effects, align_stack, intel_dialect, unwind },
        )?
    }

    fn LLVMConstInlineAsm(
        cx: Cx,
        signature: Type,
        template: Text,
        constraints: Text,
        side_effects: bool,
        align_stack: bool,
    ) -> Value {
        let (template, constraints) = (template.to_vec().into(), constraints.to_vec().into());
        inline_asm(
            cx,
            InlineAsm {
                signature,
                template,
                constraints,
                side_effects,
                align_stack,
                intel_dialect: false,
                unwind: false,
            },
        )?
    }

    fn LLVMGetInlineAsmAsmString(cx: Cx, asm: Value, length: Out<usize>) -> Lent {
        with_length(cx.lend(asm, |cx| Ok(&as_asm(cx, asm)?.template))?, &length)
    }

    fn LLVMGetInlineAsmConstraintString(cx: Cx, asm: Value, length: Out<usize>) -> Lent {
        with_length(cx.lend(asm, |cx| Ok(&as_asm(cx, asm)?.constraints))?, &length)
    }

    fn LLVMGetInlineAsmDialect(cx: Cx, asm: Value) -> u32 {
        as_asm(cx, asm)?.intel_dialect.into()
    }

    fn LLVMGetInlineAsmFunctionType(cx: Cx, asm: Value) -> Type {
        as_asm(cx, asm)?.signature
    }

    fn LLVMGetInlineAsmHasSideEffects(cx: Cx, asm: Value) -> bool {
        as_asm(cx, asm)?.side_effects
    }

    fn LLVMGetInlineAsmNeedsAlignedStack(cx: Cx, asm: Value) -> bool {
        as_asm(cx, asm)?.align_stack
    }

    fn LLVMGetInlineAsmCanUnwind(cx: Cx, asm: Value) -> bool {
        as_asm(cx, asm)?.unwind
    }
);

standalone!(
    /// Only its lanes say which context it is in.
    fn LLVMConstVector(lanes: Array<Elsewhere<Value>>, count: u32) -> Elsewhere<Value> {
        let lanes = lanes.to_vec(count)?;
        lanes.first().ok_or_else(|| Misuse::new("a vector needs at least one lane"))?.with(|cx, first| {
            let lanes = lanes.iter().map(|lane| lane.within(cx)).collect::<Result<Vec<_>>>()?;
            let element = cx.type_of(first);
            let ty = cx.compound_type(TypeData::Vector(VectorType { lanes: count, element, scalable: false }))?;
            cx.aggregate(ty, &lanes).map(|vector| Elsewhere::new(cx, vector))
        })?
    }
);
