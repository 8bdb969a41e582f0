//! Loads objects into this process. This crate is a private part of coldcast and has no stable interface.
//!
//! Objects that are loaded together become one [`Unit`], much as a linker would make one shared library of them:
//!
//! 1. [`resolve`] decides what each symbol stands for.
//! 2. [`lower`] adds the GOT entries, stubs and storage that a linker would, which leaves only plain relocations.
//! 3. [`placement`] finds memory for the sections, and [`image`] relocates them into it.
//! 4. The unwinder and the tools are told, and the constructors run.
//!
//! Only [`os`] knows the system, and only [`stubs`] the instruction set.

#![cfg(any(
    all(any(target_arch = "x86_64", target_arch = "aarch64"), target_os = "linux", target_env = "gnu"),
    all(target_arch = "x86_64", windows)
))]
#![expect(unsafe_code, reason = "a loader maps memory, calls the system's loader, and runs the code that it loads")]

mod archive;
#[cfg(all(feature = "gdb", target_os = "linux"))]
mod gdb;
mod image;
mod lazy;
mod loaded;
mod lower;
mod os;
mod perf;
mod placement;
mod resolve;
mod startup;
mod stubs;
mod tls;
mod unit;

use std::any::Any;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use emit::{Binding, Definition, Object};
use rustc_hash::{FxHashMap, FxHashSet};
use threads::lock;

pub use self::archive::{Archive, gather, read_object};
use self::image::Image;
pub use self::lazy::Stubs;
pub use self::loaded::Loaded;
use self::os::Library;
use self::placement::Layout;
pub use self::placement::{Placement, Purpose};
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
type Resolver = dyn Fn(&[u8]) -> Option<usize> + Send + Sync;

/// What a new object can refer to, apart from the process itself.
#[derive(Default)]
struct Scope {
    /// The definitions of each name, by serial number. The newest hides the others.
    names: FxHashMap<Name, BTreeMap<u64, Export>>,
    serial: u64,
    libraries: Vec<Arc<Library>>,
    archives: Vec<Arc<Archive>>,
    resolver: Option<Arc<Resolver>>,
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

    fn undefine(&mut self, name: &[u8]) {
        let given = self.names.get(name).and_then(|all| all.iter().find(|(_, export)| export.home.is_none()));
        if let Some((&serial, _)) = given {
            self.withdraw(name, serial);
        }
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

#[derive(Default)]
pub struct Settings<'a> {
    pub perf_map: bool,
    /// Whether local symbols, and what the objects refer to, can be asked for afterwards.
    pub keeps_all_names: bool,
    pub placement: Option<&'a dyn Placement>,
    /// Something that has to live as long as the code.
    pub keeps: Option<Arc<dyn Any + Send + Sync>>,
}

/// It is shared, since a loader that is made for one small module would spend longer on a pool of its own than on that.
static PAGES: LazyLock<os::PagePool> = LazyLock::new(Default::default);

#[derive(Default)]
pub struct Loader {
    scope: Arc<Mutex<Scope>>,
    /// Held until a unit's constructors have run, so that no other thread binds to it before.
    turn: Mutex<()>,
    /// The thread whose turn it is. Its constructors may load more.
    loading: AtomicU64,
    /// The members of archives that have been loaded for good.
    members: Mutex<Vec<Loaded>>,
}

impl Loader {
    pub fn define(&self, name: &[u8], address: usize) {
        let mut scope = lock(&self.scope);
        scope.undefine(name);
        scope.publish([(name.into(), Export { value: Value::Address(address), home: None })]);
    }

    /// Takes back what [`Self::define`] has said of a name.
    pub fn undefine(&self, name: &[u8]) {
        lock(&self.scope).undefine(name);
    }

    /// It is asked for a name before the process is, and may load more.
    pub fn resolve_with(&self, resolver: impl Fn(&[u8]) -> Option<usize> + Send + Sync + 'static) {
        lock(&self.scope).resolver = Some(Arc::new(resolver));
    }

    pub fn add_archive(&self, archive: Archive) {
        lock(&self.scope).archives.push(Arc::new(archive));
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

    /// Keeps other threads from loading, unless this one does so already.
    pub fn turn(&self) -> Option<Turn<'_>> {
        let thread = os::thread_id();
        (self.loading.load(Ordering::Relaxed) != thread).then(|| Turn::take(self, thread))
    }

    /// Links the objects with each other and with what is already here. None of their own code runs: whoever is to
    /// [start](Loaded::start) them holds the [turn](Self::turn) until then.
    ///
    /// # Safety
    ///
    /// The constructors of the members that they need from archives run now.
    pub unsafe fn link(&self, mut objects: Vec<Object>, settings: Settings) -> Result<Loaded, Vec<Error>> {
        let _turn = self.turn();
        let own_count = objects.len();
        let members = self.members_for(&mut objects)?;
        if members.is_empty() {
            // An error in a member is in none of the caller's objects.
            let blame = |error: Error| Error { object: error.object.filter(|&index| index < own_count), ..error };
            return self.link_alone(objects, settings).map_err(|errors| errors.into_iter().map(blame).collect());
        }
        let placeless =
            |errors: Vec<Error>| Vec::from_iter(errors.into_iter().map(|error| Error { object: None, ..error }));
        let members = self
            .link_alone(members, Settings { perf_map: settings.perf_map, ..Settings::default() })
            .map_err(placeless)?;
        let loaded = self.link_alone(objects, settings)?;
        // SAFETY: the caller vouches for the archives.
        unsafe { members.start(&[0]) };
        lock(&self.members).push(members);
        Ok(loaded)
    }

    /// The members that the objects need. They stay, as a library does, unless they need the objects in turn: then they are
    /// left among those, and share their fate.
    fn members_for<'o>(&self, objects: &mut Vec<Object<'o>>) -> Result<Vec<Object<'o>>, Error> {
        let (archives, own_count) = (lock(&self.scope).archives.clone(), objects.len());
        if archives.is_empty() {
            return Ok(Vec::new());
        }
        gather(objects, |name, is_required| {
            if !is_required || lock(&self.scope).find(name).is_some() {
                return Ok(None);
            }
            archives.iter().find_map(|archive| archive.member_defining(name).transpose()).transpose()
        })?;
        let (own, members) = objects.split_at(own_count);
        let symbols = |objects| {
            <[Object]>::iter(objects).flat_map(|object| &object.symbols).filter(|it| it.binding != Binding::Local)
        };
        let defined: FxHashSet<_> =
            symbols(own).filter(|it| it.definition != Definition::Undefined).map(|it| &it.name).collect();
        let refers_back =
            symbols(members).any(|it| it.definition == Definition::Undefined && defined.contains(&it.name));
        Ok(if refers_back { Vec::new() } else { objects.split_off(own_count) })
    }

    fn link_alone(&self, mut objects: Vec<Object>, settings: Settings) -> Result<Loaded, Vec<Error>> {
        resolve::reconcile(&mut objects);
        let (mut resolution, scope) = (Resolution::within(&objects)?, lock(&self.scope));
        resolution.bind_to_scope(&scope);
        let (libraries, resolver) = (scope.libraries.clone(), scope.resolver.clone());
        // The system's loader has a lock of its own, and a resolver may come back here.
        drop(scope);
        resolution.bind_to_host(&objects, &libraries, resolver.as_deref());
        resolution.hold_homes(&lock(&self.scope));

        let (unit, storage) = (Unit::new(), tls::Storage::for_objects(&objects));
        let thread_module = storage.as_ref().map_or(0, tls::Storage::module);
        let lowered = lower::lower(&mut objects, &resolution, unit.handle(), thread_module)?;
        let layout = Layout::of(&objects, &PAGES, settings.placement)?;
        let image = Image::build(&mut objects, &resolution, storage.as_deref(), thread_module, layout)?;
        if settings.perf_map {
            perf::append(&objects, &image)
                .map_err(|error| Error::new(None, format!("cannot write perf's map: {error}")))?;
        }

        // SAFETY: the table is relocated and ends in a zero, and `Parts` drops this before its memory.
        let frames = image.frames.clone().map(|table| unsafe { os::Frames::register(table, image.base) }).transpose();
        let frames = frames.map_err(|error| Error::new(None, format!("cannot register unwind tables: {error}")))?;

        let startup = startup::Startup::gather(&objects, &resolution, &image, &lowered.ifuncs);
        let exports = resolution.exports(|object, symbol| image.definition(&objects, object, symbol), &unit);
        let finalizes = lowered.uses_handle || startup.has_destructors();
        let mut loaded = Loaded::new(self.scope.clone(), unit.clone(), startup, &objects, &image);
        if settings.keeps_all_names {
            loaded.note_all_names(&objects, &image, &resolution);
        }
        unit.complete(Parts {
            finalizes,
            _kept: std::panic::AssertUnwindSafe(settings.keeps),
            #[cfg(all(feature = "gdb", target_os = "linux"))]
            _debugger: objects.into_iter().zip(&image.sections).map(gdb::Registration::new).collect(),
            _frames: frames,
            _storage: storage,
            _memory: image.memory,
            _libraries: libraries,
            needs: resolution.needs,
        });
        loaded.publish(exports);
        Ok(loaded)
    }
}

pub struct Turn<'a> {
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

/// A name in a message or in a file of lines.
fn shown(name: &[u8]) -> String {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    String::from_utf8_lossy(name).chars().map(escape).collect()
}
