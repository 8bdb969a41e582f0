//! Symbol resolution: which globals the linked module has, where each comes from, and what it is called.

use std::collections::hash_map::Entry;

use bstr::{BStr, BString};
use ir::verify::Place;
use ir::{ComdatKind, Global, GlobalId, GlobalKind, IdVec, Linkage};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::names::{self, Namespace};
use super::{Opened, Symbol};
use crate::Diagnostic;

/// A global of the linked module.
pub struct Resolved {
    pub name: BString,
    /// The symbol that supplies it.
    pub origin: Symbol,
    pub role: Role,
    /// Every symbol that stands for it, in the order of the inputs.
    pub symbols: SmallVec<[Symbol; 2]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It is what its origin is.
    Winner,
    /// Its origin was discarded with a comdat, and nothing else defines it.
    Declaration,
    /// Its origin has lost its name to another definition, but an alias still stands for it.
    LocalCopy,
}

/// What has become of one input's globals, by their ids there.
#[derive(Default)]
pub struct Bindings {
    /// What a use of each stands for. A local one that was discarded has nothing.
    pub uses: IdVec<GlobalId, Option<GlobalId>>,
    /// The global that each supplies, if any.
    pub supplied: IdVec<GlobalId, Option<GlobalId>>,
    /// The local symbols that were renamed, by their old names, under which assembly would no longer find them.
    pub renamed: FxHashMap<BString, GlobalId>,
}

/// The claim of a symbol to its name. Of two that are equal the first wins, unless they are common or strong.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    WeakDeclaration,
    Discarded,
    Declaration,
    AvailableExternally,
    LinkOnce,
    Weak,
    Common,
    Strong,
}

type Resolution = (IdVec<GlobalId, Resolved>, Vec<Bindings>);

pub fn resolve(inputs: &[Opened], is_routine: fn(&[u8]) -> bool) -> Result<Resolution, Vec<Diagnostic>> {
    let mut resolver =
        Resolver { inputs, discarded: Vec::new(), globals: IdVec::default(), bindings: Vec::new(), errors: Vec::new() };
    resolver.choose_comdats();
    resolver.choose_definitions();
    resolver.keep_targets_of_aliases();
    resolver.rename_locals(is_routine);
    if resolver.errors.is_empty() { Ok((resolver.globals, resolver.bindings)) } else { Err(resolver.errors) }
}

struct Resolver<'r, 'a> {
    inputs: &'r [Opened<'a>],
    /// For each input, whether each of its globals is in a comdat that an earlier input has.
    discarded: Vec<IdVec<GlobalId, bool>>,
    globals: IdVec<GlobalId, Resolved>,
    bindings: Vec<Bindings>,
    errors: Vec<Diagnostic>,
}

impl<'r> Resolver<'r, '_> {
    fn global(&self, symbol: Symbol) -> &'r Global {
        self.inputs[symbol.input].module.global(symbol.id)
    }

    fn is_discarded(&self, symbol: Symbol) -> bool {
        self.discarded[symbol.input][symbol.id]
    }

    fn refuse(&mut self, symbol: Symbol, message: String) {
        self.errors.push(self.inputs[symbol.input].diagnostic(Place::Global(symbol.id), message));
    }

    fn choose_comdats(&mut self) {
        let mut owners: FxHashMap<&BStr, (usize, ComdatKind)> = FxHashMap::default();
        for input in self.inputs {
            let (module, mut discarded) = (&input.module, IdVec::default());
            discarded.reset(module.global_capacity(), false);
            for id in module.globals() {
                let Some(comdat) = module.comdat_of(id.into()).map(|comdat| &module.comdats[comdat]) else { continue };
                let (owner, kind) = *owners.entry(comdat.name.as_ref()).or_insert((input.number, comdat.kind));
                match (kind, comdat.kind) {
                    _ if owner == input.number => {}
                    (ComdatKind::Any, ComdatKind::Any) => discarded[id] = true,
                    (ComdatKind::NoDeduplicate, ComdatKind::NoDeduplicate) => {}
                    (first, second) => {
                        let message = format!(
                            "the comdat `${}` is `{}` in {} and `{}` in {}, but only two that are `any` or two that \
                             are `nodeduplicate` can be linked",
                            comdat.name,
                            first.keyword(),
                            self.inputs[owner].name,
                            second.keyword(),
                            input.name
                        );
                        self.refuse(Symbol { input: input.number, id }, message);
                        discarded[id] = true;
                    }
                }
            }
            self.discarded.push(discarded);
        }
    }

    fn choose_definitions(&mut self) {
        let mut by_name: FxHashMap<&BStr, GlobalId> = FxHashMap::default();
        for input in self.inputs {
            let mut bindings = Bindings::default();
            bindings.uses.reset(input.module.global_capacity(), None);
            bindings.supplied.reset(input.module.global_capacity(), None);
            for id in input.module.globals() {
                let (symbol, global) = (Symbol { input: input.number, id }, input.module.global(id));
                if is_local(global) {
                    if !self.is_discarded(symbol) {
                        bindings.uses[id] = Some(self.add(symbol, Role::Winner));
                    }
                    continue;
                }
                bindings.uses[id] = Some(match by_name.entry(global.name.as_ref()) {
                    Entry::Vacant(entry) => *entry.insert(self.add(symbol, Role::Winner)),
                    Entry::Occupied(entry) => {
                        self.compete(*entry.get(), symbol);
                        *entry.get()
                    }
                });
            }
            self.bindings.push(bindings);
        }
        for id in self.globals.ids() {
            let origin = self.globals[id].origin;
            if self.is_discarded(origin) {
                self.globals[id].role = Role::Declaration;
            } else {
                self.bindings[origin.input].supplied[origin.id] = Some(id);
            }
        }
    }

    fn add(&mut self, origin: Symbol, role: Role) -> GlobalId {
        self.globals.add(Resolved { name: self.global(origin).name.clone(), origin, role, symbols: smallvec![origin] })
    }

    /// Lets a later symbol of the same name take the place of a global's origin, if its claim is stronger.
    fn compete(&mut self, id: GlobalId, new: Symbol) {
        let old = self.globals[id].origin;
        if let Some(conflict) = self.conflict(old, new) {
            let [first, second] = [old, new].map(|symbol| self.inputs[symbol.input].name);
            return self.refuse(new, format!("`@{}` {conflict}: {first} and {second}", self.globals[id].name));
        }
        let size = |symbol: Symbol| self.inputs[symbol.input].module.types.size_of(self.global(symbol).value_type);
        let wins = match (self.strength(old), self.strength(new)) {
            (Strength::Common, Strength::Common) => size(new) > size(old),
            (old, new) => new > old,
        };
        if wins {
            self.globals[id].origin = new;
        }
        self.globals[id].symbols.push(new);
    }

    /// Why two symbols of one name cannot be one global.
    fn conflict(&self, old: Symbol, new: Symbol) -> Option<&'static str> {
        let (first, second) = (self.global(old), self.global(new));
        let [first_appends, second_appends] = [first, second].map(|global| global.linkage == Linkage::Appending);
        if first.address_space != second.address_space {
            Some("is in different address spaces in two inputs")
        } else if first.tls.is_some() != second.tls.is_some() {
            Some("is thread-local in only one of two inputs")
        } else if first_appends != second_appends && !first.is_declaration() && !second.is_declaration() {
            Some("is `appending` in only one of two inputs")
        } else if !first_appends && self.strength(old) == Strength::Strong && self.strength(new) == Strength::Strong {
            Some("is defined in two inputs")
        } else {
            None
        }
    }

    fn strength(&self, symbol: Symbol) -> Strength {
        let global = self.global(symbol);
        match global.linkage {
            _ if self.is_discarded(symbol) => Strength::Discarded,
            Linkage::ExternWeak => Strength::WeakDeclaration,
            _ if global.is_declaration() => Strength::Declaration,
            Linkage::AvailableExternally => Strength::AvailableExternally,
            Linkage::LinkOnce | Linkage::LinkOnceOdr => Strength::LinkOnce,
            Linkage::Weak | Linkage::WeakOdr => Strength::Weak,
            Linkage::Common => Strength::Common,
            Linkage::External | Linkage::Appending | Linkage::Internal | Linkage::Private => Strength::Strong,
        }
    }

    /// An alias is another name for a place in its own input, so it does not follow its target's name to the winner.
    fn keep_targets_of_aliases(&mut self) {
        let mut aliases: Vec<_> = self.globals.ids().collect();
        while let Some(id) = aliases.pop() {
            let Resolved { origin, role, .. } = self.globals[id];
            let (GlobalKind::Alias(target), Role::Winner | Role::LocalCopy) = (&self.global(origin).kind, role) else {
                continue;
            };
            let mut parts = vec![*target];
            while let Some(part) = parts.pop() {
                parts.extend(self.inputs[origin.input].module.constant_operands(part));
                if let Some(target) = part.as_global()
                    && self.bindings[origin.input].supplied[target].is_none()
                {
                    let copy = self.add(Symbol { id: target, ..origin }, Role::LocalCopy);
                    self.bindings[origin.input].supplied[target] = Some(copy);
                    aliases.push(copy);
                }
            }
        }
    }

    /// A local symbol keeps its name unless a visible one, or an earlier local one, has it, or it would catch another
    /// input's calls of the library.
    fn rename_locals(&mut self, is_routine: fn(&[u8]) -> bool) {
        let has_own_name = |global: &Resolved| global.role != Role::LocalCopy && !is_local(self.global(global.origin));
        let (visible, local): (Vec<_>, Vec<_>) = self.globals.ids().partition(|&id| has_own_name(&self.globals[id]));
        let (mut namespace, mut clashing) = (Namespace::default(), Vec::new());
        for id in visible.into_iter().chain(local) {
            let global = &self.globals[id];
            // A name with two underscores is not a program's to choose.
            let hides_routine = self.inputs.len() > 1
                && !has_own_name(global)
                && !global.name.starts_with(b"__")
                && is_routine(&global.name);
            if !namespace.take(&global.name) || hides_routine {
                clashing.push(id);
            }
        }
        for id in clashing {
            let global = &mut self.globals[id];
            let new_name = namespace.take_numbered(&global.name);
            let old_name = std::mem::replace(&mut global.name, new_name);
            if global.role == Role::Winner {
                self.bindings[global.origin.input].renamed.insert(old_name, global.origin.id);
            }
        }
        for input in self.inputs {
            if let Some(id) = names::mentioned(&input.module.assembly, &self.bindings[input.number].renamed) {
                self.errors.push(super::import::Refusal::NamedInAssembly(id).diagnostic(input, Place::Global(id)));
            }
        }
    }
}

/// Whether no other input can name it.
fn is_local(global: &Global) -> bool {
    global.linkage.is_local() || global.name.is_empty()
}
