//! The loop vectoriser: puts a loop ahead of a counted one that does many of its iterations at once, one in each lane.
//!
//! The vector loop runs only iterations that pass all tests, so a bounds check is just one more count. The original loop
//! does the rest, leaves by whichever exit is due, and does everything if a check at run time finds that arrays overlap.
//!
//! | File | Job |
//! |---|---|
//! | `plan` | Whether the loop can be vectorised, or the one reason why not |
//! | `reduction` | Which phis gather a sum, a minimum or the like |
//! | `memory` | Which accesses make whole vectors, and in which order they may be made |
//! | `checks` | What has to hold at run time |
//! | `narrow` | How few bits each lane needs |
//! | `widen`, `transfer`, `interleave` | The body of a vector loop |
//! | `skeleton` | The blocks around it |
//!
//! The number of lanes is chosen by writing the loop for a few, and having the back end price each.
//!
//! Needs the loops and the dominator tree, and keeps neither. Only innermost loops are visited, most are turned down at a
//! glance, and the size of the others is capped.

mod checks;
mod interleave;
mod memory;
mod narrow;
mod plan;
mod reduction;
mod skeleton;
mod transfer;
mod widen;

use ir::{InstId, Op, Type};

use self::plan::Plan;
use super::hints::Hints;
use super::model::Model;
use super::{Loop, Loops};
use crate::control::Duplicator;
use crate::memory::Alias;
use crate::vector::{Code, Pricer, Sketch};
use crate::{Editor, Pass};

/// The most lanes of one iteration.
const MAX_LANES: u32 = 128;
/// The most registers that one vector of the widest type may take, before vectors are put side by side.
const MAX_REGISTERS: u32 = 8;
/// Vectors are put side by side as long as an iteration then takes no longer than this, and up to so many of them.
const AMPLE_TIME: u32 = 24;
const MAX_INTERLEAVE: u32 = 2;
const MAX_INTERLEAVE_OF_SUMS: u32 = 4;
/// The most machine instructions of a vector loop, unless a hint asks for it. A larger one would be full of spills.
const MAX_BODY: u32 = 200;
/// A loop with this many lanes or more is followed by one with a quarter of them.
const MIN_LANES_FOR_SECOND_LOOP: u32 = 16;
/// Its narrowest vector must have this many bits, unless the lanes have been priced.
const MIN_SECOND_BITS: u32 = 64;
/// A loop is vectorised if it then takes at most this share of its time, and more lanes are taken on the same terms.
const WORTHWHILE_PERCENT: u32 = 90;

/// Why a loop stays as it is.
type Obstacle = &'static str;

#[derive(Default)]
pub struct Vectorize {
    alias: Alias,
    pricer: Pricer,
    duplicator: Duplicator,
}

impl Vectorize {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        let Some(loops) = Loops::with_preheaders(ed) else { return };
        let register_bits = ed.machine.map_or(0, |machine| machine.vector_bits(ed.module, ed.id));
        self.alias.reset(ed);
        for this in loops.all().filter(|this| this.is_innermost()) {
            if let Err(obstacle) = self.visit(ed, this, register_bits) {
                this.explain(ed, Pass::LoopVectorize, || format!("not vectorised: {obstacle}"));
            }
        }
        drop(loops);
        self.duplicator.repair(ed);
    }

    fn visit(&mut self, ed: &mut Editor<'_>, this: Loop<'_>, register_bits: u32) -> Result<(), Obstacle> {
        let this = this.canonical(ed).ok_or("it has several ways back to its start")?;
        let hints = Hints::of(ed, this.back_edge.user);
        let is_asked = hints.vectorize == Some(true) || hints.lanes.is_some_and(|lanes| lanes > 1);
        if hints.is_vectorized {
            return Ok(());
        }
        if hints.vectorize == Some(false) || hints.lanes == Some(1) {
            return Err("a hint forbids it");
        }
        if register_bits == 0 {
            return Err("the function may not use vectors, or its target has none that coldcast knows");
        }
        if !is_asked && !ed.switches.vectorize_loops {
            return Err("the vectoriser is turned off");
        }
        if !is_asked && ed.is_optimized_for_size() {
            return Err("the function is to be small");
        }
        plan::screen(ed, this)?;

        let model = &mut Model::new(ed, this);
        let plan = Plan::new(ed, model, &mut self.alias)?;
        let stages = self.choose_lanes(ed, model, &plan, hints, register_bits, is_asked)?;
        if ed.spend_fuel() {
            this.explain(ed, Pass::LoopVectorize, || plan.describe(model, &stages));
            skeleton::build(ed, model, &plan, &stages, &mut self.duplicator);
        }
        Ok(())
    }

    /// The lanes of each vector loop, the most first.
    fn choose_lanes(
        &mut self,
        ed: &mut Editor<'_>,
        model: &mut Model<'_>,
        plan: &Plan,
        hints: Hints,
        register_bits: u32,
        is_asked: bool,
    ) -> Result<Vec<u32>, Obstacle> {
        let iterations = model.most_iterations().saturating_sub(u64::from(plan.ending.is_none()));
        if iterations < 2 {
            return Err("it has too few iterations");
        }
        let most = 1 << iterations.min(MAX_LANES.min(plan.memory.most_lanes).into()).ilog2();
        let [narrowest, widest] = plan.lane_bits;
        let (fewest, fullest) = match hints.lanes.filter(|lanes| lanes.is_power_of_two()) {
            Some(lanes) => (lanes, lanes),
            None => {
                // A few lanes of a run may fill a register.
                let factor = plan.memory.runs.iter().map(|run| 1 << run.factor.ilog2()).min().unwrap_or(1);
                let fewest = (register_bits / widest / factor).max(2);
                (fewest, (register_bits / narrowest).min(MAX_REGISTERS * fewest))
            }
        };

        if !is_asked && plan.memory.scattered() > plan.memory.runs.len() as u32 + plan.widths.operations / 2 {
            return Err(NO_FASTER);
        }
        let (mut lanes, mut time) = (1, self.scalar_time(ed, model)?);
        let mut candidates = vec![fewest.min(most), fullest.min(most)];
        candidates.dedup();
        for candidate in candidates {
            let limit = if is_asked && lanes == 1 {
                u32::MAX / 2
            } else {
                MAX_BODY.min(WORTHWHILE_PERCENT * time * candidate / lanes / 100)
            };
            match self.vector_time(ed, model, plan, candidate, limit, register_bits)? {
                Some(own) if own <= limit => (lanes, time) = (candidate, own),
                // More lanes do not make up for so much.
                Some(own) if own > 2 * limit => break,
                _ => {}
            }
        }
        if lanes == 1 {
            return Err(NO_FASTER);
        }

        // A sum of floats waits for each addition, so it gains from more accumulators however long the rest takes.
        let waits = plan.reductions.iter().any(|reduction| ed[reduction.phi].ty.is_float());
        let interleave = match hints.interleave {
            Some(count) => count,
            None if !ed.switches.unroll || !ed.switches.interleave => 1,
            None if waits => (2 * AMPLE_TIME / time.max(1)).clamp(1, MAX_INTERLEAVE_OF_SUMS),
            None => (AMPLE_TIME / time.max(1)).clamp(1, MAX_INTERLEAVE),
        };
        let main = (lanes << interleave.min(MAX_LANES).ilog2()).min(most);
        let is_all_done = plan.ending.is_some()
            && model.only_count().is_some_and(|(_, count)| {
                count.as_constant().is_some_and(|last| last.wrapping_add(1) % u64::from(main) < u64::from(main / 4))
            });
        let second = (main / 4).min(MIN_LANES_FOR_SECOND_LOOP);
        let is_plain =
            plan.memory.scattered() == 0 && plan.memory.runs.iter().all(|run| run.factor == 1 && !run.is_masked);
        let is_worth_it = second >= lanes || (is_plain && second * narrowest >= MIN_SECOND_BITS);
        Ok(if main >= MIN_LANES_FOR_SECOND_LOOP && is_worth_it && !is_all_done {
            vec![main, second]
        } else {
            vec![main]
        })
    }

    /// How long an iteration takes as it is. Its counters and addresses are taken to be reduced to one addition.
    fn scalar_time(&mut self, ed: &Editor<'_>, model: &mut Model<'_>) -> Result<u32, Obstacle> {
        let this = model.this;
        let is_test = |id: InstId| model.tests.iter().any(|test| test.condition == id.into());
        let is_hint = |id: InstId| ed[id].op.call().is_some() && ed[id].ty == Type::VOID;
        let mut priced: Vec<_> = this.insts(ed).filter(|&id| !is_test(id) && !is_hint(id)).collect();
        priced
            .retain(|&id| ed[id].op != Op::Phi && !ed[id].op.is_terminator() && model.varying(ed, id.into()).is_none());
        let time =
            self.pricer.time(ed, Code { priced: &priced, after: &[], is_loop: true }).ok_or(UNKNOWN_TO_TARGET)?;
        let forks = this.blocks().iter().filter(|&&block| ed.successors(block).all(|to| this.contains(to)));
        let branches = forks.filter(|&&block| ed.successors(block).nth(1).is_some()).count() as u32;
        Ok(time + model.tests.len() as u32 + branches * ed.module.triple.costs().branch / 2)
    }

    /// How long an iteration with so many lanes would take. Gives `None` if that is plainly more than `limit`.
    fn vector_time(
        &mut self,
        ed: &mut Editor<'_>,
        model: &mut Model<'_>,
        plan: &Plan,
        lanes: u32,
        limit: u32,
        register_bits: u32,
    ) -> Result<Option<u32>, Obstacle> {
        let sketch = Sketch::begin(ed);
        let progress = plan.start(ed, model);
        let time = widen::vector_loop(ed, model, plan, lanes, &progress, progress.done).and_then(|stage| {
            let is_control = |id: InstId| ed[id].op.is_terminator() || id == stage.test;
            let [priced, after] =
                [stage.body, stage.exit].map(|block| Vec::from_iter(ed.insts(block).filter(|&id| !is_control(id))));
            if least_time(ed, &priced, register_bits) > limit {
                return Ok(None);
            }
            self.pricer
                .time(ed, Code { priced: &priced, after: &after, is_loop: true })
                .map(Some)
                .ok_or(UNKNOWN_TO_TARGET)
        });
        sketch.erase(ed);
        model.forget_expansions(sketch.first);
        // Such accesses hold many registers, and wait for the one port that shuffles.
        Ok(time?.map(|time| time + plan.memory.scattered() * lanes / 2))
    }
}

/// Less than vector code can take: each store and each operation on floats needs an instruction for each register.
/// Operations on integers may be fused or narrowed, so they count once.
fn least_time(ed: &Editor<'_>, insts: &[InstId], register_bits: u32) -> u32 {
    let registers = |ty: Type| ed.module.types.bits(ty).map_or(1, |bits| bits.div_ceil(register_bits.into()) as u32);
    let time = |&id: &InstId| match ed[id].op {
        Op::Store(_) => registers(ed.accessed_type(id)),
        Op::Phi | Op::Gep(_) | Op::Load(_) | Op::ExtractElement => 0,
        op if op.is_cast() => 0,
        _ if ed.module.types.scalar(ed[id].ty).is_float() => registers(ed[id].ty),
        _ => 1,
    };
    insts.iter().map(time).sum()
}

const UNKNOWN_TO_TARGET: Obstacle = "the target cannot compile one of its operations";
const NO_FASTER: Obstacle = "vectors would be no faster";
