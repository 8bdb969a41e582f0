//! What LLVM's text has had since release 2.4 and has no more. The parser comes here only when today's language does
//! not fit, so none of this costs today's input anything.
//!
//! Old text writes the type of every operand, pointee included, so no pointee has to be remembered: it is there to
//! be read again wherever it matters.

use bstr::ByteSlice;
use ir::attribute::{AttrList, AttrSlot, MemoryEffects, MemoryLocation};
use ir::metadata::dwarf;
use ir::metadata::dwarf::subprogram::{DEFINITION, LOCAL_TO_UNIT, OPTIMIZED, VIRTUALITY};
use ir::{
    Access, AttrKind, AttrListId, AttrSetId, Attribute, Attributes, Builder, CallSite, ComdatKind, Flags,
    FloatPredicate, GlobalId, InlineAsm, IntPredicate, Linkage, Op, Ordering, Type, Value,
};

use super::body::Destination;
use super::index::{Item, ItemKind, NodeItem};
use super::instruction::Head;
use super::scan::{skip_trivia, token_at};
use super::{Parser, Result};
use crate::{Diagnostic, Span};

/// The item that a word starts, when no name and `=` come before it.
pub fn nameless_item(word: &[u8]) -> Option<ItemKind> {
    match word {
        b"type" => Some(ItemKind::Type),
        b"global" | b"constant" => Some(ItemKind::Symbol),
        _ => starts_linkage(word).then_some(ItemKind::Symbol),
    }
}

/// Whether a word may come first in a global that has no name.
pub fn starts_linkage(word: &[u8]) -> bool {
    Linkage::from_keyword(word).is_some() || ir::DllStorage::from_keyword(word).is_some()
}

pub fn linkage(word: &[u8]) -> Option<Linkage> {
    match word {
        b"linker_private" | b"linker_private_weak" | b"linker_private_weak_def_auto" => Some(Linkage::Private),
        b"linkonce_odr_auto_hide" => Some(Linkage::LinkOnceOdr),
        _ => None,
    }
}

pub fn comdat_kind(word: &[u8]) -> Option<ComdatKind> {
    (word == b"noduplicates").then_some(ComdatKind::NoDeduplicate)
}

pub fn convention(word: &[u8]) -> Option<u16> {
    ir::spelling::meaning(&[("x86_64_win64cc", ir::CallConv::WIN64.0), ("webkit_jscc", 12)], word)
}

pub fn attribute(word: &[u8]) -> Option<Attribute> {
    match word {
        b"nocapture" => Some(Attribute::CAPTURES_NONE),
        b"address_safety" => Some(Attribute::Enum(AttrKind::SanitizeAddress)),
        _ => None,
    }
}

/// What one of the attributes that `memory` replaced allows.
pub fn memory_effects(word: &[u8]) -> Option<MemoryEffects> {
    let (arguments, inaccessible) =
        (MemoryEffects::only(MemoryLocation::Argument), MemoryEffects::only(MemoryLocation::Inaccessible));
    Some(match word {
        b"readnone" => MemoryEffects::NONE,
        b"readonly" => MemoryEffects::READ,
        b"writeonly" => MemoryEffects::WRITE,
        b"argmemonly" => arguments,
        b"inaccessiblememonly" => inaccessible,
        b"inaccessiblemem_or_argmemonly" => arguments | inaccessible,
        _ => return None,
    })
}

/// Whether a word starts an attribute of a function that no longer has one of that name.
#[inline]
pub fn is_attribute(word: &[u8]) -> bool {
    word == b"notes" || (word.len() > 9 && (memory_effects(word).is_some() || attribute(word).is_some()))
}

/// Before LLVM 2.5 the attributes of a result stood among those of the function.
pub fn move_result_attributes(table: &Attributes, list: &mut AttrList) {
    for kind in [AttrKind::ZExt, AttrKind::SExt, AttrKind::InReg, AttrKind::NoAlias] {
        if table.set(list.function).has(kind) {
            let (mut function, mut result) = (table.set(list.function).clone(), table.set(list.result).clone());
            function.remove(kind);
            result.insert(Attribute::Enum(kind));
            (list.function, list.result) = (table.add_set(function), table.add_set(result));
        }
    }
}

/// Before LLVM 2.6, `add`, `sub` and `mul` also took floats.
pub fn arithmetic(op: Op, lane: Type) -> Op {
    match op {
        Op::Add if lane.is_float() => Op::FAdd,
        Op::Sub if lane.is_float() => Op::FSub,
        Op::Mul if lane.is_float() => Op::FMul,
        _ => op,
    }
}

/// Whether any function is declared with a typed pointer.
pub fn has_typed_declarations(text: &[u8], items: &[Item]) -> bool {
    let mut declarations =
        items.iter().filter(|item| item.kind == ItemKind::Declare).map(|item| &text[item.span.clone()]);
    declarations.any(|declaration| declaration.contains(&b'*'))
}

/// Where a node of debug info is that has a field, or a name, from before LLVM 7.
pub fn outdated_debug_node(text: &[u8], nodes: &[NodeItem]) -> Option<usize> {
    let is_outdated = |span: &Span| {
        let text = &text[..span.end];
        let next = |token: &Span| Some(token_at(text, skip_trivia(text, token.end))).filter(|next| !next.is_empty());
        let mut tokens = std::iter::successors(Some(token_at(text, span.start)), next).skip(2);
        let fields: &[&str] = match tokens.find(|token| text[token.start] == b'!').map(|token| &text[token]) {
            Some([b'!', b'M', b'D', ..]) => return true,
            Some(b"!DICompileUnit") => &["subprograms", "gnuPubnames"],
            Some(b"!DISubprogram") => &["variables", "function"],
            Some(b"!DIGlobalVariable") => &["variable", "expr"],
            Some(b"!DINamespace") => &["line"],
            Some(b"!DILocalVariable") => &["tag"],
            _ => return false,
        };
        // Only the node's own fields count, not those of a node inside it.
        let mut own = tokens.skip(1).take_while(|token| text[token.start] != b'(');
        own.any(|token| fields.iter().any(|field| text[token.clone()] == *field.as_bytes()))
    };
    nodes.iter().find(|node| is_outdated(&node.span)).map(|node| node.span.start)
}

pub fn debug_info_dropped(span: Span) -> Diagnostic {
    Diagnostic::at(span, "debug info is dropped, because it is too old or has no \"Debug Info Version\" flag")
}

impl Parser<'_> {
    #[cold]
    pub(super) fn old_type(&mut self) -> Result<Type> {
        if self.eat_word("x86_mmx") {
            return Ok(self.module.types.vector(1, Type::I64));
        }
        // An unnamed opaque type, or `\N` for an enclosing one. Only a pointer to either has a meaning here.
        let at = self.at;
        if (self.eat_word("opaque") || (self.eat(b'\\') && self.number::<u32>().is_ok())) && self.next == b'*' {
            let pointer = self.typed_pointer(Type::I8)?;
            self.pointee = None;
            return Ok(pointer);
        }
        self.seek(at);
        Err(self.expected("a type"))
    }

    /// The `*` or `addrspace(N)*` after `pointee`.
    pub(super) fn typed_pointer(&mut self, pointee: Type) -> Result<Type> {
        let at = self.at;
        let space = self.address_space()?;
        self.expect(b'*')?;
        if matches!(pointee, Type::VOID | Type::LABEL | Type::METADATA | Type::TOKEN) {
            return Err(self.error(at, format!("there are no pointers to {}; write `ptr`", self.show(pointee))));
        }
        (self.pointee, self.saw_typed_pointer) = (Some(pointee), true);
        Ok(Type::ptr(space.unwrap_or(0)))
    }

    /// Before LLVM 3.7, `load` and `getelementptr` took their type from the pointer's, which is at `at`.
    #[cold]
    pub(super) fn implied_type(&mut self, at: usize) -> Result<(Type, Type)> {
        self.seek(at);
        let (pointer, pointee) = self.ty_and_pointee()?;
        Ok((pointee.ok_or_else(|| self.expected("`,` and a pointer after the type"))?, pointer))
    }

    /// Attributes were once part of a function's type, and until LLVM 2.5 they could still be written there.
    #[inline]
    pub(super) fn skip_attributes_in_type(&mut self) {
        while self.eat_keyword(AttrKind::from_name).is_some() {}
    }

    pub(super) fn skip_attributes_before_star(&mut self) {
        let at = self.at;
        self.skip_attributes_in_type();
        if self.next != b'*' {
            self.seek(at);
        }
    }

    /// Before LLVM 2.5 an argument's attributes could follow it.
    #[cold]
    pub(super) fn late_attributes(&mut self, pointee: Option<Type>) -> Result<AttrSetId> {
        self.value_attributes(pointee)
    }

    /// `notes(...)`, the hints that became `noinline`, `alwaysinline` and `optsize`. They are dropped.
    pub(super) fn old_function_notes(&mut self) -> Result<bool> {
        if self.eat_word("notes") && self.next == b'(' { self.skip_group().map(|()| true) } else { Ok(false) }
    }

    /// What follows `deplibs`. LLVM has ignored it since 3.3.
    pub(super) fn dependent_libraries(&mut self) -> Result<()> {
        self.expect(b'=')?;
        self.expect(b'[')?;
        self.list(b']', |parser| parser.string().map(drop))
    }

    /// The personality that the first `landingpad` of a body names, as each did before LLVM 3.7.
    pub(super) fn personality_in_body(&mut self) -> Result<Option<Value>> {
        let mut personality = None;
        while personality.is_none() && self.seek_instruction("landingpad") {
            if self.ty().is_ok() && self.eat_word("personality") {
                personality = Some(self.typed_value()?.1);
            }
        }
        self.seek(self.text.len());
        Ok(personality)
    }

    /// Moves past the next use of a keyword that is in no comment and no string.
    fn seek_instruction(&mut self, keyword: &str) -> bool {
        if !self.text[self.at..].contains_str(keyword) {
            return false;
        }
        while !self.is_at_end() {
            if self.eat_word(keyword) {
                return true;
            }
            self.seek(token_at(self.text, self.at).end);
        }
        false
    }

    /// The type that a call is written with, when that is a typed pointer. Before LLVM 3.7 a pointer to a function was
    /// the callee's type; since then it is the result's.
    #[cold]
    pub(super) fn type_of_call(&mut self, pointer: Type, pointee: Type, callee: Option<GlobalId>) -> Type {
        let (types, args) = (&self.module.types, &self.scratch.arg_types);
        let Some(function) = types.as_function(pointee) else { return pointer };
        let fits = if function.variadic { args.starts_with(&function.params) } else { **args == *function.params };
        let declared = callee.map(|id| self.module.global(id).value_type);
        let returns_pointer = declared.and_then(|ty| types.as_function(ty)).map(|it| it.result == pointer);
        let is_callee_type =
            fits && (declared == Some(pointee) || returns_pointer == Some(false) || self.calls_name_pointer_types());
        if is_callee_type { pointee } else { pointer }
    }

    /// Whether the text is from before LLVM 3.7, as its first `load` or `getelementptr` shows.
    pub(super) fn calls_name_pointer_types(&mut self) -> bool {
        let (source, module, detail) = (self.source, self.module, self.detail);
        *source.index.calls_name_pointer_types.get_or_init(|| {
            let mut scratch = super::Scratch::default();
            let names_its_type = ["load", "getelementptr"].into_iter().find_map(|keyword| {
                let mut parser = Parser::new(source, module, &mut scratch, detail, 0..source.text.len());
                parser.seek_instruction(keyword).then(|| {
                    while ["atomic", "volatile", "inbounds"].iter().any(|word| parser.eat_word(word))
                        || parser.eat(b'(')
                    {}
                    parser.ty().is_ok() && parser.next == b','
                })
            });
            names_its_type != Some(true)
        })
    }

    /// Before LLVM 14 the memory operands of inline assembly took their type from the pointer.
    pub(super) fn add_element_types(
        &self,
        mut list: AttrListId,
        asm: &InlineAsm,
        pointees: &[Option<Type>],
    ) -> AttrListId {
        let table = &self.module.attrs;
        let constraints = ir::verify::constraints(&asm.constraints).filter(|constraint| constraint.takes_argument());
        for (index, (constraint, pointee)) in constraints.zip(pointees).enumerate() {
            if let Some(ty) = *pointee
                && constraint.indirect
                && !table.param(list, index).has(AttrKind::ElementType)
            {
                list = table
                    .edit(list, AttrSlot::Param(index), |set| set.insert(Attribute::Type(AttrKind::ElementType, ty)));
            }
        }
        list
    }

    /// An instruction whose first word is no opcode today.
    #[cold]
    pub(super) fn old_instruction(&mut self, out: &mut Destination) -> Result<Head> {
        let (at, module) = (self.at, self.module);
        match self.word() {
            b"volatile" => {
                let access = if self.eat_word("load") {
                    self.load()
                } else {
                    self.expect_word("store").and_then(|()| self.store())
                };
                access.map(|(op, flags, ty)| (op, flags | Flags::VOLATILE, ty))
            }
            b"malloc" => self.malloc(out),
            b"free" => {
                let pointer = self.typed_value()?.1;
                Ok(self.library_call(out, "free", Type::VOID, Type::PTR, pointer))
            }
            b"getresult" => {
                let aggregate = self.operand()?;
                Ok((Op::ExtractValue, Flags::empty(), self.field_indices(aggregate)?))
            }
            word @ (b"vicmp" | b"vfcmp") => {
                let op = if word == b"vicmp" { Op::ICmp(IntPredicate::Eq) } else { Op::FCmp(FloatPredicate::False) };
                let op = self.predicate(op)?;
                let type_at = self.at;
                let width =
                    module.types.scalar_bits(self.ty()?).ok_or_else(|| self.error(type_at, "expected a vector"))?;
                self.seek(type_at);
                let (op, mask_type) = self.computation(op)?;
                let mask = self.append(out, op, Flags::empty(), mask_type);
                self.scratch.operands = vec![mask.into()];
                Ok((Op::SExt, Flags::empty(), module.types.with_scalar(mask_type, Type::int(width))))
            }
            b"unwind" => {
                Err(self.error(at, "`unwind` is exception handling from before LLVM 3.0, which is not supported"))
            }
            _ => {
                self.seek(at);
                Err(self.expected("an instruction"))
            }
        }
    }

    fn malloc(&mut self, out: &mut Destination) -> Result<Head> {
        let (at, module) = (self.at, self.module);
        let (ty, count, _, _) = self.allocation()?;
        let size =
            module.types.layout(ty).ok_or_else(|| self.error(at, format!("{} has no size", self.show(ty))))?.size;
        let word = Type::int(module.types.data_layout().pointer(0).bits);
        let bytes = match module.as_u64(count) {
            Some(count) => module.int(word, size.wrapping_mul(count) as i64),
            None => self.synthesize(out, |b| {
                // The count was always an `i32`.
                let cast = if word.int_width() > Some(32) { Op::ZExt } else { Op::Trunc };
                let count = if word == Type::I32 { count } else { b.op(cast, word, &[count]) };
                b.op(Op::Mul, word, &[count, module.int(word, size as i64)])
            }),
        };
        Ok(self.library_call(out, "malloc", Type::PTR, word, bytes))
    }

    fn library_call(&mut self, out: &mut Destination, name: &str, result: Type, param: Type, arg: Value) -> Head {
        let signature = self.module.types.function(result, &[param], false);
        self.scratch.operands = vec![self.library_function(name, signature).into(), arg];
        (Op::Call(out.function.add_call_site(CallSite::plain(signature, 1))), Flags::empty(), result)
    }

    /// Before LLVM 3.4, `bitcast` could change the address space.
    pub(super) fn old_bitcast(&self, from: Type, to: Type) -> Op {
        let [from, to] = [from, to].map(|ty| self.module.types.scalar(ty));
        if from.is_ptr() && to.is_ptr() && from != to { Op::AddrSpaceCast } else { Op::Bitcast }
    }

    /// Before LLVM 2.5, `ret` took each field of a struct. The first and its comma have been read.
    #[cold]
    pub(super) fn several_results(&mut self, out: &mut Destination) -> Result<()> {
        self.operand()?;
        while self.more() {
            self.operand()?;
        }
        let module = self.module;
        let signature = module.types.as_function(module.global(out.function.id).value_type);
        let ty = signature.map_or(Type::I8, |signature| signature.result);
        let fields = std::mem::take(&mut self.scratch.operands);
        let aggregate = self.synthesize(out, |b| {
            let insert = |whole, (field, index)| b.op(Op::InsertValue, ty, &[whole, field, b.i32(index)]);
            fields.into_iter().zip(0..).fold(module.undef(ty), insert)
        });
        self.scratch.operands.push(aggregate);
        Ok(())
    }

    /// Before LLVM 3.5, `cmpxchg` had one ordering and gave only the old value.
    #[cold]
    pub(super) fn exchange_without_flag(
        &mut self,
        out: &mut Destination,
        access: Access,
        flags: Flags,
        ty: Type,
        pair: Type,
    ) -> Head {
        let failure = match access.ordering {
            Ordering::Release => Ordering::Monotonic,
            Ordering::AcqRel => Ordering::Acquire,
            ordering => ordering,
        };
        let exchange = self.append(out, Op::CmpXchg(access, failure), flags, pair);
        self.scratch.operands = vec![exchange.into(), self.module.int(Type::I32, 0)];
        (Op::ExtractValue, Flags::empty(), ty)
    }

    /// Folds one of the fields that `spFlags` replaced into `flags`. Returns whether `name` is one.
    pub(super) fn old_subprogram_flag(&mut self, name: &[u8], flags: &mut Option<u64>) -> Result<bool> {
        let (mask, bits) = match name {
            b"virtuality" => (VIRTUALITY, self.named_number(&dwarf::VIRTUALITIES)?),
            b"isLocal" => (LOCAL_TO_UNIT, u64::MAX * u64::from(self.boolean()?)),
            b"isDefinition" => (DEFINITION, u64::MAX * u64::from(self.boolean()?)),
            b"isOptimized" => (OPTIMIZED, u64::MAX * u64::from(self.boolean()?)),
            _ => return Ok(false),
        };
        *flags = Some(flags.unwrap_or(DEFINITION) & !mask | bits & mask);
        Ok(true)
    }
}
