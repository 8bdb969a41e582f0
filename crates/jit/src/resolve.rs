//! Decides what each symbol stands for.
//!
//! Among objects that are loaded together, the rules are a static linker's. Then a name that is undefined, or only
//! weakly defined, takes the scope's newest definition. What is still undefined comes from the process.
//!
//! A comdat that loses is loaded all the same, because unwind tables point into it. Nothing else refers to it, and its
//! constructors do not run.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use emit::{Binding, ComdatIndex, Definition, Object, SectionId, SectionName, Selection, Symbol, SymbolId, SymbolKind};
use rustc_hash::FxHashMap;

use crate::os::{self, Library, supply};
use crate::unit::Unit;
use crate::{Error, Export, Name, Resolver, Scope, Value, shown};

#[derive(Clone, Copy)]
pub enum Meaning {
    /// The definition that a symbol of one of the objects has.
    Inside(usize, SymbolId),
    Outside(Value),
    /// What `__start_NAME` or `__stop_NAME` stands for.
    Edge {
        object: usize,
        section: SectionId,
        is_end: bool,
    },
    /// Something that lowering defines in each object that refers to it.
    Supplied,
    /// The object whose comdat of this name counts.
    Comdat(usize),
    Missing,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Undefined,
    Weak,
    Common { size: u64 },
    Strong,
}

struct Global {
    name: Name,
    strength: Strength,
    meaning: Meaning,
    /// For a meaning from the scope, the unit that it is in.
    home: Option<Arc<Unit>>,
}

#[derive(Default)]
pub struct Resolution {
    globals: Vec<Global>,
    /// For each object, the global that each symbol names. A local symbol names none.
    of_symbol: Vec<Vec<Option<usize>>>,
    /// The same for the comdats that have constructors or destructors.
    of_comdat: FxHashMap<(usize, ComdatIndex), usize>,
    /// The earlier units that are referred to.
    pub needs: Vec<Arc<Unit>>,
}

impl Resolution {
    /// Binds the objects' symbols to each other.
    pub fn within(objects: &[Object]) -> Result<Self, Vec<Error>> {
        let (mut resolution, mut errors) = (Self::default(), Vec::new());
        let mut known = FxHashMap::default();
        let mut offer = |name: Name, strength, meaning| match known.entry(name.clone()) {
            Entry::Vacant(entry) => {
                resolution.globals.push(Global { name, strength, meaning, home: None });
                *entry.insert(resolution.globals.len() - 1)
            }
            Entry::Occupied(entry) => {
                let global = &mut resolution.globals[*entry.get()];
                if strength > global.strength {
                    (global.strength, global.meaning) = (strength, meaning);
                } else if let (Strength::Strong, Meaning::Inside(object, _)) = (strength, meaning) {
                    errors.push(Error::new(object, format!("the symbol `{}` is defined twice", shown(&name))));
                }
                *entry.get()
            }
        };
        for (index, object) in objects.iter().enumerate() {
            let symbols = object.symbols.iter().zip(0..).map(|(symbol, id)| {
                let (strength, meaning) = (strength(object, symbol), Meaning::Inside(index, SymbolId(id)));
                (symbol.binding != Binding::Local).then(|| offer(symbol.name[..].into(), strength, meaning))
            });
            resolution.of_symbol.push(symbols.collect());
            for comdat in
                object.sections.iter().filter(|section| section.kind.lists_functions()).filter_map(|list| list.comdat)
            {
                // No symbol's name holds a zero byte.
                let name = [&[0], object.comdat_name(comdat)].concat();
                let global = offer(name.into(), Strength::Weak, Meaning::Comdat(index));
                resolution.of_comdat.insert((index, comdat), global);
            }
        }
        if errors.is_empty() { Ok(resolution) } else { Err(errors) }
    }

    pub fn bind_to_scope(&mut self, scope: &Scope) {
        for global in self.globals.iter_mut().filter(|global| global.strength != Strength::Strong) {
            if let Some(Export { value, home }) = scope.find(&global.name) {
                (global.meaning, global.home) = (Meaning::Outside(*value), home.clone());
                self.needs.extend(home.clone());
            }
        }
        self.needs.sort_unstable_by_key(Arc::as_ptr);
        self.needs.dedup_by_key(|unit| Arc::as_ptr(unit));
    }

    pub fn bind_to_host(&mut self, objects: &[Object], libraries: &[Arc<Library>], resolver: Option<&Resolver>) {
        let mut edges = None;
        for global in self.globals.iter_mut().filter(|global| global.strength == Strength::Undefined) {
            let Meaning::Inside(object, symbol) = global.meaning else { continue };
            let name = &global.name[..];
            let is_thread_local = objects[object].symbols[symbol.0 as usize].kind == SymbolKind::ThreadLocal;
            let walked = name.strip_prefix(b"__start_").or(name.strip_prefix(b"__stop_"));
            let walked = walked.and_then(|section| edges.get_or_insert_with(|| find_edges(objects)).get(section));
            global.meaning = match walked {
                Some(edges) => edges[usize::from(name.starts_with(b"__stop_"))],
                None if supply(name).is_some() => Meaning::Supplied,
                None if !is_thread_local && let Some(address) = resolver.and_then(|resolve| resolve(name)) => {
                    Meaning::Outside(Value::Address(address))
                }
                None => os::find(name, is_thread_local, libraries).map_or(Meaning::Missing, Meaning::Outside),
            };
        }
    }

    /// A resolver may have loaded the unit whose address it gave. That then has to stay too.
    pub fn hold_homes(&mut self, scope: &Scope) {
        let from_host =
            self.globals.iter().filter(|global| global.home.is_none() && matches!(global.meaning, Meaning::Outside(_)));
        self.needs.extend(from_host.filter_map(|global| scope.find(&global.name)?.home.clone()));
    }

    pub fn meaning(&self, object: usize, symbol: SymbolId) -> Meaning {
        match self.of_symbol[object][symbol.0 as usize] {
            Some(global) => self.globals[global].meaning,
            None => Meaning::Inside(object, symbol),
        }
    }

    /// Whether the constructors and destructors of a comdat are the ones to run.
    pub fn keeps(&self, object: usize, comdat: ComdatIndex) -> bool {
        matches!(self.globals[self.of_comdat[&(object, comdat)]].meaning, Meaning::Comdat(kept) if kept == object)
    }

    /// What the objects refer to outside of themselves.
    pub fn imports(&self) -> impl Iterator<Item = (Name, Value)> {
        self.globals.iter().filter_map(|global| match global.meaning {
            Meaning::Outside(value) => Some((global.name.clone(), value)),
            _ => None,
        })
    }

    /// What the objects define. A weak definition that lost is offered as the one that won, so that later objects agree
    /// with these even when the winner's own names have been withdrawn.
    pub fn exports(
        &self,
        definition: impl Fn(usize, SymbolId) -> Option<Value>,
        unit: &Arc<Unit>,
    ) -> Vec<(Name, Export)> {
        let defined = self.globals.iter().filter(|global| global.strength != Strength::Undefined);
        let export = |global: &Global| {
            let (value, home) = match global.meaning {
                Meaning::Outside(value) => (value, global.home.clone()),
                Meaning::Inside(object, symbol) => (definition(object, symbol)?, Some(unit.clone())),
                _ => (Value::Address(0), Some(unit.clone())),
            };
            Some((global.name.clone(), Export { value, home }))
        };
        defined.filter_map(export).collect()
    }
}

/// Gives common symbols of one name the greatest of their alignments, and takes the comdats that lose out of the sections
/// that a program may walk.
pub fn reconcile(objects: &mut [Object]) {
    let (mut aligns, mut owners) = (FxHashMap::<Vec<u8>, u64>::default(), FxHashMap::<Vec<u8>, usize>::default());
    for (index, object) in objects.iter_mut().enumerate() {
        for symbol in &object.symbols {
            if let Definition::Common { align } = symbol.definition {
                let greatest = aligns.entry(symbol.name.to_vec()).or_default();
                *greatest = align.max(*greatest);
            }
        }
        for id in (0..).map(SectionId).take(object.sections.len()) {
            if let (Some(comdat), Some(_)) = (object[id].comdat, object[id].identifier())
                && object.comdats[comdat.0 as usize].selection == Selection::Any
                && *owners.entry(object.comdat_name(comdat).into()).or_insert(index) != index
            {
                object[id].name = SectionName::Usual;
            }
        }
    }
    if aligns.is_empty() {
        return;
    }
    for symbol in objects.iter_mut().flat_map(|object| &mut object.symbols) {
        if let Definition::Common { align } = &mut symbol.definition {
            *align = aligns[&symbol.name[..]];
        }
    }
}

fn strength(object: &Object, symbol: &Symbol) -> Strength {
    match symbol.definition {
        Definition::Undefined => Strength::Undefined,
        Definition::Common { .. } => Strength::Common { size: symbol.size },
        // The largest wins, as among common symbols.
        Definition::At(section, _)
            if object[section]
                .comdat
                .is_some_and(|it| object.comdats[it.0 as usize].selection == Selection::Largest) =>
        {
            Strength::Common { size: object[section].size() }
        }
        Definition::At(section, _) if object.may_be_dropped(section) => Strength::Weak,
        _ if symbol.binding == Binding::Weak => Strength::Weak,
        _ => Strength::Strong,
    }
}

/// The start and the end of each run of sections that a program may walk.
fn find_edges<'a>(objects: &'a [Object]) -> FxHashMap<&'a [u8], [Meaning; 2]> {
    let mut edges = FxHashMap::default();
    for (index, object) in objects.iter().enumerate() {
        for (section, id) in object.sections.iter().zip(0..) {
            let Some(name) = section.identifier() else { continue };
            let edge = |is_end| Meaning::Edge { object: index, section: SectionId(id), is_end };
            edges.entry(name).or_insert([edge(false); 2])[1] = edge(true);
        }
    }
    edges
}
