//! A rule once it is checked: a small graph of typed nodes, shared by the prover and the combiner.

use std::ops::Range;

use crate::{Fact, Func, Op, Shape};

/// An index into a rule's nodes. The pattern's come first, and its root is node 0.
pub type NodeId = u16;
/// An index into a rule's types.
pub type TypeId = u8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Any value in the pattern.
    Input,
    /// Any constant in the pattern.
    Constant,
    /// An instruction in the pattern: the flags it must have, and those it may hand on to the result.
    Match(Op, u16, u16),
    /// The predicate of the comparison that is its argument: one of this set.
    Predicate(u16),
    /// An instruction in the result: the flags it has, and those it has if the pattern hands them on.
    Build(Op, u16, u16),
    Poison,
    Int(i32),
    /// The bits of an `f32`, whose value every format holds exactly.
    Float(u32),
    Apply(Func),
    Ask(Fact),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub kind: Kind,
    pub ty: TypeId,
    /// A comparison's third argument is its predicate.
    pub args: [NodeId; 3],
}

impl Node {
    /// The values that an instruction reads. Other nodes have none.
    #[inline]
    pub fn operands(&self) -> &[NodeId] {
        match self.kind {
            Kind::Match(op, ..) | Kind::Build(op, ..) => &self.args[..op.shape().arity()],
            _ => &[],
        }
    }

    /// Every node that this one is computed from.
    pub fn arguments(&self) -> &[NodeId] {
        match self.kind {
            Kind::Match(op, ..) | Kind::Build(op, ..) if op.shape() == Shape::Compare => &self.args,
            Kind::Apply(func) => &self.args[..func.signature().arity()],
            Kind::Ask(fact) => &self.args[..fact.signature().arity()],
            _ => self.operands(),
        }
    }
}

/// The types that one of a rule's types stands for, or vectors of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// The integer of this width.
    Fixed(u16),
    Integer,
    /// An integer or a pointer: the rule only compares it.
    Comparable,
    Float,
    /// Anything: the rule only moves it.
    Any,
}

/// A condition on a rule's types, without which it does not apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Constraint {
    Narrower(TypeId, TypeId),
    /// The two sides of a `bitcast`.
    SameWidth(TypeId, TypeId),
    /// Wide enough for a literal.
    AtLeast(TypeId, u8),
    /// The first can hold the number of bits in the second.
    Counts(TypeId, TypeId),
    /// A whole, even number of bytes, for `bswap`.
    BytePairs(TypeId),
}

impl Constraint {
    #[inline]
    pub fn holds(self, width: impl Fn(TypeId) -> u32) -> bool {
        match self {
            Self::Narrower(narrow, wide) => width(narrow) < width(wide),
            Self::SameWidth(a, b) => width(a) == width(b),
            Self::AtLeast(ty, bits) => width(ty) >= bits.into(),
            Self::Counts(counter, counted) => width(counted).checked_shr(width(counter)).unwrap_or(0) == 0,
            Self::BytePairs(ty) => width(ty).is_multiple_of(16),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub name: String,
    /// Which of the rule's alternatives this is, such as `{and}[eq]`.
    pub choice: String,
    /// Where the name is in its file.
    pub span: Range<usize>,
    pub nodes: Vec<Node>,
    /// How many of the nodes belong to the pattern.
    pub pattern_size: usize,
    pub result: NodeId,
    /// Pairs of a constant in the pattern and the expression that was written in its place.
    pub equations: Vec<(NodeId, NodeId)>,
    pub guard: Option<NodeId>,
    pub types: Vec<Class>,
    pub constraints: Vec<Constraint>,
    /// Pairs of pattern nodes that must have one type, although valid IR does not promise it.
    pub same_types: Vec<(NodeId, NodeId)>,
    /// The pattern's variables, in order of appearance.
    pub variables: Vec<(String, NodeId)>,
}

impl Rule {
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[usize::from(id)]
    }

    pub fn class(&self, id: NodeId) -> Class {
        self.types[usize::from(self.node(id).ty)]
    }

    /// The same for two rules only if they rewrite alike, whatever they and their variables are called.
    pub fn meaning(&self) -> String {
        format!("{:?}", (&self.nodes, self.result, &self.equations, self.guard, &self.types, &self.constraints))
    }

    pub(crate) fn ids(&self) -> Range<NodeId> {
        0..self.nodes.len() as NodeId
    }

    /// How often the tree under `root` reads `input`. What is frozen is read once, however often it is used.
    pub(crate) fn reads(&self, root: NodeId, input: NodeId) -> usize {
        let mut paths = vec![0_usize; self.nodes.len()];
        paths[usize::from(root)] = 1;
        for id in self.users_first() {
            let node = self.node(id);
            let is_freeze = matches!(node.kind, Kind::Match(Op::Freeze, ..) | Kind::Build(Op::Freeze, ..));
            let count = paths[usize::from(id)].min(if is_freeze { 1 } else { usize::MAX });
            for &operand in node.operands() {
                paths[usize::from(operand)] = paths[usize::from(operand)].saturating_add(count);
            }
        }
        paths[usize::from(input)]
    }

    /// How many of the result's reads of `input` can bear on its value at once: a `select` takes only one arm.
    pub(crate) fn reads_at_once(&self, input: NodeId) -> usize {
        let mut counts = vec![0_usize; self.nodes.len()];
        for id in self.users_first().into_iter().rev() {
            let of = |operand: &NodeId| counts[usize::from(*operand)];
            counts[usize::from(id)] = match (self.node(id).kind, self.node(id).operands()) {
                (Kind::Build(Op::Select, ..), [condition, a, b]) => of(condition).saturating_add(of(a).max(of(b))),
                (_, operands) => operands.iter().map(of).fold(usize::from(id == input), usize::saturating_add),
            };
        }
        counts[usize::from(self.result)].min(self.reads(self.result, input))
    }

    /// The instructions and their operands, each before anything that it reads.
    fn users_first(&self) -> Vec<NodeId> {
        fn visit(rule: &Rule, id: NodeId, order: &mut Vec<NodeId>) {
            if !order.contains(&id) {
                for &operand in rule.node(id).operands().iter() {
                    visit(rule, operand, order);
                }
                order.push(id);
            }
        }
        let mut order = Vec::new();
        visit(self, 0, &mut order);
        visit(self, self.result, &mut order);
        order.reverse();
        order
    }

    /// Whether an instruction of the pattern lives on in the result, or has a fact asked of it or of a user.
    pub(crate) fn is_observed(&self, id: NodeId) -> bool {
        let asks = |node: &&Node| matches!(node.kind, Kind::Ask(fact) if fact.is_semantic());
        let asked = self.nodes.iter().filter(asks).flat_map(Node::arguments);
        asked.chain([&self.result]).any(|&root| self.reads(root, id) > 0)
    }
}
