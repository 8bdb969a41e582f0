//! The module's top level: its target, types, comdats, globals and the frame of each function.

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::attribute::Group;
use super::constant::Label;
use super::numbering::{LocalNumbers, globals_in_text_order};
use super::{AddressSpace, CodeSpace, Name, Quoted, Typed, Writer};
use crate::attribute::AttrSlot;
use crate::{
    BlockId, Function, FunctionHeader, Global, GlobalId, GlobalKind, Id, InstId, Linkage, TlsModel, Type, Value,
    Variable, Visibility, spelling,
};

impl<'a> Writer<'a> {
    pub(super) fn head(&mut self) {
        let module = self.module;
        let directives = [
            ("source_filename", module.source_filename.as_bstr()),
            ("target datalayout", module.types.data_layout().text.as_bstr()),
            ("target triple", module.triple.text()),
        ];
        for (directive, text) in directives.into_iter().filter(|(_, text)| !text.is_empty()) {
            put!(self, directive, " = ", Quoted(text), "\n");
        }
        self.paragraph(module.assembly.lines_with_terminator(), |writer, line| {
            put!(writer, "module asm ", Quoted(line.strip_suffix(b"\n").unwrap_or(line)));
        });
        self.paragraph(module.types.named_structs(), |writer, (ty, _)| writer.type_with_definition(ty));
        let globals = globals_in_text_order(module);
        let mut seen = FxHashSet::default();
        let comdats = globals.iter().filter_map(|&id| module.global(id).comdat).filter(|&comdat| seen.insert(comdat));
        self.paragraph(comdats.map(|id| &module.comdats[id]), |writer, comdat| {
            put!(writer, "$", Name(&comdat.name), " = comdat ", comdat.kind.keyword());
        });
        self.paragraph(globals.into_iter().filter(|&id| module.global(id).as_function().is_none()), Self::global);
    }

    pub(super) fn type_with_definition(&mut self, ty: Type) {
        put!(self, ty);
        if let Some(named) = self.module.types.named_struct(ty) {
            put!(self, " = type ", named.body.get(), named.body.get().is_none().then_some("opaque"));
        }
    }

    pub(super) fn global(&mut self, id: GlobalId) {
        let global = self.module.global(id);
        put!(self, id, " =");
        match &global.kind {
            GlobalKind::Variable(variable) => self.variable(global, variable),
            GlobalKind::Alias(target) => self.indirect_symbol(global, " alias ", *target),
            GlobalKind::IFunc(resolver) => self.indirect_symbol(global, " ifunc ", *resolver),
            GlobalKind::Function(_) => {}
        }
    }

    pub(super) fn tail(&mut self) {
        self.attribute_groups();
        self.all_metadata();
    }

    /// A line for each item, after an empty one.
    fn paragraph<T>(&mut self, items: impl Iterator<Item = T>, write: impl Fn(&mut Self, T)) {
        for (position, item) in items.enumerate() {
            put!(self, (position == 0 && !self.out.is_empty()).then_some("\n"));
            write(self, item);
            put!(self, "\n");
        }
    }

    fn linkage(&mut self, global: &Global) {
        let is_external_variable = global.as_variable().is_some() && global.is_declaration();
        put!(
            self,
            (global.linkage != Linkage::External || is_external_variable).then_some((" ", global.linkage.keyword()))
        );
        let is_hidden = global.visibility != Visibility::Default;
        let implies_local = global.linkage.is_local() || (is_hidden && global.linkage != Linkage::ExternWeak);
        put!(self, (global.dso_local && !implies_local).then_some(" dso_local"));
        put!(self, is_hidden.then_some((" ", global.visibility.keyword())));
        put!(self, global.dll_storage.map(|storage| (" ", storage.keyword())));
        if let Some(model) = global.tls {
            put!(self, " thread_local", (model != TlsModel::GeneralDynamic).then_some(("(", model.keyword(), ")")));
        }
    }

    fn unnamed_addr(&mut self, global: &Global) {
        put!(self, global.unnamed_addr.map(|kind| (" ", kind.keyword())));
    }

    fn section(&mut self, separator: &str, global: &Global) {
        put!(self, global.section.as_ref().map(|section| (separator, "section ", Quoted(section))));
        put!(self, global.partition.as_ref().map(|partition| (separator, "partition ", Quoted(partition))));
    }

    fn comdat_and_alignment(&mut self, separator: &str, global: &Global) {
        if let Some(name) = global.comdat.map(|comdat| &self.module.comdats[comdat].name) {
            put!(self, separator, "comdat", (*name != global.name).then_some(("($", Name(name), ")")));
        }
        put!(self, global.align.map(|align| (separator, "align ", align.bytes())));
    }

    fn variable(&mut self, global: &Global, variable: &Variable) {
        self.linkage(global);
        self.unnamed_addr(global);
        put!(
            self,
            AddressSpace(global.address_space),
            variable.externally_initialized.then_some(" externally_initialized")
        );
        put!(self, if variable.constant { " constant " } else { " global " }, global.value_type);
        put!(self, variable.initializer.map(|initializer| (" ", initializer)));
        self.section(", ", global);
        put!(self, variable.code_model.map(|model| (", code_model \"", model.keyword(), "\"")));
        for word in spelling::words(spelling::SANITIZERS, variable.sanitizer.bits().into()) {
            put!(self, ", ", word);
        }
        self.comdat_and_alignment(", ", global);
        self.attachments(", ", &global.attachments);
        put!(self, Group(variable.attrs));
    }

    fn indirect_symbol(&mut self, global: &Global, keyword: &str, target: Value) {
        self.linkage(global);
        self.unnamed_addr(global);
        put!(self, keyword, global.value_type, ", ");
        // LLVM takes the type of these expressions from the expression, and refuses one before it.
        match self.module.constant(target) {
            Some(crate::Constant::Expr(expr)) if spelling::aliasee_has_no_type(expr.op.keyword().as_bytes()) => {
                put!(self, target)
            }
            _ => put!(self, Typed(target)),
        }
        self.section(", ", global);
        self.attachments(", ", &global.attachments);
    }

    pub(super) fn function(&mut self, id: GlobalId) {
        let global = self.module.global(id);
        let Some(header) = global.as_function() else { return };
        let (true, Some(body)) = (header.has_body, self.numbering.body(id)) else {
            put!(self, "\ndeclare");
            self.attachments(" ", &global.attachments);
            self.function_header(id, global, header);
            return put!(self, "\n");
        };
        self.out.reserve(48 * body.inst_capacity());
        self.locals = Some(LocalNumbers::new(body));
        put!(self, "\ndefine");
        self.function_header(id, global, header);
        self.attachments(" ", global.attachments.iter().chain(&body.notes.function_attachments));
        put!(self, " {\n");
        for (position, &block) in body.block_order.iter().enumerate() {
            self.block(body, block, position == 0);
        }
        put!(self, "}\n");
    }

    fn function_header(&mut self, id: GlobalId, global: &Global, header: &FunctionHeader) {
        let Some(signature) = self.module.types.as_function(global.value_type) else { return };
        let attrs = self.module.attrs.list(header.attrs);
        self.linkage(global);
        put!(self, header.conv, attrs.result, " ", signature.result, " ", id, "(");
        self.list(signature.params.iter().enumerate(), |writer, (index, &ty)| {
            put!(
                writer,
                ty,
                attrs.get(AttrSlot::Param(index)),
                writer.locals.is_some().then_some((" ", InstId::new(index)))
            );
        });
        self.close_params(signature.variadic, signature.params.len());
        self.unnamed_addr(global);
        put!(self, CodeSpace(global.address_space), Group(attrs.function));
        self.section(" ", global);
        self.comdat_and_alignment(" ", global);
        put!(self, header.gc.as_ref().map(|gc| (" gc ", Quoted(gc))));
        for (word, value) in
            [(" prefix ", header.prefix), (" prologue ", header.prologue), (" personality ", header.personality)]
        {
            put!(self, value.map(|value| (word, Typed(value))));
        }
    }

    pub(super) fn block(&mut self, function: &Function, block: BlockId, is_entry: bool) {
        if !is_entry || !function.notes.block_name(block).is_empty() {
            put!(self, (!is_entry).then_some("\n"), Label(block), ":\n");
        }
        for id in function.insts(block) {
            for record in function.notes.debug_records.get(&id).into_iter().flatten() {
                self.debug_record(record);
            }
            self.line(function, id);
            put!(self, "\n");
        }
    }

    #[inline]
    pub(super) fn line(&mut self, function: &Function, id: InstId) {
        put!(self, "  ");
        self.instruction(function, id);
        self.instruction_attachments(function, id);
    }
}
