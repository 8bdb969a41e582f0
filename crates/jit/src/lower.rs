//! Adds to each object what a linker would: cells for addresses, stubs for far calls and ifuncs, storage for common
//! symbols, and the routines that the C library leaves to every executable. Only plain relocations are left.

use emit::{
    Binding, Definition, Object, Relocation, RelocationKind, Section, SectionId, SectionKind, SymbolId, SymbolKind,
    Target,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::resolve::{Meaning, Resolution};
use crate::{Error, Value, host, shown, tls, unit};

/// A place in an object.
pub type Place = (SectionId, u64);

/// A function whose result has to be put in a cell before any other code runs.
pub struct IFunc {
    pub object: usize,
    pub resolver: Place,
    pub cell: Place,
}

#[derive(Default)]
pub struct Lowered {
    pub ifuncs: Vec<IFunc>,
    /// Whether the code can register something with the C library in the unit's name.
    pub uses_handle: bool,
}

/// Something that every executable and library has a copy of.
enum Supply {
    Handle,
    Address(usize),
    /// A routine that passes the handle on to another. The code ends in the opcode that loads it as an argument.
    Forwarder(&'static [u8], usize),
}

fn supply(name: &[u8]) -> Option<Supply> {
    const SECOND: &[u8] = &[0x48, 0xbe];
    const THIRD: &[u8] = &[0x48, 0xba];
    const ZERO_AND_THIRD: &[u8] = &[0x31, 0xf6, 0x48, 0xba];
    const FOURTH: &[u8] = &[0x48, 0xb9];
    let forward = |code, routine: *const ()| Supply::Forwarder(code, routine as usize);
    Some(match name {
        b"__dso_handle" => Supply::Handle,
        b"__tls_get_addr" => Supply::Address(tls::address as *const () as usize),
        b"__stack_chk_fail_local" => Supply::Address(host::__stack_chk_fail as *const () as usize),
        b"atexit" => forward(ZERO_AND_THIRD, host::__cxa_atexit as _),
        b"at_quick_exit" => forward(SECOND, host::__cxa_at_quick_exit as _),
        b"pthread_atfork" => forward(FOURTH, host::__register_atfork as _),
        b"__cxa_thread_atexit" | b"__cxa_thread_atexit_impl" => forward(THIRD, unit::at_thread_exit as _),
        _ => return None,
    })
}

pub fn supplies(name: &[u8]) -> bool {
    supply(name).is_some()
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
        if object.sections.iter().any(|section| section.name == b".note.GNU-stack" && section.kind == SectionKind::Text)
        {
            errors
                .push(Error::new(index, "cannot load a trampoline: it needs a stack that is writable and executable"));
        }
        let (added, made) = Default::default();
        let mut lowering = Lowering { index, object, resolution, thread_module, added, made };
        lowering.symbols(handle, &mut lowered, &mut errors);
        lowering.relocations();
    }
    if errors.is_empty() { Ok(lowered) } else { Err(errors) }
}

#[derive(Clone, Copy)]
enum Added {
    Stubs,
    Cells,
    LateCells,
    Common,
}

/// What a relocation leads to in place of its target.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Detour {
    Cell,
    Stub,
    Variable,
    Block,
}

struct Lowering<'a, 'o> {
    index: usize,
    object: &'a mut Object<'o>,
    resolution: &'a Resolution,
    thread_module: usize,
    added: [Option<SectionId>; 4],
    made: FxHashMap<(Target, Detour), Place>,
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
                    let cell = self.append(Added::LateCells, &[0; 8]);
                    lowered.ifuncs.push(IFunc { object: self.index, resolver: (section, offset), cell });
                    at(self.jump_through(cell))
                }
                (_, Meaning::Supplied) if let Some(supply) = supply(&symbol.name) => {
                    lowered.uses_handle |= !matches!(supply, Supply::Address(_));
                    match supply {
                        Supply::Handle => Definition::Absolute(handle as u64),
                        Supply::Address(address) => Definition::Absolute(address as u64),
                        Supply::Forwarder(start, routine) => {
                            const LOAD_R11: &[u8] = &[0x49, 0xbb];
                            const JUMP_TO_R11: &[u8] = &[0x41, 0xff, 0xe3];
                            let code = [start, &handle.to_le_bytes(), LOAD_R11, &routine.to_le_bytes(), JUMP_TO_R11];
                            at(self.append(Added::Stubs, &code.concat()))
                        }
                    }
                }
                (_, Meaning::Missing) if symbol.binding == Binding::Weak => Definition::Absolute(0),
                // Assembly may mention a symbol that it never uses.
                (_, Meaning::Missing)
                    if used.get_or_insert_with(|| self.used()).contains(&Target::Symbol(SymbolId(id as u32))) =>
                {
                    errors.push(Error::new(self.index, format!("undefined symbol `{}`", shown(&symbol.name))));
                    continue;
                }
                _ => continue,
            };
            self.object.symbols[id].definition = definition;
        }
    }

    fn used(&self) -> FxHashSet<Target> {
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
                let detour = match relocation.kind {
                    RelocationKind::Got | RelocationKind::GotCall | RelocationKind::GotLoad => Detour::Cell,
                    RelocationKind::Call if self.may_be_far(relocation.target) => Detour::Stub,
                    RelocationKind::TlsIndex => Detour::Variable,
                    RelocationKind::TlsModuleIndex => Detour::Block,
                    _ => continue,
                };
                let (place, offset) = self.detour(relocation.target, detour);
                self.object.sections[section].relocations[position] = Relocation {
                    kind: RelocationKind::Relative32,
                    target: Target::Section(place),
                    addend: relocation.addend + offset as i64,
                    ..relocation
                };
            }
        }
    }

    fn meaning(&self, target: Target) -> Option<Meaning> {
        let Target::Symbol(symbol) = target else { return None };
        Some(self.resolution.meaning(self.index, symbol))
    }

    fn may_be_far(&self, target: Target) -> bool {
        !matches!(self.meaning(target), None | Some(Meaning::Inside(..)))
    }

    fn detour(&mut self, target: Target, detour: Detour) -> Place {
        if let Some(&place) = self.made.get(&(target, detour)) {
            return place;
        }
        let place = match detour {
            Detour::Cell => self.cell(&[], RelocationKind::Absolute64, target),
            Detour::Stub => {
                let cell = self.detour(target, Detour::Cell);
                self.jump_through(cell)
            }
            Detour::Variable | Detour::Block => {
                let module = match self.meaning(target) {
                    Some(Meaning::Outside(Value::ThreadLocal(index))) => index.module,
                    _ => self.thread_module,
                };
                if detour == Detour::Variable {
                    self.cell(&module.to_le_bytes(), RelocationKind::TlsOffset64, target)
                } else {
                    self.append(Added::Cells, [module, 0].map(usize::to_le_bytes).as_flattened())
                }
            }
        };
        self.made.insert((target, detour), place);
        place
    }

    /// Adds `before`, and then a word that is relocated.
    fn cell(&mut self, before: &[u8], kind: RelocationKind, target: Target) -> Place {
        let place = self.append(Added::Cells, before);
        self.object[place.0].append_reference(kind, (target, 0));
        place
    }

    fn jump_through(&mut self, (section, offset): Place) -> Place {
        let stub = self.append(Added::Stubs, &[0xff, 0x25]);
        self.object[stub.0].append_reference(RelocationKind::Relative32, (Target::Section(section), offset as i64 - 4));
        stub
    }

    fn append(&mut self, added: Added, bytes: &[u8]) -> Place {
        let section = self.section(added);
        (section, self.object[section].append(bytes, 8))
    }

    fn section(&mut self, added: Added) -> SectionId {
        *self.added[added as usize].get_or_insert_with(|| {
            self.object.add_section(match added {
                Added::Stubs => Section::new(".plt", SectionKind::Text),
                Added::Cells => Section::new(".got", SectionKind::ReadOnly),
                Added::LateCells => Section::new(".got.plt", SectionKind::Data),
                Added::Common => Section::new(".bss", SectionKind::Zeroed),
            })
        })
    }
}
