//! The two orders in which functions are visited for inlining. Neither depends on the number of threads.
//!
//! A function that a pass makes during a visit has its own turn in a later wave of the same order.

use ir::{AttrKind, GlobalId, Id, IdVec, Module, Value};

use super::agreement::Agreement;
use super::inline::{Callees, MAX_FRAME, may_inline};
use super::reach::{Reach, count_references};
use super::{Body, Summary};
use crate::program::Program;
use crate::worker::{Edited, Session, may_optimize};
use crate::{Editor, cost};

/// A function takes in those that only it calls until it has this size, by [`crate::cost::size`].
const MAX_JOINED_SIZE: u32 = 1500;
/// A larger function will not shrink to where it is worth inlining at several calls.
const MAX_SHRINKABLE: u32 = 200;

/// A function with several callers is likely to be inlined into each, up to this size, so nothing joins it.
const MAX_MULTIPLIED: u32 = MAX_SHRINKABLE / 4;

pub(super) type Bodies = IdVec<GlobalId, Option<Box<Body>>>;

/// The bodies that a function may take in.
pub struct ProgramCallees<'a> {
    bodies: &'a Bodies,
    /// What the order says of each function: that it is finished, or that it is to join its only caller.
    marked: &'a IdVec<GlobalId, bool>,
    references: &'a IdVec<GlobalId, u8>,
    is_bottom_up: bool,
}

impl ProgramCallees<'_> {
    /// Whether a function may be small enough to inline once it is simplified, and has a caller to inline it.
    pub fn may_be_copied(&self, ed: &Editor<'_>) -> bool {
        let attrs = ed.module.attrs.function(ed.own_attrs());
        // A function that is newer than the count is named by the one that it was made for.
        let limit = match self.references.at(ed.id).copied().unwrap_or(1) {
            _ if attrs.has(AttrKind::AlwaysInline) => return true,
            0 => return false,
            _ if attrs.has(AttrKind::NoInline) => return false,
            1 => MAX_SHRINKABLE / 2,
            _ => MAX_SHRINKABLE,
        };
        let mut size = 0;
        ed.all_insts().all(|id| {
            size += cost::size(ed.module, ed, id);
            size <= limit
        })
    }
}

impl Callees for ProgramCallees<'_> {
    #[inline]
    fn body(&self, id: GlobalId) -> Option<&Body> {
        if self.is_bottom_up && self.marked.at(id) != Some(&true) {
            return None;
        }
        self.bodies.at(id)?.as_deref()
    }

    fn has_one_caller(&self, id: GlobalId) -> bool {
        !self.is_bottom_up && self.marked.at(id) == Some(&true)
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
pub(super) fn post_order(module: &Module, bodies: &Bodies) -> Vec<GlobalId> {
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
pub fn bottom_up(program: &mut Program<'_>, work: impl Fn(&mut Session<'_, '_>, &ProgramCallees<'_>) + Sync) {
    program.summarise();
    let mut order = post_order(program.module, &program.bodies);
    let mut heights = IdVec::<GlobalId, u32>::default();
    heights.reset(program.bodies.len(), 0);
    for &id in &order {
        heights[id] = 1 + named(&program.bodies, id).map(|callee| heights[callee]).max().unwrap_or(0);
    }
    order.sort_by_key(|&id| (heights[id], std::cmp::Reverse(summary(&program.bodies, id).map(|summary| summary.size))));

    let references = count_references(program);
    let mut finished = IdVec::default();
    finished.reset(program.bodies.len(), false);
    for level in order.chunk_by(|&a, &b| heights[a] == heights[b]) {
        let mut wave = level.to_vec();
        while !wave.is_empty() {
            let callees = ProgramCallees {
                bodies: &program.bodies,
                marked: &finished,
                references: &references,
                is_bottom_up: true,
            };
            let edited = visit(program, &wave, &callees, &work);
            for &id in &wave {
                *finished.grow_to(id) = true;
            }
            wave = edited.iter().flat_map(|edited| &edited.created).map(|created| created.id).collect();
            program.store_all(edited);
            program.module.settle();
        }
    }
}

/// Works on a copy of each function of a wave, in parallel.
fn visit(
    program: &Program<'_>,
    wave: &[GlobalId],
    callees: &ProgramCallees<'_>,
    work: &(impl Fn(&mut Session<'_, '_>, &ProgramCallees<'_>) + Sync),
) -> Vec<Edited> {
    let (module, options) = (&*program.module, &program.workers.options);
    let bodies = wave.iter().filter_map(|&id| program.body(id));
    program
        .workers
        .map(bodies, |worker, (), body| worker.refine(module, options, body, |session| work(session, callees)))
}

/// Visits the functions that can still be reached once their callers have had their turn. Each sees the others as they
/// were before.
pub fn top_down(program: &mut Program<'_>, work: impl Fn(&mut Session<'_, '_>, &ProgramCallees<'_>) + Sync) {
    program.summarise();
    let references = count_references(program);
    let joining = plan_joins(program, &post_order(program.module, &program.bodies), &references);
    let mut reach = Reach::from_roots(program.module);
    let mut results = Vec::new();
    loop {
        let mut wave = reach.next_functions(program.module);
        if wave.is_empty() {
            break;
        }
        wave.sort_by_key(|&id| std::cmp::Reverse(summary(&program.bodies, id).map(|summary| summary.size)));
        let callees =
            ProgramCallees { bodies: &program.bodies, marked: &joining, references: &references, is_bottom_up: false };
        for mut edited in visit(program, &wave, &callees, &work) {
            if let Some(body) = edited.body.as_deref().or(program.body(edited.id)) {
                reach.add_body(body);
            }
            reach.pending.extend(edited.personality);
            program.store_all(std::mem::take(&mut edited.created));
            results.push(edited);
        }
    }
    program.store_all(results);
}

/// Picks the private functions that are named once, by a call, and that their caller has room for.
fn plan_joins(program: &Program<'_>, order: &[GlobalId], references: &[u8]) -> IdVec<GlobalId, bool> {
    let (module, bodies) = (&*program.module, &program.bodies);
    let mut joining = IdVec::default();
    joining.reset(bodies.len(), false);
    // The size and the frame of each function that has had its turn, with all that joins it.
    let mut totals = IdVec::<GlobalId, Option<(u32, u64)>>::default();
    totals.reset(bodies.len(), None);
    let attrs = |id| module.attrs.function(module.global(id).as_function().map(|it| it.attrs).unwrap_or_default());
    for &caller in order {
        let Some(own) = summary(bodies, caller) else { continue };
        let may_multiply = references[caller.index()] > 1 && own.size <= MAX_MULTIPLIED;
        let (mut size, mut frame) = (own.size, own.frame);
        // Beside `setjmp`, no value stays in a register for long.
        let has_room = may_optimize(module, caller) && !may_multiply && !own.has_second_returns;
        let candidates = if has_room { &own.calls[..] } else { &[] };
        for &callee in candidates {
            if references.get(callee.index()) == Some(&1)
                && module.global(callee).linkage.is_local()
                && let (Some(&Some((more, more_frame))), Some(summary)) = (totals.at(callee), summary(bodies, callee))
                && size.saturating_add(more) <= MAX_JOINED_SIZE
                && more_frame <= MAX_FRAME
                && ![AttrKind::NoInline, AttrKind::Cold].into_iter().any(|kind| attrs(callee).has(kind))
                && let agreement = Agreement::between(&module.triple, attrs(caller), attrs(callee))
                && may_inline(module, caller, callee, summary, agreement, false)
            {
                joining[callee] = true;
                (size, frame) = (size + more, frame.max(own.frame.saturating_add(more_frame)));
            }
        }
        totals[caller] = Some((size, frame));
    }
    joining
}
