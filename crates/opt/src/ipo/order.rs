//! The two orders in which functions are visited for inlining. Neither depends on the number of threads.

use ir::{AttrKind, GlobalId, Id, IdVec, Module, Value};

use super::inline::{Library, MAX_FRAME, agreement, may_inline};
use super::reach::count_references;
use super::{Body, Summary};
use crate::pass::Session;
use crate::program::{Program, may_optimize};

/// A function takes in those that only it calls until it has this size, by [`crate::cost::size`].
const MAX_JOINED_SIZE: u32 = 2000;

type Bodies = IdVec<GlobalId, Option<Box<Body>>>;

/// The bodies that a function may take in.
pub struct Callees<'a> {
    bodies: &'a Bodies,
    /// What the order says of each function: that it is finished, or that it is to join its only caller.
    marked: &'a IdVec<GlobalId, bool>,
    is_bottom_up: bool,
}

impl Library for Callees<'_> {
    #[inline]
    fn body(&self, id: GlobalId) -> Option<&Body> {
        self.bodies.at(id)?.as_deref().filter(|_| !self.is_bottom_up || self.marked[id])
    }

    fn has_one_caller(&self, id: GlobalId) -> bool {
        !self.is_bottom_up && self.marked[id]
    }
}

fn summary(bodies: &Bodies, id: GlobalId) -> Option<&Summary> {
    bodies.at(id)?.as_ref()?.summary.as_ref()
}

/// The functions that one names. Those that it only mentions count, as a callee may come to call them.
fn named(bodies: &Bodies, id: GlobalId) -> impl Iterator<Item = GlobalId> {
    let globals = summary(bodies, id).into_iter().flat_map(|summary| summary.references()).filter_map(Value::as_global);
    globals.filter(|&id| summary(bodies, id).is_some())
}

/// Every function, each after those that it names, except along the edge that closes a cycle.
fn post_order(module: &Module, bodies: &Bodies) -> Vec<GlobalId> {
    let mut seen = IdVec::<GlobalId, bool>::default();
    seen.reset(bodies.len(), false);
    // The large functions of a cycle are entered first and so finish last, when the small ones can be inlined.
    let mut roots: Vec<_> = module.globals().filter_map(|id| Some((id, summary(bodies, id)?.size))).collect();
    roots.sort_by_key(|&(_, size)| std::cmp::Reverse(size));
    let (mut order, mut stack) = (Vec::new(), Vec::new());
    for (root, _) in roots {
        let mut next = Some(root).filter(|&root| !seen[root]);
        loop {
            if let Some(id) = next {
                seen[id] = true;
                stack.push((id, named(bodies, id)));
            }
            let Some((_, rest)) = stack.last_mut() else { break };
            next = rest.find(|&id| !seen[id]);
            if next.is_none() {
                order.extend(stack.pop().map(|(id, _)| id));
            }
        }
    }
    order
}

/// Visits callees before their callers, in waves of functions that do not depend on each other.
pub fn bottom_up(program: &mut Program<'_>, work: impl Fn(&mut Session<'_, '_>, &Callees<'_>) + Sync) {
    program.summarise();
    let mut order = post_order(program.module, &program.bodies);
    let mut heights = IdVec::<GlobalId, u32>::default();
    heights.reset(program.bodies.len(), 0);
    for &id in &order {
        heights[id] = 1 + named(&program.bodies, id).map(|callee| heights[callee]).max().unwrap_or(0);
    }
    order.sort_by_key(|&id| (heights[id], std::cmp::Reverse(summary(&program.bodies, id).map(|summary| summary.size))));

    let mut finished = IdVec::default();
    finished.reset(program.bodies.len(), false);
    for wave in order.chunk_by(|&a, &b| heights[a] == heights[b]) {
        let taken: Vec<_> = wave.iter().filter_map(|&id| program.bodies[id].take()).collect();
        let (module, options) = (&*program.module, &program.crew.options);
        let callees = Callees { bodies: &program.bodies, marked: &finished, is_bottom_up: true };
        let edited = program.crew.map(taken, |worker, (), mut body| {
            worker.rebuild(module, options, &mut body.f, |session| work(session, &callees))
        });
        edited.into_iter().for_each(|edited| program.store(edited));
        wave.iter().for_each(|&id| finished[id] = true);
    }
}

/// Visits, all at once, each function that is not to join its only caller. Each sees the others as they were.
pub fn top_down(program: &mut Program<'_>, work: impl Fn(&mut Session<'_, '_>, &Callees<'_>) + Sync) {
    program.summarise();
    let order = post_order(program.module, &program.bodies);
    let joining = plan_joins(program, &order);
    let mut done = IdVec::<GlobalId, bool>::default();
    done.reset(program.bodies.len(), false);
    let mut wave: Vec<_> = order.iter().rev().copied().filter(|&id| !joining[id]).collect();
    let mut results = Vec::new();
    // A call that was expected to go and did not leaves its callee for another wave.
    while !wave.is_empty() {
        wave.sort_by_key(|&id| std::cmp::Reverse(summary(&program.bodies, id).map(|summary| summary.size)));
        wave.iter().for_each(|&id| done[id] = true);
        let (module, options) = (&*program.module, &program.crew.options);
        let callees = Callees { bodies: &program.bodies, marked: &joining, is_bottom_up: false };
        let edited = program.crew.map(wave.drain(..).filter_map(|id| callees.body(id)), |worker, (), body| {
            worker.rebuild(module, options, &mut body.f.clone(), |session| work(session, &callees))
        });
        for &callee in edited.iter().flat_map(|edited| &edited.body.summary).flat_map(|summary| &summary.calls) {
            if joining.at(callee) == Some(&true) && !std::mem::replace(&mut done[callee], true) {
                wave.push(callee);
            }
        }
        results.extend(edited);
    }
    results.into_iter().for_each(|edited| program.store(edited));
}

/// Picks the private functions that are named once, by a call, and that their caller has room for.
fn plan_joins(program: &Program<'_>, order: &[GlobalId]) -> IdVec<GlobalId, bool> {
    let (module, bodies) = (&*program.module, &program.bodies);
    let references = count_references(program);
    let mut joining = IdVec::default();
    joining.reset(bodies.len(), false);
    // The size and the frame of each function that has had its turn, with all that joins it.
    let mut totals = IdVec::<GlobalId, Option<(u32, u64)>>::default();
    totals.reset(bodies.len(), None);
    let attrs = |id| module.attrs.function(module.global(id).as_function().map(|it| it.attrs).unwrap_or_default());
    for &caller in order {
        let Some(own) = summary(bodies, caller) else { continue };
        let (mut size, mut frame) = (own.size, own.frame);
        for &callee in own.calls.iter().filter(|_| may_optimize(module, caller)) {
            if references.get(callee.index()) == Some(&1)
                && module.global(callee).linkage.is_local()
                && let (Some(&Some((more, more_frame))), Some(summary)) = (totals.at(callee), summary(bodies, callee))
                && size.saturating_add(more) <= MAX_JOINED_SIZE
                && more_frame <= MAX_FRAME
                && ![AttrKind::NoInline, AttrKind::Cold].into_iter().any(|kind| attrs(callee).has(kind))
                && may_inline(module, caller, callee, summary, agreement([caller, callee].map(attrs)), false)
            {
                joining[callee] = true;
                (size, frame) = (size + more, frame.max(own.frame.saturating_add(more_frame)));
            }
        }
        totals[caller] = Some((size, frame));
    }
    joining
}
