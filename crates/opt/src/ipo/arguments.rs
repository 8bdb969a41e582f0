//! Narrows the interfaces of private functions that are only called: a parameter becomes the constant that every call
//! passes, a call passes poison for a parameter that is not used, and a result that is always one constant is not waited
//! for. No signature changes.
//!
//! Needs every body's summary, and keeps the control flow. Linear in the program, as a constant goes only a few calls
//! deep.

use ir::attribute::{AttrSlot, MemoryLocation};
use ir::view::Call;
use ir::{AttrKind, AttrSet, Function, GlobalId, GlobalKind, Id, IdVec, InstId, Module, Op, TailKind, Value};
use smallvec::SmallVec;

use super::reach::for_each_mentioned;
use super::{Body, Summary};
use crate::Editor;
use crate::program::Program;
use crate::roles::{Change, Role};
use crate::worker::may_optimize;

/// How many calls deep a constant is passed on.
const MAX_DEPTH: usize = 4;

/// What all the calls so far pass for a parameter.
#[derive(Clone, Copy, PartialEq)]
enum Passed {
    Nothing,
    Constant(Value),
    /// This parameter of the one function that calls.
    Parameter(GlobalId, InstId),
    Anything,
}

/// For each parameter of each private function that is only called.
type AllPassed = IdVec<GlobalId, Option<SmallVec<[Passed; 4]>>>;

#[derive(Clone, Copy, Default, PartialEq)]
struct Parameter {
    constant: Option<Value>,
    /// Calls need pass nothing for it.
    is_ignored: bool,
}

#[derive(Default)]
struct Interface {
    parameters: Vec<Parameter>,
    result: Option<Value>,
}

/// The changes that have been decided on. Each function must have [`Self::apply_to_parameters`] applied, and no call may
/// be inlined after [`Self::apply_to_calls`].
pub struct Interfaces(IdVec<GlobalId, Option<Box<Interface>>>);

pub fn propagate_arguments(program: &mut Program<'_>) {
    let interfaces = Interfaces::narrow(program);
    let mut is_affected = IdVec::default();
    is_affected.reset(program.bodies.len(), false);
    for Body { f, summary } in program.bodies.iter().flatten().map(Box::as_ref) {
        let mut concerned = summary.iter().flat_map(|summary| &summary.calls).chain([&f.id]);
        is_affected[f.id] = concerned.any(|&id| interfaces.of(id).is_some());
    }
    program.edit_each(
        |module, id| is_affected[id] && crate::worker::may_optimize(module, id),
        |session| {
            interfaces.apply_to_parameters(&mut session.ed);
            interfaces.apply_to_calls(&mut session.ed);
        },
    );
}

impl Interfaces {
    /// Spends the fuel, and takes from each ignored parameter the promises that poison would break.
    pub fn narrow(program: &mut Program<'_>) -> Self {
        program.summarise();
        let passed = find_passed(program);
        let mut interfaces = IdVec::default();
        interfaces.resize_with(passed.len(), || None);
        for id in program.module.globals().collect::<Vec<_>>() {
            let Some(Body { summary: Some(summary), .. }) = program.body(id) else { continue };
            let Some(arguments) = &passed[id] else { continue };
            let constants = arguments.iter().map(|&argument| resolve(program.module, &passed, argument));
            let interface = Interface::of(program.module, id, summary, constants);
            let gains = interface.result.is_some() || interface.parameters.iter().any(|&it| it != Parameter::default());
            if !gains || !program.workers.first().editor.spend_fuel() {
                continue;
            }
            let attrs = interface.weaken(program.module, header_attrs(program.module, id));
            if let GlobalKind::Function(header) = &mut program.module.global_mut(id).kind {
                header.attrs = attrs;
            }
            interfaces[id] = Some(Box::new(interface));
        }
        Self(interfaces)
    }

    fn of(&self, id: GlobalId) -> Option<&Interface> {
        self.0.at(id)?.as_deref()
    }

    pub fn apply_to_parameters(&self, ed: &mut Editor<'_>) {
        let Some(interface) = self.of(ed.id) else { return };
        for (param, &Parameter { constant, is_ignored }) in ed.params().zip(&interface.parameters) {
            if let Some(constant) = constant {
                ed.replace_uses(param, constant);
            }
            if !is_ignored || ed.notes.debug_records.is_empty() {
                continue;
            }
            ed.settle();
            let shown = constant.unwrap_or(ed.module.poison(ed[param].ty));
            let records = ed.notes_mut().debug_records.values_mut().flatten();
            for value in records.flat_map(|record| record.values_mut()).filter(|value| **value == param.into()) {
                *value = shown;
            }
        }
    }

    pub fn apply_to_calls(&self, ed: &mut Editor<'_>) {
        for call in ed.find_all(|op| op.call().is_some()) {
            let Some(interface) = ed.callee(call).and_then(|callee| self.of(callee)) else { continue };
            if ed.as_call(call).is_some_and(|call| call.site.tail == TailKind::MustTail) || !ed.spend_fuel() {
                continue;
            }
            if let Some(result) = interface.result {
                ed.replace_uses(call, result);
            }
            if !interface.parameters.iter().any(|parameter| parameter.is_ignored) {
                continue;
            }
            for (index, _) in interface.parameters.iter().enumerate().filter(|(_, parameter)| parameter.is_ignored) {
                let poison = ed.module.poison(ed.ty(ed.arg(call, index)));
                ed.set_operand(call, Call::arg_position(index), poison);
            }
            let module = ed.module;
            ed.edit_call_site(call, |site| site.attrs = interface.weaken(module, site.attrs));
        }
    }
}

impl Interface {
    fn of(module: &Module, id: GlobalId, summary: &Summary, constants: impl Iterator<Item = Option<Value>>) -> Self {
        let attrs = header_attrs(module, id);
        let own = module.attrs.function(attrs);
        let is_allocator = is_allocator(own);
        let parameter = |(index, constant)| {
            let attrs = module.attrs.param(attrs, index);
            if !is_passed_as_it_is(attrs) {
                return Parameter::default();
            }
            let may_be_left_out = !is_allocator && !attrs.has(AttrKind::StructRet) && !attrs.has(AttrKind::Returned);
            if summary.ignores(index) {
                return Parameter { constant: None, is_ignored: may_be_left_out };
            }
            match constant {
                Some(constant) if !is_variable(module, constant) => {
                    Parameter { constant: Some(constant), is_ignored: may_be_left_out }
                }
                constant if may_name_memory(own) => Parameter { constant, is_ignored: false },
                _ => Parameter::default(),
            }
        };
        Self { parameters: constants.enumerate().map(parameter).collect(), result: summary.result }
    }

    /// The attributes of the function or of a call, without what they promise of ignored parameters.
    fn weaken(&self, module: &Module, mut list: ir::AttrListId) -> ir::AttrListId {
        let survives = |attribute: &&ir::Attribute| Role::of_attribute(attribute).survives(Change::Revalued);
        for (index, _) in self.parameters.iter().enumerate().filter(|(_, parameter)| parameter.is_ignored) {
            list = module.attrs.edit(list, AttrSlot::Param(index), |set| {
                *set = set.iter().filter(survives).cloned().collect();
            });
        }
        list
    }
}

fn header_attrs(module: &Module, id: GlobalId) -> ir::AttrListId {
    module.global(id).as_function().map(|header| header.attrs).unwrap_or_default()
}

/// What is known of an allocation is read from the arguments of its call.
fn is_allocator(attrs: &AttrSet) -> bool {
    attrs.has(AttrKind::AllocSize) || attrs.has(AttrKind::AllocKind)
}

/// Whether a function or a call may do to any memory what it may do to that of its arguments.
fn may_name_memory(attrs: &AttrSet) -> bool {
    let memory = attrs.memory();
    memory.at(MemoryLocation::Other).contains(memory.at(MemoryLocation::Argument))
}

/// Whether a constant may be an address of memory that can change.
fn is_variable(module: &Module, constant: Value) -> bool {
    let is_fixed = |id| {
        let global = module.global(id);
        global.as_function().is_some() || global.as_variable().is_some_and(|variable| variable.constant)
    };
    module.types.scalar(module.type_of(constant)).is_ptr()
        && constant != Value::NULL
        && !constant.as_global().is_some_and(is_fixed)
}

fn find_passed(program: &Program<'_>) -> AllPassed {
    let module = &*program.module;
    let mut passed = AllPassed::default();
    passed.reset(module.global_capacity(), None);
    for Body { f, .. } in program.bodies.iter().flatten().map(Box::as_ref) {
        if module.global(f.id).linkage.is_local() && may_optimize(module, f.id) {
            passed[f.id] = Some(SmallVec::from_elem(Passed::Nothing, f.params().len()));
        }
    }
    for_each_mentioned(program, |id| passed[id] = None);
    for body in program.bodies.iter().flatten() {
        if body.summary.iter().flat_map(|summary| &summary.calls).any(|&callee| passed[callee].is_some()) {
            add_calls(module, &body.f, &mut passed);
        }
    }
    passed
}

fn add_calls(module: &Module, f: &Function, passed: &mut AllPassed) {
    // The body is compact, so its instructions are those with an id.
    for call in (f.params().len()..f.inst_capacity()).map(InstId::new) {
        let Some(callee) = f.callee(call).filter(|&callee| passed[callee].is_some()) else { continue };
        let promised = module.attrs.function(f.call_attrs(module, call)[0]);
        if is_allocator(promised) || !may_name_memory(promised) {
            passed[callee] = None;
        }
        for (index, (known, &argument)) in passed[callee].iter_mut().flatten().zip(f.args(call)).enumerate() {
            let is_own = |id: InstId| {
                f[id].op == Op::Param && is_passed_as_it_is(module.attrs.param(header_attrs(module, f.id), id.index()))
            };
            let new = match argument.as_local() {
                _ if *known == Passed::Anything => continue,
                Some(id) if !is_own(id) => Passed::Anything,
                Some(id) if callee == f.id && id.index() == index => continue,
                Some(id) => Passed::Parameter(f.id, id),
                None => Passed::Constant(argument),
            };
            *known = if *known == Passed::Nothing || *known == new { new } else { Passed::Anything };
        }
    }
}

fn resolve(module: &Module, passed: &AllPassed, mut argument: Passed) -> Option<Value> {
    // What a callee does, each function on the way does too.
    let mut all_may_name_memory = true;
    for _ in 0..MAX_DEPTH {
        match argument {
            Passed::Constant(constant) if all_may_name_memory || !is_variable(module, constant) => {
                return Some(constant);
            }
            Passed::Parameter(caller, param) => {
                all_may_name_memory &= may_name_memory(module.attrs.function(header_attrs(module, caller)));
                argument = passed[caller].as_ref()?[param.index()];
            }
            Passed::Constant(_) | Passed::Nothing | Passed::Anything => break,
        }
    }
    None
}

/// Whether a parameter is the argument itself, and not the address of a copy or a place that the convention owns.
fn is_passed_as_it_is(attrs: &AttrSet) -> bool {
    use AttrKind::*;
    attrs.kinds() & AttrKind::mask(&[ByRef, ByVal, InAlloca, Preallocated, SwiftError]) == 0
}
