//! ORC's dylibs: a table of names, each with the module, the object or the address that it stands for.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use bstr::ByteSlice;
use emit::{Binding, Definition, Object};
use ir::Linkage;
use jit::{Loaded, Loader, Stubs};
use rustc_hash::FxHashMap;
use threads::lock;

use super::generator::Generator;
use super::lljit::Jit;
use super::orc_symbols::{Definitions, Offer};
use super::thread_safe::OwnedModule;
use super::{give_layout, new_loader};
use crate::boundary::Boxed;
use crate::error::{Failure, failure};
use crate::machine::Outcome;
use crate::prelude::*;

pub struct Dylib {
    /// It owns this.
    jit: *const Jit,
    pub name: Vec<u8>,
    state: Mutex<State>,
    loader: Loader,
}

// SAFETY: the JIT is only read through the pointer, and all that changes in it is behind locks.
unsafe impl Sync for Dylib {}

#[derive(Default)]
struct State {
    /// Each name's item, and whether that defines it weakly.
    symbols: FxHashMap<Vec<u8>, (u64, bool)>,
    items: FxHashMap<u64, Item>,
    generators: Vec<Arc<Generator>>,
}

/// What has been added with one call.
struct Item {
    tracker: u64,
    names: Vec<Vec<u8>>,
    stage: Stage,
    /// Those that its code is made of.
    stubs: Option<Arc<Stubs>>,
}

enum Stage {
    Waiting(Source),
    /// It was to be loaded with another, which failed.
    Compiled(Object<'static>),
    /// It is being compiled and loaded.
    Taken,
    Failed,
    Loaded(Arc<Loaded>),
    Absolute(FxHashMap<Vec<u8>, usize>),
}

pub enum Source {
    Module(Box<OwnedModule>),
    Object(Object<'static>),
}

/// It names items of one dylib, so that they can be removed together.
#[derive(Clone, Copy)]
pub struct Tracker {
    pub dylib: *const Dylib,
    pub number: u64,
}

impl Boxed for Dylib {
    const WHAT: &str = "dylib";
}

impl Boxed for Tracker {
    const WHAT: &str = "resource tracker";
}

pub const DEFAULT_TRACKER: u64 = 0;

fn new_number() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Ordering::Relaxed) + 1
}

impl Dylib {
    pub fn new(jit: *const Jit, name: &[u8]) -> Box<Self> {
        Box::new(Self { jit, name: name.into(), state: Mutex::default(), loader: new_loader() })
    }

    pub fn jit(&self) -> &Jit {
        // SAFETY: a JIT stays where it is, and outlives its dylibs.
        unsafe { &*self.jit }
    }

    pub fn add(&self, source: Source, tracker: u64) -> Outcome<()> {
        let offers = match &source {
            Source::Object(object) => offers_of_object(object),
            Source::Module(owned) => {
                let offers = owned.module.with(|cx, id| {
                    give_layout(cx, id, &self.jit().layout);
                    Ok(offers_of_module(cx, id))
                });
                offers.map_err(|Misuse(cause)| cause)?
            }
        };
        self.enter(offers, Item { tracker, names: Vec::new(), stage: Stage::Waiting(source), stubs: None })
    }

    pub fn define(&self, definitions: Definitions) -> Outcome<()> {
        let item = |stage, stubs| Item { tracker: DEFAULT_TRACKER, names: Vec::new(), stage, stubs };
        match definitions {
            Definitions::Absolute(symbols) => {
                let addresses = symbols.iter().map(|((name, _), address)| (name.clone(), *address)).collect();
                self.enter(
                    symbols.into_iter().map(|(offer, _)| offer).collect(),
                    item(Stage::Absolute(addresses), None),
                )
            }
            Definitions::Lazy { aliases, source, on_failure } => {
                let (offers, aliasees): (Vec<_>, Vec<_>) = aliases.into_iter().unzip();
                let stubs = Stubs::new(move |index| {
                    // SAFETY: the client vouches for the code that it has added.
                    unsafe { source.lookup(&aliasees[index]) }
                        .unwrap_or_else(|cause| source.jit().fail_call(cause, on_failure))
                });
                let mut object = Object { target: self.jit().machine.target, ..Object::default() };
                stubs.add_to(&mut object, offers.iter().map(|(name, _)| (&name[..], Binding::Global)));
                self.enter(offers, item(Stage::Waiting(Source::Object(object)), Some(stubs)))
            }
        }
    }

    /// Of two definitions the strong one counts, or else the first. Nothing changes if both are strong, or if a weak one is in
    /// use already.
    fn enter(&self, offers: Vec<Offer>, mut item: Item) -> Outcome<()> {
        let (mut state, number) = (lock(&self.state), new_number());
        let is_settled = |&(owner, is_weak): &(u64, bool)| {
            !is_weak
                || matches!(state.items.get(&owner), Some(Item { stage: Stage::Loaded(_) | Stage::Compiled(_), .. }))
        };
        if let Some((name, _)) =
            offers.iter().find(|(name, is_weak)| !is_weak && state.symbols.get(name).is_some_and(is_settled))
        {
            return Err(format!("In {}, duplicate definition of symbol '{}'", self.name.as_bstr(), name.as_bstr()));
        }
        for (name, is_weak) in offers {
            if is_weak && state.symbols.contains_key(&name) {
                continue;
            }
            if let Stage::Absolute(addresses) = &item.stage {
                self.loader.define(&name, addresses[&name]);
            }
            state.symbols.insert(name.clone(), (number, is_weak));
            item.names.push(name);
        }
        state.items.insert(number, item);
        Ok(())
    }

    /// The item that defines a name, once the generators have been asked for it.
    unsafe fn find(&self, name: &[u8], is_required: bool) -> Outcome<Option<u64>> {
        let known = || lock(&self.state).symbols.get(name).map(|&(item, _)| item);
        let mut generators = lock(&self.state).generators.clone().into_iter();
        while let (None, Some(generator)) = (known(), generators.next()) {
            generator.generate(self, name, is_required)?;
        }
        Ok(known())
    }

    /// The object of an item, unless that has been taken already.
    unsafe fn take(&self, number: u64) -> Outcome<Option<Object<'static>>> {
        let mut state = lock(&self.state);
        let Some(Item { stage: stage @ (Stage::Waiting(_) | Stage::Compiled(_)), .. }) = state.items.get_mut(&number)
        else {
            return Ok(None);
        };
        let taken = std::mem::replace(stage, Stage::Taken);
        drop(state);
        let mut object = match taken {
            Stage::Waiting(source) => {
                self.jit().materialize(source).inspect_err(|_| self.set_stage(number, Stage::Failed))?
            }
            Stage::Compiled(object) => object,
            _ => return Ok(None),
        };
        // A weak definition gives way to the one that the dylib has chosen.
        let state = lock(&self.state);
        for symbol in object.symbols.iter_mut().filter(|symbol| symbol.binding == Binding::Weak) {
            if state.symbols.get(&symbol.name[..]).is_some_and(|&(owner, _)| owner != number) {
                symbol.definition = Definition::Undefined;
            }
        }
        Ok(Some(object))
    }

    fn set_stage(&self, number: u64, stage: Stage) {
        lock(&self.state).items.entry(number).and_modify(|item| item.stage = stage);
    }

    pub unsafe fn lookup(&self, name: &[u8]) -> Outcome<usize> {
        let _turn = self.loader.turn();
        let number = self.find(name, true)?.ok_or_else(|| format!("Symbols not found: [ {} ]", name.as_bstr()))?;
        if let Some(first) = self.take(number)? {
            self.load(number, first)?;
        }
        let address = match lock(&self.state).items.get(&number).map(|item| &item.stage) {
            Some(Stage::Loaded(loaded)) => loaded.address(name),
            Some(Stage::Absolute(addresses)) => addresses.get(name).copied(),
            _ => None,
        };
        address.ok_or_else(|| has_failed(name))
    }

    unsafe fn load(&self, first_number: u64, first: Object<'static>) -> Outcome<()> {
        let (mut objects, mut numbers) = (vec![first], vec![first_number]);
        let gathered = jit::gather(&mut objects, |name, is_required| {
            let Some(number) = self.find(name, is_required)? else { return Ok(None) };
            if matches!(lock(&self.state).items.get(&number), Some(Item { stage: Stage::Failed, .. })) {
                return Err(has_failed(name));
            }
            Ok(self.take(number)?.inspect(|_| numbers.push(number)))
        });
        let stubs =
            Vec::from_iter(numbers.iter().filter_map(|number| lock(&self.state).items.get(number)?.stubs.clone()));
        let settings = jit::Settings { keeps: Some(Arc::new(stubs)), ..Default::default() };
        let others = objects[1..].to_vec();
        match gathered.and_then(|()| super::load(&self.loader, objects, settings)) {
            Ok(loaded) => {
                let loaded = Arc::new(loaded);
                numbers.into_iter().for_each(|number| self.set_stage(number, Stage::Loaded(loaded.clone())));
                Ok(())
            }
            Err(cause) => {
                self.set_stage(first_number, Stage::Failed);
                for (&number, object) in numbers[1..].iter().zip(others) {
                    self.set_stage(number, Stage::Compiled(object));
                }
                Err(cause)
            }
        }
    }

    fn remove(&self, is_removed: impl Fn(u64) -> bool) {
        let mut state = lock(&self.state);
        let removed = Vec::from_iter(state.items.extract_if(|_, item| is_removed(item.tracker)));
        for (number, item) in &removed {
            for name in &item.names {
                if state.symbols.get(name).is_some_and(|(owner, _)| owner == number) {
                    state.symbols.remove(name);
                    match &item.stage {
                        Stage::Loaded(loaded) => loaded.withdraw(name),
                        _ => self.loader.undefine(name),
                    }
                }
            }
        }
        // Their destructors may come back here.
        drop(state);
    }
}

fn has_failed(name: &[u8]) -> String {
    format!("Failed to materialize symbols: {{ {} }}", name.as_bstr())
}

fn offers_of_module(cx: &context::Context, module: ModuleId) -> Vec<Offer> {
    let offer = |id: GlobalId| {
        let global = cx.store.global(id);
        let is_offered = !cx.is_declaration(id) && !global.name.is_empty() && !global.linkage.is_local();
        let is_symbol = !matches!(global.linkage, Linkage::AvailableExternally | Linkage::Appending);
        (is_offered && is_symbol)
            .then(|| (global.symbol_name().to_vec(), global.linkage != Linkage::External || global.comdat.is_some()))
    };
    cx.globals(module).filter_map(offer).collect()
}

fn offers_of_object(object: &Object) -> Vec<Offer> {
    let defined = object
        .symbols
        .iter()
        .filter(|symbol| symbol.binding != Binding::Local && symbol.definition != Definition::Undefined);
    defined.map(|symbol| (symbol.name.to_vec(), symbol.binding == Binding::Weak)).collect()
}

standalone!(
    /// After a failure the definitions would still be the caller's, so they are only freed after a success.
    fn LLVMOrcJITDylibDefine(dylib: &'static Dylib, definitions: &'static mut Definitions) -> Failure {
        let defined = dylib.define(std::mem::replace(definitions, Definitions::Absolute(Vec::new())));
        failure(defined.map(|()| drop(Box::from_raw(definitions))))
    }

    fn LLVMOrcJITDylibAddGenerator(dylib: &'static Dylib, generator: Box<Generator>) {
        lock(&dylib.state).generators.push(generator.into());
    }

    fn LLVMOrcJITDylibClear(dylib: &'static Dylib) -> Failure {
        dylib.remove(|_| true);
        None
    }

    fn LLVMOrcJITDylibCreateResourceTracker(dylib: &'static Dylib) -> Box<Tracker> {
        Box::new(Tracker { dylib, number: new_number() })
    }

    fn LLVMOrcJITDylibGetDefaultResourceTracker(dylib: &'static Dylib) -> Box<Tracker> {
        Box::new(Tracker { dylib, number: DEFAULT_TRACKER })
    }

    fn LLVMOrcReleaseResourceTracker(tracker: Option<Box<Tracker>>) {
        drop(tracker);
    }

    fn LLVMOrcResourceTrackerRemove(tracker: &'static Tracker) -> Failure {
        (*tracker.dylib).remove(|number| number == tracker.number);
        None
    }

    fn LLVMOrcResourceTrackerTransferTo(from: &'static Tracker, to: &'static Tracker) {
        require!(from.dylib == to.dylib, "the trackers are of two dylibs");
        for item in lock(&(*from.dylib).state).items.values_mut().filter(|item| item.tracker == from.number) {
            item.tracker = to.number;
        }
    }
);
