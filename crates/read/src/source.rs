//! Where the bodies of a module's functions come from.

use std::borrow::Cow;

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
pub struct InMemory<'a> {
    bodies: Cow<'a, [Function]>,
    positions: IdVec<GlobalId, Option<u32>>,
}

impl<'a> InMemory<'a> {
    pub fn new(bodies: impl Into<Cow<'a, [Function]>>) -> Self {
        let (bodies, mut positions) = (bodies.into(), IdVec::default());
        for (body, position) in bodies.iter().zip(0..) {
            *positions.grow_to(body.id) = Some(position);
        }
        Self { bodies, positions }
    }

    /// About as many bytes as their bitcode would take, which is what decides how many threads are worth starting.
    pub fn weight(&self) -> usize {
        const BYTES_PER_INSTRUCTION: usize = 8;
        self.bodies.iter().map(|body| BYTES_PER_INSTRUCTION * body.inst_capacity()).sum()
    }

    fn body(&self, id: GlobalId) -> Option<&Function> {
        Some(&self.bodies[(*self.positions.at(id)?)? as usize])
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
        let Some(body) = self.body(id) else {
            return Err(vec![Diagnostic::new(format!("`{}` is defined, but has no body", module.global(id).name))]);
        };
        function.copy_from(body);
        scratch.census.forget();
        scratch.verifier.function(module, function).map_err(|problems| self.explain(module, Some(function), problems))
    }

    fn size(&self, id: GlobalId) -> usize {
        self.body(id).map_or(0, Function::inst_capacity)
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
        Place::Inst(id) if function?[id].op == ir::Op::Param => ir::print::operand(module, function, id.into()),
        // The legaliser has taken it out already.
        Place::Inst(id) if function?.block_of(id).is_none() => return None,
        Place::Inst(id) => ir::print::instruction(module, function?, id),
        Place::Module => return None,
    })
}
