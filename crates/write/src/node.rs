//! The records of metadata nodes, by today's rows of the reader's [`LAYOUTS`].

use ir::metadata::{Field, FieldClass, Key, Md, Node, NodeKind};
use ir::{ApInt, MdId, Module, Type};
use read::codes::metadata::{DISTINCT_TUPLE, EXPRESSION, TUPLE};
use read::codes::node::{self as codes, LAYOUTS};

use crate::Writer;
use crate::constants::bits_that_hold;
use crate::stream::words;

/// All the metadata that a node's record refers to.
pub(crate) fn operands<'m>(module: &'m Module, node: &'m Node) -> impl Iterator<Item = MdId> {
    let is_listed = node.kind == NodeKind::Generic;
    let listed = node.field(Key::operands).id().and_then(|list| module.metadata.node(list));
    let own = (0..node.fields.len()).filter_map(move |index| reference(module, node, index));
    let own = own.filter(move |&id| !is_listed || module.metadata.node(id).is_none());
    own.chain(listed.into_iter().flat_map(Node::references))
}

/// What a field refers to. A size or a bound that is a plain number is written as a reference to a constant.
fn reference(module: &Module, node: &Node, index: usize) -> Option<MdId> {
    let constant = |number| Some(module.metadata.add(Md::Value(module.int(Type::I64, number as i64))));
    match (node.fields.get(index), node.kind.fields().get(index).map(|spec| spec.class)) {
        (Field::Ref(id), _) => Some(id),
        (Field::Int(bound), _) if node.kind == NodeKind::GenericSubrange => {
            Some(ir::expression::new(module, [ir::expression::op::CONSTS, bound]))
        }
        (Field::Int(number), Some(FieldClass::UnsignedOrMetadata | FieldClass::SignedOrMetadata)) => constant(number),
        (Field::Absent, Some(FieldClass::UnsignedOrMetadata)) => constant(0),
        _ => None,
    }
}

/// The bits above `distinct` in a record's first field.
fn version(node: &Node) -> u64 {
    use NodeKind::*;
    let flag = |key, bit| bits_that_hold([(node.field(key) == Field::Int(1), bit)]);
    match node.kind {
        BasicType | DerivedType | FixedPointType | StringType | SubrangeType => {
            codes::sizes_are_metadata_bit(node.kind)
        }
        CompositeType => codes::sizes_are_metadata_bit(node.kind) | codes::HAS_NO_OLD_TYPE_REFERENCES,
        SubroutineType => codes::HAS_NO_OLD_TYPE_REFERENCES,
        Enumerator => codes::ENUMERATOR_IS_WIDE | flag(Key::isUnsigned, codes::ENUMERATOR_IS_UNSIGNED),
        Subprogram => codes::SUBPROGRAM_HAS_UNIT | codes::SUBPROGRAM_HAS_OWN_FLAGS,
        Namespace => flag(Key::exportSymbols, codes::NAMESPACE_EXPORTS_SYMBOLS),
        Label => flag(Key::isArtificial, codes::LABEL_IS_ARTIFICIAL),
        // These count the changes to their layouts.
        LocalVariable => 1,
        Subrange | GlobalVariable => 2,
        Expression => 3,
        _ => 0,
    }
}

impl Writer<'_> {
    /// Gives the record's code.
    pub(crate) fn node_record(&self, node: &Node, fields: &mut Vec<u64>) -> u32 {
        if node.kind == NodeKind::Tuple {
            self.tuple(node, fields);
            return if node.distinct { DISTINCT_TUPLE } else { TUPLE };
        }
        let head = u64::from(node.distinct) | version(node) << codes::VERSION_SHIFT;
        if node.kind == NodeKind::Expression {
            fields.extend([head].into_iter().chain(node.fields.iter().filter_map(Field::int)));
            return EXPRESSION;
        }
        let row = LAYOUTS.iter().rposition(|layout| layout.kind == node.kind).expect("each other kind has a layout");
        if !node.kind.fields().is_empty() {
            fields.extend(
                codes::columns(row).iter().map(|column| column.field.map_or(0, |index| self.field(node, index))),
            );
        }
        self.irregular_fields(node, fields);
        fields.insert(0, head);
        LAYOUTS[row].code
    }

    fn tuple(&self, node: &Node, fields: &mut Vec<u64>) {
        fields.extend(node.fields.iter().map(|operand| self.nullable(operand.id())));
    }

    fn field(&self, node: &Node, index: usize) -> u64 {
        match reference(self.module, node, index) {
            Some(id) => self.nullable(Some(id)),
            None => node.field(node.kind.fields()[index].key).int().unwrap_or(0),
        }
    }

    /// The fields that are packed, biased or spread over several of the record's.
    fn irregular_fields(&self, node: &Node, fields: &mut Vec<u64>) {
        let table = &self.module.metadata;
        let number = |key| node.field(key).int();
        let integer = |key| match node.field(key).id().map(|id| table.get(id)) {
            Some(Md::Integer(int)) => int.clone(),
            _ => ApInt::zero(1),
        };
        match node.kind {
            NodeKind::Location => fields[2] = node.field(Key::scope).id().map_or(0, |scope| self.node(scope)),
            NodeKind::Generic => {
                if let Some(list) = node.field(Key::operands).id().and_then(|list| table.node(list)) {
                    self.tuple(list, fields);
                }
            }
            NodeKind::Enumerator => {
                let value = integer(Key::value);
                fields[0] = value.width().into();
                fields.extend(words(&value));
            }
            NodeKind::FixedPointType => {
                for value in [Key::numerator, Key::denominator].map(integer) {
                    fields.push((words(&value).len() as u64) << 32 | u64::from(value.width()));
                    fields.extend(words(&value));
                }
            }
            NodeKind::File => _ = fields.pop_if(|source| *source == 0),
            NodeKind::DerivedType => {
                fields[11] = number(Key::dwarfAddressSpace).map_or(0, |space| space + 1);
                let parts = codes::POINTER_AUTHENTICATION.map(|(key, shift, _)| number(key).unwrap_or(0) << shift);
                fields.push(parts.into_iter().sum());
            }
            NodeKind::CompositeType => fields[23] = number(Key::enumKind).unwrap_or(u32::MAX.into()),
            NodeKind::CompileUnit => {
                let name = number(Key::sourceLanguageName).map(|name| name | codes::LANGUAGE_IS_NAME);
                fields[0] = name.or(number(Key::language)).unwrap_or(0);
            }
            NodeKind::Label => fields.push(number(Key::coroSuspendIdx).unwrap_or(u64::MAX)),
            _ => {}
        }
    }
}
