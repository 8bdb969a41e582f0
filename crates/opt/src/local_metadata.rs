//! Arguments such as `metadata ptr %p`, which mention a value without using it.
//!
//! Those of `llvm.dbg.*` have become debug records, which follow their values. No pass keeps track of any other, so it is
//! given poison beforehand, as it would be once its value was gone.

use ir::metadata::Md;
use ir::{Constant, Function, Intrinsic, Module, Type};

pub fn may_occur_in(module: &Module) -> bool {
    module.globals().map(|id| module.global(id)).any(|global| {
        global.as_function().is_some_and(|header| header.intrinsic == Some(Intrinsic::Other))
            && module.types.as_function(global.value_type).is_some_and(|ty| ty.params.contains(&Type::METADATA))
    })
}

pub fn detach(module: &Module, f: &mut Function) {
    for id in Vec::from_iter(f.all_insts()) {
        for index in 0..f.operands(id).len() {
            if let Some(&Constant::Metadata(node)) = module.constant(f.operands(id)[index])
                && let &Md::Value(value) = module.metadata.get(node)
                && value.as_local().is_some()
            {
                let poison = module.metadata.add(Md::Value(module.poison(f.type_of(module, value))));
                f.operands_mut(id)[index] = module.intern(Constant::Metadata(poison));
            }
        }
    }
}
