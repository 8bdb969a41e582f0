//! Variables, aliases, ifuncs and the headers of functions.

use ir::attribute::AttrSlot;
use ir::{
    Align, AttrKind, CodeModel, ComdatId, DllStorage, FunctionHeader, Global, GlobalKind, Linkage, Sanitizer, TlsModel,
    Type, UnnamedAddr, Value, Variable, Visibility, spelling,
};

use super::names::Name;
use super::{Parser, Result, old};

/// A global of which nothing has been read yet.
pub fn blank() -> Global {
    Global::new(Default::default(), Type::VOID, GlobalKind::Alias(Value::NULL))
}

impl<'a> Parser<'a> {
    /// A global of any kind, and where its body starts if it has one.
    pub(super) fn global(&mut self) -> Result<(Global, Option<usize>)> {
        let mut global = blank();
        let has_body = self.eat_word("define");
        if has_body || self.eat_word("declare") {
            let header = self.function_header(&mut global, has_body)?;
            let body_at = has_body.then_some(self.at);
            if has_body {
                self.expect(b'{')?;

                self.seek(self.text.len());
            }
            global.kind = GlobalKind::Function(header);
            return Ok((global, body_at));
        }
        if self.next == b'@' {
            global.name = self.name()?.text().into();
            self.expect(b'=')?;
        }
        let is_external = matches!(self.linkage(&mut global), Some(Linkage::External | Linkage::ExternWeak));
        // `dllimport` was once a linkage.
        let is_external =
            is_external || (global.dll_storage == Some(DllStorage::Import) && global.linkage == Linkage::External);
        if self.eat_word("thread_local") {
            let model = |parser: &mut Self| parser.keyword("a model, such as `initialexec`", TlsModel::from_keyword);
            global.tls = Some(if self.next == b'(' { self.in_parens(model)? } else { TlsModel::GeneralDynamic });
        }
        global.unnamed_addr = self.eat_keyword(UnnamedAddr::from_keyword);
        if self.eat_word("alias") {
            global.kind = GlobalKind::Alias(self.indirect_symbol(&mut global)?);
        } else if self.eat_word("ifunc") {
            global.kind = GlobalKind::IFunc(self.indirect_symbol(&mut global)?);
        } else {
            global.kind = GlobalKind::Variable(self.variable(&mut global, is_external)?);
        }
        Ok((global, None))
    }

    /// The words that say how a global is linked. Returns the linkage if one is written.
    fn linkage(&mut self, global: &mut Global) -> Option<Linkage> {
        let is_old = self.source.index.has_typed_pointers || self.peek_word().starts_with(b"linker_");
        let linkage = self.eat_keyword(|word| Linkage::from_keyword(word).or_else(|| old::linkage(word)));
        global.linkage = linkage.unwrap_or(global.linkage);
        global.dso_local = !self.eat_word("dso_preemptable") && self.eat_word("dso_local");
        global.visibility = self.eat_keyword(Visibility::from_keyword).unwrap_or(global.visibility);
        // Before LLVM 3.5 a local symbol could have a visibility, which meant nothing.
        if global.linkage.is_local() && is_old {
            global.visibility = Visibility::Default;
        }
        global.dll_storage = self.eat_keyword(DllStorage::from_keyword);
        linkage
    }

    fn variable(&mut self, global: &mut Global, is_external: bool) -> Result<Variable> {
        global.address_space = self.address_space()?.unwrap_or(0);
        global.unnamed_addr = global.unnamed_addr.or_else(|| self.eat_keyword(UnnamedAddr::from_keyword));
        let externally_initialized = self.eat_word("externally_initialized");
        let constant = self.keyword("`global` or `constant`", |word| {
            spelling::meaning(&[("global", false), ("constant", true)], word)
        })?;
        let mut variable = Variable { constant, externally_initialized, ..Variable::default() };
        global.value_type = self.ty()?;
        if !is_external {
            variable.initializer = Some(self.constant(global.value_type)?);
        }
        // Before LLVM 2.5 the address space came last.
        global.address_space = self.address_space()?.unwrap_or(global.address_space);
        while self.eat(b',') {
            if self.eat_word("code_model") {
                let at = self.at;
                let model = CodeModel::from_keyword(&self.string()?);
                variable.code_model = Some(model.ok_or_else(|| self.error(at, "there is no such code model"))?);
            } else if let Some(bit) = self.eat_keyword(|word| spelling::meaning(spelling::SANITIZERS, word)) {
                variable.sanitizer |= Sanitizer::from_bits_retain(bit as u8);
            } else if !self.property(global)? {
                return Err(self.expected("a property of a variable, such as `align`"));
            }
        }
        variable.attrs = self.function_attributes()?;
        Ok(variable)
    }

    /// A section, a partition, a comdat, an alignment or an attachment, if one comes next.
    fn property(&mut self, global: &mut Global) -> Result<bool> {
        if self.eat_word("section") {
            global.section = Some(self.string()?).filter(|name| !name.is_empty()).map(Box::from);
        } else if self.eat_word("partition") {
            global.partition = Some(self.string()?.into());
        } else if self.eat_word("align") {
            global.align = self.alignment_or_zero()?;
        } else if self.sees("comdat") {
            global.comdat = Some(self.comdat(global)?);
        } else if self.next == b'!' {
            global.attachments.extend(self.attachment()?);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn comdat(&mut self, global: &Global) -> Result<ComdatId> {
        let at = self.at;
        self.word();
        let name = match self.next {
            b'(' => self.in_parens(|parser| parser.name_after(b'$', "the name of a comdat"))?,
            // Before LLVM 3.6 there were no brackets.
            b'$' => self.name()?,
            _ => Name::Text(global.name.as_slice().into()),
        };
        let missing = || format!("the comdat `${:.100}` is never defined", name.text().escape_ascii().to_string());
        self.source.index.comdats.get(&name).ok_or_else(|| self.error(at, missing()))
    }

    /// What follows `alias` or `ifunc`. Returns the target.
    fn indirect_symbol(&mut self, global: &mut Global) -> Result<Value> {
        // Before LLVM 3.6 the linkage came here, and before 3.8 there was no type.
        if Linkage::from_keyword(self.peek_word()).is_some() {
            self.linkage(global);
        }
        let at = self.at;
        let mut explicit = None;
        if !spelling::aliasee_has_no_type(self.peek_word()) {
            let ty = self.ty()?;
            if self.eat(b',') {
                explicit = Some(ty);
            }
        }
        if explicit.is_none() {
            self.seek(at);
        }
        let target_at = self.at;
        let (ty, pointee, target);
        if spelling::aliasee_has_no_type(self.peek_word()) {
            (ty, target) = self.expression(None)?;
            pointee = self.pointee;
        } else {
            (ty, pointee) = self.ty_and_pointee()?;
            target = self.constant(ty)?;
        }
        global.value_type = explicit.or(pointee).ok_or_else(|| self.error(at, "expected a type and a comma first"))?;
        global.address_space = ty.address_space().ok_or_else(|| self.error(target_at, "the target is no pointer"))?;
        while self.eat(b',') {
            if !(self.sees("partition") || self.next == b'!') || !self.property(global)? {
                return Err(self.expected("`partition` or an attachment"));
            }
        }
        Ok(target)
    }

    /// What follows `define` or `declare`, up to the body.
    fn function_header(&mut self, global: &mut Global, has_body: bool) -> Result<FunctionHeader> {
        while !has_body && self.next == b'!' {
            global.attachments.extend(self.attachment()?);
        }
        self.linkage(global);
        let mut header = FunctionHeader { has_body, conv: self.calling_convention()?, ..FunctionHeader::default() };
        self.start_attribute_list()?;
        let result_at = self.at;
        let result = self.ty()?;
        global.name = self.name_after(b'@', "the function's name")?.text().into();
        self.expect(b'(')?;
        let variadic = self.parameter_list(|_, _, _| {})?;
        let signature = self.module.types.function(result, &self.scratch.arg_types, variadic);
        global.value_type = self.checked(result_at, signature)?;
        self.function_properties(global, &mut header)?;
        Ok(header)
    }

    /// Reads parameters and their closing bracket, and returns whether they end in `...`. `param` is given the place,
    /// the type and the name of each.
    pub(super) fn parameter_list(&mut self, mut param: impl FnMut(usize, Type, Option<Name<'a>>)) -> Result<bool> {
        self.scratch.arg_types.clear();
        self.variadic_list(|parser| {
            let type_at = parser.at;
            let (ty, _, attributes) = parser.type_and_attributes()?;
            parser.scratch.arg_types.push(ty);
            parser.scratch.attributes.list.push(attributes);
            match (parser.at, parser.next) {
                (at, b'%') => param(at, ty, Some(parser.name()?)),
                _ => param(type_at, ty, None),
            }
            Ok(())
        })
    }

    /// What stands between a function's parameters and its body.
    pub(super) fn function_properties(&mut self, global: &mut Global, header: &mut FunctionHeader) -> Result<()> {
        global.unnamed_addr = self.eat_keyword(UnnamedAddr::from_keyword);
        global.address_space = self.address_space()?.unwrap_or(self.module.types.data_layout().program_space);
        let (attributes, table) = (self.function_attributes()?, &self.module.attrs);
        header.attrs = self.finish_attribute_list(attributes);
        if let Some(bytes) = table.set(attributes).int(AttrKind::Align) {
            global.align = Align::from_bytes(bytes);
            header.attrs = table.edit(header.attrs, AttrSlot::Function, |set| set.remove(AttrKind::Align));
        }
        loop {
            if self.eat_word("gc") {
                header.gc = Some(self.string()?.into());
            } else if self.eat_word("prefix") {
                header.prefix = Some(self.typed_value()?.1);
            } else if self.eat_word("prologue") {
                header.prologue = Some(self.typed_value()?.1);
            } else if self.eat_word("personality") {
                header.personality = Some(self.typed_value()?.1);
            } else if !self.property(global)? {
                break;
            }
        }
        Ok(())
    }
}
