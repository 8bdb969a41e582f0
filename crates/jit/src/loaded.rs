//! What the caller holds of a unit: its names, which stay in the loader's scope meanwhile, and what has yet to run.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use emit::{Binding, Object, SectionId, SymbolId};
use rustc_hash::FxHashMap;
use threads::lock;

use crate::image::Image;
use crate::resolve::Resolution;
use crate::startup::Startup;
use crate::unit::Unit;
use crate::{Export, Loader, Name, Scope, Value, tls};

pub struct Loaded {
    scope: Arc<Mutex<Scope>>,
    serial: u64,
    exported: FxHashMap<Name, Value>,
    locals: FxHashMap<Name, Value>,
    imported: Vec<(Name, Value)>,
    stack_maps: Vec<Range<usize>>,
    startup: Mutex<Startup>,
    unit: Arc<Unit>,
}

impl Loaded {
    pub(crate) fn new(
        scope: Arc<Mutex<Scope>>,
        unit: Arc<Unit>,
        startup: Startup,
        objects: &[Object],
        image: &Image,
    ) -> Self {
        let mut stack_maps = Vec::new();
        for (index, object) in objects.iter().enumerate() {
            for (section, id) in object.sections.iter().zip(0..).filter(|(section, _)| section.holds_stack_maps()) {
                stack_maps
                    .extend(image.address(index, (SectionId(id), 0)).map(|start| start..start + section.bytes.len()));
            }
        }
        let (exported, locals, imported) = Default::default();
        Self { scope, serial: 0, exported, locals, imported, stack_maps, startup: startup.into(), unit }
    }

    pub(crate) fn note_all_names(&mut self, objects: &[Object], image: &Image, resolution: &Resolution) {
        for (index, object) in objects.iter().enumerate() {
            for (symbol, id) in object.symbols.iter().zip(0..).filter(|(symbol, _)| symbol.binding == Binding::Local) {
                if let Some(value) = image.definition(objects, index, SymbolId(id)) {
                    self.locals.entry(symbol.name[..].into()).or_insert(value);
                }
            }
        }
        self.imported.extend(resolution.imports());
    }

    pub(crate) fn publish(&mut self, exports: Vec<(Name, Export)>) {
        self.exported = exports.iter().map(|(name, export)| (name.clone(), export.value)).collect();
        self.serial = lock(&self.scope).publish(exports);
    }

    /// Where something is that the objects define. For a thread-local variable, that is the calling thread's copy.
    pub fn address(&self, name: &[u8]) -> Option<usize> {
        self.exported.get(name).map(address)
    }

    /// The same for a local symbol, if all names have been kept.
    pub fn local_address(&self, name: &[u8]) -> Option<usize> {
        self.locals.get(name).map(address)
    }

    /// Keeps what is loaded later from binding to one of its names.
    pub fn withdraw(&self, name: &[u8]) {
        lock(&self.scope).withdraw(name, self.serial);
    }

    /// The addresses of each object's `.llvm_stackmaps`.
    pub fn stack_maps(&self) -> &[Range<usize>] {
        &self.stack_maps
    }

    /// A loader in which each name means what it means to these objects. What it loads has to go before they do.
    pub fn inner_loader(&self) -> Loader {
        let own = self.exported.iter().chain(&self.locals).map(|(name, &value)| (name.clone(), value));
        let loader = Loader::default();
        lock(&loader.scope).publish(
            own.chain(self.imported.iter().cloned()).map(|(name, value)| (name, Export { value, home: None })),
        );
        loader
    }
}

/// # Safety
///
/// The objects' code runs, and has to be sound.
#[expect(clippy::missing_safety_doc, reason = "it is the same for all")]
impl Loaded {
    /// Does what a program's start does. `arguments` end in a null pointer.
    pub unsafe fn start(&self, arguments: &[usize]) {
        let mut startup = lock(&self.startup);
        // SAFETY: the unit is complete, and the caller vouches for its code.
        unsafe {
            startup.run_resolvers();
            startup.register_destructors(&self.unit);
            startup.run_constructors(arguments);
        }
    }

    /// This and the next two are for a host that decides itself whether and when each runs.
    pub unsafe fn run_resolvers(&self) {
        // SAFETY: as above.
        unsafe { lock(&self.startup).run_resolvers() }
    }

    pub unsafe fn run_constructors(&self) {
        // SAFETY: as above.
        unsafe { lock(&self.startup).run_constructors(&[0]) }
    }

    pub unsafe fn run_destructors(&self) {
        // SAFETY: as above.
        unsafe { lock(&self.startup).run_destructors() }
    }
}

fn address(value: &Value) -> usize {
    match value {
        Value::Address(address) => *address,
        // SAFETY: the unit keeps the storage, whether that is its own or another's.
        Value::ThreadLocal(index) => unsafe { tls::address(index) },
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // No destructor runs under the lock: this unit outlives the loop, and keeps each home that it has named.
        let mut scope = lock(&self.scope);
        for name in self.exported.keys() {
            scope.withdraw(name, self.serial);
        }
    }
}
