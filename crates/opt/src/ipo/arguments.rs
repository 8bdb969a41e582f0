//! Argument propagation: gives a private function the constant that every call passes for a parameter.
//!
//! Needs every body's summary, and keeps the control flow. Linear in the program, for each of a few rounds, in which a
//! constant goes one call deeper.

use ir::{AttrKind, Function, GlobalId, Id, IdVec, Module, Value};
use smallvec::SmallVec;

use super::reach::for_each_mentioned;
use crate::program::Program;

const MAX_ROUNDS: usize = 3;

/// For each parameter, the one constant that the calls so far pass.
type Arguments = SmallVec<[Option<Value>; 4]>;

pub fn propagate_arguments(program: &mut Program<'_>) {
    for _ in 0..MAX_ROUNDS {
        program.summarise();
        let mut passed = IdVec::<GlobalId, Option<Arguments>>::default();
        passed.reset(program.module.global_capacity(), None);
        for body in program.bodies.iter().flatten() {
            add_calls(program.module, &body.f, &mut passed);
        }
        for_each_mentioned(program, |id| passed[id] = None);
        let has_constant = |id| passed[id].iter().flatten().any(Option::is_some);
        let changed = program.edit_each(has_constant, |session| {
            let ed = &mut session.ed;
            let (arguments, mut changed) = (passed[ed.id].iter().flatten(), false);
            for (param, &argument) in ed.params().zip(arguments) {
                if let Some(constant) = argument
                    && ed.use_count(param) > 0
                    && is_passed_as_it_is(ed.module.attrs.param(ed.own_attrs(), param.index()))
                    && ed.spend_fuel()
                {
                    ed.replace_uses(param, constant);
                    changed = true;
                }
            }
            changed
        });
        if !changed.contains(&true) {
            return;
        }
    }
}

fn add_calls(module: &Module, f: &Function, passed: &mut IdVec<GlobalId, Option<Arguments>>) {
    for call in f.all_insts() {
        let Some(callee) = f.callee(call).filter(|&callee| module.global(callee).linkage.is_local()) else { continue };
        let mut arguments = f.args(call).iter().map(|&argument| argument.is_constant().then_some(argument));
        match &mut passed[callee] {
            Some(known) => {
                for known in known {
                    if *known != arguments.next().flatten() {
                        *known = None;
                    }
                }
            }
            unknown => *unknown = Some(arguments.collect()),
        }
    }
}

/// Whether a parameter is the argument itself, and not the address of a copy or a place that the convention owns.
fn is_passed_as_it_is(attrs: &ir::AttrSet) -> bool {
    use AttrKind::*;
    attrs.kinds() & AttrKind::mask(&[ByVal, InAlloca, Preallocated, SwiftError]) == 0
}
