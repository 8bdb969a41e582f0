//! Brings what older releases of LLVM wrote, in text or in bitcode, up to date.
//!
//! Both readers leave old intrinsics and old constant expressions in the IR as they find them. Nearly all of that is
//! invalid today, so an upgrade waits until the verifier has failed, and today's input never pays for it. What is here
//! therefore sees IR that has not been verified, and leaves alone whatever it does not recognise.

mod call;
mod constant;
mod intrinsic;
mod layout;

use ir::{Constant, Function, GlobalKind, Module, Type, Value};

pub use self::intrinsic::{declare_intrinsic, replace_declarations};
pub use self::layout::update_data_layout;

/// Upgrades what the verifier refuses in a module's skeleton.
pub fn skeleton(module: &mut Module) {
    constant::fold_in_globals(module);
    for name in ["llvm.global_ctors", "llvm.global_dtors"] {
        add_associated_data(module, name);
    }
}

/// Upgrades a body's calls. It needs this whenever [`replace_declarations`] has replaced something.
pub fn calls(module: &Module, function: &mut Function) {
    call::rewrite_all(module, function);
}

/// Upgrades what the verifier refuses in a body.
pub fn body(module: &Module, function: &mut Function) {
    constant::expand_in_body(module, function);
    calls(module, function);
}

/// Before LLVM 3.5, an entry in the list of constructors had only a priority and a function.
fn add_associated_data(module: &mut Module, name: &str) {
    let Some(id) = module.find_global(name.as_bytes()) else { return };
    let old = module.global(id).as_variable().and_then(|variable| variable.initializer);
    let Some(list) = old.and_then(|old| with_null_data(module, old)) else { return };
    let ty = module.type_of(list);
    let global = module.global_mut(id);
    global.value_type = ty;
    if let GlobalKind::Variable(variable) = &mut global.kind {
        variable.initializer = Some(list);
    }
}

/// The list with a third field in each entry, if it is an array of pairs.
fn with_null_data(module: &Module, list: Value) -> Option<Value> {
    let (types, list_type) = (&module.types, module.type_of(list));
    if !list_type.is_array() {
        return None;
    }
    let &[priority, function] = &*types.as_struct(types.element(list_type, 0)?)?.fields else { return None };
    let entry_type = types.structure(&[priority, function, Type::PTR], false);
    let ty = types.array(types.element_count(list_type)?, entry_type);
    let entry =
        |old| Some(module.aggregate(entry_type, &[module.element(old, 0)?, module.element(old, 1)?, Value::NULL]));
    match module.constant(list)? {
        Constant::Aggregate(_, entries) => {
            Some(module.aggregate(ty, &entries.iter().copied().map(entry).collect::<Option<Vec<_>>>()?))
        }
        Constant::Zero(_) => Some(module.zero(ty)),
        _ => None,
    }
}
