//! Groups of attributes, and the lists that functions and calls make of them.

use ir::attribute::{AttrList, AttrPayload, AttrSlot, MemoryEffects, MemoryLocation};
use ir::{AttrKind, AttrListId, AttrSetId, Attribute, Attributes, FunctionType, Module, Type};
use rustc_hash::FxHashMap;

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
    const BIT_MASKS: u32 = 1;
    let mut fields = Vec::new();
    while let Some(code) = block.next_record(&mut fields)? {
        let mut list = AttrList::default();
        if code == BIT_MASKS {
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
            0 => AttrSlot::Result,
            1..=MAX_PARAMS => AttrSlot::Param(place as usize - 1),
            _ if place as u32 == u32::MAX => AttrSlot::Function,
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
            0 | 5 => return self.add_bare(fields.next()?),
            1 => {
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
            form @ (3 | 4) => {
                let key = fields.terminated_text()?;
                let value = if form == 4 { fields.terminated_text()? } else { Vec::new() };
                self.add_string(key, value);
                return Ok(());
            }
            6 => Attribute::Type(kind(fields.next()?, AttrPayload::Type)?, types.get(fields.next()?)?),
            7 => {
                kind(fields.next()?, AttrPayload::Range)?;
                let width = fields.next()?;
                let (lower, upper) = fields.range(width)?;
                Attribute::Range(lower, upper)
            }
            8 => {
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
            (20, AttrSlot::Function) => MemoryEffects::NONE,
            (21, AttrSlot::Function) => MemoryEffects::READ,
            (52, AttrSlot::Function) => MemoryEffects::WRITE,
            (45, _) => arguments,
            (49, _) => inaccessible,
            (50, _) => arguments | inaccessible,
            _ => {
                self.attributes.push(match AttrKind::from_code(code) {
                    None if code == 11 => Attribute::CAPTURES_NONE,
                    Some(AttrKind::UwTable) => Attribute::Int(AttrKind::UwTable, 2),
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
            _ => self.attributes.push(Attribute::String(key.into(), value.into())),
        }
    }

    /// Adds attributes as LLVM 3.2 wrote them.
    fn add_bit_mask(&mut self, mask: u64) -> Result<()> {
        /// The code of the attribute at each bit. Zeros are the two alignments.
        #[rustfmt::skip]
        const CODES: [u8; 45] = [
            34, 24, 17, 5, 29, 18, 9, 3, 8, 20, 21, 14, 2, 19, 26, 27, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
            11, 16, 13, 7, 4, 0, 0, 0, 23, 33, 15, 30, 6,
        ];
        for (bit, &code) in CODES.iter().enumerate() {
            if code != 0 && mask >> bit & 1 == 1 {
                self.add_bare(code.into())?;
            }
        }
        if let bytes @ 1.. = mask >> 16 & 0xffff {
            self.attributes.push(Attribute::Int(AttrKind::Align, 1 << bytes.trailing_zeros()));
        }
        if let exponent @ 1.. = mask >> 37 & 7 {
            self.attributes.push(Attribute::Int(AttrKind::AlignStack, 1 << (exponent - 1)));
        }
        Ok(())
    }
}

fn kind(code: u64, payload: AttrPayload) -> Result<AttrKind> {
    AttrKind::from_code(code).filter(|kind| kind.payload() == payload).ok_or_else(|| Fault::unknown("attribute", code))
}

/// The top byte is a version. Before the first, `errno` was part of other memory.
fn memory(encoded: u64) -> MemoryEffects {
    let effects = MemoryEffects::from_bits(encoded);
    match encoded >> 56 {
        0 => effects.with(MemoryLocation::Other, effects.at(MemoryLocation::Errno)),
        _ => effects,
    }
}
