//! Metadata: operands, attachments, debug records and the list of nodes.

use super::numbering::{NumberedNode, is_inline};
use super::{Quoted, Spell, Typed, Writer};
use crate::metadata::{DebugOperand, Field, FieldClass, Fields, Key, Md, Node, NodeKind, Presence, dwarf};
use crate::{DebugRecord, Function, InstId, MdId, MdKind};

impl Spell for MdId {
    fn spell(self, writer: &mut Writer) {
        match (writer.module.metadata.get(self), writer.numbering.node(self)) {
            (_, Some(number)) => put!(writer, "!", number),
            (Md::String(string), _) => put!(writer, "!", Quoted(string)),
            (Md::Value(value), _) => put!(writer, Typed(*value)),
            (Md::Integer(int), _) => put!(writer, format_args!("{int}")),
            (Md::Node(node), _) if is_inline(node) => writer.node(node),
            (Md::Node(Node { kind: NodeKind::Tuple, .. }), _) => put!(writer, "!{...}"),
            (Md::Node(node), _) => put!(writer, "!", node.kind.name(), "(...)"),
        }
    }
}

impl Spell for Field {
    fn spell(self, writer: &mut Writer) {
        match self {
            Field::Absent => put!(writer, "null"),
            Field::Int(value) => put!(writer, value),
            Field::Ref(id) => put!(writer, id),
        }
    }
}

/// `!name`, which takes escapes where other names take quotes.
struct MetadataName<'a>(&'a [u8]);

impl Spell for MetadataName<'_> {
    fn spell(self, writer: &mut Writer) {
        put!(writer, "!");
        for (position, &byte) in self.0.iter().enumerate() {
            if byte.is_ascii_alphabetic() || b"-$._".contains(&byte) || (byte.is_ascii_digit() && position > 0) {
                writer.out.push(byte);
            } else {
                writer.escape(byte);
            }
        }
    }
}

impl Spell for &DebugOperand {
    fn spell(self, writer: &mut Writer) {
        match self {
            DebugOperand::Empty => put!(writer, "!{}"),
            DebugOperand::Value(value) => put!(writer, Typed(*value)),
            DebugOperand::List(values) => writer.enclose("!DIArgList(", values.iter().copied(), ")"),
        }
    }
}

impl Writer<'_> {
    pub(super) fn attachments<'b>(&mut self, separator: &str, all: impl IntoIterator<Item = &'b (MdKind, MdId)>) {
        for &(kind, node) in all {
            put!(self, separator, MetadataName(self.module.metadata.kind_name(kind)), " ", node);
        }
    }

    #[inline]
    pub(super) fn instruction_attachments(&mut self, function: &Function, id: InstId) {
        let location = function.notes.debug_loc(id).and_then(|location| self.numbering.location(location));
        put!(self, location.map(|number| (", !dbg !", number)));
        if function.notes.attachments(id).next().is_some() {
            let newest_first: smallvec::SmallVec<[_; 4]> = function.notes.attachments(id).collect();
            self.attachments(", ", newest_first.iter().rev());
        }
    }

    pub(super) fn debug_record(&mut self, record: &DebugRecord) {
        put!(self, "    #dbg_", record.kind.name(), "(");
        match record.expression {
            Some(expression) => put!(self, &record.operand, ", ", record.variable, ", ", expression),
            None => put!(self, record.variable),
        }
        if let Some(assign) = &record.assign {
            put!(self, ", ", assign.id, ", ", &assign.address, ", ", assign.address_expression);
        }
        put!(self, ", ", record.location, ")\n");
    }

    pub(super) fn all_metadata(&mut self) {
        let metadata = &self.module.metadata;
        put!(self, (!metadata.named.is_empty()).then_some("\n"));
        for named in &metadata.named {
            put!(self, MetadataName(&named.name), " = !{");
            self.each(named.operands.iter().copied());
            put!(self, "}\n");
        }
        for (&node, number) in self.numbering.nodes.iter().zip(0u32..) {
            put!(self, (number == 0).then_some("\n"), "!", number, " = ");
            match node {
                NumberedNode::Id(id) => {
                    if let Some(node) = metadata.node(id) {
                        self.node(node);
                    }
                }
                NumberedNode::Location(location) => self.node(&location.to_node()),
            }
            put!(self, "\n");
        }
    }

    pub(super) fn node(&mut self, node: &Node) {
        put!(self, (node.distinct && !is_inline(node)).then_some("distinct "), "!");
        if node.kind == NodeKind::Tuple {
            return self.tuple(node);
        }
        put!(self, node.kind.name(), "(");
        match node.kind {
            NodeKind::Expression => self.dwarf_expression(&node.fields),
            NodeKind::ArgList => self.each(node.fields.iter()),
            _ => {
                let fields = node.kind.fields().iter().zip(node.fields.iter());
                let written =
                    fields.filter(|(spec, field)| *field != Field::Absent || spec.presence == Presence::Required);
                self.list(written, |writer, (spec, field)| {
                    put!(writer, spec.key.name(), ": ");
                    writer.field(node, spec.class, field);
                });
            }
        }
        put!(self, ")");
    }

    fn tuple(&mut self, node: &Node) {
        put!(self, "{");
        self.each(node.fields.iter());
        put!(self, "}");
    }

    fn field(&mut self, node: &Node, class: FieldClass, field: Field) {
        match (class, field, field.id().map(|id| self.module.metadata.get(id))) {
            (FieldClass::String, Field::Absent, _) => put!(self, "\"\""),
            (FieldClass::String, _, Some(Md::String(string))) => put!(self, Quoted(string)),
            (FieldClass::Operands, _, Some(Md::Node(list))) => self.tuple(list),
            (FieldClass::Integer, _, Some(Md::Integer(int))) if node.field(Key::isUnsigned) == Field::Int(1) => {
                put!(self, format_args!("{}", int.unsigned()));
            }
            (FieldClass::Signed | FieldClass::SignedOrMetadata, Field::Int(value), _) => put!(self, value as i64),
            (FieldClass::Bool, Field::Int(value), _) => put!(self, if value == 0 { "false" } else { "true" }),
            (FieldClass::Named(names), Field::Int(value), _) => self.named_number(names, value),
            (FieldClass::Flags(names), Field::Int(bits), _) => {
                let (names, rest) = names.split(bits);
                put!(self, names.join(" | ").as_str());
                put!(self, (rest != 0 || names.is_empty()).then_some(((!names.is_empty()).then_some(" | "), rest)));
            }
            _ => put!(self, field),
        }
    }

    fn named_number(&mut self, names: &dwarf::Names, value: u64) {
        match names.name(value) {
            Some(name) => put!(self, name),
            None => put!(self, value),
        }
    }

    /// An operation's name and its number mean the same to a reader, so a wrong count would only look odd.
    fn dwarf_expression(&mut self, elements: &Fields) {
        let mut arguments_left = 0;
        self.list(elements.iter().filter_map(|element| element.int()), |writer, element| {
            if arguments_left == 0 {
                writer.named_number(&dwarf::OPERATIONS, element);
                arguments_left = argument_count(element);
            } else {
                put!(writer, element);
                arguments_left -= 1;
            }
        });
    }
}

/// How many numbers follow an operation of a `DIExpression`.
fn argument_count(operation: u64) -> u32 {
    let name = dwarf::OPERATIONS.name(operation).and_then(|name| name.strip_prefix("DW_OP_"));
    match name.unwrap_or_default() {
        "LLVM_convert" | "LLVM_fragment" | "LLVM_extract_bits_sext" | "LLVM_extract_bits_zext" | "bregx" => 2,
        "constu" | "consts" | "deref_size" | "plus_uconst" | "regx" => 1,
        "LLVM_tag_offset" | "LLVM_entry_value" | "LLVM_arg" => 1,
        name => name.starts_with("breg").into(),
    }
}
