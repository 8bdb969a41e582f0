//! How to compile.

use std::fmt;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::private::Internals;
use crate::{Diagnostic, Error};

/// How hard to work on the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Level {
    /// Compile as fast as possible.
    O0,
    /// Run the optimiser, and allocate registers globally.
    O2,
}

/// What an object may be linked into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RelocationModel {
    /// A shared library or any executable, unless the module says that it is for an executable.
    Pic,
    /// Any executable.
    Pie,
    /// An executable at a fixed address.
    Static,
}

type Listener = dyn Fn(&Diagnostic) + Send + Sync;

/// How to compile. An operation ignores the options that do not concern it.
///
/// ```
/// use coldcast::{Level, Options};
///
/// let options = Options::new().level(Level::O0).cpu("x86-64-v3").on_warning(|warning| eprintln!("{warning}"));
/// ```
#[derive(Clone)]
#[must_use]
pub struct Options {
    pub(crate) threads: Option<NonZeroUsize>,
    pub(crate) target: Option<target::Triple>,
    pub(crate) perf_map: bool,
    pub(crate) on_warning: Option<Arc<Listener>>,
    pub(crate) internals: Internals,
}

impl Options {
    /// The defaults, which are the command's.
    pub fn new() -> Self {
        Self { threads: None, target: None, perf_map: false, on_warning: None, internals: Internals::default() }
            .level(Level::O2)
    }

    /// The default is [`Level::O2`].
    pub fn level(mut self, level: Level) -> Self {
        self.internals.settings.optimize = level != Level::O0;
        self
    }

    /// The most threads that one operation uses, the caller's included. The default, 0, means one for each core.
    ///
    /// A small module starts no thread, and the result never depends on the number.
    pub fn threads(mut self, most: usize) -> Self {
        self.threads = NonZeroUsize::new(most);
        self
    }

    /// Compiles for this target triple, whatever the module says. A data layout with another size of pointer or order
    /// of bytes gives way to the target's, as it does in `llc`.
    pub fn target(mut self, triple: &str) -> Self {
        self.target = Some(target::Triple::parse(triple));
        self
    }

    /// The processor for functions with no `target-cpu`, by LLVM's name for it, or `native` for this machine's.
    ///
    /// The default is `native` in a JIT, and otherwise the target's baseline. A name that is not known gets a warning.
    pub fn cpu(mut self, name: &str) -> Self {
        self.internals.settings.cpu = if name == "native" { native_cpu() } else { name }.into();
        self
    }

    /// Features such as `+avx2,+fma`, for functions with no `target-features`.
    pub fn features(mut self, list: &str) -> Self {
        self.internals.settings.features = list.into();
        self
    }

    /// What an object may be linked into. The default is [`RelocationModel::Pic`].
    pub fn relocation_model(mut self, model: RelocationModel) -> Self {
        self.internals.settings.executable = model != RelocationModel::Pic;
        self.internals.settings.fixed_address = model == RelocationModel::Static;
        self
    }

    /// Gives each function a section of its own in an object, so that the linker can drop it. Off by default.
    pub fn function_sections(mut self, on: bool) -> Self {
        self.internals.settings.function_sections = on;
        self
    }

    /// Gives each variable a section of its own in an object. Off by default.
    pub fn data_sections(mut self, on: bool) -> Self {
        self.internals.settings.data_sections = on;
        self
    }

    /// Generates no DWARF, even for a module that has debug info, which is quicker. Off by default.
    pub fn strip_debug(mut self, on: bool) -> Self {
        self.internals.settings.strip_debug = on;
        self
    }

    /// Makes a JIT add its functions to `/tmp/perf-PID.map`, where `perf` looks for their names. Off by default.
    pub fn perf_map(mut self, on: bool) -> Self {
        self.perf_map = on;
        self
    }

    /// Calls `listener` with each warning about input that is accepted all the same. By default nobody is told.
    pub fn on_warning(mut self, listener: impl Fn(&Diagnostic) + Send + Sync + 'static) -> Self {
        self.on_warning = Some(Arc::new(listener));
        self
    }

    /// Turns a panic, which is a bug, into an error. An operation shares no state that it could leave half changed.
    pub(crate) fn guard<T>(&self, operation: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        if self.internals.command.is_some() {
            return operation();
        }
        catch_unwind(AssertUnwindSafe(operation)).unwrap_or_else(|panic| {
            let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            let (version, cause) = (env!("CARGO_PKG_VERSION"), cause.unwrap_or("a panic"));
            Err(Error::placeless(format!("coldcast {version} has a bug; please report it, with the input: {cause}")))
        })
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = out.debug_struct("Options");
        out.field("settings", &self.internals.settings).field("target", &self.target).finish_non_exhaustive()
    }
}

/// The highest level of the architecture that this machine has.
pub(crate) fn native_cpu() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! has {
            ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        if has!("sse4.2" "popcnt" "cmpxchg16b") {
            return if has!("avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "movbe") { "x86-64-v3" } else { "x86-64-v2" };
        }
    }
    "x86-64"
}
