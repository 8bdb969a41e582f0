//! Remainders: where both `x / y` and `x % y` are wanted, divides once and takes the remainder as `x - x / y * y`.
//!
//! Needs the dominator tree once it has found a pair, and keeps it. Linear, as the search for each partner is capped.

use ir::{Builder, Flags, InstId, Op, Value};

use crate::Editor;
use crate::control::precedes;

/// How many users of an operand are searched for the division.
const MAX_USERS: usize = 16;

#[derive(Default)]
pub struct PairRemainders;

impl PairRemainders {
    pub fn run(&mut self, ed: &mut Editor<'_>) {
        for remainder in ed.find_all(|op| matches!(op, Op::URem | Op::SRem)) {
            let Some(division) = find_division(ed, remainder) else { continue };
            let tree = ed.dominators();
            let is_remainder_first = precedes(ed, &tree, remainder, division);
            if (is_remainder_first || precedes(ed, &tree, division, remainder)) && ed.spend_fuel() {
                // The two are undefined for the same operands.
                if is_remainder_first {
                    ed.move_before(division, remainder);
                }
                multiply_back(ed, remainder, division);
            }
        }
    }
}

fn find_division(ed: &Editor<'_>, remainder: InstId) -> Option<InstId> {
    let (dividend, divisor) = (ed.lhs(remainder), ed.rhs(remainder));
    if ed.uniform_int(divisor).is_some_and(|divisor| divisor.is_power_of_two()) {
        return None;
    }
    let op = if ed[remainder].op == Op::URem { Op::UDiv } else { Op::SDiv };
    let shared = dividend.as_local().or(divisor.as_local())?;
    ed.users(shared).take(MAX_USERS).find(|&user| ed[user].op == op && ed.operands(user) == [dividend, divisor])
}

fn multiply_back(ed: &mut Editor<'_>, remainder: InstId, division: InstId) {
    // Each operand is used twice, and must be the same both times.
    let operands = [ed.lhs(division), ed.rhs(division)];
    let [dividend, divisor] =
        operands.map(|it: Value| if ed.is_noundef(it) { it } else { ed.before(division).freeze(it) });
    ed.rewrite(division, ed[division].op, Flags::empty(), &[dividend, divisor]);
    let b = ed.before(remainder);
    let rest = b.sub(dividend, b.mul(division.into(), divisor));
    ed.replace(remainder, rest);
}
