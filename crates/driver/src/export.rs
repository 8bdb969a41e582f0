//! Makes private what nothing outside a linked program names, so that the optimiser may change it or drop it.

use std::collections::BTreeSet;

use ir::{ComdatId, ComdatKind, GlobalId, GlobalKind, IdVec, Linkage, Module, Visibility};
use rustc_hash::FxHashSet;

pub type Names = BTreeSet<Vec<u8>>;

/// What the linker has decided about a program's symbols.
#[derive(Clone, Debug, Default)]
pub struct Exports {
    /// Those that other objects name, or that the result exports. `None` for all.
    pub visible: Option<Names>,
    /// Those whose weak definitions lose to one in another object.
    pub replaced: Names,
    /// Those that need no definition.
    pub optional: Names,
}

pub fn restrict(module: &mut Module, exports: &Exports, is_executable: bool) {
    let defined = Vec::from_iter(module.globals().filter(|&id| is_own_definition(module, id)));
    for &id in &defined {
        if module.global(id).linkage.is_interposable() && exports.replaced.contains(module.global(id).symbol_name()) {
            make_declaration(module, id);
        }
    }
    let declared = Vec::from_iter(module.globals().filter(|&id| module.global(id).is_declaration()));
    for &id in &declared {
        if exports.optional.contains(module.global(id).symbol_name()) {
            let global = module.global_mut(id);
            (global.linkage, global.dso_local) = (Linkage::ExternWeak, global.visibility != Visibility::Default);
        }
    }
    let Some(visible) = &exports.visible else { return };
    let used = FxHashSet::from_iter(module.listed_as_used());
    // A symbol that is spelled in two ways is two globals, which only the linker joins.
    let imported = Names::from_iter(declared.iter().map(|&id| plain_name(module, id).into()));
    // A section of its own may be walked from its start to its end, and the back end may yet call a routine.
    let stays = |id| {
        let name = module.global(id).symbol_name();
        visible.contains(name)
            || imported.contains(plain_name(module, id))
            || used.contains(&id)
            || module.global(id).section.is_some()
            || opt::may_be_called_unasked(name)
    };
    let defined = defined.into_iter().filter(|&id| !module.global(id).is_declaration());
    let (kept, others): (Vec<_>, Vec<_>) = defined.partition(|&id| stays(id));

    // The linker keeps or drops a comdat whole, and may take another object's.
    let mut is_shared = IdVec::<ComdatId, bool>::default();
    is_shared.reset(module.comdats.len(), false);
    for id in kept {
        let comdat = module.comdat_of(id.into());
        let global = module.global_mut(id);
        global.dso_local |= is_executable;
        global.linkage = match global.linkage {
            Linkage::LinkOnce => Linkage::Weak,
            Linkage::LinkOnceOdr => Linkage::WeakOdr,
            linkage => linkage,
        };
        if let Some(comdat) = comdat {
            is_shared[comdat] = true;
        }
    }
    let mut is_dissolved = FxHashSet::default();
    for id in others {
        let comdat = module.comdat_of(id.into());
        if comdat.is_none_or(|comdat| !is_shared[comdat]) {
            let global = module.global_mut(id);
            (global.linkage, global.visibility, global.dll_storage) = (Linkage::Internal, Visibility::Default, None);
            is_dissolved.extend(comdat.filter(|&comdat| module.comdats[comdat].kind != ComdatKind::NoDeduplicate));
        }
    }
    for id in Vec::from_iter(module.globals()) {
        module.global_mut(id).comdat.take_if(|comdat| is_dissolved.contains(comdat));
    }
}

fn is_own_definition(module: &Module, id: GlobalId) -> bool {
    let global = module.global(id);
    !global.is_declaration()
        && !global.linkage.is_local()
        && !matches!(global.linkage, Linkage::Appending | Linkage::AvailableExternally)
}

/// The name that a symbol has in C.
fn plain_name(module: &Module, id: GlobalId) -> &[u8] {
    let prefix: &[u8] = if module.triple.target().is_ok_and(|target| target.is_macos()) { b"\x01_" } else { b"\x01" };
    let name = &module.global(id).name;
    name.strip_prefix(prefix).unwrap_or(name)
}

/// An alias is another name for the definition itself, so a definition that has one stays, weak as it is.
fn make_declaration(module: &mut Module, id: GlobalId) {
    let is_alias_of_it =
        |other| matches!(module.global(other).kind, GlobalKind::Alias(target) if module.base_of(target) == Some(id));
    if module.globals().any(is_alias_of_it) {
        return;
    }
    let is_function = module.types.as_function(module.global(id).value_type).is_some();
    module.global_mut(id).make_declaration(is_function);
}
