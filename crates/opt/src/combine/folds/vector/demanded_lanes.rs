//! Simplifies the operands of an instruction that reads only some of their lanes.
//!
//! A lane that is not demanded may become poison, so the demand never flows into a division.

use ir::apint::low_mask;
use ir::attribute::AttrSlot;
use ir::{AttrKind, InstId, Op, Value};

use super::Source;
use crate::combine::{Combiner, Fold, fold};

const DEPTH: u32 = 8;
/// Demand flows into this many first operands: a callee and four arguments.
const MAX_OPERANDS: usize = 5;
/// A vector with more uses than this is not searched for the lanes that none of them reads.
const MAX_USES: usize = 8;

/// The lanes of a vector of `count` that overlap the demanded ones of a vector of `own` with the same size.
fn overlapping(demanded: u128, own: u32, count: u32) -> u128 {
    let covered = |lane: u32| low_mask(((lane + 1) * count).div_ceil(own)) & !low_mask(lane * count / own);
    (0..own).filter(|lane| demanded >> lane & 1 != 0).fold(0, |all, lane| all | covered(lane))
}

impl Combiner<'_, '_> {
    /// Starts from an instruction whose whole result is demanded.
    pub(in super::super) fn demand_lanes(&mut self, id: InstId) -> Option<Fold> {
        let all = low_mask(self.lanes(self.ed[id].ty).unwrap_or(1));
        if self.pass_lanes(id, all, DEPTH) { fold("demanded-lanes", id) } else { None }
    }

    /// Starts from a vector whose every user reads only some lanes.
    pub(super) fn demand_lanes_of_shared(&mut self, id: InstId, vector: Value) -> Option<Fold> {
        let (shared, count) = (vector.as_local()?, self.lanes_of(vector)?);
        if !(2..=MAX_USES).contains(&self.ed.use_count(shared)) {
            return None;
        }
        let mut demanded = 0;
        for at in self.ed.uses(shared) {
            if !matches!(self.ed[at.user].op, Op::ExtractElement | Op::ShuffleVector) {
                return None;
            }
            demanded |= self.lanes_read(at.user, at.index, u128::MAX)?;
        }
        let changed = demanded != low_mask(count) && self.pass_lanes(shared, demanded, DEPTH);
        if changed { fold("demanded-lanes", id) } else { None }
    }

    pub(super) fn demand_lanes_of_operand(&mut self, user: InstId, index: usize, demanded: u128, depth: u32) -> bool {
        let vector = self.ed.operand(user, index);
        let Some(count) = self.lanes_of(vector).filter(|&count| demanded & low_mask(count) != low_mask(count)) else {
            return false;
        };
        let demanded = demanded & low_mask(count);
        if let Some(simpler) = self.same_in_lanes(vector, demanded, count).filter(|&simpler| simpler != vector) {
            self.ed.set_operand(user, index, simpler);
        } else {
            let Some(id) = vector.as_local() else { return false };
            if depth == 0 || self.ed.use_count(id) != 1 || !self.pass_lanes(id, demanded, depth - 1) {
                return false;
            }
        }
        for slot in [AttrSlot::Result, AttrSlot::Param(index.saturating_sub(1))] {
            let attrs = &self.module.attrs;
            if self.ed.call_attrs(user, slot)[0].has(AttrKind::NoUndef) {
                self.ed.edit_call_site(user, |site| {
                    site.attrs = attrs.edit(site.attrs, slot, |set| set.remove(AttrKind::NoUndef))
                });
            }
        }
        self.ed.touch(user);
        true
    }

    /// A constant or an earlier vector that agrees with this one in the demanded lanes.
    fn same_in_lanes(&self, vector: Value, demanded: u128, count: u32) -> Option<Value> {
        let (module, ty) = (self.module, self.ed.ty(vector));
        if demanded == 0 {
            return Some(module.poison(ty));
        }
        let id = vector.as_local()?;
        if self.ed[id].op.call().is_some() {
            return if demanded & 1 == 0 { self.passed_through(id) } else { None };
        }
        let is_demanded = |&lane: &u32| demanded >> lane & 1 != 0;
        let in_place = |other| {
            (0..count).filter(is_demanded).all(|lane| self.step_back(vector, lane) == Some(Source::Lane(other, lane)))
        };
        let operands = self.ed.operands(id).iter().take(2).copied();
        operands.into_iter().find(|&other| self.ed.ty(other) == ty && in_place(other)).or_else(|| {
            let constant = |lane| {
                if !is_demanded(&lane) {
                    return Some(module.poison(module.types.scalar(ty)));
                }
                match self.trace(vector, lane) {
                    Source::Scalar(scalar) if scalar.is_constant() => Some(scalar),
                    _ => None,
                }
            };
            Some(module.aggregate(ty, &(0..count).map(constant).collect::<Option<Vec<_>>>()?))
        })
    }

    fn pass_lanes(&mut self, id: InstId, demanded: u128, depth: u32) -> bool {
        for index in 0..self.ed.operands(id).len().min(MAX_OPERANDS) {
            if self.ed.ty(self.ed.operand(id, index)).is_vector()
                && let Some(lanes) = self.lanes_read(id, index, demanded)
                && self.demand_lanes_of_operand(id, index, lanes, depth)
            {
                return true;
            }
        }
        false
    }

    /// The lanes of one operand that the demanded lanes of an instruction depend on.
    fn lanes_read(&self, id: InstId, index: usize, demanded: u128) -> Option<u128> {
        let (op, operands) = (self.ed[id].op, self.ed.operands(id));
        let count = self.lanes_of(operands[index])?;
        match (op, index) {
            (Op::ExtractElement, 0) => Some(1 << self.lane_index(operands[1], count)?),
            (Op::InsertElement, 0) => Some(demanded & !self.lane_index(operands[2], count).map_or(0, |lane| 1 << lane)),
            (Op::ShuffleVector, 0 | 1) => {
                let (_, mask) = self.as_shuffle(id.into())?;
                let mut read = 0;
                for (lane, &choice) in mask.iter().enumerate() {
                    if let Some(choice) = choice
                        && demanded >> lane & 1 != 0
                        && choice / count == index as u32
                    {
                        read |= 1 << (choice % count);
                    }
                }
                Some(read)
            }
            (Op::Bitcast, 0) => Some(overlapping(demanded, self.lanes(self.ed[id].ty)?, count)),
            _ if op.class() != ir::OpClass::Division && self.is_lanewise(id) => Some(demanded),
            (Op::Call(_), 1..) => self.lanes_read_by_target(id, index - 1, demanded),
            _ => None,
        }
    }
}
