//! `DIExpression`s, as lists of numbers.

use ir::metadata::{Field, Node, NodeKind};
use ir::{MdId, Module};

/// DWARF's operations, and from `FRAGMENT` on LLVM's own.
pub mod op {
    pub const DEREF: u64 = 0x06;
    pub const CONSTU: u64 = 0x10;
    pub const CONSTS: u64 = 0x11;
    pub const AND: u64 = 0x1a;
    pub const PLUS_UCONST: u64 = 0x23;
    pub const DEREF_SIZE: u64 = 0x94;
    pub const FRAGMENT: u64 = 0x1000;
}

pub fn steps(module: &Module, expression: Option<MdId>) -> Vec<u64> {
    let node = expression.and_then(|id| module.metadata.node(id));
    node.into_iter().flat_map(|node| node.fields.iter()).filter_map(Field::int).collect()
}

pub fn new(module: &Module, steps: impl IntoIterator<Item = u64>) -> MdId {
    module.metadata.add_node(Node::new(NodeKind::Expression, false, &Vec::from_iter(steps.into_iter().map(Field::Int))))
}

pub fn prepend(module: &Module, first: &[u64], expression: Option<MdId>) -> MdId {
    new(module, first.iter().copied().chain(steps(module, expression)))
}

/// The expression for a `#dbg_value` of what a slot holds, given that of the slot's `#dbg_declare`.
pub fn of_contents(module: &Module, declared: Option<MdId>) -> Option<MdId> {
    let steps = steps(module, declared);
    // The slot holds a pointer, from which the other steps find the variable.
    let [op::DEREF, rest @ ..] = &steps[..] else { return declared };
    let (path, fragment) = rest.split_at(if let [.., op::FRAGMENT, _, _] = rest { rest.len() - 3 } else { rest.len() });
    Some(new(module, path.iter().chain(&[op::DEREF]).chain(fragment).copied()))
}
