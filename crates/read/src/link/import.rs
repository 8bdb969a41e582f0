//! Turns the ids of one input's types, constants, attributes and globals into those of the linked module.
//!
//! Each is imported when something that is kept first needs it, and then remembered. The readers have limited how
//! deeply types and constants nest, so these may recurse.

use std::sync::{Mutex, MutexGuard};

use bstr::BString;
use ir::attribute::AttrList;
use ir::intern::lock;
use ir::verify::Place;
use ir::{
    AttrListId, AttrSetId, Attribute, Constant, ConstantExpr, Flags, Function, FunctionType, GlobalId, Id, InlineAsm,
    InstId, MdId, MdKind, Module, NamedStruct, Op, StructBody, SyncScope, Type, TypeData, Value, ValueKind, VectorType,
};
use rustc_hash::FxHashMap;

use super::Opened;
use super::names::{self, Namespace};
use super::symbols::Bindings;
use crate::Diagnostic;

/// Why something cannot be imported. The ids are the input's.
#[derive(Clone, Copy)]
pub enum Refusal {
    Discarded(GlobalId),
    NamedInAssembly(GlobalId),
    /// A library function that an upgrade calls has the name of another input's local symbol.
    Hidden(GlobalId),
    TooManyScopes,
}

pub type Result<T> = std::result::Result<T, Refusal>;

impl Refusal {
    pub fn diagnostic(self, input: &Opened, place: Place) -> Diagnostic {
        let name = |id| ir::print::operand(&input.module, None, Value::from(id));
        let message = match self {
            Self::Discarded(id) => {
                format!("`{}` is discarded with its comdat, but is used from outside of that", name(id))
            }
            Self::NamedInAssembly(id) => {
                format!("assembly names the local `{}`, but another input has that name too", name(id))
            }
            Self::Hidden(id) => format!("the library's `{}` is needed, but another input has a local one", name(id)),
            Self::TooManyScopes => "sync scopes are past the limit of 65536".to_owned(),
        };
        input.diagnostic(place, message)
    }
}

/// What has been imported so far, from all inputs.
pub struct Imports {
    inputs: Vec<(Bindings, Mutex<Known>)>,
    structs: Mutex<Structs>,
}

/// What one input's ids have become.
#[derive(Default)]
pub struct Known {
    types: FxHashMap<Type, Type>,
    constants: FxHashMap<Value, Result<Value>>,
    lists: FxHashMap<AttrListId, AttrListId>,
    pub kinds: FxHashMap<MdKind, MdKind>,
    pub metadata: FxHashMap<MdId, MdId>,
    /// The renamed symbols that inline assembly may name: those that the input lists as used.
    pub named_in_assembly: FxHashMap<BString, GlobalId>,
}

/// The named structs of the linked module. Two are one if they have the same fields, and the same name but for a number
/// at its end: a call is direct only if it has the very type of its callee.
#[derive(Default)]
struct Structs {
    by_shape: FxHashMap<(BString, Option<StructBody>), Type>,
    names: Namespace,
}

impl Imports {
    pub fn new(bindings: Vec<Bindings>) -> Self {
        let inputs = bindings.into_iter().map(|bindings| (bindings, Mutex::default())).collect();
        Self { inputs, structs: Mutex::default() }
    }

    /// Waits until no other thread is importing from this input.
    pub fn importer<'i>(&'i self, input: &'i Opened, to: &'i Module) -> Importer<'i> {
        let (bindings, known) = &self.inputs[input.number];
        Importer { from: &input.module, to, bindings, known: lock(known), structs: &self.structs }
    }
}

pub struct Importer<'i> {
    pub from: &'i Module,
    pub to: &'i Module,
    pub bindings: &'i Bindings,
    pub known: MutexGuard<'i, Known>,
    structs: &'i Mutex<Structs>,
}

impl Importer<'_> {
    pub fn ty(&mut self, ty: Type) -> Type {
        let (from, to) = (&self.from.types, &self.to.types);
        let Some(data) = from.data(ty) else { return ty };
        if let Some(&known) = self.known.types.get(&ty) {
            return known;
        }
        let imported = match data {
            &TypeData::Vector(vector) => {
                to.intern(TypeData::Vector(VectorType { element: self.ty(vector.element), ..vector }))
            }
            &TypeData::Array { len, element } => to.array(len, self.ty(element)),
            TypeData::Struct(body) => to.intern(TypeData::Struct(self.struct_body(body))),
            TypeData::Named(_) => self.named_struct(from.named_struct(ty).expect("it is a named struct")),
            TypeData::Function(FunctionType { result, params, variadic }) => {
                to.function(self.ty(*result), &self.types(params), *variadic)
            }
            TypeData::Target { name, types, ints } => {
                to.intern(TypeData::Target { name: name.clone(), types: self.types(types), ints: ints.clone() })
            }
        };
        self.known.types.insert(ty, imported);
        imported
    }

    fn types(&mut self, types: &[Type]) -> Box<[Type]> {
        types.iter().map(|&ty| self.ty(ty)).collect()
    }

    fn struct_body(&mut self, body: &StructBody) -> StructBody {
        StructBody { fields: self.types(&body.fields), packed: body.packed }
    }

    fn named_struct(&mut self, named: &NamedStruct) -> Type {
        let (stem, body) = (names::stem(&named.name), named.body.get().map(|body| self.struct_body(body)));
        let Structs { by_shape, names } = &mut *lock(self.structs);
        *by_shape.entry((stem.into(), body)).or_insert_with_key(|(_, body)| {
            let name = if names.take(&named.name) { named.name.clone() } else { names.take_numbered(stem) };
            let ty = self.to.types.add_named_struct(name);
            if let (Some(new), Some(body)) = (self.to.types.named_struct(ty), body) {
                new.body.get_or_init(|| body.clone());
            }
            ty
        })
    }

    pub fn attribute_set(&mut self, set: AttrSetId) -> AttrSetId {
        let attributes = self.from.attrs.set(set).iter().map(|attribute| match *attribute {
            Attribute::Type(kind, ty) => Attribute::Type(kind, self.ty(ty)),
            _ => attribute.clone(),
        });
        let set = attributes.collect();
        self.to.attrs.add_set(set)
    }

    pub fn attribute_list(&mut self, id: AttrListId) -> AttrListId {
        if let Some(&known) = self.known.lists.get(&id) {
            return known;
        }
        let AttrList { function, result, params } = self.from.attrs.list(id);
        let (function, result) = (self.attribute_set(*function), self.attribute_set(*result));
        let params = params.iter().map(|&set| self.attribute_set(set)).collect();
        let imported = self.to.attrs.add_list(AttrList { function, result, params });
        self.known.lists.insert(id, imported);
        imported
    }

    fn global(&mut self, id: GlobalId) -> Result<GlobalId> {
        if let Some(bound) = self.bindings.uses.at(id) {
            return bound.ok_or(Refusal::Discarded(id));
        }
        // Reading a body has declared it.
        let global = self.from.global(id);
        let attrs = self.attribute_list(global.as_function().map_or(AttrListId::EMPTY, |header| header.attrs));
        let declared = self.to.declare(&global.name, self.ty(global.value_type), attrs);
        if self.to.global(declared).linkage.is_local() { Err(Refusal::Hidden(id)) } else { Ok(declared) }
    }

    #[inline]
    pub fn value(&mut self, value: Value) -> Result<Value> {
        match value.kind() {
            ValueKind::Global(id) => Ok(self.global(id)?.into()),
            ValueKind::Constant(_) => {
                if let Some(&known) = self.known.constants.get(&value) {
                    return known;
                }
                let imported = self.constant(value);
                self.known.constants.insert(value, imported);
                imported
            }
            _ => Ok(value),
        }
    }

    fn values(&mut self, values: &[Value]) -> Result<Box<[Value]>> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn constant(&mut self, value: Value) -> Result<Value> {
        let (from, to) = (self.from, self.to);
        let Some(constant) = from.constant(value) else { return Ok(value) };
        Ok(to.intern(match constant {
            Constant::Int(_) | Constant::Float(..) => constant.clone(),
            Constant::Zero(ty) => Constant::Zero(self.ty(*ty)),
            Constant::Undef(ty) => Constant::Undef(self.ty(*ty)),
            Constant::Poison(ty) => Constant::Poison(self.ty(*ty)),
            Constant::Splat(ty, lane) => Constant::Splat(self.ty(*ty), self.value(*lane)?),
            Constant::Aggregate(ty, elements) => return Ok(to.aggregate(self.ty(*ty), &self.values(elements)?)),
            Constant::Data(ty, bytes) => Constant::Data(self.ty(*ty), bytes.clone()),
            Constant::Expr(expr) => {
                let operands = self.values(&expr.operands)?;
                self.expression(expr, operands)?
            }
            &Constant::BlockAddress(function, block) => match self.bindings.supplied.at(function) {
                Some(&Some(function)) => Constant::BlockAddress(function, block),
                // Only the body that has lost could have jumped there, but the address must not become null.
                _ => return Ok(to.expr(Op::IntToPtr, Flags::empty(), from.type_of(value), &[to.int(Type::I32, 1)])),
            },
            Constant::DsoLocalEquivalent(id) => Constant::DsoLocalEquivalent(self.global(*id)?),
            Constant::NoCfi(id) => Constant::NoCfi(self.global(*id)?),
            Constant::PtrAuth(operands) => Constant::PtrAuth(self.values(operands)?),
            Constant::InlineAsm(asm) => {
                if let Some(id) = names::mentioned(&asm.template, &self.known.named_in_assembly) {
                    return Err(Refusal::NamedInAssembly(id));
                }
                Constant::InlineAsm(Box::new(InlineAsm { signature: self.ty(asm.signature), ..(**asm).clone() }))
            }
            Constant::Metadata(id) => Constant::Metadata(self.metadata(*id)),
        }))
    }

    fn expression(&mut self, expr: &ConstantExpr, operands: Box<[Value]>) -> Result<Constant> {
        Ok(Constant::Expr(Box::new(ConstantExpr { op: self.op(expr.op)?, ty: self.ty(expr.ty), operands, ..*expr })))
    }

    /// What an alias stands for, in terms of this input's own definitions.
    pub fn alias_target(&mut self, target: Value) -> Result<Value> {
        if let Some(id) = target.as_global() {
            return self.bindings.supplied[id].map(Value::from).ok_or(Refusal::Discarded(id));
        }
        let Some(Constant::Expr(expr)) = self.from.constant(target) else { return self.value(target) };
        let operands = expr.operands.iter().map(|&operand| self.alias_target(operand)).collect::<Result<_>>()?;
        Ok(self.to.intern(self.expression(expr, operands)?))
    }

    fn op(&mut self, mut op: Op) -> Result<Op> {
        match &mut op {
            Op::Gep(ty) | Op::Alloca(ty, ..) => *ty = self.ty(*ty),
            Op::Load(access) | Op::Store(access) | Op::CmpXchg(access, _) | Op::AtomicRmw(access, _) => {
                access.scope = self.sync_scope(access.scope)?;
            }
            Op::Fence(_, scope) => *scope = self.sync_scope(*scope)?,
            _ => {}
        }
        Ok(op)
    }

    fn sync_scope(&self, scope: SyncScope) -> Result<SyncScope> {
        if scope == SyncScope::SYSTEM {
            return Ok(scope);
        }
        self.to.sync_scope(self.from.sync_scope_name(scope)).ok_or(Refusal::TooManyScopes)
    }

    /// Renumbers a body in place. Its instructions and blocks keep their ids.
    pub fn body(&mut self, function: &mut Function) -> Result<()> {
        for id in (0..function.inst_capacity()).map(InstId::new) {
            if function.block_of(id).is_none() && function[id].op != Op::Param {
                // An upgrade has taken it out, and what it names may have left the module too.
                (function[id].op, function[id].ty) = (Op::Unreachable, Type::VOID);
                function.set_operands(id, &[]);
            }
            (function[id].op, function[id].ty) = (self.op(function[id].op)?, self.ty(function[id].ty));
            for operand in function.operands_mut(id) {
                *operand = self.value(*operand)?;
            }
        }
        for site in function.call_sites_mut() {
            (site.signature, site.attrs) = (self.ty(site.signature), self.attribute_list(site.attrs));
        }
        self.annotations(function);
        Ok(())
    }
}
