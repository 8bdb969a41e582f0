//! One try of one rule whose shape fits: everything that the tree has not tested, cheapest first.

use std::cell::Cell;

use ir::fold::MAX_WIDTH;
use ir::{Type, Value};
use rules::table::{Entry, Holes, MAX_TYPES, Position, Table, Variant};
use rules::{Class, Fact, Kind, Node, NodeId, Op as Word};
use smallvec::SmallVec;

use super::view;
use crate::combine::Combiner;

pub(super) struct Attempt<'c, 'a, 'm, 't> {
    pub c: &'c mut Combiner<'a, 'm>,
    table: &'t Table<'t>,
    pub entry: &'t Entry,
    pub nodes: &'t [Node],
    positions: &'t [Position],
    pub variant: &'t Variant,
    /// The scalar type that each of the rule's types stands for, and its bits.
    pub scalars: [Type; MAX_TYPES],
    pub widths: [u32; MAX_TYPES],
    /// The type of the pattern's root.
    pub root: Type,
    /// How many lanes must be looked at: one, unless some constant's differ.
    pub lanes: usize,
    /// The lane that constants are read from.
    pub lane: usize,
    /// Whether its answer rests on more than the types, the predicates and the constants that were matched.
    pub has_looked_further: Cell<bool>,
}

impl<'c, 'a, 'm, 't> Attempt<'c, 'a, 'm, 't> {
    #[inline]
    pub fn new(c: &'c mut Combiner<'a, 'm>, table: &'t Table<'t>, variant: u16) -> Self {
        let variant = &table.variants[usize::from(variant)];
        let entry = &table.entries[usize::from(variant.rule)];
        Self {
            table,
            entry,
            nodes: entry.nodes.of(table.nodes),
            positions: &table.positions[variant.positions as usize..][..entry.pattern_size.into()],
            variant,
            scalars: [Type::VOID; MAX_TYPES],
            widths: [0; MAX_TYPES],
            root: c.ed.ty(c.positions[0]),
            lanes: 1,
            lane: 0,
            has_looked_further: Cell::new(false),
            c,
        }
    }

    /// Whether the rule's conditions hold, and the IR can say what its result does.
    pub fn fits(&mut self) -> bool {
        if !self.settle_types() || (self.root.is_vector() && !self.read_lanes()) {
            return false;
        }
        for lane in 0..self.lanes {
            self.lane = lane;
            let equations = self.entry.equations.of(self.table.equations);
            if !equations.iter().all(|&(constant, value)| self.evaluate(constant) == self.evaluate(value))
                || self.entry.guard.is_some_and(|guard| !self.holds(guard))
            {
                return false;
            }
        }
        self.has_looked_further.set(true);
        self.can_build(self.entry.result, self.root.is_vector())
    }

    #[inline]
    pub fn node(&self, id: NodeId) -> &'t Node {
        &self.nodes[usize::from(id)]
    }

    /// What a node of the pattern has matched.
    #[inline]
    pub fn value(&self, id: NodeId) -> Value {
        self.c.positions[self.positions[usize::from(id)]]
    }

    #[inline]
    pub fn width(&self, id: NodeId) -> u32 {
        self.widths[usize::from(self.node(id).ty)]
    }

    #[inline]
    pub fn scalar(&self, id: NodeId) -> Type {
        self.scalars[usize::from(self.node(id).ty)]
    }

    fn pattern(&self) -> impl Iterator<Item = (NodeId, &'t Node)> + use<'t> {
        (0..).zip(&self.nodes[..self.positions.len()])
    }

    /// Finds the type that each of the rule's stands for, and tells whether they suit it.
    #[inline]
    pub fn settle_types(&mut self) -> bool {
        let types = &self.c.module.types;
        for (index, &(class, witness)) in self.entry.types.of(self.table.types).iter().enumerate() {
            let ty = match class {
                Class::Fixed(bits) => Type::int(bits.into()),
                _ => types.scalar(self.c.ed.ty(self.value(witness))),
            };
            self.scalars[index] = ty;
            let width = match (ty.int_width(), class) {
                (Some(_), Class::Float) => None,
                (Some(width), _) if width <= MAX_WIDTH => Some(width),
                // The proofs assume one IEEE number to a value, and that it may be denormal.
                (None, Class::Float) if ty != Type::PPC_FP128 && self.c.folder.keeps_denormals() => ty.float_width(),
                (None, Class::Comparable) if ty.is_ptr() => types.scalar_bits(ty),
                (None, Class::Any) => Some(0),
                _ => None,
            };
            let Some(width) = width else { return false };
            self.widths[index] = width;
        }
        let constraints = self.entry.constraints.of(self.table.constraints);
        constraints.iter().all(|constraint| constraint.holds(|ty| self.widths[usize::from(ty)]))
    }

    /// Finds how many lanes differ, and tells whether the rule may fill the constants' holes.
    #[cold]
    fn read_lanes(&mut self) -> bool {
        let module = self.c.module;
        for (id, _) in self.pattern().filter(|(_, node)| node.kind == Kind::Constant) {
            let lanes = view::distinct_lanes(module, self.value(id));
            self.lanes = self.lanes.max(lanes.len());
            let needs = |&lane| match lane {
                _ if module.is_poison(lane) => Holes::PoisonOnly,
                _ if module.is_undef_or_poison(lane) => Holes::PoisonOrUndef,
                _ => Holes::Never,
            };
            if lanes.iter().any(|lane| needs(lane) > self.entry.holes) {
                return false;
            }
        }
        true
    }

    /// Whether the rule leaves dead as many instructions as it builds, or else all that it could.
    pub fn pays(&self) -> bool {
        let built = self.built();
        if built <= 1 {
            return true;
        }
        let dead = self.dead_with(&[self.value(0)]);
        dead.len() >= built || self.doomed().all(|value| dead.contains(&value))
    }

    /// How many instructions the result adds.
    pub fn built(&self) -> usize {
        (self.positions.len()..self.nodes.len()).filter(|&id| self.costs(id as NodeId)).count()
    }

    /// Whether the result is a constant, or a value that the pattern has matched.
    pub fn builds_nothing(&self) -> bool {
        !matches!(self.node(self.entry.result).kind, Kind::Build(..))
    }

    /// The instructions of the pattern that the result does not need.
    fn doomed(&self) -> impl Iterator<Item = Value> {
        let is_doomed =
            |&(id, node): &(NodeId, &Node)| matches!(node.kind, Kind::Match(..)) && self.entry.kept >> id & 1 == 0;
        self.pattern().filter(is_doomed).map(|(id, _)| self.value(id))
    }

    /// These instructions, and those of the pattern that die with them.
    pub fn dead_with(&self, first: &[Value]) -> SmallVec<[Value; 8]> {
        let mut dead = SmallVec::from_slice(first);
        // A node can come before one of its users, so this may take more than one round.
        while let Some(value) = self.doomed().find(|value| {
            let is_dead = |user: ir::InstId| dead.contains(&user.into());
            !dead.contains(value) && value.as_local().is_some_and(|id| self.c.ed.users(id).all(is_dead))
        }) {
            dead.push(value);
        }
        dead
    }

    /// Whether a node of the result becomes an instruction that is there to stay.
    fn costs(&self, id: NodeId) -> bool {
        let node = self.node(id);
        let Kind::Build(word, ..) = node.kind else { return false };
        let literal = |index: usize| self.node(node.args[index]).kind;
        let is_matched = |index: usize| usize::from(node.args[index]) < self.positions.len();
        match word {
            _ if self.is_constant(id) => false,
            Word::ZResize | Word::SResize => self.scalar(id) != self.scalar(node.args[0]),
            Word::Xor if id != self.entry.result && is_matched(0) && literal(1) == Kind::Int(-1) => {
                !self.confirms(Fact::InvertsFreely, [node.args[0]; 2])
            }
            Word::Sub if id != self.entry.result && is_matched(1) && literal(0) == Kind::Int(0) => {
                !self.confirms(Fact::NegatesFreely, [node.args[1]; 2])
            }
            _ => true,
        }
    }

    fn is_constant(&self, id: NodeId) -> bool {
        match self.node(id).kind {
            Kind::Input => view::head(self.c.ed, self.value(id)) == rules::table::CONSTANT,
            Kind::Match(..) => false,
            _ => self.node(id).operands().iter().all(|&operand| self.is_constant(operand)),
        }
    }
}
