//! Trees that choose among values by how up to three integers compare, and by up to two other conditions.
//!
//! Three integers can be ordered in 31 ways, signed and unsigned at once. With two Booleans that makes 124 outcomes, which
//! are the bits of one word. A node is a list of the values that it may be, each with the outcomes in which it is.
//!
//! A `select` keeps the poison of one arm from the result, so a node also has, for each variable, the outcomes in which
//! that is read. A new tree may read a variable only where the old one did.

use std::sync::LazyLock;

use ir::{Builder, InstId, IntPredicate, Intrinsic, Op, Value};
use smallvec::{SmallVec, smallvec};

use super::{MAX_NODES, Nodes};
use crate::combine::{Combiner, Fold, fold};

const DEPTH: u32 = 4;
const INTEGERS: usize = 3;
const BOOLEANS: usize = 2;
const MAX_CASES: usize = 6;

type Outcomes = u128;

/// Each quarter of the word has all the orders, for one setting of the Booleans.
const QUARTERS: Outcomes = 1 | 1 << 32 | 1 << 64 | 1 << 96;
const ALL: Outcomes = QUARTERS * 0x7fff_ffff;
const BOOLEAN_IS_TRUE: [Outcomes; BOOLEANS] = [(1 << 32 | 1 << 96) * 0x7fff_ffff, (1 << 64 | 1 << 96) * 0x7fff_ffff];

/// The outcomes in which one integer is less than another: unsigned, then signed.
static LESS: LazyLock<[[[Outcomes; INTEGERS]; INTEGERS]; 2]> = LazyLock::new(|| {
    let (mut orders, mut less) = (Vec::new(), [[[0; INTEGERS]; INTEGERS]; 2]);
    for draw in 0..216 {
        let numbers = [draw % 6, draw / 6 % 6, draw / 36].map(|digit: i32| digit - 3);
        let order = [numbers.map(|a| numbers.map(|b| (a as u32) < b as u32)), numbers.map(|a| numbers.map(|b| a < b))];
        if !orders.contains(&order) {
            for (outcomes, &holds) in
                less.as_flattened_mut().as_flattened_mut().iter_mut().zip(order.as_flattened().as_flattened())
            {
                *outcomes |= (QUARTERS * Outcomes::from(holds)) << orders.len();
            }
            orders.push(order);
        }
    }
    less
});

fn comparing(predicate: IntPredicate, a: usize, b: usize) -> Outcomes {
    let less = &LESS[usize::from(predicate.is_signed())];
    ALL & match predicate.unsigned() {
        IntPredicate::Ult => less[a][b],
        IntPredicate::Ugt => less[b][a],
        IntPredicate::Uge => !less[a][b],
        IntPredicate::Ule => !less[b][a],
        IntPredicate::Ne => less[a][b] | less[b][a],
        _ => !(less[a][b] | less[b][a]),
    }
}

const PREDICATES: [IntPredicate; 10] = {
    use IntPredicate::*;
    [Eq, Ne, Ult, Ugt, Slt, Sgt, Ule, Uge, Sle, Sge]
};
const EXTREMES: [(Intrinsic, IntPredicate); 4] = [
    (Intrinsic::Umin, IntPredicate::Ult),
    (Intrinsic::Umax, IntPredicate::Ugt),
    (Intrinsic::Smin, IntPredicate::Slt),
    (Intrinsic::Smax, IntPredicate::Sgt),
];

#[derive(Clone, Default)]
struct Node {
    cases: SmallVec<[(Value, Outcomes); 4]>,
    /// For the integers, and then for the Booleans.
    reads: [Outcomes; INTEGERS + BOOLEANS],
}

impl Node {
    fn leaf(value: Value) -> Self {
        Self { cases: smallvec![(value, ALL)], ..Self::default() }
    }

    fn add(&mut self, value: Value, outcomes: Outcomes) {
        match self.cases.iter_mut().find(|(known, _)| *known == value) {
            Some((_, known)) => *known |= outcomes,
            None if outcomes != 0 => self.cases.push((value, outcomes)),
            None => {}
        }
    }

    fn read(&mut self, other: &Self, outcomes: Outcomes) {
        for (own, others) in self.reads.iter_mut().zip(other.reads) {
            *own |= others & outcomes;
        }
    }
}

struct Tree<'c, 'a, 'm> {
    c: &'c mut Combiner<'a, 'm>,
    integers: SmallVec<[Value; INTEGERS]>,
    booleans: SmallVec<[Value; BOOLEANS]>,
    nodes: Nodes,
    meanings: Vec<Node>,
    /// The outcomes that can occur, and those in which a new tree may read each variable.
    possible: Outcomes,
    readable: [Outcomes; INTEGERS + BOOLEANS],
}

/// A part of a new tree: a value that is there already, or one instruction on such parts.
#[derive(Clone)]
enum Plan {
    Existing(Value),
    Inst(Op, Vec<Plan>),
    Call(Intrinsic, [Value; 2]),
}

impl Plan {
    fn cost(&self, kept: &mut Vec<Value>) -> usize {
        match self {
            Self::Existing(value) => {
                kept.push(*value);
                0
            }
            Self::Inst(_, parts) => 1 + parts.iter().map(|part| part.cost(kept)).sum::<usize>(),
            Self::Call(_, args) => {
                kept.extend(args);
                1
            }
        }
    }
}

/// A condition that takes at most one instruction, and the variables that it reads, as bits.
struct Test {
    holds: Outcomes,
    variables: u8,
    plan: Plan,
}

impl Combiner<'_, '_> {
    pub(super) fn simplify_outcomes(&mut self, id: InstId) -> Option<Fold> {
        let (integers, booleans, nodes, meanings, readable) = Default::default();
        let mut tree = Tree { c: self, integers, booleans, nodes, meanings, possible: ALL, readable };
        let root = tree.read(id.into(), DEPTH);
        if tree.nodes.len() < 2 || tree.nodes.last() != Some(&id) {
            return None;
        }
        if !tree.has_something_in_common() {
            return None;
        }
        let plan = tree.plan(id, root)?;
        let (nodes, mut kept) = (tree.nodes, Vec::new());
        let cost = plan.cost(&mut kept);
        // One comparison for another is progress if it looks past a choice.
        let is_shallower = cost == 1 && matches!((&plan, self.ed[id].op), (Plan::Inst(Op::ICmp(_), _), Op::ICmp(_)));
        if cost >= self.dying(&nodes, &kept).len() && !is_shallower {
            return None;
        }
        fold("outcomes", self.build_plan(&plan, id))
    }

    fn build_plan(&mut self, plan: &Plan, root: InstId) -> Value {
        let ty = self.ed[root].ty;
        match plan {
            &Plan::Existing(value) => value,
            Plan::Call(intrinsic, args) => {
                let overloads = [ty, self.ed.ty(args[0])];
                let count = if matches!(intrinsic, Intrinsic::Scmp | Intrinsic::Ucmp) { 2 } else { 1 };
                self.builder().intrinsic(*intrinsic, &overloads[..count], ty, args)
            }
            Plan::Inst(op, parts) => {
                match (*op, &Vec::from_iter(parts.iter().map(|part| self.build_plan(part, root)))[..]) {
                    (Op::Select, &[condition, if_true, if_false]) => self.select(condition, if_true, if_false),
                    (Op::ICmp(predicate), operands) => self.builder().icmp(predicate, operands[0], operands[1]),
                    (op, operands) => self.builder().binary(op, operands[0], operands[1]),
                }
            }
        }
    }
}

/// Reading the old tree.
impl Tree<'_, '_, '_> {
    /// Nothing can be saved unless two nodes speak of the same value, or of constants.
    fn has_something_in_common(&self) -> bool {
        let inputs = self.nodes.iter().flat_map(|&node| self.c.ed.inputs(node).iter().copied());
        let inputs = SmallVec::<[Value; 16]>::from_iter(inputs);
        let is_boolean = |value: Value| self.c.int_width(self.c.ed.ty(value)) == Some(1);
        inputs.iter().filter(|&&input| input.is_constant() && !is_boolean(input)).count() > 1
            || (1..inputs.len()).any(|index| !inputs[index].is_constant() && inputs[..index].contains(&inputs[index]))
    }

    fn read(&mut self, value: Value, depth: u32) -> Node {
        let Some(id) = value.as_local() else { return Node::leaf(value) };
        if let Some(index) = self.nodes.iter().position(|&node| node == id) {
            return self.meanings[index].clone();
        }
        let marks = (self.integers.len(), self.booleans.len(), self.nodes.len());
        let is_variable = self.integers.contains(&value) || self.booleans.contains(&value);
        if depth > 0
            && !is_variable
            && let Some(node) = self.read_instruction(id, depth - 1)
            && node.cases.len() <= MAX_CASES
            && self.nodes.len() < MAX_NODES
        {
            self.nodes.push(id);
            self.meanings.push(node.clone());
            return node;
        }
        self.integers.truncate(marks.0);
        self.booleans.truncate(marks.1);
        self.nodes.truncate(marks.2);
        self.meanings.truncate(marks.2);
        Node::leaf(value)
    }

    fn read_instruction(&mut self, id: InstId, depth: u32) -> Option<Node> {
        let ir::Inst { op, ty, .. } = self.c.ed[id];
        let inputs =
            SmallVec::<[Value; 3]>::from_slice(self.c.ed.inputs(id).get(..).filter(|inputs| inputs.len() <= 3)?);
        // All conditions must be scalars, or all vectors.
        if ty.is_vector() != self.c.ed[self.c.at].ty.is_vector()
            || ty.is_vector() != self.c.ed.ty(*inputs.first()?).is_vector()
        {
            return None;
        }
        if op == Op::Select {
            let mut node = self.read(inputs[0], depth);
            let holds = self.truth(&mut node)?;
            node.cases.clear();
            for (arm, outcomes) in [(inputs[1], holds), (inputs[2], ALL & !holds)] {
                let arm = self.read(arm, depth);
                node.read(&arm, outcomes);
                for (value, own) in arm.cases {
                    node.add(value, own & outcomes);
                }
            }
            return Some(node);
        }
        let is_on_booleans = self.c.int_width(self.c.ed.ty(inputs[0])) == Some(1);
        let is_worth_reading = is_on_booleans
            || matches!(op, Op::ICmp(_))
            || self.c.is_choice(id.into())
            || inputs.iter().any(|&input| self.c.is_choice(input));
        if !is_worth_reading || inputs.len() > 2 || !self.c.is_lanewise(id) {
            return None;
        }
        let mut node = Node::default();
        let mut sides = SmallVec::<[Node; 2]>::new();
        for &input in &inputs {
            let mut side = self.read(input, depth);
            if is_on_booleans {
                let holds = self.truth(&mut side)?;
                side.cases.clear();
                side.add(self.c.int(self.c.ed.ty(input), 1), holds);
                side.add(self.c.int(self.c.ed.ty(input), 0), ALL & !holds);
            }
            node.read(&side, ALL);
            sides.push(side);
        }
        for &(a, first) in &sides[0].cases {
            for &(b, second) in sides[sides.len() - 1].cases.iter().filter(|&&(_, second)| first & second != 0) {
                let (values, outcomes) = (&[a, b][..inputs.len()], first & second);
                if a.is_constant() && b.is_constant() || !self.compare(id, [a, b], outcomes, &mut node) {
                    if values == &inputs[..] {
                        return None;
                    }
                    node.add(self.c.simplified_with(id, values)?, outcomes);
                }
            }
        }
        Some(node)
    }

    /// Adds the cases of an instruction that compares two integers, if it is one and there is room for them.
    fn compare(&mut self, id: InstId, [a, b]: [Value; 2], outcomes: Outcomes, node: &mut Node) -> bool {
        let (ty, intrinsic) = (self.c.ed[id].ty, self.c.ed.intrinsic(id));
        let extreme = EXTREMES.into_iter().find(|&(extreme, _)| Some(extreme) == intrinsic);
        let predicate = match (self.c.ed[id].op, extreme, intrinsic) {
            (Op::ICmp(predicate), ..) | (_, Some((_, predicate)), _) => predicate,
            (.., Some(Intrinsic::Scmp)) => IntPredicate::Slt,
            (.., Some(Intrinsic::Ucmp)) => IntPredicate::Ult,
            _ => return false,
        };
        let (Some(first), Some(second)) = (self.integer(a), self.integer(b)) else { return false };
        node.reads[first] |= outcomes;
        node.reads[second] |= outcomes;
        let holds = comparing(predicate, first, second);
        let cases: &[(Value, Outcomes)] = match (extreme, intrinsic) {
            (Some(_), _) => &[(a, holds), (b, !holds)],
            (_, None) => &[(self.c.int(ty, 1), holds), (self.c.int(ty, 0), !holds)],
            _ => {
                let greater = comparing(predicate, second, first);
                &[
                    (self.c.module.int(ty, -1), holds),
                    (self.c.int(ty, 1), greater),
                    (self.c.int(ty, 0), !holds & !greater),
                ]
            }
        };
        for &(value, own) in cases {
            node.add(value, own & outcomes);
        }
        true
    }

    fn integer(&mut self, value: Value) -> Option<usize> {
        let ty = self.c.ed.ty(value);
        let is_plain = !value.is_constant() || self.c.ed.is_noundef(value);
        if !is_plain
            || self.c.int_width(ty)? > crate::analysis::Known::MAX_WIDTH
            || self.integers.first().is_some_and(|&first| self.c.ed.ty(first) != ty)
        {
            return None;
        }
        index_in(&mut self.integers, value)
    }

    /// The outcomes in which a Boolean is true. Each of its cases that is no constant becomes a variable that it reads.
    fn truth(&mut self, node: &mut Node) -> Option<Outcomes> {
        let mut holds = 0;
        for &(value, outcomes) in &node.cases {
            holds |= match self.c.ed.uniform_bits(value) {
                Some(0) => 0,
                Some(_) => outcomes,
                None => {
                    let index = index_in(&mut self.booleans, value)?;
                    node.reads[INTEGERS + index] |= outcomes;
                    outcomes & BOOLEAN_IS_TRUE[index]
                }
            };
        }
        Some(holds)
    }
}

/// The place of a variable, which is added if there is room.
fn index_in<const N: usize>(variables: &mut SmallVec<[Value; N]>, value: Value) -> Option<usize> {
    if !variables.contains(&value) && variables.len() < N {
        variables.push(value);
    }
    variables.iter().position(|&variable| variable == value)
}

/// Finding a new one.
impl Tree<'_, '_, '_> {
    fn plan(&mut self, id: InstId, mut root: Node) -> Option<Plan> {
        let ty = self.c.ed[id].ty;
        let truth = if self.c.int_width(ty) == Some(1) { self.truth(&mut root) } else { None };
        self.restrict_outcomes();
        self.readable = root.reads;
        for (index, &value) in self.integers.iter().enumerate().chain((INTEGERS..).zip(&self.booleans)) {
            if self.readable[index] != ALL && self.c.ed.is_never_poison(value) {
                self.readable[index] = ALL;
            }
        }
        if let Some(holds) = truth {
            let constant = [0, ALL].into_iter().position(|constant| self.are_alike(holds, constant));
            return constant.map(|bit| Plan::Existing(self.c.int(ty, bit as u128))).or_else(|| self.condition(holds));
        }
        root.cases.retain(|&mut (value, outcomes)| outcomes & self.possible != 0 && !self.c.module.is_poison(value));
        self.possible &= root.cases.iter().fold(0, |all, &(_, outcomes)| all | outcomes);
        // The code cannot be reached, and everything is alike.
        if self.possible == 0 {
            return None;
        }
        if let Some(&(value, _)) = root.cases.iter().find(|&&(value, _)| self.are_alike(self.being(&root, value), ALL))
        {
            return Some(Plan::Existing(value));
        }
        self.as_intrinsic(id, &root).or_else(|| {
            let [(first, holds), (second, _)] = root.cases[..] else { return None };
            let is_read_twice =
                |value: Value| !value.is_constant() && self.integers.contains(&value) && !self.c.ed.is_noundef(value);
            if is_read_twice(first) || is_read_twice(second) {
                return None;
            }
            let choice = |holds, arms: [Value; 2]| {
                Some(Plan::Inst(
                    Op::Select,
                    vec![self.condition(holds)?, Plan::Existing(arms[0]), Plan::Existing(arms[1])],
                ))
            };
            let choices = [choice(holds, [first, second]), choice(!holds, [second, first])];
            choices.into_iter().flatten().min_by_key(|plan| plan.cost(&mut Vec::new()))
        })
    }

    fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        (0..self.integers.len()).flat_map(|second| (0..second).map(move |first| (first, second)))
    }

    /// Leaves out the orders that ranges, branches and assumptions rule out.
    fn restrict_outcomes(&mut self) {
        let known = SmallVec::<[_; INTEGERS]>::from_iter(self.integers.iter().map(|&value| self.c.known_here(value)));
        for (first, second) in self.pairs() {
            let (Some(a), Some(b)) = (known[first], known[second]) else { continue };
            for &predicate in &PREDICATES[1..6] {
                if let Some(holds) = a.compare(predicate, &b) {
                    self.possible &= comparing(if holds { predicate } else { predicate.inverse() }, first, second);
                }
            }
            let (left, right) = (self.integers[first], self.integers[second]);
            self.c.ed.for_each_guard(left, self.c.at, &self.c.dominators, |condition, truth| {
                for predicate in PREDICATES {
                    if self.c.ed.implied_order(condition, truth, predicate, [left, right]) == Some(true) {
                        self.possible &= comparing(predicate, first, second);
                    }
                }
            });
        }
    }

    fn are_alike(&self, a: Outcomes, b: Outcomes) -> bool {
        (a ^ b) & self.possible == 0
    }

    /// The outcomes in which a node is this value, or an integer that is equal to it.
    fn being(&self, node: &Node, value: Value) -> Outcomes {
        let index = |value: Value| self.integers.iter().position(|&integer| integer == value);
        let is_so = |&(case, outcomes): &(Value, Outcomes)| match (index(case), index(value)) {
            _ if case == value => outcomes,
            (Some(first), Some(second)) => {
                outcomes & comparing(IntPredicate::Eq, first, second) & self.readable[second]
            }
            _ => 0,
        };
        node.cases.iter().map(is_so).fold(0, |all, outcomes| all | outcomes)
    }

    /// A minimum, a maximum or a three-way comparison.
    fn as_intrinsic(&self, id: InstId, root: &Node) -> Option<Plan> {
        let ty = self.c.ed[id].ty;
        for (first, second) in
            self.pairs().filter(|&(first, second)| self.readable[first] & self.readable[second] == ALL)
        {
            let args = [self.integers[first], self.integers[second]];
            for (intrinsic, predicate) in EXTREMES {
                let holds = comparing(predicate, first, second);
                if self.are_alike(self.being(root, args[0]) & holds | self.being(root, args[1]) & !holds, ALL) {
                    return Some(self.reused(id, Plan::Call(intrinsic, args)));
                }
            }
            for (intrinsic, less) in [(Intrinsic::Ucmp, IntPredicate::Ult), (Intrinsic::Scmp, IntPredicate::Slt)] {
                for (a, b) in [(first, second), (second, first)] {
                    let cases = [
                        (u128::MAX, comparing(less, a, b)),
                        (1, comparing(less, b, a)),
                        (0, comparing(IntPredicate::Eq, a, b)),
                    ];
                    let is_case =
                        |(number, outcomes)| self.are_alike(self.being(root, self.c.int(ty, number)), outcomes);
                    if root.cases.len() == 3
                        && self.c.int_width(ty).is_some_and(|width| (2..=128).contains(&width))
                        && cases.into_iter().all(is_case)
                    {
                        return Some(Plan::Call(intrinsic, [self.integers[a], self.integers[b]]));
                    }
                }
            }
        }
        None
    }

    /// A node of the old tree in place of a new instruction that would be the same.
    fn reused(&self, root: InstId, plan: Plan) -> Plan {
        let ed = &*self.c.ed;
        let is_same = |&&node: &&InstId| match (&plan, ed.inputs(node)) {
            _ if node == root || !ed[node].flags.is_empty() => false,
            (Plan::Call(intrinsic, args), &[a, b]) => {
                ed.intrinsic(node) == Some(*intrinsic)
                    && ([a, b] == *args || [b, a] == *args)
                    && !ed.can_create_poison(node, true)
            }
            (Plan::Inst(Op::ICmp(predicate), parts), &[a, b]) => match parts[..] {
                [Plan::Existing(x), Plan::Existing(y)] => {
                    (ed[node].op, [a, b]) == (Op::ICmp(*predicate), [x, y])
                        || (ed[node].op, [b, a]) == (Op::ICmp(predicate.swapped()), [x, y])
                }
                _ => false,
            },
            _ => false,
        };
        self.nodes.iter().find(is_same).map_or(plan, |&node| Plan::Existing(node.into()))
    }

    /// The Booleans, their opposites, and the comparisons that pass `filter`.
    fn tests(&self, filter: impl Fn(Outcomes) -> bool) -> Vec<Test> {
        let mut tests = Vec::new();
        for (index, &value) in self.booleans.iter().enumerate() {
            let (holds, variables, all_ones) =
                (BOOLEAN_IS_TRUE[index], 1 << (INTEGERS + index), self.c.int(self.c.ed.ty(value), 1));
            tests.push(Test { holds, variables, plan: Plan::Existing(value) });
            tests.push(Test {
                holds: !holds,
                variables,
                plan: Plan::Inst(Op::Xor, vec![Plan::Existing(value), Plan::Existing(all_ones)]),
            });
        }
        for (first, second) in self.pairs() {
            let sides = [first, second].map(|index| self.integers[index]);
            let variables = u8::from(!sides[0].is_constant()) << first | u8::from(!sides[1].is_constant()) << second;
            for predicate in PREDICATES
                .into_iter()
                .filter(|&predicate| variables != 0 && filter(comparing(predicate, first, second)))
            {
                let plan = self.reused(self.c.at, Plan::Inst(Op::ICmp(predicate), sides.map(Plan::Existing).into()));
                tests.push(Test { holds: comparing(predicate, first, second), variables, plan });
            }
        }
        tests
    }

    fn may_read(&self, test: &Test, outcomes: Outcomes) -> bool {
        (0..INTEGERS + BOOLEANS)
            .all(|index| test.variables >> index & 1 == 0 || outcomes & ALL & !self.readable[index] == 0)
    }

    /// The cheapest condition that holds in these outcomes: one test, or a Boolean joined with another test.
    fn condition(&self, holds: Outcomes) -> Option<Plan> {
        let cheapest = |plans: Vec<Plan>| plans.into_iter().min_by_key(|plan| plan.cost(&mut Vec::new()));
        let singles = self.tests(|own| self.are_alike(own, holds)).into_iter();
        let singles = singles.filter(|test| self.are_alike(test.holds, holds) && self.may_read(test, ALL));
        let single = cheapest(singles.map(|test| test.plan).collect());
        if single.is_some() || self.booleans.is_empty() {
            return single;
        }
        let is_part = |own: Outcomes| {
            let sides = BOOLEAN_IS_TRUE.iter().flat_map(|&side| [side, !side]);
            sides.into_iter().any(|side| (own ^ holds) & side & self.possible == 0)
        };
        let (tests, mut plans) = (self.tests(is_part), Vec::new());
        for first in tests.iter().filter(|test| self.may_read(test, ALL)) {
            for second in tests.iter().filter(|second| first.variables & second.variables == 0) {
                let (a, b) = (first.holds, second.holds);
                let sides = || vec![first.plan.clone(), second.plan.clone()];
                for (op, joined, reached) in [(Op::And, a & b, a), (Op::Or, a | b, !a), (Op::Xor, a ^ b, ALL)] {
                    if !self.are_alike(joined, holds) || !self.may_read(second, reached) {
                        continue;
                    }
                    let mut parts = sides();
                    if self.may_read(second, ALL) {
                        plans.push(Plan::Inst(op, parts));
                    } else {
                        let settled = self.c.int(self.c.ed.ty(self.booleans[0]), (op == Op::Or).into());
                        parts.insert(if op == Op::Or { 1 } else { 2 }, Plan::Existing(settled));
                        plans.push(Plan::Inst(Op::Select, parts));
                    }
                }
            }
        }
        cheapest(plans)
    }
}
