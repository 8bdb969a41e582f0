//! The body of a function: its blocks, and the names of its values.
//!
//! A name that is used before it is defined stands for a placeholder, and the instructions that hold one are patched at
//! the closing brace.

use ir::metadata::{Md, Node, NodeKind};
use ir::{
    BlockId, Constant, Cursor, DebugRecord, Flags, Function, GlobalId, Id, IdVec, InstId, Op, Type, Value, ValueKind,
};

use super::names::{Name, NameTable};
use super::scan::{byte_at, digits_at, is_in_name, line_end, name_at, name_end, token_at};
use super::{Fault, MOST_ERRORS, Parser, Result};
use crate::{Diagnostic, Span};

/// What a local name stands for.
#[derive(Clone, Copy)]
pub struct Local {
    pub value: Value,
    /// `void` if the definition could not be read, so that no use of it is a further error.
    pub ty: Type,
    /// Where it is defined or, until then, where it was first used.
    at: u32,
}

#[derive(Default)]
pub struct Locals {
    pub names: NameTable<Local>,
    next_number: u32,
    /// For each placeholder, where it was first used and what it has turned out to be.
    forward: Vec<(u32, Option<Value>)>,
    /// Whether a placeholder has been read since the last instruction was made.
    saw_placeholder: bool,
    unfinished: Vec<InstId>,
    /// The debug records that wait for the next instruction.
    pub records: Vec<DebugRecord>,
}

/// Where the parts of a body are in the text.
#[derive(Default)]
pub struct Starts {
    pub insts: IdVec<InstId, Span>,
    pub blocks: IdVec<BlockId, Span>,
}

/// Where the next instruction goes.
pub struct Destination<'f> {
    pub function: &'f mut Function,
    pub block: BlockId,
    /// Whether `block` still lacks its terminator.
    is_open: bool,
}

impl<'a> Parser<'a> {
    /// Reads a function, from its `define`.
    pub(super) fn body(
        &mut self,
        id: GlobalId,
        function: &mut Function,
        mut starts: Option<&mut Starts>,
    ) -> std::result::Result<(), Vec<Diagnostic>> {
        let start = self.at;
        self.try_body(id, function, starts.as_deref_mut()).or_else(|errors| {
            let may_be_old =
                self.saw_typed_pointer && function.all_insts().any(|id| matches!(function[id].op, Op::CmpXchg(..)));
            if !may_be_old {
                return Err(errors);
            }
            self.seek(start);
            (self.exchanges_without_flag, self.sees_locals) = (true, false);
            if let Some(starts) = &mut starts {
                **starts = Starts::default();
            }
            self.try_body(id, function, starts).map_err(|_| errors)
        })
    }

    /// After an error, this goes on with the next instruction.
    fn try_body(
        &mut self,
        id: GlobalId,
        function: &mut Function,
        mut starts: Option<&mut Starts>,
    ) -> std::result::Result<(), Vec<Diagnostic>> {
        self.parameters(id, function, starts.as_deref_mut()).map_err(|fault| vec![*fault.0])?;
        self.sees_locals = true;
        let mut out = Destination { function, block: BlockId::new(0), is_open: false };
        let mut errors = Vec::new();
        while self.next != b'}' && !self.is_at_end() && errors.len() < MOST_ERRORS {
            let at = self.at;
            if let Err(fault) = self.statement(&mut out) {
                errors.push(*fault.0);
                self.recover(at, &mut out);
            }
            if let Some(starts) = &mut starts {
                let span = self.first_line(at);
                starts.insts.resize(out.function.inst_capacity(), span.clone());
                starts.blocks.resize(out.function.block_capacity(), span);
            }
        }
        if errors.is_empty() {
            errors.extend(self.close_body(&out).err().map(|fault| *fault.0));
        }
        if errors.len() < MOST_ERRORS {
            let undefined = self.scratch.locals.forward.iter().filter(|(_, value)| value.is_none());
            let room = MOST_ERRORS - errors.len();
            errors.extend(undefined.take(room).map(|&(at, _)| *self.never_defined(at as usize).0));
        }
        if !errors.is_empty() {
            errors.sort_by_key(|error| error.span.as_ref().map(|span| span.start));
            return Err(errors);
        }
        self.patch(out.function);
        Ok(())
    }

    fn parameters(&mut self, id: GlobalId, function: &mut Function, mut starts: Option<&mut Starts>) -> Result<()> {
        let locals = &mut self.scratch.locals;
        locals.names.reset(self.text.len() - self.at);
        locals.forward.clear();
        locals.unfinished.clear();
        locals.records.clear();
        (locals.next_number, locals.saw_placeholder) = (0, false);

        let index = &self.source.index;
        let mut params = smallvec::SmallVec::<[_; 8]>::new();
        self.scratch.attributes.list.resize(2, Default::default());
        self.seek(token_at(self.text, index.globals[id].name_at).end);
        self.expect(b'(')?;
        self.parameter_list(|at, ty, name| params.push((at, ty, name)))?;
        function.reset(id, &self.scratch.arg_types);
        for (param, (at, ty, name)) in function.params().zip(params) {
            self.define(function, at, name, param.into(), ty)?;
            if let Some(starts) = &mut starts {
                starts.insts.push(token_at(self.text, at));
            }
        }
        match index.globals[id].body_at {
            Some(at) => self.seek(at),
            None => self.function_properties(&mut super::global::blank(), &mut Default::default())?,
        }
        self.expect(b'{')
    }

    fn close_body(&mut self, out: &Destination) -> Result<()> {
        if out.function.block_order.is_empty() {
            return Err(self.error(self.at, "a function's body needs at least one block"));
        } else if out.is_open {
            return Err(self.no_terminator(self.at));
        }
        self.expect(b'}')?;
        self.expect_end()
    }

    #[cold]
    fn no_terminator(&self, at: usize) -> Fault {
        self.error(at, "the block before this does not end in a terminator, such as `br` or `ret`")
    }

    /// A label, a debug record or an instruction.
    #[inline(always)]
    fn statement(&mut self, out: &mut Destination) -> Result<()> {
        let at = self.at;
        let (mut name, mut head) = (None, None);
        self.scratch.operands.clear();
        if self.next == b'%' {
            name = self.quick_result().map(Name::Number);
            if name.is_none() {
                name = Some(self.name()?);
                self.expect(b'=')?;
            }
            head = match self.next {
                b'l' => self.quick_load(),
                b'a' => self.quick_alloca(),
                _ => None,
            };
        } else if let Some(store) = self.quick_store() {
            head = Some(store);
        } else if let Some(label) = self.label() {
            let was_open = out.is_open;
            self.open_block(out, at, Some(label))?;
            return if was_open { Err(self.no_terminator(at)) } else { Ok(()) };
        } else if self.next == b'"' {
            // Before LLVM 2.5, a name in quotes needed no sigil.
            name = Some(Name::Text(self.string()?));
            self.expect(b'=')?;
        } else if self.next == b'u' && !out.is_open && self.eat_word("uselistorder") {
            return self.use_list_order();
        }
        if !out.is_open {
            self.open_block(out, at, None)?;
        }
        if head.is_none() {
            if self.next == b'#' && name.is_none() {
                return self.debug_record();
            }
            head = self.instruction(out)?;
        }
        let Some((op, flags, ty)) = head else { return self.skip_attachments() };
        let id = self.append(out, op, flags, ty);
        out.is_open = !op.is_terminator();
        if ty != Type::VOID {
            self.define(out.function, at, name, id.into(), ty)?;
        } else if name.is_some() {
            return Err(self.error(at, "this instruction has no result, so it cannot have a name"));
        }
        while self.eat(b',') {
            self.attach(out.function, id)?;
        }
        Ok(())
    }

    /// Makes an instruction of the operands that have been read.
    #[inline(always)]
    pub(super) fn append(&mut self, out: &mut Destination, op: Op, flags: Flags, ty: Type) -> InstId {
        let id = out.function.append(out.block, op, flags, ty, &self.scratch.operands);
        let locals = &mut self.scratch.locals;
        if !locals.records.is_empty() {
            out.function.notes.debug_records.insert(id, std::mem::take(&mut locals.records));
        }
        if std::mem::take(&mut locals.saw_placeholder) {
            locals.unfinished.push(id);
        }
        id
    }

    /// Adds one or more instructions that the text only implies, in place of the operands that have been read.
    ///
    /// Any operand may be a placeholder, whose type the cursor does not know, so `build` has to state each type.
    #[cold]
    pub(super) fn synthesize(&mut self, out: &mut Destination, build: impl FnOnce(&Cursor) -> Value) -> Value {
        let first = out.function.inst_capacity();
        let result = build(&Cursor::at_end(self.module, out.function, out.block));
        let locals = &mut self.scratch.locals;
        if !locals.records.is_empty() {
            out.function.notes.debug_records.insert(InstId::new(first), std::mem::take(&mut locals.records));
        }
        locals.unfinished.extend((first..out.function.inst_capacity()).map(InstId::new));
        locals.saw_placeholder = true;
        self.scratch.operands.clear();
        result
    }

    /// `name:`, if it comes next.
    #[inline(always)]
    fn label(&mut self) -> Option<Name<'a>> {
        if self.next != b'"' && byte_at(self.text, name_end(self.text, self.at)) != b':' {
            return None;
        }
        let (name, end) = name_at(self.text, self.at).filter(|&(_, end)| byte_at(self.text, end) == b':')?;
        self.seek(end + 1);
        Some(name)
    }

    fn open_block(&mut self, out: &mut Destination, at: usize, name: Option<Name>) -> Result<()> {
        (out.block, out.is_open) = (out.function.append_block(), true);
        self.define(out.function, at, name, out.block.into(), Type::LABEL)
    }

    /// The order of a use list means nothing here.
    fn use_list_order(&mut self) -> Result<()> {
        self.typed_value()?;
        self.expect(b',')?;
        self.expect(b'{')?;
        self.list(b'}', |parser| parser.number::<u32>().map(drop))
    }

    /// Gives a value or a block its name, or else the next number.
    #[inline(always)]
    fn define(&mut self, function: &mut Function, at: usize, name: Option<Name>, value: Value, ty: Type) -> Result<()> {
        let locals = &mut self.scratch.locals;
        let least = locals.next_number;
        let name =
            name.filter(|name| !matches!(name, Name::Text(text) if text.is_empty())).unwrap_or(Name::Number(least));
        let earlier = locals.names.insert(&name, Local { value, ty, at: at as u32 });
        match name {
            Name::Number(number) => {
                locals.next_number = number.saturating_add(1);
                if number < least {
                    return Err(self.number_too_low(at, least, earlier));
                }
            }
            Name::Text(text) if self.detail.names => self.keep_name(function, at, &text, value)?,
            Name::Text(_) => {}
        }
        earlier.map_or(Ok(()), |earlier| self.resolve(earlier, at, value, ty))
    }

    fn keep_name(&self, function: &mut Function, at: usize, name: &[u8], value: Value) -> Result<()> {
        match value.kind() {
            _ if name.contains(&0) => return Err(self.error(at, "a name cannot hold a zero byte")),
            ValueKind::Local(id) => function.notes.set_name(id, name),
            ValueKind::Block(block) => function.notes.set_block_name(block, name),
            _ => {}
        }
        Ok(())
    }

    #[cold]
    fn number_too_low(&mut self, at: usize, least: u32, earlier: Option<Local>) -> Fault {
        let message = format!("numbers must rise, so this one must be at least `%{least}`");
        match earlier.map(|earlier| (earlier.at, earlier.value.kind())) {
            Some((_, ValueKind::Placeholder(number))) => {
                self.scratch.locals.forward[number as usize].1 = Some(Value::NULL)
            }
            Some((first, _)) => return self.conflict(at, message, first as usize, "this has that number already"),
            None => {}
        }
        self.error(at, message)
    }

    /// Checks a definition against what its name stood for before, which must be a placeholder.
    fn resolve(&mut self, earlier: Local, at: usize, value: Value, ty: Type) -> Result<()> {
        let ValueKind::Placeholder(number) = earlier.value.kind() else {
            let message = format!("{} is defined twice", self.quote(at));
            return Err(self.conflict(at, message, earlier.at as usize, "first defined here"));
        };
        self.scratch.locals.forward[number as usize].1 = Some(value);
        if earlier.ty == ty { Ok(()) } else { Err(self.wrong_type(earlier.at as usize, earlier.ty, at, ty)) }
    }

    /// `%name`, which is given the type `ty`.
    #[inline]
    pub(super) fn local(&mut self, ty: Type) -> Result<Value> {
        let (number, end) = digits_at(self.text, self.at + 1);
        if (2..=10).contains(&(end - self.at))
            && !is_in_name(byte_at(self.text, end))
            && let Some(local) = self.scratch.locals.names.number(number as u32)
            && local.ty == ty
        {
            self.seek(end);
            self.scratch.locals.saw_placeholder |= matches!(local.value.kind(), ValueKind::Placeholder(_));
            return Ok(local.value);
        }
        self.named_or_new_local(ty)
    }

    #[inline(never)]
    fn named_or_new_local(&mut self, ty: Type) -> Result<Value> {
        let at = self.at;
        let name = self.name()?;
        let locals = &mut self.scratch.locals;
        let local = locals.names.get(&name).unwrap_or_else(|| {
            let local = Local { value: Value::placeholder(locals.forward.len() as u32), ty, at: at as u32 };
            locals.forward.push((local.at, None));
            locals.names.insert(&name, local);
            local
        });
        let is_placeholder = matches!(local.value.kind(), ValueKind::Placeholder(_));
        locals.saw_placeholder |= is_placeholder;
        if local.ty == ty || (local.ty == Type::VOID && !is_placeholder) {
            Ok(local.value)
        } else if is_placeholder {
            let message = format!("{} is used as both {} and {}", self.quote(at), self.show(local.ty), self.show(ty));
            Err(self.conflict(at, message, local.at as usize, "first used here"))
        } else {
            Err(self.wrong_type(at, ty, local.at as usize, local.ty))
        }
    }

    /// Replaces every placeholder.
    fn patch(&self, function: &mut Function) {
        let locals = &self.scratch.locals;
        let resolved = |value: Value| match value.kind() {
            ValueKind::Placeholder(number) => locals.forward[number as usize].1.unwrap_or(value),
            _ => value,
        };
        for &id in &locals.unfinished {
            let is_call = function[id].op.call().is_some();
            for operand in function.operands_mut(id) {
                *operand = resolved(*operand);
                if is_call && let Some(&Constant::Metadata(node)) = self.module.constant(*operand) {
                    *operand = self.module.intern(Constant::Metadata(self.patch_metadata(node, resolved)));
                }
            }
            let records = function.notes.debug_records.get_mut(&id).into_iter().flatten();
            for value in records.flat_map(DebugRecord::values_mut) {
                *value = resolved(*value);
            }
        }
    }

    fn patch_metadata(&self, id: ir::MdId, resolved: impl Fn(Value) -> Value) -> ir::MdId {
        let table = &self.module.metadata;
        let patched = |id| table.value(id).map_or(id, |value| table.add(Md::Value(resolved(value))));
        match table.node(id).filter(|node| node.kind == NodeKind::ArgList) {
            Some(list) => {
                let fields: Vec<_> = list.references().map(|id| Some(patched(id)).into()).collect();
                table.add_node(Node::new(NodeKind::ArgList, false, &fields))
            }
            None => patched(id),
        }
    }

    /// Moves on to the first line after the statement at `start` that looks like the start of another.
    #[cold]
    fn recover(&mut self, start: usize, out: &mut Destination) {
        self.seek(start);
        if self.label().is_some() {
            return;
        }
        if self.next == b'%'
            && let Ok(name) = self.name()
        {
            let locals = &mut self.scratch.locals;
            let earlier = locals.names.get(&name).map(|earlier| earlier.value.kind());
            if let Some(ValueKind::Placeholder(number)) = earlier {
                locals.forward[number as usize].1 = Some(Value::NULL);
            }
            if let None | Some(ValueKind::Placeholder(_)) = earlier {
                locals.names.insert(&name, Local { value: Value::NULL, ty: Type::VOID, at: start as u32 });
            }
            if let Name::Number(number) = name {
                locals.next_number = locals.next_number.max(number.saturating_add(1));
            }
            self.eat(b'=');
        }
        let op = super::instruction::opcode(self.peek_word());
        self.seek(start);
        loop {
            self.seek(line_end(self.text, self.at));
            let at = self.at;
            let is_label = self.label().is_some();
            self.seek(at);
            let is_instruction = self.next == b'%' || super::instruction::opcode(self.peek_word()).is_some();
            if is_label || is_instruction || self.next == b'}' || self.is_at_end() {
                out.is_open = !is_label && !op.is_some_and(Op::is_terminator) && out.function.block_capacity() > 0;
                return;
            }
        }
    }

    /// What has been read since `start`, up to a comment or the end of the line.
    fn first_line(&self, start: usize) -> Span {
        let mut end = start;
        while end < self.at && !matches!(self.text[end], b';' | b'\n' | b'\r') {
            end = token_at(self.text, end).end;
        }
        start..start + self.text[start..end].trim_ascii_end().len()
    }
}
