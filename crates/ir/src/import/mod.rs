//! Turns the ids of one module's types, constants, attributes and metadata into those of another.
//!
//! Each is imported when something first needs it, and then remembered. Types and constants nest no deeper than
//! [`MAX_NESTING`](crate::MAX_NESTING), so these may recurse.

mod body;
mod metadata;

use rustc_hash::FxHashMap;

use crate::attribute::AttrList;
use crate::metadata::Md;
use crate::{
    AttrListId, AttrSetId, Attribute, BlockId, Constant, ConstantExpr, Function, FunctionType, Global, GlobalId,
    GlobalKind, InlineAsm, MdId, MdKind, Module, Op, StructBody, SyncScope, Type, TypeData, Value, ValueKind,
    VectorType,
};

/// What the source's ids have become.
pub struct Known<Refusal> {
    pub types: FxHashMap<Type, Type>,
    pub metadata: FxHashMap<MdId, MdId>,
    constants: FxHashMap<Value, Result<Value, Refusal>>,
    lists: FxHashMap<AttrListId, AttrListId>,
    kinds: FxHashMap<MdKind, MdKind>,
}

impl<Refusal> Default for Known<Refusal> {
    fn default() -> Self {
        let (types, metadata, constants, lists, kinds) = Default::default();
        Self { types, metadata, constants, lists, kinds }
    }
}

/// An implementation says what becomes of the things that have an identity: globals, named structs and blocks.
pub trait Import<'m>: Sized {
    /// Why something cannot be imported.
    type Refusal: Copy;

    fn source(&self) -> &'m Module;

    fn destination(&self) -> &'m Module;

    fn known(&mut self) -> &mut Known<Self::Refusal>;

    fn global(&mut self, id: GlobalId) -> Result<GlobalId, Self::Refusal>;

    fn named_struct(&mut self, ty: Type) -> Type;

    fn block_address(&mut self, function: GlobalId, block: BlockId) -> Result<Value, Self::Refusal>;

    /// What to do when the destination has no room for another sync scope.
    fn scope_past_limit(&mut self) -> Result<SyncScope, Self::Refusal>;

    fn check_assembly(&self, _: &InlineAsm) -> Result<(), Self::Refusal> {
        Ok(())
    }

    /// A piece of the source's metadata. This and the next three are for whoever keeps metadata outside of a module.
    fn source_metadata(&self, id: MdId) -> &'m Md {
        self.source().metadata.get(id)
    }

    fn add_metadata(&mut self, metadata: Md) -> MdId {
        self.destination().metadata.add(metadata)
    }

    fn reserve_metadata(&mut self) -> MdId {
        self.destination().metadata.reserve()
    }

    fn define_metadata(&mut self, id: MdId, metadata: Md) {
        self.destination().metadata.define(id, metadata);
    }

    /// The metadata that has taken this one's place in the source, or else itself.
    fn current(&self, id: MdId) -> MdId {
        id
    }

    fn ty(&mut self, ty: Type) -> Type {
        let (from, to) = (&self.source().types, &self.destination().types);
        let Some(data) = from.data(ty) else { return ty };
        if let Some(&known) = self.known().types.get(&ty) {
            return known;
        }
        let imported = match data {
            &TypeData::Vector(vector) => {
                to.intern(TypeData::Vector(VectorType { element: self.ty(vector.element), ..vector }))
            }
            &TypeData::Array { len, element } => to.array(len, self.ty(element)),
            TypeData::Struct(body) => to.intern(TypeData::Struct(self.struct_body(body))),
            TypeData::Named(_) => self.named_struct(ty),
            TypeData::Function(FunctionType { result, params, variadic }) => {
                to.function(self.ty(*result), &self.types(params), *variadic)
            }
            TypeData::Target { name, types, ints } => {
                to.intern(TypeData::Target { name: name.clone(), types: self.types(types), ints: ints.clone() })
            }
        };
        self.known().types.insert(ty, imported);
        imported
    }

    fn types(&mut self, types: &[Type]) -> Box<[Type]> {
        types.iter().map(|&ty| self.ty(ty)).collect()
    }

    fn struct_body(&mut self, body: &StructBody) -> StructBody {
        StructBody { fields: self.types(&body.fields), packed: body.packed }
    }

    fn attribute_set(&mut self, set: AttrSetId) -> AttrSetId {
        if set == AttrSetId::EMPTY {
            return set;
        }
        let attributes = self.source().attrs.set(set).iter().map(|attribute| match *attribute {
            Attribute::Type(kind, ty) => Attribute::Type(kind, self.ty(ty)),
            _ => attribute.clone(),
        });
        let set = attributes.collect();
        self.destination().attrs.add_set(set)
    }

    fn attribute_list(&mut self, id: AttrListId) -> AttrListId {
        if id == AttrListId::EMPTY {
            return id;
        }
        if let Some(&known) = self.known().lists.get(&id) {
            return known;
        }
        let AttrList { function, result, params } = self.source().attrs.list(id);
        let (function, result) = (self.attribute_set(*function), self.attribute_set(*result));
        let params = params.iter().map(|&set| self.attribute_set(set)).collect();
        let imported = self.destination().attrs.add_list(AttrList { function, result, params });
        self.known().lists.insert(id, imported);
        imported
    }

    /// A value of a function stays as it is.
    #[inline]
    fn value(&mut self, value: Value) -> Result<Value, Self::Refusal> {
        match value.kind() {
            ValueKind::Global(id) => Ok(self.global(id)?.into()),
            ValueKind::Constant(_) => {
                if let Some(&known) = self.known().constants.get(&value) {
                    return known;
                }
                let imported = constant(self, value);
                self.known().constants.insert(value, imported);
                imported
            }
            _ => Ok(value),
        }
    }

    /// A mention in metadata is no use, so it may outlive what it names.
    fn mentioned_value(&mut self, value: Value) -> Value {
        self.value(value).unwrap_or_else(|_| self.destination().poison(self.ty(self.source().type_of(value))))
    }

    /// An expression whose operands have been imported.
    fn expression(&mut self, expr: &ConstantExpr, operands: Box<[Value]>) -> Result<Constant, Self::Refusal> {
        Ok(Constant::Expr(Box::new(ConstantExpr { op: self.op(expr.op)?, ty: self.ty(expr.ty), operands, ..*expr })))
    }

    fn op(&mut self, mut op: Op) -> Result<Op, Self::Refusal> {
        match &mut op {
            Op::Gep(ty) | Op::Alloca(ty, ..) => *ty = self.ty(*ty),
            Op::Load(access) | Op::Store(access) | Op::CmpXchg(access, _) | Op::AtomicRmw(access, _) => {
                access.scope = sync_scope(self, access.scope)?;
            }
            Op::Fence(_, scope) => *scope = sync_scope(self, *scope)?,
            _ => {}
        }
        Ok(op)
    }

    fn metadata(&mut self, id: MdId) -> MdId {
        metadata::import(self, id)
    }

    fn attachment(&mut self, kind: MdKind, node: MdId) -> (MdKind, MdId) {
        let (from, to) = (&self.source().metadata, &self.destination().metadata);
        (*self.known().kinds.entry(kind).or_insert_with(|| to.kind(from.kind_name(kind))), self.metadata(node))
    }

    /// Renumbers all of a global but its comdat.
    fn header(&mut self, global: &mut Global) -> Result<(), Self::Refusal> {
        global.value_type = self.ty(global.value_type);
        for (kind, node) in &mut global.attachments {
            (*kind, *node) = self.attachment(*kind, *node);
        }
        match &mut global.kind {
            GlobalKind::Function(header) => {
                header.attrs = self.attribute_list(header.attrs);
                for value in [&mut header.personality, &mut header.prefix, &mut header.prologue].into_iter().flatten() {
                    *value = self.value(*value)?;
                }
            }
            GlobalKind::Variable(variable) => {
                variable.attrs = self.attribute_set(variable.attrs);
                if let Some(initializer) = &mut variable.initializer {
                    *initializer = self.value(*initializer)?;
                }
            }
            GlobalKind::Alias(target) => *target = self.alias_target(*target)?,
            GlobalKind::IFunc(resolver) => *resolver = self.value(*resolver)?,
        }
        Ok(())
    }

    /// Renumbers a body in place. Its instructions and blocks keep their ids.
    fn body(&mut self, function: &mut Function) -> Result<(), Self::Refusal> {
        body::body(self, function)
    }

    fn alias_target(&mut self, target: Value) -> Result<Value, Self::Refusal> {
        self.value(target)
    }
}

fn constant<'m, I: Import<'m>>(import: &mut I, value: Value) -> Result<Value, I::Refusal> {
    let to = import.destination();
    let Some(constant) = import.source().constant(value) else { return Ok(value) };
    let values = |import: &mut I, values: &[Value]| -> Result<Box<[Value]>, I::Refusal> {
        values.iter().map(|&value| import.value(value)).collect()
    };
    Ok(to.intern(match constant {
        Constant::Int(_) | Constant::Float(..) => constant.clone(),
        Constant::Zero(ty) => Constant::Zero(import.ty(*ty)),
        Constant::Undef(ty) => Constant::Undef(import.ty(*ty)),
        Constant::Poison(ty) => Constant::Poison(import.ty(*ty)),
        Constant::Splat(ty, lane) => Constant::Splat(import.ty(*ty), import.value(*lane)?),
        Constant::Aggregate(ty, elements) => return Ok(to.aggregate(import.ty(*ty), &values(import, elements)?)),
        Constant::Data(ty, bytes) => Constant::Data(import.ty(*ty), bytes.clone()),
        Constant::Expr(expr) => {
            let operands = values(import, &expr.operands)?;
            import.expression(expr, operands)?
        }
        &Constant::BlockAddress(function, block) => return import.block_address(function, block),
        Constant::DsoLocalEquivalent(id) => Constant::DsoLocalEquivalent(import.global(*id)?),
        Constant::NoCfi(id) => Constant::NoCfi(import.global(*id)?),
        Constant::PtrAuth(operands) => Constant::PtrAuth(values(import, operands)?),
        Constant::InlineAsm(asm) => {
            import.check_assembly(asm)?;
            Constant::InlineAsm(Box::new(InlineAsm { signature: import.ty(asm.signature), ..(**asm).clone() }))
        }
        Constant::Metadata(id) => Constant::Metadata(import.metadata(*id)),
    }))
}

fn sync_scope<'m, I: Import<'m>>(import: &mut I, scope: SyncScope) -> Result<SyncScope, I::Refusal> {
    if scope == SyncScope::SYSTEM {
        return Ok(scope);
    }
    import
        .destination()
        .sync_scope(import.source().sync_scope_name(scope))
        .map_or_else(|| import.scope_past_limit(), Ok)
}
