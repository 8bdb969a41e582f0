//! What the rest of the program needs to know about a body. Linear in its operands.

use ir::attribute::AttrSlot;
use ir::flow::Cfg;
use ir::{AttrKind, Function, GlobalId, Id, InstId, Linkage, Op, TailKind, Type, Value};

use super::noalias::Promises;
use crate::memory::{Usage, object_size};
use crate::{Editor, FrameUse, cost};

/// A loop with no more blocks than this between its header and a latch is likely to run most of them each time.
const MAX_TIGHT_BLOCKS: u32 = 24;

/// A function's code, with its summary if that is up to date. Only a compacted function has one.
pub struct Body {
    pub f: Function,
    pub summary: Option<Summary>,
}

#[derive(Default)]
pub struct Summary {
    /// By [`cost::size`].
    pub size: u32,
    /// The size without the blocks that end the program or panic.
    pub warm_size: u32,
    /// Whether any other block has a call that is not of an intrinsic.
    pub has_warm_calls: bool,
    /// The constant that it always returns.
    pub result: Option<Value>,
    /// A bit for each of its first parameters that it does not use.
    pub unused_parameters: u64,
    /// The bytes of its stack slots.
    pub frame: u64,
    /// The callee of each direct call, intrinsics included.
    pub calls: Vec<GlobalId>,
    /// The constants that it only loads through.
    pub loaded: Vec<Value>,
    /// The other constants that may name a global.
    pub mentioned: Vec<Value>,
    /// The most that anything in it depends on its frame.
    pub frame_use: FrameUse,
    pub has_second_returns: bool,
    /// Whether it has pads of each kind: those of any funclet, those of a handler that is one, and landing pads.
    pub has_funclets: bool,
    pub has_handlers: bool,
    pub has_landing_pads: bool,
    pub moves_stack_pointer: bool,
    /// The bytes of the widest vector that it passes or gets back. How that is done depends on the processor's features.
    pub widest_passed: u64,
    /// This is only looked into if the function may have no definition to call, and so has to be inlined.
    pub is_free_of_floats: bool,
    pub has_cycle: bool,
    /// Which blocks are in loops. It is empty if none is.
    pub repetitions: Vec<Repetition>,
    pub is_irreducible: bool,
    pub promises: Promises,
    /// The combiner has seen all of it.
    pub is_combined: bool,
    /// A pass has made it, and none has run on it yet.
    pub is_new: bool,
}

impl Summary {
    pub fn of(ed: &mut Editor<'_>) -> Self {
        let mut summary = Self { promises: Promises::of(ed), ..Self::default() };
        let cfg = ed.cfg();
        for &block in cfg.rpo() {
            for &source in cfg.predecessors(block) {
                if cfg.rpo_index(source) >= cfg.rpo_index(block) {
                    summary.has_cycle = true;
                    summary.is_irreducible |= !ed.dominators().dominates(block, source);
                }
            }
        }
        if ed.has_taken_addresses() {
            summary.frame_use = FrameUse::Owns;
        }
        if summary.has_cycle {
            find_repetitions(&cfg, &mut summary.repetitions);
        }
        if ed.module.global(ed.id).linkage == Linkage::AvailableExternally {
            summary.is_free_of_floats = !ed.all_insts().any(|id| has_floats(ed, id));
        }
        let mut results = Vec::new();
        for &block in &ed.block_order {
            let (last, size, has_warm_calls) = (ed.terminator(block), summary.size, summary.has_warm_calls);
            for id in ed.insts(block) {
                summary.add(ed, id);
            }
            match ed[last].op {
                Op::Unreachable => summary.has_warm_calls = has_warm_calls,
                _ => summary.warm_size += summary.size - size,
            }
            if ed[last].op == Op::Ret {
                results.extend(ed.operands(last));
            }
        }
        if results.iter().all(|result: &Value| result.is_constant() && *result == results[0]) {
            summary.result = results.first().copied();
        }
        for param in ed.params().take(u64::BITS as usize).filter(|&param| ed.use_count(param) == 0) {
            summary.unused_parameters |= 1 << param.index();
        }
        summary
    }

    /// Whether a parameter is known not to be used.
    pub fn ignores(&self, index: usize) -> bool {
        index < u64::BITS as usize && self.unused_parameters & (1 << index) != 0
    }

    #[inline]
    fn add(&mut self, ed: &Editor<'_>, id: InstId) {
        self.size = self.size.saturating_add(cost::size(ed.module, ed, id));
        let mut operands = ed.operands(id);
        match ed[id].op {
            Op::Load(_) | Op::Gep(_) if may_name_global(operands[0]) && only_loads(ed, id) => {
                self.loaded.push(operands[0]);
                operands = &operands[1..];
            }
            Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) => {
                self.add_call(ed, id, ed.call_site(call));
                if let Some(callee) = ed.direct_callee(id) {
                    self.calls.push(callee);
                    operands = &operands[1..];
                }
            }
            Op::Alloca(..) => match object_size(ed, id.into()) {
                Some(size) if ed.is_static_alloca(id) => self.frame = self.frame.saturating_add(size),
                _ => self.moves_stack_pointer = true,
            },
            Op::IndirectBr => self.frame_use = FrameUse::Owns,
            Op::CleanupPad => self.has_funclets = true,
            Op::CatchSwitch(_) => (self.has_funclets, self.has_handlers) = (true, true),
            Op::LandingPad(_) => self.has_landing_pads = true,
            _ => {}
        }
        for &operand in operands {
            if may_name_global(operand) {
                self.mentioned.push(operand);
            }
        }
    }

    fn add_call(&mut self, ed: &Editor<'_>, id: InstId, site: &ir::CallSite) {
        self.frame_use = self.frame_use.max(ed.frame_use(id));
        if ed.intrinsic(id).is_some() {
            return;
        }
        if site.tail == TailKind::MustTail || ed.call_has(id, AttrSlot::Function, AttrKind::NoDuplicate) {
            self.frame_use = FrameUse::Owns;
        }
        self.has_warm_calls = true;
        self.has_second_returns |= ed.returns_twice(id);
        for ty in ed.args(id).iter().map(|&arg| ed.ty(arg)).chain([ed[id].ty]).filter(|ty| !ty.is_scalar()) {
            self.widest_passed = self.widest_passed.max(widest_vector(ed, ty));
        }
    }

    /// Whether it has anything on the stack.
    pub fn has_frame(&self) -> bool {
        self.frame > 0 || self.moves_stack_pointer
    }

    /// Every constant that may name a global.
    pub fn references(&self) -> impl Iterator<Item = Value> {
        self.calls.iter().map(|&callee| callee.into()).chain(self.loaded.iter().chain(&self.mentioned).copied())
    }
}

#[inline]
pub fn may_name_global(value: Value) -> bool {
    value.is_constant() && value.as_small_int().is_none()
}

fn has_floats(ed: &Editor<'_>, id: InstId) -> bool {
    let inputs = ed.inputs(id).iter().filter(|input| input.as_block().is_none());
    inputs.map(|&input| ed.ty(input)).chain([ed[id].ty]).any(|ty| ed.module.types.scalar(ty).is_float())
}

/// The most bytes that a vector in a value of this type may have.
fn widest_vector(ed: &Editor<'_>, ty: Type) -> u64 {
    let size = if ty.is_vector() || ty.is_aggregate() { ed.module.types.size_of(ty) } else { 0 };
    if ty.is_vector() || size > ed.module.triple.feature_free_aggregate_bytes() { size } else { 0 }
}

fn only_loads(ed: &Editor<'_>, id: InstId) -> bool {
    match ed[id].op {
        Op::Load(_) => ed.is_simple(id),
        _ => ed[id].ty.is_ptr() && Usage::of(ed, id).is_some_and(|usage| !usage.written),
    }
}

/// Whether a block may run more than once in one call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Repetition {
    #[default]
    None,
    Possible,
    InTightLoop,
}

/// Gives each reachable block its repetition, in reverse post-order. A block of a cycle stands between the two ends of
/// some edge that goes back.
pub fn find_repetitions(cfg: &Cfg, repetitions: &mut Vec<Repetition>) {
    repetitions.clear();
    let (mut cycle_end, mut tight_end) = (None, None);
    for (&block, index) in cfg.rpo().iter().zip(0..) {
        let last = cfg.last_source(block);
        cycle_end = cycle_end.max(last);
        if last <= Some(index + MAX_TIGHT_BLOCKS) {
            tight_end = tight_end.max(last);
        }
        repetitions.push(match Some(index) {
            here if here <= tight_end => Repetition::InTightLoop,
            here if here <= cycle_end => Repetition::Possible,
            _ => Repetition::None,
        });
    }
}
