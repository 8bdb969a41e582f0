//! IR that the optimiser is done with.

use std::{fmt, io};

use ir::print::Printer;
use read::InMemory;
use threads::{Threads, WorkingOn};
use write::ImpliedLayout;

use crate::compiled::Compilation;
use crate::error::{Origin, Origins};
use crate::{Compiled, Error, Options, graph};

/// Several threads print this many functions at a time, so that their text never has to be in memory all at once.
const BATCH: usize = 256;

/// What [`Module::optimize`](crate::Module::optimize) makes of a module. It displays as LLVM 22's text.
///
/// A process that is about to exit saves time if it [forgets](std::mem::forget) this instead of dropping it.
pub struct Optimized {
    pub(crate) name: String,
    pub(crate) input_size: usize,
    /// Whether no pass has run.
    pub(crate) is_as_read: bool,
    pub(crate) module: ir::Module,
    pub(crate) bodies: Vec<ir::Function>,
    pub(crate) threads: Threads,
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

    /// The module as bitcode, which LLVM 22 and later read.
    ///
    /// ```
    /// # use coldcast::{Module, Options};
    /// let bitcode = Module::new("f.ll", "define void @f() { ret void }").optimize(&Options::new())?.to_bitcode();
    /// assert!(Module::new("f.bc", &bitcode).check(&Options::new()).is_ok());
    /// # Ok::<(), coldcast::Error>(())
    /// ```
    pub fn to_bitcode(&self) -> Vec<u8> {
        let implied_layout = if self.is_as_read { ImpliedLayout::LeftOut } else { ImpliedLayout::Written };
        write::bitcode(&self.module, &self.bodies, implied_layout)
    }

    /// Writes each function's control flow as a graph, in Graphviz's language.
    ///
    /// ```
    /// # use coldcast::{Module, Options};
    /// let module = Module::new("f.ll", "define void @f() { ret void }");
    /// module.optimize(&Options::new())?.write_graphs(std::io::stdout())?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn write_graphs(&self, mut out: impl io::Write) -> io::Result<()> {
        graph::write(&self.module, &self.bodies, &mut out)
    }

    /// Compiles the IR as it is, to the bytes of an object file. The level only says how hard the back end works.
    ///
    /// The optimiser has relied on the sizes of types, so the module needs a `target datalayout`, or in text a
    /// `target triple` that implies one. It is also too late to name another [`target`](Options::target), or to
    /// [strip debug info](Options::strip_debug). Each of those is an error.
    ///
    /// ```
    /// # use coldcast::{Module, Options};
    /// let ir = "target triple = \"x86_64-unknown-linux-gnu\"\ndefine i32 @main() { ret i32 0 }";
    /// let options = Options::new().passes("sroa,combine")?;
    /// let object = Module::new("main.ll", ir).optimize(&options)?.compile(&options)?;
    /// assert!(object.starts_with(b"\x7fELF"));
    /// # Ok::<(), coldcast::Error>(())
    /// ```
    pub fn compile(&self, options: &Options) -> Result<Vec<u8>, Error> {
        options.guard(|| Ok(self.generate(options)?.to_bytes()))
    }

    /// The same as [`compile`](Self::compile), but the caller chooses how the result is written.
    pub fn generate(&self, options: &Options) -> Result<Compiled<'_>, Error> {
        let origin = Origin { name: &self.name, bytes: &[] };
        options.guard(|| {
            if let Some(refusal) = self.refusal(options) {
                return Err(origin.error(vec![read::Diagnostic::new(refusal)], options));
            }
            origin.warn(options.warnings(), options);
            let mut compilation = Compilation::new(options);
            let bodies = InMemory::new(&self.bodies);
            let object = compilation
                .run(Origins(&[origin]), self.input_size, |job| job.compile_as_it_is(&self.module, &bodies))?;
            compilation.report_times();
            Ok(Compiled::borrowing(object))
        })
    }

    /// Why it cannot be compiled with these options: some things are settled as a module is read.
    fn refusal(&self, options: &Options) -> Option<String> {
        let own = self.module.triple.text();
        if self.module.types.data_layout().text.is_empty() {
            return Some("the module was optimised with no data layout: give it a `target datalayout`".into());
        }
        if let Some(wanted) = &options.target
            && wanted.text() != own
        {
            return Some(format!("the module was optimised for the target `{own}`, and not for `{}`", wanted.text()));
        }
        if options.strip_debug && !self.module.metadata.named("llvm.dbg.cu").is_empty() {
            return Some("the debug info of a module that has been optimised cannot be stripped".into());
        }
        None
    }

    fn print<E>(&self, write: &mut dyn FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let (module, printer) = (&self.module, Printer::new(&self.module, &self.bodies));
        write(&printer.head())?;
        let functions: Vec<_> = module.globals().filter(|&id| module.global(id).as_function().is_some()).collect();
        for batch in functions.chunks(if self.threads.count() > 1 { BATCH } else { 1 }) {
            let print = |(): &mut (), &id| {
                let _named = WorkingOn(&module.global(id).name);
                printer.function(id)
            };
            for text in self.threads.map(batch, || (), print) {
                write(&text)?;
            }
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
