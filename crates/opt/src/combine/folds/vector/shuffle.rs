//! Extractions, insertions and shuffles.

use ir::view::Call;
use ir::{Builder, InstId, Intrinsic, Op, OpClass, Type, Value};
use smallvec::SmallVec;

use super::{Mask, Source};
use crate::combine::{Combiner, Fold, fold};

/// How many users of a value are looked at to see whether it dies.
const MAX_USERS: usize = 4;

type Operands = SmallVec<[Value; 4]>;

/// Whether each lane stays where it is, in one operand of `count` lanes or in the other.
fn keeps_lanes(mask: &[Option<u32>], count: u32) -> bool {
    mask.iter().zip(0..).all(|(choice, lane)| choice.is_none_or(|choice| choice % count == lane % count))
}

impl Combiner<'_, '_> {
    /// The scalar in every lane of a vector that is not poison.
    pub(in super::super) fn splat_scalar(&self, vector: Value) -> Option<Value> {
        if vector.is_constant() {
            return self.module.splat_lane(vector);
        }
        let [source, _, mask] = self.parts(vector, Op::ShuffleVector)?;
        let lane = self.ed.uniform_bits(mask).filter(|&lane| lane == 0)?;
        match self.trace(source, lane as u32) {
            Source::Scalar(scalar) => Some(scalar),
            Source::Lane(..) => None,
        }
    }

    pub(in super::super) fn splat(&mut self, scalar: Value, ty: Type) -> Value {
        if scalar.is_constant() {
            return self.module.splat(ty, scalar);
        }
        let (poison, mask) = (self.module.poison(ty), self.module.zero(self.module.types.with_scalar(ty, Type::I32)));
        let first = self.insert(poison, scalar, 0);
        self.builder().op(Op::ShuffleVector, ty, &[first, poison, mask])
    }

    /// Like the instruction `model`, on other operands and with another result type.
    fn imitate(&mut self, model: InstId, ty: Type, inputs: &[Value]) -> Value {
        let ir::Inst { op, flags, .. } = self.ed[model];
        let Some(intrinsic) = self.ed.intrinsic(model) else { return self.builder().emit(op, flags, ty, inputs) };
        let overloads = [ty, self.ed.ty(inputs[0])];
        let count = if matches!(intrinsic, Intrinsic::Scmp | Intrinsic::Ucmp) { 2 } else { 1 };
        self.builder().intrinsic(intrinsic, &overloads[..count], ty, inputs)
    }

    pub(in super::super) fn extract_element(&mut self, id: InstId) -> Option<Fold> {
        let ([vector, index], ty) = (self.operands(id)?, self.ed[id].ty);
        let shape = self.module.types.as_vector(self.ed.ty(vector))?;
        let inserted =
            self.parts(vector, Op::InsertElement).filter(|&[_, _, at]| at == index).map(|[_, scalar, _]| scalar);
        if let Some(scalar) = inserted.or_else(|| self.splat_scalar(vector)) {
            return fold("extract-of-insert", scalar);
        }
        if !shape.scalable && self.ed.known(index)?.umin >= shape.lanes.into() {
            return fold("lane-out-of-range", self.module.poison(ty));
        }
        let lane = match self.parts(vector, Op::ShuffleVector) {
            Some([_, _, mask]) if self.module.is_zero(mask) => 0,
            _ => self.lane_index(index, shape.lanes)?,
        };
        if vector.as_local().is_some_and(|call| self.ed.intrinsic(call) == Some(Intrinsic::Stepvector)) {
            return fold("lane-of-steps", self.module.int(ty, lane.into()));
        }
        match self.trace(vector, lane) {
            Source::Scalar(scalar) => fold("extract-of-insert", scalar),
            // The search has reached its cap. To go this far would only start another.
            Source::Lane(earlier, lane) if self.step_back(earlier, lane).is_some() => None,
            Source::Lane(earlier, lane) if earlier != vector => fold("extract-of-shuffle", self.extract(earlier, lane)),
            Source::Lane(..) => self
                .extract_of_bitcast(id, vector, lane)
                .or_else(|| self.scalarise(vector, lane, ty))
                .or_else(|| self.demand_lanes(id))
                .or_else(|| self.demand_lanes_of_shared(id, vector)),
        }
    }

    /// One lane of an operation is the operation on one lane, if that needs no more extractions than before.
    fn scalarise(&mut self, vector: Value, lane: u32, ty: Type) -> Option<Fold> {
        let source = vector.as_local().filter(|&source| self.ed.use_count(source) == 1)?;
        let is_offset = matches!(self.ed[source].op, Op::Gep(_));
        if !is_offset && !self.is_lanewise(source)
            || self.ed[source].op == Op::Bitcast
            || self.extractions_for(source, lane, 2) > 1
        {
            return None;
        }
        let mut inputs: Operands = self.ed.inputs(source).into();
        for input in &mut inputs {
            *input = if self.ed.ty(*input).is_vector() { self.extract(*input, lane) } else { *input };
        }
        fold("one-lane-of-operation", self.imitate(source, ty, &inputs))
    }

    fn extractions_for(&self, id: InstId, lane: u32, depth: u32) -> usize {
        let cost = |&input: &Value| match (self.trace(input, lane), input.as_local()) {
            (Source::Scalar(_), _) => 0,
            (_, Some(inner))
                if depth > 0
                    && self.ed.use_count(inner) == 1
                    && self.ed[inner].op != Op::Bitcast
                    && self.is_lanewise(inner) =>
            {
                self.extractions_for(inner, lane, depth - 1).min(1)
            }
            _ => 1,
        };
        self.ed.inputs(id).iter().filter(|&&input| self.ed.ty(input).is_vector()).map(cost).sum()
    }

    pub(in super::super) fn insert_element(&mut self, id: InstId) -> Option<Fold> {
        let ([vector, scalar, index], ty) = (self.operands(id)?, self.ed[id].ty);
        let keeps_undef = self.module.is_undef_or_poison(scalar) && self.ed.is_never_poison(vector);
        if self.module.is_poison(scalar)
            || keeps_undef
            || self.parts(scalar, Op::ExtractElement) == Some([vector, index])
        {
            return fold("insert-of-same", vector);
        } else if let Some([earlier, _, _]) = self.parts(vector, Op::InsertElement).filter(|&[_, _, at]| at == index) {
            self.ed.set_operand(id, 0, earlier);
            return fold("overwritten-insert", id);
        } else if self.ed.known(index)?.umin >= self.lanes(ty)?.into() {
            return fold("lane-out-of-range", self.module.poison(ty));
        }
        let continues = |user| self.ed[user].op == Op::InsertElement && self.ed.operand(user, 2).is_constant();
        if self.ed.only_user(id).is_some_and(continues) {
            return self.insert_of_casts(id);
        }
        self.demand_lanes(id).or_else(|| self.regroup(id)).or_else(|| self.insert_of_casts(id))
    }

    /// An insertion of a cast into a cast, or into nothing, is a cast of an insertion.
    fn insert_of_casts(&mut self, id: InstId) -> Option<Fold> {
        let ([vector, scalar, index], ty) = (self.operands(id)?, self.ed[id].ty);
        let (_, op) =
            self.ed.def(scalar).filter(|def| matches!(def.1, Op::Bitcast | Op::ZExt | Op::SExt | Op::FpExt))?;
        let [lane] = self.parts(scalar, op)?;
        let [inner] = if op == Op::Bitcast
            && self.module.is_poison(vector)
            && self.ed.has_one_use(scalar)
            && self.ed.ty(lane).is_scalar()
        {
            [self.module.poison(self.module.types.with_scalar(ty, self.ed.ty(lane)))]
        } else {
            self.sole(vector, op)?
        };
        let inner_type = self.ed.ty(inner);
        if !inner_type.is_vector() || self.module.types.scalar(inner_type) != self.ed.ty(lane) {
            return None;
        }
        let inserted = self.builder().op(Op::InsertElement, inner_type, &[inner, lane, index]);
        fold("insert-of-casts", self.builder().cast(op, inserted, ty))
    }

    pub(in super::super) fn simplify_shuffle(&mut self, id: InstId) -> Option<Fold> {
        if let Some(constant) = self.splat_scalar(id.into()).filter(|scalar| scalar.is_constant()) {
            return fold("constant", self.module.splat(self.ed[id].ty, constant));
        }
        let ([a, b], mask) = self.as_shuffle(id.into())?;
        let count = self.lanes_of(a)?;
        if a == b || a.is_constant() && !b.is_constant() {
            let moved = |choice: u32| if a == b { choice % count } else { (choice + count) % (2 * count) };
            let mask: Mask = mask.iter().map(|choice| choice.map(moved)).collect();
            return fold("order-of-shuffle", self.shuffle(b, if a == b { None } else { Some(a) }, &mask));
        }
        self.demand_lanes(id)
            .or_else(|| self.regroup(id))
            .or_else(|| self.blend_of_operations(id, [a, b], &mask))
            .or_else(|| self.shuffle_of_bitcast(id, a, &mask))
            .or_else(|| self.shuffle_of_unary(id, [a, b], &mask))
            .or_else(|| self.demand_lanes_of_shared(id, a))
    }

    /// Rebuilds a web of insertions, extractions and shuffles from the origins of its lanes, if that takes fewer.
    fn regroup(&mut self, id: InstId) -> Option<Fold> {
        let (module, ty) = (self.module, self.ed[id].ty);
        let count = self.lanes(ty)?;
        let is_poison = |source: &Source| matches!(*source, Source::Scalar(scalar) if module.is_poison(scalar));
        // Lanes that end where they began need nothing, whoever else uses the steps between.
        let origins = (0..count).map(|lane| (lane, self.origin_of_lane(id.into(), lane, &mut |_| true)));
        let mut origins = origins.filter(|(_, source)| !is_poison(source)).peekable();
        if let Some(&(_, Source::Lane(first, _))) = origins.peek()
            && first != id.into()
            && self.ed.ty(first) == ty
            && origins.all(|(lane, source)| source == Source::Lane(first, lane))
        {
            return fold("lanes-in-place", first);
        }
        drop(origins);
        let mut web: SmallVec<[Value; 16]> = SmallVec::new();
        let mut enter = |value: Value| {
            let dies = value == id.into()
                || value.as_local().is_some_and(|id| self.ed.users(id).take(MAX_USERS).eq(self.ed.only_user(id)));
            if dies && !web.contains(&value) {
                web.push(value);
            }
            dies
        };
        let sources: SmallVec<[Source; 16]> =
            (0..count).map(|lane| self.origin_of_lane(id.into(), lane, &mut enter)).collect();
        let (mut vectors, mut scalars): (Operands, Operands) = Default::default();
        for source in sources.iter().filter(|source| !is_poison(source)) {
            match *source {
                Source::Lane(vector, _) if !vectors.contains(&vector) => vectors.push(vector),
                Source::Scalar(scalar) if !scalars.contains(&scalar) => scalars.push(scalar),
                _ => {}
            }
        }
        if vectors.is_empty() || scalars.iter().any(|scalar| !scalar.is_constant()) {
            return self.regroup_scalars(ty, &sources, &vectors, web.len());
        }
        let source_type = self.ed.ty(vectors[0]);
        let width = self.lanes(source_type)?;
        if web.len() < 2
            || vectors.len() + usize::from(!scalars.is_empty()) > 2
            || self.ed.ty(*vectors.last()?) != source_type
        {
            return None;
        }
        let mut constants = vec![module.poison(module.types.scalar(ty)); width as usize];
        let mut choose = |(lane, source): (usize, &Source)| match *source {
            Source::Lane(vector, from) => Some(Some(from + if vector == vectors[0] { 0 } else { width })),
            Source::Scalar(scalar) if module.is_poison(scalar) => Some(None),
            Source::Scalar(scalar) => {
                let mut positions = (0..constants.len()).cycle().skip(lane).take(constants.len());
                let position = positions
                    .find(|&position| constants[position] == scalar || module.is_poison(constants[position]))?;
                constants[position] = scalar;
                Some(Some(width + position as u32))
            }
        };
        let mask: Mask = sources.iter().enumerate().map(&mut choose).collect::<Option<_>>()?;
        // Two shuffles that each match an instruction can together match none.
        let masks = web.iter().filter_map(|&value| self.as_shuffle(value));
        let moving =
            masks.filter(|([a, _], mask)| self.lanes_of(*a).is_none_or(|count| !keeps_lanes(mask, count))).count();
        let is_splat = mask.iter().flatten().all(|choice| Some(choice) == mask.iter().flatten().next());
        if moving > 1 && count > 4 && !is_splat && !keeps_lanes(&mask, width) {
            return None;
        }
        let second = vectors.get(1).copied().unwrap_or_else(|| module.aggregate(source_type, &constants));
        fold("one-shuffle", self.shuffle(vectors[0], Some(second), &mask))
    }

    /// Like [`Self::trace_through`], but also looks through an extraction that was inserted again.
    fn origin_of_lane(&self, vector: Value, lane: u32, enter: &mut impl FnMut(Value) -> bool) -> Source {
        let source = self.trace_through(vector, lane, &mut *enter);
        if let Source::Scalar(scalar) = source
            && let Some([from, index]) = self.parts(scalar, Op::ExtractElement)
            && let Some(lane) = self.lanes_of(from).and_then(|count| self.lane_index(index, count))
        {
            enter(scalar);
            return Source::Lane(from, lane);
        }
        source
    }

    /// Builds a vector as a splat, or by inserting into a constant or into one vector whose lanes stay in place.
    fn regroup_scalars(&mut self, ty: Type, sources: &[Source], vectors: &[Value], old_cost: usize) -> Option<Fold> {
        let module = self.module;
        let poison = module.poison(module.types.scalar(ty));
        let (mut constants, mut inserted) = (vec![poison; sources.len()], Vec::new());
        for (&source, lane) in sources.iter().zip(0..) {
            match source {
                Source::Lane(vector, from) if vectors == [vector] && from == lane && self.ed.ty(vector) == ty => {}
                Source::Lane(..) => return None,
                Source::Scalar(scalar) if scalar == poison => {}
                Source::Scalar(scalar) if scalar.is_constant() && vectors.is_empty() => {
                    constants[lane as usize] = scalar
                }
                Source::Scalar(scalar) => inserted.push((scalar, lane)),
            }
        }
        let start = vectors.first().copied().unwrap_or_else(|| module.aggregate(ty, &constants));
        if let [(scalar, _), _, _, ..] = *inserted
            && old_cost > 2
            && module.is_poison(start)
            && inserted.iter().all(|other| other.0 == scalar)
        {
            let mask: Mask = sources.iter().map(|&source| (source == Source::Scalar(scalar)).then_some(0)).collect();
            let first = self.insert(start, scalar, 0);
            return fold("splat", self.shuffle(first, None, &mask));
        }
        if inserted.len() >= old_cost {
            return None;
        }
        let mut vector = start;
        for (scalar, lane) in inserted {
            vector = self.insert(vector, scalar, lane);
        }
        fold("fewer-insertions", vector)
    }

    /// A shuffle of two negations, or of two conversions that keep the size, is one of their operands.
    fn shuffle_of_unary(&mut self, id: InstId, [a, b]: [Value; 2], mask: &[Option<u32>]) -> Option<Fold> {
        let (first, op @ (Op::FNeg | Op::FpToSi | Op::FpToUi | Op::SiToFp | Op::UiToFp)) = self.ed.def(a)? else {
            return None;
        };
        let ([x], [y], types) = (self.sole(a, op)?, self.sole(b, op)?, &self.module.types);
        if self.ed.ty(x) != self.ed.ty(y)
            || types.bits(self.ed.ty(x)) != types.bits(self.ed.ty(a))
            || mask.len() > self.lanes_of(a)? as usize
        {
            return None;
        }
        let (flags, ty) = (self.ed[first].flags & self.ed[b.as_local()?].flags, self.ed[id].ty);
        let shuffled = self.shuffle(x, Some(y), mask);
        fold("shuffle-of-operations", self.builder().emit(op, flags, ty, &[shuffled]))
    }

    /// A blend of two operations with constants, or of an operation and its operand, is one operation.
    fn blend_of_operations(&mut self, id: InstId, sides: [Value; 2], mask: &[Option<u32>]) -> Option<Fold> {
        let (module, ty) = (self.module, self.ed[id].ty);
        let count = self.lanes(ty).filter(|&count| self.ed.ty(sides[0]) == ty && keeps_lanes(mask, count))?;
        let (model, op) = sides.iter().filter_map(|&side| self.ed.def(side)).find(|&(model, op)| {
            op.is_binary() && self.ed.operands(model).iter().filter(|&&operand| self.is_immediate(operand)).count() == 1
        })?;
        let fixed = usize::from(self.ed.rhs(model).is_constant());
        let variable = self.ed.operand(model, 1 - fixed);
        let identity = match op {
            Op::Add | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr => Some(0),
            Op::Mul | Op::UDiv | Op::SDiv => Some(1),
            Op::And => Some(-1),
            _ => None,
        };
        let split = |side: Value| match self.parts::<2>(side, op) {
            _ if side == variable && fixed == 1 => Some((side, module.int(ty, identity?), self.ed[model].flags)),
            Some(own) if self.is_immediate(own[fixed]) => {
                Some((own[1 - fixed], own[fixed], self.ed[side.as_local()?].flags))
            }
            _ => None,
        };
        let ((x, first, flags), (y, second, other_flags)) = (split(sides[0])?, split(sides[1])?);
        if x != y && !sides.iter().all(|&side| self.ed.has_one_use(side)) {
            return None;
        }
        // A poison lane could make a division undefined.
        let mask: Mask = mask.iter().zip(0..count).map(|(choice, lane)| choice.or(Some(lane))).collect();
        let mut operands = [if x == y { x } else { self.shuffle(x, Some(y), &mask) }; 2];
        operands[fixed] = self.shuffle(first, Some(second), &mask);
        fold("blend-of-operations", self.builder().emit(op, flags & other_flags, ty, &operands))
    }

    /// A lane-wise operation on operands that are shuffled alike, or are splats, goes before the shuffle.
    pub(in super::super) fn operation_of_shuffles(&mut self, id: InstId) -> Option<Fold> {
        let (ir::Inst { op, ty, .. }, types) = (self.ed[id], &self.module.types);
        let inputs: Operands = self.ed.inputs(id).into();
        let &first = inputs.iter().find(|input| !input.is_constant())?;
        let [source, second, mask] = self.parts(first, Op::ShuffleVector)?;
        if !self.module.is_poison(second) || !self.is_lanewise(id) {
            return None;
        }
        let source_type = self.ed.ty(source);
        let dies = |input: &Value| {
            input.as_local().is_some_and(|input| self.ed.users(input).take(MAX_USERS).all(|user| user == id))
        };
        let same_size = types.bits(ty) == types.bits(source_type) && self.lanes(ty) == self.lanes(source_type);
        if op.class() == OpClass::Division
            || op.is_cast() && !same_size
            || op == Op::Bitcast
            || !inputs.iter().any(dies)
        {
            return None;
        }
        let is_longer = types.as_vector(source_type)?.lanes > types.as_vector(ty)?.lanes;
        let unshuffled = |&input: &Value| {
            let own_type = types.with_scalar(source_type, types.scalar(self.ed.ty(input)));
            match self.parts(input, Op::ShuffleVector) {
                _ if !self.ed.ty(input).is_vector() => Some(input),
                Some([own, other, own_mask]) => {
                    (self.ed.ty(own) == own_type && own_mask == mask && self.module.is_poison(other)).then_some(own)
                }
                None if is_longer => None,
                None => self.unshuffled_constant(input, first, own_type),
            }
        };
        let inputs: Operands = inputs.iter().map(unshuffled).collect::<Option<_>>()?;
        let inner_type = types.with_scalar(source_type, types.scalar(ty));
        let inner = self.imitate(id, inner_type, &inputs);
        let operands = [inner, self.module.poison(inner_type), mask];
        fold("operation-of-shuffles", self.builder().op(Op::ShuffleVector, ty, &operands))
    }

    /// The constant of type `ty` that the mask of `shuffle` makes into `constant`.
    fn unshuffled_constant(&self, constant: Value, shuffle: Value, ty: Type) -> Option<Value> {
        let module = self.module;
        if !self.is_immediate(constant) {
            return None;
        }
        let (_, mask) = self.as_shuffle(shuffle)?;
        // A lane that the mask makes poison need not be poison after a select.
        let count = self.lanes(ty)?;
        if mask.iter().any(|choice| choice.is_none_or(|choice| choice >= count))
            && self.ed.only_user(shuffle.as_local()?).is_some_and(|user| self.ed[user].op == Op::Select)
        {
            return None;
        } else if let Some(lane) = module.splat_lane(constant) {
            return Some(module.splat(ty, lane));
        }
        let mut lanes = vec![module.poison(module.types.scalar(ty)); count as usize];
        for (choice, lane) in mask.iter().zip(0..).filter_map(|(choice, lane)| Some(((*choice)?, lane))) {
            let (known, wanted) = (lanes.get_mut(choice as usize)?, module.element(constant, lane)?);
            if module.is_poison(wanted) {
                continue;
            }
            if !module.is_poison(*known) && *known != wanted {
                return None;
            }
            *known = wanted;
        }
        Some(module.aggregate(ty, &lanes))
    }

    /// A select on a constant vector is a shuffle.
    pub(in super::super) fn select_lanes(&mut self, id: InstId) -> Option<Fold> {
        let [condition, a, b] = self.operands(id)?;
        let count = self.lanes_of(condition)?;
        let choose = |(bit, lane): (&Option<ir::ApInt>, u32)| {
            Some(lane + if bit.as_ref().is_some_and(|bit| bit.is_zero()) { count } else { 0 })
        };
        let mask: Mask = self.lane_bits(condition)?.iter().zip(0..).map(choose).collect();
        fold("select-of-lanes", self.shuffle(a, Some(b), &mask))
    }

    /// Narrows or widens one lane, and not the whole vector that holds nothing else.
    pub(in super::super) fn cast_of_one_lane(&mut self, id: InstId) -> Option<Fold> {
        let (ir::Inst { op, ty, .. }, vector) = (self.ed[id], self.ed.only_operand(id));
        let [rest, scalar, index] =
            self.sole(vector, Op::InsertElement).filter(|parts| self.module.is_undef_or_poison(parts[0]))?;
        let b = self.builder();
        let operands = [b.cast(op, rest, ty), b.cast(op, scalar, b.module().types.scalar(ty)), index];
        fold("cast-of-one-lane", b.op(Op::InsertElement, ty, &operands))
    }

    /// Reductions of booleans, which are questions about a bit mask, and reductions that ignore the order of lanes.
    pub(in super::super) fn simplify_reduction(&mut self, id: InstId, intrinsic: Intrinsic) -> Option<Fold> {
        use Intrinsic::*;
        use ir::IntPredicate::{Eq, Ne};
        let (&vector, ty, position) = (self.ed.args(id).last()?, self.ed[id].ty, self.ed.args(id).len() - 1);
        let count = self.lanes_of(vector)?;
        let ignores_order =
            !matches!(intrinsic, VectorReduceFadd | VectorReduceFmul) || self.ed[id].flags.contains(ir::Flags::REASSOC);
        if let Some(([source, _], mask)) = self.as_shuffle(vector)
            && ignores_order
            && self.ed.ty(source) == self.ed.ty(vector)
            && (0..count).all(|lane| mask.contains(&Some(lane)))
        {
            self.ed.set_operand(id, Call::arg_position(position), source);
            return fold("reduction-of-permutation", id);
        }
        let (extension, booleans) = match self.ed.def(vector) {
            Some((cast, op @ (Op::ZExt | Op::SExt))) => (op, self.ed.only_operand(cast)),
            _ => (Op::SExt, vector),
        };
        if self.int_width(self.ed.ty(booleans)) != Some(1) {
            return None;
        }
        let (mask_type, is_negative) = (Type::int(count), extension == Op::SExt);
        let b = self.builder();
        let bits = b.bitcast(booleans, mask_type);
        let count_ones = || b.intrinsic(Ctpop, &[mask_type], mask_type, &[bits]);
        let bit = match intrinsic {
            VectorReduceAdd => {
                let total = b.zext(count_ones(), ty);
                return fold("reduction-of-booleans", if is_negative { b.neg(total) } else { total });
            }
            VectorReduceXor => b.trunc(count_ones(), Type::I1),
            VectorReduceOr | VectorReduceUmax => b.icmp_to(Ne, bits, 0),
            VectorReduceSmax | VectorReduceSmin if (intrinsic == VectorReduceSmin) == is_negative => {
                b.icmp_to(Ne, bits, 0)
            }
            _ => b.icmp_to(Eq, bits, -1),
        };
        let extension = if intrinsic == VectorReduceMul && count % 2 == 0 { Op::ZExt } else { extension };
        fold("reduction-of-booleans", b.cast(extension, bit, ty))
    }
}
