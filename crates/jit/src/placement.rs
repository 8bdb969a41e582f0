//! Decides where each loaded section goes: into one mapping of the loader's own, or wherever a host says.

use std::ops::Range;

use emit::{Object, RelocationKind, Section, SectionKind, SectionName};

use crate::os::{self, Mapping, PagePool, page_size};
use crate::{Error, shown};

/// A host's own source of memory.
///
/// # Safety
///
/// What it gives is writable and as large and as aligned as asked, and outlives the code. Sealing makes code executable.
pub unsafe trait Placement {
    /// The address for all the sections of one name.
    fn allocate(&self, name: &[u8], purpose: Purpose, size: usize, align: usize) -> Option<usize>;

    /// Everything has been written.
    fn seal(&self) -> Result<(), String>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Code,
    Constant,
    Data,
}

/// Where a section goes, in order of address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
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
        // A linker would join it with the code.
        _ if matches!(&section.name, SectionName::Given(name) if name == b".text" || name.starts_with(b".text.")) => {
            Part::Code
        }
        Frames | EncodedFrames | FunctionTable => Part::Frames,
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
pub struct Extent {
    pub size: usize,
    pub align: usize,
}

impl Extent {
    /// A size that overflows stays huge, and so is refused when it is mapped.
    fn add(&mut self, size: usize, align: usize) -> usize {
        let offset = self.size.checked_next_multiple_of(align).unwrap_or(usize::MAX);
        *self = Self { size: offset.saturating_add(size), align: self.align.max(align) };
        offset
    }
}

/// A section that is loaded.
#[derive(Clone, Copy)]
pub struct Placed {
    pub object: usize,
    pub id: usize,
    pub part: Part,
    /// Its address, or its offset in a thread's block.
    pub start: usize,
}

/// Zeroed and writable memory for each section.
pub struct Layout<'p> {
    pub sections: Vec<Placed>,
    /// The one table of frames.
    pub frames: Option<Range<usize>>,
    pub thread: Extent,
    memory: Memory<'p>,
}

enum Memory<'p> {
    Own { mapping: Mapping, code_end: usize, constant_end: usize },
    Hosts(&'p dyn Placement),
}

const EMPTY: Extent = Extent { size: 0, align: 1 };
/// The table of frames ends in a word of zeros.
const FRAMES_END: usize = 4;

/// Gives sections their offsets at the end of an extent.
fn place<'s>(objects: &[Object], sections: impl Iterator<Item = &'s mut Placed>, extent: &mut Extent) {
    for placed in sections {
        let section = &objects[placed.object].sections[placed.id];
        // Padding would end the table of frames early.
        let align = if placed.part == Part::Frames { 4 } else { section.align };
        placed.start = extent.add(section.size() as usize, align as usize);
    }
}

impl<'p> Layout<'p> {
    pub fn of(objects: &[Object], pages: &PagePool, placement: Option<&'p dyn Placement>) -> Result<Self, Error> {
        let mut sections = Vec::new();
        for (object, contents) in objects.iter().enumerate() {
            let loaded = contents.sections.iter().enumerate();
            sections
                .extend(loaded.filter_map(|(id, section)| Some(Placed { object, id, part: part(section)?, start: 0 })));
        }
        sections.sort_by_key(|placed| (placed.part, objects[placed.object].sections[placed.id].identifier()));
        let (shared_count, mut thread) = (sections.partition_point(|placed| placed.part < Part::ThreadData), EMPTY);
        let (shared, per_thread) = sections.split_at_mut(shared_count);
        place(objects, per_thread.iter_mut(), &mut thread);
        let (memory, frames) = match placement {
            Some(placement) => (Memory::Hosts(placement), in_hosts_memory(objects, shared, placement)?),
            None => in_own_memory(objects, shared, pages)?,
        };
        Ok(Self { sections, frames, thread, memory })
    }

    pub fn base(&self) -> usize {
        match &self.memory {
            Memory::Own { mapping, .. } => mapping.base(),
            Memory::Hosts(_) => 0,
        }
    }

    /// Protects the memory, and gives what has to be kept of it.
    pub fn seal(self, objects: &[Object]) -> Result<Option<Mapping>, Error> {
        match self.memory {
            Memory::Own { mut mapping, code_end, constant_end } => {
                mapping
                    .seal(code_end, constant_end)
                    .map_err(|error| Error::new(None, format!("cannot protect memory: {error}")))?;
                Ok(Some(mapping))
            }
            Memory::Hosts(placement) => {
                placement.seal().map_err(|cause| Error::new(None, cause))?;
                for code in self.sections.iter().filter(|placed| placed.part == Part::Code) {
                    os::publish_code(code.start, objects[code.object].sections[code.id].bytes.len());
                }
                Ok(None)
            }
        }
    }
}

/// Also gives the table of frames.
fn in_own_memory(
    objects: &[Object],
    sections: &mut [Placed],
    pages: &PagePool,
) -> Result<(Memory<'static>, Option<Range<usize>>), Error> {
    let (page, section) = (page_size(), |placed: &Placed| &objects[placed.object].sections[placed.id]);
    let unwritten = sections.iter().filter(|placed| placed.part < Part::Data);
    let is_small = unwritten.map(|placed| section(placed).size()).sum::<u64>() < page as u64;
    let mut whole = Extent { size: 0, align: page };
    let mut add =
        |part, whole: &mut Extent| place(objects, sections.iter_mut().filter(|placed| placed.part == part), whole);
    add(Part::Code, &mut whole);
    // A small module's constants share the page of its code, which halves its cost.
    let code_end = (!is_small).then(|| whole.add(0, page));
    let frames = whole.add(0, 8);
    add(Part::Frames, &mut whole);
    let frames_end = whole.add(FRAMES_END, 1);
    add(Part::Constant, &mut whole);
    let constant_end = whole.add(0, page);
    add(Part::Data, &mut whole);
    let data_end = whole.size;
    add(Part::Zeroed, &mut whole);

    let mut relocations = sections.iter().flat_map(|placed| &section(placed).relocations);
    let is_low = relocations.any(|it| matches!(it.kind, RelocationKind::Absolute32 | RelocationKind::Absolute32Signed));
    let mapping = pages.take(whole.size, whole.align, data_end, is_low);
    let mapping =
        mapping.map_err(|error| Error::new(None, format!("cannot map {} bytes of memory: {error}", whole.size)))?;
    let base = mapping.address();
    for placed in sections {
        placed.start += base;
    }
    Ok((
        Memory::Own { mapping, code_end: code_end.unwrap_or(constant_end), constant_end },
        (frames_end > frames).then_some(base + frames..base + frames_end),
    ))
}

/// Gives the table of frames.
fn in_hosts_memory(
    objects: &[Object],
    sections: &mut [Placed],
    placement: &dyn Placement,
) -> Result<Option<Range<usize>>, Error> {
    let name = |placed: &Placed| emit::elf::section_name(&objects[placed.object].sections[placed.id]);
    let mut frames = None;
    sections.sort_by_key(|placed| (placed.part, name(placed)));
    for run in sections.chunk_by_mut(|first, second| first.part == second.part && name(first) == name(second)) {
        let (part, name, mut extent) = (run[0].part, name(&run[0]), EMPTY);
        place(objects, run.iter_mut(), &mut extent);
        let purpose = match part {
            Part::Code => Purpose::Code,
            Part::Frames | Part::Constant => Purpose::Constant,
            _ => Purpose::Data,
        };
        let size = extent.size.saturating_add(if part == Part::Frames { FRAMES_END } else { 0 }).max(1);
        let Some(base) = placement.allocate(&name, purpose, size, extent.align) else {
            return Err(Error::new(None, format!("the host has no memory for the section `{}`", shown(&name))));
        };
        // SAFETY: a placement gives this much that is writable.
        unsafe { std::ptr::with_exposed_provenance_mut::<u8>(base).write_bytes(0, size) };
        for placed in run {
            placed.start += base;
        }
        if part == Part::Frames && extent.size > 0 {
            frames = Some(base..base + extent.size);
        }
    }
    Ok(frames)
}
