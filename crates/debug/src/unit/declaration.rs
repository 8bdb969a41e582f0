//! The attributes and the children of types, subprograms, variables and namespaces.

use gimli::write::{AttributeValue, Expression, UnitEntryId};
use gimli::{DwAt, DwTag, constants as dw};
use ir::metadata::{Field, Md, NodeKind};

use super::Unit;
use crate::expression::Formula;
use crate::node::Info;

// A node's `flags`.
const ACCESS: u64 = 3;
const DECLARATION: u64 = 1 << 2;
const VIRTUAL: u64 = 1 << 5;
const ARTIFICIAL: u64 = 1 << 6;
const VECTOR: u64 = 1 << 11;
const STATIC_MEMBER: u64 = 1 << 12;
const BIT_FIELD: u64 = 1 << 19;
const PASS_BY_VALUE: u64 = 1 << 22;
const PASS_BY_REFERENCE: u64 = 1 << 23;

/// The flags that are attributes of their own.
const PLAIN_FLAGS: [(u64, DwAt); 11] = [
    (DECLARATION | STATIC_MEMBER, dw::DW_AT_declaration),
    (STATIC_MEMBER, dw::DW_AT_external),
    (ARTIFICIAL, dw::DW_AT_artificial),
    (1 << 7, dw::DW_AT_explicit),
    (1 << 8, dw::DW_AT_prototyped),
    (VECTOR, dw::DW_AT_GNU_vector),
    (1 << 13, dw::DW_AT_reference),
    (1 << 14, dw::DW_AT_rvalue_reference),
    (1 << 15, dw::DW_AT_export_symbols),
    (1 << 20, dw::DW_AT_noreturn),
    (1 << 24, dw::DW_AT_enum_class),
];

// A subprogram's `spFlags`.
const VIRTUALITY: u64 = 3;
const LOCAL: u64 = 1 << 2;
const DEFINITION: u64 = 1 << 3;
const MAIN: u64 = 1 << 8;

/// The tag of a node's entry, if it is of a kind that has one wherever it is used.
pub fn tag(node: Info) -> Option<DwTag> {
    use NodeKind::*;
    Some(match node.kind() {
        BasicType | StringType | DerivedType | CompositeType | ImportedEntity | TemplateValueParameter => {
            DwTag(u16::try_from(node.number("tag")).ok().filter(|&tag| tag != 0)?)
        }
        FixedPointType => dw::DW_TAG_base_type,
        Subrange | SubrangeType => dw::DW_TAG_subrange_type,
        GenericSubrange => dw::DW_TAG_generic_subrange,
        Enumerator => dw::DW_TAG_enumerator,
        SubroutineType => dw::DW_TAG_subroutine_type,
        Subprogram => dw::DW_TAG_subprogram,
        Namespace => dw::DW_TAG_namespace,
        Module => dw::DW_TAG_module,
        CommonBlock => dw::DW_TAG_common_block,
        TemplateTypeParameter => dw::DW_TAG_template_type_parameter,
        GlobalVariable => dw::DW_TAG_variable,
        _ => return None,
    })
}

impl<'m> Unit<'_, 'm> {
    pub(super) fn fill(&mut self, node: Info<'m>, entry: UnitEntryId) {
        let tag = self.tree.get(entry).tag();
        self.tree.get_mut(entry).reserve(5);
        for (&field, spec) in
            node.node.fields.iter().zip(node.kind().fields()).filter(|(field, _)| **field != Field::Absent)
        {
            self.field(node, entry, tag, spec.name, field);
        }
        match (node.kind(), tag) {
            (NodeKind::Subprogram, _) => self.subprogram(node, entry),
            (NodeKind::SubroutineType, _) => self.signature(node, entry, true),
            (NodeKind::CompositeType, _) => self.composite(node, entry, tag),
            (NodeKind::DerivedType, dw::DW_TAG_member | dw::DW_TAG_inheritance | dw::DW_TAG_variable) => {
                self.member(node, entry)
            }
            (NodeKind::DerivedType, dw::DW_TAG_ptr_to_member_type) => {
                self.set_reference(entry, dw::DW_AT_containing_type, node.get("extraData"));
            }
            (NodeKind::GlobalVariable, _) if node.number("isLocal") == 0 => self.set_flag(entry, dw::DW_AT_external),
            _ => {}
        }
    }

    /// Adds what a field means in any kind of node.
    fn field(&mut self, node: Info<'m>, entry: UnitEntryId, tag: DwTag, name: &str, field: Field) {
        let number = field.int().unwrap_or(0);
        match name {
            "name" => self.set_text(entry, dw::DW_AT_name, node.text_of(field)),
            "linkageName" => self.set_text(entry, dw::DW_AT_linkage_name, node.text_of(field)),
            "line" if let Some(file) = node.node.field("file").id() => {
                let file = self.file(Some(file));
                self.set(entry, dw::DW_AT_decl_file, AttributeValue::FileIndex(Some(file)));
                self.set_number(entry, dw::DW_AT_decl_line, number);
            }
            "type" | "baseType" if tag != dw::DW_TAG_subprogram => {
                self.set_reference(entry, dw::DW_AT_type, node.follow(field))
            }
            "size" if node.kind() != NodeKind::DerivedType && node.kind() != NodeKind::CompositeType => {
                self.set_number(entry, dw::DW_AT_byte_size, number.div_ceil(8));
            }
            "align" if tag != dw::DW_TAG_member => self.set_number(entry, dw::DW_AT_alignment, number / 8),
            "encoding" => self.set(entry, dw::DW_AT_encoding, AttributeValue::Data1(number as u8)),
            "flags" => self.flags(entry, number),
            "declaration" => self.set_reference(entry, dw::DW_AT_specification, node.follow(field)),
            "containingType" | "vtableHolder" => {
                self.set_reference(entry, dw::DW_AT_containing_type, node.follow(field))
            }
            "entity" => self.set_reference(entry, dw::DW_AT_import, node.follow(field)),
            "isDefinition" => self.set_flag(entry, dw::DW_AT_declaration),
            "exportSymbols" => self.set_flag(entry, dw::DW_AT_export_symbols),
            "value" => self.set_constant(node, entry, dw::DW_AT_const_value, field, is_unsigned(node)),
            // An array of unknown length says that it has -1 elements.
            "count" if number as i64 != -1 => self.set_bound(node, entry, dw::DW_AT_count, field),
            "lowerBound" => self.set_bound(node, entry, dw::DW_AT_lower_bound, field),
            "upperBound" => self.set_bound(node, entry, dw::DW_AT_upper_bound, field),
            "stride" => self.set_bound(node, entry, dw::DW_AT_byte_stride, field),
            "dataLocation" => self.set_bound(node, entry, dw::DW_AT_data_location, field),
            "templateParams" if node.kind() != NodeKind::TemplateValueParameter => {
                let is_parameter = |node: &Info| {
                    matches!(node.kind(), NodeKind::TemplateTypeParameter | NodeKind::TemplateValueParameter)
                };
                node.list(name).filter(is_parameter).for_each(|parameter| self.child(entry, parameter));
            }
            _ => {}
        }
    }

    fn flags(&mut self, entry: UnitEntryId, flags: u64) {
        PLAIN_FLAGS.iter().filter(|flag| flags & flag.0 != 0).for_each(|flag| self.set_flag(entry, flag.1));
        if let access @ 1.. = flags & ACCESS {
            // DWARF counts from public, and LLVM from private.
            self.set(entry, dw::DW_AT_accessibility, AttributeValue::Data1(4 - access as u8));
        }
        if flags & (PASS_BY_VALUE | PASS_BY_REFERENCE) != 0 {
            let convention =
                if flags & PASS_BY_VALUE != 0 { dw::DW_CC_pass_by_value } else { dw::DW_CC_pass_by_reference };
            self.set(entry, dw::DW_AT_calling_convention, AttributeValue::CallingConvention(convention));
        }
    }

    /// Adds an entry for a node that others may share, and that has no children.
    fn child(&mut self, parent: UnitEntryId, node: Info<'m>) {
        if let Some(tag) = tag(node) {
            let entry = self.add(parent, tag);
            self.fill(node, entry);
        }
    }

    fn set_constant(&mut self, node: Info, entry: UnitEntryId, name: DwAt, field: Field, is_unsigned: bool) {
        let module = node.module;
        let int = match field.id().map(|id| module.metadata.get(id)) {
            Some(Md::Integer(int)) => Some(int.clone()),
            Some(&Md::Value(value)) => module.as_int(value),
            _ => None,
        };
        let value = int.and_then(|int| match is_unsigned || int.width() == 1 {
            true => int.to_u64().map(AttributeValue::Udata),
            false => int.to_i64().map(AttributeValue::Sdata),
        });
        value.into_iter().for_each(|value| self.set(entry, name, value));
    }

    /// Sets an attribute that may be a number, a variable or an expression.
    fn set_bound(&mut self, node: Info<'m>, entry: UnitEntryId, name: DwAt, field: Field) {
        match (field.int(), node.follow(field)) {
            (Some(number), _) => self.set(entry, name, AttributeValue::Sdata(number as i64)),
            (_, Some(bound)) if bound.kind() == NodeKind::Expression => {
                let mut expression = Expression::new();
                if Formula::new(Some(bound)).append(&mut expression).is_some() {
                    self.set(entry, name, AttributeValue::Exprloc(expression));
                }
            }
            (_, bound) => self.set_reference(entry, name, bound),
        }
    }

    fn subprogram(&mut self, node: Info<'m>, entry: UnitEntryId) {
        let flags = node.number("spFlags");
        for (is_set, name) in [
            (flags & LOCAL == 0, dw::DW_AT_external),
            (flags & DEFINITION == 0, dw::DW_AT_declaration),
            (flags & MAIN != 0, dw::DW_AT_main_subprogram),
        ] {
            if is_set {
                self.set_flag(entry, name);
            }
        }
        if flags & VIRTUALITY != 0 {
            let mut slot = Expression::new();
            slot.op_constu(node.number("virtualIndex"));
            self.set(entry, dw::DW_AT_virtuality, AttributeValue::Data1((flags & VIRTUALITY) as u8));
            self.set(entry, dw::DW_AT_vtable_elem_location, AttributeValue::Exprloc(slot));
        }
        if self.inlined.contains(&node.id) {
            self.set(entry, dw::DW_AT_inline, AttributeValue::Inline(dw::DW_INL_inlined));
        }
        // A definition's parameters are among its variables.
        node.get("type").into_iter().for_each(|ty| self.signature(ty, entry, flags & DEFINITION == 0));
    }

    fn signature(&mut self, ty: Info<'m>, entry: UnitEntryId, lists_parameters: bool) {
        let types = ty.get("types").and_then(|types| types.of_kind(NodeKind::Tuple));
        let Some((&result, parameters)) = types.and_then(|types| types.node.fields.split_first()) else { return };
        self.set_reference(entry, dw::DW_AT_type, ty.follow(result));
        for &parameter in parameters {
            match ty.follow(parameter) {
                None => _ = self.add(entry, dw::DW_TAG_unspecified_parameters),
                Some(parameter) if lists_parameters => {
                    let child = self.add(entry, dw::DW_TAG_formal_parameter);
                    self.set_reference(child, dw::DW_AT_type, Some(parameter));
                    self.flags(child, parameter.number("flags") & ARTIFICIAL);
                }
                Some(_) => {}
            }
        }
    }

    fn composite(&mut self, node: Info<'m>, entry: UnitEntryId, tag: DwTag) {
        let (size, flags) = (node.number("size"), node.number("flags"));
        let has_size = match tag {
            dw::DW_TAG_array_type => flags & VECTOR != 0,
            dw::DW_TAG_variant_part => false,
            _ => size != 0 || flags & DECLARATION == 0,
        };
        if has_size {
            self.set_number(entry, dw::DW_AT_byte_size, size.div_ceil(8));
        }
        let within = self.entries.get(&node.id).copied().unwrap_or((entry, 0));
        let discriminator = node.get("discriminator").and_then(|member| member.of_kind(NodeKind::DerivedType));
        if let Some(member) = discriminator {
            let child = self.add(entry, dw::DW_TAG_member);
            self.fill(member, child);
            self.set(entry, dw::DW_AT_discr, AttributeValue::UnitRef(child));
        }
        for element in node.list("elements") {
            match (element.kind(), self::tag(element)) {
                (NodeKind::DerivedType, _) if tag == dw::DW_TAG_variant_part => {
                    let variant = self.add(entry, dw::DW_TAG_variant);
                    let is_unsigned = discriminator.is_none_or(is_unsigned);
                    self.set_constant(
                        element,
                        variant,
                        dw::DW_AT_discr_value,
                        element.node.field("extraData"),
                        is_unsigned,
                    );
                    self.child(variant, element);
                }
                (NodeKind::DerivedType, Some(dw::DW_TAG_member | dw::DW_TAG_inheritance))
                    if element.number("flags") & STATIC_MEMBER == 0 =>
                {
                    self.child(entry, element);
                }
                (NodeKind::Enumerator | NodeKind::Subrange | NodeKind::GenericSubrange | NodeKind::SubrangeType, _) => {
                    self.child(entry, element);
                }
                (_, Some(dw::DW_TAG_variant_part)) => _ = self.add_entry(element, within),
                _ => _ = self.entry(element),
            }
        }
    }

    fn member(&mut self, node: Info<'m>, entry: UnitEntryId) {
        let (offset, flags) = (node.number("offset"), node.number("flags"));
        if flags & STATIC_MEMBER != 0 {
            self.set_constant(node, entry, dw::DW_AT_const_value, node.node.field("extraData"), is_unsigned(node));
        } else if flags & BIT_FIELD != 0 {
            self.set_number(entry, dw::DW_AT_bit_size, node.number("size"));
            self.set_number(entry, dw::DW_AT_data_bit_offset, offset);
        } else if flags & VIRTUAL != 0 {
            // The distance to a virtual base is in the object's vtable, `offset` bytes before where that starts.
            let mut base = Expression::new();
            [dw::DW_OP_dup, dw::DW_OP_deref].into_iter().for_each(|op| base.op(op));
            base.op_constu(offset);
            [dw::DW_OP_minus, dw::DW_OP_deref, dw::DW_OP_plus].into_iter().for_each(|op| base.op(op));
            self.set(entry, dw::DW_AT_data_member_location, AttributeValue::Exprloc(base));
            self.set(entry, dw::DW_AT_virtuality, AttributeValue::Virtuality(dw::DW_VIRTUALITY_virtual));
        } else {
            self.set_number(entry, dw::DW_AT_data_member_location, offset / 8);
        }
    }
}

/// Whether the constant that goes with an enumerator, a member or a template's parameter has no sign.
fn is_unsigned(node: Info) -> bool {
    if node.kind() == NodeKind::Enumerator {
        return node.number("isUnsigned") != 0;
    }
    let types = std::iter::successors(Some(node), |node| node.get("baseType").or_else(|| node.get("type")));
    let encoding =
        types.take(16).find(|ty| ty.kind() == NodeKind::BasicType).map(|ty| gimli::DwAte(ty.number("encoding") as u8));
    !matches!(encoding, Some(dw::DW_ATE_signed | dw::DW_ATE_signed_char))
}
