//! Dead code elimination: keeps what has an effect and all that it depends on, so dead cycles of phis go too.
//!
//! Needs no analysis, and keeps the control flow. Linear in the number of operands.

use ir::{IdVec, InstId};

use crate::Editor;

#[derive(Default)]
pub struct Dce {
    live: IdVec<InstId, bool>,
    pending: Vec<InstId>,
}

impl Dce {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        let Self { live, pending } = self;
        live.reset(ed.inst_capacity(), false);
        pending.extend(ed.all_insts().filter(|&id| !ed.is_removable(id)));
        for &id in pending.iter() {
            live[id] = true;
        }
        while let Some(id) = pending.pop() {
            for operand in ed.operands(id).iter().filter_map(|operand| operand.as_local()) {
                if !live[operand] {
                    live[operand] = true;
                    pending.push(operand);
                }
            }
        }

        pending.extend(ed.all_insts().filter(|&id| !live[id]));
        if !pending.is_empty() && ed.spend_fuel() {
            ed.erase_all(pending);
        }
        pending.clear();
    }
}
