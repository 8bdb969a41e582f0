//! Making types, and measuring them under any data layout.

use std::convert::Infallible;

use bstr::BString;
use ir::import::{Import, Known};
use ir::{
    BlockId, DataLayout, GlobalId, MAX_INT_WIDTH, MAX_NESTING, Module, StructBody, SyncScope, Type, TypeData, Types,
    Value,
};
use rustc_hash::FxHashSet;

use crate::names::Namespace;
use crate::{Context, Misuse, ModuleId, Result};

#[derive(Default)]
pub(crate) struct Structs {
    names: Namespace<Type>,
    /// Those that are known to have a size, which they then keep.
    sized: FxHashSet<Type>,
}

impl Structs {
    pub fn add(&mut self, types: &Types, mut name: BString, body: Option<StructBody>) -> Type {
        // The type is not known until it has its name.
        self.names.claim(&mut name, Type::VOID, ".");
        self.names.release(&name);
        let ty = types.add_struct_with(name.clone(), body);
        self.names.claim(&mut name, ty, ".");
        ty
    }
}

/// Copies of the types that have been measured under one data layout. A table of types can only have one.
pub(crate) struct Sizer {
    module: Module,
    known: Known<Infallible>,
}

impl Context {
    pub fn int_type(width: u32) -> Result<Type> {
        require!(
            (1..=MAX_INT_WIDTH).contains(&width),
            "an integer of {width} bits is outside the limit of 1 to {MAX_INT_WIDTH}"
        );
        Ok(Type::int(width))
    }

    pub fn pointer_type(address_space: u32) -> Result<Type> {
        require!(address_space >> 24 == 0, "the address space {address_space} is past the limit of 24 bits");
        Ok(Type::ptr(address_space))
    }

    /// Any compound type but a named struct.
    pub fn compound_type(&mut self, data: TypeData) -> Result<Type> {
        let ty = self.store.types.intern(data);
        ir::verify::check_type(&self.store.types, ty).map_err(Misuse::new)?;
        self.note_depth(ty)?;
        Ok(ty)
    }

    fn note_depth(&mut self, ty: Type) -> Result<()> {
        let parts = self.store.types.parts(ty).filter_map(|part| self.type_depths.get(&part));
        let depth = parts.max().map_or(1, |deepest| deepest + 1);
        require!(depth <= MAX_NESTING, "a type nests past the limit of {MAX_NESTING}");
        self.type_depths.insert(ty, depth);
        Ok(())
    }

    /// An opaque struct.
    pub fn add_struct(&mut self, name: &[u8]) -> Type {
        self.structs.add(&self.store.types, name.into(), None)
    }

    pub fn find_struct(&self, name: &[u8]) -> Option<Type> {
        self.structs.names.find(name)
    }

    pub fn set_struct_body(&mut self, ty: Type, body: StructBody) -> Result<()> {
        let types = &self.store.types;
        let Some(named) = types.named_struct(ty) else {
            return Err(Misuse::new(format_args!("{} is no named struct", self.spell(ty))));
        };
        require!(named.body.get().is_none_or(|known| *known == body), "{} has a body already", self.spell(ty));
        ir::verify::check_type(types, types.structure(&body.fields, body.packed)).map_err(Misuse::new)?;
        let (mut waiting, mut seen) = (body.fields.to_vec(), FxHashSet::default());
        while let Some(part) = waiting.pop() {
            require!(part != ty, "{} would contain itself", self.spell(ty));
            if part.is_aggregate() && !self.structs.sized.contains(&part) && seen.insert(part) {
                waiting.extend(types.parts(part));
            }
        }
        named.body.get_or_init(|| body);
        self.note_depth(ty)
    }

    /// Unlike the store's own, this answer is not kept while an opaque struct may still change it.
    pub fn is_sized(&mut self, ty: Type) -> bool {
        fn within(types: &Types, sized: &mut FxHashSet<Type>, ty: Type, depth: u32) -> bool {
            if !ty.is_aggregate() {
                return types.is_sized(ty);
            }
            if sized.contains(&ty) {
                return true;
            }
            let has_parts = depth > 0 && types.element_count(ty).is_some();
            has_parts && types.parts(ty).all(|part| within(types, sized, part, depth - 1)) && sized.insert(ty)
        }
        within(&self.store.types, &mut self.structs.sized, ty, MAX_NESTING)
    }

    /// A table of types that has this layout, and the type's id in it.
    pub fn measured(&mut self, layout: &DataLayout, ty: Type) -> Result<(&Types, Type)> {
        self.expect_sized(ty)?;
        Ok(measure(&mut self.sizers, &self.store, layout, ty))
    }

    /// The same under a module's layout.
    pub fn measured_in(&mut self, module: ModuleId, ty: Type) -> Result<(&Types, Type)> {
        self.expect_sized(ty)?;
        Ok(measure(&mut self.sizers, &self.store, &self.modules[module].layout, ty))
    }

    pub fn expect_sized(&mut self, ty: Type) -> Result<()> {
        require!(self.is_sized(ty), "{} has no size", self.spell(ty));
        Ok(())
    }
}

fn measure<'s>(sizers: &'s mut Vec<Sizer>, store: &Module, layout: &DataLayout, ty: Type) -> (&'s Types, Type) {
    let index =
        sizers.iter().position(|sizer| sizer.module.types.data_layout().text == layout.text).unwrap_or_else(|| {
            let mut module = Module::default();
            module.types.set_data_layout(layout.clone());
            sizers.push(Sizer { module, known: Known::default() });
            sizers.len() - 1
        });
    let Sizer { module, known } = &mut sizers[index];
    let copy = TypesOnly { store, module, known }.ty(ty);
    (&module.types, copy)
}

struct TypesOnly<'m> {
    store: &'m Module,
    module: &'m Module,
    known: &'m mut Known<Infallible>,
}

impl<'m> Import<'m> for TypesOnly<'m> {
    type Refusal = Infallible;

    fn source(&self) -> &'m Module {
        self.store
    }

    fn destination(&self) -> &'m Module {
        self.module
    }

    fn known(&mut self) -> &mut Known<Infallible> {
        self.known
    }

    /// A name makes no difference to the layout.
    fn named_struct(&mut self, ty: Type) -> Type {
        let body = self.store.types.as_struct(ty).expect("it has a size");
        self.module.types.intern(TypeData::Struct(self.struct_body(body)))
    }

    fn global(&mut self, _: GlobalId) -> std::result::Result<GlobalId, Infallible> {
        unreachable!("a type holds no value")
    }

    fn block_address(&mut self, _: GlobalId, _: BlockId) -> std::result::Result<Value, Infallible> {
        unreachable!("a type holds no value")
    }

    fn scope_past_limit(&mut self) -> std::result::Result<SyncScope, Infallible> {
        unreachable!("a type holds no instruction")
    }
}
