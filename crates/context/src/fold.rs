//! The type of an operation, and its value if all of its operands are constants.
//!
//! As in LLVM's builder, a fold knows no data layout, since a constant may be used in any module. So the compiler's folder
//! sees only numbers, and whatever has to do with an address stays an expression.

use ir::fold::{Folder, MAX_LANES};
use ir::{Constant, ConstantExpr, Flags, Id, InstId, IntPredicate, Linkage, Op, Type, Value};
use smallvec::SmallVec;

use crate::{Context, Misuse, Result};

impl Context {
    /// Has the verifier check a computation with no effect, and gives its type. `ty` is needed only for a cast.
    pub(crate) fn check_operation(&mut self, op: Op, ty: Type, operands: &[Value]) -> Result<Type> {
        let ty = self.result_type(op, ty, operands);
        // These two may yet become right, once a struct has its body or the module its data layout.
        let must_wait = match op {
            Op::Gep(source) if operands.len() <= 2 => !self.is_sized(source),
            Op::Gep(source) => self.expect_sized(source).map(|()| false)?,
            _ => op == Op::PtrToAddr,
        };
        if must_wait {
            return Ok(ty);
        }
        let types: SmallVec<[Type; 4]> = operands.iter().map(|&operand| self.type_of(operand)).collect();
        let stand_in = |(index, &operand): (usize, &Value)| {
            if operand.is_constant() { operand } else { InstId::new(index).into() }
        };
        let stand_ins: SmallVec<[Value; 4]> = operands.iter().enumerate().map(stand_in).collect();
        self.scratch.reset(self.scratch.id, &types);
        if ir::verify::operation(&self.store, &self.scratch, op, ty, &stand_ins).is_ok() {
            return Ok(ty);
        }
        for (index, &operand) in operands.iter().enumerate() {
            let name = self.name(operand).to_vec();
            self.scratch.notes.set_name(InstId::new(index), &name);
        }
        ir::verify::operation(&self.store, &self.scratch, op, ty, &stand_ins).map(|()| ty).map_err(Misuse)
    }

    /// The cast that keeps a value, as far as that can be done.
    pub fn cast_between(&self, from: Type, is_from_signed: bool, to: Type, is_to_signed: bool) -> Op {
        let types = &self.store.types;
        if types.element_count(from) != types.element_count(to) {
            return Op::Bitcast;
        }
        let (from, to) = (types.scalar(from), types.scalar(to));
        let by_width = |narrow, widen| match types.scalar_bits(from).cmp(&types.scalar_bits(to)) {
            std::cmp::Ordering::Less => widen,
            std::cmp::Ordering::Equal => Op::Bitcast,
            std::cmp::Ordering::Greater => narrow,
        };
        match (from, to) {
            _ if from.is_int() && to.is_int() => by_width(Op::Trunc, if is_from_signed { Op::SExt } else { Op::ZExt }),
            _ if from.is_float() && to.is_float() => by_width(Op::FpTrunc, Op::FpExt),
            _ if from.is_int() && to.is_float() && is_from_signed => Op::SiToFp,
            _ if from.is_int() && to.is_float() => Op::UiToFp,
            _ if from.is_float() && to.is_int() && is_to_signed => Op::FpToSi,
            _ if from.is_float() && to.is_int() => Op::FpToUi,
            _ if from.is_ptr() && to.is_int() => Op::PtrToInt,
            _ if from.is_int() && to.is_ptr() => Op::IntToPtr,
            _ if from.is_ptr() && from != to => Op::AddrSpaceCast,
            _ => Op::Bitcast,
        }
    }

    /// Anything will do where the operands are wrong.
    fn result_type(&self, op: Op, given: Type, operands: &[Value]) -> Type {
        let types = &self.store.types;
        let type_at = |index: usize| operands.get(index).map_or(Type::VOID, |&operand| self.type_of(operand));
        match op {
            _ if op.is_cast() => given,
            Op::ICmp(_) | Op::FCmp(_) => types.with_scalar(type_at(0), Type::I1),
            Op::Select => type_at(1),
            Op::Gep(_) => {
                let vector = (0..operands.len()).map(type_at).find(|ty| ty.is_vector());
                vector.map_or(type_at(0), |vector| types.with_scalar(vector, types.scalar(type_at(0))))
            }
            Op::ExtractElement => types.scalar(type_at(0)),
            Op::ShuffleVector => types.with_scalar(type_at(2), types.scalar(type_at(0))),
            Op::ExtractValue => {
                let step = |outer, &index| types.element(outer, self.store.as_u64(index)?);
                operands[1..].iter().try_fold(type_at(0), step).unwrap_or(Type::VOID)
            }
            _ => type_at(0),
        }
    }

    /// The operands are constants, and have been checked.
    pub(crate) fn fold(&self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
        let store = &self.store;
        let first = operands[0];
        let folded = match op {
            Op::Freeze => None,
            Op::Select if matches!(first, Value::TRUE | Value::FALSE) => {
                Some(operands[if first == Value::TRUE { 1 } else { 2 }])
            }
            Op::ExtractValue => operands[1..].iter().try_fold(first, |outer, &index| self.part_at(outer, index)),
            Op::InsertValue => self.with_part_at(first, operands[1], &operands[2..]),
            Op::ExtractElement if let Some(lane) = self.part_at(first, operands[1]) => Some(lane),
            Op::InsertElement if let Some(vector) = self.with_part_at(first, operands[1], &operands[2..]) => {
                Some(vector)
            }
            _ if self.is_arithmetic(op, ty, operands) => {
                Folder::new(store, self.scratch.id).op(op, Flags::empty(), ty, operands)
            }
            _ => self.fold_address(op, ty, operands),
        };
        folded.or_else(|| {
            let expr = ConstantExpr { op, flags, ty, operands: operands.into(), in_range: None };
            // Only a step over a scalable vector is no constant. The store must not be asked to measure anything else.
            let is_allowed = matches!(op, Op::Gep(source) if !source.is_vector()) || expr.is_allowed(&store.types);
            is_allowed.then(|| store.intern(Constant::Expr(Box::new(expr))))
        })
    }

    /// Whether an operation is on numbers alone, and its result does not depend on their order in memory.
    fn is_arithmetic(&self, op: Op, ty: Type, operands: &[Value]) -> bool {
        let types = &self.store.types;
        let is_number =
            |value: Value| value.as_global().is_none() && self.store.constant_operands(value).next().is_none();
        let is_numbers = |&value: &Value| match self.store.constant(value) {
            Some(Constant::Aggregate(..) | Constant::Splat(..)) => self.store.constant_operands(value).all(is_number),
            _ => is_number(value),
        };
        let is_independent = match op {
            Op::Gep(_) | Op::PtrToInt | Op::PtrToAddr | Op::IntToPtr | Op::AddrSpaceCast => false,
            Op::Bitcast => types.element_count(ty) == types.element_count(self.type_of(operands[0])),
            _ => true,
        };
        is_independent && operands.iter().all(is_numbers)
    }

    fn fold_address(&self, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
        let store = &self.store;
        let is_defined = |value: Value| {
            let global = value.as_global().map(|id| store.global(id));
            global.is_some_and(|it| {
                it.linkage != Linkage::ExternWeak
                    && it.address_space == 0
                    && !matches!(it.kind, ir::GlobalKind::Alias(_))
            })
        };
        match (op, operands) {
            (_, &[source]) if ty == store.type_of(source) => Some(source),
            (Op::Gep(_), &[base, ref indices @ ..])
                if ty == store.type_of(base) && indices.iter().all(|&index| store.is_zero(index)) =>
            {
                Some(base)
            }
            (Op::Select | Op::InsertElement | Op::ShuffleVector, _) => None,
            _ if operands.iter().any(|&operand| store.is_poison(operand)) => Some(store.poison(ty)),
            (_, &[source]) if store.is_undef_or_poison(source) => Some(store.undef(ty)),
            (_, &[source]) if op != Op::AddrSpaceCast && store.is_zero(source) => Some(store.zero(ty)),
            (Op::Add | Op::Sub | Op::Xor | Op::Or | Op::Shl | Op::LShr | Op::AShr, &[left, right])
                if store.is_zero(right) =>
            {
                Some(left)
            }
            (Op::Add | Op::Xor | Op::Or, &[left, right]) if store.is_zero(left) => Some(right),
            (Op::Mul | Op::And, _) if operands.iter().any(|&operand| store.is_zero(operand)) => Some(store.zero(ty)),
            (Op::Mul | Op::UDiv | Op::SDiv, &[left, right]) if store.as_u64(right) == Some(1) => Some(left),
            (Op::Mul, &[left, right]) if store.as_u64(left) == Some(1) => Some(right),
            (Op::ICmp(predicate), &[left, right]) if predicate.is_equality() => {
                let differ = (is_defined(left) && right == Value::NULL) || (left == Value::NULL && is_defined(right));
                (differ || (left == right && is_defined(left)))
                    .then(|| Value::bool(differ == (predicate == IntPredicate::Ne)))
            }
            _ => None,
        }
    }

    fn part_at(&self, outer: Value, index: Value) -> Option<Value> {
        let (index, count) = (self.store.as_u64(index)?, self.store.types.element_count(self.type_of(outer))?);
        if index < count { self.store.element(outer, index) } else { None }
    }

    fn with_part_at(&self, outer: Value, part: Value, path: &[Value]) -> Option<Value> {
        let [index, rest @ ..] = path else { return Some(part) };
        let ty = self.type_of(outer);
        let count = self.store.types.element_count(ty).filter(|&count| count <= MAX_LANES)?;
        let mut parts = (0..count).map(|index| self.store.element(outer, index)).collect::<Option<Vec<_>>>()?;
        let place = parts.get_mut(self.store.as_u64(*index)? as usize)?;
        *place = self.with_part_at(*place, part, rest)?;
        Some(self.assemble(ty, &parts))
    }
}
