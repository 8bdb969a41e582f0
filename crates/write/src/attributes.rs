//! Groups of attributes, and the lists that are made of them.

use ir::attribute::AttrSlot;
use ir::{ApInt, AttrKind, AttrListId, AttrSetId, Attribute};
use read::codes::attribute::{self as codes, form, slot};
use read::codes::block;

use crate::Writer;
use crate::stream::{Block, characters, signed, words};

impl Writer<'_> {
    /// The number of a list. They count from 1.
    pub(crate) fn attributes(&mut self, list: AttrListId) -> u64 {
        if list == AttrListId::EMPTY { 0 } else { 1 + self.attribute_lists.add(list) }
    }

    /// The blocks of groups and of lists.
    pub(crate) fn attribute_tables(&mut self) -> (Block, Block) {
        let table = &self.module.attrs;
        let mut lists = Block::new(block::ATTRIBUTE_LISTS);
        for list in self.attribute_lists.items().iter().map(|&id| table.list(id)) {
            let slots =
                [AttrSlot::Function, AttrSlot::Result].into_iter().chain((0..list.params.len()).map(AttrSlot::Param));
            let groups = slots.map(|slot| (slot, list.get(slot))).filter(|&(_, set)| set != AttrSetId::EMPTY);
            lists
                .record(codes::list::GROUPS, &Vec::from_iter(groups.map(|group| 1 + self.attribute_groups.add(group))));
        }

        let mut groups = Block::new(block::ATTRIBUTE_GROUPS);
        for ((place, set), number) in self.attribute_groups.items().to_vec().into_iter().zip(1..) {
            let place = match place {
                AttrSlot::Function => slot::FUNCTION.into(),
                AttrSlot::Result => slot::RESULT,
                AttrSlot::Param(index) => slot::FIRST_PARAM + index as u64,
            };
            let mut fields = vec![number, place];
            for attribute in table.set(set).iter() {
                self.attribute(attribute, &mut fields);
            }
            groups.record(codes::GROUP, &fields);
        }
        (groups, lists)
    }

    fn attribute(&mut self, attribute: &Attribute, fields: &mut Vec<u64>) {
        match *attribute {
            Attribute::Enum(kind) => fields.extend([form::ENUM, kind as u64]),
            Attribute::Int(kind @ AttrKind::Memory, effects) => {
                fields.extend([form::INT, kind as u64, 1 << codes::MEMORY_VERSION_SHIFT | effects]);
            }
            Attribute::Int(kind, value) => fields.extend([form::INT, kind as u64, value]),
            Attribute::Type(kind, ty) => fields.extend([form::TYPE, kind as u64, self.ty(ty)]),
            Attribute::Range(ref lower, ref upper) => {
                fields.extend([form::RANGE, AttrKind::Range as u64, lower.width().into()]);
                range(lower, upper, fields);
            }
            Attribute::RangeList(ref ranges) => {
                fields.extend([form::RANGE_LIST, AttrKind::Initializes as u64, ranges.len() as u64, 64]);
                fields.extend(ranges.iter().flat_map(|&(start, end)| [signed(start), signed(end)]));
            }
            Attribute::String(ref key, ref value) => {
                fields.push(if value.is_empty() { form::STRING } else { form::STRING_WITH_VALUE });
                fields.extend(characters(key).chain([0]));
                if !value.is_empty() {
                    fields.extend(characters(value).chain([0]));
                }
            }
        }
    }
}

/// The two bounds of a range of integers.
pub(crate) fn range(lower: &ApInt, upper: &ApInt, fields: &mut Vec<u64>) {
    match lower.to_i64().zip(upper.to_i64()) {
        Some((start, end)) if lower.width() <= 64 => fields.extend([signed(start), signed(end)]),
        _ => {
            fields.push(words(lower).len() as u64 | (words(upper).len() as u64) << 32);
            fields.extend(words(lower).chain(words(upper)));
        }
    }
}
