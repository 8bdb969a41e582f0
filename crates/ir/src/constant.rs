//! Constants, interned for the whole module.
//!
//! The constructors on [`Module`] give each scalar and vector one spelling, so comparing [`Value`]s compares
//! constants. An array may be spelled as `Data` or as an `Aggregate`.

use std::sync::atomic::Ordering::Relaxed;

use bstr::BString;

use crate::{ApInt, BlockId, ConstantId, Flags, GlobalId, Id, MdId, Module, Op, Type, Value, ValueKind};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// An integer that is not a [`ValueKind::SmallInt`].
    Int(ApInt),
    /// A float, as its bits.
    Float(Type, u128),
    /// `null`, `none` or `zeroinitializer`. Never of an integer or a float type.
    Zero(Type),
    Undef(Type),
    Poison(Type),
    /// A vector whose lanes all hold one value that is not zero, undef or poison.
    Splat(Type, Value),
    /// Any other vector, or an array or a struct.
    Aggregate(Type, Box<[Value]>),
    /// An array of integers or floats that are 8, 16, 32 or 64 bits wide, as little-endian bytes.
    Data(Type, Box<[u8]>),
    Expr(Box<ConstantExpr>),
    /// Readers number a function's blocks in the order in which they appear, so this is known before the body is.
    BlockAddress(GlobalId, BlockId),
    DsoLocalEquivalent(GlobalId),
    NoCfi(GlobalId),
    /// The operands of `ptrauth`, pointer first.
    PtrAuth(Box<[Value]>),
    InlineAsm(Box<InlineAsm>),
    /// An argument of type `metadata`.
    Metadata(MdId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConstantExpr {
    pub op: Op,
    pub flags: Flags,
    pub ty: Type,
    pub operands: Box<[Value]>,
    /// The `inrange` of a `getelementptr`.
    pub in_range: Option<(i64, i64)>,
}

impl ConstantExpr {
    /// Whether LLVM 22 still has expressions of this kind.
    pub fn is_allowed(&self, types: &crate::Types) -> bool {
        match self.op {
            Op::Gep(source) => !types.layout(source).is_some_and(|layout| layout.scalable),
            Op::Add | Op::Sub | Op::Xor | Op::ExtractElement | Op::InsertElement | Op::ShuffleVector => true,
            op => {
                matches!(op, Op::Trunc | Op::PtrToInt | Op::PtrToAddr | Op::IntToPtr | Op::Bitcast | Op::AddrSpaceCast)
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InlineAsm {
    pub signature: Type,
    pub template: BString,
    pub constraints: BString,
    pub side_effects: bool,
    pub align_stack: bool,
    pub intel_dialect: bool,
    pub unwind: bool,
}

/// Making constants.
impl Module {
    /// Interns a constant as it stands. Integers, zeros, vectors and aggregates have constructors of their own.
    pub fn intern(&self, constant: Constant) -> Value {
        if let Constant::BlockAddress(function, _) = constant {
            self.addressed_functions.fetch_or(1 << (function.index() % 64), Relaxed);
        }
        ConstantId::new(self.constants.intern(constant) as usize).into()
    }

    /// `value`, wrapped or sign-extended to fit an integer type or each lane of a vector of integers.
    #[inline]
    pub fn int(&self, ty: Type, value: i64) -> Value {
        match ty.int_width() {
            Some(width) => Value::small_int(width, value)
                .unwrap_or_else(|| self.intern(Constant::Int(ApInt::from_i64(width, value)))),
            None => self.int_in_lanes(ty, value),
        }
    }

    fn int_in_lanes(&self, ty: Type, value: i64) -> Value {
        let width = self.types.scalar(ty).int_width().expect("an integer or a vector of integers");
        self.splat(ty, self.ap_int(ApInt::from_i64(width, value)))
    }

    pub fn ap_int(&self, value: ApInt) -> Value {
        let small = value.to_i64().and_then(|small| Value::small_int(value.width(), small));
        small.unwrap_or_else(|| self.intern(Constant::Int(value)))
    }

    /// The float with these bits, or a vector of it.
    pub fn float(&self, ty: Type, bits: u128) -> Value {
        self.splat(ty, self.intern(Constant::Float(self.types.scalar(ty), bits)))
    }

    /// The value of any type whose bits are all zero.
    pub fn zero(&self, ty: Type) -> Value {
        match ty {
            Type::PTR => Value::NULL,
            _ if ty.is_int() => self.int(ty, 0),
            _ if ty.is_float() => self.intern(Constant::Float(ty, 0)),
            _ => self.intern(Constant::Zero(ty)),
        }
    }

    pub fn undef(&self, ty: Type) -> Value {
        self.intern(Constant::Undef(ty))
    }

    pub fn poison(&self, ty: Type) -> Value {
        self.intern(Constant::Poison(ty))
    }

    /// A vector with `lane` in every lane, or `lane` itself if `ty` is not a vector.
    pub fn splat(&self, ty: Type, lane: Value) -> Value {
        if !ty.is_vector() {
            return lane;
        }
        self.uniform(ty, &[lane]).unwrap_or_else(|| self.intern(Constant::Splat(ty, lane)))
    }

    /// A vector, an array or a struct.
    pub fn aggregate(&self, ty: Type, elements: &[Value]) -> Value {
        match elements {
            [first, rest @ ..] if ty.is_vector() && rest.iter().all(|lane| lane == first) => self.splat(ty, *first),
            _ => self.uniform(ty, elements).unwrap_or_else(|| self.intern(Constant::Aggregate(ty, elements.into()))),
        }
    }

    /// An array or a vector of the elements that [`Constant::Data`] allows, from little-endian bytes.
    pub fn data(&self, ty: Type, bytes: Box<[u8]>) -> Value {
        if bytes.iter().all(|&byte| byte == 0) {
            self.zero(ty)
        } else if let Some(vector) = self.types.as_vector(ty) {
            let lanes = (0..vector.lanes).filter_map(|lane| self.data_element(vector.element, &bytes, lane.into()));
            self.aggregate(ty, &lanes.collect::<Vec<_>>())
        } else {
            self.intern(Constant::Data(ty, bytes))
        }
    }

    /// A constant expression, unfolded.
    pub fn expr(&self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        self.intern(Constant::Expr(Box::new(ConstantExpr { op, flags, ty, operands: operands.into(), in_range: None })))
    }

    /// The short spelling of a compound whose elements are all zero, all poison or all undef.
    fn uniform(&self, ty: Type, elements: &[Value]) -> Option<Value> {
        if elements.iter().all(|&element| self.is_zero(element)) {
            Some(self.zero(ty))
        } else if elements.iter().all(|&element| self.is_poison(element)) {
            Some(self.poison(ty))
        } else if elements.iter().all(|&element| matches!(self.constant(element), Some(Constant::Undef(_)))) {
            Some(self.undef(ty))
        } else {
            None
        }
    }
}

/// Looking at constants. Each of these accepts any value.
impl Module {
    /// The table's entry for a value, which a small integer or a global does not have.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<&Constant> {
        match value.kind() {
            ValueKind::Constant(id) => Some(self.constants.get(id.index() as u32)),
            _ => None,
        }
    }

    /// Every entry of the table, in no meaningful order.
    pub fn all_constants(&self) -> impl Iterator<Item = (Value, &Constant)> {
        self.constants.iter().map(|(id, constant)| (ConstantId::new(id as usize).into(), constant))
    }

    /// The type of a constant or a block; `void` for a local, whose type [`crate::Function::type_of`] knows.
    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        match value.kind() {
            ValueKind::SmallInt { width, .. } => Type::int(width),
            ValueKind::Global(id) => Type::ptr(self.global(id).address_space),
            ValueKind::Constant(id) => self.type_of_entry(self.constants.get(id.index() as u32)),
            ValueKind::Block(_) => Type::LABEL,
            ValueKind::Local(_) | ValueKind::Placeholder(_) => Type::VOID,
        }
    }

    fn type_of_entry(&self, constant: &Constant) -> Type {
        use Constant::*;
        match constant {
            Int(value) => Type::int(value.width()),
            Float(ty, _) | Zero(ty) | Undef(ty) | Poison(ty) | Splat(ty, _) | Aggregate(ty, _) | Data(ty, _) => *ty,
            Expr(expr) => expr.ty,
            BlockAddress(id, _) | DsoLocalEquivalent(id) | NoCfi(id) => Type::ptr(self.global(*id).address_space),
            PtrAuth(operands) => operands.first().map_or(Type::PTR, |&pointer| self.type_of(pointer)),
            InlineAsm(_) => Type::PTR,
            Metadata(_) => Type::METADATA,
        }
    }

    /// A scalar integer constant.
    #[inline]
    pub fn as_int(&self, value: Value) -> Option<ApInt> {
        match (value.kind(), self.constant(value)) {
            (ValueKind::SmallInt { width, value }, _) => Some(ApInt::from_i64(width, value)),
            (_, Some(Constant::Int(value))) => Some(value.clone()),
            _ => None,
        }
    }

    /// A scalar float constant.
    #[inline]
    pub fn as_float(&self, value: Value) -> Option<crate::Float> {
        match *self.constant(value)? {
            Constant::Float(ty, bits) => Some(crate::Float::from_bits(ty.float_format()?, bits)),
            _ => None,
        }
    }

    /// A scalar integer constant, read as signed, if it fits.
    #[inline]
    pub fn as_i64(&self, value: Value) -> Option<i64> {
        value.as_small_int().or_else(|| match self.constant(value)? {
            Constant::Int(value) => value.to_i64(),
            _ => None,
        })
    }

    /// A scalar integer constant, read as unsigned, if it fits.
    #[inline]
    pub fn as_u64(&self, value: Value) -> Option<u64> {
        match value.as_small_int() {
            Some(small @ 0..) => Some(small as u64),
            _ => self.as_int(value)?.to_u64(),
        }
    }

    /// Whether all of a constant's bits are zero.
    #[inline]
    pub fn is_zero(&self, value: Value) -> bool {
        match self.constant(value) {
            Some(Constant::Zero(_) | Constant::Float(_, 0)) => true,
            Some(Constant::Int(wide)) => wide.is_zero(),
            _ => value.as_small_int() == Some(0),
        }
    }

    #[inline]
    pub fn is_poison(&self, value: Value) -> bool {
        matches!(self.constant(value), Some(Constant::Poison(_)))
    }

    #[inline]
    pub fn is_undef_or_poison(&self, value: Value) -> bool {
        matches!(self.constant(value), Some(Constant::Undef(_) | Constant::Poison(_)))
    }

    /// The scalar in every lane of a constant vector.
    pub fn splat_lane(&self, value: Value) -> Option<Value> {
        match self.constant(value)? {
            Constant::Splat(_, lane) => Some(*lane),
            Constant::Zero(ty) | Constant::Undef(ty) | Constant::Poison(ty) if ty.is_vector() => self.element(value, 0),
            _ => None,
        }
    }

    /// A lane, element or field of a constant, unless it is an expression. The caller keeps `index` in range.
    pub fn element(&self, value: Value, index: u64) -> Option<Value> {
        match self.constant(value)? {
            Constant::Aggregate(_, elements) => elements.get(index as usize).copied(),
            Constant::Splat(_, lane) => Some(*lane),
            Constant::Data(ty, bytes) => self.data_element(self.types.element(*ty, index)?, bytes, index),
            Constant::Zero(ty) => Some(self.zero(self.types.element(*ty, index)?)),
            Constant::Undef(ty) => Some(self.undef(self.types.element(*ty, index)?)),
            Constant::Poison(ty) => Some(self.poison(self.types.element(*ty, index)?)),
            _ => None,
        }
    }

    fn data_element(&self, ty: Type, bytes: &[u8], index: u64) -> Option<Value> {
        let size = self.types.scalar_bits(ty)? as usize / 8;
        let bytes = bytes.chunks_exact(size).nth(index as usize)?;
        let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        Some(if ty.is_int() { self.int(ty, bits as i64) } else { self.float(ty, bits.into()) })
    }

    /// The constants that a constant is directly made of, globals included.
    pub fn constant_operands(&self, value: Value) -> impl Iterator<Item = Value> {
        let (many, one): (&[Value], _) = match self.constant(value) {
            Some(Constant::Aggregate(_, operands) | Constant::PtrAuth(operands)) => (operands, None),
            Some(Constant::Expr(expr)) => (&expr.operands, None),
            Some(Constant::Splat(_, lane)) => (&[], Some(*lane)),
            Some(Constant::BlockAddress(id, _) | Constant::DsoLocalEquivalent(id) | Constant::NoCfi(id)) => {
                (&[], Some((*id).into()))
            }
            _ => (&[], None),
        };
        many.iter().copied().chain(one)
    }

    /// The constant that holds a block's address, if what has been read so far has one.
    #[inline]
    pub fn find_block_address(&self, function: GlobalId, block: BlockId) -> Option<Value> {
        if self.addressed_functions.load(Relaxed) >> (function.index() % 64) & 1 == 0 {
            return None;
        }
        let id = self.constants.find(&Constant::BlockAddress(function, block))?;
        Some(ConstantId::new(id as usize).into())
    }
}
