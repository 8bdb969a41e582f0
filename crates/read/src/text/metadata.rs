//! Metadata: nodes, attachments and debug records.
//!
//! A numbered node is read when something that is kept first refers to it, along with all that it reaches. They wait
//! on a stack, so a long chain of nodes costs no recursion.

use std::sync::atomic::Ordering;

use ir::intern::lock;
use ir::metadata::{
    DebugAssign, DebugOperand, DebugRecordKind, Field, FieldClass, FieldSpec, Key, Md, NamedMetadata, Node, NodeKind,
    Presence, dwarf,
};
use ir::{DebugLoc, DebugRecord, Function, InstId, MdId, MdKind, Type};

use super::index::DebugInfo;
use super::scan::digits_at;
use super::{Mode, Parser, Result};

impl Parser<'_> {
    /// Whether attachments of this kind are read.
    #[inline]
    pub(super) fn keeps(&self, kind: MdKind) -> bool {
        let is_debug_info = matches!(kind, MdKind::DBG | MdKind::ASSIGN_ID);
        self.detail.metadata.has(kind) && (!is_debug_info || self.source.index.debug_info == DebugInfo::Kept)
    }

    /// `!kind !node`, unless it is not kept.
    #[inline]
    pub(super) fn attachment(&mut self) -> Result<Option<(MdKind, MdId)>> {
        let name = self.metadata_name()?;
        let kinds = &mut self.scratch.caches.metadata_kinds;
        let kind = kinds.text(&name).unwrap_or_else(|| {
            let kind = self.module.metadata.kind(&name);
            kinds.insert_text(&name, kind);
            kind
        });
        if self.keeps(kind) { Ok(Some((kind, self.node()?))) } else { self.skip_node().map(|()| None) }
    }

    /// Reads an attachment of an instruction.
    pub(super) fn attach(&mut self, function: &mut Function, id: InstId) -> Result<()> {
        let Some((kind, node)) = self.attachment()? else { return Ok(()) };
        if kind == MdKind::DBG
            && let Some(location) = self.module.metadata.node(node).and_then(DebugLoc::from_node)
        {
            function.notes.set_debug_loc(id, Some(location));
        } else {
            function.notes.attach(id, kind, node);
        }
        Ok(())
    }

    pub(super) fn skip_attachments(&mut self) -> Result<()> {
        while self.eat(b',') {
            self.metadata_name()?;
            self.skip_node()?;
        }
        Ok(())
    }

    fn skip_node(&mut self) -> Result<()> {
        match (self.next, self.second()) {
            (b'!', b'0'..=b'9') => self.node_position().map(drop),
            _ => self.node().map(drop),
        }
    }

    /// `!name = !{...}`, unless it is not kept.
    pub(super) fn named_metadata(&mut self) -> Result<Option<NamedMetadata>> {
        let name = self.metadata_name()?;
        let is_dropped = name.starts_with(b"llvm.dbg.") && self.source.index.debug_info != DebugInfo::Kept;
        if is_dropped || !self.detail.metadata.has_named(&name) {
            self.seek(self.text.len());
            return Ok(None);
        }
        let mut operands = Vec::new();
        [b'=', b'!', b'{'].into_iter().try_for_each(|punctuation| self.expect(punctuation))?;
        self.list(b'}', |parser| parser.node().map(|node| operands.push(node)))?;
        Ok(Some(NamedMetadata { name: name.into_owned().into(), operands }))
    }

    /// A node, by its number or in place.
    pub(super) fn node(&mut self) -> Result<MdId> {
        if self.next == b'!' && self.second().is_ascii_digit() {
            let position = self.node_position()?;
            return self.node_at(position);
        }
        let sees_locals = std::mem::replace(&mut self.sees_locals, false);
        let node = self.nested(|parser| parser.node_contents(false));
        self.sees_locals = sees_locals;
        Ok(self.module.metadata.add_node(node?))
    }

    /// `!N`, as a position in the index.
    #[inline]
    fn node_position(&mut self) -> Result<u32> {
        let at = self.at;
        self.seek(at + 1);
        self.source.index.node_numbers.number(self.number()?).ok_or_else(|| self.never_defined(at))
    }

    pub(super) fn node_at(&mut self, position: u32) -> Result<MdId> {
        let (index, table) = (&self.source.index, &self.module.metadata);
        let item = &index.nodes[position as usize];
        let mut reserve = || {
            *item.id.get_or_init(|| {
                self.scratch.unread_nodes.push(position);
                table.reserve()
            })
        };
        match self.mode {
            Mode::Labels => return Ok(table.add_node(Node::tuple([]))),
            Mode::Nodes => return Ok(reserve()),
            Mode::Usual if item.is_ready.load(Ordering::Acquire) => return Ok(reserve()),
            Mode::Usual => {}
        }
        let _only_reader = lock(&index.reading_nodes);
        let id = reserve();
        self.mode = Mode::Nodes;
        let mut result = Ok(id);
        while let Some(item) = self.scratch.unread_nodes.pop().map(|position| &index.nodes[position as usize]) {
            match self.visit(item.span.clone(), Self::node_definition) {
                Ok(node) => drop(item.id.get().map(|&id| table.define(id, Md::Node(node)))),
                Err(fault) => result = result.and(Err(fault)),
            }
        }
        self.mode = Mode::Usual;
        item.is_ready.store(true, Ordering::Release);
        result
    }

    /// `!N = ...`
    fn node_definition(&mut self) -> Result<Node> {
        self.seek(digits_at(self.text, self.at + 1).1);
        self.expect(b'=')?;
        // Before LLVM 3.6 metadata had a type.
        self.eat_word("metadata");
        let (at, distinct) = (self.at, self.eat_word("distinct"));
        let node = self.node_contents(distinct)?;
        let is_definition = node.kind == NodeKind::Subprogram
            && node.field(Key::spFlags).int().is_some_and(|flags| flags & dwarf::subprogram::DEFINITION != 0);
        if !distinct && (is_definition || matches!(node.kind, NodeKind::CompileUnit | NodeKind::AssignId)) {
            return Err(self.error(at, format!("this `!{}` must be `distinct`", node.kind.name())));
        }
        Ok(node)
    }

    /// `!{...}` or `!DIName(...)`
    fn node_contents(&mut self, distinct: bool) -> Result<Node> {
        let at = self.at;
        if !self.eat(b'!') {
            return Err(self.expected("metadata, such as `!0` or `!{}`"));
        } else if self.next == b'{' {
            return Ok(Node::new(NodeKind::Tuple, distinct, &self.tuple()?));
        }
        let name = self.word();
        if self.next == b'(' && self.source.index.debug_info == DebugInfo::Unreadable {
            return self.skip_group().map(|()| Node::tuple([]));
        }
        let kind = NodeKind::from_name(name).filter(|kind| !matches!(kind, NodeKind::Tuple | NodeKind::ArgList));
        let kind =
            kind.ok_or_else(|| self.error(at, format!("{} is no kind of node that can stand here", self.quote(at))))?;
        self.expect(b'(')?;
        let fields = if kind == NodeKind::Expression { self.dwarf_expression()? } else { self.named_fields(at, kind)? };
        Ok(Node::new(kind, distinct, &fields))
    }

    /// `{...}`
    fn tuple(&mut self) -> Result<Vec<Field>> {
        let mut fields = Vec::new();
        self.expect(b'{')?;
        self.list(b'}', |parser| parser.metadata_or_null().map(|field| fields.push(field)))?;
        Ok(fields)
    }

    fn metadata_or_null(&mut self) -> Result<Field> {
        if self.eat_word("null") { Ok(Field::Absent) } else { self.metadata().map(Field::Ref) }
    }

    /// A string, a node or a value.
    fn metadata(&mut self) -> Result<MdId> {
        self.eat_word("metadata");
        match (self.next, self.second()) {
            (b'!', b'"') => {
                self.seek(self.at + 1);
                Ok(self.module.metadata.add_string(&self.string()?))
            }
            (b'!', _) => self.node(),
            _ => Ok(self.module.metadata.add(Md::Value(self.typed_value()?.1))),
        }
    }

    /// Metadata that may mention values of the function.
    pub(super) fn metadata_argument(&mut self) -> Result<MdId> {
        if !self.text[self.at..].starts_with(b"!DIArgList") {
            return self.metadata();
        }
        let DebugOperand::List(values) = self.debug_operand()? else { return Err(self.expected("a list")) };
        let table = &self.module.metadata;
        let fields: Vec<_> = values.iter().map(|&value| Field::Ref(table.add(Md::Value(value)))).collect();
        Ok(table.add_node(Node::new(NodeKind::ArgList, false, &fields)))
    }

    fn dwarf_expression(&mut self) -> Result<Vec<Field>> {
        let mut elements = Vec::new();
        self.list(b')', |parser| {
            let name =
                parser.eat_keyword(|word| dwarf::OPERATIONS.value(word).or_else(|| dwarf::ENCODINGS.value(word)));
            name.map_or_else(|| parser.number(), Ok).map(|element| elements.push(Field::Int(element)))
        })?;
        Ok(elements)
    }

    /// `name: value, ...)`
    fn named_fields(&mut self, node_at: usize, kind: NodeKind) -> Result<Vec<Field>> {
        let specs = kind.fields();
        let (mut fields, mut given, mut old_flags) = (vec![Field::Absent; specs.len()], 0u64, None);
        let mut usual = 0;
        self.list(b')', |parser| {
            let (at, name) = (parser.at, parser.word());
            // Fields nearly always come in the table's order.
            let is_named = |&index: &usize| specs[index].key.name().as_bytes() == name;
            let index = (usual..specs.len()).chain(0..usual).find(is_named);
            parser.expect(b':')?;
            let Some(index) = index else {
                if kind == NodeKind::Subprogram && parser.old_subprogram_flag(name, &mut old_flags)? {
                    return Ok(());
                }
                return Err(parser.error(at, format!("`!{}` has no field {}", kind.name(), parser.quote(at))));
            };
            if given >> index & 1 == 1 {
                return Err(parser.error(at, format!("the field {} is given twice", parser.quote(at))));
            }
            (given, usual) = (given | 1 << index, index + 1);
            parser.field(&specs[index]).map(|field| fields[index] = field)
        })?;
        let is_missing =
            |(index, spec): &(usize, &FieldSpec)| spec.presence == Presence::Required && given >> index & 1 == 0;
        if let Some((_, spec)) = specs.iter().enumerate().find(is_missing) {
            return Err(self.error(node_at, format!("`!{}` needs the field `{}`", kind.name(), spec.key.name())));
        }
        if kind == NodeKind::Subprogram
            && let Some(index) = kind.field_index(Key::spFlags)
            && fields[index] == Field::Absent
        {
            fields[index] = Field::Int(old_flags.unwrap_or(dwarf::subprogram::DEFINITION));
        }
        Ok(fields)
    }

    fn field(&mut self, spec: &FieldSpec) -> Result<Field> {
        let (at, table) = (self.at, &self.module.metadata);
        let is_number = self.next.is_ascii_digit() || self.next == b'-';
        Ok(Field::Int(match spec.class {
            FieldClass::String => {
                let string = self.string()?;
                let is_given = !string.is_empty() || spec.presence == Presence::Optional;
                return Ok(is_given.then(|| table.add_string(&string)).into());
            }
            FieldClass::Unsigned(most) => {
                Some(self.number()?).filter(|&n| n <= most).ok_or_else(|| self.out_of_range(at))?
            }
            FieldClass::UnsignedOrMetadata if is_number => self.number()?,
            FieldClass::SignedOrMetadata if is_number => self.signed_number()? as u64,
            FieldClass::Metadata | FieldClass::UnsignedOrMetadata | FieldClass::SignedOrMetadata => {
                return self.metadata_or_null();
            }
            FieldClass::Signed => self.signed_number()? as u64,
            FieldClass::Bool => self.boolean()?.into(),
            FieldClass::Named(names) => self.named_number(names)?,
            FieldClass::Flags(names) => {
                let mut bits = self.named_number(names)?;
                while self.eat(b'|') {
                    bits |= self.named_number(names)?;
                }
                bits
            }
            FieldClass::Integer => {
                // Wide enough for the digits and a sign.
                let digits = digits_at(self.text, at + 1).1 - at;
                let width = (digits.min(1 << 20) as u32 * 4 + 1).next_multiple_of(64);
                return Ok(Field::Ref(table.add(Md::Integer(self.integer(Type::int(width))?))));
            }
            FieldClass::Operands => {
                let operands = self.nested(Self::tuple)?;
                return Ok((!operands.is_empty())
                    .then(|| table.add_node(Node::new(NodeKind::Tuple, false, &operands)))
                    .into());
            }
        }))
    }

    pub(super) fn boolean(&mut self) -> Result<bool> {
        self.keyword("`true` or `false`", |word| ir::spelling::meaning(&[("true", true), ("false", false)], word))
    }

    pub(super) fn named_number(&mut self, names: &dwarf::Names) -> Result<u64> {
        if self.next.is_ascii_digit() {
            return self.number::<u32>().map(u64::from);
        }
        self.keyword("a number, or a name that this field knows", |word| names.value(word))
    }

    /// `#dbg_kind(...)`, which waits for the next instruction.
    pub(super) fn debug_record(&mut self) -> Result<()> {
        self.seek(self.at + 1);
        let kind = self.keyword("a debug record", |word| DebugRecordKind::from_name(word.strip_prefix(b"dbg_")?))?;
        if !self.keeps(MdKind::DBG) && self.next == b'(' {
            return self.skip_group();
        }
        self.expect(b'(')?;
        let next_node = |parser: &mut Self| parser.expect(b',').and_then(|()| parser.node());
        let (operand, variable, expression) = match kind {
            DebugRecordKind::Label => (DebugOperand::Empty, self.node()?, None),
            _ => (self.debug_operand()?, next_node(self)?, Some(next_node(self)?)),
        };
        let mut assign = None;
        if kind == DebugRecordKind::Assign {
            let id = next_node(self)?;
            self.expect(b',')?;
            let address = self.debug_operand()?;
            assign = Some(Box::new(DebugAssign { id, address, address_expression: next_node(self)? }));
        }
        let location = next_node(self)?;
        self.scratch.locals.records.push(DebugRecord { kind, operand, variable, expression, assign, location });
        self.expect(b')')
    }

    fn debug_operand(&mut self) -> Result<DebugOperand> {
        let at = self.at;
        if !self.eat(b'!') {
            return Ok(DebugOperand::Value(self.typed_value()?.1));
        } else if self.eat_word("DIArgList") {
            let mut values = Vec::new();
            self.expect(b'(')?;
            self.list(b')', |parser| parser.typed_value().map(|(_, value)| values.push(value)))?;
            return Ok(DebugOperand::List(values.into()));
        }
        self.seek(at);
        let node = self.node()?;
        let operand = DebugOperand::from_metadata(&self.module.metadata, node);
        operand.ok_or_else(|| self.error(at, "expected a value, a `!DIArgList` or `!{}`"))
    }
}
