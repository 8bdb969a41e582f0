//! Trees of `and`, `or`, `xor` and `not` on up to four values, as truth tables.
//!
//! Among Booleans a `select` belongs to the tree too. It keeps the poison of one arm from the result, so beside its truth
//! a node has, for each leaf, the rows in which that leaf is read. A new tree may read a leaf only where the old one did.

use ir::{Builder, InstId, Op, Value};
use smallvec::SmallVec;

use super::{MAX_NODES, Nodes};
use crate::combine::{Combiner, Fold, fold};

const MAX_LEAVES: usize = 4;
const DEPTH: u32 = 5;
/// How far below a leaf flags are looked for.
const PROMISE_DEPTH: u32 = 3;

/// One bit for each way that the leaves can be.
type Rows = u16;

/// The rows in which each leaf is true.
const COLUMNS: [Rows; MAX_LEAVES] = [0xaaaa, 0xcccc, 0xf0f0, 0xff00];

#[derive(Clone, Copy, Default)]
struct Table {
    truth: Rows,
    reads: [Rows; MAX_LEAVES],
    /// Whether some leaf is read twice on the way to one result.
    repeats: bool,
}

impl Table {
    fn constant(truth: bool) -> Self {
        Self { truth: if truth { !0 } else { 0 }, ..Self::default() }
    }

    /// With the reads of `other` in these rows.
    fn reading(mut self, other: &Self, rows: Rows) -> Self {
        for (own, others) in self.reads.iter_mut().zip(other.reads) {
            self.repeats |= *own & others & rows != 0;
            *own |= others & rows;
        }
        Self { repeats: self.repeats || other.repeats, ..self }
    }
}

#[derive(Clone)]
enum Formula {
    Existing(Value),
    Constant(bool),
    Not(Box<Self>),
    Binary(Op, Box<[Self; 2]>),
    Select(Box<[Self; 3]>),
}

impl Formula {
    /// Whether it has this value right under a `not`, or elsewhere.
    fn reads(&self, value: Value, is_negated: bool) -> bool {
        match self {
            &Self::Existing(own) => own == value && !is_negated,
            Self::Constant(_) => false,
            Self::Not(inner) => match **inner {
                Self::Existing(own) => own == value && is_negated,
                _ => inner.reads(value, is_negated),
            },
            Self::Binary(_, sides) => sides.iter().any(|side| side.reads(value, is_negated)),
            Self::Select(parts) => parts.iter().any(|part| part.reads(value, is_negated)),
        }
    }
}

/// A formula, and how many instructions it adds.
type Costed = (usize, Formula);

/// The truth with one leaf fixed.
fn cofactor(truth: Rows, leaf: usize, value: bool) -> Rows {
    let half = if value { (truth & COLUMNS[leaf]) >> (1 << leaf) } else { truth & !COLUMNS[leaf] };
    half | half << (1 << leaf)
}

/// The leaves that a truth depends on, as bits.
fn support(truth: Rows) -> u8 {
    (0..MAX_LEAVES).map(|leaf| u8::from(cofactor(truth, leaf, true) != cofactor(truth, leaf, false)) << leaf).sum()
}

fn members(set: u8) -> impl Iterator<Item = usize> {
    (0..MAX_LEAVES).filter(move |leaf| set >> leaf & 1 != 0)
}

/// The rows for which some values of these leaves make it true.
fn for_some(truth: Rows, leaves: u8) -> Rows {
    members(leaves).fold(truth, |truth, leaf| cofactor(truth, leaf, true) | cofactor(truth, leaf, false))
}

struct Tree<'c, 'a, 'm> {
    c: &'c Combiner<'a, 'm>,
    is_boolean: bool,
    leaves: SmallVec<[Value; MAX_LEAVES]>,
    nodes: Nodes,
    tables: SmallVec<[Table; MAX_NODES]>,
    nots: usize,
    dying: Nodes,
    /// The rows in which a new tree may read each leaf.
    readable: [Rows; MAX_LEAVES],
}

impl Combiner<'_, '_> {
    pub(in super::super) fn simplify_logic(&mut self, id: InstId) -> Option<Fold> {
        let is_boolean = self.int_width(self.ed[id].ty)? == 1;
        let (leaves, nodes, tables, dying, readable) = Default::default();
        let mut tree = Tree { c: self, is_boolean, leaves, nodes, tables, nots: 0, dying, readable };
        if !tree.is_gate(id)
            || !is_boolean
                && !self.ed.operands(id).iter().any(|operand| operand.as_local().is_some_and(|id| tree.is_gate(id)))
        {
            return None;
        }
        // A tree with too many leaves may have a top with fewer.
        let formula = [DEPTH, 3, 2]
            .into_iter()
            .find_map(|depth| tree.read_root(id, depth))
            .and_then(|root| tree.plan(id, root))?;
        fold("truth-table", self.build_formula(&formula, id))
    }

    fn build_formula(&mut self, formula: &Formula, root: InstId) -> Value {
        match formula {
            &Formula::Existing(value) => value,
            &Formula::Constant(truth) => self.module.int(self.ed[root].ty, -i64::from(truth)),
            Formula::Not(inner) => {
                let inner = self.build_formula(inner, root);
                self.builder().not(inner)
            }
            Formula::Binary(op, sides) => {
                let [left, right] = sides.each_ref().map(|side| self.build_formula(side, root));
                self.builder().binary(*op, left, right)
            }
            Formula::Select(parts) => {
                let [condition, if_true, if_false] = parts.each_ref().map(|part| self.build_formula(part, root));
                self.select(condition, if_true, if_false)
            }
        }
    }
}

/// Whether a value may be poison by a flag or an attribute that an analysis goes by.
fn has_promises(ed: &crate::Editor<'_>, value: Value, depth: u32) -> bool {
    let Some((id, op)) = ed.def(value) else { return false };
    if op == Op::Param {
        return false;
    }
    if depth == 0 || !op.is_pure() {
        return !ed.is_never_poison(value);
    }
    ed.can_create_poison(id, true) || ed.operands(id).iter().any(|&operand| has_promises(ed, operand, depth - 1))
}

/// Reading the old tree.
impl Tree<'_, '_, '_> {
    fn is_gate(&self, id: InstId) -> bool {
        let ed = &*self.c.ed;
        match ed[id].op {
            Op::And | Op::Or | Op::Xor => true,
            Op::Select => self.is_boolean && ed.ty(ed.operand(id, 0)) == ed[id].ty,
            _ => false,
        }
    }

    fn read_root(&mut self, root: InstId, depth: u32) -> Option<Table> {
        self.leaves.clear();
        self.nodes.clear();
        self.tables.clear();
        self.nots = 0;
        self.read(root.into(), depth)
    }

    fn read(&mut self, value: Value, depth: u32) -> Option<Table> {
        if let Some(index) = self.nodes.iter().position(|&node| value == node.into()) {
            return Some(self.tables[index]);
        }
        let ed = &*self.c.ed;
        let Some(id) = value.as_local().filter(|&id| depth > 0 && self.is_gate(id) && !self.leaves.contains(&value))
        else {
            return self.read_leaf(value);
        };
        let (a, b) = (self.read(ed.operand(id, 0), depth - 1)?, self.read(ed.operand(id, 1), depth - 1)?);
        let table = match ed[id].op {
            Op::And => Table { truth: a.truth & b.truth, ..a.reading(&b, !0) },
            Op::Or => Table { truth: a.truth | b.truth, ..a.reading(&b, !0) },
            Op::Xor => Table { truth: a.truth ^ b.truth, ..a.reading(&b, !0) },
            _ => {
                let c = self.read(ed.operand(id, 2), depth - 1)?;
                Table { truth: a.truth & b.truth | !a.truth & c.truth, ..a.reading(&b, a.truth).reading(&c, !a.truth) }
            }
        };
        self.nots += usize::from(ed.as_not(value).is_some());
        self.add_node(id, table)
    }

    fn add_node(&mut self, id: InstId, table: Table) -> Option<Table> {
        self.nodes.push(id);
        self.tables.push(table);
        (self.nodes.len() <= MAX_NODES).then_some(table)
    }

    fn read_leaf(&mut self, value: Value) -> Option<Table> {
        let ed = &*self.c.ed;
        let column = |leaf: usize, is_inverse: bool| {
            let mut table =
                Table { truth: if is_inverse { !COLUMNS[leaf] } else { COLUMNS[leaf] }, ..Table::default() };
            table.reads[leaf] = !0;
            table
        };
        let constant = ed.uniform_int(value);
        if let Some(bits) = constant.as_ref().filter(|bits| bits.is_zero() || bits.is_all_ones()) {
            return Some(Table::constant(!bits.is_zero()));
        }
        for (index, &leaf) in self.leaves.iter().enumerate() {
            if leaf == value {
                return Some(column(index, false));
            }
            if constant.is_some() && ed.uniform_int(leaf).map(|bits| bits.not()) == constant && !ed.ty(leaf).is_vector()
            {
                return Some(column(index, true));
            }
            if self.is_boolean
                && let Some(is_inverse) = self.c.relation_of_comparisons(leaf, value)
            {
                return self.add_node(value.as_local()?, column(index, is_inverse));
            }
        }
        if self.leaves.len() == MAX_LEAVES {
            return None;
        }
        self.leaves.push(value);
        Some(column(self.leaves.len() - 1, false))
    }
}

/// Finding a new one.
impl Tree<'_, '_, '_> {
    fn plan(&mut self, root: InstId, old: Table) -> Option<Formula> {
        let ed = &*self.c.ed;
        if self.nodes.len() < 2 {
            return None;
        }
        let truth = self.without_implied_leaves(&old);
        let drops_a_leaf = (support(truth).count_ones() as usize) < self.leaves.len();
        let is_read_twice = |leaf: usize| self.tables.iter().filter(|table| table.reads[leaf] != 0).count() > 2;
        let is_plain =
            !old.repeats && self.nots == 0 && !(self.is_boolean && (0..self.leaves.len()).any(is_read_twice));
        if is_plain && !drops_a_leaf {
            return None;
        }
        self.dying = self.c.dying(&self.nodes, &self.leaves);
        for (index, &leaf) in self.leaves.iter().enumerate() {
            self.readable[index] =
                if old.reads[index] == !0 || ed.is_never_poison(leaf) { !0 } else { old.reads[index] };
        }
        let mut best = self.cheapest(truth, !0);
        if self.is_boolean && ed.as_not(root.into()).is_none() && self.c.users_absorb_not(root) {
            let inverse = self.direct(!truth, !0).map(|(cost, inner)| (cost, Formula::Not(inner.into())));
            best = cheaper(best, inverse);
        }
        let (cost, formula) = best?;
        // A comparison that is wanted both ways round cannot be inverted in place after all.
        let is_wanted_both_ways = |&&leaf: &&Value| formula.reads(leaf, true) && formula.reads(leaf, false);
        let cost =
            cost + self.leaves.iter().filter(is_wanted_both_ways).filter(|&&leaf| self.inverts_in_place(leaf)).count();
        (cost < self.dying.len() + usize::from(drops_a_leaf)).then_some(formula)
    }

    /// Some rows cannot occur, because one leaf implies another. This drops the leaves that matter in no other row.
    fn without_implied_leaves(&self, old: &Table) -> Rows {
        let (ed, mut truth, mut possible) = (&*self.c.ed, old.truth, !0);
        if !self.is_boolean || self.leaves.len() < 3 && self.nots == 0 {
            return truth;
        }
        let rows = |leaf: usize, value: bool| if value { COLUMNS[leaf] } else { !COLUMNS[leaf] };
        // A leaf that is poison where it is not read may imply two things that contradict each other.
        let is_truthful = |leaf: usize| old.reads[leaf] == !0 || !has_promises(ed, self.leaves[leaf], PROMISE_DEPTH);
        for (first, second) in (0..self.leaves.len()).flat_map(|first| (0..first).map(move |second| (first, second))) {
            if !is_truthful(first) || !is_truthful(second) {
                continue;
            }
            for value in [true, false] {
                if let Some(answer) = ed.plainly_implied(self.leaves[first], value, self.leaves[second]) {
                    possible &= !(rows(first, value) & rows(second, !answer));
                }
            }
        }
        for leaf in 0..self.leaves.len() {
            let either = 1 << leaf;
            let (ones, zeros) = (for_some(truth & possible, either), for_some(!truth & possible, either));
            if possible != !0 && ones & zeros == 0 {
                possible = ones | zeros;
                let mut halves = [true, false].into_iter().map(|value| cofactor(truth, leaf, value));
                truth = halves.find(|half| half & possible == ones).unwrap_or(ones);
            }
        }
        truth
    }

    /// The cheapest formula for a truth that is computed in the rows `reached`.
    fn cheapest(&self, truth: Rows, reached: Rows) -> Option<Costed> {
        let direct = self.direct(truth, reached);
        if matches!(direct, Some((0, _))) {
            return direct;
        }
        let negated = self.direct(!truth, reached).map(|(cost, inner)| {
            let is_free = matches!(inner, Formula::Existing(leaf) if self.inverts_in_place(leaf));
            (cost + usize::from(!is_free), Formula::Not(inner.into()))
        });
        cheaper(direct, negated)
    }

    fn inverts_in_place(&self, leaf: Value) -> bool {
        match self.c.ed.def(leaf) {
            Some((id, Op::ICmp(_) | Op::FCmp(_))) => {
                self.c.ed.only_user(id).is_some_and(|user| self.dying.contains(&user))
            }
            Some(_) => false,
            None => self.c.is_immediate(leaf),
        }
    }

    /// The cheapest that has no `not` on top.
    fn direct(&self, truth: Rows, reached: Rows) -> Option<Costed> {
        let leaves = support(truth);
        if leaves == 0 {
            return Some((0, Formula::Constant(truth != 0)));
        }
        if let Some(value) = self.existing(truth, reached) {
            return Some((0, Formula::Existing(value)));
        }
        let mut best = None;
        let lowest = leaves & leaves.wrapping_neg();
        for first in (1..leaves).filter(|&part| part & !leaves == 0 && part & lowest != 0) {
            let second = leaves & !first;
            let [a, b] = [second, first].map(|others| for_some(truth, others));
            if a & b == truth {
                best = cheaper(best, self.joined(Op::And, [a, b], reached));
            }
            let [a, b] = [second, first].map(|others| !for_some(!truth, others));
            if a | b == truth {
                best = cheaper(best, self.joined(Op::Or, [a, b], reached));
            }
            let a = members(second).fold(truth, |truth, leaf| cofactor(truth, leaf, false));
            if support(truth ^ a) == second {
                best = cheaper(best, self.joined(Op::Xor, [a, truth ^ a], reached));
                best = cheaper(best, self.joined(Op::Xor, [!a, truth ^ !a], reached));
            }
        }
        if best.is_none() && self.is_boolean && leaves.count_ones() > 1 {
            for leaf in members(leaves) {
                let arms = [true, false].map(|value| cofactor(truth, leaf, value));
                best = cheaper(best, self.chosen(COLUMNS[leaf], arms, reached));
            }
        }
        best
    }

    /// A leaf with this truth, or a node that lives on in any case.
    fn existing(&self, truth: Rows, reached: Rows) -> Option<Value> {
        let may_read = |leaf: usize, rows: Rows| rows & reached & !self.readable[leaf] == 0;
        if let Some(leaf) = COLUMNS.iter().position(|&column| column == truth) {
            return may_read(leaf, !0).then(|| self.leaves[leaf]);
        }
        if self.is_boolean && self.nodes.iter().any(|&node| !self.c.ed[node].flags.is_empty()) {
            return None;
        }
        let suits = |&(node, table): &(&InstId, &Table)| {
            table.truth == truth
                && !table.repeats
                && !self.dying.contains(node)
                && (0..MAX_LEAVES).all(|leaf| {
                    table.reads[leaf] == 0 || support(truth) >> leaf & 1 != 0 && may_read(leaf, table.reads[leaf])
                })
        };
        self.nodes.iter().zip(&self.tables).find(suits).map(|(&node, _)| node.into())
    }

    fn joined(&self, op: Op, [a, b]: [Rows; 2], reached: Rows) -> Option<Costed> {
        if let (Some(left), Some(right)) = (self.cheapest(a, reached), self.cheapest(b, reached)) {
            let is_constant = members(support(a) | support(b)).all(|leaf| self.c.is_immediate(self.leaves[leaf]));
            let cost = if is_constant { 0 } else { left.0 + right.0 + 1 };
            return Some((cost, Formula::Binary(op, [left.1, right.1].into())));
        }
        if !self.is_boolean || op == Op::Xor {
            return None;
        }
        let guarded =
            |first, second| self.chosen(first, if op == Op::And { [second, 0] } else { [!0, second] }, reached);
        cheaper(guarded(a, b), guarded(b, a))
    }

    fn chosen(&self, condition: Rows, [if_true, if_false]: [Rows; 2], reached: Rows) -> Option<Costed> {
        let test = self.cheapest(condition, reached)?;
        let (first, second) =
            (self.cheapest(if_true, reached & condition)?, self.cheapest(if_false, reached & !condition)?);
        Some((test.0 + first.0 + second.0 + 1, Formula::Select([test.1, first.1, second.1].into())))
    }
}

fn cheaper(first: Option<Costed>, second: Option<Costed>) -> Option<Costed> {
    first.into_iter().chain(second).min_by_key(|(cost, _)| *cost)
}

impl Combiner<'_, '_> {
    /// Whether two comparisons are opposites, if they are that or the same, and poison together.
    fn relation_of_comparisons(&self, first: Value, second: Value) -> Option<bool> {
        let ((a, a_op), (b, b_op)) = (self.ed.def(first)?, self.ed.def(second)?);
        let is_comparison = |op| matches!(op, Op::ICmp(_) | Op::FCmp(_));
        if !is_comparison(a_op) || !is_comparison(b_op) || !(self.ed[a].flags | self.ed[b].flags).is_empty() {
            return None;
        }
        let ([x, y], [z, w]) = (self.operands(a)?, self.operands(b)?);
        let are_scalars = self.module.as_int(y).is_some() && self.module.as_int(w).is_some();
        if !(x == z && (y == w || are_scalars) || [x, y] == [w, z]) {
            return None;
        }
        let if_true = self.ed.implied(first, true, second)?;
        (self.ed.implied(first, false, second)? != if_true).then_some(!if_true)
    }
}
