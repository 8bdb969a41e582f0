//! Which instructions may leave a loop.

use codegen::hoist::Hoist;
use codegen::mir::{Class, Reg};

use crate::inst::{Anchor, BASE, Inst, Op, SECOND, inst, moves};
use crate::registers::{SCALAR, XMMWORD, YMMWORD};
use crate::table::{self as x86, Form, Traits};

impl Hoist for Op {
    #[inline]
    fn is_movable(inst: &Inst) -> bool {
        let (op, row) = (inst.op, inst.op.row);
        if row.has(Traits::FLAGS | Traits::TESTS) || inst.implicit.is_some() {
            return false;
        }
        match op.anchor {
            // A small number is made at no cost.
            Anchor::None if op.is(&x86::NUMBER) => i32::try_from(op.number()).is_err() && op.size == 8,
            Anchor::None => {
                row.has(Traits::SSE | Traits::VEX) || op.is(&x86::ZERO) || op.is(&x86::MOVZX_8) || op.is(&x86::MOVZX_16)
            }
            Anchor::Pool => row.has(Traits::SSE | Traits::VEX) || op.is(&x86::LEA),
            Anchor::Global(..) => op.is(&x86::LEA),
            _ => false,
        }
    }

    #[inline]
    fn constant_operand(reader: &Inst) -> Option<(Inst, Class, usize)> {
        let (op, row) = (reader.op, reader.op.row);
        if !matches!(op.anchor, Anchor::Pool)
            || row.form != Form::Load
            || !row.has(Traits::TIED)
            || !row.has(Traits::SSE | Traits::VEX)
        {
            return None;
        }
        // On i686 the address may take a register.
        if reader.uses[BASE].is_some() || !row.syntax.contains("xmm/m") && !row.syntax.contains("ymm/m") {
            return None;
        }
        let class = match (row.memory_bytes, op.size) {
            (4 | 8, _) => SCALAR,
            (16, _) | (0, 16) => XMMWORD,
            (0, 32) => YMMWORD,
            _ => return None,
        };
        let load =
            Inst::new(Op { anchor: op.anchor, displacement: op.displacement, ..inst(moves(class).0, class.bytes).op });
        Some((load, class, if row.has(Traits::ACCUMULATES) { BASE } else { SECOND }))
    }

    fn without_memory(inst: &Inst) -> Inst {
        debug_assert!(inst.uses[BASE] == Reg::NONE);
        Inst { op: Op { anchor: Anchor::None, displacement: 0, ..inst.op }, ..*inst }
    }
}
