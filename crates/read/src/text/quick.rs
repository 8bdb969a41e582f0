//! A short cut for the commonest phrases, spaced exactly as LLVM prints them.
//!
//! Half of unoptimised code is plain loads and stores, and most other operands are a scalar type and a name. Each
//! method here keeps its place in a register and either reads its whole phrase or leaves the parser where it was, so
//! that the general rule, which also has the error messages, can start afresh.

use ir::{Access, Align, AllocaKind, AttrSetId, Flags, Op, Type, Value, ValueKind};
use rustc_hash::FxHashMap;

use super::body::Local;
use super::instruction::Head;
use super::names::NameTable;
use super::scan::name_end;
use super::{Parser, Result};

/// The longest text of a type and its attributes that is remembered.
const LONGEST_PHRASE: usize = 160;

/// The type and the attributes that each text before an argument's name has stood for.
pub type Phrases = FxHashMap<Box<[u8]>, (Type, AttrSetId)>;

/// The text that is still to be read.
struct Rest<'a>(&'a [u8]);

impl Rest<'_> {
    #[inline(always)]
    fn skip<const N: usize>(&mut self, literal: &[u8; N]) -> Option<()> {
        self.0 = self.0.split_first_chunk().filter(|(head, _)| *head == literal)?.1;
        Some(())
    }

    /// Up to seven digits, which a space, a comma, a bracket or a new line follows.
    #[inline(always)]
    fn number(&mut self) -> Option<u32> {
        let bytes: &[u8; 8] = self.0.first_chunk()?;
        let mut value = 0;
        for (length, &byte) in bytes.iter().enumerate() {
            if !byte.is_ascii_digit() {
                self.0 = &self.0[length..];
                return (length > 0 && matches!(byte, b' ' | b',' | b')' | b'\n')).then_some(value);
            }
            value = value * 10 + u32::from(byte - b'0');
        }
        None
    }

    /// The caller sees to it that nothing more of the type follows.
    #[inline(always)]
    fn scalar_type(&mut self) -> Option<Type> {
        if self.skip(b"ptr").is_some() {
            return Some(Type::PTR);
        }
        self.skip(b"i")?;
        self.number().filter(|width| (1..=128).contains(width)).map(Type::int)
    }

    /// A small number, or a local that has been defined.
    #[inline(always)]
    fn value(&mut self, ty: Type, locals: &NameTable<Local>) -> Option<Value> {
        if self.skip(b"%").is_none() {
            return Value::small_int(ty.int_width()?, self.number()?.into());
        }
        let local = if self.0.first()?.is_ascii_digit() {
            locals.number(self.number()?)?
        } else {
            let name;
            (name, self.0) = self.0.split_at(name_end(self.0, 0));
            locals.text(name)?
        };
        (local.ty == ty && matches!(local.value.kind(), ValueKind::Local(_))).then_some(local.value)
    }

    #[inline(always)]
    fn typed_value(&mut self, locals: &NameTable<Local>) -> Option<(Type, Value)> {
        let ty = self.scalar_type()?;
        self.skip(b" ")?;
        Some((ty, self.value(ty, locals)?))
    }

    /// `, ptr %name, align N`
    #[inline(always)]
    fn access(&mut self, locals: &NameTable<Local>) -> Option<(Value, Access)> {
        self.skip(b", ptr ")?;
        let pointer = self.value(Type::PTR, locals)?;
        self.skip(b", align ")?;
        Some((pointer, Access::plain(Align::from_bytes(self.number()?.into())?)))
    }
}

impl<'a> Parser<'a> {
    #[inline(always)]
    fn rest(&self) -> Rest<'a> {
        Rest(&self.text[self.at..])
    }

    #[inline(always)]
    fn continue_with(&mut self, mut rest: Rest) {
        rest.skip(b"\n  ");
        self.seek(self.text.len() - rest.0.len());
    }

    #[inline(always)]
    pub(super) fn quick_typed_value(&mut self) -> Option<(Type, Value)> {
        if !self.sees_locals {
            return None;
        }
        let mut rest = self.rest();
        let found = rest.typed_value(&self.scratch.locals.names)?;
        self.continue_with(rest);
        Some(found)
    }

    /// `%N = `
    #[inline(always)]
    pub(super) fn quick_result(&mut self) -> Option<u32> {
        let mut rest = self.rest();
        rest.skip(b"%")?;
        let number = rest.number()?;
        rest.skip(b" = ")?;
        self.seek(self.text.len() - rest.0.len());
        Some(number)
    }

    #[inline(always)]
    pub(super) fn quick_alloca(&mut self) -> Option<Head> {
        let mut rest = self.rest();
        rest.skip(b"alloca ")?;
        let ty = rest.scalar_type()?;
        rest.skip(b", align ")?;
        let align = Align::from_bytes(rest.number()?.into())?;
        if !rest.0.starts_with(b"\n  %") {
            return None;
        }
        self.scratch.operands.push(Value::small_int(32, 1)?);
        self.continue_with(rest);
        Some((Op::Alloca(ty, align, AllocaKind::default()), Flags::empty(), Type::PTR))
    }

    #[inline(always)]
    pub(super) fn quick_load(&mut self) -> Option<Head> {
        let mut rest = self.rest();
        rest.skip(b"load ")?;
        let ty = rest.scalar_type()?;
        let (pointer, access) = rest.access(&self.scratch.locals.names)?;
        self.scratch.operands.push(pointer);
        self.continue_with(rest);
        Some((Op::Load(access), Flags::empty(), ty))
    }

    #[inline(always)]
    pub(super) fn quick_store(&mut self) -> Option<Head> {
        let mut rest = self.rest();
        rest.skip(b"store ")?;
        let (_, value) = rest.typed_value(&self.scratch.locals.names)?;
        let (pointer, access) = rest.access(&self.scratch.locals.names)?;
        self.scratch.operands.extend([value, pointer]);
        self.continue_with(rest);
        Some((Op::Store(access), Flags::empty(), Type::VOID))
    }

    /// The type of a parameter or an argument, what it points to, and its attributes. The same few spellings come again
    /// and again, so the text up to the name is remembered.
    #[inline]
    pub(super) fn type_and_attributes(&mut self) -> Result<(Type, Option<Type>, AttrSetId)> {
        let (start, rest) = (self.at, self.rest().0);
        let rest = &rest[..rest.len().min(LONGEST_PHRASE)];
        let phrase = memchr::memchr3(b'%', b'@', b',', rest).map(|length| &rest[..=length]);
        if let Some((phrase, &(ty, set))) = phrase.and_then(|it| Some((it, self.scratch.caches.phrases.get(it)?))) {
            self.seek(start + phrase.len() - 1);
            return Ok((ty, None, set));
        }
        let (ty, pointee) = self.ty_and_pointee()?;
        let set = self.value_attributes(pointee)?;
        if let Some(phrase) = phrase.filter(|phrase| pointee.is_none() && start + phrase.len() - 1 == self.at) {
            self.scratch.caches.phrases.insert(phrase.into(), (ty, set));
        }
        Ok((ty, pointee, set))
    }
}
