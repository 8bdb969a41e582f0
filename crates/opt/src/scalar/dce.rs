//! Dead code elimination: keeps what has an effect and all that it depends on, so dead cycles of phis go too.
//!
//! Leaves the control flow alone. Linear in the number of operands.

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
        pending.iter().for_each(|&id| live[id] = true);
        while let Some(id) = pending.pop() {
            let operands = ed.operands(id).iter().filter_map(|operand| operand.as_local());
            pending.extend(operands.filter(|&operand| !std::mem::replace(&mut live[operand], true)));
        }

        pending.extend(ed.all_insts().filter(|&id| !live[id]));
        if !pending.is_empty() && ed.spend_fuel() {
            pending.iter().for_each(|&id| ed.truncate_operands(id, 0));
            pending.iter().for_each(|&id| ed.erase(id));
        }
        pending.clear();
    }
}
