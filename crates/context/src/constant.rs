//! Making constants that have parts.

use ir::{BlockId, Constant, ConstantExpr, Flags, GlobalId, MAX_NESTING, Op, Type, Value, ValueKind};

use crate::{Context, Misuse, Result};

#[derive(Clone, Copy, Default)]
pub(crate) struct Shape {
    depth: u32,
    pub mentions_global: bool,
}

impl Context {
    pub(crate) fn shape(&mut self, value: Value) -> Shape {
        if let Some(id) = value.as_global() {
            self.in_constants.insert(id);
            return Shape { depth: 0, mentions_global: true };
        }
        if self.store.constant_operands(value).next().is_none() {
            return Shape::default();
        }
        if let Some(&known) = self.shapes.get(&value) {
            return known;
        }
        let mut shape = Shape::default();
        for part in self.parts(value) {
            let part = self.shape(part);
            shape.depth = shape.depth.max(part.depth + 1);
            shape.mentions_global |= part.mentions_global;
        }
        self.shapes.insert(value, shape);
        shape
    }

    /// Whether a value is a constant in LLVM's sense, which assembly and metadata are not.
    pub fn is_constant(&self, value: Value) -> bool {
        value.is_constant()
            && !matches!(self.store.constant(value), Some(Constant::InlineAsm(_) | Constant::Metadata(_)))
    }

    pub fn expect_constants(&self, values: &[Value]) -> Result<()> {
        match values.iter().find(|&&value| !self.is_constant(value)) {
            Some(&other) => Err(Misuse::new(format_args!("{} is not a constant", self.describe(other)))),
            None => Ok(()),
        }
    }

    /// Checks that a type can have zero, `undef` and `poison`.
    pub fn expect_value_type(&self, ty: Type) -> Result<()> {
        let is_special = matches!(ty, Type::VOID | Type::LABEL | Type::METADATA);
        require!(!is_special && self.store.types.as_function(ty).is_none(), "no constant can be {}", self.spell(ty));
        Ok(())
    }

    pub(crate) fn within_limit(&mut self, constant: Value) -> Result<Value> {
        require!(self.shape(constant).depth <= MAX_NESTING, "a constant nests past the limit of {MAX_NESTING}");
        Ok(constant)
    }

    /// A vector, an array or a struct.
    pub fn aggregate(&mut self, ty: Type, elements: &[Value]) -> Result<Value> {
        self.expect_constants(elements)?;
        let (types, count) = (&self.store.types, elements.len() as u64);
        require!(types.element_count(ty) == Some(count), "{} does not have {count} parts", self.spell(ty));
        for (&element, index) in elements.iter().zip(0..) {
            self.expect(
                element,
                types.element(ty, index).unwrap_or(Type::VOID),
                "each part, like its place in the type,",
            )?;
        }
        self.within_limit(self.assemble(ty, elements))
    }

    /// An array of plain numbers is kept as its bytes.
    pub(crate) fn assemble(&self, ty: Type, elements: &[Value]) -> Value {
        let store = &self.store;
        let size = match store.types.element(ty, 0).and_then(|element| element.int_width().or(element.float_width())) {
            Some(width @ (8 | 16 | 32 | 64)) if ty.is_array() => width as usize / 8,
            _ => return store.aggregate(ty, elements),
        };
        let mut bytes = Vec::with_capacity(size * elements.len());
        for &element in elements {
            let Some(bits) = store.as_u64(element).or(store.as_float(element).map(|float| float.bits as u64)) else {
                return store.aggregate(ty, elements);
            };
            bytes.extend_from_slice(&bits.to_le_bytes()[..size]);
        }
        store.data(ty, bytes.into())
    }

    /// An integer, or a vector of them, of the same type as `model`.
    pub fn int_like(&self, model: Value, number: i64) -> Result<Value> {
        let ty = self.type_of(model);
        require!(self.store.types.scalar(ty).is_int(), "it needs an integer, and was given {}", self.spell(ty));
        Ok(self.store.int(ty, number))
    }

    /// An array of `i8`.
    pub fn bytes(&self, bytes: Vec<u8>) -> Value {
        self.store.data(self.store.types.array(bytes.len() as u64, Type::I8), bytes.into())
    }

    pub fn block_address(&self, function: GlobalId, block: BlockId) -> Value {
        self.store.intern(Constant::BlockAddress(function, block))
    }

    /// The result of an operation on constants. `ty` is needed only for a cast.
    pub fn constant_operation(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Result<Value> {
        self.expect_constants(operands)?;
        let ty = self.check_operation(op, ty, operands)?;
        let Some(folded) = self.fold(op, flags, ty, operands) else {
            return Err(Misuse::new(format_args!("this `{}` is no constant", op.keyword())));
        };
        self.within_limit(folded)
    }

    /// The size of a type, as an `i64` that the module's data layout will settle.
    pub fn size_of(&mut self, ty: Type) -> Result<Value> {
        self.offset_from_null(ty, &[self.store.int(Type::I32, 1)])
    }

    pub fn align_of(&mut self, ty: Type) -> Result<Value> {
        let after_a_bit =
            self.compound_type(ir::TypeData::Struct(ir::StructBody { fields: [Type::I1, ty].into(), packed: false }))?;
        self.offset_from_null(after_a_bit, &[self.store.zero(Type::I64), self.store.int(Type::I32, 1)])
    }

    /// The type may still be opaque, so nothing is asked of it yet.
    fn offset_from_null(&mut self, ty: Type, indices: &[Value]) -> Result<Value> {
        let address = self.store.expr(Op::Gep(ty), Flags::empty(), Type::PTR, &[&[Value::NULL], indices].concat());
        Ok(self.store.expr(Op::PtrToInt, Flags::empty(), Type::I64, &[address]))
    }

    /// Whether a constant has parts, and is not known to be made of numbers alone.
    pub(crate) fn may_mention_global(&self, value: Value) -> bool {
        self.store.constant_operands(value).next().is_some()
            && self.shapes.get(&value).is_none_or(|shape| shape.mentions_global)
    }

    pub(crate) fn with_parts(&self, constant: Value, parts: &[Value]) -> Value {
        let store = &self.store;
        match (store.constant(constant).expect("only a constant has parts"), parts[0].kind()) {
            (&Constant::Aggregate(ty, _), _) => self.assemble(ty, parts),
            (&Constant::Splat(ty, _), _) => store.splat(ty, parts[0]),
            (Constant::Expr(expr), _)
                if expr.in_range.is_none()
                    && let Some(folded) = self.fold(expr.op, expr.flags, expr.ty, parts) =>
            {
                folded
            }
            (Constant::Expr(expr), _) => {
                store.intern(Constant::Expr(Box::new(ConstantExpr { operands: parts.into(), ..**expr })))
            }
            (Constant::PtrAuth(_), _) => store.intern(Constant::PtrAuth(parts.into())),
            (Constant::BlockAddress(..), ValueKind::Global(function)) if let Some(block) = parts[1].as_block() => {
                self.block_address(function, block)
            }
            // Nothing can jump there any more, but the address must not become null.
            (Constant::BlockAddress(..), _) => {
                store.expr(Op::IntToPtr, Flags::empty(), store.type_of(constant), &[store.int(Type::I32, 1)])
            }
            (Constant::DsoLocalEquivalent(_), ValueKind::Global(id)) => store.intern(Constant::DsoLocalEquivalent(id)),
            (Constant::NoCfi(_), ValueKind::Global(id)) => store.intern(Constant::NoCfi(id)),
            _ => parts[0],
        }
    }
}
