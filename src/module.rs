//! IR, and what can be done with it short of running it.

use std::borrow::Cow;
use std::fmt;

use context::{Context, Extent, ModuleId};
use driver::{Job, Settings};
use opt::Pipeline;
use read::{Detail, Source};

use crate::compiled::Compilation;
use crate::error::{Origin, Origins};
use crate::{Compiled, Error, Level, Optimized, Options};

/// A module of LLVM IR: text, bitcode, or what a [`Builder`](crate::build::Builder) has made.
///
/// It borrows its bytes. Each operation parses and verifies as much of them as it needs, which is how a function is
/// read and compiled while it is still in the cache. So nothing has to be checked before it is compiled.
#[derive(Clone)]
pub struct Module<'a> {
    name: &'a str,
    contents: Contents<'a>,
}

#[derive(Clone)]
enum Contents<'a> {
    Bytes(Cow<'a, [u8]>),
    Built(&'a Context, ModuleId),
}

/// A skeleton, and where its bodies come from.
pub(crate) struct Opened<'a> {
    pub module: ir::Module,
    pub bodies: Box<dyn Source + Send + 'a>,
    /// In bytes of input, or about as many.
    pub size: usize,
}

impl<'a> Module<'a> {
    /// Text and bitcode are told apart by content. Messages call the module `name`, which is usually its path.
    pub fn new(name: &'a str, ir: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { name, contents: Contents::Bytes(read::decode(ir.as_ref())) }
    }

    pub(crate) fn built(name: &'a str, context: &'a Context, id: ModuleId) -> Self {
        Self { name, contents: Contents::Built(context, id) }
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
            let Opened { mut module, bodies, size } =
                self.open(Detail { default_layout: Detail::CODE.default_layout, ..Detail::ALL }, options)?;
            let threads = options.threads_for(size);
            let mut job = Job::new(Settings { optimize: false, ..options.settings() }, &threads);
            let errors = job.check(&mut module, &*bodies);
            self.origin().warn(job.warnings, options);
            if errors.is_empty() { Ok(()) } else { Err(self.origin().error(errors, options)) }
        })
    }

    /// Optimises the module, to be printed or compiled. This works for any target.
    ///
    /// At [`Level::O0`] no pass runs, so the module is only verified and brought up to date. [`Options::passes`] takes
    /// the place of the level.
    ///
    /// ```
    /// # use coldcast::{Module, Options};
    /// let ir = "define i8 @f(i8 %x) {\n  %y = sub i8 %x, %x\n  ret i8 %y\n}";
    /// let text = Module::new("f.ll", ir).optimize(&Options::new())?.to_string();
    /// assert!(text.contains("ret i8 0"));
    /// # Ok::<(), coldcast::Error>(())
    /// ```
    pub fn optimize(&self, options: &Options) -> Result<Optimized, Error> {
        let pipeline = match (&options.passes, options.level) {
            (Some(passes), _) => Pipeline::Passes(passes),
            (None, Level::O0) => Pipeline::Passes(&[]),
            (None, Level::O2 | Level::Os | Level::Oz) => Pipeline::O2,
        };
        options.guard(|| {
            let Opened { mut module, bodies, size: input_size } = self.open(Detail::ALL, options)?;
            let watch = &options.watch;
            let threads = options.threads_for(input_size);
            let read = |module: &ir::Module, id, scratch: &mut _, f: &mut _| bodies.read(module, id, scratch, f);
            let adviser = driver::Adviser::for_module(&module, &options.settings());
            let optimized = options.with_optimizer_options(|chosen| {
                let chosen = opt::Options { machine: adviser.as_ref().map(|adviser| adviser as _), ..chosen };
                opt::optimize(&mut module, pipeline, &threads, chosen, read)
                    .map_err(|errors| self.origin().error(errors, options))
            })?;
            watch.report_changes(&optimized.explanation);
            watch.report_times(optimized.times.iter().map(|&(pass, time)| (pass.name(), time)));
            let is_as_read = matches!(pipeline, Pipeline::Passes([]));
            Ok(Optimized { name: self.name.into(), input_size, is_as_read, module, bodies: optimized.bodies, threads })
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
        options.guard(|| Ok(self.generate(options)?.to_bytes()))
    }

    /// The same as [`compile`](Self::compile), but the caller chooses how the result is written: to a stream, or as
    /// assembly.
    ///
    /// ```
    /// # use coldcast::{Module, Options};
    /// let mut text = Vec::new();
    /// Module::new("f.ll", "define void @f() { ret void }").generate(&Options::new())?.write_assembly(&mut text)?;
    /// assert!(String::from_utf8(text)?.contains("ret"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn generate(&self, options: &Options) -> Result<Compiled<'static>, Error> {
        options.guard(|| {
            let mut compilation = Compilation::new(options);
            let compiled = Compiled::owning(|skeleton| self.object(skeleton, &mut compilation))?;
            compilation.report_times();
            Ok(compiled)
        })
    }

    /// The object borrows its names from the skeleton, which is left in `skeleton`.
    pub(crate) fn object<'m>(
        &self,
        skeleton: &'m mut Option<ir::Module>,
        compilation: &mut Compilation,
    ) -> Result<emit::Object<'m>, Error> {
        let Opened { module, bodies, size } = self.open(driver::detail(&compilation.settings), compilation.options)?;
        compilation.stopwatch.lap("read the skeleton");
        compilation.run(Origins(&[self.origin()]), size, |job| job.compile(skeleton.insert(module), &*bodies))
    }

    pub(crate) fn origin(&self) -> Origin<'_> {
        Origin { name: self.name, bytes: if let Contents::Bytes(bytes) = &self.contents { bytes } else { &[] } }
    }

    /// What it was read from, or else bitcode that says the same.
    pub(crate) fn to_bytes(&self, options: &Options) -> Result<Cow<'_, [u8]>, Error> {
        match self.contents {
            Contents::Bytes(ref bytes) => Ok(bytes[..].into()),
            Contents::Built(context, id) => {
                let exported = context.export(Extent::Module(id), Detail::ALL);
                exported.verify().map_err(|errors| self.origin().error(errors, options))?;
                Ok(write::bitcode(&exported.module, &exported.bodies, write::ImpliedLayout::LeftOut).into())
            }
        }
    }

    fn open(&self, detail: Detail, options: &Options) -> Result<Opened<'_>, Error> {
        let (origin, Contents::Built(context, id)) = (self.origin(), &self.contents) else {
            return Opened::read(self.origin(), detail, options);
        };
        let exported = context.export(Extent::Module(*id), Detail { target: options.known_target(), ..detail });
        let (module, bodies) = exported.open().map_err(|errors| origin.error(errors, options))?;
        origin.warn(options.warnings(), options);
        Ok(Opened { module, size: bodies.weight(), bodies: Box::new(bodies) }.retargeted(options))
    }
}

impl<'a> Opened<'a> {
    pub fn read(origin: Origin<'a>, detail: Detail, options: &Options) -> Result<Self, Error> {
        let detail = Detail { target: options.known_target(), ..detail };
        let (module, bodies) = read::open(origin.bytes, detail).map_err(|errors| origin.error(errors, options))?;
        origin.warn(options.warnings().into_iter().chain(bodies.warnings().iter().cloned()), options);
        Ok(Self { module, bodies: Box::new(bodies), size: origin.bytes.len() }.retargeted(options))
    }

    fn retargeted(mut self, options: &Options) -> Self {
        if let Some(triple) = &options.target {
            self.module.triple = triple.clone();
        }
        self
    }
}

impl fmt::Debug for Module<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Module").field("name", &self.name).finish_non_exhaustive()
    }
}
