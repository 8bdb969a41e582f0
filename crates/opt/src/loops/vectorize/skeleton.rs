//! The blocks around the vector loops.
//!
//! ```text
//! preheader ──too few, or a check fails──┐
//!     │                                  │
//! each vector loop that has room         │
//!     │                                  ▼
//!     ├──some are left──────────────► the original loop
//!     ▼                                  │
//!   exit ◄───────────────────────────────┘
//! ```

use ir::{BlockId, Builder, Flags, InstId, IntPredicate, Intrinsic, Op, Value};

use super::plan::{Plan, Progress};
use super::widen::vector_loop;
use crate::control::Duplicator;
use crate::loops::hints::{Product, mark};
use crate::loops::model::Model;
use crate::{Editor, Use};

/// `stages` has the lanes of each vector loop, the most first. Each has been written once already, to be priced.
pub fn build(ed: &mut Editor<'_>, model: &mut Model<'_>, plan: &Plan, stages: &[u32], duplicator: &mut Duplicator) {
    let (this, fewest) = (model.this, stages[stages.len() - 1]);
    this.start_scopes_ahead(ed);
    let (iterations, total) = count(ed, model, plan);
    let is_safe = plan.memory.checks.expand(ed, model, iterations, stages[0]);
    let entering = this.entering(ed);
    let b = ed.before(entering);
    let has_room = b.icmp_to(IntPredicate::Uge, iterations, fewest.into());
    let takes_vectors = b.select(has_room, is_safe, Value::FALSE);

    let first = open_block(ed, entering);
    let (mut open, mut progress) = (first, plan.start(ed, model));
    for &lanes in stages {
        let b = ed.before(ed.terminator(open));
        let limit = b.and(iterations, b.like(iterations, -i64::from(lanes)));
        let has_room = if stages.len() == 1 { Value::TRUE } else { b.icmp(IntPredicate::Ne, limit, progress.done) };
        let stage = vector_loop(ed, model, plan, lanes, &progress, limit).expect("the number of lanes is no obstacle");
        mark(ed, ed.terminator(stage.body), Product::Vectorized);
        if has_room == Value::TRUE {
            branch(ed, open, has_room, [stage.preheader; 2]);
            (open, progress) = (stage.exit, stage.progress);
            continue;
        }
        let join = open_block(ed, entering);
        branch(ed, open, has_room, [stage.preheader, join]);
        branch(ed, stage.exit, Value::TRUE, [join; 2]);
        let mut joined = |(&skipped, &done): (&Value, &Value)| {
            Value::from(ed.insert_phi(join, ed.ty(done), &[skipped, open.into(), done, stage.exit.into()]))
        };
        let values = progress.values.iter().zip(&stage.progress.values).map(&mut joined).collect();
        (open, progress) = (join, Progress { done: limit, values });
    }

    let rest = resume(ed, model, plan, &progress, open);
    match plan.ending.zip(total) {
        Some((exit, total)) => {
            let is_done = ed.before(ed.terminator(open)).icmp(IntPredicate::Eq, progress.done, total);
            let leaving = leave(ed, model, plan, &progress, (open, exit), duplicator);
            branch(ed, open, is_done, [leaving, rest]);
        }
        None => branch(ed, open, Value::TRUE, [rest; 2]),
    }
    ed.remove_incoming(this.header, this.preheader);
    ed.rewrite(entering, Op::CondBr, Flags::empty(), &[takes_vectors, first.into(), rest.into()]);
    mark(ed, this.back_edge.user, Product::Rest);
}

/// How many iterations the vector loops may do and, if they may end the loop, after how many it ends.
fn count(ed: &mut Editor<'_>, model: &mut Model<'_>, plan: &Plan) -> (Value, Option<Value>) {
    let (entering, word) = (model.this.entering(ed), model.word);
    let [early, last] =
        [&plan.early_counts, &plan.final_counts].map(|it| (!it.is_empty()).then(|| model.least_count(ed, it)));
    let b = ed.before(entering);
    let one = b.module().int(word, 1);
    // An iteration that passes every test but the latch's is complete, and the last.
    let last = last.map(|last| if plan.ending.is_some() { b.add(last, one) } else { last });
    let early = early.map(|early| match plan.memory.checks.reaches_next_iteration {
        true => b.intrinsic(Intrinsic::UsubSat, &[word], word, &[early, one]),
        false => early,
    });
    let least = [early, last].into_iter().flatten().reduce(|x, y| b.intrinsic(Intrinsic::Umin, &[word], word, &[x, y]));
    (least.expect("the loop has a test"), last)
}

/// A new block that ends in `unreachable`, until it is known where it leads.
fn open_block(ed: &mut Editor<'_>, like: InstId) -> BlockId {
    let block = ed.add_block();
    let end = ed.append(block, Op::Unreachable, Flags::empty(), ir::Type::VOID, &[]);
    ed.copy_location(like, end);
    block
}

/// Ends an open block. With one target, it is a jump.
fn branch(ed: &mut Editor<'_>, block: BlockId, condition: Value, [if_true, if_false]: [BlockId; 2]) {
    let end = ed.terminator(block);
    if if_true == if_false {
        ed.rewrite(end, Op::Br, Flags::empty(), &[if_true.into()]);
    } else {
        ed.rewrite(end, Op::CondBr, Flags::empty(), &[condition, if_true.into(), if_false.into()]);
    }
}

/// Gives the original loop a new preheader, from which it starts at its beginning or where the vector loops have stopped.
fn resume(ed: &mut Editor<'_>, model: &mut Model<'_>, plan: &Plan, progress: &Progress, open: BlockId) -> BlockId {
    let (this, next) = (model.this, ed.terminator(open));
    let rest = open_block(ed, next);
    let mut entries = Vec::new();
    for phi in Vec::from_iter(ed.phis(this.header)) {
        let resumed = match plan.handed_on().position(|handed_on| handed_on == phi) {
            Some(position) => progress.values[position],
            None => model.value_in(ed, phi.into(), progress.done, next),
        };
        let operands = [this.start(ed, phi), this.preheader.into(), resumed, open.into()];
        entries.push((phi, ed.insert_phi(rest, ed[phi].ty, &operands)));
    }
    for (phi, start) in entries {
        ed.push_operands(phi, &[start.into(), rest.into()]);
    }
    branch(ed, rest, Value::TRUE, [this.header; 2]);
    rest
}

/// A block that leaves by the latch's exit, with the results of the last iteration. `open` is going to lead to it.
fn leave(
    ed: &mut Editor<'_>,
    model: &mut Model<'_>,
    plan: &Plan,
    progress: &Progress,
    (open, exit): (BlockId, Use),
    duplicator: &mut Duplicator,
) -> BlockId {
    let (this, next) = (model.this, ed.terminator(open));
    let leaving = open_block(ed, next);
    let b = ed.before(next);
    let last = b.add(progress.done, b.like(progress.done, -1));
    let mut carried = progress.values[plan.handed_on().count()..].iter();
    let mut results = Vec::new();
    for &id in &plan.results {
        let value = match model.has_closed_form(ed, id.into()) {
            true => model.value_in(ed, id.into(), last, next),
            false => *carried.next().expect("each result without a closed form is carried"),
        };
        let copy = ed.insert_phi(leaving, ed[id].ty, &[value, open.into()]);
        duplicator.add_definition(ed, id, copy);
        results.push((Value::from(id), Value::from(copy)));
    }
    let target = ed.operand(exit.user, exit.index).as_block().expect("an exit is an edge");
    ed.for_each_phi(target, |ed, phi| {
        let value = ed.incoming_value(phi, this.latch);
        let value = results.iter().find(|result| result.0 == value).map_or(value, |result| result.1);
        ed.push_operands(phi, &[value, leaving.into()]);
    });
    branch(ed, leaving, Value::TRUE, [target; 2]);
    leaving
}
