//! What the rest of the program needs to know about a body. Linear in its operands.

use ir::attribute::AttrSlot;
use ir::{AttrKind, Function, GlobalId, InstId, Intrinsic, Op, TailKind, Type, Value};

use super::reach::may_name_global;
use crate::memory::{Usage, slot_type};
use crate::{Editor, cost};

/// A function's code, with its summary if that is up to date. Only a compacted function has one.
pub struct Body {
    pub f: Function,
    pub summary: Option<Summary>,
}

#[derive(Default)]
pub struct Summary {
    /// By [`cost::size`].
    pub size: u32,
    /// The bytes of its stack slots.
    pub frame: u64,
    /// The callee of each direct call, intrinsics included.
    pub calls: Vec<GlobalId>,
    /// The constants that it only loads through.
    pub loaded: Vec<Value>,
    /// The other constants that may name a global.
    pub mentioned: Vec<Value>,
    /// Something in it has a meaning only in a frame of its own.
    pub needs_own_frame: bool,
    pub has_funclets: bool,
    pub moves_stack_pointer: bool,
    /// It makes a call whose convention depends on the processor's features.
    pub passes_vectors: bool,
    pub is_irreducible: bool,
    /// The combiner has seen all of it.
    pub is_combined: bool,
}

impl Summary {
    pub fn of(ed: &mut Editor<'_>) -> Self {
        let mut summary = Self::default();
        let cfg = ed.cfg();
        for &block in cfg.rpo() {
            for index in 0..cfg.predecessors(block).len() {
                let source = cfg.predecessors(block)[index];
                if cfg.rpo_index(source) >= cfg.rpo_index(block) {
                    summary.is_irreducible |= !ed.dominators().dominates(block, source);
                }
            }
        }
        summary.needs_own_frame = ed.block_order.iter().any(|&block| ed.is_address_taken(block));
        ed.all_insts().for_each(|id| summary.add(ed, id));
        summary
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
                if let Some(callee) = super::direct_callee(ed, id) {
                    self.calls.push(callee);
                    operands = &operands[1..];
                }
            }
            Op::Alloca(..) => match slot_type(ed, id) {
                Some(ty) => self.frame = self.frame.saturating_add(ed.module.types.size_of(ty)),
                None => self.moves_stack_pointer = true,
            },
            Op::IndirectBr => self.needs_own_frame = true,
            Op::CatchSwitch(_) | Op::CleanupPad => self.has_funclets = true,
            _ => {}
        }
        self.mentioned.extend(operands.iter().filter(|&&operand| may_name_global(operand)));
    }

    fn add_call(&mut self, ed: &Editor<'_>, id: InstId, site: &ir::CallSite) {
        match ed.intrinsic(id) {
            Some(Intrinsic::VaStart) => self.needs_own_frame = true,
            Some(Intrinsic::Other) => {
                let name = ed.callee(id).map_or(&[][..], |callee| &ed.module.global(callee).name);
                let tied = [&b"llvm.local"[..], b"llvm.coro.", b"llvm.eh.", b"llvm.icall.", b"llvm.experimental.de"];
                self.needs_own_frame |= tied.iter().any(|prefix| name.starts_with(prefix));
            }
            Some(_) => {}
            None => {
                let [own, callee] = ed.call_attrs(id, AttrSlot::Function);
                let is_tied = |kind| own.has(kind) || callee.has(kind);
                self.needs_own_frame |= site.tail == TailKind::MustTail
                    || is_tied(AttrKind::ReturnsTwice)
                    || is_tied(AttrKind::NoDuplicate);
                let is_wide = |ty: Type| ty.is_vector() || (ty.is_aggregate() && ed.module.types.size_of(ty) > 16);
                self.passes_vectors |= is_wide(ed[id].ty) || ed.args(id).iter().any(|&arg| is_wide(ed.ty(arg)));
            }
        }
    }

    /// Every constant that may name a global.
    pub fn references(&self) -> impl Iterator<Item = Value> {
        self.calls.iter().map(|&callee| callee.into()).chain(self.loaded.iter().chain(&self.mentioned).copied())
    }
}

fn only_loads(ed: &Editor<'_>, id: InstId) -> bool {
    match ed[id].op {
        Op::Load(_) => ed.is_simple(id),
        _ => ed[id].ty.is_ptr() && Usage::of(ed, id).is_some_and(|usage| !usage.written),
    }
}
