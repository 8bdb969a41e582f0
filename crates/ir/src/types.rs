//! Types. A scalar type is its own id; the others live in the module's shared table.

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use bstr::BString;

use crate::FloatFormat;
use crate::append_only::AppendOnly;
use crate::intern::Interner;
use crate::layout::{Compound, DataLayout};

/// The widest integer type that LLVM's language has.
pub const MAX_INT_WIDTH: u32 = 1 << 23;

/// How deeply types and constants may nest. Readers enforce it, so that everything else may recurse on them.
pub const MAX_NESTING: u32 = 256;

/// A type: three bits of class, then a width, an address space or an index into [`Types`].
/// Within one module, equal types have equal ids.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(u32);

const CLASS_SHIFT: u32 = 29;

#[derive(Clone, Copy)]
enum Class {
    Special,
    Int,
    Float,
    Ptr,
    Vector,
    Array,
    Struct,
    Other,
}

impl Type {
    pub const VOID: Self = Self::new(Class::Special, 0);
    pub const LABEL: Self = Self::new(Class::Special, 1);
    pub const METADATA: Self = Self::new(Class::Special, 2);
    pub const TOKEN: Self = Self::new(Class::Special, 3);
    pub const X86_AMX: Self = Self::new(Class::Special, 4);

    // The low bit of a float's payload tells two formats of one width apart.
    pub const HALF: Self = Self::new(Class::Float, 16);
    pub const BFLOAT: Self = Self::new(Class::Float, 16 | 1);
    pub const FLOAT: Self = Self::new(Class::Float, 32);
    pub const DOUBLE: Self = Self::new(Class::Float, 64);
    pub const X86_FP80: Self = Self::new(Class::Float, 80);
    pub const FP128: Self = Self::new(Class::Float, 128);
    pub const PPC_FP128: Self = Self::new(Class::Float, 128 | 1);

    pub const I1: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I16: Self = Self::int(16);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const I128: Self = Self::int(128);
    pub const PTR: Self = Self::ptr(0);

    const fn new(class: Class, payload: u32) -> Self {
        Self((class as u32) << CLASS_SHIFT | payload)
    }

    /// The type as a number, for whoever has to keep it outside of Rust.
    pub const fn to_bits(self) -> u32 {
        self.0
    }

    pub const fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    /// `width` is between 1 and [`MAX_INT_WIDTH`].
    #[inline]
    pub const fn int(width: u32) -> Self {
        Self::new(Class::Int, width)
    }

    /// `address_space` is below 2^24.
    #[inline]
    pub const fn ptr(address_space: u32) -> Self {
        Self::new(Class::Ptr, address_space)
    }

    #[inline]
    const fn is(self, class: Class) -> bool {
        self.0 >> CLASS_SHIFT == class as u32
    }

    #[inline]
    pub(crate) const fn payload(self) -> u32 {
        self.0 & ((1 << CLASS_SHIFT) - 1)
    }

    #[inline]
    pub const fn is_int(self) -> bool {
        self.is(Class::Int)
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        self.is(Class::Float)
    }

    #[inline]
    pub const fn is_ptr(self) -> bool {
        self.is(Class::Ptr)
    }

    #[inline]
    pub const fn is_vector(self) -> bool {
        self.is(Class::Vector)
    }

    #[inline]
    pub const fn is_array(self) -> bool {
        self.is(Class::Array)
    }

    #[inline]
    pub const fn is_struct(self) -> bool {
        self.is(Class::Struct)
    }

    /// Whether this is an array or a struct.
    #[inline]
    pub const fn is_aggregate(self) -> bool {
        self.is_array() || self.is_struct()
    }

    /// Whether this is an integer, a float or a pointer.
    #[inline]
    pub const fn is_scalar(self) -> bool {
        self.is_int() || self.is_float() || self.is_ptr()
    }

    #[inline]
    pub fn int_width(self) -> Option<u32> {
        self.is_int().then_some(self.payload())
    }

    #[inline]
    pub fn float_width(self) -> Option<u32> {
        self.is_float().then_some(self.payload() & !1)
    }

    pub fn float_format(self) -> Option<FloatFormat> {
        Some(match self {
            Self::HALF => FloatFormat::Half,
            Self::BFLOAT => FloatFormat::BFloat,
            Self::FLOAT => FloatFormat::Single,
            Self::DOUBLE => FloatFormat::Double,
            Self::X86_FP80 => FloatFormat::X87,
            Self::FP128 => FloatFormat::Quad,
            Self::PPC_FP128 => FloatFormat::DoubleDouble,
            _ => return None,
        })
    }

    #[inline]
    pub fn address_space(self) -> Option<u32> {
        self.is_ptr().then_some(self.payload())
    }

    /// The one word that spells this type, unless it is an integer, a pointer or a compound.
    pub fn keyword(self) -> Option<&'static str> {
        Some(match self {
            Self::VOID => "void",
            Self::LABEL => "label",
            Self::METADATA => "metadata",
            Self::TOKEN => "token",
            Self::X86_AMX => "x86_amx",
            Self::HALF => "half",
            Self::BFLOAT => "bfloat",
            Self::FLOAT => "float",
            Self::DOUBLE => "double",
            Self::X86_FP80 => "x86_fp80",
            Self::FP128 => "fp128",
            Self::PPC_FP128 => "ppc_fp128",
            _ => return None,
        })
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.keyword() {
            Some(keyword) => f.write_str(keyword),
            None if self.is_int() => write!(f, "i{}", self.payload()),
            None if self.is_ptr() => write!(f, "ptr({})", self.payload()),
            None => write!(f, "type#{}", self.payload()),
        }
    }
}

/// A type that is made of other types.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeData {
    Vector(VectorType),
    Array {
        len: u64,
        element: Type,
    },
    /// A struct that is known by its fields alone.
    Struct(StructBody),
    /// A struct with an identity of its own: see [`Types::named_struct`].
    Named(u32),
    Function(FunctionType),
    Target {
        name: BString,
        types: Box<[Type]>,
        ints: Box<[u32]>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VectorType {
    pub lanes: u32,
    pub element: Type,
    pub scalable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StructBody {
    pub fields: Box<[Type]>,
    pub packed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionType {
    pub result: Type,
    pub params: Box<[Type]>,
    pub variadic: bool,
}

/// An identified struct. It is opaque until it has a body, and unnamed if its name is empty.
#[derive(Debug)]
pub struct NamedStruct {
    pub name: BString,
    pub body: OnceLock<StructBody>,
}

/// A module's compound types and the data layout that sizes them.
#[derive(Default)]
pub struct Types {
    pub(crate) table: Interner<TypeData, OnceLock<Option<Compound>>>,
    pub(crate) data_layout: DataLayout,
    named: AppendOnly<NamedStruct>,
    has_scalable: AtomicBool,
}

impl Types {
    /// Whether any type so far is a scalable vector.
    #[inline]
    pub fn has_scalable(&self) -> bool {
        self.has_scalable.load(Ordering::Acquire)
    }

    pub fn intern(&self, data: TypeData) -> Type {
        if matches!(data, TypeData::Vector(VectorType { scalable: true, .. })) {
            self.has_scalable.store(true, Ordering::Release);
        }
        let class = match data {
            TypeData::Vector(_) => Class::Vector,
            TypeData::Array { .. } => Class::Array,
            TypeData::Struct(_) | TypeData::Named(_) => Class::Struct,
            TypeData::Function(_) | TypeData::Target { .. } => Class::Other,
        };
        Type::new(class, self.table.intern(data))
    }

    pub fn vector(&self, lanes: u32, element: Type) -> Type {
        self.intern(TypeData::Vector(VectorType { lanes, element, scalable: false }))
    }

    pub fn array(&self, len: u64, element: Type) -> Type {
        self.intern(TypeData::Array { len, element })
    }

    pub fn structure(&self, fields: &[Type], packed: bool) -> Type {
        self.intern(TypeData::Struct(StructBody { fields: fields.into(), packed }))
    }

    pub fn function(&self, result: Type, params: &[Type], variadic: bool) -> Type {
        self.intern(TypeData::Function(FunctionType { result, params: params.into(), variadic }))
    }

    /// A new opaque struct, distinct from every other. Set its body, through [`Self::named_struct`], before
    /// anything asks for its layout.
    pub fn add_named_struct(&self, name: BString) -> Type {
        self.add_struct_with(name, None)
    }

    /// The same, with its body if it has one.
    pub fn add_struct_with(&self, name: BString, body: Option<StructBody>) -> Type {
        let index = self.named.push(NamedStruct { name, body: body.map_or_else(OnceLock::new, OnceLock::from) });
        self.intern(TypeData::Named(index as u32))
    }

    /// Every identified struct, in the order in which they were added.
    pub fn named_structs(&self) -> impl Iterator<Item = (Type, &NamedStruct)> {
        self.named.iter().map(|(index, named)| (self.intern(TypeData::Named(index as u32)), named))
    }

    /// What a compound type is made of.
    #[inline]
    pub fn data(&self, ty: Type) -> Option<&TypeData> {
        (ty.0 >> CLASS_SHIFT >= Class::Vector as u32).then(|| self.table.get(ty.payload()))
    }

    pub fn named_struct(&self, ty: Type) -> Option<&NamedStruct> {
        match self.data(ty)? {
            TypeData::Named(index) => Some(&self.named[*index as usize]),
            _ => None,
        }
    }

    #[inline]
    pub fn as_vector(&self, ty: Type) -> Option<VectorType> {
        match self.data(ty)? {
            TypeData::Vector(vector) => Some(*vector),
            _ => None,
        }
    }

    /// The body of a struct of either kind, unless it is opaque.
    #[inline]
    pub fn as_struct(&self, ty: Type) -> Option<&StructBody> {
        match self.data(ty)? {
            TypeData::Struct(body) => Some(body),
            TypeData::Named(index) => self.named[*index as usize].body.get(),
            _ => None,
        }
    }

    #[inline]
    pub fn as_function(&self, ty: Type) -> Option<&FunctionType> {
        match self.data(ty)? {
            TypeData::Function(function) => Some(function),
            _ => None,
        }
    }

    /// A vector's element type, or else `ty` itself.
    #[inline]
    pub fn scalar(&self, ty: Type) -> Type {
        if ty.is_vector() { self.as_vector(ty).map_or(ty, |vector| vector.element) } else { ty }
    }

    /// A type with the shape of `like`, vector or scalar, whose lanes are `element`.
    #[inline]
    pub fn with_scalar(&self, like: Type, element: Type) -> Type {
        if like.is_vector()
            && let Some(vector) = self.as_vector(like)
        {
            return self.intern(TypeData::Vector(VectorType { element, ..vector }));
        }
        element
    }

    /// The types that a type is directly made of. A function's result comes before its parameters.
    pub fn parts(&self, ty: Type) -> impl Iterator<Item = Type> {
        let (first, rest): (_, &[Type]) = match self.data(ty) {
            Some(&(TypeData::Vector(VectorType { element, .. }) | TypeData::Array { element, .. })) => {
                (Some(element), &[])
            }
            Some(TypeData::Function(function)) => (Some(function.result), &function.params),
            Some(TypeData::Target { types, .. }) => (None, types),
            _ => (None, self.as_struct(ty).map_or(&[], |body| &body.fields)),
        };
        first.into_iter().chain(rest.iter().copied())
    }

    /// The number of lanes, elements or fields, if it is fixed.
    pub fn element_count(&self, ty: Type) -> Option<u64> {
        match self.data(ty)? {
            TypeData::Vector(vector) => (!vector.scalable).then_some(vector.lanes.into()),
            TypeData::Array { len, .. } => Some(*len),
            _ => self.as_struct(ty).map(|body| body.fields.len() as u64),
        }
    }

    /// The type of a lane, element or field. Only a struct checks `index`.
    #[inline]
    pub fn element(&self, ty: Type, index: u64) -> Option<Type> {
        match self.data(ty)? {
            TypeData::Vector(VectorType { element, .. }) | TypeData::Array { element, .. } => Some(*element),
            _ => self.as_struct(ty)?.fields.get(usize::try_from(index).ok()?).copied(),
        }
    }
}
