//! Attributes and calling conventions.

use super::{Quoted, Spell, Writer};
use crate::attribute::{MemoryEffects, MemoryLocation};
use crate::{AttrKind, AttrSetId, Attribute, CallConv, Type, spelling};

/// Each attribute after a space.
impl Spell for AttrSetId {
    #[inline]
    fn spell(self, writer: &mut Writer) {
        if self != Self::EMPTY {
            for attribute in writer.module.attrs.set(self).iter() {
                put!(writer, " ", attribute);
            }
        }
    }
}

/// The attributes of a function, a call or a variable, by the number of their group.
pub(super) struct Group(pub AttrSetId);

impl Spell for Group {
    fn spell(self, writer: &mut Writer) {
        match writer.numbering.group(self.0) {
            Some(number) => put!(writer, " #", number),
            None => put!(writer, self.0),
        }
    }
}

/// After a space, unless it is C's.
impl Spell for CallConv {
    fn spell(self, writer: &mut Writer) {
        match spelling::word(spelling::CALLING_CONVENTIONS, self.0) {
            _ if self == Self::C => {}
            Some(word) => put!(writer, " ", word),
            None => put!(writer, " cc", self.0),
        }
    }
}

impl Spell for &Attribute {
    fn spell(self, writer: &mut Writer) {
        put!(writer, self.kind().map(AttrKind::name));
        match self {
            Attribute::Enum(_) => {}
            Attribute::Int(AttrKind::Align, bytes) => put!(writer, " ", *bytes),
            Attribute::Int(AttrKind::UwTable, kind) => put!(writer, (*kind == 1).then_some("(sync)")),
            Attribute::Int(kind, value) => {
                put!(writer, "(");
                writer.int_payload(*kind, *value);
                put!(writer, ")");
            }
            Attribute::Type(_, ty) => put!(writer, "(", *ty, ")"),
            Attribute::Range(lower, upper) => {
                put!(writer, "(", Type::int(lower.width()), format_args!(" {lower}, {upper})"));
            }
            Attribute::RangeList(ranges) => {
                put!(writer, "(");
                writer.each(ranges.iter().map(|&(start, end)| ("(", (start, ", ", end), ")")));
                put!(writer, ")");
            }
            Attribute::String(key, value) => {
                put!(writer, Quoted(key), (!value.is_empty()).then_some(("=", Quoted(value))))
            }
        }
    }
}

impl Writer<'_> {
    pub(super) fn attribute_groups(&mut self) {
        for (&set, number) in self.numbering.groups.iter().zip(0u32..) {
            put!(self, (number == 0).then_some("\n"), "attributes #", number, " = {");
            for attribute in self.module.attrs.set(set).iter() {
                match *attribute {
                    Attribute::Int(kind @ (AttrKind::Align | AttrKind::AlignStack), bytes) => {
                        put!(self, " ", kind.name(), "=", bytes);
                    }
                    _ => put!(self, " ", attribute),
                }
            }
            put!(self, " }\n");
        }
    }

    fn int_payload(&mut self, kind: AttrKind, value: u64) {
        let joined = |table, separator| spelling::words(table, value).collect::<Vec<_>>().join(separator);
        let (high, low) = (value >> 32, value as u32);
        match kind {
            AttrKind::AllocSize => put!(self, high, (low != u32::MAX).then_some((",", low))),
            AttrKind::VScaleRange => put!(self, high, ",", low),
            AttrKind::AllocKind => put!(self, "\"", joined(spelling::ALLOC_KINDS, ",").as_str(), "\""),
            AttrKind::NoFpClass => put!(self, joined(spelling::FLOAT_CLASSES, " ").as_str()),
            AttrKind::Memory => self.memory_effects(MemoryEffects::from_bits(value)),
            AttrKind::Captures => self.captures(value >> 4, value & 15),
            _ => put!(self, value),
        }
    }

    fn memory_effects(&mut self, effects: MemoryEffects) {
        let word = |location| spelling::word(spelling::ACCESSES, effects.at(location));
        let usual = effects.at(MemoryLocation::Other);
        let exceptions = MemoryLocation::NAMED.into_iter().filter(|&(_, location)| effects.at(location) != usual);
        let needs_default = !usual.is_empty() || effects == MemoryEffects::NONE;
        let default = needs_default.then_some((None, word(MemoryLocation::Other)));
        self.each(default.into_iter().chain(exceptions.map(|(name, location)| (Some((name, ": ")), word(location)))));
    }

    fn captures(&mut self, otherwise: u64, by_return: u64) {
        let components = |writer: &mut Self, bits| {
            put!(writer, (bits == 0).then_some("none"));
            writer.each(spelling::words(spelling::CAPTURES, bits));
        };
        if otherwise != 0 || by_return == 0 {
            components(self, otherwise);
        }
        if by_return != otherwise {
            put!(self, (otherwise != 0).then_some(", "), "ret: ");
            components(self, by_return);
        }
    }
}
