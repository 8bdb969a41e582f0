//! The attributes and the children of types, subprograms, variables and namespaces.

use gimli::{DwAt, DwTag, constants as dw};
use ir::metadata::{Field, Key, Md, NodeKind};

use super::Unit;
use crate::expression::{Expression, Formula};
use crate::node::Info;
use crate::tree::{EntryId, Value};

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
            DwTag(u16::try_from(node.number(Key::tag)).ok().filter(|&tag| tag != 0)?)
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

impl<'m> Unit<'_, 'm, '_, '_> {
    pub(super) fn fill(&mut self, node: Info<'m>, entry: EntryId) {
        let tag = self.tree.tag(entry);
        let specs = node.kind().fields();
        for (index, field) in node.node.fields.present() {
            if let Some(spec) = specs.get(index) {
                self.field(node, entry, tag, spec.key, field);
            }
        }
        match (node.kind(), tag) {
            (NodeKind::Subprogram, _) => self.subprogram(node, entry),
            (NodeKind::SubroutineType, _) => self.signature(node, entry, true),
            (NodeKind::CompositeType, _) => self.composite(node, entry, tag),
            (NodeKind::DerivedType, dw::DW_TAG_member | dw::DW_TAG_inheritance | dw::DW_TAG_variable) => {
                self.member(node, entry)
            }
            (NodeKind::DerivedType, dw::DW_TAG_ptr_to_member_type) => {
                self.set_reference(entry, dw::DW_AT_containing_type, node.node.field(Key::extraData));
            }
            (NodeKind::GlobalVariable, _) if node.number(Key::isLocal) == 0 => self.set_flag(entry, dw::DW_AT_external),
            _ => {}
        }
    }

    /// Adds what a field means in any kind of node.
    fn field(&mut self, node: Info<'m>, entry: EntryId, tag: DwTag, key: Key, field: Field) {
        let number = field.int().unwrap_or(0);
        match key {
            Key::name => self.set_text(entry, dw::DW_AT_name, field),
            Key::linkageName => self.set_text(entry, dw::DW_AT_linkage_name, field),
            Key::line if let Some(file) = node.node.field(Key::file).id() => {
                self.set_file(entry, dw::DW_AT_decl_file, Some(file));
                self.set_number(entry, dw::DW_AT_decl_line, number);
            }
            Key::r#type | Key::baseType if tag != dw::DW_TAG_subprogram => {
                self.set_reference(entry, dw::DW_AT_type, field)
            }
            Key::size if node.kind() != NodeKind::DerivedType && node.kind() != NodeKind::CompositeType => {
                self.set_number(entry, dw::DW_AT_byte_size, number.div_ceil(8));
            }
            Key::align if tag != dw::DW_TAG_member => self.set_number(entry, dw::DW_AT_alignment, number / 8),
            Key::encoding => self.tree.set(entry, dw::DW_AT_encoding, Value::Byte(number as u8)),
            Key::flags => self.flags(entry, number),
            Key::declaration => self.set_reference(entry, dw::DW_AT_specification, field),
            Key::containingType | Key::vtableHolder => self.set_reference(entry, dw::DW_AT_containing_type, field),
            Key::entity => self.set_reference(entry, dw::DW_AT_import, field),
            Key::isDefinition => self.set_flag(entry, dw::DW_AT_declaration),
            Key::exportSymbols => self.set_flag(entry, dw::DW_AT_export_symbols),
            Key::value => self.set_constant(node, entry, dw::DW_AT_const_value, field, is_unsigned(node)),
            // An array of unknown length says that it has -1 elements.
            Key::count if number as i64 != -1 => self.set_bound(node, entry, dw::DW_AT_count, field),
            Key::lowerBound => self.set_bound(node, entry, dw::DW_AT_lower_bound, field),
            Key::upperBound => self.set_bound(node, entry, dw::DW_AT_upper_bound, field),
            Key::stride => self.set_bound(node, entry, dw::DW_AT_byte_stride, field),
            Key::dataLocation => self.set_bound(node, entry, dw::DW_AT_data_location, field),
            Key::templateParams if node.kind() != NodeKind::TemplateValueParameter => {
                let is_parameter = |node: &Info| {
                    matches!(node.kind(), NodeKind::TemplateTypeParameter | NodeKind::TemplateValueParameter)
                };
                for parameter in node.list(key).filter(is_parameter) {
                    self.child(entry, parameter);
                }
            }
            _ => {}
        }
    }

    fn flags(&mut self, entry: EntryId, flags: u64) {
        for flag in PLAIN_FLAGS.iter().filter(|flag| flags & flag.0 != 0) {
            self.set_flag(entry, flag.1);
        }
        if let access @ 1.. = flags & ACCESS {
            // DWARF counts from public, and LLVM from private.
            self.tree.set(entry, dw::DW_AT_accessibility, Value::Byte(4 - access as u8));
        }
        if flags & (PASS_BY_VALUE | PASS_BY_REFERENCE) != 0 {
            let convention =
                if flags & PASS_BY_VALUE != 0 { dw::DW_CC_pass_by_value } else { dw::DW_CC_pass_by_reference };
            self.tree.set(entry, dw::DW_AT_calling_convention, Value::Byte(convention.0));
        }
    }

    /// Adds an entry for a node that others may share, and that has no children.
    fn child(&mut self, parent: EntryId, node: Info<'m>) {
        if let Some(tag) = tag(node) {
            let entry = self.tree.add(parent, tag);
            self.fill(node, entry);
        }
    }

    fn set_constant(&mut self, node: Info, entry: EntryId, name: DwAt, field: Field, is_unsigned: bool) {
        let module = node.module;
        let int = match field.id().map(|id| module.metadata.get(id)) {
            Some(Md::Integer(int)) => Some(int.clone()),
            Some(&Md::Value(value)) => module.as_int(value),
            _ => None,
        };
        let value = int.and_then(|int| match is_unsigned || int.width() == 1 {
            true => int.to_u64().map(Value::Unsigned),
            false => int.to_i64().map(Value::Signed),
        });
        if let Some(value) = value {
            self.tree.set(entry, name, value);
        }
    }

    /// Sets an attribute that may be a number, a variable or an expression.
    fn set_bound(&mut self, node: Info<'m>, entry: EntryId, name: DwAt, field: Field) {
        match (field.int(), node.follow(field)) {
            (Some(number), _) => self.tree.set(entry, name, Value::Signed(number as i64)),
            (_, Some(bound)) if bound.kind() == NodeKind::Expression => {
                let mut expression = Expression::default();
                if Formula::new(Some(bound)).append(&mut expression).is_some() {
                    self.tree.set_expression(entry, name, &expression, &[]);
                }
            }
            _ => self.set_reference(entry, name, field),
        }
    }

    fn subprogram(&mut self, node: Info<'m>, entry: EntryId) {
        let flags = node.number(Key::spFlags);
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
            let mut slot = Expression::default();
            slot.constant(node.number(Key::virtualIndex));
            self.tree.set(entry, dw::DW_AT_virtuality, Value::Byte((flags & VIRTUALITY) as u8));
            self.tree.set_expression(entry, dw::DW_AT_vtable_elem_location, &slot, &[]);
        }
        if self.inlined.contains(&node.id) {
            self.tree.set(entry, dw::DW_AT_inline, Value::Byte(dw::DW_INL_inlined.0));
        }
        // A definition's parameters are among its variables.
        if let Some(ty) = node.get(Key::r#type) {
            self.signature(ty, entry, flags & DEFINITION == 0);
        }
    }

    fn signature(&mut self, ty: Info<'m>, entry: EntryId, lists_parameters: bool) {
        let Some(types) = ty.get(Key::types).and_then(|types| types.of_kind(NodeKind::Tuple)) else { return };
        self.set_reference(entry, dw::DW_AT_type, types.node.fields.get(0));
        for field in types.node.fields.iter().skip(1) {
            match ty.follow(field) {
                None => _ = self.tree.add(entry, dw::DW_TAG_unspecified_parameters),
                Some(parameter) if lists_parameters => {
                    let child = self.tree.add(entry, dw::DW_TAG_formal_parameter);
                    self.set_reference(child, dw::DW_AT_type, field);
                    self.flags(child, parameter.number(Key::flags) & ARTIFICIAL);
                }
                Some(_) => {}
            }
        }
    }

    fn composite(&mut self, node: Info<'m>, entry: EntryId, tag: DwTag) {
        let (size, flags) = (node.number(Key::size), node.number(Key::flags));
        let has_size = match tag {
            dw::DW_TAG_array_type => flags & VECTOR != 0,
            dw::DW_TAG_variant_part => false,
            _ => size != 0 || flags & DECLARATION == 0,
        };
        if has_size {
            self.set_number(entry, dw::DW_AT_byte_size, size.div_ceil(8));
        }
        let within = self.entries.get(&node.id).copied().unwrap_or((entry, 0));
        let discriminator = node.get(Key::discriminator).and_then(|member| member.of_kind(NodeKind::DerivedType));
        if let Some(member) = discriminator {
            let child = self.tree.add(entry, dw::DW_TAG_member);
            self.fill(member, child);
            self.tree.set(entry, dw::DW_AT_discr, Value::Entry(child));
        }
        for element in node.list(Key::elements) {
            match (element.kind(), self::tag(element)) {
                (NodeKind::DerivedType, _) if tag == dw::DW_TAG_variant_part => {
                    let variant = self.tree.add(entry, dw::DW_TAG_variant);
                    let is_unsigned = discriminator.is_none_or(is_unsigned);
                    self.set_constant(
                        element,
                        variant,
                        dw::DW_AT_discr_value,
                        element.node.field(Key::extraData),
                        is_unsigned,
                    );
                    self.child(variant, element);
                }
                (NodeKind::DerivedType, Some(dw::DW_TAG_member | dw::DW_TAG_inheritance))
                    if element.number(Key::flags) & STATIC_MEMBER == 0 =>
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

    fn member(&mut self, node: Info<'m>, entry: EntryId) {
        let (offset, flags) = (node.number(Key::offset), node.number(Key::flags));
        if flags & STATIC_MEMBER != 0 {
            self.set_constant(node, entry, dw::DW_AT_const_value, node.node.field(Key::extraData), is_unsigned(node));
        } else if flags & BIT_FIELD != 0 {
            self.set_number(entry, dw::DW_AT_bit_size, node.number(Key::size));
            self.set_number(entry, dw::DW_AT_data_bit_offset, offset);
        } else if flags & VIRTUAL != 0 {
            // The distance to a virtual base is in the object's vtable, `offset` bytes before where that starts.
            let mut base = Expression::default();
            for op in [dw::DW_OP_dup, dw::DW_OP_deref] {
                base.op(op);
            }
            base.constant(offset);
            for op in [dw::DW_OP_minus, dw::DW_OP_deref, dw::DW_OP_plus] {
                base.op(op);
            }
            self.tree.set_expression(entry, dw::DW_AT_data_member_location, &base, &[]);
            self.tree.set(entry, dw::DW_AT_virtuality, Value::Byte(dw::DW_VIRTUALITY_virtual.0));
        } else if self.sections.version == 2 {
            let mut sum = Expression::default();
            sum.constant(offset / 8);
            sum.op(dw::DW_OP_plus);
            self.tree.set_expression(entry, dw::DW_AT_data_member_location, &sum, &[]);
        } else {
            self.set_number(entry, dw::DW_AT_data_member_location, offset / 8);
        }
    }
}

/// Whether the constant that goes with an enumerator, a member or a template's parameter has no sign.
fn is_unsigned(node: Info) -> bool {
    if node.kind() == NodeKind::Enumerator {
        return node.number(Key::isUnsigned) != 0;
    }
    let types = std::iter::successors(Some(node), |node| node.get(Key::baseType).or_else(|| node.get(Key::r#type)));
    let encoding = types
        .take(16)
        .find(|ty| ty.kind() == NodeKind::BasicType)
        .map(|ty| gimli::DwAte(ty.number(Key::encoding) as u8));
    !matches!(encoding, Some(dw::DW_ATE_signed | dw::DW_ATE_signed_char))
}
