//! Adds what was assembled to the object. Assembly and the module know each other's symbols by name.

use emit::unwind::Frame;
use emit::{
    Address, Base, Binding, ComdatIndex, Definition, Position, Relocation, RelocationKind, Section, SectionId,
    SectionKind, SectionName, Symbol, SymbolId, SymbolKind, Visibility,
};
use ir::GlobalId;
use rustc_hash::FxHashMap;

use crate::Packer;
use codegen::{Assembly, Referent, Unsupported, unsupported};

/// Inline assembly whose first section is already part of a function.
pub(crate) struct Inline {
    pub function: GlobalId,
    pub place: Position,
    pub assembly: Assembly,
}

struct Piece {
    function: Option<GlobalId>,
    assembly: Assembly,
    /// Where each of its sections went.
    places: Vec<Position>,
}

/// The names that are not the module's.
#[derive(Default)]
struct Names {
    symbols: FxHashMap<Vec<u8>, SymbolId>,
    /// Labels that the object does not list.
    private: FxHashMap<Vec<u8>, Definition>,
}

impl Piece {
    fn definition(&self, symbol: &Symbol) -> Definition {
        let Definition::At(section, offset) = symbol.definition else { return symbol.definition };
        let (section, start) = self.places[section.0 as usize];
        Definition::At(section, start.wrapping_add(offset))
    }
}

/// Each piece was assembled alone, so its answer to an `.ifdef` is wrong if another defines that name.
fn refuse_shared_state(pieces: &[Piece]) -> Result<(), Unsupported> {
    if pieces.iter().all(|piece| piece.assembly.asked.is_empty()) {
        return Ok(());
    }
    let mut definers = FxHashMap::<&[u8], Vec<usize>>::default();
    for (number, Piece { assembly, .. }) in pieces.iter().enumerate() {
        let labels = assembly.object.symbols.iter().filter(|symbol| symbol.definition != Definition::Undefined);
        for name in labels.map(|symbol| &symbol.name[..]).chain(assembly.assigned.iter().map(Vec::as_slice)) {
            definers.entry(name).or_default().push(number);
        }
    }
    // The module's own assembly comes before any function.
    for (number, piece) in pieces.iter().enumerate().filter(|(_, piece)| piece.function.is_some()) {
        for name in &piece.assembly.asked {
            if definers.get(&name[..]).is_some_and(|all| all.iter().any(|&other| other != number)) {
                let name = String::from_utf8_lossy(name);
                return Err(unsupported(format!(
                    "inline assembly that asks about `{name}`, which other assembly defines"
                )));
            }
        }
    }
    Ok(())
}

impl Packer<'_> {
    /// Finishes the object with the module's own assembly, and with what its functions' has beyond their bytes.
    pub(crate) fn add_assembly(&mut self, own: Option<Assembly>) -> Result<(), Unsupported> {
        let inline = std::mem::take(&mut self.assembly).into_iter();
        let inline = inline.map(|Inline { function, place, assembly }| (Some(function), vec![place], assembly));
        let all = own.map(|assembly| (None, Vec::new(), assembly)).into_iter().chain(inline);
        let mut pieces: Vec<_> = all.map(|(function, places, assembly)| Piece { function, assembly, places }).collect();
        self.object.used_system_assembler = pieces.iter().any(|piece| piece.assembly.object.used_system_assembler);
        // A directive such as `.weak` may change a symbol of the module's, and use none.
        let is_own = |symbol: &emit::Symbol| self.module.find_global(&symbol.name).is_some();
        self.object.has_named_assembly = pieces
            .iter()
            .any(|piece| piece.assembly.names_symbols() || piece.assembly.object.symbols.iter().any(is_own));
        let has_dwarf =
            |piece: &Piece| piece.assembly.object.sections.iter().any(|it| it.kind == SectionKind::EncodedFrames);
        if self.has_atoms() && pieces.iter().any(has_dwarf) {
            return Err(unsupported("`.cfi` directives for Mach-O in assembly that needs the system's assembler"));
        }
        refuse_shared_state(&pieces)?;
        let names = &mut Names::default();
        let comdats: Vec<_> = pieces.iter_mut().map(|piece| self.place_sections(piece)).collect();
        pieces.iter().try_for_each(|piece| self.define_symbols(piece, names))?;
        for (piece, first_comdat) in pieces.iter().zip(comdats) {
            self.apply_directives(piece, names)?;
            for index in 0..piece.assembly.object.comdats.len() {
                let name = piece.assembly.object.comdat_name(ComdatIndex(index as u32));
                self.object.comdats[first_comdat + index].signature = self.named(name, names)?;
            }
            self.add_relocations(piece, names)?;
        }
        let mut versions = pieces.iter().flat_map(|piece| &piece.assembly.versions);
        versions.try_for_each(|(name, versioned)| self.add_version(name, versioned, names))
    }

    fn is_private(&self, symbol: &Symbol) -> bool {
        symbol.binding == Binding::Local
            && (symbol.name.is_empty() || symbol.name.starts_with(self.format.private_prefix()))
    }

    /// Returns the number of the piece's first comdat.
    fn place_sections(&mut self, piece: &mut Piece) -> usize {
        let (object, first_comdat) = (&piece.assembly.object, self.object.comdats.len());
        self.object.comdats.extend(&object.comdats);
        let function_comdat = piece.places.first().and_then(|&(section, _)| self.object[section].comdat);
        for (index, section) in object.sections.iter().enumerate().skip(piece.places.len()) {
            let is_frames = section.kind == SectionKind::EncodedFrames;
            let is_exported = |symbol: &Symbol| {
                matches!(symbol.definition, Definition::At(id, _) if id.0 as usize == index) && !self.is_private(symbol)
            };
            let comdat = match section.comdat {
                Some(own) => Some(ComdatIndex(first_comdat as u32 + own.0)),
                // What only describes a function has to be dropped with it.
                None if function_comdat.is_none() || section.relocations.is_empty() || is_frames => None,
                None if object.symbols.iter().any(is_exported) => None,
                None => function_comdat,
            };
            let (id, align) = match self.frames_for(section) {
                // Padding would end a table of frames.
                Some(frames) => (frames, 1),
                None => {
                    (self.section_like(section, comdat.is_none() && !section.retain && !section.exclude), section.align)
                }
            };
            let placed = &mut self.object[id];
            (placed.retain, placed.exclude, placed.comdat) = (section.retain, section.exclude, comdat);
            let offset = if section.kind.is_zeroed() {
                placed.reserve(section.size(), align)
            } else {
                placed.append(&section.bytes, align)
            };
            // The assembler has counted on the distances between its labels.
            if section.size() > 0 && !is_frames {
                self.mark_atom("lasm", (id, offset), section.size());
            }
            piece.places.push((id, offset));
        }
        first_comdat
    }

    /// The table that an assembled section continues, if it is of frames and the object has some already.
    fn frames_for(&mut self, section: &Section) -> Option<SectionId> {
        if section.kind != SectionKind::EncodedFrames {
            return None;
        }
        self.object.encode_frames();
        let index = self.object.sections.iter().rposition(|known| known.kind == SectionKind::EncodedFrames)?;
        Some(SectionId(index as u32))
    }

    /// A section of the name and the kind of an assembled one.
    fn section_like(&mut self, section: &Section, is_shared: bool) -> SectionId {
        let (name, kind) = match &section.name {
            SectionName::Given(name) if self.has_atoms() && name.starts_with(b".") => {
                (SectionName::Usual, section.kind)
            }
            SectionName::Given(name) => self.format.identify(name, section.kind),
            name => (name.clone(), section.kind),
        };
        if is_shared { self.shared_section(name, kind) } else { self.object.add_section(Section::new(name, kind)) }
    }

    fn global_named(&self, name: &[u8]) -> Option<GlobalId> {
        let find = |name: &[u8]| self.module.find_global(name);
        if self.has_atoms() {
            let plain = name.strip_prefix(b"_").or(name.strip_prefix(b"l_")).or(name.strip_prefix(b"L_"));
            return plain.and_then(find).or_else(|| find(&[b"\x01", name].concat()));
        }
        find(name)
            .or_else(|| find(&[b"\x01", name].concat()))
            .or_else(|| find(name.strip_prefix(self.format.private_prefix())?))
    }

    /// The symbol with a name, which is made if there is none.
    fn named(&mut self, name: &[u8], names: &mut Names) -> Result<SymbolId, Unsupported> {
        if let Some(id) = self.global_named(name) {
            return self.symbol(id);
        }
        let definition = names.private.get(name).copied().unwrap_or(Definition::Undefined);
        let binding = if definition == Definition::Undefined { Binding::Global } else { Binding::Local };
        let (kind, visibility) = (SymbolKind::Unknown, Visibility::Default);
        let symbol = Symbol { name: name.to_vec().into(), definition, size: 0, kind, binding, visibility };
        Ok(*names.symbols.entry(name.to_vec()).or_insert_with(|| self.object.add_symbol(symbol)))
    }

    fn define_symbols(&mut self, piece: &Piece, names: &mut Names) -> Result<(), Unsupported> {
        for symbol in piece.assembly.object.symbols.iter().filter(|symbol| symbol.definition != Definition::Undefined) {
            let definition = piece.definition(symbol);
            if self.is_private(symbol) && (self.has_atoms() || self.module.find_global(&symbol.name).is_none()) {
                names.private.entry(symbol.name.to_vec()).or_insert(definition);
            } else {
                self.define(Symbol { definition, ..symbol.clone() }, piece.function.is_some(), names)?;
            }
        }
        for (name, global) in &piece.assembly.aliases {
            let target = self.symbol(*global)?;
            let (name, binding, visibility) = (name.clone().into(), Binding::Local, Visibility::Default);
            let Symbol { definition, size, kind, .. } = self.object.symbols[target.0 as usize];
            self.define(Symbol { name, definition, size, kind, binding, visibility }, false, names)?;
        }
        Ok(())
    }

    /// A local or weak symbol `may_repeat` in inline assembly, which is copied when its function is inlined, and whose
    /// `.ifndef` does not see other statements.
    fn define(&mut self, new: Symbol, may_repeat: bool, names: &mut Names) -> Result<(), Unsupported> {
        let id = self.named(&new.name, names)?;
        let known = &mut self.object.symbols[id.0 as usize];
        if known.definition == Definition::Undefined {
            (known.definition, known.size, known.binding) = (new.definition, new.size, new.binding);
            known.kind = if new.kind == SymbolKind::Unknown { known.kind } else { new.kind };
            known.visibility = if new.visibility == Visibility::Default { known.visibility } else { new.visibility };
        } else if !may_repeat || new.binding == Binding::Global {
            return Err(unsupported(format!("assembly that defines `{}` again", String::from_utf8_lossy(&new.name))));
        }
        Ok(())
    }

    /// Carries out what a piece says of symbols that it does not define.
    fn apply_directives(&mut self, piece: &Piece, names: &mut Names) -> Result<(), Unsupported> {
        for symbol in piece.assembly.object.symbols.iter().filter(|symbol| symbol.definition == Definition::Undefined) {
            if (symbol.binding, symbol.visibility, symbol.kind)
                == (Binding::Local, Visibility::Default, SymbolKind::Unknown)
                || Assembly::operand_named(&symbol.name).is_some()
            {
                continue;
            }
            let id = self.named(&symbol.name, names)?;
            let known = &mut self.object.symbols[id.0 as usize];
            if symbol.binding != Binding::Local && known.binding != Binding::Weak {
                known.binding = symbol.binding;
            }
            known.visibility =
                if symbol.visibility == Visibility::Default { known.visibility } else { symbol.visibility };
            known.kind = if known.kind == SymbolKind::Unknown { symbol.kind } else { known.kind };
        }
        Ok(())
    }

    fn add_relocations(&mut self, piece: &Piece, names: &mut Names) -> Result<(), Unsupported> {
        for (section, &(id, start)) in piece.assembly.object.sections.iter().zip(&piece.places) {
            for &Relocation { offset, kind, target, addend } in &section.relocations {
                let (target, place) = self.assembled_target(piece, target, kind, names)?;
                let (offset, addend) = (start + offset, addend.wrapping_add(place));
                self.object[id].relocations.push(Relocation { offset, kind, target, addend });
            }
        }
        for frame in &piece.assembly.object.frames {
            let (target, place) = self.assembled_target(piece, frame.start.0, RelocationKind::Absolute64, names)?;
            self.object.frames.push(Frame { start: (target, place + frame.start.1), ..frame.clone() });
        }
        Ok(())
    }

    fn assembled_target(
        &mut self,
        piece: &Piece,
        target: Base,
        kind: RelocationKind,
        names: &mut Names,
    ) -> Result<Address, Unsupported> {
        let at = |(section, offset): Position| Ok((Base::Section(section), offset as i64));
        let symbol = match target {
            Base::Section(section) => return at(piece.places[section.0 as usize]),
            Base::Symbol(id) => &piece.assembly.object.symbols[id.0 as usize],
        };
        let is_plain = kind.is_by_address() && symbol.binding == Binding::Local && symbol.kind != SymbolKind::Resolver;
        let operand = Assembly::operand_named(&symbol.name).and_then(|index| piece.assembly.operands.get(index));
        match (piece.definition(symbol), operand, self.global_named(&symbol.name)) {
            (Definition::At(section, offset), ..) if is_plain => at((section, offset)),
            (_, Some(&(referent, offset)), _) => {
                self.target(referent, kind, piece.function).map(|(target, place)| (target, place + offset))
            }
            (Definition::Undefined, _, Some(id)) => self.target(Referent::Global(id), kind, None),
            _ if symbol.name.is_empty() => Err(unsupported("assembly that needs a symbol for a numbered label")),
            _ => Ok((Base::Symbol(self.named(&symbol.name, names)?), 0)),
        }
    }

    /// `.symver`. It gives a definition another name, and changes that of a reference.
    fn add_version(&mut self, name: &[u8], versioned: &[u8], names: &Names) -> Result<(), Unsupported> {
        let of_module = self.global_named(name).and_then(|id| self.globals[id].symbol);
        let Some(id) = of_module.or(names.symbols.get(name).copied()) else { return Ok(()) };
        let symbol = &mut self.object.symbols[id.0 as usize];
        let versioned = |ats| String::from_utf8_lossy(versioned).replace("@@@", ats).into_bytes().into();
        if symbol.definition == Definition::Undefined {
            symbol.name = versioned("@");
        } else {
            let copy = Symbol { name: versioned("@@"), ..symbol.clone() };
            self.object.add_symbol(copy);
        }
        Ok(())
    }
}
