//! For how long an instruction keeps the processor busy, in units of a simple one. The figures follow the reciprocal
//! throughputs that Arm gives for Neoverse N1, which does three simple instructions in a cycle, and two on vectors.

use crate::immediate;
use crate::inst::Inst;
use crate::table::{self as a64, Traits};

const CALL: u32 = 40;

/// The instructions that take longer than one unit, by how their mnemonics start: on scalars, and on whole vectors.
const SLOW: &[(&str, [u32; 2])] = &[
    ("fdiv", [14, 26]),
    ("fsqrt", [16, 30]),
    ("sdiv", [20, 20]),
    ("udiv", [20, 20]),
    ("ld2", [2, 2]),
    ("st2", [3, 3]),
    ("ld3", [4, 4]),
    ("st3", [4, 4]),
    ("ld4", [5, 5]),
    ("st4", [6, 6]),
    ("umov", [2, 2]),
    ("smov", [2, 2]),
    ("mov E", [2, 2]),
];

pub fn of(inst: &Inst) -> u32 {
    let (op, row) = (inst.op, inst.op.row);
    if row.has(Traits::CALLS) {
        return CALL;
    }
    if op.is(&a64::NUMBER) {
        return immediate::moves(op.number(), op.size).len() as u32;
    }
    SLOW.iter().find(|slow| row.syntax.starts_with(slow.0)).map_or(1, |slow| slow.1[usize::from(op.size == 16)])
}
