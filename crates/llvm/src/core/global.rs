//! What all globals have, comdats, and variables, aliases and ifuncs.

use context::{Context, Definition};
use ir::{ComdatId, ComdatKind, DllStorage, Global, GlobalKind, Linkage, TlsModel, UnnamedAddr, Variable, Visibility};

use super::not_a;
use crate::boundary::Coded;
use crate::prelude::*;

fn expect(cx: &Context, id: GlobalId, kind: Definition) -> Result<GlobalId> {
    let what = match kind {
        Definition::Variable => "a variable",
        Definition::Alias => "an alias",
        Definition::IFunc => "an ifunc",
        Definition::Function => "a function",
    };
    if Definition::of(cx.store.global(id)) == kind { Ok(id) } else { Err(not_a(cx, id, what)) }
}

pub fn find(cx: &Context, module: ModuleId, name: &[u8], kind: Definition) -> Option<GlobalId> {
    cx.modules[module].find_global(name).filter(|&id| Definition::of(cx.store.global(id)) == kind)
}

fn variable<'c>(cx: Cx<'c>, id: GlobalId) -> Result<&'c mut Variable> {
    expect(cx, id, Definition::Variable)?;
    let GlobalKind::Variable(variable) = &mut cx.store.global_mut(id).kind else {
        unreachable!("it has just been seen to be one")
    };
    Ok(variable)
}

fn add(cx: Cx, module: ModuleId, name: &[u8], ty: Type, address_space: u32, kind: GlobalKind) -> Result<GlobalId> {
    cx.add_global(module, Global { address_space, ..Global::new(name.into(), ty, kind) })
}

/// What an alias or an ifunc stands for.
fn target(cx: &Context, id: GlobalId, kind: Definition) -> Result<Option<Value>> {
    Ok(cx.store.global(expect(cx, id, kind)?).kind.operands().next())
}

macro_rules! lists {
    ($($kind:ident: $first:ident $last:ident $next:ident $previous:ident $named:ident,)*) => {$(
        in_context!(
            fn $first(cx: Cx, module: ModuleId) -> Option<GlobalId> {
                cx.modules[module].globals(Definition::$kind).first
            }

            fn $last(cx: Cx, module: ModuleId) -> Option<GlobalId> {
                cx.modules[module].globals(Definition::$kind).last
            }

            fn $next(cx: Cx, id: GlobalId) -> Option<GlobalId> {
                cx.symbols.next(expect(cx, id, Definition::$kind)?)
            }

            fn $previous(cx: Cx, id: GlobalId) -> Option<GlobalId> {
                cx.symbols.previous(expect(cx, id, Definition::$kind)?)
            }

            fn $named(cx: Cx, module: ModuleId, name: Chars, length: usize) -> Option<GlobalId> {
                find(cx, module, name.of(length), Definition::$kind)
            }
        );
    )*};
}

lists! {
    Variable: LLVMGetFirstGlobal LLVMGetLastGlobal LLVMGetNextGlobal LLVMGetPreviousGlobal LLVMGetNamedGlobalWithLength,
    Alias: LLVMGetFirstGlobalAlias LLVMGetLastGlobalAlias LLVMGetNextGlobalAlias LLVMGetPreviousGlobalAlias LLVMGetNamedGlobalAlias,
    IFunc: LLVMGetFirstGlobalIFunc LLVMGetLastGlobalIFunc LLVMGetNextGlobalIFunc LLVMGetPreviousGlobalIFunc LLVMGetNamedGlobalIFunc,
    Function: LLVMGetFirstFunction LLVMGetLastFunction LLVMGetNextFunction LLVMGetPreviousFunction LLVMGetNamedFunctionWithLength,
}

macro_rules! properties {
    ($($field:ident: $ty:ty = $get:ident $set:ident,)*) => {$(
        in_context!(
            fn $get(cx: Cx, id: GlobalId) -> Coded<$ty> {
                Coded(cx.store.global(id).$field)
            }

            fn $set(cx: Cx, id: GlobalId, value: Coded<$ty>) {
                cx.store.global_mut(id).$field = value.0;
            }
        );
    )*};
}

properties! {
    visibility: Visibility = LLVMGetVisibility LLVMSetVisibility,
    dll_storage: Option<DllStorage> = LLVMGetDLLStorageClass LLVMSetDLLStorageClass,
    unnamed_addr: Option<UnnamedAddr> = LLVMGetUnnamedAddress LLVMSetUnnamedAddress,
    tls: Option<TlsModel> = LLVMGetThreadLocalMode LLVMSetThreadLocalMode,
}

in_context!(
    fn LLVMGetGlobalParent(cx: Cx, id: GlobalId) -> Option<ModuleId> {
        cx.symbols[id].module()
    }

    fn LLVMIsDeclaration(cx: Cx, id: GlobalId) -> bool {
        cx.is_declaration(id)
    }

    fn LLVMGlobalGetValueType(cx: Cx, id: GlobalId) -> Type {
        cx.store.global(id).value_type
    }

    fn LLVMGetLinkage(cx: Cx, id: GlobalId) -> Coded<Option<Linkage>> {
        Coded(Some(cx.store.global(id).linkage))
    }

    fn LLVMSetLinkage(cx: Cx, id: GlobalId, linkage: Coded<Option<Linkage>>) {
        let global = cx.store.global_mut(id);
        global.linkage = linkage.0.unwrap_or(global.linkage);
        if global.linkage.is_local() {
            (global.visibility, global.dll_storage) = (Visibility::Default, None);
        }
    }

    fn LLVMGetSection(cx: Cx, id: GlobalId) -> Lent {
        match cx.lend(id, |cx| Ok(cx.store.global(id).section.as_deref().unwrap_or_default()))? {
            (_, 0) => std::ptr::null(),
            (name, _) => name,
        }
    }

    fn LLVMSetSection(cx: Cx, id: GlobalId, name: Text) {
        cx.store.global_mut(id).section = (!name.is_empty()).then(|| name[..].into());
    }

    fn LLVMHasUnnamedAddr(cx: Cx, id: GlobalId) -> bool {
        cx.store.global(id).unnamed_addr == Some(UnnamedAddr::Global)
    }

    fn LLVMSetUnnamedAddr(cx: Cx, id: GlobalId, is_unnamed: bool) {
        cx.store.global_mut(id).unnamed_addr = is_unnamed.then_some(UnnamedAddr::Global);
    }

    fn LLVMGetOrInsertComdat(cx: Cx, module: ModuleId, name: Text) -> ComdatId {
        cx.comdat(module, &name)
    }

    fn LLVMGetComdat(cx: Cx, id: GlobalId) -> Option<ComdatId> {
        cx.store.global(id).comdat
    }

    fn LLVMSetComdat(cx: Cx, id: GlobalId, comdat: Option<ComdatId>) {
        cx.set_comdat(id, comdat)?;
    }

    fn LLVMGetComdatSelectionKind(cx: Cx, comdat: ComdatId) -> Coded<ComdatKind> {
        Coded(cx.comdats[comdat].kind)
    }

    fn LLVMSetComdatSelectionKind(cx: Cx, comdat: ComdatId, kind: Coded<ComdatKind>) {
        cx.comdats[comdat].kind = kind.0;
    }

    fn LLVMAddGlobal(cx: Cx, module: ModuleId, ty: Type, name: Text) -> GlobalId {
        add(cx, module, &name, ty, cx.modules[module].layout.globals_space, GlobalKind::Variable(Variable::default()))?
    }

    fn LLVMAddGlobalInAddressSpace(cx: Cx, module: ModuleId, ty: Type, name: Text, address_space: u32) -> GlobalId {
        add(cx, module, &name, ty, address_space, GlobalKind::Variable(Variable::default()))?
    }

    fn LLVMGetNamedGlobal(cx: Cx, module: ModuleId, name: Text) -> Option<GlobalId> {
        find(cx, module, &name, Definition::Variable)
    }

    fn LLVMDeleteGlobal(cx: Cx, id: GlobalId) {
        cx.erase_global(id)?;
    }

    fn LLVMGetInitializer(cx: Cx, id: GlobalId) -> Option<Value> {
        variable(cx, id)?.initializer
    }

    fn LLVMSetInitializer(cx: Cx, id: GlobalId, initializer: Option<Value>) {
        let changed = Variable { initializer, ..*variable(cx, id)? };
        cx.edit_operands(id, |kind| *kind = GlobalKind::Variable(changed))?;
    }

    fn LLVMIsThreadLocal(cx: Cx, id: GlobalId) -> bool {
        cx.store.global(id).tls.is_some()
    }

    fn LLVMSetThreadLocal(cx: Cx, id: GlobalId, is_thread_local: bool) {
        cx.store.global_mut(id).tls = is_thread_local.then_some(TlsModel::GeneralDynamic);
    }

    fn LLVMIsGlobalConstant(cx: Cx, id: GlobalId) -> bool {
        variable(cx, id)?.constant
    }

    fn LLVMSetGlobalConstant(cx: Cx, id: GlobalId, is_constant: bool) {
        variable(cx, id)?.constant = is_constant;
    }

    fn LLVMIsExternallyInitialized(cx: Cx, id: GlobalId) -> bool {
        variable(cx, id)?.externally_initialized
    }

    fn LLVMSetExternallyInitialized(cx: Cx, id: GlobalId, is_external: bool) {
        variable(cx, id)?.externally_initialized = is_external;
    }

    fn LLVMAddAlias2(cx: Cx, module: ModuleId, ty: Type, address_space: u32, aliasee: Value, name: Text) -> GlobalId {
        add(cx, module, &name, ty, address_space, GlobalKind::Alias(aliasee))?
    }

    fn LLVMAliasGetAliasee(cx: Cx, alias: GlobalId) -> Option<Value> {
        target(cx, alias, Definition::Alias)?
    }

    fn LLVMAliasSetAliasee(cx: Cx, alias: GlobalId, aliasee: Value) {
        expect(cx, alias, Definition::Alias)?;
        cx.edit_operands(alias, |kind| *kind = GlobalKind::Alias(aliasee))?;
    }

    /// One with no resolver yet has poison for it, which the verifier refuses.
    fn LLVMAddGlobalIFunc(
        cx: Cx,
        module: ModuleId,
        name: Chars,
        length: usize,
        ty: Type,
        address_space: u32,
        resolver: Option<Value>,
    ) -> GlobalId {
        let resolver = resolver.unwrap_or_else(|| cx.store.poison(Type::PTR));
        add(cx, module, name.of(length), ty, address_space, GlobalKind::IFunc(resolver))?
    }

    fn LLVMGetGlobalIFuncResolver(cx: Cx, ifunc: GlobalId) -> Option<Value> {
        target(cx, ifunc, Definition::IFunc)?.filter(|&resolver| !cx.store.is_poison(resolver))
    }

    fn LLVMSetGlobalIFuncResolver(cx: Cx, ifunc: GlobalId, resolver: Value) {
        expect(cx, ifunc, Definition::IFunc)?;
        cx.edit_operands(ifunc, |kind| *kind = GlobalKind::IFunc(resolver))?;
    }

    fn LLVMEraseGlobalIFunc(cx: Cx, ifunc: GlobalId) {
        cx.erase_global(ifunc)?;
    }

    fn LLVMRemoveGlobalIFunc(cx: Cx, ifunc: GlobalId) {
        cx.remove_global(ifunc);
    }
);
