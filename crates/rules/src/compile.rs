//! Compiles rules into a [`Table`].
//!
//! Each rule is expanded into its commuted variants, each variant into a list of questions about positions, and the
//! lists are merged into one tree. Rules that build nothing are tried first, then those that
//! save the most instructions, then those that were written first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use crate::table::{self, Entry, Head, Holes, Literal, Position, Run, Step, Table, Test, Variant, operand_position};
use crate::{Class, Constraint, Fact, Func, Kind, Node, NodeId, Op, Rule, Shape, predicate};

/// How many ways of matching all the rules of a table may have together. Each has a 16-bit index.
const MAX_VARIANTS: usize = 30_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
enum Question {
    Head(Position, Head),
    Test(Test),
}

#[derive(Default)]
struct Tree {
    children: BTreeMap<Question, Tree>,
    variants: Vec<u16>,
}

/// What a [`Table`] borrows.
#[derive(Default)]
pub struct Tables {
    root: Run,
    steps: Vec<Step>,
    choices: Vec<[u8; table::HEADS]>,
    branches: Vec<Run>,
    variants: Vec<Variant>,
    positions: Vec<Position>,
    entries: Vec<Entry>,
    nodes: Vec<Node>,
    types: Vec<(Class, NodeId)>,
    constraints: Vec<Constraint>,
    equations: Vec<(NodeId, NodeId)>,
    names: String,
}

/// Why rules make no table: the index of the one that is past a limit, and which limit.
#[derive(Debug)]
pub struct TooLarge {
    pub rule: usize,
    pub message: String,
}

/// Entry `i` of the table is `rules[i]`.
pub fn compile(rules: &[Rule]) -> Result<Tables, TooLarge> {
    let mut tables = Tables::default();
    let mut tree = Tree::default();
    let mut order: Vec<usize> = (0..rules.len()).collect();
    let builds = |rule: &Rule| rule.nodes.iter().any(|node| matches!(node.kind, Kind::Build(..)));
    order.sort_by_key(|&index| (builds(&rules[index]), Reverse(gain(&rules[index]))));
    for index in order {
        let refuse = |message| Err(TooLarge { rule: index, message });
        for layout in layouts(&rules[index]) {
            if layout.is_too_deep {
                let limit = table::MAX_DEPTH;
                return refuse(format!(
                    "with its operands exchanged, this pattern is past the limit of {limit} levels"
                ));
            }
            if tables.variants.len().max(index) >= MAX_VARIANTS {
                return refuse(format!("rules have a limit of {MAX_VARIANTS} patterns, in all orders of operands"));
            }
            let leaf = layout.questions.iter().fold(&mut tree, |tree, &next| tree.children.entry(next).or_default());
            leaf.variants.push(short(tables.variants.len()));
            let positions = share(&mut tables.positions, &layout.positions).0;
            tables.variants.push(Variant {
                rule: short(index),
                positions,
                swapped: layout.swapped,
                inverted: layout.inverted,
            });
        }
    }
    for rule in rules {
        tables.add_entry(rule);
    }
    tables.root = tables.add_branch(&tree);
    Ok(tables)
}

/// How many instructions fewer there are, at best, once a rule has applied.
fn gain(rule: &Rule) -> i32 {
    let gain = |id| match rule.node(id).kind {
        Kind::Match(..) if rule.reads(rule.result, id) == 0 => 1,
        Kind::Build(..) => -1,
        _ => 0,
    };
    rule.ids().map(gain).sum()
}

fn short(index: usize) -> u16 {
    index.try_into().expect("no count outgrows that of the variants, or the limits on one rule")
}

fn append<T: Copy>(table: &mut Vec<T>, items: &[T]) -> Run {
    table.extend_from_slice(items);
    Run((table.len() - items.len()) as u32, short(items.len()))
}

/// Like `append`, but reuses a recent copy: neighbouring rules are much alike.
fn share<T: Copy + PartialEq>(table: &mut Vec<T>, items: &[T]) -> Run {
    let mut recent = (0..table.len()).rev().take(400);
    match recent.find(|&start| table[start..].starts_with(items)) {
        Some(start) => Run(start as u32, short(items.len())),
        None => append(table, items),
    }
}

impl Tables {
    pub fn table(&self) -> Table<'_> {
        Table {
            root: self.root,
            steps: &self.steps,
            choices: self.choices.as_flattened(),
            branches: &self.branches,
            variants: &self.variants,
            positions: &self.positions,
            entries: &self.entries,
            nodes: &self.nodes,
            types: &self.types,
            constraints: &self.constraints,
            equations: &self.equations,
            names: &self.names,
        }
    }

    fn add_entry(&mut self, rule: &Rule) {
        if !self.names.ends_with(&rule.name) {
            self.names.push_str(&rule.name);
        }
        let witness = |ty| rule.ids().find(|&id| usize::from(rule.node(id).ty) == ty).unwrap_or(0);
        let types: Vec<_> = rule.types.iter().enumerate().map(|(ty, &class)| (class, witness(ty))).collect();
        let untested = rule.equations.iter().filter(|&&equation| literal(rule, equation).is_none());
        let equations: Vec<_> = untested.copied().collect();
        self.entries.push(Entry {
            name: Run((self.names.len() - rule.name.len()) as u32, short(rule.name.len())),
            nodes: append(&mut self.nodes, &rule.nodes),
            pattern_size: rule.pattern_size as u8,
            types: share(&mut self.types, &types),
            constraints: share(&mut self.constraints, &rule.constraints),
            equations: share(&mut self.equations, &equations),
            guard: rule.guard,
            result: rule.result,
            holes: holes(rule),
            kept: (0..rule.pattern_size as NodeId)
                .filter(|&id| rule.reads(rule.result, id) > 0)
                .map(|id| 1 << id)
                .sum(),
        });
    }

    fn add_branch(&mut self, tree: &Tree) -> Run {
        let mut steps: Vec<Step> = tree.variants.iter().map(|&variant| Step::Try(variant)).collect();
        let mut switches: BTreeMap<Position, Vec<(Head, Run)>> = BTreeMap::new();
        for (&question, child) in &tree.children {
            let branch = self.add_branch(child);
            match question {
                Question::Test(test) => steps.push(Step::If(test, branch)),
                Question::Head(position, head) => switches.entry(position).or_default().push((head, branch)),
            }
        }
        steps.extend(switches.iter().map(|(&position, cases)| self.add_switch(position, cases)));
        append(&mut self.steps, &steps)
    }

    fn add_switch(&mut self, position: Position, cases: &[(Head, Run)]) -> Step {
        if let [(head, branch)] = *cases {
            return Step::Only(position, head, branch);
        }
        let (mut row, first) = ([0; table::HEADS], self.branches.len() as u32);
        for (&(head, branch), choice) in cases.iter().zip(1..) {
            row[usize::from(head)] = choice;
            self.branches.push(branch);
        }
        Step::On(position, short(share(&mut self.choices, &[row]).0 as usize), first)
    }
}

/// Filling a hole refines the pattern, which is sound unless the unrefined instruction is also used. Even then a poison
/// lane is harmless if it is sure to poison the root, and cannot become undefined behaviour.
fn holes(rule: &Rule) -> Holes {
    let has_constant = |id| rule.ids().any(|leaf| rule.node(leaf).kind == Kind::Constant && rule.reads(id, leaf) > 0);
    let is_kept = |id| matches!(rule.node(id).kind, Kind::Match(..)) && rule.is_observed(id) && has_constant(id);
    let stops_poison = |node: &Node| match node.kind {
        Kind::Match(op, ..) => matches!(op, Op::Select | Op::Freeze),
        Kind::Build(op, ..) => op.divides(),
        _ => false,
    };
    if !rule.ids().any(is_kept) {
        Holes::PoisonOrUndef
    } else if rule.nodes.iter().any(stops_poison) {
        Holes::Never
    } else {
        Holes::PoisonOnly
    }
}

/// The test, if the tree has one, for an equation.
fn literal(rule: &Rule, (constant, value): (NodeId, NodeId)) -> Option<Literal> {
    match rule.node(value).kind {
        _ if rule.node(constant).kind != Kind::Constant => None,
        Kind::Int(0) | Kind::Float(0) => Some(Literal::Zero),
        Kind::Int(1) => Some(Literal::One),
        Kind::Int(-1) => Some(Literal::AllOnes),
        Kind::Apply(Func::IntMin) | Kind::Float(0x8000_0000) => Some(Literal::IntMin),
        Kind::Apply(Func::IntMax) => Some(Literal::IntMax),
        _ => None,
    }
}

/// One way for a pattern to lie over the IR.
struct Layout<'a> {
    rule: &'a Rule,
    /// The instructions, as bits by node, whose first two operands are swapped, or whose arms are.
    commuted: u32,
    questions: Vec<Question>,
    /// Asked after all questions of shape, so that they do not split the tree early.
    details: Vec<Test>,
    positions: Vec<Position>,
    swapped: u32,
    inverted: u32,
    /// An instruction that is named twice has moved down, past the last level.
    is_too_deep: bool,
}

const NOWHERE: Position = Position::MAX;

/// Every layout that can match something that the others cannot.
fn layouts(rule: &Rule) -> Vec<Layout<'_>> {
    // The combiner has already moved constants to the right.
    let commutes = |node: &Node| {
        matches!(node.kind, Kind::Match(op, ..) if op.commutes())
            && !matches!(rule.node(node.args[1]).kind, Kind::Constant | Kind::Poison)
    };
    let mut choices = vec![0];
    for id in rule.ids().filter(|&id| commutes(rule.node(id)) || can_turn_round(rule, rule.node(id))) {
        choices.extend(choices.clone().iter().map(|commuted| commuted | 1 << id));
    }
    let mut seen = HashSet::new();
    let all = choices.into_iter().map(|commuted| Layout::new(rule, commuted));
    all.filter(|layout| layout.is_too_deep || seen.insert(layout.fingerprint())).collect()
}

/// Whether a node is a `select` on a comparison that nothing else in the rule looks at. Logical `and` and `or` have
/// one form only.
fn can_turn_round(rule: &Rule, node: &Node) -> bool {
    let condition = node.args[0];
    let is_logical = rule.types[usize::from(node.ty)] == Class::Fixed(1)
        && node.args[1..].iter().any(|&arm| rule.node(arm).kind == Kind::Constant);
    matches!(node.kind, Kind::Match(Op::Select, ..))
        && matches!(rule.node(condition).kind, Kind::Match(Op::ICmp | Op::FCmp, ..))
        && !is_logical
        && !rule.is_observed(condition)
        && rule.reads(0, condition) == 1
}

impl<'a> Layout<'a> {
    fn new(rule: &'a Rule, commuted: u32) -> Self {
        let positions = vec![NOWHERE; rule.pattern_size];
        let (questions, details) = Default::default();
        let mut layout =
            Self { rule, commuted, questions, details, positions, swapped: 0, inverted: 0, is_too_deep: false };
        layout.visit(0, 0);
        if layout.is_too_deep {
            return layout;
        }
        for &(a, b) in &rule.same_types {
            let (first, second) = (layout.positions[usize::from(a)], layout.positions[usize::from(b)]);
            if a != b {
                layout.details.push(Test::SameType(first.min(second), first.max(second)));
            } else if let Class::Fixed(bits) = rule.class(a) {
                layout.details.push(Test::HasWidth(first, bits));
            }
        }
        if let Some(guard) = rule.guard {
            layout.hoist(guard);
        }
        layout.details.sort_unstable();
        layout.questions.extend(layout.details.drain(..).map(Question::Test));
        layout
    }

    /// Has the tree make the quickest of a guard's demands, which spares most attempts.
    fn hoist(&mut self, guard: NodeId) {
        let node = self.rule.node(guard);
        let [first, second, _] = node.args.map(|arg| self.rule.node(arg));
        let subject = |question: &Node| self.positions[usize::from(question.args[0])];
        match (node.kind, first.kind, second.kind) {
            (Kind::Apply(Func::Both), ..) => {
                for &part in node.arguments() {
                    self.hoist(part);
                }
            }
            (Kind::Ask(Fact::OneUse), ..) => self.details.push(Test::OneUse(subject(node))),
            (Kind::Apply(Func::Eq), Kind::Ask(Fact::IsConstant), Kind::Int(0)) => {
                self.details.push(Test::Varies(subject(first)));
            }
            _ => {}
        }
    }

    fn visit(&mut self, id: NodeId, position: Position) {
        if usize::from(position) >= table::POSITIONS {
            self.is_too_deep = true;
            return;
        }
        let first = self.positions[usize::from(id)];
        if first != NOWHERE {
            return self.questions.push(Question::Test(Test::Same(first, position)));
        }
        self.positions[usize::from(id)] = position;
        let node = self.rule.node(id);
        match node.kind {
            Kind::Match(op, flags, _) => {
                self.questions.push(Question::Head(position, op as Head));
                self.details.extend((flags != 0).then_some(Test::Flagged(position, flags)));
                let is_commuted = self.commuted >> id & 1 != 0;
                let order = match op {
                    _ if !is_commuted => [0, 1, 2],
                    Op::Select => {
                        self.inverted |= 1 << self.rule.node(node.args[0]).args[2];
                        [0, 2, 1]
                    }
                    _ => [1, 0, 2],
                };
                for (index, &operand) in order[..op.shape().arity()].iter().enumerate() {
                    self.visit(node.args[operand], operand_position(position, index));
                }
                if op.shape() == Shape::Compare {
                    self.visit_predicate(op, node.args[2], position, is_commuted);
                }
            }
            Kind::Constant => {
                self.questions.push(Question::Head(position, table::CONSTANT));
                let equation = self.rule.equations.iter().find(|(constant, _)| *constant == id);
                let literal = equation.and_then(|&equation| literal(self.rule, equation));
                self.questions.extend(literal.map(|literal| Question::Test(Test::Is(position, literal))));
            }
            Kind::Poison => self.questions.push(Question::Head(position, table::POISON)),
            _ => {}
        }
    }

    fn visit_predicate(&mut self, op: Op, id: NodeId, position: Position, is_commuted: bool) {
        let Kind::Predicate(set) = self.rule.node(id).kind else { return };
        self.positions[usize::from(id)] = position;
        self.swapped |= u32::from(is_commuted) << id;
        let members = (0..16).filter(|code| set >> code & 1 != 0);
        let members =
            members.map(|code| if self.inverted >> id & 1 != 0 { predicate::inverse(op, code) } else { code });
        let set = members.map(|code| 1 << if is_commuted { predicate::swapped(code) } else { code }).sum();
        if set != predicate::ALL_INTEGER && set != u16::MAX {
            self.details.push(Test::Compares(position, set));
        }
    }

    /// Equal for two layouts only if they apply to the same IR.
    fn fingerprint(&self) -> String {
        let rule = self.rule;
        let mut text = format!("{:?}", self.questions);
        for id in rule.equations.iter().flat_map(|&(constant, value)| [constant, value]).chain(rule.guard) {
            text += &self.spell(id);
        }
        // Which operand is which matters to the constraints if their types differ, and to the count of dying
        // instructions if one of them is kept.
        let mut roles: Vec<_> = (self.positions.iter().zip(rule.ids()))
            .map(|(position, id)| {
                let is_kept = matches!(rule.node(id).kind, Kind::Match(..)) && rule.reads(rule.result, id) > 0;
                (position, rule.node(id).ty, is_kept)
            })
            .collect();
        roles.sort_unstable();
        format!("{text}{roles:?}")
    }

    /// An expression in terms of positions.
    fn spell(&self, id: NodeId) -> String {
        let node = self.rule.node(id);
        if let Some(position) = self.positions.get(usize::from(id)) {
            let is_swapped = matches!(node.kind, Kind::Predicate(_)) && self.swapped >> id & 1 != 0;
            return format!("{}{}{position}", if is_swapped { '~' } else { '@' }, self.inverted >> id & 1);
        }
        let mut args: Vec<String> = node.arguments().iter().map(|&arg| self.spell(arg)).collect();
        if matches!(node.kind, Kind::Apply(Func::Add | Func::And | Func::Or | Func::Eq | Func::Both | Func::Either)) {
            args.sort_unstable();
        }
        format!("{:?}({})", node.kind, args.join(","))
    }
}
