//! Constant addresses: a base, which is a global, null or an integer, plus an offset.

use super::scalar::{holds, int_compare};
use super::{Folder, MAX_LANES};
use crate::{ApInt, Constant, Flags, GlobalKind, IntPredicate, Linkage, Module, Op, Type, UnnamedAddr, Value};

/// How many expressions and aliases are looked through on the way to a base.
const MAX_STEPS: usize = 16;

/// What one index of a `getelementptr` adds to the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GepStep {
    /// A number of bytes, modulo 2<sup>64</sup>.
    Offset(i64),
    /// An index that is not one plain integer, times a number of bytes.
    Scaled(Value, u64),
    /// A step over a scalable type.
    Unknown,
}

/// The steps of a `getelementptr` over `source`, one for each index.
#[inline]
pub fn gep_steps(module: &Module, source: Type, indices: &[Value]) -> impl Iterator<Item = GepStep> {
    let types = &module.types;
    let mut outer = None;
    // Offsets wrap at 64 bits here.
    let has_wide_indices = types.data_layout().has_wide_indices;
    indices.iter().map(move |&index| {
        let number = index.as_small_int().or_else(|| {
            let scalar = module.splat_lane(index).unwrap_or(index);
            module.as_int(scalar)?.resize_signed(64).to_i64()
        });
        let field = number.unwrap_or(0) as u64;
        let inner = outer.map_or(Some(source), |outer| types.element(outer, field));
        let container = std::mem::replace(&mut outer, inner);
        match (container, inner.and_then(|inner| types.layout(inner)), number) {
            _ if has_wide_indices && !module.is_zero(index) => GepStep::Unknown,
            (_, _, Some(0)) => GepStep::Offset(0),
            (_, Some(layout), _) if layout.scalable => GepStep::Unknown,
            (Some(container), ..) if container.is_struct() => {
                GepStep::Offset(types.element_offset(container, field) as i64)
            }
            (_, Some(layout), Some(number)) => GepStep::Offset(number.wrapping_mul(layout.size as i64)),
            (_, Some(layout), None) => GepStep::Scaled(index, layout.size),
            (_, None, _) => GepStep::Unknown,
        }
    })
}

/// The offset that constant indices add to a pointer in this address space, wrapped to its index width.
pub fn gep_offset(module: &Module, source: Type, indices: &[Value], address_space: u32) -> Option<i64> {
    let spare = 64u32.checked_sub(module.types.data_layout().pointer(address_space).index_bits)?;
    let offset = gep_steps(module, source, indices).try_fold(0i64, |sum, step| match step {
        GepStep::Offset(offset) => Some(sum.wrapping_add(offset)),
        _ => None,
    })?;
    Some(offset << spare >> spare)
}

impl Folder<'_> {
    /// Splits a constant pointer into a base and an offset from it.
    pub fn address(self, pointer: Value) -> (Value, i64) {
        let (mut base, mut offset) = (pointer, 0i64);
        for _ in 0..MAX_STEPS {
            let Some(Constant::Expr(expr)) = self.module.constant(base) else { break };
            let (Op::Gep(source), Some(space)) = (expr.op, expr.ty.address_space()) else { break };
            let Some(step) = gep_offset(self.module, source, &expr.operands[1..], space) else { break };
            (base, offset) = (expr.operands[0], offset.wrapping_add(step));
        }
        (base, offset)
    }

    /// Like [`Self::address`], but also looks through aliases that the linker cannot redirect.
    pub fn object_address(self, pointer: Value) -> (Value, i64) {
        let (mut base, mut offset) = self.address(pointer);
        for _ in 0..MAX_STEPS {
            let Some(id) = base.as_global() else { break };
            let GlobalKind::Alias(target) = self.module.global(id).kind else { break };
            if self.module.is_replaceable(id) {
                break;
            }
            let (inner, step) = self.address(target);
            (base, offset) = (inner, offset.wrapping_add(step));
        }
        (base, offset)
    }

    /// The constant `offset` bytes past a constant scalar pointer.
    pub fn offset_by(self, pointer: Value, offset: i64, flags: Flags) -> Value {
        let module = self.module;
        let ty = module.type_of(pointer);
        let (base, earlier) = self.address(pointer);
        let index_bits = module.types.data_layout().pointer(ty.address_space().unwrap_or(0)).index_bits;
        let index = module.int(Type::int(index_bits), earlier.wrapping_add(offset));
        let inside = self.size_of_global(base).is_some_and(|size| module.as_u64(index).is_some_and(|at| at <= size));
        let flags = if inside {
            Flags::INBOUNDS | Flags::NSW | Flags::NUW
        } else if base == pointer {
            flags
        } else {
            Flags::empty()
        };
        if module.is_zero(index) { base } else { module.expr(Op::Gep(Type::I8), flags, ty, &[base, index]) }
    }

    /// The size of a variable that is sure to exist.
    pub fn size_of_global(self, base: Value) -> Option<u64> {
        let global = self.module.global(base.as_global()?);
        if global.as_variable().is_none() || global.linkage == Linkage::ExternWeak {
            return None;
        }
        self.module.types.layout(global.value_type).filter(|layout| !layout.scalable).map(|layout| layout.size)
    }

    /// The number that a pointer stands for, if it was made from one.
    fn as_number(self, pointer: Value) -> Option<ApInt> {
        let module = self.module;
        let (base, offset) = self.address(pointer);
        let layout = module.types.data_layout().pointer(module.type_of(pointer).address_space()?);
        let start = match module.constant(base)? {
            Constant::Zero(_) => ApInt::zero(layout.bits),
            Constant::Expr(expr) if expr.op == Op::IntToPtr => module.as_int(expr.operands[0])?.resize(layout.bits),
            _ => return None,
        };
        // An offset leaves the bits above the index width alone.
        let low = ApInt::low_bits(layout.bits, layout.index_bits);
        Some(start.add(&ApInt::from_i64(layout.bits, offset)).and(&low).or(&start.and(&low.not())))
    }

    /// A scalar operation on pointers, or on integers that are expressions.
    pub(super) fn of_addresses(self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
        let module = self.module;
        let cast = || Some(module.expr(op, Flags::empty(), ty, operands));
        match (op, operands) {
            (Op::Gep(source), &[base, ref indices @ ..]) if indices.len() as u64 <= MAX_LANES => {
                Some(self.offset_by(base, gep_offset(module, source, indices, ty.address_space()?)?, flags))
            }
            (Op::IntToPtr, &[number]) if module.is_zero(number) => Some(module.zero(ty)),
            (Op::IntToPtr | Op::AddrSpaceCast, _) => cast(),
            (Op::PtrToInt, &[pointer]) => match self.as_number(pointer) {
                Some(number) => Some(module.ap_int(number.resize(ty.int_width()?))),
                None => cast(),
            },
            (Op::ICmp(predicate), &[a, b]) if module.type_of(a).is_ptr() => {
                self.compare_pointers(predicate, a, b).map(Value::bool)
            }
            (Op::ICmp(predicate), &[a, b]) if predicate.is_equality() => {
                let pointer = self.whole_pointer(a)?;
                let other =
                    if module.is_zero(b) { module.zero(module.type_of(pointer)) } else { self.whole_pointer(b)? };
                self.compare_pointers(predicate, pointer, other).map(Value::bool)
            }
            (Op::Sub, &[a, b]) => {
                let ((base, to), (other, from)) =
                    (self.address(self.whole_pointer(a)?), self.address(self.whole_pointer(b)?));
                (base == other).then(|| module.int(ty, to.wrapping_sub(from)))
            }
            _ => None,
        }
    }

    /// The pointer that a `ptrtoint` expression holds, if offsets from it wrap just as the integer does.
    fn whole_pointer(self, number: Value) -> Option<Value> {
        let Constant::Expr(expr) = self.module.constant(number)? else { return None };
        let (Op::PtrToInt, &[pointer, ..]) = (expr.op, &*expr.operands) else { return None };
        let layout = self.module.types.data_layout().pointer(self.module.type_of(pointer).address_space()?);
        (expr.ty == Type::int(layout.bits) && layout.bits == layout.index_bits).then_some(pointer)
    }

    fn compare_pointers(self, predicate: IntPredicate, a: Value, b: Value) -> Option<bool> {
        let module = self.module;
        let ty = module.type_of(a);
        if ty != module.type_of(b) {
            return None;
        } else if let (Some(a), Some(b)) = (self.as_number(a), self.as_number(b)) {
            return Some(int_compare(predicate, &a, &b));
        }
        let (first, second) = (self.address(a), self.address(b));
        // An address just past one object may be the start of another.
        let inside = |(base, offset): (Value, i64)| match base.as_global().map(|id| module.global(id)) {
            Some(global) if global.as_function().is_some() => offset == 0 && global.linkage != Linkage::ExternWeak,
            _ => self.size_of_global(base).is_some_and(|size| (offset as u64) < size),
        };
        let unique = |address: (Value, i64)| {
            let is_own = |id| !module.is_replaceable(id) && module.global(id).unnamed_addr != Some(UnnamedAddr::Global);
            inside(address) && address.0.as_global().is_some_and(is_own)
        };
        let above_null = |address, other| {
            inside(address) && module.is_zero(other) && !self.null_is_valid(ty.address_space().unwrap_or(1))
        };
        if first == second {
            Some(holds(predicate, std::cmp::Ordering::Equal))
        } else if predicate.is_signed() {
            None
        } else if first.0 == second.0 && inside(first) && inside(second) {
            Some(holds(predicate, first.1.cmp(&second.1)))
        } else if above_null(first, b) || above_null(second, a) {
            Some(holds(predicate, module.is_zero(b).cmp(&module.is_zero(a))))
        } else {
            (predicate.is_equality() && unique(first) && unique(second)).then_some(predicate == IntPredicate::Ne)
        }
    }
}
