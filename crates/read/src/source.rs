//! Where the bodies of a module's functions come from.

use ir::verify::{Place, Problem};
use ir::{Function, GlobalId, IdVec, Module};

use crate::{Diagnostic, Scratch, Span};

/// The bodies that go with one skeleton. Any number of threads may ask at once.
pub trait Source: Sync {
    /// Puts the verified body of a defined function in place of whatever `function` held.
    fn read(
        &self,
        module: &Module,
        id: GlobalId,
        scratch: &mut Scratch,
        function: &mut Function,
    ) -> Result<(), Vec<Diagnostic>>;

    /// How large a body is, in any unit, if that is known without reading it.
    fn size(&self, _: GlobalId) -> usize {
        0
    }

    /// Says where each problem is. `function` is the body that they were found in, if any.
    fn explain(&self, module: &Module, function: Option<&Function>, problems: Vec<Problem>) -> Vec<Diagnostic> {
        problems.into_iter().map(|problem| in_words(module, function, problem)).collect()
    }
}

/// Bodies that are in memory already.
pub struct InMemory<'a>(IdVec<GlobalId, Option<&'a Function>>);

impl<'a> InMemory<'a> {
    pub fn new(bodies: &'a [Function]) -> Self {
        let mut by_id = IdVec::default();
        for body in bodies {
            *by_id.grow_to(body.id) = Some(body);
        }
        Self(by_id)
    }
}

impl Source for InMemory<'_> {
    fn read(
        &self,
        module: &Module,
        id: GlobalId,
        scratch: &mut Scratch,
        function: &mut Function,
    ) -> Result<(), Vec<Diagnostic>> {
        let Some(&Some(body)) = self.0.at(id) else {
            return Err(vec![Diagnostic::new(format!("`{}` is defined, but has no body", module.global(id).name))]);
        };
        function.copy_from(body);
        scratch.census.forget();
        scratch.verifier.function(module, function).map_err(|problems| self.explain(module, Some(function), problems))
    }
}

/// A problem, pointing into the text if `span` finds its place there.
pub(crate) fn located(
    module: &Module,
    function: Option<&Function>,
    problem: Problem,
    span: impl Fn(Place) -> Option<Span>,
) -> Diagnostic {
    let Some(primary) = span(problem.place) else { return in_words(module, function, problem) };
    let mut diagnostic = Diagnostic::at(primary, problem.message);
    diagnostic.function = function.map(|function| module.global(function.id).name.to_string());
    diagnostic.label = problem.related.and_then(|(place, why)| Some((span(place)?, why)));
    diagnostic
}

/// A problem in input that has no text to point into.
pub(crate) fn in_words(module: &Module, function: Option<&Function>, problem: Problem) -> Diagnostic {
    let mut diagnostic = Diagnostic::new(problem.message);
    diagnostic.function = function.map(|function| module.global(function.id).name.to_string());
    diagnostic.notes.extend(show(module, function, problem.place));
    if let Some((place, why)) = problem.related {
        diagnostic.notes.extend(show(module, function, place).map(|shown| format!("{why}: {shown}")));
    }
    diagnostic
}

fn show(module: &Module, function: Option<&Function>, place: Place) -> Option<String> {
    Some(match place {
        Place::Global(id) => format!("@{}", module.global(id).name),
        Place::Block(block) => ir::print::operand(module, function, block.into()),
        Place::Inst(id) if function?.block_of(id).is_none() => ir::print::operand(module, function, id.into()),
        Place::Inst(id) => ir::print::instruction(module, function?, id),
        Place::Module => return None,
    })
}
