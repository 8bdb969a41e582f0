//! Whether a loop can be vectorised, and all that has to be known to do it.

use ir::{InstId, Op, Type, Value};
use smallvec::SmallVec;

use super::Obstacle;
use super::memory::Memory;
use super::narrow::Widths;
use super::reduction::Reduction;
use crate::loops::Canonical;
use crate::loops::model::{Count, Model};
use crate::memory::Alias;
use crate::vector::{is_lane_type, is_lanewise};
use crate::{Editor, Use};

const MAX_BLOCKS: usize = 24;
const MAX_INSTS: usize = 600;
const MAX_CASES: usize = 8;

pub struct Plan {
    /// The counts of the tests that come before the end of an iteration, and of those at its end.
    pub early_counts: SmallVec<[Count; 2]>,
    pub final_counts: SmallVec<[Count; 2]>,
    /// The latch's exit, if the vector loop may do the last iteration and then leave by it.
    pub ending: Option<Use>,
    /// What is used after the loop, if it may.
    pub results: Vec<InstId>,
    pub reductions: Vec<Reduction>,
    /// The phis that hold what the iteration before has computed.
    pub delays: Vec<InstId>,
    pub memory: Memory,
    pub widths: Widths,
    /// The bits of the narrowest and of the widest lanes.
    pub lane_bits: [u32; 2],
}

/// How far the vector loops have come.
#[derive(Clone)]
pub struct Progress {
    /// The number of iterations.
    pub done: Value,
    /// What each of [`Plan::carried`] was in the last of them.
    pub values: Vec<Value>,
}

/// Turns down most loops, before they are modelled.
pub fn screen(ed: &Editor<'_>, this: Canonical<'_>) -> Result<(), Obstacle> {
    for (position, id) in this.insts(ed).enumerate() {
        if position == MAX_INSTS || this.blocks().len() > MAX_BLOCKS {
            return Err("it is too large");
        }
        let ty = match ed[id].op {
            Op::Br | Op::CondBr => continue,
            Op::Switch if ed.cases(id).nth(MAX_CASES).is_none() => continue,
            Op::Call(_) if ed.only_informs(id) => continue,
            Op::Load(_) | Op::Store(_) if !ed.is_simple(id) => return Err("it has a volatile or an atomic access"),
            Op::Load(_) | Op::Store(_) if ed.accessed_type(id) == Type::I1 => {
                return Err("it has an access of one bit");
            }
            Op::Load(_) | Op::Store(_) => ed.accessed_type(id),
            Op::Phi | Op::Gep(_) => ed[id].ty,
            _ if is_lanewise(ed, id) => ed[id].ty,
            op if op.call().is_some() => return Err("it makes a call"),
            _ => return Err("one of its instructions has no vector form"),
        };
        if !is_lane_type(ty) {
            return Err(if ty.is_vector() { "it works on vectors already" } else { NO_LANE_TYPE });
        }
    }
    let is_loaded = |value: &Value| matches!(ed.def(*value), Some((_, Op::Load(_)))) && !this.is_invariant(ed, *value);
    let test = |exit: &Use| ed.tested_value(exit.user).and_then(Value::as_local);
    if this.exits(ed).iter().filter_map(test).any(|test| ed.operands(test).iter().any(is_loaded)) {
        return Err(NO_COUNT);
    }
    if !this.has_no_inner_cycle(ed) {
        return Err("it has a cycle inside it");
    }
    Ok(())
}

const NO_COUNT: Obstacle = "the number of its iterations is not known at its start";
pub const NO_LANE_TYPE: Obstacle = "one of its types does not fit in a lane";

impl Plan {
    pub fn new(ed: &Editor<'_>, model: &mut Model<'_>, alias: &mut Alias) -> Result<Self, Obstacle> {
        let this = model.this;
        if model.has_other_exits || model.tests.is_empty() || model.tests.iter().any(|test| test.count.is_none()) {
            return Err(NO_COUNT);
        }
        let (mut reductions, mut delays) = (Vec::new(), Vec::new());
        for phi in ed.phis(this.header) {
            if model.has_closed_form(ed, phi.into()) {
                continue;
            }
            match Reduction::of(ed, this, phi)? {
                Some(reduction) => reductions.push(reduction),
                None => delays.push(phi),
            }
        }
        let memory = Memory::new(ed, model, alias)?;

        let counts = |is_final: bool| {
            let tests = model.tests.iter().filter(move |test| (ed.block(test.exit.user) == this.latch) == is_final);
            tests.filter_map(|test| test.count).collect::<SmallVec<[_; 2]>>()
        };
        let (early_counts, final_counts) = (counts(false), counts(true));
        let is_result = |&id: &InstId| this.always_runs(ed.block(id)) && this.is_used_after(ed, id);
        let mut results: Vec<_> = this.insts(ed).filter(is_result).collect();
        let is_partial = |id: &InstId| reductions.iter().any(|it| it.members.contains(id) && *id != it.next);
        let may_end = !final_counts.is_empty()
            && final_counts.iter().all(|count| count.is_exact)
            && !memory.checks.reaches_next_iteration
            && !results.iter().any(is_partial);
        let ending = model.tests.last().map(|test| test.exit).filter(|_| may_end);
        if ending.is_none() {
            results.clear();
        }

        let handed_on = reductions.iter().map(|reduction| &reduction.phi).chain(&delays);
        let mut wanted: Vec<_> = handed_on.map(|&phi| this.next(ed, phi)).collect();
        wanted.extend(results.iter().map(|&id| Value::from(id)).filter(|&it| !model.has_closed_form(ed, it)));
        let widths = Widths::new(ed, this, &memory, &reductions, &wanted);
        let accessed =
            memory.accesses.iter().filter(|access| access.stride() != Some(0)).map(|it| ed.accessed_type(it.id));
        let lane_bits = widths.range(ed, accessed.chain(reductions.iter().map(|it| ed[it.phi].ty)));
        let lane_bits = lane_bits.ok_or("it has nothing to put in lanes")?;
        Ok(Self { early_counts, final_counts, ending, results, reductions, delays, memory, widths, lane_bits })
    }

    /// The phis that one loop hands on to the next.
    pub fn handed_on(&self) -> impl Iterator<Item = InstId> + Clone {
        self.reductions.iter().map(|reduction| reduction.phi).chain(self.delays.iter().copied())
    }

    /// The values whose last is wanted: the next of each phi that is handed on, and then each result that has no closed form.
    pub fn carried(&self, ed: &Editor<'_>, model: &mut Model<'_>) -> Vec<Value> {
        let mut carried: Vec<_> = self.handed_on().map(|phi| model.this.next(ed, phi)).collect();
        carried.extend(self.results.iter().map(|&id| Value::from(id)).filter(|&it| !model.has_closed_form(ed, it)));
        carried
    }

    pub fn start(&self, ed: &Editor<'_>, model: &mut Model<'_>) -> Progress {
        let mut values: Vec<_> = self.handed_on().map(|phi| model.this.start(ed, phi)).collect();
        values.extend(self.carried(ed, model)[values.len()..].iter().map(|&result| ed.module.poison(ed.ty(result))));
        Progress { done: ed.module.int(model.word, 0), values }
    }

    /// What `--explain` says of it.
    pub fn describe(&self, model: &Model<'_>, stages: &[u32]) -> String {
        let memory = &self.memory;
        let features = [
            (stages.len() > 1, "a second loop for the rest"),
            (!self.early_counts.is_empty(), "an early exit"),
            (!self.reductions.is_empty(), "a reduction"),
            (!self.delays.is_empty(), "a value from the iteration before"),
            (model.this.blocks().iter().any(|&block| !model.this.always_runs(block)), "branches made selects"),
            (!memory.checks.is_empty(), "an overlap check"),
            (!model.assumptions.is_empty(), "a check that an index does not wrap"),
            (memory.runs.iter().any(|run| run.factor > 1), "interleaved accesses"),
            (memory.runs.iter().any(|run| run.is_reversed), "reversed accesses"),
            (memory.runs.iter().any(|run| run.is_masked), "masked accesses"),
            (memory.scattered() > 0, "accesses lane by lane"),
            (self.widths.narrows(), "narrowed lanes"),
        ];
        let clauses = features.iter().filter(|feature| feature.0).map(|feature| format!("; with {}", feature.1));
        format!("vectorised, {} lanes{}", stages[0], clauses.collect::<String>())
    }
}
