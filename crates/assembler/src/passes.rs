//! The built-in assembler's state. It reads the text again and again, each time with the places that the labels had
//! the time before, until none of them moves.

use emit::unwind::{self, Frame};
use emit::{
    Base, Binding, Definition, Object, Relocation, RelocationKind, Section, SectionId, SectionKind, Symbol, SymbolId,
    SymbolKind, Visibility,
};
use rustc_hash::FxHashMap;
use target::{Format, Target};

use crate::expression::{Modifier, Value};
use crate::source::Cursor;
use crate::unwind::Procedure;
use crate::{Dialect, Steps, require, windows};

const PASSES: usize = 12;

/// What lasts from pass to pass.
#[derive(Default)]
pub struct Symbols {
    all: Vec<Symbol<'static>>,
    named: FxHashMap<String, SymbolId>,
    /// Labels that are numbers, by number and by how many of that number came before.
    numbered: FxHashMap<(u64, u32), SymbolId>,
}

pub struct Assembler<'a, D> {
    symbols: &'a mut Symbols,
    has_moved: bool,
    defined: Vec<bool>,
    repeats: FxHashMap<u64, u32>,
    pub target: Target,
    pub dialect: D,
    pub(crate) sections: Vec<Section>,
    pub(crate) section_numbers: FxHashMap<String, usize>,
    /// The current section and the one before it, and the same for each `.pushsection`.
    pub(crate) current: [SectionId; 2],
    pub(crate) pushed: Vec<[SectionId; 2]>,
    pub(crate) procedure: Option<Procedure>,
    pub(crate) frames: Vec<Frame>,
    pub(crate) windows: windows::State,
}

/// The number of the label that `.` stands for.
const HERE: u64 = u64::MAX;

impl<D: Dialect> Assembler<'_, D> {
    /// On failure, gives the statement that was beyond it.
    pub fn run<'t>(
        target: Target,
        text: &[&'t str],
        dialect: D,
        depth: Option<u32>,
    ) -> Result<(Object<'static>, Steps), &'t str> {
        let mut symbols = Symbols::default();
        for _ in 0..PASSES {
            let mut pass = Assembler {
                symbols: &mut symbols,
                has_moved: false,
                defined: Vec::new(),
                repeats: FxHashMap::default(),
                target,
                dialect,
                sections: vec![Section::named(".text", SectionKind::Text)],
                section_numbers: FxHashMap::from_iter([(".text".into(), 0)]),
                current: [SectionId(0); 2],
                pushed: Vec::new(),
                procedure: depth.map(Procedure::inline),
                frames: Vec::new(),
                windows: windows::State::default(),
            };
            // A statement may only have failed for want of a label that comes later.
            let mut failed = None;
            for &statement in text {
                if pass.statement(Cursor::new(statement)).is_none() {
                    failed.get_or_insert(statement);
                }
            }
            if !pass.has_moved {
                return failed.map_or_else(|| pass.finish(target).ok_or(text.last().copied().unwrap_or_default()), Err);
            }
        }
        Err(text[0])
    }

    fn finish(mut self, target: Target) -> Option<(Object<'static>, Steps)> {
        if !self.symbols.numbered.values().all(|id| self.defined.get(id.0 as usize) == Some(&true)) {
            return None;
        }
        let steps = self.procedure.map_or(Some(Steps::new()), Procedure::into_inline_steps)?;
        // Mach-O's writer chooses a form for each frame.
        if !self.frames.is_empty() && target.format != Format::MachO {
            self.sections.push(unwind::encode(target, &std::mem::take(&mut self.frames)));
        }
        let (symbols, mut sections) = (std::mem::take(&mut self.symbols.all), self.sections);
        let comdats = self.windows.finish(&mut sections, &symbols)?;
        Some((Object { target, sections, symbols, comdats, frames: self.frames, ..Object::default() }, steps))
    }

    fn statement(&mut self, mut cursor: Cursor) -> Option<()> {
        while !cursor.is_empty() {
            let name = cursor.name()?;
            if cursor.eat(":") {
                let id = name.parse().ok().map(|number| self.next_numbered(number));
                let id = id.unwrap_or_else(|| self.named(name));
                self.define(id, self.here())?;
                continue;
            }
            if cursor.eat("=") {
                self.assign(name, &mut cursor)?;
            } else if name.starts_with('.') {
                self.directive(name, &mut cursor)?;
            } else {
                D::instruction(self, name, &mut cursor)?;
            }
            break;
        }
        let section = self.section();
        require(cursor.is_empty() && (section.bytes.is_empty() || !section.kind.is_zeroed()))
    }

    pub fn section(&mut self) -> &mut Section {
        &mut self.sections[self.current[0].0 as usize]
    }

    pub fn offset(&self) -> u64 {
        self.sections[self.current[0].0 as usize].size()
    }

    fn here(&self) -> Definition {
        Definition::At(self.current[0], self.offset())
    }

    pub fn emit(&mut self, bytes: &[u8]) {
        self.section().bytes.extend_from_slice(bytes);
    }
}

/// Symbols.
impl<D: Dialect> Assembler<'_, D> {
    pub fn symbol(&mut self, id: SymbolId) -> &mut Symbol<'static> {
        &mut self.symbols.all[id.0 as usize]
    }

    pub fn definition(&self, id: SymbolId) -> Definition {
        self.symbols.all[id.0 as usize].definition
    }

    pub fn named(&mut self, name: &str) -> SymbolId {
        let Symbols { all, named, .. } = self.symbols;
        *named.entry(name.into()).or_insert_with(|| add(all, name))
    }

    /// The last label with this number, or the next.
    pub fn numbered(&mut self, number: u64, forward: bool) -> SymbolId {
        let repeat = self.repeats.get(&number).copied().unwrap_or(0) + u32::from(forward);
        let Symbols { all, numbered, .. } = self.symbols;
        *numbered.entry((number, repeat)).or_insert_with(|| add(all, ""))
    }

    fn next_numbered(&mut self, number: u64) -> SymbolId {
        *self.repeats.entry(number).or_default() += 1;
        self.numbered(number, false)
    }

    pub fn label_here(&mut self) -> Option<SymbolId> {
        let id = self.next_numbered(HERE);
        self.define(id, self.here()).map(|()| id)
    }

    fn define(&mut self, id: SymbolId, definition: Definition) -> Option<()> {
        self.defined.resize(self.symbols.all.len(), false);
        let was_defined = std::mem::replace(&mut self.defined[id.0 as usize], true);
        require(!was_defined)?;
        self.has_moved |= std::mem::replace(&mut self.symbol(id).definition, definition) != definition;
        Some(())
    }

    pub fn assign(&mut self, name: &str, cursor: &mut Cursor) -> Option<()> {
        require(name != ".")?;
        let (id, value) = (self.named(name), self.expression(cursor)?);
        if let Some(number) = value.as_number() {
            return self.define(id, Definition::Absolute(number as u64));
        }
        let Value { plus: Some(other), minus: None, modifier: None, .. } = value else { return None };
        let Symbol { definition: Definition::At(section, offset), kind, size, .. } = *self.symbol(other) else {
            return None;
        };
        if kind != SymbolKind::Unknown {
            (self.symbol(id).kind, self.symbol(id).size) = (kind, size);
        }
        self.define(id, Definition::At(section, offset.wrapping_add_signed(value.offset)))
    }

    /// How far a value is from the end of the current section, if no linker can change that.
    pub fn distance_to(&self, value: Value<D::Register>) -> Option<i64> {
        let Value { plus: Some(symbol), minus: None, modifier: None | Some(Modifier::Plt), .. } = value else {
            return None;
        };
        let symbol = &self.symbols.all[symbol.0 as usize];
        let is_fixed = symbol.binding == Binding::Local && symbol.kind != SymbolKind::Resolver;
        match symbol.definition {
            Definition::At(section, offset) if is_fixed && section == self.current[0] => {
                Some((offset.wrapping_sub(self.offset()) as i64).wrapping_add(value.offset))
            }
            _ => None,
        }
    }
}

fn add(symbols: &mut Vec<Symbol>, name: &str) -> SymbolId {
    symbols.push(Symbol {
        name: name.as_bytes().to_vec().into(),
        definition: Definition::Undefined,
        size: 0,
        kind: SymbolKind::Unknown,
        binding: Binding::Local,
        visibility: Visibility::Default,
    });
    SymbolId(symbols.len() as u32 - 1)
}

/// Fields.
impl<D: Dialect> Assembler<'_, D> {
    /// Emits a value in `bytes` bytes. The processor extends one that is `signed` to 64 bits.
    pub fn absolute(&mut self, value: Value<D::Register>, bytes: u8, signed: bool) -> Option<()> {
        let signed = signed && (self.target.word() == 8 || bytes < 4);
        if let Some(number) = value.as_number() {
            let range = -(1i128 << (8 * bytes - 1))..1 << (8 * bytes - u8::from(signed));
            self.emit(&number.to_le_bytes()[..bytes.into()]);
            return require(range.contains(&number.into()));
        }
        let mut addend = value.offset;
        let kind = match (value.minus.map(|minus| self.definition(minus)), value.modifier, bytes) {
            (None, None, 1) => RelocationKind::Absolute8,
            (None, None, 2) => RelocationKind::Absolute16,
            (None, None, 4) if signed => RelocationKind::Absolute32Signed,
            (None, None, 4) => RelocationKind::Absolute32,
            (None, None, 8) => RelocationKind::Absolute64,
            (None, Some(Modifier::Absolute(kind)), 4) => kind,
            (Some(Definition::At(section, offset)), None, 4 | 8) if section == self.current[0] => {
                addend = addend.wrapping_add(self.offset().wrapping_sub(offset) as i64);
                if bytes == 4 { RelocationKind::Relative32 } else { RelocationKind::Relative64 }
            }
            _ => return None,
        };
        self.relocate(kind, value.plus?, addend)
    }

    /// Emits a field for the linker to fill in.
    pub fn relocate(&mut self, kind: RelocationKind, symbol: SymbolId, addend: i64) -> Option<()> {
        self.relocate_next(kind, symbol, addend)?;
        self.emit(&[0; 8][..kind.size() as usize]);
        Some(())
    }

    /// Has the linker fill in a field of what is emitted next.
    pub fn relocate_next(&mut self, kind: RelocationKind, symbol: SymbolId, addend: i64) -> Option<()> {
        // An assembler is expected to choose another relocation for this one.
        if *self.symbol(symbol).name == *b"_GLOBAL_OFFSET_TABLE_" {
            return None;
        }
        // Only the system's assembler knows the modifiers of i686.
        if self.target.word() == 4 && (!kind.is_by_address() || kind.size() > 4) {
            return None;
        }
        if kind.is_thread_local() {
            self.symbol(symbol).kind = SymbolKind::ThreadLocal;
        }
        let relocation = Relocation { offset: self.offset(), kind, target: Base::Symbol(symbol), addend };
        self.section().relocations.push(relocation);
        Some(())
    }
}
