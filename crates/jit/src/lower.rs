//! Adds to each object what a linker would: GOT entries, stubs for far calls and ifuncs, storage for common
//! symbols, and the routines that the C library leaves to every executable. Only plain relocations are left.

use emit::{
    Base, Binding, Definition, Object, Position, Relocation, RelocationKind, Section, SectionId, SectionKind,
    SectionName, SymbolId, SymbolKind,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::os::{Supply, supply};
use crate::resolve::{Meaning, Resolution};
use crate::{Error, Value, shown, stubs};

/// A function whose result has to be put in a GOT entry before any other code runs.
pub struct IFunc {
    pub object: usize,
    pub resolver: Position,
    pub entry: Position,
}

#[derive(Default)]
pub struct Lowered {
    pub ifuncs: Vec<IFunc>,
    /// Whether the code can register something with the C library in the unit's name.
    pub uses_handle: bool,
}

/// `handle` stands for the unit in the C library, and `thread_module` for its thread-local storage.
pub fn lower(
    objects: &mut [Object],
    resolution: &Resolution,
    handle: usize,
    thread_module: usize,
) -> Result<Lowered, Vec<Error>> {
    let (mut lowered, mut errors) = (Lowered::default(), Vec::new());
    for (index, object) in objects.iter_mut().enumerate() {
        object.encode_frames();
        if object.sections.iter().any(|section| section.kind == SectionKind::Stack { is_executable: true }) {
            errors
                .push(Error::new(index, "cannot load a trampoline: it needs a stack that is writable and executable"));
        }
        errors.extend(object.sections.iter().filter_map(refusal).map(|why| Error::new(index, why)));
        let (added, made) = Default::default();
        let mut lowering = Lowering { index, object, resolution, thread_module, added, made };
        lowering.symbols(handle, &mut lowered, &mut errors);
        lowering.relocations();
    }
    if errors.is_empty() { Ok(lowered) } else { Err(errors) }
}

/// Why a section would not do in memory what it does in an image.
fn refusal(section: &Section) -> Option<String> {
    if cfg!(windows) && section.kind == SectionKind::EncodedFrames {
        return Some("cannot load `.cfi_` directives, which are not for Windows".into());
    }
    let SectionName::Given(name) = &section.name else { return None };
    let stem = name.strip_prefix(b".").and_then(|name| name.split(|byte| b".$".contains(byte)).next());
    if matches!(stem, Some(b"CRT" | b"ctors" | b"dtors")) || matches!(&name[..], b".init" | b".fini") {
        return Some(format!(
            "cannot load the section `{}`, which only a program's own start-up code runs",
            shown(name)
        ));
    }
    None
}

#[derive(Clone, Copy)]
enum Added {
    Stubs,
    Got,
    LateGot,
    Common,
}

/// What a relocation leads to in place of its target.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Detour {
    GotEntry,
    Stub,
    Variable,
    Block,
    /// The address of a routine, and then the same as for a variable.
    Descriptor(usize),
}

struct Lowering<'a, 'o> {
    index: usize,
    object: &'a mut Object<'o>,
    resolution: &'a Resolution,
    thread_module: usize,
    added: [Option<SectionId>; 4],
    made: FxHashMap<(Base, Detour), Position>,
}

impl Lowering<'_, '_> {
    fn symbols(&mut self, handle: usize, lowered: &mut Lowered, errors: &mut Vec<Error>) {
        let mut used = None;
        for id in 0..self.object.symbols.len() {
            let symbol = &self.object.symbols[id];
            let at = |(section, offset)| Definition::At(section, offset);
            let definition = match (symbol.definition, self.resolution.meaning(self.index, SymbolId(id as u32))) {
                (Definition::Common { align }, _) => {
                    let (size, section) = (symbol.size.max(1), self.section(Added::Common));
                    at((section, self.object[section].reserve(size, align)))
                }
                (Definition::At(section, offset), _) if symbol.kind == SymbolKind::Resolver => {
                    let entry = self.append(Added::LateGot, &[0; 8]);
                    lowered.ifuncs.push(IFunc { object: self.index, resolver: (section, offset), entry });
                    at(self.jump_through(entry))
                }
                (_, Meaning::Supplied) if let Some(supply) = supply(&symbol.name) => {
                    lowered.uses_handle |= !matches!(supply, Supply::Address(_));
                    match supply {
                        Supply::Handle => Definition::Absolute(handle as u64),
                        Supply::Address(address) => Definition::Absolute(address as u64),
                        Supply::Forwarder(argument, routine) => {
                            at(self.append(Added::Stubs, &stubs::forwarder(argument, handle, routine)))
                        }
                    }
                }
                (_, Meaning::Missing) if symbol.binding == Binding::Weak => Definition::Absolute(0),
                // Assembly may mention a symbol that it never uses.
                (_, Meaning::Missing)
                    if used.get_or_insert_with(|| self.used()).contains(&Base::Symbol(SymbolId(id as u32))) =>
                {
                    errors.push(Error::new(self.index, format!("undefined symbol `{}`", shown(&symbol.name))));
                    continue;
                }
                _ => continue,
            };
            self.object.symbols[id].definition = definition;
        }
    }

    fn used(&self) -> FxHashSet<Base> {
        self.object
            .sections
            .iter()
            .flat_map(|section| &section.relocations)
            .map(|relocation| relocation.target)
            .collect()
    }

    fn relocations(&mut self) {
        for section in 0..self.object.sections.len() {
            for position in 0..self.object.sections[section].relocations.len() {
                let relocation = self.object.sections[section].relocations[position];
                let Some((detour, kind)) = self.detour_for(&relocation) else { continue };
                let (place, offset) = self.detour(relocation.target, detour);
                self.object.sections[section].relocations[position] = Relocation {
                    kind,
                    target: Base::Section(place),
                    addend: relocation.addend + offset as i64,
                    ..relocation
                };
            }
        }
    }

    /// What a relocation has to lead to, and the plain kind that takes it there. `None` if it can stay as it is.
    fn detour_for(&self, relocation: &Relocation) -> Option<(Detour, RelocationKind)> {
        use RelocationKind::*;
        let descriptor = stubs::descriptor_routine().map(Detour::Descriptor);
        Some(match relocation.kind {
            Got | GotCall | GotLoad => (Detour::GotEntry, Relative32),
            GotPage => (Detour::GotEntry, Page),
            GotInPage => (Detour::GotEntry, InPage64),
            kind @ (Call | Call26 | Jump26) if self.may_be_far(relocation.target) => (Detour::Stub, kind),
            ImageOffset32 if self.is_far_function(relocation.target) => (Detour::Stub, ImageOffset32),
            TlsIndex => (Detour::Variable, Relative32),
            TlsModuleIndex => (Detour::Block, Relative32),
            TlsDescriptorPage => (descriptor?, Page),
            TlsDescriptorLoad => (descriptor?, InPage64),
            TlsDescriptorAdd => (descriptor?, InPage),
            TlsDescriptorCall => (descriptor?, TlsDescriptorCall),
            _ => return None,
        })
    }

    fn meaning(&self, target: Base) -> Option<Meaning> {
        let Base::Symbol(symbol) = target else { return None };
        Some(self.resolution.meaning(self.index, symbol))
    }

    fn may_be_far(&self, target: Base) -> bool {
        !matches!(self.meaning(target), None | Some(Meaning::Inside(..)))
    }

    /// Whether it is a function that the object does not define, and that may be anywhere.
    fn is_far_function(&self, target: Base) -> bool {
        let Base::Symbol(symbol) = target else { return false };
        let is_own = matches!(self.object[symbol].definition, Definition::At(..));
        self.object[symbol].kind == SymbolKind::Function && !is_own && self.may_be_far(target)
    }

    fn detour(&mut self, target: Base, detour: Detour) -> Position {
        if let Some(&place) = self.made.get(&(target, detour)) {
            return place;
        }
        let place = match detour {
            Detour::GotEntry => self.got_entry(&[], RelocationKind::Absolute64, target),
            Detour::Stub => {
                let entry = self.detour(target, Detour::GotEntry);
                self.jump_through(entry)
            }
            Detour::Variable => self.got_entry(&[self.module_of(target)], RelocationKind::TlsOffset64, target),
            Detour::Descriptor(routine) => {
                self.got_entry(&[routine, self.module_of(target)], RelocationKind::TlsOffset64, target)
            }
            Detour::Block => {
                self.append(Added::Got, [self.module_of(target), 0].map(usize::to_le_bytes).as_flattened())
            }
        };
        self.made.insert((target, detour), place);
        place
    }

    /// The module that a thread-local variable is in.
    fn module_of(&self, variable: Base) -> usize {
        match self.meaning(variable) {
            Some(Meaning::Outside(Value::ThreadLocal(index))) => index.module,
            _ => self.thread_module,
        }
    }

    /// Adds the words `before`, and then a word that is relocated.
    fn got_entry(&mut self, before: &[usize], kind: RelocationKind, target: Base) -> Position {
        let place = self.append(Added::Got, &Vec::from_iter(before.iter().flat_map(|word| word.to_le_bytes())));
        self.object[place.0].append_reference(kind, (target, 0));
        place
    }

    fn jump_through(&mut self, (section, offset): Position) -> Position {
        let code = self.section(Added::Stubs);
        (code, stubs::append_jump(&mut self.object[code], (Base::Section(section), offset as i64)))
    }

    fn append(&mut self, added: Added, bytes: &[u8]) -> Position {
        let section = self.section(added);
        (section, self.object[section].append(bytes, 8))
    }

    fn section(&mut self, added: Added) -> SectionId {
        *self.added[added as usize].get_or_insert_with(|| {
            self.object.add_section(match added {
                Added::Stubs => Section::named(".plt", SectionKind::Text),
                Added::Got => Section::named(".got", SectionKind::ReadOnly),
                Added::LateGot => Section::named(".got.plt", SectionKind::Data),
                Added::Common => Section::named(".bss", SectionKind::Zeroed),
            })
        })
    }
}
