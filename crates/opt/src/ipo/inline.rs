//! Inlining: decides which calls of one function to replace by their callees.
//!
//! A callee costs what would be left of it: its size, less what constant arguments rule out and less the accesses to
//! a stack slot that is passed to it, which may then become registers.
//!
//! Needs the callees' summaries, and keeps no analysis. An estimate stops at the threshold, and growth is capped.

use ir::attribute::AttrSlot;
use ir::view::{Load, Store};
use ir::{
    AttrKind, AttrListId, Attribute, BlockId, Function, GlobalId, Id, IdVec, InstId, Module, Op, TailKind, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::agreement::{Agreement, is_lost};
use super::funclets;
use super::noalias::{InlinedScopes, Runs};
use super::splice::{CopiedCall, Splicer, fold_with};
use super::summary::{Repetition, find_repetitions};
use super::{Body, Summary};
use crate::control::taken_target;
use crate::memory::{slot_type, split_offset};
use crate::{Editor, FrameUse, cost};

/// How much larger than the call an inlined body may be, by [`cost::size`].
const THRESHOLD: u32 = 36;
const HINTED_THRESHOLD: u32 = 60;
const HOT_THRESHOLD: u32 = 300;
/// The same, without its panics, for a callee that calls nothing else and is called in a tight loop.
const LEAF_THRESHOLD: u32 = 64;
/// A function that calls itself in a loop, or several times, takes in its own body once if it is no larger than this.
const MAX_UNFOLDED: u32 = 32;
const SMALL_CODE_THRESHOLD: u32 = 4;
const COLD_THRESHOLD: u32 = 2;
/// A larger callee is not searched for what its arguments would save.
const MAX_ESTIMATED: u32 = 1500;
/// A caller that has grown by this much takes only what is no larger than the call.
const MAX_GROWTH: u32 = 10_000;
/// A caller that has grown by this many instructions takes nothing more, even if it is `alwaysinline`.
const HARD_MAX_GROWTH: usize = 1 << 20;
/// A callee with a larger frame would burden the paths, and the recursions, that do not call it.
pub const MAX_FRAME: u64 = 1024;
/// How deep calls that inlining has exposed are followed.
const MAX_COPIES: usize = 6;
/// A larger callee waits while its caller is itself sure to be copied, so that a chain of them is not quadratic.
const MAX_RECOPIED: u32 = 200;
/// How far back recursion is looked for.
const MAX_DEPTH: usize = 32;
/// An instruction is folded in an estimate if one of this many first operands is constant.
const MAX_LEADING_OPERANDS: usize = 3;
/// One with this many operands is not folded.
const TOO_MANY_OPERANDS: usize = 8;

/// The bodies that may be copied.
pub trait Callees {
    fn body(&self, id: GlobalId) -> Option<&Body>;

    /// Whether a function is to be inlined at any size, because it has no other caller.
    fn has_one_caller(&self, _: GlobalId) -> bool {
        false
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Policy {
    /// Only what is marked `alwaysinline`.
    Required,
    /// The same, in code that no pass will optimise.
    Lowering,
    Profitable,
    /// The same, for a function that is visited again, or whose callers are.
    Early,
}

impl Policy {
    pub fn optimizes(self) -> bool {
        !matches!(self, Self::Required | Self::Lowering)
    }
}

#[derive(Default)]
pub struct Inliner {
    splicer: Splicer,
    scopes: InlinedScopes,
    repetitions: Vec<Repetition>,
    /// Whether the function can have alias scopes.
    keeps_scopes: bool,
    pending: Vec<Candidate>,
    /// Each inlined callee, with the entry for the body that held its call.
    history: Vec<(GlobalId, Option<usize>)>,
    agreements: FxHashMap<[ir::AttrSetId; 2], Agreement>,
    values: IdVec<InstId, Estimate>,
    live: IdVec<BlockId, bool>,
}

#[derive(Clone, Copy)]
struct Candidate {
    call: InstId,
    origin: Option<usize>,
    is_cold: bool,
    repetition: Repetition,
    /// It was turned down where it came from, and nothing has changed.
    is_stale: bool,
    /// How many of the bodies that it came through are copies, and not the only one.
    copies: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Estimate {
    Unknown,
    Constant(Value),
    InSlot,
}

impl Inliner {
    pub fn run(&mut self, ed: &mut Editor<'_>, callees: &impl Callees, policy: Policy) {
        self.history.clear();
        if !self.find_calls(ed, callees) {
            return;
        }
        self.keeps_scopes = policy.optimizes() && !ed.has_second_returns();
        self.splicer.spares_markers = policy == Policy::Lowering;
        let (start, mut growth) = (ed.inst_capacity(), 0u32);
        let may_wait = policy == Policy::Early && ed.module.attrs.function(ed.own_attrs()).has(AttrKind::AlwaysInline);
        // The last call of a block goes first, so that splitting the block moves few instructions.
        while let Some(candidate) = self.pending.pop() {
            let Some(body) = ed.direct_callee(candidate.call).and_then(|id| callees.body(id)) else { continue };
            let Body { f: callee, summary: Some(summary) } = body else { continue };
            let is_required = ed.call_has(candidate.call, AttrSlot::Function, AttrKind::AlwaysInline);
            let joins = candidate.copies == 0 && callees.has_one_caller(callee.id);
            let is_wanted = is_required || joins;
            let may_pay = policy.optimizes() && !candidate.is_stale && summary.size <= MAX_ESTIMATED;
            if may_wait && is_required && summary.size > MAX_RECOPIED {
                continue;
            }
            if (is_wanted || may_pay)
                && ed.inst_capacity() - start < HARD_MAX_GROWTH
                && self.is_allowed(ed, candidate, callee.id, summary, is_required)
                && (is_wanted
                    || self.pays(ed, candidate, callee, summary, growth)
                    || (growth <= MAX_GROWTH && self.frees_calls(ed, callees, callee.id, summary)))
                && ed.spend_fuel()
            {
                growth = growth.saturating_add(summary.size);
                let copies = candidate.copies + usize::from(!joins);
                self.inline(ed, Candidate { copies, ..candidate }, callee, summary);
            }
        }
    }

    fn find_calls(&mut self, ed: &mut Editor<'_>, callees: &impl Callees) -> bool {
        let cfg = ed.cfg();
        find_warm_blocks(ed, cfg.rpo(), &mut self.live);
        find_repetitions(&cfg, &mut self.repetitions);
        for (&block, &repetition) in cfg.rpo().iter().zip(&self.repetitions) {
            let calls = ed.insts(block).filter(|&id| ed.callee(id).is_some_and(|id| callees.body(id).is_some()));
            let is_cold = !self.live[block];
            self.pending.extend(calls.map(|call| Candidate {
                repetition,
                call,
                origin: None,
                is_cold,
                is_stale: false,
                copies: 0,
            }));
        }
        !self.pending.is_empty()
    }

    fn is_allowed(
        &mut self,
        ed: &Editor<'_>,
        at: Candidate,
        callee: GlobalId,
        summary: &Summary,
        is_required: bool,
    ) -> bool {
        let (Op::Call(site) | Op::Invoke(site)) = ed[at.call].op else { return false };
        let (site, module) = (ed.call_site(site), ed.module);
        let [site_attrs, callee_attrs] = ed.call_attrs(at.call, AttrSlot::Function);
        let refused = site_attrs.has(AttrKind::NoInline)
            || (callee_attrs.has(AttrKind::NoInline) && !site_attrs.has(AttrKind::AlwaysInline));
        let mut origins = std::iter::successors(at.origin, |&origin| self.history[origin].1).take(MAX_DEPTH);
        let recurs = (callee == ed.id && (is_required || !may_unfold(ed, at, summary)))
            || origins.any(|origin| self.history[origin].0 == callee);
        if refused || recurs || site.tail == TailKind::MustTail || site.has_unknown_bundles() {
            return false;
        }
        if !funclets::allow(ed, at.call, summary) {
            return false;
        }
        // An exception leaves the stack pointer where the callee has put it, and a suspension may follow.
        if summary.moves_stack_pointer && ed.as_invoke(at.call).is_some() && crate::coroutine::is_unsplit(ed) {
            return false;
        }
        let agreement = self.agreement(ed, callee);
        let personality = ed.personality();
        may_inline(module, ed.id, callee, summary, agreement, is_required)
            && header(module, callee).personality.is_none_or(|own| personality.is_none_or(|other| other == own))
    }

    fn agreement(&mut self, ed: &Editor<'_>, callee: GlobalId) -> Agreement {
        self.agreement_of(ed.module, ed.own_attrs(), callee)
    }

    fn agreement_of(&mut self, module: &Module, caller: AttrListId, callee: GlobalId) -> Agreement {
        let attrs = &module.attrs;
        let [own, other] = [caller, header(module, callee).attrs].map(|list| attrs.list(list).function);
        let compare = || Agreement::between(&module.triple, attrs.set(own), attrs.set(other));
        *self.agreements.entry([own, other]).or_insert_with(compare)
    }

    /// Whether the callee has calls that need a processor feature which only the caller has. They are most often
    /// wrappers of one instruction, and the callee's size and frame are mostly those calls.
    fn frees_calls(&mut self, ed: &Editor<'_>, callees: &impl Callees, callee: GlobalId, summary: &Summary) -> bool {
        if !self.agreement(ed, callee).adds_features {
            return false;
        }
        let lacking = header(ed.module, callee).attrs;
        summary.calls.iter().any(|&inner| {
            let inner_summary = callees.body(inner).and_then(|body| body.summary.as_ref());
            inner_summary.is_some_and(|inner| inner.size <= THRESHOLD)
                && self.agreement_of(ed.module, lacking, inner).exceeds_features
                && !self.agreement(ed, inner).exceeds_features
        })
    }

    /// Makes the caller's attributes, and those of the calls that it has just taken in, true of the callee's code.
    fn reconcile_attributes(&mut self, ed: &mut Editor<'_>, callee: GlobalId) {
        let (attrs, agreement) = (&ed.module.attrs, self.agreement(ed, callee));
        if agreement.weakens_caller {
            let callee = attrs.function(header(ed.module, callee).attrs);
            ed.set_own_attrs(attrs.edit(ed.own_attrs(), AttrSlot::Function, |set| {
                *set = set.iter().filter(|attribute| !is_lost(attribute, callee)).cloned().collect();
            }));
        }
        if !agreement.marks_calls {
            return;
        }
        for &CopiedCall { call, .. } in &self.splicer.calls {
            if ed.intrinsic(call).is_none() && !ed.call_has(call, AttrSlot::Function, AttrKind::Builtin) {
                ed.add_call_attribute(call, AttrSlot::Function, Attribute::Enum(AttrKind::NoBuiltin));
            }
        }
    }

    fn pays(&mut self, ed: &Editor<'_>, at: Candidate, callee: &Function, summary: &Summary, growth: u32) -> bool {
        let (own, has) =
            (ed.module.attrs.function(ed.own_attrs()), |kind| ed.call_has(at.call, AttrSlot::Function, kind));
        let threshold = if growth > MAX_GROWTH || own.has(AttrKind::MinSize) {
            0
        } else if at.is_cold || has(AttrKind::Cold) {
            COLD_THRESHOLD
        } else if own.has(AttrKind::OptSize) {
            SMALL_CODE_THRESHOLD
        } else if ed.call_attrs(at.call, AttrSlot::Function)[0].has(AttrKind::Hot) {
            HOT_THRESHOLD
        } else if has(AttrKind::InlineHint) {
            HINTED_THRESHOLD
        } else {
            THRESHOLD
        };
        let limit = threshold + cost::size(ed.module, ed, at.call);
        // A loop with no call left in it keeps its values in registers, and may be vectorised.
        let frees_loop = threshold >= THRESHOLD
            && at.repetition == Repetition::InTightLoop
            && !summary.has_warm_calls
            && summary.warm_size <= LEAF_THRESHOLD
            && summary.size <= 2 * LEAF_THRESHOLD;
        summary.frame <= MAX_FRAME && (summary.size <= limit || frees_loop || self.fits(ed, at.call, callee, limit))
    }

    /// Whether the callee's size would be at most `limit`, given the call's arguments.
    fn fits(&mut self, ed: &Editor<'_>, call: InstId, callee: &Function, mut limit: u32) -> bool {
        let in_slot = |value| split_offset(ed, value).0.as_local().is_some_and(|id| slot_type(ed, id).is_some());
        let estimate = |&argument: &Value| match argument {
            _ if argument.is_constant() => Estimate::Constant(argument),
            _ if in_slot(argument) => Estimate::InSlot,
            _ => Estimate::Unknown,
        };
        self.values.clear();
        self.values.extend(ed.args(call).iter().take(callee.params().len()).map(estimate));
        if self.values.iter().all(|&value| value == Estimate::Unknown) {
            return false;
        }
        self.values.resize(callee.inst_capacity(), Estimate::Unknown);
        self.live.reset(callee.block_capacity(), false);
        self.live[callee.entry()] = true;
        // What accesses to slots have saved, which is owed again if a slot turns out to escape.
        let mut saved = 0;
        for &block in &callee.block_order {
            if !self.live[block] {
                continue;
            }
            for id in callee.insts(block) {
                let mut size = cost::size(ed.module, callee, id);
                let known = |value: Value| value.as_local().map_or(Estimate::Unknown, |id| self.values[id]);
                let operands = callee.operands(id);
                let (mut value, mut taken) = (Estimate::Unknown, None);
                match (callee[id].op, operands.iter().position(|&operand| known(operand) == Estimate::InSlot)) {
                    (Op::Phi, _) => {}
                    (Op::Gep(_), Some(0)) if size == 0 => value = Estimate::InSlot,
                    (Op::Load(_), Some(Load::POINTER)) | (Op::Store(_), Some(Store::POINTER)) => {
                        saved += std::mem::take(&mut size)
                    }
                    (Op::Call(_), Some(_)) if callee.intrinsic(ed.module, id).is_some() => {}
                    (_, Some(_)) => {
                        size += std::mem::take(&mut saved);
                        for value in self.values.iter_mut().filter(|value| **value == Estimate::InSlot) {
                            *value = Estimate::Unknown;
                        }
                    }
                    _ if operands
                        .iter()
                        .take(MAX_LEADING_OPERANDS)
                        .any(|&operand| known(operand) != Estimate::Unknown) =>
                    {
                        let constant =
                            |&operand: &Value| if let Estimate::Constant(it) = known(operand) { it } else { operand };
                        let operands: SmallVec<[Value; 4]> =
                            operands.iter().take(TOO_MANY_OPERANDS).map(constant).collect();
                        taken = taken_target(ed.module, callee, id, operands[0]);
                        let folded = if operands.len() < TOO_MANY_OPERANDS {
                            fold_with(ed, callee, id, &operands)
                        } else {
                            None
                        };
                        value = folded.filter(|folded| folded.is_constant()).map_or(value, Estimate::Constant);
                        size = if taken.is_some() || folded.is_some() { 0 } else { size };
                    }
                    _ => {}
                }
                self.values[id] = value;
                match taken {
                    Some(target) => self.live[target] = true,
                    None if callee[id].op.is_terminator() => {
                        for to in callee.successors(block) {
                            self.live[to] = true;
                        }
                    }
                    None => {}
                }
                let Some(left) = limit.checked_sub(size) else { return false };
                limit = left;
            }
        }
        true
    }

    fn inline(&mut self, ed: &mut Editor<'_>, at: Candidate, callee: &Function, summary: &Summary) {
        ed.explain(|ed| {
            format!("inline: @{} into @{}", ed.module.global(callee.id).name, ed.module.global(ed.id).name)
        });
        let runs = match at.repetition {
            _ if !self.keeps_scopes => Runs::Unknown,
            Repetition::None => Runs::Once,
            _ => Runs::Repeatedly,
        };
        self.scopes.plan(ed, at.call, callee, summary, runs);
        self.splicer.splice(ed, at.call, callee, summary);
        self.scopes.apply(ed, callee, |id| self.splicer.copy_of(id));
        self.reconcile_attributes(ed, callee.id);
        if ed.personality().is_none() {
            ed.adopted_personality = header(ed.module, callee.id).personality;
        }
        let is_as_before = summary.is_combined && !self.agreement(ed, callee.id).adds_features;
        let origin = Some(self.history.len());
        self.history.push((callee.id, at.origin));
        if !self.splicer.calls.is_empty() {
            find_warm_blocks(callee, &callee.block_order, &mut self.live);
        }
        for &CopiedCall { call, block, has_gained } in &self.splicer.calls {
            let own = summary.repetitions.get(block.index()).copied().unwrap_or_default();
            let is_hotter = at.repetition == Repetition::InTightLoop && own != Repetition::InTightLoop;
            self.pending.push(Candidate {
                call,
                origin,
                repetition: own.max(at.repetition),
                is_cold: at.is_cold || !self.live[block],
                is_stale: (is_as_before && !has_gained && !is_hotter) || at.copies > MAX_COPIES,
                copies: at.copies,
            });
        }
    }
}

/// Whether a function is a small walk of a tree, most of whose calls are for leaves and do next to nothing.
fn may_unfold(ed: &Editor<'_>, at: Candidate, own: &Summary) -> bool {
    let branches = own.calls.iter().filter(|&&callee| callee == ed.id).count();
    at.origin.is_none()
        && own.size <= MAX_UNFOLDED
        && !own.has_frame()
        && (branches > 1 || at.repetition != Repetition::None)
}

/// Marks all blocks but those that only an exception reaches and those that end the program.
fn find_warm_blocks(f: &Function, order: &[BlockId], warm: &mut IdVec<BlockId, bool>) {
    warm.reset(f.block_capacity(), false);
    warm[f.entry()] = true;
    for &block in order {
        let last = f.last(block).map(|last| f[last].op);
        warm[block] &= !matches!(last, Some(Op::Unreachable));
        if warm[block] {
            let normal = if let Some(Op::Invoke(_)) = last { 1 } else { usize::MAX };
            let is_open = |&to: &BlockId| f.last(to).is_some_and(|last| !matches!(f[last].op, Op::Unreachable));
            for successor in f.successors(block).take(normal).filter(is_open) {
                warm[successor] = true;
            }
        }
    }
}

fn header(module: &Module, id: GlobalId) -> &ir::FunctionHeader {
    module.global(id).as_function().expect("only a function has a body")
}

/// Whether anything in the callee, or between the two functions, forbids inlining.
pub fn may_inline(
    module: &Module,
    caller: GlobalId,
    callee: GlobalId,
    summary: &Summary,
    agreement: Agreement,
    is_required: bool,
) -> bool {
    let is_special = |&set: &ir::AttrSetId| {
        let kinds = [AttrKind::InAlloca, AttrKind::Preallocated, AttrKind::SwiftError];
        kinds.into_iter().any(|kind| module.attrs.set(set).has(kind))
    };
    agreement.allows(summary, is_required)
        && summary.frame_use <= if is_required { FrameUse::Inspects } else { FrameUse::None }
        && (is_required || !summary.moves_stack_pointer)
        && !module.is_replaceable(callee)
        && header(module, caller).gc == header(module, callee).gc
        && header(module, callee).prologue.is_none()
        && !module.attrs.list(header(module, callee).attrs).params.iter().any(is_special)
}
