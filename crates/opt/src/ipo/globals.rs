//! Finds the private variables that are only ever loaded, and makes them constant. Linear in the references.

use ir::{GlobalId, GlobalKind, IdVec};

use super::reach::{for_each_global, header_operands};
use crate::program::Program;

pub fn find_constant_globals(program: &mut Program<'_>) {
    program.summarise();
    let module = &mut *program.module;
    // Assembly can name a private symbol without the IR's knowing.
    if !module.assembly.is_empty() {
        return;
    }
    let summaries = || program.bodies.iter().flatten().filter_map(|body| Some((body.f.id, body.summary.as_ref()?)));
    let mentioned = summaries().flat_map(|(_, summary)| &summary.mentioned).copied();
    let in_headers = module.globals().flat_map(|id| header_operands(&module.global(id).kind));
    let mut may_change = IdVec::<GlobalId, bool>::default();
    may_change.reset(module.global_capacity(), false);
    for_each_global(module, mentioned.chain(in_headers), |id| may_change[id] = true);

    for id in module.globals().filter(|&id| !may_change[id]).collect::<Vec<_>>() {
        let global = module.global_mut(id);
        if let GlobalKind::Variable(variable @ ir::Variable { constant: false, externally_initialized: false, .. }) =
            &mut global.kind
            && global.linkage.is_local()
            && global.section.is_none()
            && program.crew.leader().editor.spend_fuel()
        {
            variable.constant = true;
        }
    }
}
