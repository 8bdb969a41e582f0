//! Several modules, compiled as one.

use std::fmt;

use driver::Exports;

use crate::compiled::Compilation;
use crate::error::{Origin, Origins};
use crate::{Compiled, Error, Module, Options};

/// Modules that are linked into one, so that the optimiser sees across them.
///
/// Symbols resolve as they do in a linker, with the modules in the order given. A function is read only if something that
/// is visible reaches it.
///
/// ```
/// use coldcast::{Module, Options, Program};
///
/// let library = "define i32 @triple(i32 %x) {\n  %y = mul i32 %x, 3\n  ret i32 %y\n}";
/// let main = "declare i32 @triple(i32)\ndefine i32 @main() {\n  %y = call i32 @triple(i32 2)\n  ret i32 %y\n}";
/// let modules = [Module::new("library.ll", library), Module::new("main.ll", main)];
/// let mut text = Vec::new();
/// Program::new(&modules).export_only(["main"]).generate(&Options::new())?.write_assembly(&mut text)?;
/// assert!(!String::from_utf8(text)?.contains("triple"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Program<'a> {
    modules: &'a [Module<'a>],
    exports: Exports,
}

impl<'a> Program<'a> {
    /// Every symbol stays as visible as its module says.
    pub fn new(modules: &'a [Module<'a>]) -> Self {
        Self { modules, exports: Exports::default() }
    }

    /// Says that nothing else names any symbol but these. The others become private, unless they have a section of their
    /// own, are listed in `llvm.used`, or are routines that generated code may call, such as `memcpy`.
    pub fn export_only(mut self, names: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        self.exports.visible = Some(names.into_iter().map(|name| name.as_ref().into()).collect());
        self
    }

    /// Says that the linker takes these symbols from other objects, in place of any weak definition here.
    pub fn defined_elsewhere(mut self, names: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        self.exports.replaced = names.into_iter().map(|name| name.as_ref().into()).collect();
        self
    }

    /// Says that these symbols may have no definition at all, even if some module declares them without `extern_weak`.
    pub fn may_be_missing(mut self, names: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        self.exports.optional = names.into_iter().map(|name| name.as_ref().into()).collect();
        self
    }

    /// Links the modules, and compiles them as [`Module::generate`] does one.
    pub fn generate(&self, options: &Options) -> Result<Compiled<'static>, Error> {
        let bytes = self.modules.iter().map(|module| module.to_bytes(options)).collect::<Result<Vec<_>, _>>()?;
        let origins =
            Vec::from_iter(self.modules.iter().zip(&bytes).map(|(module, bytes)| Origin { bytes, ..module.origin() }));
        let inputs = Vec::from_iter(origins.iter().map(|&Origin { name, bytes }| read::Input { name, bytes }));
        let origins = Origins(&origins);
        options.guard(|| {
            let mut compilation = Compilation::new(options);
            let threads = options.threads_for(origins.bytes());
            let detail = read::Detail { target: options.known_target(), ..driver::detail(&compilation.settings) };
            let (mut module, bodies) = read::link(&inputs, detail, opt::may_be_called_unasked, &threads)
                .map_err(|errors| origins.error(errors, options))?;
            if let Some(triple) = &options.target {
                module.triple = triple.clone();
            }
            origins.warn(options.warnings().into_iter().chain(bodies.warnings().iter().cloned()), options);
            driver::restrict(&mut module, &self.exports, compilation.settings.executable);
            compilation.stopwatch.lap("read the skeleton");
            let compiled = Compiled::owning(|skeleton| {
                compilation.run(origins, origins.bytes(), |job| job.compile(skeleton.insert(module), &bodies))
            })?;
            compilation.report_times();
            Ok(compiled)
        })
    }
}

impl fmt::Debug for Program<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Program").field("modules", &self.modules).finish_non_exhaustive()
    }
}
