//! Chains of instructions that only move lanes.

use ir::{Builder, InstId, Op, Value};

use super::Idioms;
use super::survey::Node;
use crate::rewriter::Values;
use crate::vector::NARROW;

/// The most lanes that are gathered from a chain of insertions.
const MOST_INSERTIONS: usize = 64;
/// The most shuffles in a row that are made one.
const MOST_SHUFFLES: usize = 5;

impl Idioms<'_, '_> {
    /// Where fields are taken apart only to be put together in another order, moves each lane straight to its place.
    pub(super) fn composed_shuffle(&self, id: InstId) -> Option<Value> {
        let (count, per_piece) = (self.lane_count(id.into()), NARROW.checked_div(self.width(id.into()))? as usize);
        let is_shuffle = |&operand: &Value| matches!(self.definition(operand), Some((Op::ShuffleVector, _)));
        if !self.definition(id.into())?.1.iter().any(is_shuffle) || self.is_mask(self.ty(id.into())) || per_piece == 0 {
            return None;
        }
        let (mut source, mut filler, mut indices) = (None, None, Vec::with_capacity(count));
        for lane in 0..count {
            indices.push(match self.origin(id.into(), lane) {
                None => None,
                Some((vector, lane)) if vector.is_constant() => {
                    let number =
                        self.module.element(vector, lane as u64).filter(|&lane| self.subset.is_number(lane))?;
                    if *filler.get_or_insert(number) != number {
                        return None;
                    }
                    Some(None)
                }
                Some((vector, lane)) if *source.get_or_insert(vector) == vector => Some(Some(lane)),
                Some(_) => return None,
            });
        }
        let (source, moves_freely) = (source?, self.width(id.into()) >= 32 || self.looks_up_bytes());
        for piece in indices.chunks(per_piece) {
            let pieces = || piece.iter().flatten().flatten().map(|lane| lane / per_piece);
            if pieces().max().unwrap_or(0) - pieces().min().unwrap_or(0) > usize::from(moves_freely) {
                return None;
            }
        }
        let (ty, length) = (self.ty(source), self.lane_count(source));
        let fillers = filler.map_or(self.module.poison(ty), |filler| self.module.splat(ty, filler));
        let index = |(at, index): (usize, &Option<Option<usize>>)| {
            Some((*index)?.unwrap_or(length + at % per_piece.min(length)))
        };
        Some(self.permute(self.operand(source), fillers, &Vec::from_iter(indices.iter().enumerate().map(index))))
    }

    /// The vector and the lane in it that a lane was shuffled from, unless it is poison.
    fn origin(&self, mut vector: Value, mut lane: usize) -> Option<(Value, usize)> {
        for _ in 0..MOST_SHUFFLES {
            let Some((Op::ShuffleVector, operands)) = self.definition(vector) else { break };
            let index = self.module.as_u64(self.module.element(operands[2], lane as u64)?)? as usize;
            let length = self.lane_count(operands[0]);
            (vector, lane) = (operands[index / length], index % length);
        }
        (!self.module.is_poison(vector)).then_some((vector, lane))
    }

    /// Extends one lane of what was loaded, in place of all.
    pub(super) fn extraction(&self, id: InstId) -> Option<Value> {
        let (_, operands) = self.definition(id.into())?;
        let Node::Unary(op @ (Op::ZExt | Op::SExt), source) = self.node(operands[0]) else { return None };
        if !matches!(self.definition(source), Some((Op::Load(_), _))) || self.module.as_u64(operands[1]).is_none() {
            return None;
        }
        Some(self.cast(op, self.extract_element(self.operand(source), operands[1]), self.ty(id.into())))
    }

    /// Builds a vector at once from the chain of insertions into a constant that ends here.
    pub(super) fn insertions(&self, id: InstId) -> Option<Value> {
        let (ty, count) = (self.ty(id.into()), self.lane_count(id.into()));
        if count > MOST_INSERTIONS || self.facts.is_inserted_into(id) {
            return None;
        }
        let (mut lanes, mut vector) = (vec![None; count], Value::from(id));
        while let Some(insertion) = vector.as_local() {
            let (Op::InsertElement, operands) = self.definition(vector)? else { return None };
            let lane = lanes.get_mut(self.module.as_u64(operands[2])? as usize)?;
            if lane.replace(operands[1]).is_some() || (insertion != id && !self.facts.is_inserted_into(insertion)) {
                return None;
            }
            vector = operands[0];
        }
        if lanes.iter().flatten().count() < 2 || !self.subset.is_number(vector) {
            return None;
        }
        let lane = |(lane, index): (Option<Value>, u64)| {
            lane.map_or_else(|| self.constant_element(vector, index), |lane| self.operand(lane))
        };
        Some(self.vector_of(ty, &lanes.into_iter().zip(0..).map(lane).collect::<Values>()))
    }
}
