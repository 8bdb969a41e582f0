//! The functions that `-O0` only compiles if something still refers to them after inlining.
//!
//! A local `alwaysinline` function may not even have a meaning of its own, as when its argument is an immediate in assembly.

use codegen::{Code, Referent};
use ir::{AttrKind, GlobalId, IdVec, Module};

pub fn applies_to(module: &Module, id: GlobalId) -> bool {
    let global = module.global(id);
    global.linkage.is_local()
        && global.comdat.is_none()
        && global.as_function().is_some_and(|header| module.attrs.function(header.attrs).has(AttrKind::AlwaysInline))
}

/// Takes from `waiting` the functions that the code just compiled, or any data, refers to.
pub fn take_wanted(module: &Module, waiting: &mut Vec<GlobalId>, compiled: &[(GlobalId, Box<Code>)]) -> Vec<GlobalId> {
    if waiting.is_empty() {
        return Vec::new();
    }
    let mut is_wanted = IdVec::<GlobalId, bool>::default();
    for (_, code) in compiled {
        let operands = code.assembly.iter().flat_map(|(_, assembly)| &assembly.operands).map(|operand| operand.0);
        for referent in code.text.references.iter().map(|reference| reference.referent).chain(operands) {
            if let Referent::Global(id) | Referent::Block(id, _) = referent {
                *is_wanted.grow_to(id) = true;
            }
        }
    }
    let direct = module.globals().flat_map(|id| module.global(id).kind.operands());
    let nested = module.all_constants().flat_map(|(value, _)| module.constant_operands(value));
    for id in direct.chain(nested).filter_map(|value| value.as_global()) {
        *is_wanted.grow_to(id) = true;
    }
    waiting.extract_if(.., |&mut id| is_wanted.at(id) == Some(&true)).collect()
}
