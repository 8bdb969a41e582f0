//! Divides a module into what has to be compiled at once, and the functions that can wait for their first call.

use emit::{Binding, Definition, Object, Symbol, SymbolKind, Visibility};
use ir::{AttrKind, Constant, Global, GlobalId, GlobalKind, Id, Linkage, Module, Value};
use rustc_hash::FxHashSet;

/// Gives every global a symbol that code which is compiled later can find it by, and adds those that it will share.
pub fn name_everything(module: &mut Module) {
    opt::declare_root_chain(module);
    for id in Vec::from_iter(module.globals()) {
        if module.global(id).name.is_empty() {
            let mut name = format!("unnamed.{}", id.index());
            while module.find_global(name.as_bytes()).is_some() {
                name.push('_');
            }
            module.rename_global(id, name.into());
        }
        if module.global(id).linkage == Linkage::Private {
            module.global_mut(id).linkage = Linkage::Internal;
        }
    }
}

/// The functions that can wait. Data cannot refer into one of those, so it must not be aliased or have its blocks named.
pub fn waiting_functions(module: &Module) -> Vec<GlobalId> {
    let mut needed_now = FxHashSet::default();
    let (mut constants, mut seen) = (Vec::<Value>::new(), FxHashSet::default());
    for global in module.globals().map(|id| module.global(id)) {
        if let GlobalKind::Alias(target) | GlobalKind::IFunc(target) = global.kind {
            needed_now.extend(module.base_of(target));
        }
        constants.extend(global.kind.operands());
    }
    while let Some(value) = constants.pop() {
        if let Some(&Constant::BlockAddress(function, _)) = module.constant(value) {
            needed_now.insert(function);
        }
        constants.extend(module.constant_operands(value).filter(|&part| seen.insert(part)));
    }
    let can_wait = |&id: &GlobalId| {
        let (global, header) = (module.global(id), module.global(id).as_function());
        // What stands before a function or in a section is found by its address.
        let is_plain =
            header.is_some_and(|it| it.prefix.is_none() && !module.attrs.function(it.attrs).has(AttrKind::Naked));
        global.has_body()
            && is_plain
            && global.section.is_none()
            && !pack::is_left_out(module, id)
            && !needed_now.contains(&id)
    };
    module.globals().filter(can_wait).collect()
}

/// Leaves only declarations of the functions that wait, and gives what they were.
pub fn set_aside(module: &mut Module, waiting: &[GlobalId]) -> Vec<Global> {
    let take = |&id: &GlobalId| {
        let declaration = module.global(id).declaration(&module.types);
        std::mem::replace(module.global_mut(id), declaration)
    };
    waiting.iter().map(take).collect()
}

/// That of the stub that stands for a function.
pub fn binding(global: &Global) -> Binding {
    match global.linkage {
        Linkage::External if global.comdat.is_none() => Binding::Global,
        linkage if linkage.is_local() => Binding::Local,
        _ => Binding::Weak,
    }
}

/// Has an object name all that its module only declares, so that each is bound now, like the names of any other module.
pub fn name_declarations(object: &mut Object, module: &Module) {
    let named = FxHashSet::from_iter(object.symbols.iter().map(|symbol| symbol.name.to_vec()));
    for global in module.globals().map(|id| module.global(id)) {
        let is_outside = global.is_declaration() || global.linkage == Linkage::AvailableExternally;
        if is_outside && !global.name.starts_with(b"llvm.") && !named.contains(global.symbol_name()) {
            object.add_symbol(Symbol {
                name: global.symbol_name().to_vec().into(),
                definition: Definition::Undefined,
                size: 0,
                kind: if global.tls.is_some() { SymbolKind::ThreadLocal } else { SymbolKind::Unknown },
                binding: Binding::Global,
                visibility: Visibility::Default,
            });
        }
    }
}
