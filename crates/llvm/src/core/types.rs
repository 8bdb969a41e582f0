//! Types.

use bstr::ByteSlice;
use context::Context;
use ir::{FunctionType, StructBody, TypeData, VectorType};

use super::nth;
use crate::boundary::say;
use crate::prelude::*;

macro_rules! fixed_types {
    ($($ty:ident: $in_context:ident $($global:ident)?,)*) => {$(
        in_context!(
            fn $in_context(_cx: Cx, _context: ContextRef) -> Type {
                Type::$ty
            }
            $(fn $global(_cx: Cx) -> Type {
                Type::$ty
            })?
        );
    )*};
}

fixed_types! {
    I1: LLVMInt1TypeInContext LLVMInt1Type,
    I8: LLVMInt8TypeInContext LLVMInt8Type,
    I16: LLVMInt16TypeInContext LLVMInt16Type,
    I32: LLVMInt32TypeInContext LLVMInt32Type,
    I64: LLVMInt64TypeInContext LLVMInt64Type,
    I128: LLVMInt128TypeInContext LLVMInt128Type,
    HALF: LLVMHalfTypeInContext LLVMHalfType,
    BFLOAT: LLVMBFloatTypeInContext LLVMBFloatType,
    FLOAT: LLVMFloatTypeInContext LLVMFloatType,
    DOUBLE: LLVMDoubleTypeInContext LLVMDoubleType,
    X86_FP80: LLVMX86FP80TypeInContext LLVMX86FP80Type,
    FP128: LLVMFP128TypeInContext LLVMFP128Type,
    PPC_FP128: LLVMPPCFP128TypeInContext LLVMPPCFP128Type,
    VOID: LLVMVoidTypeInContext LLVMVoidType,
    LABEL: LLVMLabelTypeInContext LLVMLabelType,
    X86_AMX: LLVMX86AMXTypeInContext LLVMX86AMXType,
    TOKEN: LLVMTokenTypeInContext,
    METADATA: LLVMMetadataTypeInContext,
}

fn kind(cx: &Context, ty: Type) -> u32 {
    match (ty, cx.store.types.data(ty)) {
        (Type::VOID, _) => 0,
        (Type::HALF, _) => 1,
        (Type::FLOAT, _) => 2,
        (Type::DOUBLE, _) => 3,
        (Type::X86_FP80, _) => 4,
        (Type::FP128, _) => 5,
        (Type::PPC_FP128, _) => 6,
        (Type::LABEL, _) => 7,
        (Type::METADATA, _) => 14,
        (Type::TOKEN, _) => 16,
        (Type::BFLOAT, _) => 18,
        (Type::X86_AMX, _) => 19,
        (_, None) if ty.is_int() => 8,
        (_, None) => 12,
        (_, Some(TypeData::Function(_))) => 9,
        (_, Some(TypeData::Struct(_) | TypeData::Named(_))) => 10,
        (_, Some(TypeData::Array { .. })) => 11,
        (_, Some(TypeData::Vector(VectorType { scalable: false, .. }))) => 13,
        (_, Some(TypeData::Vector(_))) => 17,
        (_, Some(TypeData::Target { .. })) => 20,
    }
}

#[cold]
pub fn wrong_type(cx: &Context, ty: Type, wanted: &str) -> Misuse {
    Misuse::new(format_args!("it needs {wanted}, and was given {}", cx.spell(ty)))
}

fn function(cx: &Context, ty: Type) -> Result<&FunctionType> {
    cx.store.types.as_function(ty).ok_or_else(|| wrong_type(cx, ty, "a function type"))
}

/// `None` for one that is opaque.
fn structure(cx: &Context, ty: Type) -> Result<Option<&StructBody>> {
    if ty.is_struct() { Ok(cx.store.types.as_struct(ty)) } else { Err(wrong_type(cx, ty, "a struct")) }
}

fn array_length(cx: &Context, ty: Type) -> Result<u64> {
    cx.store.types.element_count(ty).filter(|_| ty.is_array()).ok_or_else(|| wrong_type(cx, ty, "an array"))
}

fn target_type(cx: &Context, ty: Type) -> Result<(&[u8], &[Type], &[u32])> {
    let Some(TypeData::Target { name, types, ints }) = cx.store.types.data(ty) else {
        return Err(wrong_type(cx, ty, "a target's type"));
    };
    Ok((name, types, ints))
}

pub fn literal_struct(cx: Cx, fields: Vec<Type>, packed: bool) -> Result<Type> {
    cx.compound_type(TypeData::Struct(StructBody { fields: fields.into(), packed }))
}

in_context!(
    fn LLVMGetTypeKind(cx: Cx, ty: Type) -> u32 {
        kind(cx, ty)
    }

    fn LLVMTypeIsSized(cx: Cx, ty: Type) -> bool {
        cx.is_sized(ty)
    }

    fn LLVMGetTypeContext(cx: Cx, _ty: Type) -> ContextRef {
        cx.number
    }

    fn LLVMDumpType(cx: Cx, ty: Type) {
        say(cx.print_type(ty).as_bstr());
    }

    fn LLVMPrintTypeToString(cx: Cx, ty: Option<Type>) -> Message {
        Message(ty.map_or(b"Printing <null> Type".into(), |ty| cx.print_type(ty)))
    }

    fn LLVMGetNumContainedTypes(cx: Cx, ty: Type) -> u32 {
        cx.store.types.parts(ty).count() as u32
    }

    fn LLVMGetSubtypes(cx: Cx, ty: Type, parts: Out<Type>) {
        parts.fill(cx.store.types.parts(ty));
    }

    fn LLVMIntTypeInContext(_cx: Cx, _context: ContextRef, width: u32) -> Type {
        Context::int_type(width)?
    }

    fn LLVMIntType(_cx: Cx, width: u32) -> Type {
        Context::int_type(width)?
    }

    fn LLVMGetIntTypeWidth(cx: Cx, ty: Type) -> u32 {
        ty.int_width().ok_or_else(|| wrong_type(cx, ty, "an integer type"))?
    }

    fn LLVMFunctionType(cx: Cx, result: Type, params: Array<Type>, count: u32, variadic: bool) -> Type {
        let params = params.read(cx, count)?.into();
        cx.compound_type(TypeData::Function(FunctionType { result, params, variadic }))?
    }

    fn LLVMIsFunctionVarArg(cx: Cx, ty: Type) -> bool {
        function(cx, ty)?.variadic
    }

    fn LLVMGetReturnType(cx: Cx, ty: Type) -> Type {
        function(cx, ty)?.result
    }

    fn LLVMCountParamTypes(cx: Cx, ty: Type) -> u32 {
        function(cx, ty)?.params.len() as u32
    }

    fn LLVMGetParamTypes(cx: Cx, ty: Type, params: Out<Type>) {
        params.fill(function(cx, ty)?.params.iter().copied());
    }

    fn LLVMStructTypeInContext(cx: Cx, _context: ContextRef, fields: Array<Type>, count: u32, packed: bool) -> Type {
        literal_struct(cx, fields.read(cx, count)?, packed)?
    }

    fn LLVMStructType(cx: Cx, fields: Array<Type>, count: u32, packed: bool) -> Type {
        literal_struct(cx, fields.read(cx, count)?, packed)?
    }

    fn LLVMStructCreateNamed(cx: Cx, _context: ContextRef, name: Text) -> Type {
        cx.add_struct(&name)
    }

    fn LLVMGetTypeByName(cx: Cx, _module: ModuleId, name: Text) -> Option<Type> {
        cx.find_struct(&name)
    }

    fn LLVMGetTypeByName2(cx: Cx, _context: ContextRef, name: Text) -> Option<Type> {
        cx.find_struct(&name)
    }

    fn LLVMGetStructName(cx: Cx, ty: Type) -> Lent {
        structure(cx, ty)?;
        match cx.lend(ty, |cx| Ok(cx.store.types.named_struct(ty).map_or(&[], |named| &named.name)))? {
            (_, 0) => std::ptr::null(),
            (name, _) => name,
        }
    }

    fn LLVMStructSetBody(cx: Cx, ty: Type, fields: Array<Type>, count: u32, packed: bool) {
        let fields = fields.read(cx, count)?.into();
        cx.set_struct_body(ty, StructBody { fields, packed })?;
    }

    fn LLVMCountStructElementTypes(cx: Cx, ty: Type) -> u32 {
        structure(cx, ty)?.map_or(0, |body| body.fields.len() as u32)
    }

    fn LLVMGetStructElementTypes(cx: Cx, ty: Type, fields: Out<Type>) {
        fields.fill(structure(cx, ty)?.into_iter().flat_map(|body| body.fields.iter().copied()));
    }

    fn LLVMStructGetTypeAtIndex(cx: Cx, ty: Type, index: u32) -> Type {
        *nth(structure(cx, ty)?.map_or(&[][..], |body| &body.fields).iter(), index)?
    }

    fn LLVMIsPackedStruct(cx: Cx, ty: Type) -> bool {
        structure(cx, ty)?.is_some_and(|body| body.packed)
    }

    fn LLVMIsOpaqueStruct(cx: Cx, ty: Type) -> bool {
        structure(cx, ty)?.is_none()
    }

    fn LLVMIsLiteralStruct(cx: Cx, ty: Type) -> bool {
        structure(cx, ty)?;
        cx.store.types.named_struct(ty).is_none()
    }

    fn LLVMGetElementType(cx: Cx, ty: Type) -> Type {
        let element = if ty.is_struct() { None } else { cx.store.types.element(ty, 0) };
        element.ok_or_else(|| wrong_type(cx, ty, "an array or a vector"))?
    }

    fn LLVMArrayType(cx: Cx, element: Type, length: u32) -> Type {
        cx.compound_type(TypeData::Array { len: length.into(), element })?
    }

    fn LLVMArrayType2(cx: Cx, element: Type, len: u64) -> Type {
        cx.compound_type(TypeData::Array { len, element })?
    }

    fn LLVMGetArrayLength(cx: Cx, ty: Type) -> u32 {
        array_length(cx, ty)? as u32
    }

    fn LLVMGetArrayLength2(cx: Cx, ty: Type) -> u64 {
        array_length(cx, ty)?
    }

    fn LLVMPointerType(_cx: Cx, _pointee: Type, address_space: u32) -> Type {
        Context::pointer_type(address_space)?
    }

    fn LLVMPointerTypeInContext(_cx: Cx, _context: ContextRef, address_space: u32) -> Type {
        Context::pointer_type(address_space)?
    }

    fn LLVMPointerTypeIsOpaque(_cx: Cx, _ty: Type) -> bool {
        true
    }

    fn LLVMGetPointerAddressSpace(cx: Cx, ty: Type) -> u32 {
        ty.address_space().ok_or_else(|| wrong_type(cx, ty, "a pointer type"))?
    }

    fn LLVMVectorType(cx: Cx, element: Type, lanes: u32) -> Type {
        cx.compound_type(TypeData::Vector(VectorType { lanes, element, scalable: false }))?
    }

    fn LLVMScalableVectorType(cx: Cx, element: Type, lanes: u32) -> Type {
        cx.compound_type(TypeData::Vector(VectorType { lanes, element, scalable: true }))?
    }

    fn LLVMGetVectorSize(cx: Cx, ty: Type) -> u32 {
        cx.store.types.as_vector(ty).ok_or_else(|| wrong_type(cx, ty, "a vector type"))?.lanes
    }

    fn LLVMTargetExtTypeInContext(
        cx: Cx,
        _context: ContextRef,
        name: Text,
        types: Array<Type>,
        type_count: u32,
        ints: Array<u32>,
        int_count: u32,
    ) -> Type {
        let (types, ints) = (types.read(cx, type_count)?.into(), ints.to_vec(int_count)?.into());
        cx.compound_type(TypeData::Target { name: name.to_vec().into(), types, ints })?
    }

    fn LLVMGetTargetExtTypeName(cx: Cx, ty: Type) -> Lent {
        cx.lend(ty, |cx| Ok(target_type(cx, ty)?.0))?.0
    }

    fn LLVMGetTargetExtTypeNumTypeParams(cx: Cx, ty: Type) -> u32 {
        target_type(cx, ty)?.1.len() as u32
    }

    fn LLVMGetTargetExtTypeTypeParam(cx: Cx, ty: Type, index: u32) -> Type {
        *nth(target_type(cx, ty)?.1.iter(), index)?
    }

    fn LLVMGetTargetExtTypeNumIntParams(cx: Cx, ty: Type) -> u32 {
        target_type(cx, ty)?.2.len() as u32
    }

    fn LLVMGetTargetExtTypeIntParam(cx: Cx, ty: Type, index: u32) -> u32 {
        *nth(target_type(cx, ty)?.2.iter(), index)?
    }
);
