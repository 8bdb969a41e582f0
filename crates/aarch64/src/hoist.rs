//! Which instructions may leave a loop.

use codegen::hoist::Hoist;
use codegen::mir::Class;

use crate::inst::{Anchor, Inst, Op};
use crate::table as a64;

impl Hoist for Op {
    #[inline]
    fn is_movable(inst: &Inst) -> bool {
        let op = inst.op;
        inst.implicit.is_none() && !op.is(&a64::COPY) && (op.is_pure() || op.anchor == Anchor::Pool)
    }

    /// No instruction computes with memory.
    fn constant_operand(_: &Inst) -> Option<(Inst, Class, usize)> {
        None
    }

    fn without_memory(inst: &Inst) -> Inst {
        *inst
    }
}
