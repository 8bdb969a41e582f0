//! A tree of vector operations that does what some scalar instructions of one block do.
//!
//! It is grown from a *bundle* of values, one for each lane, towards their operands. A bundle of like instructions becomes
//! one vector instruction, just before the last of them. Any other is gathered lane by lane. The scalars stay until the
//! tree has been priced, and then for as long as anything uses them, so a tree is right whatever depends on what.

use ir::{BlockId, Builder, Flags, Id, InstId, Intrinsic, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::adjacent::{Place, Schedule, stated_align};
use super::{Lanes, Sketch, is_lane_type, is_lanewise};
use crate::memory::access_size;
use crate::{Editor, Use};

const MAX_DEPTH: u32 = 24;
const MAX_SCALARS: usize = 512;
/// A tree stops growing once it has gathered this many values more than it has packed.
const SPARE_GATHERED: usize = 8;
/// How many levels of operands decide which way round two operands go.
const LOOK_AHEAD: u32 = 2;

pub type Bundle = SmallVec<[Value; 8]>;
type Insts = SmallVec<[InstId; 8]>;

pub struct Tree<'t, 'm> {
    pub ed: &'t mut Editor<'m>,
    pub schedule: &'t mut Schedule,
    pub block: BlockId,
    pub sketch: Sketch,
    /// The instructions that go in any case, and wait for the last of them.
    roots: &'t [InstId],
    /// Each scalar that has a lane, with its vector and that lane.
    lanes: FxHashMap<InstId, (InstId, u32)>,
    scalars: Vec<InstId>,
    /// How many instructions only put scalars into lanes.
    gathered: usize,
    /// The new instructions that have a position are those before this.
    placed: usize,
}

/// What it takes to put a tree in the place of its scalars.
pub struct Handover {
    /// In the order of the block.
    pub dying: Vec<InstId>,
    pub new_uses: Vec<(Use, Value)>,
    /// The extractions that only what follows the block needs.
    pub for_later: Vec<InstId>,
}

impl<'t, 'm> Tree<'t, 'm> {
    pub fn new(ed: &'t mut Editor<'m>, schedule: &'t mut Schedule, block: BlockId, roots: &'t [InstId]) -> Self {
        let sketch = Sketch::begin(ed);
        Self {
            ed,
            schedule,
            block,
            sketch,
            roots,
            lanes: FxHashMap::default(),
            scalars: Vec::new(),
            gathered: 0,
            placed: sketch.first,
        }
    }

    /// The vector of a bundle, for an instruction that is going to stand before `user`.
    pub fn pack(&mut self, bundle: &[Value], user: InstId) -> Value {
        self.grow(bundle, user, MAX_DEPTH)
    }

    /// Gives what has been written since the last call the position of the instruction that it stands before.
    pub fn place_before(&mut self, next: InstId) {
        let position = self.schedule.position(next);
        for index in std::mem::replace(&mut self.placed, self.ed.inst_capacity())..self.placed {
            self.schedule.set_position(InstId::new(index), position);
        }
    }

    fn grow(&mut self, bundle: &[Value], user: InstId, depth: u32) -> Value {
        if let Some(known) = self.reuse(bundle, user) {
            return known;
        }
        let is_hopeless = self.gathered > self.scalars.len() + SPARE_GATHERED;
        let may_grow = depth > 0 && self.scalars.len() < MAX_SCALARS && !is_hopeless;
        let packed = like_instructions(self.ed, self.block, bundle).filter(|_| may_grow).and_then(|insts| {
            match self.ed[insts[0]].op {
                Op::Load(_) => self.loads(&insts, user),
                _ if insts.iter().any(|id| self.lanes.contains_key(id) || self.roots.contains(id)) => None,
                _ if has_repeats(&insts) => None,
                Op::Phi => self.phis(&insts, depth - 1),
                _ => Some(self.operations(&insts, depth - 1)),
            }
        });
        if let Some(packed) = packed {
            return packed;
        }
        // What a loop does not change is gathered once, ahead of it.
        let is_outside = |value: &Value| value.as_local().is_none_or(|id| self.ed.block_of(id) != Some(self.block));
        let entry = loop_entry(self.ed, self.block).filter(|_| bundle.iter().all(is_outside));
        let before = self.ed.inst_capacity();
        let vector = gather(self.ed, bundle, entry.map_or(user, |entry| self.ed.terminator(entry)));
        if entry.is_none() {
            self.gathered += self.ed.inst_capacity() - before;
        }
        self.place_before(user);
        vector
    }

    /// A bundle all of whose values are lanes of one vector, which comes soon enough.
    fn reuse(&mut self, bundle: &[Value], user: InstId) -> Option<Value> {
        let found = bundle.iter().map(|value| self.lanes.get(&value.as_local()?).copied());
        let found: SmallVec<[_; 8]> = found.collect::<Option<_>>()?;
        let vector = found[0].0;
        if found.iter().any(|lane| lane.0 != vector) || self.schedule.position(vector) >= self.schedule.position(user) {
            return None;
        }
        let picked = self.ed.before(user).permute(vector.into(), found.iter().map(|lane| lane.1));
        self.place_before(user);
        Some(picked)
    }

    fn record(&mut self, insts: &[InstId], vector: Value) {
        let vector = vector.as_local().expect("what is packed is not folded");
        for (&id, lane) in insts.iter().zip(0..) {
            if self.lanes.insert(id, (vector, lane)).is_none() {
                self.scalars.push(id);
            }
        }
    }

    /// Loads of neighbouring elements, in any order and each any number of times.
    fn loads(&mut self, insts: &[InstId], user: InstId) -> Option<Value> {
        let ed = &*self.ed;
        let (ty, first) = (ed[insts[0]].ty, Place::of(ed, insts[0]));
        let offsets = insts.iter().map(|&load| Some((first.distance_to(Place::of(ed, load))?, load)));
        let mut distinct: SmallVec<[_; 8]> = offsets.collect::<Option<_>>()?;
        distinct.sort_by_key(|load| (load.0, load.1.index()));
        distinct.dedup();
        let size = access_size(ed, ty)? as i64;
        let are_neighbours = distinct.windows(2).all(|pair| pair[1].0.wrapping_sub(pair[0].0) == size);
        let loads: Insts = distinct.iter().map(|load| load.1).collect();
        if !are_neighbours || !loads.len().is_power_of_two() || loads.len() < 2 {
            return None;
        }
        let (last, lowest) = (self.schedule.last(&loads), loads[0]);
        // Loads that are reached through a phi may end after the roots.
        let roots_wait = self.roots.iter().any(|&root| self.schedule.position(root) > self.schedule.position(last));
        if !self.schedule.may_wait(ed, &loads, if roots_wait { self.roots } else { &[] }) {
            return None;
        }
        let flags = loads.iter().fold(Flags::empty(), |all, &load| all | ed[load].flags);
        let (op, pointer) = (Op::Load(ir::Access::plain(stated_align(ed, lowest))), ed.accessed_pointer(lowest));
        let vector_ty = ed.module.types.vector(loads.len() as u32, ty);
        let vector = self.ed.before(last).emit(op, flags, vector_ty, &[pointer]);
        self.place_before(last);
        self.record(&loads, vector);
        let lane_of = |load: &InstId| loads.iter().position(|other| other == load).expect("it is among them") as u32;
        let picked = self.ed.before(user).permute(vector, insts.iter().map(lane_of));
        self.place_before(user);
        Some(picked)
    }

    /// Phis of a block that is a loop by itself.
    fn phis(&mut self, insts: &[InstId], depth: u32) -> Option<Value> {
        let (entry, block) = (loop_entry(self.ed, self.block)?, self.block);
        let arriving =
            |ed: &Editor<'_>, source| Bundle::from_iter(insts.iter().map(|&phi| ed.incoming_value(phi, source)));
        let (starts, nexts) = (arriving(self.ed, entry), arriving(self.ed, block));
        let start = gather(self.ed, &starts, self.ed.terminator(entry));
        let phi = self.ed.insert_phi(block, self.ed.ty(start), &[start, entry.into()]);
        self.place_before(insts[0]);
        self.schedule.set_position(phi, 0);
        self.record(insts, phi.into());
        let next = self.grow(&nexts, self.ed.terminator(block), depth);
        self.ed.push_operands(phi, &[next, block.into()]);
        Some(phi.into())
    }

    fn operations(&mut self, insts: &[InstId], depth: u32) -> Value {
        let (first, last) = (insts[0], self.schedule.last(insts));
        let inputs: SmallVec<[Value; 3]> =
            operand_bundles(self.ed, insts).iter().map(|it| self.grow(it, last, depth)).collect();
        let ed = &mut *self.ed;
        let (op, ty) = (ed[first].op, ed.module.types.vector(insts.len() as u32, ed[first].ty));
        let flags = insts.iter().fold(ed[first].flags, |all, &id| all & ed[id].flags);
        let mut vector = ed.widened(last, first, flags, ty, &inputs);
        // Sums and differences take turns: both are done in all lanes.
        if let Some(&other) = insts.iter().find(|&&id| !does_the_same(ed, first, id)) {
            let others = ed.widened(last, other, flags, ty, &inputs);
            let lanes = insts.len() as u32;
            let picks = Vec::from_iter(
                insts.iter().zip(0..).map(|(&id, lane)| if ed[id].op == op { lane } else { lanes + lane }),
            );
            vector = ed.before(last).shuffle(vector, others, picks);
        }
        self.place_before(last);
        self.record(insts, vector);
        vector
    }

    /// Finds the scalars that can go, and extracts the lanes that something else still wants.
    pub fn hand_over(&mut self) -> Handover {
        let (ed, schedule, block) = (&*self.ed, &*self.schedule, self.block);
        let mut dying: FxHashSet<InstId> = self.scalars.iter().chain(self.roots).copied().collect();
        self.scalars.sort_by_key(|&id| std::cmp::Reverse(schedule.position(id)));
        let is_later = |at: Use| ed.block(at.user) != block || ed[at.user].op == Op::Phi;
        let comes_after =
            |at: Use, vector: InstId| is_later(at) || schedule.position(at.user) > schedule.position(vector);
        for &id in &self.scalars {
            let vector = self.lanes[&id].0;
            if !ed.uses(id).all(|at| dying.contains(&at.user) || comes_after(at, vector)) {
                dying.remove(&id);
            }
        }

        let mut handover =
            Handover { dying: dying.iter().copied().collect(), new_uses: Vec::new(), for_later: Vec::new() };
        handover.dying.sort_by_key(|&id| schedule.position(id));
        for index in 0..self.scalars.len() {
            let (id, ed) = (self.scalars[index], &*self.ed);
            let uses: SmallVec<[Use; 2]> = ed.uses(id).filter(|at| !dying.contains(&at.user)).collect();
            if uses.is_empty() || !dying.contains(&id) {
                continue;
            }
            let is_for_later = uses.iter().all(|at| ed.block(at.user) != block);
            let (vector, lane) = self.lanes[&id];
            let next = if ed[vector].op == Op::Phi {
                ed.first_non_phi(block)
            } else {
                ed.next(vector).expect("it is no terminator")
            };
            let extracted = self.ed.before(next).extract(vector.into(), lane);
            self.place_before(vector);
            handover.new_uses.extend(uses.into_iter().map(|at| (at, extracted)));
            handover.for_later.extend(extracted.as_local().filter(|_| is_for_later));
        }
        handover
    }
}

/// The one block outside that leads to a block which is a loop by itself.
pub fn loop_entry(ed: &Editor<'_>, block: BlockId) -> Option<BlockId> {
    if ed.predecessor_count(block) != 2 || !ed.predecessors(block).any(|source| source == block) {
        return None;
    }
    let entry = ed.predecessors(block).find(|&source| source != block)?;
    [entry, block].iter().all(|&it| matches!(ed[ed.terminator(it)].op, Op::Br | Op::CondBr)).then_some(entry)
}

/// The instructions of a bundle, if they are all in this block and one vector instruction or two can do what they do.
pub fn like_instructions(ed: &Editor<'_>, block: BlockId, bundle: &[Value]) -> Option<Insts> {
    let own = |value: &Value| value.as_local().filter(|&id| ed.block_of(id) == Some(block));
    let insts: Insts = bundle.iter().map(own).collect::<Option<_>>()?;
    let first = insts[0];
    let is_known = match ed[first].op {
        Op::Load(_) => insts.iter().all(|&id| ed.is_simple(id)) && ed[first].ty != ir::Type::I1,
        Op::Phi => true,
        // The scalar may have to stay, and would not choose as its lane does.
        Op::Freeze => false,
        _ => is_lanewise(ed, first) && ed.lane_inputs(first).iter().all(|&input| is_lane_type(ed.ty(input))),
    };
    let takes_turns = |id: InstId| {
        matches!(
            (ed[first].op, ed[id].op),
            (Op::Add, Op::Sub) | (Op::Sub, Op::Add) | (Op::FAdd, Op::FSub) | (Op::FSub, Op::FAdd)
        )
    };
    let is_alike = |&id: &InstId| does_the_same(ed, first, id) || takes_turns(id);
    (is_known && is_lane_type(ed[first].ty) && insts.iter().all(is_alike)).then_some(insts)
}

pub fn does_the_same(ed: &Editor<'_>, a: InstId, b: InstId) -> bool {
    match (ed[a].op, ed[b].op) {
        (Op::Load(_), Op::Load(_)) => true,
        (Op::Call(_), Op::Call(_)) => ed.callee(a) == ed.callee(b) && is_lanewise(ed, b),
        (op, other) => {
            op == other && ed.operands(a).first().map(|&it| ed.ty(it)) == ed.operands(b).first().map(|&it| ed.ty(it))
        }
    }
}

fn has_repeats(insts: &[InstId]) -> bool {
    insts.iter().enumerate().any(|(index, id)| insts[..index].contains(id))
}

/// The bundle of each operand. Where two may change places, they go the way that is most like the lane before.
fn operand_bundles(ed: &Editor<'_>, insts: &[InstId]) -> SmallVec<[Bundle; 3]> {
    let mut bundles: SmallVec<[Bundle; 3]> =
        ed.lane_inputs(insts[0]).iter().map(|&input| smallvec::smallvec![input]).collect();
    for (lane, &id) in insts[1..].iter().enumerate() {
        let mut inputs: SmallVec<[Value; 3]> = ed.lane_inputs(id).into();
        if commutes(ed, id) {
            let fit = |a: Value, b: Value| {
                likeness(ed, bundles[0][lane], a, LOOK_AHEAD) + likeness(ed, bundles[1][lane], b, LOOK_AHEAD)
            };
            if fit(inputs[1], inputs[0]) > fit(inputs[0], inputs[1]) {
                inputs.swap(0, 1);
            }
        }
        for (bundle, input) in bundles.iter_mut().zip(inputs) {
            bundle.push(input);
        }
    }
    bundles
}

/// Whether the first two inputs may change places.
fn commutes(ed: &Editor<'_>, id: InstId) -> bool {
    use Intrinsic::*;
    ed[id].op.is_commutative()
        || matches!(ed.intrinsic(id), Some(Fmuladd | Fma | Smin | Smax | Umin | Umax | UaddSat | SaddSat))
}

/// How well two values go into neighbouring lanes.
fn likeness(ed: &Editor<'_>, a: Value, b: Value, depth: u32) -> u32 {
    let (Some(first), Some(second)) = (a.as_local(), b.as_local()) else {
        return 2 * u32::from(a.is_constant() && b.is_constant());
    };
    match ed[first].op {
        _ if a == b => 3,
        _ if !does_the_same(ed, first, second) => 0,
        Op::Load(_) => match Place::of(ed, first).distance_to(Place::of(ed, second)) {
            Some(distance) if Some(distance.unsigned_abs()) == access_size(ed, ed[first].ty) => 4,
            distance => u32::from(distance.is_some()),
        },
        _ if depth == 0 || !is_lanewise(ed, first) => 1,
        _ => {
            let (own, others) = (ed.lane_inputs(first), ed.lane_inputs(second));
            let straight = own.iter().zip(others).map(|(&a, &b)| likeness(ed, a, b, depth - 1)).sum::<u32>();
            let crossed = || likeness(ed, own[0], others[1], depth - 1) + likeness(ed, own[1], others[0], depth - 1);
            1 + if commutes(ed, first) { straight.max(crossed()) } else { straight }
        }
    }
}

/// Builds the vector of any bundle just before `next`.
fn gather(ed: &mut Editor<'_>, bundle: &[Value], next: InstId) -> Value {
    let extracted = |&value: &Value| match ed.def(value)? {
        (id, Op::ExtractElement) => {
            let vector = ed.operand(id, 0);
            let lanes = ed.module.types.as_vector(ed.ty(vector)).filter(|ty| !ty.scalable)?.lanes;
            Some((vector, ed.module.as_u64(ed.operand(id, 1)).filter(|&lane| lane < lanes.into())? as u32))
        }
        _ => None,
    };
    let sources: Option<SmallVec<[_; 8]>> = bundle.iter().map(extracted).collect();
    let (module, lanes, lane) = (ed.module, bundle.len() as u32, ed.ty(bundle[0]));
    // An address needs a relocation, which a vector constant would make the loader write.
    let is_number =
        |value: Value| module.as_int(value).is_some() || module.as_float(value).is_some() || value == Value::NULL;
    let b = ed.before(next);
    if let Some(sources) = sources.filter(|sources| sources.iter().all(|source| source.0 == sources[0].0)) {
        return b.permute(sources[0].0, sources.iter().map(|source| source.1));
    }
    if bundle.iter().all(|&value| value == bundle[0]) {
        return b.splat(bundle[0], lanes);
    }
    let numbers: Bundle =
        bundle.iter().map(|&value| if is_number(value) { value } else { module.poison(lane) }).collect();
    let others = bundle.iter().zip(0..).filter(|&(&value, _)| !is_number(value));
    others.fold(module.aggregate(module.types.vector(lanes, lane), &numbers), |all, (&value, lane)| {
        b.insert(all, value, lane)
    })
}
