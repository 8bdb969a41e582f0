//! Relocates the sections of lowered objects, and writes them into their memory.

use std::ops::Range;

use emit::{Base, Definition, Object, Position, Relocation, RelocationKind, SectionId, SymbolId};

use crate::os::{self, Mapping};
use crate::placement::{Layout, Part, Placed};
use crate::resolve::{Meaning, Resolution};
use crate::{Error, Value, shown, tls};

const NO_FIXED_OFFSET: &str = "in memory, a thread-local variable has no fixed offset";

pub struct Image {
    /// None if the host has found the memory.
    pub memory: Option<Mapping>,
    /// Where each section of each object is, if it is loaded.
    pub sections: Vec<Vec<Option<Value>>>,
    /// The one table of frames.
    pub frames: Option<Range<usize>>,
    /// What Windows' offsets of 32 bits count from.
    pub base: usize,
}

impl Image {
    /// The objects are left with their loaded sections relocated.
    pub fn build(
        objects: &mut [Object],
        resolution: &Resolution,
        storage: Option<&tls::Storage>,
        thread_module: usize,
        layout: Layout,
    ) -> Result<Self, Vec<Error>> {
        let sections = objects.iter().map(|object| vec![None; object.sections.len()]).collect();
        let mut image = Self { memory: None, sections, frames: layout.frames.clone(), base: layout.base() };
        for &Placed { object, id, part, start } in &layout.sections {
            image.sections[object][id] = Some(match part {
                Part::ThreadData | Part::ThreadZeroed => {
                    Value::ThreadLocal(os::TlsIndex { module: thread_module, offset: start })
                }
                _ => Value::Address(start),
            });
        }

        let mut thread_data = Vec::new();
        for &Placed { object, id, part, start } in &layout.sections {
            for relocation in std::mem::take(&mut objects[object].sections[id].relocations) {
                let here = (part < Part::ThreadData).then(|| start + relocation.offset as usize);
                let value = image.value(objects, resolution, object, &relocation, here);
                let word = &mut objects[object].sections[id].bytes[relocation.offset as usize..];
                let too_far = |emit::OutOfRange| "it is too far away for the field that refers to it";
                if let Err(why) = value.and_then(|value| relocation.kind.field().patch(word, value).map_err(too_far)) {
                    let name = match relocation.target {
                        Base::Symbol(symbol) => objects[object].symbols[symbol.0 as usize].name.clone(),
                        Base::Section(section) => emit::elf::section_name(&objects[object][section]),
                    };
                    return Err(Error::new(object, format!("cannot refer to `{}`: {why}", shown(&name))).into());
                }
            }
            let bytes = &objects[object].sections[id].bytes;
            match part {
                Part::Zeroed | Part::ThreadZeroed => {}
                Part::ThreadData => {
                    thread_data.resize(start, 0);
                    thread_data.extend_from_slice(bytes);
                }
                // SAFETY: the layout has found this much writable memory, which nothing else knows of until it is sealed.
                _ => unsafe {
                    bytes.as_ptr().copy_to_nonoverlapping(std::ptr::with_exposed_provenance_mut(start), bytes.len())
                },
            }
        }
        if let Some(storage) = storage {
            storage.set_shape(thread_data, layout.thread.size, layout.thread.align)?;
        }
        if let Some(table) = &image.frames {
            // SAFETY: it has just been written.
            unsafe { os::Frames::sort(table) };
        }
        image.memory = layout.seal(objects)?;
        Ok(image)
    }

    /// What a relocation puts in the field at `here`.
    fn value(
        &self,
        objects: &[Object],
        resolution: &Resolution,
        object: usize,
        relocation: &Relocation,
        here: Option<usize>,
    ) -> Result<i64, &'static str> {
        use RelocationKind::*;
        let value = match relocation.target {
            Base::Section(section) => self.at(object, (section, 0)),
            // Such an offset cannot reach another unit's copy, and Windows' runtime needs no one copy of what it leads to.
            Base::Symbol(symbol)
                if relocation.kind == ImageOffset32
                    && let Some(own) = self.definition(objects, object, symbol) =>
            {
                Some(own)
            }
            Base::Symbol(symbol) => match resolution.meaning(object, symbol) {
                Meaning::Inside(object, symbol) => self.definition(objects, object, symbol),
                Meaning::Outside(value) => Some(value),
                Meaning::Edge { object, section, is_end } => {
                    self.at(object, (section, if is_end { objects[object][section].size() } else { 0 }))
                }
                Meaning::Supplied | Meaning::Missing | Meaning::Comdat(..) => self.definition(objects, object, symbol),
            },
        };
        let plus_addend = |start: usize| (start as i64).wrapping_add(relocation.addend);
        let here = here.map(|here| here as i64).ok_or("a thread-local variable is at no fixed distance from it");
        match (relocation.kind, value.ok_or("it is in a section that is not loaded")?) {
            (GotThreadOffset | GotThreadOffsetPage | GotThreadOffsetInPage, _) => Err(NO_FIXED_OFFSET),
            (ThreadOffset | ThreadOffsetHigh | ThreadOffsetLow, _) => Err(NO_FIXED_OFFSET),
            (TlsOffset32 | TlsOffset64, Value::ThreadLocal(index)) => Ok(plus_addend(index.offset)),
            (TlsOffset32 | TlsOffset64, _) => Err("its definition is not thread-local"),
            (_, Value::ThreadLocal(_)) => Err("its definition is thread-local"),
            (
                Relative32 | Relative64 | Call | Call26 | Jump26 | Branch19 | Branch14 | Literal19 | Near21,
                Value::Address(address),
            ) => Ok(plus_addend(address).wrapping_sub(here?)),
            (ImageOffset32, Value::Address(address)) => Ok(plus_addend(address).wrapping_sub(self.base as i64)),
            (Page, Value::Address(address)) => Ok((plus_addend(address) & !0xfff).wrapping_sub(here? & !0xfff)),
            (_, Value::Address(address)) => Ok(plus_addend(address)),
        }
    }

    pub fn definition(&self, objects: &[Object], object: usize, symbol: SymbolId) -> Option<Value> {
        match objects[object].symbols[symbol.0 as usize].definition {
            Definition::At(section, offset) => self.at(object, (section, offset)),
            Definition::Absolute(address) => Some(Value::Address(address as usize)),
            Definition::Undefined | Definition::Common { .. } => None,
        }
    }

    /// The address of a place that is loaded, and not thread-local.
    pub fn address(&self, object: usize, place: Position) -> Option<usize> {
        let Value::Address(address) = self.at(object, place)? else { return None };
        Some(address)
    }

    fn at(&self, object: usize, (SectionId(section), offset): Position) -> Option<Value> {
        let plus = |start: usize| start.wrapping_add(offset as usize);
        Some(match self.sections[object][section as usize]? {
            Value::Address(address) => Value::Address(plus(address)),
            Value::ThreadLocal(index) => Value::ThreadLocal(os::TlsIndex { offset: plus(index.offset), ..index }),
        })
    }
}
