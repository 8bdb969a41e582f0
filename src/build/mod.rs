//! Builds a module by calls, with no text in between.
//!
//! ```
//! use coldcast::build::{BinaryOp, Builder, Type};
//! use coldcast::{Jit, Options};
//!
//! let mut b = Builder::new("square");
//! let square = b.function("square", Type::I64, &[Type::I64])?;
//! let entry = b.block(square)?;
//! b.position_at_end(entry)?;
//! let x = b.param(square, 0)?;
//! let product = b.binary(BinaryOp::Mul, x, x)?;
//! b.ret(Some(product))?;
//!
//! // SAFETY: the module has no constructors, and `square` has this type.
//! unsafe {
//!     let loaded = Jit::new().add(&[b.module()], &Options::new())?;
//!     assert_eq!(loaded.function::<extern "C" fn(i64) -> i64>("square").unwrap()(12), 144);
//! }
//! # Ok::<(), coldcast::Error>(())
//! ```
//!
//! The instructions are those of LLVM's language reference. One whose operands do not fit is an [`Error`] at once, and adds
//! nothing. One whose operands are all constants may give a constant instead. What can only be known of a whole function,
//! such as whether each block ends, is checked when the [module](Builder::module) is used.

mod instruction;
mod words;

use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering};

use context::{Context, Cursor, Misuse, ModuleId, Position};
use ir::attribute::{AttrPayload, AttrSlot};
use ir::{AttrKind, Attribute, Global, GlobalId, GlobalKind, TypeData, Variable};

pub use self::words::{BinaryOp, CastOp, FloatPredicate, IntPredicate, Linkage, Place};
use crate::{Error, Module};

/// A type. A scalar one serves in any builder, and any other only in the one that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(Owned<ir::Type>);

/// A constant, a global, a parameter or an instruction of one builder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(Owned<ir::Value>);

/// A block of one builder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(Owned<ir::BlockId>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Owned<T> {
    builder: u32,
    id: T,
}

const ANY_BUILDER: u32 = 0;

#[expect(missing_docs, reason = "each is the type of its name")]
impl Type {
    pub const VOID: Self = Self::scalar(ir::Type::VOID);
    pub const I1: Self = Self::scalar(ir::Type::I1);
    pub const I8: Self = Self::scalar(ir::Type::I8);
    pub const I16: Self = Self::scalar(ir::Type::I16);
    pub const I32: Self = Self::scalar(ir::Type::I32);
    pub const I64: Self = Self::scalar(ir::Type::I64);
    pub const I128: Self = Self::scalar(ir::Type::I128);
    pub const HALF: Self = Self::scalar(ir::Type::HALF);
    pub const FLOAT: Self = Self::scalar(ir::Type::FLOAT);
    pub const DOUBLE: Self = Self::scalar(ir::Type::DOUBLE);
    pub const PTR: Self = Self::scalar(ir::Type::PTR);

    /// An integer of any width.
    pub fn int(width: u32) -> Result<Self, Error> {
        Ok(Self::scalar(Context::int_type(width)?))
    }

    const fn scalar(id: ir::Type) -> Self {
        Self(Owned { builder: ANY_BUILDER, id })
    }
}

#[doc(hidden)]
impl From<Misuse> for Error {
    fn from(Misuse(cause): Misuse) -> Self {
        Self::placeless(cause)
    }
}

/// One module that is being built, and the place where the next instruction goes. It displays as LLVM's text.
pub struct Builder {
    serial: u32,
    name: String,
    context: Context,
    module: ModuleId,
    cursor: Cursor,
}

/// The module.
impl Builder {
    /// An empty module for the host, or for the [target](crate::Options::target) that it is compiled for. Messages call it
    /// `name`. Accesses to memory are aligned as on the host.
    pub fn new(name: &str) -> Self {
        static LAST: AtomicU32 = AtomicU32::new(ANY_BUILDER);
        let mut context = Context::default();
        let module = context.add_module(name.as_bytes());
        *context.modules[module].layout = read::Detail::CODE.data_layout(Default::default(), &Default::default());
        let serial = LAST.fetch_add(1, Ordering::Relaxed).wrapping_add(1);
        Self { serial, name: name.into(), context, module, cursor: Cursor::default() }
    }

    /// An empty module for this target triple.
    pub fn for_target(name: &str, triple: &str) -> Result<Self, Error> {
        let (mut builder, parsed) = (Self::new(name), target::Triple::parse(triple));
        let target = parsed.target().map_err(|refusal| Error::placeless(refusal.to_string()))?;
        let unit = &mut builder.context.modules[builder.module];
        *unit.layout =
            read::Detail { target: Some(target), ..read::Detail::CODE }.data_layout(Default::default(), &parsed);
        unit.triple = triple.into();
        Ok(builder)
    }

    /// The module as it is now, to be checked, optimised, compiled or added to a JIT.
    pub fn module(&self) -> Module<'_> {
        Module::built(&self.name, &self.context, self.module)
    }

    fn own<T>(&self, id: T) -> Owned<T> {
        Owned { builder: self.serial, id }
    }

    fn id<T>(&self, Owned { builder, id }: Owned<T>) -> Result<T, Error> {
        if builder == self.serial || builder == ANY_BUILDER {
            Ok(id)
        } else {
            Err(Misuse::new("it was made by another builder").into())
        }
    }

    fn ty(&self, id: ir::Type) -> Type {
        if self.context.store.types.data(id).is_some() { Type(self.own(id)) } else { Type::scalar(id) }
    }

    fn value(&self, id: impl Into<ir::Value>) -> Value {
        Value(self.own(id.into()))
    }

    fn type_ids(&self, types: &[Type]) -> Result<Vec<ir::Type>, Error> {
        types.iter().map(|ty| self.id(ty.0)).collect()
    }

    fn value_ids(&self, values: &[Value]) -> Result<Vec<ir::Value>, Error> {
        values.iter().map(|value| self.id(value.0)).collect()
    }

    fn expected<T>(&self, found: Option<T>, value: Value, what: &str) -> Result<T, Error> {
        found.ok_or_else(|| Misuse::new(format_args!("{} is not {what}", self.context.describe(value.0.id))).into())
    }

    fn global_id(&self, global: Value) -> Result<GlobalId, Error> {
        self.expected(self.id(global.0)?.as_global(), global, "a global")
    }

    fn function_id(&self, function: Value) -> Result<GlobalId, Error> {
        let id = self.global_id(function)?;
        self.expected(self.context.store.global(id).as_function().map(|_| id), function, "a function")
    }
}

/// Types.
impl Builder {
    fn compound(&mut self, data: TypeData) -> Result<Type, Error> {
        let id = self.context.compound_type(data)?;
        Ok(self.ty(id))
    }

    /// `[len x element]`
    pub fn array_type(&mut self, element: Type, len: u64) -> Result<Type, Error> {
        self.compound(TypeData::Array { len, element: self.id(element.0)? })
    }

    /// `<lanes x element>`
    pub fn vector_type(&mut self, element: Type, lanes: u32) -> Result<Type, Error> {
        self.compound(TypeData::Vector(ir::VectorType { lanes, element: self.id(element.0)?, scalable: false }))
    }

    /// A struct, with the padding that C would give it unless it is `packed`.
    pub fn struct_type(&mut self, fields: &[Type], packed: bool) -> Result<Type, Error> {
        self.compound(TypeData::Struct(ir::StructBody { fields: self.type_ids(fields)?.into(), packed }))
    }

    /// The type of a function, for [`function_of_type`](Self::function_of_type) and [`call_indirect`](Self::call_indirect).
    pub fn function_type(&mut self, result: Type, params: &[Type], variadic: bool) -> Result<Type, Error> {
        self.compound(TypeData::Function(ir::FunctionType {
            result: self.id(result.0)?,
            params: self.type_ids(params)?.into(),
            variadic,
        }))
    }

    /// That of a global is `ptr`.
    pub fn type_of(&self, value: Value) -> Result<Type, Error> {
        Ok(self.ty(self.context.type_of(self.id(value.0)?)))
    }

    /// The distance between neighbours in an array of this type, in bytes.
    pub fn size_of(&mut self, ty: Type) -> Result<u64, Error> {
        let (types, copy) = self.context.measured_in(self.module, self.id(ty.0)?)?;
        Ok(types.size_of(copy))
    }
}

/// Constants.
impl Builder {
    /// `number`, wrapped or sign-extended to an integer type, or to each lane of a vector of integers.
    pub fn int(&self, ty: Type, number: i64) -> Result<Value, Error> {
        Ok(self.value(self.context.int_like(self.id(self.zero(ty)?.0)?, number)?))
    }

    /// The nearest float of this type, or a vector of it.
    pub fn float(&self, ty: Type, number: f64) -> Result<Value, Error> {
        let (store, id) = (&self.context.store, self.id(ty.0)?);
        let format = store
            .types
            .scalar(id)
            .float_format()
            .ok_or_else(|| Misuse::new(format_args!("{} is no float", self.context.spell(id))))?;
        Ok(self.value(store.float(id, ir::Float::from_f64(number).convert(format).0.bits)))
    }

    /// The value of any type whose bits are all zero, such as `null`.
    pub fn zero(&self, ty: Type) -> Result<Value, Error> {
        self.context.expect_value_type(self.id(ty.0)?)?;
        Ok(self.value(self.context.store.zero(ty.0.id)))
    }

    /// `poison`, from which an aggregate or a vector is usually built up.
    pub fn poison(&self, ty: Type) -> Result<Value, Error> {
        self.context.expect_value_type(self.id(ty.0)?)?;
        Ok(self.value(self.context.store.poison(ty.0.id)))
    }

    /// An array, a struct or a vector of constants.
    pub fn aggregate(&mut self, ty: Type, parts: &[Value]) -> Result<Value, Error> {
        let id = self.context.aggregate(self.id(ty.0)?, &self.value_ids(parts)?)?;
        Ok(self.value(id))
    }

    /// An array of `i8`. Nothing is added at its end.
    pub fn bytes(&self, bytes: &[u8]) -> Value {
        self.value(self.context.bytes(bytes.into()))
    }
}

/// Globals. A name may be empty, and must not be taken.
impl Builder {
    fn add_global(&mut self, name: &str, ty: ir::Type, kind: GlobalKind) -> Result<Value, Error> {
        if self.global(name).is_some() {
            return Err(Misuse::new(format_args!("the module has a global `{name}` already")).into());
        }
        let linkage = if name.is_empty() { ir::Linkage::Private } else { ir::Linkage::External };
        let id = self.context.add_global(self.module, Global { linkage, ..Global::new(name.into(), ty, kind) })?;
        Ok(self.value(id))
    }

    /// The function or the variable of this name.
    pub fn global(&self, name: &str) -> Option<Value> {
        self.context.modules[self.module].find_global(name.as_bytes()).map(|id| self.value(id))
    }

    /// A function, which is a declaration until it has a [`block`](Self::block).
    pub fn function(&mut self, name: &str, result: Type, params: &[Type]) -> Result<Value, Error> {
        let signature = self.function_type(result, params, false)?;
        self.function_of_type(name, signature)
    }

    /// The same for any [`function_type`](Self::function_type).
    pub fn function_of_type(&mut self, name: &str, signature: Type) -> Result<Value, Error> {
        self.add_global(name, self.id(signature.0)?, GlobalKind::Function(Default::default()))
    }

    /// A variable, which is a declaration if it has no initializer.
    pub fn variable(&mut self, name: &str, ty: Type, initializer: Option<Value>) -> Result<Value, Error> {
        let initializer = initializer.map(|value| self.id(value.0)).transpose()?;
        self.add_global(name, self.id(ty.0)?, GlobalKind::Variable(Variable { initializer, ..Default::default() }))
    }

    /// A variable that is never written.
    pub fn constant(&mut self, name: &str, value: Value) -> Result<Value, Error> {
        let variable = Variable { initializer: Some(self.id(value.0)?), constant: true, ..Default::default() };
        self.add_global(name, self.context.type_of(value.0.id), GlobalKind::Variable(variable))
    }

    /// The default is [`Linkage::External`], or [`Linkage::Private`] for a global with no name.
    pub fn set_linkage(&mut self, global: Value, linkage: Linkage) -> Result<(), Error> {
        self.context.store.global_mut(self.global_id(global)?).linkage = linkage.into();
        Ok(())
    }

    /// Gives a function, or a call, an attribute that is one word, such as `nounwind`, `noalias` or `signext`.
    pub fn add_attribute(&mut self, owner: Value, place: Place, name: &str) -> Result<(), Error> {
        let kind = AttrKind::from_name(name.as_bytes()).filter(|kind| kind.payload() == AttrPayload::None);
        let kind = kind.ok_or_else(|| Misuse::new(format_args!("`{name}` is no attribute of one word")))?;
        let slot = match place {
            Place::Function => AttrSlot::Function,
            Place::Result => AttrSlot::Result,
            Place::Param(index) => AttrSlot::Param(index.into()),
        };
        Ok(self.context.edit_attributes(self.id(owner.0)?, slot, |set| set.insert(Attribute::Enum(kind)))?)
    }

    /// Parameters count from zero.
    pub fn param(&self, function: Value, index: usize) -> Result<Value, Error> {
        let param = self.context.params(self.function_id(function)?).get(index).map(|&param| self.value(param));
        self.expected(param, function, "a function with that many parameters")
    }

    /// A new block at the end of a function. The first is its entry.
    pub fn block(&mut self, function: Value) -> Result<Block, Error> {
        let (function, block) = (self.function_id(function)?, self.context.create_block(b""));
        self.context.place_block(block, function, None);
        Ok(Block(self.own(block)))
    }

    /// Has the next instructions go after those that a block has.
    pub fn position_at_end(&mut self, block: Block) -> Result<(), Error> {
        self.cursor.position = Some(Position::at_end(self.id(block.0)?));
        Ok(())
    }

    /// Has the next instructions go before those that a block has, as an `alloca` should in the entry.
    pub fn position_at_start(&mut self, block: Block) -> Result<(), Error> {
        let block = self.id(block.0)?;
        self.cursor.position =
            Some(Position { next: self.context.blocks[block].insts().first, ..Position::at_end(block) });
        Ok(())
    }

    /// The block that the next instruction goes in.
    pub fn current_block(&self) -> Option<Block> {
        self.cursor.position.map(|position| Block(self.own(position.block)))
    }
}

impl fmt::Display for Builder {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&String::from_utf8_lossy(&self.context.print_module(self.module)))
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Builder").field("name", &self.name).finish_non_exhaustive()
    }
}
