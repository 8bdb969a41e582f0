//! Finds the private variables that are only ever loaded, and makes them constant.
//!
//! Needs every body's summary, and changes no body. Linear in the references.

use ir::{GlobalId, GlobalKind, IdVec};

use super::reach::for_each_mentioned;
use crate::program::Program;

pub fn find_constant_globals(program: &mut Program<'_>) {
    program.summarise();
    let mut may_change = IdVec::<GlobalId, bool>::default();
    may_change.reset(program.module.global_capacity(), false);
    for_each_mentioned(program, |id| may_change[id] = true);

    let module = &mut *program.module;
    for id in module.globals().filter(|&id| !may_change[id]).collect::<Vec<_>>() {
        let global = module.global_mut(id);
        if let GlobalKind::Variable(variable @ ir::Variable { constant: false, externally_initialized: false, .. }) =
            &mut global.kind
            && global.linkage.is_local()
            && global.section.is_none()
            && program.workers.first().editor.spend_fuel()
        {
            variable.constant = true;
        }
    }
}
