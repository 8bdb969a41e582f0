//! Neighbours that make one instruction: two accesses as a pair, and an access with a step of its base.
//!
//! That is only known once registers and offsets are. Machine IR keeps them apart, so debug info follows each.

use codegen::mir::Reg;

use super::{Encoder, with_registers};
use crate::inst::{Anchor, FIRST, INDEX, Inst, Operands, inst};
use crate::registers::{SP, code};
use crate::table::{self as a64, Row, Traits, pair, single};

fn pair_row(access: &Inst) -> Option<&'static Row> {
    let rows = [
        (&a64::LDR, &a64::LDP),
        (&a64::STR, &a64::STP),
        (&a64::LDR_V, &a64::LDP_V),
        (&a64::STR_V, &a64::STP_V),
        (&a64::LDRS_X, &a64::LDPSW),
    ];
    rows.into_iter().find(|&(single, _)| access.op.is(single)).map(|(_, pair)| pair)
}

/// Whether an instruction is an access that could be half of a pair.
#[inline]
pub fn may_pair(access: &Inst) -> bool {
    let op = access.op;
    op.row.has(Traits::LOADS | Traits::STORES)
        && op.size >= 4
        && !op.is_volatile
        && !access.uses[INDEX].is_some()
        && !matches!(op.anchor, Anchor::Global(..) | Anchor::Pool)
        && pair_row(access).is_some()
}

/// The register that an instruction adds a small number to in place, and that number.
#[inline]
pub fn step_of(inst: &Inst) -> Option<(Reg, i32)> {
    let (op, fields) = (inst.op, (inst.op.bits >> 10 & 0x1fff) as i32);
    let step = if op.is(&a64::ADD_IMM) {
        fields
    } else if op.is(&a64::SUB_IMM) {
        -fields
    } else {
        return None;
    };
    let is_in_place = op.size == 8 && op.anchor == Anchor::None && inst.def == inst.uses[FIRST] && inst.def != SP;
    (is_in_place && fields < 0x1000).then_some((inst.def, step))
}

/// The register that is loaded or stored.
fn moved(access: &Inst) -> Reg {
    if access.op.row.has(Traits::LOADS) { access.def } else { access.uses[FIRST] }
}

/// A pair's offset in its field, if it fits.
pub fn pair_offset(offset: i32, size: u8) -> Option<u32> {
    let scaled = offset / i32::from(size);
    (offset % i32::from(size) == 0 && (-64..64).contains(&scaled)).then_some((scaled as u32 & 0x7f) << 15)
}

/// A single access with no offset yet, made to move its base. `when` is before or after.
pub fn moving(word: u32, when: u32, step: i32) -> Option<u32> {
    (-0x100..0x100).contains(&step).then_some(word & !single::SCALED | when | (step as u32 & 0x1ff) << 12)
}

impl Encoder<'_> {
    /// Writes an instruction along with some that follow it, and gives how many of those. If that is none, it writes nothing.
    #[inline]
    pub(super) fn fuse(&mut self, first: &Inst, rest: &[Inst]) -> usize {
        let fused = if first.op.row.has(Traits::LOADS | Traits::STORES) {
            self.as_pair(first, rest).or_else(|| Some((self.with_step(first, step_of(&rest[0])?, false)?, 1)))
        } else {
            step_of(first).and_then(|step| Some((self.with_step(&rest[0], step, true)?, 1)))
        };
        let Some((word, count)) = fused else { return 0 };
        self.word(word);
        count
    }

    fn as_pair(&self, first: &Inst, rest: &[Inst]) -> Option<(u32, usize)> {
        let (second, size) = (&rest[0], first.op.size);
        if first.op.bits != second.op.bits || !may_pair(first) || !may_pair(second) {
            return None;
        }
        let ((base, offset), (other_base, other_offset)) = (self.place(first)?, self.place(second)?);
        let overwrites = first.def.is_some() && [base, second.def].contains(&first.def);
        if base != other_base || offset.abs_diff(other_offset) != size.into() || overwrites {
            return None;
        }
        let (regs, offset) = if offset < other_offset {
            ([first, second].map(moved), offset)
        } else {
            ([second, first].map(moved), other_offset)
        };
        let word = inst(pair_row(first)?, size).op.bits | code(regs[0]) | code(regs[1]) << 10 | code(base) << 5;
        if let Some((pointer, step)) = rest.get(1).and_then(step_of)
            && pointer == base
            && !regs.contains(&base)
            && (offset == 0 || offset == step)
            && let Some(field) = pair_offset(step, size)
        {
            return Some((word | if offset == 0 { pair::AFTER } else { pair::BEFORE } | field, 2));
        }
        Some((word | pair::OFFSET | pair_offset(offset, size)?, 1))
    }

    /// One access, which comes before its base's step or after it.
    fn with_step(&self, access: &Inst, (pointer, step): (Reg, i32), follows_step: bool) -> Option<u32> {
        let (op, row) = (access.op, access.op.row);
        let is_single = row.has(Traits::LOADS | Traits::STORES) && !row.has(Traits::BARE | Traits::EFFECT);
        if !is_single || op.anchor != Anchor::Zero || access.uses[INDEX].is_some() || op.is_volatile {
            return None;
        }
        let (base, offset) = self.place(access)?;
        if base != pointer || moved(access) == base {
            return None;
        }
        // From where the base was at first.
        let when = match if follows_step { offset + step } else { offset } {
            0 => single::AFTER,
            offset if offset == step => single::BEFORE,
            _ => return None,
        };
        moving(with_registers(&access.third(base)), when, step)
    }
}
