//! Several inputs, read as one module.
//!
//! Each input is opened as a module of its own, so the readers know nothing of linking. [`symbols`] decides which global
//! each name stands for, and [`skeleton`] builds the linked module from the winners. A body stays in its input until it
//! is asked for. It is then read as usual, and [`import`] renumbers it in place, so one that lost is never read at all.
//!
//! Linear in the skeletons and in the bodies that are read. Threads read and verify at once, but take turns to import
//! from the same input.

mod flags;
mod import;
mod names;
mod skeleton;
mod symbols;

use ir::import::Import;
use ir::verify::{self, Place, Problem};
use ir::{Function, GlobalId, IdVec, Module};
use threads::Threads;

pub use self::flags::merge_flags;
use self::import::Imports;
use crate::{Bodies, Detail, Diagnostic, Scratch, Source, source};

/// Text or bitcode, to be linked.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    /// What messages call it.
    pub name: &'a str,
    pub bytes: &'a [u8],
}

/// Reads and verifies the skeletons of several inputs, and links them in this order. `is_routine` says which names the compiler
/// may come to call by itself.
///
/// Each diagnostic, from here or from the source, says which [input](Diagnostic::input) it is about, if there is one.
pub fn link<'a>(
    inputs: &[Input<'a>],
    detail: Detail,
    is_routine: fn(&[u8]) -> bool,
    threads: &Threads,
) -> Result<(Module, Linked<'a>), Vec<Diagnostic>> {
    let (mut opened, mut errors, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
    let skeletons = threads.map(inputs, || (), |(), input| crate::open(input.bytes, detail));
    for (number, (input, skeleton)) in inputs.iter().zip(skeletons).enumerate() {
        match skeleton {
            Ok((module, bodies)) => {
                warnings.extend(about(number, bodies.warnings().to_vec()));
                opened.push(Opened { number, name: input.name, module, bodies });
            }
            Err(found) => errors.extend(about(number, found)),
        }
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    let mut module = skeleton::for_target_of(&opened).map_err(|error| vec![*error])?;
    let (globals, bindings) = symbols::resolve(&opened, is_routine)?;
    let imports = Imports::new(bindings);
    skeleton::fill(&mut module, &opened, &globals, &imports, &mut warnings).map_err(|error| vec![*error])?;

    let mut origins = IdVec::default();
    origins.extend(globals.iter().map(|global| global.origin));
    let linked = Linked { inputs: opened, imports, origins, warnings };
    verify::module(&module).map_err(|problems| linked.explain(&module, None, problems))?;
    Ok((module, linked))
}

/// The bodies of several inputs' functions, still unread.
pub struct Linked<'a> {
    inputs: Vec<Opened<'a>>,
    imports: Imports,
    origins: IdVec<GlobalId, Symbol>,
    warnings: Vec<Diagnostic>,
}

/// An input, as a module of its own.
struct Opened<'a> {
    /// Its place among the inputs.
    number: usize,
    name: &'a str,
    module: Module,
    bodies: Bodies<'a>,
}

/// A global of one input, by its id there.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Symbol {
    input: usize,
    id: GlobalId,
}

impl Opened<'_> {
    fn diagnostic(&self, place: Place, message: String) -> Diagnostic {
        let problem = Problem { message, place, related: None };
        let diagnostic = source::located(&self.module, None, problem, self.bodies.spans(&self.module, None));
        Diagnostic { input: Some(self.number), ..diagnostic }
    }
}

fn about(input: usize, diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    diagnostics.into_iter().map(|diagnostic| Diagnostic { input: Some(input), ..diagnostic }).collect()
}

impl Linked<'_> {
    /// What [`link`] had to say about inputs that it accepted.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Explains problems that are all within one global of an input. Importing keeps the ids of instructions and blocks.
    fn explain_in(
        &self,
        origin: Symbol,
        module: &Module,
        function: Option<&Function>,
        problems: Vec<Problem>,
    ) -> Vec<Diagnostic> {
        let input = &self.inputs[origin.input];
        let spans = input.bodies.spans(&input.module, function.map(|_| origin.id));
        let span = |place| match place {
            Place::Global(id) => match self.origins.at(id) {
                Some(symbol) if symbol.input == origin.input => spans(Place::Global(symbol.id)),
                _ => None,
            },
            _ => spans(place),
        };
        about(origin.input, problems.into_iter().map(|it| source::located(module, function, it, span)).collect())
    }
}

impl Source for Linked<'_> {
    fn read(
        &self,
        module: &Module,
        id: GlobalId,
        scratch: &mut Scratch,
        function: &mut Function,
    ) -> Result<(), Vec<Diagnostic>> {
        let Some(&origin) = self.origins.at(id) else {
            return Err(vec![Diagnostic::new(format!("`@{}` is in none of the inputs", module.global(id).name))]);
        };
        let input = &self.inputs[origin.input];
        input.bodies.read(&input.module, origin.id, scratch, function).map_err(|errors| about(origin.input, errors))?;
        let imported = self.imports.importer(input, module).body(function);
        imported.map_err(|refusal| vec![refusal.diagnostic(input, Place::Global(origin.id))])?;
        function.id = id;
        scratch.census.forget();
        // What it refers to may now be another input's.
        scratch.verifier.function(module, function).map_err(|problems| self.explain(module, Some(function), problems))
    }

    fn size(&self, id: GlobalId) -> usize {
        self.origins.at(id).map_or(0, |origin| self.inputs[origin.input].bodies.size(origin.id))
    }

    fn explain(&self, module: &Module, function: Option<&Function>, problems: Vec<Problem>) -> Vec<Diagnostic> {
        if let Some(&origin) = function.and_then(|function| self.origins.at(function.id)) {
            return self.explain_in(origin, module, function, problems);
        }
        let mut diagnostics = Vec::new();
        for problem in problems {
            match problem.place {
                Place::Global(id)
                    if function.is_none()
                        && let Some(&origin) = self.origins.at(id) =>
                {
                    diagnostics.extend(self.explain_in(origin, module, None, vec![problem]));
                }
                _ => diagnostics.push(source::in_words(module, function, problem)),
            }
        }
        diagnostics
    }
}
