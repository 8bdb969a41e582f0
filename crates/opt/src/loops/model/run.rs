//! Counts for tests that are not affine, such as that of a bit which is shifted along: if a test depends only on
//! constants, the loop is run on them for a few iterations.

use ir::{InstId, Op, Value};
use smallvec::SmallVec;

use super::{Count, Model, Sum, Test};
use crate::Editor;

const MAX_ITERATIONS: u32 = 64;
/// The most instructions that a test may depend on.
const MAX_INSTS: usize = 8;

type Values = SmallVec<[(InstId, Value); MAX_INSTS]>;

impl Model<'_> {
    pub(super) fn count_by_running(&self, ed: &Editor<'_>, test: &Test) -> Option<Count> {
        let this = self.this;
        let phis = self.phis_behind(ed, test.condition)?;
        let mut values: Values = phis.iter().map(|&phi| (phi, this.start(ed, phi))).collect();
        for iteration in 0..MAX_ITERATIONS {
            match run(ed, &mut values, test.condition)? {
                truth if truth == Value::bool(test.stays_on) => {}
                Value::TRUE | Value::FALSE => {
                    let distance = Sum::from(i128::from(iteration));
                    return Some(Count { distance, width: self.word_width(), step: 1, guard: None, is_exact: true });
                }
                _ => return None,
            }
            let next = |&phi: &InstId| Some((phi, run(ed, &mut values, this.next(ed, phi))?));
            values = phis.iter().map(next).collect::<Option<_>>()?;
        }
        None
    }

    /// The phis that a value depends on, if it depends on nothing else but constants.
    fn phis_behind(&self, ed: &Editor<'_>, value: Value) -> Option<SmallVec<[InstId; 2]>> {
        let mut seen: SmallVec<[InstId; MAX_INSTS]> = smallvec::smallvec![value.as_local()?];
        let (mut phis, mut visited) = (SmallVec::new(), 0);
        while let Some(&id) = seen.get(visited) {
            visited += 1;
            let is_phi = ed[id].op == Op::Phi && ed.block(id) == self.this.header;
            let is_determined = ed[id].op.is_pure() && ed[id].op != Op::Freeze;
            if visited > MAX_INSTS || !(is_phi || is_determined) || self.this.is_invariant(ed, id.into()) {
                return None;
            }
            if is_phi {
                phis.push(id);
            }
            for operand in ed.operands(id).iter().filter_map(|operand| operand.as_local()) {
                if !seen.contains(&operand) {
                    seen.push(operand);
                }
            }
        }
        Some(phis)
    }
}

/// The constant that a value is, given those of the phis.
fn run(ed: &Editor<'_>, values: &mut Values, value: Value) -> Option<Value> {
    let Some(id) = value.as_local() else { return Some(value).filter(|_| !ed.module.is_undef_or_poison(value)) };
    if let Some(known) = values.iter().find(|known| known.0 == id) {
        return Some(known.1).filter(|&known| !ed.module.is_undef_or_poison(known));
    }
    let operands = ed.operands(id).iter().map(|&operand| run(ed, values, operand));
    let operands: SmallVec<[_; 3]> = operands.collect::<Option<_>>()?;
    let result = ed.folder().op_as_run(ed[id].op, ed[id].flags, ed[id].ty, &operands)?;
    values.push((id, result));
    Some(result)
}
