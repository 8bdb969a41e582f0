//! Loads objects into this process. This crate is a private part of coldcast and has no stable interface.
//!
//! Objects that are loaded together become one [`Unit`], much as a linker would make one shared library of them:
//!
//! 1. [`resolve`] decides what each symbol stands for.
//! 2. [`lower`] adds the GOT entries, stubs and storage that a linker would, which leaves only plain relocations.
//! 3. [`image`] lays the sections out, relocates them, and protects their memory.
//! 4. The unwinder and the tools are told, and the constructors run.
//!
//! Only [`os`] knows the system, and only [`stubs`] the instruction set.

#![cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), target_os = "linux", target_env = "gnu"))]
#![expect(unsafe_code, reason = "a loader maps memory, calls the system's loader, and runs the code that it loads")]

#[cfg(feature = "gdb")]
mod gdb;
mod image;
mod lower;
mod os;
mod perf;
mod resolve;
mod startup;
mod stubs;
mod supply;
mod tls;
mod unit;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use emit::Object;
use rustc_hash::FxHashMap;
use threads::lock;

use self::image::Image;
use self::os::Library;
use self::resolve::Resolution;
use self::unit::{Parts, Unit};

#[derive(Debug)]
pub struct Error {
    /// The object that it is in, if it is in one.
    pub object: Option<usize>,
    pub message: String,
}

impl Error {
    fn new(object: impl Into<Option<usize>>, message: impl Into<String>) -> Self {
        Self { object: object.into(), message: message.into() }
    }
}

impl From<Error> for Vec<Error> {
    fn from(error: Error) -> Self {
        vec![error]
    }
}

/// What a symbol stands for.
#[derive(Clone, Copy)]
enum Value {
    Address(usize),
    ThreadLocal(os::TlsIndex),
}

/// A definition that later objects can use, and the unit that has to stay for as long as they do.
#[derive(Clone)]
struct Export {
    value: Value,
    home: Option<Arc<Unit>>,
}

type Name = Arc<[u8]>;

/// What a new object can refer to, apart from the process itself.
#[derive(Default)]
struct Scope {
    /// The definitions of each name, by serial number. The newest hides the others.
    names: FxHashMap<Name, BTreeMap<u64, Export>>,
    serial: u64,
    libraries: Vec<Arc<Library>>,
}

impl Scope {
    fn find(&self, name: &[u8]) -> Option<&Export> {
        self.names.get(name)?.values().next_back()
    }

    fn publish(&mut self, exports: impl IntoIterator<Item = (Name, Export)>) -> u64 {
        self.serial += 1;
        for (name, export) in exports {
            self.names.entry(name).or_default().insert(self.serial, export);
        }
        self.serial
    }

    fn withdraw(&mut self, name: &[u8], serial: u64) {
        if let Some(definitions) = self.names.get_mut(name)
            && definitions.remove(&serial).is_some()
            && definitions.is_empty()
        {
            self.names.remove(name);
        }
    }
}

#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub perf_map: bool,
    /// The `argv` that constructors get, with its final null pointer.
    pub arguments: &'a [usize],
}

#[derive(Default)]
pub struct Loader {
    scope: Arc<Mutex<Scope>>,
    /// Held until a unit's constructors have run, so that no other thread binds to it before.
    turn: Mutex<()>,
    /// The thread whose turn it is. Its constructors may load more.
    loading: AtomicU64,
    pages: os::PagePool,
}

impl Loader {
    pub fn define(&self, name: &[u8], address: usize) {
        let mut scope = lock(&self.scope);
        if let Some(definitions) = scope.names.get_mut(name) {
            definitions.retain(|_, export| export.home.is_some());
        }
        scope.publish([(name.into(), Export { value: Value::Address(address), home: None })]);
    }

    /// # Safety
    ///
    /// The library's constructors run.
    pub unsafe fn load_library(&self, name: &OsStr) -> Result<(), Error> {
        // SAFETY: the caller vouches for the library.
        let library = unsafe { Library::find(name) }?;
        lock(&self.scope).libraries.push(Arc::new(library));
        Ok(())
    }

    /// Links the objects with each other and with what is already here, and runs their constructors.
    ///
    /// # Safety
    ///
    /// The objects' resolvers and constructors run now, and their destructors later.
    pub unsafe fn load(&self, objects: Vec<Object>, settings: Settings) -> Result<Loaded, Vec<Error>> {
        let thread = os::thread_id();
        let _turn = (self.loading.load(Ordering::Relaxed) != thread).then(|| Turn::take(self, thread));
        let (loaded, startup) = self.link(objects, settings)?;
        // SAFETY: the unit is linked, and the caller vouches for its code.
        unsafe { startup.run(&loaded.unit, settings.arguments) };
        Ok(loaded)
    }

    fn link(&self, mut objects: Vec<Object>, settings: Settings) -> Result<(Loaded, startup::Startup), Vec<Error>> {
        let mut resolution = Resolution::within(&objects)?;
        let libraries = resolution.bind_to_scope(&lock(&self.scope));
        // The system's loader has a lock of its own, so the scope's must not be held meanwhile.
        resolution.bind_to_host(&objects, &libraries);

        let (unit, storage) = (Unit::new(), tls::Storage::for_objects(&objects));
        let thread_module = storage.as_ref().map_or(0, tls::Storage::module);
        let lowered = lower::lower(&mut objects, &resolution, unit.handle(), thread_module)?;
        let image = Image::build(&mut objects, &resolution, storage.as_deref(), thread_module, &self.pages)?;
        if settings.perf_map {
            perf::append(&objects, &image)
                .map_err(|error| Error::new(None, format!("cannot write perf's map: {error}")))?;
        }
        let startup = startup::Startup::gather(&objects, &resolution, &image, &lowered.ifuncs);
        let exports = resolution.exports(|object, symbol| image.definition(&objects, object, symbol), &unit);
        unit.complete(Parts {
            finalizes: lowered.uses_handle || startup.has_destructors(),
            #[cfg(feature = "gdb")]
            _debugger: objects.into_iter().zip(&image.sections).map(gdb::Registration::new).collect(),
            _frames: image.frames.map(unit::Frames::register),
            _storage: storage,
            _memory: image.memory,
            _libraries: libraries,
            needs: resolution.needs,
        });
        let values = exports.iter().map(|(name, export)| (name.clone(), export.value)).collect();
        let serial = lock(&self.scope).publish(exports);
        Ok((Loaded { scope: self.scope.clone(), serial, values, unit }, startup))
    }
}

struct Turn<'a> {
    loader: &'a Loader,
    _guard: MutexGuard<'a, ()>,
}

impl<'a> Turn<'a> {
    fn take(loader: &'a Loader, thread: u64) -> Self {
        let turn = Self { loader, _guard: lock(&loader.turn) };
        loader.loading.store(thread, Ordering::Relaxed);
        turn
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.loader.loading.store(0, Ordering::Relaxed);
    }
}

/// Keeps a unit's names in its loader's scope.
pub struct Loaded {
    scope: Arc<Mutex<Scope>>,
    serial: u64,
    values: FxHashMap<Name, Value>,
    unit: Arc<Unit>,
}

impl Loaded {
    /// Where something is that the objects define. For a thread-local variable, that is the calling thread's copy.
    pub fn address(&self, name: &[u8]) -> Option<usize> {
        Some(match self.values.get(name)? {
            Value::Address(address) => *address,
            // SAFETY: the unit keeps the storage, whether that is its own or another's.
            Value::ThreadLocal(index) => unsafe { tls::address(index) },
        })
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // No destructor runs under the lock: this unit outlives the loop, and keeps each home that it has named.
        let mut scope = lock(&self.scope);
        for name in self.values.keys() {
            scope.withdraw(name, self.serial);
        }
    }
}

/// A name in a message or in a file of lines.
fn shown(name: &[u8]) -> String {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    String::from_utf8_lossy(name).chars().map(escape).collect()
}
