//! A module's skeleton: linkage, initializers, aliases and the headers of functions.

use rustc_hash::FxHashSet;

use super::attribute::{Owner, check_strings};
use super::{Check, Context, MAX_PROBLEMS, Place, Problem};
use crate::{
    AttrKind, AttrSetId, CallConv, Constant, DllStorage, Function, FunctionHeader, Global, GlobalId, GlobalKind, IdVec,
    Linkage, MAX_NESTING, Module, Type, Value, Variable, Visibility,
};

/// Verifies all of a module but the bodies of its functions.
pub fn module(module: &Module) -> Result<(), Vec<Problem>> {
    let context = Context { module, function: &Function::default() };
    let mut skeleton = Skeleton { context, checked: FxHashSet::default(), alias_depths: IdVec::default() };
    let problems = module.globals().filter_map(|id| Some(skeleton.global(id).err()?.at(Place::Global(id))));
    let mut problems: Vec<_> = problems.take(MAX_PROBLEMS).collect();
    problems.extend(context.module_flags().err().map(|complaint| complaint.at(Place::Module)));
    if problems.is_empty() { Ok(()) } else { Err(problems) }
}

struct Skeleton<'a> {
    context: Context<'a>,
    /// The sets of functions' own attributes that have been checked.
    checked: FxHashSet<AttrSetId>,
    /// For each alias that has been checked, how many aliases it takes to reach an object.
    alias_depths: IdVec<GlobalId, Option<u32>>,
}

impl Skeleton<'_> {
    fn global(&mut self, id: GlobalId) -> Check {
        let context = self.context;
        let global = context.module.global(id);
        let (linkage, name) = (global.linkage, || context.name(id));
        if global.is_declaration() {
            require!(
                matches!(linkage, Linkage::External | Linkage::ExternWeak),
                "{} is only declared, so it cannot be `{}`",
                name(),
                linkage.keyword()
            );
        }
        let is_elsewhere = global.is_declaration() || linkage == Linkage::AvailableExternally;
        require!(
            !is_elsewhere || global.comdat.is_none(),
            "{} is defined elsewhere, so it cannot be in a comdat",
            name()
        );
        require!(
            !linkage.is_local() || (global.visibility == Visibility::Default && global.dll_storage.is_none()),
            "{} is `{}`, so it can have no visibility or DLL storage",
            name(),
            linkage.keyword()
        );
        match global.dll_storage {
            Some(DllStorage::Import) => require!(
                is_elsewhere && !global.dso_local && global.visibility == Visibility::Default,
                "{} is `dllimport`, so it must be external and not `dso_local`",
                name()
            ),
            Some(DllStorage::Export) => {
                require!(global.visibility != Visibility::Hidden, "{} is both exported and hidden", name())
            }
            None => {}
        }
        require!(
            global.as_variable().is_some() || !matches!(linkage, Linkage::Common | Linkage::Appending),
            "only a variable can be `{}`",
            linkage.keyword()
        );
        match &global.kind {
            GlobalKind::Function(header) => self.header(global, header),
            GlobalKind::Variable(variable) => self.variable(global, variable),
            &GlobalKind::Alias(target) => {
                context.expect(target, Type::ptr(global.address_space), "what an alias stands for")?;
                context.part(target)?;
                self.alias_depth(id, 0).map(drop)
            }
            &GlobalKind::IFunc(resolver) => {
                context.expect_pointer(resolver, "the resolver of an ifunc")?;
                context.part(resolver)?;
                let found = resolver.as_global().map(|id| context.module.global(id));
                let resolves = |found: &Global| match context.module.types.as_function(found.value_type) {
                    _ if matches!(found.kind, GlobalKind::Alias(_)) => true,
                    signature => found.has_body() && signature.is_some_and(|signature| signature.result.is_ptr()),
                };
                require!(
                    found.is_none_or(resolves),
                    "an ifunc's resolver must be a defined function that returns a pointer"
                );
                Ok(())
            }
        }
    }

    fn header(&mut self, global: &Global, header: &FunctionHeader) -> Check {
        let (context, attrs) = (self.context, &self.context.module.attrs);
        let signature = context.module.types.as_function(global.value_type);
        let Some(signature) = signature else {
            return Err(super::complain(format_args!("a function needs a function type")));
        };
        let is_intrinsic = header.intrinsic.is_some();
        require!(
            !is_intrinsic || !header.has_body,
            "names that start with `llvm.` are intrinsics, and cannot be defined"
        );
        require!(!header.has_body || global.linkage != Linkage::ExternWeak, "only a declaration can be `extern_weak`");
        require!(header.has_body || header.personality.is_none(), "only a function with a body can have a personality");
        if !is_intrinsic {
            for &ty in signature.params.iter().chain([&signature.result]) {
                let is_special = matches!(ty, Type::METADATA | Type::TOKEN | Type::X86_AMX | Type::LABEL);
                require!(!is_special, "only an intrinsic can take or return {}", context.ty(ty));
            }
        }
        require!(
            !signature.variadic || !matches!(header.conv, CallConv::FAST | CallConv::COLD),
            "a variadic function cannot be `fastcc` or `coldcc`"
        );
        context.attributes(header.attrs, global.value_type, signature, Owner::Function { is_intrinsic })?;
        let own = attrs.list(header.attrs).function;
        if !self.checked.contains(&own) {
            require!(!attrs.set(own).has(AttrKind::Builtin), "`builtin` can only be on a call");
            check_strings(attrs.set(own))?;
            self.checked.insert(own);
        }
        [header.personality, header.prefix, header.prologue]
            .into_iter()
            .flatten()
            .try_for_each(|value| context.part(value))
    }

    fn variable(&self, global: &Global, variable: &Variable) -> Check {
        let (context, ty) = (self.context, global.value_type);
        let (module, types) = (context.module, &context.module.types);
        let layout = types.layout(ty);
        require!(
            layout.map_or(variable.initializer.is_none() && ty.is_aggregate(), |layout| !layout.scalable),
            "a variable needs a type with a fixed size, not {}",
            context.ty(ty)
        );
        require!(global.linkage != Linkage::Appending || ty.is_array(), "only an array can be `appending`");
        let Some(initializer) = variable.initializer else { return Ok(()) };
        context.expect(initializer, ty, "the initializer")?;
        if global.linkage == Linkage::Common {
            require!(
                module.is_zero(initializer) && !variable.constant && global.comdat.is_none(),
                "a `common` variable must be zero, and neither constant nor in a comdat"
            );
        }
        let element = if ty.is_array() { types.element(ty, 0) } else { None };
        let fits = match global.name.as_slice() {
            b"llvm.global_ctors" | b"llvm.global_dtors" => {
                let fields = element.and_then(|element| types.as_struct(element)).map(|body| &body.fields[..]);
                matches!(fields, Some(&[Type::I32, function, data]) if function.is_ptr() && data.is_ptr())
            }
            b"llvm.used" | b"llvm.compiler.used" => element.is_some_and(Type::is_ptr),
            _ => return context.part(initializer),
        };
        require!(global.linkage == Linkage::Appending, "`@{}` must be `appending`", global.name);
        require!(fits, "`@{}` cannot be {}", global.name, context.ty(ty));
        // These lists may name an intrinsic.
        let mut entries = module.constant_operands(initializer).filter(|entry| entry.as_global().is_none());
        entries.try_for_each(|entry| context.part(entry))
    }

    /// Checks that an alias leads to a definition, without going round in a circle.
    fn alias_depth(&mut self, id: GlobalId, above: u32) -> Result<u32, super::Complaint> {
        let global = self.context.module.global(id);
        let GlobalKind::Alias(target) = global.kind else {
            require!(
                !global.is_declaration(),
                "an alias needs a definition, but {} is only declared",
                self.context.name(id)
            );
            return Ok(0);
        };
        let depth = match *self.alias_depths.grow_to(id) {
            Some(depth) => depth,
            None => 1 + self.target_depth(target, above + 1)?,
        };
        require!(depth <= MAX_NESTING, "aliases of aliases nest past the limit of {MAX_NESTING}");
        self.alias_depths[id] = Some(depth);
        Ok(depth)
    }

    fn target_depth(&mut self, target: Value, above: u32) -> Result<u32, super::Complaint> {
        let module = self.context.module;
        require!(above <= MAX_NESTING, "an alias stands for itself, or aliases nest past the limit of {MAX_NESTING}");
        match (target.as_global(), module.constant(target)) {
            (Some(id), _) => self.alias_depth(id, above),
            (_, Some(Constant::Expr(expr))) => {
                expr.operands.iter().try_fold(0, |depth, &part| Ok(self.target_depth(part, above + 1)?.max(depth)))
            }
            _ => Ok(0),
        }
    }
}
