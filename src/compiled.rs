//! Machine code, before it is written.

use std::{fmt, io};

use driver::{Job, Settings, Spare, Stopwatch};
use emit::{Object, Section, SectionKind};
use self_cell::{MutBorrow, self_cell};

use crate::error::Origins;
use crate::passes::Stage;
use crate::{Error, Options};

/// Machine code and data, which can be written as an object file or as assembly.
///
/// [`Module::generate`](crate::Module::generate) and [`Optimized::generate`](crate::Optimized::generate) make it. A
/// process that is about to exit saves time if it [forgets](std::mem::forget) this instead of dropping it.
pub struct Compiled<'a>(Contents<'a>);

/// An object borrows its names from its module's skeleton.
enum Contents<'a> {
    Borrowing(Object<'a>),
    Owning(WithSkeleton),
}

self_cell! {
    struct WithSkeleton {
        owner: MutBorrow<Option<ir::Module>>,
        #[covariant]
        dependent: Object,
    }
}

impl<'a> Compiled<'a> {
    /// Writes the object file, without holding a copy of it in memory. The writes are small, so buffer them.
    ///
    /// ```
    /// # use coldcast::{Module, Options};
    /// let compiled = Module::new("main.ll", "define i32 @main() { ret i32 0 }").generate(&Options::new())?;
    /// let mut object = Vec::new();
    /// compiled.write_object(&mut object)?;
    /// assert!(object.starts_with(b"\x7fELF"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn write_object(&self, out: impl io::Write) -> io::Result<()> {
        self.object().write_to(out)
    }

    /// Writes text that an assembler turns into the same program: GNU's for ELF, and otherwise LLVM's. A name that it cannot spell is an error.
    ///
    /// ```
    /// # use coldcast::{Module, Options};
    /// let compiled = Module::new("main.ll", "define i32 @main() { ret i32 0 }").generate(&Options::new())?;
    /// compiled.write_assembly(std::io::stdout())?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn write_assembly(&self, mut out: impl io::Write) -> io::Result<()> {
        driver::write_assembly(self.object(), &mut out)
    }

    /// The object file, as [`write_object`](Self::write_object) would write it.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.object().to_bytes()
    }

    /// Whether the module, the options and this build of coldcast alone decide the result, so that it may be cached.
    ///
    /// They do unless the module has assembly that went to the system's assembler, which may read further files.
    ///
    /// ```
    /// # use coldcast::{Module, Options};
    /// assert!(Module::new("f.ll", "define void @f() { ret void }").generate(&Options::new())?.is_self_contained());
    /// # Ok::<(), coldcast::Error>(())
    /// ```
    pub fn is_self_contained(&self) -> bool {
        !self.object().used_system_assembler
    }

    /// Whether the module has assembly that defines symbols, or refers to some that are not its operands. Its IR then does
    /// not show all that it needs of other modules, so it is better left out of a [`Program`](crate::Program).
    pub fn has_named_assembly(&self) -> bool {
        self.object().has_named_assembly
    }

    /// Under [`SplitDebug::InFile`](crate::SplitDebug::InFile): the name under which a debugger will look for the rest of the
    /// debug info, and the bytes of that file.
    pub fn split_debug(&self) -> Option<(&[u8], Vec<u8>)> {
        let (name, sections) = self.object().split_debug.as_ref()?;
        Some((
            name,
            Object { target: self.object().target, sections: sections.clone(), ..Object::default() }.to_bytes(),
        ))
    }

    /// Adds a section that the linker leaves out of its output.
    ///
    /// # Panics
    ///
    /// If the name holds a zero byte.
    pub fn add_unlinked_section(&mut self, name: &str, bytes: Vec<u8>) {
        assert!(!name.contains('\0'), "a section's name cannot hold a zero byte");
        let mut section = Section::named(name, SectionKind::Unloaded);
        (section.bytes, section.exclude) = (bytes, true);
        match &mut self.0 {
            Contents::Borrowing(object) => object.add_section(section),
            Contents::Owning(both) => both.with_dependent_mut(|_, object| object.add_section(section)),
        };
    }

    pub(crate) fn borrowing(object: Object<'a>) -> Self {
        Self(Contents::Borrowing(object))
    }

    /// `generate` is given a place for the skeleton, which then lives as long as the object does.
    pub(crate) fn owning(
        generate: impl for<'m> FnOnce(&'m mut Option<ir::Module>) -> Result<Object<'m>, Error>,
    ) -> Result<Self, Error> {
        let both = WithSkeleton::try_new(MutBorrow::new(None), |skeleton| generate(skeleton.borrow_mut()))?;
        Ok(Self(Contents::Owning(both)))
    }

    fn object(&self) -> &Object<'_> {
        match &self.0 {
            Contents::Borrowing(object) => object,
            Contents::Owning(both) => both.borrow_dependent(),
        }
    }
}

impl fmt::Debug for Compiled<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Compiled").finish_non_exhaustive()
    }
}

/// What the modules of one operation share on their way through the driver.
pub(crate) struct Compilation<'a> {
    pub options: &'a Options,
    pub settings: Settings,
    pub spare: Option<&'a Spare>,
    pub stopwatch: Stopwatch,
}

impl<'a> Compilation<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, settings: options.settings(), spare: None, stopwatch: options.watch.stopwatch() }
    }

    /// For code that is to be loaded into this process.
    pub fn in_memory(options: &'a Options, spare: &'a Spare) -> Self {
        let mut compilation = Self { spare: Some(spare), ..Self::new(options) };
        let settings = &mut compilation.settings;
        (settings.in_memory, settings.split_debug) = (true, driver::SplitDebug::Off);
        if settings.cpu.is_empty() {
            settings.cpu = target::host_cpu().into();
        }
        compilation
    }

    /// Has `work` run a job of the driver's, on so many bytes of input, and passes on what that has to say.
    pub fn run<'m>(
        &mut self,
        origins: Origins,
        size: usize,
        work: impl FnOnce(&mut Job) -> Result<Object<'m>, Vec<read::Diagnostic>>,
    ) -> Result<Object<'m>, Error> {
        let (options, threads) = (self.options, self.options.threads_for(size));
        let print = |stage, text: &dyn Fn() -> String| options.watch.print(Stage::BackEnd(stage), text);
        options.with_optimizer_options(|watch| {
            let mut job = Job::new(self.settings.clone(), &threads);
            if size <= Spare::MOST_BYTES {
                job.spare = self.spare;
            }
            job.watch = watch;
            if options.watch.prints_back_end() {
                job.after_stage = Some(&print);
            }
            job.stopwatch = std::mem::take(&mut self.stopwatch);
            let object = work(&mut job);
            origins.warn(job.warnings, options);
            let object = object.map_err(|errors| origins.error(errors, options))?;
            options.watch.report_changes(&job.explanation);
            self.stopwatch = job.stopwatch;
            Ok(object)
        })
    }

    pub fn report_times(&self) {
        self.options.watch.report_times(self.stopwatch.laps());
    }
}
