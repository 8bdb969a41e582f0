//! The x86 intrinsics that move, choose or mask lanes.

use ir::apint::low_mask;
use ir::{Builder, InstId, IntPredicate, Intrinsic, Op, Type, Value};

use super::super::vector::{Mask, Source};
use crate::combine::{Combiner, Fold};

impl Combiner<'_, '_> {
    /// A shuffle by a vector of indices. `choose` gets the number of lanes, a lane and its index, and gives a lane of
    /// the first argument followed by the third, or by zeros.
    pub(super) fn x86_permute(&mut self, id: InstId, choose: impl Fn(u32, u32, u32) -> u32) -> Option<Value> {
        let (&[source, control], rest) = self.ed.args(id).split_first_chunk()?;
        let ty = self.ed[id].ty;
        let (count, second) = (self.lanes(ty)?, rest.first().copied().unwrap_or_else(|| self.module.zero(ty)));
        let indices = self.lane_bits(control).filter(|indices| indices.len() == count as usize)?;
        // An index that is undef may as well leave its lane in place.
        let choice = |(index, lane): (Option<ir::ApInt>, u32)| {
            Some(index.map_or(lane, |index| choose(count, lane, index.low_u64() as u32)))
        };
        let mask: Mask = indices.into_iter().zip(0..).map(choice).collect();
        if !self.are_all(ty, &[source, second]) || mask.iter().any(|&lane| lane >= Some(2 * count)) {
            return None;
        }
        // The instruction gives every copy of an undef lane the same bits, which a shuffle need not.
        let mut sides = [source, second];
        for (side, start) in sides.iter_mut().zip([0, count]) {
            let is_repeated = |lane| mask.iter().filter(|&&choice| choice == Some(lane)).count() > 1;
            if (start..start + count).any(is_repeated) && !self.ed.is_noundef(*side) {
                *side = self.builder().freeze(*side);
            }
        }
        Some(self.shuffle(sides[0], Some(sides[1]), &mask))
    }

    pub(super) fn x86_permute_halves(&mut self, id: InstId) -> Option<Value> {
        let ([a, b, control], ty) = (self.args(id)?, self.ed[id].ty);
        let count = self.lanes(ty)?;
        if count % 2 != 0 || !self.are_all(ty, &[a, b]) {
            return None;
        }
        let (control, half) = (self.module.as_u64(control)? as u32, count / 2);
        let nibbles = [control & 15, control >> 4];
        let [low, high] =
            nibbles.map(|nibble| if nibble & 8 == 0 { [a, b][nibble as usize >> 1 & 1] } else { self.module.zero(ty) });
        let mask: Mask = (0..count)
            .map(|lane| Some(lane / half * count + (nibbles[(lane / half) as usize] & 1) * half + lane % half))
            .collect();
        Some(self.shuffle(low, Some(high), &mask))
    }

    /// `insertps`, where one shuffle can do it: with no lane to clear, or with nothing left of the second argument.
    pub(super) fn x86_insert_lane(&mut self, id: InstId) -> Option<Value> {
        let ([a, b, control], ty) = (self.args(id)?, self.ed[id].ty);
        if self.lanes(ty) != Some(4) || !self.are_all(ty, &[a, b]) {
            return None;
        }
        let control = self.module.as_u64(control)? as u32;
        let (from, to, cleared) = (control >> 6 & 3, control >> 4 & 3, control & 15);
        let second = match cleared {
            0 => b,
            _ if a == b || cleared >> to & 1 != 0 => self.module.zero(ty),
            _ => return None,
        };
        let inserted = if cleared == 0 { 4 + from } else { from };
        let choose = |lane| {
            Some(if cleared >> lane & 1 != 0 {
                4 + lane
            } else if lane == to {
                inserted
            } else {
                lane
            })
        };
        Some(self.shuffle(a, Some(second), &[0, 1, 2, 3].map(choose)))
    }

    /// The sign of each lane as a boolean, if that takes no instruction.
    fn signs(&self, mask: Value) -> Option<Value> {
        if let Some(lanes) = self.lane_bits(mask) {
            let signs: Vec<_> =
                lanes.iter().map(|lane| Value::bool(lane.as_ref().is_some_and(|bits| bits.is_negative()))).collect();
            return Some(self.module.aggregate(self.module.types.vector(signs.len() as u32, Type::I1), &signs));
        }
        let [booleans] = self.parts(mask, Op::SExt)?;
        (self.int_width(self.ed.ty(booleans)) == Some(1)).then_some(booleans)
    }

    pub(super) fn x86_blend(&mut self, id: InstId) -> Option<Value> {
        let ([a, b, mask], ty) = (self.args(id)?, self.ed[id].ty);
        let count = self.lanes(ty)?;
        if !self.are_all(ty, &[a, b, mask]) {
            return None;
        }
        if a == b {
            return Some(a);
        }
        // A mask with wider lanes chooses several of these at once.
        let mask = self.parts(mask, Op::Bitcast).map_or(mask, |[source]| source);
        let (signs, own) = (self.signs(mask)?, self.ed.ty(mask));
        let own = if self.lanes(own).filter(|lanes| count % lanes == 0)? == count { ty } else { own };
        let [a, b] = [a, b].map(|side| {
            let source = self.parts(side, Op::Bitcast).map_or(side, |[source]| source);
            let is_safe = self.splits_lanes(self.ed.ty(source), own) || own == ty || self.ed.is_never_poison(side);
            let side = if is_safe { side } else { self.builder().freeze(side) };
            self.builder().bitcast(side, own)
        });
        let chosen = self.select(signs, b, a);
        Some(self.builder().bitcast(chosen, ty))
    }

    pub(super) fn x86_move_mask(&mut self, id: InstId) -> Option<Value> {
        let ([vector], ty) = (self.args(id)?, self.ed[id].ty);
        let (count, width) = self.shape(self.ed.ty(vector)).filter(|&(count, _)| Some(count) <= ty.int_width())?;
        let signs = self.signs(vector).unwrap_or_else(|| {
            let integers = self.module.types.vector(count, Type::int(width));
            let b = self.builder();
            b.icmp_to(IntPredicate::Slt, b.bitcast(vector, integers), 0)
        });
        let b = self.builder();
        Some(b.cast(Op::ZExt, b.bitcast(signs, Type::int(count)), ty))
    }

    pub(super) fn x86_masked_load(&mut self, id: InstId) -> Option<Value> {
        let ([pointer, mask], ty) = (self.args(id)?, self.ed[id].ty);
        let signs =
            self.signs(mask).filter(|&signs| self.lanes_of(signs) == self.lanes(ty) && self.ed.ty(pointer).is_ptr())?;
        let (overloads, args) = ([ty, self.ed.ty(pointer)], [pointer, signs, self.module.zero(ty)]);
        Some(self.ed.call_intrinsic(id, Intrinsic::MaskedLoad, &overloads, ty, &args).into())
    }

    /// A store that bypasses the cache has no plain form, and goes only if its mask is empty.
    pub(super) fn x86_masked_store(&mut self, id: InstId, bypasses_cache: bool) -> Option<Fold> {
        if self.ed[id].ty != Type::VOID {
            return None;
        }
        let [pointer, mask, value] = self.args(id)?;
        let signs = self.signs(mask)?;
        if !self.module.is_zero(signs) {
            if bypasses_cache || self.lanes_of(signs) != self.lanes_of(value) || !self.ed.ty(pointer).is_ptr() {
                return None;
            }
            let overloads = [value, pointer].map(|arg| self.ed.ty(arg));
            self.ed.call_intrinsic(id, Intrinsic::MaskedStore, &overloads, Type::VOID, &[value, pointer, signs]);
        }
        self.erase("x86-intrinsic", id)
    }

    pub(super) fn x86_from_halves(&mut self, id: InstId) -> Option<Value> {
        let ([vector], ty) = (self.args(id)?, self.ed[id].ty);
        let (count, (own, width)) = (self.lanes(ty)?, self.shape(self.ed.ty(vector))?);
        if self.module.types.scalar(ty) != Type::FLOAT || own < count || width != 16 {
            return None;
        }
        let low =
            if own == count { vector } else { self.shuffle(vector, None, &(0..count).map(Some).collect::<Mask>()) };
        let b = self.builder();
        Some(b.cast(Op::FpExt, b.cast_lanes(Op::Bitcast, low, Type::HALF), ty))
    }

    /// SSE4a's `extrq` and `insertq`, which leave the upper half of their result undefined.
    pub(super) fn x86_bit_field(&mut self, id: InstId, inserts: bool) -> Option<Value> {
        let (module, ty) = (self.module, self.ed[id].ty);
        let (&[a, b], rest) = self.ed.args(id).split_first_chunk()?;
        if self.lanes(ty) != Some(2)
            || self.int_width(ty) != Some(64)
            || self.ed.ty(a) != ty
            || (inserts && self.ed.ty(b) != ty)
        {
            return None;
        }
        let lane = |vector, lane| {
            if lane >= self.lanes_of(vector)? {
                return None;
            }
            match self.trace(vector, lane) {
                Source::Scalar(scalar) => module.as_u64(scalar),
                Source::Lane(..) => None,
            }
        };
        let low_only =
            |bits: u64| Some(module.aggregate(ty, &[module.int(Type::I64, bits as i64), module.undef(Type::I64)]));
        let controls = match (inserts, rest) {
            (false, &[index]) => module.as_u64(b).zip(module.as_u64(index)),
            (true, &[length, index]) => module.as_u64(length).zip(module.as_u64(index)),
            (false, _) => lane(b, 0).zip(lane(b, 1)),
            (true, _) => lane(b, 1).map(|controls| (controls, controls >> 8)),
        };
        let Some((length, index)) =
            controls.map(|(length, index)| ((length as u32).wrapping_sub(1) % 64 + 1, index as u32 % 64))
        else {
            return low_only(lane(a, 0).filter(|&bits| bits == 0 && !inserts)?);
        };
        let field = low_mask(length) as u64;
        match (inserts, lane(a, 0), lane(b, 0)) {
            _ if index + length > 64 => return Some(module.undef(ty)),
            (false, Some(bits), _) => return low_only(bits >> index & field),
            (true, Some(bits), Some(new)) => return low_only(bits & !(field << index) | (new & field) << index),
            _ => {}
        }
        if (length | index) % 8 == 0 {
            let (length, index) = (length / 8, index / 8);
            let choose = |byte: u32| match byte {
                _ if inserts && (index..index + length).contains(&byte) => 16 + byte - index,
                _ if inserts || byte >= 8 && length == 8 => byte,
                _ if byte < length => index + byte,
                _ => 16 + byte,
            };
            let [a, b] = [a, if inserts { b } else { module.zero(ty) }].map(|side| self.as_bytes(side));
            let upper = if inserts && length == 8 { 16 } else { 0 };
            let mask: Mask = (0..16).map(|byte| Some(choose(byte) + if byte >= 8 { upper } else { 0 })).collect();
            let bytes = self.shuffle(a, Some(b), &mask);
            return Some(self.builder().bitcast(bytes, ty));
        }
        let [length, index] = [length, index].map(|number| module.int(Type::I8, number.into()));
        let (name, args) = match inserts {
            _ if !rest.is_empty() => return None,
            true => ("llvm.x86.sse4a.insertqi", &[a, b, length, index][..]),
            false => ("llvm.x86.sse4a.extrqi", &[a, length, index][..]),
        };
        self.call_by_name(name, ty, args)
    }
}
