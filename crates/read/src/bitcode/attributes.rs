//! Groups of attributes, and the lists that functions and calls make of them.

use ir::attribute::{AttrList, AttrPayload, AttrSlot, MemoryEffects, MemoryLocation};
use ir::{AttrKind, AttrListId, AttrSetId, Attribute, Attributes, FunctionType, Module, Type};
use rustc_hash::FxHashMap;

use super::codes::attribute::{self as codes, form, old_mask, slot};
use super::record::{Fields, missing};
use super::stream::Block;
use super::types::TypeTable;
use super::{Fault, Result};

/// A list takes room for every parameter up to the last that has attributes.
const MAX_PARAMS: u64 = 1 << 20;

/// Each group's place and attributes, by its number.
pub type Groups = FxHashMap<u64, (AttrSlot, AttrSetId)>;

pub fn read_groups(table: &Attributes, types: &TypeTable, mut block: Block, groups: &mut Groups) -> Result<()> {
    let mut fields = Vec::new();
    while block.next_record(&mut fields)?.is_some() {
        let mut fields = Fields(&fields);
        let [number, place] = fields.array()?;
        let mut group = Group::new(place)?;
        while !fields.is_empty() {
            group.read_attribute(&mut fields, types)?;
        }
        groups.insert(number, (group.slot, group.finish(table)));
    }
    Ok(())
}

pub fn read_lists(table: &Attributes, groups: &Groups, mut block: Block, lists: &mut Vec<AttrListId>) -> Result<()> {
    let mut fields = Vec::new();
    while let Some(code) = block.next_record(&mut fields)? {
        let mut list = AttrList::default();
        if code == codes::list::OLD_BIT_MASKS {
            for &[place, mask] in fields.as_chunks().0 {
                let mut group = Group::new(place)?;
                group.add_bit_mask(mask)?;
                list.set(group.slot, group.finish(table));
            }
        } else {
            for number in &fields {
                let &(slot, mut set) = groups.get(number).ok_or_else(|| missing("a group of attributes"))?;
                if list.get(slot) != AttrSetId::EMPTY {
                    set =
                        table.add_set(table.set(list.get(slot)).iter().chain(table.set(set).iter()).cloned().collect());
                }
                list.set(slot, set);
            }
        }
        lists.push(table.add_list(list));
    }
    Ok(())
}

/// Old writers let attributes stand on types that they mean nothing for, such as `align` on an integer.
pub fn drop_misfits(module: &Module, mut list: AttrListId, signature: &FunctionType) -> AttrListId {
    let params = signature.params.iter().enumerate().map(|(index, &ty)| (AttrSlot::Param(index), ty));
    for (slot, ty) in params.chain([(AttrSlot::Result, signature.result)]) {
        let fits = |attribute: &&Attribute| ir::verify::attribute_fits(&module.types, attribute, ty);
        let set = module.attrs.set(module.attrs.list(list).get(slot));
        if !set.iter().all(|attribute| fits(&attribute)) {
            list = module.attrs.edit(list, slot, |kept| *kept = set.iter().filter(fits).cloned().collect());
        }
    }
    list
}

/// The attributes of one place, as they are read.
struct Group {
    slot: AttrSlot,
    attributes: Vec<Attribute>,
    /// What the attributes that `memory` replaced allow.
    old_memory: MemoryEffects,
}

impl Group {
    fn new(place: u64) -> Result<Self> {
        let slot = match place {
            slot::RESULT => AttrSlot::Result,
            slot::FIRST_PARAM..=MAX_PARAMS => AttrSlot::Param((place - slot::FIRST_PARAM) as usize),
            _ if place as u32 == slot::FUNCTION => AttrSlot::Function,
            _ => return Err(Fault::new(format!("attributes are past the limit of {MAX_PARAMS} parameters"))),
        };
        Ok(Self { slot, attributes: Vec::new(), old_memory: MemoryEffects::ANY })
    }

    fn finish(mut self, table: &Attributes) -> AttrSetId {
        if self.old_memory != MemoryEffects::ANY {
            self.attributes.push(Attribute::Int(AttrKind::Memory, self.old_memory.bits()));
        }
        table.add_set(self.attributes.into_iter().collect())
    }

    fn read_attribute(&mut self, fields: &mut Fields, types: &TypeTable) -> Result<()> {
        let attribute = match fields.next()? {
            form::ENUM | form::TYPE_LEFT_OUT => return self.add_bare(fields.next()?),
            form::INT => {
                let (kind, value) = (kind(fields.next()?, AttrPayload::Int)?, fields.next()?);
                let is_alignment = matches!(kind, AttrKind::Align | AttrKind::AlignStack);
                // Zig's writer says so where it knows of no alignment.
                if is_alignment && value == 0 {
                    return Ok(());
                }
                if is_alignment && ir::Align::from_bytes(value).is_none() {
                    return Err(Fault::damaged("an alignment is not a power of two"));
                }
                Attribute::Int(kind, if kind == AttrKind::Memory { memory(value).bits() } else { value })
            }
            form @ (form::STRING | form::STRING_WITH_VALUE) => {
                let key = fields.terminated_text()?;
                let value = if form == form::STRING_WITH_VALUE { fields.terminated_text()? } else { Vec::new() };
                self.add_string(key, value);
                return Ok(());
            }
            form::TYPE => Attribute::Type(kind(fields.next()?, AttrPayload::Type)?, types.get(fields.next()?)?),
            form::RANGE => {
                kind(fields.next()?, AttrPayload::Range)?;
                let width = fields.next()?;
                let (lower, upper) = fields.range(width)?;
                Attribute::Range(lower, upper)
            }
            form::RANGE_LIST => {
                kind(fields.next()?, AttrPayload::RangeList)?;
                let [count, width] = fields.array()?;
                Attribute::RangeList((0..count).map(|_| fields.offset_range(width)).collect::<Result<_>>()?)
            }
            form => return Err(Fault::unknown("form of attribute", form)),
        };
        self.attributes.push(attribute);
        Ok(())
    }

    /// Adds an attribute that is written with no payload, though it may since have gained one.
    fn add_bare(&mut self, code: u64) -> Result<()> {
        let arguments = MemoryEffects::only(MemoryLocation::Argument);
        let inaccessible = MemoryEffects::only(MemoryLocation::Inaccessible);
        let allowed = match (code, self.slot) {
            (codes::READ_NONE, AttrSlot::Function) => MemoryEffects::NONE,
            (codes::READ_ONLY, AttrSlot::Function) => MemoryEffects::READ,
            (codes::WRITE_ONLY, AttrSlot::Function) => MemoryEffects::WRITE,
            (codes::OLD_ARGUMENT_MEMORY_ONLY, _) => arguments,
            (codes::OLD_INACCESSIBLE_MEMORY_ONLY, _) => inaccessible,
            (codes::OLD_INACCESSIBLE_OR_ARGUMENT_MEMORY_ONLY, _) => arguments | inaccessible,
            _ => {
                self.attributes.push(match AttrKind::from_code(code) {
                    None if code == codes::OLD_NO_CAPTURE => Attribute::CAPTURES_NONE,
                    Some(AttrKind::UwTable) => Attribute::Int(AttrKind::UwTable, codes::UWTABLE_ASYNC),
                    Some(kind) if kind.payload() == AttrPayload::Type => Attribute::Type(kind, Type::VOID),
                    _ => Attribute::Enum(kind(code, AttrPayload::None)?),
                });
                return Ok(());
            }
        };
        self.old_memory = self.old_memory & allowed;
        Ok(())
    }

    fn add_string(&mut self, key: Vec<u8>, value: Vec<u8>) {
        // Of two policies the stronger must win, and a set keeps the later.
        let frame_pointer = |policy: &str| Attribute::String("frame-pointer".into(), policy.into());
        match (&key[..], value == b"true") {
            (b"no-frame-pointer-elim", true) => self.attributes.push(frame_pointer("all")),
            (b"no-frame-pointer-elim", false) => self.attributes.insert(0, frame_pointer("none")),
            (b"no-frame-pointer-elim-non-leaf", _) if self.attributes.contains(&frame_pointer("all")) => {}
            (b"no-frame-pointer-elim-non-leaf", _) => self.attributes.push(frame_pointer("non-leaf")),
            (b"null-pointer-is-valid", true) => self.attributes.push(Attribute::Enum(AttrKind::NullPointerIsValid)),
            (b"null-pointer-is-valid", false) => {}
            (b"coroutine.presplit", _) => self.attributes.push(Attribute::Enum(AttrKind::PresplitCoroutine)),
            _ => self.attributes.push(Attribute::String(key.into(), value.into())),
        }
    }

    /// Adds attributes as LLVM 3.2 wrote them.
    fn add_bit_mask(&mut self, mask: u64) -> Result<()> {
        for (bit, kind) in old_mask::BITS {
            if mask >> bit & 1 == 1 {
                self.add_bare(kind as u64)?;
            }
        }
        if mask >> old_mask::NO_CAPTURE_BIT & 1 == 1 {
            self.add_bare(codes::OLD_NO_CAPTURE)?;
        }
        if let bytes @ 1.. = mask >> old_mask::ALIGN_SHIFT & 0xffff {
            self.attributes.push(Attribute::Int(AttrKind::Align, 1 << bytes.trailing_zeros()));
        }
        if let exponent @ 1.. = mask >> old_mask::ALIGN_STACK_SHIFT & 7 {
            self.attributes.push(Attribute::Int(AttrKind::AlignStack, 1 << (exponent - 1)));
        }
        Ok(())
    }
}

fn kind(code: u64, payload: AttrPayload) -> Result<AttrKind> {
    AttrKind::from_code(code).filter(|kind| kind.payload() == payload).ok_or_else(|| Fault::unknown("attribute", code))
}

/// Before the first version of the encoding, `errno` was part of other memory.
fn memory(encoded: u64) -> MemoryEffects {
    let effects = MemoryEffects::from_bits(encoded);
    match encoded >> codes::MEMORY_VERSION_SHIFT {
        0 => effects.with(MemoryLocation::Other, effects.at(MemoryLocation::Errno)),
        _ => effects,
    }
}
