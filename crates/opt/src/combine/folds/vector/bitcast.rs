//! Bit casts, and integers that stand for rows of lanes. On a big-endian target the first lane is the highest part.

use ir::view::{Select, Store};
use ir::{Builder, Flags, InstId, Intrinsic, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::{Mask, Source};
use crate::combine::{Combiner, Fold, fold};

/// The most phis that change type together.
const MAX_WEB: usize = 32;
/// How many instructions deep an integer is taken apart into lanes.
const MAX_UNPACKED_DEPTH: u32 = 16;

impl Combiner<'_, '_> {
    /// The lane that holds the part of this rank, counted from the least significant, and the other way round.
    fn lane_of_rank(&self, rank: u32, count: u32) -> u32 {
        if self.module.types.data_layout().big_endian { count - 1 - rank } else { rank }
    }

    /// The width of an integer or a float whose bits have one order.
    fn plain_width(&self, ty: Type) -> Option<u32> {
        if ty == Type::PPC_FP128 { None } else { ty.int_width().or(ty.float_width()) }
    }

    /// Whether a cast keeps each lane of its result within one lane of its source, so that poison does not spread.
    pub(in super::super) fn splits_lanes(&self, from: Type, to: Type) -> bool {
        let types = &self.module.types;
        types.scalar_bits(from).zip(types.scalar_bits(to)).is_some_and(|(from, to)| from.is_multiple_of(to))
    }

    /// The value of type `ty` that another is a cast of.
    fn cast_from(&self, value: Value, ty: Type) -> Option<Value> {
        self.parts(value, Op::Bitcast).map(|[source]| source).filter(|&source| self.ed.ty(source) == ty)
    }

    pub(in super::super) fn simplify_bitcast(&mut self, id: InstId) -> Option<Fold> {
        let (value, ty) = (self.ed.only_operand(id), self.ed[id].ty);
        let from = self.ed.ty(value);
        if from == ty {
            return fold("idle-bitcast", value);
        }
        if let Some([source]) = self.parts(value, Op::Bitcast) {
            return fold("bitcast-pair", self.builder().bitcast(source, ty));
        }
        if from == Type::X86_AMX || ty == Type::X86_AMX {
            return None;
        }
        let (source, op) = self.ed.def(value)?;
        let once = self.ed.use_count(source) == 1;
        match op {
            Op::Phi => self.retype_phis(id, source),
            Op::Trunc | Op::ZExt | Op::Or | Op::Shl if from.is_int() => {
                self.resized_vector(source, ty).or_else(|| self.packed_lanes(value, ty))
            }
            Op::And | Op::Or | Op::Xor | Op::Select if once => self.through_bitwise(source, ty),
            Op::InsertElement => self.bitcast_of_insert(source, ty),
            Op::ShuffleVector if once => self.bitcast_of_shuffle(value, ty),
            Op::ExtractElement if once => {
                let [vector, index] = self.operands(source)?;
                if self.lanes_of(vector) == Some(1) {
                    return fold("bitcast-of-only-lane", self.builder().bitcast(vector, ty));
                }
                if !ty.is_scalar() {
                    return None;
                }
                let b = self.builder();
                fold("bitcast-of-lane", b.op(op, ty, &[b.cast_lanes(Op::Bitcast, vector, ty), index]))
            }
            _ => None,
        }
    }

    /// A vector that is truncated or extended as an integer loses lanes, or gains zeros.
    fn resized_vector(&mut self, resize: InstId, ty: Type) -> Option<Fold> {
        let [vector] = self.parts(self.operands::<1>(resize)?[0], Op::Bitcast)?;
        let (types, count, old) = (&self.module.types, self.lanes(ty)?, self.lanes_of(vector)?);
        if types.scalar_bits(self.ed.ty(vector)) != types.scalar_bits(ty) {
            return None;
        }
        let lanes = types.vector(old, types.scalar(ty));
        let choose = |lane| {
            let rank = self.lane_of_rank(lane, count);
            Some(if rank < old { self.lane_of_rank(rank, old) } else { old })
        };
        let mask: Mask = (0..count).map(choose).collect();
        let vector = self.builder().bitcast(vector, lanes);
        fold("resized-vector", self.shuffle(vector, Some(self.module.zero(lanes)), &mask))
    }

    /// An integer that is packed from pieces the size of a lane is a row of insertions.
    fn packed_lanes(&mut self, number: Value, ty: Type) -> Option<Fold> {
        let (count, lane_type) = (self.lanes(ty)?, self.module.types.scalar(ty));
        let width = self.plain_width(lane_type)?;
        let mut pieces = vec![None; count as usize];
        if count <= 1 || !self.unpack(number, width, &mut pieces, MAX_UNPACKED_DEPTH) {
            return None;
        }
        let mut vector = self.module.zero(ty);
        for (piece, rank) in pieces.into_iter().zip(0..).filter_map(|(piece, rank)| Some((piece?, rank))) {
            let lane = self.builder().bitcast(piece, lane_type);
            vector = self.insert(vector, lane, self.lane_of_rank(rank, count));
        }
        fold("packed-lanes", vector)
    }

    /// Puts the parts of an integer that are not zero into `pieces`, the lowest first. Tells whether it could.
    fn unpack(&self, number: Value, width: u32, pieces: &mut [Option<Value>], depth: u32) -> bool {
        let Some(own) = self.ed.ty(number).int_width().filter(|own| own % width == 0) else { return false };
        // What a narrower integer shifts past its own top is lost.
        let reach = pieces.len().min((own / width) as usize);
        let pieces = &mut pieces[..reach];
        if let Some(constant) = self.module.as_int(number) {
            for (piece, rank) in pieces.iter_mut().zip(0..) {
                let part = constant.extract(rank * width, width);
                if part.is_zero() {
                    continue;
                }
                if piece.is_some() {
                    return false;
                }
                *piece = Some(self.module.ap_int(part));
            }
            return true;
        }
        if own == width {
            let [piece @ None] = pieces else { return false };
            *piece = Some(number);
            return true;
        }
        let Some((id, op)) = self.ed.def(number) else { return false };
        if depth == 0 || self.ed.use_count(id) != 1 {
            return false;
        }
        match (op, self.ed.operands(id)) {
            (Op::ZExt, &[inner]) => self.unpack(inner, width, pieces, depth - 1),
            (Op::Or, &[a, b]) => self.unpack(a, width, pieces, depth - 1) && self.unpack(b, width, pieces, depth - 1),
            (Op::Shl, &[inner, amount]) => {
                let Some(amount) = self.lane_index(amount, own).filter(|amount| amount % width == 0) else {
                    return false;
                };
                let Some(higher) = pieces.get_mut((amount / width) as usize..) else { return false };
                self.unpack(inner, width, higher, depth - 1)
            }
            _ => false,
        }
    }

    /// Logic and selects do not care how bits are grouped, so they can work in the type that an operand came from.
    fn through_bitwise(&mut self, source: InstId, ty: Type) -> Option<Fold> {
        let (types, ir::Inst { op, ty: from, .. }) = (&self.module.types, self.ed[source]);
        let mut operands: SmallVec<[Value; 3]> = self.ed.operands(source).into();
        let first = if op == Op::Select { Select::IF_TRUE } else { 0 };
        let undone = |&operand: &Value| self.cast_from(operand, ty).is_some() && self.ed.has_one_use(operand);
        let came_as_cast = |&operand: &Value| operand.is_constant() || self.cast_from(operand, ty).is_some();
        // With wider lanes, the poison of one lane that a select rejects could spread to its neighbours.
        let allowed = match op {
            Op::Select => {
                from.is_vector() == ty.is_vector()
                    && (!self.ed.ty(operands[Select::CONDITION]).is_vector() || self.has_same_lanes(ty, from))
            }
            _ => from.is_vector() && ty.is_vector() && types.scalar(ty).is_int(),
        };
        if !allowed || !operands[first..].iter().any(undone) && !operands[first..].iter().all(came_as_cast) {
            return None;
        }
        for operand in &mut operands[first..] {
            *operand = self.cast_from(*operand, ty).unwrap_or_else(|| self.builder().bitcast(*operand, ty));
        }
        fold("bitcast-of-bitwise", self.builder().op(op, ty, &operands))
    }

    /// Logic on two casts from one type of integers is a cast of logic.
    pub(in super::super) fn logic_of_bitcasts(&mut self, id: InstId) -> Option<Fold> {
        let ([left, right], ir::Inst { op, ty, .. }) = (self.operands(id)?, self.ed[id]);
        let [x] = self.parts(left, Op::Bitcast)?;
        let y = self.cast_from(right, self.ed.ty(x))?;
        if self.int_width(self.ed.ty(x)).is_none() || !(self.ed.has_one_use(left) || self.ed.has_one_use(right)) {
            return None;
        }
        let b = self.builder();
        fold("logic-of-bitcasts", b.bitcast(b.binary(op, x, y), ty))
    }

    fn bitcast_of_insert(&mut self, insert: InstId, ty: Type) -> Option<Fold> {
        let ([vector, scalar, index], count) = (self.operands(insert)?, self.lanes(self.ed[insert].ty)?);
        if count == 1 {
            return fold("bitcast-of-only-lane", self.builder().bitcast(scalar, ty));
        }
        let (whole, width) = (self.cast_from(vector, ty)?, self.ed.ty(scalar).int_width()?);
        let is_lowest = self.lane_index(index, count) == Some(self.lane_of_rank(0, count));
        if !is_lowest || self.ed.use_count(insert) > 1 || !self.ed.has_one_use(vector) || !self.width_ok(Type::I128, ty)
        {
            return None;
        }
        let b = self.builder();
        let kept = b.and(whole, b.pattern(whole, |own| ir::ApInt::low_bits(own, width).not()));
        fold("lowest-lane-of-integer", b.emit(Op::Or, Flags::DISJOINT, ty, &[kept, b.cast(Op::ZExt, scalar, ty)]))
    }

    fn bitcast_of_shuffle(&mut self, shuffle: Value, ty: Type) -> Option<Fold> {
        let (([a, b], mask), from) = (self.as_shuffle(shuffle)?, self.ed.ty(shuffle));
        let (count, old) = (mask.len() as u32, self.lanes_of(a)?);
        if let Some(width) = ty.int_width() {
            let reverses = mask.iter().rev().zip(0..).all(|(choice, lane)| choice.is_none_or(|choice| choice == lane));
            if !reverses || count != old || count % 2 != 0 {
                return None;
            }
            let intrinsic = match self.int_width(from)? {
                8 if self.module.types.data_layout().native_widths.contains(&width) => Intrinsic::Bswap,
                1 => Intrinsic::Bitreverse,
                _ => return None,
            };
            let number = self.builder().bitcast(a, ty);
            return fold("reversed-lanes", self.builder().intrinsic(intrinsic, &[ty], ty, &[number]));
        }
        // The shuffle can be done in the new lanes if it moves them whole.
        let lanes = self.lanes(ty).filter(|lanes| (old * lanes) % count == 0 && old * lanes / count > 0)?;
        let inner = self.module.types.vector(old * lanes / count, self.module.types.scalar(ty));
        let mask = rescaled(&mask, lanes)?;
        let is_free = |side: Value| side.is_constant() || self.cast_from(side, inner).is_some();
        if !(is_free(a) && is_free(b)
            || lanes == count && [a, b].iter().any(|&side| self.cast_from(side, inner).is_some()))
        {
            return None;
        }
        let [a, b] =
            [a, b].map(|side| self.cast_from(side, inner).unwrap_or_else(|| self.builder().bitcast(side, inner)));
        fold("bitcast-of-shuffle", self.shuffle(a, Some(b), &mask))
    }

    /// A shuffle that takes lanes from one cast alone.
    pub(super) fn shuffle_of_bitcast(&mut self, id: InstId, cast: Value, mask: &[Option<u32>]) -> Option<Fold> {
        let ([source], ty, count) = (self.parts(cast, Op::Bitcast)?, self.ed[id].ty, self.lanes_of(cast)?);
        let old = self.lanes_of(source)?;
        if mask.iter().any(|&choice| choice >= Some(count)) {
            return None;
        }
        if mask.len() as u32 * old == count
            && let Some(&[Some(lane)]) = rescaled(mask, 1).as_deref()
            && let Source::Scalar(scalar) = self.trace(source, lane)
        {
            return fold("lanes-of-one-scalar", self.builder().bitcast(scalar, ty));
        }
        let ratio = count / old;
        let is_lowest = |(&choice, lane): (&Option<u32>, u32)| {
            choice.is_none_or(|choice| choice == lane * ratio + self.lane_of_rank(0, ratio))
        };
        let are_integers = self.int_width(ty).and(self.int_width(self.ed.ty(source))).is_some();
        if ratio > 1
            && ratio * old == count
            && mask.len() as u32 == old
            && are_integers
            && mask.iter().zip(0..).all(is_lowest)
        {
            return fold("shuffle-as-trunc", self.builder().cast(Op::Trunc, source, ty));
        }
        // With the cast out of the way, two shuffles can become one.
        if !self.ed.has_one_use(cast) || !self.ed.has_one_use(source) {
            return None;
        }
        let ([inner, _], first) = self.as_shuffle(source)?;
        let first = rescaled(&first, count)?;
        if self.lanes_of(inner) != Some(old) || first.iter().any(|&choice| choice >= Some(count)) {
            return None;
        }
        let cast_type = self.ed.ty(cast);
        let inner = self.builder().bitcast(inner, cast_type);
        let moved = self.shuffle(inner, None, &first);
        self.ed.set_operand(id, 0, moved);
        fold("shuffle-through-bitcast", id)
    }

    /// A lane of a cast, where the same bits can be had from a scalar.
    pub(super) fn extract_of_bitcast(&mut self, id: InstId, vector: Value, lane: u32) -> Option<Fold> {
        let ([source], ty, count) = (self.parts(vector, Op::Bitcast)?, self.ed[id].ty, self.lanes_of(vector)?);
        let old = if self.ed.ty(source).is_vector() { self.lanes_of(source)? } else { 1 };
        if count % old != 0 {
            return None;
        }
        let ratio = count / old;
        let Source::Scalar(scalar) =
            (if self.ed.ty(source).is_vector() { self.trace(source, lane / ratio) } else { Source::Scalar(source) })
        else {
            return None;
        };
        if ratio == 1 {
            return fold("lane-of-bitcast", self.builder().bitcast(scalar, ty));
        }
        let (whole, width) = (self.ed.ty(scalar), self.plain_width(ty)?);
        let shift = self.lane_of_rank(lane % ratio, ratio) * width;
        let dying = [vector, source]
            .iter()
            .take_while(|&&value| self.ed.has_one_use(value))
            .count()
            .min(1 + usize::from(source != scalar));
        if usize::from(shift > 0) + usize::from(ty.is_float()) > dying || whole.int_width()? > 64 && shift > 0 {
            return None;
        }
        let b = self.builder();
        let moved = if shift > 0 { b.lshr_by(scalar, shift) } else { scalar };
        fold("lane-of-bitcast", b.bitcast(b.trunc(moved, Type::int(width)), ty))
    }

    /// A part of a vector, or of one of its lanes, that is the size of the result is a lane of a cast.
    pub(in super::super) fn truncated_vector(&mut self, id: InstId) -> Option<Fold> {
        let (value, ty) = (self.ed.only_operand(id), self.ed[id].ty);
        let (whole, shift) = match self.sole(value, Op::LShr) {
            Some([whole, amount]) => (whole, self.lane_index(amount, self.ed.ty(value).int_width()?)?),
            None if self.ed.has_one_use(value) => (value, 0),
            None => return None,
        };
        let (source, op) = self.ed.def(whole).filter(|def| matches!(def.1, Op::Bitcast | Op::ExtractElement))?;
        let (vector, width, own) = (self.ed.operand(source, 0), ty.int_width()?, self.ed[source].ty.int_width()?);
        let (count, ratio) = (self.lanes_of(vector)?, own / width);
        let (first, lanes) = match op {
            Op::Bitcast => (0, ratio),
            _ => (self.lane_index(self.ed.operand(source, 1), count)? * ratio, count * ratio),
        };
        if own % width != 0 || shift % width != 0 || lanes > super::MAX_LANES || width < 8 && op != Op::Bitcast {
            return None;
        }
        let row = self.module.types.vector(lanes, ty);
        let vector = self.builder().bitcast(vector, row);
        fold("part-of-vector", self.extract(vector, first + self.lane_of_rank(shift / width, ratio)))
    }

    /// A web of phis whose values all come from `ty` and go back to it stays in `ty`.
    fn retype_phis(&mut self, cast: InstId, first: InstId) -> Option<Fold> {
        let ty = self.ed[cast].ty;
        let (mut web, mut next): (SmallVec<[InstId; 8]>, _) = (smallvec![first], 0);
        while let Some(&phi) = web.get(next) {
            next += 1;
            if self.ed.entry_count(phi) > MAX_WEB || self.ed.use_count(phi) > MAX_WEB {
                return None;
            }
            for (value, _) in self.ed.incoming(phi) {
                match self.ed.def(value) {
                    Some((inner, Op::Phi)) if web.contains(&inner) => {}
                    Some((inner, Op::Phi)) if web.len() < MAX_WEB => web.push(inner),
                    Some((load, Op::Load(_))) if self.ed.is_simple(load) && self.ed.use_count(load) == 1 => {}
                    Some(_) if self.cast_from(value, ty).is_some() => {}
                    None if self.folder.op(Op::Bitcast, Flags::empty(), ty, &[value]).is_some() => {}
                    _ => return None,
                }
            }
        }
        let agrees = |at: crate::Use| match self.ed[at.user].op {
            Op::Store(_) if at.index == Store::POINTER => false,
            Op::Store(_) => self.ed.is_simple(at.user) && self.splits_lanes(self.ed[first].ty, ty),
            Op::Bitcast => self.ed[at.user].ty == ty,
            _ => web.contains(&at.user),
        };
        if !web.iter().flat_map(|&phi| self.ed.uses(phi)).all(agrees) {
            return None;
        }
        for &phi in &web {
            for index in self.ed.arm_positions(phi) {
                let value = self.ed.operand(phi, index);
                match self.ed.def(value) {
                    Some((_, Op::Phi)) => {}
                    Some((load, Op::Load(_))) => {
                        self.ed.set_type(load, ty);
                        self.ed.weaken(load, crate::Change::Retyped);
                    }
                    _ => {
                        let source = self.cast_from(value, ty).unwrap_or_else(|| self.builder().bitcast(value, ty));
                        self.ed.set_operand(phi, index, source);
                    }
                }
            }
            self.ed.set_type(phi, ty);
            self.ed.set_flags(phi, Flags::empty());
            self.ed.touch_users(phi);
        }
        fold("phis-in-source-type", first)
    }
}

/// The same shuffle, for lanes that are cut or joined so that the result has `count`.
fn rescaled(mask: &[Option<u32>], count: u32) -> Option<Mask> {
    let old = mask.len() as u32;
    if count.is_multiple_of(old) {
        let ratio = count / old;
        return Some(
            (0..count).map(|lane| mask[(lane / ratio) as usize].map(|choice| choice * ratio + lane % ratio)).collect(),
        );
    }
    if !old.is_multiple_of(count) {
        return None;
    }
    let ratio = old / count;
    let joined = |group: &[Option<u32>]| match group[0] {
        _ if group.contains(&None) => Some(None),
        first => {
            let first = first.filter(|first| first % ratio == 0)?;
            group.iter().zip(first..).all(|(&choice, lane)| choice == Some(lane)).then_some(Some(first / ratio))
        }
    };
    mask.chunks(ratio as usize).map(joined).collect()
}
