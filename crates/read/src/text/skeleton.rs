//! Reads everything but the bodies of functions, each kind of item after those that it may refer to.

use std::sync::atomic::{AtomicU64, Ordering};

use bstr::{BString, ByteSlice};
use ir::metadata::NamedMetadata;
use ir::{Comdat, ComdatKind, DataLayout, GlobalId, GlobalKind, Id, MAX_NESTING, MdKind, Module, Type};

use super::index::{self, Alias, DebugInfo, GlobalItem, Index, Item, ItemKind, NodeItem, TypeName};
use super::names::{Name, NameTable};
use super::scan::{quote, token_at};
use super::{Bodies, MOST_ERRORS, Parser, Result, Scratch, old, types};
use crate::{Detail, Diagnostic, Span};

/// Positions are kept in 32 bits, and the count of anything in the text must fit a value's index.
const MOST_BYTES: usize = 1 << 31;

/// The `"Debug Info Version"` of every release since LLVM 3.7.
const DEBUG_INFO_VERSION: u64 = 3;

pub fn open<'a>(
    text: &'a [u8],
    detail: Detail,
    warnings: &mut Vec<Diagnostic>,
) -> std::result::Result<(Module, Bodies<'a>), Vec<Diagnostic>> {
    static STAMPS: AtomicU64 = AtomicU64::new(1);
    if text.len() > MOST_BYTES {
        return Err(vec![Diagnostic::new(format!("the text is past the limit of {} GiB", MOST_BYTES >> 30))]);
    }
    if text.iter().take(2).any(|&byte| byte == 0) {
        return Err(vec![Diagnostic::new("this is not IR, or is UTF-16 with no byte order mark: save it as UTF-8")]);
    }
    let items = index::items(text).map_err(|fault| vec![*fault.0])?;
    let index = Index { stamp: STAMPS.fetch_add(1, Ordering::Relaxed), ..Index::default() };
    let mut skeleton = Skeleton {
        source: Bodies { text, index },
        module: Module::default(),
        scratch: Scratch::default(),
        detail,
        errors: Vec::new(),
    };
    skeleton.read(&items, warnings);
    let Skeleton { source, module, mut errors, .. } = skeleton;
    errors.sort_by_key(|error| error.span.as_ref().map(|span| span.start));
    errors.dedup();
    if errors.is_empty() { Ok((module, source)) } else { Err(errors) }
}

struct Skeleton<'a> {
    source: Bodies<'a>,
    module: Module,
    scratch: Scratch,
    detail: Detail,
    errors: Vec<Diagnostic>,
}

enum Directive {
    SourceFilename(BString),
    Triple(BString),
    DataLayout(DataLayout),
    Assembly(BString),
    Nothing,
}

/// The names of one kind of item, while they are being collected.
#[derive(Default)]
struct Namespace {
    places: NameTable<u32>,
    next_number: u32,
}

impl<'a> Skeleton<'a> {
    fn read(&mut self, items: &[Item], warnings: &mut Vec<Diagnostic>) {
        let of_kind = |kind| items.iter().filter(move |item| item.kind == kind);

        for item in of_kind(ItemKind::Directive) {
            self.directive(item);
        }
        self.complete_data_layout();

        let structs = self.collect_names(items, warnings);
        if !self.errors.is_empty() {
            return;
        }
        for (ty, definition) in &structs {
            self.parse(definition.clone(), |parser| parser.struct_definition(*ty));
        }
        let mut depths = Default::default();
        let too_deep =
            structs.iter().find(|(ty, _)| types::depth(&self.module.types, *ty, MAX_NESTING, &mut depths).is_none());
        if let Some((_, definition)) = too_deep {
            let message = format!("this struct contains itself, or nests past the limit of {MAX_NESTING} levels");
            return self.errors.push(Diagnostic::at(token_at(self.source.text, definition.start), message));
        }
        for position in 0..self.source.index.aliases.len() {
            self.parse(0..0, |parser| parser.alias(position as u32));
        }
        for item in of_kind(ItemKind::Attributes) {
            self.attribute_group(item);
        }

        let is_flags = |item: &&Item| self.source.text[item.span.clone()].starts_with(b"!llvm.module.flags");
        let flags: Vec<_> = of_kind(ItemKind::NamedMetadata).filter(is_flags).collect();
        if self.detail.metadata.has(MdKind::DBG) {
            self.choose_debug_info(&flags, items, warnings);
        }
        self.source.index.has_typed_pointers = old::has_typed_declarations(self.source.text, items);
        for id in self.source.index.globals.ids() {
            let span = self.source.index.globals[id].span.clone();
            if let Some((global, body_at)) = self.parse(span, |parser| parser.global()) {
                self.source.index.globals[id].body_at = body_at;
                self.module.define_global(id, global);
            }
            self.source.index.globals_read = if self.errors.is_empty() { id.index() + 1 } else { 0 };
        }
        self.find_old_personalities();
        self.named_metadata(of_kind(ItemKind::NamedMetadata));
        if self.detail.metadata.others {
            for position in 0..self.source.index.nodes.len() {
                self.parse(0..0, |parser| parser.node_at(position as u32));
            }
        }
        if self.errors.is_empty() {
            for (id, ty, at) in std::mem::take(&mut self.scratch.early_uses) {
                self.parse(0..0, |parser| parser.check_global(id, ty, at));
            }
        }
    }

    fn complete_data_layout(&mut self) {
        let stated = self.module.types.data_layout().clone();
        self.module.types.set_data_layout(self.detail.data_layout(stated, &self.module.triple));
    }

    /// Reads the whole of `span`, or notes why it cannot be read.
    fn parse<T>(&mut self, span: Span, read: impl FnOnce(&mut Parser) -> Result<T>) -> Option<T> {
        if self.errors.len() >= MOST_ERRORS {
            return None;
        }
        self.scratch.operands.clear();
        let mut parser = Parser::new(&self.source, &self.module, &mut self.scratch, self.detail, span);
        let result = read(&mut parser).and_then(|result| parser.expect_end().map(|()| result));
        result.map_err(|fault| self.errors.push(*fault.0)).ok()
    }

    fn directive(&mut self, item: &Item) {
        match self.parse(item.span.clone(), |parser| parser.directive()) {
            Some(Directive::SourceFilename(name)) => self.module.source_filename = name,
            Some(Directive::Triple(triple)) => self.module.triple = target::Triple::parse(triple),
            Some(Directive::DataLayout(layout)) => self.module.types.set_data_layout(layout),
            Some(Directive::Assembly(line)) => {
                let assembly = &mut self.module.assembly;
                assembly.extend_from_slice(&line);
                if assembly.last().is_some_and(|&last| last != b'\n') {
                    assembly.push(b'\n');
                }
            }
            Some(Directive::Nothing) | None => {}
        }
    }

    /// Gives every name its meaning, and returns the structs whose definitions are still to be read.
    fn collect_names(&mut self, items: &[Item], warnings: &mut Vec<Diagnostic>) -> Vec<(Type, Span)> {
        let text = self.source.text;
        let [mut globals, mut types, mut comdats] = [(); 3].map(|()| Namespace::default());
        let mut structs = Vec::new();
        self.source.index.global_names.reset(text.len());
        self.source.index.node_numbers.reset(text.len());
        for item in items {
            match item.kind {
                ItemKind::Symbol | ItemKind::Declare | ItemKind::Define => {
                    let Some(name) = self.new_name(item, &mut globals) else {
                        if let Some(warning) = self.merge_declarations(item) {
                            warnings.push(warning);
                        }
                        continue;
                    };
                    let id = self.module.reserve_global(0);
                    let (span, name_at, has_body) = (item.span.clone(), item.name_at, item.kind == ItemKind::Define);
                    let _: GlobalId = self.source.index.globals.add(GlobalItem {
                        span,
                        name_at,
                        has_body,
                        body_at: None,
                        labels: Default::default(),
                    });
                    self.source.index.global_names.insert(&name, id);
                }
                ItemKind::Type => {
                    let Some(name) = self.new_name(item, &mut types) else { continue };
                    let Some((definition, is_struct)) = self.parse(item.span.clone(), |parser| parser.type_item())
                    else {
                        continue;
                    };
                    let meaning = if is_struct {
                        let ty = self.module.types.add_named_struct(name.text().into());
                        structs.push((ty, definition));
                        TypeName::Struct(ty)
                    } else {
                        self.source.index.aliases.push(Alias { definition, meaning: Default::default() });
                        TypeName::Alias(self.source.index.aliases.len() as u32 - 1)
                    };
                    self.source.index.type_names.insert(&name, meaning);
                }
                ItemKind::Comdat => {
                    let Some(name) = self.new_name(item, &mut comdats) else { continue };
                    if let Some(kind) = self.parse(item.span.clone(), |parser| parser.comdat_item()) {
                        let id = self.module.comdats.add(Comdat { name: name.text().into(), kind });
                        self.source.index.comdats.insert(&name, id);
                    }
                }
                ItemKind::Node => self.node_name(item),
                _ => {}
            }
        }
        structs
    }

    /// The name of an item, which is the next number if it has none.
    fn new_name(&mut self, item: &Item, space: &mut Namespace) -> Option<Name<'a>> {
        let (text, at) = (self.source.text, item.name_at);
        let name = match (text[at], super::scan::name_at(text, at + 1)) {
            (b'@' | b'%' | b'$', Some((Name::Text(name), _))) if name.contains(&0) => {
                return self.reject(Diagnostic::at(token_at(text, at), "a name cannot hold a zero byte"));
            }
            (b'@' | b'%' | b'$', Some((name, _))) if !matches!(&name, Name::Text(text) if text.is_empty()) => name,
            _ => Name::Number(space.next_number),
        };
        if let Some(first) = space.places.insert(&name, at as u32) {
            return self.defined_twice(at, first as usize);
        }
        if let Name::Number(number) = name {
            if number < space.next_number && item.kind != ItemKind::Type {
                let message = format!("numbers must rise, so this one must be at least {}", space.next_number);
                return self.reject(Diagnostic::at(token_at(text, at), message));
            }
            space.next_number = number.saturating_add(1);
        }
        Some(name)
    }

    /// Before LLVM 3.0 a function could be declared again. If that is why `item` was refused, this makes the error a
    /// warning and keeps the definition, if there is one.
    fn merge_declarations(&mut self, item: &Item) -> Option<Diagnostic> {
        let (text, index) = (self.source.text, &mut self.source.index);
        let (name, _) = super::scan::name_at(text, item.name_at + 1)?;
        let first = &mut index.globals[index.global_names.text(name.text())?];
        let was_declared = text[first.span.clone()].starts_with(b"declare");
        match item.kind {
            ItemKind::Declare if was_declared || first.has_body => {}
            ItemKind::Define if was_declared => {
                (first.span, first.name_at, first.has_body) = (item.span.clone(), item.name_at, true)
            }
            _ => return None,
        }
        let error = self.errors.pop_if(|error| error.span.as_ref().is_some_and(|span| span.start == item.name_at))?;
        Some(Diagnostic {
            message: format!("{} is declared more than once, which LLVM no longer allows", quote(text, item.name_at)),
            ..error
        })
    }

    fn node_name(&mut self, item: &Item) {
        let index = &mut self.source.index;
        let Some((name @ Name::Number(_), _)) = super::scan::name_at(self.source.text, item.name_at + 1) else {
            self.parse(item.span.clone(), |parser| Err::<(), _>(parser.expected("the number of a node")));
            return;
        };
        let earlier = index.node_numbers.insert(&name, index.nodes.len() as u32);
        index.nodes.push(NodeItem { span: item.span.clone(), id: Default::default(), is_ready: false.into() });
        if let Some(first) = earlier.map(|position| index.nodes[position as usize].span.start) {
            self.defined_twice::<()>(item.name_at, first);
        }
    }

    fn defined_twice<T>(&mut self, at: usize, first: usize) -> Option<T> {
        let text = self.source.text;
        let error = Diagnostic::at(token_at(text, at), format!("{} is defined twice", quote(text, at)));
        self.reject(error.with_label(token_at(text, first), "first defined here"))
    }

    fn reject<T>(&mut self, error: Diagnostic) -> Option<T> {
        if self.errors.len() < MOST_ERRORS {
            self.errors.push(error);
        }
        None
    }

    fn attribute_group(&mut self, item: &Item) {
        if let Some((number, set)) = self.parse(item.span.clone(), |parser| parser.attribute_group()) {
            self.source.index.groups.insert(&Name::Number(number), set);
        }
    }

    /// Debug info is kept only if the module says that it is of today's version, which is also LLVM's rule.
    fn choose_debug_info(&mut self, flags: &[&Item], items: &[Item], warnings: &mut Vec<Diagnostic>) {
        let text = self.source.text;
        if let Some(at) = old::outdated_debug_node(text, &self.source.index.nodes) {
            self.source.index.debug_info = DebugInfo::Unreadable;
            return warnings.push(old::debug_info_dropped(token_at(text, at)));
        }
        self.named_metadata(flags.iter().copied());
        let metadata = &self.module.metadata;
        let version = metadata.module_flag("Debug Info Version").and_then(|id| self.module.as_u64(metadata.value(id)?));
        self.module.metadata.named.clear();
        if version == Some(DEBUG_INFO_VERSION) {
            self.source.index.debug_info = DebugInfo::Kept;
        } else if let Some(item) = items.iter().find(|item| text[item.name_at..].get(1..10) == Some(b"llvm.dbg.")) {
            warnings.push(old::debug_info_dropped(token_at(text, item.name_at)));
        }
    }

    /// Before LLVM 3.7 a function's personality was named in its body.
    fn find_old_personalities(&mut self) {
        let globals = || self.module.globals().map(|id| self.module.global(id));
        let word = memchr::memmem::Finder::new("personality");
        let may_have_one =
            self.source.index.has_typed_pointers || globals().any(|global| word.find(&global.name).is_some());
        if !may_have_one
            || globals().any(|global| global.as_function().is_some_and(|header| header.personality.is_some()))
        {
            return;
        }
        for id in self.source.index.globals.ids() {
            let found =
                self.source.index.body(id).and_then(|body| self.parse(body, |parser| parser.personality_in_body()));
            if let GlobalKind::Function(header) = &mut self.module.global_mut(id).kind {
                header.personality = found.flatten();
            }
        }
    }

    fn named_metadata<'i>(&mut self, items: impl Iterator<Item = &'i Item>) {
        let mut positions = NameTable::default();
        for item in items {
            let Some(Some(NamedMetadata { name, operands })) =
                self.parse(item.span.clone(), |parser| parser.named_metadata())
            else {
                continue;
            };
            let named = &mut self.module.metadata.named;
            let position = positions.text(&name).unwrap_or_else(|| {
                positions.insert_text(&name, named.len());
                named.push(NamedMetadata { name, operands: Vec::new() });
                named.len() - 1
            });
            named[position].operands.extend(operands);
        }
    }
}

impl Parser<'_> {
    fn directive(&mut self) -> Result<Directive> {
        let assigned = |parser: &mut Self| -> Result<BString> {
            parser.expect(b'=')?;
            Ok(parser.string()?.into_owned().into())
        };
        if self.is_at_end() {
            Ok(Directive::Nothing)
        } else if self.eat_word("source_filename") {
            assigned(self).map(Directive::SourceFilename)
        } else if self.eat_word("module") {
            self.expect_word("asm")?;
            Ok(Directive::Assembly(self.string()?.as_bstr().into()))
        } else if self.eat_word("deplibs") {
            self.dependent_libraries().map(|()| Directive::Nothing)
        } else if !self.eat_word("target") {
            Err(self.expected("a definition or a declaration of LLVM IR"))
        } else if self.eat_word("triple") {
            assigned(self).map(Directive::Triple)
        } else {
            let at = self.at;
            if !self.eat_word("datalayout") {
                return Err(self.expected("`triple` or `datalayout`"));
            }
            let text = assigned(self)?;
            DataLayout::parse(&text).map(Directive::DataLayout).map_err(|message| self.error(at, message))
        }
    }

    fn comdat_item(&mut self) -> Result<ComdatKind> {
        self.name()?;
        self.expect(b'=')?;
        self.expect_word("comdat")?;
        self.keyword("a kind of comdat, such as `any`", |word| {
            ComdatKind::from_keyword(word).or(old::comdat_kind(word))
        })
    }
}
