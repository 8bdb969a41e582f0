//! Lays the sections of lowered objects out in one mapping, relocates them, and protects it.

use emit::{Base, Definition, Object, Position, Relocation, RelocationKind, Section, SectionId, SectionKind, SymbolId};

use crate::os::{self, Mapping, PagePool, page_size};
use crate::resolve::{Meaning, Resolution};
use crate::{Error, Value, shown, tls};

const NO_FIXED_OFFSET: &str = "in memory, a thread-local variable has no fixed offset";

/// Where a section goes, in order of address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Code,
    Frames,
    Constant,
    Data,
    Zeroed,
    /// These two are in each thread's block instead.
    ThreadData,
    ThreadZeroed,
}

/// `None` for a section that is not loaded.
fn part(section: &Section) -> Option<Part> {
    use SectionKind::*;
    Some(match section.kind {
        Debug(_)
        | SplitDebug(_)
        | Stack { .. }
        | Protection(_)
        | CommandLines
        | Libraries
        | UnloadedNote
        | Unloaded => return None,
        Text => Part::Code,
        Frames | EncodedFrames => Part::Frames,
        ThreadData => Part::ThreadData,
        ThreadZeroed => Part::ThreadZeroed,
        // The sections of such a name have to be adjacent, whatever their kinds.
        _ if section.identifier().is_some() => Part::Data,
        Data => Part::Data,
        Zeroed => Part::Zeroed,
        ReadOnly | Relocated | ExceptionTables | EarlyConstructors | Constructors(_) | Destructors(_) | Note => {
            Part::Constant
        }
    })
}

/// A range of memory that grows at its end.
#[derive(Clone, Copy)]
struct Extent {
    size: usize,
    align: usize,
}

impl Extent {
    /// A size that overflows stays huge, and so is refused when it is mapped.
    fn add(&mut self, size: usize, align: usize) -> usize {
        let offset = self.size.checked_next_multiple_of(align).unwrap_or(usize::MAX);
        *self = Self { size: offset.saturating_add(size), align: self.align.max(align) };
        offset
    }
}

struct Layout {
    /// Each section's object, index, part and offset.
    sections: Vec<(usize, usize, Part, usize)>,
    frames: Option<usize>,
    code_end: usize,
    constant_end: usize,
    data_end: usize,
    whole: Extent,
    thread: Extent,
}

impl Layout {
    fn of(objects: &[Object]) -> Self {
        let (page, mut sections) = (page_size(), Vec::new());
        for (index, object) in objects.iter().enumerate() {
            let loaded = object.sections.iter().enumerate();
            sections.extend(loaded.filter_map(|(id, section)| Some((index, id, part(section)?, 0))));
        }
        sections.sort_by_key(|&(object, id, part, _)| {
            let section = &objects[object].sections[id];
            (part, section.identifier())
        });
        let unwritten = sections.iter().filter(|placed| placed.2 < Part::Data);
        let is_small = unwritten.map(|placed| objects[placed.0].sections[placed.1].size()).sum::<u64>() < page as u64;

        let mut place = |part, extent: &mut Extent| {
            for (object, id, _, offset) in sections.iter_mut().filter(|placed| placed.2 == part) {
                let section = &objects[*object].sections[*id];
                // Padding would end the table of frames early.
                let align = if part == Part::Frames { 4 } else { section.align };
                *offset = extent.add(section.size() as usize, align as usize);
            }
        };
        let (mut whole, mut thread) = (Extent { size: 0, align: page }, Extent { size: 0, align: 1 });
        place(Part::Code, &mut whole);
        // A small module's constants share the page of its code, which halves its cost.
        let code_end = (!is_small).then(|| whole.add(0, page));
        let frames = whole.add(0, 8);
        place(Part::Frames, &mut whole);
        let frames = (whole.add(4, 1) > frames).then_some(frames);
        place(Part::Constant, &mut whole);
        let constant_end = whole.add(0, page);
        place(Part::Data, &mut whole);
        let data_end = whole.size;
        place(Part::Zeroed, &mut whole);
        place(Part::ThreadData, &mut thread);
        place(Part::ThreadZeroed, &mut thread);
        Self { sections, frames, code_end: code_end.unwrap_or(constant_end), constant_end, data_end, whole, thread }
    }
}

pub struct Image {
    pub memory: Mapping,
    /// Where each section of each object is, if it is loaded.
    pub sections: Vec<Vec<Option<Value>>>,
    /// The address of the one table of frames.
    pub frames: Option<usize>,
}

impl Image {
    /// The objects are left with their loaded sections relocated.
    pub fn build(
        objects: &mut [Object],
        resolution: &Resolution,
        storage: Option<&tls::Storage>,
        thread_module: usize,
        pages: &PagePool,
    ) -> Result<Self, Vec<Error>> {
        let layout = Layout::of(objects);
        let refused = |error| Error::new(None, format!("cannot map {} bytes of memory: {error}", layout.whole.size));
        let is_short = |relocation: &Relocation| {
            matches!(relocation.kind, RelocationKind::Absolute32 | RelocationKind::Absolute32Signed)
        };
        let low =
            layout.sections.iter().any(|placed| objects[placed.0].sections[placed.1].relocations.iter().any(is_short));
        let memory = pages.take(layout.whole.size, layout.whole.align, layout.data_end, low).map_err(refused)?;
        let base = memory.address();
        let sections = objects.iter().map(|object| vec![None; object.sections.len()]).collect();
        let mut image = Self { memory, sections, frames: layout.frames.map(|offset| base + offset) };
        for &(object, id, part, offset) in &layout.sections {
            image.sections[object][id] = Some(match part {
                Part::ThreadData | Part::ThreadZeroed => {
                    Value::ThreadLocal(os::TlsIndex { module: thread_module, offset })
                }
                _ => Value::Address(base + offset),
            });
        }

        let mut thread_data = Vec::new();
        for &(object, id, part, offset) in &layout.sections {
            for relocation in std::mem::take(&mut objects[object].sections[id].relocations) {
                let here = (part < Part::ThreadData).then(|| base + offset + relocation.offset as usize);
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
                    thread_data.resize(offset, 0);
                    thread_data.extend_from_slice(bytes);
                }
                _ => image.memory.write(offset, bytes),
            }
        }
        if let Some(storage) = storage {
            storage.set_shape(thread_data, layout.thread.size, layout.thread.align)?;
        }
        image.memory.seal(layout.code_end, layout.constant_end).map_err(refused)?;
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
