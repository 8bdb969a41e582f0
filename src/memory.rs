//! Compiling into this process's memory.

#![expect(unsafe_code, reason = "to run compiled code is to trust it")]

use std::ffi::{OsStr, c_char, c_void};
use std::fmt;
use std::ops::Range;
use std::ptr::NonNull;

use driver::Spare;
use emit::Object;
use read::Severity;

use crate::compiled::Compilation;
#[cfg(not(has_jit))]
use crate::no_jit as jit;
use crate::{Diagnostic, Error, Lazy, Module, Options};

pub(crate) const NO_JIT: &str = concat!("there is no JIT for this host, ", env!("COLDCAST_HOST"));

/// Compiles modules into this process, where they can call each other and the host.
///
/// A name that a module does not define is looked for, in this order:
///
/// 1. in the modules that are added together with it;
/// 2. in the modules that were added before, and among the names given to [`define`](Self::define), newest first;
/// 3. in the static libraries given to [`load_archive`](Self::load_archive);
/// 4. by the function given to [`resolve_with`](Self::resolve_with);
/// 5. among the symbols that the process exports, which include the C library's;
/// 6. in the libraries given to [`load_library`](Self::load_library), and then in `libm`, `libgcc_s` and `libatomic`.
///
/// Names are bound when a module is added, so a later definition changes nothing for it. Memory is never writable and
/// executable at once. The JIT works on x86-64 and AArch64 Linux with glibc, and on x86-64 Windows. On any other host, to
/// add or load anything fails with an error that says so.
///
/// On Windows the C library and the system's DLLs come last, and object files and static libraries are refused.
///
/// ```
/// use coldcast::{Jit, Module, Options};
///
/// extern "C" fn seven() -> i32 {
///     7
/// }
/// let first = "declare i32 @seven()\ndefine i32 @first() {\n  %x = call i32 @seven()\n  ret i32 %x\n}";
/// let second = "declare i32 @first()\ndefine i32 @second() {\n  %x = call i32 @first()\n  ret i32 %x\n}";
///
/// let (jit, options) = (Jit::new(), Options::new());
/// jit.define("seven", seven as *const _);
/// // SAFETY: the modules have no constructors, and each function has the type that it is called with.
/// unsafe {
///     let first = jit.add(&[Module::new("first.ll", first)], &options)?;
///     let second = jit.add(&[Module::new("second.ll", second)], &options)?;
///     drop(first); // Its code stays for as long as `second` needs it.
///     assert_eq!(second.function::<extern "C" fn() -> i32>("second").unwrap()(), 7);
/// }
/// # Ok::<(), coldcast::Error>(())
/// ```
#[derive(Default)]
pub struct Jit {
    loader: jit::Loader,
    spare: Spare,
    /// The constructors' `argv` as exposed addresses, with its final null pointer. It is empty if none was given.
    arguments: Vec<usize>,
}

impl Jit {
    /// A JIT with no modules. It shares no names with any other.
    pub fn new() -> Self {
        Self::default()
    }

    /// A JIT whose modules' constructors are called with these C strings as their `argv`, as a program's are. Those of
    /// any other JIT get none.
    ///
    /// The strings are not copied, and the array that points to them lives as long as the JIT. Some run-time libraries,
    /// such as Rust's, keep both for later.
    ///
    /// ```
    /// let jit = coldcast::Jit::with_arguments(&[c"program".as_ptr(), c"--verbose".as_ptr()]);
    /// ```
    pub fn with_arguments(arguments: &[*const c_char]) -> Self {
        let addresses = arguments.iter().map(|word| word.expose_provenance());
        Self { arguments: addresses.chain([0]).collect(), ..Self::default() }
    }

    /// Gives the modules that are added from now on a function or a variable of the caller's.
    pub fn define(&self, name: impl AsRef<[u8]>, address: *const c_void) {
        self.loader.define(name.as_ref(), address.expose_provenance());
    }

    /// Gives the modules that are added from now on the symbols of a shared library.
    ///
    /// `name` is a path, a file's name such as `libz.so.1`, or what a linker takes after `-l`, such as `stdc++`.
    ///
    /// # Safety
    ///
    /// The library's constructors run now and its destructors later, so they must be sound.
    pub unsafe fn load_library(&self, name: impl AsRef<OsStr>) -> Result<(), Error> {
        // SAFETY: the caller vouches for the library.
        unsafe { self.loader.load_library(name.as_ref()) }.map_err(placeless)
    }

    /// Compiles and links modules, and runs their constructors. On an error, nothing has been added and nothing has run.
    ///
    /// Modules that are added together can refer to each other in any order, and are freed together.
    ///
    /// # Safety
    ///
    /// The modules' constructors and ifunc resolvers run now. Their destructors run when they are freed, or when the
    /// process exits. All of those must be sound, and must not unwind.
    pub unsafe fn add(&self, modules: &[Module<'_>], options: &Options) -> Result<Loaded, Error> {
        options.guard(|| {
            let mut compilation = self.compilation(options)?;
            let mut skeletons: Vec<_> = modules.iter().map(|_| None).collect();
            let mut objects = Vec::with_capacity(modules.len());
            for (module, skeleton) in modules.iter().zip(&mut skeletons) {
                objects.push(module.object(skeleton, &mut compilation)?);
            }
            // SAFETY: the caller vouches for the code.
            let loaded = unsafe {
                self.load(objects, jit::Settings { perf_map: options.perf_map, ..Default::default() }, |_| {})
            };
            compilation.stopwatch.lap("load");
            compilation.report_times();
            loaded.map_err(|errors| in_modules(errors, modules, options))
        })
    }

    /// Like [`add`](Self::add), but each function is only compiled when it is first called, and can be
    /// [compiled again](Lazy::recompile).
    ///
    /// # Safety
    ///
    /// The same as for `add`.
    pub unsafe fn add_lazily(&self, module: &Module<'_>, options: &Options) -> Result<Lazy, Error> {
        // SAFETY: the caller vouches for the code.
        options.guard(|| unsafe { Lazy::new(self, module, options) })
    }

    /// Compiles a module to an object file that suits [`add_objects`](Self::add_objects), which a later process can do too.
    ///
    /// Unless the options name a processor, the code is for this machine's.
    ///
    /// ```
    /// # use coldcast::{Jit, Module, Options};
    /// let (module, options) = (Module::new("f.ll", "define i32 @f() { ret i32 7 }"), Options::new());
    /// let cached: Vec<u8> = Jit::new().compile(&module, &options)?;
    /// // SAFETY: the object has no constructors, and `f` has this type.
    /// unsafe {
    ///     let loaded = Jit::new().add_objects(&[&cached], &options)?;
    ///     assert_eq!(loaded.function::<extern "C" fn() -> i32>("f").unwrap()(), 7);
    /// }
    /// # Ok::<(), coldcast::Error>(())
    /// ```
    pub fn compile(&self, module: &Module<'_>, options: &Options) -> Result<Vec<u8>, Error> {
        if cfg!(windows) {
            return Err(Error::placeless("the JIT keeps no objects on Windows, since it reads no COFF".into()));
        }
        options.guard(|| Ok(module.object(&mut None, &mut self.compilation(options)?)?.to_bytes()))
    }

    /// Like [`add`](Self::add), for object files. Those of another compiler have to be position independent.
    ///
    /// # Safety
    ///
    /// The same as for `add`.
    pub unsafe fn add_objects(&self, objects: &[&[u8]], options: &Options) -> Result<Loaded, Error> {
        options.guard(|| {
            let objects =
                objects.iter().map(|bytes| jit::read_object(bytes)).collect::<Result<_, _>>().map_err(placeless)?;
            // SAFETY: the caller vouches for the code.
            let loaded = unsafe {
                self.load(objects, jit::Settings { perf_map: options.perf_map, ..Default::default() }, |_| {})
            };
            loaded.map_err(|errors| Error::new(errors, |error| Diagnostic::placeless(error.message)))
        })
    }

    /// Gives the modules that are added from now on the members of a static library, each when one first needs it.
    ///
    /// A member stays as long as the JIT does, unless it refers to the modules that need it: then it goes with those.
    ///
    /// # Safety
    ///
    /// The constructors and destructors of the members that are needed run, so they must be sound.
    pub unsafe fn load_archive(&self, archive: Vec<u8>) -> Result<(), Error> {
        jit::Archive::parse(archive).map(|archive| self.loader.add_archive(archive)).map_err(placeless)
    }

    /// Has `resolver` asked for each name that is not found among the JIT's own, in place of any earlier resolver.
    ///
    /// It is called while a module is added, and may add others.
    ///
    /// ```
    /// # use coldcast::{Jit, Module, Options};
    /// static ANSWER: i32 = 42;
    /// let ir = "@answer = external global i32\ndefine i32 @f() {\n  %x = load i32, ptr @answer\n  ret i32 %x\n}";
    /// let jit = Jit::new();
    /// jit.resolve_with(|name| (name == b"answer").then_some((&raw const ANSWER).cast()));
    /// // SAFETY: the module has no constructors, and `f` has this type.
    /// unsafe {
    ///     let loaded = jit.add(&[Module::new("f.ll", ir)], &Options::new())?;
    ///     assert_eq!(loaded.function::<extern "C" fn() -> i32>("f").unwrap()(), 42);
    /// }
    /// # Ok::<(), coldcast::Error>(())
    /// ```
    pub fn resolve_with(&self, resolver: impl Fn(&[u8]) -> Option<*const c_void> + Send + Sync + 'static) {
        self.loader.resolve_with(move |name| resolver(name).map(|address| address.expose_provenance()));
    }

    pub(crate) fn compilation<'a>(&'a self, options: &'a Options) -> Result<Compilation<'a>, Error> {
        // Before any complaint about the modules, which is then beside the point.
        if cfg!(not(has_jit)) {
            return Err(Error::placeless(NO_JIT.into()));
        }
        Ok(Compilation::in_memory(options, &self.spare))
    }

    /// `before_start` is called when all is in place, and nothing has run.
    pub(crate) unsafe fn load(
        &self,
        objects: Vec<Object>,
        settings: jit::Settings,
        before_start: impl FnOnce(&jit::Loaded),
    ) -> Result<Loaded, Vec<jit::Error>> {
        let _turn = self.loader.turn();
        // SAFETY: the caller vouches for the code.
        let loaded = unsafe { self.loader.link(objects, settings) }?;
        before_start(&loaded);
        // SAFETY: as above.
        unsafe { loaded.start(if self.arguments.is_empty() { &[0] } else { &self.arguments }) };
        Ok(Loaded(loaded))
    }
}

/// # Safety
///
/// These must be the addresses of a section that stays loaded, and that nothing writes to.
pub(crate) unsafe fn section_at<'a>(addresses: &Range<usize>) -> &'a [u8] {
    // SAFETY: the caller says so.
    unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(addresses.start), addresses.len()) }
}

fn placeless(error: jit::Error) -> Error {
    Error::placeless(error.message)
}

pub(crate) fn in_modules(errors: Vec<jit::Error>, modules: &[Module], options: &Options) -> Error {
    Error::new(errors, |jit::Error { object, message }| match object {
        Some(index) => modules[index].origin().diagnostic(read::Diagnostic::new(message), Severity::Error, options),
        None => Diagnostic::placeless(message),
    })
}

impl fmt::Debug for Jit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Jit").finish_non_exhaustive()
    }
}

/// Modules that have been added to a [`Jit`], which they may outlive.
///
/// To drop this takes their names out of the JIT. Their destructors then run and their memory is freed, as soon as no
/// other module refers to them and no thread has yet to destroy one of their thread-local variables.
#[must_use = "the code is freed when this is dropped"]
pub struct Loaded(pub(crate) jit::Loaded);

impl Loaded {
    /// The address of a function or a variable that these modules define, unless it is `internal` or `private`.
    ///
    /// It is valid for as long as `self` lives. For a thread-local variable, it is that of the calling thread's copy.
    ///
    /// ```
    /// # use coldcast::{Jit, Module, Options};
    /// // SAFETY: the module has no constructors, and the variable has this type.
    /// unsafe {
    ///     let loaded = Jit::new().add(&[Module::new("answer.ll", "@answer = global i32 42")], &Options::new())?;
    ///     assert_eq!(loaded.symbol("answer").unwrap().cast::<i32>().read(), 42);
    /// }
    /// # Ok::<(), coldcast::Error>(())
    /// ```
    pub fn symbol(&self, name: impl AsRef<[u8]>) -> Option<NonNull<c_void>> {
        NonNull::new(std::ptr::with_exposed_provenance_mut(self.0.address(name.as_ref())?))
    }

    /// The `.llvm_stackmaps` of each module that has statepoints or stack maps, in LLVM's format. The addresses of
    /// functions in them are those in memory.
    pub fn stack_maps(&self) -> impl Iterator<Item = &[u8]> {
        // SAFETY: each is mapped for as long as `self` lives.
        self.0.stack_maps().iter().map(|range| unsafe { section_at(range) })
    }

    /// The same as [`symbol`](Self::symbol), as a function pointer.
    ///
    /// # Safety
    ///
    /// `F` must be a pointer to a function of the right type, such as `extern "C" fn(i32) -> i32`, or
    /// `extern "C-unwind"` if an exception or a panic may pass through. It must not be called once `self` is dropped.
    pub unsafe fn function<F: Copy>(&self, name: impl AsRef<[u8]>) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<NonNull<c_void>>(), "`F` must be a function pointer") };
        // SAFETY: the sizes are equal, and the caller vouches for the type.
        self.symbol(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
    }
}

impl fmt::Debug for Loaded {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Loaded").finish_non_exhaustive()
    }
}
