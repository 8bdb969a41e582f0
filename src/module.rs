//! IR, and what can be done with it short of running it.

use std::borrow::Cow;
use std::{fmt, io};

use driver::{Job, Settings, Spare, Stopwatch};
use ir::print::Printer;
use opt::Pipeline;
use read::{Bodies, Detail, Severity, Source};
use threads::{Threads, WorkingOn};

use crate::error::MOST_DIAGNOSTICS;
use crate::{Diagnostic, Error, Options};

/// Functions are printed this many at a time, so that their text never has to be in memory all at once.
const BATCH: usize = 256;

/// A module of LLVM IR, as text or bitcode.
///
/// It borrows its bytes. Each operation parses and verifies as much of them as it needs, which is how a function is
/// read and compiled while it is still in the cache. So nothing has to be checked before it is compiled.
#[derive(Clone)]
pub struct Module<'a> {
    name: &'a str,
    bytes: Cow<'a, [u8]>,
}

impl<'a> Module<'a> {
    /// Text and bitcode are told apart by content. Messages call the module `name`, which is usually its path.
    pub fn new(name: &'a str, ir: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { name, bytes: read::decode(ir.as_ref()) }
    }

    /// Parses and verifies the whole module, and finds everything in it that could not be compiled.
    ///
    /// ```
    /// # use coldcast::{Module, Options};
    /// assert!(Module::new("good.ll", "define i8 @f() { ret i8 1 }").check(&Options::new()).is_ok());
    /// assert!(Module::new("bad.ll", "define i8 @f() { ret i9 1 }").check(&Options::new()).is_err());
    /// ```
    pub fn check(&self, options: &Options) -> Result<(), Error> {
        options.guard(|| {
            let (module, bodies) =
                self.open(Detail { default_layout: Detail::CODE.default_layout, ..Detail::ALL }, options)?;
            let settings = Settings { optimize: false, ..options.internals.settings.clone() };
            let threads = self.threads(options);
            let mut job = Job::new(settings, &threads);
            let errors = job.check(&module, &bodies);
            self.warn(job.warnings, options);
            if errors.is_empty() { Ok(()) } else { Err(self.error(errors, options)) }
        })
    }

    /// Optimises the module, for printing. This works for any target.
    ///
    /// At [`Level::O0`](crate::Level::O0) no pass runs, so the module is only verified and brought up to date.
    ///
    /// ```
    /// # use coldcast::{Module, Options};
    /// let ir = "define i8 @f(i8 %x) {\n  %y = sub i8 %x, %x\n  ret i8 %y\n}";
    /// let text = Module::new("f.ll", ir).optimize(&Options::new())?.to_string();
    /// assert!(text.contains("ret i8 0"));
    /// # Ok::<(), coldcast::Error>(())
    /// ```
    pub fn optimize(&self, options: &Options) -> Result<Optimized, Error> {
        let internals = &options.internals;
        let pipeline = match &internals.passes {
            Some(passes) => Pipeline::Passes(passes),
            None if internals.settings.optimize => Pipeline::O2,
            None => Pipeline::Passes(&[]),
        };
        options.guard(|| {
            let ((mut module, bodies), threads) = (self.open(Detail::ALL, options)?, self.threads(options));
            let read = |module: &ir::Module, id, scratch: &mut _, f: &mut _| bodies.read(module, id, scratch, f);
            let optimized = internals.watching(|watch| opt::optimize(&mut module, pipeline, &threads, watch, read));
            let optimized = optimized.map_err(|errors| self.error(errors, options))?;
            internals.report(&optimized.explanation, optimized.times.iter().map(|&(pass, time)| (pass.name(), time)));
            Ok(Optimized { module, bodies: optimized.bodies, threads })
        })
    }

    /// Compiles the module to the bytes of an object file, which `cc` links with no further library.
    ///
    /// ```
    /// # use coldcast::{Module, Options};
    /// let object = Module::new("main.ll", "define i32 @main() { ret i32 0 }").compile(&Options::new())?;
    /// assert!(object.starts_with(b"\x7fELF"));
    /// # Ok::<(), coldcast::Error>(())
    /// ```
    pub fn compile(&self, options: &Options) -> Result<Vec<u8>, Error> {
        options.guard(|| crate::private::with_object(self, options, emit::elf::to_bytes))
    }

    /// The object borrows its names from the skeleton, which is left in `skeleton`.
    pub(crate) fn generate<'m>(
        &self,
        skeleton: &'m mut Option<ir::Module>,
        settings: Settings,
        spare: Option<&Spare>,
        options: &Options,
        stopwatch: &mut Stopwatch,
    ) -> Result<emit::Object<'m>, Error> {
        let (module, bodies) = self.open(driver::detail(&settings), options)?;
        stopwatch.lap("read the skeleton");
        let (module, threads) = (skeleton.insert(module), &self.threads(options));
        let spare = spare.filter(|_| self.bytes.len() <= Spare::MOST_BYTES);
        options.internals.watching(|watch| {
            let mut job = Job::new(settings, threads);
            (job.spare, job.watch, job.stopwatch) = (spare, watch, std::mem::take(stopwatch));
            let object = job.compile(module, &bodies);
            self.warn(job.warnings, options);
            let object = object.map_err(|errors| self.error(errors, options))?;
            options.internals.report(&job.explanation, []);
            *stopwatch = job.stopwatch;
            Ok(object)
        })
    }

    fn open(&self, detail: Detail, options: &Options) -> Result<(ir::Module, Bodies<'_>), Error> {
        let open = |detail| read::open(&self.bytes, detail).map_err(|errors| self.error(errors, options));
        let (mut module, mut bodies) = open(detail)?;
        if let Some(triple) = &options.target
            && let Ok(target) = triple.target()
            && !driver::suits(module.types.data_layout(), target)
        {
            (module, bodies) = open(detail.with_layout_of(target))?;
        }
        if options.on_warning.is_some() {
            let Settings { cpu, features, .. } = &options.internals.settings;
            let about_options = driver::misspellings(cpu.as_bytes(), features.as_bytes());
            let about_options = about_options.into_iter().map(read::Diagnostic::new);
            self.warn(about_options.chain(bodies.warnings().iter().cloned()), options);
        }
        if let Some(triple) = &options.target {
            module.triple = triple.clone();
        }
        Ok((module, bodies))
    }

    fn warn(&self, warnings: impl IntoIterator<Item = read::Diagnostic>, options: &Options) {
        let Some(listener) = &options.on_warning else { return };
        for warning in warnings.into_iter().take(MOST_DIAGNOSTICS) {
            listener(&self.diagnostic(warning, Severity::Warning, options));
        }
    }

    fn threads(&self, options: &Options) -> Threads {
        Threads::for_input(options.threads, self.bytes.len())
    }

    fn error(&self, errors: Vec<read::Diagnostic>, options: &Options) -> Error {
        Error::new(errors, |error| self.diagnostic(error, Severity::Error, options))
    }

    pub(crate) fn diagnostic(&self, inner: read::Diagnostic, severity: Severity, options: &Options) -> Diagnostic {
        Diagnostic::new(inner, severity, self.name, &self.bytes, options.internals.command.is_some())
    }
}

impl fmt::Debug for Module<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Module").field("name", &self.name).finish_non_exhaustive()
    }
}

/// What [`Module::optimize`] makes of a module. It displays as LLVM 22's text.
pub struct Optimized {
    pub(crate) module: ir::Module,
    pub(crate) bodies: Vec<ir::Function>,
    threads: Threads,
}

impl Optimized {
    /// Writes the text, without holding all of it in memory.
    ///
    /// ```
    /// # use coldcast::{Level, Module, Options};
    /// let old = Module::new("old.ll", "declare void @free(i8*)");
    /// old.optimize(&Options::new().level(Level::O0))?.write_to(std::io::stdout())?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn write_to(&self, mut out: impl io::Write) -> io::Result<()> {
        self.print(&mut |text| out.write_all(text))
    }

    fn print<E>(&self, write: &mut dyn FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let (module, printer) = (&self.module, Printer::new(&self.module, &self.bodies));
        write(&printer.head())?;
        let functions: Vec<_> = module.globals().filter(|&id| module.global(id).as_function().is_some()).collect();
        for batch in functions.chunks(BATCH) {
            let print = |(): &mut (), &id| {
                let _named = WorkingOn(&module.global(id).name);
                printer.function(id)
            };
            self.threads.map(batch, || (), print).iter().try_for_each(|text| write(text))?;
        }
        write(&printer.tail())
    }
}

impl fmt::Display for Optimized {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.print(&mut |text| out.write_str(&String::from_utf8_lossy(text)))
    }
}

impl fmt::Debug for Optimized {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Optimized").finish_non_exhaustive()
    }
}
