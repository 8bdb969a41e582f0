//! What changes when a module is compiled for the JIT.

use ir::{Linkage, Module, TlsModel, Visibility};

/// Takes back what the front end promised about the linked program. In memory, a symbol that another module or the
/// process may define can be any distance away, and no thread-local variable has a fixed offset.
pub fn assume_nothing_is_near(module: &mut Module) {
    for id in module.globals().collect::<Vec<_>>() {
        let global = module.global_mut(id);
        global.tls = global.tls.map(|_| TlsModel::GeneralDynamic);
        let is_sure = global.linkage == Linkage::External && global.comdat.is_none() && !global.is_declaration();
        global.dso_local = is_sure || global.linkage.is_local();
        (global.visibility, global.dll_storage) = (Visibility::Default, None);
    }
}
