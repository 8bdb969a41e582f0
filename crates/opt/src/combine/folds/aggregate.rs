//! Structs and arrays in registers, and the intrinsics that return a result with its overflow.

use ir::fold::overflow_op;
use ir::{ApInt, BlockId, Builder, Flags, InstId, IntPredicate, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use super::phi::MAX_ENTRIES;
use crate::combine::{Combiner, Fold, fold};

/// How far a chain of `insertvalue` is followed.
const MAX_CHAIN: usize = 16;
/// The same in search of a field. To go part of the way would only start another search, so that is not done.
const MAX_SEARCH: usize = 128;
/// An aggregate with more fields than this is not recognised as a copy of another.
const MAX_FIELDS: u64 = 4;

impl Combiner<'_, '_> {
    /// The value at `path` in an aggregate, or else the earliest aggregate that has the same value there.
    pub(super) fn inserted_field(&self, latest: Value, path: &[Value]) -> Result<Value, Value> {
        let mut aggregate = latest;
        for steps in 0.. {
            let Some((id, Op::InsertValue)) = self.ed.def(aggregate) else { break };
            let Some((&[earlier, field], inserted_at)) = self.ed.operands(id).split_first_chunk() else { break };
            if inserted_at == path {
                return Ok(field);
            }
            if inserted_at.starts_with(path) || path.starts_with(inserted_at) {
                break;
            }
            if steps == MAX_SEARCH {
                return Err(latest);
            }
            aggregate = earlier;
        }
        let element = |outer, &index| self.module.element(outer, self.module.as_u64(index)?);
        path.iter().try_fold(aggregate, element).ok_or(aggregate)
    }

    pub(super) fn extract_value(&mut self, id: InstId) -> Option<Fold> {
        let (ty, (&aggregate, path)) = (self.ed[id].ty, self.ed.operands(id).split_first()?);
        match self.inserted_field(aggregate, path) {
            Ok(field) => return fold("extract-of-insert", field),
            Err(earlier) if earlier != aggregate => {
                self.ed.set_operand(id, 0, earlier);
                return fold("extract-of-insert", id);
            }
            Err(_) => {}
        }
        let (source, op) = self.ed.def(aggregate)?;
        let joined =
            |head: &[Value], tail: &[Value]| head.iter().chain(tail).copied().collect::<SmallVec<[Value; 4]>>();
        match op {
            Op::InsertValue => {
                let (&[_, field], inserted_at) = self.ed.operands(source).split_first_chunk()?;
                let operands = joined(&[field], path.strip_prefix(inserted_at)?);
                self.ed.set_operands(id, &operands);
                fold("extract-of-insert", id)
            }
            Op::ExtractValue => {
                let operands = joined(self.ed.operands(source), path);
                self.ed.set_operands(id, &operands);
                fold("extract-of-extract", id)
            }
            Op::Load(access) if self.ed.is_simple(source) && self.ed.use_count(source) == 1 => {
                let types = &self.module.types;
                if types.layout(self.ed[source].ty)?.scalable {
                    return None;
                }
                let (_, offset) = path.iter().try_fold((self.ed[source].ty, 0), |(outer, offset), &index| {
                    let index = self.module.as_u64(index)?;
                    Some((types.element(outer, index)?, offset + types.element_offset(outer, index)))
                })?;
                let pointer = self.ed.accessed_pointer(source);
                let b = self.ed.before(source);
                fold(
                    "extract-of-load",
                    b.load(ty, b.offset_in_bounds(pointer, offset as i64), access.align.at_offset(offset)),
                )
            }
            Op::Call(_) => self.half_of_overflow(id, source),
            _ => None,
        }
    }

    pub(super) fn insert_value(&mut self, id: InstId) -> Option<Fold> {
        let (&[aggregate, field], path) = self.ed.operands(id).split_first_chunk()?;
        let keeps_undef = self.module.is_undef_or_poison(field) && self.ed.is_never_poison(aggregate);
        if self.module.is_poison(field) || keeps_undef || self.extracted_from(field, path) == Some(aggregate) {
            return fold("insert-of-same", aggregate);
        }
        let next = |&id: &InstId| {
            let user = self.ed.only_user(id)?;
            (self.ed[user].op == Op::InsertValue && self.ed.operand(user, 0) == id.into()).then_some(user)
        };
        let mut later = std::iter::successors(next(&id), next).take(MAX_CHAIN);
        if later.any(|later| path.starts_with(&self.ed.operands(later)[2..])) {
            return fold("overwritten-insert", aggregate);
        }
        self.reassembled(id)
    }

    fn extracted_from(&self, value: Value, path: &[Value]) -> Option<Value> {
        let (id, Op::ExtractValue) = self.ed.def(value)? else { return None };
        let (&aggregate, own) = self.ed.operands(id).split_first()?;
        (own == path).then_some(aggregate)
    }

    /// An aggregate that is put together from all the fields of another is that other, on each edge of a phi.
    fn reassembled(&mut self, id: InstId) -> Option<Fold> {
        let ty = self.ed[id].ty;
        let count = self.module.types.element_count(ty).filter(|&count| count <= MAX_FIELDS)?;
        let path = |index: usize| [self.module.int(Type::I32, index as i64)];
        let fields: SmallVec<[Value; 4]> = (0..count as usize)
            .map(|index| self.inserted_field(id.into(), &path(index)).ok())
            .collect::<Option<_>>()?;
        let source = |translate: &dyn Fn(Value) -> Value| {
            let mut sources =
                fields.iter().enumerate().map(|(index, &field)| self.extracted_from(translate(field), &path(index)));
            let first = sources.next()??;
            (self.ed.ty(first) == ty && sources.all(|other| other == Some(first))).then_some(first)
        };
        if let Some(source) = source(&|field| field) {
            return fold("reassembled-aggregate", source);
        }
        let first = fields[0].as_local()?;
        let block = self.ed.block_of(first)?;
        let is_phi = |field| matches!(self.ed.def(field), Some((phi, Op::Phi)) if self.ed.block(phi) == block);
        if self.ed.entry_count(first) > MAX_ENTRIES || !fields.iter().all(|&field| is_phi(field)) {
            return None;
        }
        let entry = |(_, from): (Value, BlockId)| {
            Some([
                source(&|field| field.as_local().map_or(field, |phi| self.ed.incoming_value(phi, from)))?,
                from.into(),
            ])
        };
        let entries: Vec<[Value; 2]> = self.ed.incoming(first).map(entry).collect::<Option<_>>()?;
        fold("reassembled-aggregate", self.ed.insert_phi(block, ty, entries.as_flattened()))
    }

    /// A `with.overflow` intrinsic whose overflow is settled, or that can be said more simply.
    pub(super) fn with_overflow(&mut self, id: InstId, intrinsic: Intrinsic) -> Option<Fold> {
        let ((op, flag), [a, b], ty) = (overflow_op(intrinsic)?, self.args(id)?, self.ed[id].ty);
        let (number, boolean) = (self.ed.ty(a), self.module.types.element(ty, 1)?);
        let mut settled = self.known_here(a).zip(self.known_here(b)).and_then(|(a, b)| a.overflows(op, flag, &b));
        if (settled, op, flag) == (None, Op::Sub, Flags::NUW) {
            settled = self.is_ordered_at(id, IntPredicate::Ult, a, b);
        }
        let undefined = self.module.is_undef_or_poison(a) || self.module.is_undef_or_poison(b);
        let (result, overflows) = match settled {
            _ if undefined && op == Op::Add => (self.module.int(number, -1), false),
            _ if undefined || op == Op::Sub && a == b => (self.module.zero(number), false),
            Some(overflows) => {
                (self.builder().emit(op, if overflows { Flags::empty() } else { flag }, number, &[a, b]), overflows)
            }
            None => return self.merge_checked_constants(id, op, flag),
        };
        let rest = self.module.aggregate(ty, &[self.module.poison(number), self.int(boolean, overflows.into())]);
        let operands = [rest, result, self.module.zero(Type::I32)];
        fold("settled-overflow", self.builder().op(Op::InsertValue, ty, &operands))
    }

    /// Adds up the constants of a checked sum and of a sum that cannot wrap, and makes a signed difference a sum.
    fn merge_checked_constants(&mut self, id: InstId, op: Op, flag: Flags) -> Option<Fold> {
        let ([a, b], ty) = (self.args(id)?, self.ed[id].ty);
        let (outer, number) = (self.ed.uniform_int(b)?, self.ed.ty(a));
        let (value, constant) = match op {
            Op::Sub if flag == Flags::NSW && !outer.is_signed_min() => (a, outer.neg()),
            Op::Add => {
                let (inner, inner_op) = self.ed.def(a)?;
                let needed = if inner_op == Op::Or { Flags::DISJOINT } else { flag };
                if !matches!(inner_op, Op::Add | Op::Or) || !self.ed[inner].flags.contains(needed) {
                    return None;
                }
                let [value, constant] = self.operands(inner)?;
                let constant = self.ed.uniform_int(constant)?;
                (value, ir::fold::int_binary(Op::Add, flag, &constant, &outer)?)
            }
            _ => return None,
        };
        let sum = if flag == Flags::NSW { Intrinsic::SaddWithOverflow } else { Intrinsic::UaddWithOverflow };
        let constant = self.module.splat(number, self.module.ap_int(constant));
        fold("checked-sum-of-constants", self.builder().intrinsic(sum, &[number], ty, &[value, constant]))
    }

    /// An unsigned sum is below an operand exactly when it has overflowed.
    pub(super) fn compare_checked_sum(&mut self, id: InstId, predicate: IntPredicate) -> Option<Fold> {
        let [left, right] = self.operands(id)?;
        let [sum, other] = if predicate == IntPredicate::Ugt { [right, left] } else { [left, right] };
        let [pair, _] = self.parts(sum, Op::ExtractValue).filter(|&[_, field]| self.module.is_zero(field))?;
        let addends: [Value; 2] =
            self.args(pair.as_local().filter(|&call| self.ed.intrinsic(call) == Some(Intrinsic::UaddWithOverflow))?)?;
        let tests_overflow = match predicate {
            IntPredicate::Ult | IntPredicate::Ugt => addends.contains(&other),
            IntPredicate::Eq => self.module.is_zero(other) && self.ed.uniform_bits(addends[1])? == 1,
            IntPredicate::Ne => other == addends[1] && self.ed.uniform_int(other)?.is_all_ones(),
            _ => false,
        };
        if !tests_overflow {
            return None;
        }
        let ty = self.ed[id].ty;
        let b = self.builder();
        fold("comparison-as-overflow", b.op(Op::ExtractValue, ty, &[pair, b.i32(1)]))
    }

    /// A `with.overflow` intrinsic of which only the result or only the overflow is used.
    fn half_of_overflow(&mut self, id: InstId, call: InstId) -> Option<Fold> {
        let ((op, flag), [a, b]) = (overflow_op(self.ed.intrinsic(call)?)?, self.args(call)?);
        let (field, ty) = (self.ed.operand(id, 1), self.ed.ty(a));
        // A shift or a negation and a comparison cost less than a checked product.
        let is_cheap = op == Op::Mul
            && self.ed.uniform_int(b).is_some_and(|factor| factor.is_power_of_two() || factor.is_all_ones());
        let same_field = |user| self.ed[user].op == Op::ExtractValue && (is_cheap || self.ed.operand(user, 1) == field);
        if self.ed.use_count(call) > MAX_CHAIN || !self.ed.users(call).all(same_field) {
            return None;
        }
        if self.module.is_zero(field) {
            return fold("unchecked-arithmetic", self.builder().binary(op, a, b));
        }
        if (op, flag) == (Op::Sub, Flags::NUW) {
            return fold("overflow-as-comparison", self.builder().icmp(IntPredicate::Ult, a, b));
        }
        if op == Op::Mul && flag == Flags::NSW && self.int_width(ty) == Some(1) {
            return fold("overflow-as-comparison", self.builder().and(a, b));
        }
        let (first, last) = safe_operands(op, flag == Flags::NSW, &self.ed.uniform_int(b)?)?;
        let [start, span] =
            [first.neg(), last.sub(&first)].map(|number| self.module.splat(ty, self.module.ap_int(number)));
        let distance = self.builder().add(a, start);
        fold("overflow-as-comparison", self.builder().icmp(IntPredicate::Ugt, distance, span))
    }
}

/// The first and the last number with which an operation on a constant does not overflow.
fn safe_operands(op: Op, signed: bool, constant: &ApInt) -> Option<(ApInt, ApInt)> {
    let width = constant.width();
    if width > ir::fold::MAX_WIDTH {
        return None;
    }
    let (least, greatest) = (ApInt::signed_min(width), ApInt::signed_max(width));
    Some(match (op, signed, constant.is_negative()) {
        (Op::Add, false, _) => (ApInt::zero(width), constant.not()),
        (Op::Mul, false, _) => (ApInt::zero(width), ApInt::all_ones(width).udiv(constant)?),
        (Op::Add, true, false) => (least, greatest.sub(constant)),
        (Op::Add, true, true) => (least.sub(constant), greatest),
        (Op::Sub, true, false) => (least.add(constant), greatest),
        (Op::Sub, true, true) => (least, greatest.add(constant)),
        (Op::Mul, true, true) if constant.is_all_ones() => (greatest.neg(), greatest),
        (Op::Mul, true, true) => (greatest.sdiv(constant)?, least.sdiv(constant)?),
        (Op::Mul, true, false) => (least.sdiv(constant)?, greatest.sdiv(constant)?),
        _ => return None,
    })
}
