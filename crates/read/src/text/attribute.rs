//! Attributes and calling conventions.

use ir::attribute::{Access, AttrList, AttrPayload, MemoryEffects, MemoryLocation};
use ir::{Align, AttrKind, AttrListId, AttrSetId, Attribute, CallConv, Type, spelling};
use rustc_hash::FxHashMap;

use super::{Parser, Result, old};

#[derive(Default)]
pub struct Buffers {
    /// A stack of the attributes of the sets that are being read.
    set: Vec<Attribute>,
    /// The sets of the list that is being read: the function's, the result's, then each parameter's.
    pub list: Vec<AttrSetId>,
}

/// The sets and lists that this thread has met.
#[derive(Default)]
pub struct Cache {
    sets: FxHashMap<Box<[Attribute]>, AttrSetId>,
    lists: FxHashMap<Box<[AttrSetId]>, AttrListId>,
}

impl Parser<'_> {
    /// The attributes of a parameter or a result. `pointee` completes those that old text gives no type.
    #[inline]
    pub(super) fn value_attributes(&mut self, pointee: Option<Type>) -> Result<AttrSetId> {
        if !self.next.is_ascii_lowercase() && self.next != b'"' {
            return Ok(AttrSetId::EMPTY);
        }
        self.scratch.attributes.set.clear();
        while let Some(attribute) = self.attribute(pointee)? {
            self.scratch.attributes.set.push(attribute);
        }
        Ok(self.finish_set())
    }

    /// The attributes of a function or a call, some of which may be in groups.
    #[inline]
    pub(super) fn function_attributes(&mut self) -> Result<AttrSetId> {
        let at = self.at;
        let group = self.group_reference()?.unwrap_or_default();
        let word = self.peek_word();
        if !matches!(self.next, b'"' | b'#') && AttrKind::from_name(word).is_none() && !old::is_attribute(word) {
            return Ok(group);
        }
        self.seek(at);
        self.scratch.attributes.set.clear();
        let mut old_effects = MemoryEffects::ANY;
        loop {
            if let Some(group) = self.group_reference()? {
                self.scratch.attributes.set.extend(self.module.attrs.set(group).iter().cloned());
            } else if let Some(effects) = self.eat_keyword(old::memory_effects) {
                old_effects = old_effects & effects;
            } else if let Some(attribute) = self.attribute(None)? {
                self.scratch.attributes.set.push(attribute);
            } else if !self.old_function_notes()? {
                break;
            }
        }
        if old_effects != MemoryEffects::ANY {
            self.scratch.attributes.set.push(Attribute::Int(AttrKind::Memory, old_effects.bits()));
        }
        Ok(self.finish_set())
    }

    /// `#N`, if it comes next. As in LLVM, a group that is never defined is empty.
    #[inline]
    fn group_reference(&mut self) -> Result<Option<AttrSetId>> {
        if self.next != b'#' || !self.second().is_ascii_digit() {
            return Ok(None);
        }
        self.seek(self.at + 1);
        Ok(Some(self.source.index.groups.number(self.number()?).unwrap_or_default()))
    }

    /// `attributes #N = { ... }`
    pub(super) fn attribute_group(&mut self) -> Result<(u32, AttrSetId)> {
        self.expect_word("attributes")?;
        self.expect(b'#')?;
        let number = self.number()?;
        self.expect(b'=')?;
        self.expect(b'{')?;
        let set = self.function_attributes()?;
        if self.eat(b'}') { Ok((number, set)) } else { Err(self.expected("an attribute or `}`")) }
    }

    fn finish_set(&mut self) -> AttrSetId {
        let (written, cache) = (self.scratch.attributes.set.as_slice(), &mut self.scratch.caches.attributes);
        if written.is_empty() {
            return AttrSetId::EMPTY;
        }
        cache.sets.get(written).copied().unwrap_or_else(|| {
            let set = self.module.attrs.add_set(written.iter().cloned().collect());
            cache.sets.insert(written.into(), set);

            set
        })
    }

    /// Reads the attributes of a result, which start a list.
    #[inline]
    pub(super) fn start_attribute_list(&mut self) -> Result<()> {
        let result = if self.sees_common_type() { AttrSetId::EMPTY } else { self.value_attributes(None)? };
        self.scratch.attributes.list.clear();
        self.scratch.attributes.list.extend([AttrSetId::EMPTY, result]);
        Ok(())
    }

    #[inline]
    pub(super) fn finish_attribute_list(&mut self, function: AttrSetId) -> AttrListId {
        let (sets, cache) = (&mut self.scratch.attributes.list, &mut self.scratch.caches.attributes);
        sets[0] = function;
        cache.lists.get(sets.as_slice()).copied().unwrap_or_else(|| {
            let mut list = AttrList { function, result: sets[1], params: sets[2..].into() };
            old::move_result_attributes(&self.module.attrs, &mut list);
            let list = self.module.attrs.add_list(list);
            cache.lists.insert(sets.as_slice().into(), list);
            list
        })
    }

    fn attribute(&mut self, pointee: Option<Type>) -> Result<Option<Attribute>> {
        let at = self.at;
        if self.next == b'"' {
            let key = self.string()?.into_owned();
            let value = if self.eat(b'=') { self.string()?.into_owned() } else { Vec::new() };
            // That is LLVM 14's spelling.
            if key == b"coroutine.presplit" {
                return Ok(Some(Attribute::Enum(AttrKind::PresplitCoroutine)));
            }
            return Ok(Some(Attribute::String(key.into(), value.into())));
        }
        let Some(kind) = self.eat_keyword(AttrKind::from_name) else { return Ok(self.eat_keyword(old::attribute)) };
        Ok(Some(match kind.payload() {
            AttrPayload::None => Attribute::Enum(kind),
            AttrPayload::Int => Attribute::Int(kind, self.int_payload(kind)?),
            AttrPayload::Type => match pointee {
                Some(pointee) if self.next != b'(' => Attribute::Type(kind, pointee),
                _ => Attribute::Type(kind, self.in_parens(Self::ty)?),
            },
            AttrPayload::Range => {
                self.expect(b'(')?;
                let ty = self.ty()?;
                let lower = self.integer(ty)?;
                self.expect(b',')?;
                let upper = self.integer(ty)?;
                self.expect(b')')?;
                if lower == upper && !lower.is_zero() {
                    return Err(self.error(at, "the bounds of a `range` can be equal only if both are zero"));
                }
                Attribute::Range(lower, upper)
            }
            AttrPayload::RangeList => {
                let mut ranges = Vec::new();
                self.expect(b'(')?;
                self.list(b')', |parser| parser.offset_range().map(|range| ranges.push(range)))?;
                if ranges.is_empty() || !ranges.is_sorted_by(|first, second| first.1 < second.0) {
                    return Err(self.error(at, "`initializes` needs ranges that are in order and do not touch"));
                }
                Attribute::RangeList(ranges.into())
            }
        }))
    }

    fn int_payload(&mut self, kind: AttrKind) -> Result<u64> {
        match kind {
            AttrKind::Align | AttrKind::AlignStack => {
                self.eat(b'=');
                let align = if self.next == b'(' { self.in_parens(Self::alignment) } else { self.alignment() };
                align.map(Align::bytes)
            }
            AttrKind::UwTable if self.next != b'(' => Ok(2),
            AttrKind::VScaleRange => self.in_parens(|parser| {
                let least: u32 = parser.number()?;
                let most = if parser.eat(b',') { parser.number()? } else { least };
                Ok(u64::from(least) << 32 | u64::from(most))
            }),
            AttrKind::AllocSize => self.in_parens(|parser| {
                let size: u32 = parser.number()?;
                let count = if parser.eat(b',') { parser.number()? } else { u32::MAX };
                Ok(u64::from(size) << 32 | u64::from(count))
            }),
            _ => self.in_parens(|parser| match kind {
                AttrKind::UwTable => {
                    parser.keyword("`sync` or `async`", |word| spelling::meaning(&[("sync", 1), ("async", 2)], word))
                }
                AttrKind::AllocKind => parser.alloc_kinds(),
                AttrKind::NoFpClass => parser.float_classes(),
                AttrKind::Memory => parser.memory_effects().map(MemoryEffects::bits),
                AttrKind::Captures => parser.captures(),
                _ => parser.nonzero_number(u64::MAX),
            }),
        }
    }

    fn nonzero_number(&mut self, most: u64) -> Result<u64> {
        let at = self.at;
        Some(self.number()?).filter(|number| (1..=most).contains(number)).ok_or_else(|| self.out_of_range(at))
    }

    #[inline(always)]
    pub(super) fn alignment(&mut self) -> Result<Align> {
        let at = self.at;
        let bytes = self.number()?;
        Align::from_bytes(bytes).ok_or_else(|| self.error(at, "an alignment must be a power of two, up to 2^32"))
    }

    fn alloc_kinds(&mut self) -> Result<u64> {
        let at = self.at;
        let bits: Option<Vec<_>> = self
            .string()?
            .split(|&byte| byte == b',')
            .map(|word| spelling::meaning(spelling::ALLOC_KINDS, word))
            .collect();
        let bits = bits.ok_or_else(|| self.error(at, "this is no list of kinds of allocation"))?;
        Ok(bits.into_iter().fold(0, |all, bit| all | bit))
    }

    fn float_classes(&mut self) -> Result<u64> {
        if self.next.is_ascii_digit() {
            return self.nonzero_number(0x3ff);
        }
        let mut classes = 0;
        while classes == 0 || self.next != b')' {
            classes |= self.keyword("a class of floats", |word| spelling::meaning(spelling::FLOAT_CLASSES, word))?;
        }
        Ok(classes)
    }

    fn memory_effects(&mut self) -> Result<MemoryEffects> {
        let access = |parser: &mut Self| -> Result<Access> {
            parser.keyword("`none`, `read`, `write` or `readwrite`", |word| spelling::meaning(spelling::ACCESSES, word))
        };
        let (mut effects, mut has_location) = (MemoryEffects::NONE, false);
        loop {
            if let Some(location) = self.eat_keyword(|word| spelling::meaning(&MemoryLocation::NAMED, word)) {
                self.expect(b':')?;
                (effects, has_location) = (effects.with(location, access(self)?), true);
            } else if has_location {
                return Err(self.expected("a kind of memory, such as `argmem`"));
            } else {
                effects = MemoryEffects::everywhere(access(self)?);
            }
            if !self.eat(b',') {
                return Ok(effects);
            }
        }
    }

    fn captures(&mut self) -> Result<u64> {
        let (mut otherwise, mut by_return) = (0, None);
        loop {
            if by_return.is_none() && self.eat_word("ret") {
                self.expect(b':')?;
                by_return = Some(0);
            }
            let meaning = |word: &[u8]| spelling::meaning(spelling::CAPTURES, word).or((word == b"none").then_some(0));
            *by_return.as_mut().unwrap_or(&mut otherwise) |= self.keyword("what is captured, or `none`", meaning)?;
            if !self.eat(b',') {
                return Ok(otherwise << 4 | by_return.unwrap_or(otherwise));
            }
        }
    }

    /// A calling convention, which is C's if none comes next.
    #[inline]
    pub(super) fn calling_convention(&mut self) -> Result<CallConv> {
        if self.sees_common_type() || self.sees("noundef") {
            return Ok(CallConv::C);
        }
        let at = self.at;
        match self.peek_word() {
            b"cc" | [b'c', b'c', b'0'..=b'9', ..] => {
                self.seek(at + 2);
                Some(self.number()?).filter(|&number| number < 1024).map(CallConv).ok_or_else(|| self.out_of_range(at))
            }
            b"riscv_vls_cc" => {
                self.word();
                let bits: u32 = if self.next == b'(' { self.in_parens(Self::number)? } else { 128 };
                let is_known = bits.is_power_of_two() && (32..=65536).contains(&bits);
                is_known.then(|| CallConv(107 + bits.ilog2() as u16)).ok_or_else(|| self.out_of_range(at))
            }
            _ => {
                let meaning = |word| spelling::meaning(spelling::CALLING_CONVENTIONS, word).or(old::convention(word));
                Ok(self.eat_keyword(meaning).map_or(CallConv::C, CallConv))
            }
        }
    }
}
