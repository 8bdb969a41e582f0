//! Building the types of debug info.

use ir::ApInt;
use ir::metadata::dwarf::{flag, tag};
use ir::metadata::{Field, Key, Md, Node};

use super::{Di, Maybe, inner, list_of, node_of, set_field};
use crate::prelude::*;

fn enumerator(cx: Cx, name: &[u8], value: ApInt, is_unsigned: bool) -> MdId {
    node!(cx, Enumerator; name: name, value: cx.nodes.add(Md::Integer(value)), isUnsigned: is_unsigned)
}

fn constant(cx: Cx, ty: Type, number: u64) -> MdId {
    let value = cx.store.int(ty, number as i64);
    cx.wrap(value)
}

/// A copy of a type with more flags.
fn flagged(cx: Cx, ty: MdId, flags: u32) -> Result<MdId> {
    let node = node_of(cx, ty, Key::flags)?;
    let (index, known) = (node.kind.field_index(Key::flags), node.field(Key::flags).int().unwrap_or(0));
    let copy = node.edited(|fields| fields[index.expect("the node has flags")] = Field::Int(known | u64::from(flags)));
    Ok(cx.nodes.add(Md::Node(copy)))
}

/// What a forward declaration and its replaceable form have in common.
struct Declared<'a> {
    tag: u32,
    name: &'a [u8],
    scope: Maybe,
    file: Maybe,
    line: u32,
    language: u32,
    size: u64,
    align: u32,
    identifier: &'a [u8],
}

impl Declared<'_> {
    fn draft(self, cx: Cx, flags: u32) -> Node {
        draft!(cx, CompositeType;
            tag: self.tag, name: self.name, scope: inner(cx, self.scope), file: self.file, line: self.line,
            runtimeLang: self.language, size: self.size, align: self.align, flags: flags, identifier: self.identifier,
        )
    }
}

in_context!(
    fn LLVMDIBuilderCreateBasicType(
        cx: Cx,
        _di: Di,
        name: Chars,
        name_length: usize,
        size: u64,
        encoding: u32,
        flags: u32,
    ) -> MdId {
        node!(cx, BasicType; name: name.of(name_length), size: size, encoding: encoding, flags: flags)
    }

    fn LLVMDIBuilderCreateUnspecifiedType(cx: Cx, _di: Di, name: Chars, name_length: usize) -> MdId {
        node!(cx, BasicType; tag: tag::UNSPECIFIED_TYPE, name: name.of(name_length))
    }

    fn LLVMDIBuilderCreateNullPtrType(cx: Cx, _di: Di) -> MdId {
        node!(cx, BasicType; tag: tag::UNSPECIFIED_TYPE, name: &b"decltype(nullptr)"[..])
    }

    fn LLVMDIBuilderCreateSubroutineType(
        cx: Cx,
        _di: Di,
        _file: Maybe,
        types: Array<Maybe>,
        count: u32,
        flags: u32,
    ) -> MdId {
        node!(cx, SubroutineType; flags: flags, types: list_of(cx, &types, count)?)
    }

    fn LLVMDIBuilderCreatePointerType(
        cx: Cx,
        _di: Di,
        pointee: Maybe,
        size: u64,
        align: u32,
        address_space: u32,
        name: Chars,
        name_length: usize,
    ) -> MdId {
        node!(cx, DerivedType;
            tag: tag::POINTER_TYPE, name: name.of(name_length), baseType: pointee, size: size, align: align,
            dwarfAddressSpace: address_space,
        )
    }

    fn LLVMDIBuilderCreateMemberPointerType(
        cx: Cx,
        _di: Di,
        pointee: Maybe,
        class: Maybe,
        size: u64,
        align: u32,
        flags: u32,
    ) -> MdId {
        node!(cx, DerivedType; tag: tag::PTR_TO_MEMBER_TYPE, baseType: pointee, size: size, align: align, flags: flags, extraData: class)
    }

    fn LLVMDIBuilderCreateQualifiedType(cx: Cx, _di: Di, tag: u32, ty: Maybe) -> MdId {
        node!(cx, DerivedType; tag: tag, baseType: ty)
    }

    fn LLVMDIBuilderCreateReferenceType(cx: Cx, _di: Di, tag: u32, ty: Maybe) -> MdId {
        node!(cx, DerivedType; tag: tag, baseType: ty)
    }

    fn LLVMDIBuilderCreateTypedef(
        cx: Cx,
        _di: Di,
        ty: Maybe,
        name: Chars,
        name_length: usize,
        file: Maybe,
        line: u32,
        scope: Maybe,
        align: u32,
    ) -> MdId {
        node!(cx, DerivedType;
            tag: tag::TYPEDEF, name: name.of(name_length), scope: inner(cx, scope), file: file, line: line, baseType: ty, align: align,
        )
    }

    fn LLVMDIBuilderCreateSetType(
        cx: Cx,
        _di: Di,
        scope: Maybe,
        name: Chars,
        name_length: usize,
        file: Maybe,
        line: u32,
        size: u64,
        align: u32,
        base: Maybe,
    ) -> MdId {
        node!(cx, DerivedType;
            tag: tag::SET_TYPE, name: name.of(name_length), scope: inner(cx, scope), file: file, line: line, baseType: base,
            size: size, align: align,
        )
    }

    fn LLVMDIBuilderCreateArtificialType(cx: Cx, _di: Di, ty: MdId) -> MdId {
        flagged(cx, ty, flag::ARTIFICIAL)?
    }

    fn LLVMDIBuilderCreateObjectPointerType(cx: Cx, _di: Di, ty: MdId, is_implicit: bool) -> MdId {
        flagged(cx, ty, flag::OBJECT_POINTER | if is_implicit { flag::ARTIFICIAL } else { 0 })?
    }

    fn LLVMDIBuilderCreateMemberType(
        cx: Cx,
        _di: Di,
        scope: Maybe,
        name: Chars,
        name_length: usize,
        file: Maybe,
        line: u32,
        size: u64,
        align: u32,
        offset: u64,
        flags: u32,
        ty: Maybe,
    ) -> MdId {
        node!(cx, DerivedType;
            tag: tag::MEMBER, name: name.of(name_length), scope: inner(cx, scope), file: file, line: line, baseType: ty,
            size: size, align: align, offset: offset, flags: flags,
        )
    }

    fn LLVMDIBuilderCreateBitFieldMemberType(
        cx: Cx,
        _di: Di,
        scope: Maybe,
        name: Chars,
        name_length: usize,
        file: Maybe,
        line: u32,
        size: u64,
        offset: u64,
        storage_offset: u64,
        flags: u32,
        ty: Maybe,
    ) -> MdId {
        node!(cx, DerivedType;
            tag: tag::MEMBER, name: name.of(name_length), scope: inner(cx, scope), file: file, line: line, baseType: ty,
            size: size, offset: offset, flags: flags | flag::BIT_FIELD, extraData: constant(cx, Type::I64, storage_offset),
        )
    }

    fn LLVMDIBuilderCreateStaticMemberType(
        cx: Cx,
        _di: Di,
        scope: Maybe,
        name: Chars,
        name_length: usize,
        file: Maybe,
        line: u32,
        ty: Maybe,
        flags: u32,
        value: Option<Value>,
        align: u32,
    ) -> MdId {
        node!(cx, DerivedType;
            tag: tag::MEMBER, name: name.of(name_length), scope: inner(cx, scope), file: file, line: line, baseType: ty,
            align: align, flags: flags | flag::STATIC_MEMBER, extraData: value.map(|value| cx.wrap(value)),
        )
    }

    fn LLVMDIBuilderCreateInheritance(
        cx: Cx,
        _di: Di,
        derived: Maybe,
        base: Maybe,
        offset: u64,
        table_offset: u32,
        flags: u32,
    ) -> MdId {
        node!(cx, DerivedType;
            tag: tag::INHERITANCE, scope: derived, baseType: base, offset: offset, flags: flags,
            extraData: constant(cx, Type::I32, table_offset.into()),
        )
    }

    fn LLVMDIBuilderCreateObjCIVar(
        cx: Cx,
        _di: Di,
        name: Chars,
        name_length: usize,
        file: Maybe,
        line: u32,
        size: u64,
        align: u32,
        offset: u64,
        flags: u32,
        ty: Maybe,
        property: Maybe,
    ) -> MdId {
        node!(cx, DerivedType;
            tag: tag::MEMBER, name: name.of(name_length), scope: file, file: file, line: line, baseType: ty, size: size,
            align: align, offset: offset, flags: flags, extraData: property,
        )
    }

    fn LLVMDIBuilderCreateObjCProperty(
        cx: Cx,
        _di: Di,
        name: Chars,
        name_length: usize,
        file: Maybe,
        line: u32,
        getter: Chars,
        getter_length: usize,
        setter: Chars,
        setter_length: usize,
        attributes: u32,
        ty: Maybe,
    ) -> MdId {
        node!(cx, ObjCProperty;
            name: name.of(name_length), file: file, line: line, getter: getter.of(getter_length), setter: setter.of(setter_length),
            attributes: attributes, r#type: ty,
        )
    }

    fn LLVMDIBuilderCreateStructType(
        cx: Cx,
        _di: Di,
        scope: Maybe,
        name: Chars,
        name_length: usize,
        file: Maybe,
        line: u32,
        size: u64,
        align: u32,
        flags: u32,
        base: Maybe,
        elements: Array<Maybe>,
        count: u32,
        language: u32,
        holder: Maybe,
        identifier: Chars,
        identifier_length: usize,
    ) -> MdId {
        node!(cx, CompositeType;
            tag: tag::STRUCTURE_TYPE, name: name.of(name_length), scope: inner(cx, scope), file: file, line: line, baseType: base,
            size: size, align: align, flags: flags, elements: list_of(cx, &elements, count)?, runtimeLang: language,
            vtableHolder: holder, identifier: identifier.of(identifier_length),
        )
    }

    fn LLVMDIBuilderCreateClassType(
        cx: Cx,
        _di: Di,
        scope: Maybe,
        name: Chars,
        name_length: usize,
        file: Maybe,
        line: u32,
        size: u64,
        align: u32,
        offset: u64,
        flags: u32,
        base: Maybe,
        elements: Array<Maybe>,
        count: u32,
        holder: Maybe,
        template: Maybe,
        identifier: Chars,
        identifier_length: usize,
    ) -> MdId {
        node!(cx, CompositeType;
            tag: tag::CLASS_TYPE, name: name.of(name_length), scope: inner(cx, scope), file: file, line: line, baseType: base,
            size: size, align: align, offset: offset, flags: flags, elements: list_of(cx, &elements, count)?,
            vtableHolder: holder, templateParams: template, identifier: identifier.of(identifier_length),
        )
    }

    fn LLVMDIBuilderCreateUnionType(
        cx: Cx,
        _di: Di,
        scope: Maybe,
        name: Chars,
        name_length: usize,
        file: Maybe,
        line: u32,
        size: u64,
        align: u32,
        flags: u32,
        elements: Array<Maybe>,
        count: u32,
        language: u32,
        identifier: Chars,
        identifier_length: usize,
    ) -> MdId {
        node!(cx, CompositeType;
            tag: tag::UNION_TYPE, name: name.of(name_length), scope: inner(cx, scope), file: file, line: line, size: size,
            align: align, flags: flags, elements: list_of(cx, &elements, count)?, runtimeLang: language,
            identifier: identifier.of(identifier_length),
        )
    }

    fn LLVMDIBuilderCreateForwardDecl(
        cx: Cx,
        _di: Di,
        tag: u32,
        name: Chars,
        name_length: usize,
        scope: Maybe,
        file: Maybe,
        line: u32,
        language: u32,
        size: u64,
        align: u32,
        identifier: Chars,
        identifier_length: usize,
    ) -> MdId {
        let (name, identifier) = (name.of(name_length), identifier.of(identifier_length));
        let node = Declared { tag, name, scope, file, line, language, size, align, identifier }
            .draft(cx, flag::FORWARD_DECLARATION);
        cx.nodes.add(Md::Node(node))
    }

    fn LLVMDIBuilderCreateReplaceableCompositeType(
        cx: Cx,
        _di: Di,
        tag: u32,
        name: Chars,
        name_length: usize,
        scope: Maybe,
        file: Maybe,
        line: u32,
        language: u32,
        size: u64,
        align: u32,
        flags: u32,
        identifier: Chars,
        identifier_length: usize,
    ) -> MdId {
        let (name, identifier) = (name.of(name_length), identifier.of(identifier_length));
        let node = Declared { tag, name, scope, file, line, language, size, align, identifier }.draft(cx, flags);
        cx.nodes.add_temporary(node)
    }

    fn LLVMReplaceArrays(cx: Cx, _di: Di, composite: Array<MdId>, elements: Array<Maybe>, count: u32) {
        let (composite, elements) = (composite.read(cx, 1)?[0], list_of(cx, &elements, count)?);
        node_of(cx, composite, Key::identifier)?;
        set_field(cx, composite, Key::elements, Field::Ref(elements));
    }

    fn LLVMDIBuilderCreateEnumerator(
        cx: Cx,
        _di: Di,
        name: Chars,
        name_length: usize,
        value: i64,
        is_unsigned: bool,
    ) -> MdId {
        enumerator(cx, name.of(name_length), ApInt::from_i64(64, value), is_unsigned)
    }

    fn LLVMDIBuilderCreateEnumeratorOfArbitraryPrecision(
        cx: Cx,
        _di: Di,
        name: Chars,
        name_length: usize,
        width: u64,
        words: Array<u64>,
        is_unsigned: bool,
    ) -> MdId {
        let width = width.try_into().unwrap_or(u32::MAX);
        context::Context::int_type(width)?;
        enumerator(cx, name.of(name_length), ApInt::from_words(width, &words.to_vec(width.div_ceil(64))?), is_unsigned)
    }

    fn LLVMDIBuilderCreateEnumerationType(
        cx: Cx,
        di: Di,
        scope: Maybe,
        name: Chars,
        name_length: usize,
        file: Maybe,
        line: u32,
        size: u64,
        align: u32,
        elements: Array<Maybe>,
        count: u32,
        base: Maybe,
    ) -> MdId {
        let id = node!(cx, CompositeType;
            tag: tag::ENUMERATION_TYPE, name: name.of(name_length), scope: inner(cx, scope), file: file, line: line,
            baseType: base, size: size, align: align, elements: list_of(cx, &elements, count)?,
        );
        di.list(None, Key::enums, id)
    }

    fn LLVMDIBuilderGetOrCreateSubrange(cx: Cx, _di: Di, lower_bound: i64, count: i64) -> MdId {
        node!(cx, Subrange; count: count, lowerBound: lower_bound)
    }

    fn LLVMDIBuilderCreateSubrangeType(
        cx: Cx,
        _di: Di,
        scope: Maybe,
        name: Chars,
        name_length: usize,
        line: u32,
        file: Maybe,
        size: u64,
        align: u32,
        flags: u32,
        base: Maybe,
        lower: Maybe,
        upper: Maybe,
        stride: Maybe,
        bias: Maybe,
    ) -> MdId {
        node!(cx, SubrangeType;
            name: name.of(name_length), scope: scope, file: file, line: line, size: size, align: align, flags: flags,
            baseType: base, lowerBound: lower, upperBound: upper, stride: stride, bias: bias,
        )
    }

    fn LLVMDIBuilderCreateArrayType(
        cx: Cx,
        _di: Di,
        size: u64,
        align: u32,
        element: Maybe,
        subscripts: Array<Maybe>,
        count: u32,
    ) -> MdId {
        node!(cx, CompositeType; tag: tag::ARRAY_TYPE, baseType: element, size: size, align: align, elements: list_of(cx, &subscripts, count)?)
    }

    fn LLVMDIBuilderCreateVectorType(
        cx: Cx,
        _di: Di,
        size: u64,
        align: u32,
        lane: Maybe,
        subscripts: Array<Maybe>,
        count: u32,
    ) -> MdId {
        node!(cx, CompositeType;
            tag: tag::ARRAY_TYPE, baseType: lane, size: size, align: align, flags: flag::VECTOR,
            elements: list_of(cx, &subscripts, count)?,
        )
    }

    fn LLVMDIBuilderCreateDynamicArrayType(
        cx: Cx,
        _di: Di,
        scope: Maybe,
        name: Chars,
        name_length: usize,
        line: u32,
        file: Maybe,
        size: u64,
        align: u32,
        element: Maybe,
        subscripts: Array<Maybe>,
        count: u32,
        location: Maybe,
        associated: Maybe,
        allocated: Maybe,
        rank: Maybe,
        stride: Maybe,
    ) -> MdId {
        node!(cx, CompositeType;
            tag: tag::ARRAY_TYPE, name: name.of(name_length), scope: inner(cx, scope), file: file, line: line, baseType: element,
            size: size, align: align, elements: list_of(cx, &subscripts, count)?, dataLocation: location,
            associated: associated, allocated: allocated, rank: rank, bitStride: stride,
        )
    }
);
