//! How to compile.

use std::fmt;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use driver::Settings;
use opt::Pass;
use target::{Target, Triple};
use threads::Threads;

use crate::passes::parse_passes;
use crate::user_rules::Rulebook;
use crate::watch::Watch;
use crate::{Diagnostic, Error};

/// How hard to work on the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Level {
    /// Compile as fast as possible.
    O0,
    /// Run the optimiser, and allocate registers globally.
    O2,
    /// The same, as if every function were marked `optsize`: less is inlined, and nothing is unrolled or aligned.
    Os,
    /// The same, as if every function were marked `minsize`: smaller still, even where that is slower.
    Oz,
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

/// Which functions keep a frame pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FramePointer {
    /// Only those that cannot do without one.
    None,
    /// Those that call others.
    NonLeaf,
    /// Every one.
    All,
}

/// What to do about something that a module asks to be warned of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reaction {
    /// Say nothing.
    Allow,
    /// Give a warning.
    Warn,
    /// Fail with an error.
    Deny,
}

/// Where the debug info goes that a linker need not see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SplitDebug {
    /// With the rest, and so into the linked program.
    Off,
    /// In a file of its own, which [`Compiled::split_debug`](crate::Compiled::split_debug) gives.
    InFile,
    /// In sections of the object that the linker leaves out.
    InObject,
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
    pub(crate) level: Level,
    pub(crate) passes: Option<Vec<Pass>>,
    pub(crate) switches: opt::Switches,
    pub(crate) rulebook: Option<Arc<Rulebook>>,

    pub(crate) target: Option<Triple>,
    cpu: String,
    features: String,
    forced_features: String,
    frame_pointer: FramePointer,
    relocation_model: RelocationModel,

    function_sections: bool,
    data_sections: bool,
    unique_section_names: bool,
    zeros_in_bss: bool,
    pub(crate) strip_debug: bool,
    split_debug: SplitDebug,
    pub(crate) perf_map: bool,
    pub(crate) atomic_counters: bool,
    pub(crate) profile_file: Option<String>,

    intel_syntax: bool,
    include_folders: Vec<PathBuf>,

    marked_calls: Reaction,
    large_frames: Reaction,
    pub(crate) on_warning: Option<Arc<Listener>>,
    pub(crate) color: bool,
    pub(crate) watch: Watch,

    threads: Option<NonZeroUsize>,
    spread_threads: bool,
    catch_panics: bool,
}

impl Options {
    /// The defaults, which give the same code as the command's.
    pub fn new() -> Self {
        Self {
            level: Level::O2,
            passes: None,
            switches: opt::Switches::default(),
            rulebook: None,
            target: None,
            cpu: String::new(),
            features: String::new(),
            forced_features: String::new(),
            frame_pointer: FramePointer::None,
            relocation_model: RelocationModel::Pic,
            function_sections: false,
            data_sections: false,
            unique_section_names: true,
            zeros_in_bss: true,
            strip_debug: false,
            split_debug: SplitDebug::Off,
            perf_map: false,
            atomic_counters: false,
            profile_file: None,
            intel_syntax: false,
            include_folders: Vec::new(),
            marked_calls: Reaction::Warn,
            large_frames: Reaction::Warn,
            on_warning: None,
            color: false,
            watch: Watch::default(),
            threads: None,
            spread_threads: false,
            catch_panics: true,
        }
    }

    /// The default is [`Level::O2`].
    pub fn level(mut self, level: Level) -> Self {
        self.level = level;
        self
    }

    /// Whether loops are vectorised. On by default. A loop whose `!llvm.loop` asks for it is, in any case.
    pub fn vectorize(mut self, on: bool) -> Self {
        self.switches.vectorize_loops = on;
        self
    }

    /// Whether like operations in straight-line code are packed into vectors. On by default.
    pub fn slp_vectorize(mut self, on: bool) -> Self {
        self.switches.vectorize_straight_lines = on;
        self
    }

    /// Whether loops are unrolled. On by default. A loop whose `!llvm.loop` asks for it is, in any case.
    pub fn unroll(mut self, on: bool) -> Self {
        self.switches.unroll = on;
        self
    }

    /// Has [`Module::optimize`](crate::Module::optimize) run these passes, in this order, whatever the level.
    ///
    /// `list` is names from [`passes`](crate::passes()) with commas between them, and may be empty. Any other name is an
    /// error. [`Optimized::compile`](crate::Optimized::compile) makes code of the result.
    ///
    /// ```
    /// # use coldcast::{Module, Options};
    /// let ir = "define i8 @f(i8 %x) {\n  %unused = add i8 %x, 1\n  ret i8 %x\n}";
    /// assert!(!Module::new("f.ll", ir).optimize(&Options::new().passes("dce")?)?.to_string().contains("add"));
    /// assert!(Options::new().passes("dce,nonsense").is_err());
    /// # Ok::<(), coldcast::Error>(())
    /// ```
    pub fn passes(mut self, list: &str) -> Result<Self, Error> {
        self.passes = Some(parse_passes(list)?);
        Ok(self)
    }

    /// The most threads that one operation uses, the caller's included. The default, 0, means one for each core.
    ///
    /// A small module starts no thread, and the result never depends on the number.
    pub fn threads(mut self, most: usize) -> Self {
        self.threads = NonZeroUsize::new(most);
        self
    }

    /// Starts each new thread on a core of its own, from which it is free to move. Off by default.
    ///
    /// Linux may otherwise keep it waiting behind the caller for as long as a small module takes. This suits a process
    /// that does little but compile, and has no effect on other systems.
    pub fn spread_threads(mut self, on: bool) -> Self {
        self.spread_threads = on;
        self
    }

    /// Compiles for this target triple, whatever the module says. A data layout with another size of pointer or order
    /// of bytes gives way to the target's, as it does in `llc`.
    pub fn target(mut self, triple: &str) -> Self {
        self.target = Some(Triple::parse(triple));
        self
    }

    /// The processor for functions with no `target-cpu`, by LLVM's name for it, or `native` for this machine's.
    ///
    /// The default is `native` in a JIT, and otherwise the target's baseline. A name that is not known gets a warning.
    pub fn cpu(mut self, name: &str) -> Self {
        self.cpu = if name == "native" { target::host_cpu() } else { name }.into();
        self
    }

    /// Features such as `+avx2,+fma`, for functions with no `target-features`.
    pub fn features(mut self, list: &str) -> Self {
        self.features = list.into();
        self
    }

    /// Features such as `+avx2,-fma` that apply to every function, after its own. `llc`'s `-mattr` does that.
    pub fn forced_features(mut self, list: &str) -> Self {
        self.forced_features = list.into();
        self
    }

    /// Which functions keep a frame pointer, among those with no `frame-pointer`. The default is [`FramePointer::None`].
    pub fn frame_pointer(mut self, which: FramePointer) -> Self {
        self.frame_pointer = which;
        self
    }

    /// What an object may be linked into. The default is [`RelocationModel::Pic`].
    pub fn relocation_model(mut self, model: RelocationModel) -> Self {
        self.relocation_model = model;
        self
    }

    /// Gives each function a section of its own in an object, so that the linker can drop it. Off by default.
    pub fn function_sections(mut self, on: bool) -> Self {
        self.function_sections = on;
        self
    }

    /// Gives each variable a section of its own in an object. Off by default.
    pub fn data_sections(mut self, on: bool) -> Self {
        self.data_sections = on;
        self
    }

    /// Names such sections after what they hold, as in `.text.main`, and not all `.text` or `.data`. On by default.
    pub fn unique_section_names(mut self, on: bool) -> Self {
        self.unique_section_names = on;
        self
    }

    /// Puts a variable that starts as zeros in `.bss`, and not in `.data`. On by default.
    pub fn zeros_in_bss(mut self, on: bool) -> Self {
        self.zeros_in_bss = on;
        self
    }

    /// Reads a module's `module asm` in Intel's syntax, and not in AT&T's. Off by default.
    pub fn intel_syntax(mut self, on: bool) -> Self {
        self.intel_syntax = on;
        self
    }

    /// Adds a folder in which `.include` and `.incbin` in assembly look, after the working directory.
    pub fn include_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.include_folders.push(folder.into());
        self
    }

    /// Generates no DWARF, even for a module that has debug info, which is quicker. Off by default.
    pub fn strip_debug(mut self, on: bool) -> Self {
        self.strip_debug = on;
        self
    }

    /// Where the bulk of the debug info goes, for a module whose one unit has a `splitDebugFilename`. The default is
    /// [`SplitDebug::Off`].
    pub fn split_debug(mut self, place: SplitDebug) -> Self {
        self.split_debug = place;
        self
    }

    /// Has the counters of `llvm.instrprof.*` updated atomically, so that threads lose no count. Off by default.
    pub fn atomic_counters(mut self, on: bool) -> Self {
        self.atomic_counters = on;
        self
    }

    /// The file that a program with such counters writes, unless `LLVM_PROFILE_FILE` names another.
    pub fn profile_file(mut self, pattern: &str) -> Self {
        self.profile_file = Some(pattern.into());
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

    /// What becomes of a call of a function with the attribute `"dontcall-warn"`. The default is [`Reaction::Warn`].
    pub fn marked_calls(mut self, reaction: Reaction) -> Self {
        self.marked_calls = reaction;
        self
    }

    /// What becomes of a frame that is larger than its function's `"warn-stack-size"`. The default is [`Reaction::Warn`].
    pub fn large_frames(mut self, reaction: Reaction) -> Self {
        self.large_frames = reaction;
        self
    }

    /// Has errors and warnings about a file display with a terminal's colours. Off by default.
    pub fn color(mut self, on: bool) -> Self {
        self.color = on;
        self
    }

    /// Turns a panic into an [`Error`] which says that coldcast has a bug. On by default.
    ///
    /// Otherwise the panic reaches the caller. Either way, other operations can go on.
    pub fn catch_panics(mut self, on: bool) -> Self {
        self.catch_panics = on;
        self
    }

    pub(crate) fn settings(&self) -> Settings {
        Settings {
            optimize: self.level != Level::O0,
            cpu: self.cpu.clone(),
            features: self.features.clone(),
            forced_features: self.forced_features.clone(),
            frame_pointer: self.frame_pointer.attribute().into(),
            executable: self.relocation_model != RelocationModel::Pic,
            fixed_address: self.relocation_model == RelocationModel::Static,
            function_sections: self.function_sections,
            data_sections: self.data_sections,
            plain_section_names: !self.unique_section_names,
            zeros_in_data: !self.zeros_in_bss,
            strip_debug: self.strip_debug,
            split_debug: match self.split_debug {
                SplitDebug::Off => driver::SplitDebug::Off,
                SplitDebug::InFile => driver::SplitDebug::InFile,
                SplitDebug::InObject => driver::SplitDebug::InObject,
            },
            intel_syntax: self.intel_syntax,
            include_folders: self.include_folders.clone(),
            on_marked_call: self.marked_calls.for_driver(),
            on_large_frame: self.large_frames.for_driver(),
            check: self.watch.verify_each,
            ..Settings::default()
        }
    }

    /// The target that was chosen, if code can be made for it.
    pub(crate) fn known_target(&self) -> Option<Target> {
        self.target.as_ref()?.target().ok()
    }

    /// What is doubtful about the options themselves, if anybody listens.
    pub(crate) fn warnings(&self) -> Vec<read::Diagnostic> {
        if self.on_warning.is_none() {
            return Vec::new();
        }
        let backend = driver::backend_for(self.known_target().unwrap_or(Target::DEFAULT));
        let misspellings = backend.misspellings(self.cpu.as_bytes(), self.features.as_bytes());
        misspellings.into_iter().map(read::Diagnostic::new).collect()
    }

    pub(crate) fn threads_for(&self, input_size: usize) -> Threads {
        Threads::for_input(self.threads, input_size).spreading(self.spread_threads)
    }

    /// Runs an operation as [`Self::catch_panics`] says. None shares state that it could leave half changed.
    pub(crate) fn guard<T>(&self, operation: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        if !self.catch_panics {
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
        out.field("settings", &self.settings()).field("target", &self.target).finish_non_exhaustive()
    }
}

impl FramePointer {
    /// What stands in for the attribute `frame-pointer`.
    fn attribute(self) -> &'static str {
        match self {
            Self::None => "",
            Self::NonLeaf => "non-leaf",
            Self::All => "all",
        }
    }
}

impl Reaction {
    fn for_driver(self) -> driver::Reaction {
        match self {
            Self::Allow => driver::Reaction::Allow,
            Self::Warn => driver::Reaction::Warn,
            Self::Deny => driver::Reaction::Deny,
        }
    }
}
