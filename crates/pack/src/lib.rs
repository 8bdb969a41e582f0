//! Packs compiled functions and the module's data into an object. This crate is a private part of coldcast and has no
//! stable interface.
//!
//! Everything is placed first and referred to afterwards, both in the module's order, so the result does not depend on
//! which thread compiled what.

mod assembly;
mod coff;
mod debug_info;
mod function;
mod macho;
mod notes;
mod sections;
mod stack_maps;
mod symbols;

use emit::{
    ComdatIndex, Definition, Object, ObjectFormat, Position, Section, SectionId, SectionKind, SectionName, SymbolId,
};
use ir::{BlockId, ComdatId, GlobalId, GlobalKind, IdVec, Intrinsic, Linkage, Module, Value};
use rustc_hash::FxHashMap;
use target::Format;

use self::function::Pending;
use codegen::constant::{Field, Symbolic, write_constant};
use codegen::stack_map::StackMap;
use codegen::{Assembly, Code, Referent, Settings, Unsupported, unsupported};

/// The most bytes that one variable may take in the file. Code reaches its data with 32-bit offsets.
const MAX_INITIALISED: u64 = 1 << 31;
/// When optimising, a variable of this many bytes is aligned to the widest vector, so that a loop over it does not load
/// across cache lines.
const LARGE_VARIABLE: u64 = 512;
const WIDEST_VECTOR: u64 = 32;
/// The priority of a constructor that states none.
const DEFAULT_PRIORITY: u64 = 65535;

/// Something that cannot be compiled, and the global that it is in, if it is in one.
pub type Refusal = (Option<GlobalId>, Unsupported);

#[derive(Clone)]
struct Placed {
    definition: Definition,
    size: u64,
    is_code: bool,
    /// Whether it is an ifunc, or another name for one.
    is_resolver: bool,
    /// Its place in the module's order.
    position: u32,
    retained: bool,
    symbol: Option<SymbolId>,
    text: Option<Position>,
    pool: Option<Position>,
    exceptions: Option<Position>,
}

#[derive(Clone, Default)]
struct PlacedComdat {
    index: Option<ComdatIndex>,
    /// The first global in it.
    owner: Option<GlobalId>,
}

/// What one of the object's comdats is named after.
#[derive(Clone, Copy)]
enum Key {
    Comdat(ComdatId),
    /// The one global in it.
    Global(GlobalId),
}

struct Packer<'a> {
    object: Object<'a>,
    format: &'static dyn ObjectFormat,
    module: &'a Module,
    settings: Settings,
    globals: IdVec<GlobalId, Placed>,
    block_offsets: FxHashMap<(GlobalId, BlockId), u32>,
    shared: FxHashMap<(SectionName, SectionKind), SectionId>,
    comdats: IdVec<ComdatId, PlacedComdat>,
    /// For each of the object's comdats, what it is named after, and its first section.
    comdat_members: Vec<(Key, SectionId)>,
    associations: Vec<(SectionId, GlobalId)>,
    functions: Vec<Pending>,
    descriptions: Vec<(GlobalId, debug::Description)>,
    stack_maps: Vec<(GlobalId, StackMap)>,
    fields: Vec<(GlobalId, SectionId, Field)>,
    /// The words that have been made to hold an address.
    pointers: FxHashMap<Value, Position>,
    /// The same in COFF, where each is a symbol.
    pointer_symbols: FxHashMap<GlobalId, SymbolId>,
    assembly: Vec<assembly::Inline>,
    refusals: Vec<Refusal>,
}

/// Whether a global is for the compiler alone, or only a copy of something that is defined elsewhere.
pub fn is_left_out(module: &Module, id: GlobalId) -> bool {
    let global = module.global(id);
    global.linkage == Linkage::AvailableExternally || global.section.as_deref() == Some(b"llvm.metadata")
}

/// Places the functions that were compiled, everything else that the module defines, and what `assemble` makes of its
/// assembly, if it has any.
pub fn pack<'a>(
    module: &'a Module,
    settings: &Settings,
    functions: Vec<(GlobalId, Box<Code>)>,
    assemble: impl FnOnce() -> Result<Assembly, Unsupported>,
) -> Result<Object<'a>, Vec<Refusal>> {
    let mut packer = Packer::new(module, settings);
    packer.place_all(functions);
    packer.place_stack_maps();
    packer.refer();
    if let (Some(first), [_, ..]) = (module.globals().next(), module.metadata.named("llvm.dbg.cu")) {
        packer.attempt(first, Packer::add_debug_info);
    }
    if !packer.refusals.is_empty() {
        return Err(packer.refusals);
    }
    let refused = |refusal| vec![(None, refusal)];
    let own = if module.assembly.trim_ascii().is_empty() { None } else { Some(assemble().map_err(refused)?) };
    packer.add_assembly(own).map_err(refused)?;
    notes::add(module, &mut packer.object);
    if settings.target.format != Format::Elf {
        packer.add_requests().map_err(refused)?;
    }
    packer.format.finish(&mut packer.object).map_err(|what| refused(unsupported(what)))?;
    Ok(packer.object)
}

impl<'a> Packer<'a> {
    fn place_all(&mut self, functions: Vec<(GlobalId, Box<Code>)>) {
        self.make_room(&functions);
        for (id, code) in functions {
            self.attempt(id, |packer| packer.place_function(id, *code));
        }
        let module = self.module;
        let defined: Vec<_> = module.globals().filter(|&id| !is_left_out(module, id)).collect();
        let others = Vec::from_iter(defined.iter().copied().filter(|&id| module.global(id).as_function().is_none()));
        for &id in &others {
            self.attempt(id, |packer| packer.place_variable(id));
        }
        for &id in &others {
            self.attempt(id, |packer| packer.place_alias(id));
        }
        for id in defined {
            let needs_symbol = module.global(id).linkage != Linkage::Private || self.has_atoms();
            if self.globals[id].definition != Definition::Undefined && needs_symbol {
                self.attempt(id, |packer| packer.symbol(id).map(drop));
            }
        }
    }

    fn new(module: &'a Module, settings: &Settings) -> Self {
        let mut packer = Self {
            object: Object { target: settings.target, ..Object::default() },
            format: emit::format_of(settings.target),
            module,
            settings: settings.clone(),
            globals: IdVec::default(),
            block_offsets: FxHashMap::default(),
            shared: FxHashMap::default(),
            comdats: IdVec::default(),
            comdat_members: Vec::new(),
            associations: Vec::new(),
            functions: Vec::new(),
            descriptions: Vec::new(),
            stack_maps: Vec::new(),
            fields: Vec::new(),
            pointers: FxHashMap::default(),
            pointer_symbols: FxHashMap::default(),
            assembly: Vec::new(),
            refusals: Vec::new(),
        };
        packer.object.source =
            module.source_filename.rsplit(|&byte| matches!(byte, b'/' | 0)).next().unwrap_or(&[]).into();
        packer.comdats.reset(module.comdats.len(), PlacedComdat::default());
        let (size, is_code, is_resolver, position, retained, symbol, text, pool) = Default::default();
        let blank = Placed {
            definition: Definition::Undefined,
            size,
            is_code,
            is_resolver,
            position,
            retained,
            symbol,
            text,
            pool,
            exceptions: None,
        };
        packer.globals.reset(module.global_capacity(), blank);
        let mut has_trampolines = false;
        for (position, id) in module.globals().enumerate() {
            packer.globals[id].position = position as u32;
            let global = module.global(id);
            if let Some(comdat) = global.comdat {
                packer.comdats[comdat].owner.get_or_insert(id);
            }
            has_trampolines |= global.as_function().is_some_and(|f| f.intrinsic == Some(Intrinsic::InitTrampoline));
            if global.name == "llvm.used" {
                for used in packer.list(id).filter_map(Value::as_global) {
                    packer.globals[used].retained = true;
                }
            }
        }
        packer.object.add_section(Section::usual(SectionKind::Stack { is_executable: has_trampolines }));
        packer
    }

    /// Sizes the largest tables once. To grow them would touch twice the memory.
    fn make_room(&mut self, functions: &[(GlobalId, Box<Code>)]) {
        let (mut bytes, mut references, mut apart) = (0, 0, 0);
        for (id, code) in functions {
            let global = self.module.global(*id);
            if self.settings.function_sections || global.comdat.is_some() || global.section.is_some() {
                apart += 1;
            } else {
                bytes += code.text.bytes.len() + (1 << code.text.align);
                references += code.text.references.len();
            }
        }
        self.functions.reserve(functions.len());
        self.object.symbols.reserve(self.module.global_capacity());
        self.object.sections.reserve(apart + apart / 4);
        if bytes > 0 {
            let text = self.usual_section(SectionKind::Text);
            self.object[text].bytes.reserve(bytes);
            self.object[text].relocations.reserve(references);
        }
    }

    fn attempt(&mut self, id: GlobalId, step: impl FnOnce(&mut Self) -> Result<(), Unsupported>) {
        if let Err(refusal) = step(self) {
            self.refusals.push((Some(id), refusal));
        }
    }

    /// The elements of an array that a variable starts as.
    fn list(&self, id: GlobalId) -> impl Iterator<Item = Value> + use<'a> {
        let module = self.module;
        let array = module.global(id).as_variable().and_then(|variable| variable.initializer);
        array.into_iter().flat_map(|array| module.constant_operands(array))
    }

    fn place_variable(&mut self, id: GlobalId) -> Result<(), Unsupported> {
        let (types, global) = (&self.module.types, self.module.global(id));
        let Some(initializer) = global.as_variable().and_then(|variable| variable.initializer) else { return Ok(()) };
        if global.linkage == Linkage::Appending {
            return match &global.name[..] {
                b"llvm.global_ctors" => self.place_constructors(id, SectionKind::Constructors),
                b"llvm.global_dtors" => self.place_constructors(id, SectionKind::Destructors),
                b"llvm.used" | b"llvm.compiler.used" => Ok(()),
                _ => Err(unsupported("`appending` linkage on a variable that is not one of LLVM's own")),
            };
        }
        let layout = types.layout(global.value_type).filter(|layout| !layout.scalable);
        let layout = layout.ok_or_else(|| unsupported("a variable with no fixed size"))?;
        let most = self.settings.target.largest_variable();
        if layout.size > most {
            return Err(unsupported(format!("a variable of {} bytes: the limit is {most}", layout.size)));
        }
        let natural = if global.section.is_none() { self.settings.target.align_by_size(layout.size) } else { 1 };
        let align = global.align.map_or(layout.preferred.bytes().max(natural), |align| align.bytes());
        let is_placed_freely = global.section.is_none() && global.tls.is_none();
        let is_large = self.settings.optimize && is_placed_freely && layout.size >= LARGE_VARIABLE;
        let align = if is_large { align.max(WIDEST_VECTOR) } else { align };
        self.globals[id].size = layout.size;
        self.globals[id].definition = if global.linkage == Linkage::Common && global.tls.is_none() {
            Definition::Common { align }
        } else {
            let usual = self.usual_for_variable(global, initializer);
            let section = match self.literal_section(global, initializer, usual, align) {
                Some(section) => section,
                None => self.section_of(id, usual)?,
            };
            let offset = self.place_constant(id, initializer, section, align)?;
            // Distinct variables have distinct addresses, unless a section of the user's is meant to be walked.
            let is_padded = layout.size == 0 && (global.section.is_none() || self.has_atoms());
            self.object[section].reserve(is_padded.into(), 1);
            Definition::At(section, offset)
        };
        Ok(())
    }

    fn place_constant(&mut self, owner: GlobalId, value: Value, id: SectionId, align: u64) -> Result<u64, Unsupported> {
        let (module, section) = (self.module, &mut self.object[id]);
        let size = module.types.size_of(module.type_of(value));
        if section.kind.is_zeroed() {
            let zeroed = module.is_zero(value) || module.is_undef_or_poison(value);
            return if zeroed {
                Ok(section.reserve(size, align))
            } else {
                Err(unsupported("data in a zeroed section"))
            };
        }
        if section.size().next_multiple_of(align) + size > MAX_INITIALISED {
            return Err(unsupported(format!("{size} bytes of initialised data: the limit is {MAX_INITIALISED}")));
        }
        let (offset, mut fields) = (section.reserve(size, align), Vec::new());
        write_constant(module, value, &mut section.bytes, offset, &mut fields)?;
        self.fields.extend(fields.into_iter().map(|field| (owner, id, field)));
        Ok(offset)
    }

    fn place_constructors(&mut self, id: GlobalId, list: fn(Option<u32>) -> SectionKind) -> Result<(), Unsupported> {
        let module = self.module;
        let mut entries = Vec::from_iter(self.list(id));
        // MinGW runs its lists the other way.
        if self.settings.target.format == Format::Coff && self.settings.target.is_mingw() {
            entries.reverse();
        }
        // The section that each priority's last entry has gone to, if it has no comdat. They run in the order of sections.
        let mut open = FxHashMap::default();
        for entry in entries {
            let mut fields = module.constant_operands(entry);
            let (Some(priority), Some(function), key) = (fields.next(), fields.next(), fields.next()) else { continue };
            if module.is_zero(function) {
                continue;
            }
            let key = key.and_then(Value::as_global);
            // The constructor belongs to a variable, and runs only where that is defined.
            if key.is_some_and(|key| module.global(key).is_declaration() || is_left_out(module, key)) {
                continue;
            }
            let priority = module.as_u64(priority).filter(|&priority| priority < DEFAULT_PRIORITY);
            let kind = list(priority.map(|priority| priority as u32));
            let comdat = key.and_then(|key| module.global(key).comdat);
            let section = match (comdat, open.get(&priority)) {
                (None, None) => self.usual_section(kind),
                (None, Some(&Some(section))) => section,
                _ => self.own_section(SectionName::Usual, kind, comdat)?,
            };
            open.insert(priority, comdat.is_none().then_some(section));
            self.place_constant(id, function, section, module.types.align_of(ir::Type::PTR).bytes())?;
        }
        Ok(())
    }

    /// Defines an alias or an ifunc at the place of what it stands for. The verifier has ruled out cycles.
    fn place_alias(&mut self, id: GlobalId) -> Result<(), Unsupported> {
        let global = self.module.global(id);
        let (GlobalKind::Alias(mut value) | GlobalKind::IFunc(mut value)) = global.kind else { return Ok(()) };
        let (mut distance, mut is_resolver) = (0u64, matches!(global.kind, GlobalKind::IFunc(_)));
        let (definition, is_code, size) = loop {
            let symbolic = Symbolic::of(self.module, value).filter(|symbolic| symbolic.minus.is_none());
            let symbolic = symbolic.ok_or_else(|| unsupported("an alias of an expression that is not an address"))?;
            distance = distance.wrapping_add_signed(symbolic.offset);
            let Some(referent) = symbolic.plus else { break (Definition::Absolute(distance), false, 0) };
            match (referent, self.place(referent, None)) {
                (Referent::Global(base), _) if self.module.is_ifunc(base) && (is_resolver || distance != 0) => {
                    return Err(unsupported(
                        "an ifunc whose resolver is an ifunc, or an alias that is offset from one",
                    ));
                }
                (Referent::Global(base), _) if let GlobalKind::IFunc(resolver) = self.module.global(base).kind => {
                    (value, is_resolver) = (resolver, true);
                }
                (Referent::Global(base), Some((section, offset))) => {
                    let Placed { is_code, size, .. } = self.globals[base];
                    is_resolver |= self.globals[base].is_resolver;
                    break (Definition::At(section, offset.wrapping_add(distance)), is_code, size);
                }
                (Referent::Global(base), None) if let GlobalKind::Alias(next) = self.module.global(base).kind => {
                    value = next
                }
                _ => return Err(unsupported("an alias of something that this module does not define")),
            }
        };
        let size = self.module.types.layout(global.value_type).map_or(size, |layout| layout.size);
        self.globals[id] = Placed { definition, is_code, is_resolver, size, ..self.globals[id] };
        Ok(())
    }

    /// Adds the relocations, now that everything has its place.
    fn refer(&mut self) {
        self.object.frames.reserve(self.functions.len());
        for function in std::mem::take(&mut self.functions) {
            self.attempt(function.id, |packer| packer.refer_from(function));
        }
        if !self.object.frames.is_empty() {
            self.object.add_section(Section::usual(SectionKind::Frames));
        }
        for (owner, section, field) in std::mem::take(&mut self.fields) {
            self.attempt(owner, |packer| packer.resolve(section, &field));
        }
        for (section, other) in std::mem::take(&mut self.associations) {
            self.object[section].associated = self.place(Referent::Global(other), None).map(|place| place.0);
        }
        for (index, (key, member)) in std::mem::take(&mut self.comdat_members).into_iter().enumerate() {
            let (owner, signature) = match key {
                Key::Comdat(comdat) => (self.comdats[comdat].owner, self.signature(comdat, member)),
                Key::Global(id) => (Some(id), self.symbol(id)),
            };
            match signature {
                Ok(symbol) => self.object.comdats[index].signature = symbol,
                Err(refusal) => self.refusals.push((owner, refusal)),
            }
        }
    }
}
