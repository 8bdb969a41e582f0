//! Constant folding: what an operation gives when its operands are constants, or when one is `undef` or `poison`.
//!
//! A result always refines the operation. Where `undef` leaves a choice, the choice is zero unless every value
//! could come out. Broken flags give poison, and so does a division that would be undefined.
//!
//! The only expressions made here are a pointer plus a constant offset, and casts to and from pointers.
//! Work is bounded by [`MAX_LANES`] and [`MAX_WIDTH`]; anything larger is left alone.

mod address;
mod intrinsic;
mod memory;
mod scalar;
mod vector;

use smallvec::SmallVec;

pub use self::address::{GepStep, gep_offset, gep_steps};
pub use self::intrinsic::{int_intrinsic, overflow_op, reduction_step};
pub use self::scalar::{float_compare, int_binary, int_compare};
use crate::view::{Load, Select};
use crate::{AttrKind, Constant, Effects, Flags, Float, Function, GlobalId, InstId, Module, Op, Type, Value};

/// The most lanes or elements that one fold visits.
pub const MAX_LANES: u64 = 1024;
/// The widest integer that is multiplied or divided, which takes quadratic time.
pub const MAX_WIDTH: u32 = 1 << 13;
/// How far down a constant expression is simplified. Expressions share parts, so a full walk could be exponential.
const EXPR_DEPTH: u32 = 4;

type Values = SmallVec<[Value; 8]>;

/// Folds for one function, whose attributes say how floats behave.
#[derive(Clone, Copy)]
pub struct Folder<'m> {
    module: &'m Module,
    function: GlobalId,
}

impl<'m> Folder<'m> {
    #[inline]
    pub fn new(module: &'m Module, function: GlobalId) -> Self {
        Self { module, function }
    }

    /// The value of an instruction, if its constant operands settle it. That may be one of its other operands.
    #[inline]
    pub fn inst(self, f: &Function, id: InstId) -> Option<Value> {
        let (inst, operands) = (&f[id], f.operands(id));
        match inst.op {
            Op::Load(access) if !access.is_atomic() && !inst.flags.contains(Flags::VOLATILE) => {
                let pointer = operands[Load::POINTER];
                if pointer.is_constant() { self.load(pointer, inst.ty) } else { None }
            }
            Op::Call(_) => {
                let intrinsic = f.intrinsic(self.module, id).filter(|found| found.effects() == Effects::None)?;
                self.intrinsic(intrinsic, inst.ty, f.args(id))
            }
            op if op.is_pure() && operands.iter().any(|operand| operand.is_constant()) => {
                self.op_as_run(op, inst.flags, inst.ty, operands)
            }
            _ => None,
        }
    }

    /// Like [`Self::op`], but arithmetic overflows as the machine's does, whatever `nsw` and `nuw` say. That refines
    /// poison, and programs that count on it go on working.
    pub fn op_as_run(self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
        let wraps = matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Shl);
        self.op(op, if wraps { Flags::empty() } else { flags }, ty, operands)
    }

    /// The value of a pure operation with result type `ty`, if its constant operands settle it.
    pub fn op(self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
        if !operands.iter().all(|operand| operand.is_constant()) {
            return self.absorbed(op, ty, operands);
        }
        let operands: Values = operands.iter().map(|&operand| self.simplified(operand)).collect();
        self.of_constants(op, flags, ty, &operands)
    }

    /// A constant with its expressions folded.
    pub fn simplified(self, constant: Value) -> Value {
        self.simplified_within(constant, EXPR_DEPTH)
    }

    fn simplified_within(self, constant: Value, depth: u32) -> Value {
        match self.module.constant(constant) {
            Some(Constant::Expr(expr)) if depth > 0 && expr.in_range.is_none() => {
                let operands: Values =
                    expr.operands.iter().map(|&part| self.simplified_within(part, depth - 1)).collect();
                self.of_constants(expr.op, expr.flags, expr.ty, &operands).unwrap_or(constant)
            }
            _ => constant,
        }
    }

    fn of_constants(self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
        let lanewise = || self.lanewise(ty, operands, |ty, lanes| self.scalar(op, flags, ty, lanes));
        self.absorbed(op, ty, operands).or_else(|| match (op, operands) {
            (Op::Bitcast, &[source]) => self.bitcast(source, ty),
            (Op::ExtractElement, &[vector, index]) => self.extract_element(vector, index, ty),
            (Op::InsertElement, &[vector, element, index]) => self.insert_element(vector, element, index, ty),
            (Op::ShuffleVector, &[first, second, mask]) => self.shuffle([first, second], mask, ty),
            (Op::ExtractValue, &[aggregate, ref path @ ..]) => self.extract_value(aggregate, path),
            (Op::InsertValue, &[aggregate, element, ref path @ ..]) => self.insert_value(aggregate, element, path),
            (Op::Freeze, &[source]) => self.freeze(source, ty),
            _ if ty.is_vector() => lanewise(),
            _ => self.scalar(op, flags, ty, operands),
        })
    }

    /// What an operation gives whatever its other operands are.
    fn absorbed(self, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
        let module = self.module;
        if op == Op::Select {
            return self.select(operands[Select::CONDITION], operands[Select::IF_TRUE], operands[Select::IF_FALSE]);
        }
        let position = operands.iter().rposition(|&operand| module.is_undef_or_poison(operand))?;
        match op {
            Op::Freeze => return Some(module.zero(ty)),
            Op::InsertElement | Op::ShuffleVector => return (position == 2).then(|| module.poison(ty)),
            Op::InsertValue => return None,
            _ if operands.iter().any(|&operand| module.is_poison(operand)) => return Some(module.poison(ty)),
            _ => {}
        }
        Some(match op {
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem | Op::Shl | Op::LShr | Op::AShr | Op::ExtractElement
                if position == 1 =>
            {
                module.poison(ty)
            }
            Op::Add
            | Op::Sub
            | Op::Xor
            | Op::FNeg
            | Op::Trunc
            | Op::Bitcast
            | Op::ExtractElement
            | Op::ExtractValue => module.undef(ty),
            Op::Or => module.int(ty, -1),
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem => {
                module.float(ty, Float::nan(module.types.scalar(ty).float_format()?).bits)
            }
            // The undefined operand can equal the other one, or be a NaN.
            Op::ICmp(predicate) => module.int(ty, scalar::holds(predicate, std::cmp::Ordering::Equal).into()),
            Op::FCmp(predicate) => module.int(ty, scalar::float_holds(predicate, None).into()),
            Op::Gep(_) => return (position == 0).then(|| module.undef(ty)),
            Op::AddrSpaceCast => module.undef(ty),
            _ => module.zero(ty),
        })
    }

    fn select(self, condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
        let module = self.module;
        let is_lanewise = matches!(module.constant(condition), Some(Constant::Aggregate(..)))
            && if_true.is_constant()
            && if_false.is_constant();
        match module.splat_lane(condition).unwrap_or(condition) {
            Value::TRUE => Some(if_true),
            Value::FALSE => Some(if_false),
            _ if module.is_poison(condition) && if_true.is_constant() => Some(module.poison(module.type_of(if_true))),
            _ if is_lanewise => None,
            _ if module.is_poison(if_true) => Some(if_false),
            _ if module.is_poison(if_false) => Some(if_true),
            _ if module.is_undef_or_poison(condition) => Some(if if_false.is_constant() { if_false } else { if_true }),
            _ => None,
        }
    }

    fn freeze(self, value: Value, ty: Type) -> Option<Value> {
        match self.module.constant(value) {
            Some(Constant::Undef(_) | Constant::Poison(_)) => Some(self.module.zero(ty)),
            Some(Constant::Aggregate(..) | Constant::Splat(..)) if ty.is_vector() => {
                self.lanewise(ty, &[value], |ty, lanes| self.freeze(lanes[0], ty))
            }
            Some(Constant::Aggregate(..) | Constant::Expr(_)) => None,
            _ => Some(value),
        }
    }

    /// Whether the function's floats keep their denormals, as the software floats do.
    pub fn keeps_denormals(self) -> bool {
        let attrs = self.function_attrs();
        let mode = |key| attrs.string(key).is_none_or(|mode| mode == "ieee" || mode == "ieee,ieee");
        mode("denormal-fp-math") && mode("denormal-fp-math-f32")
    }

    /// Whether an object can live at address zero.
    pub fn null_is_valid(self, address_space: u32) -> bool {
        address_space != 0 || self.function_attrs().has(AttrKind::NullPointerIsValid)
    }

    fn function_attrs(self) -> &'m crate::AttrSet {
        let header = self.module.global(self.function).as_function();
        self.module.attrs.function(header.map(|header| header.attrs).unwrap_or_default())
    }
}
