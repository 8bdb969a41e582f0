//! For how long an instruction keeps the processor busy, in units of a simple one. The figures are reciprocal throughputs
//! of recent processors from Intel and AMD, which do three or four simple instructions in a cycle.

use crate::inst::Inst;
use crate::table::Traits;

const CALL: u32 = 40;

/// The instructions that take longer than one unit, by how their mnemonics start: in up to 128 bits, and in 256.
const SLOW: &[(&str, [u32; 2])] = &[
    ("divss", [10, 10]),
    ("divsd", [14, 14]),
    ("divps", [10, 16]),
    ("divpd", [14, 26]),
    ("div ", [20, 20]),
    ("idiv ", [20, 20]),
    ("sqrtss", [10, 10]),
    ("sqrtsd", [18, 18]),
    ("sqrtps", [10, 20]),
    ("sqrtpd", [18, 36]),
    ("vmaskmov", [3, 3]),
    ("round", [2, 2]),
    ("pmulld", [2, 2]),
    ("pinsr", [2, 2]),
    ("pextr", [2, 2]),
    ("cvtsi2", [2, 2]),
    ("cvtts", [2, 2]),
    ("vblendv", [2, 2]),
    ("vpblendv", [2, 2]),
];

pub fn of(inst: &Inst) -> u32 {
    let row = inst.op.row;
    if row.has(Traits::CALLS) {
        return CALL;
    }
    SLOW.iter().find(|slow| row.syntax.starts_with(slow.0)).map_or(1, |slow| slow.1[usize::from(inst.op.size == 32)])
}
