//! `.llvm_stackmaps`, in version 3 of LLVM's format.
//!
//! A function in a comdat has a table of its own there. The copy that a linker keeps may come from another object, and
//! have another frame. All other functions share one table, which LLVM's symbol names.

use codegen::Unsupported;
use codegen::stack_map::{Address, Location, Record, StackMap};
use emit::{
    Base, Binding, Definition, RelocationKind, STACK_MAPS, Section, SectionId, SectionKind, SectionName, Symbol,
};
use ir::GlobalId;
use rustc_hash::FxHashMap;

use crate::Packer;

const VERSION: u8 = 3;
const SYMBOL: &[u8] = b"__LLVM_StackMaps";
/// The kinds of location.
const DIRECT: u8 = 2;
const INDIRECT: u8 = 3;
const CONSTANT: u8 = 4;
const LARGE_CONSTANT: u8 = 5;

impl Packer<'_> {
    pub(crate) fn place_stack_maps(&mut self) {
        let all = std::mem::take(&mut self.stack_maps);
        let (apart, together): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|&(id, _)| self.module.global(id).comdat.is_some());
        if let Some(&(first, _)) = together.first() {
            self.attempt(first, |packer| {
                let section = packer.place_table(&together)?;
                let name = packer.format.mangle(SYMBOL);
                let symbol = packer.object.add_symbol(Symbol::plain(name, Definition::At(section, 0), Binding::Local));
                // A module finds its own table by declaring that name.
                if let Some(id) =
                    packer.module.find_global(SYMBOL).filter(|&id| packer.module.global(id).is_declaration())
                {
                    (packer.globals[id].definition, packer.globals[id].symbol) =
                        (Definition::At(section, 0), Some(symbol));
                }
                Ok(())
            });
        }
        for function in apart.chunks(1) {
            self.attempt(function[0].0, |packer| packer.place_table(function).map(drop));
        }
    }

    fn place_table(&mut self, functions: &[(GlobalId, StackMap)]) -> Result<SectionId, Unsupported> {
        let (word, mut large) = (self.settings.target.word(), LargeConstants::default());
        let mut records = Vec::new();
        for record in functions.iter().flat_map(|(_, map)| &map.records) {
            write_record(record, word, &mut large, &mut records);
        }

        // LLVM's section is read-only, and so cannot be linked into a position-independent program.
        let comdat = self.module.global(functions[0].0).comdat;
        let id = self.own_section(SectionName::Given(STACK_MAPS.into()), SectionKind::Data, comdat)?;
        let table: &mut Section = &mut self.object[id];
        // Nothing refers to it, and a collector that lost it would free what is in use.
        (table.align, table.retain) = (8, true);
        table.bytes.extend([VERSION, 0, 0, 0]);
        for count in [functions.len(), large.in_order.len(), functions.iter().map(|(_, map)| map.records.len()).sum()] {
            table.bytes.extend((count as u32).to_le_bytes());
        }
        for (function, map) in functions {
            let (text, start) = self.globals[*function].text.expect("a function with a stack map has been placed");
            let kind = if word == 8 { RelocationKind::Absolute64 } else { RelocationKind::Absolute32 };
            table.append_reference(kind, (Base::Section(text), start as i64));
            pad(&mut table.bytes);
            table.bytes.extend(map.frame_size.map_or(u64::MAX, u64::from).to_le_bytes());
            table.bytes.extend((map.records.len() as u64).to_le_bytes());
        }
        table.bytes.extend(large.in_order.iter().flat_map(|number| number.to_le_bytes()));
        table.bytes.append(&mut records);
        Ok(id)
    }
}

#[derive(Default)]
struct LargeConstants {
    in_order: Vec<i64>,
    indices: FxHashMap<i64, i32>,
}

impl LargeConstants {
    fn index_of(&mut self, number: i64) -> i32 {
        *self.indices.entry(number).or_insert_with(|| {
            self.in_order.push(number);
            self.in_order.len() as i32 - 1
        })
    }
}

fn write_record(record: &Record, word: u8, large: &mut LargeConstants, out: &mut Vec<u8>) {
    out.extend(record.id.to_le_bytes());
    out.extend(record.offset.to_le_bytes());
    out.extend([0; 2]);
    out.extend((record.locations.len() as u16).to_le_bytes());
    for &location in &record.locations {
        let (kind, size, Address { register, offset }) = match location {
            Location::Direct(address) => (DIRECT, word.into(), address),
            Location::Indirect(address, size) => (INDIRECT, size, address),
            Location::Constant(number) => match i32::try_from(number) {
                Ok(offset) => (CONSTANT, 8, Address { register: 0, offset }),
                Err(_) => (LARGE_CONSTANT, 8, Address { register: 0, offset: large.index_of(number) }),
            },
        };
        out.extend([kind, 0]);
        out.extend(size.to_le_bytes());
        out.extend([register, 0, 0, 0]);
        out.extend(offset.to_le_bytes());
    }
    pad(out);
    // No register is listed as live, which only a patchpoint has.
    out.extend([0; 8]);
}

fn pad(bytes: &mut Vec<u8>) {
    bytes.resize(bytes.len().next_multiple_of(8), 0);
}
