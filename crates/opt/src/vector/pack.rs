//! The straight-line vectoriser: packs like operations of one block into vectors.
//!
//! A tree is grown from each of three kinds of seed: stores to neighbouring addresses, the terms of a long sum or the like,
//! and the accumulators of a loop. It replaces its scalars if the back end says that it is faster.
//!
//! Needs no analysis, and keeps the control flow. The trees of a block, and the size of each, are capped.

use ir::{BlockId, Builder, Flags, InstId, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use super::adjacent::{Schedule, stated_align};
use super::tree::{Bundle, Tree, does_the_same, like_instructions, loop_entry};
use super::{Code, Pricer, is_lane_type};
use crate::loops::explain_at;
use crate::{Editor, Pass};

/// How many trees are grown in one block.
const MAX_TREES: u32 = 96;
/// Fewer integers than this, if they are narrow, gain too little to be worth a try.
const MIN_NARROW_LANES: usize = 4;
const MIN_TERMS: usize = 4;
const MAX_TERMS: usize = 64;

#[derive(Default)]
pub struct Pack {
    schedule: Schedule,
    pricer: Pricer,
    /// The width of a register, once a seed has been found.
    register_bits: Option<u32>,
    trees_left: u32,
    is_numbered: bool,
}

impl Pack {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        if ed.machine.is_none() || !ed.switches.vectorize_straight_lines || !ed.has_fuel() {
            return;
        }
        self.schedule.alias.reset(ed);
        self.register_bits = None;
        for position in 0..ed.block_order.len() {
            let block = ed.block_order[position];
            (self.trees_left, self.is_numbered) = (MAX_TREES, false);
            let (mut stores, mut totals) = (0, SmallVec::<[InstId; 2]>::new());
            for id in ed.insts(block) {
                stores += u32::from(matches!(ed[id].op, Op::Store(_)));
                if is_total(ed, id) {
                    totals.push(id);
                }
            }
            if stores > 1 {
                for chain in self.schedule.store_chains(ed, block, |ty| is_lane_type(ty) && ty != Type::I1) {
                    for run in Vec::from_iter(chain.chunk_by(|&a, &b| ed.accessed_type(a) == ed.accessed_type(b))) {
                        self.cover(ed, run, ed.accessed_type(run[0]), Self::pack_stores);
                    }
                }
            }
            for total in totals {
                if !ed.is_erased(total) {
                    self.pack_terms(ed, total);
                }
            }
            if loop_entry(ed, block).is_some() {
                self.pack_accumulators(ed, block);
            }
        }
    }

    fn register_bits(&mut self, ed: &Editor<'_>) -> u32 {
        *self.register_bits.get_or_insert_with(|| ed.machine.map_or(0, |machine| machine.vector_bits(ed.module, ed.id)))
    }

    /// Tries `pack` on runs of seeds, from the first on and each time the longest first.
    fn cover(
        &mut self,
        ed: &mut Editor<'_>,
        mut seeds: &[InstId],
        lane: Type,
        pack: fn(&mut Self, &mut Editor<'_>, &[InstId]) -> bool,
    ) {
        let bits = ed.module.types.scalar_bits(lane).unwrap_or(u32::MAX);
        let fewest = if lane.is_float() || bits >= 64 { 2 } else { MIN_NARROW_LANES };
        while seeds.len() >= fewest {
            let most = seeds.len().min((self.register_bits(ed) / bits) as usize);
            let Some(most) = most.checked_ilog2() else { return };
            let counts = (0..=most).rev().map(|log| 1 << log).take_while(|&count| count >= fewest);
            let packed = { counts }.find(|&count| self.trees_left > 0 && pack(self, ed, &seeds[..count]));
            seeds = &seeds[packed.unwrap_or(1)..];
        }
    }

    fn prepare(&mut self, ed: &Editor<'_>, block: BlockId) {
        if !std::mem::replace(&mut self.is_numbered, true) {
            self.schedule.number(ed, block);
        }
        self.trees_left = self.trees_left.saturating_sub(1);
    }

    fn pack_stores(&mut self, ed: &mut Editor<'_>, stores: &[InstId]) -> bool {
        let (block, values) = (ed.block(stores[0]), Bundle::from_iter(stores.iter().map(|&it| ed.accessed_value(it))));
        // A vector of constants has to be loaded, which two stores of immediates do not.
        let is_number = |&value: &Value| match values.len() {
            2 => ed.module.is_zero(value),
            _ => value.is_constant() && crate::scalar::is_manifest(ed.module, value),
        };
        let is_lane = |value: &Value| matches!(ed.def(*value), Some((_, Op::ExtractElement)));
        let is_splat = values.len() > 2 && values.iter().all(|&value| value == values[0] && !value.is_constant());
        if !values.iter().all(is_number)
            && !values.iter().all(is_lane)
            && !is_splat
            && like_instructions(ed, block, &values).is_none()
        {
            return false;
        }
        self.prepare(ed, block);
        if !self.schedule.may_wait(ed, stores, &[]) {
            return false;
        }
        let (last, pointer, align) =
            (self.schedule.last(stores), ed.accessed_pointer(stores[0]), stated_align(ed, stores[0]));
        self.attempt(ed, block, stores, "stores", |tree| {
            let vector = tree.pack(&values, last);
            tree.ed.before(last).store(vector, pointer, align);
            tree.place_before(last);
            None
        })
    }

    fn pack_accumulators(&mut self, ed: &mut Editor<'_>, block: BlockId) {
        let next =
            |phi: InstId| ed.incoming_value(phi, block).as_local().filter(|&next| ed.block_of(next) == Some(block));
        let is_counter = |next: InstId| {
            matches!(ed[next].op, Op::Gep(_) | Op::Phi) || (ed[next].op == Op::Add && ed.rhs(next).is_constant())
        };
        let phis = ed.phis(block).filter(|&phi| is_lane_type(ed[phi].ty) && ed[phi].ty != Type::I1);
        let mut accumulators: Vec<_> =
            phis.filter_map(|phi| Some((phi, next(phi).filter(|&next| !is_counter(next))?))).collect();
        if accumulators.len() < 2 {
            return;
        }
        self.prepare(ed, block);
        accumulators.sort_by_key(|&(_, next)| self.schedule.position(next));
        let alike = accumulators.chunk_by(|a, b| ed[a.0].ty == ed[b.0].ty && does_the_same(ed, a.1, b.1));
        for phis in Vec::from_iter(alike.map(|run| Vec::from_iter(run.iter().map(|it| it.0)))) {
            self.cover(ed, &phis, ed[phis[0]].ty, Self::pack_phis);
        }
    }

    fn pack_phis(&mut self, ed: &mut Editor<'_>, phis: &[InstId]) -> bool {
        if phis.iter().any(|&phi| ed.is_erased(phi)) {
            return false;
        }
        let block = ed.block(phis[0]);
        self.prepare(ed, block);
        let (end, values) = (ed.terminator(block), Bundle::from_iter(phis.iter().map(|&phi| phi.into())));
        self.attempt(ed, block, &[], "accumulators", |tree| {
            tree.pack(&values, end);
            None
        })
    }

    fn pack_terms(&mut self, ed: &mut Editor<'_>, total: InstId) {
        let (block, ty) = (ed.block(total), ed[total].ty);
        let (steps, terms) = take_apart(ed, total);
        let own: SmallVec<[InstId; 8]> =
            terms.iter().filter_map(|term| term.as_local()).filter(|&id| ed.block_of(id) == Some(block)).collect();
        // Terms that are not like the rest come at one end, so one from the middle is of the usual kind.
        let Some(&model) = own.get(own.len() / 2).filter(|_| own.len() >= MIN_TERMS && self.trees_left > 0) else {
            return;
        };
        let mut alike: SmallVec<[InstId; 8]> = own.iter().copied().filter(|&id| does_the_same(ed, model, id)).collect();
        if alike.len() < MIN_TERMS || self.register_bits(ed) == 0 {
            return;
        }
        self.prepare(ed, block);
        alike.sort_by_key(|&id| self.schedule.position(id));
        let bundle: Bundle = alike[..1 << alike.len().ilog2()].iter().map(|&id| id.into()).collect();
        let mut rest = terms;
        for value in &bundle {
            rest.swap_remove(rest.iter().position(|term| term == value).expect("it is a term"));
        }
        // In another order, a part of the sum may overflow.
        let flags = steps.iter().fold(Flags::FAST - Flags::NINF, |all, &step| all & ed[step].flags);
        let gather = gathering(ed, total).expect("it is a total");
        self.attempt(ed, block, &steps, "terms", |tree| {
            let vector = tree.pack(&bundle, total);
            let ed = &mut *tree.ed;
            let start = (gather == Intrinsic::VectorReduceFadd).then(|| {
                let b = ed.before(total);
                rest.pop().unwrap_or_else(|| b.op(Op::FNeg, ty, &[b.module().zero(ty)]))
            });
            let args: SmallVec<[Value; 2]> = start.into_iter().chain([vector]).collect();
            let gathered = ed.call_intrinsic(total, gather, &[ed.ty(vector)], ty, &args);
            ed.set_flags(gathered, flags);
            let value =
                rest.iter().fold(gathered.into(), |all, &term| ed.widened(total, total, flags, ty, &[all, term]));
            tree.place_before(total);
            Some((total, value))
        });
    }

    /// Keeps the tree that `grow` writes, if that pays. Then `roots` go, and the one that `grow` names is replaced.
    fn attempt(
        &mut self,
        ed: &mut Editor<'_>,
        block: BlockId,
        roots: &[InstId],
        seeds: &str,
        grow: impl FnOnce(&mut Tree) -> Option<(InstId, Value)>,
    ) -> bool {
        let mut tree = Tree::new(ed, &mut self.schedule, block, roots);
        let result = grow(&mut tree);
        let (handover, sketch) = (tree.hand_over(), tree.sketch);

        let is_loop = loop_entry(ed, block).is_some();
        let is_priced = |id: &InstId| ed.block(*id) == block && !(is_loop && handover.for_later.contains(id));
        let mut new: Vec<_> = sketch.insts(ed).filter(is_priced).collect();
        new.sort_by_key(|&id| self.schedule.position(id));
        let only_moves = new.iter().all(|&id| matches!(ed[id].op, Op::Load(_) | Op::Store(_)));
        // Round a loop, a tree may reach the steps of the very total that it replaces.
        let is_free = |&root: &InstId| {
            result.is_some_and(|(replaced, _)| replaced == root)
                || ed.users(root).all(|it| handover.dying.contains(&it))
        };
        let pays = new.len() < handover.dying.len() && roots.iter().all(is_free) && {
            let mut time = |priced: &[InstId]| self.pricer.time(ed, Code { priced, after: &[], is_loop });
            only_moves || time(&new).zip(time(&handover.dying)).is_some_and(|(new, old)| new <= old)
        };
        if !pays || !ed.spend_fuel() {
            sketch.erase(ed);
            return false;
        }

        let location = handover.dying.last().and_then(|&id| ed.notes.debug_loc(id));
        explain_at(
            ed,
            Pass::SlpVectorizer,
            location,
            &format!("packed {} instructions, from {seeds}", handover.dying.len()),
        );
        for (at, value) in handover.new_uses {
            ed.set_operand(at.user, at.index, value);
        }
        if let Some((root, value)) = result {
            ed.replace_uses(root, value);
        }
        ed.erase_all(&handover.dying);
        self.is_numbered = false;
        true
    }
}

/// The intrinsic that does to the lanes of a vector what an instruction does to two values, if their order is free.
fn gathering(ed: &Editor<'_>, id: InstId) -> Option<Intrinsic> {
    use Intrinsic::*;
    Some(match ed[id].op {
        Op::Add => VectorReduceAdd,
        Op::And => VectorReduceAnd,
        Op::Or => VectorReduceOr,
        Op::Xor => VectorReduceXor,
        Op::FAdd if ed[id].flags.contains(Flags::REASSOC) => VectorReduceFadd,
        Op::Call(_) => match ed.intrinsic(id)? {
            Smin => VectorReduceSmin,
            Smax => VectorReduceSmax,
            Umin => VectorReduceUmin,
            Umax => VectorReduceUmax,
            _ => return None,
        },
        _ => return None,
    })
}

/// Whether a value only passes a part of a total on to `user`.
fn is_step(ed: &Editor<'_>, value: Value, user: InstId) -> Option<InstId> {
    let id = value.as_local().filter(|&id| ed.use_count(id) == 1 && ed.block_of(id) == ed.block_of(user))?;
    (does_the_same(ed, user, id) && gathering(ed, id).is_some()).then_some(id)
}

/// Whether an instruction ends a tree of three or more of its kind.
fn is_total(ed: &Editor<'_>, id: InstId) -> bool {
    if gathering(ed, id).is_none() || !is_lane_type(ed[id].ty) {
        return false;
    }
    let steps = |id: InstId| ed.lane_inputs(id).iter().filter_map(move |&input| is_step(ed, input, id));
    steps(id).map(|step| 1 + steps(step).count()).sum::<usize>() > 1
        && !ed.only_user(id).is_some_and(|user| gathering(ed, user).is_some() && is_step(ed, id.into(), user).is_some())
}

/// The steps of a total, and its terms.
fn take_apart(ed: &Editor<'_>, total: InstId) -> (Vec<InstId>, Vec<Value>) {
    let (mut steps, mut terms, mut visited) = (vec![total], Vec::new(), 0);
    while let Some(&step) = steps.get(visited) {
        visited += 1;
        for &input in ed.lane_inputs(step) {
            match is_step(ed, input, step).filter(|_| steps.len() < MAX_TERMS) {
                Some(inner) => steps.push(inner),
                None => terms.push(input),
            }
        }
    }
    (steps, terms)
}
