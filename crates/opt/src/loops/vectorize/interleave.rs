//! Makes one vector of several whose lanes take turns, as a run of stores needs it.
//!
//! Often each of them was made in the same way from lanes that a load took apart, as when a loop does the same to each
//! colour of a pixel. Then that is done to the whole vector instead, and nothing is taken apart or put together.

use ir::{Builder, InstId, Op, Value};
use smallvec::SmallVec;

use super::widen::Widener;
use crate::vector::{Lanes, does_the_same, is_lanewise};

/// The most bundles that one run is followed through.
const MAX_BUNDLES: usize = 64;

/// One vector for each place of a run.
type Bundle = SmallVec<[Value; 4]>;

enum Origin {
    /// All are made ahead of the loop.
    Invariant,
    /// All are lanes of this vector.
    Picked(Value),
    Operation(InstId),
    Unrelated,
}

impl Widener<'_, '_, '_> {
    /// The lanes go in the order of the iterations, or against it.
    pub(super) fn interleave(&mut self, vectors: &[Value], is_reversed: bool) -> Value {
        // Putting the results together is as dear as putting one bundle of operands together.
        if vectors.len() > 1 && self.unrelated_bundles(vectors).is_some_and(|count| count <= 1) {
            return self.compute_together(vectors, is_reversed, &mut Vec::new());
        }
        self.put_together(vectors, is_reversed, self.end)
    }

    fn origin(&self, bundle: &[Value]) -> Origin {
        let ed = &*self.ed;
        let inside = |value: &Value| value.as_local().filter(|&id| ed.block_of(id) == ed.block_of(self.end));
        if bundle.iter().all(|value| inside(value).is_none()) {
            return Origin::Invariant;
        }
        let Some(insts) = bundle.iter().map(inside).collect::<Option<SmallVec<[_; 4]>>>() else {
            return Origin::Unrelated;
        };
        let first = insts[0];
        let picks = |&id: &InstId| {
            ed[id].op == Op::ShuffleVector
                && ed.operand(id, 0) == ed.operand(first, 0)
                && ed.module.is_poison(ed.operand(id, 1))
        };
        if insts.iter().all(picks) {
            Origin::Picked(ed.operand(first, 0))
        } else if ed[first].op == Op::Freeze {
            // A second one would not choose as the first does.
            Origin::Unrelated
        } else if is_lanewise(ed, first) && insts[1..].iter().all(|&id| id != first && does_the_same(ed, first, id)) {
            Origin::Operation(first)
        } else {
            Origin::Unrelated
        }
    }

    fn operands(&self, bundle: &[Value], model: InstId) -> SmallVec<[Bundle; 3]> {
        let inputs = |value: &Value| self.ed.lane_inputs(value.as_local().expect("it is an operation"));
        (0..self.ed.lane_inputs(model).len()).map(|index| bundle.iter().map(|it| inputs(it)[index]).collect()).collect()
    }

    fn unrelated_bundles(&self, root: &[Value]) -> Option<usize> {
        let (mut bundles, mut visited, mut unrelated) = (vec![Bundle::from(root)], 0, 0);
        while let Some(bundle) = bundles.get(visited) {
            visited += 1;
            match self.origin(bundle) {
                _ if visited > MAX_BUNDLES => return None,
                Origin::Operation(model) => {
                    for operand in self.operands(bundle, model) {
                        if !bundles.contains(&operand) {
                            bundles.push(operand);
                        }
                    }
                }
                Origin::Unrelated => unrelated += 1,
                Origin::Invariant | Origin::Picked(_) => {}
            }
        }
        Some(unrelated)
    }

    fn compute_together(&mut self, bundle: &[Value], is_reversed: bool, known: &mut Vec<(Bundle, Value)>) -> Value {
        if let Some(&(_, vector)) = known.iter().find(|known| known.0[..] == *bundle) {
            return vector;
        }
        let insts = || bundle.iter().filter_map(|value| value.as_local());
        let vector = match self.origin(bundle) {
            Origin::Invariant => self.put_together(bundle, is_reversed, self.ahead),
            Origin::Unrelated => self.put_together(bundle, is_reversed, self.end),
            Origin::Picked(source) => {
                let (module, masks) = (self.ed.module, Bundle::from_iter(insts().map(|id| self.ed.operand(id, 2))));
                let pick =
                    |(place, lane): (u32, u32)| module.as_u64(module.element(masks[place as usize], lane.into())?);
                let picks =
                    turns(bundle.len() as u32, self.lanes, is_reversed).map(|turn| pick(turn).unwrap_or(0) as u32);
                self.ed.before(self.end).permute(source, picks)
            }
            Origin::Operation(model) => {
                let operands = self.operands(bundle, model);
                let inputs = Bundle::from_iter(operands.iter().map(|it| self.compute_together(it, is_reversed, known)));
                let flags = insts().fold(self.ed[model].flags, |all, id| all & self.ed[id].flags);
                let types = &self.ed.module.types;
                let ty = types.vector(self.lanes * bundle.len() as u32, types.scalar(self.ed[model].ty));
                self.ed.widened(self.end, model, flags, ty, &inputs)
            }
        };
        known.push((bundle.into(), vector));
        vector
    }

    fn put_together(&mut self, vectors: &[Value], is_reversed: bool, next: InstId) -> Value {
        let (lanes, b) = (self.lanes, self.ed.before(next));
        let mut parts = Bundle::from(vectors);
        while parts.len() > 2 {
            let joined = |pair: &[Value]| b.shuffle(pair[0], pair[pair.len() - 1], 0..2 * b.lane_count(pair[0]));
            parts = parts.chunks(2).map(joined).collect();
        }
        let second = parts.get(1).copied().unwrap_or_else(|| b.module().poison(b.ty(parts[0])));
        let picks = turns(vectors.len() as u32, lanes, is_reversed).map(|(place, lane)| place * lanes + lane);
        b.shuffle(parts[0], second, picks)
    }
}

/// For each element of a run's vector, its place in the run and its lane.
fn turns(factor: u32, lanes: u32, is_reversed: bool) -> impl Iterator<Item = (u32, u32)> {
    (0..factor * lanes).map(move |element| {
        let (turn, place) = (element / factor, element % factor);
        (place, if is_reversed { lanes - 1 - turn } else { turn })
    })
}
