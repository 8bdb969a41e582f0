//! Functions that are compiled when they are first called, and that can be compiled again while they run.
//!
//! The module's data is loaded at once, with a stub for each function. A function is later extracted into a module of its
//! own, which finds each name where the data's unit found it. Its code stays until that unit goes, even once it has been
//! replaced, since a thread may still be in it.

#![expect(unsafe_code, reason = "to run compiled code is to trust it")]

use std::collections::HashMap;
use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, Mutex, OnceLock};

use driver::{Spare, lazy};
use ir::GlobalId;
use read::{Company, Detail, KeptMetadata};
use self_cell::self_cell;
use threads::lock;

use crate::compiled::Compilation;
use crate::error::{Origin, Origins};
use crate::memory::{in_modules, section_at};
use crate::module::Opened;
#[cfg(not(has_jit))]
use crate::no_jit as jit;
use crate::{Error, Jit, Level, Loaded, Module, Options};

/// A module that has been [added lazily](Jit::add_lazily). It is a [`Loaded`] too.
///
/// A function's address is that of a stub, and never changes. A first call compiles the function on the caller's stack. A
/// call cannot fail, so if the function cannot be compiled, or needs a name that nothing defines, the error is printed and
/// the process aborts. [`Module::check`] finds the first kind beforehand, and [`recompile`](Self::recompile) returns both.
///
/// ```
/// use coldcast::{Jit, Level, Module, Options};
///
/// let module = Module::new("f.ll", "define i64 @twice(i64 %x) {\n  %y = add i64 %x, %x\n  ret i64 %y\n}");
/// // SAFETY: the module has no constructors, and `twice` has this type.
/// unsafe {
///     let lazy = Jit::new().add_lazily(&module, &Options::new().level(Level::O0))?;
///     let twice: extern "C" fn(i64) -> i64 = lazy.function("twice").unwrap();
///     assert_eq!(twice(4), 8);
///     lazy.recompile("twice", &Options::new().level(Level::O2))?;
///     assert_eq!(twice(5), 10);
/// }
/// # Ok::<(), coldcast::Error>(())
/// ```
#[must_use = "the code is freed when this is dropped"]
pub struct Lazy {
    /// It is dropped first, so that the functions go with the unit, before its data.
    functions: Arc<Functions>,
    loaded: Loaded,
}

/// What compiling a function later takes.
struct Functions {
    /// By the index of their stubs.
    waiting: Vec<Waiting>,
    /// Both are set once the data is in place.
    input: OnceLock<(Input, jit::Loader)>,
    indices: HashMap<Vec<u8>, usize>,
    options: Options,
    spare: Spare,
}

struct Waiting {
    id: GlobalId,
    /// Each time that it has been compiled, with its address. The last counts.
    versions: Mutex<Vec<(usize, jit::Loaded)>>,
}

struct Owned {
    name: String,
    bytes: Vec<u8>,
}

self_cell! {
    struct Input {
        owner: Owned,
        #[covariant]
        dependent: Opened,
    }
}

impl Lazy {
    pub(crate) unsafe fn new(jit: &Jit, module: &Module, options: &Options) -> Result<Self, Error> {
        let mut compilation = jit.compilation(options)?;
        // Any function may yet be optimised.
        let detail = driver::detail(&compilation.settings);
        let detail = Detail { metadata: KeptMetadata { hints: true, ..detail.metadata }, ..detail };
        let owned = Owned { name: module.origin().name.into(), bytes: module.to_bytes(options)?.into() };
        let mut input = Input::try_new(owned, |owned| Opened::read(owned.origin(), detail, options))?;

        let (mut object, waiting) = input.with_dependent_mut(|owned, Opened { module, bodies, size }| {
            lazy::name_everything(module);
            let waiting = lazy::waiting_functions(module);
            let originals = lazy::set_aside(module, &waiting);
            let object = compilation.run(Origins(&[owned.origin()]), *size, |job| {
                job.skips_optimizer = true;
                job.compile(module, &**bodies).map(emit::Object::into_owned)
            });
            let object = object.map(|mut object| {
                lazy::name_declarations(&mut object, module);
                object
            });
            for (&id, original) in waiting.iter().zip(originals) {
                *module.global_mut(id) = original;
            }
            object.map(|object| (object, waiting))
        })?;

        let globals = Vec::from_iter(waiting.iter().map(|&id| input.borrow_dependent().module.global(id)));
        let functions = Arc::new(Functions {
            input: OnceLock::new(),
            waiting: waiting.into_iter().map(|id| Waiting { id, versions: Mutex::default() }).collect(),
            indices: globals.iter().map(|global| global.symbol_name().to_vec()).zip(0..).collect(),
            options: options.clone(),
            spare: Spare::default(),
        });
        let shared = functions.clone();
        let stubs = jit::Stubs::new(move |index| shared.first_call(index));
        stubs.add_to(&mut object, globals.iter().map(|global| (global.symbol_name(), lazy::binding(global))));

        let settings =
            jit::Settings { perf_map: options.perf_map, keeps_all_names: true, keeps: Some(stubs), placement: None };
        let before_start = |loaded: &jit::Loaded| _ = functions.input.set((input, loaded.inner_loader()));
        // SAFETY: the caller vouches for the code.
        let loaded = unsafe { jit.load(vec![object], settings, before_start) };
        Ok(Self {
            loaded: loaded.map_err(|errors| in_modules(errors, std::slice::from_ref(module), options))?,
            functions,
        })
    }

    /// Compiles a function now, and has every later call run that code. It may be `internal`.
    ///
    /// Other threads can go on calling the function meanwhile, and those that are in the old code finish there. Above
    /// [`Level::O0`] the functions that it calls may be inlined, and its calls of itself stay in the new code.
    ///
    /// It is an error if the function was compiled with the data, because it has an alias, a section or a prefix, is
    /// `naked`, or a variable holds the address of one of its blocks.
    pub fn recompile(&self, name: impl AsRef<[u8]>, options: &Options) -> Result<(), Error> {
        let Some(&index) = self.functions.indices.get(name.as_ref()) else {
            return Err(Error::placeless(format!(
                "`{}` is no function that can be compiled again",
                name.as_ref().escape_ascii()
            )));
        };
        let (address, code) = self.functions.compile(index, options)?;
        let mut versions = lock(&self.functions.waiting[index].versions);
        versions.push((address, code));
        // SAFETY: the unit has these stubs and no others, and has kept its names.
        unsafe { jit::Stubs::redirect(&self.loaded.0, index, address) };
        Ok(())
    }

    /// The same as [`Loaded::stack_maps`], with those of all the code that has been compiled so far.
    pub fn stack_maps(&self) -> impl Iterator<Item = &[u8]> {
        let of_function = |function: &Waiting| {
            Vec::from_iter(lock(&function.versions).iter().flat_map(|(_, code)| code.stack_maps()).cloned())
        };
        // SAFETY: no version of a function is freed before `self`.
        let later = self.functions.waiting.iter().flat_map(of_function).map(|range| unsafe { section_at(&range) });
        self.loaded.stack_maps().chain(later)
    }
}

impl Owned {
    fn origin(&self) -> Origin<'_> {
        Origin { name: &self.name, bytes: &self.bytes }
    }
}

impl Functions {
    fn first_call(&self, index: usize) -> usize {
        let mut versions = lock(&self.waiting[index].versions);
        if versions.is_empty() {
            versions.push(self.compile(index, &self.options).unwrap_or_else(|error| {
                eprintln!("{error}");
                std::process::abort()
            }));
        }
        versions[versions.len() - 1].0
    }

    fn compile(&self, index: usize, options: &Options) -> Result<(usize, jit::Loaded), Error> {
        let (input, loader) = self.input.get().expect("it is set before any of the module's code runs");
        let (Opened { module, bodies, .. }, origin) = (input.borrow_dependent(), input.borrow_owner().origin());
        let (id, company) =
            (self.waiting[index].id, if options.level == Level::O0 { Company::Required } else { Company::Useful });
        let mut name = [module.global(id).symbol_name(), b".code"].concat();
        while module.find_global(&name).is_some() {
            name.push(b'_');
        }
        options.guard(|| {
            let (mut part, bodies) =
                read::extract(module, &**bodies, id, &name, company).map_err(|errors| origin.error(errors, options))?;
            let mut compilation = Compilation::in_memory(options, &self.spare);
            let object = compilation.run(Origins(&[origin]), bodies.weight(), |job| job.compile(&mut part, &bodies))?;
            // SAFETY: this loader has no archives, so nothing runs.
            let code = unsafe {
                loader.link(vec![object], jit::Settings { perf_map: options.perf_map, ..Default::default() })
            };
            let code = code.map_err(|errors| {
                origin.error(errors.into_iter().map(|error| read::Diagnostic::new(error.message)).collect(), options)
            })?;
            Ok((code.address(&name).expect("the part defines it"), code))
        })
    }
}

impl Deref for Lazy {
    type Target = Loaded;

    fn deref(&self) -> &Loaded {
        &self.loaded
    }
}

impl fmt::Debug for Lazy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Lazy").finish_non_exhaustive()
    }
}
